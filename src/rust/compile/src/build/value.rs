//! R values in terms of SSA values.

use crate::abi::Handle;
use crate::ir::Operand;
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

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    /// All have one mode, and are held alike.
    Numbers(Vec<Number>),
    Range(Range),
    Vector(Vector),
    /// A constant string in ASCII, by its `CHARSXP`.
    Text(Handle),
    /// Whatever a variable that native code never assigns has in its slot.
    Imported {
        variable: u32,
        ty: Type,
    },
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
            Self::Text(_) => Type::Text,
            Self::Imported { ty, .. } => ty.clone(),
        }
    }

    pub fn as_scalar(&self) -> Option<Number> {
        if let Self::Numbers(all) = self {
            all.first().copied().filter(|_| all.len() == 1)
        } else {
            None
        }
    }

    /// The mode of numbers.
    pub fn mode(&self) -> Option<Mode> {
        match self {
            Self::Numbers(all) => Some(all[0].mode),
            Self::Range(Range { mode, .. }) | Self::Vector(Vector { mode, .. }) => Some(*mode),
            Self::Null | Self::Text(_) | Self::Imported { .. } => None,
        }
    }

    /// How many numbers there are.
    pub fn length(&self) -> Operand {
        match self {
            Self::Numbers(all) => Operand::Int(all.len() as i64),
            Self::Range(Range { length, .. }) | Self::Vector(Vector { length, .. }) => *length,
            Self::Null | Self::Text(_) | Self::Imported { .. } => Operand::Int(0),
        }
    }

    pub fn dims(&self) -> &[Operand] {
        if let Self::Vector(vector) = self { &vector.dims } else { &[] }
    }

    pub fn holder(&self) -> Option<Operand> {
        if let Self::Vector(vector) = self { Some(vector.holder) } else { None }
    }

    pub fn operands(&self) -> Vec<Operand> {
        match self {
            Self::Numbers(all) => {
                all.iter().flat_map(|number| [number.value, number.is_double]).collect()
            }
            Self::Range(range) => vec![range.from, range.step, range.length],
            Self::Vector(vector) => [&[vector.data, vector.length], &vector.dims[..]].concat(),
            Self::Null | Self::Text(_) | Self::Imported { .. } => Vec::new(),
        }
    }

    /// Whether a slot can hold it.
    pub fn is_storable(&self) -> bool {
        !matches!(self, Self::Text(_) | Self::Imported { .. })
    }

    /// The same value, for a second user, who must leave the memory where it is.
    pub fn borrowed(self) -> Self {
        match self {
            Self::Vector(vector) => Self::Vector(Vector { temporary: false, ..vector }),
            other => other,
        }
    }
}
