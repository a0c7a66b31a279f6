//! The library of rewrite rules as a whole: a list of it, and a test of its soundness.

#[cfg(feature = "replay")]
mod check;
mod text;

#[cfg(feature = "replay")]
pub use check::{CheckOptions, CheckProgress, Mutant, RuleCheck};
use serde_json::{Value, json};
use spoolcast_rules::{Rule, Status, library};
pub use text::{markdown, text};

/// Every rule, as the JSON of `rules list`.
pub fn json() -> Value {
    let entry = |rule: Rule| {
        json!({
            "name": rule.name,
            "family": rule.family,
            "teradata": rule.teradata,
            "summary": rule.summary,
            "status": status_name(rule.status),
            "assumes": rule.assumes,
        })
    };
    json!({ "rules": library().map(entry).collect::<Vec<_>>() })
}

fn status_name(status: Status) -> &'static str {
    match status {
        Status::Required => "required",
        Status::Default => "default",
        Status::Optional => "optional",
    }
}
