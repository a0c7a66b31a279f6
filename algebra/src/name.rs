//! Names, which keep their spelling but compare without regard to case.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

/// The name of a database, table, column or alias. Cheap to clone.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Name(SmolStr);

impl Name {
    /// A name with this spelling.
    pub fn new(text: impl AsRef<str>) -> Self {
        Self(SmolStr::new(text))
    }

    /// The name as it was spelled.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether `text` spells this name, in any case.
    pub fn is(&self, text: &str) -> bool {
        self.0.len() == text.len() && (self.0 == text || folded(&self.0).eq(folded(text)))
    }
}

/// Folding keeps a letter's length in bytes, so that names of different lengths differ at a glance.
fn folded(text: &str) -> impl Iterator<Item = char> {
    text.chars().map(|letter| {
        if letter.is_ascii() {
            return letter.to_ascii_lowercase();
        }
        match letter.to_lowercase().next() {
            Some(lower) if lower.len_utf8() == letter.len_utf8() => lower,
            _ => letter,
        }
    })
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.is(&other.0)
    }
}

impl Eq for Name {}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // One write for the whole name costs less than one for each letter. The base is the first prime past ASCII.
        const BASE: u64 = 131;
        let digest =
            folded(&self.0).fold(0, |digest: u64, letter| digest.wrapping_mul(BASE).wrapping_add(letter.into()));
        state.write_u64(digest);
    }
}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> Ordering {
        folded(&self.0).cmp(folded(&other.0))
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The name of a table, view or macro, with its database where one is known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ObjectName {
    /// `None` where the name is not qualified.
    pub database: Option<Name>,
    /// The name within its database.
    pub name: Name,
}

impl From<&str> for ObjectName {
    /// Reads `table` or `database.table`.
    fn from(text: &str) -> Self {
        match text.split_once('.') {
            Some((database, name)) => Self { database: Some(database.into()), name: name.into() },
            None => Self { database: None, name: text.into() },
        }
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.database {
            Some(database) => write!(f, "{database}.{}", self.name),
            None => self.name.fmt(f),
        }
    }
}

impl AsRef<str> for Name {
    fn as_ref(&self) -> &str {
        &self.0
    }
}
