//! Turns the result of a function into the R values that it may be.

use super::attributes::as_slot;
use super::object::{Kinship, Object, POINTER_ADDRESS, POINTER_TAG};
use super::state::State;
use super::term::{Measure, Term, Text};
use super::value::{Atom, Base, Cause, Foreign, ObjectId, Value, Why};
use crate::api::TypeSet;
use crate::limits;

/// One possibility. A field that is absent claims nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shape {
    /// One type, unless `type_of` or `why` is given.
    pub types: TypeSet,
    /// The parameter whose type it has.
    pub type_of: Option<u32>,
    /// It is that parameter itself.
    pub is_argument: bool,
    pub why: Option<Why>,
    pub length: Option<Term>,
    pub dim: Option<Vec<Option<Term>>>,
    pub names: Option<Vec<Option<Text>>>,
    pub class: Option<Vec<Option<Text>>>,
    /// By position, for a list of known length.
    pub elements: Vec<Vec<Shape>>,
    /// What any element may be, for a list of other length.
    pub each: Vec<Shape>,
    /// Other attributes or slots that are set on some path.
    pub attributes: Vec<(Text, Vec<Shape>)>,
    /// The elements, if all are constants; the name, for a symbol.
    pub value: Option<Vec<Constant>>,
    pub pointer: Option<Pointer>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    Int(i64),
    Real(f64),
    Text(Text),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pointer {
    pub tag: Option<Text>,
    pub allocated: bool,
}

pub struct Describer<'a> {
    state: &'a State,
    /// The objects being described, outermost first.
    open: Vec<ObjectId>,
    described: usize,
    /// The reason to give where the analysis kept none.
    fallback: Why,
}

/// A shape whose type is still to be spelled out, with the parameters that have the same.
type Draft = (Shape, Vec<u32>);

impl<'a> Describer<'a> {
    pub fn new(state: &'a State, fallback: Why) -> Self {
        Self { state, open: Vec::new(), described: 0, fallback }
    }

    pub fn shapes(&mut self, value: &Value) -> Vec<Shape> {
        let drafts: Vec<Draft> = value.atoms().iter().flat_map(|atom| self.drafts(atom)).collect();
        self.described += drafts.len();
        // Several types that all follow one parameter read better as that parameter's type.
        let spread = |param: &u32| {
            drafts
                .iter()
                .filter(|draft| draft.1.contains(param))
                .map(|draft| draft.0.types)
                .collect::<TypeSet>()
        };
        let mut shapes: Vec<Shape> = Vec::new();
        for (shape, twins) in &drafts {
            let variants = match twins
                .iter()
                .rev()
                .max_by_key(|param| spread(param).len())
                .filter(|param| spread(param).len() > 1)
            {
                _ if shape.is_argument => vec![Shape { why: None, ..shape.clone() }],
                Some(param) => vec![Shape {
                    type_of: Some(*param),
                    types: spread(param),
                    why: None,
                    ..shape.clone()
                }],
                None if !limits::LISTED_TYPES.allows(shape.types.len()) => {
                    vec![Shape { why: shape.why.or(Some(self.fallback)), ..shape.clone() }]
                }
                None => shape.types.members().map(|types| narrowed(shape, types)).collect(),
            };
            for variant in variants {
                if !shapes.contains(&variant) {
                    shapes.push(variant);
                }
            }
        }
        shapes
    }

    fn drafts(&mut self, atom: &Atom) -> Vec<Draft> {
        let types = self.state.atom_types(atom);
        let twins: Vec<u32> = self
            .state
            .twins(atom)
            .iter()
            .filter_map(|twin| if let Term::Input(param) = twin { Some(*param) } else { None })
            .collect();
        let bare = Shape { types, ..Shape::default() };
        let shapes = match atom {
            // R turns a null pointer from `.Call` into NULL.
            Atom::Null => vec![Shape { types: TypeSet::NIL, ..bare }],
            _ if types.is_empty() => Vec::new(),
            Atom::Char(text) | Atom::Symbol(text) => {
                vec![Shape { value: Some(vec![Constant::Text(text.clone())]), ..bare }]
            }
            Atom::Foreign(Foreign { origin, why, .. }) => {
                vec![Shape {
                    why: Some(*why),
                    length: origin
                        .as_ref()
                        .and_then(|origin| size(origin.measure(Measure::Length))),
                    ..bare
                }]
            }
            Atom::Inherited(_) => {
                vec![Shape { why: Some(Why { cause: Cause::Part, ..self.fallback }), ..bare }]
            }
            Atom::Object(id, _)
                if !self.open.contains(id)
                    && limits::NESTING.allows(self.open.len() + 1)
                    && limits::SHAPES.allows(self.described + 1) =>
            {
                self.open.push(*id);
                let shapes = self.object(self.state.heap.get(*id), bare);
                self.open.pop();
                shapes
            }
            _ => vec![bare],
        };
        shapes.into_iter().map(|shape| (shape, twins.clone())).collect()
    }

    fn object(&mut self, object: &Object, mut shape: Shape) -> Vec<Shape> {
        shape.why = object.why;
        if let Some((Term::Input(param), Kinship::Same)) = object.source
            && object.twins.contains(&Term::Input(param))
        {
            (shape.type_of, shape.is_argument) = (Some(param), true);
        }
        if shape.types == TypeSet::EXTERNAL_PTR {
            let addresses = object.elements.get(&POINTER_ADDRESS).atoms();
            let allocated =
                addresses.iter().any(|atom| matches!(atom, Atom::Address(Base::Allocated, _)))
                    && !addresses.contains(&Atom::Opaque);
            shape.pointer =
                Some(Pointer { tag: self.tag(object.elements.get(&POINTER_TAG)), allocated });
        }
        for (name, value) in object
            .attributes
            .known
            .iter()
            .filter(|(name, _)| !matches!(&***name, "names" | "dim" | "class"))
        {
            if value
                .atoms()
                .iter()
                .any(|atom| !matches!(atom, Atom::Nil | Atom::Opaque | Atom::Inherited(_)))
            {
                let value = if shape.types == TypeSet::S4 { as_slot(value) } else { value.clone() };
                shape.attributes.push((name.clone(), self.shapes(&value)));
            }
        }
        let attribute = |name: &str| object.attributes.get(&name.into());
        let mut shapes = self.sized(object, attribute("dim"), &shape);
        shapes = vary(shapes, &self.labels(attribute("class")), |shape, class| {
            shape.class.clone_from(class)
        });
        shapes = vary(shapes, &self.labels(attribute("names")), |shape, names| {
            shape.names.clone_from(names);
            if let (Some(names), Some(Term::Const(length))) = (&mut shape.names, &shape.length)
                && limits::LISTED.admits(*length)
            {
                names.resize(*length as usize, None);
            }
        });
        let mut elements = Vec::new();
        for shape in &mut shapes {
            self.contents(object, shape, &mut elements);
        }
        shapes
    }

    /// A shape for each length, or each set of extents, that the object may have.
    fn sized(&self, object: &Object, dims: &Value, shape: &Shape) -> Vec<Shape> {
        let lengths = self.sizes(&object.length);
        let mut shapes = Vec::new();
        for dim in dims.atoms() {
            let has_rank = |&(_, rank): &(_, i64)| rank > 0 && limits::RANK.admits(rank);
            let Some((dim, rank)) = self.vector(dim).filter(has_rank) else {
                shapes.extend(vary(vec![shape.clone()], &lengths, |shape, length| {
                    shape.length.clone_from(length)
                }));
                continue;
            };
            let length = if let [only] = &lengths[..] { only.clone() } else { None };
            let mut arrays =
                vec![Shape { length, dim: Some(vec![None; rank as usize]), ..shape.clone() }];
            for axis in 0..rank {
                let extents = self.sizes(dim.elements.get(&axis));
                arrays = vary(arrays, &extents, |shape, extent| {
                    shape.dim.iter_mut().for_each(|dim| dim[axis as usize].clone_from(extent))
                });
            }
            shapes.extend(arrays);
        }
        if shapes.is_empty() { vec![shape.clone()] } else { shapes }
    }

    fn sizes(&self, value: &Value) -> Vec<Option<Term>> {
        let mut sizes: Vec<Option<Term>> =
            self.state.feasible(value).atoms().iter().map(|atom| size(atom.term())).collect();
        // R refuses a negative size.
        sizes.retain(|size| !matches!(size, Some(Term::Const(..0))));
        sizes.sort_by(|a, b| (a.is_none(), a).cmp(&(b.is_none(), b)));
        sizes.dedup();
        sizes
    }

    /// A vector whose elements are followed, and its least length if that is constant.
    fn vector(&self, atom: &Atom) -> Option<(&'a Object, i64)> {
        let Atom::Object(id, _) = atom else { return None };
        let object = self.state.heap.get(*id);
        Some((object, object.length.constant()?)).filter(|_| !object.exposed)
    }

    /// The possible values of `names` or `class`.
    fn labels(&self, value: &Value) -> Vec<Option<Vec<Option<Text>>>> {
        let label = |element: &Value| {
            if let Some(Atom::Char(text)) = element.single() { Some(text.clone()) } else { None }
        };
        let mut choices = Vec::new();
        for atom in value.atoms() {
            let Some(strings) = atom
                .target()
                .map(|id| self.state.heap.get(id))
                .filter(|object| object.types == TypeSet::STRING && !object.exposed)
            else {
                choices.push(None);
                continue;
            };
            for length in self.sizes(&strings.length) {
                choices.push(match length {
                    Some(Term::Const(length @ 1..)) if limits::LISTED.admits(length) => {
                        Some((0..length).map(|index| label(strings.elements.get(&index))).collect())
                    }
                    _ => None,
                });
            }
        }
        choices.sort_by(|a, b| b.cmp(a));
        choices.dedup();
        choices
    }

    /// `listed` keeps the elements described so far, for the other variants of the object.
    fn contents(&mut self, object: &Object, shape: &mut Shape, listed: &mut Vec<Vec<Shape>>) {
        let length = match shape.length {
            _ if object.exposed => return,
            Some(Term::Const(length)) if limits::LISTED.admits(length) => Some(length),
            _ => None,
        };
        match length {
            Some(length) if shape.types.is_within(TypeSet::LISTS) => {
                for index in listed.len() as i64..length {
                    listed.push(self.shapes(object.elements.get(&index)));
                }
                shape.elements = listed[..length as usize].to_vec();
            }
            None if shape.types.is_within(TypeSet::LISTS) && object.source.is_none() => {
                shape.each = self.shapes(&object.elements.values().cloned().collect());
            }
            Some(length @ 1..)
                if shape.types.len() == 1
                    && shape.types.meets(TypeSet::NUMBER | TypeSet::STRING) =>
            {
                shape.value = (0..length)
                    .map(|index| constant(object.elements.get(&index), shape.types))
                    .collect();
            }
            _ => {}
        }
    }

    fn tag(&self, value: &Value) -> Option<Text> {
        match value.single()? {
            Atom::Symbol(name) => Some(name.clone()),
            _ => self.labels(value).pop()??.pop()?,
        }
    }
}

fn size(term: Option<Term>) -> Option<Term> {
    term.filter(|term| term.to_r().is_some())
}

fn constant(element: &Value, types: TypeSet) -> Option<Constant> {
    match (element.single()?, types) {
        (Atom::Char(text), TypeSet::STRING) => Some(Constant::Text(text.clone())),
        (Atom::Real(bits), TypeSet::REAL) => {
            Some(Constant::Real(f64::from_bits(*bits))).filter(|_| !f64::from_bits(*bits).is_nan())
        }
        (_, TypeSet::INTEGER | TypeSet::LOGICAL) => element.constant().map(Constant::Int),
        _ => None,
    }
}

fn narrowed(shape: &Shape, types: TypeSet) -> Shape {
    match types {
        TypeSet::NIL => Shape { types, ..Shape::default() },
        _ if types.meets(TypeSet::VECTOR | TypeSet::CONS | TypeSet::S4 | TypeSet::EXTERNAL_PTR) => {
            Shape { types, why: None, ..shape.clone() }
        }
        _ => Shape { types, why: None, length: None, ..shape.clone() },
    }
}

/// Each shape with each choice, or as it is if that would make too many.
fn vary<T>(shapes: Vec<Shape>, choices: &[T], apply: impl Fn(&mut Shape, &T)) -> Vec<Shape> {
    if choices.is_empty()
        || (choices.len() > 1 && !limits::VARIANTS.allows(shapes.len() * choices.len()))
    {
        return shapes;
    }
    let variants =
        shapes.iter().flat_map(|shape| choices.iter().map(move |choice| (shape.clone(), choice)));
    variants
        .map(|(mut shape, choice)| {
            apply(&mut shape, choice);
            shape
        })
        .collect()
}
