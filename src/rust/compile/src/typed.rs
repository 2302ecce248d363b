//! The typed form: every name is resolved, every value has a type, and every conversion is
//! spelled out.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::expr::{Function, Local, Site};
use crate::feedback::Level;
use crate::syntax::{Name, ObjectId};
use crate::table::Builtin;
use crate::types::{Elem, Type};

/// A function, specialised to the types of its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstanceId(pub usize);

/// A variable: of an instance, or global if it has no `owner`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub owner: Option<InstanceId>,
    pub index: usize,
}

pub type Tree = Rc<Node>;

#[derive(Debug)]
pub struct Node {
    pub site: Site,
    pub level: Level,
    pub ty: Type,
    pub op: Op,
    pub args: Vec<Tree>,
}

/// A variable that changes its representation.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub place: Place,
    pub from: Type,
    pub to: Type,
}

/// An R object that compiled code refers to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Object(ObjectId),
    Texts(Vec<Name>),
    Function(Builtin),
    Call(Template),
}

/// A call for R to evaluate.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Template {
    pub function: Builtin,
    pub args: Vec<TemplateArg>,
    /// Whether it stands for `function(x, ...) <- value`. The value is then evaluated first,
    /// and `x` last.
    pub replaces: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TemplateArg {
    pub name: Option<Name>,
    /// The variable that the user wrote, which `cbind()` and messages make use of.
    pub symbol: Option<Name>,
    pub empty: bool,
}

/// What an index selects along one dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selector {
    All,
    One,
    AllButOne,
    /// The index is a negated vector.
    AllBut,
    Positions,
    Mask,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    Null,
    Number(u64),
    Constant(Constant),
    /// A function value, which is the frame of the instance that it sees, if any.
    Closure,
    /// Whether a choice of functions is the one at this place.
    IsChosen(usize),
    /// The function that a choice is known to be.
    Chosen,
    /// With a check that the variable is set, unless that is `sure`.
    Read {
        place: Place,
        sure: bool,
    },
    /// Reads a variable and leaves it unset.
    Move(Place),
    /// Takes an element out of a list variable of the given type.
    Detach(Place, Type, usize),
    IsSet(Place, Type),
    /// The variable had the given type.
    Assign(Place, Type),
    Unset(Place, Type),
    /// Like `Assign`, but element by element as a reduction consumes the vector.
    Tee(Place, Type),
    /// The value, what makes sure that the variable is set, then the indices.
    Store {
        change: Change,
        selectors: Vec<Selector>,
        grows: bool,
    },
    /// `x <- c(x, value)`
    Append(Change),
    SetField(Change, usize),
    Block,
    /// Test, then both branches, which have this node's type.
    If,
    /// Gives its argument's value, after changing some variables.
    Retype(Vec<Change>),
    /// Converts to a type that holds all values of its argument's.
    Widen,
    /// Converts an R object to a type that it is assumed to have.
    Unbox,
    Repeat,
    /// The sequence, what is done once that is evaluated, and the body.
    For,
    /// The current element of the nearest `for`.
    Item,
    Break,
    Next,
    Return,
    /// The function value, then the arguments for the given parameters.
    Call(InstanceId, Vec<usize>),
    /// A call that R evaluates.
    Generic(Template),
    /// Its argument, an operation on scalars; R does that if an assumption fails.
    Rescue(Template),
    Native(Native),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Native {
    Map(Map),
    Reduce {
        kind: Reduction,
        skip_na: bool,
    },
    /// Sums or means of each row or column.
    Margin {
        rows: bool,
        mean: bool,
    },
    Cumulative(Reduction),
    /// The least and the greatest element.
    Span {
        skip_na: bool,
    },
    Median,
    /// Whether each element is in a table, or else where it first is.
    Match {
        locates: bool,
    },
    /// `%*%`
    Product,
    /// A logical that is assumed to be `TRUE`.
    Assume,
    /// A number that is assumed to be one alone.
    Single,
    /// The test of an `if`, assumed not to be `NA`.
    Test,
    /// Whether a logical scalar is the given value.
    Is(bool),
    IsMatrix,
    /// Whether R's type is among those with the tags in the mask.
    HasTag(u8),
    Length,
    /// The number of rows or columns of what is assumed to be a matrix.
    Extent(usize),
    /// The same of any vector, which is taken for one column.
    ExtentAsMatrix(usize),
    /// `from:to`, with the direction that is assumed.
    Colon(i64),
    SeqLen,
    SeqBy,
    /// Repeats whole, or each element.
    Repeat {
        each: bool,
    },
    /// The data, then the numbers of rows and columns that are given.
    Matrix {
        given: [bool; 2],
        by_row: bool,
    },
    /// The same elements with no dimensions.
    Flatten,
    /// The same elements, with no dimensions if one of them is 1.
    DropExtents,
    /// `head()` or `tail()`
    End {
        last: bool,
    },
    Concat,
    Reverse,
    Transpose,
    Diff,
    Which,
    Index {
        selectors: Vec<Selector>,
        drop: bool,
    },
    Record,
    Field(usize),
    /// The element of a list at a position that is not constant.
    Element,
    /// The length of an R object that is assumed to have no class.
    Size,
    /// Count, then the parameters of the Rmath routine.
    Random(&'static str),
    /// The population, the size if it is given, and any weights.
    Sample {
        sized: bool,
        replace: bool,
    },
    Order {
        sorted: bool,
        decreasing: bool,
    },
    /// The arm of a `switch()` that is taken, or 0.
    Switch(Vec<(Name, bool)>),
}

/// An operation on each element.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Map {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Modulo,
    Quotient,
    /// `/`, assumed to leave no remainder.
    ExactQuotient,
    Negate,
    Abs,
    Sign,
    Min,
    Max,
    Compare(Comparison),
    And,
    Or,
    Xor,
    Not,
    IsNa,
    IsNan,
    IsFinite,
    IsInfinite,
    Coerce,
    /// A whole number as an integer, assumed to fit and not to be `NA`.
    Narrow,
    Choose,
    Bitwise(Bitwise),
    /// An LLVM intrinsic that gives a whole number.
    Round(&'static str),
    /// A function of one double, as R's built-in function computes it.
    Math(&'static str),
    /// The same as byte code computes it, which hands one plain number straight to C's function.
    InlineMath(&'static str),
    /// An Rmath routine of doubles, then of this many flags.
    Rmath(&'static str, usize),
}

impl Map {
    /// In the place of an Rmath routine: `dnorm()` by its formula, which assumes usual arguments.
    pub const NORMAL_DENSITY: &str = "normal density";

    /// Whether it is an Rmath routine that can raise a warning of its own.
    pub fn may_warn(self) -> bool {
        let quiet = ["norm", "unif", "exp", "logis", "cauchy", "weibull", "fround", "atan2"];
        matches!(self, Self::Rmath(name, _) if !quiet.iter().any(|part| name.contains(part)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    Less,
    AtMost,
    Equal,
    Unequal,
    AtLeast,
    Greater,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bitwise {
    And,
    Or,
    Xor,
    Left,
    Right,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reduction {
    Sum,
    Product,
    Mean,
    Variance,
    Min,
    Max,
    WhichMin,
    WhichMax,
    Any,
    All,
}

impl Node {
    /// Another node for the same site.
    pub fn with(&self, ty: Type, op: Op, args: Vec<Tree>) -> Tree {
        Rc::new(Self { site: self.site, level: self.level, ty, op, args })
    }

    /// Whether it can break out of the loop around it.
    pub fn breaks(&self) -> bool {
        match self.op {
            Op::Break => true,
            Op::Repeat => false,
            Op::For => self.args[0].breaks(),
            _ => self.args.iter().any(|arg| arg.breaks()),
        }
    }

    pub fn any(&self, test: &mut impl FnMut(&Node) -> bool) -> bool {
        test(self) || self.args.iter().any(|arg| arg.any(test))
    }

    pub fn visit<'a>(&'a self, visit: &mut impl FnMut(&'a Node)) {
        visit(self);
        self.args.iter().for_each(|arg| arg.visit(visit));
    }

    pub fn number(&self) -> Option<f64> {
        match self.op {
            Op::Number(bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    /// The value of a logical that is known, whatever else evaluating it does.
    pub fn known_truth(&self) -> Option<bool> {
        match self.op {
            Op::Block => self.args.last()?.known_truth(),
            _ => self.number().filter(|value| !value.is_nan()).map(|value| value != 0.0),
        }
    }

    pub fn text(&self) -> Option<&Name> {
        match &self.op {
            Op::Constant(Constant::Texts(texts)) => texts.first(),
            _ => None,
        }
    }

    /// A constant index, counted from zero.
    pub fn position(&self) -> Option<usize> {
        self.number().filter(|&value| value >= 1.0).map(|value| value as usize - 1)
    }

    /// Whether running this node itself could be noticed, other than by its value.
    pub fn has_effect(&self) -> bool {
        match &self.op {
            Op::Native(Native::Map(map)) => map.may_warn(),
            Op::Native(native) => {
                matches!(native, Native::Random(_) | Native::Sample { .. })
            }
            op => matches!(op, Op::Call(..) | Op::Generic(_) | Op::Rescue(_)),
        }
    }

    /// Whether this node itself is a call of an Rmath routine that can warn.
    pub fn may_warn(&self) -> bool {
        matches!(self.op, Op::Native(Native::Map(map)) if map.may_warn())
    }

    /// Whether all that this does is compute a value, or fail an assumption.
    pub fn is_silent(&self) -> bool {
        !self.any(&mut |node| {
            node.has_effect() || node.ty == Type::Never || !node.written().is_empty()
        })
    }

    /// Whether nothing is assumed at `site`.
    pub fn is_certain(&self, site: Site) -> bool {
        self.site != site
            || !matches!(self.op, Op::Native(_)) && self.args.iter().all(|arg| arg.is_certain(site))
    }

    /// Whether the operation assumes nothing, or less once it is careful.
    pub fn has_careful_form(&self) -> bool {
        let Op::Native(native) = &self.op else { return false };
        match native {
            Native::Map(_) => !self.ty.is_scalar(),
            Native::Colon(_) | Native::Concat | Native::Length | Native::Is(_) => true,
            _ => false,
        }
    }

    /// Whether it sums up or searches a vector whose length is not known.
    pub fn loops_over_operand(&self) -> bool {
        use Native::*;
        matches!(self.op, Op::Native(Reduce { .. } | Span { .. } | Median | Match { .. }))
            && self.args.iter().any(|arg| arg.ty.known_length().is_none())
    }

    /// Whether it is a vector or matrix of one double that an integer could hold.
    pub fn is_whole_fill(&self) -> bool {
        matches!(self.op, Op::Native(Native::Repeat { .. } | Native::Matrix { .. }))
            && self.args[0].elem() == Elem::Whole
            && self.args[0].number().is_some_and(|fill| fill.abs() <= f64::from(i32::MAX))
    }

    /// Whether both branches of an `ifelse()` have one type.
    pub fn has_like_branches(&self) -> bool {
        self.args[1].elem().stored() == self.args[2].elem().stored()
    }

    pub fn elem(&self) -> Elem {
        self.ty.elem().unwrap_or(Elem::Mixed)
    }

    /// The variable that this reads whole.
    pub fn variable(&self) -> Option<Place> {
        match self.op {
            Op::Read { place, .. } => Some(place),
            _ => None,
        }
    }

    /// Whether this node itself changes the variable.
    pub fn writes(&self, variable: Place) -> bool {
        self.written().contains(&variable)
    }

    pub fn written(&self) -> Vec<Place> {
        match &self.op {
            Op::Move(place) | Op::Detach(place, ..) => vec![*place],
            Op::Assign(place, _) | Op::Unset(place, _) | Op::Tee(place, _) => vec![*place],
            Op::Store { change, .. } | Op::Append(change) | Op::SetField(change, _) => {
                vec![change.place]
            }
            Op::Retype(changes) => changes.iter().map(|change| change.place).collect(),
            _ => Vec::new(),
        }
    }

    /// Whether both compute the same, if no variable changes between them.
    pub fn same_as(&self, other: &Node) -> bool {
        self.op == other.op
            && self.ty == other.ty
            && !self.has_effect()
            && self.args.len() == other.args.len()
            && self.args.iter().zip(&other.args).all(|(a, b)| a.same_as(b))
    }
}

/// How an argument reaches a function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Passed {
    Value(Type),
    /// As a function to call when the value is first needed.
    Promise(Type),
    Missing,
}

#[derive(Debug)]
pub struct Instance {
    pub function: Rc<Function>,
    pub parent: Option<InstanceId>,
    pub passed: Vec<Passed>,
    /// Whether the caller looks at the value.
    pub wanted: bool,
    pub result: Type,
    /// For each variable, the join of all that is assigned to it.
    pub variables: Vec<Type>,
    /// Variables that inner functions see. They live in the frame, and have one type.
    pub captured: Vec<bool>,
    /// Variables that inner functions assign.
    pub volatile: Vec<bool>,
    /// Whether the frame outlives the call.
    pub escapes: bool,
    pub recursive: bool,
    pub body: Option<Tree>,
}

#[derive(Debug)]
pub struct GlobalVariable {
    pub name: Name,
    pub input: usize,
    /// The type on entry.
    pub given: Type,
    pub ty: Type,
    pub assigned: bool,
}

/// A whole program.
#[derive(Debug)]
pub struct Typed {
    pub instances: Vec<Instance>,
    pub globals: Vec<GlobalVariable>,
    pub entry: InstanceId,
    /// The vectors of doubles that are held as integers.
    pub tables: FxHashSet<Local>,
    /// The sites where an answer from R is taken without its names or dimnames.
    pub unlabelled: Vec<Site>,
    /// The extents that arguments are assumed to keep, and the site of that hunch.
    pub shapes: Option<(Site, Vec<Shape>)>,
}

/// The length, rows and columns of an argument, where they are taken to be constant.
pub type Shape = [Option<usize>; 3];

impl Typed {
    /// The instances that can run, the entry first.
    pub fn reachable(&self) -> Vec<InstanceId> {
        let mut found = vec![self.entry];
        let mut seen = vec![false; self.instances.len()];
        seen[self.entry.0] = true;
        let mut next = 0;
        while let Some(&id) = found.get(next) {
            next += 1;
            let Some(body) = &self.instances[id.0].body else { continue };
            body.visit(&mut |node| {
                if let Op::Call(callee, _) = node.op
                    && !std::mem::replace(&mut seen[callee.0], true)
                {
                    found.push(callee);
                }
            });
        }
        found
    }

    /// The most operations that any one function has.
    pub fn largest_function(&self) -> usize {
        let size = |id: InstanceId| {
            let mut count = 0;
            self.instances[id.0].body.iter().for_each(|body| body.visit(&mut |_| count += 1));
            count
        };
        self.reachable().into_iter().map(size).max().unwrap_or(0)
    }

    /// Whether a call to some function can change the variable.
    pub fn is_volatile(&self, place: Place) -> bool {
        match place.owner {
            Some(owner) => self.instances[owner.0].volatile[place.index],
            None => self.globals[place.index].assigned,
        }
    }

    pub fn is_captured(&self, place: Place) -> bool {
        place.owner.is_none_or(|owner| self.instances[owner.0].captured[place.index])
    }

    /// Whether evaluating `node` can change the variable.
    pub fn may_change(&self, node: &Node, place: Place) -> bool {
        let volatile = self.is_volatile(place);
        node.any(&mut |node| node.writes(place) || volatile && matches!(node.op, Op::Call(..)))
    }
}
