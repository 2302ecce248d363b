//! Describes a compiled function to the code that converts its arguments, with no LLVM in sight.

use crate::foreign_abi::{self, ForeignCall};
use crate::shape::{Extended, Shape};
use crate::source_abi::{self, Lowered, Lowering};
use crate::trampoline::Convention;
use llvmr_ir::attributes::{Kind, Place, Site};
use llvmr_ir::llvm_sys::LLVMOpcode::*;
use llvmr_ir::source_types::{SourceKind, SourceType};
use llvmr_ir::target::Layout;
use llvmr_ir::{Function, Result, Type, Value, bail};
use rustc_hash::FxHashSet;

/// The most that a call may put on the C stack.
const LARGEST_FRAME: usize = 1 << 16;

/// How a value relates to its place in the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// It lies there.
    Direct,
    /// Of its `size` bytes, those from `skip` on lie there, cut or padded to `length`.
    Registers { size: usize, skip: usize, length: usize },
    /// The address of a copy lies there. For a result, the caller provides the room.
    Memory { size: usize, alignment: usize },
}

impl Passing {
    /// With room for whatever the attributes of `site` ask for, too.
    pub(crate) fn in_memory(site: Site, size: usize, alignment: usize, layout: &Layout) -> Self {
        let attached = site.attached_type();
        let of_attached = attached.map_or(1, |ty| layout.alignment(ty) as usize);
        Self::Memory {
            size: size.max(attached.map_or(0, |ty| layout.size(ty) as usize)),
            alignment: alignment.max(of_attached).max(stated_alignment(site)),
        }
    }
}

pub struct Parameter {
    /// The parameter's name, or its position.
    pub label: String,
    pub shape: Shape,
    /// The shape for a list, where this points to a struct that a vector is not converted to.
    pub list_shape: Option<Shape>,
    pub passing: Passing,
    /// Where the argument goes in the frame.
    pub offset: usize,
    /// What the routine expects of the address in this pointer.
    pub alignment: usize,
    /// Whether the routine may write through this pointer.
    pub writes: bool,
    /// Whether every call goes through this pointer, which therefore must point to something.
    pub dereferenced: bool,
    /// Whether a list that names none of a struct's fields is taken by position. That holds where
    /// the IR alone would do for a call, so that debug information refuses no further list.
    pub ignores_other_names: bool,
}

/// The result, whose place is the start of the frame.
pub struct Returned {
    pub shape: Shape,
    pub passing: Passing,
}

/// One way to call a routine.
pub struct Form {
    pub parameters: Vec<Parameter>,
    pub result: Returned,
}

/// All that a call needs. The addresses are good while the engine lives.
pub struct Routine {
    pub name: String,
    pub code: usize,
    pub trampoline: usize,
    /// As in the source, if that is known, and else as in the IR.
    pub form: Form,
    /// For another number of arguments: a complex number in its two parts, or no `sret` pointer.
    pub other_form: Option<Form>,
    /// The frame holds the result at its start, and then the arguments.
    pub frame_size: usize,
}

/// Where a routine's code comes from.
#[derive(Clone, Copy)]
pub(crate) enum Origin<'a> {
    /// With, per parameter, whether the optimiser proved that nothing is written through it.
    Compiled {
        read_only: &'a [bool],
    },
    Library,
    /// An address that is in no library.
    Elsewhere,
}

impl Routine {
    pub(crate) fn new(function: Function, code: usize, origin: Origin<'_>) -> Result<Self> {
        let layout = Layout::host()?;
        let signature = Signature::of(function, origin, &layout)?;
        let mut call = ForeignCall {
            convention: Convention::of(function),
            offsets: signature.offsets.clone(),
            frame_size: signature.frame_size,
        };
        let (form, other_form) = match (source_abi::lowering(function, &layout)?, origin) {
            (Some(lowering), _) => {
                let mut all = lowering.parameters.iter().chain([&lowering.result]);
                let has_struct = all.any(|it| source_abi::is_struct(&it.ty));
                (signature.source_form(&lowering)?, signature.form().ok().filter(|_| !has_struct))
            }
            (None, Origin::Compiled { .. }) => (signature.form()?, signature.returning_form()),
            (None, Origin::Library | Origin::Elsewhere) => {
                let mut form = signature.form()?;
                let in_library = matches!(origin, Origin::Library);
                call = foreign_abi::lower(function, &mut form, in_library, &layout)?;
                (form, None)
            }
        };
        let on_stack = form.parameters.iter().map(|parameter| match parameter.passing {
            Passing::Direct => 0,
            Passing::Registers { size, .. } | Passing::Memory { size, .. } => size,
        });
        if on_stack.fold(call.frame_size, usize::saturating_add) > LARGEST_FRAME {
            bail!(
                Limit,
                "the arguments and result of a call may take at most {LARGEST_FRAME} bytes."
            );
        }
        let trampoline = call.convention.trampoline(&call.offsets)?;
        let (name, frame_size) = (function.name(), call.frame_size);
        Ok(Self { name, code, trampoline, form, other_form, frame_size })
    }

    /// The form that takes so many arguments.
    #[inline]
    pub fn form_for(&self, count: usize) -> Option<&Form> {
        let fits = |form: &&Form| form.parameters.len() == count;
        Some(&self.form).filter(fits).or_else(|| self.other_form.as_ref().filter(fits))
    }
}

/// The names of the arguments that a call takes; empty where there is none.
pub fn parameter_names(function: Function) -> Result<Vec<String>> {
    let names: Vec<String> = function.parameters().into_iter().map(Value::name).collect();
    Ok(match source_abi::lowering(function, &Layout::host()?) {
        Ok(Some(lowering)) => lowering.parameters.iter().map(|it| name_of(it, function)).collect(),
        // The call will say why a routine cannot be called.
        Ok(None) | Err(_) => names,
    })
}

/// clang calls the registers of `x` by names such as `x.coerce0`.
fn name_of(lowered: &Lowered, function: Function) -> String {
    let first = function.parameters()[lowered.parameters.clone()].first().map(|it| it.name());
    let name = first.unwrap_or_default();
    name.split(".coerce").next().unwrap_or_default().to_owned()
}

fn label(name: String, index: usize) -> String {
    if name.is_empty() { format!("argument {}", index + 1) } else { name }
}

/// The room for a value in the frame.
pub(crate) fn slot_size(ty: Type, layout: &Layout) -> usize {
    (layout.size(ty) as usize).next_multiple_of(8)
}

fn stated_alignment(site: Site) -> usize {
    Kind::named("align").ok().and_then(|kind| site.number(kind)).unwrap_or(1) as usize
}

/// A function as the IR has it, laid out in a frame.
struct Signature<'a> {
    function: Function,
    layout: &'a Layout,
    /// The result and then the parameters, with the pointees that could be worked out.
    types: Vec<Type>,
    /// The same, with only the pointees that `Function()` was given.
    declared: Vec<Type>,
    offsets: Vec<usize>,
    frame_size: usize,
    read_only: &'a [bool],
    accessed: FxHashSet<Value>,
}

impl<'a> Signature<'a> {
    fn of(function: Function, origin: Origin<'a>, layout: &'a Layout) -> Result<Self> {
        let types = function.signature().parts();
        let (mut offsets, mut frame_size) = (Vec::new(), slot_size(types[0], layout));
        for &ty in &types[1..] {
            offsets.push(frame_size);
            frame_size = frame_size.saturating_add(slot_size(ty, layout));
        }
        let read_only = if let Origin::Compiled { read_only } = origin { read_only } else { &[] };
        let (declared, accessed) =
            (function.declared_signature().parts(), always_accessed(function));
        Ok(Self { function, layout, types, declared, offsets, frame_size, read_only, accessed })
    }

    fn site(&self, index: usize) -> Result<Site> {
        Site::new(*self.function, Place::Parameter(index as u32))
    }

    /// What a `byval` or `sret` pointer points to.
    fn pointed_to(&self, index: usize) -> Option<Type> {
        let attached = self.site(index).ok()?.attached_type()?;
        let known = self.types[index + 1].pointee().filter(|it| it.raw() == attached.raw());
        Some(known.unwrap_or(attached))
    }

    fn shape_or_bytes(&self, ty: Type) -> Shape {
        Shape::of(ty, self.layout).unwrap_or(Shape::Bytes(self.layout.size(ty) as usize))
    }

    fn form(&self) -> Result<Form> {
        let parameters = (0..self.offsets.len()).map(|index| self.parameter(index));
        Ok(Form { parameters: parameters.collect::<Result<_>>()?, result: self.result()? })
    }

    /// The form that gives what the routine writes through its `sret` pointer.
    fn returning_form(&self) -> Option<Form> {
        let site = self.site(0).ok().filter(|site| site.has_named("sret"))?;
        let result = Returned {
            shape: self.shape_or_bytes(self.pointed_to(0)?),
            passing: Passing::in_memory(site, 0, 1, self.layout),
        };
        let parameters = (1..self.offsets.len()).map(|index| self.parameter(index).ok());
        Some(Form { parameters: parameters.collect::<Option<_>>()?, result })
    }

    fn result(&self) -> Result<Returned> {
        let mut shape = Shape::of(self.types[0], self.layout)?;
        if let Shape::Integer { unsigned, .. } = &mut shape {
            *unsigned = Site::new(*self.function, Place::Result)?.has_named("zeroext")
                || self.function.returns_unsigned();
        }
        Ok(Returned { shape, passing: Passing::Direct })
    }

    fn parameter(&self, index: usize) -> Result<Parameter> {
        let (site, value) = (self.site(index)?, self.function.parameters()[index]);
        let label = label(value.name(), index);
        if let Some(ty) = self.pointed_to(index).filter(|_| site.has_named("byval")) {
            let passing = Passing::in_memory(site, 0, 1, self.layout);
            return Ok(by_value(label, self.shape_or_bytes(ty), passing, self.offsets[index]));
        }
        let only_reads = Site::new(*self.function, Place::Function)?.has_named("readonly")
            || site.has_named("readonly")
            || self.read_only.get(index) == Some(&true);
        let of_pointee = self.declared[index + 1].pointee().map(|ty| self.layout.alignment(ty));
        Ok(Parameter {
            label,
            shape: Shape::of(self.types[index + 1], self.layout)?,
            list_shape: None,
            passing: Passing::Direct,
            offset: self.offsets[index],
            alignment: stated_alignment(site).max(of_pointee.unwrap_or(1) as usize),
            writes: !only_reads,
            dereferenced: site.has_named("nonnull") || self.accessed.contains(&value),
            ignores_other_names: false,
        })
    }

    fn source_form(&self, lowering: &Lowering) -> Result<Form> {
        let parameters = lowering.parameters.iter().enumerate();
        Ok(Form {
            parameters: parameters
                .map(|(position, lowered)| self.source_parameter(position, lowered))
                .collect::<Result<_>>()?,
            result: self.source_result(&lowering.result)?,
        })
    }

    /// The shape of a value that is not passed directly. The IR has it, or its start, as `ty`.
    fn source_shape(&self, lowered: &Lowered, ty: Type) -> Shape {
        let in_memory = matches!(lowered.passing, Passing::Memory { .. })
            .then(|| self.pointed_to(lowered.parameters.start))
            .flatten();
        let shape = Shape::of_source(&lowered.ty, Extended::within(in_memory.unwrap_or(ty)));
        match (shape, in_memory) {
            (Shape::Bytes(_), Some(ty)) => self.shape_or_bytes(ty),
            (shape, _) => shape,
        }
    }

    fn source_result(&self, lowered: &Lowered) -> Result<Returned> {
        let (passing, ty) = (lowered.passing, self.types[0]);
        if passing != Passing::Direct {
            return Ok(Returned { shape: self.source_shape(lowered, ty), passing });
        }
        let mut result = self.result()?;
        match (&mut result.shape, Shape::of_source(&lowered.ty, Extended::within(ty))) {
            (Shape::Integer { unsigned, .. }, Shape::Integer { unsigned: in_source, .. }) => {
                *unsigned |= in_source;
            }
            (Shape::Pointer(_) | Shape::Text | Shape::Sexp, shape)
                if !self.declared[0].is_refined() && is_known_pointer(&shape) =>
            {
                result.shape = shape;
            }
            _ => {}
        }
        Ok(result)
    }

    fn source_parameter(&self, position: usize, lowered: &Lowered) -> Result<Parameter> {
        let label = label(name_of(lowered, self.function), position);
        let index = lowered.parameters.start;
        if lowered.passing != Passing::Direct {
            // An empty struct has no parameter in the IR, and takes no room.
            let (ty, offset) = (self.types.get(index + 1), self.offsets.get(index));
            let shape = self.source_shape(lowered, *ty.unwrap_or(&self.types[0]));
            let parameter = by_value(label, shape, lowered.passing, offset.map_or(0, |it| *it));
            let ignores_other_names = matches!(lowered.passing, Passing::Memory { .. });
            return Ok(Parameter { ignores_other_names, ..parameter });
        }
        let mut parameter = Parameter { label, ..self.parameter(index)? };
        if self.types[index + 1].is_pointer() && !self.declared[index + 1].is_refined() {
            describe_pointer(&mut parameter, &lowered.ty, self.types[index + 1]);
        }
        Ok(parameter)
    }
}

fn by_value(label: String, shape: Shape, passing: Passing, offset: usize) -> Parameter {
    Parameter {
        label,
        shape,
        list_shape: None,
        passing,
        offset,
        alignment: 1,
        writes: false,
        dereferenced: false,
        ignores_other_names: false,
    }
}

/// Whether this is a pointer whose pointee is known, through any number of pointers.
fn is_known_pointer(shape: &Shape) -> bool {
    match shape.pointee().map(|pointee| &pointee.shape) {
        Some(inner @ Shape::Pointer(_)) => is_known_pointer(inner),
        Some(_) => true,
        None => matches!(shape, Shape::Text | Shape::Sexp),
    }
}

/// Puts the source's word in place of what the uses of a pointer suggest, which is `guessed`.
fn describe_pointer(parameter: &mut Parameter, source: &SourceType, guessed: Type) {
    if let SourceKind::Pointer(pointee) = &source.kind {
        parameter.alignment = parameter.alignment.max(pointee.alignment);
    }
    let shape = Shape::of_source(source, Extended::within(guessed));
    let points_to_record = |shape: &Shape| shape.pointee().is_some_and(|it| it.shape.is_record());
    parameter.ignores_other_names = true;
    // A vector for structs that the code treats as a run of numbers is passed as that.
    if points_to_record(&shape) && !points_to_record(&parameter.shape) {
        parameter.list_shape = Some(shape);
    } else if is_known_pointer(&shape) {
        parameter.shape = shape;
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
