//! The rule `call-mismatch`: holds the package's R code against its routines.

mod demands;
mod interpreter;
mod results;
mod routines;
mod unused;

use super::finding::{Finding, Place, Rule, Severity, Step, by_cause};
use super::package::Package;
use crate::api::TypeSet;
use crate::infer::Inference;
use crate::limits;
use crate::r_code::{ExprId, FunctionId, Line, Name, with_deep_stack};
use crate::snapshot::Location;
use interpreter::{Event, Fault, Subject};
use routines::Routines;

/// What one change to the source would mend.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    Call {
        place: ExprId,
        site: ExprId,
        subject: Subject,
    },
    /// A wrapper is given the wrong value, whichever routines it hands that to.
    Argument {
        place: ExprId,
        param: Name,
    },
    /// An exported function does not check its arguments.
    Unchecked(FunctionId, Severity),
}

pub fn check(package: &Package, inference: &mut Inference) -> Vec<Finding> {
    let setting = package.setting;
    let mut findings = with_deep_stack(|| {
        let mut routines = Routines::new(package, inference);
        let faults = interpreter::faults(&setting.code, &mut routines, &setting.base_symbols);
        by_cause(faults.iter().map(|fault| (cause(fault), finding(package, fault))))
    });
    findings.extend(unused::check(package));
    findings.extend(setting.code.too_deep.iter().map(|&line| too_deep(package, line)));
    findings
}

fn cause(fault: &Fault) -> Cause {
    let (place, site) = (fault.place, fault.site);
    let telling = fault.trail.steps.iter().find_map(|(at, event)| match event {
        Event::FromUser { function, .. } => {
            Some(Cause::Unchecked(*function, fault.problem.severity))
        }
        Event::Passed { param, .. } if *at == place && &**param != "..." => {
            Some(Cause::Argument { place, param: param.clone() })
        }
        _ => None,
    });
    telling.unwrap_or(Cause::Call { place, site, subject: fault.problem.subject })
}

fn finding(package: &Package, fault: &Fault) -> Finding {
    let (code, problem) = (&package.setting.code, &fault.problem);
    let step = |at, text| Step { location: location(package, code.line(at)), text };
    let trail = fault.trail.steps.iter();
    let mut steps: Vec<Step> = trail.map(|(at, event)| step(*at, told(package, event))).collect();
    if fault.site != fault.place {
        steps.push(step(fault.site, format!("`{}` is called", problem.routine)));
    }
    steps.extend(problem.evidence.clone());
    steps.dedup();
    Finding {
        rule: Rule::CallMismatch,
        severity: problem.severity,
        function: problem.function,
        place: Place::Outside(location(package, code.line(fault.place))),
        message: problem.message.clone(),
        steps,
        others: Vec::new(),
    }
}

fn told(package: &Package, event: &Event) -> String {
    let called = |id: &FunctionId| match &package.setting.code[*id].name {
        Some(name) => format!("{name}()"),
        None => "the function".to_owned(),
    };
    let being = |name: &Name, verb: &str, types: &TypeSet| match *types {
        TypeSet::ALL => format!("`{name}` is set"),
        types => format!("`{name}` {verb} {}", demands::likely(types)),
    };
    match event {
        Event::Assigned(name, types) => being(name, "becomes", types),
        Event::Default(name, types) => being(name, "is by default", types),
        Event::Tested(name, types) => being(name, "is found to be", types),
        Event::Chosen(types) => format!("this branch leaves it {}", demands::likely(*types)),
        Event::Passed { param, function } => format!("passed as `{param}` to {}", called(function)),
        Event::Returned(function) => format!("returned by {}", called(function)),
        Event::FromRoutine(routine) => format!("returned by `{routine}`"),
        Event::FromUser { param, function } => {
            format!("`{param}` is whatever a user passes to {}", called(function))
        }
    }
}

fn too_deep(package: &Package, line: Line) -> Finding {
    let limit = limits::R_NESTING.value;
    Finding {
        rule: Rule::NotChecked,
        severity: Severity::Note,
        function: None,
        place: Place::Outside(location(package, line)),
        message: format!("R code that is nested more than {limit} deep was not checked."),
        steps: Vec::new(),
        others: Vec::new(),
    }
}

fn location(package: &Package, line: Line) -> Location {
    let file = package.snapshot.files.len() as u32 + line.file;
    Location { file, line: line.number, column: 0 }
}
