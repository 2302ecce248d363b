//! The summaries of the standard C++ containers of `SEXP`s. Their own code reaches the elements
//! through several pointers, so it is replaced by a model: the first field points to one array.

use super::access::{Access, Address, Offset, Root};
use super::summary::{Output, ParamFate, Summary, Throws};
use crate::checks::suppressions::is_destructor;
use crate::snapshot::{Function, POINTER_BYTES};

const ELEMENTS: Offset = Offset::Any { start: 0, stride: POINTER_BYTES as i64 };

#[derive(PartialEq)]
enum Class {
    /// `vector`, whose iterators are pointers in a wrapper.
    Array,
    /// `deque`, `list` and the maps.
    Linked,
    ArrayIterator,
}

pub fn summary(function: &Function) -> Option<Summary> {
    let class = class_of(&function.name)?;
    let arity = function.params.len();
    let field = |loads| Access { root: Root::Param(0), loads };
    let plain = Summary {
        params: vec![ParamFate::default(); arity],
        throws: Throws::balanced(false),
        ..Summary::default()
    };
    let pointing =
        |loads, offset| Summary { address: Address::Within(field(loads), offset), ..plain.clone() };
    let method = function.source_name.split('<').next()?;
    Some(match (class, method, arity) {
        (Class::ArrayIterator, "operator++" | "operator--", 1) => pointing(vec![], Offset::At(0)),
        (Class::ArrayIterator, "operator++" | "operator--", _) => {
            pointing(vec![Offset::At(0)], Offset::At(0))
        }
        (Class::ArrayIterator, ..) => return None,
        (_, "operator[]" | "at" | "front" | "back", _)
        | (Class::Array, "data" | "begin" | "end" | "cbegin" | "cend", _) => {
            pointing(vec![Offset::At(0)], ELEMENTS)
        }
        (_, "push_back" | "emplace_back" | "push_front" | "emplace_front", 2) => {
            let value = Access { root: Root::Param(1), loads: vec![Offset::At(0)] };
            let elements = Output {
                access: field(vec![Offset::At(0), ELEMENTS]),
                copies: vec![arity],
                is_partial: false,
                fresh: None,
            };
            let used = ParamFate { used: function.location, ..ParamFate::default() };
            Summary {
                params: vec![ParamFate::default(), ParamFate::default(), used],
                inputs: vec![value],
                outputs: vec![elements],
                ..pointing(vec![Offset::At(0)], ELEMENTS)
            }
        }
        (_, "size" | "empty" | "reserve" | "capacity" | "count", _) => plain,
        _ if is_destructor(function) => plain,
        _ => Summary { throws: plain.throws, ..Summary::unknown(arity) },
    })
}

/// From the mangled name of a method, in libstdc++ or libc++.
fn class_of(symbol: &str) -> Option<Class> {
    let name = symbol.strip_prefix("_ZN")?.trim_start_matches('K');
    let namespaces = ["St3__1", "St7__cxx11", "St", "9__gnu_cxx"];
    let name = namespaces.iter().find_map(|namespace| name.strip_prefix(namespace))?;
    let (class, arguments) = name.split_once('I')?;
    let first_is = |types: &[&str]| types.iter().any(|mangled| arguments.starts_with(mangled));
    match class {
        "6vector" if first_is(&["P7SEXPREC"]) => Some(Class::Array),
        "5deque" | "4list" if first_is(&["P7SEXPREC"]) => Some(Class::Linked),
        "3map" | "13unordered_map" if arguments.contains("P7SEXPREC") => Some(Class::Linked),
        "17__normal_iterator" | "11__wrap_iter" if first_is(&["PP7SEXPREC", "PKP7SEXPREC"]) => {
            Some(Class::ArrayIterator)
        }
        _ => None,
    }
}

/// `std::for_each` returns a copy of its function object, which callers all but always drop.
pub fn returns_unused_copy(function: &Function) -> bool {
    function.name.starts_with("_ZSt8for_each") || function.name.starts_with("_ZNSt3__18for_each")
}
