//! Finds bugs in the native code of a package.

mod finding;
mod interface;
mod package;
mod paths;
mod protect;

pub use finding::{Finding, Place, Rule, Severity, Step};
pub use package::{RCall, Setting};

use crate::snapshot::Snapshot;
use package::Package;

/// The findings of every rule in the package's own code.
pub fn check(snapshot: &Snapshot, setting: &Setting) -> Vec<Finding> {
    let package = Package::new(snapshot, setting);
    let mut findings = protect::check(&package);
    findings.extend(interface::check(&package));
    findings.retain(|finding| match finding.place {
        Place::Native(location) => package.owns(location),
        Place::RCall(_) => true,
    });
    findings
}
