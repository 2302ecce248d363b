//! The rule `leak-on-error`: what an R error jumps over.

mod destructors;
mod jumps;
mod resources;

use super::finding::Finding;
use super::flow::Flow;
use jumps::Jumps;

pub fn check(flow: &Flow) -> Vec<Finding> {
    let jumps = Jumps::new(flow);
    let mut findings = resources::check(flow, &jumps);
    findings.extend(destructors::check(flow, &jumps));
    findings
}
