//! The result of proving rules, as text.

use std::fmt;

use itertools::Itertools;
use spoolcast_rules::smt::{Assignment, Verdict};

use super::prove::{RuleProof, RuleProofs};

impl fmt::Display for RuleProofs {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for rule in &self.rules {
            writeln!(f, "{rule}")?;
        }
        let proved = self.rules.iter().filter(|rule| rule.proved).count();
        let refuted = self.rules.iter().filter(|rule| rule.is_refuted()).count();
        let open = self.rules.len() - proved - refuted;
        writeln!(f, "{proved} of {} proved, {refuted} refuted, {open} neither.", self.rules.len())?;
        writeln!(f, "A proof covers only the types that it names, and no text or FLOAT. `rules check` tests those.")
    }
}

impl fmt::Display for RuleProof {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}", self.name)?;
        for case in &self.cases {
            if let Some(pattern) = case.pattern {
                writeln!(f, "  {pattern}")?;
            }
            writeln!(f, "    {}", described(&case.verdict))?;
            for guard in &case.guards {
                writeln!(f, "    without {}: {}", guard.dropped_guard, described(&guard.verdict))?;
            }
        }
        if self.listed_as_proved && !self.proved {
            writeln!(f, "  NOT PROVED, though `rules list` says that it is")?;
        }
        Ok(())
    }
}

fn described(verdict: &Verdict) -> String {
    match verdict {
        Verdict::Proved { queries, types, most_items } => {
            let noun = if *queries == 1 { "query" } else { "queries" };
            let lists = most_items.map_or(String::new(), |most| format!(", with up to {most} items in lists"));
            let types = if types.is_empty() { "TRUE, FALSE and UNKNOWN".into() } else { types.join(", ") };
            format!("proved in {queries} {noun}{lists}, over {types}")
        }
        Verdict::Refuted { values, before, after } => {
            let values = values.iter().map(|Assignment { variable, value, ty }| match ty {
                Some(ty) => format!("\n      {variable} is {value} ({ty})"),
                None => format!("\n      {variable} is {value}"),
            });
            format!("REFUTED: {before} becomes {after}{}", values.format(""))
        }
        Verdict::NotTranslated { reason } => format!("not translated: {reason}"),
        Verdict::Unknown { reason } => format!("unknown: {reason}"),
    }
}
