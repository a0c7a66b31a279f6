//! Reads counts and durations.

/// A count with any thousands separators.
pub(super) fn count(text: &str) -> Option<f64> {
    text.chars().filter(char::is_ascii_digit).collect::<String>().parse().ok().filter(|n: &f64| n.is_finite())
}

/// The seconds in a text that starts like `4 minutes and 9 seconds`.
pub(super) fn duration(text: &str) -> Option<f64> {
    let whole = regex!(r"(?i)^(?:\d[\d,.]* ?(?:day|hour|minute|second)s?(?:,? and |,? )?)+").find(text)?;
    let mut seconds = 0.0;
    for part in regex!(r"(?i)(\d[\d,.]*) ?([dhms])").captures_iter(whole.as_str()) {
        let (_, [number, unit]) = part.extract();
        seconds += match &*unit.to_lowercase() {
            "d" => count(number)? * 86_400.0,
            "h" => count(number)? * 3600.0,
            "m" => count(number)? * 60.0,
            // Only seconds have a fraction, after a point or, where there is none, a comma.
            _ if number.contains('.') => number.replace(',', "").parse().ok()?,
            _ => number.replace(',', ".").parse().ok()?,
        };
    }
    f64::is_finite(seconds).then_some(seconds)
}
