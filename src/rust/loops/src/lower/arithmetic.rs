//! Integer arithmetic under each policy for overflow.

use llvmr_ir::llvm_sys::{LLVMIntPredicate::*, LLVMOpcode, LLVMOpcode::*};
use llvmr_ir::{Result, Value, bail};

use super::emitter::constant;
use super::{Lowering, Overflow};
use crate::expr::Division;

const LEAST_WIDTH: u32 = 64;
const MAX_WIDENED: u32 = 1024;

/// A value and, for an integer, a bound on its magnitude, which says how far to widen.
#[derive(Clone, Copy)]
pub struct Term {
    pub value: Value,
    pub bound: f64,
}

impl Term {
    pub fn new(value: Value) -> Self {
        let bound = match (value.as_i64(), value.plain_type().bits()) {
            (Some(number), _) => (number.unsigned_abs() as f64).next_up(),
            (None, bits) => bits.map_or(0.0, |bits| f64::from(bits - 1).exp2()),
        };
        Self { value, bound }
    }

    pub fn bits(self) -> u32 {
        self.value.plain_type().bits().unwrap_or(0)
    }
}

/// The width in which two integers are combined.
pub fn common_width(left: Term, right: Term) -> u32 {
    LEAST_WIDTH.max(left.bits()).max(right.bits())
}

impl Lowering<'_> {
    /// Both integers in one type. When widening, that type also holds a magnitude of `result`.
    pub(super) fn pair(&self, left: Term, right: Term, result: f64) -> Result<[Value; 2]> {
        let mut bits = common_width(left, right);
        while self.overflow == Overflow::Widen && result >= f64::from(bits - 1).exp2() {
            bits = (bits + 1).next_multiple_of(LEAST_WIDTH);
            if bits > MAX_WIDENED {
                bail!(Limit, "Widening this expression goes past the limit of {MAX_WIDENED} bits.");
            }
        }
        Ok([self.emitter.resize(left.value, bits)?, self.emitter.resize(right.value, bits)?])
    }

    /// An addition, subtraction or multiplication.
    pub(super) fn ring(&mut self, opcode: LLVMOpcode, left: Term, right: Term) -> Result<Term> {
        let (name, symbol, bound) = match opcode {
            LLVMAdd => ("sadd", '+', left.bound + right.bound),
            LLVMSub => ("ssub", '-', left.bound + right.bound),
            _ => ("smul", '*', left.bound * right.bound),
        };
        // Rounding up keeps it a bound; zero times an infinite bound is zero.
        let bound = bound.max(0.0).next_up();
        let [left, right] = self.pair(left, right, bound)?;
        if self.overflow != Overflow::Check {
            return Ok(Term { value: self.emitter.exact(opcode, left, right)?, bound });
        }
        let [value, has_overflowed] = self.emitter.with_overflow(name, left, right)?;
        self.emitter.raise_if(has_overflowed, overflow_message(&symbol.to_string()))?;
        Ok(Term { value, bound })
    }

    pub(super) fn divide(&mut self, kind: Division, left: Term, right: Term) -> Result<Term> {
        let known = Some(right).filter(|it| it.bits() > 1).and_then(|it| it.value.as_i64());
        if known == Some(0) && self.overflow == Overflow::Assume {
            bail!(Argument, "`expr` divides by zero.");
        }
        let positive = known.filter(|&divisor| divisor > 0);
        // Only the quotient of the least number and -1 outgrows the operands.
        let can_grow = !kind.is_remainder() && positive.is_none();
        let [n, d] = self.pair(left, right, if can_grow { left.bound } else { 0.0 })?;
        let emitter = &*self.emitter;
        let number = |number| constant(n.plain_type(), number);
        let value = match (kind, positive.filter(|divisor| divisor.count_ones() == 1)) {
            (Division::Exact, _) => emitter.exact(LLVMSDiv, n, d)?,
            (Division::NonNegativeQuotient, _) => emitter.binary(LLVMUDiv, n, d)?,
            (Division::NonNegativeRemainder, _) => emitter.binary(LLVMURem, n, d)?,
            (Division::AnyRemainder, _) => emitter.binary(LLVMSRem, n, d)?,
            (Division::FloorQuotient, Some(power)) => {
                emitter.binary(LLVMAShr, n, number(power.ilog2().into())?)?
            }
            (Division::FloorRemainder, Some(power)) => {
                emitter.binary(LLVMAnd, n, number(power - 1)?)?
            }
            _ if positive.is_some() => self.round_down(kind, n, d)?,
            _ => self.divide_by_any(kind, n, d)?,
        };
        Ok(Term { value, bound: if kind.is_remainder() { right.bound } else { left.bound } })
    }

    /// The processor traps on a divisor of 0, and on -1 under the least number: neither reaches it.
    fn divide_by_any(&mut self, kind: Division, n: Value, d: Value) -> Result<Value> {
        let [minus_one, zero, one] = [-1, 0, 1].map(|number| constant(n.plain_type(), number));
        let (minus_one, zero, one) = (minus_one?, zero?, one?);
        let is_zero = self.emitter.compare(LLVMIntEQ, d, zero)?;
        if self.overflow != Overflow::Assume {
            self.emitter.raise_if(is_zero, "division by zero in an index expression".to_owned())?;
        }
        let negates = self.emitter.compare(LLVMIntEQ, d, minus_one)?;
        let traps = self.emitter.binary(LLVMOr, is_zero, negates)?;
        let by_safe = self.round_down(kind, n, self.emitter.select(traps, one, d)?)?;
        if kind.is_remainder() {
            return Ok(by_safe);
        }
        let negated = self.emitter.binary(LLVMSub, zero, n)?;
        if self.overflow == Overflow::Check {
            // The least number is the only one that is negative both before and after negation.
            let both = self.emitter.binary(LLVMAnd, n, negated)?;
            let is_least = self.emitter.compare(LLVMIntSLT, both, zero)?;
            let overflows = self.emitter.binary(LLVMAnd, negates, is_least)?;
            self.emitter.raise_if(overflows, overflow_message("%/%"))?;
        }
        self.emitter.select(negates, negated, by_safe)
    }

    /// Corrects LLVM's division, which rounds towards zero. No step can overflow.
    fn round_down(&self, kind: Division, n: Value, d: Value) -> Result<Value> {
        let (emitter, zero) = (&*self.emitter, constant(n.plain_type(), 0)?);
        let remainder = emitter.binary(LLVMSRem, n, d)?;
        let rounded_up = if d.as_i64() > Some(0) {
            emitter.compare(LLVMIntSLT, remainder, zero)?
        } else {
            let signs = emitter.binary(LLVMXor, remainder, d)?;
            let signs_differ = emitter.compare(LLVMIntSLT, signs, zero)?;
            emitter.binary(LLVMAnd, signs_differ, emitter.compare(LLVMIntNE, remainder, zero)?)?
        };
        if kind.is_remainder() {
            return emitter.exact(LLVMAdd, remainder, emitter.select(rounded_up, d, zero)?);
        }
        let excess = emitter.resize(rounded_up, Term::new(n).bits())?;
        emitter.exact(LLVMSub, emitter.binary(LLVMSDiv, n, d)?, excess)
    }
}

fn overflow_message(operator: &str) -> String {
    format!("integer overflow in `{operator}` of an index expression")
}
