//! Takes over the R code of a package, as `readRCode()` gives it.

use llvmr_analysis::r_code::{Code, Name, Namespace, ParsedFile, Token};
use llvmr_ir::Result;

use crate::r::{Arg, FromR, ToR};
use crate::{record, routines};

/// The elements of a list that must have so many.
pub fn parts<const N: usize>(arg: Arg<'_>) -> Result<[Arg<'_>; N]> {
    let elements: Vec<Arg> = arg.elements().collect();
    elements.try_into().map_err(|_| arg.refuse(&format!("a list of length {N}")))
}

/// A string that is no valid text names nothing that the checks know, so it counts as empty.
fn texts<'a>(arg: Arg<'a>) -> impl Iterator<Item = &'a str> {
    (0..arg.length())
        .map(move |at| arg.sexp.string(at).and_then(|text| text.to_str().ok()).unwrap_or(""))
}

fn names(arg: Arg<'_>) -> impl Iterator<Item = Name> {
    texts(arg).map(Name::from)
}

impl<'a> FromR<'a> for ParsedFile<'a> {
    fn from_r(arg: Arg<'a>) -> Result<Self> {
        let [name, ids, parents, lines, kinds, spellings] = parts(arg)?;
        let token = |(at, (kind, text))| {
            let (id, parent) = (ids.sexp.integer(at)?, parents.sexp.integer(at)?);
            Some(Token { id, parent, kind, text, line: lines.sexp.integer(at)?.try_into().ok()? })
        };
        let tokens: Option<_> = texts(kinds).zip(texts(spellings)).enumerate().map(token).collect();
        Ok(Self { name: name.get()?, tokens: tokens.ok_or_else(|| arg.refuse("parse data"))? })
    }
}

impl FromR<'_> for Namespace {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        let [package, variables, routines, fixes, exports, methods, generics, imports] =
            parts(arg)?;
        let mut fixes = texts(fixes).map(str::to_owned);
        Ok(Self {
            package: texts(package).collect(),
            symbols: names(variables).zip(names(routines)).collect(),
            fixes: fixes.next().zip(fixes.next()),
            exports: names(exports).collect(),
            methods: names(methods).zip(names(generics)).collect(),
            imports: names(imports).collect(),
        })
    }
}

impl FromR<'_> for Code {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        let [files, namespace, is_complete] = parts(arg)?;
        Ok(Self::new(&files.get::<Vec<ParsedFile>>()?, namespace.get()?, is_complete.get()?))
    }
}

fn named_calls(code: Code) -> Result<impl ToR> {
    let (routine, interface): (Vec<String>, Vec<&str>) =
        code.named_calls().map(|call| (call.routine.to_string(), call.interface.name())).unzip();
    Ok(record!(routine = routine, interface = interface))
}

routines! {
    named_calls("code"),
}
