//! Sets of integers.

use std::ops::Deref;

/// Closed intervals, in order, that neither overlap nor touch. The ends of `i64` stand for
/// infinity.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ranges(Intervals);

/// Nearly every set has one or two intervals, and a walk copies sets at each edge.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Intervals {
    One([(i64, i64); 1]),
    Two([(i64, i64); 2]),
    Other(Vec<(i64, i64)>),
}

impl Deref for Intervals {
    type Target = [(i64, i64)];

    fn deref(&self) -> &Self::Target {
        match self {
            Self::One(intervals) => intervals,
            Self::Two(intervals) => intervals,
            Self::Other(intervals) => intervals,
        }
    }
}

impl FromIterator<(i64, i64)> for Intervals {
    fn from_iter<I: IntoIterator<Item = (i64, i64)>>(intervals: I) -> Self {
        let mut rest = intervals.into_iter().fuse();
        match (rest.next(), rest.next(), rest.next()) {
            (Some(only), None, _) => Self::One([only]),
            (Some(first), Some(second), None) => Self::Two([first, second]),
            (a, b, c) => Self::Other([a, b, c].into_iter().flatten().chain(rest).collect()),
        }
    }
}

impl Ranges {
    pub fn between(low: i64, high: i64) -> Self {
        Self((low <= high).then_some((low, high)).into_iter().collect())
    }

    pub fn all() -> Self {
        Self::between(i64::MIN, i64::MAX)
    }

    pub fn only(value: i64) -> Self {
        Self::between(value, value)
    }

    pub fn above(value: i64) -> Self {
        Self::between(i64::MIN, value).complement()
    }

    pub fn below(value: i64) -> Self {
        Self::between(value, i64::MAX).complement()
    }

    pub fn of(values: impl IntoIterator<Item = i64>) -> Self {
        Self::merged(values.into_iter().map(|value| (value, value)).collect())
    }

    fn merged(mut intervals: Vec<(i64, i64)>) -> Self {
        intervals.sort_unstable();
        intervals.dedup_by(|next, last| {
            let touches = next.0 <= last.1.saturating_add(1);
            if touches {
                last.1 = last.1.max(next.1);
            }
            touches
        });
        Self(intervals.into_iter().collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn constant(&self) -> Option<i64> {
        self.bounds().filter(|(low, high)| low == high).map(|(low, _)| low)
    }

    pub fn bounds(&self) -> Option<(i64, i64)> {
        Some((self.0.first()?.0, self.0.last()?.1))
    }

    pub fn contains(&self, value: i64) -> bool {
        self.0.iter().any(|&(low, high)| (low..=high).contains(&value))
    }

    pub fn is_within(&self, other: &Self) -> bool {
        self.0
            .iter()
            .all(|inner| other.0.iter().any(|outer| outer.0 <= inner.0 && inner.1 <= outer.1))
    }

    pub fn union(&self, other: &Self) -> Self {
        Self::merged([&self.0[..], &other.0[..]].concat())
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let overlaps =
            self.0.iter().flat_map(|a| other.0.iter().map(|b| (a.0.max(b.0), a.1.min(b.1))));
        Self(overlaps.filter(|(low, high)| low <= high).collect())
    }

    pub fn complement(&self) -> Self {
        let starts =
            [Some(i64::MIN)].into_iter().chain(self.0.iter().map(|&(_, high)| high.checked_add(1)));
        let ends = self.0.iter().map(|&(low, _)| low.checked_sub(1)).chain([Some(i64::MAX)]);
        Self(starts.zip(ends).filter_map(|(start, end)| start.zip(end)).collect())
    }

    pub fn shifted(&self, by: i64) -> Self {
        let shift = |end: i64| {
            if end == i64::MIN || end == i64::MAX { end } else { end.saturating_add(by) }
        };
        Self::merged(self.0.iter().map(|&(low, high)| (shift(low), shift(high))).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::Ranges;

    #[test]
    fn set_operations_agree_with_bit_sets() {
        let set = |bits: u32| Ranges::of((0..5).filter(|bit| bits >> bit & 1 == 1));
        for (a, b) in (0..32).flat_map(|a| (0..32).map(move |b| (a, b))) {
            assert_eq!(set(a).union(&set(b)), set(a | b));
            assert_eq!(set(a).intersection(&set(b)), set(a & b));
            assert_eq!(set(a).intersection(&set(b).complement()), set(a & !b));
            assert_eq!(set(a).is_within(&set(b)), a & !b == 0);
        }
    }

    #[test]
    fn infinity_stays_put() {
        assert_eq!(Ranges::above(3).shifted(-2), Ranges::above(1));
        assert!(Ranges::all().complement().is_empty() && Ranges::above(i64::MAX).is_empty());
    }
}
