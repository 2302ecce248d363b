//! The functions that ask about a helper's arguments, or that call one of them.

use super::{Arguments, match_arguments};
use crate::build::{Builder, Built, Forcing, Given, Number, Value};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::Operand::{Bool, Int};
use crate::objects::Sort;
use crate::syntax::{Call, NodeId};
use crate::types::Type;

impl Builder<'_> {
    /// `missing()` of a helper's parameter.
    pub(super) fn is_missing(&mut self, node: NodeId, call: &Call) -> Built<Value> {
        let name = match &call.args[..] {
            [only] => self.tree().symbol(only.node).cloned(),
            _ => None,
        };
        match name.and_then(|name| self.is_missing_argument(&name)) {
            Some(missing) => Ok(Number::logical(Int(missing.into())).into()),
            None => self.unsupported(node, "only R knows whether the argument is missing"),
        }
    }

    /// `match.arg()`, where the choices are written out and the argument is one of them in full.
    pub(super) fn match_choice(&mut self, node: NodeId, call: &Call) -> Built<Value> {
        let matched = match_arguments(self.tree(), &["arg", "choices"], call).map(|it| it.formals);
        let Some(&[Some(argument), choices]) = matched.as_deref() else {
            return self.unsupported(node, "`match.arg` has no native code for these arguments");
        };
        let name = self.tree().symbol(argument).cloned();
        let parameter = name.and_then(|name| self.own_parameter(&name));
        let default = parameter.as_ref().map(|it| it.default);
        let written = choices.or(default).and_then(|code| self.written_strings(code));
        let is_usual =
            |text: &std::rc::Rc<str>| !text.is_empty() && text.len() < 200 && &**text != "NA";
        let Some(written) = written.filter(|all| !all.is_empty() && all.iter().all(is_usual))
        else {
            return self.unsupported(node, "only R knows its choices");
        };
        let all: Vec<_> = written.iter().map(|it| self.name(it).chars).collect();
        self.saves(10.0 * cost::CLOSURE_CALL);
        if choices.is_none()
            && parameter.is_some_and(|it| it.argument.is_none())
            && self.keeps_default(argument, node)
        {
            self.set_visible(true);
            return Ok(Value::constant_text(all[0]));
        }
        let (value, _) = self.promise(argument, Forcing::Now)?;
        let value @ Value::Text(text) = self.refined(argument, value, Some(Type::Text))? else {
            return self.unsupported(node, "`match.arg` has no native code for these arguments");
        };
        let mut is_choice = Bool(false);
        for chars in all {
            let is_it = self.equal(text.chars, Int(chars.0 as i64));
            is_choice = self.or(is_choice, is_it);
        }
        self.guard(node, Assumption::Domain, is_choice)?;
        self.set_visible(true);
        Ok(value)
    }

    /// `match.fun()` of what is a function already.
    pub(super) fn match_function(&mut self, args: &Arguments) -> Built<Value> {
        let is_function =
            |it: &&Value| it.ty() == Type::Lambda || it.ty().sort() == Some(Sort::Function);
        args.get(0).filter(is_function).cloned().map_or_else(|| self.unhandled(args), Ok)
    }

    /// `forceAndCall()`, where it forces all the arguments.
    pub(super) fn force_and_call(&mut self, node: NodeId, call: &Call) -> Built<Value> {
        let [count, function, rest @ ..] = &call.args[..] else {
            return self.unsupported(node, "it is malformed");
        };
        let forces_all = matches!(self.tree().expr(count.node),
            &crate::syntax::Expr::Number { value, .. } if value >= rest.len() as f64);
        if !forces_all || count.name.is_some() || function.name.is_some() {
            return self.unsupported(node, "`forceAndCall` has no native code for these arguments");
        }
        self.transaction(node, |this| {
            let callee = this.function_given(node, function.node)?;
            let mut given = Vec::new();
            for argument in rest {
                let (value, _) = this.promise(argument.node, Forcing::Now)?;
                let value = this.kept(argument.node, value)?;
                given.push(Given {
                    name: argument.name.clone(),
                    ..Given::unnamed(argument.node, value)
                });
            }
            let value = this.call_with(node, &callee, &given)?;
            this.set_visible(true);
            Ok(value)
        })
    }
}
