//! Calls of base functions.

use super::arguments::Arguments;
use super::base_results;
use super::base_table::{self, Comparison, Model, Rule};
use super::value::{Facts, Value};
use super::walk::Walk;
use crate::api::TypeSet;
use crate::r_code::{Arg, Expr, ExprId};

impl Walk<'_, '_, '_> {
    pub fn call_base(&mut self, at: ExprId, callee: ExprId, model: Model, args: &[Arg]) -> Value {
        let name = self.code.name_of(callee).map_or("", |name| name);
        match model {
            Model::Computes(rule) => self.compute(name, rule, args),
            Model::Test(test) => self.truth_of(test, args),
            Model::Not | Model::Elementwise { .. } | Model::AllOrAny => self.logic(model, args),
            Model::Compare(comparison) => self.compare(comparison, args),
            Model::Among => self.among(args),
            Model::TypeName(_) => self.inspect(args, TypeSet::STRING),
            Model::Inspects(types) => self.inspect(args, types),
            Model::Length => self.length(args),
            Model::Element { is_partial } => self.element(at, name, is_partial, args),
            Model::OrElse => self.or_else(args),
            Model::Native(interface) => self.call_native(at, interface, args),
            Model::Applies(collection) => self.apply(at, collection, args),
            Model::DoCall => self.do_call(at, args),
            Model::Switch => self.switch(args),
            Model::Return => {
                let value = args.first().map(|arg| self.eval(arg.value));
                self.leave(at, value.unwrap_or_else(|| Value::plain(TypeSet::NIL)));
                Value::unknown()
            }
            Model::Stop => {
                self.arguments(args, Self::eval);
                self.state.take();
                Value::unknown()
            }
            Model::StopUnless => self.stop_unless(args),
            Model::Dispatch => {
                self.state.forget_all();
                self.leave(at, Value::unknown());
                Value::unknown()
            }
            Model::Quotes => Value::unknown(),
            Model::Defers => {
                args.iter().for_each(|arg| self.eval_elsewhere(arg.value));
                Value::unknown()
            }
            Model::Masks => self.call_masking(args),
            Model::SetsVariables => {
                self.arguments(args, Self::eval_lazily);
                self.state.forget_all();
                Value::unknown()
            }
            Model::Other => {
                let arguments = self.arguments(args, Self::eval_lazily);
                self.doubt_guard(&arguments, true);
                // These may fetch any argument for a test.
                if matches!(name, "get" | "get0" | "mget") {
                    let params = self.function.params.iter();
                    params.for_each(|param| self.mark_name_checked(&param.name));
                }
                Value::unknown()
            }
        }
    }

    /// A condition whose outcome is not followed may be what keeps a placeholder from a call, or,
    /// if it `may_check`, what checks an argument.
    pub fn doubt_guard(&mut self, arguments: &Arguments, may_check: bool) {
        if !self.is_in_condition {
            return;
        }
        for argument in &arguments.all {
            self.expect_absent(&argument.value);
            if argument.value.facts.is_placeholder() {
                self.forget_type(argument.expr);
            } else if may_check {
                self.mark_checked(argument.expr);
            }
        }
    }

    /// Whether a method of the package's own may take the place of the base function.
    pub fn may_dispatch(&self, generics: &[&str], arguments: &Arguments) -> bool {
        generics.iter().any(|&generic| self.code.generics.contains(generic))
            && arguments.all.iter().any(|argument| !argument.value.facts.is_plain)
    }

    fn compute(&mut self, name: &str, rule: Rule, args: &[Arg]) -> Value {
        let arguments = match (name, rule) {
            ("[", _) => self.index_arguments(args),
            (_, Rule::IfElse) => self.arguments(args, Self::eval_lazily),
            _ => self.arguments(args, Self::eval),
        };
        // A loop over the list may test each of them.
        if rule == Rule::List {
            arguments.all.iter().for_each(|argument| self.mark_checked(argument.expr));
        }
        let subject_has_class = arguments.subject().is_none_or(|it| !it.value.facts.is_plain);
        let is_dispatched = match rule {
            Rule::Converts(_) | Rule::List | Rule::Identity => false,
            Rule::Rearranges | Rule::Reshapes | Rule::Always(_) => {
                let generic = if matches!(name, "nrow" | "ncol") { "dim" } else { name };
                subject_has_class && self.may_dispatch(&[generic], &arguments)
            }
            _ => self.may_dispatch(&[&[name], base_table::groups(rule)].concat(), &arguments),
        };
        let result = base_results::result(rule, &arguments).filter(|_| !is_dispatched);
        let mut result = result.unwrap_or_else(Value::unknown);
        if result.facts.constant.is_none() {
            self.doubt_guard(&arguments, false);
        }
        if let Some(subject) = arguments.subject().filter(|_| base_table::needs_strings(name)) {
            self.mark_checked(subject.expr);
        }
        if rule == Rule::Labels {
            self.doubt_elements(&mut result.facts);
        }
        result
    }

    fn logic(&mut self, model: Model, args: &[Arg]) -> Value {
        let arguments = self.arguments(args, Self::eval);
        match (model, &arguments.all[..]) {
            (Model::Not, [operand]) if operand.value.facts.as_truth().is_some() => {
                Facts::truth(operand.value.facts.as_truth().map(|truth| !truth)).into()
            }
            (Model::AllOrAny, _) => Value::plain(TypeSet::LOGICAL),
            _ => {
                let may_be_raw =
                    arguments.all.iter().all(|it| it.value.facts.types.meets(TypeSet::RAW));
                self.logical(&arguments, if may_be_raw { TypeSet::RAW } else { TypeSet::NONE })
            }
        }
    }

    fn logical(&mut self, arguments: &Arguments, other_types: TypeSet) -> Value {
        self.doubt_guard(arguments, false);
        if self.may_dispatch(&["Ops", "Compare", "Logic"], arguments) {
            return Value::unknown();
        }
        let is_plain = arguments.all.iter().all(|argument| argument.value.facts.is_plain);
        Facts { is_plain, ..Facts::plain(TypeSet::LOGICAL | other_types) }.into()
    }

    fn compare(&mut self, comparison: Comparison, args: &[Arg]) -> Value {
        let arguments = self.arguments(args, Self::eval);
        let [a, b] = &arguments.all[..] else { return Value::unknown() };
        let (a, b) = (&a.value.facts, &b.value.facts);
        let truth = match (comparison, a.as_number().zip(b.as_number())) {
            (Comparison::Equal, Some((a, b))) => Some(a == b),
            (Comparison::Unequal, Some((a, b))) => Some(a != b),
            (Comparison::Less, Some((a, b))) => Some(a < b),
            (Comparison::LessOrEqual, Some((a, b))) => Some(a <= b),
            (Comparison::Greater, Some((a, b))) => Some(a > b),
            (Comparison::GreaterOrEqual, Some((a, b))) => Some(a >= b),
            (Comparison::Equal, None) => a.as_string().zip(b.as_string()).map(|(a, b)| a == b),
            (Comparison::Unequal, None) => a.as_string().zip(b.as_string()).map(|(a, b)| a != b),
            // The order of strings depends on the locale.
            (_, None) => None,
        };
        match truth {
            Some(_) => Facts::truth(truth).into(),
            None => self.logical(&arguments, TypeSet::NONE),
        }
    }

    fn among(&mut self, args: &[Arg]) -> Value {
        let arguments = self.arguments(args, Self::eval);
        self.doubt_guard(&arguments, false);
        let [sought, table] = &arguments.all[..] else { return Value::unknown() };
        let known = sought.value.facts.as_string().zip(table.value.facts.as_strings());
        Facts::truth(known.map(|(sought, table)| table.contains(sought))).into()
    }

    /// A later branch may use the answer, so the type is forgotten even outside a condition.
    fn inspect(&mut self, args: &[Arg], result: TypeSet) -> Value {
        let arguments = self.arguments(args, Self::eval_optional);
        if let Some(subject) = arguments.subject() {
            self.forget_type(subject.expr);
        }
        Value::plain(if result.meets(TypeSet::LOGICAL) && args.len() < 3 {
            TypeSet::LOGICAL
        } else {
            result
        })
    }

    fn length(&mut self, args: &[Arg]) -> Value {
        let eval = if self.is_in_condition { Self::eval_optional } else { Self::eval };
        let arguments = self.arguments(args, eval);
        match arguments.subject().map(|subject| &subject.value.facts) {
            Some(facts) if facts.types == TypeSet::NIL => {
                Facts::number(TypeSet::INTEGER, 0.0).into()
            }
            _ if self.may_dispatch(&["length"], &arguments) => Value::unknown(),
            _ => Value::plain(TypeSet::INTEGER),
        }
    }

    fn or_else(&mut self, args: &[Arg]) -> Value {
        let [first, fallback] = args else { return self.call_unknown(args) };
        let mut first = self.eval_optional(first.value);
        let fallback = self.eval_lazily(fallback.value);
        match first.facts.types {
            TypeSet::NIL => fallback,
            types if types.meets(TypeSet::NIL) => {
                first.facts.types = types & !TypeSet::NIL;
                first.join(&fallback)
            }
            _ => first,
        }
    }

    fn stop_unless(&mut self, args: &[Arg]) -> Value {
        for arg in args {
            let conditions = match (arg.name.as_deref(), &self.code[arg.value]) {
                (Some("msg" | "local"), _) => &[][..],
                (Some("exprs"), Expr::Block(conditions)) => conditions,
                _ => std::slice::from_ref(&arg.value),
            };
            for &condition in conditions {
                self.state = self.branch(condition).yes;
            }
        }
        Value::unknown()
    }
}
