//! Calls: to R, to the module's own functions through their summaries, and to unknown code.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::context::{self, Binding, Detail, StandIn};
use super::evidence::{Fault, FaultKind, UseKind};
use super::filled;
use super::heap::Destination;
use super::object::Kinship;
use super::run::{Run, Seen};
use super::state::{Register, State};
use super::summaries::Probe;
use super::value::{Atom, Base, Cause, Foreign, ObjectId, Value};
use crate::api::{self, TypeSet};
use crate::limits;
use crate::program::pointers::only_borrows;
use crate::snapshot::{FuncId, Operand, Type};

impl Run<'_> {
    /// The result of calling any of `callees`; `None` if none returns.
    pub fn call(&mut self, callees: &Value, operands: &[Operand], args: &[Value]) -> Option<Value> {
        // A table may hold strings and null pointers beside its functions.
        let targets: Vec<&Atom> = callees
            .atoms()
            .iter()
            .filter(|atom| !matches!(atom, Atom::Null | Atom::Address(Base::Global(_), _)))
            .collect();
        match targets[..] {
            [] => return self.call_one(&Atom::Opaque, operands, args),
            [only] => return self.call_one(only, operands, args),
            _ => {}
        }
        let before = self.state.clone();
        let mut after: Option<(State, Value)> = None;
        for target in targets {
            self.state = before.clone();
            let result = self.call_one(target, operands, args);
            self.note_interim();
            let Some(result) = result else { continue };
            let result = self.state.portable(&result);
            match &mut after {
                Some((state, results)) => {
                    state.join(&self.state, false);
                    *results = results.join(&result);
                }
                None => after = Some((self.state.clone(), result)),
            }
        }
        let result;
        (self.state, result) = after?;
        Some(result)
    }

    fn call_one(&mut self, target: &Atom, operands: &[Operand], args: &[Value]) -> Option<Value> {
        match *target {
            Atom::Routine(name) => self.call_api(api::routine(name)?, operands, args),
            Atom::Function(id) => match &self.snapshot[id] {
                callee if callee.no_return && !callee.is_defined() => None,
                callee => match callee.api.or_else(|| api::inline_routine(&callee.name)) {
                    Some(routine) => self.call_api(routine, operands, args),
                    None if callee.is_defined() => self.call_defined(id, operands, args),
                    None if only_borrows(self.snapshot, id, operands) => {
                        Some(self.lend(args, Cause::Declared(id)))
                    }
                    None => Some(self.call_unseen(args, Cause::Declared(id))),
                },
            },
            _ => {
                self.run_unseen_code();
                Some(self.call_unseen(args, Cause::Indirect))
            }
        }
    }

    fn call_unseen(&mut self, args: &[Value], cause: Cause) -> Value {
        args.iter().for_each(|arg| self.hand_over(arg));
        self.unknown(self.function[self.site].ty, cause)
    }

    /// As [`Self::call_unseen`], for a callee that stays within the fields that it is given.
    fn lend(&mut self, args: &[Value], cause: Cause) -> Value {
        let is_field = |atom: &Atom| matches!(atom, Atom::Address(Base::Local(_), _));
        let fields: Value =
            args.iter().flat_map(Value::atoms).filter(|atom| is_field(atom)).cloned().collect();
        if !fields.is_empty() {
            self.state.heap.escape_to(&fields, Destination::Library);
            self.run_unseen_code();
        }
        let others = |arg: &Value| arg.filter_map(|atom| (!is_field(atom)).then(|| atom.clone()));
        self.call_unseen(&args.iter().map(others).collect::<Vec<_>>(), cause)
    }

    fn call_defined(&mut self, id: FuncId, operands: &[Operand], args: &[Value]) -> Option<Value> {
        let count = self.snapshot[id].params.len();
        args.iter().skip(count).for_each(|extra| self.hand_over(extra));
        let args: Vec<Value> = (0..count)
            .map(|index| args.get(index).map_or(Value::OPAQUE, |arg| self.state.portable(arg)))
            .collect();
        if self.query.probe == Probe::CallsTo(id) {
            self.observe_call(id, &args);
        }
        if self.summaries.program.calls.never_returns(id) {
            args.iter().for_each(|arg| self.state.heap.escape_to(arg, Destination::Library));
            return None;
        }
        if self.has_no_effect(id, &args) {
            return Some(Value::default());
        }
        if self.only_builds_exception(&args) {
            return Some(self.lend(&args, Cause::Limit));
        }
        if self.is_beside_the_probe(id, operands) {
            return Some(self.call_unseen(&args, Cause::Limit));
        }
        match self.summary_for(id, &args) {
            Some((summary, binding)) => {
                self.adopt_uses(&summary, &binding);
                self.adopt_interim(&summary.interim, &binding);
                // What a recursion has found so far may be an artefact of its unfinished summary.
                if !self.summaries.program.calls.same_component(id, self.id) {
                    self.adopt_faults(&summary, &binding);
                }
                self.seen.tangled.extend(&summary.tangled);
                self.apply(&summary, binding, operands)
            }
            None => {
                self.seen.tangled.extend(self.summaries.may_enter(id).then_some(id));
                self.run_unseen_code();
                Some(self.call_unseen(&args, Cause::Limit))
            }
        }
    }

    /// To read the elements of a vector is no effect, but it is a use.
    fn has_no_effect(&self, id: FuncId, args: &[Value]) -> bool {
        self.snapshot[id].result.ty == Type::Void
            && self.summaries.program.calls.only_reads(id)
            && !args.iter().flat_map(Value::atoms).any(|atom| {
                matches!(atom, Atom::Address(Base::Data(..) | Base::ForeignData(..), _))
            })
    }

    /// Formatting a message takes C++ libraries much code, none of which bears on R objects.
    fn only_builds_exception(&self, args: &[Value]) -> bool {
        let is_r_object = |atom: &Atom| {
            matches!(atom, Atom::Object(..) | Atom::Foreign(Foreign { origin: Some(_), .. }))
        };
        self.summaries.program.has_handlers
            && !self.plan.may_return(self.block)
            && !args.iter().flat_map(Value::atoms).any(is_r_object)
    }

    /// The most exact summary that the callee can still afford.
    pub fn summary_for(&mut self, id: FuncId, args: &[Value]) -> Option<(Arc<Seen>, Binding)> {
        if !self.summaries.program.calls.same_component(id, self.id) {
            if !self.summaries.may_enter(id) {
                return None;
            }
            for detail in [Detail::Constants, Detail::Objects, Detail::Types] {
                let blurred = (detail == Detail::Types).then(|| self.blur(args));
                let args = blurred.as_deref().unwrap_or(args);
                let Some((mut start, binding)) = context::particular(&self.state, args, detail)
                else {
                    continue;
                };
                start.filled = Arc::new(filled::read_by(&self.snapshot[id], &self.state.filled));
                if let Some(summary) = self.summaries.particular(id, start, detail) {
                    return Some((summary?, binding));
                }
            }
        }
        let summary = self.summaries.general(id)?;
        let input = |arg: &Value| match arg.single()? {
            atom @ (Atom::Object(..) | Atom::Foreign(_)) => {
                self.source(atom).filter(|source| source.1 == Kinship::Same).map(|source| source.0)
            }
            _ => None,
        };
        let binding = Binding {
            inputs: args.iter().map(input).collect(),
            passed: args.to_vec(),
            ..Binding::default()
        };
        args.iter().for_each(|arg| self.lose(arg));
        Some((summary, binding))
    }

    /// Gives up the R objects and numbers that `args` lead to, but for their types. Calls then look
    /// alike, and the C structs and C++ objects that hold them are still followed.
    fn blur(&mut self, args: &[Value]) -> Vec<Value> {
        let (mut pending, mut seen) = (args.to_vec(), FxHashSet::default());
        let mut given_up = Vec::new();
        let mut blur = |run: &Self, value: &Value| {
            value.map(|atom| match *atom {
                Atom::Object(..)
                    if run.source(atom).is_some_and(|source| source.1 == Kinship::Same) =>
                {
                    atom.clone()
                }
                Atom::Object(id, _) => {
                    given_up.push(atom.clone());
                    let why = run.state.heap.get(id).why.unwrap_or(run.why(Cause::Limit));
                    Atom::foreign(run.state.atom_types(atom), why)
                }
                Atom::Address(Base::Data(..), _) => {
                    given_up.push(atom.clone());
                    Atom::Opaque
                }
                _ if atom.is_number() => Atom::Opaque,
                _ => atom.clone(),
            })
        };
        while let Some(value) = pending.pop() {
            for atom in value.atoms() {
                if let Atom::Address(Base::Local(id), _) = *atom
                    && seen.insert(id)
                {
                    let memory = self.state.heap.get(id).map_values(|held| blur(self, held));
                    pending.extend(memory.values().cloned());
                    self.state.heap.put(id, memory);
                }
            }
        }
        let args = args.iter().map(|arg| blur(self, arg)).collect();
        self.lose(&given_up.into_iter().collect());
        args
    }

    fn apply(
        &mut self,
        summary: &Seen,
        mut binding: Binding,
        operands: &[Operand],
    ) -> Option<Value> {
        let exit = summary.exit.as_ref()?;
        for (term, types) in exit.facts.iter() {
            if binding.term(term).is_some_and(|term| !self.state.learn(&term, *types)) {
                return None;
            }
        }
        let operand = |stand_in: &StandIn| operands.get(stand_in.argument?).copied();
        for stand_in in &binding.stand_ins {
            let (types, passed) =
                (exit.fact(&stand_in.input), &mut binding.passed[stand_in.passed]);
            *passed = self.state.restrict(passed, types);
            if operand(stand_in).is_some_and(|operand| !self.narrow(operand, types)) {
                return None;
            }
        }
        for (a, b) in exit.equal.iter() {
            if let Some((a, b)) = binding
                .term(a)
                .zip(binding.term(b))
                .filter(|(a, b)| a.is_definite() && b.is_definite())
            {
                self.equate(a, b);
            }
        }
        self.state.written = self.state.written | exit.written;
        if !exit.filled.is_subset(&self.state.filled) {
            Arc::make_mut(&mut self.state.filled).extend(exit.filled.iter());
        }
        for (aspect, types) in exit.heap.stray() {
            self.state.heap.disturb(aspect.clone(), *types);
        }
        // Those nearest to the result and to the arguments are kept.
        let is_passed = |id: &ObjectId| matches!(id, ObjectId::Passed(_));
        let roots = exit
            .get(Register::Result)?
            .targets()
            .chain(exit.heap.objects().map(|(id, _)| id).filter(is_passed));
        let made = exit.heap.reachable(roots, usize::MAX).into_iter().filter(|id| !is_passed(id));
        let most_returned = if self.coarse { &limits::COARSE_RETURNED } else { &limits::RETURNED };
        for (rank, id) in made.enumerate() {
            let object = exit.heap.get(id);
            if most_returned.allows(rank + 1) {
                binding.objects.insert(id, self.new_id(object.types));
            } else {
                binding.dropped.insert(
                    id,
                    Atom::foreign(
                        exit.object_types(object),
                        object.why.unwrap_or(self.why(Cause::Limit)),
                    ),
                );
            }
        }
        let mut dropped = Vec::new();
        for (id, object) in exit.heap.objects() {
            match binding.objects.get(&id) {
                Some(outer) => self.put_returned(*outer, binding.object(object), &binding),
                None => dropped.extend(object.values().map(|held| binding.value(held))),
            }
        }
        dropped.iter().for_each(|held| self.state.heap.escape(held));
        // Only the result may be guarded by a register, since memory outlives that.
        for stand_in in &mut binding.stand_ins {
            stand_in.operand = operand(stand_in).map(|operand| self.plan.original(operand));
        }
        let result = binding.value(exit.get(Register::Result)?);
        Some(self.state.restrict(&result, TypeSet::ALL))
    }

    fn adopt_uses(&mut self, summary: &Seen, binding: &Binding) {
        for used in &summary.uses {
            if let Some(subject) = binding.term(&used.subject) {
                let is_range = matches!(used.kind, UseKind::Reads(..));
                if !is_range || subject.is_argument() {
                    self.note(&subject, used.kind.substitute(&binding.inputs));
                }
            }
        }
    }

    fn adopt_faults(&mut self, summary: &Seen, binding: &Binding) {
        // A helper that is handed the wrong object is not to blame.
        let passed = binding.objects.values().any(|id| matches!(id, ObjectId::Passed(_)))
            || binding.passed.iter().any(Value::is_passed);
        let here = |kind, fault: &Fault| {
            // Nor is a generated wrapper: the fault stays in the author's function.
            let (function, location, access) = match self.function.wraps == Some(fault.function) {
                true => (fault.function, fault.location, fault.access),
                false => (self.id, self.location(), fault.access.or(fault.location)),
            };
            let on_slot = fault.on_slot || binding.passed.iter().any(Value::is_slot);
            Fault { function, location, kind, access, passed, on_slot, ..fault.clone() }
        };
        let adopt = |fault: &Fault| match fault.kind {
            FaultKind::ModifiesArgument { param } => {
                let param = binding.inputs.get(param as usize)?.as_ref()?.owner()?;
                Some(here(FaultKind::ModifiesArgument { param }, fault))
            }
            FaultKind::TypeMismatch { .. } if fault.passed && is_one_of_cases(fault, summary) => {
                None
            }
            _ if fault.passed => Some(here(fault.kind.clone(), fault)),
            _ => Some(fault.clone()),
        };
        let mut faults: Vec<Fault> = summary.faults.values().flatten().filter_map(adopt).collect();
        if !faults.is_empty() {
            faults.sort();
            faults.dedup();
            if !limits::FAULTS.allows(faults.len()) {
                // Notes sort last, so the errors stay.
                faults
                    .sort_by_key(|fault| matches!(fault.kind, FaultKind::ModifiesArgument { .. }));
                faults.truncate(limits::FAULTS.value);
            }
            self.seen.faults.entry(self.site).or_default().extend(faults);
        }
    }
}

/// A helper that reads one object as types that exclude each other is choosing between them by
/// something else, and its caller need not lead it to the wrong ones.
fn is_one_of_cases(fault: &Fault, helper: &Seen) -> bool {
    let FaultKind::TypeMismatch { needs, has, .. } = fault.kind else { return false };
    helper.faults.values().flatten().any(|other| {
        matches!(other.kind, FaultKind::TypeMismatch { needs: also, has: same, .. }
            if other.passed && same == has && !also.meets(needs))
    })
}
