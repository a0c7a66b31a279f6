//! The price of a design: its statements, its loads and its space. Only what a change touches is planned again.

use std::collections::HashMap;

use itertools::Itertools;

use super::DesignOptions;
use super::candidates::{Alternative, Decision, UNCHANGED};
use super::upkeep::Upkeep;
use super::usage::Usage;
use crate::input::Result;
use crate::whatif::change::Change;
use crate::whatif::scenario::{Scenario, each};

/// A decision, and the alternative that is taken there.
pub(super) type Pick = (usize, usize);

#[derive(Clone)]
pub(super) struct PricedDesign {
    /// The alternative that is taken at each decision.
    pub choices: Vec<usize>,
    /// Each member's weighted cost.
    pub costs: Vec<f64>,
    /// The cost of the assumed loads.
    pub load: f64,
    /// The permanent space.
    pub bytes: f64,
}

impl PricedDesign {
    pub fn total(&self) -> f64 {
        self.costs.iter().sum::<f64>() + self.load
    }

    /// Its choices, but for these.
    pub fn choices_after(&self, picks: &[Pick]) -> Vec<usize> {
        let mut choices = self.choices.clone();
        for &(decision, alternative) in picks {
            choices[decision] = alternative;
        }
        choices
    }
}

pub(super) struct DesignPricer<'a> {
    scenario: &'a Scenario,
    pub usage: &'a Usage,
    pub decisions: &'a [Decision],
    pub options: &'a DesignOptions,
    /// For each table, the decisions that are about it.
    pub decisions_of_table: Vec<Vec<usize>>,
    /// Each table as it is.
    present_upkeeps: Vec<Upkeep>,
    /// By table and the picks that change it; `None` where those are illegal or too skewed.
    known_upkeeps: HashMap<(usize, Vec<Pick>), Option<Upkeep>>,
    /// By member and the picks that change its tables.
    known_costs: HashMap<(usize, Vec<Pick>), f64>,
    pub plans_made: usize,
}

impl<'a> DesignPricer<'a> {
    pub fn new(
        scenario: &'a Scenario,
        usage: &'a Usage,
        decisions: &'a [Decision],
        options: &'a DesignOptions,
    ) -> Result<Self> {
        let mut decisions_of_table = vec![Vec::new(); usage.tables.len()];
        for (index, decision) in decisions.iter().enumerate() {
            for &table in &decision.tables {
                decisions_of_table[table].push(index);
            }
        }
        let present_costs = scenario.iter().map(|(member, planned)| member.weight * planned.cost());
        Ok(Self {
            scenario,
            usage,
            decisions,
            options,
            decisions_of_table,
            present_upkeeps: usage.tables.iter().map(|used| Upkeep::of(used, [], options.churn)).try_collect()?,
            known_upkeeps: HashMap::new(),
            known_costs: present_costs.enumerate().map(|(member, cost)| ((member, Vec::new()), cost)).collect(),
            plans_made: 0,
        })
    }

    pub fn alternative(&self, (decision, alternative): Pick) -> &'a Alternative {
        &self.decisions[decision].alternatives[alternative]
    }

    /// All the changes of a design, in the order in which to make them.
    pub fn changes(&self, choices: &[usize]) -> impl Iterator<Item = &'a Change> {
        choices.iter().copied().enumerate().flat_map(|pick| &self.alternative(pick).changes)
    }

    pub fn changes_of_picks(&self, picks: &[Pick]) -> impl Iterator<Item = &'a Change> {
        picks.iter().flat_map(|&pick| &self.alternative(pick).changes)
    }

    /// Those of a design's choices that change one of some tables.
    pub fn picks_for(&self, choices: &[usize], tables: &[usize]) -> Vec<Pick> {
        let decisions = tables.iter().flat_map(|&table| &self.decisions_of_table[table]);
        decisions
            .filter(|&&decision| choices[decision] != UNCHANGED)
            .map(|&decision| (decision, choices[decision]))
            .collect()
    }

    pub fn present_bytes(&self) -> f64 {
        self.present_upkeeps.iter().fold(0.0, |bytes, upkeep| bytes + upkeep.bytes)
    }

    /// The design that changes nothing.
    pub fn unchanged(&self) -> PricedDesign {
        PricedDesign {
            choices: vec![UNCHANGED; self.decisions.len()],
            costs: (0..self.usage.member_count()).map(|member| self.known_costs[&(member, Vec::new())]).collect(),
            load: self.present_upkeeps.iter().fold(0.0, |load, upkeep| load + upkeep.load),
            bytes: self.present_bytes(),
        }
    }

    /// `None` for a design that is illegal or too skewed.
    pub fn price(&mut self, choices: Vec<usize>) -> Option<PricedDesign> {
        let members = (0..self.usage.member_count()).collect_vec();
        let mut design = self.price_upkeep(choices, vec![0.0; members.len()])?;
        self.cost_members(&mut design, &members);
        design.total().is_finite().then_some(design)
    }

    /// A design with its own loads and space. Its members have these `costs` until they are worked out.
    pub fn price_upkeep(&mut self, choices: Vec<usize>, costs: Vec<f64>) -> Option<PricedDesign> {
        let mut design = PricedDesign { choices, costs, load: 0.0, bytes: 0.0 };
        for table in 0..self.usage.tables.len() {
            let upkeep = self.upkeep(table, self.picks_for(&design.choices, &[table]))?;
            design.load += upkeep.load;
            design.bytes += upkeep.bytes;
        }
        Some(design)
    }

    fn upkeep(&mut self, table: usize, picks: Vec<Pick>) -> Option<Upkeep> {
        let key = (table, picks);
        if let Some(&known) = self.known_upkeeps.get(&key) {
            return known;
        }
        // A table that is skewed already may stay so.
        let most_skew = self.options.skew.max(self.present_upkeeps[table].skew);
        let upkeep = Upkeep::of(&self.usage.tables[table], self.changes_of_picks(&key.1), self.options.churn);
        let upkeep = upkeep.ok().filter(|upkeep| upkeep.skew <= most_skew);
        self.known_upkeeps.insert(key, upkeep);
        upkeep
    }

    /// Works out some members' costs. One that cannot be planned costs without end.
    pub fn cost_members(&mut self, design: &mut PricedDesign, members: &[usize]) {
        let key = |&member: &usize| (member, self.picks_for(&design.choices, &self.usage.tables_of[member]));
        let keys = members.iter().map(key).collect_vec();
        let unknown = keys.iter().filter(|key| !self.known_costs.contains_key(key)).cloned().collect_vec();
        if !unknown.is_empty() {
            let picks = unknown.iter().flat_map(|(_, picks)| picks).copied().sorted().dedup().collect_vec();
            let scenario = self.scenario;
            let script = scenario.script.with(self.changes_of_picks(&picks).cloned());
            let cost = |member: usize| {
                let planned = scenario.replan(script.as_ref().ok()?, member).ok()?;
                Some(scenario.members()[member].weight * planned.cost())
            };
            let costs = each(&unknown, |_, &(member, _)| cost(member).unwrap_or(f64::INFINITY));
            self.plans_made += unknown.len();
            self.known_costs.extend(unknown.into_iter().zip(costs));
        }
        for key @ (member, _) in &keys {
            design.costs[*member] = self.known_costs[key];
        }
    }
}
