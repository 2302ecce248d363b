//! Finds the functions and the methods that names stand for.

use super::names::{Callee, Helper, Resolved};
use super::{Builder, Built, Method, Source};
use crate::abi::{self, Form, Found, Handle, Lookup, Origin, Purpose, Reach};
use crate::builtins::{self};
use crate::ir::SlotId;
use crate::syntax::{Lambda, Name, NodeId};
use crate::world::Closure;
use std::rc::Rc;

impl Builder<'_> {
    /// The function that a call of `name` finds. R forces an argument to see whether it is one.
    pub(super) fn free_function(&mut self, node: NodeId, name: &Name) -> Built<Callee> {
        let index = self.look_up(Purpose::Builtin, name, self.frame().scope());
        let Found { origin, form, home, .. } = self.learnt.names.lookups[index].found;
        if origin != Origin::DelayedPromise || form != Form::Object {
            return self.function(node, name, None);
        }
        let SlotId::Variable(variable) = self.free_variable(name, false) else {
            return self.function(node, name, None);
        };
        if self.learnt.names.variable(variable).is_none_or(|it| it.home != home) {
            return self.unsupported(node, "a variable hides the function");
        }
        self.note_access(SlotId::Variable(variable));
        self.force(node, SlotId::Variable(variable))?;
        self.function(node, name, Some(variable))
    }

    /// The function that a call of `name` finds, from the scope that has `variable` if one is given.
    pub(super) fn function(
        &mut self,
        node: NodeId,
        name: &Name,
        variable: Option<u32>,
    ) -> Built<Callee> {
        let index = match variable.and_then(|slot| self.learnt.names.variable(slot)) {
            None => self.look_up(Purpose::Builtin, name, self.frame().scope()),
            Some(variable) => {
                let (name, lookup) =
                    (variable.name.clone(), self.learnt.names.lookups[variable.lookup].lookup);
                if lookup.purpose == Purpose::Super {
                    return self.unsupported(node, "it calls a function that it assigns");
                }
                self.look_in(Purpose::Builtin, &name, lookup.scope, lookup.reach)
            }
        };
        let name = variable
            .and_then(|it| self.learnt.names.variable(it))
            .map_or(name, |it| &it.name)
            .clone();
        let resolved = &mut self.learnt.names.lookups[index];
        if let Some(slot) = variable
            && resolved.found.origin == Origin::DelayedPromise
            && !self.source.assigned.contains(&name)
        {
            // The variable's slot tells whether the promise counts as forced.
            resolved.lookup.slot = slot.into();
        }
        let callee = self.function_found(node, name, index)?;
        if variable.is_some() {
            self.depend_on(index);
        }
        Ok(callee)
    }

    fn require_unassigned(&self, node: NodeId, name: &Name) -> Built<()> {
        match self.learnt.function_holders.contains(&name.symbol) {
            true => self.unsupported(node, format!("`{}` may be assigned a function", name.text)),
            false => Ok(()),
        }
    }

    pub(super) fn note_function_holder(&mut self, name: &Name) {
        let is_looked_up = self.learnt.names.lookups.iter().any(|Resolved { lookup, .. }| {
            let is_function = matches!(lookup.purpose, Purpose::Builtin | Purpose::Helper);
            lookup.symbol == name.symbol
                && (is_function || lookup.slot < 0)
                && lookup.purpose != Purpose::Field
        });
        self.changed |= self.learnt.function_holders.insert(name.symbol) && is_looked_up;
    }

    pub(super) fn note_local_function_holder(&mut self, name: &Name) {
        let was_passed_over = self.learnt.locals_passed_over.contains(&name.symbol);
        self.changed |= self.learnt.local_function_holders.insert(name.symbol) && was_passed_over;
    }

    /// A call passes over a helper's variable whose value is not at hand only if no assignment,
    /// earlier or later in the code, may give it a function.
    pub(super) fn require_data(&mut self, node: NodeId, name: &Name) -> Built<()> {
        self.learnt.locals_passed_over.insert(name.symbol);
        match self.learnt.local_function_holders.contains(&name.symbol) {
            true => self.unsupported(node, format!("`{}` may be assigned a function", name.text)),
            false => Ok(()),
        }
    }

    fn function_found(&mut self, node: NodeId, name: Name, index: usize) -> Built<Callee> {
        self.require_unassigned(node, &name)?;
        let Resolved { found, lookup, .. } = self.learnt.names.lookups[index];
        if found.form != Form::Object || found.origin == Origin::DelayedPromise && lookup.slot < 0 {
            return self
                .unsupported(node, format!("`{}()` is not defined or not loaded", name.text));
        }
        let is_it = |&at: &usize| self.world.builtin(at) == Some(found.value);
        let own = builtins::position(&name.text)
            .filter(is_it)
            .or_else(|| (0..builtins::table().len()).find(is_it));
        let Some(builtin) = own.map(|at| &builtins::table()[at]) else {
            return self.helper(node, name, index).map(Callee::Helper);
        };
        self.learnt.names.lookups[index].lookup.expected = found.value;
        // Byte code does not look the language's own operators up again either.
        // But the closures that share a top scope have environments that it has never seen.
        let scope = usize::try_from(lookup.scope).ok().map(|it| &self.learnt.names.lookups[it]);
        let is_of_many = scope.is_some_and(|it| it.lookup.purpose == Purpose::Top);
        if !builtin.is_operator() || builtin.name != &*name.text || is_of_many {
            self.depend_on(index);
        }
        Ok(Callee::Builtin(builtin))
    }

    /// Whether `name` is R's own function here.
    pub fn means_builtin(&mut self, node: NodeId, name: &str) -> bool {
        let name = self.world.name(name);
        self.helper_variable(&name).is_none()
            && self.is_builtin_in(node, &name, self.frame().scope())
    }

    pub(super) fn is_builtin_in(&mut self, node: NodeId, name: &Name, scope: i64) -> bool {
        let index = self.look_up(Purpose::Builtin, name, scope);
        self.learnt.names.lookups[index].found.origin != Origin::DelayedPromise
            && matches!(self.function_found(node, name.clone(), index),
            Ok(Callee::Builtin(builtin)) if builtin.name == &*name.text)
    }

    /// Looks for an S3 method where it is called, and in the registry of the generic's `home`.
    pub(super) fn method_named(
        &mut self,
        node: NodeId,
        name: &Name,
        home: Option<i64>,
    ) -> Built<Method> {
        self.require_unassigned(node, name)?;
        let scope = self.frame().scope();
        let near = self.look_up(Purpose::Method, name, scope);
        let registered = match home {
            None => self.look_up(Purpose::Method, name, abi::SCOPE_METHODS),
            Some(home) => {
                let table = self.world.name(".__S3MethodsTable__.");
                let index = self.look_up(Purpose::Variable, &table, home);
                self.slot_of(index, &table);
                self.look_in(Purpose::Method, name, index as i64, Reach::Environment)
            }
        };
        let [near_one, registered_one] =
            [near, registered].map(|it| self.learnt.names.lookups[it].found);
        // `lapply()` calls from its own frame, which sees no method that is local to its caller.
        if self.body.at.calls_indirectly == Some(self.body.at.frames.len())
            && near_one.form != Form::Unbound
            && registered_one.form == Form::Unbound
            && !self.world.is_seen_from_base(near_one.home)
        {
            return self
                .unsupported(node, format!("only R can tell whether `{}()` applies", name.text));
        }
        let own = builtins::position(&name.text).filter(|_| home.is_none());
        let mut method = Method::None;
        let mut found_before = None;
        for index in [near, registered] {
            let Resolved { lookup, found, .. } = self.learnt.names.lookups[index];
            let is_own = own.and_then(|at| self.world.builtin(at)) == Some(found.value);
            if found.form == Form::Unbound || is_own {
                self.learnt.names.lookups[index].lookup.expected = found.value;
                self.depend_on(index);
                method = own
                    .filter(|_| is_own)
                    .map_or(method, |at| Method::Builtin(builtins::table()[at].name));
            } else {
                let as_helper = self.look_in(Purpose::Builtin, name, lookup.scope, lookup.reach);
                if found.form != Form::Object
                    || found.origin == Origin::DelayedPromise
                    || self.learnt.names.lookups[as_helper].found.value != found.value
                {
                    return self.unsupported(node, format!("`{}()` has no native code", name.text));
                }
                method = Method::Helper(self.helper(node, name.clone(), as_helper)?);
            }
            let is_found = found.form != Form::Unbound;
            if is_found && *found_before.get_or_insert(found.value) != found.value
                || self.helper_variable(name).is_some()
            {
                return self.unsupported(node, format!("there are two methods `{}()`", name.text));
            }
        }
        Ok(method)
    }

    /// `None` if it is too large.
    pub(super) fn lambda_of(&mut self, closure: Closure) -> Option<Rc<Lambda>> {
        let Source { lambdas, tree, .. } = &mut *self.source;
        let lambda = lambdas.entry([closure.formals, closure.body]).or_insert_with(|| {
            [closure.formals, closure.body, closure.top]
                .into_iter()
                .for_each(|part| self.world.keep(part));
            self.world.read_lambda(closure, tree).map(Rc::new)
        });
        lambda.clone()
    }

    /// The scope for the names that closures with this code have not captured.
    pub(super) fn top_scope(&mut self, closure: Closure) -> i64 {
        let lookup = Lookup {
            expected: closure.top,
            formals: closure.body,
            ..Lookup::new(Purpose::Top, Handle::default(), abi::SCOPE_FRAME)
        };
        let is_same = |it: &Resolved| {
            (it.lookup.purpose, it.lookup.expected, it.lookup.formals)
                == (Purpose::Top, closure.top, closure.body)
        };
        let index = self.learnt.names.lookups.iter().position(is_same).unwrap_or_else(|| {
            let none = Handle::default();
            let found =
                Found { form: Form::Unbound, home: none, value: none, origin: Origin::Direct };
            self.learnt.names.lookups.push(Resolved { lookup, found, environment: closure.top });
            self.learnt.names.lookups.len() - 1
        });
        self.depend_on(index);
        index as i64
    }

    fn helper(&mut self, node: NodeId, name: Name, index: usize) -> Built<Helper> {
        let function = self.learnt.names.lookups[index].found.value;
        let Some(closure) = self.world.closure(function) else {
            return self.unsupported(node, format!("`{}()` has no native code", name.text));
        };
        let Some(lambda) = self.lambda_of(closure) else {
            let why = if closure.is_foreign { "has no native code" } else { "is too large" };
            return self.unsupported(node, format!("`{}()` {why}", name.text));
        };
        if self.learnt.names.lookups[index].lookup.purpose != Purpose::Helper {
            // Helpers from one environment share a scope, which ends the look-ups of a recursion.
            let earlier = (abi::SCOPE_FRAME..index as i64)
                .filter(|&it| {
                    it < 0 || self.learnt.names.lookups[it as usize].lookup.purpose != Purpose::Top
                })
                .find(|&it| self.environment(it) == closure.environment);
            let resolved = &mut self.learnt.names.lookups[index];
            resolved.environment = closure.environment;
            resolved.lookup = Lookup {
                purpose: Purpose::Helper,
                expected: closure.body,
                formals: closure.formals,
                environment: earlier.unwrap_or(index as i64),
                ..resolved.lookup
            };
        }
        self.depend_on(index);
        let scope = self.learnt.names.lookups[index].lookup.environment;
        let is_foreign = closure.is_foreign;
        Ok(Helper {
            name,
            lambda,
            lookup: Some(index),
            scope,
            parent: None,
            dispatch: None,
            captured: None,
            is_foreign,
        })
    }
}
