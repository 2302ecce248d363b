//! Constant folding, and the identities that need no more than an operation's own arguments.

use super::Operand::{self, Bool, Int};
use super::Primitive::{self, *};

/// What `primitive` gives for `args`, if that is a constant or one of them.
pub fn constant(primitive: Primitive, args: &[Operand]) -> Option<Operand> {
    identity(primitive, args)
        .or_else(|| of_ints(primitive, args))
        .or_else(|| of_floats(primitive, args))
}

fn identity(primitive: Primitive, args: &[Operand]) -> Option<Operand> {
    Some(match (primitive, args) {
        (Add, &[Int(0), x]) | (Add | Sub, &[x, Int(0)]) => x,
        (Mul, &[Int(1), x]) | (Mul | Div, &[x, Int(1)]) => x,
        (Mul, &[Int(0), _] | &[_, Int(0)]) => Int(0),
        (Sub, &[x, y]) if x == y => Int(0),
        (Min | Max | And | Or, &[x, y]) if x == y => x,
        (Equal | AtMost, &[x, y]) if x == y => Bool(true),
        (Less, &[x, y]) if x == y => Bool(false),
        (And, &[Bool(true), x] | &[x, Bool(true)]) => x,
        (Or, &[Bool(false), x] | &[x, Bool(false)]) => x,
        (And, &[Bool(false), _] | &[_, Bool(false)]) => Bool(false),
        (Or, &[Bool(true), _] | &[_, Bool(true)]) => Bool(true),
        (Not, &[Bool(x)]) => Bool(!x),
        (BoolToInt, &[Bool(x)]) => Int(x.into()),
        (Select, &[Bool(true), x, _] | &[Bool(false), _, x]) => x,
        (Select, &[_, x, y]) if x == y => x,
        _ => return None,
    })
}

fn of_ints(primitive: Primitive, args: &[Operand]) -> Option<Operand> {
    let (x, y) = (args.first()?.as_int()?, args.last()?.as_int()?);
    Some(match primitive {
        Add => Int(x.wrapping_add(y)),
        Sub => Int(x.wrapping_sub(y)),
        Mul | WrappingMul => Int(x.wrapping_mul(y)),
        MulOverflows => Bool(x.checked_mul(y).is_none()),
        Div => Int(x.div_euclid(y.max(1))),
        Mod => Int(x.rem_euclid(y.max(1))),
        Min => Int(x.min(y)),
        Max => Int(x.max(y)),
        BitAnd => Int(x & y),
        BitOr => Int(x | y),
        Less => Bool(x < y),
        AtMost => Bool(x <= y),
        Equal => Bool(x == y),
        Below => Bool((x as u64) < y as u64),
        IntToFloat => Operand::float(x as f64),
        _ => return None,
    })
}

/// Most arithmetic is left to LLVM, which keeps the payload of an `NA` as the processor does.
/// A fraction is folded, since the rules for a power ask what its exponent is.
fn of_floats(primitive: Primitive, args: &[Operand]) -> Option<Operand> {
    let (x, y) = (args.first()?.as_float()?, args.last()?.as_float()?);
    Some(match primitive {
        FloatNeg => Operand::float(-x),
        FloatDiv if (x / y).is_finite() => Operand::float(x / y),
        FloatLess => Bool(x < y),
        FloatAtMost => Bool(x <= y),
        FloatEqual => Bool(x == y),
        Ordered => Bool(!x.is_nan() && !y.is_nan()),
        FloatToInt => Int(x as i64),
        FloatToInteger if x.abs() < -f64::from(i32::MIN) => Int(x as i64),
        _ => return None,
    })
}
