//! C memory that a run follows as it does a local variable, for as long as it keeps sight of it.

use super::object::{Object, Places};
use super::run::Run;
use super::value::{Atom, Base, Value};
use crate::api::{Routine, TypeSet};
use crate::limits;
use crate::program::pointers::{Place, Span, Target};
use crate::snapshot::Site;

impl Run<'_> {
    /// `malloc()` and its kin. Arrays of numbers are many and tell nothing, so they are left out.
    pub fn allocate(&mut self, routine: &Routine, args: &[Value]) -> Value {
        let bytes = args.iter().try_fold(1i64, |bytes, arg| bytes.checked_mul(arg.constant()?));
        let is_small = bytes.is_some_and(|bytes| limits::FOLLOWED_BYTES.admits(bytes));
        if self.coarse || !routine.outputs.is_empty() || !(is_small || self.may_hold_objects()) {
            let address = Atom::Address(Base::Allocated, None);
            return if routine.transient { Value::OPAQUE } else { address.into() };
        }
        let filling = if routine.zeroed { Atom::Null.into() } else { Value::default() };
        let memory = Object {
            elements: Places::filled(filling),
            allocated: !routine.transient,
            ..Object::default()
        };
        let address = Atom::Address(Base::Local(self.make(memory)), Some(0));
        [address].into_iter().chain(routine.may_fail.then_some(Atom::Null)).collect()
    }

    /// Whether the module puts R objects, functions or their tables in what this call allocates.
    fn may_hold_objects(&self) -> bool {
        let target = Target::Allocation(Site { function: self.id, inst: self.site });
        let place = Place { target, span: Span::ALL };
        let contents = self.summaries.program.pointers.contents([place]);
        contents.targets.iter().any(|held| {
            matches!(held.target, Target::RValue | Target::Function(_) | Target::Global(_))
        })
    }

    /// An address in a raw vector that was made here, as that of the struct which it may hold.
    pub fn as_struct(&self, address: &Atom) -> Atom {
        match *address {
            Atom::Address(Base::Data(id, 1), offset)
                if self.state.heap.get(id).types == TypeSet::RAW
                    && self.state.heap.get(id).source.is_none()
                    && offset.is_some() =>
            {
                Atom::Address(Base::Local(id), offset)
            }
            _ => address.clone(),
        }
    }

    /// All that is kept of the address in an external pointer is whether it was just allocated.
    pub fn ownership(&self, address: &Value) -> Value {
        address.map(|atom| match *atom {
            Atom::Address(Base::Allocated, _) | Atom::Null => atom.clone(),
            Atom::Address(Base::Local(id), _) if self.state.heap.get(id).allocated => {
                Atom::Address(Base::Allocated, None)
            }
            _ => Atom::Opaque,
        })
    }

    /// The bytes from `start` to `end`, if both are known places in one piece of memory.
    pub fn distance(&self, end: &Value, start: &Value) -> Option<i64> {
        match (end.single()?, start.single()?) {
            (&Atom::Address(Base::Local(a), end), &Atom::Address(Base::Local(b), start))
                if a == b && !self.state.heap.get(a).several =>
            {
                end?.checked_sub(start?)
            }
            _ => None,
        }
    }
}
