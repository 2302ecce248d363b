//! Complex and raw values in terms of SSA values.

use super::{Number, Value, Vector};
use crate::abi::Slot;
use crate::ir::Operand;
use crate::packed::{PackedType, Packing};
use crate::types::Mode;

#[derive(Clone, Debug, PartialEq)]
pub struct Packed {
    pub packing: Packing,
    pub elements: Elements,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Elements {
    /// The real and the imaginary part, or a byte.
    One(Vec<Operand>),
    /// Its length counts whole elements. Its mode means nothing.
    Stored(Vector),
}

impl Packed {
    pub fn one(packing: Packing, words: Vec<Operand>) -> Self {
        Self { packing, elements: Elements::One(words) }
    }

    /// The one element that a slot has.
    pub fn constant(packing: Packing, slot: &Slot) -> Self {
        let word = |&word: &i64| match packing {
            Packing::Complex => Operand::Float(word as u64),
            Packing::Raw => Operand::Int(word),
        };
        Self::one(packing, slot.payload[..packing.width()].iter().map(word).collect())
    }

    /// The inverse of `operands`.
    pub fn assembled(ty: PackedType, words: Vec<Operand>, holder: Operand) -> Self {
        let (Some(_), [data, length, dims @ ..]) = (ty.rank, &words[..]) else {
            return Self::one(ty.packing, words);
        };
        let (data, length, dims) = (*data, *length, dims.to_vec());
        let vector = Vector { mode: Mode::Double, data, length, dims, holder, temporary: false };
        Self { packing: ty.packing, elements: Elements::Stored(vector) }
    }

    pub fn ty(&self) -> PackedType {
        PackedType { packing: self.packing, rank: self.vector().map(|it| it.dims.len()) }
    }

    pub fn vector(&self) -> Option<&Vector> {
        if let Elements::Stored(vector) = &self.elements { Some(vector) } else { None }
    }

    pub fn vector_mut(&mut self) -> Option<&mut Vector> {
        if let Elements::Stored(vector) = &mut self.elements { Some(vector) } else { None }
    }

    pub fn operands(&self) -> Vec<Operand> {
        match &self.elements {
            Elements::One(words) => words.clone(),
            Elements::Stored(it) => [&[it.data, it.length], &it.dims[..]].concat(),
        }
    }
}

impl From<Packed> for Value {
    fn from(packed: Packed) -> Self {
        Self::Packed(packed)
    }
}

impl Value {
    pub fn packing(&self) -> Option<Packing> {
        if let Self::Packed(packed) = self { Some(packed.packing) } else { None }
    }

    /// Numbers of the same shape, for code that never reads their elements.
    pub fn outline(&self) -> Self {
        match self {
            Self::Packed(Packed { elements: Elements::Stored(it), .. }) => Self::Vector(it.clone()),
            Self::Packed(_) => Number::integer(Operand::Int(0)).into(),
            other => other.clone(),
        }
    }

    /// The same elements without dimensions, for a user who must leave the memory where it is.
    pub fn without_dims(&self) -> Self {
        let mut flat = self.clone().borrowed();
        flat.vector_mut().into_iter().for_each(|vector| vector.dims.clear());
        flat
    }
}
