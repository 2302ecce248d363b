//! Which vectors of doubles are worth trying as tables; see `infer/tables.rs`.

use rustc_hash::FxHashSet;

use crate::expr::Local;
use crate::typed::{Map, Native, Node, Op, Place, Typed};
use crate::types::{Elem, Type};

/// Collects the variables that are needed whole, as doubles in memory.
fn find_misfits(node: &Node, found: &mut FxHashSet<Place>) {
    let first = node.args.first();
    let spared = match &node.op {
        Op::Native(Native::Index { .. } | Native::Length | Native::Extent(_)) => first,
        Op::Native(Native::Reduce { .. }) => match first {
            Some(only) if only.op == Op::Native(Native::Map(Map::Coerce)) => {
                return find_misfits(
                    &node.with(node.ty.clone(), node.op.clone(), only.args.clone()),
                    found,
                );
            }
            _ => first,
        },
        Op::Store { grows: false, .. } => node.args.get(1),
        Op::Assign(..) => first,
        Op::Unset(..) | Op::Retype(_) => None,
        _ => {
            found.extend(node.variable().into_iter().chain(node.written()));
            None
        }
    };
    for arg in &node.args {
        if !spared.is_some_and(|spared| std::ptr::eq(spared, arg) && arg.variable().is_some()) {
            find_misfits(arg, found);
        }
    }
}

/// The locals for which `wanted` holds of a variable's type and of whether it is only indexed,
/// measured, reduced or copied.
fn locals(typed: &Typed, wanted: impl Fn(Place, &Type, bool) -> bool) -> FxHashSet<Local> {
    let mut locals = FxHashSet::default();
    for id in typed.reachable() {
        let (instance, mut misfits) = (&typed.instances[id.0], FxHashSet::default());
        instance.body.iter().for_each(|body| find_misfits(body, &mut misfits));
        for (index, ty) in instance.variables.iter().enumerate() {
            let place = Place { owner: Some(id), index };
            let private = index >= instance.passed.len() && !instance.captured[index];
            if wanted(place, ty, private && !misfits.contains(&place)) {
                locals.insert(instance.function.local(index));
            }
        }
    }
    locals
}

/// The vectors of doubles that start as one whole number repeated, or as a copy.
pub fn candidates(typed: &Typed) -> FxHashSet<Local> {
    let mut computed = FxHashSet::default();
    for body in typed.instances.iter().filter_map(|instance| instance.body.as_ref()) {
        body.visit(&mut |node| match (&node.op, &node.args[..]) {
            (Op::Assign(place, _), [value])
                if !value.is_whole_fill() && value.variable().is_none() =>
            {
                computed.insert(*place);
            }
            _ => {}
        });
    }
    locals(typed, |place, ty, fits| {
        fits && *ty == Type::Vector(Elem::Double) && !computed.contains(&place)
    })
}

/// The locals that, in a program typed with tables, cannot stay one.
pub fn misfits(typed: &Typed) -> FxHashSet<Local> {
    locals(typed, |_, ty, fits| !fits || !matches!(ty, Type::Never | Type::Vector(Elem::Integer)))
}
