//! Line breaks and indentation.

use itertools::Itertools;
use spoolcast_algebra::Query;

use super::{cannot, parameters};
use crate::error::Result;
use crate::text::lexer::{self, TokenKind};
use crate::text::wrapping::{LINE_WIDTH, wrapped};

/// A list that is no longer than this stays on one line.
const LONGEST_LIST: usize = 90;
const INDENT: usize = 2;
/// Keeps the length of the text linear in its depth.
const DEEPEST_INDENT: usize = 16 * INDENT;

pub(crate) fn list(items: &[String]) -> String {
    let length: usize = items.iter().map(|item| item.len() + ", ".len()).sum();
    items.join(if length <= LONGEST_LIST { ", " } else { ",\n  " })
}

/// A query in parentheses, on lines of its own.
pub(crate) fn nested(query: &str) -> String {
    format!("(\n{query}\n)")
}

pub(super) fn conjunction(terms: &[String], indent: &str) -> String {
    if terms.is_empty() { "1 = 1".to_owned() } else { terms.join(&format!("\n{indent}AND ")) }
}

#[derive(PartialEq)]
enum Parenthesis {
    /// It ends its line, and so indents those that follow.
    Indenting,
    Inline,
}

/// Indents the text of a query by its parentheses, breaks long lines, and turns the numbered parameters back into `?`.
/// Going by tokens leaves the line ends inside literals alone.
pub(crate) fn lay_out(query: &Query, text: &str) -> Result<String> {
    let mut lines = String::new();
    let mut indent = 0;
    let mut open = Vec::new();
    let mut indents: Vec<usize> = Vec::new();
    let mut parameter_numbers = Vec::new();
    let mut previous = "";
    let mut previous_end = 0;
    for (kind, range) in lexer::tokens(text) {
        let gap = &text[previous_end..range.start];
        let token = &text[range.clone()];
        let ends_indent = token == ")" && open.pop() == Some(Parenthesis::Indenting);
        if let Some((_, spaces)) = gap.rsplit_once('\n') {
            let base = indents.last().copied().unwrap_or(0);
            indent = if ends_indent { base.saturating_sub(INDENT) } else { base + spaces.len() };
            lines.extend(["\n", &" ".repeat(indent.min(DEEPEST_INDENT))]);
        } else {
            lines += gap;
        }

        if ends_indent {
            indents.pop();
        } else if token == "(" && text[range.end..].starts_with('\n') {
            open.push(Parenthesis::Indenting);
            indents.push(indent + INDENT);
        } else if token == "(" {
            open.push(Parenthesis::Inline);
        }

        if previous == "?" && kind == TokenKind::Number {
            parameter_numbers.push(token.parse::<u32>().unwrap_or(0));
        } else {
            lines += token;
        }
        previous = token;
        previous_end = range.end;
    }
    let as_written = parameters(query).filter_map(|(name, _)| name.as_str().strip_prefix('?')?.parse::<u32>().ok());
    if as_written.sorted().ne(parameter_numbers) {
        return Err(cannot("a rewrite that moves, repeats or drops a `?` (named parameters can be)"));
    }
    Ok(wrapped(&lines, LINE_WIDTH, "\n", |_| false))
}
