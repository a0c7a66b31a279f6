//! Views, from RequestText in DBC.TablesV.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::Regex;
use spoolcast_algebra::ObjectName;

use crate::fault::Fault;
use crate::names::quoted_object;
use crate::pattern::pattern;
use crate::tabular::Cell;

/// RequestText holds 12,500 characters, of which a client may trim the last blanks.
const NEARLY_FULL: RangeInclusive<usize> = 12_400..=12_500;

/// The statement that defines a view, if the export has all of it.
pub(super) fn statement(
    name: &ObjectName,
    request_text: Cell,
    overflow: Cell,
    warnings: &mut Vec<Fault>,
) -> Option<String> {
    let text = request_text.text()?;
    let fills_column = overflow.flag().is_some() || NEARLY_FULL.contains(&text.chars().count());
    if fills_column && !text.ends_with(';') {
        warnings.push(request_text.fault(format!("the text of {name} is cut off; export it with SHOW")));
        return None;
    }
    Some(renamed(text, name))
}

/// The text of a view is as it was typed: perhaps without its database, or with a name that it has no longer.
fn renamed(text: &str, name: &ObjectName) -> String {
    static HEAD: LazyLock<Regex> = LazyLock::new(|| {
        let gap = r"(?:\s|--[^\r\n]*|/\*(?s:.)*?\*/)";
        let part = r#"(?:(?:"[^"]*")+|[^\s.("]+)"#;
        let verb = format!(r"(?:cv|(?:create|replace){gap}+(?:recursive{gap}+)?view)");
        pattern(&format!(r"(?i)^{gap}*{verb}{gap}+(?<name>{part}(?:\s*\.\s*{part})?)"))
    });
    match HEAD.captures(text).and_then(|head| head.name("name")) {
        Some(typed) if name.database.is_some() => {
            [&text[..typed.start()], &quoted_object(name), &text[typed.end()..]].concat()
        }
        _ => text.to_owned(),
    }
}
