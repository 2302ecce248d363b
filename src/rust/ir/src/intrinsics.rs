//! LLVM's built-in functions.

use crate::llvm_sys::{core::*, prelude::*};
use crate::{Function, Module, Result, Type, Value, bail, ffi};
use std::ffi::c_char;

unsafe extern "C" {
    fn llvmr_intrinsic_count() -> u32;
    fn llvmr_intrinsic_name(id: u32, length: &mut usize) -> *const c_char;
    fn llvmr_overload_kind(id: u32, index: u32) -> *const c_char;
    fn llvmr_intrinsic_type(
        context: LLVMContextRef,
        id: u32,
        types: *mut LLVMTypeRef,
        count: usize,
    ) -> LLVMTypeRef;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Intrinsic(u32);

impl Intrinsic {
    pub fn numbered(number: u32) -> Option<Self> {
        (1..unsafe { llvmr_intrinsic_count() }).contains(&number).then_some(Self(number))
    }

    /// `sqrt`, `llvm.sqrt` and `llvm.sqrt.f64` are the same, as are `sadd.sat` and `sadd_sat`.
    pub fn named(name: &str) -> Option<Self> {
        let find = |name: &str| {
            Self::numbered(unsafe { LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()) })
        };
        if name.starts_with("llvm.") {
            return find(name);
        }
        // LLVM takes whatever follows the name of an overloaded intrinsic for its types.
        let exact = |name: String| find(&name).filter(|found| found.name() == name);
        exact(format!("llvm.{name}")).or_else(|| exact(format!("llvm.{}", name.replace('_', "."))))
    }

    pub fn number(self) -> u32 {
        self.0
    }

    pub fn name(self) -> String {
        unsafe { ffi::counted_text(|length| llvmr_intrinsic_name(self.0, length)) }
    }

    /// What each of the overload types must be.
    pub fn overloads(self) -> Vec<String> {
        (0..).map_while(|index| unsafe { ffi::text(llvmr_overload_kind(self.0, index)) }).collect()
    }

    pub fn declare(self, module: Module, types: &[Type]) -> Result<Function> {
        let (context, wanted) = (module.context(), self.overloads());
        let raw = |ty: &Type| Ok(ty.in_context(context)?.require_sized("types")?.raw());
        let mut raw: Vec<LLVMTypeRef> = types.iter().map(raw).collect::<Result<_>>()?;
        let (first, count) = (raw.as_mut_ptr(), raw.len());
        let signature = (count == wanted.len())
            .then(|| unsafe { llvmr_intrinsic_type(context.raw(), self.0, first, count) });
        let Some(signature) = signature.filter(|it| !it.is_null()) else {
            let given: Vec<String> = types.iter().map(Type::to_string).collect();
            bail!(
                Type,
                "the `types` of `{}` must be ({}), not ({}).",
                self.name(),
                wanted.join(", "),
                given.join(", ")
            );
        };
        let name = unsafe {
            ffi::take_message(LLVMIntrinsicCopyOverloadedName2(
                module.raw(),
                self.0,
                first,
                count,
                &mut 0,
            ) as _)
        };
        // A new function with the name of an intrinsic gets its attributes from LLVM.
        let function =
            module.add_function(&name.unwrap_or_default(), unsafe { Type::from_raw(signature) })?;
        if function.plain_signature().raw() != signature {
            bail!(Type, "`{}` is in this module already, with another type.", function.name());
        }
        Ok(function)
    }
}

impl Value {
    /// The intrinsic that a function is, or that a call calls.
    pub fn intrinsic(self) -> Option<Intrinsic> {
        let function = self.callee().unwrap_or(self).as_function()?;
        Intrinsic::numbered(unsafe { LLVMGetIntrinsicID(function.raw()) })
    }
}
