//! Conversions and tests of single numbers.

use crate::build::{Builder, Built, Number, Value};
use crate::feedback::Assumption;
use crate::ir::Operand::{Bool, Int};
use crate::ir::{Operand, Primitive};
use crate::syntax::NodeId;
use crate::types::{Held, Mode, WHOLE_BITS};

pub const LARGEST_INTEGER: i64 = i32::MAX as i64;
pub const NA_INTEGER: Operand = Int(i32::MIN as i64);
pub const NA_REAL: Operand = Operand::Float(0x7ff0_0000_0000_07a2);

impl Number {
    pub fn logical(value: Operand) -> Self {
        Self::new(Mode::Logical, Held::Int, value)
    }
}

impl Builder<'_> {
    /// A value that must be one plain number.
    pub fn scalar(&mut self, node: NodeId, value: &Value) -> Built<Number> {
        if let Some(number) = value.as_scalar() {
            return Ok(number);
        }
        if value.mode().is_none() || value.length().as_int().is_some_and(|length| length != 1) {
            return self.unsupported(node, "it needs a single number");
        }
        let single = self.equal(value.length(), Int(1));
        self.guard(node, Assumption::Shape, single)?;
        self.element_at(node, value, Int(0))
    }

    pub fn float(&mut self, number: Number) -> Operand {
        match number.held {
            Held::Int => self.pure(Primitive::IntToFloat, &[number.value]),
            Held::Float => number.value,
        }
    }

    /// The same number, held in a way that is no narrower.
    pub fn held_as(&mut self, number: Number, held: Held) -> Number {
        if held == Held::Float {
            Number { held, value: self.float(number), ..number }
        } else {
            number
        }
    }

    /// Whether it is neither `NA` nor `NaN`.
    pub fn is_present(&mut self, number: Number) -> Operand {
        match number.held {
            Held::Int => Bool(true),
            Held::Float => self.binary(Primitive::Ordered, number.value, number.value),
        }
    }

    /// Whether it is not zero. For an `NA` that means nothing.
    pub fn is_true(&mut self, number: Number) -> Operand {
        let zero = match number.held {
            Held::Int => self.equal(number.value, Int(0)),
            Held::Float => self.binary(Primitive::FloatEqual, number.value, Operand::float(0.0)),
        };
        self.not(zero)
    }

    pub fn truth(&mut self, truth: Operand) -> Number {
        Number::logical(self.pure(Primitive::BoolToInt, &[truth]))
    }

    /// A logical that is `NA` unless `present`.
    pub fn truth_or_na(&mut self, truth: Operand, present: Operand) -> Number {
        if present == Bool(true) {
            return self.truth(truth);
        }
        let value = self.select(truth, Operand::float(1.0), Operand::float(0.0));
        Number::new(Mode::Logical, Held::Float, self.select(present, value, NA_REAL))
    }

    /// The same, but speculating that it is present for as long as that holds.
    pub fn likely_truth(
        &mut self,
        node: NodeId,
        truth: Operand,
        present: Operand,
    ) -> Built<Number> {
        if !self.speculates(node, Assumption::NoMissing) {
            return Ok(self.truth_or_na(truth, present));
        }
        self.check(node, Assumption::NoMissing, present)?;
        Ok(self.truth(truth))
    }

    pub fn as_logical(&mut self, node: NodeId, number: Number) -> Built<Number> {
        if number.mode == Mode::Logical {
            return Ok(number);
        }
        let (truth, present) = (self.is_true(number), self.is_present(number));
        self.likely_truth(node, truth, present)
    }

    pub fn magnitude(&mut self, x: Operand) -> Operand {
        match x.as_float() {
            Some(constant) => Operand::float(constant.abs()),
            None => self.math("llvm.fabs.f64", &[x]),
        }
    }

    /// False of a NaN.
    pub fn is_smaller_than(&mut self, x: Operand, limit: f64) -> Operand {
        let magnitude = self.magnitude(x);
        self.binary(Primitive::FloatLess, magnitude, Operand::float(limit))
    }

    pub fn fits_integer(&mut self, number: Number) -> Operand {
        match number.held {
            Held::Int if number.bits <= Number::INTEGER_BITS => Bool(true),
            Held::Int => self.between(number.value, -LARGEST_INTEGER, LARGEST_INTEGER),
            Held::Float => self.is_smaller_than(number.value, LARGEST_INTEGER as f64 + 1.0),
        }
    }

    /// The number without its fraction. It is guarded to be one of R's integers then.
    pub fn truncated(&mut self, node: NodeId, number: Number) -> Built<Operand> {
        let fits = self.fits_integer(number);
        self.guard(node, Assumption::Domain, fits)?;
        Ok(self.toward_zero(number))
    }

    /// For a number too large, some other that is too large; for an `NA`, 0.
    pub fn toward_zero(&mut self, number: Number) -> Operand {
        match number.held {
            Held::Int => number.value,
            Held::Float => self.pure(Primitive::FloatToInt, &[number.value]),
        }
    }

    /// The same number held as an integer, which is checked to lose nothing.
    pub fn whole(&mut self, node: NodeId, number: Number) -> Built<Number> {
        if number.held == Held::Int {
            return Ok(number);
        }
        let value = self.toward_zero(number);
        let back = self.pure(Primitive::IntToFloat, &[value]);
        let bits = [back, number.value].map(|it| self.pure(Primitive::FloatBits, &[it]));
        let (same, small) = (
            self.equal(bits[0], bits[1]),
            self.is_smaller_than(back, 2f64.powi(WHOLE_BITS.into())),
        );
        let exact = self.and(same, small);
        self.check(node, Assumption::Whole, exact)?;
        Ok(Number { is_double: number.is_double, ..Number::new(number.mode, Held::Int, value) })
    }

    /// A length or a number of times, from 0 up.
    pub fn count(&mut self, node: NodeId, value: &Value) -> Built<Operand> {
        let number = self.scalar(node, value)?;
        if number.mode == Mode::Logical {
            return self.unsupported(node, "a count is a logical");
        }
        let not_negative = match number.held {
            Held::Int => Bool(true),
            Held::Float => self.binary(Primitive::FloatAtMost, Operand::float(0.0), number.value),
        };
        let count = self.toward_zero(number);
        let in_range = self.between(count, 0, LARGEST_INTEGER - 1);
        let valid = self.and(not_negative, in_range);
        self.guard(node, Assumption::Domain, valid)?;
        Ok(count)
    }

    /// An argument such as `na.rm`.
    pub fn flag(&mut self, node: NodeId, value: Option<&Value>, default: bool) -> Built<Operand> {
        let Some(value) = value else { return Ok(Bool(default)) };
        let Some(number) = value.as_scalar().filter(|it| it.mode == Mode::Logical) else {
            return self.unsupported(node, "an option is not TRUE or FALSE");
        };
        let present = self.is_present(number);
        self.guard(node, Assumption::Domain, present)?;
        Ok(self.is_true(number))
    }

    /// One of two numbers of the same mode.
    pub fn pick(&mut self, condition: Operand, yes: Number, no: Number) -> Number {
        let held = yes.held.max(no.held);
        let (yes, no) = (self.held_as(yes, held), self.held_as(no, held));
        Number {
            value: self.select(condition, yes.value, no.value),
            bits: yes.bits.max(no.bits),
            ..yes
        }
    }
}
