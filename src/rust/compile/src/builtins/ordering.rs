//! Sorting, and finding numbers among others.

use super::Arguments;
use super::elements::{Position, Shape};
use super::numbers::NA_REAL;
use crate::abi::Routine;
use crate::build::{Builder, Built, Number, Value, Vector};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::Operand::{Bool, Int};
use crate::ir::Primitive;
use crate::types::{Held, Mode};

/// R's `order()` is a long closure, which matches its `method` and tests each argument.
const ORDERING: f64 = 20.0 * cost::CLOSURE_CALL;

impl Builder<'_> {
    pub(super) fn sort(&mut self, args: &Arguments) -> Built<Value> {
        let (node, x) = (args.node, self.stored(args.node, self.plain(args, 0)?)?);
        let given = [&x.described()[..], &[self.flag_word(args, 1, false)?]].concat();
        self.saves(2.0 * ORDERING);
        let sorted = self.counted(node, Routine::Sort, &given, x.mode)?;
        if x.length.as_int().is_none() || !self.speculates(node, Assumption::NoMissing) {
            return Ok(Value::Vector(sorted));
        }
        let complete = self.equal(sorted.length, x.length);
        self.guard(node, Assumption::NoMissing, complete)?;
        self.unpacked(node, Vector { length: x.length, ..sorted }, true)
    }

    /// Several keys are ordered by one at a time, from the last.
    pub(super) fn order(&mut self, args: &Arguments) -> Built<Value> {
        let (node, decreasing) = (args.node, self.flag_word(args, 1, false)?);
        let mut order: Option<Vector> = None;
        for key in self.numeric_dots(args)?.iter().rev() {
            let key = self.stored(node, key)?;
            let earlier = order.as_ref().unwrap_or(&key);
            self.guard_equal(node, key.length, earlier.length)?;
            let options = [decreasing, earlier.data, Int(order.is_some().into())];
            let (given, shape) = ([key.described(), options].concat(), Shape::plain(key.length));
            order = Some(self.computed(node, Routine::Order, &given, Mode::Integer, shape)?);
        }
        self.saves(ORDERING);
        let Some(order) = order else { return self.unhandled(args) };
        self.unpacked(node, order, true)
    }

    /// What `rule` makes of each number's place in the table, which is 0 if it has none.
    fn places(
        &mut self,
        args: &Arguments,
        rule: impl Fn(&mut Self, Number) -> Built<Number>,
    ) -> Built<Value> {
        let (node, x) = (args.node, Self::flattened(self.numbers(args, 0)?));
        let (table, shape) = (self.numbers(args, 1)?, Shape::plain(x.length()));
        let is_number = |it: &Number| {
            it.held == Held::Int || it.as_constant().is_some_and(|constant| !constant.is_nan())
        };
        if let Value::Numbers(table) = table
            && table.iter().all(is_number)
        {
            return self.generate(node, &shape, |this, position| {
                let (number, mut place) = (this.element_with_na(&x, position), Int(0));
                for (at, &entry) in table.iter().enumerate().rev() {
                    let same =
                        this.relation(Primitive::Equal, Primitive::FloatEqual, number, entry);
                    place = this.select(same, Int(at as i64 + 1), place);
                }
                rule(this, Number::integer(place))
            });
        }
        let mut described = |it: &Value| {
            let mode = it.mode().filter(|&mode| mode != Mode::Mixed).unwrap_or(Mode::Double);
            self.stored_as(node, it, mode).map(|vector| vector.described())
        };
        let given = [described(&x)?, described(table)?].concat();
        let places = self.computed(node, Routine::Match, &given, Mode::Integer, shape.clone())?;
        self.generate(node, &shape, |this, position| {
            let place = this.stored_element(&places, Position::flat(position.flat));
            rule(this, Number::integer(place))
        })
    }

    pub(super) fn match_in(&mut self, args: &Arguments) -> Built<Value> {
        let node = args.node;
        let otherwise = match args.get(2) {
            Some(given) => self.scalar(node, given).and_then(|it| self.as_integer(node, it))?,
            None => Number::new(Mode::Integer, Held::Float, NA_REAL),
        };
        let expects_all = args.get(2).is_none() && self.speculates(node, Assumption::NoMissing);
        self.places(args, |this, place| {
            let found = this.is_nonzero(place.value);
            this.check(node, Assumption::NoMissing, if expects_all { found } else { Bool(true) })?;
            Ok(if expects_all { place } else { this.pick(found, place, otherwise) })
        })
    }

    pub(super) fn is_in(&mut self, args: &Arguments) -> Built<Value> {
        self.saves(cost::CLOSURE_CALL);
        self.places(args, |this, place| {
            let found = this.is_nonzero(place.value);
            Ok(this.truth(found))
        })
    }

    pub(super) fn unique(&mut self, args: &Arguments) -> Built<Value> {
        let x = self.stored(args.node, self.plain(args, 0)?)?;
        self.counted(args.node, Routine::Unique, &x.described(), x.mode).map(Value::Vector)
    }

    pub(super) fn duplicated(&mut self, args: &Arguments) -> Built<Value> {
        let (node, x) = (args.node, self.stored(args.node, self.plain(args, 0)?)?);
        let shape = Shape::plain(x.length);
        let repeats =
            self.computed(node, Routine::Duplicated, &x.described(), Mode::Logical, shape)?;
        self.unpacked(node, repeats, true)
    }

    pub(super) fn tabulate(&mut self, args: &Arguments) -> Built<Value> {
        let (node, x) = (args.node, self.stored(args.node, self.numbers(args, 0)?)?);
        if x.mode == Mode::Logical {
            return self.unhandled(args);
        }
        let bins = args.get(1).map(|bins| self.count(node, bins)).transpose()?;
        let given = [&x.described()[..], &[bins.unwrap_or(Int(-1))]].concat();
        let counts = self.counted(node, Routine::Tabulate, &given, Mode::Integer)?;
        self.unpacked(node, Vector { length: bins.unwrap_or(counts.length), ..counts }, true)
    }

    pub(super) fn find_intervals(&mut self, args: &Arguments) -> Built<Value> {
        let (x, breaks) = (self.doubles_in_memory(args, 0)?, self.doubles_in_memory(args, 1)?);
        let mut given = vec![x.data, x.length, breaks.data, breaks.length];
        for option in 2..5 {
            given.push(self.flag_word(args, option, false)?);
        }
        self.saves(2.0 * cost::CLOSURE_CALL);
        let shape = Shape::plain(x.length);
        let found =
            self.computed(args.node, Routine::FindIntervals, &given, Mode::Integer, shape)?;
        self.unpacked(args.node, found, false)
    }
}
