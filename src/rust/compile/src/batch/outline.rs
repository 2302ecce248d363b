//! Copies a loop into a function of its own, in which any way out is a failure, and all that is the
//! same in each iteration stands before the loop.

use rustc_hash::FxHashMap;

use super::flow::{self, Flow, Place, Values};
use super::slots::{self, Survey};
use super::{FAILURE, Obstacle, work};
use crate::abi::{self, Routine};
use crate::ir::Operand::{Bool, Int, Slot, Value};
use crate::ir::Primitive::{self, Add, BitAnd, Equal, Mul, Not, Or, Sub};
use crate::ir::{
    BlockId, Field, Function, Instruction, Kind, LoopKind, Looping, Op, Operand, Program, SlotId,
    ValueId,
};
use crate::passes::rewrite::{Renaming, rename};
use crate::passes::simplify;

/// Above this, no series of Rmath's underflows.
const LEAST_DELICATE: f64 = 1e-100;

/// What becomes of a value that the loop carries from one iteration to the next.
#[derive(Clone, Copy, PartialEq)]
pub enum Course {
    /// It stays as it is, or nothing needs it.
    Unchanged,
    /// Each iteration adds this to it.
    Counted(Operand),
    /// The outlined loop still carries it, as this parameter of its body.
    Carried(ValueId),
}

#[derive(Clone)]
pub struct Total {
    /// Its value when the job starts, and when the ordered stage starts on a batch.
    pub at_start: ValueId,
    pub so_far: ValueId,
    pub course: Course,
}

/// The function's entry has the invariants, the loop, and a `Return` of what that carries.
#[derive(Clone)]
pub struct Outline {
    pub function: Function,
    pub body: BlockId,
    pub looping: Looping,
    /// The bounds of a batch, and those of the job.
    pub batch: [ValueId; 2],
    pub job: [ValueId; 2],
    pub totals: Vec<Total>,
    /// What R's thread must find out before a job.
    pub questions: Vec<Instruction>,
}

/// The slot in which a loop keeps its position, for R to resume from.
pub fn position_slot(function: &Function, body: BlockId) -> Option<Operand> {
    let (first, counter) = (function[body].instructions.first()?, function[body].params[0]);
    (first.op == Op::Write(Field::Payload(0)) && first.args[1] == Value(counter))
        .then(|| first.args[0])
}

impl Outline {
    /// `live` has the values that the region needs.
    pub fn new(
        program: &Program,
        counted: &Instruction,
        looping: Looping,
        live: &Values,
    ) -> Result<(Self, Survey), Obstacle> {
        let (mut function, body) = (program.functions[0].clone(), counted.blocks[0]);
        if position_slot(&function, body).is_some() {
            function[body].instructions.remove(0);
        }
        let mut labels = vec![body];
        function.visit(body, &mut |inner| labels.extend(inner.blocks.first()));
        let [from, to, first, end] = [(); 4].map(|()| function.new_value(Kind::Int));
        let (mut totals, mut args, mut returned) =
            (Vec::new(), vec![Value(from), Value(to)], vec![]);
        for (param, &result) in function[body].params.clone()[1..].iter().zip(&counted.results) {
            let kind = function.kind(Value(result));
            let [at_start, so_far] = [(); 2].map(|()| function.new_value(kind));
            totals.push(Total { at_start, so_far, course: Course::Carried(*param) });
            args.push(Value(at_start));
            returned.extend(live.contains(param).then_some(Value(result)));
        }
        function[Function::ENTRY].instructions = vec![
            Instruction { args, ..counted.clone() },
            Instruction::plain(Op::Return, &returned),
        ];
        for block in function.innermost_first() {
            for instruction in &mut function[block].instructions {
                fail_on_leaving(instruction, &labels);
            }
        }
        let survey = Survey::of(program, &function, body, looping.first_temporary)?;
        let (batch, job) = ([from, to], [first, end]);
        let mut outline =
            Self { function, body, looping, batch, job, totals, questions: Vec::new() };
        outline.replace_routines(&survey);
        outline.settle();
        outline.count_as_written();
        outline.count_inductions();
        outline.make_guards_of_branches();
        // The runtime goes by the survey, which has slots that the code no longer names.
        outline.function.locals = program.functions[0].locals;
        Ok((outline, survey))
    }

    /// Where the loop stands.
    pub fn place(&self) -> Place {
        Place {
            block: Function::ENTRY,
            index: self.function[Function::ENTRY].instructions.len() - 2,
        }
    }

    pub fn counted(&self) -> &Instruction {
        &self.function[Function::ENTRY].instructions[self.place().index]
    }

    /// The values that the loop itself defines. All others are invariant.
    pub fn varying(&self) -> Values {
        flow::defined_in(&self.function, std::slice::from_ref(self.counted()))
    }

    pub fn before_loop(&mut self, code: Vec<Instruction>) {
        let at = self.place().index;
        self.function[Function::ENTRY].instructions.splice(at..at, code);
    }

    /// The blocks of the loop, each before those that it holds.
    pub fn blocks(&self) -> Vec<BlockId> {
        let mut blocks = vec![self.body];
        self.function.visit(self.body, &mut |inner| blocks.extend(&inner.blocks));
        blocks
    }

    /// Rewrites what a batch may not do to a shared slot, or would do in vain to a temporary.
    fn replace_routines(&mut self, survey: &Survey) {
        let mut invariants = Vec::new();
        let mut words = FxHashMap::<(SlotId, Field, Kind), Operand>::default();
        let mut renaming = Renaming::default();
        for block in self.blocks() {
            let mut code = Vec::new();
            for instruction in self.function.take(block) {
                let function = &mut self.function;
                let mut word = |function: &mut Function, slot, field, kind| {
                    *words.entry((slot, field, kind)).or_insert_with(|| {
                        function.produce(&mut invariants, Op::Read(field), &[Slot(slot)], kind)
                    })
                };
                let same = match (instruction.op, &instruction.args[..]) {
                    (Op::Read(field), &[Slot(slot)]) if survey.is_shared(slot) => {
                        let kind = function.kind(Value(instruction.results[0]));
                        word(function, slot, field, kind)
                    }
                    (Op::Runtime(Routine::Unshare), &[Slot(slot), _]) if survey.is_shared(slot) => {
                        Bool(false)
                    }
                    (Op::Runtime(Routine::Convert), &[Slot(slot), Int(wanted)])
                        if survey.is_shared(slot) =>
                    {
                        let tag = word(function, slot, Field::Tag, Kind::Int);
                        has_tag(function, &mut code, tag, wanted)
                    }
                    (Op::Write(_), &[Slot(slot), _]) if survey.is_only_for_resuming(slot) => {
                        continue;
                    }
                    (Op::Runtime(Routine::LacksMethods), _) => {
                        self.questions.push(instruction);
                        continue;
                    }
                    _ => {
                        stand_in(function, instruction, &mut code);
                        continue;
                    }
                };
                renaming.insert(instruction.results[0], same);
            }
            self.function[block].instructions = code;
        }
        self.before_loop(invariants);
        self.rename(&renaming);
    }

    fn rename(&mut self, renaming: &Renaming) {
        let mut code = self.function.take(Function::ENTRY);
        rename(&mut self.function, &mut code, renaming);
        self.function[Function::ENTRY].instructions = code;
    }

    /// Replaces the merges of one invariant by it, and moves invariants out, until none is left.
    fn settle(&mut self) {
        loop {
            simplify::run(&mut self.function);
            flow::sweep(&mut self.function);
            self.move_invariants();
            let renaming = self.trivial_merges();
            if renaming.is_empty() {
                break;
            }
            self.rename(&renaming);
        }
        let params = &self.function[self.body].params;
        for total in &mut self.totals {
            if matches!(total.course, Course::Carried(param) if !params.contains(&param)) {
                total.course = Course::Unchanged;
            }
        }
    }

    fn returned(&mut self) -> &mut Vec<Operand> {
        let at = self.place().index + 1;
        &mut self.function[Function::ENTRY].instructions[at].args
    }

    fn move_invariants(&mut self) {
        fn sift(
            function: &mut Function,
            block: BlockId,
            varying: &mut Values,
            moved: &mut Vec<Instruction>,
        ) {
            for instruction in function.take(block) {
                let mut values = instruction.args.iter().filter_map(|arg| arg.as_value());
                if matches!(instruction.op, Op::Pure(_)) && !values.any(|it| varying.contains(&it))
                {
                    varying.remove(&instruction.results[0]);
                    moved.push(instruction);
                    continue;
                }
                instruction.blocks.iter().for_each(|&inner| sift(function, inner, varying, moved));
                function[block].instructions.push(instruction);
            }
        }
        let (mut varying, mut moved) = (self.varying(), Vec::new());
        sift(&mut self.function, self.body, &mut varying, &mut moved);
        self.before_loop(moved);
    }

    fn trivial_merges(&self) -> Renaming {
        let (flow, varying) = (Flow::of(&self.function), self.varying());
        let is_start = |it: &Operand| self.totals.iter().any(|total| Value(total.at_start) == *it);
        let same = |value: ValueId| {
            flow.merged(Value(value))?;
            let mut origins = flow.origins(Value(value));
            // The data of a vector that the loop would unshare is what its slot has at the start.
            let is_data = |it: &Operand| matches!(flow.computed(*it), Some((Op::Read(_), _)));
            if self.function.kind(Value(value)) == Kind::Pointer && origins.iter().any(is_data) {
                origins.retain(|it| !is_start(it));
            }
            let [only] = origins[..] else { return None };
            only.as_value().is_none_or(|it| !varying.contains(&it)).then_some((value, only))
        };
        varying.iter().copied().filter_map(same).collect()
    }

    /// Has an inner loop such as `for (j in i:n)` count from `i`, and not from 0. Subscripts then go
    /// by one counter each, so that the loops can be interchanged without being skewed.
    fn count_as_written(&mut self) {
        let varying = self.varying();
        for block in self.blocks().into_iter().rev() {
            let (function, mut code) = (&mut self.function, Vec::new());
            for mut instruction in function.take(block) {
                if let Op::For(_) = instruction.op
                    && let Some(first) = first_value(function, &instruction, &varying)
                {
                    let (body, shifted) = (instruction.blocks[0], function.new_value(Kind::Int));
                    let counter = std::mem::replace(&mut function[body].params[0], shifted);
                    let from_zero = Instruction::plain(Op::Pure(Sub), &[Value(shifted), first]);
                    function[body]
                        .instructions
                        .insert(0, Instruction { results: vec![counter], ..from_zero });
                    for bound in &mut instruction.args[..2] {
                        *bound = function.append(&mut code, Add, &[first, *bound]);
                    }
                }
                code.push(instruction);
            }
            function[block].instructions = code;
        }
    }

    /// Computes from the counter each integer that grows by the same step in each iteration.
    fn count_inductions(&mut self) {
        let (flow, varying) = (Flow::of(&self.function), self.varying());
        let (mut code, mut renaming) = (Vec::new(), Renaming::default());
        let (function, counter) = (&mut self.function, self.body);
        let counter = Value(function[counter].params[0]);
        let mut counted = Vec::new();
        for total in &mut self.totals {
            let Course::Carried(param) = total.course else { continue };
            let Some([_, next, others @ ..]) = flow.merged(Value(param)) else { continue };
            let step = match flow.primitive(*next) {
                _ if others.iter().any(|other| other != next) => continue,
                Some((Add, &[from, step] | &[step, from])) if from == Value(param) => step,
                Some((Sub, &[from, Int(step)])) if from == Value(param) => Int(step.wrapping_neg()),
                _ => continue,
            };
            if step.as_value().is_some_and(|it| varying.contains(&it)) {
                continue;
            }
            let done = function.append(&mut code, Sub, &[counter, Value(self.job[0])]);
            let moved = function.append(&mut code, Mul, &[done, step]);
            renaming
                .insert(param, function.append(&mut code, Add, &[Value(total.at_start), moved]));
            total.course = Course::Counted(step);
            counted.push(param);
        }
        self.rename(&renaming);
        self.function[self.body].instructions.splice(..0, code);
        self.returned().retain(|&result| {
            !matches!(flow.merged(result), Some([Value(param)]) if counted.contains(param))
        });
        // The steps are returned for now, so that they stay live and follow any renaming.
        let step = |total: &Total| {
            if let Course::Counted(step) = total.course { Some(step) } else { None }
        };
        let (first_step, steps): (_, Vec<_>) =
            (self.returned().len(), self.totals.iter().filter_map(step).collect());
        self.returned().extend(steps);
        self.settle();
        let steps = self.returned().split_off(first_step);
        for (total, step) in self.totals.iter_mut().filter(|it| step(it).is_some()).zip(steps) {
            total.course = Course::Counted(step);
        }
    }

    /// A branch that does nothing but fail becomes a guard, which can be moved out of loops.
    fn make_guards_of_branches(&mut self) {
        for block in self.blocks() {
            let mut code = Vec::new();
            for instruction in self.function.take(block) {
                let ops = |at: usize| {
                    let arm = &self.function[instruction.blocks[at]].instructions;
                    arm.iter().map(|it| it.op).collect::<Vec<_>>()
                };
                let is_plain = instruction.op == Op::If
                    && instruction.results.is_empty()
                    && ops(1) == [Op::Jump(instruction.blocks[0])];
                let holds = match is_plain.then(|| ops(0)).as_deref() {
                    Some([Op::Exit(_)]) => Bool(false),
                    Some(&[Op::Guard(_), Op::Jump(to)]) if to == instruction.blocks[0] => {
                        self.function[to].instructions[0].args[0]
                    }
                    _ => {
                        code.push(instruction);
                        continue;
                    }
                };
                let skipped = self.function.append(&mut code, Not, &instruction.args);
                let holds = self.function.append(&mut code, Or, &[skipped, holds]);
                code.push(Instruction::plain(Op::Guard(FAILURE), &[holds]));
            }
            self.function[block].instructions = code;
        }
        self.move_invariants();
    }
}

/// What a loop of the source adds to its counter to have its variable, if an outer loop changes that.
fn first_value(function: &Function, counted: &Instruction, varying: &Values) -> Option<Operand> {
    let body = &function[counted.blocks[0]];
    let uses_counter = |it: &&Instruction| {
        matches!(it.op, Op::Pure(_)) && it.args.contains(&Value(body.params[0]))
    };
    let variable =
        body.instructions.iter().find(uses_counter).filter(|it| it.op == Op::Pure(Add))?;
    let first = variable.args[0].as_value().filter(|it| varying.contains(it))?;
    let is_source = matches!(counted.op, Op::For(looping) if looping.kind == LoopKind::Source);
    let is_outside = !flow::defined_in(function, std::slice::from_ref(counted)).contains(&first);
    (is_source && is_outside && !work::is_short(counted)).then_some(Value(first))
}

fn fail_on_leaving(instruction: &mut Instruction, labels: &[BlockId]) {
    match &mut instruction.op {
        Op::Guard(exit) | Op::Check(exit) | Op::Exit(exit) => *exit = FAILURE,
        Op::Jump(label) if !labels.contains(label) => {
            *instruction = Instruction::plain(Op::Exit(FAILURE), &[]);
        }
        Op::For(looping) if looping.kind == LoopKind::Update => {
            looping.kind = LoopKind::Transaction
        }
        _ => {}
    }
}

/// Whether `llvmr_convert()` would have nothing to do.
fn has_tag(
    function: &mut Function,
    code: &mut Vec<Instruction>,
    tag: Operand,
    wanted: i64,
) -> Operand {
    let is_mixed = wanted & abi::FORM_MASK == abi::Form::Numbers as i64
        && wanted >> abi::MODE_SHIFT & abi::MODE_MASK == abi::MODE_MIXED;
    let modes = if is_mixed { &[abi::MODE_INTEGER, abi::MODE_DOUBLE][..] } else { &[0] };
    let tag = function.append(code, BitAnd, &[tag, Int(!abi::TAG_CLEAN)]);
    modes.iter().fold(Bool(false), |any, mode| {
        let is_it = function.append(code, Equal, &[tag, Int(wanted | mode << abi::MODE_SHIFT)]);
        function.append(code, Or, &[any, is_it])
    })
}

/// Appends an instruction, or what does its job in a batch.
fn stand_in(function: &mut Function, mut instruction: Instruction, code: &mut Vec<Instruction>) {
    match instruction.op {
        Op::Runtime(routine @ (Routine::Part | Routine::PutPart)) => {
            let own =
                if routine == Routine::Part { Routine::FetchElement } else { Routine::PostElement };
            instruction.op = Op::Runtime(own);
            instruction.args = [0, 1, 2, 4].map(|at| instruction.args[at]).to_vec();
        }
        Op::Rmath(name) => {
            if let Some(at) = slots::delicate_argument(name) {
                let (x, fabs) = (instruction.args[at], Op::Math("llvm.fabs.f64"));
                let size = function.produce(code, fabs, &[x], Kind::Float);
                let least = Operand::float(LEAST_DELICATE);
                let is_tiny = function.append(code, Primitive::FloatLess, &[size, least]);
                let is_zero =
                    function.append(code, Primitive::FloatEqual, &[x, Operand::float(0.0)]);
                let is_usual = function.append(code, Not, &[is_tiny]);
                let is_safe = function.append(code, Or, &[is_usual, is_zero]);
                code.push(Instruction::plain(Op::Guard(FAILURE), &[is_safe]));
            }
        }
        _ => {}
    }
    code.push(instruction);
}
