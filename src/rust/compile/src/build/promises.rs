//! Arguments that R evaluates late, and native code early.
//!
//! That is sound for an argument without effects, provided that nothing changes what it reads before
//! R would have forced it, and that the promises which it reads count as forced only once it does.

use super::state::FrameKind;
use super::{Builder, Built, Exception, Site, Value};
use crate::feedback::Assumption;
use crate::ir::{Field, Kind, Operand, SlotId};
use crate::plan::Obstacle;
use crate::syntax::NodeId;

/// Stands for all variables that are found at run time. Nothing is ever bound to this slot.
const HEAP: SlotId = SlotId::Variable(crate::abi::DEPTH_SLOT as u32);

/// When R forces an argument.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Forcing {
    /// Certainly, and before anything else happens.
    Now,
    /// When the helper first reads the parameter.
    AtFirstRead,
    /// Perhaps not at all.
    Unknown,
}

/// An argument that is being built.
#[derive(Clone)]
pub struct Promise {
    site: Site,
    forcing: Forcing,
    frames: usize,
    loops: usize,
    first_local: u32,
    /// Whether the code around it was conditional.
    conditional: bool,
    dependencies: Dependencies,
}

#[derive(Clone, Default)]
pub struct Dependencies {
    site: Option<Site>,
    /// The variables that the argument reads.
    pub reads: Vec<SlotId>,
    /// The promises that forcing it forces.
    pub forces: Vec<SlotId>,
    /// It may take any time, so it must not be evaluated in vain.
    pub unbounded: bool,
    /// It may take as long as its vectors are, so it should be needed at least sometimes.
    pub makes_vectors: bool,
}

#[derive(Clone)]
pub struct Parameter {
    pub slot: SlotId,
    pub argument: Option<NodeId>,
    pub default: NodeId,
    pub dependencies: Dependencies,
    /// Its argument is evaluated at its first read.
    pub is_deferred: bool,
    /// Why its argument has no native code. That matters only where it is read.
    pub obstacle: Option<Obstacle>,
}

impl Builder<'_> {
    /// Builds an argument of a closure. It may have effects only if it is forced `Now`.
    pub fn promise(&mut self, node: NodeId, forcing: Forcing) -> Built<(Value, Dependencies)> {
        let site = self.site(node);
        let (at, before) = (&mut self.body.at, self.body.counts);
        at.promises.push(Promise {
            site,
            forcing,
            frames: at.frames.len(),
            loops: at.loops.len(),
            first_local: at.locals,
            conditional: at.state.conditional,
            dependencies: Dependencies::default(),
        });
        let conditional = std::mem::take(&mut at.state.conditional);
        let value = self.value(node)?;
        self.body.at.state.conditional = conditional;
        let mut dependencies =
            self.body.at.promises.pop().map(|it| it.dependencies).unwrap_or_default();
        dependencies.site = Some(site);
        dependencies.unbounded = self.body.counts.unbounded != before.unbounded;
        dependencies.makes_vectors = self.body.counts.vector_loops != before.vector_loops;
        if forcing != Forcing::Now && self.body.counts.effects != before.effects {
            if forcing == Forcing::AtFirstRead {
                self.make_exception(node, Exception::Deferred);
            }
            return self.unsupported(node, "an argument has an effect");
        }
        if forcing == Forcing::AtFirstRead && self.body.at.state.visible != Some(true) {
            return self.unsupported(node, "an argument is invisible");
        }
        Ok((value, dependencies))
    }

    pub fn effect_count(&self) -> u32 {
        self.body.counts.effects
    }

    pub fn write_count(&self) -> u32 {
        self.body.counts.writes
    }

    pub(super) fn is_in_promise(&self) -> bool {
        self.body.at.promises.last().is_some_and(|it| it.frames == self.body.at.frames.len())
    }

    pub fn require_outside_promise(&self, node: NodeId) -> Built<()> {
        match self.is_in_promise() {
            true => self.unsupported(node, "an argument assigns a variable or jumps"),
            false => Ok(()),
        }
    }

    fn parameter(&self, slot: SlotId) -> Option<(FrameKind, Parameter)> {
        self.body.at.frames.iter().find_map(|frame| {
            Some((frame.kind, frame.parameters.iter().find(|it| it.slot == slot)?.clone()))
        })
    }

    pub(super) fn require_evaluated(&self, slot: SlotId) -> Built<()> {
        match self.parameter(slot).and_then(|(_, parameter)| parameter.obstacle) {
            Some(obstacle) => Err(super::Stop::Unsupported(obstacle)),
            None => Ok(()),
        }
    }

    /// Requires that R would read `slot` here, and not just if it needs the argument being built.
    pub(super) fn require_forced_for_certain(&mut self, node: NodeId, slot: SlotId) -> Built<()> {
        let is_late =
            |it: &&Promise| it.forcing != Forcing::Now && slot < SlotId::Local(it.first_local);
        let Some(late) = self.body.at.promises.iter().rfind(is_late).cloned() else {
            return Ok(());
        };
        if late.forcing == Forcing::AtFirstRead {
            self.make_exception_at(late.site, Exception::Deferred);
        }
        self.unsupported(node, "an argument may or may not have been evaluated")
    }

    /// Whether a long computation went into an argument that R may not have needed so far.
    pub(super) fn may_be_wasted(&self, parameter: &Parameter) -> bool {
        parameter.dependencies.unbounded && !self.binding(parameter.slot).facts.forced
    }

    pub(super) fn note_reads(&mut self, variables: &[SlotId]) {
        for promise in &mut self.body.at.promises {
            let outside = variables.iter().filter(|&&it| it < SlotId::Local(promise.first_local));
            promise.dependencies.reads.extend(outside);
        }
    }

    /// Notes that a variable of some environment is read, which no slot stands for.
    pub fn note_heap_read(&mut self) {
        self.note_reads(&[HEAP]);
        self.note_access(HEAP);
    }

    /// What must come before such a variable is assigned.
    pub fn before_heap_write(&mut self, node: NodeId) -> Built<()> {
        self.require_outside_promise(node)?;
        self.note_undoable_heap_write();
        self.require_unread_by_promises(node, HEAP)
    }

    pub fn after_heap_write(&mut self) {
        self.body.counts.writes += 1;
        self.note_write(HEAP);
        self.note_effect();
    }

    /// Notes that R would have forced the promise in `slot` by now, if there is one.
    pub(super) fn force(&mut self, node: NodeId, slot: SlotId) -> Built<()> {
        let mut binding = self.binding(slot);
        let parameter = self.parameter(slot).filter(|_| !binding.facts.forced);
        let reads = match (slot, &parameter) {
            (_, Some((_, parameter))) => [&parameter.dependencies.reads[..], &[slot]].concat(),
            (_, None) => vec![slot],
        };
        self.note_reads(&reads);
        if binding.facts.forced {
            return Ok(());
        }
        let at = &mut self.body.at;
        let is_outside = |promise: &Promise| slot < SlotId::Local(promise.first_local);
        let late = at.promises.iter().rposition(|it| it.forcing != Forcing::Now && is_outside(it));
        if let Some(index) = late {
            let conditional =
                at.state.conditional || at.promises[index + 1..].iter().any(|it| it.conditional);
            let promise = &mut at.promises[index];
            if promise.forcing == Forcing::AtFirstRead
                && !conditional
                && at.loops.len() == promise.loops
            {
                promise.dependencies.forces.push(slot);
                return Ok(());
            }
            return self.require_forced(node, slot);
        }
        binding.facts.forced = true;
        self.bind(slot, binding);
        if parameter.as_ref().is_none_or(|(frame, _)| *frame != FrameKind::Pure) {
            self.write(Operand::Slot(slot), Field::Forced, Operand::Int(1));
        }
        let forces = parameter.map(|(_, it)| it.dependencies.forces).unwrap_or_default();
        forces.into_iter().try_for_each(|inner| self.force(node, inner))
    }

    /// Guards that reading `slot` would force nothing, where it is not known whether R reads it.
    pub(super) fn require_forced(&mut self, node: NodeId, slot: SlotId) -> Built<()> {
        if self.binding(slot).facts.forced {
            return Ok(());
        }
        if let Some((FrameKind::Pure, parameter)) = self.parameter(slot) {
            let mut forces = parameter.dependencies.forces.into_iter();
            return forces.try_for_each(|inner| self.require_forced(node, inner));
        }
        if self.is_delayed_at_entry(slot) {
            let is_early = |it: &&Promise| it.forcing == Forcing::AtFirstRead;
            if let Some(early) = self.body.at.promises.iter().rfind(is_early) {
                self.make_exception_at(early.site, Exception::Deferred);
            }
            return self.unsupported(node, "an argument has not been evaluated yet");
        }
        let flag = self.read(Operand::Slot(slot), Field::Forced, Kind::Int);
        let forced = self.is_nonzero(flag);
        self.guard(node, Assumption::Forced, forced)
    }

    pub(super) fn require_unread_by_promises(&mut self, node: NodeId, slot: SlotId) -> Built<()> {
        let mut parameters = self.body.at.frames.iter().flat_map(|frame| &frame.parameters);
        let would_differ = |parameter: &Parameter| {
            parameter.dependencies.reads.contains(&slot)
                && !self.binding(parameter.slot).facts.forced
        };
        let Some(parameter) = parameters.find(|it| would_differ(it)) else { return Ok(()) };
        if let Some(site) = parameter.dependencies.site {
            self.make_exception_at(site, Exception::Deferred);
        }
        self.unsupported(node, "it changes a variable that an argument has yet to read")
    }
}
