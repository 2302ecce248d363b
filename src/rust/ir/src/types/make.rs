//! Making types, with LLVM's rules checked first.

use super::{Flavour, Refinement, Type, TypeKind::*};
use crate::ffi::c_string;
use crate::llvm_sys::{core::*, prelude::*};
use crate::target::Layout;
use crate::{Context, Error, ErrorKind, Result, bail};
use rustc_hash::FxHashSet;

const WIDEST_INTEGER: u64 = 1 << 23;
const MOST_LANES: u64 = 1 << 16;
const MOST_BYTES: u128 = 1 << 47;
const DEEPEST_TYPE: usize = 250;

type Maker = unsafe extern "C" fn(LLVMContextRef) -> LLVMTypeRef;

const SIMPLE_TYPES: [(&str, Maker); 11] = [
    ("void", LLVMVoidTypeInContext),
    ("half", LLVMHalfTypeInContext),
    ("bfloat", LLVMBFloatTypeInContext),
    ("float", LLVMFloatTypeInContext),
    ("double", LLVMDoubleTypeInContext),
    ("x86_fp80", LLVMX86FP80TypeInContext),
    ("fp128", LLVMFP128TypeInContext),
    ("ppc_fp128", LLVMPPCFP128TypeInContext),
    ("label", LLVMLabelTypeInContext),
    ("metadata", LLVMMetadataTypeInContext),
    ("token", LLVMTokenTypeInContext),
];

fn within(argument: &str, count: u64, least: u64, most: u64) -> Result<u32> {
    if (least..=most).contains(&count) {
        return Ok(count as u32);
    }
    let expected = format!("between {least} and {most}");
    Err(Error::mismatch(ErrorKind::Argument, argument, &expected, &count.to_string()))
}

fn raw_types(types: &[Type]) -> Vec<LLVMTypeRef> {
    types.iter().map(|ty| ty.raw).collect()
}

fn require_shallow(parts: &[Type]) -> Result<()> {
    let mut level: FxHashSet<Type> = parts.iter().copied().collect();
    for _ in 0..DEEPEST_TYPE {
        if level.is_empty() {
            return Ok(());
        }
        level = level.iter().flat_map(|part| part.parts()).collect();
    }
    bail!(Limit, "types cannot be nested more than {DEEPEST_TYPE} deep.")
}

fn require_addressable(parts: &[Type], copies: u64) -> Result<()> {
    let layout = Layout::host()?;
    let bytes: u128 = parts.iter().map(|&part| u128::from(layout.size(part))).sum();
    if bytes.max(1) * u128::from(copies) > MOST_BYTES {
        bail!(Limit, "a type cannot take more than 2^47 bytes.");
    }
    require_shallow(parts)
}

impl Type {
    /// A type without parts, by its IR keyword.
    pub fn simple(keyword: &str, context: Context) -> Option<Type> {
        let (_, make) = SIMPLE_TYPES.iter().find(|(known, _)| *known == keyword)?;
        Some(Self::plain(unsafe { make(context.raw()) }))
    }

    pub fn double(context: Context) -> Type {
        Self::plain(unsafe { LLVMDoubleTypeInContext(context.raw()) })
    }

    /// An integer type of a width that the program fixes.
    pub fn int<const BITS: u32>(context: Context) -> Type {
        Self::plain(unsafe { LLVMIntTypeInContext(context.raw(), BITS) })
    }

    pub fn integer(bits: u64, context: Context) -> Result<Type> {
        let bits = within("size", bits, 1, WIDEST_INTEGER)?;
        Ok(Self::plain(unsafe { LLVMIntTypeInContext(context.raw(), bits) }))
    }

    /// A pointer to nothing known.
    pub fn opaque_pointer(context: Context) -> Type {
        Self::plain(unsafe { LLVMPointerTypeInContext(context.raw(), 0) })
    }

    /// This pointer type, pointing to `pointee`.
    pub fn pointing_to(self, pointee: Type) -> Type {
        if !self.is_pointer() {
            return self;
        }
        let is_sexp = pointee.struct_name().is_some_and(|name| name.starts_with("struct.SEXPREC"));
        let flavour = if is_sexp { Flavour::SEXP } else { Flavour::Plain };
        self.refine(Refinement { flavour, parts: vec![pointee], ..Refinement::default() })
    }

    pub fn pointer(self, address_space: u64) -> Result<Type> {
        let space = within("addrspace", address_space, 0, (1 << 24) - 1)?;
        let pointee = if self.is_void() { Self::int::<8>(self.context()) } else { self };
        require_shallow(&[pointee])?;
        let pointer = unsafe { LLVMPointerTypeInContext(self.context().raw(), space) };
        Ok(Self::plain(pointer).pointing_to(pointee))
    }

    /// `StringType`, or one of the SEXP types.
    pub fn flavoured(flavour: Flavour, context: Context) -> Type {
        let pointee = match flavour {
            Flavour::Sexp(_) => Self::plain(unsafe {
                let name = c"struct.SEXPREC".as_ptr();
                let known = LLVMGetTypeByName2(context.raw(), name);
                if known.is_null() { LLVMStructCreateNamed(context.raw(), name) } else { known }
            }),
            _ => Self::int::<8>(context),
        };
        let refinement = Refinement { flavour, parts: vec![pointee], ..Refinement::default() };
        Self::opaque_pointer(context).refine(refinement)
    }

    pub fn array(self, length: u64) -> Result<Type> {
        self.require_member("elType")?;
        require_addressable(&[self], length)?;
        Ok(Self::plain(unsafe { LLVMArrayType2(self.raw, length) }).with_parts(vec![self], vec![]))
    }

    pub fn vector(self, lanes: u64) -> Result<Type> {
        if !(self.is_integer() || self.is_floating() || self.is_pointer()) {
            return Err(self.unsuitable("elType", "an integer, floating-point or pointer type"));
        }
        let lanes = within("num", lanes, 1, MOST_LANES)?;
        Ok(Self::plain(unsafe { LLVMVectorType(self.raw, lanes) }).with_parts(vec![self], vec![]))
    }

    /// A struct; without a `name` a literal one. `field_names` is empty or as long as `fields`.
    pub fn structure(
        fields: &[Type],
        field_names: Vec<String>,
        name: Option<&str>,
        packed: bool,
        context: Context,
    ) -> Result<Type> {
        let localise = |field: &Type| field.in_context(context)?.require_member("elTypes");
        let fields: Vec<Type> = fields.iter().map(localise).collect::<Result<_>>()?;
        require_addressable(&fields, 1)?;
        let (mut raw, count) = (raw_types(&fields), fields.len() as u32);
        let structure = unsafe {
            match name {
                None => {
                    LLVMStructTypeInContext(context.raw(), raw.as_mut_ptr(), count, packed.into())
                }
                Some(name) => {
                    let named = LLVMStructCreateNamed(context.raw(), c_string(name).as_ptr());
                    LLVMStructSetBody(named, raw.as_mut_ptr(), count, packed.into());
                    named
                }
            }
        };
        Ok(Self::plain(structure).with_parts(fields, field_names))
    }

    /// The type of a function that returns `self`.
    pub fn function(self, parameters: &[Type], variadic: bool) -> Result<Type> {
        if !(self.is_void() || self.is_sized() || self.kind() == LLVMTokenTypeKind) {
            return Err(self.unsuitable("retType", "void or a type with a size"));
        }
        let mut parts = vec![self];
        for parameter in parameters {
            let special = matches!(parameter.kind(), LLVMMetadataTypeKind | LLVMTokenTypeKind);
            if !(parameter.is_sized() || special) {
                let expected = "types with a size (for no parameters, give list())";
                return Err(parameter.unsuitable("paramTypes", expected));
            }
            parts.push(parameter.in_context(self.context())?);
        }
        let (mut raw, count) = (raw_types(&parts[1..]), parameters.len() as u32);
        let function =
            unsafe { LLVMFunctionType(self.raw, raw.as_mut_ptr(), count, variadic.into()) };
        Ok(Self::plain(function).with_parts(parts, vec![]))
    }

    fn require_member(self, argument: &str) -> Result<Type> {
        if self.kind() == LLVMScalableVectorTypeKind {
            return Err(self.unsuitable(argument, "a type of fixed size"));
        }
        self.require_sized(argument)
    }

    /// The like type in `context`, so that `DoubleType` and its kin serve every module.
    pub fn in_context(self, context: Context) -> Result<Type> {
        if self.context() == context {
            return Ok(self);
        }
        if self.flavour() != Flavour::Plain {
            return Ok(Self::flavoured(self.flavour(), context));
        }
        let parts = self.parts().into_iter().map(|part| part.in_context(context));
        let parts: Vec<Type> = parts.collect::<Result<_>>()?;
        let length = self.length().unwrap_or(0);
        match (self.kind(), &parts[..]) {
            (LLVMIntegerTypeKind, _) => Self::integer(self.bits().unwrap_or(0).into(), context),
            (LLVMPointerTypeKind, _) => {
                let space = unsafe { LLVMGetPointerAddressSpace(self.raw) };
                let pointer =
                    Self::plain(unsafe { LLVMPointerTypeInContext(context.raw(), space) });
                Ok(parts.first().map_or(pointer, |&pointee| pointer.pointing_to(pointee)))
            }
            (LLVMArrayTypeKind, [element]) => element.array(length),
            (LLVMVectorTypeKind, [element]) => element.vector(length),
            (LLVMFunctionTypeKind, [result, rest @ ..]) => {
                result.function(rest, self.is_variadic())
            }
            (LLVMStructTypeKind, _) if self.is_sized() => self.struct_in_context(parts, context),
            _ => Self::simple(&self.text(), context).ok_or_else(|| {
                Error::new(ErrorKind::Owner, format!("the type {self} belongs to another context."))
            }),
        }
    }

    /// Reuses a struct of the same name and fields, so that every use finds the same type.
    fn struct_in_context(self, fields: Vec<Type>, context: Context) -> Result<Type> {
        let name = self.struct_name();
        let namesake = name.as_ref().and_then(|name| {
            let raw = unsafe { LLVMGetTypeByName2(context.raw(), c_string(name).as_ptr()) };
            (!raw.is_null()).then_some(Self::plain(raw))
        });
        let is_twin = |other: &Type| {
            raw_types(&other.parts()) == raw_types(&fields) && other.is_packed() == self.is_packed()
        };
        match namesake.filter(is_twin) {
            Some(twin) => Ok(twin.with_parts(fields, self.field_names())),
            None => Self::structure(
                &fields,
                self.field_names(),
                name.as_deref(),
                self.is_packed(),
                context,
            ),
        }
    }
}
