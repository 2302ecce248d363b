//! Calls, invokes and their kin: building them, and their callees, operands and attributes.

use crate::attributes::{Attributes, remove};
use crate::r::{Arg, FromR, Name, Named, Position};
use crate::routines;
use llvmr_ir::attributes::{Kind, Place, Site};
use llvmr_ir::llvm_sys::core::{LLVMIsACallBrInst, LLVMIsAInvokeInst};
use llvmr_ir::{Block, CallSite, Cursor, Function, Operand, Result, Successors, Type, Value};

impl FromR<'_> for CallSite {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        let expected = "a call, invoke or callbr";
        arg.value(expected)?.as_call().ok_or_else(|| arg.refuse(expected))
    }
}

fn build_call(
    at: Cursor,
    callee: Arg<'_>,
    arguments: Vec<Operand>,
    name: Name<'_>,
    ty: Option<Type>,
) -> Result<Value> {
    at.call(&at.prepare_call(callee.value("a Function")?, ty, &arguments)?, name.0)
}

/// `bundles` is a list of the tags and their values.
fn build_call_site(
    at: Cursor,
    callee: Arg<'_>,
    arguments: Vec<Operand>,
    name: Name<'_>,
    ty: Option<Type>,
    bundles: Vec<Bundled>,
    successors: Successors,
) -> Result<Value> {
    let bundles: Vec<_> =
        bundles.into_iter().map(|it| at.bundle(it.0, &it.1)).collect::<Result<_>>()?;
    at.call_site(callee.value("a Function")?, ty, &arguments, &bundles, &successors, name.0)
}

/// From `NULL`, or a list of the kind of call and its two arguments that give blocks.
impl FromR<'_> for Successors {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        let [kind, first, second] = arg.get::<Vec<Arg<'_>>>()?[..] else { return Ok(Self::Next) };
        let block = |label, it: Arg<'_>| Arg::new(label, it.sexp).get::<Block>();
        match kind.get()? {
            "invoke" => Ok(Self::Invoke {
                normal: block("normal", first)?,
                unwind: block("unwind", second)?,
            }),
            "callbr" => Ok(Self::CallBr {
                default: block("default", first)?,
                indirect: Arg::new("indirect", second.sexp).get()?,
            }),
            _ => Err(kind.refuse("\"invoke\" or \"callbr\"")),
        }
    }
}

/// From `list(tag, values)`.
struct Bundled(String, Vec<Operand>);

impl FromR<'_> for Bundled {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        match arg.get::<Vec<Arg<'_>>>()?[..] {
            [tag, values] => Ok(Self(tag.get()?, values.get()?)),
            _ => Err(arg.refuse("a tag and its values")),
        }
    }
}

fn argument_index(call: CallSite, position: &Position<'_>) -> Result<u32> {
    position.within(call.argument_count() as usize).map(|index| index as u32)
}

/// With the pointees of the callee, where it is known.
fn call_signature(call: CallSite) -> Type {
    call.called_function().map_or(call.signature(), Function::signature)
}

/// The normal and the unwind destination.
fn invoke_targets(call: CallSite) -> Result<Vec<Block>> {
    if call.is(LLVMIsAInvokeInst) {
        Ok(call.successors())
    } else {
        Err(call.mistyped("x", "an InvokeInst"))
    }
}

fn set_invoke_target(call: CallSite, is_unwind: bool, block: Block) -> Result<()> {
    invoke_targets(call)?;
    let position = call.operand_count() - 3 + u32::from(is_unwind);
    call.set_operands(&[position], &Operand::Value(*block), "dest")
}

/// The default destination, and then the indirect ones.
fn callbr_targets(call: CallSite) -> Result<Vec<Block>> {
    if call.is(LLVMIsACallBrInst) {
        Ok(call.successors())
    } else {
        Err(call.mistyped("x", "a CallBrInst"))
    }
}

/// Without an `index` among the indirect destinations, the default one.
fn set_callbr_target(call: CallSite, index: Option<Position<'_>>, block: Block) -> Result<()> {
    let count = callbr_targets(call)?.len();
    let offset = index.map(|it| it.within(count - 1)).transpose()?.map_or(0, |at| at + 1);
    call.function().map_or(Ok(()), |it| it.require_branch_target(block, "dest"))?;
    let position = call.operand_count() - 1 - (count - offset) as u32;
    call.set_operands(&[position], &Operand::Value(*block), "dest")
}

/// A place of a call or function, from `list(x, index)`: `NULL` for the whole, 0 for the result,
/// and otherwise the position of an argument.
struct At(Site);

impl FromR<'_> for At {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        let [holder, index] = arg.get::<Vec<Arg<'_>>>()?[..] else {
            return Err(arg.refuse("a call and an index"));
        };
        Ok(Self(match Arg::new("index", index.sexp).get::<Option<u32>>()? {
            None => holder.get()?,
            Some(0) => Site::new(holder.value("a call or a Function")?, Place::Result)?,
            Some(position) => {
                Site::new(holder.value("a call or a Function")?, Place::Parameter(position - 1))?
            }
        }))
    }
}

/// A name with a hyphen, which no kind has, is the key of a string attribute.
fn holds_at(At(site): At, attribute: Arg<'_>) -> Result<bool> {
    match attribute.get::<&str>() {
        Ok(key) if site.holds_string(key) => Ok(true),
        Ok(key) if key.contains('-') => Ok(false),
        _ => attribute.get::<&Kind>().map(|kind| site.holds(kind)),
    }
}

/// For a function, or an argument of a call, the same as `holds_at`.
fn data_operand_holds(x: Arg<'_>, position: u32, kind: &'static Kind) -> Result<bool> {
    let (holder, index) = (x.value("a call or a Function")?, position.saturating_sub(1));
    match holder.as_call() {
        Some(call) => call.data_operand_holds(index, kind),
        None => Ok(Site::new(holder, Place::Parameter(index))?.holds(kind)),
    }
}

fn attributes_at(At(site): At, with_callee: bool) -> Named<bool> {
    let kinds = if with_callee { site.effective_kinds() } else { site.kinds() };
    kinds.into_iter().map(|kind| (kind.keyword.clone(), true)).collect()
}

routines! {
    build_call("builder", "fun", ".args", "id", ".type"),
    build_call_site("builder", "fun", ".args", "id", ".type", "bundles", "successors"),
    build_landing_pad("builder", "type", "clauses", "cleanup", "id") =
        |at: Cursor, ty, clauses: Vec<Operand>, cleanup, name: Name<'_>| at.landing_pad(ty, &clauses, cleanup, name.0),
    build_resume("builder", "value") = |at: Cursor, value| at.resume(value),
    personality("fun") = Function::personality,
    set_personality("fun", "personality") = Function::set_personality,
    callee("call") = |call: CallSite| call.callee(),
    set_callee("obj", "fun", "check") = CallSite::set_callee,
    call_signature("x"),
    set_call_signature("call", "type") = CallSite::set_signature,
    call_arguments("call") = |call: CallSite| call.call_arguments(),
    call_argument("call", "index") = |call: CallSite, index: Position<'_>| index.of(&call.call_arguments()),
    set_call_argument("call", "index", "value") =
        |call: CallSite, index, value| call.set_argument(argument_index(call, &index)?, &value),
    operand_roles("call") = |call: CallSite| (0..call.operand_count()).map(|at| call.role(at)).collect::<Vec<_>>(),
    call_bundles("call") = |call: CallSite| call.bundles().into_iter().map(|it| (it.tag, it.values)).collect::<Named<_>>(),
    tail_kind("x") = CallSite::tail_kind,
    set_tail_kind("call", "kind") = CallSite::set_tail_kind,
    invoke_targets("x"),
    set_invoke_target("x", "unwind", "dest"),
    callbr_targets("x"),
    set_callbr_target("x", "index", "dest"),
    bundles_read("call") = CallSite::bundles_read,
    bundles_write("call") = CallSite::bundles_write,
    data_operand_holds("x", "index", "kind"),
    holds_at("x", "attribute"),
    attributes_at("x", "callee"),
    bytes_at("x", "attribute") = |At(site), kind: &'static Kind| site.effective_number(kind).unwrap_or(0),
    add_attributes_at("x", "val") = |At(site), attributes: Attributes| site.add_all(&attributes.0),
    remove_attributes_at("x", "val") = |At(site), names| remove(site, names),
}
