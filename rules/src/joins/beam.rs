//! The subspace for a block with too many pairs: of each size, only the sets that take the fewest rows to build.

use rustc_hash::{FxHashMap, FxHashSet};
use spoolcast_algebra::{JoinKind, ScalarId};

use crate::context::Context;
use crate::joins::input_set::{InputSet, lowest, members, only};
use crate::joins::join_graph::JoinGraph;

/// Each candidate tries each condition, and this many such tries are counted as one pair of the budget.
const TRIES_A_PAIR: usize = 20;
/// With fewer sets of each size the search would be greedy, and could not hedge.
const NARROWEST_BEAM: usize = 2;
/// What a block with few conditions may have, even where the budget of pairs would give it less.
const SPARSE_BEAM: usize = 8;
/// Choosing the sets takes time with the square of this.
const WIDEST_BEAM: usize = 1_000;
/// The product of two estimates stays finite.
const MOST_ROWS: f64 = 1e150;
/// A guess, for a condition on other than two inputs.
const UNKNOWN_SELECTIVITY: f64 = 0.5;

#[derive(Clone, Copy)]
struct Candidate {
    set: InputSet,
    neighbours: InputSet,
    rows: f64,
    /// The rows of all joins within it, in their best order.
    work: f64,
}

/// Pairs that lead to the whole block, each after the pairs that make its halves; `None` at a dead end.
pub fn promising_pairs(cx: &mut Context, joins: &mut JoinGraph, budget: usize) -> Option<Vec<(InputSet, InputSet)>> {
    let count = joins.inputs.len();
    let width = beam_width(joins, budget);
    let mut estimator = JoinEstimator {
        input_rows: joins.inputs.iter().map(|input| cx.rows(input.id).max(1.0)).collect(),
        selectivities: FxHashMap::default(),
    };
    let single = |at: usize| Candidate {
        set: only(at),
        neighbours: joins.neighbours[at],
        rows: estimator.input_rows[at],
        work: 0.0,
    };
    let mut by_size: Vec<Vec<Candidate>> = vec![Vec::new(), (0..count).map(single).collect()];
    let mut pairs = Vec::new();
    for size in 2..=count {
        let mut found: FxHashMap<InputSet, Candidate> = FxHashMap::default();
        for smaller in 1..=size / 2 {
            for (at, a) in by_size[smaller].iter().enumerate() {
                // Two halves of one size would otherwise meet twice.
                let first_partner = if 2 * smaller == size { at + 1 } else { 0 };
                for b in &by_size[size - smaller][first_partner..] {
                    if a.set & b.set != 0 || a.neighbours & b.set == 0 {
                        continue;
                    }
                    let Some((_, right)) = joins.oriented(a.set, b.set) else { continue };
                    let (left, right) = if right == b.set { (a, b) } else { (b, a) };
                    let both = found.entry(a.set | b.set).or_insert_with(|| Candidate {
                        set: a.set | b.set,
                        neighbours: a.neighbours | b.neighbours,
                        rows: estimator.joined_rows(cx, joins, left, right),
                        work: f64::INFINITY,
                    });
                    both.work = both.work.min(a.work + b.work + both.rows);
                    // The half with the lowest input goes first, as in the full enumeration.
                    pairs.push(if lowest(a.set) < lowest(b.set) { (a.set, b.set) } else { (b.set, a.set) });
                }
            }
        }
        let mut best: Vec<Candidate> = found.into_values().collect();
        best.sort_unstable_by(|a, b| a.work.total_cmp(&b.work).then(a.set.cmp(&b.set)));
        best.truncate(width);
        by_size.push(best);
    }
    Some(leading_to(by_size[count].first()?.set, pairs))
}

/// How many sets of each size are kept.
fn beam_width(joins: &JoinGraph, budget: usize) -> usize {
    let count = joins.inputs.len();
    let affordable = TRIES_A_PAIR * budget / (count * joins.term_count().max(1));
    (budget / count.pow(2)).clamp(affordable.clamp(NARROWEST_BEAM, SPARSE_BEAM), WIDEST_BEAM)
}

/// Those of `pairs` that are part of some way to make `whole`.
fn leading_to(whole: InputSet, mut pairs: Vec<(InputSet, InputSet)>) -> Vec<(InputSet, InputSet)> {
    let mut useful_sets = FxHashSet::default();
    useful_sets.insert(whole);
    pairs.reverse();
    pairs.retain(|&(a, b)| {
        let is_useful = useful_sets.contains(&(a | b));
        if is_useful {
            useful_sets.extend([a, b]);
        }
        is_useful
    });
    pairs.reverse();
    pairs
}

/// Rough sizes of joins, from the estimates of single inputs and of pairs of them.
struct JoinEstimator {
    input_rows: Vec<f64>,
    /// The share of a product that each condition passes.
    selectivities: FxHashMap<ScalarId, f64>,
}

impl JoinEstimator {
    fn joined_rows(&mut self, cx: &mut Context, joins: &mut JoinGraph, left: &Candidate, right: &Candidate) -> f64 {
        let mut terms = Vec::new();
        joins.terms_between(&mut cx.symbols, left.set, right.set, |inputs, term| {
            terms.push((JoinKind::Inner, inputs, term))
        });
        if let Some(&(kind, on)) = joins.dependent(right.set) {
            terms.push((kind, joins.inputs[lowest(right.set)].requires | right.set, on));
        }
        let mut selectivity = 1.0;
        for (kind, inputs, term) in terms {
            selectivity *= self.selectivity(cx, joins, kind, inputs, term);
        }
        (selectivity * left.rows * right.rows).clamp(1.0, MOST_ROWS)
    }

    fn selectivity(
        &mut self,
        cx: &mut Context,
        joins: &JoinGraph,
        kind: JoinKind,
        inputs: InputSet,
        term: ScalarId,
    ) -> f64 {
        *self.selectivities.entry(term).or_insert_with(|| match *members(inputs).collect::<Vec<_>>() {
            [a, b] => {
                let join = cx.join(kind, joins.inputs[a].id, joins.inputs[b].id, [term]);
                cx.rows(join) / (self.input_rows[a] * self.input_rows[b])
            }
            // Such a join is taken to return as many rows as its left side has.
            [.., right] if kind != JoinKind::Inner => 1.0 / self.input_rows[right],
            _ => UNKNOWN_SELECTIVITY,
        })
    }
}
