//! Functions, their parameters and their blocks.

use crate::attributes::Attributes;
use crate::r::{Name, Named};
use crate::routines;
use crate::types::TypeOf;
use llvmr_ir::attributes::{Place, Site};
use llvmr_ir::{Block, Function, Module, Result, Type, Value, bail};

fn new_function(
    name: &str,
    result: Type,
    parameters: Vec<TypeOf>,
    names: Vec<Name<'_>>,
    module: Module,
    variadic: bool,
    attributes: Attributes,
) -> Result<Function> {
    let parameters: Vec<Type> = parameters.into_iter().map(|ty| ty.0).collect();
    module.define_routine(name, result, &parameters, variadic, |function| {
        Site::new(*function, Place::Function)?.add_all(&attributes.0)?;
        let mut named =
            function.parameters().into_iter().zip(names).filter(|(_, name)| !name.0.is_empty());
        named.try_for_each(|(parameter, name)| parameter.set_name(name.0))
    })
}

fn rename_parameters(parameters: Vec<Value>, names: Vec<Name<'_>>) -> Result<()> {
    if names.len() != parameters.len() {
        bail!(
            Argument,
            "`value` must have {} name(s), one per parameter, not {}.",
            parameters.len(),
            names.len()
        );
    }
    // Cleared first, so that two parameters can swap names.
    parameters.iter().try_for_each(|parameter| parameter.set_name(""))?;
    parameters.iter().zip(names).try_for_each(|(parameter, name)| parameter.set_name(name.0))
}

fn function_parameters(function: Function) -> Named<Value> {
    function.parameters().into_iter().map(|parameter| (parameter.name(), parameter)).collect()
}

fn function_blocks(function: Function) -> Named<Block> {
    function.blocks().map(|block| (block.name(), block)).collect()
}

routines! {
    new_function("name", "retType", "paramTypes", "names", "module", "varArgs", "..."),
    declare_like("mod", "fun", "name") = Module::declare_like,
    function_signature("fun") = Function::signature,
    function_parameters("fun"),
    function_parameter("x", "name") = |function: Function, name: &str| {
        function.parameters().into_iter().find(|parameter| parameter.name() == name)
    },
    rename_parameters("x", "value"),
    function_blocks("x"),
    entry_block("fun") = |function: Function| function.blocks().next(),
    add_block("fun", "id") = |function: Function, name: Name<'_>| function.add_block(name.0),
    is_declaration("x") = |global: Vec<Value>| global.into_iter().map(Value::is_declaration).collect::<Vec<_>>(),
    calling_convention("fun") = Value::calling_convention,
    set_calling_convention("fun", "conv") = Value::set_calling_convention,
    note_string_result("fun", "mod") = Function::note_string_result,
}
