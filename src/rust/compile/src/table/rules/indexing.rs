//! Rules for indices and lists.

use super::*;

impl Request<'_> {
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
}
