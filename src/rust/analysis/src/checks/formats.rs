//! The rule `format-string`: calls of `error()`, `Rprintf()` and their kin that do not fit their format.

use super::finding::{Finding, Rule, Severity, counted};
use super::flow::Flow;
use crate::snapshot::{Op, Operand, Site, Type};

/// What a conversion reads.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Of this many bits.
    Integer(u8),
    Double,
    LongDouble,
    Text,
    Pointer,
    /// Only an argument can be one.
    Object,
}

struct Conversion {
    text: String,
    kind: Kind,
}

pub fn check(flow: &Flow) -> Vec<Finding> {
    let package = flow.package;
    let written =
        flow.own_functions().into_iter().filter(|&id| package.snapshot[id].wraps.is_none());
    let calls = written.flat_map(|id| flow.calls(id));
    let findings = calls.filter_map(|call| {
        let (&format, given) =
            flow.args(call).get(format_position(flow, call)?..)?.split_first()?;
        let inst = &package.snapshot[call];
        let (severity, message) = match literal(flow, call, format) {
            Some(text) => misfit(flow, call, &conversions(text)?, given)?,
            None if given.is_empty() => variable_format(flow, call, format)?,
            None => return None,
        };
        let message = format!("{} {message}", package.callee_name(&inst.op));
        let finding =
            Finding::new(Rule::FormatString, severity, call.function, inst.location, message);
        Some(finding.step(inst.location, "formatted here"))
    });
    findings.collect()
}

/// For R's and C's routines, and for a function that hands its last named parameter and its `...` to one.
fn format_position(flow: &Flow, call: Site) -> Option<usize> {
    let Some(helper) = flow.helper(call) else {
        return flow.routine(call).filter(|routine| !routine.takes_va_list)?.format;
    };
    let function = &flow.package.snapshot[helper];
    let last = function.params.len().checked_sub(1).filter(|_| function.variadic)?;
    let hands_on = |inner| {
        let position = flow
            .routine(inner)
            .and_then(|routine| routine.format.filter(|_| routine.takes_va_list));
        position.and_then(|it| flow.args(inner).get(it)) == Some(&Operand::Param(last as u32))
    };
    flow.calls(helper).any(hands_on).then_some(last)
}

/// The text of a string literal, or of one that is translated.
fn literal<'a>(flow: &Flow<'a>, call: Site, format: Operand) -> Option<&'a [u8]> {
    let Operand::Inst(inst) = format else { return flow.package.snapshot.string(format) };
    let inner = Site { inst, ..call };
    flow.routine(inner).filter(|routine| routine.translates)?;
    flow.package.snapshot.string(*flow.args(inner).get(1)?)
}

fn variable_format(flow: &Flow, call: Site, format: Operand) -> Option<(Severity, String)> {
    let function = &flow.package.snapshot[call.function];
    let is_literal = |value| literal(flow, call, value).is_some();
    let severity = match function.definition(format) {
        Some(&Op::Select { then, otherwise, .. }) if is_literal(then) && is_literal(otherwise) => {
            return None;
        }
        Some(Op::Phi(incoming)) if incoming.iter().all(|&(_, value)| is_literal(value)) => {
            return None;
        }
        // Text that is made at run time. Any other may always be a literal.
        Some(Op::Alloca | Op::Offset { .. } | Op::Call { .. }) => Severity::Warning,
        Some(_) | None => Severity::Note,
    };
    let message = "takes this text as its format, so a % in it reads an argument that is not there. Put \"%s\" before it.";
    Some((severity, message.to_owned()))
}

fn misfit(
    flow: &Flow,
    call: Site,
    wanted: &[Conversion],
    given: &[Operand],
) -> Option<(Severity, String)> {
    let wrong = wanted.iter().zip(given).find_map(|(conversion, &value)| {
        let kind = kind_of(flow, call, value, conversion.kind)?;
        let severity = match (conversion.kind, kind) {
            (wanted, given) if wanted == given => return None,
            (Kind::Text | Kind::Pointer, Kind::Pointer) | (Kind::Pointer, Kind::Object) => {
                return None;
            }
            // Small numbers come out right on most machines.
            (Kind::Integer(_), Kind::Integer(_)) => Severity::Warning,
            _ => Severity::Error,
        };
        let Conversion { text, kind: wanted } = conversion;
        Some((
            severity,
            format!("is given {} for `{text}`, which takes {}.", kind.name(), wanted.name()),
        ))
    });
    let severity = if given.len() < wanted.len() { Severity::Error } else { Severity::Note };
    let message = format!(
        "is given {} for a format that takes {}.",
        counted(given.len(), "value"),
        wanted.len()
    );
    wrong.or((given.len() != wanted.len()).then_some((severity, message)))
}

/// `None` if it is not known.
fn kind_of(flow: &Flow, call: Site, value: Operand, wanted: Kind) -> Option<Kind> {
    let function = &flow.package.snapshot[call.function];
    let is_object = match value {
        // A snapshot does not keep the width of a constant.
        Operand::Int(_) => {
            return Some(if let Kind::Integer(_) = wanted { wanted } else { Kind::Integer(32) });
        }
        Operand::Float(_) if wanted == Kind::LongDouble => return None,
        Operand::Param(position) => {
            function.params[position as usize].declared.as_ref().is_some_and(|it| it.is_sexp)
        }
        Operand::Inst(inst) => {
            flow.routine(Site { inst, ..call }).is_some_and(|routine| routine.owner.is_some())
        }
        _ => false,
    };
    match function.type_of(value) {
        Type::Int(bits) => Some(Kind::Integer(bits)),
        Type::Float if wanted == Kind::LongDouble => None,
        Type::Float => Some(Kind::Double),
        Type::Pointer => Some(if is_object { Kind::Object } else { Kind::Pointer }),
        Type::Void | Type::Other => None,
    }
}

impl Kind {
    fn name(self) -> String {
        match self {
            Self::Integer(bits) => format!("an integer of {bits} bits"),
            Self::Double => "a double".to_owned(),
            Self::LongDouble => "a long double".to_owned(),
            Self::Text => "a C string".to_owned(),
            Self::Pointer => "a pointer".to_owned(),
            Self::Object => "a SEXP".to_owned(),
        }
    }
}

/// One for each argument that a format reads. `None` if it has an extension, such as `%1$s`.
fn conversions(mut format: &[u8]) -> Option<Vec<Conversion>> {
    let mut all = Vec::new();
    while let Some(start) = format.iter().position(|&byte| byte == b'%') {
        let rest = &format[start + 1..];
        let (options, rest) =
            rest.split_at(rest.iter().position(|byte| !b"-+ #'0123456789.*hlLjzt".contains(byte))?);
        let has = |letters: &[u8]| options.iter().any(|byte| letters.contains(byte));
        let text = String::from_utf8_lossy(&format[start..start + options.len() + 2]).into_owned();
        format = &rest[1..];
        let kind = match rest[0] {
            b'%' => continue,
            b'c' => Kind::Integer(32),
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => {
                Kind::Integer(if has(b"lLjzt") { usize::BITS as u8 } else { 32 })
            }
            b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => {
                if has(b"L") {
                    Kind::LongDouble
                } else {
                    Kind::Double
                }
            }
            b's' => Kind::Text,
            b'p' | b'n' => Kind::Pointer,
            _ => return None,
        };
        let stars = options.iter().filter(|&&byte| byte == b'*');
        all.extend(stars.map(|_| Conversion { text: "*".to_owned(), kind: Kind::Integer(32) }));
        all.push(Conversion { text, kind });
    }
    Some(all)
}
