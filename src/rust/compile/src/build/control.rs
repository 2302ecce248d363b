//! Blocks, branches and `return()`.

use super::state::{Binding, Content, Cursor, Destination, Edge, FrameKind, Target};
use super::{Builder, Built, Diverging, Number, Stop, Use, Value};
use crate::abi::PieceKind;
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::Operand::{Bool, Int};
use crate::ir::{Instruction, Op, Operand, SlotId, ValueId};
use crate::objects::Class;
use crate::plan::Step;
use crate::syntax::{Call, Expr, Name, NodeId};
use crate::types::{Held, Mode, Type};

/// A condition, and whether the look-ups still hold if R evaluated it.
#[derive(Clone, Copy)]
pub struct Test {
    pub truth: Operand,
    pub imported: Option<Operand>,
}

impl Builder<'_> {
    pub(super) fn open_target(&mut self) -> usize {
        let label = self.body.function.new_block();
        self.body.targets.push(Target { label, edges: Vec::new(), locals: self.body.at.locals });
        self.body.targets.len() - 1
    }

    pub(super) fn jump(&mut self, target: usize) -> Diverging {
        let (locals, sharing) = (self.body.at.locals, self.body.at.sharing.clone());
        self.drop_locals_from(self.body.targets[target].locals);
        (self.body.at.locals, self.body.at.sharing) = (locals, sharing);
        let edge = Edge { block: self.body.at.block, state: self.body.at.state.clone() };
        self.body.targets[target].edges.push(edge);
        Err(Stop::Diverged)
    }

    /// Jumps with a value, which must not stay in a slot that the label frees.
    pub(super) fn jump_with(&mut self, node: NodeId, to: Destination, value: Value) -> Diverging {
        if let Some(result) = to.result {
            let freed = SlotId::Local(self.body.targets[to.target].locals);
            let dies = matches!(value.holder(), Some(Operand::Slot(holder)) if holder >= freed);
            self.bind(result, Binding::of(value));
            if dies {
                self.store(node, result)?;
            }
        }
        self.jump(to.target)
    }

    /// Ends a path that the next pass will know how to go on with.
    pub(super) fn diverge_for_now(&mut self) -> Diverging {
        self.effect_only(Op::Unreachable, &[]);
        Err(Stop::Diverged)
    }

    /// Goes back to before a path, but for what it may have left to do: slots that share a vector,
    /// and what the arguments being built have read.
    pub(super) fn wind_back(&mut self, mut before: Cursor) {
        let open = before.promises.len();
        before.promises = std::mem::take(&mut self.body.at.promises);
        before.promises.truncate(open);
        before.sharing.extend(self.body.at.sharing.range(..before.locals));
        self.body.at = before;
    }

    fn edge_count(&self) -> usize {
        self.body.targets.iter().map(|target| target.edges.len()).sum()
    }

    /// Builds code whose paths all jump to its end, and goes on from there with their value.
    pub(super) fn scope(
        &mut self,
        node: NodeId,
        usage: Use,
        build: impl FnOnce(&mut Self, Destination) -> Diverging,
    ) -> Built<Value> {
        let result = (usage == Use::Value).then(|| self.new_local());
        let (before, jumps_out) = (self.body.at.clone(), self.edge_count());
        let (index, first_inner) =
            (self.open_target(), ValueId(self.body.function.value_count() as u32));
        let label = self.body.targets[index].label;
        let outcome =
            self.in_block(label, |this| build(this, Destination { target: index, result }));
        let Err(Stop::Diverged) = outcome else { return outcome.map(|never| match never {}) };
        let Some(mut target) = self.body.targets.pop() else { return Err(Stop::Diverged) };
        let conditional = before.state.conditional;
        self.wind_back(before);
        let scope = Instruction { blocks: vec![label], ..Instruction::plain(Op::Scope, &[]) };
        if target.edges.is_empty() {
            self.push(scope);
            return self.diverge_for_now().map(|never| match never {});
        }
        if let Some(result) = result {
            self.unify_results(node, &mut target, result)?;
        }
        let first = target.edges[0].state.clone();
        let mut header = Self::leaving_scope(&first, first_inner);
        self.settle(node, &mut target, &first, &mut header)?;
        let arguments = self.close_edges(node, &mut target, &header)?;
        let values = self.with_results(scope, &arguments);

        let states = || target.edges.iter().map(|edge| &edge.state);
        let mut state = first;
        state.checkpoint =
            state.checkpoint.filter(|&it| states().all(|other| other.checkpoint == Some(it)));
        state.visible = state.visible.filter(|&it| states().all(|other| other.visible == Some(it)));
        state.called_r = states().any(|other| other.called_r);
        state.conditional = conditional || self.edge_count() != jumps_out;
        self.body.at.state = state;
        self.body.at.locals = target.locals;
        self.body.at.sharing.split_off(&target.locals);
        self.receive(&header, &values);
        let Some(result) = result else { return Ok(Value::Null) };
        let value = self.take_operand(node, result)?;
        let is_own = value.holder() == Some(Operand::Slot(result));
        if let (SlotId::Local(index), true) = (result, is_own) {
            self.body.at.sharing.insert(index);
        }
        Ok(value.with_temporary(is_own))
    }

    /// Converts the values of the paths, if only a vector in memory can stand for all of them.
    fn unify_results(&mut self, node: NodeId, target: &mut Target, result: SlotId) -> Built<()> {
        let contents: Vec<_> =
            target.edges.iter().map(|it| self.binding_in(&it.state, result)).collect();
        if contents.iter().all(|binding| binding.content == contents[0].content) {
            return Ok(());
        }
        let types = contents.iter().map(Binding::ty);
        let Some(joined) = types.reduce(|one, other| Some(one?.join_or_any(&other?))).flatten()
        else {
            return self.unsupported(node, "its value has several types");
        };
        if joined.has_buffer() && joined != Type::Text {
            // The edges' own temporaries may be what their checkpoints need.
            self.body.at.locals = self.body.function.locals;
            for edge in &mut target.edges {
                self.on_edge(edge, |this| {
                    let Content::Known(value) = this.binding(result).content else { return Ok(()) };
                    if value.ty().join_in_registers(&joined).is_none() {
                        let first = this.body.at.locals;
                        let widened = this.widened(node, value, &joined)?;
                        this.bind(result, Binding::of(widened));
                        this.store(node, result)?;
                        this.drop_locals_from(first);
                    }
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    /// Builds a path that is taken if `condition` holds and does not come back.
    pub(super) fn divert(
        &mut self,
        condition: Operand,
        path: impl FnOnce(&mut Self) -> Diverging,
    ) -> Built<()> {
        if let Bool(taken) = condition {
            return if taken { path(self).map(|never| match never {}) } else { Ok(()) };
        }
        let blocks = vec![self.body.function.new_block(), self.body.function.new_block()];
        let before = self.body.at.clone();
        self.body.at.state.conditional = true;
        let Err(stop) = self.in_block(blocks[0], path);
        let Stop::Diverged = stop else { return Err(stop) };
        self.wind_back(before);
        self.in_block(blocks[1], |this| this.effect_only(Op::Jump(blocks[0]), &[]));
        self.push(Instruction { blocks, ..Instruction::plain(Op::If, &[condition]) });
        Ok(())
    }

    /// Builds one arm of a branch. `certain` says that the branch was decided while compiling.
    fn arm(&mut self, node: NodeId, step: Step, certain: bool, usage: Use) -> Built<Value> {
        let (weight, arms) = (self.body.at.weight, self.body.at.arms);
        if !certain {
            (self.body.at.weight, self.body.at.arms) = (weight / 2.0, arms + 1);
            self.body.at.state.conditional = true;
        }
        let depth = self.body.at.progress.len();
        self.body.at.progress.push(step);
        let value = self.eval_arm(node, usage);
        self.body.at.progress.truncate(depth);
        (self.body.at.weight, self.body.at.arms) = (weight, arms);
        value
    }

    pub fn block(&mut self, node: NodeId, call: &Call, usage: Use) -> Built<Value> {
        let (depth, mut value) = (self.body.at.progress.len(), Ok(Value::Null));
        for (count, statement) in call.args.iter().enumerate() {
            self.body.at.progress.push(Step::Advanced { node, count });
            value = self.eval(
                statement.node,
                if count + 1 == call.args.len() { usage } else { Use::Discard },
            );
            self.body.at.progress.truncate(depth);
            if value.is_err() {
                break;
            }
        }
        value
    }

    /// The numbers of a value whose attributes make no difference to what R does with it.
    pub fn unlabelled(value: &Value) -> &Value {
        if value.class() == Class::NONE { value.plain() } else { value }
    }

    /// Whether a value is true, where R needs a single one that is not `NA`.
    pub fn truth_of(&mut self, node: NodeId, value: &Value) -> Built<Operand> {
        self.saves(cost::OPERATION);
        let number = self.scalar(node, Self::unlabelled(value))?;
        let known = self.is_present(number);
        self.guard(node, Assumption::NoMissing, known)?;
        Ok(self.is_true(number))
    }

    /// Notes which way a test went, on the path that it chose.
    pub(super) fn after_test(&mut self, node: NodeId, test: Test, truth: bool) -> Built<()> {
        let Some(imported) = test.imported else { return Ok(()) };
        self.checkpoint_with(Some(Step::Tested { node, truth }))?;
        self.guard(node, Assumption::Bindings, imported)
    }

    pub fn branch(&mut self, node: NodeId, call: &Call, usage: Use) -> Built<Value> {
        let ([condition, _] | [condition, _, _]) = &call.args[..] else {
            return self.unsupported(node, "it is malformed");
        };
        let test = self.test(node, condition.node, usage)?;
        let path = |this: &mut Self, truth: bool| {
            this.after_test(node, test, truth)?;
            let Some(arm) = call.args.get(if truth { 1 } else { 2 }) else {
                this.set_visible(false);
                return Ok(Value::Null);
            };
            this.arm(arm.node, Step::Tested { node, truth }, matches!(test.truth, Bool(_)), usage)
        };
        if let Bool(truth) = test.truth {
            return path(self, truth);
        }
        self.scope(node, usage, |this, end| {
            this.divert(test.truth, |this| {
                path(this, true).and_then(|it| this.end_arm(node, end, usage, it))
            })?;
            path(this, false).and_then(|value| this.end_arm(node, end, usage, value))
        })
    }

    fn end_arm(&mut self, node: NodeId, end: Destination, usage: Use, value: Value) -> Diverging {
        match usage {
            Use::Result => self.give_result(node, &value),
            Use::Value | Use::Discard => self.jump_with(node, end, value),
        }
    }

    /// One of two values, of which only the one that is chosen is built.
    pub fn either(
        &mut self,
        node: NodeId,
        condition: Operand,
        mut build: impl FnMut(&mut Self, bool) -> Built<Value>,
    ) -> Built<Value> {
        if let Bool(truth) = condition {
            return build(self, truth);
        }
        self.scope(node, Use::Value, |this, end| {
            this.divert(condition, |this| {
                build(this, true).and_then(|it| this.jump_with(node, end, it))
            })?;
            this.body.at.state.conditional = true;
            build(this, false).and_then(|value| this.jump_with(node, end, value))
        })
    }

    /// `&&` if `settled_by` is false, and `||` if it is true.
    pub fn short_circuit(&mut self, node: NodeId, call: &Call, settled_by: bool) -> Built<Value> {
        let [left, right] = &call.args[..] else {
            return self.unsupported(node, "it is malformed");
        };
        let first = self.numeric_operand(left.node, Mode::Logical)?;
        let first = self.scalar(node, Self::unlabelled(&first))?;
        let first = self.as_logical(node, first)?;
        let (present, truth) = (self.is_present(first), self.is_true(first));
        let settles = if settled_by { truth } else { self.not(truth) };
        let settles = self.and(present, settles);
        self.saves(cost::OPERATION);
        let value = self.either(node, settles, |this, settled| {
            if settled {
                return Ok(Number::new(Mode::Logical, Held::Int, Int(settled_by.into())).into());
            }
            let held = this.hold(left.node, first.into());
            let second = this.numeric_operand(right.node, Mode::Logical)?;
            this.take_operand(left.node, held)?;
            let second = this.scalar(node, Self::unlabelled(&second))?;
            let second = this.as_logical(node, second)?;
            Ok(if first.held == Held::Int { second } else { this.logic(settled_by, first, second) }
                .into())
        })?;
        self.set_visible(true);
        Ok(value)
    }

    pub fn switch(&mut self, node: NodeId, call: &Call, usage: Use) -> Built<Value> {
        let is_selector = |name: &Option<Name>| name.as_ref().is_none_or(|it| &*it.text == "EXPR");
        let Some((selector, arms)) = call.args.split_first().filter(|it| is_selector(&it.0.name))
        else {
            return self.unsupported(node, "it is malformed");
        };
        let suggested = arms.iter().any(|arm| arm.name.is_some()).then_some(Type::Text);
        let value = self.value(selector.node)?;
        let selector = Self::unlabelled(&self.refined(selector.node, value, suggested)?).clone();
        let cases = match selector.mode() {
            Some(_) => self.numbered_cases(node, &selector, call)?,
            None => self.named_cases(node, &selector, call)?,
        };
        self.saves(cost::OPERATION);
        let is_decided = cases.iter().all(|chosen| matches!(chosen, Bool(_)));
        self.scope(node, usage, |this, end| {
            for (arm, chosen) in arms.iter().zip(cases) {
                let step = Step::Switched { node, arm: arm.node };
                this.divert(chosen, |this| {
                    let value = this.arm(arm.node, step, is_decided, usage)?;
                    this.end_arm(node, end, usage, value)
                })?;
            }
            if usage == Use::Value {
                // `NULL` would seldom have a type in common with the arms.
                return this.trap(node, Assumption::InBounds);
            }
            this.set_visible(false);
            this.end_arm(node, end, usage, Value::Null)
        })
    }

    /// For each arm, whether it is the one.
    fn numbered_cases(
        &mut self,
        node: NodeId,
        selector: &Value,
        call: &Call,
    ) -> Built<Vec<Operand>> {
        if call.args.len() < 2
            || call.args.iter().any(|arg| matches!(self.tree().expr(arg.node), Expr::Empty))
        {
            return self.unsupported(node, "a numbered alternative is missing");
        }
        let number = self.scalar(node, selector)?;
        let position = self.truncated(node, number)?;
        Ok((1..call.args.len()).map(|arm| self.equal(position, Int(arm as i64))).collect())
    }

    fn named_cases(&mut self, node: NodeId, selector: &Value, call: &Call) -> Built<Vec<Operand>> {
        let (arms, chars) = (&call.args[1..], self.text(node, selector)?.chars);
        let defaults: Vec<_> = (0..arms.len()).filter(|&at| arms[at].name.is_none()).collect();
        let is_empty =
            |this: &Self, at: usize| matches!(this.tree().expr(arms[at].node), Expr::Empty);
        let ordinary =
            arms.iter().flat_map(|arm| &arm.name).all(|it| it.text.is_ascii() && &*it.text != "NA")
                && defaults.iter().all(|&at| at > 0 && at + 1 == arms.len());
        if arms.is_empty() || !ordinary || is_empty(self, arms.len() - 1) {
            return self.unsupported(node, "its alternatives are unusual");
        }
        let (mut cases, mut falls_through) = (Vec::new(), Bool(false));
        for (at, arm) in arms.iter().enumerate() {
            let matches = match &arm.name {
                Some(name) => self.equal(chars, Int(name.chars.0 as i64)),
                None => Bool(true),
            };
            falls_through = self.or(falls_through, matches);
            cases.push(if is_empty(self, at) {
                Bool(false)
            } else {
                std::mem::replace(&mut falls_through, Bool(false))
            });
        }
        Ok(cases)
    }

    pub fn return_from(&mut self, node: NodeId, call: &Call) -> Diverging {
        self.require_outside_promise(node)?;
        let (usage, destination) = (self.frame().usage, self.frame().returns_to);
        let value = match &call.args[..] {
            [] => Value::Null,
            [value] if self.frame().kind == FrameKind::Region && self.body.at.operand_depth > 0 => {
                self.value(value.node)?
            }
            [value] => self.eval(value.node, usage)?,
            _ => return self.unsupported(node, "it is malformed"),
        };
        match destination {
            Some(destination) => self.jump_with(node, destination, value),
            None => self.give_result(node, &value),
        }
    }

    pub(super) fn piece_kind(usage: Use) -> PieceKind {
        if usage == Use::Result { PieceKind::Result } else { PieceKind::Statement }
    }
}
