//! Follows values through the R code, to native calls and on from their results.
//!
//! A function is run on what is known of its inputs, once for each different set of them. Paths
//! are joined where they meet, so a fault is one that every path to the call has, but for those
//! of `alternatives`. See `docs/boundary.md`.

mod alternatives;
mod arguments;
mod base_calls;
mod base_results;
mod base_table;
mod conditions;
mod control;
mod definitions;
mod faults;
mod indirect_calls;
mod invocations;
mod lists;
mod masks;
mod native;
mod replacements;
mod state;
mod value;
mod variables;
mod walk;

pub use faults::{Fault, Problem, Subject};
pub use value::{Elements, Event, Facts};

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::routines::Routines;
use crate::api::TypeSet;
use crate::limits;
use crate::r_code::{Code, Expr, ExprId, FunctionId, Global, Name};
use value::{Constant, Trail, Value};
use walk::Walk;

/// What a function is given for one parameter.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Input {
    Missing,
    Given(Facts),
    /// Given, unless the caller has passed on a missing argument.
    Perhaps(Facts),
}

/// One way to call a function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Context {
    function: FunctionId,
    /// For the parameters, then for the captured variables, then for what is in `...`.
    inputs: Vec<Input>,
    /// The names of what is in `...`, if that is known.
    dots: Option<Vec<Option<Name>>>,
}

/// What comes of a call.
struct Outcome {
    /// `None` if the function never returns.
    result: Option<Value>,
    /// What its tests have shown of each input by the time that it returns.
    inputs: Vec<Facts>,
    faults: Vec<Fault>,
    /// The inputs that a routine has taken without a fault.
    accepted: FxHashSet<usize>,
    /// The inputs that one arm of a branch passes to a routine that they suit, and another to one
    /// that they do not.
    suited: FxHashSet<usize>,
    /// The runs that this one has relied on.
    callees: Vec<Rc<Outcome>>,
    /// Whether nothing was known of the arguments, so that its faults are no caller's.
    is_general: bool,
}

struct Interpreter<'a, 'r> {
    code: &'a Code,
    routines: &'a mut Routines<'r>,
    base_names: &'a FxHashSet<String>,
    outcomes: FxHashMap<Context, Rc<Outcome>>,
    runs: FxHashMap<FunctionId, usize>,
    running: FxHashSet<FunctionId>,
    /// The value of each package-level constant, once it has been asked for.
    constants: FxHashMap<Name, Value>,
    /// Reads of an element that the code expects to be absent at times.
    optional_reads: FxHashSet<ExprId>,
    /// The expressions that are being evaluated, in all running functions.
    depth: usize,
}

/// The faults of all the code that can run.
pub fn faults(code: &Code, routines: &mut Routines, base_names: &FxHashSet<String>) -> Vec<Fault> {
    let mut interpreter = Interpreter {
        code,
        routines,
        base_names,
        outcomes: FxHashMap::default(),
        runs: FxHashMap::default(),
        running: FxHashSet::default(),
        constants: FxHashMap::default(),
        optional_reads: FxHashSet::default(),
        depth: 0,
    };
    let statements = code.statements.iter().filter(|&&id| code[id].reaches_native);
    let loading: Vec<_> =
        statements.filter_map(|&id| interpreter.run(Context::general(code, id))).collect();
    let mut offered: Vec<&Name> =
        code.namespace.exports.iter().chain(code.namespace.methods.keys()).collect();
    offered.sort();
    offered.dedup();
    let unchecked: Vec<Fault> =
        offered.into_iter().filter_map(|name| interpreter.run_for_user(name)).flatten().collect();
    faults::gather(code, &loading, &unchecked, &interpreter.optional_reads)
}

impl Input {
    const UNKNOWN: Self = Self::Perhaps(Facts::UNKNOWN);

    fn forget_constant(&mut self) {
        match self {
            Self::Missing => {}
            Self::Given(facts) | Self::Perhaps(facts) => facts.constant = None,
        }
    }

    fn facts(&self) -> Option<&Facts> {
        match self {
            Self::Missing => None,
            Self::Given(facts) | Self::Perhaps(facts) => Some(facts),
        }
    }
}

impl Context {
    fn general(code: &Code, function: FunctionId) -> Self {
        let count = code[function].params.len() + code[function].captured.len();
        Self { function, inputs: vec![Input::UNKNOWN; count], dots: None }
    }
}

impl Interpreter<'_, '_> {
    /// `None` for a recursive call, or one that is too deep.
    fn run(&mut self, mut context: Context) -> Option<Rc<Outcome>> {
        let id = context.function;
        let size = 1 + self.code[id].size + self.code[id].locals.len();
        let budget = limits::R_RUNS.value + limits::R_FUEL.value / size;
        let runs = self.runs.get(&id).copied().unwrap_or(0);
        if runs >= budget && !self.outcomes.contains_key(&context) {
            context.inputs.iter_mut().for_each(Input::forget_constant);
        }
        if runs >= 2 * budget && !self.outcomes.contains_key(&context) {
            limits::R_RUNS.hit();
            context = Context::general(self.code, id);
        }
        if let Some(outcome) = self.outcomes.get(&context) {
            return Some(outcome.clone());
        }
        if !limits::R_CALL_NESTING.allows(self.depth) || !self.running.insert(id) {
            return None;
        }
        *self.runs.entry(id).or_default() += 1;
        let outcome = Rc::new(Walk::run(self, &context));
        self.running.remove(&id);
        self.outcomes.insert(context, outcome.clone());
        Some(outcome)
    }

    /// The value of a package-level variable.
    fn global(&mut self, name: &Name) -> Option<Value> {
        let Global::Constant { statement, value } = *self.code.globals.get(name)? else {
            return Some(Value::unknown());
        };
        if let Expr::Function(id) = self.code[value] {
            return Some(Value::function(id));
        }
        if let Some(known) = self.constants.get(name) {
            return Some(known.clone());
        }
        let outcome = self.run(Context::general(self.code, statement));
        let value = outcome.and_then(|outcome| outcome.result.clone());
        let value = value.map_or_else(Value::unknown, |value| {
            value
                .clone()
                .after(self.code[statement].body, Event::Assigned(name.clone(), value.facts.types))
        });
        self.constants.insert(name.clone(), value.clone());
        Some(value)
    }

    /// The arguments that an exported function or a registered method passes on unchecked.
    fn run_for_user(&mut self, name: &Name) -> Option<Vec<Fault>> {
        let code = self.code;
        let Global::Constant { statement, .. } = *code.globals.get(name)? else { return None };
        if !code[statement].reaches_native {
            return None;
        }
        let Constant::Function(id) = self.global(name)?.facts.constant? else { return None };
        let checked = match code.namespace.methods.get(name) {
            Some(generic) => self.checked_by_dispatch(name, generic)?,
            None => 0,
        };
        let mut context = Context::general(code, id);
        for input in context.inputs.iter_mut().take(code[id].params.len()).skip(checked) {
            *input = Input::Perhaps(Facts { is_unchecked: true, ..Facts::UNKNOWN });
        }
        let outcome = self.run(context)?;
        let blamed =
            outcome.faults.iter().filter(|fault| fault.is_unchecked()).filter_map(|fault| {
                let param = code[id].params.get(fault.trail.input?)?.name.clone();
                let first = (code[id].definition, Event::FromUser { param, function: id });
                let steps = std::iter::once(first).chain(fault.trail.steps.iter().cloned());
                Some(Fault { trail: Trail::default().followed_by(steps), ..fault.clone() })
            });
        Some(blamed.collect())
    }

    /// How many of a method's first arguments have a type that dispatch has looked at. `None` if
    /// the generic function does more than dispatch, and so may check any of them.
    fn checked_by_dispatch(&mut self, method: &str, generic: &Name) -> Option<usize> {
        let code = self.code;
        if let Some(value) = self.global(generic) {
            let Constant::Function(id) = value.facts.constant? else { return None };
            if matches!(&code[code[id].body], Expr::Block(statements) if statements.len() > 1) {
                return None;
            }
        }
        let has_method = |class| code.globals.contains_key(&*format!("{generic}.{class}"));
        let takes_any = method.ends_with(".default")
            && !["integer", "double", "numeric", "logical"].into_iter().any(has_method);
        Some(usize::from(!takes_any))
    }
}

impl Value {
    fn function(id: FunctionId) -> Self {
        const CLOSXP: i64 = 3;
        Facts { constant: Some(Constant::Function(id)), ..Facts::plain(TypeSet::from_code(CLOSXP)) }
            .into()
    }
}
