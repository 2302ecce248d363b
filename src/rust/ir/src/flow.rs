//! Dominators and natural loops. Every answer is for the function as it is now.

use crate::ffi::c_string;
use crate::guard::guarded;
use crate::llvm_sys::prelude::*;
use crate::reply::{Answer, Reply, ask, ask_guarded};
use crate::{Block, Error, ErrorKind, Function, Result, Value, ValueId, bail, per_thread};
use std::collections::VecDeque;
use std::ffi::{c_char, c_void};
use std::rc::Rc;

/// How many functions' analyses are remembered.
const REMEMBERED: usize = 8;

unsafe extern "C" {
    fn llvmr_flow_new(function: LLVMValueRef) -> *mut c_void;
    fn llvmr_flow_free(flow: *mut c_void);
    fn llvmr_flow_dominates(
        flow: *mut c_void,
        post: bool,
        a: LLVMValueRef,
        b: LLVMValueRef,
    ) -> bool;
    fn llvmr_flow_loops(flow: *mut c_void, reply: &Reply);
    fn llvmr_flow_loop_for(flow: *mut c_void, block: LLVMBasicBlockRef) -> LLVMValueRef;
    fn llvmr_flow_ask(
        flow: *mut c_void,
        header: LLVMBasicBlockRef,
        question: *const c_char,
        value: LLVMValueRef,
        reply: &Reply,
    );
}

/// It points into the function, so it is read only while the id and the revision still match.
struct Analysis {
    raw: *mut c_void,
    function: ValueId,
    revision: u64,
}

impl Drop for Analysis {
    fn drop(&mut self) {
        unsafe { llvmr_flow_free(self.raw) };
    }
}

per_thread! { static RECENT: VecDeque<Rc<Analysis>>; }

/// The analyses of one function, good for one call from R.
pub struct Flow {
    function: Function,
    analysis: Rc<Analysis>,
}

impl Flow {
    /// The function must have a body that verifies.
    pub fn of(function: Function) -> Result<Self> {
        let Some(module) = function.module().filter(|_| !function.is_declaration()) else {
            bail!(Argument, "`{}` has no body to analyse.", function.name());
        };
        let (id, revision) = (function.id(), module.revision());
        let is_current = |it: &&Rc<Analysis>| it.function == id && it.revision == revision;
        if let Some(analysis) =
            RECENT.with(|recent| recent.borrow().iter().find(is_current).cloned())
        {
            return Ok(Self { function, analysis });
        }
        module.verify_part(Some(function))?;
        let raw = guarded(module.context(), || unsafe { llvmr_flow_new(function.raw()) })?;
        let analysis = Rc::new(Analysis { raw, function: id, revision });
        RECENT.with(|recent| {
            let mut recent = recent.borrow_mut();
            recent.retain(|it| it.function != id);
            recent.push_front(analysis.clone());
            recent.truncate(REMEMBERED);
        });
        Ok(Self { function, analysis })
    }

    /// Refuses a block, instruction or parameter of another function.
    fn require_own(&self, value: Value) -> Result<LLVMValueRef> {
        if !value.is_constant() && value.function() != Some(self.function) {
            bail!(Owner, "{} is not part of `{}`.", value.describe(), self.function.name());
        }
        Ok(value.raw())
    }

    /// Whether `a` dominates, or with `post` post-dominates, `b`.
    pub fn dominates(&self, a: Value, b: Value, post: bool) -> Result<bool> {
        for value in [a, b] {
            if value.as_block().is_none() && value.as_instruction().is_none() {
                bail!(Argument, "{} is not a BasicBlock or an Instruction.", value.describe());
            }
        }
        let (a, b) = (self.require_own(a)?, self.require_own(b)?);
        guarded(self.function.context(), || unsafe {
            llvmr_flow_dominates(self.analysis.raw, post, a, b)
        })
    }

    /// The header of each loop, outer before inner.
    pub fn loops(&self) -> Result<Vec<Value>> {
        let headers = ask(|reply| unsafe { llvmr_flow_loops(self.analysis.raw, reply) })?;
        Ok(headers.iter().filter_map(Answer::value).collect())
    }

    /// The header of the innermost loop that holds `block`.
    pub fn loop_for(&self, block: Block) -> Result<Option<Value>> {
        self.require_own(*block)?;
        Ok(unsafe {
            Value::from_nullable(llvmr_flow_loop_for(self.analysis.raw, block.raw_block()))
        })
    }

    /// Puts one of the questions in `shim/flow.cpp` to the loop that `header` heads.
    pub fn ask(header: Block, question: &str, value: Option<Value>) -> Result<Vec<Answer>> {
        let gone =
            || Error::new(ErrorKind::Stale, "The loop no longer exists: its function has changed.");
        let flow = Self::of(header.function().ok_or_else(gone)?)?;
        if flow.loop_for(header)? != Some(*header) {
            return Err(gone());
        }
        let value = value.map_or(Ok(std::ptr::null_mut()), |value| flow.require_own(value))?;
        let question = c_string(question);
        ask_guarded(header.context(), |reply| unsafe {
            llvmr_flow_ask(flow.analysis.raw, header.raw_block(), question.as_ptr(), value, reply)
        })
    }
}
