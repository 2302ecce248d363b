//! The rule `protect-arguments`. C computes arguments in any order, so clang's order proves
//! nothing.

use super::objects::Source;
use super::report::{Report, severity};
use super::summary::Risk;
use super::walk::Path;
use crate::checks::finding::{Finding, Rule};
use crate::limits::ARGUMENT_PARTS;
use crate::snapshot::{BlockId, InstId, Op, Operand};

impl Report<'_> {
    pub fn arguments(&mut self, block: BlockId, call: InstId, args: &[Operand], path: &Path) {
        for (index, &arg) in args.iter().enumerate() {
            let entries =
                self.plan.object(arg).into_iter().flat_map(|object| path.objects.of(object));
            for entry in entries.filter(|entry| entry.slots.is_empty()) {
                let (Source::Fresh(freshness), Some(origin)) = (entry.source, entry.origin) else {
                    continue;
                };
                if !self.calls_in(call, arg).contains(&origin) {
                    continue;
                }
                let others = args
                    .iter()
                    .enumerate()
                    .filter(|&(other, _)| other != index)
                    .flat_map(|(_, &other)| self.calls_in(call, other));
                let collectors =
                    others.filter_map(|other| Some((self.plan.effects.of(other)?.collects, other)));
                let Some((collects, collector)) = collectors.max() else { continue };
                let risk = collects.min(freshness).min(self.plan.risk_in(block));
                if risk > Risk::Never && collects.max(freshness) > Risk::Rare {
                    self.clash(call, origin, collector, risk);
                }
            }
        }
    }

    fn clash(&mut self, call: InstId, origin: InstId, collector: InstId, risk: Risk) {
        // One finding speaks for all the arguments of a call.
        let reported = self.clashes.get(&call).map(|old| old.severity);
        self.explained.insert((origin, severity(risk)));
        if reported >= Some(severity(risk)) {
            return;
        }
        let (fresh, other) = (self.callee(origin), self.callee(collector));
        let message = format!(
            "In the arguments of {}, {other} may free the result of {fresh}.",
            self.callee(call)
        );
        let finding = Finding::new(
            Rule::ProtectArguments,
            severity(risk),
            self.plan.id,
            self.location(call),
            message,
        );
        let finding = match self.location(origin).map(|place| place.line)
            == self.location(collector).map(|place| place.line)
        {
            true => finding.step(self.location(origin), "allocated, and may be collected, here"),
            false => finding
                .step(self.location(origin), "allocated here")
                .step(self.location(collector), "may be collected here"),
        };
        self.clashes.insert(call, finding);
    }

    /// The calls that are written within an argument.
    fn calls_in(&self, call: InstId, arg: Operand) -> Vec<InstId> {
        let function = self.plan.function;
        let (mut found, mut pending) = (Vec::new(), vec![arg]);
        for _ in 0..ARGUMENT_PARTS.value {
            let Some(operand) = pending.pop() else { break };
            let Operand::Inst(id) = operand else { continue };
            let inst = &function[id];
            // All of a macro has one location, and then a variable tells an earlier statement.
            let start = function[call].location;
            let is_within = id < call
                && (inst.location > start || (inst.location == start && inst.variable.is_none()));
            if is_within || matches!(inst.op, Op::Phi(_)) {
                found.extend(matches!(inst.op, Op::Call { .. }).then_some(id));
                pending.extend(inst.op.operands());
            }
        }
        found
    }
}
