//! Rules for functions that sum up a vector.

use super::*;

impl Request<'_> {
    pub(super) fn reduction(&self, kind: Reduction, skip_na: bool, x: Tree) -> Option<Tree> {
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

    pub fn span(&self) -> Option<Tree> {
        self.get(2).is_none().then_some(())?;
        let [x] = self.dots()?.try_into().ok()?;
        let ty = Type::Tuple(x.elem().stored().promote(Elem::Integer), 2);
        self.native(ty, Native::Span { skip_na: self.flag(1, false)? }, vec![x])
    }

    pub fn median(&self) -> Option<Tree> {
        let [x, _] = self.first()?;
        self.flag(1, false)?;
        let x = x?;
        // The median of an odd number of integers is an integer.
        let elem = match x.ty.elem()?.stored() {
            Elem::Double => Elem::Double,
            Elem::Integer => Elem::Mixed,
            _ => return None,
        };
        self.native(Type::Scalar(elem), Native::Median, vec![x])
    }

    pub fn any_missing(&self) -> Option<Tree> {
        self.reduction(Reduction::Any, false, self.unary(Map::IsNa, Elem::Logical)?)
    }
}
