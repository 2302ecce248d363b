//! From a plan to machine code, in either tier.

use llvmr_ir::inkwell::module::Module;
use llvmr_ir::{Result, bail};
use llvmr_jit::{Code, CodeOptions};

use crate::abi::Routine;
use crate::batch::Batched;
use crate::emit::{self, Unit, vector_maths};
use crate::ir::{LoopKind, Program};
use crate::plan::Plan;
use crate::quick::QuickCode;
use crate::syntax::NodeId;
use crate::{Options, batch, cost, passes};

/// LLVM cannot be interrupted, so no one compilation may take long. A region whose estimate is over
/// this, or twice this with its batches, is never optimised; one with more instructions than the quick tier can take is left to R.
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
    /// `None` if no loop was tried for batches.
    pub batches: Option<batch::Outcome>,
}

/// Tests set this, so that every loop that can run in batches does.
pub fn forces_batches() -> bool {
    std::env::var_os("LLVMR_FORCE_BATCHES").is_some()
}

impl Lowered {
    pub fn new(plan: &Plan, options: &Options) -> Result<Self> {
        Self::with(plan, options, None)
    }

    /// Only LLVM compiles batches, so there are none if it would take too long.
    pub fn with_batches(plan: &Plan, options: &Options) -> Result<Self> {
        let setting = batch::Setting {
            fast_math: options.fast_math,
            is_forced: forces_batches(),
            variable_slots: plan.slot_count,
            own_loop: plan.own_loop(),
            longest_vector: plan.longest_vector,
        };
        let plain = Self::new(plan, options)?;
        if plain.price.is_none() {
            return Ok(plain);
        }
        let lowered = Self::with(plan, options, Some(&setting))?;
        Ok(if lowered.price.is_some() {
            lowered
        } else {
            Self { batches: Some(<_>::default()), ..plain }
        })
    }

    fn with(plan: &Plan, options: &Options, batching: Option<&batch::Setting>) -> Result<Self> {
        let mut program = plan.program.clone();
        let outcome = passes::optimise(&mut program, plan.own_loop(), batching, options.eager)?;
        if program.count(|_| true) > MOST_INSTRUCTIONS {
            bail!(Limit, "the region is too large");
        }
        // Long runs of random programs set this, since LLVM would take most of their time.
        let stays_quick = std::env::var_os("LLVMR_QUICK_CODE").is_some();
        let longest = LONGEST_OPTIMISATION * if program.stages.is_empty() { 1.0 } else { 2.0 };
        let price = Some(cost::optimising(&program)).filter(|&it| it <= longest && !stays_quick);
        let batches = batching.map(|_| outcome);
        Ok(Self { program, variable_slots: plan.slot_count, price, batches })
    }

    /// Whether a loop has batches that no region within this one could give it.
    pub fn has_batches_of_its_own(&self, plan: &Plan) -> bool {
        let is_own = |it: &Batched| match plan.own_loop() {
            Some(own) => own.site == it.site,
            None => it.kind == LoopKind::Source && !plan.loops.contains(&NodeId(it.site)),
        };
        self.batches.iter().flat_map(|it| &it.batched).any(is_own)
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
