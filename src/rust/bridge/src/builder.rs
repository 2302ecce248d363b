//! `IRBuilder` and the instructions that it makes.

use crate::r::{Arg, Class, FromR, Name, Object, Sexp, ToR, keeper_of};
use crate::routines;
use llvmr_ir::{Block, Builder, Context, Cursor, Instruction, Operand, Result, Type, Value};

impl Class for Builder {
    const NAME: &'static str = "IRBuilder";
}

impl FromR<'_> for Cursor {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        arg.get::<Object<Builder>>()?.cursor()
    }
}

fn move_builder(builder: Object<Builder>, place: Arg<'_>) -> Result<()> {
    let place = place.value("a BasicBlock or an Instruction")?;
    let module = Cursor::at(place)?.module;
    builder.move_to(place)?;
    builder.pointer().set_kept(keeper_of(module)?);
    Ok(())
}

fn builder_block(builder: Object<Builder>) -> Result<Option<Block>> {
    builder.place()?.map(|place| Cursor::at(place).map(|cursor| cursor.block)).transpose()
}

/// A builder with no insertion point keeps its context, and any other its module.
fn set_builder_context(builder: Object<Builder>, context: Context) -> Result<()> {
    builder.pointer().set_kept(context.to_r()?);
    Ok(())
}

fn builder_context(builder: Object<Builder>) -> Result<Sexp> {
    builder.place()?.map_or(Ok(builder.pointer().kept()), |place| place.context().to_r())
}

fn build_constant(at: Cursor, value: Operand, ty: Option<Type>, name: Name<'_>) -> Result<Value> {
    match (&value, ty.map(|ty| at.sized(ty)).transpose()?) {
        (Operand::Text(text), ty) if ty.is_none_or(Type::is_pointer) => {
            Ok(*at.module.add_string(text, name.0))
        }
        (_, ty) => at.operand(&value, ty, "val"),
    }
}

fn build_binary(at: Cursor, op: Operand, x: Operand, y: Operand, name: Name<'_>) -> Result<Value> {
    at.binary(&op, &x, &y, name.0)
}

fn build_icmp(
    at: Cursor,
    op: Operand,
    lhs: Operand,
    rhs: Operand,
    name: Name<'_>,
) -> Result<Value> {
    at.compare_integers(&op, &lhs, &rhs, name.0)
}

fn build_fcmp(
    at: Cursor,
    op: Operand,
    lhs: Operand,
    rhs: Operand,
    name: Name<'_>,
) -> Result<Value> {
    at.compare_reals(&op, &lhs, &rhs, name.0)
}

fn build_unary(at: Cursor, operator: &str, value: Operand, name: Name<'_>) -> Result<Value> {
    at.unary(operator, &value, name.0)
}

fn build_select(
    at: Cursor,
    condition: Operand,
    yes: Operand,
    no: Operand,
    name: Name<'_>,
) -> Result<Value> {
    at.select(&condition, &yes, &no, name.0)
}

/// A number stands for the integer type of that many bits.
fn target_type(at: &Cursor, ty: Arg<'_>) -> Result<Type> {
    if ty.scalar().is_some() { Type::integer(ty.get()?, at.context) } else { ty.get() }
}

fn build_cast(
    at: Cursor,
    op: Operand,
    value: Operand,
    ty: Arg<'_>,
    name: Name<'_>,
) -> Result<Value> {
    at.cast(&op, &value, target_type(&at, ty)?, name.0)
}

fn build_resize(
    at: Cursor,
    value: Operand,
    ty: Arg<'_>,
    signed: bool,
    name: Name<'_>,
) -> Result<Value> {
    at.resize(&value, target_type(&at, ty)?, signed, name.0)
}

fn build_lane(
    at: Cursor,
    vector: Operand,
    replacement: Option<Operand>,
    index: Operand,
    name: Name<'_>,
) -> Result<Value> {
    at.lane(&vector, replacement.as_ref(), &index, name.0)
}

fn build_member(
    at: Cursor,
    whole: Operand,
    replacement: Option<Operand>,
    path: Vec<u32>,
    name: Name<'_>,
) -> Result<Value> {
    at.member(&whole, replacement.as_ref(), &path, name.0)
}

fn build_alloca(
    at: Cursor,
    ty: Type,
    count: Option<Operand>,
    name: Name<'_>,
    before_terminator: bool,
) -> Result<Value> {
    let terminator = at.block.terminator().filter(|_| before_terminator);
    terminator.map_or(Ok(at), |terminator| Cursor::at(*terminator))?.allocate(
        ty,
        count.as_ref(),
        name.0,
    )
}

fn build_load(
    at: Cursor,
    pointer: Operand,
    volatile: bool,
    name: Name<'_>,
    ty: Option<Type>,
) -> Result<Value> {
    at.load(&pointer, ty, volatile, name.0)
}

fn build_gep(
    at: Cursor,
    base: Operand,
    index: Operand,
    name: Name<'_>,
    ty: Option<Type>,
) -> Result<Value> {
    match index {
        Operand::Several(indices) => at.element_address(&base, &indices, ty, name.0),
        index => at.element_address(&base, &[index], ty, name.0),
    }
}

fn build_distance(
    at: Cursor,
    a: Operand,
    b: Operand,
    name: Name<'_>,
    ty: Option<Type>,
) -> Result<Value> {
    at.distance(&a, &b, ty, name.0)
}

fn cases(values: Vec<Operand>, blocks: Vec<Block>) -> Vec<(Operand, Block)> {
    values.into_iter().zip(blocks).collect()
}

fn build_switch(
    at: Cursor,
    value: Operand,
    default: Option<Block>,
    values: Vec<Operand>,
    blocks: Vec<Block>,
) -> Result<Value> {
    at.switch(&value, default, &cases(values, blocks))
}

routines! {
    new_builder() = || Object::new(Builder::default(), Sexp::null()),
    move_builder("builder", "block"),
    builder_block("builder"),
    set_builder_context("builder", "block"),
    builder_context("x"),
    build_constant("builder", "val", "type", "id"),
    build_string("builder", "val", "id") = |at: Cursor, text, name: Name<'_>| at.module.add_string(text, name.0),
    build_binary("builder", "op", "x", "y", "id"),
    build_icmp("builder", "op", "lhs", "rhs", "id"),
    build_fcmp("builder", "op", "lhs", "rhs", "id"),
    build_unary("builder", "op", "val", "id"),
    build_select("builder", "cond", "true", "false", "id"),
    build_cast("builder", "op", "val", "type", "id"),
    build_resize("builder", "val", "type", "isSigned", "id"),
    build_lane("builder", "vec", "value", "idx", "id"),
    build_member("builder", "vec", "value", "indices", "id"),
    build_alloca("builder", "type", "size", "id", "beforeTerminator"),
    build_load("builder", "val", "isVolatile", "id", "type"),
    build_store("builder", "val", "ptr", "volatile") =
        |at: Cursor, value, pointer, volatile| at.store(&value, &pointer, volatile),
    build_gep("builder", "val", "index", "id", "type"),
    build_distance("builder", "a", "b", "id", "type"),
    build_branch("builder", "block") = |at: Cursor, block| at.branch(block),
    build_branch_if("builder", "cond", "true", "false") =
        |at: Cursor, condition, yes, no| at.branch_if(&condition, yes, no),
    build_switch("builder", "value", "dest", ".values", ".cases"),
    add_cases("sw", ".values", ".cases") = |switch: Instruction, values, blocks| switch.add_cases(&cases(values, blocks)),
    build_indirect_branch("builder", "value", "destinations") =
        |at: Cursor, address, blocks: Vec<Block>| at.branch_to_address(&address, &blocks),
    build_unreachable("builder") = |at: Cursor| at.unreachable(),
    build_return("builder", "value") = |at: Cursor, value: Option<Operand>| at.ret(value.as_ref()),
    build_phi("builder", "type", "id") = |at: Cursor, ty, name: Name<'_>| at.phi(ty, name.0),
    add_incoming("phi", "val", "block") = |phi: Instruction, value, block| phi.add_incoming(&value, block),
}
