//! The elements that a loop reads and assigns of the vectors that all its iterations see.
//!
//! They are described to the `loops` crate, which alone says what depends on what.

use std::collections::BTreeMap;

use llvmr_loops::affine::{self, Affine, Reference, Variable};
use rustc_hash::FxHashMap;

use super::Obstacle;
use super::flow::{Flow, Place};
use super::linear::{Index, Linear, Reader, Stride};
use super::outline::Outline;
use crate::abi::Routine;
use crate::ir::Operand::{Int, Value};
use crate::ir::{BlockId, Function, Kind, Op, Operand, Primitive, Storage, ValueId};

/// The extents up to which code has them as constants.
const LARGEST_CONSTANT_EXTENT: i64 = 16;

/// A counted loop around an access.
#[derive(Clone)]
pub struct Around {
    pub place: Place,
    pub counter: ValueId,
    pub start: Operand,
    pub end: Operand,
    /// Of the conditions known at the access, those that are known before this loop.
    pub conditions_outside: usize,
}

/// That a value is from 0 to below an extent.
#[derive(Clone, PartialEq)]
pub struct Bound {
    pub value: Linear,
    pub extent: Extent,
}

#[derive(Clone, PartialEq)]
pub enum Extent {
    Constant(i64),
    Product(Stride),
}

/// What is known where an instruction stands.
#[derive(Clone, Default)]
pub struct Context {
    pub loops: Vec<Around>,
    /// Each is 0 or more, or the instruction is not reached.
    pub conditions: Vec<Linear>,
    /// Guards see to these.
    pub bounds: Vec<Bound>,
}

pub struct Access {
    pub place: Place,
    pub data: Operand,
    /// `None` for a read.
    pub stored: Option<Storage>,
    /// `None` if it may be any element.
    pub index: Option<Index>,
    pub context: Context,
}

pub struct Accesses<'a> {
    pub reader: Reader<'a>,
    pub all: Vec<Access>,
    /// For each value that the loop defines, how many counted loops are around that.
    pub depths: FxHashMap<ValueId, usize>,
}

/// The strides of the dimensions of a vector, each a multiple of the one before.
pub type Layout = Vec<Stride>;

/// The factors that `stride` has besides those of `divisor`.
fn quotient(stride: &Stride, divisor: &Stride) -> Option<Stride> {
    divisor.iter().try_fold(stride.clone(), |mut rest, factor| {
        rest.remove(rest.iter().position(|it| it == factor)?);
        Some(rest)
    })
}

impl<'a> Accesses<'a> {
    pub fn of(outline: &Outline, outside: &'a Flow) -> Result<Self, Obstacle> {
        let (function, mut extents) = (&outline.function, Vec::new());
        function.visit(Function::ENTRY, &mut |instruction| {
            if let (Op::Pure(Primitive::Below), &[value, extent]) =
                (instruction.op, &instruction.args[..])
            {
                extents.push([value, extent]);
            }
        });
        let reader =
            Reader { inside: Flow::of(function), outside, varying: outline.varying(), extents };
        let mut accesses = Self { reader, all: Vec::new(), depths: FxHashMap::default() };
        accesses.gather(function, Function::ENTRY, Context::default())?;
        Ok(accesses)
    }

    fn gather(
        &mut self,
        function: &Function,
        block: BlockId,
        mut context: Context,
    ) -> Result<(), Obstacle> {
        let depth = context.loops.len();
        self.depths.extend(function[block].params.iter().map(|&it| (it, depth)));
        for (index, instruction) in function[block].instructions.iter().enumerate() {
            let (place, args) = (Place { block, index }, &instruction.args[..]);
            self.depths.extend(instruction.results.iter().map(|&it| (it, depth)));
            match instruction.op {
                Op::Element(_) => self.note(place, args, None, &context)?,
                Op::Store(storage) => {
                    self.note(place, &args[..args.len() - 1], Some(storage), &context)?;
                }
                Op::Guard(_) => self.note_bounds(args[0], &mut context.bounds),
                Op::Runtime(_) | Op::Call(_) => {
                    let fills = instruction.op == Op::Runtime(Routine::FillPart);
                    if fills && !self.is_scratch(args[0]) {
                        return Err(Obstacle::conflict(vec![args[0]]));
                    }
                    let is_data = |it: &&Operand| {
                        matches!(it, Value(_)) && function.kind(**it) == Kind::Pointer
                    };
                    for &data in args.iter().filter(is_data) {
                        self.note(place, &[data], None, &context)?;
                    }
                }
                _ => {}
            }
            for (arm, &inner) in instruction.blocks.iter().enumerate() {
                let mut within = context.clone();
                match instruction.op {
                    Op::For(_) => within.loops.push(Around {
                        place,
                        counter: function[inner].params[0],
                        start: args[0],
                        end: args[1],
                        conditions_outside: context.conditions.len(),
                    }),
                    Op::If => self.note_conditions(args[0], arm == 0, &mut within),
                    _ => {}
                }
                self.gather(function, inner, within)?;
            }
        }
        Ok(())
    }

    /// Whether it is the data of a vector that the iteration has made, or unshared, for itself.
    fn is_scratch(&self, data: Operand) -> bool {
        self.reader.inside.origins(data).into_iter().all(|it| !self.reader.is_invariant(it))
    }

    fn note(
        &mut self,
        place: Place,
        address: &[Operand],
        stored: Option<Storage>,
        context: &Context,
    ) -> Result<(), Obstacle> {
        let (data, reader) = (address[0], &self.reader);
        if stored.is_some() && !reader.is_invariant(data) && !self.is_scratch(data) {
            return Err(Obstacle::conflict(reader.inside.origins(data)));
        }
        let has_rows = address.get(3).is_none_or(|&rows| reader.is_invariant(rows));
        let index = (reader.is_invariant(data) && address.len() > 1 && has_rows)
            .then(|| reader.index(&address[1..]));
        let origins =
            if reader.is_invariant(data) { vec![data] } else { reader.inside.origins(data) };
        for data in origins.into_iter().filter(|&it| reader.is_invariant(it)) {
            let (index, context) = (index.clone(), context.clone());
            self.all.push(Access { place, data, stored, index, context });
        }
        Ok(())
    }

    fn note_bounds(&self, holds: Operand, bounds: &mut Vec<Bound>) {
        match self.reader.primitive(holds) {
            Some((Primitive::And, both)) if !self.reader.is_invariant(holds) => {
                both.iter().for_each(|&it| self.note_bounds(it, bounds));
            }
            Some((Primitive::Below, &[value, Int(extent @ 0..=LARGEST_CONSTANT_EXTENT)])) => {
                bounds.push(Bound {
                    value: self.reader.linear(value),
                    extent: Extent::Constant(extent),
                });
            }
            _ => {}
        }
    }

    fn note_conditions(&self, test: Operand, truth: bool, context: &mut Context) {
        let Some((primitive, args)) = self.reader.primitive(test) else { return };
        let gap = |low: usize, least: i64| {
            let [low, high] = [args[low], args[1 - low]].map(|it| self.reader.linear(it));
            high.plus(-1, &low).plus(-1, &Linear::number(least))
        };
        let known = match (primitive, truth) {
            _ if self.reader.is_invariant(test) => return,
            (Primitive::Not, _) => return self.note_conditions(args[0], !truth, context),
            (Primitive::And, true) | (Primitive::Or, false) => {
                return args.iter().for_each(|&it| self.note_conditions(it, truth, context));
            }
            (Primitive::Less, true) => vec![gap(0, 1)],
            (Primitive::Less, false) => vec![gap(1, 0)],
            (Primitive::AtMost, true) => vec![gap(0, 0)],
            (Primitive::AtMost, false) => vec![gap(1, 1)],
            (Primitive::Equal, true) => vec![gap(0, 0), gap(1, 0)],
            _ => return,
        };
        let known: Vec<_> =
            known.into_iter().filter(|it| self.affine(it, &context.loops).is_some()).collect();
        context.conditions.extend(known);
    }

    /// `None` if it depends on more than the counters of `loops` and invariants.
    pub fn affine(&self, linear: &Linear, loops: &[Around]) -> Option<Affine> {
        let term = |(&value, &factor): (&ValueId, &i64)| {
            let variable = match loops.iter().position(|it| it.counter == value) {
                Some(depth) => Variable::Counter(depth),
                None if self.reader.is_invariant(Value(value)) => Variable::Parameter(value.0),
                None => return None,
            };
            Some((variable, factor))
        };
        let terms = linear.terms.iter().map(term).collect::<Option<_>>()?;
        linear.is_moderate().then_some(Affine { terms, constant: linear.constant })
    }

    /// The two conditions on the counter of the last of `loops`, where they are affine.
    pub fn range(&self, loops: &[Around]) -> [Option<Affine>; 2] {
        let Some(own) = loops.last() else { return [None, None] };
        let counter = Linear::of(Value(own.counter));
        let last = self.reader.linear(own.end).plus(-1, &Linear::number(1));
        [counter.clone().plus(-1, &self.reader.linear(own.start)), last.plus(-1, &counter)]
            .map(|it| self.affine(&it, loops))
    }

    /// The vectors that the loop assigns elements of.
    pub fn stored(&self) -> Vec<Operand> {
        let stored = self.all.iter().filter(|it| it.stored.is_some());
        let by_number: BTreeMap<_, _> = stored.map(|it| (it.data.as_value(), it.data)).collect();
        by_number.into_values().collect()
    }

    pub fn to(&self, data: Operand) -> impl Iterator<Item = &Access> {
        self.all.iter().filter(move |it| it.data == data)
    }

    /// A dimension in which all accesses agree only moves the vector's start, and is left out.
    pub fn layout(&self, data: Operand) -> Option<Layout> {
        let indices = self.to(data).map(|it| it.index.as_ref()).collect::<Option<Vec<_>>>()?;
        let mut strides: Layout = indices.iter().flat_map(|it| it.0.keys().cloned()).collect();
        strides.sort_by_key(|it| (it.len(), it.clone()));
        strides.dedup();
        strides.retain(|stride| {
            let first = indices[0].along(stride);
            first.terms.keys().any(|&it| !self.reader.is_invariant(Value(it)))
                || indices.iter().any(|it| it.along(stride) != first)
        });
        strides.windows(2).all(|pair| quotient(&pair[1], &pair[0]).is_some()).then_some(strides)
    }

    /// What must hold for two accesses to be of one element only if their subscripts are the same.
    pub fn layout_bounds(access: &Access, layout: &Layout) -> Vec<Bound> {
        let bound = |pair: &[Stride]| {
            let extent = Extent::Product(quotient(&pair[1], &pair[0])?);
            Some(Bound { value: access.index.as_ref()?.along(&pair[0]), extent })
        };
        layout.windows(2).filter_map(bound).collect()
    }

    pub fn reference(&self, access: &Access, layout: &Layout) -> Reference {
        let Context { loops, conditions, bounds } = &access.context;
        let mut known = conditions.clone();
        for Bound { value, extent } in bounds {
            if let Extent::Constant(extent) = extent {
                known.extend([value.clone(), Linear::number(extent - 1).plus(-1, value)]);
            }
        }
        let ranges = (1..=loops.len()).flat_map(|depth| self.range(&loops[..depth]));
        let conditions = known.iter().map(|it| self.affine(it, loops)).chain(ranges).flatten();
        let subscript = |stride| self.affine(&access.index.as_ref()?.along(stride), loops);
        // The first subscript is the one that goes through neighbouring elements.
        let is_spread = layout.first().is_none_or(|it| !it.is_empty());
        let leading = is_spread.then(|| Some(Affine::default()));
        Reference {
            array: access.data.as_value().map_or(0, |it| it.0),
            is_write: access.stored.is_some(),
            depth: loops.len(),
            conditions: conditions.collect(),
            subscripts: leading.into_iter().chain(layout.iter().map(subscript)).collect(),
        }
    }

    /// The vectors of which one iteration may assign an element that another uses.
    pub fn conflicts(&self) -> Result<Vec<Operand>, Obstacle> {
        let (mut references, mut conflicts) = (Vec::new(), Vec::new());
        for data in self.stored() {
            match self.layout(data) {
                Some(layout) => {
                    references.extend(self.to(data).map(|it| self.reference(it, &layout)))
                }
                None => conflicts.push(data),
            }
        }
        let found = affine::arrays_carried(&references).map_err(|_| Obstacle::TooHard)?;
        conflicts.extend(found.into_iter().map(|array| Value(ValueId(array))));
        Ok(conflicts)
    }
}
