//! Users' text inside HTML, SVG and DOT, where it must stay text.

/// Text as it must be written inside HTML or XML. Characters that XML forbids become U+FFFD.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\'' => escaped.push_str("&#39;"),
            other => escaped.push(legal_in_xml(other)),
        }
    }
    escaped
}

/// The character, or U+FFFD if XML forbids it even as an entity.
pub(crate) fn legal_in_xml(character: char) -> char {
    match character {
        '\n' | '\r' | '\t' => character,
        '\0'..='\x1f' | '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER,
        _ => character,
    }
}

/// Text as it must be written between DOT's quotation marks, where Graphviz reads backslash escapes and HTML entities.
pub(crate) fn escape_dot(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace(char::is_control, " ")
}
