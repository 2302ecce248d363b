//! What a walk has to remember: the counters, and the conditions that bear on the stack.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::addresses::CellId;
use super::context::Context;
use super::effects::Effects;
use super::elements::Elements;
use super::lifetimes::Lifetimes;
use super::memory::Memory;
use super::modes::Known;
use super::objects::Object;
use super::preserving::Releases;
use super::summary::{CellChange, Risk, Summary};
use crate::api::Protection;
use crate::checks::Package;
use crate::checks::paths::{
    Assignments, Factors, Merge, Read, Remembered, Term, TermId, Terms, assignments, merges,
};
use crate::limits::BRANCH_REGION;
use crate::program::FunctionFacts;
use crate::snapshot::{BlockId, Exit, FuncId, Function, InstId, Op, Operand, Type};
use crate::solver::FlowGraph;

pub struct Plan<'a> {
    pub package: &'a Package<'a>,
    pub id: FuncId,
    pub function: &'a Function,
    pub graph: &'a FlowGraph,
    pub facts: &'a FunctionFacts,
    /// Whether it is in the package's own files.
    pub is_own: bool,
    pub effects: &'a Effects<'a>,
    pub terms: Terms<'a>,
    pub merges: Vec<Vec<Merge>>,
    pub lifetimes: Lifetimes,
    pub memory: Memory,
    pub elements: Elements,
    pub releases: Releases,
    /// The local variables whose address is put in memory, as a lambda's captures are.
    pub captured: FxHashSet<Operand>,
    /// The headers of loops that pop for as long as some data structure says.
    pub uncounted_loops: FxHashSet<BlockId>,
    /// By block: how it changes the depth of the stack, if that is fixed.
    pushed: Vec<Option<i64>>,
    /// The cell that an instruction writes, by store or `PROTECT_WITH_INDEX`.
    pub written: FxHashMap<InstId, TermId>,
    /// The caller's cell for each one that a call writes.
    pub passed: FxHashMap<(InstId, Operand, i64), TermId>,
    /// The caller's cells that this function writes, with a `value` of 0.
    pub shared: Vec<(TermId, CellChange)>,
    /// The terms that say how many to pop, or where to reprotect.
    pub counters: FxHashSet<TermId>,
    /// The counters, and the terms that decide whether the stack changes.
    pub decisive: FxHashSet<TermId>,
    remembered: Remembered,
}

impl<'a> Plan<'a> {
    /// With `for_callers`, the walk also remembers what a caller could tell its outcomes apart by.
    pub fn new(
        context: &'a Context<'a>,
        id: FuncId,
        effects: &'a Effects<'a>,
        for_callers: bool,
    ) -> Self {
        let package = context.package;
        let (function, facts) = (&package.snapshot[id], package.program.facts(id));
        let graph = &facts.graph;
        let mut terms =
            Terms::new(package.snapshot, context.symbols, function, graph, Factors::Possible);
        for &(param, known) in &effects.mode.known {
            match known {
                Known::Number(value) | Known::Symbol(Some(value)) => terms.fix(param, value),
                Known::Symbol(None) | Known::Bound | Known::Function(_) => {}
            }
        }
        let mut plan = Self {
            merges: merges(package.snapshot, function, graph, &mut terms),
            memory: Memory::new(context, id, effects, &terms),
            terms,
            lifetimes: Lifetimes::new(package.snapshot, function, graph),
            elements: Elements::default(),
            releases: Releases::default(),
            captured: FxHashSet::default(),
            uncounted_loops: FxHashSet::default(),
            is_own: package.owns(function.location),
            facts,
            pushed: vec![Some(0); function.blocks.len()],
            remembered: Remembered::default(),
            written: FxHashMap::default(),
            passed: FxHashMap::default(),
            shared: Vec::new(),
            counters: FxHashSet::default(),
            decisive: FxHashSet::default(),
            package,
            id,
            function,
            graph,
            effects,
        };
        let mut reads = plan.scan();
        if for_callers {
            plan.expose(&mut reads);
        }
        plan.counters = plan.closure(plan.counters.iter().copied());
        // Numerical code is the bulk of many packages, and all its paths are alike to the
        // collector.
        if plan.bears_on_protection() {
            plan.find_decisive();
            plan.find_remembered(reads);
        }
        plan.elements = Elements::new(&plan);
        plan.releases = Releases::new(&plan);
        let headers = graph.order().iter().copied();
        plan.uncounted_loops = headers.filter(|&header| plan.pops_uncounted(header)).collect();
        plan
    }

    /// The object that an operand is, or points into.
    pub fn object(&self, operand: Operand) -> Option<Object> {
        self.lifetimes.object(operand)
    }

    /// By position: the objects that a call is given, as arguments and in memory.
    pub fn passed_objects(&self, call: InstId, effect: &Summary) -> Vec<Option<Object>> {
        let Op::Call { args, .. } = &self.function[call].op else { return Vec::new() };
        let arguments = (0..effect.arity()).map(|index| self.object(*args.get(index)?));
        let inputs = self.memory.handovers.get(&call).into_iter().flat_map(|it| &it.inputs);
        arguments.chain(inputs.map(|cell| cell.map(Object::Cell))).collect()
    }

    /// The function's own inputs, with their positions.
    pub fn input_cells(&self) -> impl Iterator<Item = (u32, CellId)> {
        let positions = self.function.params.len() as u32..;
        positions.zip(&self.memory.inputs).filter_map(|(at, input)| Some((at, input.cell?)))
    }

    pub fn position_of(&self, cell: CellId) -> Option<u32> {
        self.input_cells().find(|&(_, input)| input == cell).map(|(position, _)| position)
    }

    pub fn is_parameter(&self, term: TermId) -> bool {
        matches!(self.terms[term].term, Term::Value(Operand::Param(_)))
    }

    /// The local, global or parameter that a cell lies at, and its offset.
    pub fn variable(&self, cell: TermId) -> Option<(Operand, i64)> {
        let Term::Cell(base, offset) = self.terms[cell].term else { return None };
        let Term::Value(base) = self.terms[base].term else { return None };
        let is_local = matches!(self.function.definition(base), Some(Op::Alloca));
        (is_local || matches!(base, Operand::Param(_) | Operand::Global(..)))
            .then_some((base, offset))
    }

    /// What goes wrong only on the way to an error counts as rare.
    pub fn risk_in(&self, block: BlockId) -> Risk {
        if self.facts.may_return(block) { Risk::Usual } else { Risk::Rare }
    }

    pub fn protection(&self, callee: Operand) -> Option<Protection> {
        self.package.snapshot.api(callee)?.protection
    }

    pub fn remembers(&self, block: BlockId, term: TermId) -> bool {
        self.remembered.contains(block, term)
    }

    /// Where a block leads if nothing throws.
    pub fn successors(&self, block: BlockId) -> Vec<BlockId> {
        match self.function[block].exit {
            Exit::Invoke { normal, .. } => vec![normal],
            ref exit => exit.successors(),
        }
    }

    /// The blocks on the way to a return if nothing throws.
    pub fn ordinary_blocks(&self) -> impl Iterator<Item = BlockId> {
        let (mut seen, mut pending) = (FxHashSet::default(), vec![BlockId(0)]);
        while let Some(block) = pending.pop() {
            if self.facts.may_return(block) && seen.insert(block) {
                pending.extend(self.successors(block));
            }
        }
        seen.into_iter()
    }

    /// Whether a loop only pops, and ends by a test of a pointer or of memory, as in emptying a
    /// linked list. Nothing ties the number of its laps to what was pushed.
    fn pops_uncounted(&self, header: BlockId) -> bool {
        let blocks = self.graph.loop_blocks(header);
        let changes = |&block: &BlockId| {
            let calls = self.function.insts_of(block).filter_map(|(id, _)| self.effects.of(id));
            let by_helpers =
                calls.flat_map(|effect| &effect.outcomes).map(|outcome| outcome.pushed);
            by_helpers.chain([self.pushed[block.index()]]).flatten()
        };
        let is_data = |value: Operand| match self.function.definition(value) {
            Some(Op::Load { .. }) => {
                !self.counters.contains(&self.terms.of(value)) || self.object(value).is_some()
            }
            _ => self.object(value).is_some(),
        };
        let ends_by_data = |&block: &BlockId| {
            let Exit::Branch { condition, then, otherwise } = self.function[block].exit else {
                return false;
            };
            let leaves = |to| !self.graph.loop_contains(header, to) && self.facts.may_return(to);
            (leaves(then) || leaves(otherwise))
                && match self.function.definition(condition) {
                    Some(&Op::Compare(_, a, b, ty)) => {
                        is_data(a) && (ty == Type::Pointer || matches!(b, Operand::Int(_)))
                    }
                    Some(Op::Call { .. }) => true,
                    _ => false,
                }
        };
        blocks.iter().flat_map(changes).any(|pushed| pushed < 0)
            && blocks.iter().flat_map(changes).all(|pushed| pushed <= 0)
            && blocks.iter().any(ends_by_data)
    }

    fn bears_on_protection(&self) -> bool {
        self.effects.calls().any(|(call, effect)| {
            effect.collects > Risk::Never
                || !effect.outcomes.is_empty()
                || effect.params.iter().any(|fate| fate.released)
                || matches!(self.function[call].op, Op::Call { callee, .. }
                    if self.protection(callee).is_some())
        })
    }

    /// Finds the stack operations and the cells. Returns where terms are read.
    fn scan(&mut self) -> Vec<Read> {
        let mut reads = Vec::new();
        for &block in self.graph.order() {
            for (id, inst) in self.function.insts_of(block) {
                let mut counts = Vec::new();
                match inst.op {
                    Op::Store { address, value, .. } => {
                        self.written.insert(id, self.terms.cell(address, 0));
                        let stored = self.object(value).map(Object::operand);
                        let is_local = |it: &Operand| {
                            matches!(self.function.definition(*it), Some(Op::Alloca))
                        };
                        self.captured.extend(stored.filter(is_local));
                    }
                    Op::Call { callee, ref args } => {
                        let pushed = self.scan_call(id, callee, args, &mut counts);
                        self.pushed[block.index()] = self.pushed[block.index()]
                            .zip(pushed)
                            .map(|(sum, pushed)| sum.wrapping_add(pushed));
                    }
                    _ => {}
                }
                self.counters.extend(&counts);
                reads.extend(counts.into_iter().map(|term| Read { term, block }));
            }
            if let Exit::Branch { condition: tested, .. } | Exit::Switch { value: tested, .. } =
                self.function[block].exit
            {
                reads.push(Read { term: self.terms.of(tested), block });
            }
        }
        reads
    }

    /// How the call changes the depth, if that is fixed. Adds the terms that it depends on to
    /// `counts`.
    fn scan_call(
        &mut self,
        call: InstId,
        callee: Operand,
        args: &[Operand],
        counts: &mut Vec<TermId>,
    ) -> Option<i64> {
        match (self.protection(callee), args) {
            (Some(Protection::Protect), _) => return Some(1),
            (Some(Protection::UnprotectPointer), _) => return Some(-1),
            (Some(Protection::Unprotect), &[count]) => {
                counts.push(self.terms.of(count));
                return self.terms[self.terms.of(count)].range.constant().map(i64::wrapping_neg);
            }
            (Some(Protection::ProtectWithIndex), &[_, index]) => {
                self.written.insert(call, self.terms.cell(index, 0));
                return Some(1);
            }
            (Some(Protection::Reprotect), &[_, index]) => counts.push(self.terms.of(index)),
            _ => {}
        }
        let outcomes = &self.effects.of(call)?.outcomes;
        for outcome in outcomes {
            let read =
                outcome.popped_by.into_iter().chain(outcome.params.iter().map(|&(index, _)| index));
            counts.extend(read.filter_map(|index| args.get(index)).map(|&arg| self.terms.of(arg)));
            for change in &outcome.cells {
                let base = if let Operand::Param(index) = change.base {
                    args.get(index as usize)
                } else {
                    Some(&change.base)
                };
                let Some(&base) = base else { continue };
                let cell = self.terms.cell(base, change.offset);
                self.passed.insert((call, change.base, change.offset), cell);
                counts.push(cell);
            }
        }
        outcomes.is_empty().then_some(0)
    }

    fn expose(&mut self, reads: &mut Vec<Read>) {
        let stores = self.written.iter().filter_map(|(&id, &cell)| match self.function[id].op {
            Op::Store { value, bytes: ..=8, .. } => {
                Some((cell, self.terms[self.terms.of(value)].term.inputs().contains(&cell)))
            }
            _ => None,
        });
        let passed = self.passed.values().map(|&cell| (cell, true));
        let mut cells: Vec<(TermId, bool)> = stores.chain(passed).collect();
        cells.sort_unstable_by_key(|&(cell, adds)| (cell, adds));
        cells.dedup_by_key(|&mut (cell, _)| cell);
        for (cell, adds) in cells {
            if let Some((base @ (Operand::Param(_) | Operand::Global(..)), offset)) =
                self.variable(cell)
            {
                self.shared.push((cell, CellChange { base, offset, value: 0, adds }));
            }
        }
        self.counters.extend(self.shared.iter().map(|&(cell, _)| cell));
        let flags =
            (0..).zip(&self.function.params).filter(|(_, param)| matches!(param.ty, Type::Int(_)));
        let flags: Vec<TermId> =
            flags.map(|(index, _)| self.terms.of(Operand::Param(index))).collect();
        for block in self.function.block_ids() {
            let Exit::Return(result) = self.function[block].exit else { continue };
            let result = result.map(|result| self.terms.of(result));
            self.decisive.extend(result);
            let visible = self
                .shared
                .iter()
                .map(|&(cell, _)| cell)
                .chain(flags.iter().copied())
                .chain(result);
            reads.extend(visible.map(|term| Read { term, block }));
        }
    }

    fn assignments(&self) -> Assignments {
        assignments(self.function, self.graph, &self.terms, &self.merges, &self.written)
    }

    /// The terms, and all that flows into them.
    fn closure(&self, terms: impl Iterator<Item = TermId>) -> FxHashSet<TermId> {
        let assignments = self.assignments();
        let mut found = FxHashSet::default();
        let mut pending: Vec<TermId> = terms.collect();
        while let Some(term) = pending.pop() {
            if found.insert(term) {
                pending.extend(self.terms[term].term.inputs());
                pending.extend(assignments.get(&term).into_iter().flatten().map(|read| read.term));
            }
        }
        found
    }

    fn find_decisive(&mut self) {
        let tested = |block: &BlockId| {
            self.function[*block].exit.operand().map(|value| self.terms.of(value))
        };
        let branches = self.graph.order().iter().filter(|&&block| self.controls_stack(block));
        self.decisive = self.closure(
            branches.filter_map(tested).chain(self.decisive.iter().chain(&self.counters).copied()),
        );
    }

    /// Whether the depth may differ where the arms of a branch meet, or where they go round a loop.
    fn controls_stack(&self, branch: BlockId) -> bool {
        let onward = |block| {
            self.successors(block)
                .into_iter()
                .filter(|next| self.facts.may_return(*next))
                .map(|next| self.graph.rank(next))
        };
        let mut frontier: BTreeMap<usize, i64> = onward(branch).map(|rank| (rank, 0)).collect();
        let mut passed = FxHashMap::default();
        while frontier.len() > 1
            && let Some((rank, depth)) = frontier.pop_first()
        {
            passed.insert(rank, depth);
            let block = self.graph.order()[rank];
            let Some(depth) = self.pushed[block.index()].map(|pushed| depth.wrapping_add(pushed))
            else {
                return true;
            };
            for next in onward(block) {
                let known = if next > rank {
                    *frontier.entry(next).or_insert(depth)
                } else {
                    passed.get(&next).copied().unwrap_or(0)
                };
                if known != depth {
                    return true;
                }
            }
            if !BRANCH_REGION.allows(passed.len()) {
                return true;
            }
        }
        false
    }

    fn find_remembered(&mut self, reads: Vec<Read>) {
        let helpers = self.effects.calls().filter(|(_, effect)| !effect.outcomes.is_empty());
        let results = helpers.map(|(call, _)| self.terms.of(Operand::Inst(call)));
        let sets = self.written.values().chain(self.passed.values()).copied().chain(results);
        self.remembered = Remembered::new(&self.terms, self.graph, reads, self.assignments(), sets);
    }
}
