//! How a column's values pass to another definition of it, and how to find those that would not survive.

use itertools::Itertools;
use spoolcast_algebra::{Charset, DataType, TextType, Value};
use spoolcast_catalog::{Table, TableColumn};

use super::decline::Decline;
use crate::ddl::ColumnTraits;
use crate::ddl::attributes::{Attribute, stored_attributes};
use crate::language::{literals, types};
use crate::text::lexer::{self, TokenKind};
use crate::text::names;

/// Holds the text of any exact number in any FORMAT, so that casting to it cuts nothing.
const ANY_NUMBER: &str = "VARCHAR(64)";

/// The SQL that takes one column to its new definition. Every part of it reads the old column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conversion {
    /// What to store in the new column.
    pub value: String,
    /// What the new column must then equal. It is neither cut nor rounded, so a comparison shows if the value was.
    pub comparable: String,
    /// If no row has any of these, every value survives.
    pub losses: Vec<Loss>,
}

/// One way in which values would change or be refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loss {
    /// A sentence or two.
    pub message: String,
    /// TRUE for exactly the rows at fault. It cannot fail on them.
    pub condition: String,
}

impl Conversion {
    /// Declines where no condition can show that the values survive.
    pub fn of(table: &Table, before: &TableColumn, after: &TableColumn) -> Result<Self, Decline> {
        let decline = |why: &str| Decline::Unsafe(format!("column `{}` of `{}` {why}", before.name, table.name));
        if let Some(why) = obstacle_in_attributes(before, after) {
            return Err(decline(why));
        }
        let name = names::name(&before.name);
        let mut conversion = match (before.ty, after.ty) {
            (from, to) if from == to => Self { value: name.clone(), comparable: name.clone(), losses: Vec::new() },
            (DataType::Text(from), DataType::Text(to)) => match obstacle_in_text(from, to, after) {
                Some(why) => return Err(decline(why)),
                None => text_to_text(&name, from, to),
            },
            (DataType::Text(_), to) if to.digits().is_some() => text_to_number(&name, to),
            (from, DataType::Text(to)) if from.digits().is_some() => number_to_text(&name, from, to),
            (from, to) if is_widened(from, to) => cast(&name, to),
            (from, to) if from.is_numeric() && to.digits().is_some() => narrowed(&name, to),
            (from, to) => return Err(decline(&format!("cannot be shown to keep its values from {from:#} to {to:#}"))),
        };

        let old = ColumnTraits::of(before);
        let new = ColumnTraits::of(after);
        let is_format_lost = old.has_format && !new.has_format;
        let is_compression_lost = old.is_compressed() && !new.is_compressed();
        if let Some(loss) = conversion.losses.first_mut()
            && before.ty.text().is_some() != after.ty.text().is_some()
            && (is_format_lost || is_compression_lost)
        {
            loss.message += " Its format and compression were written for the old type, and are left out.";
        }
        if before.nullable && !after.nullable {
            let message = format!("A NULL in {name} fails its load.");
            conversion.losses.push(Loss { message, condition: format!("{name} IS NULL") });
        }
        Ok(conversion)
    }
}

/// Why a column's attributes keep it from being converted, if they do.
fn obstacle_in_attributes(before: &TableColumn, after: &TableColumn) -> Option<&'static str> {
    let old = ColumnTraits::of(before);
    let new = ColumnTraits::of(after);
    let changes_type = before.ty != after.ty;
    let is_inexact = old.inexact_type.is_some() || new.inexact_type.is_some();
    if is_inexact && (changes_type || old.inexact_type != new.inexact_type) {
        return Some("has or would get a type or character set whose conversions spoolcast cannot check");
    }
    if new.is_uppercase && !old.is_uppercase {
        return Some("would lose its small letters as UPPERCASE");
    }
    if changes_type && before.default.is_some() && after.default.is_none() {
        return Some("has a DEFAULT that was written for its old type");
    }
    if changes_type && !listed_values(after).iter().all(|literal| is_held(after.ty, literal)) {
        return Some("has a DEFAULT or COMPRESS value that its new type cannot hold");
    }
    let charset = |column: &TableColumn| column.ty.text().map(|text| text.charset);
    if new.compresses_by_function && charset(before) != charset(after) {
        return Some("is compressed by a function for its old character set");
    }
    None
}

/// Why a text column cannot be defined as `after`, if it cannot.
fn obstacle_in_text(from: TextType, to: TextType, after: &TableColumn) -> Option<&'static str> {
    if to.charset == Charset::Unicode && to.length > types::LONGEST_UNICODE {
        return Some("is too long to be UNICODE");
    }
    let mut letters = after.attributes.chars().chain(after.default.iter().flat_map(|default| default.chars()));
    if from.charset != to.charset && !letters.all(|letter| to.charset.has(letter)) {
        return Some("has characters in its definition that LATIN lacks");
    }
    None
}

/// The texts and unsigned numbers in a column's DEFAULT and COMPRESS.
fn listed_values(column: &TableColumn) -> Vec<Value> {
    let attributes = stored_attributes(column);
    let lists = attributes.iter().filter(|(attribute, _)| *attribute == Attribute::CompressValues);
    let text = lists.map(|(_, phrase)| phrase.as_str()).chain(column.default.as_deref()).join(" ");
    let values = lexer::tokens(&text).filter_map(|(kind, range)| match kind {
        TokenKind::Text => Some(Value::text(lexer::unquote(&text[range]))),
        TokenKind::Number => literals::number(&text[range], literals::Sign::Plus),
        _ => None,
    });
    values.collect()
}

/// Whether a type holds a literal without cutting or rounding it.
fn is_held(ty: DataType, literal: &Value) -> bool {
    match (ty.text(), literal) {
        (Some(text), Value::Text(value)) => value.trim_end_matches(' ').chars().count() <= text.length as usize,
        (_, Value::Text(_)) => true,
        (_, number) => !ty.is_numeric() || number.cast_exactly(ty).is_some(),
    }
}

fn cast(name: &str, to: DataType) -> Conversion {
    Conversion { value: format!("CAST({name} AS {to:#})"), comparable: name.to_owned(), losses: Vec::new() }
}

/// Whether every value of one type is a value of the other.
fn is_widened(from: DataType, to: DataType) -> bool {
    match (from, to) {
        (DataType::Time { precision, zoned }, DataType::Time { precision: finer, zoned: also })
        | (DataType::Timestamp { precision, zoned }, DataType::Timestamp { precision: finer, zoned: also }) => {
            precision <= finer && zoned == also
        }
        (DataType::Bytes { length, .. }, DataType::Bytes { length: longer, varying: true }) => length <= longer,
        _ => from.fits(to),
    }
}

fn text_to_text(name: &str, from: TextType, to: TextType) -> Conversion {
    let mut losses = Vec::new();
    let mut comparable = name.to_owned();
    if from.charset != to.charset {
        comparable = format!("TRANSLATE({name} USING {}_TO_{})", from.charset, to.charset);
    }
    if (from.charset, to.charset) == (Charset::Unicode, Charset::Latin) {
        losses.push(Loss {
            message: format!("LATIN lacks most UNICODE characters: one in {name}, now or later, fails its load."),
            condition: format!("TRANSLATE_CHK({name} USING UNICODE_TO_LATIN) <> 0"),
        });
    }
    if from.varying && !to.varying {
        losses.push(Loss {
            message: format!("Values of {name} are padded with blanks, so their own trailing blanks are lost."),
            condition: format!("CHARACTER_LENGTH({name}) <> CHARACTER_LENGTH(TRIM(TRAILING FROM {name}))"),
        });
    }
    let mut value = comparable.clone();
    if to.length < from.length {
        // The blanks that pad a CHAR are no part of its value.
        let content = if from.varying { name.to_owned() } else { format!("TRIM(TRAILING FROM {name})") };
        losses.push(Loss {
            message: format!("Values of {name} are cut to {} characters, now and in later loads.", to.length),
            condition: format!("CHARACTER_LENGTH({content}) > {}", to.length),
        });
        let charset = if to.charset == Charset::Unicode { " CHARACTER SET UNICODE" } else { "" };
        value = format!("CAST({comparable} AS {:#}{charset})", DataType::Text(to));
    }
    Conversion { value, comparable, losses }
}

/// A text survives if it is how its number is written: `'007'` and `''` do not.
fn text_to_number(name: &str, to: DataType) -> Conversion {
    let number = format!("TRYCAST({name} AS {to})");
    let mut spelling = format!("CAST({number} AS {ANY_NUMBER})");
    if matches!(to, DataType::Decimal { scale: 0, .. }) {
        spelling = format!("TRIM(TRAILING '.' FROM {spelling})");
    }
    let loss = Loss {
        message: format!(
            "Values of {name} that are no {to} fail their load, leading zeros are lost, and the column then sorts \
             and compares as a number."
        ),
        condition: format!("{name} IS NOT NULL AND ({number} IS NULL OR {spelling} <> {name})"),
    };
    let value = format!("CAST({name} AS {to})");
    Conversion { comparable: value.clone(), value, losses: vec![loss] }
}

/// CAST lays a number out by its column's FORMAT, which may drop digits, so the text has to read back as the number.
fn number_to_text(name: &str, from: DataType, to: TextType) -> Conversion {
    let text = format!("CAST({name} AS {ANY_NUMBER})");
    let number = format!("TRYCAST({text} AS {from})");
    let ty = DataType::Text(to);
    let loss = Loss {
        message: format!(
            "Values of {name} are cut to {} characters, and the column then sorts and compares as text. Later loads \
             must CAST too: a number that is stored as text without it is padded on the left and cut.",
            to.length
        ),
        condition: format!(
            "{name} IS NOT NULL AND (CHARACTER_LENGTH({text}) > {} OR {number} IS NULL OR {number} <> {name})",
            to.length
        ),
    };
    Conversion { value: format!("CAST({name} AS {ty:#})"), comparable: text, losses: vec![loss] }
}

/// A number to an exact type that may not hold it.
fn narrowed(name: &str, to: DataType) -> Conversion {
    let (least, greatest) = bounds(to);
    let loss = Loss {
        message: format!("Values of {name} that {to} cannot hold are rounded, or fail their load."),
        // The CAST would overflow on a value that is out of range.
        condition: format!(
            "CASE WHEN {name} < {least} OR {name} > {greatest} THEN 1 WHEN CAST({name} AS {to}) <> {name} THEN 1 \
             ELSE 0 END = 1"
        ),
    };
    Conversion { losses: vec![loss], ..cast(name, to) }
}

/// The least and the greatest value of an integer or decimal type.
fn bounds(ty: DataType) -> (String, String) {
    if let DataType::Decimal { precision, scale } = ty {
        let whole = "9".repeat(usize::from(precision - scale));
        let fraction = "9".repeat(usize::from(scale));
        let greatest = if scale == 0 { whole } else { format!("{whole}.{fraction}") };
        return (format!("-{greatest}"), greatest);
    }
    let bits = u8::BITS * ty.max_bytes();
    let least = i64::MIN >> (i64::BITS - bits);
    (least.to_string(), (-(least + 1)).to_string())
}
