//! Rules for distributions and random numbers.

use super::*;

impl Request<'_> {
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

    pub fn normal_density(&self) -> Option<Tree> {
        let routine = if self.level == Level::Bold { Map::NORMAL_DENSITY } else { "Rf_dnorm4" };
        self.distribution(routine, &[0.0, 1.0], &[false])
    }
}
