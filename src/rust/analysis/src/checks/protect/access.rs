//! Names for memory that mean the same to a function and to its callers.

use crate::snapshot::GlobalId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Root {
    Param(u32),
    Global(GlobalId),
    /// The address in the external pointer that this parameter is.
    External(u32),
    /// The new block of memory that the function returns.
    Result,
}

/// A distance in bytes from the start of a block of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Offset {
    At(i64),
    /// Any element of an array. The stride is positive.
    Any {
        start: i64,
        stride: i64,
    },
}

/// What is reached from a root by loading at each offset in turn.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Access {
    pub root: Root,
    pub loads: Vec<Offset>,
}

/// Where the result of a function points.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Address {
    #[default]
    Unknown,
    /// To the start of a new block.
    New,
    Within(Access, Offset),
}

impl Address {
    pub fn global(&self) -> Option<GlobalId> {
        match self {
            Self::Within(Access { root: Root::Global(global), .. }, _) => Some(*global),
            Self::Within(..) | Self::New | Self::Unknown => None,
        }
    }
}

impl Offset {
    pub fn is_any(self) -> bool {
        matches!(self, Self::Any { .. })
    }

    fn start(self) -> i64 {
        let (Self::At(start) | Self::Any { start, .. }) = self;
        start
    }

    fn stride(self) -> i64 {
        if let Self::Any { stride, .. } = self { stride } else { 0 }
    }

    fn new(start: i64, stride: i64) -> Self {
        if stride == 0 { Self::At(start) } else { Self::Any { start, stride } }
    }

    pub fn plus(self, other: Self) -> Self {
        Self::new(self.start().wrapping_add(other.start()), gcd(self.stride(), other.stride()))
    }

    /// This, or any number of steps of `stride` on.
    pub fn repeated(self, stride: i64) -> Self {
        Self::new(self.start(), gcd(self.stride(), stride))
    }

    /// The least that covers both.
    pub fn or(self, other: Self) -> Self {
        let gap = self.start().wrapping_sub(other.start());
        Self::new(self.start().min(other.start()), gcd(gcd(self.stride(), other.stride()), gap))
    }

    pub fn overlaps(self, other: Self) -> bool {
        let gap = self.start().wrapping_sub(other.start());
        let is_in_step = gap.checked_rem(gcd(self.stride(), other.stride())) == Some(0);
        match (self, other) {
            (Self::At(_), Self::At(_)) => gap == 0,
            (Self::At(_), Self::Any { .. }) => is_in_step && gap >= 0,
            (Self::Any { .. }, Self::At(_)) => is_in_step && gap <= 0,
            (Self::Any { .. }, Self::Any { .. }) => is_in_step,
        }
    }
}

fn gcd(a: i64, b: i64) -> i64 {
    let (mut a, mut b) = (a.unsigned_abs(), b.unsigned_abs());
    while b != 0 {
        (a, b) = (b, a % b);
    }
    i64::try_from(a).unwrap_or(1)
}
