//! Works out what an opaque pointer points to: from what llvmr remembered, from how the pointer
//! was made, from attributes and debug information, and last from how it is used.

use crate::attributes::{Place, Site};
use crate::llvm_sys::{LLVMOpcode::*, core::*, prelude::*};
use crate::{Context, Flavour, Function, GlobalVariable, Type, Value, recorded_types};
use llvmr_analysis::api::{self, Returns};
use rustc_hash::FxHashSet;
use std::ffi::c_int;

mod slots;

use slots::{Reach, Slot};

/// How many values one question may visit, which also bounds the recursion.
const EFFORT: u32 = 200;

/// One of the values of `Base` in shim/source_types.cpp.
const UNSIGNED: c_int = 5;

#[repr(C)]
struct PointerChain {
    base: c_int,
    bits: u32,
    pointers: u32,
}

unsafe extern "C" {
    fn llvmr_source_type_in_signature(function: LLVMValueRef, position: u32) -> PointerChain;
    fn llvmr_source_type_of_global(global: LLVMValueRef) -> PointerChain;
    fn llvmr_is_gep(value: LLVMValueRef) -> bool;
}

impl PointerChain {
    fn pointer_type(&self, context: Context) -> Option<Type> {
        let pointer = Type::opaque_pointer(context);
        let innermost = match (self.base, self.bits) {
            (1 | UNSIGNED, bits) => pointer.pointing_to(Type::integer(bits.into(), context).ok()?),
            (2, 32) => pointer.pointing_to(Type::simple("float", context)?),
            (2, 64) => pointer.pointing_to(Type::double(context)),
            (3, _) => Type::flavoured(Flavour::String, context),
            (4, _) => Type::flavoured(Flavour::SEXP, context),
            _ => return None,
        };
        let outer_levels = self.pointers.checked_sub(1)?;
        Some((0..outer_levels).fold(innermost, |inner, _| pointer.pointing_to(inner)))
    }
}

impl Function {
    /// Whether its source says so.
    pub fn returns_unsigned(self) -> bool {
        let result = unsafe { llvmr_source_type_in_signature(self.raw(), 0) };
        (result.base, result.pointers) == (UNSIGNED, 0)
    }
}

impl Value {
    /// The type, with its pointee where that is known.
    pub fn ty(self) -> Type {
        Search::new(Reach::Variables).type_of(self)
    }

    /// For an access through the pointer. As a last resort, it searches the whole module.
    pub fn pointee(self) -> Option<Type> {
        self.ty().pointee().or_else(|| Search::new(Reach::Fields).type_of(self).pointee())
    }

    /// A getelementptr, as an instruction or a constant.
    pub fn is_gep(self) -> bool {
        unsafe { llvmr_is_gep(self.raw()) }
    }

    /// The type that a getelementptr steps over.
    pub fn gep_source_type(self) -> Option<Type> {
        self.is_gep().then(|| unsafe { Type::from_raw(LLVMGetGEPSourceElementType(self.raw())) })
    }
}

impl Function {
    /// The function's type, with the pointees that are known.
    pub fn signature(self) -> Type {
        let mut parts = vec![Search::new(Reach::Declarations).result_of(self)];
        parts.extend(self.parameters().into_iter().map(Value::ty));
        self.plain_signature().with_parts(parts, Vec::new())
    }
}

impl GlobalVariable {
    /// The type of what the variable stores.
    pub fn value_type(self) -> Type {
        let recorded = recorded_types::recorded(*self);
        if recorded.is_refined() || !recorded.is_pointer() {
            return recorded;
        }
        let in_source = unsafe { llvmr_source_type_of_global(self.raw()) };
        in_source.pointer_type(self.context()).unwrap_or(recorded)
    }
}

struct Search {
    effort: u32,
    reach: Reach,
    /// The slots whose contents are being worked out, since a list's `next` is stored from itself.
    open_slots: Vec<Slot>,
}

/// The types that the uses of some pointers suggest for them.
#[derive(Default)]
struct Suggestions {
    direct: FxHashSet<Type>,
    /// From uses at some bytes past the pointer, which is how optimised code reaches any field.
    at_offset: FxHashSet<Type>,
}

impl Search {
    fn new(reach: Reach) -> Self {
        Self { effort: EFFORT, reach, open_slots: Vec::new() }
    }

    fn spend(&mut self) -> Option<()> {
        self.effort = self.effort.checked_sub(1)?;
        Some(())
    }

    fn type_of(&mut self, value: Value) -> Type {
        let plain = value.plain_type();
        if plain.is_integer() || plain.is_floating() {
            return plain;
        }
        let found = value.remembered().or_else(|| self.by_origin(value, plain));
        found.filter(|found| found.raw() == plain.raw()).unwrap_or(plain)
    }

    fn known_type_of(&mut self, value: Value) -> Option<Type> {
        Some(self.type_of(value)).filter(|ty| ty.is_refined())
    }

    fn by_origin(&mut self, value: Value, plain: Type) -> Option<Type> {
        self.spend()?;
        if let Some(variable) = value.as_variable() {
            return Some(plain.pointing_to(variable.value_type()));
        }
        if value.as_function().is_some() {
            return Some(plain.pointing_to(recorded_types::recorded(value)));
        }
        if value.is_argument() {
            return self.of_parameter(value, plain);
        }
        if let Some(source) = value.gep_source_type() {
            let operands = value.operands();
            let declared = self.type_of(*operands.first()?).pointee();
            let source = declared.filter(|it| it.raw() == source.raw()).unwrap_or(source);
            let step = |ty: Type, index: &Value| ty.member(index.as_index());
            return Some(plain.pointing_to(operands.iter().skip(2).try_fold(source, step)?));
        }
        match value.opcode()? {
            LLVMAlloca => Some(
                plain.pointing_to(unsafe { Type::from_raw(LLVMGetAllocatedType(value.raw())) }),
            ),
            LLVMLoad => {
                let address = value.operand(0)?;
                let stored = self.type_of(address).pointee();
                let known = stored.filter(|it| it.is_refined() && it.raw() == plain.raw());
                known.or_else(|| self.by_slot(address, plain))
            }
            LLVMCall | LLVMInvoke => Some(self.result_of(value.callee()?.as_function()?)),
            LLVMSelect => {
                value.operands().into_iter().skip(1).find_map(|it| self.known_type_of(it))
            }
            LLVMPHI | LLVMBitCast | LLVMFreeze => {
                value.operands().into_iter().find_map(|it| self.known_type_of(it))
            }
            _ => None,
        }
    }

    /// Position 0 is the result.
    fn declared(function: Function, position: usize) -> Option<Type> {
        let recorded = *recorded_types::recorded(*function).parts().get(position)?;
        if recorded.is_refined() || !recorded.is_pointer() {
            return Some(recorded);
        }
        if position == 0 && function.has_string_result_note() {
            return Some(Type::flavoured(Flavour::String, function.context()));
        }
        let in_source = unsafe { llvmr_source_type_in_signature(function.raw(), position as u32) };
        in_source.pointer_type(function.context()).or_else(|| in_r_api(function, position))
    }

    fn result_of(&mut self, function: Function) -> Type {
        let plain = function.result_type();
        let mut returned = function
            .blocks()
            .filter_map(|block| block.terminator())
            .filter(|last| last.opcode() == Some(LLVMRet))
            .filter_map(|last| last.operand(0));
        let found = Self::declared(function, 0)
            .or_else(|| returned.find_map(|value| self.known_type_of(value)));
        found.filter(|found| found.raw() == plain.raw()).unwrap_or(plain)
    }

    fn of_parameter(&mut self, parameter: Value, plain: Type) -> Option<Type> {
        let (function, index) = (parameter.function()?, parameter.parameter_index()?);
        let attributed = || Site::new(*function, Place::Parameter(index)).ok()?.attached_type();
        Self::declared(function, index as usize + 1)
            .or_else(|| attributed().map(|pointee| plain.pointing_to(pointee)))
            .or_else(|| self.by_use(parameter, plain))
    }

    /// The one type that all uses agree on, through copies and stack slots.
    fn by_use(&mut self, parameter: Value, plain: Type) -> Option<Type> {
        let Suggestions { direct, at_offset } = self.suggestions(&[parameter], plain)?;
        let found = &direct | &at_offset;
        let only = found.iter().next().filter(|_| found.len() == 1);
        found.iter().find(|ty| ty.is_sexp()).or(only).copied()
    }

    fn suggestions(&mut self, pointers: &[Value], plain: Type) -> Option<Suggestions> {
        let (mut all, mut seen) = (Suggestions::default(), FxHashSet::default());
        let mut aliases: Vec<_> = pointers.iter().map(|&pointer| (pointer, false)).collect();
        while let Some((pointer, is_offset)) = aliases.pop() {
            let found = if is_offset { &mut all.at_offset } else { &mut all.direct };
            for user in pointer.users().into_iter().filter(|&user| seen.insert(user)) {
                let first = user.operand(0)?;
                match user.opcode()? {
                    LLVMLoad => _ = found.insert(plain.pointing_to(user.plain_type())),
                    LLVMStore if first != pointer => {
                        found.insert(plain.pointing_to(first.plain_type()));
                    }
                    LLVMStore => {
                        let slot = user.operand(1).filter(|slot| slot.is(LLVMIsAAllocaInst));
                        let users = slot.map(Value::users).unwrap_or_default().into_iter();
                        let loads = users.filter(|user| user.opcode() == Some(LLVMLoad));
                        aliases.extend(loads.map(|load| (load, is_offset)));
                    }
                    LLVMGetElementPtr => match user.gep_source_type()? {
                        source if source.is_struct() => _ = found.insert(plain.pointing_to(source)),
                        source => aliases.push((user, is_offset || source.bits() == Some(8))),
                    },
                    LLVMPHI | LLVMSelect | LLVMBitCast => aliases.push((user, is_offset)),
                    LLVMCall | LLVMInvoke => found.extend(self.as_argument(pointer, user)),
                    _ => {}
                }
            }
        }
        Some(all)
    }

    fn as_argument(&mut self, pointer: Value, call: Value) -> Option<Type> {
        let position =
            call.call_arguments().into_iter().position(|argument| argument == pointer)?;
        self.known_type_of(*call.callee()?.as_function()?.parameters().get(position)?)
    }
}

/// The type at a position of a declared routine of R's C API.
fn in_r_api(function: Function, position: usize) -> Option<Type> {
    let routine = api::routine(&function.name()).filter(|_| function.is_declaration())?;
    let (context, sexp) = (function.context(), Type::flavoured(Flavour::SEXP, function.context()));
    let pointer_to = |pointee| Type::opaque_pointer(context).pointing_to(pointee);
    let Some(argument) = position.checked_sub(1) else {
        return match routine.returns {
            Returns::Data(4) => Some(pointer_to(Type::int::<32>(context))),
            Returns::Data(8) if routine.name.starts_with("REAL") => {
                Some(pointer_to(Type::double(context)))
            }
            Returns::Argument(_) if routine.protection.is_some() => Some(sexp),
            _ => routine.owner.map(|_| sexp),
        };
    };
    takes_object(routine, argument).then_some(sexp)
}

fn takes_object(routine: &api::Routine, argument: usize) -> bool {
    use Returns::*;
    let reads_first = matches!(
        routine.returns,
        Length
            | Rows
            | Columns
            | TypeOf
            | Test(..)
            | Data(_)
            | Element
            | First
            | Car(_)
            | Cdr(_)
            | Duplicate
            | ShallowDuplicate
            | Coerced
            | Resized
    );
    matches!(routine.returns, Evaluation | Attribute | Cells(_) | Cons(_))
        || (argument == 0
            && (reads_first || routine.coerces.is_some() || routine.protection.is_some()))
        || routine.requires.iter().any(|&(required, _)| required == argument)
        || routine.stores.iter().any(|&(holder, held)| argument == holder || argument == held)
}
