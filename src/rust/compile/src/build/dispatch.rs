//! S3 dispatch. A value's class is part of its type, so the method is found while compiling, by
//! look-ups that the runtime repeats.

use std::rc::Rc;

use super::calls::Given;
use super::names::Helper;
use super::{Builder, Built, Forcing, Use, Value};
use crate::ir::SlotId;
use crate::objects::{Class, Sort};
use crate::syntax::{Call, Expr, Name, NodeId};
use crate::types::{Mode, Type};

pub enum Method {
    None,
    /// One of R's own that the table of builtins has, by its name.
    Builtin(&'static str),
    Helper(Helper),
}

/// A generic, with the scope of its definition unless it is base's.
pub struct Generic<'a> {
    pub name: &'a str,
    pub group: Option<&'a str>,
    pub home: Option<i64>,
}

/// How a method was found.
#[derive(Clone)]
pub struct Dispatch {
    generic: Name,
    is_of_group: bool,
    home: Option<i64>,
    later_classes: Rc<[Rc<str>]>,
}

/// An argument, as `NextMethod()` hands it on.
#[derive(Clone)]
pub struct Handed {
    pub name: Option<Name>,
    pub slot: SlotId,
}

/// The classes that `UseMethod()` tries for a value without one. It may or may not try those that
/// are `uncertain`, before the others.
struct ImplicitClass {
    uncertain: &'static [&'static str],
    certain: Vec<&'static str>,
}

fn implicit_class(ty: &Type) -> Option<ImplicitClass> {
    let (mode, rank) = match ty.plain() {
        Type::Numbers { mode, .. } | Type::Range { mode, .. } => (Some(*mode), 0),
        Type::Vector { mode, dims, .. } => (Some(*mode), dims.len()),
        Type::Packed(packed) => (None, packed.rank.unwrap_or(0)),
        _ => (None, 0),
    };
    let own: &[_] = match (ty, mode) {
        (_, Some(Mode::Logical)) => &["logical"],
        (_, Some(Mode::Integer)) => &["integer", "numeric"],
        (_, Some(Mode::Double)) => &["double", "numeric"],
        (_, Some(Mode::Mixed)) => &["numeric"],
        (Type::Packed(packed), _) => &[packed.packing.name()],
        (Type::Null, _) => &["NULL"],
        (Type::Text, _) => &["character"],
        _ => match ty.sort()? {
            Sort::Strings => &["character"],
            Sort::List => &["list"],
            Sort::Environment => &["environment"],
            Sort::Function => &["function"],
            Sort::Any | Sort::Other => return None,
        },
    };
    let shapes = &["matrix", "array"][[2, 1, 0].get(rank).copied().unwrap_or(1)..];
    let uncertain: &[_] = match ty.sort() {
        Some(Sort::Strings | Sort::List) => &["matrix", "array"],
        _ if mode == Some(Mode::Mixed) => &["integer", "double"],
        _ => &[],
    };
    Some(ImplicitClass { uncertain, certain: [shapes, own].concat() })
}

impl Builder<'_> {
    pub fn class_names(&mut self, node: NodeId, class: Class) -> Built<Vec<Rc<str>>> {
        let names = self.world.class_names(class);
        if class == Class::OPAQUE || !names.iter().all(|it| it.is_ascii() && it.len() < 200) {
            return self.unsupported(node, "only R can dispatch on its class");
        }
        Ok(names)
    }

    pub fn class_named(&mut self, names: &[&str]) -> Class {
        let names = self.strings(names);
        self.world.class(names)
    }

    fn first_method(
        &mut self,
        node: NodeId,
        generic: &Generic<'_>,
        classes: &[&str],
    ) -> Built<Method> {
        for (at, class) in classes.iter().enumerate() {
            for prefix in [Some(generic.name), generic.group].into_iter().flatten() {
                let name = self.world.name(&format!("{prefix}.{class}"));
                match self.method_named(node, &name, generic.home)? {
                    Method::None => {}
                    Method::Helper(helper) => {
                        let dispatch = Some(Dispatch {
                            generic: self.world.name(generic.name),
                            is_of_group: generic.group.is_some(),
                            home: generic.home,
                            later_classes: classes[at + 1..]
                                .iter()
                                .copied()
                                .map(Rc::from)
                                .collect(),
                        });
                        return Ok(Method::Helper(Helper { dispatch, ..helper }));
                    }
                    own @ Method::Builtin(_) => return Ok(own),
                }
            }
        }
        Ok(Method::None)
    }

    /// The first of base's generic's methods for these classes.
    pub fn first_method_of(
        &mut self,
        node: NodeId,
        generic: &str,
        classes: &[&str],
    ) -> Built<Method> {
        self.first_method(node, &Generic { name: generic, group: None, home: None }, classes)
    }

    /// Values without a class dispatch on their implicit one, for which a user may have written a
    /// method. This requires that there is none for numbers, or for `other`.
    pub fn require_default_method(
        &mut self,
        node: NodeId,
        generic: &str,
        other: Option<&Value>,
    ) -> Built<()> {
        let others: &[_] = match other.filter(|it| it.plain().mode().is_none()) {
            Some(_) => &["character", "list", "NULL", "complex", "raw"],
            None => &[],
        };
        for class in
            [&["matrix", "array", "double", "integer", "logical", "numeric", "default"], others]
                .concat()
        {
            if let Method::Helper(method) = self.first_method_of(node, generic, &[class])? {
                return self
                    .unsupported(node, format!("there is a method `{}()`", method.name.text));
            }
        }
        Ok(())
    }

    /// The method that a primitive finds for a value. Those never use the implicit class.
    pub fn internal_method(
        &mut self,
        node: NodeId,
        generic: &Generic<'_>,
        class: Class,
    ) -> Built<Method> {
        if class == Class::NONE {
            return Ok(Method::None);
        }
        let names = self.class_names(node, class)?;
        let mut classes: Vec<_> = names.iter().map(|it| &**it).collect();
        classes.extend(generic.group.is_none().then_some("default"));
        self.first_method(node, generic, &classes)
    }

    /// The method that `UseMethod()` finds.
    pub fn method_for(
        &mut self,
        node: NodeId,
        generic: &Generic<'_>,
        value: &Value,
    ) -> Built<Method> {
        if value.class() != Class::NONE {
            return self.internal_method(node, generic, value.class());
        }
        let Some(ImplicitClass { uncertain, mut certain }) = implicit_class(&value.ty()) else {
            return self.unsupported(node, "it dispatches on a value that may be anything");
        };
        let Method::None = self.first_method(node, generic, uncertain)? else {
            return self.unsupported(node, "only R can tell which method applies");
        };
        certain.push("default");
        self.first_method(node, generic, &certain)
    }

    /// The name of the generic, if all that a helper does is to dispatch on its first argument.
    pub(super) fn dispatches_to(&self, helper: &Helper) -> Option<Rc<str>> {
        let body = self.tree().unbraced(helper.lambda.body);
        let call =
            self.tree().call(body).filter(|_| self.tree().head(body) == Some("UseMethod"))?;
        let [only] = &call.args[..] else { return None };
        match self.tree().expr(only.node) {
            Expr::Text { text, .. } if only.name.is_none() => Some(text.clone()),
            _ => None,
        }
    }

    pub(super) fn call_generic(
        &mut self,
        node: NodeId,
        call: &Call,
        helper: &Helper,
        usage: Use,
    ) -> Built<Value> {
        let mut given = Given::all(call);
        if let Some(first) = given.first_mut().filter(|it| it.name.is_none()) {
            first.value = Some(self.promise(first.node, Forcing::Now)?.0);
        }
        self.dispatch(node, helper, &given, usage)
    }

    /// Calls the method of a user's generic. Its first argument has been evaluated.
    pub(super) fn dispatch(
        &mut self,
        node: NodeId,
        helper: &Helper,
        given: &[Given],
        usage: Use,
    ) -> Built<Value> {
        let matched = super::dots::match_with_dots(&helper.lambda, given);
        let use_method = self.world.name("UseMethod");
        let is_usual = matched.is_some_and(|it| it.formals.first() == Some(&Some(0)))
            && helper.parent.is_none()
            && self.is_builtin_in(node, &use_method, helper.scope);
        let (Some(name), Some(Given { value: Some(object), node: first, .. })) =
            (self.dispatches_to(helper).filter(|_| is_usual), given.first())
        else {
            return self.unsupported(node, "only R can dispatch it");
        };
        let object = self.refined(*first, object.clone(), None)?;
        let generic = Generic { name: &name, group: None, home: Some(helper.scope) };
        let Method::Helper(method) = self.method_for(node, &generic, &object)? else {
            return self.unsupported(node, format!("`{name}()` has no method with native code"));
        };
        self.saves(crate::cost::DISPATCH);
        let mut given = given.to_vec();
        given[0].value = Some(object);
        self.call_helper(node, method, &given, usage)
    }

    /// `NextMethod()` without arguments, where the next method is the user's too.
    pub fn next_method(&mut self, node: NodeId, call: &Call, usage: Use) -> Built<Value> {
        let frame = self.frame().clone();
        let (Some(dispatch), Some(body), true) =
            (frame.dispatch().cloned(), frame.body(), call.args.is_empty() && self.body.is_region)
        else {
            return self.unsupported(node, "only R can find the next method");
        };
        let (mut given, first) = (Vec::new(), frame.arguments.first().map(|it| it.slot));
        for Handed { name, slot } in frame.arguments {
            // R hands on the promises, whatever has since been assigned to their variables.
            let variable = frame.variables.iter().find(|it| it.slot == slot);
            let Some(variable) =
                variable.filter(|it| !self.tree().assigns_anywhere(body, &it.name))
            else {
                return self.unsupported(node, "its method has changed an argument");
            };
            if self.binding(slot).facts.awaits_read {
                return self.unsupported(node, "an argument may or may not have been evaluated");
            }
            let value = self.read_variable(node, &variable.name, slot)?;
            given.push(Given { name, ..Given::unnamed(node, value) });
        }
        // With the implicit class, or in a group, R finds the next method in another way.
        let is_by_first = first == frame.variables.first().map(|it| it.slot)
            && given
                .first()
                .and_then(|it| it.value.as_ref())
                .is_some_and(|it| it.class() != Class::NONE);
        let generic = Generic { name: &dispatch.generic.text, group: None, home: dispatch.home };
        let classes: Vec<_> = dispatch.later_classes.iter().map(|it| &**it).collect();
        let (Method::Helper(method), true) =
            (self.first_method(node, &generic, &classes)?, is_by_first && !dispatch.is_of_group)
        else {
            return self.unsupported(node, "the next method has no native code");
        };
        self.saves(crate::cost::DISPATCH);
        self.call_helper(node, method, &given, usage)
    }

    /// Calls a method whose arguments have been evaluated, though R would do so only at their reads.
    pub fn call_without_writes(
        &mut self,
        node: NodeId,
        method: Helper,
        given: &[Given],
    ) -> Built<Value> {
        let writes = self.write_count();
        let value =
            self.transaction(node, |this| this.call_helper(node, method, given, Use::Value))?;
        match self.write_count() == writes {
            true => Ok(value),
            false => self.unsupported(node, "its method assigns a variable"),
        }
    }

    /// The name that is written as a string, or as `.Generic`.
    pub fn name_written(&mut self, code: NodeId) -> Option<Name> {
        match self.tree().expr(code).clone() {
            Expr::Text { text, .. } if !text.is_empty() && text.len() < 200 => {
                Some(self.name(&text))
            }
            Expr::Symbol(name) if self.helper_variable(&name).is_none() => {
                self.generic_name(&name).and(self.frame().dispatch().map(|it| it.generic.clone()))
            }
            _ => None,
        }
    }

    /// `.Generic`, in a method.
    pub(super) fn generic_name(&self, name: &Name) -> Option<Value> {
        let generic = &self.frame().dispatch().filter(|_| &*name.text == ".Generic")?.generic;
        generic.text.is_ascii().then(|| Value::constant_text(generic.chars))
    }
}
