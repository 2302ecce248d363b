//! The memory that a pointer is given: an R vector's own, a copy, or a converted buffer.

use super::keep::{Keep, LARGEST_BUFFER};
use super::write::{is_pair_of_doubles, value};
use crate::r::{Arg, Kind, Scalar, Sexp};
use llvmr_ir::host_code::R_ALIGNMENT;
use llvmr_ir::{Result, bail};
use llvmr_jit::{Parameter, Pointee, Shape};

/// The address in an external pointer or a handle of native code or data. The pointers in llvmr's
/// other handles, and R's records of registered routines, are not addresses that code could use.
pub fn foreign_address(arg: Arg<'_>) -> Option<usize> {
    let (address, tag) = arg.sexp.handle_pointer().unwrap_or(arg.sexp).address_and_tag()?;
    (!tag.is_private_tag() && tag != Sexp::symbol(c"registered native symbol")).then_some(address)
}

/// How a pointer's target is used.
#[derive(Clone, Copy)]
pub struct Access {
    pub writes: bool,
    /// Whether the user asked for a copy, or for none.
    pub duplicate: Option<bool>,
    pub dereferenced: bool,
    pub alignment: usize,
    /// The argument, unless the pointer lies inside one.
    pub index: Option<usize>,
    pub ignores_other_names: bool,
}

impl Access {
    /// For the pointers inside a value, of whose use nothing is known.
    pub fn within(self) -> Self {
        Self { writes: true, dereferenced: false, alignment: 1, index: None, ..self }
    }
}

pub fn shape_for(parameter: &Parameter, given: Sexp) -> &Shape {
    parameter.list_shape.as_ref().filter(|_| given.kind() == Kind::List).unwrap_or(&parameter.shape)
}

/// Whether the numbers of an R vector already lie as the pointee does.
pub fn lies_as(kind: Kind, pointee: &Pointee) -> bool {
    let is_numeric = matches!(kind, Kind::Logical | Kind::Integer | Kind::Double | Kind::Complex);
    (is_numeric && pointee.is_untyped) || lies_as_shape(kind, &pointee.shape, pointee.size)
}

fn lies_as_shape(kind: Kind, shape: &Shape, size: usize) -> bool {
    match (kind, shape) {
        (Kind::Raw, _) | (Kind::Double | Kind::Complex, Shape::Double) => true,
        (Kind::Integer | Kind::Logical, Shape::Integer { bits: 32, .. }) => true,
        (Kind::Complex, Shape::Complex { part, .. }) => matches!(**part, Shape::Double),
        (Kind::Complex, Shape::Struct { .. }) => size == 16 && is_pair_of_doubles(shape),
        (_, Shape::Array { element, stride, .. }) => lies_as_shape(kind, element, *stride),
        _ => false,
    }
}

pub fn address(shape: &Shape, arg: Arg<'_>, access: Access, keep: &mut Keep) -> Result<usize> {
    let (kind, pointee) = (arg.sexp.kind(), shape.pointee());
    let takes_text = pointee.is_none_or(|it| matches!(it.shape, Shape::Integer { bits: 8, .. }));
    let alignment = access.alignment.max(pointee.map_or(1, |pointee| pointee.alignment));
    let access = Access { alignment, ..access };
    let address = match kind {
        Kind::Null => 0,
        Kind::Pointer | Kind::S4 => {
            foreign_address(arg).ok_or_else(|| arg.refuse("a vector or a native address"))?
        }
        Kind::Character if takes_text => text(arg, access, keep)?,
        _ if matches!(shape, Shape::Text) && kind != Kind::Raw => {
            return Err(arg.refuse("a string or NULL"));
        }
        _ if arg.position.is_some() || matches!(kind, Kind::Other | Kind::Expression) => {
            return Err(arg.refuse("a vector, an external pointer or NULL"));
        }
        _ if arg.length() == 0 && access.dereferenced => 0,
        _ => match pointee {
            Some(pointee) if !lies_as(kind, pointee) => converted(pointee, arg, access, keep)?,
            _ => unconverted(arg, pointee.map_or(0, |it| it.size), access, keep)?,
        },
    };
    if address == 0 && access.dereferenced {
        return Err(
            arg.refuse("something to point to, since the routine always reads or writes it")
        );
    }
    Ok(address)
}

/// R's strings are shared by all who have them, so one that may be written is always copied.
fn text(arg: Arg<'_>, access: Access, keep: &mut Keep) -> Result<usize> {
    let Some(Scalar::Text(Some(text))) = arg.first() else { return Err(arg.refuse("a string")) };
    if !access.writes {
        return Ok(text.as_ptr() as usize);
    }
    Ok(keep
        .store(access.index, || Sexp::raws(text.to_bytes_with_nul()))
        .data(true)
        .unwrap_or_default() as usize)
}

/// The vector's own numbers, or a copy of them.
fn unconverted(
    arg: Arg<'_>,
    pointee_size: usize,
    access: Access,
    keep: &mut Keep,
) -> Result<usize> {
    let Some(size) = arg.sexp.data_size() else {
        return Err(
            arg.refuse("a logical, numeric or raw vector, a string, an external pointer or NULL")
        );
    };
    if size > LARGEST_BUFFER {
        bail!(Limit, "`{}` is too long to pass.", arg.label);
    }
    if (1..pointee_size).contains(&size) {
        return Err(arg.refuse(&format!("at least {pointee_size} bytes long")));
    }
    let copy = access.duplicate.unwrap_or(access.writes);
    // Told not to copy, the user relies on the JIT, whose code takes any address of R's.
    if access.alignment > R_ALIGNMENT && size > 0 && access.duplicate != Some(false) {
        let data = keep.data(arg.sexp, false);
        if copy || !data.addr().is_multiple_of(access.alignment) {
            let buffer = keep.buffer(access.index, size, access.alignment)?;
            // Both have `size` bytes.
            unsafe { buffer.copy_from_nonoverlapping(data, size) };
            return Ok(buffer as usize);
        }
    }
    let vector = if copy { keep.store(access.index, || arg.sexp.duplicate()) } else { arg.sexp };
    Ok(keep.data(vector, access.writes) as usize)
}

/// What an argument stands for at a pointer.
pub enum Run<'a> {
    /// One struct, array or the like, whose parts are the argument's elements.
    Single,
    /// A value for each element.
    Several { shape: &'a Shape, stride: usize, count: usize },
}

impl<'a> Run<'a> {
    pub fn of(pointee: &'a Pointee, arg: Arg<'_>) -> Self {
        let (length, is_list) = (arg.length(), arg.sexp.kind() == Kind::List);
        let first = arg.sexp.element(0).map(Sexp::kind);
        let is_single = match &pointee.shape {
            Shape::Struct { members } => {
                first != Some(Kind::List) || members.first().is_some_and(|it| takes_list(&it.shape))
            }
            Shape::Union { .. } => {
                first != Some(Kind::List) || !arg.sexp.attribute(Sexp::symbol(c"names")).is_null()
            }
            Shape::Complex { .. } => is_list && length == 2 && first != Some(Kind::Complex),
            // A long vector fills one array after another.
            &Shape::Array { ref element, stride, count } => {
                let is_dense = stride * count == pointee.size;
                if !is_list && is_dense && length > count && length.is_multiple_of(count) {
                    return Self::Several { shape: element, stride, count: length };
                }
                true
            }
            _ => false,
        };
        let several = Self::Several { shape: &pointee.shape, stride: pointee.size, count: length };
        if is_single { Self::Single } else { several }
    }
}

fn takes_list(shape: &Shape) -> bool {
    match shape {
        Shape::Array { element, .. } => {
            element.is_record() || matches!(**element, Shape::Array { .. })
        }
        other => other.is_record(),
    }
}

/// A buffer with the elements of `arg` as `pointee`s.
fn converted(pointee: &Pointee, arg: Arg<'_>, access: Access, keep: &mut Keep) -> Result<usize> {
    if access.writes && access.duplicate == Some(false) {
        return Err(arg.refuse("of the very type that the routine writes, to be changed in place"));
    }
    let Run::Several { shape, stride, count } = Run::of(pointee, arg) else {
        let buffer = keep.buffer(access.index, pointee.size, access.alignment)?;
        // The buffer has the pointee's size.
        unsafe { value(&pointee.shape, arg, access.within(), buffer, keep) }?;
        return Ok(buffer as usize);
    };
    let Some(size) = count.checked_mul(stride).filter(|&size| size <= LARGEST_BUFFER) else {
        bail!(Limit, "`{}` is too long to convert.", arg.label);
    };
    let buffer = keep.buffer(access.index, size, access.alignment)?;
    let is_number =
        !(matches!(shape, Shape::Sexp | Shape::Text | Shape::Pointer(_)) || shape.is_record());
    for (at, item) in arg.elements().take(count).enumerate() {
        let has_fraction =
            || item.first().and_then(Scalar::number).is_some_and(|it| it.fract().abs() > 0.0);
        if matches!(shape, Shape::Integer { .. }) && has_fraction() {
            return Err(item.refuse("made of whole numbers"));
        }
        if (matches!(shape, Shape::Sexp) && item.position.is_some())
            || (is_number && item.length() != 1)
        {
            return Err(arg.refuse("a vector or list of what the parameter points to"));
        }
        // The buffer has `stride` bytes for each of `count` elements.
        unsafe { value(shape, item, access.within(), buffer.add(at * stride), keep) }?;
    }
    Ok(buffer as usize)
}
