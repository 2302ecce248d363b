//! The size of a Fortran `COMMON` block, in each file that has it.

use rustc_hash::FxHashMap;

use super::{CType, Entity, Mismatch, Sources, View, at_declaration};
use crate::checks::Severity;

/// Fortran's variables are its `COMMON` blocks.
pub(super) fn is_block(view: View) -> bool {
    view.unit.is_fortran && matches!(view.symbol.entity, Entity::Variable(_))
}

fn bytes(view: View) -> Option<usize> {
    let Entity::Variable(CType::Record(record)) = &view.symbol.entity else { return None };
    Some(record.bytes).filter(|&bytes| bytes > 0)
}

/// The linker gives a block its largest size in Fortran, so each view is held against that.
pub(super) fn compare(views: &[View], sources: &Sources) -> Vec<Mismatch> {
    let mut largest: FxHashMap<&str, View> = FxHashMap::default();
    for &view in views.iter().filter(|&&view| is_block(view)) {
        let known = largest.entry(&view.symbol.name).or_insert(view);
        if bytes(view) > bytes(*known) {
            *known = view;
        }
    }
    let mismatch = |&user: &View| {
        let block = *largest.get(&*user.symbol.name)?;
        let (declared, defined) = (bytes(user)?, bytes(block)?);
        (declared != defined).then(|| {
            let severity = if declared > defined { Severity::Error } else { Severity::Warning };
            let message = format!(
                "The COMMON block `{}` has {declared} bytes here, but {defined} in {}.",
                block.symbol.source_name, block.unit.source
            );
            at_declaration(user, block, sources, severity, message)
        })
    };
    views.iter().filter_map(mismatch).collect()
}
