//! The types of values that are more than plain numbers, and guesses about what they contain.

use std::fmt;
use std::rc::Rc;

use crate::abi::{self, Form, Handle};
use crate::types::Type;

/// How many levels of lists a guess describes. The limit makes the types of a recursion settle.
const DEEPEST_GUESS: usize = 3;

/// An S3 class, by the runtime's number for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Class(pub i64);

impl Class {
    pub const NONE: Self = Self(0);
    /// S4, and whatever else only R can dispatch on.
    pub const OPAQUE: Self = Self(abi::OPAQUE_CLASS);

    pub fn of_tag(tag: i64) -> Self {
        Self(tag >> abi::CLASS_SHIFT)
    }

    pub fn bits(self) -> i64 {
        self.0 << abi::CLASS_SHIFT
    }
}

/// The attributes that some numbers have besides their dimensions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attributes {
    /// They may have names, or dimnames.
    pub labelled: bool,
    /// They have some besides their labels, their class and its levels.
    pub adorned: bool,
    pub class: Class,
}

impl Attributes {
    pub const LABELS: Self = Self { labelled: true, adorned: false, class: Class::NONE };

    pub fn of_tag(tag: i64) -> Self {
        Self {
            labelled: tag & abi::TAG_LABELLED != 0,
            adorned: tag & abi::TAG_ADORNED != 0,
            class: Class::of_tag(tag),
        }
    }

    pub fn bits(self) -> i64 {
        (i64::from(self.labelled) * abi::TAG_LABELLED)
            | (i64::from(self.adorned) * abi::TAG_ADORNED)
            | self.class.bits()
    }

    /// Whether an object must carry them.
    pub fn has_carrier(self) -> bool {
        self.adorned || self.class != Class::NONE
    }

    pub fn join(self, other: Self) -> Option<Self> {
        ((self.adorned, self.class) == (other.adorned, other.class))
            .then_some(Self { labelled: self.labelled || other.labelled, ..self })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    /// It may be any value at all, numbers included, of any class.
    Any,
    Strings,
    List,
    Environment,
    Function,
    Other,
}

impl Sort {
    pub fn form(self) -> Form {
        match self {
            Self::Strings => Form::Strings,
            Self::List => Form::List,
            Self::Environment => Form::Environment,
            Self::Function => Form::Function,
            Self::Any | Self::Other => Form::Object,
        }
    }
}

/// What is likely of an object. Code that relies on it must guard it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Guess {
    #[default]
    Nothing,
    /// Of a value of any sort: its type, whenever it is not `NULL`.
    Itself(Rc<Type>),
    /// Of a list: the type of each element that is not `NULL`.
    Each(Rc<Type>),
    Record(Rc<[Member]>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    /// Its `CHARSXP`, which is only ever compared.
    pub name: Option<Handle>,
    pub ty: Type,
}

/// A value that stays in its slot, where the runtime works on it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ObjectType {
    pub sort: Sort,
    pub class: Class,
    pub guess: Guess,
}

impl Guess {
    pub fn each(ty: &Type) -> Self {
        match ty {
            Type::Null => Self::Nothing,
            ty => Self::Each(Rc::new(ty.limited_to(DEEPEST_GUESS - 1))),
        }
    }

    pub fn record(members: impl Iterator<Item = Member>) -> Self {
        let members: Rc<[_]> =
            members.map(|it| Member { ty: it.ty.limited_to(DEEPEST_GUESS - 1), ..it }).collect();
        if members.is_empty() { Self::Nothing } else { Self::Record(members) }
    }

    /// The type of an element that may be any of them.
    pub fn any_element(&self) -> Option<Type> {
        match self {
            Self::Nothing | Self::Itself(_) => None,
            Self::Each(ty) => Some(Type::clone(ty)),
            Self::Record(members) => {
                let types = members.iter().map(|it| it.ty.clone()).filter(|it| *it != Type::Null);
                types.reduce(|one, other| one.join_or_any(&other))
            }
        }
    }

    pub fn element_at(&self, position: Option<i64>) -> Option<Type> {
        match (self, position) {
            (Self::Record(members), Some(at)) => Some(members.get(at as usize)?.ty.clone()),
            _ => self.any_element(),
        }
    }

    pub fn element_named(&self, name: Handle) -> Option<Type> {
        let Self::Record(members) = self else { return None };
        members.iter().find(|it| it.name == Some(name)).map(|it| it.ty.clone())
    }

    pub fn join(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Nothing, known) | (known, Self::Nothing) => known.clone(),
            (Self::Itself(one), Self::Itself(other)) => {
                let joined = one.join(other).filter(|ty| !ty.is_any());
                Self::Itself(Rc::new(joined.unwrap_or(Type::any())))
            }
            (Self::Record(one), Self::Record(other))
                if one.iter().map(|it| it.name).eq(other.iter().map(|it| it.name)) =>
            {
                let join = |(one, other): (&Member, &Member)| Member {
                    name: one.name,
                    ty: one.ty.join_or_any(&other.ty),
                };
                Self::Record(one.iter().zip(other.iter()).map(join).collect())
            }
            _ => match (self.any_element(), other.any_element()) {
                (Some(one), Some(other)) => Self::each(&one.join_or_any(&other)),
                (one, other) => Self::each(&one.or(other).unwrap_or(Type::any())),
            },
        }
    }

    fn limited_to(&self, depth: usize) -> Self {
        match self {
            Self::Itself(ty) => Self::Itself(Rc::new(ty.limited_to(depth))),
            Self::Each(ty) if depth > 0 => Self::Each(Rc::new(ty.limited_to(depth - 1))),
            Self::Record(members) if depth > 0 => {
                let limited = |it: &Member| Member { ty: it.ty.limited_to(depth - 1), ..*it };
                Self::Record(members.iter().map(limited).collect())
            }
            Self::Nothing | Self::Each(_) | Self::Record(_) => Self::Nothing,
        }
    }
}

impl ObjectType {
    pub fn new(sort: Sort) -> Self {
        Self { sort, class: Class::NONE, guess: Guess::Nothing }
    }

    pub fn join(&self, other: &Self) -> Option<Self> {
        ((self.sort, self.class) == (other.sort, other.class))
            .then(|| Self { guess: self.guess.join(&other.guess), ..*self })
    }
}

impl Type {
    pub fn any() -> Self {
        Self::Object(ObjectType::new(Sort::Any))
    }

    pub fn strings() -> Self {
        Self::Object(ObjectType::new(Sort::Strings))
    }

    pub fn list(guess: Guess) -> Self {
        Self::Object(ObjectType { guess, ..ObjectType::new(Sort::List) })
    }

    pub fn sort(&self) -> Option<Sort> {
        if let Self::Object(object) = self { Some(object.sort) } else { None }
    }

    pub fn is_any(&self) -> bool {
        self.sort() == Some(Sort::Any)
    }

    /// Any value, which is likely to have this type if it is not `NULL`.
    pub fn loosened(&self) -> Self {
        let guess = match self {
            Self::Object(object) if object.sort == Sort::Any => object.guess.clone(),
            Self::Null | Self::Lambda => Guess::Nothing,
            _ => Guess::Itself(Rc::new(self.clone())),
        };
        Self::Object(ObjectType { guess, ..ObjectType::new(Sort::Any) })
    }

    /// The type itself, or the one that a value which may be anything is likely to have.
    pub fn likely(&self) -> &Self {
        match self {
            Self::Object(ObjectType { guess: Guess::Itself(likely), .. }) => likely,
            other => other,
        }
    }

    pub fn join_or_any(&self, other: &Self) -> Self {
        self.join(other)
            .or_else(|| self.loosened().join_in_registers(&other.loosened()))
            .unwrap_or(Self::any())
    }

    fn limited_to(&self, depth: usize) -> Self {
        match self {
            Self::Object(object) => {
                Self::Object(ObjectType { guess: object.guess.limited_to(depth), ..*object })
            }
            other => other.clone(),
        }
    }
}

impl fmt::Display for Sort {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Any => "any value",
            Self::Strings => "string[]",
            Self::List => "list",
            Self::Environment => "environment",
            Self::Function => "function",
            Self::Other => "R object",
        })
    }
}
