//! Holds an element of a list, or a variable of an environment, as a variable of the region.
//!
//! That takes an object which native code never replaces, so that a look-up at each import finds
//! the field. The runtime writes a changed one back. Until then the list itself is out of date, so
//! a list whose fields change must never be used as a whole.

use std::collections::BTreeSet;

use super::state::Content;
use super::{Assignment, Builder, Built, Object, Value};
use crate::abi::Reach;
use crate::feedback::Assumption;
use crate::ir::SlotId;
use crate::objects::Sort;
use crate::syntax::{Name, NodeId};

/// What earlier passes have found out about the variables that hold objects.
#[derive(Default)]
pub struct Fields {
    /// Native code assigns them.
    replaced: BTreeSet<u32>,
    /// They have been taken to be as they were imported.
    relied_on: BTreeSet<u32>,
    used_whole: BTreeSet<u32>,
    /// They are lists whose fields are assigned as variables.
    split: BTreeSet<u32>,
}

impl Builder<'_> {
    /// The variable in a slot, if it keeps the value that it was imported with.
    pub(super) fn imported(&mut self, slot: SlotId) -> Option<u32> {
        let SlotId::Variable(index) = slot else { return None };
        self.learnt
            .names
            .variable(index)
            .filter(|_| !self.learnt.fields.replaced.contains(&index))?;
        self.learnt.fields.relied_on.insert(index);
        Some(index)
    }

    fn start_afresh(&mut self) {
        (self.changed, self.headers_are_stale) = (true, true);
    }

    pub(super) fn note_replaced(&mut self, index: u32) {
        let fields = &mut self.learnt.fields;
        if fields.replaced.insert(index) && fields.relied_on.contains(&index) {
            self.start_afresh();
        }
    }

    pub fn use_whole(&mut self, object: &Object) {
        let fields = &mut self.learnt.fields;
        if object
            .variable
            .is_some_and(|it| fields.used_whole.insert(it) && fields.split.contains(&it))
        {
            self.start_afresh();
        }
    }

    /// The slot for a field that is there now, if the object is one whose fields can be variables.
    fn field(&mut self, node: NodeId, object: &Object, name: &Name) -> Option<SlotId> {
        let reach = match object.ty.sort {
            Sort::List => Reach::List,
            Sort::Environment if self.speculates(self.source.root, Assumption::Unaliased) => {
                Reach::Environment
            }
            Sort::Environment | Sort::Any | Sort::Strings | Sort::Function | Sort::Other => {
                return None;
            }
        };
        let is_usual = !name.text.starts_with("..") && &*name.text != ".Random.seed";
        self.feedback.expectation(node, Assumption::Type, Some(crate::types::Type::Null))?;
        self.field_slot(object.variable.filter(|_| is_usual)?, name, reach)
    }

    pub fn read_field(&mut self, node: NodeId, from: &Value, name: &Name) -> Built<Option<Value>> {
        let Value::Object(object) = from else { return Ok(None) };
        let Some(slot) = self.field(node, object, name) else { return Ok(None) };
        let value = self.read_variable(node, name, slot)?;
        self.set_visible(true);
        Ok(Some(value))
    }

    /// The list that a variable is an element of, the one that that is in, and so on.
    fn lists_around(&self, variable: u32) -> Vec<u32> {
        let list_of = |&it: &u32| self.learnt.names.list_of(it);
        std::iter::successors(list_of(&variable), list_of).collect()
    }

    /// The variable to assign in place of a field of `owner`, whose value is `from`.
    pub fn field_assignment(
        &mut self,
        owner: &Assignment,
        from: &Value,
        name: &Name,
    ) -> Option<Assignment> {
        let (Value::Object(object), Some(variable)) = (from, from.variable()) else { return None };
        if object.ty.sort == Sort::List {
            let lists = [vec![variable], self.lists_around(variable)].concat();
            // A parameter or an operand that has the same list must go on seeing it as it is.
            let has_it = |(&slot, binding): (&SlotId, &super::state::Binding)| {
                matches!(&binding.content, Content::Known(it) if it.variable()
                    .is_some_and(|it| lists.contains(&it) && slot != SlotId::Variable(it)))
            };
            let is_seen_whole = self.body.at.state.bindings.iter().any(has_it)
                || !self.body.is_region
                || lists.iter().any(|it| self.learnt.fields.used_whole.contains(it));
            if owner.slot != SlotId::Variable(variable) || is_seen_whole {
                return None;
            }
        }
        let slot = self.field(owner.node, object, name)?;
        let exists = self.type_at_entry(slot).is_some_and(|ty| {
            object.ty.sort == Sort::Environment || *ty != crate::types::Type::Null
        });
        exists.then(|| Assignment { name: name.clone(), slot, is_borrowed: false, ..*owner })
    }

    /// Notes that a variable has changed, which may be a field of some lists.
    pub(super) fn note_split(&mut self, index: u32) {
        for list in self.lists_around(index) {
            self.learnt.fields.split.insert(list);
            self.note_written(list);
        }
    }

    /// Notes that a field is changed in its object, which a region that began here might hold it for.
    pub fn note_opened_field(&mut self, owner: &Assignment) {
        let innermost = self.body.at.loops.last().map(|open| open.site.node);
        self.body.work.opens_fields |= innermost.is_some_and(|it| {
            self.tree().mentions(it, &[&owner.name.text]) && !self.tree().replaces(it, &owner.name)
        });
    }
}
