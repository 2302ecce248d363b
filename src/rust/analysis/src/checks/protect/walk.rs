//! Follows the paths through a function, with the depth of the stack and the objects at risk.

use std::collections::BTreeSet;

use super::addresses::Base;
use super::containers::returns_unused_copy;
use super::exceptions::Exception;
use super::objects::{Entry, Object, Objects, Source};
use super::plan::Plan;
use super::report::Report;
use super::summary::Risk;
use crate::checks::paths::{Arm, Facts, NIL, Ranges, Term, TermId, arms};
use crate::checks::suppressions::raises_deferred_error;
use crate::limits::{BLOCK_FORKS, EDGE_CASES, FIXED_LAPS, OPEN_LAPS};
use crate::snapshot::{BlockId, Exit, FuncId, InstId, Op, Operand, Type};
use crate::solver::Analysis;

/// Which paths are kept apart, beyond those that differ in the stack or its counters.
#[derive(Clone, Copy, Debug)]
pub struct Detail {
    /// Those that differ in the conditions that bear on the stack.
    pub conditions: bool,
    /// Those that differ in how objects are protected.
    pub objects: bool,
    /// Whether a path goes on after too many laps of a loop, with its count lost, or is dropped.
    pub outlasts_loops: bool,
}

/// What paths must agree on to be merged.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stack {
    /// Relative to the function's entry.
    pub depth: i64,
    /// An unknown number was popped, so `depth` means nothing to a caller.
    pub lost: bool,
    pub popped_by: Option<usize>,
    /// The helpers that have changed the depth on the path.
    pub helpers: BTreeSet<FuncId>,
    pub exception: Exception,
    /// It is not known that the exception is of the type that its handler catches.
    pub is_doubtful: bool,
    laps: Vec<Lap>,
    /// The `return` statement by which an unbalanced path leaves, so that each is reported.
    leaves_by: Option<BlockId>,
}

/// The state in which the current lap of a loop began.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Lap {
    header: BlockId,
    start: (i64, Facts),
    open: usize,
    fixed: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Path {
    pub stack: Stack,
    pub facts: Facts,
    pub objects: Objects,
    pub collects: Risk,
    /// The first calls that filled the stack, on one of the merged paths.
    pub pushes: Vec<InstId>,
    pub last_pop: Option<InstId>,
    /// The call whose exception it follows.
    pub thrown_by: Option<InstId>,
    pub came_from: Option<BlockId>,
}

pub struct Walk<'a> {
    pub plan: &'a Plan<'a>,
    pub detail: Detail,
    /// Present in the second walk, over the fixed point.
    pub report: Option<Report<'a>>,
    /// The paths on which the current block throws, each with its landing pad.
    pub thrown: Vec<(BlockId, Path)>,
    /// Whether a path was dropped after too many laps of a loop.
    pub dropped_laps: bool,
}

impl Analysis for Walk<'_> {
    type State = Path;
    type Key = (Stack, Facts, Vec<(Object, u32)>);

    fn key(&self, path: &Path) -> Self::Key {
        let terms = if self.detail.conditions { &self.plan.decisive } else { &self.plan.counters };
        // A variable is never dead, and would keep paths apart to the end.
        let is_outlined = |object| match object {
            Object::Cell(cell) => self.plan.memory.is_lasting(cell),
            Object::Element(_) => false,
            Object::Param(_) | Object::Inst(_) => true,
        };
        let exposed =
            if self.detail.objects { path.objects.outline(is_outlined) } else { Vec::new() };
        (path.stack.clone(), path.facts.filtered(|term| terms.contains(&term)), exposed)
    }

    fn flow(&mut self, block: BlockId, path: Path, edges: &mut Vec<(BlockId, Path)>) {
        let mut paths = vec![path];
        let mut forks = Vec::new();
        for (id, _) in self.plan.function.insts_of(block) {
            paths.retain_mut(|path| self.step(block, id, path, &mut forks));
            paths.append(&mut forks);
            let lifetimes = &self.plan.lifetimes;
            for path in paths.iter_mut().filter(|_| lifetimes.ends_object(id)) {
                path.objects.retain(|object| lifetimes.is_needed_after(id, object));
            }
            if !BLOCK_FORKS.allows(paths.len()) {
                paths.truncate(1);
                paths[0].lose_count();
            }
        }
        for path in paths {
            self.leave(block, path, edges);
        }
        for (pad, path) in std::mem::take(&mut self.thrown) {
            if self.report.is_none() {
                self.enter(block, pad, path, edges);
            }
        }
    }

    fn join(&mut self, into: &mut Path, from: Path, widen: bool) -> bool {
        let collects_more = from.collects > into.collects;
        into.collects = into.collects.max(from.collects);
        into.facts.join(&from.facts, widen) | into.objects.join(from.objects) | collects_more
    }
}

impl Walk<'_> {
    pub fn entry(&self) -> Path {
        let mut path = Path::default();
        for (index, _) in
            (0..).zip(&self.plan.function.params).filter(|(_, param)| param.ty == Type::Pointer)
        {
            path.objects.add(Entry::new(Object::Param(index), Source::Param(index), None));
        }
        self.fill_inputs(&mut path);
        self.inherit(&mut path);
        for (cell, _) in self.plan.shared.iter().filter(|(_, change)| change.adds) {
            path.facts.set(*cell, Ranges::only(0));
        }
        path
    }

    /// Runs an instruction, and says whether the path goes on. Further paths go to `forks`.
    fn step(&mut self, block: BlockId, id: InstId, path: &mut Path, forks: &mut Vec<Path>) -> bool {
        let plan = self.plan;
        match plan.function[id].op {
            Op::Call { callee, ref args } => {
                return self.call(block, id, callee, args, path, forks);
            }
            Op::Load { address, .. } => {
                self.uses(block, Some(id), address, path);
                self.load(id, path);
            }
            Op::Store { value, address, .. } => {
                self.uses(block, Some(id), address, path);
                self.uses(block, Some(id), value, path);
                let (cell, stored) = (plan.written[&id], plan.terms.of(value));
                self.store(id, value, path);
                let computed = matches!(plan.terms[stored].term, Term::Binary(..))
                    && !plan.counters.contains(&cell);
                path.facts.set(
                    cell,
                    if computed { Ranges::all() } else { path.facts.value(&plan.terms, stored) },
                );
            }
            Op::Insert { value, .. } if !returns_unused_copy(plan.function) => {
                self.keep(plan.object(value), path)
            }
            Op::Select { then, otherwise, .. } => {
                for choice in [then, otherwise].into_iter().filter_map(|choice| plan.object(choice))
                {
                    path.objects.alias(Object::Inst(id), choice);
                }
            }
            _ => {}
        }
        true
    }

    /// `user` is `None` for a return.
    pub fn uses(&mut self, block: BlockId, user: Option<InstId>, value: Operand, path: &Path) {
        if let (Some(report), Some(object)) = (&mut self.report, self.plan.object(value)) {
            path.objects.of(object).for_each(|entry| report.used(block, user, entry, path));
        }
    }

    /// The object goes where the check does not follow it.
    pub fn keep(&mut self, object: Option<Object>, path: &mut Path) {
        let Some(object) = object else { return };
        if let Some(report) = &mut self.report {
            path.objects
                .all()
                .iter()
                .filter(|entry| entry.is_inside(object))
                .for_each(|entry| report.kept(entry));
        }
        path.objects.keep(object);
    }

    fn leave(&mut self, block: BlockId, path: Path, edges: &mut Vec<(BlockId, Path)>) {
        let terms = &self.plan.terms;
        let exit = &self.plan.function[block].exit;
        let arms = match *exit {
            Exit::Return(result) => {
                result.into_iter().for_each(|result| self.uses(block, None, result, &path));
                return self
                    .report
                    .iter_mut()
                    .for_each(|report| report.returned(block, result, &path));
            }
            Exit::Resume => {
                let is_evident = path.stack.exception == Exception::Pending { is_evident: true };
                return self.leave_by_exception(path.stack.depth, is_evident, &path);
            }
            _ if self.report.is_some() => return,
            _ => arms(exit),
        };
        let tested = exit.operand().unwrap_or(Operand::Undefined);
        if path.stack.exception == Exception::Handled {
            let is_possible =
                |arm: &&Arm| path.facts.clone().assume(terms, terms.of(tested), &arm.values);
            let returns =
                arms.iter().filter(is_possible).map(|arm| self.plan.facts.may_return(arm.target));
            if arms.len() > 1 && raises_deferred_error(returns) {
                return;
            }
        }
        let count = arms.len();
        for (Arm { target, values }, mut path) in
            arms.into_iter().zip(std::iter::repeat_n(path, count))
        {
            if path.facts.assume(terms, terms.of(tested), &values) {
                self.enter(block, target, path, edges);
            }
        }
    }

    fn enter(
        &mut self,
        from: BlockId,
        to: BlockId,
        mut path: Path,
        edges: &mut Vec<(BlockId, Path)>,
    ) {
        let (plan, terms) = (self.plan, &self.plan.terms);
        let phis = plan.function.insts_of(to).map_while(|(id, inst)| {
            let Op::Phi(incoming) = &inst.op else { return None };
            Some((id, incoming[incoming.binary_search_by_key(&from, |&(block, _)| block).ok()?].1))
        });
        let phis: Vec<(InstId, Operand)> = phis.collect();
        let nothing = Ranges::of([NIL, 0]);
        let empty = self.empty_cells(&path);
        let is_something = |object: Object| {
            let known = path.facts.get(terms.of(object.operand()));
            known.is_none_or(|value| !value.is_within(&nothing)) && !empty.contains(&object)
        };
        path.objects.retain(is_something);
        let renamed: Vec<_> =
            phis.iter().map(|&(phi, value)| (Object::Inst(phi), plan.object(value))).collect();
        if !renamed.is_empty() {
            path.objects.assign(&renamed);
        }
        let closes_loop = plan.graph.rank(to) <= plan.graph.rank(from);
        path.objects.retain(|object| {
            plan.lifetimes.is_needed_in(to, object) && !(closes_loop && self.varies(object, to))
        });
        if plan.uncounted_loops.contains(&to) && path.stack.depth >= 0 {
            path.lose_count();
        }
        path.came_from = Some(from);
        if plan.function[to].gathers_returns && path.stack.depth != 0 {
            path.stack.leaves_by = Some(from);
        }

        let merges = plan.merges[to.index()].iter().filter(|merge| plan.remembers(to, merge.term));
        let assigned: Vec<(TermId, TermId)> =
            merges.filter_map(|merge| Some((merge.term, merge.from(from)?))).collect();
        let mut cases = vec![std::mem::take(&mut path.facts)];
        for &(phi, value) in &assigned {
            if plan.decisive.contains(&phi) && EDGE_CASES.allows(cases.len() + 1) {
                cases = cases.into_iter().flat_map(|facts| facts.cases(terms, value)).collect();
            }
        }
        let count = cases.len();
        for (mut facts, mut path) in cases.into_iter().zip(std::iter::repeat_n(path, count)) {
            let values: Vec<_> =
                assigned.iter().map(|&(phi, value)| (phi, facts.value(terms, value))).collect();
            // What a loop loads or asks may be different in its next lap.
            let asked_anew = |term| {
                closes_loop
                    && !matches!(terms[term].term, Term::Length(_) | Term::TypeOf(_))
                    && plan.graph.loop_contains(to, terms[term].first_seen)
                    && !plan.counters.contains(&term)
            };
            facts.retain(|term| {
                plan.remembers(to, term) && terms[term].home != to && !asked_anew(term)
            });
            values.into_iter().for_each(|(phi, value)| facts.set(phi, value));
            path.facts = facts;
            if self.count_lap(to, closes_loop, assigned.iter().map(|&(phi, _)| phi), &mut path) {
                edges.push((to, path));
            }
        }
    }

    /// Whether a name stands for other memory in the next lap of a loop.
    fn varies(&self, object: Object, header: BlockId) -> bool {
        let plan = self.plan;
        match object {
            Object::Element(element) => plan.elements.varies(plan, element, header),
            Object::Cell(cell) => match plan.memory.root(cell) {
                _ if plan.memory.cells[cell].element.is_some() => true,
                Base::External(owner) => plan.graph.loop_contains(header, plan.terms[owner].home),
                Base::Param(_) | Base::Global(_) | Base::Local(_) | Base::Cell(_) => false,
            },
            Object::Param(_) | Object::Inst(_) => false,
        }
    }

    /// Makes every loop end. A lap that changes the stack is counted; after any other, the loop's
    /// variables are widened. Returns whether the path goes on.
    fn count_lap(
        &mut self,
        block: BlockId,
        closes_loop: bool,
        phis: impl Iterator<Item = TermId>,
        path: &mut Path,
    ) -> bool {
        let plan = self.plan;
        path.stack.laps.retain(|lap| plan.graph.loop_contains(lap.header, block));
        if plan.graph.loop_blocks(block).is_empty() {
            return true;
        }
        let in_loop = |term: TermId| {
            plan.terms[term].home == block || matches!(plan.terms[term].term, Term::Cell(..))
        };
        let start = (
            path.stack.depth,
            path.facts.filtered(|term| plan.counters.contains(&term) && in_loop(term)),
        );
        let Some(lap) = path.stack.laps.iter_mut().find(|lap| lap.header == block) else {
            path.stack.laps.push(Lap { header: block, start, open: 0, fixed: 0 });
            return true;
        };
        if closes_loop && lap.start == start {
            for phi in phis.filter(|phi| !plan.counters.contains(phi)) {
                let kinds = [Ranges::only(0), Ranges::only(NIL), Ranges::above(0)];
                let kind = kinds
                    .into_iter()
                    .find(|kind| path.facts.get(phi).is_some_and(|value| value.is_within(kind)));
                path.facts.set(phi, kind.unwrap_or_else(Ranges::all));
            }
            return true;
        }
        let is_fixed = matches!(plan.function[block].exit,
            Exit::Branch { condition, .. }
                if path.facts.decides(&plan.terms, plan.terms.of(condition)).is_some());
        *(if is_fixed { &mut lap.fixed } else { &mut lap.open }) += 1;
        lap.start = start;
        if OPEN_LAPS.allows(lap.open) && FIXED_LAPS.allows(lap.fixed) {
            return true;
        }
        self.dropped_laps = true;
        if self.detail.outlasts_loops {
            // The next lap that changes the stack ends in this same state.
            (lap.open, lap.fixed, lap.start) =
                (OPEN_LAPS.value, FIXED_LAPS.value, Default::default());
            path.facts.retain(|term| !in_loop(term) && !plan.counters.contains(&term));
            path.lose_count();
        }
        self.detail.outlasts_loops
    }
}

impl Path {
    pub fn lose_count(&mut self) {
        self.stack = Stack {
            lost: true,
            exception: self.stack.exception,
            helpers: std::mem::take(&mut self.stack.helpers),
            laps: std::mem::take(&mut self.stack.laps),
            ..Stack::default()
        };
        self.pushes.clear();
        self.objects = Objects::default();
    }
}
