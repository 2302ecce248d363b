//! Flags, effects and other properties of instructions.

use crate::globals::Alignment;
use crate::r::{Named, Position};
use crate::routines;
use llvmr_ir::{Instruction, Result, Type, Value};

fn source_element_type(gep: Value) -> Result<Type> {
    gep.gep_source_type().ok_or_else(|| gep.mistyped("x", "a getelementptr"))
}

fn aggregate_element(value: Value, index: Position<'_>) -> Result<Value> {
    let ty = value.plain_type();
    let count = if ty.is_struct() { Some(ty.parts().len() as u64) } else { ty.length() };
    let index = count.map(|count| index.within(count.min(u32::MAX.into()) as usize)).transpose()?;
    let expected = "a constant aggregate (for any other, see createExtractValue())";
    index
        .and_then(|index| value.aggregate_element(index as u32))
        .ok_or_else(|| value.mistyped("x", expected))
}

routines! {
    instruction_satisfies("x", "predicate") = |it: Instruction, name| it.satisfies(name),
    value_satisfies("x", "predicate") = Value::satisfies,
    alignment("x") = Value::alignment,
    set_alignment("var", "align") = |value: Value, Alignment(bytes)| value.align_to(bytes),
    unnamed_address("x") = Value::unnamed_address,
    set_unnamed_address("x", "val") = Value::set_unnamed_address,
    allocated_type("x") = Instruction::allocated_type,
    source_element_type("x"),
    ordering("x") = |it: Instruction| it.ordering().map(|(name, number)| Named(vec![(name.to_owned(), number)])),
    sync_scope("x") = Instruction::sync_scope,
    set_volatile("x", "value") = Instruction::set_volatile,
    set_in_bounds("x", "value") = Instruction::set_in_bounds,
    set_fast_math_flags("x", "flags") = Instruction::set_fast_math_flags,
    aggregate_element("x", "i"),
}
