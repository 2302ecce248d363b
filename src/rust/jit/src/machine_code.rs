//! Makes bytes of finished machine code executable.

use llvmr_ir::{Result, bail};
use std::ffi::c_void;

/// Code that needs no linking, in memory of its own, which is freed on drop.
pub struct MachineCode {
    start: *mut c_void,
    length: usize,
}

impl MachineCode {
    /// The memory is never writable and executable at once.
    pub fn new(bytes: &[u8]) -> Result<Self> {
        let (length, access) = (bytes.len(), libc::PROT_READ | libc::PROT_WRITE);
        let sharing = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        let start = unsafe { libc::mmap(std::ptr::null_mut(), length, access, sharing, -1, 0) };
        if start == libc::MAP_FAILED {
            bail!(Engine, "there is no memory for code: {}", std::io::Error::last_os_error());
        }
        let code = Self { start, length };
        // SAFETY: the mapping is new, and has that length.
        unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), start.cast(), length) };
        if unsafe { libc::mprotect(start, length, libc::PROT_READ | libc::PROT_EXEC) } != 0 {
            bail!(Engine, "code cannot be made executable: {}", std::io::Error::last_os_error());
        }
        Ok(code)
    }

    pub fn address(&self) -> usize {
        self.start as usize
    }
}

impl Drop for MachineCode {
    fn drop(&mut self) {
        unsafe { libc::munmap(self.start, self.length) };
    }
}
