//! Reading and setting variables, and learning more of what they hold.

use super::value::{Constant, Event, Facts, Value, join_values};
use super::walk::Walk;
use crate::api::TypeSet;
use crate::r_code::{Expr, ExprId, Name};

impl Walk<'_, '_, '_> {
    /// Its place in the state, unless other code may change it unseen.
    fn followed(&self, name: &str) -> Option<usize> {
        let index = self.function.locals.get(name)?;
        let is_followed = !self.function.is_exposed && !self.function.shared.contains(name);
        is_followed.then(|| self.context.inputs.len() + index)
    }

    pub fn read(&mut self, name: &Name) -> Value {
        let Some(&local) = self.function.locals.get(name) else {
            return self.read_outside(name).unwrap_or_else(Value::unknown);
        };
        let Some(binding) = self.followed(name).and_then(|index| self.state.get(index)) else {
            return Value::unknown();
        };
        let set = binding.value.clone();
        if !binding.may_be_unset {
            return set.unwrap_or_else(Value::unknown);
        }
        let Some(param) = self.function.params.get(local) else {
            return join_values(set, self.read_outside(name)).unwrap_or_else(Value::unknown);
        };
        // A default is evaluated when it is first used, and must not see itself.
        self.write(name, Value::unknown());
        let default = param.default.map(|default| {
            let value = self.eval_lazily(default);
            let event = Event::Default(name.clone(), value.facts.types);
            value.after(default, event)
        });
        let value = join_values(set, default).unwrap_or_else(Value::unknown);
        self.write(name, value.clone());
        value
    }

    /// `None` if nothing outside the function is known to have this name.
    fn read_outside(&mut self, name: &Name) -> Option<Value> {
        if self.state.is_opaque || self.function.is_exposed {
            return Some(Value::unknown());
        }
        let routine = self.code.routine_of_variable(self.context.function, name);
        let is_listed = self.code.namespace.symbols.contains_key(name);
        if let Some(routine) =
            routine.filter(|it| is_listed || self.interpreter.routines.is_registered(it))
        {
            return Some(
                Facts { constant: Some(Constant::Routine(routine)), ..Facts::UNKNOWN }.into(),
            );
        }
        self.interpreter.global(name).or_else(|| match &**name {
            "T" | "F" => Some(Facts::truth(Some(&**name == "T")).into()),
            "pi" => Some(Facts::number(TypeSet::REAL, std::f64::consts::PI).into()),
            "letters" | "LETTERS" => Some(Value::plain(TypeSet::STRING)),
            _ => None,
        })
    }

    /// What a call finds under this name among the function's own variables. R passes over those
    /// that hold no function.
    pub fn local_function(&mut self, name: &Name) -> Option<Value> {
        let local = *self.function.locals.get(name)?;
        let binding = self.followed(name).and_then(|index| self.state.get(index));
        let value = match binding {
            Some(binding) if binding.may_be_unset && local >= self.function.params.len() => {
                binding.value.as_ref()?.facts.derived().into()
            }
            _ => self.read(name),
        };
        Some(value).filter(|value| value.facts.types.meets(TypeSet::FUNCTION))
    }

    pub fn write(&mut self, name: &str, value: Value) {
        if let Some(index) = self.followed(name) {
            self.state.set(index, value);
        }
    }

    pub fn assign(&mut self, target: ExprId, value: Value) {
        match &self.code[target] {
            Expr::Variable(name) => {
                let event = Event::Assigned(name.clone(), value.facts.types);
                self.write(name, value.after(target, event));
            }
            Expr::Call { callee, args } => self.replace(*callee, args, &value),
            _ => {}
        }
    }

    /// Changes what is known of a variable's value, under each name that the value has. Any other
    /// expression is left alone.
    pub fn refine(&mut self, at: ExprId, change: impl Fn(&mut Facts)) {
        if let Some(name) = self.code.variable(at) {
            self.refine_name(at, name, change);
        }
    }

    fn refine_name(&mut self, at: ExprId, name: &Name, change: impl Fn(&mut Facts)) {
        let Some(index) = self.followed(name) else { return };
        let holders = match self.read(name).identity {
            Some(input) => self.state.holders(input),
            None => vec![index],
        };
        for holder in holders {
            let Some(old) = self.state.get(holder).and_then(|it| it.value.as_ref()) else {
                continue;
            };
            let mut value = old.clone();
            change(&mut value.facts);
            value.alternatives.clear();
            if value.facts == old.facts && old.alternatives.is_empty() {
                continue;
            }
            if value.facts.types != old.facts.types {
                let event = Event::Tested(name.clone(), value.facts.types);
                value = value.after(at, event);
            }
            self.state.set(holder, value);
        }
    }

    /// Something has looked at the type of this variable, with an outcome that is not followed.
    pub fn forget_type(&mut self, at: ExprId) {
        self.refine(at, |facts| {
            let function = facts.constant.take().filter(|it| matches!(it, Constant::Function(_)));
            *facts =
                Facts { constant: function, elements: facts.elements.take(), ..Facts::UNKNOWN };
        });
    }

    /// The variable goes to code that may check it, and a branch may depend on what that finds.
    pub fn doubt_type(&mut self, at: ExprId) {
        if self.is_in_condition {
            self.forget_type(at);
            self.doubt_names(at);
        } else {
            self.mark_checked(at);
        }
    }

    /// The code asks which elements this variable has, so it expects them to vary.
    pub fn doubt_names(&mut self, at: ExprId) {
        let index = self.code.variable(at).and_then(|name| self.followed(name));
        let value = index.and_then(|index| self.state.get(index)?.value.as_ref());
        if value.is_some_and(|value| value.facts.elements.is_some()) {
            self.refine(at, Facts::open_elements);
        }
    }

    pub fn mark_checked(&mut self, at: ExprId) {
        if let Some(name) = self.code.variable(at) {
            self.mark_name_checked(name);
        }
    }

    pub fn mark_name_checked(&mut self, name: &Name) {
        let value = self.followed(name).and_then(|index| self.state.get(index)?.value.as_ref());
        if value.is_some_and(|value| value.facts.is_unchecked) {
            self.refine_name(self.function.body, name, |facts| facts.is_unchecked = false);
        }
    }
}
