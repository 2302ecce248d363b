//! Reading isl's notation.

use std::ffi::{CString, c_char, c_int, c_ulong};

use llvmr_ir::{Error, ErrorKind, Result, bail};

use super::api::{Argument, Returned};
use super::{Isl, MAX_OPERATIONS, Raw, UnionMap, UnionSet};

const MAX_LENGTH: usize = 65_536;
const MAX_NESTING: usize = 64;
const MAX_TUPLE: usize = 64;
const MAX_DIGITS: usize = 19;
/// Reading multiplies out `or` under `and`, which can fill memory well within the usual limit.
const MAX_READING_OPERATIONS: c_ulong = 500_000;

const KEYWORDS: &str =
    "and or not implies exists mod min max floor ceil floord ceild true false infty infinity nan";

unsafe extern "C" {
    fn isl_stream_new_str(context: Raw, text: *const c_char) -> Raw;
    fn isl_stream_read_union_map(stream: Raw) -> Raw;
    fn isl_stream_is_empty(stream: Raw) -> c_int;
    fn isl_stream_free(stream: Raw);
    fn isl_union_set_read_from_str(context: Raw, text: *const c_char) -> Raw;
    fn isl_union_map_read_from_str(context: Raw, text: *const c_char) -> Raw;
}

impl Isl {
    /// Reads a map that llvmr wrote.
    pub fn map(&self, text: &str) -> UnionMap {
        let text = CString::new(text).unwrap_or_default();
        // SAFETY: the context is live and the text is a C string.
        unsafe { UnionMap::adopt(self, isl_union_map_read_from_str(self.raw(), text.as_ptr())) }
    }

    /// Reads a set that llvmr wrote.
    pub fn set(&self, text: &str) -> UnionSet {
        let text = CString::new(text).unwrap_or_default();
        // SAFETY: as above.
        unsafe { UnionSet::adopt(self, isl_union_set_read_from_str(self.raw(), text.as_ptr())) }
    }

    /// Reads the map that the user gave as `argument`.
    pub fn parse(&self, argument: &str, text: &str) -> Result<UnionMap> {
        screen(argument, text)?;
        self.answer(Some(()))?;
        self.allow_operations(MAX_READING_OPERATIONS);
        let source = CString::new(text).unwrap_or_default();
        // SAFETY: the stream is checked for null, and freed before the text that it reads.
        let (map, is_whole) = unsafe {
            let stream = isl_stream_new_str(self.raw(), source.as_ptr());
            let stream = self.answer((!stream.is_null()).then_some(stream))?;
            let map = UnionMap::adopt(self, isl_stream_read_union_map(stream));
            let is_whole = isl_stream_is_empty(stream) != 0;
            isl_stream_free(stream);
            (map, is_whole)
        };
        if self.is_exhausted() && !self.is_out_of_time() {
            bail!(
                Limit,
                "Reading `{argument}` stopped at isl's limit of {MAX_READING_OPERATIONS} operations."
            );
        }
        self.allow_operations(MAX_OPERATIONS);
        self.answer(Some(()))?;
        if map.has_failed() {
            return Err(malformed(argument, text, &self.diagnose(text)));
        }
        if !is_whole {
            return Err(malformed(argument, text, "text follows the closing brace"));
        }
        Ok(map)
    }

    /// isl says no more than "syntax error", so look for the usual causes.
    fn diagnose(&self, text: &str) -> String {
        let undeclared = words(text).take(1000).find(|word| {
            word.starts_with(|first: char| first.is_ascii_alphabetic())
                && !KEYWORDS.split(' ').any(|keyword| word.eq_ignore_ascii_case(keyword))
                && !is_declared(word, text)
        });
        match (undeclared, self.last_message().as_str()) {
            (Some(name), _) => format!("`{name}` is not declared, as in \"[{name}] -> {{ ... }}\""),
            (None, "invalid input") => "it has no `->` between two tuples".to_owned(),
            (None, "syntax error") => {
                "check its syntax, and that no two variables are multiplied".to_owned()
            }
            (None, message) => message.to_owned(),
        }
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Whether `name` names a tuple, stands alone in one, or is quantified.
fn is_declared(name: &str, text: &str) -> bool {
    let quantified = text.split("exists").skip(1).filter_map(|rest| rest.split(':').next());
    let tuples = text.split('[').skip(1).filter_map(|rest| rest.split(']').next());
    quantified.flat_map(words).any(|word| word == name)
        || tuples.flat_map(|tuple| tuple.split([',', '='])).any(|part| part.trim() == name)
        || text.split('[').any(|before| before.trim_end().ends_with(name))
}

fn malformed(argument: &str, text: &str, reason: &str) -> Error {
    let mut shown: String = text.chars().take(200).collect();
    if shown.len() < text.len() {
        shown.push_str("...");
    }
    let message = format!("`{argument}` is not a map in isl's notation: {reason}.\n  {shown}");
    Error::new(ErrorKind::Argument, message).with("argument", argument)
}

/// Refuses what isl's limit on operations does not contain: its parser recurses, allocates the
/// matrices that a leading number announces, and takes powers in GMP, which aborts when they are huge.
fn screen(argument: &str, text: &str) -> Result<()> {
    if text.len() > MAX_LENGTH {
        bail!(Limit, "`{argument}` is longer than the limit of {MAX_LENGTH} characters.");
    }
    if !text.trim_start().starts_with(['[', '{']) {
        return Err(malformed(argument, text, "it must start with `[` or `{`"));
    }
    let is_foreign = |c: &char| matches!(c, '^' | '"' | '#' | '\\' | '\0') || !c.is_ascii();
    if let Some(foreign) = text.chars().find(is_foreign) {
        return Err(malformed(argument, text, &format!("it cannot contain `{foreign}`")));
    }
    if words(text).any(|word| word.eq_ignore_ascii_case("rat")) {
        return Err(malformed(argument, text, "loops count in integers, so it cannot be `rat`"));
    }
    let digits = |word: &str| word.bytes().take_while(u8::is_ascii_digit).count();
    if words(text).any(|word| digits(word) > MAX_DIGITS) {
        bail!(Limit, "`{argument}` has a number past the limit of 64 bits.");
    }
    let mut commas = vec![0];
    for character in text.chars() {
        match (character, commas.as_mut_slice()) {
            ('(' | '[' | '{', _) => commas.push(0),
            (')' | ']' | '}', [_, .., _]) => drop(commas.pop()),
            (',', [.., count]) => *count += 1,
            (';' | ':', [.., count]) => *count = 0,
            _ => {}
        }
        if commas.len() > MAX_NESTING {
            bail!(Limit, "`{argument}` is nested past the limit of {MAX_NESTING} brackets.");
        }
        if commas.last() >= Some(&MAX_TUPLE) {
            bail!(Limit, "`{argument}` has a tuple past the limit of {MAX_TUPLE} elements.");
        }
    }
    Ok(())
}
