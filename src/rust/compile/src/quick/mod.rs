//! Turns the mid-level IR straight into machine code for x86-64, in one pass and without LLVM.
//!
//! With its optimiser off, LLVM makes code no better than this and takes a hundred times as long.

mod calls;
mod places;
mod primitives;
#[cfg(all(test, target_arch = "x86_64"))]
mod tests;
mod x86;

use std::mem::offset_of;

use llvmr_jit::MachineCode;
use llvmr_jit::symbols::Resolver;
use rustc_hash::FxHashMap;

use crate::abi::{Meter, Routine, Slot};
use crate::emit::{Unit, offset};
use crate::ir::{BlockId, Exit, Function, Instruction, Kind, Op, Storage, ValueId};
use places::{Place, Places, bytes_of};
use x86::*;

pub const SUITS_HOST: bool = cfg!(all(target_arch = "x86_64", unix));

/// These two keep the region's arguments, in helpers too.
const RUN: Register = RBX;
const SLOTS: Register = R14;
const FUEL: Memory = Memory { base: RUN, index: None, offset: offset_of!(Meter, fuel) as i32 };

/// The digits of the x87's numbers.
const WIDE_DIGITS: u32 = 64;

pub struct QuickCode {
    code: MachineCode,
    _libraries_in_use: Resolver,
}

impl QuickCode {
    /// `None` if the program needs something that only LLVM has.
    pub fn new(unit: &Unit<'_>) -> Option<Self> {
        (SUITS_HOST && unit.options.habits.long_double_digits == WIDE_DIGITS).then_some(())?;
        let (mut code, mut libraries) = (Assembler::default(), calls::Libraries::default());
        let starts: Vec<_> = unit.program.functions.iter().map(|_| code.label()).collect();
        for (index, source) in unit.program.functions.iter().enumerate() {
            code.bind(starts[index]);
            let mut places = Places::new(source);
            let mut translator = Translator {
                unit,
                source,
                starts: &starts,
                libraries: &mut libraries,
                way_out: code.label(),
                code: &mut code,
                scratch: places.reserve(bytes_of(Kind::Wide)),
                places,
                locals: Memory::at(SLOTS, unit.variable_slots as i32 * size_of::<Slot>() as i32),
                outgoing: 0,
                targets: FxHashMap::default(),
                exits: FxHashMap::default(),
            };
            translator.function(index == 0)?;
        }
        let code = MachineCode::new(&code.finish()?).ok()?;
        Some(Self { code, _libraries_in_use: libraries.resolver })
    }

    /// The address of the region's own function.
    pub fn entry(&self) -> usize {
        self.code.address()
    }
}

/// Where a jump goes, and where it puts its arguments.
#[derive(Clone)]
struct Destination {
    label: Label,
    params: Vec<(Kind, Place)>,
}

struct Translator<'a> {
    unit: &'a Unit<'a>,
    source: &'a Function,
    starts: &'a [Label],
    libraries: &'a mut calls::Libraries,
    code: &'a mut Assembler,
    places: Places,
    /// Room for one number of any kind, within an instruction.
    scratch: Memory,
    locals: Memory,
    /// The bytes at the top of the stack that calls need.
    outgoing: i32,
    /// It takes the code of an exit in `RAX`.
    way_out: Label,
    targets: FxHashMap<BlockId, Destination>,
    exits: FxHashMap<i64, Label>,
}

/// Whether it may overwrite the registers that values are kept in.
fn is_call(op: Op) -> bool {
    match op {
        Op::Math(name) => ![calls::SQRT, calls::FABS].contains(&name),
        Op::Rmath(_) | Op::Draw(_) | Op::Runtime(_) | Op::Poll | Op::Call(_) => true,
        Op::Batches(_) | Op::Send | Op::Receive => true,
        Op::Pure(_) | Op::Read(_) | Op::Write(_) | Op::Element(_) | Op::Store(_) => false,
        Op::Guard(_) | Op::Check(_) | Op::Charge | Op::If | Op::Scope => false,
        Op::For(_) | Op::Loop(_) | Op::Map { .. } => false,
        Op::Jump(_) | Op::Exit(_) | Op::Return | Op::Unreachable => false,
    }
}

impl Translator<'_> {
    fn function(&mut self, is_region: bool) -> Option<()> {
        self.code.put(PUSH_RBP);
        self.code.op(LOAD, RBP, RSP);
        let frame_size = self.code.compute_with(Arithmetic::Subtract, RSP, 0);
        let kept = [RUN, SLOTS].map(|register| (register, self.places.reserve(8)));
        if is_region {
            for ((register, memory), argument) in kept.into_iter().zip([RDI, RSI]) {
                self.code.op(STORE, register, memory);
                self.code.op(LOAD, register, argument);
            }
        } else {
            self.locals = self.places.reserve(self.source.locals as i32 * size_of::<Slot>() as i32);
            self.receive_arguments();
        }
        self.block(Function::ENTRY)?;

        for (exit, label) in std::mem::take(&mut self.exits) {
            self.code.bind(label);
            self.code.set(RAX, exit);
            self.code.jump(self.way_out);
        }
        self.code.bind(self.way_out);
        if is_region {
            kept.into_iter().for_each(|(register, memory)| self.code.op(LOAD, register, memory));
        } else {
            let exit = Place::Memory(self.scratch);
            self.store(self.scratch, Place::General(RAX));
            let count = Place::Constant(self.source.locals.into());
            let args = [Place::Address(self.locals), count, exit];
            self.runtime(Routine::SaveLocals, &args)?;
            self.load(RAX, exit);
        }
        self.code.put(LEAVE_AND_RETURN);
        self.code.fill(frame_size, (self.places.deepest + self.outgoing + 15) & !15);
        Some(())
    }

    fn block(&mut self, block: BlockId) -> Option<()> {
        let depth = self.places.depth;
        self.source[block].instructions.iter().try_for_each(|it| self.instruction(it))?;
        self.places.depth = depth;
        Some(())
    }

    fn instruction(&mut self, instruction: &Instruction) -> Option<()> {
        let args: Vec<_> = instruction.args.iter().map(|&arg| self.place(arg)).collect();
        let last_kind = instruction.args.last().map_or(Kind::Int, |&arg| self.source.kind(arg));
        let results = &instruction.results;
        match instruction.op {
            Op::Pure(primitive) => {
                let place = self.primitive(primitive, &args, last_kind);
                self.define_any(results, place);
            }
            Op::Math(name) | Op::Rmath(name) | Op::Draw(name) => {
                let place = self.math(name, &args, &self.source.kinds(&instruction.args))?;
                self.define_any(results, place);
            }
            Op::Runtime(routine) => {
                let place = self.runtime(routine, &args)?;
                self.define_any(results, place);
            }
            Op::Read(field) => {
                let word = self.pointee(args[0]).plus(offset(field) as i32);
                self.define_any(results, Place::Memory(word));
            }
            Op::Write(field) => {
                let word = self.pointee(args[0]).plus(offset(field) as i32);
                self.store(word, args[1]);
            }
            Op::Element(storage) => {
                let place = self.element(storage, &args);
                self.define_any(results, place);
            }
            Op::Store(storage) => self.store_element(storage, &args),
            Op::Guard(exit) | Op::Check(exit) => {
                let (holds, label) = (self.condition(args[0]), self.exit(exit));
                self.code.jump_if(holds.inverse(), label);
            }
            Op::Poll => self.poll(args[0])?,
            Op::Charge => self.charge(args[0]),
            Op::Call(callee) => self.call(callee, &args, results)?,
            Op::If | Op::Scope => self.branch(instruction, args.first().copied())?,
            Op::For(_) => self.counted(instruction, &args)?,
            Op::Loop(_) => self.repeated(instruction.blocks[0], &args)?,
            Op::Jump(label) => self.go_to(&self.targets.get(&label)?.clone(), &args),
            Op::Exit(exit) => {
                let label = self.exit(exit);
                self.code.jump(label);
            }
            Op::Return => self.give(&args),
            Op::Unreachable => self.code.put(TRAP),
            Op::Map { .. } | Op::Batches(_) | Op::Send | Op::Receive => return None,
        }
        Some(())
    }

    /// For an instruction with at most one result.
    fn define_any(&mut self, results: &[ValueId], from: Place) {
        results.iter().for_each(|&result| self.define(result, from));
    }

    /// It is not in `RAX`, which stays free for the value.
    fn address(&mut self, storage: Storage, args: &[Place]) -> Memory {
        let mut index = args[1];
        if let &[_, row, column, rows] = args {
            let before = self.multiply(column, rows);
            index = self.arithmetic(Arithmetic::Add, before, row);
            self.load(RCX, index);
            index = Place::General(RCX);
        }
        let scale = storage.bytes();
        Memory { index: Some((self.in_register(index, RCX), scale)), ..self.pointee(args[0]) }
    }

    fn element(&mut self, storage: Storage, args: &[Place]) -> Place {
        let memory = self.address(storage, args);
        match storage {
            Storage::Byte => self.code.op(LOAD_BYTE, RAX, memory),
            Storage::Int32 => self.code.op(LOAD_INT32, RAX, memory),
            Storage::Int64 | Storage::Float64 => return Place::Memory(memory),
        }
        Place::General(RAX)
    }

    fn store_element(&mut self, storage: Storage, args: &[Place]) {
        let Some((&value, place)) = args.split_last() else { return };
        let memory = self.address(storage, place);
        match storage {
            Storage::Byte => {
                // Not every register has a low byte without a prefix.
                self.load(RAX, value);
                self.code.op(STORE_BYTE, RAX, memory);
            }
            Storage::Int32 => {
                let register = self.in_register(value, RAX);
                self.code.op(STORE_INT32, register, memory);
            }
            Storage::Int64 | Storage::Float64 => self.store(memory, value),
        }
    }

    fn exit(&mut self, exit: Exit) -> Label {
        *self.exits.entry(exit.encode()).or_insert_with(|| self.code.label())
    }

    fn charge(&mut self, amount: Place) {
        let amount = self.in_register(amount, RAX);
        self.code.compute_in(Arithmetic::Subtract, FUEL, amount);
    }

    fn poll(&mut self, amount: Place) -> Option<()> {
        let enough = self.code.label();
        self.charge(amount);
        self.code.jump_if(Condition::LESS.inverse(), enough);
        let refilled = self.runtime(Routine::Poll, &[Place::Memory(FUEL)])?;
        self.store(FUEL, refilled);
        self.code.bind(enough);
        Some(())
    }

    /// A new label that gives these values.
    fn destination(&mut self, values: &[ValueId]) -> Destination {
        let mut params = Vec::new();
        for (&value, kind) in values.iter().zip(self.source.kinds_of(values)) {
            let place = Place::Memory(self.places.reserve(bytes_of(kind)));
            self.places.assign(value, place);
            params.push((kind, place));
        }
        Destination { label: self.code.label(), params }
    }

    /// Sets all parameters at once: an argument that is itself one of them is first set aside.
    fn pass(&mut self, params: &[(Kind, Place)], args: &[Place]) {
        let (depth, mut args) = (self.places.depth, args.to_vec());
        for (at, arg) in args.iter_mut().enumerate() {
            if params[..at].iter().any(|param| param.1 == *arg) {
                let aside = Place::Memory(self.places.reserve(bytes_of(params[at].0)));
                self.copy(params[at].0, aside, std::mem::replace(arg, aside));
            }
        }
        params.iter().zip(args).for_each(|(&(kind, param), arg)| self.copy(kind, param, arg));
        self.places.depth = depth;
    }

    fn go_to(&mut self, destination: &Destination, args: &[Place]) {
        self.pass(&destination.params, args);
        self.code.jump(destination.label);
    }

    /// An `If`, or with no condition a `Scope`.
    fn branch(&mut self, instruction: &Instruction, condition: Option<Place>) -> Option<()> {
        let (end, blocks) = (self.destination(&instruction.results), &instruction.blocks);
        let after = end.label;
        self.targets.insert(blocks[0], end);
        if let Some(condition) = condition {
            let (holds, otherwise) = (self.condition(condition), self.code.label());
            self.code.jump_if(holds.inverse(), otherwise);
            self.block(blocks[0])?;
            self.code.bind(otherwise);
        }
        self.block(*blocks.last()?)?;
        self.code.bind(after);
        Some(())
    }

    fn repeated(&mut self, body: BlockId, args: &[Place]) -> Option<()> {
        let header = self.destination(&self.source[body].params);
        self.pass(&header.params, args);
        self.code.bind(header.label);
        self.targets.insert(body, header);
        self.block(body)
    }

    fn counted(&mut self, instruction: &Instruction, args: &[Place]) -> Option<()> {
        let body = instruction.blocks[0];
        let test = self.destination(&self.source[body].params);
        let (counter, values) = (test.params[0].1, test.params[1..].to_vec());
        let [inside, latch] = [(); 2].map(|()| self.code.label());
        self.go_to(&test, &[&args[..1], &args[2..]].concat());
        for (&result, value) in instruction.results.iter().zip(&values) {
            self.places.assign(result, value.1);
        }
        self.targets.insert(body, Destination { label: latch, params: values });
        self.code.bind(inside);
        self.block(body)?;
        self.code.bind(latch);
        let next = self.arithmetic(Arithmetic::Add, counter, Place::Constant(1));
        self.copy(Kind::Int, counter, next);
        self.code.bind(test.label);
        self.compare(Condition::LESS, counter, args[1]);
        self.code.jump_if(Condition::LESS, inside);
        Some(())
    }
}
