//! The summaries of a module's functions, each computed once for each way of calling it.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::context;
use super::evidence::{Use, UseKind};
use super::filled::Filling;
use super::plan::filling_loops;
use super::run::{Run, Seen};
use super::state::{Register, State};
use super::stores::View;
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

/// What is asked about a function. By default, what it returns.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Query {
    /// Only the returns in these blocks count.
    pub blocks: Option<Vec<BlockId>>,
    /// The result of this instruction, as it is when the function returns.
    pub watched: Option<InstId>,
    pub probe: Probe,
}

/// What a run notes of the function's own instructions, to learn what the module stores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Probe {
    #[default]
    Nothing,
    Stores,
    CallsTo(FuncId),
}

/// `None` stands for a function that is too tangled to analyse.
type Summary = Option<Arc<Seen>>;

#[derive(Clone, Default)]
pub struct Cache {
    particular: FxHashMap<FuncId, FxHashMap<State, Summary>>,
    /// The fuel that each function has used.
    spent: FxHashMap<FuncId, usize>,
    /// For any arguments. Recursive calls use these, and there are finitely many that a function can have.
    general: FxHashMap<FuncId, Summary>,
}

impl Cache {
    pub fn absorb(&mut self, other: Self) {
        for (id, summaries) in other.particular {
            self.particular.entry(id).or_default().extend(summaries);
        }
        for (id, fuel) in other.spent {
            let spent = self.spent.entry(id).or_default();
            *spent = fuel.max(*spent);
        }
        self.general.extend(other.general);
    }
}

/// What one thread works with. It reads what earlier work has left, and adds to a cache of its own.
pub struct Summaries {
    pub program: Arc<Program>,
    pub view: View,
    earlier: Arc<Cache>,
    own: Cache,
    /// The first members of the components that are being analysed.
    active: FxHashSet<FuncId>,
    /// How many of those began before the work in hand.
    outer_depth: usize,
    /// For all runs together.
    pub fuel_left: usize,
}

impl Summaries {
    pub fn new(program: Arc<Program>, earlier: Arc<Cache>, view: View) -> Self {
        let (own, active) = Default::default();
        Self { program, view, earlier, own, active, outer_depth: 0, fuel_left: usize::MAX }
    }

    pub fn into_cache(self) -> Cache {
        self.own
    }

    /// Not for the runs that find out what is stored: those may be of the code that does the filling.
    pub fn filling(&self) -> Option<&Filling> {
        let View::Final(stores) = &self.view else { return None };
        Some(stores.filling.get_or_init(|| Filling::new(&self.program)))
    }

    /// False if a callback has led back to a function that the call graph took for a leaf.
    pub fn may_enter(&self, id: FuncId) -> bool {
        !self.active.contains(&self.program.calls.component(id)[0])
    }

    fn is_too_deep(&self) -> bool {
        !limits::CALL_DEPTH.allows(self.active.len() - self.outer_depth)
    }

    fn spent(&self, id: FuncId) -> usize {
        self.own.spent.get(&id).or(self.earlier.spent.get(&id)).copied().unwrap_or(0)
    }

    /// `None` if calls are nested too deep, or if the function has used up its allowance, half of
    /// which is kept for contexts without constants.
    pub fn particular(&mut self, id: FuncId, start: State, has_constants: bool) -> Option<Summary> {
        let known = |cache: &Cache| cache.particular.get(&id)?.get(&start).cloned();
        if let Some(summary) = known(&self.own).or_else(|| known(&self.earlier)) {
            return Some(summary);
        }
        let runs = self.spent(id) / fuel(&self.program.snapshot[id]);
        let allowance = if has_constants { &limits::EXACT_RUNS } else { &limits::RUNS };
        if !allowance.allows(runs + 1) || self.is_too_deep() {
            return None;
        }
        let summary = self.run(id, start.clone(), &Query::default()).map(condense).map(Arc::new);
        self.own.particular.entry(id).or_default().insert(start, summary.clone());
        Some(summary)
    }

    fn known_general(&self, id: FuncId) -> Option<&Summary> {
        self.own.general.get(&id).or(self.earlier.general.get(&id))
    }

    pub fn general(&mut self, id: FuncId) -> Summary {
        if self.known_general(id).is_none() {
            match (self.is_too_deep(), self.outer_depth) {
                (false, _) => self.solve_general(id),
                (true, 0) => self.solve_from_the_leaves(id),
                // Only a callback can lead this deep twice.
                (true, _) => return None,
            }
        }
        self.known_general(id)?.clone()
    }

    /// Solves all that `id` reaches, callees first. A run that then goes too deep finds the general
    /// summary that it needs, so no chain of calls takes more than twice the limit in stack.
    fn solve_from_the_leaves(&mut self, id: FuncId) {
        let program = self.program.clone();
        let is_unsolved =
            |id: FuncId| program.snapshot[id].is_defined() && self.known_general(id).is_none();
        let components = program.calls.components_below(id, is_unsolved);
        self.outer_depth = self.active.len();
        for member in components {
            if self.known_general(member).is_none() && self.may_enter(member) {
                self.solve_general(member);
            }
        }
        self.outer_depth = 0;
    }

    fn solve_general(&mut self, id: FuncId) {
        let program = self.program.clone();
        let members = program.calls.component(id);
        self.own.general.extend(members.iter().map(|&member| (member, Some(Arc::default()))));
        program.calls.solve_component(id, |member| self.improve_general(member));
    }

    fn improve_general(&mut self, id: FuncId) -> bool {
        let Some(old) = self.own.general[&id].clone() else { return false };
        let start = context::general(&self.program.snapshot[id]);
        let new = self
            .run(id, start, &Query::default())
            .map(|new| Arc::new(generalise(&old, condense(new))));
        let changed = new.as_ref() != Some(&old);
        self.own.general.insert(id, new);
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
        let allowed = allowed.min(self.fuel_left);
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
        self.own.spent.insert(id, self.spent(id) + allowed - left);
        self.fuel_left = self.fuel_left.saturating_sub(allowed - left);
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
        ..Seen::default()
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
