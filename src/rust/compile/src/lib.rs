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

use llvmr_ir::inkwell::module::Module;
use llvmr_ir::{ErrorKind, Result};
use llvmr_jit::{Code, CodeOptions};
use rustc_hash::FxHashSet;

pub use emit::{ENTRY, Needs, WRITE_BACK};
use expr::{FunctionId, Site};
use feedback::Feedback;
pub use report::Report;
use source::Source;
use syntax::{Found, Name, ObjectId, World};
pub use table::{Effect, listing};
pub use typed::{Constant, Template};
use typed::{Passed, Shape, Typed};
pub use types::{Elem, Type};

/// Past this many operations in one function, LLVM's slower passes take more than their share.
const LARGE_FUNCTION: usize = 6000;

/// Each try types the program again, without the vectors that proved not to stay whole.
const MOST_TRIES_WITH_TABLES: usize = 3;

/// Loops of these lengths are worth unrolling, in a call that has an argument of that many elements.
const SHORT_EXTENTS: std::ops::RangeInclusive<usize> = 2..=32;
const LONG_ARGUMENT: usize = 1000;

#[derive(Clone)]
pub struct Options {
    pub fast_math: bool,
    pub arithmetic: Arithmetic,
    /// The routines of the C runtime.
    pub runtime: Vec<(String, usize)>,
}

/// How the running R computes, where versions and builds of R differ.
#[derive(Clone, Copy)]
pub struct Arithmetic {
    /// The binary digits of the `long double` that it sums in.
    pub long_double_digits: u32,
    /// Whether it gives integers for `seq(1L, 9, by = 2L)`.
    pub seq_keeps_integers: bool,
    /// Whether its `dnorm()` was built to round each step of its formula.
    pub dnorm_is_plain: bool,
    /// Whether it takes `x^3` and `x^4` of small numbers for products.
    pub multiplies_small_powers: bool,
    /// Whether `exp()`, `cos()` and their kin use their series near zero.
    pub has_series_near_zero: bool,
}

/// One function for one list of argument types, with what running it has taught.
pub struct Program {
    source: Source,
    feedback: Feedback,
    entry: FunctionId,
    passed: Vec<Passed>,
    /// The arguments that are plain numbers but for their names or dimnames.
    labelled: Vec<(usize, Type)>,
    /// Extents of the first arguments, each with the site of the hunch that they stay; boldest first.
    shapes: Vec<(Site, Vec<Shape>)>,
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
        let labelled = (arguments.iter().enumerate())
            .filter_map(|(at, text)| Some((at, Type::without_labels(text)?)))
            .collect();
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
        let shapes = [(); 2].map(|()| (source.add_site(function), Vec::new())).into();
        Ok(Self { source, feedback: Feedback::default(), entry, passed, labelled, shapes, options })
    }

    /// Takes the length, rows and columns of each argument, with no rows or columns for a plain
    /// vector. Beside a long argument, short extents mostly stay as they are from call to call.
    pub fn hint_shapes(&mut self, shapes: &[[usize; 3]]) {
        let function = self.source.function(self.entry);
        let names = function.params.iter().map(|param| param.0.clone());
        self.feedback.columns.extend(names.zip(shapes.iter().map(|shape| shape[2])));
        if shapes.iter().any(|shape| shape[0] >= LONG_ARGUMENT) {
            let short = |extent| Some(extent).filter(|extent| SHORT_EXTENTS.contains(extent));
            // The rows of a narrow matrix are the stride of its unrolled loops.
            let with_stride = |shape: &[usize; 3]| match short(shape[2]) {
                Some(_) => shape.map(Some),
                None => shape.map(short),
            };
            self.shapes[0].1 = shapes.iter().map(with_stride).collect();
            self.shapes[1].1 = shapes.iter().map(|shape| shape.map(short)).collect();
            self.shapes.dedup_by(|one, other| one.1 == other.1);
        }
    }

    /// The parameters that the function always evaluates, in the order that it does, and how many
    /// of them come before it does anything else.
    pub fn forced_parameters(&self) -> (Vec<usize>, usize) {
        let forcing = infer::Forcing::of(&self.source.function(self.entry), &self.source);
        (forcing.always, forcing.early.unwrap_or(0))
    }

    /// Learns that an assumption at `site` failed, or that R's answer there fits the description
    /// `observed`.
    pub fn learn(&mut self, site: u32, observed: Option<&str>) -> Result<()> {
        match observed {
            Some(description) => self.feedback.observed(Site(site), description),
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
        typed.shapes =
            self.shapes.iter().find(|hunch| self.feedback.follows_hunch(hunch.0)).cloned();
        analysis::forwarding::forward(&mut typed);
        analysis::windows::spell_out(&mut typed);
        analysis::interchange::interchange(&mut typed);
        analysis::chains::regroup(&mut typed);
        Ok(typed)
    }

    /// The program for plain vectors in the place of labelled ones, if that is just as good.
    fn typed_without_labels(&mut self, world: &mut dyn World) -> Option<Typed> {
        if self.labelled.is_empty() && self.feedback.unlabelled.is_empty() {
            return None;
        }
        let mut passed = self.passed.clone();
        for (param, plain) in &self.labelled {
            passed[*param] = Passed::Value(plain.clone());
        }
        let params: Vec<_> = self.labelled.iter().map(|labelled| labelled.0).collect();
        let unlabelled = self.feedback.unlabelled.keys().copied().collect();
        let typed = (self.infer(world, passed).ok())
            .map(|typed| Typed { unlabelled, ..typed })
            .filter(|typed| !analysis::labels::would_show(typed, &params));
        if typed.is_none() {
            self.labelled.clear();
            self.feedback.unlabelled.clear();
        }
        typed
    }

    fn infer(&mut self, world: &mut dyn World, passed: Vec<Passed>) -> Result<Typed> {
        let mut with_tables = |tables: &_| {
            infer::infer(&mut self.source, world, &mut self.feedback, self.entry, &passed, tables)
        };
        let plain = with_tables(&FxHashSet::default())?;
        let mut tables = analysis::tables::candidates(&plain);
        for _ in 0..MOST_TRIES_WITH_TABLES {
            let Some(Ok(typed)) = (!tables.is_empty()).then(|| with_tables(&tables)) else { break };
            let fit = &typed.tables - &analysis::tables::misfits(&typed);
            if fit == tables {
                return Ok(typed);
            }
            tables = fit;
        }
        Ok(plain)
    }

    fn generate<T>(
        &self,
        typed: &Typed,
        traced: bool,
        read: impl FnOnce(&Module<'_>) -> T,
    ) -> Result<(Code, Needs, T)> {
        llvmr_ir::with_inkwell_module("compiled", |module| {
            let needs = emit::emit(module, typed, &self.options, traced);
            if let Some(site) = needs.escaping_closure {
                let reason =
                    "a function that it defines or chooses would have to become an R value";
                return Err(self.source.error(ErrorKind::Unsupported, site, reason));
            }
            let large = typed.largest_function() > LARGE_FUNCTION;
            let vector_routines = self.options.fast_math.then(|| &*vector_maths::ROUTINES);
            let options = CodeOptions {
                pipeline: if large {
                    "function(sroa,early-cse,simplifycfg)"
                } else {
                    "default<O3>"
                }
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
            let code = Code::compile(module, &options)?;
            Ok((code, needs, read(module)))
        })
    }
}
