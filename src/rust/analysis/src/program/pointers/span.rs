//! Sets of offsets within a piece of memory.

use std::ops::Range;

/// The offsets from `first` to `last`, `stride` bytes apart. One offset has a stride of 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    first: i32,
    last: i32,
    stride: i32,
}

/// A `last` that stands for the end of the memory.
const OPEN: i64 = i32::MAX as i64;

pub fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.saturating_abs() } else { gcd(b, a.wrapping_rem(b)) }
}

impl Span {
    pub const START: Self = Self { first: 0, last: 0, stride: 0 };
    pub const ALL: Self = Self { first: 0, last: i32::MAX, stride: 1 };

    /// A span that is open at its end has no use for offsets before the memory.
    fn new(first: i64, last: i64, stride: i64) -> Self {
        let stride = if first == last { 0 } else { stride.max(1) };
        let first = if last >= OPEN && first < 0 { first.rem_euclid(stride) } else { first };
        match (i32::try_from(first), i32::try_from(last.min(OPEN)), i32::try_from(stride)) {
            (Ok(first), Ok(last), Ok(stride)) if first < i32::MAX => Self { first, last, stride },
            _ => Self::ALL,
        }
    }

    pub fn at(offset: i64) -> Self {
        Self::new(offset, offset, 0)
    }

    /// The offsets of the steps of `stride` that start within `bytes`, which may be unknown.
    pub fn steps(stride: i64, bytes: Option<i64>) -> Self {
        let last = bytes.map_or(OPEN, |bytes| (bytes.max(1) - 1) / stride.max(1) * stride);
        Self::new(0, last, stride)
    }

    pub fn only(self) -> Option<i64> {
        (self.first == self.last).then_some(self.first())
    }

    fn first(self) -> i64 {
        self.first.into()
    }

    fn last(self) -> i64 {
        self.last.into()
    }

    fn stride(self) -> i64 {
        self.stride.into()
    }

    fn is_open(self) -> bool {
        self.last() == OPEN
    }

    /// Each offset with each of `other` added.
    pub fn plus(self, other: Self) -> Self {
        let last =
            if self.is_open() || other.is_open() { OPEN } else { self.last() + other.last() };
        Self::new(self.first() + other.first(), last, gcd(self.stride(), other.stride()))
    }

    /// Each offset with any multiple of `stride` added or taken away.
    pub fn repeated(self, stride: i64) -> Self {
        let stride = gcd(self.stride(), stride).max(1);
        Self::new(self.first().rem_euclid(stride), OPEN, stride)
    }

    /// Every offset from the first on.
    pub fn onward(self) -> Self {
        Self::new(self.first(), OPEN, 1)
    }

    /// Where these offsets lie in a copy of `bytes` that starts at one of `starts`, if they do.
    pub fn in_copy(self, starts: Self, bytes: i64) -> Option<Self> {
        let stride = gcd(self.stride(), starts.stride());
        let lowest = self.first() - starts.last();
        let phase = (self.first() - starts.first()).rem_euclid(stride.max(1));
        let first = if lowest >= 0 || stride == 0 { lowest } else { phase };
        let highest = if self.is_open() { OPEN } else { self.last() - starts.first() };
        let last = highest.min(bytes.clamp(0, OPEN) - 1);
        let last = last - (last - first).rem_euclid(stride.max(1));
        (0..=last).contains(&first).then(|| Self::new(first, last, stride))
    }

    /// Offsets that differ are taken to go on in the same steps, so a span can grow only a few times.
    pub fn join(self, other: Self) -> Self {
        if self.contains(other) {
            self
        } else if other.contains(self) {
            other
        } else {
            self.repeated(gcd(other.stride(), self.first() - other.first()))
        }
    }

    fn contains(self, other: Self) -> bool {
        let step = gcd(other.stride(), self.first() - other.first());
        self.first <= other.first && other.last <= self.last && step % self.stride().max(1) == 0
    }

    pub fn has_any(self, offsets: Range<i64>) -> bool {
        let from = offsets.start.max(self.first());
        let next = from + (self.first() - from).rem_euclid(self.stride().max(1));
        next < offsets.end && next <= self.last()
    }

    /// Whether they may have an offset in common.
    pub fn meets(self, other: Self) -> bool {
        let stride = gcd(self.stride(), other.stride()).max(1);
        self.first <= other.last
            && other.first <= self.last
            && (self.first() - other.first()) % stride == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WINDOW: Range<i64> = 0..72;

    fn samples() -> Vec<Span> {
        let steps = [4, 8, 24].into_iter().flat_map(|stride| {
            [Some(1), Some(20), Some(50), None].map(|bytes| Span::steps(stride, bytes))
        });
        steps.flat_map(|steps| [0, 4, 8, 16].map(|start| Span::at(start).plus(steps))).collect()
    }

    fn offsets(span: Span) -> impl Iterator<Item = i64> {
        WINDOW.filter(move |offset| {
            (span.first()..=span.last()).contains(offset)
                && (offset - span.first()) % span.stride().max(1) == 0
        })
    }

    fn has(span: Span, offset: i64) -> bool {
        span.meets(Span::at(offset)) && span.has_any(offset..offset + 1)
    }

    #[test]
    fn no_operation_loses_an_offset() {
        for (a, b) in samples().into_iter().flat_map(|a| samples().into_iter().map(move |b| (a, b)))
        {
            for (x, y) in offsets(a).flat_map(|x| offsets(b).map(move |y| (x, y))) {
                assert!(has(a.plus(b), x + y) && has(a.join(b), x) && has(a.join(b), y));
                assert!(x != y || a.meets(b));
                assert!(x < 8 || has(a.repeated(8), x - 8));
                if (0..24).contains(&(x - y)) {
                    assert!(a.in_copy(b, 24).is_some_and(|copied| has(copied, x - y)));
                }
            }
        }
    }

    #[test]
    fn the_fields_of_an_array_of_structs_stay_apart() {
        let (first, second) = (Span::START.repeated(24), Span::at(8).repeated(24));
        assert!(!first.meets(second) && has(second, 56));
        assert_eq!(second.in_copy(first, 24), Some(Span::at(8)));
    }
}
