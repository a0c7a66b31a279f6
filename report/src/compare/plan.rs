//! What a plan decides for each table, join and aggregation, paired with what another plan decides.

use std::collections::{BTreeMap, BTreeSet};

use itertools::{EitherOrBoth, Itertools};
use spoolcast_model::steps::{Geography, Input, JoinMethod, Op, Plan, Step};

use super::choice::PlanChoice;
use crate::flow::{Flow, is_bookkeeping, named_inputs};
use crate::words;

/// An operation, and the tables that it is about.
pub(super) type Topic = (Op, String);

/// How one table is read, or one join or aggregation done, and where its rows go.
pub(super) struct Decision {
    pub manner: PlanChoice,
    pub geography: PlanChoice,
    /// The index of its step.
    pub at: usize,
    pub tables: BTreeSet<String>,
    /// The rows that it is estimated to give, counting a duplicated row once.
    pub rows: Option<f64>,
}

impl Decision {
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.manner.agrees_with(&other.manner) && self.geography.agrees_with(&other.geography)
    }

    pub fn words(&self) -> String {
        [&self.manner.words, &self.geography.words].iter().filter(|words| !words.is_empty()).join(", ")
    }
}

/// The decisions of both plans, each beside its counterpart if it has one.
pub(super) fn decisions_by_topic(before: &Plan, after: &Plan) -> BTreeMap<Topic, Vec<EitherOrBoth<Decision>>> {
    let mut old = ComparedPlan::new(before, after).decisions();
    let mut new = ComparedPlan::new(after, before).decisions();
    let topics: BTreeSet<Topic> = old.keys().chain(new.keys()).cloned().collect();
    let paired = |topic| {
        let pairs = pair(old.remove(&topic).unwrap_or_default(), new.remove(&topic).unwrap_or_default());
        (topic, pairs)
    };
    topics.into_iter().map(paired).collect()
}

/// A table that is read twice may be read in either order, so decisions that agree are paired first.
fn pair(old: Vec<Decision>, mut new: Vec<Decision>) -> Vec<EitherOrBoth<Decision>> {
    let mut pairs = Vec::new();
    let mut unmatched = Vec::new();
    for decision in old {
        match new.iter().position(|other| decision.agrees_with(other)) {
            Some(at) => pairs.push(EitherOrBoth::Both(decision, new.remove(at))),
            None => unmatched.push(decision),
        }
    }
    pairs.extend(unmatched.into_iter().zip_longest(new));
    pairs
}

/// A plan, with its tables named as the other plan knows them: a real EXPLAIN shows an alias in place of the table.
pub(super) struct ComparedPlan<'a> {
    pub steps: &'a [Step],
    flow: Flow<'a>,
    /// By this plan's word, or else by the other's.
    amp_count: Option<u32>,
    /// The other plan's tables and aliases, in lower case.
    known_names: BTreeSet<String>,
}

impl<'a> ComparedPlan<'a> {
    pub fn new(plan: &'a Plan, other: &Plan) -> Self {
        let other_inputs = other.steps.iter().flat_map(Step::all_inputs);
        let names = other_inputs.flat_map(|input| input.alias.iter().chain(&input.table));
        let known_names = names.map(|name| words::bare(name).to_lowercase()).collect();
        Self { steps: &plan.steps, flow: Flow::new(plan), amp_count: plan.amp_count.or(other.amp_count), known_names }
    }

    fn name(&self, input: &Input) -> String {
        match input.alias.as_ref().map(|alias| alias.to_lowercase()) {
            Some(alias) if self.known_names.contains(&alias) => alias,
            _ => words::bare(input.table.as_deref().unwrap_or_default()).to_lowercase(),
        }
    }

    pub fn table_names(&self) -> BTreeSet<String> {
        self.steps.iter().flat_map(table_inputs).map(|input| self.name(input)).collect()
    }

    pub fn working_steps(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.steps.len()).filter(|&at| !is_bookkeeping(&self.steps[at]))
    }

    /// The tables whose rows reach a step.
    fn tables(&self, at: usize) -> BTreeSet<String> {
        let tables = self.steps[at].all_inputs().flat_map(|input| self.flow.tables(at, input));
        tables.map(|(_, table)| self.name(table)).collect()
    }

    /// A step's operation, and those tables.
    pub fn topic(&self, at: usize) -> Topic {
        (self.steps[at].op, self.tables(at).iter().join(", "))
    }

    /// All that was chosen for one step.
    pub fn manner(&self, at: usize) -> PlanChoice {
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

    /// A real STAT FUNCTION step moves its input itself, into a spool that only it uses.
    fn move_on_entering(&self, at: usize) -> Option<PlanChoice> {
        let step = &self.steps[at];
        let own_spool = step.more_outputs.first().filter(|_| step.op == Op::Stat)?;
        Some(PlanChoice::of_move(own_spool)).filter(|choice| !choice.words.is_empty())
    }

    /// The last move of what step `at` writes, before a step does more than retrieve it.
    fn last_move(&self, at: usize) -> Option<PlanChoice> {
        let next_retrieve = |&at: &usize| self.flow.reader(at).filter(|&next| self.steps[next].op == Op::Retrieve);
        let writers = std::iter::successors(Some(at), next_retrieve).collect_vec();
        let entering = self.flow.reader(*writers.last()?).and_then(|next| self.move_on_entering(next));
        entering.or_else(|| writers.iter().map(|&at| self.own_move(at)).rfind(|choice| !choice.words.is_empty()))
    }

    /// Where the rows go of a table that step `at` reads.
    fn table_move(&self, at: usize) -> PlanChoice {
        if self.steps[at].op == Op::Retrieve {
            self.last_move(at).unwrap_or_else(|| PlanChoice::of_staying("spooled locally"))
        } else {
            self.move_on_entering(at).unwrap_or_else(|| PlanChoice::of_staying("read in place"))
        }
    }

    /// The rows that step `at` writes, counting a duplicated row once.
    fn rows(&self, at: usize) -> Option<f64> {
        let output = self.steps[at].output.as_ref()?;
        let copies = if output.geography == Some(Geography::Duplicated) { self.amp_count? } else { 1 };
        Some(output.rows? / f64::from(copies))
    }

    fn decisions(&self) -> BTreeMap<Topic, Vec<Decision>> {
        let mut decisions: BTreeMap<Topic, Vec<Decision>> = BTreeMap::new();
        for (at, step) in self.steps.iter().enumerate().filter(|(_, step)| !is_row_id_join(step)) {
            for input in table_inputs(step) {
                let gives_its_rows = step.op == Op::Retrieve && step.inputs.len() == 1;
                decisions.entry((Op::Retrieve, self.name(input))).or_default().push(Decision {
                    manner: PlanChoice::of_access(input),
                    geography: self.table_move(at),
                    at,
                    tables: BTreeSet::from([self.name(input)]),
                    rows: if gives_its_rows { self.rows(at) } else { None },
                });
            }
            if let Op::Join | Op::Sum = step.op {
                let (op, tables) = self.topic(at);
                let last = self.flow.reader(at).filter(|&next| is_row_id_join(&self.steps[next])).unwrap_or(at);
                decisions.entry((op, format!("{op} of {tables}"))).or_default().push(Decision {
                    manner: PlanChoice::of_method(step),
                    geography: self.last_move(last).unwrap_or_else(|| PlanChoice::of_staying("")),
                    at,
                    tables: self.tables(at),
                    rows: self.rows(last),
                });
            }
        }
        decisions
    }
}

/// A row id join only finishes a read that an earlier step began, and so decides nothing.
pub(super) fn is_row_id_join(step: &Step) -> bool {
    step.join.as_ref().is_some_and(|join| join.method == JoinMethod::RowId)
}

fn table_inputs(step: &Step) -> impl Iterator<Item = &Input> {
    named_inputs(step).filter(|input| input.table.is_some())
}
