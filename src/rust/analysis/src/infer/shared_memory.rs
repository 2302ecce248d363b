//! Loads from memory that a run does not follow itself: globals, the heap, and what has escaped.

use rustc_hash::FxHashSet;

use super::filled::GlobalCell;
use super::run::Run;
use super::stores::View;
use super::summaries::Probe;
use super::value::{Atom, Base, Cause, Foreign, Value, Why};
use crate::api::{self, TypeSet, Variable};
use crate::program::pointers::{Contents, Place, Span, Target, Write};
use crate::snapshot::{
    Exit, Field, Global, GlobalId, Initializer, Op, Operand, Predicate, Site, Type,
};

impl Run<'_> {
    /// `offset` is `None` where an index is not known.
    pub fn load_global(
        &mut self,
        id: GlobalId,
        offset: Option<i64>,
        bytes: u32,
        ty: Type,
    ) -> Value {
        let program = self.summaries.program.clone();
        let global = &program.snapshot[id];
        let why = self.why(Cause::Variable(id));
        let unknown = self.unknown(ty, why.cause);
        if global.initializer.is_none() {
            return r_variable(&global.name, why).map_or(unknown, Value::from);
        }
        let span = offset.map_or_else(|| self.loaded_span(id), Span::at);
        let mut initial = initial_value(global, span, bytes, ty);
        // One that starts empty and is never written is more likely filled by code that is missing.
        let is_table = global
            .fields()
            .iter()
            .any(|field| !matches!(field.value, Operand::Null | Operand::Int(0)));
        if global.constant || (is_table && !program.pointers.is_written(id)) {
            return initial;
        }
        let place = Place { target: Target::Global(id), span };
        let contents = (ty == Type::Pointer).then(|| program.pointers.contents([place]));
        let Some(stored) = contents.and_then(|contents| self.stored_value(&contents, why)) else {
            return unknown;
        };
        if offset.is_some_and(|offset| self.is_filled(GlobalCell { global: id, offset })) {
            initial = initial.without_null();
        }
        initial.join(&stored)
    }

    /// The offsets in a global that the current instruction may read.
    fn loaded_span(&self, id: GlobalId) -> Span {
        let Op::Load { address, .. } = self.function[self.site].op else { return Span::ALL };
        let mut places = self.summaries.program.pointers.places(self.id, address);
        places
            .find(|place| place.target == Target::Global(id))
            .map_or(Span::ALL, |place| place.span)
    }

    /// The R objects that the current instruction may load from `address`, wherever that leads.
    pub fn load_anywhere(&mut self, address: Operand) -> Option<Value> {
        let program = self.summaries.program.clone();
        let mut loaded = program.pointers.places(self.id, Operand::Inst(self.site));
        loaded.any(|place| place.target == Target::RValue).then_some(())?;
        let places: Vec<Place> = program.pointers.places(self.id, address).collect();
        let mut contents = program.pointers.contents(places.clone());
        // One allocation may stand for structs of several types. To read another's pointer to C
        // memory as an R object would be wrong code, so those do not count.
        contents.targets.retain(|held| matches!(held.target, Target::RValue | Target::Unknown));
        let why = self.why(Cause::Memory);
        let stored = self.stored_value(&contents, why)?;
        // New memory may be tested before it is set, and only a vague pointer may be null.
        let stored = stored.map(|atom| match atom {
            Atom::Null => Atom::Null,
            _ => Atom::foreign(self.state.atom_types(atom), why),
        });
        let is_global = |place: &Place| matches!(place.target, Target::Global(_));
        Some(if places.iter().any(is_global) { stored.join(&Atom::Null.into()) } else { stored })
    }

    /// What the module writes at some places; `None` if anything may be there.
    fn stored_value(&mut self, contents: &Contents, why: Why) -> Option<Value> {
        // No routine runs once the library is being unloaded.
        let is_seen = |(write, _): &&(Write, Place)| {
            !self.snapshot[write.site.function].name.starts_with("R_unload_")
        };
        let (nulls, writes): (Vec<_>, Vec<_>) = contents
            .writes
            .iter()
            .filter(is_seen)
            .partition(|write| write.0.value == Operand::Null);
        if contents.open || writes.is_empty() || contents.targets.is_empty() {
            return None;
        }
        let mut atoms = Vec::new();
        for place in &contents.targets {
            match place.target {
                Target::RValue => {
                    let is_guess = matches!(self.summaries.view, View::Guess { .. });
                    if is_guess && self.query.probe != Probe::Stores {
                        return None;
                    }
                    let program = self.summaries.program.clone();
                    let values = self.summaries.view.values(&program, &writes)?;
                    atoms.extend(values.atoms().iter().map(|atom| match atom {
                        Atom::Foreign(foreign) => Atom::Foreign(Foreign { why, ..foreign.clone() }),
                        _ => atom.clone(),
                    }));
                }
                // A pointer to anything else may have been null wherever it came from.
                Target::Function(id) => atoms.extend([Atom::Function(id), Atom::Null]),
                Target::Routine(name) => atoms.extend([Atom::Routine(name), Atom::Null]),
                Target::Global(id) => {
                    atoms.extend([Atom::Address(Base::Global(id), place.span.only()), Atom::Null])
                }
                Target::Unknown
                | Target::Numbers
                | Target::RawBytes
                | Target::Local(_)
                | Target::Allocation(_)
                | Target::Copy(_) => return None,
            }
        }
        let mut zeroing = nulls.iter().map(|null| null.0.site).chain(contents.cleared_by.clone());
        // Other code can reach a global between the two.
        let is_global = matches!(why.cause, Cause::Variable(_));
        if zeroing.any(|site| is_global || !self.is_overwritten(site, &writes)) {
            atoms.push(Atom::Null);
        }
        Some(atoms.into_iter().collect())
    }

    /// Whether the function that makes or clears some memory at `site` always goes on to one of
    /// `writes`, as a constructor does.
    fn is_overwritten(&self, site: Site, writes: &[(Write, Place)]) -> bool {
        let function = &self.snapshot[site.function];
        let own = writes.iter().map(|write| write.0.site).filter(|at| at.function == site.function);
        let own: FxHashSet<u32> = own.map(|at| at.inst.0).collect();
        let Some(home) = function.block_of(site.inst).filter(|_| !own.is_empty()) else {
            return false;
        };
        let (mut pending, mut seen) = (vec![(home, site.inst.0)], FxHashSet::default());
        while let Some((block, start)) = pending.pop() {
            if (start..function[block].insts.end).any(|inst| own.contains(&inst)) {
                continue;
            }
            let next = match function[block].exit {
                Exit::Return(_) => return false,
                // Where the allocation has failed there is no memory.
                Exit::Branch { condition, then, otherwise } => match function.definition(condition)
                {
                    Some(&Op::Compare(test, Operand::Inst(made), Operand::Null, _))
                        if made == site.inst =>
                    {
                        vec![if test == Predicate::Eq { otherwise } else { then }]
                    }
                    _ => vec![then, otherwise],
                },
                ref exit => exit.successors(),
            };
            let new = next.into_iter().filter(|&block| seen.insert(block));
            pending.extend(new.map(|block| (block, function[block].insts.start)));
        }
        true
    }

    /// The callee of the current instruction. Where the run has lost sight of it, it is any that
    /// the module may put there.
    pub fn callees(&self, callee: Operand) -> Value {
        let value = self.value(callee);
        if !value.atoms().iter().any(|atom| matches!(atom, Atom::Opaque | Atom::Foreign(_))) {
            return value;
        }
        let call = Site { function: self.id, inst: self.site };
        let targets = self.summaries.program.pointers.callees(self.snapshot, call);
        let atom = |target| match target {
            Target::Function(id) => Atom::Function(id),
            Target::Routine(name) => Atom::Routine(name),
            _ => Atom::Opaque,
        };
        targets.into_iter().map(atom).collect()
    }
}

/// What a global starts with at some offsets.
fn initial_value(global: &Global, span: Span, bytes: u32, ty: Type) -> Value {
    if let Some(Initializer::Bytes(text)) = &global.initializer {
        let byte = span.only().and_then(|offset| text.get(usize::try_from(offset).ok()?));
        let byte = byte.filter(|_| ty == Type::Int(8));
        return byte.map_or(Atom::Opaque, |&byte| Atom::Int(ty.wrap(byte.into()))).into();
    }
    if let Some(field) = span.only().and_then(|offset| global.field_at(offset)) {
        return if field.bytes == bytes { Value::of_constant(field.value) } else { Value::OPAQUE };
    }
    // What the fields leave out is zero.
    let zero = match ty {
        Type::Pointer => Atom::Null,
        Type::Int(_) => Atom::Int(0),
        Type::Float | Type::Void | Type::Other => return Value::OPAQUE,
    };
    let covers = |field: &&Field| span.has_any(field.offset..field.offset + i64::from(field.bytes));
    let values = global.fields().iter().filter(covers).map(|field| match field.value {
        Operand::Int(_) | Operand::Float(_) if ty == Type::Pointer => Value::default(),
        value if field.bytes == bytes && span.meets(Span::at(field.offset)) => {
            Value::of_constant(value)
        }
        _ => Value::OPAQUE,
    });
    // The gaps between the fields, with that after the last.
    let ends = global.fields().iter().map(|field| field.offset + i64::from(field.bytes));
    let starts = global.fields().iter().map(|field| field.offset);
    let size = global.bytes.map_or(i64::MAX, i64::from);
    let mut gaps = [0].into_iter().chain(ends).zip(starts.chain([size]));
    let reads_gap = gaps.any(|(from, to)| span.has_any(from..to));
    let values: Value = values.chain(reads_gap.then(|| zero.into())).collect();
    // Past the end there is nothing, as after names for `mkNamed()` that lack their empty string.
    if values.is_empty() && ty != Type::Pointer { Value::OPAQUE } else { values }
}

fn r_variable(name: &str, why: Why) -> Option<Atom> {
    Some(match api::variable(name)? {
        Variable::Symbol(name) => Atom::Symbol(name.into()),
        Variable::Object(TypeSet::NIL) => Atom::Nil,
        Variable::Object(types) => Atom::foreign(types, why),
        Variable::Integer(number) => Atom::Int(number),
        Variable::NotANumber | Variable::Stream => return None,
    })
}
