//! The decisions that build on a design: further levels of partitioning, compression, and join indexes.

use std::ops::{ControlFlow, Range};

use itertools::{Itertools, iproduct};
use spoolcast_catalog::{Catalog, Lifetime};

use super::candidates::{Decision, UNCHANGED};
use super::pricing::{Pick, PricedDesign};
use super::search::{DesignSearch, FEW_STATEMENTS, Move};
use super::usage::Usage;
use super::{Aspect, compression, join_indexes, levels};
use crate::input::Result;
use crate::whatif::change::{Change, TableChange};
use crate::whatif::progress::{Progress, tell};

/// The second alternative of a join index's decision. The first is to do without it.
const WITH_THE_INDEX: usize = 1;

/// Every change to a table's rows is made again in each of its join indexes, so it gets no more than this (assumed).
const MOST_NEW_JOIN_INDEXES: usize = 4;
/// The share of the progress that each of the four stages takes.
const STAGE_SHARE: f64 = 0.25;

/// Makes a decision about a table, given the catalog in which it has its design so far.
type Refiner = fn(&Usage, usize, &Catalog) -> Decision;

/// What a join index would do to a design if it were the only one added.
struct Prospect {
    pick: Pick,
    gain: f64,
    bytes: f64,
}

impl DesignSearch<'_> {
    /// Each stage draws its candidates from the design that the stages before it have left.
    pub fn refine(&mut self, first: PricedDesign, progress: Progress) -> Result<PricedDesign> {
        let mut report = |stage: f64, share: f64| -> ControlFlow<()> { progress((stage + share) * STAGE_SHARE) };
        let earlier_decisions = first.choices.len();
        let design = self.add_levels(first, &mut |share| report(0.0, share))?;
        let design = self.add_compression(design, &mut |share| report(1.0, share))?;
        let design = self.add_join_indexes(design, &mut |share| report(2.0, share))?;
        if design.choices[earlier_decisions..].iter().all(|&choice| choice == UNCHANGED) {
            return Ok(design);
        }
        // A later choice may have left an earlier one with nothing to do.
        let taken = design.choices.iter().positions(|&choice| choice != UNCHANGED);
        let undoings = taken.rev().map(|decision| vec![(decision, UNCHANGED)]).collect_vec();
        self.descend(design, &undoings, &mut |share| report(3.0, share))
    }

    /// Adds a decision about each permanent table.
    fn add_for_tables(&mut self, aspect: Aspect, refiner: Refiner, design: &mut PricedDesign) -> Result<Range<usize>> {
        let usage = self.pricer.usage;
        let mut decisions = Vec::new();
        for (table, used) in usage.tables.iter().enumerate() {
            let is_plain = !used.is_ambiguous && !used.table().column_partitioned;
            if self.pricer.options.allows(aspect) && is_plain && used.table().lifetime == Lifetime::Permanent {
                let picks = self.pricer.own_picks(&design.choices, table).collect_vec();
                decisions.push(refiner(usage, table, &used.catalog_after(self.pricer.changes_of_picks(&picks))?));
            }
        }
        decisions.retain(|decision| decision.is_open(usage, self.pricer.options));
        Ok(self.add(decisions, design))
    }

    fn single_moves(&self, decisions: Range<usize>) -> Vec<Move> {
        decisions.flat_map(|decision| self.picks_at(decision)).map(|pick| vec![pick]).collect()
    }

    /// For a table of few statements, each level is also tried under each other first level.
    fn add_levels(&mut self, mut design: PricedDesign, progress: Progress) -> Result<PricedDesign> {
        let added = self.add_for_tables(Aspect::MultilevelPartitioning, levels::decision, &mut design)?;
        let mut moves = self.single_moves(added.clone());
        for decision in added.filter(|&decision| self.pricer.decisions[decision].members.len() <= FEW_STATEMENTS) {
            let mut first_levels = self.picks_about(self.pricer.decisions[decision].tables[0], Aspect::Partitioning);
            first_levels.retain(|&pick| {
                let last = self.pricer.alternative(pick).changes.last();
                matches!(last, Some(Change::Table { change: TableChange::Partitioning(Some(_)), .. }))
            });
            moves.extend(
                iproduct!(first_levels, self.picks_at(decision).skip(1).collect_vec())
                    .map(|(first, next)| vec![first, next]),
            );
        }
        self.descend(design, &moves, progress)
    }

    fn add_compression(&mut self, mut design: PricedDesign, progress: Progress) -> Result<PricedDesign> {
        let of_values = self.add_for_tables(Aspect::ValueCompression, compression::of_values, &mut design)?;
        let of_blocks = self.add_for_tables(Aspect::BlockCompression, compression::of_blocks, &mut design)?;
        let moves = self.single_moves(of_values.start..of_blocks.end);
        self.descend(design, &moves, progress)
    }

    /// Space makes this a knapsack. It is filled once by gain and, if any design has been short of space, once by gain for a byte.
    fn add_join_indexes(&mut self, mut design: PricedDesign, progress: Progress) -> Result<PricedDesign> {
        if !self.pricer.options.allows(Aspect::JoinIndex) {
            return Ok(design);
        }
        let designed = self.pricer.scenario.with(self.pricer.changes(&design.choices).cloned())?;
        let decisions = join_indexes::decisions(&designed, self.pricer.usage, self.pricer.options);
        let added = self.add(decisions, &mut design);
        let mut prospects = Vec::new();
        for (done, decision) in added.clone().enumerate() {
            tell(progress, done as f64 / added.len() as f64)?;
            prospects.extend(self.prospect(&design, (decision, WITH_THE_INDEX)));
        }

        prospects.sort_by(|a, b| b.gain.total_cmp(&a.gain));
        let by_gain = self.take_in_turn(design.clone(), &prospects, progress)?;
        if !self.is_short_of_space {
            return Ok(by_gain);
        }
        prospects.sort_by(|a, b| (b.gain / b.bytes).total_cmp(&(a.gain / a.bytes)));
        let by_yield = self.take_in_turn(design, &prospects, progress)?;
        Ok(if self.is_better(&by_yield, &by_gain) { by_yield } else { by_gain })
    }

    /// Costs only the statements that the index was drawn from.
    fn prospect(&mut self, from: &PricedDesign, pick: Pick) -> Option<Prospect> {
        let mut design = self.pricer.price_upkeep(from.choices_after(&[pick]), from.costs.clone())?;
        if !self.fits(&design) {
            return None;
        }
        let members = self.pricer.alternative(pick).members.iter().copied().collect_vec();
        self.pricer.cost_members(&mut design, &members);
        let prospect = Prospect { pick, gain: from.total() - design.total(), bytes: design.bytes - from.bytes };
        self.is_better(&design, from).then_some(prospect)
    }

    fn take_in_turn(
        &mut self,
        mut design: PricedDesign,
        prospects: &[Prospect],
        progress: Progress,
    ) -> Result<PricedDesign> {
        for &Prospect { pick, .. } in prospects {
            tell(progress, 1.0)?;
            let has_room = |&table: &usize| {
                let all = self.pricer.picks_for(&design.choices, table).count();
                all - self.pricer.own_picks(&design.choices, table).count() < MOST_NEW_JOIN_INDEXES
            };
            if self.pricer.decisions[pick.0].tables.iter().all(has_room)
                && let Some(better) = self.improve(&design, &vec![pick])
            {
                design = better;
            }
        }
        Ok(design)
    }
}
