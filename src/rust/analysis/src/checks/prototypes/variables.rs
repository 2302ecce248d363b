//! A variable's declaration, against its definition.

use super::c_type::unlike;
use super::{CType, Mismatch, Role, Sources, View, at_declaration};
use crate::checks::Severity;

pub(super) fn compare(
    user: View,
    definition: View,
    declared: &CType,
    defined: &CType,
    sources: &Sources,
) -> Option<Mismatch> {
    let needs_target = matches!(declared, CType::Pointer(_))
        && user.symbol.role == Role::Declared
        && defined.has_typed_target();
    let spelled = needs_target.then(|| sources.variable_type(user.unit, user.symbol)).flatten();
    let declared = spelled.as_ref().filter(|ty| ty.has_typed_target()).unwrap_or(declared);
    if !declared.clashes_with(defined) {
        return None;
    }
    let severity = if lies_within(declared, defined) { Severity::Warning } else { Severity::Error };
    let (name, defined) = (&definition.symbol.source_name, unlike(declared, defined));
    let message = match user.symbol.role {
        Role::Declared => {
            format!("`{name}` is declared as {declared}, but is defined as {defined}.")
        }
        Role::Defined | Role::Tentative => {
            format!("`{name}` is defined as {declared} here, and as {defined} in another file.")
        }
    };
    Some(at_declaration(user, definition, sources, severity, message))
}

/// Whether the declaration is the start of an array, so that what it reaches is what it says.
fn lies_within(declared: &CType, defined: &CType) -> bool {
    match (declared, defined) {
        (CType::Array { element, count }, CType::Array { element: others, count: room }) => {
            count <= room && !element.clashes_with(others)
        }
        (CType::Array { element, count: 0 | 1 }, whole) => !element.clashes_with(whole),
        (first, CType::Array { element, .. }) => !first.clashes_with(element),
        _ => false,
    }
}
