//! What loads, stores and callees do to the objects in C memory.

use super::addresses::CellId;
use super::examine::Gap;
use super::memory::{Handover, Write};
use super::objects::{Entry, Object, Slots, Source};
use super::summary::{FreshOutput, Risk, Summary};
use super::walk::{Path, Walk};
use crate::checks::paths::{NIL, Ranges};
use crate::snapshot::{BlockId, InstId, Operand, Site};

impl Walk<'_> {
    /// Each input starts with an object of the caller's, which gets a name that no store changes.
    pub fn fill_inputs(&self, path: &mut Path) {
        for (position, cell) in self.plan.input_cells() {
            let input = Object::Param(position);
            path.objects.add(Entry::new(input, Source::Param(position), None));
            path.objects.alias(Object::Cell(cell), input);
        }
    }

    pub fn load(&self, load: InstId, path: &mut Path) {
        if let Some(&cell) = self.plan.memory.reads.get(&load) {
            path.objects.alias(Object::Inst(load), Object::Cell(cell));
        }
        if let Some(&element) = self.plan.memory.first_reads.get(&load) {
            path.objects.alias(Object::Cell(element), Object::Inst(load));
        }
    }

    pub fn store(&mut self, store: InstId, value: Operand, path: &mut Path) {
        let (memory, object) = (&self.plan.memory, self.plan.object(value));
        let Some(write) = memory.writes.get(&store) else {
            if let (Some(report), Some(object)) = (&mut self.report, object)
                && memory.excess_stores.contains(&store)
                && path.objects.of(object).any(Entry::is_in_danger)
            {
                report.verdict.gaps.insert(Gap::TooManyFields);
            }
            return self.keep(object, path);
        };
        path.objects.assign(&assignments(write, object.as_slice()));
        self.mark_lasting(store, write, path);
    }

    /// Notes where objects went into memory that outlasts the call from R.
    fn mark_lasting(&mut self, inst: InstId, write: &Write, path: &mut Path) {
        let site = Site { function: self.plan.id, inst };
        for cell in write.cells().filter(|&cell| self.plan.memory.is_lasting(cell)) {
            path.objects.mark_stored(Object::Cell(cell), site);
            self.settle_preserved(Object::Cell(cell), path);
        }
    }

    /// Before a call: the callee may protect or change what it can reach, and uses some inputs.
    pub fn hand_over(&mut self, block: BlockId, call: InstId, effect: &Summary, path: &mut Path) {
        let Some(Handover { inputs, opened, .. }) = self.plan.memory.handovers.get(&call) else {
            return;
        };
        opened.iter().for_each(|&cell| self.keep(Some(Object::Cell(cell)), path));
        for (cell, fate) in inputs.iter().zip(effect.input_fates()) {
            if let (Some(report), &Some(cell), Some(_)) = (&mut self.report, cell, fate.used) {
                let entries = path.objects.of(Object::Cell(cell));
                entries.for_each(|entry| report.used(block, Some(call), entry, path));
            }
        }
    }

    /// After a call: the cells that it has written. `passed` has the object at each position.
    pub fn take_outputs(
        &mut self,
        call: InstId,
        effect: &Summary,
        passed: &[Option<Object>],
        path: &mut Path,
    ) {
        let memory = &self.plan.memory;
        if let Some(cells) = memory.renewed.get(&call) {
            path.objects.retain(|it| !matches!(it, Object::Cell(cell) if cells.contains(&cell)));
        }
        let Some(handover) = memory.handovers.get(&call) else { return };
        let outputs = || effect.outputs.iter().zip(&handover.outputs);
        let mut all = Vec::new();
        for (output, write) in outputs() {
            let copies = output.copies.iter().filter_map(|&position| *passed.get(position)?);
            let Some(write) = write else {
                copies.for_each(|copy| self.keep(Some(copy), path));
                continue;
            };
            // Whoever protects the cell later may or may not protect the old object.
            self.keep(write.replaces.filter(|_| output.is_partial).map(Object::Cell), path);
            all.extend(assignments(write, &copies.collect::<Vec<_>>()));
        }
        path.objects.assign(&all);
        for (output, write) in outputs() {
            let Some(write) = write else { continue };
            if let Some(fresh) = output.fresh {
                receive(call, fresh, write, path);
            }
            for value in write.cells().filter_map(|cell| memory.values.get(&cell)) {
                path.facts.set(*value, Ranges::all());
            }
            self.mark_lasting(call, write, path);
            if output.fresh.is_none() && output.copies.is_empty() {
                write.replaces.into_iter().for_each(|cell| self.inherit_again(cell, path));
            }
        }
    }

    /// The cells that a path has found to hold a null pointer or `R_NilValue`, and their inputs.
    pub fn empty_cells(&self, path: &Path) -> Vec<Object> {
        let nothing = Ranges::of([NIL, 0]);
        let is_empty = |cell: CellId| {
            let known = self.plan.memory.values.get(&cell).and_then(|&term| path.facts.get(term));
            known.is_some_and(|value| value.is_within(&nothing))
        };
        let mut empty = Vec::new();
        for entry in path.objects.all() {
            if let Object::Cell(cell) = entry.object
                && is_empty(cell)
            {
                empty.push(entry.object);
                let input = self.plan.position_of(cell).map(Object::Param);
                empty.extend(input.filter(|&input| path.objects.is_alias(entry, input)));
            }
        }
        empty
    }
}

/// For [`super::objects::Objects::assign`].
fn assignments(write: &Write, values: &[Object]) -> Vec<(Object, Option<Object>)> {
    let emptied =
        write.strands.iter().chain(&write.replaces).map(|&cell| (Object::Cell(cell), None));
    let joined = write.joins.iter().map(|&cell| (Object::Cell(cell), Some(Object::Cell(cell))));
    let filled =
        write.cells().flat_map(|cell| values.iter().map(move |&it| (Object::Cell(cell), Some(it))));
    emptied.chain(joined).chain(filled).collect()
}

fn receive(call: InstId, fresh: FreshOutput, write: &Write, path: &mut Path) {
    let cells = write.cells().map(Object::Cell);
    let names: Vec<Object> = cells.chain(fresh.is_result.then_some(Object::Inst(call))).collect();
    for &name in &names {
        path.objects.add(Entry {
            holders: names.iter().copied().filter(|&other| other != name).collect(),
            slots: if fresh.is_preserved { Slots::PRESERVED } else { Slots::default() },
            collected: (fresh.collected > Risk::Never).then_some((fresh.collected, call)),
            history: fresh.history,
            ..Entry::new(name, Source::Fresh(fresh.risk), Some(call))
        });
    }
}
