//! Routines that give back either their argument or a copy, and who else can tell which.

use super::context::Binding;
use super::object::{Kinship, Object};
use super::run::Run;
use super::state::Register;
use super::value::{Atom, ObjectId, Value};
use crate::api::{Protection, Returns, TypeSet};
use crate::snapshot::{InstId, Op, Operand};

impl Run<'_> {
    /// `lengthgets()`: the argument itself if it has that length, or else a copy with its names.
    pub fn resize(&mut self, values: &Value, length: &Value) -> Value {
        let length = self.state.portable(length);
        let values =
            self.state.restrict(values, TypeSet::VECTOR | TypeSet::PAIRLIST | TypeSet::NIL);
        let order = |atom: &Atom| self.compare_sizes(&self.length(&atom.clone().into()), &length);
        let same = values.filter_map(|atom| {
            let is_covered = !order(atom).is_equal() && self.is_last_use(atom);
            (order(atom).may_be_equal && !is_covered).then(|| atom.clone())
        });
        let changed = values.filter_map(|atom| (!order(atom).is_equal()).then(|| atom.clone()));
        let copies = self.few(&changed).flat_map(|atom| match atom {
            Atom::Nil | Atom::Null => atom.clone().into(),
            _ => self.resized_copy(atom, &length, !same.atoms().contains(atom)),
        });
        same.join(&copies)
    }

    /// If it `stands_for_both`, the copy also describes the original, which has that length.
    fn resized_copy(&mut self, atom: &Atom, length: &Value, stands_for_both: bool) -> Value {
        let old = self.like(atom);
        let blank = Atom::Char("".into()).into();
        let old_names = old.attributes.get(&"names".into());
        let mut names = self.few(old_names).flat_map(|names| match names {
            Atom::Object(..) if !old.types.meets(TypeSet::CONS) => {
                self.reference(self.like(names).resized(length, &blank))
            }
            Atom::Nil if !old.types.meets(TypeSet::CONS) => Atom::Nil.into(),
            _ => Value::OPAQUE,
        });
        let padding = Object::filling(old.types)
            .map(|atom| if let Atom::Char(_) = atom { Atom::Opaque } else { atom.clone() });
        let mut new = old.clone().resized(length, &padding);
        if stands_for_both && self.compare_sizes(&old.length, length).may_be_equal {
            new.attributes = new.attributes.merge(&old.attributes, Value::join);
            let is_seen = |names: &&Atom| names.target().is_some() && !self.is_only_in(names, atom);
            names = names.join(&old_names.atoms().iter().filter(is_seen).cloned().collect());
        }
        new.attributes.set("names".into(), &names, true);
        // NULL stays NULL, whatever length is asked for, and an empty pairlist is NULL.
        let may_be_null = old.types.meets(TypeSet::NIL)
            || (old.types.meets(TypeSet::PAIRLIST)
                && self.compare_sizes(length, &Atom::Int(0).into()).may_be_equal);
        let new = self.reference(new);
        if may_be_null { new.join(&Atom::Nil.into()) } else { new }
    }

    /// `asS4()`: the argument itself, unless that is shared or its data part is asked for.
    pub fn with_s4_bit(&mut self, values: &Value, flag: &Value, complete: &Value) -> Value {
        let is_set = flag.constant().is_some_and(|flag| flag != 0);
        if !is_set && complete.constant() != Some(0) {
            self.state.heap.escape(values);
            return self.foreign(TypeSet::ALL);
        }
        let seen = values.filter_map(|atom| (!self.is_last_use(atom)).then(|| atom.clone()));
        let result = values.join(&self.duplicate(&seen, false));
        self.set_s4_bit(&result);
        result
    }

    /// Whether only the result of this call can lead to the object from now on. It then makes no
    /// difference whether that is the object or a copy.
    pub fn is_last_use(&self, atom: &Atom) -> bool {
        self.is_only_in(atom, &Atom::Null)
    }

    /// The same, but that `holder` may hold it.
    fn is_only_in(&self, atom: &Atom, holder: &Atom) -> bool {
        let Atom::Object(id @ (ObjectId::Latest(..) | ObjectId::Earlier(..)), _) = *atom else {
            return false;
        };
        let object = self.state.heap.get(id);
        let leads_there = |value: &Value| value.targets().any(|target| target == id);
        let is_held = self.state.heap.objects().any(|(other, object)| {
            Some(other) != holder.target() && object.values().any(leads_there)
        });
        let is_used = self.state.registers.iter().any(|(register, value)| {
            leads_there(value)
                && match register {
                    Register::Inst(id) => self.is_used_later(*id),
                    Register::Param(_) | Register::Result => true,
                }
        });
        !(object.escaped || object.exposed || is_held || is_used || may_be_input(object))
    }

    fn is_used_later(&self, id: InstId) -> bool {
        let is_it = |operand: Operand| self.plan.original(operand) == Operand::Inst(id);
        let exit = &self.function[self.block].exit;
        let mut later = self.function.insts_of(self.block).filter(|(other, _)| *other > self.site);
        later.any(|(_, inst)| inst.op.operands().into_iter().any(is_it))
            || exit.operand().is_some_and(is_it)
            || exit.successors().into_iter().any(|next| {
                let mut phis = self
                    .function
                    .insts_of(next)
                    .take_while(|(_, inst)| matches!(inst.op, Op::Phi(_)));
                self.plan.liveness.is_live(next, id)
                    || phis.any(|(_, phi)| phi.op.operands().into_iter().any(is_it))
            })
    }

    /// Whether R counts no reference to a vector: the function made it, and has at most protected,
    /// filled and measured it.
    pub fn is_unreferenced(&self, operand: Operand) -> bool {
        let vector = self.plan.original(operand);
        let (Operand::Inst(made), Some(Op::Call { callee, .. })) =
            (vector, self.function.definition(vector))
        else {
            return false;
        };
        let is_new = self.snapshot.api(*callee).is_some_and(|routine| {
            matches!(routine.returns, Returns::Vector | Returns::NamedVector)
        });
        // A loop around this call alone would make a reference in its first pass.
        let is_repeated = self.function.block_ids().any(|header| {
            let blocks = self.plan.graph.loop_blocks(header);
            blocks.contains(&self.block)
                && !blocks.iter().any(|&block| self.function[block].insts.contains(&made.0))
        });
        let is_it = |operand: &Operand| self.plan.original(*operand) == vector;
        let is_harmless = |op: &Op| match op {
            Op::Call { callee, args } if args.first().is_some_and(is_it) => {
                !args[1..].iter().any(is_it)
                    && self.snapshot.api(*callee).is_some_and(|routine| {
                        routine.protection == Some(Protection::Protect)
                            || matches!(routine.returns, Returns::Element | Returns::Length)
                            || routine.stores.iter().any(|&(container, _)| container == 0)
                    })
            }
            _ => !op.operands().iter().any(is_it),
        };
        let mut others = (self.function.insts.iter().enumerate())
            .filter(|(index, _)| InstId::new(*index) != self.site);
        is_new && !is_repeated && others.all(|(_, inst)| is_harmless(&inst.op))
    }

    /// The other objects that may be the same as this one: an input, and what `coerceVector()`
    /// made of it.
    pub fn aliases(&self, id: ObjectId) -> Vec<ObjectId> {
        let object = self.state.heap.get(id);
        let (Some((input, _)), true) = (&object.source, may_be_input(object)) else {
            return Vec::new();
        };
        let is_alias = |other: &Object| {
            may_be_input(other)
                && other.source.as_ref().is_some_and(|source| source.0 == *input)
                && self.state.object_types(other).meets(self.state.object_types(object))
        };
        let aliases =
            self.state.heap.objects().filter(|(other, object)| *other != id && is_alias(object));
        aliases.map(|(other, _)| other).collect()
    }

    /// Takes over an object as a helper left it, and tells the aliases that the helper did not see.
    pub fn put_returned(&mut self, id: ObjectId, after: Object, binding: &Binding) {
        for alias in self.aliases(id) {
            if binding.objects.values().any(|passed| *passed == alias) {
                continue;
            }
            let before = self.state.heap.get(id).clone();
            let alias = self.state.heap.get_mut(alias);
            if after.elements != before.elements {
                alias.elements = alias.elements.merge(&after.elements, Value::join);
            }
            if after.attributes != before.attributes {
                alias.attributes = alias.attributes.merge(&after.attributes, Value::join);
            }
        }
        self.state.heap.put(id, after);
    }
}

fn may_be_input(object: &Object) -> bool {
    matches!(object.source, Some((_, Kinship::Same | Kinship::Coerced)))
}
