//! Follows one new vector until it is filled.
//!
//! Any write at an index that is not a constant is taken to fill it, and so is any loop with a write in
//! it. The exception is a loop that sets `data[i]` alone, and passes over some `i`.

use std::collections::{BTreeMap, btree_map::Entry};
use std::rc::Rc;

use super::gaps::{Fresh, Gap, Use, Uses};
use super::loops::Sweep;
use super::sizes::Size;
use crate::api::{Change, Returns};
use crate::checks::flow::{
    Contexts, Edge, Flow, Names, Path, Paths, Role, Start, Touch, Tracker, Witness,
};
use crate::checks::paths::{Ranges, Term};
use crate::snapshot::{BlockId, InstId, Location, Op, Operand};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct State {
    names: Names,
    gap: Gap,
    /// A branch has said that the vector may be empty, or that no case of a `switch` fits.
    is_doubtful: bool,
    turn: Witness<Option<Location>>,
}

pub struct Filling<'a> {
    flow: &'a Flow<'a>,
    /// What a helper does with a fresh vector at a position.
    helpers: Contexts<(u32, Role), Uses>,
}

impl<'a> Filling<'a> {
    pub fn new(flow: &'a Flow<'a>) -> Self {
        Self { flow, helpers: Contexts::new() }
    }

    pub fn follow(&self, paths: &Paths, fresh: Fresh, start: &Start) -> Option<Uses> {
        let names = Names::new(fresh.origin, fresh.role);
        let state = State { names, gap: Gap::Whole, is_doubtful: false, turn: Witness(None) };
        let walk = |filling_loops, first_writers| {
            let new = || Filler {
                filling: self,
                flow: self.flow,
                paths,
                fresh,
                filling_loops,
                first_writers,
                uses: Uses::default(),
                is_mended: false,
            };
            paths.walk(start, state.clone(), new).ok().map(Filler::into_uses)
        };
        let first = walk(None, &[])?;
        if first.reads.is_empty() && first.returns.is_empty() {
            return Some(first);
        }
        let home = match fresh.origin {
            Operand::Inst(call) => paths.function.block_of(call)?,
            _ => BlockId(0),
        };
        let mut loops = FillingLoops::new();
        for (&writer, sweep) in &first.writers {
            let around = paths.facts.graph.loops_around(paths.function.block_of(writer)?);
            let own = around.filter(|&header| !paths.facts.graph.loop_contains(header, home));
            for (depth, header) in own.enumerate() {
                *loops.entry(header).or_insert(true) &=
                    depth == 0 && sweep.is_some_and(|it| it.header == header);
            }
        }
        let writers: Vec<InstId> = first.writers.keys().copied().collect();
        Some(Uses { writers: first.writers, ..walk(Some(&loops), &writers)? })
    }

    /// What a helper does with the whole vector, if it gets no other way into it.
    fn in_helper(&self, paths: &Paths, call: InstId, path: &Path<State>) -> Option<Rc<Uses>> {
        let helper = self.flow.helper(paths.site(call))?;
        let roles =
            self.flow.args(paths.site(call)).iter().map(|&arg| path.state.names.role(paths, arg));
        let passed: Vec<(u32, Role)> =
            (0..).zip(roles).filter_map(|(at, role)| Some((at, role?))).collect();
        let [(position, role @ (Role::Object | Role::Data(Some(0))))] = passed[..] else {
            return None;
        };
        self.helpers.summary(
            helper,
            (position, role),
            paths.arguments(&path.facts, call),
            |arguments| {
                let fresh = Fresh { origin: Operand::Param(position), role, elements: None };
                self.follow(self.flow.paths(helper), fresh, &Start::Entry(arguments))
            },
        )
    }
}

/// The headers of the loops with a write but without the allocation, each with whether all its writes
/// sweep it.
type FillingLoops = BTreeMap<BlockId, bool>;

struct Filler<'a> {
    filling: &'a Filling<'a>,
    flow: &'a Flow<'a>,
    paths: &'a Paths<'a>,
    fresh: Fresh,
    /// Found by a first walk.
    filling_loops: Option<&'a FillingLoops>,
    first_writers: &'a [InstId],
    uses: Uses,
    /// Whether some path fills in what a loop has left out.
    is_mended: bool,
}

impl Filler<'_> {
    /// A gap that one path mends may be left on another by request.
    fn into_uses(mut self) -> Uses {
        let partial = self.uses.returns.values_mut().filter(|used| used.gap != Gap::Whole);
        partial.for_each(|used| used.is_doubtful |= self.is_mended);
        self.uses
    }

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
                let is_same_loop = sweep.is_some_and(|it| it.header == header);
                self.is_mended |= !is_same_loop;
                return is_same_loop;
            }
            (Gap::Whole, Some(Sweep { header, first: Some(1..) })) if self.sweeps(header) => {
                state.gap = Gap::Before(header);
                return true;
            }
            (Gap::InHelper, _) => {
                self.is_mended = true;
                return false;
            }
            (Gap::Whole, _) if self.size().is_given_for_bytes(inst) => {
                state.gap = Gap::Tail;
                return true;
            }
            (Gap::Tail, _) => return false,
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

    fn size(&self) -> Size<'_> {
        Size { paths: self.paths, origin: self.fresh.origin }
    }

    /// Whether a lap with no write ends a chain of cases that each have one, and that may leave no
    /// number out. No chain covers every type.
    fn may_be_exhaustive(&self, header: BlockId, turn: Option<Edge>) -> bool {
        let (function, graph, terms) =
            (self.paths.function, &self.paths.facts.graph, &self.paths.terms);
        let Some(Edge { from, .. }) = turn else { return false };
        let blocks = self.first_writers.iter().filter_map(|&writer| function.block_of(writer));
        let blocks: Vec<BlockId> =
            blocks.filter(|&block| graph.loop_contains(header, block)).collect();
        let tested =
            function[from].exit.operand().map(|tested| terms[terms.of(tested)].term.inputs());
        let tests_type =
            tested.into_iter().flatten().any(|it| matches!(terms[it].term, Term::TypeOf(_)));
        blocks.len() > 1
            && !tests_type
            && function[from].exit.successors().iter().any(|arm| blocks.contains(arm))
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
            Gap::Whole | Gap::Tail => {}
            Gap::Outside(set) if self.covered(inst, touch).is_some_and(|bit| set & bit == 0) => {}
            Gap::Outside(_) | Gap::Skipped(_) | Gap::Before(_) | Gap::InHelper => return true,
        }
        if !self.may_be_set(inst, sweep) {
            let used = Use { read: touch.handling.reads, ..self.used(path) };
            record(self.uses.reads.entry(inst), used);
        }
        false
    }

    fn used(&self, path: &Path<State>) -> Use {
        let State { gap, is_doubtful, turn, .. } = path.state;
        Use {
            gap,
            is_doubtful,
            turn: turn.0.or(self.paths.branch_location(path.turn)),
            read: None,
            is_in_list: false,
        }
    }

    /// Whether the path goes on with a gap.
    fn pass(&mut self, call: InstId, inner: &Uses, path: &mut Path<State>) -> bool {
        if let Some(read) = inner.reads.values().next().filter(|_| !self.may_be_set(call, None)) {
            let is_doubtful = path.state.is_doubtful || !inner.writers.is_empty();
            record(self.uses.reads.entry(call), Use { is_doubtful, ..*read });
            return false;
        }
        self.uses.writers.insert(call, None);
        let Some(left) = inner.returns.values().find(|used| used.gap != Gap::Whole) else {
            return false;
        };
        // Each call of a recursive helper may fill a part.
        let calls = &self.flow.package.calls;
        let recurs = self
            .flow
            .helper(self.paths.site(call))
            .is_some_and(|id| calls.callees(id).contains(&id));
        path.state.is_doubtful |= left.is_doubtful || recurs;
        (path.state.gap, path.state.turn) = (Gap::InHelper, Witness(left.turn));
        true
    }

    /// An earlier lap may have written what this one reads, unless each lap has its own element.
    fn may_be_set(&self, read: InstId, sweep: Option<Sweep>) -> bool {
        let block = self.paths.function.block_of(read).unwrap_or_default();
        self.filling_loops.into_iter().flatten().any(|(&header, &sweeps)| {
            self.paths.facts.graph.loop_contains(header, block)
                && !(sweeps && sweep.is_some_and(|it| it.header == header))
        })
    }
}

/// Keeps the use that is least in doubt, and says most.
fn record<Key: Ord>(entry: Entry<Key, Use>, used: Use) {
    let known = entry.or_insert(used);
    if known.is_doubtful || known.gap == Gap::Whole && used.gap != Gap::Whole && !used.is_doubtful {
        *known = used;
    }
}

impl Tracker for Filler<'_> {
    type State = State;

    fn run(&mut self, inst: InstId, path: &mut Path<State>, _: &mut Vec<Path<State>>) -> bool {
        if Operand::Inst(inst) == self.fresh.origin {
            return false;
        }
        let Some(touch) = path.state.names.run(self.flow, self.paths, inst) else { return true };
        let is_followed =
            path.state.gap == Gap::Whole && !touch.handling.takes && !touch.handling.lends;
        if is_followed
            && touch.handling.writes.or(touch.handling.reads).is_some()
            && let Some(inner) = self.filling.in_helper(self.paths, inst, path)
        {
            let only_reads = touch.handling.writes.is_none();
            return only_reads && inner.reads.is_empty() || self.pass(inst, &inner, path);
        }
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
                    path.state.is_doubtful |= self.may_be_exhaustive(header, path.turn);
                    (path.state.gap, path.state.turn) =
                        (Gap::Skipped(header), Witness(self.paths.branch_location(path.turn)));
                }
                Gap::Whole
                | Gap::Tail
                | Gap::Outside(_)
                | Gap::Skipped(_)
                | Gap::Before(_)
                | Gap::InHelper => {
                    return false;
                }
            }
        }
        let size = self.size();
        if size.is_zero(&path.facts) {
            return false;
        }
        let is_loop_test = !graph.loop_blocks(edge.from).is_empty();
        if matches!(path.state.gap, Gap::Whole | Gap::Outside(_)) {
            let is_choice = !is_loop_test && path.turn == Some(edge);
            path.state.is_doubtful |= is_choice && size.has_nothing_to_fill(edge, &path.facts);
        }
        path.state.names.cross(self.paths, edge);
        path.state.names.is_reachable()
    }

    fn returns(&mut self, at: Option<Location>, result: Option<Operand>, path: &Path<State>) {
        let names = &path.state.names;
        let is_in_list = result.is_some_and(|result| names.is_in(self.paths, result));
        let is_result = result.is_some_and(|result| names.role(self.paths, result).is_some());
        let is_callers = matches!(self.fresh.origin, Operand::Param(_));
        if is_callers || names.output().is_none() && (is_in_list || is_result) {
            let used = Use { is_in_list, ..self.used(path) };
            record(self.uses.returns.entry(at), used);
        }
    }

    fn is_alarmed(&self) -> bool {
        self.filling_loops.is_some()
            && !(self.uses.reads.is_empty() && self.uses.returns.is_empty())
    }
}
