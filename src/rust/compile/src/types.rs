//! The types of R values, and how they join where paths meet.

use std::fmt;
use std::rc::Rc;

use crate::expr::FunctionId;
use crate::syntax::Name;
use crate::table::{Builtin, Effect};
use crate::typed::InstanceId;

/// The longest vector that is kept in registers.
pub const LONGEST_TUPLE: usize = 6;
/// The longest vector of known length whose elements get code of their own.
pub const LONGEST_UNROLLED: usize = 9;
/// Lists nested deeper than this stay R objects, which also keeps the lattice finite.
const DEEPEST_LIST: usize = 4;

/// The type of one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Elem {
    Logical,
    Integer,
    /// A double that is a whole number, held in an integer register. Never `NA` or -0.
    Whole,
    Double,
    /// Logical, integer or whole: a tag says which at run time.
    MixedWhole,
    /// Logical, integer or double, held as a double, with a tag.
    Mixed,
}

/// The largest whole double that is held in an integer register. The room left below 2^53 lets
/// small steps go unchecked: it would take R months to use it up.
pub const LARGEST_WHOLE: i64 = 1 << 52;

impl Elem {
    pub fn of_double(value: f64) -> Self {
        let exact = (value as i64 as f64).to_bits() == value.to_bits();
        if exact && value.abs() <= LARGEST_WHOLE as f64 { Self::Whole } else { Self::Double }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Double | Self::Mixed)
    }

    /// Whether R's type is known to be double.
    pub fn is_double(self) -> bool {
        matches!(self, Self::Whole | Self::Double)
    }

    pub fn is_mixed(self) -> bool {
        matches!(self, Self::MixedWhole | Self::Mixed)
    }

    /// The type of a value that is one or the other.
    pub fn join(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            _ if self.is_double() && other.is_double() => Self::Double,
            _ if self.is_float() || other.is_float() => Self::Mixed,
            _ => Self::MixedWhole,
        }
    }

    /// The type that R coerces both to, as `c()` does.
    pub fn promote(self, other: Self) -> Self {
        match (self, other) {
            (Self::Whole, Self::Whole) => Self::Whole,
            _ if self.is_double() || other.is_double() => Self::Double,
            (Self::Logical, Self::Integer) | (Self::Integer, Self::Logical) => Self::Integer,
            _ => self.join(other),
        }
    }

    /// The type of an element in memory.
    pub fn stored(self) -> Self {
        match self {
            Self::Whole => Self::Double,
            Self::MixedWhole => Self::Mixed,
            _ => self,
        }
    }
}

/// A function as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Callee {
    Builtin(Builtin),
    /// With the instance whose variables it sees, unless it was defined outside compiled code.
    Defined(FunctionId, Option<InstanceId>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// No value: the code does not get here, or the variable is not set.
    Never,
    Null,
    Scalar(Elem),
    /// A short vector of known length.
    Tuple(Elem, usize),
    /// An arithmetic sequence.
    Range(Elem),
    /// A vector or matrix with no other attribute. A mixed one may also be `NULL`.
    Vector(Elem),
    /// A list of known length and names, with no other attribute.
    Record(Rc<[(Name, Type)]>),
    /// Any R object, with a guess at the type of its elements.
    Boxed(Option<Rc<Type>>),
    Function(Callee),
    /// One of several functions, which are in order.
    Choice(Rc<[Callee]>),
}

impl Type {
    pub const ANY: Self = Self::Boxed(None);

    pub fn boxed_of(element: &Self) -> Self {
        Self::Boxed((element.depth() < DEEPEST_LIST).then(|| Rc::new(element.unboxable())))
    }

    pub fn record(fields: Vec<(Name, Self)>) -> Self {
        let record = Self::Record(fields.into());
        if record.depth() > DEEPEST_LIST { Self::ANY } else { record }
    }

    pub fn elem(&self) -> Option<Elem> {
        match self {
            Self::Scalar(elem) | Self::Tuple(elem, _) | Self::Range(elem) | Self::Vector(elem) => {
                Some(*elem)
            }
            _ => None,
        }
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self, Self::Scalar(_))
    }

    pub fn known_length(&self) -> Option<usize> {
        match self {
            Self::Null => Some(0),
            Self::Scalar(_) => Some(1),
            Self::Tuple(_, length) => Some(*length),
            Self::Record(fields) => Some(fields.len()),
            _ => None,
        }
    }

    /// A vector of `elem`, in registers if it is known to be short.
    pub fn sized(elem: Elem, length: Option<usize>) -> Self {
        match length {
            Some(1) => Self::Scalar(elem),
            Some(length @ 2..=LONGEST_TUPLE) => Self::Tuple(elem, length),
            _ => Self::Vector(elem.stored()),
        }
    }

    fn depth(&self) -> usize {
        match self {
            Self::Record(fields) => 1 + fields.iter().map(|f| f.1.depth()).max().unwrap_or(0),
            Self::Boxed(Some(element)) => 1 + element.depth(),
            _ => 0,
        }
    }

    /// The functions that this may be.
    pub fn callees(&self) -> &[Callee] {
        match self {
            Self::Function(callee) => std::slice::from_ref(callee),
            Self::Choice(callees) => callees,
            _ => &[],
        }
    }

    /// Whether this is or holds a function that R cannot be left to call.
    pub fn holds_closure(&self) -> bool {
        match self {
            Self::Function(Callee::Builtin(builtin)) => builtin.effect != Effect::None,
            Self::Record(fields) => fields.iter().any(|field| field.1.holds_closure()),
            _ => !self.callees().is_empty(),
        }
    }

    /// What `[[` is likely to give.
    pub fn element_guess(&self) -> Self {
        match self {
            Self::Record(fields) => {
                fields.iter().fold(Self::Never, |all, field| all.join(&field.1))
            }
            Self::Boxed(Some(element)) => (**element).clone(),
            _ => self.elem().map_or(Self::ANY, Self::Scalar),
        }
    }

    /// The instances whose variables a value of this type can reach.
    pub fn frames(&self) -> Vec<InstanceId> {
        match self {
            Self::Function(Callee::Defined(_, Some(parent))) => vec![*parent],
            Self::Choice(callees) => {
                callees.iter().flat_map(|&callee| Self::Function(callee).frames()).collect()
            }
            Self::Record(fields) => fields.iter().flat_map(|field| field.1.frames()).collect(),
            _ => Vec::new(),
        }
    }

    /// The nearest type that an R object can be tested for.
    pub fn unboxable(&self) -> Self {
        match self {
            Self::Scalar(elem) => Self::Scalar(elem.stored()),
            Self::Tuple(elem, _) | Self::Range(elem) => Self::Vector(elem.stored()),
            Self::Record(fields) => Self::Record(
                fields.iter().map(|(name, ty)| (name.clone(), ty.unboxable())).collect(),
            ),
            Self::Function(_) | Self::Choice(_) | Self::Never => Self::ANY,
            _ => self.clone(),
        }
    }

    pub fn join(&self, other: &Self) -> Self {
        match (self, other) {
            _ if self == other => self.clone(),
            (Self::Never, ty) | (ty, Self::Never) => ty.clone(),
            (Self::Scalar(a), Self::Scalar(b)) => Self::Scalar(a.join(*b)),
            (Self::Range(a), Self::Range(b)) => Self::Range(a.join(*b)),
            (Self::Tuple(a, n), Self::Tuple(b, m)) if n == m => Self::Tuple(a.join(*b), *n),
            (Self::Record(a), Self::Record(b))
                if a.iter().map(|f| &f.0).eq(b.iter().map(|f| &f.0)) =>
            {
                let pairs = a.iter().zip(b.iter());
                Self::Record(pairs.map(|(a, b)| (a.0.clone(), a.1.join(&b.1))).collect())
            }
            (Self::Function(_) | Self::Choice(_), Self::Function(_) | Self::Choice(_)) => {
                let mut callees = [self.callees(), other.callees()].concat();
                callees.sort();
                callees.dedup();
                Self::Choice(callees.into())
            }
            (Self::Boxed(Some(a)), Self::Boxed(Some(b))) => Self::boxed_of(&a.join(b)),
            (hinted @ Self::Boxed(Some(_)), _) | (_, hinted @ Self::Boxed(Some(_))) => {
                hinted.clone()
            }
            (Self::Null, ty) | (ty, Self::Null) if ty.elem().is_some() => Self::Vector(Elem::Mixed),
            _ => match (self.elem(), other.elem()) {
                (Some(a), Some(b)) => Self::Vector(a.join(b).stored()),
                _ => Self::ANY,
            },
        }
    }

    /// Reads what the C runtime says of an R object; see `describe()` there.
    pub fn from_description(description: &str) -> Self {
        Self::read(&mut description.chars())
    }

    /// The type of numbers that are plain but for their names or dimnames, without those.
    pub fn without_labels(description: &str) -> Option<Self> {
        Self::from_description(description.strip_prefix('~')?).elem().map(Self::Vector)
    }

    fn read(text: &mut std::str::Chars<'_>) -> Self {
        match text.next() {
            Some('u') => Self::Never,
            Some('n') => Self::Null,
            Some('l') => Self::Scalar(Elem::Logical),
            Some('i') => Self::Scalar(Elem::Integer),
            Some('#') => Self::Scalar(Elem::Whole),
            Some('d') => Self::Scalar(Elem::Double),
            Some('L') => Self::Vector(Elem::Logical),
            Some('I') => Self::Vector(Elem::Integer),
            Some('D') => Self::Vector(Elem::Double),
            Some('[' | '~') => Self::boxed_of(&Self::read(text)),
            Some('{') => {
                let mut fields = Vec::new();
                while !text.as_str().is_empty() && !text.as_str().starts_with('\x1e') {
                    let name: String = text.take_while(|&c| c != '\x1f').collect();
                    fields.push((name.into(), Self::read(text)));
                }
                text.next();
                Self::record(fields)
            }
            _ => Self::ANY,
        }
    }
}

impl fmt::Display for Elem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Logical => "logical",
            Self::Integer => "integer",
            Self::Whole => "whole double",
            Self::Double => "double",
            Self::MixedWhole => "integer or whole double",
            Self::Mixed => "integer or double",
        })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Never => write!(out, "none"),
            Self::Null => write!(out, "NULL"),
            Self::Scalar(elem) => write!(out, "{elem}"),
            Self::Tuple(elem, length) => write!(out, "{elem}[{length}]"),
            Self::Range(elem) => write!(out, "{elem} sequence"),
            Self::Vector(elem) => write!(out, "{elem}[]"),
            Self::Record(fields) => {
                let show = |(name, ty): &(Name, Self)| match &**name {
                    "" => ty.to_string(),
                    _ => format!("{name} = {ty}"),
                };
                write!(out, "list({})", fields.iter().map(show).collect::<Vec<_>>().join(", "))
            }
            Self::Boxed(_) => write!(out, "R object"),
            Self::Function(_) | Self::Choice(_) => write!(out, "function"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn join_is_commutative_and_absorbing() {
        let mut types: Vec<_> =
            ["u", "n", "l", "i", "#", "d", "I", "D", "a", "[d", "{x\x1fib\x1fD\x1e"]
                .map(Type::from_description)
                .into();
        types.extend([Type::Range(Elem::Integer), Type::Tuple(Elem::Whole, 2)]);
        for a in &types {
            for b in &types {
                let both = a.join(b);
                assert_eq!(both, b.join(a));
                assert_eq!(both, both.join(a), "{a} and {b}");
            }
        }
    }

    #[test]
    fn reads_nested_descriptions() {
        let ty = Type::from_description("{x\x1fDinner\x1f{\x1f#\x1fn\x1e\x1e");
        assert_eq!(ty.to_string(), "list(x = double[], inner = list(whole double, NULL))");
    }
}
