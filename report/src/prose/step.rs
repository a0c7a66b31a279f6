//! The sentences of one step.

use itertools::Itertools;
use spoolcast_model::steps::{Access, Amps, Input, Join, JoinKind, Lock, LockLevel, Op, Plan, Severity, Step};

use super::figures::{duration, estimate, quoted_name};
use super::spools::is_moved;
use super::{inputs, returns_row_directly};
use crate::flow::named_inputs;
use crate::words;

/// The details that EXPLAIN uses as the verb of their step.
const VERB_DETAILS: [&str; 10] = [
    "BMSMS",
    "MERGE DELETE",
    "MERGE UPDATE",
    "INSERT",
    "SORT",
    "COLLECT STATISTICS",
    "BULK RETRIEVE",
    "DISPATCHER RETRIEVE",
    "FEEDBACK RETRIEVE",
    "ABORT test",
];

/// A step, with the plan that says what it leaves unsaid.
pub(super) struct StepProse<'a> {
    pub plan: &'a Plan,
    pub step: &'a Step,
}

impl StepProse<'_> {
    /// `we` opens the first of them, as in "Next, we".
    pub fn sentences(&self, we: &str) -> String {
        let step = self.step;
        if let Some(text) = &step.text {
            return text.clone();
        }
        if self.is("END TRANSACTION") {
            return format!("{we} send out an END TRANSACTION step to all AMPs involved in processing the request.");
        }
        if self.is("SPOIL") {
            return format!("{we} spoil the parser's dictionary cache for the table.");
        }
        if step.op == Op::Lock {
            return format!("{we} {}.", self.locks());
        }
        let mut text = match &step.unless_updated_in {
            Some(update) => format!("If no update in {update}, we do {}", self.action()),
            None => format!("{we} do {}", self.action()),
        };
        text += &self.results();
        if let Some(seconds) = step.cost.elapsed_s {
            text += &format!(" The estimated time for this step is {}.", duration(seconds));
        }
        if let (Some(first), Some(output)) = (step.goes_back_to, &step.output) {
            text += &format!(" If one or more rows are inserted into spool {}, then go to step {first}.", output.spool);
        }
        text
    }

    fn is(&self, detail: &str) -> bool {
        self.step.detail.as_deref() == Some(detail)
    }

    /// ` in TD_MAP1`, in a release that has maps.
    pub fn in_map(&self, own: &Option<String>) -> String {
        own.as_ref().or(self.plan.map.as_ref()).map(|map| format!(" in {map}")).unwrap_or_default()
    }

    fn locks(&self) -> String {
        let mut clauses = self.step.locks.iter().map(|lock| self.lock(lock)).collect_vec();
        // Volatile tables need no lock.
        let last = clauses.pop().unwrap_or_else(|| "do an all-AMPs HOUSEKEEPING step".to_owned());
        if clauses.is_empty() { last } else { format!("{}, and we {last}", clauses.join(", we ")) }
    }

    fn lock(&self, lock: &Lock) -> String {
        let mut reads = self.plan.steps.iter().flat_map(Step::all_inputs);
        let is_partitioned =
            |input: &Input| input.table.as_ref() == Some(&lock.table) && input.defined_partitions.is_some();
        let level = match lock.level {
            LockLevel::Table => "",
            LockLevel::Partition => " on a single partition",
            LockLevel::RowHash => " on a RowHash",
            LockLevel::Proxy if reads.any(is_partitioned) => {
                " on a reserved RowHash in all partitions to prevent global deadlock"
            }
            LockLevel::Proxy => " on a reserved RowHash to prevent global deadlock",
        };
        let purpose = if lock.severity == Severity::Exclusive { "exclusive use" } else { lock.severity.into() };
        format!("lock {}{} for {purpose}{level}", quoted_name(&lock.table), self.in_map(&lock.map))
    }

    /// From "an all-AMPs" up to what is said of the result.
    fn action(&self) -> String {
        let step = self.step;
        if self.puts_constants() {
            return "an INSERT".to_owned();
        }
        let mut text = self.verb();
        if let Some(target) = &step.target {
            let is_read_first = named_inputs(step).next().is_some_and(|input| input.table.as_ref() == Some(target));
            if step.op == Op::Merge {
                text += &format!(" into {}", quoted_name(target));
            } else if !is_read_first && !self.is("UPSERT") {
                text += &format!(" to {}", quoted_name(target));
            }
        }
        text += &match (&step.join, &step.inputs[..]) {
            (Some(join), [left, right]) if step.more_joins.is_empty() => self.two_way_join(join, left, right),
            (Some(join), [left, right]) => self.n_way_join(join, left, right),
            _ => self.sources(),
        };
        if step.op == Op::Sum && !step.group_by.is_empty() {
            text += &format!(", grouping by field1 ({})", step.group_by.join(", "));
        }
        if let Some(condition) = &step.condition {
            let lead = match step.op {
                Op::Join => ", and a post join",
                // Teradata tests a QUALIFY in a RETRIEVE step of its own, and has no words for this.
                Op::Stat | Op::Sum | Op::Sample => ", and a post",
                _ => " with a",
            };
            text += &format!("{lead} condition of (\"{condition}\")");
        }
        if self.is("DISPATCHER RETRIEVE") {
            text += " and send the rows back to the Dispatcher";
        }
        if let (true, Some(target)) = (self.is("UPSERT"), &step.target) {
            text += &format!(". If the row cannot be found, then we do an INSERT into {}", quoted_name(target));
        }
        text
    }

    /// Whether the step writes a spool and reads nothing.
    fn puts_constants(&self) -> bool {
        self.step.op == Op::Retrieve && self.step.inputs.is_empty()
    }

    /// `an all-AMPs SUM step in TD_MAP1 to aggregate`.
    fn verb(&self) -> String {
        let step = self.step;
        let (amps, map) = match step.amps {
            _ if self.is("INSERT") => ("an", String::new()),
            Some(Amps::All) => ("an all-AMPs", self.in_map(&step.map)),
            Some(Amps::Group) => ("a group-AMPs", self.in_map(&step.map)),
            Some(Amps::Two) => ("a two-AMP", self.in_map(&step.map)),
            Some(Amps::One) if step.map.is_none() => ("a single-AMP", String::new()),
            Some(Amps::One) => ("a single-AMP", self.in_map(&step.map)),
            None => ("a", String::new()),
        };
        let verb = match (step.op, step.detail.as_deref()) {
            (_, Some("MERGE INTO")) => return format!("{amps} merge with matched updates and unmatched inserts"),
            (_, Some(detail)) if VERB_DETAILS.contains(&detail) => detail.to_owned(),
            (Op::Sum, _) if step.partial => "partial SUM".to_owned(),
            (Op::Stat, _) => "STAT FUNCTION".to_owned(),
            (Op::Sample, _) => "SAMPLING".to_owned(),
            (Op::Other, _) => "HOUSEKEEPING".to_owned(),
            (op, _) => op.to_string().to_uppercase(),
        };
        format!("{amps} {verb} step{map}{}", if step.op == Op::Sum { " to aggregate" } else { "" })
    }

    /// What a step that is no join reads.
    fn sources(&self) -> String {
        let step = self.step;
        let sources = named_inputs(step).collect_vec();
        match sources[..] {
            [] => String::new(),
            [only] if step.fast_path && only.access == Some(Access::Partitions) => {
                format!(" of {}", inputs::clause(step, only))
            }
            [only] => format!(" from {}", inputs::clause(step, only)),
            _ => {
                let clauses = sources.iter().map(|input| inputs::clause(step, input));
                format!(" from {} sources: {}", sources.len(), lettered(clauses))
            }
        }
    }

    fn two_way_join(&self, join: &Join, left: &Input, right: &Input) -> String {
        let how = match join.kind {
            JoinKind::Left | JoinKind::Right | JoinKind::Full => format!("{} outer joined", join.kind),
            JoinKind::Inner | JoinKind::Inclusion | JoinKind::Exclusion => "joined".to_owned(),
        };
        format!(
            " from {}, which is joined to {}. {} and {} are {how} using {}{}",
            inputs::clause(self.step, left),
            inputs::clause(self.step, right),
            inputs::name(left),
            inputs::name(right),
            method(join),
            join_condition(join)
        )
    }

    /// The small inputs are a list (manual, p. 389). How it marks an outer join is assumed.
    fn n_way_join(&self, join: &Join, left: &Input, right: &Input) -> String {
        let step = self.step;
        let count = step.joins().count();
        let (side, first, sides) = if right.table.is_some() {
            ("left", left, format!("{count} left sources, which is joined to {}", inputs::clause(step, right)))
        } else {
            ("right", right, format!("{}, which is joined to {count} right sources", inputs::clause(step, left)))
        };
        let more = step.more_joins.iter().map(|more| (&more.input, &more.join));
        let items = [(first, join)].into_iter().chain(more).map(|(input, join)| {
            let is_outer = matches!(join.kind, JoinKind::Left | JoinKind::Right);
            let outer = if is_outer { format!(", {} outer joined", join.kind) } else { String::new() };
            format!("{}{outer}{}", inputs::clause(step, input), join_condition(join))
        });
        format!(" from {sides} using {}. The {side} sources are: {}", method(join), lettered(items))
    }

    /// The end of the sentence that is open, and all that is said of the step's result.
    fn results(&self) -> String {
        let step = self.step;
        let size = step.rows.map(|rows| format!(" The size {}.", estimate(step.confidence, rows, None)));
        let Some(output) = step.output.as_ref().filter(|_| !returns_row_directly(self.plan)) else {
            return format!(".{}", size.unwrap_or_default());
        };
        if self.puts_constants() && !is_moved(output) {
            return format!(" into Spool {}.", output.spool);
        }
        let lead = match (step.aggregation, step.op) {
            (Some(place), _) => {
                let skipped = step.skipped_aggregation.map(|phase| format!(" by skipping {phase} aggregation"));
                format!(
                    ". Aggregate Intermediate Results are computed {place}ly{}, then placed in",
                    skipped.unwrap_or_default()
                )
            }
            (None, Op::Stat) => ". The result rows are put into".to_owned(),
            (None, _) if step.inputs.len() > 1 => ". The result goes into".to_owned(),
            (None, _) => " into".to_owned(),
        };
        format!("{lead} {}{}{}", self.spools(), self.remarks().concat(), size.unwrap_or_default())
    }

    /// Sentences on the inputs and on the kind of step.
    fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        for input in self.step.all_inputs() {
            let name = inputs::name(input);
            if input.hash_table_duplicated {
                let map = self.in_map(&self.step.map);
                remarks.push(format!(" Hash table is built from {name} and is duplicated to all AMPs{map}."));
            }
            if input.uncached {
                let name = if self.step.inputs.len() > 1 { format!(" {name}") } else { String::new() };
                remarks.push(format!(
                    " The input table{name} will not be cached in memory, but it is eligible for synchronized scanning."
                ));
            }
        }
        match self.step.detail.as_deref() {
            Some(top) if top.starts_with("TOP ") => {
                remarks.push(format!(" This step is used to retrieve the {top} rows."))
            }
            Some(sample) if sample.starts_with("SAMPLE ") => {
                let unit = if sample.contains("PERCENT") { "percent" } else { "number" };
                remarks.push(format!(" Samples are specified as a {unit} of rows."));
            }
            _ => {}
        }
        remarks
    }
}

/// `a) ... b) ...`, and after `z)` comes `aa)`.
fn lettered(items: impl Iterator<Item = String>) -> String {
    let letters = || 'a'..='z';
    let pairs = letters().cartesian_product(letters()).map(|(first, second)| format!("{first}{second}"));
    let labels = letters().map(String::from).chain(pairs).cycle();
    labels.zip(items).map(|(label, item)| format!("{label}) {item}")).join(". ")
}

/// `a single partition hash join`.
fn method(join: &Join) -> String {
    let mut parts = Vec::new();
    if let JoinKind::Inclusion | JoinKind::Exclusion = join.kind {
        parts.push(join.kind.into());
    }
    if join.hash_partitions == Some(1) {
        parts.push("single partition");
    }
    if join.in_memory {
        parts.push("in-memory");
    }
    parts.push(words::method(join.method));
    let article = if parts[0].starts_with(['e', 'i']) { "an" } else { "a" };
    let partitions = join.hash_partitions.filter(|&count| count > 1).map(|count| format!(" of {count} partitions"));
    format!("{article} {} join{}", parts.join(" "), partitions.unwrap_or_default())
}

fn join_condition(join: &Join) -> String {
    let condition = join.condition.as_ref().map(|condition| format!(", with a join condition of (\"{condition}\")"));
    condition.unwrap_or_default()
        + if join.dynamic_elimination { " enhanced by dynamic partition elimination" } else { "" }
}
