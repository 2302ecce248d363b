//! Sequences, repetitions, and the ends of vectors.

use super::Arguments;
use super::construct::from_one;
use super::elements::{Position, Shape};
use super::numbers::LARGEST_INTEGER;
use super::routines::Stretches;
use crate::abi::{Generic, Routine};
use crate::build::{Builder, Built, Number, Value};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::Operand::{self, Int};
use crate::ir::Primitive::{self, FloatAdd, FloatDiv, FloatLess, FloatMul, FloatSub};
use crate::objects::Sort;
use crate::syntax::NodeId;
use crate::types::Mode;

/// Beyond this, R rearranges its formulas so that they do not overflow.
const LARGEST_END: f64 = 1e300;

impl Builder<'_> {
    /// A count that must have no fraction.
    pub(super) fn whole_count(&mut self, node: NodeId, value: &Value) -> Built<Operand> {
        let number = self.scalar(node, value)?;
        let number = self.whole(node, number)?;
        self.count(node, &number.into())
    }

    pub(super) fn sequence(&mut self, args: &Arguments) -> Built<Value> {
        let node = args.node;
        let number = |formal| match args.get(formal).map(Value::as_scalar) {
            None => Ok(None),
            Some(Some(number)) if number.mode != Mode::Logical => Ok(Some(number)),
            Some(_) => self.unhandled(args),
        };
        let are_doubles = |all: [Number; 2]| all.iter().any(|it| it.mode == Mode::Double);
        if (1..4).all(|formal| args.get(formal).is_none()) {
            return self.sequence_of_one(args);
        }
        match (number(0)?, number(1)?, number(2)?, args.get(3)) {
            (Some(from), Some(to), Some(by), None) if are_doubles([from, by]) => {
                let has_fraction =
                    |it: &Number| it.as_constant().is_some_and(|it| it.fract() != 0.0);
                let is_whole = self.speculates(node, Assumption::Whole)
                    && ![from, to, by].iter().any(|it| has_fraction(it) || it.mode == Mode::Mixed);
                if is_whole { self.whole_sequence(args) } else { self.in_steps(node, from, to, by) }
            }
            (Some(_), Some(_), _, None) => self.whole_sequence(args),
            (Some(from), Some(to), None, Some(length)) if are_doubles([from, to]) => {
                self.evenly_spaced(node, from, to, length)
            }
            (Some(from), None, Some(by), Some(length)) if are_doubles([from, by]) => {
                let length = self.whole_count(node, length)?;
                self.guard_positive(node, length)?;
                let (from, by) = (self.moderate(node, from)?, self.moderate(node, by)?);
                self.generate(node, &Shape::plain(length), |this, position| {
                    Ok(Number::double(this.stepped(from, by, position)))
                })
            }
            _ => self.unhandled(args),
        }
    }

    /// `seq.int()`, where versions of R agree on the type.
    pub(super) fn integer_sequence(&mut self, args: &Arguments) -> Built<Value> {
        let is_integer = |formal| args.get(formal).and_then(Value::mode) == Some(Mode::Integer);
        match (args.get(1), args.get(2)) {
            (None, None) => self.sequence_of_one(args),
            (Some(_), None) => self.whole_sequence(args),
            _ if (0..3).all(is_integer) => self.whole_sequence(args),
            _ => self.unhandled(args),
        }
    }

    fn sequence_of_one(&mut self, args: &Arguments) -> Built<Value> {
        let x = self.numbers(args, 0)?;
        if x.as_scalar().is_none() {
            let is_single = self.equal(x.length(), Int(1));
            let has_others = self.not(is_single);
            self.guard(args.node, Assumption::Shape, has_others)?;
            return Ok(from_one(x.length()));
        }
        if x.mode() == Some(Mode::Logical) {
            return self.unhandled(args);
        }
        let formals = vec![Some(Number::integer(Int(1)).into()), Some(x.clone())];
        self.colon(&Arguments { formals, dots: Vec::new(), given: Vec::new(), ..*args })
    }

    fn moderate(&mut self, node: NodeId, number: Number) -> Built<Operand> {
        let float = self.float(number);
        let is_moderate = self.is_smaller_than(float, LARGEST_END);
        self.guard(node, Assumption::Domain, is_moderate).map(|()| float)
    }

    fn stepped(&mut self, from: Operand, by: Operand, position: Position) -> Operand {
        let steps = self.pure(Primitive::IntToFloat, &[position.flat]);
        let distance = self.binary(FloatMul, steps, by);
        self.binary(FloatAdd, from, distance)
    }

    /// `seq(from, to, by)` in doubles. The last step may fall a little short, and never overshoots.
    fn in_steps(&mut self, node: NodeId, from: Number, to: Number, by: Number) -> Built<Value> {
        let (from, to, by) =
            (self.moderate(node, from)?, self.moderate(node, to)?, self.moderate(node, by)?);
        let distance = self.binary(FloatSub, to, from);
        let steps = self.binary(FloatDiv, distance, by);
        let sizes = [from, to, distance].map(|it| self.magnitude(it));
        let size = self.binary(FloatAdd, sizes[0], sizes[1]);
        // R gives just one end if the two are nearly equal.
        let least = self.binary(FloatMul, size, Operand::float(200.0 * f64::EPSILON));
        let conditions = [
            self.binary(FloatLess, least, sizes[2]),
            self.binary(FloatLess, Operand::float(0.0), steps),
            self.binary(FloatLess, steps, Operand::float(LARGEST_INTEGER as f64 - 3.0)),
        ];
        let fine = self.all(conditions);
        self.guard(node, Assumption::Domain, fine)?;
        self.saves(10.0 * cost::CLOSURE_CALL);
        let steps = self.binary(FloatAdd, steps, Operand::float(1e-10));
        let steps = self.pure(Primitive::FloatToInt, &[steps]);
        let (length, rises) = (self.add(steps, Int(1)), self.binary(FloatLess, from, to));
        self.generate(node, &Shape::plain(length), |this, position| {
            let x = this.stepped(from, by, position);
            let (above, below) = (this.binary(FloatLess, to, x), this.binary(FloatLess, x, to));
            let overshoots = this.select(rises, above, below);
            Ok(Number::double(this.select(overshoots, to, x)))
        })
    }

    fn evenly_spaced(
        &mut self,
        node: NodeId,
        from: Number,
        to: Number,
        length: &Value,
    ) -> Built<Value> {
        let length = self.whole_count(node, length)?;
        let (from, to) = (self.moderate(node, from)?, self.moderate(node, to)?);
        let (same, last) = (self.binary(Primitive::FloatEqual, from, to), self.sub(length, Int(1)));
        let (differ, has_both) = (self.not(same), self.less(Int(0), last));
        let fine = self.and(differ, has_both);
        self.guard(node, Assumption::Domain, fine)?;
        self.saves(6.0 * cost::CLOSURE_CALL);
        let (distance, steps) =
            (self.binary(FloatSub, to, from), self.pure(Primitive::IntToFloat, &[last]));
        let by = self.binary(FloatDiv, distance, steps);
        self.generate(node, &Shape::plain(length), |this, position| {
            let (is_first, is_last) =
                (this.equal(position.flat, Int(0)), this.equal(position.flat, last));
            let x = this.stepped(from, by, position);
            let x = this.select(is_first, from, x);
            Ok(Number::double(this.select(is_last, to, x)))
        })
    }

    pub(super) fn repeat_each(&mut self, args: &Arguments, x: &Value) -> Built<Value> {
        let (x, times) = (self.stored(args.node, x)?, self.doubles_in_memory(args, 1)?);
        let given = [&x.described()[..], &[times.data, times.length]].concat();
        self.counted(args.node, Routine::RepeatEach, &given, x.mode).map(Value::Vector)
    }

    pub(super) fn repeat_to_length(&mut self, args: &Arguments) -> Built<Value> {
        let (node, x) = (args.node, self.plain(args, 0)?);
        let length = self.count(node, self.numbers(args, 1)?)?;
        self.guard_positive(node, x.length())?;
        self.recycled(node, x, Shape::plain(length))
    }

    pub(super) fn vector_of_mode(&mut self, args: &Arguments) -> Built<Value> {
        let mode = match self.written_text(args, 0).as_deref() {
            Some("logical") => Mode::Logical,
            Some("integer") => Mode::Integer,
            Some("numeric" | "double") => Mode::Double,
            Some("list") => return self.blanks_of(args, Sort::List, 1),
            Some("character") => return self.blanks_of(args, Sort::Strings, 1),
            _ => return self.unhandled(args),
        };
        let formals = vec![args.get(1).cloned()];
        self.zeros(&Arguments { formals, dots: Vec::new(), given: Vec::new(), ..*args }, mode)
    }

    /// `append()`.
    pub(super) fn insert(&mut self, args: &Arguments) -> Built<Value> {
        let (node, Some(x), Some(values)) = (args.node, args.get(0), args.get(1)) else {
            return self.unhandled(args);
        };
        let Some(after) = args.get(2) else {
            return self.joined(args, &[x.clone(), values.clone()]);
        };
        let mode = self.vector_mode(node, x)?.max(self.vector_mode(node, values)?);
        let (after, x) = (self.whole_count(node, after)?, Value::Vector(self.stored(node, x)?));
        let after = self.binary(Primitive::Min, after, x.length());
        let length = self.add(x.length(), values.length());
        let length = self.limited(node, length)?;
        let result = self.allocate(node, mode, length)?;
        // All of `x` goes to the end, and its first part then to the start.
        self.place(node, &result, Stretches::one(values.length(), x.length()), &x)?;
        self.place(node, &result, Stretches::one(Int(0), after), &x)?;
        self.place(node, &result, Stretches::one(after, values.length()), values)?;
        Ok(Value::Vector(result))
    }

    /// `head()` or `tail()`.
    pub(super) fn end_of(&mut self, args: &Arguments, generic: Generic) -> Built<Value> {
        let (node, x) = (args.node, self.plain(args, 0)?);
        let wanted = match args.get(1).map(Value::as_scalar) {
            None => Int(6),
            Some(Some(number)) if number.mode != Mode::Logical => self.whole(node, number)?.value,
            Some(_) => return self.unhandled(args),
        };
        self.guard_default_method(node, generic)?;
        self.saves(4.0 * cost::CLOSURE_CALL);
        let (is_negative, left) = (self.less(wanted, Int(0)), self.add(x.length(), wanted));
        let (left, taken) = (
            self.binary(Primitive::Max, left, Int(0)),
            self.binary(Primitive::Min, wanted, x.length()),
        );
        let mut length = self.select(is_negative, left, taken);
        // A few elements are best in registers, which takes a known length.
        if Shape::plain(wanted).few().is_some()
            && length.as_int().is_none()
            && self.speculates(node, Assumption::InBounds)
        {
            let has_enough = self.equal(length, wanted);
            self.guard(node, Assumption::InBounds, has_enough)?;
            length = wanted;
        }
        let start = if generic == Generic::Tail { self.sub(x.length(), length) } else { Int(0) };
        self.generate(node, &Shape::plain(length), |this, position| {
            let index = this.add(start, position.flat);
            this.element_at(node, x, index)
        })
    }
}
