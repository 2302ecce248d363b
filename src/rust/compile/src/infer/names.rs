//! What a name means: a local variable, one of an enclosing function, or a global.

use super::*;
use crate::expr::is_temporary;
use crate::feedback::Level;
use crate::syntax::{Found, Name};
use crate::table::Builtin;

impl Inference<'_> {
    pub(super) fn local(&self, index: usize) -> Place {
        Place { owner: Some(self.walk.id), index }
    }

    pub(super) fn parent(&self, id: InstanceId) -> Option<InstanceId> {
        self.instances[id.0].parent
    }

    pub(super) fn ancestors(&self, from: Option<InstanceId>) -> Vec<InstanceId> {
        std::iter::successors(from, |&id| self.parent(id)).collect()
    }

    pub(super) fn is_captured(&self, place: Place) -> bool {
        place.owner.is_none_or(|owner| self.instances[owner.0].captured[place.index])
    }

    /// The nearest variable called `name`, from the instance `from` outwards.
    pub(super) fn find(&self, from: Option<InstanceId>, name: &str) -> Option<(InstanceId, usize)> {
        std::iter::successors(from, |&id| self.parent(id))
            .find_map(|id| Some((id, *self.instances[id.0].function.positions.get(name)?)))
    }

    /// The type that a variable has here; `Never` if it is not set.
    pub(super) fn type_of(&self, place: Place) -> Type {
        match place.owner {
            None => self.globals[place.index].ty.clone(),
            Some(owner) if self.instances[owner.0].captured[place.index] => {
                self.instances[owner.0].variables[place.index].clone()
            }
            Some(_) => self.walk.variables[place.index].ty.clone(),
        }
    }

    pub(super) fn reach(&mut self, owner: InstanceId, index: usize) -> Place {
        if owner != self.walk.id {
            self.changed |= !std::mem::replace(&mut self.instances[owner.0].captured[index], true);
        }
        Place { owner: Some(owner), index }
    }

    pub(super) fn escape(&mut self, frame: InstanceId) {
        for id in self.ancestors(Some(frame)) {
            if !std::mem::replace(&mut self.instances[id.0].escapes, true) {
                self.changed = true;
            }
        }
    }

    pub(super) fn global(&mut self, name: &Name, site: Site) -> Result<Place> {
        let Some(scope) = self.walk.function.scope else {
            return Err(self.refuse(site, format!("`{name}` is not defined")));
        };
        let global = self.world.global(scope, name)?;
        let known = self.globals.iter().position(|known| known.input == global.input);
        let index = known.unwrap_or(self.globals.len());
        if known.is_none() {
            let found = self.world.input_function(global.input)?;
            let given = match found {
                Found::Nothing => global.ty,
                _ => Type::Function(self.callee(name, &found, site)?),
            };
            let (name, ty) = (name.clone(), given.clone());
            self.globals.push(GlobalVariable {
                name,
                input: global.input,
                given,
                ty,
                assigned: false,
            });
        }
        Ok(Place { owner: None, index })
    }

    fn callee(&mut self, name: &str, found: &Found, site: Site) -> Result<Callee> {
        self.source.callee(self.world, name, found)?.map_err(|reason| self.refuse(site, reason))
    }

    fn plain_read(&self, place: Place, sure: bool, site: Site) -> Tree {
        let read = self.node(site, self.type_of(place), Op::Read { place, sure }, Vec::new());
        self.read_as_double(read)
    }

    fn is_set(&self, place: Place, site: Site) -> Tree {
        let op = Op::IsSet(place, self.type_of(place));
        self.node(site, Type::Scalar(Elem::Logical), op, Vec::new())
    }

    pub(super) fn read(
        &mut self,
        from: Option<InstanceId>,
        name: &Name,
        site: Site,
    ) -> Result<Tree> {
        let Some((owner, index)) = self.find(from, name) else {
            return self.read_global(name, site);
        };
        let place = self.reach(owner, index);
        let here = (owner == self.walk.id).then(|| self.walk.variables[index].clone());
        let passed = self.instances[owner.0].passed.get(index);
        if here.as_ref().is_some_and(|variable| variable.sure) || is_temporary(name) {
            return Ok(self.plain_read(place, true, site));
        }
        if passed.is_some_and(|passed| !matches!(passed, Passed::Value(_))) {
            return self.force(owner, index, site);
        }
        let outward = self.parent(owner);
        let is_loop_variable = |function: &Function| {
            function.body.any(&mut |expr| matches!(&expr.form, Form::For(n, ..) if n == name))
        };
        if here.is_some_and(|variable| variable.ty == Type::Never)
            || self.type_of(place) == Type::Never
        {
            return self.read(outward, name, site);
        }
        if self.feedback.level(site) == Level::Bold {
            return Ok(self.plain_read(place, false, site));
        }
        if is_loop_variable(&self.instances[owner.0].function) {
            self.changed |= self.feedback.nulled.insert(name.clone());
        }
        self.branch(
            self.is_set(place, site),
            |this| Ok(this.plain_read(place, true, site)),
            |this| this.read(outward, name, site),
        )
    }

    fn read_global(&mut self, name: &Name, site: Site) -> Result<Tree> {
        if let (None, Some(builtin)) = (self.walk.function.scope, Builtin::named(name)) {
            return Ok(self.closure(site, Callee::Builtin(builtin)));
        }
        let not_found = |this: &mut Self| {
            let name = this.constant(site, Constant::Texts(vec![name.clone()]));
            this.apply(".notFound", vec![name], site)
        };
        if self.walk.function.scope.is_none() {
            return not_found(self);
        }
        let place = self.global(name, site)?;
        let read = self.plain_read(place, true, site);
        match (&self.globals[place.index].given, &read.ty) {
            (_, Type::Never) => not_found(self),
            (Type::Never, _) => self.branch(self.is_set(place, site), |_| Ok(read), not_found),
            _ => Ok(read),
        }
    }

    /// Reads a parameter whose promise or default may not have been evaluated yet.
    fn force(&mut self, owner: InstanceId, index: usize, site: Site) -> Result<Tree> {
        let place = Place { owner: Some(owner), index };
        let evaluate = |this: &mut Self| {
            let value = this.delayed_value(owner, index, site)?;
            Ok(if value.ty == Type::Never { value } else { this.assign(place, value, site) })
        };
        let forced = if owner == self.walk.id && self.type_of(place) == Type::Never {
            evaluate(self)?
        } else {
            self.branch(self.is_set(place, site), |this| Ok(this.null(site)), evaluate)?
        };
        if forced.ty == Type::Never {
            return Ok(forced);
        }
        if owner == self.walk.id {
            self.walk.variables[index].sure = true;
        }
        Ok(self.block(site, vec![forced, self.plain_read(place, true, site)]))
    }

    fn delayed_value(&mut self, owner: InstanceId, index: usize, site: Site) -> Result<Tree> {
        let function = self.instances[owner.0].function.clone();
        let (name, default) = &function.params[index];
        let promise = match (&self.instances[owner.0].passed[index], default) {
            (Passed::Promise(_), _) => {
                let place = self.reach(owner, function.promise_of(index));
                self.plain_read(place, true, site)
            }
            (_, Some(default))
                if owner == self.walk.id
                    || default.is_constant() && !matches!(default.form, Form::Lambda(_)) =>
            {
                return self.value(default);
            }
            (_, Some(default)) => self.promise(default, owner)?,
            (_, None) => {
                let name = self.constant(site, Constant::Texts(vec![name.clone()]));
                return self.apply(".missingArgument", vec![name], site);
            }
        };
        self.call_value(promise, &[], site, true)
    }

    pub(super) fn take(&mut self, name: &Name, site: Site) -> Result<Tree> {
        let place = self.local(self.walk.function.positions[name]);
        Ok(self.moved(place, site))
    }

    pub(super) fn moved(&mut self, place: Place, site: Site) -> Tree {
        let tree = self.node(site, self.type_of(place), Op::Move(place), Vec::new());
        if place.owner == Some(self.walk.id) {
            self.walk.variables[place.index] = Variable::UNSET;
        }
        tree
    }

    pub(super) fn missing(&mut self, name: &Name, site: Site) -> Result<Tree> {
        let function = &self.walk.function;
        let index = function.positions.get(name).copied().unwrap_or(usize::MAX);
        let Some(passed) = self.instances[self.walk.id.0].passed.get(index) else {
            return Err(self.refuse(site, format!("`{name}` is not an argument")));
        };
        let missing = *passed == Passed::Missing;
        if missing
            && self.walk.variables[index].ty != Type::Never
            && function.body.any(&mut |expr| expr.assigned() == Some(name))
        {
            return Err(self.refuse(site, format!("`{name}` may have been assigned by then")));
        }
        Ok(self.truth(site, missing))
    }

    /// The function that a call by `name` reaches. R passes over variables that are not functions.
    pub(super) fn function_named(
        &mut self,
        from: Option<InstanceId>,
        name: &Name,
        site: Site,
    ) -> Result<Tree> {
        let Some((owner, index)) = self.find(from, name) else {
            let found = match self.walk.function.scope {
                Some(scope) => self.world.function(scope, name)?,
                None => Found::Base(name.clone()),
            };
            let callee = self.callee(name, &found, site)?;
            return Ok(self.closure(site, callee));
        };
        let instance = &self.instances[owner.0];
        let delayed = instance.passed.get(index).is_some_and(|p| !matches!(p, Passed::Value(_)));
        let ty = match owner == self.walk.id {
            true => &self.walk.variables[index].ty,
            false => &instance.variables[index],
        };
        let mut steps = Vec::new();
        if delayed || matches!(ty, Type::Function(_) | Type::Choice(_) | Type::Boxed(_)) {
            let value = self.read(Some(owner), name, site)?;
            match value.ty {
                Type::Function(_) | Type::Choice(_) | Type::Never => return Ok(value),
                Type::Boxed(_) => {
                    let outward = self.function_named(self.parent(owner), name, site);
                    let reason = format!("which function `{name}` is, is not known before it runs");
                    outward.map_err(|_| self.refuse(site, reason))?;
                    steps.push(self.apply(".notFunction", vec![value], site)?);
                    steps[0] =
                        self.node(site, Type::Null, Op::Native(Native::Assume), steps.clone());
                }
                _ => steps.push(value),
            }
        }
        steps.push(self.function_named(self.parent(owner), name, site)?);
        Ok(if steps.len() == 1 { steps.remove(0) } else { self.block(site, steps) })
    }
}
