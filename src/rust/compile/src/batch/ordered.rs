//! Finds the part of a loop that must run in the order of its iterations: all that depends, by its
//! operands or by being reached, on what an earlier iteration has left.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::accesses::Accesses;
use super::flow::{self, Place, Values};
use super::outline::Outline;
use super::slots::definition_test;
use crate::ir::Operand::{Slot, Value};
use crate::ir::{BlockId, Field, Function, Instruction, Op, Operand, SlotId, ValueId};

#[derive(Default)]
pub struct Ordered {
    pub values: Values,
    /// The instructions, each with all that it holds.
    pub places: FxHashSet<Place>,
    /// One stage has all the uses of a slot, and of a vector that is assigned to.
    pub slots: BTreeSet<SlotId>,
    pub arrays: FxHashSet<Operand>,
    /// It may end an iteration, or the loop, before the parallel stage would.
    pub may_fail: bool,
}

struct Walk<'a> {
    function: &'a Function,
    body: BlockId,
    accesses: &'a Accesses<'a>,
    stored: Vec<Operand>,
    found: Ordered,
    /// The labels around the present instruction, each with the values that a jump to it gives.
    labels: Vec<(BlockId, &'a [ValueId])>,
}

impl Ordered {
    /// Starts from the loop's `carried` values, and the `conflicts` between iterations.
    pub fn of(
        outline: &Outline,
        accesses: &Accesses<'_>,
        carried: &[ValueId],
        conflicts: &[Operand],
    ) -> Self {
        let (function, body) = (&outline.function, outline.body);
        let found = Self {
            values: carried.iter().copied().collect(),
            arrays: conflicts.iter().copied().collect(),
            ..Self::default()
        };
        let labels = vec![(body, &function[body].params[1..])];
        let mut walk = Walk { function, body, accesses, stored: accesses.stored(), found, labels };
        loop {
            let before = walk.found.size();
            walk.block(body, false);
            if walk.found.size() == before {
                return walk.found;
            }
        }
    }

    fn size(&self) -> usize {
        self.values.len() + self.places.len() + self.slots.len() + self.arrays.len()
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty() && self.places.is_empty()
    }

    pub fn has(&self, operand: Operand) -> bool {
        matches!(operand, Value(value) if self.values.contains(&value))
    }
}

impl<'a> Walk<'a> {
    /// Gives the labels up to whose ends only the ordered stage knows what is reached.
    fn block(&mut self, block: BlockId, is_whole: bool) -> Vec<BlockId> {
        let (function, mut open) = (self.function, Vec::new());
        let code = &function[block].instructions;
        let mut index = 0;
        while let Some(instruction) = code.get(index) {
            let (place, is_reached_in_order) =
                (Place { block, index }, is_whole || !open.is_empty());
            // The stages see to the order of definitions in a way of their own.
            if definition_test(function, &code[index..]).is_some() {
                if is_reached_in_order {
                    self.found.places.insert(place);
                }
                index += 3;
                continue;
            }
            let (initial, operands) = flow::initial_and_other_args(instruction);
            let is_ordered = is_reached_in_order
                || self.found.places.contains(&place)
                || !matches!(instruction.op, Op::Jump(_))
                    && operands.iter().any(|&it| self.found.has(it))
                || self.slots(instruction).any(|it| self.found.slots.contains(&it))
                || self.arrays(place).any(|it| self.found.arrays.contains(&it));
            if is_ordered {
                self.mark(place, instruction, &mut open);
            }
            match instruction.op {
                Op::Jump(label) => self.pass(label, &instruction.args, is_ordered),
                _ if instruction.blocks.is_empty() => {}
                _ => self.construct(place, instruction, initial, is_ordered, &mut open),
            }
            index += 1;
        }
        open
    }

    fn mark(&mut self, place: Place, instruction: &Instruction, open: &mut Vec<BlockId>) {
        self.found.places.insert(place);
        self.found.values.extend(&instruction.results);
        self.found.slots.extend(self.slots(instruction).collect::<Vec<_>>());
        self.found.arrays.extend(self.arrays(place).collect::<Vec<_>>());
        self.found.may_fail |= matches!(instruction.op, Op::Guard(_) | Op::Check(_) | Op::Exit(_));
        match instruction.op {
            Op::Jump(label) => open.push(label),
            // What follows may be safe, or may end, only because of it.
            Op::Guard(_) | Op::Exit(_) => open.push(self.body),
            _ => {}
        }
        // The parallel stage ends the block without it, and so without its values.
        if instruction.op.is_terminator()
            && let Some(&(owner, receivers)) = self.labels.last()
        {
            self.found.values.extend(receivers);
            open.push(owner);
        }
    }

    fn construct(
        &mut self,
        place: Place,
        instruction: &'a Instruction,
        initial: &[Operand],
        is_whole: bool,
        open: &mut Vec<BlockId>,
    ) {
        let (label, receivers) =
            (instruction.blocks[0], flow::receivers(self.function, instruction));
        self.labels.push((label, receivers));
        self.pass(label, initial, is_whole);
        if is_whole {
            self.found.values.extend(&self.function[label].params);
        }
        let mut inner: Vec<_> =
            instruction.blocks.iter().flat_map(|&it| self.block(it, is_whole)).collect();
        self.labels.pop();
        let repeats_in_order = matches!(instruction.op, Op::Loop(_)) && !inner.is_empty();
        inner.retain(|&it| it != label);
        if repeats_in_order || instruction.op.is_loop() && !inner.is_empty() {
            self.found.places.insert(place);
        }
        for (receiver, &result) in receivers.iter().zip(&instruction.results) {
            if self.found.values.contains(receiver) {
                self.found.values.insert(result);
            }
        }
        open.extend(inner);
    }

    fn pass(&mut self, label: BlockId, args: &[Operand], is_ordered: bool) {
        let receivers = self.labels.iter().find(|it| it.0 == label).map_or(&[][..], |it| it.1);
        for (&receiver, &arg) in receivers.iter().zip(args) {
            if is_ordered || self.found.has(arg) {
                self.found.values.insert(receiver);
            }
        }
    }

    /// Forcing a promise is noted alike by either stage.
    fn slots(&self, instruction: &Instruction) -> impl Iterator<Item = SlotId> {
        let args = instruction.args.iter().filter(|_| instruction.op != Op::Write(Field::Forced));
        args.filter_map(|arg| if let Slot(slot) = arg { Some(*slot) } else { None })
    }

    fn arrays(&self, place: Place) -> impl Iterator<Item = Operand> {
        let here = self.accesses.all.iter().filter(move |it| it.place == place);
        here.map(|it| it.data).filter(|it| self.stored.contains(it))
    }
}
