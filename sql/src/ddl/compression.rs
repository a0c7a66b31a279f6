//! What COMPRESS and BLOCKCOMPRESSION say.

use spoolcast_algebra::Value;
use spoolcast_catalog::{BlockCompression, TableColumn};

use super::attributes::{Attribute, stored_attributes};
use crate::language::literals::{Sign, number};
use crate::text::lexer::{self, TokenKind};
use crate::text::words::{as_strs, words};

/// `None` if the table option is about something else.
pub(super) fn block_compression(option: &str) -> Option<BlockCompression> {
    match as_strs(&words(option))[..] {
        ["BLOCKCOMPRESSION", .., "ALWAYS"] => Some(BlockCompression::Always),
        ["BLOCKCOMPRESSION", .., "NEVER"] => Some(BlockCompression::Never),
        ["BLOCKCOMPRESSION", ..] => Some(BlockCompression::Default),
        _ => None,
    }
}

/// NULL and the values that a column's COMPRESS lists; none if it has no COMPRESS.
pub(super) fn compressed_values(column: &TableColumn) -> Vec<Value> {
    // Most attributes are a FORMAT or a TITLE, and are spared a second parse.
    if !lexer::spellings(&column.attributes).any(|word| word.eq_ignore_ascii_case("COMPRESS")) {
        return Vec::new();
    }
    let attributes = stored_attributes(column);
    let Some((_, phrase)) = attributes.iter().find(|(attribute, _)| *attribute == Attribute::CompressValues) else {
        return Vec::new();
    };
    let mut values = vec![Value::Null];
    let mut previous = "";
    for (kind, range) in lexer::tokens(phrase) {
        let token = &phrase[range];
        let literal = match kind {
            TokenKind::Number => number(token, if previous == "-" { Sign::Minus } else { Sign::Plus }),
            TokenKind::Text => Some(Value::text(lexer::unquote(token))),
            _ => None,
        };
        values.extend(literal.and_then(|literal| literal.cast(column.ty).ok()));
        previous = token;
    }
    values
}
