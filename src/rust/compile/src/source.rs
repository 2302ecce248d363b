//! The lowered functions of one program. They are lowered once, when first reached, so sites
//! keep their numbers when the program is compiled again.

use std::rc::Rc;

use llvmr_ir::{Error, ErrorKind, Result, bail};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::expr::{Expr, Form, Function, FunctionId, Site};
use crate::lower::Lowering;
use crate::syntax::{Found, Lambda, Name, ObjectId, Syntax, World};
use crate::table::Builtin;
use crate::types::Callee;

/// The names of the arguments that `...` stands for.
pub type Dots = Vec<Option<Name>>;

#[derive(Clone)]
pub struct Definition {
    pub lambda: Rc<Lambda>,
    pub origin: ObjectId,
    /// The names that the enclosing functions may bind to functions of their own.
    pub shadowed: FxHashSet<Name>,
}

#[derive(Default)]
pub struct Source {
    functions: Vec<Rc<Function>>,
    origins: Vec<ObjectId>,
    closures: FxHashMap<ObjectId, FunctionId>,
    /// Functions that the compiler made for a site, with a number that tells them apart.
    made: FxHashMap<(Site, usize), FunctionId>,
    /// The functions that the user wrote, to be lowered again for each use of `...`.
    definitions: FxHashMap<FunctionId, Definition>,
    expanded: FxHashMap<(FunctionId, Dots), FunctionId>,
    /// Every name that is on the left of a `<<-`.
    pub superassigned: FxHashSet<Name>,
}

impl Source {
    pub fn function(&self, id: FunctionId) -> Rc<Function> {
        self.functions[id.0].clone()
    }

    pub fn origin(&self, site: Site) -> Option<ObjectId> {
        self.origins.get(site.0 as usize).copied()
    }

    pub fn add_site(&mut self, origin: ObjectId) -> Site {
        self.origins.push(origin);
        Site(self.origins.len() as u32 - 1)
    }

    pub fn add_function(&mut self, function: Function) -> FunctionId {
        function.body.visit(&mut |expr| match &expr.form {
            Form::Assign(target, _) | Form::Replace { target, .. } if target.outer => {
                self.superassigned.insert(target.name.clone());
            }
            _ => {}
        });
        self.functions.push(Rc::new(function));
        FunctionId(self.functions.len() - 1)
    }

    pub fn define(&mut self, function: Function, definition: Definition) -> FunctionId {
        let id = self.add_function(function);
        self.definitions.insert(id, definition);
        id
    }

    /// The id of a function, unless the compiler made it up.
    pub fn as_written(&self, function: &Rc<Function>) -> Option<FunctionId> {
        self.definitions.keys().copied().find(|id| Rc::ptr_eq(&self.functions[id.0], function))
    }

    /// A copy of a function with `..1` and so on in the place of `...`.
    pub fn with_dots(
        &mut self,
        world: &mut dyn World,
        id: FunctionId,
        dots: Dots,
    ) -> Result<FunctionId> {
        if let Some(&copy) = self.expanded.get(&(id, dots.clone())) {
            return Ok(copy);
        }
        let (function, Definition { lambda, origin, shadowed }) =
            (self.function(id), self.definitions[&id].clone());
        let mut lowering = Lowering { shadowed, ..self.lowering(world, function.scope, origin) };
        let copy = lowering.expanded(function.name.clone(), &lambda, Some(dots.clone()))?;
        self.expanded.insert((id, dots), copy);
        Ok(copy)
    }

    /// An error about the expression at `site`, which R shows with its line.
    pub fn error(&self, kind: ErrorKind, site: Site, reason: impl Into<String>) -> Error {
        Error::new(kind, reason).with("origin", self.origins[site.0 as usize].0 as i32)
    }

    pub fn closure(
        &mut self,
        world: &mut dyn World,
        name: &str,
        closure: ObjectId,
    ) -> Result<FunctionId> {
        if let Some(&id) = self.closures.get(&closure) {
            return Ok(id);
        }
        let (lambda, scope) = world.closure(closure)?;
        let id = self.lowering(world, Some(scope), lambda.origin).function(name.into(), &lambda)?;
        self.closures.insert(closure, id);
        Ok(id)
    }

    /// What `name` was found to be, or why it cannot be called.
    pub fn callee(
        &mut self,
        world: &mut dyn World,
        name: &str,
        found: &Found,
    ) -> Result<std::result::Result<Callee, String>> {
        Ok(match found {
            Found::Closure(closure) => {
                Ok(Callee::Defined(self.closure(world, name, *closure)?, None))
            }
            Found::Base(base) => Builtin::named(base)
                .map(Callee::Builtin)
                .ok_or_else(|| format!("`{base}()` is not among the functions that compile")),
            Found::Refused(reason) => Err(reason.to_string()),
            Found::Nothing => Err(format!("there is no function `{name}`")),
        })
    }

    /// A copy for `site` of a base function that the compiler has in R, so that each use learns
    /// on its own.
    pub fn library(
        &mut self,
        world: &mut dyn World,
        site: Site,
        builtin: Builtin,
        text: &str,
    ) -> Result<FunctionId> {
        let key = (site, 1 + builtin.index());
        if let Some(&id) = self.made.get(&key) {
            return Ok(id);
        }
        let Syntax::Function(lambda) = world.parse(text)? else {
            bail!(Internal, "the definition of `{}` is not a function", builtin.name);
        };
        let origin = self.origins[site.0 as usize];
        let id = self.lowering(world, None, origin).function(builtin.name.into(), &lambda)?;
        self.made.insert(key, id);
        Ok(id)
    }

    /// A function of `params` that evaluates `body` where it stands.
    pub fn wrapper(
        &mut self,
        params: &[Name],
        body: &Rc<Expr>,
        scope: Option<ObjectId>,
    ) -> FunctionId {
        let key = (body.site, 0);
        if let Some(&id) = self.made.get(&key) {
            return id;
        }
        let params = params.iter().map(|name| (name.clone(), None)).collect();
        let id = self.add_function(Function::new("promise".into(), params, body.clone(), scope));
        self.made.insert(key, id);
        id
    }

    fn lowering<'a>(
        &'a mut self,
        world: &'a mut dyn World,
        scope: Option<ObjectId>,
        origin: ObjectId,
    ) -> Lowering<'a> {
        Lowering {
            source: self,
            world,
            scope,
            origin,
            shadowed: FxHashSet::default(),
            remainders: Vec::new(),
            lambda: None,
            dots: None,
        }
    }
}
