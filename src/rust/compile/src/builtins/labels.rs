//! What functions do with their arguments' attributes, and how names follow a subscript.

use super::index::Index;
use crate::abi::Routine;
use crate::build::{Builder, Built, Number, Value};
use crate::feedback::Assumption;
use crate::ir::Operand;
use crate::ir::Operand::Int;
use crate::objects::Sort;
use crate::syntax::NodeId;
use crate::types::{MOST_NUMBERS, Type};

/// The size of an element of a character vector.
const LABEL_BYTES: i64 = size_of::<usize>() as i64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Treatment {
    /// Its rule takes any value as it is.
    Whole,
    /// Attributes make no difference to its result, a class aside.
    Ignored,
    /// Its result has the labels of the first argument that has any and is as long.
    FirstLabelled,
    /// Its result has the labels, if any, of the first argument that is as long.
    FirstAsLong,
    /// Only R knows.
    Unknown,
}

pub const OPS: &str = "+ - * / ^ %% %/% < <= == != >= > & | !";
pub const COMPARISONS: &str = "< <= == != >= > & |";
pub const MATH: &str = "abs sign sqrt floor ceiling trunc round signif exp log log2 log10 expm1 \
    log1p cos sin tan acos asin atan cosh sinh tanh acosh asinh atanh lgamma gamma digamma trigamma";
pub const CUMULATIVE: &str = "cumsum cumprod cummax cummin";
pub const SUMMARY: &str = "sum prod min max range any all";

const WHOLE: &str = "( invisible identity force is.null list inherits unname unclass structure \
    class<- is.list is.character is.numeric is.function is.environment exists get assign match.fun";
const IGNORING: &str = "length dim nrow ncol NROW NCOL seq_along seq_len : mean sd order tabulate \
    findInterval match %in% anyNA det isTRUE isFALSE stopifnot as.logical as.integer as.numeric \
    as.double as.vector matrix array rep.int rep_len numeric double integer logical bitwNot \
    bitwAnd bitwOr bitwXor bitwShiftL bitwShiftR";
/// The attributes of their other arguments make no difference.
pub const BY_FIRST: &str = "rep head tail sample sample.int";
const EACH_ELEMENT: &str = "is.na is.nan is.finite is.infinite atan2 lbeta choose lchoose";

pub fn is_among(name: &str, names: &str) -> bool {
    names.split_whitespace().any(|it| it == name)
}

impl Treatment {
    pub fn of(name: &str, group: &str) -> Self {
        let is_in = |names| is_among(name, names);
        if is_in(WHOLE) {
            Self::Whole
        } else if is_in(IGNORING)
            || is_in(SUMMARY)
            || group == "Random numbers" && name.starts_with('r')
        {
            Self::Ignored
        } else if is_in(OPS) {
            Self::FirstLabelled
        } else if is_in(MATH) || is_in(EACH_ELEMENT) || group == "Distributions" {
            Self::FirstAsLong
        } else {
            Self::Unknown
        }
    }
}

impl Builder<'_> {
    /// The result of an operation on each element, with the labels that R gives it.
    pub(super) fn labelled_like(
        &mut self,
        node: NodeId,
        result: Value,
        operands: &[&Value],
        treatment: Treatment,
    ) -> Built<Value> {
        let has_elements = self.less(Int(0), result.length());
        self.guard(node, Assumption::Shape, has_elements)?;
        let mut labels = Int(0);
        for operand in operands.iter().rev().filter(|it| it.dims().len() == result.dims().len()) {
            let mut gives = self.equal(operand.length(), result.length());
            if treatment == Treatment::FirstLabelled {
                let has_labels = self.is_nonzero(operand.labels());
                gives = self.and(gives, has_labels);
            }
            labels = self.select(gives, operand.labels(), labels);
        }
        Ok(result.labelled(labels))
    }

    /// `c()` of a few numbers, some of which may have names.
    pub(super) fn joined_with_labels(&mut self, node: NodeId, parts: &[&Value]) -> Built<Value> {
        let (mut numbers, mut addresses) = (Vec::new(), Vec::new());
        for part in parts {
            let (Value::Numbers(own), false) = (part.plain(), part.attributes().has_carrier())
            else {
                return self.unsupported(node, "only R can name these numbers");
            };
            let has_labels = self.is_nonzero(part.labels());
            for (at, &number) in (0..).zip(own) {
                let address = self.add(part.labels(), Int(at * LABEL_BYTES));
                addresses.push(self.select(has_labels, address, Int(0)));
                numbers.push(number);
            }
        }
        if numbers.len() > MOST_NUMBERS {
            return self.unsupported(node, "only R can name these numbers");
        }
        addresses.resize(MOST_NUMBERS, Int(0));
        let joined = self.few_numbers(node, &numbers)?;
        let labels = self
            .runtime(Routine::JoinLabels, &[vec![Int(numbers.len() as i64)], addresses].concat());
        let is_pinned = self.less(Int(-1), labels);
        self.guard(node, Assumption::Memory, is_pinned)?;
        Ok(joined.labelled(labels))
    }

    /// The names along a dimension of some numbers. Dimension -1 is the only one that has any.
    fn labels_along(&mut self, x: &Value, dimension: i64) -> Operand {
        match x.labels() {
            labels if labels == Int(0) || x.dims().is_empty() => labels,
            dimnames => self.runtime(Routine::DimLabels, &[dimnames, Int(dimension)]),
        }
    }

    /// The same indices, with a number in place of each single string.
    pub(super) fn by_position(
        &mut self,
        node: NodeId,
        x: &Value,
        indices: &[Index],
    ) -> Built<Vec<Index>> {
        let extents = if x.dims().is_empty() { vec![x.length()] } else { x.dims().to_vec() };
        let mut numbered = Vec::new();
        for (dimension, index) in indices.iter().enumerate() {
            let key = match index {
                Index::Given(key)
                    if key.ty() == Type::Text || key.ty().sort() == Some(Sort::Strings) =>
                {
                    key
                }
                _ => {
                    numbered.push(index.clone());
                    continue;
                }
            };
            if extents.len() != indices.len() || x.labels() == Int(0) {
                return self.unsupported(node, "it has no such names");
            }
            let (key, labels) = (self.text(node, key)?, self.labels_along(x, dimension as i64));
            let position =
                self.runtime(Routine::FindLabel, &[labels, extents[dimension], key.chars]);
            let is_found = self.less(Int(-1), position);
            self.guard(node, Assumption::Present, is_found)?;
            numbered.push(Index::Given(Number::integer(self.add(position, Int(1))).into()));
        }
        Ok(numbered)
    }

    /// Where a run of consecutive positions starts, from 0.
    fn start_of(&mut self, index: &Index) -> Option<Operand> {
        let from = match index {
            Index::Empty => Int(1),
            Index::Given(Value::Range(range)) if range.step == Int(1) => range.from,
            Index::Given(value) if index.is_single_number() => self.toward_zero(value.as_scalar()?),
            Index::Given(_) | Index::Negated { .. } => return None,
        };
        Some(self.sub(from, Int(1)))
    }

    /// The names that `x[...]` has, where each index selects consecutive positions that are in range.
    pub(super) fn labels_selected(
        &mut self,
        node: NodeId,
        x: &Value,
        indices: &[Index],
        result: &Value,
    ) -> Built<Operand> {
        let is_flat = indices.len() == 1 && !x.dims().is_empty();
        let starts: Option<Vec<_>> = indices.iter().map(|it| self.start_of(it)).collect();
        let long: Vec<_> =
            (0..indices.len()).filter(|&at| !indices[at].is_single_number()).collect();
        let is_usual = self.speculates(node, Assumption::InBounds) && result.dims().is_empty();
        let (Some(starts), true, [] | [_]) = (starts, is_usual, &long[..]) else {
            return match is_flat && result.dims().is_empty() || x.labels() == Int(0) {
                true => Ok(Int(0)),
                false => self.unsupported(node, "only R can select those names"),
            };
        };
        if is_flat || x.labels() == Int(0) {
            return Ok(Int(0));
        }
        let (labels, start) = match long[..] {
            [dimension] => {
                // One element keeps a name only if no other dimension has any.
                let is_long = self.less(Int((!x.dims().is_empty()).into()), result.length());
                self.guard(node, Assumption::Shape, is_long)?;
                (self.labels_along(x, dimension as i64), starts[dimension])
            }
            _ => {
                let (only, mut start) = (self.labels_along(x, -1), starts[0]);
                for (dimension, &own) in starts.iter().enumerate().skip(1) {
                    let labels = self.labels_along(x, dimension as i64);
                    let is_it = self.is_nonzero(labels);
                    start = self.select(is_it, own, start);
                }
                (only, start)
            }
        };
        let extents = if x.dims().is_empty() { vec![x.length()] } else { x.dims().to_vec() };
        for (&start, extent) in starts.iter().zip(extents) {
            let is_inside = self.binary(crate::ir::Primitive::Below, start, extent);
            self.guard(node, Assumption::InBounds, is_inside)?;
        }
        let (offset, has_labels) = (self.mul(start, Int(LABEL_BYTES)), self.is_nonzero(labels));
        let first = self.add(labels, offset);
        Ok(self.select(has_labels, first, Int(0)))
    }
}
