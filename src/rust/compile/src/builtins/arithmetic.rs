//! Arithmetic, comparison and logic, with R's rules for `NA` and overflow.

use super::Arguments;
use super::numbers::{LARGEST_INTEGER, NA_REAL};
use crate::abi::Routine;
use crate::build::{Builder, Built, Number, Range, Value};
use crate::feedback::Assumption;
use crate::ir::Operand::{Bool, Int};
use crate::ir::{Operand, Primitive};
use crate::syntax::NodeId;
use crate::types::{Held, Mode, Type, WHOLE_BITS};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Modulo,
    Quotient,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Less,
    AtMost,
    Equal,
    Unequal,
    AtLeast,
    Greater,
}

impl Builder<'_> {
    /// Applies `rule` to each pair of elements of the first two arguments.
    pub(super) fn pairwise(
        &mut self,
        args: &Arguments,
        rule: impl Fn(&mut Self, Number, Number) -> Built<Number>,
    ) -> Built<Value> {
        let operands = [self.numbers(args, 0)?, self.numbers(args, 1)?];
        self.elementwise(args.node, &operands, |this, all| rule(this, all[0], all[1]))
    }

    pub(super) fn each(
        &mut self,
        args: &Arguments,
        rule: impl Fn(&mut Self, Number) -> Built<Number>,
    ) -> Built<Value> {
        self.elementwise(args.node, &[self.numbers(args, 0)?], |this, all| rule(this, all[0]))
    }

    pub(super) fn arithmetic(&mut self, args: &Arguments, operator: Operator) -> Built<Value> {
        match (operator, args.get(1)) {
            (Operator::Subtract, None) => {
                return match args.get(0) {
                    // Doubles might have a -0.
                    Some(&Value::Range(range)) if range.mode == Mode::Integer => {
                        Ok(Value::Range(self.mirrored(range)))
                    }
                    _ => self.each(args, |this, x| Ok(this.negated(x))),
                };
            }
            (Operator::Add, None) => {
                return self.each(args, |_, x| Ok(Number { mode: x.mode.max(Mode::Integer), ..x }));
            }
            _ => {}
        }
        if let Some(shifted) = self.shifted_range(args, operator)? {
            return Ok(shifted);
        }
        self.pairwise(args, |this, x, y| this.operate(args.node, operator, x, y))
    }

    fn mirrored(&mut self, range: Range) -> Range {
        Range { from: self.sub(Int(0), range.from), step: self.sub(Int(0), range.step), ..range }
    }

    /// The sum or the difference of a range and a whole number is a range.
    fn shifted_range(&mut self, args: &Arguments, operator: Operator) -> Built<Option<Value>> {
        let (range, by, primitive) = match (operator, args.get(0), args.get(1)) {
            (Operator::Add, Some(&Value::Range(range)), Some(by))
            | (Operator::Add, Some(by), Some(&Value::Range(range))) => (range, by, Primitive::Add),
            (Operator::Subtract, Some(&Value::Range(range)), Some(by)) => {
                (range, by, Primitive::Sub)
            }
            (Operator::Subtract, Some(by), Some(&Value::Range(range))) => {
                (self.mirrored(range), by, Primitive::Add)
            }
            _ => return Ok(None),
        };
        let by = by.as_scalar().filter(|by| by.held == Held::Int && by.mode != Mode::Mixed);
        let Some(by) = by.filter(|_| self.speculates(args.node, Assumption::NoOverflow)) else {
            return Ok(None);
        };
        let from = self.binary(primitive, range.from, by.value);
        let shifted = Range { mode: range.mode.max(by.mode), from, ..range };
        for end in [from, self.last_of(shifted)] {
            let fits = self.between(end, -LARGEST_INTEGER, LARGEST_INTEGER);
            self.guard(args.node, Assumption::NoOverflow, fits)?;
        }
        Ok(Some(Value::Range(shifted)))
    }

    fn negated(&mut self, x: Number) -> Number {
        let mode = x.mode.max(Mode::Integer);
        let stays_whole = mode == Mode::Integer || x.value.as_int().is_some_and(|it| it != 0);
        if x.held == Held::Int && stays_whole {
            return Number { mode, value: self.sub(Int(0), x.value), ..x };
        }
        let value = self.float(x);
        let value = self.pure(Primitive::FloatNeg, &[value]);
        Number {
            mode,
            held: Held::Float,
            value: self.without_integer_minus_zero(value, x.is_double),
            ..x
        }
    }

    /// Adding -0 changes nothing, and adding 0 turns -0, which no integer is, into 0.
    fn without_integer_minus_zero(&mut self, value: Operand, is_double: Operand) -> Operand {
        if is_double == Bool(true) {
            return value;
        }
        let zero = self.select(is_double, Operand::float(-0.0), Operand::float(0.0));
        self.binary(Primitive::FloatAdd, value, zero)
    }

    /// A number with the mode that arithmetic on these gives, and as yet the value of the first.
    pub(super) fn result_of(&mut self, x: Number, y: Number) -> Number {
        let mode = x.mode.max(y.mode).max(Mode::Integer);
        Number { mode, is_double: self.or(x.is_double, y.is_double), ..x }
    }

    pub(super) fn operate(
        &mut self,
        node: NodeId,
        operator: Operator,
        x: Number,
        y: Number,
    ) -> Built<Number> {
        let result = self.result_of(x, y);
        if x.held == Held::Int && y.held == Held::Int && self.speculates(node, Assumption::Whole) {
            return self.operate_on_ints(node, operator, result, x, y);
        }
        let (a, b) = (self.float(x), self.float(y));
        let value = match operator {
            Operator::Add => self.binary(Primitive::FloatAdd, a, b),
            Operator::Subtract => self.binary(Primitive::FloatSub, a, b),
            Operator::Multiply => self.binary(Primitive::FloatMul, a, b),
            Operator::Modulo | Operator::Quotient => {
                self.divide_floats(node, operator, result.is_double, a, b)?
            }
        };
        self.checked_float(node, Number { held: Held::Float, value, ..result })
    }

    /// A result that was computed as a double, but may be an integer to R.
    pub(super) fn checked_float(&mut self, node: NodeId, number: Number) -> Built<Number> {
        if number.mode == Mode::Double {
            return Ok(number);
        }
        let magnitude = self.magnitude(number.value);
        let overflows =
            self.binary(Primitive::FloatLess, Operand::float(LARGEST_INTEGER as f64), magnitude);
        let fits = self.not(overflows);
        let fine = self.or(number.is_double, fits);
        self.check(node, Assumption::NoOverflow, fine)?;
        Ok(Number {
            value: self.without_integer_minus_zero(number.value, number.is_double),
            ..number
        })
    }

    fn operate_on_ints(
        &mut self,
        node: NodeId,
        operator: Operator,
        result: Number,
        x: Number,
        y: Number,
    ) -> Built<Number> {
        let (value, bits) = match operator {
            Operator::Add => (self.add(x.value, y.value), x.bits.max(y.bits) + 1),
            Operator::Subtract => (self.sub(x.value, y.value), x.bits.max(y.bits) + 1),
            Operator::Multiply => {
                (self.multiply_ints(node, result.is_double, x, y)?, x.bits + y.bits)
            }
            Operator::Modulo | Operator::Quotient => {
                let positive = self.less(Int(0), y.value);
                self.check(node, Assumption::Whole, positive)?;
                // R warns of quotients from 2^52.
                if x.bits >= WHOLE_BITS {
                    let limit = (1 << (WHOLE_BITS - 1)) - 1;
                    let accurate = self.between(x.value, -limit, limit);
                    self.check(node, Assumption::Whole, accurate)?;
                }
                return Ok(match operator {
                    Operator::Modulo => Number {
                        value: self.binary(Primitive::Mod, x.value, y.value),
                        bits: y.bits,
                        ..result
                    },
                    _ => Number { value: self.binary(Primitive::Div, x.value, y.value), ..result },
                });
            }
        };
        self.checked_int(node, Number { value, bits, ..result })
    }

    /// Checks that a result is exact if it is a double, and has not overflowed if it is an integer.
    pub(super) fn checked_int(&mut self, node: NodeId, mut number: Number) -> Built<Number> {
        if number.mode != Mode::Integer && number.bits > WHOLE_BITS {
            let exact = self.between(number.value, 1 - (1 << WHOLE_BITS), (1 << WHOLE_BITS) - 1);
            self.check(node, Assumption::Whole, exact)?;
        }
        if number.mode != Mode::Double {
            let fits = self.fits_integer(number);
            let fine = self.or(number.is_double, fits);
            self.check(node, Assumption::NoOverflow, fine)?;
        }
        number.bits = number.bits.min(Number::new(number.mode, Held::Int, number.value).bits);
        Ok(number)
    }

    fn multiply_ints(
        &mut self,
        node: NodeId,
        is_double: Operand,
        x: Number,
        y: Number,
    ) -> Built<Operand> {
        let product = if x.bits + y.bits < 63 {
            self.mul(x.value, y.value)
        } else {
            let overflows = self.binary(Primitive::MulOverflows, x.value, y.value);
            let fits = self.not(overflows);
            self.check(node, Assumption::Whole, fits)?;
            self.binary(Primitive::WrappingMul, x.value, y.value)
        };
        let positive = |factor: Number| factor.value.as_int().is_some_and(|it| it > 0);
        if !positive(x) && !positive(y) && x.value != y.value && is_double != Bool(false) {
            let signs = self.binary(Primitive::BitOr, x.value, y.value);
            let (zero, negative) = (self.equal(product, Int(0)), self.less(signs, Int(0)));
            let minus_zero = self.and(zero, negative);
            let minus_zero = self.and(minus_zero, is_double);
            let fine = self.not(minus_zero);
            self.check(node, Assumption::Whole, fine)?;
        }
        Ok(product)
    }

    /// `%%` or `%/%`. The runtime has the cases that take R's `long double`.
    fn divide_floats(
        &mut self,
        node: NodeId,
        operator: Operator,
        is_double: Operand,
        x: Operand,
        y: Operand,
    ) -> Built<Operand> {
        use Primitive::{FloatDiv, FloatEqual, FloatLess, FloatMul, FloatSub};
        const EXACT: f64 = (1u64 << (WHOLE_BITS - 1)) as f64;
        let (quotient, size) = (self.binary(FloatDiv, x, y), self.magnitude(y));
        let [floor, whole_x, whole_y] =
            [quotient, x, y].map(|it| self.math("llvm.floor.f64", &[it]));
        let exactness = [
            self.binary(FloatEqual, whole_x, x),
            self.binary(FloatEqual, whole_y, y),
            self.is_smaller_than(x, EXACT),
        ];
        let is_exact = self.all(exactness);
        let may_round = self.not(is_exact);
        let may_round = self.and(is_double, may_round);
        let (estimate, is_in_doubt) = if operator == Operator::Modulo {
            let taken = self.binary(FloatMul, floor, y);
            (self.binary(FloatSub, x, taken), may_round)
        } else {
            // Rounding never takes a quotient past a whole number, so one with a fraction is right.
            let is_whole = self.binary(FloatEqual, quotient, floor);
            (floor, self.and(may_round, is_whole))
        };
        let digits = Int(self.options.habits.long_double_digits.into());
        let given = [x, y, floor, Int((operator == Operator::Modulo).into()), digits];
        let corrected = |this: &mut Self| Ok(vec![this.runtime(Routine::Divide, &given)]);
        let result = self.choose(is_in_doubt, corrected, &[estimate])?[0];
        let is_finite = self.is_smaller_than(quotient, EXACT);
        let conditions = [
            self.binary(Primitive::Ordered, result, result),
            self.binary(FloatLess, size, Operand::float(EXACT)),
            self.binary(FloatLess, Operand::float(1e-200), size),
        ];
        let settled = conditions.into_iter().fold(is_finite, |all, next| self.and(all, next));
        // Integers give `NA` for an `NA`, and for a divisor of 0.
        let is_number = self.or(is_double, is_finite);
        let is_missing = self.not(is_number);
        let fine = self.or(settled, is_missing);
        self.check(node, Assumption::Domain, fine)?;
        let result = self.without_integer_minus_zero(result, Bool(false));
        Ok(self.select(is_missing, NA_REAL, result))
    }

    pub(super) fn divide(&mut self, args: &Arguments) -> Built<Value> {
        let node = args.node;
        self.pairwise(args, |this, x, y| {
            let by_constant = x.held == Held::Int && y.value.as_int().is_some_and(|it| it > 1);
            if by_constant && this.expects_whole() && this.speculates(node, Assumption::Whole) {
                let rest = this.binary(Primitive::Mod, x.value, y.value);
                let exact = this.equal(rest, Int(0));
                this.check(node, Assumption::Whole, exact)?;
                return Ok(Number {
                    value: this.binary(Primitive::Div, x.value, y.value),
                    ..x.in_mode(Mode::Double)
                });
            }
            let (x, y) = (this.float(x), this.float(y));
            Ok(Number::double(this.binary(Primitive::FloatDiv, x, y)))
        })
    }

    /// Whether `x` is below `y`; false if either is missing.
    pub(super) fn is_less(&mut self, x: Number, y: Number) -> Operand {
        self.relation(Primitive::Less, Primitive::FloatLess, x, y)
    }

    pub(super) fn relation(
        &mut self,
        of_ints: Primitive,
        of_floats: Primitive,
        x: Number,
        y: Number,
    ) -> Operand {
        let held = x.held.max(y.held);
        let (x, y) = (self.held_as(x, held), self.held_as(y, held));
        self.binary(if held == Held::Int { of_ints } else { of_floats }, x.value, y.value)
    }

    pub(super) fn are_present(&mut self, x: Number, y: Number) -> Operand {
        match (x.held, y.held) {
            (Held::Float, Held::Float) => self.binary(Primitive::Ordered, x.value, y.value),
            (Held::Float, Held::Int) => self.is_present(x),
            (Held::Int, _) => self.is_present(y),
        }
    }

    pub(super) fn compare(&mut self, args: &Arguments, comparison: Comparison) -> Built<Value> {
        if let (Some(x), Some(y), Comparison::Equal | Comparison::Unequal) =
            (args.get(0), args.get(1), comparison)
            && [x, y].iter().all(|it| it.ty() == Type::Text)
        {
            let same = self.are_same_text(args.node, x, y)?;
            let truth = if comparison == Comparison::Equal { same } else { self.not(same) };
            return Ok(self.truth(truth).into());
        }
        self.pairwise(args, |this, x, y| this.compared(args.node, comparison, x, y))
    }

    pub(super) fn compared(
        &mut self,
        node: NodeId,
        comparison: Comparison,
        x: Number,
        y: Number,
    ) -> Built<Number> {
        use Primitive::{AtMost, Equal, FloatAtMost, FloatEqual};
        let x = self.modulus_beside(x, y)?;
        let truth = match comparison {
            Comparison::Less => self.is_less(x, y),
            Comparison::Greater => self.is_less(y, x),
            Comparison::AtMost => self.relation(AtMost, FloatAtMost, x, y),
            Comparison::AtLeast => self.relation(AtMost, FloatAtMost, y, x),
            Comparison::Equal => self.relation(Equal, FloatEqual, x, y),
            Comparison::Unequal => {
                let same = self.relation(Equal, FloatEqual, x, y);
                self.not(same)
            }
        };
        let present = self.are_present(x, y);
        self.likely_truth(node, truth, present)
    }

    /// `|` if `settled_by` is true, and `&` if it is false: one such operand settles the result.
    pub fn logic(&mut self, settled_by: bool, x: Number, y: Number) -> Number {
        let [first, second] = [x, y].map(|number| {
            let (truth, present) = (self.is_true(number), self.is_present(number));
            let settles = if settled_by { truth } else { self.not(truth) };
            self.and(present, settles)
        });
        let (settled, both) = (self.or(first, second), self.are_present(x, y));
        let (truth, present) =
            (if settled_by { settled } else { self.not(settled) }, self.or(settled, both));
        self.truth_or_na(truth, present)
    }

    pub(super) fn exclusive_or(&mut self, x: Number, y: Number) -> Number {
        let (either, both) = (self.logic(true, x, y), self.logic(false, x, y));
        let not_both = self.logical_not(both);
        self.logic(false, either, not_both)
    }

    pub(super) fn logical_not(&mut self, x: Number) -> Number {
        let (truth, present) = (self.is_true(x), self.is_present(x));
        let opposite = self.not(truth);
        self.truth_or_na(opposite, present)
    }

    /// `isTRUE()` or `isFALSE()`.
    pub(super) fn is_exactly(&mut self, args: &Arguments, wanted: bool) -> Built<Value> {
        let value = self.numbers(args, 0)?;
        if value.mode() != Some(Mode::Logical) {
            return Ok(Number::logical(Int(0)).into());
        }
        let number = self.scalar(args.node, value)?;
        let (truth, present) = (self.is_true(number), self.is_present(number));
        let matches = if wanted { truth } else { self.not(truth) };
        let truth = self.and(present, matches);
        Ok(self.truth(truth).into())
    }

    /// The lesser of two numbers, or else the greater. Of equal ones it is the first.
    pub(super) fn extreme_of(
        &mut self,
        node: NodeId,
        least: bool,
        x: Number,
        y: Number,
    ) -> Built<Number> {
        let present = self.are_present(x, y);
        self.check(node, Assumption::NoMissing, present)?;
        let result = self.result_of(x, y);
        let takes_second = if least { self.is_less(y, x) } else { self.is_less(x, y) };
        Ok(Number {
            mode: result.mode,
            is_double: result.is_double,
            ..self.pick(takes_second, y, x)
        })
    }

    pub(super) fn bitwise(&mut self, args: &Arguments, primitive: Primitive) -> Built<Value> {
        let node = args.node;
        let operands = [self.numbers(args, 0)?, self.numbers(args, 1)?].map(Self::flattened);
        if operands.iter().any(|it| it.mode() == Some(Mode::Logical)) {
            return self.unhandled(args);
        }
        self.elementwise(node, &operands.each_ref(), |this, pair| {
            let (mut x, y) = (this.truncated(node, pair[0])?, this.truncated(node, pair[1])?);
            if matches!(primitive, Primitive::ShiftLeft | Primitive::ShiftRight) {
                let in_range = this.between(y, 0, 31);
                this.check(node, Assumption::Domain, in_range)?;
                x = this.binary(Primitive::BitAnd, x, Int(u32::MAX.into()));
            }
            let value = this.binary(primitive, x, y);
            let fits = this.between(value, -LARGEST_INTEGER, LARGEST_INTEGER);
            this.check(node, Assumption::Domain, fits)?;
            Ok(Number::integer(value))
        })
    }

    /// `as.integer()` of one number.
    pub(super) fn as_integer(&mut self, node: NodeId, x: Number) -> Built<Number> {
        if x.mode <= Mode::Integer {
            return Ok(x.in_mode(Mode::Integer));
        }
        let fits = self.fits_integer(x);
        let whole = Number::integer(self.stored_form(x, Mode::Integer.storage()));
        if x.held == Held::Int || self.speculates(node, Assumption::NoMissing) {
            self.check(node, Assumption::NoMissing, fits)?;
            return Ok(whole);
        }
        let present = self.is_present(x);
        let missing = self.not(present);
        let fine = self.or(fits, missing);
        self.check(node, Assumption::NoOverflow, fine)?;
        Ok(self.pick(present, whole, Number::new(Mode::Integer, Held::Float, NA_REAL)))
    }
}
