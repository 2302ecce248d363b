//! The functions of R that have native code: the table of them, and the rule for each.
//!
//! A rule handles plain numbers in the common case. It guards against every case in which R would
//! warn, fail or give attributes, so that those come from R itself.

mod algebra;
mod applying;
mod arguments;
mod arithmetic;
mod arrays;
mod assign;
mod borrowed;
mod calling;
mod classes;
mod complex;
mod construct;
mod distributions;
mod elements;
mod gathering;
mod growth;
mod handlers;
mod index;
mod labels;
mod lists;
mod margins;
mod math;
mod matrices;
mod mean;
mod numbers;
mod ordering;
mod packed;
mod packed_parts;
mod parts;
mod power;
mod raw;
mod routines;
mod sequences;
mod shortcuts;
mod spreading;
mod statistics;
mod subscripts;
mod summaries;
mod table;
mod trimming;
mod update;
mod with;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::build::{Builder, Built, Given, Use, Value};
use crate::syntax::{Call, Expr, Name, NodeId, Tree};

/// How R evaluates a function's arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Calling {
    /// Byte code has instructions for it, and takes it to be base's for good.
    Operator,
    /// From left to right, before the call.
    Primitive,
    /// The function itself does, from the text of the call.
    Special,
    /// As promises.
    Closure,
}

type Form = fn(&mut Builder<'_>, NodeId, &Call, Use) -> Built<Value>;
type Strict = fn(&mut Builder<'_>, &Arguments) -> Built<Value>;

#[derive(Clone, Copy)]
enum Rule {
    /// It builds its arguments itself.
    Form(Form),
    Strict(Strict),
    /// R applies it for native code.
    Borrowed(borrowed::Gives),
    /// The default method of a generic. Native code stands for it only through the generic.
    Method,
}

#[derive(Clone, Copy)]
pub struct Builtin {
    pub name: &'static str,
    pub package: &'static str,
    pub group: &'static str,
    /// R's own, parted by spaces, as far as the rule reads them.
    formals: &'static str,
    pub calling: Calling,
    pub is_generic: bool,
    rule: Rule,
}

pub fn table() -> &'static [Builtin] {
    static TABLE: LazyLock<Vec<Builtin>> = LazyLock::new(|| {
        let of_group = |group: &table::Group| {
            let (name, builtins) = (group.name, group.builtins);
            builtins.iter().map(move |builtin| Builtin { group: name, ..*builtin })
        };
        table::GROUPS.iter().chain(borrowed::GROUPS).flat_map(of_group).collect()
    });
    &TABLE
}

pub fn position(name: &str) -> Option<usize> {
    static POSITIONS: LazyLock<FxHashMap<&str, usize>> = LazyLock::new(|| {
        table().iter().enumerate().map(|(at, builtin)| (builtin.name, at)).collect()
    });
    POSITIONS.get(name).copied()
}

/// Which argument each formal has, and which are left for `...`.
pub struct Matched<T> {
    pub formals: Vec<Option<T>>,
    pub dots: Vec<T>,
}

/// Matches by exact name and then by position. `None` for what takes R's fuller rules, or an error.
pub fn match_names<'a>(
    formals: &[&str],
    names: impl Iterator<Item = Option<&'a Name>> + Clone,
) -> Option<Matched<usize>> {
    let mut matched = Matched { formals: vec![None; formals.len()], dots: Vec::new() };
    for (position, name) in names.clone().enumerate() {
        let Some(name) = name else { continue };
        let at = formals.iter().position(|&formal| formal == &*name.text && formal != "...")?;
        matched.formals[at].replace(position).is_none().then_some(())?;
    }
    let mut at = 0;
    for (position, _) in names.enumerate().filter(|(_, name)| name.is_none()) {
        while matched.formals.get(at)?.is_some() {
            at += 1;
        }
        match formals[at] {
            "..." => matched.dots.push(position),
            _ => matched.formals[at] = Some(position),
        }
    }
    Some(matched)
}

pub fn match_arguments(tree: &Tree, formals: &[&str], call: &Call) -> Option<Matched<NodeId>> {
    call.args.iter().all(|arg| !matches!(tree.expr(arg.node), Expr::Empty)).then_some(())?;
    let matched = match_names(formals, call.args.iter().map(|arg| arg.name.as_ref()))?;
    let node = |position: usize| call.args[position].node;
    Some(Matched {
        formals: matched.formals.into_iter().map(|it| it.map(node)).collect(),
        dots: matched.dots.into_iter().map(node).collect(),
    })
}

/// The values of a call's arguments.
pub struct Arguments {
    pub node: NodeId,
    name: &'static str,
    formal_names: &'static str,
    formals: Vec<Option<Value>>,
    dots: Vec<Value>,
    /// All of them, as the call has them.
    given: Vec<Given>,
}

impl Arguments {
    fn get(&self, formal: usize) -> Option<&Value> {
        self.formals.get(formal)?.as_ref()
    }

    fn is_named(&self, formal: usize, name: &str) -> bool {
        self.formal_names.split_whitespace().nth(formal) == Some(name)
    }
}

impl Builder<'_> {
    fn unhandled<T>(&self, args: &Arguments) -> Built<T> {
        self.unsupported(
            args.node,
            format!("`{}` has no native code for these arguments", args.name),
        )
    }

    /// An argument that must be given, and be plain numbers.
    fn numbers<'a>(&self, args: &'a Arguments, formal: usize) -> Built<&'a Value> {
        args.get(formal)
            .filter(|value| value.mode().is_some())
            .map_or_else(|| self.unhandled(args), Ok)
    }

    fn numeric_dots<'a>(&self, args: &'a Arguments) -> Built<&'a [Value]> {
        let plain = !args.dots.is_empty() && args.dots.iter().all(|value| value.mode().is_some());
        if plain { Ok(&args.dots) } else { self.unhandled(args) }
    }
}

impl Builtin {
    pub fn is_operator(&self) -> bool {
        self.calling == Calling::Operator
    }

    /// Whether users would look for it in a list of functions.
    pub fn is_listed(&self) -> bool {
        !matches!(self.rule, Rule::Method)
    }

    /// Whether R, or a shortcut, always applies it for native code.
    pub fn is_borrowed(&self) -> bool {
        matches!(self.rule, Rule::Borrowed(_))
    }

    /// Whether it evaluates its arguments from left to right before it does anything else.
    pub fn is_strict_primitive(&self) -> bool {
        matches!(self.rule, Rule::Strict(_))
            && matches!(self.calling, Calling::Operator | Calling::Primitive)
    }

    /// Whether it matters to it how its arguments are written.
    pub fn reads_its_call(&self) -> bool {
        self.is_operator()
            || !self.is_function() && !matches!(self.name, "structure" | "ifelse")
            || matches!(self.name, "replicate" | "with")
    }

    /// Whether it takes its arguments' values, whatever name it is called by.
    pub fn is_function(&self) -> bool {
        !matches!(self.rule, Rule::Form(_)) || self.group == "Applying functions"
    }
}
