//! The cost formulas: the work that one AMP does for each operation.
//!
//! A formula is evaluated for the fullest AMP, which gives elapsed time, and for the mean AMP, which gives totals.

use spoolcast_catalog::{Memory, Work};

use super::counts::{Counts, Tally};
use super::operation::{Amount, Operation};

/// Data blocks under one cylinder index (assumed: a 2 MB cylinder of 127 KB blocks).
const BLOCKS_PER_CYLINDER: f64 = 16.0;

/// The part of adding a row to a group that goes to updating one aggregate. The rest finds the group (assumed).
const UPDATE_OF_GROUP: f64 = 0.5;

/// The most partitions of a hash join (manual, p. 280).
const MOST_HASH_PARTITIONS: f64 = 50.0;

/// How many times as long it takes to compress a block as to decompress it (assumed: as for zlib).
const COMPRESSING_OVER_DECOMPRESSING: f64 = 5.0;

/// Replaces cost formulas.
///
/// Extraction stays exact as long as no count is negative, and none falls as rows grow.
///
/// ```
/// use spoolcast_catalog::{Memory, Work};
/// use spoolcast_model::{CostModel, Counts, Operation, Tally};
///
/// /// A system on which a sort takes ten times as long to start.
/// struct SlowSorts;
///
/// impl CostModel for SlowSorts {
///     fn count(&self, operation: &Operation, memory: &Memory, work: &mut Counts) {
///         operation.count(memory, work);
///         if let Operation::Sort { .. } = operation {
///             work.add(Work::SortSetup, 9.0);
///         }
///     }
/// }
///
/// let mut work = Counts::default();
/// SlowSorts.count(&Operation::Sort { rows: 0.0, kept: Default::default() }, &Memory::default(), &mut work);
/// assert_eq!(work[Work::SortSetup], 10.0);
/// ```
pub trait CostModel: Send + Sync {
    /// Counts the work of one AMP. [`Operation::count`] gives the built-in formula.
    fn count(&self, operation: &Operation, memory: &Memory, work: &mut Counts);
}

impl Operation {
    /// The built-in formula.
    // Each caller names its operation, so that inlining leaves a few multiplications in place of this match.
    #[inline(always)]
    pub fn count(&self, memory: &Memory, work: &mut impl Tally) {
        match *self {
            Self::Dispatch { alone } => {
                work.add(Work::Step, 1.0);
                work.add(Work::Task, 1.0);
                work.add(Work::Message, if alone { 0.0 } else { 1.0 });
            }
            Self::ReadTable { found, places, stored_bytes } => {
                let stored = blocks(stored_bytes, memory);
                let read = places.min(stored).max(blocks(found.bytes, memory));
                // A block is read whole, however few of its rows are wanted.
                let bytes = (read * memory.block_bytes).min(stored_bytes).max(found.bytes);
                read_rows(Amount { bytes, ..found }, work);
                work.add(Work::ReadBlock, read);
                work.add(Work::Probe, places.min(stored / BLOCKS_PER_CYLINDER).max(1.0));
            }
            Self::Probe { probes, found } => {
                read_rows(found, work);
                work.add(Work::Probe, probes);
                work.add(Work::ReadBlock, probes.max(found.bytes / memory.block_bytes));
            }
            Self::CountRows { stored_bytes } => {
                work.add(Work::Probe, (blocks(stored_bytes, memory) / BLOCKS_PER_CYLINDER).max(1.0));
            }
            Self::Fetch { rows } => work.add(Work::Fetch, rows),
            Self::ReadSpool(spool) => read(spool, 1.0, memory, work),
            Self::Reread { stored, times } => read(stored, times, memory, work),
            Self::WriteSpool(spool) => write(spool, memory, work),
            Self::Send(sent) => work.add(Work::SendRow, sent.rows),
            Self::Receive(received) => {
                work.add(Work::Message, 1.0);
                work.add(Work::NetworkByte, received.bytes);
            }
            Self::ReceiveCopies(received) => {
                work.add(Work::Message, 1.0);
                work.add(Work::DuplicateRow, received.rows);
                work.add(Work::BroadcastByte, received.bytes);
            }
            Self::Sort { rows, kept } => {
                work.add(Work::SortSetup, 1.0);
                work.add(Work::SortCompare, rows * log2(kept.rows));
                spill(kept, memory, work);
            }
            Self::MergeJoin { rows: [left, right], in_place } => {
                work.add(Work::JoinSetup, if in_place { 0.0 } else { 1.0 });
                work.add(Work::Compare, left + right);
            }
            Self::HashJoin { build, probe, partitions } => {
                hash_join([build, probe], partitions, memory.hash_table_bytes, memory, work);
            }
            Self::InMemoryHashJoin { build, probe, partitions } => {
                hash_join([build, probe], partitions, memory.in_memory_hash_bytes, memory, work);
            }
            Self::ProductJoin { comparisons } => {
                work.add(Work::JoinSetup, 1.0);
                work.add(Work::Compare, comparisons);
            }
            Self::Aggregate { rows, groups } => {
                work.add(Work::Aggregate, rows);
                if groups.bytes > memory.sort_bytes {
                    let spilled = groups.rows * (1.0 - memory.sort_bytes / groups.bytes);
                    work.add(Work::SortCompare, spilled * log2(groups.rows));
                    spill(groups, memory, work);
                }
            }
            Self::Accumulate { rows, functions } => work.add(Work::Aggregate, rows * functions * UPDATE_OF_GROUP),
            Self::Window { rows, functions } => work.add(Work::Aggregate, rows * functions),
            Self::Select { rows, kept } => work.add(Work::SortCompare, rows + kept * log2(kept)),
            Self::Translate { values } => work.add(Work::Translate, values),
            Self::Change { rows, stored_bytes, checks, is_read } => {
                let touched = rows.min(blocks(stored_bytes, memory)).max(1.0);
                work.add(Work::ChangeRow, rows);
                work.add(Work::Compare, rows * checks);
                work.add(Work::ReadBlock, if is_read { 0.0 } else { touched });
                work.add(Work::WriteBlock, touched);
            }
            Self::Load { rows, checks } => {
                write(rows, memory, work);
                work.add(Work::Compare, rows.rows * checks);
            }
            Self::Journal(images) => write(images, memory, work),
            Self::Release { bytes } => {
                work.add(Work::WriteBlock, (blocks(bytes, memory) / BLOCKS_PER_CYLINDER).max(1.0));
            }
            Self::Decompress { bytes } => work.add(Work::DecompressByte, bytes),
            Self::Compress { bytes } => work.add(Work::DecompressByte, COMPRESSING_OVER_DECOMPRESSING * bytes),
        }
    }
}

/// The partitions into which a hash join fans out its inputs, when sized for these bytes on each AMP. Not rounded.
pub(crate) fn hash_partitions(bytes: f64, table_bytes: f64, memory: &Memory) -> f64 {
    let usable_bytes = table_bytes * (1.0 - memory.skew_allowance);
    (bytes / usable_bytes).clamp(1.0, MOST_HASH_PARTITIONS)
}

#[inline(always)]
fn hash_join([build, probe]: [Amount; 2], partitions: f64, table_bytes: f64, memory: &Memory, work: &mut impl Tally) {
    work.add(Work::JoinSetup, 1.0);
    work.add(Work::HashBuild, build.rows);
    work.add(Work::HashProbe, probe.rows);
    if partitions > 1.0 {
        // Each further partition of each input ends in a block that is half full.
        work.add(Work::WriteBlock, partitions - 1.0);
        work.add(Work::ReadBlock, partitions - 1.0);
    }
    // What the most partitions cannot hold takes further passes over the probing input.
    let passes = build.bytes / (MOST_HASH_PARTITIONS * table_bytes);
    if passes > 1.0 {
        read(probe, passes - 1.0, memory, work);
        work.add(Work::HashProbe, probe.rows * (passes - 1.0));
    }
}

fn blocks(bytes: f64, memory: &Memory) -> f64 {
    (bytes / memory.block_bytes).max(1.0)
}

fn read_rows(rows: Amount, work: &mut impl Tally) {
    work.add(Work::ReadRow, rows.rows);
    work.add(Work::ReadByte, rows.bytes);
}

fn read(stored: Amount, times: f64, memory: &Memory, work: &mut impl Tally) {
    read_rows(stored.times(times), work);
    work.add(Work::ReadBlock, times * blocks(stored.bytes, memory));
}

fn write(rows: Amount, memory: &Memory, work: &mut impl Tally) {
    work.add(Work::WriteRow, rows.rows);
    work.add(Work::SpoolByte, rows.bytes);
    work.add(Work::WriteBlock, blocks(rows.bytes, memory));
}

/// What does not fit in memory is written out and read back once.
fn spill(all: Amount, memory: &Memory, work: &mut impl Tally) {
    if all.bytes > memory.sort_bytes {
        let spilled = all.times(1.0 - memory.sort_bytes / all.bytes);
        work.add(Work::SpoolByte, spilled.bytes);
        work.add(Work::WriteBlock, spilled.bytes / memory.block_bytes);
        work.add(Work::ReadBlock, spilled.bytes / memory.block_bytes);
        read_rows(spilled, work);
    }
}

/// The base-2 logarithm, linear between powers of two, and 0 below 1. Unlike [`f64::log2`], it is the same on every
/// platform, and so are plans.
fn log2(x: f64) -> f64 {
    // Read as an integer, a float is its exponent followed by its fraction.
    const ONE: i64 = 1f64.to_bits() as i64;
    const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
    (x.max(1.0).to_bits() as i64 - ONE) as f64 / (1u64 << FRACTION_BITS) as f64
}

#[cfg(test)]
mod tests {
    #[test]
    fn log2_is_close() {
        for x in [1.0, 2.0, 3.0, 1000.0, 1e15] {
            assert!((super::log2(x) - f64::log2(x)).abs() < 0.09, "{x}");
        }
    }
}
