//! What a call does to the protection of objects.

use crate::checks::paths::Ranges;
use crate::snapshot::{Location, Operand};

/// How readily something happens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    #[default]
    Never,
    /// Only for unusual input, or on the way to an error.
    Rare,
    Usual,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// That it collects garbage and then returns.
    pub collects: Risk,
    /// That the result is a new object which nothing else holds.
    pub fresh: Risk,
    pub params: Vec<ParamFate>,
    /// The ways in which it can leave the stack; empty if it always leaves it as it was.
    pub outcomes: Vec<Outcome>,
}

/// What becomes of an argument that the caller has not protected.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ParamFate {
    /// That it is collected during the call.
    pub collected: Risk,
    /// That the callee itself uses it after that.
    pub misused: Risk,
    /// Where the callee collects it, and where it then uses it.
    pub misuse: [Option<Location>; 2],
    /// Something that the check does not follow holds it from now on.
    pub kept: bool,
    /// Another argument holds it from now on.
    pub stored_in: Option<usize>,
    pub held_by_result: bool,
    /// The result may be this argument, or a part of it.
    pub holds_result: bool,
    /// That it points to a variable which is set to a new object.
    pub receives_fresh: Risk,
    /// It is among what the callee leaves on the stack.
    pub left_protected: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// The change in the depth of the stack, or `None` if that is unknown.
    pub pushed: Option<i64>,
    /// The argument that says how many more are popped.
    pub popped_by: Option<usize>,
    /// The result is a new object, among those that are pushed.
    pub pushes_result: bool,
    /// What a caller can tell this outcome by.
    pub result: Ranges,
    pub params: Vec<(usize, Ranges)>,
    pub cells: Vec<CellChange>,
}

/// A write to a counter or flag of the caller's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CellChange {
    /// A parameter or a global.
    pub base: Operand,
    pub offset: i64,
    pub value: i64,
    /// `value` is added, and not stored.
    pub adds: bool,
}

impl Outcome {
    pub fn without_conditions(self) -> Self {
        Self { result: Ranges::all(), params: Vec::new(), ..self }
    }
}

impl Summary {
    /// Takes in what another round over a recursion found. Every field but `outcomes`, which a
    /// recursion does not read, only grows.
    pub fn absorb(&mut self, other: Self) {
        self.collects = self.collects.max(other.collects);
        self.fresh = self.fresh.max(other.fresh);
        self.outcomes = other.outcomes;
        self.params.resize_with(other.params.len(), ParamFate::default);
        for (ours, theirs) in self.params.iter_mut().zip(other.params) {
            ours.collected = ours.collected.max(theirs.collected);
            if theirs.misused > ours.misused {
                (ours.misused, ours.misuse) = (theirs.misused, theirs.misuse);
            }
            ours.receives_fresh = ours.receives_fresh.max(theirs.receives_fresh);
            ours.kept |= theirs.kept;
            ours.stored_in = ours.stored_in.or(theirs.stored_in);
            ours.held_by_result |= theirs.held_by_result;
            ours.holds_result |= theirs.holds_result;
            ours.left_protected |= theirs.left_protected;
        }
    }
}
