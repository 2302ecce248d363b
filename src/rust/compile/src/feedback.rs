//! What running a region has taught: the types of its variables, and the guards that failed.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::abi::{Handle, Purpose};
use crate::syntax::NodeId;
use crate::types::Type;

/// What a guard takes for granted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Assumption {
    /// Not a guard, but the planned end of a run.
    Finishes,
    /// The type of a variable: when the region starts, before a loop, and where it is read.
    EntryType,
    LoopType,
    Type,
    /// The type of a value that may be anything, where it is operated on.
    OperandType,
    /// A part of an object is there, and is nothing unusual.
    Present,
    /// A function that is known only at run time has one of the codes that were seen.
    Callee,
    /// The data of `with()` has a name, or lacks it, as was guessed.
    Member,
    /// A string is in memory, and is neither named nor `NA`.
    Stored,
    /// `Present`, ahead of a loop that may not need it.
    Invariant,
    /// A function of R's signals no condition.
    Quiet,
    /// A variable that is held in a slot is not also reached through an environment.
    Unaliased,
    Bindings,
    Unreached,
    NoError,
    NoMissing,
    Whole,
    NoOverflow,
    InBounds,
    SameLength,
    Shape,
    Direction,
    Position,
    Subscript,
    /// Negative indices leave out only the ends.
    Trimming,
    Orientation,
    Dropping,
    Domain,
    Forced,
    Memory,
    Depth,
    HelperReturns,
}

impl Assumption {
    /// What happened, for a user to read, when a guard of this kind failed.
    pub fn failure(self) -> &'static str {
        match self {
            Self::Finishes | Self::HelperReturns => "",
            Self::EntryType | Self::LoopType | Self::Type => "a variable had another type",
            Self::OperandType => "a value had another type",
            Self::Present | Self::Stored | Self::Invariant => {
                "a part of an object was missing or unusual"
            }
            Self::Callee => "another function was called than expected",
            Self::Member => "the data had other names than expected",
            Self::Quiet => "a function warned or failed, or was given an object",
            Self::Unaliased => "a variable was reached in two ways",
            Self::Bindings => "a function or a binding was changed",
            Self::Unreached => "code that only R runs was reached",
            Self::NoError => "an error was raised",
            Self::NoMissing => "a value was NA or NaN",
            Self::Whole => "a number was not whole",
            Self::NoOverflow => "an integer overflowed",
            Self::InBounds => "an index was out of range",
            Self::SameLength => "a vector was recycled",
            Self::Shape => "a length or a dimension was not as expected",
            Self::Direction => "a sequence ran the other way",
            Self::Position => "an index was zero or negative",
            Self::Subscript => "an index was negative, NA or too large",
            Self::Trimming => "an index left out more than the ends",
            Self::Orientation => "a vector was a row in place of a column, or the reverse",
            Self::Dropping => "other dimensions were dropped than expected",
            Self::Domain => "an argument was outside the usual range",
            Self::Forced => "an argument had not been evaluated yet",
            Self::Memory => "memory could not be had",
            Self::Depth => "recursion went too deep",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    Holds,
    /// It has failed. More general code is used if there is any; otherwise the guard stays.
    Doubtful,
    /// It fails so often that the operation is better left to R.
    Fails,
}

/// A variable, by how it is reached. Its scope is left out, so that it outlasts one plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VariableKey {
    pub purpose: Purpose,
    pub symbol: Handle,
}

/// The types that a read of a variable met, when it expected another.
#[derive(Clone, Default)]
struct Surprises {
    ty: Option<Type>,
    /// How often `ty` had to be replaced rather than widened.
    conflicts: u32,
    /// It has met no value at all, or a promise that only R can force.
    is_for_r: bool,
}

const MOST_CONFLICTS: u32 = 2;

/// The types that elements and variables have had, by their names, in whatever list or environment.
#[derive(Default)]
pub struct MemberTypes(FxHashMap<Handle, Type>);

impl MemberTypes {
    pub fn get(&self, name: Handle) -> Option<&Type> {
        self.0.get(&name)
    }

    /// Gives whether that is news.
    pub fn note(&mut self, name: Handle, ty: &Type) -> bool {
        let joined = self.get(name).map_or_else(|| ty.clone(), |before| before.join_or_any(ty));
        self.0.insert(name, joined.clone()) != Some(joined)
    }
}

#[derive(Default)]
pub struct Feedback {
    pub members: MemberTypes,
    pub sightings: crate::observe::Sightings,
    trust: FxHashMap<(NodeId, Assumption), Trust>,
    observed: FxHashMap<VariableKey, Type>,
    surprises: FxHashMap<(NodeId, Assumption), Surprises>,
    /// The variables that have been seen to be promises.
    pub promises: FxHashSet<VariableKey>,
}

impl Feedback {
    pub fn trust(&self, node: NodeId, assumption: Assumption) -> Trust {
        self.trust.get(&(node, assumption)).copied().unwrap_or(Trust::Holds)
    }

    pub fn distrust(&mut self, node: NodeId, assumption: Assumption, level: Trust) {
        let trust = self.trust.entry((node, assumption)).or_insert(level);
        *trust = level.max(*trust);
    }

    /// Notes a variable's type now, and gives one that also fits what it was before, if any does.
    pub fn observe(&mut self, variable: VariableKey, now: &Type) -> Type {
        let joined = self.observed.get(&variable).and_then(|before| before.join(now));
        let ty = joined.unwrap_or_else(|| now.clone());
        self.observed.insert(variable, ty.clone());
        ty
    }

    /// The same for the sequence of the region's own loop, whose length is never taken as given.
    pub fn observe_sequence(&mut self, now: &Type) -> Type {
        let any_length = match *now {
            Type::Numbers { mode, .. } | Type::Vector { mode, .. } => {
                Type::Vector { mode, length: None, dims: Vec::new() }
            }
            Type::Packed(packed) => Type::Packed(packed.packing.vector()),
            Type::Text => Type::strings(),
            ref other => other.clone(),
        };
        self.observe(
            VariableKey { purpose: Purpose::Unused, symbol: Handle::default() },
            &any_length,
        )
    }

    pub fn observed(&self, variable: VariableKey) -> Option<&Type> {
        self.observed.get(&variable)
    }

    pub fn surprise(&mut self, node: NodeId, assumption: Assumption, met: Option<Type>) {
        let surprises = self.surprises.entry((node, assumption)).or_default();
        surprises.is_for_r |= met.is_none();
        let joined =
            surprises.ty.as_ref().zip(met.as_ref()).and_then(|(old, new)| either(old, new));
        surprises.conflicts += u32::from(joined.is_none());
        surprises.ty = joined.or(met).or(surprises.ty.take());
    }

    /// What a read should expect, given the builder's own guess. `None` if it has nothing to go by,
    /// or has met what is no value at all.
    pub fn expectation(
        &self,
        node: NodeId,
        assumption: Assumption,
        guess: Option<Type>,
    ) -> Option<Type> {
        let Some(surprises) = self.surprises.get(&(node, assumption)) else { return guess };
        match (guess, &surprises.ty) {
            _ if surprises.is_for_r => None,
            (_, Some(met)) if surprises.conflicts > MOST_CONFLICTS => Some(met.loosened()),
            (Some(guess), Some(met)) => Some(either(&guess, met).unwrap_or_else(|| met.clone())),
            (guess, met) => guess.or_else(|| met.clone()),
        }
    }
}

/// A type for both, unless both are numbers that have none. Those get a version each, which is far
/// faster than code for any value.
fn either(one: &Type, other: &Type) -> Option<Type> {
    let are_numbers = one.plain().is_numbers() && other.plain().is_numbers();
    if are_numbers { one.join(other) } else { Some(one.join_or_any(other)) }
}
