//! Statistics as statements.

use itertools::Itertools;
use spoolcast_algebra::{ObjectName, Value};
use spoolcast_catalog::{Interval, Statistic, Statistics, Subject};

use crate::names::{quoted, quoted_object};

/// The longest label's, so that the figures line up.
const LABEL_WIDTH: usize = "NumOfDistinctVals".len();
/// A histogram has some hundreds of rows.
const ROW_NUMBER_WIDTH: usize = 3;

/// A table's statistics as statements that [`read_values`](super::read_values) reads back. Teradata itself needs more
/// fields than these.
pub fn write_values(table: &ObjectName, statistics: &Statistics) -> String {
    let mut text = String::new();
    if statistics.rows.is_some() || statistics.skew.is_some() || statistics.bytes.is_some() {
        text += &table_summary(statistics).into_statement("SUMMARY STATISTICS", table);
    }
    for statistic in &statistics.collected {
        let mut list = summary(statistic);
        list.biased_values(&statistic.frequent, literal);
        list.intervals(&statistic.intervals, literal);
        let literals = |values: &Vec<Value>| values.iter().map(literal).join(", ");
        list.biased_values(&statistic.joint.frequent, literals);
        list.intervals(&statistic.joint.intervals, literals);
        text += &list.into_statement(&format!("STATISTICS COLUMN ({})", subject_sql(&statistic.subject)), table);
    }
    text
}

pub(super) fn subject_sql(subject: &Subject) -> String {
    match subject {
        Subject::Columns(names) => names.iter().map(quoted).join(", "),
        Subject::Expression(text) => text.to_string(),
        Subject::Partition => "PARTITION".into(),
    }
}

fn table_summary(statistics: &Statistics) -> ValueList {
    let mut list = ValueList::default();
    list.heading("TableLevelSummary");
    list.field("RowCount", statistics.rows);
    list.field("Skew", statistics.skew);
    list.field("CurrentPerm", statistics.bytes);
    list
}

fn summary(statistic: &Statistic) -> ValueList {
    let mut list = ValueList::default();
    list.heading("SummaryInfo");
    list.field("TimeStamp", statistic.collected_at.map(Value::Timestamp));
    list.field("SamplePercent", statistic.sample_percent);
    list.field("NumOfNulls", statistic.nulls);
    list.field("MinVal", statistic.min.as_ref().map(literal));
    list.field("MaxVal", statistic.max.as_ref().map(literal));
    list.field("ModeVal", statistic.mode.as_ref().map(literal));
    list.field("HighModeFreq", statistic.mode_frequency);
    list.field("NumOfDistinctVals", statistic.distinct);
    list.field("NumOfRows", statistic.rows);
    list
}

/// The lines in the parentheses after VALUES.
#[derive(Default)]
struct ValueList {
    lines: Vec<String>,
}

impl ValueList {
    fn heading(&mut self, title: &str) {
        self.lines.push(format!("/** {title} **/"));
    }

    /// A field whose value is not known is left out.
    fn field(&mut self, label: &str, value: Option<impl std::fmt::Display>) {
        if let Some(value) = value {
            self.lines.push(format!("/* {label:<LABEL_WIDTH$} */ {value}"));
        }
    }

    fn biased_values<V>(&mut self, frequent: &[(V, f64)], literal: impl Fn(&V) -> String) {
        let rows = frequent.iter().map(|(value, rows)| format!("{}, {rows}", literal(value)));
        self.numbered_rows("Biased: Value, Frequency", rows);
    }

    fn intervals<V>(&mut self, intervals: &[Interval<V>], literal: impl Fn(&V) -> String) {
        let rows = intervals.iter().map(|interval| {
            let Interval { max, mode, mode_frequency, other_values, other_rows } = interval;
            format!("{}, {}, {mode_frequency}, {other_values}, {other_rows}", literal(max), literal(mode))
        });
        self.numbered_rows("Interval: MaxVal, ModeVal, ModeFreq, OtherVals, OtherRows", rows);
    }

    /// A section that has no rows is left out.
    fn numbered_rows(&mut self, title: &str, rows: impl ExactSizeIterator<Item = String>) {
        if rows.len() > 0 {
            self.heading(title);
        }
        for (number, row) in (1..).zip(rows) {
            self.lines.push(format!("/* {number:ROW_NUMBER_WIDTH$} */ {row}"));
        }
    }

    fn into_statement(mut self, what: &str, table: &ObjectName) -> String {
        // A comma follows each line but a heading and the last.
        for line in self.lines.iter_mut().rev().skip(1) {
            if !line.ends_with("**/") {
                line.push(',');
            }
        }
        format!("COLLECT {what} ON {} VALUES (\n  {}\n);\n", quoted_object(table), self.lines.join("\n  "))
    }
}

fn literal(value: &Value) -> String {
    match value {
        Value::Months(_) | Value::Microseconds(_) => "NULL".to_owned(),
        // A file with a NUL is not taken for text.
        _ => value.to_string().replace('\0', " "),
    }
}
