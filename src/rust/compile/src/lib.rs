//! Compiles the hot regions of R functions. `docs/compiler.md` takes an example through it all.
//!
//! [`syntax`] is built into the mid-level [`ir`] by `build` and the rules in [`builtins`]. `passes`
//! rewrite that, `quick` turns it into machine code and `emit` into LLVM IR. A [`Region`] decides
//! when any of this happens.

pub mod abi;
mod backend;
mod batch;
mod budget;
mod build;
pub mod builtins;
mod cost;
mod emit;
mod feedback;
mod hope;
pub mod ir;
mod leading;
pub mod objects;
mod observe;
mod packed;
mod passes;
pub mod plan;
mod quick;
mod race;
mod region;
pub mod report;
pub mod syntax;
pub mod types;
mod version;
pub mod world;

pub use region::Region;

#[derive(Clone, Copy)]
pub struct Options {
    pub fast_math: bool,
    /// Everything is compiled, whether or not it would gain.
    pub eager: bool,
    pub habits: Habits,
    /// The addresses of the runtime's routines, in the order of [`abi::Routine::ALL`].
    pub routines: &'static [usize],
}

/// How the running R computes, where versions and builds of R differ.
#[derive(Clone, Copy, Default)]
pub struct Habits {
    /// The binary digits of the `long double` that it sums in.
    pub long_double_digits: u32,
    /// Whether it gives integers for `seq(1L, 9, by = 2L)`.
    pub seq_keeps_integers: bool,
    /// Whether it takes `x^3` and `x^4` of small numbers for products.
    pub multiplies_small_powers: bool,
    /// Whether `floor()`, its kin and `sign()` give doubles for integers.
    pub rounds_to_doubles: bool,
    /// Whether `exp()`, `cos()` and their kin use their series near zero.
    pub has_series_near_zero: bool,
    /// Whether it rounds each product in complex multiplication, and squares for whole powers.
    pub multiplies_complex_plainly: bool,
    /// Products, squares and moduli keep an infinity as C's do.
    pub multiplies_complex_as_c: bool,
    /// Whether it divides complex numbers by Smith's method, as GCC's library does.
    pub divides_complex_by_ratio: bool,
}
