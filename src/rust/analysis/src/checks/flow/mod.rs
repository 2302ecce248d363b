//! Follows a small state along the feasible paths of a function. The rules on leaks, unset values,
//! shared constants and random numbers are built on it.

mod contexts;
mod function;
mod handling;
mod names;
mod sources;
mod throws;
mod walk;

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

pub use contexts::Contexts;
pub use function::{Arguments, Paths};
pub use handling::{Handling, Handlings, Role};
pub use names::{Cell, Names, Touch};
pub use sources::{Source, Sources};
pub use throws::{Thrown, is_caught, own_throw, unwinding};
pub use walk::{Edge, Path, Start, Tracker, Witness};

use super::Package;
use super::finding::{Finding, Rule, Severity};
use super::paths::Symbols;
use crate::api::{self, Routine, TypeSet};
use crate::program::pointers::Target;
use crate::snapshot::{FuncId, InstId, Op, Operand, Site};

/// By routine and parameter: the types to which paths are limited.
pub type Accepted = FxHashMap<FuncId, Vec<TypeSet>>;

/// What those rules share.
pub struct Flow<'a> {
    pub package: &'a Package<'a>,
    handlings: &'a Handlings,
    /// Behind a trait, so that the lifetime of a `Flow` can shrink although this holds cells.
    paths: &'a dyn PathsOf,
}

trait PathsOf {
    fn get(&self, id: FuncId) -> &Paths<'_>;
}

struct LazyPaths<'a> {
    package: &'a Package<'a>,
    symbols: &'a Symbols<'a>,
    accepted: &'a Accepted,
    by_function: Vec<OnceCell<Paths<'a>>>,
}

impl PathsOf for LazyPaths<'_> {
    fn get(&self, id: FuncId) -> &Paths<'_> {
        let accepted = self.accepted.get(&id).map_or(&[][..], Vec::as_slice);
        self.by_function[id.index()]
            .get_or_init(|| Paths::new(self.package, self.symbols, id, accepted))
    }
}

impl<'a> Flow<'a> {
    /// The findings of some rules, and a note for each function that they could not follow.
    pub fn check(
        package: &Package,
        handlings: &Handlings,
        accepted: &Accepted,
        rules: &[fn(&Flow) -> Vec<Finding>],
    ) -> Vec<Finding> {
        let symbols = Symbols::new(package.snapshot);
        let by_function = package.snapshot.function_ids().map(|_| OnceCell::new()).collect();
        let paths = LazyPaths { package, symbols: &symbols, accepted, by_function };
        let flow = Flow { package, handlings, paths: &paths };
        let mut findings: Vec<Finding> = rules.iter().flat_map(|rule| rule(&flow)).collect();
        let walked = paths.by_function.iter().filter_map(OnceCell::get);
        findings.extend(walked.filter(|paths| paths.is_tangled.get()).map(|paths| {
            let message = "Leaks and unset values in this function were not all checked: it has too many paths.";
            Finding::new(Rule::NotChecked, Severity::Note, paths.id, paths.function.location, message.to_owned())
        }));
        findings
    }

    /// `id` must be defined.
    pub fn paths(&self, id: FuncId) -> &'a Paths<'a> {
        self.paths.get(id)
    }

    /// The functions in the package's own files, callees first.
    pub fn own_functions(&self) -> Vec<FuncId> {
        let package = self.package;
        let is_own = |&id: &FuncId| {
            package.snapshot[id].is_defined() && package.owns(package.snapshot[id].location)
        };
        let mut own: Vec<FuncId> = package.snapshot.function_ids().filter(is_own).collect();
        own.sort_by_key(|&id| package.calls.rank(id));
        own
    }

    /// The calls of a function.
    pub fn calls(&self, function: FuncId) -> impl Iterator<Item = Site> + use<'a> {
        let insts = self.package.snapshot[function].insts.iter().enumerate();
        insts
            .filter(|(_, inst)| matches!(inst.op, Op::Call { .. }))
            .map(move |(index, _)| Site { function, inst: InstId::new(index) })
    }

    /// The function with a body that a call names.
    pub fn helper(&self, call: Site) -> Option<FuncId> {
        let snapshot = self.package.snapshot;
        match snapshot[call].op {
            Op::Call { callee: Operand::Function(id), .. } if snapshot[id].is_defined() => Some(id),
            _ => None,
        }
    }

    pub fn args(&self, call: Site) -> &'a [Operand] {
        if let Op::Call { args, .. } = &self.package.snapshot[call].op { args } else { &[] }
    }

    /// By function: whether it makes a call for which `wanted` holds, itself or through others.
    pub fn reaching(&self, wanted: impl Fn(Site) -> bool) -> Vec<bool> {
        let package = self.package;
        let mut reaches = vec![false; package.snapshot.functions.len()];
        let is_direct = |&id: &FuncId| self.calls(id).any(&wanted);
        let mut pending: Vec<FuncId> = package.snapshot.function_ids().filter(is_direct).collect();
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut reaches[id.index()], true) {
                pending.extend(package.calls.callers(id));
            }
        }
        reaches
    }

    pub fn routine(&self, call: Site) -> Option<&'static Routine> {
        routine_at(self.package, call)
    }
}

/// The row of the API table for a call, be it direct or through `R_GetCCallable`.
fn routine_at(package: &Package, call: Site) -> Option<&'static Routine> {
    match package.snapshot[call].op {
        Op::Call { callee: Operand::Function(id), .. } => package.snapshot[id].api,
        Op::Call { .. } => match package.program.pointers.callees(package.snapshot, call)[..] {
            [Target::Routine(name)] => api::routine(name),
            _ => None,
        },
        _ => None,
    }
}
