//! Builds a region's IR from its syntax, by running it on types in place of values.
//!
//! A pass through the code starts from hopeful guesses: no variable changes in a loop, no helper has
//! an effect, R is never needed. Each guess that turns out wrong is corrected in [`Learnt`], which
//! only ever grows, and the pass is made again. The first pass that learns nothing is the plan.

mod calls;
mod checkpoints;
mod closures;
mod code;
mod control;
mod deferred;
mod delegate;
mod dispatch;
mod dots;
mod dynamic;
mod fields;
mod foresight;
mod functions;
mod inlining;
mod invariants;
mod loops;
mod merge;
mod names;
mod packed;
mod passing;
mod promises;
mod recall;
mod recursion;
mod slots;
mod state;
mod transactions;
mod value;
mod variables;

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Options;
use crate::abi::{self, Ending, Handle};
use crate::feedback::{Feedback, MemberTypes};
use crate::ir::{Function, Instruction, Op, Operand, Program, SlotId};
use crate::plan::{Checkpoint, Delegation, Estimate, Obstacle, Piece, Plan, Reason, TypedVariable};
use crate::syntax::{Expr, Lambda, Name, NodeId, Tree};
use crate::types::Type;
use crate::world::{Strings, World};
pub use calls::Given;
pub use dispatch::{Generic, Method};
pub use dynamic::NEVER_DISPATCHING;
pub use invariants::ElementKey;
pub use names::{Callee, observe};
pub use packed::{Elements, Packed};
pub use promises::Forcing;
pub use slots::Lent;
use state::Body;
pub use value::{Attributed, Literal, Number, Object, Range, Text, Value, Vector};
pub use variables::Assignment;

const MOST_PASSES: usize = 100;

/// A region's code, and that of the helpers met so far.
pub struct Source {
    pub tree: Tree,
    pub root: NodeId,
    pub is_loop: bool,
    /// The function whose body the region is, if that may recall itself.
    pub definition: Option<NodeId>,
    /// The variables that the region assigns in its frame.
    assigned: Vec<Name>,
    mentioned: Vec<Name>,
    /// By formals and body.
    lambdas: FxHashMap<[Handle; 2], Option<Rc<Lambda>>>,
    strings: FxHashMap<Vec<Rc<str>>, Strings>,
    expansions: dots::Expansions,
}

impl Source {
    pub fn new(tree: Tree, root: NodeId, is_loop: bool, definition: Option<NodeId>) -> Self {
        let mut assigned = Vec::new();
        tree.collect_assigned(root, &mut assigned);
        let mut mentioned = Vec::new();
        tree.collect_mentioned(root, &mut mentioned);
        Self {
            tree,
            root,
            is_loop,
            definition,
            assigned,
            mentioned,
            lambdas: <_>::default(),
            strings: <_>::default(),
            expansions: <_>::default(),
        }
    }
}

/// Why building an expression gave no value.
pub enum Stop {
    /// Control has gone elsewhere.
    Diverged,
    Unsupported(Obstacle),
}

pub type Built<T> = Result<T, Stop>;
/// The result of building code that never falls through.
pub type Diverging = Built<Infallible>;

/// What is wanted of an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Value,
    Discard,
    /// Its value is what the region's function returns.
    Result,
}

/// A node, in one inlined copy of its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Site {
    copy: u32,
    node: NodeId,
}

/// How later passes are to build a node, for which the usual way has failed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Exception {
    /// An argument is evaluated at its first read.
    Deferred,
    /// A call is made in a transaction.
    Undoable,
    /// `sapply()` names a list, and has R simplify that.
    NamedFirst,
}

/// What earlier passes have found out.
#[derive(Default)]
struct Learnt {
    names: names::Names,
    /// The number of the copy that each call makes of the helper with this body.
    copies: FxHashMap<(Site, NodeId), u32>,
    obstacles: FxHashMap<Site, Obstacle>,
    /// The copies of helpers that have effects, and so must be resumable half-way.
    resumable: FxHashSet<u32>,
    headers: FxHashMap<Site, merge::Header>,
    preparations: FxHashMap<Site, loops::Preparation>,
    /// The variables of a body whose types are guarded at its entry.
    wanted_at_entry: BTreeSet<SlotId>,
    /// The variables of pure helpers that are read where they may not have been assigned.
    outliving: FxHashSet<(u32, Handle)>,
    recursion: recursion::Recursion,
    fields: fields::Fields,
    invariants: invariants::Invariants,
    undo: FxHashMap<Site, transactions::Undo>,
    /// The types that native code gives to named parts of objects, and the names whose types it has
    /// wanted to know.
    members: MemberTypes,
    members_asked: FxHashSet<Handle>,
    /// In how many environments each name has been looked at.
    members_sighted: FxHashMap<Handle, usize>,
    /// The names of the variables that native code may assign a function.
    function_holders: FxHashSet<Handle>,
    /// The same for the variables of helpers; and those of them that a call has taken to be data.
    local_function_holders: FxHashSet<Handle>,
    locals_passed_over: FxHashSet<Handle>,
    exceptions: FxHashSet<(Site, Exception)>,
    /// The type of what each loop of an apply function gathers.
    gathered: FxHashMap<Site, Type>,
}

impl Learnt {
    /// A number that no copy has yet. The region's own code is copy 0.
    fn next_copy(&self) -> u32 {
        (1 + self.copies.len() + self.recursion.instance_count()) as u32
    }
}

/// What one pass makes.
#[derive(Default)]
struct Output {
    functions: Vec<Option<Function>>,
    checkpoints: Vec<Checkpoint>,
    reasons: FxHashMap<Reason, u32>,
    pieces: Vec<Piece>,
    used_lookups: FxHashSet<usize>,
    /// The variables that native code assigns, in order.
    written: Vec<u32>,
    delegations: Vec<Delegation>,
    variables: Vec<TypedVariable>,
    loops: Vec<NodeId>,
    holders: FxHashMap<Operand, Name>,
    estimate: Estimate,
    /// R's time for an iteration of the loop that was built last.
    last_iteration: f64,
    nodes_built: usize,
    planned_exits: usize,
    /// Those of them that may not have needed a long computation in an argument.
    wasteful_exits: u32,
}

pub struct Builder<'a> {
    source: &'a mut Source,
    world: &'a mut dyn World,
    feedback: &'a mut Feedback,
    pub options: &'a Options,
    /// The type of the region's own sequence, if it is a `for` loop.
    sequence: Option<Type>,
    learnt: &'a mut Learnt,
    most_nodes: usize,
    /// Something was learnt, so this pass is not the last.
    changed: bool,
    /// Code was built and then given up, so this pass is not the last either.
    has_debris: bool,
    /// What was learnt makes the headers of loops too general.
    headers_are_stale: bool,
    out: Output,
    body: Body,
}

pub struct Request<'a> {
    pub source: &'a mut Source,
    pub world: &'a mut dyn World,
    pub feedback: &'a mut Feedback,
    pub options: &'a Options,
    pub sequence: Option<Type>,
    /// The nodes that may still be built, over all passes. If none is left, the outcome is void.
    pub allowance: &'a mut usize,
}

pub fn plan(request: Request<'_>) -> Result<Plan, Obstacle> {
    let Request { source, world, feedback, options, sequence, allowance } = request;
    let mut learnt = Learnt::default();
    for _ in 0..MOST_PASSES {
        let mut builder = Builder {
            source,
            world,
            feedback,
            options,
            sequence: sequence.clone(),
            learnt: &mut learnt,
            most_nodes: Builder::MOST_NODES.min(*allowance),
            changed: false,
            has_debris: false,
            headers_are_stale: false,
            out: Output::default(),
            body: Body::of_region(),
        };
        let Err(stop) = builder.region();
        *allowance = allowance.saturating_sub(builder.out.nodes_built);
        if *allowance == 0 {
            break;
        }
        if builder.headers_are_stale {
            builder.learnt.headers.clear();
        }
        builder.has_debris |= !builder.learnt.invariants.end_pass();
        match stop {
            Stop::Unsupported(obstacle) if !builder.changed => return Err(obstacle),
            Stop::Diverged if !builder.changed && !builder.has_debris => {
                return Ok(builder.finish());
            }
            Stop::Unsupported(_) | Stop::Diverged => {}
        }
    }
    let why = "the types of its variables keep changing".to_owned();
    Err(Obstacle { node: source.root, why, for_want_of_types: false })
}

impl Builder<'_> {
    /// The most nodes, with helpers inlined, that one pass goes through.
    const MOST_NODES: usize = 5000;

    fn region(&mut self) -> Diverging {
        let root = self.source.root;
        self.new_checkpoint(Ending::Unsuitable, Vec::new());
        if self.source.is_loop {
            self.translate(root, Use::Discard)?;
            return self.leave(root, Ending::Finished);
        }
        for slot in self.learnt.wanted_at_entry.clone() {
            self.prepare_variable(root, slot)?;
        }
        self.eval(root, Use::Result)?;
        self.unsupported(root, "it has no value")
    }

    fn finish(mut self) -> Plan {
        let mut estimate = self.out.estimate;
        if !self.source.is_loop {
            let work = self.body.work;
            (estimate.saved, estimate.calls) = (work.saved + work.on_vectors(), work.calls);
            let charge = Instruction::plain(Op::Charge, &[Operand::Int(work.saved as i64)]);
            self.body.function[Function::ENTRY].instructions.insert(0, charge);
        }
        let (lookups, longest_vector) = (self.final_lookups(), self.longest_vector());
        let mut functions = vec![self.body.into_function()];
        functions
            .extend(self.out.functions.into_iter().map(|it| it.unwrap_or_else(recursion::unused)));
        let mut reasons: Vec<_> = self.out.reasons.into_iter().collect();
        reasons.sort_by_key(|entry| entry.1);
        Plan {
            program: Program { functions, stages: Vec::new() },
            lookups,
            slot_count: abi::RESERVED_SLOTS as u32 + self.learnt.names.variable_count(),
            checkpoints: self.out.checkpoints,
            reasons: reasons.into_iter().map(|entry| entry.0).collect(),
            pieces: self.out.pieces,
            estimate,
            delegations: self.out.delegations,
            variables: self.out.variables,
            loops: self.out.loops,
            holders: self.out.holders,
            longest_vector,
        }
    }

    pub fn missing_text(&self) -> Operand {
        Operand::Int(self.world.missing_text().0 as i64)
    }

    pub fn name(&mut self, text: &str) -> Name {
        self.world.name(text)
    }

    /// What an earlier pass found a loop to gather.
    pub fn gathered(&self, node: NodeId) -> Option<Type> {
        self.learnt.gathered.get(&self.site(node)).cloned()
    }

    pub fn note_gathered(&mut self, node: NodeId, ty: Type) {
        let site = self.site(node);
        self.changed |= self.learnt.gathered.insert(site, ty.clone()) != Some(ty);
    }

    pub fn make_exception(&mut self, node: NodeId, how: Exception) {
        self.make_exception_at(self.site(node), how);
    }

    fn make_exception_at(&mut self, site: Site, how: Exception) {
        if self.learnt.exceptions.insert((site, how)) {
            (self.changed, self.headers_are_stale) = (true, true);
        }
    }

    pub fn is_exception(&self, node: NodeId, how: Exception) -> bool {
        self.learnt.exceptions.contains(&(self.site(node), how))
    }

    pub fn tree(&self) -> &Tree {
        &self.source.tree
    }

    fn is_too_large(&self) -> bool {
        self.out.nodes_built > self.most_nodes
    }

    fn site(&self, node: NodeId) -> Site {
        Site { copy: self.frame().copy, node }
    }

    pub fn unsupported<T>(&self, node: NodeId, why: impl Into<String>) -> Built<T> {
        Err(Stop::Unsupported(Obstacle { node, why: why.into(), for_want_of_types: false }))
    }

    /// The value of an operand.
    pub fn value(&mut self, node: NodeId) -> Built<Value> {
        self.body.at.operand_depth += 1;
        let value = self.eval(node, Use::Value);
        self.body.at.operand_depth -= 1;
        value
    }

    /// Builds a node, and leaves a checkpoint that is valid after it.
    fn eval_natively(&mut self, node: NodeId, usage: Use) -> Built<Value> {
        let (before, temporaries) = (self.body.at.state.checkpoint, self.body.at.locals);
        let value = self.translate(node, usage)?;
        match usage {
            Use::Result => match self.give_result(node, &value)? {},
            Use::Value if self.body.at.state.checkpoint.is_some() => Ok(value),
            Use::Value => self.checkpoint_with_value(node, value),
            Use::Discard => {
                self.drop_locals_from(temporaries);
                if self.body.at.state.checkpoint != before {
                    self.checkpoint_after(node)?;
                }
                Ok(Value::Null)
            }
        }
    }

    fn translate(&mut self, node: NodeId, usage: Use) -> Built<Value> {
        self.out.nodes_built += 1;
        if self.is_too_large() {
            return self.unsupported(node, "the region is too large");
        }
        self.set_visible(true);
        match self.tree().expr(node).clone() {
            Expr::Null => Ok(Value::Null),
            Expr::Number { mode, value } => Ok(Number::constant(mode, value).into()),
            Expr::Text { chars, .. } => Ok(Value::constant_text(chars)),
            Expr::Constant(object) => self.constant(node, object),
            Expr::Function(lambda) => Ok(Value::Lambda(self.literal(lambda))),
            Expr::Symbol(name) => self.read_name(node, &name),
            Expr::Call(call) => self.call(node, &call, usage),
            Expr::Empty => self.unsupported(node, "an argument is missing"),
            Expr::Other => self.unsupported(node, "it has an object in place of code"),
        }
    }

    pub fn is_visible(&self) -> bool {
        self.body.at.state.visible == Some(true)
    }

    pub fn set_visible(&mut self, visible: bool) {
        self.body.at.state.visible = Some(visible);
    }
}
