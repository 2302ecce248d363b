//! Moves values between SSA and slots, and keeps count of who holds each vector.

use super::state::{Binding, Content};
use super::{Attributed, Builder, Built, Number, Object, Packed, Range, Text, Value, Vector};
use crate::abi::{self, Form, Routine};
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

/// An operand of a routine.
pub struct Lent<'a> {
    /// A symbol.
    pub name: Option<abi::Handle>,
    pub value: Option<&'a Value>,
}

impl<'a> Lent<'a> {
    pub fn unnamed(value: &'a Value) -> Self {
        Self { name: None, value: Some(value) }
    }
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

    /// A local slot that lets go of what it holds at the end of the statement.
    pub fn new_sharer(&mut self) -> SlotId {
        let slot = self.new_local();
        self.note_sharer(Operand::Slot(slot));
        slot
    }

    /// A temporary vector that R's object now has cannot be used again, and must not look shared.
    pub fn give_away(&mut self, value: &Value) {
        if let Some(&Vector { holder, temporary: true, .. }) = value.vector() {
            self.note_sharer(holder);
        }
    }

    fn note_sharer(&mut self, slot: Operand) {
        self.note_owner(slot);
        if let Operand::Slot(SlotId::Local(index)) = slot {
            self.body.at.sharing.insert(index);
        }
    }

    pub(super) fn note_owner(&mut self, slot: Operand) {
        if let Operand::Slot(SlotId::Local(index)) = slot {
            self.body.owning.insert(index);
        }
    }

    /// The slot that a temporary is in already, or else a new one.
    pub(super) fn slot_for(&mut self, value: &Value) -> SlotId {
        match value.vector() {
            Some(Vector { holder: Operand::Slot(slot), temporary: true, .. }) => *slot,
            _ => self.new_local(),
        }
    }

    pub(super) fn bind(&mut self, slot: SlotId, binding: Binding) {
        self.body.at.state.bindings.insert(slot, binding);
    }

    pub fn release(&mut self, slot: SlotId) {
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
        match &mut value {
            Value::Object(object) => {
                self.use_whole(object);
                let from = std::mem::replace(&mut object.holder, slot);
                self.transfer(Routine::Copy, slot, from);
                return Ok(value);
            }
            Value::Text(Text { holder: Some(holder), chars }) => {
                // Its holder may have the vector that it is from, which must not look shared.
                if std::mem::replace(holder, slot) != slot {
                    self.note_sharer(slot);
                    self.runtime(Routine::HoldText, &[slot, *chars]);
                }
            }
            Value::Text(Text { holder: None, .. }) => {
                self.note_owner(slot);
                self.runtime(Routine::Release, &[slot]);
            }
            Value::Lambda(_) => return self.unsupported(node, "it keeps a function that it makes"),
            numbers => {
                if let Some(vector) = numbers.vector_mut() {
                    let routine = if vector.temporary { Routine::Move } else { Routine::Share };
                    self.transfer(routine, slot, std::mem::replace(&mut vector.holder, slot));
                }
            }
        }
        self.describe(slot, &value);
        Ok(value)
    }

    /// Writes the words of a slot that say what a value is, unless it is an object.
    fn describe(&mut self, slot: Operand, value: &Value) {
        let mut tag = Int(value.ty().tag());
        let payload = match value.plain() {
            Value::Numbers(all) => {
                if all[0].mode == Mode::Mixed {
                    let [double, integer] = [abi::MODE_DOUBLE, abi::MODE_INTEGER]
                        .map(|mode| self.add(tag, Int(mode << abi::MODE_SHIFT)));
                    tag = self.select(all[0].is_double, double, integer);
                }
                all.iter().map(|number| number.value).collect()
            }
            plain => plain.operands(),
        };
        self.write(slot, Field::Tag, tag);
        for (index, word) in payload.into_iter().enumerate() {
            self.write(slot, Field::Payload(index as u8), word);
        }
        if let Value::Attributed(it) = value {
            self.write(slot, Field::Labels, it.labels);
            if it.attributes.has_carrier() {
                self.write(slot, Field::Attributes, it.carrier);
            }
        }
    }

    fn transfer(&mut self, routine: Routine, to: Operand, from: Operand) {
        if from != to {
            self.note_sharer(to);
            self.runtime(routine, &[to, from]);
            self.forget_writable(from);
        }
    }

    /// Describes operands for a routine in consecutive slots, and gives the first. `None` stands for
    /// an argument that was left out.
    pub fn lend(&mut self, node: NodeId, operands: &[Lent<'_>]) -> Built<Operand> {
        let first = Operand::Slot(SlotId::Local(self.body.at.locals));
        for Lent { name, value } in operands {
            let slot = Operand::Slot(self.new_local());
            match value {
                None => self.write(slot, Field::Tag, Int(Form::Unbound as i64)),
                Some(Value::Lambda(_)) => {
                    return self.unsupported(node, "it hands on a function that it makes");
                }
                Some(Value::Object(object)) => {
                    self.use_whole(object);
                    self.write(slot, Field::Tag, Int(Form::Lent as i64));
                }
                Some(value) => self.describe(slot, value),
            }
            let lender = value.and_then(Value::holder);
            self.write(slot, Field::Lender, lender.unwrap_or(Int(0)));
            self.write(slot, Field::Name, Int(name.map_or(0, |it| it.0 as i64)));
            lender.inspect(|&holder| self.forget_writable(holder));
        }
        if operands.is_empty() {
            self.new_local();
        }
        Ok(first)
    }

    pub fn forget_writable(&mut self, holder: Operand) {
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
        if ty.is_any() {
            let actual = self.read(address, Field::Tag, Kind::Int);
            let form = self.binary(Primitive::BitAnd, actual, Int(abi::FORM_MASK));
            let has_value = self.less(Int(Form::Unavailable as i64), form);
            self.effect_only(Op::Guard(exit), &[has_value]);
            return self.read_value(slot, ty);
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
        let known_words = match ty.plain() {
            Type::Range { step, .. } => vec![None, *step],
            Type::Vector { length, dims, .. } => [&[None, *length], &dims[..]].concat(),
            _ => Vec::new(),
        };
        let mut fits = Operand::Bool(true);
        for (index, known) in known_words.into_iter().enumerate() {
            let Some(known) = known else { continue };
            let actual = self.read(address, Field::Payload(index as u8), Kind::Int);
            let same = self.equal(actual, Int(known));
            fits = self.and(fits, same);
        }
        let misfits = self.not(fits);
        self.when(misfits, |this| {
            // No value has this tag, so the runtime notes what was met.
            let converted = this.runtime(Routine::Convert, &[address, Int(Form::Unbound as i64)]);
            this.effect_only(Op::Guard(exit), &[converted]);
            Ok(())
        })?;
        self.read_value(slot, ty)
    }

    /// Reads a slot that is known to hold a value of this type.
    pub(super) fn read_value(&mut self, slot: SlotId, ty: &Type) -> Built<Value> {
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
            Type::Attributed { ref plain, attributes } => {
                let mut word = |field, is_there| {
                    if is_there { self.read(address, field, Kind::Int) } else { Int(0) }
                };
                let labels = word(Field::Labels, attributes.labelled);
                let carrier = word(Field::Attributes, attributes.has_carrier());
                let plain = self.read_value(slot, plain)?;
                Value::Attributed(Box::new(Attributed { plain, attributes, labels, carrier }))
            }
            Type::Packed(ty) => {
                let kinds = (0..).zip(ty.part_kinds());
                let words = kinds.map(|(at, kind)| self.read(address, Field::Payload(at), kind));
                Packed::assembled(ty, words.collect(), address).into()
            }
            Type::Text => Value::Text(Text { chars: word(self, 0, None), holder: Some(address) }),
            Type::Object(ref ty) => Value::Object(Object {
                ty: ty.clone(),
                holder: address,
                variable: self.imported(slot),
            }),
            Type::Lambda => return self.unsupported(self.source.root, "it keeps a function"),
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
