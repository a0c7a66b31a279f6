//! Columns that lose values when another is restricted, as a region's nations do (manual, pp. 141-143).

use smallvec::{SmallVec, smallvec};
use spoolcast_algebra::{ScalarId, SourceId};

use super::column_groups::Basis;
use super::derivation::Derivation;
use super::extrapolation::NEARLY_UNIQUE;

impl Derivation<'_> {
    /// Passes on that a column has kept a fraction of its values, in a fraction of its rows.
    ///
    /// With a statistic on it and a second column, the second has at most the same fraction of their pairs as values.
    /// That is used where the restricted column is the pair's first, or each value of the second has one of its own.
    /// The second then passes its loss on in turn.
    pub fn narrow_dependents(&mut self, column: ScalarId, kept_values: f64, kept_rows: f64) {
        let query = self.query;
        let Some((source, position)) = query.table_position(column) else { return };
        let mut narrowed: SmallVec<[(usize, f64); 4]> = smallvec![(position, kept_values)];
        let mut next = 0;
        while let Some(&(parent, kept)) = narrowed.get(next) {
            next += 1;
            let pairs = query.column_groups(source, |positions| positions.len() == 2 && positions.contains(&parent));
            for pair in pairs.filter(|pair| pair.basis == Basis::Statistic) {
                let is_first = pair.positions[0] == parent;
                let child = pair.positions[usize::from(is_first)];
                let distinct = query.statistics(source).on(&[child]).and_then(|statistic| statistic.distinct);
                let has_one_parent = distinct.is_some_and(|distinct| distinct >= NEARLY_UNIQUE * pair.combinations);
                if !(is_first || has_one_parent) || narrowed.iter().any(|&(done, _)| done == child) {
                    continue;
                }
                let remaining = pair.combinations * kept;
                let distinct = distinct.unwrap_or(pair.combinations);
                if remaining < distinct {
                    // A join divides by the values, which must not shrink faster than the rows do.
                    self.bound_column(source, child, remaining, remaining.max(distinct * kept_rows));
                    narrowed.push((child, remaining / distinct));
                }
            }
        }
    }

    /// Records that a table's column has at most `present` values in the rows at hand, drawn from at most `domain`.
    pub fn bound_column(&mut self, source: SourceId, position: usize, present: f64, domain: f64) {
        let Some(column) = self.query.symbols.table_column(source, position) else { return };
        let values = self.values_mut(self.query.symbols.read(column));
        values.present = values.present.min(present.max(1.0));
        values.counted_distinct = values.counted_distinct.min(domain.max(1.0));
    }
}
