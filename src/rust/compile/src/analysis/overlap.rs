//! Whether a vector can be written while the expression that is assigned to it still reads it.

use crate::feedback::Level;
use crate::typed::{Native, Node, Op, Place, Selector, Tree};
use crate::types::Type;

pub fn mentions(node: &Node, place: Place) -> bool {
    node.any(&mut |node| node.variable() == Some(place) || node.writes(place))
}

/// Whether every read of `place` that is left for the fused loop passes `aligned`.
fn reads_only(node: &Node, place: Place, aligned: &impl Fn(&Node) -> bool) -> bool {
    match node.op {
        _ if node.any(&mut |node| node.writes(place)) => false,
        // These are computed before the loop starts.
        _ if matches!(node.ty, Type::Scalar(_) | Type::Tuple(..) | Type::Range(_)) => true,
        _ if !mentions(node, place) || aligned(node) => true,
        Op::Native(Native::Map(_)) if node.level == Level::Bold => {
            node.args.iter().all(|arg| reads_only(arg, place, aligned))
        }
        _ => false,
    }
}

/// Whether each element of `value` needs no element of `place` but the one at its own position.
pub fn is_elementwise(value: &Node, place: Place) -> bool {
    reads_only(value, place, &|node| node.variable().is_some())
}

/// Whether `place[indices] <- value` never reads an element after writing it. That is so if
/// `value` reads the same distinct positions, or the same ones of another row or column.
pub fn updates_in_step(
    value: &Node,
    place: Place,
    selectors: &[Selector],
    indices: &[Tree],
) -> bool {
    let distinct = |index: &Tree| matches!(index.ty, Type::Scalar(_) | Type::Range(_));
    let given: Vec<_> = selectors.iter().filter(|&&selector| selector != Selector::All).collect();
    let aligned = |node: &Node| {
        matches!(&node.op, Op::Native(Native::Index { selectors: read, .. }) if read == selectors)
            && node.args[0].variable().is_some()
            && (node.args[1..].iter().zip(indices).zip(&given)).all(
                |((read, written), &&selector)| {
                    selector == Selector::One || distinct(read) && read.same_as(written)
                },
            )
    };
    let stable = indices.iter().all(|index| index.is_silent()) && value.is_silent();
    reads_only(value, place, &|node| stable && aligned(node))
}
