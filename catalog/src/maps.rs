//! Maps: the sets of AMPs that tables are spread over.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use serde_with::{DeserializeFromStr, SerializeDisplay};
use spoolcast_algebra::Name;

/// The start of the name of the sparse map that a system comes with, which has one AMP.
const ONE_AMP_MAP: &str = "TD_1AMPSPARSEMAP";

/// How many AMPs some maps have. As text it is a list such as `TD_Map2:240,small:4`.
#[derive(Clone, Debug, Default, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct MapSizes(pub BTreeMap<Name, u32>);

impl fmt::Display for MapSizes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().format_with(",", |(name, amps), write| write(&format_args!("{name}:{amps}"))).fmt(f)
    }
}

/// The error says what was expected.
impl FromStr for MapSizes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let size = |entry: &str| {
            let (name, amps) = entry.split_once(':')?;
            let amps = amps.trim().parse().ok().filter(|amps| (1..=1_000_000).contains(amps))?;
            Some((Name::new(name.trim()), amps))
        };
        let sizes = text.split(',').filter(|entry| !entry.trim().is_empty()).map(size).collect::<Option<_>>();
        sizes.map(Self).ok_or_else(|| "a list of maps with their AMPs, such as TD_Map2:240,small:4".into())
    }
}

/// The AMPs that hold a table's rows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableMap {
    /// `None` for a table whose definition names no map.
    pub name: Option<Name>,
    /// In a sparse map, what decides which of the system's AMPs the table gets.
    pub colocation: Option<Name>,
    /// How many there are.
    pub amps: u32,
}

impl TableMap {
    /// Whether equal primary index values of two tables lie on one AMP. A table that names no map is taken to be in
    /// any contiguous map that has the system's number of AMPs.
    pub fn is_colocated_with(&self, other: &TableMap) -> bool {
        let may_be_one_map = self.name == other.name || self.name.is_none() || other.name.is_none();
        may_be_one_map && self.colocation == other.colocation && self.amps == other.amps
    }
}

/// The size of a sparse map that needs no CREATE MAP.
pub(crate) fn built_in_sparse_amps(name: &Name) -> Option<u32> {
    name.as_str().get(..ONE_AMP_MAP.len())?.eq_ignore_ascii_case(ONE_AMP_MAP).then_some(1)
}
