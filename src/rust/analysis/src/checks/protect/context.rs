//! What the walk of one function knows of the rest of the package.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::modes::Specialised;
use super::summary::Summary;
use crate::checks::Package;
use crate::checks::paths::Symbols;
use crate::checks::suppressions::Guards;
use crate::snapshot::{FuncId, GlobalId};

pub struct Context<'a> {
    pub package: &'a Package<'a>,
    pub symbols: &'a Symbols<'a>,
    pub guards: &'a Guards,
    /// The globals that summaries speak of. Others are followed only within a function.
    pub shared_globals: &'a FxHashSet<GlobalId>,
    pub specialised: &'a Specialised,
    pub summaries: &'a [Arc<Summary>],
    /// Those of the functions that are being walked, which take the place of `summaries`.
    pub revised: FxHashMap<FuncId, Arc<Summary>>,
}

impl Context<'_> {
    pub fn summary(&self, id: FuncId) -> &Arc<Summary> {
        self.revised.get(&id).unwrap_or(&self.summaries[id.index()])
    }
}
