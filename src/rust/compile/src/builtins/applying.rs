//! `lapply()` and its kin, and the functions that run code under handlers. Each is a transaction.

use std::rc::Rc;

use super::elements::{Position, Shape};
use super::index::Index;
use super::match_arguments;
use super::parts::{Key, Part};
use crate::abi::{Access, Form, Routine};
use crate::build::{Builder, Built, Callee, Exception, Forcing, Given, Lent, Number, Use, Value, Vector};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::Operand::{Bool, Int};
use crate::ir::{Field, Kind, LoopKind, Operand};
use crate::objects::{Attributes, Guess, ObjectType, Sort};
use crate::syntax::{Argument, Call, Expr, Lambda, NodeId};
use crate::types::{Held, Mode, Type};

/// What becomes of the values of the calls.
#[derive(Clone, PartialEq)]
pub enum Gathering {
    List,
    /// As in `sapply()`. If it goes `higher`, it makes an array of matrices.
    Simplified { higher: bool },
    /// The same, but only where that gives plain numbers.
    Numbers,
    /// As in `vapply()`, with this `FUN.VALUE`.
    Like(Type),
}

/// The arguments of an apply function: its own, and those that it hands on.
struct Applied {
    own: Vec<Option<NodeId>>,
    others: Vec<Argument>,
}

/// A vector to go through.
struct Sequence {
    node: NodeId,
    value: Value,
    count: Operand,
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
    /// Matches `formals`, of which those after `...` need their full names.
    fn applied(&self, node: NodeId, call: &Call, formals: &[&str]) -> Built<Applied> {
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

    fn required(&self, node: NodeId, argument: Option<NodeId>) -> Built<NodeId> {
        argument.map_or_else(|| self.unsupported(node, "an argument is missing"), Ok)
    }

    /// An option that is written as `TRUE` or `FALSE`.
    fn written_flag(&self, node: NodeId, argument: Option<NodeId>, default: bool) -> Built<bool> {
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

    fn sequence_given(&mut self, node: NodeId) -> Built<Sequence> {
        let (value, _) = self.promise(node, Forcing::Now)?;
        let value = self.refined(node, value, None)?;
        let value = self.kept(node, value)?;
        let count = self.count_of_items(node, &value)?;
        Ok(Sequence { node, value, count })
    }

    /// The arguments that each call is given besides an element. R evaluates each once, if at all.
    fn handed_on(&mut self, others: &[Argument]) -> Built<Vec<Given>> {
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
    fn calling<T>(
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

    fn gather(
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
            let value = this.refined(node, value, Some(ty.clone().unwrap_or(Type::single(Mode::Double))))?;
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
            (None, Gathering::Simplified { .. } | Gathering::Like(_)) if ty == Some(Type::Text) => self
                .gather_objects(
                    node,
                    count,
                    Sort::Strings,
                    matches!(gathering, Gathering::Simplified { .. }),
                    &mut element,
                ),
            (None, Gathering::Like(_)) => self.unsupported(node, "only R can gather such values"),
            (None, Gathering::Simplified { .. } | Gathering::Numbers) => {
                let list = self.gather_objects(node, count, Sort::List, true, &mut element)?;
                let is_plain = |ty: &Type| ty.mode().is_some_and(|it| it != Mode::Mixed) && !matches!(ty, Type::Vector { dims, .. } if !dims.is_empty());
                if *gathering == Gathering::Numbers && !self.gathered(node).as_ref().is_some_and(is_plain) {
                    return self.unsupported(node, "only R can gather such values");
                }
                self.simplified(node, &list, *gathering == Gathering::Simplified { higher: true })
            }
        }
    }

    fn simplified(&mut self, node: NodeId, list: &Value, higher: bool) -> Built<Value> {
        let (name, flag) = (self.name("higher").symbol, Number::logical(Int(higher.into())).into());
        let operands = [Lent::unnamed(list), Lent { name: Some(name), value: Some(&flag) }];
        let element = list.as_object(Sort::List).and_then(|it| it.ty.guess.any_element());
        let guess = element.filter(|it| it.plain().mode().is_some_and(|it| it != Mode::Mixed)).map(|ty| {
            let rank = match ty.plain() {
                Type::Numbers { count: 1, .. } => 0,
                Type::Vector { dims, .. } if higher && !dims.is_empty() => dims.len() + 1,
                _ => 2,
            };
            let mode = ty.plain().mode().unwrap_or(Mode::Double);
            let labelled = ty.attributes().labelled || self.is_exception(node, Exception::NamedFirst);
            Type::Vector { mode, length: None, dims: vec![None; rank] }.with(Attributes { labelled, ..<_>::default() })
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
    fn named_after(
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

    /// Calls a function on the elements of some vectors, which are all as long.
    fn map_over(
        &mut self,
        node: NodeId,
        callee: &Callee,
        sequences: &[(Option<crate::syntax::Name>, Sequence)],
        others: &[Given],
        gathering: &Gathering,
    ) -> Built<Value> {
        let count = sequences[0].1.count;
        self.calling(node, others, |this| {
            this.gather(node, count, gathering, |this, index| {
                let mut given = Vec::new();
                for (name, sequence) in sequences {
                    let item = this.item(sequence.node, &sequence.value, index)?;
                    given.push(Given { name: name.clone(), ..Given::unnamed(sequence.node, item) });
                }
                this.call_with(node, callee, &[given, others.to_vec()].concat())
            })
        })
    }

    fn as_transaction(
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
        let names_first = simplifies == Some(true) && self.is_exception(node, Exception::NamedFirst);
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
                    let list = this.named_after(node, result, &sequences[0].1, &gathering, uses_names == Some(true))?;
                    this.simplified(node, &list, false)
                }
                _ => this.named_after(node, result, &sequences[0].1, &gathering, uses_names == Some(true)),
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
        let list = self.tree().call(code).filter(|_| self.tree().head(code) == Some("list")).cloned();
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
                ["FUN", "MoreArgs", "SIMPLIFY", "USE.NAMES"].iter().any(|option| option.starts_with(&*it.text) && (it.text.len() > 1 || *option == "FUN"))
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
            let gathering = if simplifies { Gathering::Simplified { higher: false } } else { Gathering::List };
            let more = more.flatten().map_or(Ok(Vec::new()), |list| this.listed_arguments(node, &list))?;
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
            let gathering = if simplifies { Gathering::Simplified { higher } } else { Gathering::List };
            this.gather(node, count, &gathering, |this, _| this.call_with(node, &callee, &[]))
        })
    }

    pub(super) fn apply_along(&mut self, node: NodeId, call: &Call) -> Built<Value> {
        let Applied { own, others } =
            self.applied(node, call, &["X", "MARGIN", "FUN", "...", "simplify"])?;
        let margin = match own[1].map(|it| self.tree().expr(it)) {
            Some(&Expr::Number { mode: Mode::Integer | Mode::Double, value })
                if value >= 1.0 && value.fract() == 0.0 =>
            {
                value as usize - 1
            }
            _ => return self.unsupported(node, "its margin is not a constant"),
        };
        self.as_transaction(node, |this| {
            let callee = this.function_given(node, this.required(node, own[2])?)?;
            let Sequence { value: x, node: source, .. } =
                this.sequence_given(this.required(node, own[0])?)?;
            let is_labelled = x.attributes() == Attributes::LABELS && x.dims().len() == 2;
            if (is_labelled || x.ty() == Type::strings()) && margin < 2 && own[4].is_none() {
                let others = this.handed_on(&others)?;
                return this.apply_along_labelled(node, &callee, Given::unnamed(source, x), margin, &others);
            }
            if x.mode().is_none()
                || x.dims().len() < 2
                || margin >= x.dims().len()
                || !this.written_flag(node, own[4], true)?
            {
                return this.unsupported(node, "`apply` has no native code for these arguments");
            }
            let (dims, others) = (x.dims().to_vec(), this.handed_on(&others)?);
            let has_elements = this.less(Int(0), x.length());
            this.guard(node, Assumption::Shape, has_elements)?;
            this.calling(node, &others, |this| {
                this.gather(node, dims[margin], &Gathering::Numbers, |this, index| {
                    let mut indices = vec![Index::Empty; dims.len()];
                    indices[margin] = Index::Given(Number::integer(this.add(index, Int(1))).into());
                    let selection = this.selection(source, &x, &indices)?;
                    let shape = this.selected_shape(source, &selection)?;
                    let slice = this.generate(source, &shape, |this, position| {
                        let index = this.selected(None, &selection, position)?;
                        Ok(this.element_with_na(&x, Position::flat(index)))
                    })?;
                    this.call_with(
                        node,
                        &callee,
                        &[&[Given::unnamed(source, slice)], &others[..]].concat(),
                    )
                })
            })
        })
    }

    /// `apply()` on a matrix that has dimnames or strings, where each call gives one number.
    fn apply_along_labelled(&mut self, node: NodeId, callee: &Callee, matrix: Given, margin: usize, others: &[Given]) -> Built<Value> {
        let (source, x) = (matrix.node, matrix.value.unwrap_or(Value::Null));
        let extents = if x.dims().is_empty() { self.extents_of_strings(node, &x)? } else { x.dims().to_vec() };
        let [count, across] = [extents[margin], extents[1 - margin]];
        let is_wide = self.less(Int(1), across);
        self.guard(node, Assumption::Shape, is_wide)?;
        let result = self.calling(node, others, |this| {
            this.gather(node, count, &Gathering::Numbers, |this, index| {
                let mut indices = vec![Index::Empty; 2];
                indices[margin] = Index::Given(Number::integer(this.add(index, Int(1))).into());
                let part = Part { indices, ..Part::by(source, Access::Bracket, Value::Null) };
                let slice = Given::unnamed(source, this.part_of(&x, &part)?);
                let value = this.call_with(node, callee, &[&[slice], others].concat())?;
                let value = this.refined(node, value, Some(Type::single(Mode::Double)))?;
                match Self::unlabelled(&value).as_scalar() {
                    Some(number) => Ok(number.into()),
                    None => this.unsupported(node, "only R can name its result"),
                }
            })
        })?;
        if x.dims().is_empty() && result.mode().is_some() {
            let site = self.tree().call(node).map_or(node, |call| call.callee);
            let names = self.call_pure(node, ["rownames", "colnames"][margin], &[Lent::unnamed(&x)], Some(Type::any()))?;
            let guess = super::borrowed::Gives::Labelled.guess(&[&result], false);
            return self.call_pure(site, "names<-", &[Lent::unnamed(&result), Lent::unnamed(&names)], guess);
        }
        let labels = self.runtime(Routine::DimLabels, &[x.labels(), Int(margin as i64)]);
        Ok(if result.mode().is_some() { result.labelled(labels) } else { result })
    }

    fn extents_of_strings(&mut self, node: NodeId, x: &Value) -> Built<Vec<Operand>> {
        let pair = Type::Numbers { mode: Mode::Integer, held: Held::Int, count: 2 };
        match self.call_pure(node, "dim", &[Lent::unnamed(x)], Some(pair.clone()))? {
            Value::Numbers(all) if all.len() == 2 && all[0].held == Held::Int => Ok(all.iter().map(|it| it.value).collect()),
            _ => self.unsupported(node, "`apply` has no native code for these arguments"),
        }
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

    /// `tryCatch()` and its kin. Native code signals nothing, so their handlers have nothing to do.
    pub(super) fn under_handlers(&mut self, node: NodeId, call: &Call, usage: Use) -> Built<Value> {
        let is_code = |it: &&Argument| it.name.as_ref().is_none_or(|name| &*name.text == "expr");
        let is_idle =
            |it: &Argument| match (self.tree().head(node), it.name.as_ref().map(|it| &*it.text)) {
                (Some("try"), name) => name == Some("silent") && self.tree().is_constant(it.node),
                (Some("tryCatch" | "withCallingHandlers"), Some(class)) => {
                    matches!(self.tree().expr(it.node), Expr::Function(_))
                        && !["finally", "interrupt", "condition"].contains(&class)
                        && !"expr".starts_with(class)
                }
                _ => false,
            };
        let (code, others): (Vec<_>, Vec<_>) = call.args.iter().partition(is_code);
        let ([code], true) = (&code[..], others.into_iter().all(is_idle)) else {
            return self.unsupported(node, "only R can set up these handlers");
        };
        if self.tree().has_call(code.node, "return")
            || self.tree().has_outside_loops(code.node, &["break", "next"])
        {
            return self.unsupported(node, "it jumps out from under its handlers");
        }
        self.saves(10.0 * cost::CLOSURE_CALL);
        let usage = if usage == Use::Result { Use::Value } else { usage };
        self.transaction(node, |this| this.eval(code.node, usage))
    }
}
