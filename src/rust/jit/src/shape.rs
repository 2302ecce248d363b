//! How values lie in memory, for the code that converts them, with no LLVM in sight.

use llvmr_ir::source_types::{Record, SourceField, SourceKind, SourceType};
use llvmr_ir::target::Layout;
use llvmr_ir::{Flavour, Result, Type, TypeKind::*, bail};

#[derive(Clone, Debug)]
pub enum Shape {
    Void,
    Bool,
    Integer {
        bits: u32,
        unsigned: bool,
    },
    Float,
    Double,
    Extended(Extended),
    /// The real part, and the imaginary part `stride` bytes on.
    Complex {
        part: Box<Shape>,
        stride: usize,
    },
    Sexp,
    /// `StringType`.
    Text,
    /// With the pointee, where that is known and has a shape.
    Pointer(Option<Box<Pointee>>),
    Struct {
        members: Vec<Member>,
    },
    Union {
        members: Vec<Member>,
        /// The member that a value without a name is for.
        widest: usize,
    },
    /// At most 64 bits, which start `shift` bits into the first byte.
    BitField {
        shift: u32,
        bits: u32,
        value: Box<Shape>,
    },
    /// An array or a SIMD vector.
    Array {
        element: Box<Shape>,
        stride: usize,
        count: usize,
    },
    /// So many bytes of a type that R has nothing like.
    Bytes(usize),
}

/// A floating-point format wider than double. Either takes 16 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extended {
    X87,
    Quad,
}

#[derive(Clone, Debug)]
pub struct Member {
    /// Empty if the field has no name.
    pub name: String,
    pub offset: usize,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub struct Pointee {
    pub shape: Shape,
    pub size: usize,
    /// What the source asks for; 1 where there is no source.
    pub alignment: usize,
    /// Whether this is an i8 that may stand for C's `void`.
    pub is_untyped: bool,
    /// Whether the pointer is read as a string.
    pub is_text: bool,
}

impl Extended {
    /// The format of the `long double`s in a value that the IR has as `ty`. Debug information
    /// does not tell a complex one from a complex `__float128`.
    pub(crate) fn within(ty: Type) -> Self {
        fn has(ty: Type, kind: llvmr_ir::TypeKind) -> bool {
            ty.kind() == kind || ty.parts().into_iter().any(|part| has(part, kind))
        }
        let only_quad = has(ty, LLVMFP128TypeKind) && !has(ty, LLVMX86_FP80TypeKind);
        if cfg!(target_arch = "x86_64") && !only_quad { Self::X87 } else { Self::Quad }
    }
}

impl Shape {
    pub fn of(ty: Type, layout: &Layout) -> Result<Self> {
        Ok(match (ty.kind(), ty.element().zip(ty.length())) {
            (LLVMVoidTypeKind, _) => Self::Void,
            (LLVMIntegerTypeKind, _) => match ty.bits() {
                Some(1) => Self::Bool,
                bits => Self::Integer { bits: bits.unwrap_or(0), unsigned: false },
            },
            (LLVMFloatTypeKind, _) => Self::Float,
            (LLVMDoubleTypeKind, _) => Self::Double,
            (LLVMX86_FP80TypeKind, _) => Self::Extended(Extended::X87),
            (LLVMFP128TypeKind, _) => Self::Extended(Extended::Quad),
            (LLVMPointerTypeKind, _) if ty.is_sexp() => Self::Sexp,
            (LLVMPointerTypeKind, _) if ty.flavour() == Flavour::String => Self::Text,
            (LLVMPointerTypeKind, _) => {
                let describe = |pointee: Type| {
                    let is_byte = pointee.bits() == Some(8);
                    Some(Pointee {
                        shape: Self::of(pointee, layout).ok()?,
                        size: layout.size(pointee) as usize,
                        alignment: 1,
                        is_untyped: is_byte,
                        is_text: is_byte,
                    })
                };
                Self::pointer_to(ty.pointee().and_then(describe))
            }
            (LLVMStructTypeKind, _) if ty.is_sized() => {
                let names = ty.field_names().into_iter().chain(std::iter::repeat(String::new()));
                let member = |((field, offset), name): ((Type, u64), String)| {
                    Ok(Member { name, offset: offset as usize, shape: Self::of(field, layout)? })
                };
                let members = ty.parts().into_iter().zip(layout.offsets(ty)).zip(names).map(member);
                Self::Struct { members: members.collect::<Result<_>>()? }
            }
            // The lanes of a vector are packed bit to bit.
            (LLVMArrayTypeKind | LLVMVectorTypeKind, Some((element, count)))
                if ty.is_array()
                    || element
                        .bits()
                        .is_none_or(|bits| u64::from(bits) == 8 * layout.size(element)) =>
            {
                let stride = layout.size(element) as usize;
                Self::Array {
                    element: Box::new(Self::of(element, layout)?),
                    stride,
                    count: count as usize,
                }
            }
            _ => bail!(Unsupported, "a value of type {ty} cannot be passed to or from R."),
        })
    }

    fn pointer_to(pointee: Option<Pointee>) -> Self {
        Self::Pointer(pointee.filter(|it| it.size > 0).map(Box::new))
    }

    pub(crate) fn of_source(ty: &SourceType, long_double: Extended) -> Self {
        SourceShapes { long_double, in_record: false }.of(ty)
    }

    pub fn pointee(&self) -> Option<&Pointee> {
        if let Self::Pointer(pointee) = self { pointee.as_deref() } else { None }
    }

    /// Whether this is a pointer that is read as a string.
    pub fn is_text(&self) -> bool {
        matches!(self, Self::Text) || self.pointee().is_some_and(|pointee| pointee.is_text)
    }

    pub fn is_record(&self) -> bool {
        matches!(self, Self::Struct { .. } | Self::Union { .. })
    }
}

#[derive(Clone, Copy)]
struct SourceShapes {
    long_double: Extended,
    in_record: bool,
}

impl SourceShapes {
    fn of(self, ty: &SourceType) -> Shape {
        let bytes = Shape::Bytes(ty.size);
        let integer = |unsigned| match ty.size {
            1..=16 => Shape::Integer { bits: 8 * ty.size as u32, unsigned },
            size => Shape::Bytes(size),
        };
        match &ty.kind {
            SourceKind::Void => Shape::Void,
            SourceKind::Bool if ty.size == 1 => Shape::Bool,
            SourceKind::Character => integer(std::ffi::c_char::MIN == 0),
            &SourceKind::Integer { unsigned } => integer(unsigned),
            // C's enumerators are ints, though clang stores them as unsigned.
            &SourceKind::Enum { unsigned } => integer(unsigned && ty.size != 4),
            SourceKind::Float => self.float(ty.size).unwrap_or(bytes),
            SourceKind::Quad => Shape::Extended(Extended::Quad),
            SourceKind::Complex => self
                .float(ty.size / 2)
                .map_or(bytes, |part| Shape::Complex { part: Box::new(part), stride: ty.size / 2 }),
            SourceKind::Sexp => Shape::Sexp,
            SourceKind::Pointer(pointee) => self.pointer(pointee),
            SourceKind::Array { element, count, .. } => Shape::Array {
                element: Box::new(self.of(element)),
                stride: element.size,
                count: *count,
            },
            SourceKind::Record(record) => self.record(record).unwrap_or(bytes),
            SourceKind::Bool
            | SourceKind::ComplexInteger
            | SourceKind::Incomplete
            | SourceKind::Other => bytes,
        }
    }

    fn float(self, size: usize) -> Option<Shape> {
        match size {
            4 => Some(Shape::Float),
            8 => Some(Shape::Double),
            16 if cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) => {
                Some(Shape::Extended(self.long_double))
            }
            _ => None,
        }
    }

    fn pointer(self, mut pointee: &SourceType) -> Shape {
        let alignment = pointee.alignment;
        // A pointer to rows is given their elements, all in one vector.
        while let SourceKind::Array { element, is_vector: false, .. } = &pointee.kind {
            pointee = element;
        }
        match (&pointee.kind, self.of(pointee)) {
            (SourceKind::Character, _) => Shape::Text,
            (_, Shape::Void | Shape::Bytes(_)) => Shape::Pointer(None),
            (_, shape) => Shape::pointer_to(Some(Pointee {
                // A field that points to bytes seldom points to a NUL.
                is_text: matches!(shape, Shape::Integer { bits: 8, .. }) && !self.in_record,
                shape,
                size: pointee.size,
                alignment,
                is_untyped: false,
            })),
        }
    }

    fn record(self, record: &Record) -> Option<Shape> {
        let inner = Self { in_record: true, ..self };
        let members =
            record.fields.iter().map(|field| inner.member(field)).collect::<Option<Vec<_>>>()?;
        let width = |&at: &usize| (record.fields[at].ty.alignment, record.fields[at].ty.size);
        Some(match (0..members.len()).rev().max_by_key(width) {
            Some(widest) if record.is_union => Shape::Union { members, widest },
            _ => Shape::Struct { members },
        })
    }

    fn member(self, field: &SourceField) -> Option<Member> {
        let shape = match field.bit_field_width {
            None => self.of(&field.ty),
            Some(bits) => {
                let value = match (&field.ty.kind, self.of(&field.ty)) {
                    _ if bits > 64 => return None,
                    (&SourceKind::Enum { unsigned }, _) | (_, Shape::Integer { unsigned, .. }) => {
                        Shape::Integer { bits, unsigned }
                    }
                    (_, Shape::Bool) => Shape::Bool,
                    _ => return None,
                };
                Shape::BitField { shift: field.bit_offset as u32 % 8, bits, value: Box::new(value) }
            }
        };
        Some(Member { name: field.name.clone(), offset: field.bit_offset / 8, shape })
    }
}
