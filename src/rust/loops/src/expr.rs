//! Index expressions, whether written in R or produced by isl.

use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Number(i64),
    Truth(bool),
    Name(String),
    /// An operator and as many operands as `Op::takes` allows.
    Call(Op, Vec<Expr>),
    /// `array[subscripts]`
    Element(String, Vec<Expr>),
    /// `addressOf(array[subscripts])`
    Address(String, Vec<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Negate,
    Add,
    Subtract,
    Multiply,
    Divide(Division),
    Min,
    Max,
    Compare(Comparison),
    Not,
    And,
    Or,
    AndThen,
    OrElse,
    If,
    /// An `If` whose arms are both safe to evaluate.
    Select,
}

/// The last four come from isl, which knows enough to use one instruction. Their divisor is positive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Division {
    FloorQuotient,
    FloorRemainder,
    Exact,
    NonNegativeQuotient,
    NonNegativeRemainder,
    /// A remainder that is only compared with zero.
    AnyRemainder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// Each operator's name in R, and how tightly it binds there.
const OPERATORS: [(Op, &str, u8); 20] = [
    (Op::If, "if", 0),
    (Op::Or, "|", 1),
    (Op::OrElse, "||", 1),
    (Op::And, "&", 2),
    (Op::AndThen, "&&", 2),
    (Op::Not, "!", 3),
    (Op::Compare(Comparison::Equal), "==", 4),
    (Op::Compare(Comparison::NotEqual), "!=", 4),
    (Op::Compare(Comparison::Less), "<", 4),
    (Op::Compare(Comparison::LessOrEqual), "<=", 4),
    (Op::Compare(Comparison::Greater), ">", 4),
    (Op::Compare(Comparison::GreaterOrEqual), ">=", 4),
    (Op::Add, "+", 5),
    (Op::Subtract, "-", 5),
    (Op::Multiply, "*", 6),
    (Op::Divide(Division::FloorQuotient), "%/%", 7),
    (Op::Divide(Division::FloorRemainder), "%%", 7),
    (Op::Negate, "-", 9),
    (Op::Min, "min", ATOM),
    (Op::Max, "max", ATOM),
];
const ATOM: u8 = 10;

impl Division {
    pub fn is_remainder(self) -> bool {
        matches!(self, Self::FloorRemainder | Self::NonNegativeRemainder | Self::AnyRemainder)
    }
}

impl Op {
    /// The operator that R calls `name`, if it takes that many operands.
    pub fn named(name: &str, operands: usize) -> Option<Self> {
        OPERATORS.iter().find(|row| row.1 == name && row.0.takes(operands)).map(|row| row.0)
    }

    fn takes(self, operands: usize) -> bool {
        match self {
            Self::Negate | Self::Not => operands == 1,
            Self::Min | Self::Max => operands >= 1,
            Self::If | Self::Select => operands == 3,
            _ => operands == 2,
        }
    }

    fn syntax(self) -> (&'static str, u8) {
        let written = match self {
            Self::Select => Self::If,
            Self::Divide(kind) if kind.is_remainder() => Self::Divide(Division::FloorRemainder),
            Self::Divide(_) => Self::Divide(Division::FloorQuotient),
            other => other,
        };
        OPERATORS.iter().find(|row| row.0 == written).map_or(("?", ATOM), |row| (row.1, row.2))
    }

    pub fn name(self) -> &'static str {
        self.syntax().0
    }

    pub fn of(self, left: Expr, right: Expr) -> Expr {
        Expr::Call(self, vec![left, right])
    }
}

impl Expr {
    pub fn plus(self, offset: i64) -> Self {
        match offset {
            0 => self,
            i64::MIN | 1.. => Op::Add.of(self, Self::Number(offset)),
            _ => Op::Subtract.of(self, Self::Number(-offset)),
        }
    }

    pub fn mentions(&self, name: &str) -> bool {
        match self {
            Self::Number(_) | Self::Truth(_) => false,
            Self::Name(own) => own == name,
            Self::Call(_, parts) | Self::Element(_, parts) | Self::Address(_, parts) => {
                parts.iter().any(|part| part.mentions(name))
            }
        }
    }

    pub fn substitute(&mut self, name: &str, replacement: &Self) {
        match self {
            Self::Name(own) if own == name => *self = replacement.clone(),
            Self::Number(_) | Self::Truth(_) | Self::Name(_) => {}
            Self::Call(_, parts) | Self::Element(_, parts) | Self::Address(_, parts) => {
                parts.iter_mut().for_each(|part| part.substitute(name, replacement));
            }
        }
    }

    /// A copy with `replacement` for `name`.
    pub fn with(&self, name: &str, replacement: &Self) -> Self {
        let mut copy = self.clone();
        copy.substitute(name, replacement);
        copy
    }

    /// The operands that `joined` combines, however it is nested.
    pub fn terms(&self, joined: Op) -> Vec<&Self> {
        match self {
            Self::Call(op, parts) if *op == joined => {
                parts.iter().flat_map(|part| part.terms(joined)).collect()
            }
            _ => vec![self],
        }
    }

    /// Whether it is a multiple of `name` plus something that does not depend on it.
    pub fn is_affine_in(&self, name: &str) -> bool {
        let are_affine = |parts: &[Self]| parts.iter().all(|part| part.is_affine_in(name));
        match self {
            Self::Call(Op::Negate | Op::Add | Op::Subtract, parts) => are_affine(parts),
            Self::Call(Op::Multiply, parts) => {
                are_affine(parts) && parts.iter().filter(|part| part.mentions(name)).count() <= 1
            }
            Self::Call(..) | Self::Element(..) | Self::Address(..) => !self.mentions(name),
            Self::Number(_) | Self::Truth(_) | Self::Name(_) => true,
        }
    }

    /// The R code, in parentheses unless it binds at least as tightly as `precedence`.
    pub fn operand(&self, precedence: u8) -> String {
        let own = match self {
            Self::Call(op, _) => op.syntax().1,
            _ => ATOM,
        };
        if own < precedence { format!("({self})") } else { self.to_string() }
    }

    pub fn list(parts: &[Self]) -> String {
        parts.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(out, "{number}"),
            Self::Truth(truth) => out.write_str(if *truth { "TRUE" } else { "FALSE" }),
            Self::Name(name) => out.write_str(name),
            Self::Element(array, parts) => write!(out, "{array}[{}]", Self::list(parts)),
            Self::Address(array, parts) => write!(out, "addressOf({array}[{}])", Self::list(parts)),
            Self::Call(op, operands) => match (op.syntax(), operands.as_slice()) {
                ((name, ATOM), _) => write!(out, "{name}({})", Self::list(operands)),
                ((name, tight), [only]) => write!(out, "{name}{}", only.operand(tight)),
                ((name, tight), [left, right]) => {
                    write!(out, "{} {name} {}", left.operand(tight), right.operand(tight + 1))
                }
                (_, [test, yes, no]) => write!(out, "if ({test}) {} else {no}", yes.operand(1)),
                _ => Err(fmt::Error),
            },
        }
    }
}
