//! What every rule knows of the package.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::api::{Protection, TypeSet};
use crate::program::{CallGraph, Program};
use crate::registration::{Interface, Registration, registrations};
use crate::snapshot::{FuncId, GlobalId, Inst, Location, Op, Operand, Snapshot};

/// What the checks cannot learn from the IR.
#[derive(Debug, Default)]
pub struct Setting {
    /// By source file of the snapshot: whether it is the package's, and no header of another's.
    pub own_files: Vec<bool>,
    /// Whether every source file is in the module.
    pub complete: bool,
    pub r_calls: Vec<RCall>,
    /// The entry points that the R in use marks as outside its API.
    pub non_api: FxHashSet<String>,
    /// Symbols that exist in every R session, so that `install` does not allocate for them.
    pub base_symbols: FxHashSet<String>,
}

/// A call into native code in the package's R code.
#[derive(Debug)]
pub struct RCall {
    pub interface: Interface,
    pub routine: String,
    /// The type of each argument, where it is evident; `None` if their number is open.
    pub args: Option<Vec<Option<TypeSet>>>,
}

pub struct Package<'a> {
    pub program: &'a Program,
    pub snapshot: &'a Snapshot,
    pub setting: &'a Setting,
    pub calls: &'a CallGraph,
    pub registrations: Vec<Registration>,
    /// What R calls: the registered routines, and those that R code names.
    pub routines: BTreeMap<FuncId, Interface>,
    loose_globals: FxHashSet<GlobalId>,
}

impl<'a> Package<'a> {
    pub fn new(program: &'a Program, setting: &'a Setting) -> Self {
        let snapshot = &*program.snapshot;
        let registrations = registrations(snapshot);
        let named: FxHashMap<&str, Interface> =
            setting.r_calls.iter().map(|call| (call.routine.as_str(), call.interface)).collect();
        let by_name = snapshot.function_ids().filter_map(|id| {
            Some((id, {
                let symbol = snapshot[id].name.as_str();
                *named.get(symbol).or_else(|| named.get(symbol.strip_suffix('_')?))?
            }))
        });
        let routines =
            by_name.chain(registrations.iter().map(|row| (row.function, row.interface))).collect();
        Self {
            snapshot,
            setting,
            program,
            calls: &program.calls,
            registrations,
            routines,
            loose_globals: loose_globals(snapshot),
        }
    }

    pub fn owns(&self, location: Option<Location>) -> bool {
        location.is_some_and(|location| {
            self.setting.own_files.get(location.file as usize) == Some(&true)
        })
    }

    /// Whether a global is read, and what is read from it is never preserved or put in a container.
    pub fn is_loose(&self, global: GlobalId) -> bool {
        self.loose_globals.contains(&global)
    }

    pub fn is_base_symbol(&self, name: &[u8]) -> bool {
        str::from_utf8(name).is_ok_and(|name| self.setting.base_symbols.contains(name))
    }

    /// By function: whether it may be called by code that the checks do not see.
    pub fn entry_points(&self) -> Vec<bool> {
        let is_open = |id: FuncId| {
            self.calls.callers(id).iter().all(|&caller| caller == id)
                || self.routines.contains_key(&id)
        };
        let mut entries: Vec<bool> = self.snapshot.function_ids().map(is_open).collect();
        let in_code =
            self.snapshot.functions.iter().flat_map(|function| &function.insts).flat_map(|inst| {
                match &inst.op {
                    Op::Call { args, .. } => args.clone(),
                    op => op.operands(),
                }
            });
        let in_data = self
            .snapshot
            .globals
            .iter()
            .flat_map(|global| global.fields())
            .map(|field| field.value);
        for operand in in_code.chain(in_data) {
            if let Operand::Function(id) = operand {
                entries[id.index()] = true;
            }
        }
        entries
    }

    /// Whether it belongs to a C++ class or library that may protect for the life of an object.
    pub fn is_guard(&self, id: FuncId) -> bool {
        let function = &self.snapshot[id];
        let is_method = function.params.first().is_some_and(|param| param.name == "this");
        // The marks of a constructor in a mangled name, with and without template parameters.
        let is_constructor =
            ["C1E", "C2E", "C1I", "C2I"].iter().any(|mark| function.name.contains(mark));
        let writes_field = |inst: &Inst| match inst.op {
            Op::Store { address, .. } => match function.definition(address) {
                Some(Op::Offset { base, .. }) => *base == Operand::Param(0),
                _ => address == Operand::Param(0),
            },
            _ => false,
        };
        let guards = is_constructor
            || function.source_name.starts_with('~')
            || function.insts.iter().any(writes_field);
        function.name.starts_with("_Z") && (!self.owns(function.location) || (is_method && guards))
    }

    /// Whether it is a bare wrapper around `PROTECT` or `UNPROTECT`.
    pub fn only_protects(&self, id: FuncId) -> bool {
        let function = &self.snapshot[id];
        let mut calls = function.insts.iter().filter_map(|inst| match inst.op {
            Op::Call { callee, .. } => {
                Some(self.snapshot.api(callee).and_then(|routine| routine.protection))
            }
            _ => None,
        });
        !self.routines.contains_key(&id)
            && matches!(
                (calls.next(), calls.next()),
                (Some(Some(Protection::Protect | Protection::Unprotect)), None)
            )
            && function.blocks.len() == 1
    }

    /// As the source spells it.
    pub fn callee_name(&self, call: &Op) -> String {
        match *call {
            Op::Call { callee: Operand::Function(id), .. } => {
                let name = &self.snapshot[id].source_name;
                format!("{}()", name.strip_prefix("Rf_").unwrap_or(name))
            }
            _ => "a call".to_owned(),
        }
    }
}

/// R also looks for a routine under the name that Fortran would give it.
pub fn is_symbol_for(symbol: &str, routine: &str) -> bool {
    symbol == routine || symbol.strip_suffix('_') == Some(routine)
}

fn loose_globals(snapshot: &Snapshot) -> FxHashSet<GlobalId> {
    let read = |op: &Op| {
        if let Op::Load { address: Operand::Global(global, _), .. } = *op {
            Some(global)
        } else {
            None
        }
    };
    let (mut loose, mut held) = (FxHashSet::default(), FxHashSet::default());
    for function in &snapshot.functions {
        for inst in &function.insts {
            loose.extend(read(&inst.op));
            let Op::Call { callee, ref args } = inst.op else { continue };
            let Some(routine) = snapshot.api(callee) else { continue };
            let kept =
                routine.stores.iter().map(|&(_, value)| value).chain(
                    routine.protection.filter(|&kind| kind == Protection::Preserve).map(|_| 0),
                );
            held.extend(kept.filter_map(|index| read(function.definition(*args.get(index)?)?)));
        }
    }
    &loose - &held
}
