//! R's own methods for factors, dates, time series and data frames, in their common cases.

use super::index::Index;
use super::parts::Part;
use super::update::{Step, Update};
use crate::abi::{Access, Routine};
use crate::build::{Assignment, Attributed, Builder, Built, Given, Lent, Method, Number, Value};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::Operand::Int;
use crate::ir::{Field, Kind, Operand, Primitive};
use crate::objects::{Attributes, Guess, Member, ObjectType, Sort};
use crate::syntax::NodeId;
use crate::types::{Mode, Type};

const SECONDS_A_DAY: f64 = 86_400.0;

/// Whether a value has a class, and perhaps levels, but no other attribute.
fn has_only_class(x: &Value) -> bool {
    matches!(x.attributes(), Attributes { labelled: false, adorned: false, .. })
        && x.dims().is_empty()
        && x.plain().mode().is_some()
}

impl Builder<'_> {
    fn no_native_method<T>(&self, node: NodeId, method: &str) -> Built<T> {
        self.unsupported(node, format!("`{method}` has no native code for these arguments"))
    }

    /// A method's own call of `NextMethod()` must find no other.
    fn require_last_method(
        &mut self,
        node: NodeId,
        x: &Value,
        generics: &[&str],
        method: &str,
    ) -> Built<()> {
        let classes = self.class_names(node, x.class())?;
        let own = classes.iter().position(|class| method.ends_with(&format!(".{class}")));
        let later: Vec<_> =
            classes.iter().skip(own.map_or(0, |at| at + 1)).map(|it| &**it).collect();
        for generic in generics {
            let Method::None =
                self.first_method_of(node, generic, &[&later[..], &["default"]].concat())?
            else {
                return self.no_native_method(node, method);
            };
        }
        Ok(())
    }

    fn row_count(&mut self, node: NodeId, frame: &Value) -> Built<Operand> {
        let Some(frame) = frame.as_object(Sort::List) else {
            return self.no_native_method(node, "nrow");
        };
        let rows = self.read(frame.holder, Field::Payload(4), Kind::Int);
        let has_rows = self.less(Int(0), rows);
        self.guard(node, Assumption::Shape, has_rows).map(|()| rows)
    }

    /// The part that is the column `index` of a data frame.
    fn column(&mut self, node: NodeId, index: &Index) -> Built<Part> {
        let Index::Given(key) = index else { return self.no_native_method(node, "[.data.frame") };
        let written = self.tree().call(node).and_then(|call| call.args.last()).map(|it| it.node);
        Ok(match written.map(|code| self.tree().expr(code).clone()) {
            Some(crate::syntax::Expr::Text { text, .. })
                if !text.is_empty() && text.len() < 200 =>
            {
                Part::named(node, Access::DoubleBracket, self.name(&text))
            }
            _ => Part::by(node, Access::DoubleBracket, key.clone()),
        })
    }

    pub(super) fn part_by_method(&mut self, method: &str, x: &Value, part: &Part) -> Built<Value> {
        let node = part.node;
        self.saves(cost::DISPATCH);
        self.require_last_method(node, x, &[part.function()], method)?;
        let is_given = |index: &Index| !matches!(index, Index::Empty);
        match (method, &part.indices[..], part.drops) {
            ("[.factor" | "[[.factor" | "[.Date" | "[[.Date", [index], None)
                if has_only_class(x) && is_given(index) =>
            {
                let selected = self.default_part_of(x.plain(), part)?;
                match selected.mode() {
                    Some(_) if selected.dims().is_empty() => {
                        Ok(selected.borrowed().attributed_like(x))
                    }
                    _ => self.no_native_method(node, method),
                }
            }
            ("[.ts", [index, ..], None) if is_given(index) => self.default_part_of(x, part),
            ("[[.data.frame", [_], None) => self.default_part_of(x, part),
            ("[.data.frame", [rows, Index::Empty], None | Some(false)) => {
                self.rows_of(node, x, rows)
            }
            ("[.data.frame" | "[[.data.frame", [rows, columns], None) => {
                self.saves(5.0 * cost::DISPATCH);
                let column = self.column(node, columns)?;
                let column = self.default_part_of(x, &column)?;
                let is_vector = column.plain().mode().is_some() && column.dims().is_empty()
                    || column.ty() == Type::strings();
                let is_numbered =
                    rows.value().is_none_or(|it| it.mode().is_some() && it.dims().is_empty());
                if !is_vector || !is_numbered || !is_given(rows) && part.access != Access::Bracket {
                    return self.no_native_method(node, method);
                }
                if let Some(strings) = column.as_object(Sort::Strings) {
                    let rank = self.read(strings.holder, Field::Payload(2), Kind::Int);
                    let is_flat = self.equal(rank, Int(0));
                    self.guard(node, Assumption::Shape, is_flat)?;
                }
                let rows_only = Part { indices: vec![rows.clone()], name: None, ..part.clone() };
                let first = self.tree().call(node).map_or(node, |call| call.callee);
                if is_given(rows) {
                    self.part_of(&column, &Part { node: first, ..rows_only })
                } else {
                    Ok(column)
                }
            }
            _ => self.no_native_method(node, method),
        }
    }

    /// Guards that an assignment is to one row of a column that is as long as its data frame.
    pub(super) fn guard_within_column(
        &mut self,
        node: NodeId,
        column: &Value,
        part: &Part,
        rows: Operand,
    ) -> Built<()> {
        let row = match &part.indices[..] {
            [index @ Index::Given(row)] if index.is_single_number() => row.as_scalar(),
            _ => None,
        };
        let (Some(row), false) = (row, column.attributes().labelled || !column.dims().is_empty())
        else {
            return self.unsupported(node, "only R can replace the column");
        };
        let length = self.length_of_value(node, column)?;
        let mut fits = self.equal(length, rows);
        if let Some(strings) = column.as_object(Sort::Strings) {
            let has_attributes = self.read(strings.holder, Field::Payload(3), Kind::Int);
            let is_bare = self.equal(has_attributes, Int(0));
            fits = self.and(fits, is_bare);
        }
        self.guard(node, Assumption::Shape, fits)?;
        let row = self.whole(node, row)?;
        self.bounded(node, row, rows).map(drop)
    }

    /// Whether a data frame takes a value as a column just as it is, if it is long enough.
    fn is_plain_column(&mut self, node: NodeId, value: &Value) -> Built<bool> {
        let mut has_no_method = true;
        for generic in ["dim", "length", "names"] {
            has_no_method &= matches!(self.method_of(node, generic, value)?, Method::None);
        }
        Ok(has_no_method
            && value.plain().mode().is_some()
            && value.dims().is_empty()
            && !value.attributes().labelled)
    }

    pub(super) fn update_by_method(
        &mut self,
        method: &str,
        to: &Assignment,
        x: &Value,
        part: &Part,
        update: Update<'_>,
    ) -> Built<()> {
        let node = to.node;
        self.saves(cost::DISPATCH);
        self.require_last_method(node, x, &[&format!("{}<-", part.function())], method)?;
        let is_single = update.value.as_scalar().is_some() || update.value.ty() == Type::Text;
        match (method, &part.indices[..], update.steps) {
            ("[<-.ts", _, [_]) if update.rows.is_none() => self.assign_part(to, x, part, update),
            ("[<-.Date", [_], [_])
                if has_only_class(x)
                    && has_only_class(update.value)
                    && update.value.class() == x.class() =>
            {
                let has_elements = self.less(Int(0), update.value.length());
                self.guard(node, Assumption::Shape, has_elements)?;
                self.assign_numbers(to, x, part, update.value.plain(), update.rows)
            }
            ("[<-.factor", [_], [_]) if has_only_class(x) && update.value.ty() == Type::Text => {
                let Value::Attributed(factor) = x else {
                    return self.no_native_method(node, method);
                };
                let text = self.text(node, update.value)?;
                let code = self.runtime(Routine::FindLevel, &[factor.carrier, text.chars]);
                let is_level = self.less(Int(0), code);
                self.guard(node, Assumption::Domain, is_level)?;
                self.assign_numbers(to, x, part, &Number::integer(code).into(), update.rows)
            }
            ("$<-.data.frame" | "[[<-.data.frame", [_], [_, Step::Part(_)])
                if part.name.is_some() =>
            {
                self.saves(2.0 * cost::DISPATCH);
                let rest = Update { rows: Some(self.row_count(node, x)?), ..update.rest() };
                self.update_column(to, x, part, rest)
            }
            ("$<-.data.frame" | "[[<-.data.frame", [_], [_])
                if part.name.is_some()
                    && update.rows.is_none()
                    && self.is_plain_column(node, update.value)? =>
            {
                self.saves(2.0 * cost::DISPATCH);
                let rows = self.row_count(node, x)?;
                let is_as_long = self.equal(rows, update.value.length());
                self.guard(node, Assumption::SameLength, is_as_long)?;
                // When `[[<-` adds a column, it also makes all names unique.
                if let (Access::DoubleBracket, Some(name), Some(frame)) =
                    (part.access, &part.name, x.as_object(Sort::List))
                {
                    let key = Int(name.chars.0 as i64);
                    let position = self.runtime(Routine::FindMember, &[frame.holder, key]);
                    let is_there = self.less(Int(-1), position);
                    self.guard(node, Assumption::Member, is_there)?;
                }
                self.default_update(to, x, part, update)
            }
            ("[<-.data.frame", [row, column], [_]) if is_single && part.suits_methods => {
                self.saves(5.0 * cost::DISPATCH);
                let (column, rows) =
                    (self.column(part.node, column)?, Some(self.row_count(node, x)?));
                let steps = [Step::Part(Part { indices: vec![row.clone()], ..part.clone() })];
                self.update_column(
                    to,
                    x,
                    &column,
                    Update { object: part.node, steps: &steps, rows, ..update },
                )
            }
            _ => self.no_native_method(node, method),
        }
    }

    /// The result of one of R's methods for a function other than a subscript.
    pub(super) fn apply_method(
        &mut self,
        node: NodeId,
        method: &str,
        function: &str,
        given: &[Given],
    ) -> Built<Value> {
        let values: Vec<_> = given.iter().filter_map(|it| it.value.as_ref()).collect();
        self.saves(2.0 * cost::DISPATCH);
        if let Some(object) = values.iter().find(|it| it.class() != crate::objects::Class::NONE) {
            self.require_last_method(node, object, &[function, "Ops"], method)?;
        }
        let compares = super::labels::is_among(function, "< <= == != >= >");
        let are_simple = values.iter().all(|it| has_only_class(it));
        let classed: Vec<_> = values.iter().map(|it| it.attributes().has_carrier()).collect();
        match (method, &values[..], &classed[..]) {
            ("dim.data.frame", [frame], _) => {
                let extents = [self.row_count(node, frame)?, self.length_of_value(node, frame)?];
                self.few_numbers(node, &extents.map(Number::integer))
            }
            ("as.double.difftime", [x], _) => self.apply_plainly(node, function, &[x.plain()]),
            ("Ops.Date", [x, y], _) if compares && are_simple => {
                self.apply_plainly(node, function, &[x.plain(), y.plain()])
            }
            ("+.Date", [date, _], [true, false])
            | ("+.Date", [_, date], [false, true])
            | ("-.Date", [date, _], [true, false])
                if are_simple && self.class_names(node, date.class())?.len() == 1 =>
            {
                let plain = [values[0].plain(), values[1].plain()];
                Ok(self.apply_plainly(node, function, &plain)?.attributed_like(date))
            }
            ("-.Date", [x, y], [true, true]) if are_simple && x.class() == y.class() => {
                self.days_between(node, x, y)
            }
            ("Ops.factor", [x, y], _) if function == "==" || function == "!=" => {
                self.compare_factor(node, function, x, y)
            }
            _ => self.no_native_method(node, method),
        }
    }

    /// `as.character()` of one element of a factor.
    pub(super) fn level_of(&mut self, node: NodeId, x: &Value) -> Built<Value> {
        let code = x.plain().as_scalar().filter(|it| it.mode == Mode::Integer);
        let Some(code) = code else { return self.no_native_method(node, "as.character.factor") };
        let levels = self.levels_of(node, x)?;
        self.element_of(&levels, &Part::by(node, Access::DoubleBracket, code.into()))
    }

    pub(super) fn levels_of(&mut self, node: NodeId, x: &Value) -> Built<Value> {
        let Value::Attributed(factor) = x else { return self.no_native_method(node, "levels") };
        self.saves(cost::DISPATCH);
        let slot = self.new_sharer();
        let has_levels = self.runtime(Routine::Levels, &[Operand::Slot(slot), factor.carrier]);
        self.guard(node, Assumption::Present, has_levels)?;
        self.made(slot, &Type::strings())
    }

    /// `d[i, ]`.
    fn rows_of(&mut self, node: NodeId, x: &Value, rows: &Index) -> Built<Value> {
        let is_numbered = |it: &&Value| it.mode().is_some() && it.dims().is_empty();
        let (Some(frame), Some(index)) =
            (x.as_object(Sort::List), rows.value().filter(is_numbered))
        else {
            return self.no_native_method(node, "[.data.frame");
        };
        let mut is_usual = self.class_names(node, x.class())?.len() == 1;
        for (generic, classes) in
            [("[", &["ordered", "factor"][..]), ("[", &["Date"]), ("[[", &["data.frame"])]
        {
            is_usual &= matches!(self.first_method_of(node, generic, classes)?, Method::Builtin(_));
        }
        if !is_usual {
            return self.no_native_method(node, "[.data.frame");
        }
        self.saves(20.0 * cost::DISPATCH);
        self.use_whole(frame);
        let (slot, lent) = (self.new_sharer(), self.lend(node, &[Lent::unnamed(index)])?);
        let selected = self.runtime(Routine::Rows, &[Operand::Slot(slot), frame.holder, lent]);
        self.guard(node, Assumption::Present, selected)?;
        let column = |ty: &Type| match (rows.is_single_number(), ty.plain().mode()) {
            (true, Some(mode)) => Type::single(mode).with(ty.attributes()),
            (true, None) if *ty == Type::strings() => Type::Text,
            _ => super::borrowed::resized(ty).unwrap_or(Type::any()),
        };
        let guess = match &frame.ty.guess {
            Guess::Record(members) => {
                Guess::record(members.iter().map(|it| Member { ty: column(&it.ty), ..*it }))
            }
            other => other.clone(),
        };
        self.made(slot, &Type::Object(ObjectType { guess, ..frame.ty }))
    }

    /// R goes by way of seconds.
    fn days_between(&mut self, node: NodeId, x: &Value, y: &Value) -> Built<Value> {
        if self.class_names(node, x.class())?.len() != 1 {
            return self.no_native_method(node, "-.Date");
        }
        let day = Operand::float(SECONDS_A_DAY);
        let plain = self.elementwise(node, &[x.plain(), y.plain()], |this, dates| {
            let [later, earlier] = [dates[0], dates[1]].map(|date| {
                let days = this.float(date);
                this.binary(Primitive::FloatMul, days, day)
            });
            let seconds = this.binary(Primitive::FloatSub, later, earlier);
            Ok(Number::double(this.binary(Primitive::FloatDiv, seconds, day)))
        })?;
        let attributes =
            Attributes { labelled: false, adorned: true, class: self.class_named(&["difftime"]) };
        let carrier = self.runtime(Routine::DaysCarrier, &[]);
        Ok(Value::Attributed(Box::new(Attributed { plain, attributes, labels: Int(0), carrier })))
    }

    fn compare_factor(
        &mut self,
        node: NodeId,
        function: &str,
        x: &Value,
        y: &Value,
    ) -> Built<Value> {
        let (factor, other) = if x.attributes().has_carrier() { (x, y) } else { (y, x) };
        let (Value::Attributed(own), true) =
            (factor, has_only_class(factor) && factor.plain().mode() == Some(Mode::Integer))
        else {
            return self.no_native_method(node, "Ops.factor");
        };
        let codes = match other {
            Value::Attributed(it) if has_only_class(other) && it.attributes == own.attributes => {
                let same_levels = self.equal(own.carrier, it.carrier);
                self.guard(node, Assumption::Domain, same_levels)?;
                it.plain.clone()
            }
            _ => {
                if let Some(strings) = other.as_object(Sort::Strings) {
                    let has_attributes = self.read(strings.holder, Field::Payload(3), Kind::Int);
                    let is_bare = self.equal(has_attributes, Int(0));
                    self.guard(node, Assumption::Shape, is_bare)?;
                }
                let text = self.text(node, other)?;
                let code = self.runtime(Routine::FindLevel, &[own.carrier, text.chars]);
                let is_known = self.less(Int(-1), code);
                self.guard(node, Assumption::Domain, is_known)?;
                Number::integer(code).into()
            }
        };
        let count = self.runtime(Routine::FindLevel, &[own.carrier, Int(0)]);
        let is_text = !matches!(other, Value::Attributed(_));
        self.elementwise(node, &[&own.plain, &codes], |this, pair| {
            for &code in &pair[..if is_text { 1 } else { 2 }] {
                let (known, position) = (this.is_present(code), this.toward_zero(code));
                let (missing, position) = (this.not(known), this.sub(position, Int(1)));
                let is_level = this.binary(Primitive::Below, position, count);
                let is_valid = this.or(missing, is_level);
                this.check(node, Assumption::Domain, is_valid)?;
            }
            let (below, above) = (this.is_less(pair[0], pair[1]), this.is_less(pair[1], pair[0]));
            let (differs, present) = (this.or(below, above), this.are_present(pair[0], pair[1]));
            let truth = if function == "==" { this.not(differs) } else { differs };
            this.likely_truth(node, truth, present)
        })
    }
}
