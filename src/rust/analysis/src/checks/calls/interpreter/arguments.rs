//! The arguments of a call, and how R matches them to parameters.

use super::value::Value;
use super::walk::Walk;
use crate::r_code::{Arg, Expr, ExprId, Name};

#[derive(Clone)]
pub struct Argument {
    pub name: Option<Name>,
    /// For an argument that came in `...`, the `...`.
    pub expr: ExprId,
    pub value: Value,
}

#[derive(Default)]
pub struct Arguments {
    pub all: Vec<Argument>,
    /// How many come before a `...` whose contents are not known, if there is one.
    pub open_at: Option<usize>,
}

/// Which argument each parameter gets.
pub struct Matching<'a> {
    pub params: Vec<Option<&'a Argument>>,
    pub dots: Vec<&'a Argument>,
}

impl Arguments {
    /// By whole name, then by the start of a name, then by position. `None` if R would refuse the
    /// call. After an unknown `...`, positions are not known.
    pub fn matched(&self, params: &[&str]) -> Option<Matching<'_>> {
        let before_dots = params.iter().position(|&param| param == "...").unwrap_or(params.len());
        let mut places: Vec<Option<usize>> = self
            .all
            .iter()
            .map(|arg| params.iter().position(|&param| arg.name.as_deref() == Some(param)))
            .collect();
        let mut matched = vec![None; params.len()];
        for (arg, place) in self.all.iter().zip(&places) {
            place.iter().for_each(|&place| matched[place] = Some(arg));
        }
        for (arg, place) in self.all.iter().zip(&mut places).filter(|(_, place)| place.is_none()) {
            let Some(name) = &arg.name else { continue };
            *place = (0..before_dots)
                .find(|&at| matched[at].is_none() && params[at].starts_with(&**name));
            place.iter().for_each(|&place| matched[place] = Some(arg));
        }
        let (mut dots, mut next) = (Vec::new(), 0);
        for (index, arg) in
            self.all.iter().enumerate().filter(|&(index, _)| places[index].is_none())
        {
            while next < before_dots && matched[next].is_some() {
                next += 1;
            }
            match arg.name {
                None if self.open_at.is_some_and(|open| index >= open) => {}
                None if next < before_dots => matched[next] = Some(arg),
                _ if before_dots < params.len() => dots.push(arg),
                _ => return None,
            }
        }
        Some(Matching { params: matched, dots })
    }

    /// The argument for the last of these parameters, which are a base function's first.
    pub fn get(&self, params: &[&str]) -> Option<&Argument> {
        let matching = self.matched(&[params, &["..."]].concat())?;
        matching.params[params.len().checked_sub(1)?]
    }

    /// The first that has no name, or is named as base functions name their subject.
    pub fn subject(&self) -> Option<&Argument> {
        let known = &self.all[..self.open_at.unwrap_or(self.all.len())];
        let is_subject = |arg: &&Argument| {
            matches!(arg.name.as_deref(), Some("x" | "data" | "object" | "obj" | "expr" | ".Data"))
        };
        self.all.iter().find(is_subject).or_else(|| known.iter().find(|arg| arg.name.is_none()))
    }
}

impl Walk<'_, '_, '_> {
    /// Evaluates each argument with `eval`, and writes out `...` if its contents are known.
    pub fn arguments(&mut self, args: &[Arg], eval: fn(&mut Self, ExprId) -> Value) -> Arguments {
        let mut arguments = Arguments::default();
        for arg in args {
            match (&self.code[arg.value], &self.context.dots) {
                (Expr::Dots, Some(names)) => {
                    let first = self.context.inputs.len() - names.len();
                    arguments.all.extend(names.iter().zip(first..).map(|(name, index)| {
                        let value = self.state.get(index).and_then(|it| it.value.clone());
                        let value = value.unwrap_or_else(Value::unknown);
                        Argument { name: name.clone(), expr: arg.value, value }
                    }));
                }
                (Expr::Dots | Expr::Spliced, _) => {
                    arguments.open_at.get_or_insert(arguments.all.len());
                }
                _ => {
                    let value = eval(self, arg.value);
                    arguments.all.push(Argument { name: arg.name.clone(), expr: arg.value, value });
                }
            }
        }
        arguments
    }
}
