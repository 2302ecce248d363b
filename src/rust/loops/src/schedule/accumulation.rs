//! Recognising the nests that gain from register tiles: those that add many terms to each of many
//! independent elements.

use llvmr_ir::Result;

use super::locality::Stride;
use super::motion::{Motion, motions};
use super::order::Order;
use super::program::Program;
use crate::expr::Op;
use crate::tree::{Accumulation, Loop};

/// The parts that `depth` loops would play, judged by how the accesses move.
pub fn axes(motions: &[Motion<'_>], depth: usize) -> Option<Accumulation> {
    let (writes, reads): (Vec<_>, Vec<_>) = motions.iter().partition(|it| it.access.is_write);
    let (sums, mut others): (Vec<_>, Vec<_>) =
        (0..depth).partition(|&at| writes.iter().all(|it| it.strides[at] == Stride::Zero));
    let is_contiguous = |&at: &usize| writes.iter().all(|it| it.strides[at] == Stride::Unit);
    let rows = others.remove(others.iter().position(is_contiguous)?);
    // Terms that are each read once wait for memory, which serves long columns best.
    let is_streamed =
        |it: &&Motion<'_>| !it.is_reused && sums.iter().any(|&at| it.strides[at] != Stride::Zero);
    if sums.is_empty() || others.len() > 1 || reads.iter().any(is_streamed) {
        return None;
    }

    let columns = others.pop();
    let is_packable = |it: &Motion<'_>| match (columns, sums.as_slice()) {
        (Some(columns), &[terms]) => {
            it.strides[columns] == Stride::Zero
                && [rows, terms].iter().all(|&at| it.strides[at] != Stride::Zero)
        }
        _ => false,
    };
    let is_gathered = |it: &&Motion<'_>| it.strides[rows] == Stride::Far && !is_packable(it);
    let packed_terms = sums.first().copied().filter(|_| reads.iter().any(|it| is_packable(it)));
    (!reads.iter().any(is_gathered)).then_some(Accumulation { rows, columns, packed_terms })
}

/// The parts that `loops` play, if register tiles are legal and pay. They are a perfect nest, and
/// the last coordinates of `order`.
pub fn of_nest(program: &Program, order: &Order, loops: &[&Loop]) -> Result<Option<Accumulation>> {
    let from = order.depth - loops.len();
    let Some(found) = axes(&motions(program, order, from..order.depth)?, loops.len()) else {
        return Ok(None);
    };
    let distances = order.distances(&program.dependences);
    for at in [found.rows].into_iter().chain(found.columns) {
        if distances.cross(from, from + at)? {
            return Ok(None);
        }
    }
    Ok(has_simple_bounds(loops, found).then_some(found))
}

/// Whether the loops that are cut into boxes fill a shape with straight edges, and the others are
/// the same for every box.
fn has_simple_bounds(loops: &[&Loop], axes: Accumulation) -> bool {
    let is_cut = |at| [Some(axes.rows), axes.columns, axes.packed_terms].contains(&Some(at));
    let mut pairs = (0..loops.len()).flat_map(|inner| (0..inner).map(move |outer| (outer, inner)));
    pairs.all(|(outer, inner)| {
        let (counter, bounded) = (&loops[outer].counter, loops[inner]);
        match (is_cut(outer), is_cut(inner)) {
            (false, false) => true,
            (true, false) | (false, true) => !bounded.bounds_mention(counter),
            (true, true) => {
                let mut terms =
                    bounded.first.terms(Op::Max).into_iter().chain(bounded.last.terms(Op::Min));
                terms.all(|term| term.is_affine_in(counter))
            }
        }
    })
}
