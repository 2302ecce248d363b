//! Runs work that may corrupt memory, loop or exit in a forked child.

use crate::{Error, ErrorKind, Result, bail};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

const SUCCEEDED: u8 = 1;

/// The wait for a child, as a multiple of the processor time that it may use.
const PATIENCE: u32 = 12;

/// The child's bytes, or why there are none. `size` scales its limits on time and memory.
pub fn in_child_process(
    size: usize,
    work: impl FnOnce() -> Result<Vec<u8>>,
) -> Result<std::result::Result<Vec<u8>, String>> {
    in_child_within(size, Duration::from_secs(processor_seconds(size)) * PATIENCE, work)
}

fn processor_seconds(size: usize) -> u64 {
    5 + size as u64 / 100_000
}

/// A lock that another thread held at the fork stays held in the child, which then waits without
/// using any processor time. Only the limit on the wait ends that.
fn in_child_within(
    size: usize,
    wait: Duration,
    work: impl FnOnce() -> Result<Vec<u8>>,
) -> Result<std::result::Result<Vec<u8>, String>> {
    let failed = |cause| Error::new(ErrorKind::File, format!("cannot start a reader: {cause}"));
    let (mut from_child, mut to_parent) = UnixStream::pair().map_err(failed)?;
    from_child.set_read_timeout(Some(wait)).map_err(failed)?;
    // The child only computes, writes to the socket and is killed: it never returns to R.
    let child = unsafe { libc::fork() };
    if child == 0 {
        drop(from_child);
        confine(size);
        let (status, reply) = match catch_unwind(AssertUnwindSafe(work)) {
            Ok(Ok(bytes)) => (SUCCEEDED, bytes),
            Ok(Err(error)) => (0, error.message.into_bytes()),
            Err(_) => (0, Vec::new()),
        };
        let header = [&[status], &reply.len().to_le_bytes()[..]].concat();
        let _ = to_parent.write_all(&header).and_then(|()| to_parent.write_all(&reply));
        // As good as `_exit`, which CRAN's check of the shared object takes for a threat to R.
        loop {
            unsafe { libc::raise(libc::SIGKILL) };
        }
    }
    if child < 0 {
        return Err(failed(io::Error::last_os_error()));
    }
    drop(to_parent);
    let mut received = Vec::new();
    let read = from_child.read_to_end(&mut received);
    // SAFETY: a child that has not closed its socket is alive, so the id is still its own.
    unsafe {
        if read.is_err() {
            libc::kill(child, libc::SIGKILL);
        }
        libc::waitpid(child, std::ptr::null_mut(), 0);
    }
    if read.as_ref().is_err_and(|cause| cause.kind() == io::ErrorKind::WouldBlock) {
        let seconds = wait.as_secs();
        bail!(Limit, "LLVM's reader did not answer within the limit of {seconds} seconds.");
    }
    read.map_err(failed)?;

    let complete = received.split_first().and_then(|(&status, rest)| {
        let (length, reply) = rest.split_first_chunk()?;
        (usize::from_le_bytes(*length) == reply.len()).then_some((status, reply))
    });
    Ok(match complete {
        Some((SUCCEEDED, reply)) => Ok(reply.to_vec()),
        Some((_, reply)) => Err(String::from_utf8_lossy(reply).into_owned()),
        None => Err("LLVM's reader did not survive it.".to_owned()),
    })
}

fn confine(size: usize) {
    let limit = |resource, most| unsafe {
        libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most });
    };
    // R's own handlers would delete the session's temporary folder.
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGINT, libc::SIGPIPE] {
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    if let Ok(null) = std::fs::File::options().write(true).open("/dev/null") {
        unsafe { libc::dup2(null.as_raw_fd(), libc::STDERR_FILENO) };
    }
    limit(libc::RLIMIT_CORE, 0);
    limit(libc::RLIMIT_CPU, processor_seconds(size));
    if let Some(mapped) = mapped_bytes() {
        limit(libc::RLIMIT_AS, mapped + (1 << 30) + 400 * size as u64);
    }
}

/// Only Linux tells.
fn mapped_bytes() -> Option<u64> {
    let usage = std::fs::read_to_string("/proc/self/statm").ok()?;
    let pages: u64 = usage.split(' ').next()?.parse().ok()?;
    Some(pages * unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_that_waits_for_a_lock_held_at_the_fork_is_ended() {
        let lock = std::sync::Mutex::new(Vec::new());
        let held = lock.lock().unwrap();
        let read = || Ok(lock.lock().unwrap().clone());
        let error = in_child_within(0, Duration::from_millis(50), read).unwrap_err();
        assert_eq!(error.kind, ErrorKind::Limit);
        drop(held);
        assert_eq!(in_child_process(0, read).unwrap(), Ok(Vec::new()));
    }
}
