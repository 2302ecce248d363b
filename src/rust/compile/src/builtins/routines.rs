//! Hands vectors to routines of the runtime. A call costs LLVM far less than a loop does, so it
//! suits whatever gains nothing from fusion.

use std::rc::Rc;

use super::elements::{Position, Shape};
use super::{Arguments, match_arguments};
use crate::abi::{Generic, Routine};
use crate::build::{Builder, Built, Number, Value, Vector};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::Operand::Int;
use crate::ir::{Operand, Primitive};
use crate::syntax::{Expr, NodeId};
use crate::types::{Held, Mode};

/// Part of a vector: `runs` stretches of `width` elements, which start `stride` apart.
#[derive(Clone, Copy)]
pub struct Stretches {
    pub start: Operand,
    pub runs: Operand,
    pub width: Operand,
    pub stride: Operand,
}

impl Stretches {
    pub fn one(start: Operand, width: Operand) -> Self {
        Self { start, runs: Int(1), width, stride: Int(0) }
    }
}

impl Vector {
    /// The data, the mode and the length, as a routine takes them.
    pub(super) fn described(&self) -> [Operand; 3] {
        [self.data, Int(self.mode.code()), self.length]
    }
}

impl Builder<'_> {
    /// The vector that a routine makes in its first argument, a slot. If it fails, R takes over.
    pub(super) fn computed(
        &mut self,
        node: NodeId,
        routine: Routine,
        given: &[Operand],
        mode: Mode,
        shape: Shape,
    ) -> Built<Vector> {
        self.saves(cost::VECTOR_OPERATION);
        let holder = self.new_holder();
        let done = self.runtime(routine, &[&[holder], given].concat());
        self.guard(node, Assumption::Domain, done)?;
        Ok(self.vector_in(holder, mode, shape))
    }

    /// The same for a routine that gives the vector's length, or -1 if it fails.
    pub(super) fn counted(
        &mut self,
        node: NodeId,
        routine: Routine,
        given: &[Operand],
        mode: Mode,
    ) -> Built<Vector> {
        self.saves(cost::VECTOR_OPERATION);
        let holder = self.new_holder();
        let length = self.runtime(routine, &[&[holder], given].concat());
        let done = self.less(Int(-1), length);
        self.guard(node, Assumption::Domain, done)?;
        Ok(self.vector_in(holder, mode, Shape::plain(length)))
    }

    /// A result of a few numbers, in registers. The caller knows that none is `NA` if `complete`.
    pub(super) fn unpacked(
        &mut self,
        node: NodeId,
        vector: Vector,
        complete: bool,
    ) -> Built<Value> {
        let shape = Shape { length: vector.length, dims: vector.dims.clone() };
        let (mode, value) = (vector.mode, Value::Vector(vector.clone()));
        if shape.few().is_none() {
            return Ok(value);
        }
        self.generate(node, &shape, |this, position| match complete && mode != Mode::Double {
            true => Ok(Number::new(mode, Held::Int, this.stored_element(&vector, position))),
            false => this.element(node, &value, position),
        })
    }

    /// An argument that is plain numbers without dimensions.
    pub(super) fn plain<'a>(&self, args: &'a Arguments, formal: usize) -> Built<&'a Value> {
        let x = self.numbers(args, formal)?;
        if x.dims().is_empty() { Ok(x) } else { self.unhandled(args) }
    }

    pub(super) fn guard_default_method(&mut self, node: NodeId, generic: Generic) -> Built<()> {
        let lacks = self.runtime(Routine::LacksMethods, &[Int(generic as i64)]);
        self.guard(node, Assumption::Bindings, lacks)
    }

    /// The one mode of plain numbers.
    pub(super) fn vector_mode(&self, node: NodeId, value: &Value) -> Built<Mode> {
        match value.mode() {
            None => self.unsupported(node, "it needs plain numbers"),
            Some(Mode::Mixed) => self.unsupported(node, "a vector is sometimes of integers"),
            Some(mode) => Ok(mode),
        }
    }

    pub(super) fn stored(&mut self, node: NodeId, value: &Value) -> Built<Vector> {
        self.stored_as(node, value, self.vector_mode(node, value)?)
    }

    /// Plain numbers in memory, in a mode that is no narrower.
    pub(super) fn stored_as(&mut self, node: NodeId, value: &Value, mode: Mode) -> Built<Vector> {
        let shape = Self::shape_of(value);
        match value {
            Value::Vector(vector) if vector.mode == mode => Ok(vector.clone()),
            Value::Range(range) => {
                let given = [Int(mode.code()), range.from, range.step, range.length];
                self.computed(node, Routine::ExpandRange, &given, mode, shape)
            }
            _ => {
                let copy = self.allocate(node, mode, shape.length)?;
                self.place(node, &copy, Stretches::one(Int(0), shape.length), value)?;
                Ok(Vector { dims: shape.dims, ..copy })
            }
        }
    }

    pub(super) fn doubles_in_memory(&mut self, args: &Arguments, formal: usize) -> Built<Vector> {
        self.stored_as(args.node, self.numbers(args, formal)?, Mode::Double)
    }

    /// Fills part of a new vector with `source`, recycled. That is empty only if the part is.
    pub(super) fn place(
        &mut self,
        node: NodeId,
        target: &Vector,
        part: Stretches,
        source: &Value,
    ) -> Built<()> {
        let length = source.length();
        if let Value::Numbers(all) = source
            && (part.runs, part.width) == (Int(1), length)
        {
            for (at, &number) in (0..).zip(all) {
                let index = self.add(part.start, Int(at));
                self.store_element(target, index, number);
            }
            return Ok(());
        }
        let source = match source {
            Value::Vector(vector) => vector.clone(),
            _ if source.mode().is_some() => self.stored_as(node, source, target.mode)?,
            _ => return self.unsupported(node, "it needs plain numbers"),
        };
        let Stretches { start, runs, width, stride } = part;
        let (to, from) = (Int(target.mode.code()), Int(source.mode.code()));
        self.runtime(
            Routine::FillPart,
            &[target.data, to, start, runs, width, stride, source.data, from, length],
        );
        Ok(())
    }

    /// The elements of `x`, which has some, over and over.
    pub(super) fn recycled(&mut self, node: NodeId, x: &Value, shape: Shape) -> Built<Value> {
        let mode = self.vector_mode(node, x)?;
        if x.as_scalar().is_some() || shape.few().is_some() {
            return self.generate(node, &shape, |this, position| {
                let index = this.binary(Primitive::Mod, position.flat, x.length());
                Ok(this.element_with_na(x, Position::flat(index)))
            });
        }
        let result = self.allocate(node, mode, shape.length)?;
        self.place(node, &result, Stretches::one(Int(0), shape.length), x)?;
        Ok(Value::Vector(Vector { dims: shape.dims, ..result }))
    }

    /// The same memory with other dimensions. Its holder's own shape must stay as it is.
    pub(super) fn reshaped(vector: Vector, dims: Vec<Operand>) -> Value {
        Value::Vector(Vector { dims, temporary: false, ..vector })
    }

    pub(super) fn guard_equal(&mut self, node: NodeId, one: Operand, other: Operand) -> Built<()> {
        let same = self.equal(one, other);
        self.guard(node, Assumption::Shape, same)
    }

    pub(super) fn guard_positive(&mut self, node: NodeId, length: Operand) -> Built<()> {
        let positive = self.less(Int(0), length);
        self.guard(node, Assumption::Shape, positive)
    }

    /// An option such as `decreasing`, as a routine takes it.
    pub(super) fn flag_word(
        &mut self,
        args: &Arguments,
        formal: usize,
        default: bool,
    ) -> Built<Operand> {
        let flag = self.flag(args.node, args.get(formal), default)?;
        Ok(self.pure(Primitive::BoolToInt, &[flag]))
    }

    /// The string that the call itself has for an argument.
    pub(super) fn written_text(&self, args: &Arguments, formal: usize) -> Option<Rc<str>> {
        let formals: Vec<_> = args.formal_names.split_whitespace().collect();
        let matched = match_arguments(self.tree(), &formals, self.tree().call(args.node)?)?;
        match self.tree().expr((*matched.formals.get(formal)?)?) {
            Expr::Text { text, .. } => Some(text.clone()),
            _ => None,
        }
    }

    /// R's own function calls this generic in turn, which must have no method for plain numbers.
    pub(super) fn also_calls(&mut self, args: &Arguments, generic: &str) -> Built<()> {
        self.require_default_method(args.node, generic, None)
    }
}
