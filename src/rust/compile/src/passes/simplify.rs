//! Folds constants, reuses what was computed or guarded already, and drops what nothing uses.

use rustc_hash::FxHashMap;

use crate::ir::{BlockId, Effects, Function, Instruction, Op, Operand, SlotId, ValueId, fold};

pub fn run(function: &mut Function) {
    let mut numbering = Numbering::default();
    numbering.block(function, Function::ENTRY);
    let mut used = vec![false; function.value_count()];
    sweep(function, Function::ENTRY, &mut used);
    function.locals = locals_in_use(function);
}

/// Most operands that are given a slot never have to be stored in it.
fn locals_in_use(function: &Function) -> u32 {
    let mut count = 0;
    function.visit(Function::ENTRY, &mut |instruction| {
        for arg in &instruction.args {
            if let Operand::Slot(SlotId::Local(index)) = arg {
                count = count.max(index + 1);
            }
        }
    });
    count
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Fact {
    Computed { op: Op, args: Vec<Operand>, writes_before: u32 },
    Guarded(Operand),
    Checked(Operand),
}

/// Value numbering, scoped by blocks.
#[derive(Default)]
struct Numbering {
    known: FxHashMap<Fact, Operand>,
    replacements: FxHashMap<ValueId, Operand>,
    /// Counts what may have changed an element, so that two loads match only if none lies between.
    writes: u32,
}

fn may_change_elements(effects: Effects) -> bool {
    effects.has(Effects::WRITES_ELEMENTS.and(Effects::ALLOCATES))
}

impl Numbering {
    fn block(&mut self, function: &mut Function, block: BlockId) {
        let (mut kept, mut learnt) = (Vec::new(), Vec::new());
        for mut instruction in function.take(block) {
            for arg in &mut instruction.args {
                let replacement = arg.as_value().and_then(|value| self.replacements.get(&value));
                *arg = replacement.copied().unwrap_or(*arg);
            }
            if let Some(earlier) = self.earlier(&instruction) {
                self.replacements.extend(instruction.results.iter().map(|&it| (it, earlier)));
                continue;
            }
            if let Some(fact) = self.fact(&instruction) {
                let result = instruction.results.first().copied();
                self.known.insert(fact.clone(), result.map_or(Operand::Bool(true), Operand::Value));
                learnt.push(fact);
            }
            // A loop's later iterations come after its own writes.
            self.writes += u32::from(may_change_elements(function.effects(&instruction)));
            for &inner in &instruction.blocks {
                self.block(function, inner);
            }
            kept.push(instruction);
        }
        for fact in &learnt {
            self.known.remove(fact);
        }
        function[block].instructions = kept;
    }

    fn fact(&self, instruction: &Instruction) -> Option<Fact> {
        let (op, args) = (instruction.op, instruction.args.clone());
        match op {
            Op::Pure(_) | Op::Math(_) | Op::Rmath(_) => {
                Some(Fact::Computed { op, args, writes_before: 0 })
            }
            _ if op.is_query() => Some(Fact::Computed { op, args, writes_before: 0 }),
            _ if op.is_load() => Some(Fact::Computed { op, args, writes_before: self.writes }),
            Op::Guard(_) => Some(Fact::Guarded(args[0])),
            Op::Check(_) => Some(Fact::Checked(args[0])),
            _ => None,
        }
    }

    /// What makes `instruction` needless.
    fn earlier(&self, instruction: &Instruction) -> Option<Operand> {
        let args = &instruction.args[..];
        let holds = Some(Operand::Bool(true));
        let folded = match instruction.op {
            Op::Pure(primitive) => fold::constant(primitive, args),
            Op::Guard(_) | Op::Check(_) if args == holds.as_slice() => holds,
            // A check cannot stand in for a guard in turn, since it may yet be deferred.
            Op::Check(_) => self.known.get(&Fact::Guarded(args[0])).copied(),
            _ => None,
        };
        folded.or_else(|| self.known.get(&self.fact(instruction)?).copied())
    }
}

/// Goes backwards, so that it has seen every use of a value when it comes to its definition.
fn sweep(function: &mut Function, block: BlockId, used: &mut [bool]) {
    let mut kept = Vec::new();
    for instruction in function.take(block).into_iter().rev() {
        let only_gives_results = match instruction.op {
            Op::Pure(_) | Op::Math(_) | Op::Rmath(_) | Op::Read(_) => true,
            Op::Map { .. } => {
                function.effects(&instruction).within(Effects::READS.and(Effects::ALLOCATES))
            }
            other => other.is_query() || other.is_load(),
        };
        if only_gives_results && !instruction.results.iter().any(|value| used[value.0 as usize]) {
            continue;
        }
        for &inner in &instruction.blocks {
            sweep(function, inner, used);
        }
        for value in instruction.args.iter().filter_map(|arg| arg.as_value()) {
            used[value.0 as usize] = true;
        }
        kept.push(instruction);
    }
    kept.reverse();
    function[block].instructions = kept;
}
