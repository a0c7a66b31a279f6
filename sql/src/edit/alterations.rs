//! Writes later statements about a table into its CREATE TABLE.
//!
//! Columns, constraints and secondary indexes arrive in the words of the statement that added them. What happens to
//! the primary index, the partitioning and dropped indexes is all in the catalog, and is written from there.

use bumpalo::Bump;
use spoolcast_algebra::ObjectName;
use spoolcast_catalog::{Table, Written};

use super::layout::{Layout, clauses, range_of};
use super::table::Decline;
use crate::ast::{Alteration, DdlPart, DesignClause, Statement};
use crate::ddl::attributes::merged;
use crate::error::Result;
use crate::parse::{self, Parser};
use crate::passwords::has_lost_password;
use crate::text::names;
use crate::text::splice::{inserted, plain, replaced, without_item};
use crate::text::words::words;

/// The CREATE TABLE of a table with all that was done to it since.
pub(super) fn folded(table: &Table) -> std::result::Result<String, Decline> {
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
    let mut columns = Vec::new();
    for change in changes {
        let layout = Layout::of(&arena, arena.alloc_str(&text))?;
        match change {
            // The columns of CREATE TABLE AS are its query's, which gets their types from the catalog.
            Alteration::Column(_) if layout.create.copy.is_some() => {}
            Alteration::Column(column) => {
                columns.push(range_of(column));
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
            Alteration::Ranges(_) => {
                let partitioning = layout.clause(|clause| matches!(clause, DesignClause::Partitioning(..)));
                let written = partitioning.map_or("", |(_, range)| &text[range]);
                if !has_only_fixed_ranges(written) || words(statement).iter().any(|word| word.starts_with("CURRENT_")) {
                    return Ok(None);
                }
            }
            // ALTER TABLE drops constraints by the same words, and the catalog does not know them all by name.
            Alteration::DropIndex(_) if words(statement)[0] == "DROP" => {}
            Alteration::Add(DesignClause::Fallback(_) | DesignClause::Map(_) | DesignClause::Option(_))
            | Alteration::DropIndex(_)
            | Alteration::DropForeignKey(_)
            | Alteration::RenameColumn(..)
            | Alteration::Other => return Ok(None),
            Alteration::Add(_) | Alteration::PrimaryIndex { .. } => {}
        }
    }
    for (clause, range) in clauses(&parts) {
        if columns.iter().any(|column| column.contains(&range.start)) {
            continue;
        }
        let layout = Layout::of(&arena, arena.alloc_str(&text))?;
        text = match clause {
            DesignClause::Index(_) => inserted(&text, layout.end_of_indexes(), &format!("\n{}", &statement[range])),
            DesignClause::PrimaryKey(_)
            | DesignClause::Unique(_)
            | DesignClause::Check(_)
            | DesignClause::ForeignKey { .. }
                if layout.create.copy.is_some() =>
            {
                return Ok(None);
            }
            DesignClause::PrimaryKey(_)
            | DesignClause::Unique(_)
            | DesignClause::Check(_)
            | DesignClause::ForeignKey { .. } => with_element(&text, &layout, &statement[range]),
            _ => continue,
        };
    }
    Ok(Some(text))
}

/// Whether the catalog's ranges say all that a PARTITION BY does.
fn has_only_fixed_ranges(partitioning: &str) -> bool {
    !words(partitioning).iter().any(|word| word.starts_with("CURRENT_") || word == "ADD" || word == "COLUMN")
}

fn with_element(text: &str, layout: &Layout, element: &str) -> String {
    let elements = layout.find(|part| matches!(part, DdlPart::Elements)).expect("only CREATE TABLE AS has no columns");
    inserted(text, elements.end, &format!(",\n  {element}"))
}
