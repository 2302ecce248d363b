//! Global variables, and what they share with functions.

use crate::ffi::c_string;
use crate::llvm_sys::{
    LLVMLinkage, LLVMLinkage::*, LLVMUnnamedAddr, LLVMVisibility, core::*, prelude::*,
};
use crate::value::{raw_values, value_class};
use crate::{Error, ErrorKind, Module, Operand, Result, Type, Value, bail, recorded_types};

/// Linkages by their name in R, in the order of LLVM's C++ numbers.
pub const LINKAGES: [(&str, LLVMLinkage); 11] = [
    ("ExternalLinkage", LLVMExternalLinkage),
    ("AvailableExternallyLinkage", LLVMAvailableExternallyLinkage),
    ("LinkOnceAnyLinkage", LLVMLinkOnceAnyLinkage),
    ("LinkOnceODRLinkage", LLVMLinkOnceODRLinkage),
    ("WeakAnyLinkage", LLVMWeakAnyLinkage),
    ("WeakODRLinkage", LLVMWeakODRLinkage),
    ("AppendingLinkage", LLVMAppendingLinkage),
    ("InternalLinkage", LLVMInternalLinkage),
    ("PrivateLinkage", LLVMPrivateLinkage),
    ("ExternalWeakLinkage", LLVMExternalWeakLinkage),
    ("CommonLinkage", LLVMCommonLinkage),
];

value_class!(GlobalVariable, as_variable, LLVMIsAGlobalVariable);

unsafe extern "C" {
    fn llvmr_clear_dso_local(global: LLVMValueRef);
}

fn is_local(linkage: LLVMLinkage) -> bool {
    matches!(linkage, LLVMInternalLinkage | LLVMPrivateLinkage)
}

impl Value {
    /// `None` for a value that is not a global.
    pub fn linkage(self) -> Option<LLVMLinkage> {
        self.is_global().then(|| unsafe { LLVMGetLinkage(self.raw()) })
    }

    pub fn set_linkage(self, linkage: LLVMLinkage) -> Result<()> {
        if !self.is_global() {
            return Err(self.mistyped("obj", "a Function or GlobalVariable"));
        }
        unsafe { LLVMSetLinkage(self.edit(), linkage) };
        Ok(())
    }

    pub fn is_declaration(self) -> bool {
        self.is_global() && unsafe { LLVMIsDeclaration(self.raw()) != 0 }
    }

    /// Whether other modules cannot refer to this global.
    pub fn is_local(self) -> bool {
        self.linkage().is_some_and(is_local)
    }

    /// Lets a declaration resolve to any address, however far from the code that uses it.
    pub fn allow_distant_definition(self) {
        if self.is_declaration() {
            unsafe {
                LLVMSetVisibility(self.edit(), LLVMVisibility::LLVMDefaultVisibility);
                llvmr_clear_dso_local(self.raw());
            }
        }
    }
}

impl Module {
    /// Adds a variable of type `ty`, or of the type of `initial`. Without `initial` an array is
    /// filled with zeros and anything else is only declared. If `name` is taken, a variable that
    /// other modules cannot refer to gets a fresh one.
    pub fn add_variable(
        self,
        name: &str,
        ty: Option<Type>,
        initial: Option<&Operand>,
        linkage: LLVMLinkage,
    ) -> Result<GlobalVariable> {
        if !is_local(linkage) && self.lookup(name).is_some() {
            bail!(Argument, "the module already has a global called `{name}`.");
        }
        let ty = ty.map(|ty| ty.in_context(self.context())?.require_sized("type")).transpose()?;
        let is_several = |initial: &&Operand| matches!(initial, Operand::Several(_));
        let ty = ty.or_else(|| initial.filter(is_several)?.natural_type(self.context()));
        let initial = match initial {
            Some(initial) => Some(self.initializer(initial, ty, "val")?),
            None => ty.filter(|ty| ty.is_array()).map(Value::zero).transpose()?,
        };
        let Some(ty) = ty.or(initial.map(Value::ty)) else {
            bail!(Argument, "a global variable needs a `type` or a `val`.");
        };
        let variable = GlobalVariable::add(self, name, ty.require_sized("val")?, initial);
        recorded_types::record(*variable, ty);
        variable.set_linkage(linkage)?;
        Ok(variable)
    }

    /// Adds a private constant that holds `text` and a NUL.
    pub fn add_string(self, text: &str, name: &str) -> GlobalVariable {
        let bytes = Value::c_string(text, self.context());
        let name = if name.is_empty() { ".str" } else { name };
        let variable = GlobalVariable::add(self, name, bytes.plain_type(), Some(bytes));
        variable.set_constant(true);
        unsafe {
            LLVMSetLinkage(variable.raw(), LLVMPrivateLinkage);
            LLVMSetUnnamedAddress(variable.raw(), LLVMUnnamedAddr::LLVMGlobalUnnamedAddr);
            LLVMSetAlignment(variable.raw(), 1);
        }
        variable
    }

    fn initializer(self, initial: &Operand, ty: Option<Type>, argument: &str) -> Result<Value> {
        let value = match (initial, ty) {
            (Operand::Text(text), None) => Value::c_string(text, self.context()),
            _ => initial.constant(ty, self.context(), Some(self), argument)?,
        };
        if !value.is_constant() {
            return Err(value.mistyped(argument, "a constant"));
        }
        Ok(value)
    }
}

impl GlobalVariable {
    fn add(module: Module, name: &str, ty: Type, initial: Option<Value>) -> Self {
        unsafe {
            let raw = LLVMAddGlobal(module.edit(), ty.raw(), c_string(name).as_ptr());
            if let Some(initial) = initial {
                LLVMSetInitializer(raw, initial.raw());
            }
            Self(Value::from_raw(raw))
        }
    }

    /// Adds an exported array of the addresses of `globals`. The optimiser must then assume that
    /// others use them, so it neither drops them nor changes how they are called.
    pub fn address_table(module: Module, name: &str, globals: &[Value]) -> Self {
        let pointer = Type::opaque_pointer(module.context()).raw();
        let cast = |global: &Value| unsafe {
            Value::from_raw(LLVMConstPointerCast(global.raw(), pointer))
        };
        let addresses: Vec<Value> = globals.iter().map(cast).collect();
        let table = unsafe {
            Value::from_raw(LLVMConstArray2(
                pointer,
                raw_values(&addresses),
                addresses.len() as u64,
            ))
        };
        Self::add(module, name, table.plain_type(), Some(table))
    }

    pub fn initial_value(self) -> Option<Value> {
        unsafe { Value::from_nullable(LLVMGetInitializer(self.raw())) }
    }

    pub fn set_initial_value(self, initial: &Operand) -> Result<()> {
        let module = self
            .module()
            .ok_or_else(|| Error::new(ErrorKind::Owner, "the variable is in no module."))?;
        let value = module.initializer(initial, Some(self.value_type()), "value")?;
        unsafe { LLVMSetInitializer(self.edit(), value.raw()) };
        Ok(())
    }

    pub fn is_read_only(self) -> bool {
        unsafe { LLVMIsGlobalConstant(self.raw()) != 0 }
    }

    pub fn set_constant(self, constant: bool) {
        unsafe { LLVMSetGlobalConstant(self.edit(), constant.into()) };
    }

    /// `bytes` is a power of two.
    pub fn set_alignment(self, bytes: u32) {
        unsafe { LLVMSetAlignment(self.edit(), bytes) };
    }

    pub fn is_thread_local(self) -> bool {
        unsafe { LLVMIsThreadLocal(self.raw()) != 0 }
    }

    pub fn set_thread_local(self, local: bool) {
        unsafe { LLVMSetThreadLocal(self.edit(), local.into()) };
    }

    /// Replaces every use of the variable with a fixed address, and deletes it.
    pub fn replace_with_address(self, address: usize) {
        unsafe {
            let number = LLVMConstInt(Type::int::<64>(self.context()).raw(), address as u64, 0);
            LLVMReplaceAllUsesWith(self.edit(), LLVMConstIntToPtr(number, self.raw_type()));
            LLVMDeleteGlobal(self.raw());
        }
    }

    /// Deletes a variable that nothing uses.
    pub fn delete_if_unused(self) {
        if self.users().is_empty() {
            unsafe { LLVMDeleteGlobal(self.edit()) };
        }
    }
}
