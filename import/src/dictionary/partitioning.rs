//! PARTITION BY, from the CHECK constraint that Teradata derives from it.
//!
//! | Levels | Constraint |
//! |---|---|
//! | `a` | `CHECK ((a) BETWEEN 1 AND 00007)` |
//! | `a, b` | `CHECK (/*02 02 00*/ a /*1 9+0*/ IS NOT NULL AND b /*2 2+0*/ IS NOT NULL)` |
//! | `COLUMN, a` | `CHECK (PARTITION#L1 = 1 AND a IS NOT NULL)` |

use std::sync::LazyLock;

use regex::Regex;

use crate::pattern::pattern;

/// The levels, with commas between. `None` if the constraint is cut off, or has none of the known forms.
pub(super) fn levels(constraint: &str) -> Option<String> {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"/\*[0-9+xX ]*\*/"));
    static SINGLE_LEVEL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?is)^\((?<level>.*)\)\s*BETWEEN\s+1\s+AND\s+\d+$"));
    let text = COMMENT.replace_all(constraint, " ");
    let (keyword, condition) = text.trim().strip_suffix(')')?.split_once('(')?;
    if !keyword.trim().eq_ignore_ascii_case("check") {
        return None;
    }
    let condition = condition.trim();
    match SINGLE_LEVEL.captures(condition) {
        Some(single) => Some(single["level"].trim().to_owned()),
        None => levels_of_conjunction(condition),
    }
}

fn levels_of_conjunction(condition: &str) -> Option<String> {
    static LEVEL_END: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)(?:IS\s+NOT\s+NULL|PARTITION#L\d+\s*=\s*1)(?:\s+AND\b|$)"));
    let mut levels = Vec::new();
    let mut level_start = 0;
    let mut depth = 0;
    let mut scanned = 0;
    for end in LEVEL_END.find_iter(condition) {
        let passed = &condition[scanned..end.start()];
        depth += passed.matches('(').count() as i64 - passed.matches(')').count() as i64;
        scanned = end.start();
        // Within parentheses, IS NOT NULL is a condition of CASE_N.
        if depth == 0 {
            let expression = condition[level_start..end.start()].trim();
            levels.push(if expression.is_empty() { "COLUMN" } else { expression });
            level_start = end.end();
        }
    }
    if levels.is_empty() || level_start < condition.len() {
        return None;
    }
    Some(levels.join(", "))
}
