//! Which steps feed which.

use std::collections::{BTreeSet, HashMap};

use spoolcast_model::steps::{Input, Op, Output, Plan, Step};

/// The way that rows take through the steps of a plan.
#[derive(Clone, Debug)]
pub struct Flow<'a> {
    steps: &'a [Step],
    /// For each spool, the steps that write it.
    writers: HashMap<u32, Vec<(usize, &'a Output)>>,
    /// For each spool, the steps that read it.
    readers: HashMap<u32, Vec<usize>>,
}

impl<'a> Flow<'a> {
    /// Follows the spools of a plan.
    pub fn new(plan: &'a Plan) -> Flow<'a> {
        let mut flow = Flow { steps: &plan.steps, writers: HashMap::new(), readers: HashMap::new() };
        for (at, step) in plan.steps.iter().enumerate() {
            for output in step.outputs() {
                flow.writers.entry(output.spool).or_default().push((at, output));
            }
            for spool in step.all_inputs().flat_map(|input| input.spool.or(input.row_id_spool)) {
                flow.readers.entry(spool).or_default().push(at);
            }
        }
        flow
    }

    /// The steps before step `at` that write one of its inputs, each by its index and with what it writes.
    pub fn writers(&self, at: usize, input: &Input) -> &[(usize, &'a Output)] {
        let Some(all) = input.spool.and_then(|spool| self.writers.get(&spool)) else { return &[] };
        &all[..all.partition_point(|&(writer, _)| writer < at)]
    }

    /// The spool that step `at` finds in one of its inputs, as it was last written.
    pub fn spool(&self, at: usize, input: &Input) -> Option<&'a Output> {
        let mut latest_first = self.writers(at, input).iter().rev().map(|&(_, output)| output);
        latest_first.find(|output| output.rows.is_some() || output.geography.is_some())
    }

    /// The first step that reads what step `at` writes.
    pub fn reader(&self, at: usize) -> Option<usize> {
        let readers = self.readers.get(&self.steps[at].output.as_ref()?.spool)?;
        readers.get(readers.partition_point(|&reader| reader <= at)).copied()
    }

    /// The tables whose rows reach an input of step `at`, each with the index of the step that reads it.
    pub fn tables(&self, at: usize, input: &'a Input) -> Vec<(usize, &'a Input)> {
        let mut tables = Vec::new();
        let mut seen = BTreeSet::new();
        let mut pending = vec![(at, input)];
        while let Some((at, input)) = pending.pop() {
            if input.table.is_some() {
                tables.push((at, input));
            }
            for &(writer, _) in self.writers(at, input) {
                if seen.insert(writer) {
                    pending.extend(self.steps[writer].all_inputs().rev().map(|input| (writer, input)));
                }
            }
        }
        tables
    }
}

/// The inputs that EXPLAIN names. A step that matches others with its target reads that too, but names it only as its
/// target.
pub(crate) fn named_inputs(step: &Step) -> impl Iterator<Item = &Input> {
    let is_target = |input: &Input| step.inputs.len() > 1 && input.table.is_some() && input.table == step.target;
    let target = step.inputs.iter().rposition(is_target);
    step.all_inputs().enumerate().filter(move |&(at, _)| Some(at) != target).map(|(_, input)| input)
}

/// Whether a step only locks, commits or tidies up.
pub(crate) fn is_bookkeeping(step: &Step) -> bool {
    let is_idle = step.inputs.is_empty() && step.output.is_none();
    step.op == Op::Lock || (step.op == Op::Other && is_idle && !step.not_understood)
}
