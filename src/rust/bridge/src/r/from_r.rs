//! Checks R's arguments and turns them into Rust's.

use super::{Kind, Sexp};
use extendr_api::Robj;
use llvmr_ir::{Error, ErrorKind, Operand, Result};

/// Counts above this are not exact as doubles.
const LARGEST_COUNT: f64 = 9_007_199_254_740_992.0;
const DEEPEST_LIST: u32 = 64;

/// An argument, or one element of it, with the name that the user knows it by.
#[derive(Clone, Copy)]
pub struct Arg<'a> {
    pub label: &'a str,
    pub sexp: Sexp,
    /// Set where this stands for one element of an atomic vector.
    pub position: Option<usize>,
}

/// One element of an atomic vector.
#[derive(Clone, Copy)]
pub enum Scalar<'a> {
    /// `i32::MIN` is `NA`.
    Logical(i32),
    Integer(i32),
    Double(f64),
    /// `None` is `NA`.
    Text(Option<&'a std::ffi::CStr>),
}

impl Scalar<'_> {
    /// Any `NA` is R's `NA_real_`.
    pub fn number(self) -> Option<f64> {
        match self {
            Self::Logical(i32::MIN) | Self::Integer(i32::MIN) => {
                Some(unsafe { extendr_ffi::R_NaReal })
            }
            Self::Logical(number) | Self::Integer(number) => Some(number.into()),
            Self::Double(number) => Some(number),
            Self::Text(_) => None,
        }
    }
}

impl<'a> Arg<'a> {
    pub fn new(label: &'a str, sexp: Sexp) -> Self {
        Self { label, sexp, position: None }
    }

    pub fn get<T: FromR<'a>>(self) -> Result<T> {
        T::from_r(self)
    }

    pub fn length(self) -> usize {
        if self.position.is_some() { 1 } else { self.sexp.length() }
    }

    /// The elements of a vector or list; anything else is its own only element.
    pub fn elements(self) -> impl ExactSizeIterator<Item = Arg<'a>> {
        let whole = self.position.is_some()
            || matches!(self.sexp.kind(), Kind::S4 | Kind::Pointer | Kind::Other);
        (0..if whole { 1 } else { self.length() }).map(move |at| match self.sexp.element(at) {
            _ if whole => self,
            Some(element) => Self::new(self.label, element),
            None => Self { position: Some(at), ..self },
        })
    }

    /// The first element of an atomic vector.
    pub fn first(self) -> Option<Scalar<'a>> {
        let (sexp, at) = (self.sexp, self.position.unwrap_or(0));
        match sexp.kind() {
            Kind::Double => sexp.double(at).map(Scalar::Double),
            Kind::Integer => sexp.integer(at).map(Scalar::Integer),
            Kind::Logical => sexp.integer(at).map(Scalar::Logical),
            Kind::Raw => sexp.bytes()?.get(at).map(|&byte| Scalar::Integer(byte.into())),
            Kind::Character => (at < sexp.length()).then(|| Scalar::Text(sexp.string(at))),
            _ => None,
        }
    }

    /// The only element of an atomic vector.
    pub fn scalar(self) -> Option<Scalar<'a>> {
        self.first().filter(|_| self.length() == 1)
    }

    /// "`label` must be `expected`, not ...".
    #[cold]
    pub fn refuse(self, expected: &str) -> Error {
        Error::mismatch(ErrorKind::Argument, self.label, expected, &self.describe())
    }

    fn describe(self) -> String {
        if let Some(class) = self.sexp.attribute(Sexp::symbol(c"class")).string(0) {
            return format!("an object of class {}", class.to_string_lossy());
        }
        match (self.scalar(), self.sexp.kind()) {
            (
                Some(Scalar::Logical(i32::MIN) | Scalar::Integer(i32::MIN) | Scalar::Text(None)),
                _,
            ) => "NA".to_owned(),
            (Some(Scalar::Logical(flag)), _) => (flag != 0).to_string().to_uppercase(),
            (Some(Scalar::Integer(number)), _) => number.to_string(),
            (Some(Scalar::Double(number)), _) if number.is_nan() => "NA or NaN".to_owned(),
            (Some(Scalar::Double(number)), _) => {
                format!("{number:?}").trim_end_matches(".0").to_owned()
            }
            (Some(Scalar::Text(Some(text))), _) => format!("\"{:.40}\"", text.to_string_lossy()),
            (_, Kind::Null) => "NULL".to_owned(),
            (_, Kind::List) => format!("a list of length {}", self.length()),
            (_, Kind::Pointer) => "an external pointer".to_owned(),
            (_, Kind::S4 | Kind::Other) => {
                "a function, environment or other such object".to_owned()
            }
            (_, kind) => format!(
                "a vector of type {} and length {}",
                format!("{kind:?}").to_lowercase(),
                self.length()
            ),
        }
    }

    fn whole_number(self, least: f64, most: f64) -> Result<f64> {
        let number =
            self.scalar().filter(|it| !matches!(it, Scalar::Logical(_))).and_then(Scalar::number);
        number
            .filter(|number| number.fract() == 0.0 && (least..=most).contains(number))
            .ok_or_else(|| self.refuse(&format!("a whole number from {least} to {most}")))
    }
}

pub trait FromR<'a>: Sized {
    fn from_r(arg: Arg<'a>) -> Result<Self>;
}

impl<'a> FromR<'a> for Arg<'a> {
    fn from_r(arg: Arg<'a>) -> Result<Self> {
        Ok(arg)
    }
}

impl FromR<'_> for Sexp {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        Ok(arg.sexp)
    }
}

impl FromR<'_> for Robj {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        Ok(unsafe { Robj::from_sexp(arg.sexp.raw()) })
    }
}

impl FromR<'_> for bool {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        let number = arg.scalar().and_then(Scalar::number).filter(|number| !number.is_nan());
        number.map(|number| number != 0.0).ok_or_else(|| arg.refuse("TRUE or FALSE"))
    }
}

impl FromR<'_> for f64 {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        arg.scalar().and_then(Scalar::number).ok_or_else(|| arg.refuse("one number"))
    }
}

impl FromR<'_> for i32 {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        Ok(arg.whole_number(-f64::from(i32::MAX), i32::MAX.into())? as i32)
    }
}

impl FromR<'_> for u32 {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        Ok(arg.whole_number(0.0, u32::MAX.into())? as u32)
    }
}

impl FromR<'_> for u64 {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        Ok(arg.whole_number(0.0, LARGEST_COUNT)? as u64)
    }
}

impl<'a> FromR<'a> for &'a str {
    fn from_r(arg: Arg<'a>) -> Result<Self> {
        match arg.scalar() {
            Some(Scalar::Text(Some(text))) => {
                text.to_str().map_err(|_| arg.refuse("valid text in its encoding"))
            }
            _ => Err(arg.refuse("one string")),
        }
    }
}

impl FromR<'_> for String {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        arg.get::<&str>().map(str::to_owned)
    }
}

impl<'a> FromR<'a> for &'a [u8] {
    fn from_r(arg: Arg<'a>) -> Result<Self> {
        arg.sexp.bytes().ok_or_else(|| arg.refuse("a raw vector"))
    }
}

/// `NULL` is `None`.
impl<'a, T: FromR<'a>> FromR<'a> for Option<T> {
    fn from_r(arg: Arg<'a>) -> Result<Self> {
        if arg.sexp.is_null() { Ok(None) } else { arg.get().map(Some) }
    }
}

/// From a list, a vector, `NULL`, or one handle.
impl<'a, T: FromR<'a>> FromR<'a> for Vec<T> {
    fn from_r(arg: Arg<'a>) -> Result<Self> {
        // Not collected: that would reserve room for all of a huge `1:n` before the first check.
        let mut items = Vec::new();
        for element in arg.elements() {
            items.push(element.get()?);
        }
        Ok(items)
    }
}

/// An optional name: `character()`, `NULL` and `NA` are all empty.
pub struct Name<'a>(pub &'a str);

impl<'a> FromR<'a> for Name<'a> {
    fn from_r(arg: Arg<'a>) -> Result<Self> {
        let is_missing =
            matches!(arg.scalar(), Some(Scalar::Text(None) | Scalar::Logical(i32::MIN)));
        if is_missing || arg.length() == 0 { Ok(Self("")) } else { arg.get().map(Self) }
    }
}

/// A position that R counts from 1.
pub struct Position<'a>(Arg<'a>);

impl Position<'_> {
    /// The index from 0, among `count` things.
    pub fn within(&self, count: usize) -> Result<usize> {
        if count == 0 {
            return Err(self.0.refuse("a position, of which there are none"));
        }
        Ok(self.0.whole_number(1.0, count as f64)? as usize - 1)
    }

    pub fn of<T: Copy>(&self, items: &[T]) -> Result<T> {
        Ok(items[self.within(items.len())?])
    }
}

impl<'a> FromR<'a> for Position<'a> {
    fn from_r(arg: Arg<'a>) -> Result<Self> {
        Ok(Self(arg))
    }
}

impl FromR<'_> for Operand {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        operand(arg, 0)
    }
}

fn operand(arg: Arg<'_>, depth: u32) -> Result<Operand> {
    let kind = arg.sexp.kind();
    if kind == Kind::S4 {
        return arg.get().map(Operand::Value);
    }
    Ok(match arg.scalar() {
        Some(Scalar::Logical(i32::MIN)) => {
            return Err(arg.refuse("TRUE, FALSE or a typed NA such as NA_real_"));
        }
        Some(Scalar::Logical(flag)) => Operand::Logical(flag != 0),
        Some(Scalar::Integer(number)) => Operand::Integer(number),
        Some(Scalar::Double(number)) => Operand::Double(number),
        Some(Scalar::Text(_)) => Operand::Text(arg.get()?),
        None if kind == Kind::Null => Operand::Null,
        None if arg.length() > 1 << 24 => return Err(arg.refuse("at most 2^24 values")),
        None if (kind == Kind::List && depth < DEEPEST_LIST) || arg.first().is_some() => {
            Operand::Several(
                arg.elements().map(|element| operand(element, depth + 1)).collect::<Result<_>>()?,
            )
        }
        None => return Err(arg.refuse("a Value or an R scalar")),
    })
}
