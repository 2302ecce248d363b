//! The cells of C memory that each instruction of a function reads and writes, and those of them
//! that its callers are told about.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::access::{Access, Address, Offset, Root};
use super::addresses::{
    Addresses, Base, Cell, CellId, Cells, Pointer, Wrapping, is_pointer, wrapping,
};
use super::containers::returns_unused_copy;
use super::context::Context;
use super::effects::Effects;

use super::summary::{Reach, Summary};
use crate::checks::paths::{Term, TermId, Terms};
use crate::limits::PARAMETER_FIELDS;
use crate::snapshot::{Block, Exit, FuncId, Function, InstId, Op, Operand, Type};

/// What a store does to the cells.
#[derive(Clone, Debug, Default)]
pub struct Write {
    /// The cell that now holds the value, and nothing else.
    pub replaces: Option<CellId>,
    /// The arrays that now hold it among others.
    pub joins: Vec<CellId>,
    /// The cells that were reached through the old value.
    pub strands: Vec<CellId>,
}

impl Write {
    pub fn cells(&self) -> impl Iterator<Item = CellId> {
        self.replaces.into_iter().chain(self.joins.iter().copied())
    }
}

/// The caller's side of what a summary says about memory. `None` is memory that is not followed.
#[derive(Default)]
pub struct Handover {
    pub inputs: Vec<Option<CellId>>,
    pub outputs: Vec<Option<Write>>,
    /// The cells that the callee may do anything with.
    pub opened: Vec<CellId>,
}

/// Memory that a function's summary has a fate for.
pub struct Input {
    pub access: Access,
    /// `None` for the address of a global.
    pub cell: Option<CellId>,
    pub reach: Reach,
}

#[derive(Default)]
pub struct Memory {
    pub cells: Cells,
    pub reads: FxHashMap<InstId, CellId>,
    /// The loads of an element of an array that is written later, with the cell of that element.
    pub first_reads: FxHashMap<InstId, CellId>,
    pub writes: FxHashMap<InstId, Write>,
    pub handovers: FxHashMap<InstId, Handover>,
    /// The cells of the block that a call allocates. They are empty afterwards.
    pub renewed: FxHashMap<InstId, Vec<CellId>>,
    /// The term that a load of a cell is.
    pub values: FxHashMap<CellId, TermId>,
    pub inputs: Vec<Input>,
    /// The written cells that callers are told about.
    pub outputs: BTreeMap<CellId, Access>,
    pub address: Address,
    /// As [`Summary::wraps`].
    pub wraps: Option<usize>,
    /// The stores that are not followed because the function has too many fields.
    pub excess_stores: FxHashSet<InstId>,
    pub reaches: FxHashMap<Base, Reach>,
}

/// A cell, with the element in it if the index is a variable.
#[derive(Clone, Copy)]
struct Target {
    cell: CellId,
    element: Option<CellId>,
}

struct Store {
    inst: InstId,
    target: Target,
    /// The value is the new block that goes by the name of this cell.
    names_block: bool,
}

struct Call {
    inst: InstId,
    inputs: Vec<Option<CellId>>,
    outputs: Vec<Option<CellId>>,
    opened: Vec<Base>,
}

struct Scan<'a> {
    context: &'a Context<'a>,
    function: &'a Function,
    terms: &'a Terms<'a>,
    addresses: Addresses<'a>,
    loads: Vec<(InstId, Target)>,
    stores: Vec<Store>,
    calls: Vec<Call>,
    /// The new block that the function returns.
    result: Option<Base>,
    wraps: Option<usize>,
    /// A recursion reads its own summary, which must not grow with each round.
    is_recursive: bool,
}

impl Memory {
    pub fn new<'a>(
        context: &'a Context<'a>,
        id: FuncId,
        effects: &'a Effects<'a>,
        terms: &'a Terms<'a>,
    ) -> Self {
        let package = context.package;
        let function = &package.snapshot[id];
        let mut scan = Scan {
            context,
            function,
            terms,
            addresses: Addresses::new(package.snapshot, function, effects, terms),
            loads: Vec::new(),
            stores: Vec::new(),
            calls: Vec::new(),
            result: None,
            wraps: None,
            is_recursive: effects.is_recursive,
        };
        for &block in package.program.facts(id).graph.order() {
            function.insts_of(block).for_each(|(inst, _)| scan.instruction(inst, effects));
        }
        let address = scan.returned_address();
        scan.escape_foreign_globals();
        let excess_stores = scan.limit_inputs();
        scan.addresses.spread_reaches();
        Self { address, excess_stores, wraps: scan.wraps, ..scan.finish() }
    }

    pub fn reach(&self, base: Base) -> Reach {
        self.reaches.get(&base).copied().unwrap_or_default()
    }

    /// What a store, or a callee, writes.
    pub fn writes_of(&self, inst: InstId) -> impl Iterator<Item = &Write> {
        let by_callee = self.handovers.get(&inst).into_iter().flat_map(|call| &call.outputs);
        by_callee.flatten().chain(self.writes.get(&inst))
    }

    pub fn root(&self, cell: CellId) -> Base {
        self.cells.root(Base::Cell(cell))
    }

    /// Whether it is still there in a later call from R.
    pub fn is_lasting(&self, cell: CellId) -> bool {
        matches!(self.root(cell), Base::Global(_) | Base::External(_))
    }

    /// Whether it is still there when the function returns.
    pub fn outlives_call(&self, cell: CellId) -> bool {
        !matches!(self.root(cell), Base::Local(_)) || self.outputs.contains_key(&cell)
    }
}

impl Scan<'_> {
    fn instruction(&mut self, id: InstId, effects: &Effects) {
        let inst = &self.function[id];
        let is_traced = self.addresses.pointer(Operand::Inst(id)).is_some();
        match inst.op {
            Op::Load { address, .. } if inst.ty == Type::Pointer => {
                let target = self.target(address);
                self.loads.extend(target.map(|target| (id, target)));
            }
            Op::Store { value, address, .. } if is_pointer(self.function, value) => {
                self.store(id, value, address);
            }
            Op::Call { ref args, .. } => {
                if let Some(wrapped) =
                    wrapping(self.context.package.snapshot, self.function, effects, id)
                {
                    self.wrap(wrapped);
                }
                if let Some(summary) = effects.of(id) {
                    self.call(id, args, summary);
                }
            }
            // Several fields at once, as an aggregate or a vector.
            Op::Load { address, .. } if inst.ty == Type::Other => {
                if !returns_unused_copy(self.function) {
                    self.addresses.escape(address);
                }
            }
            Op::Store { address, bytes: 9.., .. } => self.addresses.escape(address),
            Op::Insert { .. } if returns_unused_copy(self.function) => {}
            Op::Alloca | Op::Load { .. } | Op::Store { .. } | Op::Binary(..) | Op::Compare(..) => {}
            Op::Offset { .. } | Op::Cast(..) | Op::Phi(_) | Op::Select { .. } if is_traced => {}
            ref op => op.operands().into_iter().for_each(|operand| self.addresses.escape(operand)),
        }
    }

    fn target(&mut self, address: Operand) -> Option<Target> {
        let pointer = self.addresses.pointer(address)?;
        let cell = self.addresses.cell(pointer)?;
        let cells = &mut self.addresses.cells;
        let element = Cell { element: Some(self.terms.of(address)), ..cells[cell] };
        Some(Target { cell, element: pointer.offset.is_any().then(|| cells.intern(element)) })
    }

    fn store(&mut self, inst: InstId, value: Operand, address: Operand) {
        let Some(target) = self.target(address) else { return self.addresses.escape(value) };
        let stored = self.addresses.pointer(value);
        let loaded = self.addresses.pointer(address).and_then(|it| self.addresses.load(it));
        if stored != loaded {
            self.addresses.escape(value);
            self.overwrite(target.cell);
        }
        self.stores.push(Store { inst, target, names_block: stored == loaded });
    }

    /// A variable that seemed to be set once is set again, so loads of it may give something else.
    fn overwrite(&mut self, cell: CellId) {
        if let Some(pointer) = self.addresses.forwarded.get(&cell).copied() {
            self.addresses.expose(pointer.base, Reach::Escapes);
        }
    }

    /// A block that does not go by the name of its external pointer now has two names, unless the
    /// function is only a wrapper, and leaves the naming to its callers.
    fn wrap(&mut self, Wrapping { owner, block }: Wrapping) {
        let is_returned = |block: &Block| match block.exit {
            Exit::Return(Some(result)) => self.terms.of(result) == self.terms.of(owner),
            _ => false,
        };
        match (block, self.addresses.pointer(block)) {
            (_, Some(Pointer { base: Base::External(_), .. })) => {}
            (Operand::Param(index), _)
                if self.wraps.is_none() && self.function.blocks.iter().any(is_returned) =>
            {
                self.wraps = Some(index as usize);
            }
            _ => self.addresses.escape(block),
        }
    }

    fn call(&mut self, inst: InstId, args: &[Operand], summary: &Summary) {
        let mut exposed = Vec::new();
        for (index, &arg) in args.iter().enumerate() {
            let reach = summary.arguments().get(index).map_or(Reach::Opened, |fate| fate.exposes());
            exposed.push((self.addresses.pointer(arg), reach));
        }
        for (access, fate) in summary.inputs.iter().zip(summary.input_fates()) {
            exposed.push((self.addresses.follow(inst, access), fate.exposes()));
        }
        let mut opened = Vec::new();
        for (pointer, reach) in exposed.into_iter().filter(|(_, reach)| *reach > Reach::Followed) {
            let Some(pointer) = pointer else { continue };
            self.addresses.expose(pointer.base, reach);
            opened.push(pointer.base);
        }
        let mut cell = |access| self.addresses.cell_of(inst, access);
        let inputs = summary.inputs.iter().map(&mut cell).collect();
        let outputs: Vec<_> = summary.outputs.iter().map(|output| cell(&output.access)).collect();
        outputs.iter().flatten().for_each(|&cell| self.overwrite(cell));
        self.calls.push(Call { inst, inputs, outputs, opened });
    }

    fn returned_address(&mut self) -> Address {
        let results: Vec<Operand> = (self.function.blocks.iter())
            .filter_map(|block| if let Exit::Return(result) = block.exit { result } else { None })
            .collect();
        if let (&[result], false) = (&results[..], self.is_recursive)
            && let Some(pointer) = self.addresses.pointer(result)
        {
            let is_new = self.addresses.allocations.iter().any(|&(_, base)| base == pointer.base);
            if matches!(pointer.base, Base::Local(_)) && is_new && pointer.offset == Offset::At(0) {
                self.result = Some(pointer.base);
                return Address::New;
            }
            if let Some(access) = self.access(pointer.base) {
                return Address::Within(access, pointer.offset);
            }
        }
        if !returns_unused_copy(self.function) {
            results.into_iter().for_each(|result| self.addresses.escape(result));
        }
        Address::Unknown
    }

    /// Code that is not in the module may treat its own variables as roots, as R does.
    fn escape_foreign_globals(&mut self) {
        let (cells, snapshot) = (&self.addresses.cells, self.context.package.snapshot);
        let is_foreign =
            |base: &Base| matches!(*base, Base::Global(it) if snapshot[it].initializer.is_none());
        let foreign: Vec<Base> =
            cells.ids().map(|cell| cells[cell].base).filter(is_foreign).collect();
        foreign.into_iter().for_each(|base| _ = self.addresses.expose(base, Reach::Escapes));
    }

    /// The name by which a caller knows the pointer to a block.
    fn access(&self, base: Base) -> Option<Access> {
        let cells = &self.addresses.cells;
        let root = match cells.root(base) {
            Base::Param(index) => Root::Param(index),
            Base::Global(global) => Root::Global(global),
            Base::External(owner) => match self.terms[owner].term {
                Term::Value(Operand::Param(index)) => Root::External(index),
                _ => return None,
            },
            root if Some(root) == self.result => Root::Result,
            Base::Local(_) | Base::Cell(_) => return None,
        };
        Some(Access { root, loads: cells.loads(base) })
    }

    /// As [`Self::access`], if callers are told what becomes of it.
    fn shared_access(&self, base: Base) -> Option<Access> {
        self.access(base).filter(|access| match access.root {
            Root::Global(global) => self.context.shared_globals.contains(&global),
            Root::External(_) => !self.is_recursive,
            Root::Param(_) | Root::Result => true,
        })
    }

    /// Gives up the parameters with most fields until the rest are within the limit. Returns the
    /// stores that this leaves out.
    fn limit_inputs(&mut self) -> FxHashSet<InstId> {
        let cells = &self.addresses.cells;
        let params = (0..self.function.params.len() as u32).map(Base::Param);
        let mut sizes: Vec<_> = params.map(|base| (cells.beneath(base).len(), base)).collect();
        sizes.sort_unstable();
        let (mut total, mut excess) = (0, Vec::new());
        for (size, base) in sizes.into_iter().filter(|&(size, _)| size > 0) {
            total += size;
            if self.is_recursive {
                self.addresses.expose(base, Reach::Escapes);
            } else if !PARAMETER_FIELDS.allows(total) {
                self.addresses.expose(base, Reach::Escapes);
                excess.push(base);
            }
        }
        let cells = &self.addresses.cells;
        let is_excess =
            |store: &&Store| excess.contains(&cells.root(Base::Cell(store.target.cell)));
        self.stores.iter().filter(is_excess).map(|store| store.inst).collect()
    }

    fn reach(&self, base: Base) -> Reach {
        self.addresses.reaches.get(&base).copied().unwrap_or_default()
    }

    fn is_followed(&self, cell: CellId) -> bool {
        let cells = &self.addresses.cells;
        cells.chain(cells[cell].base).all(|base| self.reach(base) < Reach::Escapes)
    }

    fn write(&self, Target { cell, element }: Target) -> Option<Write> {
        let cells = &self.addresses.cells;
        let is_array =
            |&cell: &CellId| cells[cell].offset.is_any() && cells[cell].element.is_none();
        self.is_followed(cell).then(|| Write {
            replaces: if is_array(&cell) { element } else { Some(cell) },
            joins: cells.overlapping(cell).filter(is_array).collect(),
            strands: cells.beneath(Base::Cell(cell)),
        })
    }

    fn finish(self) -> Memory {
        let mut memory = Memory::default();
        let cells = &self.addresses.cells;
        let mut first_writes = FxHashMap::default();
        for store in &self.stores {
            let Some(mut write) = self.write(store.target) else { continue };
            if store.names_block {
                write.strands.clear();
            }
            for cell in store.target.element.into_iter().chain([store.target.cell]) {
                first_writes.entry(cell).or_insert(store.inst);
            }
            memory.writes.insert(store.inst, write);
        }
        for call in &self.calls {
            for &cell in call.outputs.iter().flatten() {
                first_writes.entry(cell).or_insert(call.inst);
            }
        }
        // A field that is never set by itself may have been set as an element of its array.
        let read = |cell: CellId| {
            let is_filled =
                |other: &CellId| cells[*other].offset.is_any() && first_writes.contains_key(other);
            let array = cells.overlapping(cell).find(is_filled);
            let cell = array.filter(|_| !first_writes.contains_key(&cell)).unwrap_or(cell);
            self.is_followed(cell).then_some(cell)
        };
        for &(inst, Target { cell, element }) in &self.loads {
            let just_written =
                element.filter(|element| first_writes.get(element).is_some_and(|&it| it < inst));
            let Some(source) = just_written.or_else(|| read(cell)) else { continue };
            memory.reads.insert(inst, source);
            let later_written = element.filter(|it| *it != source && first_writes.contains_key(it));
            memory.first_reads.extend(later_written.map(|element| (inst, element)));
            if !cells[source].offset.is_any() {
                memory.values.insert(source, self.terms.of(Operand::Inst(inst)));
            }
        }
        for call in &self.calls {
            let written =
                |cell: &Option<CellId>| self.write(Target { cell: (*cell)?, element: None });
            let handover = Handover {
                inputs: call.inputs.iter().map(|&cell| read(cell?)).collect(),
                outputs: call.outputs.iter().map(written).collect(),
                opened: call.opened.iter().flat_map(|&base| cells.beneath(base)).collect(),
            };
            if handover.inputs.len() + handover.outputs.len() + handover.opened.len() > 0 {
                memory.handovers.insert(call.inst, handover);
            }
        }
        let renewed = self.addresses.allocations.iter();
        memory.renewed = renewed.map(|&(call, base)| (call, cells.beneath(base))).collect();
        memory.inputs = self.inputs();
        let by_calls = memory.handovers.values().flat_map(|call| call.outputs.iter().flatten());
        memory.outputs = (memory.writes.values().chain(by_calls))
            .flat_map(Write::cells)
            .filter(|&cell| cells[cell].element.is_none() && !self.is_recursive)
            .filter_map(|cell| Some((cell, self.shared_access(Base::Cell(cell))?)))
            .collect();
        Memory { cells: self.addresses.cells, reaches: self.addresses.reaches, ..memory }
    }

    fn inputs(&self) -> Vec<Input> {
        let cells = &self.addresses.cells;
        let followed =
            cells.ids().filter(|&id| cells[id].element.is_none() && self.is_followed(id));
        let is_global = |base: &Base| matches!(base, Base::Global(_));
        let exposed_globals = self.addresses.reaches.keys().copied().filter(is_global);
        let mut bases: BTreeSet<Base> = followed.map(Base::Cell).chain(exposed_globals).collect();
        if self.is_recursive {
            bases = bases.into_iter().map(|base| cells.root(base)).filter(is_global).collect();
        }
        let input = |base| {
            Some(Input {
                access: self.shared_access(base).filter(|access| access.root != Root::Result)?,
                cell: if let Base::Cell(cell) = base { Some(cell) } else { None },
                reach: if self.is_recursive { Reach::Opened } else { self.reach(base) },
            })
        };
        bases.into_iter().filter_map(input).collect()
    }
}
