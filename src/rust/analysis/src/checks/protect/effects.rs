//! The summary of each call in a function: from the API table, from its targets, or by caution.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::access::Root;
use super::context::Context;
use super::modes::{self, Known, Mode};
use super::routines::{of_routine, of_struct_copy, usual_allocation};
use super::summary::{Outcome, Risk, Summary, Throws};
use crate::api::{self, Change, Owner, Protection, Returns, Routine, TypeSet, Variable};
use crate::checks::paths::NIL;
use crate::snapshot::{BinaryOp, Exit, FuncId, Function, InstId, Op, Operand, Site};

pub struct Effects<'a> {
    context: &'a Context<'a>,
    id: FuncId,
    function: &'a Function,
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
                let is_finished = |known: &Known| !matches!(known, Known::Function(id) if package.calls.same_component(self.id, *id));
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
        self.owner(object) == Some(Owner::Fresh)
    }

    /// What keeps a value that a routine of R's has given.
    fn owner(&self, value: Operand) -> Option<Owner> {
        let &Op::Call { callee, .. } = self.function.definition(self.original(value))? else {
            return None;
        };
        self.context.package.snapshot.api(callee)?.owner
    }

    /// Whether an expression is a symbol, or the promise of one. An environment holds its value.
    fn is_variable(&self, code: Operand) -> bool {
        self.owner(code) == Some(Owner::Session)
            || matches!(self.known(code), Some(Known::Symbol(_)))
    }

    /// The value that this one is a copy or a cast of.
    fn original(&self, mut value: Operand) -> Operand {
        let facts = self.context.package.program.facts(self.id);
        for _ in 0..self.function.insts.len() {
            match self.function.definition(facts.original(value)) {
                Some(&Op::Cast(_, inner, _)) => value = inner,
                _ => break,
            }
        }
        facts.original(value)
    }

    pub fn known(&self, value: Operand) -> Option<Known> {
        let value = self.original(value);
        match value {
            Operand::Int(number) => return Some(Known::Number(number)),
            Operand::Null => return Some(Known::Number(0)),
            Operand::Function(id) => return Some(Known::Function(id)),
            Operand::Param(index) => return self.mode.of(index as usize),
            Operand::Inst(call) if self.of(call).is_some_and(|callee| callee.is_symbol) => {
                return Some(Known::Symbol(self.context.symbols.code(self.function, value)));
            }
            _ => {}
        }
        if let Op::Load { address: Operand::Global(global, 0), .. } =
            *self.function.definition(value)?
            && api::variable(&self.context.package.snapshot[global].name)
                == Some(Variable::Object(TypeSet::NIL))
        {
            return Some(Known::Number(NIL));
        }
        self.context.symbols.code(self.function, value).map(|code| Known::Symbol(Some(code)))
    }

    pub fn returns_symbol(&self) -> bool {
        let mut results = self.results().peekable();
        results.peek().is_some()
            && results.all(|result| matches!(self.known(result), Some(Known::Symbol(_))))
    }

    /// The parameters that are tested against a constant, called, evaluated, or passed on for that.
    pub fn modes(&self) -> Vec<usize> {
        let snapshot = self.context.package.snapshot;
        let mut deciding: Vec<Operand> = Vec::new();
        for (index, inst) in self.function.insts.iter().enumerate() {
            match inst.op {
                Op::Compare(_, a, b, _) if self.known(b).is_some() => deciding.push(a),
                Op::Compare(_, a, b, _) if self.known(a).is_some() => deciding.push(b),
                Op::Binary(BinaryOp::And, flags, Operand::Int(_))
                | Op::Binary(BinaryOp::Xor, flags, Operand::Int(_)) => deciding.push(flags),
                Op::Call { callee, ref args } => {
                    deciding.push(callee);
                    let modes = match snapshot.api(callee).map(|routine| routine.returns) {
                        Some(Returns::Evaluation | Returns::Test(TypeSet::NIL, _)) => &[0][..],
                        _ => self.of(InstId::new(index)).map_or(&[][..], |callee| &callee.modes),
                    };
                    deciding.extend(modes.iter().filter_map(|&index| args.get(index)));
                }
                _ => {}
            }
        }
        let branches = self.function.blocks.iter().filter(|it| !matches!(it.exit, Exit::Return(_)));
        deciding.extend(branches.filter_map(|block| block.exit.operand()));
        let param = |value| match self.original(value) {
            Operand::Param(index) => Some(index as usize),
            _ => None,
        };
        deciding.into_iter().filter_map(param).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Whether the function itself picks the target, by a condition or from a table. A pointer from
    /// elsewhere may have fewer targets at this call than in the module as a whole.
    fn is_chosen_here(&self, callee: Operand) -> bool {
        match self.function.definition(self.original(callee)) {
            Some(Op::Phi(_) | Op::Select { .. }) => true,
            Some(&Op::Load { mut address, .. }) => {
                let mut is_indexed = false;
                for _ in 0..self.function.insts.len() {
                    let Some(Op::Offset { base, scaled, .. }) = self.function.definition(address)
                    else {
                        break;
                    };
                    (address, is_indexed) = (*base, is_indexed || !scaled.is_empty());
                }
                is_indexed && matches!(address, Operand::Global(..))
            }
            _ => false,
        }
    }

    fn results(&self) -> impl Iterator<Item = Operand> {
        let blocks = self.function.blocks.iter();
        blocks.filter_map(|block| if let Exit::Return(result) = block.exit { result } else { None })
    }

    /// The values that the function returns as a `SEXP`, or protects.
    fn evident_objects(&self) -> FxHashSet<Operand> {
        let snapshot = self.context.package.snapshot;
        let protected = self.function.insts.iter().filter_map(|inst| match inst.op {
            Op::Call { callee, ref args } => {
                let protects = snapshot.api(callee)?.protection == Some(Protection::Protect);
                args.first().copied().filter(|_| protects)
            }
            _ => None,
        });
        protected.chain(self.results().filter(|_| self.function.result.may_be_sexp())).collect()
    }
}

/// A function pointer that gives an R object nearly always makes it.
fn unresolved(arity: usize, gives_object: bool) -> Summary {
    let (collects, fresh) =
        if gives_object { (Risk::Usual, Risk::Rare) } else { Default::default() };
    Summary { collects, fresh, throws: Throws::balanced(false), ..Summary::unknown(arity) }
}

/// The summary of a call that runs one of several functions.
fn any_of(targets: &[(FuncId, Arc<Summary>)], is_each_possible: bool) -> Summary {
    let mut merged = Summary::default();
    for (_, summary) in targets {
        merged.absorb(Summary::clone(summary));
    }
    // Where the targets differ, the finding depends on which of them runs.
    let hedged = |risk: Risk, of: &dyn Fn(&Summary) -> Risk| {
        let is_sure = is_each_possible || targets.iter().all(|(_, summary)| of(summary) == risk);
        if is_sure { risk } else { risk.min(Risk::Unsure) }
    };
    merged.collects = hedged(merged.collects, &|summary| summary.collects);
    merged.fresh = hedged(merged.fresh, &|summary| summary.fresh);
    for (index, fate) in merged.params.iter_mut().enumerate() {
        let theirs =
            |summary: &Summary| summary.arguments().get(index).cloned().unwrap_or_default();
        fate.collected = hedged(fate.collected, &|summary| theirs(summary).collected);
        fate.misused = hedged(fate.misused, &|summary| theirs(summary).misused);
    }
    let outcomes = targets.iter().flat_map(|(id, summary)| match &summary.outcomes[..] {
        [] => vec![Outcome::balanced(*id)],
        outcomes => outcomes.to_vec(),
    });
    let changes_depth = targets.iter().any(|(_, summary)| !summary.outcomes.is_empty());
    let outcomes = if changes_depth { outcomes.collect() } else { Vec::new() };
    Summary { outcomes, modes: Vec::new(), ..merged }
}
