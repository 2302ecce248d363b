//! Which pure functions have a shortcut: C code for their common cases, which the runtime tries
//! before it has R apply the function.

use super::{Calling, position, table};
use crate::abi::Shortcut::{self, *};
use crate::build::{Builder, Lent};

struct Entry {
    function: &'static str,
    /// As far as the shortcut reads them. With none, it takes any arguments as they are.
    formals: &'static str,
    shortcut: Shortcut,
    /// In nanoseconds, beyond the cost of a call.
    saves: f64,
}

const fn entry(
    function: &'static str,
    formals: &'static str,
    shortcut: Shortcut,
    saves: f64,
) -> Entry {
    Entry { function, formals, shortcut, saves }
}

#[rustfmt::skip]
static ENTRIES: &[Entry] = &[
    entry("paste", "... collapse sep", Paste, 600.0),
    entry("paste0", "... collapse", PasteClosely, 500.0),
    entry("sprintf", "fmt ...", Sprintf, 400.0),
    entry("as.character", "x", AsCharacter, 200.0),
    entry("intToUtf8", "x multiple", FromCodePoints, 100.0),
    entry("substr", "x start stop", Substr, 200.0),
    entry("substring", "text first last", Substring, 500.0),
    entry("substr<-", "x start stop value", ReplaceSubstring, 300.0),
    entry("nchar", "x", CountCharacters, 100.0),
    entry("nzchar", "x", HasCharacters, 20.0),
    entry("strsplit", "x split fixed", Split, 600.0),
    entry("utf8ToInt", "x", CodePoints, 0.0),
    entry("toupper", "x", ToUpper, 300.0),
    entry("tolower", "x", ToLower, 300.0),
    entry("chartr", "old new x", Translate, 600.0),
    entry("startsWith", "x prefix", StartsWith, 0.0),
    entry("endsWith", "x suffix", EndsWith, 0.0),
    entry("strtoi", "x base", ParseInBase, 100.0),
    entry("as.integer", "x", AsInteger, 50.0),
    entry("as.numeric", "x", AsDouble, 50.0),
    entry("as.double", "x", AsDouble, 50.0),
    entry("[", "... drop", Subset, 60.0),
    entry("[[", "...", MatrixElement, 30.0),
    entry("[<-", "... value", ReplaceSubset, 30.0),
    entry("[[<-", "... value", RemoveElement, 60.0),
    entry("$<-", "... value", RemoveElement, 60.0),
    entry("rev", "x", Reverse, 200.0),
    entry("rep", "x times length.out each", Repeat, 150.0),
    entry("head", "x n", Head, 3000.0),
    entry("tail", "x n", Tail, 3000.0),
    entry("sort", "x decreasing", Sort, 15_000.0),
    entry("which", "x", Which, 200.0),
    entry("which.min", "x", WhichMin, 0.0),
    entry("which.max", "x", WhichMax, 0.0),
    entry("names", "x", Names, 0.0),
    entry("names<-", "x value", SetNames, 60.0),
    entry("setNames", "object nm", SetNames, 60.0),
    entry("c", "", Concatenate, 60.0),
    entry("append", "x values after", Append, 200.0),
    entry("unlist", "x recursive use.names", Unlist, 200.0),
    entry("simplify2array", "x higher", Simplify, 4000.0),
    entry("rbind", "", BindRows, 600.0),
    entry("cbind", "", BindColumns, 600.0),
    entry("lengths", "x", Lengths, 0.0),
    entry("==", "...", Equal, 30.0),
    entry("!=", "...", Unequal, 30.0),
    entry("match", "x table nomatch", Match, 100.0),
    entry("%in%", "x table", IsIn, 300.0),
    entry("is.na", "x", IsNa, 10.0),
    entry("identical", "x y", Identical, 200.0),
];

/// A shortcut, and a byte for each of its formals: the position of its operand from 1, or 0.
pub struct Chosen {
    pub shortcut: Shortcut,
    pub layout: i64,
}

impl Builder<'_> {
    /// The shortcut for a call, whose saving is counted.
    pub fn shortcut(&mut self, function: &str, operands: &[Lent<'_>]) -> Chosen {
        let entry = ENTRIES.iter().find(|it| it.function == function);
        match entry.and_then(|it| Some((it, self.layout(it, operands)?))) {
            Some((entry, layout)) => {
                self.saves(entry.saves);
                Chosen { shortcut: entry.shortcut, layout }
            }
            None => Chosen { shortcut: Shortcut::Absent, layout: 0 },
        }
    }

    /// Matches by exact name and then by position, and leaves all else to R.
    fn layout(&mut self, entry: &Entry, operands: &[Lent<'_>]) -> Option<i64> {
        if entry.formals.is_empty() {
            return Some(0);
        }
        let all = || entry.formals.split_whitespace();
        let formals: Vec<_> = all().filter(|&it| it != "...").collect();
        let dots = all().position(|it| it == "...");
        let mut matched = vec![None; formals.len()];
        u8::try_from(operands.len()).ok()?;
        for (position, operand) in operands.iter().enumerate() {
            let Some(name) = operand.name else { continue };
            let at = formals.iter().position(|formal| self.name(formal).symbol == name)?;
            matched[at].replace(position).is_none().then_some(())?;
        }
        for (position, _) in operands.iter().enumerate().filter(|(_, it)| it.name.is_none()) {
            match matched[..dots.unwrap_or(formals.len())].iter_mut().find(|it| it.is_none()) {
                Some(free) => *free = Some(position),
                None => dots.map(drop)?,
            }
        }
        // A primitive takes its first argument by position, whatever the names.
        let is_closure = table()[position(entry.function)?].calling == Calling::Closure;
        let is_in_place = operands.first().is_some_and(|it| it.name.is_none())
            && (dots == Some(0) || matched.first() == Some(&Some(0)));
        let byte = |it: &Option<usize>| it.map_or(0, |position| position as i64 + 1);
        (is_closure || is_in_place)
            .then(|| matched.iter().rev().fold(0, |layout, it| layout << 8 | byte(it)))
    }
}
