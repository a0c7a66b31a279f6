//! The tokens of a statement, comments included.

use std::sync::LazyLock;

use regex::Regex;

use crate::pattern::pattern;

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    /// Its place in the statement, in bytes.
    pub start: usize,
    pub text: &'a str,
}

pub(super) fn of(statement: &str) -> impl Iterator<Item = Token<'_>> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let block_comment = r"(?s:/\*.*?\*/)";
        let line_comment = r"--[^\n]*";
        let string = r"'(?:[^']|'')*'";
        let curly_string = r"[‘’][^‘’\n]*[‘’]";
        let quoted_name = r#"(?:"[^"]*")+"#;
        let number = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+ ]?[0-9]+)?";
        let word = r#"[^\s!"%&'-/:-@]+"#;
        let mark = r"\S";
        pattern(&[block_comment, line_comment, string, curly_string, quoted_name, number, word, mark].join("|"))
    });
    TOKEN.find_iter(statement).map(|token| Token { start: token.start(), text: token.as_str() })
}

impl Token<'_> {
    pub fn end(self) -> usize {
        self.start + self.text.len()
    }

    /// Whether it is this word or mark, in any letter case.
    pub fn is(self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word)
    }

    pub fn is_block_comment(self) -> bool {
        self.text.starts_with("/*")
    }

    pub fn is_comment(self) -> bool {
        self.is_block_comment() || self.text.starts_with("--")
    }

    pub fn is_number(self) -> bool {
        self.text.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit())
    }

    /// The characters of a string, whose quotes a word processor may have curled.
    pub fn string(self) -> Option<String> {
        let mut characters = self.text.strip_prefix(['\'', '‘', '’'])?.chars();
        characters.next_back();
        Some(characters.as_str().replace("''", "'"))
    }
}
