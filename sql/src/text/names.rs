//! Names, in quotes where they need them.

use std::sync::LazyLock;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use spoolcast_algebra::{Name, ObjectName};

/// The words that Teradata, DuckDB or SQLite reserves.
static RESERVED: LazyLock<FxHashSet<&str>> =
    LazyLock::new(|| include_str!("reserved.txt").split_whitespace().collect());

pub(crate) fn is_reserved(word: &str) -> bool {
    RESERVED.contains(word.to_ascii_uppercase().as_str())
}

/// A name as SQL.
///
/// ```
/// assert_eq!(spoolcast_sql::name(&"sold_on".into()), "sold_on");
/// assert_eq!(spoolcast_sql::name(&"title".into()), "\"title\"");
/// ```
pub fn name(name: &Name) -> String {
    let text = name.as_str();
    // A script variable has to stay one.
    let allowed = |it: char| it.is_ascii_alphanumeric() || it == '_' || (text.contains("${") && "${}".contains(it));
    let is_word = || {
        crate::text::lexer::tokens(text)
            .map(|(kind, range)| (kind, range.len()))
            .eq([(crate::text::lexer::TokenKind::Word, text.len())])
    };
    if text.chars().all(allowed) && is_word() && !is_reserved(text) {
        text.to_owned()
    } else {
        format!("\"{}\"", text.replace('"', "\"\""))
    }
}

/// The name of a table, view or macro as SQL.
pub fn object_name(object: &ObjectName) -> String {
    object.database.iter().chain([&object.name]).map(name).join(".")
}
