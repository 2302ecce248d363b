//! An order of execution: a map from iterations to times, which are compared lexicographically.

use llvmr_ir::Result;

use crate::isl::{Isl, UnionMap, UnionSet};

#[derive(Clone)]
pub struct Order {
    /// Every time is an unnamed tuple of `depth` coordinates.
    pub times: UnionMap,
    pub depth: usize,
}

/// The values of one coordinate.
struct Extent {
    /// The least, if that is a constant.
    origin: Option<i64>,
    varies: bool,
}

pub fn coordinate(position: usize) -> String {
    format!("c{position}")
}

/// "c0, c1, ...", as in a tuple of `depth` coordinates.
fn coordinates(depth: usize) -> String {
    (0..depth).map(coordinate).collect::<Vec<_>>().join(", ")
}

/// The map that adds one to a single coordinate.
pub fn successor(isl: &Isl, depth: usize, position: usize) -> UnionMap {
    let next = (0..depth).map(|own| format!("c{own} + {}", u8::from(own == position)));
    isl.map(&format!("{{ [{}] -> [{}] }}", coordinates(depth), next.collect::<Vec<_>>().join(", ")))
}

impl Order {
    /// All of `domain` at once.
    pub fn simultaneous(domain: &UnionSet) -> Self {
        Self { times: domain.to_empty_tuple(), depth: 0 }
    }

    /// Each of `parts` in turn.
    pub fn sequence(isl: &Isl, parts: &[Self]) -> Self {
        let parts: Vec<_> = match parts {
            [only] => return only.clone(),
            _ => parts.iter().enumerate().map(|(turn, part)| part.in_turn(turn)).collect(),
        };
        Self::union(isl, &parts)
    }

    /// The union of orders of different statements. The shallower are padded with zeros.
    pub fn union(isl: &Isl, parts: &[Self]) -> Self {
        let depth = parts.iter().map(|part| part.depth).max().unwrap_or(0);
        let times = parts.iter().fold(isl.map("{}"), |all, part| {
            let padded = |at| if at < part.depth { coordinate(at) } else { "0".to_owned() };
            all.union(&part.mapped((0..depth).map(padded)).times)
        });
        Self { times, depth }
    }

    fn in_turn(&self, turn: usize) -> Self {
        self.mapped([turn.to_string()].into_iter().chain((0..self.depth).map(coordinate)))
    }

    /// New times, given as expressions in the old coordinates.
    fn mapped(&self, new: impl IntoIterator<Item = String>) -> Self {
        let new: Vec<_> = new.into_iter().collect();
        let change = format!("{{ [{}] -> [{}] }}", coordinates(self.depth), new.join(", "));
        Self { times: self.times.apply_range(&self.times.isl().map(&change)), depth: new.len() }
    }

    pub fn select(&self, positions: impl IntoIterator<Item = usize>) -> Self {
        self.mapped(positions.into_iter().map(coordinate))
    }

    /// This order, with ties settled by `inner`.
    pub fn then(&self, inner: &Self) -> Self {
        Self { times: self.times.flat_range_product(&inner.times), depth: self.depth + inner.depth }
    }

    /// The order of the tiles. `sizes` is recycled over the coordinates that vary within a
    /// statement; the rest only number the statements, and are left out.
    pub fn tiles(&self, sizes: &[i64]) -> Result<Self> {
        let mut sizes = sizes.iter().cycle();
        let mut corners = Vec::new();
        for (at, Extent { origin, varies }) in self.extents()?.into_iter().enumerate() {
            if varies && let Some(size) = sizes.next() {
                // The first tile starts where the loop does, so that it is a whole one.
                let origin = origin.unwrap_or(0).rem_euclid(*size);
                corners.push(format!("{size} * floor((c{at} - {origin}) / {size}) + {origin}"));
            } else if !varies && corners.is_empty() {
                corners.push(coordinate(at));
            }
        }
        Ok(self.mapped(corners))
    }

    /// The coordinates that vary within a statement.
    pub fn varying(&self) -> Result<Vec<usize>> {
        let extents = self.extents()?;
        Ok((0..self.depth).filter(|&at| extents[at].varies).collect())
    }

    fn extents(&self) -> Result<Vec<Extent>> {
        let ranges: Vec<_> = self.times.maps()?.iter().map(|map| map.range()).collect();
        let extent = |at| {
            let (mut origin, mut varies) = (Some(i64::MAX), false);
            for range in &ranges {
                let least = range.minimum(at).to_i64()?;
                varies |= least.is_none() || least != range.maximum(at).to_i64()?;
                origin = origin.min(least);
            }
            Ok(Extent { origin, varies })
        };
        (0..self.depth).map(extent).collect()
    }

    /// The differences between the times of the pairs in `pairs`.
    pub fn distances(&self, pairs: &UnionMap) -> Distances {
        let set = pairs.apply_domain(&self.times).apply_range(&self.times).deltas();
        Distances { isl: self.times.isl().clone(), set, depth: self.depth }
    }
}

pub struct Distances {
    isl: Isl,
    set: UnionSet,
    depth: usize,
}

impl Distances {
    /// Whether some distance is zero before the coordinate `from`, and meets `condition`.
    fn any(&self, from: usize, condition: &str) -> Result<bool> {
        let zeros: String = (0..from).map(|at| format!("c{at} = 0 and ")).collect();
        let wanted = format!("{{ [{}] : {zeros}{condition} }}", coordinates(self.depth));
        Ok(!self.set.intersect(&self.isl.set(&wanted)).is_empty()?)
    }

    /// Whether the later of each pair comes strictly later.
    pub fn are_forward(&self) -> Result<bool> {
        for at in 0..self.depth {
            if self.any(at, &format!("c{at} < 0"))? {
                return Ok(false);
            }
        }
        Ok(!self.any(self.depth, "true")?)
    }

    /// Whether some pair lies in different iterations of one run of the innermost loop.
    pub fn cross_innermost(&self) -> Result<bool> {
        let at = self.depth.saturating_sub(1);
        self.cross(at, at)
    }

    /// Whether some pair in one run of the loop `from` differs in the coordinate `at`.
    pub fn cross(&self, from: usize, at: usize) -> Result<bool> {
        self.any(from, &format!("c{at} != 0"))
    }

    /// Whether some pair in one run of the loop `from` differs in it and in the coordinate `at`,
    /// and agrees in those of `fixed`.
    pub fn cross_diagonally(&self, from: usize, at: usize, fixed: &[usize]) -> Result<bool> {
        let zeros: String = fixed.iter().map(|at| format!(" and c{at} = 0")).collect();
        self.any(from, &format!("c{from} != 0 and c{at} != 0{zeros}"))
    }

    /// Whether the loops from the coordinate `from` inwards can be nested in any order.
    pub fn allow_interchange(&self, from: usize) -> Result<bool> {
        let backward: Vec<_> = (from..self.depth).map(|at| format!("c{at} < 0")).collect();
        Ok(!self.any(from, &format!("({})", backward.join(" or ")))?)
    }
}
