//! What a C value may be: a small set of possibilities.

use std::sync::Arc;

use super::term::{Term, Text};
use crate::api::TypeSet;
use crate::limits;
use crate::snapshot::{FuncId, GlobalId, InstId, Location, Operand};

/// An object of the heap: an R value or a local variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ObjectId {
    /// Reached from the arguments.
    Passed(u32),
    /// Made by the latest run of an instruction, which may make several.
    Latest(InstId, u32),
    /// All that its earlier runs made.
    Earlier(InstId, u32),
}

/// Why nothing more is known of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Why {
    pub cause: Cause,
    pub location: Option<Location>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    Evaluated,
    Routine(&'static str),
    Declared(FuncId),
    Indirect,
    Variable(GlobalId),
    Part,
    Slot,
    RunTimeType,
    Memory,
    Recursion,
    Limit,
    /// It is what the caller passed, which the caller knows more of.
    Passed(u32),
}

/// A pointer, usually a `SEXP`, to something that is not in the heap.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Foreign {
    pub origin: Option<Term>,
    pub why: Why,
    pub types: TypeSet,
}

/// The value whose R type a guard speaks of.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    Term(Term),
    /// Such a guard must not pass through a phi, memory or a call, where it could outlive the register.
    Register(Operand),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Base {
    Local(ObjectId),
    Global(GlobalId),
    /// The elements of a vector, which have this many bytes (0 if that is not known).
    Data(ObjectId, u8),
    ForeignData(Option<Term>, TypeSet, u8),
    /// The characters of a `CHARSXP`.
    Text(Text),
    /// From `malloc` and its kin, and not followed.
    Allocated,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    /// Anything, but for a pointer into the heap that has not escaped.
    Opaque,
    Int(i64),
    Real(u64),
    /// An integer, or a floating-point number with this whole part.
    Symbolic(Term),
    /// This number (`None`: any), which arises only if the subject has one of the types.
    Guarded(Subject, Option<i64>, TypeSet),
    /// A null pointer, or zeroed memory.
    Null,
    Nil,
    Char(Text),
    Symbol(Text),
    /// An R object, where it has one of these types.
    Object(ObjectId, TypeSet),
    Foreign(Foreign),
    /// As an element or attribute: whatever this input has in the same place.
    Inherited(Term),
    /// With an offset in bytes, if it is known.
    Address(Base, Option<i64>),
    Function(FuncId),
    /// A row of the API table, from `R_GetCCallable`.
    Routine(&'static str),
}

/// A sorted set of atoms. The empty set is a value that was never given.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(Members);

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Members {
    #[default]
    None,
    One(Atom),
    Many(Arc<[Atom]>),
}

impl Atom {
    pub fn foreign(types: TypeSet, why: Why) -> Self {
        Self::Foreign(Foreign { origin: None, why, types })
    }

    pub fn number(term: Option<Term>) -> Self {
        match term {
            Some(Term::Const(value)) => Self::Int(value),
            Some(term) if term.is_definite() => Self::Symbolic(term),
            _ => Self::Opaque,
        }
    }

    pub fn constant(&self) -> Option<i64> {
        match *self {
            Self::Int(value) | Self::Guarded(_, Some(value), _) => Some(value),
            Self::Null => Some(0),
            _ => None,
        }
    }

    pub fn term(&self) -> Option<Term> {
        match self {
            Self::Symbolic(term) => Some(term.clone()),
            _ => self.constant().map(Term::Const),
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(
            self,
            Self::Opaque | Self::Int(_) | Self::Real(_) | Self::Symbolic(_) | Self::Guarded(..)
        )
    }

    /// The object that it keeps reachable.
    pub fn target(&self) -> Option<ObjectId> {
        match *self {
            Self::Object(id, _) | Self::Address(Base::Local(id) | Base::Data(id, _), _) => Some(id),
            _ => None,
        }
    }

    pub fn retarget(&self, new: ObjectId) -> Self {
        match *self {
            Self::Object(_, types) => Self::Object(new, types),
            Self::Address(Base::Local(_), offset) => Self::Address(Base::Local(new), offset),
            Self::Address(Base::Data(_, width), offset) => {
                Self::Address(Base::Data(new, width), offset)
            }
            _ => self.clone(),
        }
    }

    pub fn unguarded(&self) -> Self {
        match *self {
            Self::Guarded(_, value, _) => value.map_or(Self::Opaque, Self::Int),
            _ => self.clone(),
        }
    }

    /// Makes `self` stand for `next` too, where one atom can.
    fn absorb(&mut self, next: &Self) -> bool {
        let is_passed = |foreign: &Foreign| matches!(foreign.why.cause, Cause::Passed(_));
        match (self, next) {
            (Self::Guarded(subject, value, types), Self::Guarded(other, same, more))
                if subject == other && value == same =>
            {
                *types = *types | *more;
            }
            (Self::Object(id, types), Self::Object(other, more)) if id == other => {
                *types = *types | *more
            }
            (Self::Address(base, offset), Self::Address(other, also)) if base == other => {
                *offset = offset.filter(|_| offset == also);
            }
            (Self::Foreign(a), Self::Foreign(b))
                if a.origin == b.origin && (a.why == b.why || !(is_passed(a) || is_passed(b))) =>
            {
                // The reason worth giving is that of the vaguer one.
                if b.types.len() > a.types.len() {
                    a.why = b.why;
                }
                a.types = a.types | b.types;
            }
            (this, _) => return this == next,
        }
        true
    }
}

impl Value {
    pub const OPAQUE: Self = Self(Members::One(Atom::Opaque));

    /// The value of an operand that is no register.
    pub fn of_constant(operand: Operand) -> Self {
        match operand {
            Operand::Int(number) => Atom::Int(number),
            Operand::Float(bits) => Atom::Real(bits),
            Operand::Null => Atom::Null,
            Operand::Function(id) => Atom::Function(id),
            Operand::Global(id, offset) => Atom::Address(Base::Global(id), Some(offset)),
            Operand::Undefined => return Self::default(),
            Operand::Param(_) | Operand::Inst(_) | Operand::Opaque => Atom::Opaque,
        }
        .into()
    }

    pub fn atoms(&self) -> &[Atom] {
        match &self.0 {
            Members::None => &[],
            Members::One(atom) => std::slice::from_ref(atom),
            Members::Many(atoms) => atoms,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0 == Members::None
    }

    pub fn single(&self) -> Option<&Atom> {
        if let Members::One(atom) = &self.0 { Some(atom) } else { None }
    }

    /// The number that it is on every path.
    pub fn constant(&self) -> Option<i64> {
        let first = self.atoms().first()?.constant()?;
        self.atoms().iter().all(|atom| atom.constant() == Some(first)).then_some(first)
    }

    pub fn targets(&self) -> impl Iterator<Item = ObjectId> {
        self.atoms().iter().filter_map(Atom::target)
    }

    /// Whether it may be something that the caller passed.
    pub fn is_passed(&self) -> bool {
        let is_foreign = |atom: &Atom| {
            matches!(atom, Atom::Foreign(Foreign { why: Why { cause: Cause::Passed(_), .. }, .. }))
        };
        self.targets().any(|id| matches!(id, ObjectId::Passed(_)))
            || self.atoms().iter().any(is_foreign)
    }

    /// Whether it may be what a slot of an input holds.
    pub fn is_slot(&self) -> bool {
        self.atoms().iter().any(|atom| {
            matches!(atom, Atom::Foreign(Foreign { why: Why { cause: Cause::Slot, .. }, .. }))
        })
    }

    pub fn without_null(&self) -> Self {
        self.filter_map(|atom| (*atom != Atom::Null).then(|| atom.clone()))
    }

    pub fn map(&self, change: impl FnMut(&Atom) -> Atom) -> Self {
        self.atoms().iter().map(change).collect()
    }

    pub fn filter_map(&self, change: impl FnMut(&Atom) -> Option<Atom>) -> Self {
        self.atoms().iter().filter_map(change).collect()
    }

    pub fn flat_map(&self, mut change: impl FnMut(&Atom) -> Self) -> Self {
        match self.single() {
            Some(atom) => change(atom),
            None => self.atoms().iter().map(change).collect(),
        }
    }

    pub fn join(&self, other: &Self) -> Self {
        if self == other {
            self.clone()
        } else {
            self.atoms().iter().chain(other.atoms()).cloned().collect()
        }
    }

    /// A join that gives up on a number, or on a path into an input, that a loop keeps changing.
    pub fn widen(&self, other: &Self) -> Self {
        let joined = self.join(other);
        if joined == *self {
            return joined;
        }
        let is_new = |atom: &&Atom| !self.atoms().contains(atom);
        // A counter soon leaves these few, so a type that a loop chooses can stay known.
        let is_type_code = |atom: &Atom| {
            atom.constant()
                .is_some_and(|code| TypeSet::from_code(code).meets(TypeSet::VECTOR | TypeSet::NIL))
        };
        if joined.atoms().iter().all(is_type_code) {
            return joined;
        }
        let new_numbers = joined.atoms().iter().filter(is_new).any(Atom::is_number);
        let had_any = self.atoms().contains(&Atom::Opaque);
        let had_foreign = self.atoms().iter().any(|atom| matches!(atom, Atom::Foreign(_)));
        joined.map(|atom| match atom {
            _ if atom.is_number() && if had_any { is_new(&atom) } else { new_numbers } => {
                Atom::Opaque
            }
            Atom::Foreign(foreign) if had_foreign && !self.has_origin(foreign) => {
                Atom::Foreign(Foreign { origin: None, ..foreign.clone() })
            }
            _ => atom.clone(),
        })
    }

    fn has_origin(&self, wanted: &Foreign) -> bool {
        self.atoms()
            .iter()
            .any(|atom| matches!(atom, Atom::Foreign(foreign) if foreign.origin == wanted.origin))
    }
}

impl From<Atom> for Value {
    fn from(atom: Atom) -> Self {
        Self(Members::One(atom))
    }
}

impl FromIterator<Atom> for Value {
    fn from_iter<I: IntoIterator<Item = Atom>>(atoms: I) -> Self {
        let mut atoms = atoms.into_iter();
        let Some(first) = atoms.next() else { return Self::default() };
        let Some(second) = atoms.next() else { return first.into() };
        let mut atoms: Vec<Atom> = [first, second].into_iter().chain(atoms).collect();
        atoms.sort_unstable();
        atoms.dedup_by(|next, kept| kept.absorb(next));
        let is_constant =
            |atom: &Atom| matches!(atom, Atom::Int(_) | Atom::Real(_) | Atom::Guarded(..));
        let is_term = |atom: &Atom| matches!(atom, Atom::Symbolic(_));
        let too_many_terms =
            !limits::TERMS.allows(atoms.iter().filter(|atom| is_term(atom)).count());
        if atoms[0] == Atom::Opaque
            || too_many_terms
            || !limits::CONSTANTS.allows(atoms.iter().filter(|atom| is_constant(atom)).count())
        {
            // Terms stay beside "any number", since they say what a size is on some paths.
            let mut terms = 0;
            atoms.retain(|atom| {
                terms += usize::from(is_term(atom));
                *atom != Atom::Opaque
                    && !is_constant(atom)
                    && !(is_term(atom) && terms > limits::TERMS.value)
            });
            atoms.insert(0, Atom::Opaque);
        }
        match <[Atom; 1]>::try_from(atoms) {
            Ok([only]) => only.into(),
            Err(atoms) => Self(Members::Many(atoms.into())),
        }
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Self>>(values: I) -> Self {
        let mut atoms = Vec::new();
        values.into_iter().for_each(|value| atoms.extend_from_slice(value.atoms()));
        atoms.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples() -> Vec<Value> {
        let why = Why { cause: Cause::Memory, location: None };
        let atoms = [
            Atom::Opaque,
            Atom::Int(1),
            Atom::Int(2),
            Atom::Symbolic(Term::Input(0)),
            Atom::Guarded(Subject::Term(Term::Input(0)), Some(1), TypeSet::REAL),
            Atom::Guarded(Subject::Term(Term::Input(0)), Some(1), TypeSet::LIST),
            Atom::Nil,
            Atom::Object(ObjectId::Passed(0), TypeSet::REAL),
            Atom::Object(ObjectId::Passed(0), TypeSet::INTEGER),
            Atom::foreign(TypeSet::STRING, why),
            Atom::foreign(TypeSet::ALL, why),
            Atom::Address(Base::Allocated, Some(0)),
            Atom::Address(Base::Allocated, Some(8)),
        ];
        atoms.into_iter().map(Value::from).chain([Value::default()]).collect()
    }

    #[test]
    fn join_is_commutative_associative_and_idempotent() {
        let values = samples();
        for (a, b) in values.iter().flat_map(|a| values.iter().map(move |b| (a, b))) {
            let both = a.join(b);
            assert_eq!((&both, &both), (&b.join(a), &both.join(a)));
            values.iter().for_each(|c| assert_eq!(both.join(c), a.join(&b.join(c))));
        }
    }

    #[test]
    fn widening_stops_a_counter_at_once() {
        let widened = Value::from(Atom::Int(0)).widen(&Atom::Int(1).into());
        assert_eq!(widened, Value::OPAQUE);
        assert_eq!(widened.widen(&Atom::Symbolic(Term::Input(0)).into()), widened);
    }
}
