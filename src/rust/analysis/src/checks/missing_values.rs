//! The rule `na-comparison`: tests for `NA` that cannot work, and the `NA` of one type used as another's.

use super::finding::{Finding, Rule, Severity};
use super::flow::Flow;
use crate::api::{self, Change, Returns, TypeSet, Variable};
use crate::snapshot::{CastOp, Exit, FuncId, Function, InstId, Op, Operand, Site, Type};

/// LLVM's predicates for floats. The others order two numbers.
const EQUAL: i64 = 1;
const ORDERED: i64 = 7;
const UNORDERED: i64 = 8;
const UNEQUAL: i64 = 14;

/// Conversions and helpers that are looked through to find what a number is.
const MAX_STEPS: usize = 8;

/// What a double is known to be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Number<'a> {
    /// A constant with this name, which is equal to nothing.
    Nan(&'a str),
    /// `NA_INTEGER`, converted.
    IntegerNa,
    /// An element of a double vector.
    Element,
    /// An element of an integer or logical vector, converted.
    IntegerElement(Operand),
}

struct Slip {
    severity: Severity,
    message: String,
    /// The value that it is about.
    value: Operand,
}

pub fn check(flow: &Flow) -> Vec<Finding> {
    let mut findings = Vec::new();
    for id in flow.own_functions() {
        let reader = Reader { flow, id, function: &flow.package.snapshot[id] };
        for (index, inst) in reader.function.insts.iter().enumerate() {
            let Some(slip) = reader.slip(InstId::new(index)) else { continue };
            let source = match slip.value {
                Operand::Inst(source) => reader.function[source].location,
                _ => None,
            };
            let finding =
                Finding::new(Rule::NaComparison, slip.severity, id, inst.location, slip.message);
            let is_elsewhere =
                |at: &_| inst.location.is_none_or(|here| (here.file, here.line) != *at);
            let source = source.filter(|at| is_elsewhere(&(at.file, at.line)));
            findings.push(
                finding.step(source, "the value comes from here").step(inst.location, "used here"),
            );
        }
    }
    findings
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    flow: &'a Flow<'a>,
    id: FuncId,
    function: &'a Function,
}

impl<'a> Reader<'a> {
    fn slip(&self, inst: InstId) -> Option<Slip> {
        let site = Site { function: self.id, inst };
        match self.function[inst].op {
            Op::Other(ref operands) if self.function[inst].ty == Type::Int(1) => match operands[..]
            {
                [value, _, Operand::Int(ORDERED | UNORDERED)] => self.tested_for_nan(value),
                [a, b, Operand::Int(predicate)] => {
                    self.compared(a, b, predicate).or_else(|| self.compared(b, a, predicate))
                }
                _ => None,
            },
            Op::Cast(CastOp::FloatToInt, value, _) => {
                let Number::Nan(name) = self.number(value, MAX_STEPS)? else { return None };
                let message = format!(
                    "{name} is converted to an integer, with a result that depends on the CPU. Use NA_INTEGER."
                );
                Some(Slip { severity: Severity::Warning, message, value })
            }
            Op::Store { value, address, .. } if self.vector_of(address) == Some(TypeSet::REAL) => {
                self.stored(value)
            }
            Op::Call { callee: Operand::Function(callee), ref args } => {
                let name = self.flow.package.snapshot[callee].name.as_str();
                match self.flow.routine(site) {
                    Some(routine) if routine.tests_nan => self.tested_for_nan(*args.first()?),
                    Some(routine) if routine.returns == Returns::Scalar(TypeSet::REAL) => {
                        self.stored(*args.first()?)
                    }
                    Some(routine) if routine.change == Some(Change::Element) => {
                        self.stored(*args.get(2)?)
                    }
                    None if name.starts_with("llvm.is.fpclass") => {
                        self.tested_for_nan(*args.first()?)
                    }
                    Some(_) | None => None,
                }
            }
            _ => None,
        }
    }

    fn compared(&self, other: Operand, value: Operand, predicate: i64) -> Option<Slip> {
        let (severity, message) = match self.number(value, MAX_STEPS)? {
            // `x != x` is how some code spells `ISNAN(x)`.
            Number::Nan(_) if other == value => return None,
            Number::Nan(name) => {
                let outcome = if predicate == UNEQUAL { "true" } else { "false" };
                let remedy = match self.function.definition(other) {
                    Some(Op::Cast(CastOp::IntToFloat, ..)) => "Compare an integer with NA_INTEGER",
                    _ => "Use ISNA() or ISNAN()",
                };
                (
                    Severity::Error,
                    format!("A comparison with {name} is always {outcome}. {remedy}."),
                )
            }
            Number::IntegerNa
                if matches!(predicate, EQUAL | UNEQUAL)
                    && self.number(other, MAX_STEPS)? == Number::Element =>
            {
                let message = "A double is compared with NA_INTEGER, which is not its NA. Use ISNA() or ISNAN().";
                (Severity::Warning, message.to_owned())
            }
            Number::IntegerNa | Number::Element | Number::IntegerElement(_) => return None,
        };
        Some(Slip { severity, message, value })
    }

    fn tested_for_nan(&self, value: Operand) -> Option<Slip> {
        let Number::IntegerElement(element) = self.number(value, MAX_STEPS)? else { return None };
        let terms = &self.flow.paths(self.id).terms;
        // A macro for all types may make both tests.
        let is_tested = self.function.insts.iter().any(|inst| {
            matches!(inst.op, Op::Compare(_, a, b, _) if terms.of(a) == terms.of(element) && self.is_integer_na(b))
        });
        let message =
            "An integer is tested as a double, so its NA is not seen. Compare it with NA_INTEGER.";
        (!is_tested).then(|| Slip {
            severity: Severity::Warning,
            message: message.to_owned(),
            value,
        })
    }

    fn stored(&self, value: Operand) -> Option<Slip> {
        let message = "NA_INTEGER is put in a double vector, where it is -2147483648. Use NA_REAL.";
        let choices = match self.function.definition(value) {
            Some(Op::Phi(incoming)) => incoming.iter().map(|&(_, choice)| choice).collect(),
            _ => vec![value],
        };
        let value = choices
            .into_iter()
            .find(|&choice| self.number(choice, MAX_STEPS) == Some(Number::IntegerNa))?;
        Some(Slip { severity: Severity::Warning, message: message.to_owned(), value })
    }

    fn number(&self, value: Operand, steps: usize) -> Option<Number<'a>> {
        let snapshot = self.flow.package.snapshot;
        let steps = steps.checked_sub(1)?;
        let inst = match value {
            Operand::Float(bits) => {
                return f64::from_bits(bits).is_nan().then_some(Number::Nan("NaN"));
            }
            Operand::Inst(inst) if matches!(self.function[inst].ty, Type::Float | Type::Other) => {
                inst
            }
            _ => return None,
        };
        match self.function[inst].op {
            Op::Load { address: Operand::Global(global, 0), .. } => {
                let name = snapshot[global].name.as_str();
                let spelling = if name == "R_NaReal" { "NA_REAL" } else { name };
                (api::variable(name)? == Variable::NotANumber).then_some(Number::Nan(spelling))
            }
            Op::Cast(CastOp::IntToFloat, integer, _) if self.is_integer_na(integer) => {
                Some(Number::IntegerNa)
            }
            Op::Cast(CastOp::IntToFloat, integer, _) => {
                let is_integer =
                    self.element_of(integer)?.is_within(TypeSet::INTEGER | TypeSet::LOGICAL);
                is_integer.then_some(Number::IntegerElement(integer))
            }
            // A change of precision, or of sign.
            Op::Other(ref operands) if operands.len() == 1 => self.number(operands[0], steps),
            _ if self.element_of(value) == Some(TypeSet::REAL) => Some(Number::Element),
            _ => {
                let id = self.flow.helper(Site { function: self.id, inst })?;
                let [ref only] = snapshot[id].blocks[..] else { return None };
                let Exit::Return(Some(result)) = only.exit else { return None };
                let inner =
                    Reader { id, function: &snapshot[id], ..*self }.number(result, steps)?;
                matches!(inner, Number::Nan(_)).then_some(inner)
            }
        }
    }

    fn is_integer_na(&self, value: Operand) -> bool {
        matches!(self.function.definition(value), Some(&Op::Load { address: Operand::Global(global, 0), .. })
            if matches!(api::variable(&self.flow.package.snapshot[global].name), Some(Variable::Integer(_))))
    }

    /// The types of the vector that a number is read from.
    fn element_of(&self, value: Operand) -> Option<TypeSet> {
        let Operand::Inst(inst) = value else { return None };
        if let Op::Load { address, .. } = self.function[inst].op {
            return self.vector_of(address);
        }
        let routine = self.flow.routine(Site { function: self.id, inst })?;
        let needed = routine.requires.first().filter(|_| routine.returns == Returns::Element);
        routine.coerces.or(needed.map(|needed| needed.1))
    }

    /// The types of the vector that an address points into.
    fn vector_of(&self, mut address: Operand) -> Option<TypeSet> {
        for _ in 0..MAX_STEPS {
            let Operand::Inst(inst) = address else { break };
            address = match self.function[inst].op {
                Op::Offset { base, .. } => base,
                Op::Phi(ref incoming) => incoming.first()?.1,
                _ => {
                    let routine = self.flow.routine(Site { function: self.id, inst })?;
                    let needed = routine.requires.first()?;
                    return matches!(routine.returns, Returns::Data(_)).then_some(needed.1);
                }
            };
        }
        None
    }
}
