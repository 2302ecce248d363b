//! Follows one new vector until it is filled.
//!
//! Any write at an index that is not a constant is taken to fill it, and so is any loop with a write in
//! it. The exception is a loop that sets `data[i]` alone, and passes over some `i`.

use std::collections::{BTreeMap, BTreeSet};

use super::loops::{Sweep, loops_around};
use crate::api::{Change, Returns};
use crate::checks::flow::{Edge, Flow, Names, Path, Paths, Role, Start, Touch, Tracker, Witness};
use crate::checks::paths::{Facts, Ranges, Term, TermId};
use crate::snapshot::{BlockId, Exit, InstId, Location, Op, Operand, Site};

/// A vector or block of memory that nothing has written to.
#[derive(Clone, Copy)]
pub struct Fresh {
    pub origin: InstId,
    pub role: Role,
    /// The number of elements and their bytes, if both are small constants.
    pub elements: Option<(u32, i64)>,
}

/// What is not set on a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    Whole,
    /// The elements whose bits are not in this set.
    Outside(u64),
    /// The elements that the loop with this header passes over.
    Skipped(BlockId),
    /// The elements before the first that this loop sets.
    Before(BlockId),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct State {
    names: Names,
    gap: Gap,
    /// A branch has said that the vector may be empty, or that no case of a `switch` fits.
    is_doubtful: bool,
    turn: Witness<Option<Edge>>,
}

#[derive(Clone, Copy)]
pub struct Use {
    pub gap: Gap,
    pub is_doubtful: bool,
    pub turn: Option<Edge>,
    /// The load, which may be in a helper.
    pub read: Option<Site>,
    /// It is returned as an element of a list.
    pub is_in_list: bool,
}

#[derive(Default)]
pub struct Uses {
    pub reads: BTreeMap<InstId, Use>,
    pub returns: BTreeMap<Option<Location>, Use>,
    /// The instructions that may be the first to write to it.
    pub writers: BTreeMap<InstId, Option<Sweep>>,
}

pub fn follow(flow: &Flow, paths: &Paths, fresh: Fresh) -> Option<Uses> {
    let start = Start::After(fresh.origin, Ranges::above(0));
    let names = Names::new(fresh.origin, fresh.role);
    let state = State { names, gap: Gap::Whole, is_doubtful: false, turn: Witness(None) };
    let walk = |filling_loops| {
        let new = || Filler { flow, paths, fresh, filling_loops, uses: Uses::default() };
        paths.walk(&start, state.clone(), new).ok().map(|filler| filler.uses)
    };
    let first = walk(None)?;
    if first.reads.is_empty() && first.returns.is_empty() {
        return Some(first);
    }
    // The loops with a write, but without the allocation, each with whether all its writes sweep it.
    let home = paths.function.block_of(fresh.origin)?;
    let mut loops: BTreeMap<BlockId, bool> = BTreeMap::new();
    for (&writer, sweep) in &first.writers {
        let around = loops_around(paths, paths.function.block_of(writer)?);
        let own =
            around.into_iter().filter(|&header| !paths.facts.graph.loop_contains(header, home));
        for (depth, header) in own.enumerate() {
            *loops.entry(header).or_insert(true) &=
                depth == 0 && sweep.is_some_and(|it| it.header == header);
        }
    }
    Some(Uses { writers: first.writers, ..walk(Some(&loops))? })
}

struct Filler<'a> {
    flow: &'a Flow<'a>,
    paths: &'a Paths<'a>,
    fresh: Fresh,
    /// Found by a first walk.
    filling_loops: Option<&'a BTreeMap<BlockId, bool>>,
    uses: Uses,
}

impl Filler<'_> {
    /// The bits of the elements that an access covers, if it is at a constant index.
    fn covered(&self, inst: InstId, touch: &Touch) -> Option<u64> {
        let (count, size) = self.fresh.elements?;
        let index = match (&self.paths.function[inst].op, touch.role) {
            (&Op::Load { bytes, .. } | &Op::Store { bytes, .. }, Role::Data(Some(at))) => {
                (i64::from(bytes) == size && at % size == 0).then_some(at / size)?
            }
            (Op::Call { args, .. }, Role::Object) => {
                let routine = self.flow.routine(self.paths.site(inst))?;
                let has_index =
                    routine.returns == Returns::Element || routine.change == Some(Change::Element);
                let (true, Some(&Operand::Int(index))) = (has_index, args.get(1)) else {
                    return None;
                };
                index
            }
            _ => return None,
        };
        (0..i64::from(count)).contains(&index).then(|| 1 << index)
    }

    /// Whether the path goes on with a gap.
    fn write(
        &mut self,
        inst: InstId,
        touch: &Touch,
        sweep: Option<Sweep>,
        state: &mut State,
    ) -> bool {
        self.uses.writers.insert(inst, sweep);
        let set = match (state.gap, sweep) {
            (Gap::Skipped(header) | Gap::Before(header), _) => {
                return sweep.is_some_and(|it| it.header == header);
            }
            (Gap::Whole, Some(Sweep { header, first: Some(1..) })) if self.sweeps(header) => {
                state.gap = Gap::Before(header);
                return true;
            }
            (Gap::Whole, _) => 0,
            (Gap::Outside(set), _) => set,
        };
        let is_plain = !touch.handling.takes && !touch.handling.lends;
        let (Some(bit), Some((count, _)), true) =
            (self.covered(inst, touch), self.fresh.elements, is_plain)
        else {
            return false;
        };
        state.gap = Gap::Outside(set | bit);
        (set | bit).count_ones() < count
    }

    fn sweeps(&self, header: BlockId) -> bool {
        self.filling_loops.is_some_and(|loops| loops.get(&header) == Some(&true))
    }

    /// Whether the path goes on with a gap.
    fn read(
        &mut self,
        inst: InstId,
        touch: &Touch,
        sweep: Option<Sweep>,
        path: &Path<State>,
    ) -> bool {
        match path.state.gap {
            Gap::Whole => {}
            Gap::Outside(set) if self.covered(inst, touch).is_some_and(|bit| set & bit == 0) => {}
            Gap::Outside(_) | Gap::Skipped(_) | Gap::Before(_) => return true,
        }
        // An earlier lap may have written what this one reads, unless each lap has its own element.
        let block = self.paths.function.block_of(inst).unwrap_or_default();
        let mut loops = self.filling_loops.into_iter().flatten();
        let may_be_set = loops.any(|(&header, &sweeps)| {
            self.paths.facts.graph.loop_contains(header, block)
                && !(sweeps && sweep.is_some_and(|it| it.header == header))
        });
        if !may_be_set {
            record(
                self.uses.reads.entry(inst),
                Use { read: touch.handling.reads, ..Self::used(path) },
            );
        }
        false
    }

    fn used(path: &Path<State>) -> Use {
        let State { gap, is_doubtful, turn, .. } = path.state;
        Use { gap, is_doubtful, turn: turn.0.or(path.turn), read: None, is_in_list: false }
    }

    /// Whether a branch has found that the vector, or an input that it is made for, has next to no
    /// elements.
    fn may_be_empty(&self, condition: Operand, facts: &Facts) -> bool {
        let terms = &self.paths.terms;
        let parts = |mut pending: Vec<TermId>| {
            let mut found = BTreeSet::new();
            while let Some(term) = pending.pop() {
                if terms.is_variable(term) && found.insert(term) {
                    pending.extend(terms[term].term.inputs());
                }
            }
            found
        };
        let extents = parts(self.extents().collect());
        let is_size = |term: &TermId| match terms[*term].term {
            Term::Length(_) => true,
            Term::Call(callee, _) => self.flow.package.snapshot[callee]
                .api
                .is_some_and(|routine| matches!(routine.returns, Returns::Rows | Returns::Columns)),
            _ => extents.contains(term),
        };
        let mut asked = parts(vec![terms.of(condition)]).into_iter().filter(is_size);
        asked.any(|size| facts.value(terms, size).is_within(&Ranges::below(2)))
    }

    /// Whether an edge says that no case fits, that there is no input, or that it is next to empty.
    fn has_nothing_to_fill(&self, edge: Edge, facts: &Facts) -> bool {
        let function = self.paths.function;
        let is_empty = |condition| match function.definition(condition) {
            Some(&Op::Compare(_, input, Operand::Null, _)) => {
                // Within a loop it is one element that has no input.
                loops_around(self.paths, edge.from).is_empty()
                    && self.paths.value(facts, input) == Ranges::only(0)
            }
            _ => self.may_be_empty(condition, facts),
        };
        self.paths.misses_every_case(edge, facts)
            || matches!(function[edge.from].exit, Exit::Branch { condition, .. } if is_empty(condition))
    }

    /// The arguments of the allocation.
    fn extents(&self) -> impl Iterator<Item = TermId> {
        let args = self.flow.args(self.paths.site(self.fresh.origin));
        args.iter().map(|&extent| self.paths.terms.of(extent))
    }
}

/// Keeps the use that is least in doubt.
fn record<Key: Ord>(entry: std::collections::btree_map::Entry<Key, Use>, used: Use) {
    let known = entry.or_insert(used);
    if known.is_doubtful {
        *known = used;
    }
}

impl Tracker for Filler<'_> {
    type State = State;

    fn run(&mut self, inst: InstId, path: &mut Path<State>, _: &mut Vec<Path<State>>) -> bool {
        if inst == self.fresh.origin {
            return false;
        }
        let Some(touch) = path.state.names.run(self.flow, self.paths, inst) else { return true };
        let sweep = || Sweep::of(self.paths, &path.state.names, inst);
        if touch.handling.may_write() {
            self.write(inst, &touch, sweep(), &mut path.state)
        } else {
            touch.handling.reads.is_none() || self.read(inst, &touch, sweep(), path)
        }
    }

    fn cross(&mut self, edge: Edge, _: &Ranges, path: &mut Path<State>) -> bool {
        let graph = &self.paths.facts.graph;
        for (&header, &sweeps) in self.filling_loops.into_iter().flatten() {
            let ends_lap = edge.to == header || !graph.loop_contains(header, edge.to);
            if !ends_lap || !graph.loop_contains(header, edge.from) {
                continue;
            }
            match path.state.gap {
                Gap::Skipped(own) | Gap::Before(own) if own == header => {}
                Gap::Whole if sweeps && edge.to == header => {
                    (path.state.gap, path.state.turn) = (Gap::Skipped(header), Witness(path.turn));
                }
                Gap::Whole | Gap::Outside(_) | Gap::Skipped(_) | Gap::Before(_) => return false,
            }
        }
        let is_nothing =
            |extent| path.facts.value(&self.paths.terms, extent).is_within(&Ranges::below(1));
        if self.extents().any(is_nothing) {
            return false;
        }
        let is_loop_test = !graph.loop_blocks(edge.from).is_empty();
        if matches!(path.state.gap, Gap::Whole | Gap::Outside(_)) {
            let is_choice = !is_loop_test && path.turn == Some(edge);
            path.state.is_doubtful |= is_choice && self.has_nothing_to_fill(edge, &path.facts);
        }
        path.state.names.cross(self.paths, edge);
        path.state.names.is_reachable()
    }

    fn returns(&mut self, at: Option<Location>, result: Option<Operand>, path: &Path<State>) {
        let (Some(result), names) = (result, &path.state.names) else { return };
        let is_in_list = names.is_in(self.paths, result);
        if names.output().is_none() && (is_in_list || names.role(self.paths, result).is_some()) {
            record(self.uses.returns.entry(at), Use { is_in_list, ..Self::used(path) });
        }
    }

    fn is_alarmed(&self) -> bool {
        self.filling_loops.is_some()
            && !(self.uses.reads.is_empty() && self.uses.returns.is_empty())
    }
}
