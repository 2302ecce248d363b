//! The R session as the compiler sees it. Whatever R might jump out of runs in a context of its
//! own, so that it cannot jump over Rust.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::rc::Rc;

use llvmr_compile::abi::{self, Code, Form, Found, Handle, Lookup, Origin, Slot};
use llvmr_compile::objects::Class;
use llvmr_compile::syntax::{Argument, Call, Expr, Formal, Lambda, Name, NodeId, Place, Tree};
use llvmr_compile::types::{Mode, Type};
use llvmr_compile::world::{Closure, Element, Strings, World};

use crate::r::Sexp;

/// How deep the calls of one region or helper may nest, and how many parts it may have.
const DEEPEST: usize = 500;
const MOST_NODES: usize = 20_000;
/// A longer function of another package is next to certain to need R somewhere.
const MOST_FOREIGN_NODES: usize = 300;

const SYMBOL: c_int = 1;
const PAIRLIST: c_int = 2;
const CLOSURE: c_int = 3;
const LANGUAGE: c_int = 6;

unsafe extern "C" {
    fn TYPEOF(object: Handle) -> c_int;
    fn CAR(cell: Handle) -> Handle;
    fn CDR(cell: Handle) -> Handle;
    fn TAG(cell: Handle) -> Handle;
    fn SETCDR(cell: Handle, rest: Handle) -> Handle;
    fn PRINTNAME(symbol: Handle) -> Handle;
    fn R_CHAR(chars: Handle) -> *const c_char;
    fn Rf_isObject(object: Handle) -> c_int;
    fn Rf_topenv(target: Handle, environment: Handle) -> Handle;
    fn R_ClosureExpr(closure: Handle) -> Handle;
    fn R_ToplevelExec(work: extern "C" fn(*mut c_void), data: *mut c_void) -> c_int;
    fn STRING_PTR_RO(strings: Handle) -> usize;
    fn Rf_isVectorAtomic(object: Handle) -> c_int;
    fn llvmr_class_number(names: Handle) -> i64;
    fn llvmr_class_names(number: i64) -> Handle;
    fn llvmr_name_at(list: Handle, position: i64) -> Handle;
    fn llvmr_dot_names(home: Handle) -> Handle;
    fn llvmr_formals(closure: Handle) -> Handle;
    fn llvmr_environment(closure: Handle) -> Handle;
    fn llvmr_parent(environment: Handle) -> Handle;
    fn llvmr_view(value: Handle, slot: *mut Slot) -> Handle;
    fn llvmr_resolve(
        lookup: &Lookup,
        scope: Handle,
        frame: Handle,
        code: *const Code,
        found: *mut Found,
    );
    static llvmr_methods: Handle;
    static R_GlobalEnv: Handle;
    static R_BaseEnv: Handle;
    static R_BaseNamespace: Handle;
    static R_NaString: Handle;
}

pub fn handle(object: Sexp) -> Handle {
    Handle(object.raw() as usize)
}

/// Every handle that the compiler has is of an object that its region or the frame keeps alive.
pub fn object(handle: Handle) -> Sexp {
    unsafe { Sexp::from_raw(handle.0 as _) }
}

/// Gives whether `work`, which must own nothing that needs dropping, came to its end.
fn at_top_level<F: FnMut()>(mut work: F) -> bool {
    extern "C" fn run<F: FnMut()>(work: *mut c_void) {
        // SAFETY: it is the closure below, which outlives the call.
        unsafe { (*work.cast::<F>())() }
    }
    unsafe { R_ToplevelExec(run::<F>, (&raw mut work).cast()) != 0 }
}

fn text(chars: Handle) -> Rc<str> {
    unsafe { CStr::from_ptr(R_CHAR(chars)) }.to_string_lossy().into()
}

fn name(symbol: Handle) -> Option<Name> {
    let chars = unsafe { (TYPEOF(symbol) == SYMBOL).then(|| PRINTNAME(symbol)) }?;
    Some(Name { symbol, chars, text: text(chars) })
}

/// The cells of a call or of a closure's formals.
fn cells(list: Handle) -> impl Iterator<Item = Handle> {
    std::iter::successors(Some(list), |&cell| Some(unsafe { CDR(cell) }))
        .take_while(|&cell| !object(cell).is_null())
}

/// The R objects that a region has from its making.
#[derive(Clone, Copy)]
pub struct Context {
    /// A pairlist that lives as long as the region.
    pub kept: Sexp,
    /// A list with R's own function, or `NULL`, for each builtin.
    pub functions: Sexp,
}

pub struct Session {
    context: Context,
    frame: Handle,
}

impl Session {
    pub fn new(context: Context, frame: Handle) -> Self {
        Self { context, frame }
    }

    /// `None` once the tree has more than `limit` nodes.
    fn node(
        &mut self,
        code: Handle,
        place: Place,
        tree: &mut Tree,
        limit: Limit,
    ) -> Option<NodeId> {
        (tree.size() < limit.size && limit.depth > 0).then_some(())?;
        let node = tree.add(place);
        let is_call = unsafe { TYPEOF(code) } == LANGUAGE;
        let expr = match name(code) {
            Some(name) if name.text.is_empty() => Expr::Empty,
            Some(name) => Expr::Symbol(name),
            None if !is_call => self.constant(code),
            None if name(unsafe { CAR(code) }).is_some_and(|head| &*head.text == "function") => {
                self.literal(code, tree, limit).map_or(Expr::Other, Expr::Function)
            }
            None => {
                let mut args = Vec::new();
                for (position, cell) in (0..).zip(cells(code)) {
                    let (tag, part) = unsafe { (TAG(cell), CAR(cell)) };
                    let (place, limit) = (
                        Place::Within { parent: node, position },
                        Limit { depth: limit.depth - 1, ..limit },
                    );
                    args.push(Argument {
                        name: name(tag),
                        node: self.node(part, place, tree, limit)?,
                    });
                }
                Expr::Call(Rc::new(Call { callee: args.remove(0).node, args }))
            }
        };
        tree.set(node, expr);
        Some(node)
    }

    /// The parts of a function are each the root of their own places.
    fn literal(&mut self, code: Handle, tree: &mut Tree, limit: Limit) -> Option<Rc<Lambda>> {
        let mut parts = cells(code).skip(1).map(|cell| unsafe { CAR(cell) });
        let (formals, body) = (parts.next()?, parts.next()?);
        (object(formals).is_null() || unsafe { TYPEOF(formals) } == PAIRLIST).then_some(())?;
        self.lambda(formals, body, tree, Limit { depth: limit.depth - 1, ..limit }).map(Rc::new)
    }

    fn lambda(
        &mut self,
        formals: Handle,
        body: Handle,
        tree: &mut Tree,
        limit: Limit,
    ) -> Option<Lambda> {
        let mut all = Vec::new();
        for cell in cells(formals) {
            let (tag, default) = unsafe { (TAG(cell), CAR(cell)) };
            let default = self.node(default, Place::Root(default), tree, limit)?;
            all.push(Formal { name: name(tag)?, default });
        }
        Some(Lambda { formals: all, body: self.node(body, Place::Root(body), tree, limit)? })
    }

    fn constant(&mut self, value: Handle) -> Expr {
        let slot = self.view(value);
        let chars = Handle(slot.payload[0] as usize);
        match Type::of(&slot) {
            Some(Type::Null) => Expr::Null,
            Some(Type::Numbers { mode, count: 1, .. }) if mode != Mode::Mixed => {
                let (word, is_float) = (slot.payload[0], slot.tag & abi::TAG_FLOAT != 0);
                Expr::Number {
                    mode,
                    value: if is_float { f64::from_bits(word as u64) } else { word as f64 },
                }
            }
            Some(Type::Text) if text(chars).is_ascii() => Expr::Text { chars, text: text(chars) },
            _ if unsafe { Rf_isVectorAtomic(value) } != 0 => Expr::Constant(value),
            _ => Expr::Other,
        }
    }
}

#[derive(Clone, Copy)]
struct Limit {
    size: usize,
    depth: usize,
}

impl World for Session {
    fn frame(&self) -> Handle {
        self.frame
    }

    fn enclosure(&self) -> Handle {
        // SAFETY: only a function's frame is asked, and that is never the empty environment.
        unsafe { llvmr_parent(self.frame) }
    }

    fn methods(&self) -> Handle {
        unsafe { llvmr_methods }
    }

    fn is_seen_from_base(&self, environment: Handle) -> bool {
        unsafe { [R_GlobalEnv, R_BaseEnv, R_BaseNamespace] }.contains(&environment)
    }

    fn resolve(&mut self, lookup: &Lookup, scope: Handle) -> Found {
        let none = Handle::default();
        let unavailable =
            Found { form: Form::Unavailable, home: none, value: none, origin: Origin::Direct };
        let mut found = unavailable;
        let done = at_top_level(|| unsafe {
            llvmr_resolve(lookup, scope, self.frame, std::ptr::null(), &raw mut found)
        });
        if done { found } else { unavailable }
    }

    fn view(&mut self, value: Handle) -> Slot {
        let other = Slot { tag: Form::Object as i64 | Class::OPAQUE.bits(), ..Slot::default() };
        let mut slot = other;
        if at_top_level(|| _ = unsafe { llvmr_view(value, &raw mut slot) }) { slot } else { other }
    }

    fn name(&mut self, text: &str) -> Name {
        let spelling =
            CString::new(text).ok().filter(|_| !text.is_empty()).unwrap_or_else(|| c"NA".into());
        let symbol = handle(Sexp::symbol(&spelling));
        Name { symbol, chars: unsafe { PRINTNAME(symbol) }, text: text.into() }
    }

    fn element(&mut self, list: Handle, position: usize) -> Option<Element> {
        let mut name = Handle::default();
        at_top_level(|| name = unsafe { llvmr_name_at(list, position as i64) }).then_some(())?;
        let value = handle(object(list).element(position)?);
        Some(Element { name: Some(name).filter(|&it| it != Handle::default()), value })
    }

    fn dot_names(&mut self, home: Handle) -> Option<Vec<Rc<str>>> {
        let mut names = Handle::default();
        at_top_level(|| names = unsafe { llvmr_dot_names(home) }).then_some(())?;
        // Nothing allocates in R while they are read.
        let names = object(names);
        (0..names.length()).map(|at| Some(names.string(at)?.to_string_lossy().into())).collect()
    }

    fn missing_text(&self) -> Handle {
        unsafe { R_NaString }
    }

    fn chars_of(&self, symbol: Handle) -> Handle {
        name(symbol).map_or(Handle::default(), |name| name.chars)
    }

    fn strings(&mut self, texts: &[&str]) -> Strings {
        let strings = handle(Sexp::strings(texts.iter().map(Some)));
        self.keep(strings);
        Strings { object: strings, data: unsafe { STRING_PTR_RO(strings) } }
    }

    fn class(&mut self, names: Strings) -> Class {
        let mut class = Class::OPAQUE;
        at_top_level(|| class = Class(unsafe { llvmr_class_number(names.object) }));
        class
    }

    fn class_names(&mut self, class: Class) -> Vec<Rc<str>> {
        let names = object(unsafe { llvmr_class_names(class.0) });
        let name = |at| names.string(at).map_or("NA".into(), |it| it.to_string_lossy().into());
        (0..names.length()).map(name).collect()
    }

    fn builtin(&self, index: usize) -> Option<Handle> {
        self.context.functions.element(index).filter(|function| !function.is_null()).map(handle)
    }

    fn closure(&mut self, function: Handle) -> Option<Closure> {
        // SAFETY: the accessors are used only on a closure.
        unsafe {
            (TYPEOF(function) == CLOSURE).then_some(())?;
            let environment = llvmr_environment(function);
            let [top, own_top] =
                [environment, self.frame].map(|it| Rf_topenv(handle(Sexp::null()), it));
            let closure = Closure {
                formals: llvmr_formals(function),
                body: R_ClosureExpr(function),
                environment,
                top,
                is_foreign: top != own_top && top != R_GlobalEnv,
            };
            (Rf_isObject(function) == 0 || is_compiled(function)).then_some(closure)
        }
    }

    fn keep(&mut self, kept: Handle) {
        let last = cells(handle(self.context.kept)).nth(1).unwrap_or(handle(self.context.kept));
        unsafe { SETCDR(last, handle(Sexp::pair(object(kept), object(CDR(last))))) };
    }

    fn read(&mut self, code: Handle, tree: &mut Tree) -> Option<NodeId> {
        self.node(
            code,
            Place::Root(code),
            tree,
            Limit { size: tree.size() + MOST_NODES, depth: DEEPEST },
        )
    }

    fn read_lambda(&mut self, closure: Closure, tree: &mut Tree) -> Option<Lambda> {
        let most = if closure.is_foreign { MOST_FOREIGN_NODES } else { MOST_NODES };
        let limit = Limit { size: tree.size() + most, depth: DEEPEST };
        self.lambda(closure.formals, closure.body, tree, limit)
    }
}

fn is_compiled(function: Handle) -> bool {
    let class = object(function).attribute(Sexp::symbol(c"class"));
    class.string(0) == Some(c"CompiledFunction")
}
