//! From isl's abstract syntax tree to a plain loop tree.

use llvmr_ir::{Result, bail};

use super::accumulation;
use super::locality::jam_factor;
use super::naming::name_counters;
use super::order::Order;
use super::program::{Program, Statements};
use crate::expr::{Comparison, Division, Expr, Op};
use crate::isl::{AstExpr, AstNode, Dim, UnionMap};
use crate::tree::{Loop, Node, Role};

// From `enum isl_ast_node_type` and `enum isl_ast_expr_type`.
const FOR: usize = 1;
const IF: usize = 2;
const BLOCK: usize = 3;
const MARK: usize = 4;
const ID: usize = 1;
const NUMBER: usize = 2;

/// In the order of `enum isl_ast_expr_op_type`. Those that follow (call, access, member, address)
/// appear only as a statement, or on request.
const OPERATORS: [Op; 22] = [
    Op::And,
    Op::AndThen,
    Op::Or,
    Op::OrElse,
    Op::Max,
    Op::Min,
    Op::Negate,
    Op::Add,
    Op::Subtract,
    Op::Multiply,
    Op::Divide(Division::Exact),
    Op::Divide(Division::FloorQuotient),
    Op::Divide(Division::NonNegativeQuotient),
    Op::Divide(Division::NonNegativeRemainder),
    Op::Divide(Division::AnyRemainder),
    Op::If,
    Op::Select,
    Op::Compare(Comparison::Equal),
    Op::Compare(Comparison::LessOrEqual),
    Op::Compare(Comparison::Less),
    Op::Compare(Comparison::GreaterOrEqual),
    Op::Compare(Comparison::Greater),
];

/// A body of more statements has no registers to spare for jamming.
const MAX_JAMMED_STATEMENTS: usize = 2;

/// The loops of `order`. With a `program`, they are marked as parallel or fit for jamming.
pub fn generate(order: &Order, statements: &Statements, program: Option<&Program>) -> Result<Node> {
    read_tree(order, statements, program, false)
}

/// [`generate`], which also marks the nests that are fit for register tiles.
pub fn generate_with_accumulations(order: &Order, program: &Program) -> Result<Node> {
    read_tree(order, &program.statements, Some(program), true)
}

fn read_tree(
    order: &Order,
    statements: &Statements,
    program: Option<&Program>,
    marks_accumulations: bool,
) -> Result<Node> {
    let (root, loop_times) = order.times.generate_loops();
    let mut tree = Reader { loop_times, program, marks_accumulations }.node(&root, 0)?;
    name_counters(&mut tree, statements, &mut statements.parameters.clone());
    Ok(tree)
}

fn expr(source: &AstExpr) -> Result<Expr> {
    Ok(match source.kind()? {
        ID => Expr::Name(source.id().text()?),
        NUMBER => match source.number().to_i64()? {
            Some(number) => Expr::Number(number),
            None => bail!(Limit, "The loops need a number past the limit of 64 bits."),
        },
        _ => match OPERATORS.get(source.operator()?) {
            Some(op) => Expr::Call(*op, operands(source)?),
            None => bail!(Internal, "isl produced an operator that llvmr does not know."),
        },
    })
}

fn operands(source: &AstExpr) -> Result<Vec<Expr>> {
    (0..source.operand_count()?).map(|at| expr(&source.operand(at))).collect()
}

struct Reader<'a> {
    loop_times: Vec<UnionMap>,
    program: Option<&'a Program>,
    marks_accumulations: bool,
}

impl Reader<'_> {
    /// `depth` counts the loops around `source`.
    fn node(&self, source: &AstNode, depth: usize) -> Result<Node> {
        let child = |node| self.node(&node, depth);
        Ok(match source.kind()? {
            FOR => Node::For(Box::new(self.looped(source, depth + 1)?)),
            IF => {
                let no = source.if_has_else()?.then(|| child(source.if_else())).transpose()?;
                let yes = child(source.if_then())?;
                Node::If(expr(&source.if_condition())?, Box::new(yes), no.map(Box::new))
            }
            BLOCK => {
                let list = source.block_children();
                Node::Block((0..list.size()?).map(|at| child(list.at(at))).collect::<Result<_>>()?)
            }
            MARK => child(source.marked())?,
            _ => {
                let call = source.call();
                Node::Statement(call.operand(0).id().text()?, operands(&call)?.split_off(1))
            }
        })
    }

    fn looped(&self, source: &AstNode, depth: usize) -> Result<Loop> {
        // By default isl tests the counter against one bound, and steps by a positive constant.
        let (condition, step) = (expr(&source.for_condition())?, expr(&source.for_step())?);
        let (last, step) = match (&condition, step) {
            (Expr::Call(Op::Compare(test), sides), Expr::Number(step)) if sides.len() == 2 => {
                (sides[1].clone().plus(-i64::from(*test == Comparison::Less)), step)
            }
            _ => bail!(Internal, "isl produced a loop that runs while {condition}."),
        };
        let (counter, first) = (source.for_counter().id().text()?, expr(&source.for_first())?);
        let body = self.node(&source.for_body(), depth)?;
        let mut looped = Loop::new(&counter, first, last, step, body);
        if let Some(program) = self.program
            && let Some(order) = self.order_at(source, depth)?
        {
            looped.is_parallel = !order.distances(&program.dependences).cross_innermost()?;
            let nest = [vec![&looped], looped.body.perfect_nest().0].concat();
            if let Some(order) = self.order_in(source, &nest, depth)? {
                (looped.jam, looped.role) =
                    (jam(program, &order, &nest, depth)?, self.role(program, &order, &nest)?);
            }
        }
        Ok(looped)
    }

    /// The times of the iterations in a loop, if they have one coordinate for each of `depth` loops.
    fn order_at(&self, source: &AstNode, depth: usize) -> Result<Option<Order>> {
        let position = source.annotation().text()?.parse::<usize>().ok();
        let Some(times) = position.and_then(|at| self.loop_times.get(at)) else { return Ok(None) };
        let mut parts = Vec::new();
        for map in times.maps()? {
            if map.dim(Dim::Out)? != depth {
                return Ok(None);
            }
            parts.push(Order { times: map.flatten_range().unnamed(Dim::Out).to_union(), depth });
        }
        Ok(Some(Order::union(times.isl(), &parts)))
    }

    /// The times of the iterations in `nest`, if that is a perfect nest around a few statements.
    /// `source` is its outermost loop, and the last of `depth`.
    fn order_in(&self, source: &AstNode, nest: &[&Loop], depth: usize) -> Result<Option<Order>> {
        let [_, .., innermost] = nest else { return Ok(None) };
        let is_plain = |node: &&Node| matches!(node, Node::Statement(..) | Node::Block(_));
        if !innermost.body.descendants().iter().all(is_plain)
            || innermost.body.statements().count() > MAX_JAMMED_STATEMENTS
        {
            return Ok(None);
        }
        let last = (2..nest.len()).fold(source.for_body(), |outer, _| outer.for_body());
        self.order_at(&last, depth + nest.len() - 1)
    }

    fn role(&self, program: &Program, order: &Order, nest: &[&Loop]) -> Result<Role> {
        if self.marks_accumulations
            && nest.iter().all(|looped| looped.step == 1)
            && let Some(axes) = accumulation::of_nest(program, order, nest)?
        {
            return Ok(Role::Accumulation(axes));
        }
        Ok(Role::Plain)
    }
}

/// A loop can be jammed if it holds just a rectangle of one or two loops that can be
/// interchanged with it, and that stay parallel if they are.
fn jam(program: &Program, order: &Order, nest: &[&Loop], depth: usize) -> Result<i64> {
    let [looped, inner @ ..] = nest else { return Ok(1) };
    if inner.len() > 2 || inner.iter().any(|inner| inner.bounds_mention(&looped.counter)) {
        return Ok(1);
    }
    let distances = order.distances(&program.dependences);
    if !distances.allow_interchange(depth - 1)? {
        return Ok(1);
    }
    // The loops in between that are not jammed keep their value during an inner loop.
    let mut fixed = Vec::new();
    for (at, inner) in (depth..).zip(inner) {
        if inner.is_parallel && distances.cross_diagonally(depth - 1, at, &fixed)? {
            return Ok(1);
        }
        fixed.extend((inner.jam == 1).then_some(at));
    }
    jam_factor(program, order, depth - 1)
}
