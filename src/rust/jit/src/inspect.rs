//! Shows what an engine makes of a module, by compiling a copy in the same way.

use crate::unit::{Level, Scope, definitions, host_copy, select};
use llvmr_ir::guard::Remark;
use llvmr_ir::{Function, GlobalVariable, Module, OwnedModule, Result, Value, passes};

const TABLE: &str = "llvmr.exports";

/// An optimised copy in which `function` is sure to remain.
fn optimised(
    module: Module,
    function: Option<Function>,
    level: Level,
    remarks: bool,
) -> Result<(OwnedModule, Vec<Remark>)> {
    let copy = host_copy(module)?;
    let mut exported: Vec<Value> = Vec::new();
    for (original, twin) in definitions(module).into_iter().zip(definitions(copy.get())) {
        if select(&Scope::Whole(function), original, twin)? {
            exported.push(twin);
        }
    }
    GlobalVariable::address_table(copy.get(), TABLE, &exported);
    let remarks = passes::run(copy.get(), None, level.pipeline(), remarks)?;
    Ok((copy, remarks))
}

/// What the passes said about one function, or about them all.
pub fn remarks(module: Module, function: Option<Function>, level: Level) -> Result<Vec<Remark>> {
    let (_, mut remarks) = optimised(module, function, level, true)?;
    if let Some(name) = function.map(|function| function.name()) {
        remarks.retain(|remark| remark.function == name);
    }
    Ok(remarks)
}

/// The assembly of one function with its constants, or of the whole module.
pub fn assembly(module: Module, function: Option<Function>, level: Level) -> Result<String> {
    let (copy, _) = optimised(module, function, level, false)?;
    if let Some(table) = copy.get().lookup(TABLE).and_then(Value::as_variable) {
        table.delete_if_unused();
    }
    let text = String::from_utf8_lossy(&level.machine()?.emit(copy.get(), true)?).into_owned();
    Ok(function.and_then(|function| excerpt(&text, &function.name())).unwrap_or(text))
}

/// The lines between the comments that LLVM puts around a function.
fn excerpt(text: &str, name: &str) -> Option<String> {
    let opening = format!("-- Begin function {}\n", name.trim_start_matches('\u{1}'));
    let start = text[..text.find(&opening)?].rfind('\n').map_or(0, |at| at + 1);
    let closing = "-- End function\n";
    Some(text[start..start + text[start..].find(closing)? + closing.len()].to_owned())
}
