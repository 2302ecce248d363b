//! Calls: of a builtin, by its rule, and of a helper, by building its body in place.

use std::rc::Rc;

use super::dots::{DotNames, match_with_dots};
use super::names::{Callee, Helper};
use super::promises::{Dependencies, Forcing, Parameter};
use super::state::{Binding, Content, Facts, Frame, FrameKind};
use super::{Builder, Built, Exception, Literal, Stop, Use, Value};
use crate::abi::{self, Form};
use crate::builtins::{self, Matched};
use crate::cost;
use crate::ir::Operand::Int;
use crate::ir::{Field, Kind, Operand, SlotId};
use crate::objects::Sort;
use crate::plan::{LocalVariable, Obstacle, Passed, Step};
use crate::syntax::{Call, Expr, Lambda, Name, NodeId};
use crate::types::Type;

const DEEPEST_INLINING: usize = 10;

/// These use the closure or the promises of the call that they are in. After a failed guard, a
/// helper goes on in a stand-in for its closure, whose promises may not have their values.
const NEED_REAL_CALL: [&str; 7] = [
    "Recall",
    "sys.function",
    "UseMethod",
    "NextMethod",
    "standardGeneric",
    "callNextMethod",
    "callGeneric",
];

/// These see what dispatch leaves around a method, which its stand-in lacks.
const NEED_DISPATCH: [&str; 11] = [
    ".Generic", ".Method", ".Class", ".Group", ".GenericCallEnv", ".GenericDefEnv", "sys.call", "sys.calls",
    "sys.nframe", "sys.frames", "sys.parent",
];

/// A call of a helper whose arguments have been built, each into its parameter's slot.
pub struct Invocation {
    pub node: NodeId,
    pub helper: Helper,
    pub parameters: Vec<Parameter>,
    pub dots: DotNames,
    pub first_local: u32,
}

/// An argument of a call. It has a value if it has been evaluated already.
#[derive(Clone)]
pub struct Given {
    pub name: Option<Name>,
    pub node: NodeId,
    pub value: Option<Value>,
}

impl Given {
    pub fn all(call: &Call) -> Vec<Self> {
        call.args
            .iter()
            .map(|it| Self { name: it.name.clone(), node: it.node, value: None })
            .collect()
    }

    pub fn unnamed(node: NodeId, value: Value) -> Self {
        Self { name: None, node, value: Some(value) }
    }
}

impl Invocation {
    pub fn step(&self) -> Step {
        let formals = self.helper.lambda.formals.iter().zip(&self.parameters);
        let passed = formals.filter_map(|(formal, parameter)| {
            Some(Passed { node: parameter.argument?, parameter: formal.name.clone() })
        });
        let helper = &self.helper;
        let method = helper.generic.as_ref().map(|_| helper.name.clone());
        // A literal is called only in a transaction, where no step is ever used.
        let lookup = helper.lookup.unwrap_or(0);
        let closure = helper.captured.map(|it| it.closure);
        Step::Calling { node: self.node, lookup, closure, method, arguments: passed.collect() }
    }
}

impl Builder<'_> {
    pub(super) fn call(&mut self, node: NodeId, call: &Call, usage: Use) -> Built<Value> {
        let callee = self.callee(node, call)?;
        match call.args.iter().any(|arg| self.is_dots(arg.node)) {
            true => self.call_with_dots(node, call, callee, usage),
            false => self.call_function(node, call, callee, usage),
        }
    }

    pub(super) fn call_function(&mut self, node: NodeId, call: &Call, callee: Callee, usage: Use) -> Built<Value> {
        match callee {
            Callee::Builtin(builtin) if self.tree().head(node) == Some(builtin.name) => {
                builtin.build(self, node, call, usage)
            }
            // R would resume such a call by another name, which is not the builtin's.
            Callee::Builtin(builtin) if builtin.is_function() => {
                self.transaction(node, |this| builtin.build(this, node, call, Use::Value))
            }
            Callee::Builtin(_) => self.unsupported(node, "it calls an operator by another name"),
            Callee::Helper(helper) if self.dispatches_to(&helper).is_some() => {
                self.call_generic(node, call, &helper, usage)
            }
            Callee::Helper(helper) => self.call_helper(node, helper, &Given::all(call), usage),
            Callee::Unknown { head, function } => self.call_unknown(node, head, &function, &Given::all(call), usage),
        }
    }

    /// The function that the head of a call stands for.
    fn callee(&mut self, node: NodeId, call: &Call) -> Built<Callee> {
        let head = call.callee;
        if let Some(function) = self.unknown_callee(call)? {
            return Ok(Callee::Unknown { head, function });
        }
        match self.tree().symbol(head).cloned() {
            Some(name) => self.function_named(node, &name),
            None => self.function_given(node, head),
        }
    }

    /// The function that an expression gives, as `match.fun()` finds it.
    pub fn function_given(&mut self, node: NodeId, code: NodeId) -> Built<Callee> {
        if let Some(builtin) = self.qualified_builtin(code) {
            return Ok(Callee::Builtin(builtin));
        }
        if matches!(self.tree().head(code), Some("::" | ":::")) {
            return self.unsupported(node, "it calls a package's function that has no native code");
        }
        if let (Expr::Text { text, .. }, true) =
            (self.tree().expr(code).clone(), self.is_in_transaction())
        {
            let name = self.world.name(&text);
            return self.function_named(node, &name);
        }
        if let (Some(name), true) = (self.name_written(code), self.is_in_transaction()) {
            let function = self.read_name(code, &name)?;
            return self.function_in(node, &name, &function);
        }
        let effects = self.effect_count();
        let value = self.value(code)?;
        if value.variable().is_none() && matches!(value.ty().sort(), Some(Sort::Function | Sort::Any)) {
            let is_head = self.tree().call(node).is_some_and(|call| call.callee == code);
            if is_head || self.effect_count() == effects {
                return Ok(Callee::Unknown { head: code, function: self.kept(code, value)? });
            }
        }
        if self.effect_count() != effects {
            return self.unsupported(node, "finding its function has an effect");
        }
        let name = self.tree().symbol(code).cloned().unwrap_or_else(|| self.world.name("FUN"));
        self.function_in(node, &name, &value)
    }

    /// The builtin that `package::name` stands for.
    fn qualified_builtin(&mut self, code: NodeId) -> Option<&'static builtins::Builtin> {
        let call = self.tree().call(code).filter(|_| self.tree().head(code) == Some("::"))?.clone();
        let [package, name] = &call.args[..] else { return None };
        let at = builtins::position(&self.tree().symbol(name.node)?.text)?;
        let builtin = &builtins::table()[at];
        let is_it = &*self.tree().symbol(package.node)?.text == builtin.package;
        (is_it && self.world.builtin(at).is_some() && self.means_builtin(code, "::"))
            .then_some(builtin)
    }

    fn function_in(&mut self, node: NodeId, name: &Name, value: &Value) -> Built<Callee> {
        match (value, value.as_object(Sort::Function).and_then(|it| it.variable)) {
            (Value::Lambda(Literal { lambda, parent, scope }), _) => Ok(Callee::Helper(Helper {
                name: name.clone(),
                lambda: lambda.clone(),
                lookup: None,
                scope: *scope,
                parent: *parent,
                generic: None,
                captured: None,
                is_foreign: false,
            })),
            (_, Some(variable)) => self.function(node, name, Some(variable)),
            (_, None) => {
                self.unsupported(node, "it calls a function that is known only as it runs")
            }
        }
    }

    pub fn function_named(&mut self, node: NodeId, name: &Name) -> Built<Callee> {
        let Some(slot) = self.helper_variable(name) else { return self.free_function(node, name) };
        let mut parameters = self.body.at.frames.iter().flat_map(|frame| &frame.parameters);
        let is_parameter = parameters.any(|it| it.slot == slot);
        if self.binding(slot).facts.awaits_read {
            self.first_read(node, slot)?;
        }
        match self.binding(slot) {
            Binding { content: Content::Known(value), facts } => {
                // R looks at the value, to see whether it is a function.
                self.force(node, slot)?;
                if value.ty() == Type::Lambda || value.ty().sort() == Some(Sort::Function) {
                    return self.function_in(node, name, &value);
                }
                if value.is_any() || !facts.defined {
                    return self.unsupported(node, "a variable hides the function");
                }
            }
            _ if is_parameter => return self.unsupported(node, "an argument hides the function"),
            _ => {}
        }
        match self.free_function(node, name)? {
            Callee::Builtin(builtin) if builtin.is_operator() => {
                self.unsupported(node, "a variable hides the operator")
            }
            callee => Ok(callee),
        }
    }

    pub(super) fn literal(&self, lambda: Rc<Lambda>) -> Literal {
        let parent = self.frame().body.map(|_| self.body.at.frames.len() - 1);
        Literal { lambda, parent, scope: self.frame().scope }
    }

    pub fn literal_callee(&mut self, lambda: Lambda) -> Callee {
        let Literal { lambda, parent, scope } = self.literal(Rc::new(lambda));
        Callee::Helper(Helper {
            name: self.world.name("FUN"),
            lambda,
            lookup: None,
            scope,
            parent,
            generic: None,
            captured: None,
            is_foreign: false,
        })
    }

    /// Calls a function with arguments that have been evaluated, in a transaction.
    pub fn call_with(&mut self, node: NodeId, callee: &Callee, given: &[Given]) -> Built<Value> {
        let outer = self.body.at.calls_indirectly.replace(self.body.at.frames.len());
        let value = self.transaction(node, |this| match callee {
            Callee::Builtin(builtin) => builtin.apply_indirectly(this, node, given),
            Callee::Unknown { head, function } => this.call_unknown(node, *head, function, given, Use::Value),
            Callee::Helper(helper) => match this.dispatches_to(helper) {
                Some(_) => this.dispatch(node, helper, given, Use::Value),
                None => this.call_helper(node, helper.clone(), given, Use::Value),
            },
        });
        self.body.at.calls_indirectly = outer;
        value
    }

    pub fn call_helper(
        &mut self,
        node: NodeId,
        helper: Helper,
        given: &[Given],
        usage: Use,
    ) -> Built<Value> {
        let (name, body, is_foreign) = (helper.name.clone(), helper.lambda.body, helper.is_foreign);
        match self.call_closure(node, helper, given, usage) {
            // What stands in the way in another package's code would tell its user little.
            Err(Stop::Unsupported(obstacle)) if is_foreign && (obstacle.node == node || self.tree().is_within(obstacle.node, body)) => {
                self.unsupported(node, format!("`{}()` has no native code", name.text))
            }
            outcome => outcome,
        }
    }

    fn call_closure(
        &mut self,
        node: NodeId,
        helper: Helper,
        given: &[Given],
        usage: Use,
    ) -> Built<Value> {
        let mentions = |names| helper.lambda.parts().any(|part| self.tree().mentions(part, names));
        if mentions(&NEED_REAL_CALL) {
            return self
                .unsupported(node, format!("`{}()` needs a frame of R's", helper.name.text));
        }
        let is_empty =
            |it: &Given| it.value.is_none() && matches!(self.tree().expr(it.node), Expr::Empty);
        let matched = match_with_dots(&helper.lambda, given).filter(|_| !given.iter().any(is_empty));
        let Some(mut matched) = matched else {
            return self.unsupported(
                node,
                format!("only R can match the arguments of `{}()`", helper.name.text),
            );
        };
        // Nothing else could force them.
        if !mentions(&["..."]) {
            matched.dots.clear();
        }
        // R could not make the frame of such a function, or the functions in it, half-way.
        let runs_whole = helper.lookup.is_none() && helper.captured.is_none()
            || helper.is_foreign
            || !matched.dots.is_empty()
            || given.iter().any(|it| it.value.is_none() && self.is_exception(it.node, Exception::Deferred))
            || helper.generic.is_some() && mentions(&NEED_DISPATCH)
            || self.tree().defines_function(helper.lambda.body);
        if runs_whole && !self.is_in_transaction() {
            let usage = if usage == Use::Result { Use::Value } else { usage };
            return self.transaction(node, |this| this.call_closure(node, helper, given, usage));
        }
        let invocation = self.pass_arguments(node, given, matched, helper)?;
        self.saves(cost::CLOSURE_CALL);
        if invocation.helper.captured.is_some() {
            let body = Some(invocation.helper.lambda.body);
            if self.body.at.frames.iter().any(|frame| frame.body == body) {
                return self.unsupported(node, "it recurses through a function that is known only as it runs");
            }
        } else if self.is_recursive(&invocation.helper) && !self.unrolls(&invocation.helper) {
            return self.call_recursive(&invocation, usage);
        }
        self.inline(&invocation, usage)
    }

    fn pass_arguments(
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
                Some(&Given { node, .. }) if self.is_exception(node, Exception::Deferred) => is_deferred = true,
                Some(&Given { node, .. }) => match self.lazy_argument(node, &helper, &formal.name)? {
                    Ok((binding, found)) => {
                        dependencies = found;
                        dependencies.unbounded |= dependencies.makes_vectors && !self.mostly_needs(&helper, &formal.name);
                        self.bind(slot, binding);
                    }
                    Err(found) => obstacle = Some(found),
                },
                None if self.tree().is_constant(formal.default) => {
                    let value = self.value(formal.default)?;
                    self.bind(slot, Binding::of(value));
                }
                None => {}
            }
            let argument = argument.map(|it| it.node);
            parameters.push(Parameter { slot, argument, default: formal.default, dependencies, is_deferred, obstacle });
        }
        Ok(Invocation { node, helper, parameters, dots, first_local })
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

    fn inline(&mut self, invocation: &Invocation, usage: Use) -> Built<Value> {
        let node = invocation.node;
        if self.body.at.frames.len() > DEEPEST_INLINING {
            return self.unsupported(node, "helpers nest too deeply");
        }
        let (site, next) = (self.site(node), self.learnt.next_copy());
        let copy = *self.learnt.copies.entry((site, invocation.helper.lambda.body)).or_insert(next);
        let depth = self.body.at.progress.len();
        self.body.at.progress.push(invocation.step());
        let (frames, exits) = (self.body.at.frames.len(), self.out.planned_exits);
        let wasteful_exits = self.out.wasteful_exits;
        let outcome = self.run_helper(invocation, copy, usage);
        self.body.at.progress.truncate(depth);
        self.body.at.frames.truncate(frames);
        if matches!(outcome, Err(Stop::Diverged))
            && self.out.planned_exits == exits
            && !self.changed
        {
            return self.unsupported(
                node,
                format!("only R can finish `{}()`", invocation.helper.name.text),
            );
        }
        let has_long_argument = invocation.parameters.iter().any(|it| it.dependencies.unbounded);
        if has_long_argument && self.out.wasteful_exits != wasteful_exits
            || outcome.is_ok() && invocation.parameters.iter().any(|it| self.may_be_wasted(it))
        {
            let long = invocation.parameters.iter().filter(|it| it.dependencies.unbounded);
            long.filter_map(|it| it.argument).for_each(|argument| self.make_exception(argument, Exception::Deferred));
            return self
                .unsupported(node, "an argument may be a long computation that is not needed");
        }
        let value = self.free_helper_slots(invocation.first_local, outcome?);
        if matches!(&value, Value::Lambda(it) if it.parent >= Some(frames)) {
            return self.unsupported(node, "it gives a function that it makes");
        }
        if self.learnt.resumable.contains(&copy) {
            self.note_effect();
        }
        Ok(value)
    }

    /// Lets go of the vectors in a helper's slots, which would otherwise look shared. The slots stay
    /// in use to the end of the statement, since `value` may be in one.
    pub(super) fn free_helper_slots(&mut self, first: u32, mut value: Value) -> Value {
        self.body.at.state.bindings.split_off(&SlotId::Local(first));
        for index in self.body.at.sharing.split_off(&first) {
            if value.holder() == Some(Operand::Slot(SlotId::Local(index))) {
                value = value.with_temporary(true);
                self.body.at.sharing.insert(index);
            } else {
                self.release(SlotId::Local(index));
            }
        }
        value
    }

    /// Builds a helper's body, whose parameters are bound already.
    pub(super) fn run_helper(
        &mut self,
        invocation: &Invocation,
        copy: u32,
        usage: Use,
    ) -> Built<Value> {
        let Invocation { node, helper, parameters, dots, .. } = invocation;
        let body = helper.lambda.body;
        let mut names: Vec<_> = helper.lambda.formals.iter().map(|it| it.name.clone()).collect();
        let mut assigned = Vec::new();
        self.tree().collect_assigned(body, &mut assigned);
        for name in assigned {
            if !names.contains(&name) && !self.only_has_members_assigned(helper, &name) {
                names.push(name);
            }
        }
        let mut variables = Vec::new();
        for (index, name) in names.into_iter().enumerate() {
            let slot = parameters.get(index).map_or_else(|| self.new_local(), |it| it.slot);
            variables.push(LocalVariable { name, slot });
        }
        let resumable = self.learnt.resumable.contains(&copy) && !self.is_in_transaction();
        self.body.at.frames.push(Frame {
            kind: if resumable { FrameKind::Resumable } else { FrameKind::Pure },
            name: Some(helper.name.clone()),
            copy,
            scope: helper.scope,
            parent: helper.parent,
            generic: helper.generic.clone(),
            body: Some(body),
            variables: variables.clone(),
            parameters: parameters.clone(),
            dots: dots.clone(),
            captured: helper.captured,
            is_foreign: helper.is_foreign,
            usage,
            returns_to: None,
            outer_arms: self.body.at.arms,
            outer_loops: self.body.at.loops.len(),
        });
        let outlives =
            |it: &&LocalVariable| self.learnt.outliving.contains(&(copy, it.name.symbol));
        let doubtful: Vec<_> =
            variables.iter().skip(parameters.len()).filter(outlives).cloned().collect();
        self.set_up_slots(*node, &doubtful, &[])?;
        self.bind_captured_environments(*node)?;
        self.await_first_reads(*node)?;
        if resumable {
            self.set_up_slots(*node, &variables, parameters)?;
            self.body.at.progress.push(Step::Entered { node: body, variables });
            if !self.body.is_region && self.body.at.frames.len() == 1 {
                self.checkpoint_with(None)?;
            }
        }
        let returns_early = usage != Use::Result && self.tree().has_call(body, "return");
        if !returns_early {
            return self.eval(body, usage);
        }
        self.scope(*node, usage, |this, end| {
            if let Some(frame) = this.body.at.frames.last_mut() {
                frame.returns_to = Some(end);
            }
            let value = this.eval(body, usage)?;
            this.jump_with(*node, end, value)
        })
    }

    /// Whether `name` is an environment from outside, which a helper assigns only as in `name$x <- 1`.
    /// R then gives the helper a variable of its own, but one with the same value.
    fn only_has_members_assigned(&mut self, helper: &Helper, name: &Name) -> bool {
        !self.tree().replaces(helper.lambda.body, name)
            && helper.parent.is_none()
            && helper.captured.is_none()
            && !self.tree().replaces(self.source.root, name)
            && self.is_environment(name, helper.scope)
    }

    /// Puts a helper's variables where R could make a frame of them. A clean slot is a promise's.
    fn set_up_slots(
        &mut self,
        node: NodeId,
        variables: &[LocalVariable],
        parameters: &[Parameter],
    ) -> Built<()> {
        let is_default = |index| parameters.get(index).is_some_and(|it: &Parameter| it.argument.is_none());
        for (index, variable) in variables.iter().enumerate() {
            let (slot, binding) = (Operand::Slot(variable.slot), self.binding(variable.slot));
            let tag = match &binding.content {
                Content::Known(_) if binding.facts.stored && is_default(index) => self.read(slot, Field::Tag, Kind::Int),
                Content::Known(value) if !value.is_reproducible() => {
                    self.store(node, variable.slot)?;
                    let tag = self.read(slot, Field::Tag, Kind::Int);
                    self.add(tag, Int(abi::TAG_CLEAN))
                }
                Content::Known(_) => Int(Form::Unavailable as i64 | abi::TAG_CLEAN),
                Content::Unset if binding.facts.awaits_read => Int(Form::Unbound as i64),
                Content::InSlot(_) | Content::Unset => {
                    let facts = Facts { stored: true, forced: true, ..Facts::default() };
                    self.bind(variable.slot, Binding { content: Content::InSlot(None), facts });
                    Int(Form::Unbound as i64)
                }
            };
            self.write(slot, Field::Tag, tag);
            let was_given = parameters.get(index).is_some_and(|it| it.argument.is_some());
            self.write(slot, Field::Forced, Int((was_given && binding.facts.forced).into()));
        }
        Ok(())
    }
}
