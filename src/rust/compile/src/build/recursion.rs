//! Recursive helpers, which become functions of their own: one for each kind of arguments.

use std::collections::{BTreeMap, BTreeSet};

use super::calls::Invocation;
use super::names::Helper;
use super::promises::{Dependencies, Parameter};
use super::state::{Binding, Body, Content, FrameKind, State};
use super::transactions::Transaction;
use super::{Builder, Built, Site, Stop, Text, Use, Value};
use crate::abi::{self, Ending};
use crate::feedback::Assumption;
use crate::ir::Operand::Int;
use crate::ir::{Field, Function, FunctionId, Instruction, Kind, Op, Operand, SlotId};
use crate::syntax::NodeId;
use crate::types::Type;

const MOST_INSTANCES: usize = 12;
const LARGEST_UNROLLED: usize = 50;

#[derive(Clone, PartialEq)]
enum Argument {
    /// The parameter has its default.
    Absent(Option<Value>),
    /// A constant string, a function literal or an imported object, which is built into the function.
    Fixed(Value),
    Typed(Type),
}

#[derive(Clone, PartialEq)]
struct Instance {
    body: NodeId,
    scope: i64,
    usage: Use,
    in_transaction: bool,
    copy: u32,
    arguments: Vec<Argument>,
    dots: super::dots::DotNames,
    /// `None` until some path is found to return.
    returns: Option<Returns>,
    /// For each parameter, whether every call that returns has forced it.
    strict: Vec<bool>,
}

#[derive(Clone, PartialEq)]
struct Returns {
    ty: Type,
    visible: Option<bool>,
}

impl Instance {
    /// Where what it does in a transaction is noted.
    fn site(&self) -> Site {
        Site { copy: self.copy, node: self.body }
    }
}

impl Returns {
    /// A vector comes back in a slot of the caller's instead.
    fn kinds(&self) -> Vec<Kind> {
        if self.ty.has_buffer() { Vec::new() } else { self.ty.part_kinds() }
    }
}

#[derive(Default)]
pub struct Recursion {
    bodies: BTreeSet<NodeId>,
    instances: Vec<Instance>,
    /// R's variables that these functions use, and the types that they assign to them.
    accessed: BTreeSet<SlotId>,
    written: BTreeMap<SlotId, Option<Type>>,
}

impl Recursion {
    pub fn instance_count(&self) -> usize {
        self.instances.len()
    }
}

/// Stands for an instance that an earlier pass called.
pub fn unused() -> Function {
    let mut function = Function::default();
    function[Function::ENTRY].instructions.push(Instruction::plain(Op::Unreachable, &[]));
    function
}

fn join(one: &Argument, other: &Argument) -> Option<Argument> {
    match (one, other) {
        (Argument::Typed(one), Argument::Typed(other)) => {
            one.join_in_registers(other).map(Argument::Typed)
        }
        _ => (one == other).then(|| one.clone()),
    }
}

impl Builder<'_> {
    pub(super) fn is_recursive(&mut self, helper: &Helper) -> bool {
        let body = helper.lambda.body;
        if self.body.at.frames.iter().any(|frame| frame.body() == Some(body)) {
            self.changed |= self.learnt.recursion.bodies.insert(body);
        }
        self.learnt.recursion.bodies.contains(&body)
    }

    /// A small pure function takes in one level of itself, so that its base case costs no call.
    pub(super) fn unrolls(&self, helper: &Helper) -> bool {
        let is_own_body =
            matches!(&self.body.at.frames[..], [only] if only.body() == Some(helper.lambda.body));
        is_own_body
            && self.frame().kind == FrameKind::Pure
            && self.tree().count_nodes(helper.lambda.body) <= LARGEST_UNROLLED
    }

    pub(super) fn note_access(&mut self, slot: SlotId) {
        if !self.body.is_region && matches!(slot, SlotId::Variable(_)) {
            self.changed |= self.learnt.recursion.accessed.insert(slot);
        }
    }

    pub(super) fn note_write(&mut self, slot: SlotId) {
        self.note_access(slot);
        if !self.body.is_region {
            let now = self.binding(slot).ty();
            let before = self.learnt.recursion.written.get(&slot).cloned();
            let after = before.clone().map_or(now.clone(), |before| before?.join(&now?));
            self.changed |= before.as_ref() != Some(&after);
            self.learnt.recursion.written.insert(slot, after);
        }
    }

    /// Forgets the variables that a function may have changed, or may now hold in another way.
    fn forget_accessed(&mut self) {
        for slot in self.learnt.recursion.accessed.clone() {
            let mut binding = self.binding(slot);
            let written = self.learnt.recursion.written.get(&slot).cloned().flatten();
            let joined = written.zip(binding.ty()).and_then(|(one, other)| one.join(&other));
            binding.content = Content::InSlot(joined.or(binding.ty()));
            binding.facts.writable = false;
            self.bind(slot, binding);
        }
    }

    /// A field is not, since a walk down a tree would meet ever new ones.
    fn is_fixed(&self, value: &Value) -> bool {
        let variable = value.variable().and_then(|it| self.learnt.names.variable(it));
        matches!(value, Value::Text(Text { holder: None, .. }))
            || value.is_reproducible()
                && variable.is_none_or(|it| it.key.purpose != abi::Purpose::Field)
    }

    fn instance_for(&mut self, invocation: &Invocation, usage: Use) -> Built<usize> {
        let argument = |parameter: &Parameter| match (
            self.binding(parameter.slot).content,
            parameter.argument,
        ) {
            (Content::Known(value), Some(_)) if self.is_fixed(&value) => Argument::Fixed(value),
            (Content::Known(value), Some(_)) => Argument::Typed(value.ty()),
            (Content::Known(default), None) => Argument::Absent(Some(default)),
            (Content::InSlot(_) | Content::Unset, _) => Argument::Absent(None),
        };
        let arguments: Vec<_> = invocation.parameters.iter().map(argument).collect();
        let sees_frame =
            |it: &Argument| matches!(it, Argument::Fixed(Value::Lambda(it)) if it.parent.is_some());
        if invocation.helper.parent.is_some() || arguments.iter().any(sees_frame) {
            return self
                .unsupported(invocation.node, "a recursion has a function that a helper made");
        }
        let in_transaction = self.is_in_transaction();
        let (body, scope, copy) =
            (invocation.helper.lambda.body, invocation.helper.scope, self.learnt.next_copy());
        let instances = &mut self.learnt.recursion.instances;
        for (index, instance) in instances.iter_mut().enumerate() {
            let pairs = instance.arguments.iter().zip(&arguments);
            if (instance.body, instance.scope, instance.usage) == (body, scope, usage)
                && (instance.in_transaction, &instance.dots) == (in_transaction, &invocation.dots)
                && let Some(joined) =
                    pairs.map(|(one, other)| join(one, other)).collect::<Option<Vec<_>>>()
            {
                self.changed |= joined != instance.arguments;
                instance.arguments = joined;
                return Ok(index);
            }
        }
        if instances.len() == MOST_INSTANCES {
            return self
                .unsupported(invocation.node, "a recursion has arguments of ever new types");
        }
        let strict = vec![true; arguments.len()];
        instances.push(Instance {
            body,
            scope,
            usage,
            in_transaction,
            copy,
            arguments,
            dots: invocation.dots.clone(),
            returns: None,
            strict,
        });
        Ok(instances.len() - 1)
    }

    pub(super) fn call_recursive(&mut self, invocation: &Invocation, usage: Use) -> Built<Value> {
        let node = invocation.node;
        if invocation.parameters.iter().any(|it| it.is_deferred) {
            return self.unsupported(
                node,
                "an argument of a recursion has an effect, or may not be needed",
            );
        }
        let index =
            self.instance_for(invocation, if usage == Use::Discard { usage } else { Use::Value })?;
        self.body.counts.unbounded += 1;
        self.out.estimate.open_ended = true;
        for slot in self.learnt.recursion.accessed.clone() {
            self.protect_readers_of(node, slot)?;
        }
        self.forget_accessed();
        for slot in self.learnt.recursion.written.keys().copied().collect::<Vec<_>>() {
            self.note_change_in_loops(Some(slot));
        }
        self.note_reads(&self.learnt.recursion.accessed.iter().copied().collect::<Vec<_>>());
        self.build_once(index, invocation)?;
        let instance = self.learnt.recursion.instances[index].clone();
        let has_effects = self.learnt.resumable.contains(&instance.copy);
        let may_act = has_effects || self.learnt.undo.contains_key(&instance.site());
        let forced_by_callee = self.settle_promises(invocation, &instance, may_act)?;
        self.note_undo_of(instance.site());

        let returns_vector = instance.returns.as_ref().is_some_and(|it| it.ty.has_buffer());
        let result =
            if returns_vector { self.new_holder() } else { Operand::Slot(self.new_local()) };
        let depth = self.body.depth.unwrap_or_else(|| {
            self.read(
                Operand::Slot(SlotId::Variable(abi::DEPTH_SLOT as u32)),
                Field::Payload(0),
                Kind::Int,
            )
        });
        let has_room = self.less(Int(0), depth);
        self.guard(node, Assumption::Depth, has_room)?;
        let mut args = vec![self.sub(depth, Int(1)), result];
        for (parameter, argument) in invocation.parameters.iter().zip(&instance.arguments) {
            if let (Content::Known(value), Argument::Typed(ty)) =
                (self.binding(parameter.slot).content, argument)
            {
                if let Value::Object(object) = &value {
                    self.use_whole(object);
                }
                args.extend(value.holder());
                value.holder().inspect(|&holder| self.forget_writable(holder));
                args.extend(self.parts(&value, ty, false));
            }
        }
        self.body.at.state.bindings.split_off(&SlotId::Local(invocation.first_local));
        if has_effects {
            self.note_effect();
            self.body.counts.writes += 1;
            self.checkpoint_with(Some(invocation.step()))?;
        }
        let kinds = instance.returns.as_ref().map_or(Vec::new(), Returns::kinds);
        let function = &mut self.body.function;
        let results: Vec<_> =
            [Kind::Int].into_iter().chain(kinds).map(|it| function.new_value(it)).collect();
        let call = Instruction::plain(Op::Call(FunctionId(index as u32 + 1)), &args);
        self.push(Instruction { results: results.clone(), ..call });
        let returned = self.equal(Operand::Value(results[0]), Int(0));
        self.guard(node, Assumption::HelperReturns, returned)?;
        if has_effects {
            self.note_effect();
        }
        let Some(Returns { ty, visible }) = instance.returns else {
            return self.diverge_for_now().map(|never| match never {});
        };
        forced_by_callee.into_iter().try_for_each(|slot| self.force(node, slot))?;
        self.body.at.state.visible = visible;
        let Operand::Slot(slot @ SlotId::Local(local)) = result else { return Ok(Value::Null) };
        if !ty.has_buffer() {
            return Ok(Self::assemble(
                &ty,
                &mut results[1..].iter().copied().map(Operand::Value),
                result,
                None,
            ));
        }
        self.body.at.sharing.insert(local);
        Ok(self.read_value(slot, &ty)?.with_temporary(true))
    }

    /// A function cannot reach its caller's promises. Gives those that count as forced once it
    /// returns; all others that the arguments read must be forced already.
    fn settle_promises(
        &mut self,
        invocation: &Invocation,
        instance: &Instance,
        has_effects: bool,
    ) -> Built<Vec<SlotId>> {
        let (node, mut forced) = (invocation.node, Vec::new());
        for slot in self.learnt.recursion.written.keys().copied().collect::<Vec<_>>() {
            self.require_unread_by_promises(node, slot)?;
            if invocation.parameters.iter().any(|it| it.dependencies.reads.contains(&slot)) {
                return self
                    .unsupported(node, "a recursion changes a variable that an argument reads");
            }
        }
        for (parameter, &strict) in invocation.parameters.iter().zip(&instance.strict) {
            let dependencies = &parameter.dependencies;
            if dependencies.unbounded && !strict {
                return self
                    .unsupported(node, "an argument may be a long computation that is not needed");
            }
            if strict && !has_effects {
                forced.extend(&dependencies.forces);
            } else {
                dependencies.forces.iter().try_for_each(|&slot| self.require_forced(node, slot))?;
            }
        }
        Ok(forced)
    }

    fn build_once(&mut self, index: usize, invocation: &Invocation) -> Built<()> {
        if self.out.functions.len() <= index {
            self.out.functions.resize_with(index + 1, || None);
        }
        if self.out.functions[index].is_some() {
            return Ok(());
        }
        self.out.functions[index] = Some(unused());
        let mut state = State { called_r: self.body.at.state.called_r, ..State::default() };
        // Other calls come from other states, so nothing but the guesses carries over.
        for (&slot, binding) in self.body.at.state.bindings.range(..SlotId::Local(0)) {
            let facts = self.binding_in(&state, slot).facts;
            state.bindings.insert(slot, Binding { content: Content::InSlot(binding.ty()), facts });
        }
        let caller = std::mem::replace(&mut self.body, Body::new(false, Vec::new(), state));
        let outcome = self.function_body(index, invocation);
        let mut body = std::mem::replace(&mut self.body, caller);
        let returns = self.learnt.recursion.instances[index].returns.as_ref();
        body.function.results = returns.map_or(Vec::new(), Returns::kinds);
        let poll = Instruction::plain(Op::Poll, &[Int(body.work.saved.max(1.0) as i64)]);
        body.function[Function::ENTRY].instructions.insert(0, poll);
        self.out.functions[index] = Some(body.into_function());
        match outcome {
            Err(Stop::Unsupported(obstacle)) => {
                self.out.functions[index] = None;
                Err(Stop::Unsupported(obstacle))
            }
            Ok(()) | Err(Stop::Diverged) => Ok(()),
        }
    }

    fn function_body(&mut self, index: usize, invocation: &Invocation) -> Built<()> {
        let (node, instance) = (invocation.node, self.learnt.recursion.instances[index].clone());
        self.new_checkpoint(Ending::Deoptimised, Vec::new());
        self.body.at.transaction =
            instance.in_transaction.then(|| Transaction { site: instance.site(), first_local: 0 });
        self.body.depth = Some(self.body.function.add_param(Function::ENTRY, Kind::Int));
        let result = self.body.function.add_param(Function::ENTRY, Kind::Pointer);
        let mut parameters = Vec::new();
        for (outer, argument) in invocation.parameters.iter().zip(&instance.arguments) {
            let slot = self.new_local();
            if let Some(value) = self.receive_argument(argument) {
                let mut binding = Binding::of(value);
                binding.facts.forced = outer.argument.is_none();
                self.bind(slot, binding);
            }
            parameters.push(Parameter {
                slot,
                dependencies: Dependencies::default(),
                ..outer.clone()
            });
        }
        let (helper, dots) = (invocation.helper.clone(), invocation.dots.clone());
        let own =
            Invocation { node, helper, parameters, dots, arguments: Vec::new(), first_local: 0 };
        let (mut value, mut updated) =
            (self.run_helper(&own, instance.copy, instance.usage)?, instance.clone());

        for (strict, parameter) in updated.strict.iter_mut().zip(&own.parameters) {
            *strict &= self.binding(parameter.slot).facts.forced;
        }
        let now = Returns { ty: value.ty(), visible: self.body.at.state.visible };
        let before = instance.returns.clone().unwrap_or_else(|| now.clone());
        let ty = before.ty.join_or_any(&now.ty);
        updated.returns = Some(Returns {
            ty: ty.clone(),
            visible: before.visible.filter(|_| before.visible == now.visible),
        });
        let known = &mut self.learnt.recursion.instances[index];
        self.changed |= (&known.returns, &known.strict) != (&updated.returns, &updated.strict);
        (known.returns, known.strict) = (updated.returns, updated.strict);

        if ty.has_buffer() || ty == Type::Lambda {
            value = self.widened(node, value, &ty)?;
            self.write_value(node, result, value.clone())?;
        }
        for local in self.body.owning.clone() {
            self.release(SlotId::Local(local));
        }
        let parts = if ty.has_buffer() { Vec::new() } else { self.parts(&value, &ty, false) };
        self.effect_only(Op::Return, &parts);
        Ok(())
    }

    fn receive_argument(&mut self, argument: &Argument) -> Option<Value> {
        let ty = match argument {
            Argument::Absent(default) => return default.clone(),
            Argument::Fixed(value) => return Some(value.clone()),
            Argument::Typed(ty) => ty,
        };
        let function = &mut self.body.function;
        let holder = ty.has_buffer().then(|| function.add_param(Function::ENTRY, Kind::Pointer));
        let mut parts =
            ty.part_kinds().into_iter().map(|it| function.add_param(Function::ENTRY, it));
        Some(Self::assemble(ty, &mut parts, holder.unwrap_or(Int(0)), None))
    }
}
