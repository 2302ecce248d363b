//! Values whose types are known only at run time: the results of the runtime's routines, and those
//! that may be anything.

use std::rc::Rc;

use super::slots::Expectation;
use super::{Builder, Built, Lent, Packed, Value};
use crate::abi::{self, Handle, Routine, Shortcut};
use crate::feedback::Assumption;
use crate::ir::Operand::Int;
use crate::ir::{Field, Kind, Operand, Primitive, SlotId};
use crate::objects::{Class, Guess, Sort};
use crate::packed::PackedType;
use crate::syntax::NodeId;
use crate::types::{Held, Mode, Type};
use crate::world::Strings;

/// The pure functions that treat a value with a class as any other.
pub const NEVER_DISPATCHING: [&str; 10] = [
    "attr",
    "attr<-",
    "attributes",
    "class",
    "oldClass",
    "identical",
    "typeof",
    "is.object",
    "is.vector",
    "is.atomic",
];

/// Those that may call a method for an element of a list.
const DISPATCHING_ON_ELEMENTS: [&str; 10] = [
    "arrayInd",
    "lengths",
    "simplify2array",
    "anyNA",
    "format",
    "toString",
    "approx",
    "factor",
    "split",
    "regmatches",
];

/// Where R's objects keep a value, it is stored in full, and a double is not known to be whole.
fn as_stored(ty: Type) -> Type {
    match ty {
        Type::Numbers { mode: Mode::Double, count, .. } => {
            Type::Numbers { mode: Mode::Double, held: Held::Float, count }
        }
        Type::Numbers { mode: Mode::Mixed, .. } => Type::single(Mode::Mixed),
        Type::Range { mode, .. } => Type::Vector { mode, length: None, dims: Vec::new() },
        Type::Attributed { plain, attributes } => as_stored(*plain).with(attributes),
        Type::Null | Type::Lambda => Type::any(),
        other => other,
    }
}

impl Type {
    pub fn single(mode: Mode) -> Self {
        let held =
            if mode == Mode::Logical || mode == Mode::Integer { Held::Int } else { Held::Float };
        Self::Numbers { mode, held, count: 1 }
    }
}

impl Builder<'_> {
    /// What a routine has put in `slot`, guarded to have the type that is guessed or has been met.
    pub fn received(&mut self, node: NodeId, slot: SlotId, guess: Option<Type>) -> Built<Value> {
        self.expected_in(node, Assumption::Type, slot, guess)
    }

    /// A slot for a part of an object, with the tag that `received` will expect.
    pub fn slot_for_part(&mut self, node: NodeId, guess: Option<Type>) -> SlotId {
        let ty =
            self.feedback.expectation(node, Assumption::Type, guess).map_or(Type::any(), as_stored);
        let slot = self.new_sharer();
        self.write(Operand::Slot(slot), Field::Tag, Int(ty.tag()));
        slot
    }

    fn expected_in(
        &mut self,
        node: NodeId,
        assumption: Assumption,
        slot: SlotId,
        guess: Option<Type>,
    ) -> Built<Value> {
        let ty = self.feedback.expectation(node, assumption, guess).map_or(Type::any(), as_stored);
        if ty.is_any() {
            return self.read_value(slot, &ty);
        }
        let value = self.expect(Expectation { node, assumption, hot: true }, slot, &ty)?;
        if let (SlotId::Local(index), None) = (slot, value.holder()) {
            self.body.at.sharing.remove(&index);
        }
        Ok(value)
    }

    /// What a routine has put in `slot`, which is certain to have this type.
    pub fn made(&mut self, slot: SlotId, ty: &Type) -> Built<Value> {
        self.read_value(slot, ty)
    }

    /// A value that may be anything, guarded to have its likely type, or else the one that its use
    /// suggests. Any other value is given as it is.
    pub fn refined(&mut self, node: NodeId, value: Value, suggested: Option<Type>) -> Built<Value> {
        let Some(holder) = value.as_object(Sort::Any).map(|it| it.holder) else { return Ok(value) };
        let is_known = self.feedback.expectation(node, Assumption::OperandType, None).is_some();
        // Each wrong guess costs a new version, so a number of which nothing is known may be any.
        let suggested = suggested.map(|ty| match ty {
            Type::Numbers { mode: Mode::Double, count: 1, .. } => Type::single(Mode::Mixed),
            other => other,
        });
        let Some(ty) = self.likely_type(node, &value).or(suggested.filter(|_| !is_known)) else {
            return Ok(value);
        };
        // The guard may convert what is in the slot, which others must not see.
        let slot = self.new_sharer();
        self.copy_object(Operand::Slot(slot), holder, &value);
        self.expected_in(node, Assumption::OperandType, slot, Some(ty))
    }

    /// The type to expect at `node` of a value that may be anything, if there is one.
    pub(super) fn likely_type(&self, node: NodeId, value: &Value) -> Option<Type> {
        let likely = match &value.as_object(Sort::Any)?.ty.guess {
            Guess::Itself(likely) if !likely.is_any() => Some(Type::clone(likely)),
            _ => None,
        };
        self.feedback
            .expectation(node, Assumption::OperandType, likely)
            .map(as_stored)
            .filter(|ty| !ty.is_any())
    }

    fn copy_object(&mut self, to: Operand, from: Operand, value: &Value) {
        if let Value::Object(object) = value {
            self.use_whole(object);
        }
        self.runtime(Routine::Copy, &[to, from]);
        self.forget_writable(from);
    }

    /// An operand that is likely to be a number, if nothing else is known of it.
    pub fn numeric_operand(&mut self, node: NodeId, mode: Mode) -> Built<Value> {
        let value = self.value(node)?;
        self.refined(node, value, Some(Type::single(mode)))
    }

    /// The value in a form that a slot of type `ty` has. That type is a join of its own.
    pub fn widened(&mut self, node: NodeId, value: Value, ty: &Type) -> Built<Value> {
        match (ty, &value) {
            (Type::Object(wanted), Value::Object(object)) if wanted.sort == object.ty.sort => {
                Ok(value)
            }
            (Type::Object(wanted), _) => {
                let slot = self.new_sharer();
                self.write_value(node, Operand::Slot(slot), value.borrowed())?;
                if wanted.sort != Sort::Any {
                    let converted =
                        self.runtime(Routine::Convert, &[Operand::Slot(slot), Int(ty.tag())]);
                    self.guard(node, Assumption::Memory, converted)?;
                }
                self.read_value(slot, ty)
            }
            (Type::Packed(_), _) if ty.has_buffer() => self.packed_in_memory(node, &value),
            _ if matches!(ty.plain(), Type::Vector { .. }) => {
                let stored = Value::Vector(self.in_memory(node, value.plain())?);
                let mut widened = stored.attributed_like(&value);
                if ty.attributes() != value.attributes() {
                    widened = widened.with_attributes(ty.attributes());
                }
                Ok(widened)
            }
            _ => Ok(value),
        }
    }

    /// The same value, held by a slot of its own until the end of the statement.
    pub fn copied(&mut self, node: NodeId, value: Value) -> Built<Value> {
        let slot = Operand::Slot(self.new_sharer());
        self.write_value(node, slot, value.borrowed())
    }

    /// A slot that holds a value, for a routine to look at.
    pub fn in_slot(&mut self, node: NodeId, value: &Value) -> Built<Operand> {
        match value {
            Value::Object(object) => Ok(object.holder),
            _ => {
                let slot = Operand::Slot(self.new_sharer());
                self.write_value(node, slot, value.clone().borrowed()).map(|_| slot)
            }
        }
    }

    /// Whether the object in a slot has this form.
    pub fn has_form(&mut self, holder: Operand, form: abi::Form) -> Operand {
        let tag = self.read(holder, Field::Tag, Kind::Int);
        let own = self.binary(Primitive::BitAnd, tag, Int(abi::FORM_MASK));
        self.equal(own, Int(form as i64))
    }

    pub fn builtin_object(&self, name: &str) -> Option<Handle> {
        crate::builtins::position(name).and_then(|at| self.world.builtin(at))
    }

    /// Has R apply one of its pure functions.
    pub fn call_pure(
        &mut self,
        node: NodeId,
        name: &str,
        operands: &[Lent<'_>],
        guess: Option<Type>,
    ) -> Built<Value> {
        let function = self.builtin_object(name);
        let is_inert = NEVER_DISPATCHING.contains(&name);
        let is_plain = |value: &Value| {
            (value.class() == Class::NONE || is_inert && value.class() != Class::OPAQUE)
                && !matches!(value.ty().sort(), Some(Sort::Environment | Sort::Function))
        };
        let Some(function) =
            function.filter(|_| operands.iter().filter_map(|it| it.value).all(is_plain))
        else {
            return self
                .unsupported(node, format!("`{name}` has no native code for these arguments"));
        };
        let (slot, first) = (self.new_sharer(), self.lend(node, operands)?);
        let args = [Operand::Slot(slot), first, Int(operands.len() as i64), Int(function.0 as i64)];
        let chosen = self.shortcut(name, operands);
        let has_class =
            operands.iter().filter_map(|it| it.value).any(|it| it.class() != Class::NONE);
        let habits = match name {
            "[<-" | "[[<-" | "$<-" | "attr<-" | "diag<-" => abi::PURE_REPLACES,
            _ if DISPATCHING_ON_ELEMENTS.contains(&name) => abi::PURE_DISPATCHES,
            _ => 0,
        };
        let shortcut = if has_class { Shortcut::Inert } else { chosen.shortcut };
        let how = [Int(shortcut as i64), Int(chosen.layout), Int(habits)];
        let done = self.runtime(Routine::CallPure, &[&args[..], &how].concat());
        self.guard(node, Assumption::Quiet, done)?;
        self.set_visible(true);
        self.received(node, slot, guess)
    }

    pub(super) fn constant(&mut self, node: NodeId, object: Handle) -> Built<Value> {
        let viewed = self.world.view(object);
        if let Some(Type::Packed(PackedType { packing, rank: None })) = Type::of(&viewed) {
            return Ok(Packed::constant(packing, &viewed).into());
        }
        let slot = self.new_sharer();
        let loaded = self.runtime(Routine::Constant, &[Operand::Slot(slot), Int(object.0 as i64)]);
        self.guard(node, Assumption::Memory, loaded)?;
        let guess = Type::of(&viewed);
        self.received(node, slot, guess)
    }

    /// A constant character vector. Each plan of a region gets the same one.
    pub fn strings(&mut self, texts: &[&str]) -> Strings {
        let key: Vec<Rc<str>> = texts.iter().map(|&it| it.into()).collect();
        *self.source.strings.entry(key).or_insert_with(|| self.world.strings(texts))
    }

    /// The type that elements and variables of this name have had.
    pub fn member_type(&mut self, name: Handle) -> Option<Type> {
        self.learnt.members_asked.insert(name);
        match (self.feedback.members.get(name), self.learnt.members.get(name)) {
            (Some(observed), Some(built)) => Some(observed.join_or_any(built)),
            (observed, built) => observed.or(built).cloned(),
        }
    }

    pub fn note_member(&mut self, name: Handle, ty: &Type) {
        let is_news = !ty.is_any() && self.learnt.members.note(name, ty);
        self.changed |= is_news && self.learnt.members_asked.contains(&name);
    }

    /// Lets go of what the temporaries from `first` on hold, but for those that are still needed, so
    /// that it does not look shared.
    pub fn release_temporaries(&mut self, first: u32, needed: &[&Value]) {
        let checkpoint =
            self.body.at.state.checkpoint.and_then(|it| self.out.checkpoints.get(it.0 as usize));
        let mut kept = checkpoint.map_or(Vec::new(), crate::plan::Checkpoint::slots);
        kept.extend(needed.iter().filter_map(|it| match it.holder()? {
            Operand::Slot(slot) => Some(slot),
            _ => None,
        }));
        for index in self.body.at.sharing.range(first..).copied().collect::<Vec<_>>() {
            if !kept.contains(&SlotId::Local(index)) {
                self.body.at.sharing.remove(&index);
                self.release(SlotId::Local(index));
            }
        }
    }

    pub fn next_local(&self) -> u32 {
        self.body.at.locals
    }

    /// As `try_rule`, for an assignment, whose guards all come before its first change.
    pub fn attempt_update(&mut self, update: impl FnOnce(&mut Self) -> Built<()>) -> Built<()> {
        let before = self.body.at.state.clone();
        let outcome = self.try_rule(|this| update(this).map(|()| Value::Null));
        if matches!(outcome, Err(super::Stop::Unsupported(_))) {
            self.body.at.state = before;
        }
        outcome.map(drop)
    }

    /// Builds a rule that has no effect. If that has no native code, it leaves nothing behind.
    pub fn try_rule(&mut self, rule: impl FnOnce(&mut Self) -> Built<Value>) -> Built<Value> {
        let (block, locals) = (self.body.at.block, self.body.at.locals);
        let (length, work) = (self.body.function[block].instructions.len(), self.body.work);
        let (targets, counts) = (self.body.targets.len(), self.body.counts);
        let outcome = rule(self);
        if matches!(outcome, Err(super::Stop::Unsupported(_))) {
            self.body.function[block].instructions.truncate(length);
            self.body.targets.truncate(targets);
            self.body.at.state.bindings.split_off(&SlotId::Local(locals));
            self.body.at.sharing.split_off(&locals);
            (self.body.at.locals, self.body.work, self.body.counts) = (locals, work, counts);
        }
        outcome
    }
}
