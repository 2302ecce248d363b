//! Moves a vector expression to the one place that uses its variable, where it fuses with its
//! consumer and needs no memory. If there are more uses, it may still fuse with the first.

use rustc_hash::FxHashMap;

use super::overlap::mentions;
use crate::feedback::Level;
use crate::typed::{Map, Native, Node, Op, Place, Reduction, Tree, Typed};
use crate::types::Type;

/// How many statements on the use may be, and how large an expression may grow.
const FURTHEST: usize = 8;
const LARGEST: usize = 200;
/// How many times one loop may use a value that is moved there.
const MOST_COPIES: usize = 4;

/// Whether it is part of one loop over its operands' elements, side by side.
fn is_in_step(node: &Node) -> bool {
    match node.op {
        Op::Native(Native::Map(Map::Choose)) if !node.has_like_branches() => false,
        Op::Native(Native::Map(_)) => {
            node.level == Level::Bold && matches!(node.ty, Type::Vector(_))
        }
        _ => false,
    }
}

/// How many times the loop of `node` reads `place`.
fn reads_in_step(node: &Node, place: Place) -> usize {
    let in_args = || node.args.iter().map(|arg| reads_in_step(arg, place)).sum();
    if is_in_step(node) { in_args() } else { usize::from(node.variable() == Some(place)) }
}

fn replaced(tree: &Tree, place: Place, value: &Tree) -> Tree {
    let args = || tree.args.iter().map(|arg| replaced(arg, place, value)).collect();
    match tree.variable() {
        Some(read) if read == place => value.clone(),
        _ => tree.with(tree.ty.clone(), tree.op.clone(), args()),
    }
}

/// `tree` with `value` for its `count` reads of `place`, if they are always evaluated, and in one
/// loop. LLVM then computes each element once.
fn substituted(tree: &Tree, place: Place, value: &Tree, count: usize) -> Option<Tree> {
    match &tree.op {
        _ if reads_in_step(tree, place) == count => Some(replaced(tree, place, value)),
        Op::Assign(..)
        | Op::Store { .. }
        | Op::Return
        | Op::Widen
        | Op::Native(Native::Map(_) | Native::Reduce { .. }) => {
            let mut args = tree.args.clone();
            let (at, arg) = (args.iter().enumerate())
                .find_map(|(at, arg)| Some((at, substituted(arg, place, value, count)?)))?;
            args[at] = arg;
            Some(tree.with(tree.ty.clone(), tree.op.clone(), args))
        }
        _ => None,
    }
}

/// Whether `statement` mentions `place` once, in a reduction that makes one pass.
fn is_only_reduced(statement: &Node, place: Place) -> bool {
    let (mut count, mut reduced) = (0, false);
    statement.visit(&mut |node| {
        count += usize::from(node.variable() == Some(place) || node.writes(place));
        if let Op::Native(Native::Reduce { kind, .. }) = node.op {
            reduced |=
                mentions(node, place) && !matches!(kind, Reduction::Mean | Reduction::Variance);
        }
    });
    count == 1 && reduced && !matches!(statement.op, Op::Store { .. })
}

/// The statement that takes over from the first of `statements`, and how far on it is.
fn forwarded(
    typed: &Typed,
    uses: &FxHashMap<Place, usize>,
    statements: &[Tree],
) -> Option<(usize, Tree)> {
    let (&Op::Assign(place, ref old), [value]) = (&statements[0].op, &statements[0].args[..])
    else {
        return None;
    };
    let mut size = 0;
    value.visit(&mut |_| size += 1);
    let movable = matches!(
        (&value.op, &value.ty),
        (Op::Native(Native::Map(_) | Native::Index { .. }), Type::Vector(_))
    ) && !typed.is_captured(place)
        && size <= LARGEST
        && value.is_silent();
    let needs = |written: &Place| {
        *written == place || value.any(&mut |node| node.variable() == Some(*written))
    };
    if !movable || value.any(&mut |node| node.variable() == Some(place)) {
        return None;
    }
    let works_ahead = |node: &Node| match node.op {
        Op::Native(Native::Map(_)) => !node.ty.is_scalar() && !is_in_step(node),
        Op::Native(Native::Index { .. }) => !node.ty.is_scalar(),
        Op::Read { .. } | Op::Number(_) => false,
        _ => true,
    };
    let most_uses = if value.any(&mut |node| works_ahead(node)) { 1 } else { MOST_COPIES };
    for (distance, statement) in statements.iter().enumerate().take(FURTHEST).skip(1) {
        if statement.has_effect() || !statement.args.iter().all(|arg| arg.is_silent()) {
            return None;
        }
        let mentioned = mentions(statement, place);
        if let Some(&count) = uses.get(&place).filter(|&&count| mentioned && count <= most_uses)
            && let Some(tree) = substituted(statement, place, value, count)
        {
            return Some((distance, tree));
        }
        if mentioned && is_only_reduced(statement, place) {
            let tee = statements[0].with(
                value.ty.clone(),
                Op::Tee(place, old.clone()),
                vec![value.clone()],
            );
            return Some((distance, substituted(statement, place, &tee, 1)?));
        }
        if mentioned || statement.ty == Type::Never || statement.written().iter().any(needs) {
            return None;
        }
    }
    None
}

fn rewrite(typed: &Typed, uses: &FxHashMap<Place, usize>, node: &Node) -> Tree {
    let mut args: Vec<_> = node.args.iter().map(|arg| rewrite(typed, uses, arg)).collect();
    for at in (0..args.len()).filter(|_| node.op == Op::Block) {
        if let Some((distance, tree)) = forwarded(typed, uses, &args[at..]) {
            args[at + distance] = tree;
            args[at] = node.with(Type::Null, Op::Null, Vec::new());
        }
    }
    node.with(node.ty.clone(), node.op.clone(), args)
}

pub fn forward(typed: &mut Typed) {
    for id in typed.reachable() {
        let Some(body) = typed.instances[id.0].body.clone() else { continue };
        let mut uses = FxHashMap::default();
        body.visit(&mut |node| match node.op {
            Op::Read { place, .. } | Op::IsSet(place, _) | Op::Move(place) => {
                *uses.entry(place).or_default() += 1
            }
            _ => {}
        });
        // These read a variable and change it too, so it has to exist.
        body.visit(&mut |node| match &node.op {
            Op::Store { change, .. } | Op::Append(change) => _ = uses.remove(&change.place),
            _ => {}
        });
        typed.instances[id.0].body = Some(rewrite(typed, &uses, &body));
    }
}
