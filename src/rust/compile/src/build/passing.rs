//! Builds the arguments of a helper, each into the slot of its parameter.

use super::calls::{Given, Invocation};
use super::dispatch::Handed;
use super::names::Helper;
use super::promises::{Dependencies, Forcing, Parameter};
use super::state::Binding;
use super::{Builder, Built, Exception};
use crate::builtins::{self, Matched};
use crate::plan::Obstacle;
use crate::syntax::{Name, NodeId};

impl Builder<'_> {
    pub(super) fn pass_arguments(
        &mut self,
        node: NodeId,
        given: &[Given],
        mut matched: Matched<usize>,
        mut helper: Helper,
    ) -> Built<Invocation> {
        let dots = matched.dots.iter().map(|&at| given[at].name.clone()).collect();
        helper.lambda = self.with_elements(&helper.lambda, matched.dots.len());
        matched.formals.extend(matched.dots.iter().copied().map(Some));
        let first_local = self.body.at.locals;
        let slots: Vec<_> = matched.formals.iter().map(|_| self.new_local()).collect();
        let handed = |(at, argument): (usize, &Given)| {
            let formal = matched.formals.iter().position(|&it| it == Some(at))?;
            Some(Handed { name: argument.name.clone(), slot: slots[formal] })
        };
        let arguments = given.iter().enumerate().filter_map(handed).collect();
        let early = self.forced_first(&helper, &matched.formals, given);
        let mut parameters = Vec::new();
        for ((formal, position), slot) in
            helper.lambda.formals.iter().zip(matched.formals).zip(slots)
        {
            let (mut dependencies, argument) =
                (Dependencies::default(), position.map(|at| &given[at]));
            let (mut obstacle, mut is_deferred) = (None, false);
            match argument {
                Some(Given { value: Some(value), .. }) => {
                    self.bind(slot, Binding::of(value.clone().borrowed()));
                }
                Some(&Given { node, .. }) if early == position => {
                    let (value, _) = self.promise(node, Forcing::Now)?;
                    self.bind(slot, Binding::of(value.borrowed()));
                }
                Some(&Given { node, .. }) if self.is_exception(node, Exception::Deferred) => {
                    is_deferred = true
                }
                Some(&Given { node, .. }) => {
                    match self.lazy_argument(node, &helper, &formal.name)? {
                        Ok((binding, found)) => {
                            dependencies = found;
                            dependencies.unbounded |= dependencies.makes_vectors
                                && !self.mostly_needs(&helper, &formal.name);
                            self.bind(slot, binding);
                        }
                        Err(found) => obstacle = Some(found),
                    }
                }
                None if self.tree().is_constant(formal.default) => {
                    let value = self.value(formal.default)?;
                    self.bind(slot, Binding::of(value));
                }
                None => {}
            }
            let argument = argument.map(|it| it.node);
            parameters.push(Parameter {
                slot,
                argument,
                default: formal.default,
                dependencies,
                is_deferred,
                obstacle,
            });
        }
        Ok(Invocation { node, helper, parameters, dots, arguments, first_local })
    }

    /// An argument that R evaluates at its first read, or what keeps native code from doing so now.
    fn lazy_argument(
        &mut self,
        node: NodeId,
        helper: &Helper,
        parameter: &Name,
    ) -> Built<Result<(Binding, Dependencies), Obstacle>> {
        let build = |this: &mut Self| {
            let (value, dependencies) = this.promise(node, Forcing::AtFirstRead)?;
            let mut binding = Binding::of(value.borrowed());
            binding.facts.forced = this.tree().is_constant(node);
            Ok((binding, dependencies))
        };
        match self.tree().is_constant(node) || self.mostly_needs(helper, parameter) {
            true => build(self).map(Ok),
            false => self.attempt_argument(node, build),
        }
    }

    /// Whether a statement of a helper, outside all its branches, uses a parameter.
    fn mostly_needs(&self, helper: &Helper, parameter: &Name) -> bool {
        let (tree, body) = (self.tree(), helper.lambda.body);
        let name = if parameter.text.starts_with("..") { "..." } else { &parameter.text };
        let statements = tree.call(body).filter(|_| tree.head(body) == Some("{"));
        let statements =
            statements.map_or(vec![body], |block| block.args.iter().map(|it| it.node).collect());
        statements.into_iter().any(|statement| {
            !["if", "switch", "&&", "||", "ifelse"]
                .iter()
                .any(|head| tree.has_call(statement, head))
                && tree.mentions(statement, &[name])
        })
    }

    /// The position of the first argument, if it is a call that the helper evaluates before it does
    /// anything else. It may then have effects.
    fn forced_first(
        &mut self,
        helper: &Helper,
        formals: &[Option<usize>],
        given: &[Given],
    ) -> Option<usize> {
        let at = formals.iter().position(Option::is_some)?;
        let position = formals[at].filter(|&it| self.tree().call(given[it].node).is_some())?;
        let name = &helper.lambda.formals[at].name;
        let (mut node, mut is_operand) = (helper.lambda.body, false);
        while let Some(call) = self.tree().call(node).cloned() {
            let head = self.tree().symbol(call.callee)?.clone();
            let builtin = &builtins::table()[builtins::position(&head.text)?];
            let is_hidden =
                helper.lambda.formals.iter().any(|it| it.name == head) || helper.parent.is_some();
            (!is_hidden && self.is_builtin_in(node, &head, helper.scope)).then_some(())?;
            is_operand = !matches!(builtin.name, "{" | "return");
            let mut operands = call.args.iter().map(|it| it.node);
            node = match builtin.name {
                "{" | "return" | "if" | "&&" | "||" | "[" | "[[" | "$" => operands.next()?,
                "<-" | "=" | "<<-" => operands.nth(1)?,
                _ if builtin.is_strict_primitive() => {
                    operands.find(|&it| !self.tree().is_constant(it))?
                }
                _ => return None,
            };
        }
        (is_operand && self.tree().symbol(node) == Some(name)).then_some(position)
    }
}
