//! What the compiler is told about R: syntax trees, and what names are bound to.

use std::rc::Rc;

use llvmr_ir::Result;

use crate::types::{Elem, Type};

pub type Name = Rc<str>;

/// An R object that the [`World`] keeps: a constant, a call, a closure or an environment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ObjectId(pub u32);

#[derive(Clone, Debug)]
pub enum Syntax {
    Null,
    /// A logical, integer or double scalar. `NA` is any NaN, or for a double R's own.
    Number(Elem, f64),
    Text(Name),
    /// Any other constant.
    Object(ObjectId, Type),
    Symbol(Name),
    /// The gap in `x[, 1]`, or a parameter with no default.
    Empty,
    Call(Rc<Call>),
    Function(Rc<Lambda>),
}

#[derive(Debug)]
pub struct Call {
    pub callee: Syntax,
    pub args: Vec<(Option<Name>, Syntax)>,
    pub origin: ObjectId,
}

#[derive(Debug)]
pub struct Lambda {
    pub params: Vec<(Name, Syntax)>,
    pub body: Syntax,
    pub origin: ObjectId,
}

/// The function that a name stands for.
#[derive(Clone, Debug)]
pub enum Found {
    /// One of R's own, under the name that R gives it.
    Base(Name),
    Closure(ObjectId),
    /// Something that compiled code would not use as R does, with the reason.
    Refused(Name),
    Nothing,
}

/// A variable outside every compiled function. Its value is read afresh at each call.
#[derive(Clone, Debug)]
pub struct Global {
    /// Its place among the inputs of a call, which start with the arguments.
    pub input: usize,
    /// [`Type::Never`] if it does not exist.
    pub ty: Type,
}

/// The R session. Whatever it answers about a name, it checks again before each call.
pub trait World {
    fn function(&mut self, scope: ObjectId, name: &str) -> Result<Found>;
    /// The function `package::name`.
    fn exported(&mut self, package: &str, name: &str) -> Result<Found>;
    /// The function that is the value of an input, if it is one.
    fn input_function(&mut self, input: usize) -> Result<Found>;
    fn global(&mut self, scope: ObjectId, name: &str) -> Result<Global>;
    /// The source and environment of a closure.
    fn closure(&mut self, closure: ObjectId) -> Result<(Rc<Lambda>, ObjectId)>;
    fn parse(&mut self, source: &str) -> Result<Syntax>;
}

/// Matches arguments to parameters as R does: by exact name, by prefix, then by position.
/// Gives the parameter of each argument, or `None` where R would complain.
pub fn match_arguments(params: &[&str], names: &[Option<&str>]) -> Option<Vec<usize>> {
    let dots = params.iter().position(|&param| param == "...");
    let before_dots = dots.unwrap_or(params.len());
    let mut matched: Vec<Option<usize>> =
        names.iter().map(|name| params.iter().position(|param| Some(*param) == *name)).collect();
    let exact = matched.clone();
    for (slot, name) in matched.iter_mut().zip(names) {
        if let (None, Some(name)) = (&slot, name) {
            let mut fits = (0..before_dots)
                .filter(|&p| params[p].starts_with(name) && !exact.contains(&Some(p)));
            *slot = match (fits.next(), fits.next()) {
                (Some(param), None) => Some(param),
                (None, _) => Some(dots?),
                _ => return None,
            };
        }
    }
    let mut taken = vec![false; params.len()];
    for &param in matched.iter().flatten() {
        if std::mem::replace(&mut taken[param], true) && Some(param) != dots {
            return None;
        }
    }
    let mut free = (0..before_dots).filter(|&param| !taken[param]);
    matched.into_iter().map(|slot| slot.or_else(|| free.next()).or(dots)).collect()
}

#[cfg(test)]
mod tests {
    use super::match_arguments;

    #[test]
    fn matches_by_name_then_prefix_then_position() {
        let params = ["data", "nrow", "ncol"];
        assert_eq!(match_arguments(&params, &[Some("nc"), None, None]), Some(vec![2, 0, 1]));
        assert_eq!(match_arguments(&params, &[Some("n")]), None);
        assert_eq!(match_arguments(&params, &[Some("nrow"), Some("n")]), Some(vec![1, 2]));
        assert_eq!(match_arguments(&params, &[None; 4]), None);
    }

    #[test]
    fn needs_exact_names_after_dots() {
        let names = [None, Some("na"), Some("na.rm")];
        assert_eq!(match_arguments(&["...", "na.rm"], &names), Some(vec![0, 0, 1]));
    }
}
