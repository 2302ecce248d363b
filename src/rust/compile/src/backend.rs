//! From a plan to machine code.

use llvmr_ir::inkwell::module::Module;
use llvmr_ir::{Result, bail};
use llvmr_jit::{Code, CodeOptions};

use crate::abi::Routine;
use crate::emit::{self, Unit, vector_maths};
use crate::ir::Program;
use crate::plan::Plan;
use crate::{Options, cost, passes};

/// LLVM cannot be interrupted, so no one compilation may take long. A region whose estimate is over
/// this gets quick passes only; one with more instructions than those can take is left to R.
const LONGEST_OPTIMISATION: f64 = 0.6e9;
const MOST_INSTRUCTIONS: usize = 30_000;

const OPTIMISING: &str = "default<O2>";
const QUICK: &str = "";

/// A plan's program, ready for LLVM.
pub struct Optimised {
    pub program: Program,
    variable_slots: u32,
    is_large: bool,
}

impl Optimised {
    pub fn new(plan: &Plan) -> Result<Self> {
        let mut program = plan.program.clone();
        passes::optimise(&mut program)?;
        if program.count(|_| true) > MOST_INSTRUCTIONS {
            bail!(Limit, "the region is too large");
        }
        let is_large = cost::compiling(&program) > LONGEST_OPTIMISATION;
        Ok(Self { program, variable_slots: plan.slot_count, is_large })
    }

    /// An estimate of LLVM's time, in nanoseconds.
    pub fn price(&self) -> f64 {
        cost::compiling(&self.program).min(LONGEST_OPTIMISATION)
    }

    /// Gives the code, and what `read` makes of the optimised module.
    pub fn compile<T>(
        &self,
        options: &Options,
        traced: bool,
        read: impl FnOnce(&Module<'_>) -> T,
    ) -> Result<(Code, T)> {
        let unit =
            Unit { program: &self.program, variable_slots: self.variable_slots, options, traced };
        let names = Routine::ALL.iter().map(|routine| routine.signature().name.to_owned());
        let mut symbols: Vec<_> = names.zip(options.routines.iter().copied()).collect();
        if options.fast_math {
            symbols.extend(vector_maths::ROUTINES.iter().cloned());
        }
        // Long runs of random programs set this, since their aim is llvmr's code and not LLVM's.
        let is_quick = self.is_large || std::env::var_os("LLVMR_QUICK_CODE").is_some();
        let code_options = CodeOptions {
            pipeline: if is_quick { QUICK } else { OPTIMISING }.to_owned(),
            codegen_level: if is_quick { 0 } else { 2 },
            symbols,
            remarks: traced,
        };
        llvmr_ir::with_inkwell_module("compiled", |module| {
            emit::emit(module, &unit)?;
            Ok((Code::compile(module, &code_options)?, read(module)))
        })
    }
}
