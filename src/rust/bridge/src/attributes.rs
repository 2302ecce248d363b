//! Attributes of functions and parameters.

use crate::r::{Arg, FromR, Kind as RKind, Named, Protected, Scalar, Sexp, ToR};
use crate::{record, routines};
use extendr_api::Robj;
use llvmr_ir::attributes::{Attribute, AttributeList, KINDS, Kind, Site};
use llvmr_ir::{Result, Value};

/// A kind by its name, its IR keyword or its number in `LLVMAttributes`.
impl FromR<'_> for &'static Kind {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        match arg.scalar().map(Scalar::number) {
            Some(None) => Kind::named(arg.get()?),
            number => KINDS
                .iter()
                .find(|kind| Some(Some(f64::from(kind.number))) == number)
                .ok_or_else(|| arg.refuse("a name or value of LLVMAttributes")),
        }
    }
}

/// Attributes as users give them, in a vector or a list of such: `"NoUnwind"`,
/// `LLVMAttributes["Cold"]`, `Alignment = 16`, `ByVal = type`, `memory = I("read")` or
/// `key = "value"`.
pub struct Attributes(pub Vec<Attribute>);

impl FromR<'_> for Attributes {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        let mut all = Vec::new();
        for (key, item) in keyed(arg) {
            if key.is_empty() && item.position.is_none() {
                keyed(item)
                    .try_for_each(|(key, item)| attribute(&key, item).map(|it| all.push(it)))?;
            } else {
                all.push(attribute(&key, item)?);
            }
        }
        Ok(Self(all))
    }
}

fn keyed(arg: Arg<'_>) -> impl Iterator<Item = (String, Arg<'_>)> {
    let is_vector = arg.sexp.kind() != RKind::Other;
    let names = if is_vector { arg.sexp.attribute(Sexp::symbol(c"names")) } else { Sexp::null() };
    let key = move |at| {
        names.string(at).map(|name| name.to_string_lossy().into_owned()).unwrap_or_default()
    };
    arg.elements().enumerate().map(move |(at, item)| (key(at), item))
}

fn attribute(key: &str, item: Arg<'_>) -> Result<Attribute> {
    if key.is_empty() {
        return Ok(Attribute::Enum(item.get()?, None));
    }
    if let Some(Scalar::Text(_)) = item.scalar() {
        let is_ir = item.sexp.attribute(Sexp::symbol(c"class")).string(0) == Some(c"AsIs");
        return Ok(match Kind::named(key).ok().filter(|_| is_ir) {
            Some(kind) => Attribute::Spelled(kind, item.get()?),
            None => Attribute::String(key.to_owned(), item.get()?),
        });
    }
    let kind = Kind::named(key)?;
    Ok(match item.scalar() {
        None => Attribute::Typed(kind, item.get()?),
        Some(Scalar::Logical(1)) => Attribute::Enum(kind, None),
        // An element of LLVMAttributes has its own name.
        Some(Scalar::Integer(number)) if number as u32 == kind.number && !kind.counts_bytes() => {
            Attribute::Enum(kind, None)
        }
        Some(_) => Attribute::Enum(kind, Some(item.get()?)),
    })
}

/// The form that [`Attributes`] reads.
impl ToR for Attributes {
    fn to_r(self) -> Result<Sexp> {
        if self.0.is_empty() {
            return Ok(Sexp::vector(RKind::List, 0));
        }
        let entry = |attribute| {
            Ok(match attribute {
                Attribute::Enum(kind, None) => (kind.keyword.clone(), true.to_robj()?),
                Attribute::Enum(kind, Some(bytes)) => (kind.keyword.clone(), bytes.to_robj()?),
                Attribute::Typed(kind, ty) => (kind.keyword.clone(), ty.to_robj()?),
                Attribute::Spelled(kind, details) => {
                    let text = Protected::new(details.to_r()?);
                    text.set_attribute(c"class", "AsIs".to_r()?);
                    (kind.keyword.clone(), (*text).to_robj()?)
                }
                Attribute::String(key, value) => (key, value.to_robj()?),
            })
        };
        self.0.into_iter().map(entry).collect::<Result<Named<Robj>>>().to_r()
    }
}

impl FromR<'_> for AttributeList {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        let refuse =
            || arg.refuse("a list of `fn`, `ret` and `params`, as from getAttributeList()");
        if !matches!(arg.sexp.kind(), RKind::List | RKind::Null) {
            return Err(refuse());
        }
        let mut list = Self::default();
        for (key, part) in keyed(arg) {
            match (key.as_str(), part.sexp.kind()) {
                ("fn", _) => list.function.extend(part.get::<Attributes>()?.0),
                ("ret", _) => list.result.extend(part.get::<Attributes>()?.0),
                ("params", RKind::List | RKind::Null) => {
                    list.parameters
                        .extend(part.get::<Vec<Attributes>>()?.into_iter().map(|it| it.0));
                }
                _ => return Err(refuse()),
            }
        }
        Ok(list)
    }
}

fn holder(x: Arg<'_>) -> Result<Value> {
    let expected = "a call or a Function";
    let value = x.value(expected)?;
    if value.is_call() || value.as_function().is_some() {
        Ok(value)
    } else {
        Err(x.refuse(expected))
    }
}

fn attribute_list(x: Arg<'_>) -> Result<Named<Robj>> {
    let AttributeList { function, result, parameters } = AttributeList::of(holder(x)?)?;
    let parameters: Vec<_> = parameters.into_iter().map(Attributes).collect();
    Ok(record!(fn = Attributes(function), ret = Attributes(result), params = parameters))
}

fn attribute_kinds() -> Named<u32> {
    KINDS.iter().map(|kind| (kind.name.clone(), kind.number)).collect()
}

/// By IR keyword: the kinds present, or with `all` every kind and whether it is.
pub fn listed(site: Site, all: bool) -> Named<bool> {
    let present = site.kinds();
    let entry =
        |kind: &Kind| (kind.keyword.clone(), present.iter().any(|it| it.number == kind.number));
    KINDS.iter().map(entry).filter(|&(_, is_present)| all || is_present).collect()
}

/// A name that is no kind is taken for the key of a string attribute, if there is one.
pub fn remove(site: Site, names: Vec<Arg<'_>>) -> Result<()> {
    let keys: Vec<String> = site.strings().into_iter().map(|(key, _)| key).collect();
    let as_key = |name: &Arg<'_>| name.get::<String>().ok().filter(|name| keys.contains(name));
    let kinds = names.iter().filter(|name| as_key(name).is_none()).map(|name| name.get());
    kinds.collect::<Result<Vec<&Kind>>>()?.into_iter().try_for_each(|kind| site.remove(kind))?;
    names.iter().filter_map(as_key).for_each(|key| site.remove_string(&key));
    Ok(())
}

/// A function, call or parameter.
impl FromR<'_> for Site {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        let expected = "a Function, an Argument or a call";
        Site::of(arg.value(expected)?).map_err(|_| arg.refuse(expected))
    }
}

routines! {
    attribute_kinds(),
    attributes_of("x", "all") = listed,
    string_attributes_of("x") = |site: Site| Named(site.strings()),
    has_attribute("x", "attribute") = |site: Site, kind: &'static Kind| site.has(kind),
    add_attributes("x", "values") = |site: Site, attributes: Attributes| site.add_all(&attributes.0),
    attribute_list("x"),
    set_attribute_list("x", "value") = |x: Arg<'_>, list: AttributeList| list.replace_those_of(holder(x)?),
    remove_attributes("x", "names") = remove,
}
