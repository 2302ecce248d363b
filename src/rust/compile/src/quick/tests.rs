//! Quick code must compute what LLVM's does, wherever its values are kept.

use llvmr_jit::{Code, CodeOptions};

use super::QuickCode;
use crate::abi::Slot;
use crate::emit::{self, Unit};
use crate::ir::{
    Field, Function, Instruction, Kind, Op, Operand, Primitive, Program, SlotId, parse::parse,
};
use crate::{Habits, Options};

const INTEGERS: [i64; 9] = [0, 1, -1, 8, -7, 67, 1 << 31, i64::MAX, i64::MIN];
const DOUBLES: [f64; 9] =
    [0.0, -0.0, 0.1, -2.5, 3e9, -2147483648.5, 1e300, f64::NEG_INFINITY, f64::NAN];

/// The payload of a slot.
type Words = [i64; 6];

/// The slot after each of `inputs` has been through quick code, and through LLVM's.
fn outcomes(program: &Program, inputs: &[Words]) -> [Vec<Words>; 2] {
    let habits = Habits { long_double_digits: 64, ..Habits::default() };
    let options = Options { fast_math: false, eager: true, habits, routines: &[] };
    let unit = Unit { program, variable_slots: 1, options: &options, traced: false };
    let quick = QuickCode::new(&unit).unwrap();
    let plain = CodeOptions { pipeline: String::new(), codegen_level: 0, ..Default::default() };
    let reference = llvmr_ir::with_inkwell_module("test", |module| {
        emit::emit(module, &unit).and_then(|()| Code::compile(module, &plain)).unwrap()
    });
    [quick.entry(), reference.address(emit::ENTRY).unwrap()].map(|entry| {
        // SAFETY: that is the signature of a region, which here touches only the fuel and one slot.
        let run: extern "C" fn(&mut i64, *mut i64) -> i64 = unsafe { std::mem::transmute(entry) };
        let outcome = |mut words: Words| {
            let mut slot = [0; size_of::<Slot>() / 8];
            let start = std::mem::offset_of!(Slot, payload) / 8;
            slot[start..][..words.len()].copy_from_slice(&words);
            run(&mut 0, slot.as_mut_ptr());
            words.copy_from_slice(&slot[start..][..6]);
            words
        };
        inputs.iter().copied().map(outcome).collect()
    })
}

fn push(function: &mut Function, op: Op, args: &[Operand], kind: Kind) -> Operand {
    let result = function.new_value(kind);
    let instruction = Instruction { results: vec![result], ..Instruction::plain(op, args) };
    function[Function::ENTRY].instructions.push(instruction);
    Operand::Value(result)
}

/// Applies `primitive` to the first words of the payload, and puts its result in the last.
fn applying(primitive: Primitive, kinds: &[Kind], on_stack: bool) -> Program {
    let mut function = parse("function[0] {\n^0():\nexit[r0 c0]\n}").functions.remove(0);
    let (exit, slot) = (function.take(Function::ENTRY), Operand::Slot(SlotId::Variable(0)));
    let f = &mut function;
    let mut args = Vec::new();
    for (at, &kind) in kinds.iter().enumerate() {
        let stored = if matches!(kind, Kind::Float | Kind::Wide) { Kind::Float } else { Kind::Int };
        let word = push(f, Op::Read(Field::Payload(at as u8)), &[slot], stored);
        args.push(match kind {
            Kind::Wide => push(f, Op::Pure(Primitive::Widen), &[word], kind),
            Kind::Bool => push(f, Op::Pure(Primitive::Less), &[word, Operand::Int(1)], kind),
            Kind::Int | Kind::Float | Kind::Pointer => word,
        });
    }
    if on_stack {
        push(f, Op::Math("llvm.floor.f64"), &[Operand::float(1.5)], Kind::Float);
    }
    let kind = primitive.result(kinds);
    let result = push(f, Op::Pure(primitive), &args, kind);
    let result = match kind {
        Kind::Wide => push(f, Op::Pure(Primitive::Narrow), &[result], Kind::Float),
        Kind::Bool => push(f, Op::Pure(Primitive::BoolToInt), &[result], Kind::Int),
        Kind::Int | Kind::Float | Kind::Pointer => result,
    };
    let write = Instruction::plain(Op::Write(Field::Payload(5)), &[slot, result]);
    function[Function::ENTRY].instructions.extend([write].into_iter().chain(exit));
    Program { functions: vec![function], stages: Vec::new() }
}

#[test]
fn each_primitive_agrees_with_llvm() {
    // Only stages take an address, and only LLVM compiles those.
    for &primitive in Primitive::ALL.iter().filter(|&&it| it != Primitive::Address) {
        let mut signatures =
            [Kind::Int, Kind::Float, Kind::Wide].map(|it| primitive.params(&[it])).to_vec();
        signatures.dedup();
        for kinds in signatures {
            let word = |at: usize, choice: usize| match kinds.get(at) {
                Some(Kind::Float | Kind::Wide) => DOUBLES[choice % 9].to_bits() as i64,
                _ => INTEGERS[choice % 9],
            };
            let input = |n| [word(0, n), word(1, n / 9), word(2, n / 81), 0, 0, 0];
            let inputs: Vec<Words> = (0..729).map(input).collect();
            for on_stack in [false, true] {
                let [quick, llvm] = outcomes(&applying(primitive, &kinds, on_stack), &inputs);
                assert_eq!(quick, llvm, "{primitive:?} of {kinds:?}");
            }
        }
    }
}

#[test]
fn a_jump_sets_all_parameters_at_once() {
    let program = parse(
        "function[0] {
         ^0():
           %0: int = read[0] @v0
           %1: int, %2: int, %3: int = for[source n0 cost1 c0] 0, %0, 1, 2, 3 {
           ^1(%4: int, %5: int, %6: int, %7: int):
             jump[^1] %6, %7, %5
           }
           write[1] @v0, %1
           write[2] @v0, %2
           write[3] @v0, %3
           exit[r0 c0]
         }",
    );
    let [quick, _] = outcomes(&program, &[[4, 0, 0, 0, 0, 0]]);
    assert_eq!(quick[0][1..4], [2, 3, 1]);
}
