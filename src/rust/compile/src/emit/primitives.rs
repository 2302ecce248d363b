//! The pure operations.

use llvmr_ir::inkwell::values::{BasicValue, FastMathFlags, FloatValue};
use llvmr_ir::inkwell::{FloatPredicate, IntPredicate};

use super::*;
use crate::ir::Primitive::{self, *};

impl<'ctx> Emitter<'_, 'ctx> {
    pub(super) fn primitive(
        &self,
        primitive: Primitive,
        args: &[BasicValueEnum<'ctx>],
    ) -> Result<BasicValueEnum<'ctx>> {
        let builder = &self.builder;
        let (int, float) =
            (|at: usize| args[at].into_int_value(), |at: usize| args[at].into_float_value());
        let compare = |predicate| builder.build_int_compare(predicate, int(0), int(1), "");
        let compare_floats =
            |predicate| builder.build_float_compare(predicate, float(0), float(1), "");
        let count = || builder.build_and(int(1), self.int(63), "");
        let (word, double) = (self.context.i64_type(), self.context.f64_type());
        Ok(match primitive {
            Add => builder.build_int_add(int(0), int(1), "")?.into(),
            Sub => builder.build_int_sub(int(0), int(1), "")?.into(),
            Mul | WrappingMul => builder.build_int_mul(int(0), int(1), "")?.into(),
            MulOverflows => {
                let pair = self.context.struct_type(&[word.into(), self.ty(Kind::Bool)], false);
                let product = self.intrinsic("llvm.smul.with.overflow.i64", pair.into(), args)?;
                builder.build_extract_value(product.into_struct_value(), 1, "")?
            }
            Div | Mod => self.divide(primitive == Mod, int(0), int(1))?.into(),
            Min => self.intrinsic("llvm.smin.i64", word.into(), args)?,
            Max => self.intrinsic("llvm.smax.i64", word.into(), args)?,
            BitAnd | And => builder.build_and(int(0), int(1), "")?.into(),
            BitOr | Or => builder.build_or(int(0), int(1), "")?.into(),
            BitXor => builder.build_xor(int(0), int(1), "")?.into(),
            ShiftLeft => builder.build_left_shift(int(0), count()?, "")?.into(),
            ShiftRight => builder.build_right_shift(int(0), count()?, false, "")?.into(),
            Less => compare(IntPredicate::SLT)?.into(),
            AtMost => compare(IntPredicate::SLE)?.into(),
            Equal => compare(IntPredicate::EQ)?.into(),
            Below => compare(IntPredicate::ULT)?.into(),
            Not => builder.build_not(int(0), "")?.into(),
            Select => {
                let chosen = builder.build_select(int(0), args[1], args[2], "")?;
                chosen.as_instruction_value().map_or(Ok(()), |select| self.keep_whole(select))?;
                chosen
            }
            FloatAdd => self.relaxed(builder.build_float_add(float(0), float(1), "")?)?,
            FloatAccumulate => Self::flagged(
                builder.build_float_add(float(0), float(1), "")?,
                FastMathFlags::AllowReassoc,
            )?,
            FloatSub => self.relaxed(builder.build_float_sub(float(0), float(1), "")?)?,
            FloatMul => self.relaxed(builder.build_float_mul(float(0), float(1), "")?)?,
            FloatDiv => builder.build_float_div(float(0), float(1), "")?.into(),
            FloatNeg => builder.build_float_neg(float(0), "")?.into(),
            FloatLess => compare_floats(FloatPredicate::OLT)?.into(),
            FloatAtMost => compare_floats(FloatPredicate::OLE)?.into(),
            FloatEqual => compare_floats(FloatPredicate::OEQ)?.into(),
            Ordered => compare_floats(FloatPredicate::ORD)?.into(),
            BoolToInt => builder.build_int_z_extend(int(0), word, "")?.into(),
            IntToFloat => builder.build_signed_int_to_float(int(0), double, "")?.into(),
            FloatToInt => self.intrinsic("llvm.fptosi.sat.i64.f64", word.into(), args)?,
            FloatToInteger => self.as_integer(float(0))?.into(),
            FloatBits => builder.build_bit_cast(float(0), word, "")?,
            Address => builder.build_ptr_to_int(args[0].into_pointer_value(), word, "")?.into(),
            Widen => builder
                .build_float_cast(float(0), wide_type(self.context, self.unit.options), "")?
                .into(),
            Narrow => builder.build_float_cast(float(0), double, "")?.into(),
        })
    }

    /// The conversion of what does not fit is poison, which the `select` never chooses.
    fn as_integer(&self, x: FloatValue<'ctx>) -> Result<IntValue<'ctx>> {
        let (builder, double, narrow) = (&self.builder, x.get_type(), self.context.i32_type());
        let magnitude = self.intrinsic("llvm.fabs.f64", double.into(), &[x.into()])?;
        let fits = builder.build_float_compare(
            FloatPredicate::OLT,
            magnitude.into_float_value(),
            double.const_float(-f64::from(i32::MIN)),
            "",
        )?;
        let converted = builder.build_float_to_signed_int(x, narrow, "")?;
        let missing = narrow.const_int(i32::MIN.unsigned_abs().into(), false);
        let chosen = builder.build_select(fits, converted, missing, "")?;
        Ok(builder.build_int_s_extend(chosen.into_int_value(), self.context.i64_type(), "")?)
    }

    /// With `fastMath`, arithmetic on doubles may be regrouped and fused.
    fn relaxed(&self, result: FloatValue<'ctx>) -> Result<BasicValueEnum<'ctx>> {
        let may_relax = self.unit.options.fast_math && result.get_type() == self.context.f64_type();
        match may_relax {
            true => {
                Self::flagged(result, FastMathFlags::AllowReassoc | FastMathFlags::AllowContract)
            }
            false => Ok(result.into()),
        }
    }

    fn flagged(result: FloatValue<'ctx>, flags: FastMathFlags) -> Result<BasicValueEnum<'ctx>> {
        if let Some(instruction) = result.as_instruction_value() {
            instruction.set_fast_math_flags(flags).map_err(fault)?;
        }
        Ok(result.into())
    }

    /// The quotient rounded down, or what it leaves.
    fn divide(
        &self,
        wants_rest: bool,
        x: IntValue<'ctx>,
        y: IntValue<'ctx>,
    ) -> Result<IntValue<'ctx>> {
        let builder = &self.builder;
        if let Some(power) =
            y.get_sign_extended_constant().filter(|&it| it > 0 && it.count_ones() == 1)
        {
            return Ok(match wants_rest {
                true => builder.build_and(x, self.int(power - 1), "")?,
                false => builder.build_right_shift(x, self.int(power.ilog2().into()), true, "")?,
            });
        }
        let y = self.primitive(Max, &[y.into(), self.int(1).into()])?.into_int_value();
        let rest = builder.build_int_signed_rem(x, y, "")?;
        let rounded_up = builder.build_right_shift(rest, self.int(63), true, "")?;
        Ok(match wants_rest {
            true => builder.build_int_add(rest, builder.build_and(rounded_up, y, "")?, "")?,
            false => {
                builder.build_int_add(builder.build_int_signed_div(x, y, "")?, rounded_up, "")?
            }
        })
    }
}
