//! Strongly connected components, without recursion so that no graph overflows the stack.

use rustc_hash::FxHashMap;

/// The components that `roots` reach, each after all that it reaches. A component starts with
/// the node by which it was entered.
pub fn components(
    roots: impl IntoIterator<Item = usize>,
    successors: impl Fn(usize) -> Vec<usize>,
) -> Vec<Vec<usize>> {
    const FINISHED: usize = usize::MAX;
    // Tarjan's algorithm, numbering an open node by its place on the stack.
    let mut places: FxHashMap<usize, usize> = FxHashMap::default();
    let mut open = Vec::new();
    let mut found = Vec::new();
    let mut path: Vec<(usize, usize, Vec<usize>)> =
        vec![(FINISHED, FINISHED, roots.into_iter().collect())];
    path[0].2.reverse();
    while let Some((place, low, unvisited)) = path.last_mut() {
        if let Some(next) = unvisited.pop() {
            if let Some(&seen) = places.get(&next) {
                *low = seen.min(*low);
            } else {
                places.insert(next, open.len());
                path.push((open.len(), open.len(), successors(next)));
                open.push(next);
            }
            continue;
        }
        let (place, low) = (*place, *low);
        path.pop();
        let Some((_, parent_low, _)) = path.last_mut() else { break };
        if low < place {
            *parent_low = low.min(*parent_low);
        } else {
            let component = open.split_off(place);
            places.extend(component.iter().map(|&node| (node, FINISHED)));
            found.push(component);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::components;

    #[test]
    fn a_component_follows_those_it_reaches() {
        let edges = [vec![1], vec![2, 3], vec![1], vec![], vec![0, 4]];
        assert_eq!(
            components(0..5, |node| edges[node].clone()),
            [vec![3], vec![1, 2], vec![0], vec![4]]
        );
    }

    #[test]
    fn a_long_cycle_needs_no_stack() {
        let nodes = 200_000;
        assert_eq!(components([0], |node| vec![(node + 1) % nodes])[0].len(), nodes);
    }
}
