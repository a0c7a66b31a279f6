//! Joins of a table to its own groups, as when the latest row of each key is wanted. All of this is assumed.

use spoolcast_algebra::{Aggregate, Id, JoinKind, Op, Rel, ScalarId, WindowFunction};

use super::derivation::Derivation;
use super::equalities::Equality;
use super::values::Values;

impl Derivation<'_> {
    /// If one of two equated terms is the MIN or MAX of the other's column in each group: the rows of a group, of which
    /// at least one has that value however many values the column has. `equalities` counts those of the condition, which
    /// in a join must have more to name the group.
    pub fn rows_per_extreme(&self, terms: [ScalarId; 2], inputs: &[Id], equalities: usize) -> Option<f64> {
        if inputs.len() == 2 && equalities < 2 {
            return None;
        }
        let [first, second] = terms;
        self.rows_per_extreme_of(first, second, inputs).or_else(|| self.rows_per_extreme_of(second, first, inputs))
    }

    fn rows_per_extreme_of(&self, extreme: ScalarId, compared: ScalarId, inputs: &[Id]) -> Option<f64> {
        let query = self.query;
        let computation = query.computation_of(inputs, extreme)?;
        let (Op::Aggregate { function, .. }
        | Op::Window { function: WindowFunction::Aggregate(function), frame: None }) = computation.call.op
        else {
            return None;
        };
        if !matches!(function, Aggregate::Min | Aggregate::Max) || computation.keys.is_empty() {
            return None;
        }
        let aggregated = self.estimates.values(query, computation.input, computation.call.args[0]);
        let compared = self.values(compared);
        let column_of = |values: &Values| {
            let (source, position) = query.table_position(values.origin?)?;
            Some((query.symbols[source].table, position))
        };
        if column_of(&aggregated)? != column_of(&compared)? {
            return None;
        }
        // The latest row as of some day is looked for among the later rows too.
        let wider_by = compared.applied_selectivity / aggregated.applied_selectivity.max(f64::MIN_POSITIVE);
        Some((computation.rows_per_group(&self.estimates, query) * wider_by).max(1.0))
    }

    /// The groups of an input that is joined on all its grouping keys, or else 1. A row matches at most one of them, so
    /// the divisor is no less. The equalities must have been applied.
    pub fn groups_joined_on_their_keys(&self, equalities: &[Equality], inputs: &[Id]) -> f64 {
        let is_joined = |key| {
            let own = self.equivalences.find(self.query.symbols.read(key));
            own.is_some() && equalities.iter().any(|equality| self.equivalences.find(equality.terms[0]) == own)
        };
        let groups_of = |mut class: Id| loop {
            match self.query.first_member(class) {
                Rel::Aggregate { grouping, .. } if grouping.keys.iter().all(is_joined) => {
                    return self.estimates[class].rows();
                }
                Rel::Filter { input, .. }
                | Rel::Project { input, .. }
                | Rel::Keep { input, .. }
                | Rel::View { input, .. }
                | Rel::Join { kind: JoinKind::Left | JoinKind::Single, inputs: [input, _], .. } => class = *input,
                _ => return 1.0,
            }
        };
        inputs.iter().map(|&input| groups_of(input)).fold(1.0, f64::max)
    }
}
