//! Makes a counted loop of a `while` whose counter moves by a constant step to an invariant bound,
//! so that its guards can be hoisted and it can run in strips.
//!
//! The condition's own code runs in each iteration as before, and once more after the last.

use rustc_hash::{FxHashMap, FxHashSet};

use super::rewrite::{Renaming, alias, copy, rename};
use crate::abi::Routine;
use crate::ir::Operand::{Int, Value};
use crate::ir::{
    BlockId, Effects, Exit, Field, Function, Instruction, Kind, Looping, Op, Operand, Placement,
    Primitive, ValueId,
};

/// With this, no product of a step and a number of iterations can overflow.
const LONGEST_STEP: i64 = 1 << 31;

pub fn run(function: &mut Function) {
    for block in function.innermost_first() {
        let Some(last) = function[block].instructions.last() else { continue };
        let Op::Loop(looping) = last.op else { continue };
        let Some(counter) = find_counter(function, last.blocks[0]) else { continue };
        let mut code = function.take(block);
        if let Some(repeated) = code.pop() {
            count(function, repeated, looping, &counter, &mut code);
        }
        function[block].instructions = code;
    }
}

struct Counter {
    /// The position in the body of the branch that ends the loop.
    test: usize,
    /// Which of the loop's values it is.
    index: usize,
    step: i64,
    bound: Operand,
    reaches_bound: bool,
}

/// The arguments of each jump that starts another iteration.
fn next_values(function: &Function, body: BlockId) -> Vec<Vec<Operand>> {
    let mut all = Vec::new();
    function.visit(body, &mut |inner| {
        if inner.op == Op::Jump(body) {
            all.push(inner.args.clone());
        }
    });
    all
}

fn jumps_to(function: &Function, block: BlockId, labels: &[BlockId]) -> bool {
    let mut jumps = false;
    function.visit(block, &mut |it| jumps |= matches!(it.op, Op::Jump(to) if labels.contains(&to)));
    jumps
}

/// The values of the condition's code that may differ between iterations.
fn varying_in(params: &[ValueId], condition: &[Instruction]) -> FxHashSet<Operand> {
    let mut varying: FxHashSet<_> = params.iter().copied().map(Value).collect();
    for instruction in condition {
        let is_pure = matches!(instruction.op, Op::Pure(_));
        if !is_pure || instruction.args.iter().any(|arg| varying.contains(arg)) {
            varying.extend(instruction.results.iter().copied().map(Value));
        }
    }
    varying
}

fn find_counter(function: &Function, body: BlockId) -> Option<Counter> {
    let (params, code) = (&function[body].params, &function[body].instructions);
    let test = code.iter().position(|instruction| !instruction.blocks.is_empty())?;
    let (branch, rest) = (&code[test], &code[test + 1..]);
    let &[leaves, stays] = &branch.blocks[..] else { return None };
    let just_goes_on = function[stays].instructions == [Instruction::plain(Op::Jump(leaves), &[])];
    if !just_goes_on || jumps_to(function, leaves, &[leaves, body]) || breaks(function, body, rest)
    {
        return None;
    }

    let mut definitions = FxHashMap::default();
    function.visit(body, &mut |inner| {
        if let Op::Pure(primitive) = inner.op {
            definitions.insert(Value(inner.results[0]), (primitive, inner.args.clone()));
        }
    });
    let (mut comparison, mut goes_on_if) = (definitions.get(&branch.args[0])?, false);
    while comparison.0 == Primitive::Not {
        (comparison, goes_on_if) = (definitions.get(&comparison.1[0])?, !goes_on_if);
    }
    let (primitive @ (Primitive::Less | Primitive::AtMost), sides) = comparison else {
        return None;
    };
    let (lower, upper) = if goes_on_if { (sides[0], sides[1]) } else { (sides[1], sides[0]) };
    let reaches_bound = (*primitive == Primitive::AtMost) == goes_on_if;

    let (varying, nexts) = (varying_in(params, &code[..test]), next_values(function, body));
    [(lower, upper, 1), (upper, lower, -1)].into_iter().find_map(|(counter, bound, direction)| {
        let index = params.iter().position(|&param| Value(param) == counter)?;
        let step_in = |next: &Vec<Operand>| match definitions.get(&next[index])? {
            (Primitive::Add, terms) if terms[0] == counter => terms[1].as_int(),
            (Primitive::Add, terms) if terms[1] == counter => terms[0].as_int(),
            (Primitive::Sub, terms) if terms[0] == counter => terms[1].as_int()?.checked_neg(),
            _ => None,
        };
        let step = step_in(nexts.first()?)?;
        let is_steady = nexts.iter().all(|next| step_in(next) == Some(step));
        let nears_bound = (1..=LONGEST_STEP).contains(&step.saturating_mul(direction));
        (is_steady && nears_bound && !varying.contains(&bound)).then_some(Counter {
            test,
            index,
            step,
            bound,
            reaches_bound,
        })
    })
}

/// Whether `code` may leave the loop. A counted loop would then gain nothing.
fn breaks(function: &Function, body: BlockId, code: &[Instruction]) -> bool {
    let (mut labels, mut breaks) = (vec![body], false);
    for instruction in code {
        function.visit_instruction(instruction, &mut |inner| {
            labels.extend(inner.blocks.first().copied());
            breaks |= inner.op == Op::Return
                || matches!(inner.op, Op::Jump(label) if !labels.contains(&label));
        });
    }
    breaks
}

fn count(
    function: &mut Function,
    repeated: Instruction,
    looping: Looping,
    counter: &Counter,
    code: &mut Vec<Instruction>,
) {
    let (body, mut initial) = (repeated.blocks[0], repeated.args);
    let mut condition = function.take(body);
    let mut rest = condition.split_off(counter.test);
    let leaves = rest.remove(0).blocks[0];
    let varying = varying_in(&function[body].params, &condition);
    let (invariant, condition): (Vec<_>, Vec<_>) = condition
        .into_iter()
        .partition(|it| it.results.first().is_some_and(|&it| !varying.contains(&Value(it))));
    code.extend(invariant);

    let start = initial.remove(counter.index);
    let trips = trips(function, counter, start, code);
    let value_at = |function: &mut Function, code: &mut Vec<Instruction>, iteration| {
        let moved = function.append(code, Primitive::Mul, &[iteration, Int(counter.step)]);
        function.append(code, Primitive::Add, &[start, moved])
    };
    let (iteration, mut inside) = (function.new_value(Kind::Int), Vec::new());
    let variable = function[body].params.remove(counter.index);
    let current = value_at(function, &mut inside, Value(iteration));
    inside.push(alias(variable, current));
    inside.extend(condition.iter().cloned().chain(rest));
    function[body].instructions = inside;
    drop_next_value(function, body, counter.index);

    let mut finals = Renaming::default();
    let runs = function.append(code, Primitive::Less, &[Int(0), trips]);
    while let Some(unsharing) = find_unsharing(function, body) {
        let before = initial.remove(unsharing.index);
        let param = function[body].params[unsharing.index];
        let data = unshare_first(function, body, looping, &unsharing, [runs, before], code);
        finals.insert(param, data);
    }

    let params = function[body].params.clone();
    let results: Vec<_> =
        function.kinds_of(&params).into_iter().map(|kind| function.new_value(kind)).collect();
    finals.extend(params.into_iter().zip(results.iter().copied().map(Value)));
    function[body].params.insert(0, iteration);
    let args = [&[Int(0), trips], &initial[..]].concat();
    code.push(Instruction { results, op: Op::For(looping), args, blocks: vec![body] });

    finals.insert(variable, value_at(function, code, trips));
    code.extend(condition.iter().map(|instruction| copy(function, instruction, &mut finals)));
    let mut leaving = function.take(leaves);
    rename(function, &mut leaving, &finals);
    code.extend(leaving);
}

fn trips(
    function: &mut Function,
    counter: &Counter,
    start: Operand,
    code: &mut Vec<Instruction>,
) -> Operand {
    let ends = if counter.step > 0 { [counter.bound, start] } else { [start, counter.bound] };
    let (distance, stride) = (function.append(code, Primitive::Sub, &ends), counter.step.abs());
    let rounding = Int(stride - i64::from(!counter.reaches_bound));
    let distance = function.append(code, Primitive::Add, &[distance, rounding]);
    let trips = function.append(code, Primitive::Div, &[distance, Int(stride)]);
    function.append(code, Primitive::Max, &[trips, Int(0)])
}

fn drop_next_value(function: &mut Function, body: BlockId, index: usize) {
    let mut blocks = vec![body];
    function.visit(body, &mut |inner| blocks.extend(&inner.blocks));
    for block in blocks {
        let last = function[block].instructions.last_mut();
        if let Some(jump) = last.filter(|last| last.op == Op::Jump(body)) {
            jump.args.remove(index);
        }
    }
}

/// Where each iteration makes a variable's vector writable, which only the first has to.
struct Unsharing {
    /// The position in the body of the first of its four instructions.
    at: usize,
    /// Which of the loop's values is the vector's data.
    index: usize,
}

fn find_unsharing(function: &Function, body: BlockId) -> Option<Unsharing> {
    let (code, nexts) = (&function[body].instructions, next_values(function, body));
    let reached = code.iter().take_while(|instruction| !function.escapes(instruction)).count();
    code[..reached].windows(4).enumerate().find_map(|(at, four)| {
        let [flag, is_shared, branch, data] = four else { return None };
        let (slot, &[unshares, _]) = (*flag.args.first()?, &branch.blocks[..]) else { return None };
        let fits = flag.op == Op::Read(Field::Writable)
            && is_shared.op == Op::Pure(Primitive::Equal)
            && is_shared.args == [Value(flag.results[0]), Int(0)]
            && branch.args == [Value(is_shared.results[0])]
            && matches!(&function[unshares].instructions[..], [call, _guard, _jump]
                if call.op == Op::Runtime(Routine::Unshare) && call.args == [slot, Int(0)])
            && (data.op, &data.args[..]) == (Op::Read(Field::Payload(0)), &[slot][..]);
        let data = Value(*data.results.first().filter(|_| fits)?);
        let index = nexts.first()?.iter().position(|&next| next == data)?;
        let mut stays_writable = nexts.iter().all(|next| next[index] == data);
        for other in code[..at].iter().chain(&code[at + 4..]) {
            function.visit_instruction(other, &mut |inner| {
                stays_writable &= !inner.op.effects().has(Effects::CALLS_R)
                    && (inner.op == Op::Write(Field::Forced) || !inner.args.contains(&slot));
            });
        }
        stays_writable.then_some(Unsharing { at, index })
    })
}

/// Moves it before the loop, where it is done if that `runs`. Gives the data from then on.
fn unshare_first(
    function: &mut Function,
    body: BlockId,
    looping: Looping,
    unsharing: &Unsharing,
    [runs, data_before]: [Operand; 2],
    code: &mut Vec<Instruction>,
) -> Operand {
    let at = unsharing.at;
    let mut moved: Vec<_> = function[body].instructions.drain(at..at + 4).collect();
    for instruction in &mut function[moved[2].blocks[0]].instructions {
        if let Op::Guard(exit) = &mut instruction.op {
            *exit = Exit { checkpoint: looping.entry, placement: Placement::Hoisted, ..*exit };
        }
    }
    let own = function.new_value(Kind::Pointer);
    let results = std::mem::replace(&mut moved[3].results, vec![own]);
    let data = Value(results[0]);
    let [entered, skipped] = [function.new_block(), function.new_block()];
    moved.push(Instruction::plain(Op::Jump(entered), &[Value(own)]));
    function[entered].instructions = moved;
    function[skipped].instructions = vec![Instruction::plain(Op::Jump(entered), &[data_before])];
    code.push(Instruction {
        results,
        op: Op::If,
        args: vec![runs],
        blocks: vec![entered, skipped],
    });

    let param = function[body].params.remove(unsharing.index);
    function[body].instructions.insert(0, alias(param, data));
    drop_next_value(function, body, unsharing.index);
    data
}
