//! `COLLECT STATISTICS ... VALUES`, as SHOW STATISTICS VALUES prints it. Its comments label the figures.

use std::fmt::Write;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use spoolcast_algebra::{DataType, ObjectName, Value};

use crate::fault::Fault;
use crate::names::{self, quoted, quoted_object};
use crate::pattern::pattern;
use spoolcast_catalog::{Catalog, Interval, Statistic, Statistics, Subject};

/// Adds the statistics of one whole statement, comments included, to the catalog. Places count from its start.
pub fn read_values(catalog: &mut Catalog, statement: &str) -> Result<(), Fault> {
    let fault = |at: usize, message: &str| Fault::after(1, &statement[..at], message);
    let mut tokens = tokens(statement);
    let head = tokens.by_ref().take_while(|(_, token)| !token.eq_ignore_ascii_case("values"));
    let head = head.filter(|(_, token)| !is_comment(token)).collect_vec();
    let (name, subjects) = target(statement, &head).ok_or_else(|| fault(0, "the statement names no table after ON"))?;
    let mut body = Body {
        subjects: subjects.into_iter(),
        statistics: Statistics::default(),
        section: Section::Start,
        summary_time: None,
    };
    let mut fields = Vec::<Field>::new();
    let (mut closed, mut sign) = (false, "");
    let mut after_number = false;
    for (at, token) in tokens {
        let follows_number = std::mem::replace(&mut after_number, is_number(token));
        match fields.last_mut() {
            // The text comes in pieces of 64 KB, each on a line of its own, and one may end within a number.
            Some(field) if follows_number && is_number(token) && statement[..at].ends_with(['\n', '\r']) => {
                let start = field.literals.pop().unwrap_or(Value::Null);
                field.literals.push(Value::text(format!("{start:#}{token}")));
            }
            _ if token.starts_with("/*") => {
                let label = token.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase();
                fields.push(Field { at, label, heading: token.starts_with("/**"), literals: Vec::new() });
            }
            _ if token == ")" => closed = true,
            _ if token == "-" => sign = "-",
            Some(field) if token.starts_with(['\'', '\u{2018}', '\u{2019}']) => {
                field.literals.push(Value::text(unquote(token)))
            }
            Some(field) if is_number(token) => {
                field.literals.push(Value::text([std::mem::take(&mut sign), token].concat()))
            }
            Some(field) if token.eq_ignore_ascii_case("null") || token == "?" => field.literals.push(Value::Null),
            None if is_number(token) => return Err(fault(at, "the values have lost the comments that label them")),
            // Commas, and the words of typed literals: the column gives the type.
            _ => {}
        }
    }
    if !closed {
        return Err(fault(statement.len(), "the list of values is cut off"));
    }
    fields.iter().try_for_each(|field| body.take(field).map_err(|message| fault(field.at, &message)))?;
    if let Some(missing) = body.subjects.next() {
        return Err(fault(0, &format!("there is no SummaryInfo for {}", subject_sql(&missing))));
    }
    catalog.add_statistics(&name, &body.statistics);
    Ok(())
}

fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?s)/\*.*?\*/|--[^\n]*|'(?:[^']|'')*'|[‘’][^‘’\n]*[‘’]|(?:"[^"]*")+|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+ ]?[0-9]+)?|[^\s!"%&'-/:-@]+|\S"#,
        )
    });
    TOKEN.find_iter(text).map(|token| (token.start(), token.as_str()))
}

fn is_comment(token: &str) -> bool {
    token.starts_with("/*") || token.starts_with("--")
}

fn is_number(token: &str) -> bool {
    token.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit())
}

fn unquote(token: &str) -> String {
    let mut letters = token.chars();
    letters.next();
    letters.next_back();
    letters.as_str().replace("''", "'")
}

/// The table after ON, and the subject after each COLUMN or INDEX.
fn target(text: &str, head: &[(usize, &str)]) -> Option<(ObjectName, Vec<Subject>)> {
    let is = |at: usize, word: &str| head.get(at).is_some_and(|(_, token)| token.eq_ignore_ascii_case(word));
    let (mut table, mut subjects, mut at) = (None, Vec::new(), 0);
    while at < head.len() {
        if is(at, "on") {
            let first = at + 1 + usize::from(is(at + 1, "temporary"));
            at = first + if is(first + 1, ".") { 2 } else { 0 };
            table = Some(names::object(&head.get(first..=at)?.iter().map(|(_, token)| *token).join("")));
        } else if is(at, "column") || is(at, "index") {
            at += if is(at, "index") && is(at + 2, "(") && !is(at + 1, "(") { 2 } else { 1 };
            let (start, first) = *head.get(at)?;
            let mut depth = 0;
            let ends = |&next: &usize| {
                depth += i32::from(is(next, "(")) - i32::from(is(next, ")"));
                depth == 0
                    && (first == "("
                        || next + 1 == head.len()
                        || ["on", "as", ","].iter().any(|word| is(next + 1, word)))
            };
            at = (at..head.len()).find(ends)?;
            let (last_start, last) = head[at];
            subjects.push(names::subject(if first == "(" {
                &text[start + 1..last_start]
            } else {
                &text[start..last_start + last.len()]
            }));
        }
        at += 1;
    }
    Some((table?, subjects))
}

/// A comment and the literals after it, as text.
struct Field {
    at: usize,
    /// Its letters and digits, in lower case.
    label: String,
    heading: bool,
    literals: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Start,
    Summary,
    Biased,
    Intervals,
    Table,
    /// History, and whatever a later release adds.
    Other,
}

struct Body {
    subjects: std::vec::IntoIter<Subject>,
    statistics: Statistics,
    section: Section,
    /// The time of the newest record of the table summary.
    summary_time: Option<Value>,
}

impl Body {
    fn take(&mut self, field: &Field) -> Result<(), String> {
        let starts = [
            ("summaryinfo", Section::Summary),
            ("biased", Section::Biased),
            ("interval", Section::Intervals),
            ("tablelevel", Section::Table),
            ("history", Section::Other),
        ];
        let named = starts.into_iter().find(|(start, _)| field.label.starts_with(start)).map(|(_, section)| section);
        let unheaded = (self.section == Section::Start)
            .then(|| if self.subjects.len() > 0 { Section::Summary } else { Section::Table });
        let unknown = (field.heading && !field.label.starts_with("summaryrecord")).then_some(Section::Other);
        if let Some(section) = named.or(unheaded).or(unknown) {
            // A history record repeats the summary, heading and all; no subject is left for it.
            let subject = (section == Section::Summary).then(|| self.subjects.next());
            self.section = if subject == Some(None) { Section::Other } else { section };
            self.statistics.collected.extend(subject.flatten().map(Statistic::new));
        }
        let (label, literals) = (field.label.as_str(), &field.literals[..]);
        let Some(first) = literals.first() else { return Ok(()) };
        let count = |value: &Value| match value.as_str().map(|text| (text, text.replace(' ', "").parse::<f64>())) {
            None => Ok(None),
            Some((_, Ok(count))) if (0.0..=1e30).contains(&count) => Ok(Some(count)),
            Some((text, _)) => Err(format!("`{text}` is not a count")),
        };
        let known = |value: &Value| count(value)?.ok_or_else(|| "a frequency is NULL".to_owned());
        if self.section == Section::Table {
            match label {
                "timestamp" if self.summary_time.as_ref().is_some_and(|newest| first < newest) => {
                    self.section = Section::Other
                }
                "timestamp" => self.summary_time = Some(first.clone()),
                "rowcount" => self.statistics.rows = count(first)?,
                "skew" => self.statistics.skew = count(first)?,
                "currentperm" => self.statistics.bytes = count(first)?,
                _ => {}
            }
            return Ok(());
        }
        let Some(statistic) = self.statistics.collected.last_mut() else { return Ok(()) };
        // The catalog keeps values for one column only.
        let single = !matches!(&statistic.subject, Subject::Columns(names) if names.len() > 1);
        let value = || Some(local(first)).filter(|value| single && !value.is_null());
        match (self.section, label, literals) {
            (Section::Summary, "numofrows", _) => statistic.rows = count(first)?,
            (Section::Summary, "numofdistinctvals", _) => statistic.distinct = count(first)?,
            (Section::Summary, "numofnulls", _) => statistic.nulls = count(first)?,
            (Section::Summary, "highmodefreq", _) => statistic.mode_frequency = count(first)?,
            (Section::Summary, "minval", _) => statistic.min = value(),
            (Section::Summary, "maxval", _) => statistic.max = value(),
            (Section::Summary, "modeval", _) => statistic.mode = value(),
            (Section::Summary, "timestamp", _) => {
                if let Ok(Value::Timestamp(moment)) =
                    local(first).cast(DataType::Timestamp { precision: 6, zoned: false })
                {
                    statistic.collected_at = Some(moment);
                }
            }
            (Section::Biased | Section::Intervals, ..)
                if !single || matches!(statistic.subject, Subject::Expression(_)) && literals.len() > 6 => {}
            (Section::Biased, _, [_, frequency]) => statistic.frequent.extend(value().zip(Some(known(frequency)?))),
            (Section::Intervals, _, [max, mode, frequency, .., values, rows]) if literals.len() <= 6 => {
                let (max, mode) = (local(max), local(mode));
                statistic.intervals.push(Interval {
                    max,
                    mode,
                    mode_frequency: known(frequency)?,
                    other_values: known(values)?,
                    other_rows: known(rows)?,
                });
            }
            (Section::Biased | Section::Intervals, ..) if matches!(statistic.subject, Subject::Columns(_)) => {
                return Err(format!("the row has {} values: a biased value has 2 and an interval 6", literals.len()));
            }
            _ => {}
        }
        Ok(())
    }
}

/// A literal without the zone, always UTC, that follows a printed time.
fn local(literal: &Value) -> Value {
    let bare = literal.as_str().and_then(|text| text.strip_suffix("-00:00").or_else(|| text.strip_suffix("+00:00")));
    bare.map_or_else(|| literal.clone(), Value::text)
}

fn subject_sql(subject: &Subject) -> String {
    match subject {
        Subject::Columns(names) => names.iter().map(quoted).join(", "),
        Subject::Expression(text) => text.to_string(),
        Subject::Partition => "PARTITION".into(),
    }
}

/// A table's statistics as statements that [`read_values`] reads back. Teradata itself needs more fields than these.
pub fn write_values(table: &ObjectName, statistics: &Statistics) -> String {
    let mut text = String::new();
    let mut statement = |head: &str, lines: Vec<String>| {
        // Each line but a heading is followed by a comma.
        let last = lines.len() - 1;
        let lines = lines
            .iter()
            .enumerate()
            .map(|(at, line)| if at == last || line.ends_with("**/") { line.clone() } else { format!("{line},") });
        let _ = writeln!(text, "COLLECT {head} ON {} VALUES (\n  {}\n);", quoted_object(table), lines.format("\n  "));
    };
    let literal = |value: &Value| match value {
        Value::Months(_) | Value::Microseconds(_) => "NULL".to_owned(),
        // A file with a NUL is not taken for text.
        _ => value.to_string().replace('\0', " "),
    };
    let labelled = |(label, value): (&str, Option<String>)| Some(format!("/* {label:<17} */ {}", value?));
    let figure = |count: Option<f64>| count.map(|count| count.to_string());
    let summary = [("RowCount", statistics.rows), ("Skew", statistics.skew), ("CurrentPerm", statistics.bytes)];
    if summary.iter().any(|(_, count)| count.is_some()) {
        let fields = summary.into_iter().filter_map(|(label, count)| labelled((label, figure(count))));
        statement("SUMMARY STATISTICS", ["/** TableLevelSummary **/".into()].into_iter().chain(fields).collect());
    }
    for statistic in &statistics.collected {
        let fields = [
            ("TimeStamp", statistic.collected_at.map(|moment| Value::Timestamp(moment).to_string())),
            ("NumOfNulls", figure(statistic.nulls)),
            ("MinVal", statistic.min.as_ref().map(literal)),
            ("MaxVal", statistic.max.as_ref().map(literal)),
            ("ModeVal", statistic.mode.as_ref().map(literal)),
            ("HighModeFreq", figure(statistic.mode_frequency)),
            ("NumOfDistinctVals", figure(statistic.distinct)),
            ("NumOfRows", figure(statistic.rows)),
        ];
        let mut lines = vec!["/** SummaryInfo **/".to_owned()];
        lines.extend(fields.into_iter().filter_map(labelled));
        lines.extend(statistic.frequent.first().map(|_| "/** Biased: Value, Frequency **/".into()));
        lines.extend(
            (1..).zip(&statistic.frequent).map(|(n, (value, rows))| format!("/* {n:3} */ {}, {rows}", literal(value))),
        );
        lines.extend(
            statistic
                .intervals
                .first()
                .map(|_| "/** Interval: MaxVal, ModeVal, ModeFreq, OtherVals, OtherRows **/".into()),
        );
        lines.extend((1..).zip(&statistic.intervals).map(
            |(n, Interval { max, mode, mode_frequency, other_values, other_rows })| {
                format!(
                    "/* {n:3} */ {}, {}, {mode_frequency}, {other_values}, {other_rows}",
                    literal(max),
                    literal(mode)
                )
            },
        ));
        statement(&format!("STATISTICS COLUMN ({})", subject_sql(&statistic.subject)), lines);
    }
    text
}
