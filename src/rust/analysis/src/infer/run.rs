//! Runs the instructions of one function on abstract values.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::arithmetic::{self, pairwise};
use super::evidence::{Fault, FaultKind, Use, UseKind};
use super::exceptions::Interim;
use super::heap::{Heap, KINDS};
use super::object::Object;
use super::state::{Register, Round, State};
use super::stores::Stored;
use super::summaries::{Probe, Query, Summaries};
use super::term::Term;
use super::value::{Atom, Base, Cause, ObjectId, Value, Why};
use crate::api::{Returns, TypeSet};
use crate::program::FunctionFacts;
use crate::snapshot::{
    BinaryOp, BlockId, CastOp, Exit, FuncId, Function, Inst, InstId, Location, Op, Operand,
    Predicate, Snapshot, Type,
};
use crate::solver::Analysis;

const VISIT_COST: usize = 4;

pub struct Run<'a> {
    pub summaries: &'a mut Summaries,
    pub snapshot: &'a Snapshot,
    pub id: FuncId,
    pub function: &'a Function,
    pub plan: &'a FunctionFacts,
    /// The headers of the loops that are followed pass by pass.
    pub filling_loops: &'a [BlockId],
    pub query: &'a Query,
    /// What the probe of the query depends on, if it has one.
    pub slice: Option<FxHashSet<Operand>>,
    /// The state as the current instruction finds and changes it.
    pub state: State,
    pub block: BlockId,
    pub site: InstId,
    /// How many objects the current instruction has made.
    pub made: u32,
    pub seen: Seen,
    /// The work that it may still do. A run that has none left is abandoned.
    pub fuel: usize,
    /// Keeps only the types of most new objects, which is much cheaper in a tangled function.
    pub coarse: bool,
    /// The heap when its passed objects were last noted; `None` if the module has no handlers.
    pub last_interim: Option<Heap>,
}

/// What a run gathers on its way.
#[derive(Clone, Default, PartialEq)]
pub struct Seen {
    /// The state on return, with the result in its register; `None` if no path returns.
    pub exit: Option<State>,
    pub uses: BTreeSet<Use>,
    /// Those of the latest visit of each instruction, which knows of the most paths.
    pub faults: BTreeMap<InstId, Vec<Fault>>,
    pub interim: Interim,
    /// The callees, at any depth, that were too tangled to analyse.
    pub tangled: BTreeSet<FuncId>,
    /// For [`Probe::Stores`].
    pub stores: Stored,
    /// Whether to know its callers may tell more of those.
    pub stores_inputs: bool,
    /// For [`Probe::CallsTo`]: the states in which the callee starts.
    pub starts: Vec<State>,
}

impl Analysis for Run<'_> {
    type State = State;
    type Key = Option<Round>;

    fn key(&self, state: &State) -> Option<Round> {
        state.round
    }

    fn flow(&mut self, block: BlockId, state: State, edges: &mut Vec<(BlockId, State)>) {
        (self.state, self.block) = (state, block);
        let function = self.function;
        let size = self.state.heap.len() + self.state.registers.len() / 4;
        self.fuel = self.fuel.saturating_sub(VISIT_COST + function[block].insts.len() + size);
        if self.fuel == 0 || self.summaries.is_abandoning() {
            return;
        }
        for (id, inst) in
            function.insts_of(block).filter(|(_, inst)| !matches!(inst.op, Op::Phi(_)))
        {
            (self.site, self.made) = (id, 0);
            if let Exit::Invoke { unwind, .. } = function[block].exit
                && id.0 + 1 == function[block].insts.end
            {
                self.unwind(&inst.op, unwind, edges);
            }
            self.seen.faults.remove(&id);
            let Some(value) = self.step(inst) else { return };
            if self.query.watched == Some(id) {
                self.state.set(Register::Result, value.clone());
            }
            if inst.ty != Type::Void && self.plan.original(Operand::Inst(id)) == Operand::Inst(id) {
                self.state.set(Register::Inst(id), value);
            }
        }
        self.leave(edges);
    }

    fn join(&mut self, into: &mut State, from: State, widen: bool) -> bool {
        into.join(&from, widen)
    }
}

impl Run<'_> {
    /// The instruction's result; `None` if control does not get past it.
    fn step(&mut self, inst: &Inst) -> Option<Value> {
        if matches!(inst.op, Op::Alloca | Op::Call { .. } | Op::Insert { .. }) {
            self.state.age(self.site, self.parts());
        }
        Some(match inst.op {
            Op::Alloca => Atom::Address(Base::Local(self.make(Object::default())), Some(0)).into(),
            Op::Load { address, bytes } => self.load(address, bytes, inst.ty),
            Op::Store { value, address, bytes } => {
                let stored = self.state.portable(&self.value(value));
                let addresses = self.value(address);
                self.check_access(address, &addresses, false);
                let ty = self.function.type_of(value);
                if self.query.probe == Probe::Stores {
                    self.observe_store(value, &addresses, &stored);
                }
                if ty == Type::Pointer {
                    self.note_filled(&addresses);
                }
                self.store(&addresses, &stored, bytes, ty);
                Value::default()
            }
            Op::Offset { base, constant, ref scaled } => self.offset(base, constant, scaled),
            Op::Call { callee, ref args } => {
                let values: Vec<Value> = args.iter().map(|&arg| self.value(arg)).collect();
                self.note_interim();
                let result = self.call(&self.callees(callee), args, &values);
                self.note_interim();
                self.with_reason(result?, inst.ty, Cause::Memory)
            }
            Op::Select { condition, then, otherwise } => {
                self.select(condition, then, otherwise, inst.ty)
            }
            Op::Binary(op, a, b) => {
                let (a, b) = (self.value(a), self.value(b));
                // The distance between two addresses leads to neither.
                if op != BinaryOp::Sub || b.atoms().iter().all(|atom| atom.constant().is_some()) {
                    self.lose(&a.join(&b));
                }
                match self.distance(&a, &b).filter(|_| op == BinaryOp::Sub) {
                    Some(bytes) => Atom::Int(bytes).into(),
                    None => arithmetic::binary(op, &a, &b, inst.ty),
                }
            }
            Op::Compare(predicate, a, b, ty) => self.compare(predicate, a, b, ty),
            Op::Cast(op, value, from) => {
                let value = arithmetic::cast(op, &self.value(value), from, inst.ty);
                if op == CastOp::Same {
                    self.with_reason(value, inst.ty, Cause::Memory)
                } else {
                    value
                }
            }
            Op::Extract { aggregate, index } => {
                self.extract(&self.value(aggregate), index, inst.ty)
            }
            Op::Insert { aggregate, value, index } => {
                self.insert(&self.value(aggregate), &self.value(value), index)
            }
            Op::Other(ref operands) => {
                operands.iter().for_each(|&operand| self.lose(&self.value(operand)));
                self.unknown(inst.ty, Cause::Memory)
            }
            Op::Phi(_) => Value::default(),
        })
    }

    pub fn register(&self, operand: Operand) -> Option<Register> {
        match self.plan.original(operand) {
            Operand::Param(index) => Some(Register::Param(index)),
            Operand::Inst(id) => Some(Register::Inst(id)),
            _ => None,
        }
    }

    pub fn value(&self, operand: Operand) -> Value {
        match self.register(operand) {
            Some(register) => {
                self.state.get(register).map_or(Value::OPAQUE, |value| self.state.feasible(value))
            }
            None => Value::of_constant(self.plan.original(operand)),
        }
    }

    pub fn why(&self, cause: Cause) -> Why {
        Why { cause, location: self.location() }
    }

    pub fn location(&self) -> Option<Location> {
        self.function[self.site].location
    }

    pub fn unknown(&self, ty: Type, cause: Cause) -> Value {
        if ty == Type::Pointer {
            Atom::foreign(TypeSet::ALL, self.why(cause)).into()
        } else {
            Value::OPAQUE
        }
    }

    /// An unknown pointer says where it came from.
    pub fn with_reason(&self, value: Value, ty: Type, cause: Cause) -> Value {
        if ty != Type::Pointer || !value.atoms().iter().any(Atom::is_number) {
            return value;
        }
        value.map(|atom| {
            if atom.is_number() {
                Atom::foreign(TypeSet::ALL, self.why(cause))
            } else {
                atom.clone()
            }
        })
    }

    pub fn make(&mut self, object: Object) -> ObjectId {
        let id = self.new_id(object.types);
        self.state.heap.put(id, object);
        id
    }

    /// A call may make other objects on each visit. Those of different types never share a name.
    pub fn new_id(&mut self, types: TypeSet) -> ObjectId {
        let kind = types.codes().next().map_or(0, |code| code + 1);
        self.made += 1;
        ObjectId::Latest(self.site, self.parts().start + (self.made - 1) * KINDS + kind as u32)
    }

    /// Each pass through a loop that is followed pass by pass has names of its own for what it makes.
    fn parts(&self) -> Range<u32> {
        const PER_ROUND: u32 = 1 << 24;
        let start = self.state.round.map_or(0, |round| round.count * PER_ROUND);
        start..start + PER_ROUND
    }

    pub fn note(&mut self, subject: &Term, kind: UseKind) {
        let is_write = matches!(kind, UseKind::Writes | UseKind::MayWrite);
        if subject.root().is_some() && !(is_write && subject.is_copy()) {
            self.seen.uses.insert(Use {
                site: self.site,
                subject: subject.original().clone(),
                kind,
            });
        }
    }

    pub fn fault(&mut self, kind: FaultKind, object: &Value) {
        let fault = Fault {
            function: self.id,
            location: self.location(),
            kind,
            access: None,
            passed: object.is_passed(),
            on_slot: object.is_slot(),
            may_be_tagged: object
                .targets()
                .any(|id| self.state.heap.get(id).attributes.is_unknown()),
        };
        self.seen.faults.entry(self.site).or_default().push(fault);
    }

    fn offset(&self, base: Operand, constant: i64, scaled: &[(Operand, i64)]) -> Value {
        let step = scaled.iter().try_fold(constant, |sum, &(index, stride)| {
            sum.checked_add(self.value(index).constant()?.checked_mul(stride)?)
        });
        let mut bases = self.value(base);
        // Nothing lies at an offset from a null pointer, so that case does not get here.
        if step.is_some_and(|step| step != 0) && bases.single().is_none() {
            bases = bases.without_null();
        }
        bases.map(|atom| match atom {
            Atom::Address(base, offset) => Atom::Address(
                base.clone(),
                offset.zip(step).and_then(|(offset, step)| offset.checked_add(step)),
            ),
            // Code that was built with R's internals reaches into the object itself.
            Atom::Object(id, _) => Atom::Address(Base::Data(*id, 0), None),
            _ if step == Some(0) => atom.clone(),
            _ => Atom::Opaque,
        })
    }

    fn select(&self, condition: Operand, then: Operand, otherwise: Operand, ty: Type) -> Value {
        let arms = [otherwise, then].map(|arm| self.state.portable(&self.value(arm)));
        if let Some(&Op::Compare(Predicate::Less | Predicate::LessEq, a, b, Type::Int(_))) =
            self.function.definition(condition)
            && let Some(op) = [((a, b), BinaryOp::Min), ((b, a), BinaryOp::Max)]
                .into_iter()
                .find(|(pair, _)| *pair == (then, otherwise))
        {
            return arithmetic::binary(op.1, &arms[0], &arms[1], ty);
        }
        let condition = self.value(condition);
        let chosen = |truth: usize| {
            let causes = condition.filter_map(|atom| {
                atom.constant().is_none_or(|number| number == truth as i64).then(|| atom.clone())
            });
            if condition.is_empty() {
                arms[truth].clone()
            } else if causes.is_empty() || arms[truth].is_empty() {
                Value::default()
            } else {
                pairwise(&causes, &arms[truth], |_, arm| arm.clone().into())
            }
        };
        chosen(0).join(&chosen(1))
    }

    fn compare(&mut self, predicate: Predicate, a: Operand, b: Operand, ty: Type) -> Value {
        let (left, right) = (self.value(a), self.value(b));
        if let Predicate::Eq | Predicate::Ne = predicate {
            for (operand, value, other) in [(a, &left, &right), (b, &right, &left)] {
                match other.single() {
                    Some(Atom::Nil) if !value.atoms().contains(&Atom::Null) => {
                        let is_nil = i64::from(predicate == Predicate::Eq);
                        self.note_on(value, &UseKind::Tests("R_NilValue", TypeSet::NIL));
                        return self.by_type(operand, value, |types| {
                            Some(if types == TypeSet::NIL { is_nil } else { 1 - is_nil })
                        });
                    }
                    Some(Atom::Int(number)) => {
                        self.note_comparison(value, *number);
                        self.note_on(
                            &self.typed_by(operand),
                            &UseKind::Tests("TYPEOF", TypeSet::from_code(*number)),
                        );
                    }
                    _ => {}
                }
            }
        }
        arithmetic::compare(&self.state, predicate, &left, &right, ty)
    }

    /// The argument of the `TYPEOF` call that computes `code`; empty if there is none.
    pub fn typed_by(&self, code: Operand) -> Value {
        match self.function.definition(code) {
            Some(Op::Call { callee, args })
                if self
                    .snapshot
                    .api(*callee)
                    .is_some_and(|routine| routine.returns == Returns::TypeOf) =>
            {
                args.iter().take(1).map(|&arg| self.value(arg)).collect()
            }
            _ => Value::default(),
        }
    }

    pub fn note_comparison(&mut self, value: &Value, number: i64) {
        for atom in value.atoms() {
            if let Atom::Symbolic(term) = atom {
                self.note(term, UseKind::EqualsInteger(number));
            }
        }
    }
}
