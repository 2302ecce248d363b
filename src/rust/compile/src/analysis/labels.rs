//! Whether the names or dimnames of some arguments could show.
//!
//! Compiled vectors have no labels. A program that was typed as if its arguments had none is right
//! for them all the same, provided that no value which R would have labelled gets back to R.

use rustc_hash::FxHashSet;

use crate::table::Effect;
use crate::typed::{InstanceId, Map as Each, Native, Node, Op, Place, Reduction, Typed};

struct Flow<'a> {
    typed: &'a Typed,
    /// The variables, and the results of functions, that may have labels.
    variables: FxHashSet<Place>,
    results: FxHashSet<InstanceId>,
    shows: bool,
}

/// Whether R could tell that the given parameters of the entry, or its own answers at
/// `typed.unlabelled`, had lost their labels.
pub fn would_show(typed: &Typed, params: &[usize]) -> bool {
    let variables = params.iter().map(|&index| Place { owner: Some(typed.entry), index }).collect();
    let mut flow = Flow { typed, variables, results: FxHashSet::default(), shows: false };
    let reachable = typed.reachable();
    loop {
        let before = flow.variables.len() + flow.results.len();
        for &id in &reachable {
            typed.instances[id.0].body.iter().for_each(|body| _ = flow.labelled(body, id));
        }
        if flow.variables.len() + flow.results.len() == before {
            let global = flow.variables.iter().any(|place| place.owner.is_none());
            return flow.shows || global || flow.results.contains(&typed.entry);
        }
    }
}

impl Flow<'_> {
    /// Whether the value of `node`, a part of `owner`, may have labels.
    fn labelled(&mut self, node: &Node, owner: InstanceId) -> bool {
        let args: Vec<_> = node.args.iter().map(|arg| self.labelled(arg, owner)).collect();
        let any = args.contains(&true);
        match &node.op {
            Op::Read { place, .. } | Op::Move(place) | Op::Detach(place, ..) => {
                return self.variables.contains(place);
            }
            Op::Block => return args.last() == Some(&true),
            Op::If => return args[1] || args[2],
            Op::Unbox if self.typed.unlabelled.contains(&node.site) => return true,
            // The items of a list reach a loop's variable by no node of their own.
            Op::For => self.shows |= self.typed.unlabelled.contains(&node.site),
            Op::Widen | Op::Unbox | Op::Retype(_) | Op::Rescue(_) => return any,
            Op::Native(native) => return self.passes_on(node, native, &args),
            Op::Assign(..) | Op::Append(_) | Op::SetField(..) if any => {
                self.variables.extend(node.written());
            }
            Op::Return if any => _ = self.results.insert(owner),
            Op::Call(callee, params) => {
                // The compiler's own `sapply()` and its kin take plain numbers to have no names.
                self.shows |= any && self.typed.instances[callee.0].function.scope.is_none();
                let given = params.iter().zip(&args[1..]).filter(|pair| *pair.1);
                let owner = Some(*callee);
                self.variables.extend(given.map(|(&index, _)| Place { owner, index }));
                return self.results.contains(callee);
            }
            Op::Generic(template) => {
                let function = template.function;
                self.shows |= any && function.effect != Effect::Stop && function.name != "cat";
            }
            _ => {}
        }
        false
    }

    fn passes_on(&mut self, node: &Node, native: &Native, args: &[bool]) -> bool {
        use Native::*;
        let first = node.args.first().map(|first| &first.op);
        match native {
            Test => {
                // This is `ifelse()`, whose result has the names of its test.
                self.shows |= args[0] && first == Some(&Op::Native(Test));
                args[0]
            }
            Reduce { kind: Reduction::WhichMin | Reduction::WhichMax, .. } => args[0],
            Index { .. } | Repeat { .. } | Sample { .. } | Order { sorted: true, .. } => args[0],
            // `pmin()` and `pmax()` drop only dimensions this way.
            Flatten => {
                args[0]
                    && matches!(
                        first,
                        Some(Op::Native(Map(Each::Min | Each::Max | Each::Bitwise(_))))
                    )
            }
            Reduce { .. }
            | Is(_)
            | IsMatrix
            | HasTag(_)
            | Length
            | Extent(_)
            | ExtentAsMatrix(_)
            | Span { .. }
            | Median
            | Match { .. }
            | Colon(_)
            | SeqLen
            | Matrix { .. }
            | Random(_)
            | Order { .. }
            | Switch(_)
            | Assume => false,
            _ => args.contains(&true),
        }
    }
}
