//! LLVM reads old IR's `double*` as `ptr`. This keeps what the signatures in the text said.

use crate::ffi::c_string;
use crate::llvm_sys::core::LLVMGetTypeByName2;
use crate::{Context, Module, Type, recorded_types};

pub fn record(text: &[u8], module: Module) {
    let is_header = |line: &&[u8]| line.starts_with(b"define ") || line.starts_with(b"declare ");
    let headers = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_start).filter(is_header);
    for header in headers.filter(|header| header.contains(&b'*')) {
        record_header(&String::from_utf8_lossy(header), module);
    }
}

fn record_header(header: &str, module: Module) -> Option<()> {
    let (before_name, rest) = header.split_once('@')?;
    let (name, rest) = rest.split_once('(')?;
    let function = module.lookup(name.trim_matches('"'))?.as_function()?;
    let declared = function.declared_signature();
    let parameters = split_parameters(rest).into_iter().map(|it| it.split_whitespace().next());
    let spellings = std::iter::once(before_name.split_whitespace().last()).chain(parameters);
    let refine = |(ty, spelling): (Type, Option<&str>)| {
        let spelt = spelling.and_then(|spelling| pointer_type(spelling, module.context()));
        spelt.filter(|spelt| spelt.raw() == ty.raw()).unwrap_or(ty)
    };
    let parts = declared.parts().into_iter().zip(spellings).map(refine).collect();
    recorded_types::record(*function, declared.with_parts(parts, Vec::new()));
    Some(())
}

/// The pieces of `text` between its outermost commas, up to the bracket that closes the list.
fn split_parameters(text: &str) -> Vec<&str> {
    let (mut pieces, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, character) in text.char_indices() {
        match character {
            '(' | '[' | '{' | '<' => depth += 1,
            ',' | ')' if depth == 0 => {
                pieces.push(&text[std::mem::replace(&mut start, at + 1)..at]);
                if character == ')' {
                    break;
                }
            }
            ')' | ']' | '}' | '>' => depth -= 1,
            _ => {}
        }
    }
    pieces
}

/// A pointer to a number or a named struct, as in `i8**`.
fn pointer_type(spelling: &str, context: Context) -> Option<Type> {
    let base = spelling.trim_end_matches('*');
    let pointee = match (base.strip_prefix('%'), base.strip_prefix('i')) {
        (Some(name), _) => unsafe {
            let raw = LLVMGetTypeByName2(context.raw(), c_string(name.trim_matches('"')).as_ptr());
            (!raw.is_null()).then(|| Type::from_raw(raw))?
        },
        (_, Some(bits)) => Type::integer(bits.parse().ok()?, context).ok()?,
        _ => Type::simple(base, context)?,
    };
    let levels = Some(spelling.len() - base.len()).filter(|levels| (1..8).contains(levels))?;
    (0..levels).try_fold(pointee, |inner, _| inner.pointer(0).ok())
}
