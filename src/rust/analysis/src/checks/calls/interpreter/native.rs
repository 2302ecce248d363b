//! `.Call` and its kin.

use std::rc::Rc;

use super::arguments::Arguments;
use super::base_results;
use super::value::{Constant, Event, Facts, Trail, Value};
use super::walk::Walk;
use super::{Fault, Problem, Subject};
use crate::api::TypeSet;
use crate::checks::Severity;
use crate::checks::calls::routines::NativeCall;
use crate::r_code::{Arg, Expr, ExprId, is_control, routine_of_string};
use crate::registration::Interface;

impl Walk<'_, '_, '_> {
    pub fn call_native(&mut self, at: ExprId, interface: Interface, args: &[Arg]) -> Value {
        let written = self.arguments(args, Self::eval);
        let value = self.judge(at, interface, written);
        // If it has not refused an argument, later calls need not be warned of that.
        args.iter().for_each(|arg| self.doubt_type(arg.value));
        if value.as_ref().is_some_and(|value| value.facts.types == TypeSet::LOGICAL) {
            // It may be a test of a type, which a later branch relies on.
            args.iter().for_each(|arg| self.forget_type(arg.value));
        }
        value.unwrap_or_else(Value::unknown)
    }

    /// R takes the first argument for the routine, even if a later one is named `.NAME`.
    fn report_late_routine(
        &mut self,
        at: ExprId,
        interface: Interface,
        written: &Arguments,
    ) -> Option<()> {
        let late = written.all.iter().skip(1).find(|arg| arg.name.as_deref() == Some(".NAME"))?;
        let routine = match &late.value.facts.constant {
            Some(Constant::Routine(routine)) => routine.clone(),
            _ => routine_of_string(interface, late.value.facts.as_string()?),
        };
        let problem = Problem {
            subject: Subject::Routine,
            severity: Severity::Error,
            function: self.interpreter.routines.function(&routine),
            message: format!(
                "`{routine}` must be the first argument of {}, even if it is named `.NAME`.",
                interface.name()
            ),
            routine,
            evidence: None,
        };
        self.faults.push(Fault::new(problem, at, Rc::default()));
        Some(())
    }

    /// `None` if the routine is not known.
    fn judge(&mut self, at: ExprId, interface: Interface, written: Arguments) -> Option<Value> {
        if self.report_late_routine(at, interface, &written).is_some() {
            return None;
        }
        let mut passed = Arguments::default();
        let mut target = None;
        for (index, arg) in written.all.into_iter().enumerate() {
            if written.open_at == Some(index) {
                target.as_ref()?;
                passed.open_at = Some(passed.all.len());
            }
            match arg.name.as_deref() {
                Some("PACKAGE") => {
                    let package = arg.value.facts.as_string();
                    if package.is_some_and(|package| **package != self.code.namespace.package) {
                        return None;
                    }
                }
                name if is_control(interface, name) => {}
                _ if target.is_none() => target = Some(arg),
                _ => passed.all.push(arg),
            }
        }
        passed.open_at = passed.open_at.or(written.open_at.map(|_| passed.all.len()));
        let target = target.filter(|_| self.state.is_reached())?;
        let spelled = self.code.variable(target.expr);
        let routine = match &target.value.facts.constant {
            Some(Constant::Routine(routine)) => routine.clone(),
            Some(_) => routine_of_string(interface, target.value.facts.as_string()?),
            None => self.code.routine_of_variable(self.context.function, spelled?)?,
        };
        let placed = &passed.all[..passed.open_at.unwrap_or(passed.all.len())];
        let call = NativeCall {
            interface,
            routine: &routine,
            is_by_name: target.value.facts.as_string().is_some(),
            placed: placed.iter().map(|arg| &arg.value.facts).collect(),
            count: passed.open_at.is_none().then_some(passed.all.len()),
        };
        let verdict = self.interpreter.routines.judge(&call);
        let is_faulted =
            |index| verdict.problems.iter().any(|it| it.subject == Subject::Type(index));
        let accepted = placed.iter().enumerate().filter(|&(index, _)| !is_faulted(index));
        self.accepted.extend(accepted.filter_map(|(_, arg)| arg.value.trail.input));
        for (index, arg) in placed.iter().enumerate().filter(|&(index, _)| !is_faulted(index)) {
            self.judge_alternatives(at, &call, index, &arg.value);
        }
        let has_dots = passed.all.iter().find(|arg| matches!(self.code[arg.expr], Expr::Dots));
        for problem in verdict.problems {
            let trail = match problem.subject {
                Subject::Type(index)
                | Subject::Alternative(index)
                | Subject::Constant(index)
                | Subject::Unchecked(index) => {
                    let trail = &placed.get(index)?.value.trail;
                    if trail.input.is_none()
                        && target.value.trail.input.is_some()
                        && trail.steps.is_empty()
                    {
                        target.value.trail.clone()
                    } else {
                        trail.clone()
                    }
                }
                Subject::Count if has_dots.is_some() => {
                    let input = has_dots.map(|_| self.context.inputs.len() - 1);
                    Rc::new(Trail { input, steps: Vec::new() })
                }
                Subject::Routine | Subject::Count | Subject::Element => target.value.trail.clone(),
            };
            self.faults.push(Fault::new(problem, at, trail));
        }
        let mut facts: Facts = match interface {
            Interface::C | Interface::Fortran => base_results::list(&passed),
            Interface::Call | Interface::External => verdict.result,
        };
        if let Some(elements) = &mut facts.elements {
            Rc::make_mut(elements).routine = Some(routine.clone());
        }
        if !facts.is_plain && verdict.has_class {
            self.doubt_elements(&mut facts);
        }
        Some(Value::from(facts).after(at, Event::FromRoutine(routine)))
    }
}
