//! What a simulation is asked, as the command line and Python give it.

use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use spoolcast_catalog::Priority;
use spoolcast_model::queue::simulate::Parsers;
use strum::VariantArray;

use crate::input::{Error, Result};

/// How requests arrive. `rates` and `seconds` are for a script, and `speedup` and `priorities` for a log; it is an
/// error to give those of the other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SimulationOptions {
    /// How often statements arrive. Without any, all queries arrive, at about 70% load.
    pub rates: Vec<Rate>,
    /// For how long they arrive; by default an hour.
    pub seconds: Option<f64>,
    /// How many times as fast as they were logged the requests arrive.
    pub speedup: Option<f64>,
    /// A user, a workload's name or a part of a query band, with its priority. The first that matches counts.
    pub priorities: Vec<(String, Priority)>,
    /// The same seed gives the same run.
    pub seed: u64,
    /// Parsing engines, each with caches of its own.
    pub engines: usize,
}

impl Default for SimulationOptions {
    fn default() -> Self {
        Self {
            rates: Vec::new(),
            seconds: None,
            speedup: None,
            priorities: Vec::new(),
            seed: 1,
            engines: Parsers::default().engines,
        }
    }
}

impl SimulationOptions {
    /// What `seconds` may be: up to about three years.
    pub const SECONDS: RangeInclusive<f64> = 1.0..=1e8;
    /// What `speedup` may be: from a second in a quarter of an hour to ten days in a second.
    pub const SPEEDUPS: RangeInclusive<f64> = 1e-3..=1e6;
    /// What `engines` may be. Each has caches, which take memory.
    pub const ENGINES: RangeInclusive<usize> = 1..=2048;

    /// The error that [`Arrivals::at_rates`](super::Arrivals::at_rates) would give for these options, if any.
    pub fn check_for_script(&self) -> Result<()> {
        if self.speedup.is_some() || !self.priorities.is_empty() {
            return Err(Error::usage("--speedup and --priority need a query log among the files"));
        }
        self.check_ranges()
    }

    /// The error that [`Arrivals::as_logged`](super::Arrivals::as_logged) would give for these options, if any.
    pub fn check_for_log(&self) -> Result<()> {
        if !self.rates.is_empty() || self.seconds.is_some() {
            return Err(Error::usage(
                "a query log sets the arrivals, so --rate and --duration do not apply; see --speedup and --until",
            ));
        }
        self.check_ranges()
    }

    fn check_ranges(&self) -> Result<()> {
        let refused = |name: &str, range: &str, value: f64| {
            Err(Error::usage(format!("`{name}` must be from {range}, not {value}")))
        };
        if let Some(seconds) = self.seconds
            && !Self::SECONDS.contains(&seconds)
        {
            return refused("seconds", "1 to 1e8", seconds);
        }
        if let Some(speedup) = self.speedup
            && !Self::SPEEDUPS.contains(&speedup)
        {
            return refused("speedup", "0.001 to 1e6", speedup);
        }
        if !Self::ENGINES.contains(&self.engines) {
            return refused("engines", "1 to 2048", self.engines as f64);
        }
        match self.rates.iter().find(|rate| !is_rate(rate.per_second)) {
            Some(rate) => Err(Error::usage(format!("a rate must be above 0, not {}", rate.per_second))),
            None => Ok(()),
        }
    }
}

/// `[FILE[:LINE]=]RATE[/s|/min|/h][@PRIORITY]`: how often some statements arrive, all together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rate {
    /// A file's name, with or without its extension, and perhaps the line of one statement. `None` is every query.
    pub statements: Option<String>,
    /// The mean. They arrive at random.
    pub per_second: f64,
    /// `None` is the system's `load.priority`.
    pub priority: Option<Priority>,
}

impl FromStr for Rate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (statements, rest) = match text.rsplit_once('=') {
            Some((statements, rest)) => (Some(statements.to_owned()), rest),
            None => (None, text),
        };
        let (rate, priority) = match rest.split_once('@') {
            Some((rate, priority)) => (rate, Some(priority)),
            None => (rest, None),
        };
        let (count, unit) = rate.split_once('/').unwrap_or((rate, "s"));
        let per_second = match (count.trim().parse::<f64>(), seconds_of(unit)) {
            (Ok(count), Some(seconds)) if is_rate(count) => count / seconds,
            _ => return Err(Error::usage(format!("`{rate}` is not a rate above 0, such as 2, 30/min or 4/h"))),
        };
        Ok(Self { statements, per_second, priority: priority.map(priority_named).transpose()? })
    }
}

fn is_rate(count: f64) -> bool {
    count > 0.0 && count.is_finite()
}

/// The seconds in `s`, `min` or `h`.
pub fn seconds_of(unit: &str) -> Option<f64> {
    match unit.trim() {
        "" | "s" => Some(1.0),
        "m" | "min" => Some(60.0),
        "h" => Some(3600.0),
        _ => None,
    }
}

/// The priority that a word selects.
pub fn priority_named(word: &str) -> Result<Priority> {
    let found = Priority::VARIANTS.iter().find(|priority| priority.to_string().eq_ignore_ascii_case(word.trim()));
    found.copied().ok_or_else(|| Error::usage(format!("`{word}` is not a priority: low, medium, high or tactical")))
}
