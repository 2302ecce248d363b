//! The order in which the blocks of a function are visited, and its loops.

use rustc_hash::FxHashSet;

use super::components::components;
use crate::snapshot::{BlockId, Function};

const UNREACHED: usize = usize::MAX;

/// Reachable blocks in weak topological order: a loop's blocks are adjacent and its header is
/// first, and every other edge goes forward.
#[derive(Debug)]
pub struct FlowGraph {
    order: Vec<BlockId>,
    ranks: Vec<usize>,
    /// By block: how many blocks the loop that it heads has, or 0.
    loop_sizes: Vec<usize>,
    predecessors: Vec<Vec<BlockId>>,
}

impl FlowGraph {
    /// `function` must be defined.
    pub fn new(function: &Function) -> Self {
        let count = function.blocks.len();
        let successors: Vec<Vec<usize>> = function
            .blocks
            .iter()
            .map(|block| block.exit.successors().into_iter().map(BlockId::index).collect())
            .collect();
        let mut graph = Self {
            order: Vec::new(),
            ranks: vec![UNREACHED; count],
            loop_sizes: vec![0; count],
            predecessors: vec![Vec::new(); count],
        };
        let mut pending = components([0], |block| successors[block].clone());
        while let Some(component) = pending.pop() {
            let header = component[0];
            graph.ranks[header] = graph.order.len();
            graph.order.push(BlockId::new(header));
            for &target in &successors[header] {
                graph.predecessors[target].push(BlockId::new(header));
            }
            if component.len() > 1 || successors[header].contains(&header) {
                graph.loop_sizes[header] = component.len();
                let body: FxHashSet<usize> = component[1..].iter().copied().collect();
                let inside = |block: usize| {
                    successors[block].iter().copied().filter(|next| body.contains(next)).collect()
                };
                let entries: Vec<usize> = inside(header);
                pending.extend(components(entries, inside));
            }
        }
        graph
    }

    pub fn order(&self) -> &[BlockId] {
        &self.order
    }

    pub fn rank(&self, block: BlockId) -> usize {
        self.ranks[block.index()]
    }

    /// The reachable blocks with an edge to `block`.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors[block.index()]
    }

    /// The blocks of the loop that `header` heads; empty if it heads none.
    pub fn loop_blocks(&self, header: BlockId) -> &[BlockId] {
        self.order
            .get(self.rank(header)..)
            .map_or(&[], |rest| &rest[..self.loop_sizes[header.index()]])
    }

    /// Whether every path to `block` leads through `earlier`.
    pub fn dominates(&self, earlier: BlockId, block: BlockId) -> bool {
        let (mut pending, mut seen) = (vec![block], FxHashSet::from_iter([earlier]));
        while let Some(block) = pending.pop() {
            if seen.insert(block) {
                if block == BlockId(0) {
                    return false;
                }
                pending.extend(self.predecessors(block));
            }
        }
        true
    }

    /// The headers of the loops around a block, from the outermost.
    pub fn loops_around(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        let earlier = self.order.iter().take(self.rank(block).saturating_add(1));
        earlier.copied().filter(move |&header| self.loop_contains(header, block))
    }

    pub fn loop_contains(&self, header: BlockId, block: BlockId) -> bool {
        self.rank(block)
            .checked_sub(self.rank(header))
            .is_some_and(|place| place < self.loop_sizes[header.index()])
    }
}
