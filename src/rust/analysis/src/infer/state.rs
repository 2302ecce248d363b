//! What is known at one point of a function.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use super::filled::Cells;
use super::heap::Heap;
use super::object::Object;
use super::term::Term;
use super::value::{Atom, Foreign, Subject, Value};
use crate::api::TypeSet;
use crate::snapshot::{BlockId, InstId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Register {
    Result,
    Param(u32),
    Inst(InstId),
}

/// Which pass through a loop this is, while the passes are being followed one by one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Round {
    pub header: BlockId,
    pub count: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct State {
    /// Sorted.
    pub registers: Vec<(Register, Value)>,
    pub heap: Heap,
    /// The types that inputs have on every path to here.
    pub facts: Arc<BTreeMap<Term, TypeSet>>,
    /// Sizes that are equal on every path to here.
    pub equal: Arc<BTreeSet<(Term, Term)>>,
    /// The types of those parts of inputs that were written to, and so differ from their terms.
    pub written: TypeSet,
    /// The globals that have been assigned on every path to here.
    pub filled: Arc<Cells>,
    pub round: Option<Round>,
    /// Constants decided whether to leave the loop in this round.
    pub counted: bool,
}

impl State {
    pub fn get(&self, register: Register) -> Option<&Value> {
        self.registers
            .binary_search_by_key(&register, |entry| entry.0)
            .ok()
            .map(|index| &self.registers[index].1)
    }

    pub fn set(&mut self, register: Register, value: Value) {
        match self.registers.binary_search_by_key(&register, |entry| entry.0) {
            Ok(index) => self.registers[index].1 = value,
            Err(index) => self.registers.insert(index, (register, value)),
        }
    }

    pub fn fact(&self, term: &Term) -> TypeSet {
        self.facts.get(term).copied().unwrap_or(TypeSet::ALL)
    }

    /// Returns false if that contradicts what is known.
    pub fn learn(&mut self, term: &Term, types: TypeSet) -> bool {
        let known = self.fact(term);
        if term.is_definite() && !known.is_within(types) {
            Arc::make_mut(&mut self.facts).insert(term.clone(), known & types);
        }
        known.meets(types)
    }

    pub fn object_types(&self, object: &Object) -> TypeSet {
        object.twins.iter().fold(object.types, |types, twin| types & self.fact(twin))
    }

    /// The R types that it may have as a `SEXP`.
    pub fn atom_types(&self, atom: &Atom) -> TypeSet {
        match atom {
            Atom::Null => TypeSet::NONE,
            Atom::Nil => TypeSet::NIL,
            Atom::Char(_) => TypeSet::CHAR,
            Atom::Symbol(_) => TypeSet::SYMBOL,
            Atom::Object(id, types) => *types & self.object_types(self.heap.get(*id)),
            Atom::Foreign(foreign) => foreign
                .origin
                .as_ref()
                .map_or(foreign.types, |origin| foreign.types & self.fact(origin)),
            _ => TypeSet::ALL,
        }
    }

    pub fn types(&self, value: &Value) -> TypeSet {
        value.atoms().iter().map(|atom| self.atom_types(atom)).collect()
    }

    /// The inputs whose type it has.
    pub fn twins<'a>(&'a self, atom: &'a Atom) -> &'a [Term] {
        match atom {
            Atom::Object(id, _) => &self.heap.get(*id).twins,
            Atom::Foreign(Foreign { origin: Some(origin), .. }) if origin.is_definite() => {
                std::slice::from_ref(origin)
            }
            _ => &[],
        }
    }

    /// The possibilities that have one of `allowed`. Each notes the types that it has here, so
    /// that they outlast a merge with other paths.
    pub fn restrict(&self, value: &Value, allowed: TypeSet) -> Value {
        value.filter_map(|atom| {
            let types = self.atom_types(atom) & allowed;
            match atom {
                Atom::Null => Some(Atom::Null),
                _ if types.is_empty() => None,
                Atom::Object(id, _) if self.heap.get(*id).types != types => {
                    Some(Atom::Object(*id, types))
                }
                Atom::Foreign(foreign) => Some(Atom::Foreign(Foreign { types, ..foreign.clone() })),
                _ => Some(atom.clone()),
            }
        })
    }

    /// The form in which a value may pass through a phi, memory or a call.
    pub fn portable(&self, value: &Value) -> Value {
        self.restrict(&self.feasible(value), TypeSet::ALL).map(|atom| match atom {
            Atom::Guarded(Subject::Register(_), ..) => atom.unguarded(),
            _ => atom.clone(),
        })
    }

    /// Without the numbers whose guard cannot hold here.
    pub fn feasible(&self, value: &Value) -> Value {
        if !value.atoms().iter().any(|atom| matches!(atom, Atom::Guarded(..))) {
            return value.clone();
        }
        value.filter_map(|atom| match atom {
            Atom::Guarded(subject @ Subject::Term(term), number, types) => {
                let types = *types & self.fact(term);
                (!types.is_empty()).then(|| Atom::Guarded(subject.clone(), *number, types))
            }
            _ => Some(atom.clone()),
        })
    }

    pub fn collect_garbage(&mut self) {
        self.heap.keep_reachable(self.registers.iter().map(|entry| &entry.1));
    }

    /// Frees the names of what `site` made last, before it runs again.
    pub fn age(&mut self, site: InstId, parts: Range<u32>) {
        if let Some(rename) = self.heap.age(site, parts) {
            self.registers.iter_mut().for_each(|entry| entry.1 = rename(&entry.1));
        }
    }

    /// Says whether `self` changed.
    pub fn join(&mut self, other: &Self, widen: bool) -> bool {
        let merge = if widen { Value::widen } else { Value::join };
        let mut changed = self.heap.merge(&other.heap, merge);
        for (register, theirs) in &other.registers {
            let merged = match self.get(*register) {
                Some(ours) if ours == theirs => continue,
                Some(ours) => match self.telling_input(other, ours).filter(|_| !widen) {
                    Some(term) => self.guard(ours, term).join(&other.guard(theirs, term)),
                    None => merge(&self.settled(ours), &other.settled(theirs)),
                },
                None => theirs.clone(),
            };
            changed |= self.get(*register) != Some(&merged);
            self.set(*register, merged);
        }
        if self.facts.iter().any(|(term, types)| !other.fact(term).is_within(*types)) {
            let facts =
                self.facts.iter().map(|(term, types)| (term.clone(), *types | other.fact(term)));
            self.facts = Arc::new(facts.filter(|(_, types)| *types != TypeSet::ALL).collect());
            changed = true;
        }
        if !self.equal.is_subset(&other.equal) {
            self.equal = Arc::new(&*self.equal & &other.equal);
            changed = true;
        }
        if !self.filled.is_subset(&other.filled) {
            self.filled = Arc::new(&*self.filled & &other.filled);
            changed = true;
        }
        changed |= !other.written.is_within(self.written) || (self.counted && !other.counted);
        self.written = self.written | other.written;
        self.counted &= other.counted;
        changed
    }

    /// With what the facts say of the parts of inputs in it, which a merge may make them forget.
    fn settled(&self, value: &Value) -> Value {
        let has_fact = |atom: &Atom| matches!(atom, Atom::Foreign(foreign) if self.atom_types(atom) != foreign.types);
        if value.atoms().iter().any(has_fact) {
            self.restrict(value, TypeSet::ALL)
        } else {
            value.clone()
        }
    }

    /// An input whose type tells the paths to two states apart. Constants that differ between
    /// them are guarded by it, which keeps a flag tied to the test that set it.
    fn telling_input<'a>(&'a self, other: &Self, ours: &'a Value) -> Option<&'a Term> {
        match ours.atoms().last()? {
            Atom::Guarded(Subject::Term(term), ..) => Some(term),
            Atom::Int(_) => {
                let differing =
                    self.facts.iter().filter(|(term, types)| other.fact(term) != **types);
                differing
                    .min_by_key(|(term, types)| (other.fact(term) & **types).len())
                    .map(|(term, _)| term)
            }
            _ => None,
        }
    }

    fn guard(&self, value: &Value, term: &Term) -> Value {
        value.map(|atom| match *atom {
            Atom::Int(number) => {
                Atom::Guarded(Subject::Term(term.clone()), Some(number), self.fact(term))
            }
            _ => atom.clone(),
        })
    }
}
