//! Reads a module into the graph.

use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::owns_external_pointers;
use super::graph::{Access, Graph, NodeId, Pointer, Use};
use super::span::{Span, gcd};
use super::{Target, Write};
use crate::limits;
use crate::snapshot::{
    BinaryOp, CastOp, Exit, FuncId, Function, GlobalId, Initializer, InstId, Op, Operand,
    POINTER_BYTES, Site, Snapshot, Type,
};

/// What a node stands for. Constants belong to no function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Holder {
    Register(FuncId, Operand),
    Constant(Operand),
    Result(FuncId),
}

impl Holder {
    pub fn new(function: FuncId, operand: Operand) -> Self {
        match operand {
            Operand::Param(_) | Operand::Inst(_) => Self::Register(function, operand),
            constant => Self::Constant(constant),
        }
    }
}

pub struct Solver<'a> {
    pub snapshot: &'a Snapshot,
    pub graph: Graph,
    pub nodes: FxHashMap<Holder, NodeId>,
    /// The functions that code outside the module may call with anything.
    pub open: FxHashSet<FuncId>,
    /// Those that R calls with what the module has given it.
    pub called_back: FxHashSet<FuncId>,
    /// The calls through pointers, with each callee that has been connected.
    pub bound: FxHashSet<(Site, Target)>,
    /// The addresses in the module's external pointers.
    pub external: NodeId,
    /// Whether those are all the external pointers that it reads.
    pub owns_external_pointers: bool,
    /// What a node is connected to for its pointers to escape.
    pub escaping: NodeId,
    /// Likewise for them to be lent.
    pub lent: NodeId,
    /// What is passed as the address of numbers, and not followed; `None` once it all escapes.
    pub number_arguments: Option<Vec<NodeId>>,
    /// By function.
    numbers: Vec<FxHashSet<Operand>>,
    /// By function.
    measured_addresses: Vec<FxHashSet<Operand>>,
}

/// A struct may carry a pointer, and so may a 64-bit integer.
fn may_point(ty: Type) -> bool {
    match ty {
        Type::Pointer | Type::Other => true,
        Type::Int(bits) => u32::from(bits) == 8 * POINTER_BYTES,
        Type::Void | Type::Float => false,
    }
}

/// The integers that a function computes or calculates with, which are no pointers in transit.
fn numbers(function: &Function) -> FxHashSet<Operand> {
    let mut numbers = FxHashSet::default();
    for (id, inst) in (0..).map(InstId).zip(&function.insts) {
        match inst.op {
            Op::Cast(CastOp::Same, ..) => continue,
            Op::Binary(..) | Op::Compare(..) | Op::Cast(..) | Op::Offset { .. } => {
                numbers.extend(inst.op.operands().into_iter().chain([Operand::Inst(id)]))
            }
            _ => {}
        }
    }
    numbers.retain(|&operand| matches!(function.type_of(operand), Type::Int(64)));
    numbers
}

/// The addresses that have become numbers, and are only compared with another or taken from it.
fn measured_addresses(function: &Function) -> FxHashSet<Operand> {
    let is_address = |op: &Op| matches!(op, Op::Cast(_, _, Type::Pointer));
    let measures = |op: &Op| match *op {
        Op::Binary(BinaryOp::Sub, _, subtracted) => {
            function.definition(subtracted).is_some_and(is_address)
        }
        _ => matches!(op, Op::Compare(..)),
    };
    let mut addresses: FxHashSet<Operand> = (0..)
        .zip(&function.insts)
        .filter(|(_, inst)| is_address(&inst.op))
        .map(|(index, _)| Operand::Inst(InstId(index)))
        .collect();
    if !addresses.is_empty() {
        let others = function.insts.iter().filter(|inst| !measures(&inst.op));
        let exits = function.blocks.iter().filter_map(|block| block.exit.operand());
        for operand in others.flat_map(|inst| inst.op.operands()).chain(exits) {
            addresses.remove(&operand);
        }
    }
    addresses
}

impl<'a> Solver<'a> {
    /// `None` past the limit on work.
    pub fn solve(snapshot: &'a Snapshot) -> Option<Self> {
        let mut graph = Graph::default();
        let (external, escaping, lent) = (graph.node(), graph.node(), graph.node());
        graph.attach(escaping, Use::Escape);
        graph.attach(lent, Use::Lend);
        let (nodes, open, called_back, bound) = Default::default();
        let numbers = snapshot.functions.iter().map(numbers).collect();
        let mut solver = Self {
            snapshot,
            graph,
            nodes,
            open,
            called_back,
            bound,
            external,
            owns_external_pointers: owns_external_pointers(snapshot),
            escaping,
            lent,
            number_arguments: Some(Vec::new()),
            numbers,
            measured_addresses: snapshot.functions.iter().map(measured_addresses).collect(),
        };
        (0..snapshot.globals.len()).for_each(|index| solver.read_global(GlobalId::new(index)));
        snapshot.function_ids().for_each(|id| solver.read_function(id));
        solver.open_entry_points();
        if !solver.owns_external_pointers {
            solver.graph.point(external, Target::Unknown);
            solver.graph.attach(external, Use::Escape);
        }
        let size: usize = snapshot.functions.iter().map(|function| function.insts.len()).sum();
        let mut work = Vec::new();
        while solver.graph.take_work(&mut work) {
            let effort = solver.graph.steps / (size + 10_000);
            solver.graph.hurried = solver.graph.hurried || !limits::PATIENT_STEPS.allows(effort);
            if !limits::POINTER_STEPS.allows(effort) {
                return None;
            }
            work.drain(..).for_each(|(used, pointer)| solver.apply(used, pointer));
        }
        solver.graph.finish();
        Some(solver)
    }

    /// `None` for an operand that cannot point anywhere.
    pub fn node(&mut self, function: FuncId, operand: Operand) -> Option<NodeId> {
        let constant = match operand {
            Operand::Param(_) | Operand::Inst(_)
                if self.numbers[function.index()].contains(&operand) =>
            {
                return None;
            }
            Operand::Param(index)
                if may_point(self.snapshot[function].params[index as usize].ty) =>
            {
                None
            }
            Operand::Inst(id) if may_point(self.snapshot[function][id].ty) => None,
            Operand::Function(id) => Some((Target::Function(id), 0)),
            Operand::Global(id, offset) => Some((Target::of_global(self.snapshot, id), offset)),
            Operand::Opaque => Some((Target::Unknown, 0)),
            Operand::Param(_) | Operand::Inst(_) => return None,
            Operand::Int(_) | Operand::Float(_) | Operand::Null | Operand::Undefined => {
                return None;
            }
        };
        let node = self.node_of(Holder::new(function, operand));
        if let Some((target, offset)) = constant {
            let target = self.graph.target(target);
            self.graph.add(node, Pointer { target, span: Span::at(offset) });
        }
        Some(node)
    }

    pub fn node_of(&mut self, holder: Holder) -> NodeId {
        *self.nodes.entry(holder).or_insert_with(|| self.graph.node())
    }

    pub fn result_of(&mut self, site: Site) -> Option<NodeId> {
        self.node(site.function, Operand::Inst(site.inst))
    }

    pub fn attach(&mut self, function: FuncId, operand: Operand, used: Use) {
        if let Some(node) = self.node(function, operand) {
            self.graph.attach(node, used);
        }
    }

    /// The result of `site` may be `operand`.
    pub fn flow(&mut self, operand: Operand, site: Site) {
        if let Some(into) = self.result_of(site) {
            self.attach(site.function, operand, Use::Copy(into));
        }
    }

    pub fn produce(&mut self, site: Site, target: Target) {
        if let Some(node) = self.result_of(site) {
            self.graph.point(node, target);
        }
    }

    fn read_global(&mut self, id: GlobalId) {
        let global = &self.snapshot[id];
        let target = self.graph.target(Target::Global(id));
        match &global.initializer {
            None => {
                let is_r_value = crate::api::variable(&global.name).is_some();
                let held = if is_r_value { Target::RValue } else { Target::Unknown };
                self.open_cell(Pointer { target, span: Span::ALL }, held);
            }
            Some(Initializer::Bytes(_)) => {}
            Some(Initializer::Fields(fields)) => {
                for field in fields {
                    let Some(value) = self.node(FuncId(0), field.value) else { continue };
                    let at = Pointer { target, span: Span::at(field.offset) };
                    let cell = self.graph.cell_to_write(at);
                    self.graph.connect(value, self.graph.cell(cell).written);
                }
            }
        }
    }

    fn read_function(&mut self, id: FuncId) {
        let function = &self.snapshot[id];
        for inst in (0..function.insts.len()).map(InstId::new) {
            self.read_instruction(Site { function: id, inst });
        }
        for block in &function.blocks {
            if let Exit::Return(Some(result)) = block.exit {
                let into = self.node_of(Holder::Result(id));
                self.attach(id, result, Use::Copy(into));
            }
        }
    }

    fn read_instruction(&mut self, site: Site) {
        let (function, inst) = (site.function, &self.snapshot[site]);
        let access = |bytes: u32, ty| Access {
            words: Span::steps(POINTER_BYTES.into(), Some(bytes.into())),
            is_pointer: ty == Type::Pointer,
        };
        match inst.op {
            Op::Alloca => self.produce(site, Target::Local(site)),
            Op::Load { address, bytes } => {
                if let Some(into) = self.result_of(site) {
                    self.attach(
                        function,
                        address,
                        Use::Load { into, access: access(bytes, inst.ty) },
                    );
                }
            }
            Op::Store { value, address, bytes } => {
                let ty = self.snapshot[function].type_of(value);
                let from = match value {
                    Operand::Null => Some(self.node_of(Holder::Constant(value))),
                    _ => self.node(function, value),
                };
                let write = Some(Write { site, value });
                let stored = from.map(|from| Use::Store { from, access: access(bytes, ty), write });
                self.attach(function, address, stored.unwrap_or(Use::Overwrite));
                // Bytes that are copied one by one may make up a pointer.
                if ty == Type::Int(8) {
                    self.write_unknown(site, address);
                }
                if value == Operand::Int(0) && bytes == POINTER_BYTES {
                    self.attach(function, address, Use::Clear { site, bytes: Some(bytes.into()) });
                }
            }
            Op::Offset { base, constant, ref scaled } => {
                let Some(into) = self.result_of(site) else { return };
                let stride = scaled.iter().fold(0, |common, &(_, stride)| gcd(common, stride));
                let by = Span::at(constant);
                let shift = match inst.reach {
                    Some(reach) if stride != 0 => {
                        let steps = Span::steps(stride, Some(reach.into()));
                        Use::Shift { into, by: by.plus(steps), stride: 0 }
                    }
                    _ => Use::Shift { into, by, stride },
                };
                self.attach(function, base, shift);
            }
            Op::Call { callee: Operand::Function(callee), .. } => {
                self.bind(site, Target::Function(callee))
            }
            Op::Call { callee, .. } => self.attach(function, callee, Use::Call(site)),
            Op::Cast(CastOp::Same, value, from) => match (from, inst.ty) {
                (Type::Pointer, Type::Pointer) => self.flow(value, site),
                (Type::Pointer, _)
                    if self.measured_addresses[function.index()]
                        .contains(&Operand::Inst(site.inst)) => {}
                (Type::Pointer, _) | (_, Type::Pointer) => {
                    self.attach(function, value, Use::Escape);
                    self.produce(site, Target::Unknown);
                }
                _ => self.flow(value, site),
            },
            Op::Select { then, otherwise, .. } => {
                [then, otherwise].into_iter().for_each(|arm| self.flow(arm, site))
            }
            Op::Phi(_) | Op::Extract { .. } | Op::Insert { .. } => {
                inst.op.operands().into_iter().for_each(|operand| self.flow(operand, site))
            }
            Op::Other(ref operands) => {
                let used = if may_point(inst.ty) { Use::Escape } else { Use::Overwrite };
                operands.iter().for_each(|&operand| self.attach(function, operand, used));
                self.produce(site, Target::Unknown);
            }
            Op::Binary(..) | Op::Compare(..) | Op::Cast(..) => {}
        }
    }

    /// R may call any exported routine by name, and what the module never names is called from outside.
    fn open_entry_points(&mut self) {
        let snapshot = self.snapshot;
        let in_data = snapshot.globals.iter().flat_map(|global| global.fields());
        let operands = snapshot.functions.iter().flat_map(Function::operands);
        let named: FxHashSet<Operand> = operands
            .chain(in_data.map(|field| field.value))
            .filter(|operand| matches!(operand, Operand::Function(_)))
            .collect();
        for id in snapshot.function_ids().filter(|&id| snapshot[id].is_defined()) {
            let function = &snapshot[id];
            let is_routine = function.exported
                && !function.name.starts_with("_Z")
                && function.params.iter().all(|param| param.may_be_sexp());
            if is_routine || !named.contains(&Operand::Function(id)) {
                self.open_function(id);
            }
        }
    }

    pub fn open_function(&mut self, id: FuncId) {
        if !self.open.insert(id) {
            return;
        }
        for (index, param) in (0..).zip(&self.snapshot[id].params) {
            if let Some(node) = self.node(id, Operand::Param(index)) {
                self.graph.point(node, Target::of_outside(param));
            }
        }
        let result = self.node_of(Holder::Result(id));
        self.graph.connect(result, self.escaping);
    }
}
