//! `lapply()` and its kin. Each call is a transaction.

use std::rc::Rc;

use super::elements::Position;
use super::gathering::Gathering;
use super::match_arguments;
use crate::build::{Builder, Built, Callee, Exception, Forcing, Given, Value};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::Operand::Int;
use crate::ir::{LoopKind, Operand};
use crate::objects::Sort;
use crate::syntax::{Argument, Call, Expr, Lambda, NodeId};
use crate::types::{Mode, Type};

/// The arguments of an apply function: its own, and those that it hands on.
pub(super) struct Applied {
    pub own: Vec<Option<NodeId>>,
    pub others: Vec<Argument>,
}

/// A vector to go through.
pub(super) struct Sequence {
    pub node: NodeId,
    pub value: Value,
    pub count: Operand,
}

impl Builder<'_> {
    /// Matches `formals`, of which those after `...` need their full names.
    pub(super) fn applied(&self, node: NodeId, call: &Call, formals: &[&str]) -> Built<Applied> {
        let is_own = |arg: &&Argument| {
            arg.name
                .as_ref()
                .is_none_or(|name| formals.iter().any(|formal| formal.starts_with(&*name.text)))
        };
        let own =
            Call { callee: call.callee, args: call.args.iter().filter(is_own).cloned().collect() };
        let Some(matched) = match_arguments(self.tree(), formals, &own) else {
            return self.unsupported(node, "only R can match its arguments");
        };
        let others = call.args.iter().filter(|it| !is_own(it) || matched.dots.contains(&it.node));
        Ok(Applied { own: matched.formals, others: others.cloned().collect() })
    }

    pub(super) fn required(&self, node: NodeId, argument: Option<NodeId>) -> Built<NodeId> {
        argument.map_or_else(|| self.unsupported(node, "an argument is missing"), Ok)
    }

    /// An option that is written as `TRUE` or `FALSE`.
    pub(super) fn written_flag(
        &self,
        node: NodeId,
        argument: Option<NodeId>,
        default: bool,
    ) -> Built<bool> {
        match argument.map(|it| self.tree().expr(it)) {
            None => Ok(default),
            Some(&Expr::Number { mode: Mode::Logical, value: flag @ (0.0 | 1.0) }) => {
                Ok(flag == 1.0)
            }
            Some(_) => self.unsupported(node, "an option is not TRUE or FALSE"),
        }
    }

    /// Keeps a value in a slot of its own, since the calls may assign the variable that it came from.
    pub fn kept(&mut self, node: NodeId, value: Value) -> Built<Value> {
        match value.holder() {
            Some(_) if !value.is_reproducible() => self.copied(node, value),
            _ => Ok(value),
        }
    }

    pub(super) fn sequence_given(&mut self, node: NodeId) -> Built<Sequence> {
        let (value, _) = self.promise(node, Forcing::Now)?;
        let value = self.refined(node, value, None)?;
        let value = self.kept(node, value)?;
        let count = self.count_of_items(node, &value)?;
        Ok(Sequence { node, value, count })
    }

    /// The arguments that each call is given besides an element. R evaluates each once, if at all.
    pub(super) fn handed_on(&mut self, others: &[Argument]) -> Built<Vec<Given>> {
        let mut given = Vec::new();
        for Argument { name, node } in others {
            let (value, dependencies) = self.promise(*node, Forcing::Unknown)?;
            if dependencies.unbounded {
                return self.unsupported(
                    *node,
                    "an argument may be a long computation that is not needed",
                );
            }
            given.push(Given {
                name: name.clone(),
                node: *node,
                value: Some(self.kept(*node, value)?),
            });
        }
        Ok(given)
    }

    /// Goes through a function that must change no variable if it is handed more arguments, which
    /// R would evaluate only later.
    pub(super) fn calling<T>(
        &mut self,
        node: NodeId,
        others: &[Given],
        work: impl FnOnce(&mut Self) -> Built<T>,
    ) -> Built<T> {
        let writes = self.write_count();
        let result = work(self)?;
        match self.write_count() == writes
            || others.iter().all(|it| self.tree().is_constant(it.node))
        {
            true => Ok(result),
            false => self.unsupported(node, "its function changes what an argument may read"),
        }
    }

    /// Calls a function on the elements of some vectors, which are all as long.
    fn map_over(
        &mut self,
        node: NodeId,
        callee: &Callee,
        sequences: &[(Option<crate::syntax::Name>, Sequence)],
        others: &[Given],
        gathering: &Gathering,
    ) -> Built<Value> {
        let Sequence { node: source, count, .. } = sequences[0].1;
        let result = self.calling(node, others, |this| {
            this.gather(node, count, gathering, |this, index| {
                let mut given = Vec::new();
                for (name, sequence) in sequences {
                    let item = this.item(sequence.node, &sequence.value, index)?;
                    given.push(Given { name: name.clone(), ..Given::unnamed(sequence.node, item) });
                }
                this.call_with(node, callee, &[given, others.to_vec()].concat())
            })
        })?;
        self.foresee_applying(source, None);
        Ok(result)
    }

    pub(super) fn as_transaction(
        &mut self,
        node: NodeId,
        build: impl FnOnce(&mut Self) -> Built<Value>,
    ) -> Built<Value> {
        let value = self.transaction(node, build)?;
        self.set_visible(true);
        Ok(value)
    }

    /// `lapply()`, `sapply()` or `vapply()`, which has these formals.
    pub(super) fn apply_to_each(
        &mut self,
        node: NodeId,
        call: &Call,
        formals: &[&str],
    ) -> Built<Value> {
        let Applied { own, others } = self.applied(node, call, formals)?;
        let formal = |name| formals.iter().position(|&it| it == name).map(|at| own[at]);
        let uses_names =
            formal("USE.NAMES").map(|it| self.written_flag(node, it, true)).transpose()?;
        let simplifies =
            formal("simplify").map(|it| self.written_flag(node, it, true)).transpose()?;
        let names_first =
            simplifies == Some(true) && self.is_exception(node, Exception::NamedFirst);
        self.as_transaction(node, |this| {
            let callee = this.function_given(node, this.required(node, own[1])?)?;
            let sequence = this.sequence_given(this.required(node, own[0])?)?;
            let gathering = match (formal("FUN.VALUE"), simplifies) {
                (Some(like), _) => {
                    Gathering::Like(this.template_given(this.required(node, like)?)?)
                }
                (None, Some(true)) if !names_first => Gathering::Simplified { higher: false },
                (None, Some(_) | None) => Gathering::List,
            };
            let (others, sequences) = (this.handed_on(&others)?, [(None, sequence)]);
            let result = this.map_over(node, &callee, &sequences, &others, &gathering)?;
            match (&gathering, uses_names) {
                (Gathering::Like(_), Some(false)) => Ok(result),
                _ if names_first => {
                    let list = this.named_after(
                        node,
                        result,
                        &sequences[0].1,
                        &gathering,
                        uses_names == Some(true),
                    )?;
                    this.simplified(node, &list, false)
                }
                _ => this.named_after(
                    node,
                    result,
                    &sequences[0].1,
                    &gathering,
                    uses_names == Some(true),
                ),
            }
        })
    }

    /// The type of the `FUN.VALUE` of `vapply()`.
    fn template_given(&mut self, code: NodeId) -> Built<Type> {
        let (template, _) = self.promise(code, Forcing::Now)?;
        match template.ty() == Type::strings() {
            true => self.text(code, &template).map(|_| Type::Text),
            false => Ok(template.ty()),
        }
    }

    /// The arguments in a call of `list()`, evaluated, for a function to be given as they are.
    fn listed_arguments(&mut self, node: NodeId, list: &Call) -> Built<Vec<Given>> {
        let mut given = Given::all(list);
        for argument in &mut given {
            let (value, _) = self.promise(argument.node, Forcing::Now)?;
            // R would evaluate a call or a name that it found among them.
            if matches!(value.ty().sort(), Some(Sort::Any | Sort::Other)) {
                return self.unsupported(node, "an argument may be code");
            }
            argument.value = Some(self.kept(argument.node, value)?);
        }
        Ok(given)
    }

    fn written_list(&mut self, code: NodeId) -> Option<Rc<Call>> {
        let list =
            self.tree().call(code).filter(|_| self.tree().head(code) == Some("list")).cloned();
        list.filter(|_| self.means_builtin(code, "list"))
    }

    /// `Map()` or `mapply()`.
    pub(super) fn apply_in_step(
        &mut self,
        node: NodeId,
        call: &Call,
        formals: &[&str],
    ) -> Built<Value> {
        let Applied { own, others } = self.applied(node, call, formals)?;
        let is_option = |it: &Argument| {
            it.name.as_ref().is_some_and(|it| {
                ["FUN", "MoreArgs", "SIMPLIFY", "USE.NAMES"].iter().any(|option| {
                    option.starts_with(&*it.text) && (it.text.len() > 1 || *option == "FUN")
                })
            })
        };
        let simplifies = formals[0] == "FUN" && self.written_flag(node, own[2], true)?;
        let more = own.get(3).copied().flatten().map(|code| self.written_list(code));
        if others.is_empty() || others.iter().any(is_option) || matches!(more, Some(None)) {
            return self.unsupported(node, "only R can match its arguments");
        }
        self.as_transaction(node, |this| {
            let callee = this.function_given(node, this.required(node, own[0])?)?;
            let mut sequences = Vec::new();
            for argument in &others {
                sequences.push((argument.name.clone(), this.sequence_given(argument.node)?));
                let is_as_long =
                    this.equal(sequences[0].1.count, sequences[sequences.len() - 1].1.count);
                this.guard(node, Assumption::Shape, is_as_long)?;
            }
            let has_elements = this.less(Int(0), sequences[0].1.count);
            this.guard(node, Assumption::Shape, has_elements)?;
            let gathering =
                if simplifies { Gathering::Simplified { higher: false } } else { Gathering::List };
            let more =
                more.flatten().map_or(Ok(Vec::new()), |list| this.listed_arguments(node, &list))?;
            let result = this.map_over(node, &callee, &sequences, &more, &gathering)?;
            this.named_after(node, result, &sequences[0].1, &gathering, true)
        })
    }

    pub(super) fn replicate_code(&mut self, node: NodeId, call: &Call) -> Built<Value> {
        let Some(matched) = match_arguments(self.tree(), &["n", "expr", "simplify"], call) else {
            return self.unsupported(node, "only R can match its arguments");
        };
        let (times, body) =
            (self.required(node, matched.formals[0])?, self.required(node, matched.formals[1])?);
        let simplifies = self.written_flag(node, matched.formals[2], true)?;
        if self.tree().mentions(body, &["..."]) {
            return self.unsupported(node, "`replicate` gives its code a `...` of its own");
        }
        self.as_transaction(node, |this| {
            let (count, _) = this.promise(times, Forcing::Now)?;
            let count = this.refined(times, count, Some(Type::single(Mode::Double)))?;
            let count = this.count(node, Self::unlabelled(&count))?;
            this.foresee_repetitions(times);
            let callee = this.literal_callee(Lambda { formals: Vec::new(), body });
            // Unlike `sapply()`, it makes an array of matrices.
            let higher = matched.formals[2].is_none();
            let gathering =
                if simplifies { Gathering::Simplified { higher } } else { Gathering::List };
            this.gather(node, count, &gathering, |this, _| this.call_with(node, &callee, &[]))
        })
    }

    pub(super) fn reduce(&mut self, node: NodeId, call: &Call) -> Built<Value> {
        let Some(matched) = match_arguments(self.tree(), &["f", "x", "init", "right"], call) else {
            return self.unsupported(node, "`Reduce` has no native code for these arguments");
        };
        let from_right = self.written_flag(node, matched.formals[3], false)?;
        self.as_transaction(node, |this| {
            let effects = this.effect_count();
            let sequence = this.sequence_given(this.required(node, matched.formals[1])?)?;
            let item = |this: &mut Self, index| {
                let last = this.sub(sequence.count, Int(1));
                let index = if from_right { this.sub(last, index) } else { index };
                this.item(sequence.node, &sequence.value, index)
            };
            let callee = this.function_given(node, this.required(node, matched.formals[0])?)?;
            let has_elements = this.less(Int(0), sequence.count);
            this.guard(node, Assumption::Shape, has_elements)?;
            let (start, skipped) = match matched.formals[2] {
                Some(init) => (this.promise(init, Forcing::Now)?.0, 0),
                None => (item(this, Int(0))?, 1),
            };
            if this.effect_count() != effects && skipped == 0 {
                return this
                    .unsupported(node, "the order of its arguments' effects is R's to decide");
            }
            let slot = this.new_sharer();
            let total = this.temporary(node, slot, Value::Null);
            this.assign(&total, start.borrowed())?;
            let count = this.sub(sequence.count, Int(skipped));
            this.for_each(node, count, |this, index| {
                let so_far = this.read_variable(call.callee, &total.name, slot)?;
                let index = this.add(index, Int(skipped));
                let item = item(this, index)?;
                let pair = if from_right { [item, so_far] } else { [so_far, item] };
                let given = pair.map(|it| Given::unnamed(sequence.node, it));
                let value = this.call_with(node, &callee, &given)?;
                this.assign(&total, value).map(drop)
            })?;
            this.read_variable(call.callee, &total.name, slot)
        })
    }

    /// `outer()` of two plain vectors, with a function of the user's.
    pub(super) fn outer_by_function(&mut self, node: NodeId, nodes: [NodeId; 3]) -> Built<Value> {
        self.as_transaction(node, |this| {
            let effects = this.effect_count();
            let [x, y] =
                [this.sequence_given(nodes[0])?.value, this.sequence_given(nodes[1])?.value];
            let callee = this.function_given(node, nodes[2])?;
            if [&x, &y].iter().any(|it| it.mode().is_none() || !it.dims().is_empty())
                || this.effect_count() != effects
            {
                return this.unsupported(node, "`outer` has no native code for these arguments");
            }
            let shape = this.matrix_shape(x.length(), y.length());
            let has_cells = this.between(shape.length, 1, super::numbers::LARGEST_INTEGER - 1);
            this.guard(node, Assumption::Shape, has_cells)?;
            let mut given = Vec::new();
            for (dimension, operand) in [&x, &y].into_iter().enumerate() {
                let spread =
                    this.new_vector(node, LoopKind::Transaction, &shape, |this, position| {
                        let cell = position.cell.unwrap_or([Int(0); 2]);
                        Ok(this.element_with_na(operand, Position::flat(cell[dimension])))
                    })?;
                given.push(Given::unnamed(
                    nodes[dimension],
                    Self::flattened(&Value::Vector(spread)),
                ));
            }
            let result = this.call_with(node, &callee, &given)?;
            let mut result = match result.packing() {
                Some(_) => this.packed_in_memory(node, &result)?,
                None => Value::Vector(this.in_memory(node, &result)?),
            };
            let fits = this.equal(result.length(), shape.length);
            this.guard(node, Assumption::Shape, fits)?;
            result.vector_mut().into_iter().for_each(|vector| vector.dims = shape.dims.clone());
            Ok(result.borrowed())
        })
    }

    /// `do.call(f, list(...))`.
    pub(super) fn do_call(&mut self, node: NodeId, call: &Call) -> Built<Value> {
        let matched = match_arguments(self.tree(), &["what", "args"], call).map(|it| it.formals);
        let Some(&[Some(function), Some(arguments)]) = matched.as_deref() else {
            return self.unsupported(node, "`do.call` has no native code for these arguments");
        };
        let Some(list) = self.written_list(arguments) else {
            return self.call_spread(node, function, arguments);
        };
        self.saves(2.0 * cost::CLOSURE_CALL);
        self.transaction(node, |this| {
            let given = this.listed_arguments(node, &list)?;
            let callee = this.function_given(node, function)?;
            this.call_with(node, &callee, &given)
        })
    }
}
