//! What the code around a new vector says of its size.

use std::collections::BTreeSet;

use crate::api::{Change, Returns, Routine, TypeSet};
use crate::checks::flow::{Edge, Paths};
use crate::checks::paths::{Facts, Ranges, Term, TermId};
use crate::snapshot::{Exit, InstId, Op, Operand};

/// What is known of the size of the vector that `origin` gives.
pub struct Size<'a> {
    pub paths: &'a Paths<'a>,
    pub origin: Operand,
}

impl Size<'_> {
    pub fn is_zero(&self, facts: &Facts) -> bool {
        self.extents()
            .any(|extent| facts.value(&self.paths.terms, extent).is_within(&Ranges::below(1)))
    }

    /// Whether a branch has found that the vector, or an input that it is made for, has next to no
    /// elements.
    fn may_be_empty(&self, condition: Operand, facts: &Facts) -> bool {
        let terms = &self.paths.terms;
        let parts = |mut pending: Vec<TermId>| {
            let mut found = BTreeSet::new();
            while let Some(term) = pending.pop() {
                if terms.is_variable(term) && found.insert(term) {
                    pending.extend(terms[term].term.inputs());
                }
            }
            found
        };
        let extents = parts(self.extents().collect());
        let is_size = |term: &TermId| match terms[*term].term {
            Term::Length(_) => true,
            Term::Call(callee, _) => self.paths.package.snapshot[callee]
                .api
                .is_some_and(|routine| matches!(routine.returns, Returns::Rows | Returns::Columns)),
            _ => extents.contains(term),
        };
        let mut asked = parts(vec![terms.of(condition)]).into_iter().filter(is_size);
        asked.any(|size| facts.value(terms, size).is_within(&Ranges::below(2)))
    }

    /// Whether an edge says that no case fits, that there is no input, or that it is next to empty.
    pub fn has_nothing_to_fill(&self, edge: Edge, facts: &Facts) -> bool {
        let function = self.paths.function;
        let is_empty = |condition| match function.definition(condition) {
            Some(&Op::Compare(_, input, Operand::Null, _)) => {
                // Within a loop it is one element that has no input.
                self.paths.facts.graph.loops_around(edge.from).next().is_none()
                    && self.paths.value(facts, input) == Ranges::only(0)
            }
            _ => self.may_be_empty(condition, facts),
        };
        self.paths.misses_every_case(edge, facts)
            || matches!(function[edge.from].exit, Exit::Branch { condition, .. } if is_empty(condition))
    }

    /// Whether a `memset()` or `memcpy()` is given the number of elements for that of the bytes.
    pub fn is_given_for_bytes(&self, call: InstId) -> bool {
        let (function, snapshot) = (self.paths.function, self.paths.package.snapshot);
        let (Op::Call { callee, args }, Some(Op::Call { callee: maker, args: made })) =
            (&function[call].op, function.definition(self.origin))
        else {
            return false;
        };
        let (&[_, _, bytes, ..], &[Operand::Int(code), length]) = (&args[..], &made[..]) else {
            return false;
        };
        let is_fill = |routine: &Routine| {
            matches!(routine.change, Some(Change::FillMemory | Change::CopyMemory))
        };
        snapshot.api(*callee).is_some_and(is_fill)
            && snapshot.api(*maker).is_some_and(|routine| routine.returns == Returns::Vector)
            && TypeSet::from_code(code) != TypeSet::RAW
            && self.paths.terms.of(bytes) == self.paths.terms.of(length)
    }

    /// The arguments of the allocation.
    fn extents(&self) -> impl Iterator<Item = TermId> {
        let args = match self.paths.function.definition(self.origin) {
            Some(Op::Call { args, .. }) => &args[..],
            _ => &[],
        };
        args.iter().map(|&extent| self.paths.terms.of(extent))
    }
}
