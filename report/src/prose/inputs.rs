//! What EXPLAIN says of a step's inputs.

use spoolcast_model::steps::{Access, Input, Op, Step};

use super::figures::quoted_name;
use crate::{join_methods, words};

/// A spool, or a table. An alias stands in the place of its table's own name.
pub(super) fn name(input: &Input) -> String {
    if let Some(spool) = input.spool {
        return format!("Spool {spool}");
    }
    let table = input.table.as_deref().unwrap_or("?");
    let alias = if input.is_join_index { None } else { words::own_alias(input) };
    match (alias, table.rsplit_once('.')) {
        (Some(alias), Some((database, _))) => quoted_name(&format!("{database}.{alias}")),
        (Some(alias), None) => quoted_name(alias),
        (None, _) => quoted_name(table),
    }
}

/// All that follows "from".
pub(super) fn clause(step: &Step, input: &Input) -> String {
    let mut text = partitions(step, input);
    if input.is_join_index {
        text += "join index table ";
    }
    text += &name(input);
    if let Some(view) = &input.view {
        text += &format!(" in view {}", quoted_name(view));
    }
    if input.last_use {
        text += " (Last Use)";
    }
    let index = index_path(input);
    let lead = if index.is_some() { "a residual condition" } else { "a condition" };
    if let Some(path) = index.or_else(|| scan_path(step, input).map(str::to_owned)) {
        text += &format!(" by way of {path}");
    }
    match &input.condition {
        Some(condition) => text + &format!(" with {lead} of (\"{condition}\")"),
        None if input.spool.is_none() && !is_merged(step) => text + " with no residual conditions",
        None => text,
    }
}

/// Whether the step merges its input into a table, and so names no scan of it but one that matches rows.
fn is_merged(step: &Step) -> bool {
    step.op == Op::Merge || step.detail.as_ref().is_some_and(|detail| detail.starts_with("MERGE"))
}

/// `3 partitions of `. A scan of all that a table has says nothing of them.
fn partitions(step: &Step, input: &Input) -> String {
    let is_eliminated = match input.access {
        Some(Access::AllRows) => false,
        Some(Access::Partitions) => true,
        _ => input.partitions != input.defined_partitions,
    };
    let rows = input.partitions.filter(|_| is_eliminated);
    let link = if step.fast_path { "from" } else { "of" };
    match (rows, input.column_partitions) {
        (Some(rows), Some(columns)) => {
            format!("{} combined partitions ({columns} column partitions) {link} ", rows.saturating_mul(columns))
        }
        (None, Some(1)) => "a single column partition of ".to_owned(),
        (None, Some(columns)) => format!("{columns} column partitions of "),
        (Some(1), None) => format!("a single partition {link} "),
        (Some(rows), None) => format!("{rows} partitions {link} "),
        (None, None) if input.partitions.is_some() && input.access == Some(Access::PrimaryIndex) => {
            "all partitions of ".to_owned()
        }
        (None, None) => String::new(),
    }
}

/// What follows "by way of", for a table that is read through an index.
fn index_path(input: &Input) -> Option<String> {
    let number = input.index_number.map(|number| format!(" # {number}")).unwrap_or_default();
    let mut text = match input.access? {
        Access::PrimaryIndex if input.unique => "the unique primary index".to_owned(),
        Access::PrimaryIndex => "the primary index".to_owned(),
        Access::UniqueIndex => format!("unique index{number}"),
        Access::SecondaryIndex if input.covering && input.index_condition.is_none() => {
            format!("a traversal of index{number}")
        }
        Access::SecondaryIndex => format!("index{number}"),
        Access::AllRows | Access::Partitions | Access::RowId => return None,
    };
    if let Some(condition) = &input.index_condition {
        text += &format!(" \"{}\"", condition.replace('"', ""));
    }
    if input.covering && input.access != Some(Access::PrimaryIndex) {
        text += " without accessing the base table";
    }
    if let Some(spool) = input.row_id_spool {
        text += &format!(" and the bit map in Spool {spool}");
    }
    Some(text)
}

/// What follows "by way of" otherwise.
fn scan_path(step: &Step, input: &Input) -> Option<&'static str> {
    let is_match_scan = step.join.as_ref().is_some_and(|join| join_methods::wording(join.method).reads_by_match_scan);
    match input.access {
        Some(Access::RowId) if step.op != Op::Join => Some("row ids"),
        Some(Access::RowId) => None,
        None if input.spool.is_none() => None,
        Some(Access::AllRows) if is_merged(step) && step.op != Op::Merge => Some("a RowHash match scan"),
        _ if is_merged(step) => None,
        _ if input.cylinder_index => Some("a cylinder index scan"),
        _ if is_match_scan => Some("a RowHash match scan"),
        Some(Access::Partitions) => None,
        _ => Some("an all-rows scan"),
    }
}
