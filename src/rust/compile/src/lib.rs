//! Compiles R functions: [`syntax`] is lowered, typed, analysed and emitted as LLVM IR.
//! `docs/compiler.md` describes the stages.

mod analysis;
mod emit;
mod expr;
mod feedback;
mod infer;
mod lower;
mod report;
mod source;
pub mod syntax;
mod table;
mod typed;
mod types;
mod vector_maths;

use llvmr_ir::inkwell::context::Context;
use llvmr_ir::{ErrorKind, Result};
use llvmr_jit::{Code, CodeOptions};

pub use emit::{ENTRY, Needs, WRITE_BACK};
use expr::{FunctionId, Site};
use feedback::Feedback;
pub use report::Report;
use source::Source;
use syntax::{Found, Name, ObjectId, World};
pub use table::{Effect, listing};
pub use typed::{Constant, Template};
use typed::{Passed, Typed};
pub use types::{Elem, Type};

/// Past this many operations in one function, LLVM's slower passes take more than their share.
const LARGE_FUNCTION: usize = 6000;

#[derive(Clone)]
pub struct Options {
    pub fast_math: bool,
    /// The binary digits of the `long double` that R sums in.
    pub long_double_digits: u32,
    /// Whether this R gives integers for `seq(1L, 9, by = 2L)`.
    pub seq_keeps_integers: bool,
    /// The routines of the C runtime.
    pub runtime: Vec<(String, usize)>,
}

/// One function for one list of argument types, with what running it has taught.
pub struct Program {
    source: Source,
    feedback: Feedback,
    entry: FunctionId,
    passed: Vec<Passed>,
    /// The arguments that are plain numbers but for their names or dimnames.
    labelled: Vec<usize>,
    options: Options,
}

impl Program {
    /// Takes what the C runtime says of each argument; see [`Type::from_description`].
    pub fn new(
        world: &mut dyn World,
        function: ObjectId,
        arguments: &[&str],
        options: Options,
    ) -> Result<Self> {
        let mut source = Source::default();
        let entry = source.closure(world, "f", function)?;
        let mut passed = Vec::new();
        let labelled = (0..arguments.len()).filter(|&at| arguments[at].starts_with('~')).collect();
        for (input, ty) in arguments.iter().map(|text| Type::from_description(text)).enumerate() {
            let function = source.function(entry);
            passed.push(match world.input_function(input)? {
                _ if ty == Type::Never => Passed::Missing,
                Found::Nothing => Passed::Value(ty),
                found => match source.callee(world, &function.params[input].0, &found)? {
                    Ok(callee) => Passed::Value(Type::Function(callee)),
                    Err(reason) => {
                        return Err(source.error(
                            ErrorKind::Unsupported,
                            function.body.site,
                            reason,
                        ));
                    }
                },
            });
        }
        Ok(Self { source, feedback: Feedback::default(), entry, passed, labelled, options })
    }

    /// Notes that an argument is a matrix of so many columns, as it will probably stay.
    pub fn hint_columns(&mut self, argument: usize, columns: usize) {
        if let Some(param) = self.source.function(self.entry).params.get(argument) {
            self.feedback.columns.insert(param.0.clone(), columns);
        }
    }

    /// The parameters that the function always evaluates, in the order that it does, and how many
    /// of them come before it does anything else.
    pub fn forced_parameters(&self) -> (Vec<usize>, usize) {
        let forcing = infer::Forcing::of(&self.source.function(self.entry), &self.source);
        (forcing.always, forcing.early.unwrap_or(0))
    }

    /// Learns that an assumption at `site` failed, or that R's answer there was an `observed`.
    pub fn learn(&mut self, site: u32, observed: Option<Type>) -> Result<()> {
        match observed {
            Some(ty) => self.feedback.observed(Site(site), &ty),
            None if self.feedback.failed(Site(site)) => {}
            None => {
                let reason =
                    "it met a value or a variable that compiled code cannot treat as R does";
                return Err(self.source.error(ErrorKind::Unsupported, Site(site), reason));
            }
        }
        Ok(())
    }

    pub fn compile(&mut self, world: &mut dyn World) -> Result<(Code, Needs)> {
        let typed = self.typed(world)?;
        self.generate(&typed, false, |_| ()).map(|(code, needs, ())| (code, needs))
    }

    /// The optimised IR, as bitcode.
    pub fn bitcode(&mut self, world: &mut dyn World) -> Result<Vec<u8>> {
        let typed = self.typed(world)?;
        Ok(self
            .generate(&typed, false, |module| module.write_bitcode_to_memory().as_slice().to_vec())?
            .2)
    }

    pub fn report(&mut self, world: &mut dyn World) -> Result<Report> {
        let typed = self.typed(world)?;
        let (code, ..) = self.generate(&typed, true, |_| ())?;
        Ok(Report::new(&typed, &self.source, code.remarks()))
    }

    fn typed(&mut self, world: &mut dyn World) -> Result<Typed> {
        let mut typed = match self.typed_without_labels(world) {
            Some(typed) => typed,
            None => self.infer(world, self.passed.clone())?,
        };
        analysis::forwarding::forward(&mut typed);
        analysis::interchange::interchange(&mut typed);
        Ok(typed)
    }

    /// The program for plain vectors in the place of labelled ones, if that is just as good.
    fn typed_without_labels(&mut self, world: &mut dyn World) -> Option<Typed> {
        self.labelled.first()?;
        let mut passed = self.passed.clone();
        for &param in &self.labelled {
            let Passed::Value(ty) = &mut passed[param] else { return None };
            *ty = Type::Vector(ty.element_guess().elem()?);
        }
        let typed = self
            .infer(world, passed)
            .ok()
            .filter(|typed| !analysis::labels::would_show(typed, &self.labelled));
        if typed.is_none() {
            self.labelled.clear();
        }
        typed
    }

    fn infer(&mut self, world: &mut dyn World, passed: Vec<Passed>) -> Result<Typed> {
        infer::infer(&mut self.source, world, &mut self.feedback, self.entry, passed)
    }

    fn generate<T>(
        &self,
        typed: &Typed,
        traced: bool,
        read: impl FnOnce(&llvmr_ir::inkwell::module::Module<'_>) -> T,
    ) -> Result<(Code, Needs, T)> {
        let context = Context::create();
        let module = context.create_module("compiled");
        let needs = emit::emit(&module, typed, &self.options, traced);
        if let Some(site) = needs.escaping_closure {
            let reason = "a function that it defines or chooses would have to become an R value";
            return Err(self.source.error(ErrorKind::Unsupported, site, reason));
        }
        let large = typed.largest_function() > LARGE_FUNCTION;
        let vector_routines = self.options.fast_math.then(|| &*vector_maths::ROUTINES);
        let options = CodeOptions {
            pipeline: if large { "function(sroa,early-cse,simplifycfg)" } else { "default<O3>" }
                .to_owned(),
            codegen_level: if large { 0 } else { 2 },
            symbols: self
                .options
                .runtime
                .iter()
                .chain(vector_routines.into_iter().flatten())
                .cloned()
                .collect(),
            remarks: traced,
        };
        let code = Code::compile(&module, &options)?;
        Ok((code, needs, read(&module)))
    }
}
