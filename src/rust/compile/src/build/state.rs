//! Where the builder is, and what it knows there.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::closures::Captured;
use super::dispatch::Dispatch;
use super::invariants::Taken;
use super::names::Helper;
use super::promises::{Parameter, Promise};
use super::transactions::Transaction;
use super::{Builder, Site, Use, Value, Vector};
use crate::abi;
use crate::ir::{
    BlockId, CheckpointId, Field, Function, Instruction, Op, Operand, SlotId, ValueId,
};
use crate::plan::{LocalVariable, Step};
use crate::syntax::NodeId;
use crate::types::Type;

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// The value is at hand, in SSA values.
    Known(Value),
    /// Only the slot has it. A read must guard its type, of which this is a guess.
    InSlot(Option<Type>),
    /// A variable of a pure helper that may not have been assigned.
    Unset,
}

/// What the builder knows of one slot.
#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    pub content: Content,
    pub facts: Facts,
}

/// Each of these holds on every path to the current point, or else is false.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Facts {
    /// The slot itself is up to date.
    pub stored: bool,
    /// There is no promise left to force.
    pub forced: bool,
    /// The variable exists.
    pub defined: bool,
    /// Nothing else can see the vector.
    pub writable: bool,
    /// It is a parameter whose argument or default has not been evaluated.
    pub awaits_read: bool,
    /// How many of the open loops, from the outermost, have assigned it in this iteration.
    pub assigned_within: usize,
}

impl Facts {
    pub fn and(self, other: Self) -> Self {
        Self {
            stored: self.stored && other.stored,
            forced: self.forced && other.forced,
            defined: self.defined && other.defined,
            writable: self.writable && other.writable,
            awaits_read: self.awaits_read && other.awaits_read,
            assigned_within: self.assigned_within.min(other.assigned_within),
        }
    }
}

impl Binding {
    /// A value that is not in its slot yet.
    pub fn of(value: Value) -> Self {
        let facts = Facts { forced: true, defined: true, ..Facts::default() };
        Self { content: Content::Known(value), facts }
    }

    pub fn vector(&self) -> Option<&Vector> {
        if let Content::Known(value) = &self.content { value.vector() } else { None }
    }

    /// Replaces the numbers of a vector, which keeps its attributes.
    pub fn set_vector(&mut self, vector: Vector) {
        if let Content::Known(value) = &mut self.content
            && let Some(own) = value.vector_mut()
        {
            *own = vector;
        }
    }

    pub fn ty(&self) -> Option<Type> {
        match &self.content {
            Content::Known(value) => Some(value.ty()),
            Content::InSlot(guess) => guess.clone(),
            Content::Unset => None,
        }
    }
}

/// What differs from one path to another.
#[derive(Clone, Default)]
pub struct State {
    /// A variable that is not here is as the last import left it.
    pub bindings: BTreeMap<SlotId, Binding>,
    /// `None` just after an effect, until the expression that had it is complete.
    pub checkpoint: Option<CheckpointId>,
    pub called_r: bool,
    /// An iteration of the innermost loop may not get here.
    pub conditional: bool,
    /// `None` if it differs between paths.
    pub visible: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FrameKind {
    /// R's own frame.
    Region,
    /// A helper without effects. If a guard fails in it, R makes the whole call.
    Pure,
    /// A helper that keeps its variables in slots, so that R can finish it.
    Resumable,
}

/// A call of an R function that is under way.
#[derive(Clone)]
pub struct Frame {
    pub kind: FrameKind,
    /// `None` in the region's own frame.
    pub helper: Option<Helper>,
    pub copy: u32,
    /// The slots of its arguments with the names that they were given, in the call's order.
    pub arguments: Vec<super::dispatch::Handed>,
    pub variables: Vec<LocalVariable>,
    pub parameters: Vec<Parameter>,
    pub dots: super::dots::DotNames,
    pub usage: Use,
    /// Where `return()` goes, unless it ends the region.
    pub returns_to: Option<Destination>,
    /// How many arms and loops were open when it was entered.
    pub outer_arms: u32,
    pub outer_loops: usize,
}

impl Frame {
    /// Where its free names are looked up.
    pub fn scope(&self) -> i64 {
        self.helper.as_ref().map_or(abi::SCOPE_FRAME, |it| it.scope)
    }

    pub fn parent(&self) -> Option<usize> {
        self.helper.as_ref()?.parent
    }

    pub fn dispatch(&self) -> Option<&Dispatch> {
        self.helper.as_ref()?.dispatch.as_ref()
    }

    pub fn body(&self) -> Option<NodeId> {
        Some(self.helper.as_ref()?.lambda.body)
    }

    pub fn captured(&self) -> Option<Captured> {
        self.helper.as_ref()?.captured
    }

    pub fn is_foreign(&self) -> bool {
        self.helper.as_ref().is_some_and(|it| it.is_foreign)
    }
}

/// A label, and the slot that takes the value of a jump to it.
#[derive(Clone, Copy)]
pub struct Destination {
    pub target: usize,
    pub result: Option<SlotId>,
}

#[derive(Clone)]
pub struct OpenLoop {
    pub site: Site,
    pub next: usize,
    pub after: Option<usize>,
    pub is_counted: bool,
    /// The local slots before this one are filled in before it starts.
    pub first_local: u32,
    /// The same for values.
    pub first_value: ValueId,
    pub header: BTreeMap<SlotId, Binding>,
}

/// A jump whose arguments are filled in once all jumps to its label are known.
pub struct Edge {
    pub block: BlockId,
    pub state: State,
}

pub struct Target {
    pub label: BlockId,
    pub edges: Vec<Edge>,
    /// The local slots from this one on are dead at the label.
    pub locals: u32,
}

/// What a fallback to R winds back.
#[derive(Clone)]
pub struct Cursor {
    pub block: BlockId,
    pub state: State,
    pub progress: Vec<Step>,
    pub frames: Vec<Frame>,
    pub loops: Vec<OpenLoop>,
    pub promises: Vec<Promise>,
    pub taken: Vec<Taken>,
    /// The local slots in use. They are handed out like a stack.
    pub locals: u32,
    /// The local slots that share another's vector, and must let go of it.
    pub sharing: BTreeSet<u32>,
    pub operand_depth: u32,
    pub arms: u32,
    /// R cannot resume inside an argument of a special, which would evaluate it again.
    pub in_special: bool,
    /// The call that is undone as a whole if a guard fails in it.
    pub transaction: Option<Transaction>,
    /// How many frames there were when a function was called as `lapply()` calls it.
    pub calls_indirectly: Option<usize>,
    /// The value is for a variable that has only ever been whole.
    pub expects_whole: bool,
    /// The share of iterations that are guessed to get here.
    pub weight: f64,
}

/// The work of one iteration of the innermost loop, or of one call.
#[derive(Clone, Copy, Default)]
pub struct Work {
    pub saved: f64,
    pub calls: f64,
    pub vector_operations: f64,
    pub longest_vector: f64,
    /// It changes a named element of a list in the list itself, and not as a variable.
    pub opens_fields: bool,
}

impl Work {
    /// R is as fast at one vector operation. The gain is in not storing what lies between several.
    pub fn on_vectors(self) -> f64 {
        (self.vector_operations - 1.0).max(0.0) * self.longest_vector * crate::cost::ELEMENT
    }
}

/// Counts of what has been built, to tell what an expression did.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub effects: u32,
    pub writes: u32,
    /// Loops and recursive calls, which may take any time.
    pub unbounded: u32,
    /// Loops over vectors that may be long.
    pub vector_loops: u32,
}

/// The function of the IR that is being built.
pub struct Body {
    pub function: Function,
    pub is_region: bool,
    /// In a recursive function, how many more levels there is room for.
    pub depth: Option<Operand>,
    pub definitions: FxHashMap<ValueId, Instruction>,
    pub targets: Vec<Target>,
    /// The local slots that may get to hold memory.
    pub owning: BTreeSet<u32>,
    pub work: Work,
    pub counts: Counts,
    pub at: Cursor,
}

impl Body {
    pub fn new(is_region: bool, frames: Vec<Frame>, state: State) -> Self {
        let at = Cursor {
            block: Function::ENTRY,
            state,
            progress: Vec::new(),
            frames,
            loops: Vec::new(),
            promises: Vec::new(),
            taken: Vec::new(),
            locals: 0,
            sharing: BTreeSet::new(),
            operand_depth: 0,
            arms: 0,
            in_special: false,
            transaction: None,
            calls_indirectly: None,
            expects_whole: false,
            weight: 1.0,
        };
        Self {
            function: Function::default(),
            is_region,
            depth: None,
            definitions: FxHashMap::default(),
            targets: Vec::new(),
            owning: BTreeSet::new(),
            work: Work::default(),
            counts: Counts::default(),
            at,
        }
    }

    pub fn of_region() -> Self {
        let frame = Frame {
            kind: FrameKind::Region,
            helper: None,
            copy: 0,
            arguments: Vec::new(),
            variables: Vec::new(),
            parameters: Vec::new(),
            dots: Vec::new(),
            usage: Use::Result,
            returns_to: None,
            outer_arms: 0,
            outer_loops: 0,
        };
        Self::new(true, vec![frame], State::default())
    }

    pub fn into_function(mut self) -> Function {
        let empty = |&slot: &u32| {
            let args = [Operand::Slot(SlotId::Local(slot)), Operand::Int(0)];
            Instruction::plain(Op::Write(Field::Buffer), &args)
        };
        self.function[Function::ENTRY].instructions.splice(0..0, self.owning.iter().map(empty));
        self.function
    }
}

impl Builder<'_> {
    /// The innermost call. A body has one from before its first node is built.
    pub(super) fn frame(&self) -> &Frame {
        &self.body.at.frames[self.body.at.frames.len() - 1]
    }

    /// Counts time that R would have spent on what is being built.
    pub fn saves(&mut self, nanoseconds: f64) {
        self.body.work.saved += nanoseconds * self.body.at.weight;
    }
}
