//! A query with which users check a rewrite on their own data.

use bumpalo::Bump;
use itertools::{Itertools, izip};
use spoolcast_algebra::{Action, DataType, Purity, Query, Rel, TextType};
use spoolcast_catalog::Catalog;

use super::statement::as_inquiry;
use crate::ast::{self, QueryBody, Select};
use crate::error::Result;
use crate::print::layout::{lay_out, list, nested};
use crate::print::{self, cannot};
use crate::text::lexer;
use crate::text::words::is_any;
use crate::{parse, read};

/// A read-only query that returns each row which two SELECT statements return a different number of times, with both
/// counts. No rows means that they agree, in the case, trailing blanks and time zones of their values too.
pub fn comparison(catalog: &Catalog, old: &str, new: &str) -> Result<String> {
    let old_query = read::query(catalog, old)?;
    let new_query = read::query(catalog, new)?;
    let (old_outputs, new_outputs) = match (&old_query.action, &new_query.action) {
        (Action::Select { outputs: old, .. }, Action::Select { outputs: new, .. }) if old.len() == new.len() => {
            (old, new)
        }
        _ => return Err(cannot("a comparison of anything but two SELECTs with as many columns")),
    };
    if is_left_to_chance(&old_query) || is_left_to_chance(&new_query) {
        return Err(cannot("a comparison of statements whose rows are left to chance"));
    }
    let columns = (1..=old_outputs.len()).map(|number| format!("c{number}")).collect_vec();
    let mut compared = Vec::new();
    for (column, in_old, in_new) in izip!(&columns, old_outputs, new_outputs) {
        compared.extend(telling_apart(
            column,
            old_query.symbols[in_old.column].ty,
            new_query.symbols[in_new.column].ty,
        )?);
    }
    if print::parameters(&old_query).any(|(name, _)| name.as_str().starts_with('?')) {
        return Err(cannot("a comparison of statements with `?` parameters"));
    }
    // The old side is the user's own text, so that the check does not rest on our reading of it.
    let old_text = SelectText::of(old).ok_or_else(|| cannot("a comparison with an ORDER BY before other clauses"))?;
    let new_rows = match SelectText::of(new) {
        Some(SelectText { with: "", rows }) => rows.to_owned(),
        _ => print::derived_table_query(&new_query, catalog, new_outputs)?,
    };
    let counting = counting_query(&columns, &compared, old_text.rows, &new_rows);
    as_inquiry(old, &lay_out(&old_query, &format!("{}{counting}", old_text.with))?, catalog)
}

/// Counts each row of both queries, whose columns get the names `columns`, and keeps those whose counts differ.
fn counting_query(columns: &[String], compared: &[ComparedValue], old_rows: &str, new_rows: &str) -> String {
    let columns = columns.join(", ");
    let values = list(&compared.iter().map(ComparedValue::select_item).collect_vec());
    let side =
        |counts: &str, rows: &str| format!("SELECT {values}, {counts}\nFROM {} AS side ({columns})", nested(rows));
    let old_side = side("CAST(1 AS BIGINT) AS in_old, CAST(0 AS BIGINT) AS in_new", old_rows);
    let new_side = side("0, 1", new_rows);
    let both_sides = nested(&format!("{old_side}\nUNION ALL\n{new_side}"));
    let names = compared.iter().map(|value| &value.name).join(", ");
    format!(
        "SELECT {names}, SUM(in_old) AS times_in_old, SUM(in_new) AS times_in_new\nFROM {both_sides} AS both_sides\n\
         GROUP BY {names}\nHAVING SUM(in_old) <> SUM(in_new)"
    )
}

/// One of the values by which rows are grouped.
struct ComparedValue {
    sql: String,
    name: String,
}

impl ComparedValue {
    fn select_item(&self) -> String {
        if self.sql == self.name { self.sql.clone() } else { format!("{} AS {}", self.sql, self.name) }
    }
}

/// The values that are equal only where a column of the two statements holds the very same. A
/// union would otherwise cut the second statement's values to the type of the first, and GROUP BY take 'a' for 'A '.
fn telling_apart(column: &str, old: DataType, new: DataType) -> Result<Vec<ComparedValue>> {
    let common = old.common(new).ok_or_else(|| cannot(format_args!("a comparison of {old:#} with {new:#}")))?;
    let in_place = |sql: String| ComparedValue { sql, name: column.to_owned() };
    let cast = |ty: DataType| in_place(format!("CAST({column} AS {ty})"));
    let beside =
        |sql: &str, name: &str| ComparedValue { sql: sql.replace("{}", column), name: format!("{column}_{name}") };
    let itself = if old == common { in_place(column.to_owned()) } else { cast(common) };
    Ok(match common {
        DataType::Large(_) => return Err(cannot("a comparison of large objects, which cannot be grouped,")),
        DataType::Text(text) => {
            let exact = DataType::Text(TextType { varying: true, case_specific: true, ..text });
            vec![cast(exact), beside("CHARACTER_LENGTH(side.{})", "length")]
        }
        DataType::Bytes { .. } => vec![itself, beside("BYTES(side.{})", "length")],
        DataType::Time { zoned: true, .. } | DataType::Timestamp { zoned: true, .. } => vec![
            itself,
            beside("EXTRACT(TIMEZONE_HOUR FROM side.{})", "zone_hour"),
            beside("EXTRACT(TIMEZONE_MINUTE FROM side.{})", "zone_minute"),
        ],
        _ => vec![itself],
    })
}

/// Whether two runs of a statement may rightly differ.
fn is_left_to_chance(query: &Query) -> bool {
    let picks_rows = |rel: &Rel| match rel {
        Rel::Top { top, .. } => top.order.is_empty(),
        rel => matches!(rel, Rel::Sample { .. }),
    };
    query.rels.0.iter().any(picks_rows) || query.symbols.scalars().any(|scalar| scalar.purity == Purity::Volatile)
}

/// The text of a SELECT, parted so that it can become a derived table.
struct SelectText<'t> {
    with: &'t str,
    /// Without an ORDER BY, unless TOP needs it.
    rows: &'t str,
}

impl<'t> SelectText<'t> {
    /// `None` if another clause follows its ORDER BY.
    fn of(text: &'t str) -> Option<Self> {
        let arena = Bump::new();
        let ast::Statement::Select(query) = parse::request(&arena, text).ok()?.statement else { return None };
        let whole = query.span.range();
        let mut rows = whole.clone();
        if let Some(last) = query.with.last() {
            let after = last.query.span.range().end;
            // Past the parenthesis that closes the last definition.
            let (_, next) = lexer::tokens(&text[after..]).nth(1)?;
            rows.start = after + next.start;
        }
        let has_top = matches!(query.body, QueryBody::Select(Select { top: Some(_), .. }));
        if !has_top && let Some(first_key) = query.order.first() {
            let (before, keys) = text[..whole.end].split_at(first_key.value.span.range().start);
            let is_clause = |word: &str| is_any(word, &["FROM", "WHERE", "GROUP", "HAVING", "QUALIFY", "SAMPLE"]);
            if lexer::spellings(keys).any(is_clause) {
                return None;
            }
            let (_, order) =
                lexer::tokens(before).filter(|(_, range)| is_any(&before[range.clone()], &["ORDER"])).last()?;
            rows.end = order.start;
        }
        Some(Self { with: &text[whole.start..rows.start], rows: text[rows].trim_end() })
    }
}
