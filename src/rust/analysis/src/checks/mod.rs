//! Finds bugs in the native code of a package.

mod bypasses;
mod calls;
mod finding;
mod flow;
mod formats;
mod interface;
mod leaks;
mod long_input;
mod missing_values;
mod package;
mod paths;
mod protect;
pub mod prototypes;
mod random;
mod shared_constants;
mod suppressions;
mod uncaught;
mod uninitialised;
mod values;

pub use finding::{Finding, Place, Rule, Severity, Step};
pub use package::{Fortran, FortranParam, FortranRoutine, Setting};

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::thread::ScopedJoinHandle;

use crate::infer::Inference;
use crate::snapshot::{FuncId, Snapshot};
use finding::by_cause;
use flow::{Accepted, Flow, Handlings};
use package::Package;

/// The findings of every rule in the package's own code.
pub fn check(inference: &mut Inference, setting: &Setting) -> Vec<Finding> {
    let program = inference.program().clone();
    let package = Package::new(&program, setting);
    let handlings = OnceLock::new();
    let handlings = || handlings.get_or_init(|| Handlings::new(&package));
    let findings = std::thread::scope(|scope| {
        let protection = scope.spawn(|| protect::Checker::run(&package));
        let by_flow = scope.spawn(|| flow_findings(&package, handlings()));
        let mut findings = values::check(&package, inference);
        findings.extend(interface::check(&package));
        findings.extend(calls::check(&package, inference));
        let accepted = accepted_types(&package, inference);
        findings.extend(Flow::check(&package, handlings(), &accepted, &[uninitialised::check]));
        findings.extend(joined(protection).finish(inference));
        findings.extend(joined(by_flow));
        findings
    });
    let is_own = |finding: &Finding| match finding.place {
        Place::Native(location) => {
            package.owns(location) && !suppressions::is_generated_protection(&package, finding)
        }
        Place::Outside(_) => true,
    };
    let own = |finding: Finding| Finding::merged(finding.into_places().filter(is_own));
    let mut findings = merge_instances(package.snapshot, findings.into_iter().filter_map(own));
    for first in &mut findings {
        for function in
            first.others.iter_mut().map(|it| &mut it.function).chain([&mut first.function])
        {
            *function = function.map(|id| package.named_function(id));
        }
    }
    findings
}

fn joined<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// The rules that need neither types nor the protection stack.
fn flow_findings(package: &Package, handlings: &Handlings) -> Vec<Finding> {
    let rules = [
        leaks::check,
        random::check,
        missing_values::check,
        shared_constants::check,
        formats::check,
        bypasses::check,
        long_input::check,
        uncaught::check,
    ];
    Flow::check(package, handlings, &Accepted::default(), &rules)
}

/// The types with which each `.Call` routine can return. A helper may refuse the others.
fn accepted_types(package: &Package, inference: &mut Inference) -> Accepted {
    let takes_objects = |id: &FuncId| package.snapshot[*id].result.may_be_sexp();
    let required =
        |id| (id, inference.signature(id).params.iter().map(|param| param.required).collect());
    package.called_by_r().into_iter().filter(takes_objects).map(required).collect()
}

/// A template, or a static function in a header, is in the module once for each use.
fn merge_instances(snapshot: &Snapshot, findings: impl Iterator<Item = Finding>) -> Vec<Finding> {
    let mut counts = BTreeMap::new();
    by_cause(findings.map(|finding| {
        let source = finding.function.and_then(|id| snapshot[id].location);
        // One function may have several findings at one place.
        let count = counts.entry((finding.function, finding.rule, finding.place)).or_insert(0);
        *count += 1;
        ((finding.place, source, finding.rule, *count), finding)
    }))
}
