//! Which calls may leave by one of R's long jumps.

use std::cmp::Reverse;

use crate::api::Returns;
use crate::checks::finding::{Finding, Severity};
use crate::checks::flow::{
    Cell, Contexts, Edge, Flow, Path, Paths, Start, Tracker, is_caught, own_throw,
};
use crate::checks::paths::{Facts, Ranges};
use crate::snapshot::{Exit, InstId, Op, Operand, Site};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trigger {
    /// R code that fails.
    Evaluation,
    Interrupt,
    /// An error of a helper's that ordinary input is unlikely to reach.
    RemoteError,
    /// A C++ exception, which Rcpp and cpp11 turn into an error. It does run destructors.
    Exception,
    Error,
}

#[derive(Clone, Debug)]
pub struct Jump {
    pub trigger: Trigger,
    /// The call, and those within it that lead to R's routine.
    pub calls: Vec<Site>,
    /// How many of them may also return.
    choices: usize,
}

pub struct Jumps<'a> {
    flow: &'a Flow<'a>,
    /// By function.
    may_jump: Vec<bool>,
    contexts: Contexts<(), Jump>,
}

impl<'a> Jumps<'a> {
    pub fn new(flow: &'a Flow<'a>) -> Self {
        let package = flow.package;
        let may_jump = flow.reaching(|call| {
            package.owns(package.snapshot[call].location) && trigger(flow, call).is_some()
        });
        Self { flow, may_jump, contexts: Contexts::new() }
    }

    /// A quick test that is true of every call with a jump.
    pub fn is_possible(&self, call: Site) -> bool {
        match self.flow.helper(call) {
            Some(helper) => self.may_jump[helper.index()],
            None => trigger(self.flow, call).is_some(),
        }
    }

    /// The likeliest way in which a call jumps, on a path with these facts.
    pub fn at(&self, paths: &Paths, facts: &Facts, inst: InstId) -> Option<Jump> {
        let (package, call) = (self.flow.package, paths.site(inst));
        let Some(helper) = self.flow.helper(call) else {
            return Some(Jump {
                trigger: trigger(self.flow, call)?,
                calls: vec![call],
                choices: 0,
            });
        };
        // A library's own errors are guarded in ways that its user cannot see.
        if !self.may_jump[helper.index()] || !package.owns(package.snapshot[helper].location) {
            return None;
        }
        let inner =
            self.contexts.summary(helper, (), paths.arguments(facts, inst), |arguments| {
                let paths = self.flow.paths(helper);
                let new = || Finder { jumps: self, paths, likeliest: None };
                paths.walk(&Start::Entry(arguments), Guard::Ordinary, new).ok()?.likeliest
            })?;
        let choices = inner.choices + usize::from(!package.calls.never_returns(helper));
        Some(Jump {
            trigger: if choices > NEAR || is_repeated(self.flow, paths, call) {
                inner.trigger.min(Trigger::RemoteError)
            } else {
                inner.trigger
            },
            calls: [call].into_iter().chain(inner.calls.iter().copied()).collect(),
            choices,
        })
    }
}

/// Through more helpers than this, the callers have most often ruled the error out.
const NEAR: usize = 1;

/// Whether an earlier call of the same helper had the same arguments, and so passed the same tests.
fn is_repeated(flow: &Flow, paths: &Paths, call: Site) -> bool {
    let terms = |call| flow.args(call).iter().map(|&arg| paths.terms.of(arg));
    let block = |call: Site| paths.function.block_of(call.inst).unwrap_or_default();
    let mut earlier = flow.calls(call.function).take_while(|other| other.inst < call.inst);
    let returns = flow.helper(call).is_some_and(|helper| !flow.package.calls.never_returns(helper));
    returns
        && earlier.any(|other| {
            flow.helper(other) == flow.helper(call)
                && terms(other).eq(terms(call))
                && paths.facts.graph.dominates(block(other), block(call))
        })
}

fn trigger(flow: &Flow, call: Site) -> Option<Trigger> {
    let Op::Call { callee, .. } = flow.package.snapshot[call].op else { return None };
    let routine = flow.package.snapshot.api(callee)?;
    let kinds = [
        (routine.raises, Trigger::Error),
        (routine.polls, Trigger::Interrupt),
        (routine.returns == Returns::Evaluation, Trigger::Evaluation),
    ];
    kinds.into_iter().find(|kind| kind.0).map(|kind| kind.1)
}

impl Jump {
    /// An exception that a call throws out of its function.
    pub fn thrown(flow: &Flow, call: Site) -> Option<Self> {
        let leaves = own_throw(flow, call).is_some_and(|thrown| !is_caught(flow, call, thrown));
        leaves.then(|| Self { trigger: Trigger::Exception, calls: vec![call], choices: 0 })
    }

    pub fn severity(&self) -> Severity {
        match self.trigger {
            Trigger::Error | Trigger::Exception => Severity::Warning,
            Trigger::RemoteError | Trigger::Interrupt | Trigger::Evaluation => Severity::Note,
        }
    }

    /// The start of a sentence that says what the jump does.
    pub fn subject(&self, flow: &Flow) -> String {
        let callee = flow.package.callee_name(&flow.package.snapshot[self.calls[0]].op);
        match self.trigger {
            Trigger::Error | Trigger::RemoteError if self.calls.len() == 1 => {
                "This R error".to_owned()
            }
            Trigger::Error | Trigger::RemoteError => format!("An R error in {callee}"),
            Trigger::Exception => "This exception".to_owned(),
            Trigger::Interrupt => format!("An interrupt in {callee}"),
            Trigger::Evaluation => format!("An error in the R code that {callee} runs"),
        }
    }

    pub fn explain(&self, flow: &Flow, finding: Finding) -> Finding {
        finding.calls(flow.package, &self.calls, "the jump starts here")
    }

    pub fn is_likelier_than(&self, other: &Self) -> bool {
        (self.trigger, Reverse(self.calls.len())) > (other.trigger, Reverse(other.calls.len()))
    }
}

/// The last branch on the way to a call.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Guard {
    Ordinary,
    /// No memory is left, no case of a `switch` fits, or a struct is not as its maker left it.
    Unlikely,
}

struct Finder<'a> {
    jumps: &'a Jumps<'a>,
    paths: &'a Paths<'a>,
    likeliest: Option<Jump>,
}

impl Tracker for Finder<'_> {
    type State = Guard;

    fn run(&mut self, inst: InstId, path: &mut Path<Guard>, _: &mut Vec<Path<Guard>>) -> bool {
        if let Some(mut jump) = self.jumps.at(self.paths, &path.facts, inst) {
            if path.state == Guard::Unlikely {
                jump.trigger = jump.trigger.min(Trigger::RemoteError);
            }
            if self.likeliest.as_ref().is_none_or(|known| jump.is_likelier_than(known)) {
                self.likeliest = Some(jump);
            }
        }
        true
    }

    fn cross(&mut self, edge: Edge, _: &Ranges, path: &mut Path<Guard>) -> bool {
        let function = self.paths.function;
        let is_unlikely = match function[edge.from].exit {
            Exit::Switch { default, .. } => edge.to == default,
            Exit::Branch { condition, .. } => {
                !self.paths.facts.may_return(edge.to)
                    && (self.tests_allocation(condition) || self.tests_field(condition))
            }
            _ => return true,
        };
        path.state = if is_unlikely { Guard::Unlikely } else { Guard::Ordinary };
        true
    }

    fn is_alarmed(&self) -> bool {
        false
    }
}

impl Finder<'_> {
    fn tests_field(&self, condition: Operand) -> bool {
        let function = self.paths.function;
        let is_field = |value: Operand| {
            let Some(&Op::Load { address, .. }) = function.definition(value) else { return false };
            let Some(Cell { base: Operand::Param(position), .. }) =
                Cell::at(self.paths, address, 0)
            else {
                return false;
            };
            function.params[position as usize]
                .declared
                .as_ref()
                .is_some_and(|it| !it.points_to_numbers)
        };
        matches!(function.definition(condition), Some(&Op::Compare(_, a, b, _)) if is_field(a) || is_field(b))
    }

    fn tests_allocation(&self, condition: Operand) -> bool {
        let Some(&Op::Compare(_, Operand::Inst(tested), Operand::Null, _)) =
            self.paths.function.definition(condition)
        else {
            return false;
        };
        let routine = self.jumps.flow.routine(self.paths.site(tested));
        routine.is_some_and(|routine| routine.returns == Returns::Memory)
    }
}
