//! Loads and stores: in local variables, globals and the elements of vectors.

use super::heap::{Aspect, Destination};
use super::object::{Object, Places};
use super::ranges::IndexRange;
use super::run::Run;
use super::term::{Selector, Text};
use super::value::{Atom, Base, Cause, Foreign, ObjectId, Value};
use crate::api::TypeSet;
use crate::snapshot::{Field, Operand, Type};

/// A range of bytes in a local variable.
#[derive(Clone, Copy, PartialEq)]
pub struct Cell {
    offset: i64,
    bytes: i64,
}

impl Cell {
    const MAX_BYTES: i64 = 8;
    const MAX_OFFSET: i64 = 1 << 40;

    fn new(offset: Option<i64>, bytes: i64) -> Option<Self> {
        offset
            .filter(|offset| {
                (0..Self::MAX_OFFSET).contains(offset) && (0..Self::MAX_OFFSET).contains(&bytes)
            })
            .map(|offset| Self { offset, bytes })
    }

    pub fn from_key(key: i64) -> Self {
        Self { offset: key >> 4, bytes: key & 15 }
    }

    pub fn end(self) -> i64 {
        self.offset + self.bytes
    }

    fn key(self) -> i64 {
        self.offset << 4 | self.bytes
    }

    fn overlapping(self, cells: &Places<i64>) -> impl Iterator<Item = (Self, &Value)> {
        let near = cells
            .known
            .range((self.offset - Self::MAX_BYTES) << 4..(self.offset + self.bytes) << 4);
        near.map(|(key, value)| (Self::from_key(*key), value))
            .filter(move |(cell, _)| cell.offset + cell.bytes > self.offset)
    }

    fn contains(self, other: Self) -> bool {
        self.offset <= other.offset && other.offset + other.bytes <= self.offset + self.bytes
    }
}

/// How an access of this size and type reads elements that are `width` bytes wide; `None` if it
/// reads them as something else.
fn element_access(
    width: u8,
    bytes: u32,
    ty: Type,
    types: TypeSet,
) -> Option<fn(Option<i64>) -> Selector> {
    match (width, ty) {
        _ if u32::from(width) != bytes => None,
        (4, Type::Int(_)) | (8, Type::Float) => Some(Selector::Number),
        (8, Type::Pointer) if types == TypeSet::STRING => Some(Selector::String),
        (8, Type::Pointer) if types.is_within(TypeSet::LISTS) => Some(Selector::Element),
        _ => None,
    }
}

fn element_index(offset: Option<i64>, width: u8) -> Option<i64> {
    offset
        .filter(|offset| offset.checked_rem(width.into()) == Some(0))
        .map(|offset| offset / i64::from(width))
}

impl Run<'_> {
    pub fn load(&mut self, address: Operand, bytes: u32, ty: Type) -> Value {
        let addresses = self.value(address);
        self.check_access(address, &addresses, true);
        self.check_offset(&addresses, bytes, ty);
        let mut loaded = self.read(&addresses, bytes, ty);
        if ty == Type::Pointer
            && loaded.atoms().contains(&Atom::Opaque)
            && let Some(stored) = self.load_anywhere(address)
        {
            loaded = loaded
                .filter_map(|atom| (*atom != Atom::Opaque).then(|| atom.clone()))
                .join(&stored);
        }
        self.with_reason(loaded, ty, Cause::Memory)
    }

    pub fn load_from(&mut self, addresses: &Value, bytes: u32, ty: Type) -> Value {
        let loaded = self.read(addresses, bytes, ty);
        self.with_reason(loaded, ty, Cause::Memory)
    }

    fn read(&mut self, addresses: &Value, bytes: u32, ty: Type) -> Value {
        addresses.flat_map(|address| match self.as_struct(address) {
            Atom::Null => Value::default(),
            Atom::Address(Base::Text(text), Some(offset @ 0..)) if ty == Type::Int(8) => {
                let mut bytes = text.bytes().chain([0]);
                bytes
                    .nth(offset as usize)
                    .map_or(Atom::Opaque, |byte| Atom::Int(byte.into()))
                    .into()
            }
            Atom::Address(Base::Local(id), offset) => self.load_local(id, offset, bytes, ty),
            Atom::Address(Base::Global(id), offset) => self.load_global(id, offset, bytes, ty),
            Atom::Address(Base::Data(id, width), offset) => {
                let object = self.state.heap.get(id);
                match element_access(width, bytes, ty, object.types) {
                    Some(selector) => self.element_at(
                        &Atom::Object(id, TypeSet::ALL).into(),
                        element_index(offset, width),
                        selector,
                    ),
                    None => {
                        // Code that was built with R's internals may be reading the header.
                        if width == 0 {
                            self.state.heap.forget(id, &Aspect::Attribute(None));
                        }
                        self.lose_elements(id)
                    }
                }
            }
            Atom::Address(Base::ForeignData(ref origin, types, width), offset) => {
                match element_access(width, bytes, ty, types) {
                    Some(selector) => {
                        let vector =
                            Foreign { origin: origin.clone(), why: self.why(Cause::Part), types };
                        self.element(
                            &Atom::Foreign(vector).into(),
                            element_index(offset, width),
                            selector,
                        )
                    }
                    None => Value::OPAQUE,
                }
            }
            _ => Value::OPAQUE,
        })
    }

    /// The result of reading the elements of an object in a way that is not followed.
    fn lose_elements(&mut self, id: ObjectId) -> Value {
        let held: Value = self.state.heap.get(id).elements.values().cloned().collect();
        self.state.heap.escape(&held);
        Value::OPAQUE
    }

    fn load_local(&mut self, id: ObjectId, offset: Option<i64>, bytes: u32, ty: Type) -> Value {
        let object = self.state.heap.get(id);
        let cells = &object.elements;
        match Cell::new(offset, bytes.into()) {
            Some(cell) if cell.end() > object.followed_bytes() => {
                let held: Value = cell
                    .overlapping(cells)
                    .map(|(_, value)| value)
                    .chain([&cells.rest])
                    .cloned()
                    .collect();
                self.state.heap.escape(&held);
                Value::OPAQUE
            }
            _ if ty == Type::Other => self.lose_elements(id),
            None if object.exposed => self.lose_elements(id),
            Some(cell) if cell.overlapping(cells).all(|(other, _)| other == cell) => {
                cells.get(&cell.key()).clone()
            }
            None if ty == Type::Pointer => cells.values().cloned().collect(),
            _ if i64::from(bytes) < Cell::MAX_BYTES => Value::OPAQUE,
            _ => self.lose_elements(id),
        }
    }

    pub fn store(&mut self, addresses: &Value, value: &Value, bytes: u32, ty: Type) {
        self.check_offset(addresses, bytes, ty);
        let certain = addresses.atoms().iter().filter(|atom| **atom != Atom::Null).count() == 1;
        for address in addresses.atoms() {
            match self.as_struct(address) {
                Atom::Null => {}
                Atom::Address(Base::Local(id), offset)
                    if ty != Type::Other
                        && self.is_followed(id, Cell::new(offset, bytes.into())) =>
                {
                    self.store_local(id, Cell::new(offset, bytes.into()), value, certain);
                }
                Atom::Address(Base::Local(id), offset) => {
                    self.lose(value);
                    self.clear(id, Cell::new(offset, bytes.into()), &Value::OPAQUE, certain);
                }
                Atom::Address(Base::Data(id, width), offset)
                    if element_access(width, bytes, ty, self.state.heap.get(id).types)
                        .is_some() =>
                {
                    self.put_element(
                        &Atom::Object(id, TypeSet::ALL).into(),
                        element_index(offset, width),
                        value,
                        certain,
                    );
                }
                _ => {
                    self.state.heap.escape_to(value, Destination::Memory);
                    self.lose(value);
                    self.overwrite(address);
                }
            }
        }
    }

    /// Of several vectors, something else may decide which an access goes to.
    fn check_offset(&mut self, addresses: &Value, bytes: u32, ty: Type) {
        if let Some(&Atom::Address(Base::Data(id, width), offset)) =
            addresses.without_null().single()
            && element_access(width, bytes, ty, self.state.heap.get(id).types).is_some()
        {
            self.check_index(&Atom::Object(id, TypeSet::ALL).into(), element_index(offset, width));
        }
    }

    fn is_followed(&self, id: ObjectId, cell: Option<Cell>) -> bool {
        cell.map_or(i64::MAX, Cell::end) <= self.state.heap.get(id).followed_bytes()
    }

    fn store_local(&mut self, id: ObjectId, cell: Option<Cell>, value: &Value, certain: bool) {
        let Some(cell) = cell else {
            // It may land on cells of another size.
            let value =
                value.map(|atom| if atom.is_number() { Atom::Opaque } else { atom.clone() });
            return self.state.heap.get_mut(id).elements.set_any(&value);
        };
        let object = self.state.heap.get(id);
        let certain = certain && !object.several;
        if cell.overlapping(&object.elements).any(|(other, _)| other != cell) {
            self.clear(id, Some(cell), &Value::OPAQUE, certain);
        }
        self.state.heap.get_mut(id).elements.set(cell.key(), value, certain);
    }

    /// Removes the cells in a range (`None`: anywhere), whose bytes become `filling`.
    fn clear(&mut self, id: ObjectId, range: Option<Cell>, filling: &Value, certain: bool) {
        let object = self.state.heap.get(id);
        let Some(range) = range.filter(|_| certain && !object.several) else {
            return self.state.heap.forget(id, &Aspect::Contents);
        };
        let hit: Vec<Cell> = range.overlapping(&object.elements).map(|(cell, _)| cell).collect();
        let cells = &mut self.state.heap.get_mut(id).elements;
        cells.rest = cells.rest.join(filling);
        for cell in hit {
            cells.known.remove(&cell.key());
            if !range.contains(cell) {
                cells.rest = cells.rest.join(&Value::OPAQUE);
            }
        }
    }

    /// Unknown bytes are written at an address.
    pub fn overwrite(&mut self, address: &Atom) {
        match *address {
            Atom::Address(Base::Local(id), _) => self.state.heap.forget(id, &Aspect::Contents),
            Atom::Address(Base::Data(id, _), _) => {
                self.forget(&Atom::Object(id, TypeSet::ALL).into(), &Aspect::Contents)
            }
            Atom::Address(Base::ForeignData(ref origin, types, _), _) => {
                let vector = Foreign { origin: origin.clone(), why: self.why(Cause::Part), types };
                self.forget(&Atom::Foreign(vector).into(), &Aspect::Contents);
            }
            Atom::Address(ref base @ Base::Global(id), _) if self.snapshot[id].constant => {
                let is_copy = |atom: &Atom| matches!(atom, Atom::Address(held, _) if held == base);
                let strings = self
                    .state
                    .heap
                    .objects()
                    .filter(|(_, object)| object.values().flat_map(Value::atoms).any(is_copy));
                for string in strings.map(|(id, _)| id).collect::<Vec<_>>() {
                    self.state.heap.forget(string, &Aspect::Contents);
                }
            }
            Atom::Object(..) => self.hand_over(&address.clone().into()),
            _ => {}
        }
    }

    /// `memset`.
    pub fn fill(&mut self, targets: &Value, byte: &Value, size: &Value) {
        let filling = if byte.constant() == Some(0) { Atom::Null.into() } else { Value::OPAQUE };
        match (targets.without_null().single(), size.constant()) {
            (Some(&Atom::Address(Base::Local(id), offset)), Some(size)) => {
                self.clear(id, Cell::new(offset, size), &filling, true)
            }
            _ => targets.atoms().iter().for_each(|target| self.overwrite(target)),
        }
    }

    /// `memcpy`.
    pub fn copy(&mut self, targets: &Value, sources: &Value, size: &Value) {
        if let (Some(&Atom::Address(Base::Local(target), start)), Some(source), Some(size)) =
            (targets.without_null().single(), sources.single(), size.constant())
            && let Some(range) = Cell::new(start, size)
            && !self.state.heap.get(target).exposed
            && let Some((cells, rest)) = self.cells_at(source, size)
        {
            self.clear(target, Some(range), &rest, true);
            for (cell, value) in cells {
                self.store_local(
                    target,
                    Cell::new(Some(range.offset + cell.offset), cell.bytes),
                    &value,
                    true,
                );
            }
            return;
        }
        for source in sources.atoms() {
            self.note_reads(source, IndexRange::default());
            source.target().map(|id| self.lose_elements(id));
        }
        targets.atoms().iter().for_each(|target| self.overwrite(target));
    }

    /// The cells in `size` bytes from `source`, placed from 0, and what the other bytes hold.
    fn cells_at(&self, source: &Atom, size: i64) -> Option<(Vec<(Cell, Value)>, Value)> {
        let Atom::Address(base, start) = source else { return None };
        let range = Cell::new(*start, size)?;
        let (cells, rest): (Vec<(Cell, Value)>, Value) = match *base {
            Base::Local(id) if !self.state.heap.get(id).exposed => {
                let cells = &self.state.heap.get(id).elements;
                (
                    range.overlapping(cells).map(|(cell, value)| (cell, value.clone())).collect(),
                    cells.rest.clone(),
                )
            }
            Base::Global(id) if self.snapshot[id].constant => {
                let is_scalar = |field: &&Field| i64::from(field.bytes) <= Cell::MAX_BYTES;
                let fields = self.snapshot[id].fields().iter().filter(is_scalar);
                let cells = fields.map(|field| {
                    (
                        Cell { offset: field.offset, bytes: field.bytes.into() },
                        Value::of_constant(field.value),
                    )
                });
                let cells: Vec<_> = cells.filter(|(cell, _)| range.contains(*cell)).collect();
                let whole = cells.iter().map(|(cell, _)| cell.bytes).sum::<i64>() == size;
                (cells, if whole { Value::default() } else { Value::OPAQUE })
            }
            _ => return None,
        };
        let placed = |(cell, value): (Cell, Value)| {
            range
                .contains(cell)
                .then(|| (Cell { offset: cell.offset - range.offset, ..cell }, value))
        };
        Some((cells.into_iter().map(placed).collect::<Option<_>>()?, rest))
    }

    /// A struct in registers is a local that never changes, with a cell per field.
    pub fn insert(&mut self, aggregate: &Value, value: &Value, index: u32) -> Value {
        let mut fields = match aggregate.atoms() {
            [] => Object::default(),
            [Atom::Address(Base::Local(id), _)] => self.state.heap.get(*id).clone(),
            _ => {
                self.lose(aggregate);
                Object { elements: Places::filled(Value::OPAQUE), ..Object::default() }
            }
        };
        fields.elements.set(Self::field(index).key(), &self.state.portable(value), true);
        if fields.exposed {
            self.lose(value);
        }
        Atom::Address(Base::Local(self.make(fields)), Some(0)).into()
    }

    pub fn extract(&mut self, aggregate: &Value, index: u32, ty: Type) -> Value {
        let Cell { offset, bytes } = Self::field(index);
        let field = aggregate.flat_map(|atom| match *atom {
            Atom::Address(Base::Local(id), _) => {
                self.load_local(id, Some(offset), bytes as u32, ty)
            }
            _ => Value::OPAQUE,
        });
        self.with_reason(field, ty, Cause::Memory)
    }

    fn field(index: u32) -> Cell {
        Cell { offset: i64::from(index) * Cell::MAX_BYTES, bytes: Cell::MAX_BYTES }
    }

    /// The C string that an atom points to, if it is a literal.
    pub fn literal(&self, atom: &Atom) -> Option<Text> {
        match *atom {
            Atom::Address(Base::Global(id), Some(offset)) => {
                str::from_utf8(self.snapshot.string(Operand::Global(id, offset))?)
                    .ok()
                    .map(Text::from)
            }
            Atom::Address(Base::Text(ref text), Some(0)) => Some(text.clone()),
            _ => None,
        }
    }
}
