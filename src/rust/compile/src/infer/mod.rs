//! Stage two: the lowered form to the typed form.
//!
//! Types flow forward through each function, which is specialised to its arguments. What flows
//! backward (loop heads, results, captured variables) only ever widens, and the whole program is
//! typed again until none of it changes.

mod assign;
mod builtins;
mod calls;
mod control;
mod laziness;
mod names;
mod tables;

pub use laziness::Forcing;

use std::rc::Rc;

use llvmr_ir::{Error, ErrorKind, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::expr::{Expr, Form, Function, FunctionId, Local, Site};
use crate::feedback::Feedback;
use crate::source::Source;
use crate::syntax::World;
use crate::typed::*;
use crate::types::{Callee, Elem, Type};

/// How deep expressions may nest, counted through the functions that they call.
const DEEPEST: usize = 500;
const MOST_ROUNDS: usize = 100;

#[derive(Clone, PartialEq)]
struct Variable {
    ty: Type,
    /// Set on every path that gets here.
    sure: bool,
}

impl Variable {
    const UNSET: Self = Self { ty: Type::Never, sure: false };
}

/// The state of the walk through one instance.
struct Walk {
    id: InstanceId,
    function: Rc<Function>,
    variables: Vec<Variable>,
    loops: Vec<Site>,
}

type InstanceKey = (FunctionId, Option<InstanceId>, Vec<Passed>, bool);

pub struct Inference<'a> {
    source: &'a mut Source,
    world: &'a mut dyn World,
    feedback: &'a mut Feedback,
    instances: Vec<Instance>,
    by_key: FxHashMap<InstanceKey, InstanceId>,
    /// The round in which each instance was last typed.
    typed_in: Vec<usize>,
    globals: Vec<GlobalVariable>,
    /// The types of variables at the head of each loop, and after it.
    heads: FxHashMap<(InstanceId, Site), Vec<Type>>,
    walk: Walk,
    /// The instances that are being typed, outermost first.
    active: Vec<InstanceId>,
    tables: &'a FxHashSet<Local>,
    /// The tables that were given something other than whole numbers.
    misfits: FxHashSet<Local>,
    round: usize,
    changed: bool,
    depth: usize,
}

/// The result is right only if it still lists all of `tables`.
pub fn infer(
    source: &mut Source,
    world: &mut dyn World,
    feedback: &mut Feedback,
    entry: FunctionId,
    passed: &[Passed],
    tables: &FxHashSet<Local>,
) -> Result<Typed> {
    let function = source.function(entry);
    let site = function.body.site;
    let mut inference = Inference {
        source,
        world,
        feedback,
        instances: Vec::new(),
        by_key: FxHashMap::default(),
        typed_in: Vec::new(),
        globals: Vec::new(),
        heads: FxHashMap::default(),
        walk: Walk { id: InstanceId(0), function, variables: Vec::new(), loops: Vec::new() },
        active: Vec::new(),
        tables,
        misfits: FxHashSet::default(),
        round: 0,
        changed: false,
        depth: 0,
    };
    for round in 1..=MOST_ROUNDS {
        (inference.round, inference.changed) = (round, false);
        let superassigned = inference.source.superassigned.len();
        let entry = inference.instance_for(site, (entry, None, passed.to_vec(), true))?;
        inference.type_instance(entry)?;
        if !inference.changed && superassigned == inference.source.superassigned.len() {
            let Inference { instances, globals, misfits, .. } = inference;
            let tables = tables - &misfits;
            return Ok(Typed {
                instances,
                globals,
                entry,
                tables,
                unlabelled: Vec::new(),
                shapes: None,
            });
        }
    }
    Err(inference.source.error(ErrorKind::Limit, site, "its types do not settle"))
}

/// Widens `ty` to hold `other` too, and says whether that changed it.
fn widen(ty: &mut Type, other: &Type) -> bool {
    let joined = ty.join(other);
    std::mem::replace(ty, joined) != *ty
}

impl Inference<'_> {
    fn node(&self, site: Site, ty: Type, op: Op, args: Vec<Tree>) -> Tree {
        Rc::new(Node { site, level: self.feedback.level(site), ty, op, args })
    }

    fn null(&self, site: Site) -> Tree {
        self.node(site, Type::Null, Op::Null, Vec::new())
    }

    fn truth(&self, site: Site, value: bool) -> Tree {
        let op = Op::Number(f64::from(value).to_bits());
        self.node(site, Type::Scalar(Elem::Logical), op, Vec::new())
    }

    fn constant(&self, site: Site, constant: Constant) -> Tree {
        self.node(site, Type::ANY, Op::Constant(constant), Vec::new())
    }

    fn block(&self, site: Site, statements: Vec<Tree>) -> Tree {
        let ty = statements.last().map_or(Type::Null, |last| last.ty.clone());
        self.node(site, ty, Op::Block, statements)
    }

    fn widened(&self, value: Tree, ty: &Type) -> Tree {
        if value.ty == *ty || value.ty == Type::Never {
            return value;
        }
        self.node(value.site, ty.clone(), Op::Widen, vec![value])
    }

    fn refuse(&self, site: Site, reason: impl Into<String>) -> Error {
        self.source.error(ErrorKind::Unsupported, site, reason)
    }

    fn value(&mut self, expr: &Rc<Expr>) -> Result<Tree> {
        self.expr(expr, true)
    }

    /// Types `expr`. If its value is not `wanted`, the type is `Null` or `Never`.
    fn expr(&mut self, expr: &Rc<Expr>, wanted: bool) -> Result<Tree> {
        if self.depth == DEEPEST {
            let reason = format!("expressions and calls nest more than {DEEPEST} deep");
            return Err(self.source.error(ErrorKind::Limit, expr.site, reason));
        }
        self.depth += 1;
        let tree = self.form(expr, wanted);
        self.depth -= 1;
        let tree = tree?;
        Ok(match tree.ty {
            Type::Never | Type::Null => tree,
            _ if wanted => tree,
            _ => self.block(expr.site, vec![tree, self.null(expr.site)]),
        })
    }

    fn form(&mut self, expr: &Rc<Expr>, wanted: bool) -> Result<Tree> {
        let site = expr.site;
        match &expr.form {
            Form::Name(name) | Form::Current(crate::expr::Target { name, outer: false }) => {
                self.read(Some(self.walk.id), name, site)
            }
            Form::Current(target) => self.read(self.parent(self.walk.id), &target.name, site),
            Form::Take(name) => self.take(name, site),
            Form::Detach(target, field, read) => self.detach(target, field, read),
            Form::Missing(name) => self.missing(name, site),
            Form::Assign(target, value) => self.assignment(target, value, site),
            Form::Replace { target, function, args, value } => {
                self.replacement(target, *function, args, value, site)
            }
            Form::Block(statements) => self.statements(statements, site, wanted),
            Form::If(test, yes, no) => self.conditional(test, yes, no, site, wanted),
            Form::IfElse { eager, scalar, lazy } => self.ifelse(eager, scalar, lazy),
            Form::For(name, sequence, body) => self.for_loop(name, sequence, body, site),
            Form::Repeat(body) => self.repeat_loop(body, site),
            Form::Break => self.jump(Op::Break, site),
            Form::Next => self.jump(Op::Next, site),
            Form::Return(value) => self.returned(value),
            Form::Call(callee, args) => self.call(callee, args, site, wanted),
            _ => self.leaf(expr),
        }
    }

    fn leaf(&mut self, expr: &Expr) -> Result<Tree> {
        let site = expr.site;
        Ok(match &expr.form {
            Form::Number(elem, value) => {
                let elem = if *elem == Elem::Double { Elem::of_double(*value) } else { *elem };
                self.node(site, Type::Scalar(elem), Op::Number(value.to_bits()), Vec::new())
            }
            Form::Text(text) => self.constant(site, Constant::Texts(vec![text.clone()])),
            Form::Object(object, ty) => {
                self.expect(self.constant(site, Constant::Object(*object)), ty)
            }
            Form::Lambda(id) => self.closure(site, Callee::Defined(*id, Some(self.walk.id))),
            Form::Known(callee) => self.closure(site, *callee),
            Form::Recall => {
                let running =
                    self.ancestors(Some(self.walk.id)).into_iter().map(|id| &self.instances[id.0]);
                let mut callees = running.filter_map(|instance| {
                    Some(Callee::Defined(
                        self.source.as_written(&instance.function)?,
                        instance.parent,
                    ))
                });
                let callee = callees
                    .next()
                    .ok_or_else(|| self.refuse(site, "there is no function to call"))?;
                self.closure(site, callee)
            }
            Form::Unsupported(reason) => return Err(self.refuse(site, reason.clone())),
            Form::Empty => return Err(self.refuse(site, "an argument is empty")),
            _ => self.null(site),
        })
    }

    fn closure(&self, site: Site, callee: Callee) -> Tree {
        self.node(site, Type::Function(callee), Op::Closure, Vec::new())
    }

    /// Gives an R object the type that it has had so far at its site, or else the guess.
    fn expect(&self, object: Tree, guess: &Type) -> Tree {
        let ty = self.feedback.expectation(object.site, guess);
        self.node(object.site, ty, Op::Unbox, vec![object])
    }
}
