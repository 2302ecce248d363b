//! The mid-level IR: structured SSA between R's syntax and LLVM.
//!
//! An instruction may own blocks, and a block ends in a terminator. A value is visible after its
//! definition, in the same block and in those nested there. Blocks take parameters in place of phis.

pub mod fold;
mod op;
#[cfg(test)]
pub mod parse;
mod print;
pub mod verify;

pub use op::{
    CheckpointId, Effects, Exit, Field, LoopKind, Looping, Op, Placement, Primitive, ReasonId,
    Storage,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ValueId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FunctionId(pub u32);

/// The machine type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Bool,
    /// 64 bits.
    Int,
    Float,
    /// C's `long double`, in which R sums.
    Wide,
    Pointer,
}

/// A place in memory where the runtime can find an R value; see [`crate::abi::Slot`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum SlotId {
    /// Stands for a binding in an R environment, and is shared by all functions of a program.
    Variable(u32),
    /// Belongs to one call of one function.
    Local(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Value(ValueId),
    Bool(bool),
    Int(i64),
    /// The bits of a double, since `NA` and `NaN` must not compare equal.
    Float(u64),
    /// The address of a slot.
    Slot(SlotId),
}

impl Operand {
    pub fn float(number: f64) -> Self {
        Self::Float(number.to_bits())
    }

    pub fn as_value(self) -> Option<ValueId> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }

    pub fn as_int(self) -> Option<i64> {
        if let Self::Int(number) = self { Some(number) } else { None }
    }

    pub fn as_float(self) -> Option<f64> {
        if let Self::Float(bits) = self { Some(f64::from_bits(bits)) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    pub results: Vec<ValueId>,
    pub op: Op,
    pub args: Vec<Operand>,
    /// The first of these is the label that a jump to this instruction names.
    pub blocks: Vec<BlockId>,
}

impl Instruction {
    /// One with neither results nor blocks.
    pub fn plain(op: Op, args: &[Operand]) -> Self {
        Self { results: Vec::new(), op, args: args.to_vec(), blocks: Vec::new() }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    pub params: Vec<ValueId>,
    pub instructions: Vec<Instruction>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    kinds: Vec<Kind>,
    blocks: Vec<Block>,
    pub results: Vec<Kind>,
    /// How many local slots a call needs.
    pub locals: u32,
}

/// The code for a batch of a loop's iterations; see [`crate::batch`].
///
/// Each function takes the batch's start and end, a total so far for each of its results, and the
/// arguments of the [`Op::Batches`]. It leaves by an exit only to have the batch undone.
#[derive(Clone, Debug, PartialEq)]
pub struct Stages {
    pub parallel: Function,
    pub ordered: Function,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program {
    /// The first is the region itself. The others are recursive helpers.
    pub functions: Vec<Function>,
    pub stages: Vec<Stages>,
}

impl Default for Function {
    fn default() -> Self {
        Self { kinds: Vec::new(), blocks: vec![Block::default()], results: Vec::new(), locals: 0 }
    }
}

impl Function {
    pub const ENTRY: BlockId = BlockId(0);

    pub fn new_value(&mut self, kind: Kind) -> ValueId {
        self.kinds.push(kind);
        ValueId(self.kinds.len() as u32 - 1)
    }

    pub fn new_block(&mut self) -> BlockId {
        self.blocks.push(Block::default());
        BlockId(self.blocks.len() as u32 - 1)
    }

    pub fn add_param(&mut self, block: BlockId, kind: Kind) -> Operand {
        let param = self.new_value(kind);
        self[block].params.push(param);
        Operand::Value(param)
    }

    pub fn kind(&self, operand: Operand) -> Kind {
        match operand {
            Operand::Value(value) => self.kinds[value.0 as usize],
            Operand::Bool(_) => Kind::Bool,
            Operand::Int(_) => Kind::Int,
            Operand::Float(_) => Kind::Float,
            Operand::Slot(_) => Kind::Pointer,
        }
    }

    pub fn kinds(&self, operands: &[Operand]) -> Vec<Kind> {
        operands.iter().map(|&operand| self.kind(operand)).collect()
    }

    pub fn kinds_of(&self, values: &[ValueId]) -> Vec<Kind> {
        values.iter().map(|&value| self.kind(Operand::Value(value))).collect()
    }

    /// Appends a primitive to `code`, and gives its result.
    pub fn append(
        &mut self,
        code: &mut Vec<Instruction>,
        primitive: Primitive,
        args: &[Operand],
    ) -> Operand {
        if let Some(folded) = fold::constant(primitive, args) {
            return folded;
        }
        let result = self.new_value(primitive.result(&self.kinds(args)));
        code.push(Instruction {
            results: vec![result],
            ..Instruction::plain(Op::Pure(primitive), args)
        });
        Operand::Value(result)
    }

    /// Appends an operation that gives one value.
    pub fn produce(
        &mut self,
        code: &mut Vec<Instruction>,
        op: Op,
        args: &[Operand],
        kind: Kind,
    ) -> Operand {
        let result = self.new_value(kind);
        code.push(Instruction { results: vec![result], ..Instruction::plain(op, args) });
        Operand::Value(result)
    }

    /// Appends a branch that runs `arm`, which has no terminator, if `condition` holds.
    pub fn when(
        &mut self,
        code: &mut Vec<Instruction>,
        condition: Operand,
        mut arm: Vec<Instruction>,
    ) {
        let [yes, no] = [self.new_block(), self.new_block()];
        arm.push(Instruction::plain(Op::Jump(yes), &[]));
        self[yes].instructions = arm;
        self[no].instructions = vec![Instruction::plain(Op::Jump(yes), &[])];
        code.push(Instruction {
            blocks: vec![yes, no],
            ..Instruction::plain(Op::If, &[condition])
        });
    }

    /// Takes a block's instructions, for a pass to put back what it makes of them.
    pub fn take(&mut self, block: BlockId) -> Vec<Instruction> {
        std::mem::take(&mut self[block].instructions)
    }

    /// Visits every instruction in `block`, each before those that it holds.
    pub fn visit(&self, block: BlockId, visitor: &mut impl FnMut(&Instruction)) {
        for instruction in &self[block].instructions {
            self.visit_instruction(instruction, visitor);
        }
    }

    pub fn visit_instruction(
        &self,
        instruction: &Instruction,
        visitor: &mut impl FnMut(&Instruction),
    ) {
        visitor(instruction);
        for &inner in &instruction.blocks {
            self.visit(inner, visitor);
        }
    }

    /// The blocks that can be reached, each after those that it holds.
    pub fn innermost_first(&self) -> Vec<BlockId> {
        let mut blocks = vec![Self::ENTRY];
        self.visit(Self::ENTRY, &mut |instruction| blocks.extend(&instruction.blocks));
        blocks.reverse();
        blocks
    }

    /// The effects of an instruction and of all that it holds.
    pub fn effects(&self, instruction: &Instruction) -> Effects {
        let mut effects = Effects::NONE;
        self.visit_instruction(instruction, &mut |inner| effects = effects.and(inner.op.effects()));
        effects
    }

    /// Whether something in `instruction` jumps to a label outside it, or returns.
    pub fn escapes(&self, instruction: &Instruction) -> bool {
        let (mut labels, mut escapes) = (Vec::new(), false);
        self.visit_instruction(instruction, &mut |inner| {
            labels.extend(inner.blocks.first().copied());
            escapes |= inner.op == Op::Return
                || matches!(inner.op, Op::Jump(label) if !labels.contains(&label));
        });
        escapes
    }

    pub fn value_count(&self) -> usize {
        self.kinds.len()
    }
}

impl std::ops::Index<BlockId> for Function {
    type Output = Block;
    fn index(&self, block: BlockId) -> &Block {
        &self.blocks[block.0 as usize]
    }
}

impl std::ops::IndexMut<BlockId> for Function {
    fn index_mut(&mut self, block: BlockId) -> &mut Block {
        &mut self.blocks[block.0 as usize]
    }
}

impl Program {
    /// The functions, and then the stages.
    pub fn all(&self) -> impl Iterator<Item = &Function> {
        self.functions.iter().chain(self.stages.iter().flat_map(|it| [&it.parallel, &it.ordered]))
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Function> {
        let stages = self.stages.iter_mut().flat_map(|it| [&mut it.parallel, &mut it.ordered]);
        self.functions.iter_mut().chain(stages)
    }

    /// How many instructions satisfy `test`.
    pub fn count(&self, test: impl Fn(&Instruction) -> bool) -> usize {
        let mut count = 0;
        for function in self.all() {
            function.visit(Function::ENTRY, &mut |inner| count += usize::from(test(inner)));
        }
        count
    }
}
