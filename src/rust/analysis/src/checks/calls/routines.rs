//! Finds the routine that R code calls, and holds the call against it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::demands::{self, Objection};
use super::interpreter::{Facts, Problem, Subject};
use super::results;
use crate::checks::finding::counted;
use crate::checks::package::{FortranRoutine, Package};
use crate::checks::{Severity, Step};
use crate::infer::Inference;
use crate::r_code::Name;
use crate::registration::{Interface, Registration};
use crate::snapshot::{FuncId, GlobalId, Location, Op, Operand, Snapshot};

pub struct NativeCall<'a> {
    pub interface: Interface,
    pub routine: &'a Name,
    /// Whether the routine is given as a string.
    pub is_by_name: bool,
    /// The first arguments, as far as their positions are known.
    pub placed: Vec<&'a Facts>,
    /// `None` if `...` may add more.
    pub count: Option<usize>,
}

pub struct Verdict {
    pub problems: Vec<Problem>,
    /// Of `.Call` or `.External`.
    pub result: Facts,
    /// Whether the routine gives its result a class.
    pub has_class: bool,
}

pub struct Routines<'a> {
    package: &'a Package<'a>,
    inference: &'a mut Inference,
    rows: FxHashMap<&'a str, Vec<&'a Registration>>,
    symbols: FxHashMap<&'a str, FuncId>,
    strings: FxHashSet<&'a [u8]>,
    has_dynamic_lookup: bool,
}

/// What a name leads to.
struct Routine<'a> {
    row: Option<&'a Registration>,
    function: Option<FuncId>,
    fortran: Option<&'a FortranRoutine>,
}

impl<'a> Routines<'a> {
    pub fn new(package: &'a Package<'a>, inference: &'a mut Inference) -> Self {
        let snapshot = package.snapshot;
        let mut rows: FxHashMap<&str, Vec<&Registration>> = FxHashMap::default();
        for row in &package.registrations {
            rows.entry(&row.name).or_default().push(row);
        }
        let symbols = snapshot.function_ids().map(|id| (&*snapshot[id].name, id)).collect();
        let globals = (0..snapshot.globals.len()).map(|id| Operand::Global(GlobalId::new(id), 0));
        let strings = globals.filter_map(|global| snapshot.string(global)).collect();
        let has_dynamic_lookup = !turns_off_lookup(snapshot);
        Self { package, inference, rows, symbols, strings, has_dynamic_lookup }
    }

    pub fn is_registered(&self, name: &str) -> bool {
        self.rows.contains_key(name)
    }

    pub fn function(&self, name: &str) -> Option<FuncId> {
        let row = self.rows.get(name).and_then(|rows| rows.first());
        row.map(|row| row.function).or_else(|| self.symbols.get(name).copied())
    }

    pub fn judge(&mut self, call: &NativeCall) -> Verdict {
        let mut verdict =
            Verdict { problems: Vec::new(), result: Facts::UNKNOWN, has_class: false };
        let routine = match self.find(call) {
            Ok(routine) => routine,
            Err(problem) => return Verdict { problems: Vec::from_iter(problem), ..verdict },
        };
        let snapshot = self.package.snapshot;
        let body = routine.function.filter(|&id| snapshot[id].is_defined());
        let takes_objects = matches!(call.interface, Interface::Call | Interface::External);
        // That of `.External2` has four parameters.
        let is_followed = |id: &FuncId| {
            takes_objects && (call.interface == Interface::Call || snapshot[*id].params.len() == 1)
        };
        let signature = body.filter(is_followed).map(|id| self.inference.signature(id));
        if let Some(signature) = &signature {
            verdict.result = results::facts(&signature.returns);
            verdict.has_class = signature.returns.iter().any(|shape| shape.class.is_some());
        }
        let location =
            routine.fortran.map_or_else(|| snapshot[routine.function?].location, |it| it.location);
        let problem = |subject, objection: Objection| Problem {
            subject,
            severity: objection.severity,
            routine: call.routine.clone(),
            function: routine.function,
            message: objection.message,
            evidence: objection.evidence.or_else(|| defined_at(location)),
        };
        // The rule `registration` reports a registered one.
        let result = body.filter(|_| takes_objects && routine.row.is_none());
        if let Some(result) = result.map(|id| &snapshot[id].result).filter(|it| !it.may_be_sexp()) {
            let message = format!(
                "`{}` is called by {}, so it must return SEXP, but it returns {}.",
                call.routine,
                call.interface.name(),
                result.declared.as_ref().map_or("void", |declared| &declared.text)
            );
            let objection = Objection { severity: Severity::Error, message, evidence: None };
            verdict.problems.push(problem(Subject::Routine, objection));
            return verdict;
        }
        let needed = signature.as_ref().filter(|_| call.interface == Interface::External);
        let least = needed.map_or(0, |signature| demands::needed_count(&signature.external));
        if let Some(message) = self.wrong_count(call, &routine, least) {
            let objection = Objection { severity: Severity::Error, message, evidence: None };
            verdict.problems.push(problem(Subject::Count, objection));
            return verdict;
        }
        let params = self.params(call, &routine);
        for (position, given) in call.placed.iter().enumerate() {
            let param = params.get(position);
            let label = match param.filter(|(name, _)| !name.is_empty()) {
                Some((name, _)) => {
                    format!("Argument {} of `{}` (`{name}`)", position + 1, call.routine)
                }
                None => format!("Argument {} of `{}`", position + 1, call.routine),
            };
            let slot = demands::Slot { label, position, given };
            let objection = match (&signature, body, param) {
                (Some(signature), Some(id), _) => {
                    slot.as_object(self.package, id, signature, call.interface)
                }
                (_, _, Some((_, declared))) if !takes_objects => slot.as_array(declared),
                _ => None,
            };
            verdict.problems.extend(objection.map(|(subject, it)| problem(subject, it)));
        }
        verdict
    }

    /// The error is `None` if the routine may be in code that was not read.
    fn find(&self, call: &NativeCall) -> Result<Routine<'a>, Option<Problem>> {
        let (name, setting) = (call.routine, self.package.setting);
        let problem = |function, message| Problem {
            subject: Subject::Routine,
            severity: Severity::Error,
            routine: name.clone(),
            function,
            message,
            evidence: None,
        };
        let rows = self.rows.get(&**name).map_or(&[][..], Vec::as_slice);
        let row = rows.iter().copied().find(|row| row.interface == call.interface);
        // R looks for a name in the table of its interface, and then among the library's symbols.
        let symbol = match call.interface {
            Interface::Fortran => format!("{name}_"),
            Interface::C | Interface::Call | Interface::External => name.to_string(),
        };
        let is_found_as_symbol = call.is_by_name
            && self.has_dynamic_lookup
            && self.symbols.get(&*symbol).is_some_and(|&id| {
                self.package.snapshot[id].exported || !self.package.snapshot[id].is_defined()
            });
        if let (None, [other, ..], false) = (row, rows, is_found_as_symbol) {
            let (used, registered) = (call.interface.name(), other.interface.name());
            let message =
                format!("`{name}` is called by {used}, but is registered for {registered}.");
            return Err(Some(problem(Some(other.function), message)));
        }
        // R also looks for a routine under the name that Fortran would give it.
        let mut symbols = match row {
            Some(row) => vec![self.package.snapshot[row.function].name.clone()],
            None => vec![name.to_string(), format!("{name}_")],
        };
        if call.interface == Interface::Fortran {
            symbols.reverse();
        }
        let routine = symbols.iter().find_map(|symbol| {
            let function = self.symbols.get(&**symbol).copied();
            let fortran = setting.fortran.routines.get(symbol);
            (function.is_some() || fortran.is_some()).then_some(Routine { row, function, fortran })
        });
        // A table that is filled at run time cannot be read, but the name is then in the module.
        let is_absent = setting.complete
            && !setting.fortran.defined.contains(&name.trim_end_matches('_').to_lowercase())
            && !self.strings.contains(name.as_bytes());
        let absent = || problem(None, format!("The package has no routine `{name}`."));
        routine.ok_or_else(|| is_absent.then(absent))
    }

    /// The name and the C type of each parameter that takes one argument.
    fn params(&self, call: &NativeCall, routine: &Routine<'a>) -> Vec<(&'a str, &'a str)> {
        if let Some(fortran) = routine.fortran {
            return fortran.params.iter().map(|param| (&*param.name, &*param.declared)).collect();
        }
        let function = routine.function.filter(|_| call.interface != Interface::External);
        let params = function.into_iter().flat_map(|id| &self.package.snapshot[id].params);
        params.map(|it| (&*it.name, it.declared.as_ref().map_or("", |it| &it.text))).collect()
    }

    /// `least` is the number of arguments that a `.External` routine cannot do without.
    fn wrong_count(&self, call: &NativeCall, routine: &Routine, least: usize) -> Option<String> {
        let defined = || {
            let function = &self.package.snapshot[routine.function?];
            let is_fixed = function.is_defined() && !function.variadic;
            (is_fixed && call.interface != Interface::External).then_some(function.params.len())
        };
        let registered = routine.row.and_then(|row| row.arg_count);
        let takes = registered.or(routine.fortran.map(|it| it.params.len())).or_else(defined);
        let (name, arguments) = (call.routine, |count| counted(count, "argument"));
        match (takes, call.count) {
            (Some(takes), Some(given)) if given != takes => {
                Some(format!("`{name}` takes {}, but is given {given}.", arguments(takes)))
            }
            (Some(takes), None) if call.placed.len() > takes => Some(format!(
                "`{name}` takes {}, but is given at least {}.",
                arguments(takes),
                call.placed.len()
            )),
            (_, Some(given)) if given < least => {
                Some(format!("`{name}` needs {}, but is given {given}.", arguments(least)))
            }
            _ => None,
        }
    }
}

/// Whether the package calls `R_useDynamicSymbols(dll, FALSE)`.
fn turns_off_lookup(snapshot: &Snapshot) -> bool {
    snapshot.functions.iter().flat_map(|function| &function.insts).any(|inst| {
        let Op::Call { callee: Operand::Function(callee), args } = &inst.op else { return false };
        snapshot[*callee].name == "R_useDynamicSymbols" && args.get(1) == Some(&Operand::Int(0))
    })
}

fn defined_at(location: Option<Location>) -> Option<Step> {
    location.map(|location| Step { location, text: "defined here".to_owned() })
}
