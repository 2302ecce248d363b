//! A borrowed R object.
//!
//! extendr's `Robj` takes a lock and a hash look-up to make and to drop, which is most of the cost
//! of a small routine. Arguments are protected by R already, so they are only borrowed.

use extendr_ffi::*;
use std::ffi::{CStr, c_char, c_void};
use std::ops::Deref;

unsafe extern "C" {
    fn Rf_translateCharUTF8(text: SEXP) -> *const c_char;
    fn Rf_ScalarReal(number: f64) -> SEXP;
    fn Rf_getCharCE(text: SEXP) -> i32;
    fn Rf_shallow_duplicate(object: SEXP) -> SEXP;
}

const BYTES_ENCODING: i32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Logical,
    Integer,
    Double,
    Complex,
    Character,
    List,
    Expression,
    Raw,
    Pointer,
    S4,
    Other,
}

/// An R object that something else keeps from the collector. A new one is not kept by anything:
/// store it, wrap it in [`Protected`] or return it before the next allocation.
///
/// An accessor checks the object's kind and length, and so is safe on any object.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Sexp(SEXP);

impl Sexp {
    /// # Safety
    /// `raw` is a live R object.
    pub unsafe fn from_raw(raw: SEXP) -> Self {
        Self(raw)
    }

    pub fn raw(self) -> SEXP {
        self.0
    }

    pub fn null() -> Self {
        Self(unsafe { R_NilValue })
    }

    pub fn symbol(name: &CStr) -> Self {
        Self(unsafe { Rf_install(name.as_ptr()) })
    }

    #[inline]
    pub fn kind(self) -> Kind {
        match unsafe { TYPEOF(self.0) } as u32 {
            0 => Kind::Null,
            10 => Kind::Logical,
            13 => Kind::Integer,
            14 => Kind::Double,
            15 => Kind::Complex,
            16 => Kind::Character,
            19 => Kind::List,
            20 => Kind::Expression,
            22 => Kind::Pointer,
            24 => Kind::Raw,
            25 => Kind::S4,
            _ => Kind::Other,
        }
    }

    pub fn is_null(self) -> bool {
        self == Self::null()
    }

    pub fn length(self) -> usize {
        unsafe { Rf_xlength(self.0) as usize }
    }

    fn has(self, kind: Kind, index: usize) -> bool {
        self.kind() == kind && index < self.length()
    }

    /// An element of a logical or integer vector.
    pub fn integer(self, index: usize) -> Option<i32> {
        let logical = || {
            self.has(Kind::Logical, index)
                .then(|| unsafe { LOGICAL_ELT(self.0, index as R_xlen_t) })
        };
        self.has(Kind::Integer, index)
            .then(|| unsafe { INTEGER_ELT(self.0, index as R_xlen_t) })
            .or_else(logical)
    }

    pub fn double(self, index: usize) -> Option<f64> {
        self.has(Kind::Double, index).then(|| unsafe { REAL_ELT(self.0, index as R_xlen_t) })
    }

    /// The real and the imaginary part.
    pub fn complex(self, index: usize) -> Option<[f64; 2]> {
        let read = || unsafe { COMPLEX_ELT(self.0, index as R_xlen_t) };
        self.has(Kind::Complex, index).then(read).map(|number| [number.r, number.i])
    }

    /// # Safety
    /// The object is a double vector.
    #[inline]
    pub unsafe fn first_double(self) -> Option<f64> {
        unsafe { (XLENGTH(self.0) > 0).then(|| REAL_ELT(self.0, 0)) }
    }

    /// # Safety
    /// The object is an integer vector.
    #[inline]
    pub unsafe fn first_integer(self) -> Option<i32> {
        unsafe { (XLENGTH(self.0) > 0).then(|| INTEGER_ELT(self.0, 0)) }
    }

    pub fn element(self, index: usize) -> Option<Sexp> {
        self.has(Kind::List, index).then(|| Self(unsafe { VECTOR_ELT(self.0, index as R_xlen_t) }))
    }

    /// A string that is not `NA`, in UTF-8 if R knows how. It lasts until the call from R ends.
    pub fn string<'call>(self, index: usize) -> Option<&'call CStr> {
        let text = self
            .has(Kind::Character, index)
            .then(|| unsafe { STRING_ELT(self.0, index as R_xlen_t) })?;
        unsafe {
            // R raises an error rather than translate bytes.
            let read =
                if Rf_getCharCE(text) == BYTES_ENCODING { R_CHAR } else { Rf_translateCharUTF8 };
            (text != R_NaString).then(|| CStr::from_ptr(read(text)))
        }
    }

    /// The contents of a raw vector, for as long as it lives.
    pub fn bytes<'call>(self) -> Option<&'call [u8]> {
        let read = || unsafe { llvmr_ir::ffi::bytes(RAW(self.0).cast(), self.length()) };
        (self.kind() == Kind::Raw).then(read)
    }

    /// The vectors that an ALTREP object is made of now; none for any other object.
    pub fn altrep_parts(self) -> impl Iterator<Item = Sexp> {
        let altrep = |object: SEXP| (unsafe { ALTREP(object) } != 0).then_some(object);
        std::iter::successors(altrep(self.0), move |&it| altrep(unsafe { R_altrep_data1(it) }))
            .flat_map(|it| unsafe { [R_altrep_data1(it), R_altrep_data2(it)] }.map(Self))
    }

    /// Where the numbers of an atomic vector are. Once R code has run, an ALTREP object may have
    /// moved them: keep its [`altrep_parts`](Self::altrep_parts) for as long as the address.
    pub fn data(self, for_writing: bool) -> Option<*mut u8> {
        unsafe {
            Some(match self.kind() {
                Kind::Logical | Kind::Integer | Kind::Double if !for_writing => {
                    DATAPTR_RO(self.0).cast_mut().cast()
                }
                Kind::Logical => LOGICAL(self.0).cast(),
                Kind::Integer => INTEGER(self.0).cast(),
                Kind::Double => REAL(self.0).cast(),
                Kind::Complex => COMPLEX(self.0).cast(),
                Kind::Raw => RAW(self.0).cast(),
                _ => return None,
            })
        }
    }

    /// How many bytes lie at [`data`](Self::data).
    pub fn data_size(self) -> Option<usize> {
        let width = match self.kind() {
            Kind::Raw => 1,
            Kind::Logical | Kind::Integer => 4,
            Kind::Double => 8,
            Kind::Complex => 16,
            _ => return None,
        };
        Some(self.length() * width)
    }

    /// Of `names`, `class` or a slot: R allocates for none of these on a vector or S4 object.
    pub fn attribute(self, name: Sexp) -> Sexp {
        Self(unsafe { Rf_getAttrib(self.0, name.0) })
    }

    /// `value` must suit the attribute, or R raises an error.
    pub fn set_attribute(self, name: &CStr, value: Sexp) {
        let value = Protected::new(value);
        self.set_slot(Self::symbol(name), *value);
    }

    pub fn set_slot(self, symbol: Sexp, value: Sexp) {
        unsafe { Rf_setAttrib(self.0, symbol.0, value.0) };
    }

    pub fn set_element(self, index: usize, value: Sexp) {
        assert!(self.has(Kind::List, index) || self.has(Kind::Expression, index));
        unsafe { SET_VECTOR_ELT(self.0, index as R_xlen_t, value.0) };
    }

    pub fn duplicate(self) -> Sexp {
        Self(unsafe { Rf_shallow_duplicate(self.0) })
    }

    /// A new vector; the numbers of an atomic one are not initialised.
    pub fn vector(kind: Kind, length: usize) -> Sexp {
        let kind = match kind {
            Kind::Logical => SEXPTYPE::LGLSXP,
            Kind::Integer => SEXPTYPE::INTSXP,
            Kind::Double => SEXPTYPE::REALSXP,
            Kind::Complex => SEXPTYPE::CPLXSXP,
            Kind::Character => SEXPTYPE::STRSXP,
            Kind::Expression => SEXPTYPE::EXPRSXP,
            Kind::Raw => SEXPTYPE::RAWSXP,
            _ => SEXPTYPE::VECSXP,
        };
        Self(unsafe { Rf_allocVector(kind, length as R_xlen_t) })
    }

    /// `T` is the element type of `kind`.
    fn filled<T: Copy>(kind: Kind, items: &[T]) -> Sexp {
        let vector = Self::vector(kind, items.len());
        if let Some(data) = vector.data(true).filter(|_| !items.is_empty()) {
            unsafe { data.cast::<T>().copy_from_nonoverlapping(items.as_ptr(), items.len()) };
        }
        vector
    }

    /// `i32::MIN` is `NA`.
    pub fn logicals(items: &[i32]) -> Sexp {
        Self::filled(Kind::Logical, items)
    }

    #[inline]
    pub fn integers(items: &[i32]) -> Sexp {
        match *items {
            [only] => Self(unsafe { Rf_ScalarInteger(only) }),
            _ => Self::filled(Kind::Integer, items),
        }
    }

    #[inline]
    pub fn doubles(items: &[f64]) -> Sexp {
        match *items {
            [only] => Self(unsafe { Rf_ScalarReal(only) }),
            _ => Self::filled(Kind::Double, items),
        }
    }

    pub fn complexes(items: &[[f64; 2]]) -> Sexp {
        Self::filled(Kind::Complex, items)
    }

    pub fn raws(items: &[u8]) -> Sexp {
        Self::filled(Kind::Raw, items)
    }

    /// `None` is `NA`. A string ends at a NUL, and at R's limit of length.
    pub fn strings<T: AsRef<[u8]>>(items: impl ExactSizeIterator<Item = Option<T>>) -> Sexp {
        let vector = Protected::new(Self::vector(Kind::Character, items.len()));
        for (at, item) in items.enumerate().take(vector.length()) {
            let text = item.as_ref().and_then(|item| item.as_ref().split(|&byte| byte == 0).next());
            let make = |text: &[u8]| {
                let encoding = if str::from_utf8(text).is_ok() {
                    cetype_t::CE_UTF8
                } else {
                    cetype_t::CE_NATIVE
                };
                unsafe {
                    Rf_mkCharLenCE(
                        text.as_ptr().cast(),
                        text.len().try_into().unwrap_or(i32::MAX),
                        encoding,
                    )
                }
            };
            unsafe { SET_STRING_ELT(vector.raw(), at as R_xlen_t, text.map_or(R_NaString, make)) };
        }
        *vector
    }

    /// A pairlist cell, which protects its parts while it is made.
    pub fn pair(first: Sexp, rest: Sexp) -> Sexp {
        Self(unsafe { Rf_cons(first.0, rest.0) })
    }

    /// The values of a pairlist.
    pub fn pairlist_items(self) -> impl Iterator<Item = Sexp> {
        let cell = |cell: SEXP| (unsafe { TYPEOF(cell) } == SEXPTYPE::LISTSXP).then_some(cell);
        std::iter::successors(cell(self.0), move |&it| cell(unsafe { CDR(it) }))
            .map(|it| Self(unsafe { CAR(it) }))
    }

    /// An external pointer that keeps `kept` alive. `tag` and `kept` must be protected.
    pub fn pointer(address: usize, tag: Sexp, kept: Sexp) -> Sexp {
        Self(unsafe { R_MakeExternalPtr(address as *mut c_void, tag.0, kept.0) })
    }

    /// The address and tag of an external pointer.
    pub fn address_and_tag(self) -> Option<(usize, Sexp)> {
        let read =
            || unsafe { (R_ExternalPtrAddr(self.0) as usize, Self(R_ExternalPtrTag(self.0))) };
        (self.kind() == Kind::Pointer).then(read)
    }

    /// What an external pointer keeps alive.
    pub fn kept(self) -> Sexp {
        if self.kind() == Kind::Pointer {
            Self(unsafe { R_ExternalPtrProtected(self.0) })
        } else {
            Self::null()
        }
    }

    pub fn set_kept(self, kept: Sexp) {
        assert_eq!(self.kind(), Kind::Pointer);
        unsafe { R_SetExternalPtrProtected(self.0, kept.0) };
    }

    /// Keeps the object for the rest of the process.
    pub fn preserve(self) -> Sexp {
        unsafe { R_PreserveObject(self.0) };
        self
    }
}

/// Keeps an object on R's protection stack. These must be dropped in the reverse of their order
/// of making, as local variables are.
pub struct Protected(Sexp);

impl Protected {
    pub fn new(object: Sexp) -> Self {
        unsafe { Rf_protect(object.0) };
        Self(object)
    }
}

impl Deref for Protected {
    type Target = Sexp;
    fn deref(&self) -> &Sexp {
        &self.0
    }
}

impl Drop for Protected {
    fn drop(&mut self) {
        unsafe { Rf_unprotect(1) };
    }
}
