//! Calls: of C, by the System V convention, and of helpers.
//!
//! A helper takes its arguments at the top of its caller's stack and leaves its results there. It
//! gives 0, or the code of an exit, in `RAX`. No argument of a call is in a register beforehand.

use llvmr_jit::symbols::Resolver;
use rustc_hash::FxHashMap;

use super::places::{Place, bytes_of};
use super::x86::*;
use super::{RUN, SLOTS, Translator};
use crate::abi::Routine;
use crate::ir::{Function, FunctionId, Kind, ValueId};

/// These two are single instructions.
pub const SQRT: &str = "llvm.sqrt.f64";
pub const FABS: &str = "llvm.fabs.f64";

const WORD_ARGUMENTS: [Register; 6] = [RDI, RSI, RDX, RCX, R8, R9];
const DOUBLE_ARGUMENTS: u8 = 8;

/// The top of the stack, for the caller and for the callee.
const OUTGOING: Memory = Memory { base: RSP, index: None, offset: 0 };
const INCOMING: Memory = Memory { base: RBP, index: None, offset: 16 };

#[derive(Default)]
pub struct Libraries {
    pub resolver: Resolver,
    found: FxHashMap<&'static str, Option<usize>>,
}

/// Places for values one after another.
fn in_a_row(start: Memory, kinds: &[Kind]) -> Vec<(Kind, Place)> {
    let place = |next: &mut Memory, &kind: &Kind| {
        Some((kind, Place::Memory(std::mem::replace(next, next.plus(bytes_of(kind))))))
    };
    kinds.iter().scan(start, place).collect()
}

impl Translator<'_> {
    fn call_c(&mut self, address: usize, args: &[Place], kinds: &[Kind]) -> Option<()> {
        let (mut words, mut doubles) = (WORD_ARGUMENTS.into_iter(), 0..DOUBLE_ARGUMENTS);
        let mut on_stack = 0;
        for (&arg, &kind) in args.iter().zip(kinds) {
            let register = match kind {
                Kind::Bool | Kind::Int | Kind::Pointer => words.next().map(Place::General),
                Kind::Float => doubles.next().map(|number| Place::Vector(Register(number))),
                Kind::Wide => return None,
            };
            self.copy(kind, register.unwrap_or(Place::Memory(OUTGOING.plus(on_stack))), arg);
            on_stack += if register.is_none() { bytes_of(kind) } else { 0 };
        }
        self.outgoing = self.outgoing.max(on_stack);
        self.code.set(RAX, address as i64);
        self.code.unary(CALL, RAX);
        Some(())
    }

    /// An intrinsic of LLVM's is taken from the C library, as LLVM would.
    pub(super) fn math(
        &mut self,
        name: &'static str,
        args: &[Place],
        kinds: &[Kind],
    ) -> Option<Place> {
        match name {
            SQRT => return Some(self.square_root(args[0])),
            FABS => return Some(self.change_sign(CLEAR_BIT, args[0])),
            _ => {}
        }
        let in_c = name.trim_start_matches("llvm.").trim_end_matches(".f64");
        let Libraries { resolver, found } = self.libraries;
        let address = (*found.entry(in_c).or_insert_with(|| resolver.find(in_c)))?;
        self.call_c(address, args, kinds)?;
        Some(Place::Vector(XMM0))
    }

    pub(super) fn runtime(&mut self, routine: Routine, args: &[Place]) -> Option<Place> {
        let signature = routine.signature();
        let args = [&[Place::General(RUN), Place::General(SLOTS)], args].concat();
        let kinds = [vec![Kind::Pointer; 2], signature.kinds()].concat();
        self.call_c(*self.unit.options.routines.get(routine as usize)?, &args, &kinds)?;
        match signature.result {
            Some(Kind::Bool) => Some(Place::Flags(self.condition(Place::General(RAX)))),
            Some(Kind::Int | Kind::Pointer) | None => Some(Place::General(RAX)),
            Some(Kind::Float) => Some(Place::Vector(XMM0)),
            Some(Kind::Wide) => None,
        }
    }

    pub(super) fn call(
        &mut self,
        callee: FunctionId,
        args: &[Place],
        results: &[ValueId],
    ) -> Option<()> {
        let function = self.unit.program.functions.get(callee.0 as usize)?;
        let params = function.kinds_of(&function[Function::ENTRY].params);
        for kinds in [&params, &function.results] {
            self.outgoing = self.outgoing.max(kinds.iter().copied().map(bytes_of).sum());
        }
        self.pass(&in_a_row(OUTGOING, &params), args);
        self.code.call(self.starts[callee.0 as usize]);
        let (&status, results) = results.split_first()?;
        self.define(status, Place::General(RAX));
        for (&result, (_, place)) in results.iter().zip(in_a_row(OUTGOING, &function.results)) {
            self.define(result, place);
        }
        Some(())
    }

    pub(super) fn receive_arguments(&mut self) {
        let params = &self.source[Function::ENTRY].params;
        let places = in_a_row(INCOMING, &self.source.kinds_of(params));
        for (&param, (kind, from)) in params.iter().zip(places) {
            let to = Place::Memory(self.places.reserve(bytes_of(kind)));
            self.copy(kind, to, from);
            self.places.assign(param, to);
        }
    }

    /// Returns from a helper.
    pub(super) fn give(&mut self, results: &[Place]) {
        self.pass(&in_a_row(INCOMING, &self.source.results), results);
        self.code.set(RAX, 0);
        self.code.put(LEAVE_AND_RETURN);
    }
}
