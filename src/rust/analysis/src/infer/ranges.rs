//! Which elements of a vector an access reaches.

use super::evidence::{FaultKind, UseKind};
use super::run::Run;
use super::term::{Operator, Selector, Term};
use super::value::{Atom, Base, Cause, Foreign, Value};
use crate::api::Returns;
use crate::snapshot::{BinaryOp, BlockId, CastOp, Exit, Op, Operand, Predicate};

/// The first and last 0-based index, as far as they are known.
#[derive(Clone, Default)]
pub struct IndexRange {
    pub first: Option<Term>,
    pub last: Option<Term>,
    /// No test within the loop can keep the access from `last`.
    reaches_last: bool,
}

impl IndexRange {
    fn at(index: Option<Term>) -> Self {
        Self { first: index.clone(), last: index, reaches_last: true }
    }
}

impl Run<'_> {
    /// Looks at a load or store whose address is `address`, with the value `addresses`.
    pub fn check_access(&mut self, address: Operand, addresses: &Value, is_load: bool) {
        for atom in addresses.atoms() {
            let Atom::Address(Base::Data(_, width) | Base::ForeignData(_, _, width), offset) =
                *atom
            else {
                continue;
            };
            let range = match self.function.definition(address) {
                Some(Op::Offset { base, constant: 0, scaled })
                    if matches!(scaled[..], [(_, stride)] if stride == width.into())
                        && self.is_start(*base) =>
                {
                    self.range(scaled[0].0)
                }
                _ => IndexRange::at(
                    offset.and_then(|offset| offset.checked_div(width.into())).map(Term::Const),
                ),
            };
            self.check_end(addresses, &range);
            if is_load {
                self.note_reads(atom, range);
            }
        }
    }

    /// Constant indices are checked where the element is reached.
    pub fn check_end(&mut self, vectors: &Value, range: &IndexRange) {
        let length = vectors
            .single()
            .and_then(Atom::target)
            .and_then(|id| self.state.heap.get(id).length.single()?.term());
        let (Some(length), Some(last), true) = (length, &range.last, range.reaches_last) else {
            return;
        };
        let is_past = match (last, &length) {
            (Term::Const(last), Term::Const(length)) => last >= length && range.first != range.last,
            (Term::Arithmetic(Operator::Add, sum), _) if sum.0 == length => sum.1.is_natural(),
            _ => *last == length,
        };
        if is_past {
            self.fault(FaultKind::PastTheEnd, vectors);
        }
    }

    pub fn note_reads(&mut self, vector: &Atom, range: IndexRange) {
        if let Some((subject, _)) = self.source(vector).filter(|source| source.0.is_argument()) {
            self.note(&subject, UseKind::Reads(range.first, range.last));
        }
    }

    fn is_start(&self, base: Operand) -> bool {
        self.value(base).atoms().iter().all(|atom| matches!(atom, Atom::Address(_, Some(0))))
    }

    /// A loop's test may compute a length that is no longer in its register in the body.
    fn term(&self, operand: Operand) -> Option<Term> {
        let is_gone =
            self.register(operand).is_some_and(|register| self.state.get(register).is_none());
        let value = match self.function.definition(operand) {
            Some(Op::Call { callee, args })
                if is_gone && self.snapshot.api(*callee)?.returns == Returns::Length =>
            {
                self.length(&self.value(*args.first()?))
            }
            Some(&Op::Load { address, bytes: 4 }) if is_gone => {
                match self.value(address).single()? {
                    Atom::Address(Base::ForeignData(origin, types, 4), Some(0)) => {
                        let why = self.why(Cause::Part);
                        let vector = Foreign { origin: origin.clone(), why, types: *types };
                        self.element_at(&Atom::Foreign(vector).into(), Some(0), Selector::Number)
                    }
                    _ => return None,
                }
            }
            _ => self.value(operand),
        };
        value.single()?.term()
    }

    /// The values of an index, which may be the counter of a loop.
    pub fn range(&self, mut index: Operand) -> IndexRange {
        if let Some(&Op::Cast(CastOp::SignExtend | CastOp::ZeroExtend, inner, _)) =
            self.function.definition(index)
        {
            index = inner;
        }
        if let Some(&Op::Binary(BinaryOp::Add, counter, Operand::Int(by @ 1..))) =
            self.function.definition(index)
            && matches!(self.function.definition(counter), Some(Op::Phi(_)))
        {
            let range = self.range(counter);
            let shift = |end: Option<Term>| Term::arithmetic(Operator::Add, end?, Term::Const(by));
            return IndexRange { first: shift(range.first), last: shift(range.last), ..range };
        }
        let Some(Op::Phi(incoming)) = self.function.definition(index) else {
            return IndexRange::at(self.term(index));
        };
        let is_step = |entry: &&(BlockId, Operand)| matches!(self.function.definition(entry.1), Some(&Op::Binary(BinaryOp::Add, from, Operand::Int(1))) if from == index);
        let (steps, starts): (Vec<_>, Vec<_>) = incoming.iter().partition(is_step);
        let (&[&(latch, step)], &[&(_, start)]) = (&steps[..], &starts[..]) else {
            return IndexRange::default();
        };
        let is_loop = |header: &BlockId| {
            self.plan.graph.loop_contains(*header, latch)
                && self.plan.graph.loop_contains(*header, self.block)
        };
        let Some(header) = self.function[latch].exit.successors().into_iter().find(is_loop) else {
            return IndexRange::default();
        };
        // The test is at the top of the loop as written, and at its bottom once optimised.
        let last = [header, latch].into_iter().find_map(|block| {
            let Exit::Branch { condition, .. } = self.function[block].exit else { return None };
            match *self.function.definition(condition)? {
                Op::Compare(Predicate::LessEq, counter, bound, _) if counter == index => {
                    self.term(bound)
                }
                Op::Compare(
                    Predicate::Less | Predicate::UnsignedLess | Predicate::Eq | Predicate::Ne,
                    counter,
                    bound,
                    _,
                ) if counter == if block == latch { step } else { index } => {
                    Term::arithmetic(Operator::Sub, self.term(bound)?, Term::Const(1))
                }
                _ => None,
            }
        });
        // The header, a body without branches, and the step.
        let is_plain = self.plan.graph.loop_blocks(header).len() <= 3 && self.block != header;
        IndexRange { first: self.term(start), last, reaches_last: is_plain }
    }
}
