//! Reading and changing R objects: elements and sizes.

use super::attributes::attribute_types;
use super::evidence::{FaultKind, UseKind};
use super::heap::Aspect;
use super::object::{Kinship, Object};
use super::ranges::IndexRange;
use super::run::Run;
use super::term::{Measure, Selector, Term};
use super::value::{Atom, Base, Cause, Foreign, Value};
use crate::api::TypeSet;

impl Run<'_> {
    /// The input that an atom is, or was made from.
    pub fn source(&self, atom: &Atom) -> Option<(Term, Kinship)> {
        match atom {
            Atom::Object(id, _) | Atom::Address(Base::Data(id, _), _) => {
                self.state.heap.get(*id).source.clone()
            }
            Atom::Foreign(Foreign { origin, .. })
            | Atom::Address(Base::ForeignData(origin, ..), _) => {
                Some((origin.clone()?, Kinship::Same))
            }
            _ => None,
        }
    }

    /// Notes a use of the inputs that `value` comes from, as far as it says anything of them.
    pub fn note_on(&mut self, value: &Value, kind: &UseKind) {
        for atom in value.atoms() {
            let Some((term, kinship)) = self.source(atom) else { continue };
            match (kind, kinship) {
                (UseKind::Writes | UseKind::MayWrite, Kinship::Copy | Kinship::Converted) => {}
                (UseKind::Writes, Kinship::Coerced) => self.note(&term, UseKind::MayWrite),
                (
                    UseKind::Needs(..)
                    | UseKind::Coerces(..)
                    | UseKind::Tests(..)
                    | UseKind::AsksType
                    | UseKind::Misreads { .. }
                    | UseKind::Switches(_),
                    Kinship::Coerced | Kinship::Converted,
                ) => {}
                _ => self.note(&term, kind.clone()),
            }
        }
    }

    /// The value goes where the analysis does not follow it.
    pub fn lose(&mut self, value: &Value) {
        for atom in value
            .atoms()
            .iter()
            .filter(|atom| matches!(atom, Atom::Address(Base::Data(..) | Base::ForeignData(..), _)))
        {
            self.note_on(&atom.clone().into(), &UseKind::MayWrite);
            self.note_reads(atom, IndexRange::default());
        }
        self.state.heap.escape(value);
    }

    /// The value is given to code that is not in the module, which may change it in any ordinary way.
    pub fn hand_over(&mut self, value: &Value) {
        self.lose(value);
        if value.atoms().iter().any(|atom| {
            matches!(atom, Atom::Object(..) | Atom::Function(_) | Atom::Address(Base::Local(_), _))
        }) {
            self.note_on(value, &UseKind::MayWrite);
            self.run_unseen_code();
        }
    }

    pub fn run_unseen_code(&mut self) {
        self.state.heap.disturb(Aspect::Contents, TypeSet::ALL);
        self.state.heap.disturb(Aspect::Attribute(None), TypeSet::ALL);
    }

    /// A part of an input, or of something unknown if `of` is `None`.
    pub fn part_of(&self, of: Option<&Term>, selector: Selector) -> Atom {
        let (types, container) = match &selector {
            Selector::Number(_) => (TypeSet::NONE, TypeSet::NUMBER),
            Selector::String(_) => (TypeSet::CHAR, TypeSet::STRING),
            Selector::Attribute(name) => (attribute_types(name) | TypeSet::NIL, TypeSet::S4),
            Selector::Slot(_) => (TypeSet::ALL, TypeSet::S4),
            _ => (TypeSet::ALL, TypeSet::LISTS | TypeSet::CONS),
        };
        let cause = if let Selector::Slot(_) = selector { Cause::Slot } else { Cause::Part };
        let origin = of
            .filter(|_| !self.state.written.meets(container))
            .and_then(|term| term.part(selector));
        if types.is_empty() {
            Atom::number(origin)
        } else {
            Atom::Foreign(Foreign { origin, why: self.why(cause), types })
        }
    }

    /// Reads what an object keeps at the place that `selector` names.
    pub fn resolve(&self, kept: &Value, selector: &Selector) -> Value {
        let is_number = matches!(selector, Selector::Number(_));
        kept.filter_map(|atom| match atom {
            Atom::Inherited(term) => Some(self.part_of(Some(term), selector.clone())),
            Atom::Opaque => Some(self.part_of(None, selector.clone())),
            // What a vector of several possible types would hold if it had another.
            _ if atom.is_number() != is_number => None,
            Atom::Nil if matches!(selector, Selector::String(_)) => None,
            Atom::Char(_)
                if matches!(selector, Selector::Element(_))
                    && kept.atoms().contains(&Atom::Nil) =>
            {
                None
            }
            _ => Some(atom.clone()),
        })
    }

    pub fn element(
        &mut self,
        vectors: &Value,
        index: Option<i64>,
        selector: impl Fn(Option<i64>) -> Selector,
    ) -> Value {
        self.check_index(vectors, index);
        self.element_at(vectors, index, selector)
    }

    /// As [`Self::element`], without a check of the index.
    pub fn element_at(
        &self,
        vectors: &Value,
        index: Option<i64>,
        selector: impl Fn(Option<i64>) -> Selector,
    ) -> Value {
        let selector = selector(index);
        vectors.flat_map(|vector| match vector {
            Atom::Object(id, _) => {
                let object = self.state.heap.get(*id);
                let kept = match index {
                    _ if object.exposed => Value::OPAQUE,
                    Some(index) => object.elements.get(&index).clone(),
                    None => object.elements.values().cloned().collect(),
                };
                self.resolve(&kept, &selector)
            }
            // A write to numbers of another type cannot have changed these.
            Atom::Foreign(Foreign { origin: Some(origin), types, .. })
                if matches!(selector, Selector::Number(_)) && !self.state.written.meets(*types) =>
            {
                Atom::number(origin.part(selector.clone())).into()
            }
            Atom::Foreign(foreign) => {
                self.part_of(foreign.origin.as_ref(), selector.clone()).into()
            }
            Atom::Nil if matches!(selector, Selector::Cell(_)) => Atom::Nil.into(),
            Atom::Null => Value::default(),
            _ => self.part_of(None, selector.clone()).into(),
        })
    }

    pub fn check_index(&mut self, vectors: &Value, index: Option<i64>) {
        if let (Some(Atom::Object(id, _)), Some(index)) = (vectors.single(), index)
            && let object = self.state.heap.get(*id)
            && object.types.is_within(TypeSet::VECTOR)
            && let Some(length) =
                object.length.constant().filter(|&length| !(0..length).contains(&index))
        {
            self.fault(FaultKind::IndexRange { index, length }, vectors);
        }
    }

    /// Changes one side of each object that `targets` may be. `change` is told whether the write is certain.
    pub fn update(
        &mut self,
        targets: &Value,
        aspect: &Aspect,
        stored: &Value,
        change: impl Fn(&mut Object, bool),
    ) {
        self.note_on(targets, &UseKind::Writes);
        // A write to NULL is an error, so it is not among the paths that go on.
        let targets: Vec<&Atom> =
            targets.atoms().iter().filter(|atom| !matches!(atom, Atom::Null | Atom::Nil)).collect();
        for &target in &targets {
            let source = self.source(target);
            if let (Some((term, Kinship::Same | Kinship::Coerced)), 1) = (&source, targets.len())
                && let Some(param) = term.owner()
            {
                self.fault(FaultKind::ModifiesArgument { param }, &target.clone().into());
            }
            if let Atom::Object(id, _) = *target {
                // Its cells may also be the tail of another list.
                let object = self.state.heap.get(id);
                if object.escaped && object.types.is_within(TypeSet::CONS) {
                    let object = object.clone();
                    self.state.heap.disturb(aspect.clone(), TypeSet::CONS);
                    self.state.heap.put(id, object);
                }
                let object = self.state.heap.get_mut(id);
                change(object, targets.len() == 1 && !object.several);
                if object.escaped || object.exposed {
                    self.state.heap.escape(stored);
                }
                for alias in self.aliases(id) {
                    let alias = self.state.heap.get_mut(alias);
                    change(alias, false);
                    if alias.escaped || alias.exposed {
                        self.state.heap.escape(stored);
                    }
                }
            } else {
                let types = self.state.atom_types(target);
                self.state.heap.escape(stored);
                self.state.heap.disturb(aspect.clone(), types);
                if source.is_some() {
                    self.state.written = self.state.written
                        | if *aspect == Aspect::Contents { types } else { TypeSet::S4 };
                }
            }
        }
    }

    /// One side of the targets is changed in a way that is not followed.
    pub fn forget(&mut self, targets: &Value, aspect: &Aspect) {
        self.update(targets, aspect, &Value::default(), |_, _| {});
        for atom in targets.atoms() {
            if let Atom::Object(id, _) = *atom {
                for changed in self.aliases(id).into_iter().chain([id]) {
                    self.state.heap.forget(changed, aspect);
                }
            }
        }
    }

    pub fn set_element(
        &mut self,
        vectors: &Value,
        index: Option<i64>,
        value: &Value,
        certain: bool,
    ) {
        self.check_index(vectors, index);
        self.put_element(vectors, index, value, certain);
    }

    /// As [`Self::set_element`], without a check of the index.
    pub fn put_element(
        &mut self,
        vectors: &Value,
        index: Option<i64>,
        value: &Value,
        certain: bool,
    ) {
        self.update(vectors, &Aspect::Contents, value, |object, only| match index {
            Some(index) => object.elements.set(index, value, certain && only),
            None => object.elements.set_any(value),
        });
    }

    pub fn length(&self, values: &Value) -> Value {
        values.flat_map(|atom| match atom {
            Atom::Object(id, _) => self.state.feasible(&self.state.heap.get(*id).length),
            Atom::Nil => Atom::Int(0).into(),
            Atom::Char(text) => Atom::Int(text.len() as i64).into(),
            Atom::Null => Value::default(),
            _ => self.measure(atom, Measure::Length).into(),
        })
    }

    fn measure(&self, atom: &Atom, measure: Measure) -> Atom {
        match atom {
            Atom::Foreign(Foreign { origin: Some(origin), .. })
                if !self.state.written.meets(TypeSet::S4) =>
            {
                Atom::number(origin.measure(measure))
            }
            _ => Atom::Opaque,
        }
    }

    /// `nrows()` or `ncols()`.
    pub fn extent(&mut self, values: &Value, measure: Measure) -> Value {
        self.note_on(values, &UseKind::Matrix);
        let axis = i64::from(measure == Measure::Columns);
        values.flat_map(|atom| {
            let Atom::Object(id, _) = atom else { return self.measure(atom, measure).into() };
            let object = self.state.heap.get(*id).clone();
            object.attributes.get(&"dim".into()).flat_map(|dim| match dim {
                Atom::Inherited(term) => Atom::number(term.measure(measure)).into(),
                Atom::Nil if axis == 0 => object.length.clone(),
                Atom::Nil => Atom::Int(1).into(),
                Atom::Object(id, _)
                    if self
                        .state
                        .heap
                        .get(*id)
                        .length
                        .constant()
                        .is_some_and(|rank| axis < rank) =>
                {
                    self.element(&dim.clone().into(), Some(axis), Selector::Number)
                }
                _ => Value::OPAQUE,
            })
        })
    }
}
