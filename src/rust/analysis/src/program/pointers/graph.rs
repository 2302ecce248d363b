//! The sets of targets, and how they flow: along copies, and through the cells of memory.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::span::Span;
use super::{Target, Write};
use crate::limits;
use crate::snapshot::{POINTER_BYTES, Site};

/// Something that holds pointers: a value, or a cell as it is written or as it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TargetId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CellId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pointer {
    pub target: TargetId,
    pub span: Span,
}

/// What is done with each pointer of a node.
#[derive(Clone, Copy, Debug)]
pub enum Use {
    Copy(NodeId),
    /// Adds an offset, and then any multiple of `stride` if that is not 0.
    Shift {
        into: NodeId,
        by: Span,
        stride: i64,
    },
    Load {
        into: NodeId,
        access: Access,
    },
    Store {
        from: NodeId,
        access: Access,
        write: Option<Write>,
    },
    /// Writes something that is no pointer.
    Overwrite,
    /// May write zeros.
    Clear {
        site: Site,
        bytes: Option<i64>,
    },
    /// The two halves of a `memcpy`, which passes through memory of its own.
    CopyOut {
        via: TargetId,
        bytes: Option<i64>,
    },
    CopyIn {
        via: TargetId,
    },
    /// An R object is copied. Anything else escapes, and is copied as an unknown pointer.
    Spill(NodeId),
    Call(Site),
    /// A function is called with any of `args` for each of its parameters.
    CallBack {
        args: NodeId,
    },
    /// A function is called by code outside the module.
    Open,
    /// Code outside the module may read, write, call and keep it.
    Escape,
    /// A library is given it, and is taken not to go back from a field to those before it.
    Lend,
}

#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// The words that it covers, from its address.
    pub words: Span,
    /// It is a pointer by its type, and not a number or a struct that may hold one.
    pub is_pointer: bool,
}

#[derive(Default)]
struct Node {
    /// Sorted, with one for each target.
    pointers: Vec<Pointer>,
    /// Those that its uses have not seen.
    pending: Vec<Pointer>,
    uses: Vec<Use>,
    /// It had too many targets. They have escaped, and so does each that comes.
    overflowed: bool,
}

pub struct Cell {
    pub target: TargetId,
    pub span: Span,
    pub written: NodeId,
    pub read: NodeId,
    pub writes: Vec<Write>,
    pub copied_from: Vec<CellId>,
    /// Code outside the module may write to it.
    pub open: bool,
    /// Something writes to it. Only such cells are linked to their readers, and copied.
    filled: bool,
    /// Something reads it.
    watched: bool,
}

/// The cells of some memory are copied to other memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Mirror {
    Out { starts: Span, bytes: Option<i64>, via: TargetId },
    In { to: Pointer },
}

pub struct Memory {
    pub target: Target,
    pub cells: Vec<CellId>,
    mirrors: Vec<Mirror>,
    /// Whether anything may change it.
    pub written: bool,
    /// All of it has escaped, so a pointer to it says no more than an unknown one.
    pub lost: bool,
    /// The instructions that may fill it with zeros, and where.
    pub cleared_by: Vec<(Site, Span)>,
}

#[derive(Default)]
pub struct Graph {
    nodes: Vec<Node>,
    memories: Vec<Memory>,
    cells: Vec<Cell>,
    target_ids: FxHashMap<Target, TargetId>,
    cell_ids: FxHashMap<Pointer, CellId>,
    copies: FxHashSet<(NodeId, NodeId)>,
    mirrored: FxHashSet<(TargetId, Mirror)>,
    queue: VecDeque<NodeId>,
    /// Uses that were added to nodes which had pointers already.
    late: Vec<(Use, Pointer)>,
    unmirrored: Vec<(CellId, Mirror)>,
    /// Pointers that a limit has turned away, and that have yet to escape.
    lost: Vec<Pointer>,
    pub steps: usize,
    /// Solving has taken long, so pointers now escape sooner.
    pub hurried: bool,
}

impl Graph {
    pub fn node(&mut self) -> NodeId {
        self.nodes.push(Node::default());
        NodeId(self.nodes.len() as u32 - 1)
    }

    pub fn target(&mut self, target: Target) -> TargetId {
        *self.target_ids.entry(target).or_insert_with(|| {
            self.memories.push(Memory {
                target,
                cells: Vec::new(),
                mirrors: Vec::new(),
                written: false,
                lost: false,
                cleared_by: Vec::new(),
            });
            TargetId(self.memories.len() as u32 - 1)
        })
    }

    pub fn find(&self, target: Target) -> Option<TargetId> {
        self.target_ids.get(&target).copied()
    }

    pub fn pointers(&self, node: NodeId) -> &[Pointer] {
        &self.nodes[node.0 as usize].pointers
    }

    pub fn memory(&self, id: TargetId) -> &Memory {
        &self.memories[id.0 as usize]
    }

    pub fn memory_mut(&mut self, id: TargetId) -> &mut Memory {
        &mut self.memories[id.0 as usize]
    }

    pub fn cell(&self, id: CellId) -> &Cell {
        &self.cells[id.0 as usize]
    }

    pub fn cell_mut(&mut self, id: CellId) -> &mut Cell {
        &mut self.cells[id.0 as usize]
    }

    pub fn point(&mut self, node: NodeId, target: Target) {
        let target = self.target(target);
        self.add(node, Pointer { target, span: Span::START });
    }

    pub fn add(&mut self, id: NodeId, mut pointer: Pointer) {
        self.steps += 1;
        if self.memory(pointer.target).lost {
            pointer.target = self.target(Target::Unknown);
        }
        let target = self.memory(pointer.target).target;
        if !target.has_cells() {
            pointer.span = Span::START;
        }
        let most_targets = if self.hurried { &limits::HURRIED_TARGETS } else { &limits::TARGETS };
        let node = &mut self.nodes[id.0 as usize];
        match node.pointers.binary_search_by_key(&pointer.target, |known| known.target) {
            Ok(index) => {
                let known = &mut node.pointers[index];
                pointer.span = known.span.join(pointer.span);
                if pointer == *known {
                    return;
                }
                *known = pointer;
            }
            Err(index)
                if matches!(target, Target::Unknown | Target::RValue)
                    || !node.overflowed && most_targets.allows(node.pointers.len() + 1) =>
            {
                node.pointers.insert(index, pointer)
            }
            Err(_) => {
                self.lost.push(pointer);
                if !std::mem::replace(&mut node.overflowed, true) {
                    self.point(id, Target::Unknown);
                }
                return;
            }
        }
        if node.pending.is_empty() {
            self.queue.push_back(id);
        }
        node.pending.push(pointer);
    }

    pub fn attach(&mut self, id: NodeId, used: Use) {
        let node = &mut self.nodes[id.0 as usize];
        node.uses.push(used);
        self.late.extend(node.pointers.iter().map(|&pointer| (used, pointer)));
    }

    pub fn connect(&mut self, from: NodeId, into: NodeId) {
        self.steps += 1;
        if from != into && self.copies.insert((from, into)) {
            self.attach(from, Use::Copy(into));
        }
    }

    /// The cell to write to at a place. What it gets can be read from all that overlap it.
    pub fn cell_to_write(&mut self, at: Pointer) -> CellId {
        let id = self.cell_at(at);
        if !std::mem::replace(&mut self.cell_mut(id).filled, true) {
            for reader in self.neighbours(id, |cell| cell.watched) {
                self.connect(self.cell(id).written, self.cell(reader).read);
            }
            let mirrors = &self.memories[at.target.0 as usize].mirrors;
            self.unmirrored.extend(mirrors.iter().map(|&mirror| (id, mirror)));
        }
        id
    }

    /// The node that has what can be read at a place.
    pub fn node_to_read(&mut self, at: Pointer) -> NodeId {
        let id = self.cell_at(at);
        if !std::mem::replace(&mut self.cell_mut(id).watched, true) {
            for writer in self.neighbours(id, |cell| cell.filled) {
                self.connect(self.cell(writer).written, self.cell(id).read);
            }
        }
        self.cell(id).read
    }

    fn neighbours(&mut self, id: CellId, keep: fn(&Cell) -> bool) -> Vec<CellId> {
        let Cell { target, span, .. } = *self.cell(id);
        self.steps += self.memory(target).cells.len() / 8;
        let near = self.overlapping(Pointer { target, span });
        near.filter(|&other| keep(self.cell(other))).collect()
    }

    fn cell_at(&mut self, mut at: Pointer) -> CellId {
        if let Some(&known) = self.cell_ids.get(&at) {
            return known;
        }
        let memory = self.memory(at.target);
        let limit = match memory.target {
            Target::Global(_) => &limits::CELLS_OF_GLOBAL,
            _ => &limits::CELLS,
        };
        if !limit.allows(memory.cells.len() + 1) {
            at.span = Span::ALL;
            self.lost.push(at);
            if let Some(&known) = self.cell_ids.get(&at) {
                return known;
            }
        }
        let (id, written, read) = (CellId(self.cells.len() as u32), self.node(), self.node());
        self.cells.push(Cell {
            target: at.target,
            span: at.span,
            written,
            read,
            writes: Vec::new(),
            copied_from: Vec::new(),
            open: false,
            filled: false,
            watched: false,
        });
        self.cell_ids.insert(at, id);
        self.memory_mut(at.target).cells.push(id);
        id
    }

    pub fn overlapping(&self, at: Pointer) -> impl Iterator<Item = CellId> {
        let cells = self.memory(at.target).cells.iter().copied();
        cells.filter(move |&id| self.cell(id).span.meets(at.span))
    }

    pub fn mirror(&mut self, from: TargetId, mirror: Mirror) {
        if self.mirrored.insert((from, mirror)) {
            let memory = &mut self.memories[from.0 as usize];
            memory.mirrors.push(mirror);
            let filled = memory.cells.iter().filter(|cell| self.cells[cell.0 as usize].filled);
            self.unmirrored.extend(filled.map(|&cell| (cell, mirror)));
        }
    }

    fn copy_cell(&mut self, id: CellId, mirror: Mirror) {
        self.steps += 1;
        let Cell { span, written, .. } = *self.cell(id);
        let to = match mirror {
            Mirror::Out { starts, bytes: Some(bytes), via } => {
                span.in_copy(starts, bytes).map(|span| Pointer { target: via, span })
            }
            // With no size there is no telling where a pointer lands.
            Mirror::Out { starts, bytes: None, via } => {
                let to = Pointer { target: via, span: Span::steps(POINTER_BYTES.into(), None) };
                span.meets(starts.onward()).then_some(to)
            }
            Mirror::In { to } => Some(Pointer { span: to.span.plus(span), ..to }),
        };
        let Some(to) = to else { return };
        let copy = self.cell_to_write(to);
        self.cell_mut(copy).copied_from.push(id);
        match mirror {
            Mirror::Out { bytes: None, .. } => {
                self.attach(written, Use::Spill(self.cell(copy).written))
            }
            Mirror::Out { .. } | Mirror::In { .. } => {
                self.connect(written, self.cell(copy).written)
            }
        }
    }

    /// Fills `work` with uses and the pointers that they have yet to see. False if there are none.
    pub fn take_work(&mut self, work: &mut Vec<(Use, Pointer)>) -> bool {
        if let Some((cell, mirror)) = self.unmirrored.pop() {
            self.copy_cell(cell, mirror);
        } else if !self.late.is_empty() || !self.lost.is_empty() {
            work.append(&mut self.late);
            work.extend(self.lost.drain(..).map(|pointer| (Use::Escape, pointer)));
        } else if let Some(id) = self.queue.pop_front() {
            let node = &mut self.nodes[id.0 as usize];
            for pointer in std::mem::take(&mut node.pending) {
                work.extend(node.uses.iter().map(|&used| (used, pointer)));
            }
        } else {
            return false;
        }
        self.steps += work.len();
        true
    }

    /// Frees what only solving needs.
    pub fn finish(&mut self) {
        self.nodes.iter_mut().for_each(|node| node.uses = Vec::new());
        (self.copies, self.cell_ids, self.mirrored) = Default::default();
    }
}
