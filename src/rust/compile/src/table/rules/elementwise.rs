//! Rules for operations on each element.

use super::*;
use crate::types::LARGEST_WHOLE;

impl Request<'_> {
    /// An operation on each element, whose result is of type `elem`.
    pub fn map(&self, map: Map, elem: Elem, args: Vec<Tree>) -> Option<Tree> {
        args.iter().try_for_each(|arg| arg.ty.elem().map(drop))?;
        let mut lengths = args.iter().filter_map(|arg| arg.ty.known_length()).filter(|&n| n > 1);
        let ty = match lengths.next() {
            _ if args.iter().all(|arg| arg.ty.is_scalar()) => Type::Scalar(elem),
            Some(n) if self.level == Level::Bold && lengths.all(|m| m == n) => {
                Type::Tuple(elem.stored(), n)
            }
            _ => Type::Vector(elem.stored()),
        };
        self.native(ty, Native::Map(map), args)
    }

    pub fn unary(&self, map: Map, elem: Elem) -> Option<Tree> {
        self.map(map, elem, vec![self.numeric()?])
    }

    pub fn binary(&self, map: Map, elem: Elem) -> Option<Tree> {
        self.map(map, elem, self.numbers(2)?)
    }

    /// The type of a sum or product of these.
    pub(super) fn arithmetic_type(&self, args: &[Tree]) -> Elem {
        let elems = || args.iter().map(|arg| arg.elem());
        let exact = self.level == Level::Bold
            && !elems().any(Elem::is_float)
            && args.iter().all(|arg| arg.ty.is_scalar());
        match (elems().any(Elem::is_double), elems().any(Elem::is_mixed), exact) {
            (true, _, true) => Elem::Whole,
            (true, _, false) => Elem::Double,
            (false, true, true) => Elem::MixedWhole,
            (false, true, false) => Elem::Mixed,
            (false, false, _) => Elem::Integer,
        }
    }

    pub fn arithmetic(&self, map: Map) -> Option<Tree> {
        if let (Map::Subtract, Some(operand)) = (map, self.numeric()) {
            let elem = if operand.elem().is_double() {
                Elem::Double
            } else {
                self.arithmetic_type(std::slice::from_ref(&operand))
            };
            return match operand.number() {
                Some(value) if elem == Elem::Double => Some(self.double(-value)),
                Some(value) => Some(self.number(elem, 0.0 - value)),
                None => self.map(Map::Negate, elem, vec![operand]),
            };
        }
        let args = self.numbers(2)?;
        if let (Map::Add | Map::Subtract | Map::Multiply, Level::Bold) = (map, self.level)
            && let (Type::Range(a), Type::Scalar(b)) | (Type::Scalar(b), Type::Range(a)) =
                (&args[0].ty, &args[1].ty)
            && !b.is_float()
        {
            let elem = if a.is_double() || b.is_double() { Elem::Whole } else { a.promote(*b) };
            return self.native(Type::Range(elem), Native::Map(map), args);
        }
        self.map(map, self.arithmetic_type(&args), args)
    }

    pub fn exact_quotient(&self) -> Option<Tree> {
        let args = self.numbers(2)?;
        let whole = self.level == Level::Bold
            && args.iter().all(|arg| arg.ty.is_scalar() && !arg.elem().is_float());
        if whole {
            self.map(Map::ExactQuotient, Elem::Whole, args)
        } else {
            self.binary(Map::Divide, Elem::Double)
        }
    }

    pub fn abs(&self) -> Option<Tree> {
        let args = self.numbers(1)?;
        self.map(Map::Abs, self.arithmetic_type(&args), args)
    }

    pub fn math(&self, name: &'static str) -> Option<Tree> {
        self.unary(Map::Math(name), Elem::Double)
    }

    /// `floor()` and its kin, whose results mostly go on to be counts and indices.
    pub fn rounding(&self, intrinsic: &'static str) -> Option<Tree> {
        let x = self.numeric().filter(|x| x.elem().is_double())?;
        let whole = self.level == Level::Bold && x.ty.is_scalar() && intrinsic != "llvm.nearbyint";
        self.map(Map::Round(intrinsic), if whole { Elem::Whole } else { Elem::Double }, vec![x])
    }

    pub fn round(&self) -> Option<Tree> {
        self.rounding("llvm.nearbyint").or_else(|| {
            let args = self.numbers(2).filter(|args| args[0].elem().is_double())?;
            self.map(Map::Rmath("Rf_fround", 0), Elem::Double, args)
        })
    }

    pub fn bitwise(&self, operation: Bitwise) -> Option<Tree> {
        let args = self.numbers(2)?;
        let (a, b) = (args[0].elem(), args[1].elem());
        let shifts = matches!(operation, Bitwise::Left | Bitwise::Right);
        let alike = shifts || a == Elem::Integer && b == a || a.is_double() && b.is_double();
        let plain = alike && a != Elem::Logical && !a.is_mixed();
        let result = self.map(Map::Bitwise(operation), Elem::Integer, args).filter(|_| plain)?;
        self.flattened(result)
    }

    pub(super) fn flattened(&self, x: Tree) -> Option<Tree> {
        match x.ty {
            Type::Vector(_) => self.native(x.ty.clone(), Native::Flatten, vec![x]),
            _ => x.ty.elem().map(|_| x),
        }
    }

    pub fn coerce(&self, elem: Elem) -> Option<Tree> {
        let x = self.numeric()?;
        if x.elem() == elem || x.elem().is_double() && elem.is_double() {
            return self.flattened(x);
        }
        self.flattened(self.map(Map::Coerce, elem, vec![x])?)
    }

    pub fn as_vector(&self) -> Option<Tree> {
        self.flattened(self.numeric()?)
    }

    pub fn not(&self) -> Option<Tree> {
        let x = self.numeric()?;
        match x.known_truth() {
            Some(truth) => self.truth(&x, !truth),
            None => self.map(Map::Not, Elem::Logical, vec![x]),
        }
    }

    pub fn choose(&self) -> Option<Tree> {
        let args = self.numbers(3)?;
        let (yes, no) = (args[1].elem().stored(), args[2].elem().stored());
        let ty = Type::Vector(yes.promote(no));
        (!yes.is_mixed() && !no.is_mixed())
            .then(|| self.native(ty, Native::Map(Map::Choose), args))?
    }

    pub fn parallel_extreme(&self, map: Map) -> Option<Tree> {
        self.flag(1, false)?;
        let dots = self.dots().filter(|dots| dots.iter().all(|dot| dot.elem() != Elem::Logical))?;
        // Only the first argument's attributes are kept.
        let plain = dots[0].ty.known_length().is_some();
        let result = self.fold(map, dots)?;
        if plain { self.flattened(result) } else { Some(result) }
    }

    pub(super) fn fold(&self, map: Map, operands: Vec<Tree>) -> Option<Tree> {
        let mut operands = operands.into_iter();
        let first = operands.next()?;
        operands.try_fold(first, |all, next| {
            let args = vec![all, next];
            self.map(map, self.arithmetic_type(&args), args)
        })
    }

    pub fn power(&self) -> Option<Tree> {
        let args = self.numbers(2)?;
        // A constant such as `2^31` is mostly a modulus, which is cheaper as a whole number.
        let whole = |arg: &Tree| arg.number().filter(|_| arg.elem() == Elem::Whole);
        let exact = whole(&args[0]).zip(whole(&args[1])).and_then(|(base, exponent)| {
            (base as i64).checked_pow(u32::try_from(exponent as i64).ok()?)
        });
        match exact.filter(|power| power.unsigned_abs() <= LARGEST_WHOLE as u64) {
            Some(power) => Some(self.double(power as f64)),
            None => self.map(Map::Power, Elem::Double, args),
        }
    }
}
