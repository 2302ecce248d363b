//! C types, as far as they decide whether two files agree.

use std::ffi::{c_long, c_longlong};
use std::fmt;
use std::rc::Rc;

use crate::checks::Severity;
use crate::snapshot::POINTER_BYTES;

#[derive(Clone, Debug, PartialEq)]
pub enum CType {
    Void,
    Bool,
    /// IR does not say whether an integer is signed, and the sign of an enum does not matter.
    Integer {
        bytes: usize,
        signed: Option<bool>,
    },
    Float {
        bytes: usize,
    },
    Complex {
        bytes: usize,
    },
    Sexp,
    Pointer(Rc<CType>),
    /// `count` is 0 for `[]`.
    Array {
        element: Rc<CType>,
        count: usize,
    },
    Record(Rc<Record>),
    /// It agrees with everything.
    Unknown,
}

/// A struct, class or union.
#[derive(Debug, PartialEq)]
pub struct Record {
    pub bytes: usize,
    /// Without bit-fields, and none for a union.
    pub fields: Vec<Field>,
}

#[derive(Debug, PartialEq)]
pub struct Field {
    pub offset: usize,
    pub ty: CType,
}

impl CType {
    pub fn pointer_to(target: Self) -> Self {
        Self::Pointer(Rc::new(target))
    }

    /// A type that is spelled with C's own words, such as `const double *`. A final `[]` is a
    /// pointer to a whole array. Any other name is [`Self::Unknown`].
    pub fn spelled(text: &str) -> Self {
        let text = text.trim();
        if let Some(target) = text.strip_suffix('*') {
            return Self::pointer_to(Self::spelled(target));
        }
        if let Some(element) = text.strip_suffix("[]") {
            let element = Rc::new(Self::spelled(element));
            return Self::pointer_to(Self::Array { element, count: 0 });
        }
        // Fortran's integers serve for unsigned ones too.
        let signed = text.contains("unsigned").then_some(false);
        let integer = |bytes| Self::Integer { bytes, signed };
        let is_qualifier = |word: &&str| matches!(*word, "const" | "signed" | "unsigned");
        match text.split_whitespace().filter(|word| !is_qualifier(word)).collect::<Vec<_>>()[..] {
            ["void"] => Self::Void,
            ["_Bool" | "bool"] => Self::Bool,
            ["char"] => integer(1),
            ["short"] | ["short", "int"] => integer(2),
            ["int"] => integer(4),
            ["long"] | ["long", "int"] => integer(size_of::<c_long>()),
            ["long", "long"] => integer(size_of::<c_longlong>()),
            ["size_t"] => integer(POINTER_BYTES as usize),
            ["float"] => Self::Float { bytes: 4 },
            ["double"] => Self::Float { bytes: 8 },
            ["float", "_Complex"] => Self::Complex { bytes: 8 },
            ["Rcomplex"] => Self::Complex { bytes: 16 },
            ["SEXP"] => Self::Sexp,
            _ => Self::Unknown,
        }
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self, Self::Record(_) | Self::Complex { .. } | Self::Unknown)
    }

    /// Of a `bool`, an integer or an enum.
    fn integer_bytes(&self) -> Option<usize> {
        match *self {
            Self::Bool => Some(1),
            Self::Integer { bytes, .. } => Some(bytes),
            _ => None,
        }
    }

    /// What an array, of any rank, is made of; any other type itself.
    pub fn element(&self) -> &Self {
        if let Self::Array { element, .. } = self { element.element() } else { self }
    }

    /// Whether it says what a pointer leads to, so that another pointer could differ from it.
    pub fn has_typed_target(&self) -> bool {
        match self {
            Self::Sexp => true,
            Self::Pointer(target) => !matches!(**target, Self::Void | Self::Unknown),
            _ => false,
        }
    }

    /// How far it matters that a value of this type is taken as one of type `taken`.
    pub fn harm_as(&self, taken: &Self) -> Option<Severity> {
        if let (Some(given_bytes), Some(taken_bytes)) =
            (self.integer_bytes(), taken.integer_bytes())
        {
            let sign =
                |ty: &Self| if let Self::Integer { signed, .. } = *ty { signed } else { None };
            let signs_differ = sign(self).zip(sign(taken)).is_some_and(|(one, other)| one != other);
            return if given_bytes < taken_bytes && taken_bytes > 4 {
                // Nothing sets the upper half of the register.
                Some(Severity::Error)
            } else if given_bytes != taken_bytes {
                Some(Severity::Warning)
            } else {
                (signs_differ && given_bytes > 1).then_some(Severity::Note)
            };
        }
        let is_loose = self.is_storage() || taken.is_storage();
        self.clashes_with(taken).then_some(if is_loose {
            Severity::Warning
        } else {
            Severity::Error
        })
    }

    /// Old Fortran cuts its work space, of any type, from one array, and hands on what it is given
    /// without declaring its type.
    fn is_storage(&self) -> bool {
        matches!(self, Self::Pointer(target) if matches!(**target, Self::Array { count: 0, .. }))
    }

    /// Whether the same bytes mean something else as the other type.
    pub fn clashes_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Unknown, _) | (_, Self::Unknown) => false,
            (Self::Void, Self::Void) | (Self::Sexp, Self::Sexp) => false,
            (Self::Bool | Self::Integer { .. }, Self::Bool | Self::Integer { .. }) => {
                self.integer_bytes() != other.integer_bytes()
            }
            (Self::Float { bytes: one }, Self::Float { bytes: other })
            | (Self::Complex { bytes: one }, Self::Complex { bytes: other }) => one != other,
            (Self::Complex { bytes }, Self::Record(record))
            | (Self::Record(record), Self::Complex { bytes }) => *bytes != record.bytes,
            (Self::Sexp, pointer @ Self::Pointer(_)) | (pointer @ Self::Pointer(_), Self::Sexp) => {
                pointer.has_typed_target()
            }
            (Self::Pointer(one), Self::Pointer(other)) => one.element().clashes_as_target(other),
            (
                Self::Array { element, count },
                Self::Array { element: others, count: other_count },
            ) => {
                element.clashes_with(others) || count != other_count && *count.min(other_count) > 0
            }
            (Self::Record(one), Self::Record(other)) => {
                one.bytes != other.bytes || one.fields_clash_with(other)
            }
            _ => true,
        }
    }

    fn clashes_as_target(&self, other: &Self) -> bool {
        match (self, other.element()) {
            (Self::Void, _) | (_, Self::Void) => false,
            // A complex number is an array of its two parts.
            (Self::Float { bytes: part }, Self::Complex { bytes })
            | (Self::Complex { bytes }, Self::Float { bytes: part }) => 2 * part != *bytes,
            (one, other) => one.clashes_with(other),
        }
    }

    /// The struct that this is, holds or points to.
    pub fn record(&self) -> Option<&Record> {
        match self {
            Self::Record(record) => Some(record),
            Self::Pointer(inner) | Self::Array { element: inner, .. } => inner.record(),
            _ => None,
        }
    }
}

impl Record {
    /// IR has padding and base classes of its own making, so only like is held against like.
    fn fields_clash_with(&self, other: &Self) -> bool {
        self.fields.iter().any(|field| {
            let twin = other.fields.binary_search_by_key(&field.offset, |field| field.offset);
            twin.is_ok_and(|at| match (field.ty.element(), other.fields[at].ty.element()) {
                (CType::Record(one), CType::Record(other)) => one.fields_clash_with(other),
                (CType::Record(_), _) | (_, CType::Record(_)) => false,
                (one, other) => one.clashes_with(other),
            })
        })
    }
}

impl fmt::Display for CType {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Void => write!(out, "void"),
            Self::Bool => write!(out, "bool"),
            Self::Integer { bytes, signed } => {
                let sign = if *signed == Some(false) { "unsigned " } else { "" };
                match bytes {
                    1 => write!(out, "{sign}char"),
                    2 => write!(out, "{sign}short"),
                    4 => write!(out, "{sign}int"),
                    8 => write!(out, "{sign}long"),
                    _ => write!(out, "an integer of {bytes} bytes"),
                }
            }
            Self::Float { bytes: 4 } => write!(out, "float"),
            Self::Float { bytes: 8 } => write!(out, "double"),
            Self::Float { .. } => write!(out, "long double"),
            Self::Complex { bytes } => write!(out, "{} complex", Self::Float { bytes: bytes / 2 }),
            Self::Sexp => write!(out, "SEXP"),
            Self::Pointer(target) => match target.element() {
                Self::Unknown => write!(out, "a pointer"),
                target => match target.to_string() {
                    text if text.starts_with("a ") => write!(out, "a pointer to {text}"),
                    text if text.ends_with('*') => write!(out, "{text}*"),
                    text => write!(out, "{text} *"),
                },
            },
            Self::Array { .. } => {
                let (mut extents, mut rest) = (String::new(), self);
                while let Self::Array { element, count } = rest {
                    extents += &if *count == 0 { "[]".to_owned() } else { format!("[{count}]") };
                    rest = element;
                }
                match rest.to_string() {
                    text if text.starts_with("a ") => write!(out, "an array{extents}, each {text}"),
                    text => write!(out, "{text}{extents}"),
                }
            }
            Self::Record(record) => write!(out, "a struct of {} bytes", record.bytes),
            Self::Unknown => write!(out, "a type that is not known"),
        }
    }
}

/// The words for `other` in "is `one`, but is `other`".
pub fn unlike(one: &CType, other: &CType) -> String {
    let text = other.to_string();
    if text == one.to_string() { text + " with other fields" } else { text }
}
