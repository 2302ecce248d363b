//! `mean()`. R makes two passes in `long double`, which is slow. A short mean is first computed in
//! doubles, with a bound on its distance from R's result that mostly proves what that is.
//!
//! The proof, for `n <= 2^10` numbers `x` with the true mean `m`, `S = sum(|x|)` and `u = 2^-64`:
//!
//! 1. R has a rough mean `s`, and gives `s + sum(x - s) / n`. Let `D = sum(|x - s|)`. The
//!    subtractions err by `u D` in all. The differences nearly cancel, so no partial sum is much over
//!    `D / 2`, and the additions err by `n u D / 2`. The last addition errs by `u |m|`. So before it
//!    is rounded to a double, R's result is within `u (D / 2 + D / n + |m|)` of `m`.
//! 2. Each `x` is split into `high = (x + 3 S) - 3 S` and `low = x - high`, which is exact. Every
//!    `high` is a multiple of one unit above `2^-52 S`, so their sum is exact in any order. No `low`
//!    is above `2^-51 S`, so the error in their mean is below `2^-94 S`.
//! 3. Adding the two sums, dividing by `n` and applying the margin each err by `u |m|`.
//! 4. What this leaves out, such as taking `D` about another rough mean, is below a hundredth of
//!    those terms plus `2^-90 S`.
//!
//! Rounding is monotonic. So if both ends of the margin round to one double, R's result does too.

use super::Arguments;
use super::elements::{Position, Shape};
use crate::build::{Builder, Built, Number, Value};
use crate::feedback::Assumption;
use crate::ir::LoopKind::Transaction;
use crate::ir::Operand::{self, Bool};
use crate::ir::Primitive::{
    FloatAccumulate, FloatAdd, FloatDiv, FloatEqual, FloatLess, FloatMul, FloatSub,
};
use crate::syntax::NodeId;
use crate::types::Mode;

/// Below this R's way is as quick. Above the other, the margin is mostly too wide.
const SHORTEST_ESTIMATED: i64 = 16;
const LONGEST_ESTIMATED: i64 = 1 << 10;

/// The digits of the `long double` that the proof is for.
const WIDE_DIGITS: u32 = 64;

/// The numbers to average.
struct Terms<'a> {
    node: NodeId,
    x: &'a Value,
    shape: Shape,
    skips_na: Operand,
}

impl Builder<'_> {
    pub(super) fn mean(&mut self, args: &Arguments) -> Built<Value> {
        let (node, x) = (args.node, self.numbers(args, 0)?);
        if args.get(1).is_some() {
            return self.unhandled(args);
        }
        let skips_na = self.flag(node, args.get(2), false)?;
        let terms = Terms { node, x, shape: Self::shape_of(x), skips_na };
        let corrects = x.mode() == Some(Mode::Double) && !self.options.fast_math;
        let suits = match corrects && self.options.habits.long_double_digits == WIDE_DIGITS {
            true => self.between(x.length(), SHORTEST_ESTIMATED, LONGEST_ESTIMATED),
            false => Bool(false),
        };
        let no_estimate = [Operand::float(0.0), Bool(false)];
        let estimate = self.choose(suits, |this| this.estimated_mean(&terms), &no_estimate)?;
        let unproven = self.not(estimate[1]);
        let as_in_r = |this: &mut Self| Ok(vec![this.wide_mean(&terms, corrects)?]);
        Ok(Number::double(self.choose(unproven, as_in_r, &estimate[..1])?[0]).into())
    }

    /// R's own way, with its second pass if it `corrects`.
    fn wide_mean(&mut self, terms: &Terms<'_>, corrects: bool) -> Built<Operand> {
        let &Terms { node, x, ref shape, skips_na } = terms;
        let element = |this: &mut Self, position| this.element_with_na(x, position);
        let total = self.total(node, x, shape, skips_na, None, element)?;
        let rough = self.average(&total);
        let result = self.narrowed(rough);
        let finite =
            if corrects { self.is_smaller_than(result, f64::INFINITY) } else { Bool(false) };
        let correct = |this: &mut Self| {
            // If the sum is too large for a double, R divides each term instead.
            let sum = this.narrowed(total.sum);
            let fits = this.is_smaller_than(sum, f64::INFINITY);
            this.check(node, Assumption::Domain, fits)?;
            let errors = this.total(node, x, shape, skips_na, Some(rough), element)?;
            let error = this.average(&errors);
            let mean = this.binary(FloatAdd, rough, error);
            Ok(vec![this.narrowed(mean)])
        };
        Ok(self.choose(finite, correct, &[result])?[0])
    }

    /// Three sums, in any order, of what `parts` makes of each number that counts.
    fn unordered_sums(
        &mut self,
        terms: &Terms<'_>,
        parts: impl Fn(&mut Self, Operand) -> [Operand; 3],
    ) -> Built<[Operand; 3]> {
        let (zero, flat) = (Operand::float(0.0), Shape::plain(terms.shape.length));
        let sums = self.fold(terms.node, Transaction, &flat, &[zero; 3], |this, at, sums| {
            let number = this.element_with_na(terms.x, Position::flat(at.flat));
            let (counts, x) = (this.counts(number, terms.skips_na), this.float(number));
            let parts = parts(this, x).map(|part| this.select(counts, part, zero));
            let add = |(&sum, part)| this.binary(FloatAccumulate, sum, part);
            Ok(sums.iter().zip(parts).map(add).collect())
        })?;
        Ok([sums[0], sums[1], sums[2]])
    }

    fn scaled(&mut self, x: Operand, factor: f64) -> Operand {
        self.binary(FloatMul, x, Operand::float(factor))
    }

    /// Gives a double, and whether that is proven to be R's result. A NaN or an overflow proves nothing.
    fn estimated_mean(&mut self, terms: &Terms<'_>) -> Built<Vec<Operand>> {
        let [sum, size, count] =
            self.unordered_sums(terms, |this, x| [x, this.magnitude(x), Operand::float(1.0)])?;
        let (rough, shift) = (self.binary(FloatDiv, sum, count), self.scaled(size, 3.0));
        let [high, low, spread] = self.unordered_sums(terms, |this, x| {
            let shifted = this.binary(FloatAdd, x, shift);
            let (high, distance) =
                (this.binary(FloatSub, shifted, shift), this.binary(FloatSub, x, rough));
            [high, this.binary(FloatSub, x, high), this.magnitude(distance)]
        })?;

        let (unit, each) = (0.5f64.powf(WIDE_DIGITS.into()), self.binary(FloatDiv, spread, count));
        let errors = [
            self.scaled(spread, 0.51 * unit),
            self.scaled(each, 1.02 * unit),
            self.scaled(size, 2f64.powi(-90)),
        ];
        let magnitude = self.magnitude(rough);
        let rounding = self.scaled(magnitude, 4.1 * unit);
        let margin = errors.into_iter().fold(rounding, |sum, it| self.binary(FloatAdd, sum, it));

        let [high, low, count, margin] = [high, low, count, margin].map(|it| self.extended(it));
        let sum = self.binary(FloatAdd, high, low);
        let mean = self.binary(FloatDiv, sum, count);
        let [below, above] = [FloatSub, FloatAdd].map(|towards| {
            let end = self.binary(towards, mean, margin);
            self.narrowed(end)
        });
        // Smaller numbers would make the margin underflow.
        let is_normal = self.binary(FloatLess, Operand::float(1e-200), size);
        let agree = self.binary(FloatEqual, below, above);
        Ok(vec![below, self.and(is_normal, agree)])
    }
}
