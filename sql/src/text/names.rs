//! Names, in quotes where they need them.

use std::sync::LazyLock;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use spoolcast_algebra::{Name, ObjectName};

use super::lexer::{self, TokenKind};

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
    if is_plain_word(text) && !is_reserved(text) {
        text.to_owned()
    } else {
        format!("\"{}\"", text.replace('"', "\"\""))
    }
}

/// Whether a text is one word in every dialect. A script variable counts as one, since it has to stay a variable.
fn is_plain_word(text: &str) -> bool {
    let has_variable = text.contains("${");
    let is_allowed = |character: char| {
        character.is_ascii_alphanumeric() || character == '_' || (has_variable && "${}".contains(character))
    };
    text.chars().all(is_allowed) && lexer::tokens(text).eq([(TokenKind::Word, 0..text.len())])
}

/// The name of a table, view or macro as SQL.
pub fn object_name(object: &ObjectName) -> String {
    object.database.iter().chain([&object.name]).map(name).join(".")
}
