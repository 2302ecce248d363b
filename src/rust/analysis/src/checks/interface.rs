//! The rules `registration` and `non-api`: how the code meets R.

use rustc_hash::FxHashSet;

use super::finding::{Finding, Rule, Severity, counted};
use super::package::Package;
use crate::registration::{Interface, Registration};
use crate::snapshot::{FuncId, Operand};

pub fn check(package: &Package) -> Vec<Finding> {
    let mut findings: Vec<Finding> =
        package.registrations.iter().filter_map(|row| registration(package, row)).collect();
    findings.extend(package.snapshot.function_ids().flat_map(|id| non_api(package, id)));
    findings
}

fn registration(package: &Package, row: &Registration) -> Option<Finding> {
    let function = &package.snapshot[row.function];
    let (name, interface, takes) = (&row.name, row.interface.name(), function.params.len());
    let message = match (row.interface, row.arg_count) {
        _ if !function.is_defined() => return None,
        (Interface::Call | Interface::External, _) if !function.result.may_be_sexp() => {
            let result = function
                .result
                .declared
                .as_ref()
                .map_or("something else", |declared| &declared.text);
            format!(
                "`{name}` is registered for {interface}, so it must return SEXP, but it returns {result}."
            )
        }
        (Interface::External, _) if ![1, 4].contains(&takes) => {
            format!(
                "`{name}` is registered for .External, so it gets one list of arguments, but it takes {takes}."
            )
        }
        (Interface::Call | Interface::C | Interface::Fortran, Some(count))
            if count != takes && !function.variadic =>
        {
            format!(
                "`{name}` is registered with {}, but it takes {takes}.",
                counted(count, "argument")
            )
        }
        _ => return None,
    };
    Some(Finding::new(
        Rule::Registration,
        Severity::Error,
        row.function,
        function.location,
        message,
    ))
}

/// One finding for each entry point that a function uses.
fn non_api(package: &Package, id: FuncId) -> Vec<Finding> {
    let snapshot = package.snapshot;
    let mut seen = FxHashSet::default();
    let uses = snapshot[id]
        .insts
        .iter()
        .flat_map(|inst| inst.op.operands().into_iter().map(|operand| (operand, inst.location)));
    let foreign = uses.filter_map(|(operand, location)| match operand {
        Operand::Function(used) if !snapshot[used].is_defined() => {
            Some((&snapshot[used].name, location))
        }
        Operand::Global(used, _) if snapshot[used].initializer.is_none() => {
            Some((&snapshot[used].name, location))
        }
        _ => None,
    });
    let report = |(name, location)| {
        Finding::new(
            Rule::NonApi,
            Severity::Warning,
            id,
            location,
            format!("`{name}` is not part of R's API, and may change or go."),
        )
    };
    foreign
        .filter(|&(name, _)| package.setting.non_api.contains(name) && seen.insert(name))
        .map(report)
        .collect()
}
