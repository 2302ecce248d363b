//! A helper that is given a constant, such as an operator, a flag, a symbol or a function, is
//! walked again for that value.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::context::Context;
use super::examine;
use super::summary::{Risk, Summary};
use crate::limits::{MODE_DEPTH, MODE_HELPER_SIZE};
use crate::snapshot::FuncId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Known {
    /// An integer, or the number that stands for a null pointer or `R_NilValue`.
    Number(i64),
    /// With the number that stands for it, if its name is known.
    Symbol(Option<i64>),
    /// The value of a variable, or its promise.
    Bound,
    Function(FuncId),
}

/// What is known of the arguments in one walk of a helper.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mode {
    pub known: Vec<(usize, Known)>,
    /// How many callers above it are being walked for a mode too.
    pub depth: usize,
}

impl Mode {
    pub fn of(&self, param: usize) -> Option<Known> {
        self.known.iter().find(|(index, _)| *index == param).map(|&(_, known)| known)
    }
}

/// The summaries that have been worked out. Each depends only on its key and on finished summaries,
/// so it does not matter which thread comes first.
#[derive(Default)]
pub struct Specialised(Mutex<FxHashMap<(FuncId, Mode), Arc<Summary>>>);

pub fn summary(context: &Context, helper: FuncId, mode: Mode) -> Arc<Summary> {
    let general = context.summary(helper);
    let is_given_function = mode.known.iter().any(|(_, known)| matches!(known, Known::Function(_)));
    // Outcomes have conditions of their own.
    let may_differ = !mode.known.is_empty()
        && general.outcomes.is_empty()
        && (general.collects > Risk::Never || is_given_function);
    if !may_differ
        || !MODE_DEPTH.allows(mode.depth)
        || !MODE_HELPER_SIZE.allows(context.package.snapshot[helper].insts.len())
    {
        return general.clone();
    }
    let cache = || context.specialised.0.lock().unwrap_or_else(PoisonError::into_inner);
    let key = (helper, mode);
    if let Some(known) = cache().get(&key) {
        return known.clone();
    }
    let special =
        examine::in_mode(context, helper, &key.1).map_or_else(|| general.clone(), Arc::new);
    cache().insert(key, special.clone());
    special
}
