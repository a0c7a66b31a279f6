//! The value of one setting as text, for each type that a setting can have.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

use itertools::Itertools;
use jiff::civil::Date;
use strum::VariantArray;

use super::release::Release;
use crate::maps::MapSizes;

/// A setting's value, read from and written as text.
pub(super) trait Field {
    /// Takes the value from `text`, or keeps the old one and says what was expected.
    fn read(&mut self, text: &str) -> Result<(), String>;

    /// The value as TOML, or `None` where it is unset.
    fn to_toml(&self) -> Option<String>;
}

/// One of an enum's words, in any case.
pub(super) struct Choice<'a, T>(pub &'a mut T);

impl<T: VariantArray + Copy + Display> Field for Choice<'_, T> {
    fn read(&mut self, text: &str) -> Result<(), String> {
        let chosen = T::VARIANTS.iter().copied().find(|choice| choice.to_string().eq_ignore_ascii_case(text));
        *self.0 = chosen.ok_or_else(|| format!("one of {}", T::VARIANTS.iter().join(", ")))?;
        Ok(())
    }

    fn to_toml(&self) -> Option<String> {
        Some(format!("\"{}\"", self.0))
    }
}

/// A number within bounds. Its digits may be grouped by underscores.
pub(super) struct Bounded<'a, T> {
    value: &'a mut T,
    bounds: RangeInclusive<T>,
    /// What a refusal calls such a number.
    description: &'static str,
}

pub(super) fn whole_number(value: &mut u32, bounds: RangeInclusive<u32>) -> Bounded<'_, u32> {
    Bounded { value, bounds, description: "a whole number" }
}

pub(super) fn number(value: &mut f64, bounds: RangeInclusive<f64>) -> Bounded<'_, f64> {
    Bounded { value, bounds, description: "a number" }
}

impl<T: Display + PartialOrd + FromStr> Field for Bounded<'_, T> {
    fn read(&mut self, text: &str) -> Result<(), String> {
        match text.replace('_', "").parse() {
            Ok(number) if self.bounds.contains(&number) => {
                *self.value = number;
                Ok(())
            }
            _ => Err(format!("{} from {} to {}", self.description, self.bounds.start(), self.bounds.end())),
        }
    }

    fn to_toml(&self) -> Option<String> {
        Some(self.value.to_string())
    }
}

impl Field for bool {
    fn read(&mut self, text: &str) -> Result<(), String> {
        *self = text.to_ascii_lowercase().parse().map_err(|_| "true or false")?;
        Ok(())
    }

    fn to_toml(&self) -> Option<String> {
        Some(self.to_string())
    }
}

impl Field for Option<Date> {
    fn read(&mut self, text: &str) -> Result<(), String> {
        *self = Some(text.parse().map_err(|_| "a date such as 2024-12-31")?);
        Ok(())
    }

    fn to_toml(&self) -> Option<String> {
        self.map(|date| format!("\"{date}\""))
    }
}

impl Field for Release {
    fn read(&mut self, text: &str) -> Result<(), String> {
        *self = text.parse()?;
        Ok(())
    }

    fn to_toml(&self) -> Option<String> {
        Some(format!("\"{self}\""))
    }
}

impl Field for MapSizes {
    fn read(&mut self, text: &str) -> Result<(), String> {
        *self = text.parse()?;
        Ok(())
    }

    fn to_toml(&self) -> Option<String> {
        Some(toml::Value::from(self.to_string()).to_string())
    }
}
