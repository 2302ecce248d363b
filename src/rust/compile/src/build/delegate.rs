//! What becomes of code that has no native form.
//!
//! A statement or a condition of the region is evaluated by R, in place. One in an arm of a branch
//! is first assumed never to be reached. Anything else is an obstacle to the statement around it.

use super::control::Test;
use super::state::{Content, FrameKind};
use super::{Builder, Built, Stop, Use, Value};
use crate::abi::{self, Ending, PieceKind, Routine};
use crate::feedback::{Assumption, Trust};
use crate::ir::{Operand, Primitive, SlotId};
use crate::plan::{Delegation, Obstacle, Piece};
use crate::syntax::NodeId;
use crate::types::Mode;

#[derive(Clone, Copy)]
enum Fallback {
    Trap,
    CallR,
}

impl Builder<'_> {
    pub fn eval(&mut self, node: NodeId, usage: Use) -> Built<Value> {
        let fallback = self.fallback(node, usage).filter(|_| usage != Use::Value);
        self.eval_or(node, usage, fallback)
    }

    pub(super) fn eval_arm(&mut self, node: NodeId, usage: Use) -> Built<Value> {
        self.eval_or(node, usage, self.fallback(node, usage))
    }

    fn may_call_r(&self, node: NodeId) -> bool {
        self.frame().kind == FrameKind::Region
            && self.body.at.operand_depth == 0
            && !self.is_in_transaction()
            && !self.tree().has_outside_loops(node, &["break", "next"])
    }

    fn fallback(&self, node: NodeId, usage: Use) -> Option<Fallback> {
        let trust = self.feedback.trust(node, Assumption::Unreached);
        // What follows an early `return()` is as good as an arm.
        let returned = self
            .frame()
            .returns_to
            .is_some_and(|it| !self.body.targets[it.target].edges.is_empty());
        let in_arm = (self.body.at.arms > self.frame().outer_arms || returned) && !self.is_in_promise()
            // Much of another package's function may be in one arm.
            && !self.frame().is_foreign();
        let may_call_r = usage != Use::Value && self.may_call_r(node);
        match trust {
            Trust::Holds if in_arm => Some(Fallback::Trap),
            _ if may_call_r => Some(Fallback::CallR),
            Trust::Doubtful if in_arm => Some(Fallback::Trap),
            Trust::Holds | Trust::Doubtful | Trust::Fails => None,
        }
    }

    /// Builds `native`, or gives what stands in its way, with the builder as it was.
    fn attempt<T>(
        &mut self,
        node: NodeId,
        native: impl FnOnce(&mut Self) -> Built<T>,
    ) -> Built<Result<T, Obstacle>> {
        let site = self.site(node);
        if let Some(obstacle) = self.learnt.obstacles.get(&site) {
            return Ok(Err(obstacle.clone()));
        }
        let (before, targets, work) =
            (self.body.at.clone(), self.body.targets.len(), self.body.work);
        match native(self) {
            Err(Stop::Unsupported(obstacle)) if !self.is_too_large() => {
                (self.body.at, self.body.work) = (before, work);
                self.body.targets.truncate(targets);
                // It may come only from a guess that this pass has corrected already.
                if self.changed {
                    match self.diverge_for_now()? {}
                }
                self.learnt.obstacles.insert(site, obstacle.clone());
                self.has_debris = true;
                Ok(Err(obstacle))
            }
            other => other.map(Ok),
        }
    }

    /// The same for an argument, whose effects are given up with it.
    pub(super) fn attempt_argument<T>(
        &mut self,
        node: NodeId,
        native: impl FnOnce(&mut Self) -> Built<T>,
    ) -> Built<Result<T, Obstacle>> {
        let counts = self.body.counts;
        let outcome = self.attempt(node, native)?;
        if outcome.is_err() {
            self.body.counts = counts;
        }
        Ok(outcome)
    }

    fn eval_or(&mut self, node: NodeId, usage: Use, fallback: Option<Fallback>) -> Built<Value> {
        let Some(fallback) = fallback else { return self.eval_natively(node, usage) };
        let obstacle = match self.attempt(node, |this| this.eval_natively(node, usage))? {
            Ok(value) => return Ok(value),
            Err(obstacle) => obstacle,
        };
        self.out.delegations.push(Delegation { node, obstacle });
        match fallback {
            Fallback::Trap => {
                self.out.estimate.has_traps = true;
                match self.trap(node, Assumption::Unreached)? {}
            }
            Fallback::CallR => {
                let flags = self.call_r(node, node, Self::piece_kind(usage));
                if usage == Use::Result {
                    match self.leave(node, Ending::ReturnedFromR)? {}
                }
                self.checkpoint_after(node)?;
                let imported = self.has_flag(flags, abi::CALL_IMPORTED);
                self.guard(node, Assumption::Bindings, imported)?;
                Ok(Value::Null)
            }
        }
    }

    /// The condition of the `if` or `while` at `node`.
    pub(super) fn test(&mut self, node: NodeId, condition: NodeId, usage: Use) -> Built<Test> {
        let native = |this: &mut Self| {
            let value = this.numeric_operand(condition, Mode::Logical)?;
            Ok(Test { truth: this.truth_of(node, &value)?, imported: None })
        };
        if usage == Use::Value || !self.may_call_r(condition) {
            return native(self);
        }
        let obstacle = match self.attempt(condition, native)? {
            Ok(test) => return Ok(test),
            Err(obstacle) => obstacle,
        };
        self.out.delegations.push(Delegation { node: condition, obstacle });
        let flags = self.call_r(node, condition, PieceKind::Condition);
        let imported = Some(self.has_flag(flags, abi::CALL_IMPORTED));
        Ok(Test { truth: self.has_flag(flags, abi::CALL_TRUE), imported })
    }

    fn has_flag(&mut self, flags: Operand, flag: i64) -> Operand {
        let masked = self.binary(Primitive::BitAnd, flags, Operand::Int(flag));
        self.is_nonzero(masked)
    }

    /// Has R evaluate `code`, which is all or part of `node`. Any variable may then have changed.
    fn call_r(&mut self, node: NodeId, code: NodeId, kind: PieceKind) -> Operand {
        self.out.pieces.push(Piece { node, kind });
        let flags = self.runtime(Routine::CallR, &[Operand::Int(self.out.pieces.len() as i64 - 1)]);
        self.note_change_in_loops(None);
        self.body.work.calls += self.body.at.weight;
        self.note_effect();

        let mut assigned = Vec::new();
        self.source.tree.collect_assigned(code, &mut assigned);
        let before = self.body.at.state.clone();
        self.body.at.state.called_r = true;
        for (&slot, binding) in before.bindings.range(..SlotId::Local(0)) {
            let SlotId::Variable(index) = slot else { continue };
            let Some(variable) = self.learnt.names.variable(index) else { continue };
            let keeps_type = !assigned.contains(&variable.name);
            self.body.at.state.bindings.remove(&slot);
            let mut after = self.binding(slot);
            if let Some(ty) = binding.ty().filter(|_| keeps_type) {
                after.content = Content::InSlot(Some(ty));
            }
            self.bind(slot, after);
        }
        flags
    }

    /// `stop()`: R raises the error, from the very frames that it would have had.
    pub fn raise(&mut self, node: NodeId) -> Built<Value> {
        if self.is_in_promise() {
            return self.unsupported(node, "an argument raises an error");
        }
        self.trap(node, Assumption::NoError).map(|never| match never {})
    }
}
