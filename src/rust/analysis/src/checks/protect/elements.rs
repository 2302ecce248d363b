//! An object loses its owner when the element or attribute that it is gets replaced.
//!
//! Each such place has an entry of its own, [`Object::Element`], which says how safe its occupant
//! would be without the container. When the place is written, the occupant's names get that entry.

use rustc_hash::{FxHashMap, FxHashSet};

use super::modes::Known;
use super::objects::{Entry, Object, Slots, Source};
use super::plan::Plan;
use super::summary::{Risk, Summary};
use super::walk::{Path, Walk};
use crate::api::{Change, Owner, Returns, Routine, TypeSet};
use crate::checks::paths::{Term, TermId};
use crate::snapshot::{BlockId, Inst, InstId, Op, Operand};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Element,
    Car(u8),
    Cdr,
    Attribute,
    Binding,
    /// The `prot` field of an external pointer.
    Protected,
}

/// An index, or the number that stands for a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Key<Variable> {
    Constant(i64),
    Variable(Variable),
}

/// How a routine or a helper reads or writes one place. Operands are given as argument numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Accessor {
    kind: Kind,
    container: usize,
    key: Key<usize>,
    action: Action<Option<usize>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action<Value> {
    Read,
    Write(Value),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    kind: Kind,
    container: TermId,
    key: Key<TermId>,
}

#[derive(Clone, Copy)]
struct Use {
    call: InstId,
    place: Place,
    /// `Operand::Opaque` for a value that is not known.
    action: Action<Operand>,
}

#[derive(Clone, Copy)]
enum Operation {
    /// With the risk that only the container holds what was there from the start.
    Read(Risk),
    Write(Operand),
}

#[derive(Default)]
pub struct Elements {
    operations: FxHashMap<InstId, (u32, Operation)>,
    /// By element: the blocks that define its container and its index.
    homes: Vec<[BlockId; 2]>,
    /// What the function itself is, if it has just one such use.
    pub accessor: Option<Accessor>,
}

impl Elements {
    /// The places that are written, and also read or written at another time.
    pub fn new(plan: &Plan) -> Self {
        let mut by_place: FxHashMap<Place, Vec<Use>> = FxHashMap::default();
        let mut repeated = FxHashSet::default();
        let mut loop_end = 0;
        for (rank, &block) in plan.graph.order().iter().enumerate() {
            loop_end = loop_end.max(rank + plan.graph.loop_blocks(block).len());
            for used in plan.function.insts_of(block).filter_map(|(id, _)| use_of(plan, id)) {
                by_place.entry(used.place).or_default().push(used);
                let is_fixed = homes(plan, used.place).iter().all(|&it| plan.graph.rank(it) < rank);
                repeated.extend((rank < loop_end && is_fixed).then_some(used.call));
            }
        }
        let mut places: Vec<Vec<Use>> = by_place.into_values().collect();
        let accessor = match &places.concat()[..] {
            [only] => as_accessor(plan, only),
            _ => None,
        };
        places.retain(|uses| {
            uses.iter().any(|used| used.action != Action::Read)
                && (uses.len() > 1 || repeated.contains(&uses[0].call))
        });
        places.sort_unstable_by_key(|uses| uses[0].call);
        let mut elements = Self { accessor, ..Self::default() };
        for (number, uses) in (0..).zip(places) {
            elements.homes.push(homes(plan, uses[0].place));
            for Use { call, place, action } in uses {
                let operation = match action {
                    Action::Read => Operation::Read(sole_ownership(plan, call, place)),
                    Action::Write(value) => Operation::Write(value),
                };
                elements.operations.insert(call, (number, operation));
            }
        }
        elements
    }

    pub fn is_read(&self, call: InstId) -> bool {
        matches!(self.operations.get(&call), Some((_, Operation::Read(_))))
    }

    pub fn is_write(&self, call: InstId) -> bool {
        matches!(self.operations.get(&call), Some((_, Operation::Write(_))))
    }

    /// Whether the element is another one in the next lap of a loop.
    pub fn varies(&self, plan: &Plan, element: u32, header: BlockId) -> bool {
        self.homes[element as usize].iter().any(|&home| plan.graph.loop_contains(header, home))
    }
}

fn homes(plan: &Plan, Place { container, key, .. }: Place) -> [BlockId; 2] {
    let index = if let Key::Variable(index) = key { index } else { container };
    [container, index].map(|term| plan.terms[term].home)
}

fn api_call<'a>(plan: &'a Plan, call: InstId) -> Option<(&'static Routine, &'a [Operand])> {
    let Op::Call { callee, args } = &plan.function[call].op else { return None };
    Some((plan.package.snapshot.api(*callee)?, args))
}

pub fn accessor_of(routine: &Routine) -> Option<Accessor> {
    let (argument, only) = (Key::Variable, Key::Constant(0));
    let write = |value| Action::Write(Some(value));
    let gives_part = routine.owner == Some(Owner::Argument(0));
    let (kind, container, key, action) = match (routine.change, routine.returns, routine.name) {
        (.., "Rf_defineVar") => (Kind::Binding, 2, argument(0), write(1)),
        (.., "R_removeVarFromFrame") => (Kind::Binding, 1, argument(0), Action::Write(None)),
        (.., "Rf_findVarInFrame" | "Rf_findVarInFrame3") => {
            (Kind::Binding, 0, argument(1), Action::Read)
        }
        (Some(Change::PointerProtected), ..) => (Kind::Protected, 0, only, write(1)),
        (_, Returns::PointerProtected, _) => (Kind::Protected, 0, only, Action::Read),
        (Some(_), ..) if routine.stores.is_empty() => return None,
        (Some(Change::Element), ..) => (Kind::Element, 0, argument(1), write(2)),
        (Some(Change::Attribute), ..) => (Kind::Attribute, 0, argument(1), write(2)),
        (Some(Change::Car(steps)), ..) => (Kind::Car(steps), 0, only, write(1)),
        (Some(Change::Cdr), Returns::Argument(_), _) => (Kind::Cdr, 0, only, write(1)),
        (None, Returns::Element, _) if gives_part => (Kind::Element, 0, argument(1), Action::Read),
        (None, Returns::Attribute, _) => (Kind::Attribute, 0, argument(1), Action::Read),
        (None, Returns::Car(steps), _) => (Kind::Car(steps), 0, only, Action::Read),
        (None, Returns::Cdr(Some(1)), _) => (Kind::Cdr, 0, only, Action::Read),
        _ => return None,
    };
    Some(Accessor { kind, container, key, action })
}

fn use_of(plan: &Plan, call: InstId) -> Option<Use> {
    let Op::Call { args, .. } = &plan.function[call].op else { return None };
    let Accessor { kind, container, key, action } = plan.effects.of(call)?.accessor?;
    let container =
        Some(plan.terms.of(*args.get(container)?)).filter(|&it| is_stable(plan, it, true))?;
    let key = match key {
        Key::Constant(key) => Key::Constant(key),
        Key::Variable(index) => match plan.effects.known(*args.get(index)?) {
            Some(Known::Number(key) | Known::Symbol(Some(key))) => Key::Constant(key),
            _ => Key::Variable(
                Some(plan.terms.of(args[index])).filter(|&it| is_stable(plan, it, false))?,
            ),
        },
    };
    let action = match action {
        Action::Read => Action::Read,
        Action::Write(value) => {
            Action::Write(value.and_then(|it| args.get(it).copied()).unwrap_or(Operand::Opaque))
        }
    };
    Some(Use { call, place: Place { kind, container, key }, action })
}

/// A helper is an accessor if it does nothing else with the container, and returns what it reads.
fn as_accessor(plan: &Plan, &Use { call, place, action }: &Use) -> Option<Accessor> {
    let param = |term: TermId| match plan.terms[term].term {
        Term::Value(Operand::Param(index)) => Some(index as usize),
        _ => None,
    };
    let is_read = |result| plan.facts.original(result) == Operand::Inst(call);
    let gives_more = |(other, effect): (InstId, &Summary)| {
        let passed = plan.passed_objects(other, effect);
        other != call
            && effect.collects > Risk::Never
            && passed.contains(&param(place.container).map(|it| Object::Param(it as u32)))
    };
    let key = match place.key {
        Key::Constant(key) => Key::Constant(key),
        Key::Variable(term) => Key::Variable(param(term)?),
    };
    let action = match action {
        Action::Read if plan.effects.results().any(is_read) => Action::Read,
        Action::Read => return None,
        Action::Write(value) => Action::Write(param(plan.terms.of(value))),
    };
    let container = param(place.container)?;
    let reads_more = plan.effects.calls().any(|(other, it)| other != call && it.accessor.is_some());
    (!reads_more && !plan.effects.calls().any(gives_more)).then_some(Accessor {
        kind: place.kind,
        container,
        key,
        action,
    })
}

/// Whether a term has one value wherever it is used. A variable in memory counts as a container if
/// the function does not set it, but never as an index, which a callee may well advance.
fn is_stable(plan: &Plan, term: TermId, is_container: bool) -> bool {
    match plan.terms[term].term {
        Term::Constant(_) => true,
        Term::Value(value) => value != Operand::Undefined,
        Term::Binary(_, a, b) => is_stable(plan, a, false) && is_stable(plan, b, false),
        Term::Cell(base, _) if is_container => {
            is_stable(plan, base, true) && !plan.written.values().any(|&cell| cell == term)
        }
        _ => false,
    }
}

/// The risk that nothing but the container holds what `read` finds in it.
fn sole_ownership(plan: &Plan, read: InstId, Place { kind, container, .. }: Place) -> Risk {
    // R shares strings freely between vectors.
    let is_string = api_call(plan, read)
        .is_some_and(|(routine, _)| routine.requires.contains(&(0, TypeSet::STRING)));
    let may_copy = |inst: &Inst| match inst.op {
        Op::Call { callee, ref args }
            if args.iter().any(|&arg| plan.terms.of(arg) == container) =>
        {
            plan.package.snapshot.api(callee).is_none_or(|it| it.owner == Some(Owner::Fresh))
        }
        _ => false,
    };
    let made_by = match plan.terms[container].term {
        Term::Value(Operand::Inst(call)) => {
            api_call(plan, call).map(|(routine, _)| routine.returns)
        }
        _ => None,
    };
    let is_private = match (made_by, &plan.terms[container].term) {
        // The original holds the same elements.
        (Some(Returns::ShallowDuplicate | Returns::Coerced | Returns::Resized), _) => {
            return Risk::Never;
        }
        (Some(Returns::Duplicate), _) if is_string => return Risk::Never,
        (Some(Returns::Duplicate), _) => true,
        (_, Term::Value(Operand::Param(_))) => plan.package.is_outermost(plan.id),
        _ => false,
    };
    // A variable often shares its value with another, and a helper may read strings.
    let is_sure = is_private
        && !is_string
        && kind != Kind::Binding
        && api_call(plan, read).is_some()
        && !plan.function.insts.iter().any(may_copy);
    if is_sure { Risk::Usual } else { Risk::Unsure }
}

impl Walk<'_> {
    /// Before a call stores its value: drives out the old occupant, and gives the entries that the
    /// element gets once the value is stored.
    pub fn vacate_element(&self, call: InstId, path: &mut Path) -> Vec<Entry> {
        let Some(&(number, Operation::Write(value))) = self.plan.elements.operations.get(&call)
        else {
            return Vec::new();
        };
        let element = Object::Element(number);
        path.objects.evict(element, call);
        let occupant = self.plan.object(value);
        let entries = occupant.map(|occupant| path.objects.as_element(occupant, element));
        entries.filter(|entries| !entries.is_empty()).unwrap_or_else(|| {
            vec![Entry {
                slots: Slots::KEPT,
                ..Entry::new(element, Source::Fresh(Risk::Usual), None)
            }]
        })
    }

    /// After a call reads an element: its result is another name of the occupant.
    pub fn read_element(&self, call: InstId, path: &mut Path) {
        let Some(&(number, Operation::Read(risk))) = self.plan.elements.operations.get(&call)
        else {
            return;
        };
        let element = Object::Element(number);
        if risk > Risk::Never && path.objects.of(element).next().is_none() {
            path.objects.add(Entry::new(element, Source::Fresh(risk), Some(call)));
        }
        path.objects.name_occupant(element, Object::Inst(call));
    }
}
