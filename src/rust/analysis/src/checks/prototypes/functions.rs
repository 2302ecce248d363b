//! A function's declaration or calls, against its definition.

use super::c_type::unlike;
use super::{
    CType, Call, Cause, Form, Function, Mismatch, Signature, Sources, View, at_declaration,
};
use crate::checks::Severity;
use crate::checks::finding::counted;

pub(super) struct Pair<'a> {
    pub user: View<'a>,
    pub definition: View<'a>,
    pub declared: &'a Function,
    pub defined: &'a Function,
    pub sources: &'a Sources,
}

struct Difference {
    severity: Severity,
    message: String,
    /// The sizes of a struct for the user and for the definition, if that is what differs.
    struct_sizes: Option<(usize, usize)>,
}

impl Difference {
    fn new(severity: Severity, message: String) -> Self {
        Self { severity, message, struct_sizes: None }
    }
}

/// The first of the gravest.
fn gravest(differences: impl IntoIterator<Item = Difference>) -> Option<Difference> {
    differences.into_iter().min_by_key(|difference| std::cmp::Reverse(difference.severity))
}

/// What is held against the parameters.
#[derive(Clone, Copy)]
enum Evidence {
    Prototype,
    Call,
}

impl Pair<'_> {
    pub fn compare(&self) -> Vec<Mismatch> {
        let form = self.declared.lowered.form;
        let has_prototype = matches!(form, Form::Fixed | Form::Variadic);
        let is_written = has_prototype && self.declared.written.is_some();
        let passes_structs = |signature: &Signature| {
            signature.result.is_aggregate()
                || signature.params.iter().any(|it| it.ty.is_aggregate())
        };
        let (declared, defined) = if !is_written && passes_structs(self.defined.signature()) {
            (&self.declared.lowered, &self.defined.lowered)
        } else {
            (self.declared.signature(), self.defined.signature())
        };

        let result = self.result(declared, defined);
        let params = has_prototype.then(|| self.prototype(declared, defined)).flatten();
        let is_called = !self.user.symbol.calls.is_empty();
        let limit = if is_called { Severity::Error } else { Severity::Warning };
        let in_declaration = gravest(params.into_iter().chain(result)).map(|difference| {
            let (severity, message) = (difference.severity.min(limit), difference.message);
            let mut found =
                at_declaration(self.user, self.definition, self.sources, severity, message);
            if let Some((declared, defined)) = difference.struct_sizes {
                found.cause = Cause::Struct { declared, defined, file: found.place.file.clone() };
            } else if form == Form::Implicit || self.user.unit.is_fortran {
                found.cause = self.calls_cause();
            }
            found
        });
        let calls = self.user.symbol.calls.iter().filter(|_| !has_prototype);
        in_declaration
            .into_iter()
            .chain(calls.filter_map(|call| self.call(call, defined)))
            .collect()
    }

    fn callee(&self) -> &str {
        &self.definition.symbol.source_name
    }

    fn calls_cause(&self) -> Cause {
        Cause::Calls { symbol: self.user.symbol.name.clone(), unit: self.user.unit.source.clone() }
    }

    fn result(&self, declared: &Signature, defined: &Signature) -> Option<Difference> {
        let (taken, given) = (&declared.result, &defined.result);
        let calls = &self.user.symbol.calls;
        let is_misread = |call: &Call| {
            call.uses_result && (*given == CType::Void || *given == call.converts_result_to)
        };
        if *taken == CType::Unknown && *given != CType::Unknown && calls.iter().any(is_misread) {
            let name = self.callee();
            let message = format!("`{name}` returns {given}, but is taken to return another type.");
            return Some(Difference::new(Severity::Error, message));
        }
        let clashes = given.clashes_with(taken);
        let harm = given.harm_as(taken)?;
        let is_used = calls.iter().any(|call| call.uses_result);
        // Not even link-time optimisation minds a number that is dropped, as f2c's results are.
        let is_dropped = [taken, given].contains(&&CType::Void) && !given.is_aggregate();
        let severity = match (clashes, is_used) {
            (true, true) => Severity::Error,
            (true, false) if is_dropped => Severity::Note,
            (true, false) => Severity::Warning,
            (false, _) => harm,
        };
        let (name, given) = (self.callee(), unlike(taken, given));
        let claim = match self.declared.lowered.form {
            Form::Implicit => "has no declaration here, so it is taken",
            _ if self.user.unit.is_fortran => "is taken",
            Form::Fixed | Form::Variadic | Form::OldStyle => "is declared",
        };
        let message = format!("`{name}` {claim} to return {taken}, but it returns {given}.");
        Some(Difference::new(severity, message))
    }

    fn prototype(&self, declared: &Signature, defined: &Signature) -> Option<Difference> {
        let mut types: Vec<CType> = declared.params.iter().map(|it| it.ty.clone()).collect();
        // The symbols of C++ functions already tell their parameters apart.
        if self.user.symbol.name.starts_with("_Z") {
            return None;
        }
        let has_targets = defined.params.iter().any(|param| match &param.ty {
            CType::Sexp => false,
            ty => ty.has_typed_target(),
        });
        if self.declared.written.is_none() && has_targets {
            let spelled = self.sources.parameter_types(self.user.unit, self.user.symbol);
            let spelled = spelled.filter(|spelled| spelled.len() == types.len());
            for (ty, spelled) in types.iter_mut().zip(spelled.unwrap_or_default()) {
                if matches!(ty, CType::Pointer(_)) && spelled.has_typed_target() {
                    *ty = spelled;
                }
            }
        }
        let name = self.callee();
        let dots = match (declared.form, defined.form) {
            (Form::Variadic, Form::Fixed) => Some("with `...`, but is defined without"),
            (Form::Fixed, Form::Variadic) => Some("without `...`, but is defined with it"),
            _ => None,
        };
        let dots = dots.map(|words| {
            Difference::new(Severity::Warning, format!("`{name}` is declared {words}."))
        });
        // What `...` stands for is not known.
        let known = if declared.form == Form::Variadic { types.len() } else { usize::MAX };
        let params = defined.params.iter().take(known).cloned().collect();
        let defined = Signature { params, ..defined.clone() };
        gravest(self.arguments(&types, &defined, Evidence::Prototype).into_iter().chain(dots))
    }

    fn call(&self, call: &Call, defined: &Signature) -> Option<Mismatch> {
        let difference = self.arguments(&call.args, defined, Evidence::Call)?;
        Some(Mismatch {
            severity: difference.severity,
            name: self.callee().to_owned(),
            place: call.place.clone().unwrap_or_else(|| self.user.place()),
            message: difference.message,
            steps: vec![self.definition.defined_here()],
            cause: self.calls_cause(),
        })
    }

    fn arguments(
        &self,
        given: &[CType],
        defined: &Signature,
        evidence: Evidence,
    ) -> Option<Difference> {
        let name = self.callee();
        let (takes, hidden) = (defined.params.len(), self.defined.hidden_lengths);
        let visible = takes.saturating_sub(hidden);
        let in_types = gravest(given.iter().zip(&defined.params).enumerate().filter_map(
            |(index, (ty, param))| {
                let severity = ty.harm_as(&param.ty)?;
                let (number, taken) = (index + 1, unlike(ty, &param.ty));
                let is = match evidence {
                    Evidence::Prototype => "is declared as",
                    Evidence::Call => "is",
                };
                if index >= visible && matches!(ty, CType::Integer { .. }) {
                    let message = format!(
                        "The length of a string for `{name}` {is} {ty}, but Fortran takes size_t."
                    );
                    return Some(Difference::new(Severity::Warning, message));
                }
                let label = match &*param.name {
                    "" => String::new(),
                    name => format!(" (`{name}`)"),
                };
                let sizes = ty.record().zip(param.ty.record());
                Some(Difference {
                    severity,
                    message: format!(
                        "Argument {number} of `{name}`{label} {is} {ty}, but is defined as {taken}."
                    ),
                    struct_sizes: sizes.map(|(one, other)| (one.bytes, other.bytes)),
                })
            },
        ));
        if given.len() == takes || given.len() > takes && defined.form == Form::Variadic {
            return in_types;
        }
        let has = match evidence {
            Evidence::Prototype => "is declared with",
            Evidence::Call => "is called with",
        };
        let is_sound = in_types.as_ref().is_none_or(|it| it.severity < Severity::Error);
        if (visible..takes).contains(&given.len()) && is_sound && !self.user.unit.is_fortran {
            // .Fortran() passes no lengths either.
            if self.user.symbol.calls.is_empty() {
                return in_types;
            }
            let lengths = counted(hidden, "hidden string length");
            let message = format!(
                "`{name}` {has} {}, but also takes {lengths}: add FCLEN and FCONE.",
                counted(given.len(), "argument")
            );
            return Some(Difference::new(Severity::Warning, message));
        }
        if given.len() == visible && in_types.is_some() {
            return in_types;
        }
        let lengths = match hidden {
            0 => String::new(),
            _ => format!(" and {}", counted(hidden, "hidden string length")),
        };
        let count = counted(given.len(), "argument");
        let message = format!("`{name}` {has} {count}, but takes {visible}{lengths}.");
        // Arguments after the last parameter are not looked at.
        let is_harmless = given.len() > takes && is_sound;
        Some(Difference::new(
            if is_harmless { Severity::Warning } else { Severity::Error },
            message,
        ))
    }
}
