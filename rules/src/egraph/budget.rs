//! The limits of a search, and which of them it met.

use rustc_hash::FxHashMap;
use serde::Serialize;
use spoolcast_algebra::ScalarId;

/// Limits on a search. They count work, never time, so that every run gives the same result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// Pairs of sets in one block of joins. A block with more gets a subspace of its orders.
    pub pairs: usize,
    /// Nodes in the e-graph, past which no more alternatives are added.
    pub nodes: usize,
    /// Rule firings, past which only required rules run.
    pub firings: usize,
}

impl Budget {
    /// Every order of a star of 11 tables or a clique of 9.
    pub const DEFAULT: Self = Self { pairs: 10_000, nodes: 30_000, firings: 200_000 };
    /// As much as fits in a few gigabytes.
    pub const EXHAUSTIVE: Self = Self { pairs: 2_000_000, nodes: 4_000_000, ..Self::DEFAULT };
}

/// Why rewriting ended, the least serious first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    /// No rule had more to add.
    Saturated,
    /// A rule declined a rewrite as too large, such as a union of many branches.
    SizeLimit,
    /// Rules apply at so many places, or to each other's results for so long, that only some of that was tried.
    CombinationLimit,
    /// The e-graph reached [`Budget::nodes`].
    NodeLimit,
    /// The rules reached [`Budget::firings`].
    FiringLimit,
}

impl StopReason {
    /// The limit that was met, in words.
    pub fn limit(self) -> Option<&'static str> {
        match self {
            Self::Saturated => None,
            Self::SizeLimit => Some("a rewrite was too large to try"),
            Self::CombinationLimit => Some("only some combinations of the rewrites were tried"),
            Self::NodeLimit => Some("the e-graph reached its limit of nodes"),
            Self::FiringLimit => Some("the rules reached their limit of firings"),
        }
    }
}

/// Once the e-graph is full, each further block of the statement still gets this many pairs, which is a narrow beam.
const FEWEST_PAIRS: usize = 1_000;
/// One alternative may spend this part of the pairs that are left for all of them...
const ALTERNATIVES_SHARE: usize = 8;
/// ...and always enough for four tables.
const FEWEST_PAIRS_OF_ALTERNATIVE: usize = 25;
/// A rule that copies tables gives them new columns, so no two of its results share a class. It may do so for one
/// condition in this many join orders, the smallest first...
const MOST_COPYINGS_A_CONDITION: usize = 16;
/// ...and to what so many copyings have led to.
const MOST_NESTED_COPYINGS: u8 = 2;

/// What is left of a search's budget.
pub(crate) struct Limits {
    pub budget: Budget,
    /// Whether every block of the statement got all its join orders.
    pub is_exhaustive: bool,
    /// The most serious limit for which alternatives were left out.
    pub stop_reason: StopReason,
    /// Of the join orders of alternatives. Most are there already, so the count of nodes does not bound this work.
    pairs_left: usize,
    /// By the index of the rule and the condition of the operator that it matched.
    copyings: FxHashMap<(usize, Option<ScalarId>), usize>,
}

impl Limits {
    pub fn new(budget: Budget) -> Self {
        let copyings = FxHashMap::default();
        Self { budget, is_exhaustive: true, stop_reason: StopReason::Saturated, pairs_left: budget.nodes, copyings }
    }

    /// Records that alternatives are left out.
    pub fn cut_short(&mut self, reason: StopReason) {
        self.stop_reason = self.stop_reason.max(reason);
    }

    /// The pairs that a block of the statement may have, in an e-graph of so many nodes.
    pub fn pairs_of_block(&self, nodes: usize) -> usize {
        self.budget.pairs.min(self.budget.nodes.saturating_sub(nodes).max(FEWEST_PAIRS))
    }

    /// The pairs of an alternative, which `find` gives unless they are more than it is allowed.
    pub fn spend_pairs<Pair>(&mut self, find: impl FnOnce(usize) -> Option<Vec<Pair>>) -> Option<Vec<Pair>> {
        let allowed = (self.pairs_left / ALTERNATIVES_SHARE).max(FEWEST_PAIRS_OF_ALTERNATIVE).min(self.budget.pairs);
        let pairs = find(allowed);
        self.pairs_left = self.pairs_left.saturating_sub(pairs.as_ref().map_or(allowed, Vec::len));
        if pairs.is_none() {
            self.cut_short(StopReason::CombinationLimit);
        }
        pairs
    }

    /// Counts a firing that copies tables, on top of `earlier` ones. Tells whether it may go ahead.
    pub fn allow_copying(&mut self, rule: usize, condition: Option<ScalarId>, earlier: u8) -> bool {
        let count = self.copyings.entry((rule, condition)).or_default();
        *count += 1;
        let is_allowed = *count <= MOST_COPYINGS_A_CONDITION && earlier < MOST_NESTED_COPYINGS;
        if !is_allowed {
            self.cut_short(StopReason::CombinationLimit);
        }
        is_allowed
    }

    /// Whether [`allow_copying`](Self::allow_copying) has refused this rule at this condition.
    pub fn has_refused_copying(&self, rule: usize, condition: Option<ScalarId>) -> bool {
        self.copyings.get(&(rule, condition)).is_some_and(|&count| count > MOST_COPYINGS_A_CONDITION)
    }
}
