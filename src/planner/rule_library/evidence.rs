//! What `rules list` says is known of a rule's soundness.

use spoolcast_rules::Rule;

/// `rules prove` fails unless it proves each of these, and a test fails if it proves another of the library.
const PROVED: &[&str] = &[
    "push-not",
    "expand-in-list",
    "prune-coalesce",
    "compare-to-own-offset",
    "drop-widening-cast",
    "move-constant-across",
    "move-constant-into-list",
    "turn-year-into-range",
    "turn-day-into-range",
    "unwrap-tested-coalesce",
];

pub fn is_listed_as_proved(rule: &Rule) -> bool {
    !rule.is_own() && PROVED.contains(&rule.name)
}

/// Nothing is known of a user's rule until the user checks or proves it.
pub fn of(rule: &Rule) -> &'static [&'static str] {
    if rule.is_own() {
        &[]
    } else if is_listed_as_proved(rule) {
        &["proved", "tested"]
    } else {
        &["tested"]
    }
}
