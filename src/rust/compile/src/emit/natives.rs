//! The remaining native operations: ranges, shapes, lists and random numbers.

use super::ir::RealTest::*;
use super::values::{DOUBLE, INTEGER, LARGEST_INTEGER, LOGICAL, NULL};
use super::*;
use crate::syntax::Name;
use crate::types::LARGEST_WHOLE;

impl Emitter<'_, '_> {
    pub(super) fn native(&self, node: &Node, native: &Native) -> Value {
        let (site, args, no) = (node.site, &node.args[..], self.bit(false));
        let integer = |v| self.plain(Elem::Integer, v);
        let num = match native {
            Native::Map(map) if matches!(node.ty, Type::Range(_)) => {
                return self.shifted_range(node, *map);
            }
            Native::Map(_) | Native::Test if node.ty.is_scalar() => self
                .scalar_operation(node, &args.iter().map(|arg| self.eval(arg)).collect::<Vec<_>>()),
            Native::Reduce { kind, skip_na } => self.reduce(node, *kind, *skip_na),
            Native::Margin { rows, mean } => return self.margin(node, *rows, *mean),
            Native::Cumulative(kind) => return self.cumulative(node, *kind),
            Native::Span { skip_na } => return self.span(node, *skip_na),
            Native::Median => self.median(node),
            Native::Match { locates } => return self.matched(node, *locates),
            Native::Product => return self.product(node),
            Native::Assume => {
                let num = self.nums(&self.unboxed_flag(&args[0]))[0];
                self.assume(site, self.and(self.truth(num).0, self.not(self.is_missing(num))));
                return self.blank(&Type::Null);
            }
            Native::Single if args[0].ty.elem().is_none() => {
                self.assume(site, no);
                return self.blank(&node.ty);
            }
            Native::Single => {
                let stream = self.stream(&args[0], args, site);
                self.assume(site, self.eq(stream.len, self.int(1)));
                return self.collect(stream, &node.ty);
            }
            Native::Is(value) => {
                let (truth, na) = self.truth(self.num(&args[0]));
                self.logical(self.and(self.not(na), self.eq(truth, self.bit(*value))), no)
            }
            Native::IsMatrix => self.logical(self.le(self.int(0), self.inspect(node).rows), no),
            Native::HasTag(tags) => {
                let bit = self.bit_and(
                    self.shr(self.int((*tags).into()), self.inspect(node).tag),
                    self.int(1),
                );
                self.plain(Elem::Logical, bit)
            }
            Native::Length => integer(self.inspect(node).len),
            Native::Extent(dimension) => {
                let Stream { rows, cols, .. } = self.inspect(node);
                self.assume(site, self.le(self.int(0), rows));
                integer([rows, cols][*dimension])
            }
            Native::ExtentAsMatrix(dimension) => {
                let Stream { len, rows, cols, tag, .. } = self.inspect(node);
                self.assume(site, self.ne(tag, self.int(NULL)));
                let flat = self.lt(rows, self.int(0));
                integer(self.select(flat, [len, self.int(1)][*dimension], [rows, cols][*dimension]))
            }
            Native::Colon(direction) => return self.colon(node, *direction),
            Native::SeqLen => {
                let len = self.count_of(site, self.num(&args[0]));
                return Value { ty: node.ty.clone(), parts: vec![self.int(1), self.int(1), len] };
            }
            Native::SeqBy => return self.seq_by(node),
            Native::Reverse if matches!(node.ty, Type::Range(_)) => {
                let mut range = self.eval(&args[0]);
                let (step, last) = (range.parts[1], self.sub(range.parts[2], self.int(1)));
                range.parts[0] = self.add(range.parts[0], self.mul(step, last));
                range.parts[1] = self.sub(self.int(0), step);
                return range;
            }
            Native::Concat => return self.concat(node),
            Native::Which => {
                return self.which(self.stream(&args[0], args, site), None).held.swap_remove(0);
            }
            Native::Record => {
                return Value::record(&node.ty, args.iter().map(|arg| self.eval(arg)).collect());
            }
            Native::Field(_) => {
                let mut held = Vec::new();
                let field = self.borrow(node, &[], &mut held);
                self.retain(&field);
                self.release_all(&held);
                return field;
            }
            Native::Element => return self.list_element(node),
            Native::Size => {
                let mut held = Vec::new();
                let object = self.borrow(&args[0], &[], &mut held).parts[0];
                let length = self.runtime("length", &[Kind::I64], &[object, self.site(site)])[0];
                self.release_all(&held);
                integer(length)
            }
            Native::Random(routine) => return self.random(node, routine),
            Native::Sample { sized, replace } => return self.sample(node, *sized, *replace),
            Native::Order { sorted, decreasing } => return self.order(node, *sorted, *decreasing),
            Native::Switch(arms) => integer(self.switch(node, arms)),
            _ => {
                let stream = self.lazy(node, native, args);
                if let Type::Tuple(_, len) = node.ty {
                    self.assume(
                        site,
                        self.and(
                            self.lt(stream.rows, self.int(0)),
                            self.eq(stream.len, self.int(len as i64)),
                        ),
                    );
                }
                self.mark(site);
                return self.collect(stream, &node.ty);
            }
        };
        self.scalar(num)
    }

    fn unboxed_flag(&self, node: &Node) -> Value {
        let value = self.eval(node);
        if value.ty.is_scalar() {
            value
        } else {
            self.unbox_checked(
                self.boxed(value, node.site),
                &Type::Scalar(Elem::Logical),
                node.site,
            )
        }
    }

    pub(super) fn scalar_operation(&self, node: &Node, operands: &[Value]) -> Num {
        let nums = || operands.iter().map(|operand| self.nums(operand)[0]).collect::<Vec<_>>();
        match node.op {
            Op::Native(Native::Map(map)) => self.map(node.site, map, node.elem(), &nums()),
            Op::Native(Native::Test) => {
                let (truth, na) = self.truth(nums()[0]);
                self.check(node.site, self.not(na));
                self.logical(truth, self.bit(false))
            }
            _ => self.element_at(node.site, operands),
        }
    }

    /// The shape and tag of the only argument.
    fn inspect(&self, node: &Node) -> Stream {
        let stream = self.settled(self.nullable_stream(&node.args[0], &[]));
        self.release_all(&stream.held);
        stream
    }

    /// A length, which is assumed to be a number from 0 up.
    fn count_of(&self, site: Site, num: Num) -> V {
        let count = self.truncated(site, num, LARGEST_INTEGER);
        let not_negative = if num.elem.is_float() {
            self.fcompare(LLVMRealOGE, num.v, self.real(0.0))
        } else {
            self.le(self.int(0), count)
        };
        self.assume(site, self.and(not_negative, self.ne(num.tag, self.int(LOGICAL))));
        count
    }

    pub(super) fn lazy(&self, node: &Node, native: &Native, during: &[Tree]) -> Stream {
        let (site, one) = (node.site, self.int(1));
        match native {
            Native::Map(map) => return self.mapped(node, *map, during),
            Native::Index { selectors, drop } => {
                return self.indexed(node, selectors, *drop, during);
            }
            _ => {}
        }
        let source = self.stream(&node.args[0], during, site);
        let Stream { len, rows, cols, .. } = source;
        match *native {
            Native::Repeat { each } => {
                let source = self.settled(source);
                let times = self.count_of(site, self.num(&node.args[1]));
                let total = self.mul(len, times);
                // An empty matrix would keep its dimensions.
                self.assume(
                    site,
                    self.and(self.le(total, self.int(LARGEST_INTEGER)), self.lt(self.int(0), len)),
                );
                self.rearranged(source, total, move |e, at| {
                    if each { e.udiv(at.k, times) } else { e.urem(at.k, len) }
                })
            }
            Native::Matrix { given, by_row } => self.matrix(node, source, given, by_row),
            Native::Reverse => {
                self.assume(site, self.or(self.lt(self.int(0), len), self.lt(rows, self.int(0))));
                self.rearranged(source, len, move |e, at| e.sub(e.sub(len, one), at.k))
            }
            Native::End { last } => {
                let count = self.whole(site, self.num(&node.args[1]), LARGEST_INTEGER);
                self.assume(site, self.lt(rows, self.int(0)));
                let count = self.select(
                    self.lt(count, self.int(0)),
                    self.max(self.add(len, count), self.int(0)),
                    self.select(self.lt(len, count), len, count),
                );
                let start = if last { self.sub(len, count) } else { self.int(0) };
                self.rearranged(self.settled(source), count, move |e, at| e.offset(start, at.k))
            }
            Native::DropExtents => {
                let thin = self.or(self.eq(rows, one), self.eq(cols, one));
                let (rows, cols) =
                    (self.select(thin, self.int(-1), rows), self.select(thin, self.int(0), cols));
                Stream { rows, cols, ..source }
            }
            Native::Transpose => {
                let flat = self.lt(rows, self.int(0));
                self.transposed(source, self.select(flat, one, cols), self.select(flat, len, rows))
            }
            Native::Diff => {
                self.assume(site, self.and(self.lt(rows, self.int(0)), self.lt(one, len)));
                let (source, elem) = (self.settled(source), node.elem());
                let tag = self.tag_of(elem, source.tag);
                Stream {
                    elem,
                    tag,
                    len: self.sub(len, one),
                    grid: None,
                    is_lookup: false,
                    is_scalar: false,
                    ..source.clone()
                }
                .with(move |e, at| {
                    let pair = [e.offset(at.k, one), at.k].map(|k| source.at(e, Position::flat(k)));
                    e.map(site, Map::Subtract, elem, &pair)
                })
            }
            _ => Stream { rows: self.int(-1), cols: self.int(0), ..source },
        }
    }

    /// A matrix whose rows are the consecutive runs of `source`.
    fn transposed(&self, source: Stream, rows: V, cols: V) -> Stream {
        let len = source.len;
        let stream = self.rearranged(source, len, move |e, at| {
            let (i, j) = e.cell(at, rows);
            e.offset(j, e.mul(i, cols))
        });
        Stream { rows, cols, grid: Some((rows, cols)), ..stream }
    }

    fn matrix(&self, node: &Node, source: Stream, given: [bool; 2], by_row: bool) -> Stream {
        let (site, one) = (node.site, self.int(1));
        let mut extents = node.args[1..].iter().map(|extent| self.count_of(site, self.num(extent)));
        let [rows, cols] = given.map(|given| given.then(|| extents.next()).flatten());
        let other = |extent: V| {
            self.assume(site, self.lt(self.int(0), extent));
            self.udiv(self.add(source.len, self.sub(extent, one)), extent)
        };
        let rows = rows.unwrap_or_else(|| cols.map_or(source.len, other));
        let cols = cols.unwrap_or_else(|| if given[0] { other(rows) } else { one });
        let len = self.mul(rows, cols);
        self.assume(site, self.le(len, self.int(LARGEST_INTEGER)));
        if !source.is_scalar {
            self.assume(site, self.eq(source.len, len));
            if by_row {
                return self.transposed(source, rows, cols);
            }
        }
        Stream { rows, cols, ..self.rearranged(source, len, |_, at| at.k) }
    }

    /// A range, whose ends are assumed to fit its type.
    fn range(&self, node: &Node, first: V, step: V, len: V, tag: V) -> Value {
        let tag = self.tag_of(node.elem(), tag);
        let limit = self.select(
            self.eq(tag, self.int(DOUBLE)),
            self.int(LARGEST_WHOLE),
            self.int(LARGEST_INTEGER),
        );
        let last = self.add(first, self.mul(step, self.sub(len, self.int(1))));
        self.assume(node.site, self.and(self.within(first, limit), self.within(last, limit)));
        let mut parts = vec![first, step, len];
        parts.extend(node.elem().is_mixed().then_some(tag));
        Value { ty: node.ty.clone(), parts }
    }

    fn colon(&self, node: &Node, direction: i64) -> Value {
        let (site, from, to) = (node.site, self.num(&node.args[0]), self.num(&node.args[1]));
        let first = self.whole(site, from, LARGEST_WHOLE);
        let (down, distance) = if to.elem.is_float() {
            let gap = self.fsub(to.v, self.convert(first, Kind::F64));
            let fuzzy = self.fadd(
                self.fadd(self.magnitude(gap), self.real(1.0)),
                self.real(f32::EPSILON.into()),
            );
            let len = self.truncated(site, self.plain(Elem::Double, fuzzy), LARGEST_WHOLE);
            (self.fcompare(LLVMRealOLT, gap, self.real(0.0)), self.sub(len, self.int(1)))
        } else {
            let gap = self.sub(self.truncated(site, to, LARGEST_WHOLE), first);
            let down = self.lt(gap, self.int(0));
            (
                down,
                if direction == 0 {
                    self.select(down, self.sub(self.int(0), gap), gap)
                } else {
                    self.mul(gap, self.int(direction))
                },
            )
        };
        let step = if direction == 0 {
            self.select(down, self.int(-1), self.int(1))
        } else {
            self.int(direction)
        };
        if direction != 0 {
            let fits =
                self.or(self.eq(down, self.bit(direction < 0)), self.eq(distance, self.int(0)));
            self.assume(
                site,
                if to.elem.is_float() { fits } else { self.le(self.int(0), distance) },
            );
        }
        let ends = [first, self.add(first, self.mul(step, distance))]
            .map(|end| self.within(end, self.int(LARGEST_INTEGER)));
        let tag = self.select(self.and(ends[0], ends[1]), self.int(INTEGER), self.int(DOUBLE));
        self.range(node, first, step, self.add(distance, self.int(1)), tag)
    }

    fn seq_by(&self, node: &Node) -> Value {
        let (site, zero) = (node.site, self.int(0));
        let [from, to, by] = [0, 1, 2].map(|index| self.num(&node.args[index]));
        let (first, step) =
            (self.whole(site, from, LARGEST_INTEGER / 2), self.whole(site, by, LARGEST_INTEGER));
        let last = self.truncated(site, to, LARGEST_INTEGER / 2);
        if to.elem.is_float() {
            // A fraction changes nothing on the way up, unless R's tolerance takes it for whole.
            let rest = self.fsub(to.v, self.convert(last, Kind::F64));
            let upward = self.and(self.lt(zero, step), self.lt(step, self.int(1000)));
            let clear = self.and(
                self.fcompare(LLVMRealOGT, rest, self.real(0.0)),
                self.fcompare(LLVMRealOLT, rest, self.real(0.999_999)),
            );
            self.assume(
                site,
                self.or(self.fcompare(LLVMRealOEQ, rest, self.real(0.0)), self.and(upward, clear)),
            );
        }
        let gap = self.sub(last, first);
        self.assume(site, self.and(self.ne(step, zero), self.le(zero, self.mul(gap, step))));
        // With one element, R gives `from` itself, or `to` if both are 0.
        let alone = self.select(self.eq(last, zero), to.tag, from.tag);
        let mut tag = self.max(from.tag, by.tag);
        if !self.options.arithmetic.seq_keeps_integers {
            tag = self.max(tag, to.tag);
        }
        let exact = self.fcompare(LLVMRealOEQ, self.double(from), self.double(to));
        let tag = self.select(exact, alone, tag);
        let numbers = [from, to, by].map(|num| self.ne(num.tag, self.int(LOGICAL)));
        let as_typed = self.eq(tag, self.tag_of(node.elem(), tag));
        self.assume(site, numbers.into_iter().fold(as_typed, |all, number| self.and(all, number)));
        let len = self.add(self.div(gap, step), self.int(1));
        self.range(node, first, step, len, tag)
    }

    /// A range plus, minus or times a whole number.
    fn shifted_range(&self, node: &Node, map: Map) -> Value {
        let values = [0, 1].map(|index| self.eval(&node.args[index]));
        let range_first = matches!(values[0].ty, Type::Range(_));
        let (range, other) =
            (&values[usize::from(!range_first)], self.nums(&values[usize::from(range_first)])[0]);
        let (first, step, zero) = (range.parts[0], range.parts[1], self.int(0));
        let limit = if map == Map::Multiply { 1 << 10 } else { LARGEST_WHOLE };
        let by = self.truncated(node.site, other, limit);
        let (first, step) = match (map, range_first) {
            (Map::Add, _) => (self.add(first, by), step),
            (Map::Subtract, true) => (self.sub(first, by), step),
            (Map::Subtract, false) => (self.sub(by, first), self.sub(zero, step)),
            _ => {
                self.assume(node.site, self.and(self.lt(zero, by), self.le(by, self.int(limit))));
                (self.mul(first, by), self.mul(step, by))
            }
        };
        self.range(
            node,
            first,
            step,
            range.parts[2],
            self.max(self.stream_of(range, Vec::new()).tag, other.tag),
        )
    }

    fn concat(&self, node: &Node) -> Value {
        let mut parts = Vec::new();
        for arg in &node.args {
            match arg.ty {
                Type::Null => self.discard(arg),
                _ => parts.push(self.nullable_stream(arg, &node.args)),
            }
        }
        let tag = parts.iter().fold(self.int(NULL), |tag, part| self.max(tag, part.tag));
        if node.ty.known_length().is_some() {
            let sizes = parts
                .iter()
                .flat_map(|part| (0..self.known(part.len).unwrap_or(0)).map(move |k| (part, k)));
            let nums = sizes.map(|(part, k)| Num {
                tag,
                ..self.cast(part.at(self, Position::flat(self.int(k))), node.elem())
            });
            return Value {
                ty: node.ty.clone(),
                parts: nums.flat_map(|num| self.scalar(num).parts).collect(),
            };
        }
        let result = self.allocate(
            node.elem(),
            parts.iter().fold(self.int(0), |len, part| self.add(len, part.len)),
            tag,
        );
        parts.into_iter().fold(self.int(0), |start, part| {
            let end = self.add(start, part.len);
            self.drain(part, |at, num| self.write(&result, self.offset(start, at.k), num));
            end
        });
        result.value()
    }

    fn random(&self, node: &Node, routine: &'static str) -> Value {
        let (site, elem) = (node.site, node.elem());
        let count = self.count_of(site, self.num(&node.args[0]));
        let parameter = |arg: &Tree| {
            let mut stream = self.stream(arg, &node.args, site);
            // A warning pauses the generator, so none may come between the draws.
            if arg.any(&mut |node| node.may_warn()) {
                stream = self.settled(stream);
            }
            self.assume(site, self.or(self.bit(stream.is_scalar), self.lt(self.int(0), count)));
            self.recycled(Stream { rows: self.int(-1), ..stream }, count, count, site)
        };
        let parameters: Vec<_> = node.args[1..].iter().map(parameter).collect();
        let held = parameters.iter().flat_map(|parameter| parameter.held.clone()).collect();
        self.start_random();
        let draws = self.new_stream(self.plain(elem, count), count, move |e, at| {
            let args: Vec<_> =
                parameters.iter().map(|parameter| e.double(parameter.at(e, at))).collect();
            let draw =
                e.plain(Elem::Double, e.external(routine, &[Kind::F64], &args, &["nounwind"])[0]);
            e.assume(site, e.not(e.is_nan(draw.v)));
            if elem.is_float() {
                draw
            } else {
                e.plain(elem, e.truncated(site, draw, LARGEST_INTEGER))
            }
        });
        self.collect(Stream { held, ..draws }, &node.ty)
    }

    /// The elements of `source` at the positions in a buffer that the runtime made.
    fn gathered(&self, source: Stream, positions: V, len: V, ty: &Type) -> Value {
        let positions = self.vector_in(positions, Elem::Integer, len, len);
        let mut stream =
            self.rearranged(source, len, move |e, at| e.sub(e.read(&positions, at.k).v, e.int(1)));
        stream.held.push(positions.value());
        self.collect(stream, ty)
    }

    fn sample(&self, node: &Node, sized: bool, replace: bool) -> Value {
        let (site, one) = (node.site, self.int(1));
        let mut population = self.settled(self.stream(&node.args[0], &node.args, site));
        if population.is_scalar {
            let n = population.at(self, Position::flat(one));
            self.assume(site, self.ne(n.tag, self.int(LOGICAL)));
            let range = Value {
                ty: Type::Range(Elem::Integer),
                parts: vec![one, one, self.whole(site, n, LARGEST_INTEGER)],
            };
            population = self.stream_of(&range, Vec::new());
            self.assume(site, self.le(one, population.len));
        } else {
            // One number alone would stand for all those up to it.
            self.assume(site, self.lt(one, population.len));
        }
        let n = population.len;
        let size = if sized { self.count_of(site, self.num(&node.args[1])) } else { n };
        let weights = node.args.get(1 + usize::from(sized)).map(|weights| {
            let weights =
                self.collect(self.stream(weights, &node.args, site), &Type::Vector(Elem::Double));
            self.assume(site, self.eq(self.vector(&weights).len, n));
            weights
        });
        self.start_random();
        if weights.is_none() && node.ty.is_scalar() {
            let draw = self.external(
                "R_unif_index",
                &[Kind::F64],
                &[self.convert(n, Kind::F64)],
                &["nounwind"],
            )[0];
            let place = self.convert(draw, Kind::I64);
            return self.collect(self.rearranged(population, one, move |_, _| place), &node.ty);
        }
        let data =
            weights.as_ref().map_or(self.zero(Kind::Ptr), |weights| self.vector(weights).data);
        let positions =
            self.pointer("sample", &[n, size, self.int(replace.into()), data, self.site(site)]);
        population.held.extend(weights);
        self.gathered(population, positions, size, &node.ty)
    }

    fn order(&self, node: &Node, sorted: bool, decreasing: bool) -> Value {
        let source = self.settled(self.stream(&node.args[0], &node.args, node.site));
        let keys = self
            .collect(Stream { held: Vec::new(), ..source.clone() }, &Type::Vector(Elem::Double));
        let len = source.len;
        let positions = self.pointer(
            "order",
            &[self.vector(&keys).data, len, self.int(decreasing.into()), self.site(node.site)],
        );
        self.release(&keys);
        if sorted {
            return self.gathered(source, positions, len, &node.ty);
        }
        self.release_all(&source.held);
        self.vector_in(positions, Elem::Integer, len, len).value()
    }

    fn matched(&self, node: &Node, locates: bool) -> Value {
        /// R hashes the table, which is the faster way once both sides are longer than this.
        const SHORT: i64 = 32;
        let site = node.site;
        let [x, table] = [0, 1].map(|at| self.stream(&node.args[at], &node.args, site));
        let (x, table) = (self.settled(x), self.settled(table));
        let short = |side: &Stream| self.le(side.len, self.int(SHORT));
        self.assume(site, self.or(short(&x), short(&table)));
        let held = [x.held.clone(), table.held.clone()].concat();
        let like = self.plain(node.elem(), x.len);
        let answers = self.new_stream(like, x.len, move |e, at| {
            let (wanted, none) = (x.at(e, at), e.int(LARGEST_INTEGER));
            e.check(site, e.not(e.is_missing(wanted)));
            let first = e.local(none);
            e.each(table.len, table.grid, |at| {
                let equal = Map::Compare(Comparison::Equal);
                let (same, na) =
                    e.truth(e.map(site, equal, Elem::Logical, &[wanted, table.at(e, at)]));
                let (old, new) = (e.get(first), e.select(e.and(same, e.not(na)), at.k, none));
                e.set(first, e.select(e.lt(new, old), new, old));
            });
            let absent = e.eq(e.get(first), none);
            match locates {
                true => Num { na: absent, v: e.add(e.get(first), e.int(1)), ..like },
                false => e.logical(e.not(absent), e.bit(false)),
            }
        });
        self.collect(Stream { held, ..answers }, &node.ty)
    }

    fn product(&self, node: &Node) -> Value {
        let (site, mut held, mut args) = (node.site, Vec::new(), Vec::new());
        for arg in &node.args {
            let doubles = Type::Vector(Elem::Double);
            let factor = if arg.ty == doubles {
                self.borrow(arg, &node.args, &mut held)
            } else {
                held.push(self.collect(self.stream(arg, &node.args, site), &doubles));
                held[held.len() - 1].clone()
            };
            let Vector { data, len, rows, cols, .. } = self.vector(&factor);
            args.extend([data, len, rows, cols]);
        }
        args.push(self.site(site));
        let result = self.described(self.pointer("product", &args), Elem::Double);
        self.release_all(&held);
        result.value()
    }

    fn switch(&self, node: &Node, arms: &[(Name, bool)]) -> V {
        let (site, selector) = (node.site, self.eval(&node.args[0]));
        let labels = Constant::Texts(arms.iter().map(|arm| arm.0.clone()).collect());
        let (position, by_name) = if selector.ty.is_scalar() {
            (self.truncated(site, self.nums(&selector)[0], LARGEST_INTEGER), self.bit(false))
        } else {
            let args = [self.boxed(selector, site), self.constant_index(&labels), self.site(site)];
            let position = self.runtime("switch", &[Kind::I64], &args)[0];
            (position, self.eq(self.run_field(RunField::Tag, Kind::I64), self.int(NULL)))
        };
        // An empty arm falls through to the next when it is chosen by name, and is an error otherwise.
        let position =
            arms.iter().zip(1..).filter(|pair| pair.0.1).fold(position, |position, (_, index)| {
                let chosen = self.eq(position, self.int(index));
                self.assume(site, self.or(by_name, self.not(chosen)));
                self.add(position, self.count(chosen))
            });
        self.select(self.below(position, self.int(arms.len() as i64 + 1)), position, self.int(0))
    }
}
