//! The library of rewrite rules as a whole: a list of it, and tests and proofs of its soundness.

#[cfg(feature = "replay")]
mod check;
mod evidence;
mod proof_text;
mod prove;
mod text;
mod vocabulary;

#[cfg(feature = "replay")]
pub use check::{CheckOptions, CheckProgress, Mutant, RuleCheck};
pub use prove::{CaseProof, GuardProof, ProveOptions, RuleProof, RuleProofs};
use serde_json::{Value, json};
use spoolcast_rules::{Rule, Status};
pub use text::{markdown, text};
pub use vocabulary::vocabulary;

/// Some rules, as the JSON of `rules list`.
pub fn json(rules: &[Rule]) -> Value {
    let entry = |rule: &Rule| {
        json!({
            "name": rule.name,
            "family": rule.family,
            "teradata": rule.teradata,
            "form": form(rule),
            "evidence": evidence::of(rule),
            "summary": rule.summary,
            "status": status_name(rule.status),
            "assumes": rule.assumes,
            "example": rule.example,
        })
    };
    json!({ "rules": rules.iter().map(entry).collect::<Vec<_>>() })
}

fn form(rule: &Rule) -> &'static str {
    if rule.pattern().is_some() { "pattern" } else { "code" }
}

fn status_name(status: Status) -> &'static str {
    match status {
        Status::Required => "required",
        Status::Default => "default",
        Status::Optional => "optional",
    }
}
