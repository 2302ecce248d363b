//! Branches and loops.

use super::values::BufferField;
use super::variables::Flag;
use super::*;
use crate::analysis::loops::{self, Plan};

/// An innermost loop with no other bound checks for an interrupt once in this many turns.
const POLL_INTERVAL: i64 = 1 << 14;

impl Emitter<'_, '_> {
    pub(super) fn conditional(&self, node: &Node) -> Value {
        let test = self.ne(self.num(&node.args[0]).v, self.int(0));
        let (yes, no, after) = (self.block("then"), self.block("else"), self.block(""));
        let (result, polled) = (self.words(kinds(&node.ty).len(), ""), self.polled.get());
        self.branch(test, yes, no);
        for (branch, next) in node.args[1..].iter().zip([no, after]) {
            self.put(result, &self.eval(branch));
            self.jump(after, next);
            self.polled.set(polled);
        }
        self.fetch(result, &node.ty)
    }

    pub(super) fn control(&self, node: &Node) {
        let target = match node.op {
            Op::Repeat => return self.repeat_loop(node),
            Op::For => return self.for_loop(node),
            Op::Return => {
                let value = self.eval(&node.args[0]);
                let (Some(id), Some((exit, result))) = ({
                    let body = self.body.borrow();
                    (body.instance, body.exit)
                }) else {
                    return;
                };
                self.put(result, &self.widen(value, &self.typed.instances[id.0].result, node.site));
                Some(exit)
            }
            Op::Next => self.body.borrow().loops.last().map(|targets| targets.0),
            _ => self.body.borrow().loops.last().map(|targets| targets.1),
        };
        target.into_iter().for_each(|target| self.jump(target, self.block("dead")));
    }

    /// Copies shared vectors before the loop, so that it need not ask in each turn.
    fn own_stored(&self, body: &Node) {
        for (place, ty) in loops::stored_in_place(self.typed, body) {
            let slot = self.slot(place, ty);
            self.when(self.is(slot, Flag::Set), || _ = self.own(slot, ty));
            self.raise(slot, Flag::Owned, true);
        }
    }

    /// Emits one turn, the `turn`th, and goes on at its end.
    fn turn(&self, body: &Node, turn: Option<V>, after: Block) {
        match turn {
            Some(turn) if loops::is_innermost(body) => {
                let last = self.int(POLL_INTERVAL - 1);
                self.poll(self.eq(self.bit_and(turn, last), last));
            }
            Some(_) => self.poll(self.lt(self.spend(self.int(1)), self.int(0))),
            None => {}
        }
        let (next, polled) = (self.block("next"), self.polled.get());
        self.body.borrow_mut().loops.push((next, after));
        self.discard(body);
        self.body.borrow_mut().loops.pop();
        self.polled.set(polled);
        self.jump(next, next);
    }

    fn repeat_loop(&self, node: &Node) {
        self.own_stored(&node.args[0]);
        let (turns, head, after) = (self.local(self.int(0)), self.block("repeat"), self.block(""));
        self.jump(head, head);
        let turn = self.get(turns);
        self.set(turns, self.offset(turn, self.int(1)));
        self.turn(&node.args[0], Some(turn), after);
        self.mark(node.site);
        self.jump(head, after);
        self.spend(self.get(turns));
    }

    fn for_loop(&self, node: &Node) {
        let (sequence, body) = (&node.args[0], &node.args[2]);
        let mut held = Vec::new();
        let value = self.borrow(sequence, &node.args[1..], &mut held);
        // A `return` within the loop must release the sequence too.
        let slots: Vec<_> =
            held.iter().map(|value| (self.new_slot(&value.ty, "sequence"), value)).collect();
        slots.iter().for_each(|(slot, value)| self.update(*slot, value));
        self.discard(&node.args[1]);

        let numbers = value.ty.elem().map(|_| self.stream_of(&value, Vec::new()));
        let len = numbers
            .as_ref()
            .map_or_else(|| self.buffer_field(value.parts[0], BufferField::Length), |s| s.len);
        let item_type = loops::item(body).map_or(Type::ANY, |item| item.ty.clone());
        let select = |k: V| {
            let item = match &numbers {
                Some(numbers) => self.scalar(numbers.at(self, Position::flat(k))),
                None => self.unbox_checked(
                    self.pointer("item", &[value.parts[0], k]),
                    &item_type,
                    node.site,
                ),
            };
            self.body.borrow_mut().item = Some(item);
        };
        let plan = match value.ty {
            Type::Range(_) => loops::plan(self.typed, body),
            _ => Plan::default(),
        };
        let after = self.block("");
        self.when(self.lt(self.int(0), len), || {
            self.own_stored(body);
            for end in [self.int(0), self.sub(len, self.int(1))]
                .into_iter()
                .filter(|_| !plan.bounds.is_empty())
            {
                select(end);
                self.check_ahead(&plan);
            }
            self.proven
                .borrow_mut()
                .extend(plan.proven.iter().map(|&index| std::ptr::from_ref(index)));
            // A loop along a vector is as long as one of R's own operations, and needs no polling.
            let bounded = loops::is_innermost(body)
                && plan.is_light
                && (plan.walks_vector || !matches!(value.ty, Type::Range(_)));
            let turns = || {
                self.mark(node.site);
                self.counted_loop(len, true, |k| {
                    select(k);
                    self.turn(body, (!bounded).then_some(k), after);
                    self.mark(node.site);
                });
            };
            if bounded && plan.is_straight { self.deferring(turns) } else { turns() }
        });
        self.jump(after, after);
        self.spend(len);
        slots.iter().for_each(|(slot, value)| self.release(&self.empty(*slot, &value.ty)));
    }

    /// Checks the planned indices for the current item.
    fn check_ahead(&self, plan: &Plan<'_>) {
        plan.definitions.iter().for_each(|definition| self.discard(definition));
        for bound in &plan.bounds {
            let slot = self.slot(bound.place, bound.ty);
            self.assume(bound.site, self.is(slot, Flag::Set));
            let vector = self.vector(&self.contents(slot, bound.ty));
            let extent = self.extents([vector.len, vector.rows, vector.cols], bound.dimensions)
                [bound.dimension];
            self.position(bound.site, self.num(bound.index), extent);
        }
    }
}
