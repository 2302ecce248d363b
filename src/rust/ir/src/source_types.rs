//! The C and C++ types of a function's result and parameters, from debug information.

use crate::llvm_sys::prelude::*;
use crate::reply::{Answer, Reply, ask};
use crate::{Function, Metadata};
use std::ops::Range;

/// How many types one parameter may be made of, and how deeply. Metadata can be cyclic.
const MOST_PARTS: u32 = 1 << 14;
const DEEPEST: u32 = 32;

unsafe extern "C" {
    fn llvmr_source_signature(function: LLVMValueRef, reply: &Reply);
    fn llvmr_source_type(ty: LLVMMetadataRef, reply: &Reply);
}

pub struct SourceSignature {
    pub result: SourceType,
    pub parameters: Vec<SourceType>,
    /// Whether an optimiser has since dropped or changed some of them.
    pub is_outdated: bool,
}

/// Every part lies within `size`.
#[derive(Clone, Debug)]
pub struct SourceType {
    pub kind: SourceKind,
    pub size: usize,
    /// A power of two. A packed struct may need less.
    pub alignment: usize,
}

#[derive(Clone, Debug)]
pub enum SourceKind {
    Void,
    Bool,
    /// Plain `char`.
    Character,
    Integer {
        unsigned: bool,
    },
    Enum {
        unsigned: bool,
    },
    /// `float`, `double`, or the 16 bytes of `long double`.
    Float,
    /// `__float128`.
    Quad,
    /// `_Complex`, `std::complex` or `Rcomplex`.
    Complex,
    ComplexInteger,
    Sexp,
    /// Within a struct, a pointer to another struct points to `Incomplete`.
    Pointer(Box<SourceType>),
    Array {
        element: Box<SourceType>,
        count: usize,
        is_vector: bool,
    },
    Record(Record),
    /// A struct whose fields are not described.
    Incomplete,
    /// A scalar of some other kind, or a function.
    Other,
}

/// A struct, class or union.
#[derive(Clone, Debug)]
pub struct Record {
    pub fields: Vec<SourceField>,
    pub is_union: bool,
    /// False for a class that has to be copied or destroyed by its own code.
    pub is_plain: bool,
}

#[derive(Clone, Debug)]
pub struct SourceField {
    /// Empty for an anonymous struct or union. A base class is a field with the class's name.
    pub name: String,
    pub bit_offset: usize,
    pub bit_field_width: Option<u32>,
    pub ty: SourceType,
}

impl SourceField {
    fn bytes(&self) -> Range<usize> {
        let bits = self.bit_field_width.map_or(8 * self.ty.size, |width| width as usize);
        self.bit_offset / 8..(self.bit_offset + bits).div_ceil(8)
    }
}

impl SourceType {
    /// `None` is `void`.
    pub(crate) fn of(node: Option<Metadata>) -> Self {
        Reader { budget: MOST_PARTS }.read(node, Within::default())
    }

    fn bare(kind: SourceKind) -> Self {
        Self { kind, size: 0, alignment: 1 }
    }

    /// Whether any of these bytes is more than padding.
    pub fn has_data_in(&self, bytes: Range<usize>) -> bool {
        let bytes = bytes.start..bytes.end.min(self.size);
        let part_has_data = |part: &Self, offset: usize| {
            part.has_data_in(bytes.start.saturating_sub(offset)..bytes.end.saturating_sub(offset))
        };
        match &self.kind {
            _ if bytes.is_empty() => false,
            SourceKind::Record(record) => record.fields.iter().any(|field| {
                let own = field.bytes();
                match field.bit_field_width {
                    Some(_) => own.start < bytes.end && bytes.start < own.end,
                    None => part_has_data(&field.ty, own.start),
                }
            }),
            // The second element that the bytes touch is like all that follow.
            SourceKind::Array { element, is_vector: false, .. } => {
                let first = bytes.start / element.size.max(1);
                (first..first + 2).any(|at| part_has_data(element, at * element.size))
            }
            _ => true,
        }
    }
}

impl Function {
    pub fn source_signature(self) -> Option<SourceSignature> {
        let answers = ask(|reply| unsafe { llvmr_source_signature(self.raw(), reply) }).ok()?;
        let [Answer::Flag(is_outdated), result, parameters @ ..] = &*answers else { return None };
        let read = SourceType::of;
        Some(SourceSignature {
            result: read(result.metadata()),
            // The null that stands for `...` is left out.
            parameters: parameters
                .iter()
                .filter_map(Answer::metadata)
                .map(Some)
                .map(read)
                .collect(),
            is_outdated: *is_outdated,
        })
    }
}

/// The debug information of the result, unless it is `void`, and of the parameters.
pub(crate) fn signature_nodes(function: Function) -> Option<(Option<Metadata>, Vec<Metadata>)> {
    let answers = ask(|reply| unsafe { llvmr_source_signature(function.raw(), reply) }).ok()?;
    let [_, result, parameters @ ..] = &*answers else { return None };
    Some((result.metadata(), parameters.iter().filter_map(Answer::metadata).collect()))
}

#[derive(Clone, Copy, Default)]
struct Within {
    depth: u32,
    record: bool,
    pointer_in_record: bool,
}

struct Reader {
    budget: u32,
}

fn whole(number: f64) -> usize {
    (number as usize).min(1 << 56)
}

impl Reader {
    fn read(&mut self, ty: Option<Metadata>, within: Within) -> SourceType {
        use Answer::{Number, Text};
        let query = |reply: &Reply| unsafe { llvmr_source_type(Metadata::raw_or_null(ty), reply) };
        let answers = ask(query).unwrap_or_default();
        let [Text(kind), Text(name), Number(bits), Number(alignment), parts @ ..] = &*answers
        else {
            return SourceType::bare(SourceKind::Void);
        };
        let size = if kind == "pointer" { size_of::<usize>() } else { whole(*bits) / 8 };
        self.budget = self.budget.saturating_sub(1);
        let within = Within { depth: within.depth + 1, ..within };
        let kind = (self.budget > 0 && within.depth < DEEPEST)
            .then(|| self.kind(kind, name, size, parts, within))
            .flatten()
            .unwrap_or(SourceKind::Incomplete);
        let alignment = match whole(*alignment) {
            0 => natural_alignment(&kind, size),
            given => given,
        };
        SourceType { kind, size, alignment: alignment.next_power_of_two() }
    }

    fn kind(
        &mut self,
        kind: &str,
        name: &str,
        size: usize,
        parts: &[Answer],
        within: Within,
    ) -> Option<SourceKind> {
        let base = parts.first().and_then(Answer::metadata);
        Some(match kind {
            // Which of its bits are in use is not recorded.
            _ if name.starts_with("_BitInt") || name.starts_with("unsigned _BitInt") => {
                SourceKind::Other
            }
            "bool" => SourceKind::Bool,
            "signed" | "unsigned" if name == "char" => SourceKind::Character,
            "signed" | "unsigned" => SourceKind::Integer { unsigned: kind == "unsigned" },
            "enum" => SourceKind::Enum {
                unsigned: matches!(
                    self.read(base, within).kind,
                    SourceKind::Integer { unsigned: true }
                ),
            },
            "float" if size == 16 && name != "long double" => SourceKind::Quad,
            "float" => SourceKind::Float,
            "complex" => SourceKind::Complex,
            "complex integer" => SourceKind::ComplexInteger,
            "pointer" if is_r_object(base) => SourceKind::Sexp,
            "pointer" => {
                let within = Within { pointer_in_record: within.record, ..within };
                SourceKind::Pointer(Box::new(self.read(base, within)))
            }
            "array" | "vector" => {
                let element = self.read(base, within);
                array(element, parts.get(1..)?, kind == "vector").filter(|it| it.size <= size)?.kind
            }
            "struct" | "union" if !within.pointer_in_record => {
                let record = self.record(parts, kind == "union", size, within)?;
                match &*record.fields {
                    [only] if name.starts_with("complex<") && is_complex(&only.ty, size) => {
                        SourceKind::Complex
                    }
                    _ => SourceKind::Record(record),
                }
            }
            "struct" | "union" | "incomplete" => SourceKind::Incomplete,
            _ => SourceKind::Other,
        })
    }

    fn record(
        &mut self,
        parts: &[Answer],
        is_union: bool,
        size: usize,
        within: Within,
    ) -> Option<Record> {
        use Answer::{Flag, Number, Text};
        let [Flag(is_plain), fields @ ..] = parts else { return None };
        let field = |field: &[Answer]| {
            let [Text(name), Number(offset), Number(width), Number(alignment), ty] = field else {
                return None;
            };
            let mut ty = self.read(ty.metadata(), Within { record: true, ..within });
            ty.alignment = ty.alignment.max(whole(*alignment).next_power_of_two());
            let bit_field_width = Some(*width as u32).filter(|&width| width > 0);
            Some(SourceField {
                name: name.clone(),
                bit_offset: whole(*offset),
                bit_field_width,
                ty,
            })
        };
        let mut fields = fields.chunks(5).map(field).collect::<Option<Vec<_>>>()?;
        fields.retain(|field| field.ty.has_data_in(0..usize::MAX));
        let fits = fields.iter().all(|field| field.bytes().end <= size);
        fits.then_some(Record { fields, is_union, is_plain: *is_plain })
    }
}

fn is_complex(ty: &SourceType, size: usize) -> bool {
    matches!(ty.kind, SourceKind::Complex) && ty.size == size
}

fn is_r_object(pointee: Option<Metadata>) -> bool {
    let answers = ask(|reply| unsafe { llvmr_source_type(Metadata::raw_or_null(pointee), reply) });
    matches!(answers.as_deref(), Ok([_, Answer::Text(name), ..]) if name == "SEXPREC")
}

/// An array of arrays, with the outermost length first.
fn array(element: SourceType, lengths: &[Answer], is_vector: bool) -> Option<SourceType> {
    lengths.iter().rev().take(DEEPEST as usize).try_fold(element, |element, length| {
        let count = whole(length.number()?);
        let (size, alignment) = (element.size.checked_mul(count)?, element.alignment);
        let kind = SourceKind::Array { element: Box::new(element), count, is_vector };
        Some(SourceType { kind, size, alignment })
    })
}

fn natural_alignment(kind: &SourceKind, size: usize) -> usize {
    match kind {
        SourceKind::Record(record) => {
            record.fields.iter().map(|field| field.ty.alignment).max().unwrap_or(1)
        }
        SourceKind::Array { element, is_vector: false, .. } => element.alignment,
        SourceKind::Array { is_vector: true, .. } => size,
        SourceKind::Complex | SourceKind::ComplexInteger => size / 2,
        SourceKind::Incomplete => 1,
        _ => size.min(16),
    }
}
