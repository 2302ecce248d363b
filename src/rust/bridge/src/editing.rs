//! Editing instructions and blocks, and the `Use` handles.

use crate::r::{Arg, Class, FromR, Name, Object, Position, Protected, Sexp, ToR};
use crate::routines;
use llvmr_ir::{Error, ErrorKind, Instruction, Module, Operand, Result, Value, ValueId};

/// One operand slot of a user.
struct Use {
    user: ValueId,
    index: u32,
}

impl Class for Use {
    const NAME: &'static str = "Use";
}

/// A [`Use`] whose user is alive.
struct Slot(Value, u32);

impl ToR for Slot {
    fn to_r(self) -> Result<Sexp> {
        let user = Protected::new(self.0.to_r()?);
        Object::new(Use { user: self.0.id(), index: self.1 }, *user).to_r()
    }
}

impl FromR<'_> for Slot {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        let held = arg.get::<Object<Use>>()?;
        let user = held.user.get().filter(|user| held.index < user.operand_count());
        let stale = || {
            Error::new(
                ErrorKind::Stale,
                format!("`{}` no longer exists: its user was erased.", arg.label),
            )
        };
        user.map(|user| Self(user, held.index)).ok_or_else(stale)
    }
}

fn set_operand(instruction: Instruction, index: Position<'_>, value: Operand) -> Result<()> {
    let index = index.within(instruction.operand_count() as usize)?;
    instruction.set_operands(&[index as u32], &value, "value")
}

fn link_modules(module: Module, others: Vec<Module>) -> Result<()> {
    module.link(&others)
}

routines! {
    copy_function("module", "fun", "id") = Module::copy_function,
    link_modules("module", "..."),
    erase("x") = Value::erase,
    detach("inst") = Value::detach,
    place_beside("inst", "to", "after") = Value::place_beside,
    place_last("inst", "block") = Value::place_last,
    clone_instruction("x") = Instruction::duplicate,
    expression_as_instruction("from") = Value::expression_as_instruction,
    split_block("at", "id") = |at: Instruction, name: Name<'_>| at.split_block(name.0),
    set_incoming_block("phi", "index", "block") = Instruction::set_incoming_block,
    replace_uses("val", "other") = |value: Value, other| value.replace_uses(&other),
    replace_operand("user", "to", "from") = |user: Instruction, to, from| user.replace_operand(&to, from),
    set_operand("instruction", "index", "value"),
    uses("obj") = |value: Value| value.uses().into_iter().map(|(user, index)| Slot(user, index)).collect::<Vec<_>>(),
    use_user("u") = |Slot(user, _)| user,
    use_position("u") = |Slot(_, index)| index + 1,
}
