//! Arguments and defaults that native code evaluates when R does: at their first read.
//!
//! That read must be known while compiling to be the first, so one in a loop will not do. An
//! argument is deferred only if it cannot be evaluated early, and its call is then a transaction.

use super::promises::Parameter;
use super::state::{Binding, Content, Facts, FrameKind};
use super::{Builder, Built, Forcing, Value};
use crate::ir::SlotId;
use crate::plan::Step;
use crate::syntax::{Expr, Name, NodeId};

/// A default that has just these and constants is evaluated at the start of a call.
const CLOSED_UNDER: [&str; 7] = ["c", "-", "(", "*", "/", "^", ":"];

impl Builder<'_> {
    /// Marks the parameters of the frame that has just been entered whose code is yet to be evaluated.
    pub(super) fn await_first_reads(&mut self, node: NodeId) -> Built<()> {
        for parameter in self.frame().parameters.clone() {
            let has_default = parameter.argument.is_none()
                && !matches!(self.tree().expr(parameter.default), Expr::Empty);
            if self.binding(parameter.slot).content != Content::Unset
                || !has_default && !parameter.is_deferred
                || has_default && !self.may_evaluate_defaults()
            {
                continue;
            }
            let facts = Facts { awaits_read: true, ..Facts::default() };
            self.bind(parameter.slot, Binding { content: Content::Unset, facts });
            if has_default && self.is_closed(parameter.default) && self.is_mentioned(parameter.slot)
            {
                self.first_read(node, parameter.slot)?;
            }
        }
        Ok(())
    }

    /// R finds a default that native code has evaluated as an assigned variable, which is not missing.
    fn may_evaluate_defaults(&self) -> bool {
        let frame = self.frame();
        frame.kind == FrameKind::Pure
            || frame.body().is_some_and(|body| !self.tree().mentions(body, &["missing"]))
    }

    fn is_mentioned(&self, slot: SlotId) -> bool {
        let frame = self.frame();
        let variable = frame.variables.iter().find(|it| it.slot == slot);
        variable
            .zip(frame.body())
            .is_some_and(|(it, body)| self.tree().mentions(body, &[&it.name.text]))
    }

    fn is_closed(&mut self, code: NodeId) -> bool {
        let Some(call) = self.tree().call(code).cloned() else {
            return self.tree().is_constant(code);
        };
        let head = CLOSED_UNDER.into_iter().find(|&it| self.tree().head(code) == Some(it));
        head.is_some_and(|head| self.means_builtin(code, head))
            && call.args.iter().all(|it| self.is_closed(it.node))
    }

    /// The parameter of this name, if the current frame is that of a helper which has one.
    pub fn own_parameter(&self, name: &Name) -> Option<Parameter> {
        self.parameter_named(self.body.at.frames.len() - 1, name)
    }

    fn parameter_named(&self, frame: usize, name: &Name) -> Option<Parameter> {
        let frame = &self.body.at.frames[frame];
        let at = frame.variables.iter().position(|it| it.name == *name)?;
        frame.parameters.get(at).cloned()
    }

    /// Whether the parameter that `symbol` names, which was given no argument, is assigned by no
    /// statement but the one that has the value of `call`, and that one is not in a loop.
    pub fn keeps_default(&self, symbol: NodeId, call: NodeId) -> bool {
        let (tree, frame) = (self.tree(), self.frame());
        let (Some(name), Some(body)) = (tree.symbol(symbol), frame.body()) else { return false };
        let statements = tree.call(body).filter(|_| tree.head(body) == Some("{"));
        let statement = tree.parent(call).filter(|&it| matches!(tree.head(it), Some("<-" | "=")));
        let mut earlier = statements
            .iter()
            .flat_map(|it| &it.args)
            .map(|it| it.node)
            .take_while(|&it| Some(it) != statement);
        statements.is_some()
            && self.body.at.loops.len() == frame.outer_loops
            && earlier.all(|it| !tree.mentions(it, &[&name.text]))
            || !tree.assigns_anywhere(body, name)
    }

    /// What `missing()` gives for a parameter of the current helper, if that is known.
    pub fn is_missing_argument(&mut self, name: &Name) -> Option<bool> {
        let parameter = self.own_parameter(name).filter(|_| self.body.is_region)?;
        let body = self.frame().body()?;
        let is_untouched = self.binding(parameter.slot).facts.awaits_read
            || parameter.argument.is_none() && !self.tree().assigns_anywhere(body, name)
            || self.is_first_statement_with(body, name);
        match parameter.argument {
            None => is_untouched.then_some(true),
            Some(argument) => {
                let copy = self.frame().copy;
                let own = self.body.at.frames.iter().position(|it| it.copy == copy)?;
                self.is_supplied(argument, own.checked_sub(1)?).then_some(false)
            }
        }
    }

    /// Whether the statement that is under way is a helper's first, outside any loop.
    fn is_first_statement_with(&self, body: NodeId, name: &Name) -> bool {
        let tree = self.tree();
        let first =
            tree.call(body).filter(|_| tree.head(body) == Some("{")).and_then(|it| it.args.first());
        let is_first =
            |step: &Step| matches!(step, &Step::Advanced { node, count: 0 } if node == body);
        self.body.at.progress.iter().any(is_first)
            && first.is_some_and(|it| !tree.assigns_anywhere(it.node, name))
    }

    /// Whether an argument is certain not to be missing. A name is if it is so in the caller's frame.
    fn is_supplied(&mut self, argument: NodeId, caller: usize) -> bool {
        let Some(name) = self.tree().symbol(argument).cloned() else { return true };
        if name.text.starts_with("..") {
            return false;
        }
        if self.body.at.frames[caller].body().is_none() {
            self.require_supplied(&name);
            return true;
        }
        // A frame that was entered again for a deferred argument has its caller elsewhere.
        let copy = self.body.at.frames[caller].copy;
        let caller = self.body.at.frames.iter().position(|it| it.copy == copy).unwrap_or(caller);
        self.parameter_named(caller, &name).is_none_or(|parameter| {
            parameter.argument.is_some_and(|it| self.is_supplied(it, caller - 1))
        })
    }

    /// Evaluates the argument or the default of the parameter in `slot`.
    pub(super) fn first_read(&mut self, node: NodeId, slot: SlotId) -> Built<Value> {
        let frames = &self.body.at.frames;
        let found = frames.iter().enumerate().find_map(|(at, frame)| {
            Some((at, frame.parameters.iter().find(|it| it.slot == slot)?.clone()))
        });
        let Some((owner, parameter)) = found else {
            return self.unsupported(node, "an argument is missing");
        };
        let is_resumable = frames[owner].kind == FrameKind::Resumable;
        let home = owner.checked_sub(parameter.is_deferred.into()).map(|at| frames[at].clone());
        let (Some(home), false) = (home, is_resumable && self.is_in_transaction()) else {
            return self.unsupported(node, "a default may or may not have been evaluated");
        };
        self.require_forced_for_certain(node, slot)?;
        // This stops a default that needs itself.
        self.bind(slot, Binding { content: Content::Unset, facts: Facts::default() });
        let effects = self.effect_count();
        self.body.at.frames.push(home);
        let outcome = self.promise(parameter.argument.unwrap_or(parameter.default), Forcing::Now);
        self.body.at.frames.pop();
        let (mut value, _) = outcome?;
        if let Value::Lambda(literal) = &mut value {
            let home = owner - usize::from(parameter.is_deferred);
            literal.parent =
                literal.parent.map(|at| if at == self.body.at.frames.len() { home } else { at });
        }
        if self.effect_count() != effects && !self.is_in_transaction() {
            return self.unsupported(node, "a default has an effect");
        }
        if self.body.at.state.visible != Some(true) {
            return self.unsupported(node, "an argument is invisible");
        }
        let needs_slot = value.holder().is_some() || is_resumable;
        self.bind(slot, Binding::of(value.borrowed()));
        if needs_slot {
            self.store(node, slot)?;
        }
        match self.binding(slot).content {
            Content::Known(value) => Ok(value),
            Content::InSlot(_) | Content::Unset => self.unsupported(node, "an argument is missing"),
        }
    }
}
