//! How many distinct combinations some scalars have.

use recursive::recursive;
use spoolcast_algebra::{ColumnSet, Id, Rel, ScalarId, Scalars, SourceId};

use super::{Estimates, QueryContext};
use crate::steps::Confidence;

/// The share of rows that start a group of their own, when a grouping column has no statistics (assumed).
const GROUPS_WITHOUT_STATISTICS: f64 = 0.75;

impl Estimates {
    /// The rows of a GROUP BY on `keys`.
    pub(crate) fn grouped(&self, query: QueryContext, input: Id, keys: &ColumnSet) -> (f64, Confidence) {
        if keys.is_empty() {
            return (1.0, Confidence::High);
        }
        let terms: Scalars = keys.iter().map(|key| query.symbols.read(key)).collect();
        let groups = self.groups(query, input, &terms);
        if terms.iter().all(|&term| self.values(query, input, term).known > 0.0) {
            (groups, self[input].confidence.min(Confidence::Low))
        } else {
            (groups.min(GROUPS_WITHOUT_STATISTICS * self[input].rows()).max(1.0), Confidence::No)
        }
    }

    /// At most how many combinations of `terms` the rows of a class hold.
    #[recursive]
    pub(crate) fn groups(&self, query: QueryContext, class: Id, terms: &[ScalarId]) -> f64 {
        let (mut leaders, mut distinct, mut product) = (Scalars::new(), Scalars::new(), 1.0f64);
        for &term in terms {
            let leader = self.canonical(class, term);
            if !query.is_constant(leader) && !leaders.contains(&leader) {
                let values = self.values(query, class, term);
                product *= values.present + if values.nulls > 0.0 { 1.0 } else { 0.0 };
                leaders.push(leader);
                distinct.push(term);
            }
        }
        let most = product.min(self[class].rows());
        if most <= 1.0 {
            return 1.0;
        }
        let below = |input: Id, terms: &[ScalarId]| {
            if terms.iter().all(|&term| query.returns(input, term)) { self.groups(query, input, terms) } else { most }
        };
        most.min(match query.first(class) {
            &Rel::Scan(source) => self.groups_in_table(query, class, source, &distinct),
            &Rel::Join { inputs: [left, right], .. } => {
                let (ours, theirs): (Scalars, Scalars) =
                    distinct.iter().copied().partition(|&term| query.returns(left, term));
                below(left, &ours) * below(right, &theirs)
            }
            Rel::Project { bindings, input } => {
                let bound = |term| bindings.iter().find(|binding| query.symbols.read(binding.column) == term);
                let terms: Scalars = distinct.iter().map(|&term| bound(term).map_or(term, |b| b.scalar)).collect();
                below(*input, &terms)
            }
            Rel::UnionAll { .. } | Rel::Rollup { .. } | Rel::Shared(_) | Rel::Unit => most,
            other => below(other.inputs()[0], &distinct),
        })
    }

    /// By the multi-column statistic that says most, with the other scalars independent of it.
    fn groups_in_table(&self, query: QueryContext, class: Id, source: SourceId, terms: &[ScalarId]) -> f64 {
        let position = |term| Some(query.symbols.position(query.symbols.column(query.unconverted(term))?)?.1);
        let statistics = query.statistics(source).collected.iter().filter(|statistic| statistic.positions.len() > 1);
        let usable =
            statistics.filter(|s| s.positions.iter().all(|&at| terms.iter().any(|&t| position(t) == Some(at))));
        let with_rest = usable.filter_map(|statistic| {
            let rest = terms.iter().filter(|&&term| position(term).is_none_or(|at| !statistic.positions.contains(&at)));
            Some(
                statistic.distinct?.max(1.0)
                    * rest.map(|&term| self.values(query, class, term).present).product::<f64>(),
            )
        });
        with_rest.fold(f64::MAX, f64::min)
    }
}
