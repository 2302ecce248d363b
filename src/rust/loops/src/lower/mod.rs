//! From expressions and loop trees to IR.

mod arithmetic;
mod discard;
mod emitter;
mod estimate;
mod hints;
mod isolation;
mod kernel;
mod launch;
mod locals;
mod nest;
mod outline;
mod packing;
mod sharing;
mod view;
mod writer;

use std::collections::HashMap;

use llvmr_ir::llvm_sys::{LLVMIntPredicate::*, LLVMOpcode::*};
use llvmr_ir::{Builder, Error, ErrorKind, Operand, Result, Value, bail};

use crate::expr::{Comparison, Expr, Op};
use arithmetic::{Term, common_width};
use emitter::{Emitter, branch, branch_if, constant};

pub use kernel::{Counters, Kernel, Panel};
pub use nest::{Gap, Nest, close_gap};
pub use sharing::SharedLoop;
pub use view::{Layout, View};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overflow {
    Assume,
    Check,
    Widen,
}

/// What a name in an expression stands for.
#[derive(Clone)]
pub enum Binding {
    Scalar(Operand),
    View(View),
}

pub type Bindings = HashMap<String, Binding>;

/// Emits `expr` at the builder's insertion point.
pub fn emit_expr(
    builder: &Builder,
    expr: &Expr,
    ids: Bindings,
    overflow: Overflow,
) -> Result<Value> {
    Emitter::run(builder, |emitter| {
        let mut lowering = Lowering { emitter, ids, overflow };
        let result = lowering.term(expr)?;
        match (expr, result.bits()) {
            (Expr::Name(_), 2..64) => lowering.emitter.resize(result.value, 64),
            _ => Ok(result.value),
        }
    })
}

/// An R number that an i64 holds exactly.
pub fn whole_number(operand: &Operand) -> Option<i64> {
    const PAST_I64: f64 = -(i64::MIN as f64);
    match *operand {
        Operand::Integer(number) if number != i32::MIN => Some(number.into()),
        Operand::Double(number) if number.fract() == 0.0 => {
            (-PAST_I64..PAST_I64).contains(&number).then_some(number as i64)
        }
        _ => None,
    }
}

struct Lowering<'a> {
    emitter: &'a mut Emitter,
    ids: Bindings,
    overflow: Overflow,
}

fn mistyped(expr: &Expr, value: Value, expected: &str) -> Error {
    let given = format!("of type {}", value.plain_type());
    Error::mismatch(ErrorKind::Type, &expr.to_string(), expected, &given)
}

impl Lowering<'_> {
    fn binding(&self, name: &str) -> Result<&Binding> {
        self.ids.get(name).ok_or_else(|| {
            Error::new(ErrorKind::Argument, format!("`{name}` is not bound in `ids`."))
                .with("name", name)
        })
    }

    fn constant(&self, bits: u32, number: i64) -> Result<Term> {
        constant(self.emitter.integer_type(bits)?, number).map(Term::new)
    }

    fn number(&self, number: i64) -> Result<Term> {
        self.constant(64, number)
    }

    fn scalar(&self, operand: &Operand, name: &str) -> Result<Term> {
        match (operand, whole_number(operand)) {
            (Operand::Value(_), _) => {
                self.emitter.cursor.operand(operand, None, name).map(Term::new)
            }
            (Operand::Logical(truth), _) => self.constant(1, (*truth).into()),
            (_, Some(number)) => self.number(number),
            (_, None) => {
                let expected = "a Value, an array view or one whole number of 64 bits";
                Err(Error::mismatch(ErrorKind::Argument, name, expected, &operand.describe()))
            }
        }
    }

    fn term(&mut self, expr: &Expr) -> Result<Term> {
        match expr {
            Expr::Number(number) => self.number(*number),
            Expr::Truth(truth) => self.constant(1, (*truth).into()),
            Expr::Name(name) => match self.binding(name)? {
                Binding::Scalar(operand) => self.scalar(operand, name),
                Binding::View(view) => self.scalar(&Operand::Value(view.pointer()), name),
            },
            Expr::Element(array, subscripts) => self.element(array, subscripts).map(Term::new),
            Expr::Address(array, subscripts) => self.address(array, subscripts).map(Term::new),
            Expr::Call(op, operands) => self.call(*op, operands),
        }
    }

    fn integer(&mut self, expr: &Expr) -> Result<Term> {
        let term = self.term(expr)?;
        if term.bits() == 0 { Err(mistyped(expr, term.value, "an integer")) } else { Ok(term) }
    }

    /// A bound or an index of a loop nest.
    fn index(&mut self, expr: &Expr) -> Result<Value> {
        let term = self.integer(expr)?;
        if term.bits() > 64 {
            bail!(Type, "Loops count in i64, but `{expr}` is of type {}.", term.value.plain_type());
        }
        self.emitter.resize(term.value, 64)
    }

    /// An i1 that says whether `expr` is not zero.
    fn truth(&mut self, expr: &Expr) -> Result<Value> {
        let term = self.integer(expr)?;
        match term.bits() {
            1 => Ok(term.value),
            bits => self.emitter.compare(LLVMIntNE, term.value, self.constant(bits, 0)?.value),
        }
    }

    fn call(&mut self, op: Op, operands: &[Expr]) -> Result<Term> {
        match (op, operands) {
            (Op::Negate, [only]) => {
                let (zero, only) = (self.number(0)?, self.integer(only)?);
                self.ring(LLVMSub, zero, only)
            }
            (Op::Not, [only]) => {
                let (only, truth) = (self.truth(only)?, self.constant(1, 1)?);
                self.emitter.binary(LLVMXor, only, truth.value).map(Term::new)
            }
            (Op::Min | Op::Max, [first, rest @ ..]) => self.extreme(op, first, rest),
            (Op::Compare(test), [left, right]) => self.compare(test, left, right).map(Term::new),
            (Op::And | Op::Or, [left, right]) => {
                let (left, right) = (self.truth(left)?, self.truth(right)?);
                let opcode = if op == Op::And { LLVMAnd } else { LLVMOr };
                self.emitter.binary(opcode, left, right).map(Term::new)
            }
            (Op::AndThen | Op::OrElse, [left, right]) => self.short_circuit(op, left, right),
            (Op::If, [test, yes, no]) => self.choose(test, yes, no),
            (Op::Select, [test, yes, no]) => {
                let (test, yes, no) = (self.truth(test)?, self.integer(yes)?, self.integer(no)?);
                let [yes, no] = self.pair(yes, no, 0.0)?;
                self.emitter.select(test, yes, no).map(Term::new)
            }
            (_, [left, right]) => {
                let (left, right) = (self.integer(left)?, self.integer(right)?);
                match op {
                    Op::Divide(kind) => self.divide(kind, left, right),
                    Op::Add => self.ring(LLVMAdd, left, right),
                    Op::Subtract => self.ring(LLVMSub, left, right),
                    _ => self.ring(LLVMMul, left, right),
                }
            }
            _ => bail!(Internal, "`{}` was given {} operands.", op.name(), operands.len()),
        }
    }

    fn extreme(&mut self, op: Op, first: &Expr, rest: &[Expr]) -> Result<Term> {
        let mut best = self.integer(first)?;
        best.value = self.emitter.resize(best.value, common_width(best, best))?;
        for other in rest {
            let other = self.integer(other)?;
            let [left, right] = self.pair(best, other, 0.0)?;
            let test = if op == Op::Min { LLVMIntSLT } else { LLVMIntSGT };
            let value =
                self.emitter.select(self.emitter.compare(test, left, right)?, left, right)?;
            best = Term { value, bound: best.bound.max(other.bound) };
        }
        Ok(best)
    }

    fn compare(&mut self, test: Comparison, left: &Expr, right: &Expr) -> Result<Value> {
        let (signed, unsigned) = match test {
            Comparison::Equal => (LLVMIntEQ, LLVMIntEQ),
            Comparison::NotEqual => (LLVMIntNE, LLVMIntNE),
            Comparison::Less => (LLVMIntSLT, LLVMIntULT),
            Comparison::LessOrEqual => (LLVMIntSLE, LLVMIntULE),
            Comparison::Greater => (LLVMIntSGT, LLVMIntUGT),
            Comparison::GreaterOrEqual => (LLVMIntSGE, LLVMIntUGE),
        };
        let first = self.term(left)?;
        if first.value.plain_type().is_pointer() {
            let second = self.term(right)?.value;
            if second.raw_type() != first.value.raw_type() {
                return Err(mistyped(right, second, &format!("a pointer, as `{left}` is")));
            }
            return self.emitter.compare(unsigned, first.value, second);
        }
        if first.bits() == 0 {
            return Err(mistyped(left, first.value, "an integer or a pointer"));
        }
        let second = self.integer(right)?;
        let [first, second] = self.pair(first, second, 0.0)?;
        self.emitter.compare(signed, first, second)
    }

    fn short_circuit(&mut self, op: Op, left: &Expr, right: &Expr) -> Result<Term> {
        let (left, left_end) = (self.truth(left)?, self.emitter.block());
        let undecided = self.emitter.start_block("logic.right")?;
        let (right, right_end) = (self.truth(right)?, self.emitter.block());
        let end = self.emitter.start_block("logic.end")?;
        let (yes, no) = if op == Op::AndThen { (undecided, end) } else { (end, undecided) };
        branch_if(left_end, left, yes, no)?;
        branch(right_end, end)?;
        self.emitter
            .phi(left.plain_type(), "", &[(left, left_end), (right, right_end)])
            .map(Term::new)
    }

    fn choose(&mut self, test: &Expr, yes: &Expr, no: &Expr) -> Result<Term> {
        let (test, test_end) = (self.truth(test)?, self.emitter.block());
        let (then, first) = (self.emitter.start_block("if.then")?, self.term(yes)?);
        let then_end = self.emitter.block();
        let (otherwise, second) = (self.emitter.start_block("if.else")?, self.term(no)?);
        let mut arms = [(first.value, then_end), (second.value, self.emitter.block())];
        branch_if(test_end, test, then, otherwise)?;

        match (first.bits(), second.bits()) {
            (1, 1) => {}
            (1.., 1..) => {
                for (value, block) in &mut arms {
                    self.emitter.move_to(*block)?;
                    *value = self.emitter.resize(*value, common_width(first, second))?;
                }
            }
            _ if first.value.raw_type() == second.value.raw_type() => {}
            _ => {
                let expected = format!("of type {}, as `{yes}` is", first.value.plain_type());
                return Err(mistyped(no, second.value, &expected));
            }
        }
        let end = self.emitter.start_block("if.end")?;
        arms.iter().try_for_each(|&(_, block)| branch(block, end).map(drop))?;
        let value = self.emitter.phi(arms[0].0.ty(), "", &arms)?;
        Ok(Term { value, bound: first.bound.max(second.bound) })
    }
}
