//! How much of a plan still holds on another catalog, and doing only the rest again.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Instant;

use spoolcast_algebra::{Action, Name, Query, Rel, TableId};
use spoolcast_catalog::{Catalog, Object, System, calendar};
use spoolcast_model::{Estimator, Relation};

use super::planning::{Planned, Planner};
use crate::input::Result;

/// What of a plan holds, each with all that comes before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reuse {
    /// A definition has changed, or the search itself read sizes that have.
    Nothing,
    Space,
    Estimates,
    Plan,
}

impl Reuse {
    pub fn of(old: &Planned, catalog: &Catalog) -> Self {
        match Self::of_tables(tables_of(&old.space), &old.catalog, catalog) {
            Self::Space if old.record.read_sizes => Self::Nothing,
            reuse => reuse,
        }
    }

    /// For a statement on `tables`, whose search read no sizes.
    pub fn of_tables(tables: impl Iterator<Item = TableId>, old: &Catalog, new: &Catalog) -> Self {
        let (before, after) = (&old.system, &new.system);
        let of_system = match () {
            () if same(before, after) => Self::Plan,
            () if !reads_alike(before, after) => return Self::Nothing,
            () if (before.default_rows, before.recursion_depth) != (after.default_rows, after.recursion_depth) => {
                Self::Space
            }
            () => Self::Estimates,
        };
        let of_table = |id: TableId| match () {
            () if !has_table(new, old, id) || !same(old.table(id), new.table(id)) => Self::Nothing,
            () if !same(old.statistics(id), new.statistics(id)) => Self::Space,
            () => Self::Plan,
        };
        tables.map(of_table).fold(of_system, Self::min)
    }
}

/// Whether an id of `old` stands for the table of the same name in `new`. The built-in calendar is in every catalog.
pub(crate) fn has_table(new: &Catalog, old: &Catalog, id: TableId) -> bool {
    id == calendar::DATES || matches!(new.stored(&old.table(id).name), Some(&Object::Table(found)) if found == id)
}

fn same<T: PartialEq>(a: &Arc<T>, b: &Arc<T>) -> bool {
    Arc::ptr_eq(a, b) || a == b
}

/// Whether SQL means the same on two systems.
pub(crate) fn reads_alike(a: &System, b: &System) -> bool {
    (a.mode, a.charset, a.today) == (b.mode, b.charset, b.today)
}

/// The table that a statement writes.
pub(crate) fn target_of<Rels>(query: &Query<Rels>) -> Option<TableId> {
    match query.action {
        Action::Insert { table, .. } => Some(table),
        Action::Update { target, .. } | Action::Delete { target, .. } | Action::Merge { target, .. } => {
            Some(query.symbols[target].table)
        }
        Action::Select { .. } | Action::CollectStatistics { .. } => None,
    }
}

/// The tables that a statement reads or writes, some perhaps twice.
pub(crate) fn tables_of<Rels>(query: &Query<Rels>) -> impl Iterator<Item = TableId> {
    query.symbols.sources().iter().map(|source| source.table).chain(target_of(query))
}

impl Planner {
    /// Plans on the space of `old`, which must hold.
    pub(crate) fn reuse(&self, old: &Planned, catalog: &Catalog, reuse: Reuse) -> Result<Planned> {
        let (start, space, record) = (Instant::now(), old.space.clone(), old.record.clone());
        let prepared = if reuse >= Reuse::Estimates { old.prepared.clone() } else { self.prepare(&space, catalog) };
        let physical = prepared.extract_with(&catalog.system, &self.options)?;
        Ok(Planned {
            catalog: catalog.clone(),
            space,
            prepared,
            physical,
            record,
            seconds: start.elapsed().as_secs_f64(),
        })
    }

    pub(crate) fn with_selectivities<'a>(
        &self,
        shares: impl Iterator<Item = (&'a str, f64)>,
        catalog: &Catalog,
    ) -> Cow<'_, Self> {
        let shares: Vec<_> = shares.map(|(alias, share)| (Name::new(alias), share)).collect();
        if shares.is_empty() {
            return Cow::Borrowed(self);
        }
        let estimator = Selectivities { shares, catalog: catalog.clone(), others: self.estimator.clone() };
        Cow::Owned(self.clone().with_estimator(estimator))
    }
}

/// The share of some tables' rows that their own conditions keep.
struct Selectivities {
    /// By alias or table name; the last one counts.
    shares: Vec<(Name, f64)>,
    catalog: Catalog,
    others: Option<Arc<dyn Estimator>>,
}

impl Selectivities {
    fn own(&self, relation: &Relation) -> Option<f64> {
        let (space, mut class) = (relation.space, relation.class);
        (relation.is_join && relation.aliases.len() == 1).then_some(())?;
        let source = loop {
            match &space.rels.members(class)[0] {
                Rel::Scan(source) => break &space.symbols[*source],
                rel => class = *rel.inputs().first().filter(|_| rel.inputs().len() == 1)?,
            }
        };
        let (_, share) =
            self.shares.iter().rev().find(|(name, _)| name == source.label() || *name == source.name.name)?;
        Some(share * self.catalog.statistics(source.table).row_count().unwrap_or(self.catalog.system.default_rows))
    }
}

impl Estimator for Selectivities {
    fn rows(&self, relation: &Relation, estimate: f64) -> Option<f64> {
        self.own(relation).or_else(|| self.others.as_ref()?.rows(relation, estimate))
    }

    fn skew(&self, relation: &Relation, keys: &[spoolcast_algebra::ScalarId]) -> Option<f64> {
        self.others.as_ref()?.skew(relation, keys)
    }
}
