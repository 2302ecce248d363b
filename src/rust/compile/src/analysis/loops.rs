//! What can be done once before a loop rather than in each turn.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::expr::Site;
use crate::feedback::Level;
use crate::typed::{Map, Native, Node, Op, Place, Selector, Typed};
use crate::types::Type;

/// One index of a vector variable.
#[derive(Clone, Copy)]
pub struct Bound<'a> {
    pub site: Site,
    pub place: Place,
    pub ty: &'a Type,
    pub index: &'a Node,
    pub dimension: usize,
    pub dimensions: usize,
}

/// For a `for` loop over a range. An index that is linear in the loop's variable is in bounds in
/// every turn if it is in the first and the last.
#[derive(Default)]
pub struct Plan<'a> {
    /// The assignments that the indices depend on, starting with the loop's variable.
    pub definitions: Vec<&'a Node>,
    pub bounds: Vec<Bound<'a>>,
    /// The expressions that need no check once `bounds` hold.
    pub proven: Vec<&'a Node>,
    /// Whether some index moves with the loop, which makes it no longer than a vector.
    pub walks_vector: bool,
    /// Whether a turn takes a short, fixed time.
    pub is_light: bool,
    /// Whether a turn is scalar arithmetic and proven indexing, with no way out.
    pub is_straight: bool,
}

/// How an expression changes from turn to turn.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Variation {
    Fixed,
    Linear,
    Other,
}

pub fn is_innermost(body: &Node) -> bool {
    !body.any(&mut |node| {
        matches!(node.op, Op::For | Op::Repeat | Op::Call(..) | Op::Generic(_))
            || node.loops_over_operand()
            || matches!(node.op, Op::Native(_)) && matches!(node.ty, Type::Vector(_))
    })
}

pub fn item(body: &Node) -> Option<&Node> {
    if body.op == Op::Item { Some(body) } else { item(body.args.first()?) }
}

/// What a loop does to variables.
struct Writes<'a> {
    typed: &'a Typed,
    calls: bool,
    /// How often each is replaced, retyped or resized.
    replaced: FxHashMap<Place, usize>,
    stored: Vec<(Place, &'a Type)>,
}

impl<'a> Writes<'a> {
    fn of(typed: &'a Typed, body: &'a Node) -> Self {
        let mut writes =
            Self { typed, calls: false, replaced: FxHashMap::default(), stored: Vec::new() };
        body.visit(&mut |node| match &node.op {
            Op::Store { change, grows: false, .. } if change.from == change.to => {
                if !writes.is_stored(change.place) {
                    writes.stored.push((change.place, &change.to));
                }
            }
            Op::Call(..) => writes.calls = true,
            _ => node
                .written()
                .into_iter()
                .for_each(|place| *writes.replaced.entry(place).or_default() += 1),
        });
        writes
    }

    fn is_stored(&self, place: Place) -> bool {
        self.stored.iter().any(|stored| stored.0 == place)
    }

    fn replacements(&self, place: Place) -> usize {
        let unknown = self.calls && self.typed.is_volatile(place);
        if unknown { usize::MAX } else { self.replaced.get(&place).copied().unwrap_or(0) }
    }
}

/// The vectors that a loop changes only by assigning to their elements.
pub fn stored_in_place<'a>(typed: &'a Typed, body: &'a Node) -> Vec<(Place, &'a Type)> {
    let writes = Writes::of(typed, body);
    writes.stored.iter().filter(|stored| writes.replacements(stored.0) == 0).copied().collect()
}

/// The scalar indices with which `node` itself reads or writes a vector variable.
fn bounds(node: &Node) -> Vec<Bound<'_>> {
    let (place, ty, selectors, indices) = match &node.op {
        Op::Native(Native::Index { selectors, .. }) => {
            let Some(place) = node.args[0].variable() else { return Vec::new() };
            (place, &node.args[0].ty, selectors, &node.args[1..])
        }
        Op::Store { change, selectors, .. } => {
            (change.place, &change.to, selectors, &node.args[2..])
        }
        _ => return Vec::new(),
    };
    if node.level != Level::Bold
        || !matches!(ty, Type::Vector(_))
        || selectors.iter().any(|&s| s != Selector::One)
    {
        return Vec::new();
    }
    let (site, dimensions) = (node.site, indices.len());
    let bound = |(dimension, index)| Bound { site, place, ty, index, dimension, dimensions };
    indices.iter().map(|index| &**index).enumerate().map(bound).collect()
}

struct Planner<'a> {
    writes: Writes<'a>,
    plan: Plan<'a>,
    defined: FxHashMap<Place, Variation>,
    read: FxHashSet<Place>,
}

impl<'a> Planner<'a> {
    fn variation(&self, node: &Node) -> Variation {
        let of_args = || node.args.iter().map(|arg| self.variation(arg));
        let worst = || of_args().fold(Variation::Fixed, |a, b| if b > a { b } else { a });
        match &node.op {
            Op::Number(_) => Variation::Fixed,
            Op::Item => Variation::Linear,
            Op::Read { place, .. } => match self.defined.get(place) {
                Some(&variation) => variation,
                None if self.writes.replacements(*place) == 0 && !self.writes.is_stored(*place) => {
                    Variation::Fixed
                }
                None => Variation::Other,
            },
            Op::Native(Native::Length | Native::Extent(_))
                if node.args[0]
                    .variable()
                    .is_some_and(|place| self.writes.replacements(place) == 0) =>
            {
                Variation::Fixed
            }
            _ if !node.ty.is_scalar() || node.has_effect() => Variation::Other,
            Op::Widen | Op::Native(Native::Map(_) | Native::Index { .. } | Native::Field(_))
                if worst() == Variation::Fixed =>
            {
                Variation::Fixed
            }
            _ if node.elem().is_float() => Variation::Other,
            Op::Widen | Op::Native(Native::Map(Map::Add | Map::Subtract | Map::Negate)) => worst(),
            Op::Native(Native::Map(Map::Multiply)) if of_args().any(|v| v == Variation::Fixed) => {
                worst()
            }
            _ => Variation::Other,
        }
    }

    /// Follows what runs in every turn. False once the rest may be skipped.
    fn follow(&mut self, node: &'a Node) -> bool {
        let always = match node.op {
            Op::If | Op::For => 1,
            Op::Repeat | Op::Rescue(_) => 0,
            _ => node.args.len(),
        };
        if !node.args[..always].iter().all(|arg| self.follow(arg)) {
            return false;
        }
        let mut skips = false;
        for arg in &node.args[always..] {
            arg.visit(&mut |inner| {
                skips |= inner.op == Op::Next;
                self.read.extend(inner.variable());
                if let Op::IsSet(place, _) = inner.op {
                    self.read.insert(place);
                }
            });
        }
        self.read.extend(node.variable());
        if let Op::Assign(place, _) = node.op
            && self.writes.replacements(place) == 1
            && !self.read.contains(&place)
            && (self.plan.definitions.is_empty() || !self.writes.typed.is_captured(place))
            && node.args[0].ty.is_scalar()
            && !node.args[0].elem().is_float()
            && self.variation(&node.args[0]) != Variation::Other
        {
            self.defined.insert(place, self.variation(&node.args[0]));
            self.plan.definitions.push(node);
        }
        for bound in bounds(node) {
            let variation = self.variation(bound.index);
            if variation != Variation::Other
                && self.writes.replacements(bound.place) == 0
                && !self.covers(&bound)
            {
                self.plan.walks_vector |= variation == Variation::Linear;
                self.plan.bounds.push(bound);
            }
        }
        !skips && !matches!(node.op, Op::Next | Op::IsSet(..))
    }

    fn covers(&self, bound: &Bound<'_>) -> bool {
        self.plan.bounds.iter().any(|known| {
            (known.place, known.dimension, known.dimensions)
                == (bound.place, bound.dimension, bound.dimensions)
                && known.index.same_as(bound.index)
        })
    }

    /// Collects the indices that the bounds cover, in the order of evaluation, so that one that
    /// comes before a definition is not taken to use it.
    fn prove(&mut self, node: &'a Node, pending: &mut FxHashSet<Place>) {
        node.args.iter().for_each(|arg| self.prove(arg, pending));
        if let Op::Assign(place, _) = node.op
            && pending.remove(&place)
        {
            self.plan.proven.push(&node.args[0]);
        }
        let found = bounds(node);
        let is_access = matches!(node.op, Op::Store { .. } | Op::Native(Native::Index { .. }));
        self.plan.is_straight &= !is_access || !found.is_empty();
        for bound in found {
            let early = bound
                .index
                .any(&mut |n| n.variable().is_some_and(|place| pending.contains(&place)));
            if self.covers(&bound) && !early {
                self.plan.proven.push(bound.index);
            } else {
                self.plan.is_straight = false;
            }
        }
    }
}

pub fn plan<'a>(typed: &'a Typed, body: &'a Node) -> Plan<'a> {
    let is_light = !body.any(&mut |node| node.has_effect());
    let plan = Plan { is_light, is_straight: is_light, ..Plan::default() };
    let (defined, read) = Default::default();
    let mut planner = Planner { writes: Writes::of(typed, body), plan, defined, read };
    // A loop that may end early need not have its last index in bounds.
    if body.any(&mut |node| matches!(node.op, Op::Break | Op::Return)) {
        return Plan { is_straight: false, ..planner.plan };
    }
    planner.follow(body);
    if planner.plan.bounds.is_empty() {
        return Plan { is_light, ..Plan::default() };
    }
    planner.prove(body, &mut planner.defined.keys().copied().collect());
    planner.plan
}
