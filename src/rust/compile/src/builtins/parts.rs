//! `[`, `[[` and `$`, on any value. Numbers have their subscripts in `index.rs`.

use super::borrowed::Gives;
use super::elements::Position;
use super::index::Index;
use crate::abi::{Access, Routine};
use crate::build::{
    Builder, Built, ElementKey, Generic, Given, Lent, Method, Number, Object, Stop, Text, Value,
};
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::Operand::Int;
use crate::ir::{Field, Kind, Op, Operand, Primitive, Storage};
use crate::objects::{Class, Guess, Sort};
use crate::syntax::{Call, Expr, Name, NodeId};
use crate::types::{Mode, Type};

/// Which part of a value some code stands for.
#[derive(Clone)]
pub(super) struct Part {
    pub node: NodeId,
    pub access: Access,
    pub indices: Vec<Index>,
    /// The one index, if it is a constant name in ASCII.
    pub name: Option<Name>,
    pub drops: Option<bool>,
    /// The indices are as a method would find them: none had attributes or an effect.
    pub suits_methods: bool,
}

/// One element of an object, as the runtime takes it: by a string or a symbol, or else by position.
#[derive(Clone, Copy)]
pub(super) struct Key {
    pub position: Operand,
    pub text: Operand,
}

impl Part {
    pub fn function(&self) -> &'static str {
        match self.access {
            Access::Bracket => "[",
            Access::Dollar => "$",
            Access::DoubleBracket | Access::Get | Access::GetInherited => "[[",
        }
    }

    pub fn named(node: NodeId, access: Access, name: Name) -> Self {
        let indices = vec![Index::Given(Value::constant_text(name.chars))];
        Self { node, access, indices, name: Some(name), drops: None, suits_methods: true }
    }

    pub fn by(node: NodeId, access: Access, index: Value) -> Self {
        Self {
            node,
            access,
            indices: vec![Index::Given(index)],
            name: None,
            drops: None,
            suits_methods: true,
        }
    }

    pub fn operands(&self) -> impl Iterator<Item = Lent<'_>> {
        self.indices.iter().map(|index| Lent { name: None, value: index.value() })
    }
}

impl Builder<'_> {
    /// The part that a call stands for, if its one index is a constant name.
    pub(super) fn named_part(&mut self, node: NodeId, call: &Call, access: Access) -> Option<Part> {
        let [_, index] = &call.args[..] else { return None };
        let text = match self.tree().expr(index.node) {
            Expr::Symbol(name) if access == Access::Dollar && name.text.is_ascii() => {
                name.text.clone()
            }
            Expr::Text { text, .. } if !text.is_empty() && text.len() < 200 => text.clone(),
            _ => return None,
        };
        (index.name.is_none() && &*text != "NA")
            .then(|| Part::named(node, access, self.name(&text)))
    }

    pub(super) fn subset(&mut self, node: NodeId, call: &Call, access: Access) -> Built<Value> {
        let Some((object, mut indices)) = call.args.split_first().filter(|it| it.0.name.is_none())
        else {
            return self.unsupported(node, "it is malformed");
        };
        let mut drop = None;
        if let [before @ .., last] = indices
            && last
                .name
                .as_ref()
                .is_some_and(|name| &*name.text == "drop" && access == Access::Bracket)
        {
            (indices, drop) = (before, Some(last.node));
        }
        let x = self.value(object.node)?;
        // The runtime takes one element of whatever has no class, so only a class needs a guard.
        let takes_anything = access != Access::Bracket
            && indices.len() == 1
            && x.ty().likely().class() == Class::NONE
            && self.speculates(node, Assumption::Present);
        let suggested = Some(Type::list(Guess::Nothing))
            .filter(|_| !self.speculates(node, Assumption::Present));
        let mut x = if takes_anything { x } else { self.refined(object.node, x, suggested)? };
        let part = match self.named_part(node, call, access) {
            Some(part) => part,
            None if access == Access::Dollar => {
                return self.unsupported(node, "the name is unusual");
            }
            None => {
                let held = self.hold(object.node, x);
                let effects = self.effect_count();
                let pending = self.hold_indices(node, indices)?;
                let suits_methods =
                    self.effect_count() == effects && pending.iter().all(|it| it.is_bare);
                let drops = drop.map(|drop| self.drops(drop)).transpose()?;
                let indices = self.take_indices(pending)?;
                x = self.take_operand(object.node, held)?;
                Part { node, access, indices, name: None, drops, suits_methods }
            }
        };
        self.set_visible(true);
        let is_one_string = x.ty() == Type::strings()
            && matches!(&part.indices[..], [index] if index.is_single_number() || index.value().is_some_and(|it| it.ty() == Type::Text));
        if is_one_string
            && access == Access::Bracket
            && part.drops.is_none()
            && self.ignores_names_of(node)
        {
            return self
                .try_rule(|this| {
                    this.element_of(&x, &Part { access: Access::DoubleBracket, ..part.clone() })
                })
                .or_else(|_| self.part_of(&x, &part));
        }
        self.part_of(&x, &part)
    }

    /// `[` or `[[`, as the function of an apply function.
    pub(super) fn subset_given(
        &mut self,
        node: NodeId,
        function: &str,
        given: &[Given],
    ) -> Built<Value> {
        let [
            Given { name: None, value: Some(x), node: object },
            Given { name: None, value: Some(index), .. },
        ] = given
        else {
            return self.unsupported(node, "it does not have one index");
        };
        let access = if function == "[" { Access::Bracket } else { Access::DoubleBracket };
        let (x, site) = (self.refined(*object, x.clone(), None)?, given[1].node);
        let suits_methods = index.plain() == index;
        self.part_of(&x, &Part { suits_methods, ..Part::by(site, access, index.plain().clone()) })
    }

    /// Whether the code around `node` takes no notice of its value's names.
    fn ignores_names_of(&mut self, node: NodeId) -> bool {
        let Some(parent) = self.tree().parent(node) else { return false };
        let Some(call) = self.tree().call(parent).cloned() else { return false };
        let head = self.tree().head(parent).unwrap_or("").to_owned();
        let ignores = match &*head {
            "if" | "while" | "switch" => call.args.first().is_some_and(|it| it.node == node),
            "&&" | "||" | "paste" | "paste0" | "%in%" => true,
            "(" | "!" => self.ignores_names_of(parent),
            // A method for the other operand would see them.
            "==" | "!=" => {
                call.args.iter().all(|it| it.node == node || self.is_certainly_text(it.node))
                    && self.ignores_names_of(parent)
            }
            _ => false,
        };
        ignores && self.means_builtin(parent, &head)
    }

    pub(super) fn method_of(&mut self, node: NodeId, generic: &str, x: &Value) -> Built<Method> {
        self.internal_method(node, &Generic { name: generic, group: None, home: None }, x.class())
    }

    /// The arguments of a method, which have all been evaluated.
    pub(super) fn method_arguments(&mut self, x: &Value, part: &Part) -> Built<Vec<Given>> {
        let indices: Option<Vec<_>> = part.indices.iter().map(Index::value).collect();
        let Some(indices) = indices.filter(|_| part.drops.is_none() && part.suits_methods) else {
            return self.unsupported(part.node, "only R can match the arguments of its method");
        };
        Ok([x].into_iter().chain(indices).map(|it| Given::unnamed(part.node, it.clone())).collect())
    }

    pub(super) fn part_of(&mut self, x: &Value, part: &Part) -> Built<Value> {
        match self.method_of(part.node, part.function(), x)? {
            Method::None => self.default_part_of(x, part),
            Method::Builtin(method) => self.part_by_method(method, x, part),
            Method::Helper(helper) => {
                let given = self.method_arguments(x, part)?;
                let value = self.call_without_writes(part.node, helper, &given)?;
                // Byte code and R's interpreter differ on that.
                match self.is_visible() {
                    true => Ok(value),
                    false => self.unsupported(part.node, "its method is invisible"),
                }
            }
        }
    }

    pub(super) fn default_part_of(&mut self, x: &Value, part: &Part) -> Built<Value> {
        let node = part.node;
        self.saves(if x.class() == Class::NONE { 0.0 } else { cost::DISPATCH / 5.0 });
        if let (Some(name), Access::Dollar | Access::DoubleBracket) = (&part.name, part.access)
            && let Some(field) = self.read_field(node, x, name)?
        {
            self.saves(2.0 * cost::OPERATION);
            return Ok(field);
        }
        let native = self.try_rule(|this| match (x.plain().mode(), x.packing()) {
            (_, Some(packing)) => this.part_of_packed(x, packing, part),
            (Some(_), _) if part.access != Access::Dollar => this.part_of_numbers(x, part),
            _ => this.element_of(x, part),
        });
        let Err(Stop::Unsupported(obstacle)) = native else { return native };
        if x.class() != Class::NONE || part.access == Access::Dollar {
            return Err(Stop::Unsupported(obstacle));
        }
        let flag = part.drops.map(|drops| Value::from(Number::logical(Int(drops.into()))));
        let drop = flag
            .as_ref()
            .map(|flag| Lent { name: Some(self.name("drop").symbol), value: Some(flag) });
        let operands: Vec<_> =
            [Lent::unnamed(x)].into_iter().chain(part.operands()).chain(drop).collect();
        let guess = self.likely_part(x, part);
        self.call_pure(node, part.function(), &operands, guess)
    }

    fn likely_part(&mut self, x: &Value, part: &Part) -> Option<Type> {
        let ty = Gives::for_objects(part.function()).guess(&[x], false)?;
        let Type::Vector { mode, dims, .. } = ty.plain() else { return Some(ty) };
        let is_long = |it: &&Index| {
            !it.is_single_number() && it.value().is_none_or(|it| it.ty() != Type::Text)
        };
        let rank = if part.drops == Some(false) {
            dims.len()
        } else {
            part.indices.iter().filter(is_long).count()
        };
        let dims = vec![None; if rank > 1 { rank } else { 0 }];
        let attributes =
            crate::objects::Attributes { labelled: ty.attributes().labelled, ..<_>::default() };
        Some(Type::Vector { mode: *mode, length: None, dims }.with(attributes))
    }

    fn part_of_numbers(&mut self, x: &Value, part: &Part) -> Built<Value> {
        let (node, plain) = (part.node, x.plain());
        let indices = self.by_position(node, x, &part.indices)?;
        if part.access != Access::Bracket {
            let indices = self.single_indices(node, indices)?;
            let selection = self.selection(node, plain, &indices)?;
            let index = self.selected(None, &selection, Position::flat(Int(0)))?;
            return self.element_at(node, plain, index).map(Value::from);
        }
        if matches!(indices[..], [] | [Index::Empty]) && x.attributes().has_carrier() {
            return self.unsupported(node, "it keeps every attribute");
        }
        if matches!(indices[..], [Index::Empty]) {
            return Ok(x.clone());
        }
        let result =
            self.subset_numbers(node, plain, indices.clone(), part.drops.unwrap_or(true))?;
        let labels = self.labels_selected(node, x, &indices, &result)?;
        Ok(result.labelled(labels))
    }

    /// A value that must be one string that is not `NA`.
    pub fn text(&mut self, node: NodeId, value: &Value) -> Built<Text> {
        let mut single = value.clone();
        if let Some(strings) =
            value.as_object(Sort::Strings).filter(|it| it.ty.class == Class::NONE)
        {
            let length = self.read(strings.holder, Field::Payload(1), Kind::Int);
            let is_single = self.equal(length, Int(1));
            self.guard(node, Assumption::Shape, is_single)?;
            let slot = self.new_sharer();
            let first =
                [Operand::Slot(slot), strings.holder, Int(0), Int(Access::DoubleBracket as i64)];
            let found = self.runtime(Routine::Part, &[&first[..], &[Int(0), Int(0)]].concat());
            let is_text = self.has_form(first[0], crate::abi::Form::Text);
            self.guard(node, Assumption::Shape, found)?;
            self.guard(node, Assumption::Shape, is_text)?;
            single = self.made(slot, &Type::Text)?;
        }
        match single {
            Value::Text(text) => Ok(text),
            _ => self.unsupported(node, "it needs one number or one string"),
        }
    }

    pub(super) fn key(&mut self, part: &Part) -> Built<Key> {
        let node = part.node;
        let by_text = |text| Key { position: Int(0), text };
        match (&part.name, &part.indices[..]) {
            (Some(name), _) => Ok(by_text(Int(name.symbol.0 as i64))),
            (None, [Index::Given(index)]) if part.drops.is_none() => match index.mode() {
                Some(Mode::Logical) => self.unsupported(node, "its index is a logical"),
                Some(_) if part.access == Access::Bracket && index.as_scalar().is_none() => {
                    self.unsupported(node, "it selects several elements")
                }
                Some(_) => {
                    let number = self.scalar(node, index)?;
                    let from_one = self.truncated(node, number)?;
                    Ok(Key { position: self.sub(from_one, Int(1)), text: Int(0) })
                }
                None if part.access == Access::Bracket && index.ty() != Type::Text => {
                    self.unsupported(node, "it selects several elements")
                }
                None => Ok(by_text(self.text(node, index)?.chars)),
            },
            (None, _) => self.unsupported(node, "it does not select one element"),
        }
    }

    /// Calls `Part`, `OpenPart` or `PutPart`.
    pub(super) fn access(
        &mut self,
        routine: Routine,
        slots: [Operand; 2],
        x: &Value,
        part: &Part,
        key: Key,
    ) -> Operand {
        let how = [Int(x.class().0), Int(part.access as i64), key.position, key.text];
        self.runtime(routine, &[&slots[..], &how].concat())
    }

    pub(super) fn guard_access(&mut self, node: NodeId, x: &Value, done: Operand) -> Built<()> {
        match x.ty().sort() {
            Some(Sort::Environment) => self.guard_unaliased(node, done),
            _ => self.guard(node, Assumption::Present, done),
        }
    }

    /// The likely type of an element.
    pub(super) fn element_type(&mut self, x: &Value, part: &Part, key: Key) -> Option<Type> {
        let object = match x.ty().likely().plain().clone() {
            Type::Object(object) => object,
            Type::Numbers { mode, .. } | Type::Range { mode, .. } | Type::Vector { mode, .. } => {
                return Some(Type::single(mode));
            }
            other => return Some(other),
        };
        match (&part.name, object.sort) {
            (_, Sort::Strings) => Some(Type::Text),
            (Some(name), sort) => {
                if sort != Sort::List && part.access != Access::GetInherited {
                    self.sight_members(name);
                }
                object.guess.element_named(name.chars).or_else(|| self.member_type(name.chars))
            }
            (None, _) => {
                object.guess.element_at(key.position.as_int().filter(|_| key.text == Int(0)))
            }
        }
    }

    /// An element of strings that are in memory. It is neither named nor `NA`.
    fn stored_string(
        &mut self,
        node: NodeId,
        strings: &Object,
        access: Access,
        position: Operand,
    ) -> Built<Value> {
        let holder = strings.holder;
        self.saves(3.0 * cost::OPERATION);
        let [address, length, has_attributes] =
            [0, 1, 3].map(|at| self.read(holder, Field::Payload(at), Kind::Int));
        let (is_stored, is_inside) =
            (self.is_nonzero(address), self.binary(Primitive::Below, position, length));
        let mut is_usual = self.and(is_stored, is_inside);
        if access == Access::Bracket {
            let is_bare = self.equal(has_attributes, Int(0));
            is_usual = self.and(is_usual, is_bare);
        }
        self.guard(node, Assumption::Stored, is_usual)?;
        // An address is as wide as a double.
        let data = self.read(holder, Field::Payload(0), Kind::Pointer);
        let word = self.compute(Op::Element(Storage::Float64), &[data, position], Kind::Float);
        let chars = self.pure(Primitive::FloatBits, &[word]);
        let is_missing = self.equal(chars, self.missing_text());
        let is_present = self.not(is_missing);
        self.guard(node, Assumption::Stored, is_present)?;
        Ok(Value::Text(Text { chars, holder: Some(holder) }))
    }

    /// One element of a list, of strings or of an environment.
    pub(super) fn element_of(&mut self, x: &Value, part: &Part) -> Built<Value> {
        let (node, sort) = (part.node, x.ty().sort());
        let applies = match (x, sort) {
            (Value::Null, _) if part.access == Access::Dollar => return Ok(Value::Null),
            (Value::Text(_), _) | (_, Some(Sort::Strings)) => part.access != Access::Dollar,
            (_, Some(Sort::List | Sort::Environment)) => part.access != Access::Bracket,
            (_, sort) => sort == Some(Sort::Any),
        };
        if !applies {
            return self.unsupported(node, "it takes a part that native code cannot");
        }
        let key = self.key(part)?;
        if let Some(strings) = x.as_object(Sort::Strings).filter(|_| key.text == Int(0))
            && self.speculates(node, Assumption::Stored)
        {
            return self.stored_string(node, strings, part.access, key.position);
        }
        let guess = self.element_type(x, part, key);
        self.saves(3.0 * cost::OPERATION);
        let position = part.indices.first().and_then(Index::value).and_then(Value::as_scalar);
        let name = part.name.as_ref().map(|it| ElementKey::Name(it.symbol));
        if let Some(key) = name.or(position.map(ElementKey::Position))
            && let Some(element) = self.invariant_element(node, x, key, guess.clone())
        {
            return Ok(element);
        }
        self.fetch(x, part, key, guess)
    }

    /// Has the runtime take an element.
    fn fetch(&mut self, x: &Value, part: &Part, key: Key, guess: Option<Type>) -> Built<Value> {
        let node = part.node;
        if let Value::Object(object) = x {
            self.use_whole(object);
        }
        if matches!(x.ty().sort(), Some(Sort::Environment | Sort::Any)) {
            self.note_heap_read();
        }
        let (from, slot) = (self.in_slot(node, x)?, self.slot_for_part(node, guess.clone()));
        let found = self.access(Routine::Part, [Operand::Slot(slot), from], x, part, key);
        self.guard_access(node, x, found)?;
        self.received(node, slot, guess)
    }

    /// The variable that code in an environment finds by a name.
    pub fn variable_of(
        &mut self,
        node: NodeId,
        environment: &Value,
        name: &Name,
        seen: Option<Type>,
    ) -> Built<Value> {
        let part = Part::named(node, Access::GetInherited, name.clone());
        // A name such as `self` stands for another sort of value in each kind of closure.
        let guess = match (seen, self.member_type(name.chars)) {
            (Some(seen), Some(others)) => {
                seen.join(&others).filter(|it| !it.is_any()).or(Some(seen))
            }
            (seen, others) => seen.or(others),
        };
        let key = self.key(&part)?;
        self.saves(cost::OPERATION);
        self.fetch(environment, &part, key, guess)
    }

    /// How many iterations a loop over a value has.
    pub fn count_of_items(&mut self, node: NodeId, sequence: &Value) -> Built<Operand> {
        match sequence {
            _ if sequence.class() != Class::NONE => {
                self.unsupported(node, "it loops over an object with a class")
            }
            Value::Text(_) => Ok(Int(1)),
            Value::Object(object) if matches!(object.ty.sort, Sort::List | Sort::Strings) => {
                Ok(self.read(object.holder, Field::Payload(1), Kind::Int))
            }
            Value::Object(_) | Value::Lambda(_) => {
                self.unsupported(node, "it loops over what is not a vector")
            }
            numbers => Ok(numbers.length()),
        }
    }

    /// The element for an iteration, counted from 0.
    pub fn item(&mut self, node: NodeId, sequence: &Value, index: Operand) -> Built<Value> {
        match sequence.plain() {
            Value::Null | Value::Text(_) => Ok(sequence.clone().borrowed()),
            Value::Object(_) => {
                let position = Number::integer(self.add(index, Int(1)));
                self.element_of(sequence, &Part::by(node, Access::DoubleBracket, position.into()))
            }
            Value::Packed(packed) => self.packed_item(node, sequence, packed.packing, index),
            numbers => self.element_at(node, numbers, index).map(Value::from),
        }
    }
}
