//! Finds what a call calls, and has it built by a builtin's rule or from a helper's body.

use std::rc::Rc;

use super::dispatch::Handed;
use super::dots::{DotNames, match_with_dots};
use super::names::{Callee, Helper};
use super::promises::Parameter;
use super::state::{Binding, Content};
use super::{Builder, Built, Exception, Literal, Stop, Use, Value};
use crate::builtins::{self};
use crate::cost;
use crate::objects::Sort;
use crate::plan::{Passed, Step};
use crate::syntax::{Call, Expr, Lambda, Name, NodeId};
use crate::types::Type;

/// These use the closure or the promises of the call that they are in. After a failed guard, a
/// helper goes on in a stand-in for its closure, whose promises may not have their values.
const NEED_REAL_CALL: [&str; 5] =
    ["sys.function", "UseMethod", "standardGeneric", "callNextMethod", "callGeneric"];

/// These see what dispatch leaves around a method, which its stand-in lacks.
const NEED_DISPATCH: [&str; 12] = [
    "NextMethod",
    ".Generic",
    ".Method",
    ".Class",
    ".Group",
    ".GenericCallEnv",
    ".GenericDefEnv",
    "sys.call",
    "sys.calls",
    "sys.nframe",
    "sys.frames",
    "sys.parent",
];

/// A call of a helper whose arguments have been built, each into its parameter's slot.
pub struct Invocation {
    pub node: NodeId,
    pub helper: Helper,
    pub parameters: Vec<Parameter>,
    pub dots: DotNames,
    pub arguments: Vec<Handed>,
    pub first_local: u32,
}

/// An argument of a call. It has a value if it has been evaluated already.
#[derive(Clone)]
pub struct Given {
    pub name: Option<Name>,
    pub node: NodeId,
    pub value: Option<Value>,
}

impl Given {
    pub fn all(call: &Call) -> Vec<Self> {
        call.args
            .iter()
            .map(|it| Self { name: it.name.clone(), node: it.node, value: None })
            .collect()
    }

    pub fn unnamed(node: NodeId, value: Value) -> Self {
        Self { name: None, node, value: Some(value) }
    }
}

impl Invocation {
    pub fn step(&self) -> Step {
        let formals = self.helper.lambda.formals.iter().zip(&self.parameters);
        let passed = formals.filter_map(|(formal, parameter)| {
            Some(Passed { node: parameter.argument?, parameter: formal.name.clone() })
        });
        let helper = &self.helper;
        let method = helper.dispatch.as_ref().map(|_| helper.name.clone());
        // A literal is called only in a transaction, where no step is ever used.
        let lookup = helper.lookup.unwrap_or(0);
        let closure = helper.captured.map(|it| it.closure);
        Step::Calling { node: self.node, lookup, closure, method, arguments: passed.collect() }
    }
}

impl Builder<'_> {
    pub(super) fn call(&mut self, node: NodeId, call: &Call, usage: Use) -> Built<Value> {
        let callee = self.callee(node, call)?;
        match call.args.iter().any(|arg| self.is_dots(arg.node)) {
            true => self.call_with_dots(node, call, callee, usage),
            false => self.call_function(node, call, callee, usage),
        }
    }

    pub(super) fn call_function(
        &mut self,
        node: NodeId,
        call: &Call,
        callee: Callee,
        usage: Use,
    ) -> Built<Value> {
        match callee {
            Callee::Builtin(builtin) if self.tree().head(node) == Some(builtin.name) => {
                builtin.build(self, node, call, usage)
            }
            // R would resume such a call by another name, which is not the builtin's.
            Callee::Builtin(builtin) if builtin.is_function() => {
                self.transaction(node, |this| builtin.build(this, node, call, Use::Value))
            }
            Callee::Builtin(_) => self.unsupported(node, "it calls an operator by another name"),
            Callee::Helper(helper) if self.dispatches_to(&helper).is_some() => {
                self.call_generic(node, call, &helper, usage)
            }
            Callee::Helper(helper) => self.call_helper(node, helper, &Given::all(call), usage),
            Callee::Unknown { head, function } => {
                self.call_unknown(node, head, &function, &Given::all(call), usage)
            }
        }
    }

    /// The function that the head of a call stands for.
    fn callee(&mut self, node: NodeId, call: &Call) -> Built<Callee> {
        let head = call.callee;
        if let Some(function) = self.unknown_callee(call)? {
            return Ok(Callee::Unknown { head, function });
        }
        match self.tree().symbol(head).cloned() {
            Some(name) => self.function_named(node, &name),
            None => self.function_given(node, head),
        }
    }

    /// The function that an expression gives, as `match.fun()` finds it.
    pub fn function_given(&mut self, node: NodeId, code: NodeId) -> Built<Callee> {
        if let Some(builtin) = self.qualified_builtin(code) {
            return Ok(Callee::Builtin(builtin));
        }
        if matches!(self.tree().head(code), Some("::" | ":::")) {
            return self.unsupported(node, "it calls a package's function that has no native code");
        }
        if let (Expr::Text { text, .. }, true) =
            (self.tree().expr(code).clone(), self.is_in_transaction())
        {
            let name = self.world.name(&text);
            return self.function_named(node, &name);
        }
        if let (Some(name), true) = (self.name_written(code), self.is_in_transaction()) {
            let function = self.read_name(code, &name)?;
            return self.function_in(node, &name, &function);
        }
        let effects = self.effect_count();
        let value = self.value(code)?;
        if value.variable().is_none()
            && matches!(value.ty().sort(), Some(Sort::Function | Sort::Any))
        {
            let is_head = self.tree().call(node).is_some_and(|call| call.callee == code);
            if is_head || self.effect_count() == effects {
                return Ok(Callee::Unknown { head: code, function: self.kept(code, value)? });
            }
        }
        if self.effect_count() != effects {
            return self.unsupported(node, "finding its function has an effect");
        }
        let name = self.tree().symbol(code).cloned().unwrap_or_else(|| self.world.name("FUN"));
        self.function_in(node, &name, &value)
    }

    /// The builtin that `package::name` stands for.
    fn qualified_builtin(&mut self, code: NodeId) -> Option<&'static builtins::Builtin> {
        let call = self.tree().call(code).filter(|_| self.tree().head(code) == Some("::"))?.clone();
        let [package, name] = &call.args[..] else { return None };
        let at = builtins::position(&self.tree().symbol(name.node)?.text)?;
        let builtin = &builtins::table()[at];
        let is_it = &*self.tree().symbol(package.node)?.text == builtin.package;
        (is_it && self.world.builtin(at).is_some() && self.means_builtin(code, "::"))
            .then_some(builtin)
    }

    fn function_in(&mut self, node: NodeId, name: &Name, value: &Value) -> Built<Callee> {
        match (value, value.as_object(Sort::Function).and_then(|it| it.variable)) {
            (Value::Lambda(Literal { lambda, parent, scope }), _) => Ok(Callee::Helper(Helper {
                name: name.clone(),
                lambda: lambda.clone(),
                lookup: None,
                scope: *scope,
                parent: *parent,
                dispatch: None,
                captured: None,
                is_foreign: false,
            })),
            (_, Some(variable)) => self.function(node, name, Some(variable)),
            (_, None) => {
                self.unsupported(node, "it calls a function that is known only as it runs")
            }
        }
    }

    pub fn function_named(&mut self, node: NodeId, name: &Name) -> Built<Callee> {
        let Some(slot) = self.helper_variable(name) else { return self.free_function(node, name) };
        let mut parameters = self.body.at.frames.iter().flat_map(|frame| &frame.parameters);
        let is_parameter = parameters.any(|it| it.slot == slot);
        if self.binding(slot).facts.awaits_read {
            self.first_read(node, slot)?;
        }
        match self.binding(slot) {
            Binding { content: Content::Known(value), facts } => {
                // R looks at the value, to see whether it is a function.
                self.force(node, slot)?;
                if value.ty() == Type::Lambda || value.ty().sort() == Some(Sort::Function) {
                    return self.function_in(node, name, &value);
                }
                if value.is_any() || !facts.defined {
                    return self.unsupported(node, "a variable hides the function");
                }
            }
            _ if is_parameter => return self.unsupported(node, "an argument hides the function"),
            _ => self.require_data(node, name)?,
        }
        if self.hides_variable(name) {
            return self.unsupported(node, "a variable hides the function");
        }
        match self.free_function(node, name)? {
            Callee::Builtin(builtin) if builtin.is_operator() => {
                self.unsupported(node, "a variable hides the operator")
            }
            callee => Ok(callee),
        }
    }

    pub(super) fn literal(&self, lambda: Rc<Lambda>) -> Literal {
        let parent = self.frame().body().map(|_| self.body.at.frames.len() - 1);
        Literal { lambda, parent, scope: self.frame().scope() }
    }

    pub fn literal_callee(&mut self, lambda: Lambda) -> Callee {
        let Literal { lambda, parent, scope } = self.literal(Rc::new(lambda));
        Callee::Helper(Helper {
            name: self.world.name("FUN"),
            lambda,
            lookup: None,
            scope,
            parent,
            dispatch: None,
            captured: None,
            is_foreign: false,
        })
    }

    /// Calls a function with arguments that have been evaluated, in a transaction.
    pub fn call_with(&mut self, node: NodeId, callee: &Callee, given: &[Given]) -> Built<Value> {
        let outer = self.body.at.calls_indirectly.replace(self.body.at.frames.len());
        let value = self.transaction(node, |this| match callee {
            Callee::Builtin(builtin) => builtin.apply_indirectly(this, node, given),
            Callee::Unknown { head, function } => {
                this.call_unknown(node, *head, function, given, Use::Value)
            }
            Callee::Helper(helper) => match this.dispatches_to(helper) {
                Some(_) => this.dispatch(node, helper, given, Use::Value),
                None => this.call_helper(node, helper.clone(), given, Use::Value),
            },
        });
        self.body.at.calls_indirectly = outer;
        value
    }

    pub fn call_helper(
        &mut self,
        node: NodeId,
        helper: Helper,
        given: &[Given],
        usage: Use,
    ) -> Built<Value> {
        let (name, body, is_foreign) = (helper.name.clone(), helper.lambda.body, helper.is_foreign);
        match self.call_closure(node, helper, given, usage) {
            // What stands in the way in another package's code would tell its user little.
            Err(Stop::Unsupported(obstacle))
                if is_foreign
                    && (obstacle.node == node || self.tree().is_within(obstacle.node, body)) =>
            {
                self.unsupported(node, format!("`{}()` has no native code", name.text))
            }
            outcome => outcome,
        }
    }

    fn call_closure(
        &mut self,
        node: NodeId,
        helper: Helper,
        given: &[Given],
        usage: Use,
    ) -> Built<Value> {
        let mentions = |names| helper.lambda.parts().any(|part| self.tree().mentions(part, names));
        if mentions(&NEED_REAL_CALL) || helper.dispatch.is_none() && mentions(&["NextMethod"]) {
            return self
                .unsupported(node, format!("`{}()` needs a frame of R's", helper.name.text));
        }
        let is_empty =
            |it: &Given| it.value.is_none() && matches!(self.tree().expr(it.node), Expr::Empty);
        let matched =
            match_with_dots(&helper.lambda, given).filter(|_| !given.iter().any(is_empty));
        let Some(mut matched) = matched else {
            return self.unsupported(
                node,
                format!("only R can match the arguments of `{}()`", helper.name.text),
            );
        };
        // Nothing else could force them.
        if !mentions(&["...", "NextMethod"]) {
            matched.dots.clear();
        }
        // R could not make the frame of such a function, or the functions in it, half-way.
        let runs_whole = helper.lookup.is_none() && helper.captured.is_none()
            || helper.is_foreign
            || !matched.dots.is_empty()
            || mentions(&["Recall"])
            || given
                .iter()
                .any(|it| it.value.is_none() && self.is_exception(it.node, Exception::Deferred))
            || helper.dispatch.is_some() && mentions(&NEED_DISPATCH)
            || self.tree().defines_function(helper.lambda.body);
        if runs_whole && !self.is_in_transaction() {
            let usage = if usage == Use::Result { Use::Value } else { usage };
            return self.transaction(node, |this| this.call_closure(node, helper, given, usage));
        }
        let invocation = self.pass_arguments(node, given, matched, helper)?;
        self.saves(cost::CLOSURE_CALL);
        if invocation.helper.captured.is_some() {
            let body = Some(invocation.helper.lambda.body);
            if self.body.at.frames.iter().any(|frame| frame.body() == body) {
                return self.unsupported(
                    node,
                    "it recurses through a function that is known only as it runs",
                );
            }
        } else if self.is_recursive(&invocation.helper) && !self.unrolls(&invocation.helper) {
            return self.call_recursive(&invocation, usage);
        }
        self.inline(&invocation, usage)
    }
}
