//! Type inference: what a routine that R calls takes and returns. See `docs/analysis.md`.

mod access;
mod allocations;
mod arithmetic;
mod attribute_forms;
mod attributes;
mod branches;
mod calls;
mod changes;
mod conditions;
mod constructors;
mod context;
mod evidence;
mod exceptions;
mod external_pointers;
mod filled;
mod heap;
mod labels;
mod memory;
mod object;
mod params;
mod plan;
mod r_api;
mod ranges;
mod run;
mod shapes;
mod shared_memory;
mod sharing;
mod sizes;
mod state;
mod std_strings;
mod stores;
mod summaries;
mod term;
mod value;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use evidence::{Exposure, Fault, FaultKind, Use, UseKind};
pub use params::{Demand, Parameter};
pub use shapes::{Constant, Pointer, Shape};
pub use summaries::{Probe, Query};
pub use term::Term;
pub use value::{Cause, Why};

use crate::api::TypeSet;
use crate::limits;
use crate::parallel;
use crate::program::Program;
use crate::snapshot::{FuncId, Function, Snapshot, Type};
use object::{Kinship, Object};
use run::Seen;
use shapes::Describer;
use state::{Register, State};
use stores::{Stores, View};
use summaries::{Cache, Summaries};
use term::Selector;
use value::{Atom, ObjectId};

#[derive(Debug)]
pub struct Signature {
    /// What the result may be; empty if the routine never returns.
    pub returns: Vec<Shape>,
    pub params: Vec<Parameter>,
    /// The arguments in the first parameter, if the routine is called by `.External`.
    pub external: Vec<Parameter>,
    /// In the routine and its helpers.
    pub faults: Vec<Fault>,
    /// The routine or those of its helpers that were too tangled to analyse.
    pub tangled: Vec<FuncId>,
}

/// The analysis of one module, which keeps what it has worked out.
pub struct Inference {
    program: Arc<Program>,
    stores: Arc<Stores>,
    cache: Arc<Cache>,
    signatures: FxHashMap<(FuncId, Query), Arc<Signature>>,
}

impl Inference {
    pub fn new(snapshot: Arc<Snapshot>) -> Self {
        let (stores, cache, signatures) = Default::default();
        Self { program: Arc::new(Program::new(snapshot)), stores, cache, signatures }
    }

    pub fn program(&self) -> &Arc<Program> {
        &self.program
    }

    /// Analyses a function as R would call it: with any objects, no two of which are the same.
    pub fn signature(&mut self, id: FuncId) -> Arc<Signature> {
        self.answer(id, &Query::default())
    }

    pub fn answer(&mut self, id: FuncId, query: &Query) -> Arc<Signature> {
        self.answer_all(&[id], query);
        self.signatures[&(id, query.clone())].clone()
    }

    /// Works out the signatures of many functions on every core, callees before their callers. Each
    /// sees only the summaries of earlier waves, so the results do not depend on the cores.
    pub fn prepare(&mut self, functions: &[FuncId]) {
        let mut functions = functions.to_vec();
        functions.sort_by_key(|&id| self.program.calls.rank(id));
        let mut rest = &functions[..];
        // The first waves are small, since the commonest helpers have no summary yet.
        for size in (1..).map(|size| limits::WAVE.value.min(size)) {
            let Some(wave) = rest.split_off(..size.min(rest.len())).filter(|wave| !wave.is_empty())
            else {
                break;
            };
            self.answer_all(wave, &Query::default());
        }
    }

    fn answer_all(&mut self, functions: &[FuncId], query: &Query) {
        let is_new = |&id: &FuncId| !self.signatures.contains_key(&(id, query.clone()));
        let functions: Vec<FuncId> = functions.iter().copied().filter(is_new).collect();
        let answers = parallel::map(&functions, |&id| {
            let view = View::Final(self.stores.clone());
            let mut summaries = Summaries::new(self.program.clone(), self.cache.clone(), view);
            (analyse(&mut summaries, id, query), summaries.into_cache())
        });
        for (id, (signature, cache)) in functions.into_iter().zip(answers) {
            self.signatures.insert((id, query.clone()), Arc::new(signature));
            Arc::make_mut(&mut self.cache).absorb(cache);
        }
    }
}

fn analyse(summaries: &mut Summaries, id: FuncId, query: &Query) -> Signature {
    let snapshot = summaries.program.snapshot.clone();
    let function = &snapshot[id];
    if !function.is_defined() {
        return unknown(function, Cause::Declared(id));
    }
    let Some(seen) = summaries.run(id, entry(function), query) else {
        return Signature { tangled: vec![id], ..unknown(function, Cause::Limit) };
    };
    let fallback = Why { cause: Cause::Memory, location: function.location };
    let result = seen
        .exit
        .as_ref()
        .and_then(|exit| Some(Describer::new(exit, fallback).shapes(exit.get(Register::Result)?)));
    let cells = (1..=params::external_count(&seen))
        .filter_map(|index| Term::Input(0).part(Selector::Cell(index)));
    let mut faults: Vec<Fault> = seen.faults.values().flatten().cloned().collect();
    faults.sort();
    faults.dedup();
    Signature {
        returns: result.unwrap_or_default(),
        params: parameters(function, &seen),
        external: cells.map(|cell| Parameter::new(&cell, &seen)).collect(),
        faults,
        tangled: seen.tangled.into_iter().collect(),
    }
}

fn entry(function: &Function) -> State {
    let mut state = State::default();
    for (index, param) in (0..).zip(&function.params) {
        let value = match param.ty {
            _ if param.may_be_sexp() => {
                state.heap.put(
                    ObjectId::Passed(index),
                    Object::inheriting(Term::Input(index), Kinship::Same),
                );
                Atom::Object(ObjectId::Passed(index), TypeSet::ALL).into()
            }
            Type::Int(32..) => Atom::Symbolic(Term::Input(index)).into(),
            _ => params::array(function, index).unwrap_or(Atom::Opaque).into(),
        };
        state.set(Register::Param(index), value);
    }
    state
}

fn parameters(function: &Function, seen: &Seen) -> Vec<Parameter> {
    (0..function.params.len() as u32)
        .map(|index| Parameter::new(&Term::Input(index), seen))
        .collect()
}

fn unknown(function: &Function, cause: Cause) -> Signature {
    let result = Shape {
        types: TypeSet::ALL,
        why: Some(Why { cause, location: function.location }),
        ..Shape::default()
    };
    let params = parameters(function, &Seen::default())
        .into_iter()
        .map(|param| Parameter { writes: None, ..param });
    Signature {
        returns: vec![result],
        params: params.collect(),
        external: Vec::new(),
        faults: Vec::new(),
        tangled: Vec::new(),
    }
}
