//! The settings that are one of a few words. Each is written, read and displayed as its name in lower case.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumCount, IntoStaticStr, VariantArray};

/// The session mode, which sets the defaults for case sensitivity and for SET or MULTISET tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TransactionMode {
    /// Text is NOT CASESPECIFIC, and tables are SET.
    Teradata,
    /// Text is CASESPECIFIC, and tables are MULTISET.
    Ansi,
}

/// The server character set of a user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DefaultCharset {
    /// One byte for each character.
    Latin,
    /// Two bytes for each character.
    Unicode,
}

/// What extraction minimises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Objective {
    /// Seconds on the fullest AMP, with the wait for worker tasks, summed over steps.
    Elapsed,
    /// CPU seconds summed over AMPs.
    Cpu,
    /// Logical I/Os.
    Io,
    /// Bytes written to spool.
    Spool,
}

/// How the join order is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Search {
    /// The cheapest plan in the space.
    Exact,
    /// Teradata's: commit to the start of the cheapest chain of the next few joins, and repeat.
    Greedy,
}

/// Which choices of a plan are fixed beforehand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Policy {
    /// Those that Teradata makes whatever they cost.
    Teradata,
    /// None: cost decides everything, with all skew in view.
    None,
}

/// A workload's place in the queue for worker tasks, lowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, EnumCount, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Priority {
    /// Behind all other work.
    Low,
    /// Ahead of low priority, and the default.
    Medium,
    /// Behind only tactical work.
    High,
    /// Ahead of all other new work. With [`expedited_reserve`](super::Load::expedited_reserve) it has tasks of its own.
    Tactical,
}
