//! Linear algebra. The runtime calls BLAS and LAPACK as R would.

use super::Arguments;
use super::elements::{Position, Shape};
use crate::abi::{Routine, Transposed};
use crate::build::{Builder, Built, Number, Value, Vector};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::Operand::{Bool, Int};
use crate::ir::{Operand, Primitive};
use crate::syntax::NodeId;
use crate::types::Mode;

/// A factor of a product. Its `inner` extent is the one that is summed over.
#[derive(Clone, Copy)]
pub(super) struct Factor {
    pub data: Operand,
    pub outer: Operand,
    pub inner: Operand,
    /// It is a plain vector that R turns the other way if the other factor's inner extent is 1.
    pub may_turn: bool,
}

impl Builder<'_> {
    pub(super) fn matrix_product(&mut self, args: &Arguments) -> Built<Value> {
        self.product_of(args, self.numbers(args, 0)?, self.numbers(args, 1)?, Transposed::Neither)
    }

    /// `crossprod()` or `tcrossprod()`.
    pub(super) fn cross_product(
        &mut self,
        args: &Arguments,
        transposed: Transposed,
    ) -> Built<Value> {
        let x = match self.numeric_dots(args)? {
            [x] => x,
            [x, y] => return self.product_of(args, x, y, transposed),
            _ => return self.unhandled(args),
        };
        let [rows, columns] = self.matrix_extents(args, x)?;
        let (order, inner) =
            if transposed == Transposed::Left { (columns, rows) } else { (rows, columns) };
        let x = self.stored_as(args.node, x, Mode::Double)?;
        let given = [x.data, order, inner, Int(transposed as i64)];
        let shape = self.matrix_shape(order, order);
        self.matrix_from(args.node, Routine::SymmetricProduct, &given, shape)
    }

    fn product_of(
        &mut self,
        args: &Arguments,
        x: &Value,
        y: &Value,
        transposed: Transposed,
    ) -> Built<Value> {
        let node = args.node;
        let ([x_rows, x_columns], [y_rows, y_columns]) =
            (self.matrix_extents(args, x)?, self.matrix_extents(args, y)?);
        let (x_is_plain, y_is_plain) = (x.dims().is_empty(), y.dims().is_empty());
        let (x, y) =
            (self.stored_as(node, x, Mode::Double)?, self.stored_as(node, y, Mode::Double)?);
        let x_lies_across = match transposed {
            Transposed::Neither => x_is_plain,
            Transposed::Left => true,
            Transposed::Right => x_is_plain && !y_is_plain,
        };
        let (outer, inner) = if x_lies_across { (x_columns, x_rows) } else { (x_rows, x_columns) };
        // Versions of R differ on a vector times a single number.
        let may_turn = x_is_plain && !y_is_plain && transposed != Transposed::Left;
        let left = Factor { data: x.data, outer, inner, may_turn };
        let is_right = transposed == Transposed::Right;
        // Versions of R differ on a vector beside a matrix of one row.
        if is_right && y_is_plain && !x_is_plain {
            let is_tall = self.less(Int(1), x_rows);
            self.guard(node, Assumption::Shape, is_tall)?;
        }
        let (outer, inner) = if is_right { (y_rows, y_columns) } else { (y_columns, y_rows) };
        let right = Factor { data: y.data, outer, inner, may_turn: y_is_plain && !is_right };
        self.multiply(node, left, right, transposed).map(Value::Vector)
    }

    pub(super) fn multiply(
        &mut self,
        node: NodeId,
        mut left: Factor,
        mut right: Factor,
        transposed: Transposed,
    ) -> Built<Vector> {
        let conforms = self.equal(left.inner, right.inner);
        let may_turn = left.may_turn || right.may_turn;
        if may_turn && conforms != Bool(false) && self.speculates(node, Assumption::Orientation) {
            self.guard(node, Assumption::Orientation, conforms)?;
        } else {
            (left, right) = (self.facing(left, right), self.facing(right, left));
            self.guard_equal(node, left.inner, right.inner)?;
        }
        let shape = self.matrix_shape(left.outer, right.outer);
        self.limited(node, shape.length)?;
        self.saves(2.0 * cost::VECTOR_OPERATION);
        let given =
            [left.data, right.data, left.outer, left.inner, right.outer, Int(transposed as i64)];
        self.computed(node, Routine::Product, &given, Mode::Double, shape)
    }

    fn facing(&mut self, factor: Factor, other: Factor) -> Factor {
        let is_single = self.equal(other.inner, Int(1));
        let turns = self.and(Bool(factor.may_turn), is_single);
        Factor {
            outer: self.select(turns, factor.inner, factor.outer),
            inner: self.select(turns, factor.outer, factor.inner),
            ..factor
        }
    }

    /// A plain vector counts as a column.
    pub(super) fn matrix_extents(&self, args: &Arguments, x: &Value) -> Built<[Operand; 2]> {
        match *x.dims() {
            [rows, columns] => Ok([rows, columns]),
            [] => Ok([x.length(), Int(1)]),
            _ => self.unhandled(args),
        }
    }

    fn matrix_from(
        &mut self,
        node: NodeId,
        routine: Routine,
        given: &[Operand],
        shape: Shape,
    ) -> Built<Value> {
        self.saves(cost::CLOSURE_CALL);
        self.computed(node, routine, given, Mode::Double, shape).map(Value::Vector)
    }

    /// The data and the order of the first argument, which is guarded to be square.
    fn square(&mut self, args: &Arguments) -> Built<(Operand, Operand)> {
        let [rows, columns] = self.matrix_extents(args, self.numbers(args, 0)?)?;
        self.guard_equal(args.node, rows, columns)?;
        let order = if columns.as_int().is_some() { columns } else { rows };
        Ok((self.doubles_in_memory(args, 0)?.data, order))
    }

    /// The data, the columns and the shape of the right-hand sides of a system.
    fn sides(&mut self, args: &Arguments, order: Operand) -> Built<(Operand, Operand, Shape)> {
        let sides = self.numbers(args, 1)?;
        let [rows, columns] = self.matrix_extents(args, sides)?;
        self.guard_equal(args.node, rows, order)?;
        let order = if rows.as_int().is_some() { rows } else { order };
        let shape = match sides.dims() {
            [] => Shape::plain(order),
            _ => self.matrix_shape(order, columns),
        };
        Ok((self.doubles_in_memory(args, 1)?.data, columns, shape))
    }

    pub(super) fn solve(&mut self, args: &Arguments) -> Built<Value> {
        self.also_calls(args, "as.matrix")?;
        let (node, (a, order)) = (args.node, self.square(args)?);
        let tolerance = match args.get(2) {
            Some(given) => self.scalar(node, given).map(|number| self.float(number))?,
            None => Operand::float(f64::EPSILON),
        };
        self.saves(cost::DISPATCH + 2.0 * cost::CLOSURE_CALL);
        if args.get(1).is_none() {
            let shape = self.matrix_shape(order, order);
            return self.matrix_from(node, Routine::Invert, &[a, order, tolerance], shape);
        }
        let (b, columns, shape) = self.sides(args, order)?;
        self.matrix_from(node, Routine::Solve, &[a, b, order, columns, tolerance], shape)
    }

    /// `backsolve()` or `forwardsolve()`.
    pub(super) fn solve_triangle(&mut self, args: &Arguments, is_upper: bool) -> Built<Value> {
        self.also_calls(args, "as.matrix")?;
        let (node, (triangle, order)) = (args.node, self.square(args)?);
        if let Some(used) = args.get(2) {
            let used = self.count(node, used)?;
            self.guard_equal(node, used, order)?;
        }
        let (sides, columns, shape) = self.sides(args, order)?;
        let (upper, transposes) =
            (self.flag_word(args, 3, is_upper)?, self.flag_word(args, 4, false)?);
        self.saves(cost::DISPATCH);
        let given = [triangle, sides, order, columns, upper, transposes];
        self.matrix_from(node, Routine::SolveTriangle, &given, shape)
    }

    /// `chol()` or `chol2inv()`.
    pub(super) fn cholesky(&mut self, args: &Arguments, routine: Routine) -> Built<Value> {
        if routine == Routine::Cholesky {
            self.also_calls(args, "as.matrix")?;
        }
        let (x, order) = self.square(args)?;
        let shape = self.matrix_shape(order, order);
        self.matrix_from(args.node, routine, &[x, order], shape)
    }

    pub(super) fn determinant(&mut self, args: &Arguments) -> Built<Value> {
        if self.numbers(args, 0)?.dims().len() != 2 {
            return self.unhandled(args);
        }
        let (x, order) = self.square(args)?;
        self.saves(cost::DISPATCH + 3.0 * cost::CLOSURE_CALL);
        let shape = Shape::plain(Int(2));
        let parts =
            self.computed(args.node, Routine::Determinant, &[x, order], Mode::Double, shape)?;
        let [sign, logarithm] =
            [0, 1].map(|at| self.stored_element(&parts, Position::flat(Int(at))));
        let magnitude = self.math("llvm.exp.f64", &[logarithm]);
        let magnitude = self.near_zero("exp", logarithm, magnitude);
        Ok(Number::double(self.binary(Primitive::FloatMul, sign, magnitude)).into())
    }
}
