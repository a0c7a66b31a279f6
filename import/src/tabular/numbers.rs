//! Numbers as clients and spreadsheets print them, in either notation.

use std::borrow::Cow;

/// The digits between two marks of thousands.
const GROUP_DIGITS: usize = 3;
/// In India, the groups before the last have two digits: `12,34,567`.
const INDIAN_GROUP_DIGITS: usize = 2;
const MINUS_SIGN: char = '\u{2212}';
/// What a word processor makes of the mark in the Swiss `1'234`.
const CURLY_APOSTROPHE: char = '\u{2019}';

/// Why a text is not one number.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Unreadable {
    Malformed,
    /// Like `1.234`: a fraction, or thousands. Holds the mark.
    Ambiguous(char),
}

/// The number in plain notation (`-1234.5`, `1.5e4`). `decimal_mark` settles what `1.234` and `1,234` mean.
pub(super) fn plain(text: &str, decimal_mark: Option<char>) -> Result<Cow<'_, str>, Unreadable> {
    if is_digits(text.strip_prefix('-').unwrap_or(text)) {
        return Ok(Cow::Borrowed(text));
    }
    let Parts { is_negative, mantissa, exponent } = Parts::of(text)?;
    let decimal_mark = match LastMark::of(mantissa) {
        LastMark::Absent | LastMark::Grouping => None,
        LastMark::Decimal(mark) => Some(mark),
        // Nobody groups thousands before an exponent.
        LastMark::Ambiguous(mark) if exponent.is_some() => Some(mark),
        LastMark::Ambiguous(mark) => Some(decimal_mark.ok_or(Unreadable::Ambiguous(mark))?),
    };
    let (whole, fraction) = decimal_mark.and_then(|mark| mantissa.rsplit_once(mark)).unwrap_or((mantissa, ""));
    let is_whole_valid = if whole.is_empty() { !fraction.is_empty() } else { is_grouped(whole) };
    let is_fraction_valid = fraction.is_empty() || is_digits(fraction);
    if !is_whole_valid || !is_fraction_valid {
        return Err(Unreadable::Malformed);
    }

    let mut number = String::from(if is_negative { "-" } else { "" });
    if whole.is_empty() {
        number.push('0');
    }
    number.extend(whole.chars().filter(char::is_ascii_digit));
    if !fraction.is_empty() {
        number.extend([".", fraction]);
    }
    if let Some(exponent) = exponent {
        number.extend(["e", &exponent.to_string()]);
    }
    Ok(Cow::Owned(number))
}

/// The decimal mark of the notation that this number is written in, if it shows.
pub(super) fn shown_decimal_mark(text: &str) -> Option<char> {
    if plain(text, None).is_err() {
        return None;
    }
    let mantissa = Parts::of(text).ok()?.mantissa;
    match LastMark::of(mantissa) {
        LastMark::Absent => None,
        LastMark::Grouping => mantissa.chars().find(|c| matches!(c, '.' | ',')).map(other_mark),
        // The number was readable, so an exponent has settled a mark that is ambiguous by itself.
        LastMark::Decimal(mark) | LastMark::Ambiguous(mark) => Some(mark),
    }
}

/// The comma for the point, and the point for the comma.
pub(super) fn other_mark(mark: char) -> char {
    if mark == '.' { ',' } else { '.' }
}

struct Parts<'a> {
    is_negative: bool,
    mantissa: &'a str,
    exponent: Option<i16>,
}

impl<'a> Parts<'a> {
    /// A negative number is `-5`, `5-` or `(5)`. BTEQ prints a blank for the exponent's plus: `1.5E 004`.
    fn of(text: &'a str) -> Result<Self, Unreadable> {
        let negated = text
            .strip_prefix(['-', MINUS_SIGN])
            .or_else(|| text.strip_suffix('-'))
            .or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
        let is_negative = negated.is_some();
        let unsigned = negated.or(text.strip_prefix('+')).unwrap_or(text).trim();
        let Some((mantissa, exponent)) = unsigned.split_once(['e', 'E']) else {
            return Ok(Self { is_negative, mantissa: unsigned, exponent: None });
        };
        let exponent = exponent.trim().parse().map_err(|_| Unreadable::Malformed)?;
        Ok(Self { is_negative, mantissa, exponent: Some(exponent) })
    }
}

/// What the last point or comma of a mantissa does.
enum LastMark {
    Absent,
    /// It occurs twice, as in `1.234.567`.
    Grouping,
    Decimal(char),
    /// It could as well start a fraction as group thousands, as in `1.234`.
    Ambiguous(char),
}

impl LastMark {
    fn of(mantissa: &str) -> Self {
        let Some(at) = mantissa.rfind(['.', ',']) else { return Self::Absent };
        let mark = char::from(mantissa.as_bytes()[at]);
        let before = &mantissa[..at];
        let after = &mantissa[at + 1..];
        if before.contains(mark) {
            return Self::Grouping;
        }
        let follows_first_group = before.len() <= GROUP_DIGITS && is_digits(before) && !before.starts_with('0');
        let precedes_group = after.len() == GROUP_DIGITS && is_digits(after);
        if follows_first_group && precedes_group { Self::Ambiguous(mark) } else { Self::Decimal(mark) }
    }
}

/// Digits, perhaps in groups with one kind of mark between.
fn is_grouped(whole: &str) -> bool {
    let Some(mark) = whole.chars().find(|c| !c.is_ascii_digit()) else { return true };
    let is_known_mark = mark.is_whitespace() || matches!(mark, '.' | ',' | '\'' | CURLY_APOSTROPHE);
    let groups: Vec<_> = whole.split(mark).collect();
    let [first, inner @ .., last] = &groups[..] else { return false };
    let inner_groups_have = |digits: usize| inner.iter().all(|group| group.len() == digits);
    let is_indian = mark == ',' && inner_groups_have(INDIAN_GROUP_DIGITS);
    is_known_mark
        && groups.iter().all(|group| is_digits(group))
        && first.len() <= GROUP_DIGITS
        && last.len() == GROUP_DIGITS
        && (inner_groups_have(GROUP_DIGITS) || is_indian)
}

pub(super) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
