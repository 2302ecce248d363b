//! Tile sizes that keep what a band reuses in the caches.

use std::collections::BTreeSet;

use llvmr_ir::Result;

use super::accumulation;
use super::locality::Stride;
use super::motion::{Motion, motions, moved_subscripts};
use super::order::Order;
use super::program::Program;
use crate::machine::Machine;
use crate::tree::Accumulation;

/// Longer sides gain little more, and leave fewer tiles to share among threads.
const LONGEST_OUTER_SIDE: i64 = 256;
/// One cache line.
const SHORTEST_SIDE: i64 = 8;

/// The tiles of `band`, which lies between `outer` and `inner`. They have no coordinates if tiling
/// would gain nothing.
pub fn fitted_tiles(
    program: &Program,
    machine: Machine,
    [outer, band, inner]: [&Order; 3],
) -> Result<Order> {
    let order = outer.then(band).then(inner);
    let coordinates: Vec<_> = band.varying()?.into_iter().map(|at| outer.depth + at).collect();
    let motions = motions(program, &order, coordinates.iter().copied())?;
    let Some(last) = coordinates.len().checked_sub(1).filter(|&last| last > 0) else {
        return Ok(band.select([]));
    };
    let crosses_columns = motions.iter().any(|it| it.strides[last] == Stride::Far);
    let sizes = match accumulation::axes(&motions, coordinates.len()) {
        Some(axes) => around_registers(machine, axes, coordinates.len()),
        None if crosses_columns => {
            // Each line is used again only at the next turn of an outer loop.
            let footprint = Footprint::of(&motions, &order, &coordinates)?;
            footprint.grown(vec![SHORTEST_SIDE; last + 1], last + 1, machine.second_cache / 8)
        }
        None if motions.iter().any(|it| it.is_reused) => {
            // A long innermost side suits vectors and the prefetcher.
            let mut sizes = vec![SHORTEST_SIDE; last + 1];
            let columns = motions.iter().filter(|it| it.strides[last] != Stride::Zero).count();
            sizes[last] = power_of_two(machine.first_cache / columns.max(1) as i64);
            let footprint = Footprint::of(&motions, &order, &coordinates)?;
            footprint.grown(sizes, last, machine.second_cache / 2)
        }
        None => return Ok(band.select([])),
    };
    band.tiles(&sizes)
}

/// The greatest that is at most `size`.
fn power_of_two(size: i64) -> i64 {
    1 << size.max(SHORTEST_SIDE).ilog2()
}

/// Whole register tiles. A panel's operands for the rows fill half of the second cache, and those
/// for the columns, which are used again for each group of rows, no more than a quarter.
fn around_registers(machine: Machine, axes: Accumulation, depth: usize) -> Vec<i64> {
    let (tile, terms) = (machine.register_tile(axes.columns.is_some()), machine.panel_length());
    let whole = |size: i64, unit: i64| (size / unit).max(1) * unit;
    let mut sizes = vec![terms; depth];
    sizes[axes.rows] = whole(machine.second_cache / 2 / terms, tile.vectors * machine.lanes);
    if let Some(columns) = axes.columns {
        let most = (machine.second_cache / 4 / terms).min(LONGEST_OUTER_SIDE);
        sizes[columns] = whole(most, tile.columns);
    }
    sizes
}

/// The parts of arrays that a tile touches. Accesses that move alike, such as the neighbours of a
/// stencil, touch nearly the same part and count once.
struct Footprint(BTreeSet<Part>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Part {
    array: String,
    /// For each subscript, the sides of the tile that move it.
    movers: Vec<Vec<usize>>,
}

impl Footprint {
    fn of(motions: &[Motion<'_>], order: &Order, coordinates: &[usize]) -> Result<Self> {
        let mut parts = BTreeSet::new();
        for Motion { access, .. } in motions {
            let mut movers = vec![Vec::new(); access.rank];
            for (side, &at) in coordinates.iter().enumerate() {
                for (movers, is_moved) in
                    movers.iter_mut().zip(moved_subscripts(access, order, at)?)
                {
                    movers.extend(is_moved.then_some(side));
                }
            }
            parts.insert(Part { array: access.array.clone(), movers });
        }
        Ok(Self(parts))
    }

    fn elements(&self, sizes: &[i64]) -> f64 {
        let extent =
            |sides: &Vec<usize>| (1 + sides.iter().map(|&at| sizes[at] - 1).sum::<i64>()) as f64;
        self.0.iter().map(|part| part.movers.iter().map(extent).product::<f64>()).sum()
    }

    /// Doubles the first `count` sides in turn, for as long as the tile has room in `budget`.
    fn grown(&self, mut sizes: Vec<i64>, count: usize, budget: i64) -> Vec<i64> {
        for _ in 0..(LONGEST_OUTER_SIDE / SHORTEST_SIDE).ilog2() {
            for side in 0..count {
                sizes[side] *= 2;
                if self.elements(&sizes) > budget as f64 {
                    sizes[side] /= 2;
                }
            }
        }
        sizes
    }
}
