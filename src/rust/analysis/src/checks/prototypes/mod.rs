//! The rule `prototype-mismatch`: one file's view of a symbol, against its definition in another.
//!
//! The linker keeps one view of each symbol, so this rule reads [`Unit`]s, and not the snapshot.

mod c_type;
mod commons;
mod functions;
mod source_text;
mod tables;
mod unit;
mod variables;

pub use c_type::{CType, Field, Record};
pub use source_text::Sources;
pub use tables::Registered;
pub use unit::{Call, Entity, Form, Function, Line, Parameter, Role, Signature, Symbol, Unit};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Severity;

#[derive(Clone, Debug)]
pub struct Mismatch {
    pub severity: Severity,
    /// The function or variable, as the source names it.
    pub name: String,
    pub place: Line,
    pub message: String,
    /// The last is at the definition.
    pub steps: Vec<(Line, String)>,
    pub cause: Cause,
}

/// What one change to the source would mend.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    Declaration {
        symbol: String,
        place: Line,
    },
    /// The calls in one file of a function that has no prototype there.
    Calls {
        symbol: String,
        unit: String,
    },
    /// Two files have their own idea of a struct.
    Struct {
        declared: usize,
        defined: usize,
        file: String,
    },
}

/// A symbol, with the file that it is seen from.
#[derive(Clone, Copy)]
struct View<'a> {
    unit: &'a Unit,
    symbol: &'a Symbol,
}

impl View<'_> {
    fn place(&self) -> Line {
        self.symbol.place.clone().unwrap_or_else(|| Line::whole(&self.unit.source))
    }

    fn defined_here(&self) -> (Line, String) {
        (self.place(), "defined here".to_owned())
    }
}

/// The gravest come first, and each symbol is reported once at a place.
pub fn check(units: &[Unit], registered: &[Registered], sources: &Sources) -> Vec<Mismatch> {
    let all: Vec<View> = units
        .iter()
        .flat_map(|unit| unit.symbols.iter().map(move |symbol| View { unit, symbol }))
        .collect();
    let views = || all.iter().copied().filter(|&view| !commons::is_block(view));
    let mut definitions: FxHashMap<&str, Vec<View>> = FxHashMap::default();
    for view in views().filter(|view| view.symbol.role == Role::Defined) {
        definitions.entry(&view.symbol.name).or_default().push(view);
    }
    // Of variables without an initial value, the first serves if no file gives one.
    for view in views().filter(|view| view.symbol.role == Role::Tentative) {
        definitions.entry(&view.symbol.name).or_insert_with(|| vec![view]);
    }

    let mut mismatches = commons::compare(&all, sources);
    let mut misregistered = FxHashSet::default();
    for row in registered {
        let shared = definitions.get(&*row.symbol).map(|views| views[0]);
        let is_fortran = shared.is_some_and(|view| view.unit.is_fortran);
        let definition = if is_fortran { shared.map(|it| it.symbol) } else { row.body.as_ref() };
        let Some(definition) = definition else { continue };
        if tables::has_wrong_count(row, definition) {
            misregistered.insert(&*row.symbol);
            mismatches.extend(tables::wrong_count(row, definition, sources).filter(|_| is_fortran));
        } else if row.has_wrong_result {
            misregistered.insert(&*row.symbol);
        } else {
            mismatches.extend(tables::wrong_types(row, definition));
        }
    }
    for user in views() {
        let Some(definitions) = definitions.get(&*user.symbol.name) else { continue };
        let is_only_registered = user.symbol.role == Role::Declared && user.symbol.calls.is_empty();
        if is_only_registered && misregistered.contains(&*user.symbol.name) {
            continue;
        }
        if user.symbol.role == Role::Defined {
            if matches!(user.symbol.entity, Entity::Variable(_)) {
                mismatches.extend(compare(user, definitions[0], sources));
            }
            continue;
        }
        // A build may make several libraries, each with its own definition.
        let found: Vec<_> = definitions.iter().map(|&it| compare(user, it, sources)).collect();
        if found.iter().all(|found| !found.is_empty()) {
            mismatches.extend(found.into_iter().take(1).flatten());
        }
    }
    mismatches.sort_by_key(|mismatch| std::cmp::Reverse(mismatch.severity));
    let mut seen = FxHashSet::default();
    mismatches.retain(|mismatch| seen.insert((mismatch.name.clone(), mismatch.place.clone())));
    mismatches
}

fn compare(user: View, definition: View, sources: &Sources) -> Vec<Mismatch> {
    let confused = |declared: &str, defined: &str| {
        let name = &definition.symbol.source_name;
        let message = format!("`{name}` is declared as {declared}, but is defined as {defined}.");
        vec![at_declaration(user, definition, sources, Severity::Error, message)]
    };
    match (&user.symbol.entity, &definition.symbol.entity) {
        (Entity::Function(declared), Entity::Function(defined)) => {
            functions::Pair { user, definition, declared, defined, sources }.compare()
        }
        (Entity::Variable(declared), Entity::Variable(defined)) => {
            variables::compare(user, definition, declared, defined, sources).into_iter().collect()
        }
        (Entity::Function(_), Entity::Variable(_)) => confused("a function", "a variable"),
        (Entity::Variable(_), Entity::Function(_)) => confused("a variable", "a function"),
    }
}

/// A declaration in another package's header cannot be mended, so its first call stands in.
fn at_declaration(
    user: View,
    definition: View,
    sources: &Sources,
    severity: Severity,
    message: String,
) -> Mismatch {
    let calls = || user.symbol.calls.iter().filter_map(|call| call.place.as_ref());
    let first_call = calls().find(|place| sources.owns(&place.file));
    let place = match &user.symbol.place {
        Some(place) if sources.owns(&place.file) => Some(place.clone()),
        Some(_) => first_call.cloned(),
        None => None,
    };
    let place = place.unwrap_or_else(|| sources.declared_at(user.unit, user.symbol));
    let called = first_call.filter(|&call| *call != place);
    let called = called.map(|call| (call.clone(), "called here".to_owned()));
    Mismatch {
        severity,
        name: definition.symbol.source_name.clone(),
        message,
        steps: called.into_iter().chain([definition.defined_here()]).collect(),
        cause: Cause::Declaration { symbol: user.symbol.name.clone(), place: place.clone() },
        place,
    }
}
