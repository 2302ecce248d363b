//! Collects the answers of a query in the shim; see `shim/reply.h`.

use crate::guard::guarded;
use crate::metadata::Metadata;
use crate::{Context, Error, ErrorKind, Result, Value, ffi};
use std::ffi::{c_int, c_void};

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Nothing,
    Flag(bool),
    Number(f64),
    Text(String),
    Value(Value),
    Metadata(Metadata),
}

impl Answer {
    pub fn text(self) -> Option<String> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn number(&self) -> Option<f64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    pub fn value(&self) -> Option<Value> {
        if let Self::Value(value) = self { Some(*value) } else { None }
    }

    pub fn metadata(&self) -> Option<Metadata> {
        if let Self::Metadata(item) = self { Some(*item) } else { None }
    }
}

type Items = Vec<Result<Answer>>;

#[repr(C)]
pub(crate) struct Reply {
    items: *mut c_void,
    push: extern "C" fn(*mut c_void, c_int, *mut c_void, usize, f64),
}

extern "C" fn push(items: *mut c_void, kind: c_int, at: *mut c_void, length: usize, number: f64) {
    let text = || String::from_utf8_lossy(unsafe { ffi::bytes(at.cast(), length) }).into_owned();
    let item = match kind {
        0 => Ok(Answer::Flag(number != 0.0)),
        1 => Ok(Answer::Number(number)),
        2 => Ok(Answer::Text(text())),
        3 | 4 if at.is_null() => Ok(Answer::Nothing),
        3 => Ok(Answer::Value(unsafe { Value::from_raw(at.cast()) })),
        4 => Ok(Answer::Metadata(unsafe { Metadata::from_raw(at.cast()) })),
        _ => Err(Error::new(ErrorKind::Argument, text())),
    };
    unsafe { &mut *items.cast::<Items>() }.push(item);
}

pub(crate) fn ask(query: impl FnOnce(&Reply)) -> Result<Vec<Answer>> {
    let mut items = Items::new();
    query(&Reply { items: (&raw mut items).cast(), push });
    items.into_iter().collect()
}

/// [`ask`], for a query that odd IR could make LLVM abandon.
pub(crate) fn ask_guarded(context: Context, query: impl FnOnce(&Reply)) -> Result<Vec<Answer>> {
    guarded(context, || ask(query))?
}

pub(crate) fn texts(answers: Vec<Answer>) -> Vec<String> {
    answers.into_iter().filter_map(Answer::text).collect()
}
