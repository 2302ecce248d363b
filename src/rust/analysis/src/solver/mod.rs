//! The worklist solver that every analysis runs on within a function.

mod components;
mod flow_graph;
mod liveness;

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

pub use components::components;
pub use flow_graph::FlowGraph;
pub use liveness::Liveness;

use crate::snapshot::BlockId;

/// A forward analysis of one function.
pub trait Analysis {
    type State: Clone;
    /// States with different keys are kept apart, which makes an analysis sensitive to paths.
    /// There must be finitely many keys; `()` keeps one state per block.
    type Key: Ord + Clone;

    fn key(&self, state: &Self::State) -> Self::Key;

    /// Runs a block, and adds a state for each edge that can be taken. Branches refine the
    /// state here, and the target's phis are evaluated here too.
    fn flow(&mut self, block: BlockId, state: Self::State, edges: &mut Vec<(BlockId, Self::State)>);

    /// Merges `from` into `into`, and says whether that changed it. `widen` is set on edges that
    /// close a loop: there a state must be able to change only finitely often.
    fn join(&mut self, into: &mut Self::State, from: Self::State, widen: bool) -> bool;
}

/// The states at the start of each block that is reached, for a second walk that reports.
pub type Solution<A> = BTreeMap<(BlockId, <A as Analysis>::Key), <A as Analysis>::State>;

/// The function needed more block visits than were allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooTangled;

/// Iterates to a fixed point. A loop is stable before anything after it is visited.
pub fn solve<A: Analysis>(
    graph: &FlowGraph,
    analysis: &mut A,
    entry: A::State,
    max_visits: usize,
) -> Result<Solution<A>, TooTangled> {
    solve_from(graph, analysis, BlockId(0), entry, max_visits)
}

/// As [`solve`], for the paths that start in `block`.
pub fn solve_from<A: Analysis>(
    graph: &FlowGraph,
    analysis: &mut A,
    block: BlockId,
    entry: A::State,
    max_visits: usize,
) -> Result<Solution<A>, TooTangled> {
    let start = (block, analysis.key(&entry));
    let mut pending = BTreeSet::from([(graph.rank(block), start.clone())]);
    let mut states = BTreeMap::from([(start, entry)]);
    let mut edges = Vec::new();
    let mut visits = 0;
    while let Some((rank, node)) = pending.pop_first() {
        visits += 1;
        if visits > max_visits {
            return Err(TooTangled);
        }
        analysis.flow(node.0, states[&node].clone(), &mut edges);
        for (target, state) in edges.drain(..) {
            let next = (target, analysis.key(&state));
            let changed = match states.entry(next.clone()) {
                Entry::Occupied(mut old) => {
                    analysis.join(old.get_mut(), state, graph.rank(target) <= rank)
                }
                Entry::Vacant(slot) => {
                    slot.insert(state);
                    true
                }
            };
            if changed {
                pending.insert((graph.rank(target), next));
            }
        }
    }
    Ok(states)
}
