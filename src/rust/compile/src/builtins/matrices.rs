//! Functions of whole matrices.

use super::Arguments;
use super::elements::Shape;
use crate::abi::Routine;
use crate::build::{Builder, Built, Number, Value};
use crate::feedback::Assumption;
use crate::ir::Operand::Int;
use crate::ir::{LoopKind, Operand};

const MOST_COLUMNS_WALKED: i64 = 64;
const MOST_CACHED: i64 = 1 << 17;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Margin {
    Rows,
    Columns,
}

impl Builder<'_> {
    pub(super) fn transpose(&mut self, args: &Arguments) -> Built<Value> {
        let x = self.numbers(args, 0)?;
        let [rows, columns] = match *x.dims() {
            [rows, columns] => [rows, columns],
            [] => [x.length(), Int(1)],
            _ => return self.unhandled(args),
        };
        let shape = self.matrix_shape(columns, rows);
        let x = self.stored(args.node, x)?;
        if rows == Int(1) || columns == Int(1) {
            return Ok(Self::reshaped(x, shape.dims));
        }
        let given = [x.data, Int(x.mode.code()), rows, columns];
        self.computed(args.node, Routine::Transpose, &given, x.mode, shape).map(Value::Vector)
    }

    /// The sums, or the means, of the rows or of the columns.
    pub(super) fn margin_totals(
        &mut self,
        args: &Arguments,
        margin: Margin,
        averages: bool,
    ) -> Built<Value> {
        let (node, x) = (args.node, self.numbers(args, 0)?);
        let [rows, columns] = *x.dims() else { return self.unhandled(args) };
        let skips_na = self.flag(node, args.get(1), false)?;
        let (lines, each) = if margin == Margin::Rows { (rows, columns) } else { (columns, rows) };
        if margin == Margin::Rows {
            // A walk along the rows misses the cache where R's walk down the columns does not.
            let is_narrow = self.less(columns, Int(MOST_COLUMNS_WALKED + 1));
            let is_small = self.less(x.length(), Int(MOST_CACHED + 1));
            let suits = self.or(is_narrow, is_small);
            self.guard(node, Assumption::Domain, suits)?;
        }
        let line_total = |this: &mut Self, line: Operand| {
            let total =
                this.total(node, x, &Shape::plain(each), skips_na, None, |this, along| {
                    let (row, column) = if margin == Margin::Rows {
                        (line, along.flat)
                    } else {
                        (along.flat, line)
                    };
                    let cell = this.cell(row, column, rows);
                    this.element_with_na(x, cell)
                })?;
            let result = if averages { this.average(&total) } else { total.sum };
            Ok(Number::double(this.narrowed(result)))
        };
        let totals =
            self.new_vector(node, LoopKind::Transaction, &Shape::plain(lines), |this, at| {
                line_total(this, at.flat)
            });
        totals.map(Value::Vector)
    }
}
