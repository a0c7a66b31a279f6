//! How much of a plan still holds on another catalog, and doing only the rest again.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Instant;

use spoolcast_algebra::{Name, Query, Rel, ScalarId, TableId};
use spoolcast_catalog::{Catalog, Object, System, calendar};
use spoolcast_model::{Estimator, Relation};

use super::planning::{Planned, Planner};
use crate::input::Result;

/// What of a plan holds, each with all that comes before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reuse {
    /// A definition has changed, or the search itself read sizes that have.
    Nothing,
    /// Statistics have changed.
    Space,
    /// Only the costs have.
    Estimates,
    /// Nothing that the statement reads has.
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
        let of_system = Self::of_system(&old.system, &new.system);
        if of_system == Self::Nothing || !same(&old.sparse_maps, &new.sparse_maps) {
            return Self::Nothing;
        }
        // A table and its join indexes lend each other statistics, and whether one is of use hangs on all its tables.
        let related = |id: TableId| {
            let indexes = old.table(id).join_indexes.iter();
            indexes.flat_map(|index| index.base_tables().chain([index.table])).chain([id])
        };
        tables.flat_map(related).map(|id| Self::of_table(id, old, new)).fold(of_system, Self::min)
    }

    fn of_system(old: &Arc<System>, new: &Arc<System>) -> Self {
        if same(old, new) {
            Self::Plan
        } else if !reads_alike(old, new) || !searches_alike(old, new) {
            Self::Nothing
        } else if old.default_rows != new.default_rows || old.recursion_depth != new.recursion_depth {
            Self::Space
        } else {
            Self::Estimates
        }
    }

    fn of_table(id: TableId, old: &Catalog, new: &Catalog) -> Self {
        if !has_table(new, old, id) || !same(old.table(id), new.table(id)) {
            Self::Nothing
        } else if !same(old.statistics(id), new.statistics(id)) {
            Self::Space
        } else {
            Self::Plan
        }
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

/// Whether the rules do the same on two systems.
fn searches_alike(a: &System, b: &System) -> bool {
    let read = |it: &System| (it.release, it.incremental_planning, it.incremental_planning_rows, it.search);
    read(a) == read(b)
}

/// The tables that a statement reads or writes, some perhaps twice.
pub(crate) fn tables_of<Rels>(query: &Query<Rels>) -> impl Iterator<Item = TableId> {
    query.symbols.sources().iter().map(|source| source.table).chain(query.target())
}

impl Planner {
    /// Plans on the space of `old`, which must hold.
    pub(crate) fn reuse(&self, old: &Planned, catalog: &Catalog, reuse: Reuse) -> Result<Planned> {
        let start = Instant::now();
        let prepared = if reuse >= Reuse::Estimates { old.prepared.clone() } else { self.prepare(&old.space, catalog) };
        let physical = prepared.extract_with(&catalog.system, &self.options)?;
        Ok(Planned {
            catalog: catalog.clone(),
            space: old.space.clone(),
            prepared,
            physical,
            record: old.record.clone(),
            seconds: start.elapsed().as_secs_f64(),
        })
    }

    /// This planner, where the conditions on some tables or aliases keep a given share of their rows.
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
    /// The rows of one table under its conditions, if it has a share.
    fn own(&self, relation: &Relation) -> Option<f64> {
        if !relation.is_join || relation.aliases.len() != 1 {
            return None;
        }
        let space = relation.space;
        let mut class = relation.class;
        let source = loop {
            let rel = &space.rels.members(class)[0];
            match (rel, rel.inputs()) {
                (Rel::Scan(source), _) => break &space.symbols[*source],
                (_, &[input]) => class = input,
                _ => return None,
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

    fn skew(&self, relation: &Relation, keys: &[ScalarId]) -> Option<f64> {
        self.others.as_ref()?.skew(relation, keys)
    }
}
