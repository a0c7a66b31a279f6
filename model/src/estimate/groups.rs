//! How many distinct combinations some scalars have: the rows of GROUP BY and DISTINCT.

use recursive::recursive;
use spoolcast_algebra::{ColumnSet, Id, Rel, ScalarId, Scalars, SourceId};

use super::context::QueryContext;
use super::estimates::Estimates;
use crate::steps::Confidence;

/// The most groups for each row, when a grouping column has no statistics (assumed): a statement that groups is taken
/// to merge some rows.
const GROUPS_PER_ROW_WITHOUT_STATISTICS: f64 = 0.75;

impl Estimates {
    /// The rows of a GROUP BY on `keys`, and the confidence in them.
    pub fn grouped(&self, query: QueryContext, input: Id, keys: &ColumnSet) -> (f64, Confidence) {
        if keys.is_empty() {
            return (1.0, Confidence::High);
        }
        let terms: Scalars = keys.iter().map(|key| query.symbols.read(key)).collect();
        let groups = self.groups(query, input, &terms);
        if terms.iter().all(|&term| self.values(query, input, term).has_counted_member()) {
            return (groups, self[input].confidence.min(Confidence::Low));
        }
        let most_groups = GROUPS_PER_ROW_WITHOUT_STATISTICS * self[input].rows();
        (groups.min(most_groups).max(1.0), Confidence::No)
    }

    /// At most how many combinations of `terms` the rows of a class hold.
    ///
    /// It is the least of: the product of their distinct values, with NULL as one; the rows; and the same figure in
    /// the inputs. Constants do not count, and scalars that are equal count once.
    #[recursive]
    pub fn groups(&self, query: QueryContext, class: Id, terms: &[ScalarId]) -> f64 {
        let mut representatives = Scalars::new();
        let mut independent_terms = Scalars::new();
        let mut combinations = 1.0_f64;
        for &term in terms {
            let representative = self.canonical(class, term);
            if query.is_constant(representative) || representatives.contains(&representative) {
                continue;
            }
            let values = self.values(query, class, term);
            combinations *= if values.nulls > 0.0 { values.present + 1.0 } else { values.present };
            representatives.push(representative);
            independent_terms.push(term);
        }
        let groups = combinations.min(self[class].rows());
        if groups <= 1.0 {
            return 1.0;
        }
        groups.min(self.groups_below(query, class, &independent_terms))
    }

    /// The bound that the inputs or the table of a class put on its groups; infinite if they put none.
    fn groups_below(&self, query: QueryContext, class: Id, terms: &[ScalarId]) -> f64 {
        let groups_in = |input: Id, terms: &[ScalarId]| {
            let returns_all = terms.iter().all(|&term| query.returns(input, term));
            if returns_all { self.groups(query, input, terms) } else { f64::INFINITY }
        };
        match query.first_member(class) {
            &Rel::Scan(source) => self.groups_in_table(query, class, source, terms),
            &Rel::Join { inputs: [left, right], .. } => {
                let (left_terms, right_terms): (Scalars, Scalars) =
                    terms.iter().copied().partition(|&term| query.returns(left, term));
                groups_in(left, &left_terms) * groups_in(right, &right_terms)
            }
            Rel::Project { input, .. } => {
                let definitions: Scalars = terms.iter().map(|&term| query.projected_from(class, term)).collect();
                groups_in(*input, &definitions)
            }
            Rel::UnionAll { .. } | Rel::Rollup { .. } | Rel::Shared(_) | Rel::Unit => f64::INFINITY,
            Rel::Filter { input, .. }
            | Rel::Keep { input, .. }
            | Rel::View { input, .. }
            | Rel::Window { input, .. }
            | Rel::Aggregate { input, .. }
            | Rel::Top { input, .. }
            | Rel::Sample { input, .. } => groups_in(*input, terms),
        }
    }

    /// The least, over the multi-column statistics on some of `terms`, of the statistic's combinations × the distinct
    /// values of each other term.
    fn groups_in_table(&self, query: QueryContext, class: Id, source: SourceId, terms: &[ScalarId]) -> f64 {
        let position_of = |term| query.table_position(query.unconverted(term)).map(|(_, position)| position);
        let is_among_terms = |&position: &usize| terms.iter().any(|&term| position_of(term) == Some(position));
        let mut least = f64::INFINITY;
        for statistic in &query.statistics(source).collected {
            if statistic.positions.len() > 1
                && statistic.positions.iter().all(is_among_terms)
                && let Some(combinations) = statistic.distinct
            {
                let is_covered =
                    |term| position_of(term).is_some_and(|position| statistic.positions.contains(&position));
                let other_terms = terms.iter().filter(|&&term| !is_covered(term));
                let of_other_terms: f64 = other_terms.map(|&term| self.values(query, class, term).present).product();
                least = least.min(combinations.max(1.0) * of_other_terms);
            }
        }
        least
    }
}
