//! UNION ALL. It has no step of its own: the last step of each branch writes to the same spool.

use std::ptr;

use itertools::Itertools;
use spoolcast_algebra::{ColumnId, Id, Rel, Union};

use crate::cost::{Meter, StepShare, StepShares};
use crate::physical::algorithm::{Algorithm, Role};
use crate::physical::builder::{Builder, Built, Charged, Source};
use crate::physical::candidate::Candidate;
use crate::physical::costing::Costing;
use crate::physical::enforcers::piped;
use crate::physical::hash_key::HashKey;
use crate::physical::memo::{Memo, Required};
use crate::physical::placement::Placement;
use crate::physical::plan::Stage;
use crate::physical::row_set::{RowSet, Storage};
use crate::prepare::MemberId;
use crate::steps::Amps;

/// Each level takes a pass over all branches, and each branch may add a level. This keeps a long union's time linear.
const MOST_LEVELS_OF_SKEW: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(crate) struct UnionAll {
    pub member: MemberId,
    /// What every branch is hashed on, in the union's own columns.
    pub key: Option<HashKey>,
}

/// One way to get the rows of a branch.
struct Branch<'a> {
    piped: &'a Candidate<'a>,
    /// What it is hashed on, in the union's own columns.
    key: Option<HashKey>,
    /// Its excess rows beyond those of the least skewed way.
    avoidable_rows: f64,
}

/// Proposes the cheapest branches, those that are all hashed on one key, and those that keep within each level of skew.
pub(super) fn propose<'a>(memo: &mut impl Memo<'a>, member: MemberId, union: &Union, inputs: &[Id]) {
    let costing = memo.costing();
    let class = costing.prepared.class_of(member);
    let mut branches: Vec<Vec<Branch>> = Vec::with_capacity(inputs.len());
    for (&input, columns) in inputs.iter().zip(&union.branches) {
        let candidates = memo.winners(input, Required::Nothing);
        let least_excess = candidates.iter().map(|way| excess_rows(costing, &way.rows)).fold(f64::INFINITY, f64::min);
        let ways = candidates.iter().map(|input| Branch {
            piped: piped(costing, input),
            key: key_in_union(costing, class, union, columns, &input.rows),
            avoidable_rows: excess_rows(costing, &input.rows) - least_excess,
        });
        branches.push(ways.collect());
    }
    let keys = branches.iter().take(1).flatten().filter_map(|way| way.key).sorted().dedup();
    for key in keys {
        for combination in best_fitting(memo, &branches, |way| way.key == Some(key)) {
            memo.propose(UnionAll { member, key: Some(key) }, &combination);
        }
    }
    let levels = levels_to_try(branches.iter().flatten().map(|way| way.avoidable_rows));
    let within_levels = levels.flat_map(|level| best_fitting(memo, &branches, |way| way.avoidable_rows <= level));
    let identity = |combination: &Vec<&Candidate<'a>>| combination.iter().map(|&way| ptr::from_ref(way)).collect_vec();
    for combination in within_levels.unique_by(identity).collect_vec() {
        memo.propose(UnionAll { member, key: None }, &combination);
    }
}

/// The different levels of avoidable rows from the highest down to none, evenly thinned out if there are too many.
fn levels_to_try(avoidable_rows: impl Iterator<Item = f64>) -> impl Iterator<Item = f64> {
    let levels = avoidable_rows.filter(|&rows| rows > 0.0).sorted_by(|a, b| b.total_cmp(a)).dedup().collect_vec();
    let stride = levels.len().div_ceil(MOST_LEVELS_OF_SKEW).max(1);
    levels.into_iter().step_by(stride).chain([0.0])
}

/// The best combinations of one way for each branch, of the ways that fit.
fn best_fitting<'a>(
    memo: &impl Memo<'a>,
    branches: &[Vec<Branch<'a>>],
    fits: impl Fn(&Branch) -> bool,
) -> Vec<Vec<&'a Candidate<'a>>> {
    let fitting = |ways: &Vec<Branch<'a>>| ways.iter().filter(|way| fits(way)).map(|way| way.piped).collect();
    memo.best_combinations(&branches.iter().map(fitting).collect_vec())
}

/// The rows that skew puts on the fullest AMP, beyond its even share.
fn excess_rows(costing: &Costing, branch: &RowSet) -> f64 {
    let rows = branch.volume.total();
    let hot_share = if branch.placement.is_on_one_amp() { 1.0 } else { branch.placement.hot_share() };
    (rows * hot_share - (rows / costing.amps).max(1.0)).max(0.0)
}

/// The same for all branches together. Like tables are skewed by the same values and so on the same AMP, but look-ups
/// go to different ones (assumed).
fn excess_rows_of_all(costing: &Costing, branches: &[&RowSet]) -> f64 {
    let mut of_hashed = 0.0;
    let mut of_largest_look_up = 0.0f64;
    for branch in branches {
        if branch.placement.is_on_one_amp() {
            of_largest_look_up = of_largest_look_up.max(excess_rows(costing, branch));
        } else {
            of_hashed += excess_rows(costing, branch);
        }
    }
    of_largest_look_up.max(of_hashed)
}

/// What a branch with these `columns` is hashed on, if the union's readers can name it.
pub(crate) fn key_in_union(
    costing: &Costing,
    class: Id,
    union: &Union,
    columns: &[ColumnId],
    branch: &RowSet,
) -> Option<HashKey> {
    let symbols = costing.query.symbols;
    let in_union = |term| {
        let mut needed = renaming(costing, class, union, columns);
        let (output, _) = needed
            .find(|&(_, column)| costing.prepared.estimates.canonical(branch.class, symbols.read(column)) == term)?;
        Some(symbols.read(output))
    };
    costing.keys.map(branch.placement.key()?, in_union)
}

/// Each needed column of the union, with the one of a branch's `columns` that it copies.
fn renaming<'a>(
    costing: &'a Costing,
    class: Id,
    union: &'a Union,
    columns: &'a [ColumnId],
) -> impl Iterator<Item = (ColumnId, ColumnId)> {
    let needed = &costing.query.classes[class].needed;
    union.outputs.iter().copied().zip(columns.iter().copied()).filter(|&(output, _)| needed.contains(output))
}

impl Algorithm for UnionAll {
    fn role(&self) -> Role {
        Role::Union
    }

    /// No row moves, so the branches' skew stays.
    fn output(&self, costing: &Costing, inputs: &[&RowSet]) -> RowSet {
        let class = costing.prepared.class_of(self.member);
        let excess_rows = excess_rows_of_all(costing, inputs);
        let hot_share = costing.if_notable(1.0 / costing.amps + excess_rows / costing.prepared.rows(class));
        costing.row_set(class, Storage::Piped, costing.carry(Placement::new(self.key, Amps::All, hot_share), class))
    }

    fn charge(&self, _: &Costing, _: &mut Meter, _: &[&RowSet], _: &RowSet) {}

    fn build(&self, builder: &mut Builder, charged: Charged) -> Source {
        let costing = builder.costing;
        let Rel::UnionAll { union, .. } = costing.prepared.rel(self.member) else {
            unreachable!("the member is a union")
        };
        let rows_of = |branch: &Built| costing.prepared.rows(branch.rows.class);
        let fullest_of = |branch: &Built| rows_of(branch) / costing.amps + excess_rows(costing, &branch.rows);
        let all_rows: f64 = charged.inputs.iter().map(rows_of).sum();
        let all_fullest: f64 = charged.inputs.iter().map(fullest_of).sum();
        let mut steps = StepShares::new();
        for (mut branch, columns) in charged.inputs.into_iter().zip(&union.branches) {
            let renaming = renaming(costing, charged.output.class, union, columns).collect();
            builder.add_stage(&mut branch.source, Stage::Rename(renaming));
            steps.extend(branch.source.steps().iter().map(|share| StepShare {
                step: share.step,
                of_total: share.of_total * rows_of(&branch) / all_rows,
                of_fullest: share.of_fullest * fullest_of(&branch) / all_fullest,
            }));
        }
        Source::Steps(steps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_levels_are_all_tried_and_many_are_thinned_out() {
        assert_eq!(levels_to_try([0.0, 5.0, 9.0, 5.0].into_iter()).collect_vec(), [9.0, 5.0, 0.0]);
        let thinned = levels_to_try((0..=3200).map(f64::from)).collect_vec();
        assert_eq!(thinned, (0..=32).rev().map(|step| f64::from(100 * step)).collect_vec());
    }
}
