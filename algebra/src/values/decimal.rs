//! Exact decimals of up to 38 digits, which is more than the common decimal crates hold.

use std::cmp::Ordering;
use std::fmt;

/// `units / 10^scale`. Equality is by representation; [`Decimal::compare`] is by value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Decimal {
    /// All its digits, as a whole number.
    pub units: i128,
    /// How many of them follow the point.
    pub scale: u8,
}

fn power_of_ten(digits: u8) -> Option<i128> {
    10i128.checked_pow(digits.into())
}

/// Rounds half to even, Teradata's default.
fn divide_rounding(dividend: i128, divisor: i128) -> Option<i128> {
    let quotient = dividend.checked_div(divisor)?;
    let remainder = (dividend % divisor).unsigned_abs();
    let rounds_away_from_zero = match remainder.cmp(&(divisor.unsigned_abs() - remainder)) {
        Ordering::Equal => quotient % 2 != 0,
        ordering => ordering.is_gt(),
    };
    if rounds_away_from_zero { Some(quotient + dividend.signum() * divisor.signum()) } else { Some(quotient) }
}

impl Decimal {
    /// The greatest precision.
    pub const MAX_DIGITS: u8 = 38;

    /// Reads digits with an optional sign and decimal point.
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let mut units: i128 = 0;
        for digit in whole.chars().chain(fraction.chars()) {
            units = units.checked_mul(10)?.checked_add(digit.to_digit(10)?.into())?;
        }
        if text.starts_with('-') {
            units = -units;
        }
        let decimal = Self { units, scale: fraction.len().try_into().ok()? };
        (decimal.precision() <= Self::MAX_DIGITS).then_some(decimal)
    }

    /// Whether a FLOAT keeps every digit.
    pub fn fits_float(self) -> bool {
        u32::from(self.trimmed().precision()) <= f64::DIGITS
    }

    /// The digits needed to hold this value at its scale.
    pub fn precision(self) -> u8 {
        (self.units.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1).max(self.scale)
    }

    /// The nearest value of another scale; `None` on overflow.
    pub fn rescale(self, scale: u8) -> Option<Self> {
        let units = match scale.checked_sub(self.scale) {
            Some(more) => self.units.checked_mul(power_of_ten(more)?)?,
            None => divide_rounding(self.units, power_of_ten(self.scale - scale)?)?,
        };
        Some(Self { units, scale })
    }

    /// The whole part, and the units of the fraction.
    pub fn split(self) -> (i128, i128) {
        power_of_ten(self.scale).map_or((0, self.units), |one| (self.units / one, self.units % one))
    }

    /// The whole part: the value rounded towards zero.
    pub fn whole(self) -> i128 {
        self.split().0
    }

    /// The same value without trailing zeros in its fraction.
    pub fn trimmed(mut self) -> Self {
        while self.scale > 0 && self.units % 10 == 0 {
            self = Self { units: self.units / 10, scale: self.scale - 1 };
        }
        self
    }

    /// The nearest FLOAT.
    pub fn to_f64(self) -> f64 {
        self.units as f64 / 10f64.powi(self.scale.into())
    }

    /// Orders by value, whatever the scales.
    pub fn compare(self, other: Self) -> Ordering {
        match self.aligned(other) {
            Some((a, b, _)) => a.cmp(&b),
            // The one that overflows when aligned is the greater in magnitude.
            None if self.scale < other.scale => self.units.cmp(&0),
            None => 0.cmp(&other.units),
        }
    }

    /// The units of both at the greater of their scales, and that scale; `None` on overflow.
    fn aligned(self, other: Self) -> Option<(i128, i128, u8)> {
        let scale = self.scale.max(other.scale);
        Some((self.rescale(scale)?.units, other.rescale(scale)?.units, scale))
    }

    /// The exact sum; `None` on overflow.
    pub fn checked_add(self, other: Self) -> Option<Self> {
        let (a, b, scale) = self.aligned(other)?;
        Some(Self { units: a.checked_add(b)?, scale })
    }

    /// The exact product; `None` on overflow.
    pub fn checked_mul(self, other: Self) -> Option<Self> {
        Some(Self { units: self.units.checked_mul(other.units)?, scale: self.scale.checked_add(other.scale)? })
    }

    /// The quotient, rounded to `scale`; `None` on overflow or division by zero.
    pub fn checked_div(self, other: Self, scale: u8) -> Option<Self> {
        let (a, b, _) = self.aligned(other)?;
        Some(Self { units: divide_rounding(a.checked_mul(power_of_ten(scale)?)?, b)?, scale })
    }

    /// The remainder, with the sign of the dividend; `None` on overflow or division by zero.
    pub fn checked_rem(self, other: Self) -> Option<Self> {
        let (a, b, scale) = self.aligned(other)?;
        Some(Self { units: a.checked_rem(b)?, scale })
    }
}

impl From<i64> for Decimal {
    fn from(integer: i64) -> Self {
        Self { units: integer.into(), scale: 0 }
    }
}

impl std::ops::Neg for Decimal {
    type Output = Self;

    fn neg(self) -> Self {
        Self { units: -self.units, ..self }
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (whole, fraction) = self.split();
        write!(f, "{}{}", if self.units < 0 { "-" } else { "" }, whole.unsigned_abs())?;
        match usize::from(self.scale) {
            0 => Ok(()),
            scale => write!(f, ".{:0scale$}", fraction.unsigned_abs()),
        }
    }
}
