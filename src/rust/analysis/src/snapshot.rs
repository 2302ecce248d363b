//! A module as plain data: SSA form with locals in registers, byte offsets for addresses, and
//! source lines. Threads can share it, and it outlives the module that it was taken from.

use std::ops::{Index, Range};
use std::path::{Component, Path, PathBuf};

use crate::api::Routine;

pub const POINTER_BYTES: u32 = size_of::<usize>() as u32;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )+};
}

ids!(
    FuncId,
    GlobalId,
    /// A block of one function. Blocks keep their order in the module; the entry is 0.
    BlockId,
    /// An instruction of one function.
    InstId
);

/// An instruction of the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    pub function: FuncId,
    pub inst: InstId,
}

#[derive(Debug, Default)]
pub struct Snapshot {
    pub functions: Vec<Function>,
    pub globals: Vec<Global>,
    /// Source files, as the compiler was given them.
    pub files: Vec<SourceFile>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFile {
    pub name: String,
    /// Where the compiler ran; a relative `name` starts there.
    pub directory: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    /// An index into [`Snapshot::files`].
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

/// What the analyses need to know of an LLVM type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    /// An integer of this many bits, at most 64.
    Int(u8),
    Float,
    Pointer,
    Other,
}

/// A type as the source declares it, from debug information.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceType {
    /// Such as `const double *`.
    pub text: String,
    /// Whether it is `SEXP` under any name.
    pub is_sexp: bool,
    /// Whether it points to numbers or characters, under any name.
    pub points_to_numbers: bool,
    /// Whether it is a struct, class or union itself.
    pub is_aggregate: bool,
}

#[derive(Clone, Debug)]
pub struct Param {
    /// Empty if the parameter has no name.
    pub name: String,
    pub ty: Type,
    pub declared: Option<SourceType>,
}

impl Param {
    /// Without debug information, any pointer may be a `SEXP`.
    pub fn may_be_sexp(&self) -> bool {
        self.ty == Type::Pointer && self.declared.as_ref().is_none_or(|declared| declared.is_sexp)
    }
}

#[derive(Debug)]
pub struct Function {
    /// The linker's symbol.
    pub name: String,
    /// The name in the source: not mangled, and without the suffix that linking gives to statics.
    pub source_name: String,
    pub location: Option<Location>,
    pub params: Vec<Param>,
    /// Shaped as a parameter with no name.
    pub result: Param,
    pub variadic: bool,
    /// Whether other files can call it by name.
    pub exported: bool,
    /// Declared `noreturn`. See also [`crate::program::CallGraph::never_returns`].
    pub no_return: bool,
    /// The author's function, if Rcpp or cpp11 wrote this one. See [`crate::generated_wrappers`].
    pub wraps: Option<FuncId>,
    /// The row of the API table, for a function that is only declared.
    pub api: Option<&'static Routine>,
    /// Empty for a declaration.
    pub blocks: Vec<Block>,
    pub insts: Vec<Inst>,
}

#[derive(Debug)]
pub struct Block {
    /// Indices into [`Function::insts`]; phis come first.
    pub insts: Range<u32>,
    pub exit: Exit,
    pub exit_location: Option<Location>,
    /// Whether it is the block that clang sends every `return` statement to.
    pub gathers_returns: bool,
}

#[derive(Debug)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    pub location: Option<Location>,
    /// The local variable that a call's result was first stored in, or the name of an alloca.
    /// Optimised IR has lost these.
    pub variable: Option<Box<str>>,
    /// For a call, its 0-based position among the instructions of the user's function.
    pub position: Option<u32>,
    /// For an offset into an array of fixed length, the bytes of that array.
    pub reach: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operand {
    Param(u32),
    Inst(InstId),
    /// Sign-extended, except that `i1 true` is 1.
    Int(i64),
    /// The bits of an `f64`.
    Float(u64),
    Null,
    /// `undef` or `poison`, such as a variable that was never set.
    Undefined,
    Function(FuncId),
    /// The address of a global, plus a byte offset.
    Global(GlobalId, i64),
    /// Any other constant.
    Opaque,
}

#[derive(Debug)]
pub enum Op {
    /// A local whose address is taken, or an array.
    Alloca,
    Load {
        address: Operand,
        bytes: u32,
    },
    Store {
        value: Operand,
        address: Operand,
        bytes: u32,
    },
    /// `base + constant + sum(index * stride)`, in bytes.
    Offset {
        base: Operand,
        constant: i64,
        scaled: Vec<(Operand, i64)>,
    },
    /// Also an `invoke`, which is then last in a block that ends in [`Exit::Invoke`].
    Call {
        callee: Operand,
        args: Vec<Operand>,
    },
    /// Sorted by block.
    Phi(Vec<(BlockId, Operand)>),
    Select {
        condition: Operand,
        then: Operand,
        otherwise: Operand,
    },
    /// Integer arithmetic.
    Binary(BinaryOp, Operand, Operand),
    /// A comparison of integers or pointers of the given type.
    Compare(Predicate, Operand, Operand, Type),
    /// A conversion from the given type to the instruction's.
    Cast(CastOp, Operand, Type),
    /// A field of a struct that is held in registers.
    Extract {
        aggregate: Operand,
        index: u32,
    },
    Insert {
        aggregate: Operand,
        value: Operand,
        index: u32,
    },
    /// Anything else, with its operands. A comparison of floats has its predicate as one more.
    Other(Vec<Operand>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    SignedDiv,
    UnsignedDiv,
    SignedRem,
    UnsignedRem,
    ShiftLeft,
    SignedShiftRight,
    UnsignedShiftRight,
    And,
    Or,
    Xor,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Predicate {
    Eq,
    Ne,
    /// `a > b` is lowered as `b < a`, and likewise for the others.
    Less,
    LessEq,
    UnsignedLess,
    UnsignedLessEq,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CastOp {
    ZeroExtend,
    SignExtend,
    Truncate,
    IntToFloat,
    FloatToInt,
    /// The same value: `freeze`, or a cast to or from a pointer.
    Same,
}

#[derive(Debug)]
pub enum Exit {
    Return(Option<Operand>),
    /// To any of these blocks: one for a plain jump, several for a computed `goto`.
    Jump(Vec<BlockId>),
    Branch {
        condition: Operand,
        then: BlockId,
        otherwise: BlockId,
    },
    Switch {
        value: Operand,
        cases: Vec<(i64, BlockId)>,
        default: BlockId,
    },
    /// The block's last instruction is a call, which goes to `unwind` if it throws.
    Invoke {
        normal: BlockId,
        unwind: BlockId,
    },
    /// A C++ exception goes on to the caller.
    Resume,
    Unreachable,
}

#[derive(Debug)]
pub struct Global {
    pub name: String,
    pub constant: bool,
    /// `None` if its type has no fixed size.
    pub bytes: Option<u32>,
    /// `None` if it is defined elsewhere, as R's own variables are.
    pub initializer: Option<Initializer>,
}

#[derive(Debug)]
pub enum Initializer {
    /// An array of `char`.
    Bytes(Vec<u8>),
    /// Scalars in order of offset. Zeroed aggregates are left out, and a long array of numbers is
    /// one opaque field.
    Fields(Vec<Field>),
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub offset: i64,
    pub bytes: u32,
    pub value: Operand,
}

impl Snapshot {
    pub fn function_ids(&self) -> impl Iterator<Item = FuncId> + use<> {
        (0..self.functions.len()).map(FuncId::new)
    }

    /// The text of a string literal, up to its first NUL.
    pub fn string(&self, address: Operand) -> Option<&[u8]> {
        let Operand::Global(global, offset) = address else { return None };
        let global = &self[global];
        let (true, Some(Initializer::Bytes(bytes))) = (global.constant, &global.initializer) else {
            return None;
        };
        let rest = bytes.get(usize::try_from(offset).ok()?..)?;
        rest.iter().position(|&byte| byte == 0).map(|end| &rest[..end])
    }

    /// The row of the API table that a direct call goes to.
    pub fn api(&self, callee: Operand) -> Option<&'static Routine> {
        let Operand::Function(id) = callee else { return None };
        self[id].api
    }
}

impl SourceFile {
    /// Directory and name, joined and without `.` and `..`. Inside a package it is relative: `src/init.c`.
    pub fn path(&self) -> String {
        let mut path = PathBuf::new();
        for part in Path::new(&self.directory).join(&self.name).components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir if path.file_name().is_some() => drop(path.pop()),
                part => path.push(part),
            }
        }
        path.to_string_lossy().into_owned()
    }
}

impl Global {
    pub fn fields(&self) -> &[Field] {
        match &self.initializer {
            Some(Initializer::Fields(fields)) => fields,
            _ => &[],
        }
    }

    pub fn field_at(&self, offset: i64) -> Option<&Field> {
        let fields = self.fields();
        fields.binary_search_by_key(&offset, |field| field.offset).ok().map(|index| &fields[index])
    }
}

impl Function {
    pub fn is_defined(&self) -> bool {
        !self.blocks.is_empty()
    }

    pub fn block_ids(&self) -> impl Iterator<Item = BlockId> + use<> {
        (0..self.blocks.len()).map(BlockId::new)
    }

    pub fn insts_of(&self, block: BlockId) -> impl DoubleEndedIterator<Item = (InstId, &Inst)> {
        self[block].insts.clone().map(|index| (InstId(index), &self.insts[index as usize]))
    }

    pub fn block_of(&self, inst: InstId) -> Option<BlockId> {
        let index = self.blocks.partition_point(|block| block.insts.end <= inst.0);
        (index < self.blocks.len()).then(|| BlockId::new(index))
    }

    /// The operation that computes an operand.
    pub fn definition(&self, operand: Operand) -> Option<&Op> {
        let Operand::Inst(id) = operand else { return None };
        Some(&self[id].op)
    }

    /// Constants of integer and other types are told apart only as far as stores need it.
    pub fn type_of(&self, operand: Operand) -> Type {
        match operand {
            Operand::Param(index) => self.params[index as usize].ty,
            Operand::Inst(id) => self[id].ty,
            Operand::Int(_) => Type::Int(64),
            Operand::Float(_) => Type::Float,
            Operand::Null | Operand::Function(_) | Operand::Global(..) => Type::Pointer,
            Operand::Undefined | Operand::Opaque => Type::Other,
        }
    }

    /// Every operand of every instruction and exit.
    pub fn operands(&self) -> impl Iterator<Item = Operand> {
        let exits = self.blocks.iter().filter_map(|block| block.exit.operand());
        self.insts.iter().flat_map(|inst| inst.op.operands()).chain(exits)
    }
}

impl Op {
    pub fn operands(&self) -> Vec<Operand> {
        match *self {
            Self::Alloca => Vec::new(),
            Self::Load { address: only, .. }
            | Self::Cast(_, only, _)
            | Self::Extract { aggregate: only, .. } => vec![only],
            Self::Store { value: first, address: second, .. }
            | Self::Binary(_, first, second)
            | Self::Compare(_, first, second, _)
            | Self::Insert { aggregate: first, value: second, .. } => vec![first, second],
            Self::Offset { base, ref scaled, .. } => {
                [base].into_iter().chain(scaled.iter().map(|&(index, _)| index)).collect()
            }
            Self::Call { callee, ref args } => args.iter().copied().chain([callee]).collect(),
            Self::Phi(ref incoming) => incoming.iter().map(|&(_, value)| value).collect(),
            Self::Select { condition, then, otherwise } => vec![condition, then, otherwise],
            Self::Other(ref operands) => operands.clone(),
        }
    }
}

impl Exit {
    pub fn successors(&self) -> Vec<BlockId> {
        match *self {
            Self::Return(_) | Self::Resume | Self::Unreachable => Vec::new(),
            Self::Jump(ref targets) => targets.clone(),
            Self::Branch { then: first, otherwise: second, .. }
            | Self::Invoke { normal: first, unwind: second } => vec![first, second],
            Self::Switch { ref cases, default, .. } => {
                cases.iter().map(|&(_, target)| target).chain([default]).collect()
            }
        }
    }

    pub fn operand(&self) -> Option<Operand> {
        match *self {
            Self::Return(value) => value,
            Self::Branch { condition: value, .. } | Self::Switch { value, .. } => Some(value),
            _ => None,
        }
    }
}

impl Type {
    pub fn bits(self) -> u32 {
        if let Self::Int(bits) = self { bits.into() } else { 64 }
    }

    /// A value of this type read as unsigned.
    pub fn unsigned(self, value: i64) -> u64 {
        value as u64 & (u64::MAX >> (64 - self.bits()))
    }

    /// The low bits of `value`, in the form of [`Operand::Int`].
    pub fn wrap(self, value: i64) -> i64 {
        let spare = 64 - self.bits();
        if self.bits() == 1 { value & 1 } else { value << spare >> spare }
    }
}

impl BinaryOp {
    /// `None` where the result is undefined.
    pub fn apply(self, a: i64, b: i64, ty: Type) -> Option<i64> {
        let shift = u32::try_from(b).ok().filter(|&shift| shift < ty.bits());
        Some(ty.wrap(match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::SignedDiv => a.checked_div(b)?,
            Self::SignedRem => a.checked_rem(b)?,
            Self::UnsignedDiv => ty.unsigned(a).checked_div(ty.unsigned(b))? as i64,
            Self::UnsignedRem => ty.unsigned(a).checked_rem(ty.unsigned(b))? as i64,
            Self::ShiftLeft => a << shift?,
            Self::SignedShiftRight => a >> shift?,
            Self::UnsignedShiftRight => (ty.unsigned(a) >> shift?) as i64,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
        }))
    }
}

impl Predicate {
    pub fn holds(self, a: i64, b: i64, ty: Type) -> bool {
        let signed = |value: i64| if ty == Type::Int(1) { value.wrapping_neg() } else { value };
        match self {
            Self::Eq => a == b,
            Self::Ne => a != b,
            Self::Less => signed(a) < signed(b),
            Self::LessEq => signed(a) <= signed(b),
            Self::UnsignedLess => ty.unsigned(a) < ty.unsigned(b),
            Self::UnsignedLessEq => ty.unsigned(a) <= ty.unsigned(b),
        }
    }
}

impl CastOp {
    /// The result of a cast between integer types.
    pub fn apply(self, value: i64, from: Type, to: Type) -> i64 {
        match self {
            Self::ZeroExtend => from.unsigned(value) as i64,
            Self::SignExtend if from == Type::Int(1) => value.wrapping_neg(),
            _ => to.wrap(value),
        }
    }
}

macro_rules! indexed {
    ($($owner:ident.$field:ident[$id:ident] -> $item:ident),+) => {$(
        impl Index<$id> for $owner {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$field[id.index()]
            }
        }
    )+};
}

indexed!(
    Snapshot.functions[FuncId] -> Function,
    Snapshot.globals[GlobalId] -> Global,
    Function.blocks[BlockId] -> Block,
    Function.insts[InstId] -> Inst
);

impl Index<Site> for Snapshot {
    type Output = Inst;

    fn index(&self, site: Site) -> &Inst {
        &self[site.function][site.inst]
    }
}
