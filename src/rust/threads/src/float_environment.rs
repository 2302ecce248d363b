//! A thread's rounding mode, precision and treatment of subnormal numbers.

use std::ffi::c_int;

/// Room for any platform's `fenv_t`. That of x86-64 has 32 bytes.
#[repr(C, align(16))]
pub struct FloatEnvironment([u8; 128]);

unsafe extern "C" {
    fn fegetenv(environment: *mut FloatEnvironment) -> c_int;
    fn fesetenv(environment: *const FloatEnvironment) -> c_int;
}

impl FloatEnvironment {
    pub fn of_this_thread() -> Self {
        let mut environment = Self([0; 128]);
        // SAFETY: there is room for a `fenv_t`.
        unsafe { fegetenv(&mut environment) };
        environment
    }

    /// Only for the pool's threads, whose Rust code does no floating-point arithmetic.
    pub fn adopt(&self) {
        // SAFETY: `fegetenv` filled it.
        unsafe { fesetenv(self) };
    }
}
