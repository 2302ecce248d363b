//! Vectors that are not computed until they are consumed. Nested vector expressions compose into
//! one stream, so they become one loop with no temporaries.

use std::rc::Rc;

use super::values::NULL;
use super::*;
use crate::feedback::Level;
use crate::types::LONGEST_UNROLLED;

#[derive(Clone, Copy)]
pub struct Position {
    pub k: V,
    /// The row and column, when the consumer walks a grid.
    pub cell: Option<(V, V)>,
}

impl Position {
    pub fn flat(k: V) -> Self {
        Self { k, cell: None }
    }
}

type Element = Rc<dyn Fn(&Emitter<'_, '_>, Position) -> Num>;

#[derive(Clone)]
pub struct Stream {
    pub elem: Elem,
    pub tag: V,
    pub len: V,
    pub rows: V,
    pub cols: V,
    /// The numbers of rows and columns, if elements are cheaper to get by both.
    pub grid: Option<(V, V)>,
    /// Whether getting an element is a mere look-up, which can be repeated or left out.
    pub is_lookup: bool,
    pub is_scalar: bool,
    /// What to release once it is consumed.
    pub held: Vec<Value>,
    pub element: Element,
}

impl Stream {
    pub fn at(&self, emitter: &Emitter<'_, '_>, position: Position) -> Num {
        (self.element)(emitter, position)
    }

    /// A stream of the same shape, whose elements `element` gives.
    pub fn with(&self, element: impl Fn(&Emitter<'_, '_>, Position) -> Num + 'static) -> Self {
        Self { element: Rc::new(element), ..self.clone() }
    }
}

/// Whether a node's value is a new vector, which can be streamed.
pub fn is_lazy(node: &Node) -> bool {
    use Native::*;
    matches!(node.ty, Type::Vector(_))
        && matches!(
            node.op,
            Op::Native(
                Map(_)
                    | Index { .. }
                    | Repeat { .. }
                    | Matrix { .. }
                    | Flatten
                    | DropExtents
                    | End { .. }
                    | Reverse
                    | Transpose
                    | Diff
            )
        )
}

impl Emitter<'_, '_> {
    pub(super) fn new_stream(
        &self,
        like: Num,
        len: V,
        element: impl Fn(&Emitter<'_, '_>, Position) -> Num + 'static,
    ) -> Stream {
        let (rows, cols, element) = (self.int(-1), self.int(0), Rc::new(element));
        let Num { elem, tag, .. } = like;
        Stream {
            elem,
            tag,
            len,
            rows,
            cols,
            grid: None,
            is_lookup: true,
            is_scalar: false,
            held: Vec::new(),
            element,
        }
    }

    /// A stream of `len` elements with no dimensions: those of `source` at the places `from` gives.
    pub(super) fn rearranged(
        &self,
        source: Stream,
        len: V,
        from: impl Fn(&Emitter<'_, '_>, Position) -> V + 'static,
    ) -> Stream {
        let shape = Stream {
            len,
            rows: self.int(-1),
            cols: self.int(0),
            grid: None,
            is_scalar: false,
            ..source.clone()
        };
        shape.with(move |e, at| source.at(e, Position::flat(from(e, at))))
    }

    /// The row and column of a position in a grid of `rows` rows.
    pub(super) fn cell(&self, at: Position, rows: V) -> (V, V) {
        at.cell.unwrap_or_else(|| (self.urem(at.k, rows), self.udiv(at.k, rows)))
    }

    pub(super) fn stream_of(&self, value: &Value, held: Vec<Value>) -> Stream {
        let stream = match value.ty {
            Type::Vector(elem) => {
                let vector = self.vector(value);
                let like = Num { tag: vector.tag, ..self.plain(elem, vector.len) };
                let stream = self.new_stream(like, vector.len, move |e, at| e.read(&vector, at.k));
                Stream { rows: vector.rows, cols: vector.cols, ..stream }
            }
            Type::Range(elem) => {
                let (parts, step) = (&value.parts, value.parts[1]);
                let first = Num {
                    tag: self.tag_of(elem, parts[parts.len() - 1]),
                    ..self.plain(elem, parts[0])
                };
                self.new_stream(first, parts[2], move |e, at| Num {
                    v: e.offset(first.v, e.mul(at.k, step)),
                    ..first
                })
            }
            _ => {
                let nums = self.nums(value);
                let stream = self.new_stream(nums[0], self.int(nums.len() as i64), move |e, at| {
                    let others = nums[1..].iter().zip(1..);
                    others.fold(nums[0], |chosen, (&num, k)| {
                        e.choose(e.eq(at.k, e.int(k)), num, chosen)
                    })
                });
                Stream { is_scalar: value.ty.is_scalar(), ..stream }
            }
        };
        Stream { held, ..stream }
    }

    /// The elements of `node`, for use while `during` is evaluated. It may be `NULL`.
    pub(super) fn nullable_stream(&self, node: &Node, during: &[Tree]) -> Stream {
        if let (Op::Native(native), true) = (&node.op, is_lazy(node)) {
            return self.lazy(node, native, during);
        }
        if let Op::Tee(place, old) = &node.op {
            return self.tee(*place, old, &node.ty, self.stream(&node.args[0], during, node.site));
        }
        let mut held = Vec::new();
        let value = self.borrow(node, during, &mut held);
        self.stream_of(&value, held)
    }

    /// The elements of `node`, which the operation at `site` assumes not to be `NULL`.
    pub(super) fn stream(&self, node: &Node, during: &[Tree], site: Site) -> Stream {
        let stream = self.nullable_stream(node, during);
        self.assume(site, self.ne(stream.tag, self.int(NULL)));
        stream
    }

    /// The same elements, computed now if they are to be.
    pub(super) fn settled(&self, stream: Stream) -> Stream {
        if stream.is_lookup { stream } else { self.copied(stream) }
    }

    pub(super) fn copied(&self, stream: Stream) -> Stream {
        let value = self.collect(stream.clone(), &Type::Vector(stream.elem.stored()));
        self.stream_of(&value, vec![value.clone()])
    }

    /// Runs `body` on each position below `len`.
    pub(super) fn each(&self, len: V, grid: Option<(V, V)>, body: impl Fn(Position)) {
        match (self.known(len), grid) {
            (Some(len), _) if len <= LONGEST_UNROLLED as i64 => {
                return (0..len).for_each(|k| body(Position::flat(self.int(k))));
            }
            (_, None) => self.deferring(|| self.repeat(len, |k| body(Position::flat(k)))),
            (_, Some((rows, cols))) => self.deferring(|| {
                self.repeat(cols, |j| {
                    let first = self.mul(j, rows);
                    self.repeat(rows, |i| {
                        body(Position { k: self.offset(first, i), cell: Some((i, j)) })
                    });
                });
            }),
        }
        self.spend(len);
    }

    /// Consumes a stream.
    pub(super) fn drain(&self, stream: Stream, body: impl Fn(Position, Num)) {
        self.each(stream.len, stream.grid, |at| body(at, stream.at(self, at)));
        self.release_all(&stream.held);
    }

    pub(super) fn collect_into(&self, stream: Stream, target: Vector) -> Value {
        let target = Vector { rows: stream.rows, cols: stream.cols, ..target };
        self.drain(stream, |at, num| self.write(&target, at.k, num));
        target.value()
    }

    /// Consumes a stream into a scalar, tuple or vector.
    pub(super) fn collect(&self, stream: Stream, ty: &Type) -> Value {
        let elem = ty.elem().unwrap_or(Elem::Mixed);
        let Some(len) = ty.known_length() else {
            return self.collect_into(stream.clone(), self.allocate(elem, stream.len, stream.tag));
        };
        let num = |k| Num {
            tag: stream.tag,
            ..self.cast(stream.at(self, Position::flat(self.int(k as i64))), elem)
        };
        let parts = (0..len).flat_map(|k| self.scalar(num(k)).parts).collect();
        self.release_all(&stream.held);
        Value { ty: ty.clone(), parts }
    }

    /// An operation on each element of some vectors.
    pub(super) fn mapped(&self, node: &Node, map: Map, during: &[Tree]) -> Stream {
        let (site, elem) = (node.site, node.elem());
        let mut args: Vec<_> = node.args.iter().map(|arg| self.stream(arg, during, site)).collect();
        if map == Map::Choose && (node.level != Level::Bold || !node.has_like_branches()) {
            return self.blended(node, args);
        }
        let vectors = || args.iter().filter(|arg| !arg.is_scalar);
        let mut shape = vectors().next().unwrap_or(&args[0]).clone();
        for other in vectors().skip(1) {
            let (flat, other_flat) =
                (self.lt(shape.rows, self.int(0)), self.lt(other.rows, self.int(0)));
            let alike = self.and(self.eq(shape.rows, other.rows), self.eq(shape.cols, other.cols));
            // Some functions take dimensions from their first argument alone.
            let adopts = !matches!(map, Map::Choose | Map::Min | Map::Max | Map::Rmath(..));
            self.assume(
                site,
                self.or(self.or(alike, other_flat), self.and(flat, self.bit(adopts))),
            );
            (shape.rows, shape.cols) = (
                self.select(flat, other.rows, shape.rows),
                self.select(flat, other.cols, shape.cols),
            );
            if node.level != Level::Bold {
                shape.len = self.max(shape.len, other.len);
                continue;
            }
            self.assume(site, self.eq(shape.len, other.len));
            shape.len = if self.known(other.len).is_some() { other.len } else { shape.len };
            if let (Some(one), Some(other)) = (shape.grid, other.grid) {
                self.assume(site, self.eq(one.0, other.0));
            }
            shape.grid = shape.grid.or(other.grid);
        }
        if node.level != Level::Bold && vectors().count() > 1 {
            let flat = self.lt(shape.rows, self.int(0));
            let rows = self.select(flat, shape.len, shape.rows);
            shape.grid = Some((rows, self.select(flat, self.int(1), shape.cols)));
            args = args.into_iter().map(|arg| self.recycled(arg, shape.len, rows, site)).collect();
        }
        if map == Map::Choose || matches!(map, Map::Rmath(..) | Map::Min | Map::Max) {
            self.assume(
                site,
                self.and(
                    self.lt(self.int(0), shape.len),
                    self.bit(map != Map::Choose || !args[0].is_scalar),
                ),
            );
        }
        if matches!(map, Map::Rmath(..)) && args[0].is_scalar {
            // A result of one number would take its shape from the first argument.
            self.assume(
                site,
                self.or(self.lt(self.int(1), shape.len), self.lt(shape.rows, self.int(0))),
            );
        }
        let tags = args.iter().fold(self.int(values::INTEGER), |tag, arg| self.max(tag, arg.tag));
        let held = args.iter().flat_map(|arg| arg.held.clone()).collect();
        let shape = Stream {
            elem,
            tag: self.tag_of(elem, tags),
            is_lookup: false,
            is_scalar: false,
            held,
            ..shape
        };
        let alone = self.and(self.eq(shape.len, self.int(1)), self.lt(shape.rows, self.int(0)));
        let result = shape.with(move |e, at| {
            let nums: Vec<_> = args.iter().map(|arg| arg.at(e, at)).collect();
            let num = e.map(site, map, elem, &nums);
            let Map::InlineMath(name) = map else { return num };
            Num { v: e.select(alone, num.v, e.near_zero(name, e.double(nums[0]), num.v)), ..num }
        });
        // A warning must come before the draws and the output that R would get to after it.
        let acts = |node: &Node| node.has_effect() && !node.may_warn();
        if map.may_warn() && during.iter().any(|tree| tree.any(&mut |node| acts(node))) {
            return self.copied(result);
        }
        result
    }

    /// `ifelse()` with a test that may be `NA`, or branches of two types. The result has the type
    /// of the widest branch only if that is ever taken.
    fn blended(&self, node: &Node, mut args: Vec<Stream>) -> Stream {
        let (site, elem) = (node.site, node.elem());
        let (test, widest) = (self.settled(args.remove(0)), self.local(self.bit(false)));
        let [yes, no] = [0, 1].map(|branch| self.bit(args[branch].elem.stored() == elem));
        self.each(test.len, test.grid, |at| {
            let (truth, na) = self.truth(test.at(self, at));
            let taken = self.and(self.not(na), self.select(truth, yes, no));
            self.set(widest, self.or(self.get(widest), taken));
        });
        self.assume(site, self.and(self.get(widest), self.bit(!test.is_scalar)));
        let fit = |arg: Stream| {
            self.recycled(Stream { rows: self.int(-1), ..arg }, test.len, test.len, site)
        };
        let args: Vec<_> = args.into_iter().map(fit).collect();
        let held = args.iter().chain([&test]).flat_map(|arg| arg.held.clone()).collect();
        let tag = self.tag_of(elem, test.tag);
        Stream { elem, tag, is_lookup: false, held, ..test.clone() }.with(move |e, at| {
            let (truth, na) = e.truth(test.at(e, at));
            let [yes, no] =
                [0, 1].map(|branch| e.cast(args[branch].at(e, Position::flat(at.k)), elem));
            let missing = e.cast(e.logical(e.bit(false), e.bit(true)), elem);
            e.choose(na, missing, e.choose(truth, yes, no))
        })
    }

    /// Repeats a vector up to `len`, which is assumed to be a multiple of its length. In a grid of
    /// `rows` rows, one column or one number repeats with no division.
    pub(super) fn recycled(&self, stream: Stream, len: V, rows: V, site: Site) -> Stream {
        if stream.is_scalar {
            return stream;
        }
        let (own, full) = (stream.len, self.eq(stream.len, len));
        let fits = self.eq(self.urem(len, self.max(own, self.int(1))), self.int(0));
        let repeats =
            self.and(self.and(fits, self.lt(self.int(0), own)), self.lt(stream.rows, self.int(0)));
        self.assume(site, self.or(full, self.and(repeats, self.le(own, len))));
        let step = self.count(self.ne(own, self.int(1)));
        let regular = self.or(full, self.eq(own, self.int(1)));
        let (stride, by_column) = (self.select(full, rows, self.int(0)), self.eq(own, rows));
        self.rearranged(stream, len, move |e, at| {
            let (k, regular) = match at.cell {
                Some((i, j)) => {
                    (e.offset(e.mul(i, step), e.mul(j, stride)), e.or(regular, by_column))
                }
                None => (e.mul(at.k, step), regular),
            };
            let k = e.local(k);
            e.when(e.not(regular), || e.set(k, e.urem(at.k, own)));
            e.get(k)
        })
    }
}
