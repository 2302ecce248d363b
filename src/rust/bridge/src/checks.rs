//! Runs the rules of `checkPackage()`, on a module that is good for nothing else afterwards.

use llvmr_analysis::checks::{
    self, Finding, Fortran, FortranParam, FortranRoutine, Place, Setting,
};
use llvmr_analysis::r_code::Code;
use llvmr_analysis::snapshot::{Location, Snapshot, SourceFile};
use llvmr_ir::snapshot::Original;
use llvmr_ir::{Module, Result};

use crate::analysis::analysis_of;
use crate::r::{Arg, ToR};
use crate::r_code::parts;
use crate::{record, routines};

/// From the list of `fortranInterfaces()`. The files of its routines are added to `paths`.
fn read_fortran(arg: Arg, paths: &mut Vec<String>) -> Result<Fortran> {
    let [routines, defined, mentioned] = parts(arg)?;
    let mut fortran = Fortran {
        defined: defined.get::<Vec<String>>()?.into_iter().collect(),
        mentioned: mentioned.get::<Vec<String>>()?.into_iter().collect(),
        ..Fortran::default()
    };
    for routine in routines.elements() {
        let [symbol, file, line, names, types] = parts(routine)?;
        let location = line.get::<Option<u32>>()?.map(|line| Location {
            file: paths.len() as u32,
            line,
            column: 0,
        });
        paths.push(file.get()?);
        let params = names.get::<Vec<String>>()?.into_iter().zip(types.get::<Vec<String>>()?);
        let params = params.map(|(name, declared)| FortranParam { name, declared }).collect();
        fortran.routines.insert(symbol.get()?, FortranRoutine { location, params });
    }
    Ok(fortran)
}

/// A file is the package's own if its path is relative, or starts with one of `folders`.
fn check_module(
    module: Module,
    folders: Vec<&str>,
    complete: bool,
    code: Code,
    fortran: Arg,
    non_api: Vec<String>,
    base_symbols: Vec<String>,
) -> Result<impl ToR> {
    let analysis = analysis_of(module, Original::Normalised)?;
    let snapshot = &analysis.snapshot;
    let mut paths: Vec<String> = snapshot.files.iter().map(SourceFile::path).collect();
    let is_own = |path: &String| {
        !path.starts_with('/') || folders.iter().any(|folder| path.starts_with(folder))
    };
    let own_files = paths.iter().map(is_own).collect();
    paths.extend_from_slice(&code.files);
    let setting = Setting {
        own_files,
        complete,
        code,
        fortran: read_fortran(fortran, &mut paths)?,
        non_api: non_api.into_iter().collect(),
        base_symbols: base_symbols.into_iter().collect(),
    };
    let findings = checks::check(&mut analysis.inference.borrow_mut(), &setting);
    tables(snapshot, &paths, &findings)
}

fn column<Row, T>(rows: &[Row], cell: impl Fn(&Row) -> T) -> Vec<T> {
    rows.iter().map(cell).collect()
}

/// A row for each place of each finding; the rows of one finding share a number in `causes`.
/// Positions count from 1, as in R.
fn tables(snapshot: &Snapshot, paths: &[String], findings: &[Finding]) -> Result<impl ToR + use<>> {
    let (causes, findings): (Vec<usize>, Vec<&Finding>) = (1..)
        .zip(findings)
        .flat_map(|(cause, first)| {
            std::iter::once(first).chain(&first.others).map(move |finding| (cause, finding))
        })
        .unzip();
    let findings = &findings[..];
    let path = |location: Location| paths[location.file as usize].as_str();
    let location = |finding: &Finding| match finding.place {
        Place::Native(location) => location,
        Place::Outside(location) => Some(location),
    };
    let steps: Vec<_> = (1..)
        .zip(findings)
        .flat_map(|(row, finding)| finding.steps.iter().map(move |step| (row, step)))
        .collect();
    Ok(record!(
        findings = record!(
            rule = column(findings, |finding| finding.rule.name()),
            severity = column(findings, |finding| finding.severity.name()),
            routine = column(findings, |finding| finding
                .function
                .map(|id| snapshot[id].source_name.clone())),
            file = column(findings, |finding| location(finding).map(path)),
            line = column(findings, |finding| location(finding).map(|location| location.line)),
            message = column(findings, |finding| finding.message.clone()),
        ),
        causes = causes,
        steps = record!(
            finding = column(&steps, |&(row, _)| row),
            file = column(&steps, |(_, step)| path(step.location)),
            line = column(&steps, |(_, step)| step.location.line),
            text = column(&steps, |(_, step)| step.text.clone()),
        ),
    ))
}

routines! {
    check_module("module", "folders", "complete", "code", "fortran", "nonAPI", "symbols"),
}
