//! Where each value comes from, and which values are needed.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{BlockId, Function, Instruction, Op, Operand, Primitive, ValueId};

pub type Values = FxHashSet<ValueId>;

/// Where an instruction stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub block: BlockId,
    pub index: usize,
}

enum Source {
    Computed {
        op: Op,
        args: Vec<Operand>,
    },
    /// It is one of these, by the path that control took.
    Merged(Vec<Operand>),
    Counter,
}

#[derive(Default)]
pub struct Flow {
    sources: FxHashMap<ValueId, Source>,
}

/// The values that a jump to `instruction` gives.
pub fn receivers<'a>(function: &'a Function, instruction: &'a Instruction) -> &'a [ValueId] {
    match instruction.op {
        Op::For(_) => &function[instruction.blocks[0]].params[1..],
        Op::Loop(_) => &function[instruction.blocks[0]].params,
        _ => &instruction.results,
    }
}

/// The arguments that a loop's values start from, and the others.
pub fn initial_and_other_args(instruction: &Instruction) -> (&[Operand], &[Operand]) {
    match instruction.op {
        Op::For(_) => (&instruction.args[2..], &instruction.args[..2]),
        Op::Loop(_) => (&instruction.args, &[]),
        _ => (&[], &instruction.args),
    }
}

/// Whether it does nothing but give its results.
pub fn is_removable(op: Op) -> bool {
    matches!(op, Op::Pure(_) | Op::Math(_) | Op::Rmath(_) | Op::Read(_) | Op::Element(_))
}

/// The values that `code`, or anything in it, defines.
pub fn defined_in(function: &Function, code: &[Instruction]) -> Values {
    let mut defined = Values::default();
    for instruction in code {
        function.visit_instruction(instruction, &mut |inner| {
            defined.extend(&inner.results);
            inner.blocks.iter().for_each(|&block| defined.extend(&function[block].params));
        });
    }
    defined
}

/// The values that `code` uses and does not define, in the order of their numbers.
pub fn free_in(function: &Function, code: &[Instruction]) -> Vec<ValueId> {
    let (defined, mut free) = (defined_in(function, code), Vec::new());
    for instruction in code {
        function.visit_instruction(instruction, &mut |inner| {
            free.extend(inner.args.iter().filter_map(|arg| arg.as_value()));
        });
    }
    free.retain(|value| !defined.contains(value));
    free.sort_unstable();
    free.dedup();
    free
}

impl Flow {
    pub fn of(function: &Function) -> Self {
        let mut flow = Self::default();
        let mut labels = FxHashMap::<BlockId, Vec<ValueId>>::default();
        function.visit(Function::ENTRY, &mut |instruction| {
            let Instruction { op, args, results, blocks } = instruction;
            if let Op::Jump(label) = op {
                flow.feed(labels.get(label).map_or(&[], |it| &it[..]), args);
            }
            let Some(&label) = blocks.first() else {
                let source = || Source::Computed { op: *op, args: args.clone() };
                return flow.sources.extend(results.iter().map(|&result| (result, source())));
            };
            let receivers = receivers(function, instruction);
            flow.sources.extend(receivers.iter().map(|&it| (it, Source::Merged(Vec::new()))));
            flow.feed(receivers, initial_and_other_args(instruction).0);
            if let Op::For(_) = op {
                flow.sources.insert(function[label].params[0], Source::Counter);
                for (&result, &param) in results.iter().zip(receivers) {
                    flow.sources.insert(result, Source::Merged(vec![Operand::Value(param)]));
                }
            }
            labels.insert(label, receivers.to_vec());
        });
        flow
    }

    fn feed(&mut self, receivers: &[ValueId], args: &[Operand]) {
        for (receiver, &arg) in receivers.iter().zip(args) {
            if let Some(Source::Merged(incoming)) = self.sources.get_mut(receiver) {
                incoming.push(arg);
            }
        }
    }

    pub fn computed(&self, operand: Operand) -> Option<(Op, &[Operand])> {
        match self.sources.get(&operand.as_value()?)? {
            Source::Computed { op, args } => Some((*op, args)),
            Source::Merged(_) | Source::Counter => None,
        }
    }

    pub fn primitive(&self, operand: Operand) -> Option<(Primitive, &[Operand])> {
        let (Op::Pure(primitive), args) = self.computed(operand)? else { return None };
        Some((primitive, args))
    }

    pub fn merged(&self, operand: Operand) -> Option<&[Operand]> {
        match self.sources.get(&operand.as_value()?)? {
            Source::Merged(incoming) => Some(incoming),
            Source::Computed { .. } | Source::Counter => None,
        }
    }

    pub fn is_counter(&self, value: ValueId) -> bool {
        matches!(self.sources.get(&value), Some(Source::Counter))
    }

    pub fn values(&self) -> impl Iterator<Item = ValueId> {
        self.sources.keys().copied()
    }

    /// What `operand` may be, seen through merges and selections.
    pub fn origins(&self, operand: Operand) -> Vec<Operand> {
        let (mut seen, mut pending, mut origins) =
            (FxHashSet::default(), vec![operand], Vec::new());
        while let Some(next) = pending.pop() {
            match (self.merged(next), self.primitive(next)) {
                _ if !seen.insert(next) => {}
                (Some(incoming), _) | (_, Some((Primitive::Select, [_, incoming @ ..]))) => {
                    pending.extend(incoming);
                }
                _ => origins.push(next),
            }
        }
        origins
    }

    /// The values that some effect, or the flow of control, depends on.
    pub fn live(&self, function: &Function) -> Values {
        let mut pending = Vec::new();
        function.visit(Function::ENTRY, &mut |instruction| {
            if !is_removable(instruction.op) && !matches!(instruction.op, Op::Jump(_)) {
                pending.extend(initial_and_other_args(instruction).1);
            }
        });
        let mut live = Values::default();
        while let Some(operand) = pending.pop() {
            let Operand::Value(value) = operand else { continue };
            if live.insert(value)
                && let Some(Source::Computed { args, .. } | Source::Merged(args)) =
                    self.sources.get(&value)
            {
                pending.extend(args);
            }
        }
        live
    }
}

/// Drops each merged value that is not wanted, with all that is passed for it.
pub fn retain_merges(function: &mut Function, is_wanted: &impl Fn(ValueId) -> bool) {
    fn retain<T>(items: &mut Vec<T>, skipped: usize, mask: &[bool]) {
        let mut kept = std::iter::repeat_n(true, skipped).chain(mask.iter().copied());
        items.retain(|_| kept.next().unwrap_or(false));
    }
    let mut masks = FxHashMap::<BlockId, Vec<bool>>::default();
    for block in function.innermost_first().into_iter().rev() {
        let mut code = function.take(block);
        for instruction in &mut code {
            if let Op::Jump(label) = instruction.op {
                retain(&mut instruction.args, 0, masks.get(&label).map_or(&[], |it| it));
            }
            let Some(&label) = instruction.blocks.first() else { continue };
            let mask: Vec<_> =
                receivers(function, instruction).iter().map(|&it| is_wanted(it)).collect();
            retain(&mut instruction.results, 0, &mask);
            if instruction.op.is_loop() {
                let counts = usize::from(matches!(instruction.op, Op::For(_)));
                retain(&mut instruction.args, 2 * counts, &mask);
                retain(&mut function[label].params, counts, &mask);
            }
            masks.insert(label, mask);
        }
        function[block].instructions = code;
    }
}

/// Drops the values that nothing needs, those that only go round a loop included.
pub fn sweep(function: &mut Function) {
    let live = Flow::of(function).live(function);
    retain_merges(function, &|value| live.contains(&value));
    for block in function.innermost_first() {
        function[block].instructions.retain(|instruction| {
            !is_removable(instruction.op) || instruction.results.iter().any(|it| live.contains(it))
        });
    }
}
