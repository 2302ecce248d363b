//! The R session as the compiler sees it. R code in `R/compile-names.R` answers the questions,
//! under `R_tryEvalSilent`, so that it cannot jump over Rust.

use std::ffi::{CStr, c_char, c_int};
use std::rc::Rc;

use llvmr_compile::syntax::{Call, Found, Global, Lambda, Name, ObjectId, Syntax, World};
use llvmr_compile::{Elem, Type};
use llvmr_ir::{Error, Field, Result, bail};
use rustc_hash::FxHashMap;

use crate::r::{Protected, Sexp};

/// How deep the calls in one function's source may nest, and how many it may have.
const DEEPEST: usize = 400;
const MOST_CALLS: usize = 500_000;

const SYMBOL: c_int = 1;
const PAIRLIST: c_int = 2;
const LANGUAGE: c_int = 6;
const LONGEST_DESCRIPTION: usize = 2048;

type Raw = extendr_ffi::SEXP;

unsafe extern "C" {
    fn TYPEOF(object: Raw) -> c_int;
    fn CAR(cell: Raw) -> Raw;
    fn CDR(cell: Raw) -> Raw;
    fn TAG(cell: Raw) -> Raw;
    fn PRINTNAME(symbol: Raw) -> Raw;
    fn Rf_translateCharUTF8(text: Raw) -> *const c_char;
    fn Rf_lang4(function: Raw, first: Raw, second: Raw, third: Raw) -> Raw;
    fn R_tryEvalSilent(call: Raw, scope: Raw, failed: *mut c_int) -> Raw;
    fn llvmr_describe(object: Raw, description: *mut c_char);
    static R_BaseEnv: Raw;
}

fn symbol_name(object: Sexp) -> Option<Name> {
    unsafe {
        (TYPEOF(object.raw()) == SYMBOL).then(|| {
            CStr::from_ptr(Rf_translateCharUTF8(PRINTNAME(object.raw()))).to_string_lossy().into()
        })
    }
}

/// The names and values of a call or pairlist, which `list` must be, or `NULL`.
fn cells(list: Sexp) -> Vec<(Option<Name>, Sexp)> {
    let cells =
        std::iter::successors(Some(list), |cell| Some(unsafe { Sexp::from_raw(CDR(cell.raw())) }));
    let read = |cell: Sexp| unsafe {
        (symbol_name(Sexp::from_raw(TAG(cell.raw()))), Sexp::from_raw(CAR(cell.raw())))
    };
    cells.take_while(|cell| !cell.is_null()).map(read).collect()
}

fn text(object: Sexp) -> Option<Name> {
    Some(object.string(0)?.to_str().ok()?.into())
}

pub struct Session {
    ask: Sexp,
    /// Parts of what `ask` keeps alive, with the line of each call.
    objects: Vec<(Sexp, Option<i32>)>,
    ids: FxHashMap<usize, ObjectId>,
    answers: FxHashMap<(&'static str, usize, Name), Sexp>,
    calls: usize,
}

impl Session {
    pub fn new(ask: Sexp) -> Self {
        Self {
            ask,
            objects: Vec::new(),
            ids: FxHashMap::default(),
            answers: FxHashMap::default(),
            calls: 0,
        }
    }

    pub fn keep(&mut self, object: Sexp, line: Option<i32>) -> ObjectId {
        *self.ids.entry(object.raw() as usize).or_insert_with(|| {
            self.objects.push((object, line));
            ObjectId(self.objects.len() as u32 - 1)
        })
    }

    pub fn object(&self, id: ObjectId) -> Sexp {
        self.objects[id.0 as usize].0
    }

    pub fn line(&self, id: ObjectId) -> Option<i32> {
        self.objects[id.0 as usize].1
    }

    /// Hands R the expression that an error is about, and adds its line.
    pub fn locate(&mut self, mut error: Error) -> Error {
        if let Some((_, Field::Number(origin))) = error.fields.pop_if(|field| field.0 == "origin") {
            let origin = ObjectId(origin as u32);
            self.answers.retain(|question, _| question.0 != "blame");
            if self.answer("blame", self.object(origin), "").is_ok() {
                return error.with("line", self.line(origin).unwrap_or(i32::MIN));
            }
        }
        error
    }

    fn answer(&mut self, question: &'static str, about: Sexp, name: &str) -> Result<Sexp> {
        let key = (question, about.raw() as usize, Name::from(name));
        if let Some(&answer) = self.answers.get(&key) {
            return Ok(answer);
        }
        let [kind, name] =
            [question, name].map(|text| Protected::new(Sexp::strings([Some(text)].into_iter())));
        let wrapped = Protected::new(Sexp::vector(crate::r::Kind::List, 1));
        wrapped.set_element(0, about);
        let mut failed = 0;
        let answer = unsafe {
            let call = Protected::new(Sexp::from_raw(Rf_lang4(
                self.ask.raw(),
                kind.raw(),
                wrapped.raw(),
                name.raw(),
            )));
            R_tryEvalSilent(call.raw(), R_BaseEnv, &mut failed)
        };
        if failed != 0 {
            bail!(Unsupported, "the value of `{}` could not be had", key.2);
        }
        let answer = unsafe { Sexp::from_raw(answer) };
        self.answers.insert(key, answer);
        Ok(answer)
    }

    fn found(&mut self, answer: Sexp) -> Found {
        match (text(answer), answer.element(0).and_then(text)) {
            (Some(name), _) => Found::Base(name),
            (_, Some(reason)) => Found::Refused(reason),
            _ if answer.is_null() => Found::Nothing,
            _ => Found::Closure(self.keep(answer, None)),
        }
    }

    fn lambda(
        &mut self,
        params: Sexp,
        body: Sexp,
        origin: ObjectId,
        depth: usize,
    ) -> Result<Rc<Lambda>> {
        let line = self.line(origin);
        let mut param = |(name, default): (Option<Name>, Sexp)| {
            Ok((name.unwrap_or_default(), self.syntax(default, line, depth)?))
        };
        let params = cells(params).into_iter().map(&mut param).collect::<Result<_>>()?;
        Ok(Rc::new(Lambda { params, body: self.syntax(body, line, depth)?, origin }))
    }

    fn syntax(&mut self, code: Sexp, line: Option<i32>, depth: usize) -> Result<Syntax> {
        if let Some(name) = symbol_name(code) {
            return Ok(if name.is_empty() { Syntax::Empty } else { Syntax::Symbol(name) });
        }
        if unsafe { TYPEOF(code.raw()) } != LANGUAGE {
            return self.constant(code);
        }
        if depth == DEEPEST {
            bail!(Limit, "the function's calls nest more than {DEEPEST} deep");
        }
        let (origin, parts) = (self.keep(code, line), cells(code));
        self.calls += 1;
        if self.calls > MOST_CALLS {
            bail!(Limit, "the function and its helpers have more than {MOST_CALLS} calls");
        }
        if let [(_, head), (_, params), (_, body), ..] = parts[..]
            && symbol_name(head).as_deref() == Some("function")
            && (params.is_null() || unsafe { TYPEOF(params.raw()) } == PAIRLIST)
        {
            return Ok(Syntax::Function(self.lambda(params, body, origin, depth + 1)?));
        }
        let sources = code.attribute(Sexp::symbol(c"srcref"));
        let mut args = Vec::new();
        for (index, (name, part)) in parts.into_iter().enumerate() {
            let line = sources.element(index).and_then(|source| source.integer(0)).or(line);
            args.push((name, self.syntax(part, line, depth + 1)?));
        }
        Ok(Syntax::Call(Rc::new(Call { callee: args.remove(0).1, args, origin })))
    }

    fn constant(&mut self, value: Sexp) -> Result<Syntax> {
        let mut description = [0; LONGEST_DESCRIPTION];
        let description = unsafe {
            llvmr_describe(value.raw(), description.as_mut_ptr());
            CStr::from_ptr(description.as_ptr()).to_string_lossy()
        };
        let whole = || value.integer(0).filter(|&v| v != i32::MIN).map_or(f64::NAN, f64::from);
        Ok(match Type::from_description(&description) {
            Type::Null => Syntax::Null,
            Type::Scalar(elem @ (Elem::Logical | Elem::Integer)) => Syntax::Number(elem, whole()),
            Type::Scalar(_) => Syntax::Number(Elem::Double, value.double(0).unwrap_or(f64::NAN)),
            ty => match text(value)
                .filter(|text| value.length() == 1 && &**text != "NA" && text.is_ascii())
            {
                Some(text) if value.attribute(Sexp::symbol(c"names")).is_null() => {
                    Syntax::Text(text)
                }
                _ => Syntax::Object(self.keep(value, None), ty),
            },
        })
    }
}

impl World for Session {
    fn function(&mut self, scope: ObjectId, name: &str) -> Result<Found> {
        self.answer("function", self.object(scope), name).map(|answer| self.found(answer))
    }

    fn exported(&mut self, package: &str, name: &str) -> Result<Found> {
        self.answer("exported", Sexp::null(), &format!("{package} {name}"))
            .map(|answer| self.found(answer))
    }

    fn input_function(&mut self, input: usize) -> Result<Found> {
        self.answer("input", Sexp::null(), &(input + 1).to_string())
            .map(|answer| self.found(answer))
    }

    fn global(&mut self, scope: ObjectId, name: &str) -> Result<Global> {
        let answer = self.answer("global", self.object(scope), name)?;
        let input = answer.element(0).and_then(|input| input.integer(0));
        let (Some(input), Some(description)) = (input, answer.element(1).and_then(text)) else {
            bail!(Internal, "no answer about `{name}`");
        };
        Ok(Global { input: input as usize, ty: Type::from_description(&description) })
    }

    fn closure(&mut self, closure: ObjectId) -> Result<(Rc<Lambda>, ObjectId)> {
        let answer = self.answer("closure", self.object(closure), "")?;
        let [params, body, scope, line] =
            [0, 1, 2, 3].map(|index| answer.element(index).unwrap_or_else(Sexp::null));
        let origin = self.keep(body, line.integer(0));
        Ok((self.lambda(params, body, origin, 0)?, self.keep(scope, None)))
    }

    fn parse(&mut self, source: &str) -> Result<Syntax> {
        let code = self.answer("parse", Sexp::null(), source)?;
        self.syntax(code, None, 0)
    }
}
