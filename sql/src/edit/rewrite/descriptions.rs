//! Words for what a derived table or a column holds, from its SQL.

use itertools::Itertools;
use spoolcast_algebra::Name;

use super::outline::{Entry, Field, Item, Outline, QueryId};
use super::text::tokens::Tokens;

/// With a number after it, a name stays within the 30 characters that any Teradata system takes.
const LONGEST_NAME: usize = 28;
/// The part of that which the end of a name may take.
const LONGEST_ENDING: usize = 14;
/// The literals of a condition that a name shows: enough for both ends of a range.
const MOST_LITERALS: usize = 2;

pub const AGGREGATES: [&str; 5] = ["SUM", "COUNT", "MIN", "MAX", "AVG"];

/// The name that a column has by now, unless that says nothing.
pub type NameOf<'n> = &'n dyn Fn(&Field) -> Option<Name>;

/// `stem_ending`, short enough and fit to stand without quotes.
fn joined(stem: &str, ending: &str) -> String {
    let ending = plain(ending, LONGEST_ENDING);
    let stem = plain(stem, LONGEST_NAME - ending.len() - usize::from(!ending.is_empty()));
    let stem = if stem.starts_with(char::is_alphabetic) { stem } else { "value".to_owned() };
    if ending.is_empty() { stem } else { format!("{stem}_{ending}") }
}

/// Letters, digits and underscores. Words after the first are left out to make it short, as `sum_ss_net_paid` becomes
/// `sum_net_paid`.
fn plain(text: &str, longest: usize) -> String {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut words = words.take(LONGEST_NAME).collect_vec();
    while words.len() > 2 && words.join("_").len() > longest {
        words.remove(1);
    }
    let mut name = words.join("_");
    name.truncate(longest);
    name.trim_end_matches('_').to_owned()
}

/// Names for a derived table or WITH query. The first, as `sale_totals`, tells the table that it mainly reads and what
/// it does to that. The second tells it from others of that kind.
pub fn table_names(new: &Outline, query: QueryId, name_of: NameOf) -> [String; 2] {
    let block = new.first_branch(query);
    let (keys, computed): (Vec<&Item>, Vec<&Item>) = block.items.iter().partition(|item| item.value.is_column());
    let first_name = |items: &[&Item]| items.iter().find_map(|item| name_of(&item.field));
    let read = computed.iter().rev().find_map(|item| new.entries_read(&item.tokens).last());
    let inner = new.entries.iter().filter(|inner| new.queries[query].tokens.contains(&inner.tokens.start));
    let table = read.map(|read| &new.entries[read]).into_iter().chain(inner).find_map(|inner| stored_table(new, inner));
    let Some(table) = table else {
        let name = match first_name(&computed) {
            Some(column) if new.queries[query].branches.len() > 1 => joined(column.as_str(), "list"),
            _ => "one_row".to_owned(),
        };
        return [name.clone(), name];
    };

    let has_word = |words: &[&str]| new.text.outermost(block.tokens.clone()).any(|at| new.text.is_any(at, words));
    let has_totals = computed.iter().flat_map(|item| item.tokens.clone()).any(|at| new.text.is_any(at, &AGGREGATES));
    let kind = if has_word(&["OVER"]) {
        "window"
    } else if has_totals {
        "totals"
    } else if has_word(&["GROUP", "DISTINCT"]) {
        "keys"
    } else {
        "rows"
    };
    let reads_tables = block.entries.iter().all(|&entry| new.entries[entry].table.is_some());
    let detail = match (first_name(&keys), first_name(&computed)) {
        (Some(key), _) if reads_tables && has_word(&["GROUP", "DISTINCT"]) => format!("by_{key}"),
        (_, Some(column)) => column.to_string(),
        _ => kind.to_owned(),
    };
    [joined(table.as_str(), kind), joined(table.as_str(), &detail)]
}

/// The table that an entry is, or the first that its WITH query reads.
fn stored_table<'o>(new: &'o Outline, entry: &'o Entry) -> Option<&'o Name> {
    let table = entry.table.as_ref()?;
    let Some(query) = entry.query else { return Some(table) };
    let mut inner = new.entries.iter().filter(|inner| new.queries[query].tokens.contains(&inner.tokens.start));
    inner.find(|inner| inner.query.is_none()).and_then(|inner| inner.table.as_ref())
}

/// The condition of an item's first CASE.
pub fn condition_of(new: &Outline, item: &Item) -> Option<Tokens> {
    let find = |word: &str| item.value.tokens.clone().find(|&at| new.text.is_any(at, &[word]));
    Some(find("WHEN")?..find("THEN")?)
}

/// `sum_amount`, after an item's first function and its last column, or `sum_amount_fee` if it only takes the rows with
/// `'FEE'`.
pub fn column_name(new: &Outline, item: &Item, name_of: NameOf) -> String {
    let text = &new.text;
    let condition = condition_of(new, item);
    let start = condition.as_ref().map_or(item.value.tokens.start, |condition| condition.end);
    let end = (start..item.value.tokens.end).find(|&at| text.is_any(at, &["END", "OVER"]));
    let value = start..end.unwrap_or(item.value.tokens.end);
    let column = new.references_in(&value).last().map(|column| name_of(&column.field).unwrap_or("value".into()));
    if let (true, Some(column)) = (item.value.is_column(), &column) {
        let is_twin = new.references_in(&value).iter().all(|own| own.field.name == *column);
        return joined(&if is_twin { format!("{}_{column}", text.token(start)) } else { column.to_string() }, "");
    }

    let is_call = |&at: &usize| text.token(at + 1) == "(" && text.token(at).starts_with(char::is_alphabetic);
    let function = item.value.tokens.clone().filter(is_call).find(|&at| !text.is_any(at, &["CAST", "WHEN", "IN"]));
    let function = function.map_or("value".to_owned(), |at| text.token(at).to_ascii_lowercase());
    let stem = match (function.as_str(), column) {
        (_, Some(column)) => format!("{function}_{column}"),
        ("max", None) if condition.is_some() => "has".to_owned(),
        ("count" | "sum", None) if condition.is_some() => "count".to_owned(),
        ("count" | "sum", None) => "row_count".to_owned(),
        ("max", None) => "has_rows".to_owned(),
        ("value", None) => "constant".to_owned(),
        _ => format!("{function}_value"),
    };
    joined(&stem, &condition.map(|condition| condition_in_words(new, &condition, name_of)).unwrap_or_default())
}

/// Its first literals and parameters, or else its first column.
fn condition_in_words(new: &Outline, condition: &Tokens, name_of: NameOf) -> String {
    let text = &new.text;
    let is_literal = |&at: &usize| {
        text.token(at).starts_with(|first: char| first == '\'' || first.is_ascii_digit()) || text.token(at - 1) == ":"
    };
    let word = |at: usize| {
        let not = if text.token(at - 1) == "<>" { "not_" } else { "" };
        format!("{not}{}", text.token(at).trim_end_matches(".00").replace('-', "").to_ascii_lowercase())
    };
    let literals = condition.clone().filter(is_literal).take(MOST_LITERALS).map(word).join("_");
    match new.references_in(condition).first().and_then(|column| name_of(&column.field)) {
        Some(column) if literals.is_empty() => format!("by_{column}"),
        _ => literals,
    }
}
