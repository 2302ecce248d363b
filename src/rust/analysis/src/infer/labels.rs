//! The questions that code asks of strings, names and classes.

use super::arithmetic;
use super::evidence::UseKind;
use super::run::Run;
use super::value::{Atom, Foreign, Value};
use crate::api::TypeSet;

impl Run<'_> {
    pub fn compare_strings(&mut self, a: &Value, b: &Value) -> Value {
        for (subject, other) in [(a, b), (b, a)] {
            for text in
                other.atoms().iter().filter_map(|atom| self.literal(atom)).collect::<Vec<_>>()
            {
                self.note_on(subject, &UseKind::EqualsString(text));
            }
        }
        arithmetic::pairwise(a, b, |a, b| {
            self.known_order(a, b).map_or(Atom::Opaque, Atom::Int).into()
        })
    }

    /// `inherits()`, for objects whose class was set here.
    pub fn inherits(&mut self, objects: &Value, class: &Value) -> Value {
        let Some(wanted) = class.single().and_then(|class| self.literal(class)) else {
            return Value::OPAQUE;
        };
        if self.may_be_s4(objects) {
            return Value::OPAQUE;
        }
        let is_wanted = |label: &Value| match label.single()? {
            Atom::Char(label) => Some(*label == wanted),
            _ => None,
        };
        self.attribute(objects, &"class".into()).map(|classes| {
            let answer = match *classes {
                Atom::Nil => Some(false),
                Atom::Object(id, _) => {
                    let labels = self.state.heap.get(id);
                    let count = labels.length.constant().filter(|&count| {
                        !labels.exposed && count <= labels.elements.known.len() as i64
                    });
                    count.and_then(|count| {
                        (0..count).try_fold(false, |found, index| {
                            Some(found | is_wanted(labels.elements.get(&index))?)
                        })
                    })
                }
                _ => None,
            };
            answer.map_or(Atom::Opaque, |answer| Atom::Int(answer.into()))
        })
    }

    /// Whether a list has the names that it was passed with.
    pub fn has_own_names(&mut self, lists: &Value) -> bool {
        let names = self.attribute(lists, &"names".into());
        !self.state.written.meets(TypeSet::STRING)
            && names
                .atoms()
                .iter()
                .all(|names| matches!(names, Atom::Foreign(Foreign { origin: Some(_), .. })))
    }
}
