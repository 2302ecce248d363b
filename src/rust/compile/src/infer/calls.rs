//! Calls to functions that are compiled along with their caller.

use std::cmp::Ordering;

use super::laziness::Forcing;
use super::*;
use crate::expr::{Arg, is_temporary};
use crate::syntax::match_arguments;

/// The most specialised copies of functions that one program may have.
const MOST_INSTANCES: usize = 5000;

/// Byte code has instructions for the mathematical functions that are called by their own names.
fn as_byte_code(call: Tree, called: &str) -> Tree {
    match (&call.op, &call.args[..]) {
        (&Op::Native(Native::Map(Map::Math(name))), args) if name == called => {
            let op = Op::Native(Native::Map(Map::InlineMath(name)));
            call.with(call.ty.clone(), op, args.to_vec())
        }
        (Op::Rescue(_), [inner]) => {
            call.with(call.ty.clone(), call.op.clone(), vec![as_byte_code(inner.clone(), called)])
        }
        _ => call,
    }
}

impl Inference<'_> {
    pub(super) fn call(
        &mut self,
        callee: &Rc<Expr>,
        args: &[Arg],
        site: Site,
        wanted: bool,
    ) -> Result<Tree> {
        let Form::Name(name) = &callee.form else {
            let callee = self.value(callee)?;
            return self.call_value(callee, args, site, wanted);
        };
        let callee = self.function_named(Some(self.walk.id), name, callee.site)?;
        Ok(as_byte_code(self.call_value(callee, args, site, wanted)?, name))
    }

    pub(super) fn call_value(
        &mut self,
        callee: Tree,
        args: &[Arg],
        site: Site,
        wanted: bool,
    ) -> Result<Tree> {
        match callee.ty {
            Type::Never => Ok(callee),
            Type::Function(Callee::Defined(id, parent)) => {
                self.call_defined(callee, (id, parent), args, site, wanted)
            }
            Type::Function(Callee::Builtin(builtin)) => {
                let call = self.call_builtin(builtin, args, site, callee.site, wanted)?;
                Ok(match callee.op {
                    Op::Closure | Op::Read { .. } => call,
                    _ => self.block(site, vec![callee, call]),
                })
            }
            Type::Choice(_) if callee.op == Op::Block => {
                let mut steps = callee.args.clone();
                let last = steps.pop().map(|last| self.call_value(last, args, site, wanted));
                steps.extend(last.transpose()?);
                Ok(self.block(site, steps))
            }
            Type::Choice(_) if callee.is_silent() => {
                self.call_chosen(&callee, 0, args, site, wanted)
            }
            _ => Err(self.refuse(site, "which function is called is not known before it runs")),
        }
    }

    /// Calls whichever function `choice` is, of those from `place` on.
    fn call_chosen(
        &mut self,
        choice: &Tree,
        place: usize,
        args: &[Arg],
        site: Site,
        wanted: bool,
    ) -> Result<Tree> {
        let part = |ty, op| self.node(choice.site, ty, op, vec![choice.clone()]);
        let chosen = part(Type::Function(choice.ty.callees()[place]), Op::Chosen);
        if place + 1 == choice.ty.callees().len() {
            return self.call_value(chosen, args, site, wanted);
        }
        self.branch(
            part(Type::Scalar(Elem::Logical), Op::IsChosen(place)),
            |this| this.call_value(chosen, args, site, wanted),
            |this| this.call_chosen(choice, place + 1, args, site, wanted),
        )
    }

    fn call_defined(
        &mut self,
        callee: Tree,
        (id, parent): (FunctionId, Option<InstanceId>),
        args: &[Arg],
        site: Site,
        wanted: bool,
    ) -> Result<Tree> {
        let (id, matched) = self.match_call(id, args, site)?;
        let function = self.source.function(id);
        let forcing = Forcing::of(&function, self.source);
        let mut given: Vec<_> = matched.into_iter().zip(args).collect();
        given.retain(|(_, arg)| !matches!(arg.value.form, Form::Empty));
        given.sort_by_key(|(param, _)| forcing.rank(*param));

        let mut passed = vec![Passed::Missing; function.params.len()];
        // The promises of all recursive calls share one instance, or each would need one more.
        let recursive =
            self.active.iter().any(|id| Rc::ptr_eq(&self.instances[id.0].function, &function));
        let mut operands = vec![callee];
        for (param, arg) in &given {
            let operand = if self.must_delay(&arg.value, &function, &forcing, *param)? {
                let promise = self.promise(&arg.value, self.walk.id)?;
                passed[*param] =
                    Passed::Promise(if recursive { Type::Never } else { promise.ty.clone() });
                promise
            } else {
                let value = self.value(&arg.value)?;
                passed[*param] = Passed::Value(value.ty.clone());
                value
            };
            let stops = operand.ty == Type::Never;
            operands.push(operand);
            if stops {
                return Ok(self.block(site, operands));
            }
        }
        let instance = self.instance_for(site, (id, parent, passed, wanted))?;
        for ((param, _), operand) in given.iter().zip(&mut operands[1..]) {
            if let Passed::Promise(ty) = &mut self.instances[instance.0].passed[*param] {
                self.changed |= widen(ty, &operand.ty);
                let ty = ty.clone();
                *operand = self.widened(operand.clone(), &ty);
            }
        }
        self.type_instance(instance)?;
        let op = Op::Call(instance, given.iter().map(|(param, _)| *param).collect());
        Ok(self.node(site, self.instances[instance.0].result.clone(), op, operands))
    }

    /// The parameter of each argument. A function of `...` gives way to a copy that has a parameter
    /// for each argument that `...` takes.
    fn match_call(
        &mut self,
        id: FunctionId,
        args: &[Arg],
        site: Site,
    ) -> Result<(FunctionId, Vec<usize>)> {
        let function = self.source.function(id);
        let params: Vec<&str> = function.params.iter().map(|param| &*param.0).collect();
        let names: Vec<_> = args.iter().map(|arg| arg.name.as_deref()).collect();
        let Some(matched) = match_arguments(&params, &names) else {
            return Err(self.refuse(site, "the arguments do not match the function's"));
        };
        let Some(dots) = params.iter().position(|&param| param == "...") else {
            return Ok((id, matched));
        };
        let taken = matched.iter().zip(args).filter(|pair| *pair.0 == dots);
        let names: Vec<_> = taken.map(|pair| pair.1.name.clone()).collect();
        let (mut places, count) = (dots.., names.len());
        let moved = matched.into_iter().filter_map(|param| match param.cmp(&dots) {
            Ordering::Less => Some(param),
            Ordering::Equal => places.next(),
            Ordering::Greater => Some(param + count - 1),
        });
        Ok((self.source.with_dots(self.world, id, names)?, moved.collect()))
    }

    /// A function of no arguments that evaluates `expr` among the variables of `owner`.
    pub(super) fn promise(&mut self, expr: &Rc<Expr>, owner: InstanceId) -> Result<Tree> {
        let acts_on_caller = |expr: &Expr| match &expr.form {
            Form::Assign(target, _) | Form::Replace { target, .. } => !is_temporary(&target.name),
            form => matches!(form, Form::For(..) | Form::Return(_) | Form::Missing(_)),
        };
        if expr.any(&mut |expr| acts_on_caller(expr)) {
            return Err(
                self.refuse(expr.site, "an argument that is evaluated late assigns or returns")
            );
        }
        let id = self.source.wrapper(&[], expr, self.instances[owner.0].function.scope);
        Ok(self.closure(expr.site, Callee::Defined(id, Some(owner))))
    }

    pub(super) fn instance_for(&mut self, site: Site, key: InstanceKey) -> Result<InstanceId> {
        match self.by_key.get(&key) {
            Some(&id) => Ok(id),
            None if self.instances.len() == MOST_INSTANCES => {
                let reason = format!("it needs more than {MOST_INSTANCES} specialised functions");
                Err(self.source.error(ErrorKind::Limit, site, reason))
            }
            None => Ok(self.add_instance(key)),
        }
    }

    /// Types an instance, unless that is done or under way in this round.
    pub(super) fn type_instance(&mut self, id: InstanceId) -> Result<()> {
        if let Some(position) = self.active.iter().position(|&active| active == id) {
            for cycle in &self.active[position..] {
                self.changed |= !std::mem::replace(&mut self.instances[cycle.0].recursive, true);
            }
        }
        if std::mem::replace(&mut self.typed_in[id.0], self.round) != self.round {
            let function = self.instances[id.0].function.clone();
            let variables = vec![Variable::UNSET; function.locals.len()];
            let walk = Walk { id, function, variables, loops: Vec::new() };
            let caller = std::mem::replace(&mut self.walk, walk);
            self.active.push(id);
            self.instances[id.0].body = Some(self.body()?);
            self.active.pop();
            self.walk = caller;
        }
        Ok(())
    }

    fn add_instance(&mut self, key: InstanceKey) -> InstanceId {
        let id = InstanceId(self.instances.len());
        let function = self.source.function(key.0);
        let count = function.locals.len();
        self.instances.push(Instance {
            function,
            parent: key.1,
            passed: key.2.clone(),
            wanted: key.3,
            result: Type::Never,
            variables: vec![Type::Never; count],
            captured: vec![false; count],
            volatile: vec![false; count],
            escapes: false,
            recursive: false,
            body: None,
        });
        self.typed_in.push(0);
        self.by_key.insert(key, id);
        id
    }

    fn body(&mut self) -> Result<Tree> {
        let function = self.walk.function.clone();
        let site = function.body.site;
        let asks = function.body.any(&mut |expr| matches!(expr.form, Form::Missing(_)));
        let mut steps = Vec::new();
        for (index, passed) in self.instances[self.walk.id.0].passed.clone().iter().enumerate() {
            match (passed, &function.params[index].1) {
                (Passed::Value(ty), _) => self.bind_parameter(index, ty),
                (Passed::Promise(ty), _) => self.bind_parameter(function.promise_of(index), ty),
                (Passed::Missing, Some(default)) if default.is_constant() && !asks => {
                    let value = self.value(default)?;
                    steps.push(self.assign(self.local(index), value, site));
                }
                (Passed::Missing, _) => {}
            }
        }
        steps.push(self.returned(&function.body)?);
        Ok(self.block(site, steps))
    }
}
