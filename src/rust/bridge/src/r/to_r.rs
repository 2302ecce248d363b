//! Turns Rust's results into R's.

use super::{Kind, Protected, Sexp};
use extendr_api::{GetSexp, Robj};
use llvmr_ir::Result;

pub trait ToR: Sized {
    /// A new object, which nothing protects yet.
    fn to_r(self) -> Result<Sexp>;

    /// Several of these: a list, unless R has a vector for them.
    fn several(items: Vec<Option<Self>>) -> Result<Sexp> {
        let list = Protected::new(Sexp::vector(Kind::List, items.len()));
        for (at, item) in items.into_iter().enumerate() {
            list.set_element(at, item.to_r()?);
        }
        Ok(*list)
    }

    /// A protected object, for putting results together.
    fn to_robj(self) -> Result<Robj> {
        let object = Protected::new(self.to_r()?);
        Ok(unsafe { Robj::from_sexp(object.raw()) })
    }
}

impl ToR for Sexp {
    fn to_r(self) -> Result<Sexp> {
        Ok(self)
    }
}

impl ToR for Robj {
    fn to_r(self) -> Result<Sexp> {
        Ok(unsafe { Sexp::from_raw(self.get()) })
    }
}

impl ToR for () {
    fn to_r(self) -> Result<Sexp> {
        Ok(Sexp::null())
    }
}

impl<T: ToR> ToR for Result<T> {
    fn to_r(self) -> Result<Sexp> {
        self?.to_r()
    }
}

/// `None` is `NULL`, or in an atomic vector `NA`.
impl<T: ToR> ToR for Option<T> {
    fn to_r(self) -> Result<Sexp> {
        self.map_or(Ok(Sexp::null()), T::to_r)
    }

    fn several(items: Vec<Option<Self>>) -> Result<Sexp> {
        T::several(items.into_iter().map(Option::flatten).collect())
    }
}

impl<T: ToR> ToR for Vec<T> {
    fn to_r(self) -> Result<Sexp> {
        T::several(self.into_iter().map(Some).collect())
    }
}

macro_rules! atomic {
    ($($type:ty => $make:ident($missing:expr, $convert:expr);)*) => {$(
        impl ToR for $type {
            fn to_r(self) -> Result<Sexp> {
                Ok(Sexp::$make(&[$convert(self)]))
            }

            fn several(items: Vec<Option<Self>>) -> Result<Sexp> {
                Ok(Sexp::$make(&items.into_iter().map(|item| item.map_or($missing, $convert)).collect::<Vec<_>>()))
            }
        }
    )*};
}

fn missing_double() -> f64 {
    unsafe { extendr_ffi::R_NaReal }
}

fn count(count: impl TryInto<i32>) -> i32 {
    count.try_into().unwrap_or(i32::MIN)
}

atomic! {
    bool => logicals(i32::MIN, i32::from);
    i32 => integers(i32::MIN, i32::from);
    u32 => integers(i32::MIN, count);
    usize => integers(i32::MIN, count);
    f64 => doubles(missing_double(), f64::from);
    u64 => doubles(missing_double(), |number: u64| number as f64);
}

macro_rules! text {
    ($($type:ty),*) => {$(
        impl ToR for $type {
            fn to_r(self) -> Result<Sexp> {
                Ok(Sexp::strings([Some(self)].into_iter()))
            }

            fn several(items: Vec<Option<Self>>) -> Result<Sexp> {
                Ok(Sexp::strings(items.into_iter()))
            }
        }
    )*};
}

text!(String, &str);

/// A raw vector.
pub struct Bytes(pub Vec<u8>);

impl ToR for Bytes {
    fn to_r(self) -> Result<Sexp> {
        Ok(Sexp::raws(&self.0))
    }
}

/// A vector or list with names.
pub struct Named<T>(pub Vec<(String, T)>);

impl<T> FromIterator<(String, T)> for Named<T> {
    fn from_iter<I: IntoIterator<Item = (String, T)>>(entries: I) -> Self {
        Self(entries.into_iter().collect())
    }
}

impl<T: ToR> ToR for Named<T> {
    fn to_r(self) -> Result<Sexp> {
        let (names, values): (Vec<String>, Vec<T>) = self.0.into_iter().unzip();
        let values = Protected::new(values.to_r()?);
        values.set_attribute(c"names", names.to_r()?);
        Ok(*values)
    }
}
