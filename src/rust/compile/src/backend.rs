//! From a plan to machine code, in either tier.

use llvmr_ir::inkwell::module::Module;
use llvmr_ir::{Result, bail};
use llvmr_jit::{Code, CodeOptions};

use crate::abi::Routine;
use crate::emit::{self, Unit, vector_maths};
use crate::ir::Program;
use crate::plan::Plan;
use crate::quick::QuickCode;
use crate::{Options, cost, passes};

/// LLVM cannot be interrupted, so no one compilation may take long. A region whose estimate is over
/// this is never optimised; one with more instructions than the quick tier can take is left to R.
const LONGEST_OPTIMISATION: f64 = 0.6e9;
const MOST_INSTRUCTIONS: usize = 30_000;

const OPTIMISING: &str = "default<O2>";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    Quick,
    Optimised,
}

/// Machine code, which is freed on drop.
pub enum Native {
    Direct(QuickCode),
    FromLlvm(Code),
}

impl Native {
    pub fn entry(&self) -> Result<usize> {
        match self {
            Self::Direct(code) => Ok(code.entry()),
            Self::FromLlvm(code) => code.address(emit::ENTRY),
        }
    }
}

/// A plan's program, after the passes.
pub struct Lowered {
    pub program: Program,
    variable_slots: u32,
    /// An estimate of the optimiser's time in nanoseconds, unless that would be too long.
    pub price: Option<f64>,
}

impl Lowered {
    pub fn new(plan: &Plan, options: &Options) -> Result<Self> {
        let mut program = plan.program.clone();
        passes::optimise(&mut program, plan.own_loop(), options.eager)?;
        if program.count(|_| true) > MOST_INSTRUCTIONS {
            bail!(Limit, "the region is too large");
        }
        // Long runs of random programs set this, since LLVM would take most of their time.
        let stays_quick = std::env::var_os("LLVMR_QUICK_CODE").is_some();
        let price = Some(cost::optimising(&program))
            .filter(|&price| price <= LONGEST_OPTIMISATION && !stays_quick);
        Ok(Self { program, variable_slots: plan.slot_count, price })
    }

    pub fn best_tier(&self) -> Tier {
        if self.price.is_some() { Tier::Optimised } else { Tier::Quick }
    }

    fn unit<'a>(&'a self, options: &'a Options, traced: bool) -> Unit<'a> {
        Unit { program: &self.program, variable_slots: self.variable_slots, options, traced }
    }

    /// The program as the code of this tier has it.
    pub fn program_for(&self, tier: Tier, options: &Options) -> Result<Program> {
        let mut program = self.program.clone();
        if tier == Tier::Optimised {
            passes::prepare_vectorising(&mut program, options.fast_math)?;
        }
        Ok(program)
    }

    pub fn compile(&self, tier: Tier, options: &Options) -> Result<Native> {
        match (tier == Tier::Quick).then(|| QuickCode::new(&self.unit(options, false))).flatten() {
            Some(code) => Ok(Native::Direct(code)),
            None => Ok(Native::FromLlvm(self.through_llvm(tier, options, false, |_| ())?.0)),
        }
    }

    /// Gives the code, and what `read` makes of the finished module.
    pub fn through_llvm<T>(
        &self,
        tier: Tier,
        options: &Options,
        traced: bool,
        read: impl FnOnce(&Module<'_>) -> T,
    ) -> Result<(Code, T)> {
        let names = Routine::ALL.iter().map(|routine| routine.signature().name.to_owned());
        let mut symbols: Vec<_> = names.zip(options.routines.iter().copied()).collect();
        if options.fast_math {
            symbols.extend(vector_maths::ROUTINES.iter().cloned());
        }
        let (pipeline, codegen_level) = match tier {
            Tier::Quick => ("", 0),
            Tier::Optimised => (OPTIMISING, 2),
        };
        let code_options =
            CodeOptions { pipeline: pipeline.to_owned(), codegen_level, symbols, remarks: traced };
        let program = &self.program_for(tier, options)?;
        llvmr_ir::with_inkwell_module("compiled", |module| {
            emit::emit(module, &Unit { program, ..self.unit(options, traced) })?;
            Ok((Code::compile(module, &code_options)?, read(module)))
        })
    }
}
