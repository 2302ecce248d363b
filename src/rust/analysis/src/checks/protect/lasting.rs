//! Objects that are left in memory which outlasts a call from R: in a global, or behind an external
//! pointer. The collector does not look there, so that is a bug if a later call reads them.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::access::{Offset, Root};
use super::examine::Verdict;
use super::summary::Summary;

use crate::checks::Package;
use crate::checks::finding::{Finding, Rule, Severity};
use crate::checks::suppressions::{is_initialiser, lends_argument, may_record_release};
use crate::snapshot::{
    BlockId, Exit, FuncId, Function, GlobalId, InstId, Location, Op, Operand, Site, Type,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Lasting {
    /// `None` for the memory behind any external pointer.
    pub global: Option<GlobalId>,
    pub loads: Vec<Offset>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Provenance {
    Allocated,
    /// It may be new, or something else may hold it, as for the value of R code.
    Unsure,
    /// R holds it during this call, and perhaps no longer.
    Argument,
    Released,
}

/// An unprotected object in lasting memory when a function returns.
#[derive(Clone, Debug)]
pub struct Leftover {
    pub place: Lasting,
    pub source: Provenance,
    /// Or where it was released.
    pub stored_at: Site,
    /// The call, in the function that returns, which made it or had it made.
    pub origin: Option<InstId>,
    pub was_protected: bool,
    /// The result is it, or holds it.
    pub is_returned: bool,
    /// The external pointer is no parameter, so the function most likely made it.
    pub is_made_here: bool,
    /// The summary tells callers of it, and they may preserve it.
    pub is_passed_on: bool,
}

/// An entry point that uses what was in lasting memory before it was called.
struct Reader {
    function: FuncId,
    place: Lasting,
    location: Location,
    writes_it: bool,
}

impl Lasting {
    fn overlaps(&self, other: &Self) -> bool {
        self.global == other.global
            && self.loads.len() == other.loads.len()
            && self.loads.iter().zip(&other.loads).all(|(a, b)| a.overlaps(*b))
    }
}

/// The findings of `protect-missing` and `protect-arguments`. A use of an object that is also
/// reported as left over goes with that finding.
pub fn findings(
    package: &Package,
    entries: &[bool],
    summaries: &[Arc<Summary>],
    verdicts: &[Verdict],
) -> Vec<Finding> {
    let functions = || package.snapshot.function_ids();
    let readers: Vec<Reader> = functions()
        .filter(|id| entries[id.index()])
        .flat_map(|id| readers(id, &summaries[id.index()]))
        .collect();
    let escaped = escaped_globals(package, verdicts);
    let mut by_store: BTreeMap<Site, Vec<Finding>> = BTreeMap::new();
    for id in functions() {
        for left in &verdicts[id.index()].leftovers {
            let is_final =
                entries[id.index()] || (!left.is_passed_on && left.source == Provenance::Allocated);
            if is_final && left.place.global.is_none_or(|global| !escaped.contains(&global)) {
                let readers: Vec<&Reader> =
                    readers.iter().filter(|reader| reader.place.overlaps(&left.place)).collect();
                if let Some(severity) = judge(package, id, left, &readers) {
                    let finding = describe(package, left, severity, readers.first().copied());
                    by_store.entry(left.stored_at).or_default().push(finding);
                }
            }
        }
    }
    let mut findings = Vec::new();
    for danger in verdicts.iter().flat_map(|verdict| &verdict.dangers) {
        let group = danger.stored_at.and_then(|site| by_store.get_mut(&site));
        group.unwrap_or(&mut findings).push(danger.finding.clone());
    }
    findings.extend(by_store.into_values().filter_map(Finding::merged));
    findings
}

fn readers(function: FuncId, summary: &Summary) -> impl Iterator<Item = Reader> {
    summary.inputs.iter().zip(summary.input_fates()).filter_map(move |(access, fate)| {
        let global = match access.root {
            Root::Global(global) => Some(global),
            Root::External(_) => None,
            Root::Param(_) | Root::Result => return None,
        };
        Some(Reader {
            function,
            place: Lasting { global, loads: access.loads.clone() },
            location: fate.used?,
            writes_it: summary.outputs.iter().any(|output| output.access == *access),
        })
    })
}

/// Anything may preserve what is in a global whose address is in a table, or has been let go.
fn escaped_globals(package: &Package, verdicts: &[Verdict]) -> FxHashSet<GlobalId> {
    let fields = package.snapshot.globals.iter().flat_map(|global| global.fields());
    let in_tables = fields.filter_map(|field| match field.value {
        Operand::Global(global, _) => Some(global),
        _ => None,
    });
    in_tables.chain(verdicts.iter().flat_map(|it| it.escaped_globals.iter().copied())).collect()
}

/// Packages also use such memory for the length of one call, to reach a callback. So a warning
/// needs a sign that the object is meant to last.
fn judge(
    package: &Package,
    writer: FuncId,
    left: &Leftover,
    readers: &[&Reader],
) -> Option<Severity> {
    let function = &package.snapshot[writer];
    let storer = &package.snapshot[left.stored_at.function];
    let is_called_by_r = package.is_outermost(writer);
    let is_at_load = function.name.starts_with("R_init_");
    let is_read_later =
        readers.iter().any(|reader| !reader.writes_it && package.is_outermost(reader.function));
    let is_guarded = runs_once(package, left.stored_at, &left.place)
        || left
            .origin
            .is_some_and(|inst| runs_once(package, Site { function: writer, inst }, &left.place));
    let is_read_again = readers.iter().any(|reader| reader.function == writer);
    let is_lazy = is_guarded && (is_read_again || !left.was_protected);
    let is_constructed = left.is_made_here && is_called_by_r;
    let is_meant_to_last =
        is_lazy || (is_at_load && !readers.is_empty()) || (is_constructed && is_read_later);
    match left.source {
        Provenance::Allocated if is_meant_to_last => Some(Severity::Warning),
        Provenance::Allocated if !left.was_protected && !readers.is_empty() => {
            Some(if is_called_by_r && (is_read_again || !left.is_returned) {
                Severity::Warning
            } else {
                Severity::Note
            })
        }
        Provenance::Allocated => (is_read_later || left.is_made_here).then_some(Severity::Note),
        Provenance::Unsure => {
            (is_lazy || (is_constructed && is_read_later)).then_some(Severity::Note)
        }
        Provenance::Argument => {
            let is_left = is_called_by_r && is_read_later && !left.is_returned;
            (is_left
                && !lends_argument(package, function, left.stored_at)
                && !is_initialiser(package, function))
            .then_some(Severity::Note)
        }
        Provenance::Released => {
            let is_routine = is_called_by_r && function.result.ty == Type::Pointer;
            let is_read = readers.iter().any(|reader| reader.function != writer);
            (is_routine && is_read && !may_record_release(storer)).then_some(Severity::Note)
        }
    }
}

/// Whether an instruction is skipped, as in lazy filling, by a test of this global or of a flag
/// that is set with it.
fn runs_once(package: &Package, site: Site, place: &Lasting) -> bool {
    let (function, facts) =
        (&package.snapshot[site.function], package.program.facts(site.function));
    let Some(home) = function.block_of(site.inst) else {
        return false;
    };
    let (mut leads_there, mut pending) = (FxHashSet::default(), vec![home]);
    while let Some(block) = pending.pop() {
        if leads_there.insert(block) {
            let is_forward = |from: &&BlockId| facts.graph.rank(**from) < facts.graph.rank(block);
            pending.extend(facts.graph.predecessors(block).iter().filter(is_forward));
        }
    }
    leads_there.iter().any(|&block| match function[block].exit {
        Exit::Branch { condition, then, otherwise } if block != home => {
            [then, otherwise].iter().any(|arm| !leads_there.contains(arm) && facts.may_return(*arm))
                && tests_filled(package, function, condition, place)
        }
        _ => false,
    })
}

fn tests_filled(
    package: &Package,
    function: &Function,
    condition: Operand,
    place: &Lasting,
) -> bool {
    // A flag is only ever set to a value other than 0 here, and so cannot be one call's scratch.
    let is_flag = |flag: Operand| {
        let mut values = function.insts.iter().filter_map(|inst| match inst.op {
            Op::Store { address, value, .. } if address == flag => Some(value),
            _ => None,
        });
        values
            .next()
            .is_some_and(|first| matches!(first, Operand::Int(1..)) && values.all(|it| it == first))
    };
    let (mut pending, mut seen) = (vec![condition], FxHashSet::default());
    while let Some(value) = pending.pop() {
        match (value, function.definition(value)) {
            _ if !seen.insert(value) => {}
            (_, Some(op @ (Op::Compare(..) | Op::Cast(..) | Op::Load { .. }))) => {
                pending.extend(op.operands())
            }
            (_, Some(&Op::Offset { base, .. })) => pending.push(base),
            (_, Some(&Op::Call { callee: Operand::Function(callee), ref args })) => {
                // The guard of a C++ static with an initializer.
                if package.snapshot[callee].name == "__cxa_guard_acquire" {
                    return true;
                }
                pending.extend(args);
            }
            (Operand::Global(global, _), _) if place.global == Some(global) || is_flag(value) => {
                return true;
            }
            _ => {}
        }
    }
    false
}

fn describe(
    package: &Package,
    left: &Leftover,
    severity: Severity,
    reader: Option<&Reader>,
) -> Finding {
    let (place, remedy) = match left.place.global {
        Some(_) => ("in a global variable", "nothing preserves it"),
        None => ("behind an external pointer", "neither that nor R_PreserveObject() protects it"),
    };
    let (message, step) = match left.source {
        Provenance::Allocated | Provenance::Unsure => {
            (format!("A new object is left {place}, and {remedy}."), "stored here")
        }
        Provenance::Argument => {
            (format!("An argument is left {place}, and {remedy}."), "stored here")
        }
        Provenance::Released => (format!("A released object is left {place}."), "released here"),
    };
    let location = package.snapshot[left.stored_at].location;
    let read = reader.map(|reader| reader.location).filter(|&it| package.owns(Some(it)));
    Finding::new(Rule::ProtectMissing, severity, left.stored_at.function, location, message)
        .step(location, step)
        .step(read, "used here, in a later call")
}
