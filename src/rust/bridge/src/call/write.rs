//! R's values into native memory.

use super::extended::widen;
use super::keep::Keep;
use super::pointer::{Access, address, foreign_address, shape_for};
use crate::r::{Arg, Kind, Scalar, Sexp};
use llvmr_ir::{Error, ErrorKind, Result};
use llvmr_jit::{Member, Parameter, Passing, Shape};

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
    let is_direct = parameter.passing == Passing::Direct;
    if is_direct && unsafe { common_argument(&parameter.shape, arg.sexp, to) }.is_some() {
        return Ok(());
    }
    let Parameter { writes, dereferenced, alignment, ignores_other_names, .. } = *parameter;
    let index = Some(index);
    let access = Access { writes, duplicate, dereferenced, alignment, index, ignores_other_names };
    let shape = shape_for(parameter, arg.sexp);
    unsafe {
        match parameter.passing {
            Passing::Direct => value(shape, arg, access, to, keep)?,
            Passing::Registers { size, skip, length } => {
                let mut bytes = vec![0; size.max(skip + length)];
                match arg.sexp.bytes().filter(|raw| raw.len() == size && shape.is_record()) {
                    Some(raw) => bytes[..size].copy_from_slice(raw),
                    None => value(shape, arg, access, bytes.as_mut_ptr(), keep)?,
                }
                to.copy_from_nonoverlapping(bytes[skip..].as_ptr(), length);
            }
            Passing::Memory { size, alignment } => {
                let copy = keep.buffer(None, size, alignment)?;
                match bytes_to_copy(arg, size)? {
                    Some(original) => copy.copy_from_nonoverlapping(original, size),
                    None => value(shape, arg, access, copy, keep)?,
                }
                to.cast::<*mut u8>().write_unaligned(copy);
            }
        }
    }
    Ok(())
}

/// Where a value that is passed in memory lies already: in a raw vector, or at a native address.
fn bytes_to_copy(arg: Arg<'_>, size: usize) -> Result<Option<*const u8>> {
    if matches!(arg.sexp.kind(), Kind::Pointer | Kind::S4) {
        let address = foreign_address(arg).filter(|&address| address != 0);
        return Ok(Some(address.ok_or_else(|| arg.refuse("a list or a native address"))? as _));
    }
    match arg.sexp.bytes() {
        Some(raw) if raw.len() < size => Err(arg.refuse(&format!("at least {size} bytes long"))),
        raw => Ok(raw.map(<[u8]>::as_ptr)),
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
pub unsafe fn value(
    shape: &Shape,
    arg: Arg<'_>,
    access: Access,
    to: *mut u8,
    keep: &mut Keep,
) -> Result<()> {
    let number = || arg.first().and_then(Scalar::number).ok_or_else(|| arg.refuse("a number"));
    let inner = access.within();
    unsafe {
        match shape {
            Shape::Void => {}
            Shape::Double => to.cast::<f64>().write_unaligned(number()?),
            Shape::Float => to.cast::<f32>().write_unaligned(number()? as f32),
            &Shape::Extended(format) => to.cast::<u128>().write_unaligned(widen(number()?, format)),
            Shape::Complex { part, stride } => {
                let [real, imaginary] = complex(arg)?;
                floating(part, real, to);
                floating(part, imaginary, to.add(*stride));
            }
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
            Shape::Struct { members } => match arg.sexp.complex(arg.position.unwrap_or(0)) {
                Some(parts) if is_pair_of_doubles(shape) && arg.length() == 1 => {
                    to.cast::<[f64; 2]>().write_unaligned(parts)
                }
                _ => {
                    for (member, given) in members.iter().zip(fields(members, arg, access)?) {
                        field(member, given, inner, to, keep)?;
                    }
                }
            },
            Shape::Union { members, widest } => {
                let (member, given) = chosen_member(members, *widest, arg)?;
                field(member, given, inner, to, keep)?;
            }
            &Shape::BitField { shift, bits, ref value } => {
                let mask = ((1 << bits) - 1) << shift;
                let field = (bit_field(value, bits, arg)? as u128) << shift & mask;
                for at in 0..(shift + bits).div_ceil(8) as usize {
                    *to.add(at) = *to.add(at) & !mask.to_le_bytes()[at] | field.to_le_bytes()[at];
                }
            }
            &Shape::Array { ref element, stride, count } => {
                if let (Shape::Integer { bits: 8, .. }, Some(Scalar::Text(Some(text)))) =
                    (&**element, arg.scalar())
                {
                    if text.count_bytes() >= count {
                        return Err(arg.refuse(&format!("a string of fewer than {count} bytes")));
                    }
                    to.copy_from_nonoverlapping(text.as_ptr().cast(), text.count_bytes() + 1);
                    return Ok(());
                }
                if arg.elements().len() != count {
                    return Err(arg.refuse(&format!("of length {count}")));
                }
                for (at, item) in arg.elements().enumerate() {
                    value(element, item, inner, to.add(at * stride), keep)?;
                }
            }
            &Shape::Bytes(size) => {
                let raw = arg.sexp.bytes().filter(|raw| raw.len() == size);
                let expected = || format!("a raw vector of {size} bytes, as R has no such type");
                to.copy_from(raw.ok_or_else(|| arg.refuse(&expected()))?.as_ptr(), size);
            }
        }
    }
    Ok(())
}

/// # Safety
/// `to` has room for `shape`, which is a part of a complex number.
unsafe fn floating(shape: &Shape, number: f64, to: *mut u8) {
    unsafe {
        match *shape {
            Shape::Float => to.cast::<f32>().write_unaligned(number as f32),
            Shape::Extended(format) => to.cast::<u128>().write_unaligned(widen(number, format)),
            _ => to.cast::<f64>().write_unaligned(number),
        }
    }
}

/// A complex number, a real one, or the real and the imaginary part.
fn complex(arg: Arg<'_>) -> Result<[f64; 2]> {
    let number = |part: Arg<'_>| part.scalar().and_then(Scalar::number);
    let from_parts = || {
        let names = arg.sexp.attribute(Sexp::symbol(c"names"));
        let starts_imaginary = |name: &std::ffi::CStr| matches!(name.to_bytes(), [b'i' | b'I', ..]);
        let mut parts = arg.elements().map(number);
        match parts.len() {
            1 => Some([number(arg)?, 0.0]),
            2 if !names.string(0).is_some_and(starts_imaginary) => {
                Some([parts.next()??, parts.next()??])
            }
            _ => None,
        }
    };
    let given = arg.sexp.complex(arg.position.unwrap_or(0));
    given.or_else(from_parts).ok_or_else(|| arg.refuse("a complex number"))
}

/// Whether a struct lies as R's complex numbers do.
pub fn is_pair_of_doubles(shape: &Shape) -> bool {
    let Shape::Struct { members } = shape else { return false };
    let is_double_at =
        |it: &Member, offset| matches!(it.shape, Shape::Double) && it.offset == offset;
    matches!(&**members, [first, second] if is_double_at(first, 0) && is_double_at(second, 8))
}

fn bit_field(shape: &Shape, bits: u32, arg: Arg<'_>) -> Result<i128> {
    let number = arg.first().and_then(Scalar::number).filter(|number| !number.is_nan());
    let (least, limit) = match shape {
        Shape::Bool => {
            return Ok((number.ok_or_else(|| arg.refuse("TRUE or FALSE"))? != 0.0).into());
        }
        Shape::Integer { unsigned: false, .. } => (-1_i128 << (bits - 1), 1_i128 << (bits - 1)),
        _ => (0, 1 << bits),
    };
    let whole = number.map(|number| number as i128).filter(|it| (least..limit).contains(it));
    whole.ok_or_else(|| arg.refuse(&format!("a number from {least} to {}", limit - 1)))
}

/// # Safety
/// `record` has room for the struct or union of which this is a member.
unsafe fn field(
    member: &Member,
    arg: Arg<'_>,
    access: Access,
    record: *mut u8,
    keep: &mut Keep,
) -> Result<()> {
    let name_field = |error: Error| match &*member.name {
        "" => error,
        name => {
            let (whole, part) = (format!("`{}", arg.label), format!("`{}${name}", arg.label));
            Error { message: error.message.replacen(&whole, &part, 1), ..error }
        }
    };
    unsafe { value(&member.shape, arg, access, record.add(member.offset), keep) }
        .map_err(name_field)
}

/// The name of each element of `arg`; empty where it has none.
fn element_names<'a>(arg: Arg<'a>) -> Vec<&'a [u8]> {
    let names = arg.position.is_none().then(|| arg.sexp.attribute(Sexp::symbol(c"names")));
    let name = |at| names.and_then(|it| it.string(at)).map_or(&[][..], |it| it.to_bytes());
    (0..arg.elements().len()).map(name).collect()
}

fn list_names(members: &[Member]) -> String {
    let names = members.iter().map(|member| &*member.name).filter(|name| !name.is_empty());
    names.collect::<Vec<_>>().join(", ")
}

/// A value for each member. As in a call in R, names are matched first and the rest go in order.
fn fields<'a>(members: &[Member], arg: Arg<'a>, access: Access) -> Result<Vec<Arg<'a>>> {
    let expected = || format!("a list of {} fields {}", members.len(), list_names(members));
    if arg.elements().len() != members.len() {
        return Err(arg.refuse(expected().trim_end()));
    }
    let names = element_names(arg);
    let member_named =
        |name: &[u8]| members.iter().position(|it| !name.is_empty() && it.name.as_bytes() == name);
    let in_order = members.iter().all(|member| member.name.is_empty())
        || (access.ignores_other_names && names.iter().all(|name| member_named(name).is_none()));
    let (mut by_name, mut unnamed) = (vec![None; members.len()], Vec::new());
    for (name, given) in names.into_iter().zip(arg.elements()) {
        match member_named(name) {
            _ if in_order || name.is_empty() => unnamed.push(given),
            Some(at) if by_name[at].is_none() => by_name[at] = Some(given),
            found => {
                let fault = if found.is_some() { "a second" } else { "a field" };
                let given = format!("one with {fault} `{}`", String::from_utf8_lossy(name));
                return Err(Error::mismatch(ErrorKind::Argument, arg.label, &expected(), &given));
            }
        }
    }
    let mut unnamed = unnamed.into_iter();
    Ok(by_name.into_iter().filter_map(|named| named.or_else(|| unnamed.next())).collect())
}

fn chosen_member<'m, 'a>(
    members: &'m [Member],
    widest: usize,
    arg: Arg<'a>,
) -> Result<(&'m Member, Arg<'a>)> {
    let only = arg.elements().next().filter(|_| arg.elements().len() == 1);
    let member = only.and_then(|_| match element_names(arg)[0] {
        [] => members.iter().find(|it| it.name.is_empty()).or(members.get(widest)),
        name => members.iter().find(|member| member.name.as_bytes() == name),
    });
    let expected = || format!("a list of one of the union's members {}", list_names(members));
    member.zip(only).ok_or_else(|| arg.refuse(&expected()))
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
