//! The fixed vocabulary of plans. Each variant displays as its word in JSON.

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};

/// What a step does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Op {
    /// Rows from a table or a spool into a spool.
    Retrieve,
    /// Any join.
    Join,
    /// An aggregation.
    Sum,
    /// Window functions and TOP.
    Stat,
    /// A SAMPLE clause.
    Sample,
    /// Rows into a table.
    Merge,
    /// Changes to a table's rows.
    Update,
    /// Rows out of a table.
    Delete,
    /// Locks taken before the work starts.
    Lock,
    /// Anything else, such as ending the transaction.
    #[default]
    Other,
}

/// How many AMPs take part in a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Amps {
    /// The AMP that a primary index value hashes to.
    One,
    /// The AMP of a unique secondary index's entry, and that of its row.
    Two,
    /// Those that have some of a few rows.
    Group,
    /// Every AMP.
    All,
}

/// How a table's rows are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Access {
    /// A full scan, or a RowHash match scan.
    AllRows,
    /// A scan of the partitions that survive elimination.
    Partitions,
    /// By the hash of primary index values.
    PrimaryIndex,
    /// A unique secondary index.
    UniqueIndex,
    /// A non-unique secondary index.
    SecondaryIndex,
    /// By ROWIDs that an earlier step found.
    RowId,
}

/// A join algorithm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum JoinMethod {
    /// Both inputs are read in the order of their row hashes.
    Merge,
    /// A merge, partition by partition.
    RowkeyMerge,
    /// A merge with some partitions at a time, or with all in a single window.
    SlidingWindowMerge,
    /// One spool is built into hash tables, which the other probes.
    Hash,
    /// A table in place probes the hash table of a small duplicated spool.
    DynamicHash,
    /// Every row is compared with every other.
    Product,
    /// The rows of one input are looked up in an index of the other.
    Nested,
    /// The second step of a nested join, which fetches the rows that the first found.
    RowId,
}

/// Which rows a join returns. Inclusion and exclusion joins return rows of the left input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum JoinKind {
    /// The pairs that match.
    Inner,
    /// Those, and the left rows without a match.
    Left,
    /// Those, and the right rows without a match.
    Right,
    /// Those, and the rows of both inputs without a match.
    Full,
    /// The rows with a match: a semi join.
    Inclusion,
    /// The rows without one: an anti join.
    Exclusion,
}

/// Whether groups are finished where their rows lie, or after a redistribution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Aggregation {
    /// Where their rows lie.
    Local,
    /// After a redistribution.
    Global,
}

/// Where a step puts the rows of a spool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Geography {
    /// On the AMP where each arises.
    Local,
    /// On the AMP that each hashes to.
    Redistributed,
    /// On every AMP.
    Duplicated,
}

/// How far an estimate can be trusted, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Confidence {
    /// Something that it rests on has no statistics.
    No,
    /// That of a join in which only one input has an index or statistics on its keys.
    IndexJoin,
    /// It combines statistics, or rests on a sample.
    Low,
    /// It is read off statistics.
    High,
}

/// The order of a sorted spool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Order {
    /// The hash of the spool's key.
    RowHash,
    /// Partition, then row hash.
    RowKey,
    /// That in which a table stores the rows that they point to.
    RowId,
    /// The values of a sort key.
    Key,
}

/// Why rows pile up on one AMP.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SkewCause {
    /// NULLs all hash alike.
    NullKeys,
    /// One value has many of the rows.
    FrequentValue,
    /// The key has too few values to reach every AMP.
    FewValues,
    /// An outer join has made the key NULL in the rows without a match.
    OuterJoinPadding,
    /// The rows stay where an uneven input had them.
    Inherited,
}

/// The severity of a lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Severity {
    /// It waits only for an exclusive lock, and so may read uncommitted rows.
    Access,
    /// It keeps writers out.
    Read,
    /// It keeps out all but access locks.
    Write,
    /// It keeps out every other lock.
    Exclusive,
}

/// What a lock covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum LockLevel {
    /// A whole table.
    Table,
    /// One partition.
    Partition,
    /// The rows with one row hash.
    RowHash,
    /// The pseudo table or reserved row hash that queues table locks, to prevent a global deadlock.
    Proxy,
}
