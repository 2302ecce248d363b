//! Makes the parallel stage of a nest from the loops of a better order.

use llvmr_loops::affine::{self, parameter_named, statement_named};
use llvmr_loops::{Comparison, Expr, Node, Op as Operator, unroll_and_jam};
use rustc_hash::FxHashMap;

use super::FAILURE;
use super::accesses::Around;
use super::flow;
use super::linear::Linear;
use super::nest::{Nest, Preamble};
use super::outline::Outline;
use super::registers;
use super::undo::Insertion;
use crate::abi::{self, Routine};
use crate::ir::Operand::{Bool, Int, Slot, Value};
use crate::ir::Primitive::{self, *};
use crate::ir::{
    BlockId, Field, Function, Instruction, Kind, LoopKind, Looping, Op, Operand, SlotId, Storage,
    ValueId,
};
use crate::passes::rewrite::{Renaming, copy_all, renamed};

/// A value that needs more elements is not expanded, and the plain loop runs.
const LONGEST_EXPANSION: i64 = 1 << 24;
/// The statements of a jammed loop take LLVM longer than they gain past this many instructions.
const LARGEST_JAMMED: usize = 60;

/// The vector that stands for a value.
struct Expansion {
    data: Operand,
    /// For each loop, the least value of its counter and the elements that one step of it moves.
    axes: Vec<(Linear, Operand)>,
}

struct Lowering<'a> {
    nest: &'a Nest<'a>,
    function: Function,
    looping: Looping,
    expansions: FxHashMap<ValueId, Expansion>,
    counters: FxHashMap<String, Linear>,
}

/// The stage, without its parameters; `None` if there is no better order, or none is found in time.
pub fn stage(outline: &Outline, nest: &Nest<'_>, insertions: &[Insertion]) -> Option<Function> {
    let mut tree = affine::reorder(&nest.describe()?).ok()??;
    if nest.statements.iter().all(|it| it.code.len() <= LARGEST_JAMMED) {
        unroll_and_jam(&mut tree);
    }
    let mut function = nest.function.clone();
    let mut code = function.take(Function::ENTRY);
    code.truncate(outline.place().index);
    code.extend(
        insertions.iter().filter(|it| it.place == outline.place()).flat_map(|it| it.code.clone()),
    );
    let (expansions, counters) = Default::default();
    let mut lowering = Lowering { nest, function, looping: outline.looping, expansions, counters };
    lowering.preamble(&nest.preamble, Renaming::default(), &mut code);
    let mut expanded: Vec<_> = nest.expanded.iter().collect();
    expanded.sort_by_key(|entry| entry.0);
    for (&value, loops) in expanded {
        lowering.allocate(value, loops, &mut code);
    }
    lowering.node(&tree, &mut code)?;
    code.push(Instruction::plain(Op::Return, &[]));
    lowering.function[Function::ENTRY].instructions = code;
    registers::run(&mut lowering.function);
    Some(lowering.function)
}

impl Lowering<'_> {
    fn counted(
        &mut self,
        looping: Looping,
        bounds: [Operand; 2],
        body: BlockId,
        mut code: Vec<Instruction>,
    ) -> Instruction {
        code.push(Instruction::plain(Op::Jump(body), &[]));
        self.function[body].instructions = code;
        Instruction { blocks: vec![body], ..Instruction::plain(Op::For(looping), &bounds) }
    }

    /// Computes a value again, from the counters that `renaming` has.
    fn repeat(
        &mut self,
        operand: Operand,
        renaming: &mut Renaming,
        code: &mut Vec<Instruction>,
    ) -> Operand {
        let reader = &self.nest.accesses.reader;
        if let Value(value) = operand
            && !reader.is_invariant(operand)
            && !renaming.contains_key(&value)
            && let Some((primitive, args)) = reader.inside.primitive(operand)
        {
            let args: Vec<_> = args.iter().map(|&it| self.repeat(it, renaming, code)).collect();
            renaming.insert(value, self.function.append(code, primitive, &args));
        }
        renamed(operand, renaming)
    }

    fn preamble(
        &mut self,
        preamble: &Preamble,
        mut renaming: Renaming,
        code: &mut Vec<Instruction>,
    ) {
        for value in flow::free_in(&self.function, &preamble.code) {
            self.repeat(Value(value), &mut renaming, code);
        }
        code.extend(copy_all(
            &mut self.function,
            &preamble.code,
            &mut renaming,
            &mut FxHashMap::default(),
        ));
        for (around, inner) in &preamble.inner {
            let bounds = [around.start, around.end].map(|it| self.repeat(it, &mut renaming, code));
            let (body, mut within, mut inside) =
                (self.function.new_block(), renaming.clone(), Vec::new());
            within.insert(around.counter, self.function.add_param(body, Kind::Int));
            self.preamble(inner, within, &mut inside);
            let looping = Looping { kind: LoopKind::Transaction, cost: 0, ..self.looping };
            code.push(self.counted(looping, bounds, body, inside));
        }
    }

    /// The outermost counter goes through neighbouring elements, since it is the one that moves in.
    fn allocate(&mut self, value: ValueId, loops: &[Around], code: &mut Vec<Instruction>) {
        let (reader, function) = (&self.nest.accesses.reader, &mut self.function);
        let extreme = |bound: Linear, depth: usize, sign: i64| {
            loops[..depth].iter().rev().fold(bound, |bound, around| {
                let last = reader.linear(around.end).plus(-1, &Linear::number(1));
                let rises = bound.factor(around.counter).signum() == sign;
                bound.with(around.counter, &if rises { last } else { reader.linear(around.start) })
            })
        };
        let (mut axes, mut length) = (Vec::new(), Int(1));
        for (depth, around) in loops.iter().enumerate() {
            let least = extreme(reader.linear(around.start), depth, -1);
            let extent =
                extreme(reader.linear(around.end), depth, 1).plus(-1, &least).emit(function, code);
            let most = if depth == 0 { abi::TILE } else { LONGEST_EXPANSION };
            let extent = function.append(code, Max, &[extent, Int(0)]);
            let fits = function.append(code, AtMost, &[extent, Int(most)]);
            axes.push((least, length));
            length =
                function.append(code, Mul, &[length, if depth == 0 { Int(most) } else { extent }]);
            let is_moderate = function.append(code, AtMost, &[length, Int(LONGEST_EXPANSION)]);
            code.extend(
                [fits, is_moderate].map(|it| Instruction::plain(Op::Guard(FAILURE), &[it])),
            );
        }
        let slot = Slot(SlotId::Local(function.locals));
        function.locals += 1;
        let allocate = Op::Runtime(Routine::Allocate);
        let is_there =
            function.produce(code, allocate, &[slot, Int(abi::MODE_DOUBLE), length], Kind::Bool);
        code.push(Instruction::plain(Op::Guard(FAILURE), &[is_there]));
        let data = function.produce(code, Op::Read(Field::Payload(0)), &[slot], Kind::Pointer);
        self.expansions.insert(value, Expansion { data, axes });
    }

    fn address(
        &mut self,
        value: ValueId,
        counters: &[Linear],
        code: &mut Vec<Instruction>,
    ) -> [Operand; 2] {
        let (Expansion { data, axes }, function) = (&self.expansions[&value], &mut self.function);
        let index = axes.iter().zip(counters).fold(Int(0), |sum, ((least, step), counter)| {
            let steps = counter.clone().plus(-1, least).emit(function, code);
            let moved = function.append(code, Mul, &[steps, *step]);
            function.append(code, Add, &[sum, moved])
        });
        [*data, index]
    }

    fn load(
        &mut self,
        value: ValueId,
        counters: &[Linear],
        code: &mut Vec<Instruction>,
    ) -> Operand {
        let (address, kind) =
            (self.address(value, counters, code), self.function.kind(Value(value)));
        let storage = if kind == Kind::Float { Storage::Float64 } else { Storage::Int64 };
        let number = self.function.produce(code, Op::Element(storage), &address, storage.kind());
        if kind == Kind::Bool {
            self.function.append(code, Less, &[Int(0), number])
        } else {
            number
        }
    }

    fn store(
        &mut self,
        value: ValueId,
        number: Operand,
        counters: &[Linear],
        code: &mut Vec<Instruction>,
    ) {
        let ([data, index], kind) =
            (self.address(value, counters, code), self.function.kind(number));
        let storage = if kind == Kind::Float { Storage::Float64 } else { Storage::Int64 };
        let number = if kind == Kind::Bool {
            self.function.append(code, BoolToInt, &[number])
        } else {
            number
        };
        code.push(Instruction::plain(Op::Store(storage), &[data, index, number]));
    }

    fn statement(
        &mut self,
        number: usize,
        counters: &[Linear],
        code: &mut Vec<Instruction>,
    ) -> Option<()> {
        let (nest, mut renaming) = (self.nest, Renaming::default());
        let statement = nest.statements.get(number)?;
        for (around, counter) in statement.loops.iter().zip(counters) {
            renaming.insert(around.counter, counter.emit(&mut self.function, code));
        }
        for input in nest.inputs(number) {
            let now = match nest.expansion_of(input) {
                Some(value) => self.load(value, counters, code),
                None => self.repeat(Value(input), &mut renaming, code),
            };
            renaming.insert(input, now);
        }
        let (mut labels, mut sets) = (FxHashMap::default(), Vec::new());
        let scope = statement
            .label
            .as_ref()
            .map(|(body, _)| *labels.entry(*body).or_insert(self.function.new_block()));
        let copied = copy_all(&mut self.function, &statement.code, &mut renaming, &mut labels);
        if let Some((scope, (_, carried))) = scope.zip(statement.label.as_ref()) {
            let kinds = self.function.kinds_of(carried);
            let results: Vec<_> =
                kinds.into_iter().map(|kind| self.function.new_value(kind)).collect();
            sets.extend(carried.iter().copied().zip(results.iter().copied().map(Value)));
            self.function[scope].instructions = copied;
            code.push(Instruction {
                results,
                op: Op::Scope,
                args: Vec::new(),
                blocks: vec![scope],
            });
        } else {
            code.extend(copied);
        }
        sets.extend(statement.sets.iter().map(|&(value, to)| (value, renamed(to, &renaming))));
        sets.into_iter().for_each(|(value, to)| self.store(value, to, counters, code));
        Some(())
    }

    fn node(&mut self, node: &Node, code: &mut Vec<Instruction>) -> Option<()> {
        match node {
            Node::Block(nodes) => nodes.iter().try_for_each(|it| self.node(it, code))?,
            Node::Statement(name, indices) => {
                let counters: Vec<_> =
                    indices.iter().map(|it| self.linear(it, code)).collect::<Option<_>>()?;
                self.statement(statement_named(name)?, &counters, code)?;
            }
            Node::If(condition, yes, no) => {
                let (condition, blocks) =
                    (self.operand(condition, code)?, [(); 2].map(|()| self.function.new_block()));
                for (block, arm) in blocks.into_iter().zip([Some(yes), no.as_ref()]) {
                    let mut inside = Vec::new();
                    arm.map_or(Some(()), |it| self.node(it, &mut inside))?;
                    inside.push(Instruction::plain(Op::Jump(blocks[0]), &[]));
                    self.function[block].instructions = inside;
                }
                code.push(Instruction {
                    blocks: blocks.to_vec(),
                    ..Instruction::plain(Op::If, &[condition])
                });
            }
            Node::For(looped) => {
                let first = self.linear(&looped.first, code)?;
                let span = self
                    .linear(&looped.last, code)?
                    .plus(-1, &first)
                    .plus(1, &Linear::number(looped.step));
                let span = span.emit(&mut self.function, code);
                let count = self.function.append(code, Div, &[span, Int(looped.step)]);
                let (body, mut inside) = (self.function.new_block(), Vec::new());
                let steps = Linear::of(self.function.add_param(body, Kind::Int));
                self.counters.insert(looped.counter.clone(), first.plus(looped.step, &steps));
                self.node(&looped.body, &mut inside)?;
                let looping = self.looping_for(&looped.body, &inside);
                code.push(self.counted(looping, [Int(0), count], body, inside));
            }
        }
        Some(())
    }

    /// Checks are deferred in a transaction, and those within branches are tried in a source loop.
    fn looping_for(&self, body: &Node, code: &[Instruction]) -> Looping {
        let branches = code.iter().any(|it| {
            matches!(it.op, Op::If | Op::Scope) || it.op.is_loop() && body.loops().next().is_none()
        });
        let fuel = |(name, _)| Some(self.nest.statements.get(statement_named(name)?)?.fuel);
        let cost = if body.loops().next().is_some() {
            0
        } else {
            body.statements().filter_map(fuel).fold(0, u32::saturating_add)
        };
        Looping {
            kind: if branches { LoopKind::Source } else { LoopKind::Transaction },
            cost,
            ..self.looping
        }
    }

    fn linear(&mut self, expr: &Expr, code: &mut Vec<Instruction>) -> Option<Linear> {
        let Expr::Call(operator, operands) = expr else {
            return match expr {
                Expr::Number(number) => Some(Linear::number(*number)),
                Expr::Name(name) => match parameter_named(name) {
                    Some(number) => Some(Linear::of(Value(ValueId(number)))),
                    None => self.counters.get(name).cloned(),
                },
                Expr::Truth(_) | Expr::Call(..) | Expr::Element(..) | Expr::Address(..) => None,
            };
        };
        Some(match (operator, &operands[..]) {
            (Operator::Negate, [x]) => Linear::default().plus(-1, &self.linear(x, code)?),
            (Operator::Add, [x, y]) => self.linear(x, code)?.plus(1, &self.linear(y, code)?),
            (Operator::Subtract, [x, y]) => self.linear(x, code)?.plus(-1, &self.linear(y, code)?),
            (Operator::Multiply, [Expr::Number(factor), x] | [x, Expr::Number(factor)]) => {
                Linear::default().plus(*factor, &self.linear(x, code)?)
            }
            (Operator::Multiply, _) => return None,
            _ => Linear::of(self.operand(expr, code)?),
        })
    }

    /// All of isl's divisors are positive, and rounding down suits each of its divisions.
    fn operand(&mut self, expr: &Expr, code: &mut Vec<Instruction>) -> Option<Operand> {
        let (operator, operands) = match expr {
            Expr::Truth(truth) => return Some(Bool(*truth)),
            Expr::Call(
                Operator::Negate | Operator::Add | Operator::Subtract | Operator::Multiply,
                _,
            )
            | Expr::Number(_)
            | Expr::Name(_)
            | Expr::Element(..)
            | Expr::Address(..) => {
                return Some(self.linear(expr, code)?.emit(&mut self.function, code));
            }
            Expr::Call(operator, operands) => (operator, operands),
        };
        let mut args: Vec<_> =
            operands.iter().map(|it| self.operand(it, code)).collect::<Option<_>>()?;
        let primitive: Primitive = match operator {
            Operator::Divide(kind) if kind.is_remainder() => Mod,
            Operator::Divide(_) => Div,
            Operator::Min => Min,
            Operator::Max => Max,
            Operator::And | Operator::AndThen => And,
            Operator::Or | Operator::OrElse => Or,
            Operator::Compare(Comparison::Equal) => Equal,
            Operator::Compare(Comparison::Less | Comparison::Greater) => Less,
            Operator::Compare(Comparison::LessOrEqual | Comparison::GreaterOrEqual) => AtMost,
            Operator::If | Operator::Select => {
                return Some(self.function.append(code, Select, &args));
            }
            Operator::Compare(Comparison::NotEqual) | Operator::Not => return None,
            Operator::Negate | Operator::Add | Operator::Subtract | Operator::Multiply => {
                return None;
            }
        };
        if let Operator::Compare(Comparison::Greater | Comparison::GreaterOrEqual) = operator {
            args.reverse();
        }
        let wanted = primitive.params(&[Kind::Int])[0];
        args.iter().all(|&it| self.function.kind(it) == wanted).then_some(())?;
        args.into_iter().reduce(|x, y| self.function.append(code, primitive, &[x, y]))
    }
}
