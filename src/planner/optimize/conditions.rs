//! What a person has to judge before a rewrite replaces a statement for good.

use spoolcast_rules::Rule;

use super::Optimized;

/// What a rewrite takes on trust if it was made by a rule of the user's.
pub(super) fn soundness_if_own(rule: &Rule) -> Option<String> {
    rule.is_own().then(|| format!("your rule `{}` is sound", rule.name))
}

impl Optimized {
    /// What a rewrite needs beyond what the statement as written needs. That leaves out the session's mode, and what
    /// Teradata's own rules assume, such as that soft foreign keys hold.
    pub fn conditions(&self) -> Vec<String> {
        let Some(aim) = &self.aim else { return Vec::new() };
        let mut conditions = Vec::new();
        for rule in aim.planner.rules.rules().iter().filter(|rule| self.rules.contains(&rule.name)) {
            conditions.extend(soundness_if_own(rule));
            if let Some(assumption) = rule.assumes.filter(|_| !rule.teradata || rule.is_own()) {
                conditions.push(assumption.to_owned());
            }
        }
        if !aim.opened.is_empty() {
            conditions.push("the views that it opens will not change, and its user may read their tables".into());
        }
        if self.is_untried {
            conditions.push("it gives the same rows on your data, as it could not be tried on rows here".into());
        }
        conditions.dedup();
        conditions
    }
}
