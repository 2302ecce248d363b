//! Takes elements of a list out of it before a loop that does not change the list.
//!
//! One pass notes which elements a loop reads, and the next reads them ahead of it. Slots may be
//! numbered otherwise by then, so a pass is the last only if it wants just what it was given.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Builder, Built, Number, Object, Site, Value};
use crate::abi::{Access, Handle, Routine};
use crate::feedback::Assumption;
use crate::ir::Operand::Int;
use crate::ir::{Operand, Primitive, SlotId};
use crate::objects::Sort;
use crate::syntax::NodeId;
use crate::types::Type;

#[derive(Clone, Copy, PartialEq)]
pub enum ElementKey {
    /// A symbol.
    Name(Handle),
    /// From 1.
    Position(Number),
}

#[derive(Clone, PartialEq)]
pub struct Wanted {
    node: NodeId,
    list: Object,
    key: ElementKey,
    guess: Option<Type>,
}

/// An element that has been read ahead of the loop `site`.
#[derive(Clone)]
pub struct Taken {
    site: Site,
    list: Operand,
    key: ElementKey,
    value: Value,
}

#[derive(Default)]
pub struct Invariants {
    /// By loop: what the last pass wanted, and what this one does.
    given: FxHashMap<Site, Vec<Wanted>>,
    wanted: FxHashMap<Site, Vec<Wanted>>,
    /// The slots that each loop changes, and the loops in which R may change any.
    changed: FxHashMap<Site, BTreeSet<SlotId>>,
    calling_r: FxHashSet<Site>,
}

impl Invariants {
    /// Gives whether the pass that has ended had what it wanted.
    pub fn end_pass(&mut self) -> bool {
        let mut wanted = std::mem::take(&mut self.wanted);
        wanted.retain(|site, all| {
            all.retain(|it| self.is_unchanged(*site, it.list.holder));
            !all.is_empty()
        });
        std::mem::replace(&mut self.given, wanted) == self.given
    }

    fn is_unchanged(&self, site: Site, holder: Operand) -> bool {
        let is_changed =
            |slots: &BTreeSet<_>| matches!(holder, Operand::Slot(it) if slots.contains(&it));
        !self.calling_r.contains(&site) && !self.changed.get(&site).is_some_and(is_changed)
    }
}

impl Builder<'_> {
    /// Notes that a slot changes in all open loops; or that any may, for `None`.
    pub(super) fn note_change_in_loops(&mut self, slot: Option<SlotId>) {
        let invariants = &mut self.learnt.invariants;
        for open in &self.body.at.loops {
            match slot {
                Some(slot) => _ = invariants.changed.entry(open.site).or_default().insert(slot),
                None => _ = invariants.calling_r.insert(open.site),
            }
        }
    }

    pub(super) fn take_invariants(&mut self, site: Site) -> Built<()> {
        for Wanted { node, list, key, guess } in
            self.learnt.invariants.given.get(&site).cloned().unwrap_or_default()
        {
            let slot = self.slot_for_part(node, guess.clone());
            let (position, text) = match key {
                ElementKey::Name(symbol) => (Int(0), Int(symbol.0 as i64)),
                ElementKey::Position(number) if self.exists_as(number) => {
                    let from_one = self.toward_zero(number);
                    let from_one = self.binary(Primitive::Max, from_one, Int(0));
                    (self.sub(from_one, Int(1)), Int(0))
                }
                ElementKey::Position(_) => continue,
            };
            let how = [Int(list.ty.class.0), Int(Access::Dollar as i64), position, text];
            let found = self
                .runtime(Routine::Part, &[&[Operand::Slot(slot), list.holder], &how[..]].concat());
            self.guard(node, Assumption::Invariant, found)?;
            let value = self.received(node, slot, guess)?;
            self.body.at.taken.push(Taken { site, list: list.holder, key, value });
        }
        Ok(())
    }

    /// What an earlier pass wanted may be no value of this one.
    fn exists_as(&self, number: Number) -> bool {
        number.value.as_value().is_none_or(|it| (it.0 as usize) < self.body.function.value_count())
            && self.kind(number.value) == number.held.kind()
    }

    pub(super) fn forget_invariants(&mut self, site: Site) {
        self.body.at.taken.retain(|it| it.site != site);
    }

    /// That element, if it has been taken out of the list ahead of some open loop.
    pub fn invariant_element(
        &mut self,
        node: NodeId,
        from: &Value,
        key: ElementKey,
        guess: Option<Type>,
    ) -> Option<Value> {
        let list =
            from.as_object(Sort::List).filter(|_| self.speculates(node, Assumption::Invariant))?;
        let invariants = &mut self.learnt.invariants;
        let taken = self.body.at.taken.iter().find(|it| (it.list, it.key) == (list.holder, key));
        // What an inner loop's own elements hold is not there before that loop.
        let is_there = |open: &&super::state::OpenLoop| match list.holder {
            Operand::Slot(slot) => slot < SlotId::Local(open.first_local),
            _ => true,
        };
        let has_key = |open: &&super::state::OpenLoop| match key {
            ElementKey::Name(_) => true,
            ElementKey::Position(number) => number.value.as_value() < Some(open.first_value),
        };
        let mut loops =
            self.body.at.loops.iter().filter(is_there).filter(has_key).map(|open| open.site);
        let site = loops.find(|&site| invariants.is_unchanged(site, list.holder))?;
        let wanted = invariants.wanted.entry(site).or_default();
        if !wanted.iter().any(|it| (it.list.holder, it.key) == (list.holder, key)) {
            wanted.push(Wanted { node, list: list.clone(), key, guess });
        }
        let value = taken.filter(|it| it.site == site)?.value.clone();
        self.use_whole(list);
        Some(value.borrowed())
    }
}
