//! What the module's stores put in globals and on the heap, whenever they run.
//!
//! The points-to analysis says which stores a load may see. Their values come from running each
//! storing function by itself. That may meet further loads, so the functions are solved together,
//! from the guess that nothing is stored.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};

use super::context::{self, Detail};
use super::external_pointers::protected_argument;
use super::filled::{Filling, GlobalCell};
use super::run::{Run, Seen};
use super::state::State;
use super::summaries::{Probe, Query, Summaries};
use super::value::{Atom, Base, Cause, Value, Why};
use crate::api::{Change, TypeSet};
use crate::limits;
use crate::program::Program;
use crate::program::pointers::{Place, Target, Write};
use crate::snapshot::{FuncId, InstId, Op, Operand};

/// The values of one function's stores. A store to a known cell of a global is listed with it, so
/// that a helper which fills several globals keeps them apart.
pub type Stored = BTreeMap<(InstId, Option<GlobalCell>), Value>;

/// `None` for a function that is too tangled to analyse.
type ByFunction = FxHashMap<FuncId, Option<Arc<Stored>>>;

/// What is settled, for all threads. Each part is worked out when a run first needs it.
#[derive(Default)]
pub struct Stores {
    solved: Mutex<Arc<ByFunction>>,
    pub filling: OnceLock<Filling>,
}

/// How a run learns what is stored.
pub enum View {
    Final(Arc<Stores>),
    /// While solving: the guesses so far, and the functions whose guess has been read. Only the
    /// storing function itself reads them, so the summaries of its callees outlast a guess.
    Guess {
        guesses: Arc<ByFunction>,
        read: BTreeSet<FuncId>,
    },
    /// Anything may be stored.
    Blind,
}

impl View {
    /// What `writes` may put at their places; `None` if that is not known.
    pub fn values(&mut self, program: &Arc<Program>, writes: &[(Write, Place)]) -> Option<Value> {
        let functions = writes.iter().map(|(write, _)| write.site.function);
        let known = match self {
            Self::Final(stores) => stores.solve(program, functions.collect()),
            Self::Guess { guesses, read } => {
                read.extend(functions);
                guesses.clone()
            }
            Self::Blind => return None,
        };
        let mut values = Vec::new();
        for (Write { site, .. }, place) in writes {
            let Some(stored) = known.get(&site.function) else { continue };
            let of_site = stored.as_ref()?.range((site.inst, None)..);
            let lands_there = |cell: GlobalCell| {
                place.target == Target::Global(cell.global) && place.span.meets(cell.span())
            };
            values.extend(
                of_site
                    .take_while(|((inst, _), _)| *inst == site.inst)
                    .filter(|((_, cell), _)| cell.is_none_or(lands_there))
                    .map(|(_, value)| value.clone()),
            );
        }
        Some(values.into_iter().collect())
    }
}

impl Stores {
    fn solve(&self, program: &Arc<Program>, mut pending: BTreeSet<FuncId>) -> Arc<ByFunction> {
        let mut solved = self.solved.lock().unwrap_or_else(PoisonError::into_inner);
        pending.retain(|id| !solved.contains_key(id));
        let mut guesses = solved.clone();
        let mut readers: FxHashMap<FuncId, BTreeSet<FuncId>> = FxHashMap::default();
        let mut rounds: FxHashMap<FuncId, usize> = FxHashMap::default();
        let mut observer = Summaries::new(program.clone(), Arc::default(), View::Blind);
        while let Some(id) = pending.pop_first() {
            observer.view = View::Guess { guesses: guesses.clone(), read: BTreeSet::new() };
            let mut stored = observe(&mut observer, id).map(Arc::new);
            if let View::Guess { read, .. } = std::mem::replace(&mut observer.view, View::Blind) {
                for writer in read.into_iter().filter(|writer| !solved.contains_key(writer)) {
                    readers.entry(writer).or_default().insert(id);
                    if writer != id && !guesses.contains_key(&writer) {
                        pending.insert(writer);
                    }
                }
            }
            if guesses.get(&id) != Some(&stored) {
                let round = rounds.entry(id).or_default();
                *round += 1;
                stored = stored.filter(|_| limits::STORE_ROUNDS.allows(*round));
                if Arc::make_mut(&mut guesses).insert(id, stored.clone()) != Some(stored) {
                    pending.extend(readers.get(&id).into_iter().flatten());
                }
            }
        }
        *solved = guesses.clone();
        guesses
    }
}

/// Runs a function for any arguments. If its stores depend on them, it is run again for those
/// that its callers pass, and then for what theirs pass.
fn observe(observer: &mut Summaries, id: FuncId) -> Option<Stored> {
    let mut best = None;
    let mut search = Summaries::new(observer.program.clone(), Arc::default(), View::Blind);
    search.fuel_left = limits::CALLER_FUEL.value;
    for depth in 0..=limits::CALLER_DEPTH.value {
        let Some(starts) = starts(&mut search, id, depth) else { break };
        let query = Query { probe: Probe::Stores, ..Query::default() };
        let runs = starts.into_iter().map(|start| observer.run(id, start, &query));
        let Some(runs) = runs.collect::<Option<Vec<Seen>>>() else { break };
        let depends_on_callers = runs.iter().any(|seen| seen.stores_inputs);
        let mut stored = Stored::new();
        for (key, value) in runs.into_iter().flat_map(|seen| seen.stores) {
            let known = stored.entry(key).or_default();
            *known = known.join(&value);
        }
        best = Some(stored);
        if !depends_on_callers || !observer.program.pointers.is_only_called_directly(id) {
            break;
        }
    }
    best
}

/// The states in which a function may start, looking `depth` callers up. `None` past a limit.
fn starts(search: &mut Summaries, id: FuncId, depth: usize) -> Option<Vec<State>> {
    let program = search.program.clone();
    if depth == 0 || !program.pointers.is_only_called_directly(id) {
        return Some(vec![context::general(&program.snapshot[id])]);
    }
    let query = Query { probe: Probe::CallsTo(id), ..Query::default() };
    let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
    for &caller in program.calls.callers(id) {
        for start in starts(search, caller, depth - 1)? {
            let calls = search.run(caller, start, &query)?.starts;
            found.extend(calls.into_iter().filter(|start| seen.insert(start.clone())));
        }
    }
    Some(found)
}

/// The values that what a probe looks at is computed from.
pub fn slice(program: &Program, id: FuncId, probe: Probe) -> FxHashSet<Operand> {
    let (snapshot, function) = (&program.snapshot, &program.snapshot[id]);
    let is_probed = |op: &&Op| match (probe, op) {
        (Probe::Stores, &&Op::Store { value, .. }) => may_be_r_value(program, id, value),
        (Probe::Stores, &&Op::Call { callee, .. }) => {
            snapshot.api(callee).and_then(protected_argument).is_some()
        }
        (Probe::CallsTo(wanted), &&Op::Call { callee, .. }) => callee == Operand::Function(wanted),
        _ => false,
    };
    let probed = function.insts.iter().map(|inst| &inst.op).filter(is_probed);
    let mut pending: Vec<Operand> = probed.flat_map(Op::operands).collect();
    let mut slice = FxHashSet::default();
    while let Some(operand) = pending.pop() {
        if slice.insert(operand) {
            pending.extend(function.definition(operand).into_iter().flat_map(Op::operands));
        }
    }
    slice
}

fn may_be_r_value(program: &Program, function: FuncId, operand: Operand) -> bool {
    program.pointers.places(function, operand).any(|place| place.target == Target::RValue)
}

impl Run<'_> {
    /// Whether a call neither computes what is being observed, nor is a short test of it.
    pub fn is_beside_the_probe(&self, callee: FuncId, operands: &[Operand]) -> bool {
        let Some(slice) = &self.slice else { return false };
        let is_in_it = |operand: &Operand| {
            matches!(operand, Operand::Param(_) | Operand::Inst(_)) && slice.contains(operand)
        };
        let may_test = !self.snapshot[callee].result.may_be_sexp()
            && self.snapshot[callee].insts.len() <= limits::SHORT_HELPER.value
            && operands.iter().any(is_in_it);
        !(may_test || slice.contains(&Operand::Inst(self.site)))
    }

    /// Notes a store of the function that is being observed.
    pub fn observe_store(&mut self, operand: Operand, addresses: &Value, value: &Value) {
        if may_be_r_value(&self.summaries.program, self.id, operand) {
            self.observe_value(addresses, value);
        }
    }

    pub fn observe_value(&mut self, addresses: &Value, value: &Value) {
        let cells = TypeSet::PAIRLIST | TypeSet::CALL;
        let mut routines = self.snapshot.functions.iter().filter_map(|function| function.api);
        let retypes = self.state.types(value).meets(cells)
            && routines.any(|routine| routine.change == Some(Change::Type));
        // Whatever else is known of an object may change while it is stored.
        let value = value.map(|atom| match atom {
            Atom::Null | Atom::Nil | Atom::Char(_) | Atom::Symbol(_) => atom.clone(),
            _ => {
                let why = Why { cause: Cause::Memory, location: self.location() };
                // A pairlist is often made a call once it is complete.
                let types = self.state.atom_types(atom);
                Atom::foreign(
                    if types.meets(cells) && retypes { types | cells } else { types },
                    why,
                )
            }
        });
        self.seen.stores_inputs |= self.state.types(&value).len() > 1;
        for address in addresses.atoms().iter().filter(|address| **address != Atom::Null) {
            let cell = match *address {
                Atom::Address(Base::Global(global), Some(offset)) => {
                    Some(GlobalCell { global, offset })
                }
                _ => None,
            };
            let known = self.seen.stores.entry((self.site, cell)).or_default();
            *known = known.join(&value);
        }
    }

    /// Notes a call of the function whose callers are being observed.
    pub fn observe_call(&mut self, callee: FuncId, args: &[Value]) {
        let start = context::particular(&self.state, args, Detail::Constants)
            .map_or_else(|| context::general(&self.snapshot[callee]), |context| context.0);
        self.seen.starts.push(start);
    }
}
