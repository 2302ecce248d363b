//! The objects that a path has to look after, and what protects each.

use super::addresses::CellId;
use super::summary::{History, Risk};
use crate::snapshot::{InstId, Operand, Site};

/// A value that is an R object or points into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Object {
    /// By position: an argument, or what an input held when the function began.
    Param(u32),
    Inst(InstId),
    /// What a cell of C memory holds.
    Cell(CellId),
    /// What an element or attribute holds, as if its container did not.
    Element(u32),
}

impl Object {
    pub fn new(operand: Operand) -> Option<Self> {
        match operand {
            Operand::Param(index) => Some(Self::Param(index)),
            Operand::Inst(id) => Some(Self::Inst(id)),
            _ => None,
        }
    }

    pub fn operand(self) -> Operand {
        match self {
            Self::Param(index) => Operand::Param(index),
            Self::Inst(id) => Operand::Inst(id),
            Self::Cell(_) | Self::Element(_) => Operand::Opaque,
        }
    }
}

/// Why an object needs protection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// It is new, or part of something new.
    Fresh(Risk),
    /// It is as safe as this parameter, which is the caller's business.
    Param(u32),
}

/// What protects an object: two bits apart from the stack, and then one for each place on it,
/// counted from the function's entry. The last bit stands for all that are deeper.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slots(u64);

impl Slots {
    /// By something that the check does not follow. Most such objects simply have no entry.
    pub const KEPT: Self = Self(1);
    pub const PRESERVED: Self = Self(2);
    const FIRST_PLACE: i64 = 2;
    const PLACES: i64 = 64 - Self::FIRST_PLACE;

    pub fn at(place: i64) -> Self {
        Self(1 << (place.clamp(0, Self::PLACES - 1) + Self::FIRST_PLACE))
    }

    pub fn is_on_stack(self) -> bool {
        self.0 >> Self::FIRST_PLACE != 0
    }

    pub fn is_preserved(self) -> bool {
        self.0 & Self::PRESERVED.0 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Protection lasts until the lowest place is popped, so the path with the higher one counts.
    fn join(self, other: Self) -> Self {
        let lowest = self.0.trailing_zeros().max(other.0.trailing_zeros());
        Self((self.0 | other.0) & u64::MAX.checked_shl(lowest).unwrap_or(0))
    }
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub object: Object,
    pub source: Source,
    /// The call that made it.
    pub origin: Option<InstId>,
    /// Where it is protected, itself or by a holder.
    pub slots: Slots,
    /// Its containers at any depth, and its other names.
    pub holders: Vec<Object>,
    /// The call that took away its last protection.
    pub released: Option<InstId>,
    /// The call that may have collected it.
    pub collected: Option<(Risk, InstId)>,
    /// It has been given to `R_ReleaseObject`, on every path.
    pub is_released: bool,
    pub history: History,
    /// For an element: the holders that are the occupant itself.
    pub names: Vec<Object>,
}

impl Entry {
    pub fn new(object: Object, source: Source, origin: Option<InstId>) -> Self {
        Self {
            object,
            source,
            origin,
            slots: Slots::default(),
            holders: Vec::new(),
            released: None,
            collected: None,
            is_released: false,
            history: History::default(),
            names: Vec::new(),
        }
    }

    /// Whether it is evidently new, and a collection would free it.
    pub fn is_in_danger(&self) -> bool {
        self.source == Source::Fresh(Risk::Usual) && self.slots.is_empty()
    }

    fn is_element(&self) -> bool {
        matches!(self.object, Object::Element(_))
    }

    pub fn is_inside(&self, container: Object) -> bool {
        self.object == container || self.holders.contains(&container)
    }

    fn risk(&self) -> Risk {
        self.collected.map_or(Risk::Never, |(risk, _)| risk)
    }

    fn hold(&mut self, holders: impl IntoIterator<Item = Object>) {
        for holder in holders {
            if holder != self.object && !self.holders.contains(&holder) {
                self.holders.push(holder);
            }
        }
    }

    fn name(&mut self, name: Object) {
        self.hold([name]);
        if !self.names.contains(&name) {
            self.names.push(name);
        }
    }

    fn join(&mut self, other: &Self) -> bool {
        let measure = |entry: &Self| {
            (entry.slots, entry.holders.len(), entry.names.len(), entry.risk(), entry.is_released)
        };
        let before = measure(self);
        let slots = self.slots.join(other.slots);
        if other.risk() > self.risk() || (slots != self.slots && self.collected.is_none()) {
            (self.origin, self.released, self.collected) =
                (other.origin, other.released, other.collected);
            self.history = other.history;
        } else if other.slots == self.slots {
            self.history = self.history.or(other.history);
        }
        self.slots = slots;
        self.is_released &= other.is_released;
        self.hold(other.holders.iter().copied());
        other.names.iter().for_each(|&name| self.name(name));
        before != measure(self)
    }
}

/// One entry for each object and source. An object without an entry is safe.
#[derive(Clone, Debug, Default)]
pub struct Objects(Vec<Entry>);

impl Objects {
    pub fn all(&self) -> &[Entry] {
        &self.0
    }

    pub fn of(&self, object: Object) -> impl Iterator<Item = &Entry> {
        self.0.iter().filter(move |entry| entry.object == object)
    }

    pub fn add(&mut self, entry: Entry) -> bool {
        match self.0.iter_mut().find(|old| (old.object, old.source) == (entry.object, entry.source))
        {
            Some(old) => old.join(&entry),
            None => {
                self.0.push(entry);
                true
            }
        }
    }

    pub fn join(&mut self, other: Self) -> bool {
        other.0.into_iter().fold(false, |changed, entry| self.add(entry) | changed)
    }

    /// Whether `other` is another name of the entry's object, and not a container of it.
    pub fn is_alias(&self, entry: &Entry, other: Object) -> bool {
        entry.is_inside(other) && self.of(other).any(|theirs| theirs.is_inside(entry.object))
    }

    /// The new objects that are wanted, each with the lowest place that protects it.
    pub fn outline(&self, wanted: impl Fn(Object) -> bool) -> Vec<(Object, u32)> {
        let fresh = (self.0.iter())
            .filter(|entry| entry.source == Source::Fresh(Risk::Usual) && wanted(entry.object));
        let mut objects: Vec<_> =
            fresh.map(|entry| (entry.object, entry.slots.0.trailing_zeros())).collect();
        objects.sort_unstable();
        objects
    }

    /// Forgets the other names. What they hold stays as it is.
    pub fn retain(&mut self, wanted: impl Fn(Object) -> bool) {
        self.0.retain(|entry| wanted(entry.object));
        for entry in &mut self.0 {
            entry.holders.retain(|&holder| wanted(holder));
            entry.names.retain(|&name| wanted(name));
        }
    }

    /// Makes an object safe for good, with all that it holds.
    pub fn keep(&mut self, object: Object) {
        self.protect(object, Slots::KEPT);
        self.0.retain(|entry| !entry.is_inside(object) || entry.is_element());
    }

    pub fn protect(&mut self, object: Object, slots: Slots) {
        self.0
            .iter_mut()
            .filter(|entry| entry.is_inside(object))
            .for_each(|entry| entry.slots.0 |= slots.0);
    }

    pub fn vacate(&mut self, slots: Slots, call: InstId) {
        for entry in self.0.iter_mut().filter(|entry| entry.slots.0 & slots.0 != 0) {
            entry.slots.0 &= !slots.0;
            entry.released = entry.slots.is_empty().then_some(call);
        }
    }

    pub fn pop_to(&mut self, depth: i64, call: InstId) {
        if depth < Slots::PLACES {
            self.vacate(Slots(u64::MAX << (depth.max(0) + Slots::FIRST_PLACE)), call);
        }
    }

    pub fn release(&mut self, object: Object, call: InstId) {
        for entry in self.0.iter_mut().filter(|it| it.is_inside(object) && it.slots.is_preserved())
        {
            entry.slots.0 &= !Slots::PRESERVED.0;
            entry.released = entry.slots.is_empty().then_some(call);
            entry.is_released = true;
        }
    }

    pub fn mark_stored(&mut self, cell: Object, site: Site) {
        for entry in self.0.iter_mut().filter(|entry| entry.is_inside(cell)) {
            entry.history.stored_at.get_or_insert(site);
        }
    }

    /// Takes an object out of the stack; those above it move down.
    pub fn pull(&mut self, object: Object, call: InstId) {
        let Some(place) =
            self.of(object).find(|it| it.slots.is_on_stack()).map(|it| it.slots.0.ilog2())
        else {
            return self.0.retain(|entry| !entry.slots.is_on_stack());
        };
        self.vacate(Slots(1 << place), call);
        let below = (1 << place) - 1;
        self.0.iter_mut().for_each(|entry| {
            entry.slots.0 = entry.slots.0 & below | (entry.slots.0 & !below) >> 1
        });
    }

    /// A collection happens; `risk` says how readily it reaches an unprotected object.
    pub fn collect(&mut self, call: InstId, risk: impl Fn(&Entry) -> Risk) {
        for entry in self.0.iter_mut().filter(|entry| entry.slots.is_empty() && !entry.is_element())
        {
            if risk(entry) > entry.risk() {
                entry.collected = Some((risk(entry), call));
            }
        }
    }

    /// `part` is `whole`, or is inside it.
    pub fn derive(&mut self, part: Object, whole: Object) {
        for mut entry in self.of(whole).cloned().collect::<Vec<_>>() {
            entry.object = part;
            entry.hold([whole]);
            self.add(entry);
        }
    }

    /// `copy` is another name for `original`.
    pub fn alias(&mut self, copy: Object, original: Object) {
        self.derive(copy, original);
        self.link(original, copy);
        let elements = self.0.iter_mut().filter(|entry| entry.names.contains(&original));
        elements.for_each(|element| element.name(copy));
    }

    /// `holder` holds `object` from now on, but gives it no protection yet.
    pub fn link(&mut self, object: Object, holder: Object) {
        self.0
            .iter_mut()
            .filter(|entry| entry.is_inside(object))
            .for_each(|entry| entry.hold([holder]));
    }

    /// `container`, which must have an entry, holds `object` from now on and shares its protection.
    pub fn store(&mut self, object: Object, container: Object) {
        let Some(outer) = self.of(container).min_by_key(|entry| entry.source).cloned() else {
            return;
        };
        let (inside, outside) =
            std::mem::take(&mut self.0).into_iter().partition(|entry| entry.is_inside(object));
        self.0 = outside;
        for mut entry in inside as Vec<Entry> {
            // It would need two releases.
            if entry.slots.is_preserved() && outer.slots.is_preserved() {
                entry.slots.0 |= Slots::KEPT.0;
            }
            entry.slots.0 |= outer.slots.0;
            entry.hold(outer.holders.iter().copied().chain([container]));
            if outer.source != Source::Fresh(Risk::Usual) && entry.source != outer.source {
                (entry.source, entry.origin) = (outer.source, outer.origin);
            }
            self.add(entry);
        }
    }

    /// Gives each phi or cell the objects that come in, all at once.
    pub fn assign(&mut self, assignments: &[(Object, Option<Object>)]) {
        let is_assigned = |object: Object| assignments.iter().any(|&(target, _)| target == object);
        let is_named = |object: Object| {
            is_assigned(object) || assignments.iter().any(|it| it.1 == Some(object))
        };
        let renamed = |object: Object| {
            let targets = assignments.iter().filter(move |it| it.1 == Some(object)).map(|it| it.0);
            targets.chain(Some(object).filter(|&object| !is_assigned(object)))
        };
        let is_touched = |entry: &mut Entry| {
            is_named(entry.object) || entry.holders.iter().any(|&it| is_named(it))
        };
        for old in self.0.extract_if(.., is_touched).collect::<Vec<_>>() {
            let holders: Vec<Object> =
                old.holders.iter().copied().chain([old.object]).flat_map(renamed).collect();
            for object in renamed(old.object) {
                let mut entry = Entry { object, holders: Vec::new(), names: Vec::new(), ..old };
                entry.hold(holders.iter().copied());
                old.names.iter().copied().flat_map(renamed).for_each(|name| entry.name(name));
                self.add(entry);
            }
        }
    }

    /// The entries of an element that `occupant` is about to be put in.
    pub fn as_element(&self, occupant: Object, element: Object) -> Vec<Entry> {
        let as_element = |entry: &Entry| {
            let mut copy = Entry { object: element, collected: None, ..entry.clone() };
            let names = entry.holders.iter().filter(|&&holder| self.is_alias(entry, holder));
            names.chain([&occupant]).for_each(|&name| copy.name(name));
            copy
        };
        self.of(occupant).map(as_element).collect()
    }

    pub fn name_occupant(&mut self, element: Object, name: Object) {
        self.0
            .iter_mut()
            .filter(|entry| entry.object == element)
            .for_each(|entry| entry.name(name));
    }

    /// The container no longer holds the occupant of an element.
    pub fn evict(&mut self, element: Object, call: InstId) {
        let entries: Vec<Entry> = self.0.extract_if(.., |entry| entry.object == element).collect();
        let is_alone = |entry: &&Entry| {
            matches!(entry.source, Source::Fresh(_)) && entry.slots.0 & Slots::KEPT.0 == 0
        };
        for old in entries.iter().filter(is_alone) {
            for &name in old.names.iter().filter(|name| !matches!(name, Object::Param(_))) {
                self.0.retain(|entry| entry.object != name);
                let mut entry = Entry {
                    slots: old.slots,
                    released: old.slots.is_empty().then_some(call),
                    history: old.history,
                    ..Entry::new(name, old.source, old.origin)
                };
                entry.hold(old.holders.iter().copied());
                self.0.push(entry);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Slots;

    #[test]
    fn joining_slots_is_a_semilattice() {
        let all = || (0..16).map(Slots);
        for (a, b, c) in all().flat_map(|a| all().flat_map(move |b| all().map(move |c| (a, b, c))))
        {
            assert_eq!((a.join(a), a.join(b)), (a, b.join(a)));
            assert_eq!(a.join(b).join(c), a.join(b.join(c)));
        }
    }
}
