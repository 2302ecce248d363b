//! Finds declarations in the text of C files. clang keeps no record of an `extern` variable, or of
//! a function that is only put in a table: neither its line nor what its pointers lead to.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{CType, Entity, Line, Symbol, Unit};
use crate::snapshot::SourceFile;

/// The package's own files.
pub struct Sources {
    /// Where relative paths start.
    root: PathBuf,
    /// The folders of own files that have absolute paths.
    folders: Vec<String>,
    texts: RefCell<FxHashMap<String, Rc<Text>>>,
    included: RefCell<FxHashMap<String, Rc<[Rc<Text>]>>>,
}

/// A file without its comments and directives.
#[derive(Default)]
struct Text {
    file: String,
    tokens: Vec<Token>,
    /// Where each word is among the tokens.
    words: FxHashMap<String, Vec<usize>>,
    includes: Vec<String>,
    macros: FxHashSet<String>,
}

struct Token {
    /// A word, the contents of a string, or one mark.
    text: String,
    line: u32,
}

/// The token at `at` is the name that a declaration declares.
struct Declaration {
    text: Rc<Text>,
    at: usize,
}

impl Sources {
    pub fn new(root: PathBuf, folders: Vec<String>) -> Self {
        Self { root, folders, texts: RefCell::default(), included: RefCell::default() }
    }

    pub(super) fn owns(&self, file: &str) -> bool {
        !file.starts_with('/') || self.folders.iter().any(|folder| file.starts_with(folder))
    }

    /// Failing the declaration, the first use.
    pub(super) fn declared_at(&self, unit: &Unit, symbol: &Symbol) -> Line {
        match self.declarations(unit, symbol).first() {
            Some(Declaration { text, at }) => text.place(*at),
            None => self.mention_after(&Line::whole(&unit.source), &[&symbol.source_name]),
        }
    }

    /// The first line from `start` on that has one of `names`, or else `start`.
    pub(super) fn mention_after(&self, start: &Line, names: &[&str]) -> Line {
        let text = self.text(&start.file);
        let mentions = names.iter().filter_map(|&name| text.words.get(name)).flatten();
        let first = mentions.filter(|&&at| Some(text.tokens[at].line) >= start.number).min();
        first.map_or_else(|| start.clone(), |&at| text.place(at))
    }

    pub(super) fn parameter_types(&self, unit: &Unit, symbol: &Symbol) -> Option<Vec<CType>> {
        let [Declaration { text, at }] = &self.declarations(unit, symbol)[..] else { return None };
        let rest = text.tokens.get(at + 2..)?;
        let list = &rest[..rest.iter().position(|token| token.text == ")")?];
        let read = |tokens: &[Token]| {
            let stars_end = tokens.iter().rposition(|token| token.text == "*");
            // Only the name may follow the stars: `int *x[]` is another type.
            let stars_end = stars_end.filter(|&last| tokens.len() <= last + 2);
            stars_end.map_or(CType::Unknown, |last| self.spelled(unit, &tokens[..=last]))
        };
        Some(list.split(|token| token.text == ",").map(read).collect())
    }

    pub(super) fn variable_type(&self, unit: &Unit, symbol: &Symbol) -> Option<CType> {
        let [Declaration { text, at }] = &self.declarations(unit, symbol)[..] else { return None };
        let statement = text.statement_before(*at);
        let start = statement.iter().position(|token| token.text == "extern")?;
        let statement = &statement[start + 1..];
        // In `extern int a, *b` the words before the first name serve every name.
        let mut declarators = statement.split(|token| token.text == ",");
        let (first, last) = (declarators.next()?, declarators.next_back());
        let Some(last) = last else { return Some(self.spelled(unit, first)) };
        let words = first.iter().take_while(|token| is_word(&token.text)).count();
        let is_plain = first.get(words).is_none_or(|token| token.text != "*");
        let base = &first[..words.checked_sub(is_plain.into())?];
        Some(self.spelled(unit, base.iter().chain(last)))
    }

    fn spelled<'a>(&self, unit: &Unit, tokens: impl IntoIterator<Item = &'a Token>) -> CType {
        let words: Vec<&str> = tokens.into_iter().map(|token| &*token.text).collect();
        let texts = self.with_headers(&unit.source);
        // Old code has `#define float double`.
        let is_macro = |word: &&str| texts.iter().any(|text| text.macros.contains(*word));
        if words.len() > LONGEST_TYPE || words.iter().any(is_macro) {
            return CType::Unknown;
        }
        CType::spelled(&words.join(" "))
    }

    fn declarations(&self, unit: &Unit, symbol: &Symbol) -> Vec<Declaration> {
        let mut found = Vec::new();
        for text in self.with_headers(&unit.source).iter() {
            let mentions = text.words.get(&symbol.source_name).into_iter().flatten();
            let declares = |at: &&usize| match symbol.entity {
                Entity::Function(_) => text.declares_function(**at),
                Entity::Variable(_) => text.declares_variable(**at),
            };
            found.extend(
                mentions.filter(declares).map(|&at| Declaration { text: text.clone(), at }),
            );
        }
        found
    }

    /// A file, and the package's headers that it includes.
    fn with_headers(&self, source: &str) -> Rc<[Rc<Text>]> {
        if let Some(texts) = self.included.borrow().get(source) {
            return texts.clone();
        }
        let folder = |file: &str| Path::new(file).with_file_name("").to_string_lossy().into_owned();
        let mut texts = vec![self.text(source)];
        let mut seen = FxHashSet::from_iter([source.to_owned()]);
        let mut next = 0;
        while let Some(text) = texts.get(next).cloned() {
            next += 1;
            for name in &text.includes {
                let folders = [&folder(&text.file), &folder(source), "src", "inst/include"];
                let header = folders
                    .map(|it| SourceFile { name: name.clone(), directory: it.to_owned() }.path())
                    .into_iter()
                    .find(|path| self.owns(path) && self.root.join(path).is_file());
                let header = header.filter(|path| seen.insert(path.clone()));
                texts.extend(header.map(|path| self.text(&path)));
            }
        }
        self.included.borrow_mut().entry(source.to_owned()).or_insert(texts.into()).clone()
    }

    fn text(&self, file: &str) -> Rc<Text> {
        let read = || Text::new(file, &std::fs::read(self.root.join(file)).unwrap_or_default());
        self.texts.borrow_mut().entry(file.to_owned()).or_insert_with(|| Rc::new(read())).clone()
    }
}

/// In words and stars.
const LONGEST_TYPE: usize = 8;
/// In tokens. A table is one statement, and must not be read again for each of its rows.
const LONGEST_DECLARATION: usize = 1000;

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn is_word(text: &str) -> bool {
    text.bytes().next().is_some_and(is_word_byte)
}

/// The bytes in the word, string, comment or mark that `rest` starts with.
fn token_length(rest: &[u8]) -> usize {
    let until = |end: &[u8]| rest[2..].windows(end.len()).position(|window| window == end);
    match *rest {
        [b'/', b'/', ..] => until(b"\n").map_or(rest.len(), |at| at + 2),
        [b'/', b'*', ..] => until(b"*/").map_or(rest.len(), |at| at + 4),
        [b'\\', b'\r', b'\n', ..] => 3,
        [b'\\', b'\n', ..] => 2,
        [quote @ (b'"' | b'\''), ..] => {
            let mut at = 1;
            while at < rest.len() && rest[at] != quote && rest[at] != b'\n' {
                at += if rest[at] == b'\\' { 2 } else { 1 };
            }
            rest.len().min(at + usize::from(rest.get(at) == Some(&quote)))
        }
        _ => rest.iter().take_while(|&&byte| is_word_byte(byte)).count().max(1),
    }
}

impl Text {
    fn new(file: &str, mut rest: &[u8]) -> Self {
        let mut text = Self { file: file.to_owned(), ..Self::default() };
        let (mut line, mut directive) = (1, None::<Vec<String>>);
        while !rest.is_empty() {
            let token;
            (token, rest) = rest.split_at(token_length(rest));
            match (token, &mut directive) {
                (b"\n", _) => directive.take().into_iter().for_each(|it| text.note_directive(&it)),
                ([b'/', b'/' | b'*', ..] | [b'\\', ..], _) => {}
                ([byte], _) if !byte.is_ascii_graphic() => {}
                (b"#", None) => directive = Some(Vec::new()),
                (_, Some(words)) => words.push(String::from_utf8_lossy(token).into_owned()),
                (_, None) => text.push(Token { text: String::from_utf8_lossy(token).into(), line }),
            }
            line += token.iter().filter(|&&byte| byte == b'\n').count() as u32;
        }
        directive.into_iter().for_each(|words| text.note_directive(&words));
        for (at, token) in text.tokens.iter().enumerate() {
            let word = token.text.trim_matches('"');
            if is_word(word) {
                text.words.entry(word.to_owned()).or_default().push(at);
            }
        }
        text
    }

    fn note_directive(&mut self, words: &[String]) {
        match words {
            [first, name, ..] if first == "define" => drop(self.macros.insert(name.clone())),
            [first, path @ ..] if first == "include" => {
                self.includes.push(path.concat().trim_matches(['"', '<', '>']).to_owned())
            }
            _ => {}
        }
    }

    /// `F77_NAME(f)` becomes the one word `f_`.
    fn push(&mut self, token: Token) {
        if let [.., wrapper, open, name] = &self.tokens[..]
            && wrapper.text.starts_with("F77_")
            && (&*open.text, &*token.text) == ("(", ")")
        {
            let symbol = Token { text: format!("{}_", name.text), line: name.line };
            self.tokens.truncate(self.tokens.len() - 3);
            self.tokens.push(symbol);
        } else {
            self.tokens.push(token);
        }
    }

    fn place(&self, at: usize) -> Line {
        Line { file: self.file.clone(), number: Some(self.tokens[at].line) }
    }

    fn statement_before(&self, at: usize) -> &[Token] {
        let before = &self.tokens[at.saturating_sub(LONGEST_DECLARATION)..at];
        before.rsplit(|token| matches!(&*token.text, ";" | "{" | "}")).next().unwrap_or_default()
    }

    /// Whether the statement so far could lead up to a declared name.
    fn is_declarator(&self, at: usize) -> bool {
        let before = self.statement_before(at);
        let count = |mark: &str| before.iter().filter(|token| token.text == mark).count();
        let is_pointer_to_function =
            matches!(before, [.., open, star] if open.text == "(" && star.text == "*");
        before.first().is_some_and(|first| is_word(&first.text))
            && !self.tokens[at].text.starts_with('"')
            && count("=") + count("return") == 0
            && count("(") == count(")") + usize::from(is_pointer_to_function)
    }

    fn declares_function(&self, at: usize) -> bool {
        self.is_declarator(at) && self.tokens.get(at + 1).is_some_and(|next| next.text == "(")
    }

    fn declares_variable(&self, at: usize) -> bool {
        // A macro such as EXTERN often stands for the keyword.
        let says_extern = |token: &Token| token.text.to_lowercase().contains("extern");
        self.is_declarator(at) && self.statement_before(at).iter().any(says_extern)
    }
}
