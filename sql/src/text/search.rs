//! Finding and replacing tokens in text that need not parse.

use spoolcast_algebra::Name;

use super::lexer::{TokenKind, spellings, tokens, unquote};
use super::names;

/// The first byte at which `letter` stands outside comments.
pub fn find_in_code(text: &str, letter: char) -> Option<usize> {
    // Most texts lack it, and are spared the lexer.
    if !text.contains(letter) {
        return None;
    }
    tokens(text).find_map(|(_, range)| Some(range.start + text[range].find(letter)?))
}

/// Whether a statement has a `?` or a `:name`.
pub fn has_parameters(text: &str) -> bool {
    spellings(text).any(|token| matches!(token, "?" | ":"))
}

/// The numeric literals of a text, as they are written.
pub fn numbers(text: &str) -> impl Iterator<Item = &str> {
    tokens(text).filter(|(kind, _)| *kind == TokenKind::Number).map(|(_, range)| &text[range])
}

/// The text with `alias` wherever a table's own name qualifies a column.
///
/// ```
/// let text = "SELECT db.sale.id, 'sale.id' FROM db.sale s WHERE Sale.shop = 5";
/// let fixed = spoolcast_sql::requalify(text, &"sale".into(), &"s".into());
/// assert_eq!(fixed, "SELECT s.id, 'sale.id' FROM db.sale s WHERE s.shop = 5");
/// ```
pub fn requalify(text: &str, table: &Name, alias: &Name) -> String {
    let all: Vec<_> = tokens(text).collect();
    let is_dot = |at: usize| all.get(at).is_some_and(|(_, range)| &text[range.clone()] == ".");
    let mut fixed = String::new();
    let mut copied = 0;
    for (at, (kind, range)) in all.iter().enumerate() {
        let is_table = match kind {
            TokenKind::Word => table.is(&text[range.clone()]),
            TokenKind::QuotedName => table.is(&unquote(&text[range.clone()])),
            _ => false,
        };
        // With a second dot, it is a database of the table's name.
        if is_table && is_dot(at + 1) && !is_dot(at + 3) {
            // The table's own database goes too.
            let start = if at >= 2 && is_dot(at - 1) { all[at - 2].1.start } else { range.start };
            fixed += &text[copied..start.max(copied)];
            fixed += &names::name(alias);
            copied = range.end;
        }
    }
    fixed + &text[copied..]
}
