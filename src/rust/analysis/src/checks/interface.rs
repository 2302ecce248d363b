//! The rules `registration`, `call-mismatch` and `non-api`: how the code meets R.

use rustc_hash::FxHashSet;

use super::finding::{Finding, Place, Rule, Severity, counted, either};
use super::package::{Package, RCall, is_symbol_for};
use super::values::demand;
use crate::api::TypeSet;
use crate::infer::Inference;
use crate::registration::{Interface, Registration};
use crate::snapshot::{FuncId, GlobalId, Operand, Param};

pub fn check(package: &Package, inference: &mut Inference) -> Vec<Finding> {
    let mut findings: Vec<Finding> =
        package.registrations.iter().filter_map(|row| registration(package, row)).collect();
    findings.extend(
        package
            .setting
            .r_calls
            .iter()
            .enumerate()
            .filter_map(|(index, call)| r_call(package, inference, index, call)),
    );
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

fn r_call(
    package: &Package,
    inference: &mut Inference,
    index: usize,
    call: &RCall,
) -> Option<Finding> {
    let (name, interface) = (&call.routine, call.interface.name());
    let finding = |function, message| Finding {
        rule: Rule::CallMismatch,
        severity: Severity::Error,
        function,
        place: Place::RCall(index),
        message,
        steps: Vec::new(),
        others: Vec::new(),
    };
    let rows = || package.registrations.iter().filter(|row| row.name == *name);
    let row = rows().find(|row| row.interface == call.interface);
    if let (None, Some(other)) = (row, rows().next()) {
        let message = format!(
            "`{name}` is called by {interface}, but is registered for {}.",
            other.interface.name()
        );
        return Some(finding(Some(other.function), message));
    }
    let by_symbol = || {
        package.routines.keys().copied().find(|&id| is_symbol_for(&package.snapshot[id].name, name))
    };
    let Some(id) = row.map(|row| row.function).or_else(by_symbol) else {
        // A table that is filled at run time cannot be read, but the name is then in the module.
        let is_spelled = |global| {
            package.snapshot.string(Operand::Global(GlobalId::new(global), 0))
                == Some(name.as_bytes())
        };
        let is_absent =
            package.setting.complete && !(0..package.snapshot.globals.len()).any(is_spelled);
        return is_absent.then(|| finding(None, format!("The package has no routine `{name}`.")));
    };
    let (function, args) = (&package.snapshot[id], call.args.as_ref()?);
    let defined =
        (function.is_defined() && !function.variadic && call.interface != Interface::External)
            .then_some(function.params.len());
    let takes = row.and_then(|row| row.arg_count).or(defined)?;
    if args.len() != takes {
        let message =
            format!("`{name}` takes {}, but is given {}.", counted(takes, "argument"), args.len());
        return Some(finding(Some(id), message).step(function.location, "defined here"));
    }
    let signature = (call.interface == Interface::Call).then(|| inference.signature(id));
    function.params.iter().zip(args).enumerate().find_map(|(position, (param, &given))| {
        let (severity, verb, accepted) = match (&signature, call.interface) {
            (Some(signature), _) => demand(&signature.params[position], given?),
            (None, Interface::C) => (Severity::Error, "must be", pointee_types(param)),
            _ => return None,
        };
        let given = given.filter(|&given| !accepted.is_empty() && !given.meets(accepted))?;
        let (number, param) = (position + 1, &param.name);
        let message = format!(
            "Argument {number} of `{name}` (`{param}`) {verb} {}, but is {}.",
            either(accepted),
            either(given)
        );
        Some(
            Finding { severity, ..finding(Some(id), message) }
                .step(function.location, "defined here"),
        )
    })
}

/// The vectors that `.C` passes as a parameter of this type.
fn pointee_types(param: &Param) -> TypeSet {
    match param.declared.as_ref().map(|declared| declared.text.trim_start_matches("const ")) {
        Some("double *") => TypeSet::REAL | TypeSet::COMPLEX,
        Some("int *") => TypeSet::INTEGER | TypeSet::LOGICAL,
        Some("char **") => TypeSet::STRING,
        _ => TypeSet::ALL,
    }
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
