//! A plan as people and programs read it: numbered steps with names, conditions and costs.
//!
//! Predicted plans and plans read from real EXPLAIN text share these types. Whatever a text may leave unsaid is an
//! `Option` (or an empty list, or `false`) and is omitted from JSON. A predicted plan fills in all that applies.

mod cost;
mod words;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use spoolcast_catalog::Work;

pub use cost::Cost;
pub use words::*;

/// Tells serde to omit a flag that is not set.
fn is_false(flag: &bool) -> bool {
    !flag
}

/// The steps of one statement, in the order they are dispatched.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    /// Rows returned, or changed by a statement that returns none.
    pub rows: Option<f64>,
    /// Of the whole statement.
    pub cost: Cost,
    /// In the order of their numbers.
    pub steps: Vec<Step>,
    /// AMPs in the system.
    pub amp_count: Option<u32>,
    /// The map of every step, spool and lock that names none of its own, in a release that has maps.
    pub map: Option<String>,
    /// The spool that is sent back to the user.
    pub result_spool: Option<u32>,
    /// What was assumed, and what could change the plan but is not modelled.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// One unit of work that the dispatcher sends to the AMPs.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    /// The step's number. Neighbours with the same number run in parallel.
    pub number: u32,
    /// Its place, from 1, among the steps that run in parallel.
    pub parallel: Option<u32>,
    /// What the step does.
    pub op: Op,
    /// What kind of step this is within its `op`, such as `TOP 10`, `MERGE DELETE` or `END TRANSACTION`.
    pub detail: Option<String>,
    /// Which AMPs take part.
    pub amps: Option<Amps>,
    /// The map that those AMPs are of.
    pub map: Option<String>,
    /// The step runs only if the step with this number, such as `2.1`, has updated no row.
    pub unless_updated_in: Option<String>,
    /// What the step reads. A join has two inputs, left first.
    pub inputs: Vec<Input>,
    /// How a `join` step matches its inputs.
    pub join: Option<Join>,
    /// The other small inputs of an n-way join, each of which the step's large input probes in the same scan.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub more_joins: Vec<MoreJoin>,
    /// Where a `sum` step finishes its groups.
    pub aggregation: Option<Aggregation>,
    /// The phase that a `sum` step leaves out.
    pub skipped_aggregation: Option<Aggregation>,
    /// The step is a partial SUM: it groups an input of a join, ahead of the query's own grouping.
    #[serde(skip_serializing_if = "is_false")]
    pub partial: bool,
    /// The grouping keys of a `sum` step, or the PARTITION BY of a `stat` step.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub group_by: Vec<String>,
    /// A condition on the step's result, tested before it is written: of a join, its post-join condition.
    pub condition: Option<String>,
    /// The spool that the step writes.
    pub output: Option<Output>,
    /// The other spools of a step that writes several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub more_outputs: Vec<Output>,
    /// The table that a `merge`, `update` or `delete` step changes.
    pub target: Option<String>,
    /// A DELETE drops whole partitions, or all of its table, and reads no row.
    #[serde(skip_serializing_if = "is_false")]
    pub fast_path: bool,
    /// The names, such as `:%SSQ20`, under which a DISPATCHER RETRIEVE hands the values of its row to later steps.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<String>,
    /// Rows changed or returned by a step that writes no spool.
    pub rows: Option<f64>,
    /// The confidence in `rows`.
    pub confidence: Option<Confidence>,
    /// The locks that the step takes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub locks: Vec<Lock>,
    /// Of this step alone, without those that wrote its inputs.
    pub cost: Cost,
    /// How often the step runs, in a recursive query. Cost and work cover every run.
    pub repeats: Option<f64>,
    /// The step that a recursive query goes back to, if this one has written rows.
    pub goes_back_to: Option<u32>,
    /// The part of the elapsed time that is spent waiting for worker tasks.
    pub wait_s: Option<f64>,
    /// The worker tasks that it holds while it runs.
    pub tasks: Option<Tasks>,
    /// The work counted, from which the cost follows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub work: Vec<Counted>,
    /// The best alternatives that lost, cheapest first, when asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alternatives: Vec<Alternative>,
    /// What else a reader should know of the step, in sentences.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The EXPLAIN text that the step was read from.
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

    /// Every spool and table that the step reads.
    pub fn all_inputs(&self) -> impl DoubleEndedIterator<Item = &Input> {
        self.inputs.iter().chain(self.more_joins.iter().map(|more| &more.input))
    }

    /// Every join that the step does.
    pub fn joins(&self) -> impl Iterator<Item = &Join> {
        self.join.iter().chain(self.more_joins.iter().map(|more| &more.join))
    }
}

/// One more join of an n-way join step. Its left side is what the step has joined so far.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MoreJoin {
    /// Its right side.
    pub input: Input,
    /// How the two are matched.
    pub join: Join,
}

/// A spool or a table that a step reads.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Input {
    /// The spool's number, if it is a spool.
    pub spool: Option<u32>,
    /// No later step reads the spool, so it is released.
    #[serde(skip_serializing_if = "is_false")]
    pub last_use: bool,
    /// The base table, also under a view.
    pub table: Option<String>,
    /// `table` names a join index.
    #[serde(skip_serializing_if = "is_false")]
    pub is_join_index: bool,
    /// The name that the statement gives the table.
    pub alias: Option<String>,
    /// The view that the table is read through.
    pub view: Option<String>,
    /// The path by which its rows are found.
    pub access: Option<Access>,
    /// Only the cylinder index is read, which counts the rows of each block.
    #[serde(skip_serializing_if = "is_false")]
    pub cylinder_index: bool,
    /// The index used, by its name or its columns.
    pub index: Option<String>,
    /// The number of a secondary index: 4, 8, 12 and so on.
    pub index_number: Option<u32>,
    /// The part of the condition that the index answers.
    pub index_condition: Option<String>,
    /// The spool whose bit map or row ids say which rows are read.
    pub row_id_spool: Option<u32>,
    /// The spool in which column partitions are merged, where there are too few contexts to read all at once.
    pub merge_spool: Option<u32>,
    /// The index is unique.
    #[serde(skip_serializing_if = "is_false")]
    pub unique: bool,
    /// The index holds every column needed, so the base table is not read.
    #[serde(skip_serializing_if = "is_false")]
    pub covering: bool,
    /// How many partitions survive elimination, for a partitioned table.
    pub partitions: Option<u64>,
    /// How many are expected to once incremental planning has run the subqueries. The cost is of reading these.
    pub partitions_after_feedback: Option<u64>,
    /// How many partitions the table defines.
    pub defined_partitions: Option<u64>,
    /// How many column partitions are read, for a column-partitioned table.
    pub column_partitions: Option<u64>,
    /// How many partitions a sliding-window merge join holds open at once.
    pub contexts: Option<u64>,
    /// The condition tested as the rows are read, less what an index answers.
    pub condition: Option<String>,
    /// The table is too large for the cache, and its scan may be shared with other requests.
    #[serde(skip_serializing_if = "is_false")]
    pub uncached: bool,
    /// One AMP builds an in-memory hash table of this spool, and sends that to all the others.
    #[serde(skip_serializing_if = "is_false")]
    pub hash_table_duplicated: bool,
}

/// How a join step matches rows.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Join {
    /// The algorithm.
    pub method: JoinMethod,
    /// Which rows it returns: those that match, those that do not, or both.
    pub kind: JoinKind,
    /// The condition on which rows match.
    pub condition: Option<String>,
    /// The partitions of a classic hash join.
    pub hash_partitions: Option<u32>,
    /// The join values decide at run time which partitions are read.
    #[serde(default, skip_serializing_if = "is_false")]
    pub dynamic_elimination: bool,
    /// A hash join is of the in-memory kind.
    #[serde(default, skip_serializing_if = "is_false")]
    pub in_memory: bool,
}

impl Join {
    /// A join of which only the method and kind are known.
    pub fn new(method: JoinMethod, kind: JoinKind) -> Join {
        Join { method, kind, condition: None, hash_partitions: None, dynamic_elimination: false, in_memory: false }
    }
}

/// A spool that a step writes.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Output {
    /// The spool's number, by which later steps name it.
    pub spool: u32,
    /// Which AMPs the rows go to.
    pub geography: Option<Geography>,
    /// The columns or expressions that a redistribution hashes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hash_by: Vec<String>,
    /// A redistribution is random, by blocks of rows.
    #[serde(skip_serializing_if = "is_false")]
    pub randomly: bool,
    /// A redistribution reaches only a few AMPs.
    #[serde(skip_serializing_if = "is_false")]
    pub to_few_amps: bool,
    /// The map that the rows go to.
    pub map: Option<String>,
    /// Rows, counting every copy.
    pub rows: Option<f64>,
    /// Bytes, counting every copy.
    pub bytes: Option<f64>,
    /// The rows that it really had, which a dynamic plan reports.
    pub actual_rows: Option<f64>,
    /// The spool is too large for the cache.
    #[serde(skip_serializing_if = "is_false")]
    pub uncached: bool,
    /// Its columns may keep their value compression.
    #[serde(skip_serializing_if = "is_false")]
    pub compressible: bool,
    /// The hash join partitions that the spool is fanned out into.
    pub hash_partitions: Option<u32>,
    /// Rows on the fullest AMP over the mean, which counts as at least one row.
    pub skew: Option<f64>,
    /// Why the fullest AMP has more than the others.
    pub skew_cause: Option<SkewCause>,
    /// Set where the skew hangs on a frequent value that the statistics do not name.
    pub skew_range: Option<SkewRange>,
    /// The confidence in `rows`.
    pub confidence: Option<Confidence>,
    /// Set if the spool is sorted once it is written.
    pub sort: Option<Sort>,
    /// The tables whose rows went into the spool, by alias.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
}

/// The least and the most skew that the statistics allow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SkewRange {
    /// The least, as [`Output::skew`] counts it.
    pub low: f64,
    /// The most.
    pub high: f64,
    /// A query whose answer settles it.
    pub query: String,
}

/// The sort that follows the writing of a spool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sort {
    /// What the rows are sorted by.
    pub order: Order,
    /// The columns or expressions that are hashed or compared.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<String>,
    /// The sort eliminates duplicate rows.
    #[serde(default, skip_serializing_if = "is_false")]
    pub distinct: bool,
    /// The sort is a SORT/GROUP: it aggregates the rows of each group, as a partial GROUP BY.
    #[serde(default, skip_serializing_if = "is_false")]
    pub groups: bool,
}

/// A lock that a step takes.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lock {
    /// The table that is locked, or whose rows are.
    pub table: String,
    /// Which other locks it keeps out.
    pub severity: Severity,
    /// How much of the table it covers.
    pub level: LockLevel,
    /// The table's map.
    pub map: Option<String>,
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
    /// What is counted. [`Work::unit`] says in which unit.
    pub kind: Work,
    /// Summed over AMPs.
    pub total: f64,
    /// On the fullest AMP.
    pub fullest: f64,
}

/// Another way to get a step's rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alternative {
    /// That way, in a few words.
    pub summary: String,
    /// Its cost with all the steps below it, in the objective's unit.
    pub cost: f64,
    /// The same figure for the way that was chosen.
    pub chosen_cost: f64,
}
