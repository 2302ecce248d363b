//! Finds bugs in the native code of a package.

mod finding;
mod interface;
mod package;
mod paths;
mod protect;
pub mod prototypes;
mod suppressions;
mod values;

pub use finding::{Finding, Place, Rule, Severity, Step};
pub use package::{RCall, Setting};

use std::collections::BTreeMap;

use crate::infer::Inference;
use crate::snapshot::Snapshot;
use finding::by_cause;
use package::Package;

/// The findings of every rule in the package's own code.
pub fn check(inference: &mut Inference, setting: &Setting) -> Vec<Finding> {
    let program = inference.program().clone();
    let package = Package::new(&program, setting);
    let findings = std::thread::scope(|scope| {
        let protection = scope.spawn(|| protect::Checker::run(&package));
        let mut findings = values::check(&package, inference);
        findings.extend(interface::check(&package, inference));
        let checker = protection.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        findings.extend(checker.finish(inference));
        findings
    });
    let is_own = |finding: &Finding| match finding.place {
        Place::Native(location) => package.owns(location),
        Place::RCall(_) => true,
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
