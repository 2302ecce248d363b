//! The values of a function that are known constants, and the parameters for which that matters.

use std::collections::BTreeSet;

use super::effects::Effects;
use super::modes::Known;
use crate::api::{self, Returns, TypeSet, Variable};
use crate::checks::paths::NIL;
use crate::snapshot::{BinaryOp, Exit, InstId, Op, Operand};

impl Effects<'_> {
    /// The value that this one is a copy or a cast of.
    pub fn original(&self, mut value: Operand) -> Operand {
        let facts = self.context.package.program.facts(self.id);
        for _ in 0..self.function.insts.len() {
            match self.function.definition(facts.original(value)) {
                Some(&Op::Cast(_, inner, _)) => value = inner,
                _ => break,
            }
        }
        facts.original(value)
    }

    pub fn known(&self, value: Operand) -> Option<Known> {
        let value = self.original(value);
        match value {
            Operand::Int(number) => return Some(Known::Number(number)),
            Operand::Null => return Some(Known::Number(0)),
            Operand::Function(id) => return Some(Known::Function(id)),
            Operand::Param(index) => return self.mode.of(index as usize),
            Operand::Inst(call) if self.of(call).is_some_and(|callee| callee.is_symbol) => {
                return Some(Known::Symbol(self.context.symbols.code(self.function, value)));
            }
            Operand::Inst(call) if self.of(call).is_some_and(|callee| callee.is_bound) => {
                return Some(Known::Bound);
            }
            _ => {}
        }
        if let Op::Load { address: Operand::Global(global, 0), .. } =
            *self.function.definition(value)?
            && api::variable(&self.context.package.snapshot[global].name)
                == Some(Variable::Object(TypeSet::NIL))
        {
            return Some(Known::Number(NIL));
        }
        self.context.symbols.code(self.function, value).map(|code| Known::Symbol(Some(code)))
    }

    /// What is known of the function's result.
    pub fn known_result(&self) -> Option<Known> {
        let mut results = self.results().map(|result| self.known(result));
        let first = results.next()?;
        first.filter(|_| results.all(|other| other == first))
    }

    /// The parameters that are tested against a constant, called, evaluated, or passed on for that.
    pub fn modes(&self) -> Vec<usize> {
        let snapshot = self.context.package.snapshot;
        let mut deciding: Vec<Operand> = Vec::new();
        for (index, inst) in self.function.insts.iter().enumerate() {
            match inst.op {
                Op::Compare(_, a, b, _) if self.known(b).is_some() => deciding.push(a),
                Op::Compare(_, a, b, _) if self.known(a).is_some() => deciding.push(b),
                Op::Binary(BinaryOp::And, flags, Operand::Int(_))
                | Op::Binary(BinaryOp::Xor, flags, Operand::Int(_)) => deciding.push(flags),
                Op::Call { callee, ref args } => {
                    deciding.push(callee);
                    let modes = match snapshot.api(callee).map(|routine| routine.returns) {
                        Some(Returns::Evaluation | Returns::Test(TypeSet::NIL, _)) => &[0][..],
                        _ => self.of(InstId::new(index)).map_or(&[][..], |callee| &callee.modes),
                    };
                    deciding.extend(modes.iter().filter_map(|&index| args.get(index)));
                }
                _ => {}
            }
        }
        let branches = self.function.blocks.iter().filter(|it| !matches!(it.exit, Exit::Return(_)));
        deciding.extend(branches.filter_map(|block| block.exit.operand()));
        let param = |value| match self.original(value) {
            Operand::Param(index) => Some(index as usize),
            _ => None,
        };
        deciding.into_iter().filter_map(param).collect::<BTreeSet<_>>().into_iter().collect()
    }
}
