//! Changing the cells of a text's tables, so that they are still tables.

use std::borrow::Cow;

use super::{Header, Reader, Row};
use crate::fault::Fault;

/// The text with `change` applied to each cell of the tables that `wanted` accepts, and to what stands around their
/// rows. The change must add no separator or quote, and keep line ends. Those all become LF.
pub fn edit(
    text: &str,
    wanted: impl Fn(&Header) -> bool + Send,
    change: impl Fn(&str) -> Cow<str>,
) -> Result<String, Fault> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let mut reader = Reader::new(text.as_bytes(), wanted);
    let mut edited = String::new();
    let mut lines_done = 0;
    while reader.seek()?.is_some() {
        while let Some(row) = reader.next_row()? {
            let first_line = row.line() - 1;
            edited += &change(&lines[lines_done..first_line].concat());
            edited += &edit_row(row, &change);
            edited.push('\n');
            lines_done = first_line + row.record.source.split('\n').count();
        }
    }
    Ok(edited + &change(&lines[lines_done..].concat()))
}

fn edit_row(row: Row, change: impl Fn(&str) -> Cow<str>) -> String {
    let source = &row.record.source;
    let spans = &row.record.spans;
    let mut edited = source[..spans.first().map_or(0, |first| first.source_start)].to_owned();
    for (column, span) in spans.iter().enumerate() {
        let next = spans.get(column + 1);
        let written = &source[span.source_start..next.map_or(source.len(), |next| next.source_start)];
        let old = row.record.value(column);
        let new = change(old);
        if new == old {
            edited += written;
        } else if span.quoted {
            edited += &written.replacen(&old.replace('"', "\"\""), &new.replace('"', "\"\""), 1);
        } else if row.header.layout.is_aligned() && next.is_some() {
            // The cells after this one must stay in their places.
            let width = old.chars().count();
            edited += &written.replacen(old, &format!("{new:width$.width$}"), 1);
        } else {
            edited += &written.replacen(old, &new, 1);
        }
    }
    edited
}
