//! Changing the cells of a text's tables, so that they are still tables.

use std::borrow::Cow;

use super::layout::Layout;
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
    let (mut edited, mut copied) = (String::new(), 0);
    while reader.seek()?.is_some() {
        while let Some(row) = reader.next_row()? {
            let first = row.line() - 1;
            edited += &change(&lines[copied..first].concat());
            edited += &edit_row(row, &change);
            edited.push('\n');
            copied = first + row.record.source.split('\n').count();
        }
    }
    Ok(edited + &change(&lines[copied..].concat()))
}

fn edit_row(row: Row, change: impl Fn(&str) -> Cow<str>) -> String {
    let (source, spans) = (&row.record.source, &row.record.spans);
    let is_aligned = matches!(row.header.layout, Layout::Report { .. } | Layout::Delimited { padded: true, .. });
    let mut edited = source[..spans.first().map_or(0, |first| first.at)].to_owned();
    for (column, span) in spans.iter().enumerate() {
        let next = spans.get(column + 1);
        let written = &source[span.at..next.map_or(source.len(), |next| next.at)];
        let (old, new) = (row.record.value(column), change(row.record.value(column)));
        if new == old {
            edited += written;
        } else if span.quoted {
            edited += &written.replacen(&old.replace('"', "\"\""), &new.replace('"', "\"\""), 1);
        } else if is_aligned && next.is_some() {
            let width = old.chars().count();
            edited += &written.replacen(old, &format!("{new:width$.width$}"), 1);
        } else {
            edited += &written.replacen(old, &new, 1);
        }
    }
    edited
}
