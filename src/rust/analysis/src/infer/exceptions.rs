//! The state in which a C++ handler starts.
//!
//! Any call may throw, so a summary has every form that the objects passed to it take at a call.
//! The handler finds each in one of those, or as it was.

use std::collections::BTreeMap;

use super::context::Binding;
use super::heap::Destination;
use super::memory::Cell;
use super::object::Object;
use super::run::Run;
use super::state::State;
use super::summaries::Probe;
use super::value::{Atom, Cause, ObjectId, Value};
use crate::api::Returns;
use crate::program::pointers::only_borrows;
use crate::snapshot::{BlockId, Op, Operand};

/// What a function may have done to its caller's objects when it throws.
#[derive(Clone, Default, PartialEq)]
pub struct Interim {
    /// Those that change. They refer to nothing that the function has made.
    objects: BTreeMap<ObjectId, Object>,
    /// One held a new R object, through which the handler may reach any other.
    holds_new_object: bool,
    /// One held the address of new memory, through which it may reach anything.
    holds_new_address: bool,
}

impl Run<'_> {
    /// Adds the forms that the passed objects have now, if they have changed.
    pub fn note_interim(&mut self) {
        let Some(last) = &self.last_interim else { return };
        let changed: Vec<(ObjectId, Object)> =
            self.state.heap.passed_since(last).map(|(id, object)| (id, object.clone())).collect();
        if !changed.is_empty() {
            self.last_interim = Some(self.state.heap.clone());
            changed.into_iter().for_each(|(id, object)| self.add_interim(id, &object));
        }
    }

    /// Adds the forms that they take within a callee.
    pub fn adopt_interim(&mut self, interim: &Interim, binding: &Binding) {
        self.seen.interim.holds_new_object |= interim.holds_new_object;
        self.seen.interim.holds_new_address |= interim.holds_new_address;
        for (id, object) in &interim.objects {
            if let Some(&outer @ ObjectId::Passed(_)) = binding.objects.get(id) {
                self.add_interim(outer, &binding.object(object));
            }
        }
    }

    fn add_interim(&mut self, id: ObjectId, object: &Object) {
        let why = self.why(Cause::Memory);
        let interim = &mut self.seen.interim;
        let object = object.map_values(|value| {
            value.map(|atom| match (atom, atom.target()) {
                (_, None | Some(ObjectId::Passed(_))) => atom.clone(),
                (Atom::Object(..), _) => {
                    interim.holds_new_object = true;
                    Atom::foreign(self.state.atom_types(atom), why)
                }
                _ => {
                    interim.holds_new_address = true;
                    Atom::Opaque
                }
            })
        });
        let merged = interim.objects.get(&id).map(|known| known.merge(&object, Value::join));
        interim.objects.insert(id, merged.unwrap_or(object));
    }

    /// Adds the edge on which a call throws.
    pub fn unwind(&mut self, call: &Op, target: BlockId, edges: &mut Vec<(BlockId, State)>) {
        let Op::Call { callee, args } = call else { return };
        // R is C, and throws nothing unless it calls back.
        let throws = self
            .snapshot
            .api(*callee)
            .is_none_or(|routine| routine.never_returns || routine.returns == Returns::Callback);
        if throws && (self.plan.may_return(target) || self.query.probe != Probe::Nothing) {
            self.take(target, edges, |run| {
                let is_lent = matches!(*callee, Operand::Function(id) if !run.snapshot[id].is_defined() && only_borrows(run.snapshot, id, args));
                let destination = if is_lent { Destination::Library } else { Destination::Code };
                let args: Vec<Value> = args.iter().map(|&arg| run.value(arg)).collect();
                if run.undergo_interim(*callee, &args).is_none() {
                    args.iter().for_each(|arg| run.state.heap.escape_to(arg, destination));
                }
                run.run_unseen_code();
                run.state.round = None;
                true
            });
        }
    }

    /// `None` if the callee may have done anything to what it was given.
    fn undergo_interim(&mut self, callee: Operand, args: &[Value]) -> Option<()> {
        let Operand::Function(id) = callee else { return None };
        let function = &self.snapshot[id];
        let is_followed = function.is_defined()
            && function.params.len() == args.len()
            && !self.summaries.program.calls.never_returns(id);
        let args: Vec<Value> = args.iter().map(|arg| self.state.portable(arg)).collect();
        let (summary, binding) = is_followed.then(|| self.summary_for(id, &args))??;
        let interim = Some(&summary.interim).filter(|interim| !interim.holds_new_address)?;
        for (id, object) in &interim.objects {
            let outer = *binding.objects.get(id)?;
            let merged = self.state.heap.get(outer).merge(&binding.object(object), Value::join);
            self.put_returned(outer, merged, &binding);
        }
        for &outer in binding.objects.values() {
            let object = self.state.heap.get(outer);
            // An object that has escaped in one form takes with it what it held in the others.
            if object.escaped || object.exposed {
                let is_sheltered = |key: i64| {
                    object.types.is_empty() && Cell::from_key(key).end() <= object.sheltered
                };
                let cells = object.elements.known.iter().filter(|cell| !is_sheltered(*cell.0));
                let rest = object.attributes.values().chain([&object.elements.rest]);
                let held: Value = cells.map(|cell| cell.1).chain(rest).cloned().collect();
                self.state.heap.escape(&held);
            } else if interim.holds_new_object && !object.types.is_empty() {
                self.state.heap.escape(&Atom::Object(outer, object.types).into());
            }
        }
        Some(())
    }
}
