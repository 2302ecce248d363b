//! Finding a fast order: isl's scheduler gives bands of loops that may be nested in any order, and
//! each band is then sorted for the cache and tiled.

use std::cmp::Reverse;

use llvmr_ir::{ErrorKind, Result};

use super::Tiling;
use super::locality::innermost_cost;
use super::order::Order;
use super::program::Program;
use crate::isl::ScheduleNode;

// From `enum isl_schedule_node_type`.
const BAND: usize = 0;
const LEAF: usize = 6;

pub fn best_order(program: &Program, tiling: Tiling<'_>) -> Result<Order> {
    let domain = program.original.times.domain();
    let pairs = &program.dependences;
    let tree = domain.schedule_constraints().validity(pairs).proximity(pairs).solve();
    match (Search { program, tiling }).order_below(&tree.root(), &Order::simultaneous(&domain)) {
        // The scheduler relaxes dependences to rational numbers, and may then find no order at all.
        Err(error) if error.kind == ErrorKind::Unsupported => Ok(program.original.clone()),
        found => found,
    }
}

struct Search<'a> {
    program: &'a Program,
    tiling: Tiling<'a>,
}

fn has_band(node: &ScheduleNode) -> Result<bool> {
    for at in 0..node.child_count()? {
        if has_band(&node.child(at))? {
            return Ok(true);
        }
    }
    Ok(node.kind()? == BAND)
}

impl Search<'_> {
    /// The order that `node` gives to the iterations that tie in `outer`.
    fn order_below(&self, node: &ScheduleNode, outer: &Order) -> Result<Order> {
        let parts: Vec<_> = match node.kind()? {
            BAND => return self.order_band(node, outer),
            LEAF => {
                let statements = node.domain().to_empty_tuple().maps()?;
                statements.iter().map(|map| Order { times: map.to_union(), depth: 0 }).collect()
            }
            _ => (0..node.child_count()?)
                .map(|at| self.order_below(&node.child(at), outer))
                .collect::<Result<_>>()?,
        };
        Ok(Order::sequence(outer.times.isl(), &parts))
    }

    fn order_band(&self, node: &ScheduleNode, outer: &Order) -> Result<Order> {
        let times = node.band_times().intersect_domain(&node.domain());
        let band = Order { times, depth: node.band_size()? };
        let body = node.child(0);
        let inner = self.order_below(&body, &outer.then(&band))?;
        if !node.band_is_permutable()? {
            return Ok(band.then(&inner));
        }

        let is_innermost = !has_band(&body)?;
        let band = if is_innermost { self.cheapest_innermost(&band, outer)? } else { band };
        let tiling = if band.depth > 1 { self.tiling } else { Tiling::Sizes(&[]) };
        let tiles = tiling.tiles(self.program, [outer, &band, &inner])?;
        let is_tiled = !matches!(tiling, Tiling::Sizes([]));
        let fused = tiles.then(&band).then(&inner);
        if !is_innermost || inner.depth == 0 {
            return Ok(fused);
        }

        // Statements that share the innermost loop bring guards and dependences into it, which stop
        // it from being vectorised. Give each its own loops, from as far out as is legal.
        let pairs = &self.program.dependences;
        if is_tiled || outer.then(&band).distances(pairs).cross_innermost()? {
            for shared in 0..band.depth {
                let split = tiles.then(&band.select(0..shared)).then(&inner);
                let split = split.then(&band.select(shared..band.depth));
                if outer.then(&split).distances(pairs).are_forward()? {
                    return Ok(split);
                }
            }
        }
        Ok(fused)
    }

    /// The band with its loops sorted from the most costly as an innermost loop to the least.
    fn cheapest_innermost(&self, band: &Order, outer: &Order) -> Result<Order> {
        let mut costs = Vec::new();
        for at in 0..band.depth {
            let sunk = band.select((0..band.depth).filter(|&other| other != at).chain([at]));
            costs.push((Reverse(innermost_cost(self.program, &outer.then(&sunk))?), at));
        }
        costs.sort_unstable();
        Ok(band.select(costs.into_iter().map(|(_, at)| at)))
    }
}
