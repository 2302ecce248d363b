//! One walk over the paths of a function, on which a rule keeps a state of its own.
//!
//! Paths with the same state are merged, and keep the facts that they share. If that raises an alarm,
//! a second walk also keeps paths with different facts apart, to see whether the alarm stands.

use std::cmp::Ordering;

use rustc_hash::FxHashMap;

use super::function::{Arguments, Paths};
use crate::checks::paths::{Arm, Facts, Ranges, arms};
use crate::limits::{
    CONFIRMING_VISITS_PER_BLOCK, SPARE_VISITS, STARTING_CASES, VISITS_PER_BLOCK, WALK_VISITS,
};
use crate::snapshot::{BlockId, Exit, InstId, Location, Operand};
use crate::solver::{Analysis, Solution, TooTangled, solve_from};

#[derive(Clone)]
pub struct Path<State> {
    pub state: State,
    pub facts: Facts,
    /// The last branch that it took and could have left, on one of the merged paths.
    pub turn: Option<Edge>,
    /// The block with the `return` statement by which it leaves.
    leaves_by: Option<BlockId>,
    /// It starts after this instruction of its first block, whose result has these values.
    starts_after: Option<(InstId, Ranges)>,
}

impl<State> Path<State> {
    fn new(state: State, facts: Facts) -> Self {
        Self { state, facts, turn: None, leaves_by: None, starts_after: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub from: BlockId,
    pub to: BlockId,
}

/// A part of a state that only explains a finding, and so keeps no paths apart.
#[derive(Clone, Copy, Debug, Default)]
pub struct Witness<T>(pub T);

impl<T> PartialEq for Witness<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> Eq for Witness<T> {}

impl<T> PartialOrd for Witness<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for Witness<T> {
    fn cmp(&self, _: &Self) -> Ordering {
        Ordering::Equal
    }
}

pub enum Start<'a> {
    Entry(&'a Arguments),
    /// After an instruction, on the paths where its result has one of these values.
    After(InstId, Ranges),
}

/// What a rule does on a walk. It may see a place more than once.
pub trait Tracker {
    /// There must be finitely many.
    type State: Clone + Ord;

    /// Runs an instruction, and says whether the path goes on. Further paths go to `forks`.
    fn run(
        &mut self,
        inst: InstId,
        path: &mut Path<Self::State>,
        forks: &mut Vec<Path<Self::State>>,
    ) -> bool;

    /// Takes an edge, on which the exit's operand has one of these values. The facts are still those
    /// of its start. Says whether the path goes on.
    fn cross(&mut self, _edge: Edge, _values: &Ranges, _path: &mut Path<Self::State>) -> bool {
        true
    }

    fn returns(&mut self, _at: Option<Location>, _result: Option<Operand>, _: &Path<Self::State>) {}

    /// Whether it has seen something that a closer look might rule out.
    fn is_alarmed(&self) -> bool;
}

/// Only finds what holds at each block.
struct Onlooker;

impl Tracker for Onlooker {
    type State = ();

    fn run(&mut self, _: InstId, _: &mut Path<()>, _: &mut Vec<Path<()>>) -> bool {
        true
    }

    fn is_alarmed(&self) -> bool {
        false
    }
}

struct Walk<'a, T> {
    paths: &'a Paths<'a>,
    tracker: T,
    keeps_facts_apart: bool,
}

impl Paths<'_> {
    /// The tracker after its walk. `new` makes one for each.
    pub fn walk<T: Tracker>(
        &self,
        start: &Start,
        state: T::State,
        new: impl Fn() -> T,
    ) -> Result<T, TooTangled> {
        let (block, facts, starts_after) = match *start {
            Start::Entry(arguments) => (BlockId(0), self.given(arguments), None),
            Start::After(inst, ref values) => {
                let block = self.function.block_of(inst).unwrap_or_default();
                let Some(facts) = self.known_at(block) else { return Ok(new()) };
                (block, facts.clone(), Some((inst, values.clone())))
            }
        };
        let path =
            |facts| Path { starts_after: starts_after.clone(), ..Path::new(state.clone(), facts) };
        let mut merged = Walk { paths: self, tracker: new(), keeps_facts_apart: false };
        merged.solve(block, path(facts.clone())).inspect_err(|_| self.is_tangled.set(true))?;
        if !merged.tracker.is_alarmed() {
            return Ok(merged.tracker);
        }
        let cases = starts_after.as_ref().and_then(|_| self.cases_at(block)).unwrap_or(vec![facts]);
        let mut apart = Walk { paths: self, tracker: new(), keeps_facts_apart: true };
        let is_done = cases.into_iter().all(|facts| apart.solve(block, path(facts)).is_ok());
        Ok(if is_done { apart.tracker } else { merged.tracker })
    }

    /// What holds on each of the paths to a block; `None` if they are too many.
    fn cases_at(&self, block: BlockId) -> Option<Vec<Facts>> {
        let find = || {
            let mut walk = Walk { paths: self, tracker: Onlooker, keeps_facts_apart: true };
            let mut cases: FxHashMap<BlockId, Vec<Facts>> = FxHashMap::default();
            for ((block, _), path) in
                walk.solve(BlockId(0), Path::new((), Facts::default())).ok()?
            {
                cases.entry(block).or_default().push(path.facts);
            }
            Some(cases)
        };
        let cases = self.cases.get_or_init(find).as_ref()?.get(&block).cloned().unwrap_or_default();
        STARTING_CASES.allows(cases.len()).then_some(cases)
    }

    /// What holds at the start of a block; `None` if no path leads there without an exception.
    pub fn known_at(&self, block: BlockId) -> Option<&Facts> {
        self.on_entry.get_or_init(|| self.known_given(&Arguments::default())).get(&block)
    }

    /// What holds at the start of each block that a call with these arguments can reach.
    pub(super) fn known_given(&self, arguments: &Arguments) -> FxHashMap<BlockId, Facts> {
        let path = Path::new((), self.given(arguments));
        let mut walk = Walk { paths: self, tracker: Onlooker, keeps_facts_apart: false };
        let Ok(solution) = walk.solve(BlockId(0), path) else {
            return self.function.block_ids().map(|block| (block, Facts::default())).collect();
        };
        let mut known: FxHashMap<BlockId, Facts> = FxHashMap::default();
        for ((block, _), path) in solution {
            known.entry(block).or_insert_with(|| path.facts.clone()).join(&path.facts, false);
        }
        known
    }
}

impl<T: Tracker> Walk<'_, T> {
    fn solve(
        &mut self,
        block: BlockId,
        path: Path<T::State>,
    ) -> Result<Solution<Self>, TooTangled> {
        let graph = &self.paths.facts.graph;
        let limit =
            if self.keeps_facts_apart { &CONFIRMING_VISITS_PER_BLOCK } else { &VISITS_PER_BLOCK };
        let visits = WALK_VISITS.value.min(SPARE_VISITS.value + limit.value * graph.order().len());
        solve_from(graph, self, block, path, visits).inspect_err(|_| limit.hit())
    }

    fn leave(
        &mut self,
        block: BlockId,
        path: Path<T::State>,
        edges: &mut Vec<(BlockId, Path<T::State>)>,
    ) {
        let (function, terms) = (self.paths.function, &self.paths.terms);
        let exit = &function[block].exit;
        if let Exit::Return(result) = *exit {
            let at = function[path.leaves_by.unwrap_or(block)].exit_location;
            return self.tracker.returns(at.or(function[block].exit_location), result, &path);
        }
        let tested = terms.of(exit.operand().unwrap_or(Operand::Undefined));
        let possible: Vec<(Arm, Facts)> = arms(exit)
            .into_iter()
            .filter_map(|arm| {
                let mut facts = path.facts.clone();
                facts.assume(terms, tested, &arm.values).then_some((arm, facts))
            })
            .collect();
        let returning = possible.iter().filter(|(arm, _)| self.paths.facts.may_return(arm.target));
        let is_choice = returning.count() > 1;
        for (arm, facts) in possible {
            let edge = Edge { from: block, to: arm.target };
            let mut path = Path {
                state: path.state.clone(),
                facts,
                turn: if is_choice { Some(edge) } else { path.turn },
                leaves_by: function[arm.target].gathers_returns.then_some(block),
                starts_after: None,
            };
            if self.tracker.cross(edge, &arm.values, &mut path) {
                self.paths.cross(block, arm.target, &mut path.facts);
                edges.push((arm.target, path));
            }
        }
    }
}

/// What paths must agree on to be merged.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Key<State> {
    state: State,
    facts: Option<Facts>,
    leaves_by: Option<BlockId>,
    is_start: bool,
}

impl<T: Tracker> Analysis for Walk<'_, T> {
    type State = Path<T::State>;
    type Key = Key<T::State>;

    fn key(&self, path: &Self::State) -> Self::Key {
        Key {
            state: path.state.clone(),
            facts: self.keeps_facts_apart.then(|| path.facts.clone()),
            leaves_by: path.leaves_by,
            is_start: path.starts_after.is_some(),
        }
    }

    fn flow(
        &mut self,
        block: BlockId,
        mut path: Self::State,
        edges: &mut Vec<(BlockId, Self::State)>,
    ) {
        let mut insts = self.paths.function.insts_of(block).map(|(inst, _)| inst);
        if let Some((origin, values)) = path.starts_after.take() {
            let before = insts.by_ref().take_while(|&inst| inst != origin);
            before.for_each(|inst| self.paths.run(inst, &mut path.facts));
            self.paths.run(origin, &mut path.facts);
            path.facts.set(self.paths.terms.of(Operand::Inst(origin)), values);
        }
        let (mut onward, mut forks) = (vec![path], Vec::new());
        for inst in insts {
            onward.retain_mut(|path| self.tracker.run(inst, path, &mut forks));
            onward.append(&mut forks);
            if self.paths.stops(inst) {
                return;
            }
            onward.iter_mut().for_each(|path| self.paths.run(inst, &mut path.facts));
            // Each call of a helper with several outcomes would multiply the paths.
            onward.sort_by(|a, b| a.state.cmp(&b.state));
            onward.dedup_by(|next, kept| {
                let is_same = next.state == kept.state;
                if is_same {
                    kept.facts.join(&next.facts, false);
                }
                is_same
            });
        }
        onward.into_iter().for_each(|path| self.leave(block, path, edges));
    }

    fn join(&mut self, into: &mut Self::State, from: Self::State, widen: bool) -> bool {
        into.facts.join(&from.facts, widen)
    }
}
