//! Complex arithmetic, step for step as R has it. Whatever gives a NaN is at first left to R, which
//! may recover an infinity from it, tell it from `NA`, or warn. Sums, products and moduli have more
//! general code for when that has happened.

use super::Arguments;
use super::elements::Shape;
use super::packed::{Words, converts_to};
use crate::abi::{ComplexFunction, Routine};
use crate::build::{Builder, Built, Number, Packed, Value};
use crate::feedback::Assumption;
use crate::ir::Operand::{Bool, Int};
use crate::ir::Primitive::{
    FloatAdd, FloatDiv, FloatEqual, FloatLess, FloatMul, FloatNeg, FloatSub,
};
use crate::ir::{LoopKind, Operand, Primitive};
use crate::packed::Packing;
use crate::syntax::NodeId;
use crate::types::Mode;

/// R multiplies for whole exponents up to this.
const LARGEST_WHOLE_EXPONENT: i64 = 65536;
const LARGEST_UNROLLED_EXPONENT: i64 = 16;
/// While no part is further from 1 than this, C's rescaling of a division changes nothing.
const MODERATE: f64 = 1e100;

#[derive(Clone, Copy)]
struct Complex {
    re: Operand,
    im: Operand,
}

impl Complex {
    fn of(words: &[Operand]) -> Self {
        Self { re: words[0], im: words[1] }
    }

    fn real(re: f64) -> Self {
        Self { re: Operand::float(re), im: Operand::float(0.0) }
    }

    fn words(self) -> Words {
        vec![self.re, self.im]
    }
}

impl Builder<'_> {
    pub(super) fn apply_to_complex(&mut self, args: &Arguments, values: &[&Value]) -> Built<Value> {
        let (node, habits) = (args.node, self.options.habits);
        if !values.iter().all(|it| converts_to(it, Packing::Complex)) {
            return self.unhandled(args);
        }
        let meets_nan =
            !self.speculates(node, Assumption::Domain) && habits.multiplies_complex_as_c;
        match (args.name, values) {
            ("+" | "-" | "*", [_, _]) if meets_nan && habits.multiplies_complex_plainly => self
                .packed_each(node, Packing::Complex, values, |this, z| {
                    let (x, y) = (this.without_na(node, &z[0])?, this.without_na(node, &z[1])?);
                    if args.name == "*" {
                        return this.any_product(x, y).map(Complex::words);
                    }
                    let by = if args.name == "+" { FloatAdd } else { FloatSub };
                    Ok(vec![this.binary(by, x.re, y.re), this.binary(by, x.im, y.im)])
                }),
            ("^", [x, two])
                if meets_nan
                    && habits.multiplies_complex_plainly
                    && two.as_scalar().and_then(Number::as_constant) == Some(2.0) =>
            {
                self.packed_each(node, Packing::Complex, &[x], |this, z| {
                    let base = this.without_na(node, &z[0])?;
                    let square = this.any_product(base, base)?;
                    let power = this.any_product(Complex::real(1.0), square)?;
                    let is_zero = this.are_same_complex(base, Complex::real(0.0));
                    Ok([power.re, power.im]
                        .map(|it| this.select(is_zero, Operand::float(0.0), it))
                        .to_vec())
                })
            }
            ("Mod" | "abs", [_]) if meets_nan => self.unpacked_each(node, values, |this, z| {
                let z = this.without_na(node, &z[0])?;
                Ok(Number::double(this.math("hypot", &[z.re, z.im])))
            }),
            ("as.complex", [x]) => Ok(x.without_dims()),
            ("+", [x]) => Ok(Value::clone(x)),
            ("-", [_]) => self.complex_each(node, values, |this, z| {
                let [re, im] = [z[0].re, z[0].im].map(|it| this.pure(FloatNeg, &[it]));
                Ok(Complex { re, im })
            }),
            ("Conj", [_]) => self.complex_each(node, values, |this, z| {
                Ok(Complex { im: this.pure(FloatNeg, &[z[0].im]), ..z[0] })
            }),
            ("+" | "-", [_, _]) => self.complex_each(node, values, |this, z| {
                let by = if args.name == "+" { FloatAdd } else { FloatSub };
                let re = this.binary(by, z[0].re, z[1].re);
                Ok(Complex { re, im: this.binary(by, z[0].im, z[1].im) })
            }),
            ("*", [_, _]) if habits.multiplies_complex_plainly => {
                self.complex_each(node, values, |this, z| Ok(this.complex_product(z[0], z[1])))
            }
            ("/", [_, _]) if habits.divides_complex_by_ratio => {
                self.complex_each(node, values, |this, z| this.complex_quotient(node, z[0], z[1]))
            }
            ("^", [x, exponent]) if habits.multiplies_complex_plainly => {
                self.complex_power(args, x, exponent)
            }
            ("exp", [_]) => self.complex_each(node, values, |this, z| {
                this.of_c_library(node, ComplexFunction::Exponential, z[0])
            }),
            ("sqrt", [_]) => self.complex_each(node, values, |this, z| {
                this.of_c_library(node, ComplexFunction::SquareRoot, z[0])
            }),
            ("Re" | "Im", [_]) => self.unpacked_each(node, values, |_, z| {
                Ok(Number::double(z[0][usize::from(args.name == "Im")]))
            }),
            ("Mod" | "abs" | "Arg", [_]) => self.unpacked_each(node, values, |this, z| {
                let z = this.present(node, Complex::of(&z[0]))?;
                Ok(Number::double(match args.name {
                    "Arg" => this.math("atan2", &[z.im, z.re]),
                    _ => this.math("hypot", &[z.re, z.im]),
                }))
            }),
            ("==" | "!=", [_, _]) => self.unpacked_each(node, values, |this, z| {
                let x = this.present(node, Complex::of(&z[0]))?;
                let y = this.present(node, Complex::of(&z[1]))?;
                let same = this.are_same_complex(x, y);
                let truth = if args.name == "==" { same } else { this.not(same) };
                Ok(this.truth(truth))
            }),
            ("is.na", [_]) => self.unpacked_each(node, values, |this, z| {
                let present = this.binary(Primitive::Ordered, z[0][0], z[0][1]);
                let missing = this.not(present);
                Ok(this.truth(missing))
            }),
            ("sum", [x]) if args.dots.len() == 1 => self.complex_sum(node, x),
            _ => self.unhandled(args),
        }
    }

    fn present(&mut self, node: NodeId, z: Complex) -> Built<Complex> {
        let present = self.binary(Primitive::Ordered, z.re, z.im);
        self.check(node, Assumption::Domain, present).map(|()| z)
    }

    /// Checks that any NaN in it is not `NA`. Which of the two would result depends on R's build.
    fn without_na(&mut self, node: NodeId, words: &[Operand]) -> Built<Complex> {
        const LOW_WORD_OF_NA: i64 = 1954;
        for &part in words {
            let bits = self.pure(Primitive::FloatBits, &[part]);
            let low = self.binary(Primitive::BitAnd, bits, Int(u32::MAX.into()));
            let (is_marked, is_number) =
                (self.equal(low, Int(LOW_WORD_OF_NA)), self.binary(Primitive::Ordered, part, part));
            let is_unmarked = self.not(is_marked);
            let is_fine = self.or(is_unmarked, is_number);
            self.check(node, Assumption::Domain, is_fine)?;
        }
        Ok(Complex::of(words))
    }

    fn are_same_complex(&mut self, x: Complex, y: Complex) -> Operand {
        let (re, im) = (self.binary(FloatEqual, x.re, y.re), self.binary(FloatEqual, x.im, y.im));
        self.and(re, im)
    }

    fn complex_each(
        &mut self,
        node: NodeId,
        operands: &[&Value],
        mut rule: impl FnMut(&mut Self, &[Complex]) -> Built<Complex>,
    ) -> Built<Value> {
        self.packed_each(node, Packing::Complex, operands, |this, all| {
            let result = rule(this, &all.iter().map(|it| Complex::of(it)).collect::<Vec<_>>())?;
            this.present(node, result).map(Complex::words)
        })
    }

    fn complex_product(&mut self, x: Complex, y: Complex) -> Complex {
        let pairs = [[x.re, y.re], [x.im, y.im], [x.re, y.im], [x.im, y.re]];
        let [reals, imaginaries, one, other] = pairs.map(|it| self.pure(FloatMul, &it));
        let re = self.binary(FloatSub, reals, imaginaries);
        Complex { re, im: self.binary(FloatAdd, one, other) }
    }

    /// Where both parts of a product are NaN, C looks for an infinity that it has lost.
    fn any_product(&mut self, x: Complex, y: Complex) -> Built<Complex> {
        let plain = self.complex_product(x, y);
        let parts = [x.re, x.im, y.re, y.im];
        let mut recovers = parts.into_iter().fold(Bool(false), |any, part| {
            let magnitude = self.magnitude(part);
            let is_huge = self.binary(FloatLess, Operand::float(MODERATE), magnitude);
            self.or(any, is_huge)
        });
        for part in [plain.re, plain.im] {
            let is_number = self.binary(Primitive::Ordered, part, part);
            let is_nan = self.not(is_number);
            recovers = self.and(recovers, is_nan);
        }
        let by_c = |this: &mut Self| {
            Ok([0, 1]
                .map(|part| {
                    this.runtime(Routine::ComplexProduct, &[&parts[..], &[Int(part)]].concat())
                })
                .to_vec())
        };
        self.choose(recovers, by_c, &plain.words()).map(|words| Complex::of(&words))
    }

    fn is_moderate(&mut self, part: Operand) -> Operand {
        let magnitude = self.magnitude(part);
        let not_tiny = self.binary(FloatLess, Operand::float(1.0 / MODERATE), magnitude);
        let is_zero = self.binary(FloatEqual, part, Operand::float(0.0));
        let low_fits = self.or(not_tiny, is_zero);
        let high_fits = self.binary(FloatLess, magnitude, Operand::float(MODERATE));
        self.and(low_fits, high_fits)
    }

    /// Smith's method, which goes by the ratio of the divisor's lesser part to its greater.
    fn complex_quotient(&mut self, node: NodeId, x: Complex, y: Complex) -> Built<Complex> {
        let moderate = [x.re, x.im, y.re, y.im].into_iter().fold(Bool(true), |all, part| {
            let fits = self.is_moderate(part);
            self.and(all, fits)
        });
        self.check(node, Assumption::Domain, moderate)?;
        let sizes = [y.re, y.im].map(|it| self.magnitude(it));
        let is_steep = self.pure(FloatLess, &sizes);
        let [lesser, greater, scaled, kept] =
            [[y.re, y.im], [y.im, y.re], [x.re, x.im], [x.im, x.re]]
                .map(|[steep, flat]| self.select(is_steep, steep, flat));
        let ratio = self.binary(FloatDiv, lesser, greater);
        let [along, for_re, for_im] =
            [lesser, scaled, kept].map(|it| self.binary(FloatMul, it, ratio));
        let (divisor, re) =
            (self.binary(FloatAdd, along, greater), self.binary(FloatAdd, for_re, kept));
        let [steep, flat] = [[for_im, scaled], [scaled, for_im]].map(|it| self.pure(FloatSub, &it));
        let im = self.select(is_steep, steep, flat);
        let [re, im] = [re, im].map(|it| self.binary(FloatDiv, it, divisor));
        Ok(Complex { re, im })
    }

    fn complex_power(&mut self, args: &Arguments, x: &Value, exponent: &Value) -> Built<Value> {
        let node = args.node;
        let is_usual = exponent.mode().is_some()
            && self.speculates(node, Assumption::Whole)
            && exponent
                .as_scalar()
                .and_then(Number::as_constant)
                .is_none_or(|it| it.fract() == 0.0);
        if !is_usual {
            return self.unhandled(args);
        }
        let known = exponent.as_scalar().and_then(|it| it.value.as_int());
        let divides = self.options.habits.divides_complex_by_ratio;
        self.complex_each(node, &[x, exponent], |this, z| match known {
            Some(times @ 1..=LARGEST_UNROLLED_EXPONENT) => Ok(this.unrolled_power(z[0], times)),
            Some(times) if divides && (-LARGEST_UNROLLED_EXPONENT..0).contains(&times) => {
                let power = this.unrolled_power(z[0], -times);
                this.complex_quotient(node, Complex::real(1.0), power)
            }
            _ => {
                let times = this.whole(node, Number::double(z[1].re))?.value;
                let fits = this.between(times, 0, LARGEST_WHOLE_EXPONENT);
                this.check(node, Assumption::Whole, fits)?;
                let base = this.present(node, z[0])?;
                this.power_of_unknown(base, times)
            }
        })
    }

    /// R starts from 1, which may change the sign of a zero, and has a plain 0 for a power of 0.
    fn unrolled_power(&mut self, base: Complex, times: i64) -> Complex {
        let (mut square, mut power) = (base, if times == 1 { base } else { Complex::real(1.0) });
        for bit in (0..=times.ilog2()).filter(|_| times > 1) {
            square = if bit == 0 { square } else { self.complex_product(square, square) };
            power = if times >> bit & 1 == 0 { power } else { self.complex_product(power, square) };
        }
        let is_zero = self.are_same_complex(base, Complex::real(0.0));
        let [re, im] = [power.re, power.im].map(|it| self.select(is_zero, Operand::float(0.0), it));
        Complex { re, im }
    }

    /// The commonest exponents, from 2 to 7, need no call.
    fn power_of_unknown(&mut self, base: Complex, times: Operand) -> Built<Complex> {
        let (mut square, mut power) = (base, Complex::real(1.0));
        for bit in 0..3 {
            square = if bit == 0 { square } else { self.complex_product(square, square) };
            let masked = self.binary(Primitive::BitAnd, times, Int(1 << bit));
            let (is_set, more) = (self.is_nonzero(masked), self.complex_product(power, square));
            let re = self.select(is_set, more.re, power.re);
            power = Complex { re, im: self.select(is_set, more.im, power.im) };
        }
        let (is_small, is_zero) =
            (self.between(times, 2, 7), self.are_same_complex(base, Complex::real(0.0)));
        let is_other = self.not(is_small);
        let calls = self.or(is_other, is_zero);
        let call =
            |this: &mut Self| Ok(this.by_runtime(ComplexFunction::Power, base, times).words());
        self.choose(calls, call, &power.words()).map(|words| Complex::of(&words))
    }

    /// A number that compares with `other` as `x` does. For a modulus that is clearly on one side,
    /// the root of the sum of squares will do, and costs far less.
    pub(super) fn modulus_beside(&mut self, x: Number, other: Number) -> Built<Number> {
        let Some([re, im]) = self.parts_of_modulus(x.value) else { return Ok(x) };
        let squares = [re, im].map(|it| self.binary(FloatMul, it, it));
        let (sum, other) = (self.pure(FloatAdd, &squares), self.float(other));
        let estimate = self.math("llvm.sqrt.f64", &[sum]);
        let gap = self.binary(FloatSub, estimate, other);
        let (gap, doubt) =
            (self.magnitude(gap), self.binary(FloatMul, estimate, Operand::float(1e-12)));
        let is_apart = self.binary(FloatLess, doubt, gap);
        let has_digits = self.binary(FloatLess, Operand::float(1.0 / MODERATE), estimate);
        let is_clear = self.and(is_apart, has_digits);
        let in_doubt = self.not(is_clear);
        let exact = |this: &mut Self| {
            // With the same operands, it would be merged with the call that it is to spare.
            let re = this.magnitude(re);
            Ok(vec![this.math("hypot", &[re, im])])
        };
        Ok(Number { value: self.choose(in_doubt, exact, &[estimate])?[0], ..x })
    }

    fn by_runtime(&mut self, function: ComplexFunction, z: Complex, times: Operand) -> Complex {
        let [re, im] = [0, 1].map(|part| {
            let args = [Int(function as i64), z.re, z.im, times, Int(part)];
            self.runtime(Routine::ComplexPart, &args)
        });
        Complex { re, im }
    }

    fn of_c_library(
        &mut self,
        node: NodeId,
        function: ComplexFunction,
        z: Complex,
    ) -> Built<Complex> {
        let [re, im] = [z.re, z.im].map(|it| self.is_smaller_than(it, f64::INFINITY));
        let finite = self.and(re, im);
        self.check(node, Assumption::Domain, finite)?;
        Ok(self.by_runtime(function, z, Int(0)))
    }

    fn complex_sum(&mut self, node: NodeId, x: &Value) -> Built<Value> {
        let zeros = [self.pure(Primitive::Widen, &[Operand::float(0.0)]); 2];
        let shape = Shape::plain(x.length());
        let sums = self.fold(node, LoopKind::Transaction, &shape, &zeros, |this, at, sums| {
            let parts = this.element_as(node, x, at)?;
            let add = |(&sum, part)| {
                let wide = this.pure(Primitive::Widen, &[part]);
                this.binary(FloatAdd, sum, wide)
            };
            Ok(sums.iter().zip(parts).map(add).collect())
        })?;
        let parts: Words = sums.iter().map(|&it| self.pure(Primitive::Narrow, &[it])).collect();
        for &part in &parts {
            let finite = self.is_smaller_than(part, f64::MAX);
            self.guard(node, Assumption::Domain, finite)?;
        }
        Ok(Packed::one(Packing::Complex, parts).into())
    }

    pub(super) fn as_complex(&mut self, args: &Arguments) -> Built<Value> {
        let x = self.numbers(args, 0)?.without_dims();
        self.packed_each(args.node, Packing::Complex, &[&x], |_, all| Ok(all[0].clone()))
    }

    /// `Re()` and its kin, of doubles.
    pub(super) fn part_of_real(&mut self, args: &Arguments) -> Built<Value> {
        let x = self.numbers(args, 0)?;
        match (args.name, x.mode()) {
            ("Re" | "Conj", Some(Mode::Double)) => Ok(x.clone()),
            ("Mod", Some(Mode::Double)) => self.apply_plainly(args.node, "abs", &[x]),
            _ => self.unhandled(args),
        }
    }

    pub(super) fn make_complex(&mut self, args: &Arguments) -> Built<Value> {
        let (node, zero) = (args.node, Value::from(Number::constant(Mode::Double, 0.0)));
        let [re, im] = match (args.get(0), args.get(1), args.get(2)) {
            (_, None, None) => return self.packed_zeros(args, Packing::Complex),
            (None, re, im) => [re, im].map(|it| it.unwrap_or(&zero).without_dims()),
            (Some(_), _, _) => return self.unhandled(args),
        };
        if re.mode().is_none() || im.mode().is_none() {
            return self.unhandled(args);
        }
        let (shape, recycles) = self.shape_among(node, &[&re, &im])?;
        // An empty part stands for zeros.
        let has_elements = self.less(Int(0), shape.length);
        self.guard(node, Assumption::Shape, has_elements)?;
        self.pack(node, Packing::Complex, &shape, |this, at| {
            let mut part = |x: &Value| {
                let at = this.position_in(x, &shape, recycles, at);
                this.element(node, x, at).map(|number| this.float(number))
            };
            Ok(vec![part(&re)?, part(&im)?])
        })
    }
}
