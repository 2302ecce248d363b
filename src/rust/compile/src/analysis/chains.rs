//! Regroups `min(a, b, c)` so that what the previous turn of a loop wrote is needed last.
//! The turns of a dynamic programme otherwise wait for each other twice as long.

use super::loops::is_innermost;
use crate::typed::{Map, Native, Node, Op, Place, Tree, Typed};

/// The stores of an innermost loop, and its variable.
struct Turn<'a> {
    stores: Vec<&'a Node>,
    variable: Place,
}

impl<'a> Turn<'a> {
    fn of(body: &'a Node) -> Option<Self> {
        let (mut stores, mut variable) = (Vec::new(), None);
        body.visit(&mut |node| match node.op {
            Op::Store { .. } => stores.push(node),
            Op::Assign(place, _) => variable = variable.or(Some(place)),
            _ => {}
        });
        Some(Self { stores, variable: variable? })
    }

    /// Whether `value` reads the row or column that the loop is filling.
    fn carries(&self, value: &Node) -> bool {
        let moves = |index: &Node| index.any(&mut |node| node.variable() == Some(self.variable));
        let follows = |read: &Node, store: &Node| {
            read.args[0].variable().is_some_and(|place| store.writes(place))
                && (read.args[1..].iter().zip(&store.args[2..]))
                    .all(|(read, written)| read.same_as(written) || moves(read) && moves(written))
        };
        value.any(&mut |node| {
            matches!(node.op, Op::Native(Native::Index { .. }))
                && self.stores.iter().any(|store| follows(node, store))
        })
    }

    /// The order of the operands stays, and with it which of two equal ones is the result.
    fn regrouped(&self, outer: &Node) -> Option<Tree> {
        let (Op::Native(Native::Map(Map::Min | Map::Max)), [inner, c]) =
            (&outer.op, &outer.args[..])
        else {
            return None;
        };
        let [a, b] = &inner.args[..] else { return None };
        let alike = outer.ty.is_scalar() && [a, b, c].iter().all(|operand| operand.ty == outer.ty);
        (inner.op == outer.op && alike && self.carries(a) && !self.carries(b)).then(|| {
            let rest = inner.with(outer.ty.clone(), outer.op.clone(), vec![b.clone(), c.clone()]);
            outer.with(outer.ty.clone(), outer.op.clone(), vec![a.clone(), rest])
        })
    }
}

fn rewrite(tree: &Tree, turn: Option<&Turn<'_>>) -> Tree {
    if tree.args.is_empty() || matches!(tree.op, Op::Rescue(_)) {
        return tree.clone();
    }
    let own = (tree.op == Op::For && is_innermost(&tree.args[2])).then(|| Turn::of(&tree.args[2]));
    let turn = own.as_ref().map_or(turn, Option::as_ref);
    turn.and_then(|turn| turn.regrouped(tree)).unwrap_or_else(|| {
        let args = tree.args.iter().map(|arg| rewrite(arg, turn)).collect();
        tree.with(tree.ty.clone(), tree.op.clone(), args)
    })
}

pub fn regroup(typed: &mut Typed) {
    for instance in &mut typed.instances {
        instance.body = instance.body.as_ref().map(|body| rewrite(body, None));
    }
}
