//! Inline assembly.

use crate::attributes::{Attribute, Kind, Place, Site};
use crate::llvm_sys::{LLVMInlineAsmDialect::*, core::*};
use crate::{CallSite, Context, Error, Result, Type, Value, bail, ffi};

pub mod constraints;

use constraints::Role;

pub struct Assembly {
    pub signature: Type,
    pub text: String,
    pub constraints: String,
    pub has_side_effects: bool,
    pub aligns_stack: bool,
    pub is_intel: bool,
    pub can_unwind: bool,
}

impl Value {
    pub fn as_assembly(self, argument: &str) -> Result<Assembly> {
        if !self.is(LLVMIsAInlineAsm) {
            return Err(self.mistyped(argument, "an InlineAsm"));
        }
        let raw = self.raw();
        Ok(unsafe {
            Assembly {
                signature: Type::from_raw(LLVMGetInlineAsmFunctionType(raw)),
                text: ffi::counted_text(|length| LLVMGetInlineAsmAsmString(raw, length)),
                constraints: ffi::counted_text(|length| {
                    LLVMGetInlineAsmConstraintString(raw, length)
                }),
                has_side_effects: LLVMGetInlineAsmHasSideEffects(raw) != 0,
                aligns_stack: LLVMGetInlineAsmNeedsAlignedStack(raw) != 0,
                is_intel: LLVMGetInlineAsmDialect(raw) == LLVMInlineAsmDialectIntel,
                can_unwind: LLVMGetInlineAsmCanUnwind(raw) != 0,
            }
        })
    }
}

impl Assembly {
    /// The value, once the constraints have been checked against the type.
    pub fn in_context(&self, context: Context) -> Result<Value> {
        let signature = self.signature.in_context(context)?;
        if !signature.is_function() {
            return Err(signature.unsuitable("type", "a function type"));
        }
        constraints::check(&constraints::parse(&self.constraints)?, signature)?;
        let dialect =
            if self.is_intel { LLVMInlineAsmDialectIntel } else { LLVMInlineAsmDialectATT };
        Ok(unsafe {
            Value::from_raw(LLVMGetInlineAsm(
                signature.raw(),
                self.text.as_ptr().cast(),
                self.text.len(),
                self.constraints.as_ptr().cast(),
                self.constraints.len(),
                self.has_side_effects.into(),
                self.aligns_stack.into(),
                dialect,
                self.can_unwind.into(),
            ))
        })
    }

    /// The value in `context`, if a call with these arguments can be compiled. A `callbr` also has a
    /// number of indirect destinations.
    pub(crate) fn callable_with(
        &self,
        arguments: &[Value],
        destinations: Option<usize>,
        context: Context,
    ) -> Result<Value> {
        let parsed = constraints::parse(&self.constraints)?;
        let labels = parsed.iter().filter(|it| it.role == Role::Label).count();
        match destinations {
            None if labels > 0 => bail!(
                Unsupported,
                "assembly with a label constraint needs a callbr; use createCallBr()."
            ),
            Some(count) if count != labels => bail!(
                Argument,
                "the assembly has {labels} label constraint(s) (`!i`), so the callbr needs as many \
                 `indirect` blocks, not {count}."
            ),
            Some(_) if self.can_unwind => {
                bail!(Argument, "assembly that may unwind cannot be called by a callbr.")
            }
            None | Some(_) => {}
        }
        if self.signature.parts()[0].is_void() && parsed.iter().any(|it| it.is_result()) {
            bail!(Type, "the assembly has an output, so its result cannot be void.");
        }
        self.memory_operands(arguments)?;
        self.in_context(context)
    }

    /// The position of each indirect argument, and what it points to.
    fn memory_operands(&self, arguments: &[Value]) -> Result<Vec<(u32, Type)>> {
        let parsed = constraints::parse(&self.constraints)?;
        let operands = (0..).zip(parsed.iter().filter(|it| it.is_argument()).zip(arguments));
        let pointee = |at: u32, argument: &Value| {
            let known = argument.pointee().filter(|ty| ty.is_sized());
            let expected = "a pointer of known pointee, since its constraint is indirect";
            known
                .map(|ty| (at, ty))
                .ok_or_else(|| argument.mistyped(&format!("argument {}", at + 1), expected))
        };
        operands
            .filter(|(_, (it, _))| it.indirect)
            .map(|(at, (_, argument))| pointee(at, argument))
            .collect()
    }

    /// Gives each indirect argument the `elementtype` that LLVM asks for.
    pub(crate) fn describe_memory_operands(&self, call: CallSite) -> Result<()> {
        let kind = Kind::named("ElementType")?;
        let describe =
            |(at, ty)| Site::new(**call, Place::Parameter(at))?.add(&Attribute::Typed(kind, ty));
        self.memory_operands(&call.call_arguments())?.into_iter().try_for_each(describe)
    }
}

/// The offset in IR text of constraints that LLVM's parser must not meet, and their fault.
pub(crate) fn first_bad_constraints(ir: &[u8]) -> Option<(usize, Error)> {
    if !ir.windows(3).any(|word| word == b"asm") {
        return None;
    }
    let length_of =
        |rest: &[u8], goes_on: fn(u8) -> bool| rest.iter().take_while(|&&it| goes_on(it)).count();
    let in_word = |it: u8| it.is_ascii_alphanumeric() || b"%@!$._-".contains(&it);
    // The constraints are the second string after `asm`, past its keywords and a comma.
    let (mut at, mut strings_since_asm) = (0, None);
    while let Some(&first) = ir.get(at) {
        let rest = &ir[at + 1..];
        let length = match first {
            b';' => length_of(rest, |it| it != b'\n'),
            b'"' => length_of(rest, |it| it != b'"') + 1,
            _ if in_word(first) => length_of(rest, in_word),
            _ => 0,
        };
        strings_since_asm = match (first, strings_since_asm) {
            (b'a', _) if &rest[..length] == b"sm" => Some((0, false)),
            (b'"', Some((0, _))) => Some((1, false)),
            (b',', Some((1, _))) => Some((1, true)),
            (b'"', Some((1, true))) => {
                if let Err(error) = constraints::parse(&unescaped(&rest[..length - 1])) {
                    return Some((at, error));
                }
                None
            }
            (_, state) if first == b';' || first.is_ascii_whitespace() => state,
            (_, state @ Some((0, _))) if in_word(first) => state,
            _ => None,
        };
        at += 1 + length;
    }
    None
}

/// In IR text, a backslash is followed by another or by two hexadecimal digits.
fn unescaped(mut rest: &[u8]) -> String {
    let mut text = String::new();
    while let Some(&first) = rest.first() {
        let coded = || u8::from_str_radix(str::from_utf8(rest.get(1..3)?).ok()?, 16).ok();
        let (byte, length) = match (first, rest.get(1)) {
            (b'\\', Some(b'\\')) => (first, 2),
            (b'\\', _) => coded().map_or((first, 1), |byte| (byte, 3)),
            _ => (first, 1),
        };
        text.push(byte.into());
        rest = &rest[length..];
    }
    text
}
