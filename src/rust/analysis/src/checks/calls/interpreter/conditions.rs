//! What the outcome of a condition says of the variables in it.

use super::Input;
use super::base_table::{Comparison, Model, Test, TypeName};
use super::state::State;
use super::value::{Constant, Facts, Value};
use super::walk::Walk;
use crate::api::TypeSet;
use crate::r_code::{Arg, Expr, ExprId, Name};

pub struct Branches {
    pub yes: State,
    pub no: State,
}

impl Branches {
    fn swapped_if(self, is_swapped: bool) -> Self {
        if is_swapped { Self { yes: self.no, no: self.yes } } else { self }
    }
}

impl Walk<'_, '_, '_> {
    /// Splits the state by a condition.
    pub fn branch(&mut self, condition: ExprId) -> Branches {
        self.deciding(|walk| walk.split(condition))
    }

    pub fn deciding<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.is_in_condition, true);
        let result = work(self);
        self.is_in_condition = outer;
        result
    }

    /// The value of a call that gives `TRUE` or `FALSE`, where no branch depends on it.
    pub fn truth_of(&mut self, test: Test, args: &[Arg]) -> Value {
        let Branches { yes, no } = self.split_by_test(test, args);
        let truth = (yes.is_reached() != no.is_reached()).then(|| yes.is_reached());
        self.state = yes;
        self.state.absorb(no);
        Facts::truth(truth).into()
    }

    fn split(&mut self, condition: ExprId) -> Branches {
        self.interpreter.depth += 1;
        let branches = self.split_by_call(condition).unwrap_or_else(|| {
            let truth = self.eval(condition).facts.as_truth();
            self.split_by_truth(truth)
        });
        self.interpreter.depth -= 1;
        branches
    }

    fn split_by_call(&mut self, condition: ExprId) -> Option<Branches> {
        let Expr::Call { callee, args } = &self.code[condition] else { return None };
        match (self.model_of(*callee)?, &args[..]) {
            (Model::Test(test), _) => Some(self.split_by_test(test, args)),
            (Model::Not, [operand]) => Some(self.split(operand.value).swapped_if(true)),
            (Model::AllOrAny, [operand]) => Some(self.split(operand.value)),
            (Model::Elementwise { is_or }, [left, right]) => {
                let first = self.split(left.value).swapped_if(is_or);
                self.state = first.no;
                // The second side is evaluated whatever the first gives, but once is enough.
                if !first.yes.is_reached() {
                    self.eval(right.value);
                }
                let failed = self.state.take();
                self.state = first.yes;
                let mut second = self.split(right.value).swapped_if(is_or);
                second.no.absorb(failed);
                Some(second.swapped_if(is_or))
            }
            (Model::Compare(comparison @ (Comparison::Equal | Comparison::Unequal)), [a, b]) => {
                let branches = self.split_by_type_name(a.value, b.value)?;
                Some(branches.swapped_if(comparison == Comparison::Unequal))
            }
            (Model::Among, [a, b]) => self.split_by_type_name(a.value, b.value),
            _ => None,
        }
    }

    fn split_by_truth(&mut self, truth: Option<bool>) -> Branches {
        let state = self.state.take();
        let unless = |other| if truth == Some(other) { State::default() } else { state.clone() };
        Branches { yes: unless(false), no: unless(true) }
    }

    fn split_by_test(&mut self, test: Test, args: &[Arg]) -> Branches {
        let truth = match (test, args) {
            (Test::Both { is_or }, [left, right]) => {
                let first = self.branch(left.value).swapped_if(is_or);
                self.state = first.yes;
                let mut second = self.branch(right.value).swapped_if(is_or);
                second.no.absorb(first.no);
                return second.swapped_if(is_or);
            }
            (Test::Type(types), [subject]) => {
                return self.split_by_type(subject.value, types, types);
            }
            (Test::Numeric, [subject]) => {
                let types = TypeSet::INTEGER | TypeSet::REAL;
                return self.split_by_class(subject.value, types);
            }
            (Test::Is(wanted), [subject])
                if matches!(self.code[subject.value], Expr::Call { .. }) =>
            {
                let reads = self.faults.len();
                let branches = self.split(subject.value);
                self.expect_absent_since(reads);
                return if wanted { branches } else { self.merged(branches) };
            }
            (Test::Is(wanted), [subject]) => {
                let value = self.eval_optional(subject.value).facts;
                let may_be = value.types.meets(TypeSet::LOGICAL) && !value.is_placeholder();
                if may_be { value.as_truth().map(|truth| truth == wanted) } else { Some(false) }
            }
            (Test::Identical, [a, b]) => {
                if let Some(branches) = self.split_by_type_name(a.value, b.value) {
                    return branches;
                }
                identical(&self.eval_optional(a.value).facts, &self.eval_optional(b.value).facts)
            }
            (Test::Missing, [subject]) => self.is_missing(subject.value),
            _ => {
                self.call_unknown(args);
                None
            }
        };
        self.split_by_truth(truth)
    }

    fn merged(&mut self, branches: Branches) -> Branches {
        self.state = branches.yes;
        self.state.absorb(branches.no);
        self.split_by_truth(None)
    }

    fn is_missing(&self, at: ExprId) -> Option<bool> {
        let name = self.code.variable(at)?;
        let index = self.function.params.iter().position(|param| param.name == *name)?;
        let mut earlier = self.function.assignments.iter().take_while(|&&(set, _)| set < at);
        match self.context.inputs.get(index)? {
            Input::Given(_) => Some(false),
            Input::Missing if !earlier.any(|(_, assigned)| assigned == name) => Some(true),
            Input::Missing | Input::Perhaps(_) => None,
        }
    }

    /// For `is.numeric()`, which only these types pass, and which a class may make them fail.
    fn split_by_class(&mut self, subject: ExprId, types: TypeSet) -> Branches {
        let is_plain =
            self.code.variable(subject).is_some_and(|name| self.read(name).facts.is_plain);
        let was_unchecked =
            self.code.variable(subject).is_some_and(|name| self.read(name).facts.is_unchecked);
        let passes = if is_plain { types } else { TypeSet::NONE };
        let mut branches = self.split_by_type(subject, types, passes);
        // No accessor suits both of the types that pass.
        if was_unchecked && branches.yes.is_reached() {
            self.state = branches.yes;
            self.refine(subject, |facts| facts.is_unchecked = true);
            branches.yes = self.state.take();
        }
        branches
    }

    /// For a test that only the types in `may_pass` pass, and those in `passes` always.
    fn split_by_type(&mut self, subject: ExprId, may_pass: TypeSet, passes: TypeSet) -> Branches {
        let types = self.eval_optional(subject).facts.types;
        let state = self.state.take();
        let mut side = |kept: TypeSet| {
            if types.meets(kept) {
                self.state = state.clone();
                self.refine(subject, |facts| {
                    facts.types = facts.types & kept;
                    facts.is_unchecked &= may_pass == TypeSet::NIL && kept != TypeSet::NIL;
                    facts.elements.take_if(|_| kept == TypeSet::NIL);
                });
            }
            self.state.take()
        };
        Branches { yes: side(may_pass), no: side(!passes) }
    }

    /// The `x` of `typeof(x)` or one of its kin.
    pub fn type_query(&mut self, id: ExprId) -> Option<(TypeName, ExprId)> {
        let Expr::Call { callee, args } = &self.code[id] else { return None };
        let (Model::TypeName(naming), [subject]) = (self.model_of(*callee)?, &args[..]) else {
            return None;
        };
        self.code.variable(subject.value).map(|_| (naming, subject.value))
    }

    /// For a comparison of `typeof(x)` with strings.
    fn split_by_type_name(&mut self, a: ExprId, b: ExprId) -> Option<Branches> {
        let ((naming, subject), other) = match self.type_query(a) {
            Some(query) => (query, b),
            None => (self.type_query(b)?, a),
        };
        let names = self.eval(other).facts;
        Some(match names.as_strings() {
            Some(names) => self.split_by_name(subject, naming, names),
            None => {
                self.forget_type(subject);
                self.split_by_truth(None)
            }
        })
    }

    pub fn split_by_name(&mut self, subject: ExprId, naming: TypeName, names: &[Name]) -> Branches {
        let named = || names.iter().map(|name| naming.types(name));
        // A name that is not known can only be that of another type than the common ones.
        let may_pass = named().map(|types| types.unwrap_or(!TypeName::COMMON)).collect();
        self.split_by_type(subject, may_pass, named().flatten().collect())
    }
}

fn identical(a: &Facts, b: &Facts) -> Option<bool> {
    match (&a.constant, &b.constant) {
        _ if !a.types.meets(b.types) => Some(false),
        _ if a.types == TypeSet::NIL && b.types == TypeSet::NIL => Some(true),
        (Some(Constant::Function(_)), _) | (None, _) | (_, None) => None,
        (Some(a), Some(b)) => Some(a == b),
    }
}
