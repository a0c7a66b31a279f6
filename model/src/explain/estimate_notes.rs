//! Notes on what Teradata knows when it plans, and we cannot.

use itertools::Itertools;
use spoolcast_algebra::{Comparison, Op, Scalar, SourceId};

use super::describer::Describer;
use crate::physical::Step;

impl Describer<'_> {
    pub(super) fn estimate_notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for read in self.physical.steps.iter().flat_map(Step::table_reads) {
            notes.extend(self.notes_on_sampled_indexes(read.source));
            if read.partitions.is_some_and(|surviving| surviving > 1) {
                notes.extend(self.note_on_generic_plan(read.source));
            }
        }
        notes.into_iter().unique().collect()
    }

    /// Teradata counts the values of a NUSI on one AMP, and uses that for equalities (manual, pp. 107-110).
    fn notes_on_sampled_indexes(&self, source: SourceId) -> impl Iterator<Item = String> {
        let query = self.query;
        let table = query.table(source);
        let is_equated = move |&position: &usize| {
            self.tests_of(source, position).any(|test| matches!(test.op, Op::Compare(Comparison::Eq) | Op::In))
        };
        let sampled = table.secondary_indexes.iter().filter(move |index| {
            !index.unique
                && query.statistic_on(source, &index.columns).is_none()
                && index.columns.iter().all(is_equated)
        });
        sampled.map(|index| {
            let columns = index.columns.iter().map(|&position| &table.columns[position].name).join(", ");
            format!(
                "The index on {} ({columns}) has no statistics: Teradata samples it, so its estimates and plan may differ.",
                table.name
            )
        })
    }

    /// A request's first run is planned with its parameters' values, and that plan may be kept (manual, pp. 21-24).
    fn note_on_generic_plan(&self, source: SourceId) -> Option<String> {
        let query = self.query;
        let has_parameter =
            |test: &Scalar| test.args.iter().any(|&arg| query.is_constant(arg) && query.has_parameter(arg));
        let columns = &query.partitions(source)?.columns;
        let &position = columns.iter().find(|&&position| self.tests_of(source, position).any(has_parameter))?;
        let table = query.table(source);
        Some(format!(
            "This is the generic plan. Given the value that {}.{} is compared with, Teradata may read fewer partitions.",
            table.name, table.columns[position].name
        ))
    }

    /// The statement's comparisons of a table's column.
    fn tests_of(&self, source: SourceId, position: usize) -> impl Iterator<Item = &Scalar> {
        let symbols = self.query.symbols;
        let column = symbols.table_column(source, position).map(|column| symbols.read(column));
        column.into_iter().flat_map(|column| {
            symbols
                .scalars()
                .filter(move |test| matches!(test.op, Op::Compare(_) | Op::In) && test.args.contains(&column))
        })
    }
}
