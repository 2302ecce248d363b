//! Stage one: R syntax to the lowered form.

use std::rc::Rc;

use llvmr_ir::Result;
use rustc_hash::FxHashSet;

use crate::expr::{Arg, Expr, Form, Function, FunctionId, Site, Target, ifelse_test};
use crate::source::{Definition, Dots, Source};
use crate::syntax::{Call, Found, Lambda, Name, ObjectId, Syntax, World, match_arguments};
use crate::table::{Builtin, Rule};
use crate::types::{Callee, Elem};

type Args<'a> = &'a [(Option<Name>, Syntax)];

pub struct Lowering<'a> {
    pub source: &'a mut Source,
    pub world: &'a mut dyn World,
    pub scope: Option<ObjectId>,
    /// The call that is being lowered. The compiler's own R code keeps the user's.
    pub origin: ObjectId,
    /// Names that the enclosing functions may bind to functions of their own.
    pub shadowed: FxHashSet<Name>,
    /// Each `x %% k` so far. An `x / k` after one most likely leaves no remainder.
    pub remainders: Vec<(Name, Syntax)>,
    /// The function that is being lowered.
    pub lambda: Option<Rc<Lambda>>,
    pub dots: Option<Dots>,
}

impl Lowering<'_> {
    pub fn function(&mut self, name: Name, lambda: &Rc<Lambda>) -> Result<FunctionId> {
        let has_own = lambda.params.iter().any(|param| &*param.0 == "...");
        self.expanded(name, lambda, self.dots.clone().filter(|_| !has_own))
    }

    pub fn expanded(
        &mut self,
        name: Name,
        lambda: &Rc<Lambda>,
        dots: Option<Dots>,
    ) -> Result<FunctionId> {
        let definition = Definition {
            lambda: lambda.clone(),
            origin: self.origin,
            shadowed: self.shadowed.clone(),
        };
        let outer = (self.lambda.replace(lambda.clone()), std::mem::replace(&mut self.dots, dots));
        self.shadowed.extend(lambda.params.iter().map(|param| param.0.clone()));
        find_local_functions(&lambda.body, &mut self.shadowed);
        let mut params = Vec::new();
        for (name, default) in &lambda.params {
            match (&self.dots, default) {
                (Some(dots), _) if &**name == "..." => {
                    params.extend((0..dots.len()).map(|place| (dot_name(place), None)))
                }
                (_, Syntax::Empty) => params.push((name.clone(), None)),
                _ => params.push((name.clone(), Some(self.value(default)?))),
            }
        }
        let body = self.value(&lambda.body)?;
        (self.lambda, self.dots) = outer;
        self.shadowed.clone_from(&definition.shadowed);
        Ok(self.source.define(Function::new(name, params, body, self.scope), definition))
    }

    fn make(&mut self, form: Form) -> Rc<Expr> {
        Rc::new(Expr { site: self.source.add_site(self.origin), form })
    }

    fn refuse(&mut self, reason: impl Into<String>) -> Rc<Expr> {
        self.make(Form::Unsupported(reason.into()))
    }

    fn number(&mut self, elem: Elem, value: f64) -> Rc<Expr> {
        self.make(Form::Number(elem, value))
    }

    fn base(&mut self, name: &str, args: Vec<Rc<Expr>>) -> Rc<Expr> {
        let callee = self.make(Form::Known(Callee::Builtin(Builtin::required(name))));
        self.make(Form::Call(callee, args.into_iter().map(Arg::unnamed).collect()))
    }

    /// Stores `value` in a new temporary, by a statement that is added to `block`.
    fn hold(&mut self, value: Rc<Expr>, block: &mut Vec<Rc<Expr>>) -> Name {
        let name = Name::from(format!("\0 {}", self.source.add_site(self.origin).0));
        block.push(self.make(Form::Assign(local(&name), value)));
        name
    }

    fn name(&mut self, name: &Name) -> Rc<Expr> {
        self.make(Form::Name(name.clone()))
    }

    fn value(&mut self, syntax: &Syntax) -> Result<Rc<Expr>> {
        self.expr(syntax, true)
    }

    fn args(&mut self, args: Args<'_>) -> Result<Vec<Arg>> {
        let mut lowered = Vec::new();
        for (name, value) in args {
            match self.dots.clone().filter(|_| is_dots(value)) {
                Some(dots) => lowered.extend(
                    dots.into_iter()
                        .enumerate()
                        .map(|(place, name)| Arg { name, value: self.name(&dot_name(place)) }),
                ),
                None => lowered.push(Arg { name: name.clone(), value: self.value(value)? }),
            }
        }
        Ok(lowered)
    }

    fn expr(&mut self, syntax: &Syntax, used: bool) -> Result<Rc<Expr>> {
        let form = match syntax {
            Syntax::Null => Form::Null,
            Syntax::Number(elem, value) => Form::Number(*elem, *value),
            Syntax::Text(text) => Form::Text(text.clone()),
            Syntax::Object(object, ty) => Form::Object(*object, ty.clone()),
            Syntax::Empty => Form::Empty,
            _ if is_dots(syntax) => return Ok(self.refuse("`...` cannot be used there")),
            Syntax::Symbol(name) => Form::Name(name.clone()),
            Syntax::Function(lambda) => Form::Lambda(self.function("function".into(), lambda)?),
            Syntax::Call(call) => {
                let outer = self.origin;
                if self.scope.is_some() {
                    self.origin = call.origin;
                }
                let lowered = self.call(call, used);
                self.origin = outer;
                return lowered;
            }
        };
        Ok(self.make(form))
    }

    /// The table's entry for `name`, if that is what it means here.
    fn builtin(&mut self, name: &str) -> Result<Option<Builtin>> {
        let Some(builtin) = Builtin::named(name) else { return Ok(None) };
        let Some(scope) = self.scope else { return Ok(Some(builtin)) };
        let is_base = !self.shadowed.contains(name)
            && matches!(self.world.function(scope, name)?, Found::Base(base) if &*base == name);
        Ok(is_base.then_some(builtin))
    }

    fn call(&mut self, call: &Call, used: bool) -> Result<Rc<Expr>> {
        let callee = match &call.callee {
            Syntax::Symbol(name) | Syntax::Text(name) => {
                let is_form = Builtin::named(name).is_some_and(|b| matches!(b.rule, Rule::Form));
                if is_form && self.builtin(name)?.is_some() {
                    return self.special(name, &call.args, used);
                }
                if self.divides_evenly(name, &call.args) && self.builtin(name)?.is_some() {
                    let operands = self.args(&call.args)?.into_iter().map(|arg| arg.value);
                    return Ok(self.base(".exactQuotient", operands.collect()));
                }
                let reads_names = ["cbind", "rbind", "table"].contains(&&**name);
                if reads_names && call.args.iter().any(|arg| is_dots(&arg.1)) {
                    return Ok(
                        self.refuse("the result would be named after the caller's variables")
                    );
                }
                self.name(name)
            }
            other => self.value(other)?,
        };
        if let Form::Known(Callee::Builtin(builtin)) = callee.form
            && matches!(builtin.rule, Rule::Form)
        {
            return self.special(builtin.name, &call.args, used);
        }
        let (callee, args) = (self.chosen_once(callee), self.args(&call.args)?);
        Ok(self.make(Form::Call(callee, args)))
    }

    /// Holds a function that a branch chooses, since the call asks more than once which it is.
    fn chosen_once(&mut self, callee: Rc<Expr>) -> Rc<Expr> {
        if !callee.any(&mut |expr| matches!(expr.form, Form::If(..))) {
            return callee;
        }
        let mut block = Vec::new();
        let held = self.hold(callee, &mut block);
        block.push(self.name(&held));
        self.make(Form::Block(block))
    }

    fn divides_evenly(&mut self, operator: &str, args: Args<'_>) -> bool {
        let [(None, Syntax::Symbol(x)), (None, divisor)] = args else { return false };
        if operator == "%%" {
            self.remainders.push((x.clone(), divisor.clone()));
        }
        operator == "/"
            && self.remainders.iter().any(|tested| match (&tested.1, divisor) {
                (Syntax::Number(_, a), Syntax::Number(_, b)) => tested.0 == *x && a == b,
                (Syntax::Symbol(a), Syntax::Symbol(b)) => tested.0 == *x && a == b,
                _ => false,
            })
    }

    fn special(&mut self, name: &str, args: Args<'_>, used: bool) -> Result<Rc<Expr>> {
        let values: Vec<&Syntax> = args.iter().map(|arg| &arg.1).collect();
        let form = match (name, values.as_slice()) {
            ("(", [inner]) => return self.expr(inner, used),
            ("{", _) => Form::Block(
                (values.iter().zip(1..))
                    .map(|(value, count)| self.expr(value, used && count == values.len()))
                    .collect::<Result<_>>()?,
            ),
            ("if", [test, yes, no @ ..]) => {
                let no = no.first().copied().unwrap_or(&Syntax::Null);
                Form::If(self.value(test)?, self.expr(yes, used)?, self.expr(no, used)?)
            }
            ("for", [Syntax::Symbol(variable), sequence, body]) => {
                Form::For(variable.clone(), self.value(sequence)?, self.expr(body, false)?)
            }
            ("while", [test, body]) => {
                let step =
                    Form::If(self.value(test)?, self.expr(body, false)?, self.make(Form::Break));
                Form::Repeat(self.make(step))
            }
            ("repeat", [body]) => Form::Repeat(self.expr(body, false)?),
            ("break", []) => Form::Break,
            ("next", []) => Form::Next,
            ("return", []) => Form::Return(self.make(Form::Null)),
            ("return", [value]) => Form::Return(self.value(value)?),
            ("missing", [Syntax::Symbol(param)]) => Form::Missing(param.clone()),
            ("<-" | "=" | "<<-", [left, right]) => {
                return self.assignment(left, right, name == "<<-", used);
            }
            ("&&" | "||", [left, right]) => return self.short_circuit(name == "&&", left, right),
            ("$", [list, Syntax::Symbol(field) | Syntax::Text(field)]) => {
                let args = vec![self.value(list)?, self.make(Form::Text(field.clone()))];
                return Ok(self.base(".dollar", args));
            }
            ("::", [Syntax::Symbol(package), Syntax::Symbol(name)]) => {
                let found = self.world.exported(package, name)?;
                match self.source.callee(self.world, name, &found)? {
                    Ok(callee) => Form::Known(callee),
                    Err(reason) => Form::Unsupported(reason),
                }
            }
            ("switch", [selector, _, ..]) => return self.switch(selector, &args[1..], used),
            ("Recall", _) => Form::Call(self.make(Form::Recall), self.args(args)?),
            ("local", [body]) => {
                let lambda =
                    Lambda { params: Vec::new(), body: (*body).clone(), origin: self.origin };
                let function = Form::Lambda(self.function("local".into(), &lambda.into())?);
                Form::Call(self.make(function), Vec::new())
            }
            ("match.arg", _) => return self.match_arg(args),
            ("suppressWarnings", [body]) => return self.without_warnings(body),
            ("stopifnot", _) => return self.stopifnot(args),
            ("ifelse" | "replicate", _) => return self.lazy_call(name, args),
            _ => Form::Unsupported(format!("this use of `{name}` is not supported")),
        };
        Ok(self.make(form))
    }

    /// Spells out the choices, which R would take from the parameter's default.
    fn match_arg(&mut self, args: Args<'_>) -> Result<Rc<Expr>> {
        let mut lowered = self.args(args)?;
        if args.iter().skip(1).all(|arg| arg.0.as_deref() == Some("several.ok")) {
            let params = self.lambda.iter().flat_map(|lambda| &lambda.params);
            let mut asked = params.filter(
                |param| matches!(args.first(), Some((_, Syntax::Symbol(name))) if *name == param.0),
            );
            let Some((_, default)) = asked.next().cloned() else {
                return Ok(self.refuse("it has no choices to match"));
            };
            lowered.push(Arg { name: Some("choices".into()), value: self.value(&default)? });
        }
        let callee = self.make(Form::Known(Callee::Builtin(Builtin::required(".matchArg"))));
        Ok(self.make(Form::Call(callee, lowered)))
    }

    fn without_warnings(&mut self, body: &Syntax) -> Result<Rc<Expr>> {
        let value = self.value(body)?;
        if value.any(&mut |expr| matches!(expr.form, Form::Return(_) | Form::Break | Form::Next)) {
            return Ok(self.refuse("it may be left by `return()`, `break` or `next`"));
        }
        let [start, end] = [1.0, -1.0].map(|change| {
            let change = self.number(Elem::Integer, change);
            self.base(".hush", vec![change])
        });
        let mut block = vec![start];
        let held = self.hold(value, &mut block);
        block.extend([end, self.make(Form::Take(held))]);
        Ok(self.make(Form::Block(block)))
    }

    fn short_circuit(&mut self, and: bool, left: &Syntax, right: &Syntax) -> Result<Rc<Expr>> {
        let [first_operand, second_operand, decided, combine] = if and {
            [".andLeft", ".andRight", "isFALSE", "&"]
        } else {
            [".orLeft", ".orRight", "isTRUE", "|"]
        };
        let (left, right) = (self.value(left)?, self.value(right)?);
        let (mut block, left) = (Vec::new(), self.base(first_operand, vec![left]));
        let held = self.hold(left, &mut block);
        let (first, again) = (self.name(&held), self.name(&held));
        let right = self.base(second_operand, vec![right]);
        let choice = Form::If(
            self.base(decided, vec![first]),
            self.number(Elem::Logical, f64::from(u8::from(!and))),
            self.base(combine, vec![again, right]),
        );
        block.push(self.make(choice));
        Ok(self.make(Form::Block(block)))
    }

    fn switch(&mut self, selector: &Syntax, arms: Args<'_>, used: bool) -> Result<Rc<Expr>> {
        let mut args = vec![self.value(selector)?];
        for (name, value) in arms {
            let label = name.clone().unwrap_or_else(|| "".into());
            args.push(self.make(Form::Text(label)));
            args.push(self.number(Elem::Logical, f64::from(matches!(value, Syntax::Empty))));
        }
        let (mut block, position) = (Vec::new(), self.base(".switch", args));
        let position = self.hold(position, &mut block);
        let mut choice = self.make(Form::Null);
        let mut last = used;
        for (index, (_, arm)) in arms.iter().enumerate().rev() {
            if matches!(arm, Syntax::Empty) {
                continue;
            }
            let args = vec![self.name(&position), self.number(Elem::Integer, index as f64 + 1.0)];
            let mut test = self.base("==", args);
            if std::mem::take(&mut last) {
                // Some arm is all but always taken, so `NULL` need not be part of the type.
                test = self.base(".expect", vec![test]);
            }
            let arm = self.expr(arm, used)?;
            choice = self.make(Form::If(test, arm, choice));
        }
        block.push(choice);
        Ok(self.make(Form::Block(block)))
    }

    fn stopifnot(&mut self, conditions: Args<'_>) -> Result<Rc<Expr>> {
        let mut block = Vec::new();
        for ((name, condition), position) in conditions.iter().zip(1..) {
            if matches!(name.as_deref(), Some("exprs" | "exprObject" | "local")) {
                return Ok(self.refuse("`stopifnot()` compiles only with a list of conditions"));
            }
            let value = self.value(condition)?;
            let held = self.hold(value, &mut block);
            let (tested, reported) = (self.name(&held), self.name(&held));
            let call = self.make(Form::Object(self.origin, crate::types::Type::ANY));
            let position = self.number(Elem::Integer, f64::from(position));
            let check = Form::If(
                self.base(".allTrue", vec![tested]),
                self.make(Form::Null),
                self.base(".failCondition", vec![reported, call, position]),
            );
            block.push(self.make(check));
        }
        Ok(self.make(Form::Block(block)))
    }

    /// Calls to functions that do not evaluate each argument exactly once.
    fn lazy_call(&mut self, name: &str, args: Args<'_>) -> Result<Rc<Expr>> {
        let params: Vec<_> = Builtin::required(name).formals.split(' ').collect();
        let names: Vec<_> = args.iter().map(|arg| arg.0.as_deref()).collect();
        let Some(order) = match_arguments(&params, &names).filter(|o| o.len() == params.len())
        else {
            return Ok(self.refuse(format!("`{name}()` needs just `{}`", params.join("`, `"))));
        };
        let mut sorted: Vec<_> = order.into_iter().zip(args).collect();
        sorted.sort_by_key(|pair| pair.0);
        let sorted: Vec<&Syntax> = sorted.into_iter().map(|pair| &pair.1.1).collect();
        let first = self.value(sorted[0])?;
        if let [_, body] = sorted[..] {
            let params = vec![("\0 draw".into(), Syntax::Empty)];
            let lambda = Lambda { params, body: body.clone(), origin: self.origin };
            let draw = Form::Lambda(self.function("replicate".into(), &lambda.into())?);
            let args = vec![self.base("integer", vec![first]), self.make(draw)];
            return Ok(self.base("sapply", args));
        }
        let (yes, no) = (self.value(sorted[1])?, self.value(sorted[2])?);
        Ok(self.ifelse(first, yes, no))
    }

    fn ifelse(&mut self, test: Rc<Expr>, yes: Rc<Expr>, no: Rc<Expr>) -> Rc<Expr> {
        let site = self.source.add_site(self.origin);
        let eager = self.base(".ifelse", vec![test.clone(), yes.clone(), no.clone()]);
        let known = self.base(".decided", vec![test.clone()]);
        let (one, other) =
            (self.base(".first", vec![yes.clone()]), self.base(".first", vec![no.clone()]));
        let scalar = self.make(Form::If(known, one, other));
        let held = ifelse_test(site);
        let mut args = vec![self.name(&held)];
        for (wanted, value) in [(1.0, yes), (0.0, no)] {
            let operands = vec![self.name(&held), self.number(Elem::Logical, wanted)];
            let needed = self.base(".anyEqual", operands);
            let unused = self.number(Elem::Logical, f64::NAN);
            args.push(self.make(Form::If(needed, value, unused)));
        }
        let block = vec![self.make(Form::Assign(local(&held), test)), self.base(".choose", args)];
        let lazy = self.make(Form::Block(block));
        Rc::new(Expr { site, form: Form::IfElse { eager, scalar, lazy } })
    }

    fn assignment(
        &mut self,
        left: &Syntax,
        right: &Syntax,
        outer: bool,
        used: bool,
    ) -> Result<Rc<Expr>> {
        let value = match (left, right) {
            (Syntax::Symbol(name), Syntax::Function(lambda)) => {
                let function = self.function(name.clone(), lambda)?;
                self.make(Form::Lambda(function))
            }
            _ => self.value(right)?,
        };
        let nested = matches!(left, Syntax::Call(call) if matches!(call.args.first(), Some((_, Syntax::Call(_)))));
        if !used && !nested {
            return self.assign_to(left, value, outer);
        }
        let mut block = Vec::new();
        let held = self.hold(value, &mut block);
        let value =
            self.make(if used { Form::Name(held.clone()) } else { Form::Take(held.clone()) });
        block.push(self.assign_to(left, value, outer)?);
        if used {
            block.push(self.make(Form::Take(held)));
        }
        Ok(self.make(Form::Block(block)))
    }

    fn assign_to(&mut self, left: &Syntax, value: Rc<Expr>, outer: bool) -> Result<Rc<Expr>> {
        let call = match left {
            Syntax::Symbol(name) | Syntax::Text(name) => {
                return Ok(self.make(Form::Assign(Target { name: name.clone(), outer }, value)));
            }
            Syntax::Call(call) => call,
            _ => return Ok(self.refuse("the left of the assignment is not a variable")),
        };
        let (Syntax::Symbol(accessor), [(_, whole), args @ ..]) = (&call.callee, &call.args[..])
        else {
            return Ok(self.refuse("this kind of assignment is not supported"));
        };
        let mut args = self.accessor_args(accessor, args)?;
        if let Syntax::Symbol(name) | Syntax::Text(name) = whole {
            return self.replace(Target { name: name.clone(), outer }, accessor, args, value);
        }
        // In `s$x[i] <- v`, the part `s$x` is taken out, changed and put back.
        let mut block = Vec::new();
        for arg in &mut args {
            if !matches!(arg.value.form, Form::Name(_) | Form::Empty) && !arg.value.is_constant() {
                let held = self.hold(arg.value.clone(), &mut block);
                arg.value = self.make(Form::Take(held));
            }
        }
        let part = self.part(whole, outer, true)?;
        let held = self.hold(part, &mut block);
        block.push(self.replace(local(&held), accessor, args, value)?);
        let changed = self.make(Form::Take(held));
        block.push(self.assign_to(whole, changed, outer)?);
        Ok(self.make(Form::Block(block)))
    }

    fn accessor_args(&mut self, accessor: &str, args: Args<'_>) -> Result<Vec<Arg>> {
        match (accessor, args) {
            ("$", [(_, Syntax::Symbol(field))]) => {
                Ok(vec![Arg::unnamed(self.make(Form::Text(field.clone())))])
            }
            _ => self.args(args),
        }
    }

    /// Reads the inner part of an assignment's left side.
    fn part(&mut self, part: &Syntax, outer: bool, detach: bool) -> Result<Rc<Expr>> {
        let call = match part {
            Syntax::Symbol(name) => {
                return Ok(self.make(Form::Current(Target { name: name.clone(), outer })));
            }
            Syntax::Call(call) if !call.args.is_empty() => call,
            _ => return Ok(self.refuse("this kind of assignment is not supported")),
        };
        let Syntax::Symbol(accessor) = &call.callee else {
            return self.part(&Syntax::Null, outer, false);
        };
        let whole = &call.args[0].1;
        let mut args = vec![Arg::unnamed(self.part(whole, outer, false)?)];
        args.extend(self.accessor_args(accessor, &call.args[1..])?);
        if &**accessor != "$" {
            let callee = self.name(accessor);
            return Ok(self.make(Form::Call(callee, args)));
        }
        let read = self.base(".dollar", args.iter().map(|arg| arg.value.clone()).collect());
        Ok(match (whole, args.last().map(|arg| &arg.value.form)) {
            (Syntax::Symbol(name), Some(Form::Text(field))) if detach => {
                self.make(Form::Detach(Target { name: name.clone(), outer }, field.clone(), read))
            }
            _ => read,
        })
    }

    fn replace(
        &mut self,
        target: Target,
        accessor: &str,
        args: Vec<Arg>,
        value: Rc<Expr>,
    ) -> Result<Rc<Expr>> {
        let name = Name::from(format!("{accessor}<-"));
        if let Some(function) = self.builtin(&name)? {
            return Ok(self.make(Form::Replace { target, function, args, value }));
        }
        let mut block = Vec::new();
        let held = self.hold(value, &mut block);
        let mut all = vec![Arg::unnamed(self.make(Form::Current(target.clone())))];
        all.extend(args);
        all.push(Arg { name: Some("value".into()), value: self.name(&held) });
        let call = Form::Call(self.name(&name), all);
        let call = self.make(call);
        block.push(self.make(Form::Assign(target, call)));
        Ok(self.make(Form::Block(block)))
    }
}

fn is_dots(syntax: &Syntax) -> bool {
    matches!(syntax, Syntax::Symbol(name) if &**name == "...")
}

fn dot_name(place: usize) -> Name {
    format!("..{}", place + 1).into()
}

/// Whether a value may be a function, going by its syntax alone.
fn may_be_function(value: &Syntax) -> bool {
    let Syntax::Call(call) = value else {
        return matches!(value, Syntax::Function(_) | Syntax::Symbol(_));
    };
    let Syntax::Symbol(head) = &call.callee else { return true };
    let passes_on = ["[[", "force", "identity", "match.fun"].contains(&&**head);
    passes_on || Builtin::named(head).is_none_or(|builtin| matches!(builtin.rule, Rule::Form))
}

fn local(name: &Name) -> Target {
    Target { name: name.clone(), outer: false }
}

fn find_local_functions(syntax: &Syntax, names: &mut FxHashSet<Name>) {
    let Syntax::Call(call) = syntax else { return };
    if let [(_, Syntax::Symbol(name) | Syntax::Text(name)), (_, value)] = &call.args[..]
        && may_be_function(value)
        && matches!(&call.callee, Syntax::Symbol(head) if matches!(&**head, "<-" | "="))
    {
        names.insert(name.clone());
    }
    call.args.iter().for_each(|arg| find_local_functions(&arg.1, names));
}

/// The site of a made-up expression that stands for `like`.
pub fn derived(like: Site, form: Form) -> Rc<Expr> {
    Rc::new(Expr { site: like, form })
}
