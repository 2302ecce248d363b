//! What calls do with pointers: the module's own functions, R's routines, and unknown code.

use super::Target;
use super::constraints::{Holder, Solver};
use super::graph::{Access, NodeId, Use};
use super::span::Span;
use crate::api::{self, Change, Returns, Routine, TypeSet};
use crate::snapshot::{FuncId, Inst, Location, Op, Operand, Param, Site, Snapshot, Type};

impl Solver<'_> {
    /// The call at `site` may run `callee`.
    pub fn bind(&mut self, site: Site, callee: Target) {
        let snapshot = self.snapshot;
        let Op::Call { callee: called, ref args } = snapshot[site].op else { return };
        let is_direct = matches!(called, Operand::Function(_));
        let is_new =
            is_direct || (callee.fits_call(snapshot, args) && self.bound.insert((site, callee)));
        if !is_new {
            return;
        }
        let routine = match callee {
            Target::Function(id) if snapshot[id].is_defined() => return self.enter(site, id, args),
            Target::Function(id) => snapshot[id].api,
            Target::Routine(name) => api::routine(name),
            _ => None,
        };
        match routine {
            Some(routine) => self.call_routine(site, routine, args),
            None => {
                let is_lent =
                    matches!(callee, Target::Function(id) if only_borrows(snapshot, id, args));
                let used = if is_lent { Use::Lend } else { Use::Escape };
                args.iter().for_each(|&arg| self.attach(site.function, arg, used));
                self.produce(site, Target::Unknown);
            }
        }
    }

    fn enter(&mut self, site: Site, callee: FuncId, args: &[Operand]) {
        for (index, &arg) in (0..).zip(args) {
            let declared = self.snapshot[callee].params.get(index as usize);
            let param = declared.and_then(|_| self.node(callee, Operand::Param(index)));
            match (declared.and_then(Target::of_declared), param) {
                (Some(target), Some(param)) => {
                    self.graph.point(param, target);
                    if declared.is_some_and(may_take_bytes) {
                        self.write_unknown(site, arg);
                    }
                    match (self.node(site.function, arg), &mut self.number_arguments) {
                        (Some(node), Some(nodes)) if target == Target::Numbers => nodes.push(node),
                        (Some(node), None) if target == Target::Numbers => {
                            self.graph.attach(node, Use::Escape)
                        }
                        _ => {}
                    }
                }
                (None, Some(param)) => self.attach(site.function, arg, Use::Copy(param)),
                (_, None) => self.attach(site.function, arg, Use::Escape),
            }
        }
        if let Some(into) = self.result_of(site) {
            let result = self.node_of(Holder::Result(callee));
            self.graph.attach(result, Use::Copy(into));
        }
    }

    pub fn call_back(&mut self, callee: FuncId, args: NodeId) {
        self.called_back.insert(callee);
        for (index, param) in (0..).zip(&self.snapshot[callee].params) {
            let Some(node) = self.node(callee, Operand::Param(index)) else { continue };
            match Target::of_outside(param) {
                Target::RValue => self.graph.point(node, Target::RValue),
                _ => self.graph.connect(args, node),
            }
        }
    }

    fn call_routine(&mut self, site: Site, routine: &Routine, args: &[Operand]) {
        let function = site.function;
        let arg = |index: usize| args.get(index).copied().unwrap_or(Operand::Opaque);
        let bytes = if let Operand::Int(bytes) = arg(2) { Some(bytes) } else { None };
        match routine.change {
            Some(Change::CopyMemory) => {
                let via = self.graph.target(Target::Copy(site));
                self.attach(function, arg(1), Use::CopyOut { via, bytes });
                self.attach(function, arg(0), Use::CopyIn { via });
                if bytes.is_none() {
                    return self.flow(arg(0), site);
                }
                self.attach(function, arg(0), Use::Clear { site, bytes });
                return self.flow(arg(0), site);
            }
            Some(Change::FillMemory) => {
                self.attach(function, arg(0), Use::Clear { site, bytes });
                return self.flow(arg(0), site);
            }
            Some(Change::MakeString(_) | Change::CopyString(_)) => self.write_unknown(site, arg(0)),
            Some(Change::PointerAddress) if args.len() > 1 => {
                return self.attach(function, arg(1), Use::Copy(self.external));
            }
            _ => {}
        }
        let name = |index| str::from_utf8(self.snapshot.string(arg(index))?).ok();
        match routine.returns {
            Returns::PointerAddress => {
                if let Some(into) = self.result_of(site) {
                    self.graph.connect(self.external, into);
                }
            }
            Returns::Memory => {
                self.produce(site, Target::Allocation(site));
                routine.outputs.iter().for_each(|&old| self.flow(arg(old), site));
                if routine.zeroed {
                    let target = self.graph.target(Target::Allocation(site));
                    self.graph.memory_mut(target).cleared_by.push((site, Span::ALL));
                }
            }
            Returns::ExternalPtr => {
                self.attach(function, arg(0), Use::Copy(self.external));
                self.produce(site, Target::RValue);
            }
            Returns::Data(_) => {
                let types = routine.requires.first().map_or(TypeSet::VECTOR, |needed| needed.1);
                let kinds = [
                    (TypeSet::RAW, Target::RawBytes),
                    (TypeSet::STRING | TypeSet::LISTS, Target::RValue),
                    (TypeSet::NUMBER | TypeSet::COMPLEX | TypeSet::CHAR, Target::Numbers),
                ];
                for (_, target) in kinds.into_iter().filter(|kind| kind.0.meets(types)) {
                    self.produce(site, target);
                }
            }
            Returns::Callable => {
                let row = name(0)
                    .zip(name(1))
                    .and_then(|(from, name)| api::routine(&format!("{from}::{name}")));
                self.produce(site, row.map_or(Target::Unknown, |row| Target::Routine(row.name)));
            }
            Returns::Registration => {
                args.iter().for_each(|&table| self.attach(function, table, Use::Escape))
            }
            _ => self.call_plain_routine(site, routine, args),
        }
    }

    fn call_plain_routine(&mut self, site: Site, routine: &Routine, args: &[Operand]) {
        let function = site.function;
        if routine.owner.is_some() {
            self.produce(site, Target::RValue);
        } else if self.snapshot[site].ty == Type::Pointer && !routine.never_returns {
            // Such as the result of `strcpy()`, which points into an argument.
            self.produce(site, Target::Numbers);
            args.iter().take(1).for_each(|&arg| self.shift_anywhere(arg, site));
        }
        let calls_back = |index| {
            routine.evaluates
                && !routine.keeps_outputs
                && (routine.outputs.contains(&index)
                    || routine.returns == Returns::Callback && index < 2)
        };
        let shared = routine.evaluates.then(|| self.graph.node());
        for (index, &arg) in args.iter().enumerate() {
            match shared {
                Some(shared) if calls_back(index) => {
                    self.attach(function, arg, Use::Copy(shared));
                    self.attach(function, arg, Use::CallBack { args: shared });
                    self.attach(function, arg, Use::Overwrite);
                }
                // With several, it may keep one in another.
                _ if routine.outputs.contains(&index)
                    && (routine.keeps_outputs || routine.outputs.len() > 1) =>
                {
                    self.attach(function, arg, Use::Escape)
                }
                _ if routine.outputs.contains(&index) => self.write_unknown(site, arg),
                _ => self.attach(function, arg, Use::Open),
            }
        }
    }

    fn shift_anywhere(&mut self, operand: Operand, site: Site) {
        if let Some(into) = self.result_of(site) {
            self.attach(site.function, operand, Use::Shift { into, by: Span::ALL, stride: 0 });
        }
    }

    pub fn write_unknown(&mut self, site: Site, address: Operand) {
        let Some(from) = self.node(site.function, Operand::Opaque) else { return };
        let access = Access { words: Span::START, is_pointer: true };
        self.attach(site.function, address, Use::Store { from, access, write: None });
    }
}

/// The external pointers that a module reads are taken to be those that it makes. That cannot hold
/// if it makes none, or installs a header with which other packages make them.
pub fn owns_external_pointers(snapshot: &Snapshot) -> bool {
    let is_maker = |operand| {
        snapshot.api(operand).is_some_and(|routine| routine.returns == Returns::ExternalPtr)
    };
    let insts = snapshot.functions.iter().flat_map(|function| &function.insts);
    let makers: Vec<&Inst> =
        insts.filter(|inst| inst.op.operands().into_iter().any(is_maker)).collect();
    let is_installed =
        |place: Location| snapshot.files[place.file as usize].path().starts_with("inst/include/");
    !makers.is_empty() && !makers.iter().any(|inst| inst.location.is_some_and(is_installed))
}

/// Whether a function of another library is taken to stay within the fields that it is given, and
/// those after them. One that calls back, or casts a C++ object, may get at the whole.
pub fn only_borrows(snapshot: &Snapshot, callee: FuncId, args: &[Operand]) -> bool {
    snapshot[callee].name != "__dynamic_cast"
        && !args.iter().any(|arg| matches!(arg, Operand::Function(_)))
}

fn may_take_bytes(param: &Param) -> bool {
    param.declared.as_ref().is_some_and(|ty| ty.points_to_numbers && !ty.text.starts_with("const "))
}
