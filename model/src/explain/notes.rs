//! What a plan says besides its steps: how they hang together, what was assumed, and what is not modelled.

use itertools::Itertools;
use spoolcast_algebra::TableId;

use super::describer::Describer;
use crate::estimate::depends_on_today;
use crate::physical::{Join, Operator, Step};

impl Describer<'_> {
    pub(super) fn step_notes(&self, index: usize) -> Vec<String> {
        let physical = self.physical;
        let step = &physical.steps[index];
        let mut notes = Vec::new();
        if let Operator::Join(Join { null_check: Some(spool), .. }) = step.operator {
            let spool = physical.spool_number(spool);
            notes.push(format!("Spool {spool} says whether the subquery has a NULL or is empty."));
        }
        for split in physical.writes(step).filter_map(|spool| physical[spool].split.as_ref()) {
            let key = self.text(split.key);
            let spool = physical.spool_number(split.spool);
            notes.push(format!("Rows in which {key} is {} are split off into Spool {spool}.", split.value));
        }
        for recursion in physical.loops.iter().filter(|recursion| recursion.steps.end == index + 1) {
            let next = physical.spool_number(recursion.next);
            let round = physical.spool_number(recursion.round);
            let first = physical.steps[recursion.steps.start].number;
            notes.push(format!(
                "If Spool {next} has rows, they replace those of Spool {round}, and the plan goes back to step {first}."
            ));
        }
        notes
    }

    /// What was assumed, and what could change the plan but is not modelled.
    pub(super) fn plan_notes(&self) -> Vec<String> {
        let reads = self.physical.steps.iter().flat_map(Step::table_reads);
        let tables = reads.map(|read| self.query.symbols[read.source].table).unique().collect_vec();
        let mut notes = Vec::new();
        notes.extend(self.note_on_unknown_sizes(&tables));
        notes.extend(self.estimate_notes());
        notes.extend(self.note_on_feedback());
        let catalog = self.query.catalog;
        if depends_on_today(catalog, self.query.symbols) {
            notes.push(format!("CURRENT_DATE is taken to be {} (setting today).", catalog.system.current_date()));
        }
        let sums_early = |step: &Step| matches!(step.operator, Operator::Sum { partial: true, global: true, .. });
        if self.physical.steps.iter().any(sums_early) {
            notes.push(
                "SORT/GROUP is not modelled: Teradata may group in a retrieve, in place of a global partial SUM."
                    .into(),
            );
        }
        if !self.physical.loops.is_empty() {
            let rounds = self.query.catalog.system.recursion_depth;
            notes.push(format!("The recursive query is assumed to take {rounds} rounds (setting recursion_depth)."));
        }
        let join_indexes =
            tables.iter().copied().chain(self.target()).flat_map(|table| &self.query.catalog.table(table).join_indexes);
        for name in join_indexes.filter(|index| !index.is_modelled).map(|index| &index.name).unique() {
            notes.push(format!(
                "Join index {name} is of a form that is not modelled: Teradata may read it instead, and keeps it up."
            ));
        }
        notes.extend(self.note_on_maps(&tables));
        notes.extend(self.limit_notes());
        notes
    }

    fn note_on_feedback(&self) -> Option<String> {
        let mut reads = self.physical.steps.iter().flat_map(Step::table_reads);
        let is_guessed = reads.any(|read| read.partitions_after_feedback.is_some());
        let by_statistics =
            |(scalar, value): &(_, _)| format!("{} is taken to be {value}, by statistics", self.text(*scalar));
        let guess = is_guessed.then(|| "no statistic gives the value, so the partitions are a guess".to_owned());
        let how = self.prepared.fed_back.iter().map(by_statistics).chain(guess).join("; ");
        if how.is_empty() {
            return None;
        }
        Some(format!(
            "Incremental planning eliminates partitions once the subquery has run: {how}. A plain EXPLAIN shows the \
             plan without that (setting incremental_planning)."
        ))
    }

    fn note_on_unknown_sizes(&self, tables: &[TableId]) -> Option<String> {
        let catalog = self.query.catalog;
        let unknown = tables.iter().filter(|&&table| catalog.statistics(table).row_count().is_none());
        let unknown = unknown.filter(|&&table| catalog.table(table).defined_as.is_none());
        let names = unknown.map(|&table| &catalog.table(table).name).join(", ");
        if names.is_empty() {
            return None;
        }
        let rows = catalog.system.default_rows;
        Some(format!("No row count is known for {names}: {rows} rows are assumed (setting default_rows)."))
    }

    fn note_on_maps(&self, tables_read: &[TableId]) -> Option<String> {
        let working = self.physical.map.as_ref()?;
        let catalog = self.query.catalog;
        let tables = tables_read.iter().copied().chain(self.target()).unique().map(|table| catalog.table(table));
        let elsewhere = tables.filter(|table| !catalog.map_of(table, self.system).is_colocated_with(working));
        let names = elsewhere.map(|table| &table.name).join(", ");
        if names.is_empty() {
            return None;
        }
        let amps = working.amps;
        Some(format!(
            "The plan works in a map of {amps} AMPs, and another map holds {names}. No join relies on the primary index \
             of a table in another map, though Teradata joins two that lie together in place."
        ))
    }
}
