//! Targets, data layouts, and the native code of a module.

use crate::modules::module_of;
use crate::r::{Arg, Bytes, FromR, Name, Sexp, ToR};
use crate::{record, routines};
use llvmr_ir::machine::{self, Machine};
use llvmr_ir::target::HOST;
use llvmr_ir::{Answer, Function, Module, Result, Type, bail};
use llvmr_jit::{Level, Remark, RemarkKind, inspect};

/// From a list of the fields, in their order.
struct Described(Machine);

impl FromR<'_> for Described {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        let &[triple, cpu, features, level, fast] = &*arg.get::<Vec<Arg<'_>>>()? else {
            return Err(arg.refuse("a TargetMachine"));
        };
        Ok(Self(Machine {
            triple: Arg { label: "triple", ..triple }.get()?,
            cpu: Arg { label: "cpu", ..cpu }.get()?,
            features: Arg { label: "features", ..features }.get()?,
            level: level.get::<u32>()?.min(3) as u8,
            fast_selection: fast.get()?,
        }))
    }
}

fn host_description() -> Result<Sexp> {
    record!(triple = &*HOST.triple, cpu = &*HOST.cpu, features = &*HOST.features).to_r()
}

fn measure_layout(layout: &str, ty: Option<Type>) -> Result<Vec<Option<f64>>> {
    let number = |answer: &Answer| match answer {
        Answer::Flag(flag) => Some(f64::from(*flag)),
        other => other.number(),
    };
    Ok(machine::measure(layout, ty)?.iter().map(number).collect())
}

fn module_and_routine(x: Arg<'_>) -> Result<(Module, Option<Function>)> {
    if let Ok(function) = x.get::<Function>() {
        if function.is_declaration() {
            bail!(Argument, "`{}` has no body to compile.", function.name());
        }
        return Ok((module_of(x)?, Some(function)));
    }
    module_of(x)?;
    Ok((x.get().map_err(|_| x.refuse("a Function or a Module"))?, None))
}

fn native_assembly(x: Arg<'_>, level: Level) -> Result<String> {
    let (module, function) = module_and_routine(x)?;
    inspect::assembly(module, function, level)
}

fn optimization_remarks(x: Arg<'_>, level: Level) -> Result<Sexp> {
    let (module, function) = module_and_routine(x)?;
    let remarks = inspect::remarks(module, function, level)?;
    let texts = |text: fn(&Remark) -> &str| -> Vec<_> {
        remarks.iter().map(|it| Some(text(it)).filter(|text| !text.is_empty())).collect()
    };
    let places = |place: fn(&Remark) -> u32| -> Vec<_> {
        remarks.iter().map(|it| Some(place(it)).filter(|&place| place > 0)).collect()
    };
    record!(
        routine = texts(|it| &it.function),
        file = texts(|it| &it.file),
        line = places(|it| it.line),
        column = places(|it| it.column),
        pass = texts(|it| &it.pass),
        kind = texts(|it| match it.kind {
            RemarkKind::Passed => "passed",
            RemarkKind::Missed => "missed",
            RemarkKind::Analysis => "analysis",
        }),
        message = texts(|it| &it.message),
    )
    .to_r()
}

routines! {
    host_description(),
    target_names() = machine::target_names,
    lookup_target("triple", "arch") =
        |triple, arch: Name<'_>| machine::lookup_target(triple, arch.0).map(Vec::from),
    module_triple("m") = Module::triple,
    set_module_triple("m", "str") = Module::set_triple,
    module_layout("from") = Module::layout,
    set_module_layout("x", "value") = Module::set_layout,
    measure_layout("dataLayout", "type"),
    machine_layout("machine") = |machine: Described| machine.0.layout(),
    emit_code("machine", "module", "assembly") =
        |machine: Described, module, assembly| machine.0.emit(module, assembly).map(Bytes),
    site_environment("site") = Sexp::kept,
    native_assembly("x", "optimizationLevel"),
    optimization_remarks("x", "optimizationLevel"),
}
