//! A region's mid-level IR, with the tables that the runtime and R need to run it.

use rustc_hash::FxHashMap;

use crate::abi::{Ending, Lookup, PieceKind};
use crate::feedback::Assumption;
use crate::ir::{Operand, Program, SlotId};
use crate::syntax::{Name, NodeId};
use crate::types::Type;

/// A part of the code that has been done, on the way from a region's start to a checkpoint.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// The value of `node` is in `slot`.
    Evaluated { node: NodeId, slot: SlotId },
    /// It is done, and nothing needs its value.
    Finished { node: NodeId },
    /// The first `count` statements of the block `node` are done.
    Advanced { node: NodeId, count: usize },
    /// The condition of an `if` or a `while` has come out as `truth`.
    Tested { node: NodeId, truth: bool },
    /// A `switch()` has come to this arm.
    Switched { node: NodeId, arm: NodeId },
    /// The loop has begun. With no step after this one, an iteration is about to start.
    Iterating { node: NodeId, position: Option<LoopPosition> },
    /// The helper that `lookup` found has been called with these arguments, or else the `closure` in a
    /// slot. If dispatch found it,
    /// the call shows the `method`'s name.
    Calling {
        node: NodeId,
        lookup: usize,
        closure: Option<SlotId>,
        method: Option<Name>,
        arguments: Vec<Passed>,
    },
    /// The steps that follow are in that helper, whose body is `node`.
    Entered { node: NodeId, variables: Vec<LocalVariable> },
}

/// Where a `for` loop is: its sequence, and the index of the current iteration, from 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LoopPosition {
    pub sequence: SlotId,
    pub counter: SlotId,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Passed {
    pub node: NodeId,
    pub parameter: Name,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LocalVariable {
    pub name: Name,
    pub slot: SlotId,
}

/// A state of the program that R can take over from. All that R needs of it is in slots.
#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub ending: Ending,
    pub steps: Vec<Step>,
}

impl Step {
    pub fn slots(&self) -> Vec<SlotId> {
        match self {
            Self::Evaluated { slot, .. } => vec![*slot],
            Self::Iterating { position, .. } => {
                position.iter().flat_map(|position| [position.sequence, position.counter]).collect()
            }
            Self::Entered { variables, .. } => variables.iter().map(|it| it.slot).collect(),
            Self::Calling { closure, .. } => closure.iter().copied().collect(),
            Self::Finished { .. }
            | Self::Advanced { .. }
            | Self::Tested { .. }
            | Self::Switched { .. } => Vec::new(),
        }
    }
}

impl Checkpoint {
    /// The slots that the steps name, in order.
    pub fn slots(&self) -> Vec<SlotId> {
        self.steps.iter().flat_map(Step::slots).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reason {
    pub node: NodeId,
    pub assumption: Assumption,
    /// The variable whose type is assumed.
    pub variable: Option<u32>,
}

/// Why native code cannot do something.
#[derive(Clone, Debug, PartialEq)]
pub struct Obstacle {
    pub node: NodeId,
    pub why: String,
    /// Seeing more of the variables' types may remove it.
    pub for_want_of_types: bool,
}

/// A statement or a condition that R evaluates.
#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    pub node: NodeId,
    pub kind: PieceKind,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Delegation {
    pub node: NodeId,
    pub obstacle: Obstacle,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TypedVariable {
    /// The helper that has it, if one does.
    pub within: Option<Name>,
    pub name: Name,
    pub ty: Type,
}

/// What one iteration, or one call, is expected to gain. Times are in nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    /// R's time for what is native here.
    pub saved: f64,
    /// How often R is called.
    pub calls: f64,
    /// It has loops, so that `saved` may be far too low.
    pub open_ended: bool,
    /// The most repetitions that a `replicate()` in it was about to make, as far as is known.
    pub repetitions: f64,
    /// R's time for the longest call of an apply function that was about to be made, as far as known.
    pub applying: f64,
    /// It leaves if it comes to code that only R runs.
    pub has_traps: bool,
    /// Some path through it does not leave.
    pub completes: bool,
}

impl Estimate {
    /// The least that R would take over those repetitions.
    pub fn foreseen(&self) -> f64 {
        self.repetitions * self.saved.min(20.0 * crate::cost::CLOSURE_CALL)
    }
}

pub struct Plan {
    pub program: Program,
    pub lookups: Vec<Lookup>,
    pub slot_count: u32,
    pub checkpoints: Vec<Checkpoint>,
    pub reasons: Vec<Reason>,
    pub pieces: Vec<Piece>,
    pub estimate: Estimate,
    pub delegations: Vec<Delegation>,
    pub variables: Vec<TypedVariable>,
    /// The loops of the source that are native.
    pub loops: Vec<NodeId>,
    /// The variable that each slot stands for, and that each value was first read from.
    pub holders: FxHashMap<Operand, Name>,
    /// The length of the longest vector that a variable had.
    pub longest_vector: f64,
}

/// A region that is a loop.
#[derive(Clone, Copy)]
pub struct OwnLoop {
    pub site: u32,
    /// It is a `for`, and not a `while` or a `repeat`.
    pub has_sequence: bool,
}

impl Plan {
    /// The site of the region itself, if it is a loop.
    pub fn own_loop(&self) -> Option<OwnLoop> {
        let between = self.checkpoints.iter().find(|it| it.ending == Ending::BetweenIterations)?;
        let [Step::Iterating { node, position }] = between.steps[..] else { return None };
        Some(OwnLoop { site: node.0, has_sequence: position.is_some() })
    }

    pub fn gives_same_code(&self, other: &Self) -> bool {
        self.program == other.program && self.lookups == other.lookups
    }
}
