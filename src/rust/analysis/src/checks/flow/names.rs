//! The names that one value has on a path: in registers, local variables and new lists.

use std::collections::BTreeMap;

use super::{Edge, Flow, Handling, Paths, Role};
use crate::api::{Change, Returns};
use crate::checks::paths::TermId;
use crate::snapshot::{InstId, Op, Operand};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Names {
    registers: BTreeMap<Operand, Role>,
    cells: BTreeMap<Cell, Role>,
    /// A new list that holds the object, and the index.
    element: Option<(Operand, TermId)>,
}

/// A place in a local variable, or in what a parameter points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell {
    pub base: Operand,
    pub offset: i64,
}

impl Cell {
    pub fn at(paths: &Paths, mut base: Operand, mut offset: i64) -> Option<Self> {
        while let Some(Op::Offset { base: inner, constant, scaled }) =
            paths.function.definition(base)
            && scaled.is_empty()
        {
            (base, offset) = (*inner, offset.checked_add(*constant)?);
        }
        let is_local = matches!(paths.function.definition(base), Some(Op::Alloca));
        (is_local || matches!(base, Operand::Param(_))).then_some(Self { base, offset })
    }
}

/// What one instruction does with the value.
pub struct Touch {
    pub handling: Handling,
    /// That of the operand through which it does so.
    pub role: Role,
    /// The operand is not the value, but a place that holds it.
    pub is_indirect: bool,
}

impl Names {
    pub fn new(origin: Operand, role: Role) -> Self {
        let registers = BTreeMap::from([(origin, role)]);
        Self { registers, cells: BTreeMap::new(), element: None }
    }

    pub fn in_cell(cell: Cell, role: Role) -> Self {
        Self { registers: BTreeMap::new(), cells: BTreeMap::from([(cell, role)]), element: None }
    }

    pub fn role(&self, paths: &Paths, value: Operand) -> Option<Role> {
        self.registers.get(&paths.facts.original(value)).copied()
    }

    pub fn is_in(&self, paths: &Paths, list: Operand) -> bool {
        self.element.is_some_and(|(holder, _)| holder == paths.facts.original(list))
    }

    pub fn is_in_memory(&self) -> bool {
        !self.cells.is_empty()
    }

    /// A place of the caller's that holds the value.
    pub fn output(&self) -> Option<Cell> {
        self.cells.keys().copied().find(|cell| matches!(cell.base, Operand::Param(_)))
    }

    /// Whether the code can still get at the value.
    pub fn is_reachable(&self) -> bool {
        !self.registers.is_empty() || !self.cells.is_empty() || self.element.is_some()
    }

    pub fn run(&mut self, flow: &Flow, paths: &Paths, inst: InstId) -> Option<Touch> {
        let op = &paths.function[inst].op;
        if matches!(op, Op::Phi(_)) {
            return None;
        }
        let touch = self.of_holder(flow, paths, inst).unwrap_or_else(|| {
            let mut operands = op.operands();
            operands.sort_unstable();
            operands.dedup();
            let touches = operands.into_iter().filter_map(|value| {
                let role = self.role(paths, value)?;
                let handling = flow.handlings.of(flow.package, paths.site(inst), value, role);
                Some(Touch { handling, role, is_indirect: false })
            });
            let touches = touches.chain(self.through_cell(flow, paths, inst));
            touches.reduce(|mut first, next| {
                first.handling.add(next.handling);
                first
            })
        });
        let result = touch.as_ref().and_then(|touch| touch.handling.result);
        match result.filter(|&role| role != Role::Content) {
            _ if paths.facts.original(Operand::Inst(inst)) != Operand::Inst(inst) => {}
            Some(role) => _ = self.registers.insert(Operand::Inst(inst), role),
            None => _ = self.registers.remove(&Operand::Inst(inst)),
        }
        touch
    }

    /// Stores into, and reads from, the places that hold the value. `None` for other instructions.
    fn of_holder(&mut self, flow: &Flow, paths: &Paths, inst: InstId) -> Option<Option<Touch>> {
        let giving = |role| {
            Some(Touch {
                handling: Handling { result: Some(role), ..Handling::default() },
                role,
                is_indirect: false,
            })
        };
        match paths.function[inst].op {
            Op::Store { value, address, .. } => {
                let cell = Cell::at(paths, address, 0)?;
                self.cells.remove(&cell);
                self.cells.insert(cell, self.role(paths, value)?);
                Some(None)
            }
            Op::Load { address, .. } => {
                self.cells.get(&Cell::at(paths, address, 0)?).map(|&role| giving(role))
            }
            Op::Call { ref args, .. } => {
                let routine = flow.routine(paths.site(inst))?;
                let (list, index) =
                    (paths.facts.original(*args.first()?), paths.terms.of(*args.get(1)?));
                if routine.change == Some(Change::Element) {
                    self.element.take_if(|place| *place == (list, index));
                    let is_put = self.role(paths, *args.get(2)?) == Some(Role::Object);
                    (is_put && self.element.is_none() && is_new_list(flow, paths, list)).then(
                        || {
                            self.element = Some((list, index));
                            None
                        },
                    )
                } else {
                    let is_got = routine.returns == Returns::Element;
                    (is_got && self.element == Some((list, index))).then(|| giving(Role::Object))
                }
            }
            _ => None,
        }
    }

    /// The instruction gets a place that holds the value, and may reach it in a way that is not followed.
    fn through_cell(&self, flow: &Flow, paths: &Paths, inst: InstId) -> Option<Touch> {
        let (op, site) = (&paths.function[inst].op, paths.site(inst));
        let taken = |takes| Touch {
            handling: Handling { takes, lends: true, ..Handling::default() },
            role: Role::Data(None),
            is_indirect: true,
        };
        for value in op.operands() {
            if let Some((_, index)) = self.element.filter(|_| self.is_in(paths, value)) {
                let is_elsewhere = |other: &Operand| {
                    !paths.terms.is_variable(index) && matches!(other, Operand::Int(_))
                };
                let handling = flow.handlings.of(flow.package, site, value, Role::Object);
                let is_harmless = match (flow.routine(site), op) {
                    (Some(routine), Op::Call { args, .. }) => match routine.returns {
                        Returns::Element => args.get(1).is_some_and(is_elsewhere),
                        Returns::Data(_) => false,
                        _ => !handling.takes,
                    },
                    _ => matches!(op, Op::Compare(..)),
                };
                if !is_harmless {
                    return Some(taken(true));
                }
            }
            let base = without_offsets(paths, value);
            if self.cells.keys().any(|cell| cell.base == base) {
                let handling = flow.handlings.of(flow.package, site, value, Role::Data(None));
                match *op {
                    Op::Offset { ref scaled, .. } if scaled.is_empty() => {}
                    Op::Load { .. } | Op::Compare(..) => {}
                    Op::Store { value: stored, .. } if stored != value => {}
                    Op::Call { .. } => {
                        let takes = handling.takes || handling.takes_contents;
                        return Some(taken(takes || handling.result.is_some()));
                    }
                    _ => return Some(taken(true)),
                }
            }
        }
        None
    }

    /// Renames by the phis of the edge's end, and drops the registers that are dead there.
    pub fn cross(&mut self, paths: &Paths, edge: Edge) {
        let closes_loop = paths.facts.graph.rank(edge.to) <= paths.facts.graph.rank(edge.from);
        let phis = paths.function.insts_of(edge.to).map_while(|(id, inst)| {
            let Op::Phi(incoming) = &inst.op else { return None };
            let value = incoming.iter().find(|&&(from, _)| from == edge.from)?.1;
            Some((Operand::Inst(id), value))
        });
        let phis: Vec<(Operand, Operand)> = phis.collect();
        let roles: Vec<Option<Role>> =
            phis.iter().map(|&(_, value)| self.role(paths, value)).collect();
        for (&(phi, value), role) in phis.iter().zip(roles) {
            if let Some((list, _)) = &mut self.element
                && *list == paths.facts.original(value)
                && !is_live(paths, edge, *list)
            {
                *list = phi;
            }
            match role {
                Some(role) if closes_loop => _ = self.registers.insert(phi, role.anywhere()),
                Some(role) => _ = self.registers.insert(phi, role),
                None => _ = self.registers.remove(&phi),
            }
        }
        self.registers.retain(|&value, _| is_live(paths, edge, value));
        self.element.take_if(|&mut (list, _)| !is_live(paths, edge, list));
        if closes_loop {
            self.cells.values_mut().for_each(|role| *role = role.anywhere());
        }
    }
}

fn is_live(paths: &Paths, edge: Edge, value: Operand) -> bool {
    if let Operand::Inst(id) = value { paths.facts.liveness.is_live(edge.to, id) } else { true }
}

fn is_new_list(flow: &Flow, paths: &Paths, list: Operand) -> bool {
    let Operand::Inst(id) = list else { return false };
    flow.routine(paths.site(id))
        .is_some_and(|routine| matches!(routine.returns, Returns::Vector | Returns::NamedVector))
}

fn without_offsets(paths: &Paths, mut address: Operand) -> Operand {
    while let Some(&Op::Offset { base, .. }) = paths.function.definition(address) {
        address = base;
    }
    address
}
