//! DBC.StatsV: a row for each statistic, and one without a column for each table's row count.

use std::io::BufRead;

use jiff::civil::DateTime;
use spoolcast_algebra::Value;
use spoolcast_catalog::{Statistic, Subject};

use super::{ByTable, insert};
use crate::fault::Fault;
use crate::names::{self, TableNames};
use crate::tabular::{Cell, Header, NO_BREAK_SPACE, Reader, Row};

pub(crate) fn read<R: BufRead>(
    reader: &mut Reader<R>,
    header: &Header,
    warnings: &mut Vec<Fault>,
) -> Result<ByTable, Fault> {
    let table_names = TableNames::of(header)?;
    let places = Places::of(header)?;
    places.teach_notation(reader);
    let mut found = ByTable::new();
    while let Some(row) = reader.next_row()? {
        let name = table_names.read(row)?;
        let counts = places.counts(row)?;
        let statistics = found.entry(name.clone()).or_default();
        let subject_cell = row.cell(places.subject);
        match subject_cell.text() {
            None | Some("*") => {
                let Some(rows) = counts.rows else { continue };
                if statistics.rows.is_some_and(|earlier| earlier != rows) {
                    let message = format!("{name} has a second row count, which replaces the first");
                    warnings.push(Fault::on_line(row.line(), message));
                }
                statistics.rows = Some(rows);
            }
            Some(subject) => {
                places.check_counts(row, &counts, warnings);
                let statistic = places.statistic(row, names::subject(subject), &counts, warnings);
                if statistics.about(&statistic.subject).is_some_and(|earlier| *earlier != statistic) {
                    warnings.push(subject_cell.unfit("has a second statistic, which replaces the first"));
                }
                insert(statistics, statistic, subject_cell)?;
            }
        }
    }
    Ok(found)
}

/// Which column of the export has what.
struct Places {
    subject: Option<usize>,
    rows: usize,
    distinct: Option<usize>,
    nulls: Option<usize>,
    mode_frequency: Option<usize>,
    min: Option<usize>,
    max: Option<usize>,
    mode: Option<usize>,
    sample_percent: Option<usize>,
    collected_at: Option<usize>,
}

struct Counts {
    rows: Option<f64>,
    distinct: Option<f64>,
    nulls: Option<f64>,
    mode_frequency: Option<f64>,
}

impl Places {
    fn of(header: &Header) -> Result<Self, Fault> {
        let places = Self {
            subject: header.find("ColumnName"),
            rows: header.require("RowCount")?,
            distinct: header.find("UniqueValueCount"),
            nulls: header.find("NullCount"),
            mode_frequency: header.find("HighModeFreq"),
            min: header.find("MinValue"),
            max: header.find("MaxValue"),
            mode: header.find("ModeValue"),
            sample_percent: header.find("SampleSizePct"),
            collected_at: header.find("LastCollectTimeStamp"),
        };
        let counts_values = places.distinct.is_some() || places.nulls.is_some() || places.mode_frequency.is_some();
        if counts_values {
            header.require("ColumnName")?;
        }
        Ok(places)
    }

    /// The counts have the last word: a column's values may be text that only looks like a number.
    fn teach_notation<R: BufRead>(&self, reader: &mut Reader<R>) {
        let counts = [Some(self.rows), self.distinct, self.nulls, self.mode_frequency];
        let values = [self.min, self.max, self.mode, self.collected_at];
        reader.learn_notation(counts.into_iter().chain(values).flatten());
        reader.learn_notation(counts.into_iter().flatten());
    }

    fn counts(&self, row: Row) -> Result<Counts, Fault> {
        Ok(Counts {
            rows: row.cell(self.rows).count()?,
            distinct: row.cell(self.distinct).count()?,
            nulls: row.cell(self.nulls).count()?,
            mode_frequency: row.cell(self.mode_frequency).count()?,
        })
    }

    fn check_counts(&self, row: Row, counts: &Counts, warnings: &mut Vec<Fault>) {
        let Some(rows) = counts.rows else { return };
        let bounded_by_rows = [
            (self.distinct, counts.distinct),
            (self.nulls, counts.nulls),
            (self.mode_frequency, counts.mode_frequency),
        ];
        for (column, count) in bounded_by_rows {
            if count.is_some_and(|count| count > rows.max(1.0)) {
                warnings.push(row.cell(column).unfit("is more than RowCount"));
            }
        }
    }

    fn statistic(&self, row: Row, subject: Subject, counts: &Counts, warnings: &mut Vec<Fault>) -> Statistic {
        Statistic {
            rows: counts.rows,
            distinct: counts.distinct,
            nulls: counts.nulls,
            mode_frequency: counts.mode_frequency,
            min: column_value(row.cell(self.min)),
            max: column_value(row.cell(self.max)),
            mode: column_value(row.cell(self.mode)),
            sample_percent: row.cell(self.sample_percent).numeral().ok().flatten().and_then(|text| text.parse().ok()),
            collected_at: collection_time(row.cell(self.collected_at), warnings),
            ..Statistic::new(subject)
        }
    }
}

/// A statistic is of use without its time, so one that cannot be read is only warned of.
fn collection_time(cell: Cell, warnings: &mut Vec<Fault>) -> Option<DateTime> {
    cell.timestamp().unwrap_or_else(|fault| {
        warnings.push(Fault { message: format!("{}; it is not used", fault.message), ..fault });
        None
    })
}

/// A minimum, maximum or mode. Its table may not be defined yet, so it is put in the notation that the catalog
/// converts.
fn column_value(cell: Cell) -> Option<Value> {
    let text = cell.text()?;
    let verbatim = cell.verbatim()?;
    if let Ok(Some(numeral)) = cell.numeral().or_else(|_| cell.whole_numeral()) {
        // Without marks it needs no conversion, and it may be text, whose blanks count.
        let has_marks = text.contains(['.', ',', ' ', NO_BREAK_SPACE]);
        return Some(Value::text(if has_marks { &numeral } else { verbatim }));
    }
    Some(match cell.timestamp() {
        Ok(Some(moment)) if text.contains(':') => Value::Timestamp(moment),
        Ok(Some(moment)) => Value::Date(moment.date()),
        _ => Value::text(verbatim),
    })
}
