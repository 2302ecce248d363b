//! Reading, setting, removing and copying attributes and slots, as R's `attrib.c` does.
//!
//! An object keeps each attribute in the form that `getAttrib()` gives it back.

use super::evidence::UseKind;
use super::heap::Aspect;
use super::object::Places;
use super::r_api::Arguments;
use super::run::Run;
use super::term::{Selector, Text};
use super::value::{Atom, Cause, Foreign, Value};
use crate::api::TypeSet;

/// R stores this symbol for a slot that is `NULL`, since no attribute can be.
const NULL_SLOT: &str = "\x01NULL\x01";
/// Kept among the attributes, which it is copied with: `Nil` if the S4 bit is surely not set.
const S4_BIT: &str = "\x01S4\x01";
const SHAPE_ATTRIBUTES: [&str; 3] = ["names", "dim", "dimnames"];

/// The types that R allows an attribute to have, where it is set.
pub fn attribute_types(name: &str) -> TypeSet {
    match name {
        "names" | "class" | "comment" => TypeSet::STRING,
        "dim" => TypeSet::INTEGER,
        "dimnames" => TypeSet::LIST,
        "row.names" => TypeSet::INTEGER | TypeSet::STRING,
        "tsp" => TypeSet::NUMBER,
        _ => TypeSet::ALL,
    }
}

/// What `R_do_slot()` makes of an attribute that is there.
pub fn as_slot(stored: &Value) -> Value {
    stored.map(|atom| match atom {
        Atom::Symbol(name) if &**name == NULL_SLOT => Atom::Nil,
        _ => atom.clone(),
    })
}

impl Run<'_> {
    /// `getAttrib()` or `R_do_slot()`, for any of `names`.
    pub fn read_attribute(&mut self, owners: &Value, names: &Value, is_slot: bool) -> Value {
        names.flat_map(|name| match self.attribute_name(name) {
            Some(name) if is_slot => self.slot(owners, &name),
            Some(name) => self.attribute(owners, &name),
            None if *name == Atom::Null => Value::default(),
            None => {
                self.lose_attributes(owners);
                self.foreign(TypeSet::ALL)
            }
        })
    }

    pub fn attribute(&mut self, owners: &Value, name: &Text) -> Value {
        self.stored(owners, name, &Selector::Attribute(name.clone()))
    }

    fn slot(&mut self, owners: &Value, name: &Text) -> Value {
        if &**name == ".Data" {
            // R code takes the object apart, and may give back the object itself.
            self.state.heap.escape(owners);
            return Atom::foreign(TypeSet::ALL, self.why(Cause::Evaluated)).into();
        }
        let stored = self.stored(owners, name, &Selector::Slot(name.clone()));
        let present = stored.filter_map(|atom| (*atom != Atom::Nil).then(|| atom.clone()));
        // Any other slot that is missing is an error.
        let default = match &**name {
            ".S3Class" => self.foreign(TypeSet::STRING),
            "names" if present != stored => self.foreign(TypeSet::NIL | TypeSet::STRING),
            _ => Value::default(),
        };
        as_slot(&present).join(&default)
    }

    fn stored(&mut self, owners: &Value, name: &Text, selector: &Selector) -> Value {
        if &**name == "dim" {
            self.note_on(owners, &UseKind::Matrix);
        }
        owners.flat_map(|owner| match owner {
            Atom::Object(id, _) => {
                let kept = self.state.heap.get(*id).attributes.get(name).clone();
                // The names of a pairlist are made anew from its tags.
                let is_computed = &**name == "names"
                    && self.state.atom_types(owner).meets(TypeSet::CONS)
                    && !matches!(kept.single(), Some(Atom::Inherited(_)));
                if is_computed {
                    self.state.heap.escape(&kept);
                    return self.part_of(None, selector.clone()).into();
                }
                self.resolve(&kept, selector)
            }
            Atom::Foreign(foreign) => {
                self.part_of(foreign.origin.as_ref(), selector.clone()).into()
            }
            Atom::Nil => Atom::Nil.into(),
            Atom::Null => Value::default(),
            _ => self.part_of(None, selector.clone()).into(),
        })
    }

    /// An attribute is named by a symbol, or by the first of a vector of strings.
    fn attribute_name(&self, name: &Atom) -> Option<Text> {
        match name {
            Atom::Symbol(name) => Some(name.clone()),
            Atom::Object(id, _) => {
                let strings = self.state.heap.get(*id);
                match strings.elements.get(&0).single()? {
                    Atom::Char(name) if strings.types == TypeSet::STRING && !strings.exposed => {
                        Some(name.clone())
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// `setAttrib()` or `R_do_slot_assign()`.
    pub fn write_attribute(&mut self, args: &Arguments, is_slot: bool) {
        let names: Vec<Option<Text>> = (args.at(1).atoms().iter())
            .filter(|name| **name != Atom::Null)
            .map(|name| self.attribute_name(name))
            .collect();
        for name in &names {
            let Some(name) = name else {
                self.state.heap.escape(args.at(2));
                self.forget(args.at(0), &Aspect::Attribute(None));
                continue;
            };
            if is_slot {
                self.set_slot(args.at(0), name, &self.state.portable(args.at(2)), names.len() == 1);
            } else {
                self.set_attribute(args, 2, name, names.len() == 1);
            }
        }
    }

    /// Gives argument 0 the attribute in argument `index`. Unless that is `certain`, another
    /// attribute may be the one that is set.
    pub fn set_attribute(&mut self, args: &Arguments, index: usize, name: &Text, certain: bool) {
        let (owners, value) = (args.at(0), self.state.portable(args.at(index)));
        let given = self.state.restrict(&value, !TypeSet::NIL);
        let converted = match &**name {
            "names" => self.as_names(owners, &given, self.are_made_as_long(args, index)),
            "dim" => self.as_type(&given, TypeSet::INTEGER),
            "dimnames" => self.as_dimnames(owners, &given, args.operand(index)),
            "class" | "comment" => self.as_labels(&given),
            "tsp" => self.as_time_base(&given, self.may_be_s4(owners)),
            "row.names" => self.as_row_names(&given),
            _ => return self.put_attribute(owners, name, &value, certain),
        };
        let may_remove = self.state.types(&value).meets(TypeSet::NIL);
        let mut stored = if may_remove { converted.join(&Atom::Nil.into()) } else { converted };

        // The names of a one-dimensional array are its dimnames, if it has any.
        let rank = self.rank(owners);
        let may_be_line = rank.atoms().iter().any(|rank| rank.constant().is_none_or(|n| n == 1));
        let has_line_names = may_be_line && self.may_have(owners, "dimnames");
        if rank.constant() == Some(1) && matches!(&**name, "names" | "dimnames") {
            self.state.heap.escape(&stored);
        }
        match &**name {
            "names" => {
                if has_line_names && may_remove {
                    stored = stored.join(&Value::OPAQUE);
                }
                if may_be_line && !given.is_empty() {
                    self.blur_attribute(owners, "dimnames");
                    if self.may_be_empty(&stored) {
                        stored = stored.join(&Atom::Nil.into());
                    }
                }
            }
            "dim" => {
                if has_line_names {
                    self.blur_attribute(owners, "names");
                }
                if self.may_have(owners, "dimnames") {
                    self.put_attribute(owners, &"dimnames".into(), &Atom::Nil.into(), certain);
                }
            }
            "dimnames" if may_be_line => self.blur_attribute(owners, "names"),
            _ => {}
        }
        self.put_attribute(owners, name, &stored, certain);
    }

    /// A slot is stored as it is, whatever its name.
    fn set_slot(&mut self, owners: &Value, name: &Text, value: &Value, certain: bool) {
        let types = self.state.types(value);
        let mut stored = self.state.restrict(value, !TypeSet::NIL);
        if types.meets(TypeSet::NIL) {
            stored = stored.join(&Atom::Symbol(NULL_SLOT.into()).into());
        }
        match &**name {
            ".Data" => {
                // The result, which is taken for the object itself, is what R code makes of both.
                self.state.heap.escape(value);
                for aspect in
                    [Aspect::Type, Aspect::Length, Aspect::Contents, Aspect::Attribute(None)]
                {
                    self.forget(owners, &aspect);
                }
                return;
            }
            "dim" | "dimnames" => self.blur_attribute(owners, "names"),
            "row.names" if types.meets(TypeSet::INTEGER) => {
                stored = stored.join(&self.foreign(TypeSet::INTEGER));
            }
            _ => {}
        }
        self.put_attribute(owners, name, &stored, certain);
    }

    fn put_attribute(&mut self, owners: &Value, name: &Text, value: &Value, certain: bool) {
        self.update(owners, &Aspect::Attribute(Some(name.clone())), value, |object, only| {
            object.attributes.set(name.clone(), value, only && certain);
        });
    }

    /// The attribute may have become anything.
    fn blur_attribute(&mut self, owners: &Value, name: &str) {
        self.put_attribute(owners, &name.into(), &Value::OPAQUE, false);
    }

    /// What the owners keep as an attribute, without a look at an input's own.
    fn kept(&self, owners: &Value, name: &str) -> Value {
        owners.flat_map(|owner| match owner {
            Atom::Object(id, _) => self.state.heap.get(*id).attributes.get(&name.into()).clone(),
            Atom::Nil | Atom::Null => Value::default(),
            _ => Value::OPAQUE,
        })
    }

    fn may_have(&self, owners: &Value, name: &str) -> bool {
        self.kept(owners, name).atoms().iter().any(|atom| *atom != Atom::Nil)
    }

    /// The length of `dim`.
    pub fn rank(&self, owners: &Value) -> Value {
        self.length(&self.kept(owners, "dim"))
    }

    pub fn may_be_s4(&self, owners: &Value) -> bool {
        self.state.types(owners).meets(TypeSet::S4) || self.may_have(owners, S4_BIT)
    }

    /// The bit is no part of the value that R code can see change, so this is not a write.
    pub fn set_s4_bit(&mut self, owners: &Value) {
        for owner in owners.atoms() {
            match owner {
                Atom::Object(id, _) => {
                    self.state.heap.get_mut(*id).attributes.set(S4_BIT.into(), &Value::OPAQUE, true)
                }
                Atom::Nil | Atom::Null => {}
                _ => self.state.heap.disturb(Aspect::Attribute(Some(S4_BIT.into())), TypeSet::ALL),
            }
        }
    }

    /// `copyMostAttrib()`: those that `from` lacks stay as they are.
    pub fn copy_most_attributes(&mut self, from: &Value, to: &Value) {
        // Each object then says by itself whether it may be NULL, and so be no attribute.
        let copied = self.attributes_of(from).map(&mut |value| {
            value.map(|atom| match atom {
                Atom::Object(id, _) => Atom::Object(*id, self.state.atom_types(atom)),
                _ => atom.clone(),
            })
        });
        let stored = copied.values().cloned().collect();
        self.update(to, &Aspect::Attribute(None), &stored, |object, certain| {
            let old = &object.attributes;
            let mut new = old.merge(&copied, overlay);
            new.known
                .extend(SHAPE_ATTRIBUTES.map(|name| (name.into(), old.get(&name.into()).clone())));
            object.attributes = if certain { new } else { old.merge(&new, Value::join) };
        });
    }

    /// `DUPLICATE_ATTRIB()` and its shallow kin: none of the old ones stays.
    pub fn copy_all_attributes(&mut self, from: &Value, to: &Value, deep: bool) {
        let mut copied = self.attributes_of(from);
        if deep {
            copied = copied.map(&mut |value| {
                if value.targets().next().is_some() {
                    self.duplicate(value, true)
                } else {
                    value.clone()
                }
            });
        }
        // Tags are not attributes, and an input's extents stand for its length if it has no `dim`.
        let has_tags = self.state.types(&from.join(to)).meets(TypeSet::CONS);
        let is_as_long = self.compare_sizes(&self.length(from), &self.length(to)).is_equal();
        for (name, is_lost) in [("names", has_tags), ("dim", !is_as_long)] {
            let kept = copied.get(&name.into()).map(|atom| match atom {
                Atom::Inherited(_) if is_lost => Atom::Opaque,
                _ => atom.clone(),
            });
            let kept = if has_tags && name == "names" { kept.join(&Value::OPAQUE) } else { kept };
            copied.set(name.into(), &kept, true);
        }
        self.replace_attributes(to, &copied);
    }

    /// `SET_ATTRIB()`, and `CLEAR_ATTRIB()` if `list` is `NULL`.
    pub fn set_attribute_list(&mut self, owners: &Value, list: &Value) {
        if *list == Atom::Nil.into() {
            let mut none = Places::filled(Atom::Nil);
            if self.may_be_s4(owners) {
                none.set(S4_BIT.into(), &Value::OPAQUE, true);
            }
            self.replace_attributes(owners, &none);
        } else {
            self.state.heap.escape(list);
            self.forget(owners, &Aspect::Attribute(None));
        }
    }

    fn replace_attributes(&mut self, owners: &Value, new: &Places<Text>) {
        let stored = new.values().cloned().collect();
        self.update(owners, &Aspect::Attribute(None), &stored, |object, certain| {
            object.attributes =
                if certain { new.clone() } else { object.attributes.merge(new, Value::join) };
        });
    }

    fn attributes_of(&self, owners: &Value) -> Places<Text> {
        let each = owners.atoms().iter().filter_map(|owner| match owner {
            Atom::Object(id, _) => Some(self.state.heap.get(*id).attributes.clone()),
            Atom::Foreign(Foreign { origin: Some(origin), .. }) => {
                Some(Places::filled(Atom::Inherited(origin.clone())))
            }
            Atom::Nil => Some(Places::filled(Atom::Nil)),
            Atom::Null => None,
            _ => Some(Places::filled(Value::OPAQUE)),
        });
        each.reduce(|a, b| a.merge(&b, Value::join)).unwrap_or(Places::filled(Value::OPAQUE))
    }

    pub fn lose_attributes(&mut self, owners: &Value) {
        let held: Value = owners
            .targets()
            .flat_map(|id| self.state.heap.get(id).attributes.values().cloned())
            .collect();
        self.state.heap.escape(&held);
    }

    /// Some R object of these types.
    pub fn foreign(&self, types: TypeSet) -> Value {
        Atom::foreign(types, self.why(Cause::Part)).into()
    }
}

/// An attribute that was `old`, once `new` is copied over it where that is there.
fn overlay(old: &Value, new: &Value) -> Value {
    if *old == Atom::Nil.into() {
        return new.clone();
    }
    new.flat_map(|atom| match atom {
        Atom::Nil => old.clone(),
        Atom::Char(_) | Atom::Symbol(_) => atom.clone().into(),
        Atom::Object(_, types) if !types.meets(TypeSet::NIL) => atom.clone().into(),
        _ => old.join(&atom.clone().into()),
    })
}
