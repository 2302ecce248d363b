//! Native memory into R's values.

use super::extended::narrow;
use super::pointer::{Run, lies_as, shape_for};
use crate::r::{Arg, Kind, Protected, Sexp, ToR};
use llvmr_ir::{Result, bail};
use llvmr_jit::{Member, Parameter, Passing, Pointee, Returned, Shape};
use std::ffi::{CStr, c_char};

const LONGEST_ARRAY: usize = 1 << 31;

pub struct Reader<'a> {
    /// Makes what an external pointer has to keep alive.
    pub owners: &'a dyn Fn() -> Sexp,
    /// Whether strings and R objects stay addresses.
    pub as_pointer: bool,
}

/// The value of a global variable. An array of bytes that ends in a NUL is a string.
///
/// # Safety
/// A value of that shape lies at `address`.
pub unsafe fn read_global(shape: &Shape, address: usize, engine: Sexp) -> Result<Sexp> {
    if let Shape::Array { element, count, stride: 1 } = shape
        && matches!(**element, Shape::Integer { bits: 8, .. })
        && let bytes @ [.., 0] = unsafe { std::slice::from_raw_parts(address as *const u8, *count) }
        && bytes.iter().skip_while(|&&byte| byte != 0).all(|&byte| byte == 0)
    {
        return Ok(Sexp::strings([Some(bytes)].into_iter()));
    }
    unsafe { Reader { owners: &|| engine, as_pointer: false }.value(shape, address as *const u8) }
}

/// Two's complement, lowest byte first, rounded to the nearest double.
fn read_integer(bytes: &[u8], bits: u32, unsigned: bool) -> f64 {
    let spare = bits.next_multiple_of(8) - bits;
    let Some((&last, rest)) = bytes.split_last() else { return 0.0 };
    let top = if unsigned {
        i128::from(last << spare >> spare)
    } else {
        i128::from((last << spare) as i8 >> spare)
    };
    // Exact while there is room; the bytes past that lie far below a double's precision.
    let (mut number, mut dropped) = (top, 0);
    for &byte in rest.iter().rev() {
        if number.unsigned_abs() < 1 << 118 {
            number = number << 8 | i128::from(byte);
        } else {
            (number, dropped) = (number | i128::from(byte != 0), dropped + 8);
        }
    }
    number as f64 * 2_f64.powi(dropped)
}

/// Whether R's integers hold every value of the shape.
fn is_small(shape: &Shape) -> bool {
    matches!(*shape, Shape::Integer { bits, unsigned } if bits < 32 || (bits == 32 && !unsigned))
}

/// # Safety
/// A value of that shape lies at `from`.
unsafe fn number(shape: &Shape, from: *const u8) -> Option<f64> {
    unsafe {
        Some(match *shape {
            Shape::Bool => (from.read() & 1).into(),
            Shape::Float => from.cast::<f32>().read_unaligned().into(),
            Shape::Double => from.cast::<f64>().read_unaligned(),
            Shape::Extended(format) => narrow(from.cast::<u128>().read_unaligned(), format),
            Shape::Integer { bits: 32, unsigned: false } => {
                from.cast::<i32>().read_unaligned().into()
            }
            Shape::Integer { bits, unsigned } => read_integer(
                std::slice::from_raw_parts(from, bits.div_ceil(8) as usize),
                bits,
                unsigned,
            ),
            _ => return None,
        })
    }
}

/// # Safety
/// A value of that shape lies at `from`.
unsafe fn complex(shape: &Shape, from: *const u8) -> Option<[f64; 2]> {
    let Shape::Complex { part, stride } = shape else { return None };
    unsafe { Some([number(part, from)?, number(part, from.add(*stride))?]) }
}

/// # Safety
/// A null pointer, or one to a NUL-terminated string, lies at `from`.
unsafe fn text<'a>(from: *const u8) -> Option<&'a [u8]> {
    let start = unsafe { from.cast::<*const c_char>().read_unaligned() };
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }.to_bytes())
}

fn copy_layout(from: Sexp, to: Sexp) {
    for name in [c"dim", c"dimnames", c"names"] {
        let is_implied = name == c"names" && to.attribute(Sexp::symbol(c"dim")).length() == 1;
        if !is_implied {
            to.set_attribute(name, from.attribute(Sexp::symbol(name)));
        }
    }
}

fn holds_unsigned(shape: &Shape) -> bool {
    match shape {
        Shape::Array { element, .. } => holds_unsigned(element),
        other => matches!(other, Shape::Integer { bits: 32, unsigned: true }),
    }
}

/// R's integers that a routine used as `unsigned`s, as doubles if any has outgrown them.
fn widen_unsigned(vector: Sexp, pointee: Option<&Pointee>) -> Sexp {
    let words = || (0..vector.length()).filter_map(|at| vector.integer(at));
    if !pointee.is_some_and(|it| holds_unsigned(&it.shape)) || words().all(|word| word >= 0) {
        return vector;
    }
    let numbers: Vec<f64> = words().map(|word| word.cast_unsigned().into()).collect();
    let widened = Protected::new(Sexp::doubles(&numbers));
    copy_layout(vector, *widened);
    *widened
}

impl Reader<'_> {
    /// # Safety
    /// `frame` is that of a call, now over, of a routine with this result.
    pub unsafe fn result(&self, result: &Returned, frame: *const u8) -> Result<Sexp> {
        unsafe {
            match result.passing {
                Passing::Direct => self.value(&result.shape, frame),
                Passing::Memory { .. } => {
                    self.value(&result.shape, frame.cast::<*const u8>().read_unaligned())
                }
                Passing::Registers { size, skip, length } => {
                    let mut bytes = vec![0; size.max(skip + length)];
                    frame.copy_to_nonoverlapping(bytes[skip..].as_mut_ptr(), length);
                    self.value(&result.shape, bytes.as_ptr())
                }
            }
        }
    }

    /// # Safety
    /// A value of that shape lies at `from`.
    pub unsafe fn value(&self, shape: &Shape, from: *const u8) -> Result<Sexp> {
        if let Some(number) = unsafe { number(shape, from) } {
            return match shape {
                Shape::Bool => (number != 0.0).to_r(),
                _ if is_small(shape) => (number as i32).to_r(),
                _ => number.to_r(),
            };
        }
        let address = || unsafe { from.cast::<usize>().read_unaligned() };
        Ok(match shape {
            Shape::Void => Sexp::null(),
            Shape::Complex { .. } => Sexp::complexes(unsafe { complex(shape, from) }.as_slice()),
            Shape::Struct { members } => unsafe { self.members(members, from) }?,
            // Which member is in use is not known, so no pointer is followed.
            Shape::Union { members, .. } => {
                unsafe { Reader { as_pointer: true, ..*self }.members(members, from) }?
            }
            &Shape::BitField { shift, bits, ref value } => {
                let mut word = [0; 16];
                let used = (shift + bits).div_ceil(8) as usize;
                unsafe { from.copy_to_nonoverlapping(word.as_mut_ptr(), used) };
                let field = (u128::from_le_bytes(word) >> shift).to_le_bytes();
                unsafe { self.value(value, field.as_ptr()) }?
            }
            &Shape::Bytes(size) => Sexp::raws(unsafe { std::slice::from_raw_parts(from, size) }),
            Shape::Array { element, stride, count } => {
                unsafe { self.several(element, *stride, *count, from) }?
            }
            Shape::Sexp if !self.as_pointer && address() == 0 => Sexp::null(),
            Shape::Sexp if !self.as_pointer => unsafe { Sexp::from_raw(address() as _) },
            _ if shape.is_text() && !self.as_pointer => {
                Sexp::strings(unsafe { text(from) }.map(Some).into_iter())
            }
            _ => Sexp::pointer(address(), Sexp::null(), *Protected::new((self.owners)())),
        })
    }

    /// # Safety
    /// A struct or union with these members lies at `from`.
    unsafe fn members(&self, members: &[Member], from: *const u8) -> Result<Sexp> {
        let list = Protected::new(Sexp::vector(Kind::List, members.len()));
        for (at, member) in members.iter().enumerate() {
            list.set_element(at, unsafe { self.value(&member.shape, from.add(member.offset)) }?);
        }
        if members.iter().any(|member| !member.name.is_empty()) {
            list.set_attribute(c"names", Sexp::strings(members.iter().map(|it| Some(&it.name))));
        }
        Ok(*list)
    }

    /// # Safety
    /// `count` values of that shape lie at `from`, `stride` bytes apart.
    unsafe fn several(
        &self,
        shape: &Shape,
        stride: usize,
        count: usize,
        from: *const u8,
    ) -> Result<Sexp> {
        if count > LONGEST_ARRAY {
            bail!(Limit, "an array of {count} elements is too long to read.");
        }
        let places = (0..count).map(|at| unsafe { from.add(at * stride) });
        let numbers = places.clone().filter_map(|place| unsafe { number(shape, place) });
        Ok(match shape {
            Shape::Bool => Sexp::logicals(&numbers.map(|number| number as i32).collect::<Vec<_>>()),
            _ if is_small(shape) => {
                Sexp::integers(&numbers.map(|number| number as i32).collect::<Vec<_>>())
            }
            Shape::Integer { .. } | Shape::Float | Shape::Double | Shape::Extended(_) => {
                Sexp::doubles(&numbers.collect::<Vec<_>>())
            }
            Shape::Complex { .. } => {
                let numbers = places.filter_map(|place| unsafe { complex(shape, place) });
                Sexp::complexes(&numbers.collect::<Vec<_>>())
            }
            _ if shape.is_text() && !self.as_pointer => {
                Sexp::strings(places.map(|place| unsafe { text(place) }))
            }
            _ => {
                let list = Protected::new(Sexp::vector(Kind::List, count));
                for (at, place) in places.enumerate() {
                    list.set_element(at, unsafe { self.value(shape, place) }?);
                }
                *list
            }
        })
    }

    /// An argument after the call, and its role: "pointer", "string" or "other". `passed` is what
    /// stood in for `given`: itself, a copy or a buffer.
    ///
    /// # Safety
    /// `slot` is the parameter's place in the frame of the call.
    pub unsafe fn argument(
        &self,
        parameter: &Parameter,
        given: Sexp,
        passed: Sexp,
        slot: *const u8,
    ) -> Result<(&'static str, Sexp)> {
        let pointee = match shape_for(parameter, given) {
            _ if parameter.passing != Passing::Direct => return Ok(("other", given)),
            shape
                if given.kind() == Kind::Character
                    && (shape.is_text() || matches!(shape, Shape::Pointer(None))) =>
            {
                return Ok((
                    "string",
                    passed.bytes().map_or(given, |bytes| Sexp::strings([Some(bytes)].into_iter())),
                ));
            }
            Shape::Text if given.is_null() => return Ok(("other", given)),
            Shape::Text => None,
            Shape::Pointer(pointee) => pointee.as_deref(),
            _ => return Ok(("other", given)),
        };
        let is_same_type = passed.kind() == given.kind() && passed.length() == given.length();
        if passed == given {
            return Ok(("pointer", passed));
        }
        if is_same_type {
            return Ok(("pointer", widen_unsigned(passed, pointee)));
        }
        // `passed` is a buffer, and the routine was given this address within it.
        let start = unsafe { slot.cast::<*const u8>().read_unaligned() };
        let Some(pointee) = pointee.filter(|pointee| !lies_as(given.kind(), pointee)) else {
            let copy = Protected::new(given.duplicate());
            if let Some((data, size)) = copy.data(true).zip(copy.data_size()) {
                unsafe { data.copy_from_nonoverlapping(start, size) };
            }
            return Ok(("pointer", widen_unsigned(*copy, pointee)));
        };
        let Run::Several { shape, stride, count } = Run::of(pointee, Arg::new("", given)) else {
            return Ok(("pointer", unsafe { self.value(&pointee.shape, start) }?));
        };
        let values = Protected::new(unsafe { self.several(shape, stride, count, start) }?);
        copy_layout(given, *values);
        Ok(("pointer", *values))
    }
}
