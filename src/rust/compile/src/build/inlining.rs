//! Builds a helper's body in place of its call.

use super::calls::Invocation;
use super::names::Helper;
use super::promises::Parameter;
use super::state::{Binding, Content, Facts, Frame, FrameKind};
use super::{Builder, Built, Exception, Stop, Use, Value};
use crate::abi::{self, Form};
use crate::ir::Operand::Int;
use crate::ir::{Field, Kind, Operand, SlotId};
use crate::plan::{LocalVariable, Step};
use crate::syntax::{Name, NodeId};

const DEEPEST_INLINING: usize = 10;

impl Builder<'_> {
    pub(super) fn inline(&mut self, invocation: &Invocation, usage: Use) -> Built<Value> {
        let node = invocation.node;
        if self.body.at.frames.len() > DEEPEST_INLINING {
            return self.unsupported(node, "helpers nest too deeply");
        }
        let (site, next) = (self.site(node), self.learnt.next_copy());
        let copy = *self.learnt.copies.entry((site, invocation.helper.lambda.body)).or_insert(next);
        let depth = self.body.at.progress.len();
        self.body.at.progress.push(invocation.step());
        let (frames, exits) = (self.body.at.frames.len(), self.out.planned_exits);
        let wasteful_exits = self.out.wasteful_exits;
        let outcome = self.run_helper(invocation, copy, usage);
        self.body.at.progress.truncate(depth);
        self.body.at.frames.truncate(frames);
        if matches!(outcome, Err(Stop::Diverged))
            && self.out.planned_exits == exits
            && !self.changed
        {
            return self.unsupported(
                node,
                format!("only R can finish `{}()`", invocation.helper.name.text),
            );
        }
        let has_long_argument = invocation.parameters.iter().any(|it| it.dependencies.unbounded);
        if has_long_argument && self.out.wasteful_exits != wasteful_exits
            || outcome.is_ok() && invocation.parameters.iter().any(|it| self.may_be_wasted(it))
        {
            let long = invocation.parameters.iter().filter(|it| it.dependencies.unbounded);
            long.filter_map(|it| it.argument)
                .for_each(|argument| self.make_exception(argument, Exception::Deferred));
            return self
                .unsupported(node, "an argument may be a long computation that is not needed");
        }
        let value = self.free_helper_slots(invocation.first_local, outcome?);
        if matches!(&value, Value::Lambda(it) if it.parent >= Some(frames)) {
            return self.unsupported(node, "it gives a function that it makes");
        }
        if self.learnt.resumable.contains(&copy) {
            self.note_effect();
        }
        Ok(value)
    }

    /// Lets go of the vectors in a helper's slots, which would otherwise look shared. The slots stay
    /// in use to the end of the statement, since `value` may be in one.
    pub(super) fn free_helper_slots(&mut self, first: u32, mut value: Value) -> Value {
        self.body.at.state.bindings.split_off(&SlotId::Local(first));
        for index in self.body.at.sharing.split_off(&first) {
            if value.holder() == Some(Operand::Slot(SlotId::Local(index))) {
                value = value.with_temporary(true);
                self.body.at.sharing.insert(index);
            } else {
                self.release(SlotId::Local(index));
            }
        }
        value
    }

    /// Builds a helper's body, whose parameters are bound already.
    pub(super) fn run_helper(
        &mut self,
        invocation: &Invocation,
        copy: u32,
        usage: Use,
    ) -> Built<Value> {
        let Invocation { node, helper, parameters, dots, .. } = invocation;
        let body = helper.lambda.body;
        let mut names: Vec<_> = helper.lambda.formals.iter().map(|it| it.name.clone()).collect();
        let mut assigned = Vec::new();
        self.tree().collect_assigned(body, &mut assigned);
        for name in assigned {
            if !names.contains(&name) && !self.only_has_members_assigned(helper, &name) {
                names.push(name);
            }
        }
        let mut variables = Vec::new();
        for (index, name) in names.into_iter().enumerate() {
            let slot = parameters.get(index).map_or_else(|| self.new_local(), |it| it.slot);
            variables.push(LocalVariable { name, slot });
        }
        let resumable = self.learnt.resumable.contains(&copy) && !self.is_in_transaction();
        self.body.at.frames.push(Frame {
            kind: if resumable { FrameKind::Resumable } else { FrameKind::Pure },
            helper: Some(helper.clone()),
            copy,
            arguments: invocation.arguments.clone(),
            variables: variables.clone(),
            parameters: parameters.clone(),
            dots: dots.clone(),
            usage,
            returns_to: None,
            outer_arms: self.body.at.arms,
            outer_loops: self.body.at.loops.len(),
        });
        let outlives =
            |it: &&LocalVariable| self.learnt.outliving.contains(&(copy, it.name.symbol));
        let doubtful: Vec<_> =
            variables.iter().skip(parameters.len()).filter(outlives).cloned().collect();
        self.set_up_slots(*node, &doubtful, &[])?;
        self.bind_captured_environments(*node)?;
        self.await_first_reads(*node)?;
        if resumable {
            self.set_up_slots(*node, &variables, parameters)?;
            self.body.at.progress.push(Step::Entered { node: body, variables });
            if !self.body.is_region && self.body.at.frames.len() == 1 {
                self.checkpoint_with(None)?;
            }
        }
        let returns_early = usage != Use::Result && self.tree().has_call(body, "return");
        if !returns_early {
            return self.eval(body, usage);
        }
        self.scope(*node, usage, |this, end| {
            if let Some(frame) = this.body.at.frames.last_mut() {
                frame.returns_to = Some(end);
            }
            let value = this.eval(body, usage)?;
            this.jump_with(*node, end, value)
        })
    }

    /// Whether `name` is an environment from outside, which a helper assigns only as in `name$x <- 1`.
    /// R then gives the helper a variable of its own, but one with the same value.
    fn only_has_members_assigned(&mut self, helper: &Helper, name: &Name) -> bool {
        !self.tree().replaces(helper.lambda.body, name)
            && helper.parent.is_none()
            && helper.captured.is_none()
            && !self.tree().replaces(self.source.root, name)
            && self.is_environment(name, helper.scope)
    }

    /// Puts a helper's variables where R could make a frame of them. A clean slot is a promise's.
    fn set_up_slots(
        &mut self,
        node: NodeId,
        variables: &[LocalVariable],
        parameters: &[Parameter],
    ) -> Built<()> {
        let is_default =
            |index| parameters.get(index).is_some_and(|it: &Parameter| it.argument.is_none());
        for (index, variable) in variables.iter().enumerate() {
            let (slot, binding) = (Operand::Slot(variable.slot), self.binding(variable.slot));
            let tag = match &binding.content {
                Content::Known(_) if binding.facts.stored && is_default(index) => {
                    self.read(slot, Field::Tag, Kind::Int)
                }
                Content::Known(value) if !value.is_reproducible() => {
                    self.store(node, variable.slot)?;
                    let tag = self.read(slot, Field::Tag, Kind::Int);
                    self.add(tag, Int(abi::TAG_CLEAN))
                }
                Content::Known(_) => Int(Form::Unavailable as i64 | abi::TAG_CLEAN),
                Content::Unset if binding.facts.awaits_read => Int(Form::Unbound as i64),
                Content::InSlot(_) | Content::Unset => {
                    let facts = Facts { stored: true, forced: true, ..Facts::default() };
                    self.bind(variable.slot, Binding { content: Content::InSlot(None), facts });
                    Int(Form::Unbound as i64)
                }
            };
            self.write(slot, Field::Tag, tag);
            let was_given = parameters.get(index).is_some_and(|it| it.argument.is_some());
            self.write(slot, Field::Forced, Int((was_given && binding.facts.forced).into()));
        }
        Ok(())
    }
}
