//! Describes a compiled function to the code that converts its arguments, with no LLVM in sight.

use crate::trampoline::Convention;
use llvmr_ir::attributes::{Place, Site};
use llvmr_ir::llvm_sys::LLVMOpcode::*;
use llvmr_ir::target::Layout;
use llvmr_ir::{Flavour, Function, Result, Type, TypeKind::*, Value, bail};
use rustc_hash::FxHashSet;

/// The most that a call may put on the C stack.
const LARGEST_FRAME: usize = 1 << 16;

/// How a value lies in memory.
#[derive(Clone, Debug)]
pub enum Shape {
    Void,
    Bool,
    Integer {
        bits: u32,
        unsigned: bool,
    },
    Float,
    Double,
    Sexp,
    /// `StringType`.
    Text,
    /// With the pointee and its size, where that is known and has a shape.
    Pointer(Option<Box<(Shape, usize)>>),
    Struct {
        members: Vec<Member>,
        size: usize,
    },
    /// An array or a SIMD vector.
    Array {
        element: Box<Shape>,
        stride: usize,
        count: usize,
    },
}

#[derive(Clone, Debug)]
pub struct Member {
    /// Empty if the struct's fields have no names.
    pub name: String,
    pub offset: usize,
    pub shape: Shape,
}

impl Shape {
    pub fn of(ty: Type, layout: &Layout) -> Result<Self> {
        Ok(match (ty.kind(), ty.element().zip(ty.length())) {
            (LLVMVoidTypeKind, _) => Self::Void,
            (LLVMIntegerTypeKind, _) => match ty.bits() {
                Some(1) => Self::Bool,
                bits => Self::Integer { bits: bits.unwrap_or(0), unsigned: false },
            },
            (LLVMFloatTypeKind, _) => Self::Float,
            (LLVMDoubleTypeKind, _) => Self::Double,
            (LLVMPointerTypeKind, _) if ty.is_sexp() => Self::Sexp,
            (LLVMPointerTypeKind, _) if ty.flavour() == Flavour::String => Self::Text,
            (LLVMPointerTypeKind, _) => {
                let sized = |pointee| {
                    Some((Self::of(pointee, layout).ok()?, layout.size(pointee) as usize))
                };
                Self::Pointer(ty.pointee().and_then(sized).filter(|it| it.1 > 0).map(Box::new))
            }
            (LLVMStructTypeKind, _) if ty.is_sized() => {
                let names = ty.field_names().into_iter().chain(std::iter::repeat(String::new()));
                let member = |((field, offset), name): ((Type, u64), String)| {
                    Ok(Member { name, offset: offset as usize, shape: Self::of(field, layout)? })
                };
                let members = ty.parts().into_iter().zip(layout.offsets(ty)).zip(names).map(member);
                Self::Struct {
                    members: members.collect::<Result<_>>()?,
                    size: layout.size(ty) as usize,
                }
            }
            // The lanes of a vector are packed bit to bit.
            (LLVMArrayTypeKind | LLVMVectorTypeKind, Some((element, count)))
                if ty.is_array()
                    || element
                        .bits()
                        .is_none_or(|bits| u64::from(bits) == 8 * layout.size(element)) =>
            {
                let stride = layout.size(element) as usize;
                Self::Array {
                    element: Box::new(Self::of(element, layout)?),
                    stride,
                    count: count as usize,
                }
            }
            _ => bail!(Unsupported, "a value of type {ty} cannot be passed to or from R."),
        })
    }

    /// A pointer to i8.
    pub fn is_text(&self) -> bool {
        match self {
            Self::Pointer(Some(pointee)) => matches!(pointee.0, Self::Integer { bits: 8, .. }),
            other => matches!(other, Self::Text),
        }
    }
}

pub struct Parameter {
    /// The parameter's name, or its position.
    pub label: String,
    pub shape: Shape,
    /// Where the argument goes in the frame.
    pub offset: usize,
    /// Whether the routine may write through this pointer.
    pub writes: bool,
    /// Whether every call goes through this pointer, which therefore must point to something.
    pub dereferenced: bool,
    /// Whether this points to a struct that is passed by value.
    pub by_value: bool,
}

/// All that a call needs. The addresses are good while the engine lives.
pub struct Routine {
    pub name: String,
    pub code: usize,
    pub trampoline: usize,
    pub parameters: Vec<Parameter>,
    pub result: Shape,
    /// The frame holds the result at its start, and then the arguments.
    pub frame_size: usize,
}

impl Routine {
    pub(crate) fn new(
        function: Function,
        code: usize,
        convention: &Convention,
        read_only: &[bool],
    ) -> Result<Self> {
        if function.recasts_struct() {
            bail!(
                Unsupported,
                "`{}` takes or returns a struct by value, which its compiler has recast; use a \
                 pointer to the struct.",
                function.name()
            );
        }
        let (layout, types) = (Layout::host()?, function.signature().parts());
        let slot = |ty: Type| (layout.size(ty) as usize).next_multiple_of(8);
        let mut result = Shape::of(types[0], &layout)?;
        if let Shape::Integer { unsigned, .. } = &mut result {
            *unsigned = Site::new(*function, Place::Result)?.has_named("zeroext")
                || function.returns_unsigned();
        }
        let only_reads = Site::new(*function, Place::Function)?.has_named("readonly");
        let accessed = always_accessed(function);
        let (mut parameters, mut frame_size, mut on_stack) = (Vec::new(), slot(types[0]), 0);
        for (index, (parameter, &ty)) in
            function.parameters().into_iter().zip(&types[1..]).enumerate()
        {
            let site = Site::new(*function, Place::Parameter(index as u32))?;
            let (name, by_value) = (parameter.name(), site.has_named("byval"));
            parameters.push(Parameter {
                label: if name.is_empty() { format!("argument {}", index + 1) } else { name },
                shape: Shape::of(ty, &layout)?,
                offset: frame_size,
                writes: !(by_value || only_reads || read_only.get(index) == Some(&true)),
                dereferenced: by_value
                    || site.has_named("nonnull")
                    || accessed.contains(&parameter),
                by_value,
            });
            frame_size += slot(ty);
            on_stack += site.attached_type().filter(|_| by_value).map_or(0, slot);
        }
        if frame_size + on_stack > LARGEST_FRAME {
            bail!(
                Limit,
                "the arguments and result of a call may take at most {LARGEST_FRAME} bytes."
            );
        }
        let offsets: Vec<usize> = parameters.iter().map(|parameter| parameter.offset).collect();
        let trampoline = convention.trampoline(&offsets)?;
        Ok(Self { name: function.name(), code, trampoline, parameters, result, frame_size })
    }
}

/// The pointers that the entry block loads from or stores to, directly or at an offset.
fn always_accessed(function: Function) -> FxHashSet<Value> {
    let base = |pointer| {
        let steps = std::iter::successors(Some(pointer), |it: &Value| {
            it.operand(0).filter(|_| it.is_gep())
        });
        steps.take(8).last()
    };
    let pointer = |instruction: Value| match instruction.opcode()? {
        LLVMLoad => base(instruction.operand(0)?),
        LLVMStore => base(instruction.operand(1)?),
        _ => None,
    };
    let entry = function.blocks().take(1).flat_map(|block| block.instructions()).map(|it| *it);
    // A call may never return, as one to Rf_error() does.
    entry.take_while(|instruction| !instruction.is_call()).filter_map(pointer).collect()
}
