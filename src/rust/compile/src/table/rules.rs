//! The typing rules that the table's entries share.

use std::rc::Rc;

use super::Builtin;
use crate::expr::Site;
use crate::feedback::Level;
use crate::syntax::Name;
use crate::typed::*;
use crate::types::{Elem, Type};

const LOGICAL: Type = Type::Scalar(Elem::Logical);
const INTEGER: Type = Type::Scalar(Elem::Integer);

/// A call whose arguments are typed and matched. A rule must use each of them once and in order,
/// unless it is a constant.
pub struct Request<'a> {
    pub builtin: Builtin,
    pub site: Site,
    pub level: Level,
    /// For each operand, its parameter and the name that it was given by.
    pub params: &'a [usize],
    pub names: &'a [Option<Name>],
    pub operands: &'a [Option<Tree>],
}

/// What each index selects, if all are of a kind that has native code.
pub fn selectors(indices: &[Option<Tree>]) -> Option<Vec<Selector>> {
    let selector = |index: &Option<Tree>| {
        let Some(index) = index else { return Some(Selector::All) };
        let negated = index.op == Op::Native(Native::Map(Map::Negate))
            || index.number().is_some_and(|value| value < 0.0);
        match (index.ty.is_scalar(), index.ty.elem()?, negated) {
            (true, Elem::Logical, _) | (false, _, true) => None,
            (true, _, true) => Some(Selector::AllButOne),
            (true, ..) => Some(Selector::One),
            (false, Elem::Logical, _) => Some(Selector::Mask),
            (false, ..) => Some(Selector::Positions),
        }
    };
    (1..=2).contains(&indices.len()).then(|| indices.iter().map(selector).collect())?
}

impl Request<'_> {
    fn node(&self, ty: Type, op: Op, args: Vec<Tree>) -> Tree {
        Rc::new(Node { site: self.site, level: self.level, ty, op, args })
    }

    pub fn native(&self, ty: Type, native: Native, args: Vec<Tree>) -> Option<Tree> {
        Some(self.node(ty, Op::Native(native), args))
    }

    pub fn number(&self, elem: Elem, value: f64) -> Tree {
        let elem = if elem.is_double() { Elem::of_double(value) } else { elem };
        self.node(Type::Scalar(elem), Op::Number(value.to_bits()), Vec::new())
    }

    fn double(&self, value: f64) -> Tree {
        self.number(Elem::Double, value)
    }

    /// A known answer, after whatever evaluating `operand` does.
    fn known(&self, operand: &Tree, answer: Tree) -> Option<Tree> {
        if operand.args.is_empty()
            && matches!(operand.op, Op::Number(_) | Op::Read { sure: true, .. })
        {
            return Some(answer);
        }
        Some(self.node(answer.ty.clone(), Op::Block, vec![operand.clone(), answer]))
    }

    fn truth(&self, operand: &Tree, value: bool) -> Option<Tree> {
        self.known(operand, self.number(Elem::Logical, f64::from(value)))
    }

    fn matched(&self, param: usize) -> impl Iterator<Item = &Option<Tree>> {
        self.params
            .iter()
            .zip(self.operands)
            .filter(move |pair| *pair.0 == param)
            .map(|pair| pair.1)
    }

    pub fn get(&self, param: usize) -> Option<Tree> {
        self.matched(param).next()?.clone()
    }

    /// The arguments for the first `N` parameters, if no others are given.
    pub fn first<const N: usize>(&self) -> Option<[Option<Tree>; N]> {
        let plain =
            self.params.iter().all(|&param| param < N) && self.params.is_sorted_by(|a, b| a < b);
        plain.then(|| std::array::from_fn(|param| self.get(param)))
    }

    pub fn only(&self) -> Option<Tree> {
        let [only] = self.first()?;
        only
    }

    fn numeric(&self) -> Option<Tree> {
        self.only().filter(|only| only.ty.elem().is_some())
    }

    /// All operands, if there are `count` and they are numbers.
    pub fn numbers(&self, count: usize) -> Option<Vec<Tree>> {
        let all: Vec<Tree> = self.operands.iter().cloned().collect::<Option<_>>()?;
        (all.len() == count && all.iter().all(|operand| operand.ty.elem().is_some())).then_some(all)
    }

    /// A logical option that is constant.
    fn flag(&self, param: usize, default: bool) -> Option<bool> {
        match self.get(param) {
            None => Some(default),
            Some(flag) if flag.number().is_some() && flag.elem() == Elem::Logical => {
                flag.known_truth()
            }
            // `T` and `F` are variables, which R's own function reads.
            Some(_) => None,
        }
    }

    fn scalar(&self, operand: Tree) -> Option<Tree> {
        match operand.ty {
            Type::Scalar(_) => Some(operand),
            Type::Vector(elem) => self.native(Type::Scalar(elem), Native::Single, vec![operand]),
            _ => None,
        }
    }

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
    fn arithmetic_type(&self, args: &[Tree]) -> Elem {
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

    fn flattened(&self, x: Tree) -> Option<Tree> {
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
        let ty = Type::Vector(yes);
        (yes == no && yes != Elem::Mixed)
            .then(|| self.native(ty, Native::Map(Map::Choose), args))?
    }

    /// The operands that `...` takes, if they are unnamed numbers.
    fn dots(&self) -> Option<Vec<Tree>> {
        let unnamed =
            self.params.iter().zip(self.names).all(|(&param, name)| param > 0 || name.is_none());
        let dots: Vec<Tree> = self.matched(0).cloned().collect::<Option<_>>()?;
        (unnamed && !dots.is_empty() && dots.iter().all(|dot| dot.ty.elem().is_some()))
            .then_some(dots)
    }

    fn reduction(&self, kind: Reduction, skip_na: bool, x: Tree) -> Option<Tree> {
        let numeric = x.ty.elem()?.stored().promote(Elem::Integer);
        let elem = match kind {
            Reduction::Sum | Reduction::Min | Reduction::Max => numeric,
            Reduction::Product | Reduction::Mean | Reduction::Variance => Elem::Double,
            Reduction::WhichMin | Reduction::WhichMax => Elem::Integer,
            Reduction::Any | Reduction::All => Some(x.elem()).filter(|&e| e == Elem::Logical)?,
        };
        self.native(Type::Scalar(elem), Native::Reduce { kind, skip_na }, vec![x])
    }

    /// A function of `...` and `na.rm`, given one vector.
    pub fn summary(&self, kind: Reduction) -> Option<Tree> {
        let [x] = self.dots()?.try_into().ok()?;
        self.reduction(kind, self.flag(1, false)?, x)
    }

    /// A function of one vector, whose only other argument is `na.rm`, as parameter `option`.
    pub fn statistic(&self, kind: Reduction, option: usize) -> Option<Tree> {
        self.params.iter().all(|&param| param == 0 || param == option).then_some(())?;
        self.reduction(kind, self.flag(option, false)?, self.get(0)?)
    }

    pub fn sd(&self) -> Option<Tree> {
        self.map(Map::Math("sqrt"), Elem::Double, vec![self.statistic(Reduction::Variance, 1)?])
    }

    pub fn extreme(&self, kind: Reduction, map: Map) -> Option<Tree> {
        let skip_na = self.flag(1, false)?;
        let each = |x: Tree| match x.ty {
            Type::Scalar(_) if self.matched(0).count() > 1 => Some(x),
            _ => self.reduction(kind, skip_na, x),
        };
        self.fold(map, self.dots()?.into_iter().map(each).collect::<Option<_>>()?)
    }

    pub fn parallel_extreme(&self, map: Map) -> Option<Tree> {
        self.flag(1, false)?;
        let dots = self.dots().filter(|dots| dots.iter().all(|dot| dot.elem() != Elem::Logical))?;
        // Only the first argument's attributes are kept.
        let plain = dots[0].ty.known_length().is_some();
        let result = self.fold(map, dots)?;
        if plain { self.flattened(result) } else { Some(result) }
    }

    fn fold(&self, map: Map, operands: Vec<Tree>) -> Option<Tree> {
        let mut operands = operands.into_iter();
        let first = operands.next()?;
        operands.try_fold(first, |all, next| {
            let args = vec![all, next];
            self.map(map, self.arithmetic_type(&args), args)
        })
    }

    pub fn margin(&self, rows: bool, mean: bool) -> Option<Tree> {
        let x = self.numeric().filter(|x| {
            matches!(x.ty, Type::Vector(Elem::Double | Elem::Integer | Elem::Logical))
        })?;
        self.native(Type::Vector(Elem::Double), Native::Margin { rows, mean }, vec![x])
    }

    pub fn cumulative(&self, kind: Reduction) -> Option<Tree> {
        let x = self.numeric().filter(|x| !x.elem().is_mixed())?;
        let elem = if kind == Reduction::Product {
            Elem::Double
        } else {
            x.elem().stored().promote(Elem::Integer)
        };
        self.native(Type::Vector(elem), Native::Cumulative(kind), vec![x])
    }

    pub fn length(&self) -> Option<Tree> {
        let x = self.only()?;
        match x.ty.known_length() {
            Some(length) => self.known(&x, self.number(Elem::Integer, length as f64)),
            None if x.ty.elem().is_some() => self.native(INTEGER, Native::Length, vec![x]),
            None if matches!(x.ty, Type::Boxed(_)) => self.native(INTEGER, Native::Size, vec![x]),
            None => None,
        }
    }

    pub fn extent(&self, dimension: usize) -> Option<Tree> {
        let x = self.only().filter(|x| matches!(x.ty, Type::Vector(_)))?;
        self.native(INTEGER, Native::Extent(dimension), vec![x])
    }

    pub fn dim(&self) -> Option<Tree> {
        let x = self.only().filter(|x| x.variable().is_some())?;
        let extents = (0..2).map(|dimension| self.extent(dimension)).collect::<Option<_>>()?;
        x.ty.elem()
            .and_then(|_| self.native(Type::Tuple(Elem::Integer, 2), Native::Concat, extents))
    }

    /// Whether R's type is among `tags`, a mask of 1 NULL, 2 logical, 4 integer and 8 double.
    pub fn has_tag(&self, tags: u8) -> Option<Tree> {
        let x = self.only()?;
        let tag = match (&x.ty, x.ty.elem()) {
            (Type::Boxed(_), _) => return None,
            (Type::Null, _) => 1,
            (_, None) => 0,
            (_, Some(Elem::Logical)) => 2,
            (_, Some(Elem::Integer)) => 4,
            (_, Some(Elem::Whole | Elem::Double)) => 8,
            _ => return self.native(LOGICAL, Native::HasTag(tags), vec![x]),
        };
        self.truth(&x, tags & tag != 0)
    }

    /// A question that the type answers, unless the value is an R object.
    pub fn is(&self, test: fn(&Type) -> bool) -> Option<Tree> {
        let x = self.only().filter(|x| !matches!(x.ty, Type::Boxed(_)))?;
        self.truth(&x, test(&x.ty))
    }

    /// A question about the type that the compiler gave a value.
    pub fn typed_as(&self, test: fn(&Type) -> bool) -> Option<Tree> {
        let x = self.only()?;
        self.truth(&x, test(&x.ty))
    }

    pub fn is_matrix(&self) -> Option<Tree> {
        match self.only()? {
            x if matches!(x.ty, Type::Vector(_)) => self.native(LOGICAL, Native::IsMatrix, vec![x]),
            _ => self.is(|_| false),
        }
    }

    pub fn is_value(&self, value: bool) -> Option<Tree> {
        let x = self.only().filter(|x| x.ty == LOGICAL)?;
        match x.known_truth() {
            Some(truth) => self.truth(&x, truth == value),
            None => self.native(LOGICAL, Native::Is(value), vec![x]),
        }
    }

    pub fn test(&self) -> Option<Tree> {
        self.native(LOGICAL, Native::Test, vec![self.scalar(self.only()?)?])
    }

    pub fn logical_operand(&self) -> Option<Tree> {
        match self.scalar(self.only()?)? {
            x if x.ty == LOGICAL => Some(x),
            x => self.map(Map::Coerce, Elem::Logical, vec![x]),
        }
    }

    pub fn all_true(&self) -> Option<Tree> {
        let all = self.reduction(Reduction::All, false, self.only()?)?;
        self.is_value(true).or_else(|| self.native(LOGICAL, Native::Is(true), vec![all]))
    }

    pub fn first_element(&self) -> Option<Tree> {
        let x = self.only()?;
        // Anything else is left to the general form of `ifelse()`, once this has failed.
        let ty = Type::Scalar(x.elem());
        if x.ty.is_scalar() { Some(x) } else { self.native(ty, Native::Single, vec![x]) }
    }

    /// A test that is compiled as `TRUE` until it is once found not to be.
    pub fn expect(&self) -> Option<Tree> {
        let x = self.only()?;
        if self.level != Level::Bold || x.known_truth().is_some() {
            return Some(x);
        }
        self.truth(&self.native(Type::Null, Native::Assume, vec![x])?, true)
    }

    pub fn switch(&self) -> Option<Tree> {
        let operands: Vec<Tree> = self.operands.iter().flatten().cloned().collect();
        let arm = |pair: &[Tree]| Some((pair[0].text()?.clone(), pair[1].known_truth()?));
        let arms = operands[1..].chunks_exact(2).map(arm).collect::<Option<_>>()?;
        self.native(INTEGER, Native::Switch(arms), vec![operands[0].clone()])
    }

    fn range(&self, from: Tree, to: Tree) -> Option<Tree> {
        from.number().is_none_or(|from| from.fract() == 0.0).then_some(())?;
        // `n:1` is nearly always meant to count down, and any other range to count up.
        let down = match (from.number(), to.number()) {
            (Some(from), Some(to)) => from > to,
            (from, to) => from.is_none() && to.is_some_and(|to| to <= 2.0),
        };
        let args = vec![self.scalar(from)?, self.scalar(to)?];
        match self.level {
            Level::Bold => self.native(
                Type::Range(Elem::Integer),
                Native::Colon(if down { -1 } else { 1 }),
                args,
            ),
            _ => self.native(Type::Range(Elem::MixedWhole), Native::Colon(0), args),
        }
    }

    pub fn colon(&self) -> Option<Tree> {
        let [from, to] = self.first()?;
        self.range(from?, to?)
    }

    pub fn seq(&self) -> Option<Tree> {
        match self.first()? {
            [Some(to), None, None] if to.ty.is_scalar() => self.range(self.double(1.0), to),
            [Some(from), Some(to), None] if self.level == Level::Bold => self.range(from, to),
            [Some(from), Some(to), Some(by)] => {
                let args =
                    self.numbers(3).filter(|args| args.iter().all(|arg| arg.ty.is_scalar()))?;
                let elem = match (from.elem(), to.elem(), by.elem()) {
                    (.., Elem::Double | Elem::Logical) => return None,
                    (Elem::Integer, Elem::Integer, Elem::Integer) => Elem::Integer,
                    (Elem::Whole | Elem::Double, ..) => Elem::Whole,
                    _ => Elem::MixedWhole,
                };
                self.native(Type::Range(elem), Native::SeqBy, args)
            }
            _ => None,
        }
    }

    pub fn seq_len(&self) -> Option<Tree> {
        self.native(Type::Range(Elem::Integer), Native::SeqLen, vec![self.scalar(self.only()?)?])
    }

    pub fn seq_along(&self) -> Option<Tree> {
        self.native(Type::Range(Elem::Integer), Native::SeqLen, vec![self.length()?])
    }

    fn repeated(&self, x: Tree, count: Tree, each: bool) -> Option<Tree> {
        let ty = Type::Vector(x.ty.elem()?.stored());
        (count.ty.is_scalar() && count.elem() != Elem::Logical).then_some(())?;
        self.native(ty, Native::Repeat { each }, vec![x, count])
    }

    pub fn zeros(&self, elem: Elem) -> Option<Tree> {
        let [length] = self.first()?;
        let length = length.map_or(Some(self.double(0.0)), |length| self.scalar(length))?;
        self.repeated(self.number(elem, 0.0), length, false)
    }

    pub fn vector(&self) -> Option<Tree> {
        let [mode, length] = self.first()?;
        let elem = match &**mode?.text()? {
            "numeric" | "double" => Elem::Double,
            "integer" => Elem::Integer,
            "logical" => Elem::Logical,
            _ => return None,
        };
        self.repeated(self.number(elem, 0.0), length?, false)
    }

    pub fn rep(&self) -> Option<Tree> {
        match self.first()? {
            [Some(x), Some(times), None, None] => self.repeated(x, times, false),
            [Some(x), None, Some(length), None] if x.ty.is_scalar() => {
                self.repeated(x, length, false)
            }
            [Some(x), None, None, Some(each)] => self.repeated(x, each, true),
            _ => None,
        }
    }

    pub fn matrix(&self) -> Option<Tree> {
        let [data, rows, cols, _] = self.first()?;
        let data = data.unwrap_or_else(|| self.number(Elem::Logical, f64::NAN));
        let given = [rows.is_some(), cols.is_some()];
        let ty = Type::Vector(data.ty.elem()?.stored());
        let mut args = vec![data];
        for extent in [rows, cols].into_iter().flatten() {
            args.push(self.scalar(extent).filter(|extent| extent.elem() != Elem::Logical)?);
        }
        self.native(ty, Native::Matrix { given, by_row: self.flag(3, false)? }, args)
    }

    pub fn concat(&self) -> Option<Tree> {
        if self.operands.is_empty() {
            return Some(self.node(Type::Null, Op::Null, Vec::new()));
        }
        let parts: Vec<Tree> = self.operands.iter().cloned().collect::<Option<_>>()?;
        self.names.iter().all(Option::is_none).then_some(())?;
        let elems = parts.iter().filter(|part| part.ty != Type::Null).map(|part| part.ty.elem());
        let elem = elems.reduce(|a, b| Some(a?.promote(b?)))??;
        let ty = match parts.iter().map(|part| part.ty.known_length()).sum() {
            Some(length) => Type::sized(elem, Some(length)),
            None => Type::Vector(elem.stored()),
        };
        self.native(ty, Native::Concat, parts)
    }

    /// A function that gives a vector of the same type of element.
    pub fn rearrange(&self, native: Native) -> Option<Tree> {
        let x = self.numeric()?;
        let ty = match (&native, &x.ty) {
            (Native::Reverse, Type::Range(_)) => x.ty.clone(),
            (Native::Diff, _) => Type::Vector(
                Some(x.elem().stored()).filter(|e| !e.is_mixed())?.promote(Elem::Integer),
            ),
            _ => Type::Vector(x.elem().stored()),
        };
        self.native(ty, native, vec![x])
    }

    pub fn which(&self) -> Option<Tree> {
        let x = self.only().filter(|x| x.elem() == Elem::Logical)?;
        self.native(Type::Vector(Elem::Integer), Native::Which, vec![x])
    }

    pub fn index(&self) -> Option<Tree> {
        let x = self.get(0).filter(|x| x.ty.elem().is_some())?;
        let indices: Vec<_> = self.matched(1).cloned().collect();
        (self.params.is_sorted() && self.names[..=indices.len()].iter().all(Option::is_none))
            .then_some(())?;
        let (selectors, drop) = (selectors(&indices)?, self.flag(2, true)?);
        let ty = match (&selectors[..], &indices[0]) {
            ([Selector::All], _) => return None,
            ([Selector::One], _) => Type::Scalar(x.elem()),
            ([Selector::One, Selector::One], _) if drop => Type::Scalar(x.elem()),
            ([Selector::Positions], Some(index)) => Type::sized(x.elem(), index.ty.known_length()),
            _ => Type::Vector(x.elem().stored()),
        };
        let args = [x].into_iter().chain(indices.into_iter().flatten()).collect();
        self.native(ty, Native::Index { selectors, drop }, args)
    }

    pub fn element(&self) -> Option<Tree> {
        self.field(false).or_else(|| self.list_element()).or_else(|| {
            self.index().filter(|element| element.ty.is_scalar() && self.get(2).is_none())
        })
    }

    fn list_element(&self) -> Option<Tree> {
        let [list, index] = self.first()?;
        let (list, index) = (list?, index.filter(|index| index.ty.is_scalar())?);
        let ty = match &list.ty {
            Type::Record(fields) if !fields.is_empty() => list.ty.element_guess(),
            Type::Boxed(_) => Type::ANY,
            _ => return None,
        };
        self.native(ty, Native::Element, vec![list, index])
    }

    pub fn field(&self, partial: bool) -> Option<Tree> {
        let [list, key] = self.first()?;
        let (list, key) = (list?, key?);
        let Type::Record(fields) = &list.ty else { return None };
        let index = match key.text().filter(|name| !name.is_empty()) {
            Some(name) => match fields.iter().position(|field| field.0 == *name) {
                Some(index) => index,
                None if !partial || fields.iter().any(|field| field.0.starts_with(&**name)) => {
                    return None;
                }
                None => return self.known(&list, self.node(Type::Null, Op::Null, Vec::new())),
            },
            None => key.position().filter(|&index| index < fields.len())?,
        };
        self.native(fields[index].1.clone(), Native::Field(index), vec![list])
    }

    pub fn list(&self) -> Option<Tree> {
        let values: Vec<Tree> = self.operands.iter().cloned().collect::<Option<_>>()?;
        let names = self.names.iter().map(|name| name.clone().unwrap_or_else(|| "".into()));
        let ty = Type::record(names.zip(values.iter().map(|value| value.ty.clone())).collect());
        matches!(ty, Type::Record(_)).then(|| self.native(ty, Native::Record, values))?
    }

    /// The parameters of a distribution from parameter 1 on. One with a NaN default is needed.
    fn parameters(&self, defaults: &[f64]) -> Option<Vec<Tree>> {
        let parameter = |(index, default): (usize, &f64)| {
            self.get(index + 1).or_else(|| (!default.is_nan()).then(|| self.double(*default)))
        };
        let mut all: Vec<Tree> =
            defaults.iter().enumerate().map(parameter).collect::<Option<_>>()?;
        let formals: Vec<_> = self.builtin.formals.split(' ').collect();
        // Rmath takes a scale where R takes a rate.
        if let (Some(rate), Some(last)) =
            (formals.iter().position(|&formal| formal == "rate"), all.last_mut())
        {
            *last = match self.get(rate + 1).filter(|_| formals.get(rate + 1) == Some(&"scale")) {
                Some(scale) => self.get(rate).is_none().then_some(scale)?,
                None => {
                    self.map(Map::Divide, Elem::Double, vec![self.double(1.0), last.clone()])?
                }
            };
        }
        let known =
            |&param: &usize| param <= defaults.len() || !matches!(formals[param], "ncp" | "mu");
        self.params.iter().all(known).then_some(all)
    }

    /// A density, distribution or quantile function, whose last parameters are `flags`.
    pub fn distribution(
        &self,
        routine: &'static str,
        defaults: &[f64],
        flags: &[bool],
    ) -> Option<Tree> {
        let mut args = [vec![self.get(0)?], self.parameters(defaults)?].concat();
        let first_flag = self.builtin.formals.split(' ').count() - flags.len();
        for (index, &default) in flags.iter().enumerate() {
            args.push(
                self.number(Elem::Logical, f64::from(self.flag(first_flag + index, default)?)),
            );
        }
        self.map(Map::Rmath(routine, flags.len()), Elem::Double, args)
    }

    pub fn random(&self, routine: &'static str, defaults: &[f64], elem: Elem) -> Option<Tree> {
        let count = self.get(0).filter(|count| count.ty.is_scalar())?;
        let ty = if count.number() == Some(1.0) { Type::Scalar(elem) } else { Type::Vector(elem) };
        let args = [vec![count], self.parameters(defaults)?].concat();
        args.iter()
            .all(|arg| arg.ty.elem().is_some())
            .then(|| self.native(ty, Native::Random(routine), args))?
    }

    pub fn sample(&self, any_vector: bool) -> Option<Tree> {
        let [x, size, _, weights] = self.first()?;
        let x = x.filter(|x| x.ty.elem().is_some() && (any_vector || x.ty.is_scalar()))?;
        let elem = if x.ty.is_scalar() { Elem::Integer } else { x.elem().stored() };
        let one = size.as_ref().is_some_and(|size| size.number() == Some(1.0));
        let native = Native::Sample { sized: size.is_some(), replace: self.flag(2, false)? };
        let mut args = vec![x];
        args.extend(size.map_or(Some(None), |size| self.scalar(size).map(Some))?);
        args.extend(
            weights.map_or(Some(None), |weights| weights.ty.elem().map(|_| Some(weights)))?,
        );
        self.native(if one { Type::Scalar(elem) } else { Type::Vector(elem) }, native, args)
    }

    /// `order(x)`, or with `sorted`, `x[order(x)]`.
    pub fn order(&self, sorted: bool, option: usize) -> Option<Tree> {
        self.params.iter().eq([0, option].iter().take(self.params.len())).then_some(())?;
        let x =
            self.get(0).filter(|x| x.ty.elem().is_some() && (sorted || self.names[0].is_none()))?;
        let ty = Type::Vector(if sorted { x.elem().stored() } else { Elem::Integer });
        self.native(ty, Native::Order { sorted, decreasing: self.flag(option, false)? }, vec![x])
    }
}
