//! Negative subscripts that leave out only the ends, as in `x[-c(1, n)]`. What is left is a span.

use super::index::{Index, Subscript};
use crate::build::{Builder, Built, Number, Range, Value};
use crate::feedback::Assumption;
use crate::ir::Operand::{Bool, Int};
use crate::ir::{Operand, Primitive};
use crate::syntax::NodeId;
use crate::types::Mode;

/// Whether constants among some negative indices show that they leave out more than a start.
fn is_plainly_inner(indices: &[Number]) -> bool {
    let is_inner = |it: f64| it > -1.0 || it < -(indices.len() as f64) || it.is_nan();
    indices.iter().filter_map(|it| it.as_constant()).any(is_inner)
}

impl Builder<'_> {
    /// A few numbers with no minus sign before them are guarded not to start with a negative one,
    /// until they have.
    pub(super) fn is_likely_negative(&mut self, node: NodeId, index: &Index) -> Built<bool> {
        let first = match index {
            Index::Negated { .. } => return Ok(true),
            Index::Given(Value::Numbers(all)) if all.len() > 1 => all[0],
            Index::Given(_) | Index::Empty => return Ok(false),
        };
        if let Some(constant) = first.as_constant() {
            return Ok(constant < 0.0);
        }
        if !self.speculates(node, Assumption::Position) {
            return Ok(true);
        }
        let whole = self.toward_zero(first);
        let is_not_negative = self.less(Int(-1), whole);
        self.guard(node, Assumption::Position, is_not_negative).map(|()| false)
    }

    /// `None` if a negative index is not likely to leave out only the ends.
    pub(super) fn trimmed(
        &mut self,
        node: NodeId,
        index: &Index,
        extent: Operand,
    ) -> Built<Option<Subscript>> {
        if !self.speculates(node, Assumption::Trimming) {
            return Ok(None);
        }
        let span = match index.value() {
            Some(&Value::Range(range)) if range.from.as_int().is_none_or(|from| from == -1) => {
                self.without_range(node, range, extent)?
            }
            Some(Value::Numbers(all)) if !is_plainly_inner(all) && self.may_be_ends(index) => {
                self.without_numbers(node, all, extent)?
            }
            _ => return Ok(None),
        };
        Ok(Some(Subscript::Span(span)))
    }

    /// `x[-i]` in a loop mostly leaves out each element in turn, and `x[-which.min(x)]` any one.
    fn may_be_ends(&self, index: &Index) -> bool {
        const GIVE_ENDS: [&str; 6] = ["c", "length", "nrow", "ncol", "NROW", "NCOL"];
        let &Index::Negated { operand, .. } = index else { return true };
        self.tree().head(operand).is_none_or(|head| GIVE_ENDS.contains(&head))
            && !self.mentions_counter(operand)
    }

    fn without_range(&mut self, node: NodeId, range: Range, extent: Operand) -> Built<Range> {
        let last = self.last_of(range);
        let (one, other) = (self.sub(Int(0), range.from), self.sub(Int(0), last));
        let (low, high) =
            (self.binary(Primitive::Min, one, other), self.binary(Primitive::Max, one, other));
        let (past, after_high) = (self.add(low, range.length), self.add(high, Int(1)));
        let (at_start, at_end) = (self.equal(low, Int(1)), self.equal(high, extent));
        let conditions = [
            self.less(Int(0), low),
            self.binary(Primitive::AtMost, high, extent),
            self.equal(past, after_high),
            self.or(at_start, at_end),
        ];
        let trims = self.all(conditions);
        // No indices at all select nothing.
        let is_empty = self.equal(range.length, Int(0));
        let fine = self.or(trims, is_empty);
        self.guard(node, Assumption::Trimming, fine)?;
        let (from, left) = (self.select(at_start, high, Int(0)), self.sub(extent, range.length));
        let length = self.select(is_empty, Int(0), left);
        Ok(Range { mode: Mode::Integer, from, step: Int(1), length })
    }

    fn without_numbers(&mut self, node: NodeId, all: &[Number], extent: Operand) -> Built<Range> {
        let mut positions = Vec::new();
        for &index in all {
            let fits = self.fits_integer(index);
            self.guard(node, Assumption::Trimming, fits)?;
            let whole = self.toward_zero(index);
            let from_zero = self.sub(Int(-1), whole);
            let is_inside = self.binary(Primitive::Below, from_zero, extent);
            self.guard(node, Assumption::Trimming, is_inside)?;
            positions.push(self.sub(Int(0), whole));
        }
        // The first and the last position that are kept, from 1.
        let (mut first, mut last) = (Int(1), extent);
        for _ in all {
            let (forward, back) =
                (self.count_if_among(first, &positions), self.count_if_among(last, &positions));
            (first, last) = (self.add(first, forward), self.sub(last, back));
        }
        for &position in &positions {
            let (is_before, is_after) = (self.less(position, first), self.less(last, position));
            let is_outside = self.or(is_before, is_after);
            self.guard(node, Assumption::Trimming, is_outside)?;
        }
        let from = self.sub(first, Int(1));
        let length = self.sub(last, from);
        let length = self.binary(Primitive::Max, length, Int(0));
        Ok(Range { mode: Mode::Integer, from, step: Int(1), length })
    }

    /// 1 if it is among them, and otherwise 0.
    fn count_if_among(&mut self, wanted: Operand, positions: &[Operand]) -> Operand {
        let is_among = positions.iter().fold(Bool(false), |found, &position| {
            let is_it = self.equal(position, wanted);
            self.or(found, is_it)
        });
        self.pure(Primitive::BoolToInt, &[is_among])
    }
}
