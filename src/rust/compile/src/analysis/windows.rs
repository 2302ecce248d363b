//! Spells out a summary of a small window, such as `sum(m[(i - 1):(i + 1), j])`, cell by cell.
//! Its checks can then move out of the loops around it, which may vectorise.

use crate::feedback::Level;
use crate::typed::Selector::{One, Positions};
use crate::typed::{Map, Native, Node, Op, Reduction, Tree, Typed};
use crate::types::{Elem, LONGEST_UNROLLED, Type};

/// The variable that `end` adds a constant to, and that constant.
fn split(end: &Tree) -> Option<(&Tree, f64)> {
    let step = |by: &Node| by.number().filter(|by| by.fract() == 0.0 && by.abs() <= 16.0);
    match (&end.op, &end.args[..]) {
        (Op::Native(Native::Map(map @ (Map::Add | Map::Subtract))), [inner, by]) => {
            let ((base, offset), by) = (split(inner)?, step(by)?);
            Some((base, if *map == Map::Add { offset + by } else { offset - by }))
        }
        _ => (end.variable().is_some() && end.ty.is_scalar() && !end.elem().is_float())
            .then_some((end, 0.0)),
    }
}

/// Each position that an index selects, with checks at the site of `window`.
fn positions(window: &Node, index: &Tree) -> Option<Vec<Tree>> {
    if index.ty.is_scalar() {
        return index.is_silent().then(|| vec![index.clone()]);
    }
    let (Op::Native(Native::Colon(1)), [from, to]) = (&index.op, &index.args[..]) else {
        return None;
    };
    let ((base, first), (other, last)) = (split(from)?, split(to)?);
    let whole = Type::Scalar(Elem::Whole);
    let position = |by: i64| {
        let by = window.with(whole.clone(), Op::Number((by as f64).to_bits()), Vec::new());
        window.with(whole.clone(), Op::Native(Native::Map(Map::Add)), vec![base.clone(), by])
    };
    (base.same_as(other) && first <= last)
        .then(|| (first as i64..=last as i64).map(position).collect())
}

fn cells(window: &Node) -> Option<Vec<Tree>> {
    let Op::Native(Native::Index { selectors, .. }) = &window.op else { return None };
    let (vector, indices) = window.args.split_first()?;
    let is_plain = matches!(window.ty, Type::Vector(elem) if !elem.is_mixed())
        && selectors.iter().all(|selector| matches!(selector, One | Positions));
    (is_plain && window.level == Level::Bold && vector.variable().is_some()).then_some(())?;
    let axes: Vec<_> =
        indices.iter().map(|index| positions(window, index)).collect::<Option<_>>()?;
    let count: usize = axes.iter().map(Vec::len).product();
    let cell = |k: usize| {
        let place = [k % axes[0].len(), k / axes[0].len()];
        let at = axes.iter().zip(place).map(|(axis, at)| axis[at].clone());
        let op = Op::Native(Native::Index { selectors: vec![One; axes.len()], drop: true });
        window.with(
            Type::Scalar(window.elem()),
            op,
            [vector.clone()].into_iter().chain(at).collect(),
        )
    };
    (2..=LONGEST_UNROLLED).contains(&count).then(|| (0..count).map(cell).collect())
}

fn spelled_out(node: &Node) -> Option<Tree> {
    let Op::Native(Native::Reduce { kind, .. }) = node.op else { return None };
    let window =
        node.args.first().filter(|_| !matches!(kind, Reduction::Mean | Reduction::Variance))?;
    let cells = cells(window)?;
    let all =
        window.with(Type::Tuple(window.elem(), cells.len()), Op::Native(Native::Concat), cells);
    Some(node.with(node.ty.clone(), node.op.clone(), vec![all]))
}

fn rewrite(tree: &Tree) -> Tree {
    if tree.args.is_empty() {
        return tree.clone();
    }
    let args = || tree.args.iter().map(rewrite).collect();
    spelled_out(tree).unwrap_or_else(|| tree.with(tree.ty.clone(), tree.op.clone(), args()))
}

pub fn spell_out(typed: &mut Typed) {
    for instance in &mut typed.instances {
        instance.body = instance.body.as_ref().map(rewrite);
    }
}
