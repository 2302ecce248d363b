//! Checks what every pass must keep true:
//!
//! - a value is defined once, and used only where it is visible;
//! - arguments, results and the parameters of blocks have the kinds that the operation takes;
//! - a block ends in its only terminator, and a jump names an instruction around it;
//! - a local slot lies within the function's frame;
//! - a transaction neither draws nor calls R, and an update cannot leave half-way.

use super::*;

/// Every fault in `program`.
pub fn faults(program: &Program) -> Vec<String> {
    let mut faults = Vec::new();
    for function in program.all() {
        let states = vec![Visibility::Undefined; function.value_count()];
        let mut verifier =
            Verifier { program, function, states, targets: Vec::new(), faults: &mut faults };
        verifier.block(Function::ENTRY);
    }
    faults
}

#[derive(Clone, Copy, PartialEq)]
enum Visibility {
    Undefined,
    Visible,
    OutOfScope,
}

struct Target {
    label: BlockId,
    takes: Vec<Kind>,
}

/// The kinds that an instruction must have, given what it leaves free.
#[derive(Default, PartialEq)]
struct Shape {
    args: Vec<Kind>,
    results: Vec<Kind>,
    blocks: Vec<Vec<Kind>>,
}

struct Verifier<'a> {
    program: &'a Program,
    function: &'a Function,
    states: Vec<Visibility>,
    targets: Vec<Target>,
    faults: &'a mut Vec<String>,
}

impl Verifier<'_> {
    fn require(&mut self, holds: bool, op: Op, fault: &str) {
        if !holds {
            self.faults.push(format!("{op:?}: {fault}"));
        }
    }

    fn define(&mut self, values: &[ValueId], op: Op) {
        for value in values {
            let before = std::mem::replace(&mut self.states[value.0 as usize], Visibility::Visible);
            self.require(before == Visibility::Undefined, op, "a value is defined twice");
        }
    }

    fn block(&mut self, id: BlockId) {
        let block = &self.function[id];
        let last = block.instructions.last().map_or(Op::Scope, |instruction| instruction.op);
        self.require(last.is_terminator(), last, "a block has no terminator");
        self.define(&block.params, last);
        for (index, instruction) in block.instructions.iter().enumerate() {
            let early = instruction.op.is_terminator() && index + 1 < block.instructions.len();
            self.require(!early, instruction.op, "a terminator is not last");
            self.instruction(instruction);
        }
        let results = block.instructions.iter().flat_map(|instruction| &instruction.results);
        for value in block.params.iter().chain(results) {
            self.states[value.0 as usize] = Visibility::OutOfScope;
        }
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let (function, op) = (self.function, instruction.op);
        for &arg in &instruction.args {
            let valid = match arg {
                Operand::Value(value) => self.states[value.0 as usize] == Visibility::Visible,
                Operand::Slot(SlotId::Local(index)) => index < function.locals,
                Operand::Slot(SlotId::Variable(_)) => true,
                Operand::Bool(_) | Operand::Int(_) | Operand::Float(_) => true,
            };
            self.require(valid, op, "an argument is not visible");
        }
        let params = |&block: &BlockId| function.kinds_of(&function[block].params);
        let actual = Shape {
            args: function.kinds(&instruction.args),
            results: function.kinds_of(&instruction.results),
            blocks: instruction.blocks.iter().map(params).collect(),
        };
        let fits = self.expected(op, &actual).is_some_and(|expected| expected == actual);
        self.require(fits, op, "the kinds do not fit");
        self.require(self.keeps_promise(instruction), op, "the loop has an effect that it may not");

        if let Some(&label) = instruction.blocks.first() {
            let takes = match op {
                Op::Loop(_) => actual.args,
                Op::Map { storage, .. } => vec![storage.kind()],
                _ => actual.results,
            };
            self.targets.push(Target { label, takes });
            instruction.blocks.iter().for_each(|&inner| self.block(inner));
            self.targets.pop();
        }
        self.define(&instruction.results, op);
    }

    fn keeps_promise(&self, instruction: &Instruction) -> bool {
        let (Op::For(looping) | Op::Map { looping, .. }) = instruction.op else { return true };
        let mut kept = true;
        self.function.visit(instruction.blocks[0], &mut |inner| {
            kept &= match looping.kind {
                LoopKind::Source => true,
                LoopKind::Transaction => {
                    inner.op == Op::Poll
                        || !inner.op.effects().has(Effects::DRAWS.and(Effects::CALLS_R))
                }
                LoopKind::Update => !inner.op.effects().has(Effects::FAILS),
            };
        });
        kept
    }

    fn expected(&self, op: Op, actual: &Shape) -> Option<Shape> {
        use Kind::{Bool, Float, Int, Pointer};
        let plain = |args: &[Kind], results: &[Kind]| Shape {
            args: args.to_vec(),
            results: results.to_vec(),
            blocks: Vec::new(),
        };
        let (args, results) = (&actual.args[..], &actual.results[..]);
        let address: &[Kind] =
            if args.len() < 4 { &[Pointer, Int] } else { &[Pointer, Int, Int, Int] };
        Some(match op {
            Op::Pure(primitive) => plain(&primitive.params(args), &[primitive.result(args)]),
            Op::Math(_) | Op::Rmath(_) | Op::Draw(_) => {
                let numbers = args.iter().map(|&kind| if kind == Int { Int } else { Float });
                plain(&numbers.collect::<Vec<_>>(), &[Float])
            }
            Op::Runtime(routine) => {
                let signature = routine.signature();
                plain(&signature.kinds(), signature.result.as_slice())
            }
            Op::Read(_) => plain(&[Pointer], results.get(..1)?),
            Op::Write(_) => plain(&[Pointer, *args.get(1)?], &[]),
            Op::Element(storage) => plain(address, &[storage.kind()]),
            Op::Store(storage) => plain(&[address, &[storage.kind()]].concat(), &[]),
            Op::Guard(_) | Op::Check(_) => plain(&[Bool], &[]),
            Op::Poll | Op::Charge => plain(&[Int], &[]),
            Op::Call(callee) => {
                let callee = self.program.functions.get(callee.0 as usize)?;
                let params = callee.kinds_of(&callee[Function::ENTRY].params);
                plain(&params, &[&[Int], &callee.results[..]].concat())
            }
            Op::Batches(number) => {
                let ordered = &self.program.stages.get(number as usize)?.ordered;
                let params = ordered.kinds_of(&ordered[Function::ENTRY].params);
                let (totals, given) = params.get(2..)?.split_at_checked(ordered.results.len())?;
                plain(given, &[&[Int, Int], totals].concat())
            }
            Op::Send => plain(args.get(..1).filter(|it| matches!(it, [Int | Float]))?, &[]),
            Op::Receive => plain(&[], results.get(..1).filter(|it| matches!(it, [Int | Float]))?),
            Op::If => Shape { blocks: vec![Vec::new(); 2], ..plain(&[Bool], results) },
            Op::Scope => Shape { blocks: vec![Vec::new()], ..plain(&[], results) },
            Op::For(_) => Shape {
                blocks: vec![[&[Int], results].concat()],
                ..plain(&[&[Int, Int], results].concat(), results)
            },
            Op::Loop(_) => Shape { blocks: vec![args.to_vec()], ..plain(args, &[]) },
            Op::Map { .. } => {
                let indices = vec![Int; args.len().saturating_sub(1).clamp(1, 2)];
                let shape = plain(&[&[Pointer], &indices[..]].concat(), &[Pointer]);
                Shape { blocks: vec![indices], ..shape }
            }
            Op::Jump(label) => {
                plain(&self.targets.iter().find(|target| target.label == label)?.takes, &[])
            }
            Op::Return => plain(&self.function.results, &[]),
            Op::Exit(_) | Op::Unreachable => Shape::default(),
        })
    }
}
