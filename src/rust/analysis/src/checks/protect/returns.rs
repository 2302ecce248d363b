//! What a path that returns adds to the summary of its function, and what it leaves on the stack.

use super::access::{Access, Root};
use super::addresses::{Base, CellId};
use super::lasting::{Lasting, Leftover, Provenance};
use super::objects::{Entry, Object, Source};
use super::report::{Excess, Imbalance, Report, Return};
use super::summary::{CellChange, FreshOutput, History, Outcome, Risk};
use super::walk::Path;

use crate::checks::finding::{Finding, Rule, Severity, counted};
use crate::checks::paths::Ranges;
use crate::snapshot::{BlockId, Location, Operand, Param, Site, Type};

/// A path at a return statement.
#[derive(Clone, Copy)]
struct Exit<'a> {
    path: &'a Path,
    result: Option<Object>,
}

impl Exit<'_> {
    fn is_in_result(self, entry: &Entry) -> bool {
        self.result.is_some_and(|result| entry.is_inside(result))
    }

    fn is_result(self, entry: &Entry) -> bool {
        self.result.is_some_and(|result| self.path.objects.is_alias(entry, result))
    }
}

impl Report<'_> {
    pub fn returned(&mut self, block: BlockId, result: Option<Operand>, path: &Path) {
        self.summary.collects = self.summary.collects.max(path.collects);
        self.expose_globals(path);
        let exit = Exit { path, result: result.and_then(|result| self.plan.object(result)) };
        for entry in path.objects.all() {
            if Some(entry.object) == exit.result {
                self.add_result(entry);
            }
            match entry.object {
                Object::Param(position) => self.add_fate(position, entry, exit),
                Object::Cell(cell) if self.plan.memory.outlives_call(cell) => {
                    let is_passed_on = self.add_output(cell, entry, exit);
                    self.add_leftover(cell, entry, exit, is_passed_on);
                }
                Object::Cell(_) | Object::Inst(_) | Object::Element(_) => {}
            }
        }
        let imbalance = self.imbalance(self.return_location(block, path), path);
        self.verdict.returns.push(Return {
            outcome: self.outcome(result, path),
            helpers: path.stack.helpers.clone(),
            imbalance,
        });
    }

    /// The cells that hold an object after the return.
    fn holding_cells(&self, entry: &Entry) -> impl Iterator<Item = CellId> {
        let memory = &self.plan.memory;
        let cell =
            |holder: &Object| if let Object::Cell(cell) = *holder { Some(cell) } else { None };
        entry.holders.iter().filter_map(cell).filter(|&cell| memory.outlives_call(cell))
    }

    fn add_result(&mut self, entry: &Entry) {
        // If it is in a cell as well, the output says so.
        let is_alone = self.holding_cells(entry).next().is_none() && !entry.slots.is_on_stack();
        match entry.source {
            Source::Param(position) => self.summary.params[position as usize].holds_result = true,
            Source::Fresh(_) if !is_alone => {}
            Source::Fresh(_) if !entry.slots.is_empty() => {
                self.summary.is_preserved |=
                    entry.slots.is_preserved() && !entry.history.is_inherited;
            }
            Source::Fresh(risk) => {
                self.summary.fresh = self.summary.fresh.max(risk);
                self.summary.is_allocated |= entry.history.is_allocated && risk > Risk::Rare;
            }
        }
    }

    fn add_fate(&mut self, position: u32, entry: &Entry, exit: Exit) {
        let plan = self.plan;
        let is_copied_to = |cell: CellId| {
            plan.position_of(cell) == Some(position)
                || plan.memory.cells[cell].element.is_some()
                || (plan.memory.outputs.contains_key(&cell)
                    && exit.path.objects.is_alias(entry, Object::Cell(cell)))
        };
        let is_held_unseen = self.holding_cells(entry).any(|cell| !is_copied_to(cell));
        let is_inherited = plan.releases.inherits(plan, position);
        let is_released = is_inherited && entry.is_released && !entry.slots.is_preserved();
        *self.released.entry(position).or_insert(true) &= is_released;
        let fate = &mut self.summary.params[position as usize];
        if let (Some((risk, _)), true) = (entry.collected, entry.source == Source::Param(position))
        {
            fate.collected = fate.collected.max(risk);
        }
        let container = entry.holders.iter().find_map(|holder| match *holder {
            Object::Param(other) if !exit.path.objects.is_alias(entry, *holder) => Some(other),
            _ => None,
        });
        fate.stored_in = fate.stored_in.or(container.map(|other| other as usize));
        fate.kept |= is_held_unseen && container.is_none();
        fate.held_by_result |= exit.is_in_result(entry);
        fate.left_protected |= entry.slots.is_on_stack();
        fate.preserved |= entry.slots.is_preserved() && !is_inherited;
    }

    /// Says whether callers are told of the object.
    fn add_output(&mut self, cell: CellId, entry: &Entry, exit: Exit) -> bool {
        let plan = self.plan;
        let is_twin = |other| plan.memory.cells.overlapping(cell).any(|twin| twin == other);
        let is_alone = self.holding_cells(entry).all(is_twin)
            && exit.is_in_result(entry) == exit.is_result(entry);
        let Some(output) = self.outputs.get_mut(&cell) else { return false };
        match entry.source {
            Source::Param(position)
                if !exit.path.objects.is_alias(entry, Object::Param(position)) =>
            {
                false
            }
            Source::Param(position) if plan.position_of(cell) == Some(position) => {
                output.is_partial = true;
                true
            }
            Source::Param(position) => {
                if !output.copies.contains(&(position as usize)) {
                    output.copies.push(position as usize);
                }
                true
            }
            Source::Fresh(_)
                if !is_alone || entry.slots.is_on_stack() || entry.history.is_inherited =>
            {
                false
            }
            Source::Fresh(risk) => {
                let fresh = FreshOutput {
                    risk,
                    collected: entry.collected.map_or(Risk::Never, |(risk, _)| risk),
                    history: history(entry),
                    is_preserved: !entry.slots.is_empty(),
                    is_result: exit.is_result(entry),
                };
                output.fresh = Some(output.fresh.map_or(fresh, |other| either(fresh, other)));
                true
            }
        }
    }

    fn add_leftover(&mut self, cell: CellId, entry: &Entry, exit: Exit, is_passed_on: bool) {
        let (plan, cells) = (self.plan, &self.plan.memory.cells);
        let (global, is_made_here) = match plan.memory.root(cell) {
            Base::Global(global) => (Some(global), false),
            Base::External(owner) => (None, !plan.is_parameter(owner)),
            Base::Param(_) | Base::Local(_) | Base::Cell(_) => return,
        };
        let source = match entry.source {
            Source::Fresh(Risk::Usual) if entry.history.is_inherited => Provenance::Released,
            Source::Fresh(Risk::Usual) if entry.history.is_allocated => Provenance::Allocated,
            Source::Fresh(Risk::Usual | Risk::Unsure) => Provenance::Unsure,
            Source::Param(position)
                if plan.function.params.get(position as usize).is_some_and(Param::may_be_sexp)
                    && exit.path.objects.is_alias(entry, Object::Param(position))
                    && entry.holders.iter().filter(|it| matches!(it, Object::Param(_))).count()
                        == 1 =>
            {
                Provenance::Argument
            }
            Source::Fresh(Risk::Never | Risk::Rare) | Source::Param(_) => return,
        };
        let is_same = |other| {
            plan.memory.is_lasting(other) && exit.path.objects.is_alias(entry, Object::Cell(other))
        };
        // The result is, or may hold, the external pointer, which then holds the object.
        let is_owned = is_made_here && exit.is_in_result(entry) && !exit.is_result(entry);
        let released = entry.released.map(|inst| Site { function: plan.id, inst });
        let stored_at = entry.history.stored_at.or(released);
        if let (Some(stored_at), true, false) = (stored_at, entry.slots.is_empty(), is_owned)
            && cells[cell].element.is_none()
            && self.holding_cells(entry).all(is_same)
        {
            self.verdict.leftovers.push(Leftover {
                place: Lasting { global, loads: cells.loads(Base::Cell(cell)) },
                source,
                stored_at,
                origin: entry.origin,
                was_protected: history(entry).was_protected,
                is_returned: exit.is_in_result(entry),
                is_made_here,
                is_passed_on,
            });
        }
    }

    /// Notes the globals that hold an unprotected object, at a point where other functions run.
    pub fn expose_globals(&mut self, path: &Path) {
        let arity = self.plan.function.params.len();
        for entry in path.objects.all().iter().filter(|entry| entry.slots.is_empty()) {
            let matters = match entry.source {
                Source::Fresh(risk) => risk > Risk::Rare,
                Source::Param(position) => {
                    (position as usize) < arity
                        && self.plan.function.params[position as usize].may_be_sexp()
                }
            };
            if let (Object::Cell(cell), true) = (entry.object, matters)
                && let Base::Global(global) = self.plan.memory.root(cell)
            {
                self.verdict.exposed_globals.insert(global);
            }
        }
    }

    /// A result may tell the caller whether a variable of its own was set.
    pub fn output_risk(&self, access: &Access, is_partial: bool) -> Risk {
        let has_status = matches!(self.plan.function.result.ty, Type::Int(_));
        match (access.root, has_status, is_partial) {
            (Root::Param(_), true, true) => Risk::Rare,
            (Root::Param(_), true, false) => Risk::Unsure,
            _ => Risk::Usual,
        }
    }

    fn outcome(&self, result: Option<Operand>, path: &Path) -> Outcome {
        let terms = &self.plan.terms;
        let flags = self
            .plan
            .function
            .params
            .iter()
            .enumerate()
            .filter(|(_, param)| matches!(param.ty, Type::Int(_)));
        let known = |index: usize| {
            Some((index, path.facts.get(terms.of(Operand::Param(index as u32)))?.clone()))
        };
        let change = |&(cell, change)| {
            Some(CellChange { value: path.facts.get(cell)?.constant()?, ..change })
        };
        let mut returned = result
            .and_then(|result| self.plan.object(result))
            .into_iter()
            .flat_map(|object| path.objects.of(object));
        Outcome {
            helper: self.plan.id,
            pushed: (!path.stack.lost).then_some(path.stack.depth),
            popped_by: path.stack.popped_by,
            pushes_result: returned.any(|entry| {
                entry.source == Source::Fresh(Risk::Usual) && entry.slots.is_on_stack()
            }),
            result: result
                .map_or_else(Ranges::all, |result| path.facts.value(terms, terms.of(result))),
            params: flags.filter_map(|(index, _)| known(index)).collect(),
            cells: self.plan.shared.iter().filter_map(change).collect(),
        }
    }

    fn imbalance(&self, place: Option<Location>, path: &Path) -> Option<Imbalance> {
        let depth = path.stack.depth;
        if depth == 0 || path.stack.lost || path.stack.popped_by.is_some() {
            return None;
        }
        let objects = counted(depth.unsigned_abs() as usize, "object");
        let message = match depth {
            1.. => format!("A path returns with {objects} still protected."),
            _ => format!("A path unprotects {objects} more than it has protected."),
        };
        let severity = if path.stack.is_doubtful { Severity::Note } else { Severity::Error };
        let mut finding =
            Finding::new(Rule::ProtectImbalance, severity, self.plan.id, place, message);
        let mut pushes = path.pushes.clone();
        pushes.dedup();
        for &push in &pushes {
            finding = finding.step(self.location(push), "protected here");
        }
        let finding = finding
            .step(path.thrown_by.and_then(|call| self.location(call)), "may throw here")
            .step(path.last_pop.and_then(|pop| self.location(pop)), "last unprotected here")
            .step(place, "returns here");
        let calls = if depth > 0 { pushes } else { path.last_pop.into_iter().collect() };
        Some(Imbalance { cause: Excess { depth, calls }, finding })
    }
}

fn history(entry: &Entry) -> History {
    let was_protected = entry.history.was_protected || entry.released.is_some();
    History { was_protected, ..entry.history }
}

/// The graver of what two paths leave in a cell.
fn either(a: FreshOutput, b: FreshOutput) -> FreshOutput {
    FreshOutput {
        risk: a.risk.max(b.risk),
        collected: a.collected.max(b.collected),
        history: a.history.or(b.history),
        is_preserved: a.is_preserved && b.is_preserved,
        is_result: a.is_result || b.is_result,
    }
}
