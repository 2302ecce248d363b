//! Register tiles: a block of sums stays in vector registers while their terms are added.
//!
//! The sums are independent, so they may be visited in any order, and each still adds its terms in
//! the order that it had. The product `C[i, j] += A[i, k] * B[k, j]` becomes:
//!
//! ```text
//! for each panel of k
//!   for each group of rows i          several vectors, then one vector, then one row
//!     for each group of columns j     several, then one                 Role::Reuse
//!       for k in the panel                                              Role::Terms
//!         for each lane                                                 Role::Lanes
//!           a copy of the statement for each vector and column
//! ```

#[cfg(test)]
mod tests;

use crate::expr::{Comparison, Division, Expr, Op};
use crate::machine::Machine;
use crate::tree::{Accumulation, Loop, Node, Role};

/// Rewrites each outermost nest that is marked as an accumulation, and says if there was one.
pub fn tile_registers(node: &mut Node, machine: Machine) -> bool {
    if let Some(tiled) = Tiler::of(node, machine).map(Tiler::tiled) {
        *node = tiled;
        return true;
    }
    let children = node.children_mut().into_iter();
    let found = children.fold(false, |found, child| tile_registers(child, machine) | found);
    if let Node::For(looped) = node
        && found
    {
        // No registers are left for further copies.
        looped.jam = 1;
    }
    found
}

/// Some consecutive values of a loop's counter, from that of the counter `start`.
struct Group {
    /// The position of the loop in the nest.
    at: usize,
    start: String,
    width: i64,
}

impl Group {
    fn value(&self, offset: i64) -> Expr {
        Expr::Name(self.start.clone()).plus(offset)
    }

    fn side(&self) -> Side {
        Side { at: self.at, first: self.value(0), last: self.value(self.width - 1) }
    }
}

/// The extent of a box of iterations along the loop `at`.
#[derive(Clone)]
struct Side {
    at: usize,
    first: Expr,
    last: Expr,
}

struct Tiler {
    /// The loops of the nest from the outermost, each with an empty body.
    loops: Vec<Loop>,
    body: Node,
    axes: Accumulation,
    machine: Machine,
}

impl Tiler {
    fn of(node: &Node, machine: Machine) -> Option<Self> {
        let (loops, body) = node.perfect_nest();
        let Role::Accumulation(axes) = loops.first()?.role else { return None };
        let bare = |looped: &&Loop| Loop {
            body: Node::Block(Vec::new()),
            jam: 1,
            role: Role::Plain,
            ..(*looped).clone()
        };
        Some(Self { loops: loops.iter().map(bare).collect(), body: body.clone(), axes, machine })
    }

    fn tiled(self) -> Node {
        let tile = self.machine.register_tile(self.axes.columns.is_some());
        let (lanes, rows) = (self.machine.lanes, self.axes.rows);
        let vectors = (tile.vectors / self.body.statements().count().max(1) as i64).max(1);
        let mut heights = vec![vectors * lanes, lanes, 1];
        heights.dedup();
        let Some(columns) = self.axes.columns else {
            return self.groups(rows, &heights, Role::Plain, |rows| self.kernel(rows, None, None));
        };
        let widths = [tile.columns, 1];
        let Some(terms) = self.axes.packed_terms else {
            return self.groups(columns, &widths, Role::Plain, |columns| {
                self.groups(rows, &heights, Role::Plain, |rows| self.guarded(rows, columns, None))
            });
        };

        let (length, Side { first, last, .. }) = (self.machine.panel_length(), self.hull(terms));
        let counter = format!("{}.panel", self.loops[terms].counter);
        let start = Expr::Name(counter.clone());
        let end = Op::Min.of(last.clone(), start.clone().plus(length - 1));
        let panel = Side { at: terms, first: start, last: end };
        let reuse = Role::Reuse { most_terms: length };
        let tiles = self.groups(rows, &heights, Role::Plain, |rows| {
            self.groups(columns, &widths, reuse, |columns| {
                self.guarded(rows, columns, Some(&panel))
            })
        });
        Node::counted(&counter, first, last, length, tiles)
    }

    /// Covers the loop `at` with groups of each width in turn. A width divides the one before it,
    /// and only the widest groups have `role`.
    fn groups(&self, at: usize, widths: &[i64], role: Role, body: impl Fn(&Group) -> Node) -> Node {
        let Side { first, last, .. } = self.hull(at);
        let span =
            Op::Max.of(Op::Subtract.of(last.clone(), first.clone()).plus(1), Expr::Number(0));
        let start = format!("{}.group", self.loops[at].counter);
        let (mut from, mut role, mut parts) = (first.clone(), role, Vec::new());
        for &width in widths {
            let body = body(&Group { at, start: start.clone(), width });
            let part = Loop::new(&start, from, last.clone().plus(1 - width), width, body);
            parts.push(Loop { is_parallel: true, role, ..part }.into());
            let count =
                Op::Divide(Division::NonNegativeQuotient).of(span.clone(), Expr::Number(width));
            from = Op::Add.of(first.clone(), Op::Multiply.of(count, Expr::Number(width)));
            role = Role::Plain;
        }
        Node::Block(parts)
    }

    /// The values of `bound` at the corners of a box. If it is affine, its extremes are among them.
    fn at_corners(&self, bound: &Expr, sides: &[Side]) -> Vec<Expr> {
        sides.iter().fold(vec![bound.clone()], |values, side| {
            let counter = &self.loops[side.at].counter;
            if !bound.mentions(counter) {
                return values;
            }
            let at_ends =
                |value: &Expr| [&side.first, &side.last].map(|end| value.with(counter, end));
            values.iter().flat_map(at_ends).collect()
        })
    }

    /// Bounds that hold the loop `at` for every turn of the loops around it.
    fn hull(&self, at: usize) -> Side {
        let own = &self.loops[at];
        let slants = (0..at).filter(|&outer| own.bounds_mention(&self.loops[outer].counter));
        let around: Vec<_> = slants.map(|outer| self.hull(outer)).collect();
        let widened = |bound: &Expr, joined: Op, extreme: Op| {
            let term = |term| Expr::Call(extreme, self.at_corners(term, &around));
            Expr::Call(joined, bound.terms(joined).into_iter().map(term).collect())
        };
        let first = widened(&own.first, Op::Max, Op::Min);
        Side { at, first, last: widened(&own.last, Op::Min, Op::Max) }
    }

    /// The kernel, or the original loops for a box that crosses a slanted edge of the nest.
    fn guarded(&self, rows: &Group, columns: &Group, panel: Option<&Side>) -> Node {
        let sides: Vec<_> =
            [rows.side(), columns.side()].into_iter().chain(panel.cloned()).collect();
        let in_order = |low, high| Op::Compare(Comparison::LessOrEqual).of(low, high);
        let (mut tests, mut clipped) = (Vec::new(), self.loops.clone());
        for Side { at, first, last } in sides.iter().cloned() {
            let own = &self.loops[at];
            if self.loops[..at].iter().any(|outer| own.bounds_mention(&outer.counter)) {
                let latest_start = Expr::Call(Op::Max, self.at_corners(&own.first, &sides));
                let earliest_end = Expr::Call(Op::Min, self.at_corners(&own.last, &sides));
                tests.push(in_order(latest_start, first.clone()));
                tests.push(in_order(last.clone(), earliest_end));
            }
            clipped[at].first = Op::Max.of(own.first.clone(), first);
            clipped[at].last = Op::Min.of(own.last.clone(), last);
        }

        let kernel = self.kernel(rows, Some(columns), panel);
        match tests.into_iter().reduce(|all, test| Op::And.of(all, test)) {
            Some(is_inside) => {
                let plain = nested(clipped, self.body.clone());
                Node::If(is_inside, Box::new(kernel), Some(Box::new(plain)))
            }
            None => kernel,
        }
    }

    fn kernel(&self, rows: &Group, columns: Option<&Group>, panel: Option<&Side>) -> Node {
        let lanes = self.machine.lanes.min(rows.width);
        let lane = format!("{}.lane", self.loops[rows.at].counter);
        let mut copies = Vec::new();
        for column in 0..columns.map_or(1, |columns| columns.width) {
            for vector in 0..rows.width / lanes {
                let mut copy = self.body.clone();
                let row = Op::Add.of(rows.value(vector * lanes), Expr::Name(lane.clone()));
                copy.substitute(&self.loops[rows.at].counter, &row);
                if let Some(columns) = columns {
                    copy.substitute(&self.loops[columns.at].counter, &columns.value(column));
                }
                copies.push(copy);
            }
        }
        let role = Role::Terms { copies: copies.len(), lanes };
        let all =
            Loop::new(&lane, Expr::Number(0), Expr::Number(lanes - 1), 1, Node::Block(copies));
        let vectors = Loop { is_parallel: true, role: Role::Lanes, ..all };

        let is_sum = |at: &usize| *at != rows.at && Some(*at) != self.axes.columns;
        let mut sums: Vec<_> =
            (0..self.loops.len()).filter(is_sum).map(|at| self.loops[at].clone()).collect();
        if let Some(outermost) = sums.first_mut() {
            outermost.role = role;
            if let Some(Side { first, last, .. }) = panel.cloned() {
                (outermost.first, outermost.last) = (first, last);
            }
        }
        nested(sums, vectors.into())
    }
}

fn nested(loops: Vec<Loop>, body: Node) -> Node {
    loops.into_iter().rfold(body, |body, looped| Loop { body, ..looped }.into())
}
