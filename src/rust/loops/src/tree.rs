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
    pub role: Role,
    pub body: Node,
}

/// A loop's part in a register tile; see `registers.rs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Plain,
    /// It heads a perfect nest that may, and should, be rewritten in register tiles.
    Accumulation(Accumulation),
    /// Each of its turns runs a loop over the same terms, of which there are at most `most_terms`.
    Reuse {
        most_terms: i64,
    },
    /// It holds copies of the statements, and no dependence joins two copies or two lanes.
    Terms {
        copies: usize,
        lanes: i64,
    },
    /// Its turns are the lanes of one vector.
    Lanes,
}

/// Positions in a perfect nest. Its other loops run over the terms of a sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Accumulation {
    /// The loop over sums that are neighbours in memory.
    pub rows: usize,
    /// Another loop over sums.
    pub columns: Option<usize>,
    /// The only loop over terms, if all columns read some of the same terms.
    pub packed_terms: Option<usize>,
}

impl Loop {
    pub fn new(counter: &str, first: Expr, last: Expr, step: i64, body: Node) -> Self {
        let counter = counter.to_owned();
        Self { counter, first, last, step, is_parallel: false, jam: 1, role: Role::Plain, body }
    }

    pub fn bounds_mention(&self, name: &str) -> bool {
        self.first.mentions(name) || self.last.mentions(name)
    }
}

impl From<Loop> for Node {
    fn from(looped: Loop) -> Self {
        Self::For(Box::new(looped))
    }
}

/// How tightly `:` binds in R.
const RANGE_PRECEDENCE: u8 = 9;

impl Node {
    pub fn counted(counter: &str, first: Expr, last: Expr, step: i64, body: Self) -> Self {
        Loop::new(counter, first, last, step, body).into()
    }

    /// The loops that each hold nothing but the next, from this node inwards, and the last's body.
    pub fn perfect_nest(&self) -> (Vec<&Loop>, &Self) {
        let (mut loops, mut body) = (Vec::new(), self);
        while let Self::For(looped) = body {
            loops.push(&**looped);
            body = &looped.body;
        }
        (loops, body)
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
