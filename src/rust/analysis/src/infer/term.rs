//! Symbolic expressions over the inputs of a function: parts of R values, and sizes.

use crate::limits;
use std::sync::Arc;

pub type Text = Arc<str>;

/// A term means the same throughout a call: it speaks of the inputs as they were passed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Term {
    Const(i64),
    /// For the function that is asked about, the parameter at this position.
    Input(u32),
    Part(Arc<(Term, Selector)>),
    Measure(Measure, Arc<Term>),
    Arithmetic(Operator, Arc<(Term, Term)>),
}

/// Indices are 0-based; `None` is some index that is not known.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Selector {
    /// Of a list.
    Element(Option<i64>),
    /// The first element of a list with this name.
    Named(Text),
    /// Of a numeric vector, without its fraction.
    Number(Option<i64>),
    String(Option<i64>),
    /// The value in a cell of a pairlist.
    Cell(i64),
    /// A pairlist without this many cells.
    Tail(i64),
    Attribute(Text),
    /// What `duplicate()` made of it, which has the same parts but shares none. It is always last.
    Copy,
    /// An attribute of any type, which may also be `NULL`.
    Slot(Text),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Measure {
    Length,
    Rows,
    Columns,
}

/// With R's meaning: `Quotient` rounds down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Quotient,
    Remainder,
    Min,
    Max,
}

impl Term {
    pub fn part(&self, selector: Selector) -> Option<Self> {
        if let Self::Part(part) = self {
            match (&part.1, &selector) {
                (Selector::Copy, Selector::Copy) => return Some(self.clone()),
                (Selector::Copy, Selector::Number(_) | Selector::String(_)) => {
                    return part.0.part(selector);
                }
                (Selector::Copy, _) => return part.0.part(selector)?.part(Selector::Copy),
                (Selector::Tail(skipped), Selector::Tail(more)) => {
                    return part.0.part(Selector::Tail(skipped + more));
                }
                (Selector::Tail(skipped), Selector::Cell(index)) => {
                    return part.0.part(Selector::Cell(skipped + index));
                }
                (
                    Selector::Attribute(name) | Selector::Slot(name),
                    Selector::Number(Some(axis @ (0 | 1))),
                ) if &**name == "dim" => {
                    return part.0.measure(if *axis == 0 {
                        Measure::Rows
                    } else {
                        Measure::Columns
                    });
                }
                _ => {}
            }
        }
        let too_far = matches!(selector, Selector::Tail(count) | Selector::Cell(count) if !limits::PAIRLIST_CELLS.admits(count));
        (limits::PATH.allows(self.nodes()) && !too_far)
            .then(|| Self::Part(Arc::new((self.clone(), selector))))
    }

    pub fn measure(&self, measure: Measure) -> Option<Self> {
        self.is_definite().then(|| Self::Measure(measure, Arc::new(self.original().clone())))
    }

    pub fn is_copy(&self) -> bool {
        self.original() != self
    }

    pub fn original(&self) -> &Self {
        match self {
            Self::Part(part) if part.1 == Selector::Copy => &part.0,
            _ => self,
        }
    }

    pub fn arithmetic(operator: Operator, a: Self, b: Self) -> Option<Self> {
        use Operator::*;
        match (operator, &a, &b) {
            (_, Self::Const(a), Self::Const(b)) => return operator.apply(*a, *b).map(Self::Const),
            (Add | Mul | Min | Max, Self::Const(_), _) => return Self::arithmetic(operator, b, a),
            (Sub, _, Self::Const(b)) => {
                return Self::arithmetic(Add, a, Self::Const(b.checked_neg()?));
            }
            (Add, _, Self::Const(0)) | (Mul | Quotient, _, Self::Const(1)) => return Some(a),
            (Mul, _, Self::Const(0)) => return Some(b),
            (Max, _, Self::Const(0)) if a.is_natural() => return Some(a),
            (Min | Max, ..) if a == b => return Some(a),
            (Sub, ..) if a == b => return Some(Self::Const(0)),
            (_, Self::Arithmetic(inner, pair), Self::Const(outer)) => {
                match (*inner, operator, &pair.1) {
                    (Add, Add, Self::Const(first)) | (Mul, Mul, Self::Const(first)) => {
                        return Self::arithmetic(
                            operator,
                            pair.0.clone(),
                            Self::Const(operator.apply(*first, *outer)?),
                        );
                    }
                    (Add, Quotient, Self::Const(addend)) if *outer > 0 && addend % outer == 0 => {
                        let quotient = Self::arithmetic(Quotient, pair.0.clone(), b.clone())?;
                        return Self::arithmetic(Add, quotient, Self::Const(addend / outer));
                    }
                    (Mul, Quotient, Self::Const(factor))
                        if factor.checked_rem(*outer) == Some(0) =>
                    {
                        return Self::arithmetic(Mul, pair.0.clone(), Self::Const(factor / outer));
                    }
                    _ => {}
                }
            }
            _ => {}
        }
        limits::TERM_NODES
            .allows(1 + a.nodes() + b.nodes())
            .then(|| Self::Arithmetic(operator, Arc::new((a, b))))
    }

    /// C's division by a positive number, which rounds towards zero.
    pub fn truncating_quotient(a: Self, b: Self) -> Option<Self> {
        use Operator::*;
        if a.is_natural() {
            return Self::arithmetic(Quotient, a, b);
        }
        let side =
            |a| Self::arithmetic(Quotient, Self::arithmetic(Max, a, Self::Const(0))?, b.clone());
        Self::arithmetic(Sub, side(a.clone())?, side(Self::arithmetic(Sub, Self::Const(0), a)?)?)
    }

    /// Whether it is never negative.
    pub fn is_natural(&self) -> bool {
        match self {
            Self::Const(value) => *value >= 0,
            Self::Measure(..) => true,
            Self::Input(_) | Self::Part(_) | Self::Arithmetic(Operator::Sub, _) => false,
            Self::Arithmetic(Operator::Max, pair) => pair.0.is_natural() || pair.1.is_natural(),
            Self::Arithmetic(_, pair) => pair.0.is_natural() && pair.1.is_natural(),
        }
    }

    /// Whether it stands for one value, and not for any of several elements.
    pub fn is_definite(&self) -> bool {
        let Self::Part(part) = self else { return true };
        !matches!(part.1, Selector::Element(None) | Selector::Number(None) | Selector::String(None))
            && part.0.is_definite()
    }

    /// Whether it is an input, or one of the arguments in the pairlist of a `.External` routine.
    pub fn is_argument(&self) -> bool {
        match self {
            Self::Part(part) => matches!(**part, (Self::Input(_), Selector::Cell(_))),
            _ => matches!(self, Self::Input(_)),
        }
    }

    /// The input that changes if this is written to.
    pub fn owner(&self) -> Option<u32> {
        self.root().filter(|_| !self.is_copy())
    }

    /// The input that a path starts from.
    pub fn root(&self) -> Option<u32> {
        match self {
            Self::Input(index) => Some(*index),
            Self::Part(part) => part.0.root(),
            _ => None,
        }
    }

    pub fn substitute(&self, inputs: &[Option<Self>]) -> Option<Self> {
        match self {
            Self::Const(_) => Some(self.clone()),
            Self::Input(index) => inputs.get(*index as usize)?.clone(),
            Self::Part(part) => part.0.substitute(inputs)?.part(part.1.clone()),
            Self::Measure(measure, of) => of.substitute(inputs)?.measure(*measure),
            Self::Arithmetic(operator, pair) => {
                let operand = |term: &Self| term.substitute(inputs).filter(Self::is_definite);
                Self::arithmetic(*operator, operand(&pair.0)?, operand(&pair.1)?)
            }
        }
    }

    /// As R code in which input `k` is the variable `p<k + 1>`; `None` if sizes have no such form.
    pub fn to_r(&self) -> Option<String> {
        Some(match self {
            Self::Const(value) => value.to_string(),
            Self::Input(index) => format!("p{}", index + 1),
            Self::Part(part) => match part.1 {
                Selector::Element(index) | Selector::Number(index) => {
                    format!("{}[[{}]]", part.0.to_r()?, index?.checked_add(1)?)
                }
                // Any other name would need escapes.
                Selector::Named(ref name)
                    if name.chars().all(|c| c.is_ascii_alphanumeric() || "._ -".contains(c)) =>
                {
                    format!("{}[[\"{name}\"]]", part.0.to_r()?)
                }
                _ => return None,
            },
            Self::Measure(Measure::Length, of) => format!("length({})", of.to_r()?),
            Self::Measure(Measure::Rows, of) => format!("nrow({})", of.to_r()?),
            Self::Measure(Measure::Columns, of) => format!("ncol({})", of.to_r()?),
            Self::Arithmetic(operator, pair) => match (operator, &pair.1) {
                (Operator::Add, Self::Const(value @ ..0)) => {
                    format!("`-`({}, {})", pair.0.to_r()?, value.unsigned_abs())
                }
                _ => format!("`{}`({}, {})", operator.r_name(), pair.0.to_r()?, pair.1.to_r()?),
            },
        })
    }

    fn nodes(&self) -> usize {
        match self {
            Self::Const(_) | Self::Input(_) => 1,
            Self::Part(part) => 1 + part.0.nodes(),
            Self::Measure(_, of) => 1 + of.nodes(),
            Self::Arithmetic(_, pair) => 1 + pair.0.nodes() + pair.1.nodes(),
        }
    }
}

impl Operator {
    fn apply(self, a: i64, b: i64) -> Option<i64> {
        match self {
            Self::Add => a.checked_add(b),
            Self::Sub => a.checked_sub(b),
            Self::Mul => a.checked_mul(b),
            Self::Quotient => (b > 0).then(|| a.div_euclid(b)),
            Self::Remainder => (b > 0).then(|| a.rem_euclid(b)),
            Self::Min => Some(a.min(b)),
            Self::Max => Some(a.max(b)),
        }
    }

    fn r_name(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Sub => "-",
            Self::Mul => "*",
            Self::Quotient => "%/%",
            Self::Remainder => "%%",
            Self::Min => "min",
            Self::Max => "max",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn truncating_division_agrees_with_c() {
        let term = Term::truncating_quotient(Term::Input(0), Term::Const(3)).unwrap();
        for value in -7..8 {
            assert_eq!(term.substitute(&[Some(Term::Const(value))]), Some(Term::Const(value / 3)));
        }
    }

    #[test]
    fn the_first_extent_is_the_number_of_rows() {
        let dim = Term::Input(1).part(Selector::Attribute("dim".into())).unwrap();
        assert_eq!(dim.part(Selector::Number(Some(0))).unwrap().to_r().unwrap(), "nrow(p2)");
    }
}
