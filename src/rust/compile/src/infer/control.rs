//! Branches and loops, and the joins of variables that they call for.

use super::*;
use crate::expr::Arg;
use crate::feedback::Level;
use crate::syntax::Name;

impl Inference<'_> {
    pub(super) fn statements(
        &mut self,
        statements: &[Rc<Expr>],
        site: Site,
        wanted: bool,
    ) -> Result<Tree> {
        let mut typed: Vec<Tree> = Vec::new();
        for (statement, count) in statements.iter().zip(1..) {
            typed.push(self.expr(statement, wanted && count == statements.len())?);
            if typed[count - 1].ty == Type::Never {
                break;
            }
        }
        Ok(self.block(site, typed))
    }

    pub(super) fn conditional(
        &mut self,
        test: &Rc<Expr>,
        yes: &Rc<Expr>,
        no: &Rc<Expr>,
        site: Site,
        wanted: bool,
    ) -> Result<Tree> {
        let mut test = self.value(test)?;
        if test.ty == Type::Never {
            return Ok(test);
        }
        if let Some(truth) = test.known_truth() {
            let taken = self.expr(if truth { yes } else { no }, wanted)?;
            return Ok(self.block(site, vec![test, taken]));
        }
        if !matches!(test.op, Op::Native(Native::Is(_))) {
            test = self.apply(".test", vec![test], site)?;
        }
        self.branch(test, |this| this.expr(yes, wanted), |this| this.expr(no, wanted))
    }

    pub(super) fn branch(
        &mut self,
        test: Tree,
        yes: impl FnOnce(&mut Self) -> Result<Tree>,
        no: impl FnOnce(&mut Self) -> Result<Tree>,
    ) -> Result<Tree> {
        let before = self.walk.variables.clone();
        let mut yes = yes(self)?;
        let after_yes = std::mem::replace(&mut self.walk.variables, before);
        let mut no = no(self)?;
        let ty = yes.ty.join(&no.ty);
        if no.ty == Type::Never {
            self.walk.variables = after_yes;
        } else if yes.ty != Type::Never {
            let (mut yes_changes, mut no_changes) = (Vec::new(), Vec::new());
            for (index, one) in after_yes.iter().enumerate() {
                let other = &self.walk.variables[index];
                if one != other {
                    let ty = one.ty.join(&other.ty);
                    yes_changes.extend(self.change(index, &one.ty, &ty));
                    no_changes.extend(self.change(index, &other.ty, &ty));
                    self.walk.variables[index] = Variable { ty, sure: one.sure && other.sure };
                }
            }
            // The value is widened first, so that it does not lean on a variable that changes.
            yes = self.retyped(self.widened(yes, &ty), yes_changes);
            no = self.retyped(self.widened(no, &ty), no_changes);
        }
        let site = test.site;
        let args = vec![test, self.widened(yes, &ty), self.widened(no, &ty)];
        Ok(self.node(site, ty, Op::If, args))
    }

    fn change(&self, index: usize, from: &Type, to: &Type) -> Option<Change> {
        let place = self.local(index);
        (from != to && *from != Type::Never && !self.is_captured(place)).then(|| Change {
            place,
            from: from.clone(),
            to: to.clone(),
        })
    }

    fn retyped(&self, value: Tree, changes: Vec<Change>) -> Tree {
        if changes.is_empty() {
            return value;
        }
        self.node(value.site, value.ty.clone(), Op::Retype(changes), vec![value])
    }

    /// Joins the variables into the head of the loop at `site`, and gives the changes needed.
    fn join_head(&mut self, site: Site) -> Vec<Change> {
        let key = (self.walk.id, site);
        let variables = &self.walk.variables;
        let mut head =
            self.heads.remove(&key).unwrap_or_else(|| vec![Type::Never; variables.len()]);
        let mut changes = Vec::new();
        for (index, (ty, variable)) in head.iter_mut().zip(variables).enumerate() {
            if *ty != variable.ty {
                widen(ty, &variable.ty);
                changes.extend(self.change(index, &variable.ty, ty));
            }
        }
        self.heads.insert(key, head);
        changes
    }

    /// Types a loop until its head is stable. Gives the changes on entry, and the body.
    fn settle(
        &mut self,
        site: Site,
        source: &Expr,
        body: impl Fn(&mut Self) -> Result<Tree>,
    ) -> Result<(Vec<Change>, Tree)> {
        // An inner loop with no turns leaves its variable unset.
        source.visit(&mut |expr| {
            if let Form::For(name, ..) = &expr.form
                && !self.is_nulled(name)
            {
                self.walk.variables[self.walk.function.positions[name]].sure = false;
            }
        });
        let before = self.walk.variables.clone();
        self.walk.loops.push(site);
        loop {
            let entry = self.join_head(site);
            let head = self.heads[&(self.walk.id, site)].clone();
            let at_head: Vec<_> = (head.iter().zip(&before))
                .map(|(ty, variable)| Variable { ty: ty.clone(), sure: variable.sure })
                .collect();
            self.walk.variables.clone_from(&at_head);
            let mut tree = body(self)?;
            if tree.ty != Type::Never {
                let changes = self.join_head(site);
                tree = self.retyped(tree, changes);
            }
            if head == self.heads[&(self.walk.id, site)] {
                self.walk.variables = at_head;
                self.walk.loops.pop();
                return Ok((entry, tree));
            }
            self.walk.variables.clone_from(&before);
        }
    }

    pub(super) fn repeat_loop(&mut self, body: &Rc<Expr>, site: Site) -> Result<Tree> {
        let (entry, body) = self.settle(site, body, |this| this.expr(body, false))?;
        let ty = if body.breaks() { Type::Null } else { Type::Never };
        let repeat = self.node(site, ty, Op::Repeat, vec![body]);
        Ok(self.block(site, vec![self.retyped(self.null(site), entry), repeat]))
    }

    /// R sets a loop's variable to `NULL` first. Mostly nothing can tell that from its being unset.
    fn is_nulled(&self, name: &Name) -> bool {
        let passed = self.instances[self.walk.id.0].passed.get(self.walk.function.positions[name]);
        self.feedback.nulled.contains(name)
            || passed.is_some_and(|passed| !matches!(passed, Passed::Value(_)))
    }

    pub(super) fn for_loop(
        &mut self,
        name: &Name,
        sequence: &Rc<Expr>,
        body: &Rc<Expr>,
        site: Site,
    ) -> Result<Tree> {
        let mut sequence = self.value(sequence)?;
        let ty = match (&sequence.ty, sequence.ty.elem()) {
            (Type::Never, _) => return Ok(sequence),
            (_, Some(elem)) => Type::Scalar(elem),
            (ty, None) => {
                let ty = self.feedback.expectation(site, &ty.element_guess());
                sequence = self.apply(".items", vec![sequence], body.site)?;
                ty
            }
        };
        let variable = self.local(self.walk.function.positions[name]);
        let reset = if self.is_nulled(name) {
            self.assign(variable, self.null(site), site)
        } else {
            self.unset(variable, site)
        };
        let (entry, body) = self.settle(site, body, |this| {
            let item = this.node(site, ty.clone(), Op::Item, Vec::new());
            let step = this.assign(variable, item, site);
            let body = this.expr(body, false)?;
            Ok(this.block(site, vec![step, body]))
        })?;
        let args = vec![sequence, self.retyped(reset, entry), body];
        Ok(self.node(site, Type::Null, Op::For, args))
    }

    pub(super) fn jump(&mut self, op: Op, site: Site) -> Result<Tree> {
        let Some(&target) = self.walk.loops.last() else {
            return Err(self.refuse(site, "there is no loop to leave"));
        };
        let changes = self.join_head(target);
        let jump = self.node(site, Type::Never, op, Vec::new());
        Ok(self.block(site, vec![self.retyped(self.null(site), changes), jump]))
    }

    pub(super) fn returned(&mut self, value: &Rc<Expr>) -> Result<Tree> {
        let id = self.walk.id;
        let value = self.expr(value, self.instances[id.0].wanted)?;
        if value.ty == Type::Never {
            return Ok(value);
        }
        for frame in value.ty.frames() {
            if !self.ancestors(self.parent(id)).contains(&frame) {
                self.escape(frame);
            }
        }
        let instance = &mut self.instances[id.0];
        self.changed |= widen(&mut instance.result, &value.ty) && instance.recursive;
        Ok(self.node(value.site, Type::Never, Op::Return, vec![value]))
    }

    /// R evaluates a branch of `ifelse()` only if some element needs it. Evaluating both in one
    /// loop is the same only while neither can be seen to run.
    pub(super) fn ifelse(
        &mut self,
        eager: &Rc<Expr>,
        scalar: &Rc<Expr>,
        lazy: &Rc<Expr>,
    ) -> Result<Tree> {
        let Form::Call(_, args) = &eager.form else { return self.value(lazy) };
        let [Arg { value: test, .. }, branches @ ..] = &args[..] else { return self.value(lazy) };
        let before = self.walk.variables.clone();
        let test = self.value(test)?;
        let mut form = lazy;
        if test.ty.is_scalar() {
            let bold = |expr: &&Rc<Expr>| self.feedback.level(expr.site) == Level::Bold;
            form = if scalar.children().iter().all(bold) { scalar } else { lazy };
        } else if test.ty.elem().is_some() && self.feedback.level(eager.site) != Level::Generic {
            let mut operands = vec![test];
            for branch in branches {
                operands.push(self.value(&branch.value)?);
            }
            let silent = |tree: &Tree| tree.ty.elem().is_some() && tree.is_silent();
            if operands[1..].iter().all(silent) {
                return self.apply(".ifelse", operands, eager.site);
            }
        }
        self.walk.variables = before;
        self.value(form)
    }
}
