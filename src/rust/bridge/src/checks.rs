//! Runs the rules of `checkPackage()`.

use llvmr_analysis::api::TypeSet;
use llvmr_analysis::checks::{self, Finding, Place, RCall, Setting};
use llvmr_analysis::registration::Interface;
use llvmr_analysis::snapshot::{Location, Snapshot, SourceFile};
use llvmr_ir::{Module, Result};

use crate::analysis::analysis_of;
use crate::r::{Arg, FromR, ToR};
use crate::{record, routines};

/// From a list that starts with the interface, the routine, and the types or `NULL`.
impl FromR<'_> for RCall {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        let malformed = || arg.refuse("a description of a call");
        let [interface, routine, types, ..] = arg.elements().collect::<Vec<_>>()[..] else {
            return Err(malformed());
        };
        let interface: &str = interface.get()?;
        let parse = |name: &str| TypeSet::ALL.members().find(|member| member.names().eq([name]));
        Ok(Self {
            interface: Interface::ALL
                .into_iter()
                .find(|known| known.name() == interface)
                .ok_or_else(malformed)?,
            routine: routine.get()?,
            args: types
                .get::<Option<Vec<&str>>>()?
                .map(|types| types.into_iter().map(parse).collect()),
        })
    }
}

/// A file is the package's own if its path is relative, or starts with one of `folders`.
fn check_module(
    module: Module,
    folders: Vec<&str>,
    complete: bool,
    r_calls: Vec<RCall>,
    non_api: Vec<String>,
    base_symbols: Vec<String>,
) -> Result<impl ToR> {
    let analysis = analysis_of(module)?;
    let snapshot = &analysis.snapshot;
    let paths: Vec<String> = snapshot.files.iter().map(SourceFile::path).collect();
    let is_own = |path: &String| {
        !path.starts_with('/') || folders.iter().any(|folder| path.starts_with(folder))
    };
    let setting = Setting {
        own_files: paths.iter().map(is_own).collect(),
        complete,
        r_calls,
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
    let location = |finding: &Finding| {
        if let Place::Native(location) = finding.place { location } else { None }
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
        calls = column(findings, |finding| if let Place::RCall(index) = finding.place {
            Some(index + 1)
        } else {
            None
        }),
        steps = record!(
            finding = column(&steps, |&(row, _)| row),
            file = column(&steps, |(_, step)| path(step.location)),
            line = column(&steps, |(_, step)| step.location.line),
            text = column(&steps, |(_, step)| step.text.clone()),
        ),
    ))
}

routines! {
    check_module("module", "folders", "complete", "calls", "nonAPI", "symbols"),
}
