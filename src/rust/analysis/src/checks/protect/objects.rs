//! The objects that a path has to look after, and what protects each.

use super::summary::Risk;
use crate::checks::paths::TermId;
use crate::snapshot::{InstId, Operand};

/// A value that is an R object or points into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Object {
    Param(u32),
    Inst(InstId),
    /// What a variable in memory holds.
    Cell(TermId),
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
            Self::Cell(_) => Operand::Opaque,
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

/// A bit for each place on the stack, counted from the function's entry. The last bit stands for
/// all that are deeper.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slots(u64);

impl Slots {
    pub fn at(place: i64) -> Self {
        Self(1 << place.clamp(0, 63))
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
        }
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

    fn join(&mut self, other: &Self) -> bool {
        let before = (self.slots, self.holders.len(), self.risk());
        let slots = self.slots.join(other.slots);
        if other.risk() > self.risk() || (slots != self.slots && self.collected.is_none()) {
            (self.origin, self.released, self.collected) =
                (other.origin, other.released, other.collected);
        }
        self.slots = slots;
        self.hold(other.holders.iter().copied());
        before != (self.slots, self.holders.len(), self.risk())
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

    /// The new objects, each with the lowest place that protects it.
    pub fn outline(&self) -> Vec<(Object, u32)> {
        let fresh = self.0.iter().filter(|entry| {
            entry.source == Source::Fresh(Risk::Usual) && !matches!(entry.object, Object::Cell(_))
        });
        let mut objects: Vec<_> =
            fresh.map(|entry| (entry.object, entry.slots.0.trailing_zeros())).collect();
        objects.sort_unstable();
        objects
    }

    /// Forgets the other names. What they hold stays as it is.
    pub fn retain(&mut self, wanted: impl Fn(Object) -> bool) {
        self.0.retain(|entry| wanted(entry.object));
        self.0.iter_mut().for_each(|entry| entry.holders.retain(|&holder| wanted(holder)));
    }

    /// Makes an object safe for good, with all that it holds.
    pub fn keep(&mut self, object: Object) {
        self.0.retain(|entry| !entry.is_inside(object));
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
        if depth < 64 {
            self.vacate(Slots(u64::MAX << depth.max(0)), call);
        }
    }

    /// Takes an object out of the stack; those above it move down.
    pub fn pull(&mut self, object: Object, call: InstId) {
        let Some(place) = self.of(object).find_map(|entry| entry.slots.0.checked_ilog2()) else {
            return self.0.retain(|entry| entry.slots.is_empty());
        };
        self.vacate(Slots(1 << place), call);
        let below = (1 << place) - 1;
        self.0.iter_mut().for_each(|entry| {
            entry.slots.0 = entry.slots.0 & below | (entry.slots.0 & !below) >> 1
        });
    }

    /// A collection happens; `risk` says how readily it reaches an unprotected object.
    pub fn collect(&mut self, call: InstId, risk: impl Fn(&Entry) -> Risk) {
        for entry in self.0.iter_mut().filter(|entry| entry.slots.is_empty()) {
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
            entry.slots.0 |= outer.slots.0;
            entry.hold(outer.holders.iter().copied().chain([container]));
            if outer.source != Source::Fresh(Risk::Usual) && entry.source != outer.source {
                (entry.source, entry.origin) = (outer.source, outer.origin);
            }
            self.add(entry);
        }
    }

    /// Gives each phi the object that comes in, all at once.
    pub fn assign(&mut self, phis: &[(Object, Option<Object>)]) {
        let reassigned = |object: Object| phis.iter().any(|&(phi, _)| phi == object);
        for old in std::mem::take(&mut self.0) {
            let names = |object| {
                phis.iter()
                    .filter(move |&&(_, incoming)| incoming == Some(object))
                    .map(|&(phi, _)| phi)
            };
            let renamed =
                |object| names(object).chain(Some(object).filter(|&object| !reassigned(object)));
            let holders: Vec<Object> =
                old.holders.iter().copied().chain([old.object]).flat_map(renamed).collect();
            for object in renamed(old.object) {
                let mut entry = Entry { object, holders: Vec::new(), ..old };
                entry.hold(holders.iter().copied());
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
