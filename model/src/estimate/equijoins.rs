//! The selectivity of equalities between columns. It is 1 / a *divisor*: one in so many pairs of rows match.

use itertools::Itertools;
use smallvec::SmallVec;
use spoolcast_algebra::{Id, ScalarId, SourceId};

use super::context::QueryContext;
use super::derivation::Derivation;
use super::equalities::{Equality, Nulls};
use super::selectivity::Selectivity;
use super::values::Values;
use crate::steps::Confidence;

/// A join on more keys is taken to have independent ones: grouping them by table takes cubic time.
const MOST_CORRELATED_KEYS: usize = 16;

impl Values {
    /// One in how many pairs of rows have equal values. For two columns it is (all assumed):
    ///
    /// | Columns | Divisor | Since |
    /// |---|---|---|
    /// | Both counted | The larger distinct count | The fewer values are among the others: containment |
    /// | Neither | The smaller table's rows | That table holds a key of the larger |
    /// | One of each | [`Values::mixed_divisor`] | |
    ///
    /// For two equivalence classes, counted members meet counted ones and uncounted meet uncounted. The two kinds are
    /// to meet only once, so the merged class's mixed divisor replaces those that each side has had. The product over
    /// all joins is then the same in any order.
    pub(super) fn join_divisor(&self, other: &Values) -> f64 {
        let mut divisor = 1.0;
        if self.has_counted_member() && other.has_counted_member() {
            divisor *= self.counted_distinct.max(other.counted_distinct);
        }
        if self.has_uncounted_member() && other.has_uncounted_member() {
            divisor *= self.uncounted_rows.min(other.uncounted_rows);
        }
        divisor * self.equated_with(other).mixed_divisor() / (self.mixed_divisor() * other.mixed_divisor())
    }

    /// The divisor between the counted and the uncounted members of an equivalence class, or 1 without both kinds.
    fn mixed_divisor(&self) -> f64 {
        if !self.has_counted_member() || !self.has_uncounted_member() {
            1.0
        } else if self.uncounted_rows < self.counted_rows {
            // The uncounted table is the smaller, and so holds a key: it has as many values as rows.
            self.counted_distinct.max(self.uncounted_rows)
        } else {
            self.counted_distinct
        }
    }

    /// The values of two scalars in the rows where they are equal. By containment, the fewer values remain.
    fn equated_with(&self, other: &Values) -> Values {
        let counted_distinct = if self.has_counted_member() && other.has_counted_member() {
            self.counted_distinct.min(other.counted_distinct)
        } else {
            self.counted_distinct.max(other.counted_distinct)
        };
        let more_skewed = if (self.mode, self.confidence) >= (other.mode, other.confidence) { self } else { other };
        Values {
            counted_distinct,
            counted_rows: self.counted_rows.max(other.counted_rows),
            uncounted_rows: self.uncounted_rows.max(other.uncounted_rows),
            present: self.present.min(other.present),
            nulls: 0.0,
            mode: more_skewed.mode,
            applied_selectivity: more_skewed.applied_selectivity,
            origin: more_skewed.origin,
            constant: self.constant.or(other.constant),
            confidence: self.confidence.max(other.confidence),
        }
    }

    /// Low with statistics on either side or an index on both; index join with only an index on one (documented).
    pub(super) fn join_confidence(&self, other: &Values) -> Confidence {
        let better = self.confidence.max(other.confidence);
        let worse = self.confidence.min(other.confidence);
        if better == Confidence::High || worse > Confidence::No {
            Confidence::Low
        } else if better > Confidence::No {
            Confidence::IndexJoin
        } else {
            Confidence::No
        }
    }
}

impl Derivation<'_> {
    /// The selectivity of `equalities` on the rows, or pairs of rows, of `inputs`. Merges the equivalence classes of
    /// their sides.
    ///
    /// For each, selectivity = (1 − left NULLs) × (1 − right NULLs) / divisor. Several keys between the same two
    /// tables have one divisor together.
    pub fn apply_equalities(&mut self, equalities: &[Equality], inputs: &[Id]) -> Selectivity {
        let may_be_correlated = inputs.len() == 2 && (2..=MOST_CORRELATED_KEYS).contains(&equalities.len());
        let mut selectivity = Selectivity::ALL;
        let mut keys = JoinKeys::new();
        for &Equality { terms, nulls } in equalities {
            let [first_id, second_id] = terms.map(|term| self.equivalence_of(term));
            // Other equalities imply this one.
            if first_id == second_id {
                continue;
            }
            let first = self.equivalences[first_id];
            let second = self.equivalences[second_id];
            let divisor = first.join_divisor(&second);
            let mut merged = first.equated_with(&second);
            let mut fraction = 1.0;
            if nulls == Nulls::Rejected {
                fraction = (1.0 - first.nulls) * (1.0 - second.nulls);
            } else {
                merged.nulls = first.nulls.min(second.nulls);
                merged.constant = None;
            }
            if may_be_correlated {
                let columns = self.table_columns_by_side(terms, inputs[0]);
                keys.push(JoinKey { columns, divisor, is_counted: !merged.has_uncounted_member() });
            } else {
                fraction /= divisor;
            }
            selectivity = selectivity.and(Selectivity { fraction, confidence: first.join_confidence(&second) });
            if nulls != Nulls::MatchAll {
                self.equivalences.merge(first_id, second_id, merged);
            }
        }
        while let Some(divisor) = take_correlated_keys(self.query, &mut keys) {
            selectivity.fraction /= divisor;
        }
        selectivity
    }

    /// The table columns that equal each of an equality's terms, with those of the left input first.
    fn table_columns_by_side(&self, mut terms: [ScalarId; 2], left_input: Id) -> [TableColumns; 2] {
        let query = self.query;
        if !query.returns(left_input, terms[0]) {
            terms.reverse();
        }
        let table_column = |term| query.table_position(query.unconverted(term));
        terms.map(|term| self.equivalences.equal_to(term).filter_map(table_column).collect())
    }
}

/// Columns, each as its table and its position there.
type TableColumns = SmallVec<[(SourceId, usize); 2]>;

type JoinKeys = SmallVec<[JoinKey; 4]>;

/// An equality between the two inputs of a join.
struct JoinKey {
    /// Those that equal its left side, and those that equal its right.
    columns: [TableColumns; 2],
    /// If it were the only key.
    divisor: f64,
    /// Whether both sides have distinct counts.
    is_counted: bool,
}

impl JoinKey {
    /// Whether it joins a table of the left input with one of the right.
    fn joins(&self, tables: [SourceId; 2]) -> bool {
        self.columns.iter().zip(tables).all(|(columns, table)| columns.iter().any(|&(source, _)| source == table))
    }
}

/// Takes the last key, with the most others that join the same two tables, and gives their divisor together.
fn take_correlated_keys(query: QueryContext, keys: &mut JoinKeys) -> Option<f64> {
    let [left_columns, right_columns] = &keys.last()?.columns;
    let pairs_of_tables = left_columns.iter().cartesian_product(right_columns).map(|(left, right)| [left.0, right.0]);
    let keys_between = |tables| keys.iter().filter(|key| key.joins(tables)).count();
    let most_shared = pairs_of_tables.map(|tables| (tables, keys_between(tables))).max_by_key(|&(_, count)| count);
    let Some((tables, 2..)) = most_shared else {
        return keys.pop().map(|key| key.divisor);
    };
    let divisor = divisor_between(query, tables, keys);
    keys.retain(|key| !key.joins(tables));
    Some(divisor)
}

/// The divisor of all the keys that join two tables (assumed).
///
/// It is the larger count of the keys' combinations that either table has. Without one it is the larger table's rows
/// if each key is counted, and else the greatest single divisor. It is never below that greatest one, nor above the
/// product of all, which independent keys would have.
fn divisor_between(query: QueryContext, tables: [SourceId; 2], keys: &[JoinKey]) -> f64 {
    let keys = || keys.iter().filter(|key| key.joins(tables));
    let product: f64 = keys().map(|key| key.divisor).product();
    let greatest = keys().map(|key| key.divisor).fold(1.0, f64::max);
    let key_count = keys().count();
    let [left, right] = [0, 1].map(|side| {
        let is_key = |position| keys().any(|key| key.columns[side].contains(&(tables[side], position)));
        counted_combinations(query, tables[side], key_count, is_key)
    });
    let together = match (left, right) {
        (Some(left), Some(right)) => left.max(right),
        (Some(only), None) | (None, Some(only)) => only,
        (None, None) if keys().all(|key| key.is_counted) => {
            query.table_rows(tables[0]).max(query.table_rows(tables[1]))
        }
        (None, None) => greatest,
    };
    together.min(product).max(greatest)
}

/// The distinct combinations of a table's key columns: by a statistic on just those, or a unique index among them.
fn counted_combinations(
    query: QueryContext,
    source: SourceId,
    key_count: usize,
    is_key: impl Fn(usize) -> bool,
) -> Option<f64> {
    let are_keys = |positions: &[usize]| positions.iter().all(|&position| is_key(position));
    let mut statistics = query.statistics(source).collected.iter();
    let statistic =
        statistics.find(|statistic| statistic.positions.len() == key_count && are_keys(&statistic.positions));
    if let Some(distinct) = statistic.and_then(|statistic| statistic.distinct) {
        return Some(distinct);
    }
    let is_unique = query.table(source).keys().any(are_keys);
    is_unique.then(|| query.table_rows(source))
}
