//! What stands after VALUES, as labels with their literals.

use spoolcast_algebra::Value;

use super::fault_at;
use super::tokens::Token;
use crate::fault::Fault;

/// A comment and the literals after it.
pub(super) struct Field {
    /// The comment's place in the statement, in bytes.
    pub start: usize,
    /// The comment's letters and digits, in lower case.
    pub label: String,
    /// Whether the comment starts with two stars.
    pub is_heading: bool,
    /// Each is text or NULL: the column gives the type.
    pub literals: Vec<Value>,
}

impl Field {
    fn labelled_by(comment: Token) -> Self {
        let label = comment.text.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase();
        Self { start: comment.start, label, is_heading: comment.text.starts_with("/**"), literals: Vec::new() }
    }

    fn append_to_last_literal(&mut self, digits: &str) {
        let start = self.literals.pop().unwrap_or(Value::Null);
        self.literals.push(Value::text(format!("{start:#}{digits}")));
    }
}

/// Commas and the words of typed literals, such as DATE, are passed over.
pub(super) fn read<'a>(statement: &str, tokens: impl Iterator<Item = Token<'a>>) -> Result<Vec<Field>, Fault> {
    let mut fields = Vec::new();
    let mut is_closed = false;
    let mut sign = "";
    let mut previous = None;
    for token in tokens {
        let follows_number = previous.is_some_and(Token::is_number);
        previous = Some(token);
        if token.is_block_comment() {
            fields.push(Field::labelled_by(token));
        } else if token.is(")") {
            is_closed = true;
        } else if token.is("-") {
            sign = "-";
        } else if token.is_number() {
            let Some(field) = fields.last_mut() else {
                return Err(fault_at(statement, token.start, "the values have lost the comments that label them"));
            };
            // The text comes in pieces of 64 KB, each on a line of its own, and one may end within a number.
            if follows_number && statement[..token.start].ends_with(['\n', '\r']) {
                field.append_to_last_literal(token.text);
            } else {
                field.literals.push(Value::text([sign, token.text].concat()));
                sign = "";
            }
        } else if let Some(field) = fields.last_mut() {
            field.literals.extend(string_or_null(token));
        }
    }
    if !is_closed {
        return Err(fault_at(statement, statement.len(), "the list of values is cut off"));
    }
    Ok(fields)
}

fn string_or_null(token: Token) -> Option<Value> {
    if token.is("null") || token.is("?") { Some(Value::Null) } else { token.string().map(Value::text) }
}
