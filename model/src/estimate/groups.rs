//! How many distinct combinations some scalars have: the rows of GROUP BY and DISTINCT.

use recursive::recursive;
use spoolcast_algebra::{ColumnSet, Id, Rel, ScalarId, Scalars, SourceId};

use super::column_groups::{Basis, confidence_in};
use super::context::QueryContext;
use super::covers::Covers;
use super::estimates::Estimates;
use super::selectivity::VALUES_PER_ROW;
use crate::steps::Confidence;

impl Estimates {
    /// The rows of a GROUP BY on `keys`, and the confidence in them.
    ///
    /// That is high if the keys are constant or one statistic is on them all, and low if some have statistics (manual,
    /// p. 361). If any lacks them, the statement is taken to merge some rows.
    pub fn grouped(&self, query: QueryContext, input: Id, keys: &ColumnSet) -> (f64, Confidence) {
        let mut terms: Scalars = keys.iter().map(|key| query.symbols.read(key)).collect();
        terms.retain(|term| !query.is_constant(self.canonical(input, *term)));
        if terms.is_empty() {
            return (1.0, Confidence::High);
        }
        let mut groups = self.groups(query, input, &terms);
        let counted = terms.iter().filter(|&&term| self.is_counted_for_groups(query, input, term)).count();
        if counted < terms.len() {
            groups = groups.min(VALUES_PER_ROW * self[input].rows()).max(1.0);
        }
        let confidence = match (query.statistic_on_columns(&terms), &terms[..]) {
            _ if counted == 0 => Confidence::No,
            (Some(statistic), _) => confidence_in(statistic),
            (None, &[only]) => self.values(query, input, only).confidence.max(Confidence::Low),
            (None, _) => Confidence::Low,
        };
        (groups, confidence.min(self[input].confidence))
    }

    /// Whether a scalar has a distinct count, or is a column of a multi-column statistic.
    pub fn is_counted_for_groups(&self, query: QueryContext, class: Id, term: ScalarId) -> bool {
        let is_in_statistic = |(source, position)| {
            let mut groups = query.column_groups(source, |positions| positions.contains(&position));
            groups.any(|group| group.basis == Basis::Statistic)
        };
        self.values(query, class, term).confidence > Confidence::No
            || query.table_position(term).is_some_and(is_in_statistic)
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
                let apart = groups_in(left, &left_terms) * groups_in(right, &right_terms);
                // Keys of the join have only the combinations that both inputs have (manual, p. 144).
                let other = if right_terms.is_empty() { right } else { left };
                let are_in_one_input = left_terms.is_empty() || right_terms.is_empty();
                if terms.len() > 1
                    && are_in_one_input
                    && let Some(equals) = self.equals_in(query, class, terms, other)
                {
                    return apart.min(groups_in(other, &equals));
                }
                apart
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

    /// For each of `terms`, a scalar of `input` that equals it in the rows of `class`.
    fn equals_in(&self, query: QueryContext, class: Id, terms: &[ScalarId], input: Id) -> Option<Scalars> {
        let memberships = self.memberships_in(class);
        let equal_in_input = |&term: &ScalarId| {
            let own = memberships.iter().find(|membership| membership.term == term)?;
            let mut equals = memberships.iter().filter(|other| other.equivalence == own.equivalence);
            equals.find(|other| query.returns(input, other.term)).map(|other| other.term)
        };
        terms.iter().map(equal_in_input).collect()
    }

    /// The MaxVals of a table's columns, by every statistic that has several of them (manual, p. 151).
    fn groups_in_table(&self, query: QueryContext, class: Id, source: SourceId, terms: &[ScalarId]) -> f64 {
        let is_among = |term, positions: &[usize]| {
            query.table_position(query.unconverted(term)).is_some_and(|(_, position)| positions.contains(&position))
        };
        let has_several = |positions: &[usize]| terms.iter().filter(|&&term| is_among(term, positions)).count() > 1;
        let groups = query.column_groups(source, has_several);
        let mut counted = groups.filter(|group| matches!(group.basis, Basis::Statistic | Basis::ForeignKey)).peekable();
        if counted.peek().is_none() {
            return f64::INFINITY;
        }
        let mut covers = Covers::new(terms.iter().map(|&term| Some(self.values(query, class, term).present)));
        for group in counted {
            covers.add_set(group.combinations, |place| is_among(terms[place], group.positions));
        }
        covers.max_values()
    }
}
