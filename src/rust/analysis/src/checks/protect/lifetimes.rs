//! Which object each value stands for, and for how long that object is needed.

use super::objects::Object;
use crate::api::Returns;
use crate::snapshot::{BlockId, Function, InstId, Op, Operand, Snapshot, Type};
use crate::solver::{FlowGraph, Liveness};

pub struct Lifetimes {
    /// By instruction: the value that it copies or points into.
    roots: Vec<Operand>,
    liveness: Liveness,
    /// By instruction: its last user, if all its users are in its own block.
    last_users: Vec<Option<InstId>>,
    /// By instruction: whether it is the last user of an object.
    ends_object: Vec<bool>,
}

impl Lifetimes {
    pub fn new(snapshot: &Snapshot, function: &Function, graph: &FlowGraph) -> Self {
        let roots = find_roots(snapshot, function, graph);
        let mut last_users: Vec<_> =
            (0..function.insts.len()).map(|index| Some(InstId::new(index))).collect();
        for block in function.block_ids() {
            let by_insts = function.insts_of(block).flat_map(|(id, inst)| {
                let user = (!matches!(inst.op, Op::Phi(_))).then_some(id);
                inst.op.operands().into_iter().map(move |operand| (operand, user))
            });
            for (operand, user) in
                by_insts.chain(function[block].exit.operand().map(|operand| (operand, None)))
            {
                if let Operand::Inst(used) = root(&roots, operand) {
                    let last = &mut last_users[used.index()];
                    *last = last.and(user).filter(|_| function[block].insts.contains(&used.0));
                }
            }
        }
        let mut ends_object = vec![false; function.insts.len()];
        for (last, _) in
            last_users.iter().zip(&function.insts).filter(|it| it.1.ty == Type::Pointer)
        {
            last.iter().for_each(|last| ends_object[last.index()] = true);
        }
        Self {
            ends_object,
            liveness: Liveness::new(function, graph, |operand| root(&roots, operand)),
            roots,
            last_users,
        }
    }

    pub fn object(&self, operand: Operand) -> Option<Object> {
        Object::new(root(&self.roots, operand))
    }

    pub fn is_needed_in(&self, block: BlockId, object: Object) -> bool {
        if let Object::Inst(id) = object { self.liveness.is_live(block, id) } else { true }
    }

    pub fn ends_object(&self, inst: InstId) -> bool {
        self.ends_object[inst.index()]
    }

    pub fn is_needed_after(&self, inst: InstId, object: Object) -> bool {
        if let Object::Inst(id) = object {
            self.last_users[id.index()].is_none_or(|last| last > inst)
        } else {
            true
        }
    }
}

fn root(roots: &[Operand], operand: Operand) -> Operand {
    if let Operand::Inst(id) = operand { roots[id.index()] } else { operand }
}

fn find_roots(snapshot: &Snapshot, function: &Function, graph: &FlowGraph) -> Vec<Operand> {
    let mut roots = vec![Operand::Opaque; function.insts.len()];
    for (id, inst) in graph
        .order()
        .iter()
        .flat_map(|&block| function.insts_of(block))
        .filter(|(_, inst)| inst.ty == Type::Pointer)
    {
        let copied = match inst.op {
            Op::Offset { base, .. } | Op::Cast(_, base, _) => Some(base),
            Op::Call { callee, ref args } => {
                match snapshot.api(callee).map(|routine| routine.returns) {
                    Some(Returns::Argument(index)) => args.get(index).copied(),
                    Some(Returns::Data(_)) => args.first().copied(),
                    _ => None,
                }
            }
            _ => None,
        };
        roots[id.index()] = copied.map_or(Operand::Inst(id), |operand| root(&roots, operand));
    }
    roots
}
