//! What is known of one R value, or of one local variable in memory.

use std::collections::BTreeMap;

use super::term::{Measure, Term, Text};
use super::value::{Atom, Value, Why};
use crate::api::TypeSet;
use crate::limits;

/// Values by index or by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Places<K> {
    pub known: BTreeMap<K, Value>,
    /// What every other place holds.
    pub rest: Value,
}

impl<K: Ord + Clone> Places<K> {
    pub fn filled(rest: impl Into<Value>) -> Self {
        Self { known: BTreeMap::new(), rest: rest.into() }
    }

    pub fn get(&self, key: &K) -> &Value {
        self.known.get(key).unwrap_or(&self.rest)
    }

    pub fn is_unknown(&self) -> bool {
        self.values().all(|value| *value == Value::OPAQUE)
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.known.values().chain([&self.rest])
    }

    /// Unless the write is `certain`, the old value stays possible.
    pub fn set(&mut self, key: K, value: &Value, certain: bool) {
        if !self.known.contains_key(&key) && !limits::PLACES.allows(self.known.len() + 1) {
            self.rest = self.rest.join(value);
        } else {
            let value = if certain { value.clone() } else { self.get(&key).join(value) };
            self.known.insert(key, value);
        }
    }

    pub fn set_any(&mut self, value: &Value) {
        self.rest = self.rest.join(value);
        self.known.values_mut().for_each(|old| *old = old.join(value));
        self.known.retain(|_, value| *value != self.rest);
    }

    pub fn map(&self, change: &mut impl FnMut(&Value) -> Value) -> Self {
        Self {
            known: self.known.iter().map(|(key, value)| (key.clone(), change(value))).collect(),
            rest: change(&self.rest),
        }
    }

    pub fn merge(&self, other: &Self, merge: fn(&Value, &Value) -> Value) -> Self {
        let keys =
            self.known.keys().chain(other.known.keys().filter(|key| !self.known.contains_key(key)));
        let known = keys.map(|key| (key.clone(), merge(self.get(key), other.get(key)))).collect();
        Self { known, rest: merge(&self.rest, &other.rest) }
    }
}

/// How an object comes from an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kinship {
    Same,
    Copy,
    /// The input itself if it had the right type, and otherwise a converted copy.
    Coerced,
    /// A converted copy.
    Converted,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Object {
    /// Empty for C memory.
    pub types: TypeSet,
    /// Why `types` is vague, if it is.
    pub why: Option<Why>,
    /// Inputs that have the same type.
    pub twins: Vec<Term>,
    pub source: Option<(Term, Kinship)>,
    pub length: Value,
    /// By index. C memory uses the keys of `memory::Cell`, and an external pointer those below.
    pub elements: Places<i64>,
    pub attributes: Places<Text>,
    /// It stands for several objects, so a write to it is never certain.
    pub several: bool,
    /// A pointer that the analysis does not follow may refer to it.
    pub escaped: bool,
    /// That pointer may be in a global or on the heap.
    pub stored: bool,
    /// Such a pointer may refer to its elements, which can therefore change at any time.
    pub exposed: bool,
    /// For exposed C memory: how many bytes at its start that pointer does not reach.
    pub sheltered: i64,
    /// C memory from `malloc` or its kin, which lasts until it is freed.
    pub allocated: bool,
    /// A cell that was made here, and whose `CDR` has only ever been `NULL` or a cell.
    pub has_list_tail: bool,
}

pub const POINTER_ADDRESS: i64 = 0;
pub const POINTER_TAG: i64 = 1;

impl Object {
    /// A new R object with no attributes, filled as `allocVector` fills it.
    pub fn new(types: TypeSet, length: Value) -> Self {
        Self {
            types,
            length,
            elements: Places::filled(Self::filling(types)),
            attributes: Places::filled(Atom::Nil),
            ..Self::default()
        }
    }

    pub fn filling(types: TypeSet) -> Value {
        let fillings = [
            (TypeSet::LISTS | TypeSet::CONS, Atom::Nil),
            (TypeSet::STRING, Atom::Char("".into())),
            (!(TypeSet::LISTS | TypeSet::CONS | TypeSet::STRING), Atom::Opaque),
        ];
        fillings
            .into_iter()
            .filter(|(kinds, _)| types.meets(*kinds))
            .map(|(_, atom)| atom)
            .collect()
    }

    /// An R object of which only the type is known.
    pub fn vague(types: TypeSet, why: Why) -> Self {
        Self {
            why: Some(why),
            attributes: Places::filled(Value::OPAQUE),
            elements: Places::filled(Value::OPAQUE),
            ..Self::new(types, Value::OPAQUE)
        }
    }

    /// An input, or a copy of one.
    pub fn inheriting(term: Term, kinship: Kinship) -> Self {
        Self {
            types: TypeSet::ALL,
            length: Atom::number(term.measure(Measure::Length)).into(),
            elements: Places::filled(Atom::Inherited(term.clone())),
            attributes: Places::filled(Atom::Inherited(term.clone())),
            twins: Vec::from_iter(term.is_definite().then(|| term.clone())),
            source: Some((term, kinship)),
            ..Self::default()
        }
    }

    /// A copy with no attributes, cut to `length` or filled up to it with `padding`.
    pub fn resized(self, length: &Value, padding: &Value) -> Self {
        let constants = || self.length.atoms().iter().map(Atom::constant);
        let shortest = constants().min().flatten().unwrap_or(0);
        let longest = constants().collect::<Option<Vec<_>>>().and_then(|all| all.into_iter().max());
        let end = [longest, length.constant()].into_iter().flatten().min().unwrap_or(i64::MAX);
        let mut elements = self.elements;
        elements.known.retain(|index, _| *index < end);
        for (_, value) in elements.known.range_mut(shortest..) {
            *value = value.join(padding);
        }
        elements.rest = elements.rest.join(padding);
        let attributes = Places::filled(Atom::Nil);
        Self { length: length.clone(), elements, attributes, source: None, ..self }
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.elements.values().chain(self.attributes.values())
    }

    /// How many bytes at the start of C memory change only in ways that the analysis sees.
    pub fn followed_bytes(&self) -> i64 {
        if self.exposed { self.sheltered } else { i64::MAX }
    }

    pub fn map_values(&self, mut change: impl FnMut(&Value) -> Value) -> Self {
        Self {
            length: change(&self.length),
            elements: self.elements.map(&mut change),
            attributes: self.attributes.map(&mut change),
            twins: self.twins.clone(),
            source: self.source.clone(),
            ..*self
        }
    }

    pub fn merge(&self, other: &Self, merge: fn(&Value, &Value) -> Value) -> Self {
        Self {
            types: self.types | other.types,
            why: self.why.or(other.why),
            twins: self.twins.iter().filter(|twin| other.twins.contains(twin)).cloned().collect(),
            source: self.source.clone().filter(|_| self.source == other.source),
            length: merge(&self.length, &other.length),
            elements: self.elements.merge(&other.elements, merge),
            attributes: self.attributes.merge(&other.attributes, merge),
            allocated: self.allocated && other.allocated,
            has_list_tail: self.has_list_tail && other.has_list_tail,
            several: self.several || other.several,
            escaped: self.escaped || other.escaped,
            stored: self.stored || other.stored,
            exposed: self.exposed || other.exposed,
            sheltered: if self.exposed || other.exposed {
                self.followed_bytes().min(other.followed_bytes())
            } else {
                0
            },
        }
    }
}
