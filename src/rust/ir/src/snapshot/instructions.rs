//! The bodies of functions.

use llvmr_analysis::snapshot::{
    BinaryOp, Block, BlockId, CastOp, Exit, Inst, InstId, Op, Operand, Predicate, Type,
};
use rustc_hash::FxHashMap;

use super::scratch::local_name;
use super::{Lowering, blocks_of, instructions_of, name_of, type_of};
use crate::llvm_sys::LLVMIntPredicate::*;
use crate::llvm_sys::LLVMOpcode::{self, *};
use crate::llvm_sys::core::*;
use crate::llvm_sys::prelude::*;

/// Intrinsics that only inform the optimiser.
const MARKERS: [&str; 6] = [
    "llvm.lifetime.",
    "llvm.dbg.",
    "llvm.assume",
    "llvm.invariant.",
    "llvm.experimental.noalias.",
    "llvm.prefetch",
];

struct Body<'a> {
    module: &'a Lowering<'a>,
    values: FxHashMap<LLVMValueRef, Operand>,
    blocks: FxHashMap<LLVMBasicBlockRef, BlockId>,
}

impl Lowering<'_> {
    pub(super) fn body(&mut self, function: LLVMValueRef) -> (Vec<Block>, Vec<Inst>) {
        let (mut kept, mut ends) = (Vec::new(), Vec::new());
        for block in blocks_of(function) {
            let start = kept.len() as u32;
            kept.extend(
                instructions_of(block)
                    .filter(|&inst| is_kept(inst))
                    .map(|inst| (inst, self.location(inst))),
            );
            // SAFETY: the invariant of `Lowering`; a valid block has a terminator.
            let terminator = unsafe { LLVMGetBasicBlockTerminator(block) };
            ends.push((start..kept.len() as u32, terminator, self.location(terminator)));
        }
        // SAFETY: the invariant of `Lowering`.
        let params = super::chain(unsafe { LLVMGetFirstParam(function) }, LLVMGetNextParam)
            .zip((0..).map(Operand::Param));
        let results =
            kept.iter().map(|&(inst, _)| inst).zip((0..).map(|index| Operand::Inst(InstId(index))));
        let body = Body {
            module: self,
            values: params.chain(results).collect(),
            blocks: blocks_of(function).zip((0..).map(BlockId)).collect(),
        };
        let blocks = ends.into_iter().map(|(insts, terminator, exit_location)| Block {
            // SAFETY: the invariant of `Lowering`.
            gathers_returns: name_of(unsafe {
                LLVMBasicBlockAsValue(LLVMGetInstructionParent(terminator))
            }) == "return",
            insts,
            exit: body.exit(terminator),
            exit_location,
        });
        let insts = kept.into_iter().map(|(inst, location)| {
            let op = body.op(inst).unwrap_or_else(|| Op::Other(body.operands(inst)));
            let (variable, position) = match op {
                Op::Alloca => (Some(local_name(inst)).filter(|name| !name.is_empty()), None),
                _ => (
                    self.notes.variables.get(&inst).cloned(),
                    self.notes.positions.get(&inst).copied(),
                ),
            };
            Inst {
                op,
                ty: type_of(inst),
                location,
                variable: variable.map(String::into_boxed_str),
                position,
                reach: self.reach(inst),
            }
        });
        (blocks.collect(), insts.collect())
    }
}

fn opcode(inst: LLVMValueRef) -> LLVMOpcode {
    // SAFETY: the invariant of `Lowering`.
    unsafe { LLVMGetInstructionOpcode(inst) }
}

fn intrinsic_name(inst: LLVMValueRef) -> Option<String> {
    // SAFETY: the invariant of `Lowering`.
    unsafe { (!LLVMIsAIntrinsicInst(inst).is_null()).then(|| name_of(LLVMGetCalledValue(inst))) }
}

fn is_kept(inst: LLVMValueRef) -> bool {
    match opcode(inst) {
        LLVMRet | LLVMBr | LLVMSwitch | LLVMIndirectBr | LLVMResume | LLVMUnreachable => false,
        _ => intrinsic_name(inst)
            .is_none_or(|name| !MARKERS.iter().any(|marker| name.starts_with(marker))),
    }
}

impl Body<'_> {
    fn value(&self, value: LLVMValueRef) -> Operand {
        self.values.get(&value).copied().unwrap_or_else(|| self.module.constant(value))
    }

    fn operands(&self, inst: LLVMValueRef) -> Vec<Operand> {
        // SAFETY: the invariant of `Lowering`.
        unsafe {
            (0..LLVMGetNumOperands(inst) as u32)
                .map(|index| self.value(LLVMGetOperand(inst, index)))
                .collect()
        }
    }

    /// `None` for what the analyses have no form for.
    fn op(&self, inst: LLVMValueRef) -> Option<Op> {
        // SAFETY: the invariant of `Lowering`; each accessor is used on its own kind of instruction.
        unsafe {
            let raw = |index| LLVMGetOperand(inst, index);
            let operand = |index| self.value(raw(index));
            let binary = |op| {
                matches!(type_of(inst), Type::Int(_))
                    .then(|| Op::Binary(op, operand(0), operand(1)))
            };
            let cast = |op| {
                let from = type_of(raw(0));
                (from != Type::Other && type_of(inst) != Type::Other)
                    .then(|| Op::Cast(op, operand(0), from))
            };
            let bytes = |value| self.module.size(LLVMTypeOf(value)).unwrap_or(u32::MAX);
            let field = || (LLVMGetNumIndices(inst) == 1).then(|| *LLVMGetIndices(inst));
            match opcode(inst) {
                LLVMAlloca => Some(Op::Alloca),
                LLVMLoad => Some(Op::Load { address: operand(0), bytes: bytes(inst) }),
                LLVMStore => {
                    Some(Op::Store { value: operand(0), address: operand(1), bytes: bytes(raw(0)) })
                }
                LLVMGetElementPtr => {
                    let (constant, scaled) = self.module.offset(inst)?;
                    let scaled = scaled
                        .into_iter()
                        .map(|(index, stride)| (self.value(index), stride))
                        .collect();
                    Some(Op::Offset { base: operand(0), constant, scaled })
                }
                LLVMCall | LLVMInvoke => {
                    match intrinsic_name(inst).as_deref().and_then(|name| name.split('.').nth(1)) {
                        Some("smin") => binary(BinaryOp::Min),
                        Some("smax") => binary(BinaryOp::Max),
                        Some("expect" | "threadlocal") => cast(CastOp::Same),
                        _ => Some(Op::Call {
                            callee: self.value(LLVMGetCalledValue(inst)),
                            args: (0..LLVMGetNumArgOperands(inst)).map(operand).collect(),
                        }),
                    }
                }
                LLVMPHI => {
                    let incoming = |index| {
                        (
                            self.blocks[&LLVMGetIncomingBlock(inst, index)],
                            self.value(LLVMGetIncomingValue(inst, index)),
                        )
                    };
                    let mut incoming: Vec<_> = (0..LLVMCountIncoming(inst)).map(incoming).collect();
                    incoming.sort_by_key(|&(block, _)| block);
                    Some(Op::Phi(incoming))
                }
                LLVMSelect if type_of(raw(0)) == Type::Int(1) => Some(Op::Select {
                    condition: operand(0),
                    then: operand(1),
                    otherwise: operand(2),
                }),
                LLVMAdd => binary(BinaryOp::Add),
                LLVMSub => binary(BinaryOp::Sub),
                LLVMMul => binary(BinaryOp::Mul),
                LLVMSDiv => binary(BinaryOp::SignedDiv),
                LLVMUDiv => binary(BinaryOp::UnsignedDiv),
                LLVMSRem => binary(BinaryOp::SignedRem),
                LLVMURem => binary(BinaryOp::UnsignedRem),
                LLVMShl => binary(BinaryOp::ShiftLeft),
                LLVMAShr => binary(BinaryOp::SignedShiftRight),
                LLVMLShr => binary(BinaryOp::UnsignedShiftRight),
                LLVMAnd => binary(BinaryOp::And),
                LLVMOr if LLVMGetIsDisjoint(inst) != 0 => binary(BinaryOp::Add),
                LLVMOr => binary(BinaryOp::Or),
                LLVMXor => binary(BinaryOp::Xor),
                LLVMICmp if type_of(raw(0)) != Type::Other => {
                    let (predicate, left, right) = match LLVMGetICmpPredicate(inst) {
                        LLVMIntEQ => (Predicate::Eq, 0, 1),
                        LLVMIntNE => (Predicate::Ne, 0, 1),
                        LLVMIntSLT => (Predicate::Less, 0, 1),
                        LLVMIntSGT => (Predicate::Less, 1, 0),
                        LLVMIntSLE => (Predicate::LessEq, 0, 1),
                        LLVMIntSGE => (Predicate::LessEq, 1, 0),
                        LLVMIntULT => (Predicate::UnsignedLess, 0, 1),
                        LLVMIntUGT => (Predicate::UnsignedLess, 1, 0),
                        LLVMIntULE => (Predicate::UnsignedLessEq, 0, 1),
                        LLVMIntUGE => (Predicate::UnsignedLessEq, 1, 0),
                    };
                    Some(Op::Compare(predicate, operand(left), operand(right), type_of(raw(0))))
                }
                LLVMFCmp => Some(Op::Other(vec![
                    operand(0),
                    operand(1),
                    Operand::Int(LLVMGetFCmpPredicate(inst) as i64),
                ])),
                LLVMZExt => cast(CastOp::ZeroExtend),
                LLVMSExt => cast(CastOp::SignExtend),
                LLVMTrunc => cast(CastOp::Truncate),
                LLVMSIToFP | LLVMUIToFP => cast(CastOp::IntToFloat),
                LLVMFPToSI | LLVMFPToUI => cast(CastOp::FloatToInt),
                LLVMFreeze | LLVMPtrToInt | LLVMIntToPtr | LLVMAddrSpaceCast => cast(CastOp::Same),
                LLVMBitCast if type_of(inst) == Type::Pointer => cast(CastOp::Same),
                LLVMExtractValue => Some(Op::Extract { aggregate: operand(0), index: field()? }),
                LLVMInsertValue => {
                    Some(Op::Insert { aggregate: operand(0), value: operand(1), index: field()? })
                }
                _ => None,
            }
        }
    }

    fn exit(&self, inst: LLVMValueRef) -> Exit {
        // SAFETY: the invariant of `Lowering`; each accessor is used on its own kind of terminator.
        unsafe {
            let successor = |index| self.blocks[&LLVMGetSuccessor(inst, index)];
            let count = LLVMGetNumSuccessors(inst);
            match opcode(inst) {
                LLVMRet => Exit::Return(self.operands(inst).first().copied()),
                LLVMBr if count == 2 => Exit::Branch {
                    condition: self.value(LLVMGetCondition(inst)),
                    then: successor(0),
                    otherwise: successor(1),
                },
                LLVMSwitch if type_of(LLVMGetOperand(inst, 0)) != Type::Other => {
                    let case = |index| {
                        let value = case_value(inst, index);
                        (type_of(value).wrap(LLVMConstIntGetSExtValue(value)), successor(index))
                    };
                    Exit::Switch {
                        value: self.value(LLVMGetOperand(inst, 0)),
                        cases: (1..count).map(case).collect(),
                        default: successor(0),
                    }
                }
                LLVMInvoke => Exit::Invoke { normal: successor(0), unwind: successor(1) },
                LLVMUnreachable => Exit::Unreachable,
                _ if count == 0 => Exit::Resume,
                _ => Exit::Jump((0..count).map(successor).collect()),
            }
        }
    }
}

/// # Safety
/// `successor` must be that of a case of `switch`.
unsafe fn case_value(switch: LLVMValueRef, successor: u32) -> LLVMValueRef {
    // SAFETY: the caller's promise.
    unsafe {
        #[cfg(feature = "llvm22")]
        return LLVMGetSwitchCaseValue(switch, successor);
        #[cfg(not(feature = "llvm22"))]
        return LLVMGetOperand(switch, 2 * successor);
    }
}
