//! Rules for functions that make or rearrange vectors.

use super::*;

impl Request<'_> {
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
            (Native::Diff, ty) => Type::sized(
                Some(x.elem().stored()).filter(|e| !e.is_mixed())?.promote(Elem::Integer),
                ty.known_length().map(|length| length - 1),
            ),
            _ => Type::Vector(x.elem().stored()),
        };
        self.native(ty, native, vec![x])
    }

    pub fn which(&self) -> Option<Tree> {
        let x = self.only().filter(|x| x.elem() == Elem::Logical)?;
        self.native(Type::Vector(Elem::Integer), Native::Which, vec![x])
    }

    /// `order(x)`, or with `sorted`, `x[order(x)]`.
    pub fn order(&self, sorted: bool, option: usize) -> Option<Tree> {
        self.params.iter().eq([0, option].iter().take(self.params.len())).then_some(())?;
        let x =
            self.get(0).filter(|x| x.ty.elem().is_some() && (sorted || self.names[0].is_none()))?;
        let ty = Type::Vector(if sorted { x.elem().stored() } else { Elem::Integer });
        self.native(ty, Native::Order { sorted, decreasing: self.flag(option, false)? }, vec![x])
    }

    pub fn rep_len(&self) -> Option<Tree> {
        let [x, length] = self.first()?;
        self.repeated(x.filter(|x| x.ty.is_scalar())?, length?, false)
    }

    pub fn append(&self) -> Option<Tree> {
        self.first::<2>().filter(|given| given.iter().all(Option::is_some))?;
        self.concat()
    }

    pub fn end(&self, last: bool) -> Option<Tree> {
        let [x, count] = self.first()?;
        let (x, count) = (x?, count.unwrap_or_else(|| self.double(6.0)));
        let (elem, is_one) = (x.ty.elem()?.stored(), count.number() == Some(1.0));
        (count.ty.is_scalar() && count.elem() != Elem::Logical).then_some(())?;
        let end = self.native(Type::Vector(elem), Native::End { last }, vec![x, count])?;
        if is_one { self.scalar(end) } else { Some(end) }
    }

    pub fn product(&self) -> Option<Tree> {
        self.native(Type::Vector(Elem::Double), Native::Product, self.numbers(2)?)
    }

    pub fn matching(&self, locates: bool) -> Option<Tree> {
        self.first::<2>()?;
        let args = self.numbers(2)?;
        let elem = if locates { Elem::Integer } else { Elem::Logical };
        let ty = if args[0].ty.is_scalar() { Type::Scalar(elem) } else { Type::Vector(elem) };
        self.native(ty, Native::Match { locates }, args)
    }
}
