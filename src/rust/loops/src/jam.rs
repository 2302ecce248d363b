//! Unroll-and-jam: several iterations of an outer loop share one pass of the innermost, so that
//! they share its loads and stores.

use crate::expr::{Division, Expr, Op};
use crate::tree::{Loop, Node};

/// Rewrites each loop whose `jam` is above one.
pub fn unroll_and_jam(node: &mut Node) {
    node.children_mut().into_iter().for_each(unroll_and_jam);
    let Node::For(looped) = node else { return };
    let Loop { first, last, step, jam, .. } = (**looped).clone();
    let Some(stride) = step.checked_mul(jam).filter(|_| jam > 1) else { return };

    let mut groups = looped.clone();
    groups.last = last.clone().plus(step - stride);
    groups.step = stride;
    repeat_innermost(&mut groups.body, looped);

    let span = Op::Max.of(Op::Subtract.of(last, first.clone()).plus(step), Expr::Number(0));
    let group_count = Op::Divide(Division::NonNegativeQuotient).of(span, Expr::Number(stride));
    looped.first = Op::Add.of(first, Op::Multiply.of(group_count, Expr::Number(stride)));
    *node = Node::Block(vec![Node::For(groups), node.clone()]);
}

fn repeat_innermost(node: &mut Node, outer: &Loop) {
    if node.loops().next().is_some() {
        return node.children_mut().into_iter().for_each(|child| repeat_innermost(child, outer));
    }
    let copies = (0..outer.jam).map(|copy| {
        let mut shifted = node.clone();
        let counter = Expr::Name(outer.counter.clone());
        shifted.substitute(&outer.counter, &counter.plus(copy * outer.step));
        shifted
    });
    *node = Node::Block(copies.collect());
}
