//! The functions that R applies for native code, and what each is likely to give.
//!
//! One may be listed only if it is pure: given plain vectors and lists, it looks at no frame, calls
//! none of the user's functions, draws no number, and changes nothing.

use super::table::{Group, method};
use super::{Builtin, Calling, Rule};
use crate::build::Value;
use crate::objects::{Attributes, Guess, Sort};
use crate::packed::Packing;
use crate::types::Mode::{self, Double, Integer, Logical};
use crate::types::{Held, Type};

#[derive(Clone, Copy)]
pub enum Gives {
    Unknown,
    /// One number or string if all its arguments are single, and else a vector.
    Each(Mode),
    EachText,
    One(Mode),
    Text,
    Many(Mode),
    Strings,
    ListOfStrings,
    Bytes,
    /// The same sort of value as its first argument, of some other length.
    LikeFirst,
    /// The same, but with no dimensions.
    Flat,
    /// The elements of its first argument, run together.
    Unlisted,
    /// One number for each element of its first argument.
    EachOfFirst(Mode),
    /// Its first argument, with labels.
    Labelled,
}

const fn closure(name: &'static str, gives: Gives) -> Builtin {
    Builtin { calling: Calling::Closure, rule: Rule::Borrowed(gives), ..method(name) }
}

const fn primitive(name: &'static str, gives: Gives) -> Builtin {
    Builtin { calling: Calling::Primitive, ..closure(name, gives) }
}

const fn generic(name: &'static str, gives: Gives) -> Builtin {
    Builtin { is_generic: true, ..closure(name, gives) }
}

const fn from(package: &'static str, builtin: Builtin) -> Builtin {
    Builtin { package, ..builtin }
}

const fn stats(name: &'static str, gives: Gives) -> Builtin {
    from("stats", closure(name, gives))
}

use Gives::{
    Each, EachText, Labelled, LikeFirst, ListOfStrings, Many, One, Strings, Text, Unknown,
};

#[rustfmt::skip]
pub static GROUPS: &[Group] = &[
    Group { name: "Strings", builtins: &[
        closure("paste", EachText), closure("paste0", EachText), closure("sprintf", EachText),
        closure("substr", EachText), closure("substring", EachText), closure("substr<-", EachText),
        closure("toupper", EachText), closure("tolower", EachText), closure("chartr", EachText),
        closure("trimws", EachText), closure("strrep", EachText), closure("strtrim", EachText),
        closure("sub", EachText), closure("gsub", EachText), closure("grepl", Each(Logical)),
        closure("grep", Many(Integer)), closure("strsplit", ListOfStrings),
        closure("nchar", Each(Integer)), primitive("nzchar", Each(Logical)),
        closure("startsWith", Each(Logical)), closure("endsWith", Each(Logical)),
        closure("utf8ToInt", Many(Integer)), closure("intToUtf8", Text), closure("strtoi", Each(Integer)),
        closure("charToRaw", Gives::Bytes), closure("rawToChar", Text),
        closure("formatC", EachText), generic("format", EachText), method("format.default"),
        generic("toString", Text), method("toString.default"),
        closure("regexpr", Unknown), closure("gregexpr", Unknown), closure("regmatches", Unknown),
        closure("rawToBits", Gives::Bytes), closure("intToBits", Gives::Bytes), closure("packBits", Unknown),
        primitive("as.character", EachText), primitive("enc2utf8", EachText),
    ]},
    Group { name: "Attributes", builtins: &[
        primitive("names", Strings), primitive("names<-", Labelled),
        from("stats", closure("setNames", Labelled)),
        primitive("dimnames", Unknown), primitive("dimnames<-", Labelled),
        closure("rownames", Strings), closure("rownames<-", Labelled),
        closure("colnames", Strings), closure("colnames<-", Labelled),
        primitive("attr", Unknown), primitive("attr<-", Unknown),
        primitive("dim<-", Unknown), primitive("length<-", Gives::Flat), closure("diag<-", LikeFirst),
        generic("levels", Strings), method("levels.default"),
        primitive("attributes", Unknown), primitive("class", Strings), primitive("oldClass", Unknown),
        closure("is.vector", One(Logical)), primitive("is.atomic", One(Logical)), primitive("is.object", One(Logical)),
        primitive("is.matrix", One(Logical)), primitive("is.array", One(Logical)), primitive("is.logical", One(Logical)),
        primitive("is.integer", One(Logical)), primitive("is.double", One(Logical)), primitive("is.complex", One(Logical)),
        closure("typeof", Text), closure("identical", One(Logical)), closure("lengths", Many(Integer)),
    ]},
    Group { name: "Lists and sets", builtins: &[
        closure("unlist", Gives::Unlisted), generic("as.list", Unknown), method("as.list.default"),
        closure("simplify2array", Unknown),
        closure("setdiff", LikeFirst), closure("union", LikeFirst), closure("intersect", LikeFirst),
        closure("is.element", Gives::EachOfFirst(Logical)), closure("replace", LikeFirst),
        closure("upper.tri", Unknown), closure("lower.tri", Unknown),
        closure("row", Unknown), closure("col", Unknown), closure("arrayInd", Unknown),
        generic("aperm", LikeFirst), method("aperm.default"), closure("rle", Unknown), closure("factor", Unknown),
        generic("split", Unknown), method("split.default"), generic("cut", Unknown), method("cut.default"),
    ]},
    Group { name: "Statistics", builtins: &[
        closure("rank", Many(Double)), closure("eigen", Unknown), closure("svd", Unknown), closure("polyroot", Unknown),
        stats("cor", One(Double)), stats("cov", One(Double)), stats("mad", One(Double)), stats("IQR", One(Double)),
        from("stats", generic("quantile", Unknown)), from("stats", method("quantile.default")),
        stats("fft", Unknown), stats("embed", Unknown), stats("approx", Unknown),
        stats("qt", Each(Double)), stats("qchisq", Each(Double)), stats("qbeta", Each(Double)), stats("qgamma", Each(Double)),
        stats("qbinom", Each(Double)), stats("qpois", Each(Double)), stats("qf", Each(Double)), stats("pf", Each(Double)),
        stats("dnbinom", Each(Double)), stats("pnbinom", Each(Double)), stats("dhyper", Each(Double)), stats("phyper", Each(Double)),
    ]},
];

fn is_single(value: &Value) -> bool {
    value.plain().as_scalar().is_some() || matches!(value, Value::Text(_)) || value.is_any()
}

/// The same type, but of any length or extents.
pub fn resized(ty: &Type) -> Option<Type> {
    Some(match *ty {
        Type::Vector { mode, ref dims, .. } => {
            Type::Vector { mode, length: None, dims: vec![None; dims.len()] }
        }
        Type::Numbers { mode: Mode::Mixed, .. } => resized(&Type::single(Double))?,
        Type::Numbers { mode, .. } | Type::Range { mode, .. } => many(mode),
        Type::Attributed { ref plain, attributes } => resized(plain)?.with(attributes),
        Type::Packed(packed) => Type::Packed(packed.in_memory()),
        Type::Text => Type::strings(),
        Type::Object(ref object) if object.sort == Sort::List => {
            Type::list(object.guess.any_element().as_ref().map_or(Guess::Nothing, Guess::each))
        }
        Type::Object(_) => ty.clone(),
        Type::Null | Type::Lambda => return None,
    })
}

fn many(mode: Mode) -> Type {
    Type::Vector { mode, length: None, dims: Vec::new() }
}

impl Gives {
    /// What a function that has a rule gives for the strings and lists that the rule leaves to R.
    pub fn for_objects(name: &str) -> Self {
        match name {
            "==" | "!=" | "<" | "<=" | ">" | ">=" | "is.na" | "as.logical" => Each(Logical),
            "as.numeric" | "as.double" | "Re" | "Im" | "Mod" | "Arg" => Each(Double),
            "as.integer" => Each(Integer),
            "%in%" => Self::EachOfFirst(Logical),
            "match" => Self::EachOfFirst(Integer),
            "order" | "which" => Many(Integer),
            "duplicated" => Many(Logical),
            "c" | "rev" | "rep" | "sort" | "unique" | "head" | "tail" | "append" | "[" => LikeFirst,
            "[<-" | "[[<-" | "$<-" => LikeFirst,
            _ => Unknown,
        }
    }

    pub fn guess(self, values: &[&Value], is_collapsed: bool) -> Option<Type> {
        let all_single = values.iter().all(|it| is_single(it));
        let first = || values.iter().find(|it| ***it != Value::Null).map(|it| it.ty());
        match self {
            Unknown => None,
            Each(mode) if all_single => Some(Type::single(mode)),
            One(mode) => Some(Type::single(mode)),
            Each(mode) | Many(mode) => Some(many(mode)),
            EachText if all_single || is_collapsed => Some(Type::Text),
            Text => Some(Type::Text),
            EachText | Strings => Some(Type::strings()),
            ListOfStrings => Some(Type::list(Guess::each(&Type::strings()))),
            Self::Bytes => Some(Type::Packed(Packing::Raw.vector())),
            Self::EachOfFirst(mode) => Each(mode).guess(values.get(..1)?, false),
            Self::Unlisted => {
                let Type::Object(list) = first()? else { return resized(&first()?) };
                let element = list.guess.any_element()?;
                let element = Some(element.likely())
                    .filter(|it| it.sort().is_none_or(|it| it == Sort::Strings))?;
                resized(element).map(|ty| ty.plain().mode().map_or(ty.clone(), many))
            }
            Self::Flat => resized(&first()?).map(|ty| match ty.plain() {
                Type::Vector { mode, dims, .. } if !dims.is_empty() => many(*mode),
                _ => ty,
            }),
            LikeFirst => resized(&first()?),
            Labelled => Some(match first()?.plain().clone() {
                Type::Numbers { mode, count, .. } => {
                    Type::Numbers { mode, held: Held::Float, count }.with(Attributes::LABELS)
                }
                numbers if numbers.is_numbers() => numbers.with(Attributes::LABELS),
                other => resized(&other)?,
            }),
        }
    }
}
