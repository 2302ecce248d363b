//! The code that lets a batch be undone, and that guards what the dependence test was told.
//!
//! The old value of each element is kept before it is assigned: for a whole inner loop, or the whole
//! batch, at once if the elements form a rectangle.

use super::FAILURE;
use super::accesses::{Access, Accesses, Around, Bound, Context, Extent, Layout};
use super::flow::Place;
use super::linear::{Index, Linear, emit_product};
use super::outline::Outline;
use super::slots::{Survey, Touch};
use crate::abi::Routine;
use crate::ir::Operand::{Bool, Int, Slot, Value};
use crate::ir::Primitive::{Add, Address, And, Below, Equal, Less, Mul, Not, Sub};
use crate::ir::{Field, Function, Instruction, Kind, LoopKind, Op, Operand, ValueId};

/// The routine keeps rectangles.
const MOST_DIMENSIONS: usize = 2;

/// Code to put before an instruction.
pub struct Insertion {
    pub place: Place,
    pub code: Vec<Instruction>,
}

fn guard(code: &mut Vec<Instruction>, holds: Operand) {
    code.push(Instruction::plain(Op::Guard(FAILURE), &[holds]));
}

fn guard_bound(
    function: &mut Function,
    code: &mut Vec<Instruction>,
    value: &Linear,
    extent: &Extent,
) {
    let extent = match extent {
        Extent::Constant(extent) => Int(*extent),
        Extent::Product(factors) => emit_product(factors, function, code),
    };
    let value = value.emit(function, code);
    let holds = function.append(code, Below, &[value, extent]);
    guard(code, holds);
}

/// Keeps the one element that the store at `place` assigns.
pub fn keep_element(function: &mut Function, store: &Instruction) -> Vec<Instruction> {
    let (Op::Store(storage), mut code) = (store.op, Vec::new()) else { return Vec::new() };
    let mut index = store.args[1];
    if let [_, row, column, rows, _] = store.args[..] {
        let before = function.append(&mut code, Mul, &[column, rows]);
        index = function.append(&mut code, Add, &[row, before]);
    }
    let args = [store.args[0], Int(storage.bytes().into()), index, Int(1), Int(0), Int(1), Int(0)];
    code.push(Instruction::plain(Op::Runtime(Routine::Keep), &args));
    code
}

/// For the stores to `arrays`, whose layouts the dependence test was given.
pub fn protect(
    outline: &mut Outline,
    accesses: &Accesses<'_>,
    arrays: &[Operand],
) -> Vec<Insertion> {
    let (mut insertions, mut before_loop) = (Vec::new(), Vec::new());
    let (place, function) = (outline.place(), &mut outline.function);
    for &data in arrays {
        let Some(layout) = accesses.layout(data) else { continue };
        guard_strides(function, &mut before_loop, &layout);
        // Nothing sees a vector that is being made, and the plain loop assigns the same elements.
        let is_new = outline.looping.kind == LoopKind::Transaction
            && accesses.to(data).all(|it| it.stored.is_some());
        let mut kept = Vec::new();
        for access in accesses.to(data) {
            let (bounds, mut code) = (Accesses::layout_bounds(access, &layout), Vec::new());
            bounds.iter().for_each(|it| guard_bound(function, &mut code, &it.value, &it.extent));
            if access.stored.is_some() && !is_new {
                let Context { loops, bounds: guarded, .. } = &access.context;
                let told = guarded.iter().filter(|it| accesses.affine(&it.value, loops).is_some());
                let bounds: Vec<_> = bounds.into_iter().chain(told.cloned()).collect();
                let spanned = spanned_loops(accesses, access, &bounds);
                match spanned.first() {
                    None => {
                        let store =
                            function[access.place.block].instructions[access.place.index].clone();
                        code.extend(keep_element(function, &store));
                    }
                    Some(outermost) => {
                        let places: Vec<_> = spanned.iter().map(|it| it.place).collect();
                        if !kept.contains(&(places.clone(), &access.index)) {
                            let code = keep_rectangle(function, access, spanned, &bounds);
                            insertions.push(Insertion { place: outermost.place, code });
                            kept.push((places, &access.index));
                        }
                    }
                }
            }
            insertions.push(Insertion { place: access.place, code });
        }
    }
    insertions.insert(0, Insertion { place, code: before_loop });
    insertions
}

fn guard_strides(function: &mut Function, code: &mut Vec<Instruction>, layout: &Layout) {
    let (Some(lowest), Some(highest)) = (layout.first(), layout.last()) else { return };
    let mut common = lowest.clone();
    for &factor in highest {
        // The lowest stride may be the step of a sequence that goes down.
        let holds = match common.iter().position(|&it| it == factor) {
            Some(at) => {
                let is_zero = function.append(code, Equal, &[Value(common.remove(at)), Int(0)]);
                function.append(code, Not, &[is_zero])
            }
            None => function.append(code, Less, &[Int(0), Value(factor)]),
        };
        guard(code, holds);
    }
}

/// The loops around a store before which its elements can be told.
fn spanned_loops<'a>(
    accesses: &Accesses<'_>,
    access: &'a Access,
    bounds: &[Bound],
) -> &'a [Around] {
    let (loops, Some(index)) = (&access.context.loops, &access.index) else { return &[] };
    let fits = |first: usize| {
        let spanned = &loops[first..];
        let is_outside = |value: &ValueId| accesses.depths.get(value).is_none_or(|&it| it <= first);
        let is_known =
            |value: &ValueId| is_outside(value) || spanned.iter().any(|it| it.counter == *value);
        let mut forms = index.0.values().chain(bounds.iter().map(|it| &it.value));
        let mut ends =
            spanned.iter().flat_map(|it| [it.start, it.end]).filter_map(Operand::as_value);
        // Elements that a condition rules out may be another iteration's.
        spanned[0].conditions_outside == access.context.conditions.len()
            && forms.all(|it| it.terms.keys().all(is_known))
            && ends.all(|it| is_outside(&it))
            && spanned.iter().filter(|it| moves(index, it)).count() <= MOST_DIMENSIONS
    };
    let count = (0..loops.len()).rev().take_while(|&first| fits(first)).count();
    &loops[loops.len() - count..]
}

fn moves(index: &Index, around: &Around) -> bool {
    index.0.values().any(|it| it.factor(around.counter) != 0)
}

/// The bounds are guarded first, since elements past them may be another iteration's.
fn keep_rectangle(
    function: &mut Function,
    access: &Access,
    spanned: &[Around],
    bounds: &[Bound],
) -> Vec<Instruction> {
    let (Some(index), Some(storage)) = (&access.index, access.stored) else { return Vec::new() };
    let (mut code, mut keeping) = (Vec::new(), Vec::new());
    let runs = spanned.iter().fold(Bool(true), |all, it| {
        let runs = function.append(&mut code, Less, &[it.start, it.end]);
        function.append(&mut code, And, &[all, runs])
    });
    for Bound { value, extent } in bounds {
        for sign in [1, -1] {
            let extreme = spanned.iter().fold(value.clone(), |value, it| {
                let last = Linear::of(it.end).plus(-1, &Linear::number(1));
                let rises = value.factor(it.counter).signum() == sign;
                value.with(it.counter, &if rises { last } else { Linear::of(it.start) })
            });
            guard_bound(function, &mut keeping, &extreme, extent);
        }
    }
    let first = |value: &Linear| {
        spanned
            .iter()
            .fold(value.clone(), |value, it| value.with(it.counter, &Linear::of(it.start)))
    };
    let start = index.map(first).emit(function, &mut keeping);
    let mut args = vec![access.data, Int(storage.bytes().into()), start];
    for around in spanned.iter().filter(|it| moves(index, it)) {
        args.push(function.append(&mut keeping, Sub, &[around.end, around.start]));
        let step = index.map(|it| Linear::number(it.factor(around.counter)));
        args.push(step.emit(function, &mut keeping));
    }
    while args.len() < Routine::Keep.signature().params.len() {
        args.extend([Int(1), Int(0)]);
    }
    keeping.push(Instruction::plain(Op::Runtime(Routine::Keep), &args));
    function.when(&mut code, runs, keeping);
    code
}

/// Guards that no vector that the loop assigns to is also known by other data, or in a slot that is
/// used whole.
pub fn guard_distinct(
    outline: &mut Outline,
    accesses: &Accesses<'_>,
    survey: &Survey,
) -> Insertion {
    let (place, function, mut code) = (outline.place(), &mut outline.function, Vec::new());
    let mut others = Vec::new();
    for access in &accesses.all {
        others.extend((!others.contains(&access.data)).then_some(access.data));
    }
    for slot in survey.slots().filter(|&it| survey.is_shared(it)) {
        if survey.has(slot, Touch::Lends) || survey.read_by_helpers.contains(&slot) {
            let data = Op::Read(Field::Payload(0));
            others.push(function.produce(&mut code, data, &[Slot(slot)], Kind::Pointer));
        }
    }
    for data in accesses.stored() {
        others.retain(|&other| other != data);
        for &other in &others {
            let both = [data, other].map(|it| function.append(&mut code, Address, &[it]));
            let same = function.append(&mut code, Equal, &both);
            let differ = function.append(&mut code, Not, &[same]);
            guard(&mut code, differ);
        }
    }
    Insertion { place, code }
}
