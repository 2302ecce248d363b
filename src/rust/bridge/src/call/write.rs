//! R's values into native memory.

use crate::r::{Arg, Kind, Protected, Scalar, Sexp};
use llvmr_ir::{Result, bail};
use llvmr_jit::{Parameter, Shape};

/// Converted copies are refused beyond this, well before R would fail to allocate them.
const LARGEST_BUFFER: usize = 1 << 36;

/// What must outlive a call: per argument its copy or buffer, and then a pairlist of the rest.
/// Most calls need none of it, so the list is made on first use.
pub struct Keep {
    count: usize,
    list: Option<Protected>,
}

impl Keep {
    pub fn new(count: usize) -> Self {
        Self { count, list: None }
    }

    pub fn into_sexp(self) -> Sexp {
        self.list.map_or(Sexp::null(), |list| *list)
    }

    /// Keeps what `make` allocates, as the stand-in of an argument if `index` is given.
    fn store(&mut self, index: Option<usize>, make: impl FnOnce() -> Sexp) -> Sexp {
        let list = **self
            .list
            .get_or_insert_with(|| Protected::new(Sexp::vector(Kind::List, self.count + 1)));
        let made = make();
        match index {
            Some(index) => list.set_element(index, made),
            None => list.set_element(
                self.count,
                Sexp::pair(made, list.element(self.count).unwrap_or(Sexp::null())),
            ),
        }
        made
    }

    /// `size` bytes of zeros.
    pub fn buffer(&mut self, index: Option<usize>, size: usize) -> *mut u8 {
        let data =
            self.store(index, || Sexp::vector(Kind::Raw, size)).data(true).unwrap_or_default();
        if size > 0 {
            unsafe { data.write_bytes(0, size) };
        }
        data
    }
}

/// The address in an external pointer or a handle of native code or data. The pointers in llvmr's
/// other handles, and R's records of registered routines, are not addresses that code could use.
pub fn foreign_address(arg: Arg<'_>) -> Option<usize> {
    let (address, tag) = arg.sexp.handle_pointer().unwrap_or(arg.sexp).address_and_tag()?;
    (!tag.is_private_tag() && tag != Sexp::symbol(c"registered native symbol")).then_some(address)
}

/// How a pointer's target is used.
#[derive(Clone, Copy)]
struct Access {
    writes: bool,
    /// Whether the user asked for a copy, or for none.
    duplicate: Option<bool>,
    dereferenced: bool,
    /// The argument, unless the pointer lies inside one.
    index: Option<usize>,
}

/// # Safety
/// `to` has room for the parameter's shape.
#[inline]
pub unsafe fn argument(
    parameter: &Parameter,
    arg: Arg<'_>,
    index: usize,
    duplicate: Option<bool>,
    to: *mut u8,
    keep: &mut Keep,
) -> Result<()> {
    if unsafe { common_argument(&parameter.shape, arg.sexp, to) }.is_some() {
        return Ok(());
    }
    let Parameter { writes, dereferenced, .. } = *parameter;
    unsafe {
        value(
            &parameter.shape,
            arg,
            Access { writes, duplicate, dereferenced, index: Some(index) },
            to,
            keep,
        )
    }
}

/// The short way for a double, an integer or an R object, where the call itself is the whole cost.
///
/// # Safety
/// `to` has room for `shape`.
#[inline]
unsafe fn common_argument(shape: &Shape, given: Sexp, to: *mut u8) -> Option<()> {
    unsafe {
        match (shape, given.kind()) {
            (Shape::Sexp, _) => to.cast::<Sexp>().write_unaligned(given),
            (Shape::Double, Kind::Double) => {
                to.cast::<f64>().write_unaligned(given.first_double()?)
            }
            (Shape::Integer { bits: 32, .. }, Kind::Integer) => {
                to.cast::<i32>().write_unaligned(given.first_integer()?)
            }
            _ => return None,
        }
    }
    Some(())
}

/// # Safety
/// `to` has room for `shape`.
unsafe fn value(
    shape: &Shape,
    arg: Arg<'_>,
    access: Access,
    to: *mut u8,
    keep: &mut Keep,
) -> Result<()> {
    let number = || arg.first().and_then(Scalar::number).ok_or_else(|| arg.refuse("a number"));
    let inner = Access { writes: true, dereferenced: false, index: None, ..access };
    unsafe {
        match shape {
            Shape::Void => {}
            Shape::Double => to.cast::<f64>().write_unaligned(number()?),
            Shape::Float => to.cast::<f32>().write_unaligned(number()? as f32),
            Shape::Bool => match number()? {
                flag if flag.is_nan() => return Err(arg.refuse("TRUE or FALSE")),
                flag => to.write((flag != 0.0).into()),
            },
            Shape::Integer { bits: 32, .. } => match number()? {
                number if number.is_nan() => to.cast::<i32>().write_unaligned(i32::MIN),
                number => to.cast::<u32>().write_unaligned(fitted(number, 32, arg)? as i64 as u32),
            },
            &Shape::Integer { bits, .. } => {
                let bytes = std::slice::from_raw_parts_mut(to, bits.div_ceil(8) as usize);
                write_integer(fitted(number()?, bits, arg)?, bits, bytes);
            }
            Shape::Sexp => to.cast::<Sexp>().write_unaligned(arg.sexp),
            Shape::Text | Shape::Pointer(_) => {
                to.cast::<usize>().write_unaligned(address(shape, arg, access, keep)?)
            }
            Shape::Struct { members, .. } => {
                let names = arg.sexp.attribute(Sexp::symbol(c"names"));
                let position = |name: &str| {
                    (0..names.length()).find(|&at| {
                        names.string(at).is_some_and(|it| it.to_bytes() == name.as_bytes())
                    })
                };
                let by_name =
                    !names.is_null() && members.iter().all(|member| !member.name.is_empty());
                if arg.elements().len() != members.len()
                    || (by_name && members.iter().any(|it| position(&it.name).is_none()))
                {
                    let fields: Vec<&str> = members
                        .iter()
                        .map(|member| &*member.name)
                        .filter(|it| !it.is_empty())
                        .collect();
                    return Err(arg.refuse(
                        format!("a list of {} fields {}", members.len(), fields.join(", "))
                            .trim_end(),
                    ));
                }
                let fields: Vec<Arg<'_>> = arg.elements().collect();
                for (at, member) in members.iter().enumerate() {
                    let at = by_name.then(|| position(&member.name)).flatten().unwrap_or(at);
                    value(&member.shape, fields[at], inner, to.add(member.offset), keep)?;
                }
            }
            &Shape::Array { ref element, stride, count } => {
                if arg.elements().len() != count {
                    return Err(arg.refuse(&format!("of length {count}")));
                }
                for (at, item) in arg.elements().enumerate() {
                    value(element, item, inner, to.add(at * stride), keep)?;
                }
            }
        }
    }
    Ok(())
}

/// The number without its fraction, if it is in the signed or unsigned range of `bits`.
fn fitted(number: f64, bits: u32, arg: Arg<'_>) -> Result<f64> {
    let limit = if bits == 32 { 4_294_967_296.0 } else { 2_f64.powi(bits as i32) };
    let whole = number.trunc();
    if whole.is_finite() && whole >= -limit / 2.0 && whole < limit {
        return Ok(whole);
    }
    Err(arg.refuse(&format!("a number that fits in {bits} bits")))
}

/// Two's complement, lowest byte first, with the bits past the width clear.
fn write_integer(mut whole: f64, bits: u32, bytes: &mut [u8]) {
    for byte in &mut *bytes {
        *byte = whole.rem_euclid(256.0) as u8;
        whole = (whole / 256.0).floor();
    }
    if let Some(last) = bytes.last_mut() {
        *last &= u8::MAX >> (bits.next_multiple_of(8) - bits);
    }
}

/// Whether the numbers of an R vector already lie as `shape` says.
pub fn lies_as(kind: Kind, shape: &Shape) -> bool {
    match (kind, shape) {
        (Kind::Raw, _) | (Kind::Double | Kind::Complex, Shape::Double) => true,
        (Kind::Integer | Kind::Logical, Shape::Integer { bits: 32, .. }) => true,
        // A pointer to i8 is also C's `void *`.
        (
            Kind::Logical | Kind::Integer | Kind::Double | Kind::Complex,
            Shape::Integer { bits: 8, .. },
        ) => true,
        (_, Shape::Array { element, .. }) => lies_as(kind, element),
        _ => false,
    }
}

fn address(shape: &Shape, arg: Arg<'_>, access: Access, keep: &mut Keep) -> Result<usize> {
    let kind = arg.sexp.kind();
    let pointee = if let Shape::Pointer(pointee) = shape { pointee.as_deref() } else { None };
    let address = match kind {
        Kind::Null => 0,
        Kind::Pointer | Kind::S4 => {
            foreign_address(arg).ok_or_else(|| arg.refuse("a vector or a native address"))?
        }
        Kind::Character if shape.is_text() || pointee.is_none() => text(arg, access, keep)?,
        _ if matches!(shape, Shape::Text) && kind != Kind::Raw => {
            return Err(arg.refuse("a string or NULL"));
        }
        _ if arg.position.is_some() || matches!(kind, Kind::Other | Kind::Expression) => {
            return Err(arg.refuse("a vector, an external pointer or NULL"));
        }
        _ if arg.length() == 0 && access.dereferenced => 0,
        _ => match pointee {
            Some((pointee, size)) if !lies_as(kind, pointee) => {
                converted(pointee, *size, arg, access, keep)?
            }
            _ => in_place(arg, pointee.map_or(0, |it| it.1), access, keep)?,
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

fn in_place(arg: Arg<'_>, pointee_size: usize, access: Access, keep: &mut Keep) -> Result<usize> {
    let width = match arg.sexp.kind() {
        Kind::Raw => 1,
        Kind::Logical | Kind::Integer => 4,
        Kind::Double => 8,
        Kind::Complex => 16,
        _ => {
            return Err(arg.refuse(
                "a logical, numeric or raw vector, a string, an external pointer or NULL",
            ));
        }
    };
    if arg.length() * width > LARGEST_BUFFER {
        bail!(Limit, "`{}` is too long to pass.", arg.label);
    }
    if (1..pointee_size).contains(&(arg.length() * width)) {
        return Err(arg.refuse(&format!("at least {pointee_size} bytes long")));
    }
    let copy = access.duplicate.unwrap_or(access.writes);
    let vector = if copy { keep.store(access.index, || arg.sexp.duplicate()) } else { arg.sexp };
    Ok(vector.data(access.writes).unwrap_or_default() as usize)
}

/// Whether `arg` stands for one struct or array, and not for several in a row.
pub fn is_single(pointee: &Shape, arg: Arg<'_>) -> bool {
    match pointee {
        Shape::Struct { members, .. } => {
            let starts_with_list =
                arg.sexp.element(0).is_some_and(|first| first.kind() == Kind::List);
            !starts_with_list
                || members.first().is_some_and(|first| matches!(first.shape, Shape::Struct { .. }))
        }
        other => matches!(other, Shape::Array { .. }),
    }
}

/// A buffer with the elements of `arg` as `pointee`s.
fn converted(
    pointee: &Shape,
    size: usize,
    arg: Arg<'_>,
    access: Access,
    keep: &mut Keep,
) -> Result<usize> {
    if access.writes && access.duplicate == Some(false) {
        return Err(arg.refuse("of the very type that the routine writes, to be changed in place"));
    }
    let single = is_single(pointee, arg);
    let count = if single { 1 } else { arg.length() };
    let Some(bytes) = count.checked_mul(size).filter(|&bytes| bytes <= LARGEST_BUFFER) else {
        bail!(Limit, "`{}` is too long to convert.", arg.label);
    };
    let buffer = keep.buffer(access.index, bytes);
    let inner = Access { writes: true, dereferenced: false, index: None, ..access };
    for (at, item) in arg.elements().take(count).enumerate() {
        let item = if single { arg } else { item };
        let is_number =
            !matches!(pointee, Shape::Sexp | Shape::Text | Shape::Pointer(_)) && !single;
        let has_fraction =
            || item.first().and_then(Scalar::number).is_some_and(|it| it.fract().abs() > 0.0);
        if matches!(pointee, Shape::Integer { .. }) && has_fraction() {
            return Err(item.refuse("made of whole numbers"));
        }
        if (matches!(pointee, Shape::Sexp) && item.position.is_some())
            || (is_number && item.length() != 1 && !matches!(pointee, Shape::Struct { .. }))
        {
            return Err(arg.refuse("a vector or list of what the parameter points to"));
        }
        // The buffer has `size` bytes for each of `count` elements.
        unsafe { value(pointee, item, inner, buffer.add(at * size), keep) }?;
    }
    Ok(buffer as usize)
}
