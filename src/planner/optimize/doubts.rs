//! Rewrites that the manual does not show Teradata making, though it names something that may come to the same.

/// Some rules, and what Teradata may do in their place.
const DOUBTS: &[(&[&str], &str)] = &[
    // Manual, p. 70.
    (
        &["turn-not-in-into-not-exists", "compare-with-extreme"],
        "runs an uncorrelated subquery first, and plans with its result",
    ),
    // The manual names the use of common spools among its rewrites, but does not say when.
    (&["share-repeated-query"], "finds the repeated query itself, and reuses its spool"),
    // The model spools a definition once for all its readers (assumed).
    (
        &["derive-from-or-on-groups", "keep-only-joined-keys", "drop-unseen-duplicates", "share-totals-of-branches"],
        "plans a WITH query or view anew for each of its readers",
    ),
    // Manual, pp. 29 and 30.
    (
        &["group-union-before-join", "drop-duplicates-in-branches"],
        "pushes this grouping into the branches of the union itself",
    ),
];

/// A note for each reason why the gain of these rules may be less than predicted.
pub(super) fn of(rules: &[&str]) -> Vec<String> {
    let doubts = DOUBTS.iter().filter(|(doubted, _)| doubted.iter().any(|rule| rules.contains(rule)));
    doubts.map(|(_, rival)| format!("the gain is less if Teradata {rival}")).collect()
}

#[cfg(test)]
mod tests {
    use spoolcast_rules::RuleSet;

    use super::*;

    #[test]
    fn each_doubt_is_of_rules_beyond_teradata() {
        for name in DOUBTS.iter().flat_map(|(rules, _)| rules.iter()) {
            assert!(!RuleSet::named(name).unwrap().teradata, "{name}");
        }
    }
}
