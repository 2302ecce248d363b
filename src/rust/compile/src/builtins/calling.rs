//! A call of a builtin: evaluates its arguments, dispatches, and applies its rule or has R apply it.

use super::borrowed::Gives;
use super::labels::{self, Treatment, is_among};
use super::packed::likely_result;
use super::{
    Arguments, Builtin, Calling, Rule, Strict, match_arguments, match_names, position, table,
};
use crate::build::{
    Builder, Built, Exception, Forcing, Generic, Given, Lent, Method, NEVER_DISPATCHING, Number,
    Stop, Use, Value,
};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::Operand::Int;
use crate::objects::{Attributes, Class};
use crate::syntax::{Call, Expr, Name, NodeId};
use crate::types::{Mode, Type};

/// These take a value that may be anything at no great cost, and are often given `NULL`.
const TAKING_ANYTHING: &str = "length seq_along c rbind cbind append unlist identical";
/// These name their results after the variables that they are given.
const DEPARSING: &str = "rbind cbind";
/// These have effects, or look at a frame, or may be given the name of a function to call.
const IMPURE: &str =
    "invisible stopifnot force identity match.fun get exists assign outer %o% sample sample.int";
/// These evaluate every argument that they are given.
const FORCING_ALL: &str =
    "paste paste0 sprintf substr substring strrep setdiff union is.element replace setNames";
/// A further argument may ask these to break ties at random, or with a function of the user's.
const BREAKING_TIES: [(&str, usize); 2] = [("rank", 1), ("approx", 3)];

fn values(given: &[Given]) -> Vec<&Value> {
    given.iter().filter_map(|it| it.value.as_ref()).collect()
}

fn without_attributes(given: &[Given]) -> Vec<Given> {
    let plain = |it: &Given| Given {
        value: it.value.as_ref().map(|it| it.plain().clone().borrowed()),
        ..it.clone()
    };
    given
        .iter()
        .map(
            |it| {
                if matches!(it.value, Some(Value::Attributed(_))) { plain(it) } else { it.clone() }
            },
        )
        .collect()
}

impl Builtin {
    pub fn build(
        &self,
        builder: &mut Builder<'_>,
        node: NodeId,
        call: &Call,
        usage: Use,
    ) -> Built<Value> {
        match self.rule {
            Rule::Form(form) => return form(builder, node, call, usage),
            Rule::Method => {
                let generic =
                    self.name.strip_suffix(".default").and_then(position).map(|at| table()[at]);
                return match generic.filter(|it| it.is_generic) {
                    Some(generic) => Self { name: self.name, is_generic: false, ..generic }
                        .build(builder, node, call, usage),
                    None => builder.unsupported(node, "it calls a method by its name"),
                };
            }
            Rule::Strict(_) | Rule::Borrowed(_) => {}
        }
        if self.name == "outer"
            && let Some(matched) = match_arguments(builder.tree(), &["X", "Y", "FUN"], call)
            && let [Some(x), Some(y), Some(function)] = matched.formals[..]
            && !builder.tree().is_constant(function)
        {
            return builder.outer_by_function(node, [x, y, function]);
        }
        let nodes: Vec<_> = call.args.iter().map(|arg| arg.node).collect();
        if nodes.iter().any(|&it| matches!(builder.tree().expr(it), Expr::Empty)) {
            return builder.unsupported(node, "an argument is missing");
        }
        let is_handed_on =
            |&it: &NodeId| builder.tree().symbol(it).is_some_and(|it| it.text.starts_with(".."));
        if is_among(self.name, DEPARSING) && nodes.iter().any(is_handed_on) {
            return builder.unsupported(node, "only R can name its result");
        }
        let apply = |builder: &mut Builder<'_>| {
            let values = match self.calling {
                Calling::Closure => {
                    let order = self.order_of_forcing(builder, call);
                    builder.promises(node, &nodes, &order, &self.always_forced(builder, call))?
                }
                Calling::Operator | Calling::Primitive | Calling::Special => {
                    builder.operands(&nodes)?
                }
            };
            let mut given = Given::all(call);
            given.iter_mut().zip(values).for_each(|(argument, value)| argument.value = Some(value));
            self.apply(builder, node, &given, usage)
        };
        match self.calling {
            Calling::Special => builder.in_special(apply),
            Calling::Closure if builder.is_exception(node, Exception::Undoable) => {
                builder.transaction(node, apply)
            }
            Calling::Closure | Calling::Operator | Calling::Primitive => apply(builder),
        }
    }

    fn formals(&self) -> Vec<&'static str> {
        self.formals.split_whitespace().collect()
    }

    /// The arguments that it is known to force before any other, in that order.
    fn order_of_forcing(&self, builder: &Builder<'_>, call: &Call) -> Vec<NodeId> {
        let matched = match_arguments(builder.tree(), &self.formals(), call);
        let formals = matched.map_or(Vec::new(), |it| it.formals);
        match self.name {
            "complex" => formals.into_iter().flatten().collect(),
            "cbind" | "rbind" | "paste" | "paste0" | "pmin" | "pmax" => {
                call.args.iter().take_while(|it| it.name.is_none()).map(|it| it.node).collect()
            }
            _ => formals.into_iter().take(1).flatten().collect(),
        }
    }

    /// The arguments that it is certain to force, unless it fails.
    fn always_forced(&self, builder: &Builder<'_>, call: &Call) -> Vec<NodeId> {
        let all = call.args.iter().map(|it| it.node);
        let has_own_rule = matches!(self.rule, Rule::Strict(_));
        if is_among(self.name, FORCING_ALL)
            || has_own_rule && match_arguments(builder.tree(), &self.formals(), call).is_some()
        {
            return all.collect();
        }
        let is_first_formal = call.args.iter().all(|it| it.name.is_none());
        all.take(usize::from(is_first_formal)).collect()
    }

    /// Whether its arguments leave it no choice of how to break ties.
    fn breaks_ties_plainly(&self, given: &[Given]) -> bool {
        let is_usual = |name: &Name| is_among(&name.text, "x y xout n rule method");
        BREAKING_TIES.iter().filter(|(name, _)| *name == self.name).all(|&(_, most_unnamed)| {
            given.iter().filter(|it| it.name.is_none()).count() <= most_unnamed
                && given.iter().filter_map(|it| it.name.as_ref()).all(is_usual)
        })
    }

    /// Applies it where `node` is not a call of it, so that its rule must not look at that.
    pub fn apply_indirectly(
        &self,
        builder: &mut Builder<'_>,
        node: NodeId,
        given: &[Given],
    ) -> Built<Value> {
        match self.rule {
            Rule::Strict(_) | Rule::Borrowed(_)
                if !is_among(self.name, DEPARSING) && self.name != "inherits" =>
            {
                let has_option = values(given).iter().skip(1).any(|it| it.ty() == Type::Text)
                    && !matches!(self.name, "class<-" | "list" | "==" | "!=");
                let rule = if has_option { Rule::Borrowed(Gives::Unknown) } else { self.rule };
                let rule = if matches!(self.rule, Rule::Borrowed(_)) { self.rule } else { rule };
                Self { rule, ..*self }.apply(builder, node, given, Use::Value)
            }
            Rule::Form(_) if matches!(self.name, "[" | "[[") => {
                builder.subset_given(node, self.name, given)
            }
            _ => builder
                .unsupported(node, format!("`{}` has no native code as an argument", self.name)),
        }
    }

    fn apply(
        &self,
        builder: &mut Builder<'_>,
        node: NodeId,
        given: &[Given],
        usage: Use,
    ) -> Built<Value> {
        let treatment = Treatment::of(self.name, self.group);
        let mut given = given.to_vec();
        if treatment != Treatment::Whole && !is_among(self.name, TAKING_ANYTHING) {
            let suggested = match self.rule {
                Rule::Borrowed(_) => None,
                _ if is_among(self.name, "! & | xor isTRUE") => Some(Type::single(Mode::Logical)),
                Rule::Strict(_) | Rule::Form(_) | Rule::Method => Some(Type::single(Mode::Double)),
            };
            for Given { node, value, .. } in &mut given {
                *value = value
                    .take()
                    .map(|it| builder.refined(*node, it, suggested.clone()))
                    .transpose()?;
            }
        }
        builder.saves(if self.calling == Calling::Closure {
            cost::CLOSURE_CALL
        } else {
            cost::OPERATION
        });
        builder.saves(if self.is_generic { cost::DISPATCH } else { 0.0 });
        builder.set_visible(true);
        if treatment != Treatment::Whole
            && !NEVER_DISPATCHING.contains(&self.name)
            && values(&given).iter().any(|it| it.class() != Class::NONE)
        {
            return self.apply_to_objects(builder, node, &given, usage);
        }
        if self.is_generic {
            builder.require_default_method(node, self.name, values(&given).first().copied())?;
        }
        let gives = match self.rule {
            Rule::Borrowed(gives) => gives,
            Rule::Strict(_) | Rule::Form(_) | Rule::Method => Gives::for_objects(self.name),
        };
        let mut guess = gives.guess(
            &values(&given),
            given.iter().any(|it| it.name.as_ref().is_some_and(|it| &*it.text == "collapse")),
        );
        if let Rule::Strict(rule) = self.rule {
            let native =
                |this: &mut Builder<'_>| self.apply_natively(this, node, rule, &given, treatment);
            if !self.is_pure() {
                return native(builder);
            }
            let outcome = builder.try_rule(native);
            let Err(Stop::Unsupported(_)) = outcome else { return outcome };
            guess = self.likely_labelled(builder, node, rule, &given).or(guess);
            guess = likely_result(self.name, &values(&given)).or(guess);
        }
        if !self.is_pure() || !self.breaks_ties_plainly(&given) {
            return builder.unsupported(
                node,
                format!("`{}` has no native code for these arguments", self.name),
            );
        }
        self.borrow(builder, node, &given, guess)
    }

    fn is_pure(&self) -> bool {
        !is_among(self.name, IMPURE) && self.group != "Random numbers"
    }

    fn borrow(
        &self,
        builder: &mut Builder<'_>,
        node: NodeId,
        given: &[Given],
        guess: Option<Type>,
    ) -> Built<Value> {
        let has_level =
            given.iter().any(|it| it.name.as_ref().is_some_and(|it| &*it.text == "deparse.level"));
        let deparses = is_among(self.name, DEPARSING);
        let mut operands = Vec::new();
        for Given { name, node, value } in given {
            let written = builder.tree().symbol(*node).filter(|_| deparses);
            if written.is_some_and(|it| has_level || &*it.text == "deparse.level")
                || deparses && has_level
            {
                return builder.unsupported(*node, "only R can name its result");
            }
            operands.push(Lent {
                name: name.as_ref().or(written).map(|it| it.symbol),
                value: value.as_ref(),
            });
        }
        builder.call_pure(node, self.name, &operands, guess)
    }

    /// What the rule gives for the same numbers without their labels is what R is likely to, with some.
    fn likely_labelled(
        &self,
        builder: &mut Builder<'_>,
        node: NodeId,
        rule: Strict,
        given: &[Given],
    ) -> Option<Type> {
        values(given).iter().any(|it| it.attributes().labelled).then_some(())?;
        let mut likely = None;
        let probe = builder.try_rule(|this| {
            likely = Some(self.by_rule(this, node, rule, &without_attributes(given))?.ty());
            this.unsupported(node, "")
        });
        likely.filter(|ty| probe.is_err() && ty.is_numbers()).map(|ty| ty.with(Attributes::LABELS))
    }

    fn apply_natively(
        &self,
        builder: &mut Builder<'_>,
        node: NodeId,
        rule: Strict,
        given: &[Given],
        treatment: Treatment,
    ) -> Built<Value> {
        let is_attributed = values(given).iter().any(|it| matches!(it, Value::Attributed(_)));
        let has_carrier = values(given).iter().any(|it| it.attributes().has_carrier());
        let is_packed = values(given).iter().any(|it| it.packing().is_some());
        let is_array =
            |it: &&Value| matches!(it.ty().plain(), Type::Vector { dims, .. } if !dims.is_empty());
        // A running total keeps names, but not those of an array.
        let keeps_names =
            is_among(self.name, labels::CUMULATIVE) && !values(given).iter().any(is_array);
        let treatment = if keeps_names { Treatment::FirstAsLong } else { treatment };
        match treatment {
            _ if is_packed && treatment != Treatment::Whole => match is_attributed {
                true => builder.unsupported(node, "only R can give it attributes"),
                false => self.by_rule(builder, node, |b, a| b.apply_to_packed(a), given),
            },
            _ if self.name == "c" && given.iter().any(|it| it.name.is_some()) => {
                builder.named_numbers(node, given)
            }
            _ if self.name == "c" && is_attributed => {
                builder.joined_with_labels(node, &values(given))
            }
            _ if is_among(self.name, labels::BY_FIRST) && is_attributed && !has_carrier => {
                let first = given
                    .iter()
                    .find(|it| it.name.as_ref().is_none_or(|it| matches!(&*it.text, "x" | "n")));
                let is_first = first.is_some_and(|it| it.node == given[0].node);
                let labels = given[0].value.as_ref().map_or(Int(0), Value::labels);
                // `sample()` has no other way, and labels are often only a possibility.
                if !is_first || labels != Int(0) && self.is_pure() {
                    return builder.unsupported(node, "only R can name its result");
                }
                let is_bare = builder.equal(labels, Int(0));
                builder.guard(node, Assumption::Shape, is_bare)?;
                self.by_rule(builder, node, rule, &without_attributes(given))
            }
            _ if !is_attributed => self.by_rule(builder, node, rule, given),
            Treatment::Whole => self.by_rule(builder, node, rule, given),
            Treatment::Ignored => self.by_rule(builder, node, rule, &without_attributes(given)),
            Treatment::FirstLabelled | Treatment::FirstAsLong if !has_carrier => {
                let result = self.by_rule(builder, node, rule, &without_attributes(given))?;
                let matched = match_names(&self.formals(), given.iter().map(|it| it.name.as_ref()));
                let in_order = matched.into_iter().flat_map(|it| it.formals).flatten();
                let operands: Vec<_> = in_order.filter_map(|at| given[at].value.as_ref()).collect();
                builder.labelled_like(node, result, &operands, treatment)
            }
            Treatment::FirstLabelled | Treatment::FirstAsLong if self.keeps_adornment(given) => {
                let result = self.by_rule(builder, node, rule, &without_attributes(given))?;
                let has_elements = builder.less(Int(0), result.length());
                builder.guard(node, Assumption::Shape, has_elements)?;
                let adorned = values(given).into_iter().find(|it| it.attributes().adorned);
                Ok(match adorned.filter(|_| !is_among(self.name, labels::COMPARISONS)) {
                    Some(adorned) => result.attributed_like(adorned),
                    None => result,
                })
            }
            Treatment::FirstLabelled | Treatment::FirstAsLong | Treatment::Unknown => builder
                .unsupported(
                    node,
                    format!("`{}` has no native code for these attributes", self.name),
                ),
        }
    }

    /// Whether it is given one vector with unusual attributes but no labels, and otherwise single numbers.
    /// Comparisons drop those attributes, and arithmetic keeps them.
    fn keeps_adornment(&self, given: &[Given]) -> bool {
        let all = values(given);
        let is_adorned = |it: &Value| {
            it.attributes().adorned && !it.attributes().labelled && it.dims().is_empty()
        };
        let others: Vec<_> = all.iter().filter(|it| it.as_scalar().is_none()).collect();
        matches!(others[..], [only] if is_adorned(only))
            && (is_among(self.name, labels::OPS) && self.name != "!" && all.len() == 2
                || is_among(self.name, labels::MATH) && all.len() == 1)
    }

    fn by_rule(
        &self,
        builder: &mut Builder<'_>,
        node: NodeId,
        rule: Strict,
        given: &[Given],
    ) -> Built<Value> {
        let formals = self.formals();
        // A primitive takes its first arguments by position, whatever their names.
        let by_position = if self.calling == Calling::Special { 1 } else { formals.len() };
        let by_position = formals.iter().position(|&it| it == "...").unwrap_or(by_position);
        let misnamed = given.iter().take(by_position).any(|arg| arg.name.is_some());
        let names = given.iter().map(|it| it.name.as_ref().filter(|_| self.name != "list"));
        let Some(matched) =
            match_names(&formals, names).filter(|_| self.calling == Calling::Closure || !misnamed)
        else {
            return builder.unsupported(
                node,
                format!("`{}` has no native code for these arguments", self.name),
            );
        };
        let value_of = |position: usize| given[position].value.clone();
        let arguments = Arguments {
            node,
            name: self.name,
            formal_names: self.formals,
            formals: matched.formals.into_iter().map(|it| value_of(it?)).collect(),
            dots: matched.dots.into_iter().filter_map(value_of).collect(),
            given: given.to_vec(),
        };
        rule(builder, &arguments)
    }

    /// The generic that it dispatches by, and its group.
    fn generic(&self) -> Option<Generic<'static>> {
        let is_in = |names| is_among(self.name, names);
        let group = match self.name {
            _ if is_in(labels::OPS) => Some("Ops"),
            _ if is_in(labels::MATH) || is_in(labels::CUMULATIVE) => Some("Math"),
            _ if is_in(labels::SUMMARY) => Some("Summary"),
            _ => None,
        };
        let name = match self.name {
            "as.numeric" => "as.double",
            "seq_along" => "length",
            "nrow" | "ncol" => "dim",
            name if group.is_some() || self.is_generic => name,
            name if is_in("length dim as.character as.double as.integer as.logical is.na c") => {
                name
            }
            _ => return None,
        };
        Some(Generic { name, group, home: None })
    }

    fn apply_to_objects(
        &self,
        builder: &mut Builder<'_>,
        node: NodeId,
        given: &[Given],
        usage: Use,
    ) -> Built<Value> {
        let refuse = |builder: &Builder<'_>| {
            builder.unsupported(
                node,
                format!("`{}` has no native code for an object of this class", self.name),
            )
        };
        let all = values(given);
        let Some(generic) = self.generic().filter(|_| given[0].name.is_none()) else {
            return refuse(builder);
        };
        let mut method = Method::None;
        for operand in all.iter().take(if generic.group == Some("Ops") { 2 } else { 1 }) {
            method = match (method, builder.internal_method(node, &generic, operand.class())?) {
                (Method::None, found) | (found, Method::None) => found,
                (Method::Builtin(one), Method::Builtin(other)) if one == other => {
                    Method::Builtin(one)
                }
                (Method::Helper(one), Method::Helper(other)) if one.lookup == other.lookup => {
                    Method::Helper(one)
                }
                (Method::Builtin(_) | Method::Helper(_), _) => return refuse(builder),
            };
        }
        // `c()` drops any `NULL` before it hands its arguments to a method.
        if self.name == "c" && all.iter().any(|it| **it == Value::Null) {
            return refuse(builder);
        }
        let is_own_generic = generic.name == self.name;
        match method {
            // These generics check their other arguments themselves.
            Method::Helper(_) if is_among(self.name, "sort rev t") && given.len() > 1 => {
                refuse(builder)
            }
            Method::Helper(helper) if self.name == "length" => builder.transaction(node, |this| {
                let value = this.call_helper(node, helper, given, Use::Value)?;
                let value = this.refined(node, value, Some(Type::single(Mode::Double)))?;
                let Some(number) = value.as_scalar().filter(|it| it.mode != Mode::Logical) else {
                    return refuse(this);
                };
                // R makes an integer of a whole double.
                let whole = this.whole(node, number)?;
                let fits = this.between(whole.value, 0, i32::MAX.into());
                this.guard(node, Assumption::Domain, fits)?;
                this.set_visible(true);
                Ok(Number::integer(whole.value).into())
            }),
            // R hands a closure's method the other arguments as promises.
            Method::Helper(helper)
                if self.calling == Calling::Closure
                    && is_own_generic
                    && !given[1..].iter().all(|it| builder.tree().is_constant(it.node)) =>
            {
                let are_names = given[1..].iter().all(|it| builder.tree().call(it.node).is_none());
                if !are_names || all.iter().any(|it| it.is_any()) {
                    return refuse(builder);
                }
                builder.call_without_writes(node, helper, given)
            }
            Method::Helper(helper)
                if is_own_generic
                    && generic.group != Some("Summary")
                    && !all.iter().any(|it| it.is_any()) =>
            {
                builder.saves(cost::DISPATCH / 3.0);
                let usage = if usage == Use::Result { Use::Value } else { usage };
                let visible_anyway = self.calling != Calling::Closure;
                let value =
                    builder.transaction_if(self.calling == Calling::Special, node, |this| {
                        this.call_helper(node, helper, given, usage)
                    })?;
                if visible_anyway {
                    builder.set_visible(true);
                }
                Ok(value)
            }
            Method::Builtin("dim.data.frame") if !is_own_generic => {
                let Value::Numbers(extents) =
                    builder.apply_method(node, "dim.data.frame", "dim", given)?
                else {
                    return refuse(builder);
                };
                Ok(extents[usize::from(self.name == "ncol")].into())
            }
            // It calls `c()`, which may have a method.
            Method::None if self.name == "range" => refuse(builder),
            Method::Builtin("mean.default") | Method::None
                if Treatment::of(self.name, self.group) == Treatment::Ignored
                    || self.name == "is.na" && !all[0].attributes().labelled =>
            {
                let Rule::Strict(rule) = self.rule else { return refuse(builder) };
                // `mean.default()` asks whether its argument is numeric, which some classes deny.
                if self.is_generic
                    && builder.class_names(node, all[0].class())?.iter().any(|it| &**it != "ts")
                {
                    return refuse(builder);
                }
                self.by_rule(builder, node, rule, &without_attributes(given))
            }
            Method::Builtin("levels.default") if given.len() == 1 => {
                builder.levels_of(node, all[0])
            }
            Method::Builtin("as.character.factor") if given.len() == 1 => {
                builder.level_of(node, all[0])
            }
            Method::Builtin(method) if given.iter().all(|it| it.name.is_none()) => {
                builder.apply_method(node, method, self.name, given)
            }
            Method::Helper(_) | Method::Builtin(_) | Method::None => refuse(builder),
        }
    }
}

impl Builder<'_> {
    /// Applies a builtin to values without a class.
    pub(super) fn apply_plainly(
        &mut self,
        node: NodeId,
        name: &str,
        values: &[&Value],
    ) -> Built<Value> {
        let given: Vec<_> =
            values.iter().map(|&it| Given::unnamed(node, it.clone().borrowed())).collect();
        match position(name).map(|at| &table()[at]) {
            Some(builtin @ Builtin { rule: Rule::Strict(rule), .. }) => {
                builtin.by_rule(self, node, *rule, &given)
            }
            _ => self.unsupported(node, format!("`{name}` has no native code")),
        }
    }

    /// The arguments of one of R's closures, which forces those in `forced`, and those in `order`
    /// first. One may have effects if its place is certain. Or it may be the only one that draws, in
    /// a transaction, which is undone if R would have raised an error first.
    fn promises(
        &mut self,
        call: NodeId,
        nodes: &[NodeId],
        order: &[NodeId],
        forced: &[NodeId],
    ) -> Built<Vec<Value>> {
        let (mut slots, mut has_drawn) = (Vec::new(), false);
        let in_order = nodes.iter().zip(order).take_while(|(one, other)| one == other).count();
        for (index, &node) in nodes.iter().enumerate() {
            let (effects, writes) = (self.effect_count(), self.write_count());
            let (value, _) = self.promise(node, Forcing::Now)?;
            if self.effect_count() != effects && !forced.contains(&node) {
                return self.unsupported(node, "R may never evaluate this argument");
            }
            let alone = nodes.iter().all(|&other| other == node || self.tree().is_constant(other));
            if self.effect_count() != effects
                && !alone
                && (index >= in_order || index > 0 && !self.is_in_transaction())
            {
                let only_draws =
                    self.write_count() == writes && !std::mem::replace(&mut has_drawn, true);
                let may_do = only_draws || index < in_order;
                if may_do {
                    self.make_exception(call, Exception::Undoable);
                }
                if !may_do || !self.is_in_transaction() {
                    return self
                        .unsupported(node, "the order of its arguments' effects is R's to decide");
                }
            }
            slots.push(self.hold(node, value));
        }
        nodes.iter().zip(slots).map(|(&node, slot)| self.take_operand(node, slot)).collect()
    }
}
