//! The kinds of work that a step counts, and the seconds that one unit of each takes.
//!
//! A step's time is the sum of its counts times these coefficients, so fitting them to measurements is linear.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use strum::{EnumString, IntoStaticStr, VariantArray};

/// What a kind of work keeps busy. Only `Cpu` counts towards CPU time; all count towards elapsed time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::EnumCount)]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    /// The processors of an AMP's node.
    Cpu,
    /// Also counts as logical I/O.
    Disk,
    /// The BYNET.
    Network,
    /// Time that passes whatever the size of the step.
    Latency,
}

/// Where a coefficient's default comes from. Teradata publishes none of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// Set to reproduce the published figure named, which is therefore no evidence for it.
    Fitted(&'static str),
    /// Chosen for the reason given.
    Assumed(&'static str),
}

/// A kind of work, with a coefficient of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, EnumString, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Work {
    /// One row read from a table or spool.
    ReadRow,
    /// One byte of a row read.
    ReadByte,
    /// One row built and written to a spool.
    WriteRow,
    /// One byte written to a spool.
    SpoolByte,
    /// One row hashed and sent to another AMP.
    SendRow,
    /// One copy of a duplicated row received.
    DuplicateRow,
    /// One comparison of two rows in a join.
    Compare,
    /// One comparison in a sort.
    SortCompare,
    /// One row put into a hash table.
    HashBuild,
    /// One look-up in a hash table.
    HashProbe,
    /// One row added to a group or window.
    Aggregate,
    /// One value converted to another character set.
    Translate,
    /// One table or index row changed.
    ChangeRow,
    /// One byte of a compressed block, once it is decompressed.
    DecompressByte,
    /// One row found by its ROWID or through an index.
    Fetch,
    /// One sort started.
    SortSetup,
    /// One join set up, unless it merges with a table in place.
    JoinSetup,
    /// One step started on an AMP.
    Task,
    /// One block read.
    ReadBlock,
    /// One block written.
    WriteBlock,
    /// One cylinder index read and seek.
    Probe,
    /// One byte received from one AMP.
    NetworkByte,
    /// One byte received by broadcast.
    BroadcastByte,
    /// One step dispatched.
    Step,
    /// One round of messages between AMPs.
    Message,
}

/// What is known of one kind of work, before any calibration.
struct WorkDefinition {
    resource: Resource,
    seconds: f64,
    unit: &'static str,
    origin: Origin,
}

impl Work {
    /// How many kinds there are.
    pub const COUNT: usize = Self::VARIANTS.len();
    /// Every kind, in the order of their discriminants. As an array it maps to arrays that `Work` indexes.
    pub const ALL: [Self; Self::COUNT] = *Self::VARIANTS.first_chunk().unwrap();

    /// The coefficient's name: the setting is `cost.<name>`.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The kind with this coefficient name.
    pub fn named(name: &str) -> Option<Self> {
        name.parse().ok()
    }

    /// What is counted. The coefficient is in seconds for one of these.
    pub fn unit(self) -> &'static str {
        self.definition().unit
    }

    /// What the work keeps busy.
    pub fn resource(self) -> Resource {
        self.definition().resource
    }

    /// Where the default comes from.
    pub fn origin(self) -> Origin {
        self.definition().origin
    }

    const fn definition(self) -> &'static WorkDefinition {
        match self {
            Self::ReadRow => &WorkDefinition {
                resource: Resource::Cpu,
                seconds: 0.27e-6,
                unit: "row read from a table or spool",
                origin: Origin::Fitted("to the TPC-H log and the tuning studies"),
            },
            Self::ReadByte => &WorkDefinition {
                resource: Resource::Cpu,
                seconds: 3.7e-9,
                unit: "byte of a row read",
                origin: Origin::Fitted("to the TPC-H log and the tuning studies"),
            },
            Self::WriteRow => &WorkDefinition {
                resource: Resource::Cpu,
                seconds: 0.96e-6,
                unit: "row built and written to a spool",
                origin: Origin::Fitted("to the TPC-H log and the tuning studies"),
            },
            Self::SpoolByte => &WorkDefinition {
                resource: Resource::Cpu,
                seconds: 3.2e-9,
                unit: "byte written to a spool",
                origin: Origin::Fitted("with write_row"),
            },
            Self::SendRow => &WorkDefinition {
                resource: Resource::Cpu,
                seconds: 0.64e-6,
                unit: "row hashed and sent to another AMP",
                origin: Origin::Fitted("with write_row"),
            },
            Self::DuplicateRow => &WorkDefinition {
                resource: Resource::Cpu,
                seconds: 2.0e-6,
                unit: "copy of a duplicated row received",
                origin: Origin::Fitted(
                    "with write_row; a published plan redistributes 26,000 rows rather than duplicate 1,400",
                ),
            },
            Self::Compare => &WorkDefinition {
                resource: Resource::Cpu,
                seconds: 0.33e-6,
                unit: "comparison of two rows in a join",
                origin: Origin::Fitted("with hash_probe, which costs more than one and less than two"),
            },
            Self::SortCompare => &WorkDefinition {
                resource: Resource::Cpu,
                seconds: 0.126e-6,
                unit: "comparison in a sort",
                origin: Origin::Fitted("to the TPC-H log and the tuning studies"),
            },
            Self::HashBuild => &WorkDefinition {
                resource: Resource::Cpu,
                seconds: 1.0e-6,
                unit: "row put into a hash table",
                origin: Origin::Fitted("with hash_probe, as twice that"),
            },
            Self::HashProbe => &WorkDefinition {
                resource: Resource::Cpu,
                seconds: 0.5e-6,
                unit: "look-up in a hash table",
                origin: Origin::Fitted("to the TPC-H log and the tuning studies"),
            },
            Self::Aggregate => &WorkDefinition {
                resource: Resource::Cpu,
                seconds: 0.66e-6,
                unit: "row added to a group or window",
                origin: Origin::Fitted("to the TPC-H log and the tuning studies"),
            },
            Self::Translate => &WorkDefinition {
                resource: Resource::Cpu,
                seconds: 7.2e-6,
                unit: "value converted to another character set",
                origin: Origin::Fitted("to the character set study as written"),
            },
            Self::ChangeRow => &WorkDefinition {
                resource: Resource::Cpu,
                seconds: 8.0e-6,
                unit: "table or index row changed",
                origin: Origin::Assumed("several times a spool row"),
            },
            Self::DecompressByte => &WorkDefinition {
                resource: Resource::Cpu,
                seconds: 4.0e-9,
                unit: "byte that a compressed block decompresses to",
                origin: Origin::Assumed("250 MB a second, as for zlib in software"),
            },
            Self::Fetch => &WorkDefinition {
                resource: Resource::Cpu,
                seconds: 100.0e-6,
                unit: "row found by its ROWID or through an index",
                origin: Origin::Assumed("a NUSI then loses to a scan at about one row a block"),
            },
            Self::SortSetup => &WorkDefinition {
                resource: Resource::Cpu,
                seconds: 50.0e-6,
                unit: "sort started",
                origin: Origin::Assumed("decides only among plans for tiny tables"),
            },
            Self::JoinSetup => &WorkDefinition {
                resource: Resource::Cpu,
                seconds: 150.0e-6,
                unit: "join set up, unless it merges with a table in place",
                origin: Origin::Assumed("tiny tables joined on a primary index are merged"),
            },
            Self::Task => &WorkDefinition {
                resource: Resource::Cpu,
                seconds: 200.0e-6,
                unit: "step started on an AMP",
                origin: Origin::Assumed("makes all-AMP steps dearer than single-AMP ones"),
            },
            Self::ReadBlock => &WorkDefinition {
                resource: Resource::Disk,
                seconds: 1.5e-3,
                unit: "block read",
                origin: Origin::Fitted("with probe, the 13.1 s estimated for the tuned character set study's scan"),
            },
            Self::WriteBlock => &WorkDefinition {
                resource: Resource::Disk,
                seconds: 2.0e-3,
                unit: "block written",
                origin: Origin::Assumed("a third dearer than reading it"),
            },
            Self::Probe => &WorkDefinition {
                resource: Resource::Disk,
                seconds: 5.0e-3,
                unit: "cylinder index read and seek",
                origin: Origin::Fitted("with read_block, the 0.516 s measured for probing 84 partitions"),
            },
            Self::NetworkByte => &WorkDefinition {
                resource: Resource::Network,
                seconds: 15.0e-9,
                unit: "byte received from one AMP",
                origin: Origin::Assumed("67 MB a second an AMP"),
            },
            Self::BroadcastByte => &WorkDefinition {
                resource: Resource::Network,
                seconds: 40.0e-9,
                unit: "byte received by broadcast",
                origin: Origin::Assumed("broadcasts share the BYNET, where messages between two AMPs do not"),
            },
            Self::Step => &WorkDefinition {
                resource: Resource::Latency,
                seconds: 3.0e-3,
                unit: "step dispatched",
                origin: Origin::Fitted("the 0.013 s measured for a primary index look-up"),
            },
            Self::Message => &WorkDefinition {
                resource: Resource::Latency,
                seconds: 3.0e-3,
                unit: "round of messages between AMPs",
                origin: Origin::Assumed("as dispatching a step"),
            },
        }
    }
}

/// Seconds for one unit of each kind of [`Work`], indexed by it.
#[derive(Clone, Debug, PartialEq)]
pub struct Coefficients([f64; Work::COUNT]);

impl Default for Coefficients {
    fn default() -> Self {
        Self(Work::ALL.map(|work| work.definition().seconds))
    }
}

impl Coefficients {
    /// Each kind of work with its seconds.
    pub fn iter(&self) -> impl Iterator<Item = (Work, f64)> + '_ {
        Work::ALL.into_iter().zip(self.0)
    }
}

impl Index<Work> for Coefficients {
    type Output = f64;

    fn index(&self, work: Work) -> &f64 {
        &self.0[work as usize]
    }
}

impl IndexMut<Work> for Coefficients {
    fn index_mut(&mut self, work: Work) -> &mut f64 {
        &mut self.0[work as usize]
    }
}

impl Serialize for Coefficients {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Coefficients {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut coefficients = Coefficients::default();
        for (work, seconds) in BTreeMap::<Work, f64>::deserialize(deserializer)? {
            coefficients[work] = seconds;
        }
        Ok(coefficients)
    }
}
