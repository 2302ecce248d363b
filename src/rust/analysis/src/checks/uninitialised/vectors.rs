//! New vectors, and new memory, that are read or returned before they are filled.

use rustc_hash::FxHashMap;

use super::filling::Filling;
use super::gaps::{Fresh, Gap, Use, Uses};
use crate::api::{Returns, TypeSet};
use crate::checks::finding::{Finding, Rule, Severity, by_cause, listed};
use crate::checks::flow::{Flow, Paths, Role, Start};
use crate::checks::paths::Ranges;
use crate::checks::suppressions::is_placeholder;
use crate::limits::FILLED_ELEMENTS;
use crate::snapshot::{FuncId, InstId, Location, Operand, Site, Type};

/// What a helper returns, which its callers may yet fill.
enum Unfinished {
    /// It only allocates, by this call.
    Blank { role: Role, allocator: Site },
    /// These findings, each after its cause, stand if the result goes on to R as it is.
    Partial(Vec<(Site, Finding)>),
}

pub fn check(flow: &Flow) -> Vec<Finding> {
    let (routines, filling) = (flow.package.called_by_r(), Filling::new(flow));
    let mut unfinished: FxHashMap<FuncId, Unfinished> = FxHashMap::default();
    let mut findings = Vec::new();
    for id in flow.own_functions() {
        let mut for_callers = None;
        for call in flow.calls(id) {
            let inherited = flow.helper(call).and_then(|helper| unfinished.get(&helper));
            let Some(fresh) = fresh_at(flow, call, inherited) else { continue };
            let paths = flow.paths(id);
            let start = Start::After(call.inst, Ranges::above(0));
            let Some(uses) = filling.follow(paths, fresh, &start) else { continue };
            let is_untouched = uses.writers.is_empty();
            let (allocator, returned) = match inherited {
                Some(Unfinished::Partial(inner)) if is_untouched && !uses.returns.is_empty() => {
                    (None, inner.clone())
                }
                Some(Unfinished::Partial(_)) => continue,
                Some(&Unfinished::Blank { allocator, .. }) => (Some(allocator), Vec::new()),
                None => (Some(call), Vec::new()),
            };
            let report =
                allocator.map(|allocator| Report { paths, fresh, call, allocator, uses: &uses });
            findings.extend(report.iter().flat_map(Report::reads));
            let returned = report.map_or(returned, |report| report.returns());
            let is_blank = is_untouched
                && has_one_result(paths)
                && uses.returns.values().all(|used| !used.is_in_list);
            match (fresh.role, allocator) {
                _ if returned.is_empty() => {}
                (Role::Object, _) if routines.contains(&id) => findings.extend(returned),
                (role, Some(allocator)) if is_blank => {
                    for_callers = Some(Unfinished::Blank { role, allocator })
                }
                (Role::Object, _) => {
                    for_callers = for_callers.or(Some(Unfinished::Partial(returned)))
                }
                (Role::Data(_) | Role::Content, _) => {}
            }
        }
        unfinished.extend(for_callers.map(|it| (id, it)));
    }
    by_cause(findings)
}

/// A helper with several results may give a blank one only for an empty or unusual request.
fn has_one_result(paths: &Paths) -> bool {
    paths.function.blocks.iter().all(|block| !block.gathers_returns)
}

fn fresh_at(flow: &Flow, call: Site, inherited: Option<&Unfinished>) -> Option<Fresh> {
    let fresh = |role, elements| Some(Fresh { origin: Operand::Inst(call.inst), role, elements });
    let args = flow.args(call);
    match inherited {
        Some(Unfinished::Partial(_)) => return fresh(Role::Object, None),
        Some(&Unfinished::Blank { role, .. }) => {
            return fresh(role, None).filter(|_| !args.contains(&Operand::Int(0)));
        }
        None => {}
    }
    let routine = flow.routine(call)?;
    match routine.returns {
        Returns::Memory
            if !routine.zeroed && routine.outputs.is_empty() && is_sized(flow, call) =>
        {
            fresh(Role::Data(Some(0)), None)
        }
        Returns::Vector | Returns::Array | Returns::ArrayWithDim => {
            let (&Operand::Int(code), extents) = args.split_first()? else { return None };
            let size = element_bytes(TypeSet::from_code(code))?;
            let paths = flow.paths(call.function);
            let facts = paths.known_at(paths.function.block_of(call.inst)?)?;
            let extents: Vec<Option<i64>> =
                extents.iter().map(|&it| paths.value(facts, it).constant()).collect();
            let count = extents.iter().try_fold(1_i64, |count, &extent| count.checked_mul(extent?));
            let count = count.filter(|&count| FILLED_ELEMENTS.admits(count));
            let elements = count.map(|count| (count as u32, size));
            fresh(Role::Object, elements).filter(|_| !extents.contains(&Some(0)))
        }
        _ => None,
    }
}

/// Unlike `strdup()`, it is given only a size.
fn is_sized(flow: &Flow, call: Site) -> bool {
    let function = &flow.package.snapshot[call.function];
    flow.args(call).iter().all(|&arg| matches!(function.type_of(arg), Type::Int(_)))
}

/// R fills lists and character vectors itself.
fn element_bytes(types: TypeSet) -> Option<i64> {
    let sizes = [
        (TypeSet::RAW, 1),
        (TypeSet::LOGICAL | TypeSet::INTEGER, 4),
        (TypeSet::REAL, 8),
        (TypeSet::COMPLEX, 16),
    ];
    sizes.into_iter().find(|size| size.0.meets(types)).map(|size| size.1)
}

const TAIL: &str = "of which only as many bytes are filled as it has elements";

struct Report<'a> {
    paths: &'a Paths<'a>,
    fresh: Fresh,
    /// What gives the vector to this function. It is the cause of each finding.
    call: Site,
    /// The call of R's or C's allocator.
    allocator: Site,
    uses: &'a Uses,
}

impl Report<'_> {
    fn reads(&self) -> Vec<(Site, Finding)> {
        self.uses.reads.iter().map(|(&at, used)| (self.call, self.read(at, used))).collect()
    }

    fn returns(&self) -> Vec<(Site, Finding)> {
        // What mends a read mends the result too.
        let returns = self.uses.returns.iter().filter(|_| self.uses.reads.is_empty());
        let length = self.fresh.elements.map(|elements| elements.0);
        let returns =
            returns.filter(|(_, used)| !(self.is_untouched(used) && is_placeholder(length)));
        returns.map(|(&at, used)| (self.call, self.returned(at, used))).collect()
    }

    fn read(&self, at: InstId, used: &Use) -> Finding {
        let name = self.name();
        let message = match used.gap {
            Gap::Whole => format!("This reads {name} before it is filled."),
            Gap::Tail => format!("This reads {name}, {TAIL}."),
            Gap::Outside(_) | Gap::Skipped(_) | Gap::Before(_) | Gap::InHelper => {
                format!("This reads an element of {name} before it is set.")
            }
        };
        // Another path fills it, under a condition that may go with this one's.
        let may_be_filled = used.gap == Gap::Whole
            && self.uses.writers.iter().any(|(&writer, sweep)| sweep.is_none() && writer < at);
        let location = self.paths.function[at].location;
        let inner = used.read.filter(|&read| read != self.paths.site(at));
        let finding = self.finding(
            used,
            used.is_doubtful && !self.uses.writers.is_empty() || may_be_filled,
            location,
            message,
        );
        match inner {
            Some(read) => finding
                .step(location, "passed here")
                .step(self.paths.package.snapshot[read].location, "read here"),
            None => finding.step(location, "read here"),
        }
    }

    fn returned(&self, at: Option<Location>, used: &Use) -> Finding {
        let name = self.name();
        let message = match used.gap {
            Gap::Whole => format!("This returns {name} before it is filled."),
            Gap::Outside(set) => {
                let count = self.fresh.elements.map_or(0, |elements| elements.0);
                let unset = (0..count).filter(|index| set >> index & 1 == 0);
                format!(
                    "This returns {name} with nothing at index {}.",
                    listed(unset.map(|index| index.to_string()))
                )
            }
            Gap::Skipped(_) => {
                format!("This returns {name}, some of whose elements the loop may not set.")
            }
            Gap::Tail => format!("This returns {name}, {TAIL}."),
            Gap::InHelper => {
                format!("This returns {name}, some of whose elements a helper may not set.")
            }
            Gap::Before(_) => {
                format!("This returns {name}, whose first element the loop does not set.")
            }
        };
        // R code may not look at a part that was not asked for.
        let is_optional =
            used.is_in_list && used.gap == Gap::Whole && !self.uses.writers.is_empty();
        self.finding(used, used.is_doubtful || is_optional || self.is_untouched(used), at, message)
            .step(at, "returned here")
    }

    /// The function only allocates it, perhaps for another routine to fill.
    fn is_untouched(&self, used: &Use) -> bool {
        self.uses.writers.is_empty() && !used.is_in_list
    }

    fn name(&self) -> String {
        self.paths.describe(
            self.call.inst,
            if self.fresh.role == Role::Object { "vector" } else { "memory" },
        )
    }

    fn finding(
        &self,
        used: &Use,
        is_doubtful: bool,
        at: Option<Location>,
        message: String,
    ) -> Finding {
        let severity = if is_doubtful { Severity::Note } else { Severity::Warning };
        let (snapshot, call) = (self.paths.package.snapshot, self.call);
        Finding::new(Rule::Uninitialised, severity, self.paths.id, at, message)
            .step(snapshot[call].location, "allocated here, with whatever the memory held")
            .step(
                snapshot[self.allocator].location.filter(|_| self.allocator != call),
                "by this call",
            )
            .step(used.turn, "the path turns here")
    }
}
