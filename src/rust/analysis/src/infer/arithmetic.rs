//! Operations on numbers and comparisons of pointers.

use super::state::State;
use super::term::{Operator, Term};
use super::value::{Atom, Base, Value};
use crate::api::TypeSet;
use crate::snapshot::{BinaryOp, CastOp, Predicate, Type};

/// Applies `operation` to each pair of possibilities that can occur together, and keeps their guard.
pub fn pairwise(a: &Value, b: &Value, mut operation: impl FnMut(&Atom, &Atom) -> Value) -> Value {
    if a.is_empty() || b.is_empty() {
        return Value::OPAQUE;
    }
    a.flat_map(|a| {
        b.flat_map(|b| {
            let guard = match (a, b) {
                (Atom::Guarded(subject, _, first), Atom::Guarded(other, _, second))
                    if subject == other =>
                {
                    Some((subject, *first & *second))
                }
                (Atom::Guarded(subject, _, types), _) | (_, Atom::Guarded(subject, _, types)) => {
                    Some((subject, *types))
                }
                _ => None,
            };
            match guard {
                None => operation(a, b),
                Some((_, types)) if types.is_empty() => Value::default(),
                Some((subject, types)) => {
                    operation(&a.unguarded(), &b.unguarded()).map(|result| match *result {
                        Atom::Int(number) => Atom::Guarded(subject.clone(), Some(number), types),
                        Atom::Opaque => Atom::Guarded(subject.clone(), None, types),
                        _ => result.clone(),
                    })
                }
            }
        })
    })
}

pub fn binary(op: BinaryOp, a: &Value, b: &Value, ty: Type) -> Value {
    pairwise(a, b, |a, b| match (a.constant(), b.constant()) {
        (Some(a), Some(b)) => op.apply(a, b, ty).map_or(Atom::Opaque, Atom::Int).into(),
        (Some(0), _) | (_, Some(0)) if op == BinaryOp::And => Atom::Int(0).into(),
        // Narrow integers wrap at sizes that vectors do have.
        _ if ty.bits() < 32 => Value::OPAQUE,
        _ => Atom::number(a.term().zip(b.term()).and_then(|(a, b)| symbolic(op, a, b))).into(),
    })
}

fn symbolic(op: BinaryOp, a: Term, b: Term) -> Option<Term> {
    use BinaryOp::*;
    let power =
        || if let Term::Const(shift @ 0..62) = b { Some(Term::Const(1 << shift)) } else { None };
    let natural = a.is_natural() && b.is_natural();
    match op {
        Add => Term::arithmetic(Operator::Add, a, b),
        Sub => Term::arithmetic(Operator::Sub, a, b),
        Mul => Term::arithmetic(Operator::Mul, a, b),
        Min => Term::arithmetic(Operator::Min, a, b),
        Max => Term::arithmetic(Operator::Max, a, b),
        ShiftLeft => Term::arithmetic(Operator::Mul, a, power()?),
        SignedShiftRight => Term::arithmetic(Operator::Quotient, a, power()?),
        UnsignedShiftRight if natural => Term::arithmetic(Operator::Quotient, a, power()?),
        SignedDiv if b.is_natural() => Term::truncating_quotient(a, b),
        UnsignedDiv if natural => Term::arithmetic(Operator::Quotient, a, b),
        SignedRem | UnsignedRem if natural => Term::arithmetic(Operator::Remainder, a, b),
        Xor if b == Term::Const(-1) => Term::arithmetic(Operator::Sub, b, a),
        // What the optimiser makes of a cast to 32 bits and back.
        And if matches!(b, Term::Const(0x7fff_ffff | 0xffff_ffff)) => Some(a),
        _ => None,
    }
}

pub fn cast(op: CastOp, value: &Value, from: Type, to: Type) -> Value {
    value.flat_map(|atom| match (op, atom) {
        (CastOp::IntToFloat, _)
            if from.bits() > 1 && atom.constant().is_some_and(|number| number >= 0) =>
        {
            Atom::Real((atom.constant().unwrap_or_default() as f64).to_bits()).into()
        }
        (CastOp::FloatToInt, Atom::Real(bits))
            if f64::from_bits(*bits).abs() <= f64::from(i32::MAX) =>
        {
            Atom::Int(to.wrap(f64::from_bits(*bits) as i64)).into()
        }
        (_, Atom::Symbolic(_)) if to.bits() >= 32 => atom.clone().into(),
        (CastOp::IntToFloat | CastOp::FloatToInt, _) => Value::OPAQUE,
        (CastOp::Same, _) if !atom.is_number() => atom.clone().into(),
        _ => {
            pairwise(&atom.clone().into(), &Atom::Int(0).into(), |atom, _| match atom.constant() {
                Some(number) => Atom::Int(op.apply(number, from, to)).into(),
                None if from == Type::Int(1) => {
                    [0, 1].into_iter().map(|bit| Atom::Int(op.apply(bit, from, to))).collect()
                }
                None => Value::OPAQUE,
            })
        }
    })
}

pub fn compare(state: &State, predicate: Predicate, a: &Value, b: &Value, ty: Type) -> Value {
    pairwise(a, b, |a, b| {
        let holds = match (a.constant(), b.constant(), predicate) {
            (Some(a), Some(b), _) => Some(predicate.holds(a, b, ty)),
            _ if a == b && matches!(a, Atom::Symbolic(_)) => Some(predicate.holds(0, 0, ty)),
            (.., Predicate::Eq | Predicate::Ne) => {
                same(state, a, b).map(|same| same == (predicate == Predicate::Eq))
            }
            _ => None,
        };
        match holds {
            Some(holds) => Atom::Int(holds.into()).into(),
            None => [Atom::Int(0), Atom::Int(1)].into_iter().collect(),
        }
    })
}

/// Whether two values are equal, if that is certain.
fn same(state: &State, a: &Atom, b: &Atom) -> Option<bool> {
    let is_r_value = |atom: &Atom| {
        matches!(
            atom,
            Atom::Nil | Atom::Char(_) | Atom::Symbol(_) | Atom::Object(..) | Atom::Foreign(_)
        )
    };
    match (a, b) {
        (Atom::Null, other) | (other, Atom::Null) => match other {
            Atom::Nil | Atom::Char(_) | Atom::Symbol(_) | Atom::Object(..) | Atom::Routine(_) => {
                Some(false)
            }
            Atom::Address(Base::Local(_) | Base::Global(_), _) | Atom::Function(_) => Some(false),
            _ => None,
        },
        (Atom::Nil, Atom::Nil) => Some(true),
        (Atom::Symbol(a), Atom::Symbol(b)) => Some(a == b),
        (Atom::Function(a), Atom::Function(b)) => Some(a == b),
        (Atom::Object(a, _), Atom::Object(b, _)) if a == b => {
            (!state.heap.get(*a).several).then_some(true)
        }
        (
            Atom::Address(Base::Local(a), Some(first)),
            Atom::Address(Base::Local(b), Some(second)),
        ) if a == b => (!state.heap.get(*a).several).then_some(first == second),
        (
            Atom::Address(Base::Global(a), Some(first)),
            Atom::Address(Base::Global(b), Some(second)),
        ) if a == b => Some(first == second),
        _ if is_r_value(a) && is_r_value(b) => {
            (!state.atom_types(a).meets(state.atom_types(b))).then_some(false)
        }
        _ => None,
    }
}

/// The elements of a numeric vector after conversion to `target`.
pub fn renumber(elements: &Value, target: TypeSet) -> Value {
    elements.flat_map(|atom| match atom {
        Atom::Inherited(_) | Atom::Symbolic(_) => atom.clone().into(),
        Atom::Int(_) if target == TypeSet::INTEGER => atom.clone().into(),
        Atom::Real(_) if target == TypeSet::REAL => atom.clone().into(),
        Atom::Real(_) if target == TypeSet::INTEGER => {
            cast(CastOp::FloatToInt, &atom.clone().into(), Type::Float, Type::Int(32))
        }
        Atom::Int(_) if target == TypeSet::REAL => {
            cast(CastOp::IntToFloat, &atom.clone().into(), Type::Int(32), Type::Float)
        }
        _ => Value::OPAQUE,
    })
}
