//! From R 4.6, eight mathematical functions take the first terms of their series near zero. The
//! last digit may differ from that of C's functions. These and four more also lose the sign of zero.

use super::ir::RealTest::*;
use super::*;

impl Emitter<'_, '_> {
    /// `x`, with 0 for -0.
    pub(super) fn unsigned_zero(&self, x: V) -> V {
        self.fadd(x, self.real(0.0))
    }

    /// What R's function `name` gives for `x`, where C's gives `exact`.
    pub(super) fn near_zero(&self, name: &str, x: V, exact: V) -> V {
        const EPSILON: f64 = f64::EPSILON;
        if self.options.fast_math || !self.options.arithmetic.has_series_near_zero {
            return exact;
        }
        let linear = self.unsigned_zero(x);
        let (largest, series) = match name {
            "exp" => (EPSILON.sqrt(), self.fadd(self.real(1.0), x)),
            "expm1" | "log1p" => (EPSILON, linear),
            "sin" | "asin" => ((3.0 * EPSILON).sqrt(), linear),
            "tan" | "atan" => ((1.5 * EPSILON).sqrt(), linear),
            "sinh" | "tanh" | "asinh" | "atanh" => (0.0, linear),
            "cos" => {
                let half_square = self.fmul(self.fmul(x, x), self.real(0.5));
                ((12.0 * EPSILON).sqrt().sqrt().next_down(), self.fsub(self.real(1.0), half_square))
            }
            _ => return exact,
        };
        self.select(
            self.fcompare(LLVMRealOLE, self.magnitude(x), self.real(largest)),
            series,
            exact,
        )
    }
}
