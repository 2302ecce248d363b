//! `Recall()`, which is a call of the function that it stands in.
//!
//! R could not make the frames of such a call half-way, so it is always in a transaction.

use super::calls::Given;
use super::names::Helper;
use super::{Builder, Built, Use, Value};
use crate::abi;
use crate::syntax::{Call, Expr, NodeId};

impl Builder<'_> {
    pub fn recall(&mut self, node: NodeId, call: &Call, usage: Use) -> Built<Value> {
        let has_dots = |it: &Helper| it.lambda.formals.iter().any(|it| &*it.name.text == "...");
        match self.running_function().filter(|it| !has_dots(it)) {
            Some(helper) => self.call_helper(node, helper, &Given::all(call), usage),
            None => self.unsupported(node, "only R can find the function to recall"),
        }
    }

    fn running_function(&mut self) -> Option<Helper> {
        let Some(helper) = self.frame().helper.clone() else { return self.region_function() };
        // The code of `with()` or `replicate()` is built as a function, but is not written as one.
        let around = self.tree().parent(helper.lambda.body).map(|it| self.tree().expr(it));
        matches!(around, None | Some(Expr::Function(_)))
            .then_some(Helper { dispatch: None, ..helper })
    }

    fn region_function(&mut self) -> Option<Helper> {
        let Expr::Function(lambda) = self.tree().expr(self.source.definition?).clone() else {
            return None;
        };
        Some(Helper {
            name: self.world.name("Recall"),
            lambda,
            lookup: None,
            scope: abi::SCOPE_ENCLOSURE,
            parent: None,
            dispatch: None,
            captured: None,
            is_foreign: false,
        })
    }
}
