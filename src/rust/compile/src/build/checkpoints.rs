//! Guards, and the checkpoints that they leave to.
//!
//! An effect ends the current checkpoint, and the next is made as soon as the expression that had
//! the effect is complete. So what R repeats after a failed guard is only ever free of effects.

use super::state::{Binding, Content, FrameKind};
use super::{Builder, Built, Diverging, Stop, Value};
use crate::abi::{self, Ending};
use crate::feedback::{Assumption, Trust};
use crate::ir::{CheckpointId, Exit, Op, Operand, Placement, ReasonId, SlotId};
use crate::plan::{Checkpoint, Reason, Step};
use crate::syntax::NodeId;

/// The checkpoint before a region has done anything.
pub const ENTRY: CheckpointId = CheckpointId(0);

/// Stands for a state that R cannot resume from.
const UNRESUMABLE: CheckpointId = CheckpointId(u32::MAX);

impl Builder<'_> {
    /// Whether to build the code that assumes this, rather than the code that does without.
    pub fn speculates(&self, node: NodeId, assumption: Assumption) -> bool {
        self.feedback.trust(node, assumption) == Trust::Holds
    }

    /// Whether a guard of this kind can no longer be built.
    pub fn has_failed(&self, node: NodeId, assumption: Assumption) -> bool {
        self.feedback.trust(node, assumption) == Trust::Fails
    }

    fn reason(&mut self, reason: Reason) -> ReasonId {
        let next = self.out.reasons.len() as u32;
        ReasonId(*self.out.reasons.entry(reason).or_insert(next))
    }

    pub(super) fn exit(
        &mut self,
        node: NodeId,
        assumption: Assumption,
        variable: Option<u32>,
    ) -> Built<Exit> {
        let placement = match self.feedback.trust(node, assumption) {
            Trust::Holds => Placement::Free,
            Trust::Doubtful => Placement::Pinned,
            Trust::Fails => {
                return self.unsupported(node, format!("too often, {}", assumption.failure()));
            }
        };
        let Some(checkpoint) = self.body.at.state.checkpoint.filter(|&it| it != UNRESUMABLE) else {
            return self.unsupported(node, "R could not take over in the middle of it");
        };
        Ok(Exit {
            reason: self.reason(Reason { node, assumption, variable }),
            checkpoint,
            placement,
        })
    }

    /// Leaves for R unless `condition` holds.
    pub fn guard(&mut self, node: NodeId, assumption: Assumption, condition: Operand) -> Built<()> {
        if condition != Operand::Bool(true) {
            let exit = self.exit(node, assumption, None)?;
            self.effect_only(Op::Guard(exit), &[condition]);
        }
        Ok(())
    }

    /// Guards what a routine for an environment gives, which fails if a slot has the same variable.
    pub fn guard_unaliased(&mut self, node: NodeId, condition: Operand) -> Built<()> {
        let root = self.source.root;
        match self.speculates(root, Assumption::Unaliased) {
            true => self.guard(root, Assumption::Unaliased, condition),
            false => self.guard(node, Assumption::Present, condition),
        }
    }

    /// A guard that no access to memory depends on.
    pub fn check(&mut self, node: NodeId, assumption: Assumption, condition: Operand) -> Built<()> {
        if condition != Operand::Bool(true) {
            let exit = self.exit(node, assumption, None)?;
            self.effect_only(Op::Check(exit), &[condition]);
        }
        Ok(())
    }

    /// Leaves for R, always.
    pub fn trap(&mut self, node: NodeId, assumption: Assumption) -> Diverging {
        let exit = self.exit(node, assumption, None)?;
        self.effect_only(Op::Exit(exit), &[]);
        Err(Stop::Diverged)
    }

    /// Ends the run as planned.
    pub(super) fn leave(&mut self, node: NodeId, ending: Ending) -> Diverging {
        self.out.estimate.completes |= !self.source.is_loop;
        self.out.planned_exits += 1;
        let mut parameters = self.body.at.frames.iter().flat_map(|frame| &frame.parameters);
        self.out.wasteful_exits += u32::from(parameters.any(|it| self.may_be_wasted(it)));
        self.new_checkpoint(ending, Vec::new());
        self.trap(node, Assumption::Finishes)
    }

    pub(super) fn give_result(&mut self, node: NodeId, value: &Value) -> Diverging {
        let ending = match self.body.at.state.visible {
            Some(true) => Ending::ReturnedVisibly,
            Some(false) => Ending::ReturnedInvisibly,
            None => return self.unsupported(node, "its value is sometimes invisible"),
        };
        let result = Operand::Slot(SlotId::Variable(abi::RESULT_SLOT as u32));
        self.write_value(node, result, value.clone().borrowed())?;
        self.leave(node, ending)
    }

    pub(super) fn new_checkpoint(&mut self, ending: Ending, steps: Vec<Step>) {
        self.body.at.state.checkpoint = Some(CheckpointId(self.out.checkpoints.len() as u32));
        self.out.checkpoints.push(Checkpoint { ending, steps });
    }

    /// Notes that something was done that must not be done again.
    pub fn note_effect(&mut self) {
        self.body.counts.effects += 1;
        if self.is_in_transaction() {
            return;
        }
        self.body.at.state.checkpoint = None;
        for frame in self.body.at.frames.iter().filter(|frame| frame.kind == FrameKind::Pure) {
            self.changed |= self.learnt.resumable.insert(frame.copy);
        }
    }

    /// Puts in their slots the operands that wait for an operation.
    pub(super) fn store_operands(&mut self) -> Built<()> {
        for step in self.body.at.progress.clone() {
            if let Step::Evaluated { node, slot } = step {
                self.store(node, slot)?;
            }
        }
        Ok(())
    }

    /// Makes a checkpoint of the progress so far, and one more step.
    pub(super) fn checkpoint_with(&mut self, last: Option<Step>) -> Built<()> {
        if self.is_in_transaction() {
            return Ok(());
        }
        if self.body.at.in_special {
            self.body.at.state.checkpoint = Some(UNRESUMABLE);
            return Ok(());
        }
        self.store_operands()?;
        let steps: Vec<_> = self.body.at.progress.iter().cloned().chain(last).collect();
        let ending = match steps[..] {
            [Step::Iterating { node, .. }] if node == self.source.root && self.source.is_loop => {
                Ending::BetweenIterations
            }
            _ => Ending::Deoptimised,
        };
        self.new_checkpoint(ending, steps);
        Ok(())
    }

    pub(super) fn checkpoint_after(&mut self, node: NodeId) -> Built<()> {
        self.checkpoint_with(Some(Step::Finished { node }))
    }

    pub(super) fn checkpoint_with_value(&mut self, node: NodeId, value: Value) -> Built<Value> {
        let slot = self.slot_for(&value);
        self.bind(slot, Binding::of(value));
        self.store(node, slot)?;
        self.checkpoint_with(Some(Step::Evaluated { node, slot }))?;
        self.take_operand(node, slot)
    }

    /// Builds the arguments of a special, and has the next checkpoint made after the whole call.
    pub fn in_special<T>(&mut self, build: impl FnOnce(&mut Self) -> Built<T>) -> Built<T> {
        let outer = std::mem::replace(&mut self.body.at.in_special, true);
        let before = self.body.at.state.checkpoint;
        let result = build(self)?;
        self.body.at.in_special = outer;
        if self.body.at.state.checkpoint != before {
            self.body.at.state.checkpoint = None;
        }
        Ok(result)
    }

    /// Keeps an operand's value while later ones are built, whatever effects they have.
    pub fn hold(&mut self, node: NodeId, value: Value) -> SlotId {
        let slot = self.slot_for(&value);
        let is_plain = self.tree().is_constant(node)
            || value.is_reproducible() && self.tree().call(node).is_none();
        if !is_plain {
            self.body.at.progress.push(Step::Evaluated { node, slot });
        }
        self.bind(slot, Binding::of(value));
        slot
    }

    /// The same for a value that R has no need of.
    pub fn hold_privately(&mut self, value: Value) -> SlotId {
        let slot = self.new_local();
        self.bind(slot, Binding::of(value));
        slot
    }

    pub fn take_operand(&mut self, node: NodeId, slot: SlotId) -> Built<Value> {
        let waits = |step: &Step| matches!(step, Step::Evaluated { slot: it, .. } if *it == slot);
        self.body.at.progress.retain(|step| !waits(step));
        match self.body.at.state.bindings.remove(&slot).map(|binding| binding.content) {
            Some(Content::Known(value)) => Ok(value),
            Some(Content::InSlot(_) | Content::Unset) | None => {
                self.unsupported(node, "its value changes while it is in use")
            }
        }
    }

    /// Evaluates operands in turn.
    pub fn operands(&mut self, nodes: &[NodeId]) -> Built<Vec<Value>> {
        let mut slots = Vec::new();
        for &node in nodes {
            let value = self.value(node)?;
            slots.push(self.hold(node, value));
        }
        nodes.iter().zip(slots).map(|(&node, slot)| self.take_operand(node, slot)).collect()
    }
}
