//! Finds bugs in the native code of a package.

mod finding;
mod interface;
mod package;
mod paths;
mod protect;
mod values;

pub use finding::{Finding, Place, Rule, Severity, Step};
pub use package::{RCall, Setting};

use crate::infer::Inference;
use package::Package;

/// The findings of every rule in the package's own code.
pub fn check(inference: &mut Inference, setting: &Setting) -> Vec<Finding> {
    let program = inference.program().clone();
    let package = Package::new(&program, setting);
    let mut findings = std::thread::scope(|scope| {
        let protection = scope.spawn(|| protect::Checker::run(&package));
        let mut findings = values::check(&package, inference);
        findings.extend(interface::check(&package, inference));
        let checker = protection.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        findings.extend(checker.finish(inference));
        findings
    });
    findings.retain(|finding| match finding.place {
        Place::Native(location) => package.owns(location),
        Place::RCall(_) => true,
    });
    findings
}
