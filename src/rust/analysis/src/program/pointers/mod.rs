//! Where each pointer of a module may point, at any time: an inclusion-based (Andersen's) analysis
//! that keeps offsets apart. The module is taken to be the whole library.

mod calls;
mod constraints;
mod graph;
mod span;
mod uses;

use rustc_hash::{FxHashMap, FxHashSet};

pub use calls::only_borrows;
pub use span::Span;

use crate::snapshot::{FuncId, GlobalId, Initializer, Op, Operand, Param, Site, Snapshot, Type};
use constraints::{Holder, Solver};
use graph::{CellId, Graph, NodeId, Pointer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    /// Memory or code outside the module, or anything that has escaped to there.
    Unknown,
    /// An R object, or the elements of a list.
    RValue,
    /// Memory that holds no pointers: text, and the elements of numeric vectors.
    Numbers,
    /// The bytes of all raw vectors, in which packages keep structs.
    RawBytes,
    Function(FuncId),
    /// A row of the API table, from `R_GetCCallable`.
    Routine(&'static str),
    Global(GlobalId),
    /// All that this `alloca` makes.
    Local(Site),
    /// All that this call of `malloc` or its kin gives.
    Allocation(Site),
    /// The bytes that this `memcpy` moves. No pointer leads here.
    Copy(Site),
}

/// Offsets in a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub target: Target,
    pub span: Span,
}

/// A store, with the operand that it stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Write {
    pub site: Site,
    pub value: Operand,
}

/// How the pointers at some places get there, apart from the initializers of globals.
#[derive(Debug, Default)]
pub struct Contents {
    /// Sorted, as are the others.
    pub targets: Vec<Place>,
    /// Each with the place that it writes to, from where a `memcpy` may have taken its value.
    pub writes: Vec<(Write, Place)>,
    /// The instructions that may put zeros there.
    pub cleared_by: Vec<Site>,
    /// Whether code outside the module may write there too.
    pub open: bool,
}

#[derive(Default)]
pub struct Pointers {
    graph: Graph,
    nodes: FxHashMap<Holder, NodeId>,
    /// The functions that something other than the module's own calls may run. `None` if the module
    /// was past the limit on work, and nothing is known.
    open: Option<FxHashSet<FuncId>>,
    owns_external_pointers: bool,
}

impl Target {
    fn of_global(snapshot: &Snapshot, id: GlobalId) -> Self {
        let global = &snapshot[id];
        let is_text = global.constant && matches!(global.initializer, Some(Initializer::Bytes(_)));
        if is_text { Self::Numbers } else { Self::Global(id) }
    }

    /// What the declared type of a parameter leaves no doubt of.
    fn of_declared(param: &Param) -> Option<Self> {
        let declared = param.declared.as_ref()?;
        let kinds = [(declared.is_sexp, Self::RValue), (declared.points_to_numbers, Self::Numbers)];
        kinds.into_iter().find(|kind| kind.0).map(|kind| kind.1)
    }

    /// What code outside the module passes for a parameter.
    fn of_outside(param: &Param) -> Self {
        let is_number = matches!(param.ty, Type::Int(_));
        Self::of_declared(param).unwrap_or(if is_number { Self::Numbers } else { Self::Unknown })
    }

    fn has_cells(self) -> bool {
        match self {
            Self::RawBytes
            | Self::Global(_)
            | Self::Local(_)
            | Self::Allocation(_)
            | Self::Copy(_) => true,
            Self::Unknown | Self::RValue | Self::Numbers | Self::Function(_) | Self::Routine(_) => {
                false
            }
        }
    }

    fn is_read_only(self, snapshot: &Snapshot) -> bool {
        match self {
            Self::Global(id) => snapshot[id].constant,
            _ => matches!(self, Self::Function(_) | Self::Routine(_)),
        }
    }

    /// A table may hold data beside its functions, and functions of several types.
    fn fits_call(self, snapshot: &Snapshot, args: &[Operand]) -> bool {
        match self {
            // The entry of a pure virtual method is never called.
            Self::Function(id)
                if snapshot[id].params.is_empty()
                    && snapshot[id].api.is_some_and(|routine| routine.never_returns)
                    && !args.is_empty() =>
            {
                false
            }
            Self::Function(id) => snapshot[id].params.len() <= args.len(),
            _ => matches!(self, Self::Unknown | Self::RValue | Self::Routine(_)),
        }
    }
}

impl Pointers {
    pub fn new(snapshot: &Snapshot) -> Self {
        Solver::solve(snapshot).map_or_else(Self::default, |solver| Self {
            open: Some(&solver.open | &solver.called_back),
            owns_external_pointers: solver.owns_external_pointers,
            graph: solver.graph,
            nodes: solver.nodes,
        })
    }

    pub fn makes_all_external_pointers(&self) -> bool {
        self.owns_external_pointers
    }

    /// Whether every call of a function is in the module, and names it.
    pub fn is_only_called_directly(&self, function: FuncId) -> bool {
        self.open.as_ref().is_some_and(|open| !open.contains(&function))
            && !self.nodes.contains_key(&Holder::Constant(Operand::Function(function)))
    }

    /// Where an operand of `function` may point. Code that nothing reaches points nowhere.
    pub fn places(&self, function: FuncId, operand: Operand) -> impl Iterator<Item = Place> {
        let unknown = Place { target: Target::Unknown, span: Span::START };
        let node = self.nodes.get(&Holder::new(function, operand));
        let known = node.into_iter().flat_map(|&node| self.places_of(node));
        known.chain(self.open.is_none().then_some(unknown))
    }

    fn places_of(&self, node: NodeId) -> impl Iterator<Item = Place> {
        self.graph.pointers(node).iter().map(|pointer| Place {
            target: self.graph.memory(pointer.target).target,
            span: pointer.span,
        })
    }

    /// What a call through a pointer may run. It may include `Target::Unknown`.
    pub fn callees(&self, snapshot: &Snapshot, call: Site) -> Vec<Target> {
        let Op::Call { callee, ref args } = snapshot[call].op else { return Vec::new() };
        let targets = self.places(call.function, callee).map(|place| place.target);
        targets.filter(|target| target.fits_call(snapshot, args)).collect()
    }

    /// Whether a global may ever differ from its initializer.
    pub fn is_written(&self, global: GlobalId) -> bool {
        let memory = self.graph.find(Target::Global(global)).map(|id| self.graph.memory(id));
        self.open.is_none() || memory.is_some_and(|memory| memory.written)
    }

    /// What a load of a pointer may find at these places.
    pub fn contents(&self, places: impl IntoIterator<Item = Place>) -> Contents {
        let mut contents = Contents { open: self.open.is_none(), ..Contents::default() };
        let mut pending: Vec<(CellId, Place)> = Vec::new();
        for place in places {
            contents.open |=
                matches!(place.target, Target::Unknown | Target::RValue | Target::Numbers);
            let Some(target) = self.graph.find(place.target) else { continue };
            let cells = self.graph.overlapping(Pointer { target, span: place.span });
            pending.extend(cells.map(|cell| (cell, place)));
            let cleared = self.graph.memory(target).cleared_by.iter();
            contents
                .cleared_by
                .extend(cleared.filter(|(_, span)| span.meets(place.span)).map(|(site, _)| site));
        }
        for &(cell, _) in &pending {
            contents.targets.extend(self.places_of(self.graph.cell(cell).written));
        }
        let mut seen = FxHashSet::default();
        while let Some((id, place)) = pending.pop() {
            let cell = self.graph.cell(id);
            contents.open |= cell.open;
            contents.writes.extend(cell.writes.iter().map(|&write| (write, place)));
            for &source in cell.copied_from.iter().filter(|&&source| seen.insert(source)) {
                let cell = self.graph.cell(source);
                let target = self.graph.memory(cell.target).target;
                pending.push((source, Place { target, span: cell.span }));
            }
        }
        sort_set(&mut contents.targets);
        sort_set(&mut contents.writes);
        sort_set(&mut contents.cleared_by);
        contents
    }
}

fn sort_set<T: Ord>(items: &mut Vec<T>) {
    items.sort_unstable();
    items.dedup();
}
