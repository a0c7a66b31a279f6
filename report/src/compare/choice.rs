//! One thing that an optimizer decided, and when two such are the same.

use itertools::Itertools;
use spoolcast_model::steps::{Access, Geography, Input, Join, JoinKind, Output, Step};

use crate::words;

/// The characters of a move, with its keys.
const MOVE_WIDTH: usize = 90;

pub(super) struct PlanChoice {
    /// Empty for rows that stay where a step makes them, which goes without saying.
    pub words: String,
    /// The same without any name or number. `None` where the plan does not say what was chosen.
    pub kind: Option<String>,
    /// What makes it that choice; `None` where the plan does not say.
    facts: Vec<Option<String>>,
}

impl PlanChoice {
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.facts.len() == other.facts.len()
            && self.facts.iter().zip(&other.facts).all(|(a, b)| a.is_none() || b.is_none() || a == b)
    }

    pub fn and(mut self, other: Self) -> Self {
        self.words = [self.words, other.words].iter().filter(|words| !words.is_empty()).join(", ");
        self.facts.extend(other.facts);
        self
    }

    pub fn of_access(input: &Input) -> Self {
        let partitions = if input.access == Some(Access::Partitions) { input.partitions } else { None };
        let kind = input.access.map(|access| match access {
            Access::Partitions => "some partitions".to_owned(),
            other => other.to_string().replace('_', " "),
        });
        Self {
            words: words::access(input).unwrap_or_else(|| "all rows".to_owned()),
            facts: vec![kind.clone(), partitions.map(|count| count.to_string())],
            kind,
        }
    }

    /// That rows stay where they are. Like a move, it has a geography and keys as its facts.
    pub fn of_staying(words: &str) -> Self {
        let kind = Some(if words.is_empty() { "built locally" } else { words }.to_owned());
        Self { words: words.to_owned(), facts: vec![kind.clone(), None], kind }
    }

    /// Has no words unless the rows move.
    pub fn of_move(output: &Output) -> Self {
        if let None | Some(Geography::Local) = output.geography {
            return Self::of_staying("");
        }
        // Rows that are sent to their own row ids mostly stay where they are, and plans differ in whether they say so.
        if output.hash_by.iter().any(|key| words::bare(key).eq_ignore_ascii_case("ROWID")) {
            return Self { words: String::new(), kind: None, facts: vec![None, None] };
        }
        let are_columns = !output.hash_by.is_empty() && output.hash_by.iter().all(|key| is_column(key));
        let keys =
            are_columns.then(|| output.hash_by.iter().map(|key| words::bare(key).to_lowercase()).sorted().join(","));
        let kind = output.geography.map(|geography| geography.to_string());
        let words = words::clip(&words::geography(output).unwrap_or_default(), MOVE_WIDTH);
        Self { words, facts: vec![kind.clone(), keys], kind }
    }

    pub fn of_method(step: &Step) -> Self {
        let method = |join: &Join| {
            // Which input is called the left one is no choice.
            let kind = if join.kind == JoinKind::Right { JoinKind::Left } else { join.kind };
            words::join(&Join { in_memory: join.in_memory, ..Join::new(join.method, kind) })
        };
        let join = step.join.as_ref().map(|_| step.joins().map(method).sorted().dedup().join(" and "));
        let sum = step.aggregation.map(|place| format!("{place} sum"));
        Self { words: words::operation(step), kind: join.clone().or(sum.clone()), facts: vec![join, sum] }
    }
}

/// Whether a key is a column by its own name. Plans spell a literal or an expression in their own ways, and a real one
/// may know a column of a spool only by its number, so those are not compared.
pub fn is_column(key: &str) -> bool {
    let is_expression = key.contains(['(', ' ', '\'']) || key.starts_with(|first: char| first.is_ascii_digit());
    !is_expression && !regex!(r"(?i)^field_\d+$").is_match(words::bare(key))
}
