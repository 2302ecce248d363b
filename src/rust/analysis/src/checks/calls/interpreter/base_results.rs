//! The results of base functions, from their arguments.

use std::rc::Rc;

use super::arguments::{Argument, Arguments};
use super::base_table::{Rule, storage_type};
use super::value::{Constant, Elements, Facts, Value};
use crate::api::TypeSet;
use crate::limits;
use crate::r_code::Name;

/// Each type takes in those before it, when values are put together.
const RANKS: [TypeSet; 8] = [
    TypeSet::NIL,
    TypeSet::RAW,
    TypeSet::LOGICAL,
    TypeSet::INTEGER,
    TypeSet::REAL,
    TypeSet::COMPLEX,
    TypeSet::STRING,
    TypeSet::LIST,
];

/// `None` if nothing is known of it.
pub fn result(rule: Rule, arguments: &Arguments) -> Option<Value> {
    let subject = || arguments.subject().map(|argument| &argument.value);
    match rule {
        Rule::Always(types) => Some(Value::plain(types)),
        Rule::Converts(types) => {
            Some(subject().map_or(Value::plain(types), |it| converted(it, types)))
        }
        Rule::Classed(types) => Some(Facts { types, ..Facts::UNKNOWN }.into()),
        Rule::Identity => subject().cloned(),
        Rule::Labels => {
            let is_renamed =
                |arg: &Argument| matches!(arg.name.as_deref(), Some("names" | ".Names"));
            let old = subject()?;
            let elements =
                old.facts.elements.clone().filter(|_| !arguments.all.iter().any(is_renamed));
            Some(old.leading_to(Facts { elements, is_plain: false, ..old.facts.derived() }))
        }
        Rule::Rearranges => rearranged(subject()?),
        Rule::Reshapes => match subject() {
            None if arguments.open_at.is_none() => Some(Value::plain(TypeSet::LOGICAL)),
            subject => reshaped(subject?),
        },
        Rule::Combines => combined(arguments),
        Rule::Summarises | Rule::Accumulates if subject()?.facts.types == TypeSet::NIL => None,
        Rule::Summarises => {
            let value = fold(&operands(arguments)?, TypeSet::INTEGER, higher)?;
            Some(value).filter(|value| value.facts.types.is_within(TypeSet::ATOMIC))
        }
        Rule::Add | Rule::Subtract | Rule::Arithmetic => arithmetic(rule, &operands(arguments)?),
        Rule::Accumulates => fold(&[subject()?], TypeSet::INTEGER, arithmetic_type),
        Rule::Fractional => {
            let types = fold(&operands(arguments)?, TypeSet::REAL, arithmetic_type)?;
            Some(types.facts.into())
        }
        Rule::Rounds => {
            let value = fold(&[subject()?], TypeSet::INTEGER, arithmetic_type)?;
            Some(value.leading_to(Facts {
                types: value.facts.types | TypeSet::REAL,
                ..value.facts.clone()
            }))
        }
        Rule::Colon => Some(sequence(&arguments.all.first()?.value.facts)),
        Rule::Single => {
            Some(Facts { types: TypeSet::REAL, is_single: true, ..Facts::UNKNOWN }.into())
        }
        Rule::Sample => sampled(subject()?),
        Rule::Sequence => stepped(arguments),
        Rule::IfElse => {
            let yes = &arguments.get(&["test", "yes"])?.value;
            let either = yes.join(&arguments.get(&["test", "yes", "no"])?.value);
            let types = either.facts.types;
            types.is_within(TypeSet::ATOMIC).then(|| either.leading_to(Facts::plain(types)))
        }
        Rule::List => Some(list(arguments).into()),
        Rule::OfMode => match arguments.get(&["mode"]) {
            Some(mode) => Some(Value::plain(storage_type(mode.value.facts.as_string()?)?)),
            None => arguments.open_at.is_none().then(|| Value::plain(TypeSet::LOGICAL)),
        },
        Rule::AsVector => match arguments.get(&["x", "mode"]) {
            Some(mode) => Some(Value::plain(storage_type(mode.value.facts.as_string()?)?)),
            None => reshaped(subject()?),
        },
        Rule::SetNames => Some(renamed(subject()?, &arguments.get(&["object", "nm"])?.value.facts)),
        Rule::IsNa => {
            let constant = subject()?.facts.constant.as_ref();
            Some(Facts::truth(constant.map(|constant| *constant == Constant::Na)).into())
        }
    }
}

/// The type of a vector that holds values of both sets of types.
pub fn higher(a: TypeSet, b: TypeSet) -> TypeSet {
    let ranked: TypeSet = RANKS.into_iter().collect();
    let at_least = |types: TypeSet| -> TypeSet {
        let from = RANKS.into_iter().skip_while(|rank| !types.meets(*rank));
        from.collect::<TypeSet>() | !ranked
    };
    let types = (a | b) & at_least(a) & at_least(b);
    // What is no vector is put in a list.
    if types.is_within(ranked) { types } else { types | TypeSet::LIST }
}

/// An operand of any other type is an error, unless it has a method.
fn arithmetic_type(a: TypeSet, b: TypeSet) -> TypeSet {
    let numeric = TypeSet::NUMBER | TypeSet::COMPLEX | TypeSet::NIL;
    let as_number = |types: TypeSet| if types.is_within(numeric) { types } else { numeric };
    if a.meets(numeric) && b.meets(numeric) {
        higher(as_number(a), as_number(b))
    } else {
        TypeSet::ALL
    }
}

/// The arguments that are values, and no options.
fn operands(arguments: &Arguments) -> Option<Vec<&Value>> {
    let is_option = |arg: &&Argument| {
        let options = ["na.rm", "finite", "use.names", "recursive", "deparse.level"];
        arg.name.as_deref().is_some_and(|name| options.contains(&name))
    };
    let values = arguments.all.iter().filter(|arg| !is_option(arg)).map(|arg| &arg.value);
    arguments.open_at.is_none().then(|| values.collect())
}

/// The result has the trail of an operand that gave it its type, and by choice one that is no
/// caller's.
fn fold(values: &[&Value], least: TypeSet, step: fn(TypeSet, TypeSet) -> TypeSet) -> Option<Value> {
    let types = values.iter().try_fold(least, |types, value| {
        Some(step(types, value.facts.types)).filter(|&types| types != TypeSet::ALL)
    })?;
    let is_plain = values.iter().all(|value| value.facts.is_plain);
    let decisive = values.iter().filter(|value| step(least, value.facts.types) == types);
    let facts = Facts { is_plain, ..Facts::plain(types) };
    match decisive.min_by_key(|value| (value.trail.input.is_some(), value.trail.steps.is_empty())) {
        _ if values.iter().any(|value| value.facts.absent_from.is_some()) => None,
        Some(value) => Some(value.leading_to(facts)),
        None => Some(facts.into()),
    }
}

fn arithmetic(rule: Rule, values: &[&Value]) -> Option<Value> {
    let mut result = fold(values, TypeSet::INTEGER, arithmetic_type)?;
    let numbers: Option<Vec<f64>> = values.iter().map(|value| value.facts.as_number()).collect();
    if let (Some(&[number]), [operand]) = (numbers.as_deref(), values) {
        let number = if rule == Rule::Subtract { 0.0 - number } else { number };
        // R's compiler makes `-1` one constant.
        let is_literal = operand.facts.is_literal;
        result.facts = Facts { is_literal, ..Facts::number(result.facts.types, number) };
    }
    Some(result)
}

fn combined(arguments: &Arguments) -> Option<Value> {
    let values = operands(arguments)?;
    if arguments.all.iter().any(|arg| arg.name.as_deref() == Some("recursive")) {
        return None;
    }
    if let [only] = values[..]
        && only.facts.is_unchecked
    {
        return rearranged(only);
    }
    let mut result = fold(&values, TypeSet::NIL, higher)?;
    let strings: Option<Vec<&[Name]>> = values.iter().map(|it| it.facts.as_strings()).collect();
    let strings = strings.map(|strings| strings.concat());
    if let Some(strings) =
        strings.filter(|it| !it.is_empty() && limits::R_ELEMENTS.allows(it.len()))
    {
        result.facts = Facts::strings(strings.into());
    }
    result.facts.elements = joined_lists(arguments);
    // A method of the first argument's class may give anything.
    Some(result).filter(|_| values.first().is_none_or(|first| first.facts.types != TypeSet::ALL))
}

/// The elements of `c(a, b)`, if each argument is a list whose names are known.
fn joined_lists(arguments: &Arguments) -> Option<Rc<Elements>> {
    let mut lists = arguments.all.iter().map(|arg| {
        arg.value.facts.elements.as_deref().filter(|list| list.is_complete && arg.name.is_none())
    });
    let mut joined = lists.next()??.clone();
    for list in lists {
        let list = list?;
        joined.types.extend(list.types.iter().cloned());
        joined.is_merged |= list.is_merged;
        joined.routine = joined.routine.or_else(|| list.routine.clone());
    }
    limits::R_ELEMENTS.allows(joined.types.len()).then(|| Rc::new(joined))
}

fn converted(value: &Value, types: TypeSet) -> Value {
    let old = &value.facts;
    if old.types == types && old.is_plain {
        return Facts { absent_from: None, ..old.clone() }.into();
    }
    match (old.as_number(), types) {
        (Some(number), TypeSet::INTEGER) => Facts::number(types, number.trunc()).into(),
        (Some(number), TypeSet::REAL) => Facts::number(types, number).into(),
        (Some(number), TypeSet::LOGICAL) => Facts::truth(Some(number != 0.0)).into(),
        _ => Value::plain(types),
    }
}

fn rearranged(value: &Value) -> Option<Value> {
    let facts = &value.facts;
    let keeps_type = facts.types.is_within(TypeSet::ATOMIC | TypeSet::NIL)
        || (facts.is_plain && facts.types.is_within(TypeSet::VECTOR));
    let unchecked = Facts { is_unchecked: true, ..Facts::UNKNOWN };
    let facts =
        if keeps_type { facts.derived() } else { facts.is_unchecked.then_some(unchecked)? };
    Some(value.leading_to(facts))
}

fn reshaped(value: &Value) -> Option<Value> {
    let mut result = rearranged(value)?;
    if !value.facts.is_plain && value.facts.types.meets(TypeSet::INTEGER) {
        result.facts.types = result.facts.types | TypeSet::STRING;
    }
    Some(result)
}

/// One number of at least 1 stands for the integers up to it.
fn sampled(value: &Value) -> Option<Value> {
    let facts = &value.facts;
    if facts.types.meets(TypeSet::REAL) && facts.as_number().is_some_and(|number| number >= 1.0) {
        return Some(Value::plain(TypeSet::INTEGER));
    }
    let mut result = rearranged(value).filter(|_| !facts.is_unchecked)?;
    if facts.types.meets(TypeSet::REAL) {
        result.facts.types = result.facts.types | TypeSet::INTEGER;
    }
    Some(result)
}

/// `from:to` is integer if `from` is whole.
fn sequence(from: &Facts) -> Value {
    Value::plain(match from.as_number() {
        Some(number) if number.fract() == 0.0 => TypeSet::INTEGER,
        Some(_) => TypeSet::REAL,
        None if (from.types & !TypeSet::NIL) == TypeSet::INTEGER => TypeSet::INTEGER,
        None => TypeSet::INTEGER | TypeSet::REAL,
    })
}

fn stepped(arguments: &Arguments) -> Option<Value> {
    let from = &arguments.get(&["from"])?.value.facts;
    let by = arguments.get(&["from", "to", "by"]).and_then(|by| by.value.facts.as_number());
    if !from.is_plain || arguments.open_at.is_some() {
        return None;
    }
    Some(match arguments.all.len() {
        1 => Value::plain(TypeSet::INTEGER),
        2 if arguments.get(&["from", "to"]).is_some() => sequence(from),
        _ if by.is_some_and(|by| by.fract() != 0.0) => Value::plain(TypeSet::REAL),
        _ => Value::plain(TypeSet::INTEGER | TypeSet::REAL),
    })
}

/// A list of these arguments.
pub fn list(arguments: &Arguments) -> Facts {
    let named = arguments.all.iter().filter_map(|arg| {
        let facts = &arg.value.facts;
        let types = if facts.absent_from.is_some() { TypeSet::ALL } else { facts.types };
        Some((arg.name.clone()?, types))
    });
    let is_complete = arguments.open_at.is_none();
    let elements = Elements { types: named.collect(), is_complete, ..Elements::default() };
    let elements = limits::R_ELEMENTS.allows(elements.types.len()).then(|| Rc::new(elements));
    Facts { elements, ..Facts::plain(TypeSet::LIST) }
}

pub fn renamed(value: &Value, names: &Facts) -> Value {
    let elements = value.facts.elements.as_ref().map(|old| {
        let known = names.as_strings().unwrap_or_default();
        Rc::new(Elements {
            types: known.iter().map(|name| (name.clone(), TypeSet::ALL)).collect(),
            is_complete: !known.is_empty(),
            is_merged: false,
            routine: old.routine.clone(),
        })
    });
    value.leading_to(Facts { elements, ..value.facts.derived() })
}
