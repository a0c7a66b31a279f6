//! Finds the aggregate or window function that a column holds, through any joins, renamings and shared definitions.

use spoolcast_algebra::{ColumnSet, Id, Ranges, Rel, Scalar, ScalarId, Scalars};

use super::conditions::SelectivityEstimator;
use super::context::QueryContext;
use super::estimates::Estimates;
use super::selectivity::{Selectivity, fraction_of};
use super::values::Values;
use crate::steps::Confidence;

/// A call of an aggregate or window function, with the rows that it is computed from.
pub(super) struct Computation<'q> {
    pub call: &'q Scalar,
    /// The aggregation or window that has the call.
    pub operator: &'q Rel,
    pub input: Id,
    /// Of GROUP BY or PARTITION BY.
    pub keys: &'q ColumnSet,
}

impl<'q> QueryContext<'q> {
    /// The computation whose result is `term`, a column of one of `inputs`.
    pub(super) fn computation_of(self, inputs: &[Id], term: ScalarId) -> Option<Computation<'q>> {
        let mut column = self.symbols.column(self.unconverted(term))?;
        let mut inputs = inputs;
        loop {
            if self.symbols.position(column).is_some() {
                return None;
            }
            let &class = inputs.iter().find(|&&input| self.classes[input].facts.columns.contains(column))?;
            let operator = self.first_member(class);
            inputs = operator.inputs();
            if let Rel::Shared(reader) = operator {
                let definition = self.definitions.get(reader.definition.0 as usize)?;
                (_, column) = *reader.columns.iter().find(|(own, _)| *own == column)?;
                inputs = std::slice::from_ref(&definition.root);
                continue;
            }
            let Some(binding) = operator.bindings().iter().find(|binding| binding.column == column) else { continue };
            let keys = match operator {
                Rel::Aggregate { grouping, .. } => &grouping.keys,
                Rel::Window { window, .. } => &window.partition,
                _ => {
                    column = self.symbols.column(self.unconverted(binding.scalar))?;
                    continue;
                }
            };
            return Some(Computation { call: &self.symbols[binding.scalar], operator, input: inputs[0], keys });
        }
    }
}

impl Computation<'_> {
    pub fn key_terms(&self, query: QueryContext) -> Scalars {
        self.keys.iter().map(|key| query.symbols.read(key)).collect()
    }

    /// The mean rows of a group or partition.
    pub fn rows_per_group(&self, estimates: &Estimates, query: QueryContext) -> f64 {
        let (groups, _) = estimates.grouped(query, self.input, self.keys);
        (estimates[self.input].rows() / groups).max(1.0)
    }
}

impl SelectivityEstimator<'_, '_> {
    /// The selectivity of HAVING or QUALIFY: of the result of a computation lying in the ranges.
    pub fn by_computation(&self, subject: ScalarId, values: &Values, ranges: &Ranges) -> Option<Selectivity> {
        let computation = self.query.computation_of(self.inputs, subject)?;
        let fraction = match computation.operator {
            Rel::Window { window, .. } => self.qualifying(&computation, window, ranges)?,
            _ => self.having(&computation, ranges)?,
        };
        let (_, of_groups) = self.estimates.grouped(self.query, computation.input, computation.keys);
        Some(Selectivity {
            fraction: fraction_of(fraction, values.applied_selectivity),
            confidence: of_groups.min(Confidence::Low),
        })
    }
}
