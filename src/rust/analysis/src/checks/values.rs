//! The rules `type-mismatch`, `index-range` and `modifies-argument`: what type inference sees go wrong.

use super::finding::{Finding, Rule, Severity, by_cause, counted, either};
use super::package::Package;
use super::suppressions;
use crate::api::TypeSet;
use crate::infer::{
    Exposure, Fault, FaultKind, Inference, Parameter, Shape, Signature, Use, UseKind,
};
use crate::registration::Interface;
use crate::snapshot::{FuncId, Location, Param};

/// What one change to the source would mend.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    /// The object that is made, or handed to a helper, here.
    Access(Rule, Option<Location>),
    /// The argument is not duplicated.
    SharedArgument {
        routine: FuncId,
        param: u32,
    },
    /// The tests of the argument let too much through.
    WideGuard {
        routine: FuncId,
        param: usize,
    },
    Tangled(FuncId),
}

pub fn check(package: &Package, inference: &mut Inference) -> Vec<Finding> {
    let routines = routines(package);
    inference.prepare(&routines);
    let mut findings = Vec::new();
    for routine in routines {
        let signature = inference.signature(routine);
        for fault in signature.faults.iter().filter(|fault| package.owns(fault.location)) {
            if !is_suppressed(package, inference, routine, fault) && can_matter(fault, &signature) {
                let finding = describe(package, routine, fault);
                let cause = match fault.kind {
                    FaultKind::ModifiesArgument { param } => {
                        Cause::SharedArgument { routine, param }
                    }
                    _ => Cause::Access(
                        finding.rule,
                        fault.access.filter(|&at| package.owns(Some(at))).or(fault.location),
                    ),
                };
                findings.push((cause, finding));
            }
        }
        for (index, param) in signature.params.iter().enumerate() {
            let wide = param.misreadings.iter().filter_map(|used| {
                let is_reported = |fault: &Fault| {
                    fault.location == package.snapshot[routine][used.site].location
                        && matches!(fault.kind, FaultKind::TypeMismatch { .. })
                };
                wide_guard(package, routine, index, param, used)
                    .filter(|_| !signature.faults.iter().any(is_reported))
            });
            findings
                .extend(wide.map(|finding| (Cause::WideGuard { routine, param: index }, finding)));
        }
        findings
            .extend(signature.tangled.iter().map(|&id| (Cause::Tangled(id), tangled(package, id))));
    }
    by_cause(findings)
}

fn tangled(package: &Package, id: FuncId) -> Finding {
    let message = "The types and indices in this function were not checked: it has too many paths.";
    let location = package.snapshot[id].location;
    Finding::new(Rule::NotChecked, Severity::Note, id, location, message.to_owned())
}

fn can_matter(fault: &Fault, signature: &Signature) -> bool {
    fn holds_string(shape: &Shape) -> bool {
        let attributes = shape.attributes.iter().flat_map(|attribute| &attribute.1);
        let mut parts = shape.elements.iter().flatten().chain(&shape.each).chain(attributes);
        parts.any(|part| part.types == TypeSet::CHAR || holds_string(part))
    }
    !matches!(fault.kind, FaultKind::BareString { exposure: Exposure::IfReturned, .. })
        || signature.returns.iter().any(holds_string)
}

/// The tests of an argument let a type through that an accessor cannot take. That counts if no path
/// returns with the type, or if nothing else reads the argument as it.
fn wide_guard(
    package: &Package,
    routine: FuncId,
    index: usize,
    param: &Parameter,
    used: &Use,
) -> Option<Finding> {
    let UseKind::Misreads { routine: accessor, needs, has } = used.kind else { return None };
    let (mut read_as, mut named, mut tested) = (TypeSet::NIL, TypeSet::NONE, TypeSet::NONE);
    for other in &param.uses {
        match other.kind {
            UseKind::Needs(_, types) if !TypeSet::VECTOR.is_within(types) => {
                read_as = read_as | types
            }
            UseKind::Coerces(..) => read_as = TypeSet::ALL,
            UseKind::Tests(_, types) if types.len() == 1 => named = named | types,
            UseKind::Tests(_, types) => tested = tested | types,
            UseKind::Switches(ref codes) => {
                named = named | codes.iter().map(|&code| TypeSet::from_code(code)).collect()
            }
            _ => {}
        }
    }
    let wrong = has & (named | tested) & !(read_as & param.required) & !TypeSet::NIL;
    let function = &package.snapshot[routine];
    // The R code around a loose test often lets only one type through.
    let severity = if (wrong & named).meets(!read_as) { Severity::Warning } else { Severity::Note };
    let message = format!(
        "{} needs {}, but the tests of `{}` also let {} through.",
        spelled(accessor),
        either(needs),
        function.params[index].name,
        either(wrong)
    );
    let location = function[used.site].location;
    (!wrong.is_empty())
        .then(|| Finding::new(Rule::TypeMismatch, severity, routine, location, message))
}

fn spelled(routine: &str) -> String {
    format!("{}()", routine.strip_prefix("Rf_").unwrap_or(routine))
}

fn is_suppressed(
    package: &Package,
    inference: &mut Inference,
    routine: FuncId,
    fault: &Fault,
) -> bool {
    match fault.kind {
        FaultKind::ModifiesArgument { .. } => {
            suppressions::is_for_c_callers(package, routine)
                || [routine, fault.function]
                    .iter()
                    .any(|&id| suppressions::tests_sharing(package, id))
        }
        FaultKind::TypeMismatch { .. } => {
            suppressions::may_choose_by_argument(package, inference, fault)
                || suppressions::is_slot_of_tested_class(package, routine, fault)
        }
        FaultKind::IndexRange { .. } => suppressions::may_choose_by_tag(fault),
        FaultKind::BareString { .. } | FaultKind::Unterminated { .. } | FaultKind::PastTheEnd => {
            false
        }
    }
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

fn describe(package: &Package, routine: FuncId, fault: &Fault) -> Finding {
    let (rule, severity, message) = match fault.kind {
        FaultKind::TypeMismatch { routine, needs, has } => {
            let accessor = spelled(routine);
            (
                Rule::TypeMismatch,
                Severity::Error,
                format!("{accessor} needs {}, but is given {}.", either(needs), either(has)),
            )
        }
        FaultKind::BareString { routine, .. } => (
            Rule::TypeMismatch,
            Severity::Error,
            format!(
                "{} is given a CHARSXP, which is no R value. Wrap it in ScalarString().",
                spelled(routine)
            ),
        ),
        FaultKind::Unterminated { names } => (
            Rule::IndexRange,
            Severity::Error,
            format!(
                "mkNamed() reads past the {}: they must end with \"\".",
                counted(names as usize, "name")
            ),
        ),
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
