//! Reads the locks that a step takes.

use spoolcast_model::steps::{Lock, LockLevel, Severity};
use strum::VariantArray;

use super::masked::Masked;

/// Each clause that starts with "we lock".
pub(super) fn read(masked: &Masked) -> Vec<Lock> {
    let clause = regex!(
        r"(?ix) we\ lock\ (?:a\ distinct\ )? (?P<locked>\S+) (?:\ in\ view\ \S+)? (?:\ in\ (?P<map>\w+))?
        \ for\ (?:single\ )? (?P<severity>access|read|write|exclusive) (?:r|\ use)?
        (?P<level>\ (?:on|to)\ [\w\ ()-]*? (?: deadlock\ for\ (?P<guarded>[^\ ,]+) | [,.] | $ ) )?"
    );
    let lock = |found: regex::Captures| {
        // A lock on a pseudo table counts as one on the table that it guards.
        let table = found.name("guarded").map_or(&found["locked"], |table| table.as_str());
        let is_named = |severity: &Severity| found["severity"].eq_ignore_ascii_case(severity.into());
        Some(Lock {
            table: masked.reveal(table.trim_end_matches('.')),
            severity: Severity::VARIANTS.iter().copied().find(is_named)?,
            level: level(found.name("level").map_or("", |level| level.as_str())),
            map: found.name("map").map(|map| map.as_str().to_owned()),
        })
    };
    masked.take_all(clause, &masked.text).into_iter().filter_map(lock).collect()
}

fn level(words: &str) -> LockLevel {
    let words = words.to_lowercase();
    if words.contains("deadlock") || words.contains("to prevent") {
        LockLevel::Proxy
    } else if words.starts_with(" on") && words.contains("partition") {
        LockLevel::Partition
    } else if words.contains("hash") {
        LockLevel::RowHash
    } else {
        LockLevel::Table
    }
}
