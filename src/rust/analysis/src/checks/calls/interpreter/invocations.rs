//! Calls of the package's own functions, and of functions that are not known.

use std::rc::Rc;

use super::arguments::{Argument, Arguments};
use super::base_table::{self, Model};
use super::value::{Constant, Event, Facts, Value};
use super::walk::Walk;
use super::{Context, Fault, Input, Outcome, Subject};
use crate::api::TypeSet;
use crate::limits;
use crate::r_code::{Arg, Expr, ExprId, FunctionId, Name, interface_of};

enum Callee {
    Own(FunctionId),
    Base(Model),
    Unknown,
}

/// Where an input of a call comes from.
pub enum Source<'a> {
    Nothing,
    Argument { param: &'a Name, argument: &'a Argument },
    Captured(Value),
}

impl Walk<'_, '_, '_> {
    fn callee(&mut self, id: ExprId) -> Callee {
        let name = match &self.code[id] {
            Expr::Variable(name) => name,
            Expr::Qualified { package, name } if base_table::is_part_of_r(package) => {
                return self.base_function(name);
            }
            Expr::Qualified { name, .. } => return foreign_function(name),
            _ => return Callee::Unknown,
        };
        let is_function = |value: &Value| value.facts.types.meets(TypeSet::FUNCTION);
        match self
            .local_function(name)
            .or_else(|| self.interpreter.global(name).filter(is_function))
        {
            Some(Value { facts: Facts { constant: Some(Constant::Function(id)), .. }, .. }) => {
                Callee::Own(id)
            }
            // A package that replaces `.Call` on some systems still calls the routine.
            Some(_) if interface_of(name).is_some() && !self.function.locals.contains_key(name) => {
                self.base_function(name)
            }
            Some(_) => Callee::Unknown,
            None if self.code.namespace.imports.contains(name) => foreign_function(name),
            None => self.base_function(name),
        }
    }

    fn base_function(&self, name: &str) -> Callee {
        // A later R may have taken a function into base, as 4.4 did `%||%`.
        match base_table::model(name).or_else(|| base_table::foreign_model(name)) {
            Some(model) => Callee::Base(model),
            None if self.interpreter.base_names.contains(name) => Callee::Base(Model::Other),
            None => Callee::Unknown,
        }
    }

    pub fn model_of(&mut self, callee: ExprId) -> Option<Model> {
        if let Callee::Base(model) = self.callee(callee) { Some(model) } else { None }
    }

    pub fn call(&mut self, at: ExprId, callee: ExprId, args: &[Arg]) -> Value {
        if self.code.name_of(callee).is_some_and(|name| base_table::tells_names(name)) {
            args.iter().for_each(|arg| self.doubt_names(arg.value));
        }
        match self.callee(callee) {
            Callee::Own(function) => self.invoke(at, function, args),
            Callee::Base(model) => self.call_base(at, callee, model, args),
            Callee::Unknown => {
                self.eval(callee);
                self.call_unknown(args)
            }
        }
    }

    pub fn call_unknown(&mut self, args: &[Arg]) -> Value {
        for arg in args {
            self.eval_lazily(arg.value);
            self.doubt_type(arg.value);
        }
        Value::unknown()
    }

    pub fn invoke(&mut self, at: ExprId, id: FunctionId, args: &[Arg]) -> Value {
        let eval =
            if self.code[id].masks_arguments { Self::eval_masked } else { Self::eval_lazily };
        let arguments = self.arguments(args, eval);
        self.invoke_with(at, id, &arguments)
    }

    pub fn invoke_with(&mut self, at: ExprId, id: FunctionId, arguments: &Arguments) -> Value {
        let function = &self.code[id];
        let params: Vec<&str> = function.params.iter().map(|param| &*param.name).collect();
        let Some(matching) = arguments.matched(&params) else { return Value::unknown() };
        let is_given = |argument: &&Argument| !matches!(self.code[argument.expr], Expr::Empty);
        let mut sources = Vec::new();
        for (param, argument) in function.params.iter().zip(matching.params) {
            sources.push(match argument.filter(is_given) {
                Some(argument) => Source::Argument { param: &param.name, argument },
                None => Source::Nothing,
            });
        }
        sources.extend(self.captured(id, |_| true));
        let dots = function.params.iter().find(|param| &*param.name == "...");
        let dots = dots.filter(|_| arguments.open_at.is_none()).map(|param| {
            let passed = matching.dots.iter();
            sources
                .extend(passed.map(|argument| Source::Argument { param: &param.name, argument }));
            matching.dots.iter().map(|argument| argument.name.clone()).collect()
        });
        let inputs = sources.iter().map(|source| self.input(source, arguments)).collect();
        let outcome = self.interpreter.run(Context { function: id, inputs, dots });
        let Some(outcome) = outcome.filter(|_| self.state.is_reached()) else {
            arguments.all.iter().for_each(|arg| self.doubt_type(arg.expr));
            return Value::unknown();
        };
        self.take_faults(at, id, &outcome, &sources);
        let Some(result) = &outcome.result else {
            self.state.take();
            return Value::unknown();
        };
        self.learn_from(&outcome, &sources);
        let is_answer = self.is_in_condition || result.facts.types == TypeSet::LOGICAL;
        if is_answer && result.facts.constant.is_none() {
            // It may be a test of a type, which the branches then rely on.
            arguments.all.iter().for_each(|arg| self.forget_type(arg.expr));
        }
        if function.changes_caller {
            self.state.forget_all();
        }
        let source = result.trail.input.and_then(|input| sources.get(input)?.value(at, id));
        let trail = match source {
            Some(source) => source.trail.followed_by(result.trail.steps.iter().cloned()),
            None => result.trail.clone(),
        };
        let identity =
            result.identity.and_then(|input| sources.get(input)?.value(at, id)?.identity);
        Value { trail, identity, ..result.facts.clone().into() }
    }

    fn input(&self, source: &Source, arguments: &Arguments) -> Input {
        match source {
            Source::Nothing if arguments.open_at.is_some() => Input::UNKNOWN,
            Source::Nothing => Input::Missing,
            Source::Captured(value) => Input::Perhaps(value.facts.clone()),
            Source::Argument { argument, .. } => match self.code[argument.expr] {
                Expr::Variable(_) | Expr::Dots => Input::Perhaps(argument.value.facts.clone()),
                _ => Input::Given(argument.value.facts.clone()),
            },
        }
    }

    /// The present values of the variables that a function captures, if they are this function's.
    pub fn captured(
        &mut self,
        id: FunctionId,
        is_settled: impl Fn(&Name) -> bool,
    ) -> Vec<Source<'static>> {
        let is_inner = self.code[id].parent == Some(self.context.function);
        let state = self.state.clone();
        let values = self.code[id].captured.iter().map(|name| {
            let is_known = is_inner && is_settled(name);
            Source::Captured(if is_known { self.read(name) } else { Value::unknown() })
        });
        let values = values.collect();
        // Reading has forced defaults, which the function may never do.
        self.state = state;
        values
    }

    /// A fault that comes from an argument is the fault of this call.
    pub fn take_faults(
        &mut self,
        at: ExprId,
        id: FunctionId,
        outcome: &Rc<Outcome>,
        sources: &[Source],
    ) {
        self.callees.push(outcome.clone());
        let accepted =
            outcome.accepted.iter().filter_map(|&input| sources.get(input)?.value(at, id));
        self.accepted.extend(accepted.filter_map(|value| value.trail.input));
        for fault in &outcome.faults {
            let Some(source) = fault.trail.input.and_then(|input| sources.get(input)) else {
                continue;
            };
            let Some(value) = source.value(at, id) else { continue };
            // Another argument may choose the routine that suits this one.
            let is_suited = fault.trail.input.is_some_and(|input| outcome.suited.contains(&input));
            if is_suited && matches!(fault.problem.subject, Subject::Type(_)) {
                continue;
            }
            let trail = value.trail.followed_by(fault.trail.steps.iter().cloned());
            let mut fault = Fault { trail, ..fault.clone() };
            if let Source::Argument { .. } = source {
                fault.passed.push(std::mem::replace(&mut fault.place, at));
            }
            if limits::R_WRAPPERS.allows(fault.passed.len()) {
                self.faults.push(fault);
            }
        }
    }

    /// What a helper's tests have shown holds for the variables that it was given.
    fn learn_from(&mut self, outcome: &Outcome, sources: &[Source]) {
        for (source, after) in sources.iter().zip(&outcome.inputs) {
            let Source::Argument { argument, .. } = source else { continue };
            if *after == argument.value.facts {
                continue;
            }

            self.refine(argument.expr, |facts| {
                facts.is_unchecked &= after.is_unchecked;
                if after.elements.as_ref().is_some_and(|list| !list.is_complete) {
                    facts.open_elements();
                }
                if facts.types.meets(after.types) {
                    facts.types = facts.types & after.types;
                }
            });
        }
    }
}

impl Source<'_> {
    fn value(&self, at: ExprId, function: FunctionId) -> Option<Value> {
        match self {
            Self::Nothing => None,
            Self::Captured(value) => Some(value.clone()),
            Self::Argument { param, argument } => {
                let event = Event::Passed { param: Name::clone(param), function };
                Some(argument.value.clone().after(at, event))
            }
        }
    }
}

fn foreign_function(name: &str) -> Callee {
    base_table::foreign_model(name).map_or(Callee::Unknown, Callee::Base)
}
