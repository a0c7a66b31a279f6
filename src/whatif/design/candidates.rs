//! The choices that a design is made of.

use std::collections::BTreeMap;

use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use spoolcast_algebra::{Charset, DataType};

use super::ranges::{self, Need};
use super::usage::{Key, Members, Usage, Use, Used};
use super::{Aspect, DesignOptions};
use crate::whatif::change::{Change, Spread, TableChange, coarser_partitionings, same_columns, with_prerequisites};

/// For each table, the most keys tried as its primary index, as secondary indexes, and to partition on.
const MOST_PRIMARY: usize = 10;
const MOST_SECONDARY: usize = 10;
const MOST_PARTITIONED: usize = 3;
/// A SET table without a key compares each new row with all of its primary index value, which should be few (assumed).
const MOST_ROWS_TO_CHECK: f64 = 100.0;

/// One thing to decide. Its first option leaves all as it is.
pub(super) struct Decision {
    pub aspect: Aspect,
    pub tables: Vec<usize>,
    pub options: Vec<Choice>,
}

pub(super) struct Choice {
    pub changes: Vec<Change>,
    /// The members that could gain by it.
    pub members: Members,
    /// The columns of a primary index.
    pub hashed: Vec<usize>,
}

/// All decisions, in the order in which their changes are made.
pub(super) fn decisions(usage: &Usage, options: &DesignOptions) -> Vec<Decision> {
    let mut all = character_sets(usage);
    let cost = |table: &usize| usage.cost(&usage.tables[*table].members);
    let tables = (0..usage.tables.len()).filter(|&at| !usage.tables[at].is_ambiguous);
    for table in tables.sorted_by(|a, b| cost(b).total_cmp(&cost(a))) {
        let of = OfTable { usage, table, used: &usage.tables[table], most_skew: options.skew };
        if !of.used.is_merged && !of.used.table().column_partitioned {
            all.extend([of.primary_index(), of.partitioning()]);
        }
        all.extend(of.secondary_indexes());
    }
    let is_kept = |&table: &usize| options.keeps(usage.tables[table].table());
    all.retain(|it| it.options.len() > 1 && options.aspects.contains(&it.aspect) && !it.tables.iter().any(is_kept));
    all
}

/// The statistics that the workload's joins and conditions lack, each with whether its figures are known.
pub(super) fn statistics(usage: &Usage, options: &DesignOptions) -> Vec<(Change, bool)> {
    let mut found = Vec::new();
    for (table, used) in usage.tables.iter().enumerate().filter(|(_, used)| !options.keeps(used.table())) {
        for (Key { columns, .. }, _) in usage.ranked(table, &[Use::Join, Use::Equal, Use::Range]) {
            let is_counted =
                used.statistics().row_count().is_some() && used.table().keys().any(|key| same_columns(key, columns));
            let is_large = matches!(used.table().columns[columns[0]].ty, DataType::Large(_));
            let is_known = used.statistic(columns).is_some();
            if (is_known || columns.len() == 1) && !is_counted && !is_large && used.statistics().on(columns).is_none() {
                found.push((Change::collect_statistics(&used.table().name, used.names(columns)), is_known));
            }
        }
    }
    found.retain(|_| options.aspects.contains(&Aspect::Statistics));
    found
}

/// For each set of text columns that are joined across character sets: all LATIN, or all UNICODE.
fn character_sets(usage: &Usage) -> Vec<Decision> {
    let charset = |key: &Key| Some(usage.tables[key.table].table().columns[key.columns[0]].ty.text()?.charset);
    let is_text = |key: &Key| key.columns.len() == 1 && charset(key).is_some();
    let joins = usage.joins.keys().filter(|keys| keys.iter().all(is_text)).collect_vec();
    let keys = joins.iter().copied().flatten().sorted().dedup().collect_vec();
    let (mut sets, place) = (UnionFind::new(keys.len()), |key: &Key| keys.partition_point(|it| *it < key));
    for [a, b] in joins {
        sets.union(place(a), place(b));
    }
    let mut groups = BTreeMap::<usize, Vec<&Key>>::new();
    keys.iter().enumerate().for_each(|(at, key)| groups.entry(sets.find(at)).or_default().push(key));
    let decision = |keys: Vec<&Key>| {
        let tables = keys.iter().map(|key| key.table).dedup().collect_vec();
        let members: Members = tables.iter().flat_map(|&table| &usage.tables[table].members).copied().collect();
        let options = [None, Some(Charset::Latin), Some(Charset::Unicode)].map(|wanted| {
            let change = |key: &&Key| {
                let (used, wanted) = (&usage.tables[key.table], wanted.filter(|&it| charset(key) != Some(it))?);
                Some(Change::charset(&used.table().name, &used.names(&key.columns)[0], wanted))
            };
            Choice { changes: keys.iter().filter_map(change).collect(), members: members.clone(), hashed: Vec::new() }
        });
        Decision { aspect: Aspect::CharacterSet, tables, options: options.into() }
    };
    groups.into_values().filter(|keys| !keys.iter().map(|key| charset(key)).all_equal()).map(decision).collect()
}

struct OfTable<'a> {
    usage: &'a Usage,
    table: usize,
    used: &'a Used,
    most_skew: f64,
}

impl OfTable<'_> {
    fn decision(&self, aspect: Aspect, others: impl IntoIterator<Item = Choice>) -> Decision {
        let hashed = self.used.table().primary_index.iter().flat_map(|index| index.columns.clone()).sorted().collect();
        let unchanged = Choice { hashed, ..self.choice([], &self.used.members) };
        Decision { aspect, tables: vec![self.table], options: [unchanged].into_iter().chain(others).collect() }
    }

    fn choice(&self, changes: impl IntoIterator<Item = TableChange>, members: &Members) -> Choice {
        let changes = changes.into_iter().map(|change| Change::table(&self.used.table().name, change));
        let changes = changes.flat_map(|change| with_prerequisites(&self.used.catalog, change)).collect();
        Choice { changes, members: members.clone(), hashed: Vec::new() }
    }

    /// A unique index, if the statistics count as many values as rows, no index says so yet, and no statement of the
    /// workload could break it.
    fn unique_index(&self, columns: &[usize]) -> Option<TableChange> {
        let statistic = self.used.statistics().on(columns).filter(|_| !self.used.is_written)?;
        let is_key = self.used.table().keys().any(|key| key.iter().all(|at| columns.contains(at)));
        let rows = statistic.rows.or(self.used.statistics().row_count())?;
        let is_unique = statistic.distinct == Some(rows) && statistic.mode_frequency.is_none_or(|most| most <= 1.0);
        (is_unique && !is_key).then(|| TableChange::Index { columns: self.used.names(columns), unique: true })
    }

    /// Whether some columns are known to spread the rows well enough for a primary index.
    fn spreads(&self, columns: &[usize]) -> bool {
        let table = self.used.table();
        let checks_duplicates = !table.multiset && table.keys().next().is_none();
        let Some(spread) = Spread::of(&self.used.catalog, self.used.id, columns) else { return false };
        spread.skew <= self.most_skew && !(checks_duplicates && spread.rows_per_value > MOST_ROWS_TO_CHECK)
    }

    fn primary_index(&self) -> Decision {
        let (table, statistics) = (self.used.table(), self.used.statistics());
        let used = self.usage.ranked(self.table, &[Use::Join, Use::Equal, Use::Group]).into_iter();
        let used = used
            .filter(|(key, _)| self.spreads(&key.columns))
            .take(MOST_PRIMARY)
            .map(|(key, members)| (key.columns.clone(), members));
        // A key, or the column with the most values, cures a skew that no join does.
        let singles = statistics.collected.iter().filter(|statistic| statistic.positions.len() == 1);
        let finest = singles.min_by(|a, b| b.distinct.unwrap_or(0.0).total_cmp(&a.distinct.unwrap_or(0.0)));
        let even = table.keys().chain(finest.map(|statistic| &statistic.positions[..]));
        let even = even.filter(|columns| self.spreads(columns));
        let even = even.map(|columns| (columns.iter().copied().sorted().collect_vec(), self.used.members.clone()));
        let mut options = Vec::new();
        for (columns, members) in used.chain(even).unique_by(|(columns, _)| columns.clone()) {
            let is_present = table.primary_index.as_ref().is_some_and(|index| same_columns(&index.columns, &columns));
            let hashed =
                (!is_present).then(|| TableChange::PrimaryIndex { columns: self.used.names(&columns), unique: false });
            let unique = self.unique_index(&columns).map(|unique| hashed.clone().into_iter().chain([unique]).collect());
            for changes in hashed.map(|hashed| vec![hashed]).into_iter().chain(unique) {
                options.push(Choice { hashed: columns.clone(), ..self.choice(changes, &members) });
            }
        }
        self.decision(Aspect::PrimaryIndex, options)
    }

    fn partitioning(&self) -> Decision {
        let ranked = self.usage.ranked(self.table, &[Use::Range, Use::Equal, Use::Join]);
        let is_filtered =
            |key: &Key| [Use::Range, Use::Equal].iter().any(|&way| self.usage.uses.contains_key(&(key.clone(), way)));
        let cuts = ranked.iter().filter_map(|(key, members)| {
            let &[at] = &key.columns[..] else { return None };
            let need = if is_filtered(key) { Need::Filter } else { Need::JoinOnly };
            Some((ranges::partitionings(self.used, at, need), members))
        });
        let cuts = cuts.filter(|(texts, _)| !texts.is_empty());
        let new = cuts.take(MOST_PARTITIONED).flat_map(|(texts, members)| {
            texts.into_iter().map(move |text| self.choice([TableChange::Partitioning(Some(text))], members))
        });
        let coarser = coarser_partitionings(&self.used.catalog, self.used.id).into_iter();
        let coarser = coarser.map(|change| Choice { changes: vec![change], ..self.choice([], &self.used.members) });
        self.decision(Aspect::Partitioning, coarser.chain(new))
    }

    /// One decision for each index that could be added, and each that could go without the loss of a key.
    fn secondary_indexes(&self) -> Vec<Decision> {
        let existing = &self.used.table().secondary_indexes;
        let is_new = |key: &Key| !existing.iter().any(|index| same_columns(&index.columns, &key.columns));
        let wanted = self.usage.ranked(self.table, &[Use::Equal, Use::Join]).into_iter().filter(|(key, _)| is_new(key));
        let added = wanted.take(MOST_SECONDARY).map(|(key, members)| {
            let plain = TableChange::Index { columns: self.used.names(&key.columns), unique: false };
            let options = [plain].into_iter().chain(self.unique_index(&key.columns));
            self.decision(Aspect::SecondaryIndex, options.map(|change| self.choice([change], &members)))
        });
        let dropped = existing.iter().filter(|index| !index.unique).map(|index| {
            let change = TableChange::DropIndex(self.used.names(&index.columns));
            self.decision(Aspect::SecondaryIndex, [self.choice([change], &self.used.members)])
        });
        dropped.chain(added).collect()
    }
}
