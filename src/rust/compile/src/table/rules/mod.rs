//! The typing rules that the table's entries share.

mod elementwise;
mod indexing;
mod questions;
mod random;
mod summaries;
mod vectors;

use std::rc::Rc;

use super::Builtin;
use crate::expr::Site;
use crate::feedback::Level;
use crate::syntax::Name;
use crate::typed::*;
use crate::types::{Elem, Type};

const LOGICAL: Type = Type::Scalar(Elem::Logical);
const INTEGER: Type = Type::Scalar(Elem::Integer);

/// A call whose arguments are typed and matched. A rule must use each of them once and in order,
/// unless it is a constant.
pub struct Request<'a> {
    pub builtin: Builtin,
    pub site: Site,
    pub level: Level,
    /// For each operand, its parameter and the name that it was given by.
    pub params: &'a [usize],
    pub names: &'a [Option<Name>],
    pub operands: &'a [Option<Tree>],
}

/// What each index selects, if all are of a kind that has native code.
pub fn selectors(indices: &[Option<Tree>]) -> Option<Vec<Selector>> {
    let selector = |index: &Option<Tree>| {
        let Some(index) = index else { return Some(Selector::All) };
        let negated = index.op == Op::Native(Native::Map(Map::Negate))
            || index.number().is_some_and(|value| value < 0.0);
        match (index.ty.is_scalar(), index.ty.elem()?, negated) {
            (true, Elem::Logical, _) => None,
            (true, _, true) => Some(Selector::AllButOne),
            (false, _, true) => Some(Selector::AllBut),
            (true, ..) => Some(Selector::One),
            (false, Elem::Logical, _) => Some(Selector::Mask),
            (false, ..) => Some(Selector::Positions),
        }
    };
    (1..=2).contains(&indices.len()).then(|| indices.iter().map(selector).collect())?
}

impl Request<'_> {
    fn node(&self, ty: Type, op: Op, args: Vec<Tree>) -> Tree {
        Rc::new(Node { site: self.site, level: self.level, ty, op, args })
    }

    pub fn native(&self, ty: Type, native: Native, args: Vec<Tree>) -> Option<Tree> {
        Some(self.node(ty, Op::Native(native), args))
    }

    pub fn number(&self, elem: Elem, value: f64) -> Tree {
        let elem = if elem.is_double() { Elem::of_double(value) } else { elem };
        self.node(Type::Scalar(elem), Op::Number(value.to_bits()), Vec::new())
    }

    fn double(&self, value: f64) -> Tree {
        self.number(Elem::Double, value)
    }

    /// A known answer, after whatever evaluating `operand` does.
    fn known(&self, operand: &Tree, answer: Tree) -> Option<Tree> {
        if operand.args.is_empty()
            && matches!(operand.op, Op::Number(_) | Op::Read { sure: true, .. })
        {
            return Some(answer);
        }
        Some(self.node(answer.ty.clone(), Op::Block, vec![operand.clone(), answer]))
    }

    fn truth(&self, operand: &Tree, value: bool) -> Option<Tree> {
        self.known(operand, self.number(Elem::Logical, f64::from(value)))
    }

    fn matched(&self, param: usize) -> impl Iterator<Item = &Option<Tree>> {
        self.params
            .iter()
            .zip(self.operands)
            .filter(move |pair| *pair.0 == param)
            .map(|pair| pair.1)
    }

    pub fn get(&self, param: usize) -> Option<Tree> {
        self.matched(param).next()?.clone()
    }

    /// The arguments for the first `N` parameters, if no others are given.
    pub fn first<const N: usize>(&self) -> Option<[Option<Tree>; N]> {
        let plain =
            self.params.iter().all(|&param| param < N) && self.params.is_sorted_by(|a, b| a < b);
        plain.then(|| std::array::from_fn(|param| self.get(param)))
    }

    pub fn only(&self) -> Option<Tree> {
        let [only] = self.first()?;
        only
    }

    pub fn only_or_null(&self) -> Option<Tree> {
        self.only().or_else(|| {
            self.operands.is_empty().then(|| self.node(Type::Null, Op::Null, Vec::new()))
        })
    }

    fn numeric(&self) -> Option<Tree> {
        self.only().filter(|only| only.ty.elem().is_some())
    }

    /// All operands, if there are `count` and they are numbers.
    pub fn numbers(&self, count: usize) -> Option<Vec<Tree>> {
        let all: Vec<Tree> = self.operands.iter().cloned().collect::<Option<_>>()?;
        (all.len() == count && all.iter().all(|operand| operand.ty.elem().is_some())).then_some(all)
    }

    /// A logical option that is constant.
    fn flag(&self, param: usize, default: bool) -> Option<bool> {
        match self.get(param) {
            None => Some(default),
            Some(flag) if flag.number().is_some() && flag.elem() == Elem::Logical => {
                flag.known_truth()
            }
            Some(_) => None,
        }
    }

    fn scalar(&self, operand: Tree) -> Option<Tree> {
        match operand.ty {
            Type::Scalar(_) => Some(operand),
            Type::Vector(elem) => self.native(Type::Scalar(elem), Native::Single, vec![operand]),
            _ => None,
        }
    }

    /// The operands that `...` takes, if they are unnamed numbers.
    fn dots(&self) -> Option<Vec<Tree>> {
        let unnamed =
            self.params.iter().zip(self.names).all(|(&param, name)| param > 0 || name.is_none());
        let dots: Vec<Tree> = self.matched(0).cloned().collect::<Option<_>>()?;
        (unnamed && !dots.is_empty() && dots.iter().all(|dot| dot.ty.elem().is_some()))
            .then_some(dots)
    }
}
