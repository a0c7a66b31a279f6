//! One column's definition, attribute by attribute.

use std::ops::Range;

use bumpalo::Bump;
use spoolcast_catalog::TableColumn;

use crate::ast::DdlPart;
use crate::error::Result;
use crate::parse::{self, Parser};
use crate::text::splice::{replaced, with_leading_space};
use crate::text::words::{as_strs, words};

/// What one phrase of a column's definition is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Attribute {
    Type,
    CharacterSet,
    Case,
    Uppercase,
    Format,
    Title,
    NotNull,
    Null,
    Default,
    NoDefault,
    CompressValues,
    /// COMPRESS USING or DECOMPRESS USING.
    CompressFunction,
    NoCompress,
    SecurityLabel,
    /// Anything of which a column may have several, such as a constraint.
    Other,
}

impl Attribute {
    fn of(phrase: &str) -> Self {
        let words = words(phrase);
        match as_strs(&words)[..] {
            ["CHARACTER" | "CHAR", "SET", ..] => Self::CharacterSet,
            ["CASESPECIFIC" | "CS"] | ["NOT", "CASESPECIFIC" | "CS"] => Self::Case,
            ["UPPERCASE" | "UC"] => Self::Uppercase,
            ["FORMAT", ..] => Self::Format,
            ["TITLE", ..] => Self::Title,
            ["NOT", "NULL"] => Self::NotNull,
            ["NULL"] => Self::Null,
            ["DEFAULT", ..] | ["WITH", "DEFAULT"] => Self::Default,
            ["NO", "DEFAULT"] => Self::NoDefault,
            ["COMPRESS" | "DECOMPRESS", "USING", ..] => Self::CompressFunction,
            ["COMPRESS", ..] => Self::CompressValues,
            ["NO", "COMPRESS"] => Self::NoCompress,
            ["CONSTRAINT"] => Self::SecurityLabel,
            _ => Self::Other,
        }
    }

    /// Whether stating this takes `old` away, and puts nothing in its place.
    fn cancels(self, old: Self) -> bool {
        matches!(
            (self, old),
            (Self::Null, Self::NotNull)
                | (Self::NotNull, Self::Null)
                | (Self::NoDefault, Self::Default)
                | (Self::Default, Self::NoDefault)
                | (Self::NoCompress, Self::CompressValues | Self::CompressFunction)
                | (Self::CompressValues | Self::CompressFunction, Self::NoCompress)
        )
    }

    /// Whether it is said of one kind of value, and need not suit another.
    fn depends_on_type(self) -> bool {
        use Attribute::*;
        matches!(self, CharacterSet | Case | Uppercase | Format | Default | CompressValues | CompressFunction)
    }
}

/// The phrases of a column's definition, which starts with its name.
fn attributes(definition: &str) -> Result<Vec<(Attribute, Range<usize>)>> {
    let arena = Bump::new();
    let (column, parts) = parse::with_parts(&arena, definition, Parser::column)?;
    let phrases = parts.into_iter().filter(|(part, _)| matches!(part, DdlPart::Attribute));
    let classified = phrases.map(|(_, span)| match column.attributes.data_type {
        Some(name) if name.span.start == span.start => (Attribute::Type, span.range()),
        _ => (Attribute::of(&definition[span.range()]), span.range()),
    });
    Ok(classified.collect())
}

/// The phrases that a table keeps as text for a column; none if they cannot be parsed.
pub(crate) fn stored_attributes(column: &TableColumn) -> Vec<(Attribute, String)> {
    if column.attributes.is_empty() {
        return Vec::new();
    }
    let definition = format!("any_name {}", column.attributes);
    let phrases = attributes(&definition).unwrap_or_default();
    phrases.into_iter().map(|(attribute, range)| (attribute, definition[range].to_owned())).collect()
}

/// The definition `old` after `ALTER TABLE ADD change`: what the change states replaces its like, and the rest stays.
pub(crate) fn merged(old: &str, change: &str) -> Result<String> {
    let present = attributes(old)?;
    let stated = attributes(change)?;
    let is_other_kind = kind_of_value(change)?.is_some_and(|kind| Ok(Some(kind)) != kind_of_value(old));

    let mut edits = Vec::new();
    let mut kept = Vec::new();
    for (attribute, range) in &present {
        let is_cancelled = stated.iter().any(|(new, _)| new.cancels(*attribute));
        let is_restated = stated.iter().any(|(new, _)| new == attribute);
        let is_unsuited = is_other_kind && attribute.depends_on_type();
        if is_cancelled || is_unsuited || (is_restated && *attribute == Attribute::CompressFunction) {
            edits.push((with_leading_space(old, range.clone()), String::new()));
        } else if *attribute != Attribute::Other {
            kept.push((*attribute, range.clone()));
        }
    }
    let place_of = |wanted: Attribute| kept.iter().find(|(own, _)| *own == wanted).map(|(_, range)| range.clone());
    for (attribute, range) in stated {
        let phrase = &change[range];
        match (attribute, place_of(attribute)) {
            (Attribute::Null | Attribute::NoDefault | Attribute::NoCompress, _) => {}
            (_, Some(place)) => edits.push((place, phrase.to_owned())),
            (Attribute::CharacterSet, None) => {
                let after_type = place_of(Attribute::Type).map_or(old.len(), |place| place.end);
                edits.push((after_type..after_type, format!(" {phrase}")));
            }
            (_, None) => edits.push((old.len()..old.len(), format!(" {phrase}"))),
        }
    }
    Ok(replaced(old, edits))
}

/// Text, a number, or else the name of the type. `None` if the definition has no type.
fn kind_of_value(definition: &str) -> Result<Option<String>> {
    let arena = Bump::new();
    let column = parse::whole(&arena, definition, Parser::column)?;
    Ok(column.attributes.data_type.map(|ty| match ty.name {
        "CHAR" | "VARCHAR" => "text".to_owned(),
        "BYTEINT" | "SMALLINT" | "INTEGER" | "BIGINT" | "DECIMAL" | "NUMBER" | "FLOAT" => "number".to_owned(),
        "BYTE" | "VARBYTE" => "bytes".to_owned(),
        other => other.to_owned(),
    }))
}
