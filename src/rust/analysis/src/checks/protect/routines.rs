//! The summaries of functions that have no body in the module: R's API, and other libraries.

use super::access::{Access, Address, Offset, Root};
use super::elements::accessor_of;
use super::summary::{Output, ParamFate, Reach, Risk, Summary, Throws};
use crate::api::{Change, Owner, Returns, Routine};
use crate::limits::COPIED_FIELDS;
use crate::snapshot::{Function, POINTER_BYTES};

/// What a routine has to do with C memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PointerUse {
    Allocates,
    /// Makes an external pointer to argument 0.
    Wraps,
    /// Points the external pointer in argument 0 to argument 1.
    Sets,
    /// Gives the address in an external pointer.
    Unwraps,
    Other,
}

pub fn pointer_use(routine: &Routine) -> PointerUse {
    match (routine.returns, routine.change) {
        (Returns::Memory, _) => PointerUse::Allocates,
        (Returns::ExternalPtr, _) => PointerUse::Wraps,
        (_, Some(Change::PointerAddress)) => PointerUse::Sets,
        (Returns::PointerAddress, _) => PointerUse::Unwraps,
        _ => PointerUse::Other,
    }
}

pub fn usual_allocation(routine: &Routine) -> Risk {
    match (routine.rarely_allocates, routine.allocates) {
        (true, _) => Risk::Rare,
        (false, true) => Risk::Usual,
        (false, false) => Risk::Never,
    }
}

pub fn of_routine(routine: &Routine, arity: usize, collects: Risk) -> Summary {
    let fresh = match routine.owner {
        Some(Owner::Fresh) => Risk::Usual,
        Some(_) if routine.rarely_allocates || routine.returns == Returns::Attribute => collects,
        _ => Risk::Never,
    };
    let collected = |index| {
        let is_safe =
            routine.protects_args && routine.protected_arg.is_none_or(|only| only == index);
        if is_safe || collects == Risk::Rare { Risk::Never } else { collects }
    };
    let kind = pointer_use(routine);
    let opens = |index| match kind {
        PointerUse::Wraps | PointerUse::Sets | PointerUse::Unwraps => false,
        PointerUse::Allocates | PointerUse::Other => {
            routine.evaluates
                || routine.outputs.contains(&index)
                || matches!(routine.change, Some(Change::CopyMemory | Change::FillMemory))
        }
    };
    let fate = |index| ParamFate {
        collected: collected(index),
        // A routine with no result, such as `warning`, reads its arguments first.
        misused: if routine.owner.is_some() && !routine.reads_args_first {
            collected(index)
        } else {
            Risk::Never
        },
        stored_in: routine
            .stores
            .iter()
            .find(|&&(_, value)| value == index)
            .map(|&(container, _)| container),
        held_by_result: routine.holds_args,
        holds_result: routine.owner == Some(Owner::Argument(index)),
        reach: if opens(index) { Reach::Opened } else { Reach::Followed },
        ..ParamFate::default()
    };
    Summary {
        collects,
        fresh,
        is_allocated: !routine.evaluates,
        is_symbol: routine.returns == Returns::Symbol,
        is_bound: routine.owner == Some(Owner::Session),
        address: if kind == PointerUse::Allocates { Address::New } else { Address::Unknown },
        wraps: (kind == PointerUse::Wraps).then_some(0),
        accessor: accessor_of(routine),
        params: (0..arity).map(fate).collect(),
        throws: if routine.throws { Throws::balanced(true) } else { Throws::default() },
        ..Summary::default()
    }
}

/// Another library is taken not to call R, and to throw only if it is C++.
pub fn of_foreign(function: &Function) -> Summary {
    let is_cpp = function.name.starts_with("_Z");
    let throws = if is_cpp { Throws::balanced(function.no_return) } else { Throws::default() };
    Summary { throws, ..Summary::default() }
}

/// `memcpy` of a small struct, as a copy of each pointer in it.
pub fn of_struct_copy(arity: usize, bytes: i64) -> Option<Summary> {
    let word = POINTER_BYTES as usize;
    let words = usize::try_from(bytes).ok().filter(|bytes| bytes % word == 0)? / word;
    if !COPIED_FIELDS.allows(words) {
        return None;
    }
    let field = |param, index: usize| Access {
        root: Root::Param(param),
        loads: vec![Offset::At((index * word) as i64)],
    };
    let output = |index| Output {
        access: field(0, index),
        copies: vec![arity + index],
        is_partial: false,
        fresh: None,
    };
    let copied = ParamFate { reach: Reach::Escapes, ..ParamFate::default() };
    Some(Summary {
        params: [vec![ParamFate::default(); arity], vec![copied; words]].concat(),
        inputs: (0..words).map(|index| field(1, index)).collect(),
        outputs: (0..words).map(output).collect(),
        ..Summary::default()
    })
}
