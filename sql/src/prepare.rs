//! What happens to a script before it is cut into statements or shown.

use std::borrow::Cow;

use crate::passwords::{REMOVED, hide_passwords, is_password_variable};
use crate::script::{is_name_character, leading_word};
use crate::shell::without_shell;

/// Makes a script ready to be cut and shown: [`fill_in`], then [`hide_passwords`]. Lines keep their numbers.
pub fn prepare<'a, 'v>(script: &'a str, variable: impl Fn(&str) -> Option<&'v str>) -> Cow<'a, str> {
    then(fill_in(script, variable), hide_passwords)
}

/// A script without any shell script around it, in which `${NAME}` and `$NAME` have the values that `variable` knows.
/// A variable whose name says that it is a password never gets its value.
pub fn fill_in<'a, 'v>(script: &'a str, variable: impl Fn(&str) -> Option<&'v str>) -> Cow<'a, str> {
    then(without_shell(script), |script| substitute(script, &variable))
}

/// Whether a text seems to hold a variable: of a shell (`${day}`, `$day`, `$1`), of a template (`{{ day }}`), or of a
/// load utility or an ETL tool (`&day`, `@day`, `#day#`).
pub(crate) fn holds_variable(text: &str) -> bool {
    let is_name =
        |name: &str| name.starts_with(char::is_alphabetic) && name.chars().all(|it| is_name_character(it) || it == '.');
    let mut after_dollars = text.split('$').skip(1);
    after_dollars.any(|after| after.starts_with(|next: char| next.is_alphabetic() || "{(_".contains(next)))
        || matches!(text.as_bytes(), [b'$', b'0'..=b'9'])
        || text.contains("{{")
        || text.strip_prefix(['&', '@']).is_some_and(is_name)
        || text.strip_prefix('#').and_then(|rest| rest.strip_suffix('#')).is_some_and(is_name)
}

fn then<'a>(script: Cow<'a, str>, step: impl Fn(&str) -> Cow<str>) -> Cow<'a, str> {
    match step(&script) {
        Cow::Owned(changed) => changed.into(),
        Cow::Borrowed(_) => script,
    }
}

fn substitute<'a, 'v>(script: &'a str, variable: impl Fn(&str) -> Option<&'v str>) -> Cow<'a, str> {
    let (mut filled, mut copied) = (String::new(), 0);
    for (at, _) in script.match_indices('$') {
        let braced = script[at + 1..].starts_with('{');
        let start = at + 1 + usize::from(braced);
        let name = leading_word(&script[start..]);
        let end = start + name.len();
        if let Some(value) = variable(name).filter(|_| !braced || script[end..].starts_with('}')) {
            let value = if is_password_variable(name, value) { REMOVED } else { value };
            filled.extend([&script[copied..at], &value.replace(['\r', '\n'], " ")]);
            copied = end + usize::from(braced);
        }
    }
    if copied == 0 { script.into() } else { (filled + &script[copied..]).into() }
}
