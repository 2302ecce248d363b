//! Sums and other summaries, with the precision and the order that R uses.

use super::Arguments;
use super::arithmetic::Operator;
use super::elements::{Position, Shape};
use super::numbers::NA_REAL;
use crate::abi::Routine;
use crate::build::{Builder, Built, Number, Value, Vector};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::LoopKind::Transaction;
use crate::ir::Operand::{Bool, Int};
use crate::ir::{Kind, Operand, Primitive};
use crate::syntax::NodeId;
use crate::types::{Held, Mode, WHOLE_BITS};

/// A search looks whether it can stop after so many elements, so that those can be vectorised.
const SEARCHED_AT_ONCE: i64 = 128;
const MOST_COMPARED_IN_LINE: i64 = 16;

/// A sum in the precision that R accumulates in, and how many terms it has.
pub(super) struct Total {
    pub sum: Operand,
    pub count: Operand,
}

impl Builder<'_> {
    pub(super) fn extended(&mut self, x: Operand) -> Operand {
        if self.options.fast_math { x } else { self.pure(Primitive::Widen, &[x]) }
    }

    pub(super) fn narrowed(&mut self, x: Operand) -> Operand {
        if self.kind(x) == Kind::Wide { self.pure(Primitive::Narrow, &[x]) } else { x }
    }

    /// An accumulator as a result. Just past the largest double, R does not round back to it.
    fn total_as_double(&mut self, node: NodeId, total: Operand) -> Built<Operand> {
        let result = self.narrowed(total);
        let magnitude = self.magnitude(result);
        let largest = self.binary(Primitive::FloatEqual, magnitude, Operand::float(f64::MAX));
        let fine = self.not(largest);
        self.check(node, Assumption::Domain, fine)?;
        Ok(result)
    }

    /// Whether an element counts, when missing ones are left out if `skips_na`.
    pub(super) fn counts(&mut self, x: Number, skips_na: Operand) -> Operand {
        let (present, keeps_na) = (self.is_present(x), self.not(skips_na));
        self.or(present, keeps_na)
    }

    /// Adds up the elements of `x` that count, each less `centre`.
    pub(super) fn total(
        &mut self,
        node: NodeId,
        x: &Value,
        shape: &Shape,
        skips_na: Operand,
        centre: Option<Operand>,
        mut element: impl FnMut(&mut Self, Position) -> Number,
    ) -> Built<Total> {
        if matches!(x.mode(), Some(Mode::Logical | Mode::Integer)) && centre.is_none() {
            return self.integer_total(node, x, shape, skips_na, element);
        }
        let zero = self.extended(Operand::float(0.0));
        let totals = self.fold(node, Transaction, shape, &[zero, Int(0)], |this, at, totals| {
            let x = element(this, at);
            let counts = this.counts(x, skips_na);
            // x87 takes a hundred times as long over a NaN, so it never sees one that is left out.
            let float = this.float(x);
            let float = this.select(counts, float, Operand::float(0.0));
            let mut term = this.extended(float);
            if let Some(centre) = centre {
                let distance = this.binary(Primitive::FloatSub, term, centre);
                term = this.select(counts, distance, zero);
            }
            let counted = this.pure(Primitive::BoolToInt, &[counts]);
            Ok(vec![
                this.binary(Primitive::FloatAdd, totals[0], term),
                this.add(totals[1], counted),
            ])
        })?;
        Ok(Total {
            sum: totals[0],
            count: if skips_na == Bool(false) { shape.length } else { totals[1] },
        })
    }

    /// While the magnitudes of integers add up to less than 2^53, doubles hold every partial sum
    /// exactly. So any order gives R's result, and the loop can be vectorised.
    fn integer_total(
        &mut self,
        node: NodeId,
        x: &Value,
        shape: &Shape,
        skips_na: Operand,
        mut element: impl FnMut(&mut Self, Position) -> Number,
    ) -> Built<Total> {
        let zero = Operand::float(0.0);
        let step = |this: &mut Self, position, totals: &[Operand]| {
            let x = element(this, position);
            let (present, float) = (this.is_present(x), this.float(x));
            let term = this.select(present, float, zero);
            let (magnitude, counted) =
                (this.magnitude(term), this.pure(Primitive::BoolToInt, &[present]));
            let known = this.or(present, skips_na);
            let missing = this.not(known);
            Ok(vec![
                this.or(totals[0], missing),
                this.binary(Primitive::FloatAccumulate, totals[1], term),
                this.binary(Primitive::FloatAccumulate, totals[2], magnitude),
                this.add(totals[3], counted),
            ])
        };
        let start = [Bool(false), zero, zero, Int(0)];
        // R stops at the first `NA` that counts.
        let totals = match skips_na == Bool(true) {
            true => self.fold(node, Transaction, shape, &start, step)?,
            false => self.fold_until_settled(node, x, shape, &start, step)?,
        };
        let exact = self.is_smaller_than(totals[2], 2f64.powi(WHOLE_BITS.into()));
        self.check(node, Assumption::Domain, exact)?;
        let sum = self.select(totals[0], NA_REAL, totals[1]);
        Ok(Total {
            sum: self.extended(sum),
            count: if skips_na == Bool(false) { shape.length } else { totals[3] },
        })
    }

    /// A `fold` that may stop once its first value is true, as R's does. If R had to compute all
    /// of `x` anyway, a plain loop is no slower, and can be fused with that.
    fn fold_until_settled(
        &mut self,
        node: NodeId,
        x: &Value,
        shape: &Shape,
        values: &[Operand],
        mut step: impl FnMut(&mut Self, Position, &[Operand]) -> Built<Vec<Operand>>,
    ) -> Built<Vec<Operand>> {
        let is_stored = matches!(x, Value::Vector(vector) if !vector.temporary);
        if !is_stored || shape.length.as_int().is_some_and(|length| length <= SEARCHED_AT_ONCE) {
            return self.fold(node, Transaction, shape, values, step);
        }
        let padded = self.add(shape.length, Int(SEARCHED_AT_ONCE - 1));
        let strips = self.binary(Primitive::Div, padded, Int(SEARCHED_AT_ONCE));
        self.repeat_until(node, strips, values, |this, strip, values| {
            let start = this.mul(strip, Int(SEARCHED_AT_ONCE));
            let rest = this.sub(shape.length, start);
            let count = this.binary(Primitive::Min, rest, Int(SEARCHED_AT_ONCE));
            this.repeat(node, Transaction, count, values, |this, index, values| {
                let position = Position::flat(this.add(start, index));
                step(this, position, values)
            })
        })
    }

    /// Summarises each vector in `...`, and combines the results in turn.
    fn summarised(
        &mut self,
        args: &Arguments,
        summary: impl Fn(&mut Self, &Value, Operand) -> Built<Value>,
        combine: impl Fn(&mut Self, Number, Number) -> Built<Number>,
    ) -> Built<Value> {
        let (skips_na, mut so_far) = (self.flag(args.node, args.get(1), false)?, None);
        for x in self.numeric_dots(args)? {
            let own = summary(self, x, skips_na)?;
            let own = self.scalar(args.node, &own)?;
            so_far = Some(so_far.map_or(Ok(own), |so_far| combine(self, so_far, own))?);
        }
        so_far.map_or_else(|| self.unhandled(args), |result| Ok(result.into()))
    }

    /// R combines the sums, or the products, of several arguments as doubles.
    fn combined(
        &mut self,
        node: NodeId,
        operator: Operator,
        x: Number,
        y: Number,
    ) -> Built<Number> {
        let result = self.operate(node, operator, x, y)?;
        let present = self.is_present(result);
        self.check(node, Assumption::Domain, present).map(|()| result)
    }

    pub(super) fn sum(&mut self, args: &Arguments) -> Built<Value> {
        self.summarised(
            args,
            |this, x, skips_na| this.sum_of(args, x, skips_na),
            |this, x, y| this.combined(args.node, Operator::Add, x, y),
        )
    }

    pub(super) fn product(&mut self, args: &Arguments) -> Built<Value> {
        self.summarised(
            args,
            |this, x, skips_na| this.product_of_all(args.node, x, skips_na),
            |this, x, y| this.combined(args.node, Operator::Multiply, x, y),
        )
    }

    fn sum_of(&mut self, args: &Arguments, x: &Value, skips_na: Operand) -> Built<Value> {
        let node = args.node;
        let (shape, mode) =
            (Self::shape_of(x), x.mode().unwrap_or(Mode::Double).max(Mode::Integer));
        if mode == Mode::Mixed {
            return self.unhandled(args);
        }
        if mode == Mode::Integer && self.elements_held(node, x) == Held::Int {
            let total =
                self.fold(node, Transaction, &shape, &[Int(0)], |this, position, total| {
                    let term = this.element(node, x, position)?;
                    Ok(vec![this.add(total[0], term.value)])
                })?;
            return self
                .checked_int(node, Number { bits: 62, ..Number::integer(total[0]) })
                .map(Value::from);
        }
        let total =
            self.total(node, x, &shape, skips_na, None, |this, at| this.element_with_na(x, at))?;
        let value = self.total_as_double(node, total.sum)?;
        self.checked_float(node, Number::new(mode, Held::Float, value)).map(Value::from)
    }

    fn product_of_all(&mut self, node: NodeId, x: &Value, skips_na: Operand) -> Built<Value> {
        let one = self.extended(Operand::float(1.0));
        let product =
            self.fold(node, Transaction, &Self::shape_of(x), &[one], |this, position, product| {
                let factor = this.element_with_na(x, position);
                let counts = if x.mode() == Some(Mode::Double) {
                    this.counts(factor, skips_na)
                } else {
                    // R stops at an integer `NA`, whatever came before it.
                    let present = this.is_present(factor);
                    let fine = this.or(present, skips_na);
                    this.guard(node, Assumption::NoMissing, fine)?;
                    present
                };
                let factor = this.float(factor);
                let factor = this.select(counts, factor, Operand::float(1.0));
                let factor = this.extended(factor);
                Ok(vec![this.binary(Primitive::FloatMul, product[0], factor)])
            })?;
        let product = Number::double(self.total_as_double(node, product[0])?);
        if x.mode() != Some(Mode::Double) {
            // Integers can make a NaN too, as a zero after an overflow does.
            let present = self.is_present(product);
            self.check(node, Assumption::NoMissing, present)?;
        }
        Ok(product.into())
    }

    pub(super) fn average(&mut self, total: &Total) -> Operand {
        let count = self.pure(Primitive::IntToFloat, &[total.count]);
        let count = self.extended(count);
        self.binary(Primitive::FloatDiv, total.sum, count)
    }

    /// `min()` if `least`, or else `max()`.
    pub(super) fn extreme(&mut self, args: &Arguments, least: bool) -> Built<Value> {
        let (node, mut best) = (args.node, None);
        let skips_na = self.flag(node, args.get(1), false)?;
        for x in self.numeric_dots(args)? {
            let own = match x.as_scalar() {
                Some(number) => number,
                None => self.search(node, x, least, skips_na)?.0,
            };
            let is_alone = args.dots.len() == 1;
            best = Some(match best {
                None if !is_alone => own,
                _ => self.extreme_of(node, least, best.unwrap_or(own), own)?,
            });
        }
        best.map_or_else(|| self.unhandled(args), |best| Ok(best.into()))
    }

    pub(super) fn which_extreme(&mut self, args: &Arguments, least: bool) -> Built<Value> {
        let (_, index) = self.search(args.node, self.numbers(args, 0)?, least, Bool(true))?;
        Ok(Number::integer(self.add(index, Int(1))).into())
    }

    /// The least or the greatest element, and its first index. If there is none, or it is the
    /// farthest infinity, R takes over.
    fn search(
        &mut self,
        node: NodeId,
        x: &Value,
        least: bool,
        skips_na: Operand,
    ) -> Built<(Number, Operand)> {
        let is_short = x.length().as_int().is_some_and(|length| length <= MOST_COMPARED_IN_LINE);
        if let Value::Vector(vector) = x
            && !(vector.temporary || is_short || vector.mode == Mode::Logical)
        {
            return self.search_stored(node, vector, least, skips_na);
        }
        let (x, sign) = (&Self::flattened(x), if least { 1 } else { -1 });
        let (mode, held) = (x.mode().unwrap_or(Mode::Double), self.elements_held(node, x));
        let worst = match held {
            Held::Int => Int(sign * i64::MAX),
            Held::Float => Operand::float(sign as f64 * f64::INFINITY),
        };
        // Nothing beats `TRUE`, or `FALSE`, unless an `NA` counts.
        let stops = mode == Mode::Logical && skips_na == Bool(true);
        let step = |this: &mut Self, position: Position, found: &[Operand]| {
            let (number, so_far) =
                (this.element(node, x, position)?, Number::new(mode, held, found[1]));
            let present = this.is_present(number);
            let fine = this.or(present, skips_na);
            this.check(node, Assumption::NoMissing, fine)?;
            let better =
                if least { this.is_less(number, so_far) } else { this.is_less(so_far, number) };
            let settles = match stops {
                true => this.is_plainly(number, !least),
                false => Bool(false),
            };
            Ok(vec![
                this.or(found[0], settles),
                this.select(better, number.value, found[1]),
                this.select(better, position.flat, found[2]),
            ])
        };
        let (shape, start) = (Self::shape_of(x), [Bool(false), worst, Int(-1)]);
        let found = match stops {
            true => self.fold_until_settled(node, x, &shape, &start, step)?,
            false => self.fold(node, Transaction, &shape, &start, step)?,
        };
        let found = &found[1..];
        let best = Number::new(mode, held, found[0]);
        let unbeaten = self.binary(
            if held == Held::Int { Primitive::Equal } else { Primitive::FloatEqual },
            found[0],
            worst,
        );
        let beaten = self.not(unbeaten);
        self.guard(node, Assumption::Shape, beaten)?;
        Ok((best, found[1]))
    }

    /// The runtime's search is faster than a loop, which pays only where it is fused.
    fn search_stored(
        &mut self,
        node: NodeId,
        x: &Vector,
        least: bool,
        skips_na: Operand,
    ) -> Built<(Number, Operand)> {
        self.saves(cost::VECTOR_OPERATION);
        let options = [Int(least.into()), self.pure(Primitive::BoolToInt, &[skips_na])];
        let index = self.runtime(Routine::FindExtreme, &[&x.described()[..], &options].concat());
        let found = self.less(Int(-1), index);
        self.guard(node, Assumption::Domain, found)?;
        let held = if x.mode == Mode::Double { Held::Float } else { Held::Int };
        Ok((Number::new(x.mode, held, self.stored_element(x, Position::flat(index))), index))
    }

    /// Whether a logical is `truth`, and so not `NA`.
    fn is_plainly(&mut self, number: Number, truth: bool) -> Operand {
        let (present, is_true) = (self.is_present(number), self.is_true(number));
        let matches = if truth { is_true } else { self.not(is_true) };
        self.and(present, matches)
    }

    /// `any()` if `settled_by` is true, and `all()` if it is false.
    pub(super) fn quantify(&mut self, args: &Arguments, settled_by: bool) -> Built<Value> {
        self.summarised(
            args,
            |this, x, skips_na| this.quantify_one(args, x, skips_na, settled_by),
            |this, x, y| Ok(this.logic(settled_by, x, y)),
        )
    }

    pub(super) fn any_missing(&mut self, args: &Arguments) -> Built<Value> {
        let x = &Self::flattened(self.numbers(args, 0)?);
        let step = |this: &mut Self, position, found: &[Operand]| {
            let number = this.element_with_na(x, position);
            let present = this.is_present(number);
            let missing = this.not(present);
            Ok(vec![this.or(found[0], missing)])
        };
        let found =
            self.fold_until_settled(args.node, x, &Self::shape_of(x), &[Bool(false)], step)?;
        Ok(self.truth(found[0]).into())
    }

    fn quantify_one(
        &mut self,
        args: &Arguments,
        x: &Value,
        skips_na: Operand,
        settled_by: bool,
    ) -> Built<Value> {
        let node = args.node;
        if x.mode() != Some(Mode::Logical) {
            return self.unhandled(args);
        }
        let flags = self.fold_until_settled(
            node,
            x,
            &Self::shape_of(x),
            &[Bool(false), Bool(true)],
            |this, at, flags| {
                let number = this.element(node, x, at)?;
                let (present, settles) =
                    (this.is_present(number), this.is_plainly(number, settled_by));
                Ok(vec![this.or(flags[0], settles), this.and(flags[1], present)])
            },
        )?;
        let truth = if settled_by { flags[0] } else { self.not(flags[0]) };
        let complete = if self.elements_held(node, x) == Held::Int {
            Bool(true)
        } else {
            self.or(flags[1], skips_na)
        };
        let present = self.or(flags[0], complete);
        Ok(self.truth_or_na(truth, present).into())
    }

    pub(super) fn stop_if_not(&mut self, args: &Arguments) -> Built<Value> {
        for x in self.numeric_dots(args)? {
            if x.mode() != Some(Mode::Logical) {
                return self.unhandled(args);
            }
            self.fold(args.node, Transaction, &Self::shape_of(x), &[], |this, position, _| {
                let number = this.element_with_na(x, position);
                let (present, truth) = (this.is_present(number), this.is_true(number));
                let holds = this.and(present, truth);
                this.check(args.node, Assumption::NoError, holds).map(|()| Vec::new())
            })?;
        }
        self.set_visible(false);
        Ok(Value::Null)
    }

    pub(super) fn which(&mut self, args: &Arguments) -> Built<Value> {
        let mask = self.numbers(args, 0)?;
        if mask.mode() != Some(Mode::Logical) {
            return self.unhandled(args);
        }
        self.positions_of(args.node, mask).map(Value::Vector)
    }

    pub(super) fn cumulative_sum(&mut self, args: &Arguments) -> Built<Value> {
        let (node, x) = (args.node, &Self::flattened(self.numbers(args, 0)?));
        let mode = x.mode().unwrap_or(Mode::Double).max(Mode::Integer);
        if mode == Mode::Mixed {
            return self.unhandled(args);
        }
        let (result, shape) = (self.allocate(node, mode, x.length())?, Self::shape_of(x));
        if mode == Mode::Integer && self.elements_held(node, x) == Held::Int {
            self.fold(node, Transaction, &shape, &[Int(0)], |this, position, total| {
                let term = this.element(node, x, position)?;
                let total = this.add(total[0], term.value);
                let sum = this.checked_int(node, Number { bits: 62, ..Number::integer(total) })?;
                this.store_element(&result, position.flat, sum);
                Ok(vec![total])
            })?;
            return Ok(Value::Vector(result));
        }
        let zero = self.extended(Operand::float(0.0));
        self.fold(node, Transaction, &shape, &[zero], |this, position, total| {
            let term = this.element_with_na(x, position);
            let term = this.float(term);
            let term = this.extended(term);
            let total = this.binary(Primitive::FloatAdd, total[0], term);
            let sum = Number::new(mode, Held::Float, this.narrowed(total));
            let present = this.is_present(sum);
            this.check(node, Assumption::NoMissing, present)?;
            let sum = this.checked_float(node, sum)?;
            this.store_element(&result, position.flat, sum);
            Ok(vec![total])
        })?;
        Ok(Value::Vector(result))
    }

    /// `pmin()` if `least`, or else `pmax()`.
    pub(super) fn parallel_extreme(&mut self, args: &Arguments, least: bool) -> Built<Value> {
        let operands: Vec<_> = self.numeric_dots(args)?.iter().collect();
        if operands.iter().any(|it| it.mode() == Some(Mode::Logical) || !it.dims().is_empty()) {
            return self.unhandled(args);
        }
        self.elementwise(args.node, &operands, |this, all| {
            all.iter().try_fold(all[0], |best, &next| this.extreme_of(args.node, least, best, next))
        })
    }
}
