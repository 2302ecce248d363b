//! Times a version against R, since estimates can be wrong.
//!
//! Iterations differ in size and clocks are noisy. So native code that seems slower only gives R a
//! turn, and loses once it has been slower than R's laps on both sides of it several times running.

/// In nanoseconds.
const SHORTEST_LAP: f64 = 1e6;
const MARGIN: f64 = 1.08;
const MOST_LOSSES: u32 = 3;
/// After a false alarm, native code runs for this many of R's laps; and twice that after the next.
const REST: f64 = 20.0;
/// R's pace may have been taken at a bad moment. So code that has run undoubted for this long is
/// raced, unless it has been before and seems to take less than this share of R's time.
const GRACE: f64 = 30e6;
const CLEAR_LEAD: f64 = 0.5;
/// Calls are alike if their mean time is within this multiple of their geometric mean.
const WIDEST_SPREAD: f64 = 2.0;

/// The time that some iterations or calls took.
#[derive(Clone, Copy, Default)]
pub struct Lap {
    pub time: f64,
    pub count: f64,
}

impl Lap {
    pub fn add(&mut self, other: Self) {
        *self = Self { time: self.time + other.time, count: self.count + other.count };
    }

    /// Adds a lap, beside which the earlier ones count for less.
    pub fn fade_into(&mut self, newer: Self) {
        *self = Self { time: 0.7 * self.time, count: 0.7 * self.count };
        self.add(newer);
    }

    /// The first iterations may copy or load something, so a few tell nothing of the rest.
    pub fn settled_pace(self) -> Option<f64> {
        self.pace().filter(|_| self.count >= 3.0)
    }

    pub fn pace(self) -> Option<f64> {
        (self.count > 0.0).then(|| self.time / self.count)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Turn {
    Native,
    /// R runs, to beat this pace.
    R {
        native_pace: f64,
    },
    Lost,
}

/// The times of the calls of a body in one lap.
#[derive(Clone, Copy, Default)]
struct Calls {
    logarithms: Lap,
}

impl Calls {
    fn add(&mut self, run: Lap) {
        self.logarithms.add(Lap { time: run.time.max(1.0).ln(), count: 1.0 });
    }

    fn geometric_mean(self) -> Option<f64> {
        self.logarithms.pace().map(f64::exp)
    }
}

pub struct Race {
    pub turn: Turn,
    lap: Lap,
    /// `None` for a loop.
    calls: Option<Calls>,
    /// The mean of native code's calls over their geometric mean, if they were alike. R also runs
    /// the calls that the code does not suit, which may be far longer, so its mean is taken to
    /// spread no further.
    spread: Option<f64>,
    /// The least that R could take for the work in this lap of native code.
    bound: f64,
    /// In R's last lap if native code lost to that, and otherwise in its best.
    r_pace: Option<f64>,
    best_r_pace: f64,
    losses: u32,
    false_alarms: i32,
    /// The time that native code has before it is doubted again.
    rest: f64,
    waited: f64,
}

impl Race {
    pub fn new(r_pace: Option<f64>, is_loop: bool) -> Self {
        let lap = Lap::default();
        let best_r_pace = r_pace.unwrap_or(f64::INFINITY);
        Self {
            turn: Turn::Native,
            lap,
            calls: (!is_loop).then(Calls::default),
            spread: None,
            bound: 0.0,
            r_pace,
            best_r_pace,
            losses: 0,
            false_alarms: 0,
            rest: 0.0,
            waited: 0.0,
        }
    }

    /// Whether the last laps went against native code.
    pub fn is_open(&self) -> bool {
        self.losses > 0
    }

    fn add(&mut self, run: Lap) {
        self.lap.add(run);
        self.calls.iter_mut().for_each(|calls| calls.add(run));
    }

    /// Gives the geometric mean of the calls in the lap that ends.
    fn end_lap(&mut self) -> Option<f64> {
        (self.lap, self.bound) = (Lap::default(), 0.0);
        std::mem::take(self.calls.as_mut()?).geometric_mean()
    }

    pub fn ran_natively(&mut self, run: Lap, bound: f64) {
        if self.turn != Turn::Native {
            return;
        }
        self.add(run);
        (self.bound, self.rest) = (self.bound + bound, self.rest - run.time);
        let Some(native_pace) = self.lap.pace().filter(|_| self.lap.time >= SHORTEST_LAP) else {
            return;
        };
        let margin = match (!self.is_open() && self.rest < -GRACE, self.false_alarms) {
            (false, _) => MARGIN,
            (true, 0) => 0.0,
            (true, _) => CLEAR_LEAD,
        };
        let seems_slower = self.r_pace.is_none_or(|r_pace| native_pace > margin * r_pace);
        if seems_slower && self.lap.time > self.bound && self.rest <= 0.0 {
            self.turn = Turn::R { native_pace };
        } else if self.is_open() {
            self.acquit(SHORTEST_LAP);
        }
        self.spread = self.end_lap().map(|it| native_pace / it).filter(|&it| it < WIDEST_SPREAD);
    }

    /// Counts against native code what R has done after one of its guards failed.
    pub fn finished_by_r(&mut self, rest: Lap) {
        if self.turn == Turn::Native {
            self.add(rest);
            self.rest -= rest.time;
        }
    }

    /// For a turn of R's that was mostly the native code of regions within. Gives whether to leave
    /// it out, so that those can first have the races that this code has kept them from.
    pub fn waits_for_others(&mut self, run: Lap) -> bool {
        self.waited += run.time;
        self.waited < GRACE
    }

    pub fn ran_in_r(&mut self, run: Lap) {
        let Turn::R { native_pace } = self.turn else { return };
        self.add(run);
        let Some(mean) = self.lap.pace().filter(|_| self.lap.time >= SHORTEST_LAP) else {
            return;
        };
        let (time, typical) = (self.lap.time, self.end_lap());
        let r_pace = typical.zip(self.spread).map_or(mean, |(it, spread)| mean.min(it * spread));
        self.best_r_pace = self.best_r_pace.min(r_pace);
        if native_pace > MARGIN * r_pace {
            (self.losses, self.r_pace) = (self.losses + 1, Some(r_pace));
        } else {
            self.acquit(time);
        }
        self.turn = if self.losses == MOST_LOSSES { Turn::Lost } else { Turn::Native };
    }

    fn acquit(&mut self, price: f64) {
        self.r_pace = Some(self.best_r_pace);
        self.rest = REST * price * 2_f64.powi(self.false_alarms);
        self.waited = 0.0;
        (self.losses, self.false_alarms) = (0, self.false_alarms + 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives the race after a million iterations, and how many of them R ran.
    fn outcome(in_r: impl Fn(f64) -> f64, native: impl Fn(f64) -> f64) -> (Turn, u32) {
        let (mut race, mut by_r) = (Race::new(Some(in_r(0.0)), true), 0);
        for at in (0..1_000_000).map(f64::from) {
            match race.turn {
                Turn::Native => race.ran_natively(Lap { time: native(at), count: 1.0 }, 0.0),
                Turn::R { .. } => {
                    by_r += 1;
                    race.ran_in_r(Lap { time: in_r(at), count: 1.0 });
                }
                Turn::Lost => break,
            }
        }
        (race.turn, by_r)
    }

    #[test]
    fn slower_code_loses_and_faster_code_is_left_alone() {
        assert_eq!(outcome(|_| 1000.0, |_| 1300.0).0, Turn::Lost);
        assert_eq!(outcome(|_| 1000.0, |_| 400.0), (Turn::Native, 1000));
        assert_eq!(outcome(|_| 1000.0, |_| 950.0).0, Turn::Native);
    }

    #[test]
    fn iterations_that_grow_or_shrink_do_not_count_against_it() {
        let (turn, by_r) = outcome(|at| 1000.0 + at, |at| 0.5 * (1000.0 + at));
        assert!(turn == Turn::Native && by_r < 5000);
        let sawing = |at: f64| 1e6 / (1.0 + at % 20.0);
        assert_ne!(outcome(|at| if at == 0.0 { 1.0 } else { sawing(at) }, sawing).0, Turn::Lost);
    }

    #[test]
    fn one_slow_lap_of_rs_does_not_save_it() {
        assert_eq!(outcome(|at| if at == 0.0 { 9e4 } else { 1000.0 }, |_| 1300.0).0, Turn::Lost);
        assert_eq!(outcome(|at| if at == 800.0 { 9e6 } else { 1000.0 }, |_| 1300.0).0, Turn::Lost);
    }

    #[test]
    fn a_pause_of_the_machine_does_not_count_against_it() {
        let disturbed = |at: f64| if at % 50_000.0 == 7.0 { 2e7 } else { 700.0 };
        assert_eq!(outcome(|_| 1000.0, disturbed).0, Turn::Native);
    }

    #[test]
    fn long_calls_that_only_r_runs_do_not_save_it() {
        let outcome = |native: f64| {
            let mut race = Race::new(Some(50_000.0), false);
            for at in 0..100_000 {
                let in_r = if at % 20 == 19 { 100_000.0 } else { 2000.0 };
                race.ran_natively(Lap { time: native, count: 1.0 }, 0.0);
                race.ran_in_r(Lap { time: in_r, count: 1.0 });
            }
            race.turn
        };
        assert_eq!(outcome(4000.0), Turn::Lost);
        assert_ne!(outcome(1500.0), Turn::Lost);
    }

    #[test]
    fn work_that_r_could_not_do_as_fast_raises_no_doubt() {
        let mut race = Race::new(Some(1000.0), true);
        race.ran_natively(Lap { time: 1e9, count: 1.0 }, 5e9);
        assert_eq!(race.turn, Turn::Native);
    }
}
