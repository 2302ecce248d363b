//! The variables of a running function at one point.

use std::rc::Rc;

use super::alternatives::ArmEnd;
use super::value::{Value, join_values};
use crate::limits;

#[derive(Clone, Debug)]
pub struct Binding {
    /// Its value on the paths that have set it.
    pub value: Option<Value>,
    /// On some path it is still unset, or holds a default that has not been evaluated.
    pub may_be_unset: bool,
}

/// Copies share their bindings until one is changed.
#[derive(Clone, Debug, Default)]
pub struct State {
    /// `None` where no path leads.
    bindings: Option<Rc<Vec<Rc<Binding>>>>,
    /// Code that is not followed may have made further variables, which hide those outside.
    pub is_opaque: bool,
}

impl Binding {
    pub const UNSET: Self = Self { value: None, may_be_unset: true };

    fn join(&self, other: &Self) -> Self {
        Self {
            value: join_values(self.value.clone(), other.value.clone()),
            may_be_unset: self.may_be_unset || other.may_be_unset,
        }
    }

    fn says_the_same(&self, other: &Self) -> bool {
        let said = |value: &Value| (value.facts.clone(), value.identity);
        self.may_be_unset == other.may_be_unset
            && self.value.as_ref().map(said) == other.value.as_ref().map(said)
    }
}

impl From<Value> for Binding {
    fn from(value: Value) -> Self {
        Self { value: Some(value), may_be_unset: false }
    }
}

impl State {
    pub fn new(bindings: Vec<Binding>) -> Self {
        let kept = bindings.into_iter().take(limits::R_VARIABLES.value);
        Self { bindings: Some(Rc::new(kept.map(Rc::new).collect())), is_opaque: false }
    }

    pub fn is_reached(&self) -> bool {
        self.bindings.is_some()
    }

    /// Moves the state out, and leaves that of a place where no path leads.
    pub fn take(&mut self) -> Self {
        std::mem::take(self)
    }

    /// `None` for a variable that is not followed.
    pub fn get(&self, index: usize) -> Option<&Binding> {
        self.bindings.as_ref()?.get(index).map(|binding| &**binding)
    }

    pub fn set(&mut self, index: usize, value: Value) {
        if let Some(bindings) = self.bindings.as_mut().filter(|all| index < all.len()) {
            Rc::make_mut(bindings)[index] = Rc::new(value.into());
        }
    }

    /// The variables that hold this input.
    pub fn holders(&self, input: usize) -> Vec<usize> {
        let holds = |index: &usize| {
            let binding = self.get(*index).filter(|binding| !binding.may_be_unset);
            binding.and_then(|binding| binding.value.as_ref()?.identity) == Some(input)
        };
        (0..self.bindings.as_ref().map_or(0, |all| all.len())).filter(holds).collect()
    }

    pub fn forget_all(&mut self) {
        if let Some(bindings) = &mut self.bindings {
            let unknown = Rc::new(Binding::from(Value::unknown()));
            *bindings = Rc::new(vec![unknown; bindings.len()]);
            self.is_opaque = true;
        }
    }

    /// Notes what the arms of a branch leave in the variables in which they differ.
    pub fn note_alternatives(arms: &mut [(Self, ArmEnd)]) {
        let mut all = arms.iter().filter_map(|(state, _)| state.bindings.as_ref());
        let Some(first) = all.next() else { return };
        let others: Vec<_> = all.filter(|other| !Rc::ptr_eq(first, other)).collect();
        let differs =
            |&index: &usize| others.iter().any(|other| !Rc::ptr_eq(&first[index], &other[index]));
        let changed: Vec<usize> = (0..first.len()).filter(differs).collect();
        for (state, arm) in arms {
            let Some(bindings) = &mut state.bindings else { continue };
            for &index in &changed {
                let Binding { value, may_be_unset } = &*bindings[index];
                let value = value.as_ref().map(|value| value.leaving(*arm));
                let binding = Binding { value, may_be_unset: *may_be_unset };
                Rc::make_mut(bindings)[index] = Rc::new(binding);
            }
        }
    }

    /// Adds the paths of `other`, and says whether that changed anything.
    pub fn absorb(&mut self, other: Self) -> bool {
        let Some(theirs) = &other.bindings else { return false };
        let Some(ours) = &mut self.bindings else {
            *self = other;
            return true;
        };
        let mut has_changed = other.is_opaque && !self.is_opaque;
        self.is_opaque |= other.is_opaque;
        if Rc::ptr_eq(ours, theirs) {
            return has_changed;
        }
        for (our, their) in Rc::make_mut(ours).iter_mut().zip(theirs.iter()) {
            if !Rc::ptr_eq(our, their) {
                let joined = our.join(their);
                has_changed |= !joined.says_the_same(our);
                *our = Rc::new(joined);
            }
        }
        has_changed
    }
}
