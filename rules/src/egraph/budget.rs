//! The limits of a search, and which of them it met.

use serde::Serialize;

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
    /// Rules apply at so many places that only some combinations of those were tried.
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
