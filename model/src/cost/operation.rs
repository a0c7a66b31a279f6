//! The things that an AMP does within a step.

use serde::Serialize;

/// Rows on one AMP.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Amount {
    /// How many there are, which need not be a whole number.
    pub rows: f64,
    /// Their size together.
    pub bytes: f64,
}

impl Amount {
    /// So many rows of one width.
    pub fn new(rows: f64, width: f64) -> Amount {
        Amount { rows, bytes: rows * width }
    }

    /// A multiple, or a part, of these rows.
    pub fn times(self, factor: f64) -> Amount {
        Amount { rows: self.rows * factor, bytes: self.bytes * factor }
    }
}

/// Something that one AMP does within a step.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Operation {
    /// Starts a step.
    Dispatch {
        /// No other AMP takes part, so there is no round of messages.
        alone: bool,
    },
    /// Reads parts of a table or index, in ascending order.
    ReadTable {
        /// The rows read.
        found: Amount,
        /// The separate places at which they lie. A scan has [`f64::MAX`].
        places: f64,
        /// The size of all that they lie among.
        stored_bytes: f64,
    },
    /// Looks for row hashes.
    Probe {
        /// The look-ups, each with a seek of its own.
        probes: f64,
        /// The rows that they find together.
        found: Amount,
    },
    /// Counts a table's rows by its cylinder indexes, and reads no block.
    CountRows {
        /// The size of the table.
        stored_bytes: f64,
    },
    /// Finds rows one by one, besides reading their blocks.
    Fetch {
        /// The rows to find.
        rows: f64,
    },
    /// Reads a spool from end to end.
    ReadSpool(Amount),
    /// Reads an input again, as a product join and a sliding window do.
    Reread {
        /// The whole input.
        stored: Amount,
        /// The readings after the first.
        times: f64,
    },
    /// Builds rows and writes them to a spool.
    WriteSpool(Amount),
    /// Sends rows to other AMPs.
    Send(Amount),
    /// Receives redistributed rows.
    Receive(Amount),
    /// Receives duplicated rows.
    ReceiveCopies(Amount),
    /// Sorts a spool.
    Sort {
        /// The rows that go in.
        rows: f64,
        /// Those that come out: fewer, if duplicates are eliminated on the way.
        kept: Amount,
    },
    /// Matches two inputs that are in the order of their row hashes.
    MergeJoin {
        /// The rows compared, of each input.
        rows: [f64; 2],
        /// A table is read in place, which needs no setting up.
        in_place: bool,
    },
    /// Matches rows through a hash table.
    HashJoin {
        /// The rows put into the table.
        build: Amount,
        /// The rows looked up in it.
        probe: Amount,
        /// The parts into which both inputs are fanned out: one for a dynamic hash join.
        partitions: f64,
    },
    /// The same with the far larger table of an in-memory hash join.
    InMemoryHashJoin {
        /// The rows put into the table.
        build: Amount,
        /// The rows looked up in it.
        probe: Amount,
        /// The parts into which both inputs are fanned out.
        partitions: f64,
    },
    /// Tests a condition on pairs of rows.
    ProductJoin {
        /// The pairs tested.
        comparisons: f64,
    },
    /// Adds rows to groups.
    Aggregate {
        /// The rows that go in.
        rows: f64,
        /// The groups that they form.
        groups: Amount,
    },
    /// Updates the aggregates after the first, which [`Aggregate`](Self::Aggregate) includes.
    Accumulate {
        /// The rows that go in.
        rows: f64,
        /// The further aggregates.
        functions: f64,
    },
    /// Computes window functions over sorted rows.
    Window {
        /// The rows, each of which gets a result of each function.
        rows: f64,
        /// The functions that share the window.
        functions: f64,
    },
    /// Keeps the first rows of an order, or draws a sample.
    Select {
        /// The rows looked at.
        rows: f64,
        /// Those that are kept in order: none for a sample.
        kept: f64,
    },
    /// Converts text to another character set.
    Translate {
        /// The values converted.
        values: f64,
    },
    /// Inserts, updates or deletes rows of a table or index.
    Change {
        /// The rows changed.
        rows: f64,
        /// The size of all that they lie among.
        stored_bytes: f64,
        /// The rows with which each new one is compared, to keep duplicates out of a SET table.
        checks: f64,
        /// The step has the blocks in memory, since it reads or joins the table too.
        is_read: bool,
    },
    /// Fills new blocks of a table or index that has no rows.
    Load {
        /// The rows written.
        rows: Amount,
        /// As for [`Change`](Self::Change).
        checks: f64,
    },
    /// Writes to the transient journal what it takes to undo a change.
    Journal(Amount),
    /// Gives up the cylinders of a table or of some partitions, without reading their rows.
    Release {
        /// Their size.
        bytes: f64,
    },
    /// Decompresses the blocks that are read from a table.
    Decompress {
        /// Their size afterwards.
        bytes: f64,
    },
    /// Compresses the blocks that are written to one.
    Compress {
        /// Their size before.
        bytes: f64,
    },
}
