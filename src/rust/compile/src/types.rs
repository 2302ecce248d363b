//! What the compiler knows, or speculates, about an R value.

use std::fmt;

use crate::abi::{self, Form, Slot};
use crate::ir::{Kind, Storage};
use crate::objects::{Attributes, Class, ObjectType, Sort};
use crate::packed::PackedType;

/// The most elements of a vector that is held in registers.
pub const MOST_NUMBERS: usize = abi::PAYLOAD_WORDS as usize;
pub const MOST_DIMENSIONS: usize = MOST_NUMBERS - 2;
/// Lengths and dimensions up to this are speculated to stay as they are, so that loops unroll.
const LARGEST_CONSTANT_EXTENT: i64 = 16;
/// Doubles hold every whole number of this many bits.
pub const WHOLE_BITS: u8 = 53;

/// R's type of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Mode {
    Logical,
    Integer,
    /// An integer or a double, as a flag beside it says. Only a single number can be that.
    Mixed,
    Double,
}

/// How the machine holds a number, whatever its mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Held {
    /// As a 64-bit integer. It is whole, and neither `NA` nor -0.
    Int,
    /// As a double. A logical or an integer is `NA` when that is a NaN.
    Float,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Null,
    /// One number, or a few, without attributes.
    Numbers {
        mode: Mode,
        held: Held,
        count: usize,
    },
    /// Whole numbers at equal steps.
    Range {
        mode: Mode,
        step: Option<i64>,
    },
    /// Numbers in memory, with no attribute but dimensions. An extent may be known.
    Vector {
        mode: Mode,
        length: Option<i64>,
        dims: Vec<Option<i64>>,
    },
    /// Numbers, in one of the forms above, with more attributes.
    Attributed {
        plain: Box<Type>,
        attributes: Attributes,
    },
    /// Complex numbers or bytes.
    Packed(PackedType),
    /// One string that is not `NA`, without attributes.
    Text,
    Object(ObjectType),
    /// A function that exists only while compiling.
    Lambda,
}

impl Mode {
    pub fn code(self) -> i64 {
        match self {
            Self::Logical => abi::MODE_LOGICAL,
            Self::Integer => abi::MODE_INTEGER,
            Self::Mixed => abi::MODE_MIXED,
            Self::Double => abi::MODE_DOUBLE,
        }
    }

    pub fn storage(self) -> Storage {
        match self {
            Self::Logical | Self::Integer => Storage::Int32,
            Self::Mixed | Self::Double => Storage::Float64,
        }
    }
}

impl Held {
    pub fn kind(self) -> Kind {
        match self {
            Self::Int => Kind::Int,
            Self::Float => Kind::Float,
        }
    }
}

pub fn is_whole(number: f64) -> bool {
    (number as i64 as f64).to_bits() == number.to_bits()
        && number.abs() < 2f64.powi(WHOLE_BITS.into())
}

impl Slot {
    /// The one number that it holds, if it does.
    pub fn as_number(&self) -> Option<f64> {
        let is_one = matches!(Type::of(self)?, Type::Numbers { count: 1, .. });
        let word = self.payload[0];
        is_one.then(|| {
            if self.tag & abi::TAG_FLOAT == 0 { word as f64 } else { f64::from_bits(word as u64) }
        })
    }
}

fn common<T: PartialEq + Copy>(one: Option<T>, other: Option<T>) -> Option<T> {
    one.filter(|_| one == other)
}

impl Type {
    /// The narrowest type of the value in a slot; `None` if it has none that native code can use.
    pub fn of(slot: &Slot) -> Option<Self> {
        let ty = Self::without_attributes(slot)?;
        Some(if ty.is_numbers() { ty.with(Attributes::of_tag(slot.tag)) } else { ty })
    }

    /// Whether it is plain numbers.
    pub fn is_numbers(&self) -> bool {
        matches!(self, Self::Numbers { .. } | Self::Range { .. } | Self::Vector { .. })
    }

    /// Plain numbers with these attributes.
    pub fn with(self, attributes: Attributes) -> Self {
        match attributes == Attributes::default() {
            true => self,
            false => Self::Attributed { plain: Box::new(self), attributes },
        }
    }

    pub fn plain(&self) -> &Self {
        if let Self::Attributed { plain, .. } = self { plain } else { self }
    }

    pub fn attributes(&self) -> Attributes {
        if let Self::Attributed { attributes, .. } = self { *attributes } else { <_>::default() }
    }

    /// The mode of plain numbers.
    pub fn mode(&self) -> Option<Mode> {
        let (Self::Numbers { mode, .. } | Self::Range { mode, .. } | Self::Vector { mode, .. }) =
            self
        else {
            return None;
        };
        Some(*mode)
    }

    pub fn class(&self) -> Class {
        if let Self::Object(object) = self { object.class } else { self.attributes().class }
    }

    fn without_attributes(slot: &Slot) -> Option<Self> {
        let class = Class::of_tag(slot.tag);
        let object = |sort| Self::Object(ObjectType { class, ..ObjectType::new(sort) });
        let mode = match slot.tag >> abi::MODE_SHIFT & abi::MODE_MASK {
            abi::MODE_LOGICAL => Mode::Logical,
            abi::MODE_INTEGER => Mode::Integer,
            _ => Mode::Double,
        };
        let count = (slot.tag >> abi::COUNT_SHIFT & abi::COUNT_MASK) as usize;
        let constant = |extent| (2..=LARGEST_CONSTANT_EXTENT).contains(&extent).then_some(extent);
        Some(match Form::ALL.get((slot.tag & abi::FORM_MASK) as usize)? {
            Form::Unbound | Form::Unavailable | Form::Lent => return None,
            Form::Null => Self::Null,
            Form::Numbers => {
                let words = slot.payload.get(..count)?;
                let whole = slot.tag & abi::TAG_FLOAT == 0
                    || words.iter().all(|&word| is_whole(f64::from_bits(word as u64)));
                // Several doubles are seldom counts, and often start as whole numbers.
                let counts = whole && (count == 1 || mode != Mode::Double);
                Self::Numbers { mode, held: if counts { Held::Int } else { Held::Float }, count }
            }
            Form::Range => Self::Range { mode, step: Some(slot.payload[1]) },
            Form::Vector => match slot.payload[1] as usize {
                length @ 1..=MOST_NUMBERS if count == 0 && mode == Mode::Double => {
                    Self::Numbers { mode, held: Held::Float, count: length }
                }
                _ => Self::Vector {
                    mode,
                    length: constant(slot.payload[1]).filter(|_| count == 0),
                    dims: slot.payload.get(2..2 + count)?.iter().copied().map(constant).collect(),
                },
            },
            Form::Packed | Form::PackedVector => Self::Packed(PackedType::of_tag(slot.tag)),
            Form::Text => Self::Text,
            Form::Strings => object(Sort::Strings),
            Form::List => object(Sort::List),
            Form::Environment => object(Sort::Environment),
            Form::Function => object(Sort::Function),
            Form::Object => object(Sort::Other),
        })
    }

    /// The tag of a slot that holds such a value, and is not clean.
    pub fn tag(&self) -> i64 {
        let numeric = |form: Form, mode: &Mode, count: usize| {
            form as i64 | mode.code() << abi::MODE_SHIFT | (count as i64) << abi::COUNT_SHIFT
        };
        match self {
            Self::Null => Form::Null as i64,
            Self::Numbers { mode, held: Held::Int, count } => numeric(Form::Numbers, mode, *count),
            Self::Numbers { mode, held: Held::Float, count } => {
                numeric(Form::Numbers, mode, *count) | abi::TAG_FLOAT
            }
            Self::Range { mode, .. } => numeric(Form::Range, mode, 0),
            Self::Vector { mode, dims, .. } => numeric(Form::Vector, mode, dims.len()),
            Self::Packed(packed) => packed.tag(),
            Self::Text => Form::Text as i64,
            Self::Attributed { plain, attributes } => plain.tag() | attributes.bits(),
            Self::Object(object) => object.sort.form() as i64 | object.class.bits(),
            Self::Lambda => Form::Unavailable as i64,
        }
    }

    /// A type for both, that registers can be converted to without touching memory.
    pub fn join_in_registers(&self, other: &Self) -> Option<Self> {
        use Type::{Numbers, Range, Vector};
        match (self, other) {
            (
                &Numbers { mode, held, count },
                &Numbers { mode: other_mode, held: other_held, count: other_count },
            ) if count == other_count => {
                let mixes = count == 1 && mode.min(other_mode) != Mode::Logical;
                let mode = common(Some(mode), Some(other_mode)).or(mixes.then_some(Mode::Mixed))?;
                Some(Numbers { mode, held: held.max(other_held), count })
            }
            (&Range { mode, step }, &Range { mode: other_mode, step: other_step })
                if mode == other_mode =>
            {
                Some(Range { mode, step: common(step, other_step) })
            }
            (
                Vector { mode, length, dims },
                Vector { mode: other_mode, length: other_length, dims: other_dims },
            ) if mode == other_mode && dims.len() == other_dims.len() => {
                let dims = dims.iter().zip(other_dims).map(|(&one, &other)| common(one, other));
                Some(Vector {
                    mode: *mode,
                    length: common(*length, *other_length),
                    dims: dims.collect(),
                })
            }
            (Self::Packed(one), Self::Packed(other)) if one == other => Some(self.clone()),
            (Self::Null, Self::Null) | (Self::Text, Self::Text) => Some(self.clone()),
            (Self::Object(one), Self::Object(other)) => one.join(other).map(Self::Object),
            (Self::Attributed { .. }, _) | (_, Self::Attributed { .. }) => {
                let attributes = self.attributes().join(other.attributes())?;
                Some(self.plain().join_in_registers(other.plain())?.with(attributes))
            }
            _ => None,
        }
    }

    /// A type that the runtime can convert a slot of either type to.
    pub fn join(&self, other: &Self) -> Option<Self> {
        if self == other {
            return Some(self.clone());
        }
        if self.is_any() || other.is_any() {
            return self.loosened().join_in_registers(&other.loosened());
        }
        self.join_in_registers(other)
            .or_else(|| self.as_vector()?.join_in_registers(&other.as_vector()?))
    }

    fn as_vector(&self) -> Option<Self> {
        let plain = |mode, length| Self::Vector { mode, length, dims: Vec::new() };
        match *self {
            Self::Numbers { mode: Mode::Mixed, .. } => None,
            Self::Numbers { mode, count, .. } => Some(plain(mode, Some(count as i64))),
            Self::Range { mode, .. } => Some(plain(mode, None)),
            Self::Vector { .. } | Self::Object(_) => Some(self.clone()),
            Self::Attributed { ref plain, attributes } => Some(plain.as_vector()?.with(attributes)),
            Self::Packed(packed) => Some(Self::Packed(packed.in_memory())),
            Self::Text => Some(Self::strings()),
            Self::Null | Self::Lambda => None,
        }
    }

    /// The SSA values that a value of this type consists of, less those that the type fixes.
    pub fn part_kinds(&self) -> Vec<Kind> {
        let unknown = |word: &Option<i64>| word.is_none().then_some(Kind::Int);
        match self {
            Self::Numbers { mode: Mode::Mixed, held, .. } => vec![held.kind(), Kind::Bool],
            Self::Numbers { held, count, .. } => vec![held.kind(); *count],
            Self::Range { step, .. } => [Kind::Int; 2].into_iter().chain(unknown(step)).collect(),
            Self::Vector { length, dims, .. } => {
                let extents = [length].into_iter().chain(dims).filter_map(unknown);
                [Kind::Pointer].into_iter().chain(extents).collect()
            }
            Self::Attributed { plain, attributes } => {
                let words =
                    usize::from(attributes.labelled) + usize::from(attributes.has_carrier());
                [plain.part_kinds(), vec![Kind::Int; words]].concat()
            }
            Self::Packed(packed) => packed.part_kinds(),
            Self::Text => vec![Kind::Int],
            Self::Null | Self::Object(_) | Self::Lambda => Vec::new(),
        }
    }

    /// Whether a slot that holds it may also hold memory.
    pub fn has_buffer(&self) -> bool {
        match self {
            Self::Null | Self::Numbers { .. } | Self::Range { .. } | Self::Lambda => false,
            Self::Vector { .. } | Self::Text | Self::Object(_) => true,
            Self::Packed(packed) => packed.rank.is_some(),
            Self::Attributed { plain, .. } => plain.has_buffer(),
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Logical => "logical",
            Self::Integer => "integer",
            Self::Mixed => "integer or double",
            Self::Double => "double",
        })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => write!(out, "NULL"),
            Self::Numbers { mode, count: 1, .. } => write!(out, "{mode}"),
            Self::Numbers { mode, .. } | Self::Range { mode, .. } => write!(out, "{mode}[]"),
            Self::Vector { mode, dims, .. } => {
                write!(out, "{mode}[{}]", ",".repeat(dims.len().saturating_sub(1)))
            }
            Self::Packed(packed) => write!(out, "{packed}"),
            Self::Text => write!(out, "string"),
            Self::Attributed { plain, .. } => write!(out, "{plain} with attributes"),
            Self::Object(object) => write!(out, "{}", object.sort),
            Self::Lambda => write!(out, "function"),
        }
    }
}
