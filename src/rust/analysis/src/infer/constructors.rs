//! The routines of R's API that make objects.

use super::arithmetic;
use super::evidence::FaultKind;
use super::object::{Kinship, Object, Places};
use super::run::Run;
use super::term::{Selector, Term};
use super::value::{Atom, Base, Cause, ObjectId, Subject, Value};
use crate::api::TypeSet;
use crate::limits;
use crate::snapshot::{BinaryOp, POINTER_BYTES, Type};

impl Run<'_> {
    pub fn reference(&mut self, object: Object) -> Value {
        if self.coarse && object.twins.is_empty() {
            object.values().for_each(|held| self.state.heap.escape(held));
            return Atom::foreign(object.types, object.why.unwrap_or(self.why(Cause::Limit)))
                .into();
        }
        Atom::Object(self.make(object), TypeSet::ALL).into()
    }

    /// The types that a `SEXPTYPE` may be, and the inputs whose type it is.
    pub fn requested_type(&self, code: &Value) -> (TypeSet, Vec<Term>) {
        let types: TypeSet = code
            .atoms()
            .iter()
            .map(|atom| atom.constant().map_or(TypeSet::ALL, TypeSet::from_code))
            .collect();
        let types = if code.is_empty() { TypeSet::ALL } else { types };
        let mut twins = Vec::new();
        if let Some(Atom::Guarded(subject @ Subject::Term(term), ..)) = code.atoms().first()
            && code.atoms().iter().all(|atom| {
                matches!(atom, Atom::Guarded(other, Some(code), when) if other == subject && *when == TypeSet::from_code(*code))
            })
        {
            twins.push(term.clone());
        }
        if types.len() == 1 {
            let same = self
                .state
                .facts
                .iter()
                .filter(|(term, known)| matches!(term, Term::Input(_)) && **known == types);
            twins.extend(
                same.map(|(term, _)| term.clone())
                    .filter(|term| !twins.contains(term))
                    .collect::<Vec<_>>(),
            );
        }
        (types, twins)
    }

    pub fn vector(&self, code: &Value, length: &Value) -> Object {
        let (mut types, twins) = self.requested_type(code);
        let length = self.state.portable(length);
        if types.meets(TypeSet::CONS)
            && twins.is_empty()
            && length.constant().is_none_or(|length| length == 0)
        {
            types = types | TypeSet::NIL;
        }
        let why = (types.len() > 1).then(|| self.why(Cause::RunTimeType));
        // `allocVector(NILSXP, n)` is NULL.
        let length = if types == TypeSet::NIL { Atom::Int(0).into() } else { length };
        Object { twins, why, ..Object::new(types, length) }
    }

    pub fn filled(types: TypeSet, elements: impl IntoIterator<Item = Value>) -> Object {
        let mut object = Object::new(types, Value::default());
        object.elements.known.extend((0..).zip(elements));
        Object { length: Atom::Int(object.elements.known.len() as i64).into(), ..object }
    }

    pub fn array(&mut self, code: &Value, extents: &[Value]) -> Value {
        let extents: Vec<Value> =
            extents.iter().map(|extent| self.state.portable(extent)).collect();
        let length = extents.iter().fold(Atom::Int(1).into(), |length, extent| {
            arithmetic::binary(BinaryOp::Mul, &length, extent, Type::Int(64))
        });
        let mut array = self.vector(code, &length);
        array.attributes.set(
            "dim".into(),
            &self.reference(Self::filled(TypeSet::INTEGER, extents)),
            true,
        );
        self.reference(array)
    }

    pub fn array_with_dim(&mut self, code: &Value, dim: &Value) -> Value {
        if let Some(rank) =
            self.length(dim).constant().filter(|&rank| rank > 0 && limits::RANK.admits(rank))
        {
            let extents: Vec<Value> =
                (0..rank).map(|axis| self.element(dim, Some(axis), Selector::Number)).collect();
            return self.array(code, &extents);
        }
        let mut array = self.vector(code, &Value::OPAQUE);
        array.attributes.set(
            "dim".into(),
            &Atom::foreign(TypeSet::INTEGER, self.why(Cause::Part)).into(),
            true,
        );
        self.reference(array)
    }

    /// `mkNamed()`.
    pub fn named_vector(&mut self, code: &Value, names: &Value) -> Value {
        names.flat_map(|table| {
            let names = self.name_table(table);
            let names = self.reference(names.map_or_else(
                || Object::vague(TypeSet::STRING, self.why(Cause::Memory)),
                |names| Self::filled(TypeSet::STRING, names),
            ));
            let mut vector = self.vector(code, &self.length(&names));
            vector.attributes.set("names".into(), &names, true);
            self.reference(vector)
        })
    }

    /// The C strings before the first empty one.
    fn name_table(&mut self, table: &Atom) -> Option<Vec<Value>> {
        let Atom::Address(base @ (Base::Local(_) | Base::Global(_)), Some(start)) = table else {
            return None;
        };
        let mut names = Vec::new();
        for index in (0..).take_while(|&index| limits::LISTED.admits(index)) {
            let address =
                Atom::Address(base.clone(), start.checked_add(index * i64::from(POINTER_BYTES)));
            let entry = self.load_from(&address.into(), POINTER_BYTES, Type::Pointer);
            if index > 0 && entry.without_null().is_empty() {
                self.fault(FaultKind::Unterminated { names: index }, &table.clone().into());
            }
            let texts =
                entry.atoms().iter().map(|atom| self.literal(atom)).collect::<Option<Vec<_>>>()?;
            match &texts[..] {
                [only] if only.is_empty() => return Some(names),
                _ if texts.is_empty() || texts.iter().any(|text| text.is_empty()) => return None,
                _ => names.push(texts.into_iter().map(Atom::Char).collect()),
            }
        }
        None
    }

    /// The `CHARSXP` of a C string.
    pub fn chars(&self, string: &Value) -> Value {
        string.map(|atom| {
            self.literal(atom)
                .map_or(Atom::foreign(TypeSet::CHAR, self.why(Cause::Memory)), Atom::Char)
        })
    }

    pub fn cons(&mut self, types: TypeSet, head: &Value, tail: &Value) -> Value {
        let is_list = self.state.types(tail).is_within(TypeSet::CONS | TypeSet::NIL);
        let length = if is_list {
            arithmetic::binary(
                BinaryOp::Add,
                &self.length(tail),
                &Atom::Int(1).into(),
                Type::Int(64),
            )
        } else {
            Value::OPAQUE
        };
        self.state.heap.escape(tail);
        // The tail may be lengthened through another pointer, which must then reach this list too.
        let mut list = Object {
            elements: Places::filled(Value::OPAQUE),
            escaped: *tail != Atom::Nil.into(),
            has_list_tail: is_list,
            ..Object::new(types, length)
        };
        list.elements.set(0, &self.state.portable(head), true);
        if list.escaped {
            self.state.heap.escape(head);
        }
        self.reference(list)
    }

    /// A new object that starts out as `atom` is, and shares what it holds.
    pub fn like(&self, atom: &Atom) -> Object {
        let types = self.state.atom_types(atom);
        let why = self.why(Cause::Part);
        let object = match atom {
            Atom::Object(id, _) => self.state.heap.get(*id).clone(),
            Atom::Foreign(foreign) => {
                let why = if let Cause::Passed(_) = foreign.why.cause { why } else { foreign.why };
                match &foreign.origin {
                    Some(origin) if self.state.written.is_empty() => Object {
                        why: Some(why),
                        ..Object::inheriting(origin.clone(), Kinship::Same)
                    },
                    _ => Object::vague(types, why),
                }
            }
            Atom::Nil => Object::new(types, Atom::Int(0).into()),
            _ => Object::vague(types, why),
        };
        let elements = if object.exposed { Places::filled(Value::OPAQUE) } else { object.elements };
        Object {
            types,
            elements,
            several: false,
            escaped: false,
            stored: false,
            exposed: false,
            ..object
        }
    }

    /// Many objects as one, for copying. A loop that copies its own copies would otherwise make ever more.
    pub fn few(&mut self, values: &Value) -> Value {
        let objects = values.atoms().iter().filter(|atom| matches!(atom, Atom::Object(..)));
        if limits::COPIED_APART.allows(objects.clone().count()) {
            return values.clone();
        }
        let merged = objects
            .map(|atom| self.like(atom))
            .reduce(|a, b| a.merge(&b, Value::join))
            .unwrap_or_default();
        let merged = Atom::Object(self.make(merged), TypeSet::ALL);
        values.map(|atom| if let Atom::Object(..) = atom { merged.clone() } else { atom.clone() })
    }

    pub fn duplicate(&mut self, values: &Value, deep: bool) -> Value {
        self.few(values).flat_map(|atom| {
            let types = self.state.atom_types(atom);
            match atom {
                // R never copies environments, symbols and the like.
                _ if !types.meets(TypeSet::VECTOR | TypeSet::CONS | TypeSet::S4) || atom.is_number() => atom.clone().into(),
                Atom::Inherited(term) => term.part(Selector::Copy).map_or(Atom::Opaque, Atom::Inherited).into(),
                _ if !limits::COPIED.allows(self.made as usize + 1) => Atom::foreign(types, self.why(Cause::Limit)).into(),
                _ => {
                    let mut copy = self.like(atom);
                    copy.source = copy.source.filter(|source| matches!(source.1, Kinship::Same | Kinship::Copy)).map(|source| (source.0, Kinship::Copy));
                    let id = self.make(copy.clone());
                    if deep {
                        let mut copy = copy.map_values(|held| self.duplicate_held(held));
                        copy.several = matches!(atom, Atom::Object(original, _) if self.state.heap.get(*original).several);
                        self.mark_shared(&copy);
                        self.state.heap.put(id, copy);
                    }
                    Atom::Object(id, TypeSet::ALL).into()
                }
            }
        })
    }

    fn duplicate_held(&mut self, held: &Value) -> Value {
        let is_copied = |atom: &Atom| atom.target().is_some() || matches!(atom, Atom::Inherited(_));
        if held.atoms().iter().any(is_copied) { self.duplicate(held, true) } else { held.clone() }
    }

    /// The copy of an element that fills several places stands for several objects.
    fn mark_shared(&mut self, copy: &Object) {
        for id in copy.elements.rest.targets().collect::<Vec<ObjectId>>() {
            self.state.heap.get_mut(id).several = true;
        }
    }

    /// `coerceVector()`.
    pub fn coerce(&mut self, values: &Value, target: TypeSet, twins: Vec<Term>) -> Value {
        // R turns a list into an expression, or back, in place if nothing refers to it.
        for atom in values.atoms() {
            if let Atom::Object(id, _) = *atom
                && self.source(atom).is_none()
                && self.state.atom_types(atom).meets(TypeSet::LISTS)
                && !(target & TypeSet::LISTS).is_within(self.state.heap.get(id).types)
                && !self.is_last_use(atom)
            {
                let list = self.state.heap.get_mut(id);
                (list.types, list.twins) = (list.types | (target & TypeSet::LISTS), Vec::new());
            }
        }
        // Objects that may be the result themselves keep their identity. Inputs have `aliases`.
        let is_same = |atom: &Atom| {
            let keeps_identity = match self.source(atom) {
                None => true,
                Some((_, Kinship::Copy | Kinship::Converted)) => !self.is_last_use(atom),
                Some((_, Kinship::Same | Kinship::Coerced)) => false,
            };
            keeps_identity && self.state.atom_types(atom).meets(target)
        };
        let (same, others): (Vec<Atom>, Vec<Atom>) = values
            .atoms()
            .iter()
            .cloned()
            .partition(|atom| matches!(atom, Atom::Object(..)) && is_same(atom));
        let same: Value = same.into_iter().collect();
        let converted = self
            .state
            .restrict(&same, if target.len() == 1 { !target } else { TypeSet::ALL })
            .join(&others.into_iter().collect());
        let copies = self.few(&converted).flat_map(|atom| {
            let from = self.state.atom_types(atom);
            if from.is_empty() || (from == target && target.len() == 1) {
                return atom.clone().into();
            }
            let old = self.like(atom);
            let to_vector = target.is_within(TypeSet::VECTOR) || !twins.is_empty();
            let types = if to_vector { target } else { target | TypeSet::NIL };
            let mut new = Object {
                twins: twins.clone(),
                ..Object::vague(types, self.why(Cause::RunTimeType))
            };
            new.source = old.source.clone().filter(|source| source.1 != Kinship::Copy).map(
                |(input, kinship)| match kinship {
                    Kinship::Same | Kinship::Coerced if from.meets(target) => {
                        (input, Kinship::Coerced)
                    }
                    _ => (input, Kinship::Converted),
                },
            );
            // Anything but a vector becomes an expression of length one.
            if to_vector
                && (from.is_within(TypeSet::VECTOR)
                    || !target.meets(TypeSet::LISTS & !TypeSet::LIST)
                    || !twins.is_empty())
            {
                new.length = old.length.clone();
            }
            let inherited = |kept: &Value| {
                kept.map(
                    |atom| if let Atom::Inherited(_) = atom { atom.clone() } else { Atom::Opaque },
                )
            };
            if target.is_within(TypeSet::INTEGER | TypeSet::REAL) && from.is_within(TypeSet::NUMBER)
            {
                new.elements = old.map_values(|kept| arithmetic::renumber(kept, target)).elements;
            } else if !target.meets(TypeSet::LOGICAL | TypeSet::RAW)
                && old.elements.known.is_empty()
            {
                new.elements.rest = inherited(&old.elements.rest);
            }
            if target.is_within(TypeSet::ATOMIC)
                && (from.is_within(TypeSet::ATOMIC)
                    || (old.source.is_some() && from.meets(TypeSet::ATOMIC)))
            {
                for name in ["dim", "names"] {
                    new.attributes.set(name.into(), old.attributes.get(&name.into()), true);
                }
            }
            old.values()
                .filter(|_| !(from | target).is_within(TypeSet::ATOMIC) || old.source.is_some())
                .for_each(|held| self.state.heap.escape(held));
            self.reference(new)
        });
        copies.join(&self.state.restrict(&same, target))
    }
}
