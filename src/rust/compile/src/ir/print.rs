//! The IR as text. Values and blocks are numbered as they appear, so that texts can be compared.

use std::fmt::{self, Display, Formatter};

use rustc_hash::FxHashMap;

use super::*;

impl Display for Program {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for function in self.all() {
            let results: String = function.results.iter().map(|kind| format!(" {kind}")).collect();
            writeln!(out, "function[{}{results}] {{", function.locals)?;
            let (values, labels) = Default::default();
            Printer { function, values, labels }.block(Function::ENTRY, 1, out)?;
            writeln!(out, "}}")?;
        }
        Ok(())
    }
}

impl Display for Kind {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{}", lower_case(self))
    }
}

impl Display for Field {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Payload(index) => write!(out, "{index}"),
            named => write!(out, "{}", lower_case(named)),
        }
    }
}

impl Display for Exit {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "r{} c{}", self.reason.0, self.checkpoint.0)?;
        match self.placement {
            Placement::Free => Ok(()),
            Placement::Pinned | Placement::Hoisted => {
                write!(out, " {}", lower_case(self.placement))
            }
        }
    }
}

impl Display for Looping {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{} n{} cost{} c{}", lower_case(self.kind), self.site, self.cost, self.entry.0)
    }
}

pub(super) fn lower_case(item: impl fmt::Debug) -> String {
    format!("{item:?}").to_lowercase()
}

struct Printer<'a> {
    function: &'a Function,
    values: FxHashMap<ValueId, usize>,
    labels: FxHashMap<BlockId, usize>,
}

impl Printer<'_> {
    fn block(&mut self, block: BlockId, depth: usize, out: &mut Formatter<'_>) -> fmt::Result {
        let (function, indent) = (self.function, "  ".repeat(depth));
        let params = self.definitions(&function[block].params);
        writeln!(out, "{}{}({params}):", &indent[2..], self.label(block))?;
        for instruction in &function[block].instructions {
            let args: Vec<_> = instruction.args.iter().map(|&arg| self.operand(arg)).collect();
            let results = self.definitions(&instruction.results);
            let assignment = if results.is_empty() { results } else { results + " = " };
            let line = format!("{assignment}{} {}", self.op(instruction.op), args.join(", "));
            if instruction.blocks.is_empty() {
                writeln!(out, "{indent}{}", line.trim_end())?;
                continue;
            }
            writeln!(out, "{indent}{} {{", line.trim_end())?;
            for &inner in &instruction.blocks {
                self.block(inner, depth + 1, out)?;
            }
            writeln!(out, "{indent}}}")?;
        }
        Ok(())
    }

    fn label(&mut self, block: BlockId) -> String {
        let next = self.labels.len();
        format!("^{}", self.labels.entry(block).or_insert(next))
    }

    fn definitions(&mut self, values: &[ValueId]) -> String {
        let mut define = |&value: &ValueId| {
            let value = Operand::Value(value);
            format!("{}: {}", self.operand(value), self.function.kind(value))
        };
        values.iter().map(&mut define).collect::<Vec<_>>().join(", ")
    }

    fn operand(&mut self, operand: Operand) -> String {
        match operand {
            Operand::Value(value) => {
                let next = self.values.len();
                format!("%{}", self.values.entry(value).or_insert(next))
            }
            Operand::Bool(truth) => truth.to_string(),
            Operand::Int(number) => number.to_string(),
            Operand::Float(bits) if f64::from_bits(bits).is_nan() => format!("{bits:#x}"),
            Operand::Float(bits) => format!("{:?}", f64::from_bits(bits)),
            Operand::Slot(SlotId::Variable(index)) => format!("@v{index}"),
            Operand::Slot(SlotId::Local(index)) => format!("@l{index}"),
        }
    }

    fn op(&mut self, op: Op) -> String {
        match op {
            Op::Pure(primitive) => primitive.name().to_owned(),
            Op::Math(name) => format!("math[{name}]"),
            Op::Rmath(name) => format!("rmath[{name}]"),
            Op::Draw(name) => format!("draw[{name}]"),
            Op::Runtime(routine) => format!("runtime[{}]", routine.signature().name),
            Op::Read(field) => format!("read[{field}]"),
            Op::Write(field) => format!("write[{field}]"),
            Op::Element(storage) => format!("element[{}]", lower_case(storage)),
            Op::Store(storage) => format!("store[{}]", lower_case(storage)),
            Op::Guard(exit) => format!("guard[{exit}]"),
            Op::Check(exit) => format!("check[{exit}]"),
            Op::Exit(exit) => format!("exit[{exit}]"),
            Op::Call(function) => format!("call[{}]", function.0),
            Op::Batches(number) => format!("batches[{number}]"),
            Op::Send | Op::Receive => lower_case(op),
            Op::For(looping) => format!("for[{looping}]"),
            Op::Loop(looping) => format!("loop[{looping}]"),
            Op::Map { storage, logical, looping, no_memory } => {
                let elements = if logical { "logical".to_owned() } else { lower_case(storage) };
                format!("map[{elements} {looping} {no_memory}]")
            }
            Op::Jump(label) => format!("jump[{}]", self.label(label)),
            Op::Poll | Op::Charge | Op::If | Op::Scope | Op::Return | Op::Unreachable => {
                lower_case(op)
            }
        }
    }
}
