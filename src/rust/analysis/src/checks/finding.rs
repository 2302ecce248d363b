//! What a check reports.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::Package;
use crate::api::TypeSet;
use crate::snapshot::{FuncId, Location, Site};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    ProtectImbalance,
    ProtectMissing,
    ProtectArguments,
    TypeMismatch,
    IndexRange,
    ModifiesArgument,
    LeakOnError,
    Uninitialised,
    RngState,
    NaComparison,
    ModifiesShared,
    FormatString,
    BypassesR,
    LongInput,
    UncaughtException,
    Registration,
    CallMismatch,
    PrototypeMismatch,
    NonApi,
    NotChecked,
}

impl Rule {
    pub fn name(self) -> &'static str {
        match self {
            Self::ProtectImbalance => "protect-imbalance",
            Self::ProtectMissing => "protect-missing",
            Self::ProtectArguments => "protect-arguments",
            Self::TypeMismatch => "type-mismatch",
            Self::IndexRange => "index-range",
            Self::ModifiesArgument => "modifies-argument",
            Self::LeakOnError => "leak-on-error",
            Self::Uninitialised => "uninitialised",
            Self::RngState => "rng-state",
            Self::NaComparison => "na-comparison",
            Self::ModifiesShared => "modifies-shared",
            Self::FormatString => "format-string",
            Self::BypassesR => "bypasses-r",
            Self::LongInput => "long-input",
            Self::UncaughtException => "uncaught-exception",
            Self::Registration => "registration",
            Self::CallMismatch => "call-mismatch",
            Self::PrototypeMismatch => "prototype-mismatch",
            Self::NonApi => "non-api",
            Self::NotChecked => "not-checked",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Note,
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Native(Option<Location>),
    /// In R code or Fortran, whose files are numbered after those of the snapshot.
    Outside(Location),
}

/// One event on the way to a finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub location: Location,
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: Rule,
    pub severity: Severity,
    pub function: Option<FuncId>,
    pub place: Place,
    pub message: String,
    pub steps: Vec<Step>,
    /// The same cause at other places. Each is a whole finding, with no others of its own, so that
    /// it can stand in for this one if a comment silences this place.
    pub others: Vec<Finding>,
}

impl Finding {
    pub(super) fn new(
        rule: Rule,
        severity: Severity,
        function: FuncId,
        location: Option<Location>,
        message: String,
    ) -> Self {
        Self {
            rule,
            severity,
            function: Some(function),
            place: Place::Native(location),
            message,
            steps: Vec::new(),
            others: Vec::new(),
        }
    }

    pub(super) fn step(mut self, location: Option<Location>, text: impl Into<String>) -> Self {
        self.steps.extend(location.map(|location| Step { location, text: text.into() }));
        self
    }

    /// A step for each of some calls within one another. `last` is the text of the innermost.
    pub(super) fn calls(self, package: &Package, calls: &[Site], last: &str) -> Self {
        let Some((&innermost, outer)) = calls.split_last() else { return self };
        let finding = outer.iter().fold(self, |finding, &call| {
            let inst = &package.snapshot[call];
            finding.step(inst.location, format!("calls {}", package.callee_name(&inst.op)))
        });
        finding.step(package.snapshot[innermost].location, last)
    }

    pub(super) fn limit_to(&mut self, severity: Severity) {
        self.severity = self.severity.min(severity);
        self.others.iter_mut().for_each(|other| other.limit_to(severity));
    }

    /// This finding, and then the others of its cause.
    pub(super) fn into_places(mut self) -> impl Iterator<Item = Self> {
        let others = std::mem::take(&mut self.others);
        std::iter::once(self).chain(others)
    }

    /// One finding for several of one cause. The first of the gravest leads, and each place counts
    /// once.
    pub(super) fn merged(findings: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut places: Vec<Self> = findings.into_iter().flat_map(Self::into_places).collect();
        places.sort_by_key(|finding| Reverse(finding.severity));
        let mut seen = BTreeSet::new();
        let mut places = places.into_iter().filter(|finding| seen.insert(finding.place));
        let first = places.next()?;
        Some(Self { others: places.collect(), ..first })
    }
}

/// One finding for each cause, in the order of the causes.
pub(super) fn by_cause<Cause: Ord>(
    findings: impl IntoIterator<Item = (Cause, Finding)>,
) -> Vec<Finding> {
    let mut groups: BTreeMap<Cause, Vec<Finding>> = BTreeMap::new();
    for (cause, finding) in findings {
        groups.entry(cause).or_default().push(finding);
    }
    groups.into_values().filter_map(Finding::merged).collect()
}

/// One finding for each function and habit. A habit of many functions, such as their use of one
/// helper, gives one finding for them all.
pub(super) fn by_habit<Habit: Ord>(
    findings: impl IntoIterator<Item = (Habit, Finding)>,
) -> Vec<Finding> {
    const FEW: usize = 5;
    let mut habits: BTreeMap<Habit, Vec<(Option<FuncId>, Finding)>> = BTreeMap::new();
    for (habit, finding) in findings {
        habits.entry(habit).or_default().push((finding.function, finding));
    }
    let merge = |each: Vec<Finding>| {
        if each.len() > FEW { Vec::from_iter(Finding::merged(each)) } else { each }
    };
    habits.into_values().map(by_cause).flat_map(merge).collect()
}

/// "1 object", "2 objects".
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// "a, b and c", or "a, b, c and 2 more". What repeats is said once.
pub(super) fn listed(items: impl Iterator<Item = String>) -> String {
    const LISTED: usize = 3;
    let mut seen = BTreeSet::new();
    let mut items: Vec<String> = items.filter(|item| seen.insert(item.clone())).collect();
    if items.len() > LISTED + 1 {
        let more = items.split_off(LISTED).len();
        items.push(format!("{more} more"));
    }
    match items.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// "LGLSXP or INTSXP".
pub(super) fn either(types: TypeSet) -> String {
    const LISTED: usize = 12;
    match types.len() {
        ..=LISTED => types.names().collect::<Vec<_>>().join(" or "),
        _ => format!("anything but {}", either(!types)),
    }
}
