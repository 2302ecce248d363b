//! Edges between blocks, and what taking one reveals.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::evidence::UseKind;
use super::run::Run;
use super::state::{Register, Round, State};
use super::term::Term;
use super::value::{Atom, Subject, Value};
use crate::api::{Returns, TypeSet};
use crate::limits;
use crate::snapshot::{BinaryOp, BlockId, CastOp, Exit, InstId, Op, Operand, Predicate, Type};

/// The values that an integer has on an edge.
#[derive(Clone, Copy)]
struct Assumed<'a> {
    allows: &'a dyn Fn(i64) -> bool,
    /// The values that are allowed, if they are few; or else empty.
    only: &'a [i64],
}

impl Run<'_> {
    /// Follows the exit of the current block.
    pub fn leave(&mut self, edges: &mut Vec<(BlockId, State)>) {
        let function = self.function;
        let first = edges.len();
        match function[self.block].exit {
            Exit::Return(result) => self.finish(result),
            Exit::Jump(ref targets) => {
                targets.iter().for_each(|&target| self.take(target, edges, |_| true))
            }
            Exit::Invoke { normal, .. } => self.take(normal, edges, |_| true),
            Exit::Branch { condition, then, otherwise } => {
                for (target, truth) in [(then, true), (otherwise, false)] {
                    self.take(target, edges, |run| {
                        run.assume_truth(condition, truth, limits::CONDITION_DEPTH.value)
                    });
                }
            }
            Exit::Switch { value, ref cases, default } => self.switch(value, cases, default, edges),
            Exit::Resume | Exit::Unreachable => {}
        }
        self.count_round(&mut edges[first..]);
    }

    fn finish(&mut self, result: Option<Operand>) {
        if self.query.blocks.as_ref().is_some_and(|blocks| !blocks.contains(&self.block)) {
            return;
        }
        let result = match self.query.watched {
            Some(_) => self.state.get(Register::Result).cloned(),
            None => result.map(|result| self.value(result)),
        };
        self.state.registers =
            vec![(Register::Result, self.state.portable(&result.unwrap_or_default()))];
        self.state.collect_garbage();
        match &mut self.seen.exit {
            Some(exit) => _ = exit.join(&self.state, false),
            None => self.seen.exit = Some(self.state.clone()),
        }
    }

    fn switch(
        &mut self,
        value: Operand,
        cases: &[(i64, BlockId)],
        default: BlockId,
        edges: &mut Vec<(BlockId, State)>,
    ) {
        let mut numbers: Vec<i64> = cases.iter().map(|case| case.0).collect();
        let switched = self.value(value);
        numbers.iter().for_each(|&number| self.note_comparison(&switched, number));
        self.note_on(&self.typed_by(value), &UseKind::Switches(numbers.clone()));
        let mut by_target: BTreeMap<BlockId, Vec<i64>> = BTreeMap::new();
        cases
            .iter()
            .for_each(|&(number, target)| by_target.entry(target).or_default().push(number));
        for (target, numbers) in by_target {
            let assumed = Assumed { allows: &|number| numbers.contains(&number), only: &numbers };
            self.take(target, edges, |run| {
                run.assume(value, assumed, limits::CONDITION_DEPTH.value)
            });
        }
        numbers.sort_unstable();
        let assumed =
            Assumed { allows: &|number| numbers.binary_search(&number).is_err(), only: &[] };
        self.take(default, edges, |run| run.assume(value, assumed, limits::CONDITION_DEPTH.value));
    }

    /// Adds the edge to `target`, unless `refine` finds that it cannot be taken.
    pub fn take(
        &mut self,
        target: BlockId,
        edges: &mut Vec<(BlockId, State)>,
        refine: impl FnOnce(&mut Self) -> bool,
    ) {
        let before = self.state.clone();
        if refine(self) {
            self.enter(target);
            edges.push((target, std::mem::replace(&mut self.state, before)));
        } else {
            self.state = before;
        }
    }

    fn enter(&mut self, target: BlockId) {
        let is_live = |id| self.plan.liveness.is_live(target, id);
        let phis = self.function.insts_of(target).map_while(|(id, inst)| {
            if let Op::Phi(incoming) = &inst.op { Some((id, incoming)) } else { None }
        });
        let values: Vec<(InstId, Value)> = phis
            .filter(|&(id, _)| is_live(id))
            .filter_map(|(id, incoming)| {
                let index = incoming.binary_search_by_key(&self.block, |entry| entry.0).ok()?;
                Some((id, self.state.portable(&self.value(incoming[index].1))))
            })
            .collect();
        self.state
            .registers
            .retain(|entry| if let Register::Inst(id) = entry.0 { is_live(id) } else { true });
        values.into_iter().for_each(|(id, value)| self.state.set(Register::Inst(id), value));
        if self.plan.graph.predecessors(target).len() > 1 {
            self.state.collect_garbage();
        }
    }

    /// A loop that fills a list is followed pass by pass for as long as constants decide when it ends.
    fn count_round(&self, edges: &mut [(BlockId, State)]) {
        let graph = &self.plan.graph;
        let decided = edges.len() == 1;
        for (target, state) in edges {
            state.round = state.round.filter(|round| graph.loop_contains(round.header, *target));
            if let Some(round) = &mut state.round {
                let may_leave = |exit: &BlockId| {
                    !graph.loop_contains(round.header, *exit) && self.plan.may_return(*exit)
                };
                state.counted |=
                    decided && self.function[self.block].exit.successors().iter().any(may_leave);
                if *target == round.header {
                    let next = round.count as usize + 1;
                    let is_apart =
                        std::mem::take(&mut state.counted) && limits::ROUNDS.allows(next);
                    round.count = if is_apart { next } else { limits::ROUNDS.value } as u32;
                    continue;
                }
            }
            if self.filling_loops.contains(target)
                && !self.coarse
                && !graph.loop_contains(*target, self.block)
            {
                (state.round, state.counted) = (Some(Round { header: *target, count: 0 }), false);
            }
        }
    }

    fn assume_truth(&mut self, condition: Operand, truth: bool, depth: usize) -> bool {
        self.assume(
            condition,
            Assumed { allows: &|number| (number != 0) == truth, only: &[truth.into()] },
            depth,
        )
    }

    /// Narrows `operand`, and what it was computed from. Returns false if nothing is left.
    fn assume(&mut self, operand: Operand, assumed: Assumed, depth: usize) -> bool {
        let value = self.value(operand);
        let mut left = value
            .filter_map(|atom| atom.constant().is_none_or(assumed.allows).then(|| atom.clone()));
        if left.is_empty() && !value.is_empty() {
            return false;
        }
        if let Some(Atom::Guarded(subject, ..)) = left.atoms().first() {
            let guard = |atom: &Atom| {
                if let Atom::Guarded(other, _, types) = atom {
                    (other == subject).then_some(*types)
                } else {
                    None
                }
            };
            let possible =
                match (subject, left.atoms().iter().map(guard).collect::<Option<TypeSet>>()) {
                    (Subject::Term(term), Some(types)) => self.state.learn(term, types),
                    (Subject::Register(holder), Some(types)) => self.narrow(*holder, types),
                    (_, None) => true,
                };
            if !possible {
                return false;
            }
        }
        let are_vector_types =
            assumed.only.iter().all(|&code| TypeSet::from_code(code).meets(TypeSet::VECTOR));
        // A term tells more than a number, unless it is the code of a type.
        let is_vague = match left.single() {
            Some(Atom::Opaque) => true,
            Some(Atom::Symbolic(term)) => are_vector_types && !term.is_natural(),
            _ => false,
        };
        if is_vague && !assumed.only.is_empty() {
            left = assumed.only.iter().map(|&number| Atom::Int(number)).collect();
        }
        self.replace(operand, left);
        if !(assumed.allows)(0) {
            self.note_not_zero(operand);
        }
        depth == 0 || self.assume_operands(operand, assumed, depth - 1)
    }

    fn assume_operands(&mut self, operand: Operand, assumed: Assumed, depth: usize) -> bool {
        let Operand::Inst(id) = operand else { return true };
        let inst = &self.function[id];
        let truth = (inst.ty == Type::Int(1) && (assumed.allows)(0) != (assumed.allows)(1))
            .then(|| (assumed.allows)(1));
        match (&inst.op, truth) {
            (&Op::Compare(predicate, a, b, ty), Some(truth)) => {
                self.assume_comparison(predicate, a, b, ty, truth, depth)
            }
            (
                &Op::Cast(
                    op
                    @ (CastOp::ZeroExtend | CastOp::SignExtend | CastOp::Truncate | CastOp::Same),
                    inner,
                    from @ Type::Int(_),
                ),
                _,
            ) => self.assume(
                inner,
                Assumed {
                    allows: &|number| (assumed.allows)(op.apply(number, from, inst.ty)),
                    only: &[],
                },
                depth,
            ),
            (
                &(Op::Binary(BinaryOp::And, a, b)
                | Op::Select { condition: a, then: b, otherwise: Operand::Int(0) }),
                Some(truth @ true),
            )
            | (
                &(Op::Binary(BinaryOp::Or, a, b)
                | Op::Select { condition: a, then: Operand::Int(1), otherwise: b }),
                Some(truth @ false),
            ) => self.assume_truth(a, truth, depth) && self.assume_truth(b, truth, depth),
            (&Op::Binary(op, inner, Operand::Int(constant)), _) => {
                let allows =
                    |number| op.apply(number, constant, inst.ty).is_none_or(assumed.allows);
                self.assume(inner, Assumed { allows: &allows, only: &[] }, depth)
            }
            (Op::Call { callee, .. }, _) if !(assumed.allows)(0) => {
                // After a `longjmp`, whatever ran since the `setjmp` has had its effects.
                if self
                    .snapshot
                    .api(*callee)
                    .is_some_and(|routine| routine.returns == Returns::JumpTarget)
                {
                    let live: Value =
                        self.state.registers.iter().map(|entry| entry.1.clone()).collect();
                    self.state.heap.escape(&live);
                    self.run_unseen_code();
                }
                true
            }
            _ => true,
        }
    }

    fn assume_comparison(
        &mut self,
        predicate: Predicate,
        a: Operand,
        b: Operand,
        ty: Type,
        truth: bool,
        depth: usize,
    ) -> bool {
        let (left, right) = (self.value(a), self.value(b));
        let equal = matches!((predicate, truth), (Predicate::Eq, true) | (Predicate::Ne, false));
        if ty == Type::Pointer {
            if b == Operand::Null && matches!(predicate, Predicate::Eq | Predicate::Ne) {
                if !equal {
                    self.note_not_zero(a);
                }
                self.replace(a, if equal { Atom::Null.into() } else { left.without_null() });
            } else if equal
                && !left.atoms().contains(&Atom::Null)
                && !right.atoms().contains(&Atom::Null)
            {
                let common = self.state.types(&left) & self.state.types(&right);
                return common.is_empty() || (self.narrow(a, common) && self.narrow(b, common));
            }
            return true;
        }
        if equal
            && let Some((first, second)) =
                left.single().and_then(Atom::term).zip(right.single().and_then(Atom::term))
        {
            self.equate(first, second);
        }
        match (left.constant(), right.constant()) {
            (_, Some(constant)) => self.assume(
                a,
                Assumed {
                    allows: &|number| predicate.holds(number, constant, ty) == truth,
                    only: equal.then_some(constant).as_slice(),
                },
                depth,
            ),
            (Some(constant), _) => self.assume(
                b,
                Assumed {
                    allows: &|number| predicate.holds(constant, number, ty) == truth,
                    only: equal.then_some(constant).as_slice(),
                },
                depth,
            ),
            _ => true,
        }
    }

    pub fn equate(&mut self, a: Term, b: Term) {
        if a != b {
            Arc::make_mut(&mut self.state.equal).insert(if a < b { (a, b) } else { (b, a) });
        }
    }

    fn replace(&mut self, operand: Operand, value: Value) {
        if let Some(register) =
            self.register(operand).filter(|&register| self.state.get(register).is_some())
        {
            self.state.set(register, value);
        }
    }

    /// From here on the `SEXP` in `operand` has one of `types`. Returns false if it cannot.
    pub fn narrow(&mut self, operand: Operand, types: TypeSet) -> bool {
        let value = self.value(operand);
        let left = self.state.restrict(&value, types);
        if let Some(only) = value.single() {
            for twin in self.state.twins(only).to_vec() {
                self.state.learn(&twin, types);
            }
        }
        let possible = value.is_empty() || !left.is_empty();
        self.replace(operand, left);
        possible
    }

    /// The number that `answer` gives for each type that `value`, from `operand`, may have.
    pub fn by_type(
        &self,
        operand: Operand,
        value: &Value,
        answer: impl Fn(TypeSet) -> Option<i64>,
    ) -> Value {
        let subject = match value.single().and_then(|only| self.state.twins(only).first()) {
            Some(twin) => Subject::Term(twin.clone()),
            None => Subject::Register(self.plan.original(operand)),
        };
        self.state
            .types(value)
            .members()
            .map(|member| Atom::Guarded(subject.clone(), answer(member), member))
            .collect()
    }
}
