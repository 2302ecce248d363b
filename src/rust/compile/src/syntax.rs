//! R code as a tree. One tree holds a region and the helpers that it calls.

use std::rc::Rc;

use crate::abi::Handle;
use crate::types::Mode;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name {
    pub symbol: Handle,
    /// The `CHARSXP` of the symbol.
    pub chars: Handle,
    pub text: Rc<str>,
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub name: Option<Name>,
    pub node: NodeId,
}

#[derive(Debug)]
pub struct Call {
    pub callee: NodeId,
    pub args: Vec<Argument>,
}

#[derive(Clone, Debug)]
pub enum Expr {
    Null,
    /// An `NA` of any mode is the double `NA`.
    Number {
        mode: Mode,
        value: f64,
    },
    /// One string in ASCII, by its `CHARSXP`. R keeps just one for each such string.
    Text {
        chars: Handle,
        text: Rc<str>,
    },
    Symbol(Name),
    /// An argument that was left out, as in `x[, 1]`.
    Empty,
    Call(Rc<Call>),
    Function(Rc<Lambda>),
    /// Any other vector.
    Constant(Handle),
    /// An object that only R should evaluate.
    Other,
}

/// Where a node is.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    /// It is the whole of this R expression.
    Root(Handle),
    /// It is the element of a call at this position, from 0.
    Within { parent: NodeId, position: u32 },
}

/// A node, as R finds it: `root[[path]]`.
pub struct Location {
    pub root: Handle,
    pub path: Vec<u32>,
}

#[derive(Clone, Debug)]
pub struct Formal {
    pub name: Name,
    pub default: NodeId,
}

pub struct Mention {
    pub node: NodeId,
    pub name: Name,
}

/// The code of a closure.
#[derive(Debug)]
pub struct Lambda {
    pub formals: Vec<Formal>,
    pub body: NodeId,
}

impl Lambda {
    /// Its defaults and its body.
    pub fn parts(&self) -> impl Iterator<Item = NodeId> {
        self.formals.iter().map(|formal| formal.default).chain([self.body])
    }
}

#[derive(Default)]
pub struct Tree {
    exprs: Vec<Expr>,
    places: Vec<Place>,
}

impl Tree {
    /// Adds a node whose expression is `set` once its parts have been added.
    pub fn add(&mut self, place: Place) -> NodeId {
        self.exprs.push(Expr::Other);
        self.places.push(place);
        NodeId(self.exprs.len() as u32 - 1)
    }

    pub fn set(&mut self, node: NodeId, expr: Expr) {
        self.exprs[node.0 as usize] = expr;
    }

    /// Adds a node that R knows only as `original`.
    pub fn add_in_place_of(&mut self, original: NodeId, expr: Expr) -> NodeId {
        let node = self.add(self.places[original.0 as usize]);
        self.set(node, expr);
        node
    }

    pub fn size(&self) -> usize {
        self.exprs.len()
    }

    pub fn expr(&self, node: NodeId) -> &Expr {
        &self.exprs[node.0 as usize]
    }

    pub fn symbol(&self, node: NodeId) -> Option<&Name> {
        if let Expr::Symbol(name) = self.expr(node) { Some(name) } else { None }
    }

    pub fn call(&self, node: NodeId) -> Option<&Rc<Call>> {
        if let Expr::Call(call) = self.expr(node) { Some(call) } else { None }
    }

    /// The name of the function, if the node calls one by name.
    pub fn head(&self, node: NodeId) -> Option<&str> {
        Some(&self.symbol(self.call(node)?.callee)?.text)
    }

    /// The call that a node is part of.
    pub fn parent(&self, node: NodeId) -> Option<NodeId> {
        match self.places[node.0 as usize] {
            Place::Root(_) => None,
            Place::Within { parent, .. } => Some(parent),
        }
    }

    pub fn is_constant(&self, node: NodeId) -> bool {
        matches!(self.expr(node), Expr::Null | Expr::Number { .. } | Expr::Text { .. })
    }

    pub fn locate(&self, mut node: NodeId) -> Location {
        let mut path = Vec::new();
        loop {
            match self.places[node.0 as usize] {
                Place::Within { parent, position } => {
                    path.insert(0, position + 1);
                    node = parent;
                }
                Place::Root(root) => return Location { root, path },
            }
        }
    }

    fn args(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.call(node).into_iter().flat_map(|call| call.args.iter().map(|arg| arg.node))
    }

    /// The variable that an assignment to `target` changes.
    pub fn assigned_by(&self, mut target: NodeId) -> Option<&Name> {
        while let Some(object) = self.args(target).next() {
            target = object;
        }
        self.symbol(target)
    }

    /// Whether `node` assigns `name` as a whole, and not just parts of it.
    pub fn replaces(&self, node: NodeId, name: &Name) -> bool {
        matches!(self.head(node), Some("<-" | "=" | "for"))
            && self.args(node).next().is_some_and(|target| self.symbol(target) == Some(name))
            || self.args(node).any(|arg| self.replaces(arg, name))
    }

    /// Whether anything in `node` may assign `name` or a part of it, a function within included.
    pub fn assigns_anywhere(&self, node: NodeId, name: &Name) -> bool {
        if let Expr::Function(lambda) = self.expr(node) {
            return lambda.parts().any(|part| self.assigns_anywhere(part, name));
        }
        matches!(self.head(node), Some("<-" | "=" | "<<-" | "for"))
            && self.args(node).next().and_then(|target| self.assigned_by(target)) == Some(name)
            || self.args(node).any(|arg| self.assigns_anywhere(arg, name))
    }

    /// Whether `node` is a part of the code `root`.
    pub fn is_within(&self, node: NodeId, root: NodeId) -> bool {
        std::iter::successors(Some(node), |&it| self.parent(it)).any(|it| it == root)
    }

    /// The names that `node` may use as variables, each with the first place that has it.
    pub fn variables_in(&self, node: NodeId) -> Vec<Mention> {
        let mut all: Vec<Mention> = Vec::new();
        let mut pending = vec![node];
        while let Some(node) = pending.pop() {
            match self.expr(node) {
                Expr::Symbol(name) if all.iter().all(|it| it.name != *name) => {
                    all.push(Mention { node, name: name.clone() });
                }
                Expr::Function(lambda) => pending.extend(lambda.parts()),
                Expr::Call(call) => {
                    let count = if self.head(node) == Some("$") { 1 } else { call.args.len() };
                    pending.extend(call.args.iter().take(count).rev().map(|it| it.node));
                    pending.extend(self.call(call.callee).map(|_| call.callee));
                }
                Expr::Symbol(_) | Expr::Null | Expr::Number { .. } | Expr::Text { .. } => {}
                Expr::Constant(_) | Expr::Empty | Expr::Other => {}
            }
        }
        all
    }

    /// Whether `node` gives a function that it makes a name.
    pub fn defines_function(&self, node: NodeId) -> bool {
        matches!(self.head(node), Some("<-" | "="))
            && self.args(node).any(|arg| matches!(self.expr(arg), Expr::Function(_)))
            || self.args(node).any(|arg| self.defines_function(arg))
    }

    /// The one statement of a block, or else `node` itself.
    pub fn unbraced(&self, node: NodeId) -> NodeId {
        match self.call(node).filter(|_| self.head(node) == Some("{")).map(|it| &it.args[..]) {
            Some([only]) => self.unbraced(only.node),
            _ => node,
        }
    }

    /// Adds the local variables that `node` assigns, each once.
    pub fn collect_assigned(&self, node: NodeId, names: &mut Vec<Name>) {
        if matches!(self.head(node), Some("<-" | "=" | "for"))
            && let Some(name) = self.args(node).next().and_then(|target| self.assigned_by(target))
            && !names.contains(name)
        {
            names.push(name.clone());
        }
        // Its expression is the body of a function.
        if self.head(node) != Some("replicate") {
            self.args(node).for_each(|arg| self.collect_assigned(arg, names));
        }
    }

    /// Adds the names in `node` that do not stand for its functions, each once.
    pub fn collect_mentioned(&self, node: NodeId, names: &mut Vec<Name>) {
        names.extend(self.symbol(node).filter(|&name| !names.contains(name)).cloned());
        self.args(node).for_each(|arg| self.collect_mentioned(arg, names));
    }

    pub fn count_nodes(&self, node: NodeId) -> usize {
        1 + self.args(node).map(|arg| self.count_nodes(arg)).sum::<usize>()
    }

    pub fn has_call(&self, node: NodeId, head: &str) -> bool {
        self.head(node) == Some(head) || self.args(node).any(|arg| self.has_call(arg, head))
    }

    /// Whether one of `names` stands anywhere in `node`, as in `name()` or `base::name()`.
    pub fn mentions(&self, node: NodeId, names: &[&str]) -> bool {
        match self.expr(node) {
            Expr::Symbol(name) => names.contains(&&*name.text),
            Expr::Call(call) => {
                self.mentions(call.callee, names)
                    || self.args(node).any(|arg| self.mentions(arg, names))
            }
            Expr::Function(lambda) => lambda.parts().any(|part| self.mentions(part, names)),
            Expr::Null | Expr::Number { .. } | Expr::Text { .. } | Expr::Constant(_) => false,
            Expr::Empty | Expr::Other => false,
        }
    }

    /// Whether `node` has a call of one of `heads` that is not in a loop of its own.
    pub fn has_outside_loops(&self, node: NodeId, heads: &[&str]) -> bool {
        match self.head(node) {
            Some(head) if heads.contains(&head) => true,
            Some("while" | "repeat") => false,
            Some("for") => self.args(node).take(2).any(|arg| self.has_outside_loops(arg, heads)),
            _ => self.args(node).any(|arg| self.has_outside_loops(arg, heads)),
        }
    }

    /// Whether byte code runs a loop with this body without a context of its own: it has `break`
    /// and `next` only as statements, and evaluates no code that might have them.
    pub fn jumps_plainly(&self, body: NodeId) -> bool {
        match self.head(body) {
            Some("break" | "next") => true,
            Some("{" | "(" | "if" | "switch") => self.args(body).all(|arg| self.jumps_plainly(arg)),
            _ => !self.has_outside_loops(body, &["break", "next", "eval", "evalq", "source"]),
        }
    }
}
