//! Teradata's releases, and what each brought to the optimizer.

use std::fmt;
use std::str::FromStr;

use serde_with::{DeserializeFromStr, SerializeDisplay};

/// A release of the database, such as 16.20.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr)]
pub struct Release {
    major: u8,
    minor: u8,
}

/// A behaviour that older releases lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// The skewed values of a join key stay where they are, and their matches are duplicated.
    PartialRedistribution,
    /// Part of a request runs first, and its values help to plan the rest.
    IncrementalPlanning,
    /// Hash joins that hold much more in memory, where the site has switched them on.
    InMemoryHashJoin,
    /// Tables lie in maps, which EXPLAIN names.
    Maps,
    /// LATIN and UNICODE primary indexes are joined where they lie.
    JoinAcrossCharacterSets,
}

impl Feature {
    /// The first release that has it.
    pub fn since(self) -> Release {
        match self {
            Feature::PartialRedistribution => Release::new(14, 0),
            Feature::IncrementalPlanning => Release::new(14, 10),
            Feature::InMemoryHashJoin => Release::new(15, 0),
            Feature::Maps => Release::new(16, 10),
            Feature::JoinAcrossCharacterSets => Release::new(16, 20),
        }
    }
}

impl Release {
    /// The oldest that can be set.
    pub const OLDEST: Release = Release::new(12, 0);
    /// The default. It is planned as the manual of 17.10 describes, like every release since.
    pub const NEWEST: Release = Release::new(20, 0);

    /// Release 16.20 is `new(16, 20)`.
    pub const fn new(major: u8, minor: u8) -> Release {
        Release { major, minor }
    }

    /// Whether it behaves so.
    pub fn has(self, feature: Feature) -> bool {
        self >= feature.since()
    }
}

impl fmt::Display for Release {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}.{:02}", self.major, self.minor)
    }
}

/// Reads `17`, `16.20`, `16.2` as a TOML number comes out, or a whole version such as `16.20.53.09`. The error says
/// what was expected.
impl FromStr for Release {
    type Err = String;

    fn from_str(text: &str) -> Result<Release, String> {
        let mut parts = text.split('.');
        let major = parts.next().and_then(|major| major.parse().ok());
        let minor = format!("{:0<2}", parts.next().unwrap_or_default()).parse().ok();
        match major.zip(minor).map(|(major, minor)| Release::new(major, minor)) {
            Some(release) if (Release::OLDEST..=Release::NEWEST).contains(&release) => Ok(release),
            _ => Err(format!("a release from {} to {}, such as 16.20", Release::OLDEST, Release::NEWEST)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_is_read_as_people_write_it() {
        for text in ["16.20", "16.2", "16.20.53.09"] {
            assert_eq!(text.parse(), Ok(Release::new(16, 20)));
        }
        assert_eq!("17".parse::<Release>().unwrap().to_string(), "17.00");
        for text in ["", "vantage", "6.2", "99"] {
            assert!(text.parse::<Release>().is_err(), "{text}");
        }
    }
}
