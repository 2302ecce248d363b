//! Reading an element by name, which a routine's result may not have.

use std::rc::Rc;

use super::value::{Elements, Facts, Trail, Value};
use super::walk::Walk;
use super::{Fault, Problem, Subject};
use crate::api::TypeSet;
use crate::checks::Severity;
use crate::r_code::{Arg, ExprId, Name};

/// A message lists no more names than this.
const LISTED_NAMES: usize = 12;

impl Walk<'_, '_, '_> {
    pub fn element(&mut self, at: ExprId, operator: &str, is_partial: bool, args: &[Arg]) -> Value {
        let arguments = self.arguments(args, Self::eval);
        let [whole, index, options @ ..] = &arguments.all[..] else { return Value::unknown() };
        let (facts, name) = (&whole.value.facts, index.value.facts.as_string());
        if let Some(types) = self.machine_constant(whole.expr, name) {
            return Value::plain(types);
        }
        if let (Some(list), Some(name), []) = (&facts.elements, name, options) {
            return self.named_element(at, &whole.value, list, name, is_partial);
        }
        let is_atomic = facts.types.is_within(TypeSet::ATOMIC);
        if !is_partial && is_atomic && !self.may_dispatch(&[operator], &arguments) {
            return whole.value.leading_to(facts.derived());
        }
        Value::unknown()
    }

    fn machine_constant(&self, whole: ExprId, name: Option<&Name>) -> Option<TypeSet> {
        self.code.name_of(whole).filter(|whole| &***whole == ".Machine")?;
        match &**name? {
            "integer.max" => Some(TypeSet::INTEGER),
            "double.eps" | "double.neg.eps" | "double.xmin" | "double.xmax" => Some(TypeSet::REAL),
            _ => None,
        }
    }

    fn named_element(
        &mut self,
        at: ExprId,
        whole: &Value,
        list: &Elements,
        name: &Name,
        is_partial: bool,
    ) -> Value {
        let completions: Vec<&Name> = list
            .types
            .iter()
            .map(|(known, _)| known)
            .filter(|known| is_partial && known.starts_with(&**name))
            .collect();
        let is_completed = completions.len() == 1 || (list.is_merged && completions.len() > 1);
        let found = list.get(name).or(is_completed.then_some(TypeSet::ALL));
        if let Some(types) = found {
            // Some caller's list has it.
            self.interpreter.optional_reads.insert(at);
            let nothing = whole.facts.types & TypeSet::NIL;
            return Facts { types: types | nothing, ..Facts::UNKNOWN }.into();
        }
        let Some(routine) = list.routine.as_ref().filter(|_| list.is_complete) else {
            return Value::unknown();
        };
        // A function that is handed lists may be written for more kinds than it is seen to get.
        let severity =
            if whole.trail.input.is_some() { Severity::Warning } else { Severity::Error };
        let problem = Problem {
            subject: Subject::Element,
            severity,
            routine: routine.clone(),
            function: self.interpreter.routines.function(routine),
            message: format!("The result of `{routine}` has no element `{name}`. {}", listed(list)),
            evidence: None,
        };
        let trail = Trail { input: None, steps: whole.trail.steps.clone() };
        self.faults.push(Fault::new(problem, at, Rc::new(trail)));
        Facts { absent_from: Some(at), ..Facts::plain(TypeSet::NIL) }.into()
    }

    /// Evaluates what the code tests for `NULL`, and so knows to be absent at times.
    pub fn eval_optional(&mut self, id: ExprId) -> Value {
        let value = self.eval(id);
        self.expect_absent(&value);
        value
    }

    pub fn expect_absent(&mut self, value: &Value) {
        self.interpreter.optional_reads.extend(value.facts.absent_from);
    }

    /// As [`Self::expect_absent`], for all that was read after there were so many faults.
    pub fn expect_absent_since(&mut self, count: usize) {
        let reads =
            self.faults.iter().skip(count).filter(|it| it.problem.subject == Subject::Element);
        self.interpreter.optional_reads.extend(reads.map(|fault| fault.site));
    }

    /// A list that has got a class may have a method that makes up further elements.
    pub fn doubt_elements(&self, facts: &mut Facts) {
        if ["$", "[["].into_iter().any(|generic| self.code.generics.contains(generic)) {
            facts.elements = None;
        }
    }
}

fn listed(list: &Elements) -> String {
    let shown = list.types.iter().take(LISTED_NAMES).map(|(name, _)| format!("`{name}`"));
    let shown = shown.collect::<Vec<_>>().join(", ");
    match list.types.len() {
        0 => "It has no names.".to_owned(),
        1..=LISTED_NAMES => format!("It has {shown}."),
        count => format!("It has {shown} and {} more.", count - LISTED_NAMES),
    }
}
