//! What an external pointer from R protects: whatever the module has put in one of its own.

use super::run::Run;
use super::stores::View;
use super::summaries::Probe;
use super::value::{Atom, Cause, Foreign, Value};
use crate::api::{Change, Returns, Routine};
use crate::program::pointers::{Place, Span, Target, Write};
use crate::snapshot::{FuncId, InstId, Op, Operand, Site, Snapshot};

/// Which argument of a routine becomes the protected object of an external pointer.
pub fn protected_argument(routine: &Routine) -> Option<usize> {
    match (routine.returns, routine.change) {
        (Returns::ExternalPtr, _) => Some(2),
        (_, Some(Change::PointerProtected)) => Some(1),
        _ => None,
    }
}

/// `None` if some are made through a pointer, where they are not seen.
fn protecting_calls(run: &Run) -> Option<Vec<(Write, Place)>> {
    let (snapshot, program) = (run.snapshot, &run.summaries.program);
    let place = Place { target: Target::RValue, span: Span::START };
    let mut writes = Vec::new();
    for setter in snapshot.function_ids() {
        let Some(index) = snapshot[setter].api.and_then(protected_argument) else { continue };
        program.pointers.is_only_called_directly(setter).then_some(())?;
        for &function in program.calls.callers(setter) {
            for (inst, call) in (0..).map(InstId).zip(&snapshot[function].insts) {
                if let Op::Call { callee, ref args } = call.op
                    && callee == Operand::Function(setter)
                {
                    writes.push((
                        Write { site: Site { function, inst }, value: *args.get(index)? },
                        place,
                    ));
                }
            }
        }
    }
    Some(writes)
}

fn calls_routine(snapshot: &Snapshot, callees: &[FuncId], wanted: Returns) -> bool {
    callees.iter().any(|&id| snapshot[id].api.is_some_and(|routine| routine.returns == wanted))
}

impl Run<'_> {
    /// Notes the object that a call of the function being observed puts in an external pointer.
    pub fn observe_protected(&mut self, routine: &Routine, args: &[Value]) {
        if let (Probe::Stores, Some(index)) = (self.query.probe, protected_argument(routine)) {
            self.observe_value(&Value::OPAQUE, args.get(index).unwrap_or(&Value::OPAQUE));
        }
    }

    /// `R_ExternalPtrProtected()`. Any pointer may be asked for that, so it counts as one of the
    /// module's own only where its address or tag is read too.
    pub fn protected_object(&mut self) -> Option<Value> {
        let program = self.summaries.program.clone();
        let callees = program.calls.callees(self.id);
        let looks_inside = |callees: &[FuncId]| {
            [Returns::PointerAddress, Returns::PointerTag]
                .into_iter()
                .any(|part| calls_routine(self.snapshot, callees, part))
        };
        let is_own = looks_inside(callees)
            || callees.iter().any(|&helper| looks_inside(program.calls.callees(helper)));
        let is_final = matches!(self.summaries.view, View::Final(_));
        if !(is_own && is_final && program.pointers.makes_all_external_pointers()) {
            return None;
        }
        let writes = protecting_calls(self)?;
        let values = self.summaries.view.values(&program, &writes)?;
        let why = self.why(Cause::Memory);
        let values = values.map(|atom| match atom {
            Atom::Foreign(foreign) => Atom::Foreign(Foreign { why, ..foreign.clone() }),
            _ => atom.clone(),
        });
        Some(values).filter(|values| !values.is_empty())
    }
}
