//! Loops that set a vector one element in each lap.

use crate::checks::flow::{Names, Paths, Role};
use crate::snapshot::{BinaryOp, BlockId, InstId, Op, Operand};

/// An access of `data[i]`, where a loop counts `i` up by one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sweep {
    pub header: BlockId,
    /// The first value of `i`, if it is a constant.
    pub first: Option<i64>,
}

impl Sweep {
    /// For a load, a store, or a call of an accessor that takes an index.
    pub fn of(paths: &Paths, names: &Names, access: InstId) -> Option<Self> {
        let function = paths.function;
        let mut index = match function[access].op {
            Op::Load { address, .. } | Op::Store { address, .. } => {
                let Op::Offset { base, constant: 0, scaled } = function.definition(address)? else {
                    return None;
                };
                let [(index, _)] = scaled[..] else { return None };
                (names.role(paths, *base)? == Role::Data(Some(0))).then_some(index)?
            }
            Op::Call { callee, ref args } if paths.package.snapshot.api(callee).is_some() => {
                (names.role(paths, *args.first()?)? == Role::Object).then_some(*args.get(1)?)?
            }
            _ => return None,
        };
        while let Some(&Op::Cast(_, narrower, _)) = function.definition(index) {
            index = narrower;
        }
        let Operand::Inst(counter) = index else { return None };
        let Op::Phi(incoming) = &function[counter].op else { return None };
        let header = function.block_of(counter)?;
        let graph = &paths.facts.graph;
        let (laps, entries): (Vec<_>, Vec<_>) =
            incoming.iter().partition(|&&(from, _)| graph.loop_contains(header, from));
        let counts = |&&(_, next): &&(BlockId, Operand)| {
            matches!(function.definition(next),
                Some(&Op::Binary(BinaryOp::Add, last, Operand::Int(1))) if last == index)
        };
        let first = if let [&(_, Operand::Int(first))] = entries[..] { Some(first) } else { None };
        (!laps.is_empty() && laps.iter().all(counts)).then_some(Self { header, first })
    }
}
