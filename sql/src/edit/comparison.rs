//! A query with which users check a rewrite on their own data.

use bumpalo::Bump;
use itertools::Itertools;
use spoolcast_algebra::{Action, DataType, Purity, Query, Rel, TextType};
use spoolcast_catalog::Catalog;

use super::statement::as_inquiry;
use crate::ast::{self, QueryBody, Select};
use crate::error::Result;
use crate::parse;
use crate::print::layout::{lay_out, list, nested};
use crate::print::{self, cannot};
use crate::text::lexer;
use crate::text::words::is_any;

/// A read-only query that returns each row which two SELECT statements return a different number of times, with both
/// counts. No rows means that they agree, in the case, trailing blanks and time zones of their values too.
pub fn comparison(catalog: &Catalog, old: &str, new: &str) -> Result<String> {
    let queries = [crate::read::query(catalog, old)?, crate::read::query(catalog, new)?];
    let outputs = match queries.each_ref().map(|query| &query.action) {
        [Action::Select { outputs: a, .. }, Action::Select { outputs: b, .. }] if a.len() == b.len() => [a, b],
        _ => return Err(cannot("a comparison of anything but two SELECTs with as many columns")),
    };
    if queries.iter().any(is_left_to_chance) {
        return Err(cannot("a comparison of statements whose rows are left to chance"));
    }
    let mut compared = Vec::new();
    for (at, (in_old, in_new)) in outputs[0].iter().zip(outputs[1]).enumerate() {
        let types = [queries[0].symbols[in_old.column].ty, queries[1].symbols[in_new.column].ty];
        compared.extend(telling_apart(&format!("c{}", at + 1), types)?);
    }
    let columns = (1..=outputs[0].len()).map(|number| format!("c{number}")).join(", ");
    let values = list(&compared.iter().map(|(value, name)| named(value, name)).collect_vec());
    let names = compared.iter().map(|(_, name)| name).join(", ");
    let side =
        |counts: &str, rows: String| format!("SELECT {values}, {counts}\nFROM {} AS side ({columns})", nested(&rows));

    if print::parameters(&queries[0]).any(|(name, _)| name.as_str().starts_with('?')) {
        return Err(cannot("a comparison of statements with `?` parameters"));
    }
    // The old side is the user's own text, so that the check does not rest on our reading of it.
    let (with, old_rows) = parts(old).ok_or_else(|| cannot("a comparison with an ORDER BY before other clauses"))?;
    let new_rows = match parts(new) {
        Some(("", rows)) => rows.to_owned(),
        _ => print::derived_table_query(&queries[1], catalog, outputs[1])?,
    };
    let sides =
        [side("CAST(1 AS BIGINT) AS in_old, CAST(0 AS BIGINT) AS in_new", old_rows.to_owned()), side("0, 1", new_rows)];
    let text = lay_out(
        &queries[0],
        &format!(
            "{with}SELECT {names}, SUM(in_old) AS times_in_old, SUM(in_new) AS times_in_new\nFROM {} AS both_sides\n\
         GROUP BY {names}\nHAVING SUM(in_old) <> SUM(in_new)",
            nested(&sides.join("\nUNION ALL\n")),
        ),
    )?;
    as_inquiry(old, &text, catalog)
}

fn named(value: &str, name: &str) -> String {
    if value == name { value.to_owned() } else { format!("{value} AS {name}") }
}

/// The values, each with its name, that are equal only where a column of the two statements holds the very same. A
/// union would otherwise cut the second statement's values to the type of the first, and GROUP BY take 'a' for 'A '.
fn telling_apart(column: &str, [old, new]: [DataType; 2]) -> Result<Vec<(String, String)>> {
    let common = old.common(new).ok_or_else(|| cannot(format_args!("a comparison of {old:#} with {new:#}")))?;
    let cast = |ty: DataType| (format!("CAST({column} AS {ty})"), column.to_owned());
    let beside = |value: &str, name: &str| (value.replace("{}", column), format!("{column}_{name}"));
    let itself = if old == common { (column.to_owned(), column.to_owned()) } else { cast(common) };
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

/// A SELECT's WITH clause, and the rest of it as a derived table can have it.
fn parts(text: &str) -> Option<(&str, &str)> {
    let arena = Bump::new();
    let ast::Statement::Select(query) = parse::request(&arena, text).ok()?.statement else { return None };
    let start = query.span.start as usize;
    let mut end = query.span.end as usize;
    let mut body = start;
    if let Some(last) = query.with.last() {
        let after = last.query.span.end as usize;
        // Past the parenthesis that closes the last definition.
        body = after + lexer::tokens(&text[after..]).nth(1)?.1.start;
    }
    if let Some(first) =
        query.order.first().filter(|_| !matches!(query.body, QueryBody::Select(Select { top: Some(_), .. })))
    {
        let (before, keys) = text[..end].split_at(first.value.span.start as usize);
        let is_clause = |word: &str| is_any(word, &["FROM", "WHERE", "GROUP", "HAVING", "QUALIFY", "SAMPLE"]);
        if lexer::tokens(keys).any(|(_, it)| is_clause(&keys[it])) {
            return None;
        }
        end = lexer::tokens(before).filter(|(_, it)| is_any(&before[it.clone()], &["ORDER"])).last()?.1.start;
    }
    Some((&text[start..body], text[body..end].trim_end()))
}
