//! The rule `uncaught-exception`: a C++ exception that leaves a routine, and so ends R.

use std::rc::Rc;

use super::finding::{Finding, Rule, Severity};
use super::flow::{
    Arguments, Contexts, Flow, Path, Paths, Start, Tracker, is_in_try, is_own_throw,
};
use crate::snapshot::{FuncId, InstId, Site};

/// A `throw` more calls away than this is most often a container's guard against absurd sizes.
const NEAR: usize = 3;

pub fn check(flow: &Flow) -> Vec<Finding> {
    let package = flow.package;
    let may_throw = flow.reaching(|call| is_own_throw(flow, call));
    let escapes = Escapes { flow, may_throw, contexts: Contexts::new() };
    let findings = package.called_by_r().into_iter().filter_map(|id| {
        let calls = escapes.from(id, Arguments::default())?;
        let message =
            "No `catch` stops the C++ exception from here, so it ends the user's R session.";
        let location = package.snapshot[calls[0]].location;
        let severity = if calls.len() <= NEAR { Severity::Warning } else { Severity::Note };
        let finding =
            Finding::new(Rule::UncaughtException, severity, id, location, message.to_owned());
        Some(finding.calls(package, &calls, "thrown here"))
    });
    findings.collect()
}

struct Escapes<'a> {
    flow: &'a Flow<'a>,
    /// By function.
    may_throw: Vec<bool>,
    contexts: Contexts<(), Vec<Site>>,
}

impl Escapes<'_> {
    /// The calls that lead from a function to a `throw` that nothing on the way catches.
    fn from(&self, id: FuncId, arguments: Arguments) -> Option<Rc<Vec<Site>>> {
        self.may_throw[id.index()].then_some(())?;
        self.contexts.summary(id, (), arguments, |arguments| {
            let paths = self.flow.paths(id);
            let new = || Finder { escapes: self, paths, calls: None };
            paths.walk(&Start::Entry(arguments), (), new).ok()?.calls
        })
    }
}

struct Finder<'a> {
    escapes: &'a Escapes<'a>,
    paths: &'a Paths<'a>,
    calls: Option<Vec<Site>>,
}

impl Tracker for Finder<'_> {
    type State = ();

    fn run(&mut self, inst: InstId, path: &mut Path<()>, _: &mut Vec<Path<()>>) -> bool {
        let (flow, call) = (self.escapes.flow, self.paths.site(inst));
        let inner = if is_own_throw(flow, call) {
            Some(Rc::default())
        } else {
            flow.helper(call)
                .and_then(|id| self.escapes.from(id, self.paths.arguments(&path.facts, inst)))
        };
        if let Some(inner) = inner.filter(|_| self.calls.is_none() && !is_in_try(flow, call)) {
            self.calls = Some([call].into_iter().chain(inner.iter().copied()).collect());
        }
        self.calls.is_none()
    }

    fn is_alarmed(&self) -> bool {
        self.calls.is_some()
    }
}
