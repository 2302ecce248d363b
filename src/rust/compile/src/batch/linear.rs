//! Integers as linear forms, and the index of an element as one such form for each dimension.

use std::collections::BTreeMap;

use super::flow::{Flow, Values};
use crate::ir::Operand::{Int, Value};
use crate::ir::Primitive::{self, Add, Mul, Sub, WrappingMul};
use crate::ir::{Function, Instruction, Operand, ValueId};

/// Past this many operations a value is taken as it is, so that no chain of sums takes long.
const MOST_EXPANDED: u32 = 200;
/// No sum of terms with smaller factors overflows, here or in isl's loops.
const LARGEST_FACTOR: i64 = 1 << 40;

/// A constant, plus multiples of some values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    pub terms: BTreeMap<ValueId, i64>,
    pub constant: i64,
}

impl Linear {
    pub fn number(constant: i64) -> Self {
        Self { terms: BTreeMap::new(), constant }
    }

    pub fn of(operand: Operand) -> Self {
        match operand {
            Value(value) => Self { terms: BTreeMap::from([(value, 1)]), constant: 0 },
            other => Self::number(other.as_int().unwrap_or(0)),
        }
    }

    /// It wraps, as the code does.
    pub fn plus(mut self, factor: i64, other: &Self) -> Self {
        self.constant = self.constant.wrapping_add(factor.wrapping_mul(other.constant));
        for (&value, &times) in &other.terms {
            let own = self.terms.entry(value).or_default();
            *own = own.wrapping_add(factor.wrapping_mul(times));
        }
        self.terms.retain(|_, times| *times != 0);
        self
    }

    pub fn factor(&self, value: ValueId) -> i64 {
        self.terms.get(&value).copied().unwrap_or(0)
    }

    pub fn with(&self, value: ValueId, replacement: &Self) -> Self {
        let factor = self.factor(value);
        self.clone().plus(factor.wrapping_neg(), &Self::of(Value(value))).plus(factor, replacement)
    }

    pub fn is_moderate(&self) -> bool {
        let is_small = |it: &i64| it.unsigned_abs() < LARGEST_FACTOR as u64;
        self.terms.values().chain([&self.constant]).all(is_small)
    }

    pub fn emit(&self, function: &mut Function, code: &mut Vec<Instruction>) -> Operand {
        let sum = self.terms.iter().fold(Int(0), |sum, (&value, &times)| {
            let term = function.append(code, Mul, &[Value(value), Int(times)]);
            function.append(code, Add, &[sum, term])
        });
        function.append(code, Add, &[sum, Int(self.constant)])
    }
}

/// A product of invariants, in order. The empty one is 1.
pub type Stride = Vec<ValueId>;

pub fn emit_product(
    factors: &[ValueId],
    function: &mut Function,
    code: &mut Vec<Instruction>,
) -> Operand {
    factors.iter().fold(Int(1), |product, &it| function.append(code, Mul, &[product, Value(it)]))
}

/// A sum of subscripts, each times its stride.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Index(pub BTreeMap<Stride, Linear>);

impl Index {
    fn plus(mut self, factor: i64, other: &Self) -> Self {
        for (stride, subscript) in &other.0 {
            let own = self.0.remove(stride).unwrap_or_default().plus(factor, subscript);
            self.0.extend((own != Linear::default()).then(|| (stride.clone(), own)));
        }
        self
    }

    fn times(self, factors: &[ValueId]) -> Self {
        let longer = |(mut stride, subscript): (Stride, Linear)| {
            stride.extend(factors);
            stride.sort_unstable();
            (stride, subscript)
        };
        Self(self.0.into_iter().map(longer).collect())
    }

    fn flat(subscript: Linear) -> Self {
        Self::default().plus(1, &Self(BTreeMap::from([(Stride::new(), subscript)])))
    }

    pub fn along(&self, stride: &Stride) -> Linear {
        self.0.get(stride).cloned().unwrap_or_default()
    }

    pub fn map(&self, change: impl Fn(&Linear) -> Linear) -> Self {
        Self(self.0.iter().map(|(stride, it)| (stride.clone(), change(it))).collect())
    }

    pub fn emit(&self, function: &mut Function, code: &mut Vec<Instruction>) -> Operand {
        self.0.iter().fold(Int(0), |sum, (stride, subscript)| {
            let factors = [subscript.emit(function, code), emit_product(stride, function, code)];
            let term = function.append(code, Mul, &factors);
            function.append(code, Add, &[sum, term])
        })
    }
}

/// Reads forms off the definitions of values.
pub struct Reader<'a> {
    /// Those of the outlined loop, and those of the region around it.
    pub inside: Flow,
    pub outside: &'a Flow,
    pub varying: Values,
    /// The pairs of a subscript and its extent that the loop tests.
    pub extents: Vec<[Operand; 2]>,
}

impl Reader<'_> {
    pub fn primitive(&self, operand: Operand) -> Option<(Primitive, &[Operand])> {
        let is_own = operand.as_value().is_some_and(|it| self.varying.contains(&it));
        self.inside
            .primitive(operand)
            .or_else(|| self.outside.primitive(operand).filter(|_| !is_own))
    }

    pub fn is_invariant(&self, operand: Operand) -> bool {
        operand.as_value().is_none_or(|it| !self.varying.contains(&it))
    }

    pub fn linear(&self, operand: Operand) -> Linear {
        self.expand(operand, false, &mut { MOST_EXPANDED }).along(&Stride::new())
    }

    /// `args` are those of an `Element`, after the data. How they are split into dimensions is a
    /// guess, which the code must guard.
    pub fn index(&self, args: &[Operand]) -> Index {
        let budget = &mut { MOST_EXPANDED };
        let row = self.expand(args[0], true, budget);
        let &[_, column, rows] = args else { return row };
        let column = self.expand(column, true, budget);
        match rows {
            Int(rows) => row.plus(rows, &column),
            _ => row.plus(1, &column.times(&self.factors(rows))),
        }
    }

    fn factors(&self, product: Operand) -> Stride {
        match self.primitive(product) {
            Some((Mul | WrappingMul, &[a @ Value(_), b @ Value(_)])) => {
                [self.factors(a), self.factors(b)].concat()
            }
            _ => product.as_value().into_iter().collect(),
        }
    }

    /// The columns that `offset` stands for, if it is a constant multiple of the extent of `row`.
    fn whole_columns(&self, row: Operand, offset: Operand) -> Option<Index> {
        let (count, rows) = match self.primitive(offset) {
            Some((Mul, &[Int(count), rows])) => (count, rows),
            _ => (1, offset),
        };
        let is_extent = rows.as_value().is_some() && self.extents.contains(&[row, rows]);
        (is_extent && self.is_invariant(rows))
            .then(|| Index::flat(Linear::number(count)).times(&self.factors(rows)))
    }

    fn expand(&self, operand: Operand, has_strides: bool, budget: &mut u32) -> Index {
        let whole = || Index::flat(Linear::of(operand));
        let Some((primitive, &[a, b])) = self.primitive(operand).filter(|_| *budget > 0) else {
            return whole();
        };
        *budget -= 1;
        let mut expand = |it| self.expand(it, has_strides, budget);
        match (primitive, a, b) {
            (Add, ..) => match self.whole_columns(a, b).filter(|_| has_strides) {
                Some(columns) => expand(a).plus(1, &columns),
                None => expand(a).plus(1, &expand(b)),
            },
            (Sub, ..) => expand(a).plus(-1, &expand(b)),
            // A guard fails before a product that has wrapped is used.
            (Mul | WrappingMul, Int(factor), x) | (Mul | WrappingMul, x, Int(factor)) => {
                Index::default().plus(factor, &expand(x))
            }
            (Mul | WrappingMul, x, stride) | (Mul | WrappingMul, stride, x)
                if has_strides && self.is_invariant(stride) =>
            {
                expand(x).times(&self.factors(stride))
            }
            _ => whole(),
        }
    }
}
