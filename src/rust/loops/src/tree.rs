//! A loop nest as plain data, and its form as R code.

use std::fmt::{self, Write};

use crate::expr::Expr;

#[derive(Clone, Debug)]
pub enum Node {
    Block(Vec<Node>),
    For(Box<Loop>),
    If(Expr, Box<Node>, Option<Box<Node>>),
    Statement(String, Vec<Expr>),
}

/// Counts from `first` by `step` while it has not passed `last`.
#[derive(Clone, Debug)]
pub struct Loop {
    pub counter: String,
    pub first: Expr,
    pub last: Expr,
    pub step: i64,
    /// No dependence joins two of its iterations.
    pub is_parallel: bool,
    /// How many of its iterations may, and should, share one pass of the innermost loop.
    pub jam: i64,
    pub body: Node,
}

/// How tightly `:` binds in R.
const RANGE_PRECEDENCE: u8 = 9;

impl Node {
    pub fn counted(counter: &str, first: Expr, last: Expr, step: i64, body: Self) -> Self {
        let counter = counter.to_owned();
        Self::For(Box::new(Loop { counter, first, last, step, is_parallel: false, jam: 1, body }))
    }

    pub fn children_mut(&mut self) -> Vec<&mut Self> {
        match self {
            Self::Block(nodes) => nodes.iter_mut().collect(),
            Self::For(looped) => vec![&mut looped.body],
            Self::If(_, yes, no) => {
                [Some(&mut **yes), no.as_deref_mut()].into_iter().flatten().collect()
            }
            Self::Statement(..) => Vec::new(),
        }
    }

    /// This node and all below it, each before its children.
    pub fn descendants(&self) -> Vec<&Self> {
        let mut found = Vec::new();
        let mut pending = vec![self];
        while let Some(node) = pending.pop() {
            found.push(node);
            match node {
                Self::Block(nodes) => pending.extend(nodes.iter().rev()),
                Self::For(looped) => pending.push(&looped.body),
                Self::If(_, yes, no) => pending.extend(no.as_deref().into_iter().chain([&**yes])),
                Self::Statement(..) => {}
            }
        }
        found
    }

    pub fn loops(&self) -> impl Iterator<Item = &Loop> {
        self.descendants().into_iter().filter_map(|node| match node {
            Self::For(looped) => Some(&**looped),
            _ => None,
        })
    }

    pub fn statements(&self) -> impl Iterator<Item = (&str, &[Expr])> {
        self.descendants().into_iter().filter_map(|node| match node {
            Self::Statement(name, indices) => Some((name.as_str(), indices.as_slice())),
            _ => None,
        })
    }

    pub fn substitute(&mut self, name: &str, replacement: &Expr) {
        let own = match self {
            Self::Block(_) => Vec::new(),
            Self::For(looped) => vec![&mut looped.first, &mut looped.last],
            Self::If(condition, ..) => vec![condition],
            Self::Statement(_, indices) => indices.iter_mut().collect(),
        };
        own.into_iter().for_each(|expr| expr.substitute(name, replacement));
        self.children_mut().into_iter().for_each(|child| child.substitute(name, replacement));
    }

    fn write(&self, out: &mut impl Write, indent: &str) -> fmt::Result {
        let deeper = format!("{indent}  ");
        match self {
            Self::Block(nodes) => return nodes.iter().try_for_each(|node| node.write(out, indent)),
            Self::Statement(name, indices) => {
                return writeln!(out, "{indent}{name}({})", Expr::list(indices));
            }
            Self::For(looped) => {
                let Loop { counter, first, last, step, .. } = &**looped;
                let range = match step {
                    1 => [first, last].map(|end| end.operand(RANGE_PRECEDENCE)).join(":"),
                    _ => format!("seq({first}, {last}, by = {step})"),
                };
                let note = if looped.is_parallel { "  # parallel" } else { "" };
                writeln!(out, "{indent}for ({counter} in {range}) {{{note}")?;
                looped.body.write(out, &deeper)?;
            }
            Self::If(condition, yes, no) => {
                writeln!(out, "{indent}if ({condition}) {{")?;
                yes.write(out, &deeper)?;
                if let Some(no) = no {
                    writeln!(out, "{indent}}} else {{")?;
                    no.write(out, &deeper)?;
                }
            }
        }
        writeln!(out, "{indent}}}")
    }
}

impl fmt::Display for Node {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(out, "")
    }
}
