//! The lowered form: R's special forms are explicit, but names and types are still open.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::syntax::{Name, ObjectId};
use crate::table::Builtin;
use crate::types::{Callee, Elem, Type};

/// One operation in the source. What is learnt at run time is filed under it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub usize);

/// A variable in every instance of a function: the site of its body, and an index in its locals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Local(Site, usize);

#[derive(Debug)]
pub struct Expr {
    pub site: Site,
    pub form: Form,
}

#[derive(Clone, Debug)]
pub struct Arg {
    pub name: Option<Name>,
    pub value: Rc<Expr>,
}

impl Arg {
    pub fn unnamed(value: Rc<Expr>) -> Self {
        Self { name: None, value }
    }
}

/// The variable on the left of `<-`, or of `<<-` if `outer`.
#[derive(Clone, Debug)]
pub struct Target {
    pub name: Name,
    pub outer: bool,
}

#[derive(Debug)]
pub enum Form {
    Null,
    Number(Elem, f64),
    Text(Name),
    Object(ObjectId, Type),
    Empty,
    Name(Name),
    /// The last read of a temporary.
    Take(Name),
    /// A variable that is about to be changed in part.
    Current(Target),
    /// A named element of a list variable, which is put back before the list is next read.
    /// With the plain way to read it.
    Detach(Target, Name, Rc<Expr>),
    Missing(Name),
    Lambda(FunctionId),
    Known(Callee),
    /// The function that is running.
    Recall,
    Assign(Target, Rc<Expr>),
    /// `function(target, args) <- value`, for one of R's replacement functions.
    Replace {
        target: Target,
        function: Builtin,
        args: Vec<Arg>,
        value: Rc<Expr>,
    },
    Block(Vec<Rc<Expr>>),
    If(Rc<Expr>, Rc<Expr>, Rc<Expr>),
    /// `ifelse()`: as a plain call, for one test, and evaluating no more than R does.
    IfElse {
        eager: Rc<Expr>,
        scalar: Rc<Expr>,
        lazy: Rc<Expr>,
    },
    For(Name, Rc<Expr>, Rc<Expr>),
    Repeat(Rc<Expr>),
    Break,
    Next,
    Return(Rc<Expr>),
    Call(Rc<Expr>, Vec<Arg>),
    /// Refused only if it can be reached.
    Unsupported(String),
}

impl Expr {
    /// The parts, in order of evaluation. The bodies of functions are not among them.
    pub fn children(&self) -> Vec<&Rc<Expr>> {
        match &self.form {
            Form::Assign(_, one) | Form::Repeat(one) | Form::Return(one) => vec![one],
            Form::IfElse { eager: one, .. } | Form::Detach(_, _, one) => vec![one],
            Form::Replace { args, value, .. } => {
                [value].into_iter().chain(args.iter().map(|arg| &arg.value)).collect()
            }
            Form::Block(statements) => statements.iter().collect(),
            Form::If(test, yes, no) => vec![test, yes, no],
            Form::For(_, sequence, body) => vec![sequence, body],
            Form::Call(callee, args) => {
                [callee].into_iter().chain(args.iter().map(|arg| &arg.value)).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn any(&self, test: &mut impl FnMut(&Expr) -> bool) -> bool {
        test(self) || self.children().into_iter().any(|child| child.any(test))
    }

    pub fn visit(&self, visit: &mut impl FnMut(&Expr)) {
        self.any(&mut |expr| {
            visit(expr);
            false
        });
    }

    /// The local variable that this sets.
    pub fn assigned(&self) -> Option<&Name> {
        match &self.form {
            Form::Assign(target, _) | Form::Replace { target, .. } if !target.outer => {
                Some(&target.name)
            }
            Form::For(name, ..) => Some(name),
            _ => None,
        }
    }

    pub fn is_constant(&self) -> bool {
        use Form::*;
        matches!(self.form, Null | Number(..) | Text(_) | Object(..) | Lambda(_) | Known(_))
    }
}

/// Names that the compiler makes up start with a character that R's cannot hold.
pub fn is_temporary(name: &str) -> bool {
    name.starts_with('\0')
}

#[derive(Debug)]
pub struct Function {
    pub name: Name,
    /// With their defaults.
    pub params: Vec<(Name, Option<Rc<Expr>>)>,
    pub body: Rc<Expr>,
    /// Where free names are looked up. `None` for the compiler's own R code.
    pub scope: Option<ObjectId>,
    /// The parameters, then for each a slot for its promise, then what the body assigns.
    pub locals: Vec<Name>,
    pub positions: FxHashMap<Name, usize>,
}

impl Function {
    pub fn local(&self, index: usize) -> Local {
        Local(self.body.site, index)
    }

    pub fn new(
        name: Name,
        params: Vec<(Name, Option<Rc<Expr>>)>,
        body: Rc<Expr>,
        scope: Option<ObjectId>,
    ) -> Self {
        let mut locals: Vec<Name> = params.iter().map(|param| param.0.clone()).collect();
        locals.extend(params.iter().map(|param| Name::from(format!("\0{}", param.0))));
        let mut positions: FxHashMap<_, _> = locals.iter().cloned().zip(0..).collect();
        let mut note = |expr: &Expr| {
            let mut add = |name: &Name| {
                positions.entry(name.clone()).or_insert_with(|| {
                    locals.push(name.clone());
                    locals.len() - 1
                });
            };
            if let Form::IfElse { .. } = expr.form {
                add(&ifelse_test(expr.site));
            }
            expr.assigned().into_iter().for_each(add);
        };
        for expr in params.iter().filter_map(|param| param.1.as_ref()).chain([&body]) {
            expr.visit(&mut note);
        }
        Self { name, params, body, scope, locals, positions }
    }

    pub fn promise_of(&self, param: usize) -> usize {
        self.params.len() + param
    }
}

/// Where an `ifelse()` keeps its test.
pub fn ifelse_test(site: Site) -> Name {
    format!("\0 test {}", site.0).into()
}
