//! Translation between a caller's terms and objects and its callee's. A context names nothing of
//! the caller, so all calls that look alike share one summary.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::object::{Object, Places};
use super::state::{Register, State};
use super::term::Term;
use super::value::{Atom, Base, Cause, Foreign, ObjectId, Subject, Value, Why};
use crate::api::TypeSet;
use crate::limits;
use crate::snapshot::{Function, Operand, Type};

/// What a context keeps of its caller's knowledge. Each keeps what the later ones do.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Constants,
    Objects,
    Types,
}

/// What the callee's names stand for in the caller.
#[derive(Default)]
pub struct Binding {
    pub inputs: Vec<Option<Term>>,
    /// By the number in [`Cause::Passed`].
    pub passed: Vec<Value>,
    pub objects: FxHashMap<ObjectId, ObjectId>,
    /// What stands for each object that the caller does not take over.
    pub dropped: FxHashMap<ObjectId, Atom>,
    pub stand_ins: Vec<StandIn>,
}

/// An input of the callee for one R value that the caller has no term for. What the callee learns
/// of its type then still gets back.
pub struct StandIn {
    pub input: Term,
    /// Its place in [`Binding::passed`].
    pub passed: usize,
    /// Which argument it is, unless it is in memory.
    pub argument: Option<usize>,
    /// That argument in the caller's code.
    pub operand: Option<Operand>,
}

struct Renamer<'a> {
    caller: &'a State,
    detail: Detail,
    callee: State,
    binding: Binding,
    objects: FxHashMap<ObjectId, ObjectId>,
}

/// The state in which a callee starts, with what the caller knows of `args`.
pub fn particular(caller: &State, args: &[Value], detail: Detail) -> Option<(State, Binding)> {
    let reached = caller.heap.reachable(args.iter().flat_map(Value::targets), limits::PASSED.value);
    limits::PASSED.allows(reached.len()).then_some(())?;
    let objects: FxHashMap<ObjectId, ObjectId> =
        reached.iter().copied().zip((0..).map(ObjectId::Passed)).collect();
    let binding = Binding {
        objects: objects.iter().map(|(outer, inner)| (*inner, *outer)).collect(),
        ..Binding::default()
    };
    let callee = State { written: caller.written, ..State::default() };
    let mut renamer = Renamer { caller, detail, callee, binding, objects };
    renamer.callee.registers = (0..)
        .zip(args)
        .map(|(index, arg)| (Register::Param(index), renamer.one_value(arg, Some(index as usize))))
        .collect();
    for id in reached {
        let object = renamer.object(caller.heap.get(id));
        renamer.callee.heap.put(renamer.objects[&id], object);
    }
    Some((renamer.callee, renamer.binding))
}

/// The state in which `function` starts if nothing is known of its arguments.
pub fn general(function: &Function) -> State {
    let param = |index: u32, ty| match ty {
        Type::Pointer => {
            let why = Why { cause: Cause::Passed(index), location: None };
            Atom::Foreign(Foreign { origin: Some(Term::Input(index)), why, types: TypeSet::ALL })
                .into()
        }
        _ => Value::OPAQUE,
    };
    let registers = (0..)
        .zip(&function.params)
        .map(|(index, declared)| (Register::Param(index), param(index, declared.ty)));
    State { registers: registers.collect(), ..State::default() }
}

impl Renamer<'_> {
    fn term(&mut self, term: &Term) -> Term {
        let inputs = &mut self.binding.inputs;
        if let Some(index) = inputs
            .iter()
            .position(|known| known.as_ref() == Some(term))
            .filter(|_| term.is_definite())
        {
            return Term::Input(index as u32);
        }
        let input = Term::Input(inputs.len() as u32);
        inputs.push(Some(term.clone()));
        if let Some(&types) = self.caller.facts.get(term) {
            Arc::make_mut(&mut self.callee.facts).insert(input.clone(), types);
        }
        input
    }

    /// Sums and products keep their form, so that the callee still knows which are never negative.
    fn number(&mut self, term: &Term) -> Option<Term> {
        match term {
            Term::Const(_) => Some(term.clone()),
            Term::Measure(measure, of) => self.term(of).measure(*measure),
            Term::Arithmetic(operator, pair) if term.is_natural() => {
                Term::arithmetic(*operator, self.number(&pair.0)?, self.number(&pair.1)?)
            }
            _ => Some(self.term(term)),
        }
    }

    /// For a place that holds one value at a time, as a register does.
    fn one_value(&mut self, value: &Value, argument: Option<usize>) -> Value {
        let is_foreign = |atom: &Atom| matches!(atom, Atom::Foreign(_));
        let has_term = |atom: &Atom| !self.caller.twins(atom).is_empty();
        if !value.atoms().iter().all(is_foreign) || value.atoms().iter().all(has_term) {
            return self.value(value);
        }
        let origin = match value.single() {
            Some(Atom::Foreign(only)) => only.origin.clone(),
            _ => None,
        };
        let (input, passed) =
            (Term::Input(self.binding.inputs.len() as u32), self.binding.passed.len());
        self.binding.inputs.push(origin);
        self.binding.passed.push(value.clone());
        self.binding.stand_ins.push(StandIn {
            input: input.clone(),
            passed,
            argument,
            operand: None,
        });
        let why = Why { cause: Cause::Passed(passed as u32), location: None };
        Atom::Foreign(Foreign { origin: Some(input), why, types: self.caller.types(value) }).into()
    }

    fn value(&mut self, value: &Value) -> Value {
        value.map(|atom| match atom {
            Atom::Int(number) if self.detail != Detail::Constants => {
                Atom::Symbolic(self.term(&Term::Const(*number)))
            }
            Atom::Real(_) | Atom::Guarded(..) if self.detail != Detail::Constants => Atom::Opaque,
            Atom::Symbolic(term) => Atom::number(self.number(term)),
            Atom::Guarded(Subject::Term(term), number, types) => {
                Atom::Guarded(Subject::Term(self.term(term)), *number, *types)
            }
            Atom::Inherited(term) => Atom::Inherited(self.term(term)),
            Atom::Foreign(foreign) => {
                let why =
                    Why { cause: Cause::Passed(self.binding.passed.len() as u32), location: None };
                self.binding.passed.push(atom.clone().into());
                Atom::Foreign(Foreign {
                    // One that stands for several elements must not look like a single input.
                    origin: (foreign.origin.as_ref().filter(|origin| origin.is_definite()))
                        .map(|origin| self.term(origin)),
                    why,
                    types: foreign.types,
                })
            }
            Atom::Address(Base::ForeignData(Some(origin), types, width), offset) => {
                Atom::Address(Base::ForeignData(Some(self.term(origin)), *types, *width), *offset)
            }
            _ => atom
                .target()
                .map_or_else(|| atom.unguarded(), |id| atom.retarget(self.objects[&id])),
        })
    }

    fn object(&mut self, object: &Object) -> Object {
        if object.types.is_empty() && !object.several {
            let cells = object.elements.known.iter();
            let known = cells.map(|(&key, value)| (key, self.one_value(value, None))).collect();
            let elements = Places { known, rest: self.value(&object.elements.rest) };
            return Object { elements, ..object.clone() };
        }
        Object {
            twins: object.twins.iter().map(|twin| self.term(twin)).collect(),
            source: object.source.as_ref().map(|(term, kinship)| (self.term(term), *kinship)),
            ..object.map_values(|value| self.value(value))
        }
    }
}

impl Binding {
    pub fn term(&self, term: &Term) -> Option<Term> {
        term.substitute(&self.inputs)
    }

    pub fn value(&self, value: &Value) -> Value {
        value.flat_map(|atom| match atom {
            Atom::Foreign(Foreign {
                why: Why { cause: Cause::Passed(index), .. }, types, ..
            }) => self.passed.get(*index as usize).map_or(Value::OPAQUE, |passed| {
                passed.filter_map(|atom| match atom {
                    Atom::Foreign(foreign) => Some(Atom::Foreign(Foreign {
                        types: foreign.types & *types,
                        ..foreign.clone()
                    })),
                    Atom::Object(id, known) => Some(Atom::Object(*id, *known & *types)),
                    Atom::Nil if !types.meets(TypeSet::NIL) => None,
                    _ => Some(atom.clone()),
                })
            }),
            _ => self.atom(atom).into(),
        })
    }

    fn atom(&self, atom: &Atom) -> Atom {
        match atom {
            Atom::Symbolic(term) => Atom::number(self.term(term)),
            Atom::Guarded(Subject::Term(term), number, types) => {
                match self.term(term).filter(Term::is_definite) {
                    Some(term) => Atom::Guarded(Subject::Term(term), *number, *types),
                    None => match self
                        .stand_ins
                        .iter()
                        .find(|it| it.input == *term)
                        .and_then(|it| it.operand)
                    {
                        Some(operand) => Atom::Guarded(Subject::Register(operand), *number, *types),
                        None => atom.unguarded(),
                    },
                }
            }
            Atom::Inherited(term) => self.term(term).map_or(Atom::Opaque, Atom::Inherited),
            Atom::Foreign(foreign) => Atom::Foreign(Foreign {
                origin: foreign.origin.as_ref().and_then(|origin| self.term(origin)),
                ..*foreign
            }),
            Atom::Address(Base::ForeignData(Some(origin), types, width), offset) => {
                Atom::Address(Base::ForeignData(self.term(origin), *types, *width), *offset)
            }
            _ => match atom.target() {
                Some(id) => match (self.objects.get(&id), self.dropped.get(&id), atom) {
                    (Some(outer), ..) => atom.retarget(*outer),
                    (_, Some(anonymous), Atom::Object(..)) => anonymous.clone(),
                    _ => Atom::Opaque,
                },
                None => atom.unguarded(),
            },
        }
    }

    pub fn object(&self, object: &Object) -> Object {
        Object {
            twins: object
                .twins
                .iter()
                .filter_map(|twin| self.term(twin))
                .filter(Term::is_definite)
                .collect(),
            source: object
                .source
                .as_ref()
                .and_then(|(term, kinship)| Some((self.term(term)?, *kinship))),
            ..object.map_values(|value| self.value(value))
        }
    }
}
