//! What a call does to a path.

use super::objects::{Entry, Object, Slots, Source};
use super::summary::{History, Outcome, Risk, Summary};
use super::walk::{Path, Walk};
use crate::api::Protection;
use crate::checks::paths::{Ranges, Term};
use crate::limits::STACK_DEPTH;
use crate::snapshot::{BlockId, InstId, Operand, Type};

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
        let Some(effect) = plan.effects.of(call) else { return true };
        if let Some(report) = &mut self.report {
            report.arguments(block, call, args, path);
            report.calls(call, callee, path);
        }
        for &arg in args {
            self.uses(block, Some(call), arg, path);
        }
        match (plan.protection(callee), args) {
            (Some(Protection::Unprotect), &[count]) => {
                self.pop(block, call, count, path.clone(), forks);
                return false;
            }
            (Some(protection), &[value, ..]) => {
                self.protect(call, protection, value, args.get(1), path)
            }
            _ => {}
        }
        let passed = plan.passed_objects(call, effect);
        self.hand_over(block, call, effect, path);
        self.forget_variables(effect, args, path);
        self.throw(block, call, effect, path);
        for (object, fate) in passed.iter().zip(&effect.params) {
            object
                .filter(|_| fate.released)
                .into_iter()
                .for_each(|it| self.release(call, it, path));
        }
        self.collect(block, call, effect, &passed, path);
        if plan.effects.ends_path(call) || !self.handle(call, callee, path) {
            return false;
        }
        let element = self.vacate_element(call, path);
        self.link(call, effect, &passed, path);
        element.into_iter().for_each(|entry| _ = path.objects.add(entry));
        self.read_element(call, path);
        self.take_outputs(call, effect, &passed, path);
        for outcome in &effect.outcomes {
            self.apply(block, call, outcome, args, path.clone(), forks);
        }
        effect.outcomes.is_empty()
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
            // Rcpp's own kind gives a token, and is released by that.
            Protection::Preserve if self.plan.function[call].ty == Type::Pointer => None,
            Protection::Preserve => {
                return object.into_iter().for_each(|it| self.preserve(it, path));
            }
            Protection::Release => {
                return object.into_iter().for_each(|object| self.release(call, object, path));
            }
            Protection::Unprotect => return,
        };
        match place.zip(object) {
            Some((place, object)) => path.objects.protect(object, Slots::at(place)),
            None => self.keep(object, path),
        }
    }

    fn pop(
        &self,
        block: BlockId,
        call: InstId,
        count: Operand,
        mut path: Path,
        forks: &mut Vec<Path>,
    ) {
        let terms = &self.plan.terms;
        let count = terms.of(count);
        for facts in std::mem::take(&mut path.facts).cases(terms, count) {
            let popped = facts
                .value(terms, count)
                .intersection(&Ranges::between(0, STACK_DEPTH.value as i64))
                .constant();
            let mut path = Path { facts, ..path.clone() };
            match (popped, &terms[count].term) {
                (Some(popped), _) => path.push(call, -popped),
                (None, &Term::Value(Operand::Param(index))) if path.stack.popped_by.is_none() => {
                    path.stack.popped_by = Some(index as usize)
                }
                (None, _) => path.lose_count(),
            }
            self.spare_arrays(block, call, &mut path);
            forks.push(path);
        }
    }

    /// A loop that pops and does not fill an array takes its elements off one by one, and goes on
    /// to use only the others.
    fn spare_arrays(&self, block: BlockId, pop: InstId, path: &mut Path) {
        let (graph, memory) = (self.plan.graph, &self.plan.memory);
        let is_hit = |entry: &&Entry| entry.released == Some(pop) && self.is_array(entry.object);
        let arrays: Vec<Object> =
            path.objects.all().iter().filter(is_hit).map(|it| it.object).collect();
        for array in arrays {
            let mut headers = graph.order()[..=graph.rank(block)].iter().rev();
            let Some(&header) = headers.find(|&&header| graph.loop_contains(header, block)) else {
                return;
            };
            let mut insts =
                graph.loop_blocks(header).iter().flat_map(|&it| self.plan.function.insts_of(it));
            let fills = |id| {
                memory.writes_of(id).flat_map(|it| it.cells()).any(|it| Object::Cell(it) == array)
            };
            if !insts.any(|(id, _)| fills(id)) {
                path.objects.keep(array);
            }
        }
    }

    fn collect(
        &mut self,
        block: BlockId,
        call: InstId,
        effect: &Summary,
        passed: &[Option<Object>],
        path: &mut Path,
    ) {
        let passed = || {
            passed.iter().zip(&effect.params).filter_map(|(&object, fate)| Some((object?, fate)))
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
    fn link(&mut self, call: InstId, effect: &Summary, passed: &[Option<Object>], path: &mut Path) {
        let result = Object::Inst(call);
        let new = |risk| Entry {
            history: History { is_allocated: effect.is_allocated, ..History::default() },
            ..Entry::new(result, Source::Fresh(risk), Some(call))
        };
        if effect.fresh > Risk::Never {
            path.objects.add(new(effect.fresh));
        } else if effect.is_preserved && self.plan.releases.are_any {
            path.objects.add(Entry { slots: Slots::PRESERVED, ..new(Risk::Usual) });
        }
        for (&object, fate) in passed.iter().zip(&effect.params) {
            let Some(object) = object else { continue };
            let container = fate.stored_in.map(|position| {
                let container = passed.get(position).copied().flatten();
                container.filter(|&container| path.objects.of(container).next().is_some())
            });
            match container {
                Some(Some(container)) if !fate.kept => path.objects.store(object, container),
                None if !fate.kept => {}
                _ => self.keep(Some(object), path),
            }
            if fate.preserved {
                self.preserve(object, path);
            }
            if fate.holds_result {
                path.objects.derive(result, object);
            }
            if fate.held_by_result {
                path.objects.link(object, result);
            }
        }
    }

    /// A callee that gets the address of a local variable may change it. Its outcomes say how it
    /// changes a counter, unless it reaches that through memory.
    fn forget_variables(&self, effect: &Summary, args: &[Operand], path: &mut Path) {
        let plan = self.plan;
        let is_passed = |local: Operand| {
            args.iter().any(|&arg| plan.object(arg).is_some_and(|object| object.operand() == local))
        };
        let has_pointers = !effect.inputs.is_empty();
        let may_change = |term| match plan.variable(term) {
            Some((local @ Operand::Inst(_), _)) if plan.counters.contains(&term) => {
                plan.captured.contains(&local) && !effect.outcomes.is_empty()
            }
            Some((local @ Operand::Inst(_), _)) => {
                is_passed(local) || (has_pointers && plan.captured.contains(&local))
            }
            _ => false,
        };
        path.facts.retain(|term| !may_change(term));
    }

    fn apply(
        &self,
        block: BlockId,
        call: InstId,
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
        if !outcome.is_balanced() {
            path.stack.helpers.insert(outcome.helper);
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
                if let (Some(effect), 1..) = (plan.effects.of(call), pushed) {
                    let passed = plan.passed_objects(call, effect).into_iter().zip(&effect.params);
                    let protected =
                        passed.filter_map(|(it, fate)| it.filter(|_| fate.left_protected));
                    let copies =
                        plan.memory.writes_of(call).flat_map(|it| it.cells()).map(Object::Cell);
                    for object in protected.chain(copies).chain([Object::Inst(call)]) {
                        path.objects.protect(object, Slots::at(path.stack.depth));
                    }
                }
                path.push(call, pushed);
                self.spare_arrays(block, call, &mut path);
            }
            None => path.lose_count(),
        }
        match outcome.popped_by.and_then(|index| args.get(index)) {
            Some(&count) => self.pop(block, call, count, path, forks),
            None => forks.push(path),
        }
    }
}

impl Path {
    /// Pops, if `count` is negative.
    pub fn push(&mut self, call: InstId, count: i64) {
        self.stack.depth += count;
        if !STACK_DEPTH.allows(self.stack.depth.unsigned_abs() as usize) {
            return self.lose_count();
        }
        self.pushes.resize(self.stack.depth.clamp(0, PUSHES_SHOWN) as usize, call);
        if count < 0 {
            self.last_pop = Some(call);
            self.objects.pop_to(self.stack.depth, call);
        }
    }
}
