//! Finds the variables that names stand for, and records each look-up for the runtime to repeat.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use rustc_hash::FxHasher;

use super::closures::Captured;
use super::dispatch::Dispatch;
use super::dots::DotNames;
use super::{Builder, Built, Source, Value};
use crate::abi::{self, Form, Found, Handle, Lookup, Origin, Purpose, Reach, Slot};
use crate::builtins::Builtin;
use crate::feedback::{Feedback, VariableKey};
use crate::ir::SlotId;
use crate::observe::Observer;
use crate::packed::PackedType;
use crate::syntax::{Lambda, Name, NodeId};
use crate::types::Type;
use crate::world::World;

const MOST_DOTS: usize = 32;

/// A binding in an R environment, or an element of a list there.
pub struct Variable {
    pub name: Name,
    pub home: Handle,
    /// The first look-up that found it.
    pub lookup: usize,
    pub key: VariableKey,
    /// Its type when the region is entered.
    pub at_entry: Option<Type>,
    pub may_be_promise: bool,
}

pub struct Resolved {
    pub lookup: Lookup,
    pub found: Found,
    /// A helper's environment.
    pub environment: Handle,
}

#[derive(Default)]
pub struct Names {
    pub(super) lookups: Vec<Resolved>,
    variables: Vec<Variable>,
    longest_vector: i64,
}

pub enum Callee {
    Builtin(&'static Builtin),
    Helper(Helper),
    /// What the code `head` has given.
    Unknown {
        head: NodeId,
        function: Value,
    },
}

#[derive(Clone)]
pub struct Helper {
    pub name: Name,
    pub lambda: Rc<Lambda>,
    /// `None` for a function literal.
    pub lookup: Option<usize>,
    pub scope: i64,
    /// The index of the frame whose variables it sees besides its own, if that is a helper's.
    pub parent: Option<usize>,
    pub dispatch: Option<Dispatch>,
    pub captured: Option<Captured>,
    /// It is of another package than the region's.
    pub is_foreign: bool,
}

impl Names {
    pub fn variable_count(&self) -> u32 {
        self.variables.len() as u32
    }

    /// `None` for a reserved slot.
    pub fn variable(&self, slot: u32) -> Option<&Variable> {
        self.variables.get(slot.checked_sub(abi::RESERVED_SLOTS as u32)? as usize)
    }

    /// The variable that holds the list which this one is an element of.
    pub fn list_of(&self, slot: u32) -> Option<u32> {
        let lookup = self.lookups[self.variable(slot)?.lookup].lookup;
        (lookup.reach == Reach::List)
            .then(|| self.lookups[lookup.scope as usize].lookup.slot as u32)
    }

    pub fn lookups(&self) -> Vec<Lookup> {
        self.lookups.iter().map(|resolved| resolved.lookup).collect()
    }
}

impl Lookup {
    pub fn new(purpose: Purpose, symbol: Handle, scope: i64) -> Self {
        let none = Handle::default();
        Self {
            purpose,
            reach: Reach::Outwards,
            symbol,
            scope,
            expected: none,
            formals: none,
            environment: scope,
            slot: -1,
            written: 0,
            shadowed: 0,
            namesake: -1,
            may_peek: 1,
            inherits: 0,
            dot: 0,
            is_supplied: 0,
        }
    }
}

fn purpose_in_frame(source: &Source, name: &Name) -> Purpose {
    if source.assigned.contains(name) { Purpose::Local } else { Purpose::Variable }
}

/// Records the types that the region's own variables have now. Gives a digest of their forms and
/// of the orders of magnitude of their lengths.
pub fn observe(source: &Source, world: &mut dyn World, feedback: &mut Feedback) -> u64 {
    let mut digest = FxHasher::default();
    for name in &source.mentioned {
        let key = VariableKey { purpose: purpose_in_frame(source, name), symbol: name.symbol };
        let found =
            world.resolve(&Lookup::new(key.purpose, key.symbol, abi::SCOPE_FRAME), world.frame());
        let slot = note_type(&found, key, world, feedback).map(|_| world.view(found.value));
        let is_vector = |slot: &&Slot| slot.tag & abi::FORM_MASK == Form::Vector as i64;
        let size = slot.as_ref().filter(is_vector).map(|slot| slot.payload[1].max(1).ilog2() / 4);
        (slot.map(|slot| slot.tag), size).hash(&mut digest);
    }
    digest.finish()
}

fn note_type(
    found: &Found,
    key: VariableKey,
    world: &mut dyn World,
    feedback: &mut Feedback,
) -> Option<Type> {
    if matches!(found.origin, Origin::ForcedPromise | Origin::DelayedPromise) {
        feedback.promises.insert(key);
    }
    (found.form == Form::Object).then_some(())?;
    let now = Observer::new(world, feedback).type_of(found.value, 0)?;
    if key.purpose == Purpose::Field {
        feedback.members.note(world.chars_of(key.symbol), &now);
    }
    Some(feedback.observe(key, &now))
}

impl Builder<'_> {
    pub(super) fn environment(&self, scope: i64) -> Handle {
        match scope {
            abi::SCOPE_FRAME => self.world.frame(),
            abi::SCOPE_METHODS => self.world.methods(),
            abi::SCOPE_ENCLOSURE => self.world.enclosure(),
            helper => self.learnt.names.lookups[helper as usize].environment,
        }
    }

    /// The index of a look-up, which is made if it is new.
    pub(super) fn look_up(&mut self, purpose: Purpose, name: &Name, scope: i64) -> usize {
        self.look_in(purpose, name, scope, Reach::Outwards)
    }

    pub(super) fn look_in(
        &mut self,
        purpose: Purpose,
        name: &Name,
        scope: i64,
        reach: Reach,
    ) -> usize {
        let is_function = |purpose| matches!(purpose, Purpose::Builtin | Purpose::Helper);
        let known = self.learnt.names.lookups.iter().position(|Resolved { lookup, .. }| {
            (lookup.symbol, lookup.scope, lookup.reach) == (name.symbol, scope, reach)
                && (lookup.purpose == purpose
                    || is_function(lookup.purpose) && is_function(purpose))
        });
        known.unwrap_or_else(|| {
            let shadowed = self.source.assigned.contains(name).into();
            let inherits =
                purpose == Purpose::Local && !self.tree().replaces(self.source.root, name);
            let new = Lookup::new(purpose, name.symbol, scope);
            let dot = name.text.strip_prefix("..").and_then(|it| it.parse().ok()).unwrap_or(0);
            let lookup = Lookup { reach, shadowed, inherits: inherits.into(), dot, ..new };
            let within = match reach {
                Reach::Outwards => self.environment(scope),
                Reach::List | Reach::Environment => {
                    self.learnt.names.lookups[scope as usize].found.value
                }
            };
            let found = self.world.resolve(&lookup, within);
            let lookup = Lookup { inherits: (found.origin == Origin::Inherited).into(), ..lookup };
            self.learnt.names.lookups.push(Resolved {
                lookup,
                found,
                environment: Handle::default(),
            });
            self.learnt.names.lookups.len() - 1
        })
    }

    /// Makes the runtime repeat a look-up, and those that it starts from.
    pub(super) fn depend_on(&mut self, index: usize) {
        let Lookup { scope, environment, .. } = self.learnt.names.lookups[index].lookup;
        if self.out.used_lookups.insert(index) {
            for earlier in [scope, environment].into_iter().filter_map(|it| it.try_into().ok()) {
                self.depend_on(earlier);
            }
        }
    }

    /// The slot of a name that is not a helper's own variable.
    pub(super) fn free_variable(&mut self, name: &Name, is_super: bool) -> SlotId {
        let scope = self.frame().scope();
        if self.frame().body().is_some() {
            if scope == abi::SCOPE_FRAME && self.tree().replaces(self.source.root, name) {
                let local = self.variable_slot(Purpose::Local, name, scope);
                if !is_super || self.binding(local).facts.defined {
                    return local;
                }
            }
            // A helper's `<<-` starts in its environment, where the frame's would skip one.
            return self.variable_slot(Purpose::Variable, name, scope);
        }
        let purpose = if is_super { Purpose::Super } else { purpose_in_frame(self.source, name) };
        self.variable_slot(purpose, name, scope)
    }

    /// The names in a `...` that is not a helper's own.
    pub(super) fn free_dots(&mut self, node: NodeId) -> Built<DotNames> {
        let dots = self.world.name("...");
        let index = self.look_up(Purpose::Dots, &dots, self.frame().scope());
        let found = self.learnt.names.lookups[index].found;
        let names = (found.form == Form::Object).then(|| self.world.dot_names(found.home));
        let is_usual =
            |all: &Vec<Rc<str>>| all.len() <= MOST_DOTS && all.iter().all(|it| it.is_ascii());
        let Some(names) = names.flatten().filter(is_usual) else {
            return self.unsupported(node, "only R can hand on this `...`");
        };
        let texts: Vec<_> = names.iter().map(|it| &**it).collect();
        self.learnt.names.lookups[index].lookup.expected = self.strings(&texts).object;
        self.depend_on(index);
        Ok(texts.iter().map(|it| (!it.is_empty()).then(|| self.world.name(it))).collect())
    }

    /// `None` if the object has no such field now that native code could use.
    pub(super) fn field_slot(&mut self, object: u32, name: &Name, reach: Reach) -> Option<SlotId> {
        let scope = self.learnt.names.variable(object)?.lookup;
        let index = self.look_in(Purpose::Field, name, scope as i64, reach);
        let is_there = self.learnt.names.lookups[index].found.form == Form::Object;
        is_there.then(|| self.slot_of(index, name))
    }

    /// Whether a body's own argument is a promise that nothing has forced, as it will be in each call.
    pub(super) fn is_delayed_at_entry(&self, slot: SlotId) -> bool {
        let SlotId::Variable(index) = slot else { return false };
        let found =
            self.learnt.names.variable(index).map(|it| self.learnt.names.lookups[it.lookup].found);
        let is_untouched =
            self.body.is_region && !self.body.at.state.called_r && self.body.at.loops.is_empty();
        !self.source.is_loop
            && is_untouched
            && found.is_some_and(|it| {
                it.origin == Origin::DelayedPromise && it.home == self.world.frame()
            })
    }

    pub(super) fn is_inherited(&self, slot: SlotId) -> bool {
        let SlotId::Variable(index) = slot else { return false };
        let names = &self.learnt.names;
        names.variable(index).is_some_and(|it| names.lookups[it.lookup].lookup.inherits != 0)
    }

    pub(super) fn type_at_entry(&self, slot: SlotId) -> Option<&Type> {
        let SlotId::Variable(index) = slot else { return None };
        self.learnt.names.variable(index)?.at_entry.as_ref()
    }

    /// Whether a free name of code in this scope is an environment now.
    pub(super) fn is_environment(&mut self, name: &Name, scope: i64) -> bool {
        let index = self.look_up(Purpose::Variable, name, scope);
        let found = self.learnt.names.lookups[index].found;
        found.form == Form::Object
            && self.world.view(found.value).tag & abi::FORM_MASK == Form::Environment as i64
    }

    /// Whether a name has a value here now, and one that is no function.
    pub fn is_defined_as_data(&mut self, name: &Name) -> bool {
        if self.helper_variable(name).is_some() {
            return true;
        }
        let index = self.look_up(Purpose::Variable, name, self.frame().scope());
        let found = self.learnt.names.lookups[index].found;
        match found.form == Form::Object {
            true => self.world.view(found.value).tag & abi::FORM_MASK != Form::Function as i64,
            false => found.home == self.world.frame(),
        }
    }

    /// Makes it a condition of entry that a name is not a missing argument of the region's frame.
    pub(super) fn require_supplied(&mut self, name: &Name) {
        let index = self.look_up(purpose_in_frame(self.source, name), name, abi::SCOPE_FRAME);
        self.slot_of(index, name);
        self.learnt.names.lookups[index].lookup.is_supplied = 1;
    }

    fn variable_slot(&mut self, purpose: Purpose, name: &Name, scope: i64) -> SlotId {
        let index = self.look_up(purpose, name, scope);
        self.slot_of(index, name)
    }

    pub(super) fn slot_of(&mut self, index: usize, name: &Name) -> SlotId {
        self.depend_on(index);
        if self.learnt.names.lookups[index].lookup.slot < 0 {
            let slot = self.assign_slot(index, name);
            self.learnt.names.lookups[index].lookup.slot = abi::RESERVED_SLOTS + slot as i64;
        }
        let slot = SlotId::Variable(self.learnt.names.lookups[index].lookup.slot as u32);
        self.use_variable(slot);
        slot
    }

    /// Has the runtime import a variable.
    pub(super) fn use_variable(&mut self, slot: SlotId) {
        if let SlotId::Variable(slot) = slot
            && let Some(first) = self.learnt.names.variable(slot).map(|variable| variable.lookup)
        {
            self.depend_on(first);
        }
    }

    /// Two look-ups that find one binding share its slot.
    fn assign_slot(&mut self, index: usize, name: &Name) -> usize {
        let names = &mut self.learnt.names;
        let Resolved { lookup, found, .. } = names.lookups[index];
        let is_binding = lookup.reach != Reach::List && found.home != Handle::default();
        let is_same = |other: &Variable| other.home == found.home && other.name == *name;
        if is_binding && let Some(slot) = names.variables.iter().position(is_same) {
            return slot;
        }
        let key = VariableKey { purpose: lookup.purpose, symbol: name.symbol };
        let at_entry = note_type(&found, key, self.world, self.feedback);
        if matches!(
            at_entry.as_ref().map(Type::plain),
            Some(Type::Vector { .. } | Type::Packed(PackedType { rank: Some(_), .. }))
        ) {
            names.longest_vector =
                names.longest_vector.max(self.world.view(found.value).payload[1]);
        }
        let may_be_promise = self.feedback.promises.contains(&key);
        let home = if is_binding { found.home } else { Handle::default() };
        let name = name.clone();
        names.variables.push(Variable { name, home, lookup: index, key, at_entry, may_be_promise });
        names.variables.len() - 1
    }

    /// What a variable of the region holds now, as a slot would.
    pub(super) fn present_value(&mut self, name: &Name) -> Option<abi::Slot> {
        self.helper_variable(name).is_none().then_some(())?;
        let index = self.look_up(Purpose::Variable, name, self.frame().scope());
        let found = self.learnt.names.lookups[index].found;
        (found.form == Form::Object).then(|| self.world.view(found.value))
    }

    pub(super) fn longest_vector(&self) -> f64 {
        self.learnt.names.longest_vector as f64
    }

    /// Has the runtime refuse to assign a variable of this name in any environment.
    pub(super) fn forbid_rebinding(&mut self, name: &Name) {
        let index = self.look_up(Purpose::Captured, name, self.frame().scope());
        self.depend_on(index);
    }

    pub(super) fn final_lookups(&self) -> Vec<Lookup> {
        let mut lookups = self.learnt.names.lookups();
        for (index, lookup) in lookups.iter_mut().enumerate() {
            if !self.out.used_lookups.contains(&index) {
                *lookup = Lookup::new(Purpose::Unused, Handle::default(), abi::SCOPE_FRAME);
            }
            let slot = u32::try_from(lookup.slot).ok();
            let is_function = matches!(lookup.purpose, Purpose::Builtin | Purpose::Helper);
            let order = self.out.written.iter().position(|&it| Some(it) == slot && !is_function);
            lookup.written = order.map_or(0, |order| order as i64 + 1);
            let variable = slot.and_then(|slot| self.learnt.names.variable(slot));
            lookup.may_peek = variable.is_some_and(|variable| variable.may_be_promise).into();
        }
        let is_binding = |lookup: &Lookup| {
            !matches!(lookup.purpose, Purpose::Unused | Purpose::Top | Purpose::Captured)
                && lookup.reach != Reach::List
        };
        for index in 0..lookups.len() {
            let own = lookups[index];
            let is_namesake = |other: &Lookup| {
                is_binding(&own) && is_binding(other) && other.symbol == own.symbol
            };
            lookups[index].namesake =
                lookups[..index].iter().rposition(is_namesake).map_or(-1, |it| it as i64);
        }
        lookups
    }
}
