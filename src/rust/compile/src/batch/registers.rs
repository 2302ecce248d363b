//! Keeps an element in a register between the statements of a jammed loop. LLVM cannot, since it does
//! not know that a stage's vectors are distinct, and that their extents are not 0.

use super::flow::Flow;
use super::linear::{Index, Linear, Reader};
use crate::ir::{Effects, Function, Instruction, Op, Operand};
use crate::passes::rewrite::alias;

/// An element whose value is at hand.
struct Known {
    data: Operand,
    index: Index,
    value: Operand,
    /// The store of that value, if nothing may have read it from memory since.
    unread_store: Option<usize>,
}

/// Whether two indices are certain to differ: by a constant in just one dimension.
fn are_apart(one: &Index, other: &Index) -> bool {
    let mut strides: Vec<_> = one.0.keys().chain(other.0.keys()).collect();
    strides.sort();
    strides.dedup();
    let gaps = strides.into_iter().map(|it| one.along(it).plus(-1, &other.along(it)));
    let gaps: Vec<_> = gaps.filter(|it| *it != Linear::default()).collect();
    matches!(&gaps[..], [gap] if gap.terms.is_empty())
}

/// Each stride of a vector that the function stores to must be guarded not to be 0.
pub fn run(function: &mut Function) {
    let (outside, entry) = (Flow::default(), &function[Function::ENTRY].instructions);
    let loops: Vec<_> = entry.iter().filter(|it| !it.blocks.is_empty()).cloned().collect();
    let varying = super::flow::defined_in(function, &loops);
    let reader =
        Reader { inside: Flow::of(function), outside: &outside, varying, extents: Vec::new() };
    for block in function.innermost_first() {
        let (mut code, mut known) = (Vec::<Option<Instruction>>::new(), Vec::<Known>::new());
        for instruction in function.take(block) {
            let args = &instruction.args;
            match instruction.op {
                Op::Element(_) => {
                    let (data, index) = (args[0], reader.index(&args[1..]));
                    if let Some(same) = known.iter().find(|it| it.data == data && it.index == index)
                    {
                        code.push(Some(alias(instruction.results[0], same.value)));
                        continue;
                    }
                    let overlapping = known
                        .iter_mut()
                        .filter(|it| it.data == data && !are_apart(&it.index, &index));
                    overlapping.for_each(|it| it.unread_store = None);
                    let value = Operand::Value(instruction.results[0]);
                    known.push(Known { data, index, value, unread_store: None });
                }
                Op::Store(_) => {
                    let (data, value) = (args[0], args[args.len() - 1]);
                    let index = reader.index(&args[1..args.len() - 1]);
                    let same = known.iter().find(|it| it.data == data && it.index == index);
                    same.and_then(|it| it.unread_store).into_iter().for_each(|at| code[at] = None);
                    known.retain(|it| it.data != data || are_apart(&it.index, &index));
                    known.push(Known { data, index, value, unread_store: Some(code.len()) });
                }
                Op::Rmath(_) => {}
                _ if function
                    .effects(&instruction)
                    .has(Effects::READS.and(Effects::WRITES_ELEMENTS))
                    || function.escapes(&instruction) =>
                {
                    known.clear();
                }
                _ => {}
            }
            code.push(Some(instruction));
        }
        function[block].instructions = code.into_iter().flatten().collect();
    }
}
