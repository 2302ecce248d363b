//! Refuses a parallel loop whose statements could not run on a thread other than R's.

use std::collections::HashSet;

use llvmr_ir::attributes::Site;
use llvmr_ir::llvm_sys::LLVMOpcode::*;
use llvmr_ir::{Block, Callees, Error, ErrorKind, Function, Instruction, Result, Value, bail};

use super::launch::RUNTIME;
use super::sharing::Region;
use super::{Gap, SharedLoop};

/// These also come with the suffixes `f` and `l`. Rmath's functions are left out: they may warn.
const MATHS: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc \
    exp exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb ldexp llrint llround log \
    log10 log1p log2 logb lrint lround modf nearbyint nextafter pow remainder rint round scalbn \
    sin sinh sqrt tan tanh tgamma trunc";
const OTHER_SAFE_ROUTINES: &str =
    "abs calloc free labs llabs malloc memchr memcmp memcpy memmove memset realloc strcmp strlen";
/// Intrinsics whose meaning depends on the function that they are in.
const FRAME_INTRINSICS: [&str; 6] =
    ["llvm.va_", "llvm.eh.", "llvm.coro.", "llvm.local", "llvm.frameaddress", "llvm.returnaddress"];

pub fn is_maths(name: &str) -> bool {
    let stem = name.strip_suffix(['f', 'l']);
    MATHS.split(' ').any(|known| known == name || Some(known) == stem)
}

/// Gives the statement's blocks. `made` has those of all statements, and `safe` the functions that
/// have been checked.
pub fn check_statement(
    gap: &Gap,
    made: &HashSet<Block>,
    region: &Region,
    safe: &mut HashSet<Function>,
) -> Result<Vec<Block>> {
    let refuse = |reason: String| {
        let name = gap.statement.as_str();
        let message = format!("The statement `{name}` cannot run in parallel: {reason}.");
        Error::new(ErrorKind::Unsupported, message).with("statement", name)
    };
    let stays = |block: &Block| {
        let ending = block.terminator().and_then(|it| it.opcode());
        matches!(ending, Some(LLVMBr | LLVMSwitch | LLVMUnreachable))
    };
    let Some(blocks) = gap.blocks(made).filter(|blocks| blocks.iter().all(stays)) else {
        return Err(refuse("it may leave the loops".to_owned()));
    };
    let code: Vec<_> = blocks.iter().flat_map(|block| block.instructions()).collect();
    let is_repeated = gap.indices.iter().any(|&index| !is_same_in_every_turn(index, region));
    if let Some(address) = shared_write(&code, region).filter(|_| is_repeated) {
        return Err(refuse(format!(
            "every turn writes to one place in {}. List it in `writes` or, if it is scratch space, \
             make it within the statement",
            address.describe()
        )));
    }
    match unsafe_call(code, region, safe) {
        Some(reason) => Err(refuse(reason)),
        None => Ok(blocks),
    }
}

/// Whether `value` is computed only from what the loop does not change.
fn is_same_in_every_turn(value: Value, region: &Region) -> bool {
    let (mut pending, mut seen) = (vec![value], HashSet::new());
    while let Some(value) = pending.pop() {
        if region.moved_variables.contains(&value) {
            return false;
        }
        if region.holds(value) && seen.insert(value) {
            let is_pure = value.satisfies("mayReadOrWriteMemory").is_ok_and(|does| !does);
            if !is_pure || matches!(value.opcode(), Some(LLVMPHI | LLVMAlloca | LLVMCall)) {
                return false;
            }
            pending.extend(value.operands());
        }
    }
    true
}

/// The addresses of the stores that are not atomic.
fn plain_writes(code: &[Instruction]) -> impl Iterator<Item = Value> {
    let is_plain = |it: &&Instruction| {
        it.opcode() == Some(LLVMStore) && it.satisfies("isAtomic").is_ok_and(|is| !is)
    };
    code.iter().filter(is_plain).filter_map(|store| store.operand(1))
}

/// The variable or array of which the code writes one fixed element. The maps have left that out.
fn shared_write(code: &[Instruction], region: &Region) -> Option<Value> {
    let address = plain_writes(code).find(|&address| is_same_in_every_turn(address, region))?;
    Some(address.operand(0).filter(|_| address.is_gep()).unwrap_or(address))
}

/// Why `code`, or something that it calls, needs R's thread.
fn unsafe_call(
    code: Vec<Instruction>,
    region: &Region,
    safe: &mut HashSet<Function>,
) -> Option<String> {
    let mut pending: Vec<(Option<Function>, _)> = vec![(None, code)];
    while let Some((within, code)) = pending.pop() {
        let subject =
            within.map_or("it".to_owned(), |callee| format!("it calls `{}`, which", callee.name()));
        let globals = code.iter().flat_map(|it| it.operands()).flat_map(Value::mentioned_globals);
        if let Some(own) = globals.filter_map(Value::as_variable).find(|it| it.is_thread_local()) {
            return Some(format!("{subject} uses the thread-local variable `{}`", own.name()));
        }
        let mut written = plain_writes(&code).flat_map(Value::mentioned_globals);
        if let Some(variable) = written.next().filter(|_| within.is_some()) {
            return Some(format!("{subject} writes to the global variable `{}`", variable.name()));
        }
        drop(written);

        let callees = Callees::of(code);
        if callees.has_unknown {
            return Some(format!("{subject} calls a pointer, which may lead to R"));
        }
        for callee in callees.functions.into_iter().filter(|&callee| safe.insert(callee)) {
            let name = callee.name();
            if callee == region.function || callee.blocks().any(|it| it.terminator().is_none()) {
                return Some(format!("{subject} calls `{name}`, which is not finished yet"));
            } else if !callee.is_declaration() {
                pending.push((Some(callee), callee.instructions().collect()));
            } else if name == "Rf_error" {
                return Some(format!(
                    "{subject} may raise an R error, as checks of bounds and of overflow do"
                ));
            } else if !is_safe_declaration(callee, within.is_none()) {
                return Some(format!(
                    "{subject} calls `{name}`, which is not known to be safe off R's thread"
                ));
            }
        }
    }
    None
}

fn is_safe_declaration(callee: Function, is_moved: bool) -> bool {
    let name = callee.name();
    if callee.intrinsic().is_some() {
        return !(is_moved && FRAME_INTRINSICS.iter().any(|prefix| name.starts_with(prefix)));
    }
    // `ReadNone` implies it. Code that enters R touches R's global state.
    let is_promised = Site::of(*callee).is_ok_and(|site| site.has_named("argmemonly"));
    is_promised
        || name == RUNTIME
        || is_maths(&name)
        || OTHER_SAFE_ROUTINES.split(' ').any(|known| known == name)
}

/// Fails unless the only way into the region is its entry, the only way out is its exit, and
/// nothing that it computes is used elsewhere.
pub fn check_borders(shared: &SharedLoop, region: &Region) -> Result<()> {
    let refuse = |reason: String| {
        let name = &shared.counter;
        bail!(Unsupported, "The loop over `{name}` cannot run in parallel: {reason}.")
    };
    for &block in &region.blocks {
        let is_inside = |user: Value| {
            region.holds(user) || (block == shared.entry && user.parent() == Some(*shared.fork))
        };
        if !block.users().into_iter().all(is_inside) {
            return refuse(format!("other code leads into its block `{}`", block.name()));
        }
        let leaves = block != shared.exit && block.successors().contains(&region.join);
        if leaves || block.function() != Some(region.function) || block.terminator().is_none() {
            return refuse(format!("its block `{}` may leave the loop", block.name()));
        }
    }
    let is_whole = shared.fork.successors() == [shared.entry]
        && [shared.from, shared.to].iter().all(|bound| bound.parent() == Some(*shared.entry));
    // A phi names its blocks without being their user.
    let names_across = |phi: Instruction| {
        phi.incoming_blocks().iter().any(|it| region.blocks.contains(it) != region.holds(*phi))
    };
    if !is_whole || region.function.instructions().any(names_across) {
        return refuse("a statement has changed the loop itself".to_owned());
    }
    for value in region.instructions() {
        if !value.users().into_iter().all(|user| region.holds(user)) {
            return refuse(format!("{} is made in it and used outside", value.describe()));
        }
        let is_stuck = |operand: &Value| {
            let is_local = operand.is_argument() || operand.as_instruction().is_some();
            is_local && !region.holds(*operand) && !operand.plain_type().is_sized()
        };
        if let Some(stuck) = value.operands().into_iter().find(is_stuck) {
            return refuse(format!("{} cannot be passed to another thread", stuck.describe()));
        }
    }
    Ok(())
}
