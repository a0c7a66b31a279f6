//! What has been collected, or is otherwise known, about a table's rows. `None` is unknown throughout.

use std::fmt;

use itertools::Itertools;
use jiff::civil::DateTime;
use smol_str::SmolStr;
use spoolcast_algebra::{Cut, DataType, Name, Precedence, Ranges, ScalarId, Span, Symbols, Value};

use crate::table::Table;

/// The statistics of one table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statistics {
    /// The table's rows now. Each statistic has the count at the time of its collection.
    pub rows: Option<f64>,
    /// Whether `rows` was estimated from earlier statements of a script.
    pub rows_estimated: bool,
    /// The fullest AMP's share over the mean, where it was measured.
    pub skew: Option<f64>,
    /// CurrentPerm, summed over AMPs.
    pub bytes: Option<f64>,
    /// The rows that a key's distinct values, or else `bytes`, imply. The catalog fills this in.
    pub implied_rows: Option<f64>,
    /// At most one for each subject.
    pub collected: Vec<Statistic>,
    /// What COLLECT STATISTICS would find, estimated from the statements that filled the table. Teradata does not
    /// know these until then.
    pub latent: Vec<Statistic>,
}

/// What one statistic is about.
#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    /// One or more columns; their order does not matter.
    Columns(Vec<Name>),
    /// An expression over the table's columns, as SQL.
    Expression(SmolStr),
    /// The system-derived PARTITION column: its distinct values are the populated partitions.
    Partition,
}

/// The distribution of a subject's values. Those of several columns are in `joint` only.
#[derive(Clone, Debug, PartialEq)]
pub struct Statistic {
    /// What was counted.
    pub subject: Subject,
    /// The table's positions of the subject's columns, ascending. The catalog fills this in.
    pub positions: Vec<usize>,
    /// The table's rows when it was collected.
    pub rows: Option<f64>,
    /// Not counting NULL.
    pub distinct: Option<f64>,
    /// Rows in which any of the columns is NULL.
    pub nulls: Option<f64>,
    /// The rows of the most frequent value other than NULL.
    pub mode_frequency: Option<f64>,
    /// That value.
    pub mode: Option<Value>,
    /// The least value other than NULL.
    pub min: Option<Value>,
    /// The greatest value.
    pub max: Option<Value>,
    /// Values with exact counts, whose rows are in no interval.
    pub frequent: Vec<(Value, f64)>,
    /// Ascending; the first starts at `min`.
    pub intervals: Vec<Interval>,
    /// The histogram of several columns.
    pub joint: JointHistogram,
    /// The percentage of the rows that were read. Teradata writes 0 or 100 for all of them.
    pub sample_percent: Option<f64>,
    /// When it was collected.
    pub collected_at: Option<DateTime>,
    /// A value that was forgotten because its column's type cannot hold it. The catalog fills this in.
    pub unfit: Option<Value>,
    /// What it was before a DELETE of the script moved one of its ends.
    pub before_purge: Option<Box<Statistic>>,
}

/// One interval of an equal-height histogram: the values above the previous interval's `max`, up to its own.
#[derive(Clone, Debug, PartialEq)]
pub struct Interval<V = Value> {
    /// Its greatest value.
    pub max: V,
    /// Its most frequent value.
    pub mode: V,
    /// The rows of that value.
    pub mode_frequency: f64,
    /// How many values it has besides the mode.
    pub other_values: f64,
    /// The rows of those values.
    pub other_rows: f64,
}

/// The histogram of several columns. Each of its values is a list, in the order in which the subject names them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct JointHistogram {
    /// The table's positions of the columns, in that order. The catalog fills this in.
    pub positions: Vec<usize>,
    /// As [`Statistic::frequent`].
    pub frequent: Vec<(Vec<Value>, f64)>,
    /// As [`Statistic::intervals`].
    pub intervals: Vec<Interval<Vec<Value>>>,
}

impl JointHistogram {
    /// Whether it has no values.
    pub fn is_empty(&self) -> bool {
        self.frequent.is_empty() && self.intervals.is_empty()
    }

    /// Each list of values that it holds.
    pub fn lists_mut(&mut self) -> impl Iterator<Item = &mut Vec<Value>> {
        let of_intervals = self.intervals.iter_mut().flat_map(|interval| [&mut interval.max, &mut interval.mode]);
        self.frequent.iter_mut().map(|(values, _)| values).chain(of_intervals)
    }

    /// Gives the values the types of the columns at `positions`. If one does not convert, all are forgotten.
    fn attach(&mut self, table: &Table, positions: &[usize]) {
        let convert_list = |values: &mut Vec<Value>| {
            values.len() == positions.len()
                && values.iter_mut().zip(positions).all(|(value, &at)| convert(value, table.columns[at].ty))
        };
        if !self.is_empty() && self.lists_mut().all(convert_list) {
            self.positions = positions.to_vec();
        } else {
            *self = Self::default();
        }
    }
}

/// Gives a value the type of its column, and tells whether it could.
fn convert(value: &mut Value, ty: DataType) -> bool {
    // Padding and cutting texts would only cost memory: comparisons pad anyway.
    if value.as_str().is_some() && ty.text().is_some() {
        return true;
    }
    value.cast(ty).map(|typed| *value = typed).is_ok()
}

impl Subject {
    /// Whether two subjects are the same columns or expression.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Columns(a), Self::Columns(b)) => a.len() == b.len() && a.iter().all(|name| b.contains(name)),
            (Self::Expression(a), Self::Expression(b)) => skeleton(a) == skeleton(b),
            _ => self == other,
        }
    }
}

/// An expression's text without what the dictionary and our display write differently.
fn skeleton(expression: &str) -> String {
    expression.chars().filter(|c| !c.is_whitespace() && !"()\"".contains(*c)).flat_map(char::to_lowercase).collect()
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Columns(names) => names.iter().format(",").fmt(f),
            Self::Expression(text) => text.fmt(f),
            Self::Partition => f.write_str("PARTITION"),
        }
    }
}

impl Statistic {
    /// A statistic that says nothing yet.
    pub fn new(subject: Subject) -> Self {
        Self {
            subject,
            positions: Vec::new(),
            rows: None,
            distinct: None,
            nulls: None,
            mode_frequency: None,
            mode: None,
            min: None,
            max: None,
            frequent: Vec::new(),
            intervals: Vec::new(),
            joint: JointHistogram::default(),
            sample_percent: None,
            collected_at: None,
            unfit: None,
            before_purge: None,
        }
    }

    /// Keeps only the values of a column that pass, if those are its least or its greatest. They have `share` of its rows.
    pub fn purge(&mut self, passing: &Ranges, ty: DataType, share: f64) {
        let (Some(min), Some(max)) = (&self.min, &self.max) else { return };
        let present = Ranges::between(Cut::Below(min.clone()), Cut::Above(max.clone()), ty, passing.collation);
        let kept = present.intersection([passing]);
        let [Span { low, high }] = &kept.spans[..] else { return };
        if self.before_purge.is_none() {
            self.before_purge = Some(Box::new(self.clone()));
        }
        self.min = low.value().cloned();
        self.max = high.value().cloned();
        self.rows = self.rows.map(|rows| (rows * share).max(1.0));
        if passing.when_null == Some(false) {
            self.nulls = Some(0.0);
        }
        // Values are taken to lie evenly, however their rows do.
        let share_of_values = kept.count(ty).zip(present.count(ty)).map_or(share, |(kept, present)| kept / present);
        self.distinct = self.distinct.map(|distinct| (distinct * share_of_values).max(1.0));
        self.frequent.retain(|(value, _)| kept.contains(value));
        self.intervals.retain(|interval| kept.contains(&interval.max) && kept.contains(&interval.mode));
        if self.mode.as_ref().is_some_and(|mode| !kept.contains(mode)) {
            let of_intervals = self.intervals.iter().map(|interval| (interval.mode.clone(), interval.mode_frequency));
            let most_frequent = self.frequent.iter().cloned().chain(of_intervals).max_by(|a, b| a.1.total_cmp(&b.1));
            (self.mode, self.mode_frequency) = most_frequent.unzip();
        }
    }

    /// Whether it was collected from a sample of the rows.
    pub fn is_sampled(&self) -> bool {
        self.sample_percent.is_some_and(|percent| percent > 0.0 && percent < 100.0)
    }

    /// Finds the columns in `table` and gives the values their type. Values that do not convert are forgotten.
    pub(crate) fn attach(&mut self, table: &Table) {
        let ty = match &self.subject {
            Subject::Columns(names) => {
                let positions: Option<Vec<usize>> = names.iter().map(|name| table.position(name.as_str())).collect();
                let positions = positions.unwrap_or_default();
                self.joint.attach(table, &positions);
                self.positions = positions.into_iter().sorted().dedup().collect();
                let &[position] = &self.positions[..] else { return };
                table.columns[position].ty
            }
            Subject::Partition => DataType::BigInt,
            Subject::Expression(_) => return,
        };
        let mut convert = |value: &mut Value| {
            let is_converted = convert(value, ty);
            if !is_converted {
                self.unfit = Some(value.clone());
            }
            is_converted
        };
        for bound in [&mut self.mode, &mut self.min, &mut self.max] {
            bound.take_if(|value| !convert(value));
        }
        self.frequent.retain_mut(|(value, _)| convert(value));
        if !self.intervals.iter_mut().all(|interval| convert(&mut interval.max) && convert(&mut interval.mode)) {
            self.intervals.clear();
        }
    }
}

impl Statistics {
    /// The statistic collected on exactly these positions, given in ascending order.
    pub fn on(&self, positions: &[usize]) -> Option<&Statistic> {
        self.collected.iter().find(|statistic| statistic.positions == positions)
    }

    /// The statistic collected on a subject.
    pub fn about(&self, subject: &Subject) -> Option<&Statistic> {
        self.collected.iter().find(|statistic| statistic.subject.is_same(subject))
    }

    /// The statistic collected on an expression that a query has over this table's columns.
    pub fn on_expression(&self, symbols: &Symbols, scalar: ScalarId) -> Option<&Statistic> {
        // Most tables have no such statistic, and are spared printing the scalar.
        if !self.collected.iter().any(|statistic| matches!(statistic.subject, Subject::Expression(_))) {
            return None;
        }
        let unqualified = |f: &mut fmt::Formatter, scalar, _| {
            let column = symbols.column(scalar)?;
            Some(f.write_str(symbols[column].name.as_str()))
        };
        let text = fmt::from_fn(|f| symbols.write(f, scalar, Precedence::Or, &unqualified)).to_string();
        self.about(&Subject::Expression(text.into()))
    }

    /// Adds a statistic in place of any on the same subject.
    pub fn insert(&mut self, statistic: Statistic) {
        self.remove(&statistic.subject);
        self.collected.push(statistic);
    }

    /// Drops the statistic on a subject, and tells whether there was one.
    pub fn remove(&mut self, subject: &Subject) -> bool {
        let before = self.collected.len();
        self.collected.retain(|statistic| !statistic.subject.is_same(subject));
        self.collected.len() < before
    }

    /// COLLECT STATISTICS without the data at hand: the latent statistic on the subject, if any, becomes known.
    pub fn collect(&mut self, subject: &Subject) {
        if let Some(latent) = self.latent.iter().find(|statistic| statistic.subject.is_same(subject)) {
            self.insert(latent.clone());
        }
    }

    /// The table's rows: as given, or else as the newest statistic counted them.
    pub fn row_count(&self) -> Option<f64> {
        let counted = self.collected.iter().filter(|statistic| statistic.rows.is_some());
        self.rows.or_else(|| counted.max_by_key(|statistic| statistic.collected_at)?.rows).or(self.implied_rows)
    }

    /// Works out the rows for exports that give none.
    pub(crate) fn imply_rows(&mut self, table: &Table) {
        let of_key = table.keys().find_map(|key| self.on(&key.iter().copied().sorted().collect_vec())?.distinct);
        let stored_bytes = table.row_bytes(0..table.columns.len());
        self.implied_rows = of_key.or(self.bytes.map(|bytes| (bytes / stored_bytes).round()));
    }

    /// Keeps what was measured true of a table that is defined anew: the skew was its old primary index's.
    pub(crate) fn follow(&mut self, old: &Table, new: &Table) {
        let hashed = |table: &Table| {
            let columns = table.primary_index.iter().flat_map(|index| &index.columns);
            columns.map(|&at| table.columns[at].name.clone()).sorted().collect_vec()
        };
        let width = |table: &Table| table.row_bytes(0..table.columns.len());
        if self.skew.is_some() && hashed(old) != hashed(new) {
            self.skew = None;
        }
        self.bytes = self.bytes.map(|bytes| bytes * (width(new) / width(old)));
    }

    /// Takes in all that `newer` knows.
    pub(crate) fn absorb(&mut self, newer: &Self) {
        self.rows = newer.rows.or(self.rows);
        self.skew = newer.skew.or(self.skew);
        self.bytes = newer.bytes.or(self.bytes);
        for statistic in &newer.collected {
            self.insert(statistic.clone());
        }
    }
}
