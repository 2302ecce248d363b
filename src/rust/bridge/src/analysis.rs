//! Type inference: one analysis per revision of a module, and the questions that R asks of it.

mod results;

use crate::r::{Class, Object, Sexp, ToR, keeper_of, note_allocation};
use crate::{record, routines};
use extendr_api::Robj;
use llvmr_analysis::infer::{Inference, Query};
use llvmr_analysis::limits;
use llvmr_analysis::registration::registrations;
use llvmr_analysis::snapshot::{self, BlockId, FuncId, InstId, Snapshot, Type};
use llvmr_ir::snapshot::Original;
use llvmr_ir::{Block, Function, Instruction, Module, Result, bail};
use results::Writer;
use rustc_hash::FxHashMap;
use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

/// Where a module's keeper holds its analysis.
const KEPT_AT: usize = 3;
/// Roughly what a snapshot and its summaries take.
const BYTES_PER_INSTRUCTION: usize = 300;

pub struct Analysis {
    revision: u64,
    /// By the function's address.
    ids: FxHashMap<usize, FuncId>,
    call_texts: OnceCell<FxHashMap<FuncId, CallTexts>>,
    pub snapshot: Arc<Snapshot>,
    pub inference: RefCell<Inference>,
}

impl Class for Analysis {
    const NAME: &'static str = "RC++Reference";
}

/// The text of a function's calls, by their position among its instructions.
type CallTexts = FxHashMap<u32, Box<str>>;

impl Analysis {
    /// Printing any part of a module numbers all of it, so the whole is printed, once.
    fn call_texts(&self, module: Module) -> Result<&FxHashMap<FuncId, CallTexts>> {
        if let Some(texts) = self.call_texts.get() {
            return Ok(texts);
        }
        let is_instruction =
            |line: &&str| line.strip_prefix("  ").is_some_and(|rest| !rest.starts_with([' ', ']']));
        let calls = |body: &str| {
            let lines =
                (0..).zip(body.lines().take_while(|line| *line != "}").filter(is_instruction));
            lines
                .filter(|(_, line)| line.contains("call ") || line.contains("invoke "))
                .map(|(position, line)| (position, line.into()))
                .collect()
        };
        let defined = module.functions().filter(|function| function.blocks().next().is_some());
        let ids = defined.map(|function| self.ids.get(&(function.raw() as usize)).copied());
        let text = module.text()?;
        let bodies = ids.zip(text.split("\ndefine ").skip(1).map(calls));
        let texts = bodies.filter_map(|(id, calls)| Some((id?, calls))).collect();
        Ok(self.call_texts.get_or_init(|| texts))
    }
}

/// The module keeps the result until it changes.
pub fn analysis_of(module: Module, original: Original) -> Result<Object<Analysis>> {
    let kept = keeper_of(module)?.kept();
    let known = kept.element(KEPT_AT).and_then(Object::<Analysis>::at);
    if let Some(analysis) = known.filter(|analysis| analysis.revision == module.revision()) {
        return Ok(analysis);
    }
    module.verify()?;
    // SAFETY: the module is alive, and has just been verified.
    let snapshot = Arc::new(unsafe { llvmr_ir::snapshot::take(module.raw(), original)? });
    note_allocation(
        BYTES_PER_INSTRUCTION
            * snapshot.functions.iter().map(|function| function.insts.len()).sum::<usize>(),
    );
    // Reading bitcode may drop or add declarations of intrinsics, so positions can differ.
    let mut by_name: FxHashMap<&str, Vec<FuncId>> = FxHashMap::default();
    for id in snapshot.function_ids().collect::<Vec<_>>().into_iter().rev() {
        by_name.entry(&snapshot[id].name).or_default().push(id);
    }
    let ids = module
        .functions()
        .filter_map(|function| {
            Some((function.raw() as usize, by_name.get_mut(&*function.name())?.pop()?))
        })
        .collect();
    let inference = RefCell::new(Inference::new(snapshot.clone()));
    let analysis = Object::new(
        Analysis {
            revision: module.revision(),
            ids,
            call_texts: OnceCell::new(),
            snapshot,
            inference,
        },
        Sexp::null(),
    );
    kept.set_element(KEPT_AT, analysis.pointer());
    Ok(analysis)
}

fn locate(function: Function) -> Result<(Object<Analysis>, FuncId)> {
    let Some(module) = function.module() else { bail!(Owner, "the function is in no module.") };
    let analysis = analysis_of(module, Original::Unchanged)?;
    let Some(&id) = analysis.ids.get(&(function.raw() as usize)) else {
        bail!(Unsupported, "`{}` cannot be analysed.", function.name())
    };
    Ok((analysis, id))
}

/// What `function` returns from `blocks` (`None`: from any), or what `call` gives instead.
fn infer_result(
    function: Function,
    blocks: Option<Vec<Block>>,
    call: Option<Instruction>,
) -> Result<Robj> {
    let (analysis, id) = locate(function)?;
    let block_id = |block: &Block| match function.blocks().position(|own| own.raw() == block.raw())
    {
        Some(index) => Ok(BlockId::new(index)),
        None => bail!(Owner, "`blocks` must be blocks of `{}`.", function.name()),
    };
    let blocks =
        blocks.map(|blocks| blocks.iter().map(block_id).collect::<Result<_>>()).transpose()?;
    let watched = call.map(|call| {
        let position = function
            .instructions()
            .position(|own| own.raw() == call.raw())
            .map(|position| position as u32);
        let insts = &analysis.snapshot[id].insts;
        InstId::new(
            insts
                .iter()
                .position(|inst| inst.position.is_some() && inst.position == position)
                .unwrap_or(insts.len()),
        )
    });
    let signature =
        analysis.inference.borrow_mut().answer(id, &Query { blocks, watched, ..Query::default() });
    Writer::new(&analysis.snapshot, id).shapes(&signature.returns)
}

/// The parameters, or those in the pairlist of a `.External` routine.
fn infer_parameters(function: Function, external: bool, with_text: bool) -> Result<Robj> {
    let (analysis, id) = locate(function)?;
    let signature = analysis.inference.borrow_mut().signature(id);
    let texts = function.module().filter(|_| with_text).map(|module| analysis.call_texts(module));
    let texts = texts.transpose()?.and_then(|texts| texts.get(&id));
    let writer = Writer::new(&analysis.snapshot, id);
    let parameters = if external { &signature.external } else { &signature.params };
    parameters
        .iter()
        .map(|parameter| writer.parameter(parameter, texts))
        .collect::<Result<Vec<_>>>()?
        .to_robj()
}

fn is_dot_call(function: &snapshot::Function) -> bool {
    function.result.may_be_sexp()
        && !function.variadic
        && function.params.iter().all(snapshot::Param::may_be_sexp)
}

fn source_facts(function: Function) -> Result<Robj> {
    let (analysis, id) = locate(function)?;
    let function = &analysis.snapshot[id];
    let (file, line) = Writer::new(&analysis.snapshot, id).place(function.location);
    let declared =
        function.params.iter().map(|param| param.declared.as_ref().map(|declared| &*declared.text));
    record!(
        file = vec![file],
        line = vec![line],
        defined = function.is_defined(),
        exported = function.exported,
        isDotCall = is_dot_call(function),
        returnsSEXP = function.result.may_be_sexp(),
        returnsValue = function.result.ty != Type::Void,
        isSEXP = function.params.iter().map(snapshot::Param::may_be_sexp).collect::<Vec<_>>(),
        declared = declared.collect::<Vec<_>>(),
        names = function.params.iter().map(|param| &*param.name).collect::<Vec<_>>(),
    )
    .to_robj()
}

fn registered_routines(module: Module) -> Result<Robj> {
    let analysis = analysis_of(module, Original::Unchanged)?;
    let rows = registrations(&analysis.snapshot);
    record!(
        name = rows.iter().map(|row| &*row.name).collect::<Vec<_>>(),
        symbol = rows.iter().map(|row| &*analysis.snapshot[row.function].name).collect::<Vec<_>>(),
        interface = rows.iter().map(|row| row.interface.name()).collect::<Vec<_>>(),
    )
    .to_robj()
}

/// Analyses routines side by side, so that the questions about each are answered at once.
fn prepare_routines(functions: Vec<Function>) -> Result<()> {
    let located = functions.into_iter().map(locate).collect::<Result<Vec<_>>>()?;
    if let Some((analysis, _)) = located.first() {
        let same =
            located.iter().filter(|other| Arc::ptr_eq(&other.0.snapshot, &analysis.snapshot));
        analysis.inference.borrow_mut().prepare(&same.map(|other| other.1).collect::<Vec<_>>());
    }
    Ok(())
}

fn limit_hits() -> Result<Robj> {
    record!(
        limit = limits::ALL.iter().map(|limit| limit.name).collect::<Vec<_>>(),
        value = limits::ALL.iter().map(|limit| limit.value as f64).collect::<Vec<_>>(),
        hits = limits::ALL.iter().map(|limit| limit.hits() as f64).collect::<Vec<_>>(),
    )
    .to_robj()
}

routines! {
    prepare_routines("functions"),
    limit_hits(),
    infer_result("fun", "blocks", "x"),
    infer_parameters("fun", "external", "text"),
    source_facts("fun"),
    registered_routines("module"),
    api_table() = || llvmr_analysis::api::TABLE_TEXT,
}
