//! Where a rule stays silent on purpose. Each function here is one suppression, with its reason.

use rustc_hash::FxHashSet;

use super::Package;
use super::values::demand;
use crate::api::{Protection, Returns, Routine};
use crate::checks::{Finding, Rule};
use crate::infer::{Fault, FaultKind, Inference};
use crate::limits::GUARD_DEPTH;
use crate::snapshot::{FuncId, Function, Op, Operand, Param, Site};

/// The C++ classes that protect for the life of an object.
pub struct Guards(FxHashSet<String>);

impl Guards {
    /// A class is a guard if its destructor pops, and another of its members pushes.
    pub fn new(package: &Package) -> Self {
        let functions = || package.snapshot.function_ids().map(|id| (id, &package.snapshot[id]));
        let pops = |kind| matches!(kind, Protection::Unprotect | Protection::UnprotectPointer);
        let pushes = |kind| matches!(kind, Protection::Protect | Protection::ProtectWithIndex);
        let popping: FxHashSet<&str> = functions()
            .filter(|&(id, function)| is_destructor(function) && reaches(package, id, pops, 0))
            .filter_map(|(_, function)| class_of(function.params.first()?))
            .collect();
        let pushing = functions().flat_map(|(id, function)| {
            changed_classes(function)
                .filter(|class| popping.contains(class))
                .filter(move |_| reaches(package, id, pushes, 0))
        });
        Self(pushing.map(str::to_owned).collect())
    }

    /// **Guard member.** What it pushes, the destructor pops, on a path that cannot be matched with
    /// this one. It is a constructor or destructor of a guard, or writes one of its fields.
    pub fn is_guard_member(&self, function: &Function) -> bool {
        changed_classes(function).any(|class| self.0.contains(class))
    }
}

/// **C++ library.** Rcpp, cpp11 and their kin pair their pushes and pops across templates, and keep
/// alive what they put in their own objects. The package's author could not mend them.
pub fn is_cpp_library(package: &Package, function: &Function) -> bool {
    function.name.starts_with("_Z") && !package.owns(function.location)
}

/// **Generated protection.** Rcpp's wrapper for other packages pops its result before a call that
/// it knows not to return. The package's author could not mend it.
pub fn is_generated_protection(package: &Package, finding: &Finding) -> bool {
    matches!(finding.rule, Rule::ProtectImbalance | Rule::ProtectMissing)
        && finding.function.is_some_and(|id| package.snapshot[id].wraps.is_some())
}

/// **Bare wrapper.** A function that only calls `PROTECT` or `UNPROTECT` is meant to change the
/// depth, even if nothing in the package calls it.
pub fn is_bare_wrapper(package: &Package, id: FuncId) -> bool {
    let function = &package.snapshot[id];
    let mut calls = function.insts.iter().filter_map(|inst| match inst.op {
        Op::Call { callee, .. } => {
            Some(package.snapshot.api(callee).and_then(|routine| routine.protection))
        }
        _ => None,
    });
    !package.routines.contains_key(&id)
        && matches!(
            (calls.next(), calls.next()),
            (Some(Some(Protection::Protect | Protection::Unprotect)), None)
        )
        && function.blocks.len() == 1
}

/// **Forwarded exception.** R code that runs after a C++ handler has ended, or an interrupt that is
/// raised there, nearly always passes the exception on to R, as in `END_RCPP`, and does not return.
pub fn forwards_exception(routine: &Routine) -> bool {
    routine.returns == Returns::Evaluation || routine.interrupts
}

/// **Deferred error.** After a C++ handler has ended, a branch with an arm that raises an error
/// nearly always tests what the handler left, such as a message in a buffer, as in `END_CPP11`.
/// `returns` says of each arm that is still possible whether it can return.
pub fn raises_deferred_error(mut returns: impl Iterator<Item = bool>) -> bool {
    returns.any(|can_return| !can_return)
}

/// **Lent argument.** A routine that stores the address of an argument's elements in a global, or
/// runs R code while the argument is there, does so for its callbacks during the one call.
pub fn lends_argument(package: &Package, routine: &Function, store: Site) -> bool {
    let stored = match package.snapshot[store].op {
        Op::Store { value, .. } => package.snapshot[store.function].definition(value),
        _ => None,
    };
    stored.is_some_and(|op| {
        matches!(op, Op::Offset { .. }) || matches!(returns(package, op), Some(Returns::Data(_)))
    }) || routine.insts.iter().any(|inst| returns(package, &inst.op) == Some(Returns::Evaluation))
}

/// **Initialiser.** A routine that puts symbols in globals is called as the package loads, and an
/// argument that it leaves in a global belongs to the namespace.
pub fn is_initialiser(package: &Package, routine: &Function) -> bool {
    routine.insts.iter().any(|inst| match inst.op {
        Op::Store { value, address: Operand::Global(..), .. } => routine
            .definition(value)
            .is_some_and(|op| returns(package, op) == Some(Returns::Symbol)),
        _ => false,
    })
}

/// **Recorded release.** A function that releases what a global holds, and sets any variable, may
/// have recorded that the object is gone.
pub fn may_record_release(function: &Function) -> bool {
    function.insts.iter().any(|inst| matches!(inst.op, Op::Store { .. }))
}

/// **Called from C.** In a package that registers its routines, any other function may be meant to
/// fill in its arguments.
pub fn is_for_c_callers(package: &Package, routine: FuncId) -> bool {
    !package.registrations.is_empty() && !package.routines.contains_key(&routine)
}

/// **Sharing test.** A function that asks whether an object is shared most likely writes only into
/// what nothing else can see.
pub fn tests_sharing(package: &Package, id: FuncId) -> bool {
    calls_routine(package, id, |routine| routine.tests_sharing)
}

/// **Arm for each type.** A helper that reads an argument as several types may choose between them
/// by another argument.
pub fn may_choose_by_argument(package: &Package, inference: &mut Inference, fault: &Fault) -> bool {
    let (FaultKind::TypeMismatch { needs, has, .. }, Some(_)) = (&fault.kind, fault.access) else {
        return false;
    };
    let insts = &package.snapshot[fault.function].insts;
    !insts.iter().filter(|inst| inst.location == fault.location).any(|inst| {
        let Op::Call { callee: Operand::Function(helper), .. } = inst.op else { return false };
        inference.signature(helper).params.iter().any(|param| {
            let (.., accepted) = demand(param, *has);
            accepted.meets(*needs) && !accepted.meets(*has)
        })
    })
}

/// **Slot of a tested class.** The class fixes the types of its slots, in R code that the checks do
/// not read. So a test of the one rules out paths that a test of the other seems to leave.
pub fn is_slot_of_tested_class(package: &Package, routine: FuncId, fault: &Fault) -> bool {
    let mut near = package.calls.callees(routine).iter().chain([&routine]);
    fault.on_slot && near.any(|&id| calls_routine(package, id, |routine| routine.tests_class))
}

/// **Unknown tag.** A helper may tell the layouts of its vectors apart by attributes that inference
/// has lost sight of.
pub fn may_choose_by_tag(fault: &Fault) -> bool {
    fault.access.is_some() && fault.may_be_tagged
}

/// **Placeholder.** A routine that is called for its effect may return one number that nothing sets,
/// since it must return something. `length` is that of a vector to which no path writes.
pub fn is_placeholder(length: Option<u32>) -> bool {
    length == Some(1)
}

fn calls_routine(package: &Package, id: FuncId, wanted: fn(&Routine) -> bool) -> bool {
    let callees = package.calls.callees(id).iter();
    callees.filter_map(|&callee| package.snapshot[callee].api).any(wanted)
}

fn returns(package: &Package, op: &Op) -> Option<Returns> {
    let Op::Call { callee, .. } = *op else { return None };
    Some(package.snapshot.api(callee)?.returns)
}

pub fn is_destructor(function: &Function) -> bool {
    function.source_name.starts_with('~')
}

/// `Shield<int>`, for a parameter of the type `const Shield<int> *`.
fn class_of(param: &Param) -> Option<&str> {
    let text = param.declared.as_ref()?.text.as_str();
    Some(text.trim_start_matches("const ").strip_suffix(['*', '&'])?.trim_end())
}

/// A constructor has the name of its class.
fn is_constructor(function: &Function) -> bool {
    fn bare(name: &str) -> Option<&str> {
        name.split('<').next()?.rsplit("::").next()
    }
    let this = function.params.first().filter(|param| param.name == "this");
    this.and_then(class_of).is_some_and(|class| bare(class) == bare(&function.source_name))
}

/// The classes of the objects that a function makes, destroys, or writes a field of.
fn changed_classes(function: &Function) -> impl Iterator<Item = &str> {
    let writes_field = |param: Operand| {
        function.insts.iter().any(|inst| match inst.op {
            Op::Store { address, .. } => match function.definition(address) {
                Some(Op::Offset { base, .. }) => *base == param,
                _ => address == param,
            },
            _ => false,
        })
    };
    let is_cpp = function.name.starts_with("_Z");
    (0..).zip(&function.params).filter(move |_| is_cpp).filter_map(move |(index, param)| {
        let is_whole = index == 0 && (is_constructor(function) || is_destructor(function));
        class_of(param).filter(|_| is_whole || writes_field(Operand::Param(index)))
    })
}

/// Whether a function makes such a call, itself or through a few others.
fn reaches(package: &Package, id: FuncId, wanted: fn(Protection) -> bool, depth: usize) -> bool {
    match package.snapshot[id].api {
        Some(routine) => routine.protection.is_some_and(wanted),
        None => {
            let mut callees = package.calls.callees(id).iter();
            depth < GUARD_DEPTH.value
                && callees.any(|&callee| reaches(package, callee, wanted, depth + 1))
        }
    }
}
