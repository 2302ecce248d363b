//! Emits the loops and guards of a tree, and notes what is left to do once it has its statements.

use llvmr_ir::llvm_sys::{LLVMIntPredicate::*, LLVMOpcode::*};
use llvmr_ir::{Block, Operand, Result, Type, Value, bail};

use super::emitter::{add_incoming, branch, branch_if};
use super::{Binding, Counters, Gap, Kernel, Lowering, Nest, Panel, SharedLoop};
use crate::expr::Expr;
use crate::tree::{Loop, Node, Role};

pub struct Writer<'a> {
    lowering: Lowering<'a>,
    nest: Nest,
    /// Whether the next parallel loop is to run on several threads.
    may_share: bool,
    /// Within a loop of `Role::Reuse`.
    reuse: Option<Reuse>,
}

#[derive(Clone, Copy)]
struct Reuse {
    /// A variable that says whether an earlier turn has filled the panel.
    is_packed: Value,
    most_terms: i64,
}

#[derive(Clone, Copy)]
struct Range {
    first: Value,
    last: Value,
    step: i64,
}

impl<'a> Writer<'a> {
    /// Emits `tree` from the start of `nest`, and adds its parts to that.
    pub fn write(lowering: Lowering<'a>, nest: Nest, tree: &Node, may_share: bool) -> Result<Nest> {
        let mut writer = Self { lowering, nest, may_share, reuse: None };
        writer.node(tree)?;
        Ok(Nest { exit: writer.lowering.emitter.block(), ..writer.nest })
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
                let indices = indices
                    .iter()
                    .map(|index| self.lowering.index(index))
                    .collect::<Result<_>>()?;
                let block = self.lowering.emitter.block();
                let after = self.lowering.emitter.start_block(&format!("{statement}.done"))?;
                self.nest.gaps.push(Gap { statement: statement.clone(), indices, block, after });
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

    /// Goes on in a new block, and gives that.
    fn continue_in(&mut self, name: &str) -> Result<Block> {
        let from = self.lowering.emitter.block();
        let block = self.lowering.emitter.start_block(name)?;
        branch(from, block).map(|_| block)
    }

    fn looped(&mut self, looped: &Loop) -> Result<()> {
        let (first, last) =
            (self.lowering.index(&looped.first)?, self.lowering.index(&looped.last)?);
        let range = Range { first, last, step: looped.step };
        if self.may_share && looped.is_parallel && looped.step > 0 {
            return self.shared(looped, range);
        }
        self.in_role(looped, range)
    }

    fn in_role(&mut self, looped: &Loop, range: Range) -> Result<()> {
        match looped.role {
            Role::Plain | Role::Accumulation(_) | Role::Lanes => self.plain(looped, range),
            Role::Reuse { most_terms } => {
                let cursor = &self.lowering.emitter.cursor;
                let is_packed =
                    cursor.allocate(Type::int::<1>(cursor.context), None, "is.packed")?;
                cursor.store(&Operand::Logical(false), &Operand::Value(is_packed), false)?;
                self.reuse = Some(Reuse { is_packed, most_terms });
                self.plain(looped, range)?;
                self.reuse = None;
                Ok(())
            }
            Role::Terms { copies, lanes } => self.kernel(looped, range, copies, lanes),
        }
    }

    fn plain(&mut self, looped: &Loop, range: Range) -> Result<()> {
        let latch = self.counted(&looped.counter, range, |writer| writer.node(&looped.body))?;
        self.nest.parallel_latches.extend(looped.is_parallel.then_some(latch));
        Ok(())
    }

    /// Tests once before the loop and then at its foot, which is the form that LLVM optimises.
    /// Gives the loop's last block.
    fn counted(
        &mut self,
        name: &str,
        Range { first, last, step }: Range,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Block> {
        let (within, short_of) =
            if step > 0 { (LLVMIntSLE, LLVMIntSLT) } else { (LLVMIntSGE, LLVMIntSGT) };
        let emitter = &mut *self.lowering.emitter;
        let (runs, before) = (emitter.compare(within, first, last)?, emitter.block());
        let head = emitter.start_block(&format!("{name}.loop"))?;
        let counter = emitter.phi(first.plain_type(), name, &[(first, before)])?;

        // isl never gives a counter the name of a parameter or of an enclosing counter.
        self.lowering.ids.insert(name.to_owned(), Binding::Scalar(Operand::Value(counter)));
        body(self)?;

        let increment = self.lowering.number(step)?.value;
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
        self.nest.latches.push(latch);
        Ok(latch)
    }

    /// Emits the loop in place, between blocks at which it can later be cut out.
    fn shared(&mut self, looped: &Loop, Range { first, last, step }: Range) -> Result<()> {
        let statements = self.lowering.estimate_statements(looped)?;
        let fork = self.continue_in(&format!("{}.fork", looped.counter))?;
        let entry = self.continue_in(&format!("{}.share", looped.counter))?;
        let emitter = &*self.lowering.emitter;
        let (from, to) = (emitter.freeze(first, "from")?, emitter.freeze(last, "to")?);
        self.may_share = false;
        self.in_role(looped, Range { first: from, last: to, step })?;
        self.may_share = true;
        let exit = self.lowering.emitter.block();
        self.continue_in(&format!("{}.join", looped.counter))?;
        let (counter, step) = (looped.counter.clone(), self.lowering.number(step)?.value);
        let shared = SharedLoop { counter, fork, entry, exit, from, to, step, statements };
        self.nest.shared_loops.push(shared);
        Ok(())
    }

    fn kernel(&mut self, terms: &Loop, range: Range, copies: usize, lanes: i64) -> Result<()> {
        let Some(lane) = terms.body.loops().find(|it| it.role == Role::Lanes) else {
            bail!(Internal, "A register tile has no lanes.");
        };
        let names = [terms.counter.as_str(), lane.counter.as_str()];
        let reuse = self.reuse;
        let filling = reuse.map(|reuse| self.fill_once(reuse, names, range, lanes)).transpose()?;
        let start = self.continue_in("kernel")?;
        let (first_gap, first_latch) = (self.nest.gaps.len(), self.nest.latches.len());
        self.plain(terms, range)?;
        let [lanes_latch, terms_latch, ..] = self.nest.latches[first_latch..] else {
            bail!(Internal, "A register tile has no loops.");
        };

        let panel = match reuse.zip(filling) {
            Some((Reuse { is_packed, most_terms }, (block, filling))) => Some(Panel {
                is_packed,
                block,
                filling,
                using: self.counters(names)?,
                first_term: range.first,
                most_terms: most_terms as u32,
            }),
            None => None,
        };
        let gaps = self.nest.gaps[first_gap..].to_vec();
        let copies = gaps.chunks((gaps.len() / copies).max(1)).map(<[Gap]>::to_vec).collect();
        let lanes = lanes as u32;
        self.nest.kernels.push(Kernel { start, terms_latch, lanes_latch, lanes, copies, panel });
        Ok(())
    }

    /// Emits loops over the terms and lanes that only the first kernel to come here runs. Gives
    /// their body, which is empty.
    fn fill_once(
        &mut self,
        Reuse { is_packed, .. }: Reuse,
        [term, lane]: [&str; 2],
        terms: Range,
        lanes: i64,
    ) -> Result<(Block, Counters)> {
        let (first, last) =
            (self.lowering.number(0)?.value, self.lowering.number(lanes - 1)?.value);
        let emitter = &mut *self.lowering.emitter;
        let is_packed = Operand::Value(is_packed);
        let (test, from) = (emitter.cursor.load(&is_packed, None, false, "")?, emitter.block());
        let start = emitter.start_block("pack")?;
        emitter.cursor.store(&Operand::Logical(true), &is_packed, false)?;
        let mut body = start;
        self.counted(term, terms, |writer| {
            let latch = writer.counted(lane, Range { first, last, step: 1 }, |writer| {
                body = writer.continue_in("pack.body")?;
                Ok(())
            });
            latch.map(drop)
        })?;
        branch_if(from, test, self.continue_in("pack.done")?, start)?;
        Ok((body, self.counters([term, lane])?))
    }

    /// The counters of the latest loops of these names.
    fn counters(&mut self, names: [&str; 2]) -> Result<Counters> {
        let [term, lane] = names.map(|name| self.lowering.index(&Expr::Name(name.to_owned())));
        Ok(Counters { term: term?, lane: lane? })
    }
}
