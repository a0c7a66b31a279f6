//! Every plan of each operator but a join.

use itertools::Itertools;
use spoolcast_algebra::{ColumnSet, Id, Rel, ScalarId, Union};

use super::{BruteForce, Plans};
use crate::physical::enforcers::piped;
use crate::physical::operators::constants::Constants;
use crate::physical::operators::distinct::SortDistinct;
use crate::physical::operators::stage::ApplyStage;
use crate::physical::operators::sum::{Gathering, Sum};
use crate::physical::operators::table::ReadTable;
use crate::physical::operators::top::TopStep;
use crate::physical::operators::union::{UnionAll, key_in_union};
use crate::physical::operators::window::WindowStep;
use crate::physical::{Candidate, HashKey, Route};
use crate::prepare::MemberId;

impl<'a> BruteForce<'a> {
    pub(super) fn plans_of(&self, member: MemberId) -> Plans<'a> {
        match *self.costing.prepared.rel(member) {
            _ if !self.costing.prepared.is_eligible(member) => Vec::new(),
            Rel::Join { .. } => self.joins(member),
            Rel::Scan(_) => self.table_reads(member, &[]),
            Rel::Unit | Rel::Filter { condition: ScalarId::FALSE, .. } => vec![self.apply(Constants(member), &[])],
            Rel::Filter { input, .. }
            | Rel::Project { input, .. }
            | Rel::Keep { input, .. }
            | Rel::View { input, .. } => self.plans(input).flat_map(|plan| self.stages(member, plan)).collect(),
            Rel::Aggregate { ref grouping, input } => {
                let mut plans = self.sums(member, input, Some(&grouping.keys));
                if grouping.calls.is_empty() && !grouping.keys.is_empty() {
                    let spools = self.spools_of_groups(input, &grouping.keys);
                    plans.extend(spools.into_iter().map(|spool| self.apply(SortDistinct(member), &[spool])));
                }
                plans
            }
            Rel::Rollup { input, .. } => self.sums(member, input, None),
            Rel::Window { ref window, input } => self.windows(member, input, &window.partition),
            Rel::Top { input, .. } => {
                self.in_place(input).into_iter().map(|plan| self.apply(TopStep(member), &[plan])).collect()
            }
            Rel::UnionAll { ref union, ref inputs } => self.unions(member, union, inputs),
            Rel::Sample { .. } | Rel::Shared(_) => unreachable!("no case samples or spools a definition"),
        }
    }

    fn table_reads(&self, member: MemberId, inputs: &[&'a Candidate<'a>]) -> Plans<'a> {
        let table = self.costing.prepared.table_read_by(member).unwrap();
        table.paths().map(|path| self.apply(ReadTable { member, path }, inputs)).collect()
    }

    fn stages(&self, member: MemberId, input: &'a Candidate<'a>) -> Plans<'a> {
        if input.rows.table().is_some() && self.costing.prepared.table_read_by(member).is_some() {
            return self.table_reads(member, &[input]);
        }
        vec![self.apply(ApplyStage(member), &[input])]
    }

    /// Whether rows that agree on some columns are on one AMP.
    fn has_groups_together(&self, plan: &Candidate, columns: &ColumnSet) -> bool {
        let placement = &plan.rows.placement;
        self.costing.lie_together(placement, self.costing.key_of(plan.rows.class, columns))
    }

    /// New spools in which rows that agree on some columns are on one AMP.
    pub(super) fn spools_of_groups(&self, class: Id, columns: &ColumnSet) -> Plans<'a> {
        let hashed = self.spools(class, Route::Hashed(self.costing.key_of(class, columns)));
        let spools = self.spools(class, Route::Local).into_iter().chain(hashed);
        spools.filter(|spool| self.has_groups_together(spool, columns)).collect()
    }

    fn sums(&self, member: MemberId, input: Id, keys: Option<&ColumnSet>) -> Plans<'a> {
        let gatherings = [Gathering::Local, Gathering::PartialGroups, Gathering::RawRows];
        let is_right = |&(plan, gathering): &(&Candidate, Gathering)| match gathering {
            Gathering::Local => keys.is_some_and(|keys| self.has_groups_together(plan, keys)),
            Gathering::PartialGroups => true,
            Gathering::RawRows => keys.is_some_and(|keys| !keys.is_empty()),
        };
        let ways = self.in_place(input).into_iter().cartesian_product(gatherings).filter(is_right);
        ways.map(|(plan, gathering)| self.apply(Sum { member, gathering }, &[plan])).collect()
    }

    fn windows(&self, member: MemberId, input: Id, partition: &ColumnSet) -> Plans<'a> {
        let hashed = self.spools(input, Route::Hashed(self.costing.key_of(input, partition)));
        let together = self.in_place(input).into_iter().chain(hashed);
        let together = together.filter(|plan| self.has_groups_together(plan, partition));
        let local = together.map(|plan| self.apply(WindowStep { member, is_global: false }, &[plan]));
        let spread = self.spools(input, Route::Scattered).into_iter();
        local.chain(spread.map(|plan| self.apply(WindowStep { member, is_global: true }, &[plan]))).collect()
    }

    fn unions(&self, member: MemberId, union: &Union, inputs: &[Id]) -> Plans<'a> {
        let class = self.costing.prepared.class_of(member);
        let each_branch =
            inputs.iter().map(|&input| self.plans(input).map(|plan| piped(self.costing, plan)).collect_vec());
        let unite = |branches: Plans<'a>| {
            let keys = branches.iter().zip(&union.branches);
            let mut keys =
                keys.map(|(branch, columns)| key_in_union(self.costing, class, union, columns, &branch.rows));
            let key: Option<HashKey> = keys.all_equal_value().ok().flatten();
            [key, None].map(|key| self.apply(UnionAll { member, key }, &branches))
        };
        each_branch.multi_cartesian_product().flat_map(unite).collect()
    }
}
