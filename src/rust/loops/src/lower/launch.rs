//! The code that calls an outlined loop: in place if it is surely short, or else through the
//! runtime in `src/loop-threads.c`, which times it and shares out its turns.

use std::collections::HashSet;

use llvmr_ir::attributes::{Attribute, Site};
use llvmr_ir::llvm_sys::{LLVMIntPredicate::*, LLVMLinkage::*, LLVMOpcode::*};
use llvmr_ir::{Call, Function, Operand, Result, Type, Value, bail};

use super::SharedLoop;
use super::emitter::{Emitter, branch, branch_if, constant};
use super::outline::{Outlined, add_sibling};
use super::sharing::Region;

/// Modules that users have saved call it, so its name and arguments stay.
pub const RUNTIME: &str = "llvmr_share_loop";

/// So many instructions take less time than waking a thread does, vectorised or not.
const SHORT_LOOP_COST: usize = 200_000;

pub fn call_in_place_or_on_threads(
    shared: &SharedLoop,
    region: &Region,
    outlined: &Outlined,
) -> Result<()> {
    let Outlined { body, bounds, inputs } = outlined;
    let launcher = add_launcher(outlined, shared.step)?;
    let mut emitter = Emitter::at_end(shared.fork)?;
    let least = region.statement_cost.map_or(0, |cost| SHORT_LOOP_COST / cost);
    let least = emitter.to_double(constant(shared.step.plain_type(), least as i64)?)?;
    let has_many = emitter.exceeds(shared.statements, least)?;
    let span = emitter.binary(LLVMSub, bounds[1], bounds[0])?;
    let has_two_turns = emitter.compare(LLVMIntSGE, span, shared.step)?;
    let is_long = emitter.binary(LLVMAnd, has_many, has_two_turns)?;

    let long = emitter.start_block(&format!("{}.long", shared.counter))?;
    call(&emitter, launcher, [&bounds[..], &[shared.statements], inputs].concat())?;
    let short = emitter.start_block(&format!("{}.short", shared.counter))?;
    let in_place = call(&emitter, *body, [&bounds[..], inputs].concat())?;
    if region.is_innermost {
        Site::of(in_place)?.add(&Attribute::named("alwaysinline")?)?;
    }
    branch_if(shared.fork, is_long, long, short)?;
    [long, short].into_iter().try_for_each(|block| branch(block, region.join).map(drop))
}

fn call(emitter: &Emitter, callee: Function, arguments: Vec<Value>) -> Result<Value> {
    let signature = callee.plain_signature();
    emitter.cursor.call(&Call { callee: *callee, signature, arguments }, "")
}

/// The address of a field of the record that takes a loop's first bound and inputs to the threads.
fn field(emitter: &Emitter, record: Value, layout: Type, at: usize) -> Result<Operand> {
    let indices = [Operand::Integer(0), Operand::Integer(at as i32)];
    let address =
        emitter.cursor.element_address(&Operand::Value(record), &indices, Some(layout), "");
    address.map(Operand::Value)
}

/// A function of the bounds, the guess at the statements and the inputs, which runs the loop.
fn add_launcher(outlined: &Outlined, step: Value) -> Result<Function> {
    let (body, context) = (outlined.body, outlined.body.context());
    let (index, double) = (step.plain_type(), Type::double(context));
    let inputs: Vec<_> = outlined.inputs.iter().map(|it| it.plain_type()).collect();
    let fields = [&[index], inputs.as_slice()].concat();
    let layout = Type::structure(&fields, Vec::new(), None, false, context)?;
    let task = add_task(body, layout, step)?;
    let launcher = add_sibling(body, "launch", &[&[index, index, double], &inputs[..]].concat())?;
    let parameters = launcher.parameters();
    let &[first, last, statements, ref inputs @ ..] = parameters.as_slice() else {
        bail!(Internal, "A parallel loop has lost its bounds.");
    };

    // Without these LLVM would see every array escape, and R would then copy each before a call.
    Site::of(*launcher)?.add(&Attribute::named("noinline")?)?;
    for (&input, &seen) in inputs.iter().zip(&body.parameters()[2..]) {
        if input.plain_type().is_pointer() && is_only_read(seen) {
            let promises = [Attribute::named("readonly")?, Attribute::named("nocapture")?];
            Site::of(input)?.add_all(&promises)?;
        }
    }

    let entry = launcher.add_block("entry")?;
    let mut emitter = Emitter::at_end(entry)?;
    let record = emitter.cursor.allocate(layout, None, "record")?;
    for (at, &value) in [first].iter().chain(inputs).enumerate() {
        emitter.cursor.store(
            &Operand::Value(value),
            &field(&emitter, record, layout, at)?,
            false,
        )?;
    }
    let steps = emitter.binary(LLVMSDiv, emitter.binary(LLVMSub, last, first)?, step)?;
    let turns = emitter.binary(LLVMAdd, steps, constant(index, 1)?)?;
    let module = emitter.cursor.module;
    let unknown = Operand::Value(Value::zero(double)?);
    let name = format!("{}.pace", body.name());
    let pace = module.add_variable(&name, Some(double), Some(&unknown), LLVMInternalLinkage)?;
    let arguments = vec![*task, record, turns, statements, *pace];

    // The reference is weak, so the code still links and runs, on one thread, away from llvmr.
    let types: Vec<_> = arguments.iter().map(|it| it.plain_type()).collect();
    let signature = task.result_type().function(&types, false)?;
    let runtime = module.add_function(RUNTIME, signature)?;
    if runtime.is_declaration() {
        runtime.set_linkage(LLVMExternalWeakLinkage)?;
    }
    let is_linked = emitter.compare(LLVMIntNE, *runtime, Value::zero(runtime.plain_type())?)?;
    let shared = emitter.start_block("shared")?;
    emitter.cursor.call(&Call { callee: *runtime, signature, arguments }, "")?;
    emitter.cursor.ret(None)?;
    let alone = emitter.start_block("alone")?;
    call(&emitter, task, vec![record, constant(index, 0)?, turns])?;
    emitter.cursor.ret(None)?;
    branch_if(entry, is_linked, shared, alone).map(|_| launcher)
}

/// A function of the record and of two numbers of turns, which runs those from one up to the other.
fn add_task(body: Function, layout: Type, step: Value) -> Result<Function> {
    let index = step.plain_type();
    let task = add_sibling(body, "task", &[Type::opaque_pointer(body.context()), index, index])?;
    let &[record, begin, end] = task.parameters().as_slice() else {
        bail!(Internal, "A parallel loop has lost its turns.");
    };
    let emitter = Emitter::at_end(task.add_block("entry")?)?;
    let load =
        |(at, ty)| emitter.cursor.load(&field(&emitter, record, layout, at)?, Some(ty), false, "");
    let mut arguments =
        layout.parts().into_iter().enumerate().map(load).collect::<Result<Vec<_>>>()?;
    let first = arguments[0];
    let counter = |turn| emitter.exact(LLVMAdd, first, emitter.exact(LLVMMul, turn, step)?);
    let last_turn = emitter.exact(LLVMSub, end, constant(index, 1)?)?;
    arguments.splice(..1, [counter(begin)?, counter(last_turn)?]);
    call(&emitter, body, arguments)?;
    emitter.cursor.ret(None).map(|_| task)
}

/// Whether all that is done with `pointer` is to read through it, here or in the functions that it
/// is passed to.
fn is_only_read(pointer: Value) -> bool {
    let (mut pending, mut seen) = (vec![pointer], HashSet::from([pointer]));
    while let Some(address) = pending.pop() {
        for (user, index) in address.uses() {
            let derived = match user.opcode() {
                Some(LLVMLoad) => continue,
                Some(LLVMGetElementPtr | LLVMPHI | LLVMSelect) => Some(user),
                Some(LLVMCall) => {
                    let callee = user.callee().and_then(Value::as_function);
                    let defined = callee.filter(|it| !it.is_declaration());
                    defined.and_then(|it| it.parameters().get(index as usize).copied())
                }
                _ => None,
            };
            let Some(derived) = derived else { return false };
            pending.extend(seen.insert(derived).then_some(derived));
        }
    }
    true
}
