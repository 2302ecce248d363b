//! Routines that are offered to R code, and that nothing calls.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::checks::package::Package;
use crate::checks::{Finding, Place, Rule, Severity};
use crate::r_code::Name;
use crate::snapshot::{FuncId, Operand};

/// Rcpp's own R code calls these, by a name that it puts together.
const MODULE_PREFIX: &str = "_rcpp_module_boot_";

pub fn check(package: &Package) -> Vec<Finding> {
    let (code, snapshot) = (&package.setting.code, package.snapshot);
    let sees_all_calls =
        package.setting.complete && code.is_complete && !code.statements.is_empty();
    if !sees_all_calls || code.may_choose_routines() {
        return Vec::new();
    }
    let is_named =
        |name: &str| code.mentioned_globals.contains(name) || code.namespace.exports.contains(name);
    let mut listed: FxHashMap<&str, bool> = FxHashMap::default();
    for (variable, routine) in &code.namespace.symbols {
        *listed.entry(routine).or_default() |= is_named(variable);
    }
    let called: FxHashSet<Name> = code.named_calls().map(|call| call.routine).collect();
    let is_used = |name: &str| {
        let variable = code.namespace.variable_of(name);
        // Where variables have a prefix, the bare name is often that of the R function.
        let is_bare = variable.as_deref().is_none_or(|variable| variable == name);
        (if is_bare { is_named(name) } else { code.is_string(name) })
            || variable.is_some_and(|variable| is_named(&variable))
            || listed.get(name) == Some(&true)
            || called.contains(name)
            || name.starts_with(MODULE_PREFIX)
    };
    let registered = package.registrations.iter().map(|row| (row.function, &*row.name));
    let by_symbol = snapshot.function_ids().filter(|&id| listed.contains_key(&*snapshot[id].name));
    let offered: Vec<_> = registered.chain(by_symbol.map(|id| (id, &*snapshot[id].name))).collect();
    let mut settled = used_natively(package);
    settled.extend(offered.iter().filter(|(_, name)| is_used(name)).map(|&(id, _)| id));
    let unused = offered.into_iter().filter(|&(id, _)| settled.insert(id));
    let finding = |(id, name): (FuncId, &str)| {
        let message = format!("Nothing in the package calls the routine `{name}`.");
        let place = if snapshot[id].is_defined() {
            Place::Native(snapshot[id].location)
        } else {
            let (symbol, fortran) = (&snapshot[id].name, &package.setting.fortran);
            let is_called = fortran.mentioned.contains(symbol.trim_end_matches('_'));
            Place::Outside(fortran.routines.get(symbol).filter(|_| !is_called)?.location?)
        };
        Some(Finding {
            place,
            ..Finding::new(Rule::CallMismatch, Severity::Note, id, None, message)
        })
    };
    unused.filter_map(finding).collect()
}

/// The functions that other native code calls, or takes the address of other than to register them.
fn used_natively(package: &Package) -> FxHashSet<FuncId> {
    let snapshot = package.snapshot;
    let function_of = |operand| if let Operand::Function(id) = operand { Some(id) } else { None };
    let mut used = FxHashSet::default();
    for user in snapshot.function_ids() {
        let operands = snapshot[user].insts.iter().flat_map(|inst| inst.op.operands());
        used.extend(operands.filter_map(function_of).filter(|&id| id != user));
    }
    let mut spare: FxHashMap<FuncId, isize> = FxHashMap::default();
    let fields = snapshot.globals.iter().flat_map(|global| global.fields());
    fields
        .filter_map(|field| function_of(field.value))
        .for_each(|id| *spare.entry(id).or_default() += 1);
    package.registrations.iter().for_each(|row| *spare.entry(row.function).or_default() -= 1);
    used.extend(spare.into_iter().filter(|&(_, count)| count > 0).map(|(id, _)| id));
    used
}
