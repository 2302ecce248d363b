//! Compiles R functions to LLVM IR.
