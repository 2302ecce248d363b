//! The constraint strings of inline assembly. LLVM's own parser can abort on a malformed one.

use crate::{Error, ErrorKind, Result, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Output,
    Input,
    Label,
    Clobber,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Output => "output",
            Self::Input => "input",
            Self::Label => "label",
            Self::Clobber => "clobber",
        }
    }
}

#[derive(Debug)]
pub struct Constraint<'a> {
    text: &'a str,
    pub role: Role,
    pub indirect: bool,
    pub early_clobber: bool,
    pub commutative: bool,
    /// The codes of each alternative, of which there is at least one.
    pub alternatives: Vec<Vec<&'a str>>,
    /// For an output, the inputs that match it: the alternative they do so in, and their index.
    matched_by: Vec<(Option<usize>, usize)>,
}

type Rule = &'static str;

fn broken(index: usize, text: &str, rule: &str) -> Error {
    let message = format!("constraint {} (\"{text:.60}\") is not valid: {rule}.", index + 1);
    Error::new(ErrorKind::Argument, message).with("position", index as i32 + 1).with("rule", rule)
}

pub fn parse(constraints: &str) -> Result<Vec<Constraint<'_>>> {
    let mut parsed = Vec::new();
    for text in constraints.split(',').filter(|_| !constraints.is_empty()) {
        let next = Constraint::parse(text, &mut parsed)
            .map_err(|rule| broken(parsed.len(), text, rule))?;
        parsed.push(next);
    }
    Ok(parsed)
}

/// Removes `prefix` from the start of `rest`, if it is there.
fn take(rest: &mut &str, prefix: char) -> bool {
    rest.strip_prefix(prefix).map(|after| *rest = after).is_some()
}

impl<'a> Constraint<'a> {
    fn parse(text: &'a str, earlier: &mut [Constraint<'a>]) -> std::result::Result<Self, Rule> {
        if !text.is_ascii() {
            return Err("a constraint is written in ASCII");
        }
        let mut rest = text;
        let prefixes = [('=', Role::Output), ('~', Role::Clobber), ('!', Role::Label)];
        let role = prefixes
            .into_iter()
            .find(|&(it, _)| take(&mut rest, it))
            .map_or(Role::Input, |it| it.1);
        if role == Role::Clobber && !rest.starts_with('{') {
            return Err("a clobber names a register in braces, as in ~{memory}");
        }
        let indirect = take(&mut rest, '*');
        let (mut early_clobber, mut commutative) = (false, false);
        loop {
            let modifier = match rest.as_bytes().first() {
                None => return Err("a constraint needs a code, such as r"),
                Some(b'&') if role != Role::Output => {
                    return Err("only an output can be an early clobber (&)");
                }
                Some(b'&') => &mut early_clobber,
                Some(b'%') => &mut commutative,
                Some(b'#' | b'*') => {
                    return Err("# is no modifier, and * goes once, before the modifiers");
                }
                Some(_) => break,
            };
            if std::mem::replace(modifier, true) {
                return Err("a modifier may be given only once");
            }
            rest = &rest[1..];
        }
        let mut constraint = Self {
            text,
            role,
            indirect,
            early_clobber,
            commutative,
            alternatives: Vec::new(),
            matched_by: Vec::new(),
        };
        let mut codes = Vec::new();
        while !rest.is_empty() {
            if take(&mut rest, '|') {
                constraint.alternatives.push(std::mem::take(&mut codes));
                continue;
            }
            let is_match = rest.starts_with(|it: char| it.is_ascii_digit());
            let code = take_code(&mut rest)?;
            if is_match {
                constraint.tie(code, earlier)?;
            }
            codes.push(code);
        }
        constraint.alternatives.push(codes);
        Ok(constraint)
    }

    /// Ties the alternative that is being parsed to the output that `digits` count to, from 0.
    fn tie(&self, digits: &str, earlier: &mut [Constraint<'a>]) -> std::result::Result<(), Rule> {
        if self.role != Role::Input {
            return Err("only an input can have a matching digit");
        }
        let index = earlier.len();
        let output = digits.parse().ok().and_then(|at: usize| earlier.get_mut(at));
        let output = output
            .filter(|it| it.role == Role::Output)
            .ok_or("a matching digit must name an earlier output, counting from 0")?;
        let alternative = self.text.contains('|').then_some(self.alternatives.len());
        let bars = output.text.matches('|').count();
        if alternative.is_some_and(|at| bars == 0 || at > bars) {
            return Err(
                "a matching digit in an alternative needs an output that has that alternative",
            );
        }
        let clashes = |&(other, by): &(Option<usize>, usize)| {
            other == alternative && (by != index || other.is_some())
        };
        if output.matched_by.iter().any(clashes) {
            return Err("a matching digit must name an output that no other input matches");
        }
        if !output.matched_by.contains(&(alternative, index)) {
            output.matched_by.push((alternative, index));
        }
        Ok(())
    }

    /// Whether the call passes a value for it. An indirect output is passed as its address.
    pub fn is_argument(&self) -> bool {
        self.role == Role::Input || (self.role == Role::Output && self.indirect)
    }

    pub fn is_result(&self) -> bool {
        self.role == Role::Output && !self.indirect
    }
}

/// `rest` is ASCII and not empty.
fn take_code<'a>(rest: &mut &'a str) -> std::result::Result<&'a str, Rule> {
    let (start, end, rule) = match rest.as_bytes() {
        [b'{', ..] => (0, rest.find('}').ok_or("the { of a register needs its }")? + 1, ""),
        [b'0'..=b'9', ..] => (0, rest.bytes().take_while(u8::is_ascii_digit).count(), ""),
        [b'^', ..] => (1, 3, "^ is followed by a code of two letters"),
        [b'@', length @ b'1'..=b'9', ..] => {
            (2, 2 + usize::from(length - b'0'), "@ and its digit are followed by that many letters")
        }
        [b'@', ..] => return Err("@ is followed by the length of the code, from 1 to 9"),
        _ => (0, 1, ""),
    };
    let code = rest.get(start..end).ok_or(rule)?;
    *rest = &rest[end..];
    Ok(code)
}

/// Checks the order of the constraints, and that they suit the function type.
pub fn check(constraints: &[Constraint<'_>], signature: Type) -> Result<()> {
    let unsuitable = |index: Option<usize>, rule: String| {
        let place = index.map(|at| format!(" at constraint {}", at + 1)).unwrap_or_default();
        let error = Error::new(
            ErrorKind::Type,
            format!("the constraints do not suit the type {signature}{place}: {rule}."),
        );
        Err(error
            .with("position", index.map_or(i32::MIN, |at| at as i32 + 1))
            .with("rule", rule.as_str()))
    };
    if signature.is_variadic() {
        return unsuitable(None, "inline assembly cannot be variadic (no varargs)".to_owned());
    }
    let (mut past_outputs, mut in_clobbers) = (false, false);
    for (index, constraint) in constraints.iter().enumerate() {
        match constraint.role {
            Role::Output if past_outputs => {
                return Err(broken(
                    index,
                    constraint.text,
                    "outputs come before inputs, labels and clobbers",
                ));
            }
            Role::Input | Role::Label if in_clobbers => {
                return Err(broken(
                    index,
                    constraint.text,
                    "inputs and labels come before clobbers",
                ));
            }
            role => (past_outputs, in_clobbers) = (role != Role::Output, role == Role::Clobber),
        }
    }
    let indices = |is: fn(&Constraint<'_>) -> bool| -> Vec<usize> {
        (0..constraints.len()).filter(|&at| is(&constraints[at])).collect()
    };
    let (results, arguments) = (indices(|it| it.is_result()), indices(|it| it.is_argument()));
    let parts = signature.parts();
    let (result, parameter_count) = (parts[0], parts.len() - 1);
    let rule = match results.len() {
        0 if !result.is_void() => "with no output the result must be void".to_owned(),
        1 if result.is_struct() => "with one output the result cannot be a struct".to_owned(),
        count @ 2.. if !result.is_struct() || result.parts().len() != count => {
            format!("with {count} outputs the result must be a struct of {count} fields")
        }
        _ if arguments.len() == parameter_count => return Ok(()),
        _ => {
            let rule = format!(
                "there must be one parameter for each input or indirect output, so {} and not {parameter_count}",
                arguments.len()
            );
            return unsuitable(arguments.get(parameter_count).copied(), rule);
        }
    };
    unsuitable(results.last().copied(), rule)
}
