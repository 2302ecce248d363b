//! Assignment to variables and to parts of them.

use super::*;
use crate::expr::{Arg, Target};
use crate::feedback::Level;
use crate::syntax::Name;
use crate::table::{Builtin, selectors};

impl Inference<'_> {
    fn place_of(&mut self, target: &Target, site: Site) -> Result<Place> {
        if !target.outer {
            return Ok(self.local(self.walk.function.positions[&target.name]));
        }
        match self.find(self.parent(self.walk.id), &target.name) {
            Some((owner, index)) => Ok(self.reach(owner, index)),
            None => self.global(&target.name, site),
        }
    }

    /// Notes that a variable now holds a `ty`, and gives the type that it is kept as.
    fn record(&mut self, place: Place, ty: &Type) -> Type {
        let Some(owner) = place.owner else {
            let global = &mut self.globals[place.index];
            self.changed |=
                widen(&mut global.ty, ty) | !std::mem::replace(&mut global.assigned, true);
            return global.ty.clone();
        };
        let instance = &mut self.instances[owner.0];
        let captured = instance.captured[place.index];
        self.changed |= widen(&mut instance.variables[place.index], ty) && captured;
        let kept = if captured { instance.variables[place.index].clone() } else { ty.clone() };
        if owner == self.walk.id {
            self.walk.variables[place.index] = Variable { ty: kept.clone(), sure: true };
        } else {
            instance.volatile[place.index] = true;
        }
        if owner != self.walk.id || captured && self.instances[owner.0].escapes {
            ty.frames()
                .into_iter()
                .filter(|&frame| frame != owner)
                .for_each(|frame| self.escape(frame));
        }
        kept
    }

    pub(super) fn bind_parameter(&mut self, index: usize, ty: &Type) {
        self.record(self.local(index), ty);
    }

    pub(super) fn assign(&mut self, place: Place, value: Tree, site: Site) -> Tree {
        let (old, value) = (self.type_of(place), self.new_contents(place, value));
        let ty = self.record(place, &value.ty);
        self.node(site, Type::Null, Op::Assign(place, old), vec![self.widened(value, &ty)])
    }

    pub(super) fn unset(&mut self, place: Place, site: Site) -> Tree {
        let op = Op::Unset(place, self.type_of(place));
        self.walk.variables[place.index] = Variable::UNSET;
        self.node(site, Type::Null, op, Vec::new())
    }

    fn changed_to(&mut self, place: Place, ty: &Type) -> Change {
        Change { place, from: self.type_of(place), to: self.record(place, ty) }
    }

    pub(super) fn assignment(
        &mut self,
        target: &Target,
        value: &Rc<Expr>,
        site: Site,
    ) -> Result<Tree> {
        let mut value = self.value(value)?;
        if value.ty == Type::Never {
            return Ok(value);
        }
        let place = self.place_of(target, site)?;
        match (&value.op, &value.args[..]) {
            (Op::Native(Native::Concat), [first, rest @ ..])
                if first.variable() == Some(place)
                    && matches!(first.ty, Type::Vector(_))
                    && rest.iter().all(|part| part.is_silent() || !self.is_captured(place))
                    && !rest.iter().any(|part| part.any(&mut |node| node.writes(place))) =>
            {
                let op = Op::Append(self.changed_to(place, &value.ty));
                return Ok(self.node(value.site, Type::Null, op, value.args.clone()));
            }
            // In `x <- f(x)` the function may have `x` to itself, and change it in place.
            (Op::Call(..), args) if !self.is_captured(place) => {
                let uses =
                    |tree: &Tree| tree.any(&mut |n| n.variable() == Some(place) || n.writes(place));
                let mut args = args.to_vec();
                if let [only] = &mut args.iter_mut().filter(|arg| uses(arg)).collect::<Vec<_>>()[..]
                    && only.op == (Op::Read { place, sure: true })
                {
                    **only = self.moved(place, site);
                    value = self.node(value.site, value.ty.clone(), value.op.clone(), args);
                }
            }
            _ => {}
        }
        Ok(self.assign(place, value, site))
    }

    pub(super) fn detach(
        &mut self,
        target: &Target,
        field: &Name,
        read: &Rc<Expr>,
    ) -> Result<Tree> {
        let read = self.value(read)?;
        let place = self.place_of(target, read.site)?;
        Ok(match (&read.op, self.type_of(place)) {
            (Op::Native(Native::Field(index)), Type::Record(fields))
                if read.args[0].op == (Op::Read { place, sure: true })
                    && place.owner.is_some()
                    && fields[*index].0 == *field =>
            {
                let op = Op::Detach(place, Type::Record(fields), *index);
                self.node(read.site, read.ty.clone(), op, Vec::new())
            }
            _ => read,
        })
    }

    pub(super) fn replacement(
        &mut self,
        target: &Target,
        function: Builtin,
        args: &[Arg],
        value: &Rc<Expr>,
        site: Site,
    ) -> Result<Tree> {
        let mut steps = vec![self.value(value)?];
        let place = self.place_of(target, site)?;
        if steps[0].ty == Type::Never {
            return Ok(steps.remove(0));
        }
        // The variable may have to come from a promise, or from an enclosing scope.
        let from = if target.outer { self.parent(self.walk.id) } else { Some(self.walk.id) };
        let read_site = args.first().map_or(value.site, |arg| arg.value.site);
        let current = self.read(from, &target.name, read_site)?;
        let current = self.read_as_held(current);
        steps[0] = self.new_elements(place, steps[0].clone(), site);
        steps.push(match current.variable() {
            _ if current.ty == Type::Never => {
                return Ok(self.block(site, vec![steps.remove(0), current]));
            }
            Some(read) if read == place => current,
            _ => self.assign(place, self.read_as_double(current), site),
        });
        let indices = match self.operands(args)? {
            Ok(indices) => indices,
            Err(stopped) => return Ok(self.block(site, [steps, vec![stopped]].concat())),
        };
        let (value, old) = (steps[0].clone(), self.type_of(place));
        let plain = args.iter().all(|arg| arg.name.is_none());
        let given = indices.iter().flatten().cloned();
        let level = self.feedback.level(site);

        let stored = old.elem().or((old == Type::Null).then_some(Elem::Logical));
        let stored = stored.zip(value.ty.elem()).map(|(was, new)| match was {
            Elem::Mixed => Type::Vector(Elem::Mixed),
            _ => Type::Vector(was.promote(new).stored()),
        });
        let subscripts = matches!(function.name, "[<-" | "[[<-");
        if let (Some(ty), Some(selectors), true) =
            (&stored, selectors(&indices), plain && subscripts)
        {
            let single = selectors.iter().all(|&selector| selector == Selector::One);
            let grows =
                selectors == [Selector::One] && (level == Level::Careful || old == Type::Null);
            let fits = function.name == "[<-"
                || single
                    && value.ty.is_scalar()
                    && !matches!(old, Type::Null | Type::Vector(Elem::Mixed));
            if fits && (level == Level::Bold || level == Level::Careful && grows) {
                let change = self.changed_to(place, ty);
                if matches!(change.to, Type::Vector(_)) {
                    let op = Op::Store { change, selectors, grows };
                    return Ok(self.node(
                        site,
                        Type::Null,
                        op,
                        steps.into_iter().chain(given).collect(),
                    ));
                }
            }
        }
        if let (Some(fields), [Some(key)], Level::Bold) = (fields_of(&old), &indices[..], level)
            && matches!(function.name, "$<-" | "[[<-")
            && let Some((ty, index)) = with_field(fields, key, &value.ty)
        {
            let change = self.changed_to(place, &ty);
            if matches!(&change.to, Type::Record(fields) if index < fields.len()) {
                return Ok(self.node(site, Type::Null, Op::SetField(change, index), steps));
            }
        }

        let guess = match (&old, stored) {
            (Type::Null | Type::Record(_) | Type::Boxed(_), _) if function.name == "[[<-" => {
                old.join(&Type::boxed_of(&value.ty))
            }
            (_, Some(ty)) if subscripts || function.name == "dim<-" => ty,
            (Type::Boxed(_), _) => old.clone(),
            _ => Type::ANY,
        };
        let mut template = self.template(function, args, &indices);
        let whole = TemplateArg { name: None, symbol: Some(target.name.clone()), empty: false };
        template.args.insert(0, whole);
        template.replaces = true;
        // A global must survive an error in R's function, so R gets a second reference to it.
        let whole = match place.owner {
            Some(_) => self.moved(place, site),
            None => self.node(site, old, Op::Read { place, sure: true }, Vec::new()),
        };
        let mut operands: Vec<_> = given.chain([whole]).collect();
        operands[0] = self.block(site, vec![steps.remove(1), operands[0].clone()]);
        operands.insert(0, value);
        let result =
            self.expect(self.node(site, Type::ANY, Op::Generic(template), operands), &guess);
        Ok(self.assign(place, result, site))
    }
}

fn fields_of(ty: &Type) -> Option<&[(Name, Type)]> {
    match ty {
        Type::Record(fields) => Some(fields),
        _ => None,
    }
}

/// The type of a list once the element `key` is set, and where that element is.
fn with_field(fields: &[(Name, Type)], key: &Node, ty: &Type) -> Option<(Type, usize)> {
    let mut fields = fields.to_vec();
    let index = match key.text() {
        Some(name) if !name.is_empty() => {
            fields.iter().position(|field| field.0 == *name).unwrap_or_else(|| {
                fields.push((name.clone(), Type::Never));
                fields.len() - 1
            })
        }
        _ => key.position().filter(|&index| index < fields.len())?,
    };
    fields[index].1 = ty.clone();
    (*ty != Type::Null).then(|| (Type::record(fields), index))
}
