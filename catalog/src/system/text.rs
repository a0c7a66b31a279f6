//! Settings by their keys, as `--set` and system files name them.

use std::fmt::Write;
use std::ops::RangeInclusive;

use super::fields::{Choice, Field, number, whole_number};
use super::settings::System;
use crate::coefficients::Work;

/// From one sector to a terabyte.
const BYTES: RangeInclusive<f64> = 512.0..=1e12;

/// A setting that does not exist, or a value that it cannot take.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SettingError {
    /// No setting has the key.
    #[error("there is no setting `{key}`; the nearest is `{nearest}`")]
    Unknown {
        /// As it was given.
        key: String,
        /// The key that is spelled most like it.
        nearest: String,
    },
    /// The value is of another type, or out of bounds.
    #[error("setting `{key}` must be {expected}, not `{value}`")]
    Invalid {
        /// As it was given.
        key: String,
        /// As it was given.
        value: String,
        /// What the setting takes, in words.
        expected: String,
    },
    /// The text is not TOML.
    #[error("line {line}: {message}")]
    Toml {
        /// Counted from 1.
        line: usize,
        /// What is wrong there.
        message: String,
    },
}

impl System {
    /// Calls `visit` with each setting's key and value. This is the one list of settings and their bounds. Where no
    /// reason is given, a bound lies far beyond any real system and only keeps costs finite.
    fn each_field(&mut self, mut visit: impl FnMut(&str, &mut dyn Field)) {
        let System { memory, joins, load, io, .. } = self;
        visit("amps", &mut whole_number(&mut self.amps, 1..=1_000_000));
        visit("release", &mut self.release);
        visit("today", &mut self.today);
        visit("mode", &mut Choice(&mut self.mode));
        visit("charset", &mut Choice(&mut self.charset));
        visit("objective", &mut Choice(&mut self.objective));
        visit("search", &mut Choice(&mut self.search));
        visit("policy", &mut Choice(&mut self.policy));
        visit("incremental_planning", &mut self.incremental_planning);
        visit("incremental_planning_rows", &mut number(&mut self.incremental_planning_rows, 0.0..=1e18));
        visit("default_rows", &mut number(&mut self.default_rows, 0.0..=1e18));
        visit("recursion_depth", &mut whole_number(&mut self.recursion_depth, 1..=10_000));

        visit("memory.block_bytes", &mut number(&mut memory.block_bytes, BYTES));
        visit("memory.hash_table_bytes", &mut number(&mut memory.hash_table_bytes, BYTES));
        // Some of the table must be left for rows.
        visit("memory.skew_allowance", &mut number(&mut memory.skew_allowance, 0.0..=0.95));
        visit("memory.dynamic_hash_bytes", &mut number(&mut memory.dynamic_hash_bytes, BYTES));
        visit("memory.in_memory_hash_bytes", &mut number(&mut memory.in_memory_hash_bytes, BYTES));
        visit("memory.product_buffer_bytes", &mut number(&mut memory.product_buffer_bytes, BYTES));
        visit("memory.sort_bytes", &mut number(&mut memory.sort_bytes, BYTES));
        visit("memory.contexts", &mut whole_number(&mut memory.contexts, 1..=65_535));

        visit("joins.hash", &mut joins.hash);
        visit("joins.in_memory", &mut joins.in_memory);
        visit("joins.partial_redistribution", &mut joins.partial_redistribution);

        visit("storage.maps", &mut self.storage.maps);
        visit("storage.compress_blocks", &mut self.storage.compress_blocks);
        visit("storage.compression_ratio", &mut number(&mut self.storage.compression_ratio, 1.0..=100.0));

        // At 1 the queue has no steady state.
        visit("load.awt_busy", &mut number(&mut load.awt_busy, 0.0..=0.999_999));
        visit("load.priority", &mut Choice(&mut load.priority));
        // The reserves take 24.
        visit("load.awts", &mut whole_number(&mut load.awts, 25..=1000));
        visit("load.expedited_reserve", &mut whole_number(&mut load.expedited_reserve, 0..=20));
        visit("load.hold_s", &mut number(&mut load.hold_s, 0.0..=1e6));

        visit("io.read_block", &mut number(&mut io.read_block, 0.0..=1e6));
        visit("io.write_block", &mut number(&mut io.write_block, 0.0..=1e6));
        visit("io.probe", &mut number(&mut io.probe, 0.0..=1e6));

        for work in Work::ALL {
            visit(&format!("cost.{}", work.name()), &mut number(&mut self.cost[work], 0.0..=1000.0));
        }
    }

    /// Every key with its value as TOML, or `None` where unset.
    pub fn settings(&self) -> Vec<(String, Option<String>)> {
        let mut settings = Vec::new();
        self.clone().each_field(|key, field| settings.push((key.to_owned(), field.to_toml())));
        settings
    }

    /// Changes one setting, as `--set key=value` does. The key may be in any case, and the value in quotes. On an
    /// error nothing changes.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), SettingError> {
        let key = key.trim();
        let value = value.trim();
        let mut outcome = None;
        self.each_field(|own_key, field| {
            if own_key.eq_ignore_ascii_case(key) {
                outcome = Some(field.read(value.trim_matches(['"', '\''])));
            }
        });
        match outcome {
            Some(Ok(())) => Ok(()),
            Some(Err(expected)) => Err(SettingError::Invalid { key: key.into(), value: value.into(), expected }),
            None => Err(SettingError::Unknown { key: key.into(), nearest: self.nearest_key(key) }),
        }
    }

    /// The key that is spelled most like `misspelled`, with or without its section.
    fn nearest_key(&self, misspelled: &str) -> String {
        let misspelled = misspelled.to_ascii_lowercase();
        let distance = |key: &String| {
            let (_, name) = section_and_name(key);
            strsim::damerau_levenshtein(key, &misspelled).min(strsim::damerau_levenshtein(name, &misspelled))
        };
        self.settings().into_iter().map(|(key, _)| key).min_by_key(distance).unwrap_or_default()
    }

    /// Checks the bounds of a system whose fields were assigned directly.
    pub fn validate(&self) -> Result<(), SettingError> {
        let mut copy = self.clone();
        for (key, value) in self.settings() {
            if let Some(value) = value {
                copy.set(&key, &value)?;
            }
        }
        Ok(())
    }

    /// The defaults, with the settings of a TOML text.
    pub fn from_toml(text: &str) -> Result<System, SettingError> {
        let mut system = System::default();
        system.apply_toml(text)?;
        Ok(system)
    }

    /// Changes the settings that a TOML text names and keeps the others. On an error nothing changes.
    pub fn apply_toml(&mut self, text: &str) -> Result<(), SettingError> {
        let mut changed = self.clone();
        changed.apply_table("", &parse_toml(text)?)?;
        *self = changed;
        Ok(())
    }

    fn apply_table(&mut self, prefix: &str, table: &toml::Table) -> Result<(), SettingError> {
        for (name, value) in table {
            let key = format!("{prefix}{name}");
            match value {
                toml::Value::Table(section) => self.apply_table(&format!("{key}."), section)?,
                // So that 24.0 is a whole number too.
                toml::Value::Float(number) => self.set(&key, &number.to_string())?,
                toml::Value::Datetime(date) => self.set(&key, &date.to_string())?,
                other => self.set(&key, &other.to_string())?,
            }
        }
        Ok(())
    }

    /// False for the TOML of another tool, such as `pyproject.toml`: it has only tables, and none of a system's. A text
    /// that is not TOML counts as a system's, so that its error is reported.
    pub fn is_described_by(text: &str) -> bool {
        let Ok(table) = parse_toml(text) else { return true };
        let settings = System::default().settings();
        let is_own = |name: &str| {
            let mut first_parts = settings.iter().filter_map(|(key, _)| key.split('.').next());
            first_parts.any(|first_part| first_part.eq_ignore_ascii_case(name))
        };
        table.is_empty() || table.iter().any(|(name, value)| !value.is_table() || is_own(name))
    }

    /// Every setting, as text that [`System::from_toml`] reads back.
    pub fn to_toml(&self) -> String {
        let settings = self.settings();
        let mut text = String::new();
        let mut current_section = "";
        for (key, value) in &settings {
            let (section, name) = section_and_name(key);
            if section != current_section {
                current_section = section;
                let _ = writeln!(text, "\n[{section}]");
            }
            if let Some(value) = value {
                let _ = writeln!(text, "{name} = {value}");
            }
        }
        text
    }
}

/// A key's parts before and after its dot. Without one, the section is empty.
fn section_and_name(key: &str) -> (&str, &str) {
    key.split_once('.').unwrap_or(("", key))
}

fn parse_toml(text: &str) -> Result<toml::Table, SettingError> {
    let text = text.trim_start_matches('\u{feff}');
    text.parse().map_err(|error: toml::de::Error| {
        let offset = error.span().map_or(0, |span| span.start);
        let line_breaks = text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        SettingError::Toml { line: line_breaks + 1, message: error.message().into() }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::system::choices::Priority;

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
    fn a_section_in_any_case_marks_a_system_file() {
        let text = "[Load]\nawt_busy = 0.5\n";
        assert_eq!(System::from_toml(text).unwrap().load.awt_busy, 0.5);
        assert!(System::is_described_by(text));
        assert!(!System::is_described_by("[project]\nname = \"load\"\n"));
    }

    #[test]
    fn errors_name_the_setting() {
        let error = |key, value| System::default().set(key, value).unwrap_err().to_string();
        assert_eq!(error("awt_bsy", "0.5"), "there is no setting `awt_bsy`; the nearest is `load.awt_busy`");
        assert_eq!(error("amps", "0"), "setting `amps` must be a whole number from 1 to 1000000, not `0`");
        assert_eq!(error("search", "best"), "setting `search` must be one of exact, greedy, not `best`");
        assert!(error("load.awt_busy", "1").contains("load.awt_busy"));
        assert!(error("cost.probe", "NaN").contains("cost.probe"));
        assert!(System::from_toml("amps = 4\n[load").unwrap_err().to_string().starts_with("line 2"));
        assert!(System { amps: 0, ..System::default() }.validate().is_err());
    }
}
