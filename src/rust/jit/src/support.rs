//! What compiled code expects of the C run-time libraries, and cannot get from a shared one.

use llvmr_ir::host_code::hidden_support_symbol;

/// Exit handlers are not registered: their code may be freed long before the process exits.
pub extern "C" fn ignore_exit_handler() -> i32 {
    0
}

/// A symbol that goes before the process's own.
pub fn replacement(name: &str) -> Option<usize> {
    match name {
        "atexit" | "at_quick_exit" | "__cxa_atexit" | "__cxa_thread_atexit" | "__dso_handle" => {
            Some(ignore_exit_handler as *const () as usize)
        }
        _ => hidden_support_symbol(name),
    }
}

/// A symbol for when no library has it. libgcc has these only from GCC 13 on.
pub fn fallback(name: &str) -> Option<usize> {
    match name {
        "__truncsfbf2" => Some(float_to_bfloat as *const () as usize),
        "__truncdfbf2" => Some(double_to_bfloat as *const () as usize),
        _ => None,
    }
}

/// A bfloat is returned in the low bits of the register that returns a float.
extern "C" fn float_to_bfloat(number: f32) -> f32 {
    let bits = number.to_bits();
    let rounded = if number.is_nan() { bits | 1 << 22 } else { bits + 0x7fff + (bits >> 16 & 1) };
    f32::from_bits(rounded >> 16)
}

extern "C" fn double_to_bfloat(number: f64) -> f32 {
    // Rounding to an odd float keeps the second rounding from meeting a tie that was not there.
    let nearest = number as f32;
    let toward_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > number.abs());
    float_to_bfloat(f32::from_bits(toward_zero | u32::from(f64::from(nearest) != number)))
}
