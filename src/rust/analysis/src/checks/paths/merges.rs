//! The terms whose value depends on the edge by which a block is entered.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Term, TermId, Terms};
use crate::api::Returns;
use crate::snapshot::{BlockId, Function, InstId, Op, Operand, Snapshot, Type};
use crate::solver::FlowGraph;

/// A phi, its R type, or a test of whether it is some other object.
#[derive(Clone)]
pub struct Merge {
    pub term: TermId,
    /// Sorted by block.
    pub incoming: Vec<(BlockId, TermId)>,
}

impl Merge {
    pub fn from(&self, block: BlockId) -> Option<TermId> {
        self.incoming
            .binary_search_by_key(&block, |&(from, _)| from)
            .ok()
            .map(|index| self.incoming[index].1)
    }
}

/// By block.
pub fn merges(
    snapshot: &Snapshot,
    function: &Function,
    graph: &FlowGraph,
    terms: &mut Terms,
) -> Vec<Vec<Merge>> {
    let with_defaults = phis_with_defaults(function, terms);
    let protected = protected_results(snapshot, function);
    let mut merges = vec![Vec::new(); function.blocks.len()];
    for &block in graph.order() {
        for (id, inst) in function.insts_of(block) {
            let Op::Phi(ref incoming) = inst.op else { break };
            // Where a variable is either `NULL` or protected, the `NULL` means "not set".
            let has_default = with_defaults.contains(&id);
            let mut term = |value| match has_default && protected.contains(&value) {
                true => terms.intern(Term::Something),
                false => terms.of(value),
            };
            let incoming = incoming.iter().map(|&(from, value)| (from, term(value))).collect();
            merges[block.index()].push(Merge { term: terms.of(Operand::Inst(id)), incoming });
        }
    }
    let mut pending: Vec<TermId> = terms.ids().collect();
    let mut seen = FxHashSet::default();
    while let Some(test) = pending.pop() {
        if let Some(merge) = identity_test(function, terms, test)
            .or_else(|| type_test(snapshot, function, terms, test))
            .filter(|_| seen.insert(test))
        {
            pending.extend(merge.incoming.iter().map(|&(_, earlier)| earlier));
            merges[terms[test].home.index()].push(merge);
        }
    }
    merges
}

/// The phis that a constant flows into, directly or through other phis.
fn phis_with_defaults(function: &Function, terms: &Terms) -> FxHashSet<InstId> {
    let mut users: FxHashMap<Operand, Vec<InstId>> = FxHashMap::default();
    let mut pending = Vec::new();
    for (index, inst) in function.insts.iter().enumerate() {
        let Op::Phi(incoming) = &inst.op else { continue };
        for &(_, value) in incoming {
            users.entry(value).or_default().push(InstId::new(index));
            pending.extend((!terms.is_variable(terms.of(value))).then_some(InstId::new(index)));
        }
    }
    let mut found = FxHashSet::default();
    while let Some(phi) = pending.pop() {
        if found.insert(phi) {
            pending.extend(users.remove(&Operand::Inst(phi)).unwrap_or_default());
        }
    }
    found
}

/// The calls that protect, and those whose result is protected at once, as in `PROTECT(x = f())`.
fn protected_results(snapshot: &Snapshot, function: &Function) -> FxHashSet<Operand> {
    let mut protected = FxHashSet::default();
    for (index, inst) in function.insts.iter().enumerate() {
        if let Op::Call { callee, ref args } = inst.op
            && snapshot.api(callee).is_some_and(|routine| routine.protection.is_some())
        {
            protected.insert(Operand::Inst(InstId::new(index)));
            let previous = index.checked_sub(1).map(|index| Operand::Inst(InstId::new(index)));
            protected.extend(previous.filter(|previous| {
                args.first() == Some(previous)
                    && matches!(function.definition(*previous), Some(Op::Call { .. }))
            }));
        }
    }
    protected
}

/// `if (x != original) UNPROTECT(1)` asks which way `x` came.
fn identity_test(function: &Function, terms: &mut Terms, test: TermId) -> Option<Merge> {
    let Term::Equal(a, b) = terms[test].term else { return None };
    let (phi, other) = if terms[a].home == terms[test].home { (a, b) } else { (b, a) };
    let Term::Value(Operand::Inst(id)) = terms[phi].term else { return None };
    let (Op::Phi(incoming), Type::Pointer, false) =
        (&function[id].op, function[id].ty, terms[other].home == terms[phi].home)
    else {
        return None;
    };
    let mut earlier = |value: Operand| {
        let value = terms.of(value);
        terms.intern(match terms[value].term {
            _ if value == other => Term::Constant(1),
            Term::Value(made) if matches!(function.definition(made), Some(Op::Call { .. })) => {
                Term::Constant(0)
            }
            _ => Term::Equal(value.min(other), value.max(other)),
        })
    };
    Some(Merge {
        term: test,
        incoming: incoming.iter().map(|&(from, value)| (from, earlier(value))).collect(),
    })
}

fn type_test(
    snapshot: &Snapshot,
    function: &Function,
    terms: &mut Terms,
    test: TermId,
) -> Option<Merge> {
    let Term::TypeOf(phi) = terms[test].term else { return None };
    let Term::Value(phi) = terms[phi].term else { return None };
    let Op::Phi(incoming) = function.definition(phi)? else { return None };
    let mut earlier = |value: Operand| {
        let value = terms.of(value);
        let made = if let Term::Value(made) = terms[value].term {
            function.definition(made)
        } else {
            None
        };
        let stated = made.and_then(|made| match made {
            Op::Call { callee, args } => match snapshot.api(*callee)?.returns {
                Returns::Vector | Returns::Array => args.first(),
                Returns::Coerced => args.get(1),
                _ => None,
            },
            _ => None,
        });
        stated.map(|&code| terms.of(code)).unwrap_or_else(|| terms.intern(Term::TypeOf(value)))
    };
    Some(Merge {
        term: test,
        incoming: incoming.iter().map(|&(from, value)| (from, earlier(value))).collect(),
    })
}
