//! Moves values between SSA and slots, and keeps count of who holds each vector.

use super::state::{Binding, Content};
use super::{Builder, Built, Number, Range, Value, Vector};
use crate::abi::{self, Routine};
use crate::feedback::Assumption;
use crate::ir::Operand::Int;
use crate::ir::{Field, Kind, Op, Operand, Primitive, SlotId};
use crate::syntax::NodeId;
use crate::types::{Held, Mode, Type};

/// The guard on a slot's type.
#[derive(Clone, Copy)]
pub struct Expectation {
    pub node: NodeId,
    pub assumption: Assumption,
    /// It runs often, so the test of the tag is made before calling the runtime.
    pub hot: bool,
}

impl Builder<'_> {
    pub fn new_local(&mut self) -> SlotId {
        self.body.at.locals += 1;
        self.body.function.locals = self.body.function.locals.max(self.body.at.locals);
        SlotId::Local(self.body.at.locals - 1)
    }

    /// A local slot for a new vector.
    pub fn new_holder(&mut self) -> Operand {
        let slot = Operand::Slot(self.new_local());
        self.note_owner(slot);
        slot
    }

    fn note_owner(&mut self, slot: Operand) {
        if let Operand::Slot(SlotId::Local(index)) = slot {
            self.body.owning.insert(index);
        }
    }

    /// The slot that a temporary is in already, or else a new one.
    pub(super) fn slot_for(&mut self, value: &Value) -> SlotId {
        match value {
            Value::Vector(Vector { holder: Operand::Slot(slot), temporary: true, .. }) => *slot,
            _ => self.new_local(),
        }
    }

    pub(super) fn bind(&mut self, slot: SlotId, binding: Binding) {
        self.body.at.state.bindings.insert(slot, binding);
    }

    pub(super) fn release(&mut self, slot: SlotId) {
        self.note_owner(Operand::Slot(slot));
        self.runtime(Routine::Release, &[Operand::Slot(slot)]);
    }

    /// Frees the local slots from `first` on. Their own memory stays in them, to be used again.
    pub(super) fn drop_locals_from(&mut self, first: u32) {
        for index in self.body.at.sharing.split_off(&first) {
            self.release(SlotId::Local(index));
        }
        self.body.at.state.bindings.split_off(&SlotId::Local(first));
        self.body.at.locals = first;
    }

    /// Brings a slot up to date with its binding.
    pub(super) fn store(&mut self, node: NodeId, slot: SlotId) -> Built<()> {
        let mut binding = self.binding(slot);
        if let (Content::Known(value), false) = (&binding.content, binding.facts.stored) {
            binding.content =
                Content::Known(self.write_value(node, Operand::Slot(slot), value.clone())?);
            binding.facts.stored = true;
            self.bind(slot, binding);
        }
        Ok(())
    }

    /// Gives the value as the slot now holds it.
    pub(super) fn write_value(
        &mut self,
        node: NodeId,
        slot: Operand,
        mut value: Value,
    ) -> Built<Value> {
        let mut tag = Int(value.ty().tag());
        let payload = match &mut value {
            Value::Null => Vec::new(),
            Value::Numbers(all) => {
                if all[0].mode == Mode::Mixed {
                    let [double, integer] = [abi::MODE_DOUBLE, abi::MODE_INTEGER]
                        .map(|mode| self.add(tag, Int(mode << abi::MODE_SHIFT)));
                    tag = self.select(all[0].is_double, double, integer);
                }
                all.iter().map(|number| number.value).collect()
            }
            Value::Range(range) => vec![range.from, range.step, range.length],
            Value::Vector(vector) => {
                self.transfer(vector, slot);
                [&[vector.data, vector.length], &vector.dims[..]].concat()
            }
            Value::Text(_) | Value::Imported { .. } => {
                return self.unsupported(node, "it keeps a value that is not a plain number");
            }
        };
        self.write(slot, Field::Tag, tag);
        for (index, word) in payload.into_iter().enumerate() {
            self.write(slot, Field::Payload(index as u8), word);
        }
        Ok(value)
    }

    fn transfer(&mut self, vector: &mut Vector, slot: Operand) {
        let from = std::mem::replace(&mut vector.holder, slot);
        if from == slot {
            return;
        }
        self.note_owner(slot);
        let routine = if vector.temporary { Routine::Move } else { Routine::Share };
        self.runtime(routine, &[slot, from]);
        self.forget_writable(from);
        if let Operand::Slot(SlotId::Local(index)) = slot {
            self.body.at.sharing.insert(index);
        }
    }

    pub(super) fn forget_writable(&mut self, holder: Operand) {
        if let Operand::Slot(slot) = holder
            && let Some(binding) = self.body.at.state.bindings.get_mut(&slot)
        {
            binding.facts.writable = false;
        }
    }

    /// Before a slot changes, makes every operand and argument that reads its vector hold it too.
    pub(super) fn protect_readers_of(&mut self, node: NodeId, slot: SlotId) -> Built<()> {
        let reads_it = |binding: &Binding| matches!(&binding.content, Content::Known(it) if it.holder() == Some(Operand::Slot(slot)));
        let bindings = self.body.at.state.bindings.iter();
        let readers: Vec<_> = bindings
            .filter(|entry| *entry.0 != slot && reads_it(entry.1))
            .map(|it| *it.0)
            .collect();
        readers.into_iter().try_for_each(|reader| self.store(node, reader))
    }

    /// Guards that a slot holds a value of this type, and reads it.
    pub(super) fn expect(&mut self, guard: Expectation, slot: SlotId, ty: &Type) -> Built<Value> {
        let variable = if let SlotId::Variable(index) = slot { Some(index) } else { None };
        let exit = self.exit(guard.node, guard.assumption, variable)?;
        let (address, tag) = (Operand::Slot(slot), Int(ty.tag()));
        if ty.has_buffer() {
            self.note_owner(address);
        }
        let mut differs = Operand::Bool(true);
        if guard.hot {
            let actual = self.read(address, Field::Tag, Kind::Int);
            let actual = self.binary(Primitive::BitAnd, actual, Int(!abi::TAG_CLEAN));
            let same = self.equal(actual, tag);
            differs = self.not(same);
        }
        self.when(differs, |this| {
            let converted = this.runtime(Routine::Convert, &[address, tag]);
            this.effect_only(Op::Guard(exit), &[converted]);
            Ok(())
        })?;
        let known_words = match ty {
            Type::Range { step, .. } => vec![None, *step],
            Type::Vector { length, dims, .. } => [&[None, *length], &dims[..]].concat(),
            Type::Null | Type::Numbers { .. } | Type::Text | Type::Function | Type::Object => {
                Vec::new()
            }
        };
        for (index, known) in known_words.into_iter().enumerate() {
            let Some(known) = known else { continue };
            let actual = self.read(address, Field::Payload(index as u8), Kind::Int);
            let same = self.equal(actual, Int(known));
            self.effect_only(Op::Guard(exit), &[same]);
        }
        self.read_value(guard.node, slot, ty)
    }

    /// Reads a slot that is known to hold a value of this type.
    pub(super) fn read_value(&mut self, node: NodeId, slot: SlotId, ty: &Type) -> Built<Value> {
        let address = Operand::Slot(slot);
        let word = |this: &mut Self, index: usize, known: Option<i64>| {
            known.map_or_else(|| this.read(address, Field::Payload(index as u8), Kind::Int), Int)
        };
        Ok(match *ty {
            Type::Null => Value::Null,
            Type::Numbers { mode, held, count } => Value::Numbers(
                (0..count).map(|at| self.read_number(address, at, mode, held)).collect(),
            ),
            Type::Range { mode, step } => {
                let (from, step) = (word(self, 0, None), word(self, 1, step));
                Value::Range(Range { mode, from, step, length: word(self, 2, None) })
            }
            Type::Vector { mode, length, ref dims } => Value::Vector(Vector {
                mode,
                data: self.read(address, Field::Payload(0), Kind::Pointer),
                length: word(self, 1, length),
                dims: dims
                    .iter()
                    .enumerate()
                    .map(|(at, &known)| word(self, 2 + at, known))
                    .collect(),
                holder: address,
                temporary: false,
            }),
            Type::Text | Type::Function | Type::Object => match slot {
                SlotId::Variable(variable) => Value::Imported { variable, ty: ty.clone() },
                SlotId::Local(_) => {
                    return self.unsupported(node, "it is not always the same object");
                }
            },
        })
    }

    fn read_number(&mut self, slot: Operand, index: usize, mode: Mode, held: Held) -> Number {
        let mut number =
            Number::new(mode, held, self.read(slot, Field::Payload(index as u8), held.kind()));
        if mode == Mode::Mixed {
            let tag = self.read(slot, Field::Tag, Kind::Int);
            let mode = self.binary(Primitive::BitAnd, tag, Int(abi::MODE_MASK << abi::MODE_SHIFT));
            number.is_double = self.equal(mode, Int(abi::MODE_DOUBLE << abi::MODE_SHIFT));
        }
        number
    }

    /// Gives the holder of `vector` memory of its own, with room for `length` if that is given.
    pub(super) fn unshare(
        &mut self,
        node: NodeId,
        vector: &Vector,
        length: Option<Operand>,
        needed: Operand,
    ) -> Built<Vector> {
        let slot = vector.holder;
        let flag = self.read(slot, Field::Writable, Kind::Int);
        let shared = self.equal(flag, Int(0));
        let short = length.map_or(Operand::Bool(false), |length| self.less(vector.length, length));
        let unfit = self.or(shared, short);
        let unfit = self.and(unfit, needed);
        self.when(unfit, |this| {
            let done = this.runtime(Routine::Unshare, &[slot, length.unwrap_or(Int(0))]);
            this.guard(node, Assumption::Memory, done)
        })?;
        Ok(Vector {
            data: self.read(slot, Field::Payload(0), Kind::Pointer),
            length: length
                .map_or(vector.length, |it| self.binary(Primitive::Max, vector.length, it)),
            ..vector.clone()
        })
    }
}
