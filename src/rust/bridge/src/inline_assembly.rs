//! Inline assembly and its constraints.

use crate::r::{Arg, Named};
use crate::{record, routines};
use extendr_api::Robj;
use llvmr_ir::assembly::{Assembly, constraints};
use llvmr_ir::{Result, Type, Value};

fn new_inline_asm(
    signature: Type,
    text: String,
    constraints: String,
    has_side_effects: bool,
    aligns_stack: bool,
    is_intel: bool,
) -> Result<Value> {
    let assembly = Assembly {
        signature,
        text,
        constraints,
        has_side_effects,
        aligns_stack,
        is_intel,
        can_unwind: false,
    };
    assembly.in_context(signature.context())
}

/// Of inline assembly, or of a call of it.
fn inline_asm_fields(x: Arg<'_>) -> Result<Named<Robj>> {
    let value = x.value("an InlineAsm")?;
    let assembly = value.callee().unwrap_or(value).as_assembly("x")?;
    Ok(record!(
        type = assembly.signature,
        asm = assembly.text,
        constraints = assembly.constraints,
        hasSideEffects = assembly.has_side_effects,
        isAlignStack = assembly.aligns_stack,
        dialect = if assembly.is_intel { "intel" } else { "att" },
    ))
}

fn parse_constraints(text: &str) -> Result<Named<Robj>> {
    let parsed = constraints::parse(text)?;
    let flags = |flag: fn(&constraints::Constraint<'_>) -> bool| {
        parsed.iter().map(flag).collect::<Vec<_>>()
    };
    Ok(record!(
        kind = parsed.iter().map(|it| it.role.name()).collect::<Vec<_>>(),
        earlyClobber = flags(|it| it.early_clobber),
        commutative = flags(|it| it.commutative),
        indirect = flags(|it| it.indirect),
        alternatives = parsed.iter().map(|it| it.alternatives.clone()).collect::<Vec<_>>(),
    ))
}

routines! {
    new_inline_asm("type", "asm", "constraints", "hasSideEffects", "isAlignStack", "dialect"),
    inline_asm_fields("x"),
    parse_constraints("constraints"),
}
