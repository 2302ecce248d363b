//! How long the apply calls of a region are about to be, by the values that its variables have now.
//! R cannot be taken over in the middle of one, so only this can have its first run compiled.

use super::Builder;
use crate::abi::{self, Form, Slot};
use crate::syntax::{Expr, NodeId};

/// The word of a slot at which the dimensions of a vector start.
const FIRST_DIMENSION: usize = 2;

fn extent_of(slot: &Slot, dimension: Option<usize>) -> Option<f64> {
    let (form, count) = (slot.tag & abi::FORM_MASK, slot.tag >> abi::COUNT_SHIFT & abi::COUNT_MASK);
    let is = |other: Form| form == other as i64;
    let extent = match dimension {
        Some(at) if is(Form::Vector) && (at as i64) < count => slot.payload[FIRST_DIMENSION + at],
        None if is(Form::Range) => slot.payload[2],
        None if is(Form::Vector) || is(Form::List) || is(Form::Strings) => slot.payload[1],
        Some(_) | None => return None,
    };
    Some(extent as f64)
}

impl Builder<'_> {
    /// Notes how often `replicate()` would run its code.
    pub fn foresee_repetitions(&mut self, count: NodeId) {
        let now = self.present_number(count).unwrap_or(0.0);
        self.out.estimate.repetitions = self.out.estimate.repetitions.max(now);
    }

    /// For a call that has just been built, which goes through `source` or along one `dimension`.
    pub fn foresee_applying(&mut self, source: NodeId, dimension: Option<usize>) {
        let is_outermost = self.body.is_region && self.body.at.loops.is_empty();
        if let Some(count) = self.present_extent(source, dimension).filter(|_| is_outermost) {
            let mut each = self.out.last_iteration;
            // Its vectors are slices, and not the longest there is.
            if dimension.is_some() {
                each = each
                    .min(self.present_extent(source, None).unwrap_or(0.0) / count.max(1.0) * 10.0);
            }
            self.out.estimate.applying = self.out.estimate.applying.max(count * each);
        }
    }

    /// The head and the arguments of a call.
    fn parts_of(&self, node: NodeId) -> Option<(String, Vec<NodeId>)> {
        let args = self.tree().call(node)?.args.iter().map(|it| it.node).collect();
        Some((self.tree().head(node)?.to_owned(), args))
    }

    fn present_number(&mut self, node: NodeId) -> Option<f64> {
        match self.tree().expr(node).clone() {
            Expr::Number { value, .. } => return Some(value),
            Expr::Symbol(name) => return self.present_value(&name)?.as_number(),
            _ => {}
        }
        let (head, args) = self.parts_of(node)?;
        match (head.as_str(), &args[..]) {
            ("length", &[x]) => self.present_extent(x, None),
            ("nrow", &[x]) => self.present_extent(x, Some(0)),
            ("ncol", &[x]) => self.present_extent(x, Some(1)),
            _ => None,
        }
    }

    fn present_extent(&mut self, node: NodeId, dimension: Option<usize>) -> Option<f64> {
        if let Expr::Symbol(name) = self.tree().expr(node).clone() {
            return extent_of(&self.present_value(&name)?, dimension);
        }
        let (head, args) = self.parts_of(node).filter(|_| dimension.is_none())?;
        match (head.as_str(), &args[..]) {
            ("seq_along", &[x]) => self.present_extent(x, None),
            ("seq_len", &[count]) => self.present_number(count),
            (":", &[from, to]) => {
                Some((self.present_number(to)? - self.present_number(from)?).abs())
            }
            _ => None,
        }
    }
}
