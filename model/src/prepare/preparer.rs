//! Prepares each class of a plan space, inputs first.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use spoolcast_algebra::{ColumnId, ColumnSet, Id, Op, PlanSpace, Reader, Rel, ScalarId, Scalars, SourceId};
use spoolcast_catalog::Catalog;

use super::definitions::{as_read_by, is_repeatable};
use super::feedback::{likely_bounds, with_values};
use super::join_keys::Conditions;
use super::logical_join::NullKeys;
use super::partial_grouping;
use super::path_finder::PathFinder;
use super::prepared::{MemberId, Prepared, PreparedClass, PreparedMember, query_context};
use super::tables::{FilteredTable, FilteredTableId};
use super::widths::{SPOOL_ROW_OVERHEAD, spooled_width};
use crate::estimate::{Estimates, Estimator, QueryContext, Relations, source_entries};
use crate::steps::Confidence;

impl Prepared {
    /// Estimates a space from a catalog's statistics.
    pub fn new(space: Arc<PlanSpace>, catalog: &Catalog) -> Prepared {
        prepare(&space, catalog, |_, _| None)
    }

    /// The same, with an estimator that may overrule the built-in one.
    pub fn with_estimator(space: Arc<PlanSpace>, catalog: &Catalog, estimator: Arc<dyn Estimator>) -> Prepared {
        let relations = Relations::new(&space);
        let prepared = prepare(&space, catalog, |class, estimate| {
            let relation = relations.of(class);
            let confidence = if estimator.is_sure(&relation) { Confidence::High } else { Confidence::No };
            estimator.rows(&relation, estimate).map(|rows| (rows, confidence))
        });
        Prepared { estimator: Some(estimator), ..prepared }
    }
}

/// `adjust` is as for [`Estimates::new`].
fn prepare(
    space: &Arc<PlanSpace>,
    catalog: &Catalog,
    adjust: impl FnMut(Id, f64) -> Option<(f64, Confidence)>,
) -> Prepared {
    let sources = source_entries(&space.symbols, catalog);
    let as_bound = query_context(space, catalog, &sources);
    let fed_back = likely_bounds(space, as_bound);
    let fed_back_symbols = (!fed_back.is_empty()).then(|| Arc::new(with_values(&space.symbols, &fed_back)));
    let query = QueryContext { symbols: fed_back_symbols.as_deref().unwrap_or(&space.symbols), ..as_bound };
    let names_frequent_values = sources
        .iter()
        .flat_map(|source| &source.statistics.collected)
        .any(|statistic| statistic.mode.is_some() || !statistic.frequent.is_empty());
    let prepared = Prepared {
        space: Arc::clone(space),
        catalog: catalog.clone(),
        sources: Arc::clone(&sources),
        fed_back,
        fed_back_symbols: fed_back_symbols.clone(),
        estimator: None,
        estimates: Estimates::new(query, adjust),
        classes: Vec::with_capacity(query.classes.classes.len()),
        members: Vec::with_capacity(query.classes.members.len()),
        join_keys: Vec::with_capacity(query.classes.members.len()),
        // Most tables come twice: as they are, and under their conditions.
        tables: Vec::with_capacity(2 * sources.len()),
        paths: Vec::with_capacity(2 * sources.len()),
        distinct_rows: FxHashMap::default(),
        finer_groups: FxHashMap::default(),
        readers: vec![0; space.definitions.len()],
        names_frequent_values,
    };
    let columns = (0..query.symbols.column_count() as u32).map(ColumnId);
    let column_widths = columns.map(|column| spooled_width(query, column)).collect();
    let mut preparer = Preparer { query, prepared, conditions: Conditions::new(query), column_widths };
    for class in query.classes.ids() {
        preparer.add_class(class);
    }
    preparer.find_growth();
    preparer.prepared
}

struct Preparer<'a> {
    query: QueryContext<'a>,
    prepared: Prepared,
    conditions: Conditions,
    /// Indexed by [`ColumnId`].
    column_widths: Vec<f64>,
}

impl Preparer<'_> {
    fn add_class(&mut self, class: Id) {
        let mut table = None;
        let mut has_join_index = false;
        let mut is_eligible = false;
        for rel in self.query.classes.members(class) {
            let member = self.member(class, rel);
            table = table.or(member.table).or_else(|| self.table_passed_on_by(rel));
            has_join_index = has_join_index || self.reads_join_index(rel);
            is_eligible |= member.is_eligible;
            self.prepared.members.push(member);
        }
        let rows = self.prepared.estimates[class].rows();
        let needed = &self.query.classes[class].needed;
        let width = SPOOL_ROW_OVERHEAD + needed.iter().map(|column| self.column_widths[column.0 as usize]).sum::<f64>();
        self.prepared.classes.push(PreparedClass {
            rows,
            sqrt_rows: rows.sqrt(),
            width,
            growth: 1.0,
            table,
            has_join_index,
            is_eligible,
        });
    }

    /// Follows each class up to a root, by the way on which the largest result is least.
    fn find_growth(&mut self) {
        let mut least_peak = vec![f64::INFINITY; self.prepared.classes.len()];
        for root in self.prepared.space.roots() {
            least_peak[usize::from(root)] = 0.0;
        }
        for class in self.query.classes.ids().rev() {
            let own = &mut self.prepared.classes[usize::from(class)];
            let peak = least_peak[usize::from(class)].max(own.rows * own.width);
            own.growth = peak / (own.rows * own.width);
            for &input in self.query.classes.members(class).iter().flat_map(Rel::inputs) {
                least_peak[usize::from(input)] = least_peak[usize::from(input)].min(peak);
            }
        }
    }

    fn reads_join_index(&self, rel: &Rel) -> bool {
        match *rel {
            Rel::Scan(source) => self.query.table(source).defined_as.is_some(),
            Rel::Filter { input, .. }
            | Rel::Project { input, .. }
            | Rel::Keep { input, .. }
            | Rel::View { input, .. } => self.prepared.class(input).has_join_index,
            _ => false,
        }
    }

    /// The table below an operator, if the operator leaves its columns as they are.
    fn table_passed_on_by(&self, rel: &Rel) -> Option<FilteredTableId> {
        let rebinds_a_table_column =
            || rel.bindings().iter().any(|binding| self.query.symbols.position(binding.column).is_some());
        let is_join_index = |table: &FilteredTable| self.query.table(table.source).defined_as.is_some();
        match *rel {
            Rel::Filter { condition: ScalarId::FALSE, .. } => None,
            Rel::Project { .. } if rebinds_a_table_column() => None,
            // Above this the rows are a class's of the statement, and no longer have the index's columns.
            Rel::Keep { input, .. } if self.prepared.table(input).is_some_and(is_join_index) => None,
            Rel::Filter { input, .. }
            | Rel::Project { input, .. }
            | Rel::Keep { input, .. }
            | Rel::View { input, .. } => self.prepared.class(input).table,
            _ => None,
        }
    }

    fn member(&mut self, class: Id, rel: &Rel) -> PreparedMember {
        let is_eligible = match rel {
            Rel::Aggregate { grouping, input } if grouping.is_partial => {
                partial_grouping::is_eligible(self.query, &self.prepared.estimates, class, *input, &grouping.keys)
            }
            _ => rel.inputs().iter().all(|&input| self.prepared.class(input).is_eligible),
        };
        let null_keys = NullKeys::Ordinary;
        let mut member =
            PreparedMember { class, keys: 0..0, table: None, translations: [0; 2], null_keys, is_eligible };
        match *rel {
            Rel::Scan(source) => member.table = Some(self.add_table(source, class, Scalars::new())),
            Rel::Join { kind, on, inputs } => {
                self.conditions.find_keys(self.query, &mut self.prepared, &mut member, kind, on, inputs);
                if !kind.returns_right() {
                    self.estimate_distinct_rows(inputs[1]);
                }
            }
            Rel::Filter { condition, input } => {
                member.translations[0] = self.conditions.translations(condition);
                member.table = self.add_filtered_table(condition, input);
            }
            Rel::Project { ref bindings, .. } => {
                let needed = &self.query.classes[class].needed;
                member.translations[0] = bindings
                    .iter()
                    .filter(|binding| needed.contains(binding.column))
                    .map(|binding| self.conditions.translations(binding.scalar))
                    .fold(0, u8::saturating_add);
            }
            Rel::Shared(ref reader) => {
                self.prepared.readers[reader.definition.0 as usize] += 1;
                member.table = self.add_renamed_table(reader);
            }
            Rel::Aggregate { ref grouping, input } => self.estimate_finer_groups(rel, input, &grouping.keys),
            Rel::Rollup { ref rollup, input } => {
                self.estimate_finer_groups(rel, input, &rollup.keys.iter().map(|&(_, key)| key).collect());
            }
            _ => {}
        }
        member
    }

    fn add_table(&mut self, source: SourceId, scan_class: Id, conditions: Scalars) -> FilteredTableId {
        let finder =
            PathFinder { query: self.query, estimates: &self.prepared.estimates, source, scan_class, conditions };
        let table = finder.find(&mut self.prepared.paths);
        self.push_table(table)
    }

    fn push_table(&mut self, table: FilteredTable) -> FilteredTableId {
        self.prepared.tables.push(table);
        FilteredTableId(self.prepared.tables.len() as u32 - 1)
    }

    /// The table of `input` under one more condition, if that says something of the table's own columns.
    fn add_filtered_table(&mut self, condition: ScalarId, input: Id) -> Option<FilteredTableId> {
        if condition == ScalarId::FALSE {
            return None;
        }
        let query = self.query;
        let table = self.prepared.table(input)?;
        let mut terms = query.symbols.conjuncts(condition);
        terms.retain(|&mut term| query.returns(table.scan_class, term) && query.returns(input, term));
        if terms.is_empty() {
            return None;
        }
        let conditions = table.conditions.iter().copied().chain(terms).collect();
        Some(self.add_table(table.source, table.scan_class, conditions))
    }

    /// A definition that is a table under conditions, as one of its readers sees it.
    fn add_renamed_table(&mut self, reader: &Reader) -> Option<FilteredTableId> {
        let query = self.query;
        let definition = &query.definitions[reader.definition.0 as usize];
        if definition.recursion.is_some() || !is_repeatable(query, definition.root) {
            return None;
        }
        let mut table = self.prepared.table(definition.root)?.clone();
        let Prepared { estimates, paths, .. } = &mut self.prepared;
        let renamed = |terms: &Scalars| as_read_by(query, estimates, reader, terms);

        let first_path = paths.len() as u32;
        for path in table.paths() {
            let mut path = paths[path.index()].clone();
            path.hashed_on = path.hashed_on.as_ref().and_then(renamed);
            paths.push(path);
        }
        table.paths = first_path..paths.len() as u32;
        table.partitioned_on = table.partitioned_on.as_ref().and_then(renamed);
        table.indexes.retain_mut(|index| match renamed(&index.columns) {
            Some(columns) => {
                index.columns = columns;
                true
            }
            None => false,
        });
        Some(self.push_table(table))
    }

    /// A DISTINCT aggregate first groups by its argument too, and a rollup by all its keys.
    fn estimate_finer_groups(&mut self, rel: &Rel, input: Id, keys: &ColumnSet) {
        let calls = rel.bindings().iter().map(|call| &self.query.symbols[call.scalar]);
        let distinct_calls = calls.filter(|call| matches!(call.op, Op::Aggregate { distinct: true, .. }));
        let mut finer_keys: Vec<ColumnSet> = distinct_calls.map(|call| &call.columns | keys).collect();
        finer_keys.sort();
        finer_keys.dedup();
        if finer_keys.is_empty() && matches!(rel, Rel::Rollup { .. }) {
            finer_keys.push(keys.clone());
        }
        if finer_keys.is_empty() {
            return;
        }
        let groups = finer_keys.iter().map(|keys| self.prepared.estimates.grouped(self.query, input, keys).0).collect();
        let member = MemberId(self.prepared.members.len() as u32);
        self.prepared.finer_groups.insert(member, groups);
    }

    fn estimate_distinct_rows(&mut self, subquery: Id) {
        let query = self.query;
        if self.prepared.distinct_rows.contains_key(&subquery) || self.has_no_duplicates(subquery) {
            return;
        }
        let columns: Scalars = query.classes[subquery].needed.iter().map(|column| query.symbols.read(column)).collect();
        let rows = self.prepared.estimates.groups(query, subquery, &columns);
        self.prepared.distinct_rows.insert(subquery, rows);
    }

    /// Whether the needed columns of a class are known to hold a key.
    fn has_no_duplicates(&self, class: Id) -> bool {
        let query = self.query;
        let is_needed = |term: ScalarId| self.prepared.estimates.representative(query, class, term).is_some();
        if let Some(table) = self.prepared.table(class) {
            return table.indexes.iter().any(|index| index.is_unique && index.columns.iter().copied().all(is_needed));
        }
        let mut below = class;
        loop {
            below = match query.classes.members(below)[0] {
                Rel::Aggregate { ref grouping, .. } => {
                    return grouping.keys.iter().all(|key| is_needed(query.symbols.read(key)));
                }
                Rel::Filter { input, .. }
                | Rel::Project { input, .. }
                | Rel::Keep { input, .. }
                | Rel::View { input, .. } => input,
                _ => return false,
            };
        }
    }
}
