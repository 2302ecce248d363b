//! The subscripts that are not simply positions in range. The code for most of them is slower, and
//! is built only once the guards of the usual code have failed too often.

use super::elements::{Position, Shape};
use super::index::{Index, Subscript};
use super::numbers::{LARGEST_INTEGER, NA_INTEGER, NA_REAL};
use crate::abi::{Gaps, Routine};
use crate::build::{Builder, Built, Number, Range, Value, Vector};
use crate::feedback::Assumption;
use crate::ir::Operand::{Bool, Int};
use crate::ir::{LoopKind, Operand, Primitive};
use crate::syntax::NodeId;
use crate::types::{Held, Mode};

impl Index {
    pub(super) fn is_single_number(&self) -> bool {
        matches!(self, Self::Given(it) if it.as_scalar().is_some_and(|it| it.mode != Mode::Logical))
    }
}

impl Builder<'_> {
    /// Whether an index has a constant in it that is no position.
    pub(super) fn is_plainly_unusual(index: &Value) -> bool {
        let is_unusual = |it: &Number| it.as_constant().is_some_and(|it| it < 1.0 || it.is_nan());
        matches!(index, Value::Numbers(all) if all.iter().any(is_unusual))
    }

    /// `x[...]` of plain numbers.
    pub(super) fn subset_numbers(
        &mut self,
        node: NodeId,
        x: &Value,
        indices: Vec<Index>,
        drops: bool,
    ) -> Built<Value> {
        match &indices[..] {
            [Index::Empty] if x.mode().is_some() => return Ok(x.clone()),
            [index @ Index::Given(given)]
                if index.is_single_number()
                    && x.mode().is_some_and(|mode| mode != Mode::Mixed)
                    && x.dims().len() != 1
                    && self.has_failed(node, Assumption::InBounds)
                    && self.speculates(node, Assumption::Position) =>
            {
                return self.perhaps_past_end(node, x, given);
            }
            _ => {}
        }
        let is_flat = indices.len() == 1;
        let gaps = if is_flat { Gaps::Any } else { Gaps::Missing };
        let selection = self.selection_with(node, x, &indices, gaps)?;
        if !is_flat {
            self.guard_listed(node, &selection)?;
        }
        let is_in_doubt = selection.lengths.len() > 1 && drops;
        let shape = match is_in_doubt && self.loses_dimensions(node) {
            true => self.selected_shape(node, &selection)?,
            false => self.subset_shape(node, &selection, drops)?,
        };
        if shape.dims.is_empty() && selection.lengths.is_empty() {
            let index = self.selected(None, &selection, Position::flat(Int(0)))?;
            return self.element_at(node, x, index).map(Value::from);
        }
        self.generate(node, &shape, |this, position| {
            let index = this.selected(is_flat.then_some(node), &selection, position)?;
            match x {
                // An element that only goes from memory to memory needs no test for `NA`.
                Value::Vector(vector) if shape.few().is_none() => {
                    this.element_as_stored(vector, index, selection.has_gaps)
                }
                _ if selection.has_gaps => this.element_or_na(node, x, index),
                _ => this.element_at(node, x, index),
            }
        })
    }

    /// Whether a value goes straight to a function to which its dimensions make no difference.
    fn loses_dimensions(&mut self, node: NodeId) -> bool {
        const TAKE_ELEMENTS: [&str; 8] = ["c", "sum", "prod", "min", "max", "any", "all", "length"];
        let user = self.tree().parent(node).and_then(|parent| self.tree().head(parent));
        let user = TAKE_ELEMENTS.into_iter().find(|&name| Some(name) == user);
        user.is_some_and(|name| self.means_builtin(node, name))
    }

    /// The value of `drop =`. One that is not a constant is guessed to be false, and then true.
    pub(super) fn drops(&mut self, node: NodeId) -> Built<bool> {
        let value = self.value(node)?;
        let flag = self.flag(node, Some(&value), true)?;
        if let Bool(known) = flag {
            return Ok(known);
        }
        if self.speculates(node, Assumption::Dropping) {
            let keeps = self.not(flag);
            return self.guard(node, Assumption::Dropping, keeps).map(|()| false);
        }
        self.guard(node, Assumption::Shape, flag).map(|()| true)
    }

    /// An element that is fit only to be stored, since an integer may be R's code for `NA`.
    fn element_as_stored(&mut self, x: &Vector, index: Operand, may_be_gap: bool) -> Built<Number> {
        let (held, missing) =
            if x.mode == Mode::Double { (Held::Float, NA_REAL) } else { (Held::Int, NA_INTEGER) };
        let is_there =
            if may_be_gap { self.binary(Primitive::Below, index, x.length) } else { Bool(true) };
        let read = |this: &mut Self| Ok(vec![this.stored_element(x, Position::flat(index))]);
        Ok(Number::new(x.mode, held, self.choose(is_there, read, &[missing])?[0]))
    }

    fn element_or_na(&mut self, node: NodeId, x: &Value, index: Operand) -> Built<Number> {
        let (mode, is_there) =
            (self.vector_mode(node, x)?, self.binary(Primitive::Below, index, x.length()));
        let read = |this: &mut Self| {
            let number = this.element_with_na(x, Position::flat(index));
            Ok(vec![this.float(number)])
        };
        Ok(Number::new(mode, Held::Float, self.choose(is_there, read, &[NA_REAL])?[0]))
    }

    /// One element of a vector, or `NA` for an index that is `NA` or too large.
    fn perhaps_past_end(&mut self, node: NodeId, x: &Value, index: &Value) -> Built<Value> {
        let index = self.scalar(node, index)?;
        let (whole, present) = (self.toward_zero(index), self.is_present(index));
        let (positive, missing) = (self.less(Int(0), whole), self.not(present));
        let selects_one = self.or(positive, missing);
        self.guard(node, Assumption::Position, selects_one)?;
        let position = self.sub(whole, Int(1));
        self.element_or_na(node, x, position).map(Value::from)
    }

    pub(super) fn perhaps_zero(
        &mut self,
        node: NodeId,
        index: Number,
        extent: Operand,
    ) -> Built<Subscript> {
        let whole = self.toward_zero(index);
        let not_negative = match index.held {
            Held::Int => self.less(Int(-1), whole),
            Held::Float => self.binary(Primitive::FloatAtMost, Operand::float(0.0), index.value),
        };
        let in_range = self.binary(Primitive::AtMost, whole, extent);
        let fine = self.and(not_negative, in_range);
        self.guard(node, Assumption::Subscript, fine)?;
        let length = self.binary(Primitive::Min, whole, Int(1));
        Ok(Subscript::Perhaps { position: self.sub(whole, Int(1)), length })
    }

    pub(super) fn any_subscript(
        &mut self,
        node: NodeId,
        index: &Value,
        extent: Operand,
        gaps: Gaps,
    ) -> Built<Subscript> {
        let mode = index.mode().filter(|&mode| mode != Mode::Mixed).unwrap_or(Mode::Double);
        let index = self.stored_as(node, index, mode)?;
        let given = [index.data, Int(mode.code()), index.length, extent, Int(gaps as i64)];
        self.counted(node, Routine::Positions, &given, Mode::Integer).map(Subscript::Chosen)
    }

    /// The cells that the rows of a matrix name, if the one index is a matrix that does that.
    pub(super) fn cells(
        &mut self,
        node: NodeId,
        dims: &[Operand],
        indices: &[Index],
    ) -> Built<Option<Subscript>> {
        let [Index::Given(index) | Index::Negated { value: index, .. }] = indices else {
            return Ok(None);
        };
        let (&[rows, columns], rank) = (index.dims(), Int(dims.len() as i64)) else {
            return Ok(None);
        };
        if dims.is_empty()
            || index.mode() == Some(Mode::Logical)
            || self.equal(columns, rank) == Bool(false)
        {
            return Ok(None);
        }
        self.guard_equal(node, columns, rank)?;
        let shape = Shape::plain(rows);
        let positions = self.new_vector(node, LoopKind::Transaction, &shape, |this, row| {
            let (mut position, mut stride) = (Int(0), Int(1));
            for (column, &extent) in (0..).zip(dims) {
                let cell = this.cell(row.flat, Int(column), rows);
                let along = this.element_with_na(index, Position::flat(cell.flat));
                let along = this.bounded(node, along, extent)?;
                let offset = this.mul(along, stride);
                (position, stride) = (this.add(position, offset), this.mul(stride, extent));
            }
            Ok(Number::integer(position))
        })?;
        Ok(Some(Subscript::Chosen(positions)))
    }

    /// Guards that `value` replaces `count` elements, and tells whether it may be recycled.
    pub(super) fn fits_selection(
        &mut self,
        node: NodeId,
        value: &Value,
        count: Operand,
    ) -> Built<bool> {
        if value.as_scalar().is_some() {
            return Ok(false);
        }
        let same = self.equal(value.length(), count);
        if same == Bool(true)
            || same != Bool(false) && self.speculates(node, Assumption::SameLength)
        {
            return self.guard(node, Assumption::SameLength, same).map(|()| false);
        }
        let rest = self.binary(Primitive::Mod, count, value.length());
        let (divides, has_some) = (self.equal(rest, Int(0)), self.less(Int(0), value.length()));
        let recycles = self.and(divides, has_some);
        let fine = self.or(same, recycles);
        self.guard(node, Assumption::Shape, fine).map(|()| true)
    }

    /// If a range may reach past the end of a vector, a stand-in with the length that it then has.
    pub(super) fn grown_by_range(
        &mut self,
        node: NodeId,
        x: &Value,
        indices: &[Index],
    ) -> Built<Option<Value>> {
        let ([Index::Given(Value::Range(range))], Some(mode), []) = (indices, x.mode(), x.dims())
        else {
            return Ok(None);
        };
        let last = self.last_of(*range);
        let end = self.binary(Primitive::Max, range.from, last);
        let grows = self.less(x.length(), end) == Bool(true) || x.length() == Int(0);
        if !grows && self.speculates(node, Assumption::InBounds)
            || !self.speculates(node, Assumption::Subscript)
        {
            return Ok(None);
        }
        let start = self.binary(Primitive::Min, range.from, last);
        let (positive, fits) = (self.less(Int(0), start), self.less(end, Int(LARGEST_INTEGER)));
        let (valid, is_empty) = (self.and(positive, fits), self.equal(range.length, Int(0)));
        let fine = self.or(valid, is_empty);
        self.guard(node, Assumption::Subscript, fine)?;
        let end = self.select(is_empty, Int(0), end);
        let length = self.binary(Primitive::Max, x.length(), end);
        Ok(Some(Value::Range(Range { mode, from: Int(1), step: Int(1), length })))
    }
}
