//! Inference ends without a panic on code that makes no sense: any jumps, and any routine of R's
//! API given any values.

use std::sync::Arc;

use llvmr_analysis::api;
use llvmr_analysis::infer::Inference;
use llvmr_analysis::snapshot::*;

const DEFINED: usize = 3;
const BLOCKS: u32 = 6;
/// Each block starts with two phis.
const BLOCK_LENGTH: u32 = 8;

struct Generator {
    random: fastrand::Rng,
    routines: Vec<&'static str>,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    /// Something that is defined before instruction `at` of `block`.
    fn operand(&mut self, block: u32, at: u32) -> Operand {
        match self.random.u32(..10) {
            0 => Operand::Param(self.random.u32(..2)),
            1 | 2 => Operand::Int(self.pick(&[0, 1, 2, 8, 13, 14, 16, 19, -1, i64::MAX, i64::MIN])),
            3 => self.pick(&[
                Operand::Null,
                Operand::Undefined,
                Operand::Global(GlobalId(0), 0),
                Operand::Function(FuncId(1)),
            ]),
            _ => Operand::Inst(InstId(block * BLOCK_LENGTH + self.random.u32(..at))),
        }
    }

    fn inst(&mut self, block: u32, at: u32) -> Inst {
        let ty =
            self.pick(&[Type::Pointer, Type::Pointer, Type::Int(1), Type::Int(32), Type::Int(64)]);
        let bytes = self.pick(&[1, 4, 8]);
        let [a, b, c] = [(); 3].map(|()| self.operand(block, at.max(1)));
        let op = match self.random.u32(..14) {
            _ if at < 2 => Op::Phi(
                (0..BLOCKS).map(|from| (BlockId(from), self.operand(from, BLOCK_LENGTH))).collect(),
            ),
            0 => Op::Alloca,
            1 => Op::Load { address: a, bytes },
            2 => Op::Store { value: a, address: b, bytes },
            3 => Op::Offset { base: a, constant: 0, scaled: vec![(b, bytes.into())] },
            4 => Op::Binary(
                self.pick(&[
                    BinaryOp::Add,
                    BinaryOp::Sub,
                    BinaryOp::Mul,
                    BinaryOp::SignedDiv,
                    BinaryOp::ShiftLeft,
                ]),
                a,
                b,
            ),
            5 => Op::Compare(self.pick(&[Predicate::Eq, Predicate::Less]), a, b, ty),
            6 => Op::Select { condition: a, then: b, otherwise: c },
            7 => Op::Call { callee: c, args: vec![a, b] },
            _ => Op::Call {
                callee: Operand::Function(FuncId::new(
                    self.random.usize(..DEFINED + self.routines.len()),
                )),
                args: vec![a, b, c],
            },
        };
        Inst { op, ty, location: None, variable: None, position: None, reach: None }
    }

    fn block(&mut self, block: u32) -> Block {
        let [then, otherwise] = [(); 2].map(|()| BlockId(self.random.u32(1..BLOCKS)));
        let value = self.operand(block, BLOCK_LENGTH);
        let exit = match self.random.u32(..5) {
            0 => Exit::Return(Some(value)),
            1 => Exit::Switch { value, cases: vec![(13, then)], default: otherwise },
            2 => Exit::Invoke { normal: then, unwind: otherwise },
            _ => Exit::Branch { condition: value, then, otherwise },
        };
        Block {
            insts: block * BLOCK_LENGTH..(block + 1) * BLOCK_LENGTH,
            exit,
            exit_location: None,
            gathers_returns: false,
        }
    }

    fn snapshot(&mut self) -> Snapshot {
        let mut functions: Vec<Function> =
            ["f"; DEFINED].iter().chain(&self.routines).map(|name| declaration(name)).collect();
        for function in &mut functions[..DEFINED] {
            function.blocks = (0..BLOCKS).map(|block| self.block(block)).collect();
            function.insts = (0..BLOCKS * BLOCK_LENGTH)
                .map(|id| self.inst(id / BLOCK_LENGTH, id % BLOCK_LENGTH))
                .collect();
        }
        let text = Global {
            bytes: None,
            name: "text".into(),
            constant: true,
            initializer: Some(Initializer::Bytes(b"dim\0".into())),
        };
        Snapshot { functions, globals: vec![text], files: Vec::new() }
    }
}

fn declaration(name: &str) -> Function {
    let pointer = Param { name: String::new(), ty: Type::Pointer, declared: None };
    Function {
        name: name.into(),
        source_name: name.into(),
        location: None,
        params: vec![pointer.clone(); 2],
        result: pointer,
        variadic: false,
        exported: true,
        no_return: false,
        wraps: None,
        api: api::routine(name),
        blocks: Vec::new(),
        insts: Vec::new(),
    }
}

#[test]
fn senseless_code_is_analysed_to_the_end() {
    let rows = include_str!("../src/api/table.txt")
        .lines()
        .filter(|line| line.contains("->") || line.contains("sets("));
    let names: Vec<&str> = rows
        .filter_map(|row| row.split(' ').next())
        .filter(|name| api::routine(name).is_some())
        .collect();
    let mut returning = 0;
    for seed in 0..600 {
        let mut random = fastrand::Rng::with_seed(seed);
        let routines = random.choose_multiple(names.iter().copied(), 12);
        let mut inference = Inference::new(Arc::new(Generator { random, routines }.snapshot()));
        returning += (0..DEFINED)
            .filter(|&id| !inference.signature(FuncId::new(id)).returns.is_empty())
            .count();
    }
    assert!(returning > 300, "only {returning} routines reached a return");
}
