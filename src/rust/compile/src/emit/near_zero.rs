//! From R 4.6, eight mathematical functions take the first terms of their series near zero. The
//! last digit may differ from that of C's functions.

use super::ir::RealTest::*;
use super::*;

impl Emitter<'_, '_> {
    /// What R's function `name` gives for `x`, where C's gives `exact`.
    pub(super) fn near_zero(&self, name: &str, x: V, exact: V) -> V {
        const EPSILON: f64 = f64::EPSILON;
        if self.options.fast_math || !self.options.arithmetic.has_series_near_zero {
            return exact;
        }
        let (largest, series) = match name {
            "exp" => (EPSILON.sqrt(), self.fadd(self.real(1.0), x)),
            "expm1" | "log1p" => (EPSILON, x),
            "sin" | "asin" => ((3.0 * EPSILON).sqrt(), x),
            "tan" | "atan" => ((1.5 * EPSILON).sqrt(), x),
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
