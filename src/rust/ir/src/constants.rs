//! Constants: made from R's values, and read back.

use crate::llvm_sys::{core::*, prelude::*};
use crate::value::raw_values;
use crate::{Context, Error, ErrorKind, Module, Result, Type, Value, bail, ffi};

/// How deep [`Value::contents`] follows aggregates and addresses, which can form a cycle.
const DEEPEST_CONTENTS: u32 = 64;

unsafe extern "C" {
    fn llvmr_integer_as_double(constant: LLVMValueRef) -> f64;
    fn llvmr_parse_integer(
        ty: LLVMTypeRef,
        text: *const u8,
        length: usize,
        radix: u32,
    ) -> LLVMValueRef;
}

/// What R may give where a value is needed.
#[derive(Clone, Debug)]
pub enum Operand {
    Value(Value),
    Null,
    Logical(bool),
    /// `i32::MIN` is R's `NA`.
    Integer(i32),
    Double(f64),
    Text(String),
    /// A longer vector or a list, for an aggregate.
    Several(Vec<Operand>),
}

/// A constant as plain data.
#[derive(Clone, Debug, PartialEq)]
pub enum Contents {
    Null,
    Integer(i32),
    Double(f64),
    Text(String),
    /// Numbers of one type.
    Packed(Vec<Contents>),
    List(Vec<Contents>),
    /// A function, or a variable whose value is not known.
    Address(Value),
}

impl Operand {
    pub fn value(&self) -> Option<Value> {
        if let Self::Value(value) = self { Some(*value) } else { None }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Value(value) => value.describe(),
            Self::Null => "NULL".to_owned(),
            Self::Logical(flag) => flag.to_string().to_uppercase(),
            Self::Integer(i32::MIN) => "NA".to_owned(),
            Self::Integer(number) => number.to_string(),
            Self::Double(number) => format!("{number:?}"),
            Self::Text(_) => "a string".to_owned(),
            Self::Several(items) => format!("{} values", items.len()),
        }
    }

    /// The type that R's own type suggests.
    pub(crate) fn natural_type(&self, context: Context) -> Option<Type> {
        match self {
            Self::Value(value) => value.plain_type().in_context(context).ok(),
            Self::Null => None,
            Self::Logical(_) => Some(Type::int::<1>(context)),
            Self::Integer(_) => Some(Type::int::<32>(context)),
            Self::Double(_) => Some(Type::double(context)),
            Self::Text(_) => Some(Type::flavoured(crate::Flavour::String, context)),
            Self::Several(items) => {
                items.first()?.natural_type(context)?.array(items.len() as u64).ok()
            }
        }
    }

    /// The operand as a value of type `wanted` that `context` and `module` may use. Everything
    /// but a `Value` becomes a constant. A string is added to the module if a pointer is wanted.
    pub fn constant(
        &self,
        wanted: Option<Type>,
        context: Context,
        module: Option<Module>,
        argument: &str,
    ) -> Result<Value> {
        let refuse =
            |expected: &str| Error::mismatch(ErrorKind::Type, argument, expected, &self.describe());
        let ty = wanted.or_else(|| self.natural_type(context));
        let ty = ty.ok_or_else(|| refuse("a Value or an R scalar"))?;
        let made = match self {
            Self::Value(value) => Some(value.usable_in(context, module, argument)?)
                .filter(|it| it.raw_type() == ty.raw()),
            Self::Null => ty.is_pointer().then(|| Value::zero(ty)).transpose()?,
            Self::Logical(flag) => Value::number(f64::from(*flag), ty),
            Self::Integer(i32::MIN) if ty.bits() != Some(32) => Value::number(R_NA, ty),
            Self::Integer(number) => Value::number(f64::from(*number), ty),
            Self::Double(number) => Value::number(*number, ty),
            Self::Text(text) => Value::text_as(text, ty, module),
            Self::Several(items) => {
                let count =
                    if ty.is_struct() { Some(ty.parts().len() as u64) } else { ty.length() };
                if count != Some(items.len() as u64) || !ty.is_sized() {
                    return Err(refuse(&format!("of type {ty}")));
                }
                let member = |(at, item): (u64, &Operand)| {
                    item.constant(ty.member(Some(at)), context, module, argument)
                };
                let members: Vec<Value> = (0..).zip(items).map(member).collect::<Result<_>>()?;
                Value::aggregate(ty, &members)
            }
        };
        made.ok_or_else(|| refuse(&format!("of type {ty}")))
    }
}

const R_NA: f64 = f64::from_bits(0x7FF8_0000_0000_07A2);

impl Value {
    pub fn zero(ty: Type) -> Result<Value> {
        Ok(unsafe { Value::from_raw(LLVMConstNull(ty.require_sized("type")?.raw())) })
    }

    pub fn poison(ty: Type) -> Result<Value> {
        Ok(unsafe { Value::from_raw(LLVMGetPoison(ty.require_sized("type")?.raw())) })
    }

    /// An i8 array of `text` and a NUL.
    pub fn c_string(text: &str, context: Context) -> Value {
        unsafe {
            Value::from_raw(LLVMConstStringInContext2(
                context.raw(),
                text.as_ptr().cast(),
                text.len(),
                0,
            ))
        }
    }

    /// `None` unless `ty` holds the number: an integer type takes whole numbers in its signed or
    /// unsigned range, a pointer takes 0, and a vector repeats the number.
    pub fn number(number: f64, ty: Type) -> Option<Value> {
        if ty.is_floating() {
            return Some(unsafe { Value::from_raw(LLVMConstReal(ty.raw(), number)) });
        }
        if ty.is_vector() {
            let lanes = vec![Self::number(number, ty.scalar())?; ty.length()? as usize];
            return Self::aggregate(ty, &lanes);
        }
        if ty.is_pointer() {
            return Self::zero(ty).ok().filter(|_| number == 0.0);
        }
        let bits = ty.bits().filter(|_| number.fract() == 0.0)?;
        if bits >= 32 && number.abs() <= f64::from(i32::MAX) {
            return Some(unsafe {
                Value::from_raw(LLVMConstInt(ty.raw(), number as i64 as u64, 1))
            });
        }
        Self::parse_integer(&format!("{number:.0}"), 10, ty)
    }

    /// `None` unless the digits are a number that the integer type `ty` holds.
    pub fn parse_integer(digits: &str, radix: u32, ty: Type) -> Option<Value> {
        let valid = ty.is_integer() && (2..=36).contains(&radix);
        let parse =
            || unsafe { llvmr_parse_integer(ty.raw(), digits.as_ptr(), digits.len(), radix) };
        unsafe { Value::from_nullable(valid.then(parse)?) }
    }

    /// A string behind a pointer, or padded with NULs to fill an i8 array.
    fn text_as(text: &str, ty: Type, module: Option<Module>) -> Option<Value> {
        if ty.is_pointer() && !ty.is_sexp() {
            return Some(*module?.add_string(text, "")).filter(|it| it.raw_type() == ty.raw());
        }
        let is_bytes = ty.is_array() && ty.element()?.bits() == Some(8);
        let length = ty.length().filter(|&length| is_bytes && length < 1 << 31)?;
        let padding = (length as usize).checked_sub(text.len() + 1)?;
        Some(Self::c_string(&format!("{text}{}", "\0".repeat(padding)), ty.context()))
    }

    /// `members` have the types and the count that `ty` asks for.
    fn aggregate(ty: Type, members: &[Value]) -> Option<Value> {
        if !members.iter().all(|member| member.is_constant())
            || ty.kind() == crate::TypeKind::LLVMScalableVectorTypeKind
        {
            return None;
        }
        let (raw, count) = (raw_values(members), members.len());
        unsafe {
            Value::from_nullable(match ty.element() {
                None => LLVMConstNamedStruct(ty.raw(), raw, count as u32),
                Some(_) if ty.is_vector() => LLVMConstVector(raw, count as u32),
                Some(element) => LLVMConstArray2(element.raw(), raw, count as u64),
            })
        }
    }

    /// The value, unless it is another module's. A plain constant is remade in `context`.
    fn usable_in(self, context: Context, module: Option<Module>, argument: &str) -> Result<Value> {
        if self.context() != context {
            let ty = self.plain_type().in_context(context)?;
            let remade = match self.contents() {
                _ if self.is_global() => None,
                Some(Contents::Null) => Value::zero(ty).ok(),
                Some(Contents::Double(number)) if !ty.is_integer() => Value::number(number, ty),
                Some(Contents::Text(text)) => Value::text_as(&text, ty, None),
                _ => self
                    .as_i64()
                    .and_then(|number| Value::parse_integer(&number.to_string(), 10, ty)),
            };
            return remade.ok_or_else(|| {
                let message = format!("`{argument}` is {}, of another context.", self.describe());
                Error::new(ErrorKind::Owner, message)
            });
        }
        let is_foreign = |global: &Value| module.is_some() && global.module() != module;
        match self.mentioned_globals().into_iter().find(is_foreign) {
            Some(global) => {
                bail!(Owner, "`{argument}` uses {}, of another module.", global.describe())
            }
            None => Ok(self),
        }
    }

    /// Whether the value is a constant zero, null or all zeros.
    pub fn is_zero(self) -> bool {
        unsafe { LLVMIsNull(self.raw()) != 0 }
    }

    /// The signed value of an integer constant of at most 64 bits.
    pub fn as_i64(self) -> Option<i64> {
        let fits = self.is(LLVMIsAConstantInt) && self.plain_type().bits()? <= 64;
        fits.then(|| unsafe { LLVMConstIntGetSExtValue(self.raw()) })
    }

    pub fn as_index(self) -> Option<u64> {
        self.as_i64()?.try_into().ok()
    }

    /// The bytes of a constant i8 array.
    pub fn as_bytes(self) -> Option<Vec<u8>> {
        let is_string =
            self.is(LLVMIsAConstantDataArray) && unsafe { LLVMIsConstantString(self.raw()) != 0 };
        let mut length = 0;
        is_string.then(|| {
            unsafe { ffi::bytes(LLVMGetAsString(self.raw(), &mut length), length) }.to_vec()
        })
    }

    /// The elements of a constant array, struct or vector, however it is stored.
    pub fn members(self) -> Vec<Value> {
        if !self.is_constant()
            || self.is(LLVMIsAConstantExpr)
            || self.plain_type().parts().is_empty()
        {
            return Vec::new();
        }
        let member = |at| unsafe { Value::from_nullable(LLVMGetAggregateElement(self.raw(), at)) };
        (0..).map_while(member).collect()
    }

    /// What a constant holds, or what a global variable starts with.
    pub fn contents(self) -> Option<Contents> {
        self.is_constant().then(|| self.read(&mut Vec::new()))
    }

    fn read(self, path: &mut Vec<Value>) -> Contents {
        if path.contains(&self) || path.len() >= DEEPEST_CONTENTS as usize {
            return Contents::Address(self);
        }
        path.push(self);
        let contents = self.read_number().or_else(|| self.read_text()).unwrap_or_else(|| {
            let behind = match self.as_variable() {
                Some(variable) => variable.initial_value(),
                None => self.operand(0).filter(|_| self.is(LLVMIsAConstantExpr)),
            };
            let is_empty = self.is(LLVMIsAUndefValue) || self.is_zero();
            match behind {
                Some(behind) => behind.read(path),
                None if is_empty => Contents::Null,
                None if self.plain_type().is_pointer() => Contents::Address(self),
                None => {
                    let members =
                        self.members().into_iter().map(|member| member.read(path)).collect();
                    let packed = self.is(LLVMIsAConstantDataSequential);
                    if packed { Contents::Packed(members) } else { Contents::List(members) }
                }
            }
        });
        path.pop();
        contents
    }

    fn read_number(self) -> Option<Contents> {
        if self.is(LLVMIsAConstantFP) && self.plain_type().is_floating() {
            return Some(Contents::Double(unsafe { LLVMConstRealGetDouble(self.raw(), &mut 0) }));
        }
        let bits = self.plain_type().bits().filter(|_| self.is(LLVMIsAConstantInt))?;
        let number = unsafe { llvmr_integer_as_double(self.raw()) };
        Some(match bits {
            1 => Contents::Integer((number != 0.0).into()),
            _ if bits <= 32 || number.abs() <= f64::from(i32::MAX) => {
                Contents::Integer(number as i32)
            }
            _ => Contents::Double(number),
        })
    }

    fn read_text(self) -> Option<Contents> {
        let is_empty_string =
            self.is(LLVMIsAConstantAggregateZero) && self.plain_type().text() == "[1 x i8]";
        let bytes = if is_empty_string { vec![0] } else { self.as_bytes()? };
        let (text, padding) = bytes.split_at(bytes.iter().position(|&byte| byte == 0)?);
        let text = || Contents::Text(String::from_utf8_lossy(text).into_owned());
        padding.iter().all(|&byte| byte == 0).then(text)
    }
}
