//! Replacing the names and literals of scripts and statistics, so that they can be shared and still give their plans.

mod dates;
mod links;
mod numbers;
mod pieces;
mod texts;
mod vocabulary;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rustc_hash::FxHashMap;
use spoolcast_algebra::{Decimal, Name, ObjectName, Value};
use spoolcast_catalog::exports::write_values;
use spoolcast_catalog::{Statistic, Statistics, Subject, calendar};

use crate::language::functions;
use crate::script::statements;
use crate::text::words::{is_any, line_ends};
use links::Layouts;
use numbers::{Key, Numbers};
use pieces::{Piece, Pieces, pieces};
use texts::Texts;

/// One consistent replacement of the names, texts, numbers and dates in some scripts and statistics.
///
/// Names become `n1`, `n2` and so on, and literals keep their order and as much else as estimates depend on. Comments
/// go, and so do statements that have no bearing on a plan or cannot be parsed.
///
/// ```
/// let script = "SELECT salary FROM staff WHERE surname IN ('Young', 'Yeats'); -- for Ann";
/// let redaction = spoolcast_sql::Redaction::new(&[script], &[], 7);
/// assert_eq!(redaction.script(script), "SELECT n1 FROM n2 WHERE n3 IN ('Abaaa', 'Aaaaa');");
/// ```
#[derive(Clone, Default)]
pub struct Redaction {
    names: FxHashMap<Name, usize>,
    texts: Texts,
    numbers: Numbers,
    layouts: Layouts,
    /// By how much dates move.
    years: i128,
}

impl Redaction {
    /// The replacement for these scripts and tables' statistics. The `secret` must be random and is not to be kept.
    pub fn new(scripts: &[&str], statistics: &[(ObjectName, Statistics)], secret: u64) -> Self {
        let mut random = Pcg64::seed_from_u64(secret);
        let years = 4 * random.random_range(1..=12) * if random.random() { 1 } else { -1 };
        let mut it = Self { years, ..Self::default() };
        let written: Vec<String> = statistics.iter().map(|(table, known)| write_values(table, known)).collect();
        let scripts = scripts.iter().copied().chain(written.iter().map(String::as_str));
        let all: Vec<&str> = scripts.flat_map(statements).map(|statement| statement.text).collect();
        // Each pass needs all of the one before: where columns are, then which of them meet, then their values.
        for text in &all {
            let defined = pieces(text, &it.layouts).into_iter().flat_map(|pieces| pieces.links.layouts);
            it.layouts.extend(defined);
        }
        for Pieces { links, .. } in all.iter().filter_map(|text| pieces(text, &it.layouts)) {
            links.types.iter().for_each(|(key, ty)| it.numbers.declare(key, *ty));
            for (keys, _) in &links.meetings {
                keys.iter().for_each(|key| it.numbers.join(&keys[0], key));
            }
        }
        for text in &all {
            let all = pieces(text, &it.layouts).into_iter().flat_map(|pieces| pieces.all);
            all.for_each(|(_, piece)| it.learn(piece));
        }
        for statistic in statistics.iter().flat_map(|(_, known)| &known.collected) {
            each_number(&mut statistic.clone(), |key, number, is_bound| {
                it.numbers.learn(key, number, is_bound);
                number
            });
        }
        it.numbers.settle(years, &mut random);
        it
    }

    fn learn(&mut self, piece: Piece) {
        match piece {
            Piece::Name(name) if !is_built_in(&name) => {
                let next = self.names.len() + 1;
                self.names.entry(name).or_insert(next);
            }
            Piece::Number(number, (key, is_bound)) => self.numbers.learn(&key, number, is_bound),
            Piece::Text(text, (key, is_bound)) => match self.quoted_number(&text, &key) {
                Some(number) => self.numbers.learn(&key, number, is_bound),
                None => self.texts.learn(&text),
            },
            _ => {}
        }
    }

    fn quoted_number(&self, text: &str, key: &Key) -> Option<i128> {
        self.numbers.holds_numbers(key).then(|| numbers::parse(text.trim()))?
    }

    /// What stands for a text that meets no column.
    pub fn text(&self, text: &str) -> String {
        self.text_of(text, &Key::Nothing)
    }

    /// What stands for a date in any format.
    pub fn date(&self, text: &str) -> String {
        dates::moved(text, self.years)
    }

    fn text_of(&self, text: &str, key: &Key) -> String {
        let has_digits = text.contains(|it: char| it.is_ascii_digit());
        let may_be_date = has_digits && self.numbers.holds_dates(key) && vocabulary::is_written_as_moment(text);
        match self.quoted_number(text, key) {
            Some(number) => numbers::decimal(self.numbers.replace(key, number)).to_string(),
            None if may_be_date || dates::is_datetime(text) => self.date(text),
            None => self.texts.replace(text),
        }
    }

    /// A number in the notation of the one that it replaces, which gives it its type.
    fn number(&self, written: &str, key: &Key, number: i128) -> String {
        let new = numbers::decimal(self.numbers.replace(key, number));
        match written.split_once('.') {
            _ if written.contains(['e', 'E']) => Value::float(new.to_f64()).to_string(),
            Some((_, fraction)) => {
                Value::Decimal(new.rescale(new.scale.max(fraction.len().min(9) as u8)).unwrap_or(new)).to_string()
            }
            None => new.to_string(),
        }
    }

    /// One of the scripts, redacted. Statements keep their lines. COLLECT STATISTICS with VALUES goes: its figures
    /// are to be given as statistics.
    pub fn script(&self, script: &str) -> String {
        self.rewrite(script, false)
    }

    /// One table's statistics, redacted, as SQL.
    pub fn statistics(&self, table: &ObjectName, statistics: &Statistics) -> String {
        let mut statistics = statistics.clone();
        for statistic in &mut statistics.collected {
            each_number(statistic, |key, number, _| self.numbers.replace(key, number));
        }
        self.rewrite(&write_values(table, &statistics), true)
    }

    fn rewrite(&self, script: &str, is_statistics: bool) -> String {
        let mut out = String::new();
        let mut line = 1;
        for statement in statements(script) {
            let kept = pieces(statement.text, &self.layouts).filter(|pieces| pieces.has_values == is_statistics);
            let Some(pieces) = kept else { continue };
            out += &"\n".repeat(statement.line.saturating_sub(line));
            let text = statement.text;
            let start = out.len();
            let mut end = 0;
            // After VALUES, the comments of statistics are the labels that were written for them.
            let mut keeps_comments = false;
            for (range, piece) in pieces.all {
                let gap = &text[end..range.start];
                if gap.trim().is_empty() || keeps_comments {
                    out += gap;
                } else {
                    out.extend([&"\n".repeat(line_ends(gap)), " "]);
                }
                keeps_comments |= is_statistics && is_any(&text[range.clone()], &["VALUES"]);
                end = range.end;
                out += &self.piece(&text[range], piece);
            }
            if !out.ends_with(';') {
                out.push(';');
            }
            line = line.max(statement.line) + line_ends(&out[start..]);
        }
        out
    }

    fn piece(&self, written: &str, piece: Piece) -> String {
        match piece {
            Piece::Name(name) | Piece::Unread(name) if let Some(number) = self.names.get(&name) => format!("n{number}"),
            Piece::Name(name) if !is_built_in(&name) => "n0".to_owned(),
            Piece::Text(text, (key, _)) => Value::text(self.text_of(&text, &key)).to_string(),
            Piece::Moment(text) => Value::text(self.date(&text)).to_string(),
            Piece::Number(number, (key, _)) => self.number(written, &key, number),
            Piece::Hexadecimal => written.replace(|it: char| it.is_ascii_hexdigit(), "4"),
            Piece::Format(format) => Value::text(vocabulary::format(&format)).to_string(),
            Piece::Dropped => String::new(),
            Piece::Kept | Piece::Name(_) | Piece::Unread(_) => written.to_owned(),
        }
    }
}

/// Replaces each number among a statistic's values, given its key and whether it is a bound.
fn each_number(statistic: &mut Statistic, mut replace: impl FnMut(&Key, i128, bool) -> i128) {
    let Statistic { subject, min, max, mode, frequent, intervals, .. } = statistic;
    let key = match subject {
        Subject::Columns(names) if names.len() == 1 => links::key_of(&names[0]),
        _ => Key::Nothing,
    };
    let ends = min.iter_mut().chain(max).map(|value| (value, true));
    let modes = mode.iter_mut().chain(frequent.iter_mut().map(|(value, _)| value)).map(|value| (value, false));
    let inner = intervals.iter_mut().flat_map(|interval| [(&mut interval.max, true), (&mut interval.mode, false)]);
    for (value, is_bound) in ends.chain(modes).chain(inner) {
        if matches!(value, Value::Integer(_) | Value::Decimal(_) | Value::Float(_)) {
            let old = numbers::parse(&format!("{value:#}")).unwrap_or(0);
            let new: Decimal = numbers::decimal(replace(&key, old, is_bound));
            *value = Value::Decimal(new).canonical(spoolcast_algebra::Collation::CaseSpecific);
        }
    }
}

fn is_built_in(name: &Name) -> bool {
    functions::session_value(&name.as_str().to_ascii_uppercase()).is_some()
        || is_any(name.as_str(), &["DATE", "CURRENT_DATE", "ROWID", "SAMPLEID", "SYSTEM_TIME"])
        || crate::language::functions::partition_level(name.as_str()).is_some()
        || calendar::has_name(name)
}
