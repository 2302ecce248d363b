//! Expressions and functions. Operators are calls, and pipes are written out.

use std::ops::Index;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Global, Namespace};
use crate::api::TypeSet;

pub type Name = Arc<str>;

/// The parts of an expression have lower ids than it has, and so has the code before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ExprId(pub(super) usize);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub(super) usize);

#[derive(Clone, Copy, Debug)]
pub struct Line {
    /// An index into [`Code::files`].
    pub file: u32,
    pub number: u32,
}

#[derive(Debug)]
pub enum Literal {
    Null,
    /// Also `TRUE` and `FALSE`.
    Number(TypeSet, f64),
    Na(TypeSet),
    Complex,
    /// `None` if it has escapes or is very long.
    String(Option<Name>),
}

#[derive(Debug)]
pub struct Arg {
    pub name: Option<Name>,
    pub value: ExprId,
}

#[derive(Debug)]
pub enum Expr {
    Literal(Literal),
    Variable(Name),
    /// `package::name`, for another package.
    Qualified {
        package: Name,
        name: Name,
    },
    /// The `...` among the arguments of a call.
    Dots,
    /// Any number of arguments, which an unfamiliar pipe may add to a call.
    Spliced,
    /// An argument that is left out, as in `x[, 1]`.
    Empty,
    Call {
        callee: ExprId,
        args: Vec<Arg>,
    },
    Block(Vec<ExprId>),
    If {
        condition: ExprId,
        then: ExprId,
        otherwise: Option<ExprId>,
    },
    For {
        variable: Name,
        sequence: ExprId,
        body: ExprId,
    },
    /// `repeat` has the condition `TRUE`. `start` comes before all parts of the loop.
    While {
        start: ExprId,
        condition: ExprId,
        body: ExprId,
    },
    Break,
    Next,
    Assign {
        target: ExprId,
        value: ExprId,
    },
    /// `<<-`, with its value.
    AssignOutside(ExprId),
    Function(FunctionId),
    /// The body of `local()`, which is a function that is called at once.
    Local(FunctionId),
    Unknown,
}

#[derive(Debug)]
pub struct Param {
    pub name: Name,
    pub default: Option<ExprId>,
    /// Whether it is in the signature of an S4 method, so that its default hardly ever applies.
    pub is_dispatched: bool,
}

/// A function, or a statement at the top level of a file.
#[derive(Debug, Default)]
pub struct Function {
    /// The variable that it is assigned to.
    pub name: Option<Name>,
    pub params: Vec<Param>,
    pub body: ExprId,
    /// The expression that defines it.
    pub definition: ExprId,
    /// What it is written in; `None` for a statement.
    pub parent: Option<FunctionId>,
    /// The number of its expressions.
    pub size: usize,
    /// The index of each variable: first the parameters, then `captured`, then the rest.
    pub locals: FxHashMap<Name, usize>,
    /// The variables of enclosing functions that it reads, itself or in a function within it.
    pub captured: Vec<Name>,
    /// Where each variable is assigned, in the order of the source.
    pub assignments: Vec<(ExprId, Name)>,
    pub last_assignments: FxHashMap<Name, ExprId>,
    /// The variables that other functions assign with `<<-`.
    pub shared: FxHashSet<Name>,
    /// Whether it hands out its environment, so that any variable may change at any time.
    pub is_exposed: bool,
    /// Whether it may assign to the variables of its caller.
    pub changes_caller: bool,
    /// Whether it may evaluate its arguments among the columns of a table.
    pub masks_arguments: bool,
    /// The variables that it uses as conditions.
    pub flags: FxHashSet<Name>,
    /// Whether it calls native code, or names a function that does.
    pub reaches_native: bool,
    pub(super) reads: FxHashSet<Name>,
    /// Those of `reads` that are not only called.
    pub(super) mentions: FxHashSet<Name>,
    pub(super) assigned_outside: Vec<Name>,
    pub(super) replaces_parts: bool,
}

#[derive(Debug, Default)]
pub struct Code {
    pub files: Vec<String>,
    pub namespace: Namespace,
    /// Whether every file could be parsed, and no statement is left out.
    pub is_complete: bool,
    pub statements: Vec<FunctionId>,
    /// Where an expression is nested too deeply to be read.
    pub too_deep: Vec<Line>,
    pub globals: FxHashMap<Name, Global>,
    /// The names that are called.
    pub called: FxHashSet<Name>,
    /// The names that are read as values, and the strings.
    pub mentioned: FxHashSet<Name>,
    /// The same, without the local variables of functions.
    pub mentioned_globals: FxHashSet<Name>,
    /// The functions and groups of functions that the package has S3 or S4 methods for.
    pub generics: FxHashSet<Name>,
    /// Names that may be set through an environment: strings, and the fields that `$<-` sets.
    pub(super) keys: FxHashSet<Name>,
    pub(super) native_calls: Vec<(ExprId, FunctionId)>,
    pub(super) exprs: Vec<Expr>,
    pub(super) lines: Vec<Line>,
    pub(super) functions: Vec<Function>,
}

impl Code {
    pub fn line(&self, id: ExprId) -> Line {
        self.lines[id.0]
    }

    pub fn string(&self, id: ExprId) -> Option<&Name> {
        if let Expr::Literal(Literal::String(text)) = &self[id] { text.as_ref() } else { None }
    }

    /// Whether the code has this name as a string, or as a field that it sets.
    pub fn is_string(&self, name: &str) -> bool {
        self.keys.contains(name)
    }

    pub fn variable(&self, id: ExprId) -> Option<&Name> {
        if let Expr::Variable(name) = &self[id] { Some(name) } else { None }
    }

    /// The name of a variable, with or without a package.
    pub fn name_of(&self, id: ExprId) -> Option<&Name> {
        if let Expr::Qualified { name, .. } = &self[id] { Some(name) } else { self.variable(id) }
    }

    /// The part of an expression that has the lowest id.
    pub fn first_part(&self, mut id: ExprId) -> ExprId {
        loop {
            id = match &self[id] {
                Expr::Call { callee, args } => {
                    args.iter().map(|arg| arg.value).fold(*callee, ExprId::min)
                }
                Expr::Block(statements) if !statements.is_empty() => statements[0],
                Expr::If { condition: first, .. }
                | Expr::For { sequence: first, .. }
                | Expr::While { start: first, .. }
                | Expr::Assign { value: first, .. }
                | Expr::AssignOutside(first) => *first,
                _ => return id,
            };
        }
    }

    /// The `x` of a target such as `names(x$a)[1]`.
    pub fn assigned_variable(&self, mut target: ExprId) -> Option<&Name> {
        while let Expr::Call { args, .. } = &self[target] {
            target = args.first()?.value;
        }
        self.variable(target)
    }
}

impl Index<ExprId> for Code {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        &self.exprs[id.0]
    }
}

impl Index<FunctionId> for Code {
    type Output = Function;

    fn index(&self, id: FunctionId) -> &Function {
        &self.functions[id.0]
    }
}
