//! Slots and the elements of vectors.

use std::mem::offset_of;

use llvmr_ir::inkwell::types::BasicType;
use llvmr_ir::inkwell::values::{BasicValue, InstructionValue};

use super::*;
use crate::ir::{Field, SlotId, Storage};

pub fn offset(field: Field) -> usize {
    match field {
        Field::Tag => offset_of!(Slot, tag),
        Field::Forced => offset_of!(Slot, forced),
        Field::Writable => offset_of!(Slot, writable),
        Field::Buffer => offset_of!(Slot, buffer),
        Field::Labels => offset_of!(Slot, labels),
        Field::Attributes => offset_of!(Slot, attributes),
        Field::Name => offset_of!(Slot, name),
        Field::Lender => offset_of!(Slot, lender),
        Field::Payload(index) => offset_of!(Slot, payload) + usize::from(index) * size_of::<i64>(),
    }
}

fn elements(storage: Storage) -> &'static str {
    match storage {
        Storage::Byte => "bytes",
        Storage::Int32 => "integers",
        Storage::Int64 => "words",
        Storage::Float64 => "doubles",
    }
}

impl<'ctx> Emitter<'_, 'ctx> {
    fn advance(
        &self,
        base: PointerValue<'ctx>,
        ty: impl BasicType<'ctx>,
        by: IntValue<'ctx>,
    ) -> Result<PointerValue<'ctx>> {
        // SAFETY: one index fits any sized type.
        Ok(unsafe { self.builder.build_in_bounds_gep(ty, base, &[by], "") }?)
    }

    pub(super) fn bytes_from(
        &self,
        base: PointerValue<'ctx>,
        bytes: usize,
    ) -> Result<PointerValue<'ctx>> {
        self.advance(base, self.context.i8_type(), self.int(bytes as i64))
    }

    /// The region's own lie after the variables, where the runtime finds them when it has left.
    pub(super) fn allocate_locals(&self) -> Result<PointerValue<'ctx>> {
        if self.role != Role::Helper {
            return self
                .bytes_from(self.variables, self.unit.variable_slots as usize * size_of::<Slot>());
        }
        let words = self.source.locals * (size_of::<Slot>() / size_of::<i64>()) as u32;
        Ok(self.builder.build_alloca(self.context.i64_type().array_type(words), "locals")?)
    }

    pub(super) fn slot(&self, slot: SlotId) -> Result<PointerValue<'ctx>> {
        match slot {
            SlotId::Variable(index) => {
                self.bytes_from(self.variables, index as usize * size_of::<Slot>())
            }
            SlotId::Local(index) => {
                self.bytes_from(self.locals, index as usize * size_of::<Slot>())
            }
        }
    }

    /// Tells LLVM that accesses to memory of different names never overlap.
    pub(super) fn mark(&self, access: Option<InstructionValue<'ctx>>, memory: &str) -> Result<()> {
        let context = self.context;
        let root = context.metadata_node(&[context.metadata_string("llvmr").into()]);
        let ty = context.metadata_node(&[
            context.metadata_string(memory).into(),
            root.into(),
            self.int(0).into(),
        ]);
        let tag = context.metadata_node(&[ty.into(), ty.into(), self.int(0).into()]);
        access.map_or(Ok(()), |access| {
            access.set_metadata(tag, context.get_kind_id("tbaa")).map_err(fault)
        })
    }

    pub(super) fn read(
        &self,
        slot: BasicValueEnum<'ctx>,
        field: Field,
        kind: Kind,
    ) -> Result<BasicValueEnum<'ctx>> {
        let address = self.bytes_from(slot.into_pointer_value(), offset(field))?;
        let word = self.builder.build_load(self.ty(kind), address, "")?;
        self.mark(word.as_instruction_value(), "slots").map(|()| word)
    }

    pub(super) fn write(
        &self,
        slot: BasicValueEnum<'ctx>,
        field: Field,
        value: BasicValueEnum<'ctx>,
    ) -> Result<()> {
        let address = self.bytes_from(slot.into_pointer_value(), offset(field))?;
        self.mark(Some(self.builder.build_store(address, value)?), "slots")
    }

    fn stored_type(&self, storage: Storage) -> BasicTypeEnum<'ctx> {
        match storage {
            Storage::Byte => self.context.i8_type().into(),
            Storage::Int32 => self.context.i32_type().into(),
            Storage::Int64 => self.context.i64_type().into(),
            Storage::Float64 => self.context.f64_type().into(),
        }
    }

    fn address(
        &self,
        storage: Storage,
        args: &[BasicValueEnum<'ctx>],
    ) -> Result<PointerValue<'ctx>> {
        let mut index = args[1].into_int_value();
        if let [_, _, column, rows] = args {
            let before =
                self.builder.build_int_mul(column.into_int_value(), rows.into_int_value(), "")?;
            index = self.builder.build_int_add(index, before, "")?;
        }
        self.advance(args[0].into_pointer_value(), self.stored_type(storage), index)
    }

    pub(super) fn element(
        &self,
        storage: Storage,
        args: &[BasicValueEnum<'ctx>],
    ) -> Result<BasicValueEnum<'ctx>> {
        let stored =
            self.builder.build_load(self.stored_type(storage), self.address(storage, args)?, "")?;
        self.mark(stored.as_instruction_value(), elements(storage))?;
        Ok(match storage {
            Storage::Byte => self
                .builder
                .build_int_z_extend(stored.into_int_value(), self.context.i64_type(), "")?
                .into(),
            Storage::Int32 => self
                .builder
                .build_int_s_extend(stored.into_int_value(), self.context.i64_type(), "")?
                .into(),
            Storage::Int64 | Storage::Float64 => stored,
        })
    }

    pub(super) fn store(&self, storage: Storage, args: &[BasicValueEnum<'ctx>]) -> Result<()> {
        let (&value, place) = args.split_last().ok_or_else(|| fault("a store has no value"))?;
        let stored = match storage {
            Storage::Byte | Storage::Int32 => self
                .builder
                .build_int_truncate(
                    value.into_int_value(),
                    self.stored_type(storage).into_int_type(),
                    "",
                )?
                .into(),
            Storage::Int64 | Storage::Float64 => value,
        };
        self.mark(
            Some(self.builder.build_store(self.address(storage, place)?, stored)?),
            elements(storage),
        )
    }
}
