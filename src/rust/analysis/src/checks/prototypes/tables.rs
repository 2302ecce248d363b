//! The counts and the `R_NativePrimitiveArgType`s in the tables of `.C` and `.Fortran` routines.

use super::{CType, Cause, Entity, Line, Mismatch, Parameter, Sources, Symbol};
use crate::api::TypeSet;
use crate::checks::Severity;
use crate::checks::finding::{counted, either};
use crate::registration::Interface;

/// A row of a registration table.
pub struct Registered {
    pub name: String,
    pub symbol: String,
    pub interface: Interface,
    pub arg_count: Option<usize>,
    /// Whether the rule `registration` reports its result.
    pub has_wrong_result: bool,
    /// Its definition in C, which may be `static`.
    pub body: Option<Symbol>,
    pub table_place: Option<Line>,
    /// The `SEXPTYPE`s of the arguments.
    pub arg_types: Option<Vec<i64>>,
    pub arg_types_place: Option<Line>,
}

/// The parameters that R passes.
fn parameters(definition: &Symbol) -> Option<&[Parameter]> {
    let Entity::Function(function) = &definition.entity else { return None };
    let params = &function.signature().params;
    params.get(..params.len().checked_sub(function.hidden_lengths)?)
}

pub(super) fn has_wrong_count(row: &Registered, definition: &Symbol) -> bool {
    let counts = row.arg_count.zip(parameters(definition));
    row.interface != Interface::External && counts.is_some_and(|(count, it)| count != it.len())
}

fn mismatch(row: &Registered, definition: &Symbol, place: Line, message: String) -> Mismatch {
    Mismatch {
        severity: Severity::Error,
        name: definition.source_name.clone(),
        message,
        steps: definition.place.iter().map(|it| (it.clone(), "defined here".to_owned())).collect(),
        cause: Cause::Declaration { symbol: row.symbol.clone(), place: place.clone() },
        place,
    }
}

pub(super) fn wrong_count(
    row: &Registered,
    definition: &Symbol,
    sources: &Sources,
) -> Option<Mismatch> {
    let (count, takes) = (counted(row.arg_count?, "argument"), parameters(definition)?.len());
    let message = format!("`{}` is registered with {count}, but it takes {takes}.", row.name);
    let place = sources.mention_after(row.table_place.as_ref()?, &[&row.name, &row.symbol]);
    Some(mismatch(row, definition, place, message))
}

pub(super) fn wrong_types(row: &Registered, definition: &Symbol) -> Option<Mismatch> {
    let (types, count, name) = (row.arg_types.as_ref()?, row.arg_count?, &row.name);
    let message = if types.len() < count {
        format!(
            "`{name}` is registered with {}, but its table of types has only {}.",
            counted(count, "argument"),
            types.len()
        )
    } else {
        let pairs = types.iter().zip(parameters(definition)?);
        (1..).zip(pairs).find_map(|(number, (&code, Parameter { name: label, ty }))| {
            let vector = TypeSet::from_code(code);
            let fits = |text: &&str| !CType::spelled(text).clashes_with(ty);
            let claim = format!("(`{label}`) is registered as {}", either(vector));
            (!passed_as(vector, row.interface)?.iter().any(fits))
                .then(|| format!("Argument {number} of `{name}` {claim}, but is defined as {ty}."))
        })?
    };
    let place = row.arg_types_place.as_ref().or(row.table_place.as_ref())?;
    Some(mismatch(row, definition, place.clone(), message))
}

/// The C types as which R may pass a vector. `None` for `ANYSXP` and other objects.
fn passed_as(vector: TypeSet, interface: Interface) -> Option<&'static [&'static str]> {
    Some(match vector {
        TypeSet::LOGICAL | TypeSet::INTEGER => &["int *"],
        // as.single() makes a REALSXP that is passed as floats.
        TypeSet::REAL => &["double *", "float *"],
        TypeSet::COMPLEX => &["Rcomplex *"],
        TypeSet::RAW => &["char *"],
        TypeSet::STRING if interface == Interface::Fortran => &["char *"],
        TypeSet::STRING => &["char **"],
        TypeSet::LIST => &["SEXP *", "SEXP"],
        _ => return None,
    })
}
