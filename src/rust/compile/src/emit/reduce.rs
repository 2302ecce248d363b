//! Sums and other summaries, with the precision and order that R uses.

use super::ir::RealTest::*;
use super::values::{DOUBLE, INTEGER, LARGEST_INTEGER};
use super::*;

impl Emitter<'_, '_> {
    /// The type that R accumulates in.
    fn accumulator(&self) -> Kind {
        match self.options.arithmetic.long_double_digits {
            _ if self.options.fast_math => Kind::F64,
            64 => Kind::X87,
            113 => Kind::Quad,
            _ => Kind::F64,
        }
    }

    fn extended(&self, v: V) -> V {
        self.convert(v, self.accumulator())
    }

    fn update_with(&self, local: Local, step: impl FnOnce(V) -> V) {
        self.set(local, step(self.get(local)));
    }

    /// The sum of `term` of each element, and the number of elements that count.
    fn total(&self, stream: &Stream, skip_na: bool, term: impl Fn(V) -> V) -> (V, V) {
        let (total, count) = (self.local(self.extended(self.real(0.0))), self.local(self.int(0)));
        self.each(stream.len, stream.grid, |at| {
            let x = self.double(stream.at(self, at));
            let counts = self.not(self.and(self.bit(skip_na), self.is_nan(x)));
            let add = |term| self.update_with(total, |total| self.fadd(total, term));
            if self.options.fast_math {
                add(self.select(counts, term(x), self.real(0.0)));
            } else {
                self.when(counts, || add(term(self.extended(x))));
            }
            self.update_with(count, |count| self.add(count, self.count(counts)));
        });
        (self.get(total), if skip_na { self.get(count) } else { stream.len })
    }

    /// The mean, which R corrects by a second pass over doubles, and the number of elements.
    fn mean(&self, stream: &Stream, skip_na: bool, corrects: V) -> (V, V) {
        let (total, count) = self.total(stream, skip_na, |x| x);
        let rough = self.fdiv(total, self.extended(count));
        let mean = self.local(rough);
        let corrects = self.and(corrects, self.bit(!self.options.fast_math));
        self.when(self.and(corrects, self.is_finite(self.convert(rough, Kind::F64))), || {
            let error = self.total(stream, skip_na, |x| self.fsub(x, rough)).0;
            self.set(mean, self.fadd(rough, self.fdiv(error, self.extended(count))));
        });
        (self.convert(self.get(mean), Kind::F64), count)
    }

    /// The sums of `terms` of the elements that count, added in any order so that they vectorise.
    fn unordered_totals<const N: usize>(
        &self,
        stream: &Stream,
        skip_na: bool,
        terms: impl Fn(V) -> [V; N],
    ) -> [V; N] {
        let totals = [(); N].map(|()| self.local(self.real(0.0)));
        self.each(stream.len, stream.grid, |at| {
            let x = self.double(stream.at(self, at));
            let skipped = self.and(self.bit(skip_na), self.is_nan(x));
            let terms = terms(x).map(|term| self.select(skipped, self.real(0.0), term));
            let relaxed = self.relaxed.replace(true);
            totals
                .iter()
                .zip(terms)
                .for_each(|(&total, term)| self.update_with(total, |total| self.fadd(total, term)));
            self.relaxed.set(relaxed);
        });
        totals.map(|total| self.get(total))
    }

    /// R's mean, mostly without its two slow passes. Those come within a known distance of the
    /// true mean; if all numbers that close round to one double, that is R's answer.
    fn short_mean(&self, stream: &Stream, skip_na: bool) -> V {
        let (mean, open) = (self.local(self.real(0.0)), self.local(self.bit(true)));
        let suits = self.bit(self.accumulator() == Kind::X87 && stream.elem == Elem::Double);
        self.when(
            self.and(suits, self.below(self.sub(stream.len, self.int(12)), self.int(500))),
            || {
                let [size, count] =
                    self.unordered_totals(stream, skip_na, |x| [self.magnitude(x), self.real(1.0)]);
                // Adding and removing `shift` leaves multiples of one unit, whose sums are exact.
                let shift = self.fmul(size, self.real(3.0));
                let centre = self.fdiv(size, count);
                let [high, low, spread] = self.unordered_totals(stream, skip_na, |x| {
                    let high = self.fsub(self.fadd(x, shift), shift);
                    [high, self.fsub(x, high), self.magnitude(self.fsub(x, centre))]
                });
                let exact = self
                    .fdiv(self.fadd(self.extended(high), self.extended(low)), self.extended(count));
                // The distances from the mean sum to at most twice those from `centre`. Each of R's
                // additions is off by up to 2^-64 of that sum, and their total is divided by the count.
                let error =
                    self.fadd(self.fmul(spread, self.real(2.5)), self.fmul(centre, self.real(5.0)));
                let error = self.extended(self.fmul(error, self.real(2f64.powi(-64))));
                let [below, above] = [self.fsub(exact, error), self.fadd(exact, error)]
                    .map(|end| self.convert(end, Kind::F64));
                let normal = self.fcompare(LLVMRealOGT, size, self.real(1e-200));
                self.set(
                    open,
                    self.not(self.and(normal, self.fcompare(LLVMRealOEQ, below, above))),
                );
                self.set(mean, below);
            },
        );
        self.when(self.get(open), || {
            self.set(mean, self.mean(stream, skip_na, self.eq(stream.tag, self.int(DOUBLE))).0)
        });
        self.get(mean)
    }

    /// An accumulator as a double. Just past the largest one, R does not round back to it.
    fn narrowed(&self, site: Site, total: V) -> V {
        let v = self.convert(total, Kind::F64);
        self.check(site, self.fcompare(LLVMRealUNE, self.magnitude(v), self.real(f64::MAX)));
        v
    }

    pub(super) fn reduce(&self, node: &Node, kind: Reduction, skip_na: bool) -> Num {
        let (site, elem) = (node.site, node.elem());
        let mut stream = self.stream(&node.args[0], &node.args, site);
        if kind == Reduction::Variance || kind == Reduction::Mean && !self.options.fast_math {
            stream = self.settled(stream);
        }
        self.mark(site);
        let tag = self.tag_of(elem, self.max(stream.tag, self.int(INTEGER)));
        let real = |v| Num { tag, ..self.plain(elem, v) };
        let result = match kind {
            Reduction::Sum if elem.is_float() => self.checked_mixed(
                site,
                real(self.narrowed(site, self.total(&stream, skip_na, |x| x).0)),
            ),
            Reduction::Sum | Reduction::Any | Reduction::All => {
                self.tally(site, &stream, kind, skip_na)
            }
            Reduction::Product => {
                let product = self.local(self.extended(self.real(1.0)));
                self.each(stream.len, stream.grid, |at| {
                    let x = self.double(stream.at(self, at));
                    let x =
                        self.select(self.and(self.bit(skip_na), self.is_nan(x)), self.real(1.0), x);
                    self.update_with(product, |product| self.fmul(product, self.extended(x)));
                });
                real(self.narrowed(site, self.get(product)))
            }
            Reduction::Mean => real(self.short_mean(&stream, skip_na)),
            Reduction::Variance => {
                let (mean, count) = self.mean(&stream, skip_na, self.bit(true));
                self.assume(
                    site,
                    self.and(self.lt(self.int(1), count), self.lt(stream.rows, self.int(0))),
                );
                self.assume(site, self.is_finite(mean));
                let mean = self.extended(mean);
                let squares = self
                    .total(&stream, skip_na, |x| self.fmul(self.fsub(x, mean), self.fsub(x, mean)))
                    .0;
                real(self.convert(
                    self.fdiv(squares, self.extended(self.sub(count, self.int(1)))),
                    Kind::F64,
                ))
            }
            _ => Num { tag, ..self.extreme(site, &stream, kind, skip_na, elem) },
        };
        self.release_all(&stream.held);
        result
    }

    pub(super) fn span(&self, node: &Node, skip_na: bool) -> Value {
        let (site, elem) = (node.site, node.elem());
        let stream = self.settled(self.stream(&node.args[0], &node.args, site));
        let tag = self.tag_of(elem, self.max(stream.tag, self.int(INTEGER)));
        let ends = [Reduction::Min, Reduction::Max].map(|kind| {
            self.scalar(Num { tag, ..self.extreme(site, &stream, kind, skip_na, elem) })
        });
        self.release_all(&stream.held);
        Value::record(&node.ty, ends.into())
    }

    pub(super) fn median(&self, node: &Node) -> Num {
        let (site, one) = (node.site, self.int(1));
        let stream = self.stream(&node.args[0], &node.args, site);
        let (len, own_tag) = (stream.len, stream.tag);
        let copy = self.vector(&self.collect(stream, &Type::Vector(Elem::Double)));
        self.runtime("sort_middle", &[], &[copy.data, len, self.site(site)]);
        let (upper, odd) = (self.shr(len, one), self.eq(self.bit_and(len, one), one));
        let median = self.local(self.read(&copy, upper).v);
        self.when(self.not(odd), || {
            let whole = self.stream_of(&copy.value(), Vec::new());
            let pair =
                self.rearranged(whole, self.int(2), move |e, at| e.add(e.sub(upper, one), at.k));
            self.set(median, self.mean(&pair, false, self.bit(true)).0);
        });
        self.release(&copy.value());
        let tag = self.tag_of(node.elem(), self.select(odd, own_tag, self.int(DOUBLE)));
        Num { tag, ..self.plain(node.elem(), self.get(median)) }
    }

    /// A sum of integers, or `any()` or `all()`.
    fn tally(&self, site: Site, stream: &Stream, kind: Reduction, skip_na: bool) -> Num {
        let zero = self.int(0);
        let (total, missing) = (self.local(zero), self.local(self.bit(false)));
        // A sum that meets an `NA` is `NA`, whatever number stands for it.
        let leaves_out = self.bit(skip_na || kind != Reduction::Sum);
        self.each(stream.len, stream.grid, |at| {
            let num = stream.at(self, at);
            let v = if kind == Reduction::All { self.sub(self.int(1), num.v) } else { num.v };
            let v = self.select(self.and(num.na, leaves_out), zero, v);
            self.update_with(total, |total| self.add(total, v));
            self.update_with(missing, |any| self.or(any, self.and(num.na, self.bit(!skip_na))));
        });
        let (total, na) = (self.get(total), self.get(missing));
        if kind == Reduction::Sum {
            self.check(site, self.or(na, self.within(total, self.int(LARGEST_INTEGER))));
            return Num { na, ..self.plain(Elem::Integer, total) };
        }
        let open = self.eq(total, zero);
        self.logical(if kind == Reduction::All { open } else { self.not(open) }, self.and(open, na))
    }

    /// The least or greatest element, or where it first is.
    fn extreme(
        &self,
        site: Site,
        stream: &Stream,
        kind: Reduction,
        skip_na: bool,
        elem: Elem,
    ) -> Num {
        let least = matches!(kind, Reduction::Min | Reduction::WhichMin);
        let locates = matches!(kind, Reduction::WhichMin | Reduction::WhichMax);
        let (float, sign) = (stream.elem.is_float(), if least { 1 } else { -1 });
        let start =
            if float { self.real(f64::INFINITY * sign as f64) } else { self.int(i64::MAX * sign) };
        let (best, place, seen) =
            (self.local(start), self.local(self.int(0)), self.local(self.bit(false)));
        self.each(stream.len, stream.grid, |at| {
            let (num, old) = (stream.at(self, at), self.get(best));
            let (a, b) = if least { (num.v, old) } else { (old, num.v) };
            let better = if float {
                self.fcompare(LLVMRealOLT, a, b)
            } else {
                self.and(self.not(num.na), self.lt(a, b))
            };
            self.set(best, self.blend(better, num.v, old));
            if locates {
                self.update_with(place, |place| self.blend(better, at.k, place));
            } else if skip_na {
                self.update_with(seen, |seen| self.or(seen, self.not(self.is_missing(num))));
            } else {
                self.check(site, self.not(self.is_missing(num)));
            }
        });
        let best = self.get(best);
        if !locates {
            self.assume(
                site,
                if skip_na { self.get(seen) } else { self.lt(self.int(0), stream.len) },
            );
            return self
                .cast(self.plain(if float { Elem::Double } else { Elem::Whole }, best), elem);
        }
        // If nothing beat the start, the answer is the first element that is not missing.
        let unbeaten =
            if float { self.fcompare(LLVMRealOEQ, best, start) } else { self.eq(best, start) };
        self.when(unbeaten, || {
            self.assume(site, self.lt(self.int(0), stream.len));
            self.assume(
                site,
                self.not(self.is_missing(stream.at(self, Position::flat(self.int(0))))),
            );
        });
        self.plain(Elem::Integer, self.offset(self.get(place), self.int(1)))
    }

    pub(super) fn margin(&self, node: &Node, by_row: bool, mean: bool) -> Value {
        let stream = self.stream(&node.args[0], &node.args, node.site);
        let (rows, cols) = (stream.rows, stream.cols);
        self.assume(node.site, self.le(self.int(0), rows));
        if let Some(grid) = stream.grid {
            self.assume(node.site, self.eq(grid.0, rows));
        }
        let (count, each) = if by_row { (rows, cols) } else { (cols, rows) };
        let result = self.allocate(Elem::Double, count, stream.tag);
        self.repeat(count, |line| {
            let source = stream.clone();
            let cells = Stream { len: each, grid: None, ..stream.clone() }.with(move |e, at| {
                let (i, j) = if by_row { (line, at.k) } else { (at.k, line) };
                source.at(e, Position { k: e.offset(i, e.mul(j, rows)), cell: Some((i, j)) })
            });
            let total = self.total(&cells, false, |x| x).0;
            let total = if mean { self.fdiv(total, self.extended(each)) } else { total };
            self.write(&result, line, self.plain(Elem::Double, self.convert(total, Kind::F64)));
        });
        self.release_all(&stream.held);
        result.value()
    }

    pub(super) fn cumulative(&self, node: &Node, kind: Reduction) -> Value {
        let (site, elem) = (node.site, node.elem());
        let stream = self.stream(&node.args[0], &node.args, site);
        let result = self.allocate(elem, stream.len, stream.tag);
        let (start, wide) = match kind {
            Reduction::Min => (f64::INFINITY, Kind::F64),
            Reduction::Max => (f64::NEG_INFINITY, Kind::F64),
            _ if elem == Elem::Integer => (0.0, Kind::F64),
            _ => (f64::from(kind == Reduction::Product), self.accumulator()),
        };
        let running = self.local(self.convert(self.real(start), wide));
        self.drain(stream, |at, num| {
            let (x, old) = (self.convert(self.double(num), wide), self.get(running));
            let new = match kind {
                Reduction::Sum => self.fadd(old, x),
                Reduction::Product => self.fmul(old, x),
                Reduction::Min => self.select(self.fcompare(LLVMRealOLT, old, x), old, x),
                _ => self.select(self.fcompare(LLVMRealOGT, old, x), old, x),
            };
            self.set(running, new);
            let new = self.convert(new, Kind::F64);
            let limit = if elem == Elem::Integer { LARGEST_INTEGER as f64 } else { f64::INFINITY };
            self.check(site, self.fcompare(LLVMRealOLE, self.magnitude(new), self.real(limit)));
            self.write(&result, at.k, self.plain(Elem::Double, new));
        });
        result.value()
    }
}
