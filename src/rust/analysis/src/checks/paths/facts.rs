//! The values that terms can have on one path.

use super::{Ranges, Term, TermId, Terms};
use crate::snapshot::{BinaryOp, Type};

/// Sorted by term. A term without a fact can be anything.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Facts(Vec<(TermId, Ranges)>);

fn truth(can_fail: bool, can_hold: bool) -> Ranges {
    Ranges::between(i64::from(!can_fail), i64::from(can_hold))
}

impl Facts {
    pub fn get(&self, id: TermId) -> Option<&Ranges> {
        self.0.binary_search_by_key(&id, |fact| fact.0).ok().map(|index| &self.0[index].1)
    }

    pub fn set(&mut self, id: TermId, value: Ranges) {
        let informative = value != Ranges::all();
        match self.0.binary_search_by_key(&id, |fact| fact.0) {
            Ok(index) if informative => self.0[index].1 = value,
            Ok(index) => drop(self.0.remove(index)),
            Err(index) if informative => self.0.insert(index, (id, value)),
            Err(_) => {}
        }
    }

    pub fn retain(&mut self, wanted: impl Fn(TermId) -> bool) {
        self.0.retain(|fact| wanted(fact.0));
    }

    pub fn filtered(&self, wanted: impl Fn(TermId) -> bool) -> Self {
        Self(self.0.iter().filter(|fact| wanted(fact.0)).cloned().collect())
    }

    /// Keeps what holds on both paths, and says whether anything was lost. With `widen`, a fact
    /// that changes is dropped, so it can change only once.
    pub fn join(&mut self, other: &Self, widen: bool) -> bool {
        let mut changed = false;
        self.0.retain_mut(|(id, value)| match other.get(*id) {
            Some(theirs) if theirs.is_within(value) => true,
            Some(theirs) if !widen => {
                *value = value.union(theirs);
                changed = true;
                *value != Ranges::all()
            }
            _ => {
                changed = true;
                false
            }
        });
        changed
    }

    pub fn value(&self, terms: &Terms, id: TermId) -> Ranges {
        if let Some(known) = self.get(id) {
            return known.clone();
        }
        let value = |input| self.value(terms, input);
        match terms[id].term {
            Term::Within(input, ref set) => {
                let input = value(input);
                truth(!input.is_within(set), !input.intersection(set).is_empty())
            }
            Term::Equal(a, b) => {
                let (a, b) = (value(a), value(b));
                truth(a != b || a.constant().is_none(), !a.intersection(&b).is_empty())
            }
            Term::Less(a, b) => match value(a).bounds().zip(value(b).bounds()) {
                Some((a, b)) => truth(a.1 >= b.0, a.0 < b.1),
                None => truth(true, true),
            },
            Term::Select(condition, then, otherwise) => match self.decides(terms, condition) {
                Some(holds) => value(if holds { then } else { otherwise }),
                None => value(then).union(&value(otherwise)),
            },
            Term::Binary(op, a, b) => {
                let (a, b) = (value(a), value(b));
                match (op, a.constant(), b.constant()) {
                    (_, Some(a), Some(b)) => {
                        op.apply(a, b, Type::Int(64)).map_or_else(Ranges::all, Ranges::only)
                    }
                    (BinaryOp::Add, Some(step), _) => b.shifted(step),
                    (BinaryOp::Add, _, Some(step)) => a.shifted(step),
                    _ => Ranges::all(),
                }
            }
            _ => terms[id].range.clone(),
        }
    }

    pub fn decides(&self, terms: &Terms, condition: TermId) -> Option<bool> {
        let value = self.value(terms, condition);
        if value.contains(0) { value.constant().map(|_| false) } else { Some(true) }
    }

    /// Learns that a term is in `set`. Returns false if it cannot be.
    pub fn assume(&mut self, terms: &Terms, id: TermId, set: &Ranges) -> bool {
        let narrowed = self.value(terms, id).intersection(set);
        if narrowed.is_empty() {
            return false;
        }
        let holds = narrowed.constant().map(|value| value != 0);
        let constant = |input| self.value(terms, input).constant();
        let (input, implied) = match (&terms[id].term, holds) {
            (Term::Within(input, set), Some(_)) => (*input, set.clone()),
            (&Term::Less(a, b), Some(_)) if constant(a).is_some() => {
                (b, constant(a).map_or_else(Ranges::all, Ranges::above))
            }
            (&Term::Less(a, b), Some(_)) if constant(b).is_some() => {
                (a, constant(b).map_or_else(Ranges::all, Ranges::below))
            }
            (&Term::Equal(a, b), Some(_)) if constant(a).is_some() => (b, self.value(terms, a)),
            (&Term::Equal(a, b), Some(_)) if constant(b).is_some() => (a, self.value(terms, b)),
            (&Term::Binary(BinaryOp::Or, a, b), Some(false)) => {
                return self.assume(terms, a, &narrowed) && self.assume(terms, b, &narrowed);
            }
            (&Term::Binary(BinaryOp::Add, a, b), _) if constant(b).is_some() => {
                let step = constant(b).unwrap_or(0);
                return self.assume(terms, a, &narrowed.shifted(step.saturating_neg()));
            }
            _ => {
                if terms.is_variable(id) {
                    self.set(id, narrowed);
                }
                return true;
            }
        };
        self.assume(terms, input, &if holds == Some(true) { implied } else { implied.complement() })
    }

    /// Splits the path on the conditions that the value of a term depends on.
    pub fn cases(self, terms: &Terms, id: TermId) -> Vec<Self> {
        let Some(condition) = self.open_condition(terms, id) else { return vec![self] };
        let outcomes =
            [Ranges::only(0), Ranges::only(0).complement()].into_iter().filter_map(|outcome| {
                let mut facts = self.clone();
                facts.assume(terms, condition, &outcome).then_some(facts)
            });
        let settled = |facts: &Self| facts.decides(terms, condition).is_some();
        outcomes
            .flat_map(|facts| if settled(&facts) { facts.cases(terms, id) } else { vec![facts] })
            .collect()
    }

    fn open_condition(&self, terms: &Terms, id: TermId) -> Option<TermId> {
        let open = |condition| self.decides(terms, condition).is_none().then_some(condition);
        match terms[id].term {
            Term::Binary(_, a, b) => {
                self.open_condition(terms, a).or_else(|| self.open_condition(terms, b))
            }
            Term::Select(condition, ..) => open(condition),
            ref term if term.is_condition() => open(id),
            _ => None,
        }
    }
}
