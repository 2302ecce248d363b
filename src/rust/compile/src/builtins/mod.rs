//! The functions of R that have native code: the table of them, and the rule for each.
//!
//! A rule handles plain numbers in the common case. It guards against every case in which R would
//! warn, fail or give attributes, so that those come from R itself.

mod algebra;
mod arithmetic;
mod arrays;
mod assign;
mod construct;
mod distributions;
mod elements;
mod index;
mod math;
mod matrices;
mod mean;
mod numbers;
mod ordering;
mod power;
mod routines;
mod sequences;
mod statistics;
mod subscripts;
mod summaries;
mod table;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::build::{Builder, Built, Forcing, Use, Value};
use crate::cost;
use crate::syntax::{Call, Expr, NodeId, Tree};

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
        table::GROUPS.iter().flat_map(of_group).collect()
    });
    &TABLE
}

pub fn position(name: &str) -> Option<usize> {
    static POSITIONS: LazyLock<FxHashMap<&str, usize>> = LazyLock::new(|| {
        table().iter().enumerate().map(|(at, builtin)| (builtin.name, at)).collect()
    });
    POSITIONS.get(name).copied()
}

pub struct Matched {
    pub formals: Vec<Option<NodeId>>,
    pub dots: Vec<NodeId>,
}

/// Matches by exact name and then by position. `None` for what takes R's fuller rules, or an error.
pub fn match_arguments(tree: &Tree, formals: &[&str], call: &Call) -> Option<Matched> {
    let mut matched = Matched { formals: vec![None; formals.len()], dots: Vec::new() };
    for arg in &call.args {
        if matches!(tree.expr(arg.node), Expr::Empty) {
            return None;
        }
        if let Some(name) = &arg.name {
            let at = formals.iter().position(|&formal| formal == &*name.text && formal != "...")?;
            matched.formals[at].replace(arg.node).is_none().then_some(())?;
        }
    }
    let mut at = 0;
    for arg in call.args.iter().filter(|arg| arg.name.is_none()) {
        while matched.formals.get(at)?.is_some() {
            at += 1;
        }
        match formals[at] {
            "..." => matched.dots.push(arg.node),
            _ => matched.formals[at] = Some(arg.node),
        }
    }
    Some(matched)
}

/// The values of a call's arguments.
pub struct Arguments {
    pub node: NodeId,
    name: &'static str,
    formal_names: &'static str,
    formals: Vec<Option<Value>>,
    dots: Vec<Value>,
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

    /// Whether it evaluates its arguments from left to right before it does anything else.
    pub fn is_strict_primitive(&self) -> bool {
        matches!(self.rule, Rule::Strict(_))
            && matches!(self.calling, Calling::Operator | Calling::Primitive)
    }

    pub fn build(
        &self,
        builder: &mut Builder<'_>,
        node: NodeId,
        call: &Call,
        usage: Use,
    ) -> Built<Value> {
        let rule = match self.rule {
            Rule::Form(form) => return form(builder, node, call, usage),
            Rule::Strict(rule) => rule,
            Rule::Method => return builder.unsupported(node, "it calls a method by its name"),
        };
        let formals: Vec<_> = self.formals.split_whitespace().collect();
        let is_closure = self.calling == Calling::Closure;
        // A primitive takes its first arguments by position, whatever their names.
        let by_position = if self.calling == Calling::Special { 1 } else { formals.len() };
        let by_position = formals.iter().position(|&it| it == "...").unwrap_or(by_position);
        let misnamed = call.args.iter().take(by_position).any(|arg| arg.name.is_some());
        let matched =
            match_arguments(builder.tree(), &formals, call).filter(|_| is_closure || !misnamed);
        let Some(matched) = matched else {
            return builder.unsupported(
                node,
                format!("`{}` has no native code for these arguments", self.name),
            );
        };
        let nodes: Vec<_> = call.args.iter().map(|arg| arg.node).collect();
        let apply = |builder: &mut Builder<'_>| {
            let values = match is_closure {
                true => builder.promises(&nodes, matched.formals.first().copied().flatten())?,
                false => builder.operands(&nodes)?,
            };
            let value_of = |node| Some(values[nodes.iter().position(|&it| it == node)?].clone());
            let formals = matched.formals.iter().map(|&node| value_of(node?)).collect();
            let dots = matched.dots.iter().filter_map(|&node| value_of(node)).collect();
            builder.saves(if is_closure { cost::CLOSURE_CALL } else { cost::OPERATION });
            builder.saves(if self.is_generic { cost::DISPATCH } else { 0.0 });
            builder.set_visible(true);
            rule(
                builder,
                &Arguments { node, name: self.name, formal_names: self.formals, formals, dots },
            )
        };
        if self.calling == Calling::Special { builder.in_special(apply) } else { apply(builder) }
    }
}

impl Builder<'_> {
    /// The arguments of one of R's closures, which forces them all, `first` before the others.
    /// One may have effects only if its order among the rest is certain.
    fn promises(&mut self, nodes: &[NodeId], first: Option<NodeId>) -> Built<Vec<Value>> {
        let mut slots = Vec::new();
        for (index, &node) in nodes.iter().enumerate() {
            let effects = self.effect_count();
            let (value, _) = self.promise(node, Forcing::Now)?;
            let alone = nodes.iter().all(|&other| other == node || self.tree().is_constant(other));
            if self.effect_count() != effects && !alone && (index > 0 || first != Some(node)) {
                return self
                    .unsupported(node, "the order of its arguments' effects is R's to decide");
            }
            slots.push(self.hold(node, value));
        }
        nodes.iter().zip(slots).map(|(&node, slot)| self.take_operand(node, slot)).collect()
    }
}
