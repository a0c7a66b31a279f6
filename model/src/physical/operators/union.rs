//! UNION ALL. It has no step of its own: the last step of each branch writes to the same spool.

use itertools::Itertools;
use spoolcast_algebra::{ColumnId, Id, Rel, Union};

use crate::cost::{Meter, StepShares};
use crate::physical::algorithm::{Algorithm, Role};
use crate::physical::builder::{Builder, Charged, Source};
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
    excess_rows: f64,
}

/// Proposes the cheapest branches, those that are all hashed on one key, and those that keep within each level of skew.
pub(super) fn propose<'a>(memo: &mut impl Memo<'a>, member: MemberId, union: &Union, inputs: &[Id]) {
    let costing = memo.costing();
    let class = costing.prepared.class_of(member);
    let mut branches: Vec<Vec<Branch>> = Vec::with_capacity(inputs.len());
    for (&input, columns) in inputs.iter().zip(&union.branches) {
        let ways = memo.winners(input, Required::Nothing).iter().map(|input| Branch {
            piped: piped(costing, input),
            key: key_in_union(costing, class, union, columns, &input.rows),
            excess_rows: excess_rows(costing, &input.rows),
        });
        branches.push(ways.collect());
    }
    let mut propose_fitting = |key, fits: &dyn Fn(&Branch) -> bool| {
        let fitting = |ways: &Vec<Branch<'a>>| ways.iter().filter(|way| fits(way)).map(|way| way.piped).collect();
        for combination in memo.best_combinations(&branches.iter().map(fitting).collect_vec()) {
            memo.propose(UnionAll { member, key }, &combination);
        }
    };
    for key in branches.iter().take(1).flatten().filter_map(|way| way.key).sorted().dedup() {
        propose_fitting(Some(key), &|way| way.key == Some(key));
    }
    for level in levels_of_skew(&branches) {
        propose_fitting(None, &|way| way.excess_rows <= level);
    }
}

/// The excess rows that the most skewed branch can have, from the most down.
fn levels_of_skew(branches: &[Vec<Branch>]) -> Vec<f64> {
    let least_of = |ways: &Vec<Branch>| ways.iter().map(|way| way.excess_rows).fold(f64::INFINITY, f64::min);
    let unavoidable = branches.iter().map(least_of).fold(0.0, f64::max);
    let levels = branches.iter().flatten().map(|way| way.excess_rows).filter(|&level| level >= unavoidable);
    levels.sorted_by(|a, b| b.total_cmp(a)).dedup().collect()
}

/// The rows that skew puts on the fullest AMP, beyond its even share.
fn excess_rows(costing: &Costing, branch: &RowSet) -> f64 {
    let rows = branch.volume.total();
    let hot_share = if branch.placement.is_on_one_amp() { 1.0 } else { branch.placement.hot_share() };
    (rows * hot_share - (rows / costing.amps).max(1.0)).max(0.0)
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

    /// No row moves, so the result is as skewed as its worst branch. Others are taken to be skewed on other AMPs.
    fn output(&self, costing: &Costing, inputs: &[&RowSet]) -> RowSet {
        let class = costing.prepared.class_of(self.member);
        let excess_rows = inputs.iter().map(|branch| excess_rows(costing, branch)).fold(0.0, f64::max);
        let hot_share = costing.if_notable(1.0 / costing.amps + excess_rows / costing.prepared.rows(class));
        costing.row_set(class, Storage::Piped, costing.carry(Placement::new(self.key, Amps::All, hot_share), class))
    }

    fn charge(&self, _: &Costing, _: &mut Meter, _: &[&RowSet], _: &RowSet) {}

    fn build(&self, builder: &mut Builder, charged: Charged) -> Source {
        let costing = builder.costing;
        let Rel::UnionAll { union, .. } = costing.prepared.rel(self.member) else {
            unreachable!("the member is a union")
        };
        let all_rows: f64 = charged.inputs.iter().map(|branch| costing.prepared.rows(branch.rows.class)).sum();
        let mut steps = StepShares::new();
        for (mut branch, columns) in charged.inputs.into_iter().zip(&union.branches) {
            let renaming = renaming(costing, charged.output.class, union, columns).collect();
            builder.add_stage(&mut branch.source, Stage::Rename(renaming));
            let part = costing.prepared.rows(branch.rows.class) / all_rows;
            steps.extend(branch.source.steps().iter().map(|&(step, share)| (step, share * part)));
        }
        Source::Steps(steps)
    }
}
