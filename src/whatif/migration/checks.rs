//! The queries that show whether a table's rows suit its new design.

use itertools::Itertools;
use spoolcast_algebra::DataType;
use spoolcast_catalog::Level;
use spoolcast_sql::{self as sql, Decline, PartitioningText};

use super::bteq::{COUNT, count_of};
use super::{Redesign, Risk, table_name};
use crate::whatif::change::{Spread, same_columns};

/// The greatest number that a partitioning expression other than RANGE_N and CASE_N may give (documented).
const LAST_PARTITION: u32 = 65_535;

pub(super) struct RowCheck {
    message: String,
    /// Without a lock or a semicolon.
    pub query: String,
    /// Whether the query counts rows that would be lost or refused. Any other is for the reader to judge.
    pub is_binding: bool,
}

impl RowCheck {
    fn binding(message: &str, query: String) -> Self {
        Self { message: format!("{message} The check must count no rows."), query, is_binding: true }
    }

    pub fn risk(&self) -> Risk {
        Risk { message: self.message.clone(), check: format!("LOCKING ROW FOR ACCESS\n{};", self.query) }
    }
}

/// Those for conversions come first: the others convert too, and could fail on the rows that these find.
pub(super) fn of(redesign: &Redesign) -> Result<Vec<RowCheck>, Decline> {
    let losses = redesign.conversions.iter().flat_map(|conversion| &conversion.losses);
    let mut checks =
        losses.map(|loss| RowCheck::binding(&loss.message, count_where(redesign, &loss.condition))).collect_vec();
    checks.extend(keys(redesign));
    checks.extend(duplicate_rows(redesign)?);
    checks.extend(partitions(redesign)?);
    checks.extend(spread(redesign));
    for check in &checks {
        sql::read_strictly(redesign.before, &check.query)?;
    }
    Ok(checks)
}

fn count_where(redesign: &Redesign, condition: &str) -> String {
    format!("SELECT {COUNT} FROM {} WHERE {condition}", table_name(redesign.old))
}

/// Whether a column of the new table takes values for equal that the old one tells apart by their case. No other
/// conversion that passes its checks merges values.
fn becomes_case_blind(redesign: &Redesign, at: usize) -> bool {
    let is_case_specific = |ty: DataType| ty.text().map(|text| text.case_specific);
    let before = redesign.old_position(at).and_then(|at| is_case_specific(redesign.old.columns[at].ty));
    before == Some(true) && is_case_specific(redesign.new.columns[at].ty) == Some(false)
}

/// Whether a key of the old table makes some columns of the new one unique.
fn is_key(redesign: &Redesign, columns: &[usize]) -> bool {
    let kept = columns.iter().filter(|&&at| !becomes_case_blind(redesign, at));
    let kept = kept.filter_map(|&at| redesign.old_position(at)).collect_vec();
    redesign.old.keys().any(|key| key.iter().all(|at| kept.contains(at)))
}

/// Counts the values of some columns of the new table that several rows would have. Added columns are the same in
/// every row.
fn count_duplicates(redesign: &Redesign, columns: &[usize]) -> String {
    let value = |&at: &usize| {
        let name = sql::name(&redesign.old.columns[redesign.old_position(at)?].name);
        Some(if becomes_case_blind(redesign, at) { format!("UPPER({name})") } else { name })
    };
    let values = columns.iter().filter_map(value).join(", ");
    let grouping = if values.is_empty() { values } else { format!(" GROUP BY {values}") };
    let table = table_name(redesign.old);
    count_of(&format!("SELECT {COUNT} AS repeats FROM {table}{grouping} HAVING {COUNT} > 1"))
}

fn keys(redesign: &Redesign) -> Vec<RowCheck> {
    let new_keys = redesign.new.keys().filter(|key| !is_key(redesign, key));
    let check = |key: &[usize]| {
        let message = format!(
            "Loads fail wherever two rows of {} agree on ({}), now or later.",
            table_name(redesign.old),
            super::column_list(redesign.new, key)
        );
        RowCheck::binding(&message, count_duplicates(redesign, key))
    };
    new_keys.map(check).collect()
}

/// A SET table drops duplicate rows without an error, and a MULTISET table keeps them without one.
fn duplicate_rows(redesign: &Redesign) -> Result<Option<RowCheck>, Decline> {
    let Redesign { old, new, .. } = *redesign;
    let all = (0..new.columns.len()).collect_vec();
    let merges_values = all.iter().any(|&at| becomes_case_blind(redesign, at));
    let may_lose_rows = !new.multiset && (old.multiset || merges_values) && !is_key(redesign, &all);
    let may_gain_rows = new.multiset && !old.multiset && new.keys().next().is_none();
    let table = table_name(old);
    let comparable = all.iter().copied().filter(|&at| !matches!(new.columns[at].ty, DataType::Large(_))).collect_vec();
    if may_gain_rows {
        let message = format!(
            "As a MULTISET table, {table} keeps any row that a load repeats. The check must still count no rows once \
             the loads have run."
        );
        return Ok(Some(RowCheck { message, query: count_duplicates(redesign, &comparable), is_binding: false }));
    }
    if !may_lose_rows {
        return Ok(None);
    }
    if comparable != all {
        return Err(Decline::Unsafe(format!("`{}` could lose duplicate rows, which its large objects hide", old.name)));
    }
    let message = format!("As a SET table, {table} loses the rows that it takes for duplicates.");
    Ok(Some(RowCheck::binding(&message, count_duplicates(redesign, &all))))
}

/// Ranges that follow CURRENT_DATE move when the table is created again, even though their text stays.
fn partitions(redesign: &Redesign) -> Result<Vec<RowCheck>, Decline> {
    let Redesign { old, new, .. } = *redesign;
    let Some(partitioning) = &new.partitioning else { return Ok(Vec::new()) };
    if redesign.is_in_place() {
        return Ok(Vec::new());
    }
    let text = PartitioningText::of(partitioning)?;
    let mut checks = Vec::new();
    for (at, level) in partitioning.levels.iter().enumerate() {
        if old.partitioning == new.partitioning && !text.follows_the_date(at) {
            continue;
        }
        let columns = partitioning.level_columns(level);
        if columns.iter().any(|&at| redesign.old_position(at).is_none()) {
            return Err(Decline::Unsafe(format!("`{}` would be partitioned on a column that it lacks", old.name)));
        }
        let is_nullable = columns.iter().any(|&at| new.columns[at].nullable);
        let number = text.expression(at);
        let condition = match level {
            Level::Range { rest, .. } | Level::Case { rest, .. } if rest.no_match && (rest.unknown || !is_nullable) => {
                continue;
            }
            Level::Range { .. } | Level::Case { .. } => format!("{number} IS NULL"),
            Level::Expression(_) => format!("COALESCE({number}, 0) NOT BETWEEN 1 AND {LAST_PARTITION}"),
        };
        let message = format!("A row that fits no partition of {} fails its load, now or later.", table_name(old));
        checks.push(RowCheck::binding(&message, count_where(redesign, &condition)));
    }
    Ok(checks)
}

fn spread(redesign: &Redesign) -> Option<RowCheck> {
    let Redesign { old, new, after, id, .. } = *redesign;
    let columns = &new.primary_index.as_ref()?.columns;
    let hashed: Vec<usize> = columns.iter().map(|&at| redesign.old_position(at)).collect::<Option<_>>()?;
    if old.primary_index.as_ref().is_some_and(|index| same_columns(&index.columns, &hashed)) {
        return None;
    }
    if Spread::of(after, id, columns).is_some_and(Spread::is_surely_even) {
        return None;
    }
    let slower = if new.multiset || new.keys().next().is_some() { "" } else { ", and slow a SET table's loads" };
    let message = format!(
        "Frequent values of ({}) would fill one AMP{slower}. The check should list all {} AMPs, with about equal counts.",
        super::column_list(old, &hashed),
        after.system.amps
    );
    let values = hashed.iter().map(|&at| &redesign.conversions[at].value).join(", ");
    let query = format!(
        "SELECT HASHAMP(HASHBUCKET(HASHROW({values}))), {COUNT} FROM {} GROUP BY 1 ORDER BY 2 DESC",
        table_name(old)
    );
    Some(RowCheck { message, query, is_binding: false })
}
