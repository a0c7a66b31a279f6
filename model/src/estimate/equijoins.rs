//! The selectivity of equalities between columns. It is 1 / a *divisor*: one in so many pairs of rows match.

use itertools::Itertools;
use smallvec::SmallVec;
use spoolcast_algebra::{Id, ScalarId, SourceId};

use super::column_groups::Basis;
use super::context::QueryContext;
use super::covers::Covers;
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
    /// | Neither | 3/4 of the smaller table's rows | That table is nearly unique, and has the values of the larger |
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
            // The uncounted table is the smaller, and so is taken to be nearly unique.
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
            has_statistics: self.has_statistics || other.has_statistics,
            is_key: self.is_key || other.is_key,
        }
    }

    /// Low with statistics on both sides, or else index join on a unique index or foreign key (manual, p. 362).
    pub(super) fn join_confidence(&self, other: &Values) -> Confidence {
        if self.has_statistics && other.has_statistics {
            Confidence::Low
        } else if self.is_key || other.is_key {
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
        let mut keys_divisor = 1.0;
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
            if let Some(rows) = self.rows_per_extreme(terms, inputs, equalities.len()) {
                fraction /= divisor.min(rows);
            } else if may_be_correlated {
                keys.push(self.join_key(terms, inputs[0], divisor));
            } else {
                fraction /= divisor;
            }
            selectivity = selectivity.and(Selectivity { fraction, confidence: first.join_confidence(&second) });
            if nulls != Nulls::MatchAll {
                self.equivalences.merge(first_id, second_id, merged);
            }
        }
        while let Some(divisor) = take_correlated_keys(self.query, &mut keys) {
            keys_divisor *= divisor;
        }
        if may_be_correlated {
            keys_divisor = keys_divisor.max(self.groups_joined_on_their_keys(equalities, inputs));
        }
        selectivity.fraction /= keys_divisor;
        selectivity
    }

    /// An equality between two inputs, before its sides are merged.
    fn join_key(&self, mut terms: [ScalarId; 2], left_input: Id, divisor: f64) -> JoinKey {
        let query = self.query;
        if !query.returns(left_input, terms[0]) {
            terms.reverse();
        }
        let table_column = |term| query.table_position(query.unconverted(term));
        let columns = terms.map(|term| self.equivalences.equal_to(term).filter_map(table_column).collect());
        let distinct = terms.map(|term| Some(self.values(term).counted_distinct).filter(|&distinct| distinct > 0.0));
        JoinKey { columns, distinct, divisor }
    }
}

/// Columns, each as its table and its position there.
type TableColumns = SmallVec<[(SourceId, usize); 2]>;

type JoinKeys = SmallVec<[JoinKey; 4]>;

/// An equality between the two inputs of a join.
struct JoinKey {
    /// Those that equal its left side, and those that equal its right.
    columns: [TableColumns; 2],
    /// The distinct count of each side that has one.
    distinct: [Option<f64>; 2],
    /// If it were the only key.
    divisor: f64,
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

/// The divisor of all the keys that join two tables.
///
/// It is the larger count of the keys' combinations that either table has (assumed), or without one the larger of their
/// BestVals, which leave out the keys that have no count (manual, p. 150). If a table lacks even that, it is the greatest
/// single divisor. It is never above the product of all, which independent keys would have.
fn divisor_between(query: QueryContext, tables: [SourceId; 2], keys: &[JoinKey]) -> f64 {
    let keys: SmallVec<[&JoinKey; 4]> = keys.iter().filter(|key| key.joins(tables)).collect();
    let product: f64 = keys.iter().map(|key| key.divisor).product();
    let greatest = keys.iter().map(|key| key.divisor).fold(1.0, f64::max);
    let sides = [0, 1].map(|side| KeyColumns { query, source: tables[side], keys: &keys, side });
    if let Some(counted) = sides.iter().filter_map(KeyColumns::counted_combinations).reduce(f64::max) {
        return counted.min(product).max(greatest);
    }
    match sides.map(|side| side.best_values()) {
        [Some(left), Some(right)] => left.max(right).min(product),
        [Some(only), None] | [None, Some(only)] => only.min(product).max(greatest),
        [None, None] => greatest,
    }
}

/// The columns that one of two tables has in the keys between them.
struct KeyColumns<'a> {
    query: QueryContext<'a>,
    source: SourceId,
    keys: &'a [&'a JoinKey],
    side: usize,
}

impl KeyColumns<'_> {
    fn is_in(&self, key: &JoinKey, position: usize) -> bool {
        key.columns[self.side].contains(&(self.source, position))
    }

    fn include(&self, positions: &[usize]) -> bool {
        positions.iter().all(|&position| self.keys.iter().any(|key| self.is_in(key, position)))
    }

    /// Their distinct combinations: by a statistic or foreign key on just those, or a unique index among them.
    fn counted_combinations(&self) -> Option<f64> {
        let mut groups = self.query.column_groups(self.source, |positions| self.include(positions));
        let complete = groups.find(|group| match group.basis {
            Basis::Statistic | Basis::ForeignKey => group.positions.len() == self.keys.len(),
            Basis::UniqueIndex => true,
            Basis::PrimaryIndex => false,
        });
        complete.map(|group| group.combinations)
    }

    /// Their BestVals, up to the table's rows. `None` if no column that has a count tells rows apart.
    fn best_values(&self) -> Option<f64> {
        let mut covers = Covers::new(self.keys.iter().map(|key| key.distinct[self.side]));
        let is_set_of_keys = |positions: &[usize]| positions.len() > 1 && self.include(positions);
        for group in self.query.column_groups(self.source, is_set_of_keys) {
            let has = |place: usize| group.positions.iter().any(|&position| self.is_in(self.keys[place], position));
            covers.add_set(group.combinations, has);
        }
        let values = covers.best_values();
        (values > 1.0).then(|| values.min(self.query.table_rows(self.source)))
    }
}
