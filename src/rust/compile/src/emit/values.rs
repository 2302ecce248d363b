//! How values of each type are held in registers, and the buffers that vectors live in.

use super::*;

/// The tags that say what R's type is, in the order of coercion.
pub const NULL: i64 = 0;
pub const LOGICAL: i64 = 1;
pub const INTEGER: i64 = 2;
pub const DOUBLE: i64 = 3;

pub const NA_REAL: f64 = f64::from_bits(0x7ff8_0000_0000_07a2);
pub const LARGEST_INTEGER: i64 = i32::MAX as i64;

/// A buffer's count goes up by this for each owner. The lowest bit is set while R may see it.
pub const REFERENCE: i64 = 2;

/// The words at the start of the runtime's `Buffer`.
#[derive(Clone, Copy)]
pub enum BufferField {
    References,
    Data,
    Length,
    Rows,
    Cols,
    Tag,
    Capacity,
}

#[derive(Clone)]
pub struct Value {
    pub ty: Type,
    pub parts: Vec<V>,
}

/// One number: a double if `elem` is a float, else a 64-bit integer with a bit for `NA`.
#[derive(Clone, Copy)]
pub struct Num {
    pub elem: Elem,
    pub v: V,
    pub na: V,
    pub tag: V,
}

/// With no dimensions, `rows` is -1 and `cols` is 0.
#[derive(Clone, Copy)]
pub struct Vector {
    pub elem: Elem,
    pub buffer: V,
    pub data: V,
    pub len: V,
    pub rows: V,
    pub cols: V,
    pub tag: V,
}

pub fn kinds(ty: &Type) -> Vec<Kind> {
    use Kind::*;
    let tagged =
        |parts: &[Kind], elem: &Elem| [parts, if elem.is_mixed() { &[I64] } else { &[] }].concat();
    match ty {
        Type::Never | Type::Null => Vec::new(),
        Type::Scalar(Elem::Whole) => vec![I64],
        Type::Scalar(elem) => tagged(if elem.is_float() { &[F64] } else { &[I64, Bit] }, elem),
        Type::Tuple(elem, length) => kinds(&Type::Scalar(*elem)).repeat(*length),
        Type::Range(elem) => tagged(&[I64; 3], elem),
        Type::Vector(elem) => tagged(&[Ptr, Ptr, I64, I64, I64], elem),
        Type::Record(fields) => fields.iter().flat_map(|field| kinds(&field.1)).collect(),
        Type::Boxed(_) => vec![Ptr],
        Type::Function(_) => vec![Ptr; ty.frames().len()],
        Type::Choice(_) => vec![I64, Ptr],
    }
}

/// How an element is stored. Logicals take a byte each.
pub fn storage(elem: Elem) -> Kind {
    match elem {
        Elem::Logical => Kind::Byte,
        Elem::Integer => Kind::I32,
        _ => Kind::F64,
    }
}

impl Value {
    pub fn fields(&self) -> Vec<Value> {
        let Type::Record(fields) = &self.ty else { return Vec::new() };
        let mut parts = self.parts.iter().copied();
        let field = |ty: &Type| Value {
            ty: ty.clone(),
            parts: parts.by_ref().take(kinds(ty).len()).collect(),
        };
        fields.iter().map(|field| &field.1).map(field).collect()
    }

    pub fn field(&self, index: usize) -> Value {
        self.fields().swap_remove(index)
    }

    pub fn record(ty: &Type, fields: Vec<Value>) -> Value {
        Value { ty: ty.clone(), parts: fields.into_iter().flat_map(|field| field.parts).collect() }
    }

    pub fn buffers(&self) -> Vec<V> {
        match self.ty {
            Type::Vector(_) | Type::Boxed(_) => vec![self.parts[0]],
            _ => self.fields().iter().flat_map(Value::buffers).collect(),
        }
    }
}

impl Vector {
    pub fn value(&self) -> Value {
        let mut parts = vec![self.buffer, self.data, self.len, self.rows, self.cols];
        parts.extend(self.elem.is_mixed().then_some(self.tag));
        Value { ty: Type::Vector(self.elem), parts }
    }
}

impl Emitter<'_, '_> {
    pub(super) fn blank(&self, ty: &Type) -> Value {
        Value { ty: ty.clone(), parts: kinds(ty).into_iter().map(|kind| self.zero(kind)).collect() }
    }

    /// The tag of `elem`, which is `dynamic` if it has no fixed one.
    pub(super) fn tag_of(&self, elem: Elem, dynamic: V) -> V {
        match elem {
            Elem::Logical => self.int(LOGICAL),
            Elem::Integer => self.int(INTEGER),
            Elem::Whole | Elem::Double => self.int(DOUBLE),
            Elem::MixedWhole | Elem::Mixed => dynamic,
        }
    }

    /// A number of a type that is not mixed, which is not an integer `NA`.
    pub(super) fn plain(&self, elem: Elem, v: V) -> Num {
        Num { elem, v, na: self.bit(false), tag: self.tag_of(elem, self.int(DOUBLE)) }
    }

    pub(super) fn logical(&self, truth: V, na: V) -> Num {
        Num { na, ..self.plain(Elem::Logical, self.count(truth)) }
    }

    pub(super) fn literal(&self, elem: Elem, value: f64) -> Num {
        match elem {
            Elem::Double => self.plain(elem, self.real(value)),
            _ => Num { na: self.bit(value.is_nan()), ..self.plain(elem, self.int(value as i64)) },
        }
    }

    pub(super) fn scalar(&self, num: Num) -> Value {
        let mut parts = vec![num.v];
        parts.extend((!num.elem.is_float() && num.elem != Elem::Whole).then_some(num.na));
        parts.extend(num.elem.is_mixed().then_some(num.tag));
        Value { ty: Type::Scalar(num.elem), parts }
    }

    /// The numbers of a scalar or tuple.
    pub(super) fn nums(&self, value: &Value) -> Vec<Num> {
        let elem = value.ty.elem().unwrap_or(Elem::Double);
        let num = |parts: &[V]| {
            let na =
                if elem.is_float() || elem == Elem::Whole { self.bit(false) } else { parts[1] };
            Num { elem, v: parts[0], na, tag: self.tag_of(elem, parts[parts.len() - 1]) }
        };
        value.parts.chunks(kinds(&Type::Scalar(elem)).len()).map(num).collect()
    }

    pub(super) fn num(&self, node: &Node) -> Num {
        self.nums(&self.eval(node))[0]
    }

    pub(super) fn vector(&self, value: &Value) -> Vector {
        let (elem, parts) = (value.ty.elem().unwrap_or(Elem::Mixed), &value.parts);
        let tag = self.tag_of(elem, parts[parts.len() - 1]);
        Vector {
            elem,
            buffer: parts[0],
            data: parts[1],
            len: parts[2],
            rows: parts[3],
            cols: parts[4],
            tag,
        }
    }

    pub(super) fn double(&self, num: Num) -> V {
        match num.elem.is_float() {
            true => num.v,
            false => self.select(num.na, self.real(NA_REAL), self.convert(num.v, Kind::F64)),
        }
    }

    pub(super) fn is_missing(&self, num: Num) -> V {
        if num.elem.is_float() { self.is_nan(num.v) } else { num.na }
    }

    /// The same number as an `elem`, which must be able to hold it. A mixed one keeps the tag.
    pub(super) fn cast(&self, num: Num, elem: Elem) -> Num {
        let tag = self.tag_of(elem, num.tag);
        match (num.elem.is_float(), elem.is_float()) {
            (_, true) => Num { elem, v: self.double(num), na: self.bit(false), tag },
            (true, false) => {
                Num { elem, v: self.convert(num.v, Kind::I64), na: self.is_nan(num.v), tag }
            }
            (false, false) => Num { elem, tag, ..num },
        }
    }

    pub(super) fn choose(&self, test: V, yes: Num, no: Num) -> Num {
        let pick = |a, b| self.select(test, a, b);
        Num {
            elem: yes.elem,
            v: pick(yes.v, no.v),
            na: pick(yes.na, no.na),
            tag: pick(yes.tag, no.tag),
        }
    }

    pub(super) fn read(&self, vector: &Vector, index: V) -> Num {
        let (elem, kind) = (vector.elem, storage(vector.elem));
        let raw = self.load(kind, self.element(kind, vector.data, index), Region::Elements(kind));
        match kind {
            Kind::Byte => {
                self.logical(self.lt(self.zero(kind), raw), self.lt(raw, self.zero(kind)))
            }
            Kind::I32 => {
                let na = self.eq(raw, self.constant(kind, i32::MIN.into()));
                Num { elem, v: self.convert(raw, Kind::I64), na, tag: vector.tag }
            }
            _ => Num { elem, v: raw, na: self.bit(false), tag: vector.tag },
        }
    }

    pub(super) fn write(&self, vector: &Vector, index: V, num: Num) {
        let (kind, num) = (storage(vector.elem), self.cast(num, vector.elem));
        let missing = if kind == Kind::Byte { -1 } else { i32::MIN.into() };
        let raw = match kind {
            Kind::F64 => num.v,
            _ => self.select(num.na, self.constant(kind, missing), self.convert(num.v, kind)),
        };
        self.store(self.element(kind, vector.data, index), raw, Region::Elements(kind));
    }

    pub(super) fn buffer_field(&self, buffer: V, field: BufferField) -> V {
        let kind = if matches!(field, BufferField::Data) { Kind::Ptr } else { Kind::I64 };
        self.load(kind, self.word(buffer, field as usize), Region::Runtime)
    }

    pub(super) fn width(&self, elem: Elem) -> V {
        self.int(match storage(elem) {
            Kind::Byte => 1,
            Kind::I32 => 4,
            _ => 8,
        })
    }

    /// A vector with no dimensions, in `buffer`.
    pub(super) fn vector_in(&self, buffer: V, elem: Elem, len: V, tag: V) -> Vector {
        let (data, tag) = (self.buffer_field(buffer, BufferField::Data), self.tag_of(elem, tag));
        Vector { elem, buffer, data, len, rows: self.int(-1), cols: self.int(0), tag }
    }

    /// The vector in a buffer in which the runtime has noted its shape.
    pub(super) fn described(&self, buffer: V, elem: Elem) -> Vector {
        let [len, rows, cols, tag] =
            [BufferField::Length, BufferField::Rows, BufferField::Cols, BufferField::Tag]
                .map(|field| self.buffer_field(buffer, field));
        Vector { rows, cols, ..self.vector_in(buffer, elem, len, tag) }
    }

    pub(super) fn allocate(&self, elem: Elem, len: V, tag: V) -> Vector {
        self.vector_in(self.pointer("new", &[self.width(elem), len]), elem.stored(), len, tag)
    }

    fn count_reference(&self, buffer: V, by: i64) -> V {
        let count = self.add(self.buffer_field(buffer, BufferField::References), self.int(by));
        self.store(buffer, count, Region::Runtime);
        count
    }

    pub(super) fn retain(&self, value: &Value) {
        for buffer in value.buffers() {
            self.count_reference(buffer, REFERENCE);
        }
    }

    /// Gives up a value. A variable that is not set holds null buffers.
    pub(super) fn release(&self, value: &Value) {
        for buffer in value.buffers() {
            self.when(self.not(self.is_null(buffer)), || {
                let unused = self.lt(self.count_reference(buffer, -REFERENCE), self.int(REFERENCE));
                self.when(unused, || drop(self.runtime("free", &[], &[buffer])));
            });
        }
    }

    /// Converts a value, which is given up, to a type that holds all values of its own.
    pub(super) fn widen(&self, value: Value, ty: &Type, site: Site) -> Value {
        let parts = match (&value.ty, ty) {
            (from, to) if from == to => return value,
            (Type::Never, _) => return self.blank(ty),
            (_, Type::Boxed(_)) => vec![self.boxed(value, site)],
            (from, Type::Choice(callees)) => {
                let place = |callee| self.int(callees.binary_search(callee).unwrap_or(0) as i64);
                let places = from.callees().iter().map(place).zip(0..);
                let place = places.reduce(|(others, _), (place, old)| {
                    (self.select(self.eq(value.parts[0], self.int(old)), place, others), old)
                });
                let frame = value.parts.last().copied().unwrap_or(self.zero(Kind::Ptr));
                vec![place.map_or(self.int(0), |pair| pair.0), frame]
            }
            (_, Type::Record(fields)) => {
                let widened = value.fields().into_iter().zip(fields.iter());
                return Value::record(
                    ty,
                    widened.map(|(v, to)| self.widen(v, &to.1, site)).collect(),
                );
            }
            (_, Type::Scalar(elem) | Type::Tuple(elem, _)) => self
                .nums(&value)
                .into_iter()
                .flat_map(|num| self.scalar(self.cast(num, *elem)).parts)
                .collect(),
            (Type::Range(from), Type::Range(_)) => {
                [&value.parts[..3], &[self.tag_of(*from, value.parts[value.parts.len() - 1])]]
                    .concat()
            }
            (Type::Null, _) => {
                let elem = ty.elem().unwrap_or(Elem::Mixed);
                return self.allocate(elem, self.int(0), self.int(NULL)).value();
            }
            (Type::Vector(from), Type::Vector(elem)) if storage(*from) == storage(*elem) => {
                return Vector { elem: *elem, ..self.vector(&value) }.value();
            }
            _ => return self.collect(self.stream_of(&value, vec![value.clone()]), ty),
        };
        Value { ty: ty.clone(), parts }
    }
}
