//! Calls a function of any signature through one of a fixed signature.
//!
//! A trampoline is `void (void *code, char *frame)`. It loads the arguments from the frame, calls
//! `code`, and stores the result at the frame's start. One is generated per calling convention,
//! and shared by all functions that have it.

use crate::{Code, CodeOptions};
use llvmr_ir::attributes::{Attribute, Place, Site};
use llvmr_ir::{Function, OwnedContext, Result, Type, per_thread, read};
use rustc_hash::FxHashMap;
use std::fmt::Write;

per_thread! { static TRAMPOLINES: FxHashMap<Convention, (usize, Code)>; }

/// All that decides how a function is called, as IR text that needs no context.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Convention {
    pub number: u32,
    pub variadic: bool,
    pub result: Operand,
    pub parameters: Vec<Operand>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    pub ty: String,
    pub attributes: String,
}

/// A type's IR text, with named structs written out.
fn spell(ty: Type) -> String {
    let parts: Vec<String> =
        if ty.is_pointer() { Vec::new() } else { ty.parts().into_iter().map(spell).collect() };
    match ty.length() {
        Some(length) if ty.is_array() => format!("[{length} x {}]", parts.join("")),
        _ if ty.is_packed() => format!("<{{{}}}>", parts.join(", ")),
        _ if ty.is_struct() => format!("{{{}}}", parts.join(", ")),
        _ => ty.text(),
    }
}

fn spell_attribute(attribute: Attribute) -> String {
    match attribute {
        Attribute::Enum(kind, Some(number)) => format!("{}({number})", kind.keyword),
        Attribute::Enum(kind, None) => kind.keyword.clone(),
        Attribute::Typed(kind, ty) => format!("{}({})", kind.keyword, spell(ty)),
        Attribute::Spelled(..) | Attribute::String(..) => String::new(),
    }
}

impl Convention {
    pub fn of(function: Function) -> Self {
        let signature = function.plain_signature();
        let describe = |(ty, place)| {
            let attributes = Site::new(*function, place).map(Site::abi).unwrap_or_default();
            let attributes: Vec<String> = attributes.into_iter().map(spell_attribute).collect();
            Operand { ty: spell(ty), attributes: attributes.join(" ") }
        };
        let parameters = signature.parts().into_iter().skip(1).zip((0..).map(Place::Parameter));
        Self {
            number: function.calling_convention().unwrap_or_default(),
            variadic: signature.is_variadic(),
            result: describe((function.result_type(), Place::Result)),
            parameters: parameters.map(describe).collect(),
        }
    }

    /// The trampoline's address. `offsets` places the arguments; it follows from their types.
    pub fn trampoline(&self, offsets: &[usize]) -> Result<usize> {
        if let Some(address) = TRAMPOLINES.with(|known| known.borrow().get(self).map(|it| it.0)) {
            return Ok(address);
        }
        let context = OwnedContext::default();
        let module = read::parse(self.text(offsets).as_bytes(), "trampoline", context.get())?;
        let options = CodeOptions { pipeline: String::new(), ..CodeOptions::default() };
        let code = Code::compile_module(module.get(), &options)?;
        let address = code.address("trampoline")?;
        TRAMPOLINES.with(|known| known.borrow_mut().insert(self.clone(), (address, code)));
        Ok(address)
    }

    fn text(&self, offsets: &[usize]) -> String {
        let mut text = String::from("define void @trampoline(ptr %code, ptr %frame) {\n");
        let (mut types, mut arguments) = (Vec::new(), Vec::new());
        for (at, (operand, offset)) in self.parameters.iter().zip(offsets).enumerate() {
            let Operand { ty, attributes } = operand;
            _ = writeln!(text, "%p{at} = getelementptr i8, ptr %frame, i64 {offset}");
            _ = writeln!(text, "%a{at} = load {ty}, ptr %p{at}, align 1");
            types.push(&**ty);
            arguments.push(format!("{ty} {attributes} %a{at}"));
        }
        types.extend(self.variadic.then_some("..."));
        let Operand { ty: result, attributes } = &self.result;
        let (types, arguments) = (types.join(", "), arguments.join(", "));
        let call =
            format!("call cc {} {attributes} {result} ({types}) %code({arguments})", self.number);
        _ = match &**result {
            "void" => writeln!(text, "{call}"),
            _ => writeln!(text, "%r = {call}\nstore {result} %r, ptr %frame, align 1"),
        };
        text + "ret void\n}\n"
    }
}
