//! Calls: of a builtin, by its rule, and of a helper, by building its body in place.

use super::names::{Callee, Helper};
use super::promises::{Dependencies, Forcing, Parameter};
use super::state::{Binding, Content, Facts, Frame, FrameKind};
use super::{Builder, Built, Number, Stop, Use, Value};
use crate::abi::{self, Form};
use crate::builtins::match_arguments;
use crate::cost;
use crate::ir::Operand::Int;
use crate::ir::{Field, Kind, Operand, SlotId};
use crate::plan::{LocalVariable, Passed, Step};
use crate::syntax::{Call, Expr, Name, NodeId};
use crate::types::{Held, Mode, Type};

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

/// A call of a helper whose arguments have been built, each into its parameter's slot.
pub struct Invocation {
    pub node: NodeId,
    pub helper: Helper,
    pub parameters: Vec<Parameter>,
    pub first_local: u32,
}

impl Invocation {
    pub fn step(&self) -> Step {
        let formals = self.helper.lambda.formals.iter().zip(&self.parameters);
        let passed = formals.filter_map(|(formal, parameter)| {
            Some(Passed { node: parameter.argument?, parameter: formal.name.clone() })
        });
        Step::Calling { node: self.node, lookup: self.helper.lookup, arguments: passed.collect() }
    }
}

impl Builder<'_> {
    pub(super) fn call(&mut self, node: NodeId, call: &Call, usage: Use) -> Built<Value> {
        let Some(name) = self.tree().symbol(call.callee).cloned() else {
            return self.unsupported(node, "it calls a function that is not named");
        };
        let is_dots = |node| self.tree().symbol(node).is_some_and(|it| &*it.text == "...");
        if call.args.iter().any(|arg| is_dots(arg.node)) {
            return self.unsupported(node, "it uses `...`");
        }
        let own = self.helper_variable(&name);
        let variable = match own.map(|slot| (slot, self.binding(slot))) {
            None => None,
            Some((slot, Binding { content: Content::Known(value), facts })) => {
                // R looks at the value, to see whether it is a function.
                self.force(node, slot)?;
                match value {
                    Value::Imported { variable, ty: Type::Function } => Some(variable),
                    _ if facts.defined => None,
                    _ => return self.unsupported(node, "a variable hides the function"),
                }
            }
            Some((slot, _)) if !self.frame().parameters.iter().any(|it| it.slot == slot) => None,
            Some(_) => return self.unsupported(node, "an argument hides the function"),
        };
        match self.function(node, &name, variable)? {
            Callee::Builtin(builtin) if own.is_some() && builtin.is_operator() => {
                self.unsupported(node, "a variable hides the operator")
            }
            Callee::Builtin(builtin) if variable.is_none() => {
                builtin.build(self, node, call, usage)
            }
            // R would resume such a call by the parameter's name, which is not the builtin's.
            Callee::Builtin(builtin) => {
                let (effects, value) =
                    (self.effect_count(), builtin.build(self, node, call, Use::Value)?);
                if self.effect_count() == effects {
                    Ok(value)
                } else {
                    self.unsupported(node, "it has an effect")
                }
            }
            Callee::Helper(helper) if self.asks_about_its_call(&helper) => {
                self.unsupported(node, format!("`{}()` needs a frame of R's", helper.name.text))
            }
            Callee::Helper(helper) => {
                let invocation = self.pass_arguments(node, call, helper)?;
                self.saves(cost::CLOSURE_CALL);
                if self.is_recursive(&invocation.helper) && !self.unrolls(&invocation.helper) {
                    return self.call_recursive(&invocation, usage);
                }
                self.inline(&invocation, usage)
            }
        }
    }

    fn asks_about_its_call(&self, helper: &Helper) -> bool {
        let defaults = helper.lambda.formals.iter().map(|formal| formal.default);
        let mut parts = defaults.chain([helper.lambda.body]);
        parts.any(|part| self.tree().mentions(part, &NEED_REAL_CALL))
    }

    fn pass_arguments(&mut self, node: NodeId, call: &Call, helper: Helper) -> Built<Invocation> {
        let names: Vec<_> = helper.lambda.formals.iter().map(|formal| &*formal.name.text).collect();
        let matched =
            match_arguments(self.tree(), &names, call).filter(|_| !names.contains(&"..."));
        let Some(matched) = matched else {
            return self.unsupported(
                node,
                format!("only R can match the arguments of `{}()`", helper.name.text),
            );
        };
        let first_local = self.body.at.locals;
        let slots: Vec<_> = names.iter().map(|_| self.new_local()).collect();
        let mut parameters = Vec::new();
        for ((formal, argument), slot) in
            helper.lambda.formals.iter().zip(matched.formals).zip(slots)
        {
            let mut dependencies = Dependencies::default();
            if let Some(argument) = argument {
                let value;
                (value, dependencies) = self.promise(argument, Forcing::AtFirstRead)?;
                let mut binding = Binding::of(value.borrowed());
                binding.facts.forced = self.tree().is_constant(argument);
                self.bind(slot, binding);
            } else if self.tree().is_constant(formal.default) {
                let value = self.value(formal.default)?;
                self.bind(slot, Binding::of(value));
            }
            parameters.push(Parameter { slot, argument, default: formal.default, dependencies });
        }
        Ok(Invocation { node, helper, parameters, first_local })
    }

    fn inline(&mut self, invocation: &Invocation, usage: Use) -> Built<Value> {
        let node = invocation.node;
        if self.body.at.frames.len() > DEEPEST_INLINING {
            return self.unsupported(node, "helpers nest too deeply");
        }
        let (site, next) = (self.site(node), self.learnt.next_copy());
        let copy = *self.learnt.copies.entry(site).or_insert(next);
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
            return self
                .unsupported(node, "an argument may be a long computation that is not needed");
        }
        let value = self.free_helper_slots(invocation.first_local, outcome?);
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
            match &mut value {
                Value::Vector(vector) if vector.holder == Operand::Slot(SlotId::Local(index)) => {
                    vector.temporary = true;
                    self.body.at.sharing.insert(index);
                }
                _ => self.release(SlotId::Local(index)),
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
        let Invocation { node, helper, parameters, .. } = invocation;
        let body = helper.lambda.body;
        let mut names: Vec<_> = helper.lambda.formals.iter().map(|it| it.name.clone()).collect();
        self.tree().collect_assigned(body, &mut names);
        let mut variables = Vec::new();
        for (index, name) in names.into_iter().enumerate() {
            let slot = parameters.get(index).map_or_else(|| self.new_local(), |it| it.slot);
            variables.push(LocalVariable { name, slot });
        }
        let resumable = self.learnt.resumable.contains(&copy);
        self.body.at.frames.push(Frame {
            kind: if resumable { FrameKind::Resumable } else { FrameKind::Pure },
            name: Some(helper.name.clone()),
            copy,
            scope: helper.scope,
            body: Some(body),
            variables: variables.clone(),
            parameters: parameters.clone(),
            usage,
            returns_to: None,
            outer_arms: self.body.at.arms,
            outer_loops: self.body.at.loops.len(),
        });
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

    /// Puts a helper's variables where R could make a frame of them. A clean slot is a promise's.
    fn set_up_slots(
        &mut self,
        node: NodeId,
        variables: &[LocalVariable],
        parameters: &[Parameter],
    ) -> Built<()> {
        for (index, variable) in variables.iter().enumerate() {
            let (slot, binding) = (Operand::Slot(variable.slot), self.binding(variable.slot));
            let tag = match &binding.content {
                Content::Known(value) if value.is_storable() => {
                    self.store(node, variable.slot)?;
                    let tag = self.read(slot, Field::Tag, Kind::Int);
                    self.add(tag, Int(abi::TAG_CLEAN))
                }
                Content::Known(_) => Int(Form::Unavailable as i64 | abi::TAG_CLEAN),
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

    pub(super) fn helper_assigns(&self, name: &Name) -> bool {
        let mut assigned = Vec::new();
        self.frame().body.inspect(|&body| self.tree().collect_assigned(body, &mut assigned));
        assigned.contains(name)
    }

    /// `missing()` of a helper's parameter.
    pub fn is_missing(&mut self, node: NodeId, call: &Call) -> Built<Value> {
        let name = call
            .args
            .first()
            .and_then(|arg| self.tree().symbol(arg.node))
            .filter(|_| call.args.len() == 1);
        let slot = name.and_then(|name| self.helper_variable(name));
        let parameter = self.frame().parameters.iter().find(|it| Some(it.slot) == slot);
        let missing = match parameter
            .map(|it| it.argument.map(|argument| self.tree().expr(argument)))
        {
            _ if name.is_some_and(|name| self.helper_assigns(name)) || !self.body.is_region => None,
            // A symbol is missing if it is so in the caller.
            None | Some(Some(Expr::Symbol(_))) => None,
            Some(argument) => Some(argument.is_none()),
        };
        match missing {
            Some(missing) => Ok(Number::new(Mode::Logical, Held::Int, Int(missing.into())).into()),
            None => self.unsupported(node, "only R knows whether the argument is missing"),
        }
    }
}
