//! What each field means, which depends on the section that it stands in.

use spoolcast_algebra::{DataType, Value};
use spoolcast_catalog::{Interval, Statistic, Statistics, Subject};

use super::fields::Field;
use super::write::subject_sql;
use crate::tabular::MAX_QUANTITY;

/// MaxVal, ModeVal, ModeFreq, LowFreq, OtherVals and OtherRows. LowFreq may be missing.
const INTERVAL_LITERALS: usize = 6;

/// Teradata's finest timestamp, so that no digit is lost.
const COLLECTION_TIME: DataType = DataType::Timestamp { precision: 6, zoned: false };

/// How the label starts that opens each section.
const HEADINGS: [(&str, Section); 5] = [
    ("summaryinfo", Section::Summary),
    ("biased", Section::Biased),
    ("interval", Section::Intervals),
    ("tablelevel", Section::Table),
    ("history", Section::Other),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    /// Before the first field.
    Start,
    /// Opens the statistic on the next subject.
    Summary,
    Biased,
    Intervals,
    Table,
    /// History, and whatever a later release adds.
    Other,
}

/// Puts a statement's fields together as statistics. An error is a message, which the caller places.
pub(super) struct Sections {
    /// Those whose summary is still to come.
    subjects: std::vec::IntoIter<Subject>,
    statistics: Statistics,
    section: Section,
    /// The time of the newest record of the table summary.
    summary_time: Option<Value>,
}

impl Sections {
    pub fn new(subjects: Vec<Subject>) -> Self {
        Self {
            subjects: subjects.into_iter(),
            statistics: Statistics::default(),
            section: Section::Start,
            summary_time: None,
        }
    }

    pub fn add(&mut self, field: &Field) -> Result<(), String> {
        if let Some(section) = self.section_opened_by(field) {
            self.open(section);
        }
        let Some(first) = field.literals.first() else { return Ok(()) };
        match (self.section, self.statistics.collected.last_mut()) {
            (Section::Table, _) => self.add_to_table(&field.label, first),
            (Section::Summary, Some(statistic)) => add_to_summary(statistic, &field.label, first),
            (Section::Biased, Some(statistic)) => add_biased_value(statistic, &field.literals),
            (Section::Intervals, Some(statistic)) => add_interval(statistic, &field.literals),
            _ => Ok(()),
        }
    }

    pub fn finish(mut self) -> Result<Statistics, String> {
        match self.subjects.next() {
            Some(missing) => Err(format!("there is no SummaryInfo for {}", subject_sql(&missing))),
            None => Ok(self.statistics),
        }
    }

    fn section_opened_by(&self, field: &Field) -> Option<Section> {
        if let Some(&(_, section)) = HEADINGS.iter().find(|(start, _)| field.label.starts_with(start)) {
            return Some(section);
        }
        if self.section == Section::Start {
            // The first heading is missing, so the head tells which it would be.
            return Some(if self.subjects.len() > 0 { Section::Summary } else { Section::Table });
        }
        // The records of a table summary have headings of their own, within its section.
        let is_unknown_heading = field.is_heading && !field.label.starts_with("summaryrecord");
        if is_unknown_heading { Some(Section::Other) } else { None }
    }

    fn open(&mut self, section: Section) {
        self.section = section;
        if section == Section::Summary {
            match self.subjects.next() {
                Some(subject) => self.statistics.collected.push(Statistic::new(subject)),
                // A history record repeats the summary, heading and all; no subject is left for it.
                None => self.section = Section::Other,
            }
        }
    }

    fn add_to_table(&mut self, label: &str, literal: &Value) -> Result<(), String> {
        match label {
            "timestamp" => match &self.summary_time {
                Some(newest) if literal < newest => self.section = Section::Other,
                _ => self.summary_time = Some(literal.clone()),
            },
            "rowcount" => self.statistics.rows = count(literal)?,
            "skew" => self.statistics.skew = count(literal)?,
            "currentperm" => self.statistics.bytes = count(literal)?,
            _ => {}
        }
        Ok(())
    }
}

fn add_to_summary(statistic: &mut Statistic, label: &str, literal: &Value) -> Result<(), String> {
    match label {
        "numofrows" => statistic.rows = count(literal)?,
        "numofdistinctvals" => statistic.distinct = count(literal)?,
        "numofnulls" => statistic.nulls = count(literal)?,
        "highmodefreq" => statistic.mode_frequency = count(literal)?,
        "samplepercent" => statistic.sample_percent = count(literal)?,
        "minval" => statistic.min = kept_value(&statistic.subject, literal),
        "maxval" => statistic.max = kept_value(&statistic.subject, literal),
        "modeval" => statistic.mode = kept_value(&statistic.subject, literal),
        "timestamp" => {
            if let Ok(Value::Timestamp(moment)) = without_zone(literal).cast(COLLECTION_TIME) {
                statistic.collected_at = Some(moment);
            }
        }
        _ => {}
    }
    Ok(())
}

fn add_biased_value(statistic: &mut Statistic, literals: &[Value]) -> Result<(), String> {
    if let Some(columns) = several_columns(&statistic.subject) {
        if let Some((values, [rows])) = literals.split_at_checked(columns) {
            statistic.joint.frequent.push((values.iter().map(without_zone).collect(), frequency(rows)?));
        }
        return Ok(());
    }
    let [value, rows] = literals else { return pass_over_row(&statistic.subject, literals) };
    let rows = frequency(rows)?;
    if let Some(value) = kept_value(&statistic.subject, value) {
        statistic.frequent.push((value, rows));
    }
    Ok(())
}

fn add_interval(statistic: &mut Statistic, literals: &[Value]) -> Result<(), String> {
    if let Some(columns) = several_columns(&statistic.subject) {
        return add_joint_interval(statistic, columns, literals);
    }
    match literals {
        [max, mode, mode_frequency, .., other_values, other_rows] if literals.len() <= INTERVAL_LITERALS => {
            statistic.intervals.push(Interval {
                max: without_zone(max),
                mode: without_zone(mode),
                mode_frequency: frequency(mode_frequency)?,
                other_values: frequency(other_values)?,
                other_rows: frequency(other_rows)?,
            });
            Ok(())
        }
        _ => pass_over_row(&statistic.subject, literals),
    }
}

/// A row has each column's MaxVal, then each one's ModeVal, then the counts. One of another form is passed over.
fn add_joint_interval(statistic: &mut Statistic, columns: usize, literals: &[Value]) -> Result<(), String> {
    if let Some((values, [mode_frequency, _, other_values, other_rows] | [mode_frequency, other_values, other_rows])) =
        literals.split_at_checked(2 * columns)
    {
        statistic.joint.intervals.push(Interval {
            max: values[..columns].iter().map(without_zone).collect(),
            mode: values[columns..].iter().map(without_zone).collect(),
            mode_frequency: frequency(mode_frequency)?,
            other_values: frequency(other_values)?,
            other_rows: frequency(other_rows)?,
        });
    }
    Ok(())
}

/// A histogram's row of the wrong width is an error only for a column: an expression may be a list of several.
fn pass_over_row(subject: &Subject, literals: &[Value]) -> Result<(), String> {
    match subject {
        Subject::Columns(_) => Err(format!(
            "the row has {} values: a biased value has 2 and an interval {INTERVAL_LITERALS}",
            literals.len()
        )),
        Subject::Expression(_) | Subject::Partition => Ok(()),
    }
}

/// How many columns a subject has, if more than one.
fn several_columns(subject: &Subject) -> Option<usize> {
    match subject {
        Subject::Columns(names) if names.len() > 1 => Some(names.len()),
        _ => None,
    }
}

/// The catalog keeps the least, greatest and most frequent value for one column only.
fn kept_value(subject: &Subject, literal: &Value) -> Option<Value> {
    if several_columns(subject).is_some() || literal.is_null() { None } else { Some(without_zone(literal)) }
}

/// A literal without the zone, always UTC, that follows a printed time.
fn without_zone(literal: &Value) -> Value {
    let bare = literal.as_str().and_then(|text| text.strip_suffix("-00:00").or_else(|| text.strip_suffix("+00:00")));
    bare.map_or_else(|| literal.clone(), Value::text)
}

fn count(literal: &Value) -> Result<Option<f64>, String> {
    let Some(text) = literal.as_str() else { return Ok(None) };
    // BTEQ prints a blank for the exponent's plus.
    match text.replace(' ', "").parse::<f64>() {
        Ok(count) if (0.0..=MAX_QUANTITY).contains(&count) => Ok(Some(count)),
        _ => Err(format!("`{text}` is not a count")),
    }
}

/// A count that may not be NULL.
fn frequency(literal: &Value) -> Result<f64, String> {
    count(literal)?.ok_or_else(|| "a frequency is NULL".to_owned())
}
