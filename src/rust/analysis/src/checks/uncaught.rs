//! The rule `uncaught-exception`: a C++ exception that leaves a routine, and so ends R.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::finding::{Finding, Rule, Severity};
use super::flow::{
    Arguments, Contexts, Flow, Path, Paths, Start, Thrown, Tracker, is_caught, own_throw,
};
use crate::snapshot::{FuncId, InstId, Site};

/// A `throw` more calls away than this is most often a container's guard against absurd sizes.
const NEAR: usize = 3;

pub fn check(flow: &Flow) -> Vec<Finding> {
    let package = flow.package;
    let may_throw = flow.reaching(|call| own_throw(flow, call).is_some());
    let escapes = Escapes { flow, may_throw, contexts: Contexts::new() };
    let findings = package.called_by_r().into_iter().filter_map(|id| {
        let escaping = escapes.from(id, Arguments::default())?;
        let calls = escaping.values().min_by_key(|calls| calls.len())?;
        let message =
            "No `catch` stops the C++ exception from here, so it ends the user's R session.";
        let location = package.snapshot[calls[0]].location;
        let severity = if calls.len() <= NEAR { Severity::Warning } else { Severity::Note };
        let finding =
            Finding::new(Rule::UncaughtException, severity, id, location, message.to_owned());
        Some(finding.calls(package, calls, "thrown here"))
    });
    findings.collect()
}

/// For each type, the calls that lead from a function to a `throw` that nothing on the way catches.
type Escaping = BTreeMap<Thrown, Vec<Site>>;

struct Escapes<'a> {
    flow: &'a Flow<'a>,
    /// By function.
    may_throw: Vec<bool>,
    contexts: Contexts<(), Escaping>,
}

impl Escapes<'_> {
    fn from(&self, id: FuncId, arguments: Arguments) -> Option<Rc<Escaping>> {
        self.may_throw[id.index()].then_some(())?;
        self.contexts.summary(id, (), arguments, |arguments| {
            let paths = self.flow.paths(id);
            let new = || Finder { escapes: self, paths, escaping: Escaping::new() };
            Some(paths.walk(&Start::Entry(arguments), (), new).ok()?.escaping)
        })
    }
}

struct Finder<'a> {
    escapes: &'a Escapes<'a>,
    paths: &'a Paths<'a>,
    escaping: Escaping,
}

impl Tracker for Finder<'_> {
    type State = ();

    fn run(&mut self, inst: InstId, path: &mut Path<()>, _: &mut Vec<Path<()>>) -> bool {
        let (flow, call) = (self.escapes.flow, self.paths.site(inst));
        let inner = match (own_throw(flow, call), flow.package.program.targets(call)) {
            (Some(thrown), _) => Some(Rc::new(Escaping::from([(thrown, Vec::new())]))),
            (None, Some(&[only])) => {
                self.escapes.from(only, self.paths.arguments(&path.facts, inst))
            }
            (None, _) => None,
        };
        for (&thrown, calls) in inner.iter().flat_map(|inner| inner.iter()) {
            if !is_caught(flow, call, thrown) {
                self.escaping.entry(thrown).or_insert_with(|| [&[call], &calls[..]].concat());
            }
        }
        true
    }

    fn is_alarmed(&self) -> bool {
        !self.escaping.is_empty()
    }
}
