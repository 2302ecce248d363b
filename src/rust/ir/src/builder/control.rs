//! Branches, phis and returns.

use super::{Cursor, UNNAMED};
use crate::llvm_sys::{core::*, prelude::*};
use crate::{Block, Error, ErrorKind, Function, Instruction, Operand, Result, Type, Value, bail};
use rustc_hash::FxHashSet;

impl Cursor {
    /// `block`, if this function may branch to it.
    pub fn target(&self, block: Block, argument: &str) -> Result<LLVMBasicBlockRef> {
        self.function.require_own(*block, argument).map(|()| block.raw_block())
    }

    pub fn branch(&self, block: Block) -> Result<Value> {
        let block = self.target(block, "block")?;
        unsafe { self.built(LLVMBuildBr(self.raw(), block), "") }
    }

    pub fn branch_if(&self, condition: &Operand, yes: Block, no: Block) -> Result<Value> {
        let condition = self.operand(condition, Some(Type::int::<1>(self.context)), "cond")?;
        let (yes, no) = (self.target(yes, "true")?, self.target(no, "false")?);
        unsafe { self.built(LLVMBuildCondBr(self.raw(), condition.raw(), yes, no), "") }
    }

    /// Without a `default`, a new and empty block takes that part.
    pub fn switch(
        &self,
        value: &Operand,
        default: Option<Block>,
        cases: &[(Operand, Block)],
    ) -> Result<Value> {
        let value = self.index(value, "value")?;
        let cases = checked_cases(self.function, value, FxHashSet::default(), cases)?;
        let default =
            self.target(default.map_or_else(|| self.function.add_block("default"), Ok)?, "dest")?;
        let switch =
            unsafe { self.built(LLVMBuildSwitch(self.raw(), value.raw(), default, 0), "") }?;
        add_checked_cases(switch, cases);
        Ok(switch)
    }

    /// A jump to `address`, which must be that of one of `destinations`: by default, the blocks
    /// whose address has been taken so far.
    pub fn branch_to_address(&self, address: &Operand, destinations: &[Block]) -> Result<Value> {
        let address = self.operand(address, Some(Type::opaque_pointer(self.context)), "value")?;
        let is_addressed = |block: &Block| block.has_address();
        let addressed =
            self.function.blocks().filter(is_addressed).filter(|_| destinations.is_empty());
        let targets = destinations
            .iter()
            .copied()
            .chain(addressed)
            .map(|block| self.target(block, "destinations"));
        let targets: Vec<LLVMBasicBlockRef> = targets.collect::<Result<_>>()?;
        unsafe {
            let jump = LLVMBuildIndirectBr(self.raw(), address.raw(), targets.len() as u32 + 1);
            targets.into_iter().for_each(|target| LLVMAddDestination(jump, target));
            self.built(jump, "")
        }
    }

    pub fn unreachable(&self) -> Result<Value> {
        unsafe { self.built(LLVMBuildUnreachable(self.raw()), "") }
    }

    pub fn ret(&self, value: Option<&Operand>) -> Result<Value> {
        let (result, name) = (self.function.result_type(), || self.function.name());
        match value {
            None if result.is_void() => unsafe { self.built(LLVMBuildRetVoid(self.raw()), "") },
            None => bail!(Type, "`{}` must return a value of type {result}.", name()),
            Some(value) if result.is_void() => {
                bail!(Type, "`{}` is void and cannot return {}.", name(), value.describe())
            }
            Some(value) => {
                let value = self.operand(value, Some(result), "value")?;
                unsafe { self.built(LLVMBuildRet(self.raw(), value.raw()), "") }
            }
        }
    }

    pub fn phi(&self, ty: Type, name: &str) -> Result<Value> {
        let ty = self.sized(ty)?;
        Ok(unsafe { self.built(LLVMBuildPhi(self.raw(), ty.raw(), UNNAMED), name) }?.remember(ty))
    }
}

fn checked_cases(
    function: Function,
    tested: Value,
    mut taken: FxHashSet<Value>,
    cases: &[(Operand, Block)],
) -> Result<Vec<(Value, Block)>> {
    let check = |(case, block): &(Operand, Block)| {
        let case = function.operand(case, Some(tested.plain_type()), ".values")?;
        if !case.is(LLVMIsAConstantInt) {
            return Err(case.mistyped(".values", "constant"));
        }
        if !taken.insert(case) {
            bail!(Argument, "the switch has two cases for {}.", case.text());
        }
        function.require_own(**block, ".cases").map(|()| (case, *block))
    };
    cases.iter().map(check).collect()
}

fn add_checked_cases(switch: Value, cases: Vec<(Value, Block)>) {
    for (case, block) in cases {
        unsafe { LLVMAddCase(switch.edit(), case.raw(), block.raw_block()) };
    }
}

impl Instruction {
    /// The function of an instruction that `is` one of `class`.
    fn placed(self, is: bool, argument: &str, class: &str) -> Result<Function> {
        if !is {
            return Err(self.mistyped(argument, class));
        }
        self.function()
            .ok_or_else(|| Error::new(ErrorKind::Owner, format!("`{argument}` is in no function.")))
    }

    /// Adds all of the cases to a switch, or none.
    pub fn add_cases(self, cases: &[(Operand, Block)]) -> Result<()> {
        let function = self.placed(self.is(LLVMIsASwitchInst), "sw", "a SwitchInst")?;
        let operands = self.operands();
        let taken = operands.iter().step_by(2).skip(1).copied().collect();
        add_checked_cases(*self, checked_cases(function, operands[0], taken, cases)?);
        Ok(())
    }

    pub fn add_incoming(self, value: &Operand, block: Block) -> Result<()> {
        let function = self.placed(self.is(LLVMIsAPHINode), "phi", "a PHINode")?;
        function.require_own(*block, "block")?;
        let value = function.operand(value, Some(self.plain_type()), "val")?;
        unsafe { LLVMAddIncoming(self.edit(), &mut value.raw(), &mut block.raw_block(), 1) };
        Ok(())
    }
}

unsafe extern "C" {
    fn llvmr_block_has_address(block: LLVMBasicBlockRef) -> bool;
}

impl Block {
    pub(crate) fn has_address(self) -> bool {
        unsafe { llvmr_block_has_address(self.raw_block()) }
    }

    /// The address of the block, for an indirect branch.
    pub fn address(self) -> Result<Value> {
        let Some(function) = self.function() else { bail!(Owner, "`block` is in no function.") };
        Ok(unsafe { Value::from_raw(LLVMBlockAddress(function.edit(), self.raw_block())) })
    }
}
