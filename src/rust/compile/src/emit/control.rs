//! Branches, loops and the ways out of a function.

use llvmr_ir::inkwell::IntPredicate;
use llvmr_ir::inkwell::basic_block::BasicBlock;
use llvmr_ir::inkwell::values::{AggregateValueEnum, InstructionValue, PhiValue};

use super::*;
use crate::abi::Routine;
use crate::ir::{Exit, Looping};

/// A block that jumps go to, with a phi for each of their arguments.
#[derive(Clone)]
pub struct Label<'ctx> {
    block: BasicBlock<'ctx>,
    phis: Vec<PhiValue<'ctx>>,
}

impl<'ctx> Label<'ctx> {
    fn values(&self) -> Vec<BasicValueEnum<'ctx>> {
        self.phis.iter().map(|phi| phi.as_basic_value()).collect()
    }
}

/// Nothing jumps to a function's first block, so its label stands for the way out.
const WAY_OUT: BlockId = Function::ENTRY;

impl<'ctx> Emitter<'_, 'ctx> {
    pub(super) fn current(&self) -> Result<BasicBlock<'ctx>> {
        self.builder.get_insert_block().ok_or_else(|| fault("there is no current block"))
    }

    pub(super) fn new_block(&self) -> BasicBlock<'ctx> {
        self.context.append_basic_block(self.function, "")
    }

    fn new_label(
        &self,
        types: impl IntoIterator<Item = BasicTypeEnum<'ctx>>,
    ) -> Result<Label<'ctx>> {
        let (from, block) = (self.current()?, self.new_block());
        self.builder.position_at_end(block);
        let phis: std::result::Result<_, _> =
            types.into_iter().map(|ty| self.builder.build_phi(ty, "")).collect();
        self.builder.position_at_end(from);
        Ok(Label { block, phis: phis? })
    }

    fn pass(&self, label: &Label<'ctx>, args: &[BasicValueEnum<'ctx>]) -> Result<()> {
        let from = self.current()?;
        label.phis.iter().zip(args).for_each(|(phi, arg)| phi.add_incoming(&[(arg, from)]));
        Ok(())
    }

    fn go_to(&self, label: &Label<'ctx>, args: &[BasicValueEnum<'ctx>]) -> Result<()> {
        self.pass(label, args)?;
        self.builder.build_unconditional_branch(label.block)?;
        Ok(())
    }

    fn label(&self, block: BlockId) -> Result<&Label<'ctx>> {
        self.labels.get(&block).ok_or_else(|| fault("a label is undefined"))
    }

    pub(super) fn jump(&self, to: BlockId, args: &[BasicValueEnum<'ctx>]) -> Result<()> {
        self.go_to(self.label(to)?, args)
    }

    pub(super) fn exit(&self, exit: Exit) -> Result<()> {
        self.jump(WAY_OUT, &[self.int(exit.encode()).into()])
    }

    /// Stops LLVM from making branches of a selection, or of the parts of a branch's condition.
    pub(super) fn keep_whole(&self, instruction: InstructionValue<'ctx>) -> Result<()> {
        let (empty, kind) =
            (self.context.metadata_node(&[]), self.context.get_kind_id("unpredictable"));
        instruction.set_metadata(empty, kind).map_err(fault)
    }

    /// Goes on in a new block if `condition` holds, as it nearly always does.
    pub(super) fn expect(
        &self,
        condition: IntValue<'ctx>,
        otherwise: BasicBlock<'ctx>,
    ) -> Result<BasicBlock<'ctx>> {
        let (context, next) = (self.context, self.new_block());
        let [likely, unlikely] =
            [2000, 1].map(|weight| context.i32_type().const_int(weight, false).into());
        let weights = context.metadata_node(&[
            context.metadata_string("branch_weights").into(),
            likely,
            unlikely,
        ]);
        let branch = self.builder.build_conditional_branch(condition, next, otherwise)?;
        branch.set_metadata(weights, context.get_kind_id("prof")).map_err(fault)?;
        self.keep_whole(branch)?;
        self.builder.position_at_end(next);
        Ok(next)
    }

    pub(super) fn guard(&self, exit: Exit, condition: IntValue<'ctx>) -> Result<()> {
        let way_out = self.label(WAY_OUT)?;
        self.pass(way_out, &[self.int(exit.encode()).into()])?;
        self.expect(condition, way_out.block).map(drop)
    }

    /// Gives the fuel that is left.
    pub(super) fn charge(&self, amount: IntValue<'ctx>) -> Result<IntValue<'ctx>> {
        let fuel = self.builder.build_load(self.ty(Kind::Int), self.fuel, "")?.into_int_value();
        let left = self.builder.build_int_sub(fuel, amount, "")?;
        self.builder.build_store(self.fuel, left)?;
        Ok(left)
    }

    pub(super) fn poll(&self, amount: IntValue<'ctx>) -> Result<()> {
        let (left, empty) = (self.charge(amount)?, self.new_block());
        let enough = self.builder.build_int_compare(IntPredicate::SGE, left, self.int(0), "")?;
        let next = self.expect(enough, empty)?;
        self.builder.position_at_end(empty);
        let refilled =
            self.runtime(Routine::Poll, &[left.into()])?.ok_or_else(|| fault("no fuel"))?;
        self.builder.build_store(self.fuel, refilled)?;
        self.builder.build_unconditional_branch(next)?;
        self.builder.position_at_end(next);
        Ok(())
    }

    /// Fuel is kept in a register, and in the run while another function has control.
    pub(super) fn copy_fuel(&self, from: PointerValue<'ctx>, to: PointerValue<'ctx>) -> Result<()> {
        self.builder.build_store(to, self.builder.build_load(self.ty(Kind::Int), from, "")?)?;
        Ok(())
    }

    /// An `If`, or with no condition a `Scope`.
    pub(super) fn branch(
        &mut self,
        blocks: &[BlockId],
        condition: Option<&BasicValueEnum<'ctx>>,
        results: &[Kind],
    ) -> Result<Vec<BasicValueEnum<'ctx>>> {
        let end = self.new_label(results.iter().map(|&kind| self.ty(kind)))?;
        self.labels.insert(blocks[0], end.clone());
        if let Some(condition) = condition {
            let arms = [self.new_block(), self.new_block()];
            self.builder.build_conditional_branch(condition.into_int_value(), arms[0], arms[1])?;
            for (arm, &block) in arms.into_iter().zip(blocks) {
                self.builder.position_at_end(arm);
                self.block(block)?;
            }
        } else {
            self.block(blocks[0])?;
        }
        self.builder.position_at_end(end.block);
        Ok(end.values())
    }

    /// Enters a loop's header with `args`, and binds the parameters of its body.
    fn header(
        &mut self,
        looping: Looping,
        body: BlockId,
        args: &[BasicValueEnum<'ctx>],
    ) -> Result<Label<'ctx>> {
        self.trace(looping.site);
        let header = self.new_label(args.iter().map(|arg| arg.get_type()))?;
        self.go_to(&header, args)?;
        self.builder.position_at_end(header.block);
        self.values.extend(self.source[body].params.iter().copied().zip(header.values()));
        Ok(header)
    }

    pub(super) fn repeated(
        &mut self,
        looping: Looping,
        body: BlockId,
        args: &[BasicValueEnum<'ctx>],
    ) -> Result<()> {
        let header = self.header(looping, body, args)?;
        self.labels.insert(body, header);
        self.block(body)
    }

    pub(super) fn counted(
        &mut self,
        looping: Looping,
        body: BlockId,
        args: &[BasicValueEnum<'ctx>],
    ) -> Result<Vec<BasicValueEnum<'ctx>>> {
        let header = self.header(looping, body, &[&args[..1], &args[2..]].concat())?;
        let values = header.values();
        let latch = self.new_label(values[1..].iter().map(|value| value.get_type()))?;
        let (counter, inside, after) =
            (values[0].into_int_value(), self.new_block(), self.new_block());
        let goes_on = self.builder.build_int_compare(
            IntPredicate::SLT,
            counter,
            args[1].into_int_value(),
            "",
        )?;
        self.builder.build_conditional_branch(goes_on, inside, after)?;
        self.builder.position_at_end(inside);
        self.labels.insert(body, latch.clone());
        self.block(body)?;

        self.builder.position_at_end(latch.block);
        self.trace(looping.site);
        let next = self.builder.build_int_nsw_add(counter, self.int(1), "")?;
        self.go_to(&header, &[vec![next.into()], latch.values()].concat())?;
        self.builder.position_at_end(after);
        Ok(values[1..].to_vec())
    }

    /// Returns from a helper.
    pub(super) fn give(
        &self,
        status: IntValue<'ctx>,
        results: &[BasicValueEnum<'ctx>],
    ) -> Result<()> {
        self.copy_fuel(self.fuel, self.run)?;
        let mut all: AggregateValueEnum<'_> =
            result_type(self.context, self.unit.options, self.source).const_zero().into();
        for (index, &value) in [status.into()].iter().chain(results).enumerate() {
            all = self.builder.build_insert_value(all, value, index as u32, "")?;
        }
        self.builder.build_return(Some(&all))?;
        Ok(())
    }

    pub(super) fn function_body(&mut self) -> Result<()> {
        self.begin_tracing();
        self.locals = self.allocate_locals()?;
        match self.role {
            Role::Stage => self.begin_stage()?,
            Role::Region | Role::Helper => {
                let params = self.source[Function::ENTRY].params.iter().copied();
                self.values.extend(params.zip(self.function.get_param_iter().skip(2)));
            }
        }
        self.copy_fuel(self.run, self.fuel)?;
        let way_out = self.new_label([self.ty(Kind::Int)])?;
        self.labels.insert(WAY_OUT, way_out.clone());
        self.block(Function::ENTRY)?;

        self.builder.position_at_end(way_out.block);
        let code = way_out.values()[0];
        if self.role == Role::Helper {
            let count = self.int(self.source.locals.into());
            self.runtime(Routine::SaveLocals, &[self.locals.into(), count.into(), code])?;
            return self.give(code.into_int_value(), &[]);
        }
        self.copy_fuel(self.fuel, self.run)?;
        self.builder.build_return(Some(&code))?;
        Ok(())
    }
}
