//! Reads an R call as an index expression.

use extendr_ffi::{CAR, CDR, PRINTNAME, R_CHAR, SEXPTYPE, TAG, TYPEOF};
use llvmr_ir::{Operand, Result, bail, ffi};
use llvmr_loops::{Bindings, Expr, Op, whole_number};

use crate::r::{Arg, Kind, Sexp};

const MAX_DEPTH: usize = 1000;
/// Counted as they are read, since R's calls can share their parts without bound.
const MAX_TERMS: usize = 100_000;

/// A Value that was put into the call itself is added to `ids`.
pub fn read(expr: Sexp, ids: &mut Bindings) -> Result<Expr> {
    Reader { ids, terms: 0 }.expr(expr, 0)
}

fn symbol_name(object: Sexp) -> Option<String> {
    // SAFETY: only a symbol is asked for its name.
    unsafe {
        (TYPEOF(object.raw()) == SEXPTYPE::SYMSXP)
            .then(|| ffi::text(R_CHAR(PRINTNAME(object.raw()))))?
    }
}

/// The name and arguments of a call.
fn split_call(object: Sexp) -> Result<Option<(String, Vec<Sexp>)>> {
    // SAFETY: a call is a pairlist, and each cell is checked before it is read.
    let (function, rest, has_names) = unsafe {
        if TYPEOF(object.raw()) != SEXPTYPE::LANGSXP {
            return Ok(None);
        }
        let cells = std::iter::successors(Some(CDR(object.raw())), |&cell| Some(CDR(cell)));
        let mut cells = cells.take_while(|&cell| TYPEOF(cell) == SEXPTYPE::LISTSXP);
        let has_names = cells.any(|cell| !Sexp::from_raw(TAG(cell)).is_null());
        (Sexp::from_raw(CAR(object.raw())), Sexp::from_raw(CDR(object.raw())), has_names)
    };
    match symbol_name(function) {
        None => bail!(Unsupported, "`expr` can call a function only by its plain name."),
        Some(name) if has_names => {
            bail!(Unsupported, "`{name}` takes no named arguments in an index expression.")
        }
        Some(name) => Ok(Some((name, rest.pairlist_items().collect()))),
    }
}

/// The number that `object` is, times `sign`: the least i64 exists only with its sign.
fn number(object: Sexp, sign: f64) -> Option<Expr> {
    let is_number = matches!(object.kind(), Kind::Integer | Kind::Double);
    let number = Arg::new("expr", object).scalar().filter(|_| is_number)?.number()?;
    whole_number(&Operand::Double(sign * number)).map(Expr::Number)
}

struct Reader<'a> {
    ids: &'a mut Bindings,
    terms: usize,
}

impl Reader<'_> {
    fn expr(&mut self, object: Sexp, depth: usize) -> Result<Expr> {
        self.terms += 1;
        if depth > MAX_DEPTH {
            bail!(Limit, "`expr` is nested past the limit of {MAX_DEPTH} calls.");
        }
        if self.terms > MAX_TERMS {
            bail!(Limit, "`expr` is past the limit of {MAX_TERMS} terms.");
        }
        match (split_call(object)?, symbol_name(object)) {
            (Some((name, arguments)), _) => self.call(&name, &arguments, depth + 1),
            (_, Some(name)) if name.is_empty() => {
                bail!(Argument, "`expr` has an empty subscript or argument.")
            }
            (_, Some(name)) => Ok(Expr::Name(name)),
            _ => self.leaf(Arg::new("expr", object)),
        }
    }

    fn leaf(&mut self, leaf: Arg<'_>) -> Result<Expr> {
        match leaf.sexp.kind() {
            Kind::S4 => {
                let name = format!("<Value {}>", self.ids.len() + 1);
                self.ids.insert(name.clone(), super::binding(leaf)?);
                Ok(Expr::Name(name))
            }
            Kind::Logical => leaf.get().map(Expr::Truth),
            _ => number(leaf.sexp, 1.0).ok_or_else(|| {
                leaf.refuse("made by quote() of calls, names and whole numbers of 64 bits")
            }),
        }
    }

    fn all(&mut self, objects: &[Sexp], depth: usize) -> Result<Vec<Expr>> {
        objects.iter().map(|&object| self.expr(object, depth)).collect()
    }

    fn call(&mut self, name: &str, arguments: &[Sexp], depth: usize) -> Result<Expr> {
        if let ("-", [only]) = (name, arguments)
            && let Some(negative) = number(*only, -1.0)
        {
            return Ok(negative);
        }
        match (name, arguments) {
            ("(" | "{", [only]) => self.expr(*only, depth),
            ("+", [only]) => Ok(Op::Add.of(Expr::Number(0), self.expr(*only, depth)?)),
            ("[", [array, subscripts @ ..]) => match self.expr(*array, depth)? {
                Expr::Name(array) => Ok(Expr::Element(array, self.all(subscripts, depth)?)),
                other => bail!(Unsupported, "Only a name can be subscripted, not `{other}`."),
            },
            ("addressOf", [only]) => match self.expr(*only, depth)? {
                Expr::Element(array, subscripts) => Ok(Expr::Address(array, subscripts)),
                other => {
                    bail!(Argument, "addressOf() takes an element such as `A[i]`, not `{other}`.")
                }
            },
            ("if", [_, _]) => bail!(Unsupported, "`if` needs an `else` in an index expression."),
            ("/", _) => {
                bail!(Unsupported, "An index expression has only integers: use `%/%`, not `/`.")
            }
            _ => match Op::named(name, arguments.len()) {
                Some(op) => Ok(Expr::Call(op, self.all(arguments, depth)?)),
                None => bail!(
                    Unsupported,
                    "An index expression cannot call `{name}` with {} argument(s); see ?createIndexExpr.",
                    arguments.len()
                ),
            },
        }
    }
}
