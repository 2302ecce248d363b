//! How a loop moves through memory, and what that costs when it is the innermost.

use llvmr_ir::Result;

use super::order::{Order, successor};
use super::program::{Access, Program};
use crate::isl::UnionSet;

#[derive(Clone, Copy, PartialEq)]
pub enum Stride {
    Zero,
    Unit,
    Far,
}

// A cache line per element costs more than a loop that cannot be vectorised.
const FAR_WRITE_COST: u32 = 5;
const FAR_READ_COST: u32 = 4;
const RECURRENCE_COST: u32 = 3;

/// With two loops jammed, a matrix product then makes fewer loads than multiplications.
const JAM_FACTOR: i64 = 4;

/// The changes in the subscripts of `access` when the coordinate `at` alone grows by one.
pub fn moves(access: &Access, order: &Order, at: usize) -> UnionSet {
    let touched = access.elements.apply_domain(&order.times);
    let step = successor(order.times.isl(), order.depth, at);
    step.apply_domain(&touched).apply_range(&touched).deltas()
}

/// How far `access` moves in column-major memory when the coordinate `at` alone grows by one.
pub fn stride(access: &Access, order: &Order, at: usize) -> Result<Stride> {
    let (isl, moves) = (order.times.isl(), moves(access, order, at));
    let along_column = |first: &str| {
        let subscripts = (0..access.rank).map(|at| if at == 0 { "d" } else { "0" });
        let subscripts = subscripts.collect::<Vec<_>>().join(", ");
        let bound = if access.rank == 0 { "true" } else { first };
        moves.is_subset(&isl.set(&format!("{{ {}[{subscripts}] : {bound} }}", access.array)))
    };
    Ok(if along_column("d = 0")? {
        Stride::Zero
    } else if along_column("-1 <= d <= 1")? {
        Stride::Unit
    } else {
        Stride::Far
    })
}

/// The cost of the last coordinate of `order` as the innermost loop.
pub fn innermost_cost(program: &Program, order: &Order) -> Result<u32> {
    let mut cost = 0;
    for access in &program.accesses {
        if stride(access, order, order.depth - 1)? == Stride::Far {
            cost += if access.is_write { FAR_WRITE_COST } else { FAR_READ_COST };
        }
    }
    if order.distances(&program.dependences).cross_innermost()? {
        cost += RECURRENCE_COST;
    }
    Ok(cost)
}

/// How many iterations of the loop `at` should share a pass of the innermost loop: more than one
/// if they would share an element that the innermost loop streams through.
pub fn jam_factor(program: &Program, order: &Order, at: usize) -> Result<i64> {
    for access in &program.accesses {
        if stride(access, order, at)? == Stride::Zero
            && stride(access, order, order.depth - 1)? != Stride::Zero
        {
            return Ok(JAM_FACTOR);
        }
    }
    Ok(1)
}
