//! The design advisor: primary indexes, partitioning, secondary indexes, character sets and statistics for a workload.

mod candidates;
mod ranges;
mod search;
mod text;
mod upkeep;
mod usage;

use std::ops::ControlFlow;

use itertools::{Itertools, izip};
use serde::{Deserialize, Serialize};
use spoolcast_algebra::ObjectName;
use spoolcast_catalog::{Lifetime, Table};

use super::change::{Change, TOLERATED_SKEW};
use super::comparison::{Comparison, Difference, TOLERANCE};
use super::migration::{Migration, comment};
use super::progress::{Progress, tell};
use super::scenario::Scenario;
use crate::input::{Error, ErrorKind, Result};
use crate::planner::{Planned, UnreadCode};
use search::{Priced, Search};
use usage::Usage;

/// A part of a physical design.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Aspect {
    PrimaryIndex,
    Partitioning,
    SecondaryIndex,
    CharacterSet,
    Statistics,
}

/// What the advisor may change, and what that may cost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DesignOptions {
    pub aspects: Vec<Aspect>,
    /// Tables to leave alone.
    pub keep: Vec<String>,
    /// The share of its rows that each table gains by loads for each run of the workload, unless the workload writes it.
    pub churn: f64,
    /// The share by which the tables' permanent space may grow.
    pub storage: f64,
    /// The most rows that a new primary index may put on one AMP, over the mean.
    pub skew: f64,
    /// The share that each change must save of what the statements it could help cost, each counted at their median.
    pub least_gain: f64,
    /// With no more designs than this, all are tried.
    pub exhaustive_up_to: u64,
}

impl Default for DesignOptions {
    fn default() -> Self {
        use Aspect::*;
        let aspects = vec![PrimaryIndex, Partitioning, SecondaryIndex, CharacterSet, Statistics];
        Self {
            aspects,
            keep: Vec::new(),
            churn: 0.01,
            storage: 0.5,
            skew: TOLERATED_SKEW,
            least_gain: 0.01,
            exhaustive_up_to: 5000,
        }
    }
}

/// A physical design, and what it is predicted to gain. Costs are in the unit of the objective.
#[derive(Clone, Debug, Serialize)]
pub struct Design {
    /// The greatest gain first, then the statistics that cannot be priced.
    pub proposals: Vec<Proposal>,
    /// The changes of all proposals, in the order in which to make them.
    pub changes: Vec<Change>,
    /// Each statement before and after.
    pub comparison: Comparison,
    /// The cost of the assumed loads, before and after.
    pub loads: [f64; 2],
    /// The permanent space of the workload's tables in bytes, before and after.
    pub storage: [f64; 2],
    #[serde(flatten)]
    pub migration: Migration,
    /// Whether every design among the candidates was tried.
    pub exhaustive: bool,
    /// How many plans the search made.
    pub plans: usize,
    pub notes: Vec<String>,
}

/// One decision of a design.
#[derive(Clone, Debug, Serialize)]
pub struct Proposal {
    pub aspect: Aspect,
    pub changes: Vec<Change>,
    /// The changes in words.
    pub summary: String,
    /// What the design would lose without it, loads included. Unknown where the others depend on it, and for
    /// statistics of which nothing is known until they are collected.
    pub gain: Option<f64>,
    /// What it saves if no other proposal is taken.
    pub gain_alone: Option<f64>,
    /// The permanent space that it adds.
    pub bytes: f64,
    /// The statements that would be cheaper without it.
    pub worse: Vec<String>,
}

impl DesignOptions {
    fn keeps(&self, table: &Table) -> bool {
        let is_system = table.name.database.as_ref().is_some_and(|it| it.is("Sys_Calendar"));
        is_system || self.keep.iter().any(|name| is_called(table, name))
    }

    fn check(&self, usage: &Usage) -> Result<()> {
        let bounds = [
            ("churn", self.churn, 0.0..=100.0),
            ("storage", self.storage, 0.0..=f64::INFINITY),
            ("skew", self.skew, 1.0..=f64::INFINITY),
            ("least_gain", self.least_gain, 0.0..=0.9),
        ];
        if let Some((name, value, range)) = bounds.iter().find(|(_, value, range)| !range.contains(value)) {
            return Err(Error::usage(format!(
                "`{name}` must be from {} to {}, not {value}",
                range.start(),
                range.end()
            )));
        }
        match self.keep.iter().find(|name| !usage.tables.iter().any(|used| is_called(used.table(), name))) {
            Some(name) => Err(Error::new(ErrorKind::Name, format!("the workload uses no table `{name}`"))),
            None => Ok(()),
        }
    }
}

fn is_called(table: &Table, name: &str) -> bool {
    let name = ObjectName::from(name);
    name.name == table.name.name && (name.database.is_none() || name.database == table.name.database)
}

impl Proposal {
    fn new(aspect: Aspect, changes: Vec<Change>) -> Self {
        let summary = changes.iter().join("; ");
        Self { aspect, changes, summary, gain: None, gain_alone: None, bytes: 0.0, worse: Vec::new() }
    }
}

impl Scenario {
    /// Searches for the design under which the workload and its loads cost least.
    pub fn design(&self, options: &DesignOptions) -> Result<Design> {
        self.design_watched(options, &mut |_| ControlFlow::Continue(()))
    }

    /// The same, with reports of its progress.
    pub fn design_watched(&self, options: &DesignOptions, progress: Progress) -> Result<Design> {
        let statements = self.rerun.statements();
        let unread = UnreadCode::of(&statements);
        let blind = Usage::of(self, &unread);
        options.check(&blind)?;
        let statistics = candidates::statistics(&blind, options);
        let known = statistics.iter().filter(|(_, is_known)| *is_known).map(|(change, _)| change.clone()).collect_vec();

        // Designs are compared on all that is known of the rows, whether Teradata has been told it or not.
        let informed = self.with(known.clone())?;
        let usage = Usage::of(&informed, &unread);
        let mut search = Search::new(&informed, &usage, options)?;
        let (unchanged, exhaustive) = (search.unchanged(), search.size() <= options.exhaustive_up_to as f64);
        let best = if exhaustive { search.exhaustive(progress)? } else { search.local(progress)? };

        let mut changes = search.changes(&best.state).cloned().collect_vec();
        let after = informed.with(changes.clone())?;
        let taken = (0..best.state.len()).filter(|&at| best.state[at] > 0);
        let mut proposals = taken.map(|at| informed.attribute(&mut search, at, &best)).collect_vec();
        for (change, is_known) in &statistics {
            tell(progress, 1.0)?;
            let others = known.iter().filter(|other| *other != change).chain(&changes).cloned();
            let without = is_known.then(|| self.with(others)?.priced_in(&after)).transpose()?;
            let gain = without.map(|plans| compare(&plans, &after)).map(|it| it.before() - it.after());
            proposals.push(Proposal { gain, ..Proposal::new(Aspect::Statistics, vec![change.clone()]) });
        }
        let rank = |it: &Proposal| it.gain.unwrap_or(if it.aspect == Aspect::Statistics { f64::MIN } else { f64::MAX });
        proposals.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
        changes.extend(statistics.into_iter().map(|(change, _)| change));
        let mut notes = text::notes(&usage, options, &changes, &unread);
        if search.is_short_of_space && best.state == unchanged.state {
            let share = spoolcast_report::words::percent(options.storage);
            notes.push(format!("designs that take over {share} more space were not tried (`storage`)"));
        }
        notes.extend(search.declined.iter().map(|why| format!("a change that would pay is not proposed: {why}")));
        let migration = migration(&blind, &changes, &mut notes)?;
        Ok(Design {
            comparison: compare(&self.priced_in(&informed)?, &after),
            loads: [unchanged.load, best.load],
            storage: [unchanged.bytes, best.bytes],
            migration,
            notes,
            plans: search.plans,
            proposals,
            changes,
            exhaustive,
        })
    }

    /// What one decision of the best design is worth.
    fn attribute(&self, search: &mut Search, at: usize, best: &Priced) -> Proposal {
        let (unchanged, decision) = (search.unchanged(), &search.decisions[at]);
        let proposal = Proposal::new(decision.aspect, decision.options[best.state[at]].changes.clone());
        let (mut alone, mut without) = (unchanged.state.clone(), best.state.clone());
        (alone[at], without[at]) = (best.state[at], 0);
        let (alone, without) = (search.price(alone), search.price(without));
        let costs = without.iter().flat_map(|without| izip!(self.members(), &without.costs, &best.costs));
        let worse = costs.filter(|&(_, without, with)| *with > (1.0 + TOLERANCE) * without);
        Proposal {
            worse: worse.map(|(member, ..)| member.name.clone()).collect(),
            gain: without.as_ref().map(|without| without.total() - best.total()),
            gain_alone: alone.map(|alone| unchanged.total() - alone.total()),
            bytes: without.map_or(0.0, |without| best.bytes - without.bytes),
            ..proposal
        }
    }
}

fn compare(before: &[Planned], after: &Scenario) -> Comparison {
    let statements = after.iter().zip(before).map(|((member, after), before)| Difference::new(member, before, after));
    Comparison { objective: after.objective(), statements: statements.collect() }
}

/// Each table is changed in a catalog that has it, which the last need not be.
fn migration(usage: &Usage, changes: &[Change], notes: &mut Vec<String>) -> Result<Migration> {
    let mut all = Migration::default();
    let mut definitions = Vec::new();
    for used in usage.tables.iter().sorted_by_key(|used| used.id) {
        let own = match used.migration(changes)? {
            Ok(own) => own,
            Err(decline) => {
                let table = &used.table().name;
                notes.push(format!("the DDL and the migration leave out the design of `{table}`: {decline}"));
                used.migration(changes.iter().filter(|change| is_of_statistics(change)))?.unwrap_or_default()
            }
        };
        if own.ddl.is_empty() {
            continue;
        }
        // The session that migrates has no volatile tables: their statements belong in the user's script.
        if used.table().lifetime == Lifetime::Volatile {
            all.steps.push(comment(&format!("For the script that creates {}:\n{}", used.table().name.name, own.ddl)));
        } else {
            all.steps.extend(own.steps);
        }
        definitions.push(own.ddl);
        all.risks.extend(own.risks);
    }
    all.ddl = definitions.join("\n\n");
    Ok(all)
}

fn is_of_statistics(change: &Change) -> bool {
    matches!(change, Change::Table { change, .. } if !change.is_design())
}
