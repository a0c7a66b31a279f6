//! A design as a SQL script, whose comments say what it gains.

use std::fmt;

use itertools::Itertools;
use spoolcast_algebra::DataType;
use spoolcast_report::{Grid, words};

use super::usage::{Usage, Use, Used};
use super::{Aspect, Design, DesignOptions, Proposal};
use crate::planner::UnreadCode;
use crate::whatif::change::{Change, Spread, TableChange, same_columns};
use crate::whatif::comparison::amount;
use crate::whatif::migration::{Migration, comment};

/// What the search had to leave out or assume.
pub(super) fn notes(usage: &Usage, options: &DesignOptions, changes: &[Change], unread: &UnreadCode) -> Vec<String> {
    let tables = |keep: fn(&Used) -> bool| {
        usage.tables.iter().filter(|it| keep(it)).map(|it| it.table().name.to_string()).collect_vec()
    };
    let ranged = usage.uses.keys().filter(|(key, way)| *way == Use::Range && key.columns.len() == 1);
    let unbounded = ranged.filter_map(|(key, _)| {
        let used = &usage.tables[key.table];
        let column = &used.table().columns[key.columns[0]];
        let is_wanted = column.ty == DataType::Date && options.aspects.contains(&Aspect::Partitioning);
        let is_bounded = used.statistic(&key.columns).is_some_and(|it| it.min.is_some() && it.max.is_some());
        (is_wanted && !is_bounded).then(|| format!("{}.{}", used.table().name, column.name))
    });
    let joined = usage.joins.keys().flatten().sorted().dedup();
    let unmeasured = joined.filter_map(|key| {
        let used = &usage.tables[key.table];
        let is_wanted = options.aspects.contains(&Aspect::PrimaryIndex) && !options.keeps(used.table());
        let is_present = used.table().primary_index.as_ref().is_some_and(|it| same_columns(&it.columns, &key.columns));
        if !is_wanted || is_present || Spread::of(&used.catalog, used.id, &key.columns).is_some() {
            return None;
        }
        Some(format!("{} ({})", used.table().name, used.names(&key.columns).join(", ")))
    });
    let partitioned = changes.iter().filter_map(|change| match change {
        Change::Table { table, change: TableChange::Partitioning(Some(_)) } => Some(table.clone()),
        _ => None,
    });
    let notes = [
        ("the design takes no account of the code that is not planned, at", unread.places().collect()),
        ("extend the ranges before the values outgrow them, for", partitioned.collect()),
        ("no primary index is tried without statistics that show its spread, as on", unmeasured.collect()),
        ("a MERGE or upsert fixes the primary index and partitioning of", tables(|it| it.is_merged)),
        ("the script gives one name to different tables, which are left alone:", tables(|it| it.is_ambiguous)),
        ("row counts are assumed for", tables(|it| it.statistics().row_count().is_none())),
        ("partitioning needs the least and greatest value, which the statistics lack for", unbounded.collect()),
    ];
    let notes = notes.into_iter().filter(|(_, names)| !names.is_empty());
    notes.map(|(what, names)| format!("{what} {}", words::clip(&names.join(", "), 400))).collect()
}

impl Design {
    /// The gains, and the statements that get worse.
    pub fn report(&self) -> String {
        let is_priced = |it: &&Proposal| it.aspect != Aspect::Statistics || it.gain.is_some();
        let (priced, unpriced): (Vec<_>, Vec<_>) = self.proposals.iter().partition(is_priced);
        let mut parts = match priced.is_empty() {
            true => vec!["No change of design is predicted to pay.".to_owned()],
            false => vec![self.totals(), self.gains(&priced), self.losers()],
        };
        if !unpriced.is_empty() {
            parts.push(words::wrapped(&format!(
                "Joins and conditions lack statistics on {}. What those gain is not known until they are collected: \
                 design again then.",
                words::plural(unpriced.len(), "column")
            )));
        }
        parts.extend(self.notes.iter().map(|note| words::wrapped(&format!("Note: {note}."))));
        parts.iter().map(|part| part.trim_end()).join("\n\n")
    }

    fn totals(&self) -> String {
        let [load, new_load] = self.loads.map(|cost| amount(self.comparison.objective, cost));
        let [bytes, new_bytes] = self.storage.map(words::bytes);
        let summary = self.comparison.summary();
        format!(
            "{summary}\nAssumed loads: {load} before, {new_load} after. Permanent space: {bytes} before, {new_bytes} after."
        )
    }

    fn gains(&self, proposals: &[&Proposal]) -> String {
        let mut grid = Grid::new(&[">Gain", ">alone", ">space", "change"]);
        for Proposal { changes, gain, gain_alone, bytes, worse, .. } in proposals {
            let sign = if *bytes < 0.0 { "-" } else { "+" };
            let space = (bytes.abs() >= 1.0).then(|| format!("{sign}{}", words::bytes(bytes.abs())));
            let worse = (!worse.is_empty()).then(|| format!("  worse for {}", words::clip(&worse.join(", "), 80)));
            let change = changes.iter().map(|change| words::clip(&change.to_string(), 160)).chain(worse).join("\n");
            let [gain, alone] = [gain, gain_alone].map(|gain| gain.map(|it| amount(self.comparison.objective, it)));
            grid.row([gain, alone, space, Some(change)].map(Option::unwrap_or_default));
        }
        format!("{grid}Gain is what the design would lose without the change; alone, what it saves with no other.")
    }

    fn losers(&self) -> String {
        match &self.comparison.losers()[..] {
            [] => "No statement gets worse.".into(),
            losers => self.comparison.grid("Worse", losers).to_string(),
        }
    }

    /// The report and the checks as comments, then `statements`.
    pub fn script(&self, statements: &str) -> String {
        let risks = self.migration.risks.iter();
        let checks = risks.map(|risk| {
            let message = words::wrapped(&format!("Check first: {}", risk.message));
            format!("{message}\n    {}", risk.check.replace('\n', "\n    "))
        });
        let comments = [self.report()].into_iter().chain(checks).join("\n\n");
        [&comment(&comments), statements].iter().filter(|part| !part.is_empty()).join("\n\n") + "\n"
    }
}

/// A script that `whatif --with` takes.
impl fmt::Display for Design {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Migration { ddl, steps, .. } = &self.migration;
        if steps.iter().any(|step| step.starts_with("RENAME ")) {
            let warning =
                "These define tables that have rows. Do not drop those: --migrate prints a script that moves them.";
            return f.write_str(&self.script(&format!("{}\n{ddl}", comment(warning))));
        }
        f.write_str(&self.script(ddl))
    }
}
