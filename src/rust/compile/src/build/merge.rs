//! Joins the states of the paths that meet at a label.

use std::collections::{BTreeMap, BTreeSet};

use super::state::{Binding, Content, Edge, Facts, State, Target};
use super::{Attributed, Builder, Built, Number, Object, Packed, Range, Text, Value, Vector};
use crate::abi;
use crate::ir::Operand::Int;
use crate::ir::{Op, Operand, SlotId, ValueId};
use crate::syntax::NodeId;
use crate::types::{Mode, Type};

/// How a slot's value gets past a label.
#[derive(Clone, Debug, PartialEq)]
enum Passage {
    /// It is the same on all paths.
    Same,
    /// As arguments of the jumps. A vector of the `same_shape` passes just its data.
    Arguments {
        ty: Type,
        same_shape: bool,
    },
    InSlot(Option<Type>),
    Unset,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Joined {
    passage: Passage,
    pub facts: Facts,
}

/// The slots that differ between the paths to a label.
pub type Header = BTreeMap<SlotId, Joined>;

/// A guess for a slot that has had both types.
fn either(earlier: Option<Type>, later: Option<Type>) -> Option<Type> {
    match (earlier, later) {
        (None, Some(ty)) | (Some(ty), None) => Some(ty),
        (Some(earlier), Some(later))
            if earlier.plain().is_numbers() && later.plain().is_numbers() =>
        {
            earlier.join(&later).or(Some(wider(earlier, later)))
        }
        (Some(earlier), Some(later)) => Some(earlier.join_or_any(&later)),
        (None, None) => None,
    }
}

/// One of two types that have no join, chosen by a fixed order so that passes settle.
fn wider(one: Type, other: Type) -> Type {
    let rank = |ty: &Type| (ty.tag() >> abi::MODE_SHIFT & abi::MODE_MASK, ty.tag());
    if rank(&other) > rank(&one) { other } else { one }
}

impl Joined {
    pub fn of(binding: &Binding) -> Self {
        Self { passage: Passage::Same, facts: binding.facts }
    }

    pub fn is_in_registers(&self) -> bool {
        matches!(self.passage, Passage::Same | Passage::Arguments { .. })
    }

    pub fn is_in_slot_as_vector(&self, mode: Mode) -> bool {
        matches!(&self.passage, Passage::InSlot(Some(ty @ Type::Vector { .. })) if ty.mode() == Some(mode))
    }

    pub fn keeps_shape(&self) -> bool {
        matches!(self.passage, Passage::Same | Passage::Arguments { same_shape: true, .. })
    }

    /// Passes as arguments what was computed within a scope, from the value `first_inner` on.
    fn carry_out(&mut self, binding: &Binding, first_inner: ValueId) {
        let Content::Known(value) = &binding.content else { return };
        let any_inner =
            |operands: &[Operand]| operands.iter().any(|it| it.as_value() >= Some(first_inner));
        if self.passage == Passage::Same && any_inner(&value.operands()) {
            self.passage =
                Passage::Arguments { ty: value.ty(), same_shape: value.vector().is_some() };
        }
        if let Passage::Arguments { same_shape, .. } = &mut self.passage {
            *same_shape &= !any_inner(&[value.length()]) && !any_inner(value.dims());
        }
    }

    /// Takes in one more path. `first` is the binding that `Same` refers to.
    pub fn widen(&mut self, first: &Binding, other: &Binding) {
        self.facts = self.facts.and(other.facts);
        let (ty, same_shape) = match &self.passage {
            Passage::Same if first.content == other.content => return,
            Passage::Unset => return,
            _ if [first, other].iter().any(|it| it.content == Content::Unset) => {
                return self.passage = Passage::Unset;
            }
            Passage::InSlot(guess) => {
                return self.passage = Passage::InSlot(either(guess.clone(), other.ty()));
            }
            Passage::Same => (first.ty(), true),
            Passage::Arguments { ty, same_shape } => (Some(ty.clone()), *same_shape),
        };
        self.passage = match (&first.content, &other.content) {
            (Content::Known(first), Content::Known(value))
                if ty.as_ref().is_some_and(|ty| ty.join_in_registers(&value.ty()).is_some()) =>
            {
                let same_shape = same_shape
                    && value.vector().is_some()
                    && (first.length(), first.dims()) == (value.length(), value.dims());
                let ty = ty.and_then(|ty| ty.join_in_registers(&value.ty())).unwrap_or(Type::Null);
                Passage::Arguments { ty, same_shape }
            }
            _ => Passage::InSlot(either(ty, other.ty())),
        };
    }
}

impl Builder<'_> {
    /// The SSA values that stand for `value` as a value of type `ty`.
    pub(super) fn parts(&mut self, value: &Value, ty: &Type, same_shape: bool) -> Vec<Operand> {
        let unknown = |word: Operand, known: Option<i64>| known.is_none().then_some(word);
        match (value.plain(), ty) {
            (plain, Type::Attributed { plain: ty, attributes }) => {
                let mut parts = self.parts(plain, ty, same_shape);
                parts.extend(attributes.labelled.then_some(value.labels()));
                if let (Value::Attributed(it), true) = (value, attributes.has_carrier()) {
                    parts.push(it.carrier);
                }
                parts
            }
            (Value::Packed(packed), Type::Packed(_)) => match packed.vector() {
                Some(vector) if same_shape => vec![vector.data],
                Some(_) | None => packed.operands(),
            },
            (Value::Text(text), Type::Text) => vec![text.chars],
            (Value::Numbers(all), &Type::Numbers { mode, held, .. }) => {
                let mut parts: Vec<_> =
                    all.iter().map(|&it| self.held_as(it, held).value).collect();
                parts.extend((mode == Mode::Mixed).then_some(all[0].is_double));
                parts
            }
            (Value::Range(range), &Type::Range { step, .. }) => {
                [range.from, range.length].into_iter().chain(unknown(range.step, step)).collect()
            }
            (Value::Vector(vector), Type::Vector { .. }) if same_shape => vec![vector.data],
            (Value::Vector(vector), Type::Vector { length, dims, .. }) => {
                let extents =
                    vector.dims.iter().zip(dims).filter_map(|(&it, &known)| unknown(it, known));
                [vector.data]
                    .into_iter()
                    .chain(unknown(vector.length, *length))
                    .chain(extents)
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// The inverse of `parts`. A vector takes its shape from `shaped_like`, if that is given.
    pub(super) fn assemble(
        ty: &Type,
        parts: &mut impl Iterator<Item = Operand>,
        holder: Operand,
        shaped_like: Option<&Value>,
    ) -> Value {
        if let Type::Attributed { plain, attributes } = ty {
            let plain = Self::assemble(plain, parts, holder, shaped_like);
            let mut word =
                |is_there: bool| is_there.then(|| parts.next()).flatten().unwrap_or(Int(0));
            let (labels, carrier) = (word(attributes.labelled), word(attributes.has_carrier()));
            let attributes = *attributes;
            return Value::Attributed(Box::new(Attributed { plain, attributes, labels, carrier }));
        }
        let mut next =
            |known: Option<i64>| known.map(Int).or_else(|| parts.next()).unwrap_or(Int(0));
        match *ty {
            Type::Numbers { mode, held, count } => {
                let mut all: Vec<_> =
                    (0..count).map(|_| Number::new(mode, held, next(None))).collect();
                if mode == Mode::Mixed {
                    all[0].is_double = next(None);
                }
                Value::Numbers(all)
            }
            Type::Range { mode, step } => {
                Value::Range(Range { mode, from: next(None), length: next(None), step: next(step) })
            }
            Type::Vector { mode, length, ref dims } => Value::Vector(Vector {
                mode,
                data: next(None),
                length: shaped_like.map_or_else(|| next(length), Value::length),
                dims: match shaped_like {
                    Some(other) => other.dims().to_vec(),
                    None => dims.iter().map(|&known| next(known)).collect(),
                },
                holder,
                temporary: false,
            }),
            Type::Packed(ty) => {
                let words = match shaped_like {
                    Some(other) => [&[next(None), other.length()], other.dims()].concat(),
                    None => ty.part_kinds().iter().map(|_| next(None)).collect(),
                };
                Packed::assembled(ty, words, holder).into()
            }
            Type::Text => Value::Text(Text { chars: next(None), holder: Some(holder) }),
            Type::Object(ref ty) => {
                Value::Object(Object { ty: ty.clone(), holder, variable: None })
            }
            Type::Null | Type::Attributed { .. } | Type::Lambda => Value::Null,
        }
    }

    /// Brings the current state into the form that `header` says, and gives the jump's arguments.
    pub(super) fn arguments(&mut self, node: NodeId, header: &Header) -> Built<Vec<Operand>> {
        self.store_passing(node, header)?;
        let mut arguments = Vec::new();
        for (&slot, joined) in header {
            if let Passage::Arguments { ty, same_shape } = &joined.passage
                && let Content::Known(value) = self.binding(slot).content
            {
                arguments.extend(self.parts(&value, ty, *same_shape));
            }
        }
        Ok(arguments)
    }

    pub(super) fn store_passing(&mut self, node: NodeId, header: &Header) -> Built<()> {
        for (&slot, joined) in header {
            let needs_slot = match &joined.passage {
                Passage::Same | Passage::Unset => false,
                Passage::InSlot(_) => true,
                Passage::Arguments { ty, .. } => ty.has_buffer(),
            };
            if needs_slot {
                self.store(node, slot)?;
            }
        }
        Ok(())
    }

    /// Makes the current state, which is that of the first path, the one after the label.
    pub(super) fn receive(&mut self, header: &Header, values: &[Operand]) {
        let values = &mut values.iter().copied();
        for (&slot, joined) in header {
            let (mut facts, first) = (joined.facts, self.binding(slot).content);
            let content = match &joined.passage {
                Passage::Same => first,
                Passage::Unset => Content::Unset,
                Passage::InSlot(guess) => {
                    (facts.stored, facts.writable) = (true, false);
                    Content::InSlot(guess.clone())
                }
                Passage::Arguments { ty, same_shape } => {
                    facts.stored |= ty.has_buffer();
                    let shape = if let Content::Known(first) = &first { Some(first) } else { None };
                    let shape = shape.filter(|_| *same_shape);
                    Content::Known(Self::assemble(ty, values, Operand::Slot(slot), shape))
                }
            };
            self.bind(slot, Binding { content, facts });
        }
    }

    /// Widens `header` by the ways in which `other` differs from `first`.
    pub(super) fn widen(&self, header: &mut Header, first: &State, other: &State) {
        let slots: BTreeSet<_> = first.bindings.keys().chain(other.bindings.keys()).collect();
        for &slot in slots {
            let (first, other) = (self.binding_in(first, slot), self.binding_in(other, slot));
            let mut joined = header.get(&slot).cloned().unwrap_or_else(|| Joined::of(&first));
            joined.widen(&first, &other);
            if joined != Joined::of(&first) {
                header.insert(slot, joined);
            }
        }
    }

    /// The header for the end of a scope, as far as one path to it tells.
    pub(super) fn leaving_scope(first: &State, first_inner: ValueId) -> Header {
        let carried = |(&slot, binding): (&SlotId, &Binding)| {
            let mut joined = Joined::of(binding);
            joined.carry_out(binding, first_inner);
            (joined != Joined::of(binding)).then_some((slot, joined))
        };
        first.bindings.iter().filter_map(carried).collect()
    }

    /// Builds at the end of an edge.
    pub(super) fn on_edge<T>(&mut self, edge: &mut Edge, build: impl FnOnce(&mut Self) -> T) -> T {
        std::mem::swap(&mut self.body.at.state, &mut edge.state);
        let result = self.in_block(edge.block, build);
        std::mem::swap(&mut self.body.at.state, &mut edge.state);
        result
    }

    /// Ends each edge in its jump. Gives the arguments of the last one, whose kinds all have.
    pub(super) fn close_edges(
        &mut self,
        node: NodeId,
        target: &mut Target,
        header: &Header,
    ) -> Built<Vec<Operand>> {
        let (jump, mut last) = (Op::Jump(target.label), Vec::new());
        for edge in &mut target.edges {
            last = self.on_edge(edge, |this| {
                let arguments = this.arguments(node, header)?;
                this.effect_only(jump, &arguments);
                Ok(arguments)
            })?;
        }
        Ok(last)
    }

    /// Stores on each edge what `header` needs in slots. That may share a vector that was writable,
    /// so the header is then widened again.
    pub(super) fn settle(
        &mut self,
        node: NodeId,
        target: &mut Target,
        first: &State,
        header: &mut Header,
    ) -> Built<()> {
        for edge in &target.edges {
            self.widen(header, first, &edge.state);
        }
        for edge in &mut target.edges {
            self.on_edge(edge, |this| this.store_passing(node, header))?;
            self.widen(header, first, &edge.state);
        }
        Ok(())
    }
}
