//! What a pointer that was loaded from memory points to, judging by the other pointers that the
//! module loads from that place, or stores in it.

use super::{EFFORT, Search, Suggestions};
use crate::llvm_sys::{LLVMOpcode::*, core::*};
use crate::{Function, Module, Type, Value};
use rustc_hash::FxHashSet;

/// Which places a search may judge by their use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// None. A guess must not decide how a routine's result is converted for R.
    Declarations,
    Variables,
    /// Fields too, which takes a walk over the module.
    Fields,
}

/// A place that holds pointers of one type. The elements of an array are not told apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Slot {
    /// A global or local variable.
    Variable(Value),
    /// That field of every struct of the type.
    Field { owner: Type, index: u64 },
}

impl Slot {
    fn at(mut address: Value) -> Option<Self> {
        // The bound stops a cycle in code that does not verify.
        for _ in 0..EFFORT {
            let Some(mut ty) = address.gep_source_type() else { return Self::first_in(address) };
            let mut field = None;
            for index in address.operands().iter().skip(2).map(|it| it.as_index()) {
                if ty.is_struct() {
                    field = Some(Self::Field { owner: ty, index: index? });
                }
                ty = ty.member(index)?;
            }
            // A step over other things, such as bytes, may lead to any field.
            leading_members(ty).find(|it| it.is_pointer())?;
            if let Some(field) = Self::first_field(ty).or(field) {
                return Some(field);
            }
            address = address.operand(0)?;
        }
        None
    }

    fn first_in(variable: Value) -> Option<Self> {
        let ty = match variable.as_variable() {
            Some(_) => unsafe { LLVMGlobalGetValueType(variable.raw()) },
            None if variable.is(LLVMIsAAllocaInst) => unsafe {
                LLVMGetAllocatedType(variable.raw())
            },
            None => return None,
        };
        let ty = unsafe { Type::from_raw(ty) };
        leading_members(ty).find(|it| it.is_pointer())?;
        Some(Self::first_field(ty).unwrap_or(Self::Variable(variable)))
    }

    /// The innermost field that lies at the very start of `ty`.
    fn first_field(ty: Type) -> Option<Self> {
        let owner = leading_members(ty).filter(|it| it.is_struct()).last()?;
        Some(Self::Field { owner, index: 0 })
    }

    /// Some of the loads and stores of the slot; enough to judge by.
    fn accesses(self, module: Module) -> Vec<Value> {
        let candidates = match self {
            Self::Variable(variable) => users_through_geps(variable),
            Self::Field { .. } => {
                module.functions().flat_map(Function::instructions).map(|it| *it).collect()
            }
        };
        let is_access = |it: &Value| accessed_address(*it).and_then(Self::at) == Some(self);
        candidates.into_iter().filter(is_access).take(EFFORT as usize).collect()
    }

    fn initial_values(self) -> Vec<Value> {
        let Self::Variable(variable) = self else { return Vec::new() };
        match variable.as_variable().and_then(|it| it.initial_value()) {
            Some(table) if table.plain_type().is_array() => table.operands(),
            initial => initial.into_iter().collect(),
        }
    }
}

/// `ty`, its first field or element, that one's, and so on: all that lies at its address.
fn leading_members(ty: Type) -> impl Iterator<Item = Type> {
    std::iter::successors(Some(ty), |ty| ty.member(Some(0)))
}

/// Where a load or store of a pointer reads or writes.
fn accessed_address(access: Value) -> Option<Value> {
    match access.opcode()? {
        LLVMLoad if access.plain_type().is_pointer() => access.operand(0),
        LLVMStore if access.operand(0)?.plain_type().is_pointer() => access.operand(1),
        _ => None,
    }
}

fn users_through_geps(base: Value) -> Vec<Value> {
    let (mut users, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![base]);
    while let Some(address) = pending.pop() {
        for user in address.users().into_iter().take(EFFORT as usize) {
            if !user.is_gep() {
                users.push(user);
            } else if seen.insert(user) {
                pending.push(user);
            }
        }
    }
    users
}

/// The one pointer type that accounts for all: a pointer to a struct is one to its first field too.
fn common_type(pointers: &FxHashSet<Type>) -> Option<Type> {
    let covers = |outer: Type, inner: Type| {
        let (Some(outer), Some(inner)) = (outer.pointee(), inner.pointee()) else { return false };
        leading_members(outer).any(|member| member.raw() == inner.raw())
    };
    let covers_all = |outer: &Type| pointers.iter().all(|&inner| covers(*outer, inner));
    let sexp = pointers.iter().copied().find(|ty| ty.is_sexp());
    // The text makes the choice among equals independent of addresses.
    sexp.or_else(|| pointers.iter().copied().filter(covers_all).max_by_key(Type::to_string))
}

/// The type that C would give to `pointer`, whose type in the IR is `ty`. The address of an array is
/// that of its first element, and clang gives a global a nameless struct of its own to spell out
/// the padding of its initial value.
fn as_in_source(ty: Type, pointer: Value) -> Option<Type> {
    let pointee = ty.pointee()?;
    let decayed = if pointee.is_array() { pointee.element()? } else { pointee };
    if !decayed.is_struct() || decayed.struct_name().is_some() {
        return Some(if decayed == pointee {
            ty
        } else {
            pointer.plain_type().pointing_to(decayed)
        });
    }
    let is_padding = |it: &Type| it.is_array() && it.element().is_some_and(is_byte);
    let fields: Vec<Type> = decayed.parts().into_iter().filter(|it| !is_padding(it)).collect();
    let mut named = pointer.module()?.structs();
    named.retain(|it| it.parts() == fields && it.is_packed() == decayed.is_packed());
    match named[..] {
        [only] => Some(pointer.plain_type().pointing_to(only)),
        _ => None,
    }
}

fn is_byte(ty: Type) -> bool {
    ty.bits() == Some(8)
}

impl Search {
    /// The type of the pointer that is stored at `address`.
    pub(super) fn by_slot(&mut self, address: Value, plain: Type) -> Option<Type> {
        let slot = Slot::at(address).filter(|_| plain.is_pointer())?;
        let is_in_reach = match slot {
            Slot::Variable(_) => self.reach != Reach::Declarations,
            Slot::Field { .. } => self.reach == Reach::Fields,
        };
        if !is_in_reach || self.open_slots.contains(&slot) {
            return None;
        }
        let accesses = slot.accesses(address.module()?);
        self.open_slots.push(slot);
        let found = self.by_accesses(&accesses, slot.initial_values(), plain);
        self.open_slots.pop();
        found
    }

    fn by_accesses(
        &mut self,
        accesses: &[Value],
        mut stored: Vec<Value>,
        plain: Type,
    ) -> Option<Type> {
        let (loads, stores): (Vec<Value>, Vec<Value>) =
            accesses.iter().partition(|it| it.opcode() == Some(LLVMLoad));
        let Suggestions { mut direct, at_offset } = self.suggestions(&loads, plain)?;
        let hides_fields = at_offset.iter().any(|it| !it.pointee().is_some_and(is_byte));
        if !hides_fields {
            direct.extend(at_offset);
        }
        let is_to_struct = |ty: &Type| ty.pointee().is_some_and(Type::is_struct);
        let by_loads = common_type(&direct);
        if by_loads.is_some_and(|ty| ty.is_sexp() || is_to_struct(&ty)) {
            return by_loads;
        }

        stored.extend(stores.iter().filter_map(|store| store.operand(0)));
        stored.retain(|value| !value.gep_source_type().is_some_and(is_byte));
        let of_stored: Vec<Type> = stored
            .into_iter()
            .filter_map(|value| as_in_source(self.known_type_of(value)?, value))
            .collect();
        if hides_fields && of_stored.is_empty() {
            return None;
        }
        direct.extend(of_stored);
        common_type(&direct).or(by_loads.filter(|_| !hides_fields))
    }
}
