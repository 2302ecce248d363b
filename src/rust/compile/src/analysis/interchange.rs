//! Swaps two nested loops that walk a matrix along its rows, so that they walk its memory.

use rustc_hash::FxHashSet;

use crate::expr::{Function, is_temporary};
use crate::feedback::Level;
use crate::typed::{Map, Native, Node, Op, Place, Selector, Tree, Typed};
use crate::types::{Elem, Type};

/// The parts of a `for` loop over a range.
struct Loop<'a> {
    node: &'a Node,
    step: &'a Tree,
    variable: Place,
    body: &'a Tree,
}

impl<'a> Loop<'a> {
    fn of(node: &'a Node) -> Option<Self> {
        match (&node.op, &node.args[..]) {
            (Op::Block, [only]) => Self::of(only),
            (Op::For, [sequence, _, turn]) if matches!(sequence.ty, Type::Range(_)) => {
                let (Op::Block, [step, body]) = (&turn.op, &turn.args[..]) else { return None };
                let Op::Assign(variable, _) = step.op else { return None };
                (node.level == Level::Bold).then_some(Self { node, step, variable, body })
            }
            _ => None,
        }
    }

    fn around(&self, start: Tree, body: Tree) -> Tree {
        let turn = self.node.with(Type::Null, Op::Block, vec![self.step.clone(), body]);
        self.node.with(Type::Null, Op::For, vec![self.node.args[0].clone(), start, turn])
    }

    /// With no turns, the two orders would leave the loops' variables differently.
    fn assume_not_empty(&self) -> Tree {
        let length = Op::Native(Native::Length);
        let length =
            self.node.with(Type::Scalar(Elem::Integer), length, vec![self.node.args[0].clone()]);
        self.node.with(Type::Null, Op::Native(Native::Assume), vec![length])
    }
}

/// 1 if a range counts up and -1 if it counts down, where that is known before it runs.
fn direction(range: &Node) -> Option<f64> {
    let is_range = |node: &Node| matches!(node.ty, Type::Range(_));
    let Op::Native(native) = &range.op else { return None };
    match (native, &range.args[..]) {
        (Native::Colon(assumed @ (1 | -1)), _) => Some(*assumed as f64),
        (Native::SeqLen, _) => Some(1.0),
        (Native::SeqBy, [_, _, by]) => by.number().map(f64::signum),
        (Native::Reverse, [inner]) => Some(-direction(inner)?),
        (Native::Map(Map::Add | Map::Subtract), [inner, _]) if is_range(inner) => direction(inner),
        (Native::Map(Map::Add), [_, inner]) => direction(inner),
        _ => None,
    }
}

/// The constant `c`, if `index` is `variable + c`.
fn offset(index: &Node, variable: Place) -> Option<f64> {
    let whole = |node: &Node| node.number().filter(|value| value.fract() == 0.0);
    match (&index.op, &index.args[..]) {
        (Op::Native(Native::Map(Map::Add)), [a, b]) => Some(offset(a, variable)? + whole(b)?),
        (Op::Native(Native::Map(Map::Subtract)), [a, b]) => Some(offset(a, variable)? - whole(b)?),
        _ => (index.variable() == Some(variable)).then_some(0.0),
    }
}

/// The matrix, row and column of a read or write of one cell.
fn cell(node: &Node) -> Option<(Place, &[Tree])> {
    const CELL: [Selector; 2] = [Selector::One; 2];
    match &node.op {
        Op::Store { change, selectors, .. } if *selectors == CELL => {
            let steady = change.from == change.to && change.to != Type::Vector(Elem::Mixed);
            steady.then(|| (change.place, &node.args[2..]))
        }
        Op::Native(Native::Index { selectors, .. }) if *selectors == CELL => {
            Some((node.args[0].variable()?, &node.args[1..]))
        }
        _ => None,
    }
}

/// Whether the turns that touch any one cell of `matrix` stay in their order.
fn keeps_order(outer: &Loop<'_>, inner: &Loop<'_>, matrix: Place) -> bool {
    let (body, row, column) = (inner.body, outer.variable, inner.variable);
    let (mut accesses, mut mentions) = (Vec::new(), 0);
    body.visit(&mut |node| {
        mentions += usize::from(node.variable() == Some(matrix)) + usize::from(node.writes(matrix));
        if let Some((_, indices)) = cell(node).filter(|cell| cell.0 == matrix) {
            accesses.push((
                node.writes(matrix),
                offset(&indices[0], row).zip(offset(&indices[1], column)),
            ));
        }
    });
    let directions = direction(&outer.node.args[0]).zip(direction(&inner.node.args[0]));
    // Of two turns, one must not be the earlier in one loop and the later in the other.
    let agree = |a: Option<(f64, f64)>, b: Option<(f64, f64)>| {
        a.zip(b).is_some_and(|(a, b)| {
            let slope = (a.0 - b.0) * (a.1 - b.1);
            slope == 0.0 || directions.is_some_and(|(rows, columns)| slope * rows * columns > 0.0)
        })
    };
    let writes = || accesses.iter().filter(|access| access.0);
    // A write mentions the matrix twice: it first makes sure that it is set.
    mentions == accesses.len() + writes().count()
        && writes().all(|write| accesses.iter().all(|other| agree(write.1, other.1)))
}

/// Collects the variables that each turn assigns before it reads them.
fn find_private(node: &Node, read: &mut FxHashSet<Place>, private: &mut FxHashSet<Place>) {
    if node.op == Op::Block {
        return node.args.iter().for_each(|statement| find_private(statement, read, private));
    }
    if node.op == Op::For {
        node.args[0].visit(&mut |node| read.extend(node.variable()));
        private.extend(node.args[1].written().into_iter().filter(|place| !read.contains(place)));
    }
    node.visit(&mut |node| match node.op {
        Op::Read { place, .. } | Op::IsSet(place, _) => _ = read.insert(place),
        _ => {}
    });
    if let Op::Assign(place, _) = node.op
        && !read.contains(&place)
    {
        private.insert(place);
    }
}

fn swapped(node: &Node, function: &Function) -> Option<Tree> {
    let outer = Loop::of(node).filter(|_| node.op == Op::For)?;
    let inner = Loop::of(outer.body)?;
    let (body, row, column) = (inner.body, outer.variable, inner.variable);
    let (mut gain, mut written) = (0, FxHashSet::default());
    body.visit(&mut |node| {
        // The compiler's own temporaries never outlive their expression.
        written.extend(node.written().into_iter().filter(|place| {
            place.owner != row.owner || !is_temporary(&function.locals[place.index])
        }));
        if let Some((_, indices)) = cell(node) {
            let uses =
                |index: usize, variable| i32::from(offset(&indices[index], variable).is_some());
            gain += uses(1, column) - uses(1, row);
        }
    });
    let mut private = FxHashSet::default();
    find_private(body, &mut FxHashSet::default(), &mut private);
    let varies = |place| written.contains(&place) || place == row || place == column;
    let fixed = |sequence: &Node| {
        sequence.is_silent() && !sequence.any(&mut |n| n.variable().is_some_and(varies))
    };
    let legal = gain > 0
        && row != column
        && !written.contains(&row)
        && !written.contains(&column)
        && matches!(inner.node.args[1].op, Op::Unset(..))
        && fixed(&outer.node.args[0])
        && fixed(&inner.node.args[0])
        && !body.any(&mut |node| node.has_effect() || matches!(node.op, Op::Return | Op::Next))
        && !body.breaks()
        && written
            .iter()
            .all(|&place| private.contains(&place) || keeps_order(&outer, &inner, place));
    legal.then(|| {
        let nothing = node.with(Type::Null, Op::Null, Vec::new());
        let nest = inner.around(node.args[1].clone(), outer.around(nothing, body.clone()));
        node.with(
            Type::Null,
            Op::Block,
            vec![outer.assume_not_empty(), inner.assume_not_empty(), nest],
        )
    })
}

fn rewrite(tree: &Tree, function: &Function) -> Tree {
    if tree.args.is_empty() {
        return tree.clone();
    }
    let args = || tree.args.iter().map(|arg| rewrite(arg, function)).collect();
    swapped(tree, function).unwrap_or_else(|| tree.with(tree.ty.clone(), tree.op.clone(), args()))
}

pub fn interchange(typed: &mut Typed) {
    for instance in &mut typed.instances {
        instance.body = instance.body.as_ref().map(|body| rewrite(body, &instance.function));
    }
}
