//! Turns the mid-level IR into LLVM IR, one instruction at a time. The passes have decided all.

mod buffers;
mod calls;
mod control;
mod memory;
mod primitives;
mod stages;
mod tracing;
pub mod vector_maths;

use llvmr_ir::inkwell::AddressSpace;
use llvmr_ir::inkwell::builder::Builder;
use llvmr_ir::inkwell::context::ContextRef;
use llvmr_ir::inkwell::module::{Linkage, Module};
use llvmr_ir::inkwell::types::{BasicMetadataTypeEnum, BasicTypeEnum, FloatType, StructType};
use llvmr_ir::inkwell::values::{BasicValueEnum, FunctionValue, IntValue, PointerValue};
use llvmr_ir::{Error, ErrorKind, Result};
use rustc_hash::FxHashMap;

use crate::Options;
use crate::abi::Slot;
use crate::ir::{BlockId, Function, Instruction, Kind, Op, Operand, Program, ValueId};
use control::Label;
pub use memory::offset;
use tracing::Tracer;

/// The region's own function. It takes the run and the slots, and gives the code of an exit.
pub const ENTRY: &str = "region";

pub struct Unit<'a> {
    pub program: &'a Program,
    /// The region's local slots come after this many.
    pub variable_slots: u32,
    pub options: &'a Options,
    /// Whether to mark each loop with its site, as a line, for the optimiser's remarks.
    pub traced: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Region,
    Helper,
    Stage,
}

impl Role {
    /// That of a function, by its place among all those of the program.
    fn of(program: &Program, index: usize) -> Self {
        match index {
            0 => Self::Region,
            _ if index < program.functions.len() => Self::Helper,
            _ => Self::Stage,
        }
    }
}

struct Emitter<'a, 'ctx> {
    unit: &'a Unit<'a>,
    context: ContextRef<'ctx>,
    module: &'a Module<'ctx>,
    builder: Builder<'ctx>,
    functions: &'a [FunctionValue<'ctx>],
    tracer: Option<&'a Tracer<'ctx>>,
    source: &'a Function,
    role: Role,
    function: FunctionValue<'ctx>,
    run: PointerValue<'ctx>,
    variables: PointerValue<'ctx>,
    locals: PointerValue<'ctx>,
    fuel: PointerValue<'ctx>,
    /// Where a stage keeps its place in the queue.
    queue: Option<stages::Queue<'ctx>>,
    values: FxHashMap<ValueId, BasicValueEnum<'ctx>>,
    labels: FxHashMap<BlockId, Label<'ctx>>,
}

fn fault(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Internal, format!("could not generate IR: {what}"))
}

fn wide_type<'ctx>(context: ContextRef<'ctx>, options: &Options) -> FloatType<'ctx> {
    match options.habits.long_double_digits {
        64 => context.x86_f80_type(),
        113 => context.f128_type(),
        _ => context.f64_type(),
    }
}

fn llvm_type<'ctx>(
    context: ContextRef<'ctx>,
    options: &Options,
    kind: Kind,
) -> BasicTypeEnum<'ctx> {
    match kind {
        Kind::Bool => context.bool_type().into(),
        Kind::Int => context.i64_type().into(),
        Kind::Float => context.f64_type().into(),
        Kind::Wide => wide_type(context, options).into(),
        Kind::Pointer => context.ptr_type(AddressSpace::default()).into(),
    }
}

/// A helper gives 0 or the code of an exit, and then its results.
fn result_type<'ctx>(
    context: ContextRef<'ctx>,
    options: &Options,
    function: &Function,
) -> StructType<'ctx> {
    let kinds = [Kind::Int].iter().chain(&function.results);
    context.struct_type(
        &kinds.map(|&kind| llvm_type(context, options, kind)).collect::<Vec<_>>(),
        false,
    )
}

fn declare<'ctx>(
    module: &Module<'ctx>,
    unit: &Unit<'_>,
    index: usize,
    source: &Function,
) -> FunctionValue<'ctx> {
    let (context, role) = (module.get_context(), Role::of(unit.program, index));
    let own = match role {
        Role::Stage => stages::PARAMS.to_vec(),
        Role::Region | Role::Helper => source.kinds_of(&source[Function::ENTRY].params),
    };
    let kinds = [vec![Kind::Pointer; 2], own].concat();
    let params: Vec<BasicMetadataTypeEnum<'_>> =
        kinds.into_iter().map(|kind| llvm_type(context, unit.options, kind).into()).collect();
    let (giving_exit, internal) =
        (context.i64_type().fn_type(&params, false), Some(Linkage::Internal));
    let function = match role {
        Role::Region => module.add_function(ENTRY, giving_exit, None),
        Role::Stage => module.add_function(&format!("stage{index}"), giving_exit, internal),
        Role::Helper => {
            let ty = result_type(context, unit.options, source).fn_type(&params, false);
            return module.add_function(&format!("helper{index}"), ty, internal);
        }
    };
    // The runtime is handed the slots whenever it may touch them, so stores to them can be sunk.
    let bytes = u64::from(unit.variable_slots + source.locals) * size_of::<Slot>() as u64;
    calls::describe_param(
        function,
        1,
        &[("noalias", 0), ("writable", 0), ("align", 8), ("dereferenceable", bytes)],
    );
    function
}

pub fn emit(module: &Module<'_>, unit: &Unit<'_>) -> Result<()> {
    let sources = unit.program.all().enumerate();
    let functions: Vec<_> = sources.map(|(at, it)| declare(module, unit, at, it)).collect();
    let tracer = unit.traced.then(|| Tracer::new(module));
    let context = module.get_context();
    for (index, (source, &function)) in unit.program.all().zip(&functions).enumerate() {
        calls::describe(function, &[("nounwind", 0)]);
        calls::avoid_gathers(function);
        let builder = context.create_builder();
        builder.position_at_end(context.append_basic_block(function, ""));
        let params = function.get_params();
        let (run, variables) = (params[0].into_pointer_value(), params[1].into_pointer_value());
        let mut emitter = Emitter {
            unit,
            context,
            module,
            fuel: builder.build_alloca(context.i64_type(), "fuel")?,
            builder,
            functions: &functions,
            tracer: tracer.as_ref(),
            source,
            role: Role::of(unit.program, index),
            queue: None,
            function,
            run,
            variables,
            locals: variables,
            values: FxHashMap::default(),
            labels: FxHashMap::default(),
        };
        emitter.function_body()?;
    }
    tracer.inspect(Tracer::finish);
    Ok(())
}

impl<'ctx> Emitter<'_, 'ctx> {
    fn ty(&self, kind: Kind) -> BasicTypeEnum<'ctx> {
        llvm_type(self.context, self.unit.options, kind)
    }

    fn int(&self, number: i64) -> IntValue<'ctx> {
        self.context.i64_type().const_int(number as u64, true)
    }

    fn operand(&self, operand: Operand) -> Result<BasicValueEnum<'ctx>> {
        Ok(match operand {
            Operand::Value(value) => {
                *self.values.get(&value).ok_or_else(|| fault("a value is undefined"))?
            }
            Operand::Bool(truth) => self.context.bool_type().const_int(truth.into(), false).into(),
            Operand::Int(number) => self.int(number).into(),
            // Going through the bits keeps the payload of an `NA`.
            Operand::Float(bits) => {
                self.builder.build_bit_cast(self.int(bits as i64), self.ty(Kind::Float), "")?
            }
            Operand::Slot(slot) => self.slot(slot)?.into(),
        })
    }

    fn block(&mut self, block: BlockId) -> Result<()> {
        self.source[block]
            .instructions
            .iter()
            .try_for_each(|instruction| self.instruction(instruction))
    }

    fn instruction(&mut self, instruction: &Instruction) -> Result<()> {
        let args: Vec<_> =
            instruction.args.iter().map(|&arg| self.operand(arg)).collect::<Result<_>>()?;
        let kinds = self.source.kinds_of(&instruction.results);
        let none = |()| Vec::new();
        let results = match instruction.op {
            Op::Pure(primitive) => vec![self.primitive(primitive, &args)?],
            Op::Math(name) => vec![self.math(name, &args)?],
            Op::Rmath(name) | Op::Draw(name) => vec![self.rmath(name, &args)?],
            Op::Runtime(routine) => {
                self.runtime_or_shortcut(routine, &instruction.args, &args)?.into_iter().collect()
            }
            Op::Read(field) => vec![self.read(args[0], field, kinds[0])?],
            Op::Write(field) => self.write(args[0], field, args[1]).map(none)?,
            Op::Element(storage) => vec![self.element(storage, &args)?],
            Op::Store(storage) => self.store(storage, &args).map(none)?,
            Op::Guard(exit) | Op::Check(exit) => {
                self.guard(exit, args[0].into_int_value()).map(none)?
            }
            Op::Poll => self.poll(args[0].into_int_value()).map(none)?,
            Op::Charge => self.charge(args[0].into_int_value()).map(|_| Vec::new())?,
            Op::Call(callee) => self.call(callee, &args)?,
            Op::Batches(number) => self.batches(number, &args, &kinds)?,
            Op::Send => self.send(args[0]).map(none)?,
            Op::Receive => vec![self.receive(kinds[0])?],
            Op::If | Op::Scope => self.branch(&instruction.blocks, args.first(), &kinds)?,
            Op::For(looping) => self.counted(looping, instruction.blocks[0], &args)?,
            Op::Loop(looping) => self.repeated(looping, instruction.blocks[0], &args).map(none)?,
            Op::Jump(label) => self.jump(label, &args).map(none)?,
            Op::Exit(exit) => self.exit(exit).map(none)?,
            Op::Return if self.role == Role::Stage => self.end_stage(&args).map(none)?,
            Op::Return => self.give(self.int(0), &args).map(none)?,
            Op::Unreachable => self.builder.build_unreachable().map(|_| Vec::new())?,
            Op::Map { .. } => return Err(fault("a map was not expanded")),
        };
        self.values.extend(instruction.results.iter().copied().zip(results));
        Ok(())
    }
}
