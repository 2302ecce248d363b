//! What a call does to the protection of objects.

use super::access::{Access, Address, Root};
use super::elements::Accessor;
use crate::checks::paths::Ranges;
use crate::limits::THROW_DEPTHS;
use crate::snapshot::{FuncId, Location, Operand, Site};

/// How readily something happens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    #[default]
    Never,
    /// Only for unusual input, or on the way to an error.
    Rare,
    /// It depends on what the check cannot see, such as which of several functions is called.
    Unsure,
    Usual,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// That it collects garbage and then returns.
    pub collects: Risk,
    /// That the result is a new object which nothing else holds.
    pub fresh: Risk,
    /// The new result is allocated, and not the value of R code, which a namespace may hold.
    pub is_allocated: bool,
    /// The result is a new object that only `R_PreserveObject` keeps.
    pub is_preserved: bool,
    pub is_symbol: bool,
    /// R itself holds the result, as it does the value of a variable.
    pub is_bound: bool,
    pub address: Address,
    /// The result is a new external pointer to the memory that this argument points to.
    pub wraps: Option<usize>,
    /// All that it does to the elements and attributes of its arguments.
    pub accessor: Option<Accessor>,
    /// By position: the arguments, and then the `inputs`.
    pub params: Vec<ParamFate>,
    /// The memory whose contents it treats as further arguments.
    pub inputs: Vec<Access>,
    pub outputs: Vec<Output>,
    /// The ways in which it can leave the stack; empty if it always leaves it as it was.
    pub outcomes: Vec<Outcome>,
    pub throws: Throws,
    /// The parameters for which a constant argument may change the summary.
    pub modes: Vec<usize>,
}

/// What becomes of the memory that a pointer leads to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Nothing but what the summary says.
    #[default]
    Followed,
    /// Anything, during the call.
    Opened,
    /// Anything, at any time: there is a copy of the pointer.
    Escapes,
}

/// What becomes of an argument that the caller has not protected.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ParamFate {
    /// That it is collected during the call.
    pub collected: Risk,
    /// That the callee itself uses it after that.
    pub misused: Risk,
    /// Where the callee collects it, and where it then uses it.
    pub misuse: [Option<Location>; 2],
    /// Where the callee uses it at all. Only for an input; an argument counts as used.
    pub used: Option<Location>,
    /// Something that the check does not follow holds it from now on.
    pub kept: bool,
    pub preserved: bool,
    /// It is given to `R_ReleaseObject`, on every path.
    pub released: bool,
    /// What is at another position holds it from now on.
    pub stored_in: Option<usize>,
    pub held_by_result: bool,
    /// The result may be this argument, or a part of it.
    pub holds_result: bool,
    /// It is among what the callee leaves on the stack.
    pub left_protected: bool,
    pub reach: Reach,
}

/// A cell of the caller's that is written.
#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    pub access: Access,
    /// The positions whose object it may hold afterwards.
    pub copies: Vec<usize>,
    /// It may also be left as it was.
    pub is_partial: bool,
    pub fresh: Option<FreshOutput>,
}

/// A new object in a cell, which nothing else holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FreshOutput {
    pub risk: Risk,
    /// That the callee has already collected it.
    pub collected: Risk,
    pub history: History,
    pub is_preserved: bool,
    pub is_result: bool,
}

/// What has happened to a new object, in any function.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct History {
    /// As [`Summary::is_allocated`].
    pub is_allocated: bool,
    /// It is not new, but was preserved before the function began, which releases it.
    pub is_inherited: bool,
    pub was_protected: bool,
    /// Where it was put in memory that lasts until a later call from R.
    pub stored_at: Option<Site>,
}

/// How a C++ exception may leave a function.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Throws {
    /// The depths of the stack, sorted; empty if it does not throw.
    pub depths: Vec<i64>,
    /// It reaches a `throw`, and not only code that is not in the module.
    pub is_evident: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// The function that returns in this way.
    pub helper: FuncId,
    /// The change in the depth of the stack, or `None` if that is unknown.
    pub pushed: Option<i64>,
    /// The argument that says how many more are popped.
    pub popped_by: Option<usize>,
    /// The result is a new object, among those that are pushed.
    pub pushes_result: bool,
    /// What a caller can tell this outcome by.
    pub result: Ranges,
    pub params: Vec<(usize, Ranges)>,
    pub cells: Vec<CellChange>,
}

/// A write to a counter or flag of the caller's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CellChange {
    /// A parameter or a global.
    pub base: Operand,
    pub offset: i64,
    pub value: i64,
    /// `value` is added, and not stored.
    pub adds: bool,
}

impl Outcome {
    pub fn balanced(helper: FuncId) -> Self {
        Self {
            helper,
            pushed: Some(0),
            popped_by: None,
            pushes_result: false,
            result: Ranges::all(),
            params: Vec::new(),
            cells: Vec::new(),
        }
    }

    pub fn is_balanced(&self) -> bool {
        self.pushed == Some(0) && self.popped_by.is_none()
    }

    pub fn without_conditions(self) -> Self {
        Self { result: Ranges::all(), params: Vec::new(), ..self }
    }
}

impl History {
    pub fn or(self, other: Self) -> Self {
        Self {
            is_allocated: self.is_allocated || other.is_allocated,
            is_inherited: self.is_inherited && other.is_inherited,
            was_protected: self.was_protected || other.was_protected,
            stored_at: self.stored_at.or(other.stored_at),
        }
    }
}

impl Throws {
    pub fn balanced(is_evident: bool) -> Self {
        Self { depths: vec![0], is_evident }
    }

    pub fn add(&mut self, depth: i64, is_evident: bool) {
        self.is_evident |= is_evident;
        if let Err(index) = self.depths.binary_search(&depth)
            && THROW_DEPTHS.allows(self.depths.len() + 1)
        {
            self.depths.insert(index, depth);
        }
    }
}

impl ParamFate {
    /// What is kept may be a pointer to memory, which then is out of sight too.
    pub fn exposes(&self) -> Reach {
        self.reach.max(if self.kept { Reach::Opened } else { Reach::Followed })
    }

    fn absorb(&mut self, other: Self) {
        self.collected = self.collected.max(other.collected);
        if other.misused > self.misused {
            (self.misused, self.misuse) = (other.misused, other.misuse);
        }
        self.used = self.used.or(other.used);
        self.kept |= other.kept;
        self.preserved |= other.preserved;
        self.stored_in = self.stored_in.or(other.stored_in);
        self.held_by_result |= other.held_by_result;
        self.holds_result |= other.holds_result;
        self.left_protected |= other.left_protected;
        self.reach = self.reach.max(other.reach);
    }
}

impl Summary {
    /// A callee that may do anything gets the benefit of the doubt.
    pub fn unknown(arity: usize) -> Self {
        Self {
            params: vec![ParamFate { kept: true, ..ParamFate::default() }; arity],
            ..Self::default()
        }
    }

    pub fn arity(&self) -> usize {
        self.params.len() - self.inputs.len()
    }

    pub fn arguments(&self) -> &[ParamFate] {
        &self.params[..self.arity()]
    }

    pub fn input_fates(&self) -> &[ParamFate] {
        &self.params[self.arity()..]
    }

    /// Takes in another round over a recursion, or another function that a call may run. Every
    /// field but `outcomes`, which a recursion does not read, only grows. What either does to
    /// memory is reduced to which memory that is.
    pub fn absorb(&mut self, other: Self) {
        let other = other.without_memory();
        *self = std::mem::take(self).without_memory();
        self.collects = self.collects.max(other.collects);
        self.fresh = self.fresh.max(other.fresh);
        self.is_allocated |= other.is_allocated;
        let mut input_fates = self.params.split_off(self.arity());
        self.params.resize_with(self.params.len().max(other.arity()), ParamFate::default);
        for (ours, theirs) in self.params.iter_mut().zip(other.arguments()) {
            ours.absorb(theirs.clone());
        }
        for (access, fate) in other.inputs.iter().zip(other.input_fates()) {
            if !self.inputs.contains(access) {
                self.inputs.push(access.clone());
                input_fates.push(fate.clone());
            }
        }
        self.params.append(&mut input_fates);
        for &depth in &other.throws.depths {
            self.throws.add(depth, other.throws.is_evident);
        }
        self.modes.extend(other.modes);
        self.modes.sort_unstable();
        self.modes.dedup();
        self.outcomes = other.outcomes;
    }

    /// Says that anything may happen to the memory at a root.
    pub fn open(&mut self, root: Root) {
        let whole = Access { root, loads: Vec::new() };
        if !self.inputs.contains(&whole) {
            self.inputs.push(whole);
            self.params.push(ParamFate { reach: Reach::Opened, ..ParamFate::default() });
        }
    }

    /// Says only that the memory which it touches is opened, and that what it puts there is kept.
    fn without_memory(mut self) -> Self {
        let arity = self.arity();
        self.params.truncate(arity);
        let mut roots: Vec<(Root, Reach)> = Vec::new();
        for output in std::mem::take(&mut self.outputs) {
            roots.push((output.access.root, Reach::Opened));
            for position in output.copies {
                self.params.get_mut(position).into_iter().for_each(|fate| fate.kept = true);
            }
        }
        roots.extend(self.inputs.drain(..).map(|access| (access.root, Reach::Opened)));
        if let Address::Within(access, _) = std::mem::take(&mut self.address) {
            roots.push((access.root, Reach::Escapes));
        }
        for fate in &mut self.params {
            fate.kept |= fate.stored_in.take_if(|&mut container| container >= arity).is_some();
            fate.released = false;
        }
        for (root, reach) in roots {
            match root {
                Root::Param(index) => {
                    let fate = self.params[..arity].get_mut(index as usize);
                    fate.into_iter().for_each(|fate| fate.reach = fate.reach.max(reach));
                }
                Root::Global(_) | Root::External(_) => self.open(root),
                Root::Result => {}
            }
        }
        if let Some(fate) = self.wraps.and_then(|index| self.params.get_mut(index)) {
            fate.reach = Reach::Escapes;
        }
        Self {
            is_preserved: false,
            is_symbol: false,
            is_bound: false,
            wraps: None,
            accessor: None,
            ..self
        }
    }
}
