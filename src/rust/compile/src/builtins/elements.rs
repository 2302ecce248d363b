//! Reads and makes the elements of vectors. A few elements are unrolled, and more are a loop.

use super::numbers::{NA_INTEGER, NA_REAL};
use crate::abi::Routine;
use crate::build::{Builder, Built, Number, Range, Value, Vector};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::Operand::Int;
use crate::ir::{Field, Kind, LoopKind, Op, Operand, Primitive, Storage};
use crate::syntax::NodeId;
use crate::types::{Held, MOST_NUMBERS, Mode};

#[derive(Clone)]
pub struct Shape {
    pub length: Operand,
    pub dims: Vec<Operand>,
}

/// An element's place, from 0. In a matrix it has a row and a column too.
#[derive(Clone, Copy)]
pub struct Position {
    pub flat: Operand,
    pub cell: Option<[Operand; 2]>,
}

impl Position {
    pub fn flat(flat: Operand) -> Self {
        Self { flat, cell: None }
    }
}

impl Shape {
    pub fn plain(length: Operand) -> Self {
        Self { length, dims: Vec::new() }
    }

    pub(super) fn few(&self) -> Option<i64> {
        self.length
            .as_int()
            .filter(|&length| self.dims.is_empty() && (1..=MOST_NUMBERS as i64).contains(&length))
    }
}

impl Builder<'_> {
    pub(super) fn shape_of(value: &Value) -> Shape {
        Shape { length: value.length(), dims: value.dims().to_vec() }
    }

    pub(super) fn matrix_shape(&mut self, rows: Operand, columns: Operand) -> Shape {
        Shape { length: self.mul(rows, columns), dims: vec![rows, columns] }
    }

    pub(super) fn flattened(value: &Value) -> Value {
        match value {
            // Its holder's own shape must stay as it is, so this is not a temporary to adopt.
            Value::Vector(vector) if !vector.dims.is_empty() => {
                Value::Vector(Vector { dims: Vec::new(), temporary: false, ..vector.clone() })
            }
            other => other.clone(),
        }
    }

    pub(super) fn cell(&mut self, row: Operand, column: Operand, rows: Operand) -> Position {
        let before = self.mul(column, rows);
        Position { flat: self.add(row, before), cell: Some([row, column]) }
    }

    pub(super) fn last_of(&mut self, range: Range) -> Operand {
        let steps = self.sub(range.length, Int(1));
        self.range_element(range, steps)
    }

    pub(super) fn range_element(&mut self, range: Range, index: Operand) -> Operand {
        let offset = self.mul(index, range.step);
        self.add(range.from, offset)
    }

    /// An element as the vector stores it.
    pub(super) fn stored_element(&mut self, vector: &Vector, position: Position) -> Operand {
        let storage = vector.mode.storage();
        match (position.cell, &vector.dims[..]) {
            (Some([row, column]), &[rows, _]) => self.compute(
                Op::Element(storage),
                &[vector.data, row, column, rows],
                storage.kind(),
            ),
            _ => self.compute(Op::Element(storage), &[vector.data, position.flat], storage.kind()),
        }
    }

    /// An element, which may be `NA`. The position must be within the value.
    pub(super) fn element_with_na(&mut self, value: &Value, position: Position) -> Number {
        match value {
            Value::Numbers(all) => {
                let mut chosen = all[0];
                for (index, &number) in all.iter().enumerate().skip(1) {
                    let is_it = self.equal(position.flat, Int(index as i64));
                    chosen = self.pick(is_it, number, chosen);
                }
                chosen
            }
            Value::Range(range) => {
                Number::integer(self.range_element(*range, position.flat)).in_mode(range.mode)
            }
            Value::Vector(vector) => {
                let stored = self.stored_element(vector, position);
                if vector.mode == Mode::Double {
                    return Number::double(stored);
                }
                let (missing, float) =
                    (self.equal(stored, NA_INTEGER), self.pure(Primitive::IntToFloat, &[stored]));
                Number::new(vector.mode, Held::Float, self.select(missing, NA_REAL, float))
            }
            Value::Attributed(it) => self.element_with_na(&it.plain, position),
            Value::Null
            | Value::Packed(_)
            | Value::Text(_)
            | Value::Object(_)
            | Value::Lambda(_) => Number::double(NA_REAL),
        }
    }

    /// How `element` will hold the elements of this value.
    pub(super) fn elements_held(&self, node: NodeId, value: &Value) -> Held {
        match value {
            Value::Numbers(all) => all[0].held,
            Value::Vector(vector)
                if vector.mode == Mode::Double || !self.speculates(node, Assumption::NoMissing) =>
            {
                Held::Float
            }
            _ => Held::Int,
        }
    }

    /// An element. One of integers or logicals is speculated not to be `NA`.
    pub(super) fn element(
        &mut self,
        node: NodeId,
        value: &Value,
        position: Position,
    ) -> Built<Number> {
        let (Value::Vector(vector), Held::Int) = (value, self.elements_held(node, value)) else {
            return Ok(self.element_with_na(value, position));
        };
        let stored = self.stored_element(vector, position);
        let missing = self.equal(stored, NA_INTEGER);
        let present = self.not(missing);
        self.check(node, Assumption::NoMissing, present)?;
        Ok(Number::new(vector.mode, Held::Int, stored))
    }

    pub fn element_at(&mut self, node: NodeId, value: &Value, index: Operand) -> Built<Number> {
        self.element(node, value, Position::flat(index))
    }

    /// A number as a vector of this storage holds it.
    pub(super) fn stored_form(&mut self, number: Number, storage: Storage) -> Operand {
        match storage {
            Storage::Float64 => self.float(number),
            Storage::Byte | Storage::Int32 | Storage::Int64 => match number.held {
                Held::Int => number.value,
                Held::Float => self.pure(Primitive::FloatToInteger, &[number.value]),
            },
        }
    }

    /// A few numbers as one value.
    pub(super) fn few_numbers(&mut self, node: NodeId, all: &[Number]) -> Built<Value> {
        let mode = all.iter().map(|it| it.mode).max().unwrap_or(Mode::Logical);
        let held = all.iter().map(|it| it.held).max().unwrap_or(Held::Int);
        match all {
            &[number] => Ok(number.into()),
            _ if mode == Mode::Mixed => self.unsupported(node, "a vector is sometimes of integers"),
            _ => {
                self.saves(cost::VECTOR_OPERATION);
                Ok(Value::Numbers(
                    all.iter().map(|&it| self.held_as(it.in_mode(mode), held)).collect(),
                ))
            }
        }
    }

    /// A value whose elements have no effects.
    pub(super) fn generate(
        &mut self,
        node: NodeId,
        shape: &Shape,
        element: impl FnMut(&mut Self, Position) -> Built<Number>,
    ) -> Built<Value> {
        self.generate_as(node, LoopKind::Transaction, shape, element)
    }

    pub(super) fn generate_as(
        &mut self,
        node: NodeId,
        kind: LoopKind,
        shape: &Shape,
        mut element: impl FnMut(&mut Self, Position) -> Built<Number>,
    ) -> Built<Value> {
        let Some(length) = shape.few() else {
            return self.new_vector(node, kind, shape, element).map(Value::Vector);
        };
        let all: Built<Vec<_>> =
            (0..length).map(|index| element(self, Position::flat(Int(index)))).collect();
        self.few_numbers(node, &all?)
    }

    pub(super) fn new_vector(
        &mut self,
        node: NodeId,
        kind: LoopKind,
        shape: &Shape,
        mut element: impl FnMut(&mut Self, Position) -> Built<Number>,
    ) -> Built<Vector> {
        self.saves(cost::VECTOR_OPERATION);
        let holder = self.new_holder();
        let extents = if shape.dims.len() == 2 { shape.dims.clone() } else { vec![shape.length] };
        let (mode, data) = self.map(node, kind, holder, &extents, |this, indices| {
            let position = match *indices {
                [row, column] => this.cell(row, column, extents[0]),
                _ => Position::flat(indices[0]),
            };
            let number = element(this, position)?;
            if number.mode == Mode::Mixed {
                return this.unsupported(node, "a vector is sometimes of integers");
            }
            Ok((number.mode, this.stored_form(number, number.mode.storage())))
        })?;
        Ok(Vector {
            mode,
            data,
            length: shape.length,
            dims: shape.dims.clone(),
            holder,
            temporary: true,
        })
    }

    /// A new vector with the same elements, in a mode that is no narrower.
    pub(super) fn copy_in_mode(
        &mut self,
        node: NodeId,
        value: &Value,
        mode: Mode,
    ) -> Built<Vector> {
        self.new_vector(node, LoopKind::Transaction, &Self::shape_of(value), |this, position| {
            Ok(this.element_with_na(value, position).in_mode(mode))
        })
    }

    pub fn in_memory(&mut self, node: NodeId, value: &Value) -> Built<Vector> {
        match (value, value.mode()) {
            (Value::Vector(vector), _) => Ok(vector.clone()),
            (_, Some(mode)) => self.copy_in_mode(node, value, mode),
            (_, None) => self.unsupported(node, "it needs plain numbers"),
        }
    }

    /// A new vector whose elements the caller goes on to store. It has room for `capacity`.
    pub(super) fn allocate(
        &mut self,
        node: NodeId,
        mode: Mode,
        capacity: Operand,
    ) -> Built<Vector> {
        self.saves(cost::VECTOR_OPERATION);
        let holder = self.new_holder();
        let allocated = self.runtime(Routine::Allocate, &[holder, Int(mode.code()), capacity]);
        self.guard(node, Assumption::Memory, allocated)?;
        Ok(self.vector_in(holder, mode, Shape::plain(capacity)))
    }

    /// The vector that the runtime has just made in `holder`.
    pub(super) fn vector_in(&mut self, holder: Operand, mode: Mode, shape: Shape) -> Vector {
        let data = self.read(holder, Field::Payload(0), Kind::Pointer);
        Vector { mode, data, length: shape.length, dims: shape.dims, holder, temporary: true }
    }

    pub(super) fn store_element(&mut self, vector: &Vector, index: Operand, number: Number) {
        let storage = vector.mode.storage();
        let stored = self.stored_form(number, storage);
        self.effect_only(Op::Store(storage), &[vector.data, index, stored]);
    }

    /// Goes through the positions of a shape in order, carrying `values` along.
    pub(super) fn fold(
        &mut self,
        node: NodeId,
        kind: LoopKind,
        shape: &Shape,
        values: &[Operand],
        mut step: impl FnMut(&mut Self, Position, &[Operand]) -> Built<Vec<Operand>>,
    ) -> Built<Vec<Operand>> {
        if let Some(length) = shape.few() {
            let visit = |values: Vec<_>, index| step(self, Position::flat(Int(index)), &values);
            return (0..length).try_fold(values.to_vec(), visit);
        }
        let [rows, columns] = shape.dims[..] else {
            return self.repeat(node, kind, shape.length, values, |this, index, values| {
                step(this, Position::flat(index), values)
            });
        };
        self.repeat(node, kind, columns, values, |this, column, values| {
            this.repeat(node, kind, rows, values, |this, row, values| {
                let position = this.cell(row, column, rows);
                step(this, position, values)
            })
        })
    }

    /// The shape of an operation on each element, and whether some operand must be recycled to it.
    pub(super) fn common_shape(
        &mut self,
        node: NodeId,
        operands: &[&Value],
    ) -> Built<(Shape, bool)> {
        let longer: Vec<_> =
            operands.iter().copied().filter(|it| it.as_scalar().is_none()).collect();
        let leader = longer
            .iter()
            .find(|it| !it.dims().is_empty())
            .or(longer.iter().find(|it| it.length().as_int().is_some()));
        let Some(&leader) = leader.or(longer.first()) else {
            return Ok((Shape::plain(Int(1)), false));
        };
        let mut shape = Self::shape_of(leader);
        let differs = |it: &&Value| {
            let is_column = matches!(shape.dims[..], [rows, _] if rows == it.length());
            !is_column
                && it.length().as_int().zip(shape.length.as_int()).is_some_and(|(a, b)| a != b)
        };
        let recycles = !self.speculates(node, Assumption::SameLength) || longer.iter().any(differs);
        if recycles && shape.dims.is_empty() {
            shape.length = longer
                .iter()
                .fold(Int(0), |most, it| self.binary(Primitive::Max, most, it.length()));
        }
        for operand in longer {
            if !operand.dims().is_empty() {
                if operand.dims().len() != shape.dims.len() {
                    return self.unsupported(node, "the arrays do not conform");
                }
                for (&extent, &wanted) in operand.dims().iter().zip(&shape.dims) {
                    let same = self.equal(extent, wanted);
                    self.guard(node, Assumption::Shape, same)?;
                }
            } else if recycles {
                let rest = self.binary(Primitive::Mod, shape.length, operand.length());
                let before_end = self.sub(operand.length(), Int(1));
                let (divides, fits) = (
                    self.equal(rest, Int(0)),
                    self.binary(Primitive::Below, before_end, shape.length),
                );
                let fine = self.and(divides, fits);
                self.guard(node, Assumption::Shape, fine)?;
            } else if let [rows, _] = shape.dims[..] {
                let (whole, column) = (
                    self.equal(operand.length(), shape.length),
                    self.equal(operand.length(), rows),
                );
                let has_cells = self.less(Int(0), shape.length);
                let repeats = self.and(column, has_cells);
                let fine = self.or(whole, repeats);
                self.guard(node, Assumption::SameLength, fine)?;
            } else {
                let same = self.equal(operand.length(), shape.length);
                self.guard(node, Assumption::SameLength, same)?;
            }
        }
        Ok((shape, recycles))
    }

    /// Where an operand has its element for a position of their common shape.
    pub(super) fn position_in(
        &mut self,
        operand: &Value,
        shape: &Shape,
        recycles: bool,
        position: Position,
    ) -> Position {
        match (position.cell, operand.dims()) {
            (_, []) if recycles => {
                Position::flat(self.binary(Primitive::Mod, position.flat, operand.length()))
            }
            (Some([row, _]), []) => {
                // A vector is as long as the matrix, or runs down each of its columns.
                let is_column = self.equal(operand.length(), shape.dims[0]);
                Position::flat(self.select(is_column, row, position.flat))
            }
            _ => position,
        }
    }

    pub(super) fn elementwise(
        &mut self,
        node: NodeId,
        operands: &[&Value],
        mut rule: impl FnMut(&mut Self, &[Number]) -> Built<Number>,
    ) -> Built<Value> {
        let (shape, recycles) = self.common_shape(node, operands)?;
        self.generate(node, &shape, |this, position| {
            let mut numbers = Vec::new();
            for operand in operands {
                let position = this.position_in(operand, &shape, recycles, position);
                numbers.push(this.element(node, operand, position)?);
            }
            rule(this, &numbers)
        })
    }

    /// The positions, from 1, of the elements that are true.
    pub(super) fn positions_of(&mut self, node: NodeId, mask: &Value) -> Built<Vector> {
        let (mask, kind) = (Self::flattened(mask), LoopKind::Transaction);
        let is_chosen = |this: &mut Self, position| {
            let stored = match &mask {
                Value::Vector(vector) => this.stored_element(vector, position),
                few => {
                    let number = this.element_with_na(few, position);
                    this.stored_form(number, Storage::Int32)
                }
            };
            let positive = this.less(Int(0), stored);
            this.pure(Primitive::BoolToInt, &[positive])
        };
        let shape = Self::shape_of(&mask);
        let length = self.fold(node, kind, &shape, &[Int(0)], |this, position, count| {
            let chosen = is_chosen(this, position);
            Ok(vec![this.add(count[0], chosen)])
        })?[0];
        // Every position is stored, and kept only if it is chosen, so there must be room for one more.
        let capacity = self.add(length, Int(1));
        let positions = self.allocate(node, Mode::Integer, capacity)?;
        self.fold(node, kind, &shape, &[Int(0)], |this, position, count| {
            let number = Number::integer(this.add(position.flat, Int(1)));
            this.store_element(&positions, count[0], number);
            let chosen = is_chosen(this, position);
            Ok(vec![this.add(count[0], chosen)])
        })?;
        Ok(Vector { length, ..positions })
    }
}
