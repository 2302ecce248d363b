//! Blocks, branches and loops.

use rustc_hash::FxHashSet;

use super::alternatives::{ArmEnd, Stretch};
use super::base_table::TypeName;
use super::state::State;
use super::value::{Facts, Value, join_values};
use super::walk::Walk;
use crate::api::TypeSet;
use crate::limits;
use crate::r_code::{Arg, Expr, ExprId, Name};

#[derive(Default)]
pub struct LoopExits {
    pub broken: State,
    pub continued: State,
}

/// Where the arms of a branch meet.
#[derive(Default)]
struct Meeting {
    condition: ExprId,
    stretch: Stretch,
    /// Those that come to their end.
    arms: Vec<(State, ArmEnd)>,
    has_left: bool,
    value: Option<Value>,
    /// The inputs that routines have accepted in the arms so far, and those that they have not.
    accepted: FxHashSet<usize>,
    refused: FxHashSet<usize>,
}

impl Walk<'_, '_, '_> {
    pub fn block(&mut self, statements: &[ExprId]) -> Value {
        let last = statements.iter().map(|&statement| self.eval(statement)).last();
        last.unwrap_or_else(|| Value::plain(TypeSet::NIL))
    }

    pub fn choice(&mut self, condition: ExprId, then: ExprId, otherwise: Option<ExprId>) -> Value {
        let branches = self.branch(condition);
        let mut meeting = Meeting { condition, stretch: self.stretch, ..Meeting::default() };
        self.arm(&mut meeting, branches.yes, Some(then));
        self.arm(&mut meeting, branches.no, otherwise);
        self.meet(meeting)
    }

    fn arm(&mut self, meeting: &mut Meeting, state: State, body: Option<ExprId>) {
        let is_entered = state.is_reached();
        self.state = state;
        self.begin_stretch();
        let (faults, earlier) = (self.faults.len(), std::mem::take(&mut self.accepted));
        let value = body.map_or_else(|| Value::plain(TypeSet::NIL), |body| self.eval(body));
        let refused: FxHashSet<usize> =
            self.faults.iter().skip(faults).filter_map(|fault| fault.trail.input).collect();
        self.suited.extend(
            refused
                .intersection(&meeting.accepted)
                .chain(self.accepted.intersection(&meeting.refused)),
        );
        meeting.refused.extend(refused);
        meeting.accepted.extend(&self.accepted);
        self.accepted.extend(earlier);
        if self.state.is_reached() {
            let at = body.unwrap_or(meeting.condition);
            let arm = ArmEnd { at, inner: self.stretch, outer: meeting.stretch };
            meeting.value = join_values(meeting.value.take(), Some(value.leaving(arm)));
            meeting.arms.push((self.state.take(), arm));
        } else {
            meeting.has_left |= is_entered;
        }
    }

    fn meet(&mut self, mut meeting: Meeting) -> Value {
        self.stretch = meeting.stretch;
        // What is decided here goes on into a new stretch, without what was decided before.
        if meeting.has_left {
            self.begin_stretch();
            meeting.arms.iter_mut().for_each(|(_, arm)| arm.outer = self.stretch);
            meeting.value.iter_mut().for_each(|value| value.move_to(self.stretch));
        }
        if meeting.arms.len() > 1 {
            State::note_alternatives(&mut meeting.arms);
        }
        self.state = State::default();
        for (state, _) in meeting.arms {
            self.state.absorb(state);
        }
        meeting.value.unwrap_or_else(Value::unknown)
    }

    pub fn switch(&mut self, args: &[Arg]) -> Value {
        let [subject, cases @ ..] = args else { return Value::unknown() };
        if args.iter().any(|arg| matches!(self.code[arg.value], Expr::Dots)) {
            return self.call_unknown(args);
        }
        let typed = self.type_query(subject.value);
        let chosen = match typed {
            Some(_) => Facts::UNKNOWN,
            None => self.deciding(|walk| walk.eval(subject.value)).facts,
        };
        let mut meeting =
            Meeting { condition: subject.value, stretch: self.stretch, ..Meeting::default() };
        if let Some(number) = chosen.as_number() {
            let case = (number as usize).checked_sub(1).and_then(|index| cases.get(index));
            let state = self.state.take();
            self.arm(&mut meeting, state, case.map(|case| case.value));
            return self.meet(meeting);
        }
        let mut unmatched = self.state.take();
        let mut entered = State::default();
        for case in cases {
            let Some(label) = &case.name else { continue };
            entered.absorb(self.match_case(&mut unmatched, label, typed, &chosen));
            // An empty case falls through to the next.
            if !matches!(self.code[case.value], Expr::Empty) {
                self.arm(&mut meeting, entered.take(), Some(case.value));
            }
        }
        unmatched.absorb(entered);
        let unnamed: Vec<&Arg> = cases.iter().filter(|case| case.name.is_none()).collect();
        for case in &unnamed {
            self.arm(&mut meeting, unmatched.clone(), Some(case.value));
        }
        if unnamed.len() != 1 || cases.len() == 1 {
            self.arm(&mut meeting, unmatched, None);
        }
        self.meet(meeting)
    }

    /// Takes the paths that lead to this case out of `unmatched`.
    fn match_case(
        &mut self,
        unmatched: &mut State,
        label: &Name,
        typed: Option<(TypeName, ExprId)>,
        chosen: &Facts,
    ) -> State {
        if let Some((naming, variable)) = typed {
            self.state = unmatched.take();
            let branches = self.split_by_name(variable, naming, std::slice::from_ref(label));
            *unmatched = branches.no;
            return branches.yes;
        }
        match chosen.as_string() {
            Some(text) if text == label => unmatched.take(),
            Some(_) => State::default(),
            None => unmatched.clone(),
        }
    }

    pub fn for_loop(&mut self, variable: &Name, sequence: ExprId, body: ExprId) -> Value {
        let all = self.eval(sequence);
        let types = all.facts.types;
        if types == TypeSet::NIL {
            return all;
        }
        let each = if types.is_within(TypeSet::ATOMIC) {
            let event = super::Event::Assigned(variable.clone(), types);
            all.leading_to(Facts::plain(types)).after(sequence, event)
        } else {
            Value::unknown()
        };
        self.repeat(sequence, body, |walk| {
            let finished = walk.state.clone();
            walk.write(variable, each.clone());
            finished
        })
    }

    pub fn while_loop(&mut self, start: ExprId, condition: ExprId, body: ExprId) -> Value {
        self.repeat(start, body, |walk| {
            let branches = walk.branch(condition);
            walk.state = branches.yes;
            branches.no
        })
    }

    /// Passes through a loop until nothing changes. `begin` starts a pass, and gives the paths that
    /// end the loop there. Only the last pass stands for all, so only its faults are kept.
    fn repeat(&mut self, start: ExprId, body: ExprId, begin: impl Fn(&mut Self) -> State) -> Value {
        let (faults, callees) = (self.faults.len(), self.callees.len());
        for pass in 1.. {
            let is_last = !limits::R_LOOP_NESTING.allows(self.loops.len() + 1)
                || !limits::R_PASSES.allows(pass);
            if is_last {
                self.forget_assigned(start, body);
            }
            self.faults.truncate(faults);
            self.callees.truncate(callees);
            let mut head = self.state.clone();
            self.loops.push(LoopExits::default());
            let mut finished = begin(self);
            self.eval(body);
            let exits = self.loops.pop().unwrap_or_default();
            self.state.absorb(exits.continued);
            if head.absorb(self.state.take()) && !is_last {
                self.state = head;
            } else {
                finished.absorb(exits.broken);
                self.state = finished;
                break;
            }
        }
        Value::plain(TypeSet::NIL)
    }

    pub fn forget_assigned(&mut self, start: ExprId, end: ExprId) {
        let assignments = &self.function.assignments;
        let first = assignments.partition_point(|&(at, _)| at < start);
        for (_, name) in assignments[first..].iter().take_while(|&&(at, _)| at <= end) {
            self.write(name, Value::unknown());
        }
    }

    pub fn jump(&mut self, target: fn(&mut LoopExits) -> &mut State) -> Value {
        let state = self.state.take();
        if let Some(exits) = self.loops.last_mut() {
            target(exits).absorb(state);
        }
        Value::unknown()
    }
}
