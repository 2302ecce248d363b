//! Intrinsics, and the names of C++ symbols.

use crate::r::{Arg, FromR, Named};
use crate::routines;
use llvmr_ir::{Intrinsic, Module, Result, Type, Value, text};

/// From a name, a number, a function or a call; `None` if that is no intrinsic.
fn find(id: Arg<'_>) -> Result<Option<Intrinsic>> {
    let by_number = |_| id.get().map(Intrinsic::numbered);
    let by_value = |_| id.value("the name or id of an intrinsic").map(Value::intrinsic);
    id.get().map(Intrinsic::named).or_else(by_number).or_else(by_value)
}

impl FromR<'_> for Intrinsic {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        find(arg)?.ok_or_else(|| arg.refuse("the name or id of an intrinsic"))
    }
}

fn intrinsic_ids(ids: Vec<Arg<'_>>) -> Result<Named<u32>> {
    let entry =
        |found: Intrinsic| (found.name()["llvm.".len()..].replace('.', "_"), found.number());
    ids.into_iter().map(|id| Ok(find(id)?.map_or(("not_intrinsic".to_owned(), 0), entry))).collect()
}

routines! {
    intrinsic_ids("name"),
    intrinsic_name("id") = Intrinsic::name,
    intrinsic_overloads("id") = Intrinsic::overloads,
    declare_intrinsic("module", "id", "types") = |module: Module, id: Intrinsic, types: Vec<Type>| id.declare(module, &types),
    demangle("str") = |names: Vec<&str>| names.into_iter().map(text::demangle).collect::<Result<Vec<_>>>(),
}
