//! The ways out of a block, if nothing throws.

use super::Ranges;
use crate::snapshot::{BlockId, Exit};

pub struct Arm {
    pub target: BlockId,
    /// Of the exit's operand.
    pub values: Ranges,
}

pub fn arms(exit: &Exit) -> Vec<Arm> {
    let always = |target| Arm { target, values: Ranges::all() };
    match *exit {
        Exit::Branch { then, otherwise, .. } => vec![
            Arm { target: then, values: Ranges::only(0).complement() },
            Arm { target: otherwise, values: Ranges::only(0) },
        ],
        Exit::Switch { ref cases, default, .. } => {
            let mut by_target = cases.clone();
            by_target.sort_unstable_by_key(|&(_, target)| target);
            let values = |cases: &[(i64, BlockId)]| Ranges::of(cases.iter().map(|&(case, _)| case));
            let listed = by_target.chunk_by(|a, b| a.1 == b.1);
            listed
                .map(|cases| Arm { target: cases[0].1, values: values(cases) })
                .chain([Arm { target: default, values: values(cases).complement() }])
                .collect()
        }
        Exit::Invoke { normal, .. } => vec![always(normal)],
        Exit::Jump(ref targets) => targets.iter().copied().map(always).collect(),
        Exit::Return(_) | Exit::Resume | Exit::Unreachable => Vec::new(),
    }
}
