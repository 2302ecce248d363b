//! Compiles modules for the host and links them into the process.
