//! Assignments to parts of a variable, as in `s$x[[k]][i] <- v` or `names(x) <- v`.
//!
//! Each step down the target gives a variable to go on with: a field that is held as one, or a
//! temporary that is put back afterwards. Only the last step changes anything, so every guard comes
//! before the first change.

use std::rc::Rc;

use super::borrowed::Gives;
use super::index::Index;
use super::packed::likely_result;
use super::parts::Part;
use crate::abi::{Access, Routine};
use crate::build::{Assignment, Builder, Built, Given, Lent, Method, Object, Stop, Value};
use crate::cost;
use crate::ir::Operand;
use crate::objects::{Class, Guess, Member, ObjectType, Sort};
use crate::syntax::{Name, NodeId};
use crate::types::{Mode, Type};

pub(super) enum Step {
    Part(Part),
    /// A call with further arguments, whose function has a replacement.
    Call {
        node: NodeId,
        function: Name,
        given: Vec<Given>,
    },
}

/// What is still to be done of an assignment.
#[derive(Clone, Copy)]
pub(super) struct Update<'a> {
    /// The code that stands for the variable.
    pub object: NodeId,
    pub steps: &'a [Step],
    pub value: &'a Value,
    /// The variable is a column of a data frame that has so many rows.
    pub rows: Option<Operand>,
}

impl Step {
    fn node(&self) -> NodeId {
        match self {
            Self::Part(Part { node, .. }) | Self::Call { node, .. } => *node,
        }
    }

    fn values(&self) -> Vec<&Value> {
        match self {
            Self::Part(part) => part.indices.iter().filter_map(Index::value).collect(),
            Self::Call { given, .. } => given.iter().filter_map(|it| it.value.as_ref()).collect(),
        }
    }
}

impl<'a> Update<'a> {
    pub fn rest(self) -> Self {
        Self { object: self.steps[0].node(), steps: &self.steps[1..], rows: None, ..self }
    }
}

impl Builder<'_> {
    /// If `within` is given, the variable is that part of the environment in `to`.
    pub(super) fn assign_parts(
        &mut self,
        to: &Assignment,
        within: Option<Part>,
        target: NodeId,
        source: NodeId,
    ) -> Built<Value> {
        let (node, first_temporary) = (to.node, self.next_local());
        let mut calls = Vec::new();
        let mut object = target;
        while let Some(call) = self.tree().call(object).cloned() {
            let Some(first) = call.args.first().filter(|it| it.name.is_none()).map(|it| it.node)
            else {
                return self.unsupported(node, "it is malformed");
            };
            calls.insert(0, std::mem::replace(&mut object, first));
        }
        let value = self.value(source)?;
        let held = self.hold(source, value);
        if !self.is_in_slot_only(to.slot) {
            self.read_variable(object, &to.name, to.slot)?;
        }
        let (writes, effects) = (self.write_count(), self.effect_count());
        let mut steps: Vec<_> = within.into_iter().map(Step::Part).collect();
        for &call in &calls {
            steps.push(self.step(node, call)?);
        }
        // R evaluates all but the last indices twice.
        let may_draw = matches!(steps[..], [Step::Part(_)]);
        let assigns = ["<-", "=", "for"].iter().any(|head| self.tree().has_call(target, head));
        if self.write_count() != writes || assigns || self.effect_count() != effects && !may_draw {
            return self.unsupported(node, "an index has an effect");
        }
        let values: Vec<_> = steps.iter().flat_map(Step::values).cloned().collect();
        self.before_change(to)?;
        let value = self.take_operand(source, held)?.borrowed();
        self.release_temporaries(
            first_temporary,
            &[values.iter().collect(), vec![&value]].concat(),
        );
        if let ([Step::Part(part)], Some(mode), true) =
            (&steps[..], value.plain().mode(), self.is_in_slot_only(to.slot))
        {
            self.promote_for_part(to, part, mode, value.length())?;
        }
        self.update(to, Update { object, steps: &steps, value: &value, rows: None })?;
        Ok(value)
    }

    fn promote_for_part(
        &mut self,
        to: &Assignment,
        part: &Part,
        mode: Mode,
        length: Operand,
    ) -> Built<()> {
        let is_whole_extent =
            |it: &Index| matches!(it, Index::Empty) && part.access == Access::Bracket;
        if part.access == Access::Dollar
            || !part.indices.iter().all(|it| it.is_single_number() || is_whole_extent(it))
        {
            return Ok(());
        }
        self.promote_for_assignment(to, mode, |this, extents| {
            let (mut fits, mut count) =
                (Operand::Bool(extents.len() == part.indices.len()), Operand::Int(1));
            for (index, &extent) in part.indices.iter().zip(extents) {
                match index.value().and_then(Value::as_scalar) {
                    Some(number) => _ = this.bounded(to.node, number, extent)?,
                    None => count = this.mul(count, extent),
                }
            }
            let (fills, is_single) =
                (this.equal(length, count), this.equal(length, Operand::Int(1)));
            for condition in [this.or(fills, is_single), this.less(Operand::Int(0), count)] {
                fits = this.and(fits, condition);
            }
            this.guard(to.node, crate::feedback::Assumption::Shape, fits)
        })
    }

    fn step(&mut self, assignment: NodeId, node: NodeId) -> Built<Step> {
        let (Some(call), Some(function)) =
            (self.tree().call(node).cloned(), self.tree().head(node))
        else {
            return self.unsupported(assignment, "it is malformed");
        };
        let function = self.name(&Rc::<str>::from(function));
        let access = match &*function.text {
            "[" => Access::Bracket,
            "[[" => Access::DoubleBracket,
            "$" => Access::Dollar,
            _ => {
                let mut given = Given::all(&call).split_off(1);
                for argument in &mut given {
                    argument.value =
                        Some(self.promise(argument.node, crate::build::Forcing::Unknown)?.0);
                }
                return Ok(Step::Call { node, function, given });
            }
        };
        if !self.means_builtin(node, &function.text)
            || !self.means_builtin(node, &format!("{}<-", function.text))
        {
            return self.unsupported(assignment, "its operator is not base's");
        }
        Ok(Step::Part(match self.named_part(node, &call, access) {
            Some(part) => part,
            None if access == Access::Dollar => {
                return self.unsupported(node, "the name is unusual");
            }
            None => {
                let effects = self.effect_count();
                let pending = self.hold_indices(node, &call.args[1..])?;
                let suits_methods =
                    self.effect_count() == effects && pending.iter().all(|it| it.is_bare);
                let mut indices = self.take_indices(pending)?;
                // An index may be the very variable that is about to change.
                for value in indices.iter_mut().filter_map(Index::value_mut) {
                    if value.vector().is_some_and(|it| !it.temporary) {
                        *value = self.copied(node, value.clone())?;
                    }
                }
                Part { node, access, indices, name: None, drops: None, suits_methods }
            }
        }))
    }

    pub(super) fn update(&mut self, to: &Assignment, update: Update<'_>) -> Built<()> {
        let Some(step) = update.steps.first() else {
            return self.assign(to, update.value.clone()).map(drop);
        };
        let x = self.refined_variable(update.object, to)?;
        if to.is_borrowed && x.ty().sort() != Some(Sort::Environment) {
            return self.unsupported(to.node, format!("`{}` may have no value", to.name.text));
        }
        let Step::Part(part) = step else { return self.update_by_copy(to, &x, update) };
        let getter = match update.steps {
            [_] => Method::None,
            _ => self.method_of(part.node, part.function(), &x)?,
        };
        match (getter, self.method_of(part.node, &format!("{}<-", part.function()), &x)?) {
            (Method::None, Method::None) => self.default_update(to, &x, part, update),
            (Method::None | Method::Builtin(_), Method::Builtin(method)) => {
                self.update_by_method(method, to, &x, part, update)
            }
            _ => self.update_by_copy(to, &x, update),
        }
    }

    /// Goes on with `rest` in a column of a data frame.
    pub(super) fn update_column(
        &mut self,
        to: &Assignment,
        x: &Value,
        column: &Part,
        rest: Update<'_>,
    ) -> Built<()> {
        match column.name.as_ref().and_then(|name| self.field_assignment(to, x, name)) {
            Some(field) => self.update_field(&field, rest),
            None => self.update_in_place(to, x, column, rest),
        }
    }

    pub(super) fn default_update(
        &mut self,
        to: &Assignment,
        x: &Value,
        part: &Part,
        update: Update<'_>,
    ) -> Built<()> {
        let rest = update.rest();
        if update.rows.is_some() && x.ty().sort().is_some_and(|sort| sort != Sort::Strings) {
            return self.unsupported(to.node, "only R can replace the column");
        }
        let (sort, is_last) = (x.ty().sort(), rest.steps.is_empty());
        let has_members =
            matches!(sort, Some(Sort::List | Sort::Environment)) && part.access != Access::Bracket;
        if sort == Some(Sort::Environment) {
            self.reassign_environment(to, x);
        }
        let may_remove = is_last
            && sort == Some(Sort::List)
            && (update.value.is_any() || *update.value == Value::Null);
        if let (Some(name), true) = (&part.name, has_members && !may_remove)
            && let Some(field) = self.field_assignment(to, x, name)
        {
            if is_last {
                self.note_member(name.chars, &update.value.ty());
            }
            self.saves(4.0 * cost::OPERATION);
            return self.update_field(&field, rest);
        }
        match (is_last, has_members) {
            (true, _) => self.assign_part(to, x, part, update),
            (false, true) if self.speculates(part.node, crate::feedback::Assumption::Present) => {
                self.update_in_place(to, x, part, rest)
            }
            (false, _) => self.update_by_copy(to, x, update),
        }
    }

    /// The value and the indices may be held by the very field that is about to change.
    fn update_field(&mut self, field: &Assignment, rest: Update<'_>) -> Built<()> {
        let held = self.hold_privately(rest.value.clone());
        self.before_change(field)?;
        let value = self.take_operand(field.node, held)?;
        self.update(field, Update { value: &value, ..rest })
    }

    fn update_in_place(
        &mut self,
        to: &Assignment,
        x: &Value,
        part: &Part,
        rest: Update<'_>,
    ) -> Built<()> {
        let key = self.key(part)?;
        let owner = self.about_to_change(to, x)?;
        let guess = self.element_type(x, part, key);
        let slot = self.slot_for_part(part.node, guess.clone());
        let opened =
            self.access(Routine::OpenPart, [Operand::Slot(slot), owner.holder], x, part, key);
        self.guard_access(part.node, x, opened)?;
        let element = self.received(part.node, slot, guess)?;
        let keeps_attributes =
            element.class() == Class::NONE && matches!(rest.steps.first(), Some(Step::Part(_)));
        let routine = if keeps_attributes { Routine::ClosePart } else { Routine::PutPart };
        let temporary = self.temporary(to.node, slot, element);
        self.update(&temporary, rest)?;
        let element = self.take_operand(part.node, slot)?;
        if owner.ty.sort == Sort::List && (element == Value::Null || element.is_any()) {
            return self.unsupported(to.node, "it may remove the part that it changes");
        }
        // Opening it has shown that this cannot fail.
        let lent = self.lend(to.node, &[Lent::unnamed(&element)])?;
        self.access(routine, [owner.holder, lent], x, part, key);
        self.release(slot);
        self.changed_object(to, owner, part, &element.ty());
        Ok(())
    }

    /// The object in the slot that a routine is to change.
    fn about_to_change(&mut self, to: &Assignment, x: &Value) -> Built<Object> {
        if let Some(environment) = x.as_object(Sort::Environment) {
            self.before_heap_write(to.node)?;
            return Ok(environment.clone());
        }
        self.object_in_own_slot(to)
    }

    fn changed_object(&mut self, to: &Assignment, owner: Object, part: &Part, element: &Type) {
        self.saves(4.0 * cost::OPERATION);
        if let Some(name) = &part.name {
            self.note_member(name.chars, element);
            self.note_opened_field(to);
        }
        if owner.ty.sort == Sort::Environment {
            return self.after_heap_write();
        }
        let guess = match (&owner.ty.guess, &part.name) {
            _ if owner.ty.sort != Sort::List => owner.ty.guess.clone(),
            (Guess::Record(members), Some(name)) => {
                let changed = |it: &Member| match it.name == Some(name.chars) {
                    true => Member { name: it.name, ty: it.ty.join_or_any(element) },
                    false => it.clone(),
                };
                Guess::record(members.iter().map(changed))
            }
            (guess, Some(_)) => guess.clone(),
            (guess, None) => guess.join(&Guess::each(element)),
        };
        let ty = ObjectType { guess, ..owner.ty };
        self.changed_in_place(to, Object { ty, variable: None, ..owner });
    }

    /// What R does: takes the part, changes a copy of it, and replaces it.
    fn update_by_copy(&mut self, to: &Assignment, x: &Value, update: Update<'_>) -> Built<()> {
        let (step, rest) = (&update.steps[0], update.rest());
        let mut value = update.value.clone();
        if update.rows.is_some() {
            return self.unsupported(to.node, "only R can replace the column");
        }
        if !rest.steps.is_empty() {
            let old = match step {
                Step::Part(part) => self.part_of(x, part)?,
                Step::Call { node, function, given } => self.call_on(*node, function, x, given)?,
            };
            let slot = self.new_local();
            let temporary = self.temporary(to.node, slot, old.borrowed());
            self.update(&temporary, rest)?;
            value = self.take_operand(step.node(), slot)?;
        }
        let last =
            Given { name: Some(self.name("value")), ..Given::unnamed(to.node, value.clone()) };
        let changed = match step {
            Step::Call { function, given, .. } => {
                let setter = self.name(&format!("{}<-", function.text));
                self.call_on(to.node, &setter, x, &[given.clone(), vec![last]].concat())?
            }
            Step::Part(part) => {
                match self.method_of(part.node, &format!("{}<-", part.function()), x)? {
                    Method::Helper(helper) => {
                        let given = [self.method_arguments(x, part)?, vec![last]].concat();
                        self.call_without_writes(to.node, helper, &given)?
                    }
                    Method::Builtin(_) => {
                        return self.unsupported(to.node, "its method has no native code");
                    }
                    Method::None => {
                        return self.assign_part(to, x, part, Update { value: &value, ..update });
                    }
                }
            }
        };
        self.assign(to, changed).map(drop)
    }

    fn call_on(
        &mut self,
        node: NodeId,
        function: &Name,
        x: &Value,
        given: &[Given],
    ) -> Built<Value> {
        let callee = self.function_named(node, function)?;
        let effects = self.effect_count();
        let value =
            self.call_with(node, &callee, &[&[Given::unnamed(node, x.clone())], given].concat())?;
        match self.effect_count() == effects {
            true => Ok(value),
            false => self.unsupported(node, "a function in its target has an effect"),
        }
    }

    /// The last step, with no method to call.
    pub(super) fn assign_part(
        &mut self,
        to: &Assignment,
        x: &Value,
        part: &Part,
        update: Update<'_>,
    ) -> Built<()> {
        let is_numbers = x.plain().mode().is_some();
        let suggested = is_numbers.then(|| Type::single(x.plain().mode().unwrap_or(Mode::Double)));
        let suggested = suggested.or((x.ty().sort() == Some(Sort::Strings)).then_some(Type::Text));
        let suggested = suggested.or(x.packing().map(|it| Type::Packed(it.single())));
        let value = match suggested {
            Some(_) => self.refined(to.node, update.value.clone(), suggested)?,
            None => update.value.clone(),
        };
        let native = self.attempt_update(|this| match (value.plain().mode(), x) {
            (_, Value::Packed(_)) if update.rows.is_none() => {
                this.assign_packed(to, x, part, value.plain())
            }
            (Some(_), _) if (is_numbers || *x == Value::Null) && part.access != Access::Dollar => {
                this.assign_numbers(to, x, part, value.plain(), update.rows)
            }
            _ if update.rows.is_none() && this.replaces_several(x, part, &value) => {
                this.assign_elements(to, x, part, &value)
            }
            _ => this.assign_element(to, x, part, &value, update.rows),
        });
        let Err(Stop::Unsupported(obstacle)) = native else { return native };
        if x.class() != Class::NONE || update.rows.is_some() {
            return Err(Stop::Unsupported(obstacle));
        }
        let function = format!("{}<-", part.function());
        let last = Lent { name: Some(self.name("value").symbol), value: Some(&value) };
        let operands: Vec<_> =
            [Lent::unnamed(x)].into_iter().chain(part.operands()).chain([last]).collect();
        let guess = match (x, part.access) {
            (Value::Null, Access::Dollar | Access::DoubleBracket) => {
                Some(Type::list(Guess::each(&value.ty())))
            }
            _ => likely_result(&function, &[x, &value])
                .or_else(|| Gives::for_objects(&function).guess(&[x, &value], false)),
        };
        let changed = self.call_pure(to.node, &function, &operands, guess)?;
        self.assign(to, changed).map(drop)
    }

    /// Whether `x[i] <- value` is likely only to overwrite strings, or elements of a list.
    fn replaces_several(&mut self, x: &Value, part: &Part, value: &Value) -> bool {
        let [Index::Given(index)] = &part.indices[..] else { return false };
        let is_one = index.ty() == Type::Text
            || index.plain().as_scalar().is_some() && index.plain().mode() != Some(Mode::Logical);
        let suits = match (x.ty().sort(), value.ty().sort()) {
            (Some(Sort::Strings), sort) => {
                !is_one && (sort == Some(Sort::Strings) || value.ty() == Type::Text)
            }
            (own, sort) => own == Some(Sort::List) && sort == own,
        };
        suits
            && part.access == Access::Bracket
            && x.class() == Class::NONE
            && self.speculates(part.node, crate::feedback::Assumption::Present)
    }

    fn assign_elements(
        &mut self,
        to: &Assignment,
        x: &Value,
        part: &Part,
        value: &Value,
    ) -> Built<()> {
        let owner = self.about_to_change(to, x)?;
        let operands: Vec<_> = part.operands().chain([Lent::unnamed(value)]).collect();
        let lent = self.lend(to.node, &operands)?;
        let done = self.runtime(Routine::PutParts, &[owner.holder, lent]);
        self.guard_access(part.node, x, done)?;
        self.saves(2.0 * cost::VECTOR_OPERATION);
        let guess = match value.ty() {
            Type::Object(put) if put.sort == Sort::List => owner.ty.guess.join(&put.guess),
            _ => owner.ty.guess.clone(),
        };
        let ty = ObjectType { guess, ..owner.ty };
        self.changed_in_place(to, Object { ty, variable: None, ..owner });
        Ok(())
    }

    fn assign_element(
        &mut self,
        to: &Assignment,
        x: &Value,
        part: &Part,
        value: &Value,
        rows: Option<Operand>,
    ) -> Built<()> {
        let is_string = value.ty() == Type::Text || value.ty() == Type::strings();
        let applies = match x.ty().sort() {
            Some(Sort::Strings) => part.access != Access::Dollar && is_string,
            Some(Sort::List) => part.access != Access::Bracket && *value != Value::Null,
            Some(Sort::Environment) => part.access != Access::Bracket,
            Some(Sort::Any | Sort::Function | Sort::Other) | None => false,
        };
        if !applies {
            return self.unsupported(to.node, "it assigns a part that native code cannot");
        }
        let key = self.key(part)?;
        if let Some(rows) = rows {
            self.guard_within_column(to.node, x, part, rows)?;
        }
        let owner = self.about_to_change(to, x)?;
        let lent = self.lend(to.node, &[Lent::unnamed(value)])?;
        let done = self.access(Routine::PutPart, [owner.holder, lent], x, part, key);
        self.guard_access(to.node, x, done)?;
        self.changed_object(to, owner, part, &value.ty());
        Ok(())
    }
}
