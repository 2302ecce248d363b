//! Reading and assigning elements, slices, rows and columns.

use std::rc::Rc;

use super::values::LOGICAL;
use super::*;
use crate::analysis::overlap::{mentions, updates_in_step};
use crate::types::LARGEST_WHOLE;

type PlaceOfNth = dyn Fn(&Emitter<'_, '_>, V) -> V;

/// The places that an index selects along one dimension, counted from zero and all in bounds.
#[derive(Clone)]
struct Axis {
    len: V,
    place: Rc<PlaceOfNth>,
    held: Vec<Value>,
}

/// An index that is evaluated, but not yet checked against a vector.
enum Subscript {
    All,
    /// With whether it is known to be in bounds.
    One(Num, bool),
    AllButOne(Num),
    /// The positions to leave out, and whether they are a range.
    AllBut(Stream, bool),
    Positions(Stream, bool),
    Mask(Stream),
}

impl Axis {
    fn new(len: V, place: impl Fn(&Emitter<'_, '_>, V) -> V + 'static) -> Self {
        Self { len, place: Rc::new(place), held: Vec::new() }
    }
}

impl Emitter<'_, '_> {
    /// The limit of each of `count` indices. A plain vector has no rows or columns to index.
    pub(super) fn extents(&self, [len, rows, cols]: [V; 3], count: usize) -> Vec<V> {
        if count == 1 { vec![len] } else { vec![rows, cols] }
    }

    fn unchecked_position(&self, index: Num) -> V {
        self.sub(
            if index.elem.is_float() { self.convert(index.v, Kind::I64) } else { index.v },
            self.int(1),
        )
    }

    fn is_position(&self, index: Num, extent: V) -> V {
        let usable = self.and(
            self.not(index.na),
            self.or(self.bit(!index.elem.is_mixed()), self.ne(index.tag, self.int(LOGICAL))),
        );
        self.and(usable, self.below(self.unchecked_position(index), extent))
    }

    pub(super) fn position(&self, site: Site, index: Num, extent: V) -> V {
        // One conversion serves both the check and the access.
        let index = if index.elem.is_float() {
            Num { na: self.bit(false), ..self.cast(index, Elem::MixedWhole) }
        } else {
            index
        };
        self.assume(site, self.is_position(index, extent));
        self.unchecked_position(index)
    }

    /// The place that a negative index leaves out.
    pub(super) fn gap(&self, site: Site, index: Num, extent: V) -> V {
        let negated = self.sub(self.int(0), self.truncated(site, index, LARGEST_WHOLE));
        self.position(site, self.plain(Elem::Whole, negated), extent)
    }

    /// Evaluates a scalar, leaving out the checks that were made before its loop.
    pub(super) fn planned(&self, node: &Node) -> (Value, bool) {
        let proven = self.proven.borrow().contains(&std::ptr::from_ref(node));
        let outer = self.trusting.replace(proven || self.trusting.get());
        let value = self.eval(node);
        (value, self.trusting.replace(outer))
    }

    fn subscripts(
        &self,
        site: Site,
        selectors: &[Selector],
        indices: &[Tree],
        during: &[Tree],
    ) -> Vec<Subscript> {
        let mut indices = indices.iter();
        let subscript = |&selector: &Selector| match (
            selector,
            (selector != Selector::All).then(|| indices.next()).flatten(),
        ) {
            (_, None) => Subscript::All,
            (Selector::One, Some(index)) => {
                let (value, proven) = self.planned(index);
                Subscript::One(self.nums(&value)[0], proven)
            }
            (Selector::AllButOne, Some(index)) => Subscript::AllButOne(self.num(index)),
            (Selector::AllBut, Some(index)) => Subscript::AllBut(
                self.stream(&index.args[0], during, site),
                matches!(index.args[0].ty, Type::Range(_)),
            ),
            (Selector::Mask, Some(index)) => Subscript::Mask(self.stream(index, during, site)),
            (_, Some(index)) => Subscript::Positions(
                self.stream(index, during, site),
                matches!(index.ty, Type::Range(_)),
            ),
        };
        selectors.iter().map(subscript).collect()
    }

    fn axes(&self, site: Site, subscripts: Vec<Subscript>, shape: [V; 3]) -> Vec<Axis> {
        let count = subscripts.len();
        if count == 2 && !matches!(subscripts[1], Subscript::One(..)) {
            self.assume(site, self.le(self.int(0), shape[1]));
        }
        let axis = |(subscript, extent): (Subscript, V)| match subscript {
            Subscript::All => Axis::new(extent, |_, k| k),
            Subscript::One(index, proven) => {
                let place = if proven {
                    self.unchecked_position(index)
                } else {
                    self.position(site, index, extent)
                };
                Axis::new(self.int(1), move |_, _| place)
            }
            Subscript::AllButOne(index) => {
                let gap = self.gap(site, index, extent);
                Axis::new(self.sub(extent, self.int(1)), move |e, k| {
                    e.offset(k, e.count(e.le(gap, k)))
                })
            }
            Subscript::AllBut(gaps, is_range) => self.without(site, gaps, is_range, extent),
            Subscript::Mask(mask) => {
                self.assume(site, self.eq(mask.len, extent));
                self.listed(self.which(mask, Some(site)))
            }
            Subscript::Positions(positions, is_range) => {
                let positions = self.settled(positions);
                let valid = |k| self.is_position(positions.at(self, Position::flat(k)), extent);
                if is_range {
                    let ends =
                        self.and(valid(self.int(0)), valid(self.sub(positions.len, self.int(1))));
                    self.assume(site, self.or(ends, self.eq(positions.len, self.int(0))));
                } else {
                    // A matrix of two columns would select cells.
                    self.assume(
                        site,
                        self.or(
                            self.ne(positions.cols, self.int(2)),
                            self.lt(shape[1], self.int(0)),
                        ),
                    );
                    self.each(positions.len, None, |at| self.check(site, valid(at.k)));
                }
                self.listed(positions)
            }
        };
        subscripts.into_iter().zip(self.extents(shape, count)).map(axis).collect()
    }

    /// The places below `extent` that are not among `gaps`, of which there are assumed to be some.
    fn without(&self, site: Site, gaps: Stream, is_range: bool, extent: V) -> Axis {
        let (zero, one, count) = (self.int(0), self.int(1), gaps.len);
        self.assume(site, self.and(self.lt(zero, count), self.lt(gaps.rows, zero)));
        if is_range {
            let [first, last] = [zero, self.sub(count, one)]
                .map(|k| self.position(site, gaps.at(self, Position::flat(k)), extent));
            self.assume(site, self.eq(self.sub(last, first), self.sub(count, one)));
            return Axis::new(self.sub(extent, count), move |e, k| {
                e.offset(k, e.select(e.le(first, k), count, zero))
            });
        }
        self.assume(site, self.le(zero, extent));
        let kept = self.allocate(Elem::Logical, extent, one);
        let mark =
            |at, value| self.write(&kept, at, self.logical(self.bit(value), self.bit(false)));
        self.each(extent, None, |at| mark(at.k, true));
        self.drain(gaps, |_, gap| mark(self.position(site, gap, extent), false));
        self.listed(self.which(self.stream_of(&kept.value(), vec![kept.value()]), None))
    }

    fn listed(&self, positions: Stream) -> Axis {
        let (len, held) = (positions.len, positions.held.clone());
        Axis {
            held,
            ..Axis::new(len, move |e, k| e.unchecked_position(positions.at(e, Position::flat(k))))
        }
    }

    /// The elements of `source` that `axes` select, as one stream of positions in it.
    fn selection(&self, axes: Vec<Axis>, selectors: &[Selector], stride: V) -> Stream {
        let like = self.plain(Elem::Whole, self.int(0));
        let held = axes.iter().flat_map(|axis| axis.held.clone()).collect();
        let (first, last) = (axes[0].clone(), axes[axes.len() - 1].clone());
        if axes.len() == 1 {
            return Stream {
                held,
                ..self.new_stream(like, first.len, move |e, at| Num {
                    v: (first.place)(e, at.k),
                    ..like
                })
            };
        }
        let (rows, cols) = (first.len, last.len);
        let [one_row, one_col] = [0, 1].map(|dimension| selectors[dimension] == Selector::One);
        let len = if one_row {
            cols
        } else if one_col {
            rows
        } else {
            self.mul(rows, cols)
        };
        let stream = self.new_stream(like, len, move |e, at| {
            let (i, j) = if one_row || one_col { (at.k, at.k) } else { e.cell(at, rows) };
            Num { v: e.offset((first.place)(e, i), e.mul((last.place)(e, j), stride)), ..like }
        });
        Stream { rows, cols, grid: (!one_row && !one_col).then_some((rows, cols)), held, ..stream }
    }

    pub(super) fn indexed(
        &self,
        node: &Node,
        selectors: &[Selector],
        drop: bool,
        during: &[Tree],
    ) -> Stream {
        let source = self.settled(self.stream(&node.args[0], during, node.site));
        let subscripts = self.subscripts(node.site, selectors, &node.args[1..], during);
        let axes = self.axes(node.site, subscripts, [source.len, source.rows, source.cols]);
        let places = self.selection(axes, selectors, source.rows);
        let thin = self.or(self.eq(places.rows, self.int(1)), self.eq(places.cols, self.int(1)));
        let dropped = self.and(self.bit(drop), thin);
        let (rows, cols) = (
            self.select(dropped, self.int(-1), places.rows),
            self.select(dropped, self.int(0), places.cols),
        );
        let held = [source.held.clone(), places.held.clone()].concat();
        let shape = Stream {
            len: places.len,
            rows,
            cols,
            grid: places.grid,
            is_scalar: false,
            held,
            ..source.clone()
        };
        shape.with(move |e, at| source.at(e, Position::flat(places.at(e, at).v)))
    }

    /// One element of an operand, at scalar indices that are operands too.
    pub(super) fn element_at(&self, site: Site, operands: &[Value]) -> Num {
        let source = self.stream_of(&operands[0], Vec::new());
        let subscripts: Vec<_> =
            operands[1..].iter().map(|index| Subscript::One(self.nums(index)[0], false)).collect();
        let selectors = vec![Selector::One; subscripts.len()];
        let axes = self.axes(site, subscripts, [source.len, source.rows, source.cols]);
        let place =
            self.selection(axes, &selectors, source.rows).at(self, Position::flat(self.int(0)));
        source.at(self, Position::flat(place.v))
    }

    pub(super) fn store_elements(
        &self,
        node: &Node,
        change: &Change,
        selectors: &[Selector],
        grows: bool,
    ) {
        let (site, value, indices) = (node.site, &node.args[0], &node.args[2..]);
        let mut source = self.stream(value, &node.args, site);
        let moves = change.from != change.to || grows;
        let reads = || {
            moves && mentions(value, change.place)
                || !updates_in_step(value, change.place, selectors, indices)
        };
        let is_staged = matches!(value.ty, Type::Vector(_)) && reads();
        let is_block = !moves
            && !node.args[1].elem().is_mixed()
            && node.args[1..].iter().all(|arg| arg.is_silent())
            && indices.iter().all(|index| matches!(index.ty, Type::Range(_)))
            && selectors.iter().all(|each| matches!(each, Selector::All | Selector::Positions));
        if is_staged && !is_block {
            source = self.copied(source);
        }
        self.discard(&node.args[1]);
        let overlaps = indices.iter().any(|index| mentions(index, change.place));
        let detach = |subscript| match subscript {
            Subscript::Positions(positions, false) if overlaps => {
                Subscript::Positions(self.copied(positions), false)
            }
            Subscript::AllBut(gaps, false) if overlaps => {
                Subscript::AllBut(self.copied(gaps), false)
            }
            Subscript::Mask(mask) if overlaps && moves => Subscript::Mask(self.copied(mask)),
            other => other,
        };
        let subscripts: Vec<_> =
            self.subscripts(site, selectors, indices, &node.args).into_iter().map(detach).collect();
        let slot = self.retype(change, site);
        let current = || self.vector(&self.contents(slot, &change.to));
        if let ([Subscript::One(index, _)], true) = (&subscripts[..], grows) {
            let len = self.truncated(site, *index, values::LARGEST_INTEGER);
            self.when(self.lt(current().len, len), || {
                self.grow(slot, &change.to, len, self.int(1))
            });
        }
        let Vector { len, rows, cols, tag, .. } = current();
        self.assume(
            site,
            self.or(
                self.ne(tag, self.int(values::NULL)),
                self.bit(grows || selectors == [Selector::One]),
            ),
        );
        let places =
            self.selection(self.axes(site, subscripts, [len, rows, cols]), selectors, rows);
        if !source.is_scalar {
            // R leaves an empty vector as it is, whatever type is assigned to none of it.
            self.assume(site, self.and(self.eq(source.len, places.len), self.lt(self.int(0), len)));
            if let (Some(one), Some(other)) = (source.grid, places.grid) {
                self.assume(site, self.eq(one.0, other.0));
            }
        }
        if is_staged && is_block {
            self.store_block(slot, &change.to, &places, source);
        } else {
            self.scatter(slot, &change.to, &places, source);
        }
        self.release_all(&places.held);
    }

    fn scatter(&self, slot: V, ty: &Type, places: &Stream, source: Stream) {
        let target = self.own(slot, ty);
        let target = Vector { tag: self.max(target.tag, source.tag), ..target };
        if target.elem.is_mixed() {
            self.update(slot, &target.value());
        }
        self.each(places.len, places.grid.or(source.grid), |at| {
            self.write(&target, places.at(self, at).v, source.at(self, at));
        });
        self.release_all(&source.held);
    }

    /// Assigns to ranges of a vector that `source` still reads, by way of a second vector. If they
    /// are most of it, as in a stencil, the rest is copied there and that becomes the variable.
    fn store_block(&self, slot: V, ty: &Type, places: &Stream, source: Stream) {
        let (old, zero, one) = (self.vector(&self.contents(slot, ty)), self.int(0), self.int(1));
        let (rows, cols) = places.grid.unwrap_or((places.len, one));
        let stride = if places.grid.is_some() { old.rows } else { old.len };
        let place = |i, j| places.at(self, Position { k: i, cell: Some((i, j)) }).v;
        let first = place(zero, zero);
        let mut is_most = self.lt(old.len, self.add(places.len, places.len));
        is_most = self.and(is_most, self.eq(place(one, zero), self.add(first, one)));
        if places.grid.is_some() {
            is_most = self.and(is_most, self.eq(place(zero, one), self.add(first, stride)));
        }
        let staged = self.allocate(old.elem, self.select(is_most, old.len, places.len), old.tag);
        let (start, step) = (self.select(is_most, first, zero), self.select(is_most, stride, rows));
        self.each(places.len, places.grid.or(source.grid), |at| {
            let (i, j) = if places.grid.is_some() { self.cell(at, rows) } else { (at.k, zero) };
            let to = self.offset(self.offset(start, self.mul(j, step)), i);
            self.write(&staged, to, source.at(self, at));
        });
        self.release_all(&source.held);
        self.when(is_most, || {
            let block = [staged.buffer, old.buffer, old.len, first, rows, cols, stride];
            self.runtime("surround", &[], &block);
            self.release(&old.value());
            self.fill(slot, &Vector { rows: old.rows, cols: old.cols, ..staged }.value(), true);
        });
        self.when(self.not(is_most), || {
            self.scatter(slot, ty, places, self.stream_of(&staged.value(), vec![staged.value()]));
        });
    }

    /// The positions of the true elements. With a site, none is assumed to be `NA`.
    pub(super) fn which(&self, mask: Stream, complete: Option<Site>) -> Stream {
        let (mask, count) = (self.settled(mask), self.local(self.int(0)));
        let bump = |num: Num| {
            self.set(
                count,
                self.add(
                    self.get(count),
                    self.count(self.and(self.truth(num).0, self.not(num.na))),
                ),
            )
        };
        self.each(mask.len, mask.grid, |at| {
            let num = mask.at(self, at);
            complete.into_iter().for_each(|site| self.check(site, self.not(num.na)));
            bump(num);
        });
        let found = self.allocate(Elem::Integer, self.get(count), mask.tag);
        // Each position is written, and kept only if it counts; so the loop has no branch to miss.
        let (spare, last) = (self.words(1, "spare"), found.len);
        self.set(count, self.int(0));
        self.drain(mask, |at, num| {
            let next = self.get(count);
            let data =
                self.select(self.lt(next, last), self.element(Kind::I32, found.data, next), spare);
            self.write(
                &Vector { data, ..found },
                self.int(0),
                self.plain(Elem::Integer, self.offset(at.k, self.int(1))),
            );
            bump(num);
        });
        self.stream_of(&found.value(), vec![found.value()])
    }
}
