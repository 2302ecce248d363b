//! Calls that R could not take over in the middle of, such as those of `sapply()` and `tryCatch()`.
//!
//! Every guard in one leaves to the checkpoint before it, once the runtime has undone its
//! assignments and draws. What cannot be undone has no native code there.

use std::collections::BTreeSet;

use super::state::FrameKind;
use super::{Builder, Built, Site, Value};
use crate::abi::{self, Routine};
use crate::feedback::Assumption;
use crate::ir::{Operand, SlotId};
use crate::syntax::NodeId;

#[derive(Clone, Copy)]
pub struct Transaction {
    pub(super) site: Site,
    /// The local slots from this one on are its own.
    pub first_local: u32,
}

/// What a transaction may have to undo.
#[derive(Clone, Default)]
pub struct Undo {
    assigned: BTreeSet<SlotId>,
    draws: bool,
    /// It assigns variables of environments that are found at run time.
    writes_heap: bool,
}

impl Builder<'_> {
    pub fn transaction(
        &mut self,
        node: NodeId,
        build: impl FnOnce(&mut Self) -> Built<Value>,
    ) -> Built<Value> {
        if self.is_in_transaction() {
            return build(self);
        }
        let site = self.site(node);
        let undo = self.learnt.undo.get(&site).cloned().unwrap_or_default();
        let has_effects = undo.draws || undo.writes_heap || !undo.assigned.is_empty();
        if undo.assigned.len() > abi::MOST_SAVED as usize {
            return self.unsupported(node, "it assigns too many variables outside itself");
        }
        if has_effects {
            let begun = self.runtime(
                Routine::Begin,
                &[undo.draws, undo.writes_heap].map(|it| Operand::Int(it.into())),
            );
            self.guard(node, Assumption::Bindings, begun)?;
        }
        for &slot in &undo.assigned {
            self.use_variable(slot);
            self.note_owner(Operand::Slot(slot));
            self.runtime(Routine::Save, &[Operand::Slot(slot)]);
            self.forget_writable(Operand::Slot(slot));
        }
        self.body.at.transaction = Some(Transaction { site, first_local: self.body.at.locals });
        let value = build(self);
        self.body.at.transaction = None;
        let value = value?;
        if has_effects {
            self.runtime(Routine::Commit, &[]);
            self.note_effect();
        }
        Ok(value)
    }

    pub fn transaction_if(
        &mut self,
        is_needed: bool,
        node: NodeId,
        build: impl FnOnce(&mut Self) -> Built<Value>,
    ) -> Built<Value> {
        if is_needed { self.transaction(node, build) } else { build(self) }
    }

    pub fn is_in_transaction(&self) -> bool {
        self.body.at.transaction.is_some()
    }

    /// Whether R could go on from the middle of the current frame.
    pub(super) fn is_resumable(&self) -> bool {
        self.frame().kind != FrameKind::Pure && !self.is_in_transaction()
    }

    fn note_undo(&mut self, note: impl FnOnce(&mut Undo) -> bool) {
        if let Some(Transaction { site, .. }) = self.body.at.transaction {
            self.changed |= note(self.learnt.undo.entry(site).or_default());
        }
    }

    pub(super) fn note_undoable_assignment(&mut self, slot: SlotId) {
        if self.body.at.transaction.is_some_and(|it| slot < SlotId::Local(it.first_local)) {
            self.note_undo(|undo| undo.assigned.insert(slot));
        }
    }

    pub(super) fn note_undoable_heap_write(&mut self) {
        self.note_undo(|undo| !std::mem::replace(&mut undo.writes_heap, true));
    }

    pub fn note_draw(&mut self) {
        self.note_undo(|undo| !std::mem::replace(&mut undo.draws, true));
    }

    /// Takes in what a recursive function does, which has noted that at `site`.
    pub(super) fn note_undo_of(&mut self, site: Site) {
        let Some(undo) = self.learnt.undo.get(&site).cloned() else { return };
        self.note_effect();
        self.body.counts.writes += u32::from(undo.writes_heap || !undo.assigned.is_empty());
        if undo.writes_heap {
            self.note_undoable_heap_write();
        }
        undo.assigned.into_iter().for_each(|slot| self.note_undoable_assignment(slot));
        if undo.draws {
            self.note_draw();
        }
    }
}
