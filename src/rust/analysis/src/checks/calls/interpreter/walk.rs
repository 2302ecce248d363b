//! One run of a function, expression by expression.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::alternatives::Stretch;
use super::control::LoopExits;
use super::state::{Binding, State};
use super::value::{Event, Facts, Trail, Value, join_values};
use super::{Context, Fault, Input, Interpreter, Outcome};
use crate::r_code::{Code, Expr, ExprId, Function};

pub struct Walk<'w, 'a, 'r> {
    pub interpreter: &'w mut Interpreter<'a, 'r>,
    pub code: &'a Code,
    pub function: &'a Function,
    pub context: &'w Context,
    /// Each input as it was passed, and then each variable.
    pub state: State,
    pub exit: State,
    pub result: Option<Value>,
    pub loops: Vec<LoopExits>,
    pub faults: Vec<Fault>,
    pub callees: Vec<Rc<Outcome>>,
    /// As in [`Outcome`], within the arm of a branch that is at hand.
    pub accepted: FxHashSet<usize>,
    /// As in [`Outcome`].
    pub suited: FxHashSet<usize>,
    /// Whether the expression at hand decides a branch.
    pub is_in_condition: bool,
    pub stretch: Stretch,
    pub stretch_count: usize,
}

impl<'w, 'a, 'r> Walk<'w, 'a, 'r> {
    pub fn run(interpreter: &'w mut Interpreter<'a, 'r>, context: &'w Context) -> Outcome {
        let (code, function) = (interpreter.code, &interpreter.code[context.function]);
        let mut walk = Self {
            interpreter,
            code,
            function,
            context,
            state: entry(function, context),
            exit: State::default(),
            result: None,
            loops: Vec::new(),
            faults: Vec::new(),
            callees: Vec::new(),
            accepted: FxHashSet::default(),
            suited: FxHashSet::default(),
            is_in_condition: false,
            stretch: Stretch::default(),
            stretch_count: 0,
        };
        let is_general = context.dots.is_none()
            && context
                .inputs
                .iter()
                .take(function.params.len())
                .all(|input| *input == Input::UNKNOWN);
        if is_general {
            for default in function.params.iter().filter_map(|param| param.default) {
                walk.eval_elsewhere(default);
            }
        }
        let value = walk.eval(function.body);
        walk.leave(function.body, value);
        let at_exit = |index| Some(walk.exit.get(index)?.value.as_ref()?.facts.clone());
        let inputs =
            (0..context.inputs.len()).map(|index| at_exit(index).unwrap_or(Facts::UNKNOWN));
        let mut seen = FxHashSet::default();
        walk.faults.retain(|fault| seen.insert((fault.key(), fault.trail.input)));
        Outcome {
            inputs: inputs.collect(),
            result: walk.result,
            faults: walk.faults,
            callees: walk.callees,
            accepted: walk.accepted,
            suited: walk.suited,
            is_general,
        }
    }

    /// Returns from the function.
    pub fn leave(&mut self, at: ExprId, value: Value) {
        if self.state.is_reached() {
            let at = match &self.code[at] {
                Expr::Block(statements) => statements.last().copied().unwrap_or(at),
                _ => at,
            };
            let event = Event::Returned(self.context.function);
            let value = if self.function.name.is_some() { value.after(at, event) } else { value };
            self.result = join_values(self.result.take(), Some(value));
            self.exit.absorb(self.state.take());
        }
    }

    /// The value means nothing if no path leads on afterwards.
    pub fn eval(&mut self, id: ExprId) -> Value {
        if !self.state.is_reached() {
            return Value::unknown();
        }
        self.interpreter.depth += 1;
        let value = match &self.code[id] {
            Expr::Literal(literal) => Facts::literal(literal).into(),
            Expr::Variable(name) => self.read(name),
            Expr::Call { callee, args } => self.call(id, *callee, args),
            Expr::Block(statements) => self.block(statements),
            Expr::If { condition, then, otherwise } => self.choice(*condition, *then, *otherwise),
            Expr::For { variable, sequence, body } => self.for_loop(variable, *sequence, *body),
            Expr::While { start, condition, body } => self.while_loop(*start, *condition, *body),
            Expr::Break => self.jump(|exits| &mut exits.broken),
            Expr::Next => self.jump(|exits| &mut exits.continued),
            Expr::Assign { target, value } => {
                let variable = self.code.variable(*target);
                let value = if variable.is_some_and(|name| self.function.flags.contains(name)) {
                    self.deciding(|walk| walk.eval(*value))
                } else {
                    self.eval(*value)
                };
                self.assign(*target, value.clone());
                value
            }
            Expr::AssignOutside(value) => self.eval(*value),
            Expr::Function(function) => self.define(*function),
            Expr::Local(function) => self.invoke(id, *function, &[]),
            Expr::Qualified { .. } | Expr::Dots | Expr::Spliced | Expr::Empty | Expr::Unknown => {
                Value::unknown()
            }
        };
        self.interpreter.depth -= 1;
        value
    }

    /// Evaluates an argument that the callee may force, in part or not at all.
    pub fn eval_lazily(&mut self, id: ExprId) -> Value {
        if let Expr::Variable(_) | Expr::Literal(_) = self.code[id] {
            return self.eval(id);
        }
        let before = self.state.clone();
        let value = self.eval(id);
        let value = if self.state.is_reached() { value } else { Value::unknown() };
        self.state.absorb(before);
        value
    }

    /// Looks for faults in code that runs at another time, or among other variables.
    pub fn eval_elsewhere(&mut self, id: ExprId) {
        if let Expr::Variable(_) | Expr::Literal(_) = self.code[id] {
            return;
        }
        let kept = (self.state.clone(), self.exit.clone(), self.result.clone());
        let loops = std::mem::take(&mut self.loops);
        self.state.forget_all();
        self.eval(id);
        self.loops = loops;
        (self.state, self.exit, self.result) = kept;
    }
}

fn entry(function: &Function, context: &Context) -> State {
    let passed = |(index, input): (usize, &Input)| match input.facts() {
        Some(facts) => {
            let trail = Trail { input: (*facts != Facts::UNKNOWN).then_some(index), steps: vec![] };
            Value { trail: Rc::new(trail), identity: Some(index), ..facts.clone().into() }.into()
        }
        None => Binding::UNSET,
    };
    let mut bindings: Vec<Binding> = context.inputs.iter().enumerate().map(passed).collect();
    bindings.extend_from_within(..function.params.len() + function.captured.len());
    bindings.resize(context.inputs.len() + function.locals.len(), Binding::UNSET);
    State::new(bindings)
}
