//! Contexts, modules, types and values, as R holds them.
//!
//! A module or context has one external pointer, its keeper, which owns it. The handle of a type or
//! value holds an id and protects the keeper, so it needs no finalizer of its own.

use super::object::SYMBOLS;
use super::{Arg, Class, FromR, Kind, Object, Protected, Sexp, ToR, note_allocation};
use llvmr_ir::{
    Block, Context, Function, GlobalVariable, Instruction, Module, OwnedContext, OwnedModule,
};
use llvmr_ir::{Result, Type, TypeId, TypeKind::*, Value, ValueId, bail, per_thread};
use rustc_hash::FxHashMap;

const BYTES_PER_OWNER: usize = 16 << 10;
/// Roughly how much larger IR is in memory than in a file.
const EXPANSION: usize = 12;

per_thread! {
    /// Keepers by the address of what they own. This does not protect them: each removes itself
    /// when R finalizes it.
    static KEEPERS: FxHashMap<usize, Sexp>;
}

struct Kept<T> {
    owner: T,
    address: usize,
}

impl Class for Kept<OwnedContext> {
    const NAME: &'static str = "LLVMContext";
}

impl Class for Kept<OwnedModule> {
    const NAME: &'static str = "Module";
}

impl<T> Drop for Kept<T> {
    fn drop(&mut self) {
        KEEPERS.with(|keepers| keepers.borrow_mut().remove(&self.address));
    }
}

fn known_keeper(address: usize) -> Option<Sexp> {
    KEEPERS.with(|keepers| keepers.borrow().get(&address).copied())
}

fn new_keeper<T>(owner: T, address: usize, kept: Sexp) -> Sexp
where
    Kept<T>: Class,
{
    note_allocation(BYTES_PER_OWNER);
    let keeper = Object::new(Kept { owner, address }, kept).pointer();
    KEEPERS.with(|keepers| keepers.borrow_mut().insert(address, keeper));
    keeper
}

fn context_keeper(context: Context) -> Result<Sexp> {
    let address = context.raw() as usize;
    let make = || Some(new_keeper(context.share()?, address, Sexp::null()));
    match known_keeper(address).or_else(make) {
        Some(keeper) => Ok(keeper),
        None => bail!(Internal, "R cannot hold a context that llvmr does not own"),
    }
}

/// The external pointer that keeps a module alive. It protects a list: the context's keeper, the
/// engine that runs the module when the user gives none, its latest bitcode, and its analysis.
pub fn keeper_of(module: Module) -> Result<Sexp> {
    let address = module.raw() as usize;
    if let Some(keeper) = known_keeper(address) {
        return Ok(keeper);
    }
    let Some(owner) = module.share() else {
        bail!(Internal, "R cannot hold a module that llvmr does not own")
    };
    let kept = Protected::new(Sexp::vector(Kind::List, 4));
    kept.set_element(0, context_keeper(module.context())?);
    Ok(new_keeper(owner, address, *kept))
}

/// A new module in a context of its own, from bitcode that llvmr wrote.
pub fn new_module(bitcode: &[u8], name: &str) -> Result<OwnedModule> {
    let context = OwnedContext::default();
    new_module_of_size(llvmr_ir::read::trusted_bitcode(bitcode, name, context.get()), bitcode.len())
}

/// Tells the collector of a module that was read from so many bytes.
pub fn new_module_of_size(module: Result<OwnedModule>, bytes: usize) -> Result<OwnedModule> {
    note_allocation(EXPANSION * bytes);
    module
}

impl ToR for Context {
    fn to_r(self) -> Result<Sexp> {
        context_keeper(self)?.into_handle("LLVMContext")
    }
}

impl ToR for OwnedContext {
    fn to_r(self) -> Result<Sexp> {
        self.get().to_r()
    }
}

impl FromR<'_> for Context {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        Ok(arg.get::<Object<Kept<OwnedContext>>>()?.owner.get())
    }
}

impl ToR for Module {
    fn to_r(self) -> Result<Sexp> {
        keeper_of(self)?.into_handle("Module")
    }
}

impl ToR for OwnedModule {
    fn to_r(self) -> Result<Sexp> {
        self.get().to_r()
    }
}

impl FromR<'_> for OwnedModule {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        Ok(arg.get::<Object<Kept<OwnedModule>>>()?.owner.clone())
    }
}

impl FromR<'_> for Module {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        Ok(arg.get::<OwnedModule>()?.get())
    }
}

impl ToR for Type {
    fn to_r(self) -> Result<Sexp> {
        let field_names = self.field_names();
        let class = self.flavour().class().unwrap_or(match self.kind() {
            LLVMDoubleTypeKind => "DoubleType",
            LLVMIntegerTypeKind => "IntegerType",
            LLVMFunctionTypeKind => "FunctionType",
            LLVMStructTypeKind if field_names.is_empty() => "StructType",
            LLVMStructTypeKind => "StructTypeWithNames",
            LLVMArrayTypeKind => "ArrayType",
            LLVMPointerTypeKind => "PointerType",
            LLVMVectorTypeKind => "FixedVectorType",
            LLVMScalableVectorTypeKind => "ScalableVectorType",
            _ => "Type",
        });
        let (tag, keeper) =
            (SYMBOLS.with(|symbols| symbols.ty), Protected::new(context_keeper(self.context())?));
        let handle = Protected::new(
            Sexp::pointer(self.id().to_bits() as usize, tag, *keeper).into_handle(class)?,
        );
        if !field_names.is_empty() {
            handle.set_attribute(c"names", field_names.to_r()?);
        }
        Ok(*handle)
    }
}

impl FromR<'_> for Type {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        let address = arg.handle_address(SYMBOLS.with(|symbols| symbols.ty), "a Type")?;
        TypeId::from_bits(address as u64)
            .get()
            .ok_or_else(|| arg.stale("belongs to a context that was freed"))
    }
}

impl Sexp {
    /// The handle of a value under a class of the caller's choice. It keeps `module` alive, or
    /// without one the value's context.
    pub fn value_handle(value: Value, module: Option<Module>, class: &'static str) -> Result<Sexp> {
        let keeper =
            Protected::new(module.map_or_else(|| context_keeper(value.context()), keeper_of)?);
        Self::pointer(value.id().to_bits() as usize, SYMBOLS.with(|symbols| symbols.value), *keeper)
            .into_handle(class)
    }
}

impl ToR for Value {
    fn to_r(self) -> Result<Sexp> {
        Sexp::value_handle(self, self.module(), self.class_name())
    }
}

impl Arg<'_> {
    /// The module that a value's handle keeps alive.
    pub fn kept_module(self) -> Option<Module> {
        Some(Object::<Kept<OwnedModule>>::at(self.sexp.handle_pointer()?.kept())?.owner.get())
    }

    /// A live value. `expected` says what the argument should have been.
    pub fn value(self, expected: &str) -> Result<Value> {
        let address = self.handle_address(SYMBOLS.with(|symbols| symbols.value), expected)?;
        ValueId::from_bits(address as u64).get().ok_or_else(|| {
            self.stale("no longer exists: it was erased, or removed by an optimisation")
        })
    }
}

impl FromR<'_> for Value {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        arg.value("a Value")
    }
}

macro_rules! value_classes {
    ($($class:ident: $cast:ident, $expected:literal;)*) => {$(
        impl ToR for $class {
            fn to_r(self) -> Result<Sexp> {
                (*self).to_r()
            }
        }

        impl FromR<'_> for $class {
            fn from_r(arg: Arg<'_>) -> Result<Self> {
                arg.value($expected)?.$cast().ok_or_else(|| arg.refuse($expected))
            }
        }
    )*};
}

value_classes! {
    Function: as_function, "a Function";
    Block: as_block, "a BasicBlock";
    Instruction: as_instruction, "an Instruction";
    GlobalVariable: as_variable, "a GlobalVariable";
}
