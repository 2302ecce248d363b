//! `R_PreserveObject` and `R_ReleaseObject`.
//!
//! What a function releases without having preserved it is taken to be preserved, and held by
//! nothing else, when the function begins.

use rustc_hash::FxHashMap;

use super::addresses::CellId;
use super::objects::{Entry, Object, Slots, Source};
use super::plan::Plan;
use super::summary::{History, Risk};
use super::walk::{Path, Walk};
use crate::api::Protection;
use crate::snapshot::{InstId, Op};

/// The objects that a function releases, itself or through a callee, each with the first such call.
#[derive(Default)]
pub struct Releases {
    pub are_any: bool,
    inherited: FxHashMap<Object, InstId>,
}

impl Releases {
    pub fn new(plan: &Plan) -> Self {
        let (mut releases, mut preserved) = (Self::default(), Vec::new());
        for (call, effect) in plan.effects.calls() {
            let Op::Call { callee, .. } = plan.function[call].op else { continue };
            let protection = plan.protection(callee);
            for (object, fate) in plan.passed_objects(call, effect).into_iter().zip(&effect.params)
            {
                let source = match object {
                    Some(Object::Inst(load)) => {
                        plan.memory.reads.get(&load).map(|&it| Object::Cell(it))
                    }
                    other => other,
                };
                if fate.released || protection == Some(Protection::Release) {
                    releases.are_any = true;
                    source
                        .into_iter()
                        .for_each(|it| _ = releases.inherited.entry(it).or_insert(call));
                } else if fate.preserved || protection == Some(Protection::Preserve) {
                    preserved.extend(source.filter(|source| matches!(source, Object::Param(_))));
                }
            }
        }
        releases.inherited.retain(|object, _| match *object {
            Object::Cell(cell) => {
                plan.memory.outlives_call(cell) && !plan.memory.cells[cell].offset.is_any()
            }
            _ => !preserved.contains(object),
        });
        releases
    }

    /// Whether what is at this position starts out preserved.
    pub fn inherits(&self, plan: &Plan, position: u32) -> bool {
        let cell = plan.input_cells().find(|&(at, _)| at == position);
        self.inherited.contains_key(&cell.map_or(Object::Param(position), |it| Object::Cell(it.1)))
    }
}

impl Walk<'_> {
    pub fn inherit(&self, path: &mut Path) {
        let mut inherited: Vec<_> = self.plan.releases.inherited.iter().collect();
        inherited.sort_unstable();
        for (&object, &release) in inherited {
            if let Object::Cell(_) = object {
                path.objects.add(inherited_entry(object, release));
            }
            path.objects.protect(object, Slots::PRESERVED);
        }
    }

    /// A callee has put something safe in a cell that is released later.
    pub fn inherit_again(&self, cell: CellId, path: &mut Path) {
        if let Some(&release) = self.plan.releases.inherited.get(&Object::Cell(cell))
            && self.plan.memory.is_lasting(cell)
        {
            path.objects.add(inherited_entry(Object::Cell(cell), release));
        }
    }

    pub fn preserve(&mut self, object: Object, path: &mut Path) {
        // R counts how often an object is preserved, and this does not.
        let is_twice = |entry: &&Entry| entry.is_inside(object) && entry.slots.is_preserved();
        let twice: Vec<Object> =
            path.objects.all().iter().filter(is_twice).map(|it| it.object).collect();
        twice.into_iter().for_each(|object| self.keep(Some(object), path));
        path.objects.protect(object, Slots::PRESERVED);
        self.settle_preserved(object, path);
    }

    /// Forgets an object that is preserved in a global, unless it may be released. A function that
    /// fills hundreds of globals would be slow to follow.
    pub fn settle_preserved(&mut self, object: Object, path: &mut Path) {
        let is_settled = |entry: &Entry| {
            matches!(entry.object, Object::Cell(cell) if self.plan.memory.is_lasting(cell))
                && entry.is_inside(object)
                && entry.slots.is_preserved()
                && !self.is_array(entry.object)
        };
        if !self.plan.releases.are_any && path.objects.all().iter().any(is_settled) {
            self.keep(Some(object), path);
        }
    }

    pub fn release(&mut self, call: InstId, object: Object, path: &mut Path) {
        // The other elements of an array are not released with this one.
        let is_element = |entry: &Entry| self.is_array(entry.object) && entry.is_inside(object);
        if path.objects.all().iter().any(is_element) {
            return self.keep(Some(object), path);
        }
        path.objects.release(object, call);
    }

    pub fn is_array(&self, object: Object) -> bool {
        matches!(object, Object::Cell(cell) if self.plan.memory.cells[cell].offset.is_any())
    }
}

fn inherited_entry(cell: Object, release: InstId) -> Entry {
    Entry {
        slots: Slots::PRESERVED,
        history: History { is_inherited: true, ..History::default() },
        ..Entry::new(cell, Source::Fresh(Risk::Usual), Some(release))
    }
}
