//! isl calls its counters c0, c1 and so on. Loops read better under the names of the user's indices.

use super::program::Statements;
use crate::expr::{Expr, Op};
use crate::tree::{Loop, Node};

/// `taken` holds the names that are in scope at `node`.
pub fn name_counters(node: &mut Node, statements: &Statements, taken: &mut Vec<String>) {
    let Node::For(looped) = node else {
        return node
            .children_mut()
            .into_iter()
            .for_each(|child| name_counters(child, statements, taken));
    };
    taken.push(looped.counter.clone());
    name_counters(&mut looped.body, statements, taken);
    taken.pop();

    let is_free = |name: &String| {
        !taken.contains(name) && looped.body.loops().all(|inner| inner.counter != *name)
    };
    if let Some(name) = index_name(looped, statements).or_else(|| tile_name(looped)).filter(is_free)
    {
        looped.body.substitute(&looped.counter, &Expr::Name(name.clone()));
        looped.counter = name;
    }
}

fn index_name(looped: &Loop, statements: &Statements) -> Option<String> {
    let counter = Expr::Name(looped.counter.clone());
    looped.body.statements().find_map(|(statement, indices)| {
        let at = indices.iter().position(|index| *index == counter)?;
        statements.indices.get(statement)?.get(at)?.clone()
    })
}

fn tile_name(looped: &Loop) -> Option<String> {
    let counter = Expr::Name(looped.counter.clone());
    let starts_at_corner = |inner: &&Loop| match &inner.first {
        Expr::Call(Op::Max, bounds) => bounds.contains(&counter),
        first => *first == counter,
    };
    let inner = looped.body.loops().filter(starts_at_corner).find(|it| it.step < looped.step)?;
    Some(format!("{}_tile", inner.counter))
}
