//! Notes on what Teradata may do instead of a step, and the model cannot. `docs/optimizer-manual.md` lists them all.

use itertools::Itertools;
use spoolcast_algebra::{Comparison, JoinKind, Op, ScalarId};
use spoolcast_catalog::Index;

use super::describer::Describer;
use crate::physical::joins::dynamic_hash::most_held;
use crate::physical::{Destination, Input, Join, Operator, Probe, Route, Rows, Spool, Step, TableRead};
use crate::steps::{Access, Amps, JoinMethod};

/// Teradata may spool an IN list of more values than this (assumed: INListRewriteThreshold is not given).
const LONGEST_PLAIN_LIST: usize = 1_000;
/// What is not modelled is worth a note only on a step that handles this many rows.
const NOTABLE_ROWS: f64 = 100_000.0;

/// Something that is not modelled: the sign that it bears on a step, and the rest of a sentence about that step.
type Limit = (fn(&Describer, &Step) -> bool, &'static str);

const LIMITS: [Limit; 10] = [
    // Manual, p. 40.
    (|it, step| it.tests_long_list(step), "Teradata may spool its long IN list and join to that"),
    // Pp. 184 and 390.
    (|it, step| it.could_use_bit_map(step), "Teradata may intersect several NUSIs by a bit map"),
    // Pp. 69 and 70.
    (
        |it, step| it.searches_for_partitions(step),
        "incremental planning may run its subquery first, and eliminate partitions by the values",
    ),
    // Pp. 21 to 23.
    (
        |it, step| it.has_unevaluated_bound(step),
        "Teradata may eliminate partitions by a constant bound that could not be evaluated here; write it as a literal to \
         see that plan",
    ),
    // P. 389.
    (|it, step| it.sums_a_union(step), "Teradata may read the branches of its UNION ALL directly, with no spool"),
    // P. 287.
    (
        |it, step| it.preserves_small_input(step),
        "Teradata may duplicate its small preserved input and leave the table in place, for a right outer dynamic hash join",
    ),
    // P. 287.
    (
        |it, step| join_of(step).is_some_and(|join| join.in_memory) && it.reads_copies(step),
        "Teradata builds the hash table on one AMP and sends that, which costs less than the duplication priced here",
    ),
    // Pp. 244 and 245.
    (
        |it, step| it.physical.writes(step).any(|spool| it.physical[spool].split.is_some()),
        "Teradata may split off several values, and join each part by another method",
    ),
    // P. 289.
    (
        |_, step| join_of(step).is_some_and(|join| matches!(join.probe, Some(Probe::Local))),
        "Teradata may fetch the rows in the same step, with no ROWID join",
    ),
    // P. 295.
    (|it, step| it.merges_few_rows_with_key(step), "Teradata may look its few rows up by a remote nested join instead"),
];

fn join_of(step: &Step) -> Option<&Join> {
    if let Operator::Join(join) = &step.operator { Some(join) } else { None }
}

impl Describer<'_> {
    pub(super) fn limit_notes(&self) -> impl Iterator<Item = String> {
        LIMITS.into_iter().filter_map(|(bears_on, what)| {
            let steps = self.physical.steps.iter().filter(|step| bears_on(self, step));
            let numbers = steps.map(|step| step.number).dedup().collect_vec();
            let steps = if numbers.len() == 1 { "step" } else { "steps" };
            (!numbers.is_empty()).then(|| format!("Not modelled, in {steps} {}: {what}.", numbers.iter().join(", ")))
        })
    }

    fn spool_read(&self, input: &Input) -> Option<&Spool> {
        if let Rows::Spool(spool) = input.rows { Some(&self.physical[spool]) } else { None }
    }

    /// The steps that write the spool which an input reads.
    fn writers(&self, input: &Input) -> impl Iterator<Item = &Step> {
        let destination = if let Rows::Spool(spool) = input.rows { Some(Destination::Spool(spool)) } else { None };
        self.physical.steps.iter().filter(move |step| Some(step.destination) == destination)
    }

    /// The large table that an input is, or is a spool of.
    fn large_table<'s>(&'s self, input: &'s Input) -> Option<&'s TableRead> {
        let read = match &input.rows {
            Rows::Table(read) => read,
            _ => self.writers(input).find(|step| matches!(step.operator, Operator::Retrieve))?.table_reads().next()?,
        };
        (self.query.table_rows(read.source) >= NOTABLE_ROWS).then_some(read)
    }

    fn tests_long_list(&self, step: &Step) -> bool {
        let symbols = self.query.symbols;
        let is_long_list = |term: ScalarId| {
            let test = &symbols[symbols.operand(term, &Op::Not).unwrap_or(term)];
            test.op == Op::In && test.args.len() - 1 > LONGEST_PLAIN_LIST
        };
        step.inputs.iter().flat_map(|input| self.terms(&input.stages)).any(is_long_list)
    }

    fn could_use_bit_map(&self, step: &Step) -> bool {
        let symbols = self.query.symbols;
        step.inputs.iter().any(|input| {
            let Rows::Table(read) = &input.rows else { return false };
            let terms = self.terms(&input.stages);
            let is_equated = |&position: &usize| {
                let column = symbols.table_column(read.source, position).map(|column| symbols.read(column));
                let mut comparisons = terms.iter().filter_map(|&term| symbols.comparison(term));
                comparisons.any(|(own, how, value)| {
                    Some(own) == column && how == Comparison::Eq && self.query.is_constant(value)
                })
            };
            let is_usable = |index: &&Index| !index.unique && !index.hidden && index.columns.iter().all(is_equated);
            step.amps == Amps::All
                && self.large_table(input).is_some()
                && self.query.table(read.source).secondary_indexes.iter().filter(is_usable).count() > 1
        })
    }

    fn searches_for_partitions(&self, step: &Step) -> bool {
        let Some(join) = join_of(step).filter(|join| join.kind == JoinKind::Semi && !join.dynamic_elimination) else {
            return false;
        };
        let Some(read) = self.large_table(&step.inputs[0]) else { return false };
        let symbols = self.query.symbols;
        let is_compared = |&position: &usize| {
            symbols.table_column(read.source, position).is_some_and(|column| symbols[join.on].columns.contains(column))
        };
        let partitions = self.query.partitions(read.source);
        self.system.plans_incrementally() && partitions.is_some_and(|summary| summary.columns.iter().any(is_compared))
    }

    /// An equality needs no value: it reaches one partition whatever that is.
    fn has_unevaluated_bound(&self, step: &Step) -> bool {
        let symbols = self.query.symbols;
        let is_unevaluated = |bound: ScalarId| {
            let is_given_later = symbols.is_dispatched(bound) || self.query.has_parameter(bound);
            self.query.is_constant(bound) && symbols.value(bound).is_none() && !is_given_later
        };
        step.inputs.iter().any(|input| {
            let Rows::Table(read) = &input.rows else { return false };
            let Some(summary) = self.query.partitions(read.source) else { return false };
            let is_partitioning = |subject| {
                let place = symbols.column(self.query.unconverted(subject)).and_then(|column| symbols.position(column));
                place.is_some_and(|(_, position)| summary.columns.contains(&position))
            };
            let mut comparisons = self.terms(&input.stages).into_iter().filter_map(|term| symbols.comparison(term));
            comparisons.any(|(subject, how, bound)| {
                !matches!(how, Comparison::Eq | Comparison::Ne) && is_partitioning(subject) && is_unevaluated(bound)
            })
        })
    }

    fn sums_a_union(&self, step: &Step) -> bool {
        let (Operator::Sum { .. }, [input]) = (&step.operator, &step.inputs[..]) else { return false };
        let branches = self.writers(input).filter(|branch| matches!(branch.operator, Operator::Retrieve));
        self.spool_read(input).is_some_and(|spool| spool.rows >= NOTABLE_ROWS) && branches.count() > 1
    }

    fn preserves_small_input(&self, step: &Step) -> bool {
        let (Some(join), [preserved, other]) = (join_of(step), &step.inputs[..]) else { return false };
        let preserved_bytes = match &preserved.rows {
            Rows::Spool(spool) => self.physical[*spool].bytes,
            Rows::Table(read) => {
                let table = self.prepared.tables().iter().find(|table| table.source == read.source);
                table.map(|table| self.prepared.class(table.scan_class)).map_or(0.0, |size| size.rows * size.width)
            }
            Rows::Unit | Rows::Empty(_) => return false,
        };
        let is_moved = |spool: &Spool| matches!(spool.route, Route::Hashed(_)) && spool.rows >= NOTABLE_ROWS;
        matches!(join.kind, JoinKind::Left | JoinKind::Full)
            && self.system.joins.hash
            && preserved_bytes <= most_held(self.system)
            && self.spool_read(other).is_some_and(is_moved)
            && self.large_table(other).is_some()
    }

    fn reads_copies(&self, step: &Step) -> bool {
        step.inputs.iter().filter_map(|input| self.spool_read(input)).any(|spool| spool.route == Route::Duplicated)
    }

    fn merges_few_rows_with_key(&self, step: &Step) -> bool {
        let has_unique_key = |read: &TableRead| {
            read.access == Access::AllRows
                && self.query.table(read.source).primary_index.as_ref().is_some_and(|index| index.unique)
        };
        join_of(step).is_some_and(|join| join.method == JoinMethod::Merge && join.on_amps_of.is_some())
            && step.table_reads().any(has_unique_key)
    }
}
