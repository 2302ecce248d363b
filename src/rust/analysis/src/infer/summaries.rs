//! The summaries of a module's functions, each computed once for each way of calling it.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::context;
use super::evidence::{Use, UseKind};
use super::globals::Globals;
use super::plan::filling_loops;
use super::run::{Run, Seen};
use super::state::{Register, State};
use super::term::Term;
use super::value::{Atom, Cause, Foreign, Value, Why};
use crate::limits;
use crate::program::Program;
use crate::snapshot::{BlockId, FuncId, Function, InstId};
use crate::solver;

/// The fuel of one run, for a function and for each of its blocks and instructions. The solver ends
/// without it; it keeps the time in proportion to the code.
const BASE_FUEL: usize = 40_000;
const FUEL_PER_BLOCK: usize = 400;
const FUEL_PER_INSTRUCTION: usize = 20;
/// A coarse run is the last resort, and gets this many times as much.
const COARSE_FUEL: usize = 20;
/// The fuel of this many runs goes to a function's contexts with constants, and as much to those without.
const RUNS_ALLOWED: usize = 2;

/// What is asked about a function. By default, what it returns.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Query {
    /// Only the returns in these blocks count.
    pub blocks: Option<Vec<BlockId>>,
    /// The result of this instruction, as it is when the function returns.
    pub watched: Option<InstId>,
}

/// `None` stands for a function that is too tangled to analyse.
type Summary = Option<Arc<Seen>>;

pub struct Summaries {
    pub program: Arc<Program>,
    pub globals: Globals,
    particular: FxHashMap<FuncId, FxHashMap<State, Summary>>,
    /// The fuel that each function has used.
    spent: FxHashMap<FuncId, usize>,
    /// For any arguments. Recursive calls use these, and there are finitely many that a function can have.
    general: FxHashMap<FuncId, Summary>,
    /// The first members of the components that are being analysed.
    active: FxHashSet<FuncId>,
}

impl Summaries {
    pub fn new(program: Arc<Program>) -> Self {
        Self {
            globals: Globals::new(&program.snapshot),
            program,
            particular: FxHashMap::default(),
            spent: FxHashMap::default(),
            general: FxHashMap::default(),
            active: FxHashSet::default(),
        }
    }

    /// False if a callback has led back to a function that the call graph took for a leaf, or if
    /// calls are nested too deep.
    pub fn may_enter(&self, id: FuncId) -> bool {
        limits::CALL_DEPTH.allows(self.active.len())
            && !self.active.contains(&self.program.calls.component(id)[0])
    }

    /// `None` if the function has used up its allowance, half of which is kept for contexts without constants.
    pub fn particular(&mut self, id: FuncId, start: State, has_constants: bool) -> Option<Summary> {
        let allowance = RUNS_ALLOWED * fuel(&self.program.snapshot[id]);
        let spent = self.spent.get(&id).copied().unwrap_or(0);
        let known = self.particular.entry(id).or_default();
        if let Some(summary) = known.get(&start) {
            return Some(summary.clone());
        }
        if spent >= if has_constants { allowance } else { 2 * allowance } {
            return None;
        }
        let summary = self.run(id, start.clone(), &Query::default()).map(condense).map(Arc::new);
        self.particular.entry(id).or_default().insert(start, summary.clone());
        Some(summary)
    }

    pub fn general(&mut self, id: FuncId) -> Summary {
        if !self.general.contains_key(&id) {
            let program = self.program.clone();
            let graph = &program.calls;
            self.general
                .extend(graph.component(id).iter().map(|&member| (member, Some(Arc::default()))));
            graph.solve_component(id, |member| self.improve_general(member));
        }
        self.general[&id].clone()
    }

    fn improve_general(&mut self, id: FuncId) -> bool {
        let Some(old) = self.general[&id].clone() else { return false };
        let start = context::general(&self.program.snapshot[id]);
        let new = self
            .run(id, start, &Query::default())
            .map(|new| Arc::new(generalise(&old, condense(new))));
        let changed = new.as_ref() != Some(&old);
        self.general.insert(id, new);
        changed
    }

    pub fn run(&mut self, id: FuncId, start: State, query: &Query) -> Option<Seen> {
        let leader = self.program.calls.component(id)[0];
        let entered = self.active.insert(leader);
        let seen = self
            .attempt(id, start.clone(), query, false)
            .or_else(|| self.attempt(id, start, query, true));
        if entered {
            self.active.remove(&leader);
        }
        seen
    }

    fn attempt(&mut self, id: FuncId, start: State, query: &Query, coarse: bool) -> Option<Seen> {
        let program = self.program.clone();
        let snapshot = &*program.snapshot;
        let (function, plan) = (&snapshot[id], program.facts(id));
        let allowed = fuel(function) * if coarse { COARSE_FUEL } else { 1 };
        let mut run = Run {
            summaries: self,
            snapshot,
            id,
            function,
            plan,
            filling_loops: filling_loops(snapshot, function, &plan.graph),
            query,
            state: State::default(),
            block: BlockId(0),
            site: InstId(0),
            made: 0,
            seen: Seen::default(),
            fuel: allowed,
            coarse,
        };
        let solved = solver::solve(&plan.graph, &mut run, start, allowed).is_ok();
        let Run { seen, fuel: left, .. } = run;
        *self.spent.entry(id).or_default() += allowed - left;
        (solved && left > 0).then_some(seen)
    }
}

fn fuel(function: &Function) -> usize {
    BASE_FUEL + FUEL_PER_BLOCK * function.blocks.len() + FUEL_PER_INSTRUCTION * function.insts.len()
}

/// A caller needs to know how the inputs are used, but not where.
fn condense(seen: Seen) -> Seen {
    Seen {
        uses: seen.uses.into_iter().map(|used| Use { site: InstId(0), ..used }).collect(),
        ..seen
    }
}

/// Adds `new` to `old`, keeping only what can take finitely many forms.
fn generalise(old: &Seen, new: Seen) -> Seen {
    let uses = new.uses.into_iter().map(|used| match used.kind {
        UseKind::Reads(Some(Term::Const(0)), Some(Term::Const(0))) => used,
        UseKind::Reads(..) => Use { kind: UseKind::Reads(None, None), ..used },
        _ => used,
    });
    // Recursion over a nested value would otherwise list every path into it.
    let is_near = |used: &Use| {
        matches!(used.subject, Term::Input(_)) || matches!(used.kind, UseKind::EqualsString(_))
    };
    let mut exit = old.exit.clone();
    if let Some(mut state) = new.exit {
        let result = state
            .get(Register::Result)
            .map_or_else(Value::default, |result| result.map(|atom| anonymous(&state, atom)));
        state.registers = vec![(Register::Result, result)];
        state.collect_garbage();
        Arc::make_mut(&mut state.facts).retain(|term, _| matches!(term, Term::Input(_)));
        state.equal = Arc::default();
        match &mut exit {
            Some(exit) => _ = exit.join(&state, true),
            None => exit = Some(state),
        }
    }
    Seen {
        exit,
        uses: old.uses.iter().cloned().chain(uses.filter(is_near)).collect(),
        faults: Default::default(),
    }
}

fn anonymous(state: &State, atom: &Atom) -> Atom {
    match atom {
        Atom::Foreign(Foreign { why: Why { cause: Cause::Passed(_), .. }, .. }) => atom.clone(),
        Atom::Foreign(foreign) => Atom::foreign(state.atom_types(atom), foreign.why),
        Atom::Object(id, _) => Atom::foreign(
            state.atom_types(atom),
            state.heap.get(*id).why.unwrap_or(Why { cause: Cause::Recursion, location: None }),
        ),
        Atom::Null
        | Atom::Nil
        | Atom::Char(_)
        | Atom::Symbol(_)
        | Atom::Function(_)
        | Atom::Routine(_) => atom.clone(),
        _ => Atom::Opaque,
    }
}
