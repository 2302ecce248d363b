//! Which symbol a value is, where the module fixes that.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::api::{self, Returns, Variable};
use crate::snapshot::{Function, Op, Operand, Snapshot};

pub struct Symbols<'a> {
    snapshot: &'a Snapshot,
    /// By the address of a global: the one symbol that is ever stored there.
    in_globals: FxHashMap<Operand, Option<&'a [u8]>>,
}

impl<'a> Symbols<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let mut in_globals = FxHashMap::default();
        for function in &snapshot.functions {
            for inst in &function.insts {
                if let Op::Store { value, address: address @ Operand::Global(..), .. } = inst.op {
                    let name = installed(snapshot, function, value);
                    let known = in_globals.entry(address).or_insert(name);
                    *known = known.filter(|_| *known == name);
                }
            }
        }
        Self { snapshot, in_globals }
    }

    pub fn name(&self, function: &Function, value: Operand) -> Option<&'a [u8]> {
        let Some(&Op::Load { address: address @ Operand::Global(global, _), .. }) =
            function.definition(value)
        else {
            return installed(self.snapshot, function, value);
        };
        match api::variable(&self.snapshot[global].name) {
            Some(Variable::Symbol(name)) => Some(name.as_bytes()),
            _ => *self.in_globals.get(&address)?,
        }
    }

    /// A positive number that stands for the symbol.
    pub fn code(&self, function: &Function, value: Operand) -> Option<i64> {
        let hash = FxBuildHasher.hash_one(self.name(function, value)?);
        Some((hash >> 2) as i64 | 1 << 61)
    }
}

fn installed<'a>(snapshot: &'a Snapshot, function: &Function, value: Operand) -> Option<&'a [u8]> {
    let Op::Call { callee, args } = function.definition(value)? else { return None };
    let is_install = snapshot.api(*callee)?.returns == Returns::Symbol;
    snapshot.string(*args.first()?).filter(|_| is_install)
}
