//! Tries to make the stages of one loop.

use std::collections::BTreeSet;

use super::accesses::Accesses;
use super::flow::{self, Flow, Values};
use super::nest::Nest;
use super::ordered::Ordered;
use super::outline::{Course, Outline};
use super::reductions::Reduction;
use super::slots::{Survey, Touch};
use super::split::Splitter;
use super::undo::{self, Insertion};
use super::work::{self, Work};
use super::{Obstacle, Setting, reorder};
use crate::abi::SlotRole;
use crate::ir::Operand::Value;
use crate::ir::{Function, Instruction, Looping, Op, Operand, Program, SlotId, Stages, ValueId};

/// The least time of an iteration that is worth sharing. Less is spent waiting for memory.
const LEAST_WORK: f64 = 1.0;
/// What the ordered stage, the queue and undoing may take, as a share of the parallel stage's work.
const MOST_OVERHEAD: f64 = 0.5;
/// The same where one thread has to run batches too.
const MOST_FIXED_OVERHEAD: f64 = 0.15;

pub struct Candidate {
    pub stages: Stages,
    pub captured: Vec<ValueId>,
    pub questions: Vec<Instruction>,
    pub roles: Vec<(SlotId, SlotRole)>,
    /// The time of an iteration, if all take about as long.
    pub even_work: Option<f64>,
    pub may_end_early: bool,
    pub is_reordered: bool,
    /// Why its batches run one after the other, if they do.
    pub obstacle: Option<Obstacle>,
}

/// What the region is, and what is known of its values.
pub struct Surroundings<'a> {
    pub program: &'a Program,
    pub flow: &'a Flow,
    pub live: &'a Values,
    pub setting: &'a Setting,
}

struct Attempt<'a> {
    outline: Outline,
    survey: &'a Survey,
    accesses: &'a Accesses<'a>,
    around: &'a Surroundings<'a>,
}

impl Candidate {
    /// A loop that is not parallel is one only if it gains by a better order.
    pub fn of(
        counted: &Instruction,
        looping: Looping,
        around: &Surroundings<'_>,
    ) -> Result<Self, Obstacle> {
        let (outline, survey) = Outline::new(around.program, counted, looping, around.live)?;
        let accesses = Accesses::of(&outline, around.flow)?;
        let conflicts = accesses.conflicts()?;
        let mut attempt = Attempt { outline, survey: &survey, accesses: &accesses, around };
        let is_independent = conflicts.is_empty();
        let reordered = attempt.reordered();
        let is_forced = around.setting.is_forced && reordered.is_none();
        match (attempt.parallel(&conflicts, is_forced), reordered) {
            (Ok(_) | Err(Obstacle::TooLittleWork), Some(reordered)) if is_independent => {
                Ok(reordered)
            }
            (Ok(parallel), _) => Ok(parallel),
            (Err(obstacle), Some(reordered)) => Ok(Self { obstacle: Some(obstacle), ..reordered }),
            (Err(obstacle), None) => Err(obstacle),
        }
    }
}

impl Attempt<'_> {
    fn protect(&mut self, arrays: &[Operand]) -> Vec<Insertion> {
        let distinct = undo::guard_distinct(&mut self.outline, self.accesses, self.survey);
        [distinct]
            .into_iter()
            .chain(undo::protect(&mut self.outline, self.accesses, arrays))
            .collect()
    }

    fn reordered(&mut self) -> Option<Candidate> {
        let stored = self.accesses.stored();
        stored.iter().all(|&it| self.accesses.layout(it).is_some()).then_some(())?;
        let insertions = self.protect(&stored);
        let nest = Nest::of(&self.outline, self.accesses, self.survey, &insertions)?;
        let parallel = reorder::stage(&self.outline, &nest, &insertions)?;
        let nothing = Ordered::default();
        let Stages { ordered, .. } =
            Splitter::new(&self.outline, self.accesses, &nothing, &[])?.stages(&[]);
        Some(Candidate {
            is_reordered: true,
            ..self.candidate(Stages { parallel, ordered }, &nothing)
        })
    }

    fn parallel(&mut self, conflicts: &[Operand], is_forced: bool) -> Result<Candidate, Obstacle> {
        let (reductions, carried, ordered) = self.share_out(conflicts);
        let dependences = || {
            let carried: Vec<_> = carried.iter().map(|&it| self.aliases(Value(it))).collect();
            let arrays: Vec<_> = conflicts.iter().map(|&it| self.aliases(it)).collect();
            match carried.is_empty() && arrays.is_empty() {
                true => Obstacle::TooLittleWork,
                false => Obstacle::Dependences { carried, arrays },
            }
        };
        let obstacle = dependences();
        let mut arrays = self.accesses.stored();
        arrays.retain(|it| !ordered.arrays.contains(it));
        let insertions = self.protect(&arrays);
        let Some(splitter) = Splitter::new(&self.outline, self.accesses, &ordered, &reductions)
        else {
            return Err(obstacle);
        };
        let mut stages = splitter.stages(&insertions);
        [&mut stages.parallel, &mut stages.ordered].into_iter().for_each(flow::sweep);
        let [parallel, serial] = [&stages.parallel, &stages.ordered].map(Work::of_stage);
        let setting = self.around.setting;
        let most = if setting.fast_math { MOST_FIXED_OVERHEAD } else { MOST_OVERHEAD };
        let pays = parallel.useful >= LEAST_WORK
            && serial.useful + serial.overhead + parallel.overhead <= most * parallel.useful;
        if pays || is_forced { Ok(self.candidate(stages, &ordered)) } else { Err(obstacle) }
    }

    /// Gives the totals that batches compute by themselves, the other carried values, and what
    /// depends on those.
    fn share_out(&self, conflicts: &[Operand]) -> (Vec<Reduction>, Vec<ValueId>, Ordered) {
        let (outline, flow) = (&self.outline, &self.accesses.reader.inside);
        let params = outline.totals.iter().filter_map(|total| match total.course {
            Course::Carried(param) => Some(param),
            Course::Unchanged | Course::Counted(_) => None,
        });
        let fast_math = self.around.setting.fast_math;
        let mut reductions: Vec<_> =
            params.clone().filter_map(|it| Reduction::of(outline, flow, it, fast_math)).collect();
        // What reads such a slot would see the batch's own total.
        let is_read = |slot: Operand| matches!(slot, Operand::Slot(slot) if self.survey.has(slot, Touch::Reads) || self.survey.has(slot, Touch::Lends));
        reductions.retain(|it| !it.words.iter().any(|word| is_read(word.0)));
        let is_split = |reductions: &[Reduction], param: &ValueId| {
            reductions.iter().any(|it| it.param == *param)
        };
        let blamed: Vec<_> = params.clone().filter(|it| !is_split(&reductions, it)).collect();
        loop {
            let carried: Vec<_> = params.clone().filter(|it| !is_split(&reductions, it)).collect();
            let ordered = Ordered::of(outline, self.accesses, &carried, conflicts);
            let mut involved = ordered.values.clone();
            for place in &ordered.places {
                involved.extend(flow::free_in(
                    &outline.function,
                    &outline.function[place.block].instructions[place.index..=place.index],
                ));
            }
            let count = reductions.len();
            reductions.retain(|it| it.chain.is_disjoint(&involved));
            if reductions.len() == count {
                return (reductions, blamed, ordered);
            }
        }
    }

    /// The operands under which the builder may have met a value.
    fn aliases(&self, operand: Operand) -> Vec<Operand> {
        let (inside, outside) = (&self.accesses.reader.inside, self.around.flow);
        let mut aliases =
            [vec![operand], inside.origins(operand), outside.origins(operand)].concat();
        for alias in aliases.clone() {
            if let Some((Op::Read(_), &[slot])) = inside.computed(alias).or(outside.computed(alias))
            {
                aliases.push(slot);
            }
        }
        aliases
    }

    /// Gives the stages their parameters.
    fn candidate(&self, mut stages: Stages, ordered: &Ordered) -> Candidate {
        let Outline { function, body, batch, job, totals, questions, .. } = &self.outline;
        [&mut stages.parallel, &mut stages.ordered].into_iter().for_each(flow::sweep);
        let given: Vec<_> =
            job.iter().copied().chain(totals.iter().map(|it| it.at_start)).collect();
        let so_far: Vec<_> = totals.iter().map(|it| it.so_far).collect();
        let free = |stage: &Function| flow::free_in(stage, &stage[Function::ENTRY].instructions);
        let mut captured: BTreeSet<_> =
            free(&stages.parallel).into_iter().chain(free(&stages.ordered)).collect();
        captured.retain(|it| !batch.contains(it) && !given.contains(it) && !so_far.contains(it));
        let captured: Vec<_> = captured.into_iter().collect();
        stages.parallel.results.clear();
        stages.parallel[Function::ENTRY].params = [&batch[..], &given, &captured].concat();
        stages.ordered[Function::ENTRY].params = [&batch[..], &so_far, &given, &captured].concat();

        let added = (function.locals..stages.parallel.locals)
            .map(|it| (SlotId::Local(it), SlotRole::Temporary));
        let roles =
            self.survey.slots().flat_map(|slot| self.roles(slot, ordered)).chain(added).collect();
        Candidate {
            stages,
            captured,
            questions: questions.clone(),
            roles,
            even_work: work::is_even(function, *body).then(|| Work::of(function, *body).useful),
            may_end_early: ordered.may_fail,
            is_reordered: false,
            obstacle: None,
        }
    }

    fn roles(&self, slot: SlotId, ordered: &Ordered) -> Vec<(SlotId, SlotRole)> {
        let survey = self.survey;
        let mut roles = match survey.is_assigned(slot) {
            _ if survey.is_temporary(slot) => vec![SlotRole::Temporary],
            true if ordered.slots.contains(&slot) => vec![SlotRole::AssignedInOrder],
            true => vec![SlotRole::Assigned],
            false => vec![SlotRole::Shared],
        };
        if survey.is_shared(slot) {
            roles.extend(survey.has(slot, Touch::Lends).then_some(SlotRole::Lender));
            roles.extend(survey.has(slot, Touch::Fetches).then_some(SlotRole::ListRead));
            roles.extend(survey.has(slot, Touch::Posts).then_some(SlotRole::ListFilled));
        }
        roles.into_iter().map(|role| (slot, role)).collect()
    }
}
