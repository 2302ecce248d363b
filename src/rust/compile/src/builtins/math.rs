//! Mathematical functions and tests of each element.

use super::Arguments;
use crate::build::{Builder, Built, Number, Range, Value};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::Operand::{Bool, Int};
use crate::ir::{Operand, Primitive};
use crate::types::{Held, Mode};

/// The C functions that LLVM has an intrinsic for in every supported version.
const INTRINSICS: [[&str; 2]; 7] = [
    ["sqrt", "llvm.sqrt.f64"],
    ["exp", "llvm.exp.f64"],
    ["log", "llvm.log.f64"],
    ["log2", "llvm.log2.f64"],
    ["log10", "llvm.log10.f64"],
    ["sin", "llvm.sin.f64"],
    ["cos", "llvm.cos.f64"],
];

/// Which numbers a function turns into NaN, for which R warns.
#[derive(Clone, Copy)]
pub enum Undefined {
    Nowhere,
    BelowZero,
    Somewhere,
}

#[derive(Clone, Copy)]
pub enum Property {
    Missing,
    NotANumber,
    Finite,
    Infinite,
}

impl Builder<'_> {
    /// A function that has the same name in C.
    pub(super) fn c_function(&mut self, args: &Arguments, undefined: Undefined) -> Built<Value> {
        let intrinsic = INTRINSICS.iter().find(|pair| pair[0] == args.name);
        let (function, value) =
            (intrinsic.map_or(args.name, |pair| pair[1]), self.numbers(args, 0)?);
        let is_inlined = value.dims().is_empty() && self.tree().head(args.node) == Some(args.name);
        let is_single = if is_inlined { self.equal(value.length(), Int(1)) } else { Bool(false) };
        self.each(args, |this, x| {
            this.saves(cost::MATH_FUNCTION);
            let argument = this.float(x);
            let result = this.math(function, &[argument]);
            let fails = match undefined {
                Undefined::Nowhere => Bool(false),
                // Testing the argument keeps the call off the check's path.
                Undefined::BelowZero => {
                    this.binary(Primitive::FloatLess, argument, Operand::float(0.0))
                }
                Undefined::Somewhere => {
                    let (given, got) =
                        (this.is_present(x), this.is_present(Number::double(result)));
                    let lost = this.not(got);
                    this.and(given, lost)
                }
            };
            let fine = this.not(fails);
            this.check(args.node, Assumption::Domain, fine)?;
            let near_zero = this.near_zero(args.name, argument, result);
            Ok(Number::double(this.select(is_single, result, near_zero)))
        })
    }

    /// From R 4.6, eight functions take the first terms of their series near zero, and these and
    /// four more lose the sign of zero. Byte code that calls one by name still hands a single
    /// number straight to C.
    pub(super) fn near_zero(&mut self, name: &str, x: Operand, exact: Operand) -> Operand {
        const EPSILON: f64 = f64::EPSILON;
        if self.options.fast_math || !self.options.habits.has_series_near_zero {
            return exact;
        }
        let linear = self.binary(Primitive::FloatAdd, x, Operand::float(0.0));
        let (largest, series) = match name {
            "exp" => (EPSILON.sqrt(), self.binary(Primitive::FloatAdd, Operand::float(1.0), x)),
            "expm1" | "log1p" => (EPSILON, linear),
            "sin" | "asin" => ((3.0 * EPSILON).sqrt(), linear),
            "tan" | "atan" => ((1.5 * EPSILON).sqrt(), linear),
            "sinh" | "tanh" | "asinh" | "atanh" => (0.0, linear),
            "cos" => {
                let square = self.binary(Primitive::FloatMul, x, x);
                let half = self.binary(Primitive::FloatMul, square, Operand::float(0.5));
                let series = self.binary(Primitive::FloatSub, Operand::float(1.0), half);
                ((12.0 * EPSILON).sqrt().sqrt().next_down(), series)
            }
            _ => return exact,
        };
        let near = self.is_smaller_than(x, largest.next_up());
        self.select(near, series, exact)
    }

    /// Whether `floor()` and its kin give doubles for `x`. For integers, versions of R differ.
    fn rounds_to_doubles(&self, x: &Value) -> bool {
        x.mode() == Some(Mode::Double) || self.options.habits.rounds_to_doubles
    }

    pub(super) fn rounding(&mut self, args: &Arguments, intrinsic: &'static str) -> Built<Value> {
        let value = self.numbers(args, 0)?;
        if !self.rounds_to_doubles(value) {
            return self.unhandled(args);
        }
        // A single result mostly goes on to be a count or an index.
        let counts = value.as_scalar().is_some() && self.speculates(args.node, Assumption::Whole);
        self.each(args, |this, x| {
            if x.held == Held::Int {
                return Ok(x.in_mode(Mode::Double));
            }
            let rounded = Number::double(this.math(intrinsic, &[x.value]));
            if counts && args.name != "round" {
                this.whole(args.node, rounded)
            } else {
                Ok(rounded)
            }
        })
    }

    pub(super) fn round(&mut self, args: &Arguments) -> Built<Value> {
        let Some(digits) = args.get(1) else { return self.rounding(args, "llvm.nearbyint.f64") };
        let digits = digits.as_scalar().filter(|it| it.held == Held::Int);
        let Some(digits) =
            digits.filter(|_| args.get(0).and_then(Value::mode) == Some(Mode::Double))
        else {
            return self.unhandled(args);
        };
        self.each(args, |this, x| {
            let arguments = [this.float(x), this.float(digits)];
            Ok(Number::double(this.math("Rf_fround", &arguments)))
        })
    }

    pub(super) fn significant_digits(&mut self, args: &Arguments) -> Built<Value> {
        let six = Some(Number::constant(Mode::Double, 6.0));
        let digits = args.get(1).map_or(six, Value::as_scalar).filter(|it| it.held == Held::Int);
        let (Some(digits), Some(Mode::Double)) = (digits, self.numbers(args, 0)?.mode()) else {
            return self.unhandled(args);
        };
        self.each(args, |this, x| {
            let present = this.is_present(x);
            this.check(args.node, Assumption::NoMissing, present)?;
            let arguments = [this.float(x), this.float(digits)];
            Ok(Number::double(this.math("Rf_fprec", &arguments)))
        })
    }

    /// `log()`, whose base may come by position or by name.
    pub(super) fn logarithm(&mut self, args: &Arguments) -> Built<Value> {
        let base = match (&args.dots[..], args.get(2)) {
            ([], None) => return self.c_function(args, Undefined::BelowZero),
            ([base], None) | ([], Some(base)) => base.as_scalar(),
            _ => None,
        };
        let Some(base) = base else { return self.unhandled(args) };
        // For an empty array, versions of R differ on the attributes.
        self.guard_positive(args.node, self.numbers(args, 0)?.length())?;
        let base = self.float(base);
        let divisor = self.math("llvm.log.f64", &[base]);
        self.each(args, |this, x| {
            this.saves(2.0 * cost::MATH_FUNCTION);
            let x = this.float(x);
            let natural = this.math("llvm.log.f64", &[x]);
            let mut result = this.binary(Primitive::FloatDiv, natural, divisor);
            for (special, function) in [(2.0, "llvm.log2.f64"), (10.0, "llvm.log10.f64")] {
                let is_it = this.binary(Primitive::FloatEqual, base, Operand::float(special));
                result =
                    this.choose(is_it, |this| Ok(vec![this.math(function, &[x])]), &[result])?[0];
            }
            let present = this.is_present(Number::double(result));
            this.check(args.node, Assumption::Domain, present)?;
            Ok(Number::double(result))
        })
    }

    pub(super) fn absolute(&mut self, x: Number) -> Number {
        let value = match x.held {
            Held::Int => {
                let negated = self.sub(Int(0), x.value);
                self.binary(Primitive::Max, x.value, negated)
            }
            Held::Float => self.magnitude(x.value),
        };
        Number { mode: x.mode.max(Mode::Integer), value, ..x }
    }

    pub(super) fn sign(&mut self, args: &Arguments) -> Built<Value> {
        if !self.rounds_to_doubles(self.numbers(args, 0)?) {
            return self.unhandled(args);
        }
        self.each(args, |this, x| {
            let [minus, zero, plus] = [-1.0, 0.0, 1.0].map(|it| Number::constant(Mode::Double, it));
            let (below, above, present) =
                (this.is_less(x, zero), this.is_less(zero, x), this.is_present(x));
            let sign = this.pick(below, minus, zero);
            let sign = this.pick(above, plus, sign);
            Ok(this.pick(present, sign, x))
        })
    }

    pub(super) fn has_property(&mut self, args: &Arguments, property: Property) -> Built<Value> {
        let value = self.numbers(args, 0)?;
        let shape = Self::shape_of(value);
        self.generate(args.node, &shape, |this, position| {
            let x = this.element_with_na(value, position);
            let (present, float) = (this.is_present(x), this.float(x));
            let finite = if x.held == Held::Int {
                Bool(true)
            } else {
                this.is_smaller_than(float, f64::INFINITY)
            };
            let (missing, not_finite) = (this.not(present), this.not(finite));
            let truth = match property {
                Property::Missing => missing,
                Property::Finite => finite,
                Property::Infinite => this.and(present, not_finite),
                Property::NotANumber => {
                    let bits = this.pure(Primitive::FloatBits, &[float]);
                    let low = this.binary(Primitive::BitAnd, bits, Int(u32::MAX.into()));
                    let is_na = this.equal(low, Int(1954));
                    let is_other = this.not(is_na);
                    let is_nan = this.and(missing, is_other);
                    this.and(is_nan, x.is_double)
                }
            };
            Ok(this.truth(truth))
        })
    }

    /// `as.logical()`, `as.integer()` or `as.double()`, which all drop dimensions.
    pub(super) fn coerce(&mut self, args: &Arguments, mode: Mode) -> Built<Value> {
        let value = Self::flattened(self.numbers(args, 0)?);
        if value.mode() == Some(mode) {
            return Ok(value);
        }
        if let (Value::Range(range), Mode::Double) = (&value, mode) {
            return Ok(Value::Range(Range { mode, ..*range }));
        }
        self.elementwise(args.node, &[&value], |this, all| match mode {
            Mode::Logical => this.as_logical(args.node, all[0]),
            Mode::Integer => this.as_integer(args.node, all[0]),
            Mode::Mixed | Mode::Double => Ok(all[0].in_mode(Mode::Double)),
        })
    }
}
