//! The arguments that a function's body forces before it does anything else.
//!
//! The runtime forces those before it looks for code, so their types are known at the entry.

use crate::abi::{self, Lookup, Purpose};
use crate::builtins;
use crate::syntax::{Expr, NodeId, Tree};
use crate::world::World;

/// `Leading` look-ups to force in turn, after `Builtin` ones that must hold for the rest to apply.
pub fn lookups(tree: &Tree, body: NodeId, world: &mut dyn World) -> Vec<Lookup> {
    let mut walk = Walk { tree, world, lookups: Vec::new() };
    walk.call(body);
    let needed = walk.lookups.iter().rposition(|lookup| lookup.purpose == Purpose::Leading);
    walk.lookups.truncate(needed.map_or(0, |last| last + 1));
    walk.lookups
}

struct Walk<'a> {
    tree: &'a Tree,
    world: &'a mut dyn World,
    lookups: Vec<Lookup>,
}

impl Walk<'_> {
    /// Gives whether evaluating `node` does nothing but force.
    fn operand(&mut self, node: NodeId) -> bool {
        match self.tree.expr(node) {
            Expr::Symbol(name) if !name.text.starts_with("..") => {
                self.lookups.push(Lookup::new(Purpose::Leading, name.symbol, abi::SCOPE_FRAME));
                true
            }
            _ => {
                self.call(node);
                self.tree.is_constant(node)
            }
        }
    }

    /// A symbol that is not an operand is left alone: forcing it early would make its value visible.
    fn call(&mut self, node: NodeId) -> Option<()> {
        let call = self.tree.call(node)?;
        let name = self.tree.symbol(call.callee)?;
        let position = builtins::position(&name.text)?;
        let (builtin, expected) = (&builtins::table()[position], self.world.builtin(position)?);
        let lookup =
            Lookup { expected, ..Lookup::new(Purpose::Builtin, name.symbol, abi::SCOPE_FRAME) };
        (self.world.resolve(&lookup, self.world.frame()).value == expected).then_some(())?;
        self.lookups.extend((!builtin.is_operator()).then_some(lookup));
        let nth = |index: usize| Some(call.args.get(index)?.node);
        match builtin.name {
            "{" | "return" => self.call(nth(0)?)?,
            "if" | "while" | "&&" | "||" | "[" | "[[" | "$" => _ = self.operand(nth(0)?),
            "<-" | "=" | "for" => _ = self.operand(nth(1)?),
            _ if builtin.is_strict_primitive() => {
                _ = call.args.iter().all(|arg| self.operand(arg.node))
            }
            _ => {}
        }
        Some(())
    }
}
