//! What complex and raw values have in common: elements, and the functions that only move them.

use super::Arguments;
use super::elements::{Position, Shape};
use super::labels::is_among;
use super::numbers::LARGEST_INTEGER;
use crate::abi::Routine;
use crate::build::{Builder, Built, Elements, Number, Packed, Value, Vector};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::Operand::Int;
use crate::ir::{LoopKind, Op, Operand, Primitive};
use crate::packed::Packing;
use crate::syntax::NodeId;
use crate::types::{Mode, Type};

/// The parts of one element.
pub type Words = Vec<Operand>;

const OF_SHAPE: &str = "length dim nrow ncol NROW NCOL seq_along";
/// Given a complex or raw operand, these give its type, and the shape of the longest.
const KEEPING_TYPE: &str = "+ - * / ^ & | ! xor Conj exp sqrt log sin cos tan sinh cosh tanh round \
    signif cumsum cumprod rawShift";

/// What R is likely to give for some operands of which one is complex or raw.
pub fn likely_result(name: &str, values: &[&Value]) -> Option<Type> {
    let packing = values.iter().find_map(|it| it.packing())?;
    let rank = values.iter().filter(|it| it.outline().as_scalar().is_none());
    let rank = rank.map(|it| it.dims().len()).max();
    let mut ty = packing.vector();
    ty.rank = match name {
        "sum" | "prod" | "mean" | "[[" => None,
        "matrix" | "cbind" | "rbind" | "t" | "%*%" => Some(2),
        "c" | "append" | "rep_len" => Some(0),
        "[<-" | "[[<-" => Some(values[0].dims().len()),
        _ if is_among(name, KEEPING_TYPE) => rank,
        _ => return None,
    };
    let is_plain = values.iter().all(|it| it.packing().is_some() || it.mode().is_some());
    is_plain.then_some(Type::Packed(ty))
}

/// Whether `element_as` can take the elements of a value.
pub fn converts_to(value: &Value, packing: Packing) -> bool {
    value.packing() == Some(packing) || packing == Packing::Complex && value.mode().is_some()
}

impl Builder<'_> {
    /// The rule of any function that is given a complex or raw value.
    pub(super) fn apply_to_packed(&mut self, args: &Arguments) -> Built<Value> {
        let values: Vec<_> = args.given.iter().filter_map(|it| it.value.as_ref()).collect();
        let Some(packing) = values.iter().find_map(|it| it.packing()) else {
            return self.unhandled(args);
        };
        match (args.name, &values[..], packing) {
            (name, [x], _) if is_among(name, OF_SHAPE) => {
                self.apply_plainly(args.node, name, &[&x.outline()])
            }
            ("c", _, _) => self.concatenate_packed(args, packing),
            ("rev", [x], _) if x.dims().is_empty() => {
                let last = self.sub(x.length(), Int(1));
                self.pack(args.node, packing, &Shape::plain(x.length()), |this, at| {
                    let index = this.sub(last, at.flat);
                    this.element_as(args.node, x, Position::flat(index))
                })
            }
            ("rep", [_, _], _) => self.replicate_packed(args, packing),
            (_, _, Packing::Complex) => self.apply_to_complex(args, &values),
            (_, _, Packing::Raw) => self.apply_to_raw(args, &values),
        }
    }

    fn word_index(&mut self, packing: Packing, index: Operand, word: usize) -> Operand {
        let first = self.mul(index, Int(packing.width() as i64));
        self.add(first, Int(word as i64))
    }

    /// An element of a complex or raw value, or a plain number made complex.
    pub(super) fn element_as(&mut self, node: NodeId, x: &Value, at: Position) -> Built<Words> {
        let Value::Packed(Packed { packing, elements }) = x else {
            let number = self.element(node, x, at)?;
            // Versions of R give an `NA` different imaginary parts.
            let present = self.is_present(number);
            self.check(node, Assumption::Domain, present)?;
            return Ok(vec![self.float(number), Operand::float(0.0)]);
        };
        let storage = packing.storage();
        Ok(match elements {
            Elements::One(words) => words.clone(),
            Elements::Stored(vector) => (0..packing.width())
                .map(|word| {
                    let index = self.word_index(*packing, at.flat, word);
                    self.compute(Op::Element(storage), &[vector.data, index], storage.kind())
                })
                .collect(),
        })
    }

    pub(super) fn store_words(
        &mut self,
        packing: Packing,
        to: &Vector,
        at: Operand,
        words: &Words,
    ) {
        for (word, &value) in words.iter().enumerate() {
            let index = self.word_index(packing, at, word);
            self.effect_only(Op::Store(packing.storage()), &[to.data, index, value]);
        }
    }

    fn allocate_packed(&mut self, node: NodeId, packing: Packing, shape: &Shape) -> Built<Vector> {
        self.saves(cost::VECTOR_OPERATION);
        let holder = self.new_holder();
        let allocated =
            self.runtime(Routine::Allocate, &[holder, Int(packing.code()), shape.length]);
        self.guard(node, Assumption::Memory, allocated)?;
        Ok(self.vector_in(holder, Mode::Double, shape.clone()))
    }

    /// A value whose elements have no effects.
    pub(super) fn pack(
        &mut self,
        node: NodeId,
        packing: Packing,
        shape: &Shape,
        mut element: impl FnMut(&mut Self, Position) -> Built<Words>,
    ) -> Built<Value> {
        if shape.few() != Some(1) {
            return self.pack_in_memory(node, packing, shape, element);
        }
        // Byte code has no short cut for these types, and allocates each result.
        self.saves(2.0 * cost::OPERATION);
        Ok(Packed::one(packing, element(self, Position::flat(Int(0)))?).into())
    }

    fn pack_in_memory(
        &mut self,
        node: NodeId,
        packing: Packing,
        shape: &Shape,
        mut element: impl FnMut(&mut Self, Position) -> Built<Words>,
    ) -> Built<Value> {
        let vector = self.allocate_packed(node, packing, shape)?;
        self.fold(node, LoopKind::Transaction, shape, &[], |this, at, _| {
            let words = element(this, at)?;
            this.store_words(packing, &vector, at.flat, &words);
            Ok(Vec::new())
        })?;
        Ok(Packed { packing, elements: Elements::Stored(vector) }.into())
    }

    pub fn packed_in_memory(&mut self, node: NodeId, x: &Value) -> Built<Value> {
        let Value::Packed(Packed { packing, elements: Elements::One(words) }) = x else {
            return Ok(x.clone());
        };
        self.pack_in_memory(node, *packing, &Shape::plain(Int(1)), |_, _| Ok(words.clone()))
    }

    /// The shape of an operation on each element, and whether some operand must be recycled to it.
    pub(super) fn shape_among(&mut self, node: NodeId, all: &[&Value]) -> Built<(Shape, bool)> {
        let outlines: Vec<_> = all.iter().map(|it| it.outline()).collect();
        self.common_shape(node, &outlines.iter().collect::<Vec<_>>())
    }

    fn elements_for(
        &mut self,
        node: NodeId,
        operands: &[&Value],
        (shape, recycles): &(Shape, bool),
        at: Position,
    ) -> Built<Vec<Words>> {
        let element = |operand: &&Value| {
            let at = self.position_in(operand, shape, *recycles, at);
            self.element_as(node, operand, at)
        };
        operands.iter().map(element).collect()
    }

    /// An operation on each element, which gives complex or raw ones.
    pub(super) fn packed_each(
        &mut self,
        node: NodeId,
        packing: Packing,
        operands: &[&Value],
        mut rule: impl FnMut(&mut Self, &[Words]) -> Built<Words>,
    ) -> Built<Value> {
        let common = self.shape_among(node, operands)?;
        self.pack(node, packing, &common.0, |this, at| {
            let elements = this.elements_for(node, operands, &common, at)?;
            rule(this, &elements)
        })
    }

    /// An operation on each complex or raw element, which gives plain numbers.
    pub(super) fn unpacked_each(
        &mut self,
        node: NodeId,
        operands: &[&Value],
        mut rule: impl FnMut(&mut Self, &[Words]) -> Built<Number>,
    ) -> Built<Value> {
        let common = self.shape_among(node, operands)?;
        self.saves(2.0 * cost::OPERATION);
        self.generate(node, &common.0, |this, at| {
            let elements = this.elements_for(node, operands, &common, at)?;
            rule(this, &elements)
        })
    }

    /// `raw(n)` or `complex(n)`.
    pub(super) fn packed_zeros(&mut self, args: &Arguments, packing: Packing) -> Built<Value> {
        let length = args.get(0).map_or(Ok(Int(0)), |it| self.count(args.node, it))?;
        let zero = if packing == Packing::Raw { Int(0) } else { Operand::float(0.0) };
        self.pack(args.node, packing, &Shape::plain(length), |_, _| Ok(vec![zero; packing.width()]))
    }

    fn concatenate_packed(&mut self, args: &Arguments, packing: Packing) -> Built<Value> {
        let node = args.node;
        let parts: Vec<_> = args.dots.iter().filter(|it| **it != Value::Null).collect();
        if !parts.iter().all(|it| converts_to(it, packing)) {
            return self.unhandled(args);
        }
        let length = parts.iter().fold(Int(0), |sum, it| self.add(sum, it.length()));
        let vector = self.allocate_packed(node, packing, &Shape::plain(length))?;
        let mut start = Int(0);
        for part in parts {
            let shape = Shape::plain(part.length());
            self.fold(node, LoopKind::Transaction, &shape, &[], |this, at, _| {
                let (words, index) = (this.element_as(node, part, at)?, this.add(start, at.flat));
                this.store_words(packing, &vector, index, &words);
                Ok(Vec::new())
            })?;
            start = self.add(start, part.length());
        }
        Ok(Packed { packing, elements: Elements::Stored(vector) }.into())
    }

    fn replicate_packed(&mut self, args: &Arguments, packing: Packing) -> Built<Value> {
        let node = args.node;
        let (Some(x @ Value::Packed(_)), Some(times)) = (args.get(0), args.get(1)) else {
            return self.unhandled(args);
        };
        if !x.dims().is_empty() || times.as_scalar().is_none() {
            return self.unhandled(args);
        }
        let times = self.count(node, times)?;
        let length = self.mul(times, x.length());
        let fits = self.between(length, 0, LARGEST_INTEGER - 1);
        self.guard(node, Assumption::Domain, fits)?;
        self.pack(node, packing, &Shape::plain(length), |this, at| {
            let index = this.binary(Primitive::Mod, at.flat, x.length());
            this.element_as(node, x, Position::flat(index))
        })
    }
}
