//! Gathers the values of the calls that an apply function makes, and simplifies and names the result.

use super::applying::Sequence;
use super::elements::Shape;
use super::parts::{Key, Part};
use crate::abi::{Access, Form, Routine};
use crate::build::{Builder, Built, Exception, Lent, Number, Value, Vector};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::Operand::{Bool, Int};
use crate::ir::{Field, Kind, LoopKind, Operand};
use crate::objects::{Attributes, Guess, ObjectType, Sort};
use crate::syntax::NodeId;
use crate::types::{Mode, Type};

/// What becomes of the values of the calls.
#[derive(Clone, PartialEq)]
pub enum Gathering {
    List,
    /// As in `sapply()`. If it goes `higher`, it makes an array of matrices.
    Simplified {
        higher: bool,
    },
    /// The same, but only where that gives plain numbers.
    Numbers,
    /// As in `vapply()`, with this `FUN.VALUE`.
    Like(Type),
}

/// The numbers that each call gives, if they are alike.
#[derive(Clone, Copy, PartialEq)]
struct Column {
    mode: Mode,
    length: i64,
}

fn column_of(ty: &Type) -> Option<Column> {
    match *ty {
        Type::Numbers { mode: Mode::Mixed, .. } => None,
        Type::Numbers { mode, count, .. } => Some(Column { mode, length: count as i64 }),
        Type::Vector { mode, length: Some(length @ 1..), ref dims } if dims.is_empty() => {
            Some(Column { mode, length })
        }
        _ => None,
    }
}

impl Builder<'_> {
    pub(super) fn gather(
        &mut self,
        node: NodeId,
        count: Operand,
        gathering: &Gathering,
        mut call: impl FnMut(&mut Self, Operand) -> Built<Value>,
    ) -> Built<Value> {
        self.saves(if *gathering == Gathering::List { 2.0 } else { 8.0 } * cost::CLOSURE_CALL);
        if *gathering != Gathering::List {
            let has_elements = self.less(Int(0), count);
            self.guard(node, Assumption::Shape, has_elements)?;
        }
        let ty = match gathering {
            Gathering::Like(ty) => Some(ty.clone()),
            Gathering::Simplified { .. } | Gathering::Numbers => self.gathered(node),
            Gathering::List => None,
        };
        let mut element = |this: &mut Self, index| {
            let value = call(this, index)?;
            if *gathering == Gathering::List {
                return Ok(value);
            }
            let value =
                this.refined(node, value, Some(ty.clone().unwrap_or(Type::single(Mode::Double))))?;
            if *gathering == Gathering::Numbers && value.mode().is_some() {
                let has_elements = this.less(Int(0), value.length());
                this.guard(node, Assumption::Shape, has_elements)?;
            }
            Ok(value)
        };
        match (ty.as_ref().and_then(column_of), gathering) {
            (Some(column), _) => self.gather_numbers(node, count, column, gathering, &mut element),
            (None, Gathering::List) => {
                self.gather_objects(node, count, Sort::List, false, &mut element)
            }
            (None, Gathering::Simplified { .. } | Gathering::Like(_)) if ty == Some(Type::Text) => {
                self.gather_objects(
                    node,
                    count,
                    Sort::Strings,
                    matches!(gathering, Gathering::Simplified { .. }),
                    &mut element,
                )
            }
            (None, Gathering::Like(_)) => self.unsupported(node, "only R can gather such values"),
            (None, Gathering::Simplified { .. } | Gathering::Numbers) => {
                let list = self.gather_objects(node, count, Sort::List, true, &mut element)?;
                let is_plain = |ty: &Type| {
                    ty.mode().is_some_and(|it| it != Mode::Mixed)
                        && !matches!(ty, Type::Vector { dims, .. } if !dims.is_empty())
                };
                if *gathering == Gathering::Numbers
                    && !self.gathered(node).as_ref().is_some_and(is_plain)
                {
                    return self.unsupported(node, "only R can gather such values");
                }
                self.simplified(node, &list, *gathering == Gathering::Simplified { higher: true })
            }
        }
    }

    pub(super) fn simplified(&mut self, node: NodeId, list: &Value, higher: bool) -> Built<Value> {
        let (name, flag) = (self.name("higher").symbol, Number::logical(Int(higher.into())).into());
        let operands = [Lent::unnamed(list), Lent { name: Some(name), value: Some(&flag) }];
        let element = list.as_object(Sort::List).and_then(|it| it.ty.guess.any_element());
        let guess =
            element.filter(|it| it.plain().mode().is_some_and(|it| it != Mode::Mixed)).map(|ty| {
                let rank = match ty.plain() {
                    Type::Numbers { count: 1, .. } => 0,
                    Type::Vector { dims, .. } if higher && !dims.is_empty() => dims.len() + 1,
                    _ => 2,
                };
                let mode = ty.plain().mode().unwrap_or(Mode::Double);
                let labelled =
                    ty.attributes().labelled || self.is_exception(node, Exception::NamedFirst);
                Type::Vector { mode, length: None, dims: vec![None; rank] }
                    .with(Attributes { labelled, ..<_>::default() })
            });
        self.call_pure(node, "simplify2array", &operands, guess)
    }

    fn gather_numbers(
        &mut self,
        node: NodeId,
        count: Operand,
        column: Column,
        gathering: &Gathering,
        element: &mut dyn FnMut(&mut Self, Operand) -> Built<Value>,
    ) -> Built<Value> {
        let length = self.mul(count, Int(column.length));
        self.limited(node, length)?;
        let result = self.allocate(node, column.mode, length)?;
        self.for_each(node, count, |this, index| {
            let mut value = element(this, index)?;
            if let Gathering::Like(_) = gathering {
                if column.length == 1 {
                    value = Self::unlabelled(&value).clone();
                }
                if value.mode().is_none_or(|mode| mode > column.mode) || !value.dims().is_empty() {
                    return this.unsupported(node, "only R can gather such values");
                }
                let fits = this.equal(value.length(), Int(column.length));
                this.guard(node, Assumption::Shape, fits)?;
            } else if column_of(&value.ty()) != Some(column) {
                this.note_gathered(node, value.ty());
                return Ok(());
            }
            let start = this.mul(index, Int(column.length));
            this.fold(
                node,
                LoopKind::Transaction,
                &Shape::plain(Int(column.length)),
                &[],
                |this, at, _| {
                    let target = this.add(start, at.flat);
                    this.copy_element(&result, target, &value, at);
                    Ok(Vec::new())
                },
            )
            .map(drop)
        })?;
        let dims = if column.length == 1 { Vec::new() } else { vec![Int(column.length), count] };
        Ok(Value::Vector(Vector { dims, ..result }))
    }

    /// If it `learns`, the next pass gathers in the way that suits the values.
    fn gather_objects(
        &mut self,
        node: NodeId,
        count: Operand,
        sort: Sort,
        learns: bool,
        element: &mut dyn FnMut(&mut Self, Operand) -> Built<Value>,
    ) -> Built<Value> {
        let (result, mut guess) = (self.blanks(node, sort, count)?, Guess::Nothing);
        let holder = self.in_slot(node, &result)?;
        self.for_each(node, count, |this, position| {
            let mut value = element(this, position)?;
            if sort == Sort::Strings && !learns && value.ty() == Type::strings() {
                value = Value::Text(this.text(node, &value)?);
            }
            if learns {
                this.note_gathered(node, value.ty());
            } else if sort == Sort::Strings && value.ty() != Type::Text {
                return this.unsupported(node, "only R can gather such values");
            }
            guess = Guess::each(&value.ty());
            let is_null = match value.as_object(Sort::Any) {
                Some(object) => this.has_form(object.holder, Form::Null),
                None => Bool(value == Value::Null),
            };
            let (is_something, lent) =
                (this.not(is_null), this.lend(node, &[Lent::unnamed(&value)])?);
            this.when(is_something, |this| {
                let (part, key) = (
                    Part::by(node, Access::DoubleBracket, Value::Null),
                    Key { position, text: Int(0) },
                );
                let done = this.access(Routine::PutPart, [holder, lent], &result, &part, key);
                this.guard(node, Assumption::Memory, done)
            })
        })?;
        let Value::Object(object) = result else { return Ok(result) };
        let guess = if sort == Sort::List { guess } else { Guess::Nothing };
        Ok(Value::Object(crate::build::Object { ty: ObjectType { guess, ..object.ty }, ..object }))
    }

    /// Gives the result the names of `source`, or else the strings that `source` has, if it `uses_strings`.
    pub(super) fn named_after(
        &mut self,
        node: NodeId,
        result: Value,
        source: &Sequence,
        gathering: &Gathering,
        uses_strings: bool,
    ) -> Built<Value> {
        let (x, is_strings) = (
            &source.value,
            source.value.ty() == Type::Text || source.value.ty() == Type::strings(),
        );
        let attributes = match x {
            Value::Object(object) => self.read(object.holder, Field::Payload(3), Kind::Int),
            _ if x.dims().len() > 1 => Int(0),
            _ => x.labels(),
        };
        let is_bare = self.equal(attributes, Int(0));
        // What R has simplified may have names of its own, which R would join with these.
        let is_simplified = matches!(gathering, Gathering::Simplified { .. })
            && self.gathered(node).is_none_or(|ty| ty != Type::Text && column_of(&ty).is_none());
        let is_vector = result.dims().is_empty() && !is_simplified;
        let takes_strings = is_strings && uses_strings;
        if is_bare == Bool(true) && !takes_strings {
            return Ok(result);
        }
        if is_vector && x.plain().mode().is_some() && result.mode().is_some() {
            return Ok(result.labelled(attributes));
        }
        let names = if takes_strings || self.speculates(source.node, Assumption::Shape) {
            self.guard(source.node, Assumption::Shape, is_bare)?;
            if !takes_strings {
                return Ok(result);
            }
            x.clone()
        } else {
            self.call_pure(source.node, "names", &[Lent::unnamed(x)], Some(Type::any()))?
        };
        if !is_vector {
            self.make_exception(node, Exception::NamedFirst);
            return self.unsupported(node, "only R can name its result");
        }
        let guess = super::borrowed::Gives::Labelled.guess(&[&result], false);
        let site = self.tree().call(node).map_or(node, |call| call.callee);
        self.call_pure(site, "names<-", &[Lent::unnamed(&result), Lent::unnamed(&names)], guess)
    }
}
