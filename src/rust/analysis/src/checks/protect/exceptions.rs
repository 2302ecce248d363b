//! The paths on which a C++ exception is thrown. They are followed into the package's own handlers.

use super::summary::Summary;
use super::walk::{Path, Walk};
use crate::checks::suppressions::forwards_exception;
use crate::snapshot::{BlockId, Exit, InstId, Op, Operand, Snapshot};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exception {
    #[default]
    NotThrown,
    /// In a handler, or on the way to one.
    Pending {
        is_evident: bool,
    },
    Handled,
}

impl Walk<'_> {
    /// Adds the paths on which a call throws to `self.thrown`, or reports that they leave.
    pub fn throw(&mut self, block: BlockId, call: InstId, effect: &Summary, path: &Path) {
        let plan = self.plan;
        let is_last = plan.function[block].insts.end == call.0 + 1;
        let pad = match plan.function[block].exit {
            Exit::Invoke { unwind, .. } if is_last => Some(unwind),
            _ => None,
        };
        let is_evident = effect.throws.is_evident;
        for &left in &effect.throws.depths {
            let depth = path.stack.depth.saturating_add(left);
            match pad {
                Some(pad) if plan.is_own && (plan.facts.may_return(pad) || depth != 0) => {
                    let mut path = path.clone();
                    path.push(call, left);
                    path.collects = path.collects.max(effect.collects);
                    path.stack.exception = Exception::Pending { is_evident };
                    path.thrown_by = Some(call);
                    self.thrown.push((pad, path));
                }
                // clang also leaves a plain call where the callee is declared `noexcept`.
                _ => self.leave_by_exception(if is_evident { depth } else { 0 }, is_evident, path),
            }
        }
    }

    pub fn leave_by_exception(&mut self, depth: i64, is_evident: bool, path: &Path) {
        if let Some(report) = &mut self.report {
            let is_counted = self.plan.is_own && !path.stack.lost && path.stack.popped_by.is_none();
            report.summary.throws.add(if is_counted { depth } else { 0 }, is_evident);
        }
    }

    /// Follows the end of a handler. Says whether the path goes on.
    pub fn handle(&self, call: InstId, callee: Operand, path: &mut Path) -> bool {
        let snapshot = self.plan.package.snapshot;
        match path.stack.exception {
            Exception::NotThrown => true,
            Exception::Pending { .. } => {
                let is_thrown_here =
                    path.thrown_by.is_some_and(|it| self.plan.effects.ends_path(it));
                let op = &self.plan.function[call].op;
                path.stack.is_doubtful |= tests_narrow_type(snapshot, op) && !is_thrown_here;
                if ends_handler(snapshot, op) {
                    path.stack.exception = Exception::Handled;
                }
                true
            }
            Exception::Handled => !snapshot.api(callee).is_some_and(forwards_exception),
        }
    }
}

pub fn ends_handler(snapshot: &Snapshot, op: &Op) -> bool {
    matches!(*op, Op::Call { callee: Operand::Function(id), .. }
        if snapshot[id].name == "__cxa_end_catch")
}

/// Whether it asks if an exception is of a type narrower than `std::exception`.
fn tests_narrow_type(snapshot: &Snapshot, op: &Op) -> bool {
    let Op::Call { callee: Operand::Function(callee), args } = op else { return false };
    snapshot[*callee].name.starts_with("llvm.eh.typeid.for")
        && !matches!(args[..], [Operand::Global(class, _)]
            if snapshot[class].name == "_ZTISt9exception")
}
