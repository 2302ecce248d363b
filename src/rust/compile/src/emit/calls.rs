//! Calls: of C's and R's mathematics, of the runtime, and of helpers.

use llvmr_ir::inkwell::IntPredicate;
use llvmr_ir::inkwell::attributes::{Attribute, AttributeLoc};
use llvmr_ir::inkwell::types::BasicType;
use llvmr_ir::inkwell::values::{BasicMetadataValueEnum, CallSiteValue};
use llvmr_ir::target::HOST;

use super::*;
use crate::abi::Routine;
use crate::ir::{Effects, FunctionId};

/// `memory` takes a set of accesses, of which 0 is the empty one.
const PURE: &[(&str, u64)] = &[("nounwind", 0), ("willreturn", 0), ("memory", 0)];

fn add_attributes(function: FunctionValue<'_>, place: AttributeLoc, attributes: &[(&str, u64)]) {
    let context = function.get_type().get_context();
    for &(name, value) in attributes {
        // This LLVM may spell it another way.
        if let kind @ 1.. = Attribute::get_named_enum_kind_id(name) {
            function.add_attribute(place, context.create_enum_attribute(kind, value));
        }
    }
}

pub fn describe(function: FunctionValue<'_>, attributes: &[(&str, u64)]) {
    add_attributes(function, AttributeLoc::Function, attributes);
}

pub fn describe_param(function: FunctionValue<'_>, index: u32, attributes: &[(&str, u64)]) {
    add_attributes(function, AttributeLoc::Param(index), attributes);
}

/// On many x86 processors, gathers and scatters are several times as slow as single accesses.
pub fn avoid_gathers(function: FunctionValue<'_>) {
    if cfg!(target_arch = "x86_64") {
        let features = format!("{},+prefer-no-gather,+prefer-no-scatter", HOST.features);
        let attribute =
            function.get_type().get_context().create_string_attribute("target-features", &features);
        function.add_attribute(AttributeLoc::Function, attribute);
    }
}

impl<'ctx> Emitter<'_, 'ctx> {
    pub(super) fn call_external(
        &self,
        name: &str,
        result: Option<BasicTypeEnum<'ctx>>,
        args: &[BasicValueEnum<'ctx>],
        attributes: &[(&str, u64)],
    ) -> Result<CallSiteValue<'ctx>> {
        let function = self.module.get_function(name).unwrap_or_else(|| {
            let params: Vec<BasicMetadataTypeEnum<'_>> =
                args.iter().map(|arg| arg.get_type().into()).collect();
            let ty = result.map_or(self.context.void_type().fn_type(&params, false), |it| {
                it.fn_type(&params, false)
            });
            let function = self.module.add_function(name, ty, None);
            describe(function, attributes);
            for (index, _) in args.iter().enumerate().filter(|(_, arg)| arg.is_pointer_value()) {
                describe_param(function, index as u32, &[("nocapture", 0), ("captures", 0)]);
            }
            function
        });
        let args: Vec<BasicMetadataValueEnum<'_>> = args.iter().map(|&arg| arg.into()).collect();
        Ok(self.builder.build_call(function, &args, "")?)
    }

    pub(super) fn value_of(call: CallSiteValue<'ctx>) -> Result<BasicValueEnum<'ctx>> {
        call.try_as_basic_value().basic().ok_or_else(|| fault("a call has no value"))
    }

    pub(super) fn intrinsic(
        &self,
        name: &str,
        result: BasicTypeEnum<'ctx>,
        args: &[BasicValueEnum<'ctx>],
    ) -> Result<BasicValueEnum<'ctx>> {
        Self::value_of(self.call_external(name, Some(result), args, &[])?)
    }

    pub(super) fn math(
        &self,
        name: &str,
        args: &[BasicValueEnum<'ctx>],
    ) -> Result<BasicValueEnum<'ctx>> {
        let attributes = if name.starts_with("llvm.") { &[] } else { PURE };
        let call = self.call_external(name, Some(self.ty(Kind::Float)), args, attributes)?;
        let in_c = name.trim_start_matches("llvm.").trim_end_matches(".f64");
        if let Some(routine) =
            self.unit.options.fast_math.then(|| vector_maths::routine(in_c)).flatten()
        {
            self.offer_vector_routine(call, name, &routine);
        }
        Self::value_of(call)
    }

    fn offer_vector_routine(&self, call: CallSiteValue<'ctx>, scalar: &str, routine: &str) {
        if self.module.get_function(routine).is_none() {
            let vector = self.context.f64_type().vec_type(vector_maths::LANES);
            let function =
                self.module.add_function(routine, vector.fn_type(&[vector.into()], false), None);
            describe(function, PURE);
            // Without a use, the declaration would be dropped before the vectoriser runs.
            let keeper =
                self.module.add_global(self.ty(Kind::Pointer), None, &format!("keep{routine}"));
            keeper.set_initializer(&function.as_global_value().as_pointer_value());
        }
        let variant = format!("_ZGV_LLVM_N{}v_{scalar}({routine})", vector_maths::LANES);
        let attribute =
            self.context.create_string_attribute("vector-function-abi-variant", &variant);
        call.add_attribute(AttributeLoc::Function, attribute);
    }

    /// It is not marked pure, which keeps it behind its guards and draws in order.
    pub(super) fn rmath(
        &self,
        name: &str,
        args: &[BasicValueEnum<'ctx>],
    ) -> Result<BasicValueEnum<'ctx>> {
        let in_c = |&arg: &BasicValueEnum<'ctx>| match arg {
            BasicValueEnum::IntValue(flag) => {
                Ok(self.builder.build_int_truncate(flag, self.context.i32_type(), "")?.into())
            }
            double => Ok(double),
        };
        let args: Vec<_> = args.iter().map(in_c).collect::<Result<_>>()?;
        Self::value_of(self.call_external(
            name,
            Some(self.ty(Kind::Float)),
            &args,
            &[("nounwind", 0)],
        )?)
    }

    pub(super) fn runtime(
        &self,
        routine: Routine,
        args: &[BasicValueEnum<'ctx>],
    ) -> Result<Option<BasicValueEnum<'ctx>>> {
        let signature = routine.signature();
        let args = [&[self.run.into(), self.variables.into()], args].concat();
        let word =
            signature.result.map(|it| self.ty(if it == Kind::Float { it } else { Kind::Int }));
        let attributes = if signature.effects == Effects::NONE { PURE } else { &[("nounwind", 0)] };
        let call = self.call_external(signature.name, word, &args, attributes)?;
        match (call.try_as_basic_value().basic(), signature.result) {
            (Some(word), Some(Kind::Bool)) => Ok(Some(
                self.builder
                    .build_int_compare(IntPredicate::NE, word.into_int_value(), self.int(0), "")?
                    .into(),
            )),
            (result, _) => Ok(result),
        }
    }

    pub(super) fn call(
        &self,
        callee: FunctionId,
        args: &[BasicValueEnum<'ctx>],
    ) -> Result<Vec<BasicValueEnum<'ctx>>> {
        let shared: [BasicValueEnum<'_>; 2] = [self.run.into(), self.variables.into()];
        let args: Vec<BasicMetadataValueEnum<'_>> =
            shared.iter().chain(args).map(|&arg| arg.into()).collect();
        self.copy_fuel(self.fuel, self.run)?;
        let call = self.builder.build_call(self.functions[callee.0 as usize], &args, "")?;
        self.copy_fuel(self.run, self.fuel)?;
        let results = Self::value_of(call)?.into_struct_value();
        let field = |index| Ok(self.builder.build_extract_value(results, index, "")?);
        (0..results.get_type().count_fields()).map(field).collect()
    }
}
