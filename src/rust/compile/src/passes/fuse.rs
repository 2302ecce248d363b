//! Computes a map's elements where they are read, so that the vector is never stored.
//!
//! The map must be read in just one place, by a transaction later in the same block, at that loop's
//! own indices. Nothing between them may have an effect, so both leave to the same checkpoint. If
//! the map has guards, the reader must visit every element, since R would have.
//!
//! An allocation may lie between them: local slots form a stack, so while the map's own slot is
//! live, those of the vectors that it reads are not given out again.
//!
//! The reader may also be an update, as in `x[2:n] <- x[2:n] * 2`, if `in_place.rs` finds that safe.

use super::in_place;
use super::rewrite::{Renaming, alias, rename};
use crate::ir::{BlockId, Effects, Function, Instruction, LoopKind, Op, Operand, Primitive};

pub fn run(function: &mut Function) {
    let mut uses = vec![0; function.value_count()];
    function.visit(Function::ENTRY, &mut |instruction| {
        for value in instruction.args.iter().filter_map(|arg| arg.as_value()) {
            uses[value.0 as usize] += 1;
        }
    });
    for block in function.innermost_first() {
        let mut code = function.take(block);
        // From the last map to the first, so that a chain ends up in its last loop.
        for at in (0..code.len()).rev() {
            let read_once =
                matches!(code[at].op, Op::Map { .. }) && uses[code[at].results[0].0 as usize] == 1;
            if read_once && let Some(reading) = find_reading(function, &code, at) {
                let map = code.remove(at);
                inline(function, map, &mut code[at + reading.distance], &reading);
            }
        }
        function[block].instructions = code;
    }
}

/// Where a map is read.
struct Reading {
    /// How many instructions lie between the map and the loop that reads it.
    distance: usize,
    /// The innermost block of that loop, and the position of the `Element` in it.
    body: BlockId,
    position: usize,
}

/// The iterations of a vector operation: a map, a loop from 0, or such a loop directly in another.
struct Space {
    kind: LoopKind,
    extents: Vec<Operand>,
    indices: Vec<Operand>,
    body: BlockId,
}

fn space(function: &Function, instruction: &Instruction) -> Option<Space> {
    let (Op::For(looping) | Op::Map { looping, .. }) = instruction.op else { return None };
    let kind = Some(looping.kind).filter(|&kind| kind != LoopKind::Source)?;
    let body = instruction.blocks[0];
    let mut indices: Vec<_> = function[body].params.iter().copied().map(Operand::Value).collect();
    if matches!(instruction.op, Op::Map { .. }) {
        return Some(Space { kind, extents: instruction.args[1..].to_vec(), indices, body });
    }
    if instruction.args[0] != Operand::Int(0) {
        return None;
    }
    indices.truncate(1);
    let extents = vec![instruction.args[1]];
    if let [inner, _jump] = &function[body].instructions[..]
        && matches!(inner.op, Op::For(_))
    {
        let mut inner = space(function, inner)?;
        inner.extents.extend(extents);
        inner.indices.extend(indices);
        return Some(inner);
    }
    Some(Space { kind, extents, indices, body })
}

/// Whether two extents are one value, or `code` guards that they are equal.
fn are_equal(code: &[Instruction], one: Operand, other: Operand) -> bool {
    let compares = |test: &&Instruction| {
        test.op == Op::Pure(Primitive::Equal)
            && (test.args == [one, other] || test.args == [other, one])
    };
    let is_guarded = |test: &Instruction| {
        let condition = [Operand::Value(test.results[0])];
        code.iter().any(|guard| matches!(guard.op, Op::Guard(_)) && guard.args == condition)
    };
    one == other || code.iter().filter(compares).any(is_guarded)
}

fn find_reading(function: &Function, block: &[Instruction], at: usize) -> Option<Reading> {
    let (map, later) = (&block[at], &block[at + 1..]);
    let harmless = Effects::READS.and(Effects::FAILS).and(Effects::ALLOCATES);
    let effects = function.effects(map);
    if !effects.within(harmless) {
        return None;
    }
    // Were a guard to fail, R would warn before it forced a later promise.
    let guarded = effects.has(Effects::FAILS);
    let may_lie_between = if guarded { harmless } else { harmless.and(Effects::FORCES) };
    for (distance, instruction) in later.iter().enumerate() {
        let is_harmless =
            function.effects(instruction).within(may_lie_between) && !function.escapes(instruction);
        let reads_map = |inner: &Instruction| {
            matches!(inner.op, Op::Element(_)) && inner.args[0] == Operand::Value(map.results[0])
        };
        if let Some(space) = space(function, instruction)
            && let code = &function[space.body].instructions
            && let Some(position) = code.iter().position(reads_map)
        {
            let is_safe = match space.kind {
                LoopKind::Transaction => is_harmless,
                LoopKind::Update => in_place::is_safe(function, map, space.body, &space.indices),
                LoopKind::Source => false,
            };
            let extents = &map.args[1..];
            // A cell is also given the number of rows.
            let rows = &extents[..extents.len() - 1];
            let in_step = code[position].args[1..] == [&space.indices[..], rows].concat();
            let equal = |(&one, &other)| are_equal(&block[..=at + distance], one, other);
            let visits_all = || space.extents.iter().zip(extents).all(equal);
            let reading = Reading { distance, body: space.body, position };
            return (is_safe && in_step && (!guarded || visits_all())).then_some(reading);
        }
        if !is_harmless {
            return None;
        }
    }
    None
}

fn inline(function: &mut Function, map: Instruction, reader: &mut Instruction, reading: &Reading) {
    let Op::Map { looping: producer, .. } = map.op else { return };
    let mut code = function.take(reading.body);
    let element = code.remove(reading.position);
    let mut body = function.take(map.blocks[0]);
    let Some(jump) = body.pop() else { return };
    let indices = function[map.blocks[0]].params.iter().copied().zip(element.args[1..].to_vec());
    let renaming: Renaming = indices.collect();
    body.push(alias(element.results[0], jump.args[0]));
    rename(function, &mut body, &renaming);
    code.splice(reading.position..reading.position, body);
    function[reading.body].instructions = code;

    let outer = reader.blocks[0];
    let innermost =
        if outer == reading.body { reader } else { &mut function[outer].instructions[0] };
    if let Op::For(looping) | Op::Map { looping, .. } = &mut innermost.op {
        looping.cost += producer.cost;
    }
}
