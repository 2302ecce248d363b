//! What R makes of a value that is set as one of the attributes that it treats specially.
//! Each function takes a value that is not `NULL`, and gives `Nil` where R removes the attribute.

use super::arithmetic;
use super::heap::Aspect;
use super::object::Object;
use super::run::Run;
use super::term::{Operator, Selector, Term};
use super::value::{Atom, Cause, Foreign, ObjectId, Value};
use crate::api::TypeSet;
use crate::snapshot::Operand;

const NA_INTEGER: i64 = i32::MIN as i64;

impl Run<'_> {
    /// `coerceVector()`, without a new object for what is not followed anyway.
    pub fn as_type(&mut self, values: &Value, target: TypeSet) -> Value {
        let objects = values.filter_map(|atom| atom.target().map(|_| atom.clone()));
        let others = values.filter_map(|atom| match atom {
            Atom::Object(..) => None,
            _ if self.state.atom_types(atom).is_within(target) => Some(atom.clone()),
            _ => Some(Atom::foreign(target, self.why(Cause::Part))),
        });
        self.coerce(&objects, target, Vec::new()).join(&others)
    }

    /// Names that are too few are padded with `NA`, in a copy.
    pub fn as_names(&mut self, owners: &Value, names: &Value, are_as_long: bool) -> Value {
        let length = self.length(owners);
        let strings = self.as_type(names, TypeSet::STRING);
        let padded = self.few(&strings).flat_map(|atom| {
            let vector = Value::from(atom.clone());
            let order = self.compare_sizes(&self.length(&vector), &length);
            match atom {
                _ if are_as_long || !order.may_be_less => Value::default(),
                Atom::Object(..) => {
                    let longer = self.longer_sizes(&length, &self.length(&vector));
                    self.reference(self.like(atom).resized(&longer, &Value::OPAQUE))
                }
                _ => self.foreign(TypeSet::STRING),
            }
        });
        let same = strings.filter_map(|atom| {
            let order = self.compare_sizes(&self.length(&atom.clone().into()), &length);
            (are_as_long || !order.is_less()).then(|| atom.clone())
        });
        let names = same.join(&padded);
        let types = self.state.types(owners);
        if !types.meets(TypeSet::CONS) {
            names
        } else if types.meets(!(TypeSet::CONS | TypeSet::NIL)) {
            names.join(&self.as_tags(&names))
        } else {
            self.as_tags(&names)
        }
    }

    /// Tags do not change with the vector that they were taken from, and blank ones are no names.
    fn as_tags(&mut self, names: &Value) -> Value {
        let is_tag =
            |name: &Value| matches!(name.single(), Some(Atom::Char(text)) if !text.is_empty());
        let has_tag = |atom: &Atom| {
            atom.target().map(|id| self.state.heap.get(id)).is_some_and(|strings| {
                !strings.exposed && strings.elements.known.values().any(is_tag)
            })
        };
        if names.atoms().iter().all(has_tag) { self.duplicate(names, false) } else { Value::OPAQUE }
    }

    /// `class` and `comment`, which an empty vector removes.
    pub fn as_labels(&self, labels: &Value) -> Value {
        self.unless_empty(&self.state.restrict(labels, TypeSet::STRING))
    }

    fn unless_empty(&self, vectors: &Value) -> Value {
        vectors.flat_map(|atom| {
            let vector = Value::from(atom.clone());
            if self.length(&vector).constant() == Some(0) {
                Atom::Nil.into()
            } else if self.may_be_empty(&vector) {
                vector.join(&Atom::Nil.into())
            } else {
                vector
            }
        })
    }

    pub fn may_be_empty(&self, vectors: &Value) -> bool {
        self.compare_sizes(&self.length(vectors), &Atom::Int(0).into()).may_be_equal
    }

    /// `tsp` becomes three new doubles, except on an S4 object.
    pub fn as_time_base(&mut self, numbers: &Value, may_be_s4: bool) -> Value {
        if numbers.is_empty() {
            return Value::default();
        }
        let is_readable = |atom: &Atom| match atom {
            Atom::Object(id, _) => self.state.heap.get(*id).length.constant() == Some(3),
            _ => false,
        };
        let base = if numbers.atoms().iter().all(is_readable) {
            let element = |index| self.element(numbers, Some(index), Selector::Number);
            [0, 1, 2].map(element).map(|number| arithmetic::renumber(&number, TypeSet::REAL))
        } else {
            [Value::OPAQUE; 3]
        };
        let converted = self.reference(Self::filled(TypeSet::REAL, base));
        if may_be_s4 {
            converted.join(&self.state.restrict(numbers, TypeSet::NUMBER))
        } else {
            converted
        }
    }

    /// R stores `1:n` as `c(NA, n)`, and gives `c(NA, n)` or `c(NA, -n)` back as a new `1:n`.
    pub fn as_row_names(&mut self, labels: &Value) -> Value {
        let numbers = self.state.restrict(labels, TypeSet::INTEGER | TypeSet::REAL);
        let integers = numbers.flat_map(|atom| {
            let vector = Value::from(atom.clone());
            let is_integer = self.state.atom_types(atom) == TypeSet::INTEGER;
            let length = match self.length(&vector).constant() {
                Some(0 | 1) if is_integer => return vector,
                Some(2) if is_integer => {
                    if self.element(&vector, Some(0), Selector::Number).constant()
                        == Some(NA_INTEGER)
                    {
                        let count = self.element(&vector, Some(1), Selector::Number).map(magnitude);
                        return self.sequence(count);
                    }
                    Value::OPAQUE
                }
                Some(length @ 3..) => Atom::Int(length).into(),
                _ => Value::OPAQUE,
            };
            self.sequence(length).join(&self.state.restrict(&vector, TypeSet::INTEGER))
        });
        integers.join(&self.state.restrict(labels, TypeSet::STRING))
    }

    /// Each reading of compact row names makes a new vector.
    fn sequence(&mut self, length: Value) -> Value {
        let vague = Object::vague(TypeSet::INTEGER, self.why(Cause::Part));
        self.reference(Object { length, several: true, ..vague })
    }

    /// The list is padded to the rank in a copy. Its elements become strings or `NULL`: in place if
    /// nothing else refers to the list, and otherwise in a copy.
    pub fn as_dimnames(&mut self, owners: &Value, lists: &Value, operand: Operand) -> Value {
        let rank = self.rank(owners);
        let lists =
            self.unless_empty(&self.state.restrict(lists, TypeSet::LIST | TypeSet::PAIRLIST));
        let is_unreferenced = lists.single().is_some() && self.is_unreferenced(operand);
        lists.flat_map(|list| match *list {
            Atom::Nil | Atom::Null => list.clone().into(),
            Atom::Object(id, _) if self.state.atom_types(list) == TypeSet::LIST => {
                self.convert_dimnames(id, &rank, is_unreferenced)
            }
            _ => {
                self.state.heap.escape(&list.clone().into());
                match list {
                    Atom::Object(id, _) => self.state.heap.forget(*id, &Aspect::Contents),
                    // What is a part of another object is referred to.
                    Atom::Foreign(Foreign { origin: Some(_), .. }) => {}
                    Atom::Foreign(foreign) if foreign.why.cause == Cause::Part => {}
                    _ => self.state.heap.disturb(Aspect::Contents, TypeSet::LIST),
                }
                self.foreign(TypeSet::LIST)
            }
        })
    }

    fn convert_dimnames(&mut self, id: ObjectId, rank: &Value, is_unreferenced: bool) -> Value {
        let list = Atom::Object(id, TypeSet::LIST);
        let mut converted = self.like(&list);
        converted.source = None;
        converted.elements = converted.elements.map(&mut |labels| self.as_axis_labels(labels));
        let order = self.compare_sizes(&converted.length, rank);
        let mut stored = Value::default();
        if order.may_be_less {
            let longer = self.longer_sizes(rank, &converted.length);
            stored = self.reference(converted.clone().resized(&longer, &Atom::Nil.into()));
        }
        if order.is_less() {
            return stored;
        }
        let original = self.state.heap.get(id);
        if original.escaped || original.exposed {
            converted.elements.values().for_each(|labels| self.state.heap.escape(labels));
        }
        let original = self.state.heap.get_mut(id);
        original.elements = if is_unreferenced && !order.may_be_less && !original.several {
            converted.elements.clone()
        } else {
            original.elements.merge(&converted.elements, Value::join)
        };
        if !is_unreferenced {
            stored = stored.join(&self.reference(converted));
        }
        stored.join(&self.state.portable(&list.into()))
    }

    fn as_axis_labels(&mut self, labels: &Value) -> Value {
        labels.flat_map(|atom| {
            let (vector, types) = (Value::from(atom.clone()), self.state.atom_types(atom));
            let mut strings = match atom {
                Atom::Nil | Atom::Null => return vector,
                Atom::Object(..) | Atom::Foreign(_) => {
                    self.state.restrict(&vector, TypeSet::STRING)
                }
                _ => return self.foreign(TypeSet::STRING | TypeSet::NIL),
            };
            if types.meets(TypeSet::VECTOR & !TypeSet::STRING) {
                let vague = Object::vague(TypeSet::STRING, self.why(Cause::Part));
                let length = self.length(&vector);
                strings = strings.join(&self.reference(Object { length, ..vague }));
            }
            let strings = self.unless_empty(&strings);
            if types.meets(TypeSet::NIL) { strings.join(&Atom::Nil.into()) } else { strings }
        })
    }
}

/// The absolute value of a number of rows.
fn magnitude(count: &Atom) -> Atom {
    match count.term() {
        Some(Term::Const(count)) if count != NA_INTEGER => Atom::Int(count.abs()),
        Some(term) if term.is_natural() => Atom::number(Some(term)),
        Some(Term::Arithmetic(Operator::Sub, pair))
            if pair.0 == Term::Const(0) && pair.1.is_natural() =>
        {
            Atom::number(Some(pair.1.clone()))
        }
        _ => Atom::Opaque,
    }
}
