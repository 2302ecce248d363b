//! The rule `uninitialised`: values that are used before they are set.

mod filling;
mod gaps;
mod loops;
mod sizes;
mod variables;
mod vectors;

use super::finding::Finding;
use super::flow::Flow;

pub fn check(flow: &Flow) -> Vec<Finding> {
    let mut findings = vectors::check(flow);
    findings.extend(variables::check(flow));
    findings
}
