//! The types of complex and raw values. They have no `Mode`, so no rule takes them for numbers.

use std::fmt;

use crate::abi::{self, Form};
use crate::ir::{Kind, Storage};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Packing {
    Complex,
    Raw,
}

/// Such a value, with no attribute but dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PackedType {
    pub packing: Packing,
    /// How many dimensions it has in memory; `None` for one element in registers.
    pub rank: Option<usize>,
}

impl Packing {
    pub fn code(self) -> i64 {
        match self {
            Self::Complex => abi::MODE_COMPLEX,
            Self::Raw => abi::MODE_RAW,
        }
    }

    pub fn storage(self) -> Storage {
        match self {
            Self::Complex => Storage::Float64,
            Self::Raw => Storage::Byte,
        }
    }

    /// How many words an element has.
    pub fn width(self) -> usize {
        match self {
            Self::Complex => 2,
            Self::Raw => 1,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Complex => "complex",
            Self::Raw => "raw",
        }
    }

    pub fn single(self) -> PackedType {
        PackedType { packing: self, rank: None }
    }

    pub fn vector(self) -> PackedType {
        PackedType { packing: self, rank: Some(0) }
    }
}

impl PackedType {
    /// For a tag of one of the two packed forms.
    pub fn of_tag(tag: i64) -> Self {
        let is_raw = tag >> abi::MODE_SHIFT & abi::MODE_MASK == abi::MODE_RAW - abi::MODE_COMPLEX;
        let is_stored = tag & abi::FORM_MASK == Form::PackedVector as i64;
        Self {
            packing: if is_raw { Packing::Raw } else { Packing::Complex },
            rank: is_stored.then_some((tag >> abi::COUNT_SHIFT & abi::COUNT_MASK) as usize),
        }
    }

    pub fn tag(self) -> i64 {
        let form = if self.rank.is_some() { Form::PackedVector } else { Form::Packed };
        form as i64
            | (self.packing.code() - abi::MODE_COMPLEX) << abi::MODE_SHIFT
            | (self.rank.unwrap_or(0) as i64) << abi::COUNT_SHIFT
    }

    pub fn in_memory(self) -> Self {
        Self { rank: self.rank.or(Some(0)), ..self }
    }

    /// The words of its payload.
    pub fn part_kinds(self) -> Vec<Kind> {
        match self.rank {
            Some(rank) => [vec![Kind::Pointer], vec![Kind::Int; 1 + rank]].concat(),
            None => vec![self.packing.storage().kind(); self.packing.width()],
        }
    }
}

impl fmt::Display for PackedType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.packing.name())?;
        self.rank.map_or(Ok(()), |rank| write!(out, "[{}]", ",".repeat(rank.saturating_sub(1))))
    }
}
