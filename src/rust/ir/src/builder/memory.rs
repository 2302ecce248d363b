//! Stack slots, loads, stores and address arithmetic.

use super::arithmetic::index_operand;
use super::{Cursor, UNNAMED};
use crate::llvm_sys::{core::*, prelude::*};
use crate::value::raw_values;
use crate::{Error, ErrorKind, Operand, Result, Type, Value, bail};

unsafe extern "C" {
    fn llvmr_build_unfolded_gep(
        builder: LLVMBuilderRef,
        ty: LLVMTypeRef,
        base: LLVMValueRef,
        indices: *mut LLVMValueRef,
        count: u32,
    ) -> LLVMValueRef;
}

/// The type to access through `pointer`: the one given, or else its pointee.
fn accessed_type(pointer: Value, given: Option<Type>, argument: &str) -> Result<Type> {
    match given.or_else(|| pointer.pointee().filter(|pointee| pointee.is_sized())) {
        Some(ty) => ty.in_context(pointer.context())?.require_sized("type"),
        None => bail!(
            Type,
            "`{argument}` is {}, and what it points to is not known: give `type`.",
            pointer.describe()
        ),
    }
}

/// The type that `indices` reach from a pointer to `source`. Field numbers are made i32.
fn reached_type(source: Type, indices: &mut [Value]) -> Result<Type> {
    if indices.is_empty() {
        bail!(Argument, "`index` must have at least one element.");
    }
    let mut ty = source;
    for (position, index) in (1..).zip(indices).skip(1) {
        let member = ty.member(index.as_index());
        if ty.is_struct() {
            let field = index.as_index().filter(|_| member.is_some());
            let field =
                field.and_then(|field| Value::number(field as f64, Type::int::<32>(ty.context())));
            *index = field.ok_or_else(|| {
                let expected = format!(
                    "a constant from 0 to {}, for a field of {ty}",
                    ty.parts().len() as i64 - 1
                );
                let given =
                    index.as_i64().map_or_else(|| index.describe(), |number| number.to_string());
                Error::mismatch(
                    ErrorKind::Argument,
                    &format!("index[[{position}]]"),
                    &expected,
                    &given,
                )
            })?;
        }
        let Some(member) = member else {
            bail!(
                Argument,
                "`index` has too many elements: number {position} would step into {ty}."
            );
        };
        ty = member;
    }
    Ok(ty)
}

impl Cursor {
    fn pointer(&self, pointer: &Operand, argument: &str) -> Result<Value> {
        match pointer.value().filter(|value| value.plain_type().is_pointer()) {
            Some(_) => self.operand(pointer, None, argument),
            None => {
                Err(Error::mismatch(ErrorKind::Type, argument, "a pointer", &pointer.describe()))
            }
        }
    }

    pub fn allocate(&self, ty: Type, count: Option<&Operand>, name: &str) -> Result<Value> {
        let ty = self.sized(ty)?;
        let count = count.map(|count| self.index(count, "size")).transpose()?;
        if let Some(count) = count.and_then(Value::as_i64).filter(|&count| count < 0) {
            bail!(Argument, "`size` must not be negative, as {count} is.");
        }
        let count = count.map_or(std::ptr::null_mut(), Value::raw);
        let slot = unsafe {
            self.built(LLVMBuildArrayAlloca(self.raw(), ty.raw(), count, UNNAMED), name)
        }?;
        Ok(slot.remember(slot.plain_type().pointing_to(ty)))
    }

    pub fn load(
        &self,
        pointer: &Operand,
        ty: Option<Type>,
        volatile: bool,
        name: &str,
    ) -> Result<Value> {
        let pointer = self.pointer(pointer, "val")?;
        let ty = accessed_type(pointer, ty, "val")?;
        unsafe {
            let load = LLVMBuildLoad2(self.raw(), ty.raw(), pointer.raw(), UNNAMED);
            LLVMSetVolatile(load, volatile.into());
            Ok(self.built(load, name)?.remember(ty))
        }
    }

    pub fn store(&self, value: &Operand, pointer: &Operand, volatile: bool) -> Result<Value> {
        let pointer = self.pointer(pointer, "ptr")?;
        // A slot or variable that llvmr made has a firm type; in parsed IR the pointee is a guess.
        let is_firm =
            value.value().is_none() || pointer.remembered().is_some() || pointer.is_global();
        let pointee = is_firm.then(|| pointer.pointee()).flatten().filter(|it| it.is_sized());
        let wanted = pointee.map(|pointee| stored_type(pointee, value));
        let value = self.operand(value, wanted, "val")?;
        value.plain_type().require_sized("val")?;
        if pointer.as_variable().is_some_and(|variable| variable.is_read_only()) {
            bail!(Argument, "`ptr` is the constant `{}`, which cannot be changed.", pointer.name());
        }
        unsafe {
            let store = LLVMBuildStore(self.raw(), value.raw(), pointer.raw());
            LLVMSetVolatile(store, volatile.into());
            self.built(store, "")
        }
    }

    pub fn element_address(
        &self,
        base: &Operand,
        indices: &[Operand],
        ty: Option<Type>,
        name: &str,
    ) -> Result<Value> {
        let base = self.pointer(base, "val")?;
        let source = accessed_type(base, ty, "val")?;
        let mut indices: Vec<Value> =
            indices.iter().map(|index| self.index(index, "index")).collect::<Result<_>>()?;
        let reached = reached_type(source, &mut indices)?;
        let (raw, count) = (raw_values(&indices), indices.len() as u32);
        let address = unsafe {
            let folded = Value::from_raw(LLVMBuildGEP2(
                self.raw(),
                source.raw(),
                base.raw(),
                raw,
                count,
                UNNAMED,
            ));
            // Zero indices fold to the base, which has another pointee.
            if folded.is_constant() && folded.pointee() != Some(reached) {
                self.built(
                    llvmr_build_unfolded_gep(self.raw(), source.raw(), base.raw(), raw, count),
                    name,
                )?
            } else {
                self.built(folded.raw(), name)?
            }
        };
        Ok(address.remember(address.plain_type().pointing_to(reached)))
    }

    /// How many elements `a` lies past `b`.
    pub fn distance(
        &self,
        a: &Operand,
        b: &Operand,
        ty: Option<Type>,
        name: &str,
    ) -> Result<Value> {
        let a = self.pointer(a, "a")?;
        let b = self.operand(b, Some(a.plain_type()), "b")?;
        let ty = accessed_type(a, ty, "a")?;
        unsafe {
            self.built(LLVMBuildPtrDiff2(self.raw(), ty.raw(), a.raw(), b.raw(), UNNAMED), name)
        }
    }
}

/// The address of an aggregate is also that of its first member.
fn stored_type(pointee: Type, value: &Operand) -> Type {
    let fits = |ty: &Type| match value {
        Operand::Value(value) => value.raw_type() == ty.raw(),
        Operand::Several(_) | Operand::Text(_) => true,
        _ => !(ty.is_array() || ty.is_struct()),
    };
    std::iter::successors(Some(pointee), |ty| ty.member(Some(0))).find(fits).unwrap_or(pointee)
}

impl Value {
    /// The constant address of an element of this constant pointer.
    pub fn constant_element_address(
        self,
        indices: &[Operand],
        ty: Option<Type>,
        in_bounds: bool,
    ) -> Result<Value> {
        if !(self.is_constant() && self.plain_type().is_pointer()) {
            return Err(self.mistyped("cons", "a global or another constant pointer"));
        }
        let (source, context) = (accessed_type(self, ty, "cons")?, self.context());
        let constant = |index: &Operand| {
            let index = index_operand(index, context, "index", |index, wanted| {
                index.constant(wanted, context, self.module(), "index")
            })?;
            if index.is_constant() { Ok(index) } else { Err(index.mistyped("index", "constant")) }
        };
        let mut indices: Vec<Value> = indices.iter().map(constant).collect::<Result<_>>()?;
        reached_type(source, &mut indices)?;
        let make = if in_bounds { LLVMConstInBoundsGEP2 } else { LLVMConstGEP2 };
        Ok(unsafe {
            Value::from_raw(make(
                source.raw(),
                self.raw(),
                raw_values(&indices),
                indices.len() as u32,
            ))
        })
    }
}
