//! Writes later statements about a table into its CREATE TABLE.
//!
//! Columns, constraints and secondary indexes arrive in the words of the statement that added them. What happens to
//! the primary index, the partitioning and dropped indexes is all in the catalog, and is written from there.

use std::ops::Range;

use bumpalo::Bump;
use spoolcast_algebra::ObjectName;
use spoolcast_catalog::{Table, Written};

use super::decline::{Declinable, Decline};
use super::layout::{TableLayout, clauses, range_of};
use crate::ast::{Alteration, DdlPart, DesignClause, Statement};
use crate::ddl::attributes::merged;
use crate::error::Result;
use crate::parse::{self, Parser};
use crate::passwords::has_lost_password;
use crate::text::names;
use crate::text::splice::{inserted, plain, replaced, without_item};
use crate::text::words::words;

/// The CREATE TABLE of a table with all that was done to it since.
pub(super) fn folded(table: &Table) -> Declinable<String> {
    let Some((create, later)) = table.text.statements.split_first() else {
        return Err(Decline::lacks_text(table, "is known only from the dictionary's views, which leave out much"));
    };
    if let Some(doubt) = &table.text.doubt {
        return Err(Decline::LacksText(format!("`{}` {doubt}", table.name)));
    }
    if table.text.statements.iter().any(|statement| has_lost_password(&statement.sql)) {
        return Err(Decline::LacksText(format!("`{}` had a password in its text, which was removed", table.name)));
    }
    let mut text = self_contained(create)?;
    for statement in later {
        let statement = self_contained(statement)?;
        let Some(altered) = fold(&text, &statement, table)? else {
            return Err(Decline::lacks_text(
                table,
                "was altered in a way that cannot be written into its CREATE TABLE",
            ));
        };
        text = altered;
    }
    Ok(text)
}

/// A statement whose foreign keys mean the same under any default database.
fn self_contained(statement: &Written) -> Result<String> {
    let text = plain(&statement.sql);
    let arena = Bump::new();
    let (_, parts) = parse::with_parts(&arena, &text, Parser::definition)?;
    let mut edits = Vec::new();
    for (clause, _) in clauses(&parts) {
        if let DesignClause::ForeignKey { parent, .. } = clause
            && parent.database.is_none()
            && statement.database.is_some()
        {
            let qualified = ObjectName { database: statement.database.clone(), name: parent.name.name() };
            edits.push((parent.span().range(), names::object_name(&qualified)));
        }
    }
    Ok(replaced(&text, edits))
}

/// `None` if the statement does something that cannot be written into `create`.
fn fold(create: &str, statement: &str, table: &Table) -> Result<Option<String>> {
    let arena = Bump::new();
    let (Statement::Alter { changes, .. }, parts) = parse::with_parts(&arena, statement, Parser::definition)? else {
        return Ok(None);
    };
    let mut text = create.to_owned();
    let mut column_ranges = Vec::new();
    for change in changes {
        let layout = TableLayout::of(&arena, arena.alloc_str(&text))?;
        let is_copy = layout.create.copy.is_some();
        match change {
            // The columns of CREATE TABLE AS are its query's, which gets their types from the catalog.
            Alteration::Column(_) if is_copy => {}
            Alteration::Column(column) => {
                column_ranges.push(range_of(column));
                text = match layout.column(column.name.text) {
                    Some(old) => replaced(&text, vec![(old.clone(), merged(&text[old], column.text)?)]),
                    // Where a new column is stored depends on more than its definition.
                    None if table.column_partitioned => return Ok(None),
                    None => with_element(&text, &layout, column.text),
                };
            }
            Alteration::DropColumn(name) => {
                let Some(column) = layout.column(name.text) else { return Ok(None) };
                text = without_item(&text, column);
            }
            _ if needs_no_edit(change, statement, &text, &layout) => {}
            _ => return Ok(None),
        }
    }
    // A constraint of a column has come with that column.
    let is_in_column = |range: &Range<usize>| column_ranges.iter().any(|column| column.contains(&range.start));
    for (clause, range) in clauses(&parts).filter(|(_, range)| !is_in_column(range)) {
        let Some(extended) = with_clause(text, &clause, &statement[range])? else { return Ok(None) };
        text = extended;
    }
    Ok(Some(text))
}

/// Whether all that a change does reaches the text later: from the statement's clauses, or from the catalog.
fn needs_no_edit(change: &Alteration, statement: &str, create: &str, layout: &TableLayout) -> bool {
    match change {
        Alteration::Ranges(_) => {
            let partitioning = layout.clause(|clause| matches!(clause, DesignClause::Partitioning(..)));
            let written = partitioning.map_or("", |(_, range)| &create[range]);
            has_only_fixed_ranges(written) && !words(statement).iter().any(|word| word.starts_with("CURRENT_"))
        }
        // ALTER TABLE drops constraints by the same words, and the catalog does not know them all by name.
        Alteration::DropIndex(_) => words(statement)[0] == "DROP",
        Alteration::Add(DesignClause::Fallback(_) | DesignClause::Map(..) | DesignClause::Option(_)) => false,
        Alteration::Add(_) | Alteration::PrimaryIndex { .. } => true,
        Alteration::Column(_)
        | Alteration::DropColumn(_)
        | Alteration::DropForeignKey(_)
        | Alteration::RenameColumn(..)
        | Alteration::Other => false,
    }
}

/// Adds a secondary index or a constraint as it was `written`; `None` if the text has no place for it.
fn with_clause(create: String, clause: &DesignClause, written: &str) -> Result<Option<String>> {
    let arena = Bump::new();
    let layout = TableLayout::of(&arena, arena.alloc_str(&create))?;
    Ok(match clause {
        DesignClause::Index(_) => Some(inserted(&create, layout.end_of_indexes(), &format!("\n{written}"))),
        DesignClause::PrimaryKey(_)
        | DesignClause::Unique(_)
        | DesignClause::Check(_)
        | DesignClause::ForeignKey { .. } => {
            layout.create.copy.is_none().then(|| with_element(&create, &layout, written))
        }
        _ => Some(create),
    })
}

/// Whether the catalog's ranges say all that a PARTITION BY does.
fn has_only_fixed_ranges(partitioning: &str) -> bool {
    !words(partitioning).iter().any(|word| word.starts_with("CURRENT_") || word == "ADD" || word == "COLUMN")
}

/// Adds a column or constraint after the last.
fn with_element(text: &str, layout: &TableLayout, element: &str) -> String {
    let elements = layout.find(|part| matches!(part, DdlPart::Elements)).expect("only CREATE TABLE AS has no columns");
    inserted(text, elements.end, &format!(",\n  {element}"))
}
