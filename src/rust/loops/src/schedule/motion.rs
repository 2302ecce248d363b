//! How each access moves through its array as each coordinate of an order grows.

use llvmr_ir::Result;

use super::locality::{Stride, moves, stride};
use super::order::Order;
use super::program::{Access, Program};

pub struct Motion<'a> {
    pub access: &'a Access,
    /// Whether it comes to some element more than once.
    pub is_reused: bool,
    /// One for each coordinate, from the first that was asked about.
    pub strides: Vec<Stride>,
}

/// The motions of the statements in `order`, along `coordinates`.
pub fn motions<'a>(
    program: &'a Program,
    order: &Order,
    coordinates: impl Iterator<Item = usize> + Clone,
) -> Result<Vec<Motion<'a>>> {
    let mut found = Vec::new();
    for access in &program.accesses {
        let touched = access.elements.apply_domain(&order.times);
        if !touched.domain().is_empty()? {
            let strides = coordinates.clone().map(|at| stride(access, order, at));
            let strides = strides.collect::<Result<_>>()?;
            found.push(Motion { access, is_reused: !touched.is_injective()?, strides });
        }
    }
    Ok(found)
}

/// For each subscript of `access`, whether it changes when the coordinate `at` alone grows by one.
pub fn moved_subscripts(access: &Access, order: &Order, at: usize) -> Result<Vec<bool>> {
    let (isl, moves) = (order.times.isl(), moves(access, order, at));
    let is_moved = |fixed: usize| {
        let subscript = |at| if at == fixed { "0".to_owned() } else { format!("d{at}") };
        let subscripts = (0..access.rank).map(subscript).collect::<Vec<_>>().join(", ");
        Ok(!moves.is_subset(&isl.set(&format!("{{ {}[{subscripts}] }}", access.array)))?)
    };
    (0..access.rank).map(is_moved).collect()
}
