//! Which candidates a search keeps: the best, the k best, or any at random.

use bumpalo::Bump;
use itertools::Itertools;
use rand::seq::IteratorRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::physical::{Candidate, Placement, RowSet, Storage, Winners};
use crate::steps::Order;

/// What is kept for each state that a class's rows can be in.
pub(crate) enum Keeping {
    Best,
    /// So many of the cheapest.
    Cheapest(usize),
    /// One at random.
    Random(Pcg64Mcg),
    /// Every proposal, but over the best inputs only. This is for listing what lost.
    EveryProposal,
}

impl Keeping {
    pub fn at_random(seed: u64) -> Keeping {
        Keeping::Random(Pcg64Mcg::seed_from_u64(seed))
    }

    /// How many ways to get an input are kept.
    fn count(&self) -> usize {
        match *self {
            Keeping::Cheapest(count) => count,
            Keeping::Best | Keeping::Random(_) | Keeping::EveryProposal => 1,
        }
    }

    /// The figure by which a proposal of this cost is compared.
    pub(super) fn rank(&mut self, cost: f64) -> f64 {
        match self {
            Keeping::Random(generator) => generator.random(),
            _ => cost,
        }
    }

    /// The least of `limit` and the costs of kept candidates that pipe rows at least as useful. Only a search for the best prunes.
    #[inline(always)]
    pub(super) fn cost_to_beat(
        &self,
        kept: &[&Candidate],
        storage: Storage,
        placement: &Placement,
        order: Option<Order>,
        limit: f64,
    ) -> f64 {
        if !matches!(self, Keeping::Best) {
            return f64::INFINITY;
        }
        let mut least = limit;
        for rival in kept {
            if rival.rows.serves(storage, placement, order) && rival.cost < least {
                least = rival.cost;
            }
        }
        least
    }

    /// Whether enough kept candidates beat a proposal for it to be of no use.
    #[inline]
    pub(super) fn is_outdone(&self, kept: &[&Candidate], rows: &RowSet, cost: f64) -> bool {
        if matches!(self, Keeping::EveryProposal) || kept.len() < self.count() {
            return false;
        }
        kept.iter().filter(|rival| beats(rival, rows, cost)).nth(self.count() - 1).is_some()
    }

    /// Keeps a candidate that is not outdone, and drops what it leaves outdone.
    pub(super) fn keep<'a>(&self, kept: &mut Vec<&'a Candidate<'a>>, candidate: &'a Candidate<'a>) {
        match *self {
            Keeping::Best | Keeping::Random(_) => replace_beaten(kept, candidate),
            Keeping::EveryProposal => kept.push(candidate),
            Keeping::Cheapest(count) => {
                kept.push(candidate);
                if kept.len() > count {
                    kept.sort_by(|a, b| a.cost.total_cmp(&b.cost));
                    let is_outdone =
                        |&place: &usize| self.is_outdone(&kept[..place], &kept[place].rows, kept[place].cost);
                    if let Some(dearest) = (0..kept.len()).rfind(is_outdone) {
                        kept.remove(dearest);
                    }
                }
            }
        }
    }

    /// Those that are kept of some rivals, best first. Of equals the earlier is better.
    #[inline]
    pub(super) fn best_of<'a>(
        &mut self,
        arena: &'a Bump,
        rivals: impl Iterator<Item = &'a Candidate<'a>>,
        cost: impl Fn(&Candidate) -> f64,
    ) -> Winners<'a> {
        let by_cost = |a: &&Candidate, b: &&Candidate| cost(a).total_cmp(&cost(b));
        let winner = match self {
            Keeping::Best | Keeping::EveryProposal => rivals.min_by(by_cost),
            Keeping::Random(generator) => rivals.choose(generator),
            Keeping::Cheapest(count) => return arena.alloc_slice_fill_iter(rivals.sorted_by(by_cost).take(*count)),
        };
        arena.alloc(winner).as_slice()
    }

    /// The cheapest ways to take one candidate from each list.
    pub(super) fn best_combinations<'a>(&self, lists: &[Vec<&'a Candidate<'a>>]) -> Vec<Vec<&'a Candidate<'a>>> {
        let mut combinations: Vec<(f64, Vec<&Candidate>)> = vec![(0.0, Vec::with_capacity(lists.len()))];
        for list in lists {
            let extensions = (0..combinations.len())
                .cartesian_product(list)
                .map(|(place, &next)| (combinations[place].0 + next.cost, place, next))
                .sorted_by(|a, b| a.0.total_cmp(&b.0))
                .take(self.count());
            // Copying the one combination for each list would take quadratic time on a long union.
            let is_only = extensions.len() == 1;
            let extend = |(cost, place, next): (f64, usize, &'a Candidate<'a>)| {
                let chosen: &mut Vec<_> = &mut combinations[place].1;
                let mut chosen = if is_only { std::mem::take(chosen) } else { chosen.clone() };
                chosen.push(next);
                (cost, chosen)
            };
            combinations = extensions.map(extend).collect();
        }
        combinations.into_iter().map(|(_, chosen)| chosen).collect()
    }
}

/// Whether a candidate serves every reader of some rows as well, for no more.
#[inline]
fn beats(candidate: &Candidate, rows: &RowSet, cost: f64) -> bool {
    candidate.cost <= cost && candidate.rows.serves(rows.storage, &rows.placement, rows.order)
}

/// The candidate takes the place of the first that it beats, since order decides ties later on.
fn replace_beaten<'a>(kept: &mut Vec<&'a Candidate<'a>>, candidate: &'a Candidate<'a>) {
    let is_beaten = |rival: &Candidate| beats(candidate, &rival.rows, rival.cost);
    let Some(first) = kept.iter().position(|rival| is_beaten(rival)) else { return kept.push(candidate) };
    kept[first] = candidate;
    for place in (first + 1..kept.len()).rev() {
        if is_beaten(kept[place]) {
            kept.swap_remove(place);
        }
    }
}
