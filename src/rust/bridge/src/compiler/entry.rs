//! What the C runtime asks of a region; `src/compiler.h` declares these.
//!
//! Each takes the address of a live [`Compiler`]. A panic, or a call from a finalizer while the
//! region is being compiled, gives the answer that leaves everything to byte code.

use llvmr_compile::Region;
use llvmr_compile::abi::{
    Advice, Code, Ending, Handle, Lookup, PieceKind, Receipt, Tally, Times, Verdict, Visit,
};
use llvmr_compile::ir::{Exit, SlotId};
use llvmr_compile::types::Type;

use super::Compiler;
use super::session::Session;
use crate::r;

fn ask<T>(compiler: &Compiler, otherwise: T, question: impl FnOnce(&mut Region) -> Option<T>) -> T {
    let answer = r::attempt(|| {
        Ok(compiler.region.try_borrow_mut().ok().and_then(|mut it| question(&mut it)))
    });
    answer.ok().flatten().unwrap_or(otherwise)
}

#[unsafe(no_mangle)]
extern "C" fn llvmr_region_code(compiler: &Compiler, index: i64) -> *const Code {
    ask(compiler, std::ptr::null(), |region| {
        region.live_code(index as usize).map(std::ptr::from_ref)
    })
}

#[unsafe(no_mangle)]
extern "C" fn llvmr_region_leading(
    compiler: &Compiler,
    frame: Handle,
    count: &mut i64,
) -> *const Lookup {
    *count = 0;
    ask(compiler, std::ptr::null(), |region| {
        region.open(&mut Session::new(compiler.context, frame));
        *count = region.leading().len() as i64;
        Some(region.leading().as_ptr())
    })
}

#[unsafe(no_mangle)]
extern "C" fn llvmr_region_ran(compiler: &Compiler, version: i64, tally: &Tally) -> Ending {
    // SAFETY: the runtime passes the slots that the version ran on, and a reason names one of those.
    let type_of = |slot: u32| Type::of(unsafe { &*tally.slots.add(slot as usize) });
    ask(compiler, Ending::Unsuitable, |region| Some(region.ran(version as usize, tally, type_of)))
}

#[unsafe(no_mangle)]
extern "C" fn llvmr_region_timed(
    compiler: &Compiler,
    elapsed: &Times,
    preparing: i64,
    remaining: i64,
) -> Receipt {
    let nothing = Receipt { native: 0, optimised: 0, has_compiled: 0 };
    ask(compiler, nothing, |region| region.timed(elapsed, preparing, remaining))
}

#[unsafe(no_mangle)]
extern "C" fn llvmr_region_review(compiler: &Compiler, visit: &Visit) -> Verdict {
    // SAFETY: a region keeps the one around it alive.
    let outer = unsafe { (visit.parent as *const Compiler).as_ref() };
    let outer_price = outer.and_then(|outer| ask(outer, None, |region| Some(region.price())));
    let verdict = ask(compiler, Verdict { advice: Advice::Interpret, spent: 0 }, |region| {
        let mut session = Session::new(compiler.context, visit.frame);
        region.open(&mut session);
        Some(region.review(visit, outer_price, &mut session))
    });
    if verdict.advice == Advice::Run {
        r::note_allocation(1 << 18);
    }
    verdict
}

#[unsafe(no_mangle)]
extern "C" fn llvmr_piece_kind(compiler: &Compiler, version: i64, piece: i64) -> PieceKind {
    ask(compiler, PieceKind::Statement, |region| {
        Some(region.plan_of(version as usize)?.pieces.get(piece as usize)?.kind)
    })
}

/// The local slot at `index` among those of an exit's checkpoint, or -1 for another kind of slot.
/// With an `index` of -1, how many slots there are.
#[unsafe(no_mangle)]
extern "C" fn llvmr_checkpoint_slot(
    compiler: &Compiler,
    version: i64,
    exit: i64,
    index: i64,
) -> i64 {
    ask(compiler, 0, |region| {
        let checkpoints = &region.plan_of(version as usize)?.checkpoints;
        let slots = checkpoints.get(Exit::decode(exit).checkpoint.0 as usize)?.slots();
        Some(match usize::try_from(index).ok().and_then(|index| slots.get(index)) {
            Some(&SlotId::Local(local)) => local.into(),
            Some(SlotId::Variable(_)) => -1,
            None => slots.len() as i64,
        })
    })
}
