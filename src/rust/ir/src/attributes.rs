//! Attributes of functions and calls, and of their results and parameters.
//!
//! The kinds come from the LLVM in use. Those that LLVM has reworked keep their old names here:
//! `ReadOnly` and its kin on a function stand for `memory(...)`, and `NoCapture` for `captures(none)`.

use crate::llvm_sys::{core::*, prelude::*};
use crate::{Error, ErrorKind, Result, Type, Value, bail, ffi};
use once_cell::sync::Lazy;
use std::ffi::c_char;

mod effective;
mod list;

pub use list::AttributeList;

/// Names and keywords that stand for `memory(...)` on a function, in the order of the shim's masks.
const MEMORY_KINDS: [(&str, &str); 6] = [
    ("ReadNone", "readnone"),
    ("ReadOnly", "readonly"),
    ("WriteOnly", "writeonly"),
    ("ArgMemOnly", "argmemonly"),
    ("InaccessibleMemOnly", "inaccessiblememonly"),
    ("InaccessibleMemOrArgMemOnly", "inaccessiblemem_or_argmemonly"),
];

/// The attributes on which a caller and a callee must agree.
const ABI_KEYWORDS: [&str; 9] =
    ["zeroext", "signext", "inreg", "byval", "sret", "nest", "swiftself", "align", "alignstack"];

/// The most that is given as a number.
const MAX_BYTES: u64 = 1 << 32;

#[repr(C)]
struct KindInfo {
    name: *const c_char,
    keyword: *const c_char,
    plain: bool,
    integer: bool,
    typed: bool,
    on_function: bool,
    on_result: bool,
    on_parameter: bool,
}

unsafe extern "C" {
    fn llvmr_attribute_kind(number: u32, info: *mut KindInfo) -> bool;
    fn llvmr_attribute_suits(kind: u32, ty: LLVMTypeRef) -> bool;
    fn llvmr_memory_mask(index: u32) -> u64;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Payload {
    None,
    Integer,
    Type,
    /// Ranges and the like, which are given as text.
    Other,
}

#[derive(Debug)]
pub struct Kind {
    /// As in `NoUnwind`.
    pub name: String,
    /// As in `nounwind`.
    pub keyword: String,
    /// LLVM's number, or one past them for a reworked kind.
    pub number: u32,
    /// The number under which LLVM stores it.
    stored_as: u32,
    payload: Payload,
    pub on_function: bool,
    on_result: bool,
    on_parameter: bool,
}

pub static KINDS: Lazy<Vec<Kind>> = Lazy::new(|| {
    let mut kinds: Vec<Kind> = (1..).map_while(Kind::from_llvm).collect();
    let captures =
        kinds.iter().find(|kind| kind.keyword == "captures").map_or(0, |kind| kind.number);
    for (name, keyword) in MEMORY_KINDS.into_iter().chain([("NoCapture", "nocapture")]) {
        let (number, on_function) = (kinds.len() as u32 + 1, name != "NoCapture");
        match kinds.iter_mut().find(|kind| kind.name == name) {
            Some(kind) => kind.on_function = on_function,
            None => kinds.push(Kind {
                name: name.to_owned(),
                keyword: keyword.to_owned(),
                number,
                stored_as: if on_function { 0 } else { captures },
                payload: Payload::None,
                on_function,
                on_result: false,
                on_parameter: !on_function,
            }),
        }
    }
    kinds
});

impl Kind {
    fn from_llvm(number: u32) -> Option<Self> {
        let mut info = std::mem::MaybeUninit::uninit();
        let info =
            unsafe { llvmr_attribute_kind(number, info.as_mut_ptr()).then(|| info.assume_init())? };
        let payload = match info {
            KindInfo { plain: true, .. } => Payload::None,
            KindInfo { integer: true, .. } => Payload::Integer,
            KindInfo { typed: true, .. } => Payload::Type,
            _ => Payload::Other,
        };
        let (name, keyword) = unsafe { (ffi::text(info.name)?, ffi::text(info.keyword)?) };
        let KindInfo { on_function, on_result, on_parameter, .. } = info;
        Some(Self {
            name,
            keyword,
            number,
            stored_as: number,
            payload,
            on_function,
            on_result,
            on_parameter,
        })
    }

    /// By its name or its IR keyword.
    pub fn named(name: &str) -> Result<&'static Kind> {
        KINDS.iter().find(|kind| kind.name == name || kind.keyword == name).ok_or_else(|| {
            let message = format!("`{name}` is not an attribute; see names(LLVMAttributes).");
            Error::new(ErrorKind::Argument, message)
        })
    }

    /// Whether the kind comes with a number of bytes.
    pub fn counts_bytes(&self) -> bool {
        self.keyword.starts_with("align") || self.keyword.starts_with("dereferenceable")
    }

    /// The bits of `memory(...)` that this kind allows, if it stands for that on a function.
    fn memory_mask(&self) -> Option<u64> {
        let index = MEMORY_KINDS.iter().position(|(name, _)| *name == self.name)?;
        Some(unsafe { llvmr_memory_mask(index as u32) })
    }
}

#[derive(Clone, Debug)]
pub enum Attribute {
    /// With its number, for a kind such as `Alignment`.
    Enum(&'static Kind, Option<u64>),
    Typed(&'static Kind, Type),
    /// With what IR text has in its brackets, as `argmem: read` for `memory`.
    Spelled(&'static Kind, String),
    /// A key and a value.
    String(String, String),
}

impl Attribute {
    pub fn named(name: &str) -> Result<Self> {
        Ok(Self::Enum(Kind::named(name)?, None))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Function,
    Result,
    /// From 0.
    Parameter(u32),
}

/// One place of a function or call. It has only its own attributes, not its callee's.
#[derive(Clone, Copy)]
pub struct Site {
    holder: Value,
    place: Place,
}

impl Site {
    pub fn new(holder: Value, place: Place) -> Result<Self> {
        if !holder.is_call() && holder.as_function().is_none() {
            return Err(holder.mistyped("x", "a Function or a call"));
        }
        let count = Self::inputs(holder).len();
        match place {
            Place::Parameter(index) if index as usize >= count => {
                bail!(Argument, "there is no argument {}: there are {count}.", u64::from(index) + 1)
            }
            _ => Ok(Self { holder, place }),
        }
    }

    /// The site of a parameter, or the function site of a function or call.
    pub fn of(value: Value) -> Result<Self> {
        match (value.function(), value.parameter_index()) {
            (Some(function), Some(index)) => Self::new(*function, Place::Parameter(index)),
            _ => Self::new(value, Place::Function),
        }
    }

    fn inputs(holder: Value) -> Vec<Value> {
        holder
            .as_function()
            .map_or_else(|| holder.call_arguments(), |function| function.parameters())
    }

    fn index(self) -> u32 {
        match self.place {
            Place::Function => u32::MAX,
            Place::Result => 0,
            Place::Parameter(index) => index + 1,
        }
    }

    fn value_type(self) -> Option<Type> {
        match self.place {
            Place::Function => None,
            Place::Result => Some(
                self.holder.as_function().map_or(self.holder.plain_type(), |it| it.result_type()),
            ),
            Place::Parameter(index) => Some(Self::inputs(self.holder).get(index as usize)?.ty()),
        }
    }

    fn all(self) -> Vec<LLVMAttributeRef> {
        let is_call = self.holder.is_call();
        let count =
            if is_call { LLVMGetCallSiteAttributeCount } else { LLVMGetAttributeCountAtIndex };
        let fill = if is_call { LLVMGetCallSiteAttributes } else { LLVMGetAttributesAtIndex };
        unsafe {
            let mut all =
                vec![std::ptr::null_mut(); count(self.holder.raw(), self.index()) as usize];
            fill(self.holder.raw(), self.index(), all.as_mut_ptr());
            all
        }
    }

    fn stored(self, kind: &Kind) -> Option<LLVMAttributeRef> {
        let get = if self.holder.is_call() {
            LLVMGetCallSiteEnumAttribute
        } else {
            LLVMGetEnumAttributeAtIndex
        };
        let found = (kind.stored_as != 0)
            .then(|| unsafe { get(self.holder.raw(), self.index(), kind.stored_as) });
        found.filter(|attribute| !attribute.is_null())
    }

    fn store(self, attribute: LLVMAttributeRef) {
        let add =
            if self.holder.is_call() { LLVMAddCallSiteAttribute } else { LLVMAddAttributeAtIndex };
        unsafe { add(self.holder.edit(), self.index(), attribute) };
    }

    /// The number of a kind such as `Alignment`, if the site has it.
    pub fn number(self, kind: &Kind) -> Option<u64> {
        let attribute = self.stored(kind).filter(|_| kind.payload == Payload::Integer)?;
        Some(unsafe { LLVMGetEnumAttributeValue(attribute) })
    }

    fn memory(self) -> Option<u64> {
        self.number(Kind::named("memory").ok()?)
    }

    fn memory_mask(self, kind: &Kind) -> Option<u64> {
        kind.memory_mask().filter(|_| self.place == Place::Function)
    }

    /// Whether the site has the kind or, for the memory kinds on a function, a stronger one.
    pub fn has(self, kind: &Kind) -> bool {
        if let Some(allowed) = self.memory_mask(kind) {
            return self.memory().is_some_and(|effects| effects & !allowed == 0);
        }
        let is_meant =
            |it| kind.stored_as == kind.number || unsafe { LLVMGetEnumAttributeValue(it) == 0 };
        self.stored(kind).is_some_and(is_meant)
    }

    pub fn has_named(self, name: &str) -> bool {
        Kind::named(name).is_ok_and(|kind| self.has(kind))
    }

    /// The kinds present, under their old names, without those that a stronger one implies.
    pub fn kinds(self) -> Vec<&'static Kind> {
        self.strongest(KINDS.iter().filter(|kind| self.has(kind)).collect())
    }

    fn strongest(self, present: Vec<&'static Kind>) -> Vec<&'static Kind> {
        let implies =
            |strong: &Kind, weak: &Kind| match (self.memory_mask(strong), self.memory_mask(weak)) {
                (Some(strong), Some(weak)) => strong != weak && strong & !weak == 0,
                (Some(_), None) => weak.keyword == "memory",
                _ => strong.number != weak.number && strong.stored_as == weak.number,
            };
        let is_implied = |kind: &Kind| present.iter().any(|other| implies(other, kind));
        present.iter().copied().filter(|kind| !is_implied(kind)).collect()
    }

    /// The keys and values of the string attributes.
    pub fn strings(self) -> Vec<(String, String)> {
        let read =
            |attribute, get: unsafe extern "C" fn(LLVMAttributeRef, *mut u32) -> *const c_char| {
                let mut length = 0;
                String::from_utf8_lossy(unsafe {
                    ffi::bytes(get(attribute, &mut length), length as usize)
                })
                .into_owned()
            };
        let strings =
            self.all().into_iter().filter(|&it| unsafe { LLVMIsStringAttribute(it) != 0 });
        strings
            .map(|it| (read(it, LLVMGetStringAttributeKind), read(it, LLVMGetStringAttributeValue)))
            .collect()
    }

    /// The type that `byval`, `sret` or the like carries.
    pub fn attached_type(self) -> Option<Type> {
        let typed = self.all().into_iter().find(|&it| unsafe { LLVMIsTypeAttribute(it) != 0 })?;
        Some(unsafe { Type::from_raw(LLVMGetTypeAttributeValue(typed)) })
    }

    /// The attributes on which a caller must agree with this site.
    pub fn abi(self) -> Vec<Attribute> {
        if self.all().is_empty() {
            return Vec::new();
        }
        let kinds = ABI_KEYWORDS.into_iter().filter_map(|keyword| Kind::named(keyword).ok());
        let present = kinds
            .filter(|kind| self.has(kind) && (kind.keyword != "align" || self.has_named("byval")));
        let attribute = |kind: &'static Kind| match self.attached_type() {
            Some(ty) if kind.payload == Payload::Type => Attribute::Typed(kind, ty),
            _ => Attribute::Enum(kind, self.number(kind)),
        };
        present.map(attribute).collect()
    }

    /// Gives a call, or a declaration, the ABI attributes of `model`, which has the same type.
    pub fn copy_abi(model: Value, holder: Value) -> Result<()> {
        let parameters = (0..Self::inputs(model).len() as u32).map(Place::Parameter);
        for place in parameters.chain([Place::Result]) {
            for attribute in (Site { holder: model, place }).abi() {
                Site::new(holder, place)?.add(&attribute)?;
            }
        }
        Ok(())
    }

    #[expect(clippy::should_implement_trait, reason = "this is no sum")]
    pub fn add(self, attribute: &Attribute) -> Result<()> {
        self.add_all(std::slice::from_ref(attribute))
    }

    /// Adds all of the attributes, or none.
    pub fn add_all(self, attributes: &[Attribute]) -> Result<()> {
        attributes.iter().try_for_each(|attribute| self.make(attribute).map(drop))?;
        // Made again, since each memory kind narrows what the last one left.
        attributes
            .iter()
            .try_for_each(|attribute| self.make(attribute).map(|made| self.store(made)))
    }

    fn make(self, attribute: &Attribute) -> Result<LLVMAttributeRef> {
        let context = self.holder.context();
        let (kind, number, ty) = match attribute {
            Attribute::Enum(kind, number) => (kind, *number, None),
            Attribute::Typed(kind, ty) => (kind, None, Some(ty.in_context(context)?)),
            Attribute::Spelled(kind, details) => return self.parse(kind, details),
            Attribute::String(key, value) => {
                let [(key, key_length), (value, length)] =
                    [key, value].map(|it| (it.as_ptr().cast(), it.len() as u32));
                return Ok(unsafe {
                    LLVMCreateStringAttribute(context.raw(), key, key_length, value, length)
                });
            }
        };
        self.require_suitable(kind)?;
        let numbered =
            |kind: u32, number| Ok(unsafe { LLVMCreateEnumAttribute(context.raw(), kind, number) });
        if let Some(allowed) = self.memory_mask(kind) {
            return numbered(
                Kind::named("memory")?.number,
                self.memory().unwrap_or(u64::MAX) & allowed,
            );
        }
        let is_alignment = kind.keyword.starts_with("align");
        match (kind.payload, number) {
            (Payload::None, None) => numbered(kind.stored_as, 0),
            (Payload::Integer, None) if kind.keyword == "uwtable" => numbered(kind.number, 2),
            (Payload::Integer, Some(bytes @ 1..=MAX_BYTES))
                if kind.counts_bytes() && (!is_alignment || bytes.is_power_of_two()) =>
            {
                numbered(kind.number, bytes)
            }
            (Payload::Integer, _) if kind.counts_bytes() => {
                let rule = if is_alignment { "a power of two" } else { "above zero" };
                bail!(
                    Argument,
                    "the attribute `{0}` needs a number of bytes, {rule}, as in `{0} = 16`.",
                    kind.name
                )
            }
            (Payload::Type, None) => {
                match ty.or_else(|| self.value_type()?.pointee()).filter(|ty| ty.is_sized()) {
                    Some(ty) => {
                        Ok(unsafe { LLVMCreateTypeAttribute(context.raw(), kind.number, ty.raw()) })
                    }
                    None => bail!(
                        Type,
                        "the attribute `{0}` needs a type with a size, as in `{0} = DoubleType`.",
                        kind.name
                    ),
                }
            }
            (Payload::None | Payload::Type, Some(_)) => {
                bail!(Argument, "the attribute `{}` takes no number.", kind.name)
            }
            (Payload::Integer | Payload::Other, _) => bail!(
                Unsupported,
                "the attribute `{0}` needs what IR text has in its brackets, as in `{0} = I(\"...\")`.",
                kind.name
            ),
        }
    }

    fn require_suitable(self, kind: &Kind) -> Result<()> {
        let (allowed, place) = match self.place {
            Place::Function => (kind.on_function, "a function"),
            Place::Result => (kind.on_result, "a result"),
            Place::Parameter(_) => (kind.on_parameter, "a parameter"),
        };
        if !allowed {
            bail!(Argument, "the attribute `{}` does not apply to {place}.", kind.name);
        }
        match self.value_type() {
            Some(ty) if !unsafe { llvmr_attribute_suits(kind.stored_as, ty.raw()) } => {
                bail!(Type, "the attribute `{}` does not apply to {place} of type {ty}.", kind.name)
            }
            _ => Ok(()),
        }
    }

    /// Removing a memory kind from a function keeps what it says on the other axis: without
    /// `ReadOnly`, a function that only reads its arguments' memory is still `ArgMemOnly`.
    pub fn remove(self, kind: &Kind) -> Result<()> {
        if !self.has(kind) {
            return Ok(());
        }
        let remove = if self.holder.is_call() {
            LLVMRemoveCallSiteEnumAttribute
        } else {
            LLVMRemoveEnumAttributeAtIndex
        };
        if self.memory_mask(kind).is_none() {
            unsafe { remove(self.holder.edit(), self.index(), kind.stored_as) };
            return Ok(());
        }
        let is_about_places = |kind: &Kind| kind.name.contains("Mem");
        let stays = |other: &&Kind| {
            other.memory_mask().is_some_and(|mask| mask != 0)
                && is_about_places(other) != is_about_places(kind)
        };
        let kept: Vec<Attribute> =
            self.kinds().into_iter().filter(stays).map(|it| Attribute::Enum(it, None)).collect();
        unsafe { remove(self.holder.edit(), self.index(), Kind::named("memory")?.number) };
        self.add_all(&kept)
    }

    pub fn remove_string(self, key: &str) {
        let remove = if self.holder.is_call() {
            LLVMRemoveCallSiteStringAttribute
        } else {
            LLVMRemoveStringAttributeAtIndex
        };
        unsafe { remove(self.holder.edit(), self.index(), key.as_ptr().cast(), key.len() as u32) };
    }
}
