//! The routines of R's API that change an object, or C memory, in place.

use super::evidence::{Exposure, FaultKind};
use super::heap::Aspect;
use super::object::{POINTER_ADDRESS, POINTER_TAG};
use super::r_api::Arguments;
use super::run::Run;
use super::value::{Atom, Foreign, Value};
use crate::api::{Change, Routine, TypeSet};

impl Run<'_> {
    pub fn change(&mut self, routine: &Routine, change: Change, args: &Arguments) {
        let target = args.at(0);
        let stored = |run: &Self, index| run.state.portable(args.at(index));
        match change {
            Change::Element => {
                if self.state.types(target) == TypeSet::LIST {
                    self.check_is_value(routine, args.at(2), Exposure::IfReturned);
                }
                self.check_end(target, &self.range(args.operand(1)));
                self.set_element(target, args.at(1).constant(), &stored(self, 2), true);
            }
            Change::Contents => {
                self.state.heap.escape(args.at(1));
                self.forget(target, &Aspect::Contents);
            }
            Change::Car(steps) => {
                self.set_element(&self.cells(target), Some(steps.into()), &stored(self, 1), true)
            }
            Change::Cdr => {
                if !self.state.types(args.at(1)).is_within(TypeSet::CONS | TypeSet::NIL) {
                    self.forget(&self.cells(target), &Aspect::Tail);
                }
                self.state.heap.escape(args.at(1));
                [Aspect::Contents, Aspect::Length, Aspect::Attribute(Some("names".into()))]
                    .iter()
                    .for_each(|aspect| self.forget(&self.cells(target), aspect));
            }
            Change::Tag => {
                self.forget(&self.cells(target), &Aspect::Attribute(Some("names".into())))
            }
            Change::Attribute => {
                self.check_is_value(routine, args.at(2), Exposure::Always);
                self.write_attribute(args, routine.uses_slots)
            }
            Change::NamedAttribute(name) => self.set_attribute(args, 1, &name.into(), true),
            Change::Attributes => {
                self.set_attribute_list(target, args.values.get(1).unwrap_or(&Atom::Nil.into()))
            }
            Change::CopyAttributes => self.copy_all_attributes(args.at(1), target, false),
            Change::DuplicateAttributes => self.copy_all_attributes(args.at(1), target, true),
            Change::CopyMostAttributes => self.copy_most_attributes(target, args.at(1)),
            Change::S4Bit => self.set_s4_bit(target),
            Change::Length => {
                let length = stored(self, 1);
                self.update(target, &Aspect::Length, &length, |object, certain| {
                    object.length =
                        if certain { length.clone() } else { object.length.join(&length) };
                });
            }
            Change::Type => self.retype(target, args.at(1)),
            Change::PointerAddress => {
                let address =
                    args.values.get(1).map_or(Atom::Null.into(), |address| self.ownership(address));
                self.set_element(target, Some(POINTER_ADDRESS), &address, true);
            }
            Change::PointerProtected => self.state.heap.escape(args.at(1)),
            Change::PointerTag => {
                self.set_element(target, Some(POINTER_TAG), &stored(self, 1), true)
            }
            Change::CopyMemory => self.copy(target, args.at(1), args.at(2)),
            Change::MakeString(layout) => self.make_string(layout, target, args.at(1)),
            Change::CopyString(layout) => {
                let text = self.string_text(layout, args.at(1));
                self.make_string(layout, target, &text);
            }
            Change::FillMemory => self.fill(target, args.at(1), args.at(2)),
        }
    }

    /// A `CHARSXP` belongs in a character vector, and R code cannot handle it anywhere else.
    fn check_is_value(&mut self, routine: &Routine, stored: &Value, exposure: Exposure) {
        if self.state.types(stored) == TypeSet::CHAR {
            self.fault(FaultKind::BareString { routine: routine.name, exposure }, stored);
        }
    }

    /// An unknown target of a change to cells is a pairlist, and so leaves vectors alone.
    fn cells(&self, target: &Value) -> Value {
        target.map(|atom| match atom {
            Atom::Foreign(foreign) if foreign.types.meets(TypeSet::CONS) => {
                Atom::Foreign(Foreign { types: TypeSet::CONS, ..foreign.clone() })
            }
            _ => atom.clone(),
        })
    }

    fn retype(&mut self, targets: &Value, code: &Value) {
        let types = self.requested_type(code).0;
        let targets =
            &if types.is_within(TypeSet::CONS) { self.cells(targets) } else { targets.clone() };
        self.update(targets, &Aspect::Type, &Value::default(), |object, certain| {
            object.types = if certain { types } else { object.types | types };
            object.twins.clear();
        });
        let forget = |atom: &Atom| match atom {
            Atom::Object(id, _) if targets.targets().any(|target| target == *id) => {
                Atom::Object(*id, TypeSet::ALL)
            }
            Atom::Foreign(foreign) => {
                Atom::Foreign(Foreign { types: foreign.types | types, ..foreign.clone() })
            }
            _ => atom.clone(),
        };
        self.state.registers.iter_mut().for_each(|entry| entry.1 = entry.1.map(forget));
    }
}
