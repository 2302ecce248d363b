//! Reads what `print` writes, for the tests of passes. It panics on anything else.

use std::iter::Peekable;
use std::str::SplitWhitespace;

use rustc_hash::FxHashMap;

use super::print::lower_case;
use super::*;

pub fn parse(text: &str) -> Program {
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let mut lines = lines.filter(|line| !line.starts_with('#')).peekable();
    let mut program = Program::default();
    while let Some(header) = lines.next() {
        let mut words = bracketed(header).split_whitespace();
        let mut parser = Parser::default();
        parser.function.locals = number(&mut words, "");
        parser.function.results = words.map(kind).collect();
        parser.labels.insert(lines.peek().unwrap().split('(').next().unwrap(), Function::ENTRY);
        parser.blocks(&mut lines);
        program.functions.push(parser.function);
    }
    program
}

fn bracketed(text: &str) -> &str {
    text.split(['[', ']']).nth(1).unwrap_or("")
}

fn named<T: std::fmt::Debug + Copy>(name: &str, choices: &[T]) -> T {
    *choices.iter().find(|choice| lower_case(choice) == name).expect(name)
}

fn kind(name: &str) -> Kind {
    named(name, &[Kind::Bool, Kind::Int, Kind::Float, Kind::Wide, Kind::Pointer])
}

fn storage(name: &str) -> Storage {
    match name {
        "float64" => Storage::Float64,
        "byte" => Storage::Byte,
        _ => Storage::Int32,
    }
}

fn field(name: &str) -> Field {
    let fields = [Field::Tag, Field::Forced, Field::Writable, Field::Buffer];
    name.parse().map_or_else(|_| named(name, &fields), Field::Payload)
}

fn number(words: &mut SplitWhitespace<'_>, prefix: &str) -> u32 {
    words.next().unwrap().strip_prefix(prefix).unwrap().parse().unwrap()
}

fn exit(words: &mut SplitWhitespace<'_>) -> Exit {
    Exit {
        reason: ReasonId(number(words, "r")),
        checkpoint: CheckpointId(number(words, "c")),
        placement: (words.next())
            .map_or(Placement::Free, |word| named(word, &[Placement::Pinned, Placement::Hoisted])),
    }
}

fn looping(words: &mut SplitWhitespace<'_>) -> Looping {
    let kinds = [LoopKind::Source, LoopKind::Transaction, LoopKind::Update];
    Looping {
        kind: named(words.next().unwrap(), &kinds),
        site: number(words, "n"),
        cost: number(words, "cost"),
        entry: CheckpointId(number(words, "c")),
        first_temporary: u32::MAX,
    }
}

#[derive(Default)]
struct Parser<'a> {
    function: Function,
    values: FxHashMap<&'a str, ValueId>,
    labels: FxHashMap<&'a str, BlockId>,
}

impl<'a> Parser<'a> {
    /// Reads blocks up to a closing brace.
    fn blocks(&mut self, lines: &mut Peekable<impl Iterator<Item = &'a str>>) -> Vec<BlockId> {
        let mut blocks = Vec::new();
        while let Some(line) = lines.next().filter(|&line| line != "}") {
            if let Some((label, params)) = line.strip_suffix("):").and_then(|it| it.split_once('('))
            {
                let block = *self.labels.entry(label).or_insert_with(|| self.function.new_block());
                self.function[block].params = self.definitions(params);
                blocks.push(block);
                continue;
            }
            let mut instruction = self.instruction(line.trim_end_matches('{'));
            if line.ends_with('{') {
                instruction.blocks = self.blocks(lines);
            }
            self.function[*blocks.last().unwrap()].instructions.push(instruction);
        }
        blocks
    }

    fn definitions(&mut self, text: &'a str) -> Vec<ValueId> {
        let mut define = |definition: &'a str| {
            let (name, kind_name) = definition.split_once(": ")?;
            let new_value = || self.function.new_value(kind(kind_name));
            Some(*self.values.entry(name).or_insert_with(new_value))
        };
        text.split(", ").filter_map(&mut define).collect()
    }

    fn instruction(&mut self, line: &'a str) -> Instruction {
        let (results, rest) = line.split_once(" = ").unwrap_or(("", line));
        let end = rest.find(']').map(|at| at + 1).or(rest.find(' ')).unwrap_or(rest.len());
        let args = rest[end..].split(',').map(str::trim).filter(|arg| !arg.is_empty());
        Instruction {
            op: self.op(&rest[..end]),
            args: args.map(|arg| self.operand(arg)).collect(),
            results: self.definitions(results),
            blocks: Vec::new(),
        }
    }

    fn operand(&self, text: &str) -> Operand {
        let index = |prefix| text.strip_prefix(prefix)?.parse().ok();
        let bits = || u64::from_str_radix(text.strip_prefix("0x")?, 16).ok();
        (self.values.get(text).copied().map(Operand::Value))
            .or(index("@v").map(SlotId::Variable).map(Operand::Slot))
            .or(index("@l").map(SlotId::Local).map(Operand::Slot))
            .or(text.parse().ok().map(Operand::Bool))
            .or(text.parse().ok().map(Operand::Int))
            .or(text.parse().ok().map(Operand::float))
            .or(bits().map(Operand::Float))
            .expect(text)
    }

    fn op(&self, text: &str) -> Op {
        let (name, detail) = (text.split('[').next().unwrap(), bracketed(text));
        let words = &mut detail.split_whitespace();
        if let Some(&primitive) = Primitive::ALL.iter().find(|it| it.name() == name) {
            return Op::Pure(primitive);
        }
        match name {
            "math" => Op::Math(detail.to_owned().leak()),
            "rmath" => Op::Rmath(detail.to_owned().leak()),
            "draw" => Op::Draw(detail.to_owned().leak()),
            "runtime" => {
                let mut routines = crate::abi::Routine::ALL.iter();
                Op::Runtime(*routines.find(|it| it.signature().name == detail).expect(detail))
            }
            "read" => Op::Read(field(detail)),
            "write" => Op::Write(field(detail)),
            "element" => Op::Element(storage(detail)),
            "store" => Op::Store(storage(detail)),
            "guard" => Op::Guard(exit(words)),
            "check" => Op::Check(exit(words)),
            "exit" => Op::Exit(exit(words)),
            "call" => Op::Call(FunctionId(number(words, ""))),
            "for" => Op::For(looping(words)),
            "loop" => Op::Loop(looping(words)),
            "map" => {
                let elements = words.next().unwrap();
                let (storage, logical) = (storage(elements), elements == "logical");
                Op::Map { storage, logical, looping: looping(words), no_memory: exit(words) }
            }
            "jump" => Op::Jump(self.labels[detail]),
            plain => named(
                plain,
                &[Op::Poll, Op::Charge, Op::If, Op::Scope, Op::Return, Op::Unreachable],
            ),
        }
    }
}
