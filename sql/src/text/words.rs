//! Words and lines.

use super::lexer;

/// The tokens of a text in capitals, with any quotes.
pub(crate) fn words(text: &str) -> Vec<String> {
    first_words(text, usize::MAX)
}

/// Whether a word is one of some, in any case.
pub(crate) fn is_any(word: &str, words: &[&str]) -> bool {
    words.iter().any(|known| known.eq_ignore_ascii_case(word))
}

pub(crate) fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The letters, digits and underscores with which a text starts.
pub(crate) fn leading_word(text: &str) -> &str {
    text.split(|character| !is_name_character(character)).next().unwrap_or_default()
}

pub(crate) fn first_line(text: &str) -> &str {
    text.split(['\n', '\r']).next().unwrap_or_default()
}

/// At most so many bytes of a text, in whole characters.
pub(crate) fn first_bytes(text: &str, most: usize) -> &str {
    &text[..text.floor_char_boundary(most)]
}

/// Counts LF, CR LF and bare CR alike.
pub(crate) fn line_ends(text: &str) -> usize {
    let bytes = text.as_bytes();
    let ends = |&(at, &byte): &(usize, &u8)| byte == b'\n' || (byte == b'\r' && bytes.get(at + 1) != Some(&b'\n'));
    bytes.iter().enumerate().filter(ends).count()
}

/// The first words of a text in capitals.
pub(crate) fn first_words(text: &str, most: usize) -> Vec<String> {
    lexer::spellings(text).take(most).map(str::to_ascii_uppercase).collect()
}

/// Words in the form that a slice pattern matches.
pub(crate) fn as_strs(words: &[String]) -> Vec<&str> {
    words.iter().map(String::as_str).collect()
}
