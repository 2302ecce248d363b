//! Reads and assigns variables.
//!
//! An assignment to one of R's variables writes its slot at once, so a guard has nothing to save.
//! Reads use the SSA value for as long as the builder knows it.

use super::checkpoints::ENTRY;
use super::slots::Expectation;
use super::state::{Binding, Content, Facts, FrameKind, State};
use super::{Builder, Built, Object, Stop, Value, Vector};
use crate::abi::{self, Form, Purpose, Routine};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::{Field, Kind, Operand, Primitive, SlotId};
use crate::objects::Sort;
use crate::plan::{Obstacle, TypedVariable};
use crate::syntax::{Name, NodeId};
use crate::types::{Held, Mode, Type};

/// The variable that an assignment changes.
#[derive(Clone)]
pub struct Assignment {
    pub node: NodeId,
    pub name: Name,
    pub slot: SlotId,
    /// It is an outer variable that stands in for a helper's own, since both are one environment.
    pub is_borrowed: bool,
}

impl Builder<'_> {
    pub(super) fn binding(&self, slot: SlotId) -> Binding {
        self.binding_in(&self.body.at.state, slot)
    }

    pub(super) fn binding_in(&self, state: &State, slot: SlotId) -> Binding {
        state.bindings.get(&slot).cloned().unwrap_or_else(|| {
            let SlotId::Variable(index) = slot else {
                return Binding { content: Content::Unset, facts: Facts::default() };
            };
            let variable = self.learnt.names.variable(index);
            let guess = variable.and_then(|variable| match state.called_r {
                true => self.feedback.observed(variable.key).cloned(),
                false => variable.at_entry.clone(),
            });
            let forced = !variable.is_some_and(|variable| variable.may_be_promise);
            Binding {
                content: Content::InSlot(guess),
                facts: Facts { stored: true, forced, ..Facts::default() },
            }
        })
    }

    /// The variable of that name in a helper's frame, or in one that it was made in.
    pub(super) fn variable_from(&self, frame: Option<usize>, name: &Name) -> Option<SlotId> {
        self.variables_from(frame, name).next()
    }

    /// Whether a helper's variable hides one of a helper that it was made in.
    pub(super) fn hides_variable(&self, name: &Name) -> bool {
        self.variables_from(self.body.at.frames.len().checked_sub(1), name).nth(1).is_some()
    }

    fn variables_from(&self, frame: Option<usize>, name: &Name) -> impl Iterator<Item = SlotId> {
        let frames = &self.body.at.frames;
        let chain = std::iter::successors(frame, |&at| frames[at].parent());
        let variables = chain.flat_map(|at| &frames[at].variables);
        variables.filter(move |variable| variable.name == *name).map(|variable| variable.slot)
    }

    pub(super) fn helper_variable(&self, name: &Name) -> Option<SlotId> {
        self.variable_from(self.body.at.frames.len().checked_sub(1), name)
    }

    pub fn read_name(&mut self, node: NodeId, name: &Name) -> Built<Value> {
        self.require_ordinary(node, name)?;
        let own = self.helper_variable(name);
        if let (None, Some(generic)) = (own, self.generic_name(name)) {
            return Ok(generic);
        }
        if own.is_none()
            && let Some(value) = self.read_captured(node, name)?
        {
            return Ok(value);
        }
        let slot = own.unwrap_or_else(|| self.free_variable(name, false));
        self.read_variable(node, name, slot)
    }

    fn require_ordinary(&self, node: NodeId, name: &Name) -> Built<()> {
        let is_special = name.text.starts_with("..") || &*name.text == ".Random.seed";
        match is_special && !self.source.expansions.is_element(node) {
            true => self.unsupported(node, format!("it uses `{}`", name.text)),
            false => Ok(()),
        }
    }

    /// Whether a variable is certain to have a value, whose type differs between paths.
    pub fn is_in_slot_only(&self, slot: SlotId) -> bool {
        matches!(self.binding(slot), Binding { content: Content::InSlot(Some(_)), facts } if facts.defined && facts.forced)
    }

    /// Whether some code is a constant string, or a variable that is known to hold one string.
    pub fn is_certainly_text(&mut self, node: NodeId) -> bool {
        let Some(name) =
            self.tree().symbol(node).cloned().filter(|it| self.require_ordinary(node, it).is_ok())
        else {
            return self.tree().is_constant(node);
        };
        if self.helper_variable(&name).is_none() && self.captures().is_some() {
            return false;
        }
        let slot = self.helper_variable(&name).unwrap_or_else(|| self.free_variable(&name, false));
        matches!(self.binding(slot).content, Content::Known(Value::Text(_)))
    }

    pub fn read_variable(&mut self, node: NodeId, name: &Name, slot: SlotId) -> Built<Value> {
        self.note_access(slot);
        self.require_evaluated(slot)?;
        let value = match self.binding(slot).content {
            Content::Known(value) => value,
            Content::InSlot(guess) => {
                let Some(ty) = self.feedback.expectation(node, Assumption::Type, guess) else {
                    let why = format!("`{}` has no one type that native code can use", name.text);
                    return Err(Stop::Unsupported(Obstacle { node, why, for_want_of_types: true }));
                };
                self.want_before_loops(slot);
                self.load(Expectation { node, assumption: Assumption::Type, hot: true }, slot, &ty)?
            }
            Content::Unset => self.read_unset(node, name, slot)?,
        };
        self.force(node, slot)?;
        self.body.work.longest_vector = self.longest_vector();
        self.report(name, &value);
        self.note_holder(name, slot, &value);
        Ok(value.borrowed())
    }

    fn read_unset(&mut self, node: NodeId, name: &Name, slot: SlotId) -> Built<Value> {
        if self.binding(slot).facts.awaits_read {
            return self.first_read(node, slot);
        }
        if !self.frame().variables.iter().any(|it| it.slot == slot) {
            return self.unsupported(node, format!("`{}` may have no value", name.text));
        }
        if self.learnt.outliving.insert((self.frame().copy, name.symbol)) {
            (self.changed, self.headers_are_stale) = (true, true);
            return self.diverge_for_now().map(|never| match never {});
        }
        self.unsupported(node, format!("`{}` may have no value", name.text))
    }

    fn load(&mut self, guard: Expectation, slot: SlotId, ty: &Type) -> Built<Value> {
        let value = self.expect(guard, slot, ty)?;
        let facts = Facts { defined: true, writable: false, ..self.binding(slot).facts };
        self.bind(slot, Binding { content: Content::Known(value.clone()), facts });
        Ok(value)
    }

    /// Guards a variable's type ahead of the code that reads it.
    pub(super) fn prepare_variable(&mut self, node: NodeId, slot: SlotId) -> Built<()> {
        let at_entry = self.body.is_region && self.body.at.state.checkpoint == Some(ENTRY);
        let assumption = if at_entry { Assumption::EntryType } else { Assumption::LoopType };
        if let Content::InSlot(Some(ty)) = self.binding(slot).content
            && self.speculates(node, assumption)
        {
            self.use_variable(slot);
            self.note_access(slot);
            let hot = !self.body.at.loops.is_empty() || !self.body.is_region;
            self.load(Expectation { node, assumption, hot }, slot, &ty)?;
        }
        Ok(())
    }

    /// Makes a vector in memory of the range that a variable has.
    pub(super) fn expand_range(&mut self, node: NodeId, slot: SlotId) -> Built<()> {
        let assumption = Assumption::LoopType;
        if let Content::Known(Value::Range(range)) = self.binding(slot).content
            && self.speculates(node, assumption)
        {
            self.store(node, slot)?;
            let ty = Type::Vector { mode: range.mode, length: None, dims: Vec::new() };
            self.load(Expectation { node, assumption, hot: false }, slot, &ty)?;
        }
        Ok(())
    }

    fn report(&mut self, name: &Name, value: &Value) {
        if &*name.text == "*tmp*" {
            return;
        }
        let variable = TypedVariable {
            within: self.frame().helper.as_ref().map(|it| it.name.clone()),
            name: name.clone(),
            ty: value.ty(),
        };
        let same =
            |other: &&mut TypedVariable| other.within == variable.within && other.name == *name;
        match self.out.variables.iter_mut().find(same) {
            Some(earlier) => earlier.ty = earlier.ty.join(&variable.ty).unwrap_or(variable.ty),
            None => self.out.variables.push(variable),
        }
    }

    /// Lets `summary()` call a slot, or a part of its value, by the variable's name.
    fn note_holder(&mut self, name: &Name, slot: SlotId, value: &Value) {
        if !self.body.is_region || &*name.text == "*tmp*" {
            return;
        }
        for operand in value.plain().operands().into_iter().chain([Operand::Slot(slot)]) {
            if matches!(operand, Operand::Value(_) | Operand::Slot(_)) {
                self.out.holders.entry(operand).or_insert_with(|| name.clone());
            }
        }
    }

    /// The variable that `<-` or `<<-` changes when `target` is its left side.
    pub fn assignment(
        &mut self,
        node: NodeId,
        target: NodeId,
        is_super: bool,
    ) -> Built<Assignment> {
        let Some(name) = self.tree().assigned_by(target).cloned() else {
            return self.unsupported(node, "it does not assign to a name");
        };
        self.require_ordinary(node, &name)?;
        self.require_outside_promise(node)?;
        let own = match is_super {
            true => self.variable_from(self.frame().parent(), &name),
            false => self.helper_variable(&name),
        };
        let slot = own.unwrap_or_else(|| self.free_variable(&name, is_super));
        let in_helper = self.frame().kind != FrameKind::Region;
        if own.is_none() && (is_super || in_helper) {
            // Where `<<-` would create a variable, that is left to R.
            self.require_existing(node, &name, slot)?;
        }
        let is_own = self.frame().variables.iter().any(|it| it.slot == slot);
        if own.is_some() && !is_own && !self.binding(slot).facts.defined {
            return self.unsupported(node, format!("`{}` may have no value", name.text));
        }
        Ok(Assignment { node, name, slot, is_borrowed: in_helper && !is_super && !is_own })
    }

    /// A variable of no frame, to build an operation on.
    pub fn temporary(&mut self, node: NodeId, slot: SlotId, value: Value) -> Assignment {
        let mut binding = Binding::of(value);
        binding.facts.stored = matches!(&binding.content, Content::Known(it) if it.holder() == Some(Operand::Slot(slot)));
        self.bind(slot, binding);
        Assignment { node, name: self.world.name("*tmp*"), slot, is_borrowed: false }
    }

    /// The value of a variable that is about to change. One that may be anything is guarded to have
    /// its likely type.
    pub fn refined_variable(&mut self, node: NodeId, to: &Assignment) -> Built<Value> {
        let value = self.read_variable(node, &to.name, to.slot)?;
        let Some(ty) = self.likely_type(node, &value) else { return Ok(value) };
        self.protect_readers_of(node, to.slot)?;
        self.store(node, to.slot)?;
        self.load(
            Expectation { node, assumption: Assumption::OperandType, hot: true },
            to.slot,
            &ty,
        )
    }

    /// A vector that starts as `NA`s, say, gets its mode at its first assignment in a loop. If that is
    /// `mode`, this converts it just before, once `suits` has guarded that the assignment succeeds.
    pub fn promote_for_assignment(
        &mut self,
        to: &Assignment,
        mode: Mode,
        suits: impl FnOnce(&mut Self, &[Operand]) -> Built<()>,
    ) -> Built<()> {
        let (slot, Content::InSlot(Some(ty))) =
            (Operand::Slot(to.slot), self.binding(to.slot).content)
        else {
            return Ok(());
        };
        let Type::Vector { mode: wanted, dims, .. } = ty.plain() else { return Ok(()) };
        if *wanted != mode || mode == Mode::Logical || ty.attributes().has_carrier() {
            return Ok(());
        }
        let tag = self.read(slot, Field::Tag, Kind::Int);
        let tag = self.binary(Primitive::BitAnd, tag, Operand::Int(!abi::TAG_CLEAN));
        let mut is_narrower = Operand::Bool(false);
        for narrower in [Mode::Logical, Mode::Integer].into_iter().filter(|&it| it < mode) {
            let own = ty.tag() + ((narrower.code() - mode.code()) << abi::MODE_SHIFT);
            let is_it = self.equal(tag, Operand::Int(own));
            is_narrower = self.or(is_narrower, is_it);
        }
        let words = if dims.is_empty() { 1..2 } else { 2..2 + dims.len() as u8 };
        self.when(is_narrower, |this| {
            let extents: Vec<_> =
                words.map(|at| this.read(slot, Field::Payload(at), Kind::Int)).collect();
            suits(this, &extents)?;
            let promoted = this.runtime(Routine::Promote, &[slot, Operand::Int(mode.code())]);
            this.guard(to.node, Assumption::Memory, promoted)
        })
    }

    /// The list, or the strings, that a variable has, in that variable's slot.
    pub fn object_in_own_slot(&mut self, to: &Assignment) -> Built<Object> {
        self.store(to.node, to.slot)?;
        match self.binding(to.slot).content {
            Content::Known(Value::Object(object)) => {
                self.use_whole(&object);
                Ok(object)
            }
            _ => self.unsupported(to.node, "the variable changes while it is assigned to"),
        }
    }

    /// Notes that a routine has changed the object in a variable's slot, which is now `object`.
    pub fn changed_in_place(&mut self, to: &Assignment, object: Object) {
        let facts = self.binding(to.slot).facts;
        self.bind(to.slot, Binding { content: Content::Known(Value::Object(object)), facts });
        self.after_change(to);
    }

    /// Assigns numbers that keep the attributes which the variable has.
    pub fn assign_keeping(&mut self, to: &Assignment, numbers: Value) -> Built<()> {
        let value = match &self.binding(to.slot).content {
            Content::Known(before) => numbers.attributed_like(before),
            Content::InSlot(_) | Content::Unset => numbers,
        };
        self.assign(to, value).map(drop)
    }

    /// R assigns a variable anew when a variable of its environment is assigned, which may copy it
    /// into the frame.
    pub fn reassign_environment(&mut self, to: &Assignment, value: &Value) {
        let SlotId::Variable(index) = to.slot else { return };
        let Some(purpose) = self.learnt.names.variable(index).map(|it| it.key.purpose) else {
            return;
        };
        if purpose == Purpose::Local && !to.is_borrowed {
            self.write(Operand::Slot(to.slot), Field::Tag, Operand::Int(value.ty().tag()));
        }
        if !to.is_borrowed {
            self.note_written(index);
        }
    }

    fn require_existing(&mut self, node: NodeId, name: &Name, slot: SlotId) -> Built<()> {
        let SlotId::Variable(index) = slot else { return Ok(()) };
        let exists = self.learnt.names.variable(index).is_some_and(|it| it.at_entry.is_some());
        if exists || self.binding(slot).facts.defined {
            Ok(())
        } else {
            self.unsupported(node, format!("`{}` has no value yet", name.text))
        }
    }

    /// Builds the value of an assignment.
    pub fn value_for(&mut self, to: &Assignment, node: NodeId) -> Built<Value> {
        let variable =
            if let SlotId::Variable(at) = to.slot { self.learnt.names.variable(at) } else { None };
        let observed = variable.and_then(|variable| self.feedback.observed(variable.key));
        let whole = matches!(
            observed.map(Type::plain),
            Some(Type::Numbers { held: Held::Int, count: 1, .. })
        );
        let outer = std::mem::replace(&mut self.body.at.expects_whole, whole);
        let value = self.value(node)?;
        self.body.at.expects_whole = outer;
        Ok(value)
    }

    pub fn expects_whole(&self) -> bool {
        self.body.at.expects_whole
    }

    fn is_private(&self, slot: SlotId) -> bool {
        let mut resumable = self.body.at.frames.iter().filter(|it| it.kind == FrameKind::Resumable);
        matches!(slot, SlotId::Local(_))
            && !resumable.any(|frame| frame.variables.iter().any(|it| it.slot == slot))
    }

    /// What must come before a variable, or an element of it, changes.
    pub fn before_change(&mut self, to: &Assignment) -> Built<()> {
        self.require_unread_by_promises(to.node, to.slot)?;
        self.protect_readers_of(to.node, to.slot)
    }

    /// Notes that a variable, or an element of it, has changed.
    pub fn after_change(&mut self, to: &Assignment) {
        self.saves(cost::OPERATION);
        self.note_change_in_loops(Some(to.slot));
        if !self.is_private(to.slot) {
            self.body.counts.writes += 1;
            self.note_undoable_assignment(to.slot);
            self.note_effect();
        }
        if let SlotId::Variable(index) = to.slot {
            self.note_write(to.slot);
            self.note_replaced(index);
            self.note_split(index);
            self.note_written(index);
        }
    }

    pub(super) fn note_written(&mut self, index: u32) {
        if !self.out.written.contains(&index) {
            self.out.written.push(index);
        }
    }

    /// Gives the value as the variable holds it.
    pub fn assign(&mut self, to: &Assignment, value: Value) -> Built<Value> {
        let before = self.binding(to.slot);
        if to.is_borrowed {
            return self.unsupported(to.node, format!("`{}` may have no value", to.name.text));
        }
        self.before_change(to)?;
        self.keep_definition_order(to.slot, before.facts)?;
        self.report(&to.name, &value);
        let lets_go = before.facts.stored && before.ty().is_some_and(|ty| ty.likely().has_buffer());
        if lets_go && !value.ty().has_buffer() {
            self.release(to.slot);
        }
        let needs_slot = !self.is_private(to.slot) || value.holder().is_some();
        self.bind(to.slot, Binding::of(value));
        if needs_slot {
            self.store(to.node, to.slot)?;
        }
        let mut binding = self.binding(to.slot);
        if binding.ty().is_some_and(|ty| {
            matches!(ty.sort(), Some(Sort::Any | Sort::Function)) || ty == Type::Lambda
        }) {
            match to.slot {
                SlotId::Variable(_) => self.note_function_holder(&to.name),
                SlotId::Local(_) => self.note_local_function_holder(&to.name),
            }
        }
        let Content::Known(value) = binding.content else { return Ok(Value::Null) };
        let value = value.borrowed();
        binding.content = Content::Known(value.clone());
        binding.facts.assigned_within = self.body.at.loops.len();
        self.bind(to.slot, binding);
        self.after_change(to);
        Ok(value)
    }

    /// A frame lists its variables in the order that they were made. The runtime takes that to be
    /// the order of their first assignments in the text, unless it is told in time.
    fn keep_definition_order(&mut self, slot: SlotId, before: Facts) -> Built<()> {
        let SlotId::Variable(index) = slot else { return Ok(()) };
        let is_local =
            self.learnt.names.variable(index).is_some_and(|it| it.key.purpose == Purpose::Local);
        if before.defined || !is_local {
            return Ok(());
        }
        self.note_definition_in_loops(slot);
        if self.body.at.state.conditional || self.out.written.contains(&index) {
            self.before_defining(slot)?;
        }
        Ok(())
    }

    pub(super) fn before_defining(&mut self, slot: SlotId) -> Built<()> {
        let tag = self.read(Operand::Slot(slot), Field::Tag, Kind::Int);
        let unbound = self.equal(tag, Operand::Int(Form::Unbound as i64));
        self.when(unbound, |this| {
            this.runtime(Routine::NoteDefinitions, &[]);
            Ok(())
        })
    }

    /// The variable's vector, ready to be changed in place, and at least `length` long.
    pub fn writable(&mut self, to: &Assignment, length: Option<Operand>) -> Built<Vector> {
        self.store(to.node, to.slot)?;
        let mut binding = self.binding(to.slot);
        let Some(vector) = binding.vector().cloned() else {
            return self.unsupported(to.node, "the variable changes while it is assigned to");
        };
        if binding.facts.writable && length.is_none() {
            return Ok(vector);
        }
        if length.is_none() {
            self.want_writable_before_loop(to.slot, &binding);
        }
        let vector = self.unshare(to.node, &vector, length, Operand::Bool(true))?;
        binding.set_vector(vector.clone());
        binding.facts.writable = true;
        self.bind(to.slot, binding);
        Ok(vector)
    }

    /// Makes a temporary vector at least `length` long.
    pub fn lengthened(&mut self, node: NodeId, vector: Vector, length: Operand) -> Built<Vector> {
        self.write_value(node, vector.holder, Value::Vector(vector.clone()))?;
        self.unshare(node, &vector, Some(length), Operand::Bool(true))
    }
}
