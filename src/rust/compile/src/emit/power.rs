//! `^`, which R leaves to C's slow `pow()` for all but the smallest exponents.

use super::ir::RealTest::*;
use super::*;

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

impl Emitter<'_, '_> {
    pub(super) fn power(&self, x: V, y: V) -> V {
        let multiplies = self.options.arithmetic.multiplies_small_powers && !self.options.fast_math;
        let Some(exponent @ (3.0 | 4.0)) = self.known_real(y).filter(|_| multiplies) else {
            return self.rounded_power(x, y);
        };
        let first = self.unsigned_zero(x);
        let result =
            self.local((1..exponent as u32).fold(first, |product, _| self.fmul(product, first)));
        let large = self.fcompare(LLVMRealUGT, self.magnitude(x), self.real(LARGEST_MULTIPLIED));
        self.when(large, || self.set(result, self.rounded_power(x, y)));
        self.get(result)
    }

    /// What `pow()` gives, mostly without calling it.
    fn rounded_power(&self, x: V, y: V) -> V {
        let small = |y: &f64| (2.0 * y).fract() == 0.0 && (0.5..=12.0).contains(&y.abs());
        let exponent = match self.known_real(y).filter(small) {
            Some(2.0) => return self.fmul(x, x),
            Some(y) if self.options.fast_math || POW_IS_KNOWN && has_fused_multiply() => y,
            _ => return self.math("R_pow", &[x, y]),
        };
        let relaxed = self.relaxed.replace(false);
        let (high, low) = self.precise_power(x, exponent);
        let rounded = if relaxed { high } else { self.fadd(high, low) };
        let size = self.magnitude(rounded);
        let mut sure = self.and(
            self.fcompare(LLVMRealOGT, size, self.real(1e-200)),
            self.fcompare(LLVMRealOLT, size, self.real(1e200)),
        );
        if !relaxed {
            // If the true power is within 0.47 of a unit of one double, `pow()` gives that one.
            let rest = self.fadd(self.fsub(high, rounded), low);
            let nudged = self.fadd(rounded, self.fmul(rest, self.real(1.0625)));
            sure = self.and(sure, self.fcompare(LLVMRealOEQ, nudged, rounded));
        }
        let result = self.local(rounded);
        if !relaxed || exponent.fract() != 0.0 {
            self.when(self.not(sure), || self.set(result, self.math("R_pow", &[x, y])));
        }
        self.relaxed.set(relaxed);
        self.get(result)
    }

    /// `x` to a multiple of a half, as a double and what that leaves out.
    fn precise_power(&self, x: V, exponent: f64) -> (V, V) {
        let fma = |a, b, c| self.math("llvm.fma.f64", &[a, b, c]);
        let (mut high, mut low, mut factors) = (x, self.real(0.0), exponent.abs() as u32);
        if exponent.fract() == 0.0 {
            factors -= 1;
        } else {
            high = self.math("llvm.sqrt.f64", &[x]);
            low = self.fdiv(fma(self.fneg(high), high, x), self.fadd(high, high));
        }
        for _ in 0..factors {
            let product = self.fmul(high, x);
            (high, low) = (product, fma(low, x, fma(high, x, self.fneg(product))));
        }
        if exponent > 0.0 {
            return (high, low);
        }
        let inverse = self.fdiv(self.real(1.0), high);
        let left = fma(self.fneg(inverse), low, fma(self.fneg(inverse), high, self.real(1.0)));
        (inverse, self.fmul(inverse, left))
    }
}
