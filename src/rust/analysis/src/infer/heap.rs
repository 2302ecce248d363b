//! The objects that a function can reach, and what happens to those that it loses sight of.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashSet;

use super::memory::Cell;
use super::object::{Object, Places};
use super::term::Text;
use super::value::{Atom, Base, ObjectId, Value};
use crate::api::TypeSet;
use crate::limits;
use crate::snapshot::{InstId, POINTER_BYTES};

/// A side of an R object that can be changed in place.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Aspect {
    Contents,
    /// `None` is any attribute.
    Attribute(Option<Text>),
    Length,
    Type,
    /// The `CDR` of a cell, which becomes something that is no list.
    Tail,
    /// What R code can change: the attributes of what it does not copy, and through the package's
    /// other routines, what is stored where they find it.
    Reentry,
}

/// Where a value escapes to.
#[derive(Clone, Copy, PartialEq)]
pub enum Destination {
    /// A library, which is taken not to go back from a field of a struct to those before it.
    Library,
    /// R, or any code that is not followed.
    Code,
    /// A global or the heap, where the package's other routines find it.
    Memory,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Heap {
    objects: Arc<BTreeMap<ObjectId, Arc<Object>>>,
    /// What was changed through pointers that are not followed, and in objects of which types.
    /// The caller applies the same to its own escaped objects.
    stray: Arc<BTreeSet<(Aspect, TypeSet)>>,
}

/// An object's name ends in its kind: C memory, or its first R type.
pub const KINDS: u32 = 32;

static LOST: LazyLock<Object> = LazyLock::new(|| Object {
    elements: Places::filled(Value::OPAQUE),
    attributes: Places::filled(Value::OPAQUE),
    several: true,
    escaped: true,
    exposed: true,
    ..Object::new(TypeSet::ALL, Value::OPAQUE)
});

impl Heap {
    /// An object that is not there is one of which nothing is known.
    pub fn get(&self, id: ObjectId) -> &Object {
        self.objects.get(&id).map_or(&LOST, |object| object)
    }

    pub fn get_mut(&mut self, id: ObjectId) -> &mut Object {
        Arc::make_mut(
            Arc::make_mut(&mut self.objects).entry(id).or_insert_with(|| Arc::new(LOST.clone())),
        )
    }

    pub fn put(&mut self, id: ObjectId, object: Object) {
        if self.objects.get(&id).is_none_or(|old| **old != object) {
            Arc::make_mut(&mut self.objects).insert(id, Arc::new(object));
        }
    }

    pub fn objects(&self) -> impl Iterator<Item = (ObjectId, &Object)> {
        self.objects.iter().map(|(id, object)| (*id, &**object))
    }

    /// The objects of the caller that are not as they were in `earlier`.
    pub fn passed_since<'a>(
        &'a self,
        earlier: &'a Self,
    ) -> impl Iterator<Item = (ObjectId, &'a Object)> {
        let is_same = Arc::ptr_eq(&self.objects, &earlier.objects);
        let passed = self
            .objects
            .iter()
            .take_while(move |(id, _)| !is_same && matches!(id, ObjectId::Passed(_)));
        passed
            .filter(|(id, object)| {
                earlier
                    .objects
                    .get(id)
                    .is_none_or(|old| !Arc::ptr_eq(old, object) && old != *object)
            })
            .map(|(id, object)| (*id, &**object))
    }

    pub fn len(&self) -> usize {
        self.objects.len()
    }

    pub fn stray(&self) -> impl Iterator<Item = &(Aspect, TypeSet)> {
        self.stray.iter()
    }

    /// The value goes where the analysis does not follow it, and with it all that it holds.
    pub fn escape(&mut self, value: &Value) {
        self.escape_to(value, Destination::Code);
    }

    pub fn escape_to(&mut self, value: &Value, destination: Destination) {
        let is_stored = destination == Destination::Memory;
        let mut pending: Vec<Atom> =
            value.atoms().iter().filter(|atom| !atom.is_number()).cloned().collect();
        while let Some(atom) = pending.pop() {
            if let Atom::Address(Base::ForeignData(_, types, _), _) = atom {
                self.disturb(Aspect::Contents, types);
            }
            let Some(id) = atom.target() else { continue };
            if let Atom::Address(base, offset) = &atom {
                let is_lent = destination == Destination::Library && matches!(base, Base::Local(_));
                let start = offset.filter(|_| is_lent).unwrap_or(0);
                self.expose(id, start)
                    .iter()
                    .for_each(|lost| pending.extend_from_slice(lost.atoms()));
            } else if !self.get(id).escaped || (is_stored && !self.get(id).stored) {
                let object = self.get_mut(id);
                (object.escaped, object.stored) = (true, object.stored || is_stored);
                object.values().for_each(|value| pending.extend_from_slice(value.atoms()));
            }
        }
    }

    /// The elements from byte `start` on are no longer followed; returns what they held. Earlier
    /// fields are worth keeping only if they lead to R objects.
    fn expose(&mut self, id: ObjectId, start: i64) -> Vec<Value> {
        if self.get(id).followed_bytes() <= start.max(0) {
            return Vec::new();
        }
        let object = self.get_mut(id);
        let mut lost = std::mem::replace(&mut object.elements, Places::filled(Value::OPAQUE));
        let is_earlier = |key: &i64| Cell::from_key(*key).end() <= start;
        let may_lead_to_r = |value: &Value| {
            value.atoms().iter().any(|atom| {
                matches!(
                    atom,
                    Atom::Object(..)
                        | Atom::Foreign(_)
                        | Atom::Nil
                        | Atom::Address(Base::Local(_), _)
                )
            })
        };
        // From a base class, its virtual methods lead to the whole object.
        let is_base_class = lost.known.iter().any(|(key, value)| {
            Cell::from_key(*key).end() == start + i64::from(POINTER_BYTES)
                && matches!(value.single(), Some(Atom::Address(Base::Global(_), Some(1..))))
        });
        let shelters = start > 0
            && !is_base_class
            && lost.known.iter().any(|(key, value)| is_earlier(key) && may_lead_to_r(value));
        (object.exposed, object.sheltered) = (true, if shelters { start } else { 0 });
        if shelters {
            (object.elements.known, lost.known) =
                lost.known.into_iter().partition(|(key, _)| is_earlier(key));
        }
        lost.values().cloned().collect()
    }

    /// Forgets one side of an object. What it held there escapes.
    pub fn forget(&mut self, id: ObjectId, aspect: &Aspect) {
        let object = self.get(id);
        let is_forgotten = match aspect {
            Aspect::Contents => object.elements.is_unknown(),
            Aspect::Attribute(_) => object.attributes.is_unknown(),
            Aspect::Reentry => {
                let (is_stored, types) = (object.stored, object.types);
                if is_stored {
                    self.forget(id, &Aspect::Contents);
                }
                if is_stored || types.is_within(TypeSet::EXTERNAL_PTR | TypeSet::ENVIRONMENT) {
                    self.forget(id, &Aspect::Attribute(None));
                }
                return;
            }
            Aspect::Tail => !object.has_list_tail,
            Aspect::Length | Aspect::Type => false,
        };
        if is_forgotten {
            return;
        }
        let mut object = object.clone();
        let lost: Value = match aspect {
            Aspect::Contents => {
                std::mem::replace(&mut object.elements, Places::filled(Value::OPAQUE))
                    .values()
                    .cloned()
                    .collect()
            }
            Aspect::Attribute(None) => {
                std::mem::replace(&mut object.attributes, Places::filled(Value::OPAQUE))
                    .values()
                    .cloned()
                    .collect()
            }
            Aspect::Attribute(Some(name)) => {
                let old = object.attributes.get(name).clone();
                object.attributes.set(name.clone(), &Value::OPAQUE, true);
                old
            }
            Aspect::Length => {
                object.length = Value::OPAQUE;
                Value::default()
            }
            Aspect::Reentry => Value::default(),
            Aspect::Tail => {
                object.has_list_tail = false;
                Value::default()
            }
            Aspect::Type => {
                (object.types, object.twins) = (TypeSet::ALL, Vec::new());
                Value::default()
            }
        };
        self.put(id, object);
        self.escape(&lost);
    }

    /// Some object of these types, which may be any that has escaped, is changed.
    pub fn disturb(&mut self, aspect: Aspect, types: TypeSet) {
        let hit = self.objects().filter(|(_, object)| object.escaped && object.types.meets(types));
        for id in hit.map(|(id, _)| id).collect::<Vec<_>>() {
            self.forget(id, &aspect);
        }
        let change = (aspect, types);
        if !self.stray.contains(&change) {
            Arc::make_mut(&mut self.stray).insert(change);
        }
    }

    /// The objects that `roots` reach, in the order in which they are found. The search stops once there are over `limit`.
    pub fn reachable(&self, roots: impl Iterator<Item = ObjectId>, limit: usize) -> Vec<ObjectId> {
        let mut seen = FxHashSet::default();
        let mut found: Vec<ObjectId> = roots.filter(|&id| seen.insert(id)).collect();
        let mut next = 0;
        while let Some(&id) = found.get(next) {
            found.extend(
                self.get(id).values().flat_map(Value::targets).filter(|&id| seen.insert(id)),
            );
            next += 1;
            if found.len() > limit {
                break;
            }
        }
        found
    }

    /// Drops the objects that neither `roots` nor the caller can reach.
    pub fn keep_reachable<'a>(&mut self, roots: impl Iterator<Item = &'a Value>) {
        let is_passed = |id: &ObjectId| matches!(id, ObjectId::Passed(_));
        if self.objects.keys().next_back().is_none_or(is_passed) {
            return;
        }
        let roots = roots
            .flat_map(Value::targets)
            .chain(self.objects.keys().copied().take_while(is_passed));
        let mut kept = self.reachable(roots, usize::MAX);
        if kept.len() < self.objects.len() {
            kept.sort_unstable();
            Arc::make_mut(&mut self.objects).retain(|id, _| kept.binary_search(id).is_ok());
        }
    }

    /// Folds the latest objects of `site` into its earlier ones. If there were any, returns the
    /// renaming that values outside the heap need.
    pub fn age(
        &mut self,
        site: InstId,
        parts: Range<u32>,
    ) -> Option<impl Fn(&Value) -> Value + use<>> {
        let Range { start, end } = parts;
        let latest = self.objects.range(ObjectId::Latest(site, start)..ObjectId::Latest(site, end));
        let latest: Vec<ObjectId> = latest.map(|(id, _)| *id).collect();
        if latest.is_empty() {
            return None;
        }
        let older = move |id| match id {
            ObjectId::Latest(maker, part) if maker == site && (start..end).contains(&part) => {
                let number = ((part - start) / KINDS).min(limits::EARLIER_OBJECTS.value as u32);
                ObjectId::Earlier(site, start + number * KINDS + part % KINDS)
            }
            _ => id,
        };
        let rename = move |value: &Value| {
            value.map(|atom| {
                atom.target().map_or_else(|| atom.clone(), |id| atom.retarget(older(id)))
            })
        };
        let objects = Arc::make_mut(&mut self.objects);
        for id in latest {
            let Some(object) = objects.remove(&id) else { continue };
            let merged = objects
                .get(&older(id))
                .map_or_else(|| (*object).clone(), |earlier| earlier.merge(&object, Value::widen));
            objects.insert(older(id), Arc::new(Object { several: true, ..merged }));
        }
        for object in objects
            .values_mut()
            .filter(|object| object.values().flat_map(Value::targets).any(|id| older(id) != id))
        {
            *object = Arc::new(object.map_values(rename));
        }
        Some(rename)
    }

    /// Says whether `self` changed.
    pub fn merge(&mut self, other: &Self, merge: fn(&Value, &Value) -> Value) -> bool {
        let mut changed = !other.stray.is_subset(&self.stray);
        if changed {
            self.stray = Arc::new(&*self.stray | &other.stray);
        }
        if Arc::ptr_eq(&self.objects, &other.objects) {
            return changed;
        }
        for (id, theirs) in other.objects.iter() {
            let merged = match self.objects.get(id) {
                Some(ours) if ours == theirs => continue,
                Some(ours) => Arc::new(ours.merge(theirs, merge)),
                None => theirs.clone(),
            };
            if self.objects.get(id) != Some(&merged) {
                Arc::make_mut(&mut self.objects).insert(*id, merged);
                changed = true;
            }
        }
        changed
    }
}
