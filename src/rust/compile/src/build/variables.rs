//! Reads and assigns variables.
//!
//! An assignment to one of R's variables writes its slot at once, so a guard has nothing to save.
//! Reads use the SSA value for as long as the builder knows it.

use super::checkpoints::ENTRY;
use super::slots::Expectation;
use super::state::{Binding, Content, Facts, FrameKind, State};
use super::{Builder, Built, Stop, Value, Vector};
use crate::abi::{Form, Purpose, Routine};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::{Field, Kind, Operand, SlotId};
use crate::plan::{Obstacle, TypedVariable};
use crate::syntax::{Name, NodeId};
use crate::types::{Held, Type};

/// The variable that an assignment changes.
pub struct Assignment {
    pub node: NodeId,
    pub name: Name,
    pub slot: SlotId,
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

    pub(super) fn helper_variable(&self, name: &Name) -> Option<SlotId> {
        let variables = &self.frame().variables;
        variables.iter().find(|variable| variable.name == *name).map(|variable| variable.slot)
    }

    pub(super) fn read_name(&mut self, node: NodeId, name: &Name) -> Built<Value> {
        self.require_ordinary(node, name)?;
        let slot = self.helper_variable(name).unwrap_or_else(|| self.free_variable(name, false));
        self.read_variable(node, name, slot)
    }

    fn require_ordinary(&self, node: NodeId, name: &Name) -> Built<()> {
        match name.text.starts_with("..") || &*name.text == ".Random.seed" {
            true => self.unsupported(node, format!("it uses `{}`", name.text)),
            false => Ok(()),
        }
    }

    /// The element of that name in a list that native code does not change.
    pub fn read_field(&mut self, node: NodeId, list: &Value, name: &str) -> Built<Value> {
        let name = self.world.name(name);
        let slot = match *list {
            Value::Imported { variable, ty: Type::Object } => self.field_slot(variable, &name),
            _ => None,
        };
        match slot {
            Some(slot) => {
                let value = self.read_variable(node, &name, slot)?;
                self.set_visible(true);
                Ok(value)
            }
            None => self.unsupported(node, "it takes a named element of what is not a list"),
        }
    }

    pub fn read_variable(&mut self, node: NodeId, name: &Name, slot: SlotId) -> Built<Value> {
        self.note_access(slot);
        let value = match self.binding(slot).content {
            Content::Known(value) => value,
            Content::InSlot(guess) => {
                let Some(ty) = self.feedback.expectation(node, guess) else {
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
        Ok(value.borrowed())
    }

    fn read_unset(&mut self, node: NodeId, name: &Name, slot: SlotId) -> Built<Value> {
        if !self.helper_assigns(name)
            && let Some(default) = self.default_of(node, slot)?
        {
            return Ok(default);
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

    fn report(&mut self, name: &Name, value: &Value) {
        let variable =
            TypedVariable { within: self.frame().name.clone(), name: name.clone(), ty: value.ty() };
        let same =
            |other: &&mut TypedVariable| other.within == variable.within && other.name == *name;
        match self.out.variables.iter_mut().find(same) {
            Some(earlier) => earlier.ty = earlier.ty.join(&variable.ty).unwrap_or(variable.ty),
            None => self.out.variables.push(variable),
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
        let own = self.helper_variable(&name).filter(|_| !is_super);
        let slot = own.unwrap_or_else(|| self.free_variable(&name, is_super));
        if own.is_none() && (is_super || self.frame().kind != FrameKind::Region) {
            // Where `<<-` would create a variable, that is left to R.
            self.require_existing(node, &name, slot)?;
        }
        Ok(Assignment { node, name, slot })
    }

    fn require_existing(&mut self, node: NodeId, name: &Name, slot: SlotId) -> Built<()> {
        let SlotId::Variable(index) = slot else { return Ok(()) };
        let exists = self.learnt.names.variable(index).is_some_and(|it| it.at_entry.is_some());
        if exists {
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
        let whole = matches!(observed, Some(Type::Numbers { held: Held::Int, count: 1, .. }));
        let outer = std::mem::replace(&mut self.body.at.expects_whole, whole);
        let value = self.value(node)?;
        self.body.at.expects_whole = outer;
        Ok(value)
    }

    pub fn expects_whole(&self) -> bool {
        self.body.at.expects_whole
    }

    fn is_private(&self, slot: SlotId) -> bool {
        matches!(slot, SlotId::Local(_)) && self.frame().kind == FrameKind::Pure
    }

    /// What must come before a variable, or an element of it, changes.
    pub fn before_change(&mut self, to: &Assignment) -> Built<()> {
        self.require_unread_by_promises(to.node, to.slot)?;
        self.protect_readers_of(to.node, to.slot)
    }

    /// Notes that a variable, or an element of it, has changed.
    pub fn after_change(&mut self, to: &Assignment) {
        self.saves(cost::OPERATION);
        if !self.is_private(to.slot) {
            self.body.counts.writes += 1;
            self.note_effect();
        }
        if let SlotId::Variable(index) = to.slot {
            self.note_write(to.slot);
            if !self.out.written.contains(&index) {
                self.out.written.push(index);
            }
        }
    }

    /// Gives the value as the variable holds it.
    pub fn assign(&mut self, to: &Assignment, value: Value) -> Built<Value> {
        let before = self.binding(to.slot);
        if matches!(before.ty(), Some(Type::Text | Type::Function | Type::Object))
            && matches!(before.content, Content::Known(_))
        {
            return self.unsupported(to.node, "it replaces a value that is not a plain number");
        }
        self.before_change(to)?;
        self.keep_definition_order(to.slot, before.facts)?;
        self.report(&to.name, &value);
        let lets_go = before.facts.stored && before.ty().is_some_and(|ty| ty.has_buffer());
        if lets_go && value.holder().is_none() {
            self.release(to.slot);
        }
        let needs_slot = !self.is_private(to.slot) || value.holder().is_some();
        self.bind(to.slot, Binding::of(value));
        if needs_slot {
            self.store(to.node, to.slot)?;
        }
        let mut binding = self.binding(to.slot);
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
        let Content::Known(Value::Vector(vector)) = &binding.content else {
            return self.unsupported(to.node, "the variable changes while it is assigned to");
        };
        if binding.facts.writable && length.is_none() {
            return Ok(vector.clone());
        }
        if length.is_none() {
            self.want_writable_before_loop(to.slot, &binding);
        }
        let vector = self.unshare(to.node, vector, length, Operand::Bool(true))?;
        binding.content = Content::Known(Value::Vector(vector.clone()));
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
