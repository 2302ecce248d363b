//! `with()`. Its code is built as a function, whose arguments are the names that the data has.
//!
//! Which those are is a guess, with a guard for each name in the code.

use super::match_arguments;
use super::parts::Part;
use crate::abi::{Access, Routine};
use crate::build::{Builder, Built, Forcing, Given, Method, Number, Value};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::Operand::{Bool, Int};
use crate::ir::{Operand, Primitive};
use crate::objects::{Class, Sort};
use crate::syntax::{Call, Expr, Formal, Lambda, Mention, Name, NodeId};
use crate::types::Mode;

impl Builder<'_> {
    pub(super) fn with_data(&mut self, node: NodeId, call: &Call) -> Built<Value> {
        let matched = match_arguments(self.tree(), &["data", "expr"], call).map(|it| it.formals);
        let Some(&[Some(data), Some(body)]) = matched.as_deref() else {
            return self.unsupported(node, "`with` has no native code for these arguments");
        };
        if self.tree().mentions(body, &["missing", "match.arg", ".Generic"]) {
            return self.unsupported(node, "its code asks about its call");
        }
        self.saves(8.0 * cost::CLOSURE_CALL);
        self.transaction(node, |this| {
            let sources = this.sources_of(node, data)?;
            let (mut formals, mut given) = (Vec::new(), Vec::new());
            for Mention { node: site, name } in this.tree().variables_in(body) {
                if let Some(value) = this.member_of(site, &name, &sources, body)? {
                    formals.push(Formal { name, default: site });
                    given.push(Given::unnamed(site, value));
                }
            }
            let callee = this.literal_callee(Lambda { formals, body });
            this.call_with(node, &callee, &given)
        })
    }

    /// The arguments of a call of `function`, if `code` is one and names none of them.
    fn unnamed_arguments(&mut self, code: NodeId, function: &str) -> Option<Vec<NodeId>> {
        let call =
            self.tree().call(code).filter(|_| self.tree().head(code) == Some(function))?.clone();
        let is_plain = |node| !matches!(self.tree().expr(node), Expr::Empty);
        let nodes =
            call.args.iter().map(|it| (it.name.is_none() && is_plain(it.node)).then_some(it.node));
        nodes.collect::<Option<_>>().filter(|_| self.means_builtin(code, function))
    }

    /// The lists and the named doubles that the data is made of. `as.list(c(a, b))` is never made.
    fn sources_of(&mut self, node: NodeId, data: NodeId) -> Built<Vec<Value>> {
        let listed =
            self.unnamed_arguments(data, "as.list").filter(|it| it.len() == 1).map(|it| it[0]);
        let parts = listed.and_then(|code| self.unnamed_arguments(code, "c"));
        let mut sources = Vec::new();
        for code in parts.unwrap_or(vec![listed.unwrap_or(data)]) {
            let (value, _) = self.promise(code, Forcing::Now)?;
            let value = self.refined(code, value, None)?;
            let is_doubles = value.plain().mode() == Some(Mode::Double)
                && value.dims().is_empty()
                && !value.attributes().has_carrier();
            let is_list = value.as_object(Sort::List).is_some();
            if listed.is_some() && value.class() != Class::NONE
                || !(is_list || is_doubles && listed.is_some())
            {
                return self.unsupported(node, "`with` has no native code for these data");
            }
            if listed.is_some() {
                self.require_default_method(node, "as.list", Some(&value))?;
            }
            sources.push(self.kept(code, value)?);
        }
        for source in &sources {
            let classes = self.class_names(node, source.class())?;
            let classes: Vec<_> = classes
                .iter()
                .map(|it| &**it)
                .chain(["matrix", "array", "list", "default"])
                .collect();
            if let Method::Helper(_) = self.first_method_of(node, "with", &classes)? {
                return self.unsupported(node, "there is a method for `with()`");
            }
            if let Some(list) = source.as_object(Sort::List) {
                self.use_whole(list);
                let is_data = self.runtime(Routine::HasOnlyData, &[list.holder]);
                self.guard(node, Assumption::Present, is_data)?;
            }
        }
        Ok(sources)
    }

    /// The value of the first element with this name, if there is guessed to be one.
    fn member_of(
        &mut self,
        site: NodeId,
        name: &Name,
        sources: &[Value],
        body: NodeId,
    ) -> Built<Option<Value>> {
        if !name.text.is_ascii() || &*name.text == "NA" || name.text.starts_with("..") {
            return self.unsupported(site, "a name is unusual");
        }
        let key = Int(name.chars.0 as i64);
        let home = sources.iter().position(|it| it.is_likely_to_have(name));
        let first_guess =
            home.is_some() || !self.tree().replaces(body, name) && !self.is_defined_as_data(name);
        let is_there = first_guess == self.speculates(site, Assumption::Member);
        let has_numbers = sources.iter().any(|it| it.labels() != Int(0));
        let home = home
            .or(sources.iter().position(|it| !has_numbers && it.as_object(Sort::List).is_some()))
            .filter(|_| is_there);
        let (mut is_found, mut number) = (Bool(false), Operand::float(0.0));
        for (at, source) in sources.iter().enumerate() {
            let position = match source.as_object(Sort::List) {
                Some(list) => self.runtime(Routine::FindMember, &[list.holder, key]),
                None => self.runtime(Routine::FindLabel, &[source.labels(), source.length(), key]),
            };
            let has_it = self.less(Int(-1), position);
            if home == Some(at) {
                let is_new = self.not(is_found);
                let is_first = self.and(has_it, is_new);
                self.guard(site, Assumption::Member, is_first)?;
                let part = Part::named(site, Access::DoubleBracket, name.clone());
                return self.element_of(source, &part).map(Some);
            }
            if source.as_object(Sort::List).is_some() {
                let lacks_it = self.not(has_it);
                self.guard(site, Assumption::Member, lacks_it)?;
                continue;
            }
            if is_there && home.is_none() && source.labels() != Int(0) {
                let has_elements = self.less(Int(0), source.length());
                self.guard(site, Assumption::Shape, has_elements)?;
                let inside = self.binary(Primitive::Max, position, Int(0));
                let element = self.element_at(site, source.plain(), inside)?;
                let element = self.float(element);
                number = self.select(is_found, number, element);
            }
            is_found = self.or(is_found, has_it);
        }
        let is_as_guessed = if is_there { is_found } else { self.not(is_found) };
        self.guard(site, Assumption::Member, is_as_guessed)?;
        Ok(is_there.then(|| Number::double(number).into()))
    }
}

impl Value {
    fn is_likely_to_have(&self, name: &Name) -> bool {
        self.as_object(Sort::List).is_some_and(|it| it.ty.guess.element_named(name.chars).is_some())
    }
}
