//! Where values are kept, and moving them about.
//!
//! A *stretch* is code with no call in it and no branch but guards. A value that is used only in
//! its own stretch gets a register if one is free; any other has a place on the stack until its
//! block ends. `RAX`, `RCX`, `RDX`, `XMM0` and `XMM1` are for the work of one instruction.

use super::x86::*;
use super::{Translator, is_call};
use crate::ir::{BlockId, Function, Kind, Op, Operand, Primitive, SlotId, ValueId};

const GENERAL: [Register; 6] = [RSI, RDI, R8, R9, R10, R11];
const VECTORS: std::ops::Range<u8> = 2..16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Constant(i64),
    /// The value is this address itself.
    Address(Memory),
    General(Register),
    Vector(Register),
    Memory(Memory),
    /// A truth that the very next instruction tests.
    Flags(Condition),
}

#[derive(Clone, Copy, Default)]
pub struct Life {
    stretch: u32,
    born: u32,
    uses_left: u32,
    leaves_stretch: bool,
    /// Its first use is in the next instruction, as a condition.
    is_tested_next: bool,
}

struct Survey<'a> {
    function: &'a Function,
    lives: Vec<Life>,
    stretch: u32,
    position: u32,
}

impl Survey<'_> {
    fn block(&mut self, block: BlockId) {
        for instruction in &self.function[block].instructions {
            let op = instruction.op;
            self.position += 1;
            self.stretch += u32::from(is_call(op) || op.is_loop());
            let tests = matches!(
                op,
                Op::Guard(_) | Op::Check(_) | Op::If | Op::Pure(Primitive::Not | Primitive::Select)
            );
            for (at, arg) in instruction.args.iter().enumerate() {
                let Some(value) = arg.as_value() else { continue };
                let life = &mut self.lives[value.0 as usize];
                life.uses_left += 1;
                life.leaves_stretch |= life.stretch != self.stretch;
                life.is_tested_next |= tests && at == 0 && life.born + 1 == self.position;
            }
            self.stretch += u32::from(is_call(op));
            for &inner in &instruction.blocks {
                self.stretch += 1;
                self.block(inner);
                self.stretch += 1;
            }
            for result in &instruction.results {
                self.lives[result.0 as usize] =
                    Life { stretch: self.stretch, born: self.position, ..Life::default() };
            }
        }
    }
}

pub struct Places {
    lives: Vec<Life>,
    of_values: Vec<Place>,
    free_general: Vec<Register>,
    free_vectors: Vec<Register>,
    /// The bytes of the frame that are taken now, and the most that ever were.
    pub depth: i32,
    pub deepest: i32,
}

pub fn bytes_of(kind: Kind) -> i32 {
    if kind == Kind::Wide { 16 } else { 8 }
}

impl Places {
    pub fn new(function: &Function) -> Self {
        let lives = vec![Life::default(); function.value_count()];
        let mut survey = Survey { function, lives, stretch: 1, position: 1 };
        survey.block(Function::ENTRY);
        Self {
            lives: survey.lives,
            of_values: vec![Place::Constant(0); function.value_count()],
            free_general: GENERAL.to_vec(),
            free_vectors: VECTORS.map(Register).collect(),
            depth: 0,
            deepest: 0,
        }
    }

    pub fn reserve(&mut self, bytes: i32) -> Memory {
        self.depth += bytes;
        self.deepest = self.deepest.max(self.depth);
        Memory::at(RBP, -self.depth)
    }

    pub fn assign(&mut self, value: ValueId, place: Place) {
        self.of_values[value.0 as usize] = place;
    }

    /// Gives a value's place for one of its uses. After the last, its register is free, so an
    /// instruction must read all its arguments before it writes a result.
    fn consume(&mut self, value: ValueId) -> Place {
        let (life, place) = (&mut self.lives[value.0 as usize], self.of_values[value.0 as usize]);
        life.uses_left -= 1;
        if life.uses_left == 0 {
            self.release(place);
        }
        place
    }

    fn release(&mut self, place: Place) {
        match place {
            Place::General(register) => self.free_general.push(register),
            Place::Vector(register) => self.free_vectors.push(register),
            Place::Constant(_) | Place::Address(_) | Place::Memory(_) | Place::Flags(_) => {}
        }
    }

    fn choose(&mut self, value: ValueId, kind: Kind) -> Place {
        let life = self.lives[value.0 as usize];
        let register = match kind {
            _ if life.leaves_stretch => None,
            Kind::Bool | Kind::Int | Kind::Pointer => self.free_general.pop().map(Place::General),
            Kind::Float => self.free_vectors.pop().map(Place::Vector),
            Kind::Wide => None,
        };
        let place = register.unwrap_or_else(|| Place::Memory(self.reserve(bytes_of(kind))));
        if life.uses_left == 0 {
            self.release(place);
        }
        self.assign(value, place);
        place
    }
}

impl Translator<'_> {
    pub(super) fn place(&mut self, operand: Operand) -> Place {
        let slot = |first: Memory, index: u32| {
            Place::Address(first.plus(index as i32 * size_of::<crate::abi::Slot>() as i32))
        };
        match operand {
            Operand::Value(value) => self.places.consume(value),
            Operand::Bool(truth) => Place::Constant(truth.into()),
            Operand::Int(number) => Place::Constant(number),
            Operand::Float(bits) => Place::Constant(bits as i64),
            Operand::Slot(SlotId::Variable(index)) => slot(Memory::at(super::SLOTS, 0), index),
            Operand::Slot(SlotId::Local(index)) => slot(self.locals, index),
        }
    }

    /// Gives `result` the value that is in `from`.
    pub(super) fn define(&mut self, result: ValueId, from: Place) {
        let life = self.places.lives[result.0 as usize];
        if matches!(from, Place::Flags(_)) && life.is_tested_next && life.uses_left == 1 {
            return self.places.assign(result, from);
        }
        let kind = self.source.kind(Operand::Value(result));
        let to = self.places.choose(result, kind);
        self.copy(kind, to, from);
    }

    /// Uses `RAX`, and leaves the flags alone.
    pub(super) fn copy(&mut self, kind: Kind, to: Place, from: Place) {
        match (to, from) {
            _ if to == from => {}
            (Place::Memory(to), Place::Memory(from)) if kind == Kind::Wide => {
                self.code.unary(PUSH_WIDE, from);
                self.code.unary(POP_WIDE, to);
            }
            (Place::Memory(to), _) => self.store(to, from),
            (Place::General(to), _) => self.load(to, from),
            (Place::Vector(to), _) => self.load_double(to, from),
            (Place::Constant(_) | Place::Address(_) | Place::Flags(_), _) => {
                self.code.put(TRAP);
            }
        }
    }

    pub(super) fn load(&mut self, to: Register, from: Place) {
        match from {
            Place::Constant(number) => self.code.set(to, number),
            Place::Address(memory) => self.code.op(LOAD_ADDRESS, to, memory),
            Place::General(register) if register == to => {}
            Place::General(register) => self.code.op(LOAD, to, register),
            Place::Vector(register) => self.code.op(BITS_FROM_VECTOR, register, to),
            Place::Memory(memory) => self.code.op(LOAD, to, memory),
            Place::Flags(condition) => {
                self.code.set_if(condition, RAX);
                self.code.op(LOAD_BYTE, to, RAX);
            }
        }
    }

    pub(super) fn load_double(&mut self, to: Register, from: Place) {
        match from {
            Place::Vector(register) if register == to => {}
            Place::Vector(register) => self.code.op(COPY_VECTOR, to, register),
            Place::Memory(memory) => self.code.op(LOAD_DOUBLE, to, memory),
            Place::Constant(_) | Place::Address(_) | Place::General(_) | Place::Flags(_) => {
                let bits = self.in_register(from, RAX);
                self.code.op(BITS_TO_VECTOR, to, bits);
            }
        }
    }

    /// One word.
    pub(super) fn store(&mut self, to: Memory, from: Place) {
        if let Place::Vector(register) = from {
            self.code.op(STORE_DOUBLE, register, to);
        } else if let Some(small) = from.as_small() {
            self.code.set_small(to, small);
        } else {
            let register = self.in_register(from, RAX);
            self.code.op(STORE, register, to);
        }
    }

    /// The value's own general register, or else `spare` with the value in it.
    pub(super) fn in_register(&mut self, place: Place, spare: Register) -> Register {
        if let Place::General(register) = place {
            return register;
        }
        self.load(spare, place);
        spare
    }

    pub(super) fn as_target(&mut self, place: Place, spare: Register) -> Target {
        if let Place::Memory(memory) = place {
            return memory.into();
        }
        self.in_register(place, spare).into()
    }

    /// Uses `XMM1` if need be.
    pub(super) fn as_double_target(&mut self, place: Place) -> Target {
        match place {
            Place::Memory(memory) => memory.into(),
            Place::Vector(register) => register.into(),
            Place::Constant(_) | Place::Address(_) | Place::General(_) | Place::Flags(_) => {
                self.load_double(XMM1, place);
                XMM1.into()
            }
        }
    }

    /// What a pointer points to. Uses `RDX` if need be.
    pub(super) fn pointee(&mut self, pointer: Place) -> Memory {
        if let Place::Address(memory) = pointer {
            return memory;
        }
        Memory::at(self.in_register(pointer, RDX), 0)
    }

    /// The test of the flags that now tells a truth.
    pub(super) fn condition(&mut self, truth: Place) -> Condition {
        if let Place::Flags(condition) = truth {
            return condition;
        }
        let register = self.in_register(truth, RAX);
        self.code.op(TEST, register, register);
        Condition::NOT_EQUAL
    }
}

impl Place {
    pub fn as_small(self) -> Option<i32> {
        if let Self::Constant(number) = self { number.try_into().ok() } else { None }
    }
}
