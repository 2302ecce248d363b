//! Arithmetic, comparisons, casts, and the parts of vectors and aggregates.

use super::{Cursor, UNNAMED};
use crate::ffi::c_string;
use crate::llvm_sys::{LLVMIntPredicate, LLVMRealPredicate, core::*, prelude::*};
use crate::llvm_sys::{LLVMIntPredicate::*, LLVMOpcode, LLVMOpcode::*, LLVMRealPredicate::*};
use crate::{Error, ErrorKind, Operand, Result, Type, Value, bail};
use std::ffi::c_char;

/// Each table is in the order of the numbers that R has for it, from the number given.
const BINARY_OPERATORS: (u32, [(&str, LLVMOpcode); 18]) = (
    13,
    [
        ("Add", LLVMAdd),
        ("FAdd", LLVMFAdd),
        ("Sub", LLVMSub),
        ("FSub", LLVMFSub),
        ("Mul", LLVMMul),
        ("FMul", LLVMFMul),
        ("UDiv", LLVMUDiv),
        ("SDiv", LLVMSDiv),
        ("FDiv", LLVMFDiv),
        ("URem", LLVMURem),
        ("SRem", LLVMSRem),
        ("FRem", LLVMFRem),
        ("Shl", LLVMShl),
        ("LShr", LLVMLShr),
        ("AShr", LLVMAShr),
        ("And", LLVMAnd),
        ("Or", LLVMOr),
        ("Xor", LLVMXor),
    ],
);

const CASTS: (u32, [(&str, LLVMOpcode); 13]) = (
    38,
    [
        ("Trunc", LLVMTrunc),
        ("ZExt", LLVMZExt),
        ("SExt", LLVMSExt),
        ("FPToUI", LLVMFPToUI),
        ("FPToSI", LLVMFPToSI),
        ("UIToFP", LLVMUIToFP),
        ("SIToFP", LLVMSIToFP),
        ("FPTrunc", LLVMFPTrunc),
        ("FPExt", LLVMFPExt),
        ("PtrToInt", LLVMPtrToInt),
        ("IntToPtr", LLVMIntToPtr),
        ("BitCast", LLVMBitCast),
        ("AddrSpaceCast", LLVMAddrSpaceCast),
    ],
);

const INTEGER_PREDICATES: (u32, [(&str, LLVMIntPredicate); 10]) = (
    32,
    [
        ("ICMP_EQ", LLVMIntEQ),
        ("ICMP_NE", LLVMIntNE),
        ("ICMP_UGT", LLVMIntUGT),
        ("ICMP_UGE", LLVMIntUGE),
        ("ICMP_ULT", LLVMIntULT),
        ("ICMP_ULE", LLVMIntULE),
        ("ICMP_SGT", LLVMIntSGT),
        ("ICMP_SGE", LLVMIntSGE),
        ("ICMP_SLT", LLVMIntSLT),
        ("ICMP_SLE", LLVMIntSLE),
    ],
);

const REAL_PREDICATES: (u32, [(&str, LLVMRealPredicate); 16]) = (
    0,
    [
        ("FCMP_FALSE", LLVMRealPredicateFalse),
        ("FCMP_OEQ", LLVMRealOEQ),
        ("FCMP_OGT", LLVMRealOGT),
        ("FCMP_OGE", LLVMRealOGE),
        ("FCMP_OLT", LLVMRealOLT),
        ("FCMP_OLE", LLVMRealOLE),
        ("FCMP_ONE", LLVMRealONE),
        ("FCMP_ORD", LLVMRealORD),
        ("FCMP_UNO", LLVMRealUNO),
        ("FCMP_UEQ", LLVMRealUEQ),
        ("FCMP_UGT", LLVMRealUGT),
        ("FCMP_UGE", LLVMRealUGE),
        ("FCMP_ULT", LLVMRealULT),
        ("FCMP_ULE", LLVMRealULE),
        ("FCMP_UNE", LLVMRealUNE),
        ("FCMP_TRUE", LLVMRealPredicateTrue),
    ],
);

unsafe extern "C" {
    fn llvmr_cast_is_valid(mnemonic: *const c_char, from: LLVMTypeRef, to: LLVMTypeRef) -> bool;
    fn llvmr_build_unfolded_bitcast(builder: LLVMBuilderRef, value: LLVMValueRef) -> LLVMValueRef;
}

/// The entry that `op` gives by number or by name.
fn choose<T: Copy>(
    op: &Operand,
    first: u32,
    table: &[(&'static str, T)],
) -> Result<(&'static str, T)> {
    let numbered =
        |number: f64| (first..).zip(table).find(|(at, _)| f64::from(*at) == number).map(|it| it.1);
    let entry = match op {
        Operand::Integer(number) => numbered(f64::from(*number)),
        Operand::Double(number) => numbered(*number),
        Operand::Text(name) => table.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)),
        _ => None,
    };
    entry.copied().ok_or_else(|| {
        let names: Vec<&str> = table.iter().map(|entry| entry.0).collect();
        Error::mismatch(
            ErrorKind::Argument,
            "op",
            &format!("one of {}", names.join(", ")),
            &op.describe(),
        )
    })
}

impl Cursor {
    /// Two operands of one type. An R scalar takes the type of the other operand.
    fn pair(&self, operands: [&Operand; 2], arguments: [&str; 2]) -> Result<[Value; 2]> {
        let swap = usize::from(operands[0].value().is_none() && operands[1].value().is_some());
        let leader = self.operand(operands[swap], None, arguments[swap])?;
        let follower =
            self.operand(operands[1 - swap], Some(leader.plain_type()), arguments[1 - swap])?;
        Ok(if swap == 1 { [follower, leader] } else { [leader, follower] })
    }

    pub fn binary(&self, op: &Operand, x: &Operand, y: &Operand, name: &str) -> Result<Value> {
        let (operator, opcode) = choose(op, BINARY_OPERATORS.0, &BINARY_OPERATORS.1)?;
        let [x, y] = self.pair([x, y], ["x", "y"])?;
        let (lane, floating) = (x.plain_type().scalar(), operator.starts_with('F'));
        if !(if floating { lane.is_floating() } else { lane.is_integer() }) {
            let kind = if floating { "floating point" } else { "an integer" };
            return Err(x.mistyped("x", &format!("{kind} for {operator}")));
        }
        unsafe { self.built(LLVMBuildBinOp(self.raw(), opcode, x.raw(), y.raw(), UNNAMED), name) }
    }

    pub fn compare_integers(
        &self,
        op: &Operand,
        lhs: &Operand,
        rhs: &Operand,
        name: &str,
    ) -> Result<Value> {
        let (_, predicate) = choose(op, INTEGER_PREDICATES.0, &INTEGER_PREDICATES.1)?;
        let [lhs, rhs] = self.pair([lhs, rhs], ["lhs", "rhs"])?;
        let lane = lhs.plain_type().scalar();
        if !(lane.is_integer() || lane.is_pointer()) {
            return Err(lhs.mistyped("lhs", "an integer or a pointer"));
        }
        unsafe {
            self.built(LLVMBuildICmp(self.raw(), predicate, lhs.raw(), rhs.raw(), UNNAMED), name)
        }
    }

    pub fn compare_reals(
        &self,
        op: &Operand,
        lhs: &Operand,
        rhs: &Operand,
        name: &str,
    ) -> Result<Value> {
        let (_, predicate) = choose(op, REAL_PREDICATES.0, &REAL_PREDICATES.1)?;
        let [lhs, rhs] = self.pair([lhs, rhs], ["lhs", "rhs"])?;
        if !lhs.plain_type().scalar().is_floating() {
            return Err(lhs.mistyped("lhs", "floating point"));
        }
        unsafe {
            self.built(LLVMBuildFCmp(self.raw(), predicate, lhs.raw(), rhs.raw(), UNNAMED), name)
        }
    }

    /// `operator` is `Neg`, `Not` or `FNeg`.
    pub fn unary(&self, operator: &str, value: &Operand, name: &str) -> Result<Value> {
        let value = self.operand(value, None, "val")?;
        let lane = value.plain_type().scalar();
        let build = match operator {
            "Neg" if lane.is_integer() => LLVMBuildNeg,
            "Not" if lane.is_integer() => LLVMBuildNot,
            "FNeg" if lane.is_floating() => LLVMBuildFNeg,
            "FNeg" => return Err(value.mistyped("val", "floating point")),
            _ => return Err(value.mistyped("val", "an integer")),
        };
        unsafe { self.built(build(self.raw(), value.raw(), UNNAMED), name) }
    }

    pub fn select(
        &self,
        condition: &Operand,
        yes: &Operand,
        no: &Operand,
        name: &str,
    ) -> Result<Value> {
        let condition = self.operand(condition, None, "cond")?;
        let [yes, no] = self.pair([yes, no], ["true", "false"])?;
        let (test, ty) = (condition.plain_type(), yes.plain_type().require_sized("true")?);
        let lanes_agree =
            !test.is_vector() || (test.kind() == ty.kind() && test.length() == ty.length());
        if test.scalar().bits() != Some(1) || !lanes_agree {
            return Err(condition.mistyped("cond", "of type i1"));
        }
        let chosen =
            unsafe { LLVMBuildSelect(self.raw(), condition.raw(), yes.raw(), no.raw(), UNNAMED) };
        unsafe { self.built(chosen, name) }
    }

    pub fn cast(&self, op: &Operand, value: &Operand, to: Type, name: &str) -> Result<Value> {
        let (operator, opcode) = choose(op, CASTS.0, &CASTS.1)?;
        let (value, to) = (self.operand(value, None, "val")?, self.sized(to)?);
        let from = value.plain_type();
        let cast = if from.raw() != to.raw() {
            let mnemonic = c_string(&operator.to_lowercase());
            if !unsafe { llvmr_cast_is_valid(mnemonic.as_ptr(), from.raw(), to.raw()) } {
                bail!(Type, "{operator} cannot turn {} into {to}.", value.describe());
            }
            unsafe { LLVMBuildCast(self.raw(), opcode, value.raw(), to.raw(), UNNAMED) }
        } else if to.is_pointer() {
            // LLVM would give back the same value, which has a pointee of its own.
            unsafe { llvmr_build_unfolded_bitcast(self.raw(), value.raw()) }
        } else {
            return Ok(value);
        };
        Ok(unsafe { self.built(cast, name) }?.remember(to))
    }

    /// Widens or narrows an integer.
    pub fn resize(&self, value: &Operand, to: Type, signed: bool, name: &str) -> Result<Value> {
        let from = self.operand(value, None, "val")?;
        let operator = match (from.plain_type().scalar().bits(), to.scalar().bits()) {
            (None, _) => return Err(from.mistyped("val", "an integer")),
            (from, to) if to < from => "Trunc",
            _ if signed => "SExt",
            _ => "ZExt",
        };
        self.cast(&Operand::Text(operator.to_owned()), &Operand::Value(from), to, name)
    }

    /// An integer value; a whole R number becomes the narrowest of i32 and i64 that holds it.
    pub fn index(&self, index: &Operand, argument: &str) -> Result<Value> {
        index_operand(index, self.context, argument, |index, wanted| {
            self.operand(index, wanted, argument)
        })
    }

    /// Reads a lane, or with `replacement` gives the vector with that lane changed.
    pub fn lane(
        &self,
        vector: &Operand,
        replacement: Option<&Operand>,
        index: &Operand,
        name: &str,
    ) -> Result<Value> {
        let (vector, index) = (self.operand(vector, None, "vec")?, self.index(index, "idx")?);
        let ty = vector.ty();
        let Some(lanes) = ty.length().filter(|_| ty.is_vector()) else {
            return Err(vector.mistyped("vec", "a vector"));
        };
        if let Some(lane) = index.as_i64().filter(|&lane| lane as u64 >= lanes) {
            bail!(Argument, "`idx` must be between 0 and {}, not {lane}.", lanes - 1);
        }
        let Some(replacement) = replacement else {
            let lane =
                unsafe { LLVMBuildExtractElement(self.raw(), vector.raw(), index.raw(), UNNAMED) };
            return Ok(unsafe { self.built(lane, name) }?.remember(ty.scalar()));
        };
        let lane = self.operand(replacement, Some(ty.scalar()), "value")?;
        let changed = unsafe {
            LLVMBuildInsertElement(self.raw(), vector.raw(), lane.raw(), index.raw(), UNNAMED)
        };
        Ok(unsafe { self.built(changed, name) }?.remember(ty))
    }

    /// Reads the member at `path`, or with `replacement` gives the aggregate with it changed.
    pub fn member(
        &self,
        aggregate: &Operand,
        replacement: Option<&Operand>,
        path: &[u32],
        name: &str,
    ) -> Result<Value> {
        let whole = self.operand(aggregate, None, "vec")?;
        let step = |ty: Type, &index: &u32| {
            let inside = ty.is_struct() || (ty.is_array() && ty.length() > Some(index.into()));
            ty.member(Some(index.into())).filter(|_| inside)
        };
        let found = path.iter().try_fold(whole.ty(), step).zip(path.split_last());
        let Some((member_type, (_, outer_path))) = found else {
            bail!(Argument, "`indices` {path:?} (from 0) name no member of {}.", whole.describe());
        };
        let replacement =
            replacement.map(|it| self.operand(it, Some(member_type), "value")).transpose()?;
        let extract =
            |from, index| unsafe { LLVMBuildExtractValue(self.raw(), from, index, UNNAMED) };
        let mut levels = vec![whole.raw()];
        for (depth, &index) in outer_path.iter().enumerate() {
            levels.push(extract(levels[depth], index));
        }
        let (result, ty) = match replacement {
            None => (extract(levels[outer_path.len()], path[outer_path.len()]), member_type),
            Some(replacement) => {
                let insert = |inner, (&outer, &index)| unsafe {
                    LLVMBuildInsertValue(self.raw(), outer, inner, index, UNNAMED)
                };
                (levels.iter().zip(path).rev().fold(replacement.raw(), insert), whole.ty())
            }
        };
        Ok(unsafe { self.built(result, name) }?.remember(ty))
    }
}

/// See [`Cursor::index`]. `resolve` makes a value of an operand.
pub(super) fn index_operand(
    index: &Operand,
    context: crate::Context,
    argument: &str,
    resolve: impl FnOnce(&Operand, Option<Type>) -> Result<Value>,
) -> Result<Value> {
    let wanted = match index {
        Operand::Value(_) => None,
        Operand::Integer(i32::MIN) => bail!(Argument, "`{argument}` must not be NA."),
        Operand::Double(number) if number.abs() > f64::from(i32::MAX) => {
            Some(Type::int::<64>(context))
        }
        _ => Some(Type::int::<32>(context)),
    };
    let index = resolve(index, wanted)?;
    if index.plain_type().is_integer() {
        Ok(index)
    } else {
        Err(index.mistyped(argument, "an integer"))
    }
}
