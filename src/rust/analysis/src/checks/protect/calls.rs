//! What a call does to a path.

use super::objects::{Entry, Object, Slots, Source};
use super::summary::{Outcome, Risk, Summary};
use super::walk::{Path, Walk};
use crate::api::Protection;
use crate::checks::paths::{Ranges, Term};
use crate::snapshot::{BlockId, InstId, Operand};

/// R's own stack holds no more.
const MAX_DEPTH: i64 = 50_000;

const PUSHES_SHOWN: i64 = 5;

impl Walk<'_> {
    /// Says whether the path goes on. Further paths go to `forks`.
    pub fn call(
        &mut self,
        block: BlockId,
        call: InstId,
        callee: Operand,
        args: &[Operand],
        path: &mut Path,
        forks: &mut Vec<Path>,
    ) -> bool {
        let plan = self.plan;
        let Some(effect) = &plan.effects[call.index()] else { return true };
        if let Some(report) = &mut self.report {
            report.arguments(block, call, args, path);
        }
        for &arg in args {
            self.uses(block, Some(call), arg, path);
        }
        match (plan.protection(callee), args) {
            (Some(Protection::Unprotect), &[count]) => {
                self.pop(call, count, path.clone(), forks);
                return false;
            }
            (Some(protection), &[value, ..]) => {
                self.protect(call, protection, value, args.get(1), path)
            }
            _ => {}
        }
        self.pass_variables(args, path);
        self.collect(block, call, effect, args, path);
        if plan.ends_path(callee) {
            return false;
        }
        self.link(call, effect, args, path);
        let (Operand::Function(helper), false) = (callee, effect.outcomes.is_empty()) else {
            return true;
        };
        path.stack.helpers.insert(helper);
        for outcome in &effect.outcomes {
            self.apply(call, effect, outcome, args, path.clone(), forks);
        }
        false
    }

    fn protect(
        &mut self,
        call: InstId,
        protection: Protection,
        value: Operand,
        index: Option<&Operand>,
        path: &mut Path,
    ) {
        let (terms, object) = (&self.plan.terms, self.plan.object(value));
        let place = match protection {
            Protection::Protect | Protection::ProtectWithIndex => {
                if let Some(&cell) = self.plan.written.get(&call) {
                    path.facts.set(cell, Ranges::only(path.stack.depth));
                }
                path.push(call, 1);
                Some(path.stack.depth - 1)
            }
            Protection::Reprotect => {
                let place =
                    index.and_then(|&index| path.facts.value(terms, terms.of(index)).constant());
                place.into_iter().for_each(|place| path.objects.vacate(Slots::at(place), call));
                place
            }
            Protection::UnprotectPointer => {
                object.into_iter().for_each(|object| path.objects.pull(object, call));
                return path.push(call, -1);
            }
            Protection::Preserve => None,
            Protection::Unprotect | Protection::Release => return,
        };
        match place.zip(object) {
            Some((place, object)) => path.objects.protect(object, Slots::at(place)),
            None => self.keep(value, path),
        }
    }

    fn pop(&self, call: InstId, count: Operand, mut path: Path, forks: &mut Vec<Path>) {
        let terms = &self.plan.terms;
        let count = terms.of(count);
        for facts in std::mem::take(&mut path.facts).cases(terms, count) {
            let popped =
                facts.value(terms, count).intersection(&Ranges::between(0, MAX_DEPTH)).constant();
            let mut path = Path { facts, ..path.clone() };
            match (popped, &terms[count].term) {
                (Some(popped), _) => path.push(call, -popped),
                (None, &Term::Value(Operand::Param(index))) if path.stack.popped_by.is_none() => {
                    path.stack.popped_by = Some(index as usize)
                }
                (None, _) => path.lose_count(),
            }
            forks.push(path);
        }
    }

    fn collect(
        &mut self,
        block: BlockId,
        call: InstId,
        effect: &Summary,
        args: &[Operand],
        path: &mut Path,
    ) {
        let plan = self.plan;
        let passed = || {
            args.iter()
                .zip(&effect.params)
                .filter_map(|(&arg, fate)| Some((plan.object(arg)?, fate)))
        };
        let exposure = |entry: &Entry| {
            passed().filter(|&(arg, _)| entry.is_inside(arg)).map(|(_, fate)| fate.collected).min()
        };
        if let Some(report) = &mut self.report {
            for (arg, fate) in passed().filter(|(_, fate)| fate.misused > Risk::Never) {
                let sheltered = |entry: &Entry| {
                    passed().any(|(other, fate)| {
                        other != arg && entry.is_inside(other) && fate.collected == Risk::Never
                    })
                };
                let exposed = path
                    .objects
                    .of(arg)
                    .filter(|entry| entry.slots.is_empty() && !sheltered(entry));
                exposed.for_each(|entry| report.misused(block, call, entry, fate));
            }
        }
        path.collects = path.collects.max(effect.collects);
        if effect.collects > Risk::Never {
            path.objects.collect(call, |entry| exposure(entry).unwrap_or(effect.collects));
        }
    }

    /// Records who holds whom after the call.
    fn link(&mut self, call: InstId, effect: &Summary, args: &[Operand], path: &mut Path) {
        let (plan, result) = (self.plan, Object::Inst(call));
        if effect.fresh > Risk::Never {
            path.objects.add(Entry::new(result, Source::Fresh(effect.fresh), Some(call)));
        }
        for (index, (&arg, fate)) in (0..).zip(args.iter().zip(&effect.params)) {
            let variable = plan
                .passed
                .get(&(call, Operand::Param(index), 0))
                .filter(|&&cell| plan.variable(cell).is_some());
            if let (Some(&cell), true) = (variable, fate.receives_fresh > Risk::Never) {
                path.objects.add(Entry::new(
                    Object::Cell(cell),
                    Source::Fresh(fate.receives_fresh),
                    Some(call),
                ));
            }
            let Some(object) = plan.object(arg) else { continue };
            let container = fate
                .stored_in
                .and_then(|index| args.get(index))
                .map(|&container| plan.object(container));
            match container.map(|container| {
                container.filter(|&container| path.objects.of(container).next().is_some())
            }) {
                Some(Some(container)) if !fate.kept => path.objects.store(object, container),
                None if !fate.kept => {}
                _ => self.keep(arg, path),
            }
            if fate.holds_result {
                path.objects.derive(result, object);
            }
            if fate.held_by_result {
                path.objects.link(object, result);
            }
        }
    }

    /// A callee that gets the address of a variable may change it, or protect what it holds.
    fn pass_variables(&self, args: &[Operand], path: &mut Path) {
        let plan = self.plan;
        let is_passed = |base: Operand| {
            args.iter().any(|&arg| match (arg, base) {
                (Operand::Global(passed, _), Operand::Global(global, _)) => passed == global,
                _ => plan.object(arg).is_some_and(|object| object.operand() == base),
            })
        };
        let variables = path.objects.all().iter().filter_map(|entry| match entry.object {
            Object::Cell(cell) if plan.variable(cell).is_some_and(|(base, _)| is_passed(base)) => {
                Some(entry.object)
            }
            _ => None,
        });
        variables.collect::<Vec<_>>().into_iter().for_each(|variable| path.objects.keep(variable));
        let may_change = |term| matches!(plan.variable(term), Some((local @ Operand::Inst(_), _)) if is_passed(local));
        path.facts.retain(|term| !may_change(term) || plan.counters.contains(&term));
    }

    fn apply(
        &self,
        call: InstId,
        effect: &Summary,
        outcome: &Outcome,
        args: &[Operand],
        mut path: Path,
        forks: &mut Vec<Path>,
    ) {
        let (plan, terms) = (self.plan, &self.plan.terms);
        let fits = |(index, values): &(usize, Ranges)| {
            args.get(*index).is_none_or(|&arg| path.facts.assume(terms, terms.of(arg), values))
        };
        if !outcome.params.iter().all(fits) {
            return;
        }
        path.facts.set(terms.of(Operand::Inst(call)), outcome.result.clone());
        for change in &outcome.cells {
            let Some(&cell) = plan.passed.get(&(call, change.base, change.offset)) else {
                continue;
            };
            let value = if change.adds {
                path.facts.value(terms, cell).shifted(change.value)
            } else {
                Ranges::only(change.value)
            };
            path.facts.set(cell, value);
        }
        match outcome.pushed {
            Some(pushed) => {
                if outcome.pushes_result {
                    path.objects.add(Entry::new(
                        Object::Inst(call),
                        Source::Fresh(Risk::Usual),
                        Some(call),
                    ));
                }
                if pushed > 0 {
                    let protected =
                        args.iter().zip(&effect.params).filter(|(_, fate)| fate.left_protected);
                    for object in protected
                        .filter_map(|(&arg, _)| plan.object(arg))
                        .chain([Object::Inst(call)])
                    {
                        path.objects.protect(object, Slots::at(path.stack.depth));
                    }
                }
                path.push(call, pushed);
            }
            None => path.lose_count(),
        }
        match outcome.popped_by.and_then(|index| args.get(index)) {
            Some(&count) => self.pop(call, count, path, forks),
            None => forks.push(path),
        }
    }
}

impl Path {
    /// Pops, if `count` is negative.
    fn push(&mut self, call: InstId, count: i64) {
        self.stack.depth += count;
        if self.stack.depth.abs() > MAX_DEPTH {
            return self.lose_count();
        }
        self.pushes.resize(self.stack.depth.clamp(0, PUSHES_SHOWN) as usize, call);
        if count < 0 {
            self.last_pop = Some(call);
            self.objects.pop_to(self.stack.depth, call);
        }
    }
}
