//! The routines that R calls.
