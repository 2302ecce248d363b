//! Writes the table as a C header. The C compiler then checks the runtime against it.

use super::*;

fn comment(lines: &[&str], indent: &str) -> String {
    if lines.is_empty() { String::new() } else { format!("{indent}/*{} */\n", lines.concat()) }
}

pub fn constant(doc: &[&str], name: &str, value: i64) -> String {
    format!("{}#define {name} ({value})\n", comment(doc, ""))
}

pub fn variant(doc: &[&str], prefix: &str, name: &str) -> String {
    let word_break = |letter: char| letter.is_uppercase().then_some('_');
    let snake: String =
        name.chars().flat_map(|it| word_break(it).into_iter().chain([it])).collect();
    format!("{}    {prefix}{},\n", comment(doc, "    "), snake.to_uppercase())
}

pub fn code(doc: &[&str], name: &str, variants: &[String]) -> String {
    format!("\n{}typedef int64_t {name};\nenum {{\n{}}};\n", comment(doc, ""), variants.concat())
}

pub fn field(doc: &[&str], name: &str, rust_type: &str) -> String {
    let declaration = match rust_type {
        "i64" => format!("int64_t {name}"),
        "f64" => format!("double {name}"),
        "usize" => format!("void *{name}"),
        "Handle" => format!("SEXP {name}"),
        "[i64; 6]" => format!("Word {name}[PAYLOAD_WORDS]"),
        other => match other.split_once(' ') {
            Some(("*const", target)) => format!("const {target} *{name}"),
            Some((_, target)) => format!("{target} *{name}"),
            None => format!("{other} {name}"),
        },
    };
    format!("{}    {declaration};\n", comment(doc, "    "))
}

pub fn record(doc: &[&str], name: &str, size: usize, fields: &[String]) -> String {
    format!(
        "\n{}typedef struct {{\n{}}} {name};\n\
         _Static_assert(sizeof({name}) == {size}, \"Rust has another layout\");\n",
        comment(doc, ""),
        fields.concat()
    )
}

pub fn routine(doc: &[&str], signature: &Signature) -> String {
    let param = |param: &Param| match (param.kind, param.name) {
        (Kind::Pointer, "x" | "y" | "weights") => format!(", const double *{}", param.name),
        (Kind::Pointer, "target" | "cells" | "parallel" | "ordered") => {
            format!(", void *{}", param.name)
        }
        (Kind::Pointer, "source" | "table") => format!(", const void *{}", param.name),
        (Kind::Float, name) => format!(", double {name}"),
        (Kind::Pointer, name) => format!(", Slot *{name}"),
        (_, name) => format!(", int64_t {name}"),
    };
    // A `Bool` crosses as a whole word, for which no ABI has rules of its own.
    let result = match signature.result {
        Some(Kind::Float) => "double",
        Some(_) => "int64_t",
        None => "void",
    };
    let params: String = signature.params.iter().map(param).collect();
    format!("{}{result} {}(Run *run, Slot *slots{params});\n", comment(doc, ""), signature.name)
}

fn text() -> String {
    let names: Vec<_> = Routine::ALL.iter().map(|routine| routine.signature().name).collect();
    format!(
        "/* Made from src/rust/compile/src/abi/mod.rs by `LLVMR_BLESS=1 cargo test`. */\n\n\
         typedef struct Run Run;\n\
         typedef union {{\n    int64_t whole;\n    double real;\n    void *pointer;\n}} Word;\n\n\
         {}{}{}\n{}\n#define EACH_ROUTINE(X) \\\n    X({})\n",
        constants_in_c(),
        codes_in_c(),
        records_in_c(),
        routines_in_c(),
        names.join(") \\\n    X(")
    )
}

#[test]
fn the_header_is_up_to_date() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../compiler-abi.h");
    if std::env::var_os("LLVMR_BLESS").is_some() {
        std::fs::write(path, text()).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), text());
}
