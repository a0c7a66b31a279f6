//! Counting hits, and grouping misses.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;
use serde_with::skip_serializing_none;
use spoolcast_report::{Aspect, FarEstimate, Stated};
use strum::VariantArray;

use super::case::{Origin, Scored};

/// What stands for the choice of a plan that has no such table, join or aggregation.
const ABSENT: &str = "absent";

/// So many right out of so many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    /// The hits.
    pub right: usize,
    /// The hits and the misses.
    pub of: usize,
}

impl FromIterator<bool> for Tally {
    fn from_iter<I: IntoIterator<Item = bool>>(outcomes: I) -> Self {
        let add = |tally: Self, is_right| Self { right: tally.right + usize::from(is_right), of: tally.of + 1 };
        outcomes.into_iter().fold(Self::default(), add)
    }
}

/// The hits among some plans.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Tallies {
    /// The plans in which every choice was predicted.
    pub plans: Tally,
    /// The choices of each kind.
    #[serde(flatten)]
    pub choices: BTreeMap<Aspect, Tally>,
}

impl Tallies {
    pub(super) fn of<'a>(plans: impl IntoIterator<Item = &'a Scored> + Clone) -> Self {
        let of_aspect = |&aspect: &Aspect| {
            let verdicts = plans.clone().into_iter().flat_map(|plan| &plan.verdicts);
            (aspect, verdicts.filter(|verdict| verdict.aspect == aspect).map(|verdict| verdict.is_right).collect())
        };
        let choices = Aspect::VARIANTS.iter().map(of_aspect).collect();
        Self { plans: plans.into_iter().map(|plan| plan.is_right).collect(), choices }
    }
}

/// The hits among the real plans that have one number of joins.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ByJoins {
    /// That number.
    pub joins: usize,
    /// Those hits.
    #[serde(flatten)]
    pub tallies: Tallies,
}

impl ByJoins {
    pub(super) fn of(plans: &[Scored]) -> Vec<Self> {
        let with = |joins| Self { joins, tallies: Tallies::of(plans.iter().filter(|plan| plan.joins == joins)) };
        plans.iter().map(|plan| plan.joins).sorted().dedup().map(with).collect()
    }
}

/// The misses in which Teradata made one kind of choice, and the model another.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MissKind {
    /// What was chosen.
    pub aspect: Aspect,
    /// Teradata's kind of choice, such as `duplicated`.
    pub real: String,
    /// The model's. It is the same word where only the columns or the number of partitions differ.
    pub predicted: String,
    /// In the order of their plans.
    pub misses: Vec<Miss>,
}

/// One wrong choice.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Miss {
    /// Its real plan.
    #[serde(flatten)]
    pub origin: Origin,
    /// The table, join or aggregation.
    pub subject: String,
    /// What Teradata chose, in full.
    pub real: String,
    /// What the model chose.
    pub predicted: String,
    /// Set if the model's estimate of some rows that bear on it is far from Teradata's.
    pub far_estimate: Option<FarEstimate>,
}

impl MissKind {
    pub(super) fn of(plans: &[Scored]) -> Vec<Self> {
        let kind = |choice: &Option<Stated>| choice.as_ref().map_or(ABSENT, |choice| &choice.kind).to_owned();
        let words = |choice: &Option<Stated>| choice.as_ref().map_or(ABSENT, |choice| &choice.words).to_owned();
        let mut by_kind: BTreeMap<_, Vec<Miss>> = BTreeMap::new();
        for plan in plans {
            for verdict in plan.verdicts.iter().filter(|verdict| !verdict.is_right) {
                by_kind.entry((verdict.aspect, kind(&verdict.real), kind(&verdict.predicted))).or_default().push(
                    Miss {
                        origin: plan.origin.clone(),
                        subject: verdict.subject.clone(),
                        real: words(&verdict.real),
                        predicted: words(&verdict.predicted),
                        far_estimate: verdict.far_estimate.clone(),
                    },
                );
            }
        }
        let kinds =
            by_kind.into_iter().map(|((aspect, real, predicted), misses)| Self { aspect, real, predicted, misses });
        kinds.sorted_by_key(|kind| Reverse(kind.misses.len())).collect()
    }
}
