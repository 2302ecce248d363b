//! What is worked out once for all the walks of a function, and how its facts change.

use std::cell::{Cell, OnceCell};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Edge;
use crate::api::TypeSet;
use crate::checks::Package;
use crate::checks::paths::{
    Assignments, Factors, Facts, Merge, Ranges, Read, Remembered, Symbols, Term, TermId, Terms,
    assignments, merges,
};
use crate::program::FunctionFacts;
use crate::snapshot::{BlockId, Exit, FuncId, Function, InstId, Location, Op, Operand, Site, Type};

pub struct Paths<'a> {
    pub package: &'a Package<'a>,
    pub id: FuncId,
    pub function: &'a Function,
    pub facts: &'a FunctionFacts,
    pub terms: Terms<'a>,
    /// The cell that each store writes.
    written: FxHashMap<InstId, TermId>,
    merges: Vec<Vec<Merge>>,
    remembered: Remembered,
    /// The phis and cells that arithmetic flows into. A loop may give them any number of values.
    counters: FxHashSet<TermId>,
    /// The cells that a call may set, as LAPACK does its `info`.
    outputs: FxHashMap<InstId, Vec<TermId>>,
    /// By block: what holds on every path to it.
    pub(super) on_entry: OnceCell<FxHashMap<BlockId, Facts>>,
    /// Likewise for each path apart, unless they are too many.
    pub(super) cases: OnceCell<Option<FxHashMap<BlockId, Vec<Facts>>>>,
    /// Whether a walk was given up.
    pub(super) is_tangled: Cell<bool>,
}

/// What a caller knows of the integers that it passes, by position.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Arguments(Vec<(u32, Ranges)>);

impl<'a> Paths<'a> {
    pub(super) fn new(
        package: &'a Package<'a>,
        symbols: &'a Symbols<'a>,
        id: FuncId,
        accepted: &[TypeSet],
    ) -> Self {
        let (function, facts) = (&package.snapshot[id], package.program.facts(id));
        let graph = &facts.graph;
        let mut terms = Terms::new(package.snapshot, symbols, function, graph, Factors::Ignored);
        terms.limit_types(accepted);
        let merges = merges(package.snapshot, function, graph, &mut terms);
        let mut written = FxHashMap::default();
        let mut reads = Vec::new();
        let mut sets: Vec<Operand> =
            (0..function.params.len() as u32).map(Operand::Param).collect();
        for &block in graph.order() {
            let mut read: Vec<Operand> = function[block].exit.operand().into_iter().collect();
            for (inst, _) in function.insts_of(block) {
                match function[inst].op {
                    Op::Store { address, .. } => _ = written.insert(inst, terms.cell(address, 0)),
                    Op::Call { ref args, .. } => {
                        sets.push(Operand::Inst(inst));
                        read.extend(args.iter().filter(|&&arg| is_integer(function, arg)));
                    }
                    _ => {}
                }
            }
            reads.extend(read.into_iter().map(|value| Read { term: terms.of(value), block }));
        }
        let assignments = assignments(function, graph, &terms, &merges, &written);
        let counters = find_counters(&terms, &assignments);
        let outputs = find_outputs(package, function, &terms, &assignments);
        let sets = sets.into_iter().map(|value| terms.of(value));
        Self {
            remembered: Remembered::new(&terms, graph, reads, assignments, sets),
            on_entry: OnceCell::new(),
            cases: OnceCell::new(),
            is_tangled: Cell::new(false),
            package,
            id,
            function,
            facts,
            terms,
            written,
            merges,
            counters,
            outputs,
        }
    }

    pub fn site(&self, inst: InstId) -> Site {
        Site { function: self.id, inst }
    }

    pub fn value(&self, facts: &Facts, operand: Operand) -> Ranges {
        facts.value(&self.terms, self.terms.of(operand))
    }

    pub fn arguments(&self, facts: &Facts, call: InstId) -> Arguments {
        let Op::Call { args, .. } = &self.function[call].op else { return Arguments::default() };
        let known = (0..)
            .zip(args)
            .filter(|&(_, &arg)| arg == Operand::Null || is_integer(self.function, arg))
            .map(|(position, &arg)| (position, self.value(facts, arg)));
        Arguments(known.filter(|(_, value)| *value != Ranges::all()).collect())
    }

    pub(super) fn given(&self, arguments: &Arguments) -> Facts {
        let mut facts = Facts::default();
        for (position, value) in &arguments.0 {
            let term = self.terms.of(Operand::Param(*position));
            if self.terms.is_variable(term) {
                facts.set(term, value.clone());
            }
        }
        facts
    }

    /// Records what an instruction does to memory.
    pub(super) fn run(&self, inst: InstId, facts: &mut Facts) {
        if let Op::Store { value, .. } = self.function[inst].op {
            let cell = self.written[&inst];
            let is_known = !self.counters.contains(&cell);
            facts.set(cell, if is_known { self.value(facts, value) } else { Ranges::all() });
        }
        for &cell in self.outputs.get(&inst).into_iter().flatten() {
            facts.set(cell, Ranges::all());
        }
    }

    /// Gives the phis of `to` their values, and forgets what is not read again.
    pub(super) fn cross(&self, from: BlockId, to: BlockId, facts: &mut Facts) {
        let (graph, terms) = (&self.facts.graph, &self.terms);
        let closes_loop = graph.rank(to) <= graph.rank(from);
        let is_kept = |merge: &&Merge| {
            self.remembered.contains(to, merge.term)
                && !(closes_loop && self.counters.contains(&merge.term))
        };
        let merges = self.merges[to.index()].iter().filter(is_kept);
        let values: Vec<(TermId, Ranges)> = merges
            .filter_map(|merge| Some((merge.term, facts.value(terms, merge.from(from)?))))
            .collect();
        // What a loop loads or asks may be different in its next lap.
        let is_asked_anew = |term| {
            closes_loop
                && !matches!(
                    terms[term].term,
                    Term::Length(_) | Term::TypeOf(_) | Term::Value(Operand::Param(_))
                )
                && graph.loop_contains(to, terms[term].first_seen)
        };
        facts.retain(|term| {
            self.remembered.contains(to, term) && terms[term].home != to && !is_asked_anew(term)
        });
        values.into_iter().for_each(|(phi, value)| facts.set(phi, value));
    }

    /// Where a path turns.
    pub fn branch_location(&self, turn: Option<Edge>) -> Option<Location> {
        self.function[turn?.from].exit_location
    }

    /// The variable that a call's result is put in, as in "`x`"; or else "the vector from f()".
    pub fn describe(&self, call: InstId, noun: &str) -> String {
        let next = InstId(call.0 + 1);
        let copy = self.function.insts.get(next.index());
        let copy = copy.filter(|_| self.facts.original(Operand::Inst(next)) == Operand::Inst(call));
        let named = [Some(&self.function[call]), copy].into_iter().flatten();
        match named.filter_map(|inst| inst.variable.as_ref()).next() {
            Some(name) => format!("`{name}`"),
            None => {
                format!("the {noun} from {}", self.package.callee_name(&self.function[call].op))
            }
        }
    }

    /// Whether an edge is taken when a number is none of several that are told apart. R code most
    /// often passes only those. A type is not such a number, since any object may come.
    pub fn misses_every_case(&self, edge: Edge, facts: &Facts) -> bool {
        let tested = match self.function[edge.from].exit {
            Exit::Switch { value, default, .. } if edge.to == default => self.terms.of(value),
            Exit::Branch { condition, .. } => match self.terms[self.terms.of(condition)].term {
                Term::Within(tested, _) => tested,
                _ => return false,
            },
            _ => return false,
        };
        let excluded = facts.value(&self.terms, tested).complement().bounds();
        let is_switch = matches!(self.function[edge.from].exit, Exit::Switch { .. });
        !matches!(self.terms[tested].term, Term::TypeOf(_))
            && (is_switch
                || excluded.is_some_and(|(low, high)| {
                    i64::from(i32::MIN) < low && low < high && high < i64::MAX
                }))
    }

    /// Whether a path ends at this instruction.
    pub fn stops(&self, inst: InstId) -> bool {
        matches!(self.function[inst].op, Op::Call { callee: Operand::Function(callee), .. }
            if self.package.calls.never_returns(callee))
    }
}

fn is_integer(function: &Function, value: Operand) -> bool {
    matches!(function.type_of(value), Type::Int(_))
}

fn find_counters(terms: &Terms, assignments: &Assignments) -> FxHashSet<TermId> {
    let mut users: FxHashMap<TermId, Vec<TermId>> = FxHashMap::default();
    for (&target, reads) in assignments {
        reads.iter().for_each(|read| users.entry(read.term).or_default().push(target));
    }
    for id in terms.ids() {
        if let Term::Select(_, then, otherwise) = terms[id].term {
            [then, otherwise].into_iter().for_each(|arm| users.entry(arm).or_default().push(id));
        }
    }
    let is_arithmetic = |&id: &TermId| matches!(terms[id].term, Term::Binary(..));
    let mut pending: Vec<TermId> = terms.ids().filter(is_arithmetic).collect();
    let mut counters = FxHashSet::default();
    while let Some(term) = pending.pop() {
        if counters.insert(term) {
            pending.extend(users.remove(&term).unwrap_or_default());
        }
    }
    counters
}

/// A cell that the function itself sets only to constants is a status, which a callee that can reach
/// it is meant to set. So is a local that it never sets. Any other is taken for an input.
fn find_outputs(
    package: &Package,
    function: &Function,
    terms: &Terms,
    assignments: &Assignments,
) -> FxHashMap<InstId, Vec<TermId>> {
    let mut by_base: FxHashMap<TermId, Vec<TermId>> = FxHashMap::default();
    let mut in_globals = Vec::new();
    for cell in terms.ids() {
        let Term::Cell(base, _) = terms[cell].term else { continue };
        let operand = if let Term::Value(it) = terms[base].term { it } else { Operand::Opaque };
        let is_status = match assignments.get(&cell) {
            Some(reads) => reads.iter().all(|read| !terms.is_variable(read.term)),
            None => matches!(function.definition(operand), Some(Op::Alloca)),
        };
        match operand {
            _ if !is_status => {}
            Operand::Global(..) => in_globals.push(cell),
            _ => by_base.entry(base).or_default().push(cell),
        }
    }
    let outputs = function.insts.iter().enumerate().filter_map(|(index, inst)| {
        let Op::Call { callee, ref args } = inst.op else { return None };
        let routine = package.snapshot.api(callee);
        let passed = args.iter().filter_map(|&arg| by_base.get(&terms.of(arg))).flatten();
        let reached = in_globals.iter().filter(|_| routine.is_none());
        let cells: Vec<TermId> = passed.chain(reached).copied().collect();
        (!cells.is_empty()).then_some((InstId::new(index), cells))
    });
    outputs.collect()
}
