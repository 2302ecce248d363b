//! Cuts an outlined nest of counted loops into statements, which can run in another order.
//!
//! A value that one statement takes from another is computed again, if it follows from the counters.
//! Otherwise it is *expanded* into a vector, with an element for each iteration that has one.
//! No variable is assigned: the plain loop brings them up to date, by running the last iteration.

use std::collections::BTreeSet;

use llvmr_loops::affine::{self, Affine, Reference, Variable};
use rustc_hash::FxHashMap;

use super::accesses::{Accesses, Around};
use super::flow::{self, Place, Values};
use super::outline::Outline;
use super::slots::{Survey, definition_test};
use super::undo::Insertion;
use super::{FAILURE, work};
use crate::ir::Operand::{Slot, Value};
use crate::ir::{
    BlockId, Effects, Field, Function, Instruction, Kind, Op, Operand, Primitive, SlotId, ValueId,
};

const MOST_STATEMENTS: usize = 8;
const DEEPEST: usize = 4;

/// Code between two loops.
#[derive(Default)]
pub struct Statement {
    pub loops: Vec<Around>,
    places: Vec<usize>,
    /// Where its instructions were, and those in them.
    sources: Vec<Place>,
    pub code: Vec<Instruction>,
    /// Each expanded value that it sets after its code, with what it sets it to.
    pub sets: Vec<(ValueId, Operand)>,
    /// The body that it is all of, if it may jump to that body's end; and what such a jump sets.
    pub label: Option<(BlockId, Vec<ValueId>)>,
    pub fuel: u32,
}

/// The code that runs first, in the loops' own order: guards, and the keeping of elements.
#[derive(Default)]
pub struct Preamble {
    pub code: Vec<Instruction>,
    pub inner: Vec<(Around, Preamble)>,
}

pub struct Nest<'a> {
    pub function: Function,
    pub accesses: &'a Accesses<'a>,
    insertions: &'a [Insertion],
    survey: &'a Survey,
    pub statements: Vec<Statement>,
    pub preamble: Preamble,
    /// For each value that is expanded, the loops for whose iterations it has elements.
    pub expanded: FxHashMap<ValueId, Vec<Around>>,
    /// The result of a loop is the last value of its parameter.
    pub finals: FxHashMap<ValueId, ValueId>,
    /// The values that each statement's own code defines.
    own: Vec<Values>,
}

fn is_inner_loop(instruction: &Instruction) -> bool {
    matches!(instruction.op, Op::For(_)) && !work::is_short(instruction)
}

impl<'a> Nest<'a> {
    /// `None` if it is no such nest. `insertions` protect its stores.
    pub fn of(
        outline: &Outline,
        accesses: &'a Accesses<'a>,
        survey: &'a Survey,
        insertions: &'a [Insertion],
    ) -> Option<Self> {
        let (function, counted) = (outline.function.clone(), outline.counted());
        let has_inner = function[outline.body].instructions.iter().any(is_inner_loop);
        (has_inner && counted.results.is_empty()).then_some(())?;
        let mut nest = Self {
            function,
            accesses,
            insertions,
            survey,
            statements: Vec::new(),
            preamble: Preamble::default(),
            expanded: FxHashMap::default(),
            finals: FxHashMap::default(),
            own: Vec::new(),
        };
        let (mut assigned, mut preamble) = (BTreeSet::new(), Preamble::default());
        nest.cut(outline.place(), counted, (&[], &[]), &mut assigned, &mut preamble)?;
        nest.preamble = preamble;
        survey.slots().all(|it| !survey.is_assigned(it) || assigned.contains(&it)).then_some(())?;
        nest.expand_shared_values()?;
        (nest.statements.len() <= MOST_STATEMENTS).then_some(nest)
    }

    /// Whether it follows from the counters of the nest's loops and from invariants.
    pub fn is_repeatable(&self, operand: Operand) -> bool {
        let (reader, mut pending, mut seen) =
            (&self.accesses.reader, vec![operand], Values::default());
        while let Some(next) = pending.pop() {
            let Value(value) = next else { continue };
            if reader.is_invariant(next) || reader.inside.is_counter(value) || !seen.insert(value) {
                continue;
            }
            let Some((_, args)) = reader.inside.primitive(next) else { return false };
            pending.extend(args);
        }
        true
    }

    fn inserted_at(&self, place: Place) -> Vec<Instruction> {
        self.insertions
            .iter()
            .filter(|it| it.place == place)
            .flat_map(|it| it.code.clone())
            .collect()
    }

    /// `outer` has the loops around `counted`, and its places in them. `assigned` has the slots that
    /// the last iteration of the outermost is certain to assign.
    fn cut(
        &mut self,
        place: Place,
        counted: &Instruction,
        outer: (&[Around], &[usize]),
        assigned: &mut BTreeSet<SlotId>,
        preamble: &mut Preamble,
    ) -> Option<()> {
        let (Op::For(looping), body) = (counted.op, counted.blocks[0]) else { return None };
        let (params, code) =
            (self.function[body].params.clone(), self.function[body].instructions.clone());
        let [start, end] = [counted.args[0], counted.args[1]];
        let around = Around { place, counter: params[0], start, end, conditions_outside: 0 };
        let loops = [outer.0, std::slice::from_ref(&around)].concat();
        let is_affine = self.accesses.range(&loops).iter().all(Option::is_some);
        (is_affine && loops.len() <= DEEPEST && !self.function.escapes(counted)).then_some(())?;
        self.expanded.extend(params[1..].iter().map(|&it| (it, outer.0.to_vec())));
        self.finals.extend(counted.results.iter().copied().zip(params[1..].iter().copied()));

        let count_before = assigned.len();
        let is_leaf = !code.iter().any(is_inner_loop);
        let reached = code.iter().take_while(|it| !self.function.escapes(it)).count();
        (is_leaf || reached + 1 == code.len()).then_some(())?;
        for instruction in &code[..reached] {
            if let (Op::Write(Field::Tag), &[Slot(slot), _]) =
                (instruction.op, &instruction.args[..])
            {
                assigned.insert(slot);
            }
        }

        let (mut own, mut turn) = (Preamble::default(), 0);
        let mut statement = Statement { fuel: looping.cost, ..Statement::default() };
        let (mut index, last_loop) = (0, code.iter().rposition(is_inner_loop));
        while let Some(instruction) = code.get(index) {
            let place = Place { block: body, index };
            if definition_test(&self.function, &code[index..]).is_some() {
                index += 3;
                continue;
            }
            let precedes_loop = last_loop.is_some_and(|last| index <= last);
            if is_inner_loop(instruction) {
                let receivers = flow::receivers(&self.function, instruction).iter().copied();
                statement.sets = receivers.zip(instruction.args[2..].iter().copied()).collect();
                self.close(std::mem::take(&mut statement), &loops, outer.1, &mut turn);
                self.move_to_preamble(self.inserted_at(place), &mut own)?;
                let places = [outer.1, &[turn]].concat();
                self.cut(place, instruction, (&loops, &places), assigned, &mut own)?;
                turn += 1;
            } else if instruction.op == Op::Jump(body) && reached == index {
                statement.sets =
                    params[1..].iter().copied().zip(instruction.args.iter().copied()).collect();
            } else if precedes_loop && matches!(instruction.op, Op::Guard(_)) {
                // Another statement, which may come to run earlier, may rely on it.
                self.move_to_preamble(vec![instruction.clone()], &mut own)?;
            } else if !is_leaf && instruction.op == Op::Write(Field::Forced) {
                own.code.push(instruction.clone());
            } else if precedes_loop && self.has_exit(instruction) {
                return None;
            } else {
                self.take_in(place, instruction, &mut statement.code, &mut statement.sources)?;
            }
            index += 1;
        }
        if reached + 1 < code.len() || code.get(reached).is_none_or(|it| it.op != Op::Jump(body)) {
            statement.label = Some((body, params[1..].to_vec()));
        }
        self.close(statement, &loops, outer.1, &mut turn);

        if assigned.len() > count_before && !outer.0.is_empty() {
            let mut guarding = Vec::new();
            let runs = self.function.append(&mut guarding, Primitive::Less, &[start, end]);
            guarding.push(Instruction::plain(Op::Guard(FAILURE), &[runs]));
            self.move_to_preamble(guarding, preamble)?;
        }
        if !own.code.is_empty() || !own.inner.is_empty() {
            preamble.inner.push((around, own));
        }
        Some(())
    }

    fn has_exit(&self, instruction: &Instruction) -> bool {
        let mut has_exit = false;
        self.function
            .visit_instruction(instruction, &mut |it| has_exit |= matches!(it.op, Op::Exit(_)));
        has_exit
    }

    fn move_to_preamble(&self, code: Vec<Instruction>, preamble: &mut Preamble) -> Option<()> {
        let free = flow::free_in(&self.function, &code);
        preamble.code.extend(code);
        free.into_iter().all(|it| self.is_repeatable(Value(it))).then_some(())
    }

    /// Appends an instruction to a statement, with what protects it and without its assignments.
    fn take_in(
        &mut self,
        place: Place,
        instruction: &Instruction,
        code: &mut Vec<Instruction>,
        sources: &mut Vec<Place>,
    ) -> Option<()> {
        match (instruction.op, &instruction.args[..]) {
            (Op::Write(Field::Forced), _) => {}
            (Op::Write(_), &[Slot(slot), _]) if self.survey.is_assigned(slot) => return Some(()),
            (Op::Runtime(routine), _) if routine.signature().effects == Effects::NONE => {}
            (Op::Element(_) | Op::Store(_), &[data, ..])
                if self.accesses.reader.is_invariant(data) => {}
            (Op::For(_), _) if work::is_short(instruction) => {}
            (Op::Pure(_) | Op::Math(_) | Op::Rmath(_) | Op::Guard(_) | Op::Check(_), _) => {}
            (Op::If | Op::Scope | Op::Jump(_) | Op::Exit(_) | Op::Unreachable, _) => {}
            _ => return None,
        }
        for &block in &instruction.blocks {
            let (original, mut inner, mut index) =
                (self.function[block].instructions.clone(), Vec::new(), 0);
            while let Some(instruction) = original.get(index) {
                if definition_test(&self.function, &original[index..]).is_some() {
                    index += 3;
                    continue;
                }
                self.take_in(Place { block, index }, instruction, &mut inner, sources)?;
                index += 1;
            }
            self.function[block].instructions = inner;
        }
        sources.push(place);
        code.extend(self.inserted_at(place));
        code.push(instruction.clone());
        Some(())
    }

    fn close(
        &mut self,
        mut statement: Statement,
        loops: &[Around],
        outer: &[usize],
        turn: &mut usize,
    ) {
        let is_idle = |it: &Instruction| {
            matches!(it.op, Op::Pure(_)) && self.is_repeatable(Value(it.results[0]))
        };
        if statement.sets.is_empty() && statement.code.iter().all(is_idle) {
            return;
        }
        (statement.loops, statement.places) = (loops.to_vec(), [outer, &[*turn]].concat());
        self.own.push(flow::defined_in(&self.function, &statement.code));
        self.statements.push(statement);
        *turn += 1;
    }

    /// The values that a statement takes from elsewhere.
    pub fn inputs(&self, number: usize) -> Vec<ValueId> {
        let statement = &self.statements[number];
        let mut inputs = flow::free_in(&self.function, &statement.code);
        inputs.extend(statement.sets.iter().filter_map(|it| it.1.as_value()));
        inputs.retain(|it| !self.own[number].contains(it));
        inputs
    }

    /// The expanded value that stands for an input, unless that can be computed.
    pub fn expansion_of(&self, input: ValueId) -> Option<ValueId> {
        (!self.is_repeatable(Value(input)))
            .then(|| self.finals.get(&input).copied().unwrap_or(input))
    }

    fn expand_shared_values(&mut self) -> Option<()> {
        for number in 0..self.statements.len() {
            for value in self
                .inputs(number)
                .into_iter()
                .filter_map(|it| self.expansion_of(it))
                .collect::<Vec<_>>()
            {
                if !self.expanded.contains_key(&value) {
                    let source =
                        &mut self.statements[self.own.iter().position(|it| it.contains(&value))?];
                    source.sets.push((value, Value(value)));
                    self.expanded.insert(value, source.loops.clone());
                }
            }
        }
        let fits = |&it: &ValueId| {
            matches!(self.function.kind(Value(it)), Kind::Bool | Kind::Int | Kind::Float)
        };
        self.expanded.keys().all(fits).then_some(())
    }

    /// The nest as the `loops` crate takes it.
    pub fn describe(&self) -> Option<Vec<affine::Statement>> {
        let (accesses, stored) = (self.accesses, self.accesses.stored());
        let describe = |(number, statement): (usize, &Statement)| {
            let (loops, mut references) = (&statement.loops, Vec::new());
            for access in accesses.all.iter().filter(|it| statement.sources.contains(&it.place)) {
                match accesses.layout(access.data) {
                    Some(layout) => references.push(accesses.reference(access, &layout)),
                    None => (!stored.contains(&access.data)).then_some(())?,
                }
            }
            let expansion = |value: ValueId, is_write| {
                let own = |depth| {
                    Some(Affine { terms: vec![(Variable::Counter(depth), 1)], constant: 0 })
                };
                let subscripts = (0..self.expanded[&value].len()).map(own).collect();
                Reference {
                    array: value.0,
                    is_write,
                    depth: loops.len(),
                    conditions: Vec::new(),
                    subscripts,
                }
            };
            let read = self.inputs(number).into_iter().filter_map(|it| self.expansion_of(it));
            references.extend(read.map(|it| expansion(it, false)));
            let jumped = statement.label.iter().flat_map(|it| it.1.iter().copied());
            references.extend(
                statement.sets.iter().map(|it| it.0).chain(jumped).map(|it| expansion(it, true)),
            );
            let bounds = (1..=loops.len()).flat_map(|depth| accesses.range(&loops[..depth]));
            Some(affine::Statement {
                places: statement.places.clone(),
                bounds: bounds.flatten().collect(),
                references,
            })
        };
        self.statements.iter().enumerate().map(describe).collect()
    }
}
