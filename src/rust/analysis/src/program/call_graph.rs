//! Who calls whom, and fixed points over recursion.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::snapshot::{BlockId, Exit, FuncId, Function, Inst, Op, Operand, Site, Snapshot, Type};
use crate::solver::components;

/// A function counts as calling every function that it names, directly or in the initializer of
/// a global, so callbacks and tables are edges too. So are the targets of its calls through pointers.
#[derive(Debug)]
pub struct CallGraph {
    callees: Vec<Vec<FuncId>>,
    callers: Vec<Vec<FuncId>>,
    components: Vec<Vec<FuncId>>,
    component_of: Vec<usize>,
    never_returns: Vec<bool>,
    only_reads: Vec<bool>,
}

impl CallGraph {
    pub(super) fn new(snapshot: &Snapshot, targets: &FxHashMap<Site, Vec<FuncId>>) -> Self {
        let count = snapshot.functions.len();
        let mut callees: Vec<BTreeSet<FuncId>> =
            snapshot.functions.iter().map(|function| named_functions(snapshot, function)).collect();
        for (call, targets) in targets {
            callees[call.function.index()].extend(targets);
        }
        let callees: Vec<Vec<FuncId>> = callees.into_iter().map(Vec::from_iter).collect();
        let mut callers = vec![Vec::new(); count];
        for caller in snapshot.function_ids() {
            callees[caller.index()].iter().for_each(|callee| callers[callee.index()].push(caller));
        }
        let mut component_of = vec![0; count];
        let components = components(0..count, |caller| {
            callees[caller].iter().map(|callee| callee.index()).collect()
        })
        .into_iter()
        .enumerate()
        .map(|(number, members)| {
            members.iter().for_each(|&member| component_of[member] = number);
            members.into_iter().map(FuncId::new).collect()
        })
        .collect();
        let mut graph = Self {
            callees,
            callers,
            components,
            component_of,
            never_returns: Vec::new(),
            only_reads: Vec::new(),
        };
        graph.never_returns = graph.find_dead_ends(snapshot);
        graph.only_reads = graph.find_readers(snapshot);
        graph
    }

    pub fn callees(&self, caller: FuncId) -> &[FuncId] {
        &self.callees[caller.index()]
    }

    pub fn callers(&self, callee: FuncId) -> &[FuncId] {
        &self.callers[callee.index()]
    }

    /// The functions that are mutually recursive with `function`, and itself.
    pub fn component(&self, function: FuncId) -> &[FuncId] {
        &self.components[self.component_of[function.index()]]
    }

    /// A function's is higher than those of its callees, unless they call it too.
    pub fn rank(&self, function: FuncId) -> usize {
        self.component_of[function.index()]
    }

    pub fn same_component(&self, a: FuncId, b: FuncId) -> bool {
        self.component_of[a.index()] == self.component_of[b.index()]
    }

    /// Whether every path ends in an R error, a C++ exception or an endless loop.
    pub fn never_returns(&self, function: FuncId) -> bool {
        self.never_returns[function.index()]
    }

    /// Whether it does nothing but read C memory and free it, as most destructors do.
    pub fn only_reads(&self, function: FuncId) -> bool {
        self.only_reads[function.index()]
    }

    /// The components in groups. Each calls only into itself and into earlier groups, so those of one
    /// group can be analysed in parallel.
    pub fn levels(&self) -> Vec<Vec<&[FuncId]>> {
        let mut heights: Vec<usize> = Vec::with_capacity(self.components.len());
        let mut levels: Vec<Vec<&[FuncId]>> = Vec::new();
        for members in &self.components {
            let callees = members.iter().flat_map(|&member| self.callees(member));
            let below = callees.filter_map(|callee| heights.get(self.component_of[callee.index()]));
            let height = below.max().map_or(0, |highest| highest + 1);
            heights.push(height);
            levels.resize_with(levels.len().max(height + 1), Vec::new);
            levels[height].push(members);
        }
        levels
    }

    /// Calls `update` on every function, callees first, and again on the members of a cycle until
    /// none reports a change. Summaries must be able to change only finitely often.
    pub fn solve(&self, mut update: impl FnMut(FuncId) -> bool) {
        for members in &self.components {
            self.solve_component(members[0], &mut update);
        }
    }

    /// As [`Self::solve`], for the component of one function.
    pub fn solve_component(&self, member: FuncId, mut update: impl FnMut(FuncId) -> bool) {
        let mut round: BTreeSet<FuncId> = self.component(member).iter().copied().collect();
        while !round.is_empty() {
            let changed =
                std::mem::take(&mut round).into_iter().filter(|&function| update(function));
            round.extend(
                changed
                    .flat_map(|function| self.callers(function))
                    .filter(|&&caller| self.same_component(caller, member)),
            );
        }
    }

    fn find_readers(&self, snapshot: &Snapshot) -> Vec<bool> {
        let mut readers = vec![true; snapshot.functions.len()];
        self.solve(|id| {
            let function = &snapshot[id];
            let is_harmless = |inst: &Inst| match inst.op {
                Op::Call { callee: Operand::Function(callee), .. } => {
                    // C++ calls such a function where a destructor throws.
                    readers[callee.index()] || snapshot[callee].name == "__clang_call_terminate"
                }
                Op::Store { address, .. } => {
                    matches!(function.definition(address), Some(Op::Alloca))
                }
                Op::Call { .. } => false,
                // An atomic instruction takes an address.
                Op::Other(ref operands) => {
                    operands.iter().all(|&operand| function.type_of(operand) != Type::Pointer)
                }
                _ => true,
            };
            let only_reads = match function.api {
                Some(routine) => routine.frees,
                None => function.is_defined() && function.insts.iter().all(is_harmless),
            };
            let has_changed = readers[id.index()] && !only_reads;
            readers[id.index()] &= only_reads;
            has_changed
        });
        readers
    }

    fn find_dead_ends(&self, snapshot: &Snapshot) -> Vec<bool> {
        let mut never = vec![true; snapshot.functions.len()];
        self.solve(|id| {
            let function = &snapshot[id];
            let returns = never[id.index()]
                && !function.no_return
                && match function.api {
                    Some(routine) => !routine.never_returns,
                    None => !function.is_defined() || reaches_return(function, &never),
                };
            never[id.index()] &= !returns;
            returns
        });
        never
    }
}

fn named_functions(snapshot: &Snapshot, function: &Function) -> BTreeSet<FuncId> {
    let mut named = BTreeSet::new();
    let mut seen = BTreeSet::new();
    let mut pending: Vec<Operand> = function.operands().collect();
    while let Some(operand) = pending.pop() {
        match operand {
            Operand::Function(id) => _ = named.insert(id),
            Operand::Global(id, _) if seen.insert(id) => {
                pending.extend(snapshot[id].fields().iter().map(|field| field.value))
            }
            _ => {}
        }
    }
    named
}

/// Whether `block` calls a function that never returns, so that only an exception leaves it.
pub(super) fn block_stops(
    function: &Function,
    block: BlockId,
    never_returns: impl Fn(FuncId) -> bool,
) -> bool {
    function.insts_of(block).any(|(_, inst)| {
        matches!(inst.op, Op::Call { callee: Operand::Function(callee), .. }
            if never_returns(callee))
    })
}

fn reaches_return(function: &Function, never: &[bool]) -> bool {
    let mut seen = vec![false; function.blocks.len()];
    let mut pending = vec![BlockId(0)];
    while let Some(block) = pending.pop() {
        if std::mem::replace(&mut seen[block.index()], true) {
            continue;
        }
        let stops = block_stops(function, block, |callee| never[callee.index()]);
        match function[block].exit {
            Exit::Invoke { unwind, .. } if stops => pending.push(unwind),
            _ if stops => {}
            Exit::Return(_) => return true,
            ref exit => pending.extend(exit.successors()),
        }
    }
    false
}
