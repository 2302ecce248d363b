//! The rule `bypasses-r`: the C library's own console, exit and random numbers.

use super::finding::{Finding, Rule, Severity, by_habit};
use super::flow::Flow;
use crate::api::{self, Bypass, Variable};
use crate::snapshot::Operand;

pub fn check(flow: &Flow) -> Vec<Finding> {
    let snapshot = flow.package.snapshot;
    let mut findings = Vec::new();
    for id in flow.own_functions() {
        for inst in &snapshot[id].insts {
            for operand in inst.op.operands() {
                let Some((name, bypass)) = bypass_by(flow, operand) else { continue };
                let message = match bypass {
                    Bypass::Console => {
                        format!("{name} bypasses R's console. Use Rprintf() or REprintf().")
                    }
                    Bypass::Exit => format!("{name} ends the user's R session. Use error()."),
                    Bypass::Generator => format!(
                        "{name} is not R's generator, and ignores set.seed(). Use unif_rand()."
                    ),
                };
                let finding =
                    Finding::new(Rule::BypassesR, Severity::Warning, id, inst.location, message);
                // A library that was written for C has one such habit throughout a file.
                let file = inst.location.map(|location| location.file);
                findings.push(((file, bypass), finding.step(inst.location, "used here")));
            }
        }
    }
    by_habit(findings)
}

/// With its name in the source.
fn bypass_by(flow: &Flow, operand: Operand) -> Option<(String, Bypass)> {
    let snapshot = flow.package.snapshot;
    match operand {
        Operand::Function(id) => {
            let routine = snapshot[id].api?;
            let name = if routine.name == "__assert_fail" { "assert" } else { routine.name };
            Some((format!("{name}()"), routine.bypass?))
        }
        Operand::Global(id, 0) if snapshot[id].initializer.is_none() => {
            let is_stream = api::variable(&snapshot[id].name)? == Variable::Stream;
            let name = if snapshot[id].name.contains("err") {
                "Standard error"
            } else {
                "Standard output"
            };
            is_stream.then(|| (name.to_owned(), Bypass::Console))
        }
        _ => None,
    }
}
