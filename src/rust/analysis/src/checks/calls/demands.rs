//! What a routine asks of one argument.

use super::interpreter::{Facts, Subject};
use crate::api::TypeSet;
use crate::checks::finding::either;
use crate::checks::package::Package;
use crate::checks::values::demand;
use crate::checks::{Severity, Step, suppressions};
use crate::infer::{FaultKind, Parameter, Signature, Use, UseKind};
use crate::registration::Interface;
use crate::snapshot::{FuncId, InstId, Location};

pub struct Objection {
    pub severity: Severity,
    pub message: String,
    pub evidence: Option<Step>,
}

/// One argument of one call.
pub struct Slot<'a> {
    /// How a message names it.
    pub label: String,
    pub position: usize,
    pub given: &'a Facts,
}

impl Slot<'_> {
    /// For `.C` and `.Fortran`, which pass the address of its elements as this C type.
    pub fn as_array(&self, declared: &str) -> Option<(Subject, Objection)> {
        let accepted = match declared.trim_start_matches("const ") {
            "double *" => TypeSet::REAL | TypeSet::COMPLEX,
            "float *" | "float[]" => TypeSet::REAL,
            "int *" | "Sint *" => TypeSet::INTEGER | TypeSet::LOGICAL,
            "Rcomplex *" => TypeSet::COMPLEX,
            "char **" => TypeSet::STRING,
            _ => return None,
        };
        self.wrong_type(Severity::Error, "must be", accepted)
            .or_else(|| self.wrong_precision(declared))
            .or_else(|| self.unchecked(&format!("is read as `{declared}`"), None))
    }

    /// R passes doubles as floats only if they are marked, as by `as.single()`.
    fn wrong_precision(&self, declared: &str) -> Option<(Subject, Objection)> {
        let is_double = self.given.is_plain && self.types() == TypeSet::REAL;
        let fault = match declared.trim_start_matches("const ") {
            "float *" if is_double => "has single precision, but is given doubles: use as.single()",
            "double *" if self.given.is_single => "has double precision, but is given singles",
            _ => return None,
        };
        let message = format!("{} {fault}.", self.label);
        let objection = Objection { severity: Severity::Error, message, evidence: None };
        Some((Subject::Type(self.position), objection))
    }

    /// For `.Call` and `.External`.
    pub fn as_object(
        &self,
        package: &Package,
        id: FuncId,
        signature: &Signature,
        interface: Interface,
    ) -> Option<(Subject, Objection)> {
        let is_external = interface == Interface::External;
        let params = if is_external { &signature.external } else { &signature.params };
        let param = params.get(self.position)?;
        let (severity, verb, accepted) = demand(param, self.types());
        let function = &package.snapshot[id];
        let unchecked = || {
            let (accessor, site) = unguarded_accessor(param)?;
            let step = step(function[site].location, "read here");
            self.unchecked(&format!("goes to {}()", accessor.trim_start_matches("Rf_")), step)
        };
        let constant = || {
            let changed = if is_external { 0 } else { self.position as u32 };
            let kind = FaultKind::ModifiesArgument { param: changed };
            let write = signature.faults.iter().find(|fault| fault.kind == kind)?;
            let asks =
                [id, write.function].iter().any(|&id| suppressions::tests_sharing(package, id));
            self.changed_constant(param, write.location).filter(|_| !asks)
        };
        // An accessor on only some paths may be behind a test of the type.
        let is_guarded = severity < Severity::Error && param.is_type_asked;
        let wrong = self.wrong_type(severity, verb, accepted);
        wrong.filter(|_| !is_guarded).or_else(unchecked).or_else(constant)
    }

    /// A value that may also be `NULL` is judged by its other types.
    fn types(&self) -> TypeSet {
        match self.given.types {
            _ if self.given.absent_from.is_some() => TypeSet::ALL,
            types @ (TypeSet::NIL | TypeSet::ALL) => types,
            types => types & !TypeSet::NIL,
        }
    }

    fn wrong_type(
        &self,
        severity: Severity,
        verb: &str,
        accepted: TypeSet,
    ) -> Option<(Subject, Objection)> {
        let given = self.types();
        // Arithmetic on an object with a class may give a list or an S4 object.
        let may_be_object =
            !self.given.is_plain && given.len() > 1 && accepted.meets(TypeSet::LIST | TypeSet::S4);
        if accepted.is_empty() || given.meets(accepted) || may_be_object {
            return None;
        }
        let message =
            format!("{} {verb} {}, but is {}.", self.label, either(accepted), likely(given));
        Some((Subject::Type(self.position), Objection { severity, message, evidence: None }))
    }

    fn unchecked(&self, fate: &str, evidence: Option<Step>) -> Option<(Subject, Objection)> {
        self.given.is_unchecked.then(|| {
            let (severity, lack) = if self.given.is_only_numeric() {
                (Severity::Note, "is.numeric() lets both integers and doubles through")
            } else {
                (Severity::Warning, "neither side checks its type")
            };
            let message = format!("{} {fate}, and {lack}.", self.label);
            let objection = Objection { severity, message, evidence };
            (Subject::Unchecked(self.position), objection)
        })
    }

    fn changed_constant(
        &self,
        param: &Parameter,
        write: Option<Location>,
    ) -> Option<(Subject, Objection)> {
        let kinds = || param.uses.iter().map(|used| &used.kind);
        // Conversion to another type makes a copy.
        let copies = |kind: &UseKind| match kind {
            UseKind::Coerces(routine, types) => {
                !routine.starts_with("Rf_as") && !self.given.types.is_within(*types)
            }
            _ => false,
        };
        // A write to what may be a converted copy is only a possible one.
        let is_converted = kinds().any(|kind| matches!(kind, UseKind::Coerces(..)));
        let writes = |kind: &UseKind| {
            *kind == UseKind::Writes || (is_converted && *kind == UseKind::MayWrite)
        };
        let is_changed = kinds().any(writes) && !kinds().any(copies);
        (self.given.is_literal && is_changed).then(|| {
            let message = format!(
                "{} is a constant of the R code, but the routine writes to it.",
                self.label
            );
            let evidence = step(write, "written here");
            (
                Subject::Constant(self.position),
                Objection { severity: Severity::Error, message, evidence },
            )
        })
    }
}

/// The first accessor that needs one kind of atomic vector, if nothing looks at the type.
fn unguarded_accessor(param: &Parameter) -> Option<(&'static str, InstId)> {
    let looks = |used: &Use| match used.kind {
        UseKind::Tests(_, types) => types != TypeSet::NIL,
        UseKind::Switches(_) | UseKind::Coerces(..) => true,
        _ => false,
    };
    let unguarded = |used: &Use| {
        let UseKind::Needs(accessor, types) = used.kind else { return None };
        (types.is_within(TypeSet::ATOMIC) && types.len() <= 2).then_some((accessor, used.site))
    };
    let is_checked = param.is_type_asked || param.uses.iter().any(looks);
    param.uses.iter().find_map(unguarded).filter(|_| !is_checked)
}

/// A missing argument of `.External` is read as `NULL`.
pub fn needed_count(params: &[Parameter]) -> usize {
    params.iter().rposition(|param| !param.required.meets(TypeSet::NIL)).map_or(0, |last| last + 1)
}

/// The types to name. Where an operand is not known, the result may be complex or any higher type,
/// but hardly ever is.
pub fn likely(types: TypeSet) -> String {
    let is_open_ended = (TypeSet::REAL | TypeSet::COMPLEX).is_within(types)
        && types.is_within(TypeSet::VECTOR | TypeSet::NIL);
    match types {
        _ if is_open_ended => either(types & TypeSet::NUMBER),
        TypeSet::NIL => either(types),
        _ => either(if types.is_within(TypeSet::VECTOR | TypeSet::NIL) {
            types & TypeSet::VECTOR
        } else {
            types
        }),
    }
}

fn step(location: Option<Location>, text: &str) -> Option<Step> {
    location.map(|location| Step { location, text: text.to_owned() })
}
