//! Loop nests as numbers, for a compiler to ask what depends on what, and for a better order.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::time::Duration;

use llvmr_ir::Result;

use super::order::Order;
use super::program::Program;
use super::{Problem, Tiling, ast, search};
use crate::expr::{Expr, Op};
use crate::isl::Isl;
use crate::tree::{Loop, Node};

/// A compiler has other work, so isl gets far less time for a nest than a user's schedule does.
const BUDGET: Duration = Duration::from_millis(400);

/// A step of more elements than this uses little of each cache line.
const LONGEST_NEAR_STEP: i64 = 4;
const FAR_WRITE_COST: u32 = 5;
const FAR_READ_COST: u32 = 4;
const RECURRENCE_COST: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variable {
    /// That of the loop at this depth, from 0.
    Counter(usize),
    Parameter(u32),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Affine {
    pub terms: Vec<(Variable, i64)>,
    pub constant: i64,
}

/// The elements of a column-major array that some code may use.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    pub array: u32,
    pub is_write: bool,
    /// The loops around it, which may be more than those around its statement.
    pub depth: usize,
    /// Each is 0 or more.
    pub conditions: Vec<Affine>,
    /// `None` may be anything.
    pub subscripts: Vec<Option<Affine>>,
}

pub struct Statement {
    /// Its place in the body of each loop around it, or that of the loop that it is in there.
    pub places: Vec<usize>,
    /// The bounds of those loops, as values that are 0 or more.
    pub bounds: Vec<Affine>,
    pub references: Vec<Reference>,
}

/// What a name in the loops from [`reorder`] stands for, unless it is a counter of theirs.
pub fn parameter_named(name: &str) -> Option<u32> {
    name.strip_prefix('p')?.parse().ok()
}

/// The position of a statement of those loops among the ones given.
pub fn statement_named(name: &str) -> Option<usize> {
    name.strip_prefix('S')?.parse().ok()
}

impl Display for Affine {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.constant)?;
        self.terms.iter().try_for_each(|&(variable, factor)| {
            write!(out, " {} {}", if factor < 0 { '-' } else { '+' }, factor.unsigned_abs())?;
            match variable {
                Variable::Counter(depth) => write!(out, "i{depth}"),
                Variable::Parameter(number) => write!(out, "p{number}"),
            }
        })
    }
}

fn listed(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

fn counters(depths: std::ops::Range<usize>) -> String {
    listed(depths.map(|depth| format!("i{depth}")), ", ")
}

/// `[parameters] -> { pairs : constraints }`, where `forms` have all the parameters.
fn map_text<'a>(pairs: &str, constraints: &str, forms: impl Iterator<Item = &'a Affine>) -> String {
    let parameter = |term: &(Variable, i64)| match term.0 {
        Variable::Parameter(number) => Some(format!("p{number}")),
        Variable::Counter(_) => None,
    };
    let parameters: BTreeSet<_> = forms.flat_map(|it| &it.terms).filter_map(parameter).collect();
    format!("[{}] -> {{ {pairs} : {constraints} }}", listed(parameters, ", "))
}

fn at_least_zero(conditions: &[Affine]) -> impl Iterator<Item = String> {
    conditions.iter().map(|it| format!("{it} >= 0")).chain(["true".to_owned()])
}

impl Reference {
    /// The map to its elements from the first `depth` counters, as the indices of `statement`.
    fn map(&self, statement: &str, depth: usize) -> String {
        let known = self.subscripts.iter().enumerate();
        let known = known.filter_map(|(at, it)| Some(format!("e{at} = {}", it.as_ref()?)));
        let mut constraints = listed(at_least_zero(&self.conditions).chain(known), " and ");
        if depth < self.depth {
            constraints = format!("exists ({} : {constraints})", counters(depth..self.depth));
        }
        let element = listed((0..self.subscripts.len()).map(|at| format!("e{at}")), ", ");
        let pairs = format!("{statement}[{}] -> A{}[{element}]", counters(0..depth), self.array);
        map_text(
            &pairs,
            &constraints,
            self.conditions.iter().chain(self.subscripts.iter().flatten()),
        )
    }

    /// What it costs an innermost loop that moves the counters by `direction`.
    fn cost(&self, direction: &[i64]) -> u32 {
        let step = |subscript: &Option<Affine>| {
            let terms = subscript.iter().flat_map(|it| &it.terms);
            terms.fold(0_i64, |sum, &(variable, factor)| match variable {
                Variable::Counter(depth) => {
                    sum.saturating_add(factor.saturating_mul(*direction.get(depth).unwrap_or(&0)))
                }
                Variable::Parameter(_) => sum,
            })
        };
        let mut steps = self.subscripts.iter().map(step);
        let is_near = steps.next().is_none_or(|it| it.saturating_abs() <= LONGEST_NEAR_STEP)
            && steps.all(|it| it == 0);
        match (is_near, self.is_write) {
            (true, _) => 0,
            (false, true) => FAR_WRITE_COST,
            (false, false) => FAR_READ_COST,
        }
    }
}

/// The arrays of which one iteration of the outermost loop may write an element that another uses.
pub fn arrays_carried(references: &[Reference]) -> Result<Vec<u32>> {
    if references.is_empty() {
        return Ok(Vec::new());
    }
    let isl = Isl::with_time_limit(BUDGET)?;
    let mut by_array = BTreeMap::<u32, BTreeSet<&Reference>>::new();
    references.iter().for_each(|it| _ = by_array.entry(it.array).or_default().insert(it));
    let (others, mut carried) = (isl.map("{ S[i] -> S[j] : i != j }"), Vec::new());
    for (array, references) in by_array {
        let union = |only_writes: bool| {
            let chosen = references.iter().filter(|it| it.is_write || !only_writes);
            chosen.fold(isl.map("{}"), |all, it| all.union(&isl.map(&it.map("S", 1))))
        };
        let conflicts = union(true).apply_range(&union(false).reverse()).intersect(&others);
        if !conflicts.domain().is_empty()? {
            carried.push(array);
        }
    }
    Ok(carried)
}

/// The loops of an order that keeps every dependence and goes better through memory, or can better
/// be vectorised; `None` if none is found.
pub fn reorder(statements: &[Statement]) -> Result<Option<Node>> {
    let deepest = statements.iter().map(|it| it.places.len()).max().unwrap_or(0);
    let mut problem = Problem { original: Vec::new(), reads: Vec::new(), writes: Vec::new() };
    for (number, statement) in statements.iter().enumerate() {
        let (name, depth) = (format!("S{number}"), statement.places.len());
        let time = statement.places.iter().enumerate().map(|(at, place)| format!("i{at}, {place}"));
        let pairs = format!("{name}[{}] -> [{}]", counters(0..depth), listed(time, ", "));
        let bounds = listed(at_least_zero(&statement.bounds), " and ");
        problem.original.push(map_text(&pairs, &bounds, statement.bounds.iter()));
        for reference in statement.references.iter().collect::<BTreeSet<_>>() {
            let maps = if reference.is_write { &mut problem.writes } else { &mut problem.reads };
            maps.push(reference.map(&name, depth));
        }
    }
    let isl = Isl::with_time_limit(BUDGET)?;
    let program = Program::read(&isl, &problem)?;
    let rated = |order: &Order| -> Result<Rated> {
        let tree = ast::generate(order, &program.statements, Some(&program))?;
        let mut costs = BTreeMap::new();
        note_costs(&tree, None, statements, &mut costs);
        costs.retain(|&number, _| statements[number].places.len() == deepest);
        let jammed = tree.loops().filter(|it| it.jam > 1).count();
        Ok(Rated { cost: costs.into_values().sum(), jammed, tree })
    };
    let cost_before = rated(&program.original)?.cost;
    if cost_before == 0 {
        return Ok(None);
    }
    let found = || {
        let order = search::best_order(&program, Tiling::Sizes(&[]))?;
        program.check(&order, "The order").and_then(|()| rated(&order))
    };
    let mut best = found()?;
    // Statements in one loop share its memory, but only loops of their own can all be jammed.
    if statements.len() > 1 {
        isl.forbid_fusion();
        let is_better = |it: &Rated| (it.cost, best.jammed) < (best.cost, it.jammed);
        best = found().ok().filter(is_better).unwrap_or(best);
    }
    Ok((best.cost < cost_before).then_some(best.tree))
}

struct Rated {
    tree: Node,
    cost: u32,
    jammed: usize,
}

/// The greatest cost of each statement under `node`, in the `innermost` loop around it.
fn note_costs(
    node: &Node,
    innermost: Option<&Loop>,
    statements: &[Statement],
    costs: &mut BTreeMap<usize, u32>,
) {
    let mut below = |node, innermost| note_costs(node, innermost, statements, costs);
    match node {
        Node::Block(nodes) => nodes.iter().for_each(|it| below(it, innermost)),
        Node::For(looped) => below(&looped.body, Some(looped)),
        Node::If(_, yes, no) => {
            [Some(yes), no.as_ref()].into_iter().flatten().for_each(|it| below(it, innermost))
        }
        Node::Statement(name, indices) => {
            let number = statement_named(name).filter(|&it| it < statements.len());
            let Some((number, looped)) = number.zip(innermost) else { return };
            let direction: Vec<_> = indices.iter().map(|it| slope(it, &looped.counter)).collect();
            let references: BTreeSet<_> = statements[number].references.iter().collect();
            let cost = references.iter().map(|it| it.cost(&direction)).sum::<u32>()
                + if looped.is_parallel { 0 } else { RECURRENCE_COST };
            costs.entry(number).and_modify(|it| *it = cost.max(*it)).or_insert(cost);
        }
    }
}

/// How much `index` grows with `counter`; a large number if that is no constant.
fn slope(index: &Expr, counter: &str) -> i64 {
    let of = |it| slope(it, counter);
    match index {
        _ if !index.mentions(counter) => 0,
        Expr::Name(_) => 1,
        Expr::Call(op, operands) => match (op, &operands[..]) {
            (Op::Negate, [x]) => of(x).saturating_neg(),
            (Op::Add, [x, y]) => of(x).saturating_add(of(y)),
            (Op::Subtract, [x, y]) => of(x).saturating_sub(of(y)),
            (Op::Multiply, [Expr::Number(factor), x] | [x, Expr::Number(factor)]) => {
                factor.saturating_mul(of(x))
            }
            _ => i32::MAX.into(),
        },
        Expr::Number(_) | Expr::Truth(_) | Expr::Element(..) | Expr::Address(..) => 0,
    }
}
