//! Code that guesses how many statements a loop will run, before it runs.

use llvmr_ir::llvm_sys::LLVMOpcode::{LLVMFAdd, LLVMFMul};
use llvmr_ir::{Operand, Result, Value};

use super::{Binding, Lowering};
use crate::expr::{Division, Expr, Op};
use crate::tree::{Loop, Node};

impl Lowering<'_> {
    /// A double. Each loop's middle turn stands for all of them, and each guard is taken to hold.
    pub(super) fn estimate_statements(&mut self, looped: &Loop) -> Result<Value> {
        let estimate = self.statements_in_loop(looped)?;
        // Bounds behind a guard that does not hold may be poison.
        self.emitter.freeze(estimate, "statements")
    }

    fn statements_in(&mut self, node: &Node) -> Result<Value> {
        match node {
            Node::For(looped) => self.statements_in_loop(looped),
            Node::If(_, yes, _) => self.statements_in(yes),
            Node::Statement(..) => self.emitter.to_double(self.number(1)?.value),
            Node::Block(nodes) => {
                let none = self.emitter.to_double(self.number(0)?.value)?;
                nodes.iter().try_fold(none, |total, node| {
                    let own = self.statements_in(node)?;
                    self.emitter.binary(LLVMFAdd, total, own)
                })
            }
        }
    }

    fn statements_in_loop(&mut self, looped: &Loop) -> Result<Value> {
        let Loop { counter, first, last, step, .. } = looped;
        let quotient =
            |total, part| Op::Divide(Division::NonNegativeQuotient).of(total, Expr::Number(part));
        let span = Op::Subtract.of(last.clone(), first.clone()).plus(*step);
        let turns = quotient(Op::Max.of(span, Expr::Number(0)), *step);
        let passed = Op::Multiply.of(quotient(turns.clone(), 2), Expr::Number(*step));
        let middle = self.index(&Op::Add.of(first.clone(), passed))?;
        let turns = self.index(&turns)?;

        self.ids.insert(counter.clone(), Binding::Scalar(Operand::Value(middle)));
        let each = self.statements_in(&looped.body)?;
        self.emitter.binary(LLVMFMul, self.emitter.to_double(turns)?, each)
    }
}
