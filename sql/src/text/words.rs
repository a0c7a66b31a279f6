//! Words and lines.

use super::lexer;

/// The tokens of a text in capitals, with any quotes.
pub(crate) fn words(text: &str) -> Vec<String> {
    lexer::spellings(text).map(str::to_ascii_uppercase).collect()
}

pub(crate) fn is_any(word: &str, words: &[&str]) -> bool {
    words.iter().any(|known| known.eq_ignore_ascii_case(word))
}

pub(crate) fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub(crate) fn leading_word(text: &str) -> &str {
    text.split(|character| !is_name_character(character)).next().unwrap_or_default()
}

pub(crate) fn first_line(text: &str) -> &str {
    text.split(['\n', '\r']).next().unwrap_or_default()
}

pub(crate) fn first_bytes(text: &str, most: usize) -> &str {
    &text[..text.floor_char_boundary(most)]
}

/// Counts LF, CR LF and bare CR alike.
pub(crate) fn line_ends(text: &str) -> usize {
    let bytes = text.as_bytes();
    let ends = |&(at, &byte): &(usize, &u8)| byte == b'\n' || (byte == b'\r' && bytes.get(at + 1) != Some(&b'\n'));
    bytes.iter().enumerate().filter(ends).count()
}
