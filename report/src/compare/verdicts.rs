//! A predicted plan held to the real one, a choice at a time, so that hits and misses can be counted.

use std::collections::BTreeSet;
use std::fmt;

use itertools::{EitherOrBoth, Itertools};
use serde::Serialize;
use spoolcast_model::steps::{Op, Plan};

use super::choice::PlanChoice;
use super::plan::{Decision, decisions_by_topic, is_row_id_join};
use crate::words;

/// Two estimates are far apart from this ratio.
const FAR_RATIO: f64 = 10.0;
/// Up to this many rows, no ratio changes a plan.
const FEW_ROWS: f64 = 100.0;

/// A kind of choice that an optimizer makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum Aspect {
    /// Whether a table is read in place, spooled, redistributed (by which columns) or duplicated.
    #[strum(to_string = "table geography")]
    TableGeography,
    /// How a table's rows are found, and in how many partitions.
    #[strum(to_string = "access path")]
    AccessPath,
    /// The method and kind of a join.
    #[strum(to_string = "join method")]
    JoinMethod,
    /// Which sets of tables are joined on the way to the whole.
    #[strum(to_string = "join order")]
    JoinOrder,
    /// Whether an aggregation is local or global.
    #[strum(to_string = "aggregation")]
    Aggregation,
    /// Where the result of a join or an aggregation goes.
    #[strum(to_string = "result geography")]
    ResultGeography,
}

/// One choice of a real plan, beside the predicted one.
#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    /// The kind of choice.
    pub aspect: Aspect,
    /// The table, join or aggregation that it is about.
    pub subject: String,
    /// `None` if the real plan has no such table, join or aggregation.
    pub real: Option<Stated>,
    /// `None` if the predicted plan has none.
    pub predicted: Option<Stated>,
    /// Whether the two are the same.
    pub is_right: bool,
    /// Of the estimates that a wrong choice rests on, the one that is furthest from the real plan's, if that is far.
    pub far_estimate: Option<FarEstimate>,
}

/// What a plan chose.
#[derive(Clone, Debug, PartialEq)]
pub struct Stated {
    /// Without names and numbers: `redistributed`.
    pub kind: String,
    /// With them: `redistributed by sale.shop`.
    pub words: String,
}

/// Two estimates of the same rows.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FarEstimate {
    /// The table, join or aggregation that gives the rows.
    pub subject: String,
    /// By the real plan.
    pub real: f64,
    /// By the model.
    pub predicted: f64,
}

impl FarEstimate {
    fn ratio(&self) -> f64 {
        self.real.max(self.predicted) / self.real.min(self.predicted).max(1.0)
    }
}

impl fmt::Display for FarEstimate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { subject, real, predicted } = self;
        write!(
            f,
            "{subject} has {} by Teradata's estimate and {} by ours",
            words::rows(*real),
            words::short(*predicted)
        )
    }
}

/// The joins of a plan. An n-way join counts for each of its small inputs, and a row id join not at all.
pub fn join_count(plan: &Plan) -> usize {
    plan.steps.iter().filter(|step| !is_row_id_join(step)).map(|step| step.joins().count()).sum()
}

/// A verdict on each choice that the real plan states, and on each table and aggregation that only the predicted one
/// has. All are right if and only if there are no [`differences`](crate::differences).
pub fn verdicts(real: &Plan, predicted: &Plan) -> Vec<Verdict> {
    let by_topic = decisions_by_topic(real, predicted);
    let pairs = by_topic.iter().flat_map(|((op, subject), pairs)| pairs.iter().map(|pair| (*op, &**subject, pair)));
    let judge = Judge { pairs: pairs.collect() };
    let mut verdicts = Vec::new();
    for &(op, subject, pair) in &judge.pairs {
        let (manner, geography) = match op {
            Op::Join => (Aspect::JoinMethod, Aspect::ResultGeography),
            Op::Sum => (Aspect::Aggregation, Aspect::ResultGeography),
            _ => (Aspect::AccessPath, Aspect::TableGeography),
        };
        // A join that the real plan lacks is a miss of the join order.
        if op != Op::Join || pair.has_left() {
            verdicts.extend(judge.verdict(manner, subject, pair, |decision| &decision.manner));
        }
        if geography == Aspect::TableGeography || pair.is_both() {
            verdicts.extend(judge.verdict(geography, subject, pair, |decision| &decision.geography));
        }
    }
    verdicts.extend(judge.verdict_on_order(join_count(real)));
    verdicts
}

struct Judge<'a> {
    /// Each has the real decision on the left.
    pairs: Vec<(Op, &'a str, &'a EitherOrBoth<Decision>)>,
}

impl Judge<'_> {
    /// `None` where a plan leaves the choice unsaid.
    fn verdict(
        &self,
        aspect: Aspect,
        subject: &str,
        pair: &EitherOrBoth<Decision>,
        part: fn(&Decision) -> &PlanChoice,
    ) -> Option<Verdict> {
        let choices = pair.as_ref().map_any(part, part);
        if choices.both().is_some_and(|(real, predicted)| real.kind.is_none() || predicted.kind.is_none()) {
            return None;
        }
        let is_right = choices.both().is_some_and(|(real, predicted)| real.agrees_with(predicted));
        let stated = |choice: &PlanChoice| {
            let kind = choice.kind.clone().unwrap_or_else(|| "unstated".to_owned());
            Stated { words: if choice.words.is_empty() { kind.clone() } else { choice.words.clone() }, kind }
        };
        let (real, predicted) = choices.map_any(stated, stated).left_and_right();
        let tables = &pair.as_ref().into_left().tables;
        let far_estimate = if is_right { None } else { self.furthest_estimate(self.tables_met(aspect, tables)) };
        Some(Verdict { aspect, subject: subject.to_owned(), real, predicted, is_right, far_estimate })
    }

    fn joins(&self) -> impl Iterator<Item = &EitherOrBoth<Decision>> {
        self.pairs.iter().filter(|(op, ..)| *op == Op::Join).map(|&(.., pair)| pair)
    }

    /// `None` if there was no order to choose.
    fn verdict_on_order(&self, real_joins: usize) -> Option<Verdict> {
        let is_right = self.joins().all(EitherOrBoth::is_both);
        if is_right && real_joins < 2 {
            return None;
        }
        let real = self.joins().filter_map(|pair| pair.as_ref().left()).collect_vec();
        let predicted = self.joins().filter_map(|pair| pair.as_ref().right()).collect_vec();
        let kinds = match predicted.len().cmp(&real.len()) {
            std::cmp::Ordering::Less => ["more join steps", "fewer"],
            std::cmp::Ordering::Equal => ["one order", "another"],
            std::cmp::Ordering::Greater => ["fewer join steps", "more"],
        };
        Some(Verdict {
            aspect: Aspect::JoinOrder,
            subject: "joins".to_owned(),
            real: Some(Stated { kind: kinds[0].to_owned(), words: order_in_words(real) }),
            predicted: Some(Stated { kind: kinds[1].to_owned(), words: order_in_words(predicted) }),
            is_right,
            far_estimate: if is_right { None } else { self.furthest_estimate(None) },
        })
    }

    /// The tables whose sizes bear on a choice: its own, and those that the real plan next joins them to.
    fn tables_met<'t>(&'t self, aspect: Aspect, own: &'t BTreeSet<String>) -> Option<&'t BTreeSet<String>> {
        if let Aspect::JoinMethod | Aspect::Aggregation = aspect {
            return Some(own);
        }
        let joined = self.joins().filter_map(|pair| pair.as_ref().left()).map(|join| &join.tables);
        joined.filter(|tables| tables.len() > own.len() && tables.is_superset(own)).min_by_key(|tables| tables.len())
    }

    /// Among the rows that come from these tables, or from any.
    fn furthest_estimate(&self, tables: Option<&BTreeSet<String>>) -> Option<FarEstimate> {
        let estimates = self.pairs.iter().filter_map(|&(_, subject, pair)| {
            let (real, predicted) = pair.as_ref().both()?;
            if tables.is_some_and(|tables| !real.tables.is_subset(tables)) {
                return None;
            }
            Some(FarEstimate { subject: subject.to_owned(), real: real.rows?, predicted: predicted.rows? })
        });
        let far = estimates.filter(|both| both.ratio() >= FAR_RATIO && both.real.max(both.predicted) > FEW_ROWS);
        far.max_by(|a, b| a.ratio().total_cmp(&b.ratio()))
    }
}

/// `(a, b), then (a, b, c)`.
fn order_in_words(joins: Vec<&Decision>) -> String {
    let sets = joins.iter().sorted_by_key(|join| join.at).map(|join| format!("({})", join.tables.iter().format(", ")));
    if joins.is_empty() { "no join".to_owned() } else { sets.format(", then ").to_string() }
}
