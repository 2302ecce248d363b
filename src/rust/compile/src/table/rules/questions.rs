//! Rules for questions about shapes and types, and for the tests that branches make.

use super::*;

impl Request<'_> {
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

    pub fn extent_as_matrix(&self, dimension: usize) -> Option<Tree> {
        self.native(INTEGER, Native::ExtentAsMatrix(dimension), vec![self.numeric()?])
    }
}
