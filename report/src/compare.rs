//! Where two plans for one statement differ. Either may be predicted or real.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use spoolcast_model::steps::{Access, Geography, Input, JoinKind, JoinMethod, Op, Output, Plan, Step};

use crate::flow::{Flow, is_bookkeeping};
use crate::words;

/// The characters of a move, with its keys.
const MOVE_WIDTH: usize = 90;

/// An operation, and the tables that it is about.
type Topic = (Op, String);

/// The differences that a tuner looks for, in words: how each table is read and moved, how and in what order the
/// tables are joined, and where groups are finished. Estimates do not count, nor does what one plan leaves unsaid.
/// No difference means that the two are the same plan.
pub fn differences(before: &Plan, after: &Plan) -> Vec<String> {
    let old = ComparedPlan::new(before, after).choices();
    let new = ComparedPlan::new(after, before).choices();
    let topics: BTreeSet<&Topic> = old.keys().chain(new.keys()).collect();
    let mut differences = Vec::new();
    for topic @ (_, subject) in topics {
        let old = old.get(topic).map(Vec::as_slice).unwrap_or_default();
        let new = new.get(topic).map(Vec::as_slice).unwrap_or_default();
        let agree = old.len() == new.len() && old.iter().zip(new).all(|(old, new)| old.agrees_with(new));
        if !agree {
            differences.push(format!("{subject}: {} -> {}", in_words(old), in_words(new)));
        }
    }
    differences
}

fn in_words(choices: &[PlanChoice]) -> String {
    if choices.is_empty() { "absent".to_owned() } else { choices.iter().map(|choice| &choice.words).join("; ") }
}

/// The share of all their tables that both plans read: near 1 for two plans of one statement.
pub fn likeness(a: &Plan, b: &Plan) -> f64 {
    let in_a = ComparedPlan::new(a, b).table_names();
    let in_b = ComparedPlan::new(b, a).table_names();
    in_a.intersection(&in_b).count() as f64 / in_a.union(&in_b).count().max(1) as f64
}

/// The indexes of the steps that do the same job in two plans. One plan may lack it.
pub(crate) struct StepPair {
    pub before: Option<usize>,
    pub after: Option<usize>,
    /// Whether both do it, and in the same way.
    pub is_same: bool,
}

/// Pairs the steps of two plans, in the order of the first.
pub(crate) fn align(before: &Plan, after: &Plan) -> Vec<StepPair> {
    let old = ComparedPlan::new(before, after);
    let new = ComparedPlan::new(after, before);
    // Each list has its earliest step last, to be popped first.
    let mut unpaired: BTreeMap<Topic, Vec<usize>> = BTreeMap::new();
    for at in new.working_steps().rev() {
        unpaired.entry(new.topic(at)).or_default().push(at);
    }
    let partners =
        old.working_steps().map(|at| (at, unpaired.get_mut(&old.topic(at)).and_then(Vec::pop))).collect_vec();

    let added = |at| StepPair { before: None, after: Some(at), is_same: false };
    let mut only_new = unpaired.into_values().flatten().sorted().peekable();
    let mut pairs = Vec::new();
    for (at, partner) in partners {
        pairs.extend(only_new.peeking_take_while(|&extra| Some(extra) < partner).map(added));
        let is_same = partner.is_some_and(|partner| old.manner(at).agrees_with(&new.manner(partner)));
        pairs.push(StepPair { before: Some(at), after: partner, is_same });
    }
    pairs.extend(only_new.map(added));
    pairs
}

/// One thing that an optimizer decided.
struct PlanChoice {
    words: String,
    /// What makes it that choice; `None` where the plan does not say.
    facts: Vec<Option<String>>,
}

impl PlanChoice {
    fn agrees_with(&self, other: &Self) -> bool {
        self.facts.len() == other.facts.len()
            && self.facts.iter().zip(&other.facts).all(|(a, b)| a.is_none() || b.is_none() || a == b)
    }

    fn and(mut self, other: Self) -> Self {
        self.words = [self.words, other.words].iter().filter(|words| !words.is_empty()).join(", ");
        self.facts.extend(other.facts);
        self
    }

    fn of_access(input: &Input) -> Self {
        let partitions = if input.access == Some(Access::Partitions) { input.partitions } else { None };
        Self {
            words: words::access(input).unwrap_or_else(|| "all rows".to_owned()),
            facts: vec![input.access.map(|access| access.to_string()), partitions.map(|count| count.to_string())],
        }
    }

    /// That rows stay where they are. Like a move, it has a geography and keys as its facts.
    fn of_staying(words: &str) -> Self {
        Self { words: words.to_owned(), facts: vec![Some(format!("stays {words}")), None] }
    }

    /// Has no words unless the rows move.
    fn of_move(output: &Output) -> Self {
        if let None | Some(Geography::Local) = output.geography {
            return Self::of_staying("");
        }
        // Rows that are sent to their own row ids mostly stay where they are, and plans differ in whether they say so.
        if output.hash_by.iter().any(|key| words::bare(key).eq_ignore_ascii_case("ROWID")) {
            return Self { words: String::new(), facts: vec![None, None] };
        }
        // Plans spell an expression in their own ways, so only columns are compared.
        let are_columns = !output.hash_by.is_empty() && output.hash_by.iter().all(|key| !key.contains(['(', ' ']));
        let keys =
            are_columns.then(|| output.hash_by.iter().map(|key| words::bare(key).to_lowercase()).sorted().join(","));
        Self {
            words: words::clip(&words::geography(output).unwrap_or_default(), MOVE_WIDTH),
            facts: vec![output.geography.map(|geography| geography.to_string()), keys],
        }
    }

    fn of_method(step: &Step) -> Self {
        let join = step.join.as_ref().map(|join| {
            // Which input is called the left one is no choice.
            let kind = if join.kind == JoinKind::Right { JoinKind::Left } else { join.kind };
            format!("{kind} {}", join.method)
        });
        Self { words: words::operation(step), facts: vec![join, step.aggregation.map(|place| place.to_string())] }
    }
}

/// A plan, with its tables named as the other plan knows them: a real EXPLAIN shows an alias in place of the table.
struct ComparedPlan<'a> {
    steps: &'a [Step],
    flow: Flow<'a>,
    /// The other plan's tables and aliases, in lower case.
    known_names: BTreeSet<String>,
}

impl<'a> ComparedPlan<'a> {
    fn new(plan: &'a Plan, other: &Plan) -> Self {
        let other_inputs = other.steps.iter().flat_map(Step::all_inputs);
        let names = other_inputs.flat_map(|input| input.alias.iter().chain(&input.table));
        let known_names = names.map(|name| words::bare(name).to_lowercase()).collect();
        Self { steps: &plan.steps, flow: Flow::new(plan), known_names }
    }

    fn name(&self, input: &Input) -> String {
        match input.alias.as_ref().map(|alias| alias.to_lowercase()) {
            Some(alias) if self.known_names.contains(&alias) => alias,
            _ => words::bare(input.table.as_deref().unwrap_or_default()).to_lowercase(),
        }
    }

    fn table_names(&self) -> BTreeSet<String> {
        self.steps.iter().flat_map(table_inputs).map(|input| self.name(input)).collect()
    }

    fn working_steps(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.steps.len()).filter(|&at| !is_bookkeeping(&self.steps[at]))
    }

    /// A step's operation, and the tables whose rows reach it.
    fn topic(&self, at: usize) -> Topic {
        let tables = self.steps[at].all_inputs().flat_map(|input| self.flow.tables(at, input));
        (self.steps[at].op, tables.map(|(_, table)| self.name(table)).sorted().dedup().join(", "))
    }

    /// All that was chosen for one step.
    fn manner(&self, at: usize) -> PlanChoice {
        let step = &self.steps[at];
        let tables = table_inputs(step).sorted_by_key(|input| self.name(input));
        tables.map(PlanChoice::of_access).fold(PlanChoice::of_method(step).and(self.own_move(at)), PlanChoice::and)
    }

    fn own_move(&self, at: usize) -> PlanChoice {
        let step = &self.steps[at];
        match &step.output {
            // An aggregate's own redistribution is told by its being global.
            Some(output) if step.op != Op::Sum => PlanChoice::of_move(output),
            _ => PlanChoice::of_staying(""),
        }
    }

    /// The last move of what step `at` writes, before a step does more than retrieve it.
    fn last_move(&self, at: usize) -> Option<PlanChoice> {
        let next_retrieve = |&at: &usize| self.flow.reader(at).filter(|&next| self.steps[next].op == Op::Retrieve);
        let moves = std::iter::successors(Some(at), next_retrieve).map(|at| self.own_move(at));
        moves.filter(|choice| !choice.words.is_empty()).last()
    }

    /// Where the rows go of a table that step `at` reads.
    fn table_move(&self, at: usize) -> PlanChoice {
        if self.steps[at].op == Op::Retrieve {
            self.last_move(at).unwrap_or_else(|| PlanChoice::of_staying("spooled locally"))
        } else {
            PlanChoice::of_staying("read in place")
        }
    }

    fn choices(&self) -> BTreeMap<Topic, Vec<PlanChoice>> {
        let mut choices: BTreeMap<Topic, Vec<PlanChoice>> = BTreeMap::new();
        for (at, step) in self.steps.iter().enumerate() {
            // A row id join only finishes a read that an earlier step began.
            let is_by_row_id = step.join.as_ref().is_some_and(|join| join.method == JoinMethod::RowId);
            if !is_by_row_id {
                for input in table_inputs(step) {
                    let choice = PlanChoice::of_access(input).and(self.table_move(at));
                    choices.entry((Op::Retrieve, self.name(input))).or_default().push(choice);
                }
            }
            if let Op::Join | Op::Sum = step.op {
                let (op, tables) = self.topic(at);
                let result_move = self.last_move(at).unwrap_or_else(|| PlanChoice::of_staying(""));
                let choice = PlanChoice::of_method(step).and(result_move);
                choices.entry((op, format!("{op} of {tables}"))).or_default().push(choice);
            }
        }
        choices
    }
}

fn table_inputs(step: &Step) -> impl Iterator<Item = &Input> {
    step.all_inputs().filter(|input| input.table.is_some())
}
