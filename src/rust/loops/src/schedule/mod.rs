//! From maps in isl's notation to loop trees.

mod accumulation;
pub mod affine;
mod ast;
mod locality;
mod motion;
mod naming;
mod order;
mod program;
mod search;
#[cfg(test)]
mod tests;
mod tile_sizes;

use llvmr_ir::Result;

use crate::isl::Isl;
use crate::machine::Machine;
use crate::tree::Node;
use order::Order;
use program::{Program, Statements};

/// The original order of some statements and their accesses, as the user wrote them.
pub struct Problem {
    pub original: Vec<String>,
    pub reads: Vec<String>,
    pub writes: Vec<String>,
}

/// How loops that can be interchanged are cut into tiles.
#[derive(Clone, Copy)]
pub enum Tiling<'a> {
    /// From the outermost loop inwards, recycled. With none, loops are left whole.
    Sizes(&'a [i64]),
    FittedTo(Machine),
}

impl Tiling<'_> {
    /// The order of the tiles of `band`, which lies between `outer` and `inner`.
    fn tiles(self, program: &Program, [outer, band, inner]: [&Order; 3]) -> Result<Order> {
        match self {
            Self::Sizes([]) => Ok(band.select([])),
            Self::Sizes(sizes) => band.tiles(sizes),
            Self::FittedTo(machine) => {
                tile_sizes::fitted_tiles(program, machine, [outer, band, inner])
            }
        }
    }
}

/// The loops that visit the domain of `schedule` in the order of its range.
pub fn loops_of_map(schedule: &[String]) -> Result<Node> {
    let (order, statements) = Statements::read(&Isl::new()?, "schedule", schedule)?;
    ast::generate(&order, &statements, None)
}

impl Problem {
    /// Returns a map that keeps every dependence: `wanted` or, without it, the best that is found.
    /// Either is tiled.
    pub fn schedule(&self, wanted: Option<&[String]>, tiling: Tiling<'_>) -> Result<String> {
        let program = Program::read(&Isl::new()?, self)?;
        let order = match wanted {
            Some(wanted) => {
                let order = program.read_schedule(wanted)?;
                let none = order.select([]);
                tiling.tiles(&program, [&none, &order, &none])?.then(&order)
            }
            None => search::best_order(&program, tiling)?,
        };
        let is_whole = matches!(tiling, Tiling::Sizes([]));
        program.check(&order, if is_whole { "The schedule" } else { "Tiling the schedule" })?;
        order.times.coalesce().to_text()
    }

    /// The loops of a schedule, marked with what the dependences allow.
    pub fn loops(&self, schedule: &[String]) -> Result<Node> {
        let program = Program::read(&Isl::new()?, self)?;
        let order = program.read_schedule(schedule)?;
        ast::generate(&order, &program.statements, Some(&program))
    }

    /// [`loops`](Self::loops), of which those fit for register tiles are marked too.
    pub fn loops_with_accumulations(&self, schedule: &[String]) -> Result<Node> {
        let program = Program::read(&Isl::new()?, self)?;
        ast::generate_with_accumulations(&program.read_schedule(schedule)?, &program)
    }
}
