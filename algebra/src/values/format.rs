//! Numbers, dates and times laid out as text by a FORMAT, in the default locale.

use jiff::civil::{Date, DateTime};

use crate::values::decimal::Decimal;
use crate::values::types::DataType;
use crate::values::value::Value;

/// Teradata's default for a FLOAT, and the only format with an exponent that we know.
const FLOAT_FORMAT: &str = "-9.99999999999999E-999";

/// Teradata allows no more characters than this in a formatted value.
const MOST_FORMATTED_CHARACTERS: usize = 255;

/// The fields of a date or time format that we know, longest first, each with its `strftime` form.
const MOMENT_FIELDS: [(&str, &str); 15] = [
    ("YYYY", "%Y"),
    ("MMM", "%b"),
    ("DDD", "%j"),
    ("EEE", "%a"),
    ("Y4", "%Y"),
    ("M3", "%b"),
    ("D3", "%j"),
    ("E3", "%a"),
    ("YY", "%y"),
    ("MM", "%m"),
    ("DD", "%d"),
    ("HH", "%H"),
    ("MI", "%M"),
    ("SS", "%S"),
    ("B", " "),
];

impl DataType {
    /// The FORMAT of a value that is given none. That of a date is the site's choice; we assume ISO.
    fn default_format(self) -> Option<String> {
        let fraction = |digits: u8| if digits == 0 { String::new() } else { format!(".S({digits})") };
        match self {
            Self::Decimal { precision, scale } => Some(format!("-({}).9({scale})", precision - scale + 1)),
            Self::Float => Some(FLOAT_FORMAT.to_owned()),
            Self::Date => Some("YYYY-MM-DD".to_owned()),
            Self::Time { precision, zoned: false } => Some(format!("HH:MI:SS{}", fraction(precision))),
            Self::Timestamp { precision, zoned: false } => Some(format!("YYYY-MM-DDBHH:MI:SS{}", fraction(precision))),
            _ => self.digits().map(|(digits, _)| format!("-({digits})9")),
        }
    }

    /// How many characters a value takes under `format`, or else under its type's own. `None` for a format that we
    /// do not know.
    pub fn formatted_width(self, format: Option<&str>) -> Option<u32> {
        // A format gives every value the same width.
        let sample = if self.is_numeric() { Value::Integer(0) } else { Value::Timestamp(DateTime::ZERO) };
        sample.formatted(self, format).map(|text| text.len() as u32)
    }
}

impl Value {
    /// This value of type `ty` as `format` lays it out, or else its type's own, blanks and all. `None` for a format
    /// that we do not know.
    ///
    /// ```
    /// use spoolcast_algebra::{DataType, Value};
    ///
    /// assert_eq!(Value::Integer(-42).formatted(DataType::SmallInt, None).unwrap(), "   -42");
    /// assert_eq!(Value::Integer(1234).formatted(DataType::Integer, Some("ZZ,ZZ9.99")).unwrap(), " 1,234.00");
    /// ```
    pub fn formatted(&self, ty: DataType, format: Option<&str>) -> Option<String> {
        let format = format.map(str::to_ascii_uppercase).or_else(|| ty.default_format())?;
        match *self {
            _ if ty == DataType::Float && format == FLOAT_FORMAT => Some(scientific(self.position()?)),
            Value::Integer(_) | Value::Decimal(_) => lay_out_number(self.exact()?, &without_repeats(&format)?),
            Value::Date(date) => lay_out_moment(date.into(), &format),
            Value::Time(time) => lay_out_moment(Date::ZERO.to_datetime(time), &format),
            Value::Timestamp(moment) => lay_out_moment(moment, &format),
            _ => None,
        }
    }
}

/// `-(3)9` as `---9`.
fn without_repeats(format: &str) -> Option<String> {
    let mut parts = format.split('(');
    let mut picture = parts.next()?.to_owned();
    for part in parts {
        let (count, rest) = part.split_once(')')?;
        let count = count.parse().ok().filter(|&count| count <= MOST_FORMATTED_CHARACTERS)?;
        let repeated = picture.pop()?;
        picture.extend(std::iter::repeat_n(repeated, count));
        picture.push_str(rest);
    }
    Some(picture)
}

/// By a picture of leading signs, `Z`, `9` and commas, then perhaps a point and nines.
fn lay_out_number(number: Decimal, picture: &str) -> Option<String> {
    let (whole_picture, fraction_picture) = picture.split_once('.').unwrap_or((picture, ""));
    let sign_letter = whole_picture.chars().next().filter(|letter| matches!(letter, '-' | '+'));
    let places = whole_picture.trim_start_matches(|letter| Some(letter) == sign_letter || letter == ',');
    if !places.chars().all(|place| "Z9,".contains(place)) || !fraction_picture.chars().all(|place| place == '9') {
        return None;
    }
    let scale = fraction_picture.len();
    let rounded = number.rescale(scale.try_into().ok()?)?;
    let digits = format!("{:0>scale$}", rounded.units.unsigned_abs());
    let (whole, fraction) = digits.split_at(digits.len() - scale);

    // The first of several signs is kept for the sign itself.
    let digit_places = if sign_letter.is_some() { &whole_picture[1..] } else { whole_picture };
    let Some(mut reversed) = fill_from_the_right(whole, digit_places) else {
        // Teradata shows a number that overflows its format as asterisks.
        return Some("*".repeat(picture.len()));
    };
    if let Some(letter) = sign_letter {
        let sign = match letter {
            _ if rounded.units < 0 => '-',
            '+' => '+',
            _ => ' ',
        };
        if digit_places.contains(letter) {
            // A repeated sign floats up to the first digit.
            let beside_digits = reversed.iter().take_while(|&&place| place != ' ').count();
            reversed.insert(beside_digits, sign);
        } else {
            reversed.push(sign);
        }
    }
    let whole: String = reversed.into_iter().rev().collect();
    let point = if picture.contains('.') { "." } else { "" };
    Some(format!("{whole}{point}{fraction}"))
}

/// What each place of a picture shows of a whole number, last place first; `None` if its digits do not fit.
fn fill_from_the_right(digits: &str, places: &str) -> Option<Vec<char>> {
    let mut digits = digits.trim_start_matches('0').chars().rev().peekable();
    let mut reversed = Vec::new();
    for (at, place) in places.char_indices().rev() {
        reversed.push(match place {
            ',' if digits.peek().is_some() || places[..at].contains('9') => ',',
            ',' => ' ',
            '9' => digits.next().unwrap_or('0'),
            _ => digits.next().unwrap_or(' '),
        });
    }
    digits.next().is_none().then_some(reversed)
}

/// A number under [`FLOAT_FORMAT`].
fn scientific(number: f64) -> String {
    let sign = |is_negative: bool| if is_negative { '-' } else { ' ' };
    let text = format!("{:.14E}", number.abs());
    let (mantissa, exponent) = text.split_once('E').unwrap_or((&text, "0"));
    format!("{}{mantissa}E{}{:0>3}", sign(number < 0.0), sign(exponent.starts_with('-')), exponent.trim_matches('-'))
}

fn lay_out_moment(moment: DateTime, mut format: &str) -> Option<String> {
    // The full name of a month or day is not among the fields.
    if format.contains("MMMM") || format.contains("EEEE") {
        return None;
    }
    let mut text = String::new();
    while let Some(next) = format.chars().next() {
        if let Some(rest) = format.strip_prefix("S(") {
            let (digits, rest) = rest.split_once(')')?;
            text += format!("{:09}", moment.subsec_nanosecond()).get(..digits.parse().ok()?)?;
            format = rest;
        } else if let Some((field, strftime)) = MOMENT_FIELDS.iter().find(|(field, _)| format.starts_with(field)) {
            text += &moment.strftime(strftime).to_string();
            format = &format[field.len()..];
        } else if "/-,.:'".contains(next) {
            text.push(next);
            format = &format[1..];
        } else {
            return None;
        }
    }
    Some(text)
}
