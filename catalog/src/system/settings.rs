//! The settings and their defaults.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::choices::{DefaultCharset, Objective, Policy, Priority, Search, TransactionMode};
use super::release::{Feature, Release};
use crate::coefficients::{Coefficients, Work};
use crate::maps::MapSizes;

const KIB: f64 = 1024.0;
const MIB: f64 = 1024.0 * KIB;
const SECTOR_BYTES: f64 = 512.0;

/// Every setting. Each has a dotted key, such as `load.awt_busy`, that follows the field names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct System {
    /// How many AMPs share the rows of each table.
    pub amps: u32,
    /// The release of the database, which decides the [features](super::Feature) that plans may use.
    pub release: Release,
    /// The value of CURRENT_DATE. Without it, [`System::current_date`] reads the clock.
    pub today: Option<Date>,
    /// The session mode.
    pub mode: TransactionMode,
    /// The character set of columns that declare none.
    pub charset: DefaultCharset,
    /// What makes one plan better than another.
    pub objective: Objective,
    /// How the join order is chosen.
    pub search: Search,
    /// Whether the choices that Teradata makes whatever they cost are made here too.
    pub policy: Policy,
    /// Whether part of a request may run first, so that its values eliminate partitions in the rest.
    pub incremental_planning: bool,
    /// The rows that a partitioned table must have for that to be tried.
    pub incremental_planning_rows: f64,
    /// The rows assumed for a table without statistics.
    pub default_rows: f64,
    /// The rounds assumed for a recursive query.
    pub recursion_depth: u32,
    /// What an AMP can hold at once.
    pub memory: Memory,
    /// The join methods that are switched on.
    pub joins: Joins,
    /// How tables are stored.
    pub storage: Storage,
    /// The competition for worker tasks.
    pub load: Load,
    /// The seconds that each kind of work takes.
    pub cost: Coefficients,
    /// The logical I/Os that each kind of disk work counts as.
    pub io: Io,
}

impl Default for System {
    fn default() -> Self {
        System {
            // Assumed: a system of middling size.
            amps: 100,
            release: Release::NEWEST,
            today: None,
            mode: TransactionMode::Teradata,
            charset: DefaultCharset::Latin,
            objective: Objective::Elapsed,
            search: Search::Exact,
            policy: Policy::Teradata,
            incremental_planning: true,
            // Assumed. Teradata has thresholds of cost, which it does not publish (manual, p. 444).
            incremental_planning_rows: 1e6,
            // Assumed. Teradata would sample an AMP.
            default_rows: 100_000.0,
            // Assumed: a shallow hierarchy.
            recursion_depth: 5,
            memory: Memory::default(),
            joins: Joins::default(),
            storage: Storage::default(),
            load: Load::default(),
            cost: Coefficients::default(),
            io: Io::default(),
        }
    }
}

impl System {
    /// Whether incremental planning is switched on, in a release that has it.
    pub fn plans_incrementally(&self) -> bool {
        self.incremental_planning && self.release.has(Feature::IncrementalPlanning)
    }

    /// Whether in-memory hash joins are switched on, in a release that has them.
    pub fn joins_in_memory(&self) -> bool {
        self.joins.in_memory && self.release.has(Feature::InMemoryHashJoin)
    }
}

/// Block sizes and the memory of one AMP, in bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Memory {
    /// A data or spool block.
    pub block_bytes: f64,
    /// A hash join's table (HTMemAlloc).
    pub hash_table_bytes: f64,
    /// The share of that table kept free for skew when partitions are planned (SkewAllowance).
    pub skew_allowance: f64,
    /// The most that a dynamic hash join holds.
    pub dynamic_hash_bytes: f64,
    /// The table of an in-memory hash join, in place of the two above.
    pub in_memory_hash_bytes: f64,
    /// The left rows that a product join holds for each scan of the right.
    pub product_buffer_bytes: f64,
    /// What a sort or an aggregation holds before it spills.
    pub sort_bytes: f64,
    /// The partitions that a sliding-window merge join holds open at once (from PPICacheThrP).
    pub contexts: u32,
}

impl Default for Memory {
    fn default() -> Self {
        Memory {
            // Documented for data, and assumed for spools.
            block_bytes: 254.0 * SECTOR_BYTES,
            // Documented.
            hash_table_bytes: 2.0 * MIB,
            // Documented.
            skew_allowance: 0.75,
            // Assumed: as for a classic hash join.
            dynamic_hash_bytes: 2.0 * MIB,
            // Documented (manual, p. 287).
            in_memory_hash_bytes: 100.0 * MIB,
            // Documented.
            product_buffer_bytes: 384.0 * KIB,
            // Assumed.
            sort_bytes: 8.0 * MIB,
            // Assumed; 30 to 80 is documented as typical.
            contexts: 32,
        }
    }
}

/// Join methods that a system can switch off.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Joins {
    /// Classic and dynamic hash joins.
    pub hash: bool,
    /// In-memory hash joins, which a site must switch on.
    pub in_memory: bool,
    /// Partial redistribution and partial duplication of skewed values.
    pub partial_redistribution: bool,
}

impl Default for Joins {
    fn default() -> Self {
        Joins { hash: true, in_memory: false, partial_redistribution: true }
    }
}

/// Maps and block compression.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Storage {
    /// The AMPs of each map whose size no CREATE MAP gives. Any other map has as many as the system.
    pub maps: MapSizes,
    /// Whether the blocks of a permanent table are compressed, unless it says ALWAYS or NEVER.
    pub compress_blocks: bool,
    /// A block's size over its size once compressed.
    pub compression_ratio: f64,
}

impl Default for Storage {
    fn default() -> Self {
        // Assumed: the ratio depends on the data.
        Storage { maps: MapSizes::default(), compress_blocks: false, compression_ratio: 3.0 }
    }
}

/// The other work on the system, and this query's standing against it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Load {
    /// Other work's utilisation of the AMP worker tasks that ordinary work may use, from 0 to below 1.
    pub awt_busy: f64,
    /// This query's place in the queue.
    pub priority: Priority,
    /// Worker tasks on each AMP.
    pub awts: u32,
    /// Worker tasks reserved for each of the first two expedited work types, which tactical work uses.
    pub expedited_reserve: u32,
    /// Mean seconds for which a step of other work holds a worker task.
    pub hold_s: f64,
}

impl Default for Load {
    fn default() -> Self {
        Load {
            awt_busy: 0.0,
            priority: Priority::Medium,
            // Documented.
            awts: 80,
            expedited_reserve: 0,
            // Assumed.
            hold_s: 2.0,
        }
    }
}

impl Load {
    /// The worker tasks that are kept for each work type with a standing reserve (documented).
    pub const RESERVE_PER_WORK_TYPE: u32 = 3;
    /// How many work types have one (documented).
    const WORK_TYPES_WITH_RESERVE: u32 = 8;
    /// The reserve of Work10, once there is any for expedited work (documented).
    const WORK_TEN_RESERVE: u32 = 2;

    /// The worker tasks that are kept for the expedited work types: Work08, Work09 and Work10.
    pub fn expedited_reserves(&self) -> [u32; 3] {
        match self.expedited_reserve {
            0 => [0; 3],
            reserve => [reserve, reserve, Self::WORK_TEN_RESERVE],
        }
    }

    /// The worker tasks that are in no reserve, and that any work may take.
    pub fn unreserved_awts(&self) -> u32 {
        let standing = Self::WORK_TYPES_WITH_RESERVE * Self::RESERVE_PER_WORK_TYPE;
        let expedited: u32 = self.expedited_reserves().iter().sum();
        self.awts.saturating_sub(standing + expedited)
    }

    /// The worker tasks that ordinary new and spawned work may hold together: the unreserved ones, and the reserves of
    /// Work00 and Work01.
    pub fn ordinary_awts(&self) -> u32 {
        self.unreserved_awts() + 2 * Self::RESERVE_PER_WORK_TYPE
    }
}

/// The logical I/Os that TotalIOCount shows for one unit of each kind of disk work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Io {
    /// For a block read.
    pub read_block: f64,
    /// For a block written.
    pub write_block: f64,
    /// For a cylinder index read and seek.
    pub probe: f64,
}

impl Io {
    /// The logical I/Os of one unit of `work`: none unless it is disk work.
    pub fn per(&self, work: Work) -> f64 {
        match work {
            Work::ReadBlock => self.read_block,
            Work::WriteBlock => self.write_block,
            Work::Probe => self.probe,
            _ => 0.0,
        }
    }
}

impl Default for Io {
    fn default() -> Self {
        // Assumed, until a log is fitted.
        Io { read_block: 1.0, write_block: 1.0, probe: 1.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_work_has_the_documented_ceiling() {
        assert_eq!(Load::default().ordinary_awts(), 62);
        assert_eq!(Load { awts: 100, expedited_reserve: 10, ..Load::default() }.ordinary_awts(), 60);
    }
}
