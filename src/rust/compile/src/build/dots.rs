//! `...`. Its names are known while compiling, so a call that has it is built as one with `..1`,
//! `..2` and so on in its place. Those are parameters of a helper, or variables of R's frame.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::Given;
use super::names::Callee;
use super::{Builder, Built, Use, Value};
use crate::builtins::{Matched, match_names};
use crate::syntax::{Argument, Call, Expr, Formal, Lambda, Name, NodeId};

/// The name of each argument in some `...`.
pub type DotNames = Vec<Option<Name>>;

/// The calls that stand for those with `...`. Each plan of a region gets the same ones.
#[derive(Default)]
pub struct Expansions {
    calls: FxHashMap<(NodeId, DotNames), NodeId>,
    /// The symbols in them that stand for an element.
    elements: FxHashSet<NodeId>,
}

impl Expansions {
    pub fn is_element(&self, node: NodeId) -> bool {
        self.elements.contains(&node)
    }
}

/// Matches the arguments of a closure. One with a name that no formal could take goes to `...`.
pub fn match_with_dots(lambda: &Lambda, given: &[Given]) -> Option<Matched<usize>> {
    let formals: Vec<_> = lambda.formals.iter().map(|formal| &*formal.name.text).collect();
    let dots = formals.iter().position(|&it| it == "...");
    let is_handed_on = |at: &usize| {
        dots.zip(given[*at].name.as_ref()).is_some_and(|(dots, name)| {
            !formals.contains(&&*name.text)
                && !formals[..dots].iter().any(|formal| formal.starts_with(&*name.text))
        })
    };
    let (mut dots, others): (Vec<_>, Vec<_>) = (0..given.len()).partition(is_handed_on);
    let matched = match_names(&formals, others.iter().map(|&at| given[at].name.as_ref()))?;
    dots.extend(matched.dots.iter().map(|&at| others[at]));
    dots.sort_unstable();
    Some(Matched { formals: matched.formals.iter().map(|it| Some(others[(*it)?])).collect(), dots })
}

impl Builder<'_> {
    pub(super) fn is_dots(&self, node: NodeId) -> bool {
        self.tree().symbol(node).is_some_and(|it| &*it.text == "...")
    }

    fn element_name(&mut self, index: usize) -> Name {
        self.world.name(&format!("..{}", index + 1))
    }

    /// The same function, with one more formal for each of `count` arguments in its `...`.
    pub(super) fn with_elements(&mut self, lambda: &Rc<Lambda>, count: usize) -> Rc<Lambda> {
        let dots = lambda.formals.iter().find(|it| &*it.name.text == "...");
        let Some(&Formal { default, .. }) = dots.filter(|_| count > 0) else {
            return lambda.clone();
        };
        let mut formals = lambda.formals.clone();
        formals.extend((0..count).map(|at| Formal { name: self.element_name(at), default }));
        Rc::new(Lambda { formals, body: lambda.body })
    }

    fn dot_names(&mut self, node: NodeId) -> Built<DotNames> {
        let frames = &self.body.at.frames;
        let chain = std::iter::successors(frames.len().checked_sub(1), |&at| frames[at].parent());
        let has_dots = |&at: &usize| frames[at].variables.iter().any(|it| &*it.name.text == "...");
        match chain.into_iter().find(has_dots) {
            Some(at) => Ok(frames[at].dots.clone()),
            None => self.free_dots(node),
        }
    }

    pub(super) fn call_with_dots(
        &mut self,
        node: NodeId,
        call: &Call,
        callee: Callee,
        usage: Use,
    ) -> Built<Value> {
        if matches!(callee, Callee::Builtin(builtin) if builtin.reads_its_call()) {
            return self.unsupported(node, "it hands `...` to a function that looks at its call");
        }
        let names = self.dot_names(node)?;
        let expanded = self.expansion(node, call, &names);
        let Some(call) = self.tree().call(expanded).cloned() else {
            return self.unsupported(node, "it uses `...`");
        };
        if names.is_empty() && !matches!(callee, Callee::Builtin(_)) {
            return self.call_function(node, &call, callee, usage);
        }
        // R has no such call to go on from.
        let usage = if usage == Use::Result { Use::Value } else { usage };
        self.transaction(node, |this| this.call_function(expanded, &call, callee, usage))
    }

    fn expansion(&mut self, node: NodeId, call: &Call, names: &DotNames) -> NodeId {
        let key = (node, names.clone());
        if let Some(&known) = self.source.expansions.calls.get(&key) {
            return known;
        }
        let mut args = Vec::new();
        for argument in &call.args {
            if !self.is_dots(argument.node) {
                args.push(argument.clone());
                continue;
            }
            for (at, name) in names.iter().enumerate() {
                let symbol = Expr::Symbol(self.element_name(at));
                let element = self.source.tree.add_in_place_of(argument.node, symbol);
                self.source.expansions.elements.insert(element);
                args.push(Argument { name: name.clone(), node: element });
            }
        }
        let call = Expr::Call(Rc::new(Call { callee: call.callee, args }));
        let expanded = self.source.tree.add_in_place_of(node, call);
        self.source.expansions.calls.insert(key, expanded);
        expanded
    }
}
