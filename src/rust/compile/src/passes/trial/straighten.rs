//! Writes a loop's body as straight code. A branch becomes conditions on what it holds
//! and selections of what it gives, and a short inner loop is unrolled.

use rustc_hash::FxHashMap;

use crate::ir::Operand::{Bool, Int, Value};
use crate::ir::{BlockId, Function, Instruction, Op, Operand, Primitive};
use crate::passes::rewrite::{Renaming, copy, renamed};

const MOST_STEPS: usize = 250;
const MOST_UNROLLED: i64 = 16;

/// An instruction without blocks, which the body runs if `when` holds.
pub struct Step {
    pub when: Operand,
    pub instruction: Instruction,
}

/// A copy of a body, which uses that body's parameters.
pub struct Straight {
    pub steps: Vec<Step>,
    /// The values for the next iteration.
    pub next: Vec<Operand>,
}

/// `None` if the body is too long, may be left, or holds another kind of loop.
pub fn straighten(function: &mut Function, body: BlockId) -> Option<Straight> {
    let mut straightener = Straightener {
        function,
        steps: Vec::new(),
        renaming: Renaming::default(),
        arrivals: FxHashMap::default(),
    };
    let next = straightener.join(&[(body, Bool(true))])?.values;
    Some(Straight { steps: straightener.steps, next })
}

/// A path to a label.
struct Arrival {
    when: Operand,
    values: Vec<Operand>,
}

struct Straightener<'a> {
    function: &'a mut Function,
    steps: Vec<Step>,
    renaming: Renaming,
    arrivals: FxHashMap<BlockId, Vec<Arrival>>,
}

impl Straightener<'_> {
    fn append(&mut self, primitive: Primitive, args: &[Operand]) -> Operand {
        let mut code = Vec::new();
        let result = self.function.append(&mut code, primitive, args);
        self.steps.extend(code.pop().map(|instruction| Step { when: Bool(true), instruction }));
        result
    }

    /// Runs each block under its condition, and merges the paths to the label of the first.
    fn join(&mut self, blocks: &[(BlockId, Operand)]) -> Option<Arrival> {
        let label = blocks[0].0;
        self.arrivals.insert(label, Vec::new());
        blocks.iter().try_for_each(|&(block, when)| self.block(block, when))?;
        self.arrivals.remove(&label)?.into_iter().rev().reduce(|later, earlier| Arrival {
            when: self.append(Primitive::Or, &[earlier.when, later.when]),
            values: (earlier.values.iter().zip(later.values))
                .map(|(&one, other)| self.append(Primitive::Select, &[earlier.when, one, other]))
                .collect(),
        })
    }

    fn block(&mut self, block: BlockId, mut when: Operand) -> Option<()> {
        for instruction in self.function[block].instructions.clone() {
            let args: Vec<_> =
                instruction.args.iter().map(|&arg| renamed(arg, &self.renaming)).collect();
            let blocks = &instruction.blocks;
            let after = match instruction.op {
                _ if self.steps.len() > MOST_STEPS => return None,
                Op::Jump(label) => {
                    self.arrivals.get_mut(&label)?.push(Arrival { when, values: args });
                    continue;
                }
                Op::Pure(primitive) => {
                    Arrival { when, values: vec![self.append(primitive, &args)] }
                }
                Op::Scope => self.join(&[(blocks[0], when)])?,
                Op::If => {
                    let opposite = self.append(Primitive::Not, &args);
                    let [yes, no] =
                        [args[0], opposite].map(|it| self.append(Primitive::And, &[when, it]));
                    self.join(&[(blocks[0], yes), (blocks[1], no)])?
                }
                Op::For(_) if !self.function.escapes(&instruction) => {
                    Arrival { when, values: self.unroll(blocks[0], &args, when)? }
                }
                op if op.is_terminator() || op.is_loop() => return None,
                _ => {
                    let instruction = copy(self.function, &instruction, &mut self.renaming);
                    self.steps.push(Step { when, instruction });
                    continue;
                }
            };
            self.renaming.extend(instruction.results.iter().copied().zip(after.values));
            if self.function.escapes(&instruction) {
                when = after.when;
            }
        }
        Some(())
    }

    fn unroll(&mut self, body: BlockId, args: &[Operand], when: Operand) -> Option<Vec<Operand>> {
        let (start, end) = (args[0].as_int()?, args[1].as_int()?);
        if end.checked_sub(start)? > MOST_UNROLLED {
            return None;
        }
        (start..end).try_fold(args[2..].to_vec(), |values, counter| {
            let params = self.function[body].params.iter().copied();
            self.renaming.extend(params.zip([Int(counter)].into_iter().chain(values)));
            Some(self.join(&[(body, when)])?.values)
        })
    }
}

impl Step {
    pub fn result(&self) -> Option<Operand> {
        self.instruction.results.first().copied().map(Value)
    }
}
