//! The call that offers a loop to be run in batches, and the ends and the queue of its stages.

use std::mem::offset_of;

use llvmr_ir::inkwell::IntPredicate;
use llvmr_ir::inkwell::values::BasicValue;

use super::*;
use crate::abi::{CELL_BYTES, Meter, Routine};

/// After the run and the slots: the batch's start and end, and the cells of totals and arguments.
pub const PARAMS: [Kind; 4] = [Kind::Int, Kind::Int, Kind::Pointer, Kind::Pointer];
const BOUNDS: usize = 2;
const TOTALS: usize = 4;
const ARGUMENTS: usize = 5;

/// Variables that stand in for the meter's, so that they can stay in registers.
#[derive(Clone, Copy)]
pub struct Queue<'ctx> {
    place: PointerValue<'ctx>,
    end: PointerValue<'ctx>,
}

impl<'ctx> Emitter<'_, 'ctx> {
    fn cell(&self, cells: PointerValue<'ctx>, index: usize) -> Result<PointerValue<'ctx>> {
        self.bytes_from(cells, index * CELL_BYTES as usize)
    }

    fn load_cells(
        &self,
        cells: PointerValue<'ctx>,
        kinds: &[Kind],
    ) -> Result<Vec<BasicValueEnum<'ctx>>> {
        let load =
            |(at, &kind)| Ok(self.builder.build_load(self.ty(kind), self.cell(cells, at)?, "")?);
        kinds.iter().enumerate().map(load).collect()
    }

    fn store_cells(
        &self,
        cells: PointerValue<'ctx>,
        values: &[BasicValueEnum<'ctx>],
    ) -> Result<()> {
        for (at, &value) in values.iter().enumerate() {
            self.builder.build_store(self.cell(cells, at)?, value)?;
        }
        Ok(())
    }

    pub(super) fn batches(
        &self,
        number: u32,
        args: &[BasicValueEnum<'ctx>],
        results: &[Kind],
    ) -> Result<Vec<BasicValueEnum<'ctx>>> {
        let at_entry = self.context.create_builder();
        let first = self.function.get_first_basic_block().and_then(|it| it.get_first_instruction());
        at_entry.position_before(&first.ok_or_else(|| fault("a function is empty"))?);
        let cell = self.context.i64_type().vec_type(CELL_BYTES as u32 / 8);
        let cells = at_entry.build_alloca(cell.array_type(args.len() as u32), "cells")?;
        self.store_cells(cells, args)?;

        let first_stage = self.unit.program.functions.len() + 2 * number as usize;
        let [parallel, ordered] = [first_stage, first_stage + 1]
            .map(|at| self.functions[at].as_global_value().as_basic_value_enum());
        self.copy_fuel(self.fuel, self.run)?;
        let number = self.int(number.into()).into();
        self.runtime(Routine::RunBatches, &[number, cells.into(), parallel, ordered])?;
        self.copy_fuel(self.run, self.fuel)?;
        self.load_cells(cells, results)
    }

    pub(super) fn begin_stage(&mut self) -> Result<()> {
        let (given, params) = (self.function.get_params(), &self.source[Function::ENTRY].params);
        let kinds = self.source.kinds_of(params);
        let (totals, arguments) = kinds[2..].split_at(self.source.results.len());
        let mut values = given[BOUNDS..TOTALS].to_vec();
        values.extend(self.load_cells(given[TOTALS].into_pointer_value(), totals)?);
        values.extend(self.load_cells(given[ARGUMENTS].into_pointer_value(), arguments)?);
        self.values.extend(params.iter().copied().zip(values));

        let variable = |name| self.builder.build_alloca(self.ty(Kind::Pointer), name);
        self.queue = Some(Queue { place: variable("place")?, end: variable("end")? });
        self.read_meter()
    }

    pub(super) fn end_stage(&self, totals: &[BasicValueEnum<'ctx>]) -> Result<()> {
        self.store_cells(self.function.get_params()[TOTALS].into_pointer_value(), totals)?;
        self.copy_fuel(self.fuel, self.run)?;
        self.builder.build_return(Some(&self.int(0)))?;
        Ok(())
    }

    fn queue(&self) -> Result<Queue<'ctx>> {
        self.queue.ok_or_else(|| fault("only a stage has a queue"))
    }

    fn pointer_at(&self, address: PointerValue<'ctx>) -> Result<PointerValue<'ctx>> {
        Ok(self.builder.build_load(self.ty(Kind::Pointer), address, "")?.into_pointer_value())
    }

    fn read_meter(&self) -> Result<()> {
        let Queue { place, end } = self.queue()?;
        for (variable, offset) in
            [(place, offset_of!(Meter, queue)), (end, offset_of!(Meter, queue_end))]
        {
            self.builder
                .build_store(variable, self.pointer_at(self.bytes_from(self.run, offset)?)?)?;
        }
        Ok(())
    }

    /// Gives the present place in the queue, and moves on from it.
    fn advance_queue(&self) -> Result<PointerValue<'ctx>> {
        let variable = self.queue()?.place;
        let place = self.pointer_at(variable)?;
        self.builder.build_store(variable, self.bytes_from(place, size_of::<i64>())?)?;
        Ok(place)
    }

    pub(super) fn send(&self, number: BasicValueEnum<'ctx>) -> Result<()> {
        let (Queue { place, end }, full) = (self.queue()?, self.new_block());
        let (place, end) = (self.pointer_at(place)?, self.pointer_at(end)?);
        let has_room = self.builder.build_int_compare(IntPredicate::NE, place, end, "")?;
        let next = self.expect(has_room, full)?;
        self.builder.position_at_end(full);
        // It is not handed the slots, so that writes to those can still be sunk.
        let no_slots = self.variables.get_type().const_null();
        let name = Routine::GrowQueue.signature().name;
        self.call_external(name, None, &[self.run.into(), no_slots.into()], &[("nounwind", 0)])?;
        self.read_meter()?;
        self.builder.build_unconditional_branch(next)?;
        self.builder.position_at_end(next);
        self.mark(Some(self.builder.build_store(self.advance_queue()?, number)?), "queue")
    }

    pub(super) fn receive(&self, kind: Kind) -> Result<BasicValueEnum<'ctx>> {
        let number = self.builder.build_load(self.ty(kind), self.advance_queue()?, "")?;
        self.mark(number.as_instruction_value(), "queue").map(|()| number)
    }
}
