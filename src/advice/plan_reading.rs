//! What a case's plan says of its steps and spools, in numbers and in words.

use itertools::Itertools;
use spoolcast_algebra::{Rel, SourceId, Tree};
use spoolcast_model::physical::{
    Destination, Input, Join, Operator, Route, Rows, Spool, SpoolId, Stage, Step, TableRead,
};
use spoolcast_report::words;

use super::case::TuningCase;
use crate::planner::Planned;

/// The characters of a spool's geography in a sentence.
const GEOGRAPHY_WIDTH: usize = 120;

impl TuningCase<'_> {
    /// The first step that reads a table, and how.
    pub fn read_of(&self, source: SourceId) -> Option<(&Step, &TableRead)> {
        self.planned.physical.steps.iter().find_map(|step| {
            step.inputs.iter().find_map(|input| match &input.rows {
                Rows::Table(read) if read.source == source => Some((step, read)),
                _ => None,
            })
        })
    }

    pub fn joins(&self) -> impl Iterator<Item = (&Step, &Join)> {
        let steps = self.planned.physical.steps.iter();
        steps.filter_map(|step| if let Operator::Join(join) = &step.operator { Some((step, join)) } else { None })
    }

    pub fn spools(&self) -> impl Iterator<Item = (SpoolId, &Spool)> {
        (0..).map(SpoolId).zip(&self.planned.physical.spools)
    }

    /// The step that writes a spool.
    pub fn writer(&self, spool: SpoolId) -> Option<&Step> {
        self.planned.physical.steps.iter().find(|step| step.destination == Destination::Spool(spool))
    }

    /// The tables whose rows are in a spool.
    pub fn sources_in(&self, spool: SpoolId) -> &[SourceId] {
        &self.spool_sources[spool.0 as usize]
    }

    /// The same for an input of a step.
    pub fn sources_of(&self, input: &Input) -> Vec<SourceId> {
        sources_of(&self.spool_sources, input)
    }

    /// The rows of one copy of a spool.
    pub fn rows_in(&self, spool: SpoolId) -> f64 {
        let spool = &self.planned.physical[spool];
        if spool.route == Route::Duplicated { spool.rows / f64::from(self.catalog.system.amps) } else { spool.rows }
    }

    /// The rows of an input: for a table that is read in place, those that pass its own conditions.
    pub fn rows_of(&self, input: &Input) -> f64 {
        let source = match &input.rows {
            Rows::Spool(spool) => return self.rows_in(*spool),
            Rows::Table(read) => read.source,
            Rows::Unit | Rows::Empty(_) => return 1.0,
        };
        let mut tree = Tree::default();
        let mut rows = tree.add(Rel::Scan(source));
        for stage in &input.stages {
            let &Stage::Filter(condition) = stage else { break };
            rows = tree.add(Rel::Filter { condition, input: rows });
        }
        spoolcast_model::rows_of(self.catalog, &self.planned.space.symbols, &tree, rows)
    }

    /// The largest spool that holds one table's rows alone, other than the result.
    pub fn spool_of(&self, source: SourceId) -> Option<(SpoolId, &Spool)> {
        let is_own = |id: SpoolId| self.sources_in(id) == [source] && Some(id) != self.planned.physical.result;
        self.spools().filter(|&(id, _)| is_own(id)).max_by(|(_, a), (_, b)| a.rows.total_cmp(&b.rows))
    }

    /// What the plan says of a spool, as a sentence.
    pub fn describe_spool(&self, spool: SpoolId) -> Option<String> {
        let number = self.planned.physical.spool_number(spool);
        let mut outputs = self.plan.steps.iter().flat_map(|step| step.outputs().map(move |output| (step, output)));
        let (step, output) = outputs.find(|(_, output)| output.spool == number)?;
        let mut facts = Vec::new();
        facts.extend(output.rows.map(words::rows));
        facts.extend(output.bytes.map(words::bytes));
        facts.extend(words::geography(output).map(|geography| words::clip(&geography, GEOGRAPHY_WIDTH)));
        facts.extend(words::arrangement(output));
        let time = self.share(step.cost.elapsed());
        Some(format!("Step {} writes Spool {number} in {time}: {}.", words::number(step), facts.join(", ")))
    }

    /// That a step scans a whole table, as a sentence.
    pub fn describe_scan(&self, step: &Step, source: SourceId) -> String {
        format!("Step {} scans {} in {}.", step.number, words::rows(self.rows(source)), self.share(step.cost.elapsed()))
    }

    /// `12.0 s of 30.5 s`.
    pub fn share(&self, seconds: f64) -> String {
        format!("{} of {}", words::seconds(seconds), words::seconds(self.seconds()))
    }
}

fn sources_of(spool_sources: &[Vec<SourceId>], input: &Input) -> Vec<SourceId> {
    match &input.rows {
        Rows::Spool(spool) => spool_sources[spool.0 as usize].clone(),
        Rows::Table(read) => vec![read.source],
        Rows::Unit | Rows::Empty(_) => Vec::new(),
    }
}

/// For each spool, the tables whose rows are in it.
pub(super) fn spool_sources(planned: &Planned) -> Vec<Vec<SourceId>> {
    let physical = &planned.physical;
    let mut spool_sources = vec![Vec::new(); physical.spools.len()];
    for step in &physical.steps {
        let Destination::Spool(spool) = step.destination else { continue };
        let read = step.inputs.iter().flat_map(|input| sources_of(&spool_sources, input)).collect_vec();
        for written in [spool].into_iter().chain(physical[spool].split.as_ref().map(|split| split.spool)) {
            let sources = &mut spool_sources[written.0 as usize];
            sources.extend(&read);
            sources.sort();
            sources.dedup();
        }
    }
    spool_sources
}
