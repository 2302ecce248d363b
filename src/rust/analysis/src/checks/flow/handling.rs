//! What an instruction, or a function on any of its paths, does with a value that it is given.

use rustc_hash::{FxHashMap, FxHashSet};

use super::routine_at;
use crate::api::{Change, Returns, Routine};
use crate::checks::Package;
use crate::snapshot::{Exit, FuncId, Function, InstId, Op, Operand, Param, Site, Type};

/// How an operand is related to the value that is followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    /// It is the R object.
    Object,
    /// It points into the memory, or the object's elements, at this many bytes if that is known.
    /// A handle counts as memory.
    Data(Option<i64>),
    /// It is a pointer that was read from there.
    Content,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Handling {
    pub reads: Option<Site>,
    pub writes: Option<Site>,
    /// Sets an attribute, the length or the type.
    pub alters: Option<Site>,
    /// Code that is not known gets it, and may write to it.
    pub lends: bool,
    /// It is freed, or kept where it is not followed.
    pub takes: bool,
    /// Likewise for a pointer that is stored in it.
    pub takes_contents: bool,
    /// What the result is.
    pub result: Option<Role>,
}

impl Handling {
    const LOST: Self = Self {
        reads: None,
        writes: None,
        alters: None,
        lends: true,
        takes: true,
        takes_contents: true,
        result: None,
    };

    fn giving(role: Role) -> Self {
        Self { result: Some(role), ..Self::default() }
    }

    pub fn may_write(&self) -> bool {
        self.writes.is_some() || self.lends || self.takes
    }

    pub(super) fn add(&mut self, other: Self) {
        self.reads = self.reads.or(other.reads);
        self.writes = self.writes.or(other.writes);
        self.alters = self.alters.or(other.alters);
        self.lends |= other.lends;
        self.takes |= other.takes;
        self.takes_contents |= other.takes_contents;
        self.result = self.result.or(other.result);
    }
}

/// By function and parameter.
pub struct Handlings(Vec<Vec<Handling>>);

impl Handlings {
    pub fn new(package: &Package) -> Self {
        let functions = package.snapshot.functions.iter();
        let mut all =
            Self(functions.map(|it| vec![Handling::default(); it.params.len()]).collect());
        package.calls.solve(|id| {
            if !package.snapshot[id].is_defined() {
                return false;
            }
            let users = users(&package.snapshot[id]);
            let before = all.0[id.index()].clone();
            for position in 0..before.len() {
                let found = all.of_param(package, id, position, &users);
                all.0[id.index()][position].add(found);
            }
            all.0[id.index()] != before
        });
        all
    }

    fn of_param(
        &self,
        package: &Package,
        id: FuncId,
        position: usize,
        users: &FxHashMap<Operand, Vec<InstId>>,
    ) -> Handling {
        let function = &package.snapshot[id];
        let param = &function.params[position];
        if param.ty != Type::Pointer {
            // A number may be a file descriptor.
            return Handling::LOST;
        }
        let is_returned = |value| {
            function
                .blocks
                .iter()
                .any(|it| matches!(it.exit, Exit::Return(Some(of)) if of == value))
        };
        let role = if is_object(param) { Role::Object } else { Role::Data(None) };
        let mut pending = vec![(Operand::Param(position as u32), role)];
        let mut seen = FxHashSet::default();
        let mut total = Handling::default();
        while let Some((value, role)) = pending.pop() {
            if !seen.insert((value, role)) {
                continue;
            }
            let mut own = Handling::default();
            for &inst in users.get(&value).into_iter().flatten() {
                let handling = self.of(package, Site { function: id, inst }, value, role);
                pending.extend(handling.result.map(|role| (Operand::Inst(inst), role.anywhere())));
                own.add(handling);
            }
            let may_be_result =
                matches!(value, Operand::Param(_)) || function.type_of(value) == function.result.ty;
            own.result = (may_be_result && is_returned(value)).then_some(role);
            if role == Role::Content {
                total.takes_contents |= own.takes || own.result.is_some();
                total.lends |= own.may_write();
            } else {
                total.add(own);
            }
        }
        total
    }

    /// What an instruction does with one of its operands.
    pub fn of(&self, package: &Package, site: Site, value: Operand, role: Role) -> Handling {
        let inst = &package.snapshot[site];
        match inst.op {
            Op::Load { .. } => Handling {
                reads: Some(site),
                result: (inst.ty == Type::Pointer).then_some(Role::Content),
                ..Handling::default()
            },
            Op::Store { value: stored, .. } if stored == value => Handling::LOST,
            Op::Store { .. } => Handling { writes: Some(site), ..Handling::default() },
            Op::Offset { base, constant, ref scaled } if base == value => {
                Handling::giving(match role {
                    Role::Data(Some(at)) if scaled.is_empty() => {
                        Role::Data(at.checked_add(constant))
                    }
                    _ => role.anywhere(),
                })
            }
            Op::Phi(_) | Op::Select { .. } => Handling::giving(role.anywhere()),
            Op::Cast(..) if inst.ty == Type::Pointer => Handling::giving(role),
            Op::Offset { .. } | Op::Compare(..) | Op::Alloca => Handling::default(),
            Op::Call { ref args, .. } => {
                let mut total = Handling::default();
                for (position, _) in args.iter().enumerate().filter(|&(_, &arg)| arg == value) {
                    total.add(self.of_argument(package, site, position, role));
                }
                total
            }
            Op::Cast(..)
            | Op::Binary(..)
            | Op::Extract { .. }
            | Op::Insert { .. }
            | Op::Other(_) => Handling::LOST,
        }
    }

    fn of_argument(&self, package: &Package, call: Site, position: usize, role: Role) -> Handling {
        if let Some(routine) = routine_at(package, call) {
            return match role {
                Role::Object => of_object(routine, call, position),
                Role::Data(_) | Role::Content => of_memory(package, routine, call, position, role),
            };
        }
        let Some(targets) = package.program.targets(call) else { return Handling::LOST };
        let mut total = Handling::default();
        for &target in targets {
            let callee = &package.snapshot[target];
            total.add(match callee.params.get(position) {
                Some(param)
                    if callee.is_defined() && is_object(param) == (role == Role::Object) =>
                {
                    self.0[target.index()][position]
                }
                Some(param) if !callee.is_defined() && role != Role::Object => {
                    of_foreign(callee, param)
                }
                Some(_) | None => Handling::LOST,
            });
        }
        total
    }
}

impl Role {
    pub(super) fn anywhere(self) -> Self {
        if let Self::Data(_) = self { Self::Data(None) } else { self }
    }
}

fn is_object(param: &Param) -> bool {
    param.declared.as_ref().is_some_and(|declared| declared.is_sexp)
}

fn users(function: &Function) -> FxHashMap<Operand, Vec<InstId>> {
    let mut users: FxHashMap<Operand, Vec<InstId>> = FxHashMap::default();
    for (index, inst) in function.insts.iter().enumerate() {
        let is_pointer = |&operand: &Operand| function.type_of(operand) == Type::Pointer;
        for operand in inst.op.operands().into_iter().filter(is_pointer) {
            users.entry(operand).or_default().push(InstId::new(index));
        }
    }
    users
}

/// Another library is taken not to free or keep arrays of numbers, text, streams and descriptors.
fn of_foreign(callee: &Function, param: &Param) -> Handling {
    let is_fortran = callee.name.ends_with('_');
    let is_lent = param.declared.as_ref().is_some_and(|declared| {
        let text = declared.text.trim_end_matches("restrict").trim_end();
        declared.points_to_numbers
            || text.starts_with("const ")
            || ["FILE *", "DIR *", "gzFile"].contains(&text)
    });
    if is_fortran || is_lent || param.ty != Type::Pointer {
        Handling { lends: true, ..Handling::default() }
    } else {
        Handling::LOST
    }
}

fn of_object(routine: &Routine, call: Site, position: usize) -> Handling {
    let is_first = position == 0;
    let is_kept = routine.holds_args
        || routine.evaluates && !routine.never_returns
        || routine.stores.iter().any(|&(_, stored)| stored == position);
    let mut handling = Handling { takes: is_kept, ..Handling::default() };
    match routine.returns {
        Returns::Argument(index) if index == position => handling.result = Some(Role::Object),
        Returns::Data(_) if is_first => handling.result = Some(Role::Data(Some(0))),
        Returns::Element | Returns::First if is_first => handling.reads = Some(call),
        // The result may be the object itself, or a copy that is filled later.
        Returns::Coerced
        | Returns::Resized
        | Returns::WithS4Bit
        | Returns::Duplicate
        | Returns::ShallowDuplicate => handling.takes = true,
        _ => {}
    }
    let changed = if routine.change == Some(Change::CopyMostAttributes) { 1 } else { 0 };
    match routine.change.filter(|_| position == changed) {
        Some(Change::Element | Change::Contents) => handling.writes = Some(call),
        Some(Change::Length | Change::Type) => {
            (handling.alters, handling.takes) = (Some(call), true)
        }
        Some(_) => handling.alters = Some(call),
        None => {}
    }
    handling
}

fn of_memory(
    package: &Package,
    routine: &Routine,
    call: Site,
    position: usize,
    role: Role,
) -> Handling {
    let is_first = position == 0;
    let is_output = routine.outputs.contains(&position);
    let is_resized = is_output
        && package.snapshot[call].ty == Type::Pointer
        && routine.returns != Returns::Plain;
    let is_boxed = matches!(routine.returns, Returns::Scalar(_)) && is_first && {
        let Op::Call { args, .. } = &package.snapshot[call].op else { return Handling::LOST };
        package.snapshot[call.function].type_of(args[0]) != Type::Pointer
    };
    let is_kept = routine.keeps_outputs
        || routine.evaluates && !routine.never_returns && !routine.outputs.is_empty()
        || routine.change == Some(Change::PointerAddress);
    if is_first && (routine.frees || routine.closes) || is_resized || is_boxed || is_kept {
        return Handling::LOST;
    }
    // `strcpy()` and its kin give back their first argument.
    let gives_first = is_first
        && package.snapshot[call].ty == Type::Pointer
        && (is_output || routine.change.is_some());
    let mut handling =
        Handling { result: gives_first.then(|| role.anywhere()), ..Handling::default() };
    match routine.change {
        Some(Change::CopyMemory | Change::FillMemory) if is_first => handling.writes = Some(call),
        Some(Change::CopyMemory) => handling.takes_contents = true,
        _ if is_output => handling.writes = Some(call),
        _ => {}
    }
    handling
}
