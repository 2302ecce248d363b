//! What goes wrong at a native call or with its result, and whose fault that is.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::Outcome;
use super::value::{Event, Trail};
use crate::checks::{Severity, Step};
use crate::r_code::{Code, ExprId, Name};
use crate::snapshot::FuncId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    Routine,
    Count,
    /// The type of the argument at this position.
    Type(usize),
    /// As `Type`, after one arm of a branch.
    Alternative(usize),
    Constant(usize),
    Unchecked(usize),
    Element,
}

/// What is wrong, apart from where the value came from.
#[derive(Debug)]
pub struct Problem {
    pub subject: Subject,
    pub severity: Severity,
    pub routine: Name,
    pub function: Option<FuncId>,
    pub message: String,
    /// In the native code.
    pub evidence: Option<Step>,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub problem: Rc<Problem>,
    /// The native call, or the read of an element.
    pub site: ExprId,
    /// The call to blame: `site`, or that of a function through which the value gets there.
    pub place: ExprId,
    /// The calls that lie between, which would be to blame if the value were made there.
    pub passed: Vec<ExprId>,
    /// If it has an `input`, the blame moves on to the caller.
    pub trail: Rc<Trail>,
}

impl Fault {
    pub(super) fn new(problem: Problem, site: ExprId, trail: Rc<Trail>) -> Self {
        Self { problem: Rc::new(problem), site, place: site, passed: Vec::new(), trail }
    }

    pub(super) fn key(&self) -> (ExprId, ExprId, Subject) {
        (self.place, self.site, self.problem.subject)
    }

    /// A constant that a function passes only for some of its arguments tends to stand in for an
    /// output that is not wanted then.
    fn may_be_a_dummy(&self) -> bool {
        matches!(self.problem.subject, Subject::Constant(_))
            && !matches!(self.trail.steps.first(), Some((_, Event::Default(..))))
    }

    fn lacks_routine(&self) -> bool {
        self.problem.subject == Subject::Routine && self.problem.function.is_none()
    }

    pub fn is_unchecked(&self) -> bool {
        matches!(self.problem.subject, Subject::Unchecked(_))
    }
}

/// `unchecked`, and the faults of the runs of the top-level statements and of all that they rely
/// on. A run that only served an early pass through a loop is not among them.
pub(super) fn gather(
    code: &Code,
    loading: &[Rc<Outcome>],
    unchecked: &[Fault],
    optional_reads: &FxHashSet<ExprId>,
) -> Vec<Fault> {
    let mut faults: Vec<&Fault> = unchecked.iter().collect();
    let mut regardless = FxHashSet::default();
    let mut seen = FxHashSet::default();
    let mut waiting: Vec<&Rc<Outcome>> = loading.iter().collect();
    while let Some(outcome) = waiting.pop() {
        if seen.insert(Rc::as_ptr(outcome)) {
            let own = outcome.faults.iter().filter(|fault| fault.trail.input.is_none());
            let counts = |fault: &&Fault| {
                !fault.is_unchecked() && (outcome.is_general || !fault.may_be_a_dummy())
            };
            faults.extend(own.clone().filter(counts));
            regardless.extend(own.filter(|_| outcome.is_general).map(Fault::key));
            waiting.extend(&outcome.callees);
        }
    }
    // Mending a wrong default is the occasion to check the argument.
    let wrong: FxHashSet<_> = faults.iter().map(|fault| fault.key()).collect();
    faults.retain(|fault| {
        let Subject::Unchecked(position) = fault.problem.subject else { return true };
        !wrong.contains(&(fault.place, fault.site, Subject::Type(position)))
    });
    let refused: FxHashSet<_> = wrong.iter().map(|&(_, site, subject)| (site, subject)).collect();
    faults.retain(|fault| {
        let Subject::Alternative(position) = fault.problem.subject else { return true };
        !refused.contains(&(fault.site, Subject::Type(position)))
    });
    if faults.iter().any(|fault| fault.lacks_routine()) {
        let elsewhere = code.platform_calls();
        faults.retain(|fault| {
            let mut calls = [&fault.place, &fault.site].into_iter().chain(&fault.passed);
            !fault.lacks_routine() || !calls.any(|call| elsewhere.contains(call))
        });
    }
    faults.retain(|fault| {
        let fails_anyway =
            |&call: &ExprId| regardless.contains(&(call, fault.site, fault.problem.subject));
        let is_expected =
            fault.problem.subject == Subject::Element && optional_reads.contains(&fault.site);
        !is_expected && !fault.passed.iter().any(fails_anyway)
    });
    faults.sort_by_key(|fault| {
        let line = code.line(fault.place);
        (line.file, line.number, fault.key(), fault.trail.steps.len())
    });
    faults.dedup_by_key(|fault| fault.key());
    faults.into_iter().cloned().collect()
}
