//! What global variables may hold, at any time. The module is taken to be the whole library.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::memory::POINTER_BYTES;
use super::term::Text;
use super::value::{Atom, Base, Cause, Value, Why};
use crate::api::{self, Returns, TypeSet, Variable};
use crate::snapshot::{Function, GlobalId, Initializer, Location, Op, Operand, Snapshot, Type};

#[derive(Clone, Default)]
struct Writes {
    /// Its address goes somewhere that is not followed.
    untracked: bool,
    /// The pointers that are stored in it, by offset (`None`: any).
    pointers: BTreeMap<Option<i64>, Value>,
}

pub struct Globals(Vec<Writes>);

pub fn text(bytes: &[u8]) -> Option<Text> {
    str::from_utf8(bytes).ok().map(Text::from)
}

/// The value of an operand that is no register.
pub fn constant(operand: Operand) -> Value {
    match operand {
        Operand::Int(number) => Atom::Int(number),
        Operand::Float(bits) => Atom::Real(bits),
        Operand::Null => Atom::Null,
        Operand::Function(id) => Atom::Function(id),
        Operand::Global(id, offset) => Atom::Address(Base::Global(id), Some(offset)),
        Operand::Undefined => return Value::default(),
        Operand::Param(_) | Operand::Inst(_) | Operand::Opaque => Atom::Opaque,
    }
    .into()
}

/// What `R_GetCCallable` gives for these names.
pub fn callable(package: &str, name: &str) -> Option<Atom> {
    api::routine(&format!("{package}::{name}")).map(|routine| Atom::Routine(routine.name))
}

impl Globals {
    pub fn new(snapshot: &Snapshot) -> Self {
        let mut globals = Self(vec![Writes::default(); snapshot.globals.len()]);
        for field in snapshot.globals.iter().flat_map(|global| global.fields()) {
            if let Operand::Global(id, _) = field.value {
                globals.0[id.index()].untracked = true;
            }
        }
        snapshot.functions.iter().for_each(|function| globals.scan(snapshot, function));
        globals
    }

    fn scan(&mut self, snapshot: &Snapshot, function: &Function) {
        let mut handed_on: Vec<Operand> =
            function.blocks.iter().filter_map(|block| block.exit.operand()).collect();
        for inst in &function.insts {
            match &inst.op {
                Op::Load { .. } | Op::Offset { .. } | Op::Compare(..) => {}
                Op::Store { value, address, bytes } => {
                    handed_on.push(*value);
                    if let Some((id, offset)) = global_at(function, *address) {
                        let stored = stored_pointer(
                            snapshot,
                            function,
                            *value,
                            Why { cause: Cause::Variable(id), location: inst.location },
                        );
                        // A wider store fills several fields at once.
                        let offset = offset.filter(|_| *bytes <= POINTER_BYTES);
                        let known = self.0[id.index()].pointers.entry(offset).or_default();
                        *known = known.join(&stored);
                    }
                }
                Op::Call { callee, args } => {
                    let routine = snapshot.api(*callee);
                    let writes = |index| {
                        routine.is_none_or(|row| {
                            row.outputs.contains(&index) || (index == 0 && row.change.is_some())
                        })
                    };
                    handed_on.extend(
                        args.iter()
                            .enumerate()
                            .filter(|&(index, _)| writes(index))
                            .map(|(_, arg)| *arg),
                    );
                }
                op => handed_on.extend(op.operands()),
            }
        }
        for (id, _) in handed_on.into_iter().filter_map(|operand| global_at(function, operand)) {
            self.0[id.index()].untracked = true;
        }
    }

    pub fn load(
        &self,
        snapshot: &Snapshot,
        id: GlobalId,
        offset: Option<i64>,
        bytes: u32,
        ty: Type,
        location: Option<Location>,
    ) -> Value {
        let (global, writes) = (&snapshot[id], &self.0[id.index()]);
        let why = Why { cause: Cause::Variable(id), location };
        let unknown = || {
            if ty == Type::Pointer {
                Atom::foreign(TypeSet::ALL, why).into()
            } else {
                Value::OPAQUE
            }
        };
        let Some(initializer) = &global.initializer else {
            return r_variable(&global.name, why).map_or_else(unknown, Value::from);
        };
        if !global.constant && (writes.untracked || ty != Type::Pointer) {
            return unknown();
        }
        let initial: Value = match (initializer, offset) {
            (Initializer::Bytes(text), Some(offset)) if ty == Type::Int(8) => {
                let byte = usize::try_from(offset).ok().and_then(|offset| text.get(offset));
                return byte.map_or(Atom::Opaque, |&byte| Atom::Int(ty.wrap(byte.into()))).into();
            }
            (_, Some(offset)) => global
                .field_at(offset)
                .filter(|field| field.bytes == bytes)
                .map(|field| constant(field.value))
                .unwrap_or_default(),
            (_, None) if ty == Type::Pointer => {
                let pointers = global.fields().iter().filter(|field| {
                    field.bytes == bytes
                        && !matches!(field.value, Operand::Int(_) | Operand::Float(_))
                });
                pointers.map(|field| constant(field.value)).chain([Atom::Null.into()]).collect()
            }
            (_, None) => return unknown(),
        };
        let overlaps = |at: &Option<i64>| offset.is_none() || at.is_none() || *at == offset;
        let stored: Value = writes
            .pointers
            .iter()
            .filter(|(at, _)| overlaps(at))
            .map(|(_, value)| value.clone())
            .collect();
        let all = initial.join(&stored);
        if all.is_empty() || (!global.constant && all.atoms() == [Atom::Null]) {
            unknown()
        } else if initial.is_empty() {
            all.join(&Atom::Null.into())
        } else {
            all
        }
    }
}

fn r_variable(name: &str, why: Why) -> Option<Atom> {
    Some(match api::variable(name)? {
        Variable::Symbol(name) => Atom::Symbol(name.into()),
        Variable::Object(TypeSet::NIL) => Atom::Nil,
        Variable::Object(types) => Atom::foreign(types, why),
        Variable::Integer(number) => Atom::Int(number),
    })
}

/// The global that an address points into, and where.
fn global_at(function: &Function, mut address: Operand) -> Option<(GlobalId, Option<i64>)> {
    let mut offset = Some(0i64);
    // Unreachable code may define an address by itself.
    for _ in 0..=function.insts.len() {
        match (address, function.definition(address)) {
            (Operand::Global(id, start), _) => {
                return Some((id, offset.and_then(|offset| offset.checked_add(start))));
            }
            (_, Some(Op::Offset { base, constant, scaled })) => {
                offset = offset
                    .filter(|_| scaled.is_empty())
                    .and_then(|offset| offset.checked_add(*constant));
                address = *base;
            }
            _ => break,
        }
    }
    None
}

/// What an operand is, judged only by the instructions that compute it.
fn stored_pointer(snapshot: &Snapshot, function: &Function, operand: Operand, why: Why) -> Value {
    let string = |args: &[Operand], index: usize| text(snapshot.string(*args.get(index)?)?);
    let mut seen = FxHashSet::default();
    let mut pending = vec![operand];
    let mut found = Vec::new();
    while let Some(operand) = pending.pop() {
        if !seen.insert(operand) {
            continue;
        }
        let atom = match function.definition(operand) {
            Some(Op::Phi(incoming)) => {
                pending.extend(incoming.iter().map(|&(_, value)| value));
                continue;
            }
            Some(Op::Select { then, otherwise, .. }) => {
                pending.extend([then, otherwise]);
                continue;
            }
            Some(Op::Load { address: Operand::Global(id, 0), .. }) => {
                r_variable(&snapshot[*id].name, why)
            }
            Some(Op::Call { callee, args }) => {
                match snapshot.api(*callee).map(|routine| routine.returns) {
                    Some(Returns::Argument(index)) if index < args.len() => {
                        pending.push(args[index]);
                        continue;
                    }
                    Some(Returns::Symbol) => Some(
                        string(args, 0).map_or(Atom::foreign(TypeSet::SYMBOL, why), Atom::Symbol),
                    ),
                    Some(Returns::Char) => {
                        Some(string(args, 0).map_or(Atom::foreign(TypeSet::CHAR, why), Atom::Char))
                    }
                    Some(Returns::Callable) => string(args, 0)
                        .zip(string(args, 1))
                        .and_then(|(package, name)| callable(&package, &name)),
                    Some(
                        Returns::Object(types)
                        | Returns::Scalar(types)
                        | Returns::Cells(types)
                        | Returns::Cons(types),
                    ) => Some(Atom::foreign(types, why)),
                    Some(Returns::Vector | Returns::Array | Returns::NamedVector) => {
                        match args.first() {
                            Some(&Operand::Int(code))
                                if TypeSet::from_code(code).meets(TypeSet::VECTOR) =>
                            {
                                Some(Atom::foreign(TypeSet::from_code(code), why))
                            }
                            _ => None,
                        }
                    }
                    _ => None,
                }
            }
            _ => constant(operand).single().filter(|atom| !atom.is_number()).cloned(),
        };
        found.push(atom.unwrap_or(Atom::foreign(TypeSet::ALL, why)));
    }
    found.into_iter().collect()
}
