//! Variables. Each has a slot for each type that it takes, which LLVM turns into registers;
//! captured and global ones have a single slot in a frame.

use super::values::{BufferField, REFERENCE};
use super::*;
use crate::analysis::overlap::is_elementwise;

/// The bits that come before a slot's value.
#[derive(Clone, Copy)]
pub enum Flag {
    Set,
    /// The vector is known to be shared with nothing.
    Owned,
    Written,
}
const FLAGS: usize = 3;

pub fn slot_kinds(ty: &Type) -> Vec<Kind> {
    [vec![Kind::Bit; FLAGS], kinds(ty)].concat()
}

impl Emitter<'_, '_> {
    /// The index, type and offset of each variable in a frame. Word 0 points to the parent frame.
    pub(super) fn layout(&self, owner: Option<InstanceId>) -> Vec<(usize, Type, usize)> {
        let types: Vec<(usize, &Type)> = match owner {
            None => self.typed.globals.iter().map(|global| &global.ty).enumerate().collect(),
            Some(owner) => {
                let instance = &self.typed.instances[owner.0];
                instance
                    .variables
                    .iter()
                    .enumerate()
                    .filter(|pair| instance.captured[pair.0])
                    .collect()
            }
        };
        let mut end = 1;
        let place = |(index, ty): (usize, &Type)| {
            let size = slot_kinds(ty).len();
            end += size;
            (index, ty.clone(), end - size)
        };
        types.into_iter().map(place).collect()
    }

    pub(super) fn frame_of(&self, owner: Option<InstanceId>) -> V {
        let body = self.body.borrow();
        let (Some(_), Some(mut frame)) = (owner, body.frame) else {
            return self.run_field(RunField::Globals, Kind::Ptr);
        };
        let mut current = body.instance;
        while let Some(id) = current.filter(|_| current != owner) {
            frame = self.load(Kind::Ptr, frame, Region::Variables);
            current = self.typed.instances[id.0].parent;
        }
        frame
    }

    /// A slot of its own for the rest of the function, which releases what is left in it.
    pub(super) fn new_slot(&self, ty: &Type, name: &str) -> V {
        let kinds = slot_kinds(ty);
        let slot = self.words(kinds.len(), name);
        kinds
            .iter()
            .enumerate()
            .for_each(|(index, &kind)| self.initialise(slot, index, self.zero(kind)));
        self.body.borrow_mut().owners.push((slot, ty.clone()));
        slot
    }

    pub(super) fn slot(&self, place: Place, ty: &Type) -> V {
        let Some(owner) = place.owner.filter(|_| !self.typed.is_captured(place)) else {
            let layout = self.layout(place.owner);
            let offset =
                layout.iter().find(|entry| entry.0 == place.index).map_or(0, |entry| entry.2);
            return self.word(self.frame_of(place.owner), offset);
        };
        let key = (place.index, ty.clone());
        let known = self.body.borrow().slots.get(&key).copied();
        known.unwrap_or_else(|| {
            let slot =
                self.new_slot(ty, &self.typed.instances[owner.0].function.locals[place.index]);
            self.body.borrow_mut().slots.insert(key, slot);
            slot
        })
    }

    pub(super) fn fetch(&self, words: V, ty: &Type) -> Value {
        let load = |(index, kind)| self.load(kind, self.word(words, index), Region::Variables);
        Value { ty: ty.clone(), parts: kinds(ty).into_iter().enumerate().map(load).collect() }
    }

    pub(super) fn put(&self, words: V, value: &Value) {
        for (index, &part) in value.parts.iter().enumerate() {
            self.store(self.word(words, index), part, Region::Variables);
        }
    }

    pub(super) fn contents(&self, slot: V, ty: &Type) -> Value {
        self.fetch(self.word(slot, FLAGS), ty)
    }

    pub(super) fn update(&self, slot: V, value: &Value) {
        self.put(self.word(slot, FLAGS), value);
    }

    pub(super) fn is(&self, slot: V, flag: Flag) -> V {
        self.load(Kind::Bit, self.word(slot, flag as usize), Region::Variables)
    }

    pub(super) fn raise(&self, slot: V, flag: Flag, value: bool) {
        self.store(self.word(slot, flag as usize), self.bit(value), Region::Variables);
    }

    pub(super) fn fill(&self, slot: V, value: &Value, owned: bool) {
        self.update(slot, value);
        self.raise(slot, Flag::Set, true);
        if matches!(value.ty, Type::Vector(_)) {
            self.raise(slot, Flag::Owned, owned);
        }
    }

    /// Takes the value out of a slot.
    pub(super) fn empty(&self, slot: V, ty: &Type) -> Value {
        let value = self.contents(slot, ty);
        self.update(slot, &self.blank(ty));
        self.raise(slot, Flag::Set, false);
        value
    }

    /// The slot of a variable that is about to change.
    pub(super) fn slot_to_write(&self, place: Place, ty: &Type) -> V {
        let slot = self.slot(place, ty);
        if place.owner.is_none() {
            self.raise(slot, Flag::Written, true);
        }
        slot
    }

    /// The value that a `Read` gives, still owned by its variable.
    pub(super) fn peek(&self, node: &Node) -> Value {
        let Op::Read { place, sure } = node.op else { return self.blank(&node.ty) };
        let slot = self.slot(place, &node.ty);
        if !sure {
            self.assume(node.site, self.is(slot, Flag::Set));
        }
        self.contents(slot, &node.ty)
    }

    pub(super) fn disown(&self, read: &Node) {
        if let (Some(place), Type::Vector(_)) = (read.variable(), &read.ty) {
            self.raise(self.slot(place, &read.ty), Flag::Owned, false);
        }
    }

    /// Moves a variable to its slot for another type, and gives that slot.
    pub(super) fn retype(&self, change: &Change, site: Site) -> V {
        let to = self.slot_to_write(change.place, &change.to);
        if change.from != change.to {
            let from = self.slot(change.place, &change.from);
            self.when(self.is(from, Flag::Set), || {
                self.fill(to, &self.widen(self.empty(from, &change.from), &change.to, site), false);
            });
        }
        to
    }

    /// Gives the vector in `slot` a buffer of its own with room for `len` elements, of which
    /// any new ones are `NA`.
    fn resize(&self, slot: V, ty: &Type, len: V) {
        let old = self.vector(&self.contents(slot, ty));
        let buffer = self.pointer("resize", &[old.buffer, old.len, len]);
        self.update(
            slot,
            &Vector { buffer, data: self.buffer_field(buffer, BufferField::Data), ..old }.value(),
        );
    }

    fn is_unshared(&self, buffer: V) -> V {
        self.eq(self.buffer_field(buffer, BufferField::References), self.int(REFERENCE))
    }

    /// The vector in `slot`, made safe to write.
    pub(super) fn own(&self, slot: V, ty: &Type) -> Vector {
        self.when(self.not(self.is(slot, Flag::Owned)), || {
            let vector = self.vector(&self.contents(slot, ty));
            self.when(self.not(self.is_unshared(vector.buffer)), || {
                self.resize(slot, ty, vector.len)
            });
            self.raise(slot, Flag::Owned, true);
        });
        self.vector(&self.contents(slot, ty))
    }

    /// Lengthens the vector in `slot`. The caller fills the last `filled` elements.
    pub(super) fn grow(&self, slot: V, ty: &Type, len: V, filled: V) {
        let old = self.vector(&self.contents(slot, ty));
        let room = self.le(len, self.buffer_field(old.buffer, BufferField::Capacity));
        let in_place = self.and(
            self.and(room, self.is_unshared(old.buffer)),
            self.eq(self.add(old.len, filled), len),
        );
        self.when(self.not(in_place), || self.resize(slot, ty, len));
        let grown = self.vector(&self.contents(slot, ty));
        self.fill(
            slot,
            &Vector { len, rows: self.int(-1), cols: self.int(0), ..grown }.value(),
            true,
        );
    }

    pub(super) fn variable_operation(&self, node: &Node) -> Value {
        let args = &node.args;
        match &node.op {
            Op::Read { .. } => {
                let value = self.peek(node);
                self.retain(&value);
                self.disown(node);
                return value;
            }
            Op::Move(place) => return self.empty(self.slot(*place, &node.ty), &node.ty),
            Op::Detach(place, ty, index) => {
                let slot = self.slot(*place, ty);
                let mut fields = self.contents(slot, ty).fields();
                let field = std::mem::replace(&mut fields[*index], self.blank(&node.ty));
                self.update(slot, &Value::record(ty, fields));
                return field;
            }
            Op::IsSet(place, ty) => {
                return self.scalar(
                    self.logical(self.is(self.slot(*place, ty), Flag::Set), self.bit(false)),
                );
            }
            Op::Retype(changes) => {
                let value = self.eval(&args[0]);
                changes.iter().for_each(|change| _ = self.retype(change, node.site));
                return value;
            }
            Op::Assign(place, old) => self.assign(node, *place, old),
            Op::Unset(place, ty) => self.release(&self.empty(self.slot(*place, ty), ty)),
            Op::Store { change, selectors, grows } => {
                self.store_elements(node, change, selectors, *grows)
            }
            Op::Append(change) => self.append(node, change),
            Op::SetField(change, index) => self.set_field(node, change, *index),
            _ => {}
        }
        self.blank(&Type::Null)
    }

    fn assign(&self, node: &Node, place: Place, old: &Type) {
        let source = &*node.args[0];
        if let Op::Native(Native::Index { selectors, .. }) = &source.op
            && *selectors == [Selector::AllButOne]
            && source.args[0].variable() == Some(place)
            && *old == source.ty
            && source.args[1].is_silent()
        {
            return self.remove(source, place);
        }
        let fresh = matches!(source.ty, Type::Vector(_)) && stream::is_lazy(source);
        let reusable = fresh && *old == source.ty && !self.typed.is_captured(place);
        if reusable && is_elementwise(source, place) {
            return self.refill(
                self.slot(place, old),
                old,
                self.stream(source, &node.args, source.site),
            );
        }
        // A running total waits less for an addition than for a fused multiply-add.
        let accumulates = matches!(source.op, Op::Native(Native::Map(Map::Add | Map::Subtract)))
            && source.args[0].variable() == Some(place);
        let outer = self.unfused.replace(accumulates);
        let value = self.planned(source).0;
        self.unfused.set(outer);
        let previous = self.slot_to_write(place, old);
        let outer = place.owner.filter(|&owner| Some(owner) != self.body.borrow().instance);
        if outer.is_some_and(|owner| place.index >= self.typed.instances[owner.0].passed.len()) {
            // Were it not set, `<<-` would go on to the scopes beyond.
            self.assume(
                node.site,
                self.or(
                    self.is(previous, Flag::Set),
                    self.bit(source.any(&mut |n| n.writes(place))),
                ),
            );
        }
        self.release(&self.empty(previous, old));
        self.fill(self.slot(place, &value.ty), &value, fresh);
    }

    /// `x <- x[-k]`, in place: at either end it takes constant time, as a queue or stack needs.
    fn remove(&self, index: &Node, place: Place) {
        let len = self.vector(&self.peek(&index.args[0])).len;
        let gap = self.gap(index.site, self.num(&index.args[1]), len);
        let slot = self.slot_to_write(place, &index.ty);
        let old = self.own(slot, &index.ty);
        self.runtime("remove", &[], &[old.buffer, len, gap]);
        let rest = self.vector_in(old.buffer, old.elem, self.sub(len, self.int(1)), old.tag);
        self.update(slot, &rest.value());
    }

    /// A vector for `stream` to replace the one in `slot`: in the same buffer if that is unshared
    /// and as long. Also gives what to release once the old elements are no longer needed.
    fn successor(&self, slot: V, ty: &Type, stream: &Stream) -> (Vector, Value) {
        let old = self.vector(&self.contents(slot, ty));
        let reuse = self.local(self.bit(false));
        self.when(self.and(self.is(slot, Flag::Set), self.eq(old.len, stream.len)), || {
            self.set(reuse, self.is_unshared(old.buffer));
        });
        let (is_new, buffer) = (self.not(self.get(reuse)), self.local(old.buffer));
        self.when(is_new, || {
            self.set(buffer, self.allocate(old.elem, stream.len, stream.tag).buffer)
        });
        let target = self.vector_in(self.get(buffer), old.elem, stream.len, stream.tag);
        let left = Vector { buffer: self.select(is_new, old.buffer, self.zero(Kind::Ptr)), ..old };
        (Vector { rows: stream.rows, cols: stream.cols, ..target }, left.value())
    }

    fn refill(&self, slot: V, ty: &Type, stream: Stream) {
        let (target, left) = self.successor(slot, ty, &stream);
        self.fill(slot, &self.collect_into(stream, target), true);
        self.release(&left);
    }

    /// A stream that, as it is consumed, fills a variable which it does not read.
    pub(super) fn tee(&self, place: Place, old: &Type, ty: &Type, stream: Stream) -> Stream {
        if old != ty {
            self.release(&self.empty(self.slot(place, old), old));
        }
        let slot = self.slot(place, ty);
        let (target, left) = self.successor(slot, ty, &stream);
        self.release(&left);
        self.fill(slot, &target.value(), true);
        Stream { is_lookup: false, ..stream.clone() }.with(move |e, at| {
            let num = stream.at(e, at);
            e.write(&target, at.k, num);
            num
        })
    }

    fn append(&self, node: &Node, change: &Change) {
        self.discard(&node.args[0]);
        let values: Vec<_> = node.args[1..].iter().map(|part| self.eval(part)).collect();
        let slot = self.retype(change, node.site);
        for value in values.iter().filter(|value| value.ty != Type::Null) {
            let part = self.stream_of(value, vec![value.clone()]);
            let start = self.vector(&self.contents(slot, &change.to)).len;
            self.grow(slot, &change.to, self.add(start, part.len), part.len);
            let grown = self.vector(&self.contents(slot, &change.to));
            self.update(slot, &Vector { tag: self.max(grown.tag, part.tag), ..grown }.value());
            self.drain(part, |at, num| self.write(&grown, self.offset(start, at.k), num));
        }
        self.grow(slot, &change.to, self.vector(&self.contents(slot, &change.to)).len, self.int(0));
    }

    fn set_field(&self, node: &Node, change: &Change, index: usize) {
        let value = self.eval(&node.args[0]);
        // Assigning `NULL` removes an element.
        let tag = match value.ty {
            Type::Boxed(_) => self.buffer_field(value.parts[0], BufferField::Tag),
            Type::Vector(_) => self.vector(&value).tag,
            _ => self.int(values::DOUBLE),
        };
        self.assume(node.site, self.ne(tag, self.int(values::NULL)));
        self.discard(&node.args[1]);
        let mut fields =
            self.empty(self.slot_to_write(change.place, &change.from), &change.from).fields();
        match fields.get_mut(index) {
            Some(field) => self.release(&std::mem::replace(field, value)),
            None => fields.push(value),
        }
        let types = self.blank(&change.to).fields();
        let fields =
            fields.into_iter().zip(types).map(|(field, to)| self.widen(field, &to.ty, node.site));
        self.fill(
            self.slot(change.place, &change.to),
            &Value::record(&change.to, fields.collect()),
            false,
        );
    }
}
