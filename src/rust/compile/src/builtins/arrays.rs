//! Functions that make arrays, or give numbers other dimensions.

use super::Arguments;
use super::algebra::Factor;
use super::arithmetic::{Comparison, Operator};
use super::elements::{Position, Shape};
use super::matrices::Margin;
use super::numbers::NA_REAL;
use super::routines::Stretches;
use crate::abi::Transposed;
use crate::build::{Builder, Built, Number, Value, Vector};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::Operand::Int;
use crate::ir::{Operand, Primitive};
use crate::syntax::NodeId;
use crate::types::{Held, MOST_DIMENSIONS, Mode};

/// An argument of `cbind()` or `rbind()`.
struct Piece<'a> {
    value: &'a Value,
    /// How many columns, or rows, it adds.
    lines: Operand,
    /// How long those are.
    extent: Operand,
}

impl Builder<'_> {
    pub(super) fn array_shape(&mut self, node: NodeId, dims: Vec<Operand>) -> Built<Shape> {
        if dims.len() > MOST_DIMENSIONS {
            return self.unsupported(node, "an array has too many dimensions");
        }
        let mut length = Int(1);
        for &extent in &dims {
            let product = self.mul(length, extent);
            length = self.limited(node, product)?;
        }
        Ok(Shape { length, dims })
    }

    pub(super) fn array(&mut self, args: &Arguments) -> Built<Value> {
        let (node, extents) = (args.node, self.numbers(args, 1)?);
        let data = match args.get(0) {
            Some(_) => Self::flattened(self.numbers(args, 0)?),
            None => Number::new(Mode::Logical, Held::Float, NA_REAL).into(),
        };
        let rank = extents.length().as_int();
        let Some(rank) = rank.filter(|rank| (1..=MOST_DIMENSIONS as i64).contains(rank)) else {
            return self.unhandled(args);
        };
        let mut dims = Vec::new();
        for at in 0..rank {
            let extent = self.element_at(node, extents, Int(at))?;
            dims.push(self.count(node, &extent.into())?);
        }
        let shape = self.array_shape(node, dims)?;
        self.guard_positive(node, data.length())?;
        self.recycled(node, &data, shape)
    }

    /// `cbind()` or `rbind()`, where the result has no dimnames.
    pub(super) fn bind_together(&mut self, args: &Arguments, margin: Margin) -> Built<Value> {
        let (node, pieces) = (args.node, self.pieces(args, margin)?);
        let modes: Built<Vec<_>> =
            pieces.iter().map(|it| self.vector_mode(node, it.value)).collect();
        let Some(mode) = modes?.into_iter().max() else { return self.unhandled(args) };
        let extent = match pieces.iter().find(|it| !it.value.dims().is_empty()) {
            Some(matrix) => matrix.extent,
            None => {
                pieces.iter().fold(Int(1), |most, it| self.binary(Primitive::Max, most, it.extent))
            }
        };
        self.guard_positive(node, extent)?;
        let mut lines = Int(0);
        for piece in &pieces {
            match piece.value.dims() {
                [] => self.guard_recycles(node, piece.extent, extent)?,
                _ => self.guard_equal(node, piece.extent, extent)?,
            }
            lines = self.add(lines, piece.lines);
        }
        let lines = self.limited(node, lines)?;
        let dims = if margin == Margin::Columns { [extent, lines] } else { [lines, extent] };
        let shape = self.array_shape(node, dims.to_vec())?;
        let (result, mut start) = (self.allocate(node, mode, shape.length)?, Int(0));
        for piece in &pieces {
            let part = match margin {
                Margin::Columns => Stretches::one(start, self.mul(extent, piece.lines)),
                Margin::Rows => {
                    Stretches { start, runs: extent, width: piece.lines, stride: lines }
                }
            };
            self.place(node, &result, part, piece.value)?;
            start = self.add(start, part.width);
        }
        Ok(Value::Vector(Vector { dims: shape.dims, ..result }))
    }

    fn pieces<'a>(&self, args: &'a Arguments, margin: Margin) -> Built<Vec<Piece<'a>>> {
        let level = args.get(1).map_or(Some(1.0), |it| it.as_scalar()?.as_constant());
        let (Some(call), Some(level @ (0.0 | 1.0))) = (self.tree().call(args.node), level) else {
            return self.unhandled(args);
        };
        let mut pieces = Vec::new();
        for (value, arg) in args.dots.iter().zip(call.args.iter().filter(|it| it.name.is_none())) {
            let gives_name = level == 1.0 && self.tree().symbol(arg.node).is_some();
            let (lines, extent) = match (value.dims(), margin) {
                _ if *value == Value::Null => continue,
                ([], _) if !gives_name => (Int(1), value.length()),
                (&[rows, columns], Margin::Rows) => (rows, columns),
                (&[rows, columns], Margin::Columns) => (columns, rows),
                _ => return self.unhandled(args),
            };
            pieces.push(Piece { value, lines, extent });
        }
        Ok(pieces)
    }

    /// Guards that one or more whole copies of `length` elements make `wanted`.
    pub(super) fn guard_recycles(
        &mut self,
        node: NodeId,
        length: Operand,
        wanted: Operand,
    ) -> Built<()> {
        let (rest, last) = (self.binary(Primitive::Mod, wanted, length), self.sub(length, Int(1)));
        let (divides, fits) =
            (self.equal(rest, Int(0)), self.binary(Primitive::Below, last, wanted));
        let fine = self.and(divides, fits);
        self.guard(node, Assumption::Shape, fine)
    }

    pub(super) fn diagonal(&mut self, args: &Arguments) -> Built<Value> {
        let (node, one) = (args.node, Value::from(Number::constant(Mode::Double, 1.0)));
        let mut x = if args.get(0).is_some() { self.numbers(args, 0)? } else { &one };
        let mut count = |formal| args.get(formal).map(|it| self.count(node, it)).transpose();
        let (rows, columns) = (count(1)?, count(2)?);
        self.saves(cost::CLOSURE_CALL);
        let rows = match (x.dims(), rows, columns) {
            (&[rows, columns], None, None) => return self.diagonal_of(node, x, rows, columns),
            ([], Some(rows), _) => rows,
            ([], None, None) if args.get(0).is_some() && x.as_scalar().is_some() => {
                self.count(node, std::mem::replace(&mut x, &one))?
            }
            ([], None, None) if args.get(0).is_some() => {
                let has_several = self.less(Int(1), x.length());
                self.guard(node, Assumption::Shape, has_several)?;
                x.length()
            }
            _ => return self.unhandled(args),
        };
        let zero = Number::constant(self.vector_mode(node, x)?, 0.0);
        self.guard_positive(node, x.length())?;
        let shape = self.array_shape(node, vec![rows, columns.unwrap_or(rows)])?;
        self.generate(node, &shape, |this, position| {
            let [row, column] = position.cell.unwrap_or([Int(0); 2]);
            let index = this.binary(Primitive::Mod, column, x.length());
            let (is_diagonal, number) =
                (this.equal(row, column), this.element_with_na(x, Position::flat(index)));
            Ok(this.pick(is_diagonal, number, zero))
        })
    }

    fn diagonal_of(
        &mut self,
        node: NodeId,
        x: &Value,
        rows: Operand,
        columns: Operand,
    ) -> Built<Value> {
        let (length, step) = (self.binary(Primitive::Min, rows, columns), self.add(rows, Int(1)));
        self.generate(node, &Shape::plain(length), |this, position| {
            let index = this.mul(position.flat, step);
            Ok(this.element_with_na(x, Position::flat(index)))
        })
    }

    pub(super) fn drop_extents(&mut self, args: &Arguments) -> Built<Value> {
        let x = self.numbers(args, 0)?;
        if x.dims().len() == 1 {
            return self.unhandled(args);
        }
        let dims = self.without_ones(args.node, x.dims(), true)?;
        Ok(match x {
            Value::Vector(vector) => Self::reshaped(vector.clone(), dims),
            plain => plain.clone(),
        })
    }

    /// The dimensions that are left when those of 1 are dropped. Of those that are not known, it
    /// is guessed that none is 1, or that a plain vector is left; first the latter if `is_likely`.
    pub(super) fn without_ones(
        &mut self,
        node: NodeId,
        dims: &[Operand],
        is_likely: bool,
    ) -> Built<Vec<Operand>> {
        let left: Vec<_> = dims.iter().copied().filter(|&it| it != Int(1)).collect();
        if left.len() < 2 {
            return Ok(Vec::new());
        }
        let mut kept = Int(0);
        for &extent in &left {
            let is_one = self.equal(extent, Int(1));
            let is_kept = self.not(is_one);
            let counted = self.pure(Primitive::BoolToInt, &[is_kept]);
            kept = self.add(kept, counted);
        }
        let may_be_plain = left.iter().filter(|it| it.as_int().is_some()).count() < 2;
        let is_first_guess = !self.has_failed(node, Assumption::Dropping);
        let assumption = if is_first_guess { Assumption::Dropping } else { Assumption::Shape };
        let (as_guessed, dims) = match may_be_plain && is_likely == is_first_guess {
            true => (self.less(kept, Int(2)), Vec::new()),
            false => (self.equal(kept, Int(left.len() as i64)), left),
        };
        self.guard(node, assumption, as_guessed).map(|()| dims)
    }

    pub(super) fn as_vector(&mut self, args: &Arguments) -> Built<Value> {
        match (args.get(1), self.written_text(args, 1).as_deref()) {
            (None, _) | (_, Some("any")) => self.numbers(args, 0).map(Self::flattened),
            _ => self.unhandled(args),
        }
    }

    pub(super) fn as_matrix(&mut self, args: &Arguments) -> Built<Value> {
        let x = self.numbers(args, 0)?;
        let dims = self.matrix_extents(args, x)?;
        Ok(Self::reshaped(self.stored(args.node, x)?, dims.to_vec()))
    }

    /// `NROW()` or `NCOL()`.
    pub(super) fn extent_as_matrix(&mut self, args: &Arguments, dimension: usize) -> Built<Value> {
        let x = self.numbers(args, 0)?;
        let otherwise = if dimension == 0 { x.length() } else { Int(1) };
        Ok(Number::integer(x.dims().get(dimension).copied().unwrap_or(otherwise)).into())
    }

    pub(super) fn outer(&mut self, args: &Arguments) -> Built<Value> {
        let (node, x, y) = (args.node, self.numbers(args, 0)?, self.numbers(args, 1)?);
        let name =
            if args.get(2).is_some() { self.written_text(args, 2) } else { Some("*".into()) };
        let Some(name) = name else { return self.unhandled(args) };
        let extents = |it: &Value| match it.dims() {
            [] => vec![it.length()],
            dims => dims.to_vec(),
        };
        let dims = self.array_shape(node, [extents(x), extents(y)].concat())?.dims;
        self.saves(4.0 * cost::CLOSURE_CALL);
        let result = if &*name == "*" {
            let mut column = |it| {
                let stored = self.stored_as(node, it, Mode::Double)?;
                Ok(Factor {
                    data: stored.data,
                    outer: stored.length,
                    inner: Int(1),
                    may_turn: false,
                })
            };
            let (left, right) = (column(x)?, column(y)?);
            Value::Vector(self.multiply(node, left, right, Transposed::Right)?)
        } else if self.means_builtin(node, &name) {
            let (x, y) = (Self::flattened(x), Self::flattened(y));
            let shape = self.matrix_shape(x.length(), y.length());
            self.guard_positive(node, shape.length)?;
            self.generate(node, &shape, |this, position| {
                let [row, column] = position.cell.unwrap_or([Int(0); 2]);
                let (x, y) = (this.element_at(node, &x, row)?, this.element_at(node, &y, column)?);
                this.apply_operator(args, &name, x, y)
            })?
        } else {
            return self.unhandled(args);
        };
        Ok(match result {
            Value::Vector(vector) if dims.len() > 2 => Self::reshaped(vector, dims),
            matrix => matrix,
        })
    }

    fn apply_operator(
        &mut self,
        args: &Arguments,
        name: &str,
        x: Number,
        y: Number,
    ) -> Built<Number> {
        let node = args.node;
        match name {
            "+" => self.operate(node, Operator::Add, x, y),
            "-" => self.operate(node, Operator::Subtract, x, y),
            "%%" => self.operate(node, Operator::Modulo, x, y),
            "%/%" => self.operate(node, Operator::Quotient, x, y),
            "/" => {
                let (x, y) = (self.float(x), self.float(y));
                Ok(Number::double(self.binary(Primitive::FloatDiv, x, y)))
            }
            "^" => self.power(node, x, y),
            "<" => self.compared(node, Comparison::Less, x, y),
            "<=" => self.compared(node, Comparison::AtMost, x, y),
            "==" => self.compared(node, Comparison::Equal, x, y),
            "!=" => self.compared(node, Comparison::Unequal, x, y),
            ">=" => self.compared(node, Comparison::AtLeast, x, y),
            ">" => self.compared(node, Comparison::Greater, x, y),
            "&" => Ok(self.logic(false, x, y)),
            "|" => Ok(self.logic(true, x, y)),
            _ => self.unhandled(args),
        }
    }
}
