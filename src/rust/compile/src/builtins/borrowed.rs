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
        primitive("as.character", EachText), primitive("enc2utf8", EachText),
    ]},
    Group { name: "Attributes", builtins: &[
        primitive("names", Strings), primitive("names<-", Labelled),
        from("stats", closure("setNames", Labelled)),
        primitive("dimnames", Unknown), primitive("dimnames<-", Labelled),
        closure("rownames", Strings), closure("rownames<-", Labelled),
        closure("colnames", Strings), closure("colnames<-", Labelled),
        primitive("attr", Unknown), primitive("attr<-", Unknown),
        primitive("dim<-", Unknown), primitive("length<-", LikeFirst), closure("diag<-", LikeFirst),
        closure("typeof", Text), closure("identical", One(Logical)), closure("lengths", Many(Integer)),
    ]},
    Group { name: "Lists and sets", builtins: &[
        closure("unlist", Unknown), generic("as.list", Unknown), method("as.list.default"),
        closure("simplify2array", Unknown),
        closure("setdiff", LikeFirst), closure("union", LikeFirst), closure("intersect", LikeFirst),
        closure("is.element", Each(Logical)), closure("replace", LikeFirst),
        closure("upper.tri", Unknown), closure("lower.tri", Unknown),
        closure("row", Unknown), closure("col", Unknown),
    ]},
];

fn is_single(value: &Value) -> bool {
    value.plain().as_scalar().is_some() || matches!(value, Value::Text(_)) || value.is_any()
}

/// The same type, but of any length or extents.
fn resized(ty: &Type) -> Option<Type> {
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
