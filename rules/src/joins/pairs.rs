//! Every pair of connected sets that are next to each other, by Moerkotte and Neumann's DPccp.

use std::ops::ControlFlow;

use crate::joins::input_set::{InputSet, members, only, subsets, up_to};

/// All pairs, each once and after the pairs that make its halves; `None` if there are more than `budget`.
pub fn all_pairs(neighbours: &[InputSet], budget: usize) -> Option<Vec<(InputSet, InputSet)>> {
    let mut pairs = Vec::with_capacity(neighbours.len().pow(2).min(budget));
    let finished = (0..neighbours.len()).rev().try_for_each(|start| {
        // Each left set grows from its lowest input, and each right set from its lowest neighbour of the left.
        let before = up_to(start);
        grow_from(neighbours, only(start), before, &mut |left| {
            let excluded = left | before;
            let frontier = neighbourhood(neighbours, left) & !excluded;
            members(frontier).try_for_each(|next| {
                grow_from(neighbours, only(next), excluded | (frontier & up_to(next)), &mut |right| {
                    pairs.push((left, right));
                    if pairs.len() > budget { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
                })
            })
        })
    });
    finished.is_continue().then_some(pairs)
}

/// The neighbours of any member of a set.
pub fn neighbourhood(neighbours: &[InputSet], set: InputSet) -> InputSet {
    members(set).fold(0, |all, at| all | neighbours[at])
}

/// Visits `seed` and each connected set that it can grow into without `excluded`.
fn grow_from(
    neighbours: &[InputSet],
    seed: InputSet,
    excluded: InputSet,
    visit: &mut impl FnMut(InputSet) -> ControlFlow<()>,
) -> ControlFlow<()> {
    visit(seed)?;
    grow(neighbours, seed, seed, excluded | seed, visit)
}

/// Only the `newest` members of `set` can have neighbours that are not yet excluded.
fn grow(
    neighbours: &[InputSet],
    set: InputSet,
    newest: InputSet,
    excluded: InputSet,
    visit: &mut impl FnMut(InputSet) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let frontier = neighbourhood(neighbours, newest) & !excluded;
    subsets(frontier).try_for_each(|more| visit(set | more))?;
    subsets(frontier).try_for_each(|more| grow(neighbours, set | more, more, excluded | frontier, visit))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(size: usize, linked: impl Fn(usize, usize) -> bool) -> usize {
        let of = |a| (0..size).filter(|&b| a != b && linked(a, b)).fold(0, |set, b| set | 1 << b);
        let pairs = all_pairs(&(0..size).map(of).collect::<Vec<InputSet>>(), usize::MAX).unwrap();
        for (at, &(a, b)) in pairs.iter().enumerate() {
            assert!(!pairs[at..].iter().any(|later| [a, b].contains(&(later.0 | later.1))), "a half was unfinished");
        }
        pairs.len()
    }

    #[test]
    fn counts_match_the_closed_forms() {
        let n = 7usize;
        assert_eq!(count(n, |a, b| a.abs_diff(b) == 1), (n.pow(3) - n) / 6);
        assert_eq!(count(n, |a, b| a.abs_diff(b) % (n - 2) == 1), (n.pow(3) - 2 * n * n + n) / 2);
        assert_eq!(count(n, |a, b| a == 3 || b == 3), (n - 1) << (n - 2));
        assert_eq!(count(n, |_, _| true), (3usize.pow(n as u32) + 1 - (2 << n)) / 2);
    }
}
