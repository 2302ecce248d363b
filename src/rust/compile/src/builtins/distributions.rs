//! Rmath's special functions, densities and random numbers.
//!
//! Rmath warns from within, where native code has nothing to leave to. So every argument is first
//! guarded to lie where its function never warns.

use super::Arguments;
use super::arithmetic::Operator;
use super::elements::{Position, Shape};
use super::numbers::LARGEST_INTEGER;
use crate::abi::Routine;
use crate::build::{Builder, Built, Number, Value};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::Operand::{Bool, Int};
use crate::ir::{Kind, LoopKind, Op, Operand, Primitive};
use crate::syntax::NodeId;
use crate::types::{Held, Mode};

/// From a larger population R draws with a hash table, which gives other numbers.
const LARGEST_POPULATION: i64 = 10_000_000;

/// The numbers from `low` to `high` that an argument may be.
#[derive(Clone, Copy)]
pub struct Parameter {
    low: f64,
    high: f64,
    is_whole: bool,
    default: Option<f64>,
    form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Plain,
    /// R takes a rate where Rmath takes a scale.
    Rate,
    /// The same, but R's next formal may give the scale instead.
    RateOrScale,
    /// It is no less than the one before it.
    Upper,
}

impl Parameter {
    pub const fn within(low: f64, high: f64) -> Self {
        Self { low, high, is_whole: false, default: None, form: Form::Plain }
    }

    pub const ANY: Self = Self::within(f64::NEG_INFINITY, f64::INFINITY);
    pub const FINITE: Self = Self::within(-1e300, 1e300);
    pub const POSITIVE: Self = Self::within(1e-100, 1e100);
    pub const SPREAD: Self = Self::within(0.0, 1e300);
    pub const PROBABILITY: Self = Self::within(0.0, 1.0);
    pub const COUNT: Self = Self { is_whole: true, ..Self::within(0.0, 1e9) };
    /// Far outside these, the series of an incomplete beta or gamma function may warn.
    pub const SHAPE: Self = Self::within(0.01, 1e6);
    pub const TRIALS: Self = Self { is_whole: true, ..Self::within(0.0, 1e6) };
    pub const LOCATION: Self = Self::FINITE.or(0.0);
    pub const SCALE: Self = Self::POSITIVE.or(1.0);
    pub const RATE: Self = Self { form: Form::Rate, ..Self::SCALE };
    pub const RATE_OR_SCALE: Self = Self { form: Form::RateOrScale, ..Self::SCALE };
    pub const UPPER: Self = Self { form: Form::Upper, ..Self::FINITE.or(1.0) };

    pub const fn or(self, default: f64) -> Self {
        Self { default: Some(default), ..self }
    }
}

/// An argument, and whether Rmath takes its reciprocal.
struct Given {
    value: Value,
    inverts: bool,
}

impl Builder<'_> {
    /// The arguments for `parameters`, which start at the formal `first`, and the formal after them.
    fn given(
        &mut self,
        args: &Arguments,
        first: usize,
        parameters: &[Parameter],
    ) -> Built<(Vec<Given>, usize)> {
        let (mut all, mut formal) = (Vec::new(), first);
        for parameter in parameters {
            let scale = args.get(formal + 1).filter(|_| parameter.form == Form::RateOrScale);
            let value = match (args.get(formal), scale, parameter.default) {
                (Some(value), None, _) | (None, Some(value), _) if value.mode().is_some() => {
                    value.clone()
                }
                (None, None, Some(default)) => Number::constant(Mode::Double, default).into(),
                _ => return self.unhandled(args),
            };
            let inverts =
                matches!(parameter.form, Form::Rate | Form::RateOrScale) && scale.is_none();
            all.push(Given { value, inverts });
            formal += if parameter.form == Form::RateOrScale { 2 } else { 1 };
        }
        Ok((all, formal))
    }

    /// Guards numbers to be in range, and gives them as Rmath takes them.
    fn in_domain(
        &mut self,
        node: NodeId,
        parameters: &[Parameter],
        given: &[Given],
        numbers: &[Number],
    ) -> Built<Vec<Operand>> {
        let mut floats: Vec<Operand> = Vec::new();
        for ((parameter, given), &number) in parameters.iter().zip(given).zip(numbers) {
            let x = self.float(number);
            let low = floats.last().copied().filter(|_| parameter.form == Form::Upper);
            let above = self.binary(
                Primitive::FloatAtMost,
                low.unwrap_or(Operand::float(parameter.low)),
                x,
            );
            let below = self.binary(Primitive::FloatAtMost, x, Operand::float(parameter.high));
            let mut fine = self.and(above, below);
            if parameter.is_whole && number.held == Held::Float {
                let floor = self.math("llvm.floor.f64", &[x]);
                let whole = self.binary(Primitive::FloatEqual, floor, x);
                fine = self.and(fine, whole);
            }
            self.guard(node, Assumption::Domain, fine)?;
            floats.push(self.as_taken(given, number));
        }
        Ok(floats)
    }

    fn as_taken(&mut self, given: &Given, number: Number) -> Operand {
        let x = self.float(number);
        if given.inverts { self.binary(Primitive::FloatDiv, Operand::float(1.0), x) } else { x }
    }

    /// The parameters of one draw. They are recycled.
    fn parameters_at(&mut self, given: &[Given], at: Operand) -> Vec<Number> {
        let recycled = |it: &Given| {
            let length = it.value.length();
            let is_past_end = self.binary(Primitive::AtMost, length, at);
            let wrap = |this: &mut Self| Ok(vec![this.binary(Primitive::Mod, at, length)]);
            let index = match it.value.as_scalar() {
                Some(_) => at,
                None => self.choose(is_past_end, wrap, &[at]).map_or(Int(0), |index| index[0]),
            };
            self.element_with_na(&it.value, Position::flat(index))
        };
        given.iter().map(recycled).collect()
    }

    /// A function whose parameters are followed by options with these defaults.
    pub(super) fn rmath(
        &mut self,
        args: &Arguments,
        function: &'static str,
        parameters: &[Parameter],
        options: &[bool],
    ) -> Built<Value> {
        let node = args.node;
        let (given, mut formal) = self.given(args, 0, parameters)?;
        if args.is_named(formal, "ncp") {
            if args.get(formal).is_some() {
                return self.unhandled(args);
            }
            formal += 1;
        }
        // R takes the attributes of the first argument that is as long as the result.
        if given.iter().skip(1).any(|it| !it.value.dims().is_empty())
            || !given[0].value.dims().is_empty()
                && given.iter().skip(1).any(|it| it.value.as_scalar().is_none())
        {
            return self.unhandled(args);
        }
        if let [x, ..] = &given[..]
            && !x.value.dims().is_empty()
        {
            let has_elements = self.less(Int(0), x.value.length());
            self.guard(node, Assumption::Shape, has_elements)?;
        }
        let mut flags = Vec::new();
        for (offset, &default) in options.iter().enumerate() {
            let flag = self.flag(node, args.get(formal + offset), default)?;
            flags.push(self.pure(Primitive::BoolToInt, &[flag]));
        }
        let operands: Vec<_> = given.iter().map(|it| &it.value).collect();
        self.elementwise(node, &operands, |this, numbers| {
            this.saves(2.0 * cost::MATH_FUNCTION);
            let floats = this.in_domain(node, parameters, &given, numbers)?;
            let result = Number::double(this.compute(
                Op::Rmath(function),
                &[floats, flags.clone()].concat(),
                Kind::Float,
            ));
            let present = this.is_present(result);
            this.check(node, Assumption::Domain, present)?;
            Ok(result)
        })
    }

    /// `factorial()` or `lfactorial()`: a gamma function of one more than the argument.
    pub(super) fn factorial(
        &mut self,
        args: &Arguments,
        function: &'static str,
        domain: Parameter,
    ) -> Built<Value> {
        let one = Number::constant(Mode::Double, 1.0);
        let next = self.each(args, |this, x| this.operate(args.node, Operator::Add, x, one))?;
        let shifted =
            Arguments { formals: vec![Some(next)], dots: Vec::new(), given: Vec::new(), ..*args };
        self.rmath(&shifted, function, &[domain], &[])
    }

    fn start_drawing(&mut self, node: NodeId) -> Built<()> {
        self.saves(cost::SEEDING);
        self.note_draw();
        let started = self.runtime(Routine::StartDrawing, &[]);
        self.guard(node, Assumption::Bindings, started)
    }

    pub(super) fn random(
        &mut self,
        args: &Arguments,
        function: &'static str,
        parameters: &[Parameter],
        mode: Mode,
    ) -> Built<Value> {
        let node = args.node;
        let count = self.count(node, self.numbers(args, 0)?)?;
        let (given, _) = self.given(args, 1, parameters)?;
        for parameter in &given {
            self.guard_positive(node, parameter.value.length())?;
        }
        let varies = given.iter().any(|it| it.value.as_scalar().is_none());
        let distinct = Shape::plain(if varies { count } else { Int(1) });
        self.fold(node, LoopKind::Transaction, &distinct, &[], |this, position, _| {
            let numbers = this.parameters_at(&given, position.flat);
            this.in_domain(node, parameters, &given, &numbers).map(|_| Vec::new())
        })?;
        let draws_some = self.less(Int(0), count);
        self.guard(node, Assumption::Shape, draws_some)?;
        self.start_drawing(node)?;
        let drawn =
            self.generate_as(node, LoopKind::Update, &Shape::plain(count), |this, at| {
                let numbers = this.parameters_at(&given, at.flat);
                let floats: Vec<_> =
                    given.iter().zip(numbers).map(|(given, it)| this.as_taken(given, it)).collect();
                this.saves(5.0 * cost::MATH_FUNCTION);
                let number = Number::double(this.compute(Op::Draw(function), &floats, Kind::Float));
                Ok(if mode == Mode::Double {
                    number
                } else {
                    Number::integer(this.toward_zero(number))
                })
            })?;
        self.note_effect();
        Ok(drawn)
    }

    /// `sample()`, or `sample.int()` if the first argument is only ever a `size_of_population`.
    pub(super) fn sample(&mut self, args: &Arguments, size_of_population: bool) -> Built<Value> {
        let (node, x) = (args.node, self.numbers(args, 0)?);
        let population =
            (!size_of_population && x.as_scalar().is_none()).then(|| Self::flattened(x));
        if x.dims().len() == 1 || x.mode() == Some(Mode::Logical) && population.is_none() {
            return self.unhandled(args);
        }
        let count = match &population {
            Some(population) => population.length(),
            None => {
                let number = self.scalar(node, x)?;
                self.whole(node, number)?.value
            }
        };
        // `sample()` of a vector of one number means something else.
        let in_range = self.between(count, 1 + i64::from(population.is_some()), LARGEST_POPULATION);
        self.guard(node, Assumption::Shape, in_range)?;
        let size = args.get(1).map_or(Ok(count), |size| self.count(node, size))?;
        let draws_some = self.between(size, 1, LARGEST_INTEGER);
        self.guard(node, Assumption::Shape, draws_some)?;
        let replace = self.flag(node, args.get(2), false)?;
        self.saves(3.0 * cost::CLOSURE_CALL);
        let result = population.as_ref().filter(|_| size != Int(1));
        let result =
            result.and_then(Value::mode).map(|mode| self.allocate(node, mode, size)).transpose()?;

        let positions = self.draw_positions(args, count, size, replace)?;
        self.note_effect();
        let Some(population) = population else { return Ok(positions) };
        let index_of = |this: &mut Self, at| {
            let position = match &positions {
                Value::Vector(all) => this.stored_element(all, at),
                one => this.element_with_na(one, at).value,
            };
            this.sub(position, Int(1))
        };
        let Some(result) = result else {
            let index = index_of(self, Position::flat(Int(0)));
            return Ok(self.element_with_na(&population, Position::flat(index)).into());
        };
        self.fold(node, LoopKind::Update, &Shape::plain(size), &[], |this, at, _| {
            let index = index_of(this, at);
            this.copy_element(&result, at.flat, &population, Position::flat(index));
            Ok(Vec::new())
        })?;
        Ok(Value::Vector(result))
    }

    fn draw_positions(
        &mut self,
        args: &Arguments,
        count: Operand,
        size: Operand,
        replace: Operand,
    ) -> Built<Value> {
        let node = args.node;
        let weights = args
            .get(3)
            .filter(|&it| *it != Value::Null)
            .map(|_| self.doubles_in_memory(args, 3))
            .transpose()?;
        let matches = weights.as_ref().map_or(Bool(true), |it| self.equal(it.length, count));
        self.guard(node, Assumption::Shape, matches)?;
        self.start_drawing(node)?;
        if size == Int(1) && weights.is_none() {
            let count = self.pure(Primitive::IntToFloat, &[count]);
            let index =
                Number::double(self.compute(Op::Draw("R_unif_index"), &[count], Kind::Float));
            let index = self.toward_zero(index);
            return Ok(Number::integer(self.add(index, Int(1))).into());
        }
        let (holder, replace) = (self.new_holder(), self.pure(Primitive::BoolToInt, &[replace]));
        let done = match weights {
            Some(weights) => {
                self.runtime(Routine::SampleWeighted, &[holder, count, size, replace, weights.data])
            }
            None => self.runtime(Routine::Sample, &[holder, count, size, replace]),
        };
        self.guard(node, Assumption::Domain, done)?;
        let positions = self.vector_in(holder, Mode::Integer, Shape::plain(size));
        if size != Int(1) {
            return Ok(Value::Vector(positions));
        }
        Ok(Number::integer(self.stored_element(&positions, Position::flat(Int(0)))).into())
    }
}
