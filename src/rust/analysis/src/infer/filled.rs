//! Which globals are sure to have been assigned, and so are no longer the null pointer that they
//! start as: those that loading the library fills, and those that a path has filled or tested.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::context;
use super::run::Run;
use super::stores::View;
use super::summaries::{Query, Summaries};
use super::value::{Atom, Base, Value};
use crate::program::Program;
use crate::program::pointers::Span;
use crate::snapshot::{FuncId, Function, GlobalId, Op, Operand, Snapshot};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GlobalCell {
    pub global: GlobalId,
    pub offset: i64,
}

pub type Cells = BTreeSet<GlobalCell>;

impl GlobalCell {
    fn of_operand(address: Operand) -> Option<Self> {
        let Operand::Global(global, offset) = address else { return None };
        Some(Self { global, offset })
    }

    fn of_value(address: &Value) -> Option<Self> {
        let &Atom::Address(Base::Global(global), Some(offset)) = address.single()? else {
            return None;
        };
        Some(Self { global, offset })
    }

    pub fn span(self) -> Span {
        Span::at(self.offset)
    }

    fn starts_as_zero(self, snapshot: &Snapshot) -> bool {
        let global = &snapshot[self.global];
        let first = global.field_at(self.offset).map(|field| field.value);
        global.initializer.is_some()
            && matches!(first, None | Some(Operand::Null | Operand::Int(0)))
    }
}

/// What the module as a whole tells of its globals being filled.
#[derive(Default)]
pub struct Filling {
    /// Before any routine can be called.
    on_load: Cells,
    /// For a flag or a cache: the cells that every store to it fills too.
    together: FxHashMap<GlobalCell, Cells>,
}

impl Filling {
    pub fn new(program: &Arc<Program>) -> Self {
        let snapshot = &program.snapshot;
        let mut blind = Summaries::new(program.clone(), Arc::default(), View::Blind);
        let mut on_load = guarded_statics(snapshot);
        for id in run_on_load(snapshot) {
            let seen = blind.run(id, context::general(&snapshot[id]), &Query::default());
            on_load.extend(seen.iter().flat_map(|seen| &seen.exit).flat_map(|exit| &*exit.filled));
        }
        Self { on_load, together: filled_together(snapshot) }
    }
}

/// C++'s static constructors, and `R_init_*`. With several of those, there is no telling which runs.
fn run_on_load(snapshot: &Snapshot) -> Vec<FuncId> {
    let is_init =
        |&id: &FuncId| snapshot[id].is_defined() && snapshot[id].name.starts_with("R_init_");
    let mut functions: Vec<FuncId> = snapshot.function_ids().filter(is_init).collect();
    if functions.len() > 1 {
        functions.clear();
    }
    let lists = snapshot.globals.iter().filter(|global| global.name == "llvm.global_ctors");
    for field in lists.flat_map(|list| list.fields()) {
        if let Operand::Function(id) = field.value {
            functions.extend(snapshot[id].is_defined().then_some(id));
        }
    }
    functions
}

/// C++ initialises a static that has a guard variable before any use of it.
fn guarded_statics(snapshot: &Snapshot) -> Cells {
    let names = || snapshot.globals.iter().map(|global| global.name.as_str());
    let guarded: FxHashSet<&str> = names().filter_map(|name| name.strip_prefix("_ZGV")).collect();
    let has_guard = |name: &str| name.strip_prefix("_Z").is_some_and(|rest| guarded.contains(rest));
    (0..)
        .zip(names())
        .filter(|(_, name)| has_guard(name))
        .map(|(index, _)| GlobalCell { global: GlobalId(index), offset: 0 })
        .collect()
}

fn filled_together(snapshot: &Snapshot) -> FxHashMap<GlobalCell, Cells> {
    let mut together: FxHashMap<GlobalCell, Cells> = FxHashMap::default();
    let fields = snapshot.globals.iter().flat_map(|global| global.fields());
    let mut handed_on: Vec<Operand> = fields.map(|field| field.value).collect();
    for function in &snapshot.functions {
        for block in function.block_ids() {
            let mut stored = Cells::new();
            for (_, inst) in function.insts_of(block) {
                match inst.op {
                    Op::Load { .. } => {}
                    // Setting a flag back to zero promises nothing.
                    Op::Store { value: Operand::Int(0) | Operand::Null, .. } => {}
                    Op::Store { value, address, .. } => {
                        stored.extend(GlobalCell::of_operand(address));
                        handed_on.push(value);
                    }
                    ref op => handed_on.extend(op.operands()),
                }
            }
            handed_on.extend(function[block].exit.operand());
            handed_on.retain(|operand| matches!(operand, Operand::Global(..)));
            for &cell in &stored {
                let common = together.entry(cell).or_insert_with(|| stored.clone());
                common.retain(|other| stored.contains(other));
            }
        }
    }
    let loose: FxHashSet<GlobalId> =
        handed_on.into_iter().filter_map(GlobalCell::of_operand).map(|cell| cell.global).collect();
    together.retain(|cell, _| !loose.contains(&cell.global));
    together
}

/// The cells of `filled` that `callee` reads by name. More would set its contexts apart for nothing.
pub fn read_by(callee: &Function, filled: &Cells) -> Cells {
    if filled.is_empty() {
        return Cells::new();
    }
    let loaded = callee.insts.iter().filter_map(|inst| match inst.op {
        Op::Load { address, .. } => GlobalCell::of_operand(address),
        _ => None,
    });
    loaded.filter(|cell| filled.contains(cell)).collect()
}

impl Run<'_> {
    pub fn is_filled(&self, cell: GlobalCell) -> bool {
        self.state.filled.contains(&cell)
            || self.summaries.filling().is_some_and(|filling| filling.on_load.contains(&cell))
    }

    /// A pointer is stored at `addresses`.
    pub fn note_filled(&mut self, addresses: &Value) {
        if let Some(cell) = GlobalCell::of_value(addresses) {
            Arc::make_mut(&mut self.state.filled).insert(cell);
        }
    }

    /// A test has shown that `operand` is not zero. If it was read from a global, that is filled.
    pub fn note_not_zero(&mut self, operand: Operand) {
        let Some(&Op::Load { address, .. }) = self.function.definition(operand) else { return };
        let cell = GlobalCell::of_value(&self.value(address));
        let Some(cell) = cell.filter(|cell| cell.starts_as_zero(self.snapshot)) else { return };
        let others = self.summaries.filling().and_then(|filling| filling.together.get(&cell));
        Arc::make_mut(&mut self.state.filled).extend(others.into_iter().flatten().chain([&cell]));
    }
}
