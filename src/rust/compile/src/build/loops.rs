//! The loops of the source.

use std::collections::BTreeSet;

use super::merge::{Header, Joined};
use super::slots::Expectation;
use super::state::{Binding, Content, Facts, FrameKind, OpenLoop, Work};
use super::{Assignment, Builder, Built, Diverging, Number, Site, Stop, Use, Value};
use crate::abi;
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::Operand::Int;
use crate::ir::{Field, Instruction, Kind, LoopKind, Looping, Op, Operand, SlotId, ValueId};
use crate::plan::{LoopPosition, Step};
use crate::syntax::{Call, NodeId};

/// What is done once before a loop, so that it need not be done in each iteration.
#[derive(Clone, Default)]
pub struct Preparation {
    /// Guarding the types of these.
    typed: BTreeSet<SlotId>,
    /// Storing these ranges, whose elements the loop assigns.
    expanded: BTreeSet<SlotId>,
    /// Making these vectors writable.
    writable: BTreeSet<SlotId>,
    /// Telling the runtime that these may be about to be defined.
    defined: BTreeSet<SlotId>,
}

enum Control {
    For(Iteration),
    While(NodeId),
    Repeat,
    /// So many iterations of an apply function.
    Each(Operand),
}

/// Builds an iteration, given its index if it has one.
type Body<'a, 'b> = &'a mut dyn FnMut(&mut Builder<'b>, Option<Operand>) -> Built<()>;

struct Iteration {
    variable: Assignment,
    sequence: Value,
    length: Operand,
    position: LoopPosition,
    start: Operand,
}

impl Control {
    /// The first index and the end, of a counted loop.
    fn bounds(&self) -> Option<[Operand; 2]> {
        match self {
            Self::For(iteration) => Some([iteration.start, iteration.length]),
            Self::Each(count) => Some([Int(0), *count]),
            Self::While(_) | Self::Repeat => None,
        }
    }
}

impl<'b> Builder<'b> {
    fn is_root_loop(&self, node: NodeId) -> bool {
        self.source.is_loop && node == self.source.root
    }

    pub fn for_loop(&mut self, node: NodeId, call: &Call) -> Built<Value> {
        let [name, sequence, body] = &call.args[..] else {
            return self.unsupported(node, "it is malformed");
        };
        if self.tree().symbol(name.node).is_none() {
            return self.unsupported(node, "it is malformed");
        }
        let variable = self.assignment(node, name.node, false)?;
        let iteration = match self.sequence.clone().filter(|_| self.is_root_loop(node)) {
            Some(ty) => {
                let [sequence, counter] = [abi::SEQUENCE_SLOT, abi::COUNTER_SLOT]
                    .map(|slot| SlotId::Variable(slot as u32));
                let guard = Expectation { node, assumption: Assumption::EntryType, hot: false };
                let elements = self.expect(guard, sequence, &ty)?;
                Iteration {
                    variable,
                    length: self.count_of_items(node, &elements)?,
                    sequence: elements,
                    position: LoopPosition { sequence, counter },
                    start: self.read(Operand::Slot(counter), Field::Payload(0), Kind::Int),
                }
            }
            None => self.inner_iteration(variable, sequence.node)?,
        };
        self.source_loop(node, &Control::For(iteration), body.node)
    }

    fn inner_iteration(&mut self, variable: Assignment, node: NodeId) -> Built<Iteration> {
        let sequence = self.value(node)?;
        let sequence = self.refined(node, sequence, None)?;
        // A loop ignores any class but that of a factor.
        let ignores_class = matches!(sequence, Value::Attributed(_))
            && !self.class_names(node, sequence.class())?.iter().any(|it| &**it == "factor");
        let sequence =
            if ignores_class { sequence.plain() } else { Self::unlabelled(&sequence) }.clone();
        let length = self.count_of_items(node, &sequence)?;
        let position = LoopPosition { sequence: self.new_local(), counter: self.new_local() };
        // The temporary may be what the current checkpoint needs.
        let mut sequence = sequence.borrowed();
        if self.is_resumable() || sequence.holder().is_some() {
            sequence = self.write_value(node, Operand::Slot(position.sequence), sequence)?;
        }
        Ok(Iteration { variable, sequence, length, position, start: Int(0) })
    }

    pub fn while_loop(&mut self, node: NodeId, call: &Call) -> Built<Value> {
        match &call.args[..] {
            [condition, body] => self.source_loop(node, &Control::While(condition.node), body.node),
            _ => self.unsupported(node, "it is malformed"),
        }
    }

    pub fn repeat_loop(&mut self, node: NodeId, call: &Call) -> Built<Value> {
        match &call.args[..] {
            [body] => self.source_loop(node, &Control::Repeat, body.node),
            _ => self.unsupported(node, "it is malformed"),
        }
    }

    /// `break` if `breaks`, or else `next`.
    pub fn jump_in_loop(&mut self, node: NodeId, breaks: bool) -> Diverging {
        self.require_outside_promise(node)?;
        let own_loops = &self.body.at.loops[self.frame().outer_loops..];
        match own_loops.last().and_then(|open| if breaks { open.after } else { Some(open.next) }) {
            Some(target) => self.jump(target),
            None => self.unsupported(node, "it is not in a loop of its own"),
        }
    }

    fn source_loop(&mut self, node: NodeId, control: &Control, body: NodeId) -> Built<Value> {
        let tree = self.tree();
        let condition_jumps = matches!(*control, Control::While(it)
            if tree.has_outside_loops(it, &["break", "next", "eval", "evalq", "source"]));
        if condition_jumps || !tree.jumps_plainly(body) {
            return self.unsupported(node, "the loop may be left from within an argument");
        }
        self.require_outside_promise(node)?;
        self.body.counts.unbounded += 1;
        self.out.estimate.open_ended |= !self.is_root_loop(node);
        if !self.out.loops.contains(&node) {
            self.out.loops.push(node);
        }
        let unshared = self.prepare(node, control)?;
        let (depth, statements) = (self.body.at.progress.len(), body);
        let body: Body<'_, 'b> = &mut |this, _| this.eval(statements, Use::Discard).map(drop);
        let outcome = if matches!(control, Control::For(_))
            && !self.tree().has_outside_loops(statements, &["break"])
        {
            self.iterate(node, control, body, None, &unshared).map(|()| Value::Null)
        } else {
            self.scope(node, Use::Discard, |this, end| {
                this.iterate(node, control, body, Some(end.target), &unshared)?;
                this.jump(end.target)
            })
        };
        self.body.at.progress.truncate(depth);
        self.forget_invariants(self.site(node));
        outcome?;
        if self.is_resumable() {
            self.note_effect();
        }
        self.set_visible(false);
        Ok(Value::Null)
    }

    /// The loop of an apply function, within its transaction.
    pub fn for_each(
        &mut self,
        node: NodeId,
        count: Operand,
        mut step: impl FnMut(&mut Self, Operand) -> Built<()>,
    ) -> Built<()> {
        self.body.counts.unbounded += 1;
        self.out.estimate.open_ended = true;
        let (control, depth) = (Control::Each(count), self.body.at.progress.len());
        let unshared = self.prepare(node, &control)?;
        let body: Body<'_, 'b> = &mut |this, index| step(this, index.unwrap_or(Int(0)));
        let outcome = self.iterate(node, &control, body, None, &unshared);
        self.body.at.progress.truncate(depth);
        outcome
    }

    /// Gives the vectors that are writable if the loop runs at all.
    fn prepare(&mut self, node: NodeId, control: &Control) -> Built<Vec<SlotId>> {
        let site = self.site(node);
        let preparation = self.learnt.preparations.get(&site).cloned().unwrap_or_default();
        let header = self.learnt.headers.get(&site).cloned().unwrap_or_default();
        for &slot in
            preparation.typed.iter().filter(|it| header.get(it).is_none_or(Joined::is_in_registers))
        {
            self.prepare_variable(node, slot)?;
        }
        for &slot in &preparation.expanded {
            self.expand_range(node, slot)?;
        }
        self.take_invariants(site)?;
        for &slot in &preparation.defined {
            if !self.binding(slot).facts.defined && !self.is_root_loop(node) {
                self.before_defining(slot)?;
            }
        }
        let mut unshared = Vec::new();
        if let Some([start, end]) = control.bounds() {
            let runs = self.less(start, end);
            for &slot in &preparation.writable {
                let stays =
                    header.get(&slot).is_none_or(|it| it.keeps_shape() && it.facts.writable);
                let mut binding = self.binding(slot);
                if let (Some(vector), true) = (binding.vector().cloned(), stays)
                    && binding.facts.stored
                {
                    self.protect_readers_of(node, slot)?;
                    binding.set_vector(self.unshare(node, &vector, None, runs)?);
                    binding.facts.writable = true;
                    self.bind(slot, binding);
                    unshared.push(slot);
                }
            }
        }
        if let Control::For(iteration) = control {
            self.reset_variable(node, iteration)?;
        }
        Ok(unshared)
    }

    /// R sets a loop's variable to `NULL` first, which shows if the sequence is empty.
    fn reset_variable(&mut self, node: NodeId, iteration: &Iteration) -> Built<()> {
        let variable = &iteration.variable;
        let outlives = self.learnt.outliving.contains(&(self.frame().copy, variable.name.symbol));
        if self.frame().kind == FrameKind::Pure && !outlives {
            self.before_change(variable)?;
            let facts = Facts { awaits_read: false, ..self.binding(variable.slot).facts };
            self.bind(variable.slot, Binding { content: Content::Unset, facts });
        } else if !self.is_root_loop(node) {
            self.assign(variable, Value::Null)?;
        }
        Ok(())
    }

    fn write_counter(&mut self, iteration: &Iteration, counter: Operand) {
        if self.is_resumable() {
            self.write(Operand::Slot(iteration.position.counter), Field::Payload(0), counter);
        }
    }

    /// Makes the checkpoint at the start of an iteration. A pure helper keeps that of its caller.
    fn begin(&mut self, node: NodeId, control: &Control) -> Built<()> {
        let mut position = None;
        if let Control::For(iteration) = control {
            position = Some(iteration.position);
            if self.is_resumable() {
                let tag = Int(Value::from(Number::integer(Int(0))).ty().tag());
                self.write(Operand::Slot(iteration.position.counter), Field::Tag, tag);
            }
            self.write_counter(iteration, iteration.start);
        }
        self.body.at.progress.push(Step::Iterating { node, position });
        if self.is_resumable() { self.checkpoint_with(None) } else { Ok(()) }
    }

    /// Builds the loop itself. It falls through when a `for` loop comes to the end of its sequence.
    fn iterate(
        &mut self,
        node: NodeId,
        control: &Control,
        body: Body<'_, 'b>,
        after: Option<usize>,
        unshared: &[SlotId],
    ) -> Built<()> {
        self.begin(node, control)?;
        let site = self.site(node);
        let mut header = self.entering(node, site)?;
        let (known, at_entry) = (header.clone(), self.body.at.state.bindings.clone());
        let initial = self.arguments(node, &header)?;
        let (before, outer_work) = (self.body.at.clone(), self.body.work);
        let Some(entry) = before.state.checkpoint else {
            return self.unsupported(node, "it has no start");
        };

        let first_value = ValueId(self.body.function.value_count() as u32);
        let next = self.open_target();
        let label = self.body.targets[next].label;
        let function = &mut self.body.function;
        let counter = control.bounds().map(|_| function.add_param(label, Kind::Int));
        let params: Vec<_> =
            function.kinds(&initial).into_iter().map(|it| function.add_param(label, it)).collect();
        self.receive(&header, &params);
        let at_header = self.body.at.state.clone();
        let is_counted = counter.is_some();
        self.body.at.loops.push(OpenLoop {
            site,
            next,
            after,
            is_counted,
            first_local: self.body.at.locals,
            first_value,
            header: at_header.bindings.clone(),
        });
        (self.body.work, self.body.at.weight, self.body.at.state.conditional) =
            (Work::default(), 1.0, false);

        let Err(stop) = self.in_block(label, |this| this.iteration(node, control, counter, body));
        let Stop::Diverged = stop else { return Err(stop) };
        let Some(mut target) = self.body.targets.pop() else { return Err(stop) };
        self.wind_back(before);
        self.forget_invariants(site);
        self.settle(node, &mut target, &at_header, &mut header)?;
        self.close_edges(node, &mut target, &header)?;
        for (&slot, joined) in &header {
            let before = at_entry.get(&slot).map(|it| &it.content);
            if let Some(Content::Known(Value::Range(range))) = before
                && joined.is_in_slot_as_vector(range.mode)
            {
                self.headers_are_stale |= self.want(site, slot, |it| &mut it.expanded);
            }
        }
        if header != known {
            self.changed = true;
            self.learnt.headers.insert(site, header);
        }
        let work = std::mem::replace(&mut self.body.work, outer_work);
        self.account(node, work, !target.edges.is_empty())?;

        let looping = Looping {
            kind: LoopKind::Source,
            site: node.0,
            cost: work.saved.max(1.0) as u32,
            entry,
            first_temporary: self.body.at.locals,
        };
        let Some(bounds) = control.bounds() else {
            self.push(Instruction {
                blocks: vec![label],
                ..Instruction::plain(Op::Loop(looping), &initial)
            });
            return Err(Stop::Diverged);
        };
        let args = [&bounds, &initial[..]].concat();
        let counted =
            Instruction { blocks: vec![label], ..Instruction::plain(Op::For(looping), &args) };
        let finals = self.with_results(counted, &initial);
        self.receive(&known, &finals);
        self.body.at.state.called_r |= target.edges.iter().any(|edge| edge.state.called_r);
        unshared.iter().for_each(|&slot| self.forget_writable(Operand::Slot(slot)));
        Ok(())
    }

    /// What earlier passes know of the header, widened by the path into the loop.
    fn entering(&mut self, node: NodeId, site: Site) -> Built<Header> {
        let mut header = self.learnt.headers.get(&site).cloned().unwrap_or_default();
        let depth = self.body.at.loops.len();
        for binding in self.body.at.state.bindings.values_mut() {
            binding.facts.assigned_within = binding.facts.assigned_within.min(depth);
        }
        // Storing what the first round asks for may share a vector that was writable.
        for _ in 0..2 {
            for (&slot, joined) in &mut header {
                let binding = self.binding(slot);
                joined.widen(&binding, &binding);
            }
            self.store_passing(node, &header)?;
        }
        Ok(header)
    }

    fn iteration(
        &mut self,
        node: NodeId,
        control: &Control,
        counter: Option<Operand>,
        body: Body<'_, 'b>,
    ) -> Diverging {
        let Some(open) = self.body.at.loops.last().cloned() else { return Err(Stop::Diverged) };
        self.saves(cost::OPERATION);
        let start = self.body.at.state.checkpoint;
        match (control, counter, open.after) {
            (Control::For(iteration), Some(counter), _) => {
                self.write_counter(iteration, counter);
                let first = self.body.at.locals;
                let item = self.item(node, &iteration.sequence, counter)?;
                self.assign(&iteration.variable, item)?;
                self.drop_locals_from(first);
                // Setting the variable again would do no harm.
                self.body.at.state.checkpoint = start;
            }
            (&Control::While(condition), _, Some(after)) => {
                let test = self.test(node, condition, Use::Discard)?;
                let ends = self.not(test.truth);
                self.divert(ends, |this| {
                    this.after_test(node, test, false)?;
                    this.jump(after)
                })?;
                self.after_test(node, test, true)?;
                self.body.at.progress.push(Step::Tested { node, truth: true });
            }
            (Control::For(_) | Control::While(_) | Control::Repeat | Control::Each(_), ..) => {}
        }
        body(self, counter)?;
        self.jump(open.next)
    }

    /// Counts a loop's work. One that would mostly call R is better left to byte code.
    fn account(&mut self, node: NodeId, work: Work, repeats: bool) -> Built<()> {
        self.body.work.longest_vector = self.longest_vector();
        self.out.last_iteration =
            work.saved + work.vector_operations * self.longest_vector() * cost::ELEMENT;
        if self.is_root_loop(node) {
            let estimate = &mut self.out.estimate;
            (estimate.saved, estimate.calls) = (work.saved + work.on_vectors(), work.calls);
            estimate.completes = repeats;
            return Ok(());
        }
        let overhead = work.calls * cost::calling_r(&self.learnt.names.lookups());
        if overhead > work.saved && !self.options.eager {
            return self.unsupported(node, "the loop would mostly call R");
        }
        let is_outermost =
            !self.source.is_loop && self.body.is_region && self.body.at.loops.is_empty();
        if work.opens_fields && is_outermost && !self.is_in_transaction() && !self.options.eager {
            return self.unsupported(node, "the loop is faster as a region of its own");
        }
        self.body.work.opens_fields |= work.opens_fields;
        self.saves(2.0 * cost::OFFER + work.saved);
        self.body.work.calls += work.calls * self.body.at.weight;
        Ok(())
    }

    fn want(
        &mut self,
        site: Site,
        slot: SlotId,
        set: fn(&mut Preparation) -> &mut BTreeSet<SlotId>,
    ) -> bool {
        let new = set(self.learnt.preparations.entry(site).or_default()).insert(slot);
        self.changed |= new;
        new
    }

    pub fn is_in_loop(&self) -> bool {
        !self.body.at.loops.is_empty()
    }

    /// Whether `node` names the variable of a `for` loop around it, or an argument of the function
    /// literal that it is in.
    pub fn mentions_counter(&self, node: NodeId) -> bool {
        let tree = self.tree();
        let variable = |open: &OpenLoop| {
            let call =
                tree.call(open.site.node).filter(|_| tree.head(open.site.node) == Some("for"))?;
            tree.symbol(call.args.first()?.node)
        };
        let literal = self.frame().helper.as_ref().filter(|it| it.lookup.is_none());
        let formals = literal.into_iter().flat_map(|it| &it.lambda.formals).map(|it| &it.name);
        let counters = self.body.at.loops.iter().filter_map(variable).chain(formals);
        tree.mentions(node, &counters.map(|it| &*it.text).collect::<Vec<_>>())
    }

    /// A read had to guard this slot's type, which the loops around it might do once instead.
    pub(super) fn want_before_loops(&mut self, slot: SlotId) {
        let is_variable = matches!(slot, SlotId::Variable(_));
        let assigned_within = self.binding(slot).facts.assigned_within;
        for open in self.body.at.loops.clone().into_iter().skip(assigned_within) {
            if is_variable || open.header.contains_key(&slot) {
                self.headers_are_stale |= self.want(open.site, slot, |it| &mut it.typed);
            }
        }
        let untouched =
            !self.body.at.state.called_r && !self.body.at.state.bindings.contains_key(&slot);
        if self.body.is_region
            && !self.source.is_loop
            && untouched
            && self.learnt.wanted_at_entry.insert(slot)
        {
            (self.changed, self.headers_are_stale) = (true, true);
        }
    }

    /// Only a store that every iteration makes is prepared for, since a copy might be in vain.
    pub(super) fn want_writable_before_loop(&mut self, slot: SlotId, binding: &Binding) {
        if let Some(open) = self.body.at.loops.last().filter(|open| open.is_counted)
            && !self.body.at.state.conditional
            && open.header.get(&slot).is_some_and(|it| it.content == binding.content)
            && !self.would_be_defined_early(slot, open.site.node)
        {
            self.headers_are_stale |= self.want(open.site, slot, |it| &mut it.writable);
        }
    }

    /// An early copy of an outer variable would come before the loop's others in the frame.
    fn would_be_defined_early(&self, slot: SlotId, node: NodeId) -> bool {
        let mut assigned = Vec::new();
        self.tree().collect_assigned(node, &mut assigned);
        self.is_inherited(slot) && assigned.len() > 2
    }

    pub(super) fn note_definition_in_loops(&mut self, slot: SlotId) {
        if let Some(site) = self.body.at.loops.last().map(|open| open.site) {
            self.want(site, slot, |it| &mut it.defined);
        }
    }
}
