//! The operations of the IR, with their signatures and effects.

use super::{BlockId, FunctionId, Kind};
use crate::abi::Routine;

/// A point from which R can carry on; see [`crate::plan::Checkpoint`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CheckpointId(pub u32);

/// What a guard assumes, and where in the source; see [`crate::plan::Reason`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ReasonId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Placement {
    /// Where the source has it; a pass may move it.
    Free,
    /// It has failed before, so it stays in its loop, where a failure costs one iteration.
    Pinned,
    /// It stands before its loop, for all iterations.
    Hoisted,
}

/// A way out of native code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Exit {
    pub reason: ReasonId,
    pub checkpoint: CheckpointId,
    pub placement: Placement,
}

impl Exit {
    /// The number that native code returns. It is never 0, which a helper returns for success.
    pub fn encode(self) -> i64 {
        let hoisted = i64::from(self.placement == Placement::Hoisted);
        i64::from(self.reason.0) << 32 | i64::from(self.checkpoint.0) << 2 | hoisted << 1 | 1
    }

    pub fn decode(code: i64) -> Self {
        Self {
            reason: ReasonId((code >> 32) as u32),
            checkpoint: CheckpointId(code as u32 >> 2),
            placement: if code & 2 == 0 { Placement::Free } else { Placement::Hoisted },
        }
    }
}

/// A word of a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    Tag,
    Forced,
    Writable,
    Buffer,
    Labels,
    Attributes,
    Name,
    Lender,
    Payload(u8),
}

/// How a vector holds its elements. Logicals are held as integers, as in R.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    Byte,
    Int32,
    /// Only for a stage's own values.
    Int64,
    Float64,
}

impl Storage {
    pub fn kind(self) -> Kind {
        match self {
            Self::Byte | Self::Int32 | Self::Int64 => Kind::Int,
            Self::Float64 => Kind::Float,
        }
    }

    pub fn bytes(self) -> u8 {
        match self {
            Self::Byte => 1,
            Self::Int32 => 4,
            Self::Int64 | Self::Float64 => 8,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LoopKind {
    /// A loop of the source. Between two iterations R could take over.
    Source,
    /// Part of a vector operation that has no visible effect yet, and so can start over.
    Transaction,
    /// Part of a vector operation that changes a variable or draws, and so must run to its end.
    Update,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Looping {
    pub kind: LoopKind,
    /// The node of the syntax that it comes from.
    pub site: u32,
    /// The fuel that an iteration uses, inner loops aside.
    pub cost: u32,
    /// Where a guard that is moved before a source loop leaves to.
    pub entry: CheckpointId,
    /// The local slots from this one on hold nothing between two iterations.
    pub first_temporary: u32,
}

/// Defines [`Primitive`] from its names and signatures.
macro_rules! primitives {
    ($($(#[$doc:meta])* $variant:ident $name:literal ($($param:ident),*) -> $result:ident;)*) => {
        /// An operation that has no effect and cannot fail. `Real` stands for `Float` or `Wide`,
        /// and `Any` for any kind, the same one throughout a signature.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Primitive { $($(#[$doc])* $variant),* }

        impl Primitive {
            #[cfg(test)]
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            fn signature(self) -> (&'static [Pattern], Pattern) {
                match self { $(Self::$variant => (&[$(Pattern::$param),*], Pattern::$result)),* }
            }
        }
    };
}

#[derive(Clone, Copy, PartialEq)]
enum Pattern {
    Bool,
    Int,
    Float,
    Wide,
    Pointer,
    Real,
    Any,
}

primitives! {
    /// This, `Sub` and `Mul` are used only where they cannot overflow while all checks hold.
    Add "add" (Int, Int) -> Int;
    Sub "sub" (Int, Int) -> Int;
    Mul "mul" (Int, Int) -> Int;
    WrappingMul "wrapping_mul" (Int, Int) -> Int;
    MulOverflows "mul_overflows" (Int, Int) -> Bool;
    /// Rounds down. A divisor below 1 counts as 1.
    Div "div" (Int, Int) -> Int;
    /// What `Div` leaves.
    Mod "mod" (Int, Int) -> Int;
    Min "min" (Int, Int) -> Int;
    Max "max" (Int, Int) -> Int;
    BitAnd "bit_and" (Int, Int) -> Int;
    BitOr "bit_or" (Int, Int) -> Int;
    BitXor "bit_xor" (Int, Int) -> Int;
    /// Shifts take their count modulo 64.
    ShiftLeft "shift_left" (Int, Int) -> Int;
    ShiftRight "shift_right" (Int, Int) -> Int;
    Less "less" (Int, Int) -> Bool;
    AtMost "at_most" (Int, Int) -> Bool;
    Equal "equal" (Int, Int) -> Bool;
    /// `0 <= a < b`, for a `b` that is not negative.
    Below "below" (Int, Int) -> Bool;
    And "and" (Bool, Bool) -> Bool;
    Or "or" (Bool, Bool) -> Bool;
    Not "not" (Bool) -> Bool;
    Select "select" (Bool, Any, Any) -> Any;
    FloatAdd "fadd" (Real, Real) -> Real;
    /// A step of a sum whose terms may be added in any order.
    FloatAccumulate "faccumulate" (Float, Float) -> Float;
    FloatSub "fsub" (Real, Real) -> Real;
    FloatMul "fmul" (Real, Real) -> Real;
    FloatDiv "fdiv" (Real, Real) -> Real;
    FloatNeg "fneg" (Float) -> Float;
    /// The three comparisons are false of a NaN.
    FloatLess "fless" (Real, Real) -> Bool;
    FloatAtMost "fat_most" (Real, Real) -> Bool;
    FloatEqual "fequal" (Real, Real) -> Bool;
    /// Whether neither is a NaN.
    Ordered "ordered" (Float, Float) -> Bool;
    BoolToInt "bool_to_int" (Bool) -> Int;
    IntToFloat "int_to_float" (Int) -> Float;
    /// Rounds towards zero, saturates, and gives 0 for a NaN.
    FloatToInt "float_to_int" (Float) -> Int;
    /// As `as.integer()`: rounds towards zero, and gives R's integer `NA` for what does not fit.
    /// Unlike `FloatToInt`, it can be vectorised.
    FloatToInteger "float_to_integer" (Float) -> Int;
    FloatBits "float_bits" (Float) -> Int;
    Address "address" (Pointer) -> Int;
    Widen "widen" (Float) -> Wide;
    Narrow "narrow" (Wide) -> Float;
}

impl Pattern {
    /// `free` is what `Real` or `Any` stands for.
    fn kind(self, free: Kind) -> Kind {
        match self {
            Self::Bool => Kind::Bool,
            Self::Int => Kind::Int,
            Self::Float => Kind::Float,
            Self::Wide => Kind::Wide,
            Self::Pointer => Kind::Pointer,
            Self::Real if free != Kind::Wide => Kind::Float,
            Self::Real | Self::Any => free,
        }
    }
}

impl Primitive {
    /// The kinds that it takes, when its last argument is as in `args`.
    pub fn params(self, args: &[Kind]) -> Vec<Kind> {
        let free = args.last().copied().unwrap_or(Kind::Int);
        self.signature().0.iter().map(|pattern| pattern.kind(free)).collect()
    }

    pub fn result(self, args: &[Kind]) -> Kind {
        self.signature().1.kind(args.last().copied().unwrap_or(Kind::Int))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Pure(Primitive),
    /// A pure C function, or LLVM intrinsic, that gives a double. An `Int` is passed as a C `int`.
    Math(&'static str),
    /// A function of Rmath that warns outside its domain, and so must stay behind its guards.
    Rmath(&'static str),
    /// A function of Rmath that draws a random number.
    Draw(&'static str),
    Runtime(Routine),
    /// `slot`
    Read(Field),
    /// `slot, value`
    Write(Field),
    /// `data, index` or `data, row, column, rows`; all count from 0.
    Element(Storage),
    /// The arguments of an `Element`, then the value.
    Store(Storage),
    /// Leaves unless its argument holds.
    Guard(Exit),
    /// A guard after whose failure the code would be wrong but safe, so that it may be deferred.
    Check(Exit),
    /// Uses that much fuel, and lets R look for an interrupt when none is left.
    Poll,
    /// Uses that much fuel.
    Charge,
    /// Gives 0 and the function's results, or the code of the exit that it took.
    Call(FunctionId),
    /// `position, end, values..., captured...`. Lets the runtime run iterations of a loop by the
    /// [`super::Stages`] of this number. Gives the position after those, the one at which to ask
    /// again, and the loop's values.
    Batches(u32),
    /// Queues a number for the ordered stage.
    Send,
    /// Takes the next number from that queue.
    Receive,
    /// `condition`, and two blocks. A jump to it gives its results.
    If,
    /// One block. A jump to it gives its results.
    Scope,
    /// `start, end, values...`, and a block that takes the counter and the values. A jump to it
    /// ends an iteration; the last one gives its results.
    For(Looping),
    /// `values...`, and a block that takes them. A jump to it starts the block again.
    Loop(Looping),
    /// `slot, length` or `slot, rows, columns`, and a block that takes the index or the row and
    /// column. A jump to it gives that element. It gives the data of a new vector in the slot.
    Map {
        storage: Storage,
        logical: bool,
        looping: Looping,
        no_memory: Exit,
    },
    Jump(BlockId),
    Exit(Exit),
    Return,
    Unreachable,
}

/// A set of things that an operation may do besides giving its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effects(u8);

impl Effects {
    pub const NONE: Self = Self(0);
    pub const READS: Self = Self(1);
    /// May leave native code.
    pub const FAILS: Self = Self(2);
    /// Notes that a promise was forced.
    pub const FORCES: Self = Self(4);
    /// Changes a slot, or frees or reuses the vector in it.
    pub const WRITES_SLOTS: Self = Self(8);
    pub const WRITES_ELEMENTS: Self = Self(16);
    pub const DRAWS: Self = Self(32);
    pub const CALLS_R: Self = Self(64);
    pub const ALLOCATES: Self = Self(128);
    pub const ALL: Self = Self(u8::MAX);

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn within(self, allowed: Self) -> bool {
        self.0 & !allowed.0 == 0
    }
}

impl Op {
    /// Its own effects, without those of the blocks that it holds.
    pub fn effects(self) -> Effects {
        match self {
            Self::Pure(_) | Self::Math(_) => Effects::NONE,
            Self::If | Self::Scope | Self::For(_) | Self::Loop(_) => Effects::NONE,
            Self::Jump(_) | Self::Return | Self::Unreachable => Effects::NONE,
            Self::Rmath(_) | Self::Read(_) | Self::Element(_) => Effects::READS,
            Self::Draw(_) => Effects::DRAWS,
            Self::Runtime(routine) => routine.signature().effects,
            Self::Write(Field::Forced) => Effects::FORCES,
            Self::Write(_) | Self::Charge => Effects::WRITES_SLOTS,
            Self::Store(_) => Effects::WRITES_ELEMENTS,
            Self::Guard(_) | Self::Check(_) | Self::Exit(_) => Effects::FAILS,
            Self::Poll | Self::Call(_) => Effects::ALL,
            Self::Batches(_) => {
                Effects::ALL.without(Effects::FAILS.and(Effects::DRAWS).and(Effects::CALLS_R))
            }
            Self::Send | Self::Receive => Effects::WRITES_SLOTS,
            Self::Map { .. } => Effects::ALLOCATES,
        }
    }

    /// Whether it calls a routine whose result depends on its arguments alone. They may be addresses
    /// that only the guards before it make valid.
    pub fn is_query(self) -> bool {
        use Routine::{DaysCarrier, DimLabels, FindLabel, FindLevel, SameText};
        matches!(self, Self::Runtime(FindLabel | DimLabels | SameText | FindLevel | DaysCarrier))
    }

    /// Whether its result also depends on what R, or a store to its first argument, may change.
    pub fn is_load(self) -> bool {
        matches!(
            self,
            Self::Element(_) | Self::Runtime(Routine::FindExtreme | Routine::LacksMethods)
        )
    }

    pub fn is_terminator(self) -> bool {
        matches!(
            self,
            Self::Loop(_) | Self::Jump(_) | Self::Exit(_) | Self::Return | Self::Unreachable
        )
    }

    pub fn is_loop(self) -> bool {
        matches!(self, Self::For(_) | Self::Loop(_) | Self::Map { .. })
    }
}
