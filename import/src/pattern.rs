//! The regular expressions that the readers are written with.

/// Compiles an expression that is a constant of this crate.
pub(crate) fn pattern(text: &str) -> regex::Regex {
    regex::Regex::new(text).expect("the patterns are constants")
}
