//! What a plan says besides its steps: locks, doubts about skew, assumptions, and what is not modelled.

use itertools::Itertools;
use spoolcast_algebra::{self as algebra, Action, TableId};
use spoolcast_catalog::Lifetime;

use super::Describer;
use crate::physical::{Destination, Operator, Route, Rows, Spool, Step, TableRead};
use crate::steps::{Amps, Lock, LockLevel, Severity, SkewRange};

fn table_reads(step: &Step) -> impl Iterator<Item = &TableRead> {
    step.inputs.iter().filter_map(|input| if let Rows::Table(read) = &input.rows { Some(read) } else { None })
}

impl Describer<'_> {
    /// The tables that a step reads or changes.
    fn tables(&self, step: &Step) -> Vec<TableId> {
        let read = table_reads(step).map(|read| self.query.symbols[read.source].table);
        read.chain(self.target().filter(|_| step.destination == Destination::Action)).collect()
    }

    /// Table locks for the lock step, and row hash locks for a step on few AMPs. Volatile tables need none.
    pub(super) fn locks(&self, step: &Step) -> Vec<Lock> {
        if step.amps == Amps::All && !matches!(step.operator, Operator::Lock) {
            return Vec::new();
        }
        let everywhere =
            self.physical.steps.iter().filter(|step| step.amps == Amps::All).flat_map(|step| self.tables(step));
        let everywhere = everywhere.unique().collect_vec();
        let locks = |tables: &[TableId], level| {
            let shared =
                tables.iter().filter(|&&table| self.query.catalog.table(table).lifetime == Lifetime::Permanent);
            let lock = |&table: &TableId| Lock {
                table: self.query.catalog.table(table).name.to_string(),
                severity: self.severity(table),
                level,
            };
            shared.map(lock).collect_vec()
        };
        if step.amps != Amps::All {
            let own = self.tables(step).into_iter().unique().filter(|table| !everywhere.contains(table));
            return locks(&own.collect_vec(), LockLevel::RowHash);
        }
        let proxies = locks(&everywhere, LockLevel::Proxy).into_iter().filter(|lock| lock.severity != Severity::Access);
        proxies.chain(locks(&everywhere, LockLevel::Table)).collect()
    }

    fn severity(&self, table: TableId) -> Severity {
        let space = self.prepared.space();
        let asked = space
            .locks
            .iter()
            .filter(|lock| lock.table.is_none_or(|locked| locked == table))
            .map(|lock| lock.level)
            .max();
        let asked = asked.map(|level| match level {
            algebra::LockLevel::Access => Severity::Access,
            algebra::LockLevel::Read => Severity::Read,
            algebra::LockLevel::Write => Severity::Write,
            algebra::LockLevel::Exclusive => Severity::Exclusive,
        });
        match space.action {
            Action::CollectStatistics { .. } => Severity::Access,
            _ if self.target() == Some(table) => asked.map_or(Severity::Write, |asked| asked.max(Severity::Write)),
            _ => asked.unwrap_or(Severity::Read),
        }
    }

    pub(super) fn skew_range(&self, spool: &Spool) -> Option<SkewRange> {
        let (Route::Hashed(keys), None) = (&spool.route, &spool.split) else { return None };
        let (column, low, high) =
            self.prepared.estimates.skew_doubt(self.query, spool.class, *keys.iter().exactly_one().ok()?)?;
        let amps = f64::from(self.system.amps);
        let skew = |hot: f64| (hot * amps + 1.0 - hot).min(spool.rows);
        let quoted = |name: &algebra::Name| format!("\"{}\"", name.as_str().replace('"', "\"\""));
        let table = &self.query.table(self.query.source_of(column)?).name;
        let table = table.database.iter().chain([&table.name]).map(quoted).join(".");
        let column = quoted(&self.query.symbols[self.query.symbols.column(column)?].name);
        let query = format!("SELECT TOP 5 {column}, COUNT(*) FROM {table} GROUP BY 1 ORDER BY 2 DESC;");
        let (low, high) = (skew(low).min(spool.skew), skew(high).max(spool.skew));
        (high > 2.0 * low).then_some(SkewRange { low, high, query })
    }

    pub(super) fn step_notes(&self, at: usize) -> Vec<String> {
        let (physical, step, mut notes) = (self.physical, &self.physical.steps[at], Vec::new());
        if let Operator::Join(crate::physical::Join { null_check: Some(spool), .. }) = step.operator {
            notes.push(format!(
                "Spool {} says whether the subquery has a NULL or is empty.",
                physical.spool_number(spool)
            ));
        }
        for split in physical.writes(step).filter_map(|spool| physical[spool].split.as_ref()) {
            let (key, spool) = (self.text(split.key), physical.spool_number(split.spool));
            notes.push(format!("Rows in which {key} is {} are split off into Spool {spool}.", split.value));
        }
        for each in physical.loops.iter().filter(|each| each.steps.end == at + 1) {
            let [next, round] = [each.next, each.round].map(|spool| physical.spool_number(spool));
            let first = physical.steps[each.steps.start].number;
            notes.push(format!(
                "If Spool {next} has rows, they replace those of Spool {round}, and the plan goes back to step {first}."
            ));
        }
        notes
    }

    /// What was assumed, and what could change the plan but is not modelled.
    pub(super) fn notes(&self) -> Vec<String> {
        let (catalog, mut notes) = (self.query.catalog, Vec::new());
        let read = self
            .physical
            .steps
            .iter()
            .flat_map(table_reads)
            .map(|read| self.query.symbols[read.source].table)
            .unique()
            .collect_vec();
        let names =
            |tables: &mut dyn Iterator<Item = &TableId>| tables.map(|&table| &catalog.table(table).name).join(", ");
        let unsized_tables = names(&mut read.iter().filter(|&&table| catalog.statistics(table).row_count().is_none()));
        if !unsized_tables.is_empty() {
            notes.push(format!(
                "No row count is known for {unsized_tables}: {} rows are assumed (setting default_rows).",
                catalog.system.default_rows
            ));
        }
        if !self.physical.loops.is_empty() {
            notes.push(format!(
                "The recursive query is assumed to take {} rounds (setting recursion_depth).",
                catalog.system.recursion_depth
            ));
        }
        let unused =
            read.iter().flat_map(|&table| &catalog.table(table).join_indexes).filter(|index| index.copy.is_none());
        for name in unused.map(|index| &index.name).unique() {
            notes.push(format!(
                "Join index {name} is multi-table or aggregate, which is not modelled: Teradata may read it instead."
            ));
        }
        let tables = || read.iter().copied().chain(self.target()).unique();
        let maps = tables().filter_map(|table| catalog.table(table).map.as_ref()).unique().collect_vec();
        if maps.len() > 1 {
            let placed = tables()
                .map(|table| catalog.table(table))
                .filter_map(|table| Some(format!("{} in {}", table.name, table.map.as_ref()?)));
            notes.push(format!(
                "Maps are not modelled ({}): Teradata may move rows that are taken to be co-located.",
                placed.format(", ")
            ));
        }
        notes
    }
}
