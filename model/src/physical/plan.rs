//! A plan that can be executed: steps and spools in terms of the query's ids, with no names or text.
//!
//! Every row lies on one AMP, and a step sees only the rows of its own AMP unless its [`Operator`] says otherwise.
//! Rows change AMP when a spool's [`Route`] says so. A table's rows lie on the AMP that its primary index hashes to,
//! or anywhere if it has none. Hashing several keys is commutative, and hashing none gives one fixed AMP.

use std::ops::{Index, Range};
use std::sync::Arc;

use smallvec::SmallVec;
use spoolcast_algebra::{
    Binding, ColumnId, ColumnSet, Effect, Id, JoinKind, Rollup, Sample, ScalarId, Scalars, Top, Value, Window,
};
use spoolcast_catalog::{Partitions, TableMap};

use super::choices::{ChoiceId, Choices};
use super::route::Route;
use crate::cost::Counts;
use crate::prepare::TableRead;
use crate::steps::{Amps, Confidence, Cost, JoinMethod, Order, SkewCause, Tasks};

/// One plan of a statement, priced.
#[derive(Clone, Debug, Default)]
pub struct Physical {
    /// In an order in which they can run. Several steps may add to one spool before any reads it.
    pub steps: Vec<Step>,
    /// Indexed by [`SpoolId`].
    pub spools: Vec<Spool>,
    /// The recursive queries among the steps.
    pub loops: Vec<Loop>,
    /// The spool that holds a SELECT's rows, which the action's ORDER BY orders across AMPs.
    pub result: Option<SpoolId>,
    /// The map that it works in, if any of its tables names one. The rows of a table in another lie anywhere.
    pub map: Option<TableMap>,
    /// Rows returned or changed.
    pub rows: f64,
    /// With parallel steps overlapped, and the peak spool.
    pub cost: Cost,
    /// The additive cost that extraction minimised, as the choosing estimator saw it. A plan that was drawn at
    /// random or priced again has its `priced` here.
    pub objective: f64,
    /// The same measure as priced, with the skew that the chooser did not see.
    pub priced: f64,
    pub(crate) choices: Arc<Choices>,
}

impl Physical {
    /// The place among a class's members of the one that this plan uses. For a class that it does not use,
    /// such as that of a definition which nothing reads, any member will do, and this gives the first.
    pub fn member(&self, class: Id) -> usize {
        self.choices.member(class).unwrap_or(0)
    }

    /// The number under which a spool is shown. The result is spool 1.
    pub fn spool_number(&self, id: SpoolId) -> u32 {
        match self.result {
            Some(result) if id == result => 1,
            Some(result) if id < result => id.0 + 2,
            _ => id.0 + 1,
        }
    }

    /// The spools that a step writes.
    pub fn writes(&self, step: &Step) -> impl Iterator<Item = SpoolId> + use<> {
        let Destination::Spool(spool) = step.destination else { return [None, None].into_iter().flatten() };
        let split_off = self[spool].split.as_ref().map(|split| split.spool);
        [Some(spool), split_off].into_iter().flatten()
    }

    /// For each spool, the last step that reads it.
    pub fn last_uses(&self) -> Vec<Option<usize>> {
        let mut last_uses = vec![None; self.spools.len()];
        for (index, step) in self.steps.iter().enumerate() {
            for spool in step.reads() {
                last_uses[spool.0 as usize] = Some(index);
            }
        }
        // What a loop reads from outside it is kept until the loop is done.
        for recursion in &self.loops {
            let written_before = self.steps[..recursion.steps.start].iter().flat_map(|step| self.writes(step));
            for spool in written_before.filter(|&spool| spool != recursion.round) {
                last_uses[spool.0 as usize].take_if(|index| recursion.steps.contains(index));
            }
        }
        last_uses
    }
}

/// An index into [`Physical::spools`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SpoolId(pub u32);

impl Index<SpoolId> for Physical {
    type Output = Spool;

    fn index(&self, id: SpoolId) -> &Spool {
        &self.spools[id.0 as usize]
    }
}

/// The steps of a recursive query. After each run, `round` is replaced by `next`, and every other spool written
/// within them, except `all`, is emptied. They run again until `round` is empty.
#[derive(Clone, Debug)]
pub struct Loop {
    /// Their places in [`Physical::steps`].
    pub steps: Range<usize>,
    /// The rows of the round before; at first, the seed. `next` and `all` have the same columns.
    pub round: SpoolId,
    /// The rows that this round finds.
    pub next: SpoolId,
    /// The rows of all rounds so far.
    pub all: SpoolId,
}

/// Reads its inputs, applies its operator and then its stages, and writes the rows.
#[derive(Clone, Debug)]
pub struct Step {
    /// What it computes.
    pub operator: Operator,
    /// What it reads. A join's left input comes first.
    pub inputs: SmallVec<[Input; 2]>,
    /// It counts a table's rows without reading them.
    pub reads_cylinder_index: bool,
    /// For an n-way join, how each input after the second is joined to the rows so far.
    pub more_joins: Vec<Join>,
    /// What is done to the operator's rows before they are written.
    pub stages: Vec<Stage>,
    /// Where they go.
    pub destination: Destination,
    /// The rows that it changes in a table, unless those are the statement's.
    pub changed_rows: Option<f64>,
    /// The AMPs that take part.
    pub amps: Amps,
    /// The worker tasks that it holds on each.
    pub tasks: Tasks,
    /// How often it runs: 1 outside a [`Loop`]. Work and cost cover every run.
    pub repeats: f64,
    /// The work summed over AMPs.
    pub total: Counts,
    /// The work of the fullest AMP.
    pub fullest: Counts,
    /// Seconds spent waiting for worker tasks.
    pub wait: f64,
    /// What its work and its wait come to.
    pub cost: Cost,
    /// Neighbours with the same number run in parallel.
    pub number: u32,
    /// The choice that it carries out, if there was one to make.
    pub(crate) choice: Option<ChoiceId>,
}

impl Step {
    /// A RETRIEVE that has no input, destination or work yet.
    pub(super) fn on(amps: Amps) -> Step {
        Step {
            operator: Operator::Retrieve,
            inputs: SmallVec::new(),
            reads_cylinder_index: false,
            more_joins: Vec::new(),
            stages: Vec::new(),
            destination: Destination::None,
            changed_rows: None,
            amps,
            tasks: Tasks::default(),
            repeats: 1.0,
            total: Counts::default(),
            fullest: Counts::default(),
            wait: 0.0,
            cost: Cost::default(),
            number: 0,
            choice: None,
        }
    }

    /// The tables that it reads.
    pub fn table_reads(&self) -> impl Iterator<Item = &TableRead> {
        self.inputs.iter().filter_map(|input| match &input.rows {
            Rows::Table(read) => Some(read),
            _ => None,
        })
    }

    /// The spools that it reads.
    pub fn reads(&self) -> impl Iterator<Item = SpoolId> + '_ {
        let null_check = match &self.operator {
            Operator::Join(join) => join.null_check,
            _ => None,
        };
        let spool_of = |input: &Input| match input.rows {
            Rows::Spool(spool) => Some(spool),
            _ => None,
        };
        self.inputs.iter().filter_map(spool_of).chain(null_check)
    }
}

/// Where a step's rows go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// To a spool, by its route.
    Spool(SpoolId),
    /// To the statement's action, which inserts, updates, deletes, merges or counts them. Rows to be updated or
    /// deleted lie on the AMP where that happens; so do those of an INSERT-SELECT that gives the whole primary index.
    Action,
    /// Out of a join index or into it. They lie where its primary index hashes them.
    JoinIndex {
        /// A place among the statement's [`Upkeep`](spoolcast_algebra::Upkeep)s.
        upkeep: usize,
        /// Whether they are deleted, updated or inserted.
        effect: Effect,
    },
    /// Nowhere: the step has no rows.
    None,
}

/// Rows that a step reads, after `stages`.
#[derive(Clone, Debug)]
pub struct Input {
    /// Where they are stored.
    pub rows: Rows,
    /// What is done to each as it is read.
    pub stages: Vec<Stage>,
}

impl From<Rows> for Input {
    fn from(rows: Rows) -> Input {
        Input { rows, stages: Vec::new() }
    }
}

/// Where an input's rows come from.
#[derive(Clone, Debug)]
pub enum Rows {
    /// All rows of a spool.
    Spool(SpoolId),
    /// All rows of the table. The conditions that its access path uses are among the stages too.
    Table(TableRead),
    /// One row without columns, on the AMP that no keys hash to.
    Unit,
    /// No rows, with these columns.
    Empty(ColumnSet),
}

/// Something done to each row on its way.
#[derive(Clone, Debug)]
pub enum Stage {
    /// Keeps the rows for which the condition is TRUE.
    Filter(ScalarId),
    /// Adds columns.
    Project(Vec<Binding>),
    /// Replaces all columns by these, each a new id with the column that it copies.
    Rename(Vec<(ColumnId, ColumnId)>),
}

/// What a step computes.
#[derive(Clone, Debug)]
pub enum Operator {
    /// The rows of its one input.
    Retrieve,
    /// The matches of its two inputs.
    Join(Join),
    /// The second half of a nested join. It passes on the rows of its first input, which already have the columns
    /// that it fetches from its second.
    RowIdJoin,
    /// Aggregates by one set of keys.
    Sum {
        /// The columns grouped by.
        keys: ColumnSet,
        /// The aggregates.
        calls: Vec<Binding>,
        /// A global one groups all rows, and each result lies where its keys hash. A local one groups each AMP's rows
        /// apart; if it has no keys, all its input lies on one AMP, and it returns one row.
        global: bool,
        /// Whether it groups ahead of a join or union.
        partial: bool,
    },
    /// Groups all rows, by each set. The results lie anywhere.
    Rollup {
        /// The sets.
        rollup: Arc<Rollup>,
        /// The aggregates.
        calls: Vec<Binding>,
    },
    /// Computes window functions.
    Window {
        /// Their partitioning and order.
        window: Arc<Window>,
        /// The functions.
        calls: Vec<Binding>,
        /// A global one spreads rows by ranges of values: it sees all rows, and its results lie anywhere.
        global: bool,
    },
    /// Sees all rows. Its results lie on the AMP that no keys hash to.
    Top(Arc<Top>),
    /// Sees all rows. Those drawn stay where they are.
    Sample(Arc<Sample>),
    /// Summarises the subquery of a NOT IN: returns, of all its rows, one in which `key` is NULL and one in which it
    /// is not, where there are such. Every AMP can read the spool that this writes.
    NullCheck {
        /// What the subquery returns.
        key: ScalarId,
    },
    /// All rows in these partitions of its one input, which is a table. They are dropped without being read. There is a
    /// list for each level, and none if the whole table goes.
    FastDelete(Vec<Partitions>),
    /// Hands its input's one row to the dispatcher. From then on each parameter has the value of its column, or is
    /// NULL if there was no row.
    Dispatch {
        /// The parameters, each with its column.
        values: Vec<(ScalarId, ColumnId)>,
    },
    /// Takes the statement's table locks.
    Lock,
    /// Ends the transaction.
    End,
}

/// A join of two inputs on each AMP. The preserved side is the left, whichever of them the method reads first.
#[derive(Clone, Debug)]
pub struct Join {
    /// How it finds matches.
    pub method: JoinMethod,
    /// Which rows it returns.
    pub kind: JoinKind,
    /// Its whole condition.
    pub on: ScalarId,
    /// For a nested join, which left rows meet which rows of the table on the right. Each result lies on the AMP of
    /// its right row; without one, anywhere.
    pub probe: Option<Probe>,
    /// The spool of a [`Operator::NullCheck`]. Its rows count as rows of the right input on every AMP.
    pub null_check: Option<SpoolId>,
    /// The parts into which a classic hash join fans out its inputs.
    pub hash_partitions: Option<u32>,
    /// The contexts of a sliding-window merge join, for each input.
    pub contexts: [Option<u64>; 2],
    /// The duplicated input's values decide at run time which partitions of the table are read.
    pub dynamic_elimination: bool,
    /// A hash join is of the in-memory kind.
    pub in_memory: bool,
    /// For a join on a group of AMPs, the place of the input whose rows decide which AMPs those are.
    pub on_amps_of: Option<usize>,
}

impl Join {
    /// A join with nothing particular to its method.
    pub(super) fn new(method: JoinMethod, kind: JoinKind, on: ScalarId) -> Join {
        Join {
            method,
            kind,
            on,
            probe: None,
            null_check: None,
            hash_partitions: None,
            contexts: [None; 2],
            dynamic_elimination: false,
            in_memory: false,
            on_amps_of: None,
        }
    }
}

/// Where a nested join looks for a left row's matches.
#[derive(Clone, Debug)]
pub enum Probe {
    /// Among the table's rows on the same AMP, through a non-unique index.
    Local,
    /// Among the table's rows whose unique index, on these columns, hashes to the left row's AMP.
    Hashed(Scalars),
    /// On any AMP: the one left row is sent to where they are.
    Remote,
}

/// Rows that steps write and others read.
#[derive(Clone, Debug)]
pub struct Spool {
    /// Those of its class that some reader uses.
    pub columns: ColumnSet,
    /// The AMP that each row goes to.
    pub route: Route,
    /// Its rows are so few that only the AMPs which get one hear of it.
    pub is_on_few_amps: bool,
    /// Removes duplicates on each AMP once the spool is complete.
    pub distinct: Option<Distinct>,
    /// Diverts some of the rows written here to another spool.
    pub split: Option<Split>,
    /// How it is sorted, and on what.
    pub sort: Option<(Order, Scalars)>,
    /// The parts into which it is fanned out for a hash join.
    pub hash_partitions: Option<u32>,
    /// The class of the plan space whose rows it holds, or a part of them.
    pub class: Id,
    /// Counting every copy.
    pub rows: f64,
    /// Counting every copy.
    pub bytes: f64,
    /// Rows on the fullest AMP over the mean, which counts as at least one row.
    pub skew: f64,
    /// Set where the skew is more than chance.
    pub skew_cause: Option<SkewCause>,
    /// How far `rows` can be trusted.
    pub confidence: Confidence,
}

/// Which rows of a spool are duplicates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distinct {
    /// Those that compare equal in every column, as for SELECT DISTINCT.
    Equal,
    /// Those that no condition could tell apart, so not `'a'` and `'A'`.
    Identical,
}

/// The rows of a partial redistribution that have a skewed value.
#[derive(Clone, Debug)]
pub struct Split {
    /// The join key.
    pub key: ScalarId,
    /// Rows whose key equals this, without regard to case or trailing blanks, are split off.
    pub value: Value,
    /// They go here, by this spool's route.
    pub spool: SpoolId,
}
