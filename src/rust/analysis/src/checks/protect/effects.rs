//! The summary of each call in a function: from the API table, from its targets, or by caution.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::access::Root;
use super::context::Context;
use super::modes::{self, Known, Mode};
use super::routines::{of_routine, of_struct_copy, usual_allocation};
use super::summary::{Risk, Summary};
use super::targets::{any_of, unresolved};
use crate::api::{Change, Owner, Returns, Routine};
use crate::snapshot::{Exit, FuncId, Function, InstId, Op, Operand, Site};

pub struct Effects<'a> {
    pub context: &'a Context<'a>,
    pub id: FuncId,
    pub function: &'a Function,
    pub mode: &'a Mode,
    pub is_recursive: bool,
    /// By instruction; `None` for what is no call.
    summaries: Vec<Option<Arc<Summary>>>,
    /// The calls that never return.
    dead_ends: FxHashSet<InstId>,
    /// The calls through a pointer whose targets are not known.
    pub unresolved: FxHashSet<InstId>,
    /// The names that the function has made symbols of so far.
    installed: Vec<&'a [u8]>,
}

impl<'a> Effects<'a> {
    pub fn new(context: &'a Context<'a>, id: FuncId, mode: &'a Mode) -> Self {
        let calls = context.package.calls;
        let function = &context.package.snapshot[id];
        let mut effects = Self {
            context,
            id,
            function,
            mode,
            is_recursive: calls.callees(id).iter().any(|&callee| calls.same_component(id, callee)),
            summaries: Vec::with_capacity(function.insts.len()),
            dead_ends: FxHashSet::default(),
            unresolved: FxHashSet::default(),
            installed: Vec::new(),
        };
        let objects = effects.evident_objects();
        for (index, inst) in function.insts.iter().enumerate() {
            let summary = match inst.op {
                Op::Call { callee, ref args } => {
                    Some(effects.of_call(InstId::new(index), callee, args, &objects))
                }
                _ => None,
            };
            effects.summaries.push(summary);
        }
        effects
    }

    pub fn of(&self, call: InstId) -> Option<&Summary> {
        self.summaries.get(call.index())?.as_deref()
    }

    pub fn calls(&self) -> impl Iterator<Item = (InstId, &Summary)> {
        (0..self.summaries.len()).map(InstId::new).filter_map(|id| Some((id, self.of(id)?)))
    }

    pub fn ends_path(&self, call: InstId) -> bool {
        self.dead_ends.contains(&call)
    }

    fn of_call(
        &mut self,
        call: InstId,
        callee: Operand,
        args: &[Operand],
        objects: &FxHashSet<Operand>,
    ) -> Arc<Summary> {
        let package = self.context.package;
        let given =
            if let Some(Known::Function(id)) = self.known(callee) { Some(id) } else { None };
        let found = package.program.targets(Site { function: self.id, inst: call });
        let targets = if given.is_some() { given.as_slice() } else { found.unwrap_or_default() };
        if targets.is_empty() {
            self.unresolved.insert(call);
            return Arc::new(unresolved(args.len(), objects.contains(&Operand::Inst(call))));
        }
        let returning: Vec<FuncId> =
            targets.iter().copied().filter(|&id| !package.calls.never_returns(id)).collect();
        if returning.is_empty() {
            self.dead_ends.insert(call);
        }
        match if returning.is_empty() { targets } else { &returning } {
            &[only] => self.of_target(only, callee, args),
            several => {
                let each = several.iter().map(|&id| (id, self.of_target(id, callee, args)));
                let each: Vec<_> = each.collect();
                Arc::new(any_of(&each, self.is_chosen_here(callee)))
            }
        }
    }

    fn of_target(&mut self, target: FuncId, callee: Operand, args: &[Operand]) -> Arc<Summary> {
        let package = self.context.package;
        let summary = self.context.summary(target);
        match package.snapshot[target].api {
            // The walk knows what these do to the stack only where they are called by name.
            Some(routine)
                if routine.protection.is_some() && callee != Operand::Function(target) =>
            {
                Arc::new(Summary::unknown(args.len()))
            }
            Some(routine) => {
                let summary = self.of_api(routine, args);
                Arc::new(self.with_callbacks(summary, args, Risk::Never))
            }
            None if !package.snapshot[target].is_defined() => {
                // Many a library only stores the function that it is given.
                let sorts = matches!(
                    package.snapshot[target].name.as_str(),
                    "qsort" | "qsort_r" | "bsearch"
                );
                let risk = if sorts { Risk::Usual } else { Risk::Rare };
                Arc::new(self.with_callbacks(Summary::clone(summary), args, risk))
            }
            // The depth that a recursion leaves has no fixed point.
            None if package.calls.same_component(self.id, target) => {
                let mut summary = Summary { outcomes: Vec::new(), ..Summary::clone(summary) };
                summary.throws.depths.retain(|&depth| depth == 0);
                Arc::new(summary)
            }
            None => {
                let is_finished = |known: &Known| match *known {
                    Known::Function(id) => !package.calls.same_component(self.id, id),
                    Known::Number(_) | Known::Symbol(_) | Known::Bound => true,
                };
                let known = |&index: &usize| {
                    Some((index, self.known(*args.get(index)?).filter(is_finished)?))
                };
                let known = summary.modes.iter().filter_map(known).collect();
                modes::summary(self.context, target, Mode { known, depth: self.mode.depth + 1 })
            }
        }
    }

    /// Adds what the functions among the arguments may do, if the callee runs them with this risk.
    fn with_callbacks(&self, mut summary: Summary, args: &[Operand], runs: Risk) -> Summary {
        for &arg in args {
            let Some(Known::Function(id)) = self.known(arg) else { continue };
            let callback = self.context.summary(id);
            summary.collects = summary.collects.max(callback.collects.min(runs));
            for access in callback.inputs.iter().filter(|it| matches!(it.root, Root::Global(_))) {
                summary.open(access.root);
            }
        }
        summary
    }

    fn of_api(&mut self, routine: &Routine, args: &[Operand]) -> Summary {
        let package = self.context.package;
        if let (Some(Change::CopyMemory), Some(&Operand::Int(bytes))) =
            (routine.change, args.get(2))
            && args[..2]
                .iter()
                .any(|&arg| matches!(self.function.definition(arg), Some(Op::Alloca)))
            && let Some(summary) = of_struct_copy(args.len(), bytes)
        {
            return summary;
        }
        let collects = match (routine.returns, args) {
            (Returns::Attribute, &[_, symbol]) => {
                match self.context.symbols.name(self.function, symbol) {
                    Some(b"row.names") => Risk::Usual,
                    Some(b".Data") if routine.uses_slots => Risk::Usual,
                    Some(b".S3Class") if routine.uses_slots => Risk::Rare,
                    Some(b"names") => Risk::Rare,
                    _ => Risk::Never,
                }
            }
            (Returns::Symbol, &[name]) => match package.snapshot.string(name) {
                Some(name) if self.installed.contains(&name) || package.is_base_symbol(name) => {
                    Risk::Rare
                }
                name => {
                    self.installed.extend(name);
                    Risk::Usual
                }
            },
            _ => usual_allocation(routine),
        };
        let mut summary = of_routine(routine, args.len(), collects);
        let is_lookup = routine.returns == Returns::Evaluation
            && args.first().is_some_and(|&code| self.is_variable(code));
        if is_lookup || routine.returns == Returns::ClassDefinition {
            summary.fresh = Risk::Rare;
        }
        if routine.returns == Returns::WithS4Bit && args.first().is_some_and(|&it| self.is_new(it))
        {
            summary.fresh = Risk::Never;
        }
        summary
    }

    /// Whether the function has just made an object, which is therefore not shared.
    fn is_new(&self, object: Operand) -> bool {
        let Some(&Op::Call { callee, .. }) = self.function.definition(self.original(object)) else {
            return false;
        };
        self.context.package.snapshot.api(callee).is_some_and(|it| it.owner == Some(Owner::Fresh))
    }

    /// Whether an expression is a symbol, or the promise of one. An environment holds its value.
    fn is_variable(&self, code: Operand) -> bool {
        matches!(self.known(code), Some(Known::Symbol(_) | Known::Bound))
    }

    pub fn results(&self) -> impl Iterator<Item = Operand> {
        let blocks = self.function.blocks.iter();
        blocks.filter_map(|block| if let Exit::Return(result) = block.exit { result } else { None })
    }
}
