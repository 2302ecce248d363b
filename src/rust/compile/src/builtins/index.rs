//! Subscripts, and reading through them.

use super::elements::{Position, Shape};
use crate::abi::Gaps;
use crate::build::{Builder, Built, Number, Range, Value, Vector};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::Operand::Int;
use crate::ir::{LoopKind, Operand, Primitive, SlotId};
use crate::syntax::{Argument, Expr, NodeId};
use crate::types::Mode;

/// An index as it was given.
#[derive(Clone)]
pub(super) enum Index {
    Empty,
    Given(Value),
    /// It was written as `-operand`.
    Negated {
        value: Value,
        operand: NodeId,
    },
}

/// The positions along one dimension, from 0.
pub(super) enum Subscript {
    One(Operand),
    /// One position or, for an index of 0, none.
    Perhaps {
        position: Operand,
        length: Operand,
    },
    Span(Range),
    /// All of `length + 1` but one.
    Without {
        left_out: Operand,
        length: Operand,
    },
    /// Positions from 1, each of which is yet to be guarded.
    Listed {
        indices: Value,
        extent: Operand,
    },
    /// Positions that are known to be in range, or are `NA` if the selection may have gaps.
    Chosen(Vector),
}

/// What some subscripts select of a value.
pub(super) struct Selection {
    pub subscripts: Vec<Subscript>,
    /// The extents that the subscripts range over.
    extents: Vec<Operand>,
    /// The lengths of those that are not `One`.
    pub lengths: Vec<Operand>,
    /// Whether `selected()` may give an index that is out of range, which stands for an `NA`.
    pub has_gaps: bool,
}

/// An index that waits for later operands.
pub(super) struct PendingIndex {
    node: NodeId,
    slot: Option<SlotId>,
    pub is_bare: bool,
}

impl Index {
    pub fn value(&self) -> Option<&Value> {
        match self {
            Self::Empty => None,
            Self::Given(value) | Self::Negated { value, .. } => Some(value),
        }
    }

    pub fn value_mut(&mut self) -> Option<&mut Value> {
        match self {
            Self::Empty => None,
            Self::Given(value) | Self::Negated { value, .. } => Some(value),
        }
    }
}

impl Subscript {
    pub(super) fn length(&self) -> Option<Operand> {
        match self {
            Self::One(_) => None,
            Self::Span(Range { length, .. })
            | Self::Without { length, .. }
            | Self::Perhaps { length, .. } => Some(*length),
            Self::Listed { indices, .. } => Some(indices.length()),
            Self::Chosen(positions) => Some(positions.length),
        }
    }
}

impl Builder<'_> {
    pub(super) fn hold_indices(
        &mut self,
        node: NodeId,
        args: &[Argument],
    ) -> Built<Vec<PendingIndex>> {
        let mut pending = Vec::new();
        for arg in args {
            if arg.name.is_some() {
                return self.unsupported(node, "an index has a name");
            }
            let value = match self.tree().expr(arg.node) {
                Expr::Empty => None,
                _ => Some(self.numeric_operand(arg.node, Mode::Double)?),
            };
            pending.push(PendingIndex {
                node: arg.node,
                is_bare: !matches!(value, Some(Value::Attributed(_))),
                slot: value.map(|it| self.hold(arg.node, it)),
            });
        }
        Ok(pending)
    }

    pub(super) fn take_indices(&mut self, pending: Vec<PendingIndex>) -> Built<Vec<Index>> {
        let take = |PendingIndex { node, slot, .. }| {
            let Some(slot) = slot else { return Ok(Index::Empty) };
            // A factor indexes by its codes.
            let value = self.take_operand(node, slot)?.plain().clone();
            let minus = self.tree().call(node).filter(|_| self.tree().head(node) == Some("-"));
            Ok(match minus.map(|call| &call.args[..]) {
                Some([only]) => Index::Negated { value, operand: only.node },
                _ => Index::Given(value),
            })
        };
        pending.into_iter().map(take).collect()
    }

    /// A position from 0, guarded to be below `extent`.
    pub(super) fn bounded(
        &mut self,
        node: NodeId,
        index: Number,
        extent: Operand,
    ) -> Built<Operand> {
        let index = self.toward_zero(index);
        let position = self.sub(index, Int(1));
        let in_range = self.binary(Primitive::Below, position, extent);
        self.guard(node, Assumption::InBounds, in_range)?;
        Ok(position)
    }

    fn subscript(
        &mut self,
        node: NodeId,
        index: &Index,
        extent: Operand,
        gaps: Gaps,
    ) -> Built<Subscript> {
        let value = match index {
            Index::Empty => {
                return Ok(Subscript::Span(Range {
                    mode: Mode::Integer,
                    from: Int(0),
                    step: Int(1),
                    length: extent,
                }));
            }
            Index::Negated { value, .. } | Index::Given(value) => value,
        };
        if value.mode().is_none() {
            return self.unsupported(node, "an index is not a vector of plain numbers");
        }
        let is_negative =
            value.mode() != Some(Mode::Logical) && self.is_likely_negative(node, index)?;
        if is_negative && let Some(span) = self.trimmed(node, index, extent)? {
            return Ok(span);
        }
        let is_usual = !self.has_failed(node, Assumption::InBounds);
        match (index, value, value.as_scalar()) {
            _ if value.mode() == Some(Mode::Logical) => {
                self.any_subscript(node, value, extent, gaps)
            }
            (Index::Negated { .. }, _, Some(number)) if is_usual => {
                let negative = self.truncated(node, number)?;
                let positive = Number::integer(self.sub(Int(0), negative));
                let left_out = self.bounded(node, positive, extent)?;
                Ok(Subscript::Without { left_out, length: self.sub(extent, Int(1)) })
            }
            (Index::Given(_), _, Some(number))
                if gaps == Gaps::Refused || is_usual && !Self::is_plainly_unusual(value) =>
            {
                self.bounded(node, number, extent).map(Subscript::One)
            }
            (Index::Given(_), _, Some(number))
                if self.speculates(node, Assumption::Subscript)
                    && number.as_constant().is_none_or(|it| it >= 0.0) =>
            {
                self.perhaps_zero(node, number, extent)
            }
            (Index::Given(_), &Value::Range(range), _)
                if is_usual && range.from.as_int().is_none_or(|from| from > 0) =>
            {
                self.span(node, range, extent)
            }
            (Index::Given(_), Value::Numbers(_) | Value::Vector(_), _)
                if is_usual && !is_negative && !Self::is_plainly_unusual(value) =>
            {
                Ok(Subscript::Listed { indices: Self::flattened(value), extent })
            }
            _ => self.any_subscript(node, value, extent, gaps),
        }
    }

    fn span(&mut self, node: NodeId, range: Range, extent: Operand) -> Built<Subscript> {
        let span = Range { from: self.sub(range.from, Int(1)), ..range };
        let is_empty = self.equal(range.length, Int(0));
        for end in [span.from, self.last_of(span)] {
            let in_range = self.binary(Primitive::Below, end, extent);
            let fine = self.or(in_range, is_empty);
            self.guard(node, Assumption::InBounds, fine)?;
        }
        Ok(Subscript::Span(span))
    }

    /// A selection of elements that are all there. A single number selects just one, as in `[[`.
    pub(super) fn selection(
        &mut self,
        node: NodeId,
        x: &Value,
        indices: &[Index],
    ) -> Built<Selection> {
        self.selection_with(node, x, indices, Gaps::Refused)
    }

    pub(super) fn selection_with(
        &mut self,
        node: NodeId,
        x: &Value,
        indices: &[Index],
        gaps: Gaps,
    ) -> Built<Selection> {
        let extents = if indices.len() == 1 { vec![x.length()] } else { x.dims().to_vec() };
        if x.mode().is_none()
            || x.dims().len() == 1
            || indices.is_empty()
            || extents.len() != indices.len()
        {
            return self.unsupported(node, "it indexes what is not a plain vector or array");
        }
        self.saves(cost::OPERATION * indices.len() as f64);
        let subscripts = match self.cells(node, x.dims(), indices)? {
            Some(cells) => vec![cells],
            None => indices
                .iter()
                .zip(&extents)
                .map(|(index, &extent)| self.subscript(node, index, extent, gaps))
                .collect::<Built<Vec<_>>>()?,
        };
        let lengths: Vec<_> = subscripts.iter().filter_map(Subscript::length).collect();
        let has_gaps = matches!(gaps, Gaps::Missing | Gaps::Any)
            && subscripts.iter().any(|it| matches!(it, Subscript::Chosen(_)));
        Ok(Selection { subscripts, extents, lengths, has_gaps })
    }

    pub(super) fn selected_shape(&mut self, node: NodeId, selection: &Selection) -> Built<Shape> {
        match selection.lengths[..] {
            [] => Ok(Shape::plain(Int(1))),
            [length] => Ok(Shape::plain(length)),
            _ => self.array_shape(node, selection.lengths.clone()),
        }
    }

    /// Guards every listed index, for a loop that could not leave half-way or might skip some.
    pub(super) fn guard_listed(&mut self, node: NodeId, selection: &Selection) -> Built<()> {
        for subscript in &selection.subscripts {
            let Subscript::Listed { indices, extent } = subscript else { continue };
            self.fold(
                node,
                LoopKind::Transaction,
                &Self::shape_of(indices),
                &[],
                |this, position, _| {
                    let index = this.listed_index(indices, position.flat);
                    this.bounded(node, index, *extent).map(|_| Vec::new())
                },
            )?;
        }
        Ok(())
    }

    /// An `NA` comes out as some number that is out of range.
    fn listed_index(&mut self, indices: &Value, at: Operand) -> Number {
        match indices {
            Value::Vector(vector) if vector.mode == Mode::Integer => {
                Number::integer(self.stored_element(vector, Position::flat(at)))
            }
            _ => self.element_with_na(indices, Position::flat(at)),
        }
    }

    /// The index, in the whole value, of a selected element. `unguarded` has listed ones guarded here.
    pub(super) fn selected(
        &mut self,
        unguarded: Option<NodeId>,
        selection: &Selection,
        position: Position,
    ) -> Built<Operand> {
        let mut along = self.along_each(&selection.lengths, position).into_iter();
        let (mut index, mut stride) = (Int(0), Int(1));
        for (subscript, &extent) in selection.subscripts.iter().zip(&selection.extents) {
            let at = subscript.length().and_then(|_| along.next()).unwrap_or(Int(0));
            let offset = match subscript {
                Subscript::One(offset) | Subscript::Perhaps { position: offset, .. } => *offset,
                Subscript::Span(span) => self.range_element(*span, at),
                Subscript::Without { left_out, .. } => {
                    let beyond = self.binary(Primitive::AtMost, *left_out, at);
                    let skipped = self.pure(Primitive::BoolToInt, &[beyond]);
                    self.add(at, skipped)
                }
                Subscript::Listed { indices, extent } => {
                    let listed = self.listed_index(indices, at);
                    match unguarded {
                        Some(node) => self.bounded(node, listed, *extent)?,
                        None => {
                            let from_one = self.toward_zero(listed);
                            self.sub(from_one, Int(1))
                        }
                    }
                }
                Subscript::Chosen(positions) => self.stored_element(positions, Position::flat(at)),
            };
            let scaled = self.mul(offset, stride);
            (index, stride) = (self.add(index, scaled), self.mul(stride, extent));
        }
        Ok(index)
    }

    /// How far along each of these lengths a position lies.
    fn along_each(&mut self, lengths: &[Operand], position: Position) -> Vec<Operand> {
        let varying: Vec<_> = (0..lengths.len()).filter(|&at| lengths[at] != Int(1)).collect();
        let mut along = vec![Int(0); lengths.len()];
        match (&varying[..], position.cell) {
            (&[first, second], Some(cell)) => [along[first], along[second]] = cell,
            ([earlier @ .., last], _) => {
                along[*last] = position.flat;
                for &at in earlier {
                    along[at] = self.binary(Primitive::Mod, along[*last], lengths[at]);
                    along[*last] = self.binary(Primitive::Div, along[*last], lengths[at]);
                }
            }
            ([], _) => {}
        }
        along
    }

    /// `[[` takes one positive number for each dimension.
    pub(super) fn single_indices(
        &mut self,
        node: NodeId,
        indices: Vec<Index>,
    ) -> Built<Vec<Index>> {
        let single = |index| match index {
            Index::Given(value) if value.mode() != Some(Mode::Logical) => {
                Ok(Index::Given(self.scalar(node, &value)?.into()))
            }
            Index::Given(_) | Index::Empty | Index::Negated { .. } => {
                self.unsupported(node, "`[[` has an unusual index")
            }
        };
        indices.into_iter().map(single).collect()
    }

    pub(super) fn subset_shape(
        &mut self,
        node: NodeId,
        selection: &Selection,
        drops: bool,
    ) -> Built<Shape> {
        let shape = self.selected_shape(node, selection)?;
        let dims = match (&selection.subscripts[..], drops) {
            ([_], _) => return Ok(shape),
            (_, true) => {
                let is_single = |it: &Subscript| matches!(it, Subscript::Perhaps { .. });
                self.without_ones(node, &shape.dims, selection.subscripts.iter().any(is_single))?
            }
            (all, false) => all.iter().map(|it| it.length().unwrap_or(Int(1))).collect(),
        };
        Ok(Shape { dims, ..shape })
    }
}
