//! Applies the C ABI to the declaration of a routine that a library defines.
//!
//! LLVM passes a struct field by field, or on the stack if it is `byval`, and C does neither for a
//! small one. A declaration that clang has lowered already comes out the same.

use crate::routine::{Form, Passing, slot_size};
use crate::trampoline::{Convention, Operand};
use llvmr_ir::attributes::{Place, Site};
use llvmr_ir::target::Layout;
use llvmr_ir::{Function, Result, Type, TypeKind::*, bail};

/// A call as C makes it. `form` says where each value goes.
pub struct ForeignCall {
    pub convention: Convention,
    pub offsets: Vec<usize>,
    pub frame_size: usize,
}

/// System V's classes of eight bytes, in the order in which they give way when merged.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    /// The upper half of a vector register.
    SseUp,
    Sse,
    Integer,
}

/// What a parameter stands for: for `byval`, what it points to.
fn passed_type(function: Function, index: usize, ty: Type) -> Result<Type> {
    let site = Site::new(*function, Place::Parameter(index as u32))?;
    Ok(site.attached_type().filter(|_| site.has_named("byval")).unwrap_or(ty))
}

fn is_aggregate(ty: Type) -> bool {
    ty.is_struct() || ty.is_array()
}

/// Changes `form`, which follows the IR, to follow C. `in_library` is false for JIT code, which
/// could follow either.
pub fn lower(
    function: Function,
    form: &mut Form,
    in_library: bool,
    layout: &Layout,
) -> Result<ForeignCall> {
    let mut types = function.plain_signature().parts();
    for (index, ty) in types[1..].iter_mut().enumerate() {
        *ty = passed_type(function, index, *ty)?;
    }
    let is_system_v = cfg!(target_arch = "x86_64") && in_library;
    if !is_system_v && types.iter().any(|ty| ty.is_struct()) {
        bail!(
            Unsupported,
            "`{}` is only declared, and how it takes or returns a struct by value is not known; \
             call it from C source.",
            function.name()
        );
    }
    let declared = Convention::of(function);
    let mut call = Call {
        layout,
        lowered: ForeignCall {
            convention: Convention { parameters: Vec::new(), ..declared.clone() },
            offsets: Vec::new(),
            frame_size: slot_size(types[0], layout),
        },
        free_integer: 6,
        free_sse: 8,
    };
    if is_system_v && is_aggregate(types[0]) {
        call.result(types[0], form);
    }
    let parameters = form.parameters.iter_mut().zip(declared.parameters).zip(&types[1..]);
    for ((parameter, operand), &ty) in parameters {
        parameter.offset = call.lowered.frame_size;
        let is_in_memory = matches!(parameter.passing, Passing::Memory { .. });
        if is_system_v && is_aggregate(ty) {
            parameter.passing = call.aggregate(ty);
        } else if is_in_memory {
            call.push(operand, 8);
        } else {
            call.scalar(ty, operand);
        }
    }
    Ok(call.lowered)
}

struct Call<'a> {
    layout: &'a Layout,
    lowered: ForeignCall,
    free_integer: usize,
    free_sse: usize,
}

impl Call<'_> {
    fn push(&mut self, operand: Operand, size: usize) {
        self.lowered.convention.parameters.push(operand);
        self.lowered.offsets.push(self.lowered.frame_size);
        self.lowered.frame_size += size;
    }

    fn scalar(&mut self, ty: Type, mut operand: Operand) {
        let size = slot_size(ty, self.layout);
        if ty.is_integer() || ty.is_pointer() {
            self.free_integer =
                self.free_integer.checked_sub(size / 8).unwrap_or(self.free_integer);
        } else if ty.kind() != LLVMX86_FP80TypeKind {
            self.free_sse = self.free_sse.saturating_sub(1);
        }
        // C widens these to an int, and callees rely on it.
        match ty.bits().filter(|_| operand.attributes.is_empty()) {
            Some(1) => operand.attributes = "zeroext".into(),
            Some(8 | 16) => operand.attributes = "signext".into(),
            _ => {}
        }
        self.push(operand, size);
    }

    /// Adds a pointer with the attribute `byval` or `sret`.
    fn in_memory(&mut self, ty: Type, attribute: &str) -> Passing {
        let size = self.layout.size(ty) as usize;
        let alignment = self.layout.alignment(ty).max(8) as usize;
        let attributes = format!("{attribute}([{size} x i8]) align({alignment})");
        self.push(Operand { ty: "ptr".into(), attributes }, 8);
        Passing::Memory { size, alignment }
    }

    fn in_registers(&self, ty: Type) -> Passing {
        let size = self.layout.size(ty) as usize;
        Passing::Registers { size, skip: 0, length: size.next_multiple_of(8) }
    }

    fn result(&mut self, ty: Type, form: &mut Form) {
        // The x87 stack returns one `long double`, or the two of a complex, which has no name.
        let fields = ty.parts();
        let is_complex = fields.len() == 2 && ty.struct_name().is_none();
        let all_x87 = fields.iter().all(|field| field.kind() == LLVMX86_FP80TypeKind);
        if all_x87 && (is_complex || self.layout.size(ty) == 16) {
            return;
        }
        let spelled = match classify(ty, self.layout) {
            Some(classes) => {
                form.result.passing = self.in_registers(ty);
                format!("{{{}}}", registers(&classes).join(", "))
            }
            None => {
                (self.lowered.frame_size, self.free_integer) = (0, self.free_integer - 1);
                form.result.passing = self.in_memory(ty, "sret");
                "void".into()
            }
        };
        self.lowered.convention.result = Operand { ty: spelled, attributes: String::new() };
    }

    /// A struct goes wholly in registers, or wholly on the stack.
    fn aggregate(&mut self, ty: Type) -> Passing {
        let Some(classes) = classify(ty, self.layout) else { return self.in_memory(ty, "byval") };
        let count = |class| classes.iter().filter(|&&it| it == class).count();
        if count(Class::Integer) > self.free_integer || count(Class::Sse) > self.free_sse {
            return self.in_memory(ty, "byval");
        }
        self.free_integer -= count(Class::Integer);
        self.free_sse -= count(Class::Sse);
        let registers = registers(&classes);
        for register in &registers {
            let operand = Operand { ty: (*register).into(), attributes: String::new() };
            self.push(operand, 8 * classes.len() / registers.len());
        }
        self.in_registers(ty)
    }
}

fn registers(classes: &[Class]) -> Vec<&'static str> {
    match classes {
        [Class::Sse, Class::SseUp] => vec!["<2 x double>"],
        _ => {
            classes.iter().map(|&it| if it == Class::Integer { "i64" } else { "double" }).collect()
        }
    }
}

/// The class of each eight bytes; `None` for memory.
fn classify(ty: Type, layout: &Layout) -> Option<Vec<Class>> {
    let size = Some(layout.size(ty)).filter(|&size| size <= 16)?;
    let mut classes = vec![Class::SseUp; size.div_ceil(8) as usize];
    let mut pending = vec![(ty, 0)];
    while let Some((part, offset)) = pending.pop() {
        let size = layout.size(part);
        let first = (offset / 8) as usize;
        match part.element() {
            _ if size == 0 => {}
            _ if part.is_struct() => {
                let offsets = layout.offsets(part).into_iter().map(|inner| offset + inner);
                pending.extend(part.parts().into_iter().zip(offsets));
            }
            Some(element) if part.is_array() => {
                let offsets = (offset..offset + size).step_by(layout.size(element) as usize);
                pending.extend(offsets.map(|offset| (element, offset)));
            }
            _ if part.kind() == LLVMX86_FP80TypeKind || !offset.is_multiple_of(size) => {
                return None;
            }
            _ if part.is_floating() || (part.is_vector() && size >= 8) => {
                classes[first] = classes[first].max(Class::Sse);
            }
            _ => classes[first..(offset + size).div_ceil(8) as usize].fill(Class::Integer),
        }
    }
    Some(classes)
}
