//! The usual cases of the runtime's routines on buffers, which short vectors meet in each iteration.

use std::mem::offset_of;

use llvmr_ir::inkwell::IntPredicate::{EQ, SGE, SLE};
use llvmr_ir::inkwell::basic_block::BasicBlock;

use super::*;
use crate::abi::{self, BufferHead, Routine};
use crate::ir::{Field, Operand, Primitive};

impl<'ctx> Emitter<'_, 'ctx> {
    /// Calls a routine, unless its work can be done in line. `written` are its operands in the IR.
    pub(super) fn runtime_or_shortcut(
        &self,
        routine: Routine,
        written: &[Operand],
        args: &[BasicValueEnum<'ctx>],
    ) -> Result<Option<BasicValueEnum<'ctx>>> {
        let [slow, done] = match (routine, written) {
            (Routine::Allocate, &[_, Operand::Int(mode), _]) => {
                self.reuse(args[0], mode, args[2].into_int_value())?
            }
            (Routine::Move, _) => self.exchange(args[0], args[1])?,
            (Routine::Release, _) => self.release_nothing(args[0])?,
            _ => return self.runtime(routine, args),
        };
        let quick_end = self.current()?;
        self.builder.build_unconditional_branch(done)?;
        self.builder.position_at_end(slow);
        let result = self.runtime(routine, args)?;
        let slow_end = self.current()?;
        self.builder.build_unconditional_branch(done)?;
        self.builder.position_at_end(done);
        let Some(result) = result else { return Ok(None) };
        let succeeded = self.builder.build_phi(self.ty(Kind::Bool), "")?;
        let certainly = self.context.bool_type().const_int(1, false);
        succeeded.add_incoming(&[(&certainly, quick_end), (&result, slow_end)]);
        Ok(Some(succeeded.as_basic_value()))
    }

    fn head(&self, buffer: PointerValue<'ctx>, offset: usize) -> Result<IntValue<'ctx>> {
        let address = self.bytes_from(buffer, offset)?;
        Ok(self.builder.build_load(self.ty(Kind::Int), address, "")?.into_int_value())
    }

    /// The buffer of a slot. Code goes on only if that slot alone holds it, and may change it.
    fn own_buffer(
        &self,
        slot: BasicValueEnum<'ctx>,
        slow: BasicBlock<'ctx>,
    ) -> Result<PointerValue<'ctx>> {
        let buffer = self.read(slot, Field::Buffer, Kind::Pointer)?.into_pointer_value();
        self.expect(self.builder.build_is_not_null(buffer, "")?, slow)?;
        for offset in [offset_of!(BufferHead, holders), offset_of!(BufferHead, owned)] {
            self.expect(
                self.builder.build_int_compare(EQ, self.head(buffer, offset)?, self.int(1), "")?,
                slow,
            )?;
        }
        Ok(buffer)
    }

    /// Each of these gives the block for the call, and the one after both ways.
    fn reuse(
        &self,
        slot: BasicValueEnum<'ctx>,
        mode: i64,
        length: IntValue<'ctx>,
    ) -> Result<[BasicBlock<'ctx>; 2]> {
        let slow = self.new_block();
        let buffer = self.own_buffer(slot, slow)?;
        let capacity = self.head(buffer, offset_of!(BufferHead, capacity))?;
        let twice = self.builder.build_int_add(length, length, "")?;
        let most =
            self.primitive(Primitive::Add, &[twice.into(), self.int(abi::SPARE_ROOM).into()])?;
        for (predicate, left, right) in [
            (EQ, self.head(buffer, offset_of!(BufferHead, mode))?, self.int(mode)),
            (SGE, length, self.int(0)),
            (SGE, capacity, length),
            (SLE, capacity, most.into_int_value()),
        ] {
            self.expect(self.builder.build_int_compare(predicate, left, right, "")?, slow)?;
        }
        let address = self.bytes_from(buffer, offset_of!(BufferHead, data))?;
        self.write(
            slot,
            Field::Payload(0),
            self.builder.build_load(self.ty(Kind::Pointer), address, "")?,
        )?;
        self.write(slot, Field::Writable, self.int(1).into())?;
        Ok([slow, self.new_block()])
    }

    fn exchange(
        &self,
        to: BasicValueEnum<'ctx>,
        from: BasicValueEnum<'ctx>,
    ) -> Result<[BasicBlock<'ctx>; 2]> {
        let slow = self.new_block();
        let (old, moved) = (self.own_buffer(to, slow)?, self.own_buffer(from, slow)?);
        self.write(from, Field::Buffer, old.into())?;
        self.write(to, Field::Buffer, moved.into())?;
        self.write(to, Field::Writable, self.int(1).into())?;
        Ok([slow, self.new_block()])
    }

    fn release_nothing(&self, slot: BasicValueEnum<'ctx>) -> Result<[BasicBlock<'ctx>; 2]> {
        let (slow, empty) = (self.new_block(), self.new_block());
        let buffer = self.read(slot, Field::Buffer, Kind::Pointer)?.into_pointer_value();
        self.builder.build_conditional_branch(
            self.builder.build_is_null(buffer, "")?,
            empty,
            slow,
        )?;
        self.builder.position_at_end(empty);
        self.write(slot, Field::Writable, self.int(0).into())?;
        Ok([slow, self.new_block()])
    }
}
