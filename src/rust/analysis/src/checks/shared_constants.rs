//! The rule `modifies-shared`: writes to the objects that all of R shares.

use std::collections::BTreeMap;

use super::finding::{Finding, Rule, Severity, by_cause};
use super::flow::{Edge, Flow, Names, Path, Paths, Role, Source, Sources, Start, Tracker};
use super::paths::Ranges;
use super::suppressions::tests_sharing;
use crate::api::{self, Returns, TypeSet, Variable};
use crate::snapshot::{InstId, Location, Op, Operand, Site};

#[derive(Clone, Copy)]
struct Constant {
    /// The call or load that first gives it.
    source: Site,
    role: Role,
    /// Of the object.
    types: TypeSet,
}

pub fn check(flow: &Flow) -> Vec<Finding> {
    let mut results = Sources::new();
    let mut findings = Vec::new();
    for id in flow.own_functions() {
        for inst in (0..flow.package.snapshot[id].insts.len()).map(InstId::new) {
            let origin = Site { function: id, inst };
            let from_helper = || {
                flow.helper(origin).filter(|&helper| results.has(helper))?;
                let paths = flow.paths(id);
                results.result(flow, paths, paths.known_at(paths.function.block_of(inst)?)?, inst)
            };
            let Some(constant) = constant_at(flow, origin).or_else(from_helper) else { continue };
            let paths = flow.paths(id);
            let new =
                || Watcher { flow, paths, constant, writes: BTreeMap::new(), is_returned: false };
            let start = Start::After(inst, Ranges::above(0));
            let Ok(watcher) =
                paths.walk(&start, Names::new(Operand::Inst(inst), constant.role), new)
            else {
                continue;
            };
            if watcher.is_returned {
                let block = paths.function.block_of(inst).unwrap_or_default();
                results.add(
                    id,
                    constant,
                    Source { block, call: (constant.source != origin).then_some(inst) },
                );
            }
            let report =
                |(&at, &write)| (origin, report(flow, constant, origin, paths.site(at), write));
            findings.extend(watcher.writes.iter().map(report));
        }
    }
    by_cause(findings)
}

fn constant_at(flow: &Flow, source: Site) -> Option<Constant> {
    let snapshot = flow.package.snapshot;
    let (role, types) = match snapshot[source].op {
        Op::Load { address: Operand::Global(global, 0), .. } => {
            match api::variable(&snapshot[global].name)? {
                Variable::Object(types) if types.is_within(TypeSet::ATOMIC) => {
                    (Role::Object, types)
                }
                _ => return None,
            }
        }
        _ => match flow.routine(source).filter(|routine| routine.gives_shared)?.returns {
            Returns::Scalar(types) => (Role::Object, types),
            _ => (Role::Data(None), TypeSet::CHAR),
        },
    };
    Some(Constant { source, role, types })
}

/// `write` is `at` itself, or lies in the helper that `at` calls.
fn report(flow: &Flow, constant: Constant, origin: Site, at: Site, write: Site) -> Finding {
    let (package, snapshot) = (flow.package, flow.package.snapshot);
    let message = match snapshot[constant.source].op {
        _ if constant.types == TypeSet::CHAR => {
            "This writes into the text of a CHARSXP, which every equal string in R shares."
                .to_owned()
        }
        Op::Load { address: Operand::Global(global, _), .. } => {
            format!("This changes `{}`, which all of R shares.", snapshot[global].name)
        }
        ref call => format!(
            "This changes the result of {}, which is R's own TRUE, FALSE or NA.",
            package.callee_name(call)
        ),
    };
    // A helper may do either only for other arguments.
    let is_direct = write == at && origin == constant.source;
    let severity = if is_direct { Severity::Error } else { Severity::Warning };
    let inner = |site: Site, outer: Site| snapshot[site].location.filter(|_| site != outer);
    Finding::new(Rule::ModifiesShared, severity, at.function, snapshot[at].location, message)
        .step(snapshot[constant.source].location, "the shared object comes from here")
        .step(inner(origin, constant.source), "a helper returns it here")
        .step(inner(at, write), "passed here")
        .step(snapshot[write].location, "changed here")
}

struct Watcher<'a> {
    flow: &'a Flow<'a>,
    paths: &'a Paths<'a>,
    constant: Constant,
    writes: BTreeMap<InstId, Site>,
    is_returned: bool,
}

impl Tracker for Watcher<'_> {
    type State = Names;

    fn run(&mut self, inst: InstId, path: &mut Path<Names>, _: &mut Vec<Path<Names>>) -> bool {
        let Some(touch) = path.state.run(self.flow, self.paths, inst) else { return true };
        if let Some(routine) = self.flow.routine(self.paths.site(inst))
            && let Some(&first) = self.flow.args(self.paths.site(inst)).first()
            && path.state.role(self.paths, first) == Some(Role::Object)
        {
            // What follows is for an object that is not shared, or is of another type.
            let mut needed = routine.requires.iter().filter(|needed| needed.0 == 0);
            if routine.tests_sharing || needed.any(|needed| !needed.1.meets(self.constant.types)) {
                return false;
            }
        }
        let write = touch.handling.writes.or(touch.handling.alters);
        if let Some(write) =
            write.filter(|it| it.inst == inst || !tests_sharing(self.flow.package, it.function))
        {
            self.writes.insert(inst, write);
        }
        // A callee that gets the address of a variable may put a copy there.
        !(touch.is_indirect && touch.handling.may_write())
    }

    fn cross(&mut self, edge: Edge, _: &Ranges, path: &mut Path<Names>) -> bool {
        path.state.cross(self.paths, edge);
        path.state.is_reachable()
    }

    fn returns(&mut self, _: Option<Location>, result: Option<Operand>, path: &Path<Names>) {
        let role = result.and_then(|result| path.state.role(self.paths, result));
        self.is_returned |=
            role.is_some_and(|role| (role == Role::Object) == (self.constant.role == Role::Object));
    }

    fn is_alarmed(&self) -> bool {
        !self.writes.is_empty()
    }
}
