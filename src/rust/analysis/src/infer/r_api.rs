//! Carries out a row of the API table.

use super::arithmetic;
use super::evidence::{FaultKind, UseKind};
use super::heap::Aspect;
use super::object::{Kinship, Object};
use super::ranges::IndexRange;
use super::run::Run;
use super::term::{Measure, Selector, Term};
use super::value::{Atom, Base, Cause, Foreign, ObjectId, Value};
use crate::api::{self, Change, Owner, Returns, Routine, TypeSet};
use crate::snapshot::{BinaryOp, Operand, Type};

/// The arguments of a call. One that is missing, in a call that is wrong, is unknown.
pub struct Arguments<'a> {
    operands: &'a [Operand],
    pub values: Vec<Value>,
}

impl Arguments<'_> {
    pub fn at(&self, index: usize) -> &Value {
        const MISSING: &Value = &Value::OPAQUE;
        self.values.get(index).unwrap_or(MISSING)
    }

    pub fn operand(&self, index: usize) -> Operand {
        self.operands.get(index).copied().unwrap_or(Operand::Opaque)
    }

    fn from(&self, index: usize) -> &[Value] {
        self.values.get(index..).unwrap_or_default()
    }
}

impl Run<'_> {
    /// `operands` is empty if the call is not one that the function itself makes.
    pub fn call_api(
        &mut self,
        routine: &Routine,
        operands: &[Operand],
        values: &[Value],
    ) -> Option<Value> {
        if routine.never_returns || routine.interrupts {
            return None;
        }
        let mut args = Arguments { operands, values: values.to_vec() };
        for &(index, types) in &routine.requires {
            self.require(routine, &mut args, index, types);
        }
        if let Some(types) = routine.coerces {
            self.note_on(args.at(0), &UseKind::Coerces(routine.name, types));
            self.note_on(args.at(0), &UseKind::Reads(Some(Term::Const(0)), Some(Term::Const(0))));
        }
        self.note_whole_reads(routine, &args);
        self.observe_protected(routine, values);
        match routine.change {
            Some(change) => self.change(routine, change, &args),
            None => {
                routine.stores.iter().for_each(|&(_, value)| self.state.heap.escape(args.at(value)))
            }
        }
        let result = self.result(routine, &mut args)?;
        if routine.evaluates {
            self.state.heap.disturb(Aspect::Reentry, TypeSet::ALL);
        }
        for &index in &routine.outputs {
            if routine.returns == Returns::ExternalPtr
                || routine.change.is_some()
                || routine.evaluates
                || routine.keeps_outputs
            {
                self.hand_over(args.at(index));
            } else {
                args.at(index).atoms().iter().for_each(|address| self.overwrite(address));
            }
        }
        Some(result)
    }

    /// A routine may read all of a vector that it keeps, or whose address it gets.
    fn note_whole_reads(&mut self, routine: &Routine, args: &Arguments) {
        for (index, arg) in args.values.iter().enumerate() {
            let is_kept = routine.holds_args || routine.stores.iter().any(|pair| pair.1 == index);
            for atom in arg.atoms() {
                if is_kept || matches!(atom, Atom::Address(..)) {
                    self.note_reads(atom, IndexRange::default());
                }
            }
        }
    }

    fn require(&mut self, routine: &Routine, args: &mut Arguments, index: usize, needs: TypeSet) {
        let Some(value) = args.values.get_mut(index) else { return };
        self.note_on(value, &UseKind::Needs(routine.name, needs));
        let has = self.state.types(value);
        if has.meets(needs) {
            if !has.is_within(needs)
                && has.len() < TypeSet::ATOMIC.len()
                && value.single().is_some()
            {
                let (value, routine) = (value.clone(), routine.name);
                self.note_on(&value, &UseKind::Misreads { routine, needs, has: has & !needs });
                let operand = args.operands.get(index).copied().unwrap_or(Operand::Opaque);
                let has = has & self.falling_through(operand, needs);
                if !has.is_empty() {
                    self.fault(FaultKind::TypeMismatch { routine, needs, has }, &value);
                }
            }
            *value = self.state.restrict(value, needs);
            self.narrow(args.operand(index), needs);
        } else if !has.is_empty() {
            // The path goes on, since some versions of R misread the object and do not fail.
            self.fault(FaultKind::TypeMismatch { routine: routine.name, needs, has }, value);
        }
    }

    fn result(&mut self, routine: &Routine, args: &mut Arguments) -> Option<Value> {
        let first = &args.at(0).clone();
        let why = self.why(if routine.evaluates {
            Cause::Evaluated
        } else {
            Cause::Routine(routine.name)
        });
        Some(match routine.returns {
            Returns::Inherits => self.inherits(first, args.at(1)),
            Returns::Plain
            | Returns::PointerAddress
            | Returns::Registration
            | Returns::JumpTarget => self.unknown(self.function[self.site].ty, why.cause),
            Returns::Object(types) => {
                if routine.change.is_none() || routine.change == Some(Change::Cdr) {
                    args.values.iter().for_each(|value| self.state.heap.escape(value));
                }
                // Through the pairlist of its attributes, any of them may be changed.
                if types == TypeSet::NIL | TypeSet::PAIRLIST
                    && routine.owner == Some(Owner::Argument(0))
                {
                    first
                        .targets()
                        .for_each(|id| self.state.heap.forget(id, &Aspect::Attribute(None)));
                }
                match types {
                    TypeSet::NIL => Atom::Nil.into(),
                    _ if routine.owner == Some(Owner::Fresh)
                        && !routine.evaluates
                        && types.is_within(TypeSet::VECTOR | TypeSet::S4) =>
                    {
                        self.reference(Object::vague(types, why))
                    }
                    _ => Atom::foreign(types, why).into(),
                }
            }
            Returns::PointerTag => {
                self.state.heap.escape(first);
                Atom::foreign(TypeSet::ALL, why).into()
            }
            Returns::PointerProtected => {
                self.protected_object().unwrap_or_else(|| Atom::foreign(TypeSet::ALL, why).into())
            }
            Returns::Argument(index) => args.at(index).clone(),
            Returns::Vector => self.reference(self.vector(first, args.at(1))),
            Returns::Array => self.array(first, args.from(1)),
            Returns::ArrayWithDim => self.array_with_dim(first, args.at(1)),
            Returns::NamedVector => self.named_vector(first, args.at(1)),
            Returns::OfType => self.reference(Object::vague(
                self.requested_type(first).0,
                self.why(Cause::RunTimeType),
            )),
            Returns::Scalar(types) => {
                let element = match types {
                    TypeSet::STRING if !routine.holds_args => self.chars(first),
                    TypeSet::COMPLEX => Value::OPAQUE,
                    TypeSet::LOGICAL if !matches!(first.constant(), Some(0 | 1)) => Value::OPAQUE,
                    _ => self.state.portable(first),
                };
                self.reference(Self::filled(types, [element]))
            }
            Returns::AsLongAs(types, index) => {
                args.values
                    .iter()
                    .filter(|_| types == TypeSet::LIST)
                    .for_each(|value| self.state.heap.escape(value));
                self.reference(Object {
                    length: self.length(args.at(index)),
                    ..Object::vague(types, why)
                })
            }
            Returns::Cells(types) => {
                let cells: Vec<Value> =
                    args.values.iter().map(|value| self.state.portable(value)).collect();
                self.reference(Object { has_list_tail: true, ..Self::filled(types, cells) })
            }
            Returns::EmptyCells(types) => {
                let list = self.reference(Object::new(types, self.state.portable(first)));
                if first.constant().is_some_and(|count| count > 0) {
                    list
                } else {
                    list.join(&Atom::Nil.into())
                }
            }
            Returns::Cons(types) => self.cons(types, first, args.at(1)),
            // The bytes of other text depend on the encoding that is named.
            Returns::Char if args.values.len() > 1 => self.chars(first).map(|atom| match atom {
                Atom::Char(text) if !text.is_ascii() => Atom::foreign(TypeSet::CHAR, why),
                _ => atom.clone(),
            }),
            Returns::Char => self.chars(first),
            Returns::Symbol => first.map(|atom| match atom {
                Atom::Char(name) => Atom::Symbol(name.clone()),
                _ => self.literal(atom).map_or(Atom::foreign(TypeSet::SYMBOL, why), Atom::Symbol),
            }),
            Returns::Duplicate => self.duplicate(first, true),
            Returns::ShallowDuplicate => self.duplicate(first, false),
            Returns::Coerced => {
                let (types, twins) = self.requested_type(args.at(1));
                if types.len() <= 3 {
                    self.note_on(first, &UseKind::Coerces(routine.name, types));
                }
                let coerced = self.coerce(first, types, twins);
                if self.has_other_type(args.operand(0), args.operand(1)) {
                    self.mark_converted(&coerced);
                }
                coerced
            }
            Returns::Resized => self.resize(first, args.at(1)),
            Returns::WithS4Bit => self.with_s4_bit(first, args.at(1), args.at(2)),
            Returns::ExternalPtr => {
                [1, 2].into_iter().for_each(|held| self.state.heap.escape(args.at(held)));
                let pointer = Self::filled(
                    TypeSet::EXTERNAL_PTR,
                    [self.ownership(first), self.state.portable(args.at(1))],
                );
                self.reference(Object { length: Atom::Int(1).into(), ..pointer })
            }
            Returns::ClassDefinition => {
                let mut definition = Object::vague(TypeSet::S4 | TypeSet::NIL, why);
                let name = self.reference(Self::filled(TypeSet::STRING, [self.chars(first)]));
                definition.attributes.set("className".into(), &name, true);
                self.reference(definition)
            }
            Returns::Instance => {
                let class = self.attribute(first, &"className".into());
                let mut instance =
                    Object { length: Atom::Int(1).into(), ..Object::vague(TypeSet::S4, why) };
                instance.attributes.set("class".into(), &class, true);
                self.reference(instance)
            }
            Returns::Element => {
                let range = self.range(args.operand(1));
                self.check_end(first, &range);
                first.atoms().iter().for_each(|vector| self.note_reads(vector, range.clone()));
                let selector = match routine.requires.first().map(|needed| needed.1) {
                    Some(TypeSet::STRING) => Selector::String,
                    Some(TypeSet::LISTS) => Selector::Element,
                    _ => Selector::Number,
                };
                match self.name_at(args.operand(0), args.operand(1)) {
                    Some(name)
                        if selector(None) == Selector::Element(None)
                            && self.has_own_names(first) =>
                    {
                        self.element(first, None, |_| Selector::Named(name.clone()))
                    }
                    _ => self.element(first, args.at(1).constant(), selector),
                }
            }
            Returns::First => self.first(first, routine.coerces.unwrap_or_default()),
            Returns::Car(steps) => {
                let value =
                    self.element(first, Some(steps.into()), |_| Selector::Cell(steps.into()));
                for (cell, _) in
                    value.atoms().iter().filter_map(|atom| self.source(atom)).collect::<Vec<_>>()
                {
                    self.note(&cell, UseKind::Taken);
                }
                value
            }
            Returns::Cdr(steps) => self.tail(first, steps.map(i64::from).or(args.at(1).constant())),
            Returns::Attribute => {
                if routine.uses_slots {
                    self.note_on(first, &UseKind::Needs(routine.name, TypeSet::S4));
                }
                self.read_attribute(first, args.at(1), routine.uses_slots)
            }
            Returns::Evaluation => self.evaluate(routine, args)?,
            Returns::Callback => self.call(first, &[], &[args.at(1).clone()])?,
            Returns::Callable => {
                let name = |index| args.at(index).single().and_then(|atom| self.literal(atom));
                name(0)
                    .zip(name(1))
                    .and_then(|(package, name)| api::routine(&format!("{package}::{name}")))
                    .map_or(Atom::Opaque, |routine| Atom::Routine(routine.name))
                    .into()
            }
            Returns::Length => self.length(first),
            Returns::Rows => self.extent(first, Measure::Rows),
            Returns::Columns => self.extent(first, Measure::Columns),
            Returns::TypeOf => {
                self.note_on(first, &UseKind::AsksType);
                self.by_type(args.operand(0), first, |member| {
                    member.codes().next().map(|code| code as i64)
                })
            }
            Returns::Test(always, maybe) => {
                let is_shape = always.is_empty() && maybe == TypeSet::VECTOR;
                self.note_on(
                    first,
                    &if is_shape {
                        UseKind::Matrix
                    } else {
                        UseKind::Tests(routine.name, always | maybe)
                    },
                );
                let answers = |yes: TypeSet| {
                    self.by_type(args.operand(0), first, |member| Some(member.meets(yes).into()))
                };
                answers(always).join(&answers(always | maybe))
            }
            Returns::Data(width) => first.map(|atom| self.data(atom, width)),
            Returns::Memory => self.allocate(routine, &args.values),
            Returns::Absolute => first.flat_map(|number| {
                let (number, ty) = (number.clone().into(), self.function[self.site].ty);
                arithmetic::binary(
                    BinaryOp::Max,
                    &number,
                    &arithmetic::binary(BinaryOp::Sub, &Atom::Int(0).into(), &number, ty),
                    ty,
                )
            }),
            Returns::StringText(layout) => self.string_text(layout, first),
            Returns::Comparison | Returns::Order => self.compare_strings(first, args.at(1)),
        })
    }

    /// `asInteger()`, `asReal()` and `asChar()`.
    fn first(&mut self, values: &Value, target: TypeSet) -> Value {
        values.flat_map(|atom| {
            let (vector, types) = (Value::from(atom.clone()), self.state.atom_types(atom));
            let is_own = self.source(atom).is_none();
            let is_filled =
                !is_own || self.length(&vector).constant().is_some_and(|length| length > 0);
            match target {
                TypeSet::STRING if is_filled && (!is_own || types == target) => {
                    let string = self.element(&vector, Some(0), Selector::String);
                    if string.is_empty() {
                        Atom::foreign(TypeSet::CHAR, self.why(Cause::Part)).into()
                    } else {
                        string
                    }
                }
                TypeSet::STRING => Atom::foreign(TypeSet::CHAR, self.why(Cause::Part)).into(),
                TypeSet::INTEGER if *atom == Atom::Nil => Atom::Int(i32::MIN.into()).into(),
                _ if !is_filled || (is_own && !types.is_within(TypeSet::NUMBER)) => Value::OPAQUE,
                _ => {
                    arithmetic::renumber(&self.element(&vector, Some(0), Selector::Number), target)
                }
            }
        })
    }

    /// The cells of a pairlist after the first `steps`.
    fn tail(&mut self, lists: &Value, steps: Option<i64>) -> Value {
        self.state.heap.escape(lists);
        let why = self.why(Cause::Part);
        lists.map(|list| {
            let unchanged =
                list.target().is_none_or(|id| self.state.heap.get(id).elements.known.is_empty());
            let origin = self
                .source(list)
                .filter(|_| unchanged)
                .zip(steps)
                .and_then(|(source, steps)| source.0.part(Selector::Tail(steps)));
            // A list whose length is known is a proper one.
            let is_proper = origin.is_none()
                && !self.length(&list.clone().into()).atoms().contains(&Atom::Opaque);
            let has_list_tail = steps == Some(1)
                && list.target().is_some_and(|id| self.state.heap.get(id).has_list_tail);
            let types = if is_proper || has_list_tail {
                TypeSet::PAIRLIST | TypeSet::CALL | TypeSet::NIL
            } else {
                TypeSet::ALL
            };
            if *list == Atom::Nil {
                Atom::Nil
            } else {
                Atom::Foreign(Foreign { origin, why, types })
            }
        })
    }

    fn evaluate(&mut self, routine: &Routine, args: &mut Arguments) -> Option<Value> {
        let expression = args.at(0).clone();
        let types = self.state.types(&expression);
        let environment = args.values.len().saturating_sub(1);
        if types == TypeSet::CALL {
            let function = self.element(&expression, Some(0), |_| Selector::Cell(0));
            if function.without_null() == Atom::Symbol("stop".into()).into() {
                return None;
            }
            self.note_on(&function, &UseKind::Needs(routine.name, TypeSet::FUNCTION));
        }
        // R looks at the environment only if there is something to evaluate.
        if types.is_within(TypeSet::CALL | TypeSet::SYMBOL) {
            self.require(routine, args, environment, TypeSet::ENVIRONMENT);
        } else {
            self.note_on(args.at(environment), &UseKind::Needs(routine.name, TypeSet::ENVIRONMENT));
        }
        self.state.heap.escape(&expression);
        Some(self.unknown(Type::Pointer, Cause::Evaluated))
    }

    fn data(&self, vector: &Atom, width: u8) -> Atom {
        let types = self.state.atom_types(vector);
        let width = match types {
            _ if width > 0 => width,
            _ if types.is_within(TypeSet::INTEGER | TypeSet::LOGICAL) => 4,
            TypeSet::REAL | TypeSet::STRING | TypeSet::LIST => 8,
            _ => 0,
        };
        match vector {
            Atom::Object(id, _) => Atom::Address(Base::Data(*id, width), Some(0)),
            // Other text may be translated on its way.
            Atom::Char(text) if text.is_ascii() => Atom::Address(Base::Text(text.clone()), Some(0)),
            _ => Atom::Address(
                Base::ForeignData(self.source(vector).map(|source| source.0), types, width),
                Some(0),
            ),
        }
    }

    /// The result of `coerceVector()` is a copy, although its type is not known.
    fn mark_converted(&mut self, coerced: &Value) {
        for id in coerced.targets() {
            if let ObjectId::Latest(site, _) = id
                && site == self.site
                && let Some((_, kinship)) = &mut self.state.heap.get_mut(id).source
            {
                *kinship = Kinship::Converted;
            }
        }
    }
}
