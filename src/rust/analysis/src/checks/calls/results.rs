//! What R code gets back from a routine, from the shapes that inference gives its result.

use std::rc::Rc;

use super::interpreter::{Elements, Facts};
use crate::api::TypeSet;
use crate::infer::Shape;

pub fn facts(shapes: &[Shape]) -> Facts {
    let mut lists = shapes.iter().filter(|shape| shape.types != TypeSet::NIL).map(elements);
    let first = lists.next().flatten();
    let elements = lists.fold(first, |all, list| match (all?, list?) {
        (all, list) if all == list => Some(all),
        (all, list) => Some(all.join(&list)),
    });
    // One that gives only NULL may stand in for a routine that other systems have.
    let types = Some(types(shapes)).filter(|&types| types != TypeSet::NIL).unwrap_or(TypeSet::ALL);
    Facts { types, elements: elements.map(Rc::new), ..Facts::UNKNOWN }
}

fn types(shapes: &[Shape]) -> TypeSet {
    if shapes.is_empty() { TypeSet::ALL } else { shapes.iter().map(|shape| shape.types).collect() }
}

fn elements(shape: &Shape) -> Option<Elements> {
    if !shape.types.is_within(TypeSet::VECTOR) || shape.is_argument {
        return None;
    }
    let names = shape.names.as_deref().unwrap_or_default();
    let named = names.iter().enumerate().filter_map(|(index, name)| {
        let element = shape.elements.get(index).map_or(TypeSet::ALL, |shapes| types(shapes));
        Some((name.clone().filter(|name| !name.is_empty())?, element))
    });
    let is_complete = !names.is_empty() && names.iter().all(Option::is_some);
    Some(Elements { types: named.collect(), is_complete, ..Elements::default() })
}
