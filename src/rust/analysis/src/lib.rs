//! Type inference and checks on a snapshot of the IR of R packages.
