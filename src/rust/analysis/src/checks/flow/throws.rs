//! The C++ exceptions that a package throws itself, and the handlers that catch them.

use rustc_hash::FxHashSet;

use super::Flow;
use crate::snapshot::{BlockId, Exit, Function, GlobalId, InstId, Op, Operand, Site, Snapshot};

/// The `type_info` of an exception, if it is known.
pub type Thrown = Option<GlobalId>;

/// The classes of the standard library, each with its base, as `type_info`s name them.
const STANDARD_BASES: [(&str, &str); 9] = [
    ("St11logic_error", "St9exception"),
    ("St13runtime_error", "St9exception"),
    ("St12domain_error", "St11logic_error"),
    ("St16invalid_argument", "St11logic_error"),
    ("St12length_error", "St11logic_error"),
    ("St12out_of_range", "St11logic_error"),
    ("St11range_error", "St13runtime_error"),
    ("St14overflow_error", "St13runtime_error"),
    ("St15underflow_error", "St13runtime_error"),
];

/// For a `throw` in the package's code, or its call of a C++ library's function that never returns, such
/// as `Rcpp::stop()`. What a library throws of its own accord, such as `std::bad_alloc`, is left out.
pub fn own_throw(flow: &Flow, call: Site) -> Option<Thrown> {
    let (package, inst) = (flow.package, &flow.package.snapshot[call]);
    let Op::Call { callee: Operand::Function(id), ref args } = inst.op else { return None };
    let callee = &package.snapshot[id];
    let is_stop = || {
        package.calls.never_returns(id)
            && callee.is_defined()
            && callee.name.starts_with("_Z")
            && !package.owns(callee.location)
    };
    match args.get(1) {
        _ if !package.owns(inst.location) || package.snapshot[call.function].wraps.is_some() => {
            None
        }
        Some(&Operand::Global(info, _)) if callee.api.is_some_and(|it| it.throws) => {
            Some(Some(info))
        }
        _ => is_stop().then_some(None),
    }
}

/// The blocks that an exception passes from a landing pad on, if no handler of a named type takes it.
pub fn unwinding(function: &Function, pad: BlockId) -> impl Iterator<Item = BlockId> {
    let next = |&block: &BlockId| match function[block].exit {
        Exit::Jump(ref targets) => targets.first().copied(),
        // It passes a handler of another type, or an object that may not have been made.
        Exit::Branch { otherwise: next, .. } | Exit::Invoke { normal: next, .. } => Some(next),
        Exit::Switch { .. } | Exit::Return(_) | Exit::Resume | Exit::Unreachable => None,
    };
    let mut seen = FxHashSet::default();
    std::iter::successors(Some(pad), next).take_while(move |&block| seen.insert(block))
}

/// Whether a handler of the function stops an exception from a call.
pub fn is_caught(flow: &Flow, mut call: Site, thrown: Thrown) -> bool {
    let mut seen = FxHashSet::default();
    while let Some(handler) = handler(flow, call, thrown).filter(|_| seen.insert(call)) {
        match rethrow(flow, call, handler) {
            Some(inst) => call.inst = inst,
            None => return true,
        }
    }
    false
}

fn handler(flow: &Flow, call: Site, thrown: Thrown) -> Option<BlockId> {
    let snapshot = flow.package.snapshot;
    let function = &snapshot[call.function];
    let block = &function[function.block_of(call.inst)?];
    let Exit::Invoke { unwind, .. } = block.exit else { return None };
    let is_last = block.insts.end == call.inst.0 + 1;
    unwinding(function, unwind).filter(|_| is_last).find_map(|block| {
        if call_of(snapshot, function, block, "__cxa_begin_catch").is_some() {
            return Some(block);
        }
        let test = call_of(snapshot, function, block, "llvm.eh.typeid.for")?;
        let (&[Operand::Global(caught, _)], &Exit::Branch { then, .. }) =
            (flow.args(Site { inst: test, ..call }), &function[block].exit)
        else {
            return Some(block);
        };
        thrown.is_none_or(|thrown| may_derive(snapshot, thrown, caught)).then_some(then)
    })
}

/// The `throw;` of a handler that has no other way out.
fn rethrow(flow: &Flow, call: Site, handler: BlockId) -> Option<InstId> {
    let snapshot = flow.package.snapshot;
    let function = &snapshot[call.function];
    let mut straight = unwinding(function, handler).scan(true, |goes_on, block| {
        let is_reached =
            std::mem::replace(goes_on, !matches!(function[block].exit, Exit::Branch { .. }));
        is_reached.then_some(block)
    });
    straight.find_map(|block| call_of(snapshot, function, block, "__cxa_rethrow"))
}

fn call_of(snapshot: &Snapshot, function: &Function, block: BlockId, name: &str) -> Option<InstId> {
    let is_call = |op: &Op| matches!(*op, Op::Call { callee: Operand::Function(id), .. } if snapshot[id].name.starts_with(name));
    function.insts_of(block).find(|(_, inst)| is_call(&inst.op)).map(|(id, _)| id)
}

/// False only if all the bases of the thrown type are known.
fn may_derive(snapshot: &Snapshot, thrown: GlobalId, caught: GlobalId) -> bool {
    let name = |info: GlobalId| snapshot[info].name.strip_prefix("_ZTI");
    let (mut pending, mut seen) = (vec![thrown], FxHashSet::default());
    while let Some(info) = pending.pop() {
        let base_of = |class: &&str| STANDARD_BASES.iter().find(|it| it.0 == *class).map(|it| it.1);
        let Some(root) =
            std::iter::successors(name(info), base_of).last().filter(|_| seen.insert(info))
        else {
            continue;
        };
        // A number, or a pointer to characters.
        let is_plain = root.trim_start_matches(['P', 'K']).len() == 1;
        let is_known = snapshot[info].initializer.is_some() || is_plain || root == "St9exception";
        let are_pointers =
            root.starts_with('P') && name(caught).is_some_and(|it| it.starts_with('P'));
        if !is_known
            || are_pointers
            || std::iter::successors(name(info), base_of).any(|it| Some(it) == name(caught))
        {
            return true;
        }
        pending.extend(snapshot[info].fields().iter().filter_map(|field| match field.value {
            Operand::Global(base, _) => Some(base),
            _ => None,
        }));
    }
    false
}
