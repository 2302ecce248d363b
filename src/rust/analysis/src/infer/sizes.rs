//! How two sizes compare.

use super::r_api::Arguments;
use super::run::Run;
use super::term::{Operator, Term};
use super::value::{Atom, Value};
use crate::api::Returns;
use crate::snapshot::{CastOp, Op, Operand};

/// How the first of two sizes may stand to the second.
#[derive(Clone, Copy, Default)]
pub struct Order {
    pub may_be_less: bool,
    pub may_be_equal: bool,
    pub may_be_greater: bool,
}

impl Order {
    pub fn is_less(self) -> bool {
        self.may_be_less && !self.may_be_equal && !self.may_be_greater
    }

    pub fn is_equal(self) -> bool {
        self.may_be_equal && !self.may_be_less && !self.may_be_greater
    }
}

impl Run<'_> {
    pub fn compare_sizes(&self, first: &Value, second: &Value) -> Order {
        let mut order = Order::default();
        for (a, b) in first.atoms().iter().flat_map(|a| second.atoms().iter().map(move |b| (a, b)))
        {
            let (least, most) = self.difference(a, b).unwrap_or((i64::MIN, i64::MAX));
            order.may_be_less |= least < 0;
            order.may_be_equal |= (least..=most).contains(&0);
            order.may_be_greater |= most > 0;
        }
        order
    }

    /// Those of `sizes` that may be greater than `than`.
    pub fn longer_sizes(&self, sizes: &Value, than: &Value) -> Value {
        sizes.filter_map(|size| {
            self.compare_sizes(&size.clone().into(), than).may_be_greater.then(|| size.clone())
        })
    }

    /// The least and the most that `a - b` can be.
    fn difference(&self, a: &Atom, b: &Atom) -> Option<(i64, i64)> {
        let ((a, a_added), (b, b_added)) =
            (without_constant(a.term()?), without_constant(b.term()?));
        let gap = a_added.checked_sub(b_added)?;
        let are_equated = |a: &Term, b: &Term| self.state.equal.contains(&(a.clone(), b.clone()));
        if a == b || are_equated(&a, &b) || are_equated(&b, &a) {
            Some((gap, gap))
        } else if b == Term::Const(0) && a.is_natural() {
            Some((gap, i64::MAX))
        } else if a == Term::Const(0) && b.is_natural() {
            Some((i64::MIN, gap))
        } else {
            None
        }
    }

    /// Whether arguments 0 and `index` were allocated with one variable as their length, or one
    /// with the length of the other. That holds even where nothing is known of the number.
    pub fn are_made_as_long(&self, args: &Arguments, index: usize) -> bool {
        let (owner, other) = (args.operand(0), args.operand(index));
        let Some(length) = self.argument_of(other, Returns::Vector, 1) else { return false };
        let is_measured = self.argument_of(length, Returns::Length, 0) == Some(self.plain(owner));
        (is_measured || self.argument_of(owner, Returns::Vector, 1) == Some(length))
            && self
                .compare_sizes(&self.length(args.at(0)), &self.length(args.at(index)))
                .may_be_equal
    }

    /// An argument of the call that gives `result`, if that is to a routine that `returns` so.
    fn argument_of(&self, result: Operand, returns: Returns, index: usize) -> Option<Operand> {
        let Op::Call { callee, args } = self.function.definition(self.plain(result))? else {
            return None;
        };
        let argument = args.get(index).filter(|&&arg| arg != Operand::Opaque)?;
        (self.snapshot.api(*callee)?.returns == returns).then(|| self.plain(*argument))
    }

    fn plain(&self, operand: Operand) -> Operand {
        match self.function.definition(operand) {
            Some(&Op::Cast(CastOp::SignExtend | CastOp::ZeroExtend, inner, _)) => inner,
            _ => self.plan.original(operand),
        }
    }
}

/// A term as the sum of another and a constant.
fn without_constant(term: Term) -> (Term, i64) {
    match &term {
        Term::Const(value) => (Term::Const(0), *value),
        Term::Arithmetic(Operator::Add, sum) => match sum.1 {
            Term::Const(added) => (sum.0.clone(), added),
            _ => (term, 0),
        },
        _ => (term, 0),
    }
}
