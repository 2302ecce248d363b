//! What is known of an R value, and where it came from.

use std::rc::Rc;

use super::alternatives::{self, Alternative};
use crate::api::TypeSet;
use crate::limits;
use crate::r_code::{ExprId, FunctionId, Literal, Name};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// The bits of one number, or of `TRUE` or `FALSE` as one.
    Number(u64),
    Na,
    Strings(Rc<[Name]>),
    Function(FunctionId),
    /// The variable of a native routine.
    Routine(Name),
}

/// The named elements of a list.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Elements {
    pub types: Vec<(Name, TypeSet)>,
    /// Whether it has no other names.
    pub is_complete: bool,
    /// Whether it stands for several lists, each of which may have only some of the names.
    pub is_merged: bool,
    /// The routine that returned it.
    pub routine: Option<Name>,
}

/// Each fact holds on every path.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Facts {
    pub types: TypeSet,
    pub constant: Option<Constant>,
    pub elements: Option<Rc<Elements>>,
    /// It has no class, so no method is called for it, and no mark of single precision.
    pub is_plain: bool,
    /// It is marked to be passed in single precision.
    pub is_single: bool,
    /// It is an object of the code itself, which every run of that code shares.
    pub is_literal: bool,
    /// Its type is that of an exported function's argument, and nothing has looked at it, unless
    /// `is.numeric()` has.
    pub is_unchecked: bool,
    /// It is the `NULL` that this expression gave for an element that is not there.
    pub absent_from: Option<ExprId>,
}

#[derive(Clone, Debug)]
pub enum Event {
    Assigned(Name, TypeSet),
    Default(Name, TypeSet),
    Tested(Name, TypeSet),
    /// One arm of a branch gives it this type.
    Chosen(TypeSet),
    Passed {
        param: Name,
        function: FunctionId,
    },
    Returned(FunctionId),
    FromRoutine(Name),
    FromUser {
        param: Name,
        function: FunctionId,
    },
}

/// How a value came to be.
#[derive(Clone, Debug, Default)]
pub struct Trail {
    /// The input of the running function that it comes from, if a caller has said what that is.
    pub input: Option<usize>,
    pub steps: Vec<(ExprId, Event)>,
}

#[derive(Clone, Debug)]
pub struct Value {
    pub facts: Facts,
    pub trail: Rc<Trail>,
    /// It is this input of the running function itself.
    pub identity: Option<usize>,
    pub alternatives: Vec<Alternative>,
}

impl Facts {
    pub const UNKNOWN: Self = Self {
        types: TypeSet::ALL,
        constant: None,
        elements: None,
        is_plain: false,
        is_single: false,
        is_literal: false,
        is_unchecked: false,
        absent_from: None,
    };

    pub fn plain(types: TypeSet) -> Self {
        Self { types, is_plain: true, ..Self::UNKNOWN }
    }

    pub fn number(types: TypeSet, number: f64) -> Self {
        let constant = (!number.is_nan()).then(|| Constant::Number(number.to_bits()));
        Self { constant, ..Self::plain(types) }
    }

    pub fn truth(truth: Option<bool>) -> Self {
        Self::number(TypeSet::LOGICAL, truth.map_or(f64::NAN, f64::from))
    }

    pub fn strings(strings: Rc<[Name]>) -> Self {
        Self { constant: Some(Constant::Strings(strings)), ..Self::plain(TypeSet::STRING) }
    }

    pub fn literal(literal: &Literal) -> Self {
        let facts = match literal {
            Literal::Null => return Self::plain(TypeSet::NIL),
            Literal::Number(types, number) => Self::number(*types, *number),
            Literal::Na(types) => Self { constant: Some(Constant::Na), ..Self::plain(*types) },
            Literal::Complex => Self::plain(TypeSet::COMPLEX),
            Literal::String(Some(text)) => Self::strings([text.clone()].into()),
            Literal::String(None) => Self::plain(TypeSet::STRING),
        };
        Self { is_literal: true, ..facts }
    }

    /// Of a new object with the same type and class.
    pub fn derived(&self) -> Self {
        Self { constant: None, elements: None, is_literal: false, is_single: false, ..self.clone() }
    }

    pub fn as_number(&self) -> Option<f64> {
        let Some(Constant::Number(bits)) = self.constant else { return None };
        Some(f64::from_bits(bits))
    }

    pub fn as_strings(&self) -> Option<&[Name]> {
        if let Some(Constant::Strings(strings)) = &self.constant { Some(strings) } else { None }
    }

    pub fn as_string(&self) -> Option<&Name> {
        if let [only] = self.as_strings()? { Some(only) } else { None }
    }

    pub fn as_truth(&self) -> Option<bool> {
        self.as_number().map(|number| number != 0.0)
    }

    /// `NULL` and `NA` often stand for "not given".
    pub fn is_placeholder(&self) -> bool {
        self.types == TypeSet::NIL || self.constant == Some(Constant::Na)
    }

    /// Whether it is an argument that has passed no test but `is.numeric()`.
    pub fn is_only_numeric(&self) -> bool {
        self.is_unchecked && !self.types.meets(TypeSet::LOGICAL)
    }

    /// It may have further elements than those that are known.
    pub fn open_elements(&mut self) {
        if let Some(list) = self.elements.as_mut().filter(|list| list.is_complete) {
            Rc::make_mut(list).is_complete = false;
        }
    }

    fn join(&self, other: &Self) -> Self {
        // As after `if (!is.numeric(x)) x <- as.numeric(x)`.
        let keeps_integers = |a: &Self, b: &Self| a.is_only_numeric() && b.types == TypeSet::REAL;
        let elements = match (&self.elements, &other.elements) {
            (Some(a), Some(b)) if a == b => Some(a.clone()),
            (Some(a), Some(b)) => Some(Rc::new(a.join(b))),
            (Some(list), None) if other.types == TypeSet::NIL => Some(list.clone()),
            (None, Some(list)) if self.types == TypeSet::NIL => Some(list.clone()),
            (None, _) | (_, None) => None,
        };
        Self {
            types: self.types | other.types,
            constant: self.constant.clone().filter(|_| self.constant == other.constant),
            elements: elements.filter(|list| limits::R_ELEMENTS.allows(list.types.len())),
            is_plain: self.is_plain && other.is_plain,
            is_literal: self.is_literal && other.is_literal,
            is_single: self.is_single && other.is_single,
            is_unchecked: (self.is_unchecked && other.is_unchecked)
                || keeps_integers(self, other)
                || keeps_integers(other, self),
            absent_from: self.absent_from.or(other.absent_from),
        }
    }
}

impl Elements {
    pub fn get(&self, name: &str) -> Option<TypeSet> {
        self.types.iter().find(|(known, _)| **known == *name).map(|&(_, types)| types)
    }

    pub fn set(&mut self, name: &Name, types: TypeSet) {
        match self.types.iter_mut().find(|(known, _)| known == name) {
            Some((_, old)) => *old = types,
            None => self.types.push((name.clone(), types)),
        }
    }

    pub fn join(&self, other: &Self) -> Self {
        let of = |list: &Self, name: &str| {
            list.get(name).unwrap_or(if list.is_complete { TypeSet::NIL } else { TypeSet::ALL })
        };
        let added = other.types.iter().filter(|(name, _)| self.get(name).is_none());
        let names = self.types.iter().chain(added).map(|(name, _)| name);
        Self {
            types: names.map(|name| (name.clone(), of(self, name) | of(other, name))).collect(),
            is_complete: self.is_complete && other.is_complete,
            is_merged: true,
            routine: self.routine.clone().or_else(|| other.routine.clone()),
        }
    }
}

impl Trail {
    /// This trail, and then the steps of `later`.
    pub fn followed_by(&self, later: impl IntoIterator<Item = (ExprId, Event)>) -> Rc<Self> {
        let steps = self.steps.iter().cloned().chain(later).take(limits::R_STEPS.value);
        Rc::new(Self { input: self.input, steps: steps.collect() })
    }
}

impl From<Facts> for Value {
    fn from(facts: Facts) -> Self {
        Self { facts, trail: Rc::default(), identity: None, alternatives: Vec::new() }
    }
}

impl Value {
    pub fn unknown() -> Self {
        Facts::UNKNOWN.into()
    }

    pub fn plain(types: TypeSet) -> Self {
        Facts::plain(types).into()
    }

    /// Another value, whose facts follow from this one's.
    pub fn leading_to(&self, facts: Facts) -> Self {
        Self { facts, trail: self.trail.clone(), identity: None, alternatives: Vec::new() }
    }

    pub fn after(mut self, at: ExprId, event: Event) -> Self {
        if self.facts != Facts::UNKNOWN {
            self.trail = self.trail.followed_by([(at, event)]);
        }
        self
    }

    /// What is wrong with the result is wrong with both, so either trail explains it. One that
    /// blames no caller is preferred, and then the shorter.
    pub fn join(&self, other: &Self) -> Self {
        let mut facts = self.facts.join(&other.facts);
        let is_unchecked = facts.is_unchecked;
        let rank = |value: &&Self| {
            let is_aside =
                value.facts.types == TypeSet::NIL || (is_unchecked && !value.facts.is_unchecked);
            (is_aside, value.trail.input.is_some(), value.trail.steps.len())
        };
        if facts.types == TypeSet::ALL {
            facts.is_plain = false;
        }
        Self {
            facts,
            trail: std::cmp::min_by_key(self, other, rank).trail.clone(),
            identity: self.identity.filter(|_| self.identity == other.identity),
            alternatives: alternatives::joined(&self.alternatives, &other.alternatives),
        }
    }
}

/// `None` is the value of code that does not come to an end.
pub fn join_values(a: Option<Value>, b: Option<Value>) -> Option<Value> {
    match (a, b) {
        (Some(a), Some(b)) => Some(a.join(&b)),
        (a, b) => a.or(b),
    }
}
