//! From maps in isl's notation to loop trees.

pub mod affine;
mod ast;
mod locality;
mod naming;
mod order;
mod program;
mod search;
#[cfg(test)]
mod tests;

use llvmr_ir::Result;

use crate::isl::Isl;
use crate::tree::Node;
use program::{Program, Statements};

/// The original order of some statements and their accesses, as the user wrote them.
pub struct Problem {
    pub original: Vec<String>,
    pub reads: Vec<String>,
    pub writes: Vec<String>,
}

/// The loops that visit the domain of `schedule` in the order of its range.
pub fn loops_of_map(schedule: &[String]) -> Result<Node> {
    let (order, statements) = Statements::read(&Isl::new()?, "schedule", schedule)?;
    ast::generate(&order, &statements, None)
}

impl Problem {
    /// Returns a map that keeps every dependence: `wanted` or, without it, the best that is found.
    /// Either is tiled by the sizes in `tile`.
    pub fn schedule(&self, wanted: Option<&[String]>, tile: &[i64]) -> Result<String> {
        let program = Program::read(&Isl::new()?, self)?;
        let order = match wanted {
            Some(wanted) => {
                let order = program.read_schedule(wanted)?;
                if tile.is_empty() { order } else { order.tiles(tile)?.then(&order) }
            }
            None => search::best_order(&program, tile)?,
        };
        program
            .check(&order, if tile.is_empty() { "The schedule" } else { "Tiling the schedule" })?;
        order.times.coalesce().to_text()
    }

    /// The loops of a schedule, marked with what the dependences allow.
    pub fn loops(&self, schedule: &[String]) -> Result<Node> {
        let program = Program::read(&Isl::new()?, self)?;
        let order = program.read_schedule(schedule)?;
        ast::generate(&order, &program.statements, Some(&program))
    }
}
