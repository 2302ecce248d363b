//! R values in terms of SSA values.

use std::rc::Rc;

use super::Packed;
use crate::abi::Handle;
use crate::ir::{Operand, SlotId};
use crate::objects::{Attributes, Class, ObjectType, Sort};
use crate::syntax::Lambda;
use crate::types::{Held, Mode, Type, WHOLE_BITS, is_whole};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    pub mode: Mode,
    pub held: Held,
    pub value: Operand,
    /// If it is held as an integer, its magnitude is below 2 to this power.
    pub bits: u8,
    /// A constant, unless the mode is mixed.
    pub is_double: Operand,
}

/// The numbers `from + step * (0, 1, ...)`. All fit R's integers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    pub mode: Mode,
    pub from: Operand,
    pub step: Operand,
    pub length: Operand,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Vector {
    pub mode: Mode,
    pub data: Operand,
    pub length: Operand,
    pub dims: Vec<Operand>,
    /// The slot that keeps the memory alive.
    pub holder: Operand,
    /// The holder is a temporary, so the memory may be moved out of it.
    pub temporary: bool,
}

/// Numbers with attributes, which are addresses that the runtime keeps valid.
#[derive(Clone, Debug, PartialEq)]
pub struct Attributed {
    pub plain: Value,
    pub attributes: Attributes,
    /// As in a slot: the first name, the dimnames, or 0.
    pub labels: Operand,
    pub carrier: Operand,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Text {
    /// The address of its `CHARSXP`.
    pub chars: Operand,
    /// `None` for a constant, which is in ASCII.
    pub holder: Option<Operand>,
}

/// Whatever is in the slot `holder`.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub ty: ObjectType,
    pub holder: Operand,
    /// It is what this variable had at the last import, so that look-ups can find its parts.
    pub variable: Option<u32>,
}

/// A function literal. Native code can call it, but cannot keep it.
#[derive(Clone, Debug)]
pub struct Literal {
    pub lambda: Rc<Lambda>,
    /// The index of the helper's frame that it was made in, unless that is the region's.
    pub parent: Option<usize>,
    pub scope: i64,
}

impl PartialEq for Literal {
    fn eq(&self, other: &Self) -> bool {
        (self.lambda.body, self.parent, self.scope)
            == (other.lambda.body, other.parent, other.scope)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    /// All have one mode, and are held alike.
    Numbers(Vec<Number>),
    Range(Range),
    Vector(Vector),
    Attributed(Box<Attributed>),
    Packed(Packed),
    Text(Text),
    Object(Object),
    Lambda(Literal),
}

impl Number {
    pub const INTEGER_BITS: u8 = 31;

    /// A number of which only the mode is known.
    pub fn new(mode: Mode, held: Held, value: Operand) -> Self {
        let bits = match (value, mode) {
            (Operand::Int(number), _) => (u64::BITS - number.unsigned_abs().leading_zeros()) as u8,
            (_, Mode::Logical) => 1,
            (_, Mode::Integer) => Self::INTEGER_BITS,
            (_, Mode::Mixed | Mode::Double) => WHOLE_BITS,
        };
        Self { mode, held, value, bits, is_double: Operand::Bool(mode == Mode::Double) }
    }

    pub fn integer(value: Operand) -> Self {
        Self::new(Mode::Integer, Held::Int, value)
    }

    pub fn double(value: Operand) -> Self {
        Self::new(Mode::Double, Held::Float, value)
    }

    pub fn constant(mode: Mode, value: f64) -> Self {
        if is_whole(value) {
            Self::new(mode, Held::Int, Operand::Int(value as i64))
        } else {
            Self::new(mode, Held::Float, Operand::float(value))
        }
    }

    pub fn as_constant(self) -> Option<f64> {
        self.value.as_float().or(self.value.as_int().map(|whole| whole as f64))
    }

    /// The same number in a mode that is no narrower, and not mixed.
    pub fn in_mode(self, mode: Mode) -> Self {
        Self { mode, is_double: Operand::Bool(mode == Mode::Double), ..self }
    }
}

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        Self::Numbers(vec![number])
    }
}

impl Value {
    pub fn ty(&self) -> Type {
        match self {
            Self::Null => Type::Null,
            Self::Numbers(all) => {
                Type::Numbers { mode: all[0].mode, held: all[0].held, count: all.len() }
            }
            Self::Range(range) => Type::Range { mode: range.mode, step: range.step.as_int() },
            Self::Vector(vector) => Type::Vector {
                mode: vector.mode,
                length: vector.length.as_int().filter(|_| vector.dims.is_empty()),
                dims: vector.dims.iter().map(|extent| extent.as_int()).collect(),
            },
            Self::Packed(packed) => Type::Packed(packed.ty()),
            Self::Text(_) => Type::Text,
            Self::Attributed(it) => it.plain.ty().with(it.attributes),
            Self::Object(object) => Type::Object(object.ty.clone()),
            Self::Lambda(_) => Type::Lambda,
        }
    }

    pub fn constant_text(chars: Handle) -> Self {
        Self::Text(Text { chars: Operand::Int(chars.0 as i64), holder: None })
    }

    /// Numbers without their attributes, or else the value itself.
    pub fn plain(&self) -> &Self {
        if let Self::Attributed(it) = self { &it.plain } else { self }
    }

    pub fn attributes(&self) -> Attributes {
        if let Self::Attributed(it) = self { it.attributes } else { Attributes::default() }
    }

    pub fn labels(&self) -> Operand {
        if let Self::Attributed(it) = self { it.labels } else { Operand::Int(0) }
    }

    pub fn class(&self) -> Class {
        if let Self::Object(object) = self { object.ty.class } else { self.attributes().class }
    }

    /// Plain numbers with the attributes that `other` has.
    pub fn attributed_like(self, other: &Self) -> Self {
        match other {
            Self::Attributed(it) => Self::Attributed(Box::new(Attributed { plain: self, ..**it })),
            _ => self,
        }
    }

    /// The same numbers, whose attributes have a type that is a join of their own.
    pub fn with_attributes(self, attributes: Attributes) -> Self {
        let none = Operand::Int(0);
        Self::Attributed(Box::new(match self {
            Self::Attributed(it) => Attributed { attributes, ..*it },
            plain => Attributed { plain, attributes, labels: none, carrier: none },
        }))
    }

    /// Plain numbers with these labels, which may be none.
    pub fn labelled(self, labels: Operand) -> Self {
        if labels == Operand::Int(0) {
            return self;
        }
        let (attributes, carrier) = (Attributes::LABELS, Operand::Int(0));
        Self::Attributed(Box::new(Attributed { plain: self, attributes, labels, carrier }))
    }

    pub fn as_object(&self, sort: Sort) -> Option<&Object> {
        if let Self::Object(object) = self {
            Some(object).filter(|it| it.ty.sort == sort)
        } else {
            None
        }
    }

    pub fn is_any(&self) -> bool {
        self.as_object(Sort::Any).is_some()
    }

    /// The variable that it is the imported object of.
    pub fn variable(&self) -> Option<u32> {
        if let Self::Object(object) = self { object.variable } else { None }
    }

    pub fn as_scalar(&self) -> Option<Number> {
        if let Self::Numbers(all) = self {
            all.first().copied().filter(|_| all.len() == 1)
        } else {
            None
        }
    }

    /// The mode of plain numbers.
    pub fn mode(&self) -> Option<Mode> {
        match self {
            Self::Numbers(all) => Some(all[0].mode),
            Self::Range(Range { mode, .. }) | Self::Vector(Vector { mode, .. }) => Some(*mode),
            Self::Null | Self::Attributed(_) | Self::Packed(_) => None,
            Self::Text(_) | Self::Object(_) | Self::Lambda(_) => None,
        }
    }

    /// How many numbers there are.
    pub fn length(&self) -> Operand {
        match self {
            Self::Numbers(all) => Operand::Int(all.len() as i64),
            Self::Range(Range { length, .. }) | Self::Vector(Vector { length, .. }) => *length,
            Self::Packed(packed) => packed.vector().map_or(Operand::Int(1), |it| it.length),
            Self::Attributed(it) => it.plain.length(),
            Self::Null | Self::Text(_) | Self::Object(_) | Self::Lambda(_) => Operand::Int(0),
        }
    }

    pub fn dims(&self) -> &[Operand] {
        self.vector().map_or(&[], |vector| &vector.dims)
    }

    pub fn holder(&self) -> Option<Operand> {
        match self {
            Self::Vector(Vector { holder, .. }) | Self::Object(Object { holder, .. }) => {
                Some(*holder)
            }
            Self::Attributed(it) => it.plain.holder(),
            Self::Packed(packed) => packed.vector().map(|it| it.holder),
            Self::Text(text) => text.holder,
            Self::Null | Self::Numbers(_) | Self::Range(_) | Self::Lambda(_) => None,
        }
    }

    /// Its memory. The elements there are numbers only if `plain()` has a mode.
    pub fn vector(&self) -> Option<&Vector> {
        match self.plain() {
            Self::Vector(vector) => Some(vector),
            Self::Packed(packed) => packed.vector(),
            _ => None,
        }
    }

    pub fn vector_mut(&mut self) -> Option<&mut Vector> {
        match self {
            Self::Vector(vector) => Some(vector),
            Self::Packed(packed) => packed.vector_mut(),
            Self::Attributed(it) => it.plain.vector_mut(),
            _ => None,
        }
    }

    pub fn operands(&self) -> Vec<Operand> {
        match self {
            Self::Numbers(all) => {
                all.iter().flat_map(|number| [number.value, number.is_double]).collect()
            }
            Self::Range(range) => vec![range.from, range.step, range.length],
            Self::Vector(vector) => [&[vector.data, vector.length], &vector.dims[..]].concat(),
            Self::Attributed(it) => [it.plain.operands(), vec![it.labels, it.carrier]].concat(),
            Self::Packed(packed) => packed.operands(),
            Self::Text(text) => vec![text.chars],
            Self::Null | Self::Object(_) | Self::Lambda(_) => Vec::new(),
        }
    }

    /// Whether R gets the same value by evaluating its expression again, so that no slot need have it.
    pub fn is_reproducible(&self) -> bool {
        let own_slot = self.variable().map(|it| Operand::Slot(SlotId::Variable(it)));
        matches!(self, Self::Lambda(_)) || own_slot.is_some() && own_slot == self.holder()
    }

    /// The same value, whose memory may be moved out of its holder if that is `temporary`.
    pub fn with_temporary(mut self, temporary: bool) -> Self {
        self.vector_mut().into_iter().for_each(|vector| vector.temporary = temporary);
        self
    }

    /// The same value, for a second user, who must leave the memory where it is.
    pub fn borrowed(self) -> Self {
        self.with_temporary(false)
    }
}
