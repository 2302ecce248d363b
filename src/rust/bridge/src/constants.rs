//! Making constants and reading them back.

use crate::r::{Arg, Sexp, ToR};
use crate::routines;
use llvmr_ir::{Block, Contents, Context, Error, ErrorKind, Operand, Result, Type, Value};

impl ToR for Contents {
    fn to_r(self) -> Result<Sexp> {
        match self {
            Self::Null => Ok(Sexp::null()),
            Self::Integer(number) => number.to_r(),
            Self::Double(number) => number.to_r(),
            Self::Text(text) => text.to_r(),
            Self::List(members) => members.to_r(),
            Self::Address(value) => value.to_r(),
            Self::Packed(members) => {
                let integer =
                    |it: &Self| if let Self::Integer(number) = *it { Some(number) } else { None };
                let double = |it: &Self| {
                    if let Self::Double(number) = *it {
                        Some(number)
                    } else {
                        integer(it).map(f64::from)
                    }
                };
                match members.iter().map(integer).collect::<Option<Vec<i32>>>() {
                    Some(integers) => integers.to_r(),
                    None => members.iter().map(double).collect::<Vec<_>>().to_r(),
                }
            }
        }
    }
}

/// A constant in the context given. A string is an array of bytes.
fn constant(value: Operand, ty: Option<Type>, context: Context) -> Result<Value> {
    let ty = ty.map(|ty| ty.in_context(context)).transpose()?;
    match &value {
        Operand::Text(text) if ty.is_none_or(|ty| ty.is_pointer()) => {
            Ok(Value::c_string(text, context))
        }
        _ => value.constant(ty, context, None, "val"),
    }
}

fn parsed_integer(digits: &str, radix: u32, ty: Type, context: Context) -> Result<Value> {
    Value::parse_integer(digits, radix, ty.in_context(context)?).ok_or_else(|| {
        let expected = format!("a number in base {radix} that fits {ty}");
        Error::mismatch(ErrorKind::Argument, "val", &expected, &format!("\"{digits:.40}\""))
    })
}

fn constant_contents(x: Arg<'_>) -> Result<Contents> {
    x.value("a constant")?.contents().ok_or_else(|| x.refuse("a constant"))
}

fn constant_text(x: Value) -> Result<Sexp> {
    let empty = x.plain_type().element().is_some_and(|it| it.bits() == Some(8)) && x.is_zero();
    let bytes = x.as_bytes().or(empty.then(Vec::new));
    bytes
        .map(|bytes| Sexp::strings([Some(bytes)].into_iter()))
        .ok_or_else(|| x.mistyped("x", "a constant array of i8"))
}

fn constant_gep(
    base: Value,
    index: Vec<Operand>,
    in_bounds: bool,
    ty: Option<Type>,
) -> Result<Value> {
    base.constant_element_address(&index, ty, in_bounds)
}

routines! {
    constant("val", "type", "context"),
    parsed_integer("val", "radix", "type", "context"),
    zero_constant("type") = Value::zero,
    poison_constant("type") = Value::poison,
    block_address("block") = Block::address,
    is_zero_constant("x") = Value::is_zero,
    constant_contents("x"),
    constant_text("x"),
    constant_gep("cons", "index", "inBounds", "type"),
}
