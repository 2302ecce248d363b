//! What each address in a function points to, in terms of its parameters, globals and allocations.
//!
//! Memory is followed only while it has one name. A pointer that is copied to where it gets a
//! second name escapes, and nothing behind it is followed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::access::{Access, Address, Offset, Root};
use super::effects::Effects;
use super::routines::{PointerUse, pointer_use};
use super::summary::Reach;
use crate::checks::paths::{TermId, Terms};
use crate::limits::{ADDRESS_STEPS, FIELD_DEPTH};
use crate::snapshot::{Function, GlobalId, InstId, Op, Operand, Snapshot, Type};

/// A block of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Base {
    Param(u32),
    Global(GlobalId),
    /// A local variable, or what this call allocates.
    Local(InstId),
    /// What this external pointer points to.
    External(TermId),
    /// What the pointer in this cell points to.
    Cell(CellId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pointer {
    pub base: Base,
    pub offset: Offset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CellId(u32);

/// A place in memory that holds a pointer. One cell stands for all the elements of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    pub base: Base,
    pub offset: Offset,
    /// The address, for the one element that a store with a variable index has just written.
    pub element: Option<TermId>,
}

/// Where the pointer to a new block is put.
#[derive(Clone, Copy)]
enum Home {
    Address(Operand),
    ExternalPtr(Operand),
}

pub struct Addresses<'a> {
    function: &'a Function,
    snapshot: &'a Snapshot,
    effects: &'a Effects<'a>,
    terms: &'a Terms<'a>,
    pub cells: Cells,
    /// `None` also while an instruction is being traced, which ends cycles.
    pointers: FxHashMap<InstId, Option<Pointer>>,
    /// The values that are stored at each offset of each local variable.
    stored: FxHashMap<(InstId, i64), Vec<Operand>>,
    homes: FxHashMap<Operand, Vec<Home>>,
    /// The local variables that are set once, with the pointer that they are set to.
    pub forwarded: FxHashMap<CellId, Pointer>,
    /// The calls that allocate, with the name of the block.
    pub allocations: Vec<(InstId, Base)>,
    pub reaches: FxHashMap<Base, Reach>,
    steps: usize,
}

#[derive(Default)]
pub struct Cells {
    all: Vec<Cell>,
    ids: FxHashMap<Cell, CellId>,
    by_base: FxHashMap<Base, Vec<CellId>>,
}

impl std::ops::Index<CellId> for Cells {
    type Output = Cell;

    fn index(&self, id: CellId) -> &Cell {
        &self.all[id.0 as usize]
    }
}

impl Cells {
    pub fn intern(&mut self, cell: Cell) -> CellId {
        *self.ids.entry(cell).or_insert_with(|| {
            let id = CellId(self.all.len() as u32);
            self.all.push(cell);
            self.by_base.entry(cell.base).or_default().push(id);
            id
        })
    }

    pub fn ids(&self) -> impl Iterator<Item = CellId> + use<> {
        (0..self.all.len() as u32).map(CellId)
    }

    pub fn within(&self, base: Base) -> &[CellId] {
        self.by_base.get(&base).map_or(&[], Vec::as_slice)
    }

    /// The cells in a block, and in the blocks that those point to.
    pub fn beneath(&self, base: Base) -> Vec<CellId> {
        let with_inner = |&cell| std::iter::once(cell).chain(self.beneath(Base::Cell(cell)));
        self.within(base).iter().flat_map(with_inner).collect()
    }

    /// The cells that may be the same memory as this one, and itself.
    pub fn overlapping(&self, cell: CellId) -> impl Iterator<Item = CellId> {
        let Cell { base, offset, .. } = self[cell];
        self.within(base).iter().copied().filter(move |&other| self[other].offset.overlaps(offset))
    }

    /// This block, and then those through which it is reached.
    pub fn chain(&self, base: Base) -> impl Iterator<Item = Base> {
        std::iter::successors(Some(base), |&base| match base {
            Base::Cell(cell) => Some(self[cell].base),
            _ => None,
        })
    }

    pub fn root(&self, base: Base) -> Base {
        self.chain(base).last().unwrap_or(base)
    }

    /// The offsets of the loads that lead from the root to a block.
    pub fn loads(&self, base: Base) -> Vec<Offset> {
        let offset =
            |base| if let Base::Cell(cell) = base { Some(self[cell].offset) } else { None };
        let mut loads: Vec<Offset> = self.chain(base).filter_map(offset).collect();
        loads.reverse();
        loads
    }
}

impl Pointer {
    fn to(base: Base) -> Self {
        Self { base, offset: Offset::At(0) }
    }

    fn plus(self, offset: Offset) -> Self {
        Self { offset: self.offset.plus(offset), ..self }
    }
}

impl<'a> Addresses<'a> {
    pub fn new(
        snapshot: &'a Snapshot,
        function: &'a Function,
        effects: &'a Effects<'a>,
        terms: &'a Terms<'a>,
    ) -> Self {
        let mut stored: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut homes: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (index, inst) in function.insts.iter().enumerate() {
            match inst.op {
                Op::Store { value, address, .. } if is_pointer(function, value) => {
                    match variable(function, address) {
                        Some(variable) => stored.entry(variable).or_default().push(value),
                        None => homes.entry(value).or_default().push(Home::Address(address)),
                    }
                }
                Op::Call { .. } => {
                    if let Some(Wrapping { block, owner }) =
                        wrapping(snapshot, function, effects, InstId::new(index))
                    {
                        homes.entry(block).or_default().push(Home::ExternalPtr(owner));
                    }
                }
                _ => {}
            }
        }
        Self {
            function,
            snapshot,
            effects,
            terms,
            stored,
            homes,
            cells: Cells::default(),
            pointers: FxHashMap::default(),
            forwarded: FxHashMap::default(),
            allocations: Vec::new(),
            reaches: FxHashMap::default(),
            steps: 0,
        }
    }

    pub fn pointer(&mut self, operand: Operand) -> Option<Pointer> {
        let id = match operand {
            Operand::Param(index) if is_pointer(self.function, operand) => {
                return Some(Pointer::to(Base::Param(index)));
            }
            Operand::Global(global, offset) => {
                return Some(Pointer { base: Base::Global(global), offset: Offset::At(offset) });
            }
            Operand::Inst(id) if is_pointer(self.function, operand) => id,
            _ => return None,
        };
        if let Some(&known) = self.pointers.get(&id) {
            return known;
        }
        self.pointers.insert(id, None);
        self.steps += 1;
        let pointer = if ADDRESS_STEPS.allows(self.steps) { self.trace(id) } else { None };
        self.steps -= 1;
        self.pointers.insert(id, pointer);
        pointer
    }

    fn trace(&mut self, id: InstId) -> Option<Pointer> {
        match self.function[id].op {
            Op::Alloca => Some(Pointer::to(Base::Local(id))),
            Op::Offset { base, constant, ref scaled } => {
                Some(self.pointer(base)?.plus(offset_of(constant, scaled)))
            }
            Op::Cast(_, value, _) => self.pointer(value),
            Op::Load { address, .. } => {
                let address = self.pointer(address)?;
                self.load(address)
            }
            Op::Phi(_) | Op::Select { .. } => self.merge(id),
            Op::Call { callee, ref args } => {
                if self.snapshot.api(callee).map(pointer_use) == Some(PointerUse::Unwraps) {
                    return Some(Pointer::to(Base::External(self.terms.of(*args.first()?))));
                }
                match &self.effects.of(id)?.address {
                    Address::Unknown => None,
                    Address::New => Some(Pointer::to(self.allocation(id))),
                    Address::Within(access, offset) => Some(self.follow(id, access)?.plus(*offset)),
                }
            }
            _ => None,
        }
    }

    /// A new block that is put in one place goes by the name of that place.
    fn allocation(&mut self, call: InstId) -> Base {
        let home = match self.homes.get(&Operand::Inst(call)).map(Vec::as_slice) {
            Some(&[Home::ExternalPtr(owner)]) => Some(Base::External(self.terms.of(owner))),
            Some(&[Home::Address(address)]) => self
                .pointer(address)
                .filter(|address| !address.offset.is_any())
                .and_then(|address| self.cell(address))
                .map(Base::Cell),
            _ => None,
        };
        let base = home.unwrap_or(Base::Local(call));
        self.allocations.push((call, base));
        base
    }

    /// A phi or select is followed if all its choices are in one block, as for a pointer that steps
    /// through an array.
    fn merge(&mut self, id: InstId) -> Option<Pointer> {
        let (mut pending, mut seen) = (vec![Operand::Inst(id)], FxHashSet::default());
        let (mut merged, mut stride): (Option<Pointer>, _) = (None, Offset::At(0));
        while let Some(operand) = pending.pop() {
            if !seen.insert(operand) || matches!(operand, Operand::Null | Operand::Undefined) {
                continue;
            }
            if !ADDRESS_STEPS.allows(seen.len()) {
                return None;
            }
            match self.function.definition(operand) {
                Some(Op::Phi(incoming)) => pending.extend(incoming.iter().map(|choice| choice.1)),
                Some(&Op::Select { then, otherwise, .. }) => pending.extend([then, otherwise]),
                Some(&Op::Offset { base, constant, ref scaled })
                    if matches!(self.function.definition(base), Some(Op::Phi(_))) =>
                {
                    stride = stride.plus(offset_of(0, scaled).repeated(constant));
                    pending.push(base);
                }
                _ => {
                    let choice = self.pointer(operand)?;
                    let earlier = merged.unwrap_or(choice);
                    if earlier.base != choice.base {
                        return None;
                    }
                    merged = Some(Pointer { offset: earlier.offset.or(choice.offset), ..choice });
                }
            }
        }
        Some(merged?.plus(stride))
    }

    /// The cell at an address. If it is too far to follow, its block escapes.
    pub fn cell(&mut self, Pointer { base, offset }: Pointer) -> Option<CellId> {
        let is_element = matches!(base, Base::Cell(outer) if self.cells[outer].offset.is_any());
        if is_element || !FIELD_DEPTH.allows(self.cells.chain(base).count()) {
            self.expose(base, Reach::Escapes);
            return None;
        }
        Some(self.cells.intern(Cell { base, offset, element: None }))
    }

    /// The pointer that is stored at an address.
    pub fn load(&mut self, address: Pointer) -> Option<Pointer> {
        let cell = self.cell(address)?;
        if let (Base::Local(local), Offset::At(offset)) = (address.base, address.offset)
            && let Some(&[value]) = self.stored.get(&(local, offset)).map(Vec::as_slice)
            && let Some(pointer) = self.pointer(value)
        {
            self.forwarded.insert(cell, pointer);
            return Some(pointer);
        }
        Some(Pointer::to(Base::Cell(cell)))
    }

    /// The pointer that the summary of a call means by `access`.
    pub fn follow(&mut self, call: InstId, access: &Access) -> Option<Pointer> {
        self.follow_loads(call, access.root, &access.loads)
    }

    /// The cell that the last load of `access` reads.
    pub fn cell_of(&mut self, call: InstId, access: &Access) -> Option<CellId> {
        let (&last, earlier) = access.loads.split_last()?;
        let address = self.follow_loads(call, access.root, earlier)?.plus(last);
        self.cell(address)
    }

    fn follow_loads(&mut self, call: InstId, root: Root, loads: &[Offset]) -> Option<Pointer> {
        let Op::Call { args, .. } = &self.function[call].op else { return None };
        let start = match root {
            Root::Param(index) => self.pointer(*args.get(index as usize)?)?,
            Root::Global(global) => Pointer::to(Base::Global(global)),
            Root::External(index) => {
                Pointer::to(Base::External(self.terms.of(*args.get(index as usize)?)))
            }
            Root::Result => self.pointer(Operand::Inst(call))?,
        };
        loads.iter().try_fold(start, |pointer, &offset| self.load(pointer.plus(offset)))
    }

    /// Says whether that is news.
    pub fn expose(&mut self, base: Base, reach: Reach) -> bool {
        let known = self.reaches.entry(base).or_default();
        let is_news = reach > *known;
        *known = reach.max(*known);
        is_news
    }

    pub fn escape(&mut self, operand: Operand) {
        if let Some(pointer) = self.pointer(operand) {
            self.expose(pointer.base, Reach::Escapes);
        }
    }

    /// What an exposed block points to is exposed too, under any of its names.
    pub fn spread_reaches(&mut self) {
        let is_exposed =
            |(&base, &reach): (&Base, &Reach)| (reach > Reach::Followed).then_some(base);
        let mut pending: Vec<Base> = self.reaches.iter().filter_map(is_exposed).collect();
        while let Some(base) = pending.pop() {
            let twins: Vec<CellId> = match base {
                Base::Cell(cell) => self.cells.overlapping(cell).filter(|&it| it != cell).collect(),
                _ => Vec::new(),
            };
            let inner = self.cells.beneath(base);
            let targets = inner.iter().chain(&twins).filter_map(|cell| self.forwarded.get(cell));
            let aliases: Vec<Base> = targets
                .map(|target| target.base)
                .chain(twins.iter().copied().map(Base::Cell))
                .collect();
            pending.extend(aliases.into_iter().filter(|&alias| self.expose(alias, Reach::Escapes)));
        }
    }
}

/// An external pointer, and the memory that a call points it to.
pub struct Wrapping {
    pub owner: Operand,
    pub block: Operand,
}

pub fn wrapping(
    snapshot: &Snapshot,
    function: &Function,
    effects: &Effects,
    call: InstId,
) -> Option<Wrapping> {
    let Op::Call { callee, ref args } = function[call].op else { return None };
    match (snapshot.api(callee).map(pointer_use), &args[..]) {
        (Some(PointerUse::Sets), &[owner, block]) => Some(Wrapping { owner, block }),
        _ => Some(Wrapping {
            owner: Operand::Inst(call),
            block: *args.get(effects.of(call)?.wraps?)?,
        }),
    }
}

pub fn is_pointer(function: &Function, operand: Operand) -> bool {
    match operand {
        Operand::Param(index) => {
            function.params.get(index as usize).is_some_and(|param| param.ty == Type::Pointer)
        }
        Operand::Inst(id) => function[id].ty == Type::Pointer,
        Operand::Null | Operand::Function(_) | Operand::Global(..) => true,
        Operand::Int(_) | Operand::Float(_) | Operand::Undefined | Operand::Opaque => false,
    }
}

fn offset_of(constant: i64, scaled: &[(Operand, i64)]) -> Offset {
    scaled.iter().fold(Offset::At(constant), |offset, &(_, stride)| offset.repeated(stride))
}

/// The local variable that an address is evidently in, and the offset.
fn variable(function: &Function, mut address: Operand) -> Option<(InstId, i64)> {
    let mut offset = 0_i64;
    for _ in 0..ADDRESS_STEPS.value {
        let Operand::Inst(id) = address else { return None };
        match function[id].op {
            Op::Alloca => return Some((id, offset)),
            Op::Offset { base, constant, ref scaled } if scaled.is_empty() => {
                (address, offset) = (base, offset.wrapping_add(constant));
            }
            _ => return None,
        }
    }
    None
}
