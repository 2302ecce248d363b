//! Spreads, medians and running summaries.

use super::Arguments;
use super::arithmetic::Operator;
use super::elements::{Position, Shape};
use crate::abi::{Generic, Routine};
use crate::build::{Builder, Built, Number, Value};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::LoopKind::Transaction;
use crate::ir::Operand::{self, Bool, Int};
use crate::ir::Primitive::{self, FloatAdd, FloatDiv, FloatMul, FloatSub};
use crate::syntax::NodeId;
use crate::types::{Held, Mode};

impl Builder<'_> {
    pub(super) fn least_and_greatest(&mut self, args: &Arguments) -> Built<Value> {
        self.also_calls(args, "range.default")?;
        self.saves(cost::DISPATCH);
        let ends = [self.extreme(args, true)?, self.extreme(args, false)?];
        self.joined(args, &ends)
    }

    pub(super) fn variance(&mut self, args: &Arguments) -> Built<Value> {
        if args.get(1).is_some() {
            return self.unhandled(args);
        }
        let skips_na = self.flag(args.node, args.get(2), false)?;
        let variance = self.variance_of(args.node, self.plain(args, 0)?, skips_na)?;
        Ok(Number::double(variance).into())
    }

    pub(super) fn standard_deviation(&mut self, args: &Arguments) -> Built<Value> {
        let (x, skips_na) = (self.numbers(args, 0)?, self.flag(args.node, args.get(1), false)?);
        let variance = self.variance_of(args.node, &Self::flattened(x), skips_na)?;
        Ok(Number::double(self.math("llvm.sqrt.f64", &[variance])).into())
    }

    /// R corrects the mean in a second pass, rounds it to a double, and sums squares about that.
    fn variance_of(&mut self, node: NodeId, x: &Value, skips_na: Operand) -> Built<Operand> {
        self.saves(8.0 * cost::CLOSURE_CALL);
        let (shape, element) =
            (Self::shape_of(x), |this: &mut Self, at| this.element_with_na(x, at));
        let total = self.total(node, x, &shape, skips_na, None, element)?;
        let (sum, has_several) = (self.narrowed(total.sum), self.less(Int(1), total.count));
        let is_moderate = self.is_smaller_than(sum, 1e300);
        let fine = self.and(has_several, is_moderate);
        self.check(node, Assumption::Domain, fine)?;
        let rough = self.average(&total);
        let errors = self.total(node, x, &shape, skips_na, Some(rough), element)?;
        let error = self.average(&errors);
        let mean = self.binary(FloatAdd, rough, error);
        let mean = self.narrowed(mean);
        let (centre, zero) = (self.extended(mean), self.extended(Operand::float(0.0)));
        let squares = self.fold(node, Transaction, &shape, &[zero], |this, position, sum| {
            let number = element(this, position);
            let (counts, float) = (this.counts(number, skips_na), this.float(number));
            let float = this.select(counts, float, mean);
            let wide = this.extended(float);
            let distance = this.binary(FloatSub, wide, centre);
            let square = this.binary(FloatMul, distance, distance);
            Ok(vec![this.binary(FloatAdd, sum[0], square)])
        })?;
        let freedom = self.sub(total.count, Int(1));
        let freedom = self.pure(Primitive::IntToFloat, &[freedom]);
        let freedom = self.extended(freedom);
        let variance = self.binary(FloatDiv, squares[0], freedom);
        Ok(self.narrowed(variance))
    }

    pub(super) fn median(&mut self, args: &Arguments) -> Built<Value> {
        let (node, x) = (args.node, self.stored(args.node, self.numbers(args, 0)?)?);
        if x.mode == Mode::Logical || !x.dims.is_empty() {
            return self.unhandled(args);
        }
        self.also_calls(args, "sort")?;
        self.also_calls(args, "mean")?;
        self.guard_default_method(node, Generic::Median)?;
        self.saves(30.0 * cost::CLOSURE_CALL);
        let given = [&x.described()[..], &[self.flag_word(args, 1, false)?]].concat();
        let middle = self.counted(node, Routine::Middle, &given, Mode::Double)?;
        let both = [0, 1].map(|at| self.stored_element(&middle, Position::flat(Int(at))));
        let pair = Value::Numbers(both.map(Number::double).to_vec());
        let mean = self.mean(&Arguments {
            formals: vec![Some(pair)],
            dots: Vec::new(),
            given: Vec::new(),
            ..*args
        })?;
        let mean = self.scalar(node, &mean)?;
        let is_even = self.equal(middle.length, Int(2));
        let median = self.pick(is_even, mean, Number::double(both[0]));
        Ok(match x.mode {
            Mode::Integer => Number { mode: Mode::Mixed, is_double: is_even, ..median },
            _ => median,
        }
        .into())
    }

    pub(super) fn cumulative_extreme(&mut self, args: &Arguments, least: bool) -> Built<Value> {
        let (node, x) = (args.node, self.stored(args.node, self.numbers(args, 0)?)?);
        let (mode, shape) = (x.mode.max(Mode::Integer), Shape::plain(x.length));
        let given = [&x.described()[..], &[Int(least.into())]].concat();
        let result = self.computed(node, Routine::RunningExtreme, &given, mode, shape)?;
        self.unpacked(node, result, true)
    }

    pub(super) fn cumulative_product(&mut self, args: &Arguments) -> Built<Value> {
        let (node, x) = (args.node, &Self::flattened(self.numbers(args, 0)?));
        let (result, one) =
            (self.allocate(node, Mode::Double, x.length())?, self.extended(Operand::float(1.0)));
        self.fold(node, Transaction, &Self::shape_of(x), &[one], |this, position, product| {
            let factor = this.element_with_na(x, position);
            let factor = this.float(factor);
            let factor = this.extended(factor);
            let product = this.binary(FloatMul, product[0], factor);
            let number = Number::new(Mode::Double, Held::Float, this.narrowed(product));
            let present = this.is_present(number);
            this.check(node, Assumption::NoMissing, present)?;
            this.store_element(&result, position.flat, number);
            Ok(vec![product])
        })?;
        Ok(Value::Vector(result))
    }

    pub(super) fn differences(&mut self, args: &Arguments) -> Built<Value> {
        let (node, x) = (args.node, self.plain(args, 0)?);
        let lag = match args.get(1) {
            Some(lag) => self.whole_count(node, lag)?,
            None => Int(1),
        };
        let length = self.sub(x.length(), lag);
        // Versions of R differ on the type of no differences between logicals.
        let (has_some, moves) = (self.less(Int(0), length), self.less(Int(0), lag));
        let has_type = self.or(has_some, Bool(x.mode() != Some(Mode::Logical)));
        let fine = self.and(has_type, moves);
        self.guard(node, Assumption::Shape, fine)?;
        self.saves(2.0 * cost::CLOSURE_CALL);
        let shape = Shape::plain(self.binary(Primitive::Max, length, Int(0)));
        self.generate(node, &shape, |this, position| {
            let later = this.add(position.flat, lag);
            let (later, earlier) =
                (this.element_at(node, x, later)?, this.element(node, x, position)?);
            this.operate(node, Operator::Subtract, later, earlier)
        })
    }
}
