//! What every rule knows of the package.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::program::{CallGraph, Program};
use crate::r_code::{Code, Name};
use crate::registration::{Interface, Registration, registrations};
use crate::snapshot::{FuncId, Location, Op, Operand, Site, Snapshot, SourceType, Type};

/// What the checks cannot learn from the IR.
#[derive(Debug, Default)]
pub struct Setting {
    /// By source file of the snapshot: whether it is the package's, and no header of another's.
    pub own_files: Vec<bool>,
    /// Whether every source file is in the module.
    pub complete: bool,
    pub code: Code,
    pub fortran: Fortran,
    /// The entry points that the R in use marks as outside its API.
    pub non_api: FxHashSet<String>,
    /// Symbols that exist in every R session, so that `install` does not allocate for them.
    pub base_symbols: FxHashSet<String>,
}

/// The package's Fortran code, which is not in the module.
#[derive(Debug, Default)]
pub struct Fortran {
    /// Those whose interface is known, by linker symbol.
    pub routines: FxHashMap<String, FortranRoutine>,
    /// The names of all that it defines, in lower case.
    pub defined: FxHashSet<String>,
    /// The names in its other statements, in lower case.
    pub mentioned: FxHashSet<String>,
}

#[derive(Debug)]
pub struct FortranRoutine {
    pub location: Option<Location>,
    pub params: Vec<FortranParam>,
}

#[derive(Debug)]
pub struct FortranParam {
    pub name: String,
    /// As a C type, such as `double *`.
    pub declared: String,
}

pub struct Package<'a> {
    pub program: &'a Program,
    pub snapshot: &'a Snapshot,
    pub setting: &'a Setting,
    pub calls: &'a CallGraph,
    pub registrations: Vec<Registration>,
    /// What R calls: the registered routines, and those that R code names.
    pub routines: BTreeMap<FuncId, Interface>,
}

impl<'a> Package<'a> {
    pub fn new(program: &'a Program, setting: &'a Setting) -> Self {
        let snapshot = &*program.snapshot;
        let registrations = registrations(snapshot);
        let named: FxHashMap<Name, Interface> =
            setting.code.named_calls().map(|call| (call.routine, call.interface)).collect();
        let by_name = snapshot.function_ids().filter_map(|id| {
            Some((id, {
                let symbol = snapshot[id].name.as_str();
                *named.get(symbol).or_else(|| named.get(symbol.strip_suffix('_')?))?
            }))
        });
        let routines =
            by_name.chain(registrations.iter().map(|row| (row.function, row.interface))).collect();
        Self { snapshot, setting, program, calls: &program.calls, registrations, routines }
    }

    pub fn owns(&self, location: Option<Location>) -> bool {
        location.is_some_and(|location| {
            self.setting.own_files.get(location.file as usize) == Some(&true)
        })
    }

    pub fn is_base_symbol(&self, name: &[u8]) -> bool {
        str::from_utf8(name).is_ok_and(|name| self.setting.base_symbols.contains(name))
    }

    /// Whether R calls it, or nothing in the module does.
    pub fn is_outermost(&self, id: FuncId) -> bool {
        self.calls.callers(id).iter().all(|&caller| caller == id) || self.routines.contains_key(&id)
    }

    /// The routines that R calls, and the functions that have the form of one and no other caller.
    pub fn called_by_r(&self) -> BTreeSet<FuncId> {
        let has_form = |&id: &FuncId| {
            let function = &self.snapshot[id];
            let are_all = |test: fn(&SourceType) -> bool| {
                function.params.iter().all(|param| param.declared.as_ref().is_some_and(test))
            };
            let is_for_dot_c = self.registrations.is_empty()
                && function.result.ty == Type::Void
                && !function.params.is_empty()
                && !function.name.ends_with('_')
                && are_all(|declared| declared.points_to_numbers);
            let is_for_dot_call =
                function.result.may_be_sexp() && are_all(|declared| declared.is_sexp);
            function.exported
                && !function.name.starts_with("_Z")
                && self.is_outermost(id)
                && (is_for_dot_c || is_for_dot_call)
        };
        let has_body = |id: &FuncId| self.snapshot[*id].is_defined();

        let listed =
            self.routines.keys().copied().filter(|&id| {
                self.snapshot[id].params.iter().all(|param| param.ty == Type::Pointer)
            });
        listed.chain(self.snapshot.function_ids().filter(has_form)).filter(has_body).collect()
    }

    /// By function: whether it may be called by code that the checks do not see.
    pub fn entry_points(&self) -> Vec<bool> {
        let mut entries: Vec<bool> =
            self.snapshot.function_ids().map(|id| self.is_outermost(id)).collect();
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

    /// Calls within one another, without those that a generated wrapper makes.
    pub fn authors_calls<'c>(&self, calls: &'c [Site]) -> &'c [Site] {
        let first = calls.iter().position(|call| self.snapshot[call.function].wraps.is_none());
        &calls[first.unwrap_or(0)..]
    }

    /// The function that a lambda is written in; any other function itself.
    pub fn named_function(&self, id: FuncId) -> FuncId {
        let function = &self.snapshot[id];
        let Some(scope) = function.name.strip_prefix("_ZZ") else { return id };
        // The mangled name of a local entity starts with that of its function.
        let scope = scope.trim_start_matches('Z');
        let encloses = |outer: &FuncId| {
            let name = &self.snapshot[*outer].name;
            let encoding = name
                .strip_prefix("_Z")
                .map_or_else(|| format!("{}{name}", name.len()), str::to_owned);
            scope.strip_prefix(&encoding).is_some_and(|rest| rest.starts_with('E'))
        };
        let is_lambda = function.source_name.starts_with("operator()");
        self.snapshot.function_ids().filter(|_| is_lambda).find(encloses).unwrap_or(id)
    }

    /// As the source spells it.
    pub fn callee_name(&self, call: &Op) -> String {
        match *call {
            Op::Call { callee: Operand::Function(id), .. } => {
                let name = &self.snapshot[id].source_name;
                // Template arguments can run to hundreds of characters.
                let name = name
                    .split_once('<')
                    .filter(|_| !name.starts_with("operator<"))
                    .map_or(&name[..], |it| it.0);
                format!("{}()", name.strip_prefix("Rf_").unwrap_or(name).trim_end_matches("()"))
            }
            _ => "a function pointer".to_owned(),
        }
    }
}
