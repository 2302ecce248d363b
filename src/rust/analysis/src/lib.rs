//! Type inference and checks on a snapshot of the IR of R packages.

pub mod api;
pub mod checks;
pub mod generated_wrappers;
pub mod infer;
pub mod limits;
mod parallel;
pub mod program;
pub mod r_code;
pub mod registration;
pub mod snapshot;
pub mod solver;
