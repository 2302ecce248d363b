//! Assignments to a part or an attribute, such as `x[i] <- v` and `storage.mode(x) <- "double"`.

use std::rc::Rc;

use super::arguments::Arguments;
use super::base_results::{higher, renamed};
use super::base_table::storage_type;
use super::value::{Facts, Value};
use super::walk::Walk;
use crate::api::TypeSet;
use crate::limits;
use crate::r_code::{Arg, Expr, ExprId, Name};

impl Walk<'_, '_, '_> {
    /// Assigns `new` to the call of `getter` with these arguments.
    pub fn replace(&mut self, getter: ExprId, args: &[Arg], new: &Value) {
        let [whole, rest @ ..] = args else { return };
        let old = self.old_value(whole.value);
        let rest = self.arguments(rest, Self::eval_lazily);
        let name = self.code.name_of(getter).map_or("", |name| name);
        let setter = format!("{name}<-");
        let is_own = self.code.globals.contains_key(&*setter)
            || self.function.locals.contains_key(&*setter)
            || self.code.namespace.imports.contains(&*setter)
            || (!old.facts.is_plain && self.code.generics.contains(&*setter));
        let changed = self.changed(name, &old, &rest, new).filter(|_| !is_own);
        self.assign(whole.value, changed.unwrap_or_else(Value::unknown));
    }

    /// An inner part is not followed, and need not be there yet.
    fn old_value(&mut self, target: ExprId) -> Value {
        match &self.code[target] {
            Expr::Variable(name) => self.read(name),
            _ => Value::unknown(),
        }
    }

    fn changed(&self, getter: &str, old: &Value, rest: &Arguments, new: &Value) -> Option<Value> {
        let key = if let [only] = &rest.all[..] { only.value.facts.as_string() } else { None };
        let attribute = if getter == "attr" { &**key? } else { getter };
        let relabelled = Facts { elements: old.facts.elements.clone(), ..old.facts.derived() };
        match (getter, attribute) {
            ("storage.mode" | "mode", _) => converted(getter, old, new.facts.as_string()?),
            ("$" | "[[" | "[", _) => {
                let mut value = with_part(getter, old, new)?;
                value.facts.elements =
                    old.facts.elements.as_deref().zip(key).and_then(|(list, key)| {
                        let mut list = list.clone();
                        let is_whole = getter != "[" && new.facts.absent_from.is_none();
                        list.set(key, if is_whole { new.facts.types } else { TypeSet::ALL });
                        limits::R_ELEMENTS.allows(list.types.len()).then(|| Rc::new(list))
                    });
                Some(value)
            }
            (_, "Csingle") => Some(old.leading_to(Facts { is_plain: false, ..relabelled })),
            (_, "names") => Some(renamed(old, &new.facts)),
            (_, "class" | "oldClass") => {
                // A class such as "numeric" converts.
                let is_type = |class: &Name| storage_type(class).is_some();
                let may_convert = new.facts.as_strings().is_none_or(|it| it.iter().any(is_type));
                let mut facts = Facts { is_plain: false, ..relabelled };
                self.doubt_elements(&mut facts);
                (!may_convert || facts.elements.is_some()).then(|| old.leading_to(facts))
            }
            ("dim" | "length" | "dimnames", _) => Some(old.leading_to(old.facts.derived())),
            ("attr" | "rownames" | "colnames" | "levels" | "comment" | "tsp", _) => {
                Some(old.leading_to(relabelled))
            }
            ("attributes", _) => {
                Some(old.leading_to(Facts { is_plain: false, ..old.facts.derived() }))
            }
            ("diag", _) => with_part("[", old, new),
            _ => None,
        }
    }
}

fn converted(getter: &str, old: &Value, mode: &str) -> Option<Value> {
    let types = match (getter, mode) {
        // An integer has that mode already, and may be left as it is.
        ("mode", "numeric") => TypeSet::REAL | (old.facts.types & TypeSet::INTEGER),
        _ => storage_type(mode)?,
    };
    Some(Facts { is_plain: old.facts.is_plain, ..Facts::plain(types) }.into())
}

/// `old`, once a part of it has been set to `new`.
fn with_part(getter: &str, old: &Value, new: &Value) -> Option<Value> {
    let (facts, types) = (old.facts.derived(), old.facts.types);
    if types.is_within(TypeSet::LIST | TypeSet::NIL) && (types != TypeSet::NIL || getter == "$") {
        return Some(old.leading_to(Facts { types: types | TypeSet::LIST, ..facts }));
    }
    // A factor or a date converts the new value to its own type.
    let kept = if facts.is_plain { TypeSet::NONE } else { types };
    if getter == "$" || !types.is_within(TypeSet::ATOMIC) {
        let is_as_given = facts.is_unchecked && new.facts.types == TypeSet::LOGICAL;
        return is_as_given.then(|| old.leading_to(facts));
    }
    let result =
        higher(types, new.facts.types & (TypeSet::VECTOR | TypeSet::NIL)) & TypeSet::VECTOR;
    let decisive = if result == types { old } else { new };
    let facts = Facts { types: result | kept, is_unchecked: false, ..facts };
    (!result.is_empty()).then(|| decisive.leading_to(facts))
}
