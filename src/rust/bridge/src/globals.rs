//! Global variables and linkage.

use crate::r::{Arg, FromR, Named, Scalar};
use crate::routines;
use llvmr_ir::llvm_sys::LLVMLinkage;
use llvmr_ir::{GlobalVariable, LINKAGES, Module, Operand, Result, Type, Value};

/// By its number or its name.
impl FromR<'_> for LLVMLinkage {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        let (number, name) = (arg.scalar().and_then(Scalar::number), arg.get::<&str>().ok());
        let found = (0..)
            .zip(LINKAGES)
            .find(|&(at, (known, _))| number == Some(f64::from(at)) || name == Some(known));
        found
            .map(|(_, (_, linkage))| linkage)
            .ok_or_else(|| arg.refuse("a linkage, such as InternalLinkage"))
    }
}

/// A number of bytes that is a power of two.
pub struct Alignment(pub u32);

impl FromR<'_> for Alignment {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        let bytes = arg.get::<u32>().ok().filter(|bytes| bytes.is_power_of_two());
        bytes.map(Self).ok_or_else(|| arg.refuse("a power of two"))
    }
}

/// `initial` is empty for none, since `NULL` is the null pointer.
fn new_variable(
    name: &str,
    module: Module,
    ty: Option<Type>,
    initial: Vec<Operand>,
    flags: Vec<bool>,
    linkage: LLVMLinkage,
    alignment: Option<Alignment>,
) -> Result<GlobalVariable> {
    let (constant, thread_local) = (flags.first() == Some(&true), flags.get(1) == Some(&true));
    let variable = module.add_variable(name, ty, initial.first(), linkage)?;
    variable.set_constant(constant);
    variable.set_thread_local(thread_local);
    if let Some(Alignment(bytes)) = alignment {
        variable.set_alignment(bytes);
    }
    Ok(variable)
}

fn linkage(global: Value) -> Result<Named<i32>> {
    let found = (0..).zip(LINKAGES).find(|&(_, (_, linkage))| Some(linkage) == global.linkage());
    let (number, (name, _)) =
        found.ok_or_else(|| global.mistyped("obj", "a Function or GlobalVariable"))?;
    Ok(Named(vec![(name.to_owned(), number)]))
}

routines! {
    new_variable("id", "mod", "type", "val", "flags", "linkage", "alignment"),
    check_linkage("linkage") = |_: LLVMLinkage| (),
    variable_type("x") = GlobalVariable::value_type,
    initial_value("x") = GlobalVariable::initial_value,
    set_initial_value("var", "value") = |variable: GlobalVariable, value| variable.set_initial_value(&value),
    linkage("obj"),
    set_linkage("obj", "val") = Value::set_linkage,
}
