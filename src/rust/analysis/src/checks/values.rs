//! The rules `type-mismatch`, `index-range` and `modifies-argument`: what type inference sees go wrong.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::finding::{Finding, Rule, Severity, either};
use super::package::Package;
use crate::api::TypeSet;
use crate::infer::{Fault, FaultKind, Inference, Parameter, Use, UseKind};
use crate::registration::Interface;
use crate::snapshot::{FuncId, Op, Operand, Param};

pub fn check(package: &Package, inference: &mut Inference) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut places = BTreeSet::new();
    // A function that only other C code calls may be meant to fill in its arguments.
    let is_registered = !package.registrations.is_empty();
    let routines = routines(package);
    inference.prepare(&routines);
    for routine in routines {
        // One note for each argument is enough.
        let mut modified = FxHashSet::default();
        for fault in
            inference.signature(routine).faults.iter().filter(|fault| package.owns(fault.location))
        {
            let is_new = if let FaultKind::ModifiesArgument { param } = fault.kind {
                (package.routines.contains_key(&routine) || !is_registered)
                    && ![routine, fault.function].iter().any(|&id| tests_sharing(package, id))
                    && modified.insert(param)
            } else {
                true
            };
            let finding = describe(package, routine, fault);
            if is_new
                && is_convincing(package, inference, fault)
                && places.insert((finding.rule, fault.location))
            {
                findings.push(finding);
            }
        }
    }
    findings
}

/// Such a function most likely writes only into what nothing else can see.
fn tests_sharing(package: &Package, id: FuncId) -> bool {
    package.snapshot[id].insts.iter().any(|inst| {
        matches!(inst.op, Op::Call { callee, .. }
            if package.snapshot.api(callee).is_some_and(|routine| routine.tests_sharing))
    })
}

/// The entry points that take R objects.
fn routines(package: &Package) -> Vec<FuncId> {
    let entries = package.entry_points();
    let takes_objects = |id: &FuncId| {
        let function = &package.snapshot[*id];
        match package.routines.get(id) {
            Some(interface) => matches!(interface, Interface::Call | Interface::External),
            None => {
                function.exported
                    && package.owns(function.location)
                    && function.params.iter().chain([&function.result]).all(Param::may_be_sexp)
            }
        }
    };
    package.snapshot.function_ids().filter(|id| entries[id.index()] && takes_objects(id)).collect()
}

/// What a routine requires. Failing that, what it reads an argument as without a look at its type.
pub fn demand(param: &Parameter, given: TypeSet) -> (Severity, &'static str, TypeSet) {
    let looks = |used: &Use| {
        matches!(used.kind, UseKind::Tests(..) | UseKind::Switches(_) | UseKind::Coerces(..))
    };
    if !given.meets(param.required) || given == TypeSet::NIL || param.uses.iter().any(looks) {
        return (Severity::Error, "must be", param.required);
    }
    let needs = param.uses.iter().filter_map(|used| match used.kind {
        // Asking for the length says little.
        UseKind::Needs(_, types) if !TypeSet::VECTOR.is_within(types) => Some(types),
        _ => None,
    });
    (Severity::Warning, "is read as", needs.collect())
}

/// A helper that has an arm for each type may choose it by another argument.
fn is_convincing(package: &Package, inference: &mut Inference, fault: &Fault) -> bool {
    let (FaultKind::TypeMismatch { needs, has, .. }, Some(_)) = (&fault.kind, fault.access) else {
        return true;
    };
    let mut calls = package.snapshot[fault.function]
        .insts
        .iter()
        .filter(|inst| inst.location == fault.location);
    calls.any(|inst| {
        let Op::Call { callee: Operand::Function(helper), .. } = inst.op else { return false };
        inference.signature(helper).params.iter().any(|param| {
            let (.., accepted) = demand(param, *has);
            accepted.meets(*needs) && !accepted.meets(*has)
        })
    })
}

fn describe(package: &Package, routine: FuncId, fault: &Fault) -> Finding {
    let (rule, severity, message) = match fault.kind {
        FaultKind::TypeMismatch { routine, needs, has } => {
            let accessor = routine.strip_prefix("Rf_").unwrap_or(routine);
            (
                Rule::TypeMismatch,
                Severity::Error,
                format!("{accessor}() needs {}, but is given {}.", either(needs), either(has)),
            )
        }
        FaultKind::IndexRange { index, length } => (
            Rule::IndexRange,
            Severity::Error,
            format!("Index {index} is outside a vector of length {length}."),
        ),
        FaultKind::PastTheEnd => (
            Rule::IndexRange,
            Severity::Error,
            "The index reaches the length of the vector, which is past its end.".to_owned(),
        ),
        FaultKind::ModifiesArgument { param } => {
            let function = &package.snapshot[routine];
            let (param, name) = (&function.params[param as usize].name, &function.source_name);
            (
                Rule::ModifiesArgument,
                Severity::Note,
                format!(
                    "This changes the argument `{param}` of {name}(), which was not duplicated."
                ),
            )
        }
    };
    let finding = Finding::new(rule, severity, fault.function, fault.location, message);
    match fault.access.filter(|&access| package.owns(Some(access))) {
        Some(access) => finding.step(fault.location, "passed here").step(Some(access), "used here"),
        None => finding,
    }
}
