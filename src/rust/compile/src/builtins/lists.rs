//! Makes lists and strings, tells what sort of value something is, and works on environments.

use std::rc::Rc;

use super::labels::is_among;
use super::parts::Part;
use super::{Arguments, match_arguments};
use crate::abi::{Access, Form, Routine};
use crate::build::{Attributed, Builder, Built, Given, Lent, Number, Value};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::Operand::{Bool, Int};
use crate::ir::{Field, Kind, Operand, Primitive};
use crate::objects::{Class, Guess, Member, ObjectType, Sort};
use crate::syntax::{Call, Expr, NodeId};
use crate::types::{MOST_NUMBERS, Mode, Type};

/// `class<-` converts or checks a value when it is given one of these.
const BASIC_CLASSES: &str = "NULL logical integer double numeric raw complex character expression \
    list environment name symbol function matrix array factor";

impl Builder<'_> {
    fn only<'a>(&self, args: &'a Arguments) -> Built<&'a Value> {
        args.get(0).map_or_else(|| self.unhandled(args), Ok)
    }

    fn truth_value(&mut self, truth: Operand) -> Value {
        self.truth(truth).into()
    }

    /// The names of a call's arguments, as a constant; `None` if it gives none.
    fn names_given(
        &mut self,
        node: NodeId,
        given: &[Given],
    ) -> Built<Option<crate::world::Strings>> {
        let names: Vec<_> =
            given.iter().map(|it| it.name.as_ref().map_or("", |it| &it.text)).collect();
        if !names.iter().all(|name| name.is_ascii() && *name != "NA") {
            return self.unsupported(node, "a name is unusual");
        }
        Ok(given.iter().any(|it| it.name.is_some()).then(|| self.strings(&names)))
    }

    pub(super) fn make_list(
        &mut self,
        node: NodeId,
        given: &[Given],
        class: Class,
    ) -> Built<Value> {
        let values: Vec<_> = given.iter().filter_map(|it| it.value.as_ref()).collect();
        if values.len() != given.len() {
            return self.unsupported(node, "an argument is missing");
        }
        let mut members = Vec::new();
        for (argument, value) in given.iter().zip(&values) {
            let name = argument.name.as_ref().map(|it| it.chars);
            name.inspect(|&name| self.note_member(name, &value.ty()));
            members.push(Member { name, ty: value.ty() });
        }
        let names = self.names_given(node, given)?.map_or(0, |it| it.object.0 as i64);
        let operands: Vec<_> = values.iter().map(|it| Lent::unnamed(it)).collect();
        let (slot, first) = (self.new_sharer(), self.lend(node, &operands)?);
        let args = [Operand::Slot(slot), first, Int(values.len() as i64), Int(names), Int(class.0)];
        let made = self.runtime(Routine::MakeList, &args);
        values.iter().for_each(|value| self.give_away(value));
        self.guard(node, Assumption::Memory, made)?;
        self.saves(cost::VECTOR_OPERATION);
        let guess = Guess::record(members.into_iter());
        self.made(slot, &Type::Object(ObjectType { sort: Sort::List, class, guess }))
    }

    /// `c()` of single numbers, some of which are given names.
    pub(super) fn named_numbers(&mut self, node: NodeId, given: &[Given]) -> Built<Value> {
        let is_option = |it: &Given| {
            it.name.as_ref().is_some_and(|it| {
                "recursive".starts_with(&*it.text) && it.text.len() > 1
                    || it.text.starts_with("use.")
            })
        };
        let number = |it: &Given| it.value.as_ref()?.as_scalar().filter(|_| !is_option(it));
        let numbers: Option<Vec<_>> = given.iter().map(number).collect();
        let (Some(numbers), Some(names)) =
            (numbers.filter(|it| it.len() <= MOST_NUMBERS), self.names_given(node, given)?)
        else {
            return self.unsupported(node, "only R can name these numbers");
        };
        Ok(self.few_numbers(node, &numbers)?.labelled(Int(names.data as i64)))
    }

    /// A list of `NULL`s, or empty strings.
    pub(super) fn blanks(&mut self, node: NodeId, sort: Sort, length: Operand) -> Built<Value> {
        let slot = self.new_sharer();
        let made =
            self.runtime(Routine::Blanks, &[Operand::Slot(slot), Int(sort.form() as i64), length]);
        self.guard(node, Assumption::Memory, made)?;
        self.saves(cost::VECTOR_OPERATION);
        self.made(slot, &Type::Object(ObjectType::new(sort)))
    }

    pub(super) fn blanks_of(
        &mut self,
        args: &Arguments,
        sort: Sort,
        formal: usize,
    ) -> Built<Value> {
        let length = args.get(formal).map_or(Ok(Int(0)), |length| self.count(args.node, length))?;
        self.blanks(args.node, sort, length)
    }

    /// The strings that code such as `"a"` or `c("a", "b")` gives.
    pub(super) fn written_strings(&mut self, code: NodeId) -> Option<Vec<Rc<str>>> {
        let text = |this: &Self, node| match this.tree().expr(node) {
            Expr::Text { text, .. } => Some(text.clone()),
            _ => None,
        };
        let Some(call) = self.tree().call(code).cloned() else {
            return Some(vec![text(self, code)?]);
        };
        (self.tree().head(code) == Some("c") && self.means_builtin(code, "c")).then_some(())?;
        call.args.iter().map(|it| text(self, it.node).filter(|_| it.name.is_none())).collect()
    }

    fn written_class(&mut self, code: NodeId) -> Option<Class> {
        let names = self.written_strings(code)?;
        let names: Vec<_> = names.iter().map(|it| &**it).collect();
        let is_usual = !names.is_empty()
            && !names.iter().any(|name| {
                is_among(name, BASIC_CLASSES) && (names.len() == 1 || *name == "factor")
                    || *name == "data.frame"
            });
        is_usual.then(|| self.class_named(&names)).filter(|&class| class != Class::OPAQUE)
    }

    /// `structure(list(...), class = "name")`.
    pub(super) fn structure(&mut self, node: NodeId, call: &Call) -> Built<Value> {
        let matched = match_arguments(self.tree(), &[".Data", "class"], call).map(|it| it.formals);
        let is_tagged = call.args.get(1).is_some_and(|it| it.name.is_some());
        let (Some(&[Some(data), Some(class)]), true) = (matched.as_deref(), is_tagged) else {
            return self.unsupported(node, "`structure` has no native code for these arguments");
        };
        self.saves(4.0 * cost::CLOSURE_CALL);
        let (list, _) = self.promise(data, crate::build::Forcing::Now)?;
        // It sets all attributes anew, which changes the form of a data frame's row names.
        let class = self.written_class(class).filter(|_| list.class() == Class::NONE);
        self.set_visible(true);
        self.with_class(node, &list, class)
    }

    /// `class(x) <- "name"`. The class is read from the assignment.
    pub(super) fn replace_class(&mut self, args: &Arguments) -> Built<Value> {
        let call = self.tree().call(args.node).cloned();
        let is_direct = |call: &Call| {
            matches!(self.tree().head(args.node), Some("<-" | "=" | "<<-"))
                && self.tree().head(call.args[0].node) == Some("class")
        };
        let source =
            call.filter(|it| it.args.len() == 2 && is_direct(it)).map(|it| it.args[1].node);
        let class = source.and_then(|code| self.written_class(code));
        self.with_class(args.node, self.only(args)?, class)
    }

    fn with_class(&mut self, node: NodeId, list: &Value, class: Option<Class>) -> Built<Value> {
        let list = list.as_object(Sort::List).filter(|it| it.ty.class != Class::OPAQUE);
        let (Some(list), Some(class)) = (list, class) else {
            return self.unsupported(node, "only R can give it that class");
        };
        self.use_whole(list);
        let slot = self.new_sharer();
        let done =
            self.runtime(Routine::WithClass, &[Operand::Slot(slot), list.holder, Int(class.0)]);
        self.guard(node, Assumption::Memory, done)?;
        self.made(slot, &Type::Object(ObjectType { class, ..list.ty.clone() }))
    }

    /// A promise's value is returned as visible as it was, which is taken to be certain.
    pub(super) fn identity(&mut self, args: &Arguments) -> Built<Value> {
        let is_name = args.given.iter().all(|it| self.tree().call(it.node).is_none());
        if is_name { self.only(args).cloned() } else { self.unhandled(args) }
    }

    pub(super) fn unclass(&mut self, args: &Arguments) -> Built<Value> {
        match self.only(args)? {
            x if x.class() == Class::NONE && !x.is_any() => Ok(x.clone()),
            x => self.with_class(args.node, x, Some(Class::NONE)),
        }
    }

    pub(super) fn unname(&mut self, args: &Arguments) -> Built<Value> {
        let x =
            self.refined(args.node, self.only(args)?.clone(), Some(Type::single(Mode::Double)))?;
        match &x {
            Value::Attributed(it) if !it.attributes.has_carrier() => {
                let Attributed { plain, .. } = &**it;
                Ok(plain.clone().borrowed())
            }
            _ if x.mode().is_some() => Ok(x),
            _ => self.unhandled(args),
        }
    }

    pub(super) fn inherits(&mut self, args: &Arguments) -> Built<Value> {
        let node = args.node;
        let x = self.refined(node, self.only(args)?.clone(), Some(Type::single(Mode::Double)))?;
        let written =
            self.tree().call(node).filter(|_| self.tree().head(node) == Some("inherits")).cloned();
        let what = written
            .and_then(|call| match_arguments(self.tree(), &["x", "what"], &call)?.formals[1]);
        let Some(what) = what.and_then(|code| self.written_strings(code)) else {
            return self.unhandled(args);
        };
        // What a value without a class inherits from has to do with its type, and is left to R.
        let may_be_implicit =
            what.iter().any(|it| is_among(it, BASIC_CLASSES) && &**it != "factor");
        let is_vector = !matches!(x.ty().sort(), Some(Sort::Any | Sort::Other));
        if x.class() == Class::NONE && (may_be_implicit || !is_vector) {
            return self.unhandled(args);
        }
        let own = self.class_names(node, x.class())?;
        Ok(self.truth_value(Bool(own.iter().any(|name| what.contains(name)))))
    }

    pub(super) fn is_null(&mut self, args: &Arguments) -> Built<Value> {
        let x = self.only(args)?;
        let truth = match x.as_object(Sort::Any) {
            Some(object) => self.has_form(object.holder, Form::Null),
            None => Bool(*x == Value::Null),
        };
        Ok(self.truth_value(truth))
    }

    /// `is.list()` and its kin, which are true of values of these forms.
    pub(super) fn is_of_sort(&mut self, args: &Arguments, forms: &[Form]) -> Built<Value> {
        let x = self.only(args)?;
        if let Some(object) = x.as_object(Sort::Any) {
            let is_other = self.has_form(object.holder, Form::Object);
            let is_usual = self.not(is_other);
            self.guard(args.node, Assumption::Present, is_usual)?;
            let tests: Vec<_> =
                forms.iter().map(|&form| self.has_form(object.holder, form)).collect();
            let truth = tests.into_iter().fold(Bool(false), |any, next| self.or(any, next));
            return Ok(self.truth_value(truth));
        }
        let form = match x.ty() {
            Type::Lambda => Form::Function as i64,
            ty if ty.sort() == Some(Sort::Other) => return self.unhandled(args),
            ty => ty.tag() & crate::abi::FORM_MASK,
        };
        Ok(self.truth_value(Bool(forms.iter().any(|&it| it as i64 == form))))
    }

    pub(super) fn is_numeric(&mut self, args: &Arguments) -> Built<Value> {
        let x =
            self.refined(args.node, self.only(args)?.clone(), Some(Type::single(Mode::Double)))?;
        if x.class() != Class::NONE || matches!(x.ty().sort(), Some(Sort::Any | Sort::Other)) {
            return self.unhandled(args);
        }
        Ok(self.truth_value(Bool(x.plain().mode().is_some_and(|it| it != Mode::Logical))))
    }

    /// The length of any value but a plain environment, where no method has a say in it.
    pub(super) fn length_of_value(&mut self, node: NodeId, x: &Value) -> Built<Operand> {
        let Value::Object(object) = x else { return self.count_of_items(node, x.plain()) };
        match object.ty.sort {
            Sort::List | Sort::Strings => {
                Ok(self.read(object.holder, Field::Payload(1), Kind::Int))
            }
            Sort::Any => {
                let length = self.runtime(Routine::Length, &[object.holder]);
                let is_known = self.less(Int(-1), length);
                self.guard(node, Assumption::Present, is_known).map(|()| length)
            }
            Sort::Environment | Sort::Function | Sort::Other => {
                self.unsupported(node, "only R knows its length")
            }
        }
    }

    /// Whether two strings are equal, where neither is `NA`.
    pub(super) fn are_same_text(&mut self, node: NodeId, x: &Value, y: &Value) -> Built<Operand> {
        let (x, y) = (self.text(node, x)?, self.text(node, y)?);
        if x.holder.is_none() || y.holder.is_none() {
            return Ok(self.equal(x.chars, y.chars));
        }
        let same = self.runtime(Routine::SameText, &[x.chars, y.chars]);
        let is_known = self.binary(Primitive::AtMost, Int(0), same);
        self.guard(node, Assumption::Domain, is_known)?;
        Ok(self.is_nonzero(same))
    }

    /// The environment and the variable that `get()`, `exists()` or `assign()` is given.
    fn variable_in<'a>(&mut self, args: &'a Arguments, inherits: bool) -> Built<(&'a Value, Part)> {
        let position = |name| (0..args.formals.len()).find(|&at| args.is_named(at, name));
        let by_name = |name| position(name).and_then(|at| args.get(at));
        let environment = match (by_name("envir"), by_name("pos").or(by_name("where"))) {
            (Some(it), None) | (None, Some(it)) => it.as_object(Sort::Environment).map(|_| it),
            _ => None,
        };
        let (Some(environment), Bool(inherits), None) = (
            environment,
            self.flag(args.node, by_name("inherits"), inherits)?,
            by_name("mode").or(by_name("frame")),
        ) else {
            return self.unhandled(args);
        };
        let key = self.refined(args.node, self.only(args)?.clone(), Some(Type::Text))?;
        let key = Value::Text(self.text(args.node, &key)?);
        let access = if inherits { Access::GetInherited } else { Access::Get };
        Ok((environment, Part::by(args.node, access, key)))
    }

    pub(super) fn get(&mut self, args: &Arguments) -> Built<Value> {
        if let [Given { name: None, node, .. }] = args.given[..]
            && let Some(name) = self.name_written(node)
        {
            return self.read_name(args.node, &name);
        }
        let (environment, part) = self.variable_in(args, true)?;
        self.element_of(environment, &part)
    }

    pub(super) fn exists(&mut self, args: &Arguments) -> Built<Value> {
        let (environment, part) = self.variable_in(args, true)?;
        let (holder, key) = (self.in_slot(args.node, environment)?, self.key(&part)?);
        self.note_heap_read();
        let answer = self.runtime(Routine::Exists, &[holder, Int(part.access as i64), key.text]);
        let is_known = self.less(Int(-1), answer);
        self.guard_unaliased(args.node, is_known)?;
        Ok(Number::logical(answer).into())
    }

    pub(super) fn assign_variable(&mut self, args: &Arguments) -> Built<Value> {
        let (environment, part) = self.variable_in(args, false)?;
        let (Some(value), Access::Get) = (args.get(1), part.access) else {
            return self.unhandled(args);
        };
        let (holder, key) = (self.in_slot(args.node, environment)?, self.key(&part)?);
        self.before_heap_write(args.node)?;
        let lent = self.lend(args.node, &[Lent::unnamed(value)])?;
        let done = self.access(Routine::PutPart, [holder, lent], environment, &part, key);
        self.guard_unaliased(args.node, done)?;
        self.after_heap_write();
        self.set_visible(false);
        Ok(value.clone().borrowed())
    }
}
