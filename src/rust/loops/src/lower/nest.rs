//! Loop nests, emitted in three steps, since the statements come from R code that may jump:
//! the loops with a gap for each statement, then each gap, and then the nest is finished or abandoned.

use llvmr_ir::llvm_sys::{LLVMIntPredicate::*, LLVMOpcode::LLVMAdd, core::LLVMMoveBasicBlockAfter};
use llvmr_ir::{Block, Builder, Operand, Result, Value, bail};

use super::discard::{blocks_from, discard_from, erase};
use super::emitter::{Emitter, add_incoming, branch, branch_if};
use super::{Binding, Bindings, Lowering, Overflow, hints, locals};
use crate::expr::Expr;
use crate::tree::{Loop, Node};

/// Where one copy of a statement goes: at the end of `block`, and then on to `next`.
pub struct Gap {
    pub statement: String,
    pub indices: Vec<Value>,
    pub block: Block,
    pub next: Block,
}

pub struct Nest {
    /// The block that the builder was in.
    pub before: Block,
    pub entry: Block,
    pub exit: Block,
    /// The last block of each loop.
    pub latches: Vec<Block>,
    /// Those of the loops that carry no dependence.
    pub parallel_latches: Vec<Block>,
}

impl Nest {
    pub fn begin(builder: &Builder, tree: &Node, ids: Bindings) -> Result<(Self, Vec<Gap>)> {
        Emitter::run(builder, |emitter| {
            let before = emitter.block();
            let entry = emitter.start_block("loops")?;
            let lowering = Lowering { emitter, ids, overflow: Overflow::Assume };
            let mut writer = Writer {
                lowering,
                gaps: Vec::new(),
                latches: Vec::new(),
                parallel_latches: Vec::new(),
            };
            writer.node(tree)?;
            branch(before, entry)?;
            let Writer { lowering, gaps, latches, parallel_latches } = writer;
            let exit = lowering.emitter.block();
            Ok((Self { before, entry, exit, latches, parallel_latches }, gaps))
        })
    }

    /// Leaves the builder after the loops. With `noalias`, tells LLVM that their arrays do not
    /// overlap, and which loops are therefore parallel.
    pub fn finish(&self, builder: &Builder, noalias: bool) -> Result<()> {
        let Some(function) = self.entry.function() else {
            bail!(Owner, "The loops are in no function.")
        };
        function.require_own(*self.exit, "exit")?;
        let blocks = blocks_from(self.entry);
        if noalias {
            hints::promise_no_overlap(&blocks, &self.parallel_latches)?;
        }
        self.latches.iter().copied().try_for_each(locals::bound_stack_use)?;
        if let Some(last) = blocks.last().filter(|&&last| last != self.exit) {
            // SAFETY: they are different blocks of one function.
            unsafe { LLVMMoveBasicBlockAfter(self.exit.raw_block(), last.raw_block()) };
        }
        builder.move_to(*self.exit)
    }

    /// Removes the loops and what the statements have added.
    pub fn abandon(before: Block, entry: Block) {
        if let Some(jump) = before.terminator().filter(|jump| jump.successors() == [entry]) {
            erase(*jump);
        }
        discard_from(entry);
    }
}

/// Leads from wherever a statement ended to `next`, unless it left the loops by itself.
pub fn close_gap(builder: &Builder, next: Block) -> Result<()> {
    let end = builder.cursor()?.block;
    if end.function() != next.function() {
        bail!(Owner, "A statement must leave the builder in the function that holds the loops.");
    }
    if end.terminator().is_none() {
        branch(end, next)?;
    }
    Ok(())
}

struct Writer<'a> {
    lowering: Lowering<'a>,
    gaps: Vec<Gap>,
    latches: Vec<Block>,
    parallel_latches: Vec<Block>,
}

impl Writer<'_> {
    fn index(&mut self, expr: &Expr) -> Result<Value> {
        let term = self.lowering.integer(expr)?;
        if term.bits() > 64 {
            bail!(Type, "Loops count in i64, but `{expr}` is of type {}.", term.value.plain_type());
        }
        self.lowering.emitter.resize(term.value, 64)
    }

    /// Emits `node` from a new block, and gives that block and the one in which it ends.
    fn region(&mut self, name: &str, node: &Node) -> Result<(Block, Block)> {
        let start = self.lowering.emitter.start_block(name)?;
        self.node(node)?;
        Ok((start, self.lowering.emitter.block()))
    }

    fn node(&mut self, node: &Node) -> Result<()> {
        match node {
            Node::Block(nodes) => nodes.iter().try_for_each(|node| self.node(node)),
            Node::For(looped) => self.looped(looped),
            Node::If(test, yes, no) => self.guarded(test, yes, no.as_deref()),
            Node::Statement(statement, indices) => {
                let indices =
                    indices.iter().map(|index| self.index(index)).collect::<Result<_>>()?;
                let block = self.lowering.emitter.block();
                let next = self.lowering.emitter.start_block(&format!("{statement}.done"))?;
                self.gaps.push(Gap { statement: statement.clone(), indices, block, next });
                Ok(())
            }
        }
    }

    fn guarded(&mut self, test: &Expr, yes: &Node, no: Option<&Node>) -> Result<()> {
        let (test, test_end) = (self.lowering.truth(test)?, self.lowering.emitter.block());
        let yes = self.region("guard.then", yes)?;
        let no = no.map(|no| self.region("guard.else", no)).transpose()?;
        let end = self.lowering.emitter.start_block("guard.end")?;
        branch_if(test_end, test, yes.0, no.map_or(end, |no| no.0))?;
        no.into_iter().chain([yes]).try_for_each(|(_, last)| branch(last, end).map(drop))
    }

    /// Tests once before the loop and then at its foot, which is the form that LLVM optimises.
    fn looped(&mut self, looped: &Loop) -> Result<()> {
        let Loop { counter: name, step, .. } = looped;
        let (first, last) = (self.index(&looped.first)?, self.index(&looped.last)?);
        let (within, short_of) =
            if *step > 0 { (LLVMIntSLE, LLVMIntSLT) } else { (LLVMIntSGE, LLVMIntSGT) };
        let emitter = &mut *self.lowering.emitter;
        let (runs, before) = (emitter.compare(within, first, last)?, emitter.block());
        let head = emitter.start_block(&format!("{name}.loop"))?;
        let counter = emitter.phi(first.plain_type(), name, &[(first, before)])?;

        // isl never gives a counter the name of a parameter or of an enclosing counter.
        self.lowering.ids.insert(name.clone(), Binding::Scalar(Operand::Value(counter)));
        self.node(&looped.body)?;

        let increment = self.lowering.number(*step)?.value;
        let emitter = &mut *self.lowering.emitter;
        let next = emitter.exact(LLVMAdd, counter, increment)?;
        let goes_on = match step {
            // This holds up even when `last` is the limit of the type.
            1 | -1 => emitter.compare(short_of, counter, last)?,
            _ => emitter.compare(within, next, last)?,
        };
        let latch = emitter.block();
        let end = emitter.start_block(&format!("{name}.end"))?;
        add_incoming(counter, next, latch)?;
        branch_if(before, runs, head, end)?;
        branch_if(latch, goes_on, head, end)?;
        self.latches.push(latch);
        self.parallel_latches.extend(looped.is_parallel.then_some(latch));
        Ok(())
    }
}
