//! `<-` and `<<-`, to a variable or to elements of it.
//!
//! Every guard comes before the first store, so R can always do the whole assignment instead.

use super::elements::{Position, Shape};
use super::index::{Index, Selection};
use super::numbers::LARGEST_INTEGER;
use super::parts::Part;
use crate::abi::Access;
use crate::abi::Gaps;
use crate::build::{Assignment, Builder, Built, Value, Vector};
use crate::feedback::Assumption;
use crate::ir::Operand::Int;
use crate::ir::{LoopKind, Op, Operand, Primitive};
use crate::objects::Class;
use crate::objects::{ObjectType, Sort};
use crate::syntax::{Call, NodeId};
use crate::types::Mode;
use crate::types::Type;

impl Builder<'_> {
    pub(super) fn assign_form(
        &mut self,
        node: NodeId,
        call: &Call,
        is_super: bool,
    ) -> Built<Value> {
        let [target, source] = &call.args[..] else {
            return self.unsupported(node, "it is malformed");
        };
        if let (Some(name), true) = (self.tree().assigned_by(target.node).cloned(), is_super)
            && let Some(home) = self.home_of_captured(node, &name)?
        {
            self.require_outside_promise(node)?;
            let environment = self.made(home, &Type::Object(ObjectType::new(Sort::Environment)))?;
            let (to, within) = (
                self.temporary(node, home, environment),
                Part::named(node, Access::DoubleBracket, name),
            );
            let value = self.assign_parts(&to, Some(within), target.node, source.node)?;
            self.set_visible(false);
            return Ok(value);
        }
        let to = self.assignment(node, target.node, is_super)?;
        let value = match self.tree().call(target.node) {
            Some(_) => self.assign_parts(&to, None, target.node, source.node)?,
            None => {
                let value = self.value_for(&to, source.node)?;
                self.assign(&to, value)?
            }
        };
        self.set_visible(false);
        Ok(value)
    }

    /// Replaces some of the numbers `x`, which may be a column of a data frame with so many `rows`.
    pub(super) fn assign_numbers(
        &mut self,
        to: &Assignment,
        x: &Value,
        part: &Part,
        value: &Value,
        rows: Option<Operand>,
    ) -> Built<()> {
        let (node, is_single) = (to.node, part.access != Access::Bracket);
        if let Some(rows) = rows {
            self.guard_within_column(node, x, part, rows)?;
        }
        let indices = self.by_position(node, x, &part.indices)?;
        let indices = if is_single { self.single_indices(node, indices)? } else { indices };
        // A longer vector would need longer names, and a factor stays of integers.
        let may_grow = rows.is_none() && x.plain() == x;
        if x.class() != Class::NONE && value.mode() > x.plain().mode() {
            return self.unsupported(node, "it changes the type of an object");
        }
        match &indices[..] {
            [Index::Given(index)]
                if may_grow && self.grows(node, part.node, x, index, !is_single) =>
            {
                self.append(to, x, index, value)
            }
            _ => self.replace(to, x.plain(), &indices, value, may_grow),
        }
    }

    /// Whether to allow for an index past the end.
    pub(super) fn grows(
        &self,
        node: NodeId,
        target: NodeId,
        x: &Value,
        index: &Value,
        may_start: bool,
    ) -> bool {
        let Some(index) = index.as_scalar().filter(|it| it.mode != Mode::Logical) else {
            return false;
        };
        let past_end =
            index.value.as_int().zip(x.length().as_int()).is_some_and(|(at, length)| at > length);
        let appends = self.tree().has_call(target, "length") && self.tree().has_call(target, "+");
        let expected = past_end
            || appends
            || x.length() == Int(0)
            || !self.speculates(node, Assumption::InBounds);
        expected && x.dims().is_empty() && (x.mode().is_some() || *x == Value::Null && may_start)
    }

    /// The variable's vector in a mode that takes `value`, if that calls for a new one.
    fn converted(&mut self, node: NodeId, x: &Value, value: &Value) -> Built<Option<Vector>> {
        let mode = x.mode().max(value.mode()).unwrap_or(Mode::Logical);
        match x {
            _ if mode == Mode::Mixed => self.unsupported(node, "a vector is sometimes of integers"),
            Value::Vector(vector) if vector.mode == mode => Ok(None),
            _ => self.copy_in_mode(node, x, mode).map(Some),
        }
    }

    fn append(&mut self, to: &Assignment, x: &Value, index: &Value, value: &Value) -> Built<()> {
        let node = to.node;
        let (index, number) = (self.scalar(node, index)?, self.scalar(node, value)?);
        let length = self.toward_zero(index);
        let valid = self.between(length, 1, LARGEST_INTEGER - 1);
        self.guard(node, Assumption::Domain, valid)?;
        let fresh = self.converted(node, x, value)?;
        let vector = match &fresh {
            Some(fresh) => self.lengthened(node, fresh.clone(), length)?,
            None => self.writable(to, Some(length))?,
        };
        let position = self.sub(length, Int(1));
        self.store_element(&vector, position, number);
        self.finish_change(to, fresh.map(|_| vector))
    }

    fn finish_change(&mut self, to: &Assignment, fresh: Option<Vector>) -> Built<()> {
        match fresh {
            Some(vector) => self.assign_keeping(to, Value::Vector(vector)),
            None => {
                self.after_change(to);
                Ok(())
            }
        }
    }

    fn replace(
        &mut self,
        to: &Assignment,
        x: &Value,
        indices: &[Index],
        value: &Value,
        may_grow: bool,
    ) -> Built<()> {
        let node = to.node;
        let grown = if may_grow { self.grown_by_range(node, x, indices)? } else { None };
        // R passes over an `NA` only if there is one value for all, and `[[<-` never does.
        let is_one_element = indices.iter().all(Index::is_single_number);
        let skips_na = value.as_scalar().is_some() && !is_one_element;
        let gaps = if skips_na { Gaps::Skipped } else { Gaps::Refused };
        let selection = self.selection_with(node, grown.as_ref().unwrap_or(x), indices, gaps)?;
        let shape = self.selected_shape(node, &selection)?;
        self.guard_listed(node, &selection)?;
        let recycles = self.fits_selection(node, value, shape.length)?;
        if value.mode() > x.mode() {
            let selects_some = self.less(Int(0), shape.length);
            self.guard(node, Assumption::Shape, selects_some)?;
        }
        if let (Value::Numbers(_), None, false, Some(count)) = (
            x,
            &grown,
            recycles,
            shape.length.as_int().filter(|&it| it <= x.length().as_int().unwrap_or(0)),
        ) {
            let changed = self.replace_in_registers(node, x, &selection, count, value)?;
            return self.assign_keeping(to, changed);
        }
        let source =
            if recycles { Self::flattened(value) } else { self.aligned(node, value, &shape)? };
        let (fresh, length) = (self.converted(node, x, value)?, grown.as_ref().map(Value::length));
        let vector = match (fresh.clone(), length) {
            (Some(fresh), Some(length)) => self.lengthened(node, fresh, length)?,
            (Some(fresh), None) => fresh,
            (None, _) => self.writable(to, length)?,
        };
        self.fold(node, LoopKind::Update, &shape, &[], |this, mut position, _| {
            let index = this.selected(None, &selection, position)?;
            if recycles {
                position =
                    Position::flat(this.binary(Primitive::Mod, position.flat, source.length()));
            }
            this.copy_element(&vector, index, &source, position);
            Ok(Vec::new())
        })?;
        let fresh = fresh.map(|_| vector);
        self.finish_change(to, fresh)
    }

    /// A matrix mostly replaces one of its own shape. It can then be read by row and column, and fused.
    fn aligned(&mut self, node: NodeId, value: &Value, shape: &Shape) -> Built<Value> {
        match (value.dims(), &shape.dims[..]) {
            (&[rows, _], &[wanted, _]) if self.speculates(node, Assumption::SameLength) => {
                let same = self.equal(rows, wanted);
                self.guard(node, Assumption::SameLength, same)?;
                Ok(value.clone())
            }
            _ => Ok(Self::flattened(value)),
        }
    }

    pub(super) fn copy_element(&mut self, to: &Vector, index: Operand, from: &Value, at: Position) {
        let storage = to.mode.storage();
        let stored = match from {
            Value::Vector(from) if from.mode.storage() == storage => self.stored_element(from, at),
            _ => {
                let number = self.element_with_na(from, at);
                self.stored_form(number, storage)
            }
        };
        self.effect_only(Op::Store(storage), &[to.data, index, stored]);
    }

    fn replace_in_registers(
        &mut self,
        node: NodeId,
        x: &Value,
        selection: &Selection,
        count: i64,
        value: &Value,
    ) -> Built<Value> {
        let mode = x.mode().max(value.mode()).unwrap_or(Mode::Logical);
        let (Value::Numbers(all), false) = (x, mode == Mode::Mixed) else {
            return self.unsupported(node, "a vector is sometimes of integers");
        };
        let mut all: Vec<_> = all.iter().map(|number| number.in_mode(mode)).collect();
        for at in (0..count).map(Int) {
            let index = self.selected(None, selection, Position::flat(at))?;
            let new = self.element_at(node, value, at)?.in_mode(mode);
            for (position, old) in all.iter_mut().enumerate() {
                let is_it = self.equal(index, Int(position as i64));
                *old = self.pick(is_it, new, *old);
            }
        }
        self.few_numbers(node, &all)
    }
}
