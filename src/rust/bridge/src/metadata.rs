//! Metadata and debug information. R holds an item by the value that stands for it.

use crate::modules::module_of;
use crate::r::{Arg, FromR, Kind, Name, Named, Sexp, ToR};
use crate::{record, routines};
use llvmr_ir::{
    Answer, Error, ErrorKind, Function, Metadata, Module, Operand, Result, Value, bail,
};

const DEEPEST_LIST: u32 = 64;
const LONGEST_NODE: usize = 1 << 24;

/// Something found in a module, which its handle keeps alive.
pub struct Within<T>(pub Module, pub T);

impl ToR for Within<Metadata> {
    fn to_r(self) -> Result<Sexp> {
        let Self(module, item) = self;
        Sexp::value_handle(item.holder(module.context()), Some(module), item.class_name())
    }
}

impl ToR for Within<Answer> {
    fn to_r(self) -> Result<Sexp> {
        match self.1 {
            Answer::Nothing => ().to_r(),
            Answer::Flag(flag) => flag.to_r(),
            Answer::Number(number) => number.to_r(),
            Answer::Text(text) => text.to_r(),
            Answer::Value(value) => value.to_r(),
            Answer::Metadata(item) => Within(self.0, item).to_r(),
        }
    }
}

pub fn all_within<T>(module: Module, items: Vec<T>) -> Vec<Within<T>> {
    items.into_iter().map(|item| Within(module, item)).collect()
}

impl FromR<'_> for Within<Metadata> {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        let holder = arg.value("metadata")?;
        let module = arg.kept_module().filter(|_| holder.class_name() == "MetadataAsValue");
        let module = module.ok_or_else(|| arg.refuse("metadata"))?;
        let gone = || {
            let message = format!("`{}` no longer exists: its value was erased.", arg.label);
            Error::new(ErrorKind::Stale, message)
        };
        Ok(Self(module, Metadata::held_by(holder).ok_or_else(gone)?))
    }
}

impl Within<Metadata> {
    fn of(self, module: Module) -> Result<Metadata> {
        if self.0 != module {
            bail!(
                Owner,
                "The metadata belongs to the module `{}`, not `{}`.",
                self.0.name(),
                module.name()
            );
        }
        Ok(self.1)
    }
}

fn operand(arg: Arg<'_>, module: Module, depth: u32) -> Result<Option<Metadata>> {
    let context = module.context();
    if arg.sexp.is_null() {
        return Ok(None);
    }
    if arg.sexp.kind() == Kind::List || (arg.first().is_some() && arg.length() > 1) {
        return tuple(arg, module, depth + 1).map(Some);
    }
    Ok(Some(match arg.get()? {
        Operand::Text(text) => Metadata::string(&text, context),
        Operand::Value(value) if value.class_name() == "MetadataAsValue" => {
            arg.get::<Within<Metadata>>()?.of(module)?
        }
        other => Metadata::constant(other.constant(None, context, Some(module), arg.label)?)?,
    }))
}

fn tuple(arg: Arg<'_>, module: Module, depth: u32) -> Result<Metadata> {
    if depth > DEEPEST_LIST || arg.length() > LONGEST_NODE {
        bail!(
            Limit,
            "`values` may nest {DEEPEST_LIST} deep, and hold {LONGEST_NODE} items a node."
        );
    }
    let operands: Vec<_> =
        arg.elements().map(|it| operand(it, module, depth)).collect::<Result<_>>()?;
    Metadata::tuple(&operands, module.context())
}

/// The node given, or a new one that holds the values. `NULL` is none.
fn node(values: Arg<'_>, module: Module) -> Result<Option<Metadata>> {
    match values.get::<Option<Within<Metadata>>>() {
        Ok(None) => Ok(None),
        Ok(Some(given)) if given.1.is_node() => given.of(module).map(Some),
        _ => tuple(values, module, 0).map(Some),
    }
}

/// The metadata that an operand of a call wraps.
fn wrapped_metadata(x: Arg<'_>) -> Result<Within<Metadata>> {
    let holder = x.value("a MetadataAsValue")?;
    let module = holder.users().into_iter().find_map(Value::module);
    let found = module.zip(Metadata::held_by(holder));
    found
        .map(|(module, item)| Within(module, item))
        .ok_or_else(|| x.refuse("metadata that a call uses"))
}

fn attachments(obj: Arg<'_>) -> Result<Sexp> {
    let found = obj.value("an Instruction, Function or GlobalVariable")?.attachments()?;
    let module = owner(obj)?;
    let nodes: Named<_> =
        found.iter().map(|it| (it.kind.clone(), Within(module, it.node))).collect();
    record!(nodes = nodes, numbers = found.iter().map(|it| it.number).collect::<Vec<_>>()).to_r()
}

/// The handle of an instruction that is in no block still keeps its module.
fn owner(x: Arg<'_>) -> Result<Module> {
    module_of(x).or_else(|error| x.kept_module().ok_or(error))
}

fn attach_metadata(x: Arg<'_>, kind: &str, values: Arg<'_>) -> Result<()> {
    let value = x.value("a Module, NamedMDNode, Instruction, Function or GlobalVariable")?;
    value.attach(kind, node(values, module_of(x)?)?)
}

/// A list of the field's value, which is empty if the node has no such field.
fn debug_field(x: Within<Metadata>, name: &str) -> Result<Vec<Within<Answer>>> {
    Ok(all_within(x.0, x.1.debug_field(name, x.0.context())?.into_iter().collect()))
}

fn debug_nodes(module: Module) -> Result<Named<Vec<Within<Metadata>>>> {
    let groups = module.debug_nodes()?.into_iter();
    Ok(groups.map(|(name, nodes)| (name, all_within(module, nodes))).collect())
}

fn strip_debug_info(x: Arg<'_>) -> Result<bool> {
    let function = x.get::<Function>().ok();
    let module = if function.is_some() { module_of(x)? } else { x.get()? };
    module.strip_debug_info(function)
}

fn debug_basic_type(
    module: Module,
    name: &str,
    size: u64,
    alignment: u32,
    encoding: u32,
) -> Result<Option<Within<Answer>>> {
    Ok(module.debug_basic_type(name, size, alignment, encoding)?.map(|it| Within(module, it)))
}

fn debug_pointer_type(
    module: Module,
    base: Option<Within<Metadata>>,
    name: Name<'_>,
) -> Result<Option<Within<Answer>>> {
    let base = base.map(|base| base.of(module)).transpose()?;
    Ok(module.debug_pointer_type(base, name.0)?.map(|it| Within(module, it)))
}

routines! {
    metadata_names("obj") = Module::metadata_names,
    named_nodes("x", "id") = |module: Module, id| module.named_nodes(id).map(|it| all_within(module, it)),
    append_named_node("x", "id", "values") =
        |module: Module, id, values| module.append_named_node(id, node(values, module)?),
    attachments("obj"),
    attach_metadata("x", "id", "values"),
    wrapped_metadata("x"),
    metadata_contents("x") = |x: Within<Metadata>| x.1.contents().map(|it| all_within(x.0, it)),
    metadata_text("x") = |x: Within<Metadata>| x.1.text(x.0),
    metadata_module("obj") = |x: Within<Metadata>| x.0,
    is_used_by_metadata("val") = Value::is_used_by_metadata,
    debug_field("x", "field"),
    debug_nodes("mod"),
    strip_debug_info("x"),
    sdk_version("module") = Module::sdk_version,
    debug_basic_type("builder", "name", "size", "align", "dwarf_type"),
    debug_pointer_type("builder", "baseType", "name"),
}
