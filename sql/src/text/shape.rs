//! The shape of a statement: what is left when its literals are taken out.

use super::lexer::{self, TokenKind};

/// The first `most` tokens of a text, in capitals, with `?` for each literal and for each list of literals. A run of
/// six or more digits in a name, as tools give their work tables, becomes `#`. The text need not be valid.
///
/// ```
/// let shape = spoolcast_sql::shape("sel a from \"tmp_20240131\" /* run 7 */ where b in (1, -2, 'x');", usize::MAX);
/// assert_eq!(shape, "SEL A FROM TMP_# WHERE B IN (?)");
/// ```
pub fn shape(text: &str, most: usize) -> String {
    let mut shape = String::with_capacity(text.len());
    for (kind, range) in lexer::tokens(text).take(most) {
        let token = &text[range];
        // A quote that is never closed starts a literal or a name that was cut off.
        let cut_off = kind == TokenKind::Stray && token.starts_with(['\'', '"']);
        if matches!(kind, TokenKind::Text | TokenKind::Number) || token == "?" || cut_off {
            push_literal(&mut shape);
            if cut_off {
                break;
            }
            continue;
        }
        if !matches!(token, "," | ")" | "." | ";") {
            push_blank(&mut shape);
        }
        let start = shape.len();
        match kind {
            TokenKind::QuotedName => push_name(&mut shape, &lexer::unquote(token)),
            _ => push_name(&mut shape, token),
        }
        shape[start..].make_ascii_uppercase();
    }
    shape.truncate(shape.trim_end_matches(';').len());
    shape
}

/// So many digits in a name are taken for a date or a serial number, which differs between runs.
const SERIAL_DIGITS: usize = 6;

fn push_blank(shape: &mut String) {
    if !shape.is_empty() && !shape.ends_with(['(', '.']) {
        shape.push(' ');
    }
}

fn push_literal(shape: &mut String) {
    // After an operator, a comma or a parenthesis, a minus is the literal's sign.
    let unsigned = shape.strip_suffix('-').map(str::trim_end).filter(|rest| rest.ends_with(['(', ',', '=', '<', '>']));
    shape.truncate(unsigned.map_or(shape.len(), str::len));
    // A literal after another in a list takes its place.
    let listed = ["?,", "?, DATE", "?, TIMESTAMP"].into_iter().find(|end| shape.ends_with(end));
    match listed {
        Some(end) => shape.truncate(shape.len() - end.len()),
        None => push_blank(shape),
    }
    shape.push('?');
}

fn push_name(shape: &mut String, mut name: &str) {
    while let Some(start) = name.bytes().position(|byte| byte.is_ascii_digit()) {
        let end = start + name[start..].bytes().take_while(u8::is_ascii_digit).count();
        shape.extend([&name[..start], if end - start >= SERIAL_DIGITS { "#" } else { &name[start..end] }]);
        name = &name[end..];
    }
    shape.push_str(name);
}
