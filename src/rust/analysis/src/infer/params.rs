//! Combines the uses of a parameter into one account of it.

use std::collections::BTreeSet;

use super::evidence::{Use, UseKind};
use super::run::Seen;
use super::term::{Measure, Selector, Term, Text};
use super::value::{Atom, Base};
use crate::api::TypeSet;
use crate::snapshot::{Function, Type};

/// A set of more types than this says that a value is a vector, and little else.
const TELLING: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Demand {
    /// Any other type fails or is misread on every path that returns.
    Required,
    /// Needed on some paths.
    Conditional,
    Coerced,
}

#[derive(Clone, Debug, Default)]
pub struct Parameter {
    /// The types with which the routine can return.
    pub required: TypeSet,
    /// Empty if nothing is known.
    pub types: Vec<(TypeSet, Demand)>,
    /// Only its first element is read.
    pub scalar: bool,
    /// Its extents are read.
    pub matrix: bool,
    /// The length that it must have.
    pub length: Option<Term>,
    /// The other parameters that it must match in length.
    pub same_length_as: Vec<u32>,
    /// The names by which its elements are looked up.
    pub fields: BTreeSet<Text>,
    pub strings: BTreeSet<Text>,
    pub integers: BTreeSet<i64>,
    /// `None` if it goes to code that the analysis does not follow.
    pub writes: Option<bool>,
    /// The tests of its type that it must pass: `Rf_isReal` and its kin, or `TYPEOF`.
    pub guards: BTreeSet<&'static str>,
    /// Whether its type code is taken. Tests of that in a helper are not all among `uses`.
    pub is_type_asked: bool,
    /// Its own uses, without those of its parts.
    pub uses: Vec<Use>,
    /// Those of the kind [`UseKind::Misreads`], which are not among `uses`.
    pub misreadings: Vec<Use>,
}

impl Parameter {
    /// `subject` is a parameter, or a cell of one for the arguments of `.External`.
    pub(super) fn new(subject: &Term, seen: &Seen) -> Self {
        let required = seen.exit.as_ref().map_or(TypeSet::ALL, |exit| exit.fact(subject));
        let mut parameter = Self { required, writes: Some(false), ..Self::default() };
        for used in &seen.uses {
            if let Some(path) = path_from(subject, &used.subject) {
                parameter.add(used, &path);
            }
        }
        let length = subject.measure(Measure::Length);
        for (a, b) in seen.exit.iter().flat_map(|exit| exit.equal.iter()) {
            let Some((_, other)) =
                [(a, b), (b, a)].into_iter().find(|(this, _)| Some(*this) == length.as_ref())
            else {
                continue;
            };
            if let Term::Measure(Measure::Length, of) = other
                && let Term::Input(param) = **of
            {
                parameter.same_length_as.push(param);
            }
            parameter.length = parameter.length.or(other.to_r().map(|_| other.clone()));
        }
        let is_first =
            |used: &Use| used.kind == UseKind::Reads(Some(Term::Const(0)), Some(Term::Const(0)));
        let mut reads =
            parameter.uses.iter().filter(|used| matches!(used.kind, UseKind::Reads(..))).peekable();
        parameter.scalar = parameter.length == Some(Term::Const(1))
            || (reads.peek().is_some() && reads.all(is_first) && !parameter.matrix);
        parameter.types = parameter.demands();
        parameter.guards = parameter.passed_tests();
        parameter
    }

    fn add(&mut self, used: &Use, path: &[&Selector]) {
        match (&used.kind, path) {
            (UseKind::Writes, _) => self.writes = Some(true),
            (UseKind::MayWrite, _) => self.writes = self.writes.filter(|&writes| writes),
            (UseKind::Matrix, []) => self.matrix = true,
            (
                UseKind::EqualsString(name),
                [Selector::Attribute(attribute), Selector::String(_)],
            ) if &**attribute == "names" => {
                self.fields.insert(name.clone());
            }
            (UseKind::EqualsString(text), [Selector::String(_)]) => {
                self.strings.insert(text.clone());
            }
            (UseKind::EqualsInteger(number), [Selector::Number(Some(0))])
                if number.unsigned_abs() <= i32::MAX as u64 =>
            {
                self.integers.insert(*number);
            }
            _ => {}
        }
        match used.kind {
            _ if !path.is_empty() => {}
            UseKind::Taken => {}
            // An earlier pass through the loop knew an end that a later one did not.
            UseKind::Reads(ref first, Some(_))
                if self.uses.contains(&Use {
                    kind: UseKind::Reads(first.clone(), None),
                    ..used.clone()
                }) => {}
            UseKind::AsksType => self.is_type_asked = true,
            UseKind::Misreads { .. } => self.misreadings.push(used.clone()),
            _ => self.uses.push(used.clone()),
        }
    }

    fn passed_tests(&self) -> BTreeSet<&'static str> {
        let tests = self.uses.iter().filter_map(|used| match &used.kind {
            UseKind::Tests(routine, types) => Some((*routine, *types)),
            UseKind::Switches(codes) => {
                Some(("TYPEOF", codes.iter().map(|&code| TypeSet::from_code(code)).collect()))
            }
            _ => None,
        });
        let passed: Vec<(&str, TypeSet)> =
            tests.filter(|test| test.1.meets(self.required)).collect();
        let suffice = self.required.is_within(passed.iter().map(|test| test.1).collect());
        passed.into_iter().filter(|_| suffice).map(|test| test.0).collect()
    }

    fn demands(&self) -> Vec<(TypeSet, Demand)> {
        let gather = |pick: fn(&UseKind) -> Option<TypeSet>| -> TypeSet {
            self.uses
                .iter()
                .filter_map(|used| pick(&used.kind))
                .filter(|types| types.len() <= TELLING)
                .collect::<TypeSet>()
                & self.required
        };
        let coerced: TypeSet = self
            .uses
            .iter()
            .filter_map(
                |used| if let UseKind::Coerces(_, types) = used.kind { Some(types) } else { None },
            )
            .collect();
        let needed =
            gather(|kind| if let UseKind::Needs(_, types) = kind { Some(*types) } else { None });
        let tested = gather(|kind| match kind {
            UseKind::Tests(_, types) => Some(*types),
            UseKind::Switches(codes) => codes
                .iter()
                .map(|&code| TypeSet::from_code(code))
                .find(|&case| case == TypeSet::NIL),
            _ => None,
        });
        let each = |types: TypeSet, demand| types.members().map(move |member| (member, demand));
        if self.required.len() <= TELLING
            || (self.required.len() <= 2 * TELLING && (needed | coerced).is_empty())
        {
            return each(self.required, Demand::Required).collect();
        }
        if (needed | coerced).is_empty() {
            return if self.required.is_within(TypeSet::VECTOR) {
                each(self.required, Demand::Required).collect()
            } else {
                Vec::new()
            };
        }
        if coerced.is_empty() && needed == self.required {
            return each(needed, Demand::Required).collect();
        }
        // What is converted may have any atomic type, so an accessor beside the conversion adds nothing.
        let needed = if coerced.is_empty() { needed } else { needed & !TypeSet::ATOMIC };
        each(coerced, Demand::Coerced)
            .chain(each((needed | (tested & TypeSet::NIL)) & !coerced, Demand::Conditional))
            .collect()
    }
}

/// An array of numbers that R passes to a `.C` routine, as the elements of the input.
pub(super) fn array(function: &Function, index: u32) -> Option<Atom> {
    let param = function.params.get(index as usize).filter(|_| function.result.ty == Type::Void)?;
    let (types, width) = match param.declared.as_ref()?.text.trim_start_matches("const ") {
        "double *" => (TypeSet::REAL, 8),
        "int *" => (TypeSet::INTEGER | TypeSet::LOGICAL, 4),
        _ => return None,
    };
    Some(Atom::Address(Base::ForeignData(Some(Term::Input(index)), types, width), Some(0)))
}

/// The selectors that lead from `whole` to `part`.
fn path_from<'a>(whole: &Term, part: &'a Term) -> Option<Vec<&'a Selector>> {
    match part {
        _ if part == whole => Some(Vec::new()),
        Term::Part(step) => {
            let mut path = path_from(whole, &step.0)?;
            path.push(&step.1);
            Some(path)
        }
        _ => None,
    }
}

/// How many arguments a `.External` routine takes from its pairlist, after its own name.
pub(super) fn external_count(seen: &Seen) -> i64 {
    fn cell(term: &Term) -> Option<i64> {
        let Term::Part(part) = term else { return None };
        if let (Term::Input(0), Selector::Cell(index)) = &**part {
            Some(*index)
        } else {
            cell(&part.0)
        }
    }
    seen.uses.iter().filter_map(|used| cell(&used.subject)).max().unwrap_or(0)
}
