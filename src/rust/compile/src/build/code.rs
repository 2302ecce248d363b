//! Appends instructions, folding what is constant so that lengths and offsets stay known.

use super::{Builder, Built};
use crate::abi::Routine;
use crate::cost;
use crate::feedback::Assumption;
use crate::ir::Operand::{Bool, Int};
use crate::ir::{
    BlockId, CheckpointId, Field, Instruction, Kind, LoopKind, Looping, Op, Operand, Primitive,
    fold,
};
use crate::passes::poll;
use crate::syntax::NodeId;
use crate::types::Mode;

/// A value plus a constant.
struct Offset {
    base: Operand,
    by: i64,
}

impl Builder<'_> {
    pub(super) fn push(&mut self, instruction: Instruction) {
        self.body.function[self.body.at.block].instructions.push(instruction);
    }

    pub fn effect_only(&mut self, op: Op, args: &[Operand]) {
        self.push(Instruction::plain(op, args));
    }

    pub fn compute(&mut self, op: Op, args: &[Operand], kind: Kind) -> Operand {
        let result = self.body.function.new_value(kind);
        let instruction = Instruction { results: vec![result], ..Instruction::plain(op, args) };
        if matches!(
            op,
            Op::Pure(Primitive::Add | Primitive::Not | Primitive::BoolToInt) | Op::Math("hypot")
        ) {
            self.body.definitions.insert(result, instruction.clone());
        }
        self.push(instruction);
        Operand::Value(result)
    }

    pub fn kind(&self, operand: Operand) -> Kind {
        self.body.function.kind(operand)
    }

    fn arguments_of(&self, operand: Operand, primitive: Primitive) -> Option<&[Operand]> {
        let definition = self.body.definitions.get(&operand.as_value()?)?;
        (definition.op == Op::Pure(primitive)).then_some(&definition.args)
    }

    /// The two parts that an operand is the modulus of, if it is one.
    pub fn parts_of_modulus(&self, operand: Operand) -> Option<[Operand; 2]> {
        let definition = self.body.definitions.get(&operand.as_value()?)?;
        definition.args[..].try_into().ok().filter(|_| definition.op == Op::Math("hypot"))
    }

    fn offset(&self, operand: Operand) -> Offset {
        match (operand, self.arguments_of(operand, Primitive::Add)) {
            (Int(by), _) => Offset { base: Int(0), by },
            (_, Some(&[base, Int(by)])) => Offset { base, by },
            _ => Offset { base: operand, by: 0 },
        }
    }

    pub fn pure(&mut self, primitive: Primitive, args: &[Operand]) -> Operand {
        use Primitive::{Add, AtMost, BoolToInt, Equal, Less, Not, Sub};
        if let Some(folded) = fold::constant(primitive, args) {
            return folded;
        }
        let mut args = args.to_vec();
        match (primitive, &args[..]) {
            (Sub, &[x, Int(by)]) => return self.add(x, Int(by.wrapping_neg())),
            (Add, &[Int(by), x] | &[x, Int(by)]) => {
                let offset = self.offset(x);
                args = vec![offset.base, Int(offset.by.wrapping_add(by))];
            }
            (Sub | Less | AtMost | Equal, &[x, y])
                if self.offset(x).base == self.offset(y).base =>
            {
                args = vec![Int(self.offset(x).by), Int(self.offset(y).by)];
            }
            (Equal, &[x, Int(0)]) if self.arguments_of(x, BoolToInt).is_some() => {
                let truth = self.arguments_of(x, BoolToInt).map_or(x, |inner| inner[0]);
                return self.not(truth);
            }
            (Not, &[x]) if self.arguments_of(x, Not).is_some() => {
                return self.arguments_of(x, Not).map_or(x, |inner| inner[0]);
            }
            _ => {}
        }
        fold::constant(primitive, &args).unwrap_or_else(|| {
            let kind = primitive.result(&self.body.function.kinds(&args));
            self.compute(Op::Pure(primitive), &args, kind)
        })
    }

    pub fn binary(&mut self, primitive: Primitive, x: Operand, y: Operand) -> Operand {
        self.pure(primitive, &[x, y])
    }

    pub fn add(&mut self, x: Operand, y: Operand) -> Operand {
        self.binary(Primitive::Add, x, y)
    }

    pub fn sub(&mut self, x: Operand, y: Operand) -> Operand {
        self.binary(Primitive::Sub, x, y)
    }

    pub fn mul(&mut self, x: Operand, y: Operand) -> Operand {
        self.binary(Primitive::Mul, x, y)
    }

    pub fn equal(&mut self, x: Operand, y: Operand) -> Operand {
        self.binary(Primitive::Equal, x, y)
    }

    pub fn less(&mut self, x: Operand, y: Operand) -> Operand {
        self.binary(Primitive::Less, x, y)
    }

    pub fn and(&mut self, x: Operand, y: Operand) -> Operand {
        self.binary(Primitive::And, x, y)
    }

    pub fn all(&mut self, conditions: impl IntoIterator<Item = Operand>) -> Operand {
        conditions.into_iter().fold(Operand::Bool(true), |all, next| self.and(all, next))
    }

    pub fn or(&mut self, x: Operand, y: Operand) -> Operand {
        self.binary(Primitive::Or, x, y)
    }

    pub fn not(&mut self, x: Operand) -> Operand {
        self.pure(Primitive::Not, &[x])
    }

    pub fn select(&mut self, condition: Operand, yes: Operand, no: Operand) -> Operand {
        self.pure(Primitive::Select, &[condition, yes, no])
    }

    pub fn is_nonzero(&mut self, x: Operand) -> Operand {
        let zero = self.equal(x, Int(0));
        self.not(zero)
    }

    /// Whether `x` lies from `low` to `high`, both included.
    pub fn between(&mut self, x: Operand, low: i64, high: i64) -> Operand {
        let above_low = self.sub(x, Int(low));
        self.binary(Primitive::Below, above_low, Int(high - low + 1))
    }

    pub fn math(&mut self, function: &'static str, args: &[Operand]) -> Operand {
        self.compute(Op::Math(function), args, Kind::Float)
    }

    /// Calls the runtime. A routine without a result gives `true`.
    pub fn runtime(&mut self, routine: Routine, args: &[Operand]) -> Operand {
        match routine.signature().result {
            Some(kind) => self.compute(Op::Runtime(routine), args, kind),
            None => {
                self.effect_only(Op::Runtime(routine), args);
                Bool(true)
            }
        }
    }

    pub fn read(&mut self, slot: Operand, field: Field, kind: Kind) -> Operand {
        self.compute(Op::Read(field), &[slot], kind)
    }

    pub(super) fn write(&mut self, slot: Operand, field: Field, value: Operand) {
        self.effect_only(Op::Write(field), &[slot, value]);
    }

    /// Builds into a new block, and comes back to the current one.
    pub(super) fn in_block<T>(&mut self, block: BlockId, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.body.at.block, block);
        let result = build(self);
        self.body.at.block = outer;
        result
    }

    /// Code that runs only if `condition` holds, and that changes nothing that the builder knows.
    pub fn when(
        &mut self,
        condition: Operand,
        build: impl FnOnce(&mut Self) -> Built<()>,
    ) -> Built<()> {
        self.choose(condition, |this| build(this).map(|()| Vec::new()), &[]).map(drop)
    }

    /// Such code, whose values take the place of `otherwise`.
    pub fn choose(
        &mut self,
        condition: Operand,
        build: impl FnOnce(&mut Self) -> Built<Vec<Operand>>,
        otherwise: &[Operand],
    ) -> Built<Vec<Operand>> {
        if let Bool(holds) = condition {
            return if holds { build(self) } else { Ok(otherwise.to_vec()) };
        }
        let blocks = vec![self.body.function.new_block(), self.body.function.new_block()];
        let jump = Op::Jump(blocks[0]);
        self.in_block(blocks[0], |this| build(this).map(|values| this.effect_only(jump, &values)))?;
        self.in_block(blocks[1], |this| this.effect_only(jump, otherwise));
        Ok(self.with_results(
            Instruction { blocks, ..Instruction::plain(Op::If, &[condition]) },
            otherwise,
        ))
    }

    /// Appends an instruction whose results have the kinds of `like`.
    pub(super) fn with_results(
        &mut self,
        mut instruction: Instruction,
        like: &[Operand],
    ) -> Vec<Operand> {
        let function = &mut self.body.function;
        instruction.results =
            function.kinds(like).into_iter().map(|it| function.new_value(it)).collect();
        let results = instruction.results.iter().copied().map(Operand::Value).collect();
        self.push(instruction);
        results
    }

    /// Builds the body of a loop over `count` elements, and gives the loop its cost.
    fn vector_loop<T>(
        &mut self,
        node: NodeId,
        kind: LoopKind,
        count: Operand,
        block: BlockId,
        build: impl FnOnce(&mut Self) -> Built<T>,
    ) -> Built<(T, Looping)> {
        let (before, first_temporary) = (self.body.work, self.body.at.locals);
        let result = self.in_block(block, build)?;
        let scalar_time = (self.body.work.saved - before.saved) / self.body.at.weight;
        let each = (scalar_time * cost::ELEMENT / cost::OPERATION).max(cost::ELEMENT);
        self.body.work = before;
        match count.as_int() {
            Some(count @ 0..=poll::SHORT) => self.saves(each * count as f64),
            _ => {
                self.body.work.vector_operations += self.body.at.weight;
                self.body.counts.vector_loops += 1;
            }
        }
        let (site, cost, entry) = (node.0, each as u32, CheckpointId(0));
        Ok((result, Looping { kind, site, cost, entry, first_temporary }))
    }

    /// A loop from 0 up to `count` within a vector operation, which carries `values` along.
    pub fn repeat(
        &mut self,
        node: NodeId,
        kind: LoopKind,
        count: Operand,
        values: &[Operand],
        step: impl FnOnce(&mut Self, Operand, &[Operand]) -> Built<Vec<Operand>>,
    ) -> Built<Vec<Operand>> {
        let function = &mut self.body.function;
        let block = function.new_block();
        let counter = function.add_param(block, Kind::Int);
        let kinds = function.kinds(values);
        let params: Vec<_> = kinds.into_iter().map(|it| function.add_param(block, it)).collect();
        let ((), looping) = self.vector_loop(node, kind, count, block, |this| {
            step(this, counter, &params).map(|next| this.effect_only(Op::Jump(block), &next))
        })?;
        let counted = Instruction::plain(Op::For(looping), &[&[Int(0), count], values].concat());
        Ok(self.with_results(Instruction { blocks: vec![block], ..counted }, values))
    }

    /// Such a loop in a transaction, which ends as soon as the first of its values is true.
    pub fn repeat_until(
        &mut self,
        node: NodeId,
        count: Operand,
        values: &[Operand],
        step: impl FnOnce(&mut Self, Operand, &[Operand]) -> Built<Vec<Operand>>,
    ) -> Built<Vec<Operand>> {
        let [scope, ends, goes_on] = [(); 3].map(|()| self.body.function.new_block());
        self.in_block(scope, |this| {
            let last =
                this.repeat(node, LoopKind::Transaction, count, values, |this, at, values| {
                    let next = step(this, at, values)?;
                    this.in_block(ends, |this| this.effect_only(Op::Jump(scope), &next));
                    this.in_block(goes_on, |this| this.effect_only(Op::Jump(ends), &[]));
                    let test = Instruction::plain(Op::If, &next[..1]);
                    this.push(Instruction { blocks: vec![ends, goes_on], ..test });
                    Ok(next)
                });
            last.map(|last| this.effect_only(Op::Jump(scope), &last))
        })?;
        let scope = Instruction { blocks: vec![scope], ..Instruction::plain(Op::Scope, &[]) };
        Ok(self.with_results(scope, values))
    }

    /// A new vector in `slot`. `element` gives the mode and the stored form of the one at some indices.
    pub fn map(
        &mut self,
        node: NodeId,
        kind: LoopKind,
        slot: Operand,
        extents: &[Operand],
        element: impl FnOnce(&mut Self, &[Operand]) -> Built<(Mode, Operand)>,
    ) -> Built<(Mode, Operand)> {
        let no_memory = self.exit(node, Assumption::Memory, None)?;
        let function = &mut self.body.function;
        let block = function.new_block();
        let indices: Vec<_> =
            extents.iter().map(|_| function.add_param(block, Kind::Int)).collect();
        let (mode, looping) = self.vector_loop(node, kind, extents[0], block, |this| {
            let (mode, stored) = element(this, &indices)?;
            this.effect_only(Op::Jump(block), &[stored]);
            Ok(mode)
        })?;
        let logical = mode == Mode::Logical;
        let op = Op::Map { storage: mode.storage(), logical, looping, no_memory };
        let map = Instruction::plain(op, &[&[slot], extents].concat());
        Ok((mode, self.with_results(Instruction { blocks: vec![block], ..map }, &[slot])[0]))
    }
}
