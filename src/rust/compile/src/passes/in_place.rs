//! Whether `fuse` may compute a map in the update that stores it, with no vector between them.
//!
//! An update can neither leave half-way nor be interrupted, so the map must be plain arithmetic. And
//! it must never see an element that the update has changed. A vector is stored to only while one
//! slot holds it, so only loads from the update's own data matter. Those must be at the index that
//! is about to be stored to, and that must differ in each iteration.

use rustc_hash::FxHashSet;

use crate::ir::{BlockId, Function, Instruction, Op, Operand, Primitive};

/// `body` is the update's innermost block, and `counters` are those of its loops.
pub fn is_safe(
    function: &Function,
    map: &Instruction,
    body: BlockId,
    counters: &[Operand],
) -> bool {
    let (producer, update) = (&function[map.blocks[0]], &function[body].instructions[..]);
    let [before @ .., store, _jump] = update else { return false };
    let is_arithmetic =
        |it: &Instruction| matches!(it.op, Op::Pure(_) | Op::Element(_) | Op::Jump(_));
    let (Op::Store(_), &[data, stored_at, _value]) = (store.op, &store.args[..]) else {
        return false;
    };
    if !producer.instructions.iter().chain(before).all(is_arithmetic) {
        return false;
    }
    let own_counters = producer.params.iter().copied().map(Operand::Value);
    let pairs: Vec<_> = own_counters.zip(counters.iter().copied()).collect();
    let mut loads = producer.instructions.iter().filter(|it| matches!(it.op, Op::Element(_)));
    loads.all(|load| {
        let mut comparison = Comparison {
            producer: &producer.instructions,
            update,
            pairs: &pairs,
            met: <_>::default(),
        };
        // The builder's ranges have no step of 0, so an index that uses every counter never repeats.
        load.args[0] != data
            || load.args.len() == 2
                && comparison.is_same(load.args[1], stored_at)
                && comparison.met.len() == counters.len()
    })
}

/// Compares an index in the map with one in the update.
struct Comparison<'a> {
    producer: &'a [Instruction],
    update: &'a [Instruction],
    /// Each counter of the map, with the update's that takes its place.
    pairs: &'a [(Operand, Operand)],
    /// The update's counters that the index uses.
    met: FxHashSet<Operand>,
}

fn definition(code: &[Instruction], operand: Operand) -> Option<&Instruction> {
    code.iter().find(|it| operand.as_value().is_some_and(|value| it.results == [value]))
}

impl Comparison<'_> {
    /// Whether both are the same sums and products, of the counters and of values from outside.
    fn is_same(&mut self, loaded_at: Operand, stored_at: Operand) -> bool {
        if self.pairs.contains(&(loaded_at, stored_at)) {
            self.met.insert(stored_at);
            return true;
        }
        match (definition(self.producer, loaded_at), definition(self.update, stored_at)) {
            (Some(one), Some(other)) => {
                one.op == other.op
                    && matches!(one.op, Op::Pure(Primitive::Add | Primitive::Mul))
                    && one.args.iter().zip(&other.args).all(|(&a, &b)| self.is_same(a, b))
            }
            _ => loaded_at == stored_at,
        }
    }
}
