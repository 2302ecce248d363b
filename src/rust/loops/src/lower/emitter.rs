//! The instructions and blocks that expressions and loops are made of.

use std::collections::BTreeMap;

use llvmr_ir::llvm_sys::{LLVMIntPredicate, LLVMOpcode, LLVMRealPredicate, core::*};
use llvmr_ir::{Block, Builder, Cursor, Flavour, Instruction, Operand, Result, Type, Value, bail};

use super::discard::{discard_from, erase};

pub struct Emitter {
    pub cursor: Cursor,
    /// False before an instruction or after a terminator, where a branch cannot go.
    can_branch: bool,
    first_new_block: Option<Block>,
    /// The block that raises each R error. They are filled last, when nothing can fail any more.
    failures: BTreeMap<String, Block>,
}

fn require_alike(left: Value, right: Value) -> Result<()> {
    if left.raw_type() != right.raw_type() {
        bail!(Internal, "{} was combined with {}.", left.describe(), right.describe());
    }
    Ok(())
}

impl Emitter {
    /// At the end of a block that has no terminator, for code that cannot fail half-way.
    pub fn at_end(block: Block) -> Result<Self> {
        Ok(Self::new(Cursor::at(*block)?, true))
    }

    pub fn before(next: Instruction) -> Result<Self> {
        Ok(Self::new(Cursor::at(*next)?, false))
    }

    fn new(cursor: Cursor, can_branch: bool) -> Self {
        Self { cursor, can_branch, first_new_block: None, failures: BTreeMap::new() }
    }

    /// Runs `emit` at the builder's insertion point. If it fails, the function is left as it was.
    pub fn run<T>(builder: &Builder, emit: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let cursor = builder.cursor()?;
        let (start, next) = (cursor.block, builder.place()?.and_then(Value::as_instruction));
        let before_next = || match next {
            Some(next) => unsafe { Value::from_nullable(LLVMGetPreviousInstruction(next.raw())) },
            None => start.last_instruction().map(|last| *last),
        };
        let last_old = before_next();
        let can_branch = next.is_none() && start.terminator().is_none();
        let mut emitter = Self::new(cursor, can_branch);

        let result = emit(&mut emitter).and_then(|result| {
            let end = emitter.cursor.block;
            emitter.raise_failures()?;
            if end != start {
                builder.move_to(*end)?;
            }
            Ok(result)
        });
        if result.is_err() {
            while let Some(new) = before_next().filter(|&last| Some(last) != last_old) {
                erase(new);
            }
            if let Some(first) = emitter.first_new_block {
                discard_from(first);
            }
        }
        result
    }

    fn raise_failures(&mut self) -> Result<()> {
        let (context, module) = (self.cursor.context, self.cursor.module);
        let text = Type::flavoured(Flavour::String, context);
        for (message, block) in std::mem::take(&mut self.failures) {
            let Some(void) = Type::simple("void", context) else { break };
            let signature = void.function(&[text], true)?;
            let raise = module.add_function("Rf_error", signature)?;
            let mut arguments = ["%s", &message].map(|text| module.add_string(text, "").raw());
            self.move_to(block)?;
            // SAFETY: R's `Rf_error` has this signature, however the module may have declared it.
            unsafe {
                let (signature, arguments) = (signature.raw(), arguments.as_mut_ptr());
                LLVMBuildCall2(
                    self.cursor.raw(),
                    signature,
                    raise.raw(),
                    arguments,
                    2,
                    c"".as_ptr(),
                );
            }
            self.cursor.unreachable()?;
        }
        Ok(())
    }

    pub fn block(&self) -> Block {
        self.cursor.block
    }

    pub fn new_block(&mut self, name: &str) -> Result<Block> {
        if !self.can_branch {
            bail!(
                Argument,
                "This code needs branches, so the builder must be at the end of a block \
                 that has no terminator yet."
            );
        }
        let block = self.cursor.function.add_block(name)?;
        self.first_new_block.get_or_insert(block);
        Ok(block)
    }

    pub fn move_to(&mut self, block: Block) -> Result<()> {
        self.cursor = Cursor::at(*block)?;
        Ok(())
    }

    /// Moves to a new block, which nothing leads to yet.
    pub fn start_block(&mut self, name: &str) -> Result<Block> {
        let block = self.new_block(name)?;
        self.move_to(block).map(|()| block)
    }

    /// Goes on only if `has_failed` is false, and otherwise raises an R error.
    pub fn raise_if(&mut self, has_failed: Value, message: String) -> Result<()> {
        if has_failed.as_i64() == Some(0) {
            return Ok(());
        }
        let failure = match self.failures.get(&message) {
            Some(known) => *known,
            None => self.new_block("index.error")?,
        };
        self.failures.insert(message, failure);
        let from = self.block();
        let passed = self.start_block("index.ok")?;
        branch_if(from, has_failed, failure, passed).map(drop)
    }

    pub fn integer_type(&self, bits: u32) -> Result<Type> {
        Type::integer(bits.into(), self.cursor.context)
    }

    pub fn binary(&self, opcode: LLVMOpcode, left: Value, right: Value) -> Result<Value> {
        require_alike(left, right)?;
        // SAFETY: the operands are of one type, and callers give an opcode that suits it.
        unsafe {
            let built =
                LLVMBuildBinOp(self.cursor.raw(), opcode, left.raw(), right.raw(), c"".as_ptr());
            self.cursor.built(built, "")
        }
    }

    /// An addition, subtraction or multiplication that does not overflow, or an exact division.
    pub fn exact(&self, opcode: LLVMOpcode, left: Value, right: Value) -> Result<Value> {
        let result = self.binary(opcode, left, right)?;
        // SAFETY: the flag suits the instruction's opcode.
        match result.opcode() {
            Some(LLVMOpcode::LLVMSDiv) => unsafe { LLVMSetExact(result.raw(), 1) },
            Some(LLVMOpcode::LLVMAdd | LLVMOpcode::LLVMSub | LLVMOpcode::LLVMMul) => unsafe {
                LLVMSetNSW(result.raw(), 1);
            },
            _ => {}
        }
        Ok(result)
    }

    pub fn compare(&self, test: LLVMIntPredicate, left: Value, right: Value) -> Result<Value> {
        require_alike(left, right)?;
        // SAFETY: the operands are of one type, and callers give integers or pointers.
        unsafe {
            let built =
                LLVMBuildICmp(self.cursor.raw(), test, left.raw(), right.raw(), c"".as_ptr());
            self.cursor.built(built, "")
        }
    }

    /// Whether one double is greater than another.
    pub fn exceeds(&self, left: Value, right: Value) -> Result<Value> {
        require_alike(left, right)?;
        let (cursor, test) = (&self.cursor, LLVMRealPredicate::LLVMRealOGT);
        // SAFETY: the operands are of one type, and callers give doubles.
        unsafe {
            cursor
                .built(LLVMBuildFCmp(cursor.raw(), test, left.raw(), right.raw(), c"".as_ptr()), "")
        }
    }

    pub fn select(&self, test: Value, yes: Value, no: Value) -> Result<Value> {
        self.cursor.select(&Operand::Value(test), &Operand::Value(yes), &Operand::Value(no), "")
    }

    /// Sign-extends or truncates an integer. An i1 counts as 0 or 1.
    pub fn resize(&self, value: Value, bits: u32) -> Result<Value> {
        let is_signed = value.plain_type().bits() != Some(1);
        self.cursor.resize(&Operand::Value(value), self.integer_type(bits)?, is_signed, "")
    }

    /// A new instruction with the value of `value`, which is never folded away.
    pub fn freeze(&self, value: Value, name: &str) -> Result<Value> {
        // SAFETY: any value of the cursor's function can be frozen.
        unsafe {
            self.cursor.built(LLVMBuildFreeze(self.cursor.raw(), value.raw(), c"".as_ptr()), name)
        }
    }

    /// The nearest double to a signed integer.
    pub fn to_double(&self, integer: Value) -> Result<Value> {
        let (integer, double) = (self.resize(integer, 64)?, Type::double(self.cursor.context));
        // SAFETY: it is an integer.
        unsafe {
            let built =
                LLVMBuildSIToFP(self.cursor.raw(), integer.raw(), double.raw(), c"".as_ptr());
            self.cursor.built(built, "")
        }
    }

    pub fn phi(&self, ty: Type, name: &str, incoming: &[(Value, Block)]) -> Result<Value> {
        let phi = self.cursor.phi(ty, name)?;
        incoming.iter().try_for_each(|&(value, block)| add_incoming(phi, value, block))?;
        Ok(phi)
    }

    /// The result of `llvm.<operation>.with.overflow`, and whether it overflowed.
    pub fn with_overflow(&self, operation: &str, left: Value, right: Value) -> Result<[Value; 2]> {
        require_alike(left, right)?;
        let name = format!("llvm.{operation}.with.overflow");
        let both = call_intrinsic(&self.cursor, &name, &[left.plain_type()], &[left, right]);
        let member = |at| self.cursor.member(&Operand::Value(both), None, &[at], "");
        Ok([member(0)?, member(1)?])
    }
}

/// Calls the intrinsic `name`, which must exist and take these arguments.
pub(super) fn call_intrinsic(
    cursor: &Cursor,
    name: &str,
    overloads: &[Type],
    arguments: &[Value],
) -> Value {
    let mut overloads: Vec<_> = overloads.iter().map(|ty| ty.raw()).collect();
    let mut arguments: Vec<_> = arguments.iter().map(|value| value.raw()).collect();
    // SAFETY: the callers name intrinsics that every supported LLVM has.
    unsafe {
        let id = LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len());
        let callee = LLVMGetIntrinsicDeclaration(
            cursor.module.edit(),
            id,
            overloads.as_mut_ptr(),
            overloads.len(),
        );
        let (signature, count) = (LLVMGlobalGetValueType(callee), arguments.len() as u32);
        Value::from_raw(LLVMBuildCall2(
            cursor.raw(),
            signature,
            callee,
            arguments.as_mut_ptr(),
            count,
            c"".as_ptr(),
        ))
    }
}

/// `number` in the integer type `ty`.
pub fn constant(ty: Type, number: i64) -> Result<Value> {
    if !ty.is_integer() {
        bail!(Internal, "{ty} cannot hold {number}.");
    }
    let is_signed = ty.bits() != Some(1);
    // SAFETY: the type is an integer type.
    Ok(unsafe { Value::from_raw(LLVMConstInt(ty.raw(), number as u64, is_signed.into())) })
}

pub fn branch(from: Block, to: Block) -> Result<Value> {
    Cursor::at(*from)?.branch(to)
}

pub fn branch_if(from: Block, test: Value, yes: Block, no: Block) -> Result<Value> {
    Cursor::at(*from)?.branch_if(&Operand::Value(test), yes, no)
}

/// Makes an instruction use `new` as one operand, in place of a value of the same type.
pub fn set_operand(user: Value, index: u32, new: Value) -> Result<()> {
    let Some(old) = user.as_instruction().and_then(|user| user.operand(index)) else {
        bail!(Internal, "{} has no operand {index}.", user.describe());
    };
    require_alike(old, new)?;
    // SAFETY: the instruction has that operand, and its type stays.
    unsafe { LLVMSetOperand(user.edit(), index, new.raw()) };
    Ok(())
}

pub fn add_incoming(phi: Value, value: Value, from: Block) -> Result<()> {
    phi.as_instruction().map_or(Ok(()), |phi| phi.add_incoming(&Operand::Value(value), from))
}
