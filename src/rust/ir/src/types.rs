//! Types, which unlike LLVM's own remember what their pointers point to.

use crate::llvm_sys::{core::*, prelude::*};
use crate::{Context, Error, ErrorKind, Result, ffi, per_thread};
use rustc_hash::FxHashMap;
use slotmap::{Key, KeyData, SlotMap};
use std::fmt;
use std::rc::Rc;

pub use crate::llvm_sys::LLVMTypeKind as TypeKind;
use TypeKind::*;

mod make;

slotmap::new_key_type! {
    /// Names a type for as long as its context lives.
    pub struct TypeId;
}

/// How R values cross a pointer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Flavour {
    #[default]
    Plain,
    /// `char *`, as an R string.
    String,
    /// `SEXP`, with its class in R.
    Sexp(&'static str),
}

impl Flavour {
    const SEXP_CLASSES: [&str; 7] = [
        "SEXPType",
        "LGLSXPType",
        "INTSXPType",
        "REALSXPType",
        "STRSXPType",
        "VECSXPType",
        "CHARSXPType",
    ];
    pub const SEXP: Self = Self::Sexp("SEXPType");

    pub fn from_class(class: &str) -> Option<Self> {
        let sexp = Self::SEXP_CLASSES.into_iter().find(|&known| known == class).map(Self::Sexp);
        sexp.or((class == "StringType").then_some(Self::String))
    }

    pub fn class(self) -> Option<&'static str> {
        match self {
            Self::Plain => None,
            Self::String => Some("StringType"),
            Self::Sexp(class) => Some(class),
        }
    }
}

/// What llvmr knows of a type beyond what LLVM does.
#[derive(Default, PartialEq, Eq, Hash)]
struct Refinement {
    flavour: Flavour,
    /// A pointee, an element, the fields, or a result and the parameters.
    parts: Vec<Type>,
    field_names: Vec<String>,
}

type Refined = Option<Rc<Refinement>>;

#[derive(Default)]
struct Registry {
    types: SlotMap<TypeId, (LLVMTypeRef, Refined)>,
    ids: FxHashMap<Context, FxHashMap<(LLVMTypeRef, Refined), TypeId>>,
}

per_thread! { static REGISTRY: Registry; }

pub(crate) fn forget_context(context: Context) {
    REGISTRY.with(|registry| {
        let registry = &mut *registry.borrow_mut();
        for id in registry.ids.remove(&context).unwrap_or_default().into_values() {
            registry.types.remove(id);
        }
    });
}

impl TypeId {
    pub fn get(self) -> Option<Type> {
        REGISTRY.with(|registry| {
            let (raw, refined) = registry.borrow().types.get(self)?.clone();
            Some(Type { raw, refinement: refined.map(|_| self) })
        })
    }

    /// Never zero.
    pub fn to_bits(self) -> u64 {
        self.data().as_ffi()
    }

    pub fn from_bits(bits: u64) -> Self {
        KeyData::from_ffi(bits).into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    raw: LLVMTypeRef,
    refinement: Option<TypeId>,
}

impl Type {
    /// # Safety
    /// `raw` is a type of a live context.
    pub unsafe fn from_raw(raw: LLVMTypeRef) -> Self {
        Self { raw, refinement: None }
    }

    fn plain(raw: LLVMTypeRef) -> Self {
        Self { raw, refinement: None }
    }

    pub fn raw(self) -> LLVMTypeRef {
        self.raw
    }

    fn intern(self, refined: Refined) -> TypeId {
        let context = self.context();
        REGISTRY.with(|registry| {
            let Registry { types, ids } = &mut *registry.borrow_mut();
            let entry = ids.entry(context).or_default().entry((self.raw, refined));
            *entry.or_insert_with_key(|key| types.insert(key.clone()))
        })
    }

    pub fn id(self) -> TypeId {
        self.refinement.unwrap_or_else(|| self.intern(None))
    }

    fn refined(self) -> Refined {
        let id = self.refinement?;
        REGISTRY.with(|registry| registry.borrow().types.get(id)?.1.clone())
    }

    fn refine(self, refinement: Refinement) -> Self {
        Self { refinement: Some(self.intern(Some(Rc::new(refinement)))), ..self }
    }

    /// The same LLVM type, with what is known of its parts. Parts that are not its own are ignored.
    pub(crate) fn with_parts(self, parts: Vec<Type>, field_names: Vec<String>) -> Self {
        let own = Self::plain(self.raw).parts();
        let fits = own.iter().map(|part| part.raw).eq(parts.iter().map(|part| part.raw));
        if !fits || (own == parts && field_names.is_empty()) {
            return self;
        }
        self.refine(Refinement { parts, field_names, ..Refinement::default() })
    }

    pub fn is_refined(self) -> bool {
        self.refinement.is_some()
    }

    pub fn context(self) -> Context {
        unsafe { Context::from_raw(LLVMGetTypeContext(self.raw)) }
    }

    pub fn kind(self) -> TypeKind {
        unsafe { LLVMGetTypeKind(self.raw) }
    }

    pub fn flavour(self) -> Flavour {
        self.refined().map_or(Flavour::Plain, |refined| refined.flavour)
    }

    pub fn is_void(self) -> bool {
        self.kind() == LLVMVoidTypeKind
    }

    pub fn is_integer(self) -> bool {
        self.kind() == LLVMIntegerTypeKind
    }

    pub fn is_floating(self) -> bool {
        matches!(
            self.kind(),
            LLVMHalfTypeKind
                | LLVMBFloatTypeKind
                | LLVMFloatTypeKind
                | LLVMDoubleTypeKind
                | LLVMX86_FP80TypeKind
                | LLVMFP128TypeKind
                | LLVMPPC_FP128TypeKind
        )
    }

    pub fn is_pointer(self) -> bool {
        self.kind() == LLVMPointerTypeKind
    }

    pub fn is_struct(self) -> bool {
        self.kind() == LLVMStructTypeKind
    }

    pub fn is_array(self) -> bool {
        self.kind() == LLVMArrayTypeKind
    }

    pub fn is_vector(self) -> bool {
        matches!(self.kind(), LLVMVectorTypeKind | LLVMScalableVectorTypeKind)
    }

    pub fn is_function(self) -> bool {
        self.kind() == LLVMFunctionTypeKind
    }

    pub fn is_sexp(self) -> bool {
        matches!(self.flavour(), Flavour::Sexp(_))
    }

    /// Whether a value of the type can be held in memory.
    pub fn is_sized(self) -> bool {
        unsafe { LLVMTypeIsSized(self.raw) != 0 }
    }

    pub fn is_variadic(self) -> bool {
        self.is_function() && unsafe { LLVMIsFunctionVarArg(self.raw) != 0 }
    }

    pub fn is_packed(self) -> bool {
        self.is_struct() && unsafe { LLVMIsPackedStruct(self.raw) != 0 }
    }

    /// The width of an integer type.
    pub fn bits(self) -> Option<u32> {
        self.is_integer().then(|| unsafe { LLVMGetIntTypeWidth(self.raw) })
    }

    /// The length of an array or vector type.
    pub fn length(self) -> Option<u64> {
        let lanes = || self.is_vector().then(|| unsafe { LLVMGetVectorSize(self.raw) }.into());
        self.is_array().then(|| unsafe { LLVMGetArrayLength2(self.raw) }).or_else(lanes)
    }

    /// The known pointee, the element, the fields, or the result and then the parameters.
    pub fn parts(self) -> Vec<Type> {
        if let Some(refined) = self.refined() {
            return refined.parts.clone();
        }
        let mut parts = Vec::new();
        unsafe {
            if self.is_array() || self.is_vector() {
                parts.push(LLVMGetElementType(self.raw));
            } else if self.is_struct() {
                let count = LLVMCountStructElementTypes(self.raw);
                parts.extend((0..count).map(|field| LLVMStructGetTypeAtIndex(self.raw, field)));
            } else if self.is_function() {
                parts.resize(
                    1 + LLVMCountParamTypes(self.raw) as usize,
                    LLVMGetReturnType(self.raw),
                );
                LLVMGetParamTypes(self.raw, parts[1..].as_mut_ptr());
            }
        }
        parts.into_iter().map(Self::plain).collect()
    }

    pub fn pointee(self) -> Option<Type> {
        self.refined().filter(|_| self.is_pointer())?.parts.first().copied()
    }

    /// The element type of an array or vector.
    pub fn element(self) -> Option<Type> {
        self.length().and_then(|_| self.parts().first().copied())
    }

    /// The lane type of a vector, or else the type itself.
    pub fn scalar(self) -> Type {
        if self.is_vector() { self.element().unwrap_or(self) } else { self }
    }

    /// The field of a struct at `index`, or the element of an array or vector.
    pub fn member(self, index: Option<u64>) -> Option<Type> {
        if self.is_struct() { self.parts().get(index? as usize).copied() } else { self.element() }
    }

    pub fn field_names(self) -> Vec<String> {
        self.refined().map(|refined| refined.field_names.clone()).unwrap_or_default()
    }

    pub fn struct_name(self) -> Option<String> {
        self.is_struct().then(|| unsafe { ffi::text(LLVMGetStructName(self.raw)) }).flatten()
    }

    /// Equal for LLVM, with the same pointee where both are known. All SEXP types are the same.
    pub fn same_as(self, other: Type) -> bool {
        let same_parts = || self.parts().into_iter().zip(other.parts()).all(|(a, b)| a.same_as(b));
        let Ok(other) = other.in_context(self.context()) else { return false };
        self == other || (self.raw == other.raw && same_parts())
    }

    /// The error for a type that `argument` cannot be.
    pub fn unsuitable(self, argument: &str, expected: &str) -> Error {
        Error::mismatch(ErrorKind::Type, argument, expected, &self.to_string())
    }

    pub fn require_sized(self, argument: &str) -> Result<Type> {
        if self.is_sized() {
            Ok(self)
        } else {
            Err(self.unsuitable(argument, "a type with a size"))
        }
    }

    /// The type as LLVM prints it.
    pub fn text(self) -> String {
        unsafe { ffi::take_message(LLVMPrintTypeToString(self.raw)) }.unwrap_or_default()
    }
}

/// The IR spelling, with a known pointee written as in C.
impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.pointee(), self.struct_name()) {
            _ if self.is_sexp() => out.write_str("SEXP"),
            (Some(pointee), _) => write!(out, "{pointee}*"),
            (_, Some(name)) => write!(out, "%{name}"),
            _ => out.write_str(&self.text()),
        }
    }
}
