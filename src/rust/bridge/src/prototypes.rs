//! Runs the rule `prototype-mismatch` on the files of a build.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use llvmr_analysis::checks::Rule;
use llvmr_analysis::checks::prototypes::{
    self, CType, Call, Entity, Form, Function, Line, Mismatch, Parameter, Record, Registered, Role,
    Signature, Sources, Symbol, Unit,
};
use llvmr_analysis::registration::{Interface, registrations};
use llvmr_analysis::snapshot::{GlobalId, Snapshot};
use llvmr_ir::snapshot::Original;
use llvmr_ir::{Module, OwnedContext, Result, SymbolReader, read};
use rustc_hash::FxHashMap;

use crate::analysis::analysis_of;
use crate::r::{Arg, FromR, ToR};
use crate::{record, routines};

/// A C or C++ file, from a list of its path and its bitcode.
struct CompiledUnit(Unit);

impl FromR<'_> for CompiledUnit {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        let [source, bitcode] = arg.elements().collect::<Vec<_>>()[..] else {
            return Err(arg.refuse("a file and its bitcode"));
        };
        let (source, context): (String, _) = (source.get()?, OwnedContext::default());
        let module = read::trusted_bitcode(bitcode.get()?, &source, context.get())?;
        let symbols = SymbolReader::new(module.get()).shared_symbols();
        Ok(Self(Unit { source, is_fortran: false, symbols }))
    }
}

/// One definition, call or `COMMON` block in a Fortran file, as `newFortranView()` describes it.
struct FortranView(Unit);

impl FromR<'_> for FortranView {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        let [symbol, file, line, defined, result, types, names, lengths, converted, bytes] =
            arg.elements().collect::<Vec<_>>()[..]
        else {
            return Err(arg.refuse("a description of a Fortran routine"));
        };
        let (name, file): (String, String) = (symbol.get()?, file.get()?);
        let place = Line {
            file: file.clone(),
            number: line.get::<i32>().ok().and_then(|it| it.try_into().ok()),
        };
        let hidden_lengths = lengths.get::<u32>()? as usize;
        let visible = types.get::<Vec<&str>>()?.into_iter().zip(names.get::<Vec<String>>()?);
        let params: Vec<Parameter> = visible
            .map(|(ty, name)| Parameter { name, ty: CType::spelled(ty) })
            .chain(vec![Parameter::unnamed(CType::spelled("size_t")); hidden_lengths])
            .collect();
        let result = CType::spelled(result.get()?);
        let call = Call {
            place: Some(place.clone()),
            args: params.iter().map(|param| param.ty.clone()).collect(),
            uses_result: result != CType::Void,
            converts_result_to: CType::spelled(converted.get()?),
        };
        let (role, form, calls) = match defined.get()? {
            true => (Role::Defined, Form::Fixed, Vec::new()),
            false => (Role::Declared, Form::OldStyle, vec![call]),
        };
        let lowered = Signature { result, params, form };
        let function = Function { written: Some(lowered.clone()), lowered, hidden_lengths };
        let (entity, calls) = match bytes.get::<u32>()? as usize {
            0 => (Entity::Function(function), calls),
            bytes => {
                let block = CType::Record(Record { bytes, fields: Vec::new() }.into());
                (Entity::Variable(block), Vec::new())
            }
        };
        let symbol = Symbol {
            source_name: name.strip_suffix('_').unwrap_or(&name).to_owned(),
            name,
            role,
            place: Some(place),
            entity,
            calls,
        };
        Ok(Self(Unit { source: file, is_fortran: true, symbols: vec![symbol] }))
    }
}

fn registered(module: Module, snapshot: &Snapshot) -> Vec<Registered> {
    let mut reader = SymbolReader::new(module);
    let mut rows = Vec::new();
    for row in registrations(snapshot) {
        let function = &snapshot[row.function];
        let mut place = |global: GlobalId| {
            reader.variable(module.lookup(&snapshot[global].name)?.as_variable()?).place
        };
        let (table_place, arg_types_place) = (place(row.table), row.arg_types.and_then(place));
        let body = module.lookup(&function.name).filter(|_| function.is_defined());
        rows.push(Registered {
            symbol: function.name.clone(),
            interface: row.interface,
            arg_count: row.arg_count,
            has_wrong_result: matches!(row.interface, Interface::Call | Interface::External)
                && !function.result.may_be_sexp(),
            body: body.and_then(|it| it.as_function()).map(|it| reader.function(it)),
            table_place,
            arg_types: row.arg_type_codes(snapshot),
            arg_types_place,
            name: row.name,
        });
    }
    rows
}

fn column<'a, Row, T>(rows: &'a [Row], cell: impl Fn(&'a Row) -> T) -> Vec<T> {
    rows.iter().map(cell).collect()
}

/// The result has the shape of `check_module`'s.
fn check_prototypes(
    module: Module,
    compiled: Vec<CompiledUnit>,
    fortran: Vec<FortranView>,
    root: &[u8],
    folders: Vec<String>,
) -> Result<impl ToR> {
    let units = compiled.into_iter().map(|it| it.0).chain(fortran.into_iter().map(|it| it.0));
    let registered = registered(module, &analysis_of(module, Original::Normalised)?.snapshot);
    let sources = Sources::new(OsStr::from_bytes(root).into(), folders);
    let found = prototypes::check(&units.collect::<Vec<_>>(), &registered, &sources);

    let mut numbers = FxHashMap::default();
    let number =
        |(row, mismatch): (usize, &Mismatch)| *numbers.entry(mismatch.cause.clone()).or_insert(row);
    let causes: Vec<usize> = (1..).zip(&found).map(number).collect();
    let steps: Vec<_> = (1_usize..)
        .zip(&found)
        .flat_map(|(row, mismatch)| mismatch.steps.iter().map(move |step| (row, step)))
        .collect();
    Ok(record!(
        findings = record!(
            rule = column(&found, |_| Rule::PrototypeMismatch.name()),
            severity = column(&found, |it| it.severity.name()),
            routine = column(&found, |it| &*it.name),
            file = column(&found, |it| &*it.place.file),
            line = column(&found, |it| it.place.number),
            message = column(&found, |it| &*it.message),
        ),
        causes = causes,
        steps = record!(
            finding = column(&steps, |&(row, _)| row),
            file = column(&steps, |(_, (place, _))| &*place.file),
            line = column(&steps, |(_, (place, _))| place.number),
            text = column(&steps, |(_, (_, text))| &**text),
        ),
    ))
}

routines! {
    check_prototypes("module", "units", "fortran", "root", "folders"),
}
