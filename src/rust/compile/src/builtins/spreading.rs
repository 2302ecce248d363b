//! `do.call()` of a function that joins its arguments, on a list that is known only as it runs.

use super::labels::is_among;
use crate::abi::Routine;
use crate::build::{Builder, Built, Callee, Forcing, Lent, Value};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::Operand::{self, Int};
use crate::syntax::NodeId;

/// These are pure, and dispatch only on an argument that has a class.
const JOINING: &str = "c rbind cbind paste paste0 sum prod min max pmin pmax";

impl Builder<'_> {
    pub(super) fn call_spread(
        &mut self,
        node: NodeId,
        function: NodeId,
        arguments: NodeId,
    ) -> Built<Value> {
        self.transaction(node, |this| {
            let (list, _) = this.promise(arguments, Forcing::Now)?;
            let list = this.kept(arguments, list)?;
            let name = match this.function_given(node, function)? {
                Callee::Builtin(builtin) => Some(builtin.name).filter(|it| is_among(it, JOINING)),
                Callee::Helper(_) | Callee::Unknown { .. } => None,
            };
            let object = name.and_then(|it| this.builtin_object(it));
            let (Some(name), Some(object)) = (name, object) else {
                return this.unsupported(node, "its arguments are known only as it runs");
            };
            this.saves(3.0 * cost::CLOSURE_CALL);
            let shortcut = this.shortcut(name, &[]).shortcut;
            let (slot, lent) = (this.new_sharer(), this.lend(node, &[Lent::unnamed(&list)])?);
            let args = [Operand::Slot(slot), lent, Int(object.0 as i64), Int(shortcut as i64)];
            let done = this.runtime(Routine::CallSpread, &args);
            this.guard(node, Assumption::Quiet, done)?;
            this.set_visible(true);
            this.received(node, slot, None)
        })
    }
}
