//! The system that plans are made for: its size, memory, load, session defaults and cost coefficients.

use std::fmt::{Display, Write};
use std::ops::RangeInclusive;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::coefficients::{Coefficients, Work};

/// Every setting. Each has a dotted key, such as `load.awt_busy`, that follows the field names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct System {
    pub amps: u32,
    /// The value of CURRENT_DATE. Without it, conditions on the current date are estimated as on a parameter.
    pub today: Option<Date>,
    pub mode: TransactionMode,
    /// The character set of columns that declare none.
    pub charset: DefaultCharset,
    pub objective: Objective,
    pub search: Search,
    /// Whether the choices that Teradata makes whatever they cost are made here too.
    pub policy: Policy,
    /// The rows assumed for a table without statistics.
    pub default_rows: f64,
    /// The rounds assumed for a recursive query.
    pub recursion_depth: u32,
    pub memory: Memory,
    pub joins: Joins,
    pub load: Load,
    pub cost: Coefficients,
    pub io: Io,
}

/// The logical I/Os that TotalIOCount shows for one unit of each kind of disk work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Io {
    pub read_block: f64,
    pub write_block: f64,
    pub probe: f64,
}

impl Io {
    /// The logical I/Os of one unit of `work`: none unless it is disk work.
    pub fn per(&self, work: Work) -> f64 {
        match work {
            Work::ReadBlock => self.read_block,
            Work::WriteBlock => self.write_block,
            Work::Probe => self.probe,
            _ => 0.0,
        }
    }
}

impl Default for Io {
    fn default() -> Self {
        Io { read_block: 1.0, write_block: 1.0, probe: 1.0 }
    }
}

/// Block sizes and the memory of one AMP, in bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Memory {
    /// A data or spool block.
    pub block_bytes: f64,
    /// A hash join's table (HTMemAlloc).
    pub hash_table_bytes: f64,
    /// The share of that table kept free for skew when partitions are planned (SkewAllowance).
    pub skew_allowance: f64,
    /// The most that a dynamic hash join holds.
    pub dynamic_hash_bytes: f64,
    /// The left rows that a product join holds for each scan of the right.
    pub product_buffer_bytes: f64,
    /// What a sort or an aggregation holds before it spills.
    pub sort_bytes: f64,
    /// The partitions that a sliding-window merge join holds open at once (from PPICacheThrP).
    pub contexts: u32,
}

/// Join methods that a system can switch off.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Joins {
    /// Classic and dynamic hash joins.
    pub hash: bool,
    /// Partial redistribution and partial duplication of skewed values.
    pub partial_redistribution: bool,
}

/// The other work on the system, and this query's standing against it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Load {
    /// Other work's utilisation of the AMP worker tasks that ordinary work may use, from 0 to below 1.
    pub awt_busy: f64,
    pub priority: Priority,
    /// Worker tasks on each AMP.
    pub awts: u32,
    /// Worker tasks reserved for each of the first two expedited work types, which tactical work uses.
    pub expedited_reserve: u32,
    /// Mean seconds for which a step of other work holds a worker task.
    pub hold_s: f64,
}

impl Default for System {
    fn default() -> Self {
        System {
            amps: 100,
            today: None,
            mode: TransactionMode::Teradata,
            charset: DefaultCharset::Latin,
            objective: Objective::Elapsed,
            search: Search::Exact,
            policy: Policy::Teradata,
            default_rows: 100_000.0,
            recursion_depth: 5,
            memory: Memory::default(),
            joins: Joins::default(),
            load: Load::default(),
            cost: Coefficients::default(),
            io: Io::default(),
        }
    }
}

impl Default for Memory {
    fn default() -> Self {
        Memory {
            block_bytes: 130_048.0,
            hash_table_bytes: 2_097_152.0,
            skew_allowance: 0.75,
            dynamic_hash_bytes: 2_097_152.0,
            product_buffer_bytes: 393_216.0,
            sort_bytes: 8_388_608.0,
            contexts: 32,
        }
    }
}

impl Default for Joins {
    fn default() -> Self {
        Joins { hash: true, partial_redistribution: true }
    }
}

impl Default for Load {
    fn default() -> Self {
        Load { awt_busy: 0.0, priority: Priority::Medium, awts: 80, expedited_reserve: 0, hold_s: 2.0 }
    }
}

impl Load {
    /// The worker tasks that ordinary new and spawned work may hold together: the unreserved ones and their own two
    /// reserves of 3. Eight work types reserve 3 each; expedited work takes twice its reserve and 2 more.
    pub fn ordinary_awts(&self) -> u32 {
        let expedited = if self.expedited_reserve == 0 { 0 } else { 2 * self.expedited_reserve + 2 };
        self.awts.saturating_sub(24 + expedited) + 6
    }
}

/// A setting that does not exist, or a value that it cannot take.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SettingError {
    #[error("there is no setting `{key}`; the nearest is `{nearest}`")]
    Unknown { key: String, nearest: String },
    #[error("setting `{key}` must be {expected}, not `{value}`")]
    Invalid { key: String, value: String, expected: String },
    #[error("line {line}: {message}")]
    Toml { line: usize, message: String },
}

/// A setting's value, read from and written as text. A refusal says what was expected.
trait Field {
    fn read(&mut self, text: &str) -> Result<(), String>;
    /// As TOML, or `None` where unset.
    fn written(&self) -> Option<String>;
}

macro_rules! choice {
    ($(#[$meta:meta])* $name:ident { $($(#[$each:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum $name {
            $($(#[$each])* #[serde(rename = $word)] $variant,)*
        }

        impl $name {
            /// Every choice, in order.
            pub const ALL: &[$name] = &[$($name::$variant),*];

            /// The word that selects it.
            pub fn name(self) -> &'static str {
                [$($word),*][self as usize]
            }
        }

        impl Field for &mut $name {
            fn read(&mut self, text: &str) -> Result<(), String> {
                let found = $name::ALL.iter().find(|choice| choice.name().eq_ignore_ascii_case(text));
                **self = *found.ok_or_else(|| format!("one of {}", [$($word),*].join(", ")))?;
                Ok(())
            }

            fn written(&self) -> Option<String> {
                Some(format!("\"{}\"", self.name()))
            }
        }
    };
}

choice! {
    /// The session mode, which sets the defaults for case sensitivity and for SET or MULTISET tables.
    TransactionMode { Teradata = "teradata", Ansi = "ansi", }
}
choice! {
    /// The server character set of a user.
    DefaultCharset { Latin = "latin", Unicode = "unicode", }
}
choice! {
    /// What extraction minimises.
    Objective {
        /// Seconds on the fullest AMP, with the wait for worker tasks, summed over steps.
        Elapsed = "elapsed",
        /// CPU seconds summed over AMPs.
        Cpu = "cpu",
        /// Logical I/Os.
        Io = "io",
        /// Bytes written to spool.
        Spool = "spool",
    }
}
choice! {
    /// How the join order is chosen.
    Search {
        /// The cheapest plan in the space.
        Exact = "exact",
        /// Teradata's: commit to the first join of the cheapest pair of joins, and repeat.
        Greedy = "greedy",
    }
}
choice! {
    /// Which choices of a plan are fixed beforehand.
    Policy {
        /// Those that Teradata makes whatever they cost.
        Teradata = "teradata",
        /// None: cost decides everything, with all skew in view.
        None = "none",
    }
}
choice! {
    /// A workload's place in the queue for worker tasks, lowest first.
    Priority { Low = "low", Medium = "medium", High = "high", Tactical = "tactical", }
}

/// A number within bounds.
struct Bounded<'a, T>(&'a mut T, RangeInclusive<T>, &'static str);

impl<T: Copy + Display + PartialOrd + std::str::FromStr> Field for Bounded<'_, T> {
    fn read(&mut self, text: &str) -> Result<(), String> {
        let Bounded(value, range, kind) = self;
        let number = text.replace('_', "").parse().ok().filter(|number| range.contains(number));
        **value = number.ok_or_else(|| format!("{kind} from {} to {}", range.start(), range.end()))?;
        Ok(())
    }

    fn written(&self) -> Option<String> {
        Some(self.0.to_string())
    }
}

fn whole(value: &mut u32, range: RangeInclusive<u32>) -> Box<dyn Field + '_> {
    Box::new(Bounded(value, range, "a whole number"))
}

fn number(value: &mut f64, range: RangeInclusive<f64>) -> Box<dyn Field + '_> {
    Box::new(Bounded(value, range, "a number"))
}

impl Field for &mut bool {
    fn read(&mut self, text: &str) -> Result<(), String> {
        **self = text.to_ascii_lowercase().parse().map_err(|_| "true or false")?;
        Ok(())
    }

    fn written(&self) -> Option<String> {
        Some(self.to_string())
    }
}

impl Field for &mut Option<Date> {
    fn read(&mut self, text: &str) -> Result<(), String> {
        **self = Some(text.parse().map_err(|_| "a date such as 2024-12-31")?);
        Ok(())
    }

    fn written(&self) -> Option<String> {
        self.map(|date| format!("\"{date}\""))
    }
}

impl System {
    /// Calls `visit` with each setting's key and value. This is the one list of settings and their bounds.
    fn each_field(&mut self, mut visit: impl FnMut(&str, &mut dyn Field)) {
        let System { memory, joins, load, io, .. } = self;
        let bytes = |value| number(value, 512.0..=1e12);
        let fields: [(&str, Box<dyn Field>); _] = [
            ("amps", whole(&mut self.amps, 1..=1_000_000)),
            ("today", Box::new(&mut self.today)),
            ("mode", Box::new(&mut self.mode)),
            ("charset", Box::new(&mut self.charset)),
            ("objective", Box::new(&mut self.objective)),
            ("search", Box::new(&mut self.search)),
            ("policy", Box::new(&mut self.policy)),
            ("default_rows", number(&mut self.default_rows, 0.0..=1e18)),
            ("recursion_depth", whole(&mut self.recursion_depth, 1..=10_000)),
            ("memory.block_bytes", bytes(&mut memory.block_bytes)),
            ("memory.hash_table_bytes", bytes(&mut memory.hash_table_bytes)),
            ("memory.skew_allowance", number(&mut memory.skew_allowance, 0.0..=0.95)),
            ("memory.dynamic_hash_bytes", bytes(&mut memory.dynamic_hash_bytes)),
            ("memory.product_buffer_bytes", bytes(&mut memory.product_buffer_bytes)),
            ("memory.sort_bytes", bytes(&mut memory.sort_bytes)),
            ("memory.contexts", whole(&mut memory.contexts, 1..=65_535)),
            ("joins.hash", Box::new(&mut joins.hash)),
            ("joins.partial_redistribution", Box::new(&mut joins.partial_redistribution)),
            ("load.awt_busy", number(&mut load.awt_busy, 0.0..=0.999_999)),
            ("load.priority", Box::new(&mut load.priority)),
            ("load.awts", whole(&mut load.awts, 25..=1000)),
            ("load.expedited_reserve", whole(&mut load.expedited_reserve, 0..=20)),
            ("load.hold_s", number(&mut load.hold_s, 0.0..=1e6)),
            ("io.read_block", number(&mut io.read_block, 0.0..=1e6)),
            ("io.write_block", number(&mut io.write_block, 0.0..=1e6)),
            ("io.probe", number(&mut io.probe, 0.0..=1e6)),
        ];
        for (key, mut field) in fields {
            visit(key, &mut *field);
        }
        for work in Work::ALL {
            visit(&format!("cost.{}", work.name()), &mut *number(&mut self.cost[work], 0.0..=1000.0));
        }
    }

    /// Every key with its value as TOML, or `None` where unset.
    pub fn settings(&self) -> Vec<(String, Option<String>)> {
        let mut settings = Vec::new();
        self.clone().each_field(|key, field| settings.push((key.to_owned(), field.written())));
        settings
    }

    /// Changes one setting, as `--set key=value` does. On an error nothing changes.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), SettingError> {
        let (key, value) = (key.trim(), value.trim());
        let mut outcome = None;
        self.each_field(|name, field| {
            if name.eq_ignore_ascii_case(key) {
                outcome = Some(field.read(value.trim_matches(['"', '\''])));
            }
        });
        let outcome = outcome.ok_or_else(|| SettingError::Unknown { key: key.into(), nearest: self.nearest(key) })?;
        outcome.map_err(|expected| SettingError::Invalid { key: key.into(), value: value.into(), expected })
    }

    fn nearest(&self, key: &str) -> String {
        let key = key.to_ascii_lowercase();
        let distance = |name: &String| {
            let last = name.rsplit('.').next().unwrap_or(name);
            strsim::damerau_levenshtein(name, &key).min(strsim::damerau_levenshtein(last, &key))
        };
        self.settings().into_iter().map(|(name, _)| name).min_by_key(distance).unwrap_or_default()
    }

    /// Checks the bounds of a system whose fields were assigned directly.
    pub fn validate(&self) -> Result<(), SettingError> {
        let mut copy = self.clone();
        self.settings().iter().try_for_each(|(key, value)| value.as_ref().map_or(Ok(()), |value| copy.set(key, value)))
    }

    /// The defaults, with the settings of a TOML text.
    pub fn from_toml(text: &str) -> Result<System, SettingError> {
        let mut system = System::default();
        system.apply_toml(text)?;
        Ok(system)
    }

    /// Changes the settings that a TOML text names and keeps the others. On an error nothing changes.
    pub fn apply_toml(&mut self, text: &str) -> Result<(), SettingError> {
        let text = text.trim_start_matches('\u{feff}');
        let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
            let before = text.bytes().take(error.span().map_or(0, |span| span.start));
            SettingError::Toml { line: 1 + before.filter(|&b| b == b'\n').count(), message: error.message().into() }
        })?;
        let mut changed = self.clone();
        changed.apply_table("", &table)?;
        *self = changed;
        Ok(())
    }

    /// False for the TOML of another tool, such as `pyproject.toml`: it has only tables, and none of a system's.
    pub fn is_described_by(text: &str) -> bool {
        let Ok(table) = text.parse::<toml::Table>() else { return true };
        let own: toml::Table = Self::default().to_toml().parse().expect("a system's own text is TOML");
        table.is_empty() || table.iter().any(|(name, value)| !value.is_table() || own.contains_key(name))
    }

    fn apply_table(&mut self, prefix: &str, table: &toml::Table) -> Result<(), SettingError> {
        table.iter().try_for_each(|(name, value)| match value {
            toml::Value::Table(inner) => self.apply_table(&format!("{prefix}{name}."), inner),
            toml::Value::Float(number) => self.set(&format!("{prefix}{name}"), &number.to_string()),
            toml::Value::Datetime(date) => self.set(&format!("{prefix}{name}"), &date.to_string()),
            other => self.set(&format!("{prefix}{name}"), &other.to_string()),
        })
    }

    /// Every setting, as text that [`System::from_toml`] reads back.
    pub fn to_toml(&self) -> String {
        let (mut text, mut current) = (String::new(), String::new());
        for (key, value) in self.settings() {
            let (section, name) = key.split_once('.').unwrap_or(("", &key));
            if section != current {
                current = section.to_owned();
                let _ = writeln!(text, "\n[{section}]");
            }
            if let Some(value) = value {
                let _ = writeln!(text, "{name} = {value}");
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_survive_toml() {
        let mut system = System::default();
        for (key, value) in [("amps", "24"), ("today", "2016-02-29"), ("LOAD.priority", "High"), ("cost.probe", "1e-9")]
        {
            system.set(key, value).unwrap();
        }
        assert_eq!((system.amps, system.load.priority, system.cost[Work::Probe]), (24, Priority::High, 1e-9));
        assert_eq!(System::from_toml(&system.to_toml()), Ok(system));
    }

    #[test]
    fn toml_takes_bare_dates_and_a_byte_order_mark() {
        let system = System::from_toml("\u{feff}today = 2016-02-29\r\n[joins]\r\nhash = false\r\n").unwrap();
        assert_eq!((system.today, system.joins.hash), (Some(jiff::civil::date(2016, 2, 29)), false));
    }

    #[test]
    fn errors_name_the_setting() {
        let error = |key, value| System::default().set(key, value).unwrap_err().to_string();
        assert_eq!(error("awt_bsy", "0.5"), "there is no setting `awt_bsy`; the nearest is `load.awt_busy`");
        assert_eq!(error("amps", "0"), "setting `amps` must be a whole number from 1 to 1000000, not `0`");
        assert!(error("load.awt_busy", "1").contains("load.awt_busy"));
        assert!(error("cost.probe", "NaN").contains("cost.probe"));
        assert!(System::from_toml("amps = 4\n[load").unwrap_err().to_string().starts_with("line 2"));
        assert!(System { amps: 0, ..System::default() }.validate().is_err());
    }

    #[test]
    fn ordinary_work_has_the_documented_ceiling() {
        assert_eq!(Load::default().ordinary_awts(), 62);
        assert_eq!(Load { awts: 100, expedited_reserve: 10, ..Load::default() }.ordinary_awts(), 60);
    }
}
