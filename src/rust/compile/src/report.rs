//! What `summary()` tells of a compiled function.

use llvmr_ir::guard::{Remark, RemarkKind};

use crate::expr::{Site, is_temporary};
use crate::source::Source;
use crate::syntax::{Name, ObjectId};
use crate::typed::{Op, Typed};
use crate::types::{Elem, Type};

#[derive(Default)]
pub struct Report {
    /// The function, the variable, and a type that holds all its values.
    pub variables: Vec<(Name, Name, String)>,
    /// Each loop of the source, and each vector expression whose loop was vectorised.
    pub loops: Vec<(ObjectId, bool)>,
    /// The calls that R evaluates.
    pub delegated: Vec<ObjectId>,
}

fn add<T: PartialEq>(items: &mut Vec<T>, item: T) {
    if !items.contains(&item) {
        items.push(item);
    }
}

impl Report {
    pub fn new(typed: &Typed, source: &Source, remarks: &[Remark]) -> Self {
        let vectorised: Vec<_> = (remarks.iter())
            .filter(|remark| {
                matches!(remark.kind, RemarkKind::Passed)
                    && remark.message.starts_with("vectorized loop")
            })
            .filter_map(|remark| source.origin(Site(remark.line.checked_sub(1)?)))
            .collect();
        let mut report = Self::default();
        for id in typed.reachable() {
            let instance = &typed.instances[id.0];
            let function = &instance.function;
            for (index, (name, ty)) in function.locals.iter().zip(&instance.variables).enumerate() {
                let is_table = typed.tables.contains(&function.local(index));
                let ty = if is_table { &Type::Vector(Elem::Whole) } else { ty };
                if function.scope.is_some() && !is_temporary(name) && *ty != Type::Never {
                    add(
                        &mut report.variables,
                        (function.name.clone(), name.clone(), ty.to_string()),
                    );
                }
            }
            let Some(body) = &instance.body else { continue };
            body.visit(&mut |node| match (&node.op, source.origin(node.site)) {
                (Op::For | Op::Repeat, Some(origin)) => {
                    add(&mut report.loops, (origin, vectorised.contains(&origin)))
                }
                (Op::Generic(_), Some(origin)) if node.ty != Type::Never => {
                    add(&mut report.delegated, origin)
                }
                _ => {}
            });
        }
        vectorised.into_iter().for_each(|origin| add(&mut report.loops, (origin, true)));
        report
    }
}
