//! Calls of the package's functions by way of `lapply()`, its kin and `do.call()`.

use super::arguments::{Argument, Arguments};
use super::base_table::{Collection, Model, Rule};
use super::value::{Constant, Facts, Value};
use super::walk::Walk;
use crate::api::TypeSet;
use crate::r_code::{Arg, Expr, ExprId, FunctionId};

impl Walk<'_, '_, '_> {
    pub fn apply(&mut self, at: ExprId, collection: Collection, args: &[Arg]) -> Value {
        let arguments = self.arguments(args, Self::eval_lazily);
        self.doubt_guard(&arguments, true);
        let params: &[&str] = match collection {
            Collection::List => &["X", "FUN", "..."],
            Collection::Simplified => &["X", "FUN", "...", "simplify", "USE.NAMES"],
            Collection::Template => &["X", "FUN", "FUN.VALUE", "...", "USE.NAMES"],
        };
        let Some(matching) = arguments.matched(params) else { return Value::unknown() };
        if let [Some(all), Some(callee), ..] = matching.params[..]
            && let Some(function) = self.own_function(callee)
        {
            let types = all.value.facts.types;
            let is_vector = all.value.facts.is_plain && types.is_within(TypeSet::ATOMIC);
            let value =
                all.value.leading_to(if is_vector { Facts::plain(types) } else { Facts::UNKNOWN });
            let each = Argument { name: None, expr: at, value };
            let all = std::iter::once(each).chain(matching.dots.into_iter().cloned()).collect();
            // There may be no element to call it on.
            let before = self.state.clone();
            self.invoke_with(
                at,
                function,
                &Arguments { all, open_at: arguments.open_at.map(|_| 1) },
            );
            self.state.absorb(before);
        }
        match (collection, matching.params[2]) {
            (Collection::List, _) => Value::plain(TypeSet::LIST),
            (Collection::Template, Some(template)) => {
                Facts { types: template.value.facts.types, ..Facts::UNKNOWN }.into()
            }
            (Collection::Template | Collection::Simplified, _) => Value::unknown(),
        }
    }

    /// It is followed if the list of arguments is written out.
    pub fn do_call(&mut self, at: ExprId, args: &[Arg]) -> Value {
        if let [what, list] = args
            && let Expr::Call { callee, args: elements } = &self.code[list.value]
            && self.model_of(*callee) == Some(Model::Computes(Rule::List))
        {
            let what = Argument { name: None, expr: what.value, value: self.eval(what.value) };
            return match self.own_function(&what) {
                Some(function) => self.invoke(at, function, elements),
                None => self.call_unknown(elements),
            };
        }
        self.call_unknown(args)
    }

    /// The function that an argument is, or names.
    fn own_function(&mut self, argument: &Argument) -> Option<FunctionId> {
        let facts = match argument.value.facts.as_string() {
            Some(name) => self.read(name).facts,
            None => argument.value.facts.clone(),
        };
        if let Some(Constant::Function(id)) = facts.constant { Some(id) } else { None }
    }
}
