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

/// Proposes the cheapest branches, and for each key on which all can be hashed, the cheapest that are.
pub(super) fn propose<'a>(memo: &mut impl Memo<'a>, member: MemberId, union: &Union, inputs: &[Id]) {
    let costing = memo.costing();
    let class = costing.prepared.class_of(member);
    let mut branches: Vec<Vec<(Option<HashKey>, &Candidate)>> = Vec::with_capacity(inputs.len());
    for (&input, columns) in inputs.iter().zip(&union.branches) {
        let candidates = memo.winners(input, Required::Nothing).iter();
        let keyed =
            candidates.map(|input| (key_in_union(costing, class, union, columns, &input.rows), piped(costing, input)));
        branches.push(keyed.collect());
    }
    let keys = branches.iter().take(1).flatten().filter_map(|&(key, _)| key).sorted().dedup();
    for key in keys.map(Some).chain([None]) {
        let fitting = |branch: &Vec<(Option<HashKey>, &'a Candidate<'a>)>| {
            branch.iter().filter(|(own, _)| key.is_none() || *own == key).map(|&(_, input)| input).collect()
        };
        for combination in memo.best_combinations(&branches.iter().map(fitting).collect_vec()) {
            memo.propose(UnionAll { member, key }, &combination);
        }
    }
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

    fn output(&self, costing: &Costing, _: &[&RowSet]) -> RowSet {
        let class = costing.prepared.class_of(self.member);
        costing.row_set(class, Storage::Piped, costing.carry(Placement::new(self.key, Amps::All, 0.0), class))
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
