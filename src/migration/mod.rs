//! From one design to another on a real system: the DDL, the steps, and what to check first.

use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;
use spoolcast_algebra::{Charset, DataType, Name, ObjectName};
use spoolcast_catalog::{Catalog, Index, JoinIndex, Level, Lifetime, Statistics, Subject, Table, TableColumn};
use spoolcast_sql as sql;

use crate::change::same_columns;
use crate::{Change, Result, TableChange};

/// What it takes to make some changes. Settings, row counts and hidden indexes have no DDL, and leave it empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Migration {
    /// The new design, as `whatif --with` takes it: CREATE TABLE stands for a table that has to be rebuilt.
    pub ddl: String,
    /// The statements, and comments, that take a table with its rows to the new design.
    pub steps: Vec<String>,
    pub risks: Vec<Risk>,
}

/// How a change could lose data, fail a load or do harm that the statistics do not show.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Risk {
    /// A sentence or two, which also say how to read the check's answer.
    pub message: String,
    /// A query to run on the table as it is now.
    pub check: String,
}

impl Migration {
    /// What it takes to make `changes`, in order. Each table is rebuilt at most once.
    pub fn of(before: &Catalog, changes: &[Change]) -> Result<Self> {
        let mut after = before.clone();
        changes.iter().try_for_each(|change| change.apply(&mut after))?;
        let (mut all, mut ddl) = (Self::default(), Vec::new());
        for (id, old) in before.tables().filter(|&(id, old)| !Arc::ptr_eq(old, after.table(id))) {
            let tables = Tables { old, new: after.table(id) };
            let (own, steps) = tables.statements(after.statistics(id));
            ddl.extend(own);
            all.steps.extend(steps);
            all.risks.extend(tables.risks(&after, after.statistics(id)));
        }
        for statement in changes.iter().filter_map(|change| statistics_statement(&after, change)) {
            ddl.push(statement.clone());
            all.steps.push(statement);
        }
        Ok(Self { ddl: ddl.join("\n"), ..all })
    }
}

fn statistics_statement(catalog: &Catalog, change: &Change) -> Option<String> {
    let (verb, table, columns) = match change {
        Change::Table { table, change: TableChange::CollectStatistics(columns) } => ("COLLECT", table, columns),
        Change::Table { table, change: TableChange::DropStatistics(columns) } => ("DROP", table, columns),
        _ => return None,
    };
    let table = catalog.table(catalog.find_table(&table.as_str().into()).ok()?);
    let names = columns.iter().map(|name| sql::name(&Name::new(name))).join(", ");
    let target = if columns.is_empty() { names } else { format!("COLUMN ({names}) ") };
    Some(format!("{verb} STATISTICS {target}ON {};", sql::object_name(&table.name)))
}

fn column_list(table: &Table, positions: &[usize]) -> String {
    positions.iter().map(|&at| sql::name(&table.columns[at].name)).join(", ")
}

/// The indexes of `these` that `those` lacks, hidden or not.
fn only_in<'a>(these: &'a Table, those: &'a Table) -> impl Iterator<Item = &'a Index> {
    let shown = |index: &Index| Index { hidden: false, ..index.clone() };
    these.secondary_indexes.iter().filter(move |own| !those.secondary_indexes.iter().any(|it| shown(it) == shown(own)))
}

/// One table before and after.
struct Tables<'a> {
    old: &'a Table,
    new: &'a Table,
}

impl Tables<'_> {
    /// The DDL and the steps.
    fn statements(&self, statistics: &Statistics) -> (Vec<String>, Vec<String>) {
        let Self { old, new } = *self;
        let name = sql::object_name(&new.name);
        let is_new = |index: &&JoinIndex| !old.join_indexes.iter().any(|it| it.name == index.name);
        let join_indexes = new.join_indexes.iter().filter(is_new).filter_map(|it| self.create_join_index(it));
        let dropped =
            only_in(old, new).map(|index| format!("DROP INDEX ({}) ON {name};", column_list(old, &index.columns)));
        let indexes = dropped.chain(only_in(new, old).map(|index| self.create_index(index))).collect_vec();
        let bare = |table: &Table| Table { secondary_indexes: Vec::new(), join_indexes: Vec::new(), ..table.clone() };
        // A volatile table gets its indexes when it is created, or not at all.
        let in_place = bare(old) == bare(new) && (new.lifetime != Lifetime::Volatile || indexes.is_empty());
        let (mut ddl, mut steps) = match (in_place, new.lifetime) {
            (true, _) => (indexes.clone(), indexes),
            (_, Lifetime::Permanent) => (vec![sql::table_ddl(new)], self.rebuild(statistics)),
            (_, lifetime) => {
                let first = match lifetime {
                    Lifetime::Volatile => {
                        format!("-- Where the script creates {name}, create it so and fill it with INSERT:")
                    }
                    _ => format!("DROP TABLE {name};"),
                };
                (vec![sql::table_ddl(new)], vec![first, sql::table_ddl(new)])
            }
        };
        for statement in join_indexes {
            ddl.push(statement.clone());
            steps.push(statement);
        }
        (ddl, steps)
    }

    fn create_index(&self, index: &Index) -> String {
        let unique = if index.unique { "UNIQUE " } else { "" };
        let name = index.name.as_ref().map_or(String::new(), |name| sql::name(name) + " ");
        let order =
            index.ordered_by.map_or(String::new(), |at| format!(" ORDER BY VALUES ({})", column_list(self.new, &[at])));
        let (columns, table) = (column_list(self.new, &index.columns), sql::object_name(&self.new.name));
        format!("CREATE {unique}INDEX {name}({columns}){order} ON {table};")
    }

    fn create_join_index(&self, index: &JoinIndex) -> Option<String> {
        let copy = index.copy.as_ref()?;
        let (name, table) = (sql::object_name(&index.name), sql::object_name(&self.new.name));
        let (columns, keys) = (column_list(self.new, &copy.columns), column_list(self.new, &copy.primary_index));
        let row_id = if copy.has_row_id { ", ROWID" } else { "" };
        let show = |(symbols, condition): &(_, _)| sql::scalar(symbols, *condition, &Default::default(), false);
        let filter = copy.filter.as_ref().map_or(String::new(), |filter| format!(" WHERE {}", show(filter)));
        Some(format!(
            "CREATE JOIN INDEX {name} AS SELECT {columns}{row_id} FROM {table}{filter} PRIMARY INDEX ({keys});"
        ))
    }

    /// A populated table cannot change its primary index or its columns' types, so it is copied.
    fn rebuild(&self, statistics: &Statistics) -> Vec<String> {
        let Self { old, new } = *self;
        let beside =
            |suffix: &str| ObjectName { name: Name::new(format!("{}_{suffix}", new.name.name)), ..new.name.clone() };
        let [name, fresh, retired] = [&new.name, &beside("new"), &beside("old")].map(sql::object_name);
        let values = self.columns().map(|(before, after)| match (before.ty.text(), after.ty.text()) {
            (Some(from), Some(to)) if from.charset != to.charset => {
                format!("TRANSLATE({} USING {}_TO_{})", sql::name(&before.name), from.charset, to.charset)
            }
            _ => sql::name(&before.name),
        });
        let (names, values) =
            (self.columns().map(|(_, after)| sql::name(&after.name)).join(", "), values.collect_vec());
        let copy = match values.join(", ") == names && [old, new].iter().all(|it| it.columns.len() == values.len()) {
            true if old.columns.iter().map(|it| &it.name).eq(new.columns.iter().map(|it| &it.name)) => {
                "SELECT *".into()
            }
            _ => format!("({names})\nSELECT {}", values.join(", ")),
        };
        let mut steps = vec![
            sql::table_ddl(&Table { name: beside("new"), ..new.clone() }),
            format!("INSERT INTO {fresh} {copy} FROM {name};"),
        ];
        let mut subjects = statistics.collected.iter().filter_map(|statistic| match &statistic.subject {
            Subject::Columns(_) if statistic.positions.is_empty() => None,
            Subject::Columns(_) => Some(format!("COLUMN ({})", column_list(new, &statistic.positions))),
            Subject::Partition => Some("COLUMN (PARTITION)".into()),
            Subject::Expression(_) => None,
        });
        let subjects = Some(subjects.join(", ")).filter(|subjects| !subjects.is_empty());
        steps.extend(subjects.map(|subjects| format!("COLLECT STATISTICS {subjects} ON {fresh};")));
        if !old.join_indexes.is_empty() {
            let names = old.join_indexes.iter().map(|index| sql::object_name(&index.name)).join(", ");
            steps.push(format!("-- Drop the join indexes {names} now, and create them again at the end."));
        }
        steps.push(format!("RENAME TABLE {name} TO {retired};"));
        steps.push(format!("RENAME TABLE {fresh} TO {name};"));
        steps.push(format!(
            "-- Move grants, triggers and references to the new table, compare the counts, then drop {retired}."
        ));
        steps
    }

    /// The columns that both have.
    fn columns(&self) -> impl Iterator<Item = (&TableColumn, &TableColumn)> {
        let columns = self.new.columns.iter();
        columns.filter_map(|after| Some((&self.old.columns[self.old.position(after.name.as_str())?], after)))
    }

    /// Whether the new primary index is known to spread the rows: it holds a key, or its most frequent value has less
    /// than a tenth of an AMP's share.
    fn is_even(&self, statistics: &Statistics, amps: u32) -> bool {
        let hashed =
            self.new.primary_index.iter().flat_map(|index| index.columns.iter().copied()).sorted().collect_vec();
        let most = statistics.on(&hashed).and_then(|it| Some(it.mode_frequency?.max(it.nulls.unwrap_or(0.0))));
        let is_rare = most.zip(statistics.row_count()).is_some_and(|(most, rows)| most * f64::from(amps) <= 0.1 * rows);
        is_rare || self.new.keys().any(|key| key.iter().all(|at| hashed.contains(at)))
    }

    fn risks(&self, catalog: &Catalog, statistics: &Statistics) -> Vec<Risk> {
        let Self { old, new } = *self;
        let table = sql::object_name(&old.name);
        let counting = |(message, condition): (String, String)| Risk {
            message: format!("{message} The check must count no rows."),
            check: format!("SELECT COUNT(*) FROM {table} WHERE {condition};"),
        };
        let mut risks = self.columns().flat_map(|(before, after)| losses(before, after)).map(counting).collect_vec();
        let in_old = |index: &Index| {
            index.columns.iter().map(|&at| old.position(new.columns[at].name.as_str())).collect::<Option<Vec<_>>>()
        };
        for key in new.indexes().filter(|index| index.unique).filter_map(in_old) {
            let columns = column_list(old, &key);
            risks.extend((!old.keys().any(|known| known.iter().all(|at| key.contains(at)))).then(|| Risk {
                message: format!(
                    "Loads fail wherever two rows of {table} agree on ({columns}), now or later. The check must return no rows."
                ),
                check: format!("SELECT {columns}, COUNT(*) FROM {table} GROUP BY {columns} HAVING COUNT(*) > 1;"),
            }));
        }
        if let Some(hashed) = new.primary_index.as_ref().and_then(in_old)
            && !old.primary_index.as_ref().is_some_and(|index| same_columns(&index.columns, &hashed))
            && !self.is_even(statistics, catalog.system.amps)
        {
            let columns = column_list(old, &hashed);
            let checks =
                if new.multiset || new.keys().next().is_some() { "" } else { ", and slow a SET table's loads" };
            risks.push(Risk {
                message: format!(
                    "Frequent values of ({columns}) would fill one AMP{checks}. The check's counts should be about equal."
                ),
                check: format!("SELECT HASHAMP(HASHBUCKET(HASHROW({columns}))), COUNT(*) FROM {table} GROUP BY 1 ORDER BY 2 DESC;"),
            });
        }
        for by in new.partitioning.iter().filter(|by| Some(*by) != old.partitioning.as_ref()) {
            for level in &by.levels {
                let nullable = by.level_columns(level).iter().any(|&at| new.columns[at].nullable);
                let (Level::Range { rest, .. } | Level::Case { rest, .. }) = level else { continue };
                if !rest.no_match || (nullable && !rest.unknown) {
                    let condition = format!("{} IS NULL", sql::level_text(level, &by.symbols, &catalog.system));
                    risks.push(counting((
                        format!("A row that fits no partition of {table} fails its load."),
                        condition,
                    )));
                }
            }
        }
        if old.multiset && !new.multiset {
            let columns = column_list(old, &(0..old.columns.len()).collect_vec());
            risks.push(Risk {
                message: format!("As a SET table, {table} loses its duplicate rows. The check must return no rows."),
                check: format!("SELECT {columns} FROM {table} GROUP BY {columns} HAVING COUNT(*) > 1;"),
            });
        }
        risks
    }
}

/// How a column's values could be lost or refused, each with the condition that finds such rows.
fn losses(before: &TableColumn, after: &TableColumn) -> Vec<(String, String)> {
    let (name, ty) = (sql::name(&before.name), after.ty);
    let mut found = Vec::new();
    if before.nullable && !after.nullable {
        found.push((format!("A NULL in {name} fails its load."), format!("{name} IS NULL")));
    }
    match (before.ty.text(), ty.text()) {
        (Some(from), Some(to)) => {
            if (from.charset, to.charset) == (Charset::Unicode, Charset::Latin) {
                let message =
                    format!("LATIN lacks most UNICODE characters: one in {name}, now or later, fails its load.");
                found.push((message, format!("TRANSLATE_CHK({name} USING UNICODE_TO_LATIN) <> 0")));
            }
            if to.length < from.length {
                let condition = format!("CHARACTER_LENGTH(TRIM(TRAILING FROM {name})) > {}", to.length);
                found.push((format!("Longer values of {name} are cut to {} characters.", to.length), condition));
            }
        }
        (Some(_), None) => {
            let changed = match ty.is_integer() {
                true => format!(" OR TRIM({name}) <> CAST(TRYCAST({name} AS {ty}) AS VARCHAR(20))"),
                false => String::new(),
            };
            let message = format!("Values of {name} that are no {ty} fail their load, and leading zeros are lost.");
            found.push((message, format!("{name} IS NOT NULL AND (TRYCAST({name} AS {ty}) IS NULL{changed})")));
        }
        _ if holds(ty, before.ty) => {}
        _ => {
            let message = format!("Values of {name} that {ty:#} cannot hold change, or fail their load and the check.");
            found.push((message, format!("CAST(CAST({name} AS {ty:#}) AS {:#}) <> {name}", before.ty)));
        }
    }
    found
}

/// Whether every value of `narrow` is surely one of `wide`.
fn holds(wide: DataType, narrow: DataType) -> bool {
    let fits = |((precision, scale), (digits, places)): ((u8, u8), (u8, u8))| {
        let spare = u8::from(wide.is_integer() && !narrow.is_integer());
        scale >= places && precision - scale >= digits - places + spare
    };
    wide == narrow || wide.digits().zip(narrow.digits()).is_some_and(fits)
}
