//! Operations on single numbers, with R's rules for `NA` and overflow.

use super::ir::IntTest;
use super::ir::RealTest::*;
use super::values::{DOUBLE, INTEGER, LARGEST_INTEGER};
use super::*;
use crate::types::LARGEST_WHOLE;
use crate::vector_maths;

/// Adding no more than this to a whole number goes unchecked; see [`LARGEST_WHOLE`].
const SMALL_STEP: u64 = 16;
/// The C functions that LLVM has an intrinsic for in every supported version.
const INTRINSICS: [&str; 7] = ["sqrt", "exp", "log", "log2", "log10", "sin", "cos"];

impl Emitter<'_, '_> {
    pub(super) fn within(&self, v: V, limit: V) -> V {
        self.below(self.add(v, limit), self.add(self.add(limit, limit), self.int(1)))
    }

    pub(super) fn magnitude(&self, v: V) -> V {
        self.math("llvm.fabs.f64", &[v])
    }

    pub(super) fn is_finite(&self, v: V) -> V {
        self.fcompare(LLVMRealOLT, self.magnitude(v), self.real(f64::INFINITY))
    }

    fn floor(&self, v: V) -> V {
        self.math("llvm.floor.f64", &[v])
    }

    /// A number without its fraction, which is assumed not to be `NA` or beyond `limit`.
    pub(super) fn truncated(&self, site: Site, num: Num, limit: i64) -> V {
        if num.elem.is_float() {
            self.assume(
                site,
                self.fcompare(LLVMRealOLE, self.magnitude(num.v), self.real(limit as f64)),
            );
            return self.convert(num.v, Kind::I64);
        }
        let small = !num.elem.is_double() && !num.elem.is_mixed() || limit >= LARGEST_WHOLE;
        self.assume(
            site,
            self.and(
                self.not(num.na),
                self.or(self.bit(small), self.within(num.v, self.int(limit))),
            ),
        );
        num.v
    }

    /// A number that is assumed to be whole.
    pub(super) fn whole(&self, site: Site, num: Num, limit: i64) -> V {
        let v = self.truncated(site, num, limit);
        if num.elem.is_float() {
            self.assume(site, self.eq(self.bits(self.convert(v, Kind::F64)), self.bits(num.v)));
        }
        v
    }

    /// Whether a number is not zero, and whether it is `NA`.
    pub(super) fn truth(&self, num: Num) -> (V, V) {
        match num.elem.is_float() {
            true => (self.fcompare(LLVMRealUNE, num.v, self.real(0.0)), self.is_nan(num.v)),
            false => (self.ne(num.v, self.int(0)), num.na),
        }
    }

    pub(super) fn map(&self, site: Site, map: Map, elem: Elem, args: &[Num]) -> Num {
        let (a, b) = (args[0], args[args.len() - 1]);
        let (x, no) = (|| self.double(a), self.bit(false));
        let real = |v| self.plain(Elem::Double, v);
        match map {
            Map::Divide => real(self.fdiv(x(), self.double(b))),
            Map::Power => real(self.power(x(), self.double(b))),
            Map::Compare(comparison) => self.comparison(comparison, a, b),
            Map::And | Map::Or => {
                let ((p, p_na), (q, q_na)) = (self.truth(a), self.truth(b));
                // One operand settles `&` if it is false, and `|` if it is true.
                let settles = |truth, na| {
                    self.and(self.not(na), if map == Map::Or { truth } else { self.not(truth) })
                };
                let settled = self.or(settles(p, p_na), settles(q, q_na));
                let truth = if map == Map::Or { settled } else { self.not(settled) };
                self.logical(truth, self.and(self.not(settled), self.or(p_na, q_na)))
            }
            Map::Xor => self.logical(
                self.xor(self.truth(a).0, self.truth(b).0),
                self.or(self.is_missing(a), self.is_missing(b)),
            ),
            Map::Not => self.logical(self.not(self.truth(a).0), self.is_missing(a)),
            Map::IsNa => self.logical(self.is_missing(a), no),
            Map::IsNan => {
                let low = self.bit_and(self.bits(x()), self.int(0xffff_ffff));
                self.logical(self.and(self.is_nan(x()), self.ne(low, self.int(1954))), no)
            }
            Map::IsFinite => self.logical(self.is_finite(x()), no),
            Map::IsInfinite => self.logical(
                self.fcompare(LLVMRealOEQ, self.magnitude(x()), self.real(f64::INFINITY)),
                no,
            ),
            Map::Coerce if elem == Elem::Logical => {
                self.logical(self.truth(a).0, self.is_missing(a))
            }
            Map::Coerce if elem == Elem::Integer && a.elem != Elem::Logical => {
                let too_big = self.fcompare(
                    LLVMRealOGE,
                    self.magnitude(x()),
                    self.real(-f64::from(i32::MIN)),
                );
                let num = self.cast(a, elem);
                self.check(
                    site,
                    if a.elem.is_float() {
                        self.not(too_big)
                    } else {
                        self.or(a.na, self.within(a.v, self.int(LARGEST_INTEGER)))
                    },
                );
                num
            }
            Map::Coerce => self.cast(a, elem),
            Map::Narrow => {
                let fits = self.within(a.v, self.int(LARGEST_INTEGER));
                self.check(site, self.and(self.not(a.na), fits));
                self.plain(elem, a.v)
            }
            Map::Choose => {
                self.check(site, self.not(self.is_missing(a)));
                self.choose(self.truth(a).0, self.cast(args[1], elem), self.cast(b, elem))
            }
            Map::Sign => {
                let sign = |test, value, otherwise| {
                    self.select(
                        self.fcompare(test, x(), self.real(0.0)),
                        self.real(value),
                        otherwise,
                    )
                };
                real(sign(LLVMRealOGT, 1.0, sign(LLVMRealOLT, -1.0, sign(LLVMRealOEQ, 0.0, x()))))
            }
            Map::Round(_) if !a.elem.is_float() => self.cast(a, elem),
            Map::Round(intrinsic) => {
                let rounded = real(self.math(&format!("{intrinsic}.f64"), &[a.v]));
                if elem.is_float() {
                    rounded
                } else {
                    self.plain(elem, self.whole(site, rounded, LARGEST_WHOLE))
                }
            }
            Map::Math(name) => real(self.near_zero(name, x(), self.function(site, name, x()))),
            Map::InlineMath(name) => real(self.function(site, name, x())),
            Map::Rmath(Map::NORMAL_DENSITY, _) => self.normal_density(site, args),
            Map::Rmath(name, flags) => {
                let (reals, flags) = args.split_at(args.len() - flags);
                let mut args: Vec<_> = reals.iter().map(|&num| self.double(num)).collect();
                args.extend(flags.iter().map(|flag| self.convert(flag.v, Kind::I32)));
                self.needs.borrow_mut().warns |= map.may_warn();
                let result = if map.may_warn() {
                    self.external(name, &[Kind::F64], &args, &["nounwind"])[0]
                } else {
                    self.math(name, &args)
                };
                let nans = args[..reals.len()]
                    .iter()
                    .fold(self.is_nan(result), |any, &arg| self.or(any, self.is_nan(arg)));
                self.check(site, self.not(nans));
                real(result)
            }
            Map::Bitwise(operation) => self.bitwise(site, operation, a, b),
            _ => {
                let tag = self.tag_of(elem, self.max(self.max(a.tag, b.tag), self.int(INTEGER)));
                match elem.is_float() {
                    true => self.checked_mixed(
                        site,
                        Num {
                            tag,
                            ..self.plain(
                                elem,
                                self.float_arithmetic(site, map, x(), self.double(b), tag),
                            )
                        },
                    ),
                    false => self.whole_arithmetic(
                        site,
                        map,
                        Num { elem, tag, na: self.or(a.na, b.na), v: a.v },
                        a,
                        b,
                    ),
                }
            }
        }
    }

    /// The formula lets LLVM hoist `log(sd)` and vectorise. Far out in the tails, R's density is
    /// more exact than its formula.
    fn normal_density(&self, site: Site, args: &[Num]) -> Num {
        const LOG_ROOT_OF_TAU: f64 = 0.918_938_533_204_672_8;
        const INVERSE_ROOT_OF_TAU: f64 = 0.398_942_280_401_432_7;
        let logs = self.known(args[3].v) == Some(1);
        if !(self.options.fast_math || self.options.arithmetic.dnorm_is_plain && logs) {
            return self.map(site, Map::Rmath("Rf_dnorm4", 1), Elem::Double, args);
        }
        let [x, mean, sd] = [0, 1, 2].map(|at| self.double(args[at]));
        let z = self.fdiv(self.fsub(x, mean), sd);
        let near = self.fcompare(LLVMRealOLT, self.magnitude(z), self.real(1e150));
        let spread = self.and(self.fcompare(LLVMRealOGT, sd, self.real(0.0)), self.is_finite(sd));
        self.check(site, self.and(near, spread));
        let half_square = self.fmul(self.fmul(self.real(0.5), z), z);
        let density = if logs {
            let log_sd = self.function(site, "log", sd);
            self.fneg(self.fadd(self.fadd(self.real(LOG_ROOT_OF_TAU), half_square), log_sd))
        } else {
            let bell = self.function(site, "exp", self.fneg(half_square));
            self.fdiv(self.fmul(self.real(INVERSE_ROOT_OF_TAU), bell), sd)
        };
        self.plain(Elem::Double, density)
    }

    /// A result that was computed as a double, but may be an integer to R.
    pub(super) fn checked_mixed(&self, site: Site, num: Num) -> Num {
        if !num.elem.is_mixed() {
            return num;
        }
        let is_double = self.eq(num.tag, self.int(DOUBLE));
        let fits =
            self.fcompare(LLVMRealULE, self.magnitude(num.v), self.real(LARGEST_INTEGER as f64));
        self.check(site, self.or(is_double, fits));
        // Adding -0 changes nothing, and adding 0 turns -0, which no integer is, into 0.
        Num { v: self.fadd(num.v, self.select(is_double, self.real(-0.0), self.real(0.0))), ..num }
    }

    fn float_arithmetic(&self, site: Site, map: Map, x: V, y: V, tag: V) -> V {
        match map {
            Map::Add => self.fadd(x, y),
            Map::Subtract => self.fsub(x, y),
            Map::Multiply => self.fmul(x, y),
            Map::Negate => self.fneg(x),
            Map::Abs => self.magnitude(x),
            Map::Min | Map::Max => {
                self.check(site, self.fcompare(LLVMRealORD, x, y));
                self.select(
                    self.fcompare(if map == Map::Min { LLVMRealOLT } else { LLVMRealOGT }, y, x),
                    y,
                    x,
                )
            }
            _ => {
                self.check(
                    site,
                    self.or(
                        self.eq(tag, self.int(DOUBLE)),
                        self.fcompare(LLVMRealUNE, y, self.real(0.0)),
                    ),
                );
                self.float_division(site, map == Map::Modulo, x, y)
            }
        }
    }

    /// `%%` or `%/%`. Where no step rounds, every version of R agrees; the rest is left to it.
    fn float_division(&self, site: Site, modulo: bool, x: V, y: V) -> V {
        let relaxed = self.relaxed.replace(false);
        let quotient = self.floor(self.fdiv(x, y));
        let result = self.local(if modulo {
            self.fsub(x, self.fmul(quotient, y))
        } else {
            self.fadd(quotient, self.real(0.0))
        });
        let holds = |test, a, b| self.fcompare(test, a, b);
        let whole =
            self.and(holds(LLVMRealOEQ, self.floor(x), x), holds(LLVMRealOEQ, self.floor(y), y));
        let unit =
            self.and(holds(LLVMRealOEQ, y, self.real(1.0)), holds(LLVMRealOGE, x, self.real(0.0)));
        let small = self.and(
            holds(LLVMRealOLT, self.fadd(self.magnitude(x), y), self.real(2f64.powi(53))),
            holds(LLVMRealOGT, y, self.real(0.0)),
        );
        // R warns of quotients past 2^52.
        let accurate = self.or(
            holds(LLVMRealULT, self.magnitude(quotient), self.real(2f64.powi(52))),
            holds(LLVMRealOEQ, y, self.real(0.0)),
        );
        self.assume(site, accurate);
        self.when(self.not(self.and(self.or(whole, unit), small)), || {
            self.set(
                result,
                self.runtime("divide", &[Kind::F64], &[x, y, self.int(modulo.into())])[0],
            );
        });
        self.relaxed.set(relaxed);
        self.get(result)
    }

    /// Arithmetic in integer registers. `result` has all but its value.
    fn whole_arithmetic(&self, site: Site, map: Map, result: Num, a: Num, b: Num) -> Num {
        let (x, y, zero) = (a.v, b.v, self.int(0));
        let is_double = self.eq(result.tag, self.int(DOUBLE));
        let limit = self.select(is_double, self.int(LARGEST_WHOLE), self.int(LARGEST_INTEGER));
        // A double `NA` has no place in an integer register.
        self.check(site, self.not(self.and(is_double, result.na)));
        let narrow = |num: Num| matches!(num.elem, Elem::Logical | Elem::Integer);
        let step = |num: Num| {
            num.elem == Elem::Logical
                || self.known(num.v).is_some_and(|k| k.unsigned_abs() <= SMALL_STEP)
        };
        let fits = |v| self.check(site, self.or(result.na, self.within(v, limit)));
        let v = match map {
            Map::Add | Map::Subtract => {
                let v = if map == Map::Add { self.add(x, y) } else { self.sub(x, y) };
                if result.elem != Elem::Whole || !(step(a) || step(b)) {
                    fits(v);
                }
                v
            }
            Map::Multiply => {
                let tiny = |num: Num| self.known(num.v).is_some_and(|k| k.unsigned_abs() < 1 << 10);
                let v = self.mul(x, y);
                if !(narrow(a) && narrow(b) || tiny(a) || tiny(b)) {
                    let product = self.external(
                        "llvm.smul.with.overflow.i64",
                        &[Kind::I64, Kind::Bit],
                        &[x, y],
                        &[],
                    );
                    self.check(site, self.not(product[1]));
                }
                fits(v);
                if ![x, y].iter().any(|&factor| self.known(factor).is_some_and(|k| k > 0)) {
                    let negative_zero =
                        self.and(self.eq(v, zero), self.lt(self.bit_or(x, y), zero));
                    self.check(site, self.not(self.and(is_double, negative_zero)));
                }
                v
            }
            Map::Negate => {
                self.check(site, self.not(self.and(is_double, self.eq(x, zero))));
                self.sub(zero, x)
            }
            Map::ExactQuotient => {
                let rest = self.whole_arithmetic(site, Map::Modulo, result, a, b).v;
                self.check(site, self.eq(rest, zero));
                self.whole_arithmetic(site, Map::Quotient, result, a, b).v
            }
            Map::Abs => self.max(x, self.sub(zero, x)),
            Map::Min => self.select(self.lt(y, x), y, x),
            Map::Max => self.max(x, y),
            _ => {
                self.check(site, self.or(result.na, self.lt(zero, y)));
                let y = self.max(y, self.int(1));
                if let Some(power) = self.known(y).filter(|&k| k.count_ones() == 1) {
                    let rest = self.bit_and(x, self.int(power - 1));
                    return Num {
                        v: if map == Map::Modulo {
                            rest
                        } else {
                            self.sar(x, self.int(power.ilog2().into()))
                        },
                        ..result
                    };
                }
                let rest = self.rem(x, y);
                let under = self.lt(rest, zero);
                if map == Map::Modulo {
                    self.select(under, self.add(rest, y), rest)
                } else {
                    self.sub(self.div(x, y), self.count(under))
                }
            }
        };
        Num { v, ..result }
    }

    fn function(&self, site: Site, name: &str, x: V) -> V {
        let result = if INTRINSICS.contains(&name) {
            self.math(&format!("llvm.{name}.f64"), &[x])
        } else {
            self.math(name, &[x])
        };
        if let Some(routine) = self.options.fast_math.then(|| vector_maths::routine(name)).flatten()
        {
            self.offer_vector_routine(result, &routine, vector_maths::LANES);
        }
        // R warns when a number gives NaN. Testing the argument keeps the call off the check's path.
        match name {
            "exp" | "expm1" | "atan" | "sinh" | "cosh" | "tanh" | "asinh" => {}
            "sqrt" | "log" | "log2" | "log10" => {
                self.check(site, self.fcompare(LLVMRealUGE, x, self.real(0.0)))
            }
            _ => self.check(site, self.or(self.is_nan(x), self.not(self.is_nan(result)))),
        }
        result
    }

    fn comparison(&self, comparison: Comparison, a: Num, b: Num) -> Num {
        let (whole, real) = match comparison {
            Comparison::Less => (IntTest::LLVMIntSLT, LLVMRealOLT),
            Comparison::AtMost => (IntTest::LLVMIntSLE, LLVMRealOLE),
            Comparison::Equal => (IntTest::LLVMIntEQ, LLVMRealOEQ),
            Comparison::Unequal => (IntTest::LLVMIntNE, LLVMRealONE),
            Comparison::AtLeast => (IntTest::LLVMIntSGE, LLVMRealOGE),
            Comparison::Greater => (IntTest::LLVMIntSGT, LLVMRealOGT),
        };
        if !a.elem.is_float() && !b.elem.is_float() {
            return self.logical(self.compare(whole, a.v, b.v), self.or(a.na, b.na));
        }
        let (x, y) = (self.double(a), self.double(b));
        self.logical(self.fcompare(real, x, y), self.fcompare(LLVMRealUNO, x, y))
    }

    fn bitwise(&self, site: Site, operation: Bitwise, a: Num, b: Num) -> Num {
        let [x, y] = [a, b].map(|num| self.truncated(site, num, LARGEST_INTEGER));
        let unsigned = self.bit_and(x, self.int(0xffff_ffff));
        let v = match operation {
            Bitwise::And => self.bit_and(x, y),
            Bitwise::Or => self.bit_or(x, y),
            Bitwise::Xor => self.xor(x, y),
            Bitwise::Left | Bitwise::Right => {
                self.assume(site, self.below(y, self.int(32)));
                if operation == Bitwise::Left {
                    self.shl(unsigned, y)
                } else {
                    self.shr(unsigned, y)
                }
            }
        };
        self.check(site, self.within(v, self.int(LARGEST_INTEGER)));
        self.plain(Elem::Integer, v)
    }
}
