//! What the tests that lead to the current instruction say of how its operands are related. The
//! state cannot hold this, since it knows each value by itself.

use rustc_hash::FxHashSet;

use super::run::Run;
use super::term::Text;
use super::value::Atom;
use crate::api::{self, Returns, TypeSet, Variable};
use crate::snapshot::{BinaryOp, BlockId, CastOp, Exit, Op, Operand, Predicate};

/// A comparison whose outcome is known here.
#[derive(Clone, Copy)]
struct Outcome {
    operands: [Operand; 2],
    are_equal: bool,
}

impl Run<'_> {
    /// The tests of equality on the way here, since the last place where paths met.
    fn outcomes(&self) -> impl Iterator<Item = Outcome> {
        let only_way_in = |&block: &BlockId| match *self.plan.graph.predecessors(block) {
            [from] if self.plan.graph.rank(from) < self.plan.graph.rank(block) => Some(from),
            _ => None,
        };
        std::iter::successors(Some(self.block), only_way_in).filter_map(move |block| {
            let Exit::Branch { condition, then, .. } = self.function[only_way_in(&block)?].exit
            else {
                return None;
            };
            let &Op::Compare(test @ (Predicate::Eq | Predicate::Ne), a, b, _) =
                self.function.definition(condition)?
            else {
                return None;
            };
            Some(Outcome {
                operands: [a, b],
                are_equal: (test == Predicate::Eq) == (block == then),
            })
        })
    }

    /// The arguments of the call that computes `operand`, if its row returns as `wanted`.
    fn args_of(&self, operand: Operand, wanted: Returns) -> Option<&[Operand]> {
        let Op::Call { callee, args } = self.function.definition(self.bare(operand))? else {
            return None;
        };
        (self.snapshot.api(*callee)?.returns == wanted).then_some(args)
    }

    /// Without `PROTECT` or a cast to a wider integer.
    fn bare(&self, operand: Operand) -> Operand {
        match self.function.definition(operand) {
            Some(&Op::Cast(CastOp::SignExtend | CastOp::ZeroExtend, narrow, _)) => narrow,
            _ => self.plan.original(operand),
        }
    }

    fn is_type_of(&self, code: Operand, object: Operand) -> bool {
        let typed = self.args_of(code, Returns::TypeOf).and_then(<[Operand]>::first);
        typed.is_some_and(|&typed| self.bare(typed) == self.bare(object))
    }

    /// Whether a test has shown that `object` is not of the type `code`, whatever that is.
    pub fn has_other_type(&self, object: Operand, code: Operand) -> bool {
        self.outcomes().any(|Outcome { operands: [a, b], are_equal }| {
            let is_test =
                |own, other| self.is_type_of(own, object) && self.bare(other) == self.bare(code);
            !are_equal && (is_test(a, b) || is_test(b, a))
        })
    }

    /// The name of element `index` of `list`, if a loop over its names has stopped at the first
    /// that is a known string.
    pub fn name_at(&self, list: Operand, index: Operand) -> Option<Text> {
        let index = self.bare(index);
        let is_name = |text: Operand| {
            let string = *self.args_of(text, Returns::Data(1))?.first()?;
            let &[names, at] = self.args_of(string, Returns::Element)? else { return None };
            let &[owner, attribute] = self.args_of(names, Returns::Attribute)? else { return None };
            let &Op::Load { address: Operand::Global(symbol, 0), .. } =
                self.function.definition(attribute)?
            else {
                return None;
            };
            let is_names =
                api::variable(&self.snapshot[symbol].name) == Some(Variable::Symbol("names"));
            Some(is_names && self.bare(at) == index && self.bare(owner) == self.bare(list))
        };
        let name = self.outcomes().find_map(|outcome| {
            let Outcome { operands: [order, Operand::Int(0)], are_equal: true } = outcome else {
                return None;
            };
            let (a, b) = self.whole_string_comparison(order)?;
            let other = [(a, b), (b, a)].into_iter().find(|pair| is_name(pair.0) == Some(true))?.1;
            self.literal(self.value(other).single()?)
        })?;
        self.has_left_count_from_zero(index).then_some(name)
    }

    /// The operands of the `strcmp()` that computes `order`.
    fn whole_string_comparison(&self, order: Operand) -> Option<(Operand, Operand)> {
        let &[a, b] = self.args_of(order, Returns::Order)? else { return None };
        Some((a, b))
    }

    /// Whether `counter` goes up from 0 in steps of 1, in a loop that this block has left, and
    /// only after the test that leads here has failed.
    fn has_left_count_from_zero(&self, counter: Operand) -> bool {
        let Some(Op::Phi(incoming)) = self.function.definition(counter) else { return false };
        let (&[(_, Operand::Int(0)), (latch, step)] | &[(latch, step), (_, Operand::Int(0))]) =
            &incoming[..]
        else {
            return false;
        };
        let is_step = matches!(self.function.definition(step),
            Some(&Op::Binary(BinaryOp::Add, from, Operand::Int(1))) if from == counter);
        let graph = &self.plan.graph;
        let mut headers = self.function[latch].exit.successors().into_iter();
        let Some(header) = headers.find(|&header| graph.loop_contains(header, latch)) else {
            return false;
        };
        // The test of the bound, and that of the name.
        let branches = graph.loop_blocks(header).iter();
        let tests = branches.filter(|&&block| self.function[block].exit.operand().is_some());
        is_step && !graph.loop_contains(header, self.block) && tests.count() <= 2
    }

    /// The types of `object` that get here from a `case` of their own which runs on into a case
    /// for one of `needs`.
    pub fn falling_through(&self, object: Operand, needs: TypeSet) -> TypeSet {
        let mut falling = TypeSet::NONE;
        for switch in self.function.block_ids() {
            let Exit::Switch { value, ref cases, .. } = self.function[switch].exit else {
                continue;
            };
            if !self.is_type_of(value, object) {
                continue;
            }
            let is_fit = |code| TypeSet::from_code(code).meets(needs);
            for &(code, arm) in cases.iter().filter(|case| !is_fit(case.0)) {
                let runs_into = |&(fit, next): &(i64, BlockId)| {
                    is_fit(fit)
                        && next != arm
                        && self.leads_to(arm, next, switch)
                        && self.leads_to(next, self.block, switch)
                };
                let is_label = self.function[arm].insts.is_empty()
                    && cases.iter().any(|case| self.function[arm].exit.successors() == [case.1]);
                if !is_label && cases.iter().any(runs_into) {
                    falling = falling | TypeSet::from_code(code);
                }
            }
        }
        falling
    }

    fn leads_to(&self, from: BlockId, to: BlockId, avoiding: BlockId) -> bool {
        let mut seen = FxHashSet::from_iter([avoiding]);
        let mut pending = vec![from];
        while let Some(block) = pending.pop() {
            if block == to {
                return true;
            }
            if seen.insert(block) {
                pending.extend(self.function[block].exit.successors());
            }
        }
        false
    }

    /// How two strings compare, where both are known and only the sign of the result is used.
    pub fn known_order(&self, a: &Atom, b: &Atom) -> Option<i64> {
        let result = Operand::Inst(self.site);
        let order = self.literal(a)?.cmp(&self.literal(b)?);
        self.whole_string_comparison(result)?;
        let takes_sign = |op: &Op| {
            matches!(
                op,
                Op::Compare(_, Operand::Int(0), ..) | Op::Compare(_, _, Operand::Int(0), _)
            )
        };
        let ops = self.function.insts.iter().map(|inst| &inst.op);
        let signs = ops.filter(|op| takes_sign(op) && op.operands().contains(&result)).count();
        (self.function.operands().filter(|&operand| operand == result).count() == signs)
            .then_some(order as i64)
    }
}
