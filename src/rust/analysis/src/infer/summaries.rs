//! The summaries of a module's functions, each computed once for each way of calling it.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::context::{self, Detail};
use super::evidence::{Use, UseKind};
use super::filled::Filling;
use super::plan::filling_loops;
use super::run::{Run, Seen};
use super::state::{Register, State};
use super::stores::{self, View};
use super::term::Term;
use super::value::{Atom, Cause, Foreign, Value, Why};
use crate::limits;
use crate::program::Program;
use crate::snapshot::{BlockId, FuncId, Function, InstId};
use crate::solver;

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

/// A summary to work out.
enum Job {
    Particular(FuncId, State),
    General(FuncId),
}

impl Job {
    fn function(&self) -> FuncId {
        let (Self::Particular(id, _) | Self::General(id)) = self;
        *id
    }
}

/// What one thread works with. It reads what earlier work has left, and adds to a cache of its own.
pub struct Summaries {
    pub program: Arc<Program>,
    pub view: View,
    earlier: Arc<Cache>,
    own: Cache,
    /// Of the functions that have been run: they do not depend on the context.
    filling_loops: FxHashMap<FuncId, Arc<[BlockId]>>,
    /// The first members of the components that are being analysed.
    active: FxHashSet<FuncId>,
    /// How many runs are under way on the stack.
    depth: usize,
    /// What a call that went too deep has put off, callees first. While there is any, every run on
    /// the stack is being abandoned.
    deferred: Vec<Job>,
    /// For all runs together.
    pub fuel_left: usize,
}

impl Summaries {
    pub fn new(program: Arc<Program>, earlier: Arc<Cache>, view: View) -> Self {
        let (own, filling_loops, active, deferred) = Default::default();
        Self {
            program,
            view,
            earlier,
            own,
            filling_loops,
            active,
            depth: 0,
            deferred,
            fuel_left: usize::MAX,
        }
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

    pub fn is_abandoning(&self) -> bool {
        !self.deferred.is_empty()
    }

    fn spent(&self, id: FuncId) -> usize {
        self.own.spent.get(&id).or(self.earlier.spent.get(&id)).copied().unwrap_or(0)
    }

    /// `None` if the function has used up its allowance for contexts of this detail.
    pub fn particular(&mut self, id: FuncId, start: State, detail: Detail) -> Option<Summary> {
        let known = |cache: &Cache| cache.particular.get(&id)?.get(&start).cloned();
        if let Some(summary) = known(&self.own).or_else(|| known(&self.earlier)) {
            return Some(summary);
        }
        let runs = self.spent(id) / fuel(&self.program.snapshot[id]);
        let allowance = match detail {
            Detail::Constants => &limits::RUNS_WITH_CONSTANTS,
            Detail::Objects => &limits::RUNS_WITH_OBJECTS,
            Detail::Types => &limits::RUNS,
        };
        allowance.allows(runs + 1).then(|| self.perform(Job::Particular(id, start)))
    }

    fn known_general(&self, id: FuncId) -> Option<&Summary> {
        self.own.general.get(&id).or(self.earlier.general.get(&id))
    }

    pub fn general(&mut self, id: FuncId) -> Summary {
        self.known_general(id).cloned().unwrap_or_else(|| self.perform(Job::General(id)))
    }

    /// Works out a summary and keeps it, unless that goes too deep.
    fn perform(&mut self, job: Job) -> Summary {
        if self.is_abandoning() {
            return None;
        }
        if limits::CALL_DEPTH.allows(self.depth + 1) {
            let summary = match &job {
                Job::Particular(id, start) => self.solve_particular(*id, start),
                Job::General(id) => self.solve_general(*id),
            };
            if !self.is_abandoning() {
                return summary;
            }
        }
        self.deferred.push(job);
        None
    }

    fn solve_particular(&mut self, id: FuncId, start: &State) -> Summary {
        let seen = self.run_within(id, start.clone(), &Query::default());
        let summary = seen.map(condense).map(Arc::new);
        if !self.is_abandoning() {
            self.own.particular.entry(id).or_default().insert(start.clone(), summary.clone());
        }
        summary
    }

    fn solve_general(&mut self, id: FuncId) -> Summary {
        let program = self.program.clone();
        let members = program.calls.component(id);
        self.own.general.extend(members.iter().map(|&member| (member, Some(Arc::default()))));
        program
            .calls
            .solve_component(id, |member| self.improve_general(member) && !self.is_abandoning());
        if self.is_abandoning() {
            members.iter().for_each(|member| _ = self.own.general.remove(member));
        }
        self.own.general.get(&id)?.clone()
    }

    fn improve_general(&mut self, id: FuncId) -> bool {
        let Some(old) = self.own.general[&id].clone() else { return false };
        let start = context::general(&self.program.snapshot[id]);
        let new = self
            .run_within(id, start, &Query::default())
            .map(|new| Arc::new(generalise(&old, condense(new))));
        let changed = new.as_ref().is_none_or(|new| new.exit != old.exit || new.uses != old.uses);
        self.own.general.insert(id, new);
        changed
    }

    /// Runs a function from the top. If its calls nest too deep, those that were under way are
    /// worked out first, callees before their callers, and each from an empty stack.
    pub fn run(&mut self, id: FuncId, start: State, query: &Query) -> Option<Seen> {
        let program = self.program.clone();
        let leader = |id| program.calls.component(id)[0];
        let mut waiting: Vec<Job> = Vec::new();
        loop {
            if let Some(job) = waiting.pop() {
                self.active.remove(&leader(job.function()));
                self.perform(job);
            } else {
                self.active.clear();
                let seen = self.run_within(id, start.clone(), query);
                if !self.is_abandoning() {
                    return seen;
                }
                self.active.insert(leader(id));
            }
            self.active.extend(self.deferred.iter().map(|job| leader(job.function())));
            waiting.extend(self.deferred.drain(..).rev());
        }
    }

    fn run_within(&mut self, id: FuncId, start: State, query: &Query) -> Option<Seen> {
        let leader = self.program.calls.component(id)[0];
        let entered = self.active.insert(leader);
        self.depth += 1;
        let seen = self
            .attempt(id, start.clone(), query, false)
            .or_else(|| self.attempt(id, start, query, true));
        self.depth -= 1;
        if entered {
            self.active.remove(&leader);
        }
        seen
    }

    fn attempt(&mut self, id: FuncId, start: State, query: &Query, coarse: bool) -> Option<Seen> {
        if self.is_abandoning() {
            return None;
        }
        let program = self.program.clone();
        let snapshot = &*program.snapshot;
        let (function, plan) = (&snapshot[id], program.facts(id));
        let allowed = fuel(function) * if coarse { limits::COARSE_FUEL.value } else { 1 };
        let allowed = allowed.min(self.fuel_left);
        let find_loops = || filling_loops(snapshot, function, &plan.graph).into();
        let filling_loops = self.filling_loops.entry(id).or_insert_with(find_loops).clone();
        let mut run = Run {
            summaries: self,
            snapshot,
            id,
            function,
            plan,
            filling_loops: &filling_loops,
            query,
            state: State::default(),
            block: BlockId(0),
            site: InstId(0),
            made: 0,
            seen: Seen::default(),
            fuel: allowed,
            coarse,
            slice: (query.probe != Probe::Nothing)
                .then(|| stores::slice(&program, id, query.probe)),
            last_interim: program.has_handlers.then(|| start.heap.clone()),
        };
        let solved = solver::solve(&plan.graph, &mut run, start, allowed).is_ok();
        let Run { seen, fuel: left, .. } = run;
        self.own.spent.insert(id, self.spent(id) + allowed - left);
        self.fuel_left = self.fuel_left.saturating_sub(allowed - left);
        let is_finished = solved && left > 0;
        if !is_finished {
            if coarse { &limits::COARSE_FUEL } else { &limits::FUEL }.hit();
        }
        (is_finished && !self.is_abandoning()).then_some(seen)
    }
}

/// The solver ends without it. It keeps the time in proportion to the code.
fn fuel(function: &Function) -> usize {
    const INSTRUCTIONS_PER_BLOCK: usize = 20;
    const SPARE_INSTRUCTIONS: usize = 2000;
    let size = INSTRUCTIONS_PER_BLOCK * function.blocks.len() + function.insts.len();
    limits::FUEL.value * (SPARE_INSTRUCTIONS + size)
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
        faults: new.faults,
        tangled: new.tangled,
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
