//! Which terms a path still needs facts about.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Merge, TermId, Terms};
use crate::snapshot::{BlockId, Function, InstId, Op};
use crate::solver::FlowGraph;

/// A term, and a block that reads it.
#[derive(Clone, Copy)]
pub struct Read {
    pub term: TermId,
    pub block: BlockId,
}

/// What is read to assign to each phi or cell.
pub type Assignments = FxHashMap<TermId, Vec<Read>>;

/// `written` has the cell of each store.
pub fn assignments(
    function: &Function,
    graph: &FlowGraph,
    terms: &Terms,
    merges: &[Vec<Merge>],
    written: &FxHashMap<InstId, TermId>,
) -> Assignments {
    let mut assignments = Assignments::default();
    for &block in graph.order() {
        for merge in &merges[block.index()] {
            let reads = merge.incoming.iter().map(|&(block, term)| Read { term, block });
            assignments.entry(merge.term).or_default().extend(reads);
        }
        for (id, inst) in function.insts_of(block) {
            if let Op::Store { value, .. } = inst.op {
                let read = Read { term: terms.of(value), block };
                assignments.entry(written[&id]).or_default().push(read);
            }
        }
    }
    assignments
}

/// By block, sorted: the terms that may be read again.
#[derive(Default)]
pub struct Remembered(FxHashMap<BlockId, Vec<TermId>>);

impl Remembered {
    /// A term is worth remembering if it is read twice, assigned, or among those that a walk `sets`.
    pub fn new(
        terms: &Terms,
        graph: &FlowGraph,
        mut pending: Vec<Read>,
        mut assignments: Assignments,
        sets: impl Iterator<Item = TermId>,
    ) -> Self {
        let assigned: FxHashSet<TermId> = assignments.keys().copied().chain(sets).collect();
        let mut readers: FxHashMap<TermId, Vec<BlockId>> = FxHashMap::default();
        while let Some(Read { term, block }) = pending.pop() {
            readers.entry(term).or_default().push(block);
            pending.extend(terms[term].term.inputs().into_iter().map(|term| Read { term, block }));
            pending.extend(assignments.remove(&term).unwrap_or_default());
        }
        let mut remembered = Self::default();
        for term in terms.ids().filter(|&term| terms.is_variable(term)) {
            let mut pending = readers
                .remove(&term)
                .filter(|blocks| blocks.len() > 1 || assigned.contains(&term))
                .unwrap_or_default();
            while let Some(block) = pending.pop() {
                let set = remembered.0.entry(block).or_default();
                if set.last() != Some(&term) {
                    set.push(term);
                    if block != terms[term].home {
                        pending.extend(graph.predecessors(block));
                    }
                }
            }
        }
        remembered
    }

    pub fn contains(&self, block: BlockId, term: TermId) -> bool {
        self.0.get(&block).is_some_and(|terms| terms.binary_search(&term).is_ok())
    }
}
