//! Calls to the functions in the table: natively where a rule applies, else through R.

use super::*;
use crate::expr::{Arg, is_temporary};
use crate::feedback::Level;
use crate::lower::derived;
use crate::syntax::{Name, match_arguments};
use crate::table::{Builtin, Effect, Request, Rule};
use crate::types::LONGEST_TUPLE;

/// The typed arguments, with gaps for empty ones; or code that never gets past them.
type Operands = std::result::Result<Vec<Option<Tree>>, Tree>;

impl Inference<'_> {
    pub(super) fn operands(&mut self, args: &[Arg]) -> Result<Operands> {
        let mut operands = Vec::new();
        for arg in args {
            let given = !matches!(arg.value.form, Form::Empty);
            let operand = given.then(|| self.value(&arg.value)).transpose()?;
            let stops = operand.as_ref().is_some_and(|operand| operand.ty == Type::Never);
            operands.push(operand);
            if stops {
                return Ok(Err(
                    self.block(arg.value.site, operands.into_iter().flatten().collect())
                ));
            }
        }
        Ok(Ok(operands))
    }

    pub(super) fn template(
        &self,
        function: Builtin,
        args: &[Arg],
        operands: &[Option<Tree>],
    ) -> Template {
        let describe = |(index, operand): (usize, &Option<Tree>)| {
            let arg = args.get(index);
            let symbol = arg.and_then(|arg| match &arg.value.form {
                Form::Name(name) if !is_temporary(name) && !name.starts_with("..") => {
                    Some(name.clone())
                }
                _ => None,
            });
            TemplateArg {
                name: arg.and_then(|arg| arg.name.clone()),
                symbol,
                empty: operand.is_none(),
            }
        };
        Template {
            function,
            args: operands.iter().enumerate().map(describe).collect(),
            replaces: false,
        }
    }

    /// Calls one of the table's functions on typed operands.
    pub(super) fn apply(&mut self, name: &str, operands: Vec<Tree>, site: Site) -> Result<Tree> {
        let builtin = Builtin::required(name);
        let params: Vec<_> = (0..operands.len()).collect();
        let operands: Vec<_> = operands.into_iter().map(Some).collect();
        self.finish(builtin, &[], Some(&params), &operands, site)
    }

    pub(super) fn call_builtin(
        &mut self,
        builtin: Builtin,
        args: &[Arg],
        site: Site,
        spare: Site,
        wanted: bool,
    ) -> Result<Tree> {
        let formals: Vec<_> = builtin.formals.split(' ').collect();
        let names: Vec<_> = args.iter().map(|arg| arg.name.as_deref()).collect();
        let mut args = args.to_vec();
        let mut params = match_arguments(&formals, &names);
        if let Some(params) = &mut params
            && !params.is_sorted()
            && !builtin.name.starts_with('[')
        {
            // R's functions mostly use their arguments in the order of their parameters.
            let mut pairs: Vec<_> = params.iter().copied().zip(args).collect();
            pairs.sort_by_key(|pair| pair.0);
            (*params, args) = pairs.into_iter().unzip();
        }
        match (builtin.rule, &params) {
            (Rule::Form, _) => {
                return Err(self.refuse(
                    site,
                    format!("`{}` compiles only when called by name", builtin.name),
                ));
            }
            (Rule::Library(text), Some(params)) => {
                let id = self.source.library(self.world, site, builtin, text)?;
                let names = params.iter().map(|&param| formals[param]);
                if let Some(given) = without_product(builtin, names.zip(&args).collect())
                    && let Some(args) = self.library_args(id, given, spare)?
                {
                    let callee = self.closure(site, Callee::Defined(id, None));
                    return self.call_value(callee, &args, site, wanted);
                }
            }
            _ => {}
        }
        match self.operands(&args)? {
            Ok(operands) => self.finish(builtin, &args, params.as_deref(), &operands, site),
            Err(stopped) => Ok(stopped),
        }
    }

    /// The arguments for the compiler's own version of a function such as `sapply()`, if that
    /// takes them all. Constants that are meant for `FUN` are folded into it.
    fn library_args(
        &mut self,
        id: FunctionId,
        given: Vec<(&str, &Arg)>,
        spare: Site,
    ) -> Result<Option<Vec<Arg>>> {
        let (library, caller) = (self.source.function(id), self.walk.function.clone());
        // The vectors that `Map()` walks are parameters of their own.
        let mut vectors = library
            .params
            .iter()
            .map(|param| &*param.0)
            .filter(|name| name.len() == 1 && *name < "E");
        let place = |(param, arg): (_, _)| match (param, arg) {
            ("...", &Arg { name: None, .. }) => (vectors.next().unwrap_or(param), arg),
            _ => (param, arg),
        };
        let (extra, given): (Vec<_>, Vec<_>) =
            given.into_iter().map(place).partition(|pair| pair.0 == "...");
        if !extra.is_empty() && !library.params.iter().any(|param| &*param.0 == "...") {
            return Ok(None);
        }
        // Options such as `na.rm = TRUE` have native code only while they are seen to be constant.
        let folds = !extra.is_empty() && extra.iter().all(|(_, arg)| arg.value.is_constant());
        let mut args = Vec::new();
        for (param, arg) in given {
            let mut value = arg.value.clone();
            if !library.params.iter().any(|known| &*known.0 == param) {
                return Ok(None);
            }
            if let ("FUN" | "f" | "what", Form::Text(name) | Form::Name(name)) =
                (param, &value.form)
            {
                let before = self.walk.variables.clone();
                let found = self.function_named(Some(self.walk.id), name, value.site)?;
                self.walk.variables = before;
                match (&found.op, &found.ty) {
                    (Op::Closure, &Type::Function(callee)) => {
                        value = derived(value.site, Form::Known(callee))
                    }
                    _ => value = derived(value.site, Form::Name(name.clone())),
                }
            }
            if param == "FUN" && folds {
                let items: Vec<Name> =
                    (0..if library.params[1].0.starts_with('Y') { 2 } else { 1 })
                        .map(|index| format!("\0 item {index}").into())
                        .collect();
                let mut all: Vec<_> = items
                    .iter()
                    .map(|item| Arg::unnamed(derived(spare, Form::Name(item.clone()))))
                    .collect();
                all.extend(extra.iter().map(|(_, arg)| (*arg).clone()));
                let body = derived(spare, Form::Call(value, all));
                value =
                    derived(spare, Form::Lambda(self.source.wrapper(&items, &body, caller.scope)));
            }
            args.push(Arg { name: Some(param.into()), value });
        }
        args.extend(extra.into_iter().filter(|_| !folds).map(|(_, arg)| arg.clone()));
        Ok(Some(args))
    }

    /// Takes the rows of a narrow argument for tuples, and tries both directions of a range
    /// that could well go either way.
    fn with_hunch(&mut self, tree: Tree) -> Tree {
        match &tree.op {
            Op::Native(Native::Colon(1))
                if tree.args.iter().all(|end| end.number().is_none())
                    && tree.level == Level::Bold
                    && !self.feedback.follows_hunch(tree.site) =>
            {
                return tree.with(
                    tree.ty.clone(),
                    Op::Native(Native::Colon(-1)),
                    tree.args.clone(),
                );
            }
            Op::Native(Native::Index { selectors, drop: true })
                if *selectors == [Selector::One, Selector::All] =>
            {
                if let Some(Place { owner: Some(owner), index }) = tree.args[0].variable()
                    && let Some(&columns @ 2..=LONGEST_TUPLE) =
                        self.feedback.columns.get(&self.instances[owner.0].function.locals[index])
                    && self.feedback.follows_hunch(tree.site)
                {
                    return tree.with(
                        Type::Tuple(tree.elem(), columns),
                        tree.op.clone(),
                        tree.args.clone(),
                    );
                }
            }
            _ => {}
        }
        tree
    }

    /// Native code for both values of an option that is a variable, as in `na.rm = T`.
    fn for_either_flag(
        &self,
        site: Site,
        operands: &[Option<Tree>],
        native: impl Fn(&[Option<Tree>]) -> Option<Tree>,
    ) -> Option<Tree> {
        let logical = Type::Scalar(Elem::Logical);
        let is_flag = |operand: &Tree| operand.variable().is_some() && operand.ty == logical;
        let at = operands.iter().rposition(|operand| operand.as_ref().is_some_and(is_flag))?;
        // The other operands are compiled twice, and after the option.
        let is_simple =
            |operand: &Tree| operand.is_silent() && !operand.any(&mut |n| n.op == Op::If);
        (at > 0 && self.feedback.level(site) == Level::Bold).then_some(())?;
        operands.iter().flatten().all(is_simple).then_some(())?;
        let [yes, no] = [true, false].map(|value| {
            let mut operands = operands.to_vec();
            operands[at] = Some(self.truth(site, value));
            native(&operands)
        });
        let (yes, no) = yes.zip(no).filter(|(yes, no)| yes.ty == no.ty)?;
        let test = self.node(site, logical, Op::Native(Native::Test), vec![operands[at].clone()?]);
        Some(self.node(site, yes.ty.clone(), Op::If, vec![test, yes, no]))
    }

    fn finish(
        &mut self,
        builtin: Builtin,
        args: &[Arg],
        params: Option<&[usize]>,
        operands: &[Option<Tree>],
        site: Site,
    ) -> Result<Tree> {
        let level = self.feedback.level(site);
        let given: Vec<Tree> = operands.iter().flatten().cloned().collect();
        let names: Vec<_> =
            (0..operands.len()).map(|i| args.get(i).and_then(|arg| arg.name.clone())).collect();
        let native = |operands: &[Option<Tree>]| match builtin.rule {
            Rule::Native(rule) | Rule::Always(rule) => {
                rule(&Request { builtin, site, level, params: params?, names: &names, operands })
            }
            _ => None,
        };
        let tree = native(operands).map(|tree| self.with_hunch(tree));
        let tree = tree.map(|tree| self.converted_last(tree));
        let tree = tree.or_else(|| self.for_either_flag(site, operands, native));
        if let Rule::Always(_) = builtin.rule {
            return tree.ok_or_else(|| self.refuse(site, "this use of it is not supported"));
        }
        let tree = tree.map(|tree| match tree.op {
            Op::Native(Native::Element) if tree.ty == Type::ANY => {
                self.expect(tree, &builtin.guess.of(&given))
            }
            _ => tree,
        });
        let template = self.template(builtin, args, operands);
        if builtin.name == "data.frame"
            && template.args.iter().any(|arg| arg.name.is_none() && arg.symbol.is_none())
        {
            return Err(self.refuse(site, "each column must have a name or be a variable"));
        }
        match &tree {
            Some(tree)
                if level == Level::Bold
                    || !matches!(tree.op, Op::Native(_)) && tree.is_certain(site) =>
            {
                return Ok(tree.clone());
            }
            Some(tree) if level == Level::Careful && tree.has_careful_form() => {
                return Ok(tree.clone());
            }
            Some(tree) if level == Level::Careful && can_rescue(tree, &given) => {
                return Ok(self.node(
                    site,
                    tree.ty.clone(),
                    Op::Rescue(template),
                    vec![tree.clone()],
                ));
            }
            _ => {}
        }
        if given.iter().any(|operand| operand.ty.holds_closure()) {
            let reason =
                format!("R's own `{}()` would have to call a compiled function", builtin.name);
            return Err(self.refuse(site, reason));
        }
        let guess = tree.map_or_else(|| builtin.guess.of(&given), |tree| tree.ty.clone());
        Ok(match builtin.effect {
            Effect::Stop => self.node(site, Type::Never, Op::Generic(template), given),
            _ => self.expect(self.node(site, Type::ANY, Op::Generic(template), given), &guess),
        })
    }
}

/// To `outer()` the string `"*"` is not the function of that name, but its default: a matrix
/// product, which takes no further arguments. With those there is nothing to give, and R complains.
fn without_product<'a>(
    builtin: Builtin,
    mut given: Vec<(&'a str, &'a Arg)>,
) -> Option<Vec<(&'a str, &'a Arg)>> {
    let product = given.iter().position(|(param, arg)| {
        *param == "FUN" && matches!(&arg.value.form, Form::Text(name) if &**name == "*")
    });
    if let (Some(at), "outer") = (product, builtin.name) {
        given.remove(at);
        return given.iter().all(|(param, _)| *param != "...").then_some(given);
    }
    Some(given)
}

/// Whether R can take over from a failed operation, with the operands that it already has.
fn can_rescue(tree: &Node, operands: &[Tree]) -> bool {
    // An integer register could not hold a double `NA` from R.
    matches!(tree.ty, Type::Scalar(elem) if elem == elem.stored())
        && matches!(tree.op, Op::Native(Native::Map(_) | Native::Test | Native::Index { .. }))
        && tree.args.len() == operands.len()
        && tree.args.iter().zip(operands).all(|(a, b)| Rc::ptr_eq(a, b))
}
