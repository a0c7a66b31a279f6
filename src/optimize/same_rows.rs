//! Pricing a rewritten statement on the rows of the original, which it is known to share.
//!
//! The estimator's formulas go by the form of a join: an OR and a union of joins get other figures for the same rows.
//! Each plan is chosen on its own estimates, as Teradata would choose it, but a smaller guess is no gain.

use std::sync::Arc;

use recursive::recursive;
use rustc_hash::FxHashMap;
use spoolcast_algebra::{Aggregate, Grouping, Id, Op, Rel, ScalarId, Symbols};
use spoolcast_model::{Estimator, Relation};

use crate::{Planned, Planner, Result};

/// Estimates that differ by less than this share are the same figure, rounded another way.
const TOLERANCE: f64 = 1e-6;

impl Planner {
    /// The steps of `rewritten`, priced with the estimates of the equivalent statement `original` wherever the two
    /// must have the same rows.
    pub(crate) fn price_on_rows_of(&self, original: &Planned, rewritten: Planned) -> Result<Planned> {
        let mut same = SameRows { rows: FxHashMap::default(), others: self.estimator.clone() };
        same.pair(original, original.space.root, &rewritten, rewritten.space.root);
        if same.rows.iter().all(|(&class, rows)| (rewritten.prepared.rows(class) / rows - 1.0).abs() < TOLERANCE) {
            return Ok(rewritten);
        }
        self.clone().with_estimator(same).price(&rewritten, &rewritten.catalog)
    }
}

struct SameRows {
    /// By the classes of the rewritten statement.
    rows: FxHashMap<Id, f64>,
    others: Option<Arc<dyn Estimator>>,
}

impl SameRows {
    /// Pairs two classes that have the same rows, and their inputs for as long as those must too.
    #[recursive]
    fn pair(&mut self, original: &Planned, old: Id, rewritten: &Planned, new: Id) {
        let (old, old_rel) = without_projections(original, old);
        let (new, new_rel) = without_projections(rewritten, new);
        let rows = original.prepared.rows(old);
        self.rows.insert(new, rows);
        let have_same_inputs = match (old_rel, new_rel) {
            (Rel::Aggregate { grouping, .. }, Rel::Aggregate { .. }) => {
                counts_duplicates(&original.space.symbols, grouping)
            }
            (Rel::Rollup { .. }, Rel::Rollup { .. })
            | (Rel::Window { .. }, Rel::Window { .. })
            | (Rel::Top { .. }, Rel::Top { .. })
            | (Rel::Sample { .. }, Rel::Sample { .. }) => true,
            (&Rel::Filter { input: old, .. }, &Rel::Filter { input: new, .. }) => {
                is_summary(original, old) && is_summary(rewritten, new)
            }
            (Rel::UnionAll { inputs: old, .. }, Rel::UnionAll { inputs: new, .. }) => old.len() == new.len(),
            _ => false,
        };
        if have_same_inputs {
            for (&old, &new) in old_rel.inputs().iter().zip(new_rel.inputs()) {
                self.pair(original, old, rewritten, new);
            }
        } else {
            self.share_out(rewritten, new, rows);
        }
    }

    /// Gives a class its rows and, if it is a union, each branch its share of them.
    #[recursive]
    fn share_out(&mut self, rewritten: &Planned, class: Id, rows: f64) {
        let (class, rel) = without_projections(rewritten, class);
        self.rows.insert(class, rows);
        if let Rel::UnionAll { inputs, .. } = rel {
            let all: f64 = inputs.iter().map(|&branch| rewritten.prepared.rows(branch)).sum();
            for &branch in inputs {
                self.share_out(rewritten, branch, rows * rewritten.prepared.rows(branch) / all);
            }
        }
    }
}

/// The first class at or under `class` whose operator can change the number of rows.
fn without_projections(planned: &Planned, mut class: Id) -> (Id, &Rel) {
    loop {
        match &planned.space.rels.members(class)[0] {
            Rel::Project { input, .. } | Rel::Keep { input, .. } | Rel::View { input, .. } => class = *input,
            rel => return (class, rel),
        }
    }
}

/// Whether a filter on a class is a HAVING or QUALIFY.
fn is_summary(planned: &Planned, class: Id) -> bool {
    matches!(without_projections(planned, class).1, Rel::Aggregate { .. } | Rel::Rollup { .. } | Rel::Window { .. })
}

/// If it does not, a rewrite may have dropped duplicates from its input.
fn counts_duplicates(symbols: &Symbols, grouping: &Grouping) -> bool {
    grouping.calls.iter().any(|call| {
        let Op::Aggregate { function, distinct } = symbols[call.scalar].op else { return false };
        !distinct && !matches!(function, Aggregate::Min | Aggregate::Max)
    })
}

impl Estimator for SameRows {
    fn rows(&self, relation: &Relation, estimate: f64) -> Option<f64> {
        self.rows.get(&relation.class).copied().or_else(|| self.others.as_ref()?.rows(relation, estimate))
    }

    fn skew(&self, relation: &Relation, keys: &[ScalarId]) -> Option<f64> {
        self.others.as_ref()?.skew(relation, keys)
    }

    fn is_sure(&self, relation: &Relation) -> bool {
        !self.rows.contains_key(&relation.class)
    }
}
