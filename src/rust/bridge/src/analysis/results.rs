//! The results of inference as plain R lists. `R/inferred-types.R` gives them their classes.

use super::CallTexts;
use crate::r::{Named, ToR};
use crate::record;
use extendr_api::Robj;
use llvmr_analysis::api::TypeSet;
use llvmr_analysis::generated_wrappers::authors_place;
use llvmr_analysis::infer::{Cause, Constant, Demand, Parameter, Shape, Term, Use, UseKind, Why};
use llvmr_analysis::snapshot::{FuncId, Function, Location, Snapshot};
use llvmr_ir::Result;
use std::sync::Arc;

pub struct Writer<'a> {
    snapshot: &'a Snapshot,
    function: &'a Function,
}

fn names(types: TypeSet) -> Vec<&'static str> {
    types.names().collect()
}

fn size(term: &Option<Term>) -> Option<String> {
    term.as_ref()?.to_r()
}

fn texts<'a>(texts: impl IntoIterator<Item = &'a Arc<str>>) -> Vec<&'a str> {
    texts.into_iter().map(|text| &**text).collect()
}

fn labels(labels: &Option<Vec<Option<Arc<str>>>>) -> Option<Vec<Option<&str>>> {
    Some(labels.as_ref()?.iter().map(Option::as_deref).collect())
}

impl<'a> Writer<'a> {
    pub fn new(snapshot: &'a Snapshot, id: FuncId) -> Self {
        Self { snapshot, function: &snapshot[id] }
    }

    pub fn place(&self, location: Option<Location>) -> (Option<String>, Option<u32>) {
        let path = |location: Location| self.snapshot.files[location.file as usize].path();
        (location.map(path), location.map(|location| location.line))
    }

    pub fn shapes(&self, shapes: &[Shape]) -> Result<Robj> {
        shapes.iter().map(|shape| self.shape(shape)).collect::<Result<Vec<_>>>()?.to_robj()
    }

    fn shape(&self, shape: &Shape) -> Result<Robj> {
        let constant = |value: &Constant| match value {
            Constant::Int(number) => (*number as i32).to_robj(),
            Constant::Real(number) => number.to_robj(),
            Constant::Text(text) => (&**text).to_robj(),
        };
        let attributes = shape
            .attributes
            .iter()
            .map(|(name, value)| Ok((name.to_string(), self.shapes(value)?)));
        record!(
            types = names(shape.types),
            typeOf = shape.type_of.map(|param| param + 1),
            isArgument = shape.is_argument,
            why = shape.why.map(|why| self.why(why)),
            length = size(&shape.length),
            dim = shape.dim.as_ref().map(|dim| dim.iter().map(size).collect::<Vec<_>>()),
            names = labels(&shape.names),
            class = labels(&shape.class),
            elements =
                shape.elements.iter().map(|element| self.shapes(element)).collect::<Vec<_>>(),
            each = self.shapes(&shape.each),
            attributes = attributes.collect::<Result<Named<Robj>>>(),
            value =
                shape.value.as_ref().map(|value| value.iter().map(constant).collect::<Vec<_>>()),
            tag = shape.pointer.as_ref().and_then(|pointer| pointer.tag.as_deref()),
            allocated = shape.pointer.as_ref().map(|pointer| pointer.allocated),
        )
        .to_robj()
    }

    fn why(&self, why: Why) -> Result<Robj> {
        let (class, name) = match why.cause {
            Cause::Declared(id) => (Some("Unknown"), Some(&*self.snapshot[id].name)),
            Cause::Variable(id) => (Some("RGlobalVariable"), Some(&*self.snapshot[id].name)),
            Cause::Routine(name) => (None, Some(name)),
            _ => (None, None),
        };
        let named = name.unwrap_or_default();
        let reason = match why.cause {
            Cause::Evaluated => "it is the value of R code",
            Cause::Routine(_) => &format!("`{named}` can return any type"),
            Cause::Declared(_) => &format!("it comes from `{named}`, which has no body here"),
            Cause::Indirect => "it comes from a call through a pointer",
            Cause::Variable(_) => &format!("it comes from the global variable `{named}`"),
            Cause::Part | Cause::Slot | Cause::Passed(_) => {
                "it is an element or attribute that is not known"
            }
            Cause::RunTimeType => "its type is chosen at run time",
            Cause::Memory => "it was kept in memory that is not followed",
            Cause::Recursion => "it comes from a recursive call",
            Cause::Limit => "the code is past the limits of the analysis",
        };
        let (file, line) = self.place(authors_place(self.snapshot, self.function, why.location));
        record!(reason = reason, class = class, name = name, file = file, line = line).to_robj()
    }

    pub fn parameter(&self, parameter: &Parameter, calls: Option<&CallTexts>) -> Result<Robj> {
        let demand = |demand| match demand {
            Demand::Required => "required",
            Demand::Conditional => "conditional",
            Demand::Coerced => "coerced",
        };
        record!(
            types = parameter.types.iter().flat_map(|entry| entry.0.names()).collect::<Vec<_>>(),
            demands = parameter.types.iter().map(|entry| demand(entry.1)).collect::<Vec<_>>(),
            allowed = names(parameter.required),
            guards = parameter.guards.iter().copied().collect::<Vec<_>>(),
            scalar = parameter.scalar,
            matrix = parameter.matrix,
            length = size(&parameter.length),
            sameLengthAs =
                parameter.same_length_as.iter().map(|param| param + 1).collect::<Vec<_>>(),
            fields = texts(&parameter.fields),
            strings = texts(&parameter.strings),
            integers = parameter.integers.iter().map(|&number| number as f64).collect::<Vec<_>>(),
            writes = vec![parameter.writes],
            uses = self.uses(&parameter.uses, calls),
        )
        .to_robj()
    }

    /// As columns.
    fn uses(&self, uses: &[Use], calls: Option<&CallTexts>) -> Result<Robj> {
        fn column<'u, T>(uses: &'u [Use], cell: impl Fn(&'u Use) -> T) -> Vec<T> {
            uses.iter().map(cell).collect()
        }
        let typed = |used: &Use| match used.kind {
            UseKind::Needs(routine, types) => ("needs", Some(routine), types),
            UseKind::Coerces(routine, types) => ("coerces", Some(routine), types),
            UseKind::Tests(routine, types) => ("tests", Some(routine), types),
            UseKind::Switches(_) => ("switches", None, TypeSet::NONE),
            UseKind::Matrix => ("matrix", None, TypeSet::NONE),
            UseKind::Reads(..) => ("reads", None, TypeSet::NONE),
            _ => ("other", None, TypeSet::NONE),
        };
        let position = |used: &Use| self.function[used.site].position;
        record!(
            kind = column(uses, |used| typed(used).0),
            routine = column(uses, |used| typed(used).1),
            types = column(uses, |used| names(typed(used).2)),
            position = column(uses, position),
            text = column(uses, |used| calls?.get(&position(used)?).map(|text| &**text)),
            line = column(uses, |used| self.function[used.site]
                .location
                .map(|location| location.line)),
            cases = column(uses, |used| if let UseKind::Switches(cases) = &used.kind {
                cases.iter().map(|&case| case as i32).collect()
            } else {
                Vec::new()
            }),
            start = column(uses, |used| if let UseKind::Reads(first, _) = &used.kind {
                size(first)
            } else {
                None
            }),
            end = column(uses, |used| if let UseKind::Reads(_, last) = &used.kind {
                size(last)
            } else {
                None
            }),
        )
        .to_robj()
    }
}
