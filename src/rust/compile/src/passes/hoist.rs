//! Moves out of a counted loop what is the same in every iteration, and the guards that hold
//! throughout if they hold in the first and the last: bounds on a linear function of the counter.
//!
//! Only what every iteration reaches is moved, and it runs only if the loop does. So a hoisted
//! guard fails only if the loop would have left native code anyway.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{
    BlockId, Effects, Exit, Function, Instruction, LoopKind, Looping, Op, Operand, Placement,
    Primitive, ValueId,
};

pub fn run(function: &mut Function) {
    for block in function.innermost_first() {
        let mut code = Vec::new();
        for instruction in function.take(block) {
            match instruction.op {
                Op::For(looping) => hoist_from(function, instruction, looping, &mut code),
                _ => code.push(instruction),
            }
        }
        function[block].instructions = code;
    }
}

/// A value in the first and in the last iteration.
type Ends = [Operand; 2];

struct Hoister<'a> {
    function: &'a mut Function,
    looping: Looping,
    /// The values that the loop defines, and that have not been moved.
    varying: FxHashSet<ValueId>,
    /// The integers that are linear in the counter.
    linear: FxHashMap<ValueId, Ends>,
    /// The conditions that hold in all iterations if they hold at both ends.
    convex: FxHashMap<ValueId, Ends>,
    /// The data that the loop stores to; `None` if it may change any.
    stored: Option<FxHashSet<Operand>>,
    runs_to_end: bool,
    hoisted: Vec<Instruction>,
}

fn hoist_from(
    function: &mut Function,
    mut counted: Instruction,
    looping: Looping,
    code: &mut Vec<Instruction>,
) {
    let (body, start, end) = (counted.blocks[0], counted.args[0], counted.args[1]);
    let mut hoister = Hoister {
        looping,
        varying: function[body].params.iter().copied().collect(),
        linear: FxHashMap::default(),
        convex: FxHashMap::default(),
        stored: stored_data(function, body),
        runs_to_end: !function.escapes(&counted),
        hoisted: Vec::new(),
        function,
    };
    let last = hoister.append(Primitive::Sub, &[end, Operand::Int(1)]);
    hoister.linear.insert(hoister.function[body].params[0], [start, last]);
    hoister.sift(body);
    let mut hoisted = hoister.hoisted;

    let runs = function.append(code, Primitive::Less, &[start, end]);
    let all_pure = hoisted.iter().all(|instruction| instruction.op.effects() == Effects::NONE);
    if runs == Operand::Bool(true) || all_pure {
        code.append(&mut hoisted);
        return code.push(counted);
    }
    let [entered, skipped] = [function.new_block(), function.new_block()];
    let kinds = function.kinds_of(&counted.results);
    let inner_results = kinds.into_iter().map(|kind| function.new_value(kind)).collect();
    let results = std::mem::replace(&mut counted.results, inner_results);
    let finals: Vec<_> = counted.results.iter().copied().map(Operand::Value).collect();
    function[skipped].instructions =
        vec![Instruction::plain(Op::Jump(entered), &counted.args[2..])];
    hoisted.extend([counted, Instruction::plain(Op::Jump(entered), &finals)]);
    function[entered].instructions = hoisted;
    code.push(Instruction {
        results,
        op: Op::If,
        args: vec![runs],
        blocks: vec![entered, skipped],
    });
}

/// A vector is stored to only while one slot holds it, so other data cannot be the same memory.
fn stored_data(function: &Function, body: BlockId) -> Option<FxHashSet<Operand>> {
    let (mut stored, mut known) = (FxHashSet::default(), true);
    function.visit(body, &mut |instruction| match instruction.op {
        Op::Store(_) => _ = stored.insert(instruction.args[0]),
        other => known &= !other.effects().has(Effects::WRITES_ELEMENTS),
    });
    known.then_some(stored)
}

impl Hoister<'_> {
    fn append(&mut self, primitive: Primitive, args: &[Operand]) -> Operand {
        self.function.append(&mut self.hoisted, primitive, args)
    }

    fn is_invariant(&self, operand: Operand) -> bool {
        operand.as_value().is_none_or(|value| !self.varying.contains(&value))
    }

    fn sift(&mut self, body: BlockId) {
        let (mut kept, mut reached) = (Vec::new(), true);
        for instruction in self.function.take(body) {
            let invariant = instruction.args.iter().all(|&arg| self.is_invariant(arg));
            match instruction.op {
                Op::Pure(_) | Op::Math(_) if invariant => self.hoisted.push(instruction),
                op if op.is_load() && invariant && reached && self.is_unchanged(&instruction) => {
                    self.hoisted.push(instruction);
                }
                op if op.is_query() && invariant && reached => self.hoisted.push(instruction),
                Op::Guard(exit) | Op::Check(exit) if reached => {
                    let movable = invariant || self.ends_of_condition(&instruction).is_some();
                    if movable && exit.placement != Placement::Pinned {
                        self.hoist_guard(instruction, exit);
                    } else {
                        // What follows may rely on it.
                        reached = !movable;
                        kept.push(instruction);
                    }
                }
                _ => {
                    self.note_ends(&instruction);
                    self.varying.extend(&instruction.results);
                    reached &= !self.function.escapes(&instruction);
                    kept.push(instruction);
                }
            }
        }
        self.function[body].instructions = kept;
    }

    fn is_unchanged(&self, element: &Instruction) -> bool {
        self.stored.as_ref().is_some_and(|stored| !stored.contains(&element.args[0]))
    }

    fn ends_of_condition(&self, guard: &Instruction) -> Option<Ends> {
        self.convex.get(&guard.args[0].as_value()?).copied().filter(|_| self.runs_to_end)
    }

    fn hoist_guard(&mut self, guard: Instruction, exit: Exit) {
        let condition = match self.ends_of_condition(&guard) {
            Some(ends) => self.append(Primitive::And, &ends),
            None => guard.args[0],
        };
        let exit = match self.looping.kind {
            LoopKind::Source => {
                Exit { checkpoint: self.looping.entry, placement: Placement::Hoisted, ..exit }
            }
            LoopKind::Transaction | LoopKind::Update => exit,
        };
        self.hoisted.push(Instruction::plain(Op::Guard(exit), &[condition]));
    }

    /// Records a linear value or a convex condition.
    fn note_ends(&mut self, instruction: &Instruction) {
        let (Op::Pure(primitive), &[a, b]) = (instruction.op, &instruction.args[..]) else {
            return;
        };
        let (table, is_condition) = match primitive {
            Primitive::Add | Primitive::Sub => (&self.linear, false),
            Primitive::Mul if self.is_invariant(a) || self.is_invariant(b) => (&self.linear, false),
            Primitive::Less | Primitive::AtMost => (&self.linear, true),
            Primitive::Below if self.is_invariant(b) => (&self.linear, true),
            Primitive::And => (&self.convex, true),
            _ => return,
        };
        let ends = |operand: Operand| match self.is_invariant(operand) {
            true => Some([operand; 2]),
            false => table.get(&operand.as_value()?).copied(),
        };
        let (Some(a), Some(b)) = (ends(a), ends(b)) else { return };
        let ends = [0, 1].map(|end| self.append(primitive, &[a[end], b[end]]));
        let table = if is_condition { &mut self.convex } else { &mut self.linear };
        table.insert(instruction.results[0], ends);
    }
}
