//! Sizes, times and names as EXPLAIN spells them.

use spoolcast_model::steps::Confidence;

use crate::words::{self, count};

pub(super) fn estimate(confidence: Option<Confidence>, rows: f64, bytes: Option<f64>) -> String {
    let confidence =
        confidence.map(|level| format!(" with {} confidence", words::confidence(level))).unwrap_or_default();
    let bytes = bytes.map(|bytes| format!(" ({} bytes)", count(bytes))).unwrap_or_default();
    let rows = count(rows);
    let noun = if rows == "1" { "row" } else { "rows" };
    format!("is estimated{confidence} to be {rows} {noun}{bytes}")
}

pub(super) fn duration(seconds: f64) -> String {
    let whole = seconds.round() as usize;
    match seconds {
        ..60.0 => format!("{seconds:.2} seconds"),
        ..3600.0 => format!("{} and {}", words::plural(whole / 60, "minute"), words::plural(whole % 60, "second")),
        _ => format!("{} and {}", words::plural(whole / 3600, "hour"), words::plural(whole % 3600 / 60, "minute")),
    }
}

pub(super) fn quoted_name(name: &str) -> String {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "_$#.".contains(c));
    if is_plain { name.to_owned() } else { format!("\"{}\"", name.replace('"', "")) }
}
