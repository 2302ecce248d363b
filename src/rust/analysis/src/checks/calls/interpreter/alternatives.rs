//! Values that only one arm of a branch gives.
//!
//! A later condition may depend on the same thing as that branch, and keep the value from the call
//! that it does not suit. So it counts only within the *stretch* of code in which the arms meet. A
//! stretch has none of the code in later arms, and ends where an arm leaves.

use std::rc::Rc;

use super::value::{Event, Facts, Trail, Value};
use super::walk::Walk;
use super::{Fault, Problem, Subject};
use crate::api::TypeSet;
use crate::checks::Severity;
use crate::checks::calls::routines::NativeCall;
use crate::r_code::ExprId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stretch(usize);

#[derive(Clone, Debug)]
pub struct Alternative {
    types: TypeSet,
    trail: Rc<Trail>,
    stretch: Stretch,
}

/// The end of one arm of a branch.
#[derive(Clone, Copy)]
pub struct ArmEnd {
    /// The arm, or the condition if the arm is empty.
    pub at: ExprId,
    pub inner: Stretch,
    /// That of the code after the branch.
    pub outer: Stretch,
}

impl Value {
    /// The value as it leaves an arm.
    pub fn leaving(&self, arm: ArmEnd) -> Self {
        let facts = &self.facts;
        let is_plain = facts.is_plain
            && facts.types.len() == 1
            && facts.types.is_within(TypeSet::ATOMIC)
            && !facts.is_placeholder()
            && self.trail.input.is_none();
        let alternatives = if is_plain {
            let trail = self.trail.followed_by([(arm.at, Event::Chosen(facts.types))]);
            vec![Alternative { types: facts.types, trail, stretch: arm.outer }]
        } else {
            let own = self.alternatives.iter().filter(|it| it.stretch == arm.inner);
            own.map(|it| Alternative { stretch: arm.outer, ..it.clone() }).collect()
        };
        Self { alternatives, ..self.clone() }
    }

    pub fn move_to(&mut self, stretch: Stretch) {
        self.alternatives.iter_mut().for_each(|alternative| alternative.stretch = stretch);
    }
}

/// One of each type.
pub fn joined(a: &[Alternative], b: &[Alternative]) -> Vec<Alternative> {
    let added = b.iter().filter(|new| a.iter().all(|old| old.types != new.types));
    a.iter().chain(added).cloned().collect()
}

impl Walk<'_, '_, '_> {
    pub fn begin_stretch(&mut self) {
        self.stretch_count += 1;
        self.stretch = Stretch(self.stretch_count);
    }

    /// Reports the alternatives of one argument that the routine cannot take on any of its paths.
    pub fn judge_alternatives(
        &mut self,
        at: ExprId,
        call: &NativeCall,
        position: usize,
        value: &Value,
    ) {
        let stretch = self.stretch;
        for alternative in value.alternatives.iter().filter(|it| it.stretch == stretch) {
            let facts = Facts::plain(alternative.types);
            let mut placed = call.placed.clone();
            placed[position] = &facts;
            let problems =
                self.interpreter.routines.judge(&NativeCall { placed, ..*call }).problems;
            let is_refusal = |problem: &Problem| {
                problem.subject == Subject::Type(position) && problem.severity == Severity::Error
            };
            let Some(problem) = problems.into_iter().find(is_refusal) else { continue };
            let problem = Problem {
                subject: Subject::Alternative(position),
                severity: Severity::Warning,
                message: format!("{} after one branch.", problem.message.trim_end_matches('.')),
                ..problem
            };
            self.faults.push(Fault::new(problem, at, alternative.trail.clone()));
        }
    }
}
