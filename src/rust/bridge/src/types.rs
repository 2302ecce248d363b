//! Making and inspecting types.

use crate::r::{Arg, Name};
use crate::routines;
use llvmr_ir::{Context, Error, ErrorKind, Flavour, Result, Type};

/// A type, or that of a value.
pub struct TypeOf(pub Type);

impl crate::r::FromR<'_> for TypeOf {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        arg.get()
            .or_else(|error| arg.value("").map(|value| value.ty()).map_err(|_| error))
            .map(Self)
    }
}

/// By its IR keyword, or the class of a string or SEXP type.
fn named_type(name: &str, context: Context) -> Result<Type> {
    let flavoured = Flavour::from_class(name).map(|flavour| Type::flavoured(flavour, context));
    flavoured.or_else(|| Type::simple(name, context)).ok_or_else(|| {
        Error::new(ErrorKind::Argument, format!("there is no type called `{name}`."))
    })
}

fn struct_type(
    fields: Vec<Type>,
    field_names: Vec<String>,
    name: Name<'_>,
    packed: bool,
    context: Context,
) -> Result<Type> {
    Type::structure(
        &fields,
        field_names,
        Some(name.0).filter(|name| !name.is_empty()),
        packed,
        context,
    )
}

/// `Integer`, `Double`, `X86_FP80` and so on.
fn type_kind(TypeOf(ty): TypeOf) -> String {
    format!("{:?}", ty.kind()).replace("LLVM", "").replace("TypeKind", "")
}

fn element_type(TypeOf(ty): TypeOf) -> Result<Type> {
    match ty.pointee().or_else(|| ty.element()) {
        Some(element) => Ok(element),
        None if ty.is_pointer() => Err(ty.unsuitable("type", "a pointer whose pointee is known")),
        None => Err(ty.unsuitable("type", "a pointer, array or vector type")),
    }
}

fn struct_fields(ty: Type) -> Result<Vec<Type>> {
    if ty.is_struct() { Ok(ty.parts()) } else { Err(ty.unsuitable("x", "a struct type")) }
}

/// The result and then the parameters of a function type.
fn signature_parts(ty: Type) -> Result<Vec<Type>> {
    if ty.is_function() { Ok(ty.parts()) } else { Err(ty.unsuitable("obj", "a function type")) }
}

fn is_string_type(TypeOf(ty): TypeOf) -> bool {
    ty.pointee().or(ty.element().filter(|_| ty.is_array())).is_some_and(|it| it.bits() == Some(8))
}

routines! {
    named_type("type", "context"),
    integer_type("size", "ctxt") = Type::integer,
    pointer_type("elType", "addrspace") = Type::pointer,
    array_type("elType", "num") = Type::array,
    vector_type("elType", "num") = Type::vector,
    struct_type("elTypes", "names", "name", "isPacked", "context"),
    function_type("returnType", "argTypes", "varArgs") =
        |result: Type, parameters: Vec<Type>, variadic| result.function(&parameters, variadic),
    type_of("obj") = |TypeOf(ty)| ty,
    type_kind("type"),
    type_text("x") = Type::text,
    type_label("x") = |ty: Type| ty.to_string(),
    same_type("a", "b") = Type::same_as,
    element_type("type"),
    scalar_type("x") = |TypeOf(ty)| ty.scalar(),
    struct_fields("x"),
    struct_name("obj") = |ty: Type| vec![ty.struct_name()],
    signature_parts("obj"),
    is_variadic_type("fun") = Type::is_variadic,
    is_string_type("ty"),
    type_bits("x") = |TypeOf(ty)| ty.bits().ok_or_else(|| ty.unsuitable("x", "an integer type")),
    type_length("x") = |TypeOf(ty)| ty.length().ok_or_else(|| ty.unsuitable("x", "an array or vector type")),
}
