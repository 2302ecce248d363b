//! The copies and buffers that must outlive a call.

use crate::r::{Kind, Protected, Sexp};
use llvmr_ir::host_code::R_ALIGNMENT;
use llvmr_ir::{Result, bail};

/// Copies are refused beyond this, well before R would fail to allocate them.
pub const LARGEST_BUFFER: usize = 1 << 36;

/// Per argument its copy or buffer, and then a pairlist of the rest. Most calls need none of it,
/// so the list is made on first use.
pub struct Keep {
    count: usize,
    list: Option<Protected>,
}

impl Keep {
    pub fn new(count: usize) -> Self {
        Self { count, list: None }
    }

    pub fn into_sexp(self) -> Sexp {
        self.list.map_or(Sexp::null(), |list| *list)
    }

    /// Keeps what `make` allocates, as the stand-in of an argument if `index` is given.
    pub fn store(&mut self, index: Option<usize>, make: impl FnOnce() -> Sexp) -> Sexp {
        let list = **self
            .list
            .get_or_insert_with(|| Protected::new(Sexp::vector(Kind::List, self.count + 1)));
        let made = make();
        match index {
            Some(index) => list.set_element(index, made),
            None => list.set_element(
                self.count,
                Sexp::pair(made, list.element(self.count).unwrap_or(Sexp::null())),
            ),
        }
        made
    }

    /// `size` bytes of zeros. `alignment` is a power of two.
    pub fn buffer(
        &mut self,
        index: Option<usize>,
        size: usize,
        alignment: usize,
    ) -> Result<*mut u8> {
        let slack = if alignment > R_ALIGNMENT { alignment } else { 0 };
        if size.saturating_add(slack) > LARGEST_BUFFER {
            bail!(Limit, "a value of {size} bytes is too large to pass.");
        }
        let vector = self.store(index, || Sexp::vector(Kind::Raw, size + slack));
        let data = vector.data(true).unwrap_or_default();
        let start = data.map_addr(|address| address.next_multiple_of(slack.max(1)));
        if size > 0 {
            // The slack covers the step to an aligned address.
            unsafe { start.write_bytes(0, size) };
        }
        Ok(start)
    }

    /// Where the numbers of a protected vector are, and stay even if the routine runs R code.
    pub fn data(&mut self, vector: Sexp, for_writing: bool) -> *mut u8 {
        let data = vector.data(for_writing).unwrap_or_default();
        for part in vector.altrep_parts() {
            self.store(None, || part);
        }
        data
    }
}
