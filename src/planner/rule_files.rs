//! Rules from a user's files.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use spoolcast_import::Fault;
use spoolcast_rules::{Rule, RuleSet, UnknownRule, library, parse_rules};

use crate::input::{Error, Result, Source};

/// Rules are never freed, so a program that loads one text for each statement must get the same ones each time.
static PARSED: Mutex<BTreeMap<String, Vec<Rule>>> = Mutex::new(BTreeMap::new());

/// The rules of some rule files, in order. An error names the file, the line and the cause.
pub fn read_rules(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Vec<Rule>> {
    let mut rules: Vec<Rule> = Vec::new();
    for path in paths {
        let source = Source::read(path.as_ref())?;
        for rule in rules_in(&source)? {
            if rules.iter().any(|earlier| earlier.name == rule.name) {
                return Err(Error::in_file(&source.name, format!("an earlier file has a rule `{}` too", rule.name)));
            }
            rules.push(rule);
        }
    }
    Ok(rules)
}

fn rules_in(Source { name, text }: &Source) -> Result<Vec<Rule>> {
    let mut parsed = PARSED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(rules) = parsed.get(text) {
        return Ok(rules.clone());
    }
    let rules = parse_rules(text).map_err(|error| {
        Error::of_fault(name, Fault { line: error.line, column: error.column, message: error.cause })
    })?;
    parsed.insert(text.clone(), rules.clone());
    Ok(rules)
}

/// The rule with this name among a user's own, or else in the library.
pub(super) fn rule_named(name: &str, own: &[Rule]) -> std::result::Result<Rule, UnknownRule> {
    RuleSet::named_among(name, own.iter().copied().chain(library()))
}
