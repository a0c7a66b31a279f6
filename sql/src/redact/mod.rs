//! Replacing the names and literals of scripts and statistics, so that they can be shared and still give their plans.

mod dates;
mod links;
mod numbers;
mod pieces;
mod texts;
mod vocabulary;

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rustc_hash::FxHashMap;
use spoolcast_algebra::{Decimal, Name, ObjectName, Value};
use spoolcast_catalog::{Statistic, Statistics, Subject, System, calendar};
use spoolcast_import::write_values;

use crate::language::functions;
use crate::script::statements;
use crate::text::words::{is_any, line_ends};
use links::Layouts;
use numbers::{DomainKey, LiteralRole, Numbers};
use pieces::{LiteralUse, Piece, Pieces, pieces};
use texts::TextTrie;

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
    texts: TextTrie,
    numbers: Numbers,
    layouts: Layouts,
    /// By how much dates move.
    years: i128,
}

/// Where a text comes from.
#[derive(Clone, Copy, PartialEq)]
enum TextOrigin {
    Script,
    /// It was written here, from statistics whose numbers have been replaced.
    Statistics,
}

impl Redaction {
    /// The replacement for these scripts and tables' statistics. The `secret` must be random and is not to be kept.
    pub fn new(scripts: &[&str], statistics: &[(ObjectName, Statistics)], secret: u64) -> Self {
        let mut random = Pcg64::seed_from_u64(secret);
        /// Dates move by whole leap cycles, and by so few that they stay plausible.
        const LEAP_CYCLE: i128 = 4;
        const MOST_CYCLES: i128 = 12;
        let distance = LEAP_CYCLE * random.random_range(1..=MOST_CYCLES);
        let years = if random.random() { distance } else { -distance };
        let written: Vec<String> = statistics.iter().map(|(table, known)| write_values(table, known)).collect();
        let scripts = scripts.iter().copied().chain(written.iter().map(String::as_str));
        let texts: Vec<&str> = scripts.flat_map(statements).map(|statement| statement.text).collect();

        let mut counted: BTreeMap<DomainKey, (Vec<i128>, Vec<LiteralRole>)> = BTreeMap::new();
        for statistic in statistics.iter().flat_map(|(_, known)| &known.collected) {
            each_number(&mut statistic.clone(), |key, number, role| {
                counted.entry(key.clone()).or_default().extend([(number, role)]);
                number
            });
        }

        // Each pass needs all of the one before: where columns are, then which of them meet, then their values.
        let mut redaction = Self { years, ..Self::default() };
        redaction.pass(&texts, Self::learn_layouts);
        redaction.pass(&texts, Self::learn_domains);
        for (key, (numbers, roles)) in counted {
            redaction.numbers.declare_by_values(&key, &numbers);
            for (number, role) in numbers.into_iter().zip(roles) {
                redaction.numbers.learn(&key, number, role);
            }
        }
        redaction.pass(&texts, Self::learn_values);
        redaction.numbers.settle(years, &mut random);
        redaction
    }

    fn pass(&mut self, statements: &[&str], learn: fn(&mut Self, Pieces)) {
        for text in statements {
            if let Some(pieces) = pieces(text, &self.layouts) {
                learn(self, pieces);
            }
        }
    }

    fn learn_layouts(&mut self, statement: Pieces) {
        self.layouts.extend(statement.links.layouts);
    }

    fn learn_domains(&mut self, statement: Pieces) {
        for (key, ty) in &statement.links.types {
            self.numbers.declare(key, *ty);
        }
        for meeting in &statement.links.meetings {
            for key in &meeting.keys {
                self.numbers.join(&meeting.keys[0], key);
            }
        }
    }

    fn learn_values(&mut self, statement: Pieces) {
        for (_, piece) in statement.all {
            self.learn(piece);
        }
    }

    fn learn(&mut self, piece: Piece) {
        match piece {
            Piece::Name(name) if !is_built_in(&name) => {
                let next = self.names.len() + 1;
                self.names.entry(name).or_insert(next);
            }
            Piece::Number(number, LiteralUse { key, role }) => self.numbers.learn(&key, number, role),
            Piece::Text(text, LiteralUse { key, role }) => match self.quoted_number(&text, &key) {
                Some(number) => self.numbers.learn(&key, number, role),
                None => self.texts.learn(&text),
            },
            _ => {}
        }
    }

    /// The number in a text that meets a numeric column, as in `id = '17'`.
    fn quoted_number(&self, text: &str, key: &DomainKey) -> Option<i128> {
        if self.numbers.holds_numbers(key) { numbers::parse(text.trim()) } else { None }
    }

    /// What stands for a name: `n0` for any that the scripts do not have, unless it is Teradata's own.
    pub fn name(&self, name: &Name) -> String {
        self.piece(name.as_str(), Piece::Name(name.clone()))
    }

    /// What stands for a text that meets no column.
    pub fn text(&self, text: &str) -> String {
        self.text_of(text, &DomainKey::Nothing)
    }

    /// What stands for a date in any format.
    pub fn date(&self, text: &str) -> String {
        dates::moved(text, self.years)
    }

    /// A system with its maps renamed, less those that the scripts do not name, and with its current date moved.
    ///
    /// Whoever knows the real date can tell from that one by how much all dates have moved.
    pub fn system(&self, system: &System) -> System {
        let mut redacted = system.clone();
        redacted.today = self.date(&system.current_date().to_string()).parse().ok();
        let named = system.storage.maps.0.iter().filter(|(map, _)| self.names.contains_key(map) || is_built_in(map));
        redacted.storage.maps.0 = named.map(|(map, &amps)| (Name::new(self.name(map)), amps)).collect();
        redacted
    }

    fn text_of(&self, text: &str, key: &DomainKey) -> String {
        let has_digits = text.contains(|character: char| character.is_ascii_digit());
        let may_be_date = has_digits && self.numbers.holds_dates(key) && vocabulary::is_written_as_datetime(text);
        match self.quoted_number(text, key) {
            Some(number) => numbers::decimal(self.numbers.replace(key, number)).to_string(),
            None if may_be_date || dates::is_datetime(text) => self.date(text),
            None => self.texts.replace(text),
        }
    }

    /// A number in the notation of the one that it replaces, which gives it its type.
    fn number(&self, written: &str, key: &DomainKey, number: i128) -> String {
        let new = numbers::decimal(self.numbers.replace(key, number));
        match written.split_once('.') {
            _ if written.contains(['e', 'E']) => Value::float(new.to_f64()).to_string(),
            Some((_, fraction)) => {
                let written_scale = fraction.len().min(numbers::SCALE.into()) as u8;
                Value::Decimal(new.rescale(new.scale.max(written_scale)).unwrap_or(new)).to_string()
            }
            None => new.to_string(),
        }
    }

    /// One of the scripts, redacted. Statements keep their lines. COLLECT STATISTICS with VALUES goes: its figures
    /// are to be given as statistics.
    pub fn script(&self, script: &str) -> String {
        self.rewrite(script, TextOrigin::Script)
    }

    /// One table's statistics, redacted, as SQL.
    pub fn statistics(&self, table: &ObjectName, statistics: &Statistics) -> String {
        let mut statistics = statistics.clone();
        for statistic in &mut statistics.collected {
            each_number(statistic, |key, number, _| self.numbers.replace(key, number));
        }
        self.rewrite(&write_values(table, &statistics), TextOrigin::Statistics)
    }

    fn rewrite(&self, script: &str, origin: TextOrigin) -> String {
        let mut redacted = String::new();
        let mut line = 1;
        for statement in statements(script) {
            let Some(pieces) = pieces(statement.text, &self.layouts) else { continue };
            if pieces.has_values != (origin == TextOrigin::Statistics) {
                continue;
            }
            let text = self.statement(statement.text, pieces);
            redacted += &"\n".repeat(statement.line.saturating_sub(line));
            redacted += &text;
            line = line.max(statement.line) + line_ends(&text);
        }
        redacted
    }

    /// A comment leaves only its line ends.
    fn statement(&self, text: &str, pieces: Pieces) -> String {
        let mut redacted = String::new();
        let mut copied = 0;
        // After VALUES, the comments of statistics are the labels that were written for them.
        let mut keeps_comments = false;
        for (range, piece) in pieces.all {
            let gap = &text[copied..range.start];
            if gap.trim().is_empty() || keeps_comments {
                redacted += gap;
            } else {
                redacted.extend([&"\n".repeat(line_ends(gap)), " "]);
            }
            copied = range.end;
            let written = &text[range];
            keeps_comments |= pieces.has_values && is_any(written, &["VALUES"]);
            redacted += &self.piece(written, piece);
        }
        if !redacted.ends_with(';') {
            redacted.push(';');
        }
        redacted
    }

    fn piece(&self, written: &str, piece: Piece) -> String {
        match piece {
            Piece::Name(name) | Piece::Unread(name) if let Some(number) = self.names.get(&name) => format!("n{number}"),
            Piece::Name(name) if !is_built_in(&name) => "n0".to_owned(),
            Piece::Text(text, LiteralUse { key, .. }) => Value::text(self.text_of(&text, &key)).to_string(),
            Piece::DateTime(text) => Value::text(self.date(&text)).to_string(),
            Piece::Date { text, year_at } => Value::text(dates::moved_at(&text, year_at, self.years)).to_string(),
            Piece::Number(number, LiteralUse { key, .. }) => self.number(written, &key, number),
            Piece::Hexadecimal => written.replace(|character: char| character.is_ascii_hexdigit(), "4"),
            Piece::Format(format) => Value::text(vocabulary::format(&format)).to_string(),
            Piece::Dropped => String::new(),
            Piece::Kept | Piece::Name(_) | Piece::Unread(_) => written.to_owned(),
        }
    }
}

/// Replaces each number among a statistic's values, given its key and its role.
fn each_number(statistic: &mut Statistic, mut replace: impl FnMut(&DomainKey, i128, LiteralRole) -> i128) {
    let Statistic { subject, min, max, mode, frequent, intervals, joint, .. } = statistic;
    let keys = match subject {
        Subject::Columns(names) => names.iter().map(links::key_of).collect(),
        Subject::Expression(sql) => vec![links::key_of_expression(sql)],
        Subject::Partition => Vec::new(),
    };
    let key = if let [only] = &keys[..] { only } else { &DomainKey::Nothing };
    let ends = min.iter_mut().chain(max).map(|value| (value, LiteralRole::Bound));
    let modes =
        mode.iter_mut().chain(frequent.iter_mut().map(|(value, _)| value)).map(|value| (value, LiteralRole::Point));
    let inner = intervals
        .iter_mut()
        .flat_map(|interval| [(&mut interval.max, LiteralRole::Bound), (&mut interval.mode, LiteralRole::Point)]);
    let of_one_column = ends.chain(modes).chain(inner).map(|(value, role)| (value, key, role));
    let of_several = joint.lists_mut().flat_map(|values| values.iter_mut().zip(&keys));
    for (value, key, role) in of_one_column.chain(of_several.map(|(value, key)| (value, key, LiteralRole::Point))) {
        if matches!(value, Value::Integer(_) | Value::Decimal(_) | Value::Float(_)) {
            let old = numbers::parse(&format!("{value:#}")).unwrap_or(0);
            let new: Decimal = numbers::decimal(replace(key, old, role));
            *value = Value::Decimal(new).canonical(spoolcast_algebra::Collation::CaseSpecific);
        }
    }
}

/// Whether a name that stands where a column's could is Teradata's own.
fn is_built_in(name: &Name) -> bool {
    functions::session_value(&name.as_str().to_ascii_uppercase()).is_some()
        || is_any(name.as_str(), &["DATE", "CURRENT_DATE", "ROWID", "SAMPLEID", "SYSTEM_TIME"])
        || functions::partition_level(name.as_str()).is_some()
        || calendar::has_name(name)
        || vocabulary::is_built_in_map(name.as_str())
}
