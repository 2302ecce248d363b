//! R evaluates an argument when it is first used. Compiled code evaluates it before the call
//! wherever nothing could tell the difference.

use rustc_hash::FxHashSet;

use super::*;
use crate::expr::is_temporary;
use crate::syntax::Found;
use crate::table::{Builtin, Effect, Rule};

/// When a function uses its parameters.
#[derive(Clone, Default)]
pub struct Forcing {
    /// Those that it always uses, in order.
    pub always: Vec<usize>,
    /// How many of those come before anything that an argument could see or disturb.
    pub early: Option<usize>,
    overwritten: FxHashSet<usize>,
}

impl Forcing {
    pub fn of(function: &Function, source: &Source) -> Self {
        let mut forcing = Self::default();
        forcing.walk(&function.body, function, source);
        forcing.end_early();
        forcing
    }

    pub fn rank(&self, param: usize) -> usize {
        self.always.iter().position(|&used| used == param).unwrap_or(usize::MAX)
    }

    fn end_early(&mut self) {
        self.early.get_or_insert(self.always.len());
    }

    fn mention(&mut self, name: &str, function: &Function, source: &Source) {
        match function.positions.get(name).filter(|&&index| index < function.params.len()) {
            Some(index) if self.always.contains(index) || self.overwritten.contains(index) => {}
            Some(&index) => self.always.push(index),
            None if source.superassigned.contains(name) => self.end_early(),
            None => {}
        }
    }

    /// Follows the path that is always taken. False once what comes next may not run.
    fn walk(&mut self, expr: &Expr, function: &Function, source: &Source) -> bool {
        let all = |this: &mut Self, parts: &[&Rc<Expr>]| {
            parts.iter().all(|part| this.walk(part, function, source))
        };
        let leaves = |expr: &Expr| expr.any(&mut |expr| matches!(expr.form, Form::Return(_)));
        match &expr.form {
            Form::Name(name) => self.mention(name, function, source),
            Form::Current(target) => self.mention(&target.name, function, source),
            Form::IfElse { scalar, .. } => return all(self, &[scalar]),
            Form::If(test, yes, no) => {
                if !all(self, &[test]) {
                    return false;
                }
                self.end_early();
                let mut other = self.clone();
                let goes_on = all(self, &[yes]) & all(&mut other, &[no]);
                self.always.retain(|param| other.always.contains(param));
                self.overwritten.extend(other.overwritten);
                return goes_on;
            }
            Form::For(_, first, _) | Form::Repeat(first) => {
                all(self, &[first]);
                self.end_early();
                expr.visit(&mut |expr| self.overwrite(expr, function));
                return !leaves(expr);
            }
            Form::Call(callee, args) => {
                all(self, &[callee]);
                let builtin = named_builtin(callee, function);
                let parts: Vec<_> = args.iter().map(|arg| &arg.value).collect();
                if builtin.is_some() && !all(self, &parts) {
                    return false;
                }
                if builtin
                    .is_none_or(|b| b.effect != Effect::None || matches!(b.rule, Rule::Library(_)))
                {
                    self.end_early();
                }
                return !leaves(expr) && builtin.is_none_or(|b| b.effect != Effect::Stop);
            }
            Form::Assign(target, _) | Form::Replace { target, .. } => {
                let goes_on = all(self, &expr.children());
                if target.outer {
                    self.end_early();
                } else if matches!(expr.form, Form::Replace { .. }) {
                    self.mention(&target.name, function, source);
                }
                self.overwrite(expr, function);
                return goes_on;
            }
            form => {
                return all(self, &expr.children())
                    && !matches!(form, Form::Return(_) | Form::Break | Form::Next);
            }
        }
        true
    }

    fn overwrite(&mut self, expr: &Expr, function: &Function) {
        let index = expr.assigned().map(|name| function.positions[name]);
        self.overwritten.extend(index.filter(|&index| index < function.params.len()));
    }
}

/// The base function that a callee appears to be, going by its name alone.
fn named_builtin(callee: &Expr, function: &Function) -> Option<Builtin> {
    match &callee.form {
        Form::Known(Callee::Builtin(builtin)) => Some(*builtin),
        Form::Name(name) if !function.positions.contains_key(name) => Builtin::named(name),
        _ => None,
    }
}

/// Whether a function's value may be, or hold, a function that it defines.
fn makes_closure(function: &Function) -> bool {
    fn yields(expr: &Expr, function: &Function) -> bool {
        match &expr.form {
            Form::Lambda(_) => true,
            Form::Name(name) | Form::Take(name) => function.body.any(&mut |other| {
                matches!(&other.form, Form::Assign(target, value)
                    if target.name == *name && matches!(value.form, Form::Lambda(_)))
            }),
            Form::Block(statements) => statements.last().is_some_and(|last| yields(last, function)),
            Form::If(_, yes, no) => yields(yes, function) || yields(no, function),
            Form::Call(callee, args) => {
                matches!(&callee.form, Form::Name(name) if &**name == "list")
                    && args.iter().any(|arg| yields(&arg.value, function))
            }
            _ => false,
        }
    }
    yields(&function.body, function)
        || function
            .body
            .any(&mut |e| matches!(&e.form, Form::Return(value) if yields(value, function)))
}

impl Inference<'_> {
    /// Whether `arg` has to wait until `callee` asks for its parameter `param`.
    pub(super) fn must_delay(
        &mut self,
        arg: &Rc<Expr>,
        callee: &Rc<Function>,
        forcing: &Forcing,
        param: usize,
    ) -> Result<bool> {
        let rank = forcing.rank(param);
        if let Form::Name(name) = &arg.form
            && self.passed_as(name) == Some(&Passed::Missing)
            && callee.body.any(&mut |expr| matches!(expr.form, Form::Missing(_)))
        {
            return Err(self.refuse(arg.site, "a missing argument is passed on to `missing()`"));
        }
        let used_by_library = callee.scope.is_none() && !callee.locals[param].starts_with("..");
        if arg.is_constant() || used_by_library || forcing.early.is_some_and(|n| rank < n) {
            return Ok(false);
        }
        let (function, mut seen) = (self.walk.function.clone(), FxHashSet::default());
        let timeless = self.is_timeless(arg, &function, Some(self.walk.id), &mut seen)?;
        let may_fail = arg.any(&mut |expr| match &expr.form {
            Form::Call(callee, args) => match named_builtin(callee, &function) {
                Some(builtin) if builtin.name == "[" => args.len() != 2,
                builtin => !builtin.is_some_and(Builtin::rarely_fails),
            },
            Form::Name(name) => self.is_unforced(name),
            _ => false,
        });
        Ok(!timeless
            || rank == usize::MAX && (may_fail || makes_closure(callee) || self.needs_r(arg)?))
    }

    /// Whether R would evaluate a part of `expr`, and so might warn or stop.
    fn needs_r(&mut self, expr: &Rc<Expr>) -> Result<bool> {
        let before = self.walk.variables.clone();
        let tree = self.value(expr)?;
        self.walk.variables = before;
        Ok(tree.any(&mut |node| matches!(node.op, Op::Generic(_) | Op::Rescue(_))))
    }

    fn passed_as(&self, name: &str) -> Option<&Passed> {
        let (owner, index) = self.find(Some(self.walk.id), name)?;
        self.instances[owner.0].passed.get(index)
    }

    /// Whether it may matter when the promise or default of a parameter is evaluated.
    fn has_timely_promise(&self, name: &str) -> bool {
        let Some((owner, index)) = self.find(Some(self.walk.id), name) else { return false };
        let Instance { function, passed, .. } = &self.instances[owner.0];
        let mut timely = |expr: &Expr| match &expr.form {
            Form::Call(callee, _) => named_builtin(callee, function).is_none_or(|builtin| {
                builtin.effect != Effect::None || matches!(builtin.rule, Rule::Library(_))
            }),
            Form::Name(name) => self.source.superassigned.contains(name),
            _ => false,
        };
        matches!(passed[index], Passed::Promise(_))
            || function.params[index].1.as_ref().is_some_and(|default| default.any(&mut timely))
    }

    fn is_unforced(&self, name: &str) -> bool {
        let forced =
            self.walk.function.positions.get(name).is_some_and(|&i| self.walk.variables[i].sure);
        !forced && self.passed_as(name).is_some_and(|passed| !matches!(passed, Passed::Value(_)))
    }

    /// Whether `expr`, a part of `function`, has no side effect and sees none.
    pub(super) fn is_timeless(
        &mut self,
        expr: &Expr,
        function: &Rc<Function>,
        from: Option<InstanceId>,
        seen: &mut FxHashSet<FunctionId>,
    ) -> Result<bool> {
        let in_caller = seen.is_empty();
        let (mut names, mut callees, mut plain) = (Vec::new(), Vec::new(), true);
        expr.visit(&mut |expr| match &expr.form {
            Form::Assign(target, _) | Form::Replace { target, .. } => {
                plain &= !target.outer && (!in_caller || is_temporary(&target.name));
            }
            Form::Name(name) => {
                plain &= !self.source.superassigned.contains(name);
                plain &= !(in_caller && self.is_unforced(name) && self.has_timely_promise(name));
            }
            Form::Call(callee, args) => {
                let higher_order = named_builtin(callee, function)
                    .is_some_and(|builtin| matches!(builtin.rule, Rule::Library(_)));
                let passed = args.iter().filter(|_| higher_order).map(|arg| (&arg.value, false));
                for (expr, called) in passed.chain([(callee, true)]) {
                    if let Form::Name(name) = &expr.form {
                        names.push((name.clone(), called));
                    }
                }
                plain &= matches!(callee.form, Form::Name(_) | Form::Known(_) | Form::Lambda(_));
            }
            Form::Lambda(id) => callees.push(Callee::Defined(*id, from)),
            Form::Known(callee) => callees.push(*callee),
            Form::Return(_) => plain &= !in_caller,
            _ => {}
        });
        for (name, called) in names {
            let own = function.positions.get(&name).filter(|_| !in_caller);
            if let Some(&index) = own {
                plain &= !called || index >= function.params.len();
            } else if let Some((owner, index)) = self.find(from, &name)
                && let known @ [_, ..] = self.instances[owner.0].variables[index].callees()
            {
                callees.extend(known);
            } else if let Some(scope) = function.scope {
                let found = self.world.function(scope, &name)?;
                match self.source.callee(self.world, &name, &found)? {
                    Ok(callee) => callees.push(callee),
                    Err(_) => plain &= !called && matches!(found, Found::Nothing | Found::Base(_)),
                }
            }
        }
        for callee in callees {
            plain = plain
                && match callee {
                    Callee::Builtin(builtin) => {
                        matches!(builtin.effect, Effect::None | Effect::Stop)
                    }
                    Callee::Defined(id, parent) => {
                        let function = self.source.function(id);
                        let defaults = function.params.iter().filter_map(|param| param.1.as_ref());
                        let mut timeless = true;
                        if seen.insert(id) {
                            for part in defaults.chain([&function.body]) {
                                timeless &= self.is_timeless(part, &function, parent, seen)?;
                            }
                        }
                        timeless
                    }
                };
        }
        Ok(plain)
    }
}
