//! Functions that make vectors, or tell their shapes.

use super::Arguments;
use super::elements::{Position, Shape};
use super::match_arguments;
use super::numbers::{LARGEST_INTEGER, NA_REAL};
use super::routines::Stretches;
use crate::build::{Builder, Built, Forcing, Number, Range, Value};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::Operand::{Bool, Int};
use crate::ir::{Operand, Primitive};
use crate::syntax::{Call, NodeId};
use crate::types::{Held, MOST_NUMBERS, Mode, Type};

pub(super) fn from_one(length: Operand) -> Value {
    Value::Range(Range { mode: Mode::Integer, from: Int(1), step: Int(1), length })
}

impl Builder<'_> {
    /// Guards that a length is one that native code handles.
    pub(super) fn limited(&mut self, node: NodeId, length: Operand) -> Built<Operand> {
        let fits = self.between(length, 0, LARGEST_INTEGER - 1);
        self.guard(node, Assumption::Domain, fits)?;
        Ok(length)
    }

    pub(super) fn concatenate(&mut self, args: &Arguments) -> Built<Value> {
        self.joined(args, &args.dots)
    }

    pub(super) fn joined(&mut self, args: &Arguments, parts: &[Value]) -> Built<Value> {
        let node = args.node;
        let parts: Vec<_> =
            parts.iter().filter(|&it| *it != Value::Null).map(Self::flattened).collect();
        let modes: Option<Vec<_>> = parts.iter().map(Value::mode).collect();
        let Some(modes) = modes else { return self.unhandled(args) };
        let Some(mode) = modes.into_iter().max() else { return Ok(Value::Null) };
        let length = parts.iter().fold(Int(0), |total, part| self.add(total, part.length()));
        let lengths: Option<Vec<_>> =
            parts.iter().map(|part| part.length().as_int().filter(|&it| it > 0)).collect();
        if let Some(lengths) = lengths.filter(|all| all.iter().sum::<i64>() <= MOST_NUMBERS as i64)
        {
            let mut all = Vec::new();
            for (part, length) in parts.iter().zip(lengths) {
                for index in 0..length {
                    all.push(self.element_at(node, part, Int(index))?);
                }
            }
            return self.few_numbers(node, &all);
        }
        if mode == Mode::Mixed {
            return self.unhandled(args);
        }
        let length = self.limited(node, length)?;
        if let Some(extended) = self.extended_in_place(args, &parts, mode, length)? {
            return Ok(extended);
        }
        let (result, mut offset) = (self.allocate(node, mode, length)?, Int(0));
        for part in &parts {
            self.place(node, &result, Stretches::one(offset, part.length()), part)?;
            offset = self.add(offset, part.length());
        }
        Ok(Value::Vector(result))
    }

    pub(super) fn zeros(&mut self, args: &Arguments, mode: Mode) -> Built<Value> {
        let length = args.get(0).map_or(Ok(Int(0)), |length| self.count(args.node, length))?;
        self.generate(args.node, &Shape::plain(length), |_, _| Ok(Number::constant(mode, 0.0)))
    }

    pub(super) fn replicate(&mut self, args: &Arguments) -> Built<Value> {
        let (node, x) = (args.node, Self::flattened(self.numbers(args, 0)?));
        if args.get(1).is_some() && args.get(2).is_some() {
            return self.unhandled(args);
        }
        if args.get(1).is_some_and(|times| times.as_scalar().is_none()) && args.get(3).is_none() {
            return self.repeat_each(args, &x);
        }
        let mut count = |formal| args.get(formal).map(|it| self.count(node, it)).transpose();
        let (times, length, each) = (count(1)?, count(2)?, count(3)?.unwrap_or(Int(1)));
        let once = self.mul(x.length(), each);
        let has_elements = self.between(once, 1, LARGEST_INTEGER - 1);
        self.guard(node, Assumption::Shape, has_elements)?;
        let length = length.unwrap_or_else(|| self.mul(once, times.unwrap_or(Int(1))));
        let length = self.limited(node, length)?;
        if each == Int(1) {
            return self.recycled(node, &x, Shape::plain(length));
        }
        self.generate(node, &Shape::plain(length), |this, position| {
            let index = this.binary(Primitive::Div, position.flat, each);
            let index = this.binary(Primitive::Mod, index, x.length());
            Ok(this.element_with_na(&x, Position::flat(index)))
        })
    }

    pub(super) fn reverse(&mut self, args: &Arguments) -> Built<Value> {
        match *self.numbers(args, 0)? {
            Value::Range(range) => {
                let (from, step) = (self.last_of(range), self.sub(Int(0), range.step));
                Ok(Value::Range(Range { from, step, ..range }))
            }
            ref x if x.dims().is_empty() => {
                self.generate(args.node, &Self::shape_of(x), |this, position| {
                    let last = this.sub(x.length(), Int(1));
                    let index = this.sub(last, position.flat);
                    Ok(this.element_with_na(x, Position::flat(index)))
                })
            }
            _ => self.unhandled(args),
        }
    }

    pub(super) fn colon(&mut self, args: &Arguments) -> Built<Value> {
        let node = args.node;
        let (from, to) = (self.numbers(args, 0)?, self.numbers(args, 1)?);
        let (from, to) = (self.scalar(node, from)?, self.scalar(node, to)?);
        let from = self.whole(node, from)?;
        let start = self.truncated(node, from)?;
        let falls = self.is_less(to, from);
        // `1:n` mostly rises and `n:1` mostly falls, and a known step lets a loop vectorise.
        let is_low = |end: Number| end.as_constant().is_some_and(|it| it <= 2.0);
        let likely =
            [Bool(false), Bool(true)].into_iter().zip([from, to]).find(|guess| is_low(guess.1));
        let likely =
            likely.map(|it| it.0).or_else(|| self.rises_in_loop(node).then_some(Bool(false)));
        let falls = match likely
            .filter(|_| !matches!(falls, Bool(_)) && self.speculates(node, Assumption::Direction))
        {
            Some(guess) => {
                let against = if guess == Bool(true) { self.is_less(from, to) } else { falls };
                let as_guessed = self.not(against);
                self.guard(node, Assumption::Direction, as_guessed)?;
                guess
            }
            None => falls,
        };
        let step = self.select(falls, Int(-1), Int(1));
        let length = match to.held {
            Held::Int => {
                let end = self.truncated(node, to)?;
                let (up, down) = (self.sub(end, start), self.sub(start, end));
                let distance = self.select(falls, down, up);
                self.add(distance, Int(1))
            }
            Held::Float => self.fuzzy_length(node, from, to)?,
        };
        let length = self.limited(node, length)?;
        Ok(Value::Range(Range { mode: Mode::Integer, from: start, step, length }))
    }

    /// Whether it is a range such as `i:n` or `low:high` in a loop. `n:i` may as well fall.
    fn rises_in_loop(&self, node: NodeId) -> bool {
        let Some([from, to]) = self.tree().call(node).map(|it| &it.args[..]) else { return false };
        self.is_in_loop() && (self.mentions_counter(from.node) || !self.mentions_counter(to.node))
    }

    /// The length of `from:to`, for an end that may have a fraction or just miss a whole number.
    fn fuzzy_length(&mut self, node: NodeId, from: Number, to: Number) -> Built<Operand> {
        let fits = self.is_smaller_than(to.value, LARGEST_INTEGER as f64 - 1.0);
        self.guard(node, Assumption::Domain, fits)?;
        let from = self.float(from);
        let distance = self.binary(Primitive::FloatSub, to.value, from);
        let distance = self.magnitude(distance);
        let length = self.binary(Primitive::FloatAdd, distance, Operand::float(1.0));
        let length = self.binary(Primitive::FloatAdd, length, Operand::float(f32::EPSILON.into()));
        Ok(self.pure(Primitive::FloatToInt, &[length]))
    }

    pub(super) fn whole_sequence(&mut self, args: &Arguments) -> Built<Value> {
        let node = args.node;
        let mut ends = Vec::new();
        for formal in 0..if args.get(2).is_some() { 3 } else { 2 } {
            let number = self.numbers(args, formal)?.as_scalar();
            let Some(number) = number.filter(|it| matches!(it.mode, Mode::Integer | Mode::Double))
            else {
                return self.unhandled(args);
            };
            ends.push(self.whole(node, number)?);
        }
        let [from, to, by] = ends[..] else { return self.colon(args) };
        let (start, end, step) =
            (self.truncated(node, from)?, self.truncated(node, to)?, self.truncated(node, by)?);
        let (rises, distance) = (self.less(Int(0), step), self.sub(end, start));
        let (back, down) = (self.sub(Int(0), distance), self.sub(Int(0), step));
        let (distance, stride) =
            (self.select(rises, distance, back), self.select(rises, step, down));
        // With equal ends R gives one of them, in its own mode.
        let least = i64::from(from.mode != to.mode || to.mode != by.mode);
        let (reaches, moves) =
            (self.between(distance, least, LARGEST_INTEGER - 2), self.less(Int(0), stride));
        let valid = self.and(reaches, moves);
        self.guard(node, Assumption::Domain, valid)?;
        let steps = self.binary(Primitive::Div, distance, stride);
        let end_mode = if self.options.habits.seq_keeps_integers { Mode::Integer } else { to.mode };
        let mode = from.mode.max(by.mode).max(end_mode);
        Ok(Value::Range(Range { mode, from: start, step, length: self.add(steps, Int(1)) }))
    }

    pub(super) fn seq_len(&mut self, args: &Arguments) -> Built<Value> {
        self.count(args.node, self.numbers(args, 0)?).map(from_one)
    }

    fn length_of(&mut self, args: &Arguments) -> Built<Operand> {
        match args.get(0) {
            Some(x) => self.length_of_value(args.node, x),
            None => self.unhandled(args),
        }
    }

    pub(super) fn seq_along(&mut self, args: &Arguments) -> Built<Value> {
        self.length_of(args).map(from_one)
    }

    pub(super) fn length(&mut self, args: &Arguments) -> Built<Value> {
        Ok(Number::integer(self.length_of(args)?).into())
    }

    pub(super) fn extent(&mut self, args: &Arguments, dimension: usize) -> Built<Value> {
        match self.numbers(args, 0)?.dims().get(dimension) {
            Some(&extent) => Ok(Number::integer(extent).into()),
            None => self.unhandled(args),
        }
    }

    pub(super) fn dim(&mut self, args: &Arguments) -> Built<Value> {
        let extents: Vec<_> =
            self.numbers(args, 0)?.dims().iter().copied().map(Number::integer).collect();
        if extents.is_empty() { Ok(Value::Null) } else { self.few_numbers(args.node, &extents) }
    }

    pub(super) fn matrix(&mut self, args: &Arguments) -> Built<Value> {
        let node = args.node;
        let data = match args.get(0) {
            Some(_) => Self::flattened(self.numbers(args, 0)?),
            None => Number::new(Mode::Logical, Held::Float, NA_REAL).into(),
        };
        let mut count = |formal| args.get(formal).map(|it| self.count(node, it)).transpose();
        let (rows, columns) = match (count(1)?, count(2)?) {
            (Some(rows), Some(columns)) => (rows, columns),
            (Some(rows), None) => (rows, self.other_extent(&data, rows)),
            (None, Some(columns)) => (self.other_extent(&data, columns), columns),
            (None, None) => (data.length(), Int(1)),
        };
        let by_row = self.flag(node, args.get(3), false)?;
        let shape = self.matrix_shape(rows, columns);
        let has_cells = self.between(shape.length, 1, LARGEST_INTEGER - 1);
        let fills = if data.as_scalar().is_some() {
            Bool(true)
        } else {
            self.equal(data.length(), shape.length)
        };
        let fine = self.and(has_cells, fills);
        self.guard(node, Assumption::Shape, fine)?;
        self.generate(node, &shape, |this, position| {
            let [row, column] = position.cell.unwrap_or([Int(0); 2]);
            let across = this.cell(column, row, columns).flat;
            let index = this.select(by_row, across, position.flat);
            Ok(this.element_with_na(&data, Position::flat(index)))
        })
    }

    fn other_extent(&mut self, data: &Value, extent: Operand) -> Operand {
        let quotient = self.binary(Primitive::Div, data.length(), extent);
        self.binary(Primitive::Max, quotient, Int(1))
    }

    pub(super) fn ifelse(&mut self, node: NodeId, call: &Call) -> Built<Value> {
        let matched =
            match_arguments(self.tree(), &["test", "yes", "no"], call).map(|it| it.formals);
        let Some(&[Some(test), Some(yes), Some(no)]) = matched.as_deref() else {
            return self.unsupported(node, "only R can match the arguments of `ifelse()`");
        };
        self.saves(3.0 * cost::CLOSURE_CALL);
        let (labelled, _) = self.promise(test, Forcing::Now)?;
        let labelled = self.refined(test, labelled, Some(Type::single(Mode::Logical)))?;
        let test = if labelled.attributes().has_carrier() {
            labelled.clone()
        } else {
            labelled.plain().clone()
        };
        let value = match test.as_scalar() {
            Some(_) => {
                let truth = self.truth_of(node, &test)?;
                self.either(node, truth, |this, chosen| {
                    let (value, _) =
                        this.promise(if chosen { yes } else { no }, Forcing::Unknown)?;
                    match value {
                        Value::Text(_) if labelled == test => Ok(value),
                        _ => this.scalar(node, Self::unlabelled(&value)).map(Value::from),
                    }
                })?
            }
            None => self.choose_each(node, &test, [yes, no])?,
        };
        self.set_visible(true);
        match value.mode() {
            Some(_) => Ok(value.labelled(labelled.labels())),
            None if labelled == test => Ok(value),
            None => self.unsupported(node, "its value has several types"),
        }
    }

    /// The result's type would depend on which choices are made, unless both have the same.
    fn choose_each(&mut self, node: NodeId, test: &Value, choices: [NodeId; 2]) -> Built<Value> {
        let (yes, no) = (
            self.promise(choices[0], Forcing::Unknown)?,
            self.promise(choices[1], Forcing::Unknown)?,
        );
        let unbounded = yes.1.unbounded || no.1.unbounded;
        let (yes, no) =
            (Self::flattened(Self::unlabelled(&yes.0)), Self::flattened(Self::unlabelled(&no.0)));
        if test.mode().is_none()
            || yes.mode().is_none_or(|it| it == Mode::Mixed)
            || yes.mode() != no.mode()
            || unbounded
        {
            return self.unsupported(node, "`ifelse` has no native code for these arguments");
        }
        let has_elements = self.less(Int(0), test.length());
        self.guard(node, Assumption::Shape, has_elements)?;
        for choice in [&yes, &no].into_iter().filter(|it| it.as_scalar().is_none()) {
            let same = self.equal(choice.length(), test.length());
            self.guard(node, Assumption::Shape, same)?;
        }
        self.generate(node, &Self::shape_of(test), |this, position| {
            let test = this.element(node, test, position)?;
            let (present, truth) = (this.is_present(test), this.is_true(test));
            this.check(node, Assumption::NoMissing, present)?;
            let (yes, no) =
                (this.element_with_na(&yes, position), this.element_with_na(&no, position));
            Ok(this.pick(truth, yes, no))
        })
    }
}
