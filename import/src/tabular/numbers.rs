//! Numbers as clients and spreadsheets print them, in either notation.

use std::borrow::Cow;

/// Why a text is not one number.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Unreadable {
    Malformed,
    /// Like `1.234`: a fraction, or thousands. Holds the mark.
    Ambiguous(char),
}

/// The number in plain notation (`-1234.5`, `1.5e4`). `decimal` settles what `1.234` and `1,234` mean.
pub(super) fn plain(text: &str, decimal: Option<char>) -> Result<Cow<'_, str>, Unreadable> {
    if is_digits(text.strip_prefix('-').unwrap_or(text)) {
        return Ok(Cow::Borrowed(text));
    }
    let (negative, mantissa, exponent) = parts(text)?;
    let mark = match decimal_mark(mantissa) {
        Ok(mark) => mark,
        Err(mark) if exponent.is_some() => Some(mark),
        Err(mark) => Some(decimal.ok_or(Unreadable::Ambiguous(mark))?),
    };
    let (whole, fraction) = mark.and_then(|mark| mantissa.rsplit_once(mark)).unwrap_or((mantissa, ""));
    if !(is_grouped(whole) || whole.is_empty() && !fraction.is_empty()) || !(fraction.is_empty() || is_digits(fraction))
    {
        return Err(Unreadable::Malformed);
    }
    let mut number = String::from(if negative { "-" } else { "" });
    number.extend(whole.chars().filter(char::is_ascii_digit).chain(whole.is_empty().then_some('0')));
    if !fraction.is_empty() {
        number.extend([".", fraction]);
    }
    if let Some(exponent) = exponent {
        number.extend(["e", &exponent.to_string()]);
    }
    Ok(Cow::Owned(number))
}

/// The decimal mark of the notation that this number is written in, if it shows.
pub(super) fn evidence(text: &str) -> Option<char> {
    plain(text, None).ok()?;
    let (_, mantissa, _) = parts(text).ok()?;
    let other_than_grouping = || mantissa.chars().find_map(|c| matches!(c, '.' | ',').then(|| other_mark(c)));
    decimal_mark(mantissa).map_or_else(Some, |mark| mark.or_else(other_than_grouping))
}

pub(super) fn other_mark(mark: char) -> char {
    if mark == '.' { ',' } else { '.' }
}

/// Sign, mantissa and exponent. BTEQ prints a blank for the exponent's plus: `1.5E 004`.
fn parts(text: &str) -> Result<(bool, &str, Option<i16>), Unreadable> {
    let negated = (text.strip_prefix(['-', '\u{2212}']))
        .or_else(|| text.strip_suffix('-'))
        .or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
    let unsigned = negated.or(text.strip_prefix('+')).unwrap_or(text).trim();
    let Some((mantissa, exponent)) = unsigned.split_once(['e', 'E']) else {
        return Ok((negated.is_some(), unsigned, None));
    };
    Ok((negated.is_some(), mantissa, Some(exponent.trim().parse().map_err(|_| Unreadable::Malformed)?)))
}

/// Which mark starts the fraction; `Err` with the only mark if it could as well group thousands.
fn decimal_mark(mantissa: &str) -> Result<Option<char>, char> {
    let Some(at) = mantissa.rfind(['.', ',']) else { return Ok(None) };
    let (mark, before, after) = (char::from(mantissa.as_bytes()[at]), &mantissa[..at], &mantissa[at + 1..]);
    if before.contains(mark) {
        Ok(None)
    } else if after.len() == 3 && is_digits(after) && before.len() <= 3 && is_digits(before) && !before.starts_with('0')
    {
        Err(mark)
    } else {
        Ok(Some(mark))
    }
}

/// Digits, perhaps in groups of three (or, as in India, of two before the last) with one kind of mark between.
fn is_grouped(whole: &str) -> bool {
    let Some(mark) = whole.chars().find(|c| !c.is_ascii_digit()) else { return !whole.is_empty() };
    let groups: Vec<_> = whole.split(mark).collect();
    let inner = &groups[1..groups.len() - 1];
    (mark.is_whitespace() || ".,'\u{2019}".contains(mark))
        && groups.iter().all(|group| is_digits(group) && group.len() <= 3)
        && groups[groups.len() - 1].len() == 3
        && (inner.iter().all(|group| group.len() == 3) || mark == ',' && inner.iter().all(|group| group.len() == 2))
}

pub(super) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
