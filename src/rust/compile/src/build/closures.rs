//! Calls of closures that are known only as the code runs, such as the methods of objects in a list.
//!
//! Their code is guessed from the closures that are there now, and guarded. The variables that such
//! a closure has *captured*, in the environments below its package or the global one, are found at
//! run time. All its other names are looked up from that top environment, as a helper's are.

use super::calls::Given;
use super::names::Helper;
use super::state::Binding;
use super::{Builder, Built, Diverging, Object, Use, Value};
use crate::abi::{self, Form, Handle, Lookup, Purpose, Reach, Routine};
use crate::feedback::Assumption;
use crate::ir::Operand::Int;
use crate::ir::{Operand, SlotId};
use crate::objects::{ObjectType, Sort};
use crate::observe::Observer;
use crate::syntax::{Call, Expr, Name, NodeId};
use crate::types::Type;
use crate::world::{Closure, Element};

/// A call with more kinds of callee than this is left to R.
const MOST_CALLEES: usize = 4;

/// What a helper has whose closure is known only at run time.
#[derive(Clone, Copy)]
pub struct Captured {
    /// The slots of the closure and of its environment.
    pub closure: SlotId,
    pub environment: SlotId,
    /// The environment of one such closure that is there now.
    example: Handle,
    top: Handle,
}

fn environment_in(slot: SlotId) -> Value {
    let ty = ObjectType::new(Sort::Environment);
    Value::Object(Object { ty, holder: Operand::Slot(slot), variable: None })
}

impl Builder<'_> {
    /// What the current code's function, or the one that it was made in, has captured.
    pub(super) fn captures(&self) -> Option<Captured> {
        let frames = &self.body.at.frames;
        let chain = std::iter::successors(frames.len().checked_sub(1), |&at| frames[at].parent());
        frames[chain.last()?].captured()
    }

    /// The value that a captured variable has in the example, which is null if only R can tell.
    fn captured_example(&mut self, name: &Name) -> Option<Handle> {
        let captured = self.captures()?;
        let lookup = Lookup::new(Purpose::Variable, name.symbol, abi::SCOPE_FRAME);
        let [near, far] =
            [captured.example, captured.top].map(|it| self.world.resolve(&lookup, it));
        (near.home != far.home).then_some(near.value)
    }

    /// Notes the type of a part of an object, and what it holds in turn.
    fn sight(&mut self, name: &Name, value: Handle) -> Option<Type> {
        (value != Handle::default()).then_some(())?;
        let ty = Observer::new(self.world, self.feedback).type_of(value, 0)?;
        self.feedback.members.note(name.chars, &ty);
        self.feedback.sightings.note(Element { name: Some(name.chars), value }, &ty);
        Some(ty)
    }

    /// The values that the environments which have been seen have for a name.
    pub fn sight_members(&mut self, name: &Name) -> Vec<Handle> {
        let lookup = Lookup {
            reach: Reach::Environment,
            ..Lookup::new(Purpose::Field, name.symbol, abi::SCOPE_FRAME)
        };
        let environments = self.feedback.sightings.environments.clone();
        let found = environments.into_iter().map(|it| self.world.resolve(&lookup, it));
        let values: Vec<_> =
            found.filter(|it| it.form == Form::Object).map(|it| it.value).collect();
        if self.learnt.members_sighted.insert(name.symbol, values.len()) != Some(values.len()) {
            values.iter().for_each(|&value| _ = self.sight(name, value));
        }
        values
    }

    /// `None` if the name is not that of a captured variable.
    pub(super) fn read_captured(&mut self, node: NodeId, name: &Name) -> Built<Option<Value>> {
        let (Some(example), Some(captured)) = (self.captured_example(name), self.captures()) else {
            return Ok(None);
        };
        let seen = self.sight(name, example);
        self.variable_of(node, &environment_in(captured.environment), name, seen).map(Some)
    }

    /// The environment in which `<<-` finds a name, if that is a captured variable's.
    pub fn home_of_captured(&mut self, node: NodeId, name: &Name) -> Built<Option<SlotId>> {
        let is_own = self.variable_from(self.frame().parent(), name).is_some();
        let (Some(example), Some(captured), false) =
            (self.captured_example(name), self.captures(), is_own)
        else {
            return Ok(None);
        };
        self.sight(name, example);
        let home = self.new_sharer();
        let args =
            [Operand::Slot(home), Operand::Slot(captured.environment), Int(name.symbol.0 as i64)];
        let found = self.runtime(Routine::Home, &args);
        self.guard(node, Assumption::Present, found)?;
        Ok(Some(home))
    }

    /// Gives the frame just entered each captured environment that it assigns only as in `self$x <- 1`.
    pub(super) fn bind_captured_environments(&mut self, node: NodeId) -> Built<()> {
        let frame = self.frame().clone();
        let (Some(body), Some(_)) = (frame.body(), self.captures()) else { return Ok(()) };
        for variable in &frame.variables[frame.parameters.len()..] {
            let is_outer = self.variable_from(frame.parent(), &variable.name).is_some();
            let example =
                self.captured_example(&variable.name).filter(|&it| it != Handle::default());
            let is_environment = example.is_some_and(|it| {
                self.world.view(it).tag & abi::FORM_MASK == Form::Environment as i64
            });
            if !is_environment || is_outer || self.tree().replaces(body, &variable.name) {
                continue;
            }
            let site =
                self.tree().variables_in(body).into_iter().find(|it| it.name == variable.name);
            let site = site.map_or(node, |it| it.node);
            let Some(value) = self.read_captured(site, &variable.name)? else { continue };
            let value = self.refined(site, value, None)?;
            if value.as_object(Sort::Environment).is_none() {
                return self
                    .unsupported(node, format!("`{}` may have no value", variable.name.text));
            }
            self.forbid_rebinding(&variable.name);
            self.bind(variable.slot, Binding::of(value));
            self.store(node, variable.slot)?;
        }
        Ok(())
    }

    /// The closures that are there now which a call's head may give, one for each code.
    fn likely_callees(&mut self, head: NodeId) -> Vec<Closure> {
        let member =
            self.tree().call(head).filter(|_| matches!(self.tree().head(head), Some("$" | "[[")));
        let name = match member
            .and_then(|it| it.args.get(1))
            .map(|it| self.tree().expr(it.node).clone())
        {
            Some(Expr::Symbol(name)) if self.tree().head(head) == Some("$") => Some(name),
            Some(Expr::Text { text, .. }) if !text.is_empty() => Some(self.world.name(&text)),
            _ => None,
        };
        let own = self.tree().symbol(head).cloned().filter(|it| self.helper_variable(it).is_none());
        let mut functions: Vec<_> =
            own.and_then(|it| self.captured_example(&it)).into_iter().collect();
        functions.extend(name.iter().flat_map(|name| self.sight_members(name)).collect::<Vec<_>>());
        if functions.is_empty() || name.is_some() {
            let sighted = &self.feedback.sightings.functions;
            // A function that has a name is mostly called by it.
            let wanted = name.as_ref().map(|it| it.chars);
            let takes_any = wanted.is_none() && sighted.iter().all(|it| it.name.is_some());
            functions.extend(
                sighted.iter().filter(|it| takes_any || it.name == wanted).map(|it| it.value),
            );
        }
        let mut callees: Vec<Closure> = Vec::new();
        for closure in functions
            .into_iter()
            .filter(|&it| it != Handle::default())
            .filter_map(|it| self.world.closure(it))
        {
            let is_new =
                callees.iter().all(|it| (it.formals, it.body) != (closure.formals, closure.body));
            if is_new && !closure.is_foreign {
                callees.push(closure);
            }
        }
        callees
    }

    /// Calls the function that the code `head` has given, as whichever likely callee it is.
    pub(super) fn call_unknown(
        &mut self,
        node: NodeId,
        head: NodeId,
        function: &Value,
        given: &[Given],
        usage: Use,
    ) -> Built<Value> {
        let name = self.tree().symbol(head).cloned().unwrap_or_else(|| self.world.name("FUN"));
        let mut helpers = Vec::new();
        for closure in self.likely_callees(head) {
            let lambda = self.lambda_of(closure);
            if let Some(lambda) =
                lambda.filter(|it| super::dots::match_with_dots(it, given).is_some())
            {
                helpers.push((closure, lambda));
            }
        }
        let may_be_function = matches!(function.ty().sort(), Some(Sort::Function | Sort::Any));
        if !may_be_function || helpers.is_empty() || helpers.len() > MOST_CALLEES {
            return self.unsupported(node, "it calls a function that is known only as it runs");
        }
        let (closure, environment) = (self.new_sharer(), self.new_sharer());
        self.write_value(node, Operand::Slot(closure), function.clone())?;
        let usage = if usage == Use::Result { Use::Value } else { usage };
        self.scope(node, usage, |this, end| -> Diverging {
            for (code, lambda) in helpers {
                let (scope, top) = (this.top_scope(code), code.top);
                let handles = [code.formals, code.body].map(|it| Int(it.0 as i64));
                let slots = [environment, closure].map(Operand::Slot);
                let is_it = this.runtime(
                    Routine::EnterClosure,
                    &[&slots[..], &handles, &[Int(scope)]].concat(),
                );
                let captured =
                    Some(Captured { closure, environment, example: code.environment, top });
                let (name, parent, dispatch) = (name.clone(), None, None);
                let helper = Helper {
                    name,
                    lambda,
                    lookup: None,
                    scope,
                    parent,
                    dispatch,
                    is_foreign: false,
                    captured,
                };
                this.divert(is_it, |this| {
                    let value = this.call_helper(node, helper, given, usage)?;
                    this.jump_with(node, end, value)
                })?;
            }
            this.trap(head, Assumption::Callee)
        })
    }

    /// The value of a call's head, if it is no function that can be known while compiling.
    pub(super) fn unknown_callee(&mut self, call: &Call) -> Built<Option<Value>> {
        let Some(name) = self.tree().symbol(call.callee).cloned() else { return Ok(None) };
        let is_unknown = |value: &Value| {
            value.variable().is_none() && matches!(value.ty().likely().sort(), Some(Sort::Function))
        };
        let slot = match self.helper_variable(&name) {
            Some(slot) => slot,
            None if self.captures().is_some() => {
                let is_function = |it: Handle, this: &mut Self| {
                    it != Handle::default()
                        && Type::of(&this.world.view(it))
                            .is_some_and(|it| it.sort() == Some(Sort::Function))
                };
                return match self.captured_example(&name) {
                    Some(example) if is_function(example, self) => {
                        self.read_captured(call.callee, &name)
                    }
                    _ => Ok(None),
                };
            }
            None if self.learnt.function_holders.contains(&name.symbol) => {
                self.free_variable(&name, false)
            }
            None => return Ok(None),
        };
        match self.binding(slot).content {
            super::state::Content::Known(value) if is_unknown(&value) => {
                self.read_variable(call.callee, &name, slot).map(Some)
            }
            _ => Ok(None),
        }
    }
}
