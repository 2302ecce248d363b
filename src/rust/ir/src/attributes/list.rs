//! All the attributes of a function or call, in a form from which they can be made again.

use super::{Attribute, KINDS, Kind, MAX_BYTES, Payload, Place, Site};
use crate::llvm_sys::{core::*, prelude::*};
use crate::reply::{Reply, ask, ask_guarded, texts};
use crate::{Result, Type, Value, bail, ffi};
use std::ffi::c_char;
use std::ptr::null_mut;

unsafe extern "C" {
    fn llvmr_attribute_text(attribute: LLVMAttributeRef, reply: &Reply);
    fn llvmr_parse_attribute(
        context: LLVMContextRef,
        kind: u32,
        text: *const c_char,
        ty: LLVMTypeRef,
        reply: &Reply,
    ) -> LLVMAttributeRef;
}

#[derive(Default)]
pub struct AttributeList {
    pub function: Vec<Attribute>,
    pub result: Vec<Attribute>,
    /// The parameters past these have none.
    pub parameters: Vec<Vec<Attribute>>,
}

impl AttributeList {
    /// The holder's own, and not its callee's.
    pub fn of(holder: Value) -> Result<Self> {
        let at = |place| Site::new(holder, place)?.attributes();
        let parameters = (0..Site::inputs(holder).len() as u32).map(Place::Parameter);
        Ok(Self {
            function: at(Place::Function)?,
            result: at(Place::Result)?,
            parameters: parameters.map(at).collect::<Result<_>>()?,
        })
    }

    /// Puts these in place of all that the holder has; on an error it keeps its own.
    pub fn replace_those_of(&self, holder: Value) -> Result<()> {
        let count = Site::inputs(holder).len();
        if self.parameters.len() > count {
            let given = self.parameters.len();
            bail!(
                Argument,
                "there are attributes for {given} argument(s), but only {count} to have them."
            );
        }
        let of_parameter = |at: usize| {
            (Place::Parameter(at as u32), self.parameters.get(at).map_or(&[][..], Vec::as_slice))
        };
        let places = [(Place::Function, &self.function[..]), (Place::Result, &self.result[..])];
        let mut replaced = Vec::new();
        let outcome = places.into_iter().chain((0..count).map(of_parameter)).try_for_each(
            |(place, attributes)| {
                let site = Site::new(holder, place)?;
                replaced.push((site, site.all()));
                site.clear_all();
                site.add_all(attributes)
            },
        );
        for (site, old) in replaced.into_iter().filter(|_| outcome.is_err()) {
            site.clear_all();
            old.into_iter().for_each(|attribute| site.store(attribute));
        }
        outcome
    }
}

impl Site {
    fn clear_all(self) {
        self.clear();
        self.strings().iter().for_each(|(key, _)| self.remove_string(key));
    }

    fn attributes(self) -> Result<Vec<Attribute>> {
        let no_capture = Kind::named("NoCapture")?;
        let mut attributes = Vec::new();
        for kind in KINDS.iter().filter(|kind| kind.stored_as == kind.number) {
            let Some(stored) = self.stored(kind) else { continue };
            let bytes = self.number(kind).filter(|&it| kind.counts_bytes() && it <= MAX_BYTES);
            attributes.push(match kind.payload {
                _ if kind.number == no_capture.stored_as && self.has(no_capture) => {
                    Attribute::Enum(no_capture, None)
                }
                Payload::None => Attribute::Enum(kind, None),
                Payload::Type => Attribute::Typed(kind, unsafe {
                    Type::from_raw(LLVMGetTypeAttributeValue(stored))
                }),
                Payload::Integer if bytes.is_some() => Attribute::Enum(kind, bytes),
                Payload::Integer | Payload::Other => {
                    let text = ask(|reply| unsafe { llvmr_attribute_text(stored, reply) })?;
                    let text = texts(text).concat();
                    match text.split_once('(').and_then(|(_, rest)| rest.strip_suffix(')')) {
                        Some(details) => Attribute::Spelled(kind, details.to_owned()),
                        None => Attribute::Enum(kind, None),
                    }
                }
            });
        }
        attributes
            .extend(self.strings().into_iter().map(|(key, value)| Attribute::String(key, value)));
        Ok(attributes)
    }

    /// The attribute that IR text spells as `kind(details)`.
    pub(super) fn parse(self, kind: &Kind, details: &str) -> Result<LLVMAttributeRef> {
        self.require_suitable(kind)?;
        if !matches!(kind.payload, Payload::Integer | Payload::Other) {
            bail!(Argument, "the attribute `{}` takes no text.", kind.name);
        }
        let text = format!("{}({details})", kind.keyword);
        // Without sigils and `=`, the text cannot name or define anything in the context.
        let is_plain = |it: char| it.is_ascii_alphanumeric() || " ,:()\"_-".contains(it);
        let (context, mut parsed) = (self.holder.context(), null_mut());
        let mut complaint = vec!["it has a character that none has".to_owned()];
        if details.chars().all(is_plain) {
            let (text, ty) =
                (ffi::c_string(&text), self.value_type().map_or(null_mut(), Type::raw));
            complaint = texts(ask_guarded(context, |reply| unsafe {
                parsed =
                    llvmr_parse_attribute(context.raw(), kind.number, text.as_ptr(), ty, reply);
            })?);
        }
        if parsed.is_null() {
            let why = complaint.first().map_or("it says nothing", String::as_str);
            bail!(Argument, "`{text:.80}` is not a valid attribute here: {why}.");
        }
        Ok(parsed)
    }
}
