//! What a loop does with each slot, and whether a thread other than R's could do all of it.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::Obstacle;
use crate::abi::{Access, Routine};
use crate::ir::Operand::{Int, Slot};
use crate::ir::{
    BlockId, Effects, Field, Function, Instruction, Kind, Op, Operand, Program, SlotId,
};

/// These check R's own stack.
const MAIN_THREAD_FUNCTIONS: [&str; 2] = ["Rf_choose", "Rf_lchoose"];

/// The argument of a function of Rmath at whose tiniest values its series may warn of underflow.
pub fn delicate_argument(function: &str) -> Option<usize> {
    match function {
        "Rf_pbeta" | "Rf_pt" => Some(0),
        "Rf_pbinom" => Some(2),
        _ => None,
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Touch {
    Reads,
    Forces,
    /// Gives it a whole new value.
    Assigns,
    /// Hands it memory or takes that away, on the way to a new value.
    Holds,
    /// Changes a word of its value.
    Alters,
    Unshares,
    Lends,
    /// Puts a routine's result in it.
    Fills,
    Fetches,
    Posts,
}

/// What a routine does with each of its first arguments; `None` if it may need R.
fn touches_of(routine: Routine, args: &[Operand]) -> Option<&'static [Touch]> {
    use Routine::*;
    let by_position = || args[3] == Int(Access::DoubleBracket as i64) && args[5] == Int(0);
    Some(match routine {
        Allocate | ExpandRange | Transpose | Positions | RepeatEach | Sort | Order | Middle
        | Match | Duplicated | Unique | FindIntervals | Tabulate | RunningExtreme => {
            &[Touch::Fills]
        }
        Move => &[Touch::Holds, Touch::Fills],
        Share => &[Touch::Holds, Touch::Lends],
        Copy => &[Touch::Assigns, Touch::Lends],
        Release => &[Touch::Holds],
        Unshare => &[Touch::Unshares],
        Convert | Length => &[Touch::Reads],
        Promote => &[Touch::Alters],
        Part if by_position() => &[Touch::Fills, Touch::Fetches],
        PutPart if by_position() => &[Touch::Posts, Touch::Reads],
        FillPart | FindExtreme | Divide | ComplexPart | ComplexProduct | LacksMethods
        | NoteDefinitions => &[],
        _ => return None,
    })
}

/// The slots that an instruction names, without those in its blocks. A helper may also be handed
/// a slot's address as a value.
pub fn touches(instruction: &Instruction) -> Result<Vec<(Operand, Touch)>, Obstacle> {
    let args = &instruction.args;
    let named = |args: &[Operand], touch| -> Vec<_> {
        args.iter().filter(|it| matches!(it, Slot(_))).map(|&slot| (slot, touch)).collect()
    };
    Ok(match instruction.op {
        op if op != Op::Poll
            && !matches!(op, Op::Call(_))
            && op.effects().has(Effects::CALLS_R) =>
        {
            return Err(Obstacle::CallsR);
        }
        Op::Draw(_)
        | Op::Runtime(Routine::StartDrawing | Routine::Sample | Routine::SampleWeighted) => {
            return Err(Obstacle::Draws);
        }
        Op::Runtime(Routine::Begin) if args[0] != Int(0) => return Err(Obstacle::Draws),
        Op::Rmath(name) if MAIN_THREAD_FUNCTIONS.contains(&name) => {
            return Err(Obstacle::UnsafeFunction(name));
        }
        Op::Runtime(routine) => {
            let touches = touches_of(routine, args).ok_or(Obstacle::UsesObjects)?;
            args.iter().copied().zip(touches.iter().copied()).collect()
        }
        Op::Read(_) => vec![(args[0], Touch::Reads)],
        Op::Write(Field::Forced) if args[1] == Int(1) => vec![(args[0], Touch::Forces)],
        Op::Write(Field::Tag) => vec![(args[0], Touch::Assigns)],
        Op::Write(_) => [vec![(args[0], Touch::Alters)], named(&args[1..], Touch::Lends)].concat(),
        Op::Call(_) => [vec![(args[1], Touch::Fills)], named(&args[2..], Touch::Lends)].concat(),
        _ if args.iter().any(|it| matches!(it, Slot(_))) => return Err(Obstacle::UsesObjects),
        _ => Vec::new(),
    })
}

/// The slot whose tag the instructions at the start of `code` test, if they are those that note the
/// order of definitions. They are three.
pub fn definition_test(function: &Function, code: &[Instruction]) -> Option<Operand> {
    let [tag, is_unbound, branch, ..] = code else { return None };
    let notes = |&block: &BlockId| {
        matches!(function[block].instructions[0].op, Op::Runtime(Routine::NoteDefinitions))
    };
    let uses = |user: &Instruction, source: &Instruction| {
        user.args.first().and_then(|it| it.as_value()) == source.results.first().copied()
    };
    let is_test =
        tag.op == Op::Read(Field::Tag) && uses(is_unbound, tag) && uses(branch, is_unbound);
    (is_test && branch.blocks.first().is_some_and(notes)).then(|| tag.args[0])
}

/// What an iteration has given a slot.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Renewed {
    Value(SlotId),
    Memory(SlotId),
}

fn writes_data(function: &Function, instruction: &Instruction) -> bool {
    instruction.op == Op::Write(Field::Payload(0))
        && function.kind(instruction.args[1]) == Kind::Pointer
}

pub struct Survey {
    first_temporary: u32,
    touches: BTreeMap<SlotId, BTreeSet<Touch>>,
    /// The variables that recursive helpers read.
    pub read_by_helpers: BTreeSet<SlotId>,
}

impl Survey {
    /// Fails unless each iteration of `body` assigns whatever it reads of the slots that change.
    pub fn of(
        program: &Program,
        function: &Function,
        body: BlockId,
        first_temporary: u32,
    ) -> Result<Self, Obstacle> {
        let mut survey =
            Self { first_temporary, touches: BTreeMap::new(), read_by_helpers: BTreeSet::new() };
        let (mut pending, mut called) = (vec![(function, body)], BTreeSet::new());
        let mut is_helper = false;
        while let Some((code, block)) = pending.pop() {
            let mut outcome = Ok(());
            code.visit(block, &mut |instruction| {
                if let Op::Call(callee) = instruction.op
                    && called.insert(callee.0)
                {
                    pending.push((&program.functions[callee.0 as usize], Function::ENTRY));
                }
                if outcome.is_ok() {
                    outcome = survey.note(instruction, is_helper);
                }
            });
            outcome?;
            is_helper = true;
        }
        for (&slot, touches) in survey.touches.iter().filter(|it| !survey.is_temporary(*it.0)) {
            let has = |touch| touches.contains(&touch);
            let is_read_whole = survey.read_by_helpers.contains(&slot) || has(Touch::Fetches);
            if has(Touch::Fills) || survey.is_assigned(slot) && (is_read_whole || has(Touch::Posts))
            {
                return Err(Obstacle::carried(vec![Slot(slot)]));
            }
            let is_changed = has(Touch::Posts) || has(Touch::Unshares) && !survey.is_assigned(slot);
            if is_changed && (is_read_whole || has(Touch::Lends)) {
                return Err(Obstacle::conflict(vec![Slot(slot)]));
            }
        }
        survey.require_assigned(function, body, &mut BTreeSet::new(), &mut FxHashMap::default())?;
        Ok(survey)
    }

    fn note(&mut self, instruction: &Instruction, is_helper: bool) -> Result<(), Obstacle> {
        match instruction.op {
            // Only a stage's own code can be given a stand-in for these.
            Op::Runtime(Routine::Part | Routine::PutPart | Routine::LacksMethods) if is_helper => {
                return Err(Obstacle::UsesObjects);
            }
            Op::Rmath(name) if is_helper && delicate_argument(name).is_some() => {
                return Err(Obstacle::UnsafeFunction(name));
            }
            Op::Runtime(Routine::NoteDefinitions) if is_helper => {
                return Err(Obstacle::UsesObjects);
            }
            _ => {}
        }
        for (operand, touch) in touches(instruction)? {
            let slot = match operand {
                Slot(slot @ SlotId::Variable(_)) => slot,
                _ if is_helper => continue,
                Slot(slot) => slot,
                _ => return Err(Obstacle::UsesObjects),
            };
            if is_helper && !matches!(touch, Touch::Reads | Touch::Forces | Touch::Lends) {
                return Err(Obstacle::carried(vec![operand]));
            }
            if self.is_temporary(slot) && matches!(touch, Touch::Fetches | Touch::Posts) {
                return Err(Obstacle::UsesObjects);
            }
            if is_helper && touch != Touch::Forces {
                self.read_by_helpers.insert(slot);
            }
            self.touches.entry(slot).or_default().insert(touch);
        }
        Ok(())
    }

    /// `arrivals` has, for each label, what is renewed on all the paths to it so far.
    fn require_assigned(
        &self,
        function: &Function,
        block: BlockId,
        assigned: &mut BTreeSet<Renewed>,
        arrivals: &mut FxHashMap<BlockId, BTreeSet<Renewed>>,
    ) -> Result<(), Obstacle> {
        let code = &function[block].instructions;
        for (index, instruction) in code.iter().enumerate() {
            if definition_test(function, &code[index..]).is_some() {
                continue;
            }
            // A routine reads its second slot before it assigns its first.
            for (operand, touch) in touches(instruction)?.into_iter().rev() {
                let Slot(slot) = operand else { continue };
                let lacks = |part| self.is_assigned(slot) && !assigned.contains(&part);
                let is_old = lacks(Renewed::Value(slot));
                // As in `x <- x`, which relies on memory that a batch's own slot does not have.
                let keeps_memory =
                    writes_data(function, instruction) && lacks(Renewed::Memory(slot));
                match touch {
                    Touch::Assigns if instruction.op == Op::Runtime(Routine::Copy) => {
                        assigned.extend([Renewed::Value(slot), Renewed::Memory(slot)]);
                    }
                    Touch::Assigns => _ = assigned.insert(Renewed::Value(slot)),
                    Touch::Holds => _ = assigned.insert(Renewed::Memory(slot)),
                    Touch::Alters if keeps_memory => return Err(Obstacle::carried(vec![operand])),
                    Touch::Reads | Touch::Alters | Touch::Unshares | Touch::Lends if is_old => {
                        return Err(Obstacle::carried(vec![operand]));
                    }
                    _ => {}
                }
            }
            if let Op::Jump(label) = instruction.op {
                let known = arrivals.entry(label).or_insert_with(|| assigned.clone());
                known.retain(|part| assigned.contains(part));
            }
            for &inner in &instruction.blocks {
                self.require_assigned(function, inner, &mut assigned.clone(), arrivals)?;
            }
            if let Op::If | Op::Scope = instruction.op {
                assigned.extend(arrivals.remove(&instruction.blocks[0]).unwrap_or_default());
            }
        }
        Ok(())
    }

    pub fn is_temporary(&self, slot: SlotId) -> bool {
        slot >= SlotId::Local(self.first_temporary)
    }

    pub fn has(&self, slot: SlotId, touch: Touch) -> bool {
        self.touches.get(&slot).is_some_and(|it| it.contains(&touch))
    }

    /// Whether the loop changes it, and it outlasts an iteration.
    pub fn is_assigned(&self, slot: SlotId) -> bool {
        let changes = [Touch::Assigns, Touch::Holds, Touch::Alters];
        !self.is_temporary(slot) && changes.into_iter().any(|touch| self.has(slot, touch))
    }

    /// Whether it holds the same value throughout the loop.
    pub fn is_shared(&self, slot: SlotId) -> bool {
        !self.is_temporary(slot) && !self.is_assigned(slot)
    }

    /// Whether it is a temporary whose words only R would read, after a failed guard.
    pub fn is_only_for_resuming(&self, slot: SlotId) -> bool {
        let reads = [Touch::Reads, Touch::Unshares, Touch::Lends, Touch::Fills];
        self.is_temporary(slot) && !reads.into_iter().any(|touch| self.has(slot, touch))
    }

    pub fn slots(&self) -> impl Iterator<Item = SlotId> {
        self.touches.keys().copied()
    }
}
