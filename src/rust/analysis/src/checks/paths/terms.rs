//! Gives values that are computed alike the same name.
//!
//! Two loads of one address are one term, and so are two calls that ask the same question, even if
//! something changes in between. That can only rule out a path, so it hides a bug at worst.

use std::ops::Index;

use rustc_hash::FxHashMap;

use super::{Ranges, Symbols};
use crate::api::{self, Owner, Returns, Routine, TypeSet, Variable};
use crate::snapshot::{
    BinaryOp, BlockId, FuncId, Function, InstId, Op, Operand, Param, Predicate, Snapshot, Type,
};
use crate::solver::FlowGraph;

/// The number that stands for `R_NilValue`.
pub const NIL: i64 = i64::MIN + 1;

/// A deeper expression is opaque, which bounds every recursion over terms.
const MAX_HEIGHT: u8 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TermId(u32);

impl TermId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Constant(i64),
    /// Any object but `NULL`.
    Something,
    /// Equal to nothing but itself: a parameter, a phi, a new object.
    Value(Operand),
    /// The memory at an address plus some bytes.
    Cell(TermId, i64),
    Call(FuncId, Vec<TermId>),
    TypeOf(TermId),
    Length(TermId),
    /// Any other function of these terms.
    Formula(Vec<TermId>),
    Binary(BinaryOp, TermId, TermId),
    Select(TermId, TermId, TermId),
    /// This and the following are 1 or 0.
    Within(TermId, Ranges),
    Equal(TermId, TermId),
    Less(TermId, TermId),
}

impl Term {
    /// The terms that its value is worked out from.
    pub fn inputs(&self) -> Vec<TermId> {
        match *self {
            Self::Within(only, _) => vec![only],
            Self::Binary(_, a, b) | Self::Equal(a, b) | Self::Less(a, b) => vec![a, b],
            Self::Select(condition, a, b) => vec![condition, a, b],
            _ => Vec::new(),
        }
    }

    fn parts(&self) -> Vec<TermId> {
        match self {
            Self::Cell(only, _) | Self::TypeOf(only) | Self::Length(only) => vec![*only],
            Self::Call(_, parts) | Self::Formula(parts) => parts.clone(),
            _ => self.inputs(),
        }
    }

    pub fn is_condition(&self) -> bool {
        matches!(self, Self::Within(..) | Self::Equal(..) | Self::Less(..))
    }
}

pub struct Node {
    pub term: Term,
    /// What it can be on any path.
    pub range: Ranges,
    /// The block that defines the last of its parts.
    pub home: BlockId,
    /// The first block that computes it.
    pub first_seen: BlockId,
    height: u8,
}

/// Whether a path may take an integer vector to fail `isInteger()`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Factors {
    Possible,
    Ignored,
}

pub struct Terms<'a> {
    snapshot: &'a Snapshot,
    symbols: &'a Symbols<'a>,
    function: &'a Function,
    graph: &'a FlowGraph,
    factors: Factors,
    nodes: Vec<Node>,
    ids: FxHashMap<Term, TermId>,
    of_operand: FxHashMap<Operand, TermId>,
    block: BlockId,
}

impl Index<TermId> for Terms<'_> {
    type Output = Node;

    fn index(&self, id: TermId) -> &Node {
        &self.nodes[id.index()]
    }
}

impl<'a> Terms<'a> {
    const UNKNOWN: TermId = TermId(0);

    pub fn new(
        snapshot: &'a Snapshot,
        symbols: &'a Symbols<'a>,
        function: &'a Function,
        graph: &'a FlowGraph,
        factors: Factors,
    ) -> Self {
        let (ids, of_operand) = Default::default();
        let mut terms = Self {
            snapshot,
            symbols,
            function,
            graph,
            factors,
            nodes: Vec::new(),
            ids,
            of_operand,
            block: BlockId(0),
        };
        terms.intern(Term::Value(Operand::Undefined));
        for operand in
            function.operands().chain((0..function.params.len() as u32).map(Operand::Param))
        {
            let term = match operand {
                Operand::Inst(_) => continue,
                Operand::Int(value) => Term::Constant(value),
                Operand::Null => Term::Constant(0),
                _ => Term::Value(operand),
            };
            let id = terms.intern(term);
            terms.of_operand.insert(operand, id);
        }
        for &block in graph.order() {
            terms.block = block;
            for (id, _) in function.insts_of(block) {
                let term = terms.compute(id).filter(|&term| terms[term].height < MAX_HEIGHT);
                let term = term.unwrap_or_else(|| terms.intern(Term::Value(Operand::Inst(id))));
                terms.of_operand.insert(Operand::Inst(id), term);
            }
        }
        terms.block = BlockId(0);
        terms
    }

    pub fn ids(&self) -> impl Iterator<Item = TermId> + use<> {
        (0..self.nodes.len() as u32).map(TermId)
    }

    pub fn of(&self, operand: Operand) -> TermId {
        self.of_operand.get(&operand).copied().unwrap_or(Self::UNKNOWN)
    }

    /// Takes each parameter to have one of these types, on every path.
    pub fn limit_types(&mut self, accepted: &[TypeSet]) {
        for (index, types) in (0..).zip(accepted).filter(|(_, types)| **types != TypeSet::ALL) {
            if let Some(id) = self.ids.get(&Term::TypeOf(self.of(Operand::Param(index)))) {
                self.nodes[id.index()].range = codes_of(*types);
            }
        }
    }

    /// Takes a parameter to have this value, on every path.
    pub fn fix(&mut self, param: usize, value: i64) {
        let id = self.of(Operand::Param(param as u32));
        if id != Self::UNKNOWN {
            self.nodes[id.index()].range = Ranges::only(value);
        }
    }

    /// Whether a path can learn anything about it.
    pub fn is_variable(&self, id: TermId) -> bool {
        id != Self::UNKNOWN && !matches!(self[id].term, Term::Constant(_) | Term::Something)
    }

    /// The memory `offset` bytes after `address`.
    pub fn cell(&mut self, mut address: Operand, mut offset: i64) -> TermId {
        while let Some(Op::Offset { base, constant, scaled }) = self.function.definition(address)
            && scaled.is_empty()
        {
            (address, offset) = (*base, offset.wrapping_add(*constant));
        }
        let base = match address {
            Operand::Global(global, inner) => {
                offset = offset.wrapping_add(inner);
                self.intern(Term::Value(Operand::Global(global, 0)))
            }
            _ => self.of(address),
        };
        self.intern(Term::Cell(base, offset))
    }

    pub fn intern(&mut self, term: Term) -> TermId {
        if let Some(&id) = self.ids.get(&term) {
            return id;
        }
        let parts = term.parts();
        let home = match term {
            Term::Value(Operand::Inst(_)) => self.block,
            _ => parts
                .iter()
                .map(|&part| self[part].home)
                .max_by_key(|&home| self.graph.rank(home))
                .unwrap_or_default(),
        };
        let height = parts.iter().map(|&part| self[part].height + 1).max().unwrap_or(0);
        let id = TermId(self.nodes.len() as u32);
        self.nodes.push(Node {
            range: self.range(&term),
            term: term.clone(),
            home,
            first_seen: self.block,
            height,
        });
        self.ids.insert(term, id);
        id
    }

    fn range(&self, term: &Term) -> Ranges {
        match *term {
            Term::Constant(value) => Ranges::only(value),
            Term::Length(_) => Ranges::above(-1),
            Term::Something | Term::Value(Operand::Global(..) | Operand::Function(_)) => {
                Ranges::above(0)
            }
            Term::Value(value) => match self.function.definition(value) {
                Some(Op::Call { callee, .. })
                    if self.snapshot.api(*callee).is_some_and(is_never_nil) =>
                {
                    Ranges::above(0)
                }
                _ => Ranges::all(),
            },
            _ if term.is_condition() => Ranges::between(0, 1),
            _ => Ranges::all(),
        }
    }

    fn compute(&mut self, id: InstId) -> Option<TermId> {
        let inst = &self.function[id];
        let term = match inst.op {
            Op::Cast(_, value, _) => return Some(self.of(value)),
            Op::Load { address, .. } => match self.variable(address) {
                Some(Variable::Object(TypeSet::NIL)) => Term::Constant(NIL),
                Some(Variable::Integer(value)) => Term::Constant(value),
                _ => return Some(self.cell(address, 0)),
            },
            Op::Offset { base, constant, ref scaled } => {
                let mut parts = vec![self.of(base), self.intern(Term::Constant(constant))];
                parts.extend(scaled.iter().map(|&(index, _)| self.of(index)));
                Term::Formula(parts)
            }
            Op::Other(ref operands) if !operands.is_empty() && inst.ty == Type::Int(1) => {
                Term::Formula(operands.iter().map(|&operand| self.of(operand)).collect())
            }
            Op::Select { condition, then, otherwise } => {
                Term::Select(self.of(condition), self.of(then), self.of(otherwise))
            }
            Op::Binary(BinaryOp::Xor, value, Operand::Int(1)) if inst.ty == Type::Int(1) => {
                return Some(self.not(self.of(value)));
            }
            Op::Binary(BinaryOp::Add, value, Operand::Int(step)) => {
                return Some(self.add(self.of(value), step));
            }
            Op::Binary(BinaryOp::Sub, value, Operand::Int(step)) => {
                return Some(self.add(self.of(value), step.wrapping_neg()));
            }
            Op::Binary(op, a, b) => Term::Binary(op, self.of(a), self.of(b)),
            Op::Compare(predicate, a, b, _) => {
                let (a, b) = (self.compared(a, b), self.compared(b, a));
                return Some(self.compare(predicate, a, b));
            }
            Op::Call { callee: Operand::Function(callee), ref args } => {
                return self.call(callee, args, inst.ty);
            }
            _ => return None,
        };
        Some(self.intern(term))
    }

    /// A symbol that a parameter is compared with counts as a constant. Elsewhere it does not,
    /// since the global that it is kept in starts as a null pointer.
    fn compared(&mut self, value: Operand, other: Operand) -> TermId {
        match (other, self.symbols.code(self.function, value)) {
            (Operand::Param(_), Some(code)) => self.intern(Term::Constant(code)),
            _ => self.of(value),
        }
    }

    /// Folds the steps of a counter, so that a long run of them stays shallow.
    fn add(&mut self, id: TermId, step: i64) -> TermId {
        let (base, earlier) = match self[id].term {
            Term::Constant(value) => return self.intern(Term::Constant(value.wrapping_add(step))),
            Term::Binary(BinaryOp::Add, base, earlier) => {
                self[earlier].range.constant().map_or((id, 0), |earlier| (base, earlier))
            }
            _ => (id, 0),
        };
        let step = self.intern(Term::Constant(earlier.wrapping_add(step)));
        self.intern(Term::Binary(BinaryOp::Add, base, step))
    }

    fn variable(&self, address: Operand) -> Option<Variable> {
        let Operand::Global(global, 0) = address else { return None };
        api::variable(&self.snapshot[global].name)
    }

    fn call(&mut self, callee: FuncId, args: &[Operand], result: Type) -> Option<TermId> {
        // A helper that is given a stream or a struct may answer differently each time.
        let is_state = |(param, &arg): (&Param, &Operand)| {
            param.ty == Type::Pointer && !param.may_be_sexp() && self.snapshot.string(arg).is_none()
        };
        let is_question = matches!(result, Type::Int(_))
            && !self.snapshot[callee].params.iter().zip(args).any(is_state);
        let args: Vec<TermId> = args.iter().map(|&arg| self.of(arg)).collect();
        let first = *args.first()?;
        let routine = self.snapshot[callee].api;
        let term = match routine.map(|routine| (routine.returns, routine.owner)) {
            Some((Returns::Argument(index), _)) => return args.get(index).copied(),
            Some((Returns::Test(TypeSet::NIL, TypeSet::NONE), _)) => {
                return Some(self.within(first, Ranges::only(NIL)));
            }
            Some((Returns::Test(types, TypeSet::NONE), _)) => {
                Term::Within(self.intern(Term::TypeOf(first)), codes_of(types))
            }
            Some((Returns::Test(types, integers), _))
                if self.factors == Factors::Ignored
                    && routine.is_some_and(|routine| routine.is_true_unless_factor) =>
            {
                Term::Within(self.intern(Term::TypeOf(first)), codes_of(types | integers))
            }
            Some((Returns::TypeOf, _)) => Term::TypeOf(first),
            Some((Returns::Length, _)) => Term::Length(first),
            Some((Returns::Memory | Returns::JumpTarget, _) | (_, Some(Owner::Fresh))) => {
                return None;
            }
            None if !is_question => return None,
            _ => Term::Call(callee, args),
        };
        Some(self.intern(term))
    }

    fn compare(&mut self, predicate: Predicate, a: TermId, b: TermId) -> TermId {
        let constants = (self[a].range.constant(), self[b].range.constant());
        let opposite = match (predicate, constants) {
            (Predicate::Ne, _) | (Predicate::UnsignedLess, (Some(0), _)) => {
                self.compare(Predicate::Eq, a, b)
            }
            (Predicate::LessEq, _) => self.compare(Predicate::Less, b, a),
            (Predicate::UnsignedLessEq, _) => self.compare(Predicate::UnsignedLess, b, a),
            (Predicate::Eq, (_, Some(value))) => return self.within(a, Ranges::only(value)),
            (Predicate::Eq, (Some(value), _)) => return self.within(b, Ranges::only(value)),
            (Predicate::Eq, _) => return self.intern(Term::Equal(a.min(b), a.max(b))),
            (_, (_, Some(value))) => return self.within(a, Ranges::below(value)),
            (_, (Some(value), _)) => return self.within(b, Ranges::above(value)),
            _ => return self.intern(Term::Less(a, b)),
        };
        self.not(opposite)
    }

    fn not(&mut self, condition: TermId) -> TermId {
        self.within(condition, Ranges::only(0))
    }

    fn within(&mut self, id: TermId, set: Ranges) -> TermId {
        match (&self[id].term, set.contains(0), set.contains(1)) {
            (term, false, true) if term.is_condition() => id,
            (Term::Within(inner, inner_set), true, false) => {
                self.intern(Term::Within(*inner, inner_set.complement()))
            }
            _ => self.intern(Term::Within(id, set)),
        }
    }
}

fn codes_of(types: TypeSet) -> Ranges {
    Ranges::of(types.codes().map(|code| code as i64))
}

fn is_never_nil(routine: &Routine) -> bool {
    use Returns::*;
    match routine.returns {
        Object(types) => !types.meets(TypeSet::NIL),
        returns => matches!(
            returns,
            Vector | Array | NamedVector | Scalar(_) | Cells(_) | Cons(_) | Char | ExternalPtr
        ),
    }
}
