//! Telling which export a table is, by its titles.

use crate::amps::AnswerColumn;
use crate::tabular::Header;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    StatsView,
    HelpStatistics,
    Columns,
    Indexes,
    Partitioning,
    Tables,
    Sizes,
    RowCount,
    AmpCount,
}

/// The titles that together mark each kind. The first pair that a table has decides.
const MARKS: [([&str; 2], Kind); 10] = [
    (["Unique Values", "Column Names"], Kind::HelpStatistics),
    (["ColumnName", "ColumnType"], Kind::Columns),
    (["TableName", "IndexType"], Kind::Indexes),
    (["TableName", "RowCount"], Kind::StatsView),
    (["ColumnName", "RowCount"], Kind::StatsView),
    (["ColumnName", "UniqueValueCount"], Kind::StatsView),
    (["TableName", "ConstraintText"], Kind::Partitioning),
    (["TableName", "CurrentPerm"], Kind::Sizes),
    (["Vproc", "CurrentPerm"], Kind::Sizes),
    (["TableName", "TableKind"], Kind::Tables),
];

impl Kind {
    pub fn of(header: &Header) -> Option<Self> {
        if let Some((_, kind)) = MARKS.into_iter().find(|(titles, _)| titles.iter().all(|title| header.has(title))) {
            return Some(kind);
        }
        let is_one_column_report = header.is_report() && header.titles().count() == 1;
        if is_one_column_report && ["Count(*)", "num_rows", "RowCount"].iter().any(|title| header.has(title)) {
            return Some(Self::RowCount);
        }
        if AnswerColumn::of(header).is_some() { Some(Self::AmpCount) } else { None }
    }
}

/// Whether these are the titles of an export that [`Importer`](super::Importer) reads.
pub fn is_export(header: &Header) -> bool {
    Kind::of(header).is_some()
}

/// A quick test that spares most scripts a closer look.
pub(super) fn may_hold_exports(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let has_title = |[first, second]: [&str; 2]| {
        text.match_indices(first).any(|(at, _)| {
            let rest = &text[at + first.len()..];
            rest.strip_prefix([' ', '_', '-']).unwrap_or(rest).starts_with(second)
        })
    };
    [["table", "name"], ["column", "name"], ["amp", "count"]].into_iter().any(has_title)
        || ["vproc", "amps", "hashamp"].iter().any(|title| text.contains(title))
}
