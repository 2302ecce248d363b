//! Moves a shared loop to a function of its own, so that each thread has its own variables.

use std::collections::HashSet;

use llvmr_ir::attributes::{Attribute, Site};
use llvmr_ir::llvm_sys::{LLVMLinkage::LLVMInternalLinkage, LLVMOpcode::*};
use llvmr_ir::{Cursor, Function, Result, Type, Value, bail};

use super::SharedLoop;
use super::discard::erase;
use super::emitter::set_operand;
use super::sharing::Region;

pub struct Outlined {
    /// It takes the two bounds of the loop, and then `inputs`.
    pub body: Function,
    /// The bounds and the inputs, as the function that had the loop knows them.
    pub bounds: [Value; 2],
    pub inputs: Vec<Value>,
}

/// Leaves the fork without a terminator.
pub fn outline(shared: &SharedLoop, region: &Region) -> Result<Outlined> {
    let (Some(jump), Some(last_jump), Some(first), Some(last)) = (
        shared.fork.terminator(),
        shared.exit.terminator(),
        shared.from.operand(0),
        shared.to.operand(0),
    ) else {
        bail!(Internal, "A parallel loop has lost its shape.");
    };
    for variable in &region.moved_variables {
        variable.place_beside(shared.from, false)?;
    }
    let constant_loads: Vec<_> =
        region.instructions().filter(|&it| reads_unchanging_variable(it, region)).collect();
    constant_loads.into_iter().try_for_each(|load| load.place_beside(*jump, false))?;

    let mut seen = HashSet::new();
    let is_input = |value: &Value| {
        (value.is_argument() || value.as_instruction().is_some()) && !region.holds(*value)
    };
    let users = region.instructions().filter(|&it| it != shared.from && it != shared.to);
    let inputs: Vec<_> =
        users.flat_map(Value::operands).filter(is_input).filter(|&it| seen.insert(it)).collect();
    let arguments = [&[first, last], inputs.as_slice()].concat();
    let types: Vec<_> = arguments.iter().map(|it| it.plain_type()).collect();
    let body = add_sibling(region.function, &shared.counter, &types)?;

    erase(*jump);
    erase(*last_jump);
    body.take_blocks(&region.blocks)?;
    Cursor::at(*shared.exit)?.ret(None)?;
    let parameters = body.parameters();
    set_operand(shared.from, 0, parameters[0])?;
    set_operand(shared.to, 0, parameters[1])?;
    for (input, &parameter) in inputs.iter().zip(&parameters[2..]) {
        parameter.set_name(&input.name())?;
        let mut uses = input.uses().into_iter().filter(|&(user, _)| region.holds(user));
        uses.try_for_each(|(user, index)| set_operand(user, index, parameter))?;
    }
    Ok(Outlined { body, bounds: [first, last], inputs })
}

/// Whether `load` reads an outer variable that the loop cannot change. Left in the loop, it would
/// go through a pointer that LLVM can no longer tell from the arrays.
fn reads_unchanging_variable(load: Value, region: &Region) -> bool {
    let is_simple_load =
        |it: Value| it.opcode() == Some(LLVMLoad) && it.satisfies("isSimple").unwrap_or(false);
    let Some(variable) = load.operand(0).filter(|_| is_simple_load(load)) else { return false };
    let is_harmless = |(user, index): (Value, u32)| {
        is_simple_load(user)
            || (user.opcode() == Some(LLVMStore) && index == 1 && !region.holds(user))
    };
    variable.opcode() == Some(LLVMAlloca)
        && !region.holds(variable)
        && variable.operand(0).and_then(Value::as_i64) == Some(1)
        && variable.pointee().is_some_and(|ty| ty.raw() == load.raw_type())
        && variable.uses().into_iter().all(is_harmless)
}

/// Adds an internal function without a result, named after `model` and for the same processor.
pub fn add_sibling(model: Function, suffix: &str, parameters: &[Type]) -> Result<Function> {
    let (Some(module), Some(void)) = (model.module(), Type::simple("void", model.context())) else {
        bail!(Owner, "The loops are in no module.");
    };
    let stem = format!("{}.{suffix}", model.name());
    let mut name = stem.clone();
    for number in 2.. {
        if module.lookup(&name).is_none() {
            break;
        }
        name = format!("{stem}{number}");
    }
    let function = module.add_function(&name, void.function(parameters, false)?)?;
    function.set_linkage(LLVMInternalLinkage)?;

    let (from, to) = (Site::of(*model)?, Site::of(*function)?);
    for (key, value) in from.strings() {
        to.add(&Attribute::String(key, value))?;
    }
    if from.has_named("strictfp") {
        to.add(&Attribute::named("strictfp")?)?;
    }
    Ok(function)
}
