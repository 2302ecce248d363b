//! The functions that run code under handlers. Each call is a transaction.

use crate::build::{Builder, Built, Use, Value};
use crate::cost;
use crate::syntax::{Argument, Call, Expr, NodeId};

impl Builder<'_> {
    /// `tryCatch()` and its kin. Native code signals nothing, so their handlers have nothing to do.
    pub(super) fn under_handlers(&mut self, node: NodeId, call: &Call, usage: Use) -> Built<Value> {
        let is_code = |it: &&Argument| it.name.as_ref().is_none_or(|name| &*name.text == "expr");
        let is_idle =
            |it: &Argument| match (self.tree().head(node), it.name.as_ref().map(|it| &*it.text)) {
                (Some("try"), name) => name == Some("silent") && self.tree().is_constant(it.node),
                (Some("tryCatch" | "withCallingHandlers"), Some(class)) => {
                    matches!(self.tree().expr(it.node), Expr::Function(_))
                        && !["finally", "interrupt", "condition"].contains(&class)
                        && !"expr".starts_with(class)
                }
                _ => false,
            };
        let (code, others): (Vec<_>, Vec<_>) = call.args.iter().partition(is_code);
        let ([code], true) = (&code[..], others.into_iter().all(is_idle)) else {
            return self.unsupported(node, "only R can set up these handlers");
        };
        if self.tree().has_call(code.node, "return")
            || self.tree().has_outside_loops(code.node, &["break", "next"])
        {
            return self.unsupported(node, "it jumps out from under its handlers");
        }
        self.saves(10.0 * cost::CLOSURE_CALL);
        let usage = if usage == Use::Result { Use::Value } else { usage };
        self.transaction(node, |this| this.eval(code.node, usage))
    }
}
