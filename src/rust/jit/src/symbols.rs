//! Finds the addresses of what JIT code calls.

use crate::support::{self, ignore_exit_handler};
use llvmr_ir::ffi::{self, c_string};
use llvmr_ir::{Result, bail, per_thread};
use rustc_hash::FxHashMap;
use std::ffi::c_void;

#[derive(Default)]
struct Registered {
    /// Each address, with the file that held it, to tell when that file has been unloaded.
    symbols: FxHashMap<String, (usize, Option<String>)>,
    revision: u64,
}

per_thread! { static REGISTERED: Registered; }

/// Makes `name` mean `address` in all code compiled from now on.
pub fn register(name: &str, address: usize) {
    let entry = (address, file_holding(address));
    REGISTERED.with(|registered| {
        let registered = &mut *registered.borrow_mut();
        let previous = registered.symbols.insert(name.to_owned(), entry.clone());
        registered.revision += u64::from(previous != Some(entry));
    });
}

/// Goes up whenever [`register`] changes something.
pub fn revision() -> u64 {
    REGISTERED.with(|registered| registered.borrow().revision)
}

fn registered(name: &str) -> Option<usize> {
    let (address, file) =
        REGISTERED.with(|registered| registered.borrow().symbols.get(name).cloned())?;
    (file == file_holding(address)).then_some(address)
}

pub(crate) fn file_holding(address: usize) -> Option<String> {
    let mut info: libc::Dl_info = unsafe { std::mem::zeroed() };
    unsafe {
        (libc::dladdr(address as *const c_void, &mut info) != 0)
            .then(|| ffi::text(info.dli_fname))?
    }
}

/// A shared library, which stays loaded while this lives.
pub struct SharedLibrary(*mut c_void);

impl SharedLibrary {
    fn open(path: &str, flags: i32) -> Option<Self> {
        let handle = unsafe { libc::dlopen(c_string(path).as_ptr(), libc::RTLD_LAZY | flags) };
        (!handle.is_null()).then(|| Self(handle))
    }

    /// Loads a library for good, with its symbols open to the whole process.
    pub fn load_globally(path: &str) -> Result<()> {
        Self::open_for_good(path, libc::RTLD_GLOBAL).map(drop)
    }

    /// Loads a library for good, and looks in it alone.
    pub fn find_for_good(path: &str, name: &str) -> Result<Option<usize>> {
        Ok(Self::open_for_good(path, libc::RTLD_LOCAL)?.find(name))
    }

    fn open_for_good(path: &str, flags: i32) -> Result<Self> {
        match Self::open(path, flags | libc::RTLD_NODELETE) {
            Some(library) => Ok(library),
            None => bail!(File, "{}", unsafe { ffi::text(libc::dlerror()) }.unwrap_or_default()),
        }
    }

    fn find(&self, name: &str) -> Option<usize> {
        find_in(self.0, name)
    }
}

impl Drop for SharedLibrary {
    fn drop(&mut self) {
        unsafe { libc::dlclose(self.0) };
    }
}

fn find_in(handle: *mut c_void, name: &str) -> Option<usize> {
    Some(unsafe { libc::dlsym(handle, c_string(name).as_ptr()) } as usize)
        .filter(|&address| address != 0)
}

fn own_file() -> Option<String> {
    file_holding(ignore_exit_handler as *const () as usize)
}

/// Keeps llvmr's own library mapped after `dyn.unload()`: finalizers and JIT code point into it.
pub fn stay_loaded() {
    own_file().map(|file| SharedLibrary::open(&file, libc::RTLD_NOLOAD | libc::RTLD_NODELETE));
}

/// Looks in registered symbols, the process, the run-time libraries and then a list of files.
#[derive(Default)]
pub struct Resolver {
    files: Vec<String>,
    /// The libraries that gave an address, so that `dyn.unload()` cannot take it away.
    pinned: FxHashMap<String, Option<SharedLibrary>>,
}

impl Resolver {
    /// `files` are the libraries of R's packages, whose symbols the process does not see.
    pub fn new(files: &[String]) -> Self {
        Self { files: files.to_vec(), pinned: FxHashMap::default() }
    }

    pub fn find(&mut self, name: &str) -> Option<usize> {
        self.find_in_libraries(name).or_else(|| support::fallback(name))
    }

    fn find_in_libraries(&mut self, name: &str) -> Option<usize> {
        let in_file = |file: &String| {
            let library = SharedLibrary::open(file, libc::RTLD_LOCAL)?;
            Some((library.find(name)?, library))
        };
        let known = registered(name)
            .or_else(|| support::replacement(name))
            .or_else(|| find_in(libc::RTLD_DEFAULT, name));
        let (address, _open_until_pinned) = match known {
            Some(address) => (address, None),
            // llvmr's own library leads to the C++ and compiler run-time libraries.
            None => own_file()
                .iter()
                .chain(&self.files)
                .find_map(in_file)
                .map(|it| (it.0, Some(it.1)))?,
        };
        if let Some(file) = file_holding(address) {
            self.pinned
                .entry(file)
                .or_insert_with_key(|file| SharedLibrary::open(file, libc::RTLD_NOLOAD));
        }
        Some(address)
    }
}
