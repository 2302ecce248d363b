//! Finds what became of each parameter in a function's source.
//!
//! clang has applied the platform's ABI already: in the IR a struct is a pointer to a copy, or the
//! values of the registers that hold its bytes. So its choice is read off, and never made again.

use crate::routine::{Passing, slot_size};
use llvmr_ir::attributes::{Place, Site};
use llvmr_ir::source_types::{SourceKind, SourceSignature, SourceType};
use llvmr_ir::target::{HOST, Layout};
use llvmr_ir::{Function, Result, Type, bail};
use std::ops::Range;

/// No ABI here puts a larger struct in general registers.
const TWO_REGISTERS: usize = 16;
/// LLVM's numbers for `ccc`, `fastcc`, `coldcc` and `x86_64_sysvcc`.
const C_CONVENTIONS: [u32; 4] = [0, 8, 9, 78];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Abi {
    SystemV,
    Arm64,
    Unknown,
}

impl Abi {
    fn of(function: Function) -> Self {
        let own = function.module().map(|module| module.triple()).filter(|it| !it.is_empty());
        let triple = own.as_ref().unwrap_or(&HOST.triple);
        let is_c = function.calling_convention().is_ok_and(|it| C_CONVENTIONS.contains(&it));
        match triple.split('-').next() {
            _ if !is_c || triple.contains("windows") => Self::Unknown,
            Some("x86_64") => Self::SystemV,
            Some("aarch64" | "arm64") => Self::Arm64,
            _ => Self::Unknown,
        }
    }
}

/// A parameter or the result, as the source has it.
pub struct Lowered {
    pub ty: SourceType,
    /// The IR's parameters that stand for it.
    pub parameters: Range<usize>,
    pub passing: Passing,
}

pub struct Lowering {
    pub result: Lowered,
    pub parameters: Vec<Lowered>,
}

/// Whether an ABI may pass the type as something else.
fn is_compound(ty: &SourceType) -> bool {
    match ty.kind {
        SourceKind::Integer { .. } => ty.size > 8,
        SourceKind::Complex | SourceKind::ComplexInteger | SourceKind::Array { .. } => true,
        _ => is_struct(ty),
    }
}

pub fn is_struct(ty: &SourceType) -> bool {
    matches!(ty.kind, SourceKind::Record(_) | SourceKind::Incomplete)
}

fn has_named(function: Function, index: usize, attribute: &str) -> bool {
    Site::new(*function, Place::Parameter(index as u32)).is_ok_and(|it| it.has_named(attribute))
}

/// `None` if the IR's signature is all there is to go by.
pub fn lowering(function: Function, layout: &Layout) -> Result<Option<Lowering>> {
    let Some(source) = function.source_signature() else { return Ok(None) };
    let all = || source.parameters.iter().chain([&source.result]);
    let name = function.name();
    if all().any(|ty| matches!(&ty.kind, SourceKind::Record(record) if !record.is_plain)) {
        bail!(
            Unsupported,
            "`{name}` takes or returns a C++ object by value that only its own code can copy or \
             destroy; use a pointer or a reference."
        );
    }
    let types = function.plain_signature().parts();
    let mut walk = Walk { function, abi: Abi::of(function), layout, types: &types[1..], next: 0 };
    let lowering = walk.signature(&source, types[0]).filter(|_| !source.is_outdated);
    let in_memory = (0..types.len() - 1).filter(|&at| has_named(function, at, "byval")).count();
    if lowering.is_none() && all().filter(|ty| is_struct(ty)).count() > in_memory {
        bail!(
            Unsupported,
            "`{name}` takes or returns a struct by value, and its debug information does not show \
             how; use a pointer to the struct."
        );
    }
    Ok(lowering)
}

struct Walk<'a> {
    function: Function,
    abi: Abi,
    layout: &'a Layout,
    /// Of the IR's parameters.
    types: &'a [Type],
    next: usize,
}

impl Walk<'_> {
    fn signature(&mut self, source: &SourceSignature, returned: Type) -> Option<Lowering> {
        let result = self.lower(&source.result, |walk, ty| walk.result(ty, returned))?;
        let parameters = source.parameters.iter().map(|ty| self.lower(ty, Self::parameter));
        let parameters = parameters.collect::<Option<_>>()?;
        (self.next == self.types.len()).then_some(Lowering { result, parameters })
    }

    fn lower(
        &mut self,
        ty: &SourceType,
        step: impl FnOnce(&mut Self, &SourceType) -> Option<Passing>,
    ) -> Option<Lowered> {
        let first = self.next;
        let passing = step(self, ty).filter(|_| !matches!(ty.kind, SourceKind::Incomplete))?;
        Some(Lowered { ty: ty.clone(), parameters: first..self.next, passing })
    }

    fn take(&mut self) -> Option<Type> {
        self.next += 1;
        self.types.get(self.next - 1).copied()
    }

    fn next_has(&self, attribute: &str) -> bool {
        self.next < self.types.len() && has_named(self.function, self.next, attribute)
    }

    fn in_memory(&mut self, ty: &SourceType) -> Option<Passing> {
        let site = Site::new(*self.function, Place::Parameter(self.next as u32)).ok()?;
        self.take()?;
        Some(Passing::in_memory(site, ty.size, ty.alignment, self.layout))
    }

    /// The bytes at the start that get no register: System V has none for eight bytes of padding.
    fn skipped(&self, ty: &SourceType) -> Option<usize> {
        match self.abi {
            Abi::SystemV if ty.size > 8 && !ty.has_data_in(0..8) => Some(8),
            Abi::SystemV | Abi::Arm64 => Some(0),
            Abi::Unknown => None,
        }
    }

    fn result(&mut self, ty: &SourceType, returned: Type) -> Option<Passing> {
        if self.next_has("sret") {
            return self.in_memory(ty);
        }
        if !is_compound(ty) {
            return Some(Passing::Direct);
        }
        let (skip, length) = (self.skipped(ty)?, slot_size(returned, self.layout));
        let is_whole = !ty.has_data_in(skip + length..ty.size);
        is_whole.then_some(Passing::Registers { size: ty.size, skip, length })
    }

    fn parameter(&mut self, ty: &SourceType) -> Option<Passing> {
        // An empty struct is left out, except in C++ on arm64 Linux, which gives it one byte.
        let is_empty = is_compound(ty) && !ty.has_data_in(0..ty.size);
        let is_kept = self.abi == Abi::Arm64 && ty.size > 0 && !cfg!(target_vendor = "apple");
        if is_empty && !is_kept {
            return Some(Passing::Registers { size: ty.size, skip: self.skipped(ty)?, length: 0 });
        }
        let is_pointer = self.types.get(self.next)?.is_pointer();
        let is_indirect = self.abi == Abi::Arm64 && is_pointer && ty.size > TWO_REGISTERS;
        if is_indirect || self.next_has("byval") {
            return self.in_memory(ty);
        }
        if !is_compound(ty) {
            let needs_pointer = matches!(ty.kind, SourceKind::Pointer(_) | SourceKind::Sexp);
            return self.take().filter(|_| is_pointer || !needs_pointer).map(|_| Passing::Direct);
        }
        let skip = self.skipped(ty)?;
        let mut length = slot_size(self.take()?, self.layout);
        if self.abi == Abi::SystemV && length == 8 && ty.has_data_in(skip + 8..ty.size) {
            length += slot_size(self.take()?, self.layout);
        }
        let is_whole = !ty.has_data_in(skip + length..ty.size);
        is_whole.then_some(Passing::Registers { size: ty.size, skip, length })
    }
}
