//! The R session, as the compiler sees it. Asking changes nothing there and runs none of the
//! user's code.

use std::rc::Rc;

use crate::abi::{Found, Handle, Lookup, Slot};
use crate::objects::Class;
use crate::syntax::{Lambda, Name, NodeId, Tree};

/// The parts of a closure.
#[derive(Clone, Copy)]
pub struct Closure {
    pub formals: Handle,
    pub body: Handle,
    pub environment: Handle,
    /// Its package's namespace, or the global environment.
    pub top: Handle,
    /// It is of another package than the region's.
    pub is_foreign: bool,
}

pub struct Element {
    /// The `CHARSXP` of its name.
    pub name: Option<Handle>,
    pub value: Handle,
}

/// A character vector that lives as long as the region.
#[derive(Clone, Copy)]
pub struct Strings {
    pub object: Handle,
    /// The address of its elements.
    pub data: usize,
}

pub trait World {
    /// The environment that the region runs in.
    fn frame(&self) -> Handle;

    /// The parent of that.
    fn enclosure(&self) -> Handle;

    /// The registry of base's S3 methods.
    fn methods(&self) -> Handle;

    /// Whether base's own functions find the methods in an environment.
    fn is_seen_from_base(&self, environment: Handle) -> bool;

    /// Makes a look-up just as an entry will, from the environment or in the list `scope`.
    fn resolve(&mut self, lookup: &Lookup, scope: Handle) -> Found;

    /// A value as a slot would describe it.
    fn view(&mut self, value: Handle) -> Slot;

    fn element(&mut self, list: Handle, position: usize) -> Option<Element>;

    /// Each name in an environment's `...`, which is blank where there is none.
    fn dot_names(&mut self, home: Handle) -> Option<Vec<Rc<str>>>;

    fn name(&mut self, text: &str) -> Name;

    /// The `CHARSXP` of `NA`.
    fn missing_text(&self) -> Handle;

    fn chars_of(&self, symbol: Handle) -> Handle;

    fn strings(&mut self, texts: &[&str]) -> Strings;

    fn class(&mut self, names: Strings) -> Class;

    fn class_names(&mut self, class: Class) -> Vec<Rc<str>>;

    /// R's own function for this entry of [`crate::builtins::table`], unless it has been replaced.
    fn builtin(&self, index: usize) -> Option<Handle>;

    /// `None` for a primitive, and for a closure that only R should call.
    fn closure(&mut self, function: Handle) -> Option<Closure>;

    /// Keeps an object alive for as long as the region.
    fn keep(&mut self, object: Handle);

    /// `None` if the code is too large or nests too deeply.
    fn read(&mut self, code: Handle, tree: &mut Tree) -> Option<NodeId>;

    fn read_lambda(&mut self, closure: Closure, tree: &mut Tree) -> Option<Lambda>;
}
