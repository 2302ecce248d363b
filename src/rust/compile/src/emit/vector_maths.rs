//! glibc's vector maths library, which `fastMath` may use where it exists.

use std::ffi::CString;
use std::sync::LazyLock;

/// The doubles in one AVX2 register.
pub const LANES: u32 = 4;

const FUNCTIONS: [&str; 12] =
    ["exp", "log", "sin", "cos", "tan", "tanh", "atan", "log1p", "expm1", "log2", "log10", "acos"];

/// The name and address of each vector routine that this machine has.
pub static ROUTINES: LazyLock<Vec<(String, usize)>> = LazyLock::new(|| {
    #[cfg(target_arch = "x86_64")]
    let supported = std::arch::is_x86_feature_detected!("avx2");
    #[cfg(not(target_arch = "x86_64"))]
    let supported = false;
    // The library is never closed, so the addresses last.
    let library = unsafe { libc::dlopen(c"libmvec.so.1".as_ptr(), libc::RTLD_LAZY) };
    let find = |function: &&str| {
        let name = vector_name(function);
        let address = unsafe { libc::dlsym(library, CString::new(name.clone()).ok()?.as_ptr()) };
        (!address.is_null()).then_some((name, address as usize))
    };
    FUNCTIONS.iter().filter(|_| supported && !library.is_null()).filter_map(find).collect()
});

fn vector_name(function: &str) -> String {
    format!("_ZGVdN{LANES}v_{function}")
}

/// The vector routine for a C function of one double.
pub fn routine(function: &str) -> Option<String> {
    Some(vector_name(function)).filter(|name| ROUTINES.iter().any(|routine| routine.0 == *name))
}
