//! Stage four: the typed form to LLVM IR.
//!
//! Code assumes the common case and checks that it holds. A failed check leaves the call, which
//! is then compiled again and run from its start. So a check may be made early, or late: anywhere
//! before memory is misused or something is seen to happen.

mod arithmetic;
mod boxing;
mod control;
mod functions;
mod index;
mod ir;
mod natives;
mod near_zero;
mod power;
mod reduce;
mod stream;
mod values;
mod variables;

use std::cell::{Cell, RefCell};
use std::ops::Deref;

use llvmr_ir::inkwell::module::Module;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::expr::Site;
use crate::typed::*;
use crate::types::{Elem, Type};
use crate::{Options, table::Effect};
use ir::{Block, Ir, Kind, Local, Region, V};
use stream::{Position, Stream};
use values::{Num, Value, Vector, kinds};

pub use functions::{ENTRY, WRITE_BACK};

/// What the C runtime needs to know of a module.
#[derive(Default)]
pub struct Needs {
    pub constants: Vec<Constant>,
    pub random: bool,
    /// Whether it can warn, so that warnings must be counted in case it is run again.
    pub warns: bool,
    /// A closure that would have to become an R object.
    pub escaping_closure: Option<Site>,
}

/// The words at the start of the runtime's `Run`.
#[derive(Clone, Copy)]
enum RunField {
    Fuel,
    DepthMark,
    Globals,
    RandomIsLive,
    Tag,
}

/// The state of the function that is being emitted.
#[derive(Default)]
struct Body {
    instance: Option<InstanceId>,
    /// The run, the depth of recursion, and this function's frame.
    run: Option<V>,
    depth: Option<V>,
    frame: Option<V>,
    slots: FxHashMap<(usize, Type), V>,
    /// Every slot that may hold a buffer when the function ends.
    owners: Vec<(V, Type)>,
    failures: FxHashMap<Site, Block>,
    /// Where `next` and `break` go.
    loops: Vec<(Block, Block)>,
    item: Option<Value>,
    exit: Option<(Block, V)>,
    scope: Option<llvmr_ir::llvm_sys::prelude::LLVMMetadataRef>,
}

pub struct Emitter<'a, 'c> {
    ir: Ir<'a, 'c>,
    typed: &'a Typed,
    options: &'a Options,
    needs: RefCell<Needs>,
    constants: RefCell<FxHashMap<Constant, usize>>,
    functions: FxHashMap<InstanceId, V>,
    body: RefCell<Body>,
    /// Flags for the checks that are put off until the end of a loop.
    deferred: RefCell<Option<Vec<(Site, Local)>>>,
    rescue: Cell<Option<Block>>,
    /// Indices that were checked before their loop.
    proven: RefCell<FxHashSet<*const Node>>,
    /// Set while such an index is emitted.
    trusting: Cell<bool>,
    /// Whether every path to here has checked the depth of recursion.
    polled: Cell<bool>,
}

impl<'a, 'c> Deref for Emitter<'a, 'c> {
    type Target = Ir<'a, 'c>;

    fn deref(&self) -> &Self::Target {
        &self.ir
    }
}

pub fn emit(module: &Module<'_>, typed: &Typed, options: &Options, traced: bool) -> Needs {
    let mut emitter = Emitter {
        ir: Ir::new(module),
        typed,
        options,
        needs: RefCell::default(),
        constants: RefCell::default(),
        functions: FxHashMap::default(),
        body: RefCell::default(),
        deferred: RefCell::default(),
        rescue: Cell::new(None),
        proven: RefCell::default(),
        trusting: Cell::new(false),
        polled: Cell::new(false),
    };
    emitter.relaxed.set(options.fast_math);
    emitter.program(module, traced);
    emitter.needs.into_inner()
}

impl Emitter<'_, '_> {
    fn run(&self) -> V {
        self.body.borrow().run.unwrap_or_else(|| self.zero(Kind::Ptr))
    }

    fn run_field(&self, field: RunField, kind: Kind) -> V {
        self.load(kind, self.word(self.run(), field as usize), Region::Runtime)
    }

    /// Calls `llvmr_{name}` of the C runtime.
    fn runtime(&self, name: &str, result: &[Kind], args: &[V]) -> Vec<V> {
        let attributes: &[&str] = match name {
            "fail" => &["nounwind", "cold", "noreturn"],
            "poll" | "resize" | "start_random" => &["nounwind", "cold"],
            _ => &["nounwind"],
        };
        self.external(&format!("llvmr_{name}"), result, &[&[self.run()], args].concat(), attributes)
    }

    fn pointer(&self, name: &str, args: &[V]) -> V {
        self.runtime(name, &[Kind::Ptr], args)[0]
    }

    fn site(&self, site: Site) -> V {
        self.int(site.0.into())
    }

    /// Goes on only if `holds`.
    fn assume(&self, site: Site, holds: V) {
        if self.trusting.get() || self.known(holds).is_some_and(|known| known != 0) {
            return;
        }
        let known = self.rescue.get().or_else(|| self.body.borrow().failures.get(&site).copied());
        let failure = known.unwrap_or_else(|| {
            let (here, failure) = (self.current(), self.block("failed"));
            self.go_to(failure);
            self.runtime("fail", &[], &[self.site(site)]);
            self.unreachable();
            self.go_to(here);
            self.body.borrow_mut().failures.insert(site, failure);
            failure
        });
        self.branch(holds, self.block(""), failure);
    }

    /// Like [`Self::assume`], where going on for a while gives only wrong numbers.
    fn check(&self, site: Site, holds: V) {
        let mut deferred = self.deferred.borrow_mut();
        let open = self.known(holds).is_none() && !self.trusting.get();
        let Some(flags) = deferred.as_mut().filter(|_| open) else {
            return self.assume(site, holds);
        };
        if !flags.iter().any(|flag| flag.0 == site) {
            flags.push((site, self.flag()));
        }
        for &(_, flag) in flags.iter().filter(|flag| flag.0 == site) {
            self.set(flag, self.or(self.get(flag), self.not(holds)));
        }
    }

    /// Puts off the checks within `body`, which leaves its loop with one exit, fit to vectorise.
    fn deferring(&self, body: impl FnOnce()) {
        let outer = self.deferred.replace(Some(Vec::new()));
        body();
        for (site, flag) in self.deferred.replace(outer).unwrap_or_default() {
            self.assume(site, self.not(self.get(flag)));
            self.set(flag, self.bit(false));
        }
    }

    /// Counts work towards the next check for an interrupt, and gives what is left.
    fn spend(&self, work: V) -> V {
        let left = self.sub(self.run_field(RunField::Fuel, Kind::I64), work);
        self.store(self.run(), left, Region::Runtime);
        left
    }

    fn poll(&self, due: V) {
        let depth = self.body.borrow().depth.unwrap_or_else(|| self.int(0));
        self.when(due, || drop(self.runtime("poll", &[], &[depth])));
    }

    fn start_random(&self) {
        self.needs.borrow_mut().random = true;
        let asleep = self.eq(self.run_field(RunField::RandomIsLive, Kind::I64), self.int(0));
        self.when(asleep, || drop(self.runtime("start_random", &[], &[])));
    }

    fn constant_index(&self, constant: &Constant) -> V {
        let mut needs = self.needs.borrow_mut();
        if let Constant::Call(template) = constant {
            needs.random |= template.function.effect == Effect::Random;
            needs.warns |=
                template.function.effect != Effect::Stop && template.function.name != "list";
        }
        let index = *self.constants.borrow_mut().entry(constant.clone()).or_insert_with(|| {
            needs.constants.push(constant.clone());
            needs.constants.len() - 1
        });
        self.int(index as i64)
    }

    /// Evaluates `node`. The caller owns the value.
    fn eval(&self, node: &Node) -> Value {
        self.mark(node.site);
        let args = &node.args;
        let parts = match &node.op {
            Op::Null => Vec::new(),
            Op::Number(bits) => {
                return self.scalar(self.literal(node.elem(), f64::from_bits(*bits)));
            }
            Op::Constant(constant) => {
                vec![self.pointer("constant", &[self.constant_index(constant)])]
            }
            Op::Closure => {
                node.ty.frames().into_iter().map(|owner| self.frame_of(Some(owner))).collect()
            }
            Op::IsChosen(place) => {
                let chosen = self.eq(self.eval(&args[0]).parts[0], self.int(*place as i64));
                return self.scalar(self.logical(chosen, self.bit(false)));
            }
            Op::Chosen => self.eval(&args[0]).parts[1..][..kinds(&node.ty).len()].to_vec(),
            Op::Item => {
                return self.body.borrow().item.clone().unwrap_or_else(|| self.blank(&node.ty));
            }
            Op::Block => {
                let Some((last, first)) = args.split_last() else { return self.blank(&node.ty) };
                first.iter().for_each(|statement| self.discard(statement));
                return self.eval(last);
            }
            Op::Widen => return self.widen(self.eval(&args[0]), &node.ty, node.site),
            Op::Unbox => {
                return self.answer(node);
            }
            Op::Native(native) => return self.native(node, native),
            Op::Call(instance, params) => self.call_instance(node, *instance, params),
            Op::Generic(template) => {
                let boxed = args.iter().map(|arg| self.boxed(self.eval(arg), node.site));
                vec![self.call_r(template, &boxed.collect::<Vec<_>>())]
            }
            Op::Rescue(template) => return self.rescued(&args[0], template),
            Op::If => return self.conditional(node),
            Op::Repeat | Op::For | Op::Break | Op::Next | Op::Return => {
                self.control(node);
                Vec::new()
            }
            _ => return self.variable_operation(node),
        };
        if node.ty == Type::Never {
            self.unreachable();
            self.go_to(self.block("dead"));
            return self.blank(&Type::Never);
        }
        Value { ty: node.ty.clone(), parts }
    }

    fn discard(&self, node: &Node) {
        match node.op {
            Op::Read { .. } => drop(self.peek(node)),
            _ => self.release(&self.eval(node)),
        }
    }

    /// Evaluates `node` for use while `during` is evaluated. A variable is borrowed if that is
    /// safe; any other value is added to `held`, which the caller releases.
    fn borrow(&self, node: &Node, during: &[Tree], held: &mut Vec<Value>) -> Value {
        match node.op {
            Op::Read { place, .. }
                if !during.iter().any(|other| self.typed.may_change(other, place)) =>
            {
                self.peek(node)
            }
            Op::Native(Native::Field(index)) => {
                self.borrow(&node.args[0], during, held).field(index)
            }
            _ => {
                let value = self.eval(node);
                held.push(value.clone());
                value
            }
        }
    }

    fn release_all(&self, held: &[Value]) {
        held.iter().for_each(|value| self.release(value));
    }

    fn mark(&self, site: Site) {
        if let Some(scope) = self.body.borrow().scope {
            self.locate(scope, site.0 + 1);
        }
    }
}
