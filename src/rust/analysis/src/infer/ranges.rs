//! Which elements of an input an access reads.

use super::evidence::UseKind;
use super::run::Run;
use super::term::{Operator, Term};
use super::value::{Atom, Base, Value};
use crate::snapshot::{BinaryOp, CastOp, Exit, Op, Operand, Predicate};

impl Run<'_> {
    /// Notes a load from `addresses`, the value of `address`.
    pub fn note_range(&mut self, address: Operand, addresses: &Value) {
        for atom in addresses.atoms() {
            let Atom::Address(Base::Data(_, width) | Base::ForeignData(_, _, width), offset) = *atom else { continue };
            let (first, last) = match self.function.definition(address) {
                Some(Op::Offset { base, constant: 0, scaled }) if scaled.len() == 1 && self.is_start(*base) => self.range(scaled[0].0),
                _ => {
                    let index = offset.and_then(|offset| offset.checked_div(width.into())).map(Term::Const);
                    (index.clone(), index)
                }
            };
            self.note_reads(atom, first, last);
        }
    }

    pub fn note_reads(&mut self, address: &Atom, first: Option<Term>, last: Option<Term>) {
        let subject = match address {
            Atom::Address(Base::Data(id, _), _) => self.state.heap.get(*id).source.clone().map(|source| source.0),
            Atom::Address(Base::ForeignData(origin, ..), _) => origin.clone(),
            _ => None,
        };
        if let Some(subject @ Term::Input(_)) = subject {
            self.note(&subject, UseKind::Reads(first, last));
        }
    }

    fn is_start(&self, base: Operand) -> bool {
        self.value(base).atoms().iter().all(|atom| matches!(atom, Atom::Address(_, Some(0))))
    }

    /// The first and last value of an index, which may be the counter of a loop.
    pub fn range(&self, mut index: Operand) -> (Option<Term>, Option<Term>) {
        let term = |operand| self.value(operand).single().and_then(Atom::term);
        if let Some(&Op::Cast(CastOp::SignExtend | CastOp::ZeroExtend, inner, _)) = self.function.definition(index) {
            index = inner;
        }
        let Some(Op::Phi(incoming)) = self.function.definition(index) else { return (term(index), term(index)) };
        let is_step = |operand| matches!(self.function.definition(operand), Some(&Op::Binary(BinaryOp::Add, from, Operand::Int(1))) if from == index);
        let [(_, start), (latch, step)] = incoming[..] else { return (None, None) };
        let (start, latch, step) = if is_step(step) { (start, latch, step) } else { (step, incoming[0].0, start) };
        if !is_step(step) {
            return (None, None);
        }
        // The test is at the top of the loop as written, and at its bottom once optimised.
        let tests = self.function[latch].exit.successors().into_iter().chain([latch]);
        let last = tests.filter_map(|block| match self.function[block].exit {
            Exit::Branch { condition, .. } => self.function.definition(condition),
            _ => None,
        });
        let last = last.filter_map(|test| match *test {
            Op::Compare(Predicate::LessEq, counter, bound, _) if counter == index => term(bound),
            Op::Compare(Predicate::Less | Predicate::UnsignedLess | Predicate::Eq | Predicate::Ne, counter, bound, _)
                if counter == index || counter == step =>
            {
                Term::arithmetic(Operator::Sub, term(bound)?, Term::Const(1))
            }
            _ => None,
        });
        (term(start), last.last())
    }
}
