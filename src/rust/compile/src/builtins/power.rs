//! `^`, which R leaves to C's slow `pow()` for all but the smallest exponents.

use crate::build::{Builder, Built, Number};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::Operand;
use crate::ir::Primitive::{
    FloatAdd, FloatDiv, FloatEqual, FloatLess, FloatMul, FloatNeg, FloatSub,
};
use crate::syntax::NodeId;
use crate::types::{Held, Mode, is_whole};

/// glibc's `pow()` is known to be within 0.52 of a unit in the last place.
const POW_IS_KNOWN: bool = cfg!(all(target_os = "linux", target_env = "gnu"));

/// From R 4.6, the cubes and fourth powers of numbers up to this size are plain products.
const LARGEST_MULTIPLIED: f64 = 11.0;

fn has_fused_multiply() -> bool {
    #[cfg(target_arch = "x86_64")]
    return std::arch::is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    cfg!(target_arch = "aarch64")
}

/// A double, and what it leaves out of a more exact number.
#[derive(Clone, Copy)]
struct Split {
    high: Operand,
    low: Operand,
}

impl Builder<'_> {
    pub(super) fn power(&mut self, node: NodeId, base: Number, exponent: Number) -> Built<Number> {
        // A constant such as `2^31` is mostly a modulus, which is cheaper as a whole number.
        let constants = base.value.as_int().zip(exponent.value.as_int());
        let exact =
            constants.and_then(|(base, exponent)| base.checked_pow(exponent.try_into().ok()?));
        if let Some(power) = exact.filter(|&power| is_whole(power as f64)) {
            return Ok(Number::constant(Mode::Double, power as f64));
        }
        let (x, y) = (self.float(base), self.float(exponent));
        if exponent.held == Held::Float && !y.as_float().is_some_and(|y| y.abs() < 1e15) {
            // R asks whether the exponent of -Inf is odd, and warns if it is too large to tell.
            let infinite = self.binary(FloatEqual, x, Operand::float(f64::NEG_INFINITY));
            let finite = self.not(infinite);
            self.check(node, Assumption::Domain, finite)?;
        }
        let multiplies = self.options.habits.multiplies_small_powers && !self.options.fast_math;
        let Some(factors @ (3.0 | 4.0)) = y.as_float().filter(|_| multiplies) else {
            return self.rounded_power(x, y).map(Number::double);
        };
        let first = self.binary(FloatAdd, x, Operand::float(0.0));
        let product =
            (1..factors as u32).fold(first, |product, _| self.binary(FloatMul, product, first));
        let small = self.is_smaller_than(x, LARGEST_MULTIPLIED.next_up());
        let large = self.not(small);
        Ok(Number::double(
            self.choose(large, |this| Ok(vec![this.rounded_power(x, y)?]), &[product])?[0],
        ))
    }

    /// What `pow()` gives, mostly without calling it.
    fn rounded_power(&mut self, x: Operand, y: Operand) -> Built<Operand> {
        let fast_math = self.options.fast_math;
        let small = |y: &f64| (2.0 * y).fract() == 0.0 && (0.5..=12.0).contains(&y.abs());
        if y.as_float() == Some(2.0) {
            return Ok(self.binary(FloatMul, x, x));
        }
        self.saves(cost::MATH_FUNCTION);
        let can_prove = fast_math || POW_IS_KNOWN && has_fused_multiply();
        let Some(exponent) = y.as_float().filter(small).filter(|_| can_prove) else {
            return Ok(self.math("R_pow", &[x, y]));
        };
        let Split { high, low } = self.precise_power(x, exponent);
        if fast_math && exponent.fract() == 0.0 {
            return Ok(high);
        }
        let rounded = if fast_math { high } else { self.binary(FloatAdd, high, low) };
        let size = self.magnitude(rounded);
        // The errors of tiny numbers underflow, and a root may be far larger than its base.
        let smallest = if exponent.abs() < 1.0 { x } else { size };
        let not_tiny = self.binary(FloatLess, Operand::float(1e-200), smallest);
        let not_huge = self.is_smaller_than(rounded, 1e200);
        let mut sure = self.and(not_tiny, not_huge);
        if !fast_math {
            // If the true power is within 0.47 of a unit of one double, `pow()` gives that one.
            let rest = self.binary(FloatSub, high, rounded);
            let rest = self.binary(FloatAdd, rest, low);
            let margin = self.binary(FloatMul, rest, Operand::float(1.0625));
            let nudged = self.binary(FloatAdd, rounded, margin);
            let stays = self.binary(FloatEqual, nudged, rounded);
            sure = self.and(sure, stays);
        }
        let unsure = self.not(sure);
        Ok(self.choose(unsure, |this| Ok(vec![this.math("R_pow", &[x, y])]), &[rounded])?[0])
    }

    fn fused(&mut self, x: Operand, y: Operand, z: Operand) -> Operand {
        self.math("llvm.fma.f64", &[x, y, z])
    }

    /// `x` to a multiple of a half.
    fn precise_power(&mut self, x: Operand, exponent: f64) -> Split {
        let (mut high, mut low, mut factors) = (x, Operand::float(0.0), exponent.abs() as u32);
        if exponent.fract() == 0.0 {
            factors -= 1;
        } else {
            high = self.math("llvm.sqrt.f64", &[x]);
            let (negative, twice) =
                (self.pure(FloatNeg, &[high]), self.binary(FloatAdd, high, high));
            let residual = self.fused(negative, high, x);
            low = self.binary(FloatDiv, residual, twice);
        }
        for _ in 0..factors {
            let product = self.binary(FloatMul, high, x);
            let negative = self.pure(FloatNeg, &[product]);
            let error = self.fused(high, x, negative);
            (high, low) = (product, self.fused(low, x, error));
        }
        if exponent > 0.0 {
            return Split { high, low };
        }
        let inverse = self.binary(FloatDiv, Operand::float(1.0), high);
        let negative = self.pure(FloatNeg, &[inverse]);
        let residual = self.fused(negative, high, Operand::float(1.0));
        let residual = self.fused(negative, low, residual);
        Split { high: inverse, low: self.binary(FloatMul, inverse, residual) }
    }
}
