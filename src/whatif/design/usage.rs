//! How a workload uses each table's columns.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use itertools::Itertools;
use spoolcast_algebra::{Action, ColumnId, Comparison, ObjectName, Origin, Rel, ScalarId, SourceId, TableId};
use spoolcast_catalog::{Catalog, Statistic, Statistics, Table};
use spoolcast_sql::Decline;

use crate::input::Result;
use crate::planner::{Planned, UnreadCode, tables_of, target_of};
use crate::whatif::change::Change;
use crate::whatif::migration::{Migration, catalog_to_migrate};
use crate::whatif::scenario::Scenario;

/// Some columns of one table: its place in [`Usage::tables`], and their positions, ascending.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub table: usize,
    pub columns: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Use {
    Join,
    /// Compared for equality with constants or parameters.
    Equal,
    Range,
    Group,
}

/// Places among the workload's members.
pub(super) type Members = BTreeSet<usize>;

/// A table that the workload reads or writes.
pub(super) struct Used {
    /// As a statement meets it when it is fullest.
    pub catalog: Catalog,
    pub id: TableId,
    /// As the run leaves it. A volatile one is as its first statement meets it, when all that it is made from exists.
    to_migrate: Catalog,
    pub members: Members,
    pub is_written: bool,
    /// MERGE and upserts must name its primary index and partitioning columns, so those cannot change.
    pub is_merged: bool,
    /// The script defines several different tables of this name.
    pub is_ambiguous: bool,
}

#[derive(Default)]
pub(super) struct Usage {
    pub tables: Vec<Used>,
    /// For each member, its tables.
    pub tables_of: Vec<Vec<usize>>,
    pub uses: BTreeMap<(Key, Use), Members>,
    /// The keys on which two tables are joined.
    pub joins: BTreeMap<[Key; 2], Members>,
    /// Each member's weighted cost.
    costs: Vec<f64>,
}

impl Used {
    pub fn table(&self) -> &Table {
        self.catalog.table(self.id)
    }

    pub fn statistics(&self) -> &Statistics {
        self.catalog.statistics(self.id)
    }

    /// What is, or could be, collected on some columns.
    pub fn statistic(&self, columns: &[usize]) -> Option<&Statistic> {
        self.statistics().on(columns).or_else(|| self.statistics().latent.iter().find(|it| it.positions == columns))
    }

    /// What it takes to make those of some changes that are to this table.
    pub fn migration<'a>(
        &self,
        changes: impl IntoIterator<Item = &'a Change>,
    ) -> Result<std::result::Result<Migration, Decline>> {
        let name = self.table().name.to_string();
        let is_own = |change: &&Change| matches!(change, Change::Table { table, .. } if *table == name);
        let own = changes.into_iter().filter(is_own).cloned().collect_vec();
        Ok(Migration::between(&self.to_migrate, &Change::apply_all(&own, &self.to_migrate)?, &own))
    }

    pub fn names(&self, columns: &[usize]) -> Vec<String> {
        columns.iter().map(|&at| self.table().columns[at].name.to_string()).collect()
    }
}

impl Usage {
    pub fn of(scenario: &Scenario, unread: &UnreadCode) -> Self {
        let (mut usage, mut places) = (Self::default(), HashMap::<ObjectName, usize>::new());
        for (at, (member, planned)) in scenario.iter().enumerate() {
            let catalog = scenario.rerun.catalog_of(member.place.0);
            let mut tables = HashMap::new();
            for id in tables_of(&planned.space).unique() {
                let place = *places.entry(catalog.table(id).name.clone()).or_insert(usage.tables.len());
                usage.meet(place, catalog, id, at, planned);
                tables.insert(id, place);
            }
            usage.tables_of.push(tables.values().copied().sorted().collect());
            usage.costs.push(member.weight * planned.cost());
            Reader { usage: &mut usage, planned, tables, member: at }.read();
        }
        for used in &mut usage.tables {
            used.is_merged |= unread.merging_into(used.table()).is_some();
            used.to_migrate = catalog_to_migrate(used.table(), &used.to_migrate, scenario.catalog()).clone();
        }
        usage.uses.retain(|(key, _), _| !usage.tables[key.table].is_ambiguous);
        usage.joins.retain(|keys, _| keys.iter().all(|key| !usage.tables[key.table].is_ambiguous));
        usage
    }

    fn meet(&mut self, place: usize, catalog: &Catalog, id: TableId, member: usize, planned: &Planned) {
        if place == self.tables.len() {
            self.tables.push(Used {
                catalog: catalog.clone(),
                id,
                to_migrate: catalog.clone(),
                members: Members::new(),
                is_written: false,
                is_merged: false,
                is_ambiguous: false,
            });
        }
        let (used, is_target) = (&mut self.tables[place], target_of(&planned.space) == Some(id));
        used.is_ambiguous |= used.table().columns != catalog.table(id).columns;
        used.is_written |= is_target;
        used.is_merged |= is_target && matches!(planned.space.action, Action::Merge { .. });
        used.members.insert(member);
        if catalog.statistics(id).row_count() >= used.statistics().row_count() {
            (used.catalog, used.id) = (catalog.clone(), id);
        }
    }

    pub fn cost(&self, members: &Members) -> f64 {
        members.iter().map(|&at| self.costs[at]).sum()
    }

    /// What some members would cost if each cost their median. One very dear statement hardly moves it.
    pub fn typical_cost(&self, members: &Members) -> f64 {
        let costs = members.iter().map(|&at| self.costs[at]).filter(|&cost| cost > 0.0);
        let costs = costs.sorted_by(f64::total_cmp).collect_vec();
        match costs.len() {
            0 => 0.0,
            count => costs[(count - 1) / 2] * count as f64,
        }
    }

    /// The keys of a table that are used in one of these ways, those of the dearest statements first.
    pub fn ranked(&self, table: usize, ways: &[Use]) -> Vec<(&Key, Members)> {
        let mut keys = BTreeMap::<&Key, Members>::new();
        let first = (Key { table, columns: Vec::new() }, Use::Join);
        for ((key, way), members) in self.uses.range(first..).take_while(|((key, _), _)| key.table == table) {
            if ways.contains(way) {
                keys.entry(key).or_default().extend(members);
            }
        }
        keys.into_iter().sorted_by(|a, b| self.cost(&b.1).total_cmp(&self.cost(&a.1))).collect()
    }
}

/// Reads one member's plan space.
struct Reader<'a> {
    usage: &'a mut Usage,
    planned: &'a Planned,
    tables: HashMap<TableId, usize>,
    member: usize,
}

/// A column of one reference to a table.
type Place = (SourceId, usize);

impl Reader<'_> {
    fn read(&mut self) {
        let mut seen = HashSet::new();
        for rel in &self.planned.space.rels.members {
            let keys = match rel {
                Rel::Aggregate { grouping, .. } => Some(&grouping.keys),
                Rel::Window { window, .. } => Some(&window.partition),
                _ => None,
            };
            self.note_all(Use::Group, keys.iter().flat_map(|keys| keys.iter()).map(|key| self.place(key)).collect());
            if let Some(condition) = rel.condition().filter(|&condition| seen.insert(condition)) {
                self.condition(condition);
            }
        }
    }

    fn condition(&mut self, condition: ScalarId) {
        let symbols = &self.planned.space.symbols;
        let (mut equal, mut joined) = (Vec::new(), Vec::new());
        for term in symbols.conjuncts(condition) {
            let bare = |scalar| symbols.column(scalar).and_then(|column| self.place(column));
            match (symbols.ranges(term), symbols.comparison(term)) {
                (Some((subject, ranges)), _) if ranges.points().is_some() => equal.push(bare(subject)),
                (Some((subject, ranges)), _) if !ranges.is_unbounded() => {
                    self.note_all(Use::Range, vec![bare(subject)])
                }
                (None, Some((a, Comparison::Eq, b))) if symbols[b].columns.is_empty() => equal.push(bare(a)),
                (None, Some((a, _, b))) if symbols[b].columns.is_empty() => self.note_all(Use::Range, vec![bare(a)]),
                (None, Some((a, Comparison::Eq, b))) => joined.push([a, b].map(|side| self.converted(side))),
                _ => {}
            }
        }
        self.note_all(Use::Equal, equal);
        (0..2).for_each(|side| self.note_all(Use::Join, joined.iter().map(|pair| pair[side]).collect()));
        let pairs = joined.iter().filter_map(|&[a, b]| Some((a?.min(b?), a?.max(b?)))).filter(|(a, b)| a.0 != b.0);
        for pairs in pairs.into_group_map_by(|(a, b)| (a.0, b.0)).into_values() {
            for pairs in pairs.chunks(1).chain([&pairs[..]]) {
                let keys = [self.key(pairs.iter().map(|pair| pair.0)), self.key(pairs.iter().map(|pair| pair.1))];
                keys.iter().for_each(|key| self.note(key.clone(), Use::Join));
                self.usage.joins.entry(keys).or_default().insert(self.member);
            }
        }
    }

    /// Notes each column, and a few of one reference together.
    fn note_all(&mut self, way: Use, places: Vec<Option<Place>>) {
        for places in places.into_iter().flatten().into_group_map_by(|place| place.0).into_values() {
            for places in places.chunks(1).chain((places.len() <= 4).then_some(&places[..])) {
                self.note(self.key(places.iter().copied()), way);
            }
        }
    }

    fn note(&mut self, key: Key, way: Use) {
        self.usage.uses.entry((key, way)).or_default().insert(self.member);
    }

    /// `places` are of one reference, and at least one.
    fn key(&self, places: impl Iterator<Item = Place>) -> Key {
        let places = places.sorted().dedup().collect_vec();
        let table = self.tables[&self.planned.space.symbols[places[0].0].table];
        Key { table, columns: places.iter().map(|place| place.1).collect() }
    }

    /// The table column that a join key is, but for the conversions that make it hash like the other side.
    fn converted(&self, mut scalar: ScalarId) -> Option<Place> {
        use spoolcast_algebra::Op::{Cast, Translate};
        let symbols = &self.planned.space.symbols;
        while let Cast { implicit: true, .. } | Translate { implicit: true, .. } = symbols[scalar].op {
            scalar = symbols[scalar].args[0];
        }
        self.place(symbols.column(scalar)?)
    }

    /// The table column that a column is or copies.
    fn place(&self, mut column: ColumnId) -> Option<Place> {
        let space = &self.planned.space;
        loop {
            column = match space.symbols[column].origin {
                Origin::Table { source, position, .. } => return Some((source, position)),
                Origin::Computed(scalar) => space.symbols.column(scalar).filter(|&read| read < column)?,
                _ if space.definitions.is_empty() => return None,
                _ => space.rels.members.iter().find_map(|rel| match rel {
                    Rel::Shared(reader) => {
                        reader.columns.iter().find(|it| it.0 == column && it.1 < column).map(|it| it.1)
                    }
                    _ => None,
                })?,
            };
        }
    }
}
