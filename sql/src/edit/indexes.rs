//! Gives a CREATE TABLE another primary index, partitioning and secondary indexes.

use std::ops::Range;

use bumpalo::Bump;
use itertools::Itertools;
use spoolcast_catalog::{Index, Table};

use super::decline::{Declinable, Decline};
use super::layout::TableLayout;
use crate::ast::{self, DesignClause};
use crate::ddl::same_columns;
use crate::error::Result;
use crate::print::{self, column_list};
use crate::text::splice::{inserted, plain, replaced, without_item};
use crate::text::words::words;

/// What follows a table's PARTITION BY.
pub(super) fn partitioning_text(table: &Table) -> Option<String> {
    match &table.partitioning {
        Some(partitioning) => Some(plain(&partitioning.text)),
        None if table.column_partitioned => Some("COLUMN".to_owned()),
        None => None,
    }
}

pub(super) fn with_primary_index(text: &str, wanted: &Table) -> Declinable<String> {
    let arena = Bump::new();
    let layout = TableLayout::of(&arena, text)?;
    let present = layout.primary_index_clause();
    let put = |clause: String| match &present {
        Some((_, range)) => replaced(text, vec![(range.clone(), clause)]),
        None => inserted(text, layout.end_of_head(), &format!("\n{clause}")),
    };
    let Some(index) = &wanted.primary_index else {
        return Ok(put("NO PRIMARY INDEX".to_owned()));
    };
    let is_in_place = matches!(&present, Some((DesignClause::PrimaryIndex(own), _)) if is_on(own, index, wanted));
    if has_key_on(&layout, index, wanted) && !is_in_place {
        // Without a clause of its own, the primary index is the key's. But PARTITION BY needs that clause.
        if partitioning_text(wanted).is_some() {
            return Err(Decline::Unsafe(format!(
                "`{}` has a PRIMARY KEY or UNIQUE constraint on ({}), and Teradata takes no PRIMARY INDEX clause on \
                 the same columns",
                wanted.name,
                column_list(wanted, &index.columns)
            )));
        }
        return Ok(present.map_or(text.to_owned(), |(_, range)| without_item(text, range)));
    }
    match &present {
        Some((DesignClause::PrimaryIndex(own), range)) => with_edited_primary_index(text, own, range, index, wanted),
        _ => Ok(put(format!("{}PRIMARY INDEX ({})", unique_keyword(index), column_list(wanted, &index.columns)))),
    }
}

/// Changes only UNIQUE and the columns of the clause `own` at `range`, which keeps its name and comments.
fn with_edited_primary_index(
    text: &str,
    own: &ast::Index,
    range: &Range<usize>,
    index: &Index,
    wanted: &Table,
) -> Declinable<String> {
    let clause = &text[range.clone()];
    if index.unique && words(clause)[1] == "AMP" {
        return Err(Decline::Unsafe(format!("`{}` has a primary AMP index, which cannot be unique", wanted.name)));
    }
    let mut edits = Vec::new();
    if own.unique != index.unique {
        let rest = if own.unique { clause["UNIQUE".len()..].trim_start() } else { clause };
        edits.push((range.start..range.end - rest.len(), unique_keyword(index).to_owned()));
    }
    if positions(own, wanted) != index.columns {
        let columns = own.columns[0].span.to(own.columns[own.columns.len() - 1].span);
        edits.push((columns.range(), column_list(wanted, &index.columns)));
    }
    Ok(replaced(text, edits))
}

fn unique_keyword(index: &Index) -> &'static str {
    if index.unique { "UNIQUE " } else { "" }
}

pub(super) fn with_partitioning(text: &str, wanted: &Table) -> Result<String> {
    let arena = Bump::new();
    let layout = TableLayout::of(&arena, text)?;
    let present = layout.clause(|clause| matches!(clause, DesignClause::Partitioning(..)));
    Ok(match (present, partitioning_text(wanted)) {
        (Some((_, range)), Some(levels)) => replaced(text, vec![(range, format!("PARTITION BY {levels}"))]),
        (Some((_, range)), None) => without_item(text, range),
        (None, Some(levels)) => {
            let primary = layout.primary_index_clause();
            let at = primary.map_or(layout.end_of_head(), |(_, range)| range.end);
            inserted(text, at, &format!("\nPARTITION BY {levels}"))
        }
        (None, None) => text.to_owned(),
    })
}

/// The indexes that `wanted` still has keep their clauses. PRIMARY KEY and UNIQUE constraints are never touched.
pub(super) fn with_secondary_indexes(text: &str, wanted: &Table) -> Result<String> {
    let arena = Bump::new();
    let layout = TableLayout::of(&arena, text)?;
    let mut missing = wanted.secondary_indexes.iter().filter(|index| !has_key_on(&layout, index, wanted)).collect_vec();
    for (clause, range) in layout.clauses() {
        let DesignClause::Index(own) = clause else { continue };
        let is_same = |index: &&Index| {
            let ordered_by = own.ordered_by.and_then(|column| wanted.position(column.text));
            let name = own.name.map(|name| name.name());
            is_on(&own, index, wanted)
                && (own.unique, ordered_by, &name) == (index.unique, index.ordered_by, &index.name)
        };
        match missing.iter().position(is_same) {
            Some(at) => {
                missing.remove(at);
            }
            // Removing a clause moves the later ones, so the text is read again.
            None => return with_secondary_indexes(&without_item(text, range), wanted),
        }
    }
    let clauses = missing.iter().map(|index| format!("\n{}", print::index_ddl(wanted, index))).join("");
    Ok(inserted(text, layout.end_of_indexes(), &clauses))
}

/// Whether a PRIMARY KEY or UNIQUE constraint is on the columns of an index.
pub(super) fn has_key_on(layout: &TableLayout, index: &Index, table: &Table) -> bool {
    let is_key = |clause: &DesignClause| match clause {
        DesignClause::PrimaryKey(key) | DesignClause::Unique(key) => is_on(key, index, table),
        _ => false,
    };
    index.ordered_by.is_none() && layout.create.design.iter().any(is_key)
}

fn is_on(clause: &ast::Index, index: &Index, table: &Table) -> bool {
    clause.columns.len() == index.columns.len() && same_columns(&positions(clause, table), &index.columns)
}

fn positions(clause: &ast::Index, table: &Table) -> Vec<usize> {
    clause.columns.iter().filter_map(|column| table.position(column.text)).collect()
}
