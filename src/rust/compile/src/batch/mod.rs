//! Lets the runtime run a loop's iterations in *batches*: on several threads, or in a better order.
//! `docs/threads.md` has the design.
//!
//! A batch either ends with nothing unusual met, or is undone. The *plain loop*, which stays as it
//! is, then runs those iterations, and so meets a failed guard where R would.

mod accesses;
mod candidate;
mod flow;
mod linear;
mod nest;
mod obstacle;
mod offer;
mod ordered;
mod outline;
mod reductions;
mod registers;
mod reorder;
mod slots;
mod split;
mod undo;
mod work;

use std::collections::BTreeMap;

use candidate::{Candidate, Surroundings};
use flow::{Flow, Place};
pub use obstacle::Obstacle;

use crate::abi::{self, SlotUse};
use crate::ir::{
    BlockId, CheckpointId, Exit, Function, LoopKind, Looping, Op, Placement, Program, ReasonId,
    SlotId,
};
use crate::plan::OwnLoop;

/// The one way out of a stage.
const FAILURE: Exit =
    Exit { reason: ReasonId(0), checkpoint: CheckpointId(0), placement: Placement::Free };

/// Each takes LLVM about as long as the loop did. Those with the most work are kept.
const MOST_LOOPS: usize = 8;
/// What a batch should take, in nanoseconds, beside which claiming it is free.
const BATCH_TIME: f64 = 50_000.0;
/// A loop of even iterations is offered if they may take this share of the least job.
const OFFERED_SHARE: f64 = 0.25;

pub struct Setting {
    pub fast_math: bool,
    /// For tests: every loop that can have batches gets them.
    pub is_forced: bool,
    pub variable_slots: u32,
    pub own_loop: Option<OwnLoop>,
    pub longest_vector: f64,
}

/// A loop that has stages, in the order of those.
pub struct Batched {
    pub site: u32,
    pub kind: LoopKind,
    pub uses: Vec<SlotUse>,
    /// Its `uses` are left for whoever keeps those.
    pub record: abi::Batching,
}

#[derive(Default)]
pub struct Outcome {
    pub batched: Vec<Batched>,
    /// By the site of each loop that is not parallel, and is in none that is.
    pub obstacles: BTreeMap<u32, Obstacle>,
}

struct Chosen {
    place: Place,
    looping: Looping,
    candidate: Candidate,
    /// An estimate of its time in the region.
    weight: f64,
}

struct Search<'a> {
    around: Surroundings<'a>,
    obstacles: BTreeMap<u32, Obstacle>,
}

/// For a program whose loops are expanded and counted, and whose guards have not been moved yet.
pub fn run(program: &mut Program, setting: &Setting) -> Outcome {
    let flow = Flow::of(&program.functions[0]);
    let live = flow.live(&program.functions[0]);
    let around = Surroundings { program, flow: &flow, live: &live, setting };
    let mut search = Search { around, obstacles: BTreeMap::new() };
    let mut chosen = search.block(Function::ENTRY, false);
    let mut outcome = Outcome { batched: Vec::new(), obstacles: search.obstacles };
    chosen.sort_by(|one, other| other.weight.total_cmp(&one.weight));
    for left_out in chosen.split_off(MOST_LOOPS.min(chosen.len())) {
        outcome.obstacles.insert(left_out.looping.site, Obstacle::TooMany);
    }
    for Chosen { place, looping, candidate, .. } in chosen {
        outcome.batched.push(describe(&candidate, looping, setting));
        let is_own = |own: OwnLoop| own.site == looping.site && !own.has_sequence;
        let offer = offer::Offer {
            number: program.stages.len() as u32,
            least: least_offered(&candidate, setting),
            questions: candidate.questions,
            captured: candidate.captured,
            counts_iterations: looping.kind == LoopKind::Source
                && setting.own_loop.is_some_and(is_own),
        };
        let function = &mut program.functions[0];
        let counted = function[place.block].instructions[place.index].clone();
        function[place.block].instructions[place.index] =
            offer::wrap(function, counted, looping, offer);
        program.stages.push(candidate.stages);
    }
    outcome
}

fn least_offered(candidate: &Candidate, setting: &Setting) -> i64 {
    let least = |work: f64| (OFFERED_SHARE * abi::LEAST_JOB as f64 / work.max(0.1)) as i64;
    candidate.even_work.filter(|_| !setting.is_forced).map_or(0, least).max(2)
}

fn describe(candidate: &Candidate, looping: Looping, setting: &Setting) -> Batched {
    let slot_use = |&(slot, role)| {
        let slot = match slot {
            SlotId::Variable(index) => index,
            SlotId::Local(index) => setting.variable_slots + index,
        };
        SlotUse { slot: slot.into(), role }
    };
    let uses: Vec<_> = candidate.roles.iter().map(slot_use).collect();
    let even_batch = |work: f64| ((BATCH_TIME / work.max(0.1)) as u64).next_power_of_two() as i64;
    let record = abi::Batching {
        uses: std::ptr::null(),
        use_count: uses.len() as i64,
        slot_count: (setting.variable_slots + candidate.stages.parallel.locals).into(),
        total_count: candidate.stages.ordered.results.len() as i64,
        even_batch: candidate.even_work.map_or(0, even_batch),
        is_parallel: candidate.obstacle.is_none().into(),
        is_reordered: candidate.is_reordered.into(),
        is_fixed: setting.fast_math.into(),
        is_interruptible: (looping.kind != LoopKind::Update).into(),
        may_end_early: candidate.may_end_early.into(),
        is_forced: setting.is_forced.into(),
        history: abi::History::default(),
    };
    Batched { site: looping.site, kind: looping.kind, uses, record }
}

impl Search<'_> {
    /// The outermost loops in `block` that can have batches. `is_repeated` if a loop is around it.
    fn block(&mut self, block: BlockId, is_repeated: bool) -> Vec<Chosen> {
        let (function, mut chosen) = (&self.around.program.functions[0], Vec::new());
        for (index, instruction) in function[block].instructions.iter().enumerate() {
            match instruction.op {
                Op::For(looping) => {
                    chosen.extend(self.counted(Place { block, index }, looping, is_repeated))
                }
                op => {
                    if let Op::Loop(looping) = op {
                        self.obstacles.insert(looping.site, Obstacle::NotCounted);
                    }
                    for &inner in &instruction.blocks {
                        chosen.extend(self.block(inner, is_repeated || op.is_loop()));
                    }
                }
            }
        }
        chosen
    }

    fn counted(&mut self, place: Place, looping: Looping, is_repeated: bool) -> Vec<Chosen> {
        let (function, setting) = (&self.around.program.functions[0], self.around.setting);
        let counted = &function[place.block].instructions[place.index];
        let body = counted.blocks[0];
        let work = work::Work::of(function, body).useful;
        // An offer in a loop around it is not free, so such a loop must be likely to be long.
        let count = work::constant_count(counted).map(|it| it as f64);
        let count =
            count
                .or((is_repeated && looping.kind != LoopKind::Source)
                    .then_some(setting.longest_vector));
        let is_brief = work::is_even(function, body)
            && count.is_some_and(|count| count * work < OFFERED_SHARE * abi::LEAST_JOB as f64);
        let outcome = match is_brief && !setting.is_forced {
            true => Err(Obstacle::TooLittleWork),
            false => Candidate::of(counted, looping, &self.around),
        };
        let obstacle = match &outcome {
            Ok(candidate) => candidate.obstacle.clone(),
            Err(obstacle) => Some(obstacle.clone()),
        };
        let own = outcome.ok().map(|candidate| Chosen { place, looping, candidate, weight: work });
        let Some(obstacle) = obstacle else { return own.into_iter().collect() };
        self.obstacles.insert(looping.site, obstacle);
        let inner = self.block(body, true);
        let inner_is_better = inner.iter().any(|it| it.candidate.even_work.is_none());
        match own {
            Some(reordered) if !inner_is_better => vec![reordered],
            _ => inner,
        }
    }
}
