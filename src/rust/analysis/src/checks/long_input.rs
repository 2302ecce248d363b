//! The rule `long-input`: code that is right for short input, and overflows for long.

use rustc_hash::FxHashSet;

use super::finding::{Finding, Rule, Severity, by_cause};
use super::flow::Flow;
use crate::api::{Protection, Returns};
use crate::snapshot::{
    BinaryOp, BlockId, CastOp, Exit, FuncId, Function, InstId, Op, Operand, Site, Type,
};

pub fn check(flow: &Flow) -> Vec<Finding> {
    let functions = flow.own_functions().into_iter();
    functions
        .flat_map(|id| narrow_products(flow, id).into_iter().chain(piled_protection(flow, id)))
        .collect()
}

/// Sizes that are multiplied as `int`s before they are widened.
fn narrow_products(flow: &Flow, id: FuncId) -> Vec<Finding> {
    let function = &flow.package.snapshot[id];
    let findings = flow.calls(id).filter_map(|call| {
        let routine = flow.routine(call)?;
        let is_allocation = matches!(routine.returns, Returns::Vector | Returns::Memory);
        let product = flow.args(call).iter().filter(|_| is_allocation).find_map(|&size| narrow_product(function, size))?;
        let inst = &function[call.inst];
        let message = format!(
            "The size for {} is a product of ints, which overflows past 2^31. Cast a factor to R_xlen_t.",
            flow.package.callee_name(&inst.op)
        );
        let finding = Finding::new(Rule::LongInput, Severity::Note, id, inst.location, message);
        Some(((), finding.step(function[product].location, "multiplied here").step(inst.location, "allocated here")))
    });
    by_cause(findings)
}

fn narrow_product(function: &Function, size: Operand) -> Option<InstId> {
    let (mut pending, mut seen) = (vec![size], FxHashSet::default());
    while let Some(value) = pending.pop() {
        let Operand::Inst(inst) = value else { continue };
        match function[inst].op {
            _ if !seen.insert(inst) => {}
            Op::Binary(
                BinaryOp::Mul,
                Operand::Inst(_) | Operand::Param(_),
                Operand::Inst(_) | Operand::Param(_),
            ) if function[inst].ty == Type::Int(32) => {
                return Some(inst);
            }
            Op::Binary(BinaryOp::Add | BinaryOp::Mul, a, b) => pending.extend([a, b]),
            Op::Cast(CastOp::SignExtend | CastOp::ZeroExtend, narrower, _) => {
                pending.push(narrower)
            }
            _ => {}
        }
    }
    None
}

/// Loops over the elements of a vector that protect in each lap, and never pop.
fn piled_protection(flow: &Flow, id: FuncId) -> Vec<Finding> {
    let (function, facts) = (&flow.package.snapshot[id], flow.package.program.facts(id));
    let protection = |inst| flow.package.snapshot.api(callee(function, inst)?)?.protection;
    if !flow.calls(id).any(|call| protection(call.inst).is_some()) {
        return Vec::new();
    }
    let findings = facts.graph.order().iter().filter_map(|&header| {
        let blocks = facts.graph.loop_blocks(header);
        let insts = || blocks.iter().flat_map(|&block| function.insts_of(block)).map(|(inst, _)| inst);
        let pops = |inst| matches!(protection(inst), Some(Protection::Unprotect | Protection::UnprotectPointer));
        let push = insts().find(|&inst| matches!(protection(inst), Some(Protection::Protect | Protection::ProtectWithIndex)))?;
        if insts().any(pops) || !runs_over_vector(flow, id, header) {
            return None;
        }
        let message = "This protects an object in each lap, and R's stack holds only 50,000. UNPROTECT() within the loop.";
        let finding = Finding::new(Rule::LongInput, Severity::Note, id, function[push].location, message.to_owned());
        let finding = finding.step(function[header].exit_location, "one lap for each element");
        Some((push, finding.step(function[push].location, "protected here")))
    });
    by_cause(findings)
}

fn callee(function: &Function, inst: InstId) -> Option<Operand> {
    if let Op::Call { callee, .. } = function[inst].op { Some(callee) } else { None }
}

fn runs_over_vector(flow: &Flow, id: FuncId, header: BlockId) -> bool {
    let function = &flow.package.snapshot[id];
    let Exit::Branch { condition, .. } = function[header].exit else { return false };
    let Some(&Op::Compare(_, a, b, _)) = function.definition(condition) else { return false };
    [a, b].into_iter().any(|mut bound| {
        while let Some(&Op::Cast(_, inner, _)) = function.definition(bound) {
            bound = inner;
        }
        let Operand::Inst(inst) = bound else { return false };
        flow.routine(Site { function: id, inst }).is_some_and(|routine| {
            matches!(routine.returns, Returns::Length | Returns::Rows | Returns::First)
        })
    })
}
