//! S4 handles, and Rust values that R owns.

use super::{Arg, FromR, Kind, Protected, Sexp, ToR};
use extendr_ffi::{R_ClearExternalPtr, R_RegisterCFinalizerEx, Rboolean, SEXP};
use llvmr_ir::{Error, ErrorKind, Result, bail, per_thread};
use rustc_hash::FxHashMap;
use std::any::Any;
use std::ops::Deref;
use std::rc::Rc;

/// R's collector does not see native memory, so it is asked to run after this much was allocated.
const COLLECT_AFTER_BYTES: usize = 12 << 20;

/// The symbols that every handle needs. R never frees a symbol.
#[derive(Clone, Copy)]
pub(super) struct Symbols {
    slot: Sexp,
    pub value: Sexp,
    pub ty: Sexp,
    object: Sexp,
}

thread_local! {
    pub(super) static SYMBOLS: Symbols = Symbols {
        slot: Sexp::symbol(c"ref"),
        value: Sexp::symbol(c"llvmr_value"),
        ty: Sexp::symbol(c"llvmr_type"),
        object: Sexp::symbol(c"llvmr_object"),
    };
}

per_thread! {
    /// One blank handle per class, by the address of the class's name; 0 is the model of them all.
    static PROTOTYPES: FxHashMap<(usize, usize), Sexp>;
}
per_thread! { static ALLOCATED: usize; }

pub(super) fn set_prototype(prototype: Sexp) {
    PROTOTYPES.with(|prototypes| {
        prototypes.borrow_mut().entry((0, 0)).or_insert_with(|| prototype.preserve()).raw()
    });
}

/// Notes native memory that only a finalizer will free.
pub fn note_allocation(bytes: usize) {
    ALLOCATED.with(|allocated| allocated.replace_with(|&mut before| before.saturating_add(bytes)));
}

/// The bytes noted since the last collection, once they are enough for another.
pub(super) fn take_collection_due() -> Option<f64> {
    ALLOCATED.with(|allocated| {
        let is_due = *allocated.borrow() > COLLECT_AFTER_BYTES;
        is_due.then(|| allocated.take() as f64)
    })
}

fn prototype(class: &'static str) -> Result<Sexp> {
    let key = (class.as_ptr() as usize, class.len());
    let known = |key| PROTOTYPES.with(|prototypes| prototypes.borrow().get(&key).copied());
    if let Some(prototype) = known(key) {
        return Ok(prototype);
    }
    let Some(model) = known((0, 0)) else { bail!(Internal, "llvmr is not loaded") };
    let prototype = Protected::new(model.duplicate());
    let name = Protected::new(class.to_r()?);
    name.set_attribute(c"package", "llvmr".to_r()?);
    prototype.set_attribute(c"class", *name);
    let prototype = prototype.preserve();
    PROTOTYPES.with(|prototypes| prototypes.borrow_mut().insert(key, prototype));
    Ok(prototype)
}

impl Sexp {
    /// An S4 object of `class` with this external pointer in its slot `ref`.
    pub fn into_handle(self, class: &'static str) -> Result<Sexp> {
        let pointer = Protected::new(self);
        let handle = Protected::new(prototype(class)?.duplicate());
        handle.set_slot(SYMBOLS.with(|symbols| symbols.slot), *pointer);
        Ok(*handle)
    }

    /// The external pointer of a handle.
    pub fn handle_pointer(self) -> Option<Sexp> {
        let pointer = (self.kind() == Kind::S4)
            .then(|| self.attribute(SYMBOLS.with(|symbols| symbols.slot)))?;
        (pointer.kind() == Kind::Pointer).then_some(pointer)
    }

    /// Whether this tag marks a pointer whose address means something to llvmr alone.
    pub fn is_private_tag(self) -> bool {
        SYMBOLS.with(|symbols| [symbols.value, symbols.ty, symbols.object].contains(&self))
    }
}

impl Arg<'_> {
    /// The address in a handle with this tag.
    pub(super) fn handle_address(self, tag: Sexp, expected: &str) -> Result<usize> {
        // A type's `@ref` stands for the type.
        let bare = (tag == SYMBOLS.with(|symbols| symbols.ty)).then_some(self.sexp);
        match self.sexp.handle_pointer().or(bare).and_then(Sexp::address_and_tag) {
            Some((0, found)) if found.is_private_tag() => Err(self.stale(
                "was saved and restored, or is from another process. LLVM objects do not survive that: \
                 save a module with writeBitcode()",
            )),
            Some((address, found)) if found == tag => Ok(address),
            _ => Err(self.refuse(expected)),
        }
    }

    pub(super) fn stale(self, reason: &str) -> Error {
        Error::new(ErrorKind::Stale, format!("`{}` {reason}.", self.label))
            .with("argument", self.label)
    }
}

/// A Rust type that R can hold as an [`Object`].
pub trait Class: Any {
    /// The S4 class, which must extend `RC++Reference`.
    const NAME: &'static str;
}

/// A Rust value that R owns, and frees when it is unreachable. The value must own, or hold ids of,
/// whatever it needs: R runs finalizers in no fixed order.
pub struct Object<T> {
    value: Rc<T>,
    pointer: Sexp,
}

extern "C" fn finalize(pointer: SEXP) {
    if let Some((address @ 1.., _)) = unsafe { Sexp::from_raw(pointer) }.address_and_tag() {
        unsafe { R_ClearExternalPtr(pointer) };
        let value = unsafe { Box::from_raw(address as *mut Rc<dyn Any>) };
        // There is nobody to tell of a panic here.
        _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| drop(value)));
    }
}

impl<T: Class> Object<T> {
    /// Hands `value` to R, and keeps the protected `kept` alive for as long. Like any new R object
    /// this one is unprotected, so return it at once.
    pub fn new(value: T, kept: Sexp) -> Self {
        let tag = SYMBOLS.with(|symbols| symbols.object);
        let value = Rc::new(value);
        let address = Box::into_raw(Box::<Rc<dyn Any>>::new(value.clone()));
        let pointer = Protected::new(Sexp::pointer(address as usize, tag, kept));
        unsafe { R_RegisterCFinalizerEx(pointer.raw(), Some(finalize), Rboolean::FALSE) };
        Self { value, pointer: *pointer }
    }

    /// The object behind an external pointer, if it is live and of this type.
    pub fn at(pointer: Sexp) -> Option<Self> {
        let tag = SYMBOLS.with(|symbols| symbols.object);
        let (address, _) =
            pointer.address_and_tag().filter(|&(address, found)| address != 0 && found == tag)?;
        // Only `new` makes pointers with this tag, and `finalize` clears them.
        let value = unsafe { &*(address as *const Rc<dyn Any>) }.clone().downcast().ok()?;
        Some(Self { value, pointer })
    }

    /// The external pointer that owns the value.
    pub fn pointer(&self) -> Sexp {
        self.pointer
    }
}

impl<T> Deref for Object<T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Class> FromR<'_> for Object<T> {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        arg.sexp.handle_pointer().and_then(Self::at).ok_or_else(|| {
            let expected = format!("an object of class {}", T::NAME);
            let tag = SYMBOLS.with(|symbols| symbols.object);
            arg.handle_address(tag, &expected).err().unwrap_or_else(|| arg.refuse(&expected))
        })
    }
}

impl<T: Class> ToR for Object<T> {
    fn to_r(self) -> Result<Sexp> {
        self.pointer.into_handle(T::NAME)
    }
}
