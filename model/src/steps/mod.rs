//! A plan as people and programs read it: numbered steps with names, conditions and costs.
//!
//! Predicted plans and plans read from real EXPLAIN text share these types. Whatever a text may leave unsaid is an
//! `Option` (or an empty list, or `false`) and is omitted from JSON. A predicted plan fills in all that applies.

mod words;

use std::iter::Sum;
use std::ops::Add;

use serde::{Deserialize, Serialize};
use spoolcast_catalog::{Objective, Work};

pub use words::*;

fn is_false(flag: &bool) -> bool {
    !flag
}

/// The steps of one statement, in the order they are dispatched.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    /// Rows returned, or changed by a statement that returns none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<f64>,
    pub cost: Cost,
    pub steps: Vec<Step>,
    /// AMPs in the system.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amp_count: Option<u32>,
    /// The spool that is sent back to the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result_spool: Option<u32>,
    /// What was assumed, and what could change the plan but is not modelled.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// Cost in DBQL's terms. A predicted plan has every figure; EXPLAIN text states at most the elapsed time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cost {
    /// Wall time, with the wait for worker tasks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub elapsed_s: Option<f64>,
    /// CPU time summed over AMPs, as AMPCPUTime.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu_s: Option<f64>,
    /// Logical I/Os, as TotalIOCount.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub io: Option<f64>,
    /// For a plan its peak spool, for a step the spool it writes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spool_bytes: Option<f64>,
}

impl Cost {
    /// The figure that an objective is about.
    pub fn of(&self, objective: Objective) -> f64 {
        match objective {
            Objective::Elapsed => self.elapsed(),
            Objective::Cpu => self.cpu(),
            Objective::Io => self.ios(),
            Objective::Spool => self.spool(),
        }
    }

    /// Elapsed seconds, or 0 where unstated.
    pub fn elapsed(&self) -> f64 {
        self.elapsed_s.unwrap_or(0.0)
    }

    /// CPU seconds, or 0 where unstated.
    pub fn cpu(&self) -> f64 {
        self.cpu_s.unwrap_or(0.0)
    }

    /// Logical I/Os, or 0 where unstated.
    pub fn ios(&self) -> f64 {
        self.io.unwrap_or(0.0)
    }

    /// Spool bytes, or 0 where unstated.
    pub fn spool(&self) -> f64 {
        self.spool_bytes.unwrap_or(0.0)
    }
}

/// The cost of one thing after another: times and I/Os add up, and the peak spool is the larger.
impl Add for Cost {
    type Output = Cost;

    fn add(self, other: Cost) -> Cost {
        let combine = |a: Option<f64>, b, by: fn(f64, f64) -> f64| a.into_iter().chain(b).reduce(by);
        Cost {
            elapsed_s: combine(self.elapsed_s, other.elapsed_s, f64::add),
            cpu_s: combine(self.cpu_s, other.cpu_s, f64::add),
            io: combine(self.io, other.io, f64::add),
            spool_bytes: combine(self.spool_bytes, other.spool_bytes, f64::max),
        }
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Cost>>(costs: I) -> Cost {
        costs.fold(Cost::default(), Cost::add)
    }
}

/// One unit of work that the dispatcher sends to the AMPs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    /// The step's number. Neighbours with the same number run in parallel.
    pub number: u32,
    /// Its place, from 1, among the steps that run in parallel.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parallel: Option<u32>,
    pub op: Op,
    /// What kind of step this is within its `op`, such as `TOP 10`, `MERGE DELETE` or `END TRANSACTION`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amps: Option<Amps>,
    /// What the step reads. A join has two inputs, left first.
    pub inputs: Vec<Input>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub join: Option<Join>,
    /// Where a `sum` step finishes its groups.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aggregation: Option<Aggregation>,
    /// The grouping keys of a `sum` step, or the PARTITION BY of a `stat` step.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub group_by: Vec<String>,
    /// A condition on the step's result, tested before it is written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub condition: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Output>,
    /// The other spools of a step that writes several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub more_outputs: Vec<Output>,
    /// The table that a `merge`, `update` or `delete` step changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// Rows changed or returned by a step that writes no spool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<f64>,
    /// The confidence in `rows`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<Confidence>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub locks: Vec<Lock>,
    pub cost: Cost,
    /// How often the step runs, in a recursive query. Cost and work cover every run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeats: Option<f64>,
    /// The part of the elapsed time that is spent waiting for worker tasks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait_s: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tasks: Option<Tasks>,
    /// The work counted, from which the cost follows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub work: Vec<Counted>,
    /// The best alternatives that lost, cheapest first, when asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alternatives: Vec<Alternative>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The EXPLAIN text that the step was read from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Set where that text could not be read.
    #[serde(skip_serializing_if = "is_false")]
    pub not_understood: bool,
}

impl Step {
    /// Every spool that the step writes.
    pub fn outputs(&self) -> impl Iterator<Item = &Output> {
        self.output.iter().chain(&self.more_outputs)
    }
}

/// A spool or a table that a step reads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Input {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spool: Option<u32>,
    /// No later step reads the spool, so it is released.
    #[serde(skip_serializing_if = "is_false")]
    pub last_use: bool,
    /// The base table, also under a view.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alias: Option<String>,
    /// The view that the table is read through.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub view: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub access: Option<Access>,
    /// The index used, by its name or its columns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<String>,
    /// The index is unique.
    #[serde(skip_serializing_if = "is_false")]
    pub unique: bool,
    /// The index holds every column needed, so the base table is not read.
    #[serde(skip_serializing_if = "is_false")]
    pub covering: bool,
    /// How many partitions survive elimination, for a partitioned table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partitions: Option<u64>,
    /// How many partitions the table defines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub defined_partitions: Option<u64>,
    /// How many column partitions are read, for a column-partitioned table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column_partitions: Option<u64>,
    /// How many partitions a sliding-window merge join holds open at once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contexts: Option<u64>,
    /// The condition tested as the rows are read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub condition: Option<String>,
}

/// How a join step matches rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Join {
    pub method: JoinMethod,
    pub kind: JoinKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub condition: Option<String>,
    /// The partitions of a classic hash join.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hash_partitions: Option<u32>,
    /// The join values decide at run time which partitions are read.
    #[serde(default, skip_serializing_if = "is_false")]
    pub dynamic_elimination: bool,
}

impl Join {
    /// A join of which only the method and kind are known.
    pub fn new(method: JoinMethod, kind: JoinKind) -> Join {
        Join { method, kind, condition: None, hash_partitions: None, dynamic_elimination: false }
    }
}

/// A spool that a step writes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Output {
    pub spool: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub geography: Option<Geography>,
    /// The columns or expressions that a redistribution hashes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hash_by: Vec<String>,
    /// Rows, counting every copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<f64>,
    /// Bytes, counting every copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<f64>,
    /// The hash join partitions that the spool is fanned out into.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash_partitions: Option<u32>,
    /// Rows on the fullest AMP over the mean, which counts as at least one row.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skew: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skew_cause: Option<SkewCause>,
    /// Set where the skew hangs on a frequent value that the statistics do not name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skew_range: Option<SkewRange>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<Confidence>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sort: Option<Sort>,
    /// The tables whose rows went into the spool, by alias.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
}

/// The least and the most skew that the statistics allow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SkewRange {
    pub low: f64,
    pub high: f64,
    /// A query whose answer settles it.
    pub query: String,
}

/// The sort that follows the writing of a spool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sort {
    pub order: Order,
    /// The columns or expressions that are hashed or compared.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<String>,
    /// The sort eliminates duplicate rows.
    #[serde(default, skip_serializing_if = "is_false")]
    pub distinct: bool,
}

/// A lock that a step takes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lock {
    pub table: String,
    pub severity: Severity,
    pub level: LockLevel,
}

/// The AMP worker tasks that a step holds on each AMP that takes part, by work type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tasks {
    /// Work00: the step as the dispatcher sends it.
    pub work_new: u32,
    /// Work01: spawned by it, such as the receiver of a redistribution.
    pub work_one: u32,
    /// Work02: spawned by spawned work.
    pub work_two: u32,
}

/// How much of one kind of work a step does.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counted {
    pub kind: Work,
    /// Summed over AMPs.
    pub total: f64,
    /// On the fullest AMP.
    pub fullest: f64,
}

/// Another way to get a step's rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alternative {
    pub summary: String,
    /// Its cost with all the steps below it, in the objective's unit.
    pub cost: f64,
    /// The same figure for the way that was chosen.
    pub chosen_cost: f64,
}
