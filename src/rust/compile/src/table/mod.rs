//! The base functions that compile. [`entries`] has one line for each.

mod entries;
mod library;
mod rules;

use std::fmt;
use std::ops::Deref;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::typed::Tree;
use crate::types::{Elem, Type};
use entries::GROUPS;
pub use rules::{Request, selectors};

/// Makes native code for a call, if the arguments are of the kinds that it knows.
type NativeRule = fn(&Request<'_>) -> Option<Tree>;

#[derive(Clone, Copy)]
pub enum Rule {
    /// Syntax, which lowering deals with.
    Form,
    /// R's own function does the work.
    Generic,
    /// Native code, or R's own function where the rule or one of its assumptions fails.
    Native(NativeRule),
    /// Native code, at every level.
    Always(NativeRule),
    /// R source that is compiled in its place.
    Library(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    None,
    Random,
    /// Skipped when a call is run again, up to where it had got.
    Output,
    /// Output that also returns its argument.
    Echo,
    /// Warnings are counted wherever they come from, so this needs no more than its turn.
    Warning,
    Stop,
}

/// What R's function probably returns. A wrong guess costs time, never correctness.
#[derive(Clone, Copy)]
pub enum Guess {
    Any,
    Null,
    Scalar(Elem),
    Vector(Elem),
    /// The type of the first argument.
    Same,
    /// One element of the first argument.
    Element,
    /// A vector of the elements of all arguments, if they are numbers.
    Joined,
    /// This type of element in the shape of the arguments, if they are numbers.
    Shaped(Elem),
}

impl Guess {
    pub fn of(self, operands: &[Tree]) -> Type {
        let first = operands.first().map_or(&Type::Null, |first| &first.ty);
        let numbers =
            operands.iter().filter(|operand| operand.ty != Type::Null && operand.text().is_none());
        let elem =
            numbers.map(|operand| operand.ty.elem()).reduce(|a, b| Some(a?.promote(b?))).flatten();
        match (self, elem) {
            (Self::Null, _) => Type::Null,
            (Self::Scalar(elem), _) => Type::Scalar(elem),
            (Self::Vector(elem), _) => Type::Vector(elem),
            (Self::Same, _) => match first {
                Type::Scalar(elem) => Type::Vector(elem.stored()),
                Type::Record(_) => Type::boxed_of(&first.element_guess()),
                _ => first.clone(),
            },
            (Self::Element, _) => first.element_guess(),
            (Self::Joined, Some(elem)) => Type::Vector(elem.stored()),
            (Self::Shaped(elem), Some(_)) if operands.iter().all(|o| o.ty.is_scalar()) => {
                Type::Scalar(elem)
            }
            (Self::Shaped(elem), Some(_)) => Type::Vector(elem),
            _ => Type::ANY,
        }
    }
}

pub struct Entry {
    /// Names that start with a dot are the compiler's own.
    pub name: &'static str,
    /// The parameters, separated by spaces.
    pub formals: &'static str,
    pub rule: Rule,
    pub guess: Guess,
    pub effect: Effect,
    /// R source for the function that R is to call, if that is not `name`.
    pub target: &'static str,
}

/// An entry of the table.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Builtin(usize);

static ENTRIES: LazyLock<Vec<&Entry>> =
    LazyLock::new(|| GROUPS.iter().flat_map(|group| group.1).collect());
static BY_NAME: LazyLock<FxHashMap<&str, Builtin>> =
    LazyLock::new(|| ENTRIES.iter().zip(0..).map(|(entry, i)| (entry.name, Builtin(i))).collect());

impl Builtin {
    pub fn named(name: &str) -> Option<Self> {
        BY_NAME.get(name).copied()
    }

    /// An entry that the compiler itself relies on.
    pub fn required(name: &str) -> Self {
        BY_NAME[name]
    }

    pub fn index(self) -> usize {
        self.0
    }

    /// Whether it is plain arithmetic or the like, which can be done before it is asked for.
    pub fn rarely_fails(self) -> bool {
        !self.name.starts_with(|c: char| c.is_alphabetic() || c == '[' || c == '.')
            || matches!(self.name, "c" | "length" | "nrow" | "ncol" | "abs" | "exp" | ".dollar")
    }
}

impl Deref for Builtin {
    type Target = Entry;

    fn deref(&self) -> &Entry {
        ENTRIES[self.0]
    }
}

impl fmt::Debug for Builtin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name)
    }
}

/// The group and name of each function that users can call, and whether it has native code.
pub fn listing() -> impl Iterator<Item = (&'static str, &'static str, bool)> {
    GROUPS.iter().flat_map(|(group, entries)| {
        let public = entries.iter().filter(|entry| !entry.name.starts_with('.'));
        public.map(|entry| (*group, entry.name, !matches!(entry.rule, Rule::Generic)))
    })
}
